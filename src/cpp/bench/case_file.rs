//! A case in the form that `runtime/driver.h` reads, and the results that it writes.

use rustc_hash::FxHashMap;

use super::Bench;
use super::source::Kernel;
use crate::check::{Case, Expected, Layout, Output, Results};
use crate::cpp::names::instance_name;
use crate::cpp::translate::port_name;
use crate::dialect::graph::{Element, Instance};
use crate::dialect::signature::WorkSize;
use crate::interp::{Argument, Launch};
use crate::ir::{ChannelId, Module};
use crate::sema::Scalar;

/// Marks the file as ours, so that a later port may replace it.
const HEADING: &[u8; 16] = b"hlsport case v1\n";
const BACKGROUND: u64 = 1 << 30;
const FREE_RUNNING: u64 = BACKGROUND + 1;
/// What Vitis gives a stream whose link setting names no depth.
const DEFAULT_DEPTH: u64 = 2;

#[derive(Clone, Copy)]
enum Kind {
    Buffer,
    Value,
    Count,
    Stream,
}

#[derive(Default)]
struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, number: u64) -> &mut Self {
        self.0.extend(number.to_le_bytes());
        self
    }

    fn blob(&mut self, bytes: &[u8]) -> &mut Self {
        self.number(bytes.len() as u64).0.extend(bytes);
        self
    }

    fn name(&mut self, name: &str) -> &mut Self {
        self.blob(&[name.as_bytes(), &[0]].concat())
    }
}

pub(super) struct CaseFile<'a> {
    bench: &'a Bench<'a>,
    module: &'a Module,
    case: &'a Case,
    /// Each stream's position, by the kernel and the parameter at one of its ends.
    ends: FxHashMap<(String, String), usize>,
    streams: Writer,
    stream_count: usize,
    launches: Writer,
    launch_count: usize,
}

impl<'a> CaseFile<'a> {
    /// Fails, with the cause, if the port cannot be started in this way.
    pub fn new(bench: &'a Bench, module: &'a Module, case: &'a Case) -> Result<Self, String> {
        let (ends, streams, launches) = Default::default();
        let mut file =
            Self { bench, module, case, ends, streams, stream_count: 0, launches, launch_count: 0 };
        // The sinks come first, so that the results list them first.
        let sinks = case.sinks.iter().map(|sink| (sink.channel, &[][..], sink.capacity));
        let open: Vec<_> = sinks
            .chain(case.feeds.iter().map(|(channel, data)| (*channel, &data.bytes[..], u64::MAX)))
            .collect();
        for &(channel, feed, capacity) in &open {
            file.add_stream(
                &module.channels[channel].name,
                feed,
                capacity,
                module.channels[channel].element_size,
            );
        }
        let open: Vec<_> = open.iter().map(|&(channel, ..)| channel_port(bench, module, channel)).collect();
        let name_of = |kernel: &crate::ir::Kernel| {
            instance_name(bench.original, Instance { kernel: kernel.function, unit: kernel.compute_id })
        };
        let mut started = Vec::new();
        for launch in &case.launches {
            let (original, name) = (&module.kernels[launch.kernel], name_of(&module.kernels[launch.kernel]));
            let renamed = bench.matches.iter().find(|(old, _)| *old == original.name);
            let name = renamed.map_or(name, |(_, new)| new.clone());
            let position =
                bench.kernels.iter().position(|kernel| kernel.name == name || kernel.name == original.name);
            // A lone kernel on each side may have been renamed.
            let position = position.or((bench.kernels.len() == 1 && module.kernels.len() == 1).then_some(0));
            match position {
                // The host does not start an autorun kernel, so in the port it must start itself.
                _ if original.shape.is_autorun
                    && !case.alone
                    && !position.is_some_and(|at| bench.kernels[at].is_free_running) => {}
                Some(position) => started.push((position, Some(launch))),
                None => return Err(format!("the port has no `extern \"C\"` kernel `{name}`")),
            }
        }
        let is_new = |kernel: &Kernel| {
            !case.alone
                && kernel.is_free_running
                && module.kernels.values().all(|old| name_of(old) != kernel.name)
        };
        started
            .extend((0..bench.kernels.len()).filter(|&at| is_new(&bench.kernels[at])).map(|at| (at, None)));
        for (position, launch) in started {
            file.add_launch(position, launch, &open)?;
        }
        Ok(file)
    }

    fn add_stream(&mut self, name: &str, feed: &[u8], capacity: u64, token_size: u64) -> usize {
        self.streams.name(name).blob(feed).number(capacity).number(token_size);
        self.stream_count += 1;
        self.stream_count - 1
    }

    /// `open` names the ports that the case itself feeds or drains.
    fn stream(&mut self, kernel: &str, port: &str, open: &[String]) -> usize {
        let end = (kernel.to_owned(), port.to_owned());
        if let Some(known) = open.iter().position(|name| name == port).or(self.ends.get(&end).copied()) {
            return known;
        }
        let connection = self.bench.connections.iter().find(|connection| connection.ends.contains(&end));
        let deeper = self
            .case
            .depths
            .iter()
            .find(|&&(channel, _)| channel_port(self.bench, self.module, channel) == port);
        let depth = connection
            .and_then(|connection| connection.depth)
            .unwrap_or(DEFAULT_DEPTH)
            .max(deeper.map_or(1, |&(_, depth)| depth));
        let position = self.add_stream(port, &[], depth, 0);
        self.ends.extend(
            connection
                .into_iter()
                .flat_map(|connection| connection.ends.clone())
                .chain([end])
                .map(|end| (end, position)),
        );
        position
    }

    fn add_launch(
        &mut self,
        position: usize,
        launch: Option<&Launch>,
        open: &[String],
    ) -> Result<(), String> {
        let (design, kernel) = (self.bench.original, &self.bench.kernels[position]);
        let queue = if kernel.is_free_running {
            FREE_RUNNING
        } else {
            launch.and_then(|launch| launch.queue).map_or(BACKGROUND, u64::from)
        };
        self.launches.number(position as u64).number(queue).number(kernel.parameters.len() as u64);
        self.launch_count += 1;
        let mut given = launch
            .into_iter()
            .flat_map(|launch| launch.arguments.iter().zip(&self.module.kernels[launch.kernel].parameters));
        let mut sizes = Vec::new();
        for parameter in &kernel.parameters {
            let mut value = Vec::new();
            let (kind, number) = match if parameter.is_stream { None } else { given.next() } {
                None if parameter.is_stream => {
                    (Kind::Stream, self.stream(&kernel.name, &parameter.name, open) as u64)
                }
                Some((&Argument::Buffer(index), _)) => (Kind::Buffer, index as u64),
                Some((&Argument::Local(bytes), _)) => (Kind::Count, bytes),
                Some((Argument::Value(bytes), original)) => {
                    value.clone_from(bytes);
                    value.resize(design.types.size(design[original.var].ty) as usize, 0);
                    (Kind::Value, 0)
                }
                None => {
                    let unknown = || {
                        format!(
                            "`{}` has an argument `{}` that the original does not",
                            kernel.name, parameter.name
                        )
                    };
                    let (size, launch) = WorkSize::named(&parameter.name).zip(launch).ok_or_else(unknown)?;
                    sizes.push(size);
                    (
                        Kind::Count,
                        match size {
                            WorkSize::Global(axis) => launch.global[axis],
                            WorkSize::Local(axis) => launch.local[axis],
                            WorkSize::Offset(axis) => launch.offset[axis],
                            WorkSize::Dimensions => launch.dimensions.into(),
                        },
                    )
                }
            };
            self.launches.number(kind as u64).number(number).blob(&value);
        }
        let is_lost = |launch: &Launch, axis: usize| {
            let is_given = |size| sizes.contains(&size) || kernel.is_free_running;
            (launch.global[axis] > 1 && !is_given(WorkSize::Global(axis)))
                || (launch.offset[axis] > 0 && !is_given(WorkSize::Offset(axis)))
        };
        match launch {
            _ if given.next().is_some() => {
                Err(format!("`{}` takes fewer arguments than the original", kernel.name))
            }
            Some(launch) if (0..3).any(|axis| is_lost(launch, axis)) => Err(format!(
                "`{}` has no arguments for the work size {:?} at the offset {:?}",
                kernel.name, launch.global, launch.offset
            )),
            _ => Ok(()),
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut file = Writer(HEADING.into());
        file.number(self.case.buffers.len() as u64);
        self.case.buffers.iter().for_each(|data| _ = file.blob(&data.bytes));
        file.number(self.stream_count as u64).0.extend(&self.streams.0);
        file.number(self.launch_count as u64).0.extend(&self.launches.0);
        file.0
    }

    /// The case followed by the original's results, for the test bench that stays beside the port.
    pub fn with_results(&self, expected: &Expected) -> Vec<u8> {
        let (case, mut file) = (self.case, Writer(self.bytes()));
        let buffers =
            case.buffers.iter().enumerate().map(|(at, data)| {
                (&data.name, Output::Buffer(at), &data.layout, &expected.results.buffers[at])
            });
        let sinks = case.sinks.iter().enumerate().map(|(at, sink)| {
            (
                &self.module.channels[sink.channel].name,
                Output::Sink(at),
                &sink.layout,
                &expected.results.sinks[at],
            )
        });
        file.number((case.buffers.len() + case.sinks.len()) as u64);
        for (position, (name, output, layout, bytes)) in buffers.chain(sinks).enumerate() {
            let rules: Vec<_> = (0..bytes.len())
                .map(|byte| rule(layout, byte, |byte| expected.is_left_out(output, byte)))
                .collect();
            file.name(name).number(position as u64).blob(bytes).blob(&rules);
        }
        file.0
    }

    /// The results, and whether each probe was reached. None if the bench did not write them all.
    pub fn read_results(&self, mut bytes: &[u8]) -> Option<(Results, Vec<u8>)> {
        let mut blobs = |count: usize| -> Option<Vec<Vec<u8>>> {
            let next = |_| {
                let (size, rest) = bytes.split_first_chunk()?;
                let (blob, rest) = rest.split_at_checked(u64::from_le_bytes(*size).try_into().ok()?)?;
                bytes = rest;
                Some(blob.to_vec())
            };
            (0..count).map(next).collect()
        };
        let (buffers, mut sinks) = (blobs(self.case.buffers.len())?, blobs(self.stream_count)?);
        sinks.truncate(self.case.sinks.len());
        let printed = blobs(self.launch_count)?.concat();
        Some((Results { buffers, sinks, printed, calls: Vec::new() }, blobs(1)?.pop()?))
    }
}

/// How the standalone bench compares one byte.
fn rule(layout: &Layout, byte: usize, is_left_out: impl Fn(usize) -> bool) -> u8 {
    match layout.scalar_at(byte) {
        Some((start, scalar)) if (start..start + scalar.size() as usize).any(is_left_out) => 0,
        Some((start, scalar @ (Scalar::Float | Scalar::Double))) => {
            u8::from(start == byte) * scalar.size() as u8
        }
        Some(_) => 1,
        None => 0,
    }
}

/// The parameter by which the port's kernels reach a channel of the original.
pub(super) fn channel_port(bench: &Bench, module: &Module, channel: ChannelId) -> String {
    let channel = &module.channels[channel];
    let index = channel.name.split(['[', ']']).skip(1).filter_map(|index| index.parse().ok()).collect();
    port_name(bench.original, &Element { channel: channel.var, index })
}
