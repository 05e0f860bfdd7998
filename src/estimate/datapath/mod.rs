//! Unrolls a kernel into straight blocks of operations, between the loops that stay loops.
//!
//! The walk follows only where values flow. What they are, it asks of the kernel's trace.

mod address;
mod arms;
mod block;
mod carried;
mod expressions;
mod memory;
mod statements;
mod temporaries;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

pub use block::{Block, MemoryLoad, Traffic};
pub use carried::Dependence;

use super::Synthesis;
use super::coalescers::Coalescer;
use super::graph::{Graph, NodeId, Timing};
use super::operators::Operators;
use super::pipelining::Level;
use super::storage::Storage;
use super::{Limit, Transfer};
use crate::facts::{AccessId, FrameId, LoopId, Poly, Route, Trace};
use crate::sema::{ExprId, Scope, StmtId, VarId};

/// The hardware of one kernel.
pub struct Datapath {
    pub body: Vec<Stage>,
    pub operators: f64,
    /// The least interval for the recurrences through each pipeline's registers, if that was asked for.
    pub register_intervals: BTreeMap<LoopId, u64>,
}

pub struct Stage {
    pub part: Part,
    /// How many such stages it stands for, where a long unrolled loop was not written out.
    pub weight: f64,
    /// The accesses and channels in it.
    pub touches: Touches,
}

#[derive(Clone, Debug, Default)]
pub struct Touches {
    pub reads: FxHashSet<VarId>,
    pub writes: FxHashSet<VarId>,
    pub channels: FxHashSet<VarId>,
}

/// The iterations that a copy of unrolled code is for.
pub type Copies = Vec<(LoopId, i64)>;

pub enum Part {
    Block(Block),
    Loop(Box<RolledLoop>),
    /// One of the arms runs. With two, the condition picks the first.
    Branch {
        condition: Option<Poly>,
        copies: Copies,
        arms: Vec<Vec<Stage>>,
    },
    /// A function that holds loops.
    Call {
        body: Vec<Stage>,
        is_dataflow: bool,
    },
    /// `memcpy` and its kin, by their accesses.
    Copy {
        accesses: Vec<AccessId>,
        copies: Copies,
    },
    Coalescer(Coalescer),
    Barrier,
}

pub struct RolledLoop {
    pub id: LoopId,
    pub copies: Copies,
    pub body: Vec<Stage>,
    /// Cycles for the loads that were moved out of it.
    pub preheader: f64,
    pub dependences: Vec<Dependence>,
    /// On Intel, what keeps an iteration of an outer loop from starting before the last has ended.
    pub serialised_by: Option<Limit>,
}

/// What an expression gives: a constant of this copy of the code, or the result of an operation.
type Value = Option<NodeId>;

/// The loop whose iteration is being built.
#[derive(Clone, Copy)]
struct Context {
    level: Option<Level>,
    /// Operations before this one give the same value in each iteration.
    first: NodeId,
    is_pipelined: bool,
    /// Arrays with this number or a higher one are declared in it.
    first_instance: u32,
}

struct Builder<'a> {
    synthesis: &'a Synthesis<'a>,
    trace: &'a Trace,
    operators: Operators,
    graph: Graph,
    /// The latencies that `bind_op` sets.
    bound: FxHashMap<ExprId, u32>,
    /// The statements that hold a loop that stays a loop, a copy or a barrier.
    holds_stages: FxHashSet<(FrameId, StmtId)>,
    frame: FrameId,
    context: Context,
    /// The iterations of the unrolled loops around the walk, and the lanes of the partly unrolled ones.
    copies: Copies,
    lanes: Copies,
    /// The condition under which the walk's code runs, within its block.
    predicate: Value,
    variables: FxHashMap<VarId, Value>,
    /// What each assignment replaced, so that an arm of a branch can be taken back.
    replaced: Vec<(VarId, Value)>,
    /// For the multiplexer after a branch, the value that it keeps if no arm assigns another.
    kept_by: FxHashMap<NodeId, Value>,
    returned: Value,
    sums: FxHashMap<NodeId, expressions::Sum>,
    memory: memory::State,
    open: block::OpenBlock,
    stages: Vec<Stage>,
    /// Loads that were moved out of the current loop.
    hoisted: f64,
    operator_count: f64,
    register_intervals: Option<BTreeMap<LoopId, u64>>,
    /// Expressions visited so far.
    work: usize,
}

pub fn build(synthesis: &Synthesis, wants_register_intervals: bool) -> Datapath {
    let (design, trace) = (synthesis.design, synthesis.trace);
    let mut graph = Graph::default();
    let argument = graph.add(Timing::default(), [], None);
    let is_ndrange = synthesis.is_ndrange;
    let mut builder = Builder {
        synthesis,
        trace,
        operators: Operators::new(synthesis.settings),
        bound: super::operators::bound_latencies(design, trace),
        holds_stages: statements_with_stages(synthesis),
        frame: Trace::ROOT,
        context: Context {
            level: is_ndrange.then_some(Level::Items),
            first: graph.next(),
            is_pipelined: is_ndrange,
            first_instance: 0,
        },
        copies: Vec::new(),
        lanes: Vec::new(),
        predicate: None,
        variables: design[synthesis.kernel].parameters.iter().map(|&var| (var, Some(argument))).collect(),
        replaced: Vec::new(),
        kept_by: FxHashMap::default(),
        returned: None,
        sums: FxHashMap::default(),
        memory: memory::State::default(),
        open: block::OpenBlock::new(graph.next()),
        stages: Vec::new(),
        hoisted: 0.0,
        operator_count: 0.0,
        register_intervals: wants_register_intervals.then(BTreeMap::new),
        work: 0,
        graph,
    };
    let body = builder
        .stages_of(|builder| design[synthesis.kernel].body.into_iter().for_each(|it| _ = builder.stmt(it)));
    Datapath {
        body,
        operators: builder.operator_count,
        register_intervals: builder.register_intervals.unwrap_or_default(),
    }
}

fn statements_with_stages(synthesis: &Synthesis) -> FxHashSet<(FrameId, StmtId)> {
    let (design, trace) = (synthesis.design, synthesis.trace);
    let rolled = trace.loops.iter().filter(|&(id, _)| !synthesis.loops[id].is_unrolled);
    let copies = trace.accesses.values().filter(|access| access.route == Route::Copy);
    let copies = copies.filter_map(|access| Some((access.frame, design.stmt_of(access.expr)?)));
    let mut found = FxHashSet::default();
    for (frame, stmt) in rolled.map(|(_, it)| (it.frame, it.stmt)).chain(copies) {
        synthesis.enclosing(frame, stmt).take_while(|&outer| found.insert(outer)).for_each(drop);
    }
    found
}

impl Builder<'_> {
    /// Adds an operation, unless its result is a constant or the same in every iteration.
    fn operation(&mut self, timing: Timing, operands: &[Value]) -> Value {
        let latest = operands.iter().copied().max().flatten()?;
        let is_wire = timing == Timing::default() && operands.iter().flatten().all(|&it| it == latest);
        if is_wire || (self.context.level.is_some() && latest < self.context.first) {
            return Some(latest);
        }
        self.operator_count += f64::from(timing.latency > 0);
        Some(self.graph.add(timing, operands.iter().flatten().copied(), None))
    }

    /// A value that is there when the block starts, and may be another in each iteration.
    fn source(&mut self) -> NodeId {
        self.graph.add(Timing::default(), [], None)
    }

    fn set(&mut self, var: VarId, value: Value) {
        self.replaced.push((var, self.variables.insert(var, value).flatten()));
    }

    /// Ends the open block, and gives the stages that `walk` makes.
    fn stages_of(&mut self, walk: impl FnOnce(&mut Self)) -> Vec<Stage> {
        self.end_block();
        let (outer, predicate) = (std::mem::take(&mut self.stages), self.predicate.take());
        walk(self);
        self.end_block();
        self.predicate = predicate;
        std::mem::replace(&mut self.stages, outer)
    }

    fn push(&mut self, part: Part) {
        let mut touches = Touches::default();
        let inner: Vec<&Stage> = match &part {
            Part::Loop(looped) => looped.body.iter().collect(),
            Part::Branch { arms, .. } => arms.iter().flatten().collect(),
            Part::Call { body, .. } => body.iter().collect(),
            Part::Copy { accesses, .. } => {
                accesses.iter().for_each(|&id| touches.note(&self.trace.accesses[id]));
                Vec::new()
            }
            Part::Coalescer(unit) => {
                touches.note(&self.trace.accesses[unit.access]);
                touches.channels.extend(&unit.streams);
                Vec::new()
            }
            Part::Block(_) | Part::Barrier => Vec::new(),
        };
        for Stage { touches: own, .. } in inner {
            touches.reads.extend(&own.reads);
            touches.writes.extend(&own.writes);
            touches.channels.extend(&own.channels);
        }
        if matches!(part, Part::Call { .. }) {
            // Each call has its own copy of the variables that it declares.
            let design = self.synthesis.design;
            let callers: Vec<_> =
                self.trace.frames_around(self.frame).map(|it| self.trace.frames[it].function).collect();
            let is_shared = |&var: &VarId| {
                design[var].is_static
                    || !matches!(design[var].scope, Scope::Block(it) | Scope::Parameter(it) if !callers.contains(&it))
            };
            [&mut touches.reads, &mut touches.writes, &mut touches.channels]
                .into_iter()
                .for_each(|all| all.retain(is_shared));
        }
        self.stages.push(Stage { part, weight: 1.0, touches });
    }
}

impl Touches {
    fn note(&mut self, access: &crate::facts::Access) {
        if access.writes { &mut self.writes } else { &mut self.reads }.extend(access.object);
    }

    pub fn holds(&self, synthesis: &Synthesis, transfer: &Transfer) -> bool {
        let access = &synthesis.trace.accesses[transfer.access];
        access.object.is_some_and(|var| if access.writes { &self.writes } else { &self.reads }.contains(&var))
    }

    /// Whether the two need the same memory, channel or direction of a bundle.
    pub fn conflicts(&self, other: &Touches, synthesis: &Synthesis) -> bool {
        let storage = |var: VarId| &synthesis.memories.objects[&Some(var)];
        let shares_port = |(own, others): (&FxHashSet<VarId>, &FxHashSet<VarId>)| {
            own.iter().any(|&a| {
                others.iter().any(|&b| match (storage(a), storage(b)) {
                    (Storage::Bus(first), Storage::Bus(second)) => first == second,
                    (Storage::Ram(_), _) => a == b,
                    _ => false,
                })
            })
        };
        let pairs =
            [(&self.writes, &other.reads), (&self.writes, &other.writes), (&self.reads, &other.writes)];
        pairs.into_iter().chain([(&self.channels, &other.channels)]).any(|(a, b)| !a.is_disjoint(b))
            || [(&self.reads, &other.reads), (&self.writes, &other.writes)].into_iter().any(shares_port)
    }

    /// Whether a later process gets its data from this one through a FIFO, which an array can be too.
    pub fn streams_to(&self, later: &Touches, synthesis: &Synthesis) -> bool {
        let is_fifo = |&var: &VarId| synthesis.design.declared_depth(var).is_some();
        let mut arrays = self.writes.intersection(&later.reads).peekable();
        (!self.channels.is_disjoint(&later.channels) || arrays.peek().is_some()) && arrays.all(is_fifo)
    }
}
