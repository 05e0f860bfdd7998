//! Quick forms of the commonest functions of a `float`, with exactly the results of the slow ones.
//!
//! Each makes an estimate in double precision whose relative error is below 2^-35. That decides how the
//! result rounds, unless it lies close to the middle of two `float`s. Then, as for any argument outside
//! the range of the estimate, the slow path computes it. This is Ziv's strategy.

use std::f64::consts::{
    FRAC_1_PI, FRAC_2_SQRT_PI, FRAC_PI_2, FRAC_PI_4, LN_2, LN_10, LOG2_E, LOG10_E, PI, SQRT_2,
};
use std::sync::LazyLock;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::translate::{CHECKED, Translator};
use super::values::View;
use crate::ir::Reg;
use crate::sema::Math;

const EXP_STEPS: usize = 64;

/// 2 to the power of each step from 0 to 1.
static POWERS: [f64; EXP_STEPS] = {
    let (mut powers, mut step) = ([1.0; EXP_STEPS], 0);
    while step < EXP_STEPS {
        let (x, mut order) = (step as f64 * LN_2 / EXP_STEPS as f64, 20);
        while order > 0 {
            powers[step] = 1.0 + powers[step] * x / order as f64;
            order -= 1;
        }
        step += 1;
    }
    powers
};

/// The `float`s of one octave from here on fall into 128 parts, and 1 is in the middle of one.
const LOG_START: u32 = 0x3F34_8000;
const LOG_PART: u32 = 1 << 16;

/// For each part, a `float` near the reciprocal of its middle, and the logarithm of the reciprocal of that.
static LOGARITHMS: [[f64; 2]; 128] = {
    let (mut table, mut part) = ([[0.0; 2]; 128], 0);
    while part < table.len() {
        let reciprocal = (1.0 / f32::from_bits(LOG_START + part as u32 * LOG_PART + LOG_PART / 2)) as f64;
        let (ratio, mut sum, mut order) = ((1.0 - reciprocal) / (1.0 + reciprocal), 0.0, 25);
        while order > 0 {
            sum = sum * ratio * ratio + 2.0 / order as f64;
            order -= 2;
        }
        table[part] = [reciprocal, sum * ratio];
        part += 1;
    }
    table
};

const ERF_STEP: f64 = 1.0 / 16.0;

/// The Taylor series of `erf` around each step. From the last one on it rounds to 1.
static ERF_SERIES: LazyLock<[[f64; 8]; 64]> = LazyLock::new(|| {
    std::array::from_fn(|step| {
        let x = step as f64 * ERF_STEP;
        let (mut series, mut slope) = ([libm::erf(x); 8], [0.0, FRAC_2_SQRT_PI * libm::exp(-x * x)]);
        for (order, term) in series.iter_mut().enumerate().skip(1) {
            *term = slope[1] / order as f64;
            slope = [slope[1], -2.0 * (x * slope[1] + slope[0]) / order as f64];
        }
        series
    })
});

/// The highest whole power that is multiplied out.
const MOST_FACTORS: f64 = 16.0;

/// A `double`, and whether the argument was in the range for which it is right.
type Estimate = (Value, Value);

impl Translator<'_> {
    /// None for a function that has no estimate.
    pub fn estimated(&mut self, function: Math, [x, y, _]: [Reg; 3]) -> Option<Value> {
        const DROPPED: i64 = 1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS);
        const ERROR: i64 = 1 << (f64::MANTISSA_DIGITS - 35);
        let (estimate, is_in_range) = self.estimate(function, x, y)?;
        let bits = self.bits_of(estimate);
        let moved = self.cursor.ins().iadd_imm(bits, DROPPED / 2 + ERROR);
        let from_middle = self.cursor.ins().band_imm(moved, DROPPED - 2 * ERROR);
        let is_clear = self.cursor.ins().icmp_imm(IntCC::NotEqual, from_middle, 0);
        let is_right = self.cursor.ins().band(is_in_range, is_clear);
        let result = self.cursor.ins().fdemote(F32, estimate);
        Some(self.unless_rare(is_right, result))
    }

    fn estimate(&mut self, function: Math, x: Reg, y: Reg) -> Option<Estimate> {
        let float = self.get(x, View::Float);
        let power = self.kernel.constant(y).and_then(|word| match function {
            Math::Pown => Some(f64::from(word as i32)),
            Math::Pow => Some(f32::from_bits(word as u32).into()),
            _ => None,
        });
        if let Some(count) = power.filter(|it| it.fract() == 0.0 && (1.0..=MOST_FACTORS).contains(it)) {
            return Some(self.whole_power(x, count as u32));
        }
        Some(match function {
            Math::Exp | Math::Exp2 | Math::Exp10 => {
                let wide = self.as_double(x);
                let exponent = match function {
                    Math::Exp => wide,
                    _ => self.times(wide, if function == Math::Exp2 { LN_2 } else { LN_10 }),
                };
                self.exp(exponent)
            }
            Math::Log => self.log(float),
            Math::Log2 | Math::Log10 => {
                let (natural, is_in_range) = self.log(float);
                (self.times(natural, if function == Math::Log2 { LOG2_E } else { LOG10_E }), is_in_range)
            }
            Math::Pow | Math::Powr => {
                let ((logarithm, is_positive), power) = (self.log(float), self.as_double(y));
                let exponent = self.cursor.ins().fmul(logarithm, power);
                let (result, is_in_range) = self.exp(exponent);
                (result, self.cursor.ins().band(is_positive, is_in_range))
            }
            Math::Sin | Math::Sincos => self.sine(x, 0.0),
            Math::Cos => self.sine(x, 0.5),
            Math::Tan => {
                let [(sine, is_in_range), (cosine, _)] = [0.0, 0.5].map(|phase| self.sine(x, phase));
                (self.cursor.ins().fdiv(sine, cosine), is_in_range)
            }
            Math::Tanh | Math::Sinh | Math::Cosh | Math::Expm1 => self.hyperbolic(function, x),
            Math::Atan | Math::Atan2 | Math::Asin | Math::Acos => self.inverse_angle(function, x, y),
            Math::Erf => self.erf(x),
            Math::Hypot => {
                let [x, y] = [x, y].map(|it| self.as_double(it));
                let square = self.cursor.ins().fmul(x, x);
                let sum = self.multiply_add(y, y, square);
                let length = self.cursor.ins().sqrt(sum);
                (length, self.is_normal_or_zero(length))
            }
            Math::Cbrt => {
                let (magnitude, x) = (self.cursor.ins().fabs(float), self.as_double(x));
                let (logarithm, is_in_range) = self.log(magnitude);
                let third = self.times(logarithm, 1.0 / 3.0);
                let (root, _) = self.exp(third);
                (self.cursor.ins().fcopysign(root, x), is_in_range)
            }
            _ => return None,
        })
    }

    fn as_double(&mut self, register: Reg) -> Value {
        let float = self.get(register, View::Float);
        self.cursor.ins().fpromote(F64, float)
    }

    fn times(&mut self, x: Value, factor: f64) -> Value {
        let factor = self.cursor.ins().f64const(factor);
        self.cursor.ins().fmul(x, factor)
    }

    fn plus_constant(&mut self, x: Value, term: f64) -> Value {
        let term = self.cursor.ins().f64const(term);
        self.cursor.ins().fadd(x, term)
    }

    /// The estimates are good enough whether or not this rounds twice.
    fn multiply_add(&mut self, x: Value, y: Value, term: Value) -> Value {
        if self.host.isa.has_native_fma() {
            return self.cursor.ins().fma(x, y, term);
        }
        let product = self.cursor.ins().fmul(x, y);
        self.cursor.ins().fadd(product, term)
    }

    fn add_multiple(&mut self, term: Value, x: Value, factor: f64) -> Value {
        let factor = self.cursor.ins().f64const(factor);
        self.multiply_add(x, factor, term)
    }

    fn polynomial(&mut self, x: Value, coefficients: &[f64]) -> Value {
        let terms = coefficients.iter().map(|&it| self.cursor.ins().f64const(it)).collect();
        self.series(x, terms)
    }

    /// With the constant term first, by Estrin's scheme.
    fn series(&mut self, mut x: Value, mut terms: Vec<Value>) -> Value {
        while terms.len() > 1 {
            let join =
                |pair: &[Value]| pair.get(1).map_or(pair[0], |&high| self.multiply_add(x, high, pair[0]));
            terms = terms.chunks(2).map(join).collect();
            x = self.cursor.ins().fmul(x, x);
        }
        terms[0]
    }

    /// As a `float`. A subnormal one is rounded at another place.
    fn is_normal_or_zero(&mut self, x: Value) -> Value {
        let (zero, is_finite) = (self.cursor.ins().f64const(0.0), self.is_within(x, f32::MAX.into()));
        let is_tiny = self.is_within(x, f32::MIN_POSITIVE.into());
        let (is_normal, is_zero) =
            (self.cursor.ins().bxor(is_finite, is_tiny), self.cursor.ins().fcmp(FloatCC::Equal, x, zero));
        self.cursor.ins().bor(is_normal, is_zero)
    }

    pub fn is_within(&mut self, x: Value, bound: f64) -> Value {
        let (magnitude, bound) = (self.cursor.ins().fabs(x), self.cursor.ins().f64const(bound));
        self.cursor.ins().fcmp(FloatCC::LessThan, magnitude, bound)
    }

    /// The whole number nearest to a small `x`, as a float and in the low bits of a word.
    fn nearest(&mut self, x: Value) -> (Value, Value) {
        const SHIFT: f64 = (3u64 << 51) as f64;
        let shifted = self.plus_constant(x, SHIFT);
        (self.plus_constant(shifted, -SHIFT), self.bits_of(shifted))
    }

    /// The address of the entry that the low bits of `index` choose.
    fn entry<T, const LENGTH: usize>(&mut self, table: &'static [T; LENGTH], index: Value) -> Value {
        let (start, index) = (
            self.word(table.as_ptr().expose_provenance() as u64),
            self.cursor.ins().band_imm(index, LENGTH as i64 - 1),
        );
        let distance = self.cursor.ins().ishl_imm(index, i64::from(size_of::<T>().ilog2()));
        self.cursor.ins().iadd(start, distance)
    }

    /// In its range the result is a normal `float`.
    fn exp(&mut self, x: Value) -> Estimate {
        let scaled = self.times(x, LOG2_E * EXP_STEPS as f64);
        let (steps, bits) = self.nearest(scaled);
        let (rest, entry) =
            (self.add_multiple(x, steps, -LN_2 / EXP_STEPS as f64), self.entry(&POWERS, bits));
        let power = self.cursor.ins().load(I64, CHECKED, entry, 0);
        let octaves = self.cursor.ins().ushr_imm(bits, i64::from(EXP_STEPS.ilog2()));
        let exponent = self.cursor.ins().ishl_imm(octaves, 52);
        let scale = self.cursor.ins().iadd(power, exponent);
        let scale = self.real_with(scale);
        let series = self.polynomial(rest, &[1.0, 1.0, 1.0 / 2.0, 1.0 / 6.0, 1.0 / 24.0]);
        (self.cursor.ins().fmul(scale, series), self.is_within(x, 87.0))
    }

    /// Its error is below 2^-48, so that it can be the exponent of a power.
    fn log(&mut self, float: Value) -> Estimate {
        let [least, infinity] = [f32::MIN_POSITIVE, f32::INFINITY].map(|it| i64::from(it.to_bits()));
        let bits = self.bits_of(float);
        let bits = self.cursor.ins().uextend(I64, bits);
        let above_least = self.cursor.ins().iadd_imm(bits, -least);
        let is_in_range = self.cursor.ins().icmp_imm(IntCC::UnsignedLessThan, above_least, infinity - least);

        let distance = self.cursor.ins().iadd_imm(bits, -i64::from(LOG_START));
        let part = self.cursor.ins().ushr_imm(distance, i64::from(LOG_PART.ilog2()));
        let entry = self.entry(&LOGARITHMS, part);
        let [reciprocal, logarithm] =
            [0, 8].map(|offset| self.cursor.ins().load(F64, CHECKED, entry, offset));
        let (octaves, within) =
            (self.cursor.ins().sshr_imm(distance, 23), self.cursor.ins().band_imm(distance, (1 << 23) - 1));
        let reduced = self.cursor.ins().iadd_imm(within, i64::from(LOG_START));
        let reduced = self.cursor.ins().ireduce(View::Low.ty(), reduced);
        let reduced = self.real_with(reduced);
        let (reduced, minus_one) =
            (self.cursor.ins().fpromote(F64, reduced), self.cursor.ins().f64const(-1.0));
        // The product of two `float`s is exact.
        let rest = self.multiply_add(reduced, reciprocal, minus_one);
        let octaves = self.cursor.ins().fcvt_from_sint(F64, octaves);
        let coarse = self.add_multiple(logarithm, octaves, LN_2);
        let series = self.polynomial(rest, &[1.0, -1.0 / 2.0, 1.0 / 3.0, -1.0 / 4.0, 1.0 / 5.0, -1.0 / 6.0]);
        (self.multiply_add(rest, series, coarse), is_in_range)
    }

    /// The sine of `x + phase * PI`.
    fn sine(&mut self, x: Reg, phase: f64) -> Estimate {
        // The head is short, so that its multiples are exact. The tail includes what `PI` lacks.
        const HEAD: f64 = f64::from_bits(PI.to_bits() >> 20 << 20);
        const TAIL: f64 = (PI - HEAD) + 1.224_646_799_147_353_2e-16;
        let (x, offset) = (self.as_double(x), self.cursor.ins().f64const(phase));
        let scaled = self.add_multiple(offset, x, FRAC_1_PI);
        let (whole, bits) = self.nearest(scaled);
        let half_turns = self.cursor.ins().fsub(whole, offset);
        let rest = [HEAD, TAIL].into_iter().fold(x, |rest, part| self.add_multiple(rest, half_turns, -part));
        let mut taylor = [1.0; 9];
        (1..taylor.len()).for_each(|at| taylor[at] = -taylor[at - 1] / (2 * at * (2 * at + 1)) as f64);
        let sine = self.odd_polynomial(rest, &taylor);
        let (sign, word) = (self.cursor.ins().ishl_imm(bits, 63), self.bits_of(sine));
        let signed = self.cursor.ins().bxor(word, sign);
        (self.real_with(signed), self.is_within(x, 1e5))
    }

    fn odd_polynomial(&mut self, x: Value, coefficients: &[f64]) -> Value {
        let square = self.cursor.ins().fmul(x, x);
        let even = self.polynomial(square, coefficients);
        self.cursor.ins().fmul(x, even)
    }

    fn whole_power(&mut self, x: Reg, count: u32) -> Estimate {
        let x = self.as_double(x);
        let power = (0..count.ilog2()).rev().fold(x, |power, bit| {
            let square = self.cursor.ins().fmul(power, power);
            if count >> bit & 1 == 1 { self.cursor.ins().fmul(square, x) } else { square }
        });
        (power, self.is_normal_or_zero(power))
    }

    /// Near 0 a difference would lose too many digits, so a series takes its place.
    fn hyperbolic(&mut self, function: Math, x: Reg) -> Estimate {
        let x = self.as_double(x);
        let exponent = if function == Math::Tanh { self.cursor.ins().fadd(x, x) } else { x };
        let (power, is_in_range) = self.exp(exponent);
        let [below, above] = [-1.0, 1.0].map(|one| self.plus_constant(power, one));
        let (far, near) = match function {
            Math::Tanh => (
                self.cursor.ins().fdiv(below, above),
                self.odd_polynomial(x, &[1.0, -1.0 / 3.0, 2.0 / 15.0, -17.0 / 315.0]),
            ),
            Math::Expm1 => {
                let factor = self.polynomial(x, &[1.0, 2.0, 6.0, 24.0, 120.0, 720.0].map(f64::recip));
                (below, self.cursor.ins().fmul(x, factor))
            }
            _ => {
                let half = self.cursor.ins().f64const(if function == Math::Cosh { 0.5 } else { -0.5 });
                let lesser = self.cursor.ins().fdiv(half, power);
                let sum = self.add_multiple(lesser, power, 0.5);
                if function == Math::Cosh {
                    return (sum, is_in_range);
                }
                (sum, self.odd_polynomial(x, &[1.0, 6.0, 120.0, 5040.0].map(f64::recip)))
            }
        };
        let is_small = self.is_within(x, 1.0 / 32.0);
        (self.choose(is_small, near, far), is_in_range)
    }

    fn inverse_angle(&mut self, function: Math, x: Reg, y: Reg) -> Estimate {
        let (x, one) = (self.as_double(x), self.cursor.ins().f64const(1.0));
        let other = match function {
            Math::Atan => one,
            Math::Atan2 => self.as_double(y),
            _ => {
                let square = self.cursor.ins().fmul(x, x);
                let rest = self.cursor.ins().fsub(one, square);
                self.cursor.ins().sqrt(rest)
            }
        };
        if function == Math::Acos { self.angle(other, x) } else { self.angle(x, other) }
    }

    /// As `atan2`. The angle is mirrored into the first octant, and turned to within 22.5 degrees of 0.
    fn angle(&mut self, rise: Value, run: Value) -> Estimate {
        let [height, width] = [rise, run].map(|it| self.cursor.ins().fabs(it));
        let is_steep = self.cursor.ins().fcmp(FloatCC::GreaterThan, height, width);
        let (short, long) = (self.choose(is_steep, width, height), self.choose(is_steep, height, width));
        let bound = self.times(long, SQRT_2 - 1.0);
        let is_turned = self.cursor.ins().fcmp(FloatCC::GreaterThan, short, bound);
        let [zero, one] = [0.0, 1.0].map(|it| self.cursor.ins().f64const(it));
        let turns = self.choose(is_turned, one, zero);
        let back = self.cursor.ins().fneg(turns);
        let (above, below) = (self.multiply_add(back, long, short), self.multiply_add(turns, short, long));
        // Infinities and two zeros give a NaN here.
        let tangent = self.cursor.ins().fdiv(above, below);
        let taylor: [f64; 14] = std::array::from_fn(|at| [1.0, -1.0][at % 2] / (2 * at + 1) as f64);
        let rest = self.odd_polynomial(tangent, &taylor);
        let mut angle = self.add_multiple(rest, turns, FRAC_PI_4);
        let sign = self.bits_of(run);
        let is_behind = self.cursor.ins().icmp_imm(IntCC::SignedLessThan, sign, 0);
        for (is_mirrored, whole) in [(is_steep, FRAC_PI_2), (is_behind, PI)] {
            let whole = self.cursor.ins().f64const(whole);
            let mirrored = self.cursor.ins().fsub(whole, angle);
            angle = self.choose(is_mirrored, mirrored, angle);
        }
        (self.cursor.ins().fcopysign(angle, rise), self.is_normal_or_zero(angle))
    }

    fn erf(&mut self, x: Reg) -> Estimate {
        let x = self.as_double(x);
        let magnitude = self.cursor.ins().fabs(x);
        let last = self.cursor.ins().f64const((ERF_SERIES.len() - 1) as f64 * ERF_STEP);
        let is_beyond = self.cursor.ins().fcmp(FloatCC::GreaterThan, magnitude, last);
        let magnitude = self.choose(is_beyond, last, magnitude);
        let scaled = self.times(magnitude, 1.0 / ERF_STEP);
        let (steps, bits) = self.nearest(scaled);
        let (rest, entry) = (self.add_multiple(magnitude, steps, -ERF_STEP), self.entry(&ERF_SERIES, bits));
        let terms = (0..ERF_SERIES[0].len() as i32)
            .map(|at| self.cursor.ins().load(F64, CHECKED, entry, 8 * at))
            .collect();
        let value = self.series(rest, terms);
        (self.cursor.ins().fcopysign(value, x), self.is_normal_or_zero(value))
    }
}
