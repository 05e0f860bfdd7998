//! Passes one buffer for two pointers, where neither side rules that out.

use super::budget::{FIRST_STEPS, LEAP_STEPS};
use super::recipe::Recipe;
use super::search::{Search, Step, Stop};
use crate::check::trial::Ruling;

/// Pairs of arguments that are tried for one network.
const MOST_PAIRS: usize = 6;

impl Search<'_, '_> {
    /// These runs only look for a difference. They are no evidence, since few hosts do this.
    pub(super) fn overlap_buffers(&mut self) -> Step {
        let best = self.corpus.best().filter(|best| best.steps <= LEAP_STEPS && !self.space.alone);
        let (Some(best), Some(trial)) = (best, self.trial.as_mut()) else { return Ok(()) };
        let pairing = trial.pairing;
        let pairs = self.space.kernels().flat_map(|kernel| {
            pairing.arguments_that_may_overlap(kernel).into_iter().map(move |pair| (kernel, pair))
        });
        for pair in pairs.take(MOST_PAIRS) {
            let steps = best.steps * 2 + FIRST_STEPS;
            let recipe = Recipe { overlap: Some(pair), steps, ..best.recipe.clone() };
            let case = self.space.case(&recipe);
            let run = pairing.original.run(&case);
            if run.fault.is_none()
                && let Ruling::Different(difference) = trial.compare(&case, &run, &[])
            {
                return Err(Box::new(Stop::Different(recipe, difference)));
            }
        }
        Ok(())
    }
}
