//! The integer functions, computed in 128 bits.

use super::{quiet_nan, saturate, widen};
use crate::sema::{Math, Scalar};

pub(super) fn compute(function: Math, scalar: Scalar, operands: [u64; 3]) -> u64 {
    let [a, b, c] = operands.map(|word| widen(scalar, word));
    let bits = scalar.bits();
    let pattern = operands[0] << (64 - bits) >> (64 - bits);
    // Only the product of two `ulong`s can pass the largest `i128`.
    let high_product =
        if scalar.is_signed() { (a * b) >> bits } else { ((a as u128 * b as u128) >> bits) as i128 };
    let result = match function {
        Math::Abs => return a.unsigned_abs() as u64,
        Math::AbsDiff => return a.abs_diff(b) as u64,
        Math::AddSat => return saturate(scalar, a + b),
        Math::SubSat => return saturate(scalar, a - b),
        Math::MadSat => return saturate(scalar, a.saturating_mul(b).saturating_add(c)),
        Math::Upsample => {
            let low = b & ((1 << bits) - 1);
            return ((a << bits) | low) as u64;
        }
        Math::Nan => return quiet_nan(bits) | pattern,
        Math::Hadd => (a + b) >> 1,
        Math::Rhadd => (a + b + 1) >> 1,
        Math::MulHi => high_product,
        Math::MadHi => high_product + c,
        Math::Clz => (pattern.leading_zeros() - (64 - bits)).into(),
        Math::Ctz => pattern.trailing_zeros().min(bits).into(),
        Math::Popcount => pattern.count_ones().into(),
        Math::Rotate => {
            let count = b as u32 & (bits - 1);
            (i128::from(pattern) << count) | (i128::from(pattern) >> (bits - count))
        }
        other => unreachable!("{other:?} is lowered to plain operations"),
    };
    scalar.wrap(result as i64) as u64
}
