//! What the built-in C and C++ libraries cannot say in the language itself.

use super::*;
use crate::sema::{ExprKind, Intrinsic};

impl Lowering<'_, '_> {
    pub(super) fn intrinsic(&mut self, call: ExprId, intrinsic: Intrinsic, arguments: &[ExprId]) -> Value {
        let ty = self.design[call].ty;
        match intrinsic {
            Intrinsic::Concatenate => {
                let place = self.concatenation(arguments);
                return self.read(&place, ty);
            }
            Intrinsic::AllSet | Intrinsic::Parity | Intrinsic::LeadingZeros | Intrinsic::Length => {
                return self.bit_query(intrinsic, arguments[0]).into();
            }
            Intrinsic::Copy { may_overlap: false } | Intrinsic::Fill if self.shared.probes.as_ported => {
                let operands = [0, 1, 2].map(|at| {
                    let operand = self.scalar(arguments[at]);
                    self.code.snapshot(operand)
                });
                self.memory_loops(call, intrinsic == Intrinsic::Fill, operands);
                return operands[0].into();
            }
            Intrinsic::Copy { .. } | Intrinsic::Fill => {
                let operands: Vec<_> = arguments.iter().map(|&argument| self.scalar(argument)).collect();
                let end = self.code.label();
                self.code.jump_if(operands[2], false, end);
                match intrinsic {
                    Intrinsic::Copy { .. } => self.code.effect(Op::Copy, &operands),
                    _ => self.code.effect(Op::Clear, &[operands[0], operands[2], operands[1]]),
                }
                self.code.place(end);
                return operands[0].into();
            }
            Intrinsic::Burst(call) => {
                let operands: Vec<_> = arguments.iter().map(|&argument| self.scalar(argument)).collect();
                let index = self.code.compute_with(Op::Burst, &operands, [call as i32, 0, 0]);
                if self.lane_count(ty) > 0 {
                    let element =
                        self.scaled(Address::at(operands[0]), index, self.pointee_size(arguments[0]));
                    return self.pointer(element).into();
                }
            }
            Intrinsic::StoreBytes => self.store_bytes(arguments),
            Intrinsic::Assert => {
                let holds = self.test(arguments[0]);
                let text = arguments.get(1).map(|&text| &self.design[self.design.written_expr(text)].kind);
                match text {
                    Some(ExprKind::String(text)) => self.require(holds, &String::from_utf8_lossy(text)),
                    _ => self.require(holds, "failed assertion"),
                }
            }
            Intrinsic::Task => self.task(arguments[0]),
        }
        Value::Lanes(Vec::new())
    }

    /// Faults with `message` unless `holds` is non-zero.
    pub(super) fn require(&mut self, holds: Reg, message: &str) {
        if self.code.value_of(holds).is_some_and(|word| word != 0) {
            return;
        }
        let messages = &mut self.shared.module.messages;
        let position = messages.iter().position(|known| known == message).unwrap_or_else(|| {
            messages.push(message.into());
            messages.len() - 1
        });
        let site = self.library_call().unwrap_or(self.code.site);
        let own = std::mem::replace(&mut self.code.site, site);
        self.code.emit(Op::Require, Reg::ZERO, &[holds], [position as i32, 0, 0]);
        self.code.site = own;
    }

    fn store_bytes(&mut self, arguments: &[ExprId]) {
        let ty = self.design[arguments[1]].ty;
        let (value, mask) = (self.value(arguments[1]), self.lanes(arguments[2]));
        let (from, to) = (self.spill(value, ty), self.target_of(arguments[0]));
        for byte in 0..self.design.types.size(ty).min(64 * mask.len() as u64) {
            let (is_enabled, next) = (
                self.code.with_constant(Op::And, mask[byte as usize / 64], 1 << (byte % 64)),
                self.code.label(),
            );
            self.code.jump_if(is_enabled, false, next);
            let [to, from] = [to, from].map(|address| self.advance(address, byte as i64));
            self.copy(to, from, 1);
            self.code.place(next);
        }
    }
}
