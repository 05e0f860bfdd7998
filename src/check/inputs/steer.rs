//! Chooses the next recipe: aimed at a comparison, aimed at a statement, or blind.

use std::rc::Rc;

use super::budget::LEAP_STEPS;
use super::corpus::{Entry, Target};
use super::influence::Question;
use super::odds;
use super::pattern::Kind;
use super::recipe::{Recipe, Start};
use super::search::{Search, Step};
use super::space::Variable;
use crate::check::run::operands;
use crate::interp::Comparison;
use crate::ir::Site;
use crate::launch::Number;

/// A port that takes so many times the original's steps would use up the work that is meant for reaching its code.
const SLOW_PORT: u64 = 4;

impl Search<'_, '_> {
    pub(super) fn explore(&mut self, attempts: u64) -> Step {
        let end = self.attempts.saturating_add(attempts);
        while !self.is_done() && self.attempts < end {
            let is_slow = self.trial.as_ref().is_some_and(|trial| trial.pace.slowest >= SLOW_PORT);
            let lacks_code = self.coverage < 1.0 && !self.goal.wanted.is_empty();
            self.is_scouting = is_slow && lacks_code && !self.random.one_in(odds::SLOW_PORT_TOO);
            // Comparisons tell most about what to change, and blind changes find what they do not.
            match self.random.below(10) {
                0..4 if self.aim_at_comparison()? => {}
                4..6 if self.aim_at_statement()? => {}
                _ => self.wander()?,
            }
        }
        self.is_scouting = false;
        Ok(())
    }

    /// A blind change to a good recipe, or a new one.
    fn wander(&mut self) -> Step {
        let (space, is_lost) = (self.space, self.coverage < 0.5 || !self.is_productive);
        let outside = if is_lost { odds::OUTSIDE_POOR_CORPUS } else { odds::OUTSIDE_CORPUS };
        let mut recipe = if !self.corpus.near_misses.is_empty() && self.random.one_in(outside) {
            let back = self.random.below(self.corpus.near_misses.len().min(4) as u64) as usize;
            self.corpus.near_misses[self.corpus.near_misses.len() - 1 - back].clone()
        } else if self.corpus.entries.is_empty() || self.random.one_in(outside) {
            let mut size = || {
                let constant = (*self.random.pick(&space.integers)).clamp(0, 4096) as i64;
                let (power, few) = (1 << self.random.below(8), self.random.between(1, 20));
                *self.random.pick(&[[constant; 2], [constant * 2; 2], [power; 2], [0, few], [1, power]])
            };
            let (counts, others) = (size(), size());
            let (local, groups) = (1 << self.random.below(7), 1 + self.random.below(3));
            let start = Start { counts, others, local, groups, data: *self.random.pick(&Kind::ALL[..5]) };
            let steps = self.fresh_steps();
            Recipe { steps, ..space.recipe(start, &mut self.random) }
        } else {
            // Of two, the one that reaches more for its cost.
            let rivals = [(); 2].map(|()| self.random.pick(&self.corpus.entries).clone());
            let worth = |entry: &&Rc<Entry>| {
                (entry.reach as u64 * (1 + u64::from(entry.produced > 0))) * 1024
                    / u64::from((entry.steps + 10_000).ilog2())
            };
            self.child(rivals.iter().max_by_key(worth).expect("there are two"), 8)
        };
        space.mutate(&mut recipe, &space.all_variables(), &mut self.random);
        self.pursue(recipe, self.repairs()).map(drop)
    }

    /// Whether a statement or operand that this comparison decides on has not run.
    pub(super) fn guards_new_code(&self, target: &Target) -> bool {
        let side = self.sides[target.side];
        let Some(stmt) = side.stmt_of(target.seen.site) else { return false };
        let operands =
            side.design.own_exprs(stmt).flat_map(|root| side.design.subexprs(root)).map(Site::Expr);
        let inside = side.design.stmts_in(stmt).take(64).map(Site::Stmt);
        let mut counters = inside.chain(operands.take(64)).filter_map(|site| side.counters.get(&site));
        counters.any(|counters| !self.evidence.has_reached(target.side, counters))
    }

    /// Tries to give a comparison an outcome that it has not had. False if there is none to try.
    fn aim_at_comparison(&mut self) -> Step<bool> {
        let is_open = |target: &Target| {
            target.productive_outcomes != Comparison::ALL && target.seen.distance.is_finite()
        };
        let mut open: Vec<_> =
            (0..self.corpus.targets.len()).filter(|&at| is_open(&self.corpus.targets[at])).collect();
        self.random.shuffle(&mut open);
        // New code comes first, then the equality that shows a bound which is off by one.
        let urgency = |&at: &usize| {
            let target = &self.corpus.targets[at];
            let is_unequal = self.goal.is_changed && target.productive_outcomes & Comparison::EQUAL == 0;
            let weight = if self.guards_new_code(target) {
                16
            } else if is_unequal {
                4
            } else {
                1
            };
            weight * 1000 / (target.tries + 2)
        };
        let Some(position) = open.into_iter().take(12).max_by_key(urgency) else { return Ok(false) };
        self.aim_at_target(position)
    }

    /// The same for one of the corpus's targets.
    pub(super) fn aim_at_target(&mut self, position: usize) -> Step<bool> {
        self.corpus.targets[position].tries += 1;
        let Target { side, seen, ref entry, .. } = self.corpus.targets[position];
        let (space, entry, nearest) = (self.space, entry.clone(), operands(&seen, seen.nearest));
        let mut variables = space.variables(self.sides[side], Question::Value(seen.site));
        let direct = space.operands_among(&variables, self.sides[side], seen.site);
        if !direct.is_empty() && self.random.one_in(2) {
            variables = direct;
        }
        let stmt = self.sides[side].stmt_of(seen.site);
        if let Some(stmt) = stmt.filter(|_| variables.is_empty() || self.random.one_in(odds::LONGER_RUN)) {
            // A counter is compared, which gets further only in a longer run.
            let counts = space.variables(self.sides[side], Question::Repeats(stmt));
            let [low, high] = nearest.map(|operand| operand.as_f64().abs());
            let times = (low.max(high) / low.min(high).max(1.0) * 1.5).clamp(2.0, 1024.0) as u64;
            return self.lengthen(&entry, &counts, times);
        }
        if variables.is_empty() {
            return Ok(false);
        }
        let (variable, mut recipe) = (*self.random.pick(&variables), self.child(&entry, 32));
        space.aim(&mut recipe, variable, nearest, &mut self.random);
        let Some((next, runs)) = self.pursue(recipe, self.repairs())? else { return Ok(true) };
        // If the gap between the operands is linear in the field, two runs give the value that closes it.
        let again =
            runs.get(side).and_then(|run| run.comparisons.iter().find(|again| again.site == seen.site));
        let gap = |seen: &Comparison| {
            operands(seen, seen.nearest).map(Number::as_f64).into_iter().reduce(|a, b| a - b)
        };
        if let (Variable::Field(field), Some(before), Some(after)) =
            (variable, gap(&seen), again.and_then(gap))
            && before != after
            && self.corpus.targets[position].outcomes & Comparison::EQUAL == 0
        {
            let [first, second] = [&entry, &next].map(|entry| entry.recipe.values[field].as_f64());
            let value = second - after * (second - first) / (after - before);
            let mut recipe = self.child(&next, 32);
            if value >= 0.0 || !space.steers(field) {
                let is_whole = space.is_integer(variable);
                space.set(&mut recipe, field, Number::Float(if is_whole { value.round() } else { value }));
                self.pursue(recipe, self.repairs())?;
            }
        }
        Ok(true)
    }

    /// Makes one of `counts` larger, or all. False if there is none.
    fn lengthen(&mut self, entry: &Entry, counts: &[Variable], times: u64) -> Step<bool> {
        let mut counts: Vec<_> =
            counts.iter().copied().filter(|&variable| self.space.is_integer(variable)).collect();
        if counts.is_empty() {
            return Ok(false);
        }
        if !self.random.one_in(odds::ALL_COUNTS) {
            counts = vec![*self.random.pick(&counts)];
        }
        // A leap to a run that shows nothing would cost most of the budget.
        let times = times.min((LEAP_STEPS / entry.steps.max(1)).max(8));
        self.pursue(self.scaled(entry, &counts, times as f64, times * 2), self.repairs()).map(|_| true)
    }

    pub(super) fn scaled(&self, entry: &Entry, variables: &[Variable], factor: f64, times: u64) -> Recipe {
        let mut recipe = self.child(entry, times);
        for &variable in variables {
            self.space.resize(
                &mut recipe,
                variable,
                (entry.recipe.size(variable).max(1) as f64 * factor).ceil() as i128,
            );
        }
        recipe
    }

    /// Changes what the conditions above an unreached place depend on. False if there is none.
    fn aim_at_statement(&mut self) -> Step<bool> {
        let (side, site) = if self.goal.wanted.is_empty() {
            let unreached =
                self.corpus.counters[0].iter().filter(|&&counter| !self.evidence.reached[0][counter]);
            let unreached: Vec<_> =
                unreached.map(|&counter| self.sides[0].module.counters[counter][0]).collect();
            let Some(&site) = unreached.first().map(|_| self.random.pick(&unreached)) else {
                return Ok(false);
            };
            (0, site)
        } else {
            let &(side, site, _) = self.random.pick(&self.goal.wanted);
            (side, site)
        };
        let own = self.sides[side];
        let Some(stmt) = own.stmt_of(site) else { return Ok(false) };
        let reacher =
            |outer| Some((outer, self.corpus.first_to_reach(side, own.counters.get(&Site::Stmt(outer))?)?));
        let Some((nearest, entry)) =
            std::iter::once(stmt).chain(own.design.ancestors(stmt)).find_map(reacher)
        else {
            return Ok(false);
        };
        let entry = if self.random.one_in(2) {
            entry
        } else {
            self.corpus.entries[self.corpus.entries.len() - 1].clone()
        };
        let variables = |question| self.space.variables(own, question);
        let deciding = variables(Question::Value(Site::Stmt(nearest)));
        if deciding.is_empty() && self.random.one_in(2) || self.random.one_in(odds::LONGER_RUN) {
            let times = 2 << self.random.below(6);
            return self.lengthen(&entry, &variables(Question::Repeats(stmt)), times);
        }
        let variables = if deciding.is_empty() || self.random.one_in(odds::OUTER_CONDITIONS) {
            variables(Question::Guards(stmt))
        } else {
            deciding
        };
        let mut recipe = self.child(&entry, 16);
        self.space.mutate(&mut recipe, &variables, &mut self.random);
        self.pursue(recipe, self.repairs()).map(|_| true)
    }
}
