//! Lowers a design to bytecode, one kernel at a time.

mod approximate;
mod arithmetic;
mod as_ported;
mod bits;
mod builtin;
mod call;
mod channel;
mod condition;
mod dataflow;
mod exact;
mod expression;
mod fixed;
mod intrinsic;
mod kept;
mod lookahead;
mod math;
mod memory;
mod ports;
mod shift;
mod statement;
mod unroll;
mod usage;
mod variable;
mod watch;
mod wide;

use std::rc::Rc;

pub use approximate::Approximation;
pub use call::whole_pointee;
use memory::{Address, Lvalue};
use rustc_hash::{FxHashMap, FxHashSet};
use usage::Usage;
pub use watch::{Watch, shows_overflow};

use super::code::{Code, Label, Role};
use super::*;
use crate::dialect::hls::regions;
use crate::dialect::{Design, Dialect};
use crate::sema::{Language, Type};
use crate::source::Diagnostic;

/// Instructions in one kernel with its calls inlined.
const MOST_INSTRUCTIONS: usize = 4_000_000;

/// Fails with the first reason why the design cannot be run.
pub fn lower(design: &Design, probes: Probes) -> Result<Module, Diagnostic> {
    lower_watching(design, probes, &[])
}

/// The same, with the comparisons of these watches first among the module's.
pub fn lower_watching(design: &Design, probes: Probes, watches: &[Watch]) -> Result<Module, Diagnostic> {
    if let Some(error) = design.errors.first() {
        return Err(error.clone());
    }
    let mut shared = Shared {
        design,
        probes,
        watches,
        usage: Usage::of(design),
        is_opencl: design.language == Language::OpenCl,
        regions: regions::Regions::of(design),
        module: Module::default(),
        statics: FxHashMap::default(),
        kept: kept::Kept::default(),
        lookaheads: FxHashMap::default(),
        zero_tables: FxHashSet::default(),
        channels: FxHashMap::default(),
        comparisons: FxHashMap::default(),
    };
    shared.module.comparisons =
        watches.iter().flat_map(|it| [(Site::Expr(it.expr), Scalar::Double); 2]).collect();
    shared.module.names = design.vars.values().map(|var| var.name.clone()).collect();
    shared.declare_channels()?;
    if probes.for_proof && design.dialect == Dialect::Intel {
        shared.kept = shared.kept_variables();
        shared.find_lookaheads();
    }
    let units = shared.compute_units()?;
    let statics = shared.statics_of_units(units.len())?;
    for (unit, statics) in units.into_iter().zip(statics) {
        shared.statics = statics;
        let body = design[unit.function].body.expect("kernels have bodies");
        let kernel = Lowering::new(&mut shared, Site::Stmt(body), unit.compute_id).kernel(unit)?;
        shared.module.kernels.push(kernel);
    }
    Ok(shared.module)
}

/// What the kernels of one design have in common.
struct Shared<'a> {
    design: &'a Design,
    probes: Probes,
    watches: &'a [Watch],
    usage: Usage,
    is_opencl: bool,
    regions: regions::Regions,
    module: Module,
    /// The number of each static variable's object.
    statics: FxHashMap<VarId, usize>,
    kept: kept::Kept,
    lookaheads: lookahead::Lookaheads,
    /// The numbers of the constant objects that hold nothing but zeros.
    zero_tables: FxHashSet<usize>,
    /// The first element of each channel variable.
    channels: FxHashMap<VarId, ChannelId>,
    /// Positions in the module's comparisons, which all inlined copies of a site share.
    comparisons: FxHashMap<Site, usize>,
}

/// The result of an expression.
#[derive(Clone, Debug)]
enum Value {
    /// None for `void`, one for a scalar or pointer, and more for a vector.
    Lanes(Vec<Reg>),
    /// A struct, union or array.
    Memory(Address),
}

struct Lowering<'a, 'b> {
    design: &'a Design,
    shared: &'b mut Shared<'a>,
    code: Code,
    compute_id: [u64; 3],
    objects: Vec<Object>,
    /// Where each variable in scope lives. Inlining a function again binds its variables again.
    places: FxHashMap<VarId, Lvalue>,
    variables: Vec<(VarId, Vec<Reg>)>,
    /// Without recursion, all the inlined copies of a variable can share one object.
    object_of: FxHashMap<VarId, usize>,
    /// Counts the processes that have ended, and so tells the one being lowered from all others.
    process: usize,
    /// The process in which each variable was last declared.
    declared_in: FxHashMap<VarId, usize>,
    /// Whether the statements being lowered stand directly in a dataflow region.
    starts_processes: bool,
    /// The functions being inlined, outermost first.
    calls: Vec<call::Activation>,
    /// The coverage counter of the straight run of code being built, and where that run was last seen to end.
    counter: Option<(usize, usize)>,
    reads: Vec<ChannelId>,
    writes: Vec<ChannelId>,
    /// For each channel that was there before this kernel, whether it can read it and write it.
    reach: Vec<[bool; 2]>,
    /// The loops in which the work-items take turns.
    interleaving_loops: std::collections::BTreeSet<StmtId>,
    /// How many have been lowered.
    statements: usize,
    error: Option<Diagnostic>,
}

impl<'a, 'b> Lowering<'a, 'b> {
    fn new(shared: &'b mut Shared<'a>, site: Site, compute_id: [u64; 3]) -> Self {
        Self {
            design: shared.design,
            shared,
            code: Code::new(site),
            compute_id,
            objects: Vec::new(),
            places: FxHashMap::default(),
            variables: Vec::new(),
            object_of: FxHashMap::default(),
            process: 0,
            declared_in: FxHashMap::default(),
            starts_processes: false,
            calls: Vec::new(),
            counter: None,
            reads: Vec::new(),
            writes: Vec::new(),
            reach: Vec::new(),
            interleaving_loops: Default::default(),
            statements: 0,
            error: None,
        }
    }

    fn kernel(mut self, unit: ports::ComputeUnit) -> Result<Kernel, Diagnostic> {
        let (design, function) = (self.design, unit.function);
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        let ports = design[function].parameters.iter().filter_map(|&var| Some((var, *unit.ports.get(&var)?)));
        let ports: Vec<_> = ports.collect();
        self.reach = self.shared.module.channels.ids().map(|id| self.shared.reach(&unit, id)).collect();
        for &var in &design[function].parameters {
            let ty = design[var].ty;
            if let Some(channel) = unit.ports.get(&var).or(self.shared.channels.get(&var)) {
                arguments.push(self.code.constant(channel.0.into()).into());
                continue;
            }
            let kind = match design.types[ty] {
                Type::Pointer { space: Space::Local, .. } => ParameterKind::Local,
                Type::Pointer { .. } => ParameterKind::Buffer,
                Type::Scalar(_) | Type::Vector(..) => {
                    ParameterKind::Number(self.shape(ty).0, self.shape(ty).1)
                }
                _ => ParameterKind::Struct { size: design.types.size(ty) },
            };
            let registers: Vec<_> =
                (0..self.lane_count(ty).max(1)).map(|_| self.code.register(Role::Input)).collect();
            arguments.push(if self.is_aggregate(ty) {
                Value::Memory(Address::at(registers[0]))
            } else {
                Value::Lanes(registers.clone())
            });
            parameters.push(Parameter { var, name: design[var].name.clone(), kind, registers });
        }
        if design.dialect == Dialect::Intel && !self.shared.module.channels.is_empty() {
            self.interleaving_loops = design.interleaving_loops(function);
        }
        self.inline(function, arguments);
        self.code.effect(Op::End, &[]);
        if let Some(error) = self.error {
            return Err(error);
        }
        for channels in [&mut self.reads, &mut self.writes] {
            channels.sort();
            channels.dedup();
        }
        let (code, registers, processes) = optimize::finish(self.code, &mut parameters, self.shared.probes);
        let (registers, register_kinds) = registers.into_iter().unzip();
        Ok(Kernel {
            function,
            name: unit.name,
            shape: design.kernel_shape(function),
            compute_id: self.compute_id,
            parameters,
            ports,
            variables: self.variables,
            has_barriers: code.iter().any(|instruction| matches!(instruction.op, Op::Barrier | Op::Yield)),
            interleaves: code.iter().any(|instruction| instruction.op == Op::Yield),
            code,
            registers,
            register_kinds,
            objects: self.objects,
            processes,
            reads: self.reads,
            writes: self.writes,
            compiled: OnceLock::new(),
        })
    }

    /// Keeps the first error. Lowering goes on with whatever values, and its output is dropped.
    fn fail(&mut self, message: impl Into<String>) {
        let place = self.design.unit.place(self.code.site.tokens(self.design));
        self.error.get_or_insert_with(|| Diagnostic::error(message).at(place));
    }

    fn is_aggregate(&self, ty: TypeId) -> bool {
        matches!(self.design.types[ty], Type::Array { .. } | Type::Record(_))
    }

    /// How a value that is no aggregate is held. Pointers, channels and events count as `ulong`.
    fn shape(&self, ty: TypeId) -> (Scalar, u8) {
        self.design.types.words(ty).unwrap_or((Scalar::ULong, 1))
    }

    fn lane_count(&self, ty: TypeId) -> usize {
        if self.design.types[ty] == Type::Void || self.is_aggregate(ty) { 0 } else { self.shape(ty).1.into() }
    }

    /// Records that control has reached `site`.
    fn cover(&mut self, site: Site) {
        if !self.shared.probes.coverage || !self.code.is_reachable() || self.library_call().is_some() {
            return;
        }
        let counters = &mut self.shared.module.counters;
        let goes_on = |instruction: &Instruction| {
            let op = instruction.op;
            op.is_pure()
                || op.is_load()
                || op.is_store()
                || matches!(op, Op::ProbeComparison | Op::Copy | Op::Clear | Op::Undefine)
        };
        let current = self.counter.filter(|&(_, end)| {
            self.code.instructions.get(end..).is_some_and(|rest| rest.iter().all(goes_on))
        });
        let counter = current.map_or(counters.len(), |(counter, _)| counter);
        if current.is_none() {
            counters.push(Vec::new());
            self.code.emit(Op::Count, Reg::ZERO, &[], [counter as i32, 0, 0]);
        }
        counters[counter].push(site);
        self.counter = Some((counter, self.code.instructions.len()));
    }
}
