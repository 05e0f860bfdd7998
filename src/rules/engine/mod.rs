//! Runs rules in passes. Each pass reads the text that the one before it wrote.

mod annotations;
mod branches;
pub mod layout;
pub mod marks;
mod options;
mod rewriter;
mod sites;
mod switches;
mod text;
mod unused_macros;
pub mod vendor_branches;

pub use annotations::{Keep, Owner};
pub use options::{Options, PipeSizes, ShiftStyle, Tuning};
pub use rewriter::{Report, Rewriter};
pub use sites::{PRAGMA_MACRO, Piece};
pub use switches::Switches;
pub use text::Text;

use crate::dialect::{Design, Dialect, Input};
use crate::finding::Finding;
use crate::source::{Diagnostic, Edits, Place, Sources, Span, Trail};

pub struct Rule {
    /// As users name it, in findings and to `hlsport explain`.
    pub name: &'static str,
    /// Markdown: one line of summary, then why, and code before and after.
    pub explanation: &'static str,
    pub apply: fn(&mut Rewriter),
}

impl Rule {
    pub fn summary(&self) -> &'static str {
        self.explanation.lines().next().unwrap_or_default()
    }
}

/// Rules that read the same text. Their edits must not overlap.
#[derive(Clone, Copy)]
pub struct Pass {
    pub reads: Reads,
    pub rules: &'static [&'static Rule],
}

/// The dialect in which a pass reads the text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reads {
    Source,
    Target,
    /// The same, but of the inactive branches only those that hold one of these words, or a macro that does.
    /// Each branch costs a reading.
    SourceWith(&'static [&'static str]),
    TargetWith(&'static [&'static str]),
}

/// A program after some passes.
#[derive(Debug)]
pub struct Rewritten {
    /// The files as they were, with those that only inactive branches include.
    pub original: Sources,
    /// The files as they are now, under the same handles.
    pub input: Input,
    /// Placed in the original text.
    pub findings: Vec<Finding>,
    /// Lines for the `[connectivity]` section of the linker's configuration.
    pub link: Vec<String>,
    pub switches: Switches,
    history: Vec<Trail>,
}

impl Rewritten {
    /// Where a span of the current text was in the original.
    pub fn original_place(&self, span: Span) -> Place {
        self.original.place(self.original_span(span))
    }

    fn original_span(&self, span: Span) -> Span {
        self.history.iter().rev().fold(span, |span, trail| trail.original_span(span))
    }

    /// Whether a rule has said already that the line of `place` needs a person, or is switched off.
    pub(super) fn is_declined_at(&self, place: &Place) -> bool {
        let is_there = |other: &Place| other.line == place.line && other.path == place.path;
        let has_declined = |it: &Finding| it.is_manual() || self.switches.is_off(it.rule, &it.place);
        self.findings.iter().any(|finding| is_there(&finding.place) && has_declined(finding))
    }

    pub(super) fn tidy_findings(&mut self) {
        // A macro's body is reached once for each use.
        let mut seen = rustc_hash::FxHashSet::default();
        self.findings.retain(|finding| seen.insert(finding.clone()));
        self.findings.sort_by(|a, b| {
            (&a.place.path, a.place.line, a.place.column).cmp(&(&b.place.path, b.place.line, b.place.column))
        });
    }

    /// Takes in the files that a reading has newly included.
    fn learn_files(&mut self, design: &Design) {
        self.original.extend_from(&design.unit.sources);
        self.input.sources.extend_from(&design.unit.sources);
    }
}

struct Readings {
    dialect: Dialect,
    /// Set if only the branches with these words were read.
    words: Option<&'static [&'static str]>,
    /// None for the original itself.
    active: Option<Design>,
    inactive: Vec<branches::Reading>,
}

pub fn run(original: &Design, passes: &[Pass], options: &Options) -> Result<Rewritten, Diagnostic> {
    let input = original.input();
    let mut switches = Switches::of(&original.unit);
    let findings = std::mem::take(&mut switches.warnings);
    let mut state = Rewritten {
        original: input.sources.clone(),
        input,
        findings,
        switches,
        link: vec![],
        history: vec![],
    };
    // The readings of the current text, kept for as long as no pass changes it.
    let mut readings: Option<Readings> = None;
    for (index, pass) in passes.iter().enumerate() {
        // A pass that is listed again and again is done once it has changed nothing.
        if readings.is_some()
            && std::ptr::eq(pass.rules, passes[index - 1].rules)
            && pass.reads == passes[index - 1].reads
        {
            continue;
        }
        let (dialect, words) = match pass.reads {
            Reads::Source => (original.dialect, None),
            Reads::Target => (options.target.dialect(), None),
            Reads::SourceWith(words) => (original.dialect, Some(words)),
            Reads::TargetWith(words) => (options.target.dialect(), Some(words)),
        };
        let current = match readings.take().filter(|current| current.dialect == dialect) {
            Some(current) if current.words.is_none() || current.words == words => current,
            current => {
                let is_original = state.history.is_empty() && dialect == original.dialect;
                let active = match current {
                    Some(current) => current.active,
                    None if is_original => None,
                    None => Some(reread(&mut state, dialect)?),
                };
                let design = active.as_ref().unwrap_or(original);
                let mut inactive = branches::explore(design, options.target, words, &mut state);
                if words.is_none() {
                    inactive.extend(unused_macros::explore(design, &inactive, &state));
                }
                Readings { dialect, words, active, inactive }
            }
        };
        let Readings { active, inactive, .. } = readings.insert(current);
        let mut edits = Edits::default();
        Rewriter::new(active.as_ref().unwrap_or(original), options, None, &mut edits, &mut state)
            .apply(pass.rules);
        for other in inactive.iter() {
            Rewriter::new(&other.design, options, Some(other), &mut edits, &mut state).apply(pass.rules);
        }
        if !edits.is_empty() {
            state.input.sources = edits.apply(&state.input.sources);
            state.history.push(edits.trail());
            readings = None;
        }
    }
    state.tidy_findings();
    Ok(state)
}

pub(super) fn reread(state: &mut Rewritten, dialect: Dialect) -> Result<Design, Diagnostic> {
    let design = state.input.read(dialect).map_err(|error| {
        error.help("hlsport wrote this line, so the fault is its own: please report it with this kernel")
    })?;
    state.learn_files(&design);
    Ok(design)
}
