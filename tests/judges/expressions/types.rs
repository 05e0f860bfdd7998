//! The types that expressions have, and their operands' values.

use std::fmt;

use hlsport::launch::Number;
use hlsport::random::Random;
use hlsport::sema::Scalar;

pub const LANES: [u8; 6] = [1, 2, 3, 4, 8, 16];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ty {
    pub scalar: Scalar,
    pub lanes: u8,
}

impl Ty {
    pub fn one(scalar: Scalar) -> Ty {
        Ty { scalar, lanes: 1 }
    }

    /// As many lanes of another scalar.
    pub fn of(self, scalar: Scalar) -> Ty {
        Ty { scalar, ..self }
    }

    pub fn with_lanes(self, lanes: u8) -> Ty {
        Ty { lanes, ..self }
    }

    /// The integer type of the same shape.
    pub fn integer(self, signed: bool) -> Ty {
        self.of(Scalar::integer(self.scalar.bits(), signed))
    }

    pub fn is_float(self) -> bool {
        self.scalar.is_float()
    }

    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// What follows the element's name in that of a vector, or of a function such as `vload4`.
    pub fn suffix(self) -> String {
        if self.is_vector() { self.lanes.to_string() } else { String::new() }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", self.scalar, self.suffix())
    }
}

/// A value for an operand. Small, extreme and just-off values are far more common than by chance.
pub fn operand(random: &mut Random, scalar: Scalar) -> Number {
    let power = 1i64 << random.below(64);
    let near_power = power.wrapping_add(random.between(-2, 2)).wrapping_mul(*random.pick(&[1, -1]));
    let number = match (scalar.is_float(), random.below(8)) {
        (false, 0 | 1) => Number::from_bits(random.between(-9, 9) as u64, scalar),
        (false, 2) => Number::from_bits((1u64 << (scalar.bits() - 1)).wrapping_sub(random.below(2)), scalar),
        (false, 3) => Number::from_bits(near_power as u64, scalar),
        (false, 4) => Number::from_bits(random.bits() >> random.below(64), scalar),
        (true, 0) => {
            Number::Float(*random.pick(&[0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN]))
        }
        (true, 1) => Number::Float(random.between(-20, 20) as f64 / 2.0),
        (true, 2) => Number::Float(near_power as f64),
        (true, 3) => Number::Float(random.fraction() * 2.0 - 1.0),
        (true, 4 | 5) => Number::Float((random.fraction() - 0.5) * f64::from(4 << random.below(16))),
        // A subnormal, or nearly one.
        (true, 6) if random.one_in(3) => {
            Number::from_bits(random.bits() >> (72 - scalar.bits() * 7 / 8), scalar)
        }
        _ => Number::from_bits(random.bits(), scalar),
    };
    number.bits(scalar).map_or_else(|_| operand(random, scalar), |bits| Number::from_bits(bits, scalar))
}
