//! One input to a program, and what the program made of it.

use std::borrow::Cow;
use std::sync::Arc;

use super::Layout;
use crate::dialect::Design;
use crate::interp::{self, Argument, Growth, Job, Launch, Settings};
use crate::ir::{ChannelId, Kernel, KernelId, Module};
use crate::launch::{self, ChannelEnd, Contents, LaunchFile, Number, Value};

/// The contents of a buffer, or the elements that enter a channel.
#[derive(Clone)]
pub struct Data {
    pub name: String,
    pub layout: Arc<Layout>,
    pub bytes: Vec<u8>,
    /// Makes more bytes on demand, while inputs are still being searched for.
    pub(super) growth: Option<Growth>,
}

impl Data {
    fn buffer(&self) -> interp::Buffer {
        interp::Buffer { name: self.name.clone(), bytes: self.bytes.clone(), growth: self.growth.clone() }
    }

    /// `bytes`, continued up to `length` with what this would have held there.
    pub(super) fn continued<'a>(&self, bytes: &'a [u8], length: usize) -> Cow<'a, [u8]> {
        let Some(growth) = self.growth.as_ref().filter(|_| bytes.len() < length) else { return bytes.into() };
        let mut longer = bytes.to_vec();
        longer.resize(length, 0);
        (growth.fill)(bytes.len(), &mut longer[bytes.len()..]);
        longer.into()
    }

    /// Makes it plain bytes.
    pub(super) fn fix(&mut self, length: usize) {
        self.bytes = self.continued(&self.bytes, length).into_owned();
        self.growth = None;
    }
}

/// A channel whose elements leave the program.
#[derive(Clone, Debug)]
pub struct Sink {
    pub channel: ChannelId,
    pub capacity: u64,
    pub layout: Arc<Layout>,
}

#[derive(Clone, Default)]
pub struct Case {
    pub buffers: Vec<Data>,
    /// Every kernel that runs. Those that never end come last, and have no queue.
    pub launches: Vec<Launch>,
    /// See [`Job::companions`].
    pub companions: Vec<[usize; 2]>,
    pub feeds: Vec<(ChannelId, Data)>,
    pub sinks: Vec<Sink>,
    /// Channels that are deeper here than the program says.
    pub depths: Vec<(ChannelId, u64)>,
    /// Whether one kernel is cut out of its network, with feeds and sinks in place of the others.
    pub alone: bool,
    /// The seed of the results of functions without a body.
    pub stand_ins: u64,
    /// Whether its floating-point inputs differ in sign or scale, so that sums may cancel.
    pub may_cancel: bool,
    /// The largest of the generated numbers that loop bounds and indexes are made of.
    pub(super) largest_size: u64,
    pub settings: Settings,
}

/// A call of a function without a body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// A position in [`Case::launches`].
    pub caller: usize,
    pub name: String,
    /// For a pointer, what it points to.
    pub arguments: Vec<Vec<u8>>,
}

/// All that can be seen of a run from outside.
#[derive(Clone, Debug, Default)]
pub struct Results {
    pub buffers: Vec<Vec<u8>>,
    /// The elements that each of the case's sinks took.
    pub sinks: Vec<Vec<u8>>,
    pub printed: Vec<u8>,
    /// By caller, and then in order.
    pub calls: Vec<Call>,
}

impl Case {
    /// The work-items of its largest launch.
    pub fn most_items(&self) -> u64 {
        self.launches
            .iter()
            .map(|launch| launch.global.into_iter().fold(1, u64::saturating_mul))
            .max()
            .unwrap_or(0)
    }

    pub fn job(&self) -> Job {
        let sinks = self.sinks.iter().map(|sink| (sink.channel, sink.capacity));
        Job {
            buffers: self.buffers.iter().map(Data::buffer).collect(),
            launches: self.launches.clone(),
            companions: self.companions.clone(),
            capacities: self.depths.iter().copied().chain(sinks).collect(),
            feeds: self.feeds.iter().map(|(channel, data)| (*channel, data.buffer())).collect(),
            stand_ins: Some(self.stand_ins),
            is_complete: true,
            tracks_writes: false,
            settings: self.settings,
        }
    }

    pub(super) fn with_steps(&self, steps: u64) -> Case {
        Case { settings: Settings { steps, ..self.settings }, ..self.clone() }
    }

    /// The same, after the launches of `earlier` on buffers of their own. Kernels in the background run
    /// through both, and the open ends of channels serve both.
    pub(super) fn after(mut self, earlier: Case) -> Case {
        let mut launches: Vec<_> =
            earlier.launches.into_iter().filter(|launch| launch.queue.is_some()).collect();
        for argument in launches.iter_mut().flat_map(|launch| &mut launch.arguments) {
            if let Argument::Buffer(index) = argument {
                *index += self.buffers.len();
            }
        }
        self.launches.splice(..0, launches);
        self.buffers.extend(earlier.buffers);
        self.may_cancel |= earlier.may_cancel;
        self.largest_size = self.largest_size.max(earlier.largest_size);
        self
    }

    /// Whether more than one work-item runs.
    pub(super) fn is_concurrent(&self) -> bool {
        self.launches.len() > 1 || self.launches.iter().any(|launch| launch.global != [1; 3])
    }

    /// Whether launches that may run at once get this buffer.
    pub(super) fn is_contended(&self, buffer: usize) -> bool {
        let mut users =
            self.launches.iter().filter(|launch| launch.arguments.contains(&Argument::Buffer(buffer)));
        users
            .next()
            .is_some_and(|first| users.any(|other| other.queue.is_none() || other.queue != first.queue))
    }

    /// Whether a sink takes what is written to `channel`.
    pub(super) fn drains(&self, channel: ChannelId) -> bool {
        self.sinks.iter().any(|sink| sink.channel == channel)
    }

    /// The launches, in a line that a person can read.
    pub(super) fn describe(&self, design: &Design, module: &Module) -> String {
        const SHOWN: usize = 4;
        let launched =
            || self.launches.iter().filter(|launch| !module.kernels[launch.kernel].shape.is_autorun);
        let describe = |launch: &Launch| {
            let kernel = &module.kernels[launch.kernel];
            let arguments = kernel.parameters.iter().zip(&launch.arguments).map(|(parameter, argument)| {
                let Argument::Value(bytes) = argument else { return parameter.name.clone() };
                format!(
                    "{} = {}",
                    parameter.name,
                    Value::decode(&design.types, design[parameter.var].ty, bytes)
                )
            });
            let call = format!("`{}({})`", kernel.name, arguments.collect::<Vec<_>>().join(", "));
            let [global, local] =
                [&launch.global, &launch.local].map(|all| &all[..launch.dimensions as usize]);
            if launch.global == [1; 3] {
                call
            } else {
                format!("{call} on {global:?} in groups of {local:?}")
            }
        };
        let mut parts: Vec<_> = launched().take(SHOWN).map(describe).collect();
        parts.extend(launched().nth(SHOWN).map(|_| format!("and {} more", launched().count() - SHOWN)));
        if parts.is_empty() { "the autorun kernels alone".into() } else { parts.join(", ") }
    }

    /// The launch file for a case of plain bytes. Each sink gets room for `room` elements at most.
    pub(super) fn launch_file(&self, design: &Design, module: &Module, room: u64) -> LaunchFile {
        let mut file = LaunchFile { defines: design.flags.defines.clone(), ..LaunchFile::default() };
        let mut add = |name: &str, layout: &Layout, contents| {
            let name: String = name.chars().map(|c| if c.is_alphanumeric() { c } else { '_' }).collect();
            let name = crate::edit::first_free(&name, |name| {
                file.buffers.iter().any(|it| it.name.eq_ignore_ascii_case(name))
            });
            file.buffers.push(launch::Buffer { name, element: layout.element(), contents, place: None });
            file.buffers.len() - 1
        };
        for data in &self.buffers {
            add(&data.name, &data.layout, Contents::Bytes(data.bytes.clone()));
        }
        let end = |channel: ChannelId, buffer| ChannelEnd {
            channel: module.channels[channel].name.clone(),
            buffer,
            place: None,
        };
        let mut ends = Vec::new();
        for (channel, data) in &self.feeds {
            ends.push(end(*channel, add(&data.name, &data.layout, Contents::Bytes(data.bytes.clone()))));
        }
        for sink in &self.sinks {
            let channel = &module.channels[sink.channel];
            let len =
                sink.capacity.min(room) * channel.element_size / u64::from(sink.layout.element().size());
            let zeros = Contents::Fill { len, value: Number::Integer(0) };
            ends.push(end(sink.channel, add(&channel.name, &sink.layout, zeros)));
        }
        let launched = self.launches.iter().filter(|launch| !module.kernels[launch.kernel].shape.is_autorun);
        let launches = launched.map(|launch| written_launch(launch, design, module)).collect();
        let stand_ins = module.calls.iter().any(|call| call.name != "printf").then_some(self.stand_ins);
        LaunchFile { launches, ends, stand_ins, ..file }
    }
}

/// The launch of a kernel without arguments that nothing waits for.
pub(super) fn in_background(id: KernelId, kernel: &Kernel) -> Launch {
    let size = kernel.shape.required_group_size.unwrap_or([1; 3]);
    Launch { dimensions: 3, global: size, local: size, ..Launch::task(id, Vec::new(), None) }
}

fn written_launch(launch: &Launch, design: &Design, module: &Module) -> launch::Launch {
    let kernel = &module.kernels[launch.kernel];
    let arguments =
        kernel.parameters.iter().zip(&launch.arguments).map(|(parameter, argument)| match argument {
            Argument::Buffer(index) => launch::Argument::Buffer(*index),
            Argument::Local(bytes) => launch::Argument::Local(*bytes),
            Argument::Value(bytes) => {
                launch::Argument::Value(Value::decode(&design.types, design[parameter.var].ty, bytes))
            }
        });
    let used = |sizes: [u64; 3]| sizes[..launch.dimensions as usize].to_vec();
    launch::Launch {
        kernel: kernel.name.clone(),
        arguments: arguments.collect(),
        global: used(launch.global),
        local: Some(used(launch.local)),
        queue: launch.queue.unwrap_or(0),
        offset: if launch.offset == [0; 3] { Vec::new() } else { used(launch.offset) },
        is_background: launch.queue.is_none(),
        ..launch::Launch::default()
    }
}
