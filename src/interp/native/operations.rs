//! The native form of each pure operation, made from its [`Meaning`].

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::host::{self, Context};
use super::translate::Translator;
use super::values::View;
use crate::ir::{Function, Instruction, Kind, Meaning, Op, Reg};

impl Translator<'_> {
    pub fn compute(&mut self, instruction: &Instruction) {
        let (op, d, [a, b, _]) = (instruction.op, instruction.d, instruction.operands);
        let result = match op.meaning() {
            Some(Meaning { function: Function::Move, .. }) => return self.assign(d, a),
            Some(Meaning { function: Function::Equal | Function::Less | Function::AtMost, .. }) => {
                let truth = self.comparison(op, a, b);
                return self.set_truth(d, truth);
            }
            Some(_) if op == Op::SignExtend && self.kernel.constant(b) == Some(32) => {
                Some((Kind::I32, self.get(a, View::Low)))
            }
            Some(_) if op == Op::And && self.kernel.constant(b) == Some(u32::MAX.into()) => {
                Some((Kind::U32, self.get(a, View::Low)))
            }
            Some(meaning) => {
                let meaning = self.narrowed(meaning, instruction.operands);
                self.arithmetic(meaning, instruction.operands).map(|value| (meaning.result, value))
            }
            None if op == Op::Offset => Some((Kind::U64, self.offset_pointer(instruction))),
            None if op == Op::Math => self.math(instruction),
            None => self.conversion(instruction),
        };
        let (kind, value) = result.unwrap_or_else(|| (Kind::U64, self.evaluate(instruction)));
        let as_float = self.changed_sign(instruction);
        self.set(d, kind, value);
        as_float.into_iter().for_each(|(view, value)| self.values.add_view(d, view, value));
    }

    /// Negation and `fabs` are operations on bits. For arithmetic they need not leave the floating-point unit.
    fn changed_sign(&mut self, instruction: &Instruction) -> Option<(View, Value)> {
        let ([a, b, _], negates) = (instruction.operands, instruction.op == Op::Xor);
        let mask = self.kernel.constant(b).filter(|_| negates || instruction.op == Op::And)?;
        let view = match mask.wrapping_add(u64::from(!negates)) {
            0x8000_0000 => View::Float,
            0x8000_0000_0000_0000 => View::Double,
            _ => return None,
        };
        let x = self.is_wanted_as_float(instruction.d).then(|| self.get(a, view))?;
        Some((view, if negates { self.cursor.ins().fneg(x) } else { self.cursor.ins().fabs(x) }))
    }

    /// Calls the interpreter's form.
    fn evaluate(&mut self, instruction: &Instruction) -> Value {
        let [a, b, c] = instruction.operands.map(|operand| self.get(operand, View::Word));
        let code = self.field(I64, offset_of!(Context, code));
        let own = self.cursor.ins().iadd_imm(code, (self.at * size_of::<Instruction>()) as i64);
        let signature = host::signature(self.host.isa.default_call_conv(), 4, 1);
        host::call(&mut self.cursor, signature, host::evaluate as *const u8, &[own, a, b, c])
            .expect("it has a result")
    }

    /// `I32` or `U32`, if that holds the values of both.
    fn common_narrow_kind(&self, operands: [Reg; 2]) -> Option<Kind> {
        let kind = operands.into_iter().find_map(|operand| self.narrow_kind(operand))?;
        let fits = |word: u64| word == if kind.is_signed() { word as i32 as u64 } else { word as u32 as u64 };
        let is_such =
            |operand| self.kernel.constant(operand).map_or(self.narrow_kind(operand) == Some(kind), fits);
        operands.into_iter().all(is_such).then_some(kind)
    }

    /// The same operation in 32 bits, where that gives the same word. It saves extending each result.
    fn narrowed(&self, meaning: Meaning, [a, b, c]: [Reg; 3]) -> Meaning {
        let kind = match meaning.function {
            Function::And | Function::Or | Function::Xor => self.common_narrow_kind([a, b]),
            Function::Select => self.common_narrow_kind([b, c]),
            Function::Min | Function::Max if meaning.operand == Kind::I64 => self.common_narrow_kind([a, b]),
            _ => None,
        };
        kind.map_or(meaning, |kind| Meaning { operand: kind, result: kind, ..meaning })
    }

    pub fn comparison(&mut self, op: Op, a: Reg, b: Reg) -> Value {
        let Meaning { function, mut operand, .. } = op.meaning().expect("a comparison has one");
        if operand == Kind::I64 {
            operand = self.common_narrow_kind([a, b]).unwrap_or(operand);
        } else if operand == Kind::U64 && self.common_narrow_kind([a, b]).is_some() {
            // Extending by the sign keeps the unsigned order too.
            operand = Kind::U32;
        }
        let [a, b] = [a, b].map(|register| self.get(register, View::of(operand)));
        let ins = self.cursor.ins();
        match function {
            Function::Equal if operand.is_float() => ins.fcmp(FloatCC::Equal, a, b),
            Function::Less if operand.is_float() => ins.fcmp(FloatCC::LessThan, a, b),
            Function::AtMost => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            Function::Equal => ins.icmp(IntCC::Equal, a, b),
            _ if operand.is_signed() => ins.icmp(IntCC::SignedLessThan, a, b),
            _ => ins.icmp(IntCC::UnsignedLessThan, a, b),
        }
    }

    /// None for what is left to the interpreter's form.
    fn arithmetic(&mut self, meaning: Meaning, operands: [Reg; 3]) -> Option<Value> {
        use Function::*;
        let (Meaning { function, operand, result }, view) = (meaning, View::of(meaning.operand));
        if function == Select {
            let test = self.truth(operands[0]);
            let [b, c] = [1, 2].map(|index| self.get(operands[index], view));
            return Some(self.cursor.ins().select(test, b, c));
        }
        let [a, b] = [0, 1].map(|index| self.get(operands[index], view));
        let (is_float, is_signed) = (operand.is_float(), operand.is_signed());
        let ins = self.cursor.ins();
        Some(match function {
            Add if is_float => ins.fadd(a, b),
            Sub if is_float => ins.fsub(a, b),
            Mul if is_float => ins.fmul(a, b),
            Div if is_float => ins.fdiv(a, b),
            Min | Max if is_float => self.float_extreme(function == Min, a, b),
            Sqrt => ins.sqrt(a),
            Add => ins.iadd(a, b),
            Sub => ins.isub(a, b),
            Mul => ins.imul(a, b),
            Div | Rem => self.division(meaning, a, b, self.kernel.constant(operands[1])),
            And => ins.band(a, b),
            Or => ins.bor(a, b),
            Xor => ins.bxor(a, b),
            Shl => ins.ishl(a, b),
            Shr if is_signed => ins.sshr(a, b),
            Shr => ins.ushr(a, b),
            Min if is_signed => ins.smin(a, b),
            Min => ins.umin(a, b),
            Max if is_signed => ins.smax(a, b),
            Max => ins.umax(a, b),
            MulHigh => ins.umulhi(a, b),
            LeadingZeros => ins.clz(a),
            ReverseBits => ins.bitrev(a),
            SignExtend => {
                let raised = ins.ishl(a, b);
                self.cursor.ins().sshr(raised, b)
            }
            ShlPair | ShrPair => {
                let count = self.get(operands[2], view);
                self.shift_pair(function == ShlPair, a, b, count)
            }
            LowOnes => self.low_ones(a),
            Convert => match (operand, result) {
                (Kind::F32, Kind::F64) => ins.fpromote(F64, a),
                (Kind::F64, Kind::F32) => ins.fdemote(F32, a),
                _ if is_float => ins.fcvt_to_sint_sat(I64, a),
                _ => ins.fcvt_from_sint(View::of(result).ty(), a),
            },
            DivPair | RemPair | Move | Select | Equal | Less | AtMost => return None,
        })
    }

    /// As `fmin` or `fmax`.
    pub fn float_extreme(&mut self, is_least: bool, a: Value, b: Value) -> Value {
        let [low, high] = if is_least { [b, a] } else { [a, b] };
        let is_better = self.cursor.ins().fcmp(FloatCC::LessThan, low, high);
        let better = self.cursor.ins().select(is_better, b, a);
        let is_nan = self.cursor.ins().fcmp(FloatCC::Unordered, a, a);
        self.cursor.ins().select(is_nan, b, better)
    }

    /// The processor traps on dividing by 0, and on one quotient by -1, so those two divide by 1 instead.
    fn division(&mut self, meaning: Meaning, a: Value, b: Value, known: Option<u64>) -> Value {
        let (is_quotient, is_signed) = (meaning.function == Function::Div, meaning.operand.is_signed());
        if let Some(divisor @ 2..=0x7FFF_FFFF_FFFF_FFFF) = known {
            let quotient = self.quotient_by_constant(a, divisor, is_signed);
            let whole = self.cursor.ins().imul(quotient, b);
            return if is_quotient { quotient } else { self.cursor.ins().isub(a, whole) };
        }
        let is_special = known.is_none_or(|known| known == 0 || known == u64::MAX).then(|| {
            let raised = self.cursor.ins().iadd_imm(b, i64::from(is_signed));
            self.cursor.ins().icmp_imm(IntCC::UnsignedLessThanOrEqual, raised, i64::from(is_signed))
        });
        let one = self.word(1);
        let divisor = is_special.map_or(b, |is_special| self.cursor.ins().select(is_special, one, b));
        let result = match (is_quotient, is_signed) {
            (true, true) => self.cursor.ins().sdiv(a, divisor),
            (true, false) => self.cursor.ins().udiv(a, divisor),
            (false, true) => self.cursor.ins().srem(a, divisor),
            (false, false) => self.cursor.ins().urem(a, divisor),
        };
        is_special.filter(|_| is_quotient).map_or(result, |is_special| {
            let product = self.cursor.ins().imul(a, b);
            self.cursor.ins().select(is_special, product, result)
        })
    }

    /// Multiplies by the reciprocal, by Granlund and Montgomery's method.
    fn quotient_by_constant(&mut self, a: Value, divisor: u64, is_signed: bool) -> Value {
        let shift = (divisor - 1).ilog2();
        // The low 64 bits of a reciprocal that has one bit more than the type.
        let reciprocal = ((1u128 << (64 + shift + u32::from(!is_signed))) / u128::from(divisor) + 1) as u64;
        let reciprocal = self.word(reciprocal);
        if is_signed {
            let high = self.cursor.ins().smulhi(a, reciprocal);
            let scaled = self.cursor.ins().iadd(a, high);
            let (floor, sign) =
                (self.cursor.ins().sshr_imm(scaled, i64::from(shift)), self.cursor.ins().sshr_imm(a, 63));
            return self.cursor.ins().isub(floor, sign);
        }
        let high = self.cursor.ins().umulhi(a, reciprocal);
        let rest = self.cursor.ins().isub(a, high);
        let half = self.cursor.ins().ushr_imm(rest, 1);
        let scaled = self.cursor.ins().iadd(high, half);
        self.cursor.ins().ushr_imm(scaled, i64::from(shift))
    }

    /// The neighbour moves by 64 less the count in two steps, so that a count of 0 leaves nothing of it.
    fn shift_pair(&mut self, is_left: bool, word: Value, neighbour: Value, count: Value) -> Value {
        let (one, rest) = (self.word(1), self.cursor.ins().bnot(count));
        let mut shift = |is_left: bool, value, count| match is_left {
            true => self.cursor.ins().ishl(value, count),
            false => self.cursor.ins().ushr(value, count),
        };
        let (own, nudged) = (shift(is_left, word, count), shift(!is_left, neighbour, one));
        let incoming = shift(!is_left, nudged, rest);
        self.cursor.ins().bor(own, incoming)
    }

    fn low_ones(&mut self, count: Value) -> Value {
        let [none, all] = [0, u64::MAX].map(|word| self.word(word));
        let positive = self.cursor.ins().smax(count, none);
        let above = self.cursor.ins().ishl(all, positive);
        let some = self.cursor.ins().bnot(above);
        let is_full = self.cursor.ins().icmp_imm(IntCC::SignedGreaterThan, count, 63);
        self.cursor.ins().select(is_full, all, some)
    }
}
