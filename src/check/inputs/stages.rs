//! The order in which a search spends its work, and when it stops.

use std::rc::Rc;

use super::blueprint::{Gene, Role};
use super::influence::Question;
use super::pattern::{Kind, Pattern};
use super::recipe::{FIRST_STEPS, Recipe, Start};
use super::search::{Attempt, Entry, Findings, Search, Step, Target};
use crate::check::expected::FILLS;
use crate::check::run::{Run, operands};
use crate::interp::{Comparison, FaultKind};
use crate::ir::Site;
use crate::launch::Number;

pub(super) const MILLION: u64 = 1_000_000;
/// The longest run that is reached from a short one at once.
const LEAP_STEPS: u64 = 4 * MILLION;

/// A recipe that the original finished, with the run of each side that ran.
pub(super) type Trip = (Rc<Entry>, Vec<Run>);

impl Search<'_, '_> {
    pub fn run(mut self) -> Findings {
        if let Err(found) = self.stages() {
            self.findings.difference = Some(Box::new(self.shrink(found.0, found.1)));
        }
        self.pool.sort_by_key(|entry| (usize::MAX - entry.reach, entry.steps));
        self.findings.recipes = self.pool.iter().take(3).map(|entry| self.child(entry, 2)).collect();
        self.findings
    }

    fn stages(&mut self) -> Step {
        for recipe in std::mem::take(&mut self.goal.recipes) {
            if self.blueprint.suits(&recipe) && !self.goal.wanted.is_empty() && !self.is_done() {
                self.pursue(recipe, 0)?;
            }
        }
        for start in self.blueprint.starts() {
            if self.attempts > 0 && self.is_done() {
                break;
            }
            let mut recipe = self.blueprint.recipe(start, &mut self.random);
            recipe.steps = self.pool.iter().map(|entry| entry.steps * 4).min().unwrap_or(0).max(FIRST_STEPS);
            self.pursue(recipe, 6)?;
        }
        if self.goal.is_changed && self.is_telling {
            self.flush_lines()?;
        }
        self.explore(60)?;
        // Tuned kernels read a neighbour that is not there, and then do not use it.
        if let Some((recipe, site)) = self.stray_read.take().filter(|_| !self.is_telling) {
            self.pursue(Recipe { allows_stray_reads: true, ..recipe }, 6)?;
            self.evidence.stray_read = self.evidence.stray_read.or(self.is_telling.then_some(site));
        }
        self.flush_lines()?;
        if self.goal.is_changed && !self.blueprint.alone {
            self.sweep()?;
        }
        self.explore(u64::MAX)?;
        self.flush_lines()
    }

    /// The work and the fruitless attempts that are in order, given what is still missing.
    fn limits(&self) -> (u64, u64) {
        let lacks_results = !self.is_telling && self.blueprint.has_outputs();
        let (work, patience) = match self.goal.is_changed {
            _ if lacks_results || self.coverage < 0.5 => (2_000 * MILLION, 1_000),
            _ if !self.goal.wanted.is_empty() => (1_000 * MILLION, 1_500),
            true if self.pool.is_empty() => (200 * MILLION, 60),
            true if self.blueprint.alone => (5 * MILLION, 20),
            // Even a slow kernel gets a few different inputs.
            true if self.attempts < 6 => (600 * MILLION, 500),
            true => (150 * MILLION, 500),
            false if self.coverage < 0.9 => (60 * MILLION, 300),
            false if self.coverage < 1.0 => (5 * MILLION, 40),
            false => (2 * MILLION, 2),
        };
        // Hundreds of tries have shown that length is not what is missing.
        let work = if self.attempts > 300 && !self.pool.is_empty() { work.min(400 * MILLION) } else { work };
        ((work * self.goal.effort + self.staged_work).min(self.goal.allowance), patience * self.goal.effort)
    }

    fn work_limit(&self) -> u64 {
        if self.is_flushing { self.goal.allowance } else { self.limits().0 }
    }

    fn is_done(&self) -> bool {
        let (work, patience) = self.limits();
        self.spent() >= work || self.stale >= patience
    }

    /// For one run of the original. The port and a variation may follow it.
    fn most_steps(&self) -> u64 {
        let work = self.work_limit();
        (work.saturating_sub(self.spent()) / if self.is_telling { 4 } else { 2 }).max(FIRST_STEPS)
    }

    /// Tries a recipe, and repairs of it while it fails.
    pub(super) fn pursue(&mut self, mut recipe: Recipe, mut repairs: usize) -> Step<Option<Trip>> {
        let mut best: Option<(usize, Recipe, Box<Run>)> = None;
        loop {
            let mut run = match self.attempt(&recipe)? {
                Attempt::Finished(entry, runs) => return Ok(Some((entry, runs))),
                Attempt::Void => return Ok(None),
                Attempt::Failed(run) => run,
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
            let repaired = self.blueprint.repair(&recipe, &run, most_steps, &mut self.random);
            // No input makes a loop with constant bounds any shorter.
            if repaired.is_none() && self.pool.is_empty() && run.steps > 100 * MILLION {
                self.goal.allowance = 0;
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
        if self.blueprint.members.len() > 1 { 6 } else { 2 }
    }

    fn explore(&mut self, attempts: u64) -> Step {
        let end = self.attempts.saturating_add(attempts);
        while !self.is_done() && self.attempts < end {
            match self.random.below(10) {
                0..4 if self.aim_at_comparison()? => {}
                4..6 if self.aim_at_statement()? => {}
                _ => self.wander()?,
            }
        }
        Ok(())
    }

    /// A blind change to a good recipe, or a new one.
    fn wander(&mut self) -> Step {
        let (blueprint, is_lost) = (self.blueprint, self.coverage < 0.5 || !self.is_telling);
        let mut recipe = if !self.near_misses.is_empty() && self.random.one_in(if is_lost { 3 } else { 10 }) {
            let back = self.random.below(self.near_misses.len().min(4) as u64) as usize;
            self.near_misses[self.near_misses.len() - 1 - back].clone()
        } else if self.pool.is_empty() || self.random.one_in(if is_lost { 3 } else { 10 }) {
            let mut size = || {
                let constant = (*self.random.pick(&blueprint.integers)).clamp(0, 4096) as i64;
                let (power, few) = (1 << self.random.below(8), self.random.between(1, 20));
                *self.random.pick(&[[constant; 2], [constant * 2; 2], [power; 2], [0, few], [1, power]])
            };
            let (counts, others) = (size(), size());
            let (local, groups) = (1 << self.random.below(7), 1 + self.random.below(3));
            let start = Start { counts, others, local, groups, data: *self.random.pick(&Kind::ALL[..5]) };
            let steps = self.pool.iter().map(|entry| entry.steps * 4).min().unwrap_or(0).max(FIRST_STEPS);
            Recipe { steps, ..blueprint.recipe(start, &mut self.random) }
        } else {
            // Of two, the one that reaches more for its cost.
            let rivals = [(); 2].map(|()| self.random.pick(&self.pool).clone());
            let worth = |entry: &&Rc<Entry>| {
                (entry.reach as u64 * (1 + u64::from(entry.produced > 0))) * 1024
                    / u64::from((entry.steps + 10_000).ilog2())
            };
            self.child(rivals.iter().max_by_key(worth).expect("there are two"), 8)
        };
        blueprint.mutate(&mut recipe, &blueprint.all_genes(), &mut self.random);
        self.pursue(recipe, self.repairs()).map(drop)
    }

    /// Whether a statement or operand that this comparison decides on has not run.
    fn guards_new_code(&self, target: &Target) -> bool {
        let (side, reached) = (self.sides[target.side], &self.evidence.reached[target.side]);
        let Some(stmt) = side.stmt_of(target.seen.site) else { return false };
        let operands =
            side.design.own_exprs(stmt).flat_map(|root| side.design.subexprs(root)).map(Site::Expr);
        let inside = side.design.stmts_in(stmt).take(64).map(Site::Stmt);
        let mut counters = inside.chain(operands.take(64)).filter_map(|site| side.counters.get(&site));
        counters.any(|counters| !counters.iter().any(|&counter| reached[counter]))
    }

    /// Tries to give a comparison an outcome that it has not had. False if there is none to try.
    fn aim_at_comparison(&mut self) -> Step<bool> {
        let is_open =
            |target: &Target| target.outcomes >> 3 != Comparison::ALL && target.seen.distance.is_finite();
        let mut open: Vec<_> = (0..self.targets.len()).filter(|&at| is_open(&self.targets[at])).collect();
        self.random.shuffle(&mut open);
        let urgency = |&at: &usize| {
            let target = &self.targets[at];
            let is_unequal = self.goal.is_changed && target.outcomes >> 3 & Comparison::EQUAL == 0;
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
        self.targets[position].tries += 1;
        let Target { side, seen, ref entry, .. } = self.targets[position];
        let (blueprint, entry, nearest) = (self.blueprint, entry.clone(), operands(&seen, seen.nearest));
        let mut genes = blueprint.genes(self.sides[side], Question::Value(seen.site));
        let direct = blueprint.operands_among(&genes, self.sides[side], seen.site);
        if !direct.is_empty() && self.random.one_in(2) {
            genes = direct;
        }
        let stmt = self.sides[side].stmt_of(seen.site);
        if let Some(stmt) = stmt.filter(|_| genes.is_empty() || self.random.one_in(5)) {
            // A counter is compared, which gets further only in a longer run.
            let counts = blueprint.genes(self.sides[side], Question::Repeats(stmt));
            let [low, high] = nearest.map(|operand| operand.as_f64().abs());
            let times = (low.max(high) / low.min(high).max(1.0) * 1.5).clamp(2.0, 1024.0) as u64;
            return self.lengthen(&entry, &counts, times);
        }
        if genes.is_empty() {
            return Ok(false);
        }
        let (gene, mut recipe) = (*self.random.pick(&genes), self.child(&entry, 32));
        blueprint.aim(&mut recipe, gene, nearest, &mut self.random);
        let Some((next, runs)) = self.pursue(recipe, self.repairs())? else { return Ok(true) };
        // Two points tell the slope.
        let again =
            runs.get(side).and_then(|run| run.comparisons.iter().find(|again| again.site == seen.site));
        let gap = |seen: &Comparison| {
            operands(seen, seen.nearest).map(Number::as_f64).into_iter().reduce(|a, b| a - b)
        };
        if let (Gene::Knob(knob), Some(before), Some(after)) = (gene, gap(&seen), again.and_then(gap))
            && before != after
            && self.targets[position].outcomes & Comparison::EQUAL == 0
        {
            let [first, second] = [&entry, &next].map(|entry| entry.recipe.values[knob].as_f64());
            let value = second - after * (second - first) / (after - before);
            let mut recipe = self.child(&next, 32);
            if value >= 0.0 || !blueprint.steers(knob) {
                let is_whole = blueprint.is_integer(gene);
                blueprint.set(&mut recipe, knob, Number::Float(if is_whole { value.round() } else { value }));
                self.pursue(recipe, self.repairs())?;
            }
        }
        Ok(true)
    }

    /// Makes one of `counts` larger, or all. False if there is none.
    fn lengthen(&mut self, entry: &Entry, counts: &[Gene], times: u64) -> Step<bool> {
        let mut counts: Vec<_> =
            counts.iter().copied().filter(|&gene| self.blueprint.is_integer(gene)).collect();
        if counts.is_empty() {
            return Ok(false);
        }
        if !self.random.one_in(3) {
            counts = vec![*self.random.pick(&counts)];
        }
        // A leap to a run that shows nothing would cost most of the budget.
        let times = times.min((LEAP_STEPS / entry.steps.max(1)).max(8));
        self.pursue(self.scaled(entry, &counts, times as f64, times * 2), self.repairs()).map(|_| true)
    }

    pub(super) fn scaled(&self, entry: &Entry, genes: &[Gene], factor: f64, times: u64) -> Recipe {
        let mut recipe = self.child(entry, times);
        for &gene in genes {
            self.blueprint.resize(
                &mut recipe,
                gene,
                (entry.recipe.size(gene).max(1) as f64 * factor).ceil() as i128,
            );
        }
        recipe
    }

    /// Changes what the conditions above an unreached place depend on. False if there is none.
    fn aim_at_statement(&mut self) -> Step<bool> {
        let (side, site) = if self.goal.wanted.is_empty() {
            let unreached = self.counters[0].iter().filter(|&&counter| !self.evidence.reached[0][counter]);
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
        let reacher = |outer| {
            let counters = own.counters.get(&Site::Stmt(outer))?;
            Some((
                outer,
                counters.iter().find_map(|&counter| self.first_to_reach.get(&(side, counter)))?.clone(),
            ))
        };
        let Some((nearest, entry)) =
            std::iter::once(stmt).chain(own.design.ancestors(stmt)).find_map(reacher)
        else {
            return Ok(false);
        };
        let entry = if self.random.one_in(2) { entry } else { self.pool[self.pool.len() - 1].clone() };
        let genes = |question| self.blueprint.genes(own, question);
        let deciding = genes(Question::Value(Site::Stmt(nearest)));
        if deciding.is_empty() && self.random.one_in(2) || self.random.one_in(5) {
            let times = 2 << self.random.below(6);
            return self.lengthen(&entry, &genes(Question::Repeats(stmt)), times);
        }
        let genes = if deciding.is_empty() || self.random.one_in(3) {
            genes(Question::Guards(stmt))
        } else {
            deciding
        };
        let mut recipe = self.child(&entry, 16);
        self.blueprint.mutate(&mut recipe, &genes, &mut self.random);
        self.pursue(recipe, self.repairs()).map(|_| true)
    }

    /// The entry that reaches most, and of those a cheap one with results.
    pub(super) fn best(&self) -> Option<Rc<Entry>> {
        self.pool
            .iter()
            .max_by_key(|entry| (entry.produced > 0, entry.reach, u64::MAX - entry.steps))
            .cloned()
    }

    /// Tries each integer at its edges and at the goal's sizes, and each kind of contents.
    fn sweep(&mut self) -> Step {
        let Some(best) = self.best() else { return Ok(()) };
        let (blueprint, end) =
            (self.blueprint, (self.spent() + 100 * MILLION * self.goal.effort).min(self.goal.allowance));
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
            let sources = blueprint.sources.iter().zip(&mut recipe.patterns);
            sources
                .filter(|(source, _)| !source.steers)
                .for_each(|(_, pattern)| *pattern = Pattern::new(kind, bound));
            recipes.push(Recipe { shares_buffers: recipes.len() % 2 == 1, ..recipe });
        }
        let is_first = |knob: usize| {
            blueprint.knobs[..knob].iter().all(|other| other.name != blueprint.knobs[knob].name)
        };
        let knobs = (0..blueprint.knobs.len())
            .filter(|&knob| is_first(knob) && blueprint.knobs[knob].role != Role::Offset);
        let genes: Vec<_> =
            knobs.map(Gene::Knob).filter(|&gene| blueprint.is_integer(gene)).take(24).collect();
        let sources = (0..blueprint.sources.len()).filter(|&source| blueprint.sources[source].steers);
        let sources: Vec<_> =
            sources.map(Gene::Source).filter(|&gene| blueprint.is_integer(gene)).take(8).collect();
        // An index that is scaled down, as into the bins of a histogram, moves only with large values and many bins.
        for &gene in &sources {
            let mut recipe = self.child(&best, 64);
            genes
                .iter()
                .for_each(|&knob| blueprint.resize(&mut recipe, knob, best.recipe.size(knob).max(40)));
            blueprint.resize(&mut recipe, gene, 4_000);
            recipes.push(recipe);
        }
        for &size in [0, 1].iter().chain(&self.goal.sizes) {
            for &gene in genes.iter().chain(sources.iter().filter(|_| size > 1)) {
                let steps = (best.steps * (size + 2) / best.recipe.size(gene).max(1) as u64 * 4)
                    .clamp(FIRST_STEPS, 20 * MILLION);
                let mut recipe = Recipe { steps: steps.max(best.steps * 2), ..best.recipe.clone() };
                blueprint.resize(&mut recipe, gene, size.into());
                recipes.push(recipe);
            }
        }
        let before = self.spent();
        for recipe in recipes {
            if self.spent() < end {
                self.pursue(recipe, if blueprint.members.len() > 1 { 3 } else { 0 })?;
            }
        }
        self.staged_work += self.spent() - before;
        Ok(())
    }
}
