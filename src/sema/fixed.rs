//! The formats of fixed-point numbers, as `ap_fixed` and `ap_ufixed` name them.

use super::Scalar;

/// An integer of `bits` bits that stands for itself times 2 to the power of `integer_bits - bits`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FixedPoint {
    pub bits: u16,
    /// With the sign. There may be more than `bits`, or fewer than none.
    pub integer_bits: i16,
    pub signed: bool,
    pub quantization: Quantization,
    pub overflow: Overflow,
    /// How many of the top bits saturate when a value wraps.
    pub saturation_bits: u8,
}

/// What becomes of the bits that a conversion drops at the low end. In the order of `ap_q_mode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantization {
    TiesUp,
    TiesToZero,
    TiesDown,
    TiesAway,
    TiesToEven,
    Down,
    ToZero,
}

/// What becomes of a value that a format cannot hold. In the order of `ap_o_mode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Overflow {
    Saturate,
    Zero,
    /// Saturates, and never gives the one negative value that has no positive twin.
    Symmetric,
    Wrap,
    SignMagnitude,
}

impl Quantization {
    pub const NAMED: [(Quantization, &str); 7] = [
        (Self::TiesUp, "AP_RND"),
        (Self::TiesToZero, "AP_RND_ZERO"),
        (Self::TiesDown, "AP_RND_MIN_INF"),
        (Self::TiesAway, "AP_RND_INF"),
        (Self::TiesToEven, "AP_RND_CONV"),
        (Self::Down, "AP_TRN"),
        (Self::ToZero, "AP_TRN_ZERO"),
    ];
}

impl Overflow {
    pub const NAMED: [(Overflow, &str); 5] = [
        (Self::Saturate, "AP_SAT"),
        (Self::Zero, "AP_SAT_ZERO"),
        (Self::Symmetric, "AP_SAT_SYM"),
        (Self::Wrap, "AP_WRAP"),
        (Self::SignMagnitude, "AP_WRAP_SM"),
    ];
}

impl FixedPoint {
    /// The format that a conversion rounds to.
    pub fn converting(from: Scalar, to: Scalar) -> FixedPoint {
        // A negative number with no integer bits becomes -1 in AMD's class, and not 0.
        match !to.is_fixed() && FixedPoint::of(from).integer_bits > 0 {
            true => FixedPoint { quantization: Quantization::ToZero, ..FixedPoint::of(to) },
            false => FixedPoint::of(to),
        }
    }

    /// The type that holds a number of this format plus or minus one.
    pub fn room_for_step(self) -> Scalar {
        let integer_bits = self.integer_bits.max(1) + 2;
        let bits = i32::from(integer_bits) + self.fraction_bits().max(0);
        Scalar::Fixed(FixedPoint::plain(bits as u16, integer_bits, true))
    }

    /// With the default modes, which drop bits at both ends.
    pub fn plain(bits: u16, integer_bits: i16, signed: bool) -> Self {
        Self {
            bits,
            integer_bits,
            signed,
            quantization: Quantization::Down,
            overflow: Overflow::Wrap,
            saturation_bits: 0,
        }
    }

    /// The format of a fixed-point number, or the one that holds just the values of an integer.
    pub fn of(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Fixed(format) => format,
            _ => Self::plain(scalar.bits() as u16, scalar.bits() as i16, scalar.is_signed()),
        }
    }

    pub fn fraction_bits(self) -> i32 {
        i32::from(self.bits) - i32::from(self.integer_bits)
    }
}

impl std::fmt::Display for FixedPoint {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "ap_{}fixed<{}, {}", if self.signed { "" } else { "u" }, self.bits, self.integer_bits)?;
        if *self != Self::plain(self.bits, self.integer_bits, self.signed) {
            let modes = (
                Quantization::NAMED[self.quantization as usize].1,
                Overflow::NAMED[self.overflow as usize].1,
            );
            write!(out, ", {}, {}, {}", modes.0, modes.1, self.saturation_bits)?;
        }
        out.write_str(">")
    }
}
