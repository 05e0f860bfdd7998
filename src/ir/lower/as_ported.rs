//! Where C++ leaves a choice, takes the one that its port to OpenCL C takes. See [`Probes::as_ported`].

use super::*;
use crate::sema::BinaryOp;

impl Lowering<'_, '_> {
    /// Gives a variable without a value the zero that its port starts with, and tells whether it does.
    pub(super) fn start_at_zero(&mut self, var: VarId) -> bool {
        let (design, ty) = (self.design, self.design[var].ty);
        let is_zeroed = self.shared.probes.as_ported && design.facts().is_filled_in_parts(var);
        if is_zeroed && self.is_aggregate(ty) {
            let Lvalue::Memory(address) = self.variable(var) else { unreachable!("it has no registers") };
            let operands = [self.pointer(address), self.code.constant(design.types.size(ty))];
            self.code.effect(Op::Clear, &operands);
        } else if is_zeroed {
            self.bind(var, Value::Lanes(vec![Reg::ZERO; self.lane_count(ty)]), false);
        }
        is_zeroed
    }

    /// `memcpy` or `memset` as a loop over whole elements, and one over the bytes that are left.
    pub(super) fn memory_loops(&mut self, call: ExprId, fills: bool, [to, from, bytes]: [Reg; 3]) {
        let size = self.design.moved_element(call).map_or(1, |ty| self.design.types.size(ty)).max(1);
        let size_word = self.code.constant(size);
        let [count, rest] = [BinaryOp::Divide, BinaryOp::Remainder]
            .map(|op| self.arithmetic(op, Scalar::ULong, bytes, size_word));
        let whole = self.code.compute(Op::Sub64, &[bytes, rest]);
        let loops = [(Reg::ZERO, count, size), (whole, bytes, 1)];
        for (start, end, size) in loops.into_iter().take(if size > 1 { 2 } else { 1 }) {
            self.count_up(start, end, |this, index| {
                let [target, source] = [to, from].map(|it| this.scaled(Address::at(it), index, size as i64));
                if fills {
                    let operands = [this.pointer(target), this.code.constant(size), from];
                    this.code.effect(Op::Clear, &operands);
                } else {
                    this.copy(target, source, size);
                }
            });
        }
    }

    /// A loop in the form that those of a port's helpers get.
    fn count_up(&mut self, start: Reg, end: Reg, body: impl Fn(&mut Self, Reg)) {
        if let Some((start, end)) = self.code.value_of(start).zip(self.code.value_of(end))
            && end - start <= unroll::MOST_UNASKED as u64
        {
            for index in start..end {
                let index = self.code.constant(index);
                body(self, index);
            }
            return;
        }
        let (counter, [head, exit]) = (self.new_variable(start), [(); 2].map(|()| self.code.label()));
        let is_entered = self.code.compute(Op::LessUnsigned, &[counter, end]);
        self.code.jump_if(is_entered, false, exit);
        if self.code.is_reachable() {
            self.code.place_for_later_jumps(head);
            body(self, counter);
            let next = self.code.with_constant(Op::Add64, counter, 1);
            self.code.assign(&[counter], &[next]);
            let repeats = self.code.compute(Op::LessUnsigned, &[counter, end]);
            self.code.jump_if(repeats, true, head);
        }
        self.code.place(exit);
    }
}
