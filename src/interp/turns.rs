//! The order in which the work-items of a launch run.
//!
//! Work-groups run one after another. Within one, each work-item has a turn up to the next barrier, and
//! the turns of all make a round. Without barriers they all take their turns in one frame.

use super::burst::Bursts;
use super::instance::Instance;
use super::{Device, FaultKind, Pause};
use crate::ir::Reg;
use crate::random::Random;
use crate::sema::Space;

/// Where a work-item stopped: after a barrier with its flags, or at the end.
pub(super) type RoundEnd = Option<(usize, u64)>;

/// A work-item's position in its group.
pub(super) struct Member {
    pub number: u32,
    pub local_id: [u64; 3],
}

impl Instance<'_> {
    /// Intel orders the channel calls of work-items by their IDs, so those kernels keep that order.
    pub fn is_shuffled(&self, device: &Device) -> bool {
        device.settings.schedule != 0 && self.kernel.reads.is_empty() && self.kernel.writes.is_empty()
    }

    pub fn start_group(&mut self, device: &mut Device) -> Result<(), FaultKind> {
        let [width, height, depth] = self.group_counts;
        let count = width * height * depth;
        let mut number = self.groups_started % count;
        if self.is_shuffled(device) {
            // A rotation, backwards for odd seeds.
            number = (number + Random::new(device.settings.schedule).below(count)) % count;
            number = if device.settings.schedule % 2 == 1 { count - 1 - number } else { number };
        }
        self.group_id = if height * depth == 1 {
            [number, 0, 0]
        } else {
            [number % width, number / width % height, number / width / height]
        };
        self.item.group = number + self.groups_started / count * count;
        self.groups_started += 1;
        (self.turn, self.round_start) = (0, 0);
        self.begin_turn();
        device.observer.group_started(&self.item);
        for object in device.module.statics.len() + 1..self.regions.len() {
            if self.regions[object].memory.space == Space::Local {
                self.undefine(device, self.site(), object)?;
            }
        }
        Ok(())
    }

    /// Switches to the work-item whose turn it is.
    #[inline]
    fn begin_turn(&mut self) {
        self.begin_turn_at(self.round_start);
    }

    #[inline]
    pub fn begin_turn_at(&mut self, next: usize) {
        let &Member { number, ref local_id } = &self.order[self.turn];
        self.item.local = number;
        self.frame_index = if self.kernel.has_barriers { self.turn } else { 0 };
        self.next = next;
        let frame = &mut self.frames[self.frame_index * self.frame_words..][..self.frame_words];
        let fixed: &mut [u64; Reg::FIXED] = frame.first_chunk_mut().expect("every frame has these");
        for (axis, &own) in local_id.iter().enumerate() {
            let global =
                (self.group_id[axis] * self.launch.local[axis] + own).wrapping_add(self.launch.offset[axis]);
            self.item.global_id[axis] = global;
            if next == 0 {
                fixed[Reg::GLOBAL_ID.index() + axis] = global;
                fixed[Reg::LOCAL_ID.index() + axis] = own;
                fixed[Reg::GROUP_ID.index() + axis] = self.group_id[axis];
            }
        }
        self.frame = frame.as_mut_ptr();
    }

    /// Native code has passed `groups` groups, which have no local memory, and has come to `turn`.
    #[inline]
    pub fn catch_up(&mut self, device: &mut Device, groups: u64, turn: usize) {
        if groups > 0 {
            self.groups_started += groups - 1;
            self.start_group(device).expect("only local memory can make it fail");
        }
        if turn != self.turn {
            self.turn = turn;
            self.begin_turn();
        }
    }

    /// The running work-item has stopped, and must have done so where the first of its group did.
    #[inline]
    pub fn end_round(&mut self, end: RoundEnd, is_first: bool) -> Result<(), Pause> {
        if is_first {
            self.round_end = end;
        }
        if end == self.round_end { Ok(()) } else { Err(self.diverge(end.map(|(after, _)| after)).into()) }
    }

    pub fn is_last_turn(&self) -> bool {
        self.turn + 1 == self.order.len()
    }

    fn is_last_group(&self) -> bool {
        self.groups_started == self.group_end && !self.kernel.shape.is_autorun
    }

    /// Switches to the next work-item: of this round, the next round or the next group.
    #[inline]
    pub fn pass_turn(&mut self, device: &mut Device) -> Result<(), Pause> {
        match self.round_end {
            _ if !self.is_last_turn() => self.turn += 1,
            Some((after, flags)) => {
                device.observer.barrier(&self.item, flags);
                (self.turn, self.round_start) = (0, after);
            }
            None if self.is_last_group() => {
                self.bursts.values().try_for_each(Bursts::close)?;
                device.free_bytes += self.reserved;
                device.observer.launch_finished(&self.item);
                return Err(Pause::Done);
            }
            None => return Ok(self.start_group(device)?),
        }
        self.begin_turn();
        Ok(())
    }

    /// The running work-item has stopped `after` a barrier, or at the end, unlike the round's first.
    /// The fault is put down to one that is at a barrier.
    fn diverge(&mut self, after: Option<usize>) -> FaultKind {
        let (own, first) = (self.item, self.round_end.map(|(after, _)| after));
        self.turn = 0;
        self.begin_turn();
        let (other, other_after) =
            if after.is_some() { (std::mem::replace(&mut self.item, own), first) } else { (own, None) };
        self.next = after.or(first).map_or(0, |after| after - 1);
        FaultKind::BarrierDivergence {
            other: other.global_id,
            at: other_after.map(|after| self.kernel.code[after - 1].site),
        }
    }
}
