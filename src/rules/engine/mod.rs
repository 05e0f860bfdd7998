//! Runs rules in passes. Each pass reads the text that the one before it wrote.

mod annotations;
mod branches;
pub mod marks;
mod options;
mod restructuring;
mod rewriter;
mod rounds;
mod sites;
mod switches;
mod unseen;
mod unused_macros;
pub mod vendor_branches;

pub use annotations::{Keep, Owner};
pub use options::{Options, ShiftStyle, Tuning, Widths};
pub use restructuring::{RESTRUCTURE, Rewrites};
pub use rewriter::{Report, Rewriter};
pub(super) use rounds::reread;
pub use rounds::{Engine, run};
pub use sites::{PRAGMA_MACRO, Piece};
pub use switches::Switches;
pub use unseen::Unseen;

use rustc_hash::FxHashSet;

use crate::dialect::link::Setting;
use crate::dialect::signature::Signature;
use crate::dialect::{Design, Input};
use crate::edit::Expr;
use crate::edit::guard::Breach;
use crate::finding::Finding;
use crate::source::{Place, Sources, Span, Trail};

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
    reads: Reads,
    pub rules: &'static [&'static Rule],
    most_rounds: usize,
}

impl Pass {
    pub const fn once(reads: Reads, rules: &'static [&'static Rule]) -> Self {
        Self { reads, rules, most_rounds: 1 }
    }

    /// A pass that runs on its own result until it changes nothing.
    pub const fn until_done(reads: Reads, rules: &'static [&'static Rule]) -> Self {
        // Real programs take a round for each level of helpers, macros or loops. The limit ends a faulty rule.
        Self { reads, rules, most_rounds: 64 }
    }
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
    /// The source's dialect, and no inactive branch.
    Active,
}

/// A program after some passes.
#[derive(Clone, Debug)]
pub struct Rewritten {
    /// The files as they were, with those that only inactive branches include.
    pub original: Sources,
    /// The files as they are now, under the same handles.
    pub input: Input,
    /// Placed in the original text.
    pub findings: Vec<Finding>,
    /// For the `[connectivity]` section of the linker's configuration.
    pub link: Vec<Setting>,
    pub switches: Switches,
    /// The rewrites for speed that were made.
    pub rewrites: Rewrites,
    /// Whether the program will only be estimated, so that it needs no guards and no inactive branches.
    pub is_draft: bool,
    /// By the place and the name of each kernel in the original, with whether the user's flags compile it.
    signatures: std::collections::BTreeMap<(Span, String), Signature>,
    independent: restructuring::Proofs,
    /// The names, which only rules have used, of the counters of loops whose iterations are independent.
    parallel_counters: FxHashSet<String>,
    history: Vec<Trail>,
    /// What has been guarded, with the guard's place in the original.
    guarded: FxHashSet<(Span, String, Option<Expr>, Breach)>,
}

impl Rewritten {
    pub fn is_changed(&self) -> bool {
        !self.history.is_empty()
    }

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
        let mut seen = FxHashSet::default();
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
