//! One walk through a kernel, with its calls inlined and its integers as [`Sum`]s.
//!
//! The walk visits each loop's body once. It notes the loops, the accesses to memory, the order of
//! the channel calls, and how many cycles lie between a value and the values that it comes from.

mod expressions;
mod repeat;
mod statements;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
pub use statements::any_step;

use super::terms::{Atom, Inputs, Known, LoopId, Sum, Terms};
use crate::arena::{Arena, handle};
use crate::dialect::{Design, Hardware, KernelShape};
use crate::sema::{ChannelOp, ExprId, ExprKind, FunctionId, Lsu, Space, StmtId, Type, VarId};

handle! {
    /// An access to memory, in the order in which the walk met them.
    AccessId
}
handle! {
    /// A branch or a loop's body.
    RegionId
}

/// Iterations that are counted one by one, where no formula gives their number.
const MOST_COUNTED: i64 = 4096;

#[derive(Debug)]
pub struct Trace {
    pub kernel: FunctionId,
    pub shape: KernelShape,
    pub terms: Terms,
    /// Each before those inside it.
    pub loops: Arena<LoopId, Loop>,
    pub accesses: Arena<AccessId, Access>,
    pub regions: Arena<RegionId, Region>,
    pub steps: Vec<Step>,
    /// Each arithmetic operator that is more than logic, with its lanes.
    pub operators: Vec<(Option<RegionId>, u8)>,
    /// False if calls were left out, because inlining them made the kernel too large.
    pub is_complete: bool,
}

#[derive(Debug)]
pub struct Region {
    pub parent: Option<RegionId>,
    /// The innermost loop that it is in, or is the body of.
    pub within: Option<LoopId>,
    /// What must hold, or not hold, for it to run. None for a loop's body.
    pub guard: Option<(Sum, bool)>,
}

#[derive(Debug)]
pub struct Loop {
    pub stmt: StmtId,
    pub parent: Option<LoopId>,
    /// How many loops are around it.
    pub depth: usize,
    pub condition: Sum,
    pub is_tested_last: bool,
    /// Whether a jump can end it early.
    pub has_exit: bool,
    pub has_barrier: bool,
    pub is_unrolled: bool,
    /// The factor of a partial unroll, or 1.
    pub factor: u64,
    /// The variables, counters aside, that an iteration computes from their own last value, with the cycles for that.
    pub recurrences: Vec<(VarId, u32)>,
    /// The variables that each iteration declares anew.
    pub declared: Vec<VarId>,
    /// The arrays and structs on the chip that it may change. None if that could be any.
    stored: Option<Vec<VarId>>,
    pub accesses: std::ops::Range<u32>,
}

#[derive(Debug)]
pub struct Access {
    pub expr: ExprId,
    /// The array, variable or kernel parameter, if the pointer could be followed to one.
    pub object: Option<VarId>,
    pub space: Space,
    pub writes: bool,
    pub route: Route,
    /// In bytes, like `size`.
    pub offset: Sum,
    pub size: u64,
    pub region: Option<RegionId>,
    /// For a store, what its value comes from.
    pub delays: Delays,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Plain,
    Atomic,
    /// One of Intel's built-ins asks for this unit.
    Unit(Lsu),
    /// `async_work_group_copy`.
    Copy,
}

/// What matters to the order of channel calls.
#[derive(Debug)]
pub enum Step {
    /// `index` counts the bytes before the element, in an array of channels.
    Channel {
        call: ExprId,
        op: ChannelOp,
        channel: Option<VarId>,
        index: Sum,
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
        condition: Sum,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    /// Each entry is a case, or the default, with its position in `body`.
    Switch {
        at: ExprId,
        value: Sum,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// A variable as an iteration finds it.
    Carried(LoopId, VarId),
    Load(AccessId),
}

/// The cycles since each source of a value.
#[derive(Clone, Debug, Default)]
pub struct Delays(pub Vec<(Source, u32)>);

impl Delays {
    /// A long sum would otherwise take quadratic time.
    const MOST_SOURCES: usize = 32;

    fn join<'a>(parts: impl IntoIterator<Item = &'a Delays>, cycles: u32) -> Delays {
        let later = |&(source, delay): &(Source, u32)| (source, delay.saturating_add(cycles));
        let mut all: Vec<_> = parts.into_iter().flat_map(|part| &part.0).map(later).collect();
        all.sort_by_key(|&(source, delay)| (source, std::cmp::Reverse(delay)));
        all.dedup_by_key(|(source, _)| *source);
        all.truncate(Self::MOST_SOURCES);
        Delays(all)
    }

    fn since(&self, wanted: Source) -> Option<u32> {
        self.0.iter().find(|(source, _)| *source == wanted).map(|&(_, delay)| delay)
    }
}

/// A number, or an address as an object and the bytes into it.
#[derive(Clone, Debug, Default)]
struct Value {
    sum: Sum,
    object: Option<VarId>,
    delays: Delays,
}

struct Walk<'a> {
    design: &'a Design,
    hardware: &'a Hardware<'a>,
    addressed: &'a FxHashSet<VarId>,
    trace: Trace,
    values: FxHashMap<VarId, Rc<Value>>,
    region: Option<RegionId>,
    /// The functions being inlined, each with what it has returned so far.
    calls: Vec<(FunctionId, Option<Value>)>,
    visited: usize,
}

impl Trace {
    /// One for each kernel.
    pub fn all_of<'a>(design: &'a Design, hardware: &'a Hardware<'a>) -> Vec<Trace> {
        let addressed = design.exprs.values().filter_map(|expr| match expr.kind {
            ExprKind::AddressOf(place) => design.as_var(place),
            _ => None,
        });
        let addressed = addressed.collect();
        let trace = |(kernel, _)| {
            let (terms, loops, accesses, regions, steps, operators) = Default::default();
            let shape = design.kernel_shape(kernel);
            let trace =
                Trace { kernel, shape, terms, loops, accesses, regions, steps, operators, is_complete: true };
            let (values, calls) = (FxHashMap::default(), vec![(kernel, None)]);
            let addressed = &addressed;
            Walk { design, hardware, addressed, trace, values, region: None, calls, visited: 0 }.kernel()
        };
        design.kernels().map(trace).collect()
    }

    /// `region` and those around it, innermost first.
    pub fn regions_from(&self, region: Option<RegionId>) -> impl Iterator<Item = &Region> {
        std::iter::successors(region.map(|id| &self.regions[id]), |inner| Some(&self.regions[inner.parent?]))
    }

    /// The loops around `region`, innermost first.
    pub fn loops_around(&self, region: Option<RegionId>) -> impl Iterator<Item = LoopId> {
        std::iter::successors(region.and_then(|id| self.regions[id].within), |&id| self.loops[id].parent)
    }

    pub fn accesses_in(&self, id: LoopId) -> impl Iterator<Item = (AccessId, &Access)> + Clone {
        self.loops[id].accesses.clone().map(|at| (AccessId(at), &self.accesses[AccessId(at)]))
    }

    /// The bytes by which `offset` moves from one iteration to the next, if it moves evenly.
    pub fn stride(&self, offset: &Sum, id: LoopId) -> Option<Sum> {
        self.terms.stride(offset, Inputs::of_loop(self.loops[id].depth), |atom| *atom == Atom::Iteration(id))
    }

    /// How often a loop runs, unless a jump ends it.
    pub fn trips(&self, id: LoopId, known: Known) -> Option<u64> {
        let (terms, looped) = (&self.terms, &self.loops[id]);
        let at = |sum: &Sum, iteration: i64| {
            terms.value(sum, &|atom| if *atom == Atom::Iteration(id) { Some(iteration) } else { known(atom) })
        };
        let holds = |iteration| at(&looped.condition, iteration).map(|value| value != 0);
        let solved = || {
            let Atom::Operation(_, _, a, b) = terms.as_atom(&looped.condition)? else { return None };
            let gap = a.plus(b, -1);
            let slope = terms.value(&self.stride(&gap, id)?, known)?;
            let crossing = at(&gap, 0)?.checked_div(slope)?.checked_neg().filter(|&count| count >= 0)?;
            let ends = |&count: &i64| holds(count) == Some(false) && holds(count - 1) == Some(true);
            [crossing, crossing.checked_add(1)?].into_iter().find(ends)
        };
        let counted = || {
            let last = (1..=MOST_COUNTED).find(|&iteration| holds(iteration) != Some(true))?;
            holds(last).map(|_| last)
        };
        let passes = match holds(0)? {
            false => 0,
            true if looped.condition.constant().is_some() => return None,
            true => solved().or_else(counted)?,
        };
        Some(passes as u64 + u64::from(looped.is_tested_last))
    }

    /// The copies of a loop's body that unrolling makes, where they do not depend on a loop outside.
    pub fn width(&self, id: LoopId) -> u64 {
        let first = |atom: &Atom| matches!(atom, Atom::Iteration(_)).then_some(0);
        if self.loops[id].is_unrolled { self.trips(id, &first).unwrap_or(1) } else { self.loops[id].factor }
    }

    /// The copies of `region` after unrolling, without those that constants make dead.
    pub fn copies(&self, region: Option<RegionId>) -> u64 {
        let mut loops: Vec<_> = self.loops_around(region).collect();
        let product = loops.iter().fold(1u64, |product, &id| product.saturating_mul(self.width(id).max(1)));
        if product > MOST_COUNTED as u64 {
            return product;
        }
        let partial: u64 =
            loops.iter().filter(|&&id| !self.loops[id].is_unrolled).map(|&id| self.width(id)).product();
        loops.retain(|&id| self.loops[id].is_unrolled);
        if loops.is_empty() {
            return partial;
        }
        let mut copies: Vec<Vec<(LoopId, i64)>> = vec![Vec::new()];
        for &id in loops.iter().rev() {
            let inner = |outer: Vec<_>| {
                let trips = self.trips(id, &|atom| iteration_among(&outer, atom)).unwrap_or(1);
                (0..trips as i64).map(move |iteration| [&outer[..], &[(id, iteration)]].concat())
            };
            copies = copies.into_iter().flat_map(inner).take(1 << 16).collect();
        }
        let is_live = |copy: &&Vec<_>| {
            self.regions_from(region).filter_map(|region| region.guard.as_ref()).all(|(condition, holds)| {
                let value = self.terms.value(condition, &|atom| iteration_among(copy, atom));
                value.is_none_or(|value| (value != 0) == *holds)
            })
        };
        partial * copies.iter().filter(is_live).count() as u64
    }
}

/// The value of `atom`, if it is the iteration of one of these loops.
pub fn iteration_among(iterations: &[(LoopId, i64)], atom: &Atom) -> Option<i64> {
    iterations.iter().find(|(id, _)| *atom == Atom::Iteration(*id)).map(|&(_, iteration)| iteration)
}

impl Access {
    /// Constant buffers lie in global memory too, and constant tables do not.
    pub fn is_global(&self, design: &Design) -> bool {
        let is_buffer = |var: VarId| design.types.pointee(design[var].ty).is_some();
        self.space == Space::Global || (self.space == Space::Constant && self.object.is_some_and(is_buffer))
    }
}

impl Walk<'_> {
    fn kernel(mut self) -> Trace {
        let function = &self.design[self.trace.kernel];
        for &var in &function.parameters {
            let value = match self.design.types[self.design[var].ty] {
                Type::Pointer { .. } | Type::Channel(_) => Value { object: Some(var), ..Value::default() },
                _ => Value {
                    sum: self.trace.terms.leaf(Atom::Argument(var), Inputs::default()),
                    ..Value::default()
                },
            };
            self.values.insert(var, value.into());
        }
        function.body.into_iter().for_each(|body| self.stmt(body));
        self.trace
    }

    /// Whether the walk follows the variable's value. Any other is memory.
    fn follows(&self, var: VarId) -> bool {
        let (declared, types) = (&self.design[var], &self.design.types);
        declared.space == Space::Private
            && !declared.is_static
            && !matches!(types[declared.ty], Type::Array { .. } | Type::Record(_))
            && !self.addressed.contains(&var)
    }

    fn innermost_loop(&self) -> Option<LoopId> {
        self.trace.loops_around(self.region).next()
    }

    /// The inputs of a value that may be another one each time.
    fn ever_changing(&self) -> Inputs {
        let depth = self.innermost_loop().map_or(0, |id| self.trace.loops[id].depth + 1);
        let loops = !Inputs::of_loops_from(depth).loops;
        Inputs { loops, work_item: !self.trace.shape.is_single_work_item, data: false }
    }

    fn enter(&mut self, within: Option<LoopId>, guard: Option<(Sum, bool)>) {
        self.region = Some(self.trace.regions.push(Region { parent: self.region, within, guard }));
    }

    /// Runs `walk`, and takes the steps that it made out of the trace.
    fn steps_of<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> (T, Vec<Step>) {
        let (start, region) = (self.trace.steps.len(), self.region);
        let result = walk(self);
        self.region = region;
        (result, self.trace.steps.split_off(start))
    }
}
