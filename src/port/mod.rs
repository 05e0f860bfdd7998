//! Ports one program and checks the port. Nothing here writes to disk.

mod calls;
mod demands;
mod fallback;
mod from_cpp;
mod outline;
mod restructure;
mod single_text;
mod speed;
mod vitis_cpp;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use calls::{Call, Calls, Passed};
pub use outline::{Kernel, Link, Outline, Outlines};
use serde::Serialize;
pub use speed::Estimates;

use crate::check::{self, Outcome, Reason, Verdict};
pub use crate::dialect::placement::{ChosenBank, HostBuffer, Placement};
pub use crate::dialect::platform::{Bank, Platform};
use crate::dialect::{Design, Dialect, Input, Target, vocabulary};
use crate::finding::Finding;
use crate::preprocess::{Symbols, lex_file};
use crate::rules::{self, Rewritten};
pub use crate::rules::{Options as RuleOptions, ShiftStyle};
use crate::source::{Diagnostic, FileId, Level, Sources};

/// The name under which faults of the input are reported.
pub const INPUT_RULE: &str = "input";

#[derive(Clone, Debug)]
pub struct Options {
    /// The target, and how to write for it. The source dialect is the other vendor's.
    pub rules: rules::Options,
    /// None leaves the port unchecked.
    pub check: Option<check::Options>,
    /// The launch file whose buffers must not overlap. None means the check's, or else the one beside the program.
    pub launch: Option<PathBuf>,
}

impl Options {
    /// A port for `target`, checked on generated inputs.
    pub fn new(target: Target) -> Self {
        Self { rules: rules::Options::new(target), check: Some(check::Options::default()), launch: None }
    }

    fn launch(&self) -> Option<&Path> {
        self.launch.as_deref().or_else(|| self.check.as_ref()?.launch.as_deref())
    }

    fn rules_for(&self, design: &Design) -> rules::Options {
        let mut rules = self.rules.clone();
        rules.tuning.pipe_sizes = Some(crate::analyze::dataflow::sdf::sizes(design));
        rules.tuning.spreads_ports = rules.target == Target::VitisCpp && !rules.literal;
        rules.placement.buffers.extend(demands::launched_buffers(design, self.launch()));
        rules
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    Ported,
    #[default]
    Unchanged,
    /// A construct was left for a person to port.
    Manual,
    /// There is no port: the input is unreadable, or the check found a difference.
    Failed,
}

impl Status {
    pub const ALL: [Status; 4] = [Status::Ported, Status::Unchanged, Status::Manual, Status::Failed];

    /// The status of a result that has these findings.
    pub fn of(findings: &[Finding], is_changed: bool) -> Status {
        match findings.iter().any(Finding::is_manual) {
            true => Status::Manual,
            false if is_changed => Status::Ported,
            false => Status::Unchanged,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Status::Ported => "ported",
            Status::Unchanged => "unchanged",
            Status::Manual => "manual",
            Status::Failed => "failed",
        }
    }
}

/// One file of a port.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct File {
    /// Where the original is, or where a new file belongs beside it.
    pub path: PathBuf,
    /// None for a new file.
    pub original: Option<Vec<u8>>,
    pub text: Vec<u8>,
}

impl File {
    /// A file with no original.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), original: None, text: text.into() }
    }

    pub fn is_changed(&self) -> bool {
        self.original.as_ref() != Some(&self.text)
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Port {
    /// The file to compile, and then all that it includes, changed or not.
    pub files: Vec<File>,
    /// Placed in the original text.
    pub findings: Vec<Finding>,
    /// Lines for the `[connectivity]` section of the linker's configuration.
    pub link: Vec<String>,
    /// None if no check ran.
    pub verdict: Option<Verdict>,
    /// None if either side does not compile.
    pub estimate: Option<Estimates>,
    /// The tools that take it.
    pub tools: Option<&'static str>,
    /// What was ported, and the dialect in which it was read.
    pub original: (Input, Dialect),
    /// The port as a program, if it is OpenCL C.
    pub program: Option<(Input, Dialect)>,
    /// Whether the input was in the target's dialect to begin with.
    pub was_in_target_dialect: bool,
    /// Whether there can be no result, for the reason in `findings`.
    pub is_refused: bool,
    /// The port as it has been read already, until it is described.
    pub(crate) reading: Option<Arc<Design>>,
}

/// The rules of all targets.
pub(crate) fn all_rules() -> Vec<&'static rules::engine::Rule> {
    rules::all().into_iter().chain(crate::cpp::RULES).chain(crate::from_cpp::RULES).collect()
}

/// Ports `input` from the other vendor's dialect. Fails if it cannot be read or parsed.
pub fn port(input: &Input, options: &Options) -> Result<Port, Diagnostic> {
    let original = read(input, options.rules.target.dialect().other())?;
    port_design(&original, options)
}

/// Reads `input` in the `source` dialect, unless it is plainly in the other one.
pub fn read(input: &Input, source: Dialect) -> Result<Design, Diagnostic> {
    let as_source = input.read(source);
    let sources = as_source.as_ref().map_or(&input.sources, |design| &design.unit.sources);
    if as_source.as_ref().is_ok_and(|design| !uses(design, source.other())) || mentions(sources, source) {
        return as_source;
    }
    input.read(source.other()).ok().filter(|design| uses(design, source.other())).map_or(as_source, Ok)
}

/// Ports a program that [`read`] has read.
pub fn port_design(original: &Design, options: &Options) -> Result<Port, Diagnostic> {
    if original.language != crate::dialect::Language::OpenCl {
        let mut port = from_cpp::port(original, options)?;
        port.describe(original, options);
        return Ok(port);
    }
    let target = options.rules.target;
    if target != Target::Intel {
        options.rules.placement.check(original)?;
    }
    let mut port = match target {
        Target::VitisCpp => vitis_cpp::port(original, options)?,
        _ => as_it_stands(original, options)?.map_or_else(|| to_opencl(original, options), Ok)?,
    };
    if !port.was_in_target_dialect {
        port.findings.extend(demands::missing_bodies(original, target));
    }
    port.describe(original, options);
    Ok(port)
}

fn to_opencl(original: &Design, options: &Options) -> Result<Port, Diagnostic> {
    let dialect = options.rules.target.dialect();
    let rewritten = match (original.dialect, dialect) {
        (Dialect::Intel, Dialect::Intel) => rules::respelled(original)?,
        (Dialect::Xilinx, Dialect::Xilinx) => None,
        _ => Some(rules::rewrite(original, &options.rules_for(original))?),
    };
    let mut port = match rewritten {
        Some(rewritten) => Port::from_rewritten(original, rewritten, dialect),
        None => Port { was_in_target_dialect: true, ..Port::unchanged(original) },
    };
    if (original.dialect, dialect) == (Dialect::Intel, Dialect::Xilinx) {
        port.findings.extend(demands::launched_overlaps(original, options.launch())?);
    }
    if let Some(check) = &options.check {
        port.check(original, check)?;
    }
    Ok(port)
}

/// A file with branches for both vendors is its own port, unless the check finds that they differ.
fn as_it_stands(original: &Design, options: &Options) -> Result<Option<Port>, Diagnostic> {
    let target = options.rules.target;
    let is_source = original.dialect != target.dialect();
    let Some(other) = is_source.then(|| rules::reading_for_both_vendors(original, target)).flatten() else {
        return Ok(None);
    };
    let mut port = Port::of_sources(original, &other.unit.sources, other.input(), other.dialect);
    if let Some(check) = &options.check {
        port.check(original, check)?;
    }
    let message = "this file has branches for both vendors, so it was left as it is";
    port.findings.push(Finding::new(
        "vendor-macros",
        Level::Note,
        crate::source::Place::top_of(&port.files[0].path),
        message,
    ));
    Ok((port.status() != Status::Failed).then_some(port))
}

/// Whether the compiled code holds something that only `vendor` knows.
fn uses(design: &Design, vendor: Dialect) -> bool {
    let is_shared =
        |&id: &_| design.vendor_of(id) == Some(vendor) && vocabulary::is_shared_pragma(&design[id].name);
    design.count_constructs(vendor) > design.annotations.ids().filter(is_shared).count()
}

/// Whether any branch or macro holds a construct of `vendor`.
fn mentions(sources: &Sources, vendor: Dialect) -> bool {
    let mut symbols = Symbols::default();
    user_files(sources).any(|id| {
        let tokens = lex_file(sources, id, &mut symbols).unwrap_or_default();
        vocabulary::constructs(&tokens, &symbols).any(|(_, owner)| owner == vendor)
    })
}

/// [`check::compare`], after lowering any `sdf` and `bsp` pipes, which the check knows nothing of.
pub fn compare(original: &Design, port: &Design, options: &check::Options) -> Result<Verdict, Diagnostic> {
    check::compare(original.runnable()?, port.runnable()?, &options_for(original, options))
}

fn options_for(original: &Design, options: &check::Options) -> check::Options {
    check::Options { is_sized: options.is_sized || original.has_pipe_models(), ..options.clone() }
}

/// Why nothing can be held against `original`, if it does not compile.
fn unbuilt(original: &Design) -> Option<Reason> {
    let reason =
        Reason::new("the original does not compile, so it was not run").advice(check::build_flags(original));
    (!original.runnable().is_ok_and(|it| it.errors.is_empty())).then_some(reason)
}

fn unreadable(fault: Diagnostic) -> Reason {
    let message = format!("the port cannot be read: {}", fault.message);
    Reason { place: fault.place.map(|place| *place), ..Reason::new(message) }
}

fn user_files(sources: &Sources) -> impl Iterator<Item = FileId> {
    sources.iter().filter(|(_, file)| !file.built_in).map(|(id, _)| id)
}

/// A fault of the input as a finding. One without a place is put at the top of `path`.
pub fn input_finding(path: &Path, fault: Diagnostic) -> Finding {
    let place = fault.place.map_or_else(|| crate::source::Place::top_of(path), |place| *place);
    Finding { help: fault.help, ..Finding::new(INPUT_RULE, fault.level, place, fault.message) }
}

/// What would stop a compiler. The first few tell the cause, and the rest follow from it.
fn first_errors(original: &Design) -> impl Iterator<Item = &Diagnostic> {
    original.errors.iter().take(3)
}

impl Port {
    /// What some rules made of `original`, to be read in `dialect`. It is not checked yet.
    #[doc(hidden)]
    pub fn from_rewritten(original: &Design, rewritten: Rewritten, dialect: Dialect) -> Port {
        let mut port = Port::of_sources(original, &rewritten.original, rewritten.input, dialect);
        port.findings.extend(rewritten.findings);
        Port { link: rewritten.link.iter().map(ToString::to_string).collect(), ..port }
    }

    /// `original` as it is.
    pub fn unchanged(original: &Design) -> Port {
        Port::of_sources(original, &original.unit.sources, original.input(), original.dialect)
    }

    /// A port of `original` that consists of `files`, the one to compile first. It is not checked yet.
    pub fn from_files(original: &Design, files: Vec<File>) -> Port {
        let path = &original.unit.sources[original.unit.main].path;
        let warning =
            |error: &Diagnostic| Finding { level: Level::Warning, ..input_finding(path, error.clone()) };
        // The calls of `bsp` pipes are unknown until they are lowered.
        let findings = first_errors(original.runnable().unwrap_or(original)).map(warning).collect();
        let original = (original.input(), original.dialect);
        Port {
            files,
            findings,
            original,
            link: Vec::new(),
            verdict: None,
            estimate: None,
            tools: None,
            program: None,
            was_in_target_dialect: false,
            is_refused: false,
            reading: None,
        }
    }

    fn of_sources(original: &Design, before: &Sources, after: Input, dialect: Dialect) -> Port {
        let included = user_files(before).filter(|&id| id != after.main);
        let files = std::iter::once(after.main).chain(included).map(|id| File {
            path: before[id].path.clone(),
            original: Some(before[id].bytes.clone()),
            text: after.sources[id].bytes.clone(),
        });
        let port = Port::from_files(original, files.collect());
        Port { program: Some((after, dialect)), ..port }
    }

    /// Compares an OpenCL C port with `original`, and keeps the verdict. Fails on a bad launch file.
    pub fn check(&mut self, original: &Design, options: &check::Options) -> Result<(), Diagnostic> {
        let inconclusive = |reason| Verdict::inconclusive(options.seed, vec![reason]);
        let port = self.program.as_ref().map(|(input, dialect)| input.read(*dialect));
        self.verdict = Some(match (unbuilt(original), port) {
            (Some(reason), _) => inconclusive(reason),
            (None, Some(Ok(port))) => {
                let verdict = compare(original, &port, options)?;
                self.findings.extend(crate::analyze::line_bounds::findings(original, &port));
                // A person needs the port to finish it, and the finding says what differs.
                if verdict.outcome == Outcome::Different
                    && self.findings.iter().any(rules::may_change_results)
                {
                    inconclusive(Reason::new("the results differ, and a construct was left unported"))
                } else {
                    verdict
                }
            }
            (None, Some(Err(fault))) => inconclusive(unreadable(fault)),
            (None, None) => return Ok(()),
        });
        Ok(())
    }

    /// The port as its compiler sees it, in either language.
    pub(crate) fn read(&self) -> Result<Design, Diagnostic> {
        if let Some((input, dialect)) = &self.program {
            return input.read(*dialect);
        }
        let main = &self.files[0];
        let mut input = Input::from_text(&main.path, &main.text[..], self.original.0.flags.clone());
        let others = self.files[1..].iter().cloned().chain(self.link_file());
        others.for_each(|file| _ = input.sources.add(&file.path, file.text));
        input.read(Dialect::Xilinx)
    }

    pub fn status(&self) -> Status {
        if self.is_refused
            || self.verdict.as_ref().is_some_and(|verdict| verdict.outcome == Outcome::Different)
        {
            Status::Failed
        } else {
            Status::of(&self.findings, self.files.iter().any(File::is_changed) || !self.link.is_empty())
        }
    }

    /// The linker's configuration, if the port needs one.
    pub fn link_file(&self) -> Option<File> {
        let heading = "# Written by hlsport. Give it to `v++ --link` with `--config`.\n[connectivity]";
        let text = || format!("{heading}\n{}\n", self.link.join("\n"));
        (!self.link.is_empty()).then(|| File::new(self.files[0].path.with_extension("cfg"), text()))
    }
}
