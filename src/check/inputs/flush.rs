//! Makes runs long and wide enough for shift registers.

use super::blueprint::Gene;
use super::influence::Question;
use super::search::{Search, Step};
use super::stages::{MILLION, Trip};
use crate::check::side::Line;
use crate::ir::Site;

impl Search<'_, '_> {
    /// Passes data through each long shift register twice, the longest first.
    pub(super) fn flush_lines(&mut self) -> Step {
        if !self.goal.is_changed && self.is_telling && self.coverage >= 0.9 {
            return Ok(());
        }
        let sides = self.sides.iter().zip(&self.goal.kernels).enumerate().take(self.counters.len());
        let mut lines: Vec<_> = sides
            .flat_map(|(at, (side, kernels))| {
                kernels.iter().flat_map(|&id| &side.facts[id].lines).map(move |&line| (at, line))
            })
            .collect();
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
        let (blueprint, own) = (self.blueprint, self.sides[side]);
        let counters = own.counters.get(&Site::Stmt(line.stmt)).map_or(&[][..], Vec::as_slice);
        let first = counters.iter().find_map(|&counter| self.first_to_reach.get(&(side, counter))).cloned();
        let passes = |(_, runs): &Trip| {
            let passes =
                runs.get(side).and_then(|run| run.passes.iter().find(|passes| passes.var == line.var));
            passes.map_or((0.0, 0.0), |passes| (passes.made, passes.before_last_result))
        };
        let mut start = None;
        // Sizes are explored on a short run, and only then is it made long.
        let telling = self.pool.iter().filter(|entry| entry.produced > 0);
        let shortest = telling.min_by_key(|entry| entry.steps).cloned();
        let (short, long): (Vec<_>, Vec<_>) =
            self.best().into_iter().chain(shortest).partition(|entry| entry.steps < 4 * MILLION);
        for entry in short.into_iter().chain(long).chain(first) {
            if start.is_none() {
                start = self.pursue(self.child(&entry, 2), 0)?.filter(|trip| passes(trip).0 > 0.0);
            }
        }
        let Some(mut best) = start else { return Ok(()) };
        let mut counts = blueprint.genes(own, Question::Repeats(line.stmt));
        counts.retain(|&gene| blueprint.is_integer(gene));
        let mut others = blueprint.all_genes();
        others.retain(|gene| {
            matches!(gene, Gene::Knob(_)) && blueprint.is_integer(*gene) && !counts.contains(gene)
        });
        // Short runs tell which sizes keep results coming.
        for &gene in others.iter().take(if line.shifts >= 64 && best.0.produced > 0 { 8 } else { 0 }) {
            let mut recipe = self.child(&best.0, 3);
            blueprint.resize(&mut recipe, gene, best.0.recipe.size(gene).max(300));
            best = self.pursue(recipe, 0)?.filter(|trip| trip.0.produced > best.0.produced).unwrap_or(best);
        }
        // They also tell which counts lengthen a run by themselves.
        let mut effective = Vec::new();
        for &gene in counts.iter().take(if passes(&best).0 < 2.0 { 12 } else { 0 }) {
            let longer = self.pursue(self.scaled(&best.0, &[gene], 3.0, 8), 0)?;
            effective.extend(longer.filter(|trip| passes(trip).0 > passes(&best).0 * 1.2).map(|_| gene));
        }
        for round in 0..10 {
            if self.evidence.flushed.contains(&(side, line.var)) || self.spent() >= self.goal.allowance {
                break;
            }
            let (made, before_last_result) = passes(&best);
            let recipe = if made < 2.5 || others.is_empty() || round % 4 == 3 {
                let genes = if effective.is_empty() || round % 3 == 2 { &counts } else { &effective };
                let factor = (3.0 / made).max(2.0);
                // Nested loops share the factor, and twins are one gene.
                let shares = if effective.is_empty() || round % 3 == 2 { 1.0 } else { genes.len() as f64 };
                let twins = genes
                    .iter()
                    .filter(|&&gene| best.0.recipe.size(gene) == best.0.recipe.size(genes[0]))
                    .count();
                let shares = if round % 2 == 1 { (shares / twins.max(1) as f64).max(1.0) } else { shares };
                self.scaled(&best.0, genes, factor.powf(1.0 / shares), (factor * 3.0) as u64)
            } else {
                // The results end too early, as when the grid is smaller than the run.
                let genes: Vec<_> =
                    others.iter().copied().filter(|_| round < 2 || self.random.one_in(2)).collect();
                let factor = f64::from(2 << self.random.below(4));
                self.scaled(&best.0, &genes, factor, 3)
            };
            let is_better = |trip: &Trip| {
                passes(trip).1 > before_last_result || passes(trip).0 > made * 1.2 && made < 2.5
            };
            best = self.pursue(recipe, self.repairs())?.filter(is_better).unwrap_or(best);
        }
        if !self.goal.is_changed
            || blueprint.alone
            || line.shifts < 64
            || !self.evidence.flushed.contains(&(side, line.var))
        {
            return Ok(());
        }
        // With a narrow grid most of the line would carry nothing that shows.
        let elements: u64 = own.design.types.dimensions(own.design[line.var].ty).1.iter().product();
        let width = if elements > 1 << 15 { elements.isqrt() } else { elements };
        for gene in others.into_iter().take(8) {
            let mut recipe = self.child(&best.0, 3);
            blueprint.resize(&mut recipe, gene, width.into());
            if best.0.recipe.size(gene) < width.into()
                && self.spent() + best.0.steps * 12 < self.goal.allowance * 2 / 3
            {
                best =
                    self.pursue(recipe, 0)?.filter(|trip| trip.0.produced > best.0.produced).unwrap_or(best);
            }
        }
        Ok(())
    }
}
