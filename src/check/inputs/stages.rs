//! The order in which a search spends its work, and when it stops.

use std::rc::Rc;

use super::budget::*;
use super::corpus::Entry;
use super::recipe::Recipe;
use super::search::{Attempt, Search, SearchReport, Step, Stop};
use crate::check::run::Run;
use crate::interp::FaultKind;

/// A recipe that the original finished, with the run of each side that ran.
pub(super) type Finished = (Rc<Entry>, Vec<Run>);

impl Search<'_, '_> {
    pub fn run(mut self) -> SearchReport {
        match self.stages().map_err(|stop| *stop) {
            Err(Stop::Different(recipe, found)) => {
                self.report.difference = Some(Box::new(self.shrink(recipe, *found)))
            }
            Err(Stop::Misfit(recipe, doubt)) => self.report.misfit = Some((recipe, doubt)),
            Ok(()) => {}
        }
        self.report.has_misfits = self.goal.misfitting.take().is_some_and(|recipe| {
            !(self.is_productive && self.spreads.explain_races() && self.differs_at_compared_size(recipe))
        });
        self.report.inherent_races = self.spreads.inherent_races();
        self.corpus.entries.sort_by_key(|entry| (usize::MAX - entry.reach, entry.steps));
        self.report.recipes = self.corpus.entries.iter().take(3).map(|entry| self.child(entry, 2)).collect();
        self.report
    }

    fn stages(&mut self) -> Step {
        if let Some(recipe) = self.goal.misfitting.clone() {
            self.pursue(recipe, NETWORK_REPAIRS)?;
        }
        for recipe in std::mem::take(&mut self.goal.recipes) {
            if self.space.suits(&recipe) && !self.goal.wanted.is_empty() && !self.is_done() {
                self.pursue(recipe, 0)?;
            }
        }
        for start in self.space.starts() {
            if self.attempts > 0 && self.is_done() {
                break;
            }
            let mut recipe = self.space.recipe(start, &mut self.random);
            recipe.steps = self.fresh_steps();
            self.pursue(recipe, NETWORK_REPAIRS)?;
        }
        if self.goal.is_changed && self.is_productive {
            self.flush_lines()?;
        }
        self.explore(OPENING_ATTEMPTS)?;
        // Code that only a later launch reaches would use up the whole search.
        let is_lacking = !self.goal.wanted.is_empty() || !self.is_productive || self.coverage < 0.5;
        if is_lacking && self.sides.iter().any(|side| side.has_static_variables()) {
            self.relaunch()?;
        }
        // Tuned kernels read a neighbour that is not there, and then do not use it.
        if let Some((recipe, site)) = self.stray_read.take().filter(|_| !self.is_productive) {
            self.pursue(Recipe { allows_stray_reads: true, ..recipe }, NETWORK_REPAIRS)?;
            self.evidence.stray_read = self.evidence.stray_read.or(self.is_productive.then_some(site));
        }
        self.flush_lines()?;
        if self.goal.is_changed && !self.space.alone {
            self.sweep()?;
        }
        self.solve()?;
        self.explore(u64::MAX)?;
        if self.goal.is_changed && !self.space.alone {
            self.meet_changed_bounds()?;
            self.overflow_narrowings()?;
        }
        self.try_long_runs()?;
        self.flush_lines()?;
        self.relaunch()
    }

    /// The work and the fruitless attempts that are in order, given what is still missing.
    fn limits(&self) -> (u64, u64) {
        let lacks_results = !self.is_productive && self.space.has_outputs();
        let need = match self.goal.is_changed {
            _ if lacks_results || self.coverage < 0.5 => Need::Execution,
            _ if !self.goal.wanted.is_empty() || !self.spreads.explain_races() => Need::ChangedPlace,
            true if self.corpus.entries.is_empty() => Need::FirstRun,
            true if self.space.alone => Need::ConfidenceAlone,
            true if self.attempts < FEW_ATTEMPTS => Need::Variety,
            true => Need::Confidence,
            false if self.coverage < 0.9 => Need::MostCoverage,
            false if self.coverage < 1.0 => Need::FullCoverage,
            false => Need::Nothing,
        };
        let (work, patience) = need.limits();
        let is_capped = self.attempts > MANY_ATTEMPTS && !self.corpus.entries.is_empty();
        let work = if is_capped { work.min(STEPS_AFTER_MANY) } else { work };
        ((work * self.goal.effort + self.staged_work).min(self.goal.allowance), patience * self.goal.effort)
    }

    fn work_limit(&self) -> u64 {
        if self.is_flushing { self.goal.allowance } else { self.limits().0 }
    }

    pub(super) fn is_done(&self) -> bool {
        let (work, patience) = self.limits();
        self.spent() >= work || self.stale >= patience
    }

    /// For one run of the original. The port and a variation may follow it.
    fn most_steps(&self) -> u64 {
        let work = self.work_limit();
        (work.saturating_sub(self.spent()) / if self.is_productive { 4 } else { 2 }).max(FIRST_STEPS)
    }

    /// For a recipe that comes from no entry: a few times the shortest run that is known to finish.
    pub(super) fn fresh_steps(&self) -> u64 {
        self.corpus.entries.iter().map(|entry| entry.steps * 4).min().unwrap_or(0).max(FIRST_STEPS)
    }

    /// Tries a recipe, and repairs of it while it fails.
    pub(super) fn pursue(&mut self, mut recipe: Recipe, mut repairs: usize) -> Step<Option<Finished>> {
        let mut best: Option<(usize, Recipe, Box<Run>)> = None;
        loop {
            let mut run = match self.attempt(&recipe)? {
                Attempt::Finished(entry, runs) => return Ok(Some((entry, runs))),
                Attempt::Void => return Ok(None),
                Attempt::Failed(run) => run,
                Attempt::Raced(race) => {
                    // What is known to help is no new guess.
                    let next = self.fit_to_range(&recipe).or_else(|| {
                        repairs = repairs.checked_sub(1)?;
                        self.separate(&recipe, &race)
                    });
                    let Some(next) = next.filter(|_| self.spent() < self.work_limit()) else {
                        return Ok(None);
                    };
                    recipe = next;
                    continue;
                }
            };
            // Counts are fitted kernel by kernel, so go on while fewer wait, and go back if more do.
            if let Some(FaultKind::Deadlock(waiters)) = run.fault.as_ref().map(|fault| &fault.kind) {
                let waiting = waiters.len();
                match best.take() {
                    Some((fewest, earlier, its_run)) if waiting > fewest => {
                        (recipe, run) = (earlier, its_run)
                    }
                    Some((fewest, ..)) if waiting < fewest => repairs += 4,
                    _ => {}
                }
            }
            let work = self.work_limit();
            let most_steps = self.most_steps();
            let repaired = self.space.repair(&recipe, &run, most_steps, &mut self.random);
            // No input makes a loop with constant bounds any shorter, so it gets one run with half of all that is left.
            let is_long = self.corpus.entries.is_empty() && run.steps > FIXED_LENGTH_STEPS;
            if is_long && self.space.repair(&recipe, &run, 0, &mut self.random).is_none() {
                let steps = self.goal.allowance.saturating_sub(self.spent()) / 2;
                if steps > 2 * recipe.steps && run.fault.as_ref().is_some_and(|it| it.is_budget()) {
                    recipe.steps = steps;
                    continue;
                }
                self.goal.allowance = 0;
                return Ok(None);
            }
            let Some(repaired) = repaired.filter(|_| repairs > 0 && self.spent() < work) else {
                return Ok(None);
            };
            // Allowing more steps is no new guess.
            repairs -= usize::from(repaired.steps == recipe.steps);
            let failed = std::mem::replace(&mut recipe, repaired);
            if let Some(FaultKind::Deadlock(waiters)) = run.fault.as_ref().map(|fault| &fault.kind) {
                best = Some((waiters.len(), failed, run));
            }
        }
    }

    /// The recipe of `entry`, with room to run `times` as long.
    pub(super) fn child(&self, entry: &Entry, times: u64) -> Recipe {
        let steps = entry.steps.saturating_mul(times).min(self.most_steps()).max(entry.steps * 3 / 2);
        Recipe { steps: steps.max(FIRST_STEPS), ..entry.recipe.clone() }
    }

    pub(super) fn repairs(&self) -> usize {
        if self.space.members.len() > 1 { NETWORK_REPAIRS } else { REPAIRS }
    }
}
