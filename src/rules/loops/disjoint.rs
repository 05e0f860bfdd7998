//! Proves that no iteration of a loop touches a byte that another one stores.

use rustc_hash::FxHashMap;

use crate::dialect::Design;
use crate::facts::{Access, AccessId, Between, Distance, LoopId, Route, Trace, Variance, iteration_among};

/// The most iterations that are tried one by one for a proof.
const MOST_POINTS: usize = 1 << 16;

/// An iteration of each of some loops.
type Point = Vec<(LoopId, i64)>;

/// `all` are the accesses that the loop `id` makes of one object.
pub fn iterations_share_nothing(design: &Design, trace: &Trace, id: LoopId, all: &[AccessId]) -> bool {
    let accesses = Vec::from_iter(all.iter().map(|&it| &trace.accesses[it]));
    let never_follows = |both: [AccessId; 2]| {
        let [earlier, later] = both.map(|it| &trace.accesses[it]);
        let between = Between { depth: trace.loops[id].depth, moved: &[(id, 1)], assumed: &[] };
        !(earlier.writes || later.writes)
            || trace.distance(id, earlier, later) == Distance::Never
            || lie_between(trace, id, earlier, later) == Some(true)
            || trace.may_meet(design, both, between).is_none()
    };
    accesses.iter().all(|it| it.route != Route::Copy)
        && (all.iter().all(|&earlier| all.iter().all(|&later| never_follows([earlier, later])))
            || try_all_iterations(trace, id, &accesses).is_some())
}

/// Whether the two take turns at a spacing that only a run can tell, as `x[gap * (2 * i + 1) - 1]` and
/// `x[gap * (2 * i + 2) - 1]` do. A spacing of zero would put them before the start of their object.
fn lie_between(trace: &Trace, id: LoopId, a: &Access, b: &Access) -> Option<bool> {
    let inside = Variance::of_loops_from(trace.loops[id].depth + 1);
    (a.size == b.size && !a.offset.variance().meets(inside)).then_some(())?;
    let stride = trace.stride(&a.offset, id)?;
    let [([spacing], step)] = Vec::from_iter(stride.terms())[..] else { return None };
    let (gap, size) = ((&b.offset - &a.offset).quotient(&spacing.clone().into())?, a.size as i64);
    let is_spaced = a.offset.with(spacing, &0.into()).constant()? < 0;
    Some(is_spaced && gap % size == 0 && step % size == 0 && (gap == 0 || gap % step != 0))
}

/// Some if the loops have fixed counts, and no two iterations meet. A condition that has no value is taken to hold.
fn try_all_iterations(trace: &Trace, id: LoopId, accesses: &[&Access]) -> Option<()> {
    let (depth, mut budget) = (trace.loops[id].depth, MOST_POINTS);
    let start = &accesses[0].offset.without(Variance::of_loops_from(depth));
    let offsets = Vec::from_iter(accesses.iter().map(|it| &it.offset - start));
    let guards = accesses.iter().flat_map(|it| trace.guards(it.region));
    let deciding = trace.loops_behind(offsets.iter().chain(guards).chain(&trace.loops[id].trips));
    let outer = deciding.into_iter().filter(|&it| trace.loops[it].depth < depth);
    let outer = outer.fold(vec![Point::new()], |points, it| {
        each_iteration(trace, &points, it, &mut budget).unwrap_or(points)
    });
    for point in outer {
        // For each byte, the iteration that has touched it or else None for several, and whether one has stored it.
        let mut bytes = FxHashMap::<i64, (Option<i64>, bool)>::default();
        for (access, offset) in accesses.iter().zip(&offsets) {
            let inner = trace.loops_around(access.region).take_while(|&it| trace.loops[it].depth >= depth);
            let mut inwards = Vec::from_iter(inner).into_iter().rev();
            let points = inwards
                .try_fold(vec![point.clone()], |all, it| each_iteration(trace, &all, it, &mut budget))?;
            for point in
                points.iter().filter(|it| trace.may_run(access.region, &|atom| iteration_among(it, atom)))
            {
                let known = |atom: &_| iteration_among(point, atom);
                let (first, own) = (offset.value(&known)?, known(&trace.iteration(id)));
                for byte in first..first.checked_add(access.size as i64)? {
                    let (user, is_stored) = bytes.entry(byte).or_insert((own, false));
                    (*user, *is_stored) = (own.filter(|_| *user == own), *is_stored || access.writes);
                    (user.is_some() || !*is_stored).then_some(())?;
                }
            }
        }
    }
    Some(())
}

/// Each of `points` with each iteration of the loop `id`, if the budget covers them.
fn each_iteration(trace: &Trace, points: &[Point], id: LoopId, budget: &mut usize) -> Option<Vec<Point>> {
    let mut all = Vec::new();
    for point in points {
        let trips = trace.trip_count(id, &|atom| iteration_among(point, atom))?;
        *budget = budget.checked_sub(usize::try_from(trips).ok()?)?;
        all.extend((0..trips as i64).map(|iteration| [&point[..], &[(id, iteration)]].concat()));
    }
    Some(all)
}
