//! Runs the work-groups of a long launch on all cores, with the results that they would give one after another.
//!
//! Each part of the groups runs on a copy of the buffers. The parts are then taken in order, for as long as none has
//! faulted or has read what an earlier one wrote. The launch goes on from the first that is not taken, so faults and
//! races come out as they do on one core. How groups are parted depends on steps alone, and not on the machine.

use std::ops::Range;

use super::instance::Instance;
use super::observer::{Access, Item, Memory, MemoryId, Observer, Watch};
use super::{Buffer, Device, Launch, Outcome, Pause, Settings};
use crate::ir::{Module, Op};
use crate::sema::Space;

const MOST_PARTS: u64 = 8;
/// The steps that make up for starting a part, and for each byte that it copies.
const LEAST_STEPS: u64 = 1 << 20;
const STEPS_PER_BYTE: u64 = 12;
/// The steps of all parts together, so that a long launch shows its progress and a failure wastes little.
const WAVE_STEPS: u64 = 400_000_000;
/// A launch with more bytes in its buffers is not worth the memory.
const MOST_BYTES: u64 = 64 << 20;
/// The steps in which a first group shows which buffers the kernel writes.
const PILOT_STEPS: u64 = 1 << 16;
/// A read of a buffer that is also written is followed, which costs as much as so many steps.
const FOLLOWED_READ_STEPS: u64 = 100;
/// A part that has so many scattered reads followed is given up.
const MOST_READS: usize = 1 << 20;

/// Some groups of a launch.
#[derive(Clone)]
pub(super) struct Part {
    pub groups: Range<u64>,
    /// By object, how many more accesses are checked for uninitialised bytes.
    pub checks_left: Vec<u32>,
}

/// The groups that are to run side by side, once the running group has ended.
pub(super) struct Wave {
    groups: Range<u64>,
    parts: u64,
}

/// Follows the reads of the buffers that may be written.
struct Reads<'a> {
    is_followed: &'a [bool],
    ranges: Vec<(usize, Range<usize>)>,
}

impl Observer for Reads<'_> {
    fn watches(&mut self, memory: &Memory) -> Watch {
        match memory.id {
            MemoryId::Buffer(index) if self.is_followed[index] => Watch::Reads,
            _ => Watch::Nothing,
        }
    }

    fn access(&mut self, _: &Item, access: &Access) {
        if let (MemoryId::Buffer(index), true) = (access.memory.id, self.ranges.len() < MOST_READS) {
            self.ranges.push((index, access.offset as usize..access.offset as usize + access.bytes.len()));
        }
    }

    fn watches_channels(&self) -> bool {
        false
    }
}

impl Instance<'_> {
    /// Whether its groups can act on nothing but buffers, and run in their natural order.
    pub fn may_be_parted(&self, device: &Device) -> bool {
        let is_shared =
            |op: Op| op.uses_channel() || matches!(op, Op::Atomic | Op::Printf | Op::CallExternal);
        device.settings.uses_all_cores
            && device.settings.schedule == 0
            && self.group_end > 2
            && device.written.is_empty()
            && device.counts.is_empty()
            && device.comparisons.is_empty()
            && device.module.channels.is_empty()
            && device.module.statics.iter().all(|object| object.space == Space::Constant)
            && device.buffers.iter().all(|buffer| buffer.growth.is_none())
            && !self.kernel.shape.is_autorun
            && !self.kernel.code.iter().any(|instruction| is_shared(instruction.op))
    }

    /// If the groups that are left are worth it, ends this instance with the running one. Since it began with the
    /// group `first`, it has taken `steps`.
    pub fn plan_wave(&mut self, device: &Device, first: u64, steps: u64) -> Option<Wave> {
        let (started, size) = (self.groups_started, self.order.len() as u64);
        let turns = if self.kernel.has_barriers { size } else { self.turn as u64 + 1 };
        let per_group = (steps as f64 * size as f64 / ((started - 1 - first) * size + turns) as f64).max(1.0);
        let bytes = device.buffers.iter().map(|buffer| buffer.bytes.len() as u64).sum::<u64>();
        let least = LEAST_STEPS.max(bytes * STEPS_PER_BYTE);
        let most_groups = (WAVE_STEPS.max(3 * least) as f64 / per_group) as u64;
        let groups = (self.group_end - started).min(most_groups.max(MOST_PARTS));
        let parts = ((groups as f64 * per_group) as u64 / least).min(groups).min(MOST_PARTS);
        (parts > 1 && bytes <= MOST_BYTES).then(|| {
            self.group_end = started;
            Wave { groups: started..started + groups, parts: 1 << parts.ilog2() }
        })
    }
}

impl Wave {
    /// `before` has run the groups before it. Gives the groups that are left, and whether all parts were taken.
    pub fn run(&self, device: &mut Device, before: &Instance) -> (Part, bool) {
        let (module, buffers, checks_left) = (device.module, &device.buffers, before.checks_left());
        let (launch, number, Range { start, end }) =
            (&before.launch, before.item.instance, self.groups.clone());
        let settings = Settings { memory: device.free_bytes, ..device.settings };
        let run = |groups, steps, is_followed: &[bool]| {
            let part = Part { groups, checks_left: checks_left.clone() };
            run_part(module, buffers, (number, launch), &part, Settings { steps, ..settings }, is_followed)
        };
        let all = vec![true; buffers.len()];
        let (pilot, reads, _) = run(start..end, PILOT_STEPS, &all);
        // A buffer that has only been read is taken for an input.
        let mut is_followed = all;
        reads.iter().for_each(|&(index, _)| is_followed[index] = !pilot.written[index].is_empty());
        let followed = reads.iter().filter(|&&(index, _)| is_followed[index]).count() as u64;
        let parts = if followed * FOLLOWED_READ_STEPS > pilot.steps { 0 } else { self.parts };
        let bound = |part: u64| start + (end - start) * part / self.parts;
        let steps = device.settings.steps.saturating_sub(device.steps) / self.parts;
        let runs = crate::threads::map(0..parts, true, |part| {
            run(bound(part)..bound(part + 1), steps, &is_followed)
        });

        let (mut written, mut taken) = (vec![Vec::<bool>::new(); is_followed.len()], 0);
        for (outcome, reads, is_whole) in runs {
            let is_stale = |(index, range): &(usize, Range<usize>)| {
                written[*index].iter().take(range.end).skip(range.start).any(|&it| it)
            };
            let has_changed_input =
                written.iter().zip(&is_followed).any(|(marks, &it)| !it && !marks.is_empty());
            if !is_whole || has_changed_input || reads.iter().any(is_stale) {
                break;
            }
            take(device, outcome, &mut written);
            taken += 1;
        }
        let groups = bound(taken)..before.group_counts.iter().product();
        (Part { groups, checks_left }, taken == self.parts)
    }
}

/// Gives the reads that were followed too, and whether the part has ended and these are all.
fn run_part(
    module: &Module,
    buffers: &[Buffer],
    (number, launch): (usize, &Launch),
    part: &Part,
    settings: Settings,
    is_followed: &[bool],
) -> (Outcome, Vec<(usize, Range<usize>)>, bool) {
    let mut reads = Reads { is_followed, ranges: Vec::new() };
    let mut device = Device::new(module, settings, &mut reads, buffers.to_vec(), true);
    let has_ended =
        Instance::start(&mut device, number, launch.clone(), Some(part)).is_ok_and(|mut instance| {
            let given = settings.steps.min(i64::MAX as u64 / 2) as i64;
            let mut fuel = given;
            let pause = instance.resume(&mut device, &mut fuel);
            device.steps = (given - fuel) as u64;
            matches!(pause, Pause::Done)
        });
    let outcome = device.into_outcome(None);
    let is_whole = has_ended && reads.ranges.len() < MOST_READS;
    (outcome, reads.ranges, is_whole)
}

/// Makes what a part did the device's own, and adds the bytes that it wrote to `written`.
fn take(device: &mut Device, part: Outcome, written: &mut [Vec<bool>]) {
    for (index, (marks, own)) in part.written.iter().zip(&part.buffers).enumerate() {
        let (all, bytes) = (&mut written[index], &mut device.buffers[index].bytes);
        all.resize(all.len().max(marks.len()), false);
        for (number, block) in marks.chunks(64).enumerate().filter(|(_, block)| **block != [false; 64]) {
            for (at, _) in (number * 64..).zip(block).filter(|(_, is_written)| **is_written) {
                (bytes[at], all[at]) = (own.bytes[at], true);
            }
        }
    }
    for warning in part.warnings {
        if device.warnings.iter().all(|known| known.site != warning.site) {
            device.warnings.push(warning);
        }
    }
    device.reads_beyond += part.reads_beyond;
    device.steps += part.steps;
    device.native_steps += part.native_steps;
}
