//! Makes runs long and wide enough for shift registers.

use super::budget::LEAP_STEPS;
use super::influence::Question;
use super::search::{Search, Step};
use super::space::Variable;
use super::stages::Finished;
use crate::check::side::Line;
use crate::ir::Site;

/// A shift register of at least this length probably holds rows of a grid, whose width must then fit it.
const WIDE_LINE: u64 = 64;
/// The longest shift register that is filled although its port is proved.
const PROVED_LINE: u64 = 1 << 16;
/// Tries at making one run long enough.
const ROUNDS: usize = 10;

impl Search<'_, '_> {
    /// Passes data through each long shift register twice, the longest first.
    pub(super) fn flush_lines(&mut self) -> Step {
        let sides = self.sides.iter().zip(&self.goal.kernels).enumerate().take(self.corpus.counters.len());
        let mut lines: Vec<_> = sides
            .flat_map(|(at, (side, kernels))| {
                kernels.iter().flat_map(|&id| &side.traits[id].lines).map(move |&line| (at, line))
            })
            .collect();
        if !self.goal.is_changed && self.is_productive && self.coverage >= 0.9 {
            // A line buffer that is proved is still filled where that is cheap, as a check on the proof.
            let shifts = |side| lines.iter().filter(|it| it.0 == side).map(|it| it.1.shifts).sum::<u64>();
            let is_replaced = self.trial.is_some() && shifts(1) < shifts(0);
            lines.retain(|(_, line)| is_replaced && line.shifts <= PROVED_LINE);
        }
        lines.sort_by_key(|&(side, line)| (u64::MAX - line.shifts, side, line.var));
        lines.dedup_by_key(|&mut (side, line)| (side, line.var));
        let is_left = |search: &Self, &(side, line): &(usize, Line)| {
            !search.evidence.flushed.contains(&(side, line.var))
        };
        let before = self.spent();
        self.is_flushing = true;
        for (side, line) in lines.clone() {
            self.followed = lines.iter().copied().filter(|line| is_left(self, line)).collect();
            if is_left(self, &(side, line)) && self.spent() < self.goal.allowance {
                self.flush(side, line)?;
            }
        }
        self.followed.clear();
        self.is_flushing = false;
        self.staged_work += self.spent() - before;
        Ok(())
    }

    fn flush(&mut self, side: usize, line: Line) -> Step {
        let (space, own) = (self.space, self.sides[side]);
        let counters = own.counters.get(&Site::Stmt(line.stmt)).map_or(&[][..], Vec::as_slice);
        let first = self.corpus.first_to_reach(side, counters);
        let passes = |(_, runs): &Finished| {
            let passes =
                runs.get(side).and_then(|run| run.passes.iter().find(|passes| passes.var == line.var));
            passes.map_or((0.0, 0.0), |passes| (passes.made, passes.before_last_result))
        };
        let mut start = None;
        // Sizes are explored on a short run, and only then is it made long.
        let (short, long): (Vec<_>, Vec<_>) = self
            .corpus
            .best()
            .into_iter()
            .chain(self.corpus.shortest())
            .partition(|entry| entry.steps < LEAP_STEPS);
        for entry in short.into_iter().chain(long).chain(first) {
            if start.is_none() {
                start = self.pursue(self.child(&entry, 2), 0)?.filter(|finished| passes(finished).0 > 0.0);
            }
        }
        let Some(mut best) = start else { return Ok(()) };
        let mut counts = space.variables(own, Question::Repeats(line.stmt));
        counts.retain(|&variable| space.is_integer(variable));
        let mut others = space.all_variables();
        others.retain(|variable| {
            matches!(variable, Variable::Field(_))
                && space.is_integer(*variable)
                && !counts.contains(variable)
        });
        // Short runs tell which sizes keep results coming.
        for &variable in
            others.iter().take(if line.shifts >= WIDE_LINE && best.0.produced > 0 { 8 } else { 0 })
        {
            let mut recipe = self.child(&best.0, 3);
            space.resize(&mut recipe, variable, best.0.recipe.size(variable).max(300));
            best = self
                .pursue(recipe, 0)?
                .filter(|finished| finished.0.produced > best.0.produced)
                .unwrap_or(best);
        }
        // They also tell which counts lengthen a run by themselves.
        let mut effective = Vec::new();
        for &variable in counts.iter().take(if passes(&best).0 < 2.0 { 12 } else { 0 }) {
            let longer = self.pursue(self.scaled(&best.0, &[variable], 3.0, 8), 0)?;
            effective.extend(
                longer.filter(|finished| passes(finished).0 > passes(&best).0 * 1.2).map(|_| variable),
            );
        }
        for round in 0..ROUNDS {
            if self.evidence.flushed.contains(&(side, line.var)) || self.spent() >= self.goal.allowance {
                break;
            }
            let (made, before_last_result) = passes(&best);
            let recipe = if made < 2.5 || others.is_empty() || round % 4 == 3 {
                let variables = if effective.is_empty() || round % 3 == 2 { &counts } else { &effective };
                let factor = (3.0 / made).max(2.0);
                // Nested loops share the factor, and namesakes count as one.
                let shares =
                    if effective.is_empty() || round % 3 == 2 { 1.0 } else { variables.len() as f64 };
                let twins = variables
                    .iter()
                    .filter(|&&variable| best.0.recipe.size(variable) == best.0.recipe.size(variables[0]))
                    .count();
                let shares = if round % 2 == 1 { (shares / twins.max(1) as f64).max(1.0) } else { shares };
                self.scaled(&best.0, variables, factor.powf(1.0 / shares), (factor * 3.0) as u64)
            } else {
                // The results end too early, as when the grid is smaller than the run.
                let variables: Vec<_> =
                    others.iter().copied().filter(|_| round < 2 || self.random.one_in(2)).collect();
                let factor = f64::from(2 << self.random.below(4));
                self.scaled(&best.0, &variables, factor, 3)
            };
            let is_better = |finished: &Finished| {
                passes(finished).1 > before_last_result || passes(finished).0 > made * 1.2 && made < 2.5
            };
            best = self.pursue(recipe, self.repairs())?.filter(is_better).unwrap_or(best);
        }
        if !self.goal.is_changed
            || space.alone
            || line.shifts < WIDE_LINE
            || !self.evidence.flushed.contains(&(side, line.var))
        {
            return Ok(());
        }
        // With a narrow grid most of the line would carry nothing that shows.
        let elements: u64 = own.design.types.dimensions(own.design[line.var].ty).1.iter().product();
        let width = if elements > 1 << 15 { elements.isqrt() } else { elements };
        for variable in others.into_iter().take(8) {
            let mut recipe = self.child(&best.0, 3);
            space.resize(&mut recipe, variable, width.into());
            if best.0.recipe.size(variable) < width.into()
                && self.spent() + best.0.steps * 12 < self.goal.allowance * 2 / 3
            {
                best = self
                    .pursue(recipe, 0)?
                    .filter(|finished| finished.0.produced > best.0.produced)
                    .unwrap_or(best);
            }
        }
        Ok(())
    }
}
