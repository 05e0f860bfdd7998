//! One walk through a function, with its calls inlined and its integers as [`Poly`]s.
//!
//! The walk visits each loop's body once, with the counters in terms of the iteration's number. It notes
//! the loops, the accesses to memory with their conditions, and the order of the channel calls.

mod accesses;
mod counters;
mod expressions;
mod loops;
mod statements;
mod walk;

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Atom, Known, Poly, Variance};
use crate::arena::{Arena, handle};
use crate::dialect::Design;
use crate::sema::{ChannelOp, ExprId, FunctionId, Lsu, Space, StmtId, VarId};

handle! {
    /// A loop of one trace. A loop in a helper has a handle for each call.
    LoopId
}
handle! {
    /// An access to memory, in the order in which the walk met them.
    AccessId
}
handle! {
    /// A branch, a loop's body, or what follows a jump that may be taken.
    RegionId
}
handle! {
    /// The traced function, or one inlined call.
    FrameId
}

/// Iterations that are counted one by one, where no formula gives their number.
pub const MOST_COUNTED: i64 = 4096;

#[derive(Debug, Default)]
pub struct Trace {
    pub frames: Arena<FrameId, Frame>,
    /// Each before those inside it. The `do { ... } while (0)` of a macro is among them only if a jump ends it.
    pub loops: Arena<LoopId, Loop>,
    pub accesses: Arena<AccessId, Access>,
    pub regions: Arena<RegionId, Region>,
    pub channel_calls: Vec<ChannelCall>,
    pub burst_requests: Vec<BurstRequest>,
    pub steps: Vec<Step>,
    /// False if calls were left out, because they are recursive or inlining them made the trace too large.
    pub is_complete: bool,
    values: FxHashMap<(FrameId, ExprId), (Poly, Option<VarId>)>,
    callees: FxHashMap<(FrameId, ExprId), FrameId>,
    loops_by_stmt: FxHashMap<(FrameId, StmtId), LoopId>,
    accesses_by_expr: FxHashMap<(FrameId, ExprId), Vec<AccessId>>,
}

#[derive(Debug)]
pub struct Frame {
    pub function: FunctionId,
    /// The call, and the frame that makes it.
    pub caller: Option<(FrameId, ExprId)>,
}

#[derive(Debug)]
pub struct Region {
    pub parent: Option<RegionId>,
    /// The innermost loop that it is in, or is the body of.
    pub within: Option<LoopId>,
    /// What must not be zero for it to run. None for a loop's body.
    pub guard: Option<Poly>,
}

#[derive(Debug)]
pub struct Loop {
    pub stmt: StmtId,
    pub frame: FrameId,
    pub parent: Option<LoopId>,
    /// How many loops are around it.
    pub depth: usize,
    /// The region that it stands in.
    pub region: Option<RegionId>,
    pub condition: Poly,
    pub is_tested_last: bool,
    /// How often it runs unless a jump ends it. A negative value means never.
    pub trips: Option<Poly>,
    /// Whether a jump can end it early.
    pub has_exit: bool,
    /// The regions that end in such a jump.
    pub exits: Vec<Option<RegionId>>,
    pub is_unrolled: bool,
    /// The factor of a partial unroll, or 1.
    pub factor: u64,
    pub counters: Vec<Counter>,
    /// The other scalars and vectors from outside that it changes.
    pub carried: Vec<VarId>,
    /// What must be positive for `trips` and `counters` to be right: steps and periods that are no constants.
    pub assumes: Vec<Poly>,
    pub accesses: Range<u32>,
}

/// A variable whose value follows from the number of the iteration.
#[derive(Clone, Debug)]
pub struct Counter {
    pub var: VarId,
    /// At the start of an iteration. A pointer counts bytes.
    pub value: Poly,
    /// After how many of its steps it starts again, if it is one digit of a collapsed nest.
    pub period: Option<Poly>,
}

#[derive(Debug)]
pub struct Access {
    /// The place, or the call of a built-in.
    pub expr: ExprId,
    pub frame: FrameId,
    /// The array, variable or pointer parameter of the traced function, if the address could be followed to one.
    pub object: Option<VarId>,
    pub space: Space,
    pub writes: bool,
    pub route: Route,
    pub is_volatile: bool,
    /// In bytes, like `size`.
    pub offset: Poly,
    /// The index in each dimension, leftmost first. None after a cast to another kind of pointer.
    pub subscripts: Option<Vec<Poly>>,
    pub size: u64,
    pub region: Option<RegionId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Plain,
    Atomic,
    /// One of Intel's built-ins asks for this unit.
    Unit(Lsu),
    /// `async_work_group_copy`, `memcpy` or `memset`. The access is that of its first element.
    Copy,
}

#[derive(Debug)]
pub struct ChannelCall {
    pub call: ExprId,
    pub frame: FrameId,
    pub op: ChannelOp,
    pub channel: Option<VarId>,
    /// In an array of channels.
    pub subscripts: Vec<Poly>,
    pub region: Option<RegionId>,
}

/// A `read_request` or a `write_request` of an `hls::burst_maxi`.
#[derive(Debug)]
pub struct BurstRequest {
    pub port: Option<VarId>,
    pub writes: bool,
    /// In elements.
    pub length: Poly,
    pub region: Option<RegionId>,
}

/// What matters to the order of channel calls.
#[derive(Debug)]
pub enum Step {
    /// `index` counts the bytes before the element, in an array of channels.
    Channel {
        call: ExprId,
        op: ChannelOp,
        channel: Option<VarId>,
        index: Poly,
    },
    Barrier(ExprId),
    /// `test` is what the condition does.
    Loop {
        id: LoopId,
        test: Vec<Step>,
        body: Vec<Step>,
    },
    Branch {
        at: ExprId,
        condition: Poly,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    /// Each entry is a case, or the default, with its position in `body`.
    Switch {
        at: ExprId,
        value: Poly,
        entries: Vec<(Option<i64>, usize)>,
        body: Vec<Step>,
    },
    Call(Vec<Step>),
    Jump(Jump, StmtId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jump {
    Break,
    Continue,
    Return,
    Goto,
}

/// Whether one of `steps`, or a step inside one, is `wanted`.
pub fn any_step(steps: &[Step], wanted: &dyn Fn(&Step) -> bool) -> bool {
    steps.iter().any(|step| {
        wanted(step)
            || crate::limits::deep(|| match step {
                Step::Loop { test: a, body: b, .. } | Step::Branch { then: a, otherwise: b, .. } => {
                    any_step(a, wanted) || any_step(b, wanted)
                }
                Step::Switch { body, .. } | Step::Call(body) => any_step(body, wanted),
                _ => false,
            })
    })
}

/// The value of `atom`, if it is the iteration of one of these loops.
pub fn iteration_among(iterations: &[(LoopId, i64)], atom: &Atom) -> Option<i64> {
    let Atom::Iteration(own, _) = atom else { return None };
    iterations.iter().find(|(id, _)| id == own).map(|&(_, iteration)| iteration)
}

impl Access {
    /// Constant buffers lie in global memory too, and constant tables do not.
    pub fn is_global(&self, design: &Design) -> bool {
        let is_buffer = |var: VarId| design.types.pointee(design[var].ty).is_some();
        self.space == Space::Global || (self.space == Space::Constant && self.object.is_some_and(is_buffer))
    }
}

impl Trace {
    /// The frame of the traced function.
    pub const ROOT: FrameId = FrameId(0);

    /// The value of an expression. A pointer's is the bytes into its object, and what is no integer gets an
    /// unknown that says what it changes with. None for dead code, and for a place that is not read.
    pub fn value(&self, frame: FrameId, expr: ExprId) -> Option<&Poly> {
        self.values.get(&(frame, expr)).map(|(value, _)| value)
    }

    /// The object that a pointer points into.
    pub fn object(&self, frame: FrameId, pointer: ExprId) -> Option<VarId> {
        self.values.get(&(frame, pointer))?.1
    }

    pub fn callee(&self, frame: FrameId, call: ExprId) -> Option<FrameId> {
        self.callees.get(&(frame, call)).copied()
    }

    pub fn loop_at(&self, frame: FrameId, stmt: StmtId) -> Option<LoopId> {
        self.loops_by_stmt.get(&(frame, stmt)).copied()
    }

    /// The accesses of a place or of a call of a built-in, reads first.
    pub fn accesses_at(&self, frame: FrameId, expr: ExprId) -> &[AccessId] {
        self.accesses_by_expr.get(&(frame, expr)).map_or(&[], Vec::as_slice)
    }

    pub fn accesses_in(&self, id: LoopId) -> impl Iterator<Item = (AccessId, &Access)> + Clone {
        self.loops[id].accesses.clone().map(|at| (AccessId(at), &self.accesses[AccessId(at)]))
    }

    /// `frame` and those that lead to it, innermost first.
    pub fn frames_around(&self, frame: FrameId) -> impl Iterator<Item = FrameId> {
        std::iter::successors(Some(frame), |&inner| Some(self.frames[inner].caller?.0))
    }

    /// The calls that lead to a frame, innermost first.
    pub fn calls_to(&self, frame: FrameId) -> impl Iterator<Item = ExprId> {
        self.frames_around(frame).filter_map(|it| Some(self.frames[it].caller?.1))
    }

    /// `region` and those around it, innermost first.
    pub fn regions_from(&self, region: Option<RegionId>) -> impl Iterator<Item = &Region> {
        std::iter::successors(region.map(|id| &self.regions[id]), |inner| Some(&self.regions[inner.parent?]))
    }

    /// What must all hold for `region` to run, innermost first.
    pub fn guards(&self, region: Option<RegionId>) -> impl Iterator<Item = &Poly> {
        self.regions_from(region).filter_map(|region| region.guard.as_ref())
    }

    /// False if a guard of `region` is known not to hold.
    pub fn may_run(&self, region: Option<RegionId>, known: Known) -> bool {
        self.guards(region).all(|guard| guard.value(known) != Some(0))
    }

    /// The loops around `region`, innermost first.
    pub fn loops_around(&self, region: Option<RegionId>) -> impl Iterator<Item = LoopId> {
        std::iter::successors(region.and_then(|id| self.regions[id].within), |&id| self.loops[id].parent)
    }

    pub fn iteration(&self, id: LoopId) -> Atom {
        Atom::Iteration(id, self.loops[id].depth)
    }

    /// The loops whose iterations `values` hold, and those that decide how often these run, outermost first.
    pub fn loops_behind<'a>(&'a self, values: impl IntoIterator<Item = &'a Poly>) -> Vec<LoopId> {
        let (mut pending, mut found) = (Vec::from_iter(values), std::collections::BTreeSet::new());
        while let Some(value) = pending.pop() {
            for id in value.loops().into_iter().filter(|&id| found.insert(id)) {
                pending.push(self.loops[id].trips.as_ref().unwrap_or(&self.loops[id].condition));
            }
        }
        found.into_iter().collect()
    }

    /// Whether a jump is known to end a loop in the present iteration.
    pub fn is_left(&self, id: LoopId, known: Known) -> bool {
        self.loops[id].exits.iter().any(|&exit| {
            let mut inside = self.regions_from(exit).map_while(|region| region.guard.as_ref());
            self.loops_around(exit).next() == Some(id)
                && inside.all(|it| it.value(known).is_some_and(|it| it != 0))
        })
    }

    /// How much `value` grows from one iteration to the next, if it grows evenly.
    pub fn stride(&self, value: &Poly, id: LoopId) -> Option<Poly> {
        let (own, axis) = (self.iteration(id), Variance::of_loop(self.loops[id].depth));
        value.slope(&own).filter(|_| value.atoms().all(|atom| *atom == own || !atom.variance().meets(axis)))
    }

    /// How often a loop runs, unless a jump ends it.
    pub fn trip_count(&self, id: LoopId, known: Known) -> Option<u64> {
        let (looped, own) = (&self.loops[id], self.iteration(id));
        let holds = |iteration| {
            let value =
                looped.condition.value(&|atom| if *atom == own { Some(iteration) } else { known(atom) });
            value.map(|value| value != 0)
        };
        let last = i64::from(looped.is_tested_last);
        let solved = looped.trips.as_ref().and_then(|trips| trips.value(known)).map(|it| it.max(last) - last);
        let counted = || {
            let varies = looped.condition.variance().meets(own.variance());
            (0..=if varies { MOST_COUNTED } else { 0 }).find(|&iteration| holds(iteration) != Some(true))
        };
        let ends = |&passes: &i64| holds(passes) == Some(false);
        Some((solved.filter(ends).or_else(|| counted().filter(ends))? + last) as u64)
    }

    /// The copies of a loop's body that unrolling makes, where they do not depend on a loop outside.
    pub fn width(&self, id: LoopId) -> u64 {
        let first = |atom: &Atom| matches!(atom, Atom::Iteration(..)).then_some(0);
        if self.loops[id].is_unrolled {
            self.trip_count(id, &first).unwrap_or(1)
        } else {
            self.loops[id].factor
        }
    }

    /// The copies of `region` after unrolling, without those that constants make dead.
    pub fn copies(&self, region: Option<RegionId>) -> u64 {
        let loops: Vec<_> = self.loops_around(region).collect();
        let product = loops.iter().fold(1u64, |product, &id| product.saturating_mul(self.width(id).max(1)));
        if product > MOST_COUNTED as u64 {
            return product;
        }
        let (unrolled, rolled): (Vec<_>, Vec<_>) =
            loops.into_iter().partition(|&id| self.loops[id].is_unrolled);
        let mut copies: Vec<Vec<(LoopId, i64)>> = vec![Vec::new()];
        for &id in unrolled.iter().rev() {
            let inner = |outer: Vec<_>| {
                let trips = self.trip_count(id, &|atom| iteration_among(&outer, atom)).unwrap_or(1);
                (0..trips as i64).map(move |iteration| [&outer[..], &[(id, iteration)]].concat())
            };
            copies = copies.into_iter().flat_map(inner).take(1 << 16).collect();
        }
        let live = copies.iter().filter(|copy| self.may_run(region, &|atom| iteration_among(copy, atom)));
        rolled.iter().map(|&id| self.width(id)).product::<u64>() * live.count() as u64
    }
}
