//! Runs up to 64 work-items in lock step, so that they share the cost of each dispatch.
//!
//! The registers of a batch lie lane by lane. Where a branch parts the lanes, those with the earliest
//! instruction run, and the others wait for them to catch up. OpenCL allows any such order between
//! barriers, but it can hide a missing barrier, so only long runs that nothing observes take it.

use super::handlers::{self, LANES, Lanes, Registers};
use super::instance::{Instance, RoundEnd, SLIDING_SIZE};
use super::observer::Item;
use super::{Device, Launch, Pause};
use crate::ir::{Instruction, Kernel, Op, Reg, builtins};
use crate::sema::Space;

/// With fewer lanes a batch is no faster than its work-items in turn.
const FEWEST_LANES: u64 = 8;
/// Bytes of registers and private objects in one work-item.
const LARGEST_FRAME: u64 = 64 << 10;
/// Instructions after which waiting lanes get a turn, in case the running ones wait for them.
const PATIENCE: u32 = 1 << 12;

#[derive(Clone)]
pub(super) struct Batch {
    registers: Vec<[u64; LANES]>,
    items: Vec<Item>,
    /// The frame of the first lane.
    first_frame: usize,
    /// The lanes that are on their way, as masks, by their next instruction. The last ones run.
    paths: Vec<(usize, u64)>,
    /// How the others ended the round.
    ends: Vec<(RoundEnd, u64)>,
    patience: u32,
    /// Counts the turns that waiting lanes were given.
    favours: usize,
}

/// Whether work-items of different groups can share a batch.
fn spans_groups(kernel: &Kernel, launch: &Launch) -> bool {
    !kernel.has_barriers
        && kernel.objects.iter().all(|object| object.space != Space::Local)
        && !launch.arguments.iter().any(|argument| matches!(argument, super::Argument::Local(_)))
}

pub(super) fn is_suited(kernel: &Kernel, launch: &Launch) -> bool {
    // The order of these shows, and lanes that contend for a lock would mostly spin.
    let keeps_order = |instruction: &Instruction| match instruction.op {
        Op::Atomic => builtins::is_exchange(instruction.immediates),
        op => matches!(op, Op::Printf | Op::CallExternal | Op::ChannelFill),
    };
    let private = || kernel.objects.iter().filter(|object| object.space == Space::Private);
    let frame =
        private().fold(kernel.registers.len() as u64 * 8, |sum, object| sum.saturating_add(object.size));
    let together = if spans_groups(kernel, launch) { launch.global } else { launch.local };
    together.iter().product::<u64>() >= FEWEST_LANES
        && frame <= LARGEST_FRAME
        && private().all(|object| !object.is_shifted || object.size < SLIDING_SIZE)
        && kernel.reads.is_empty()
        && kernel.writes.is_empty()
        && !kernel.shape.is_autorun
        && !kernel.code.iter().any(keeps_order)
}

impl Batch {
    /// Makes `lanes` wait at the instruction `next`.
    fn park(&mut self, next: usize, lanes: u64) {
        match self.paths.binary_search_by(|&(other, _)| next.cmp(&other)) {
            _ if lanes == 0 => {}
            Ok(position) => self.paths[position].1 |= lanes,
            Err(position) => self.paths.insert(position, (next, lanes)),
        }
    }

    /// The lanes to run, where they are, and where others wait to join them.
    fn resume(&mut self) -> Option<(usize, u64, usize)> {
        if self.patience == 0 && self.paths.len() > 1 {
            self.favours += 1;
            self.patience = PATIENCE;
            let (next, lanes) = self.paths.remove(self.favours % self.paths.len());
            return Some((next, lanes, usize::MAX));
        }
        if self.paths.len() == 1 {
            self.patience = PATIENCE;
        }
        let (next, lanes) = self.paths.pop()?;
        Some((next, lanes, self.paths.last().map_or(usize::MAX, |&(other, _)| other)))
    }

    fn end(&mut self, end: RoundEnd, lanes: u64) {
        match self.ends.iter_mut().find(|(other, _)| *other == end) {
            Some((_, known)) => *known |= lanes,
            None => self.ends.push((end, lanes)),
        }
    }
}

impl Instance<'_> {
    /// Runs the rest of the launch in batches, from a work-item that has not started.
    pub(super) fn start_batches(&mut self) {
        let scalar = Registers::of_frame(self.frame);
        let registers = (0..self.kernel.registers.len() as u32).map(|at| [scalar.get(Reg(at)); LANES]);
        let empty = Batch {
            registers: registers.collect(),
            items: Vec::new(),
            first_frame: 0,
            paths: Vec::new(),
            ends: Vec::new(),
            patience: PATIENCE,
            favours: 0,
        };
        let firsts = (0..self.frame_count()).step_by(LANES);
        self.batches = firsts.map(|first_frame| Batch { first_frame, ..empty.clone() }).collect();
    }

    pub(super) fn resume_batches(&mut self, device: &mut Device, fuel: &mut i64) -> Pause {
        let mut batches = std::mem::take(&mut self.batches);
        let pause = loop {
            let batch = &mut batches[if self.kernel.has_barriers { self.turn / LANES } else { 0 }];
            if let Err(pause) = self.run_round(device, batch, fuel) {
                break pause;
            }
        };
        self.batches = batches;
        pause
    }

    /// Takes a batch to its next barrier or its end, and passes the turn on.
    fn run_round(&mut self, device: &mut Device, batch: &mut Batch, fuel: &mut i64) -> Result<(), Pause> {
        if batch.paths.is_empty() {
            self.gather(device, batch)?;
        }
        while let Some((next, lanes, meeting)) = batch.resume() {
            self.run_path(device, batch, (next, lanes), meeting, fuel)?;
        }
        batch.ends.sort_by_key(|&(_, lanes)| lanes.trailing_zeros());
        for (end, lanes) in batch.ends.drain(..) {
            let lane = lanes.trailing_zeros() as usize;
            self.item = batch.items[lane];
            self.end_round(end, batch.first_frame + lane == 0)?;
        }
        self.item = batch.items[batch.items.len() - 1];
        self.pass_turn(device)
    }

    /// Puts the current work-item and the next ones into the lanes. The turn is then the last one's.
    fn gather(&mut self, device: &mut Device, batch: &mut Batch) -> Result<(), Pause> {
        let (next, spans_groups) = (self.next, spans_groups(self.kernel, &self.launch));
        if next > 0 {
            self.turn += batch.items.len() - 1;
        } else {
            batch.items.clear();
            loop {
                let ids = Reg::GLOBAL_ID.0..Reg::GLOBAL_SIZE.0;
                for register in ids.map(Reg) {
                    batch.registers[register.index()][batch.items.len()] =
                        Registers::of_frame(self.frame).get(register);
                }
                batch.items.push(self.item);
                if batch.items.len() == LANES
                    || self.is_last_turn() && (!spans_groups || self.is_last_group())
                {
                    break;
                }
                self.pass_turn(device)?;
            }
        }
        batch.paths.push((next, u64::MAX >> (LANES - batch.items.len())));
        Ok(())
    }

    /// Runs some lanes until they part, end, or reach the `meeting` with others.
    fn run_path(
        &mut self,
        device: &mut Device,
        batch: &mut Batch,
        (mut next, active): (usize, u64),
        meeting: usize,
        fuel: &mut i64,
    ) -> Result<(), Pause> {
        let (kernel, count) = (self.kernel, i64::from(active.count_ones()));
        let (frames, frame_words) = (self.frame_at(batch.first_frame), self.frame_words);
        while next < meeting && *fuel > 0 && batch.patience > 0 {
            let instruction = &kernel.code[next];
            let lanes = Lanes { registers: batch.registers.as_mut_ptr().cast(), frames, frame_words, active };
            // SAFETY: the registers, frames and tables were made for this kernel, with a frame for each item.
            let (jumped, slow) = unsafe { handlers::run_lanes(instruction, lanes, &self.tables(device)) };
            *fuel -= count;
            batch.patience -= u32::from(!batch.paths.is_empty());
            match instruction.op {
                _ if slow == 0 => {}
                Op::End => {
                    batch.end(None, active);
                    return Ok(());
                }
                Op::Barrier => {
                    let (flags, mut left) = (batch.registers[instruction.operands[0].index()], active);
                    while left != 0 {
                        let own = flags[left.trailing_zeros() as usize];
                        let alike =
                            (0..LANES).fold(0, |mask, lane| mask | u64::from(flags[lane] == own) << lane);
                        batch.end(Some((next + 1, own)), left & alike);
                        left &= !alike;
                    }
                    return Ok(());
                }
                _ => {
                    self.next = next;
                    for lane in (0..LANES).filter(|lane| slow >> lane & 1 != 0) {
                        *fuel -= self.run_slowly_in(device, batch, lane)?;
                    }
                }
            }
            let target = next.wrapping_add_signed(instruction.immediates[0] as isize);
            if jumped != 0 && jumped != active {
                batch.park(target, jumped);
                batch.park(next + 1, active & !jumped);
                return Ok(());
            }
            next = if jumped == 0 { next + 1 } else { target };
        }
        batch.park(next, active);
        self.next = next;
        if *fuel > 0 { Ok(()) } else { Err(Pause::OutOfTime) }
    }

    /// Lends the registers of the instruction to the lane's own frame, for the slow path.
    fn run_slowly_in(&mut self, device: &mut Device, batch: &mut Batch, lane: usize) -> Result<i64, Pause> {
        let instruction = &self.kernel.code[self.next];
        (self.item, self.frame_index) = (batch.items[lane], batch.first_frame + lane);
        self.frame = self.frame_at(self.frame_index);
        let registers = Registers::of_frame(self.frame);
        for register in instruction.operands.into_iter().chain([instruction.d]) {
            registers.set(register, batch.registers[register.index()][lane]);
        }
        let cost = self.run_slowly(device, instruction)?;
        batch.registers[instruction.d.index()][lane] = registers.get(instruction.d);
        Ok(cost)
    }
}
