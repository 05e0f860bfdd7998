//! Runs bytecode: kernels, work-groups, barriers and channels, with every access checked.
//!
//! A work-item is a program counter and a frame, so it is suspended at no cost. Scheduling depends
//! on the seed alone, and arithmetic on nothing but its operands. Code that has run for long enough
//! is compiled, which changes nothing but the speed.

mod burst;
mod channel;
mod comparison;
mod effects;
mod execute;
mod fault;
mod handlers;
mod instance;
mod interleave;
mod job;
mod memory;
mod native;
mod observer;
mod parts;
mod printf;
mod process;
mod races;
mod run;
mod schedule;
mod stand_in;
mod turns;

pub use channel::Traffic;
pub use comparison::Comparison;
pub use fault::{Fault, FaultKind, Waiter};
pub use job::{Argument, Buffer, Fill, Growth, Job, Launch, Outcome, Settings};
pub use observer::{Access, AccessKind, ExternalCall, Item, Memory, MemoryId, Observer, Watch};
pub use races::{Race, Races};
pub use run::{run, run_with_progress};
pub use stand_in::StandIns;

use crate::arena::Arena;
use crate::ir::{ChannelId, Module};

/// What all running kernels share.
struct Device<'a> {
    module: &'a Module,
    settings: Settings,
    observer: &'a mut dyn Observer,
    buffers: Vec<Buffer>,
    /// For each buffer, whether each byte was written. Empty unless the job asks for that.
    written: Vec<Vec<bool>>,
    /// Counts the times that a buffer has grown, and so may have moved.
    growths: u64,
    /// The most objects that any kernel has.
    most_objects: std::cell::OnceCell<usize>,
    /// The contents of the global variables among the module's statics. Empty for constants.
    globals: Vec<Vec<u8>>,
    channels: Arena<ChannelId, channel::Queue>,
    watches_channels: bool,
    /// Counts the elements that have entered or left a channel.
    transfers: u64,
    /// What is left of the memory budget.
    free_bytes: u64,
    /// Those of the turns that have ended.
    steps: u64,
    /// Those of them that ran as native code.
    native_steps: u64,
    counts: Vec<u64>,
    comparisons: Vec<comparison::Probe>,
    printed: Vec<(usize, Vec<u8>)>,
    /// The memory that `printed` takes.
    printed_bytes: u64,
    warnings: Vec<Fault>,
    reads_beyond: u64,
    stand_ins: Option<StandIns<'a>>,
}

impl Device<'_> {
    fn reserve(&mut self, bytes: u64) -> Result<(), FaultKind> {
        self.free_bytes = self
            .free_bytes
            .checked_sub(bytes)
            .ok_or(FaultKind::OutOfMemory { budget: self.settings.memory })?;
        Ok(())
    }
}

/// Why a work-item stopped running.
enum Pause {
    Done,
    /// With the fence flags.
    Barrier(u64),
    /// It lets the others of its group catch up.
    Yield,
    /// It waits to read or, if the flag is set, to write a channel.
    Blocked(ChannelId, bool),
    /// The same for a non-blocking call that failed. The work-item is past the call.
    Polled(ChannelId, bool),
    /// It is at the start or the end of a process.
    Marker,
    OutOfTime,
    Fault(Box<FaultKind>),
}

impl From<FaultKind> for Pause {
    fn from(kind: FaultKind) -> Self {
        Pause::Fault(Box::new(kind))
    }
}
