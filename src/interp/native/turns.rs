//! Goes on from one work-item to the next without leaving native code.
//!
//! A routine does so within a round and, if groups share nothing, along a row of groups. The launch hears
//! of it when the routine returns or takes a slow path. All other turns are passed by the interpreter.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::host::Context;
use super::outline::Outline;
use super::translate::{CHECKED, Translator};
use crate::interp::Device;
use crate::interp::instance::Instance;
use crate::interp::turns::Member;
use crate::ir::{Instruction, Op, Reg};

pub(super) struct Turns {
    /// The addresses of the running [`Member`], and of the first and the last of a group.
    running: usize,
    first: usize,
    last: usize,
    /// The bytes from one work-item's frame to the next one's.
    stride: usize,
    group_id: [u64; 3],
    /// The global ID of the group's first work-item.
    origin: [u64; 3],
    /// A group's size along the row, and the ID of the last group that the routine may start.
    width: u64,
    last_group: u64,
    /// The position at which the turns of this round start, its number as an entry, and the fuel that it needs.
    start: usize,
    entry: u64,
    reach: i64,
    /// The position after the barrier at which they must stop, or 0 for the end.
    stop: usize,
}

impl Turns {
    pub fn new(instance: &Instance, device: &Device, outline: &Outline) -> Self {
        let (kernel, launch, group_id) = (instance.kernel, &instance.launch, instance.group_id);
        let address = |turn: usize| instance.order.as_ptr().wrapping_add(turn).expose_provenance();
        let start = &outline.positions[instance.round_start];
        // The first turn of a round decides where the others must stop.
        let is_decided = instance.turn > 0 || !kernel.has_barriers;
        let entry =
            start.entry.filter(|_| is_decided && start.piece == outline.positions[instance.next].piece);
        let passes_groups =
            !kernel.has_barriers && !instance.has_local_memory && !instance.is_shuffled(device);
        let groups_left = instance.group_end.saturating_sub(instance.groups_started);
        Self {
            running: address(instance.turn),
            first: address(0),
            last: address(instance.order.len() - 1),
            stride: instance.frame_words * 8,
            group_id,
            origin: [0, 1, 2]
                .map(|axis| (group_id[axis] * launch.local[axis]).wrapping_add(launch.offset[axis])),
            width: launch.local[0],
            last_group: if passes_groups {
                (instance.group_counts[0] - 1).min(group_id[0] + groups_left)
            } else {
                0
            },
            start: instance.round_start,
            entry: entry.unwrap_or(0).into(),
            reach: if entry.is_some() { start.reach.into() } else { i64::MAX },
            stop: instance.round_end.map_or(0, |(after, _)| after),
        }
    }

    /// Tells the launch how far the routine has come.
    #[inline]
    pub fn report(&self, instance: &mut Instance, device: &mut Device) {
        let turn = (self.running - self.first) / size_of::<Member>();
        instance.catch_up(device, self.group_id[0] - instance.group_id[0], turn);
    }
}

impl Translator<'_> {
    /// Passes the turn if the work-item ends it at `next` as this round must. Otherwise the code goes on.
    pub fn try_to_pass_turn(&mut self, next: usize, deadline: Value) {
        let (Some(pass), Instruction { op, operands, .. }) = (self.pass, self.kernel.code[next]) else {
            return;
        };
        let stop = match op {
            Op::End => 0,
            Op::Barrier if self.kernel.constant(operands[0]).is_some() => next + 1,
            _ => return,
        };
        let (turns, otherwise) = (self.field(I64, offset_of!(Context, turns)), self.block(None));
        let expected = self.cursor.ins().load(I64, CHECKED, turns, offset_of!(Turns, stop) as i32);
        let is_expected = self.cursor.ins().icmp_imm(IntCC::Equal, expected, stop as i64);
        let fuel = self.cursor.ins().iadd_imm(deadline, -1 - next as i64);
        self.cursor.ins().brif(is_expected, pass, &[fuel.into()], otherwise, &[]);
        self.switch_to_cold(otherwise);
    }

    /// Fills the block `pass`, which takes the fuel that is left after the turn.
    /// As [`Instance::pass_turn`], it goes on to `dispatch`. If it cannot, it goes to `exit`.
    pub fn pass_turn(&mut self, pass: Block, dispatch: Block, exit: Block) {
        let fuel = self.cursor.func.dfg.append_block_param(pass, I64);
        self.switch_to(pass);
        let turns = self.field(I64, offset_of!(Context, turns));
        let read = |this: &mut Self, field: usize| this.cursor.ins().load(I64, CHECKED, turns, field as i32);
        let write = |this: &mut Self, field: usize, value: Value| {
            this.cursor.ins().store(CHECKED, value, turns, field as i32);
        };
        let [refused, next_group, begin] = [None, None, Some(I64)].map(|parameter| self.block(parameter));
        let reach = read(self, offset_of!(Turns, reach));
        let has_fuel = self.cursor.ins().icmp(IntCC::SignedGreaterThanOrEqual, fuel, reach);
        self.require(has_fuel, refused);
        let [running, last] =
            [offset_of!(Turns, running), offset_of!(Turns, last)].map(|field| read(self, field));
        let has_next = self.cursor.ins().icmp(IntCC::UnsignedLessThan, running, last);
        let next = self.cursor.ins().iadd_imm(running, size_of::<Member>() as i64);
        self.cursor.ins().brif(has_next, begin, &[next.into()], next_group, &[]);

        self.switch_to(next_group);
        let [group, last] =
            [offset_of!(Turns, group_id), offset_of!(Turns, last_group)].map(|field| read(self, field));
        let has_next = self.cursor.ins().icmp(IntCC::UnsignedLessThan, group, last);
        self.require(has_next, refused);
        let [origin, width] =
            [offset_of!(Turns, origin), offset_of!(Turns, width)].map(|field| read(self, field));
        let (group, origin) = (self.cursor.ins().iadd_imm(group, 1), self.cursor.ins().iadd(origin, width));
        write(self, offset_of!(Turns, group_id), group);
        write(self, offset_of!(Turns, origin), origin);
        let first = read(self, offset_of!(Turns, first));
        self.cursor.ins().jump(begin, &[first.into()]);

        self.switch_to_cold(refused);
        let (stop, unspent) =
            (self.field(I64, offset_of!(Context, next)), self.cursor.ins().iadd_imm(fuel, 1));
        let deadline = self.cursor.ins().iadd(stop, unspent);
        self.cursor.ins().jump(exit, &[deadline.into()]);

        let member = self.switch_to(begin).expect("it takes the member");
        write(self, offset_of!(Turns, running), member);
        let mut frame = self.frame;
        if self.kernel.has_barriers {
            let stride = read(self, offset_of!(Turns, stride));
            frame = self.cursor.ins().iadd(frame, stride);
        }
        let (start, done) = (read(self, offset_of!(Turns, start)), self.block(None));
        let is_first_round = self.cursor.ins().icmp_imm(IntCC::Equal, start, 0);
        self.go_on_if(is_first_round, done);
        self.set_ids(turns, member, frame);
        self.cursor.ins().jump(done, &[]);
        self.switch_to(done);
        let (entry, deadline) = (read(self, offset_of!(Turns, entry)), self.cursor.ins().iadd(fuel, start));
        self.cursor.ins().jump(dispatch, &[frame, entry, deadline].map(Into::into));
    }

    /// Sets those that the kernel reads.
    fn set_ids(&mut self, turns: Value, member: Value, frame: Value) {
        let mut is_read = [false; Reg::FIXED];
        let fixed = self.kernel.code.iter().flat_map(Instruction::uses).filter(|it| it.index() < Reg::FIXED);
        fixed.for_each(|register| is_read[register.index()] = true);
        for first in [Reg::GLOBAL_ID, Reg::LOCAL_ID, Reg::GROUP_ID] {
            for axis in (0..3).filter(|axis| is_read[first.index() + axis]) {
                let mut read = |base, field: usize| {
                    self.cursor.ins().load(I64, CHECKED, base, (field + axis * 8) as i32)
                };
                let id = match first {
                    Reg::GROUP_ID => read(turns, offset_of!(Turns, group_id)),
                    Reg::LOCAL_ID => read(member, offset_of!(Member, local_id)),
                    _ => {
                        let own = read(member, offset_of!(Member, local_id));
                        let origin = read(turns, offset_of!(Turns, origin));
                        self.cursor.ins().iadd(origin, own)
                    }
                };
                self.cursor.ins().store(CHECKED, id, frame, (first.index() + axis) as i32 * 8);
            }
        }
    }
}
