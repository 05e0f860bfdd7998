//! Ports one program several times, with other rewrites for speed each time, and does the shared work once.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Package, later_passes, opening_passes};
use crate::dialect::Design;
use crate::rules::Rewritten;
use crate::rules::engine::{self, Engine, Options, Tuning};
use crate::rules::loops::MORE_LANES;
use crate::source::Diagnostic;

/// The options of all its ports may differ only in the rewrites for speed that they allow.
pub(crate) struct Porter<'a> {
    original: &'a Design,
    /// The program after the opening passes.
    opened: Rewritten,
    checkpoints: Mutex<Vec<Checkpoint>>,
}

/// The program before a pass that made a new rewrite, for a draft that is to do without it.
struct Checkpoint {
    pass: usize,
    tuning: Tuning,
    state: Rewritten,
}

/// A port whose work later ones can take up, once it is given to [`Porter::keep`]. Until then it changes nothing,
/// so drafts can be made side by side.
pub(crate) struct Draft {
    pub package: Package,
    checkpoints: Vec<Checkpoint>,
}

impl<'a> Porter<'a> {
    pub fn new(original: &'a Design, options: &Options) -> Result<Self, Diagnostic> {
        let opened = engine::run(original, &opening_passes(original.dialect), options)?;
        Ok(Self { original, opened, checkpoints: Mutex::default() })
    }

    pub fn port(&self, options: &Options) -> Result<Package, Diagnostic> {
        self.finish(self.opened.clone(), 0, options).map(|port| self.keep(port))
    }

    pub fn keep(&self, draft: Draft) -> Package {
        self.checkpoints().extend(draft.checkpoints);
        draft.package
    }

    fn checkpoints(&self) -> MutexGuard<'_, Vec<Checkpoint>> {
        self.checkpoints.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A port that is only fit to be estimated. It takes up an earlier port where that first made a rewrite
    /// which this one must not.
    pub fn draft(&self, options: &Options) -> Result<Draft, Diagnostic> {
        let Tuning { declined, widths, .. } = &options.tuning;
        let widens =
            later_passes().iter().position(|it| it.rules.iter().any(|it| it.name == MORE_LANES.name));
        let fits = |it: &&Checkpoint| match options.literal {
            true => it.state.rewrites.is_empty(),
            false => {
                (it.tuning.widths == *widths || Some(it.pass) <= widens)
                    && it.tuning.declined.is_subset(declined)
                    && it.state.rewrites.is_disjoint(declined)
            }
        };
        let (pass, mut state) = match self.checkpoints().iter().filter(fits).max_by_key(|it| it.pass) {
            Some(latest) => (latest.pass, latest.state.clone()),
            None => (0, self.opened.clone()),
        };
        state.is_draft = true;
        self.finish(state, pass, options)
    }

    fn finish(&self, state: Rewritten, first: usize, options: &Options) -> Result<Draft, Diagnostic> {
        let mut engine = Engine::resume(self.original, options, state);
        let mut checkpoints = Vec::new();
        for (index, pass) in later_passes().into_iter().enumerate().skip(first) {
            let state = engine.state().clone();
            engine.pass(&pass)?;
            if engine.state().rewrites != state.rewrites {
                let tuning = options.tuning.clone();
                checkpoints.push(Checkpoint { pass: index, tuning, state });
            }
        }
        Ok(Draft { package: Package::new(self.original, engine.finish())?, checkpoints })
    }
}
