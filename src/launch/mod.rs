//! Launch files: the buffers and kernel launches that a host program would make, as plain data.

mod buffer;
mod enqueued;
mod job;
mod npy;
mod read;
mod value;
mod write;

use std::path::{Path, PathBuf};

pub use buffer::{Buffer, Contents};
pub use enqueued::Enqueued;
pub use npy::Array;
pub use value::{Number, Value};

use crate::preprocess::Flags;
pub use crate::sema::Scalar;
use crate::source::{Diagnostic, Place};

/// The version of the format that this release reads and writes.
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LaunchFile {
    /// Each is `NAME=VALUE`, as in [`Flags`].
    pub defines: Vec<String>,
    pub buffers: Vec<Buffer>,
    pub launches: Vec<Launch>,
    /// The `[arguments]` table.
    pub guides: Vec<Guide>,
    /// The `[channels]` table.
    pub ends: Vec<ChannelEnd>,
    /// The seed of the results of functions without a body.
    pub stand_ins: Option<u64>,
}

/// A buffer that stands for the missing end of a channel: it feeds one that no kernel writes, and
/// takes what is written to one that no kernel reads.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ChannelEnd {
    /// With its indexes, as in `taps[2]`.
    pub channel: String,
    /// An index into [`LaunchFile::buffers`].
    pub buffer: usize,
    pub place: Option<Place>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launch {
    pub kernel: String,
    pub arguments: Vec<Argument>,
    /// One to three sizes, none of them 0.
    pub global: Vec<u64>,
    /// As many sizes as `global`, each of which it divides. Absent: the kernel's required size, else ones.
    pub local: Option<Vec<u64>>,
    /// One queue runs in order; different queues run together.
    pub queue: u32,
    /// The global ID of the first work-item: as many as `global`, or none for zeros.
    pub offset: Vec<u64>,
    /// Whether nothing waits for it, as for a kernel that never ends.
    pub is_background: bool,
    /// Where `kernel` and `args` were written, if they were.
    pub kernel_place: Option<Place>,
    pub arguments_place: Option<Place>,
}

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Argument {
    /// An index into [`LaunchFile::buffers`].
    Buffer(usize),
    /// Bytes of local memory.
    Local(u64),
    Value(Value),
}

/// The values that a check should try for the arguments of one name. For a pointer, those of its elements.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Guide {
    /// Absent: every kernel.
    pub kernel: Option<String>,
    pub argument: String,
    /// Both ends are included. They are equal where one value was given.
    pub low: Number,
    pub high: Number,
    pub place: Option<Place>,
}

impl ChannelEnd {
    pub fn new(channel: impl Into<String>, buffer: usize) -> Self {
        Self { channel: channel.into(), buffer, place: None }
    }
}

impl Guide {
    /// A guide for the arguments of this name, in every kernel.
    pub fn new(argument: impl Into<String>, low: Number, high: Number) -> Self {
        Self { kernel: None, argument: argument.into(), low, high, place: None }
    }
}

impl LaunchFile {
    /// `NAME.launch.toml` for `NAME.cl`, if there is one.
    pub fn path_beside(source: &Path) -> Option<PathBuf> {
        Some(source.with_extension("launch.toml")).filter(|path| path.exists())
    }

    /// Reads the file that the user named, or else the one beside `source`.
    pub fn find(named: Option<&Path>, source: &Path) -> Result<Option<LaunchFile>, Diagnostic> {
        let path = named.map(Path::to_owned).or_else(|| Self::path_beside(source));
        path.map(|path| Self::read(&path)).transpose()
    }

    /// `flags` with this file's definitions, which those in `flags` override.
    pub fn flags(&self, flags: &Flags) -> Flags {
        Flags { defines: [&self.defines[..], &flags.defines].concat(), ..flags.clone() }
    }

    /// The guide for one argument. One that names the kernel wins.
    pub fn guide(&self, kernel: &str, argument: &str) -> Option<&Guide> {
        let applies = |guide: &&Guide| {
            guide.argument == argument && guide.kernel.as_ref().is_none_or(|own| own == kernel)
        };
        self.guides.iter().filter(applies).max_by_key(|guide| guide.kernel.is_some())
    }

    /// The first contents of every buffer, in order. Together they may take `budget` bytes.
    pub fn arrays(&self, seed: u64, budget: u64) -> Result<Vec<Array>, Diagnostic> {
        let mut left = budget;
        let load =
            |buffer: &Buffer| buffer.array(seed, left).inspect(|array| left -= array.bytes.len() as u64);
        self.buffers.iter().map(load).collect()
    }
}

/// An error at a place in a launch file. Data that was built in memory has no place.
pub fn error_at(place: &Option<Place>, message: impl Into<String>) -> Diagnostic {
    Diagnostic { place: place.clone().map(Box::new), ..Diagnostic::error(message) }
}
