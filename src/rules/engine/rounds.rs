//! Runs the rounds of each pass, on every reading of the text.

use rustc_hash::FxHashSet;

use super::branches::{self, Reading, Wanted};
use super::rewriter::Round;
use super::{Options, Pass, Reads, Rewriter, Rewritten, Switches, unused_macros};
use crate::dialect::{Design, Dialect};
use crate::source::{Diagnostic, Span};

/// The readings of the current text, which are kept for as long as no round changes it.
struct Readings {
    dialect: Dialect,
    /// None for the original itself.
    active: Option<Design>,
    inactive: Vec<Reading>,
    /// The branches that were looked at for `inactive`.
    wanted: Wanted,
}

/// A program on its way through passes.
pub struct Engine<'a> {
    original: &'a Design,
    options: &'a Options,
    state: Rewritten,
    readings: Option<Readings>,
}

pub fn run(original: &Design, passes: &[Pass], options: &Options) -> Result<Rewritten, Diagnostic> {
    let mut engine = Engine::new(original, options);
    passes.iter().try_for_each(|pass| engine.pass(pass))?;
    Ok(engine.finish())
}

impl<'a> Engine<'a> {
    pub fn new(original: &'a Design, options: &'a Options) -> Self {
        let input = original.input();
        let mut switches = Switches::of(&original.unit);
        let findings = std::mem::take(&mut switches.warnings);
        let (link, rewrites, parallel_counters, signatures, history, guarded) = Default::default();
        let state = Rewritten {
            original: input.sources.clone(),
            input,
            findings,
            switches,
            link,
            rewrites,
            parallel_counters,
            signatures,
            is_draft: false,
            independent: Default::default(),
            history,
            guarded,
        };
        Self::resume(original, options, state)
    }

    /// Goes on from the `state` that another engine had between two passes.
    pub fn resume(original: &'a Design, options: &'a Options, state: Rewritten) -> Self {
        Self { original, options, state, readings: None }
    }

    pub fn state(&self) -> &Rewritten {
        &self.state
    }

    pub fn finish(mut self) -> Rewritten {
        self.state.tidy_findings();
        self.state
    }

    /// Each inactive branch costs a reading. So after a round that changes the text, only the branches
    /// that took part are read again, and all of them once those have come to rest.
    pub fn pass(&mut self, pass: &Pass) -> Result<(), Diagnostic> {
        let (source, target) = (self.original.dialect, self.options.target.dialect());
        let (dialect, words) = match pass.reads {
            Reads::Source | Reads::Active => (source, None),
            Reads::Target => (target, None),
            Reads::SourceWith(words) => (source, Some(words)),
            Reads::TargetWith(words) => (target, Some(words)),
        };
        let mut busy = None;
        for rounds_left in (0..pass.most_rounds).rev() {
            if self.is_active_only(pass) {
                busy = Some(FxHashSet::default());
            }
            let was_whole = busy.is_none() || self.is_active_only(pass);
            self.read(dialect, Wanted { words, branches: busy })?;
            busy = self.round(pass, rounds_left > 0);
            if was_whole && busy.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn is_active_only(&self, pass: &Pass) -> bool {
        pass.reads == Reads::Active || self.state.is_draft
    }

    fn read(&mut self, dialect: Dialect, wanted: Wanted) -> Result<(), Diagnostic> {
        let is_original = self.state.history.is_empty() && dialect == self.original.dialect;
        let active = match self.readings.take().filter(|current| current.dialect == dialect) {
            Some(current) if current.wanted.covers(&wanted) => {
                self.readings = Some(current);
                return Ok(());
            }
            Some(current) => current.active,
            None if is_original => None,
            None => Some(reread(&mut self.state, dialect)?),
        };
        let design = active.as_ref().unwrap_or(self.original);
        let mut inactive = branches::explore(design, self.options.target, &wanted, &mut self.state);
        if wanted == Wanted::default() {
            inactive.extend(unused_macros::explore(design, &inactive, &self.state));
        }
        self.readings = Some(Readings { dialect, active, inactive, wanted });
        Ok(())
    }

    /// None if the text stays as it is. Otherwise the directives, in the original, of the inactive
    /// branches whose readings made changes.
    fn round(&mut self, pass: &Pass, has_next: bool) -> Option<FxHashSet<Span>> {
        let is_active_only = self.is_active_only(pass);
        let (Readings { active, inactive, .. }, state) = (self.readings.as_ref()?, &mut self.state);
        let active = active.as_ref().unwrap_or(self.original);
        let (mut round, mut busy) = (Round { has_next, ..Round::default() }, FxHashSet::default());
        Rewriter::new(active, self.options, None, &mut round, state).apply(pass.rules);
        for other in inactive.iter().filter(|_| !is_active_only) {
            if Rewriter::new(&other.design, self.options, Some(other), &mut round, state).apply(pass.rules) {
                busy.extend(other.forced.iter().map(|branch| state.original_span(branch.directive)));
            }
        }
        if round.edits.is_empty() {
            return None;
        }
        state.input.sources = round.edits.apply(&state.input.sources);
        state.history.push(round.edits.trail());
        self.readings = None;
        Some(busy)
    }
}

pub(in crate::rules) fn reread(state: &mut Rewritten, dialect: Dialect) -> Result<Design, Diagnostic> {
    let design = state.input.read(dialect).map_err(|error| {
        error.help("hlsport wrote this line, so the fault is its own: please report it with this kernel")
    })?;
    state.learn_files(&design);
    Ok(design)
}
