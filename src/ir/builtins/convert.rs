//! Conversions with every rounding mode, with and without saturation.

use std::cmp::Ordering;

use half::f16;

use super::widen;
use crate::sema::{Rounding, Scalar};

#[inline]
pub fn float_from_word(scalar: Scalar, word: u64) -> f64 {
    match scalar {
        Scalar::Half => f16::from_bits(word as u16).to_f64(),
        Scalar::Float => f32::from_bits(word as u32).into(),
        _ => f64::from_bits(word),
    }
}

/// Rounds to the nearest.
#[inline]
pub fn float_to_word(scalar: Scalar, value: f64) -> u64 {
    match scalar {
        Scalar::Half => {
            // Going through `float` would round twice, unless an inexact first step rounds to odd.
            let near = value as f32;
            let odd =
                if f64::from(near).abs() > value.abs() { near.to_bits() - 1 } else { near.to_bits() } | 1;
            let is_exact = f64::from(near) == value || value.is_nan();
            f16::from_f32(if is_exact { near } else { f32::from_bits(odd) }).to_bits().into()
        }
        Scalar::Float => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// The neighbour of a floating-point number.
pub(super) fn next(scalar: Scalar, word: u64, upwards: bool) -> u64 {
    let sign = 1 << (scalar.bits() - 1);
    match (word & !sign == 0, upwards == (word & sign == 0)) {
        (true, _) => 1 | if upwards { 0 } else { sign },
        (false, true) => word + 1,
        (false, false) => word - 1,
    }
}

/// Out of range and without saturation, the result is the device's choice. Here it wraps from a `long`.
pub(super) fn convert(word: u64, from: Scalar, to: Scalar, saturate: bool, rounding: Rounding) -> u64 {
    let real = from.is_float().then(|| float_from_word(from, word));
    let whole = widen(from, word);
    if !to.is_float() {
        let whole = real.map_or(whole, |real| match rounding {
            Rounding::NearestEven => real.round_ties_even() as i128,
            Rounding::Zero => real as i128,
            Rounding::Up => real.ceil() as i128,
            Rounding::Down => real.floor() as i128,
        });
        let most = if to == Scalar::ULong || real.is_none() { u64::MAX.into() } else { i64::MAX.into() };
        return if saturate {
            super::saturate(to, whole)
        } else {
            to.wrap(whole.clamp(i64::MIN.into(), most) as i64) as u64
        };
    }
    let nearest = match (real, to) {
        (None, Scalar::Float) => (whole as f32).to_bits().into(),
        _ => float_to_word(to, real.unwrap_or(whole as f64)),
    };
    let result = float_from_word(to, nearest);
    let error = real.map_or(Some((result as i128).cmp(&whole)), |real| result.partial_cmp(&real));
    match (error, rounding) {
        (Some(Ordering::Less), Rounding::Up) => next(to, nearest, true),
        (Some(Ordering::Greater), Rounding::Down) => next(to, nearest, false),
        (Some(Ordering::Less), Rounding::Zero) if result < 0.0 => next(to, nearest, true),
        (Some(Ordering::Greater), Rounding::Zero) if result > 0.0 => next(to, nearest, false),
        _ => nearest,
    }
}
