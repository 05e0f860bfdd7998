//! Turns an input on which the two sides differ, but the original overflows, into one on which they only differ.
//!
//! A wrong sentinel or width shows only in values just below those that overflow, and a generator of random numbers
//! overflows with any seed above 1. So the bound on the values behind the overflow is found by bisection.

use super::influence::Question;
use super::pattern::{Kind, Pattern};
use super::recipe::Recipe;
use super::search::{Attempt, Search, Step};
use super::space::{InputSpace, Variable};
use crate::ir::Site;

/// The inputs of one search that are tamed.
const MOST_TAMINGS: usize = 6;
/// The bounds that are tried are 0, and then two for each bit of an `int`.
const LEVELS: u32 = 64;

fn bound_at(level: u32) -> u64 {
    level.checked_sub(1).map_or(0, |half_bits| (2 + u64::from(half_bits % 2)) << (half_bits / 2) >> 1)
}

impl InputSpace<'_> {
    /// `wild`, with no value of these variables further from 0 than `bound`. Counts stay as they are.
    fn bounded(&self, wild: &Recipe, variables: &[Variable], bound: u64) -> Recipe {
        let (mut recipe, most) = (wild.clone(), i128::from(bound));
        for &variable in variables {
            match variable {
                Variable::Field(field) if self.fields[field].counts => {}
                Variable::Field(_) => {
                    self.resize(&mut recipe, variable, wild.size(variable).clamp(-most, most))
                }
                Variable::Source(source) => {
                    let Pattern { kind, bound: own, .. } = wild.patterns[source];
                    let pattern = match kind.is_unbounded() || bound == 0 {
                        true if self.sources[source].layout.element().is_signed() => {
                            Pattern::new(Kind::Signed, bound)
                        }
                        true => Pattern::new(Kind::FromZero, bound),
                        false => Pattern::new(kind, own.min(bound)),
                    };
                    self.set_pattern(&mut recipe, source, &pattern);
                }
            }
        }
        recipe
    }
}

impl Search<'_, '_> {
    /// The place where the original overflowed, if that excused a difference in the last attempt.
    pub(super) fn take_overflow(&mut self) -> Option<Site> {
        self.trial.as_mut()?.excusing_overflow.take()
    }

    pub(super) fn tame(&mut self, wild: &Recipe, site: Site) -> Step {
        self.tamings += 1;
        let mut variables = self.space.integer_variables(Question::Value(site));
        let (mut low, mut high) = (0, LEVELS);
        while low < high && self.tamings <= MOST_TAMINGS && self.spent() < self.goal.allowance {
            let level = low.midpoint(high);
            let recipe = self.space.bounded(wild, &variables, bound_at(level));
            let is_new = recipe.values != wild.values || recipe.patterns != wild.patterns;
            let agrees = is_new && matches!(self.attempt_once(&recipe)?, Attempt::Finished(..));
            // Another place may overflow next.
            let behind = self.take_overflow().map(|site| self.space.integer_variables(Question::Value(site)));
            let others = Vec::from_iter(behind.into_iter().flatten().filter(|it| !variables.contains(it)));
            match () {
                _ if !others.is_empty() => variables.extend(others),
                _ if agrees => low = level + 1,
                _ => high = level,
            }
        }
        Ok(())
    }
}
