//! Averages over the executions of some code, taken from a fixed sample of them.
//!
//! A point of the sample is one work-item and one iteration of each loop around the code. It stands for as many
//! executions as those loops make trips there (Knuth's estimator for the size of a tree).

use std::hash::BuildHasher;

use super::{Count, Counts};
use crate::facts::{Atom, LoopId, Poly, Region, RegionId, Variance, iteration_among};
use crate::random::Random;

/// The points at which something that varies is evaluated. A power of two.
const POINTS: u64 = u128::BITS as u64;
/// The first iterations of a loop, in which tests for a border may hold and in no other.
const BORDER: u64 = 4;

/// Which of a number of iterations or work-items a point takes.
#[derive(Clone, Copy)]
enum Pick {
    /// The point's number, and the number of points.
    Spread(u64, u64),
    Nth(u64),
    Last,
}

impl Pick {
    /// The points cover each `axis` evenly, and take each value of its low bits equally often.
    fn among(self, count: u64, axis: usize) -> u64 {
        let (point, points) = match self {
            _ if count <= 1 => return 0,
            Pick::Spread(point, points) => (point, points),
            Pick::Nth(position) => return position.min(count.saturating_sub(1)),
            Pick::Last => return count.saturating_sub(1),
        };
        let shuffled = |seed: usize| {
            let mut random = Random::new(seed as u64);
            (0..3).fold(point, |it, _| {
                let product = it.wrapping_add(random.bits()).wrapping_mul(random.bits() | 1) % points;
                product ^ (product >> 3)
            })
        };
        // With fewer values than points, each point takes the middle of its share.
        let position = 2 * shuffled(2 * axis) + u64::from(count < points);
        let start = (u128::from(position) * u128::from(count) / u128::from(2 * points)) as u64;
        let high_bits = Random::new((point << 8) | axis as u64).bits() >> 16;
        start + (high_bits * points + shuffled(2 * axis + 1)) % (count / points).max(1)
    }
}

/// Which points of the sample come to a region.
#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    /// Whether a guard or a trip count varies, so that one point does not stand for all.
    is_varied: bool,
    /// A bit for each point at which the region's own guard fails, and at which that or an outer one does.
    own: u128,
    barred: u128,
    /// The innermost region whose guard fails at some point.
    nearest_failure: Option<RegionId>,
    /// How many regions it is in, itself included.
    depth: usize,
}

/// One execution of some code.
pub struct Point<'a> {
    counts: &'a Counts<'a>,
    pub iterations: Vec<(LoopId, i64)>,
    item: [u64; 3],
    /// The executions that it stands for, if no guard keeps them from running.
    weight: f64,
    /// The guards that do not hold here, each with its position among the regions, the innermost being 0.
    failed: Vec<(usize, &'a Poly)>,
}

impl Point<'_> {
    pub fn known(&self, atom: &Atom) -> Option<i64> {
        iteration_among(&self.iterations, atom)
            .or_else(|| self.counts.launch.value(self.counts.design, atom, self.item))
    }

    pub fn value(&self, value: &Poly) -> Option<i64> {
        value.value(&|atom| self.known(atom))
    }

    pub fn fails(&self, guard: &Poly) -> bool {
        self.counts.can_decide(guard) && self.value(guard) == Some(0)
    }

    /// A number that changes whenever something with this variance may.
    pub fn digest(&self, variance: Variance) -> u64 {
        let moves = |(id, _): &&(LoopId, i64)| variance.meets(self.counts.trace.iteration(*id).variance());
        let iterations: Vec<_> = self.iterations.iter().filter(moves).collect();
        rustc_hash::FxBuildHasher.hash_one(iterations)
    }

    /// The executions that it stands for.
    pub fn runs(&self) -> f64 {
        if self.failed.is_empty() { self.weight } else { 0.0 }
    }
}

fn varies(value: &Poly) -> bool {
    Variance { data: false, ..value.variance() } != Variance::default()
}

impl<'a> Counts<'a> {
    /// Whether the sizes decide a condition. Nominal arguments say nothing about a mode or an early return.
    pub fn can_decide(&self, condition: &Poly) -> bool {
        self.is_given || varies(condition) || !super::needs_sizes(condition)
    }

    /// `copies` has the iterations that are fixed.
    fn point(&'a self, path: &[&'a Region], copies: &[(LoopId, i64)], pick: Pick) -> Point<'a> {
        let item = std::array::from_fn(|axis| pick.among(self.items[axis], axis));
        let weight = self.items.iter().map(|&it| it as f64).product();
        let mut point = Point { counts: self, iterations: copies.into(), item, weight, failed: Vec::new() };
        for (position, region) in path.iter().enumerate().rev() {
            match (&region.guard, region.within) {
                (Some(guard), _) if point.fails(guard) => {
                    point.failed.push((position, guard));
                }
                (None, Some(id)) if copies.iter().all(|&(fixed, _)| fixed != id) => {
                    let trips = match self.counts[id] {
                        Count::Open => 1.0,
                        Count::Settled(trips, _) => trips,
                        Count::Computed(_) => self.trips_at(id, &point).unwrap_or(0.0),
                    };
                    let iteration = pick.among(trips as u64, item.len() + self.trace.loops[id].depth);
                    point.iterations.push((id, iteration as i64));
                    point.weight *= trips;
                }
                _ => {}
            }
        }
        point
    }

    pub(super) fn trips_at(&self, id: LoopId, point: &Point) -> Option<f64> {
        Some(self.trace.trip_count(id, &|atom| point.known(atom))? as f64)
    }

    /// One point will do, unless a guard or a trip count varies, or else `is_varied` is set.
    fn sample(
        &'a self,
        region: Option<RegionId>,
        copies: &[(LoopId, i64)],
        is_varied: bool,
    ) -> Vec<Point<'a>> {
        let reach = self.reach(region);
        let is_varied = is_varied || reach.is_varied;
        if !copies.is_empty() {
            let (path, points) =
                (Vec::from_iter(self.trace.regions_from(region)), if is_varied { POINTS } else { 1 });
            return (0..points).map(|point| self.point(&path, copies, Pick::Spread(point, points))).collect();
        }
        let mut points: Vec<_> = self.unguarded(region, is_varied).collect();
        let outer = |&id: &RegionId| self.reach(self.trace.regions[id].parent).nearest_failure;
        for id in std::iter::successors(reach.nearest_failure, outer) {
            let (Reach { depth, own, .. }, guard) =
                (self.reach(Some(id)), self.trace.regions[id].guard.as_ref());
            for (_, point) in points.iter_mut().enumerate().filter(|(number, _)| own >> number & 1 != 0) {
                point.failed.extend(guard.map(|guard| (reach.depth - depth, guard)));
            }
        }
        points
    }

    /// The sample of the loops around `region`, whatever its guards say.
    fn unguarded(&'a self, region: Option<RegionId>, is_varied: bool) -> impl Iterator<Item = Point<'a>> {
        let bodies = self.trace.loops_around(region).filter_map(|id| self.body(id));
        let path: Vec<_> = bodies.map(|body| &self.trace.regions[body]).collect();
        let points = if is_varied { POINTS } else { 1 };
        (0..points).map(move |point| self.point(&path, &[], Pick::Spread(point, points)))
    }

    fn reach(&'a self, region: Option<RegionId>) -> Reach {
        let Some(id) = region else { return Reach::default() };
        if let Some(&known) = self.reaches.borrow().get(&id) {
            return known;
        }
        let Region { parent, within, ref guard } = self.trace.regions[id];
        let mut reach = crate::limits::deep(|| self.reach(parent));
        reach.is_varied |= match (guard, within) {
            (None, Some(id)) => matches!(self.counts[id], Count::Computed(_)) && self.trips_vary(id),
            _ => guard.as_ref().is_some_and(varies),
        };
        (reach.depth, reach.own) = (reach.depth + 1, 0);
        if let Some(guard) = guard {
            for (number, point) in self.unguarded(region, reach.is_varied).enumerate() {
                let stands_for = if reach.is_varied { 1 << number } else { u128::MAX };
                reach.own |= if point.fails(guard) { stands_for } else { 0 };
            }
        }
        if reach.own != 0 {
            (reach.barred, reach.nearest_failure) = (reach.barred | reach.own, region);
        }
        self.reaches.borrow_mut().insert(id, reach);
        reach
    }

    /// Those of a number of points, a power of two, at which `region` runs.
    pub fn starts(&'a self, region: Option<RegionId>, points: u64) -> impl Iterator<Item = Point<'a>> {
        let path: Vec<_> = self.trace.regions_from(region).collect();
        let points = if self.trace.loops_around(region).next().is_some() { points } else { 1 };
        (0..points)
            .map(move |point| self.point(&path, &[], Pick::Spread(point, points)))
            .filter(|it| it.runs() > 0.0)
    }

    fn trips_vary(&self, id: LoopId) -> bool {
        let looped = &self.trace.loops[id];
        let variance = looped.trips.as_ref().unwrap_or(&looped.condition).variance();
        variance.loops & !Variance::of_loops_from(looped.depth).loops != 0
            || variance.work_item
            || variance.work_group
    }

    fn mean_at(
        &'a self,
        region: Option<RegionId>,
        copies: &[(LoopId, i64)],
        is_varied: bool,
        value: impl Fn(&Point) -> Option<f64>,
    ) -> Option<f64> {
        if !is_varied {
            let path: Vec<_> = self.trace.regions_from(region).filter(|it| it.guard.is_none()).collect();
            return value(&self.point(&path, copies, Pick::Nth(0)));
        }
        let points = self.sample(region, copies, true);
        // Code that the sample never reaches is averaged as if it did.
        let is_reached = points.iter().any(|point| point.runs() > 0.0);
        let weight = |point: &Point| if is_reached { point.runs() } else { 1.0 };
        let weighted = points.iter().filter(|it| weight(it) > 0.0).map(|it| Some(weight(it) * value(it)?));
        Some(weighted.sum::<Option<f64>>()? / points.iter().map(weight).sum::<f64>())
    }

    /// The mean of `measure` over the executions of `region`. It must vary only as `about` does.
    pub fn mean(
        &'a self,
        region: Option<RegionId>,
        copies: &[(LoopId, i64)],
        about: &Poly,
        measure: impl Fn(i64) -> f64,
    ) -> Option<f64> {
        self.mean_at(region, copies, varies(about), |point| point.value(about).map(&measure))
    }

    pub(super) fn mean_trips(&'a self, id: LoopId, copies: &[(LoopId, i64)]) -> Option<f64> {
        self.mean_at(self.trace.loops[id].region, copies, self.trips_vary(id), |point| {
            self.trips_at(id, point)
        })
    }

    /// How often `region` runs in the launch. A condition on data is taken to hold.
    pub fn runs(&'a self, region: Option<RegionId>) -> f64 {
        let Reach { is_varied, barred, .. } = self.reach(region);
        let weights = self
            .unguarded(region, is_varied)
            .enumerate()
            .map(|(number, point)| if barred >> number & 1 == 0 { point.weight } else { 0.0 });
        weights.sum::<f64>() / if is_varied { POINTS as f64 } else { 1.0 }
    }

    /// Whether `region` never runs, as far as the sample and the borders of its loops show.
    pub fn is_idle(&'a self, region: Option<RegionId>) -> bool {
        let path: Vec<_> = self.trace.regions_from(region).collect();
        let mut borders = (0..BORDER).map(Pick::Nth).chain([Pick::Last]);
        self.runs(region) == 0.0 && borders.all(|pick| self.point(&path, &[], pick).runs() == 0.0)
    }

    /// How often the guards around `region` hold, among the executions in which those that are `given` do.
    /// That is asked of a guard that fails at a point, with its position among the regions.
    pub fn share(
        &'a self,
        region: Option<RegionId>,
        copies: &[(LoopId, i64)],
        given: impl Fn(&Point, usize, &Poly) -> bool,
    ) -> f64 {
        let points = self.sample(region, copies, false);
        let counts = |point: &&Point| !point.failed.iter().any(|&(at, guard)| given(point, at, guard));
        let all: f64 = points.iter().filter(counts).map(|point| point.weight).sum();
        if all > 0.0 { points.iter().map(Point::runs).sum::<f64>() / all } else { 1.0 }
    }
}
