//! Measures how many wrong ports the check finds.
//!
//! ```text
//! cargo run --release --example mutants -- [--count N] [--seed N] [--list FILE] [--target vitis-cpp] [PATH...]
//! ```
//!
//! Each kernel is ported, one small fault at a time is put into live code of the port, and the result
//! is checked against the original with no launch file. A path is a `.cl` file or a folder. Each line
//! of a list is a path, followed by its `-D` and `-I` flags. Every mutant that is not found
//! `different` is printed, to be read: it may well be equivalent.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Parser;
use hlsport::check::{self, Outcome};
use hlsport::dialect::{Design, Dialect, Input, Target};
use hlsport::ir::{self, Probes, Site};
use hlsport::port::{self, Status};
use hlsport::preprocess::{Flags, Tokens};
use hlsport::random::Random;
use hlsport::sema::{BinaryOp, Builtin, ChannelOp, ExprId, ExprKind, Scalar, Space, StmtId, StmtKind};
use hlsport::source::Span;
use rayon::prelude::*;

#[derive(Parser)]
struct Arguments {
    paths: Vec<PathBuf>,
    #[arg(long)]
    list: Option<PathBuf>,
    /// About this many mutants in all
    #[arg(long, default_value_t = 2000)]
    count: usize,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Only mutants of the kinds whose names contain this
    #[arg(long, default_value = "")]
    kind: String,
    /// A folder for the main file of each mutant that is printed
    #[arg(long)]
    save: Option<PathBuf>,
    /// In place of new mutants, those that this output of an earlier run lists
    #[arg(long)]
    again: Option<PathBuf>,
    /// [default: the other vendor's OpenCL]
    #[arg(long, value_parser = ["vitis-cpp"])]
    target: Option<String>,
}

/// A replacement of some source text.
struct Mutation {
    kind: &'static str,
    span: Span,
    text: String,
}

struct Mutator<'a> {
    design: &'a Design,
    found: Vec<Mutation>,
}

fn reads_data(design: &Design, expr: ExprId) -> bool {
    design
        .subexprs(expr)
        .any(|expr| matches!(design[expr].kind, ExprKind::Index { .. } | ExprKind::Call { .. }))
}

impl Mutator<'_> {
    /// Nothing comes of tokens that only a macro's body spells out.
    fn add(
        &mut self,
        kind: &'static str,
        tokens: impl Into<Tokens>,
        change: impl FnOnce(&str) -> Option<String>,
    ) {
        let unit = &self.design.unit;
        let Some(span) = unit.written(tokens).filter(|span| !unit.sources[span.file].built_in) else {
            return;
        };
        let text = change(&String::from_utf8_lossy(unit.sources.text(span)));
        self.found.extend(text.map(|text| Mutation { kind, span, text }));
    }

    fn statement(&mut self, stmt: StmtId) {
        let design = self.design;
        match design[stmt].kind {
            StmtKind::Expr(expr) => {
                let is_store = design[expr].kind.target().is_some_and(|target| {
                    design.as_var(target).is_none() || design.space_of(target) != Some(Space::Private)
                });
                let is_barrier = matches!(design.as_builtin(expr), Some((Builtin::Barrier, _)));
                if is_store || is_barrier {
                    self.add(
                        if is_store { "dropped store" } else { "dropped barrier" },
                        design[stmt].tokens,
                        |_| Some(";".into()),
                    );
                }
            }
            StmtKind::Declaration(declaration) => {
                self.declared_type(declaration);
                self.running_total(declaration);
            }
            StmtKind::Loop(parts) => {
                if let Some(ExprKind::Binary(op, _, bound)) = parts.condition.map(|test| &design[test].kind)
                    && op.is_comparison()
                {
                    self.add("bound", design[*bound].outer_tokens(), |old| Some(format!("({old}) - 1")));
                }
            }
            _ => {}
        }
        design.own_exprs(stmt).flat_map(|root| design.subexprs(root)).for_each(|expr| self.expression(expr));
    }

    /// Only for variables that hold data: the type of a small counter makes no difference.
    fn declared_type(&mut self, declaration: hlsport::sema::DeclarationId) {
        let design = self.design;
        let holds_data = |&var: &_| match design[var] {
            hlsport::sema::Var { init: Some(init), .. } => reads_data(design, init),
            ref declared => !declared.extents.is_empty(),
        };
        let Some(tokens) =
            design[declaration].type_tokens.filter(|_| design[declaration].vars.iter().any(holds_data))
        else {
            return;
        };
        let swap = |pairs: &'static [(&str, &str)]| {
            move |old: &str| pairs.iter().find(|(from, _)| *from == old).map(|(_, to)| to.to_string())
        };
        let signs = &[
            ("int", "uint"),
            ("uint", "int"),
            ("unsigned int", "int"),
            ("char", "uchar"),
            ("uchar", "char"),
            ("unsigned char", "char"),
            ("short", "ushort"),
        ];
        let widths = &[
            ("int", "short"),
            ("uint", "ushort"),
            ("unsigned int", "ushort"),
            ("long", "int"),
            ("ulong", "uint"),
            ("short", "char"),
            ("double", "float"),
            ("float", "half"),
        ];
        self.add("signedness", tokens, swap(signs));
        self.add("width", tokens, swap(widths));
    }

    /// A sum or a count in a type that it outgrows only on large inputs.
    fn running_total(&mut self, declaration: hlsport::sema::DeclarationId) {
        let design = self.design;
        let (&[var], Some(tokens)) = (&design[declaration].vars[..], design[declaration].type_tokens) else {
            return;
        };
        let change = design.exprs.values().find_map(|expr| match expr.kind {
            ExprKind::Update { target, .. } if design.as_var(target) == Some(var) => {
                Some(("narrow sum", "float"))
            }
            ExprKind::Step { target, .. } if design.as_var(target) == Some(var) => {
                Some(("narrow counter", "short"))
            }
            _ => None,
        });
        // A counter between small constants would only give a mutant that is equivalent.
        let is_small = design.loops().filter_map(|(stmt, _)| design.counted_loop(stmt)).any(|counted| {
            let values = || counted.values(design, 1 << 15, &|_| None);
            counted.counter == var && values().is_some_and(|all| all.iter().all(|it| it.abs() < 1 << 14))
        });
        if let Some((kind, narrow)) = change.filter(|_| !is_small) {
            self.add(kind, tokens, |old| {
                ["int", "uint", "unsigned", "long"].contains(&old).then(|| narrow.into())
            });
        }
    }

    /// Mistakes that people make in ports by hand, and that only rare values show.
    fn rare_mistake(&mut self, expr: ExprId) {
        let design = self.design;
        let tokens = design[expr].tokens;
        match design[expr].kind {
            ExprKind::Integer(value) if value.unsigned_abs() >= 1 << 15 => {
                self.add("small sentinel", tokens, |_| Some((value / 16).to_string()))
            }
            ExprKind::Float(value) if value.abs() >= 1e5 => {
                self.add("small sentinel", tokens, |_| Some("1e4f".into()))
            }
            ExprKind::Builtin { builtin: Builtin::Math(_) | Builtin::Convert { .. }, .. } => {
                self.add("rounding", tokens, |old| match old.split_once('(')? {
                    ("rint" | "round", rest) => Some(format!("floor(0.5f + ({rest})")),
                    ("floor", rest) => Some(format!("trunc({rest}")),
                    (name, rest) if name.contains("_rt") => {
                        Some(format!("{}({rest}", &name[..name.len() - 4]))
                    }
                    _ => None,
                });
                self.add("lost saturation", tokens, |old| {
                    let (name, rest) = old.split_once('(')?;
                    (name.starts_with("convert") && name.contains("_sat"))
                        .then(|| format!("{}({rest}", name.replace("_sat", "")))
                });
            }
            ExprKind::Binary(op, left, right)
                if design.types.scalar(design[expr].ty) == Some(Scalar::Int) =>
            {
                let is_variable = design.constant_integer(expr).is_none();
                let power =
                    design.constant_integer(right).filter(|&by| by > 1 && (by as u64).is_power_of_two());
                match (op, power) {
                    (BinaryOp::Multiply, _) if is_variable && reads_data(design, expr) => {
                        self.add("narrow product", tokens, |old| {
                            Some(format!("((int)((uint)({old}) << 2) >> 2)"))
                        })
                    }
                    (BinaryOp::Divide, Some(by)) if reads_data(design, left) => {
                        let Some(dividend) = design.unit.written(design[left].outer_tokens()) else { return };
                        let dividend = String::from_utf8_lossy(design.unit.sources.text(dividend));
                        self.add("rounding", tokens, |_| Some(format!("(({dividend}) >> {})", by.ilog2())))
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn expression(&mut self, expr: ExprId) {
        let design = self.design;
        self.rare_mistake(expr);
        match design[expr].kind {
            ExprKind::Binary(op, left, _) | ExprKind::Update { op, target: left, .. } => {
                use BinaryOp::*;
                let (kind, other) = match op {
                    Add => ("operator", Subtract),
                    Subtract | Multiply => ("operator", Add),
                    Divide => ("operator", Multiply),
                    Remainder => ("operator", Divide),
                    ShiftLeft => ("operator", ShiftRight),
                    ShiftRight => ("operator", ShiftLeft),
                    BitAnd | BitXor => ("operator", BitOr),
                    BitOr => ("operator", BitAnd),
                    And => ("operator", Or),
                    Or => ("operator", And),
                    Equal => ("operator", NotEqual),
                    NotEqual => ("operator", Equal),
                    Less => ("bound", LessEqual),
                    LessEqual => ("bound", Less),
                    Greater => ("bound", GreaterEqual),
                    GreaterEqual => ("bound", Greater),
                };
                let token = design[left].outer_tokens().last.next();
                self.add(kind, token, |old| {
                    Some(format!("{}{}", other.spelling(), old.strip_prefix(op.spelling())?))
                });
            }
            ExprKind::Index { index, .. } => {
                self.add("tap", design[index].outer_tokens(), |old| Some(format!("({old}) + 1")))
            }
            ExprKind::Builtin { builtin: Builtin::Channel(op), ref arguments } => {
                let is_alike = |&(_, var): &(_, &hlsport::sema::Var)| {
                    design
                        .as_var(arguments[0])
                        .is_some_and(|own| design[own].name != var.name && design[own].ty == var.ty)
                };
                let other = design.vars.iter().find(is_alike).map(|(_, var)| var.name.clone());
                self.add("swapped channel", design[arguments[0]].tokens, |_| other);
                if matches!(op, ChannelOp::TryWrite | ChannelOp::TryReadPipe | ChannelOp::TryWritePipe) {
                    self.add("status polarity", design[expr].tokens, |old| Some(format!("(!{old})")));
                }
            }
            _ => {}
        }
    }
}

/// `count` mutations of live code. A kind is drawn first, so that rare kinds get their turn.
fn mutations(design: &Design, count: usize, kind: &str, random: &mut Random) -> Vec<Mutation> {
    let Ok(module) = ir::lower(design, Probes { coverage: true, ..Probes::default() }) else {
        return Vec::new();
    };
    let live = module
        .counters
        .iter()
        .flatten()
        .filter_map(|&site| if let Site::Stmt(stmt) = site { Some(stmt) } else { None });
    let mut mutator = Mutator { design, found: Vec::new() };
    live.collect::<std::collections::BTreeSet<_>>().into_iter().for_each(|stmt| mutator.statement(stmt));
    mutator.found.retain(|mutation| mutation.kind.contains(kind));
    let mut kinds: BTreeMap<_, Vec<_>> = BTreeMap::new();
    mutator.found.into_iter().for_each(|mutation| kinds.entry(mutation.kind).or_default().push(mutation));
    let mut draw = || {
        kinds.retain(|_, left| !left.is_empty());
        let tickets: Vec<_> =
            kinds.iter().flat_map(|(&kind, left)| std::iter::repeat_n(kind, left.len().isqrt())).collect();
        let left = kinds.get_mut(tickets.first().map(|_| random.pick(&tickets))?)?;
        Some(left.swap_remove(random.below(left.len() as u64) as usize))
    };
    std::iter::from_fn(&mut draw).take(count).collect()
}

/// The unchecked port of `original`, and the dialect to read it in. None if a construct is left unported.
fn ported(original: &Design, to_cpp: bool) -> Option<(Input, Dialect)> {
    if to_cpp {
        let package = hlsport::cpp::port(original, &port::RuleOptions::new(Target::VitisCpp)).ok()?;
        let is_complete = !package.findings.iter().any(|finding| finding.is_manual());
        return is_complete.then(|| (package.input(Path::new("")), Dialect::Xilinx));
    }
    let targets = if original.dialect == Dialect::Intel {
        &[Target::Vitis, Target::Sdaccel][..]
    } else {
        &[Target::Intel]
    };
    let ported = |&target: &Target| {
        port::port_design(original, &port::Options { check: None, ..port::Options::new(target) }).ok()
    };
    targets.iter().filter_map(ported).find(|port| port.status() != Status::Manual)?.program
}

/// The kind and the verdict of each mutant that compiles. `listed` is the text that `--again` names.
fn judge(
    input: &Input,
    count: usize,
    listed: Option<&str>,
    arguments: &Arguments,
) -> Option<Vec<(&'static str, Outcome)>> {
    let path = input.path().display().to_string();
    listed.is_none_or(|it| it.contains(&path)).then_some(())?;
    let original = input.read_detecting().ok().filter(|design| design.errors.is_empty())?;
    let (text, dialect) = ported(&original, arguments.target.is_some())?;
    let port = text.read(dialect).ok()?;
    let name = input.path().file_name()?.to_string_lossy();
    let mut random = Random::named(arguments.seed ^ u64::from(port.unit.code_length), &name);
    let judge = |Mutation { kind, span, text }: Mutation| {
        let (mut mutant, place) = (port.input(), port.unit.sources.place(span));
        let mut bytes = mutant.sources[span.file].bytes.clone();
        let old: Vec<_> = bytes.splice(span.range(), text.bytes()).collect();
        let (old, line) = (String::from_utf8_lossy(&old), place.line_text.trim());
        let description = format!("{kind}\t{path}\t{place}\t{old:?} -> {text:?}\t{line}");
        listed.is_none_or(|it| it.contains(&description)).then_some(())?;
        mutant.sources.replace(span.file, bytes);
        let mutant = mutant.read(dialect).ok().filter(|design| design.errors.is_empty())?;
        let verdict = check::compare(&original, &mutant, &check::Options::default()).ok()?;
        if verdict.outcome != Outcome::Different {
            let reason = verdict.reasons.first().map_or("", |reason| &reason.message);
            if let Some(folder) = &arguments.save {
                let file = &mutant.unit.sources[span.file];
                let name =
                    format!("{}_{}_{}", span.range().start, place.line, file.path.file_name()?.display());
                // Passing over a miss would flatter the figures.
                std::fs::write(folder.join(name), &file.bytes)
                    .expect("the folder of `--save` can be written");
            }
            println!("{}\t{description}\t{reason}", verdict.outcome.name());
        }
        Some((kind, verdict.outcome))
    };
    Some(
        mutations(&port, count.saturating_mul(2), &arguments.kind, &mut random)
            .into_iter()
            .filter_map(judge)
            .take(count)
            .collect(),
    )
}

fn inputs(arguments: &Arguments) -> Result<Vec<Input>, Box<dyn std::error::Error>> {
    let mut all = Vec::new();
    for root in &arguments.paths {
        for entry in ignore::WalkBuilder::new(root).sort_by_file_path(Ord::cmp).build() {
            let path = entry?.into_path();
            all.extend(
                path.extension().is_some_and(|ending| ending == "cl").then_some((path, Flags::default())),
            );
        }
    }
    for line in arguments.list.as_ref().map(std::fs::read_to_string).transpose()?.unwrap_or_default().lines()
    {
        let words: Vec<_> = line.split_whitespace().collect();
        let with = |flag| words.iter().filter_map(move |word| word.strip_prefix(flag));
        let flags = Flags {
            defines: with("-D").map(Into::into).collect(),
            include_dirs: with("-I").map(Into::into).collect(),
            ..Flags::default()
        };
        all.extend(words.first().map(|path| (path.into(), flags)));
    }
    Ok(all
        .into_iter()
        .map(|(path, flags)| Input::open(&path, flags).map_err(|error| error.to_string()))
        .collect::<Result<_, _>>()?)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Arguments::parse();
    let inputs = inputs(&arguments)?;
    arguments.save.iter().try_for_each(std::fs::create_dir_all)?;
    let listed = arguments.again.as_ref().map(std::fs::read_to_string).transpose()?;
    let each = if listed.is_some() { usize::MAX } else { arguments.count.div_ceil(inputs.len().max(1)) };
    let judge = |input: &Input| {
        let verdicts = judge(input, each, listed.as_deref(), &arguments).unwrap_or_default();
        let found = verdicts.iter().filter(|&&(_, outcome)| outcome == Outcome::Different);
        let kinds: Vec<_> = found.map(|&(kind, _)| kind).collect();
        eprintln!("{} of {}\t{}\t{}", kinds.len(), verdicts.len(), input.path().display(), kinds.join(", "));
        verdicts
    };
    let verdicts: Vec<_> = inputs.par_iter().flat_map_iter(judge).collect();
    let mut rows: BTreeMap<_, [usize; 4]> = BTreeMap::new();
    for (kind, outcome) in verdicts {
        [(false, kind), (true, "all")]
            .into_iter()
            .for_each(|row| rows.entry(row).or_default()[outcome as usize] += 1);
    }
    println!(
        "\n| Kind | Mutants | `different` | `inconclusive` | `tested` | `proved` |\n|---|--:|--:|--:|--:|--:|"
    );
    for ((_, kind), counts @ [proved, tested, inconclusive, different]) in rows {
        println!(
            "| {kind} | {} | {different} | {inconclusive} | {tested} | {proved} |",
            counts.iter().sum::<usize>()
        );
    }
    Ok(())
}
