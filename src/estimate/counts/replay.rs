//! Follows a few places of a kernel through consecutive iterations, in the order in which they run.

use std::ops::ControlFlow;

use super::sample::Point;
use super::{Count, Counts};
use crate::facts::{LoopId, RegionId, iteration_among};

/// Iterations after which a replay ends, whatever it has met.
const MOST_ITERATIONS: usize = 2048;
/// The same for one that must fill a line buffer or a cache.
const MOST_IN_A_LONG_ONE: usize = 1 << 14;

/// What is called at each place that runs, with the place's position.
pub type Visit<'a> = &'a mut dyn FnMut(usize, &Point) -> ControlFlow<()>;

/// Each with the loops around it, outermost first.
pub struct Places(Vec<(Option<RegionId>, Vec<LoopId>)>);

struct Replay<'a, 'v> {
    counts: &'a Counts<'a>,
    places: &'v [(Option<RegionId>, Vec<LoopId>)],
    point: Point<'a>,
    /// The iterations at which loops that have not been entered yet are to be taken up.
    resumed: Vec<(LoopId, i64)>,
    iterations_left: usize,
    visit: Visit<'v>,
}

impl<'a> Counts<'a> {
    /// `regions` hold them, in the order of the source.
    pub fn places(&self, regions: impl Iterator<Item = Option<RegionId>>) -> Places {
        let place = |region| {
            let mut loops: Vec<_> = self.trace.loops_around(region).collect();
            loops.reverse();
            (region, loops)
        };
        Places(regions.map(place).collect())
    }

    /// The replay takes up the iterations of `start`.
    pub fn replay(&'a self, Places(places): &Places, mut start: Point<'a>, is_long: bool, visit: Visit) {
        let resumed = std::mem::take(&mut start.iterations);
        let iterations_left = if is_long { MOST_IN_A_LONG_ONE } else { MOST_ITERATIONS };
        let mut replay = Replay { counts: self, places, point: start, resumed, iterations_left, visit };
        _ = replay.run(0..places.len(), 0);
    }
}

impl Replay<'_, '_> {
    /// Runs some neighbouring places, which lie in the same `depth` loops.
    fn run(&mut self, mut places: std::ops::Range<usize>, depth: usize) -> ControlFlow<()> {
        while !places.is_empty() {
            let (region, loops) = &self.places[places.start];
            let Some(&id) = loops.get(depth) else {
                if self.counts.trace.guards(*region).all(|guard| !self.point.fails(guard)) {
                    (self.visit)(places.start, &self.point)?;
                }
                places.start += 1;
                continue;
            };
            // The places of one loop are neighbours.
            let count = self.places[places.clone()].partition_point(|it| it.1.get(depth) == Some(&id));
            self.repeat(id, places.start..places.start + count, depth + 1)?;
            places.start += count;
        }
        ControlFlow::Continue(())
    }

    fn repeat(&mut self, id: LoopId, places: std::ops::Range<usize>, depth: usize) -> ControlFlow<()> {
        let (counts, trace) = (self.counts, self.counts.trace);
        let first = iteration_among(&self.resumed, &trace.iteration(id));
        if first.is_none() && !self.resumed.is_empty() && !trace.loops[id].is_unrolled {
            // This loop ended before the start.
            return ControlFlow::Continue(());
        }
        self.resumed.retain(|&(other, _)| other != id);
        let trips = match counts.counts[id] {
            Count::Computed(_) => counts.trips_at(id, &self.point).unwrap_or(0.0),
            _ => counts.trips(id, &[]).0.ceil(),
        };
        for iteration in first.unwrap_or(0)..trips as i64 {
            if self.iterations_left == 0 {
                return ControlFlow::Break(());
            }
            self.iterations_left -= 1;
            self.point.iterations.push((id, iteration));
            crate::limits::deep(|| self.run(places.clone(), depth))?;
            self.point.iterations.pop();
        }
        ControlFlow::Continue(())
    }
}
