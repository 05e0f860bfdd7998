//! What the built-in functions compute, for one lane of any width.

mod convert;
mod float;
mod integer;

pub use convert::{float_from_word, float_to_word};
pub use float::{fmax, fmin, plain};

use super::word;
use crate::sema::{Atomic, Math, Rounding, Scalar};

const ROUNDINGS: [Rounding; 4] = [Rounding::NearestEven, Rounding::Zero, Rounding::Up, Rounding::Down];
const SATURATE: i32 = 4;
const SIGNED: i32 = 1 << 8;
const FLOAT: i32 = 1 << 9;

/// A scalar type as an instruction's immediate.
pub const fn encode(scalar: Scalar) -> i32 {
    scalar.bits() as i32
        | if scalar.is_signed() { SIGNED } else { 0 }
        | if scalar.is_float() { FLOAT } else { 0 }
}

#[inline]
pub fn decode(code: i32) -> Scalar {
    match (code & 0xFF, code & SIGNED != 0, code & FLOAT != 0) {
        (16, _, true) => Scalar::Half,
        (32, _, true) => Scalar::Float,
        (_, _, true) => Scalar::Double,
        (bits @ (8 | 16 | 32 | 64), signed, _) => Scalar::integer(bits as u32, signed),
        (bits, signed, _) => Scalar::Exact { bits: bits as u16, signed },
    }
}

/// The immediates of an `Op::Math`. `second` picks the result that goes through the pointer.
pub fn math_immediates(function: Math, scalar: Scalar, second: bool) -> [i32; 3] {
    [function as i32, encode(scalar), second.into()]
}

/// The function and the type of an `Op::Math`, unless it gives a second result.
pub fn math_of([function, scalar, second]: [i32; 3]) -> Option<(Math, Scalar)> {
    (second == 0).then(|| (Math::ALL[function as usize], decode(scalar)))
}

#[inline(always)]
pub fn math([function, scalar, second]: [i32; 3], a: u64, b: u64, c: u64) -> u64 {
    compute(function, scalar, second, a, b, c)
}

/// Takes its arguments one by one, so that a handler that calls it keeps nothing on the stack.
#[inline(never)]
fn compute(function: i32, scalar: i32, second: i32, a: u64, b: u64, c: u64) -> u64 {
    let operands = [a, b, c];
    let (function, scalar) = (Math::ALL[function as usize], decode(scalar));
    match (scalar.is_float(), second) {
        (true, 0) => float::compute(function, scalar, operands),
        (true, _) => float::second_result(function, scalar, operands),
        (false, _) => integer::compute(function, scalar, operands),
    }
}

/// The immediates of an `Op::Convert`.
pub(super) fn convert_immediates(
    from: Scalar,
    to: Scalar,
    saturate: bool,
    rounding: Option<Rounding>,
) -> [i32; 3] {
    let rounding = rounding.unwrap_or(if to.is_float() { Rounding::NearestEven } else { Rounding::Zero });
    [encode(from), encode(to), rounding as i32 | if saturate { SATURATE } else { 0 }]
}

/// The types of an `Op::Convert`, whether it saturates, and its rounding.
#[inline]
pub fn conversion_of([from, to, mode]: [i32; 3]) -> (Scalar, Scalar, bool, Rounding) {
    (decode(from), decode(to), mode & SATURATE != 0, ROUNDINGS[(mode & !SATURATE) as usize])
}

#[inline]
pub fn convert(immediates: [i32; 3], word: u64) -> u64 {
    let (from, to, saturate, rounding) = conversion_of(immediates);
    convert::convert(word, from, to, saturate, rounding)
}

/// The read-modify-write operations that the others are lowered to.
const ATOMICS: [Atomic; 10] = {
    use Atomic::*;
    [Add, Subtract, Exchange, CompareExchange, Min, Max, And, Or, Xor, Load]
};

/// The immediates of atomic additions.
pub const ADD_UINT: [i32; 3] = atomic_immediates(Atomic::Add, Scalar::UInt);
pub const ADD_INT: [i32; 3] = atomic_immediates(Atomic::Add, Scalar::Int);

/// `op` must be one of [`ATOMICS`].
pub(super) const fn atomic_immediates(op: Atomic, scalar: Scalar) -> [i32; 3] {
    let mut position = 0;
    while ATOMICS[position] as u8 != op as u8 {
        position += 1;
    }
    [position as i32, encode(scalar), 0]
}

/// The operation and the type of an `Op::Atomic`.
pub fn atomic_of([op, scalar, _]: [i32; 3]) -> (Atomic, Scalar) {
    (ATOMICS[op as usize], decode(scalar))
}

/// What an `Op::Atomic` stores in place of `old`. None if it only reads.
#[inline]
pub fn atomic([op, scalar, _]: [i32; 3], old: u64, operand: u64, replacement: u64) -> Option<u64> {
    let is_less = if scalar & SIGNED != 0 { (old as i64) < operand as i64 } else { old < operand };
    Some(match ATOMICS[op as usize] {
        Atomic::Add => old.wrapping_add(operand),
        Atomic::Subtract => old.wrapping_sub(operand),
        Atomic::Exchange => operand,
        Atomic::CompareExchange if old == operand => replacement,
        Atomic::Min if !is_less => operand,
        Atomic::Max if is_less => operand,
        Atomic::And => old & operand,
        Atomic::Or => old | operand,
        Atomic::Xor => old ^ operand,
        Atomic::Min | Atomic::Max => old,
        _ => return None,
    })
}

/// The register that holds a scalar with these little-endian bytes.
#[inline]
pub fn word_from_bytes(scalar: Scalar, bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    scalar.wrap(i64::from_le_bytes(word)) as u64
}

/// The NaN of this width that arithmetic gives.
fn quiet_nan(bits: u32) -> u64 {
    match bits {
        16 => 0x7E00,
        32 => word::NAN_F32.into(),
        _ => word::NAN_F64,
    }
}

/// The number that an integer's register stands for.
fn widen(scalar: Scalar, word: u64) -> i128 {
    if scalar.is_signed() { (word as i64).into() } else { word.into() }
}

fn saturate(scalar: Scalar, value: i128) -> u64 {
    let magnitude = 1i128 << (scalar.bits() - u32::from(scalar.is_signed()));
    value.clamp(if scalar.is_signed() { -magnitude } else { 0 }, magnitude - 1) as u64
}
