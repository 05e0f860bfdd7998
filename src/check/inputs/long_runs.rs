//! A last resort for code that only a long run reaches: the least sizes that lead there get all the steps
//! that are left.

use super::budget::{FIRST_STEPS, LEAP_STEPS};
use super::influence::Question;
use super::recipe::Recipe;
use super::search::{Search, Step};
use super::space::Variable;
use crate::check::run::Run;
use crate::interp::{Comparison, FaultKind};

/// Of each kind of long run. Each may take a third of what is left.
const TRIES: usize = 3;

impl Search<'_, '_> {
    pub(super) fn try_long_runs(&mut self) -> Step {
        // The sweep may have started from a recipe that was too short to index anything.
        for recipe in self.corpus.best().map(|best| self.with_large_indexes(&best)).unwrap_or_default() {
            if !self.goal.wanted.is_empty() && self.is_lacking() {
                self.attempt(&recipe)?;
            }
        }
        // The latest near misses came furthest.
        for recipe in std::mem::take(&mut self.corpus.near_misses).into_iter().rev().take(TRIES) {
            self.finish(Recipe { steps: FIRST_STEPS, ..recipe })?;
        }
        let mut tried = Vec::new();
        while tried.len() < TRIES && self.is_lacking() {
            let mut targets =
                self.corpus.targets.iter().filter(|it| it.side == 0 && !tried.contains(&it.seen.site));
            let Some(target) = targets.find(|it| it.seen.distance.is_finite() && self.guards_new_code(it))
            else {
                break;
            };
            tried.push(target.seen.site);
            let steps = (target.entry.steps * 4).max(LEAP_STEPS);
            self.leap(Recipe { steps, ..target.entry.recipe.clone() }, target.seen)?;
        }
        Ok(())
    }

    fn is_lacking(&self) -> bool {
        let lacks_results = !self.is_productive && self.space.has_outputs();
        (lacks_results || self.coverage < 0.5 || !self.goal.wanted.is_empty())
            && self.spent() < self.goal.allowance
    }

    /// For a recipe that runs out of steps in new code, as that of a kernel with batches of 1,024 does.
    fn finish(&mut self, mut recipe: Recipe) -> Step {
        let is_cut_short_in_new_code = |run: &Run| {
            run.fault.as_ref().is_some_and(|fault| matches!(fault.kind, FaultKind::OutOfSteps { .. }))
                && self.corpus.reached_by(run).any(|counter| !self.evidence.reached[0][counter])
        };
        if !self.is_lacking() || !is_cut_short_in_new_code(&self.probe(&recipe)) {
            return Ok(());
        }
        for size in self.sizes() {
            self.make_least(&mut recipe, size, &is_cut_short_in_new_code);
        }
        self.run_long(recipe)
    }

    /// For a comparison that a size must grow to meet, as the number of the last group of a grid does.
    fn leap(&mut self, mut recipe: Recipe, seen: Comparison) -> Step {
        let distance =
            |run: &Run| run.comparisons.iter().find(|it| it.site == seen.site).map(|it| it.distance);
        let behind = self.space.integer_variables(Question::Value(seen.site));
        let closes = |size: Variable| {
            let mut larger = recipe.clone();
            self.space.resize(&mut larger, size, recipe.size(size) + 1);
            let gain = seen.distance - distance(&self.probe(&larger))?;
            (gain > 0.0).then(|| (size, recipe.size(size) + (seen.distance / gain).ceil() as i128))
        };
        let Some((chosen, value)) =
            self.sizes().into_iter().filter(|it| behind.contains(it)).find_map(closes)
        else {
            return Ok(());
        };
        for size in self.sizes().into_iter().filter(|&size| size != chosen) {
            self.make_least(&mut recipe, size, &|run| {
                run.fault.is_none() && distance(run) == Some(seen.distance)
            });
        }
        self.space.resize(&mut recipe, chosen, value);
        self.run_long(recipe)
    }

    fn run_long(&mut self, recipe: Recipe) -> Step {
        // The port and a variation follow.
        let steps = self.goal.allowance.saturating_sub(self.spent()) / 3;
        self.attempt(&Recipe { steps, ..recipe }).map(drop)
    }

    fn sizes(&self) -> Vec<Variable> {
        let is_size = |it: &Variable| matches!(*it, Variable::Field(field) if self.space.steers(field));
        self.space
            .all_variables()
            .into_iter()
            .filter(is_size)
            .filter(|&it| self.space.is_integer(it))
            .collect()
    }

    /// A run of the original that is no evidence.
    fn probe(&self, recipe: &Recipe) -> Run {
        self.space.side.run(&self.space.case(recipe))
    }

    fn make_least(&self, recipe: &mut Recipe, size: Variable, suits: &dyn Fn(&Run) -> bool) {
        let (mut low, mut high) = (0, recipe.size(size));
        while low + 1 < high && self.spent() < self.goal.allowance {
            let (middle, mut smaller) = (low.midpoint(high), recipe.clone());
            self.space.resize(&mut smaller, size, middle);
            match suits(&self.probe(&smaller)) {
                true => (high, *recipe) = (middle, smaller),
                false => low = middle,
            }
        }
    }
}
