//! Which buffers a launch hands to a kernel, by name, as a launch file or host code tells.

use super::{Argument, LaunchFile};

/// One launch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Enqueued {
    pub kernel: String,
    /// For each argument, the host's name for what it passes.
    pub buffers: Vec<Option<String>>,
}

impl Enqueued {
    pub fn all_of(file: &LaunchFile) -> Vec<Enqueued> {
        let buffer = |argument: &Argument| match *argument {
            Argument::Buffer(at) => Some(file.buffers[at].name.clone()),
            _ => None,
        };
        let each = file.launches.iter();
        each.map(|it| Enqueued {
            kernel: it.kernel.clone(),
            buffers: it.arguments.iter().map(buffer).collect(),
        })
        .collect()
    }
}
