//! The built-ins that touch memory or the work-group, or that change a value's type.

use super::*;
use crate::ir::FenceFlags;
use crate::sema::{Atomic, BinaryOp, Builtin, WorkItemQuery};

/// `CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE`.
const BOTH_FENCES: u64 = 3;

impl Lowering<'_, '_> {
    pub(super) fn builtin(&mut self, call: ExprId, builtin: Builtin, arguments: &[ExprId]) -> Value {
        let ty = self.design[call].ty;
        let (scalar, lanes) = self.shape(ty);
        match builtin {
            Builtin::WorkItem(query) => return self.work_item(query, arguments).into(),
            Builtin::Math(function) => return Value::Lanes(self.math(function, arguments, ty)),
            Builtin::Channel(op) => return self.channel_call(op, arguments),
            Builtin::Atomic(op) => return Value::Lanes(self.atomic(op, arguments).into_iter().collect()),
            Builtin::Printf => return self.packed_call(Op::Printf, "printf", arguments, ty),
            Builtin::Intrinsic(intrinsic) => return self.intrinsic(call, intrinsic, arguments),
            Builtin::FpgaRegister => return self.value(arguments[0]),
            Builtin::Reinterpret => return self.reinterpret(arguments[0], ty),
            Builtin::Convert { saturate, rounding } => {
                let (words, from) = (self.lanes(arguments[0]), self.element(arguments[0]));
                let is_cast = !saturate && rounding.is_none();
                let lane = |word| match is_cast {
                    true => self.convert(word, from, scalar),
                    false => self.convert_as_asked(word, from, scalar, saturate, rounding),
                };
                return Value::Lanes(words.into_iter().map(lane).collect());
            }
            Builtin::Load(_) => {
                let address = self.target_of(arguments[0]);
                return self.read(&Lvalue::Memory(address), ty);
            }
            Builtin::Store(_) => {
                let (value, address) = (self.value(arguments[1]), self.target_of(arguments[0]));
                self.write(&Lvalue::Memory(address), value, self.design[arguments[1]].ty);
            }
            Builtin::VectorLoad { half, aligned } => {
                let stored = if half { Scalar::Half } else { scalar };
                let address = self.vector_address(arguments, stored, lanes, aligned);
                let lane = |lane| {
                    let word = self.load(address, stored, lane);
                    self.convert(word, stored, scalar)
                };
                return Value::Lanes((0..lanes).map(lane).collect());
            }
            Builtin::VectorStore { half, aligned, rounding } => {
                let (words, own) = (self.lanes(arguments[0]), self.element(arguments[0]));
                let stored = if half { Scalar::Half } else { own };
                let address = self.vector_address(&arguments[1..], stored, words.len() as u8, aligned);
                for (lane, word) in (0..).zip(words) {
                    let word =
                        if half { self.convert_as_asked(word, own, stored, false, rounding) } else { word };
                    self.store(address, stored, lane, word);
                }
            }
            Builtin::AsyncCopy { strided } => return self.async_copy(arguments, strided).into(),
            Builtin::Barrier => {
                let flags = self.scalar(arguments[0]);
                self.code.effect(Op::Barrier, &[flags]);
            }
            Builtin::WaitForCopies => {
                let words: Vec<_> = arguments.iter().map(|&argument| self.scalar(argument)).collect();
                self.meet(BOTH_FENCES, &words);
            }
            Builtin::Fence if self.shared.probes.fences != FenceFlags::default() => self.fence(arguments),
            // Every access and channel call takes effect in program order here.
            Builtin::Fence | Builtin::Prefetch => {
                arguments.iter().for_each(|&argument| _ = self.value(argument))
            }
        }
        Value::Lanes(Vec::new())
    }

    fn fence(&mut self, arguments: &[ExprId]) {
        let Site::Expr(call) = self.code.site else { unreachable!("a call is an expression") };
        let most = FenceFlags::of(self.design, call, u64::MAX).within(self.shared.probes.fences);
        let words: Vec<_> = arguments.iter().map(|&argument| self.scalar(argument)).collect();
        let flags = self.code.with_constant(Op::And, words[0], u64::from(most.0 | most.0 >> 3) & 0b111);
        if self.code.value_of(flags) != Some(0) {
            self.code.emit(Op::Fence, Reg::ZERO, &[flags], [most.0.into(), 0, 0]);
        }
    }

    fn work_item(&mut self, query: WorkItemQuery, arguments: &[ExprId]) -> Reg {
        let axes = |first: Reg| [0, 1, 2].map(|axis| Reg(first.0 + axis));
        let (values, beyond) = match query {
            WorkItemQuery::Dimensions => return Reg::DIMENSIONS,
            WorkItemQuery::GlobalId => (axes(Reg::GLOBAL_ID), 0),
            WorkItemQuery::LocalId => (axes(Reg::LOCAL_ID), 0),
            WorkItemQuery::GroupId => (axes(Reg::GROUP_ID), 0),
            WorkItemQuery::GlobalSize => (axes(Reg::GLOBAL_SIZE), 1),
            WorkItemQuery::LocalSize => (axes(Reg::LOCAL_SIZE), 1),
            WorkItemQuery::GroupCount => (axes(Reg::GROUP_COUNT), 1),
            WorkItemQuery::GlobalOffset => {
                let offset = |axis: usize| {
                    let [group, size, local] =
                        [Reg::GROUP_ID, Reg::LOCAL_SIZE, Reg::LOCAL_ID].map(|first| axes(first)[axis]);
                    let first = self.code.compute(Op::Mul64, &[group, size]);
                    let position = self.code.compute(Op::Add64, &[first, local]);
                    self.code.compute(Op::Sub64, &[axes(Reg::GLOBAL_ID)[axis], position])
                };
                ([0, 1, 2].map(offset), 0)
            }
            WorkItemQuery::ComputeId => (self.compute_id.map(|id| self.code.constant(id)), 0),
        };
        let (axis, beyond) = (self.scalar(arguments[0]), self.code.constant(beyond));
        (0..).zip(values).fold(beyond, |otherwise, (number, value)| {
            let is_asked = self.code.with_constant(Op::Equal, axis, number);
            self.code.compute(Op::Select, &[is_asked, value, otherwise])
        })
    }

    fn reinterpret(&mut self, operand: ExprId, ty: TypeId) -> Value {
        let (from, (to, lanes)) = (self.element(operand), self.shape(ty));
        let words = self.lanes(operand);
        if from.size() == to.size() && words.len() >= lanes.into() {
            let lane = |word| if from.is_signed() == to.is_signed() { word } else { self.wrap(word, to) };
            return Value::Lanes(words.into_iter().take(lanes.into()).map(lane).collect());
        }
        let address = self.spill(Value::Lanes(words), self.design[operand].ty);
        self.read(&Lvalue::Memory(address), ty)
    }

    /// `arguments` are an offset in whole vectors and a pointer.
    fn vector_address(&mut self, arguments: &[ExprId], stored: Scalar, lanes: u8, aligned: bool) -> Address {
        let stride = if aligned { lanes.next_power_of_two() } else { lanes };
        let address = self.target_of(arguments[1]);
        self.indexed(address, arguments[0], i64::from(stride) * i64::from(stored.size()))
    }

    fn atomic(&mut self, op: Atomic, arguments: &[ExprId]) -> Option<Reg> {
        let pointee = self.design.types.pointee(self.design[arguments[0]].ty)?;
        let scalar = self.shape(pointee).0;
        let words: Vec<_> = arguments.iter().map(|&argument| self.scalar(argument)).collect();
        let one = self.code.constant(1);
        let (plain, operands) = match op {
            Atomic::Increment => (Atomic::Add, [one, Reg::ZERO]),
            Atomic::Decrement => (Atomic::Subtract, [one, Reg::ZERO]),
            Atomic::Load => (op, [Reg::ZERO; 2]),
            Atomic::TestAndSet => (Atomic::Exchange, [one, Reg::ZERO]),
            Atomic::Clear => (Atomic::Exchange, [Reg::ZERO; 2]),
            Atomic::Store => (Atomic::Exchange, [words[1], Reg::ZERO]),
            Atomic::CompareExchange => (op, [words[1], words[2]]),
            Atomic::CompareExchangeC11 => {
                (Atomic::CompareExchange, [self.load(Address::at(words[1]), scalar, 0), words[2]])
            }
            _ => (op, [words[1], Reg::ZERO]),
        };
        let old = self.code.compute_with(
            Op::Atomic,
            &[words[0], operands[0], operands[1]],
            builtins::atomic_immediates(plain, scalar),
        );
        match op {
            Atomic::Store | Atomic::Clear => None,
            Atomic::TestAndSet => Some(self.truth(old, scalar)),
            Atomic::CompareExchangeC11 => {
                self.store(Address::at(words[1]), scalar, 0, old);
                Some(self.code.compute(Op::Equal, &[old, operands[0]]))
            }
            _ => Some(old),
        }
    }

    /// A barrier that diverges unless all of the group have the same `words`.
    fn meet(&mut self, fences: u64, words: &[Reg]) {
        if self.shared.probes.for_proof {
            let flags = self.code.constant(fences);
            return words.iter().chain([&flags]).for_each(|&word| self.code.effect(Op::Barrier, &[word]));
        }
        let digest = words.iter().fold(Reg::ZERO, |digest, &word| {
            let sum = self.code.compute(Op::Add64, &[digest, word]);
            self.code.with_constant(Op::Mul64, sum, 0x9E37_79B9_7F4A_7C15)
        });
        let above_fences = self.code.with_constant(Op::Mul64, digest, 256);
        let flags = self.code.with_constant(Op::Or, above_fences, fences);
        self.code.effect(Op::Barrier, &[flags]);
    }

    /// The group's first work-item makes the whole copy, and waiting for it is a barrier.
    fn async_copy(&mut self, arguments: &[ExprId], strided: bool) -> Reg {
        let words: Vec<_> = arguments.iter().map(|&argument| self.scalar(argument)).collect();
        self.meet(0, &words[..words.len() - 1]);
        let size = self.pointee_size(arguments[0]);
        let [head, end] = [(); 2].map(|()| self.code.label());
        for axis in 0..3 {
            self.code.jump_if(Reg(Reg::LOCAL_ID.0 + axis), true, end);
        }
        self.code.jump_if(words[2], false, end);
        let index = self.new_variable(Reg::ZERO);
        if self.code.is_reachable() {
            self.code.place_for_later_jumps(head);
        }
        // The stride applies to the side in global memory.
        let [to, from] = [0, 1].map(|side| {
            let is_local = matches!(
                self.design.types[self.design[arguments[side]].ty],
                Type::Pointer { space: Space::Local, .. }
            );
            let position =
                if strided && !is_local { self.code.compute(Op::Mul64, &[index, words[3]]) } else { index };
            self.scaled(Address::at(words[side]), position, size)
        });
        self.copy(to, from, size as u64);
        let next = self.code.with_constant(Op::Add64, index, 1);
        self.code.assign(&[index], &[next]);
        let has_more = self.compare(BinaryOp::Less, Scalar::ULong, index, words[2]);
        self.code.jump_if(has_more, true, head);
        self.code.place(end);
        self.code.constant(1)
    }
}
