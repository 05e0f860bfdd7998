//! `ap_fixed`, as the integer that its bits make.

use super::expressions::integer_literal;
use super::numbers::{exact, signedness};
use super::text::of_code;
use super::{Subject, Translator};
use crate::edit::{Code, Declaration, Expr, Function};
use crate::sema::{BinaryOp, Constant, ExprId, FixedPoint, Overflow, Quantization, Scalar};

/// The widest number that rounds or saturates. That is done in a `long`, which must have room to spare.
const MOST_ROUNDED_BITS: u32 = 62;
/// The widest that it makes from a longer number, which also needs bits to round by and to mark an overflow.
const MOST_CONDENSED_BITS: u32 = MOST_ROUNDED_BITS - 6;
/// The widest that a `long` makes from a floating-point number, which brings two more bits to round by.
const MOST_BITS_FROM_FLOAT: u32 = 57;

/// What is added to `x` before its lowest `count` bits go. `tie` is half of what they can hold.
fn bias(mode: Quantization) -> &'static str {
    match mode {
        Quantization::TiesUp => "tie",
        Quantization::TiesToZero => "tie - (x >= 0)",
        Quantization::TiesDown => "tie - 1",
        Quantization::TiesAway => "tie - (x < 0)",
        Quantization::TiesToEven => "tie - 1 + (x >> count & 1)",
        Quantization::Down => "0",
        Quantization::ToZero => "x < 0 ? 2 * tie - 1 : 0",
    }
}

/// The least and the greatest integer that the bits of a number in this format can make.
fn limits(format: FixedPoint) -> (i64, i64) {
    let most = (1 << (format.bits - u16::from(format.signed))) - 1;
    let least = (-most - 1) | i64::from(format.overflow == Overflow::Symmetric);
    (if format.signed { least } else { 0 }, most)
}

impl Translator<'_> {
    /// A constant as a fixed-point one, which a table needs before any code runs.
    pub(super) fn fixed_constant(&mut self, operand: ExprId, to: Scalar) -> Option<Expr> {
        let (design, Scalar::Fixed(format)) = (self.design, to) else { return None };
        let value = match design.constant(operand, &|_| None)? {
            Constant::Float(value) => value,
            Constant::Integer(_) if !self.is_literal(operand) => return None,
            Constant::Integer(value) if value < 0 && !self.scalar_of(operand)?.is_signed() => return None,
            Constant::Integer(value) => i32::try_from(value).ok()?.into(),
        };
        (to.bits() <= MOST_BITS_FROM_FLOAT).then_some(())?;
        let scaled = value * 2f64.powi(format.fraction_bits());
        let is_tie = (scaled - scaled.trunc()).abs() == 0.5;
        let rounded = match format.quantization {
            Quantization::Down => scaled.floor(),
            Quantization::ToZero => scaled.trunc(),
            Quantization::TiesUp if is_tie => scaled.ceil(),
            Quantization::TiesDown if is_tie => scaled.floor(),
            Quantization::TiesToZero if is_tie => scaled.trunc(),
            Quantization::TiesToEven => scaled.round_ties_even(),
            _ => scaled.round(),
        };
        let (least, most) = limits(format);
        let saturates = matches!(format.overflow, Overflow::Saturate | Overflow::Symmetric);
        let wraps =
            format.overflow == Overflow::Wrap && format.saturation_bits == 0 && rounded.abs() < 2f64.powi(62);
        let whole = if wraps {
            least + (rounded as i64 - least).rem_euclid(most - least + 1)
        } else {
            rounded as i64
        };
        (rounded.is_finite() && (saturates || (least..=most).contains(&whole))).then_some(())?;
        self.hold(design[operand].tokens);
        let bits = integer_literal(whole.clamp(least, most), to);
        Some(if value == 0.0 { bits } else { Expr::name(format!("{} /* {value} */", bits.operand())) })
    }

    /// A conversion from or to a fixed-point number, or from a floating-point number to an integer.
    pub(super) fn convert_fixed(&mut self, at: ExprId, value: Expr, from: Scalar, to: Scalar) -> Expr {
        let format = FixedPoint::converting(from, to);
        let fraction = FixedPoint::of(from).fraction_bits();
        let converted = match to {
            _ if from.is_float()
                && (to.bits() > MOST_BITS_FROM_FLOAT && !to.is_fixed() || !to.is_arbitrary())
                && !to.is_wide() =>
            {
                Some(self.resize(
                    value.cast(Scalar::integer(64, to.is_signed())),
                    Scalar::integer(64, to.is_signed()),
                    to,
                ))
            }
            _ if from.is_float() => {
                let fraction = format.fraction_bits() + 2;
                let (function, room) = if to.bits() <= MOST_BITS_FROM_FLOAT {
                    (self.helper("ap_of_double", &[]), exact(MOST_ROUNDED_BITS, true))
                } else {
                    let room = exact((to.bits() + 7).next_power_of_two(), true);
                    (self.wide_helper(room, "_of_double"), room)
                };
                let whole = Expr::call(function, [value.cast("double"), i64::from(fraction).into()]);
                self.quantize(whole, room, fraction, format)
            }
            _ if to.is_float() && from.is_wide() => {
                // Rounding twice does no harm while the first keeps more than two bits beyond the second.
                let kept = if to == Scalar::Double { 63 } else { 53 };
                let arguments = [value, signedness(from), kept.into(), i64::from(-fraction).into()];
                Some(self.wide_call(from, "_to_double", arguments).cast(self.scalar_name(to)))
            }
            _ if to.is_float() => Some({
                let through = if to == Scalar::Half { Scalar::Double } else { to };
                let scaled = Expr::call("ldexp", [value.cast(through), i64::from(-fraction).into()]);
                if through == to { scaled } else { scaled.cast(self.scalar_name(to)) }
            }),
            _ => self.quantize(value, from, fraction, format),
        };
        converted.unwrap_or_else(|| self.unported(at, &format!("the conversion of `{from}` to `{to}`")))
    }

    /// `value`, which has `fraction` bits after its point, in the format `to`. None if the port cannot round or limit it.
    fn quantize(&mut self, value: Expr, from: Scalar, fraction: i32, to: FixedPoint) -> Option<Expr> {
        let (dropped, result) = (fraction - to.fraction_bits(), exact(to.bits.into(), to.signed));
        let wraps = to.overflow == Overflow::Wrap && to.saturation_bits == 0;
        let (value, scalar) = if dropped <= 0 {
            let room =
                if wraps { result } else { exact(from.bits() + dropped.unsigned_abs(), from.is_signed()) };
            let value = self.resize(value, from, room);
            (self.shift_by(value, (-dropped).into(), room), room)
        } else if to.quantization == Quantization::Down
            || (to.quantization == Quantization::ToZero && !from.is_signed())
        {
            (self.shift_by(value, (-dropped).into(), from), from)
        } else if from.bits() > MOST_ROUNDED_BITS && dropped > 2 {
            let (value, from) = self.shortened(value, from, dropped - 2);
            return self.quantize(value, from, fraction - (dropped - 2), to);
        } else if from.bits() > MOST_ROUNDED_BITS && wraps && u32::from(to.bits) > MOST_CONDENSED_BITS {
            self.rounded_wide(value, from, dropped, to.quantization)
        } else if from.bits() > MOST_ROUNDED_BITS {
            let (value, from) = self.condensed(value, from, to)?;
            return self.quantize(value, from, fraction, to);
        } else {
            (from.bits().max(dropped as u32) <= MOST_ROUNDED_BITS).then_some(())?;
            (self.rounded(value, dropped, to.quantization), exact(63, true))
        };
        if wraps {
            return Some(self.resize(value, scalar, result));
        }
        let fits_long = scalar.bits() + u32::from(!scalar.is_signed()) <= 64;
        let value = if fits_long { value } else { self.condensed(value, scalar, to)?.0 };
        (u32::from(to.bits) <= MOST_ROUNDED_BITS).then_some(())?;
        let (least, most) = limits(to);
        let [least, most] = [least, most].map(|limit| integer_literal(limit, Scalar::Long));
        let mut arguments = vec![value.cast("long"), least, most];
        let function = match to.overflow {
            Overflow::Saturate | Overflow::Symmetric => "clamp".into(),
            Overflow::Zero => self.helper("ap_or_zero", &[]),
            Overflow::Wrap => {
                arguments.push(i64::from(to.bits.saturating_sub(to.saturation_bits.into())).into());
                self.helper("ap_wrap_low_bits", &[])
            }
            Overflow::SignMagnitude => return None,
        };
        Some(Expr::call(function, arguments).cast(self.scalar_name(result)))
    }

    /// A `long` without its lowest `count` bits.
    fn rounded(&mut self, value: Expr, count: i32, quantization: Quantization) -> Expr {
        let mode = Quantization::NAMED[quantization as usize].1;
        let values = [
            ("$MODE", mode.into()),
            ("$mode", mode[3..].to_lowercase()),
            ("$BIAS", bias(quantization).into()),
        ];
        Expr::call(self.helper("ap_round_$mode", &values), [value, i64::from(count).into()])
    }

    /// The same for any number and a `count` of one or two. Its sign and its last three bits tell whether it goes up.
    fn rounded_wide(&mut self, value: Expr, from: Scalar, count: i32, mode: Quantization) -> (Expr, Scalar) {
        let from = exact(from.bits(), from.is_signed());
        let round = |this: &mut Self, x: Expr| {
            let zero = this.resize(0.into(), Scalar::Int, from);
            let sign =
                Expr::choose(this.combine(BinaryOp::Less, x.clone(), zero, from), (-8).into(), 0.into());
            let end = this.resize(x.clone(), from, exact(3, false)) + sign;
            let step =
                this.rounded(end.clone(), count, mode) - end.binary(BinaryOp::ShiftRight, i64::from(count));
            let (floor, step) =
                (this.shift_by(x, (-count).into(), from), this.resize(step, Scalar::Long, from));
            this.combine(BinaryOp::Add, floor, step, from)
        };
        let name = Quantization::NAMED[mode as usize].1.to_lowercase();
        self.through_helper(&format!("{name}_{count}_of"), value, [from, from], round)
    }

    /// `value` without its lowest `count` bits. Its last bit is set if any of those was, which is all that rounding asks of them.
    fn shortened(&mut self, value: Expr, from: Scalar, count: i32) -> (Expr, Scalar) {
        let (from, to) = (
            exact(from.bits(), from.is_signed()),
            exact(from.bits().saturating_sub(count as u32).max(2), from.is_signed()),
        );
        let shorten = |this: &mut Self, x: Expr| {
            let kept = this.shift_by(x.clone(), (-count).into(), from);
            let restored = this.shift_by(kept.clone(), count.into(), from);
            let is_inexact = this.combine(BinaryOp::NotEqual, restored, x.clone(), from);
            let [kept, last] =
                [(kept, from), (is_inexact, exact(1, false))].map(|(it, own)| this.resize(it, own, to));
            this.combine(BinaryOp::BitOr, kept, last, to)
        };
        self.through_helper(&format!("ap_drop_{count}_of"), value, [from, to], shorten)
    }

    /// `value` in a `long`, with its sign and its low bits, and beyond the range of `format` if it was.
    fn condensed(&mut self, value: Expr, from: Scalar, format: FixedPoint) -> Option<(Expr, Scalar)> {
        const LOW_BITS: u32 = MOST_ROUNDED_BITS - 2;
        let [from, low, to] =
            [(from.bits(), from.is_signed()), (LOW_BITS, from.is_signed()), (MOST_ROUNDED_BITS, true)]
                .map(|(bits, is_signed)| exact(bits, is_signed));
        let condense = |this: &mut Self, x: Expr| {
            let (kept, zero) = (this.resize(x.clone(), from, low), this.resize(0.into(), Scalar::Int, from));
            let restored = this.resize(kept.clone(), low, from);
            let fits = this.combine(BinaryOp::Equal, restored, x.clone(), from);
            let [mask, below, above] = [(1 << LOW_BITS) - 1, -2 << LOW_BITS, 1 << LOW_BITS]
                .map(|it| integer_literal(it, Scalar::Long));
            let top = Expr::choose(this.combine(BinaryOp::Less, x, zero, from), below, above);
            let kept = kept.cast("long");
            Expr::choose(fits, kept.clone(), kept.binary(BinaryOp::BitAnd, mask).binary(BinaryOp::BitOr, top))
        };
        (u32::from(format.bits) <= MOST_CONDENSED_BITS)
            .then(|| self.through_helper("ap_condense", value, [from, to], condense))
    }

    /// A call of a function of one number, which is written once for each type that it takes.
    fn through_helper(
        &mut self,
        stem: &str,
        value: Expr,
        [from, to]: [Scalar; 2],
        result: impl FnOnce(&mut Self, Expr) -> Expr,
    ) -> (Expr, Scalar) {
        let wanted = format!("{stem}_{}{}", if from.is_signed() { "int" } else { "uint" }, from.bits());
        let write = |this: &mut Self, name: &str| {
            let x = Expr::name(this.names.unused("x"));
            let body = Code::returns(result(this, x.clone()));
            let parameters = [Declaration::new(this.scalar_name(from), x)];
            of_code(Function::new(this.scalar_name(to), name, parameters).define(body))
        };
        let helper =
            self.define(Subject::Helper(wanted.clone()), None, |this| this.names.invent(&wanted), write);
        (Expr::call(helper.name, [value]), to)
    }

    pub(super) fn fixed_product_or_quotient(
        &mut self,
        op: BinaryOp,
        a: (Expr, Scalar),
        b: (Expr, Scalar),
        to: FixedPoint,
    ) -> Expr {
        let result = exact(to.bits.into(), to.signed);
        // The quotient has the dividend's fraction, so the dividend moves up by the divisor's.
        let distance =
            if op == BinaryOp::Divide { FixedPoint::of(b.1).fraction_bits().max(0) as u32 } else { 0 };
        let room = match op {
            BinaryOp::Divide => {
                exact((a.1.bits() + distance).max(b.1.bits()) + u32::from(to.signed), to.signed)
            }
            _ => result,
        };
        let [a, b] = [a, b].map(|(value, scalar)| self.resize(value, scalar, room));
        let a = self.shift_by(a, distance.into(), room);
        let value = self.combine(op, a, b, room);
        self.resize(value, room, result)
    }
}
