//! Whether one access can meet a byte that another has touched in the same launch, and how far an index can move.
//!
//! Unlike [`Trace::distance`] these are proofs, for whole nests and for strides and counts that only a run can tell.

use std::collections::BTreeSet;

use super::formula::{Formula, LARGEST_INT};
use super::{AccessId, Atom, LoopId, Operator, Poly, RegionId, Route, Step, Trace, Variance, any_step};
use crate::dialect::Design;
use crate::dialect::signature::WorkSize;
use crate::sema::{BinaryOp, Scalar};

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
            Formula::running(design, self, first.region, &Poly::clone),
            Formula::running(design, self, second.region, &later),
        ];
        for &(id, sign) in between.moved {
            let iteration = &Poly::from(self.iteration(id)) * sign;
            all.push(Formula::less(&iteration, &later(&iteration)));
        }
        all.extend(between.assumed.iter().cloned().map(Formula::NotNegative));
        let meeting = |gap: &Poly, more: Formula| {
            let overlap = Formula::between(1 - second.size as i64, gap, first.size as i64 - 1);
            let own = [overlap, Formula::products_in(gap), more];
            Formula::All(own.into_iter().chain(all.iter().cloned()).collect()).possible_case(design)
        };
        let wraps = || self.may_wrap(design, &gap, &[first.region, second.region], &meeting);
        meeting(&gap, Formula::All(Vec::new())).or_else(|| wraps().then(Vec::new))
    }

    /// Whether `test` finds a case in which a part of `value` is so large that it acts as a negative number, as
    /// `back` does in `i + back` if it is `(uint)-1`. A size that limits a counter in `regions` is not that large.
    fn may_wrap(
        &self,
        design: &Design,
        value: &Poly,
        regions: &[Option<RegionId>],
        test: &dyn Fn(&Poly, Formula) -> Option<Vec<Poly>>,
    ) -> bool {
        if !value.assumes_no_wrap() {
            return false;
        }
        let loops = regions.iter().flat_map(|&it| self.loops_around(it)).map(|id| &self.loops[id].condition);
        let conditions = regions.iter().flat_map(|&it| self.guards(it)).chain(loops);
        let sizes = BTreeSet::from_iter(conditions.flat_map(sizes_in));
        let large = value.all_atoms().filter(|it| may_exceed_int(design, it) && !sizes.contains(it));
        let negative = Poly::from(Atom::Symbol("wrapped"));
        let acts_negative = |atom: &Atom| {
            let range = [(&LARGEST_INT.into(), &atom.clone().into()), (&negative, &0.into())];
            let range = Formula::All(range.map(|(low, high)| Formula::less(low, high)).into());
            test(&value.with(atom, &negative), range).is_some()
        };
        value.terms().any(|(_, coefficient)| coefficient.unsigned_abs() > LARGEST_INT as u64)
            || BTreeSet::from_iter(large).into_iter().any(acts_negative)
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
        let straying = |rise: &Poly, more: Formula| {
            let all = vec![
                Formula::less(&iteration, &later(&iteration)),
                Formula::Any(vec![Formula::less(rise, &0.into()), Formula::less(&most.into(), rise)]),
                Formula::running(design, self, region, fixed),
                Formula::running(design, self, region, &later),
                more,
            ];
            Formula::All(all).possible_case(design)
        };
        straying(&rise, Formula::All(Vec::new())).is_none()
            && !self.may_wrap(design, &rise, &[region], &straying)
    }
}

/// The atoms of the sizes below which `condition` keeps a counter or an ID: `n` in `i < n - 1`, but not in `i < n + m`.
fn sizes_in(condition: &Poly) -> Vec<&Atom> {
    use BinaryOp::*;
    let (low, high) = match condition.as_operation() {
        Some((Operator::Binary(And, _), both)) => return both.iter().flat_map(sizes_in).collect(),
        Some((Operator::Binary(Less | LessEqual | NotEqual, _), [low, high])) => (low, high),
        Some((Operator::Binary(Greater | GreaterEqual, _), [high, low])) => (low, high),
        _ => return Vec::new(),
    };
    let is_single = high.terms().filter(|(atoms, _)| !atoms.is_empty()).count() == 1;
    let counts = low.atoms().any(|it| matches!(it, Atom::Iteration(..) | Atom::Query(..)));
    if is_single && counts { high.all_atoms().collect() } else { Vec::new() }
}

/// Whether the host or the data may make `atom` larger than any `int`.
fn may_exceed_int(design: &Design, atom: &Atom) -> bool {
    let scalar = match *atom {
        Atom::Argument(var) if WorkSize::named(&design[var].name).is_none() => {
            design.types.scalar(design[var].ty)
        }
        Atom::Operation(ref operation) => match operation.operator {
            Operator::Load(_, scalar) => Some(scalar),
            _ => None,
        },
        _ => None,
    };
    scalar.is_some_and(|it| it.bits() >= 32 && it != Scalar::Int)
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
