//! Moves an element into a channel or out of one, where nothing else has to happen.
//!
//! If the call must wait, or the ring must grow, or an observer must hear of it, the routine returns
//! and leaves the whole call to the slow path.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::host::Context;
use super::outline::short_element;
use super::translate::{CHECKED, Translator};
use crate::interp::channel::{Queue, transfer_steps};
use crate::ir::{Instruction, Kind, Op};

impl Translator<'_> {
    /// As [`Device::send`](crate::interp::Device::send) or `receive`.
    pub fn channel_call(&mut self, instruction: &Instruction) {
        let (channel, size) =
            short_element(self.module, self.kernel, instruction).expect("any other is an exit");
        let writes = matches!(instruction.op, Op::Send | Op::TrySend);
        let (queues, start) =
            (self.field(I64, offset_of!(Context, queues)), channel.0 as usize * size_of::<Queue>());
        let read = |this: &mut Self, field: usize| {
            this.cursor.ins().load(I64, CHECKED, queues, (start + field) as i32)
        };
        let write = |this: &mut Self, field: usize, value: Value| {
            this.cursor.ins().store(CHECKED, value, queues, (start + field) as i32);
        };
        let undone = self.block(None);
        let (pushed, popped) = (read(self, offset_of!(Queue, pushed)), read(self, offset_of!(Queue, popped)));
        let (fill, limit) =
            (self.cursor.ins().isub(pushed, popped), read(self, offset_of!(Queue, plain_limit)));
        // A read needs a fill from 1 to the limit, and a write one below the limit.
        let others = if writes { fill } else { self.cursor.ins().iadd_imm(fill, -1) };
        let is_plain = self.cursor.ins().icmp(IntCC::UnsignedLessThan, others, limit);
        self.require(is_plain, undone);
        let location = self.locate(instruction.operands[1], (None, 0), size);
        self.is_open(location, size, !writes).into_iter().for_each(|is_open| self.require(is_open, undone));

        let (count, field) =
            if writes { (pushed, offset_of!(Queue, pushed)) } else { (popped, offset_of!(Queue, popped)) };
        let (ring, mask) = (read(self, offset_of!(Queue, address)), read(self, offset_of!(Queue, mask)));
        let index = self.cursor.ins().band(count, mask);
        let distance = self.cursor.ins().imul_imm(index, size as i64);
        let (slot, element) = ((self.cursor.ins().iadd(ring, distance), 0), self.address(location));
        if writes {
            self.copy(None, slot, element, size);
            let (peak, fill) = (read(self, offset_of!(Queue, peak)), self.cursor.ins().iadd_imm(fill, 1));
            let peak = self.cursor.ins().umax(peak, fill);
            write(self, offset_of!(Queue, peak), peak);
        } else {
            self.copy(Some(location), element, slot, size);
        }
        let count = self.cursor.ins().iadd_imm(count, 1);
        write(self, field, count);
        let transfers = self.field(I64, offset_of!(Context, transfers));
        self.increment(transfers, 0);
        let done = self.block(None);
        self.cursor.ins().jump(done, &[]);

        // The call is an entry, so the frame has all registers.
        self.switch_to_cold(undone);
        let yes = self.cursor.ins().iconst(I8, 1);
        self.cursor.ins().store(CHECKED, yes, self.context, offset_of!(Context, is_undone) as i32);
        self.leave(self.at, self.deadline);

        self.switch_to(done);
        self.deadline = self.cursor.ins().iadd_imm(self.deadline, -transfer_steps(size));
        if let Some(result) = instruction.result() {
            let succeeded = self.word(1);
            self.set(result, Kind::U64, succeeded);
        }
    }
}
