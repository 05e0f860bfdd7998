//! How often loops go round and code runs in one launch. It rests on the trace alone, so it is the same for
//! both vendors.

mod replay;
mod sample;
mod streams;

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::{Basis, KernelSize, Sizes, is_in_coalescer};
use crate::arena::Arena;
use crate::dialect::Design;
use crate::dialect::hls::Pragma;
use crate::facts::{Atom, LoopId, Poly, RegionId, Trace};
use crate::sema::FunctionId;
pub use replay::Places;
pub use sample::Point;
pub use streams::is_joined;

#[derive(Clone, Copy)]
enum Count {
    /// Not found yet. Meanwhile the loop counts as one trip.
    Open,
    /// From the loop's condition, which may give another count each time.
    Computed(Basis),
    /// An average from elsewhere.
    Settled(f64, Basis),
}

pub struct Counts<'a> {
    design: &'a Design,
    kernel: FunctionId,
    trace: &'a Trace,
    sizes: &'a Sizes,
    launch: &'a KernelSize,
    is_given: bool,
    /// The work-items that run the code. A port that has turned them into loops has one.
    items: [u64; 3],
    counts: Arena<LoopId, Count>,
    bodies: Arena<LoopId, Option<RegionId>>,
    /// Kept, since the arms of a long chain of `if`s share most of their guards.
    reaches: RefCell<FxHashMap<RegionId, sample::Reach>>,
}

impl<'a> Counts<'a> {
    pub fn new(design: &'a Design, kernel: FunctionId, sizes: &'a Sizes, launch: &'a KernelSize) -> Self {
        let trace = design.facts().trace(kernel);
        let is_given = sizes.is_given && sizes.launches.contains_key(launch);
        let items = if super::is_ndrange(design, kernel) { launch.global } else { [1; 3] };
        let counts = trace.loops.ids().map(|_| Count::Open).collect();
        let bodies =
            trace.regions.iter().filter(|(_, it)| it.guard.is_none()).map(|(id, _)| Some(id)).collect();
        let reaches = RefCell::default();
        let mut all = Self { design, kernel, trace, sizes, launch, is_given, items, counts, bodies, reaches };
        for id in trace.loops.ids() {
            all.set(id, all.stated(id));
        }
        for id in trace.loops.ids() {
            if all.is_open(id) {
                all.balance_streams();
            }
            if all.is_open(id) {
                all.set(id, all.guessed(id));
            }
        }
        all
    }

    fn set(&mut self, id: LoopId, count: Count) {
        self.counts[id] = count;
        self.reaches.take();
    }

    /// The average each time that the loop is entered.
    pub fn trips(&self, id: LoopId, copies: &[(LoopId, i64)]) -> (f64, Basis) {
        match self.counts[id] {
            Count::Open => (1.0, Basis::Guess),
            Count::Computed(basis) => (self.mean_trips(id, copies).unwrap_or(0.0), basis),
            Count::Settled(trips, basis) => (trips, basis),
        }
    }

    /// How often the code of `region` runs, where its unrolled copies count as one.
    pub fn passes(&self, region: Option<RegionId>) -> f64 {
        let widths = self.trace.loops_around(region).map(|id| self.trace.width(id).max(1) as f64);
        self.runs(region) / widths.product::<f64>()
    }

    pub fn body(&self, id: LoopId) -> Option<RegionId> {
        self.bodies[id]
    }

    fn is_open(&self, id: LoopId) -> bool {
        matches!(self.counts[id], Count::Open)
    }

    fn measured(&self, id: LoopId) -> Option<f64> {
        self.sizes.measured.get(&(self.kernel, self.trace.loops[id].stmt)).copied()
    }

    fn hinted(&self, id: LoopId) -> Option<f64> {
        let (design, annotations) = (self.design, &self.design[self.trace.loops[id].stmt].annotations);
        let pragma = design.hls_pragmas(annotations).find_map(|pragma| match pragma {
            Pragma::TripCount { min, max, average } => average.or(max).or(min)?.value,
            _ => None,
        });
        let attribute = || {
            let hint = annotations.iter().find(|&&it| design[it].name == "xcl_loop_tripcount")?;
            (0..3).rev().find_map(|at| design.amount(*hint, at))?.value
        };
        pragma.or_else(attribute).filter(|_| !self.sizes.ignores_hints).map(|trips| trips.max(0) as f64)
    }

    /// What the source, the sizes, a run or a hint say.
    fn stated(&self, id: LoopId) -> Count {
        let looped = &self.trace.loops[id];
        if is_in_coalescer(self.design, self.trace, looped.frame) {
            return Count::Settled(0.0, Basis::Stream);
        }
        let basis = match needs_sizes(looped.trips.as_ref().unwrap_or(&looped.condition)) {
            false => Basis::Constant,
            true if self.is_given => Basis::Launch,
            true => Basis::Assumed,
        };
        match (self.mean_trips(id, &[]), self.measured(id), self.hinted(id)) {
            (Some(_), ..) if basis != Basis::Assumed && !looped.has_exit => Count::Computed(basis),
            (_, Some(trips), _) if self.sizes.is_given => Count::Settled(trips, Basis::Run),
            (_, _, Some(trips)) => Count::Settled(trips, Basis::Hint),
            (Some(_), ..) => Count::Computed(basis),
            _ => Count::Open,
        }
    }

    /// For a loop that no stream inside the kernel counts either.
    fn guessed(&self, id: LoopId) -> Count {
        match (self.measured(id).filter(|&trips| trips > 0.0), self.served(id)) {
            _ if self.trace.loops[id].is_unrolled => Count::Settled(1.0, Basis::Guess),
            (_, Some(trips)) => Count::Settled(trips, Basis::Stream),
            (Some(trips), _) => Count::Settled(trips, Basis::GeneratedRun),
            _ => Count::Settled(self.launch.nominal as f64 / self.lanes(id) as f64, Basis::Guess),
        }
    }

    /// By how many lanes a loop steps over an unrolled one inside it. It does the work of one with that unroll factor.
    fn lanes(&self, id: LoopId) -> u64 {
        let trace = self.trace;
        let gap = trace.loops[id].condition.as_comparison().map(|(_, gap)| gap);
        let step = gap.and_then(|it| it.slope(&trace.iteration(id))?.constant()).map(i64::unsigned_abs);
        let inner = trace.loops.iter().filter(|(_, it)| it.parent == Some(id) && it.is_unrolled);
        inner.map(|(it, _)| trace.width(it)).find(|&it| Some(it) == step).unwrap_or(1).max(1)
    }
}

fn needs_sizes(value: &Poly) -> bool {
    value.all_atoms().any(|atom| matches!(atom, Atom::Argument(_) | Atom::Query(..)))
}
