//! How checks and analyses see a run.
//!
//! Watching an object closes its fast path, and probes are instructions that are only there when
//! asked for. So what nobody observes costs nothing.

use super::Comparison;
use crate::ir::op::LoopEvent;
use crate::ir::{ChannelId, KernelId, PackedCall, Site};
use crate::sema::{Space, StmtId, VarId};

/// A work-item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Item {
    /// Its launch's position in the job. Autorun kernels are numbered after the launches.
    pub instance: usize,
    pub kernel: KernelId,
    /// The linear number of its work-group, and its own within that.
    pub group: u64,
    pub local: u32,
    pub global_id: [u64; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum MemoryId {
    /// A position in the job's buffers.
    Buffer(usize),
    /// A position in the module's statics.
    Static(usize),
    /// An object of the running kernel, numbered as in its pointers. Each work-group has its own if
    /// it is local, and each work-item if it is private.
    Own(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    pub id: MemoryId,
    pub space: Space,
    /// The variable, or the first parameter that points to it. None for a temporary or a literal.
    pub var: Option<VarId>,
}

impl Memory {
    /// What a null pointer leads to.
    pub(super) const NOTHING: Memory = Memory { id: MemoryId::Own(0), space: Space::Constant, var: None };
}

/// Which accesses to an object an observer wants to see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watch {
    Nothing,
    Reads,
    Writes,
    Everything,
}

impl Watch {
    pub(super) fn has_reads(self) -> bool {
        matches!(self, Watch::Reads | Watch::Everything)
    }

    pub(super) fn has_writes(self) -> bool {
        matches!(self, Watch::Writes | Watch::Everything)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    AtomicRead,
    /// Follows the `AtomicRead` of the same operation, unless that stores nothing.
    AtomicWrite,
}

impl AccessKind {
    pub fn writes(self) -> bool {
        matches!(self, AccessKind::Write | AccessKind::AtomicWrite)
    }

    pub fn is_atomic(self) -> bool {
        matches!(self, AccessKind::AtomicRead | AccessKind::AtomicWrite)
    }
}

/// An access within bounds. A vector is accessed lane by lane, and a struct all at once.
#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    pub memory: Memory,
    pub kind: AccessKind,
    pub site: Site,
    pub offset: u64,
    /// What is read or written.
    pub bytes: &'a [u8],
    /// What was there before.
    pub old: &'a [u8],
}

/// A call of a function without a body.
pub struct ExternalCall<'a> {
    pub function: &'a PackedCall,
    /// Each argument's bytes. For a pointer they are those of the variable that it is the start of, or
    /// else of one element, and none if it is null. They are stored back if they may be written.
    pub arguments: Vec<Vec<u8>>,
    pub result: Vec<u8>,
}

#[allow(unused_variables)]
pub trait Observer {
    /// Asked for each object when a launch starts.
    fn watches(&mut self, memory: &Memory) -> Watch {
        Watch::Nothing
    }

    fn access(&mut self, item: &Item, access: &Access) {}

    /// A whole shift loop has moved these bytes of a watched object to `to`, `element` bytes at a time.
    fn shift(
        &mut self,
        item: &Item,
        site: Site,
        memory: &Memory,
        from: std::ops::Range<u64>,
        to: u64,
        element: u64,
    ) {
    }

    /// A watched private object has been declared without a value.
    fn undefine(&mut self, item: &Item, memory: &Memory) {}

    /// `item` is the first of the launch.
    fn launch_started(&mut self, item: &Item) {}

    fn launch_finished(&mut self, item: &Item) {}

    /// An autorun kernel is a new work-group each time that it restarts. A group of which there is
    /// nothing else to tell may be left out.
    fn group_started(&mut self, item: &Item) {}

    /// The whole group of `item` has reached a barrier with these fence flags.
    fn barrier(&mut self, item: &Item, flags: u64) {}

    /// Whether it needs `sent`, `received` or `supply`. Channels are faster without them.
    fn watches_channels(&self) -> bool {
        true
    }

    fn sent(&mut self, item: &Item, site: Site, channel: ChannelId, element: &[u8]) {}

    fn received(&mut self, item: &Item, site: Site, channel: ChannelId, element: &[u8]) {}

    /// May fill `element` for a reader of an empty channel, as the world outside the program would.
    fn supply(&mut self, channel: ChannelId, element: &mut [u8]) -> bool {
        false
    }

    /// Stands in for a function without a body. False makes the call a fault.
    fn external(&mut self, item: &Item, site: Site, call: &mut ExternalCall) -> bool {
        false
    }

    /// May give a new budget to a run that has used up its steps, and whose probes have `seen` this so far.
    fn more_steps(&mut self, seen: &[Comparison]) -> Option<u64> {
        None
    }

    /// Needs `Probes::loops`.
    fn loop_event(&mut self, item: &Item, stmt: StmtId, event: LoopEvent) {}
}

/// Observes nothing.
impl Observer for () {
    fn watches_channels(&self) -> bool {
        false
    }
}
