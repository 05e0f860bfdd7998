//! The inputs that a changed network gets even if they reach nothing new.

use super::budget::{FIRST_STEPS, SWEEP_RUN_STEPS, SWEEP_STEPS};
use super::corpus::Entry;
use super::pattern::{Kind, Pattern};
use super::recipe::Recipe;
use super::search::{Search, Step};
use super::space::{Role, Variable};
use crate::check::expected::FILLS;
use crate::dialect::signature::WorkSize;
use crate::launch::Number;

impl Search<'_, '_> {
    /// Tries each integer at its edges and at the goal's sizes, and each kind of contents.
    pub(super) fn sweep(&mut self) -> Step {
        let Some(best) = self.corpus.best() else { return Ok(()) };
        let (space, end) =
            (self.space, (self.spent() + SWEEP_STEPS * self.goal.effort).min(self.goal.allowance));
        let mut recipes = Vec::new();
        for (kind, bound) in [
            (Kind::Wide, 8),
            (Kind::Signed, 300),
            (Kind::Scattered, 8),
            (Kind::FromZero, 255),
            (Kind::Edges, 8),
        ] {
            let mut recipe = Recipe {
                undefined: FILLS[recipes.len()],
                schedule: recipes.len() as u64,
                ..self.child(&best, 8)
            };
            let sources = space.sources.iter().zip(&mut recipe.patterns);
            sources
                .filter(|(source, _)| !source.steers)
                .for_each(|(_, pattern)| *pattern = Pattern::new(kind, bound));
            recipes.push(Recipe { shares_buffers: recipes.len() % 2 == 1, ..recipe });
        }
        // A NaN fails every comparison, so it tells `a < b` from `!(a >= b)`. Opposite zeros tell `<` from `<=`.
        for (specials, rarity) in [(&[f64::NAN][..], 1), (&[f64::NAN], 2), (&[0.0, -0.0], 1)] {
            let specials = Vec::from_iter(specials.iter().map(|&it| Number::Float(it)));
            let mut recipe = self.child(&best, 8);
            for (source, pattern) in recipe.patterns.iter_mut().enumerate() {
                if !space.is_integer(Variable::Source(source)) {
                    *pattern = Pattern { specials: specials.clone(), rarity, ..pattern.clone() };
                }
            }
            recipes.extend((recipe.patterns != best.recipe.patterns).then_some(recipe));
        }
        // A task that stands for a range adds the global offset by itself.
        let takes_offset = |kernel| {
            let partner = self.trial.as_ref().and_then(|trial| trial.pairing.kernels[kernel].as_ref());
            partner.is_some_and(|it| it.added.contains(&WorkSize::Offset(0)))
        };
        for field in
            space.members.iter().filter(|it| takes_offset(it.kernel)).filter_map(|it| it.offset).take(2)
        {
            for offset in [1, 7] {
                let mut recipe = self.child(&best, 8);
                space.set(&mut recipe, field, Number::Integer(offset));
                recipes.push(recipe);
            }
        }
        let [variables, sources] = self.swept_variables();
        recipes.extend(self.with_large_indexes(&best));
        for &size in [0, 1].iter().chain(&self.goal.sizes) {
            for &variable in variables.iter().chain(sources.iter().filter(|_| size > 1)) {
                let steps = (best.steps * (size + 2) / best.recipe.size(variable).max(1) as u64 * 4)
                    .clamp(FIRST_STEPS, SWEEP_RUN_STEPS);
                let mut recipe = Recipe { steps: steps.max(best.steps * 2), ..best.recipe.clone() };
                space.resize(&mut recipe, variable, size.into());
                recipes.push(recipe);
            }
        }
        let before = self.spent();
        self.sweep_distances(&best, &variables, end)?;
        self.overlap_buffers()?;
        for recipe in recipes {
            if self.spent() < end {
                self.pursue(recipe, if space.members.len() > 1 { 3 } else { 0 })?;
            }
        }
        self.staged_work += self.spent() - before;
        Ok(())
    }

    /// The integer fields, one of each name, and the buffers that indexes or bounds are made of.
    fn swept_variables(&self) -> [Vec<Variable>; 2] {
        let space = self.space;
        let is_first =
            |field: usize| space.fields[..field].iter().all(|other| other.name != space.fields[field].name);
        let fields = (0..space.fields.len())
            .filter(|&field| is_first(field) && space.fields[field].role != Role::Offset);
        let variables: Vec<_> =
            fields.map(Variable::Field).filter(|&variable| space.is_integer(variable)).take(24).collect();
        let sources = (0..space.sources.len()).filter(|&source| space.sources[source].steers);
        let sources: Vec<_> =
            sources.map(Variable::Source).filter(|&variable| space.is_integer(variable)).take(8).collect();
        [variables, sources]
    }

    /// An index that is scaled down, as into the bins of a histogram, moves only with large values and many bins.
    pub(super) fn with_large_indexes(&self, best: &Entry) -> Vec<Recipe> {
        let [fields, sources] = self.swept_variables();
        let enlarged = |source| {
            let mut recipe = self.child(best, 64);
            fields.iter().for_each(|&it| self.space.resize(&mut recipe, it, best.recipe.size(it).max(40)));
            self.space.resize(&mut recipe, source, 4_000);
            recipe
        };
        sources.into_iter().map(enlarged).collect()
    }

    /// Gives each integer in turn a distance that only the original allows, and the others room for it.
    fn sweep_distances(&mut self, best: &Entry, integers: &[Variable], end: u64) -> Step {
        self.is_refuting = true;
        for distance in self.goal.distances.clone().into_iter().map(i128::from) {
            for &chosen in integers {
                let mut recipe = Recipe { steps: SWEEP_RUN_STEPS, ..best.recipe.clone() };
                for &other in integers {
                    let room = best.recipe.size(other).max(2 * distance + 2);
                    self.space.resize(&mut recipe, other, if other == chosen { distance } else { room });
                }
                if self.spent() < end {
                    self.pursue(recipe, 0)?;
                }
            }
        }
        self.is_refuting = false;
        Ok(())
    }
}
