//! Operators and conversions on one lane.

use super::*;
use crate::sema::{BinaryOp, Math, Rounding};

impl Lowering<'_, '_> {
    /// Brings a 64-bit result back to the form in which registers hold `scalar`.
    pub(super) fn wrap(&mut self, word: Reg, scalar: Scalar) -> Reg {
        match 64 - scalar.bits() {
            0 => word,
            unused if scalar.is_signed() => self.code.with_constant(Op::SignExtend, word, unused.into()),
            unused => self.code.with_constant(Op::And, word, u64::MAX >> unused),
        }
    }

    /// Non-zero exactly when the value is. Minus zero is zero.
    pub(super) fn nonzero(&mut self, word: Reg, scalar: Scalar) -> Reg {
        if scalar.is_float() {
            self.code.with_constant(Op::And, word, u64::MAX >> (65 - scalar.bits()))
        } else {
            word
        }
    }

    /// 0 or 1.
    pub(super) fn truth(&mut self, word: Reg, scalar: Scalar) -> Reg {
        let word = self.nonzero(word, scalar);
        self.code.compute(Op::LessUnsigned, &[Reg::ZERO, word])
    }

    /// A vector's form of a truth of 0 or 1: all bits set for true.
    pub(super) fn mask(&mut self, truth: Reg) -> Reg {
        self.code.compute(Op::Sub64, &[Reg::ZERO, truth])
    }

    /// Whether the top bit of an integer is set.
    pub(super) fn top_bit(&mut self, word: Reg, scalar: Scalar) -> Reg {
        let shifted = self.code.with_constant(Op::ShrU64, word, (scalar.bits() - 1).into());
        self.code.with_constant(Op::And, shifted, 1)
    }

    pub(super) fn number(&mut self, value: f64, scalar: Scalar) -> Reg {
        self.code.constant(if scalar.is_float() {
            builtins::float_to_word(scalar, value)
        } else {
            value as i64 as u64
        })
    }

    pub(super) fn convert(&mut self, word: Reg, from: Scalar, to: Scalar) -> Reg {
        let result = self.convert_plainly(word, from, to);
        let may_be_wild =
            from.is_float() && !to.is_float() && to != Scalar::Bool && self.code.value_of(word).is_none();
        if !self.shared.probes.wild_conversions || !may_be_wild {
            return result;
        }
        let whole =
            self.code.compute_with(Op::Math, &[word], builtins::math_immediates(Math::Trunc, from, false));
        let back = self.convert_plainly(result, to, from);
        let operands = [self.compare(BinaryOp::Equal, from, whole, back), result, self.undefined(to, 1)[0]];
        self.code.compute(Op::Select, &operands)
    }

    fn convert_plainly(&mut self, word: Reg, from: Scalar, to: Scalar) -> Reg {
        use Scalar::{Bool, Double, Float, Half, ULong};
        let op = match (from, to) {
            _ if from == to => return word,
            (_, Bool) => return self.truth(word, from),
            _ if !from.is_float() && !to.is_float() => {
                let holds_all = to.bits() > from.bits() && (to.is_signed() || !from.is_signed());
                return if holds_all { word } else { self.wrap(word, to) };
            }
            (Scalar::Exact { bits, signed }, Float | Double) => {
                return self.convert_plainly(word, Scalar::integer(64, signed || bits < 64), to);
            }
            (Half | ULong | Scalar::Exact { .. }, _) | (_, Half | ULong | Scalar::Exact { .. }) => {
                return self.convert_as_asked(word, from, to, false, None);
            }
            (Float, Double) => Op::F32ToF64,
            (Double, Float) => Op::F64ToF32,
            (_, Float) => Op::SignedToF32,
            (_, Double) => Op::SignedToF64,
            // Each integer type leaves other floats undefined, so a proof must not take one for another.
            _ if self.shared.probes.for_proof => return self.convert_as_asked(word, from, to, false, None),
            (Float, _) => Op::F32ToSigned,
            _ => Op::F64ToSigned,
        };
        let result = self.code.compute(op, &[word]);
        if to.is_float() { result } else { self.wrap(result, to) }
    }

    pub(super) fn convert_as_asked(
        &mut self,
        word: Reg,
        from: Scalar,
        to: Scalar,
        saturate: bool,
        rounding: Option<Rounding>,
    ) -> Reg {
        self.code.compute_with(
            Op::Convert,
            &[word],
            builtins::convert_immediates(from, to, saturate, rounding),
        )
    }

    /// 0 or 1.
    pub(super) fn compare(&mut self, op: BinaryOp, scalar: Scalar, a: Reg, b: Reg) -> Reg {
        use Op::*;
        let (equal, less, at_most) = match scalar {
            Scalar::Half => {
                let [a, b] = [a, b].map(|word| self.convert(word, scalar, Scalar::Float));
                return self.compare(op, Scalar::Float, a, b);
            }
            Scalar::Float => (EqualF32, LessF32, Some(AtMostF32)),
            Scalar::Double => (EqualF64, LessF64, Some(AtMostF64)),
            _ if scalar.bits() == 64 && !scalar.is_signed() => (Equal, LessUnsigned, None),
            _ => (Equal, LessSigned, None),
        };
        let (instruction, operands, is_negated) = match (op, at_most) {
            (BinaryOp::Equal | BinaryOp::NotEqual, _) => (equal, [a, b], op == BinaryOp::NotEqual),
            (BinaryOp::Less, _) => (less, [a, b], false),
            (BinaryOp::Greater, _) => (less, [b, a], false),
            (BinaryOp::LessEqual, Some(at_most)) => (at_most, [a, b], false),
            (_, Some(at_most)) => (at_most, [b, a], false),
            (BinaryOp::LessEqual, None) => (less, [b, a], true),
            (_, None) => (less, [a, b], true),
        };
        let truth = self.code.compute(instruction, &operands);
        if is_negated { self.code.not(truth) } else { truth }
    }

    /// Any operator but a comparison, `&&` or `||`.
    pub(super) fn arithmetic(&mut self, op: BinaryOp, scalar: Scalar, a: Reg, mut b: Reg) -> Reg {
        use Op::*;
        if scalar == Scalar::Half {
            let [a, b] = [a, b].map(|word| self.convert(word, scalar, Scalar::Float));
            let result = self.arithmetic(op, Scalar::Float, a, b);
            return self.convert(result, Scalar::Float, scalar);
        }
        let signed = scalar.is_signed();
        // For `int`, `uint`, `float`, `double`, and any other integer.
        let [int, uint, float, double, wide] = match op {
            BinaryOp::Add => [AddI32, AddU32, AddF32, AddF64, Add64],
            BinaryOp::Subtract => [SubI32, SubU32, SubF32, SubF64, Sub64],
            BinaryOp::Multiply => [MulI32, MulU32, MulF32, MulF64, Mul64],
            BinaryOp::Divide => {
                [DivSigned, DivUnsigned, DivF32, DivF64, if signed { DivSigned } else { DivUnsigned }]
            }
            BinaryOp::Remainder => [if signed { RemSigned } else { RemUnsigned }; 5],
            BinaryOp::ShiftLeft => [ShlI32, ShlU32, Shl64, Shl64, Shl64],
            BinaryOp::ShiftRight => [ShrI32, ShrU32, ShrU64, ShrU64, if signed { ShrI64 } else { ShrU64 }],
            BinaryOp::BitAnd => [And; 5],
            BinaryOp::BitOr => [Or; 5],
            _ => [Xor; 5],
        };
        let instruction = match scalar {
            Scalar::Int => int,
            Scalar::UInt => uint,
            Scalar::Float => float,
            Scalar::Double => double,
            _ => wide,
        };
        let (known, count) = (self.code.value_of(b), b);
        match (instruction, known) {
            (DivUnsigned, Some(divisor)) if divisor.is_power_of_two() => {
                return self.code.with_constant(ShrU64, a, divisor.ilog2().into());
            }
            (RemUnsigned, Some(divisor)) if divisor.is_power_of_two() => {
                return self.code.with_constant(And, a, divisor - 1);
            }
            (DivSigned | DivUnsigned | RemSigned | RemUnsigned, None | Some(0)) => {
                self.code.effect(CheckDivisor, &[b])
            }
            (Shl64 | ShrI64 | ShrU64, _) if scalar.bits() < 64 => {
                b = self.code.with_constant(And, b, (scalar.bits().next_power_of_two() - 1).into());
            }
            _ => {}
        }
        let is_marked = self.shared.probes.for_proof
            && matches!(scalar, Scalar::Int | Scalar::Long)
            && matches!(instruction, Add64 | Sub64 | Mul64 | ShlI32 | Shl64 | DivSigned);
        let signed_bits = if is_marked { scalar.bits() as i32 } else { 0 };
        let result = self.code.compute_with(instruction, &[a, b], [signed_bits, 0, 0]);
        // The lowest integer divided by -1 overflows too.
        let may_overflow = matches!(instruction, Add64 | Sub64 | Mul64 | Shl64)
            || (instruction == DivSigned && known.is_none_or(|divisor| divisor == u64::MAX));
        let result = if may_overflow { self.wrap(result, scalar) } else { result };
        let wraps_count = self.shared.is_opencl || self.shared.probes.as_ported;
        if op.is_shift() && !wraps_count && known.is_none_or(|count| count >= scalar.bits().into()) {
            // C leaves a shift by the width or more undefined.
            let is_defined = self.code.with_constant(Op::LessUnsigned, count, scalar.bits().into());
            let operands = [is_defined, result, self.undefined(scalar, 1)[0]];
            return self.code.compute(Op::Select, &operands);
        }
        let probes = self.shared.probes;
        let is_shown = || matches!(self.code.site, Site::Expr(expr) if shows_overflow(self.design, expr));
        if matches!(scalar, Scalar::Int | Scalar::Long)
            && (probes.overflows || probes.shown_overflows && is_shown())
        {
            self.check_overflow(op, scalar, [a, b], result);
        }
        result
    }

    /// Faults unless `result` is also what the saturating operation gives.
    fn check_overflow(&mut self, op: BinaryOp, scalar: Scalar, operands: [Reg; 2], result: Reg) {
        let saturating = match op {
            BinaryOp::Add => Math::AddSat,
            BinaryOp::Subtract => Math::SubSat,
            BinaryOp::Multiply => Math::MadSat,
            _ => return,
        };
        let exact =
            self.code.compute_with(Op::Math, &operands, builtins::math_immediates(saturating, scalar, false));
        let fits = self.code.compute(Op::Equal, &[exact, result]);
        self.code.effect(Op::CheckDivisor, &[fits]);
    }

    pub(super) fn negate(&mut self, word: Reg, scalar: Scalar) -> Reg {
        if scalar.is_float() {
            return self.code.with_constant(Op::Xor, word, 1 << (scalar.bits() - 1));
        }
        self.arithmetic(BinaryOp::Subtract, scalar, Reg::ZERO, word)
    }

    /// The lesser of two integers, or the greater.
    pub(super) fn extreme(&mut self, least: bool, scalar: Scalar, a: Reg, b: Reg) -> Reg {
        let is_unsigned = scalar.bits() == 64 && !scalar.is_signed();
        let ops =
            if is_unsigned { [Op::MaxUnsigned, Op::MinUnsigned] } else { [Op::MaxSigned, Op::MinSigned] };
        self.code.compute(ops[usize::from(least)], &[a, b])
    }
}
