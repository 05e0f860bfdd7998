//! Native forms of what takes a floating-point number apart or puts one together: its sign, its exponent, its whole
//! part, and a `half`. Infinities, NaNs and other rare operands go to the slow path.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlags, Value};

use super::translate::Translator;
use super::values::View;
use crate::ir::{Kind, Reg};
use crate::sema::{Math, Rounding};

/// The bits by which a `float`'s fraction is longer than a `half`'s, and the difference of their exponents' biases.
const EXTRA_BITS: i64 = 13;
const EXTRA_BIAS: i64 = 112;

impl Translator<'_> {
    /// `result`, or else that of the slow path.
    pub fn unless_rare(&mut self, is_usual: Value, result: Value) -> Value {
        let ty = self.cursor.func.dfg.value_type(result);
        self.guarded(Some(is_usual), Some(ty), |_| Some(result))[0]
    }

    pub fn bits_of(&mut self, real: Value) -> Value {
        let ty = self.cursor.func.dfg.value_type(real).as_int();
        self.cursor.ins().bitcast(ty, MemFlags::new(), real)
    }

    pub fn real_with(&mut self, bits: Value) -> Value {
        let ty = if self.cursor.func.dfg.value_type(bits) == I32 { F32 } else { F64 };
        self.cursor.ins().bitcast(ty, MemFlags::new(), bits)
    }

    /// A choice between two floats. It is made on their bits, since the other would be a jump.
    pub fn choose(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        let [then, otherwise] = [then, otherwise].map(|it| self.bits_of(it));
        let bits = self.cursor.ins().select(condition, then, otherwise);
        self.real_with(bits)
    }

    /// `is_second` picks the result that goes through the pointer.
    pub fn float_part(
        &mut self,
        function: Math,
        is_second: bool,
        kind: Kind,
        [a, b, _]: [Reg; 3],
    ) -> Option<(Kind, Value)> {
        // As an integer, a NaN keeps its bits.
        let (view, as_bits) = (View::of(kind), if kind == Kind::F32 { Kind::U32 } else { Kind::U64 });
        let x = self.get(a, view);
        Some(match (function, is_second) {
            (Math::Copysign, _) => {
                let [a, b] = [a, b].map(|it| self.get(it, View::of(as_bits)));
                let sign = self.constant(1 << (kind.bits() - 1), View::of(as_bits));
                (as_bits, self.cursor.ins().bitselect(sign, b, a))
            }
            (Math::Signbit, _) => {
                let bits = self.get(a, View::of(as_bits));
                (as_bits, self.cursor.ins().ushr_imm(bits, i64::from(kind.bits()) - 1))
            }
            (Math::Sign, _) => {
                let [zero, one] = [0.0, 1.0].map(|it| self.real(it, kind));
                let (unit, is_zero) =
                    (self.cursor.ins().fcopysign(one, x), self.cursor.ins().fcmp(FloatCC::Equal, x, zero));
                let (sign, is_number) =
                    (self.choose(is_zero, x, unit), self.cursor.ins().fcmp(FloatCC::Ordered, x, x));
                (kind, self.unless_rare(is_number, sign))
            }
            (Math::Fract | Math::Modf, _) => {
                let whole =
                    self.round(x, if function == Math::Fract { Rounding::Down } else { Rounding::Zero })?;
                let result = if is_second { whole } else { self.fraction(function, kind, x, whole) };
                let (wide, result) = (self.widened(x, kind), self.bits_of(result));
                let is_finite = self.is_within(wide, f64::INFINITY);
                (as_bits, self.unless_rare(is_finite, result))
            }
            (Math::Frexp | Math::Ilogb, _) => self.split_exponent(function, is_second, kind, x),
            (Math::Ldexp, _) => {
                // Within this reach the product of a `float` is exact.
                const REACH: i64 = 512;
                let count = self.get(b, View::Low);
                let raised = self.cursor.ins().iadd_imm(count, REACH);
                let is_near = self.cursor.ins().icmp_imm(IntCC::UnsignedLessThan, raised, 2 * REACH);
                let biased = self.cursor.ins().iadd_imm(count, 1023);
                let biased = self.cursor.ins().uextend(I64, biased);
                let power = self.cursor.ins().ishl_imm(biased, 52);
                let (wide, power) = (self.widened(x, kind), self.real_with(power));
                let product = self.cursor.ins().fmul(wide, power);
                let product = self.rounded(product, kind);
                (kind, self.unless_rare(is_near, product))
            }
            (Math::Fmod, _) if kind == Kind::F32 => {
                let y = self.get(b, view);
                let [x, y] = [x, y].map(|it| self.widened(it, kind));
                let quotient = self.cursor.ins().fdiv(x, y);
                // With a quotient of 24 bits, each step is exact in double precision.
                let whole = self.round(quotient, Rounding::Zero)?;
                let (is_short, is_finite) =
                    (self.is_within(quotient, f64::from(1 << 24)), self.is_within(y, f64::INFINITY));
                let (is_usual, product) =
                    (self.cursor.ins().band(is_short, is_finite), self.cursor.ins().fmul(whole, y));
                let rest = self.cursor.ins().fsub(x, product);
                let rest = self.cursor.ins().fcopysign(rest, x);
                let rest = self.rounded(rest, kind);
                (kind, self.unless_rare(is_usual, rest))
            }
            _ => return None,
        })
    }

    /// What `fract` or `modf` gives for a finite `x`.
    fn fraction(&mut self, function: Math, kind: Kind, x: Value, whole: Value) -> Value {
        let rest = self.cursor.ins().fsub(x, whole);
        if function == Math::Modf {
            return self.cursor.ins().fcopysign(rest, x);
        }
        let below_one = if kind == Kind::F32 { 1f32.next_down().into() } else { 1f64.next_down() };
        let [zero, most] = [0.0, below_one].map(|it| self.real(it, kind));
        let (is_less, is_zero) = (
            self.cursor.ins().fcmp(FloatCC::LessThan, rest, most),
            self.cursor.ins().fcmp(FloatCC::Equal, x, zero),
        );
        let rest = self.choose(is_less, rest, most);
        self.choose(is_zero, x, rest)
    }

    /// Either result of `frexp`, or that of `ilogb`.
    fn split_exponent(&mut self, function: Math, is_second: bool, kind: Kind, x: Value) -> (Kind, Value) {
        const FIELD: u64 = 0x7FF << 52;
        let wide = self.widened(x, kind);
        let (bits, field) = (self.bits_of(wide), self.word(FIELD));
        let biased = self.cursor.ins().band(bits, field);
        let biased = self.cursor.ins().ushr_imm(biased, 52);
        let lowered = self.cursor.ins().iadd_imm(biased, -1);
        let is_normal = self.cursor.ins().icmp_imm(IntCC::UnsignedLessThan, lowered, 0x7FE);
        if function == Math::Ilogb || is_second {
            let exponent = self.cursor.ins().iadd_imm(biased, i64::from(is_second) - 1023);
            return (Kind::I64, self.unless_rare(is_normal, exponent));
        }
        let half = self.word(0.5f64.to_bits());
        let fraction = self.cursor.ins().bitselect(field, half, bits);
        let fraction = self.real_with(fraction);
        let fraction = self.rounded(fraction, kind);
        (kind, self.unless_rare(is_normal, fraction))
    }

    /// The bits of the `float` that equals a `half`.
    pub fn widen_half(&mut self, source: Reg) -> Value {
        let half = self.get(source, View::Low);
        let (magnitude, sign) =
            (self.cursor.ins().band_imm(half, 0x7FFF), self.cursor.ins().band_imm(half, 0x8000));
        let is_finite = self.cursor.ins().icmp_imm(IntCC::UnsignedLessThan, magnitude, 0x7C00);
        let moved = self.cursor.ins().ishl_imm(magnitude, EXTRA_BITS);
        let normal = self.cursor.ins().iadd_imm(moved, EXTRA_BIAS << 23);
        let (count, unit) = (
            self.cursor.ins().fcvt_from_sint(F32, magnitude),
            self.real(1.0 / f64::from(1 << 24), Kind::F32),
        );
        let tiny = self.cursor.ins().fmul(count, unit);
        let (tiny, is_tiny) =
            (self.bits_of(tiny), self.cursor.ins().icmp_imm(IntCC::UnsignedLessThan, magnitude, 0x400));
        let (bits, sign) =
            (self.cursor.ins().select(is_tiny, tiny, normal), self.cursor.ins().ishl_imm(sign, 16));
        let bits = self.cursor.ins().bor(bits, sign);
        self.unless_rare(is_finite, bits)
    }

    /// The bits of the `half` that is nearest to a `float`.
    pub fn narrow_to_half(&mut self, source: Reg) -> Value {
        let below = |this: &mut Self, magnitude: Value, bound: f32| {
            this.cursor.ins().icmp_imm(IntCC::UnsignedLessThan, magnitude, i64::from(bound.to_bits()))
        };
        let bits = self.get(source, View::Low);
        let magnitude = self.cursor.ins().band_imm(bits, 0x7FFF_FFFF);
        // Adding just under half a unit, and 1 more to an odd number, rounds to even.
        let kept = self.cursor.ins().ushr_imm(magnitude, EXTRA_BITS);
        let odd = self.cursor.ins().band_imm(kept, 1);
        let raised = self.cursor.ins().iadd(magnitude, odd);
        let raised = self.cursor.ins().iadd_imm(raised, (1 << (EXTRA_BITS - 1)) - 1 - (EXTRA_BIAS << 23));
        let normal = self.cursor.ins().ushr_imm(raised, EXTRA_BITS);
        // The last place of 0.5 is that of a subnormal `half`, so the sum does the rounding.
        let (real, half) = (self.real_with(magnitude), self.real(0.5, Kind::F32));
        let sum = self.cursor.ins().fadd(real, half);
        let sum = self.bits_of(sum);
        let (tiny, is_tiny) = (self.cursor.ins().band_imm(sum, 0x7FF), below(self, magnitude, 1.0 / 16384.0));
        let (result, high) =
            (self.cursor.ins().select(is_tiny, tiny, normal), self.cursor.ins().ushr_imm(bits, 16));
        let sign = self.cursor.ins().band_imm(high, 0x8000);
        let (result, fits) = (self.cursor.ins().bor(result, sign), below(self, magnitude, 65504.0));
        self.unless_rare(fits, result)
    }
}
