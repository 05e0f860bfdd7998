//! Whether a read can see what a write of the same launch has stored.
//!
//! Unlike [`Trace::distance`] this is a proof, for whole nests and for strides and counts that only a run can tell.

use super::{Access, AccessId, Atom, LoopId, Poly, Route, Step, Trace, Variance, any_step};
use crate::sema::{BinaryOp, WorkItemQuery};

/// Values that are known not to be negative wherever both accesses run.
struct Bounds(Vec<Poly>);

impl Bounds {
    fn is_plainly_positive(&self, value: &Poly) -> bool {
        let holds = |atom: &Atom| {
            let is_below =
                |known: &Poly| (&Poly::from(atom.clone()) - known).constant().is_some_and(|it| it >= 0);
            matches!(atom, Atom::Iteration(..) | Atom::Query(..)) || self.0.iter().any(is_below)
        };
        value.terms().all(|(atoms, coefficient)| coefficient > 0 && atoms.iter().all(holds))
    }

    /// Whether `value` is at least zero, by itself or as a multiple of one bound and a rest that is.
    fn admit(&self, value: &Poly) -> bool {
        let with = |known: &Poly| {
            let (atoms, unit) = known.terms().next()?;
            let times = value.terms().find(|&(own, _)| own == atoms)?.1 / unit;
            (times > 0).then(|| self.is_plainly_positive(&(value - &(known * times))))
        };
        self.is_plainly_positive(value) || self.0.iter().any(|known| with(known) == Some(true))
    }
}

impl Trace {
    /// False if `read`, which may be a write too, never meets a byte that `write` has stored in the same launch.
    /// `fixed` may replace macros by their values. Work-items that no barrier orders do not count: they would race.
    pub fn may_feed(&self, write: AccessId, read: AccessId, fixed: &dyn Fn(&Poly) -> Poly) -> bool {
        let (writer, reader) = (&self.accesses[write], &self.accesses[read]);
        let outer: Vec<_> = self.loops_around(reader.region).collect();
        let shared = Vec::from_iter(self.loops_around(writer.region).filter(|id| outer.contains(id)));
        if shared.is_empty() && read <= write {
            return false;
        }
        let by_item = |atom: &Atom| {
            matches!(atom, Atom::Query(WorkItemQuery::LocalId | WorkItemQuery::GlobalId, _))
                || atom.variance().work_item
        };
        let has_barrier = any_step(&self.steps, &|step| matches!(step, Step::Barrier(_)));
        let is_traced = |access: &Access| {
            !(matches!(access.route, Route::Copy) || has_barrier && access.offset.atoms().any(by_item))
        };
        if !is_traced(writer) || !is_traced(reader) {
            return true;
        }
        let is_apart = |carrier: Option<LoopId>| {
            let depth = carrier.map_or(shared.len(), |id| self.loops[id].depth);
            [carrier, None].iter().any(|&it| self.is_apart(writer, reader, depth, it, fixed).is_some())
        };
        !(shared.iter().all(|&id| is_apart(Some(id))) && (read <= write || is_apart(None)))
    }

    /// Some if the two share no byte while the loops above `depth` stand still, and the read is in a later
    /// iteration of `carrier`.
    fn is_apart(
        &self,
        writer: &Access,
        reader: &Access,
        depth: usize,
        carrier: Option<LoopId>,
        fixed: &dyn Fn(&Poly) -> Poly,
    ) -> Option<()> {
        let moving = Variance::of_loops_from(depth);
        let is_still = |value: &Poly| !value.variance().meets(moving);
        let last = |id: LoopId| {
            let looped = &self.loops[id];
            let trips = looped.trips.as_ref().filter(|_| looped.assumes.is_empty())?;
            Some(&fixed(trips) + -1).filter(is_still)
        };
        let mut known = Vec::new();
        for access in [writer, reader] {
            known.extend(self.loops_around(access.region).filter_map(last));
            known.extend(self.guards(access.region).filter_map(|it| margin(&fixed(it))).filter(is_still));
        }
        let (bounds, offsets) = (Bounds(known), [writer, reader].map(|access| fixed(&access.offset)));
        let slope = |offset: &Poly, id| offset.slope(&self.iteration(id)).filter(is_still);
        let step = carrier.and_then(|id| {
            slope(&offsets[0], id)
                .filter(|own| !own.is_zero() && slope(&offsets[1], id).as_ref() == Some(own))
        });
        // The least and the greatest offset. The carrier is left out if both follow it alike.
        let extremes = |access: &Access, offset: &Poly| {
            let (mut rest, mut reach) = (offset.clone(), [Poly::default(), Poly::default()]);
            for id in self.loops_around(access.region).filter(|&id| self.loops[id].depth >= depth) {
                let stride = slope(&rest, id)?;
                rest = rest.with(&self.iteration(id), &0.into());
                if !(stride.is_zero() || step.is_some() && Some(id) == carrier) {
                    let side = [&stride * -1, stride.clone()].iter().position(|it| bounds.admit(it))?;
                    reach[side] = &reach[side] + &(&stride * &last(id)?);
                }
            }
            is_still(&rest).then(|| [&rest + &reach[0], &(&rest + &reach[1]) + access.size as i64])
        };
        let ([write_start, write_end], [read_start, read_end]) =
            (extremes(writer, &offsets[0])?, extremes(reader, &offsets[1])?);
        let step = step.unwrap_or_default();
        let is_beyond = |gap: Poly, step: Poly| bounds.admit(&step) && bounds.admit(&(&gap + &step));
        (is_beyond(&read_start - &write_end, step.clone()) || is_beyond(&write_start - &read_end, &step * -1))
            .then_some(())
    }
}

/// What is not negative where a signed comparison holds.
fn margin(condition: &Poly) -> Option<Poly> {
    let (op, difference) = condition.as_comparison().filter(|_| !condition.assumes_no_wrap())?;
    match op {
        BinaryOp::Less => Some(&(&difference * -1) + -1),
        BinaryOp::LessEqual => Some(&difference * -1),
        BinaryOp::Greater => Some(&difference + -1),
        BinaryOp::GreaterEqual => Some(difference),
        _ => None,
    }
}
