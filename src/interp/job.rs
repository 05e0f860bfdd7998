//! What to run, and what came of it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::{Comparison, Fault, Traffic};
use crate::arena::Arena;
use crate::ir::{ChannelId, Kernel, KernelId, ParameterKind};
use crate::threads::{self, lock};

#[derive(Clone, Default)]
pub struct Job {
    pub buffers: Vec<Buffer>,
    /// Autorun kernels start by themselves, and are not listed.
    pub launches: Vec<Launch>,
    /// Pairs of positions in `launches`. The second starts with the first, whose queue then waits for both.
    pub companions: Vec<[usize; 2]>,
    /// Replaces the depths of these channels. `u64::MAX` makes one that never fills.
    pub capacities: Vec<(ChannelId, u64)>,
    /// The elements that the world outside sends into these channels, one after another.
    pub feeds: Vec<(ChannelId, Buffer)>,
    /// The seed of [`StandIns`](super::StandIns). Without one, calling a function with no body is a fault.
    pub stand_ins: Option<u64>,
    /// Whether `launches` lists every kernel that is to run, autorun kernels too, and those in the
    /// background go on until they settle or the steps run out.
    pub is_complete: bool,
    /// Whether to fill [`Outcome::written`].
    pub tracks_writes: bool,
    pub settings: Settings,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// 0 runs work-items, work-groups and kernels in their natural order. Any other seed shuffles them.
    pub schedule: u64,
    /// The byte that fills whatever is undefined. Results that change with it depend on undefined values.
    pub undefined: u8,
    /// Whether to look out for reads of what was never set, in the first accesses to each variable.
    pub warns_of_uninitialised: bool,
    /// Whether a read just before the start of a buffer gives an undefined value, and not a fault.
    pub allows_stray_reads: bool,
    /// The steps that each instruction of a stretch of code runs, on average, before the stretch is
    /// compiled. With `None` all is interpreted. Neither results nor steps depend on it.
    pub warm_up: Option<u64>,
    /// Whether the groups of a long launch may run side by side. The results are the same, but an observer misses
    /// what they do.
    pub uses_all_cores: bool,
    /// About this many instructions may run.
    pub steps: u64,
    /// Bytes for private and local memory, channels and the growth of buffers.
    pub memory: u64,
}

impl Settings {
    /// Two schedules under which the earliest process of a dataflow region that can run does so, or the latest.
    pub const UPSTREAM_FIRST: u64 = 1 << 32;
    pub const DOWNSTREAM_FIRST: u64 = Self::UPSTREAM_FIRST + 1;
    /// What global memory moves at once. Buffers start and end at such a word.
    pub const WORD_BYTES: u64 = 64;
    /// How many bytes before a buffer a stray read may start: a few rows of a stencil's grid.
    pub const STRAY_BYTES: i64 = 1 << 16;
    /// Compiling takes about as long as so many steps of each instruction.
    pub const WARM_UP: u64 = 2_000;

    /// Bytes for printed text. It is a small share of `memory`, since a check keeps the text of several runs.
    pub fn printing_budget(&self) -> u64 {
        self.memory / 32
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            schedule: 0,
            undefined: 0,
            warns_of_uninitialised: false,
            allows_stray_reads: false,
            warm_up: Some(Self::WARM_UP),
            uses_all_cores: false,
            steps: 10_000_000_000,
            memory: 2 << 30,
        }
    }
}

#[derive(Clone, Default)]
pub struct Buffer {
    pub name: String,
    pub bytes: Vec<u8>,
    /// Lets the buffer grow when it is accessed past its end.
    pub growth: Option<Growth>,
}

impl Buffer {
    /// The most bytes that it can have.
    pub(super) fn limit(&self) -> u64 {
        self.growth.as_ref().map_or(self.bytes.len() as u64, |growth| growth.limit)
    }
}

/// Fills new bytes, given the offset of the first. Offsets and lengths are multiples of
/// [`Growth::STEP`] if the buffer's first size is.
pub type Fill = dyn Fn(usize, &mut [u8]) + Send + Sync;

#[derive(Clone)]
pub struct Growth {
    /// In bytes.
    pub limit: u64,
    pub fill: Arc<Fill>,
}

impl Growth {
    pub const STEP: u64 = 256;

    /// One that makes its first bytes only once, for all the runs that it is given to.
    pub fn remembering(limit: u64, make: Arc<Fill>) -> Self {
        const MOST_BYTES: usize = 4 << 20;
        /// What one thread makes at a time.
        const CHUNK_BYTES: usize = 1 << 16;
        let made = Mutex::new(Vec::new());
        let fill = move |start: usize, bytes: &mut [u8]| {
            let end = start + bytes.len();
            if let Some(known) = lock(&made).get(start..end) {
                return bytes.copy_from_slice(known);
            }
            let is_long = bytes.len() >= 4 * CHUNK_BYTES;
            let chunks = (start..).step_by(CHUNK_BYTES).zip(bytes.chunks_mut(CHUNK_BYTES));
            threads::map(chunks, is_long, |(start, chunk)| make(start, chunk));
            let mut made = lock(&made);
            if start <= made.len() && end <= MOST_BYTES {
                made.truncate(start);
                made.extend_from_slice(bytes);
            }
        };
        Self { limit, fill: Arc::new(fill) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    pub kernel: KernelId,
    pub arguments: Vec<Argument>,
    pub dimensions: u32,
    pub global: [u64; 3],
    pub local: [u64; 3],
    /// The global ID of the first work-item.
    pub offset: [u64; 3],
    /// One queue runs in order, and different queues run together. A launch without a queue runs
    /// in the background: the job does not wait for it.
    pub queue: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A position in [`Job::buffers`].
    Buffer(usize),
    /// Bytes of local memory.
    Local(u64),
    /// The little-endian bytes of a scalar, vector or struct.
    Value(Vec<u8>),
}

impl Launch {
    /// One work-item.
    pub fn task(kernel: KernelId, arguments: Vec<Argument>, queue: Option<u32>) -> Self {
        Self { kernel, arguments, dimensions: 1, global: [1; 3], local: [1; 3], offset: [0; 3], queue }
    }

    /// Why the runtime would refuse to start `kernel` like this.
    pub fn refusal(&self, kernel: &Kernel, buffers: usize) -> Option<String> {
        let (name, wanted) = (&kernel.name, kernel.parameters.len());
        if wanted != self.arguments.len() {
            return Some(format!("`{name}` takes {wanted} argument(s), not {}", self.arguments.len()));
        }
        for (parameter, argument) in kernel.parameters.iter().zip(&self.arguments) {
            let needed = match (parameter.kind, argument) {
                (ParameterKind::Buffer, &Argument::Buffer(index)) if index < buffers => continue,
                (ParameterKind::Local, Argument::Local(_)) => continue,
                (ParameterKind::Number(scalar, lanes), Argument::Value(bytes))
                    if bytes.len() >= scalar.size() as usize * usize::from(lanes) =>
                {
                    continue;
                }
                (ParameterKind::Struct { size }, Argument::Value(bytes)) if bytes.len() as u64 == size => {
                    continue;
                }
                (ParameterKind::Buffer, _) => "a buffer",
                (ParameterKind::Local, _) => "a size of local memory",
                _ => "a value",
            };
            return Some(format!("argument `{}` of `{name}` needs {needed}", parameter.name));
        }
        let product = |sizes: [u64; 3]| sizes.into_iter().try_fold(1u64, u64::checked_mul);
        let divides =
            |axis: usize| self.global[axis] > 0 && self.global[axis].checked_rem(self.local[axis]) == Some(0);
        match kernel.shape.required_group_size {
            Some(required) if required != self.local => {
                Some(format!("`{name}` requires the local size {required:?}, not {:?}", self.local))
            }
            _ if !(0..3).all(divides) => Some(format!(
                "the local size {:?} does not divide the global size {:?}",
                self.local, self.global
            )),
            _ if product(self.global).is_none() || product(self.local) > Some(1 << 20) => {
                Some("the work size is too large".into())
            }
            _ => None,
        }
    }
}

pub struct Outcome {
    /// As they were when the run ended, also if a fault ended it.
    pub buffers: Vec<Buffer>,
    /// For each buffer, whether each byte was written, up to the last that was. Needs [`Job::tracks_writes`].
    pub written: Vec<Vec<bool>>,
    /// The text of each `printf`, with the [`Item::instance`](super::Item) that printed it.
    pub printed: Vec<(usize, Vec<u8>)>,
    /// How often each of the module's coverage counters was reached.
    pub counts: Vec<u64>,
    /// Those that were reached. Needs `Probes::comparisons`.
    pub comparisons: Vec<Comparison>,
    pub channels: Arena<ChannelId, Traffic>,
    /// The elements in the channels that are not empty.
    pub held: BTreeMap<ChannelId, Vec<u8>>,
    pub steps: u64,
    /// Those of the steps that ran as native code.
    pub native_steps: u64,
    /// Reads that gave an undefined value, once for each place.
    pub warnings: Vec<Fault>,
    /// How many of them were beyond a private or local array.
    pub reads_beyond: u64,
    /// What ended the run early.
    pub fault: Option<Fault>,
}
