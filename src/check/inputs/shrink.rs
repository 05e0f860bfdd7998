//! Makes the input that shows a difference as plain as it can be.

use super::budget::SHRINK_STEPS;
use super::recipe::{Recipe, integer};
use super::search::Search;
use super::space::Variable;
use crate::check::trial::{Difference, Ruling};
use crate::launch::Number;

impl Search<'_, '_> {
    /// Looks for a smaller input that shows a difference too.
    pub(super) fn shrink(&mut self, mut recipe: Recipe, mut difference: Difference) -> Difference {
        let (space, end) = (self.space, self.spent() + SHRINK_STEPS);
        let mut keep_if_different = |search: &mut Self, recipe: &mut Recipe, smaller: Recipe| {
            let case = space.case(&smaller);
            let Some(run) = (search.spent() < end).then(|| search.sides[0].run(&case)) else { return false };
            let Some(trial) = search.trial.as_mut().filter(|_| run.fault.is_none()) else { return false };
            let found = match trial.compare(&case, &run, &[]) {
                Ruling::Different(found) => Some(*found),
                Ruling::Same(port) => trial.find_like(&difference.symptom, &case, [&run, &port]),
                Ruling::Void => None,
            };
            found.map(|found| (*recipe, difference) = (smaller, found)).is_some()
        };
        let plainer: [fn(&mut Recipe); 5] = [
            |plain| plain.overlap = None,
            |plain| plain.earlier = None,
            |plain| plain.schedule = 0,
            |plain| plain.undefined = 0,
            |plain| plain.shares_buffers = false,
        ];
        for simplify in plainer {
            let mut plain = recipe.clone();
            simplify(&mut plain);
            keep_if_different(self, &mut recipe, plain);
        }
        for field in (0..space.fields.len()).cycle().take(space.fields.len() * 2) {
            // A search between the least value and the present one, which is known to show it.
            let mut least = 0;
            while space.is_integer(Variable::Field(field)) && least < integer(recipe.values[field]) {
                let (present, mut smaller) = (integer(recipe.values[field]), recipe.clone());
                let value = if least < 2 { least } else { (least + present) / 2 };
                space.set(&mut smaller, field, Number::Integer(value));
                if smaller.values == recipe.values || !keep_if_different(self, &mut recipe, smaller) {
                    least = value + 1;
                }
            }
        }
        difference
    }
}
