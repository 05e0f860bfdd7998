//! Sets up the device for a job, and gathers what came of it.

use std::cell::OnceCell;

use super::channel::Queue;
use super::comparison::Probe;
use super::{Buffer, Device, Fault, Job, Observer, Outcome, Settings, StandIns, schedule};
use crate::ir::Module;
use crate::sema::Space;

/// Runs a job until each of its queues is empty, or until a fault.
pub fn run(module: &Module, job: Job, observer: &mut dyn Observer) -> Outcome {
    run_with_progress(module, job, observer, &mut |_| {})
}

/// `progress` is called now and then with the steps run so far.
pub fn run_with_progress<'a>(
    module: &'a Module,
    job: Job,
    observer: &'a mut dyn Observer,
    progress: &mut dyn FnMut(u64),
) -> Outcome {
    let Job {
        buffers,
        launches,
        companions,
        capacities,
        feeds,
        stand_ins,
        is_complete,
        tracks_writes,
        settings,
    } = job;
    let mut device = Device::new(module, settings, observer, buffers, tracks_writes);
    device.stand_ins = stand_ins.map(|seed| StandIns::new(seed, module));
    for (channel, capacity) in capacities {
        device.channels[channel] = Queue::new(capacity);
    }
    for (channel, feed) in feeds {
        device.channels[channel].feed = Some((feed, 0));
    }
    let fault = schedule::run(&mut device, launches, companions, is_complete, progress).err();
    device.into_outcome(fault)
}

impl<'a> Device<'a> {
    pub(super) fn new(
        module: &'a Module,
        settings: Settings,
        observer: &'a mut dyn Observer,
        buffers: Vec<Buffer>,
        tracks_writes: bool,
    ) -> Self {
        Device {
            module,
            settings,
            watches_channels: observer.watches_channels(),
            observer,
            written: buffers
                .iter()
                .filter(|_| tracks_writes)
                .map(|buffer| vec![false; buffer.bytes.len()])
                .collect(),
            buffers,
            growths: 0,
            most_objects: OnceCell::new(),
            globals: module
                .statics
                .iter()
                .map(|object| if object.space == Space::Constant { Vec::new() } else { object.bytes.clone() })
                .collect(),
            channels: module.channels.values().map(|channel| Queue::new(channel.depth)).collect(),
            transfers: 0,
            steps: 0,
            native_steps: 0,
            free_bytes: settings.memory,
            counts: vec![0; module.counters.len()],
            comparisons: module.comparisons.iter().map(|&(site, scalar)| Probe::new(site, scalar)).collect(),
            printed: Vec::new(),
            printed_bytes: 0,
            warnings: Vec::new(),
            reads_beyond: 0,
            stand_ins: None,
        }
    }

    pub(super) fn into_outcome(self, fault: Option<Fault>) -> Outcome {
        let Device {
            module,
            buffers,
            mut written,
            printed,
            counts,
            channels,
            warnings,
            steps,
            native_steps,
            ..
        } = self;
        for marks in &mut written {
            // Whole blocks first, which is much faster.
            let blank = marks.rchunks(64).take_while(|block| **block == [false; 64]).count();
            let last = marks[..marks.len() - 64 * blank].iter().rposition(|&is_written| is_written);
            marks.truncate(last.map_or(0, |last| last + 1));
        }
        let comparisons = self.comparisons.iter().filter_map(Probe::seen).collect();
        let filled = channels.iter().filter(|(_, queue)| queue.fill() > 0);
        let held = filled
            .map(|(channel, queue)| (channel, queue.contents(module.channels[channel].element_size as usize)))
            .collect();
        let channels = channels.values().map(Queue::traffic).collect();
        Outcome {
            buffers,
            written,
            printed,
            counts,
            comparisons,
            channels,
            held,
            steps,
            native_steps,
            warnings,
            reads_beyond: self.reads_beyond,
            fault,
        }
    }
}
