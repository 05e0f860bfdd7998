//! Tries every combination of some macros and factors, and marks the variants that no other beats.

mod axis;
mod files;
mod plot;

use crate::rules::Tuning;
use std::path::Path;

pub use axis::{Axis, AxisKind};
use rayon::prelude::*;
use serde_json::json;

use crate::analyze::{Figures, Workload};
use crate::check::{self, Outcome};
use crate::dialect::{Design, Input, Target};
use crate::estimate::Sizes;
use crate::port::{self, Port, Status};
use crate::report::{Entry, Report, Table};
use crate::rules::optimize::{self};
use crate::source::{Diagnostic, Edit, Edits};

pub struct Sweep {
    pub input: Input,
    pub axes: Vec<Axis>,
    /// None keeps the input's dialect.
    pub target: Option<Target>,
    /// How to write a variant that is ported. Its target is not used.
    pub rules: port::RuleOptions,
    /// What to count iterations on, and to check on.
    pub inputs: check::Options,
    pub is_checked: bool,
}

struct Variant {
    /// One for each axis.
    values: Vec<String>,
    name: String,
    entry: Entry,
    /// None if it does not compile, or differs from the original.
    built: Option<Built>,
    is_worth_synthesising: bool,
}

struct Built {
    estimate: Figures,
    /// By their names in the variant's folder.
    files: Vec<(String, Vec<u8>)>,
}

impl Sweep {
    /// The report has an entry for each variant, and the table of estimates.
    pub fn run(&self, folder: Option<&Path>, force: bool) -> Result<Report, Diagnostic> {
        let design = self.input.read_detecting()?;
        self.validate(&design)?;
        let workload = Workload::of(&self.inputs)?;
        let combinations = self.axes.iter().fold(vec![Vec::new()], |heads, axis| {
            heads
                .iter()
                .flat_map(|head| {
                    axis.values.iter().map(move |value| [&head[..], std::slice::from_ref(value)].concat())
                })
                .collect()
        });
        let mut variants: Vec<_> =
            combinations.into_par_iter().map(|values| self.variant(&design, values, &workload)).collect();
        mark_front(&mut variants);
        let table = self.table(&variants, workload.is_given());
        if let Some(folder) = folder {
            files::write(folder, force, self.input.path(), &mut variants, &table)?;
        }
        let entries =
            variants.into_iter().map(|Variant { values, name, mut entry, built, is_worth_synthesising }| {
                let settings: serde_json::Map<_, _> =
                    self.axes.iter().map(Axis::name).zip(values.into_iter().map(Into::into)).collect();
                let fields = [
                    ("variant", json!(name)),
                    ("settings", json!(settings)),
                    ("estimate", json!(built.map(|built| built.estimate))),
                    ("worth_synthesising", json!(is_worth_synthesising)),
                ];
                entry.details.fields.extend(fields.map(|(name, value)| (name.into(), value)));
                entry
            });
        Ok(Report { tables: vec![table], ..Report::new("sweep", entries.collect()) })
    }

    fn validate(&self, design: &Design) -> Result<(), Diagnostic> {
        let count = self.axes.iter().fold(1usize, |count, axis| count.saturating_mul(axis.values.len()));
        if count > axis::MOST_VARIANTS {
            return Err(Diagnostic::error(format!("that makes more than {} variants", axis::MOST_VARIANTS))
                .help("take fewer values"));
        }
        for (at, axis) in self.axes.iter().enumerate() {
            let is_named = |file: &crate::source::SourceFile| {
                !file.built_in && crate::source::text::words(&file.bytes).any(|word| word == axis.subject)
            };
            if self.axes[..at].iter().any(|earlier| earlier.name() == axis.name()) {
                return Err(Diagnostic::error(format!("`{}` is varied twice", axis.subject)));
            } else if axis.kind == AxisKind::Macro
                && !design.unit.sources.iter().any(|(_, file)| is_named(file))
            {
                return Err(Diagnostic::error(format!(
                    "the program never names the macro `{}`",
                    axis.subject
                )));
            }
            axis.values.iter().try_for_each(|value| axis.set(design, value, &mut Tuning::default()))?;
        }
        Ok(())
    }

    fn variant(&self, design: &Design, values: Vec<String>, workload: &Workload) -> Variant {
        let name = self
            .axes
            .iter()
            .zip(&values)
            .map(|(axis, value)| format!("{}-{value}", axis.name()))
            .collect::<Vec<_>>()
            .join("_");
        let (entry, built) = self.build(design, &values, workload).unwrap_or_else(|cause| {
            let mut entry = Entry::new(self.input.path());
            entry
                .refuse(Diagnostic { message: format!("in the variant {name}: {}", cause.message), ..cause });
            (entry, None)
        });
        Variant { values, name, entry, built, is_worth_synthesising: false }
    }

    /// A variant is checked against the original with the same macros, since a macro may change results.
    fn build(
        &self,
        design: &Design,
        values: &[String],
        workload: &Workload,
    ) -> Result<(Entry, Option<Built>), Diagnostic> {
        let settings = || self.axes.iter().zip(values);
        let macros: Vec<_> = settings()
            .filter(|(axis, _)| axis.kind == AxisKind::Macro)
            .map(|(axis, value)| (&*axis.subject, &**value))
            .collect();
        let original = with_macros(design, &macros).read(design.dialect)?;
        let mut tuning =
            Tuning { pipe_sizes: Some(crate::analyze::dataflow::sdf::sizes(design)), ..Tuning::default() };
        settings().try_for_each(|(axis, value)| axis.set(&original, value, &mut tuning))?;
        let mut port = Port::from_rewritten(&original, optimize::tune(&original, &tuning)?, original.dialect);
        let wanted = self.target.unwrap_or(optimize::own_target(design));
        // A C++ port is made last, from the variant as one file.
        let target = if wanted == Target::VitisCpp { optimize::own_target(design) } else { wanted };
        if target.dialect() != original.dialect {
            let ported = port::port_design(&port.read()?, &self.porting(target, None))?;
            port = Port {
                findings: [port.findings, ported.findings].concat(),
                original: port.original,
                estimate: None,
                ..ported
            };
        }
        let result = port.read()?;
        result.runnable()?.errors.first().cloned().map_or(Ok(()), Err)?;
        if self.is_checked {
            port.check(&original, &self.inputs)?;
        }
        if port.status() == Status::Failed {
            return Ok((Entry::of_port(self.input.path(), port), None));
        }
        let (mut files, mut sizes) = (files::of_variant(&port, &result, target)?, workload.sizes(&result)?);
        if !sizes.is_given {
            // A wider variant would get larger sizes by itself, and so more work.
            sizes.launches = Sizes::nominal(design.runnable()?).for_variant(&result).launches;
        }
        if wanted == Target::VitisCpp {
            port = self.in_cpp(port, &mut files)?;
        }
        let is_estimated = wanted != Target::VitisCpp || matches!(port.status(), Status::Ported);
        let (sizes, result) = match wanted {
            Target::VitisCpp => port.read().map(|cpp| (sizes.for_port(&result, &cpp), cpp))?,
            _ => (sizes, result),
        };
        let estimate =
            is_estimated.then(|| Figures::of(&result, &port.estimate_on(&result, workload, sizes)));
        let built = estimate.map(|estimate| Built { estimate, files });
        Ok((Entry::of_port(self.input.path(), port), built))
    }

    fn porting(&self, target: Target, check: Option<check::Options>) -> port::Options {
        port::Options { rules: port::RuleOptions { target, ..self.rules.clone() }, check, launch: None }
    }

    /// Ports a variant to C++, and replaces its `files` by those of that port.
    fn in_cpp(&self, variant: Port, files: &mut Vec<(String, Vec<u8>)>) -> Result<Port, Diagnostic> {
        let input = Input::from_text(self.input.path(), &files[0].1[..], Default::default());
        let check = self.is_checked.then(|| self.inputs.clone());
        let mut port = port::port(&input, &self.porting(Target::VitisCpp, check))?;
        let named = |file: port::File| {
            (file.path.file_name().unwrap_or_default().to_string_lossy().into(), file.text)
        };
        *files = port.files.iter().cloned().chain(port.link_file()).map(named).collect();
        // The two steps together are as sure as the less sure one.
        let doubt = variant.verdict.filter(|verdict| verdict.outcome == Outcome::Inconclusive);
        port.verdict = doubt.filter(|_| port.status() != Status::Failed).or(port.verdict);
        Ok(Port { findings: [variant.findings, port.findings].concat(), estimate: None, ..port })
    }

    fn table(&self, variants: &[Variant], is_counted: bool) -> Table {
        let names: Vec<_> = self.axes.iter().map(Axis::name).collect();
        let figures =
            ["verdict", "II", "cycles", "operators", "memory banks", "register bytes", "synthesise"];
        let columns: Vec<_> = names.iter().map(String::as_str).chain(figures).collect();
        let basis = if is_counted { "the sizes of the launch file" } else { "nominal sizes" };
        let mut table = Table::new(format!("Variants (every figure is an estimate, with {basis})"), &columns);
        for variant in variants {
            let estimate = variant.built.as_ref().map(|built| built.estimate);
            let figures = estimate.map(|it| {
                [it.ii, it.cycles, it.operators, it.memory_banks, it.register_bytes].map(|it| it.to_string())
            });
            let verdict = match variant.entry.status {
                Status::Manual | Status::Failed if variant.entry.outcome() != Some(Outcome::Different) => {
                    variant.entry.status.name()
                }
                _ => variant.entry.verdict_name(),
            };
            let mark = if variant.is_worth_synthesising { "yes" } else { "no" };
            let cells = [verdict.into()]
                .into_iter()
                .chain(figures.unwrap_or_else(|| ["-"; 5].map(Into::into)))
                .chain([mark.into()]);
            table.rows.push(variant.values.iter().cloned().chain(cells).collect());
        }
        table
    }
}

/// The input with new values for some macros: where it defines them itself, and else in its flags.
fn with_macros(design: &Design, macros: &[(&str, &str)]) -> Input {
    let (unit, mut input, mut edits) = (&design.unit, design.input(), Edits::default());
    for &(name, value) in macros {
        let own = unit
            .macros
            .values()
            .filter(|it| &unit.symbols[it.name] == name && !unit.sources[it.directive.file].built_in);
        let changes: Vec<_> = own
            .map(|it| match (it.body.first(), it.body.last()) {
                (Some(first), Some(last)) => Edit::replace(first.span.to(last.span), value),
                _ => Edit::insert_after(it.directive, format!(" {value}")),
            })
            .collect();
        if changes.is_empty() {
            input.flags.defines.push(format!("{name}={value}"));
        }
        edits.add(changes).expect("the definitions of different macros do not overlap");
    }
    Input { sources: edits.apply(&input.sources), ..input }
}

/// Marks each sound variant that no other matches in every estimate and beats in one. Of equals, it takes the first.
fn mark_front(variants: &mut [Variant]) {
    let figures = |variant: &Variant| {
        let Figures { cycles, operators, memory_banks, register_bytes, .. } =
            variant.built.as_ref()?.estimate;
        (variant.entry.status != Status::Manual).then_some([cycles, operators, memory_banks, register_bytes])
    };
    let all: Vec<_> = variants.iter().map(figures).collect();
    for (at, variant) in variants.iter_mut().enumerate() {
        let is_beaten = |own: [u64; 4]| {
            let mut others = all.iter().enumerate().filter_map(|(other, figures)| Some((other, (*figures)?)));
            others.any(|(other, figures)| {
                (0..4).all(|axis| figures[axis] <= own[axis]) && (figures != own || other < at)
            })
        };
        variant.is_worth_synthesising = all[at].is_some_and(|own| !is_beaten(own));
    }
}
