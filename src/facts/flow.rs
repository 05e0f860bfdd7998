//! Whether one access can meet a byte that another has touched in the same launch, and how far an index can move.
//!
//! Unlike [`Trace::distance`] these are proofs, for whole nests and for strides and counts that only a run can tell.

use super::formula::Formula;
use super::{AccessId, Atom, LoopId, Poly, RegionId, Route, Step, Trace, Variance, any_step};
use crate::dialect::Design;

/// How the loops around two accesses stand when the second runs, compared with when the first did.
#[derive(Clone, Copy)]
pub struct Between<'a> {
    /// The loops above this depth have not moved.
    pub depth: usize,
    /// The loops that have gone on, with 1, or are in an earlier iteration, with -1. The others may be anywhere.
    pub moved: &'a [(LoopId, i64)],
    /// Values that are not negative.
    pub assumed: &'a [Poly],
}

impl Trace {
    /// None if `later` never meets a byte that `earlier` has touched, while the loops above `depth` stand still.
    /// Otherwise what is not negative in a case where it may. Work-items that no barrier orders do not count: they
    /// would race.
    pub fn may_follow(
        &self,
        design: &Design,
        [earlier, later]: [AccessId; 2],
        depth: usize,
        assumed: &[Poly],
    ) -> Option<Vec<Poly>> {
        let [first, second] =
            [earlier, later].map(|id| Vec::from_iter(self.loops_around(self.accesses[id].region)));
        let shared = Vec::from_iter(first.into_iter().filter(|id| second.contains(id)));
        let meet =
            |depth, moved: &[_]| self.may_meet(design, [earlier, later], Between { depth, moved, assumed });
        let mut carriers = shared.iter().map(|&id| (id, self.loops[id].depth)).filter(|it| it.1 >= depth);
        let in_order = (earlier < later).then(|| meet(shared.len(), &[])).flatten();
        in_order.or_else(|| carriers.find_map(|(id, depth)| meet(depth, &[(id, 1)])))
    }

    /// None if two accesses share no byte, and otherwise what is not negative in a case where they may.
    pub fn may_meet(&self, design: &Design, both: [AccessId; 2], between: Between) -> Option<Vec<Poly>> {
        let [first, second] = both.map(|id| &self.accesses[id]);
        if first.route == Route::Copy || second.route == Route::Copy {
            return Some(Vec::new());
        }
        let work_item = any_step(&self.steps, &|step| matches!(step, Step::Barrier(_)));
        let moving = Variance { work_item, ..Variance::of_loops_from(between.depth) };
        let later = |value: &Poly| in_another_execution(value, moving);
        let gap = &later(&second.offset) - &first.offset;
        let mut all = vec![
            Formula::between(1 - second.size as i64, &gap, first.size as i64 - 1),
            Formula::products_in(&gap),
            Formula::running(design, self, first.region, &Poly::clone),
            Formula::running(design, self, second.region, &later),
        ];
        for &(id, sign) in between.moved {
            let iteration = &Poly::from(self.iteration(id)) * sign;
            all.push(Formula::less(&iteration, &later(&iteration)));
        }
        all.extend(between.assumed.iter().cloned().map(Formula::NotNegative));
        Formula::All(all).possible_case(design)
    }

    /// Whether `value` lies from 0 to `most` higher in a later iteration of `id`, if `region` runs in both and no
    /// other loop moves. `fixed` replaces macros by their values.
    pub fn rises_within(
        &self,
        design: &Design,
        (value, region): (&Poly, Option<RegionId>),
        id: LoopId,
        most: i64,
        fixed: &dyn Fn(&Poly) -> Poly,
    ) -> bool {
        let later = |value: &Poly| in_another_execution(&fixed(value), self.iteration(id).variance());
        let (iteration, rise) = (Poly::from(self.iteration(id)), &later(value) - &fixed(value));
        let all = vec![
            Formula::less(&iteration, &later(&iteration)),
            Formula::Any(vec![Formula::less(&rise, &0.into()), Formula::less(&most.into(), &rise)]),
            Formula::running(design, self, region, fixed),
            Formula::running(design, self, region, &later),
        ];
        Formula::All(all).possible_case(design).is_none()
    }
}

/// `value` with a twin in place of each atom that is `moving`. A twin has the atom's range, and no other tie to it.
fn in_another_execution(value: &Poly, moving: Variance) -> Poly {
    value.rewritten(&mut |atom| {
        let twin = match *atom {
            Atom::Iteration(id, depth) => Atom::Iteration(id, depth + 64),
            Atom::Query(query, axis) => Atom::Query(query, axis + 3),
            Atom::Unknown(number, variance) => Atom::Unknown(!number, variance),
            _ => return None,
        };
        atom.variance().meets(moving).then(|| twin.into())
    })
}
