//! Operators and conversions that one register and C's rules are not enough for: those of wide
//! integers and fixed-point numbers, and the shifts of `ap_int`.

use super::wide::Integer;
use super::*;
use crate::sema::{BinaryOp, ExprKind, FixedPoint, UnaryOp};

/// The registers of a number, and its type.
type Typed = (Vec<Reg>, Scalar);

impl Lowering<'_, '_> {
    /// The type of a scalar expression. Any other counts as a `ulong`.
    pub(super) fn scalar_type(&self, expr: ExprId) -> Scalar {
        self.design.types.scalar(self.design[expr].ty).unwrap_or(Scalar::ULong)
    }

    /// Whether operations on this expression are this file's business.
    pub(super) fn is_exact(&self, expr: ExprId) -> bool {
        let scalar = self.scalar_type(expr);
        !scalar.is_plain() || (matches!(scalar, Scalar::Exact { .. }) && !self.shared.is_opencl)
    }

    fn typed(&mut self, expr: ExprId) -> Typed {
        (self.lanes(expr), self.scalar_type(expr))
    }

    /// None, with nothing emitted, for an expression that is not of this kind.
    pub(super) fn exact_operation(&mut self, expr: ExprId) -> Option<Vec<Reg>> {
        let (design, own) = (self.design, self.scalar_type(expr));
        Some(match design[expr].kind {
            ExprKind::Integer(value) if !own.is_plain() => {
                let word = self.code.constant(value as u64);
                self.converted((vec![word], Scalar::Long), own)
            }
            ExprKind::Unary(op, operand) if self.is_exact(operand) => {
                let a = Integer::new(self.lanes(operand), self.scalar_type(operand));
                match op {
                    UnaryOp::Plus => a.words,
                    UnaryOp::Negate => self.negated(&a).words,
                    UnaryOp::Complement => self.complemented(&a).words,
                    UnaryOp::Not => {
                        let any = self.any_set(&a.words);
                        vec![self.code.not(any)]
                    }
                }
            }
            ExprKind::Binary(op, left, right) if !op.is_logical() && self.is_exact(left) => {
                let (a, b) = (self.typed(left), self.typed(right));
                if !op.is_comparison() {
                    return Some(self.operated(op, a, b, own));
                }
                let (a, b) = (Integer::new(a.0, a.1), Integer::new(b.0, b.1));
                // The low words are what the search for inputs can steer by.
                self.probe_comparison(Scalar::integer(64, a.signed), a.words[0], b.words[0]);
                vec![self.compared(op, &a, &b)]
            }
            ExprKind::Update { op, target, value, through }
                if (self.is_exact(target) || self.is_exact(value))
                    && design.types.scalar(through).is_some() =>
            {
                let operand = self.typed(value);
                self.updated(op, target, operand, design.types.scalar(through)?, false)
            }
            ExprKind::Step { target, up, postfix } if !own.is_plain() => {
                let one = (vec![self.code.constant(1)], Scalar::Int);
                // A fixed-point number rounds and saturates only when the sum is stored.
                let through = match own {
                    Scalar::Fixed(format) => format.room_for_step(),
                    _ => own,
                };
                self.updated(
                    if up { BinaryOp::Add } else { BinaryOp::Subtract },
                    target,
                    one,
                    through,
                    postfix,
                )
            }
            ExprKind::Convert { operand, .. }
                if (self.is_exact(expr) || self.is_exact(operand))
                    && self.lane_count(design[expr].ty) > 0 =>
            {
                let value = self.typed(operand);
                match design.types[design[expr].ty] {
                    Type::Vector(scalar, lanes) => self.converted(value, scalar).repeat(lanes.into()),
                    _ => self.converted(value, own),
                }
            }
            _ => return None,
        })
    }

    fn updated(
        &mut self,
        op: BinaryOp,
        target: ExprId,
        operand: Typed,
        through: Scalar,
        gives_old: bool,
    ) -> Vec<Reg> {
        self.code.site = Site::Expr(target);
        let (place, own) = (self.place(target), self.scalar_type(target));
        let old = self.read(&place, self.design[target].ty).into_lanes();
        let old: Vec<_> = old.into_iter().map(|word| self.code.snapshot(word)).collect();
        self.watch_update(target, op, [(old[0], own), (operand.0[0], operand.1)]);
        let result = self.operated(op, (old.clone(), own), operand, through);
        let new = Value::Lanes(self.converted((result, through), own));
        let stored = self.assign(target, &place, new).into_lanes();
        if gives_old { old } else { stored }
    }

    /// `a op b` in the type `to`, which holds both operands unless it is a fixed-point quotient's.
    fn operated(&mut self, op: BinaryOp, a: Typed, b: Typed, to: Scalar) -> Vec<Reg> {
        if matches!((op, to), (BinaryOp::Multiply | BinaryOp::Divide, Scalar::Fixed(_))) {
            return self.fixed_product_or_quotient(op, a, b, FixedPoint::of(to)).words;
        }
        let a = self.converted(a, to);
        if op.is_shift() {
            return self.exact_shift(op == BinaryOp::ShiftLeft, &Integer::new(a, to), b).words;
        }
        let b = self.converted(b, to);
        if to.is_float() {
            return vec![self.arithmetic(op, to, a[0], b[0])];
        }
        self.combined(op, &Integer::new(a, to), &Integer::new(b, to)).words
    }

    fn fixed_product_or_quotient(&mut self, op: BinaryOp, a: Typed, b: Typed, to: FixedPoint) -> Integer {
        let [a, b] = [a, b]
            .map(|(words, scalar)| (Integer::new(words, scalar), FixedPoint::of(scalar).fraction_bits()));
        if op == BinaryOp::Multiply {
            let [a, b] = [a.0, b.0].map(|factor| self.resized(&factor, to.bits.into(), to.signed));
            return self.combined(op, &a, &b);
        }
        // The quotient has the dividend's fraction, so the dividend moves up by the divisor's.
        let distance = b.1.max(0) as u32;
        let bits = (a.0.bits + distance).max(b.0.bits) + u32::from(to.signed);
        let [dividend, divisor] = [a.0, b.0].map(|operand| self.resized(&operand, bits, to.signed));
        let dividend = self.shifted_by(true, &dividend, distance);
        let quotient = self.combined(op, &dividend, &divisor);
        self.resized(&quotient, to.bits.into(), to.signed)
    }

    /// OpenCL C takes the count modulo the width. `ap_int` shifts all bits out, and the other way
    /// for a negative count.
    fn exact_shift(&mut self, is_left: bool, a: &Integer, (count, scalar): Typed) -> Integer {
        if self.shared.is_opencl {
            let count = self.code.with_constant(Op::And, count[0], (a.bits.next_power_of_two() - 1).into());
            return self.shifted(is_left, a, count);
        }
        let forwards = self.shifted(is_left, a, count[0]);
        if !scalar.is_signed() {
            return forwards;
        }
        let (back, is_back) =
            (self.negate(count[0], Scalar::Long), self.is_negative(&Integer::word(count[0], true)));
        let backwards = self.shifted(!is_left, a, back);
        self.chosen(is_back, &backwards, &forwards)
    }

    pub(super) fn converted(&mut self, (mut words, mut from): Typed, to: Scalar) -> Vec<Reg> {
        if from == to {
            return words;
        }
        let is_library = |scalar| matches!(scalar, Scalar::Exact { .. } | Scalar::Fixed(_));
        if from.is_wide() && !from.is_fixed() && !is_library(to) && !self.shared.is_opencl {
            // An `ap_int` becomes a `bool` or a `float` by way of a `long long`.
            (words, from) = (vec![words[0]], Scalar::integer(64, from.is_signed()));
        }
        let format = FixedPoint::converting(from, to);
        let (a, fraction_bits) = (Integer::new(words, from), FixedPoint::of(from).fraction_bits());
        match to {
            _ if from.is_float() && is_library(to) => self.float_to_fixed(a.words[0], from, format).words,
            _ if from.is_plain() && to.is_plain() => vec![self.convert(a.words[0], from, to)],
            Scalar::Bool => {
                let any = self.any_set(&a.words);
                vec![self.truth(any, Scalar::ULong)]
            }
            _ if to.is_float() => vec![self.fixed_to_float(&a, fraction_bits, to)],
            _ => self.quantized(&a, fraction_bits, format).words,
        }
    }
}
