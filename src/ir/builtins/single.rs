//! Quick forms of the commonest functions of `float`s, with exactly the results of [`plain`].
//!
//! Each makes an estimate in double precision whose relative error is below 2^-35. That decides how the
//! result rounds, unless it lies close to the middle of two `float`s. Then, as for any argument outside
//! the range of the estimate, the slow form is asked. This is Ziv's strategy.

use std::f64::consts::{FRAC_1_PI, LN_2, LN_10, LOG2_E, LOG10_E, PI};

use super::plain;
use crate::sema::Math;

pub type Single = extern "C" fn(f32, f32) -> f32;

pub fn single(function: Math) -> Option<Single> {
    macro_rules! functions {
        ($($name:ident => |$x:pat_param, $y:pat_param| $estimate:expr,)*) => {
            match function {
                $(Math::$name => {
                    extern "C" fn single(x: f32, y: f32) -> f32 {
                        let estimate = |$x: f32, $y: f32| $estimate;
                        estimate(x, y).and_then(round).unwrap_or_else(|| slowly(Math::$name, x, y))
                    }
                    Some(single)
                })*
                _ => None,
            }
        };
    }
    functions! {
        Exp => |x, _| exp(x.into()),
        Exp2 => |x, _| exp(f64::from(x) * LN_2),
        Exp10 => |x, _| exp(f64::from(x) * LN_10),
        Log => |x, _| log(x),
        Log2 => |x, _| Some(log(x)? * LOG2_E),
        Log10 => |x, _| Some(log(x)? * LOG10_E),
        Pow => |x, y| exp(log(x)? * f64::from(y)),
        Powr => |x, y| exp(log(x)? * f64::from(y)),
        Sin => |x, _| sine(x, 0.0),
        Sincos => |x, _| sine(x, 0.0),
        Cos => |x, _| sine(x, 0.5),
        Tan => |x, _| Some(sine(x, 0.0)? / sine(x, 0.5)?),
        Tanh => |x, _| tanh(x.into()),
    }
}

#[cold]
#[inline(never)]
fn slowly(function: Math, x: f32, y: f32) -> f32 {
    plain(function).expect("each has a slow form")(x.into(), y.into()) as f32
}

/// The nearest `float`, if it is a normal one and the error of the estimate cannot change it.
#[inline(always)]
fn round(estimate: f64) -> Option<f32> {
    const DROPPED: u64 = 1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS);
    const ERROR: u64 = 1 << (f64::MANTISSA_DIGITS - 35);
    let is_clear = estimate.to_bits().wrapping_add(DROPPED / 2 + ERROR) % DROPPED > 2 * ERROR;
    (is_clear && estimate.abs() >= f32::MIN_POSITIVE.into()).then_some(estimate as f32)
}

/// The whole number nearest to a small `x`, as a float and in the low bits of a word.
#[inline(always)]
fn nearest(x: f64) -> (f64, u64) {
    const SHIFT: f64 = (3u64 << 51) as f64;
    let shifted = x + SHIFT;
    (shifted - SHIFT, shifted.to_bits())
}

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

#[inline(always)]
fn exp(x: f64) -> Option<f64> {
    (x.abs() < 100.0).then_some(())?;
    let (steps, bits) = nearest(x * (LOG2_E * EXP_STEPS as f64));
    let rest = x - steps * (LN_2 / EXP_STEPS as f64);
    let octaves = (bits / EXP_STEPS as u64) << 52;
    let scale = f64::from_bits(POWERS[bits as usize % EXP_STEPS].to_bits().wrapping_add(octaves));
    let square = rest * rest;
    Some(scale * ((1.0 + rest) + square * (0.5 + rest * (1.0 / 6.0) + square * (1.0 / 24.0))))
}

/// The `float`s of one octave from here on fall into 128 parts, and 1 is in the middle of one.
const LOG_START: u32 = 0x3F34_8000;
const LOG_PART: u32 = 1 << 16;

/// For each part, a `float` near the reciprocal of its middle, and the logarithm of the reciprocal of that.
static LOGARITHMS: [(f64, f64); 128] = {
    let (mut table, mut part) = ([(0.0, 0.0); 128], 0);
    while part < table.len() {
        let reciprocal = (1.0 / f32::from_bits(LOG_START + part as u32 * LOG_PART + LOG_PART / 2)) as f64;
        let (ratio, mut sum, mut order) = ((1.0 - reciprocal) / (1.0 + reciprocal), 0.0, 25);
        while order > 0 {
            sum = sum * ratio * ratio + 2.0 / order as f64;
            order -= 2;
        }
        table[part] = (reciprocal, sum * ratio);
        part += 1;
    }
    table
};

/// Its error is below 2^-48, so that it can be the exponent of a power.
#[inline(always)]
fn log(x: f32) -> Option<f64> {
    (f32::MIN_POSITIVE..f32::INFINITY).contains(&x).then_some(())?;
    let distance = x.to_bits().wrapping_sub(LOG_START);
    let (octaves, within) = (distance as i32 >> 23, distance % (1 << 23));
    let (reciprocal, logarithm) = LOGARITHMS[(within / LOG_PART) as usize];
    // The product of two `float`s is exact.
    let rest = f64::from(f32::from_bits(LOG_START + within)) * reciprocal - 1.0;
    let square = rest * rest;
    let tail = (rest * (1.0 / 3.0) - 0.5) + square * ((rest * 0.2 - 0.25) - square * (1.0 / 6.0));
    Some((f64::from(octaves) * LN_2 + logarithm + rest) + square * tail)
}

/// The sine of `x + phase * PI`.
#[inline(always)]
fn sine(x: f32, phase: f64) -> Option<f64> {
    // The head is short, so that its multiples are exact. The tail includes what `PI` lacks.
    const HEAD: f64 = f64::from_bits(PI.to_bits() >> 20 << 20);
    const TAIL: f64 = (PI - HEAD) + 1.224_646_799_147_353_2e-16;
    /// The Taylor coefficients of the odd powers.
    const C: [f64; 9] = {
        let (mut all, mut index) = ([1.0; 9], 1);
        while index < all.len() {
            all[index] = -all[index - 1] / (2 * index * (2 * index + 1)) as f64;
            index += 1;
        }
        all
    };
    let x = f64::from((x.abs() < 1e5).then_some(x)?);
    let (half_turns, bits) = nearest(x * FRAC_1_PI + phase);
    let rest = (x - (half_turns - phase) * HEAD) - (half_turns - phase) * TAIL;
    let square = rest * rest;
    let fourth = square * square;
    let low = (C[0] + C[1] * square) + fourth * (C[2] + C[3] * square);
    let high = (C[4] + C[5] * square) + fourth * (C[6] + C[7] * square + C[8] * fourth);
    Some(f64::from_bits((rest * (low + fourth * fourth * high)).to_bits() ^ bits << 63))
}

#[inline(always)]
fn tanh(x: f64) -> Option<f64> {
    if x.abs() < 1.0 / 32.0 {
        let square = x * x;
        return Some(x + x * square * (square * (2.0 / 15.0 - square * (17.0 / 315.0)) - 1.0 / 3.0));
    }
    let power = exp(2.0 * x.clamp(-20.0, 20.0))?;
    Some((power - 1.0) / (power + 1.0))
}
