//! Nominal latencies in cycles. They rank loops against each other, and stand for no one device.

use crate::sema::{BinaryOp, Math, Scalar};

/// Of one load or one store.
pub const BLOCK_RAM: u32 = 1;
pub const GLOBAL_MEMORY: u32 = 100;
/// Between an integer and a floating-point number.
pub const CONVERSION: u32 = 2;

/// Integer additions and logic take none, since several fit into one cycle.
pub fn of_operator(op: BinaryOp, scalar: Scalar, constant_operand: Option<i64>) -> u32 {
    let is_shift = constant_operand.is_some_and(|value| value.unsigned_abs().is_power_of_two());
    let single = match (op, scalar.is_float()) {
        (BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply, true) => 4,
        (BinaryOp::Divide, true) => 15,
        (BinaryOp::Multiply, false) if !is_shift => 3,
        (BinaryOp::Divide | BinaryOp::Remainder, false) if !is_shift => 20,
        _ => 0,
    };
    widened(single, scalar)
}

pub fn of_function(math: Math, scalar: Scalar) -> u32 {
    use Math::*;
    let single = match math {
        Fabs | Fmin | Fmax | Clamp | Select | Bitselect | Shuffle | Shuffle2 | Copysign => 0,
        Mul24 | Mad24 | MulHi | MadHi | MadSat => 3,
        _ if !scalar.is_float() => 0,
        Min | Max | Floor | Ceil | Trunc | Round | Rint => 1,
        Fma | Mad | Mix | Dot => 8,
        _ => 20,
    };
    widened(single, scalar)
}

fn widened(single: u32, scalar: Scalar) -> u32 {
    if scalar.bits() > 32 { 2 * single } else { single }
}
