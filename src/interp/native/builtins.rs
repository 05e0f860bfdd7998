//! Native forms of the built-in functions and conversions that come to a few machine instructions or one call.
//! Each function here gives None for the others.

use std::f64::consts::PI;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature, Value};

use super::host;
use super::translate::Translator;
use super::values::View;
use crate::ir::{Instruction, Kind, Reg, builtins};
use crate::sema::{Math, Rounding, Scalar};

/// The kind whose values are exactly those of `scalar`.
pub(super) fn kind_of(scalar: Scalar) -> Option<Kind> {
    Some(match scalar {
        Scalar::Int => Kind::I32,
        Scalar::UInt => Kind::U32,
        Scalar::Long => Kind::I64,
        Scalar::ULong => Kind::U64,
        Scalar::Float => Kind::F32,
        Scalar::Double => Kind::F64,
        _ => return None,
    })
}

impl Translator<'_> {
    pub fn math(&mut self, instruction: &Instruction) -> Option<(Kind, Value)> {
        let [function, scalar, second] = instruction.immediates;
        let ((function, scalar), is_second) = (builtins::math_of([function, scalar, 0])?, second != 0);
        let real = kind_of(scalar).filter(|it| it.is_float());
        let part = real.and_then(|kind| self.float_part(function, is_second, kind, instruction.operands));
        match kind_of(scalar) {
            _ if part.is_some() || is_second => part,
            Some(kind)
                if kind.is_float() && matches!(function, Math::IsNan | Math::IsInf | Math::IsFinite) =>
            {
                Some((Kind::U32, self.classify(function, kind, instruction.operands[0])))
            }
            Some(kind) if kind.is_float() => {
                Some((kind, self.float_function(function, kind, instruction.operands)?))
            }
            Some(kind) => self.integer_function(function, kind, instruction.operands),
            None if scalar.is_float() => None,
            None => self.small_integer_function(function, scalar, instruction.operands),
        }
    }

    fn float_function(&mut self, function: Math, kind: Kind, operands: [Reg; 3]) -> Option<Value> {
        let operand = |this: &mut Self, index: usize| this.get(operands[index], View::of(kind));
        let x = operand(self, 0);
        match function {
            Math::Floor => self.round(x, Rounding::Down),
            Math::Ceil => self.round(x, Rounding::Up),
            Math::Trunc => self.round(x, Rounding::Zero),
            Math::Rint => self.round(x, Rounding::NearestEven),
            Math::Fma if self.host.isa.has_native_fma() => {
                let (y, z) = (operand(self, 1), operand(self, 2));
                Some(self.cursor.ins().fma(x, y, z))
            }
            Math::Fmin | Math::Min | Math::Fmax | Math::Max => {
                let y = operand(self, 1);
                Some(self.float_extreme(matches!(function, Math::Fmin | Math::Min), x, y))
            }
            Math::Recip | Math::Rsqrt => {
                let wide = self.widened(x, kind);
                let divisor = if function == Math::Rsqrt { self.cursor.ins().sqrt(wide) } else { wide };
                let one = self.cursor.ins().f64const(1.0);
                let quotient = self.cursor.ins().fdiv(one, divisor);
                Some(self.rounded(quotient, kind))
            }
            Math::Round => {
                // The number just below a half, so that the sum does not round up what is below a half.
                let half = if kind == Kind::F32 { 0.5f32.next_down().into() } else { 0.5f64.next_down() };
                let half = self.real(half, kind);
                let away = self.cursor.ins().fcopysign(half, x);
                let sum = self.cursor.ins().fadd(x, away);
                self.round(sum, Rounding::Zero)
            }
            Math::Degrees | Math::Radians => {
                let factor = self.real(if function == Math::Degrees { 180.0 / PI } else { PI / 180.0 }, kind);
                Some(self.cursor.ins().fmul(x, factor))
            }
            Math::Fdim => {
                let (y, zero) = (operand(self, 1), self.real(0.0, kind));
                let (is_nothing, excess) =
                    (self.cursor.ins().fcmp(FloatCC::LessThanOrEqual, x, y), self.cursor.ins().fsub(x, y));
                Some(self.choose(is_nothing, zero, excess))
            }
            Math::Step => {
                let (y, [zero, one]) = (operand(self, 1), [0.0, 1.0].map(|it| self.real(it, kind)));
                let is_below = self.cursor.ins().fcmp(FloatCC::LessThan, y, x);
                Some(self.cursor.ins().select(is_below, zero, one))
            }
            Math::Smoothstep => {
                let (y, z) = (operand(self, 1), operand(self, 2));
                let [zero, one, three] = [0.0, 1.0, 3.0].map(|it| self.real(it, kind));
                let [part, whole] = [z, y].map(|end| self.cursor.ins().fsub(end, x));
                let share = self.cursor.ins().fdiv(part, whole);
                let raised = self.float_extreme(false, share, zero);
                let t = self.float_extreme(true, raised, one);
                let (square, twice) = (self.cursor.ins().fmul(t, t), self.cursor.ins().fadd(t, t));
                let rest = self.cursor.ins().fsub(three, twice);
                Some(self.cursor.ins().fmul(square, rest))
            }
            // A square is exact in double precision.
            Math::Pow
                if kind == Kind::F32 && self.kernel.constant(operands[1]) == Some(2f32.to_bits().into()) =>
            {
                Some(self.cursor.ins().fmul(x, x))
            }
            _ => {
                let estimated = (kind == Kind::F32).then(|| self.estimated(function, operands)).flatten();
                estimated.or_else(|| self.plain_call(function, kind, operands))
            }
        }
    }

    fn plain_call(&mut self, function: Math, kind: Kind, [x, y, _]: [Reg; 3]) -> Option<Value> {
        let callee = builtins::plain(function)? as *const u8;
        let arguments = [x, y].map(|operand| {
            let value = self.get(operand, View::of(kind));
            self.widened(value, kind)
        });
        let doubles = |count| vec![AbiParam::new(F64); count];
        let signature = Signature {
            params: doubles(2),
            returns: doubles(1),
            call_conv: self.host.isa.default_call_conv(),
        };
        let result = host::call(&mut self.cursor, signature, callee, &arguments)?;
        Some(self.rounded(result, kind))
    }

    pub fn real(&mut self, number: f64, kind: Kind) -> Value {
        let word = if kind == Kind::F32 { (number as f32).to_bits().into() } else { number.to_bits() };
        self.constant(word, View::of(kind))
    }

    /// `isnan`, `isinf` or `isfinite`.
    fn classify(&mut self, function: Math, kind: Kind, operand: Reg) -> Value {
        let (x, infinity) = (self.get(operand, View::of(kind)), self.real(f64::INFINITY, kind));
        let test = match function {
            Math::IsNan => FloatCC::Unordered,
            Math::IsInf => FloatCC::Equal,
            _ => FloatCC::LessThan,
        };
        let magnitude = self.cursor.ins().fabs(x);
        let holds = self.cursor.ins().fcmp(test, magnitude, infinity);
        self.cursor.ins().uextend(I32, holds)
    }

    pub fn widened(&mut self, value: Value, kind: Kind) -> Value {
        if kind == Kind::F32 { self.cursor.ins().fpromote(F64, value) } else { value }
    }

    pub fn rounded(&mut self, value: Value, kind: Kind) -> Value {
        if kind == Kind::F32 { self.cursor.ins().fdemote(F32, value) } else { value }
    }

    pub fn round(&mut self, x: Value, rounding: Rounding) -> Option<Value> {
        self.host.isa.has_round().then(|| match rounding {
            Rounding::NearestEven => self.cursor.ins().nearest(x),
            Rounding::Zero => self.cursor.ins().trunc(x),
            Rounding::Up => self.cursor.ins().ceil(x),
            Rounding::Down => self.cursor.ins().floor(x),
        })
    }

    fn integer_function(&mut self, function: Math, kind: Kind, operands: [Reg; 3]) -> Option<(Kind, Value)> {
        let [a, b] = [0, 1].map(|index| self.get(operands[index], View::of(kind)));
        let (ins, unsigned) = (self.cursor.ins(), if kind.bits() == 32 { Kind::U32 } else { Kind::U64 });
        Some(match function {
            Math::Rotate => (kind, ins.rotl(a, b)),
            Math::Popcount => (kind, ins.popcnt(a)),
            Math::Clz => (kind, ins.clz(a)),
            Math::Ctz => (kind, ins.ctz(a)),
            Math::MulHi if kind.is_signed() => (kind, ins.smulhi(a, b)),
            Math::MulHi => (kind, ins.umulhi(a, b)),
            Math::Abs if kind.is_signed() => (unsigned, ins.iabs(a)),
            _ if kind.bits() == 32 => {
                self.small_integer_function(function, Scalar::integer(32, kind.is_signed()), operands)?
            }
            _ => return None,
        })
    }

    /// For types of which the sum of two values fits in a word.
    fn small_integer_function(
        &mut self,
        function: Math,
        scalar: Scalar,
        operands: [Reg; 3],
    ) -> Option<(Kind, Value)> {
        let [a, b] = [0, 1].map(|index| self.get(operands[index], View::Word));
        let (sum, difference) = (self.cursor.ins().iadd(a, b), self.cursor.ins().isub(a, b));
        let bits = i64::from(scalar.bits());
        let pattern = |this: &mut Self, word| this.cursor.ins().band_imm(word, (1 << bits) - 1);
        let result = match function {
            _ if scalar.bits() > 32 => return None,
            Math::Abs => self.cursor.ins().iabs(a),
            Math::AbsDiff => self.cursor.ins().iabs(difference),
            Math::AddSat => self.saturate(sum, true, scalar),
            Math::SubSat => self.saturate(difference, true, scalar),
            Math::Hadd | Math::Rhadd => {
                let rounded = self.cursor.ins().iadd_imm(sum, i64::from(function == Math::Rhadd));
                self.cursor.ins().sshr_imm(rounded, 1)
            }
            Math::MadSat => {
                let (product, c) = (self.cursor.ins().imul(a, b), self.get(operands[2], View::Word));
                let total = self.cursor.ins().iadd(product, c);
                self.saturate(total, scalar.is_signed(), scalar)
            }
            Math::MulHi | Math::MadHi => {
                let product = self.cursor.ins().imul(a, b);
                let c =
                    if function == Math::MadHi { self.get(operands[2], View::Word) } else { self.word(0) };
                let high = self.cursor.ins().ushr_imm(product, bits);
                let total = self.cursor.ins().iadd(high, c);
                self.wrap(total, scalar)
            }
            Math::Upsample => {
                let (high, low) = (self.cursor.ins().ishl_imm(a, bits), pattern(self, b));
                self.cursor.ins().bor(high, low)
            }
            Math::Popcount => {
                let own = pattern(self, a);
                let count = self.cursor.ins().popcnt(own);
                self.wrap(count, scalar)
            }
            Math::Clz => {
                let own = pattern(self, a);
                let all = self.cursor.ins().clz(own);
                let count = self.cursor.ins().iadd_imm(all, bits - 64);
                self.wrap(count, scalar)
            }
            Math::Rotate => {
                let (own, count) = (pattern(self, a), self.cursor.ins().band_imm(b, bits - 1));
                let moved = self.cursor.ins().ishl(own, count);
                let around = self.cursor.ins().ushr_imm(moved, bits);
                let both = self.cursor.ins().bor(moved, around);
                self.wrap(both, scalar)
            }
            _ => return None,
        };
        Some((Kind::U64, result))
    }

    /// The value of the integer type `to` that is nearest to a word.
    fn saturate(&mut self, mut word: Value, is_signed: bool, to: Scalar) -> Value {
        let highest = u64::MAX >> (64 - to.bits() + u32::from(to.is_signed()));
        let [low, high] = [if to.is_signed() { !highest } else { 0 }, highest].map(|bound| self.word(bound));
        if is_signed {
            word = self.cursor.ins().smax(word, low);
        }
        let is_signed = is_signed && highest != u64::MAX;
        let above = if is_signed { IntCC::SignedGreaterThan } else { IntCC::UnsignedGreaterThan };
        let is_above = self.cursor.ins().icmp(above, word, high);
        self.cursor.ins().select(is_above, high, word)
    }

    /// The value of the integer type `to` that has the low bits of a word.
    fn wrap(&mut self, word: Value, to: Scalar) -> Value {
        let unused = self.word((64 - to.bits()).into());
        let raised = self.cursor.ins().ishl(word, unused);
        if to.is_signed() {
            self.cursor.ins().sshr(raised, unused)
        } else {
            self.cursor.ins().ushr(raised, unused)
        }
    }

    pub fn conversion(&mut self, instruction: &Instruction) -> Option<(Kind, Value)> {
        let ((from, to, saturates, rounding), source) =
            (builtins::conversion_of(instruction.immediates), instruction.operands[0]);
        match (from, to, rounding) {
            (Scalar::Half, Scalar::Float, _) => return Some((Kind::U32, self.widen_half(source))),
            (Scalar::Float, Scalar::Half, Rounding::NearestEven) => {
                return Some((Kind::U32, self.narrow_to_half(source)));
            }
            _ => {}
        }
        if to.is_float() {
            let kind = kind_of(to).filter(|_| !from.is_float() && rounding == Rounding::NearestEven)?;
            let (word, ty) = (self.get(source, View::Word), View::of(kind).ty());
            let ins = self.cursor.ins();
            let value = if from == Scalar::ULong {
                ins.fcvt_from_uint(ty, word)
            } else {
                ins.fcvt_from_sint(ty, word)
            };
            return Some((kind, value));
        }
        let word = if from.is_float() {
            let real = self.get(source, View::of(kind_of(from).filter(|_| to != Scalar::ULong)?));
            let whole = if rounding == Rounding::Zero { real } else { self.round(real, rounding)? };
            self.cursor.ins().fcvt_to_sint_sat(I64, whole)
        } else {
            self.get(source, View::Word)
        };
        let is_signed = from.is_float() || from.is_signed();
        Some((Kind::U64, if saturates { self.saturate(word, is_signed, to) } else { self.wrap(word, to) }))
    }
}
