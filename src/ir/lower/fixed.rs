//! Conversions to and from fixed-point numbers. A wide integer is one with no fraction.

use super::wide::Integer;
use super::*;
use crate::sema::{BinaryOp, FixedPoint, Math, Overflow, Quantization};

/// The bits of a `double`'s significand, with the one that is not stored.
const SIGNIFICAND_BITS: u32 = 53;
/// A `double` is its significand times two to the power of its stored exponent less this.
const EXPONENT_BIAS: i64 = 1075;

impl Lowering<'_, '_> {
    /// Converts `a`, which has `fraction_bits` after its point.
    pub(super) fn quantized(&mut self, a: &Integer, fraction_bits: i32, to: FixedPoint) -> Integer {
        let dropped = fraction_bits - to.fraction_bits();
        if dropped <= 0 {
            let room = self.resized(a, a.bits + dropped.unsigned_abs(), a.signed);
            let exact =
                if dropped == 0 { room } else { self.shifted_by(true, &room, dropped.unsigned_abs()) };
            return self.limited(&exact, &exact, to);
        }
        let floor = self.shifted_by(false, a, dropped as u32);
        if to.quantization == Quantization::Down {
            return self.limited(&floor, &floor, to);
        }
        // Of a long number's dropped bits, all but the first two only count by whether any is set.
        let (a, dropped) = match dropped as u32 {
            dropped @ 3.. if a.bits > 62 => (self.shortened(a, dropped - 2), 2),
            dropped => (a.clone(), dropped),
        };
        let room = self.resized(&a, a.bits.max(dropped + 1) + 1 + u32::from(!a.signed), true);
        let bias = self.bias(&room, dropped, to.quantization);
        let sum = self.combined(BinaryOp::Add, &room, &bias);
        let rounded = self.shifted_by(false, &sum, dropped);
        self.limited(&rounded, &floor, to)
    }

    /// `a` without its lowest `count` bits, and with its last bit set if any of those was.
    fn shortened(&mut self, a: &Integer, count: u32) -> Integer {
        let (kept, word) = (self.shifted_by(false, a, count), self.code.constant(count.into()));
        let mut kept = self.resized(&kept, a.bits.saturating_sub(count).max(2), a.signed);
        let is_inexact = self.has_low_bits(a, word);
        kept.words[0] = self.code.compute(Op::Or, &[kept.words[0], is_inexact]);
        kept
    }

    /// 0 or 1. Beyond its width an integer goes on with its sign.
    pub(super) fn bit_at(&mut self, a: &Integer, position: u32) -> Reg {
        let word = self.shifted_by(false, a, position).words[0];
        self.code.with_constant(Op::And, word, 1)
    }

    /// Whether one of its lowest `count` bits is set, as 0 or 1.
    fn has_low_bits(&mut self, a: &Integer, count: Reg) -> Reg {
        let mask = self.low_ones(a.bits, count);
        let low = self.combined(BinaryOp::BitAnd, &mask, a);
        let any = self.any_set(&low.words);
        self.truth(any, Scalar::ULong)
    }

    /// What is added to `a` before its `dropped` low bits go.
    fn bias(&mut self, a: &Integer, dropped: u32, mode: Quantization) -> Integer {
        let ones = |this: &mut Self, count: u32| {
            let count = this.code.constant(count.into());
            Integer { signed: true, ..this.low_ones(a.bits, count) }
        };
        let (is_negative, below_half) = (self.is_negative(a), ones(self, dropped - 1));
        let tie_goes_up = match mode {
            Quantization::Down => return self.small_like(a, 0),
            Quantization::ToZero => {
                let (all, none) = (ones(self, dropped), self.small_like(a, 0));
                return self.chosen(is_negative, &all, &none);
            }
            Quantization::TiesUp => self.code.constant(1),
            Quantization::TiesDown => Reg::ZERO,
            Quantization::TiesToZero => is_negative,
            Quantization::TiesAway => self.code.not(is_negative),
            Quantization::TiesToEven => self.bit_at(a, dropped),
        };
        let step = self.resized(&Integer { words: vec![tie_goes_up], bits: 1, signed: false }, a.bits, true);
        self.combined(BinaryOp::Add, &below_half, &step)
    }

    /// Brings `rounded`, which has the fraction of `to`, into its range. `floor` is the same before rounding.
    fn limited(&mut self, rounded: &Integer, floor: &Integer, to: FixedPoint) -> Integer {
        let bits = u32::from(to.bits);
        let wrapped = self.resized(rounded, bits, to.signed);
        if to.overflow == Overflow::Wrap && to.saturation_bits == 0 {
            return wrapped;
        }
        let value_bits = self.code.constant((bits - u32::from(to.signed)).into());
        let most = Integer { signed: to.signed, ..self.low_ones(bits, value_bits) };
        let mut least = self.complemented(&most);
        if to.overflow == Overflow::Symmetric && to.signed {
            least.words[0] = self.code.with_constant(Op::Or, least.words[0], 1);
        }
        let room = (rounded.bits + u32::from(!rounded.signed)).max(bits + 1);
        let [exact, kept, lowest, highest] =
            [rounded, &wrapped, &least, &most].map(|a| self.resized(a, room, true));
        let overflows = self.compared(BinaryOp::NotEqual, &exact, &kept);
        let is_negative = self.is_negative(rounded);
        let extreme = self.chosen(is_negative, &least, &most);
        let saturated = u32::from(to.saturation_bits).min(bits);
        let replacement = match to.overflow {
            Overflow::Saturate | Overflow::Symmetric => {
                let raised = self.extreme_of(false, &exact, &lowest);
                let clamped = self.extreme_of(true, &raised, &highest);
                return self.resized(&clamped, bits, to.signed);
            }
            Overflow::Zero => self.small_like(&wrapped, 0),
            Overflow::Wrap => {
                self.spliced(if to.signed { &extreme } else { &most }, &wrapped, bits - saturated)
            }
            Overflow::SignMagnitude => {
                // The low bits are inverted unless a chosen bit already agrees with the new sign.
                let sign = if saturated == 0 { self.bit_at(floor, bits) } else { is_negative };
                let tested = self.bit_at(&wrapped, bits - saturated.max(1));
                let inverts =
                    self.code.compute(if saturated > 1 { Op::Equal } else { Op::Xor }, &[sign, tested]);
                let inverted = self.complemented(&wrapped);
                let low = self.chosen(inverts, &inverted, &wrapped);
                if saturated == 0 { low } else { self.spliced(&extreme, &low, bits - saturated) }
            }
        };
        self.chosen(overflows, &replacement, &wrapped)
    }

    /// The lesser of two signed integers, or the greater.
    fn extreme_of(&mut self, least: bool, a: &Integer, b: &Integer) -> Integer {
        if let ([x], [y]) = (&a.words[..], &b.words[..]) {
            return Integer { words: vec![self.extreme(least, Scalar::Long, *x, *y)], ..*a };
        }
        let is_first = self.compared(if least { BinaryOp::Less } else { BinaryOp::Greater }, a, b);
        self.chosen(is_first, a, b)
    }

    /// The lowest `count` bits of `low`, and the others of `high`.
    fn spliced(&mut self, high: &Integer, low: &Integer, count: u32) -> Integer {
        let count = self.code.constant(count.into());
        let mask = self.low_ones(high.bits, count);
        self.merged(high, low, &mask)
    }

    /// Converts a floating-point number. NaN and the infinities count as very large numbers.
    pub(super) fn float_to_fixed(&mut self, word: Reg, from: Scalar, to: FixedPoint) -> Integer {
        let double = self.convert(word, from, Scalar::Double);
        let stored = self.code.with_constant(Op::And, double, (1 << (SIGNIFICAND_BITS - 1)) - 1);
        let with_one = self.code.with_constant(Op::Or, stored, 1 << (SIGNIFICAND_BITS - 1));
        let absolute = self.nonzero(double, Scalar::Double);
        let significand =
            Integer::word(self.code.compute(Op::Select, &[absolute, with_one, Reg::ZERO]), false);
        // Two more bits are enough for any rounding: the half, and whether there is anything below it.
        let fraction_bits = to.fraction_bits() + 2;
        let exponent = self.code.with_constant(Op::ShrU64, absolute, (SIGNIFICAND_BITS - 1).into());
        let distance =
            self.code.with_constant(Op::Add64, exponent, (i64::from(fraction_bits) - EXPONENT_BIAS) as u64);
        let up = self.code.compute(Op::MaxSigned, &[distance, Reg::ZERO]);
        let back = self.code.compute(Op::Sub64, &[Reg::ZERO, distance]);
        let down = self.code.compute(Op::MaxSigned, &[back, Reg::ZERO]);
        let down = self.code.with_constant(Op::MinSigned, down, 63);
        let (mut kept, is_inexact) =
            (self.shifted(false, &significand, down), self.has_low_bits(&significand, down));
        kept.words[0] = self.code.compute(Op::Or, &[kept.words[0], is_inexact]);
        // Above these bits it only matters whether any is set. With that bit and a sign, most numbers fit a word.
        let low_bits = (u32::from(to.bits) + 3).max(60);
        let (farthest, bits) = (self.code.constant(low_bits.into()), low_bits + 2);
        let up = self.code.compute(Op::MinSigned, &[up, farthest]);
        let room = self.resized(&kept, low_bits, false);
        let (low, reach) = (self.shifted(true, &room, up), self.code.compute(Op::Sub64, &[farthest, up]));
        let beyond = self.shifted(false, &kept, reach).words[0];
        let is_huge = Integer::word(self.truth(beyond, Scalar::ULong), false);
        let [low, is_huge] = [low, is_huge].map(|part| self.resized(&part, bits, true));
        let top = self.shifted_by(true, &is_huge, low_bits);
        let positive = self.combined(BinaryOp::BitOr, &low, &top);
        let (negative, is_negative) = (self.negated(&positive), self.top_bit(double, Scalar::ULong));
        let signed = self.chosen(is_negative, &negative, &positive);
        self.quantized(&signed, fraction_bits, to)
    }

    /// Rounds `a`, which has `fraction_bits` after its point, to the nearest floating-point number.
    pub(super) fn fixed_to_float(&mut self, a: &Integer, fraction_bits: i32, to: Scalar) -> Reg {
        let scale = self.code.constant(-i64::from(fraction_bits) as u64);
        let ldexp = |scalar| builtins::math_immediates(Math::Ldexp, scalar, false);
        // The result is a normal number, so scaling it rounds nothing.
        if a.bits <= 64 && to != Scalar::Half && fraction_bits.abs() <= 60 {
            let whole = self.convert(a.words[0], Scalar::integer(64, a.signed || a.bits < 64), to);
            return self.code.compute_with(Op::Math, &[whole, scale], ldexp(to));
        }
        let (whole, exponent) = if a.bits <= SIGNIFICAND_BITS {
            (self.convert(a.words[0], Scalar::Long, Scalar::Double), scale)
        } else {
            // The leading bits, the last of them set if any after it is, so that there is only one rounding.
            let kept = if to == Scalar::Double { 63 } else { SIGNIFICAND_BITS };
            let magnitude = self.magnitude(a);
            let operands = [
                self.code.constant((i64::from(a.bits) - i64::from(kept)) as u64),
                self.leading_zeros(&magnitude),
            ];
            let excess = self.code.compute(Op::Sub64, &operands);
            let dropped = self.code.compute(Op::MaxSigned, &[excess, Reg::ZERO]);
            let operands =
                [self.shifted(false, &magnitude, dropped).words[0], self.has_low_bits(&magnitude, dropped)];
            let leading = self.code.compute(Op::Or, &operands);
            let operands = [self.is_negative(a), self.negate(leading, Scalar::Long), leading];
            let signed = self.code.compute(Op::Select, &operands);
            (
                self.convert(signed, Scalar::Long, Scalar::Double),
                self.code.compute(Op::Add64, &[dropped, scale]),
            )
        };
        let double = self.code.compute_with(Op::Math, &[whole, exponent], ldexp(Scalar::Double));
        self.convert(double, Scalar::Double, to)
    }
}
