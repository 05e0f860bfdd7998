//! The floating-point functions. Each is computed in double precision by `libm`, which gives the
//! same bits on every machine, and is then rounded once.

use std::f64::consts::PI;

use super::convert::{float_from_word, float_to_word, next};
use crate::sema::{Math, Scalar};

pub(super) fn compute(function: Math, scalar: Scalar, operands: [u64; 3]) -> u64 {
    let real = |index: usize| float_from_word(scalar, operands[index]);
    let (x, y, z) = (real(0), real(1), real(2));
    let n = operands[1] as i32;
    let rounded = |value| float_from_word(scalar, float_to_word(scalar, value));
    let truth = |holds: bool| u64::from(holds);
    let result = match function {
        // `libm` gives a number for large negative arguments.
        Math::Acosh if x < 1.0 => f64::NAN,
        Math::Acosh => libm::acosh(x),
        Math::Acospi => libm::acos(x) / PI,
        Math::Asinh => libm::asinh(x),
        Math::Asinpi => libm::asin(x) / PI,
        Math::Atanh => libm::atanh(x),
        Math::Atanpi => libm::atan(x) / PI,
        Math::Atan2pi => libm::atan2(x, y) / PI,
        Math::Ceil => x.ceil(),
        Math::Copysign => {
            let sign = 1 << (scalar.bits() - 1);
            return operands[0] & !sign | operands[1] & sign;
        }
        Math::Cospi => cos_pi(x),
        Math::Degrees => x * rounded(180.0 / PI),
        Math::Fdim => libm::fdim(x, y),
        Math::Floor => x.floor(),
        Math::Fma if scalar == Scalar::Float => libm::fmaf(x as f32, y as f32, z as f32).into(),
        Math::Fma => libm::fma(x, y, z),
        Math::Fmax | Math::Max => fmax(x, y),
        Math::Fmin | Math::Min => fmin(x, y),
        Math::Clamp => fmin(fmax(x, y), z),
        Math::Fract if x.is_infinite() || x == 0.0 => 0f64.copysign(x),
        Math::Fract if x.is_nan() => x,
        Math::Fract => {
            (x - x.floor()).min(float_from_word(scalar, next(scalar, float_to_word(scalar, 1.0), false)))
        }
        Math::Frexp => libm::frexp(x).0,
        Math::Ldexp => libm::ldexp(x, n),
        Math::Lgamma | Math::LgammaR => libm::lgamma(x),
        Math::Logb if x == 0.0 => f64::NEG_INFINITY,
        Math::Logb if !x.is_finite() => x.abs(),
        Math::Logb => libm::ilogb(x).into(),
        Math::Maxmag | Math::Minmag => match (x.abs().partial_cmp(&y.abs()), function == Math::Maxmag) {
            (Some(order), wants_larger) if order.is_ne() => {
                [y, x][usize::from(order.is_gt() == wants_larger)]
            }
            (_, true) => fmax(x, y),
            (_, false) => fmin(x, y),
        },
        Math::Modf => libm::modf(x).0,
        Math::Nextafter if x.is_nan() || y.is_nan() => x + y,
        Math::Nextafter if x == y => y,
        Math::Nextafter => return next(scalar, operands[0], y > x),
        Math::Pown => libm::pow(x, n.into()),
        Math::Radians => x * rounded(PI / 180.0),
        Math::Recip => 1.0 / x,
        Math::Remainder | Math::Remquo => libm::remainder(x, y),
        Math::Rint => x.round_ties_even(),
        Math::Rootn => root(x, n),
        Math::Rsqrt => 1.0 / x.sqrt(),
        Math::Sign if x.is_nan() => 0.0,
        Math::Sign if x == 0.0 => x,
        Math::Sign => x.signum(),
        Math::Sinpi => sin_pi(x),
        Math::Smoothstep => {
            let t = fmin(fmax(rounded(rounded(z - x) / rounded(y - x)), 0.0), 1.0);
            rounded(t * t) * rounded(3.0 - 2.0 * t)
        }
        Math::Sqrt => x.sqrt(),
        Math::Step => f64::from(u8::from(y.partial_cmp(&x).is_none_or(|order| order.is_ge()))),
        Math::Tanpi => sin_pi(x) / cos_pi(x),
        Math::Tgamma => libm::tgamma(x),
        Math::Trunc => x.trunc(),

        Math::Ilogb => return i64::from(if x.is_nan() { i32::MAX } else { libm::ilogb(x) }) as u64,
        Math::IsEqual => return truth(x == y),
        Math::IsNotEqual => return truth(x != y),
        Math::IsGreater => return truth(x > y),
        Math::IsGreaterEqual => return truth(x >= y),
        Math::IsLess => return truth(x < y),
        Math::IsLessEqual => return truth(x <= y),
        Math::IsLessGreater => return truth(x.partial_cmp(&y).is_some_and(|order| order.is_ne())),
        Math::IsOrdered => return truth(x.partial_cmp(&y).is_some()),
        Math::IsUnordered => return truth(x.partial_cmp(&y).is_none()),
        Math::IsFinite => return truth(x.is_finite()),
        Math::IsInf => return truth(x.is_infinite()),
        Math::IsNan => return truth(x.is_nan()),
        Math::IsNormal => {
            let exponent_bits = operands[0] & float_to_word(scalar, f64::INFINITY);
            return truth(x.is_finite() && exponent_bits != 0);
        }
        Math::Signbit => return operands[0] >> (scalar.bits() - 1),
        other => {
            plain(other).unwrap_or_else(|| unreachable!("{other:?} is lowered to plain operations"))(x, y)
        }
    };
    if result.is_nan() { super::quiet_nan(scalar.bits()) } else { float_to_word(scalar, result) }
}

/// Native code calls these directly.
pub type Plain = extern "C" fn(f64, f64) -> f64;

/// The functions that are no more than a computation in double precision, whatever the type.
pub fn plain(function: Math) -> Option<Plain> {
    macro_rules! function {
        (|$x:pat_param, $y:pat_param| $result:expr) => {{
            extern "C" fn plain($x: f64, $y: f64) -> f64 {
                $result
            }
            plain
        }};
    }
    Some(match function {
        Math::Acos => function!(|x, _| libm::acos(x)),
        Math::Asin => function!(|x, _| libm::asin(x)),
        Math::Atan => function!(|x, _| libm::atan(x)),
        Math::Atan2 => function!(|x, y| libm::atan2(x, y)),
        Math::Cbrt => function!(|x, _| libm::cbrt(x)),
        Math::Cos => function!(|x, _| libm::cos(x)),
        Math::Cosh => function!(|x, _| libm::cosh(x)),
        Math::Erf => function!(|x, _| libm::erf(x)),
        Math::Erfc => function!(|x, _| libm::erfc(x)),
        Math::Exp => function!(|x, _| libm::exp(x)),
        Math::Exp2 => function!(|x, _| libm::exp2(x)),
        Math::Exp10 => function!(|x, _| libm::pow(10.0, x)),
        Math::Expm1 => function!(|x, _| libm::expm1(x)),
        Math::Fmod => function!(|x, y| libm::fmod(x, y)),
        Math::Hypot => function!(|x, y| libm::hypot(x, y)),
        Math::Log => function!(|x, _| libm::log(x)),
        Math::Log2 => function!(|x, _| libm::log2(x)),
        Math::Log10 => function!(|x, _| libm::log10(x)),
        Math::Log1p => function!(|x, _| libm::log1p(x)),
        Math::Pow => function!(|x, y| libm::pow(x, y)),
        Math::Sin | Math::Sincos => function!(|x, _| libm::sin(x)),
        Math::Sinh => function!(|x, _| libm::sinh(x)),
        Math::Tan => function!(|x, _| libm::tan(x)),
        Math::Tanh => function!(|x, _| libm::tanh(x)),
        Math::Powr => function!(|x, y| powr(x, y)),
        Math::Round => function!(|x, _| x.round()),
        _ => return None,
    })
}

/// The result that a function stores through its pointer.
pub(super) fn second_result(function: Math, scalar: Scalar, operands: [u64; 3]) -> u64 {
    let [x, y, _] = operands.map(|word| float_from_word(scalar, word));
    let integer = match function {
        Math::Fract => return float_to_word(scalar, x.floor()),
        Math::Modf => return float_to_word(scalar, x.trunc()),
        Math::Frexp if x.is_finite() => libm::frexp(x).1,
        Math::LgammaR => libm::lgamma_r(x).1,
        // OpenCL C asks for seven bits of the quotient.
        Math::Remquo => libm::remquo(x, y).1 % 128,
        _ => 0,
    };
    i64::from(integer) as u64
}

#[inline]
pub fn fmax(x: f64, y: f64) -> f64 {
    if x.is_nan() || x < y { y } else { x }
}

#[inline]
pub fn fmin(x: f64, y: f64) -> f64 {
    if x.is_nan() || y < x { y } else { x }
}

/// The argument is reduced exactly before it is multiplied by pi.
fn sin_pi(x: f64) -> f64 {
    let turn = libm::fmod(x.abs(), 2.0);
    let (half, sign) = if turn > 1.0 { (turn - 1.0, -1.0) } else { (turn, 1.0) };
    sign * libm::sin(PI * fmin(half, 1.0 - half)) * 1f64.copysign(x)
}

fn cos_pi(x: f64) -> f64 {
    let turn = libm::fmod(x.abs(), 2.0);
    let half = fmin(turn, 2.0 - turn);
    if half < 0.25 { libm::cos(PI * half) } else { libm::sin(PI * (0.5 - half)) }
}

fn powr(x: f64, y: f64) -> f64 {
    let is_undefined =
        x < 0.0 || (y == 0.0 && (x == 0.0 || x.is_infinite())) || (x == 1.0 && y.is_infinite());
    if is_undefined || x.is_nan() || y.is_nan() { f64::NAN } else { libm::pow(x.abs(), y) }
}

fn root(x: f64, n: i32) -> f64 {
    let is_odd = n % 2 != 0;
    if n == 0 || (x < 0.0 && !is_odd) {
        return f64::NAN;
    }
    // 1/n is inexact, and a large exponent would magnify that, so whole powers of two are taken out first.
    let (fraction, exponent) = libm::frexp(x.abs());
    let rest = libm::pow(libm::ldexp(fraction, exponent % n), 1.0 / f64::from(n));
    let result = libm::ldexp(rest, exponent / n);
    if is_odd { result.copysign(x) } else { result }
}
