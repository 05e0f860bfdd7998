//! The accesses to global memory: how their addresses move, and the load-store unit that each implies.

use serde::Serialize;

use super::Subject;
use super::terms::{Atom, Inputs, Sum};
use super::trace::{Access, Route, Trace};
use crate::dialect::Dialect;
use crate::sema::{Lsu, Space, WorkItemQuery};
use crate::source::Place;
use crate::source::text::one_line;

#[derive(Clone, Debug, Serialize)]
pub struct GlobalAccess {
    pub kernel: String,
    #[serde(flatten)]
    pub place: Place,
    pub text: String,
    pub buffer: Option<String>,
    pub is_store: bool,
    /// After unrolling.
    pub copies: u64,
    /// Of one copy.
    pub bytes: u64,
    pub pattern: Pattern,
    pub estimated_unit: &'static str,
}

/// From the best for memory to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Pattern {
    /// The same address every time.
    Fixed,
    Sequential,
    Strided,
    /// Computed, but not by even steps.
    Irregular,
    /// From a value that was loaded or received.
    Indirect,
}

impl Trace {
    /// The pattern from one work-item to the next, and that along the innermost rolled loop that moves it.
    pub(super) fn patterns(&self, access: &Access) -> [Pattern; 2] {
        let (terms, offset) = (&self.terms, &access.offset);
        let inputs = terms.inputs(offset);
        // Unrolled copies that lie side by side make one wide access.
        let (mut width, mut rolled) = (access.size, None);
        for id in
            self.loops_around(access.region).filter(|&id| inputs.meets(Inputs::of_loop(self.loops[id].depth)))
        {
            if !self.loops[id].is_unrolled {
                rolled = Some(id);
                break;
            } else if self.stride(offset, id).and_then(|it| it.constant()).map(i64::unsigned_abs)
                == Some(width)
            {
                width = width.saturating_mul(self.width(id));
            }
        }
        let pattern = |stride: Option<Sum>| match stride.map(|it| it.constant().map(i64::unsigned_abs)) {
            None if inputs.data => Pattern::Indirect,
            None => Pattern::Irregular,
            Some(Some(0)) => Pattern::Fixed,
            Some(Some(bytes)) if bytes <= width => Pattern::Sequential,
            Some(_) => Pattern::Strided,
        };
        // The next work-item has the next ID on the first axis, and the same on the others.
        let ids = Inputs { work_item: true, ..Inputs::default() };
        let is_first =
            |atom: &Atom| matches!(atom, Atom::Query(WorkItemQuery::GlobalId | WorkItemQuery::LocalId, 0));
        let is_other = |atom: &Atom| matches!(atom, Atom::Query(..)) && !is_first(atom);
        let across = pattern(terms.stride(&terms.without(offset, is_other), ids, is_first));
        let along = match rolled {
            _ if access.route == Route::Copy => Pattern::Sequential,
            Some(id) => pattern(self.stride(offset, id)),
            None if inputs.data => Pattern::Indirect,
            None => Pattern::Fixed,
        };
        [across, along]
    }
}

impl Subject<'_> {
    pub(super) fn global_accesses(&self, trace: &Trace) -> Vec<GlobalAccess> {
        let design = self.design;
        let describe = |access: &Access| {
            let [across, along] = trace.patterns(access);
            let pattern =
                if across == Pattern::Fixed || access.route == Route::Copy { along } else { across };
            GlobalAccess {
                kernel: design[trace.kernel].name.clone(),
                place: design.unit.place(design[access.expr].tokens),
                text: one_line(&design.unit.written_text(design[access.expr].tokens)),
                buffer: access.object.map(|var| design[var].name.clone()),
                is_store: access.writes,
                copies: trace.copies(access.region),
                bytes: access.size,
                pattern,
                estimated_unit: self.unit(trace, access, pattern),
            }
        };
        trace
            .accesses
            .values()
            .filter(|access| access.is_global(design))
            .map(describe)
            .filter(|it| it.copies > 0)
            .collect()
    }

    fn unit(&self, trace: &Trace, access: &Access, pattern: Pattern) -> &'static str {
        let is_guarded =
            trace.regions_from(access.region).next().is_some_and(|region| region.guard.is_some());
        let is_volatile = access.object.is_some_and(|var| self.design[var].is_volatile);
        let is_in_loop = trace.loops_around(access.region).any(|id| !trace.loops[id].is_unrolled);
        let streams = pattern == Pattern::Sequential && !is_guarded && !is_volatile;
        match (self.design.dialect, access.route) {
            (_, Route::Atomic) => "atomic",
            (Dialect::Xilinx, Route::Copy) => "AXI burst",
            (Dialect::Xilinx, _) if streams => "AXI burst",
            (Dialect::Xilinx, _) => "AXI, single transfers",
            (_, Route::Unit(Lsu::Pipelined)) => "pipelined",
            (_, Route::Unit(Lsu::Prefetching)) => "prefetching",
            (_, Route::Unit(Lsu::BurstCoalescedCached)) => "burst-coalesced, cached",
            (_, Route::Unit(Lsu::BurstCoalesced) | Route::Copy) => "burst-coalesced",
            _ if access.space == Space::Constant => "constant cache",
            _ if access.writes || is_volatile => "burst-coalesced",
            _ if streams && is_in_loop && trace.shape.is_single_work_item => "prefetching",
            _ if matches!(pattern, Pattern::Indirect | Pattern::Irregular) => "burst-coalesced, cached",
            _ => "burst-coalesced",
        }
    }
}
