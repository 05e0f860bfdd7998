//! A typed register bytecode, with every name, type and call resolved ahead of time.
//!
//! OpenCL C has no recursion, so each kernel is one flat routine with its calls inlined.
//! Scalars and vector lanes live in 64-bit registers. Everything else is an [`Object`] in memory,
//! reached through a [`pointer`] that carries the object's number.

pub mod builtins;
mod code;
mod fence;
mod lower;
pub mod op;
mod optimize;
pub mod pointer;
pub mod word;

use std::any::Any;
use std::sync::OnceLock;

pub use fence::FenceFlags;
pub use lower::{Approximation, Watch, lower, lower_watching, shows_overflow, whole_pointee};
pub use op::{Instruction, Op, Reg};
pub use word::{Function, Kind, Meaning};

use crate::arena::{Arena, handle};
use crate::dialect::KernelShape;
use crate::dialect::signature::WorkSize;
use crate::preprocess::Tokens;
use crate::sema::{ExprId, FunctionId, Program, Scalar, Space, StmtId, TypeId, VarId};

handle! {
    /// A kernel, or one compute unit of an autorun kernel.
    KernelId
}
handle! {
    /// A channel or pipe, or one element of an array of channels.
    ChannelId
}

/// What to compile in for observers. Each slows a run, and none changes a defined result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Probes {
    /// For a proof, takes an autorun kernel that is one endless loop for one that restarts and has static variables.
    pub loops_are_restarts: bool,
    /// For a proof about a C++ original. Of all that C++ lets it do, it does what its port to OpenCL C does: `memcpy` goes
    /// upwards, a number that is filled in parts starts at zero, and a shift takes its count modulo the width. Static
    /// variables that nothing changes are constant.
    pub as_ported: bool,
    /// Counts how often each statement runs, and each operand that `?:`, `&&` or `||` may skip.
    pub coverage: bool,
    /// Reports the operands of comparisons and switches.
    pub comparisons: bool,
    /// Reports loops and their iterations, and keeps every memory access that the source has.
    pub loops: bool,
    /// Limits the reports of `loops` to those with a claim about their dependences.
    pub only_claims: bool,
    /// Makes the result undefined where a `float` is converted to an integer that cannot hold it.
    /// Without this it is the low bits of the nearest `long`. The same for `mul24` beyond its domain.
    pub wild_conversions: bool,
    /// Makes the overflow of a signed `int` or `long` a fault. Without this it wraps.
    pub overflows: bool,
    /// The same, but only where it [`shows_overflow`].
    pub shown_overflows: bool,
    /// Spoils the result of each [`Approximation`], so that it cannot pass for the exact operation.
    pub approximations: bool,
    /// Warns of a subscript beyond an array that is part of a larger object, which bounds checks let pass.
    pub subscripts: bool,
    /// Takes such a subscript out of the whole object instead, where a read gives an undefined value.
    pub lone_rows: bool,
    /// Unrolls no loop, so that the code does not depend on hints.
    pub keeps_loops: bool,
    /// Keeps a loop that counts with a `size_t` in its usual form, since it may be one over work-items.
    pub keeps_size_loops: bool,
    /// Tests any other loop only at its head, and not again at its end.
    pub tests_at_head: bool,
    /// Makes code for symbolic execution, which cannot be run: nothing is merged, moved or renumbered, and
    /// a channel call has the type of its element as its first immediate. So has arithmetic the width of
    /// its signed type, if it can overflow and is no sum or product of `int`s. The loops of built-in headers are
    /// unrolled, and unless `keeps_loops` all short ones.
    pub for_proof: bool,
    /// In code for a proof, the fences that become an [`Op::Fence`].
    pub fences: FenceFlags,
}

/// A place in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Site {
    Stmt(StmtId),
    Expr(ExprId),
}

impl Site {
    pub fn tokens(self, program: &Program) -> Tokens {
        match self {
            Site::Stmt(stmt) => program[stmt].tokens,
            Site::Expr(expr) => program[expr].tokens,
        }
    }
}

#[derive(Debug, Default)]
pub struct Module {
    pub kernels: Arena<KernelId, Kernel>,
    /// The objects that all kernels share. In pointers they are numbered from 1.
    pub statics: Vec<Object>,
    pub channels: Arena<ChannelId, Channel>,
    /// The sites that each coverage counter stands for. A site that constants make dead has no
    /// counter, and one that is inlined several times has several.
    pub counters: Vec<Vec<Site>>,
    /// The comparisons that have probes, with the types of their operands.
    pub comparisons: Vec<(Site, Scalar)>,
    /// The names of the variables, for messages.
    pub names: Arena<VarId, String>,
    /// The calls of `printf` and of functions without a body.
    pub calls: Vec<PackedCall>,
    /// What each [`Op::Require`] says when it faults.
    pub messages: Vec<String>,
}

#[derive(Debug)]
pub struct Kernel {
    pub function: FunctionId,
    pub name: String,
    pub shape: KernelShape,
    /// What `get_compute_id` gives.
    pub compute_id: [u64; 3],
    /// Those that a launch gives values to. Pipes are matched by name instead.
    pub parameters: Vec<Parameter>,
    /// The first channel of each parameter of a C++ kernel that is a stream or an array of streams.
    pub ports: Vec<(VarId, ChannelId)>,
    /// In code for a proof, the registers of each variable that is assigned to.
    pub variables: Vec<(VarId, Vec<Reg>)>,
    pub code: Vec<Instruction>,
    /// The first contents of the registers: the constants, and zero elsewhere.
    pub registers: Vec<u64>,
    pub register_kinds: Vec<RegisterKind>,
    /// Its private and local objects, and its literals. In pointers they are numbered after the statics.
    pub objects: Vec<Object>,
    /// Whether a work-item may wait for the others of its group, so that each needs its own frame.
    pub has_barriers: bool,
    /// Whether its code has an [`Op::Yield`].
    pub interleaves: bool,
    /// The work-item's own code, then its dataflow processes and tasks in the order in which they stand.
    pub processes: Vec<Process>,
    /// The channels that it may read and write. A run-time index reaches a whole array.
    pub reads: Vec<ChannelId>,
    pub writes: Vec<ChannelId>,
    /// What the interpreter keeps from one run to the next: the native code that it has made of `code`.
    pub compiled: OnceLock<Box<dyn Any + Send + Sync>>,
}

/// How long a register keeps its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterKind {
    Constant,
    /// Set before the work-item starts: an ID or an argument.
    Input,
    Lasting,
    /// Its values are dead at every jump and target of one, and wherever the work-item may have to wait.
    Scratch,
}

/// A stretch of a kernel's code that runs at the same time as others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    /// The process that starts it.
    pub parent: usize,
    /// Its first instruction, and the marker that ends it.
    pub start: usize,
    pub end: usize,
    /// Whether it runs for ever, with nobody waiting for it.
    pub is_task: bool,
    /// The processes that must end before it starts.
    pub after: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub var: VarId,
    pub name: String,
    pub kind: ParameterKind,
    /// One for each lane, or one for a pointer. A struct arrives behind a pointer.
    pub registers: Vec<Reg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    /// A pointer to global or constant memory.
    Buffer,
    Local,
    /// A scalar or vector.
    Number(Scalar, u8),
    Struct {
        size: u64,
    },
}

#[derive(Clone, Debug)]
pub struct Object {
    /// None for a temporary or a literal.
    pub var: Option<VarId>,
    pub space: Space,
    pub size: u64,
    /// Whether a shift loop moves most of it, so that it pays to move its start instead.
    pub is_shifted: bool,
    /// The first contents of a constant or global object. Empty for the others.
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Channel {
    pub var: VarId,
    /// With its indexes, as in `taps[2]`.
    pub name: String,
    pub element: TypeId,
    pub element_size: u64,
    /// As declared, which may be 0.
    pub depth: u64,
    /// Whether it is an `hls::stream` that is no port, and so lies within one kernel.
    pub is_internal: bool,
}

/// A call whose arguments are laid out one after another in a temporary.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackedCall {
    /// `printf`, or the name of a function without a body.
    pub name: String,
    pub arguments: Vec<Packed>,
    /// Where the result goes.
    pub result: Packed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packed {
    pub ty: TypeId,
    pub offset: u64,
    pub size: u64,
    /// The element type and lane count of a number.
    pub lanes: Option<(Scalar, u8)>,
    /// For a pointer, the size of its [`whole_pointee`] or else of one element, and whether that may be written.
    pub pointee: Option<(u64, bool)>,
}

impl Kernel {
    pub fn uses_channels(&self) -> bool {
        !self.reads.is_empty() || !self.writes.is_empty()
    }

    /// The value of a register that is a constant.
    pub fn constant(&self, register: Reg) -> Option<u64> {
        (self.register_kinds[register.index()] == RegisterKind::Constant)
            .then(|| self.registers[register.index()])
    }

    /// Whether it is an NDRange kernel, or a task that takes the size of a range and loops over that.
    pub fn covers_range(&self) -> bool {
        let is_size = |parameter: &Parameter| WorkSize::named(&parameter.name) == Some(WorkSize::Global(0));
        !self.shape.is_single_work_item || self.parameters.iter().any(is_size)
    }

    /// Whether any path through its code leads to its end.
    pub fn can_end(&self) -> bool {
        let (mut seen, mut pending) = (vec![false; self.code.len()], vec![0]);
        while let Some(at) = pending.pop() {
            let instruction = &self.code[at];
            if instruction.op == Op::End {
                return true;
            }
            if !std::mem::replace(&mut seen[at], true) {
                pending.extend(instruction.target(at));
                pending.extend((instruction.op != Op::Jump).then_some(at + 1));
            }
        }
        false
    }
}

impl Module {
    /// The object with this number in the pointers of `kernel`, unless it is an argument's.
    pub fn object<'a>(&'a self, kernel: &'a Kernel, number: usize) -> Option<&'a Object> {
        let index = number.checked_sub(1)?;
        self.statics.get(index).or_else(|| kernel.objects.get(index - self.statics.len()))
    }

    /// The first compute unit of the kernel called `name`.
    pub fn kernel_named(&self, name: &str) -> Option<KernelId> {
        self.kernels.iter().find(|(_, kernel)| kernel.name == name).map(|(id, _)| id)
    }
}
