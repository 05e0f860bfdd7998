//! The operators of `ap_int` and `ap_fixed`. A result is wide enough for any value that it can have.

use super::*;
use crate::sema::BinaryOp::{Add, BitAnd, BitOr, BitXor, Divide, Multiply, Remainder, Subtract};

/// The widest result of an operator.
pub(super) const MOST_RESULT_BITS: i32 = 3 * Scalar::MOST_BITS as i32;

/// The type of `a op b`. None if there is no such operator.
fn result_type(op: BinaryOp, a: Scalar, b: Scalar) -> Option<Scalar> {
    let (is_fixed, either_signed) = (a.is_fixed() || b.is_fixed(), a.is_signed() || b.is_signed());
    let [x, y] = [a, b].map(FixedPoint::of);
    let (x_integer, y_integer) = (i32::from(x.integer_bits), i32::from(y.integer_bits));
    // An unsigned operand needs one more bit beside a signed one.
    let common =
        (x_integer + i32::from(y.signed && !x.signed)).max(y_integer + i32::from(x.signed && !y.signed));
    let fraction = x.fraction_bits().max(y.fraction_bits());
    let (integer, fraction, signed) = match op {
        Add => (common + 1, fraction, either_signed),
        Subtract => (common + 1, fraction, true),
        Multiply => (x_integer + y_integer, x.fraction_bits() + y.fraction_bits(), either_signed),
        Divide => (
            x_integer + y.fraction_bits() + i32::from(y.signed),
            x.fraction_bits() - y.fraction_bits().min(0),
            either_signed,
        ),
        Remainder if is_fixed => return None,
        Remainder => (x_integer.min(y_integer + i32::from(x.signed && !y.signed)), 0, x.signed),
        _ => (common, fraction, either_signed),
    };
    let bits = Some(integer + fraction).filter(|&bits| bits.max(integer.abs()) <= MOST_RESULT_BITS)? as u16;
    Some(if is_fixed {
        Scalar::Fixed(FixedPoint::plain(bits, integer as i16, signed))
    } else {
        Scalar::Exact { bits, signed }
    })
}

/// The type in which `a op b` is computed. An integer quotient may be narrower than its operands.
fn working_type(op: BinaryOp, a: Scalar, b: Scalar) -> Option<Scalar> {
    match result_type(op, a, b)? {
        exact if op.is_comparison() => Some(unsigned_comparison(op, a, b).unwrap_or(exact)),
        Scalar::Exact { .. } if divides_unsigned(op, a, b) => {
            Some(Scalar::Exact { bits: a.bits().max(b.bits()) as u16 + 1, signed: false })
        }
        Scalar::Exact { .. } if op == Divide && b.is_signed() => result_type(Add, a, b),
        Scalar::Exact { .. } if matches!(op, Divide | Remainder) => result_type(BitAnd, a, b),
        // AMD's model divides at the dividend's width, so the least number divided by the least step below zero wraps.
        Scalar::Fixed(FixedPoint { bits, integer_bits, .. })
            if op == Divide && a.is_signed() && b.is_signed() && b.bits() < bits.into() =>
        {
            Some(Scalar::Fixed(FixedPoint::plain(bits - 1, integer_bits - 1, true)))
        }
        result => Some(result),
    }
}

/// Whether AMD's model takes a negative operand of `/` or `%` for a large one, as C does beside a wider unsigned one.
fn divides_unsigned(op: BinaryOp, a: Scalar, b: Scalar) -> bool {
    let (unsigned, signed) = if a.is_signed() { (b, a) } else { (a, b) };
    let is_wide_remainder = op == Remainder && a.is_wide() && !a.is_signed();
    matches!(op, Divide | Remainder)
        && a.is_signed() != b.is_signed()
        && (unsigned.bits() > signed.bits() || is_wide_remainder)
}

/// As in C, a negative number counts as a large one beside an unsigned one of at least 32 bits that is
/// at least as wide. Gives the type in which AMD's model then compares them.
fn unsigned_comparison(op: BinaryOp, a: Scalar, b: Scalar) -> Option<Scalar> {
    let [x, y] = [a, b].map(FixedPoint::of);
    // The points are lined up first, and the left operand gains a bit if it is the one to move.
    let fraction = x.fraction_bits().max(y.fraction_bits());
    let left = i32::from(x.integer_bits) + fraction + i32::from(x.fraction_bits() < fraction);
    let right = i32::from(y.integer_bits) + fraction;
    let (unsigned, signed) = if x.signed { (right, left) } else { (left, right) };
    (x.signed != y.signed && unsigned >= signed.max(32)).then_some(())?;
    let bits = unsigned + i32::from(!matches!(op, BinaryOp::Equal | BinaryOp::NotEqual));
    Some(match a.is_fixed() || b.is_fixed() {
        true => Scalar::Fixed(FixedPoint::plain(bits as u16, (bits - fraction) as i16, false)),
        false => Scalar::Exact { bits: bits as u16, signed: false },
    })
}

/// What an `ap_int` becomes where C++ needs a built-in type.
fn built_in(scalar: Scalar) -> Scalar {
    if scalar.is_arbitrary() { Scalar::integer(64, scalar.is_signed()) } else { scalar }
}

impl Resolver {
    /// Whether it is an `ap_int` or an `ap_fixed`, or a selected bit of one.
    pub(super) fn has_bits(&self, expr: ExprId) -> bool {
        self.scalar_of(expr).is_some_and(Scalar::is_arbitrary)
            || matches!(self.program[expr].kind, ExprKind::Bits { .. })
    }

    fn no_operator(&mut self, op: BinaryOp, left: ExprId, right: ExprId, tokens: Tokens) -> ExprId {
        let message = format!(
            "`{}` does not apply to `{}` and `{}`",
            op.spelling(),
            self.type_name(left),
            self.type_name(right)
        );
        self.invalid(vec![left, right], tokens, message)
    }

    pub(in crate::sema::resolve) fn library_binary(
        &mut self,
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
        tokens: Tokens,
    ) -> Option<ExprId> {
        if let Type::Channel(_) = self.type_of(left) {
            let method = [(BinaryOp::ShiftLeft, "write"), (BinaryOp::ShiftRight, "read")]
                .into_iter()
                .find(|&(own, _)| own == op);
            return self.library_method(left, method?.1, &[right], tokens);
        }
        let (operator, converted) =
            (self.program[left].outer_tokens().last.next(), self.without_proxies(op, [left, right]));
        let [left, right] = converted.unwrap_or([left, right]);
        let (a, b) = (self.scalar_of(left)?, self.scalar_of(right)?);
        if op.is_logical() || !(a.is_arbitrary() || b.is_arbitrary()) {
            return converted.map(|_| self.binary_of(op, operator, left, right, tokens));
        }
        if op.is_shift() && a.is_arbitrary() && !b.is_float() {
            let count = self.shift_count(right, b);
            return Some(self.push(ExprKind::Binary(op, left, count), self.ty(left), tokens));
        }
        if op.is_shift() || a.is_float() || b.is_float() {
            if (a.is_fixed() || b.is_fixed()) && !op.is_comparison() {
                return Some(self.no_operator(op, left, right, tokens));
            }
            let [left, right] = [(left, a), (right, b)].map(|(operand, scalar)| {
                self.convert_to_numeric(
                    operand,
                    if op.is_comparison() { Scalar::Double } else { built_in(scalar) },
                    1,
                )
            });
            return Some(self.binary_of(op, operator, left, right, tokens));
        }
        let Some((working, result)) = working_type(op, a, b).zip(result_type(op, a, b)) else {
            return Some(self.no_operator(op, left, right, tokens));
        };
        let keeps_types = working.is_fixed() && matches!(op, Multiply | Divide);
        // AMD declares `int / ap_int` with the type of `ap_int / int`.
        let is_swapped =
            matches!(op, Divide | Remainder) && !self.has_bits(left) && !self.is_selection(right);
        let [left, right] = match keeps_types {
            true if a.is_arbitrary() => [left, right],
            true => [self.convert_to_numeric(left, Scalar::Fixed(FixedPoint::of(a)), 1), right],
            false => [left, right].map(|operand| self.convert_to_numeric(operand, working, 1)),
        };
        if op.is_comparison() {
            return Some(self.push(ExprKind::Binary(op, left, right), Types::INT, tokens));
        }
        let ty = self.program.types.numeric(working, 1);
        let value = self.push(ExprKind::Binary(op, left, right), ty, tokens);
        let value = if working == result { value } else { self.cast_number(value, result, tokens) };
        Some(match result_type(op, b, a).filter(|&declared| is_swapped && declared != result) {
            Some(declared) => self.cast_number(value, declared, tokens),
            None => value,
        })
    }

    fn shift_count(&mut self, count: ExprId, scalar: Scalar) -> ExprId {
        let to =
            if scalar.is_arbitrary() { Scalar::integer(32, scalar.is_signed()) } else { scalar.promoted() };
        self.convert_to_numeric(count, to, 1)
    }

    pub(in crate::sema::resolve) fn library_unary(
        &mut self,
        op: UnaryOp,
        operand: ExprId,
        tokens: Tokens,
    ) -> Option<ExprId> {
        if op != UnaryOp::Not
            && let Some(word) = self.as_word(operand)
        {
            return Some(self.push(ExprKind::Unary(op, word), Types::ULONG, tokens));
        }
        let scalar = self.scalar_of(operand).filter(|_| self.has_bits(operand))?;
        let format = FixedPoint::of(scalar);
        let is_range = matches!(self.program[operand].kind, ExprKind::Bits { .. });
        let result = match (op, scalar) {
            (UnaryOp::Not, _) | (UnaryOp::Complement, Scalar::Bool) => {
                return Some(self.push(ExprKind::Unary(UnaryOp::Not, operand), Types::INT, tokens));
            }
            (_, Scalar::Bool) => return None,
            (UnaryOp::Negate, Scalar::Fixed(_)) => {
                Scalar::Fixed(FixedPoint::plain(format.bits + 1, format.integer_bits + 1, true))
            }
            (UnaryOp::Negate, _) if !is_range => result_type(Subtract, Scalar::Bool, scalar)?,
            (_, Scalar::Fixed(_)) => {
                Scalar::Fixed(FixedPoint::plain(format.bits, format.integer_bits, format.signed))
            }
            _ => scalar,
        };
        let operand = self.convert_to_numeric(operand, result, 1);
        Some(self.push(ExprKind::Unary(op, operand), self.ty(operand), tokens))
    }

    pub(in crate::sema::resolve) fn library_assignment(
        &mut self,
        op: Option<BinaryOp>,
        target: ExprId,
        value: ExprId,
        tokens: Tokens,
    ) -> Option<ExprId> {
        if let Some((whole, other)) = self.without_bounds(op, target, value) {
            if [target, value].into_iter().any(|it| self.has_active_bounds(it)) {
                return Some(
                    self.refuse(tokens, "this operator on a range whose bounds may have side effects"),
                );
            }
            // Its value would be the range again, so it gets none.
            let assignment = self.library_assignment(op, whole, other, tokens)?;
            return Some(self.convert(assignment, Types::VOID));
        }
        let own = self.scalar_of(target)?;
        let value = self.number_from_text(own, &[value], self.program[value].tokens).unwrap_or(value);
        let value = op.filter(|_| self.has_bits(target)).and_then(|_| self.as_word(value)).unwrap_or(value);
        let given = self.scalar_of(value)?;
        if !self.has_bits(target) && !given.is_arbitrary() {
            return None;
        }
        let target = if self.is_concatenation(target) {
            self.checked_parts(target)
        } else {
            self.checked_target(target)
        };
        let ty = self.ty(target);
        let Some(op) = op else {
            // A selected bit is set by any bit of a wide value.
            let value = if own == Scalar::Bool && given.is_wide() && self.has_bits(target) {
                self.is_nonzero(value, tokens)
            } else {
                self.for_range_of_fixed(target, value, tokens).unwrap_or(value)
            };
            let value = self.convert(value, ty);
            return Some(self.push(ExprKind::Assign { target, value }, ty, tokens));
        };
        // Such a remainder may not fit its own type, and is cut to that before it is stored.
        if op == Remainder
            && own.is_arbitrary()
            && !given.is_float()
            && !given.is_fixed()
            && divides_unsigned(op, own, given)
            && let Some(old) = self.duplicate(target)
        {
            let remainder = self.library_binary(op, old, value, tokens)?;
            return self.library_assignment(None, target, remainder, tokens);
        }
        let (given, through) = match own {
            Scalar::Bool
                if self.has_bits(target) && matches!(op, Add | Subtract | BitAnd | BitOr | BitXor) =>
            {
                let bit = Scalar::Exact { bits: 1, signed: false };
                (bit, Some(bit))
            }
            _ if !own.is_arbitrary() => {
                let value =
                    self.convert_to_numeric(value, if own.is_float() { own } else { built_in(given) }, 1);
                return Some(self.assignment_of(
                    Some(op),
                    self.program[target].outer_tokens().last.next(),
                    target,
                    value,
                    tokens,
                ));
            }
            _ if op.is_shift() && !given.is_float() => {
                let value = self.shift_count(value, given);
                return Some(self.push(ExprKind::Update { op, target, value, through: ty }, ty, tokens));
            }
            _ if given.is_float() => (given, None),
            // An integer takes only the whole part of a fixed-point operand.
            Scalar::Exact { .. } if given.is_fixed() => {
                let whole = Scalar::Exact {
                    bits: FixedPoint::of(given).integer_bits.max(1) as u16,
                    signed: given.is_signed(),
                };
                (whole, working_type(op, own, whole))
            }
            _ => (given, working_type(op, own, given)),
        };
        let Some(through) = through else { return Some(self.no_operator(op, target, value, tokens)) };
        let mut value = self.convert_to_numeric(value, given, 1);
        if !(through.is_fixed() && matches!(op, Multiply | Divide)) {
            value = self.convert_to_numeric(value, through, 1);
        }
        let through = self.program.types.numeric(through, 1);
        Some(self.push(ExprKind::Update { op, target, value, through }, ty, tokens))
    }

    pub(super) fn is_nonzero(&mut self, value: ExprId, tokens: Tokens) -> ExprId {
        let is_zero = self.push(ExprKind::Unary(UnaryOp::Not, value), Types::INT, tokens);
        self.push(ExprKind::Unary(UnaryOp::Not, is_zero), Types::INT, tokens)
    }
}
