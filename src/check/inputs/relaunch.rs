//! Launches a network several times in one run, since channels, variables at program scope, static
//! variables and kernels that never end all keep state from one launch to the next.

use std::rc::Rc;

use super::budget::{FIRST_STEPS, LEAP_STEPS};
use super::corpus::Entry;
use super::recipe::Recipe;
use super::search::{Search, Step};

/// Launches in the longest sequence of one input. State that needs more is behind a condition, which must be reached.
const LONGEST_SEQUENCE: usize = 5;
/// A count that wraps a counter of 8 bits. Where one has changed, a sequence is this long.
pub(in crate::check) const WRAPS_A_BYTE: u64 = 258;
/// The lengths of the sequences with changing arguments, which are tried while code is out of reach.
const WALKS: [u64; 6] = [16, 16, 64, 64, 256, 256];
const ENOUGH_COVERAGE: f64 = 0.9;
/// Pairs of entries that are picked at random.
const RANDOM_PAIRS: usize = 4;

impl Search<'_, '_> {
    pub(super) fn relaunch(&mut self) -> Step {
        let Some(best) = self.corpus.best().filter(|_| self.trial.is_some() && !self.space.alone) else {
            return Ok(());
        };
        let short = self.corpus.shortest().unwrap_or(best.clone());
        let mut sides = self.sides.iter().zip(&self.goal.kernels);
        let keeps_state = sides.any(|(side, kernels)| side.keeps_state(kernels));
        let may_differ = self.goal.is_changed && keeps_state;
        if may_differ || short.steps <= LEAP_STEPS {
            self.launch_in_turn(&[&short, &short], false)?;
        }
        if !may_differ {
            return if keeps_state { self.walk_states() } else { Ok(()) };
        }
        let longest = if self.goal.sizes.contains(&WRAPS_A_BYTE) && short.steps * WRAPS_A_BYTE <= LEAP_STEPS {
            WRAPS_A_BYTE as usize
        } else {
            LONGEST_SEQUENCE
        };
        let mut sequences =
            vec![vec![short.clone(), best.clone()], vec![best, short.clone()], vec![short; longest]];
        for _ in 0..RANDOM_PAIRS {
            sequences.push([(); 2].map(|()| self.random.pick(&self.corpus.entries).clone()).into());
        }
        for sequence in sequences {
            let steps: u64 = sequence.iter().map(|entry| entry.steps).sum();
            if steps <= LEAP_STEPS && self.spent() < self.goal.allowance {
                self.launch_in_turn(&sequence.iter().collect::<Vec<_>>(), true)?;
            }
        }
        self.walk_states()
    }

    /// A state machine takes one step in each launch, so its later states need many launches with other arguments.
    fn walk_states(&mut self) -> Step {
        let variables = self.space.all_variables();
        for length in WALKS {
            let starts =
                Vec::from_iter(self.corpus.entries.iter().filter(|it| it.recipe.earlier.is_none()).cloned());
            let steps = starts.iter().map(|entry| entry.steps).max().unwrap_or(LEAP_STEPS) * length;
            let is_done = self.goal.wanted.is_empty()
                && self.coverage >= ENOUGH_COVERAGE
                && (self.is_productive || !self.space.has_outputs());
            if is_done || steps > LEAP_STEPS || self.spent() >= self.goal.allowance {
                break;
            }
            let mut recipes: Vec<Recipe> = Vec::new();
            for _ in 0..length {
                let start = self.random.pick(&starts).recipe.clone();
                // A signal often holds its value for a while.
                let mut recipe = recipes.last().filter(|_| self.random.one_in(2)).cloned().unwrap_or(start);
                self.space.mutate(&mut recipe, &variables, &mut self.random);
                recipes.push(recipe);
            }
            self.attempt_in_turn(recipes, steps * 2)?;
        }
        Ok(())
    }

    /// Other contents show a value that is kept too long. The same ones are sure to suit the original.
    fn launch_in_turn(&mut self, entries: &[&Rc<Entry>], has_other_contents: bool) -> Step {
        let recipe = |entry: &&Rc<Entry>| {
            let seed = if has_other_contents { self.random.bits() } else { entry.recipe.seed };
            Recipe { seed, ..entry.recipe.clone() }
        };
        let recipes = entries.iter().map(recipe).collect();
        self.attempt_in_turn(recipes, entries.iter().map(|entry| entry.steps * 2).sum())
    }

    fn attempt_in_turn(&mut self, recipes: Vec<Recipe>, steps: u64) -> Step {
        let after = |last: Option<Recipe>, next| {
            Some(Recipe { earlier: last.map(Rc::new), steps: steps + FIRST_STEPS, ..next })
        };
        let last = recipes.into_iter().fold(None, after);
        let before = self.spent();
        last.map_or(Ok(()), |recipe| self.attempt(&recipe).map(drop))?;
        self.staged_work += self.spent() - before;
        Ok(())
    }
}
