//! Works out the inputs on which a narrow variable of the port overflows.
//!
//! The port runs with a probe on the variable's value. Whichever size or bound on data makes that grow most for
//! its cost is raised, with the other sizes as small as they can be, until the value no longer fits.

use std::collections::BTreeSet;

use super::budget::{FIRST_STEPS, GUESS_STEPS, OVERFLOW_STEPS};
use super::pattern::{Kind, Pattern};
use super::recipe::Recipe;
use super::search::{Attempt, Search, Step};
use super::space::Variable;
use crate::check::narrowing::Narrowing;
use crate::interp;
use crate::ir::builtins::float_from_word;
use crate::ir::{self, Module, Probes, Watch};
use crate::sema::Scalar;

/// The kept recipes that are measured to find one to start from.
const MOST_STARTS: usize = 24;
/// By how much a size is raised to see what it does, and at most at once.
const TRIAL_FACTOR: f64 = 4.0;
const LEAP_FACTOR: f64 = 64.0;
/// How far beyond the limit a leap aims.
const OVERSHOOT: f64 = 1.2;
const MOST_LEAPS: usize = 12;

/// A recipe, and what the probe saw of it.
#[derive(Clone)]
struct Reading {
    recipe: Recipe,
    /// The greatest magnitude of the value, as a share of the first that does not fit.
    height: f64,
    steps: u64,
}

impl Search<'_, '_> {
    pub(super) fn overflow_narrowings(&mut self) -> Step {
        let Some(port) = self.sides.get(1).copied() else { return Ok(()) };
        let (start, mut left) = (self.spent(), self.goal.narrowings.len() as u64);
        let end = (start + OVERFLOW_STEPS * self.goal.effort).min(self.goal.allowance);
        for (position, narrowing) in self.goal.narrowings.clone() {
            let share = (end.saturating_sub(self.spent()) * 2 / (left + 1)).min(end);
            let share = if narrowing.is_doubt { share } else { share.min(GUESS_STEPS * self.goal.effort) };
            left -= 1;
            let watches: Vec<Watch> = narrowing.watches().collect();
            let Ok(module) = ir::lower_watching(port.design, Probes::default(), &watches) else { continue };
            port.spend(module.kernels.values().map(|it| it.code.len() as u64 * 100).sum());
            // A `float` keeps most whole numbers beyond its range, so a run in which it gets there shows little.
            if self.overflow(&module, &narrowing, self.spent() + share)? && !narrowing.scalar.is_float() {
                self.evidence.overflowed.insert(position);
            }
            if self.spent() >= end {
                break;
            }
        }
        self.staged_work += self.spent() - start;
        Ok(())
    }

    /// None if the port fails before the value is out of range.
    fn read(&mut self, module: &Module, recipe: Recipe) -> Option<Reading> {
        let case = self.trial.as_ref()?.pairing.translate(&self.space.case(&recipe))?;
        let outcome = interp::run(module, case.job(), &mut ());
        let bytes: usize = outcome.buffers.iter().map(|it| it.bytes.len()).sum();
        self.sides[1].spend(FIRST_STEPS / 20 + outcome.steps + bytes as u64);
        let heights = outcome.comparisons.iter().map(|seen| {
            let [value, end] = seen.nearest.map(|word| float_from_word(Scalar::Double, word));
            let inside = if end > 0.0 { interp::Comparison::LESS } else { interp::Comparison::GREATER };
            if seen.outcomes == inside { (value / end).max(0.0) } else { 1.0 }
        });
        let height = heights.reduce(f64::max).filter(|&it| it >= 1.0 || outcome.fault.is_none())?;
        Some(Reading { recipe, height, steps: outcome.steps })
    }

    /// `from`, with these variables so many times as large. It gets steps for work that grows with the square.
    fn enlarged(&self, from: &Reading, variables: &[Variable], factor: f64, end: u64) -> Recipe {
        let steps = (from.steps as f64 * factor.powi(2).max(1.0) * 2.0) as u64;
        let steps = steps.min(end.saturating_sub(self.spent()) / 2).max(FIRST_STEPS);
        let mut recipe = Recipe { steps, ..from.recipe.clone() };
        for &variable in variables {
            let size = (from.recipe.size(variable).max(1) as f64 * factor).ceil() as i128;
            self.space.resize(&mut recipe, variable, size);
        }
        recipe
    }

    /// The cheap recipes in which the value comes highest, and others like the best of them with other data.
    fn first_readings(&mut self, module: &Module, end: u64) -> Vec<Reading> {
        let mut entries = self.corpus.entries.clone();
        entries.sort_by_key(|entry| (entry.produced == 0, entry.steps));
        let stride = entries.len().div_ceil(MOST_STARTS).max(1);
        let chosen = self.corpus.best().into_iter().chain(entries.into_iter().step_by(stride));
        let mut all = Vec::new();
        for entry in chosen {
            if self.spent() + entry.steps * 16 < end || all.is_empty() {
                all.extend(self.read(module, self.child(&entry, 8)));
            }
        }
        let worth = |it: &Reading| it.height / (it.steps + FIRST_STEPS) as f64;
        all.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
        for kind in [Kind::Wide, Kind::Signed, Kind::Constant] {
            let Some(mut recipe) = all.first().map(|it| it.recipe.clone()) else { break };
            let data =
                self.space.sources.iter().zip(&mut recipe.patterns).filter(|(source, _)| !source.steers);
            data.for_each(|(_, pattern)| *pattern = Pattern::new(kind, 101));
            all.extend(self.read(module, recipe));
        }
        all.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
        all
    }

    /// Tells whether the two sides agree on an input on which the value is out of range.
    fn overflow(&mut self, module: &Module, narrowing: &Narrowing, end: u64) -> Step<bool> {
        let (beyond, within): (Vec<_>, Vec<_>) =
            self.first_readings(module, end).into_iter().partition(|it| it.height >= 1.0);
        let mut has_agreed = false;
        for reading in beyond.into_iter().take(3) {
            has_agreed |= self.compare_reading(&reading, end)?;
        }
        for reading in within.into_iter().filter(|it| it.height > 0.0).take(2) {
            let Some((reading, variables)) = self.climb(module, reading, end) else { continue };
            has_agreed |= self.compare_reading(&reading, end)?;
            // A `float` that counts in eights is exact for longer.
            if narrowing.scalar.is_float() {
                let recipe = self.enlarged(&reading, &variables, 16.0, end);
                self.pursue(recipe, 0)?;
            }
            if has_agreed {
                break;
            }
        }
        Ok(has_agreed)
    }

    fn compare_reading(&mut self, reading: &Reading, end: u64) -> Step<bool> {
        let steps = reading.recipe.steps.max((reading.steps * 16).min(end.saturating_sub(self.spent())));
        // A repaired recipe would be another input, in which the value may fit.
        Ok(matches!(self.attempt(&Recipe { steps, ..reading.recipe.clone() })?, Attempt::Finished(..)))
    }

    /// Gives a reading beyond the range, with the variables that were raised last.
    fn climb(&mut self, module: &Module, mut reading: Reading, end: u64) -> Option<(Reading, Vec<Variable>)> {
        let (sizes, others): (Vec<_>, Vec<_>) = self.integers().into_iter().partition(|&it| self.is_size(it));
        for &size in &sizes {
            let mut least = reading.recipe.clone();
            self.space.resize(&mut least, size, 1);
            let is_as_high = |it: &Reading| it.height >= reading.height && it.steps < reading.steps;
            reading = self.read(module, least).filter(is_as_high).unwrap_or(reading);
        }
        // Some sizes must grow together, as a row's length and the stride between rows.
        let mut moves: Vec<_> = sizes.iter().chain(&others).map(|&it| vec![it]).collect();
        let pairs = sizes
            .iter()
            .take(6)
            .enumerate()
            .flat_map(|(at, &a)| sizes[..at].iter().map(move |&b| vec![a, b]));
        moves.extend(pairs.chain((sizes.len() > 2).then(|| sizes.clone())));
        for _ in 0..MOST_LEAPS {
            // Each move with the power of its factor by which the value grows, and what that costs.
            let mut best: Option<(f64, f64, Reading, Vec<Variable>)> = None;
            for variables in std::mem::take(&mut moves) {
                (self.spent() < end).then_some(())?;
                let next = self.read(module, self.enlarged(&reading, &variables, TRIAL_FACTOR, end));
                let Some(next) = next.filter(|it| it.height > reading.height * 1.05 || it.height >= 1.0)
                else {
                    continue;
                };
                let power = (next.height / reading.height).log(TRIAL_FACTOR);
                let cost = (next.steps as f64 / reading.steps.max(1) as f64).log(TRIAL_FACTOR).max(0.0) + 0.1;
                moves.push(variables.clone());
                if best
                    .as_ref()
                    .is_none_or(|it| it.2.height < 1.0 && (next.height >= 1.0 || power / cost > it.0 / it.1))
                {
                    best = Some((power, cost, next, variables));
                }
                // From here on, each trial is a long run.
                if reading.steps > 20 * FIRST_STEPS {
                    break;
                }
            }
            let (power, _, next, variables) = best?;
            reading = next;
            while reading.height < 1.0 {
                let factor = (OVERSHOOT / reading.height).powf(1.0 / power.max(0.5)).min(LEAP_FACTOR);
                let next = self.read(module, self.enlarged(&reading, &variables, factor, end));
                let Some(next) = next.filter(|it| it.height > reading.height * 1.05 || it.height >= 1.0)
                else {
                    break;
                };
                reading = next;
            }
            if reading.height >= 1.0 {
                return Some((reading, variables));
            }
            moves.retain(|it| *it != variables);
        }
        None
    }

    /// One of each name.
    pub(super) fn integers(&self) -> Vec<Variable> {
        let space = self.space;
        let name = |variable: Variable| match variable {
            Variable::Field(field) => &space.fields[field].name,
            Variable::Source(source) => &space.sources[source].name,
        };
        let mut seen = BTreeSet::new();
        space
            .all_variables()
            .into_iter()
            .filter(|&it| space.is_integer(it) && seen.insert(name(it)))
            .take(24)
            .collect()
    }

    pub(super) fn is_size(&self, variable: Variable) -> bool {
        matches!(variable, Variable::Field(field) if self.space.steers(field))
    }
}
