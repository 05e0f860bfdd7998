//! The arithmetic of `ap_int`.
//!
//! A number of up to 64 bits is computed in the plain integer of its size, and always within its own range. A wider one
//! is a struct of words. The typed program has AMD's result widths, so only conversions and shifts can wrap.

use super::Translator;
use super::expressions::{integer_literal, unary};
use super::types::holder;
use crate::edit::Expr;
use crate::sema::{
    BinaryOp, ExprId, ExprKind, FixedPoint, Overflow, Scalar, Scope, StmtKind, Type, TypeId, Types, UnaryOp,
};

pub(super) fn exact(bits: u32, signed: bool) -> Scalar {
    Scalar::Exact { bits: bits as u16, signed }
}

/// Whether it uses all the bits of what holds it.
pub(super) fn fills_holder(scalar: Scalar) -> bool {
    scalar.bits() == scalar.size() * 8
}

pub(super) fn fits(from: Scalar, to: Scalar) -> bool {
    (to.is_signed() || !from.is_signed())
        && from.bits() + u32::from(to.is_signed() && !from.is_signed()) <= to.bits()
}

pub(super) fn signedness(scalar: Scalar) -> Expr {
    Expr::name(scalar.is_signed())
}

/// Whether taking one away undoes adding it.
fn steps_back(scalar: Scalar) -> bool {
    let format = FixedPoint::of(scalar);
    format.overflow == Overflow::Wrap && format.saturation_bits == 0 && format.fraction_bits() >= 0
}

pub(super) fn hexadecimal(value: u64) -> Expr {
    Expr::name(format!("{value:#x}{}", if value >> 31 == 0 { "" } else { "ul" }))
}

/// Whether a `ty` holds a `wanted`, or points to one.
pub(super) fn contains(types: &Types, ty: TypeId, wanted: Scalar, depth: u32) -> bool {
    match types[ty] {
        Type::Scalar(scalar) => scalar == wanted,
        Type::Pointer { to: inner, .. } if depth == 0 => contains(types, inner, wanted, 1),
        Type::Array { element: inner, .. } | Type::Channel(inner) => contains(types, inner, wanted, 1),
        Type::Record(record) => {
            types.records[record].members.iter().any(|it| contains(types, it.ty, wanted, 1))
        }
        _ => false,
    }
}

impl Translator<'_> {
    /// None for an expression that C computes as it stands.
    pub(super) fn arbitrary(&mut self, id: ExprId) -> Option<Expr> {
        let design = self.design;
        let own = self.scalar_of(id)?;
        let has_bits = |expr: ExprId| design.types.scalar(design[expr].ty).is_some_and(Scalar::is_arbitrary);
        let is_selection =
            |expr: ExprId| matches!(design[expr].kind, ExprKind::Bits { .. } | ExprKind::Builtin { .. });
        Some(match design[id].kind {
            _ if self.needs_wrapping_when_read(id) => {
                let value = self.print_plain(id);
                self.wrap(value, own)
            }
            ExprKind::Integer(0) if own.is_fixed() && !own.is_wide() => integer_literal(0, own),
            ExprKind::Integer(value) if own.is_wide() || own.is_fixed() => {
                self.convert(id, integer_literal(value, Scalar::Long), Scalar::Long, own)
            }
            ExprKind::Bits { base, high, low } => self.read_bits(id, base, high, low),
            ExprKind::Convert { operand, .. } if has_bits(id) || has_bits(operand) => {
                self.converted(id, operand, own)?
            }
            ExprKind::Unary(UnaryOp::Not, operand) if self.scalar_of(operand)?.is_wide() => {
                let value = self.expr(operand);
                self.wide_call(self.scalar_of(operand)?, "_count_ones", [value]).equals(0)
            }
            ExprKind::Unary(op @ (UnaryOp::Negate | UnaryOp::Complement), operand) if has_bits(id) => {
                let value = self.expr(operand);
                match (own.is_wide(), op) {
                    (true, UnaryOp::Negate) => self.wide_call(own, "_negate", [value]),
                    (true, _) => {
                        let inverted = self.wide_call(own, "_not", [value]);
                        self.wrap(inverted, own)
                    }
                    _ if own.is_signed() => unary(op, value),
                    _ => self.wrap(unary(op, value), own),
                }
            }
            ExprKind::Binary(op, left, right) if has_bits(left) && !op.is_logical() => {
                let (value, scalar) = (self.expr(left), self.scalar_of(left)?);
                self.operate(id, op, (value, scalar), right, if op.is_comparison() { scalar } else { own })
            }
            ExprKind::Assign { target, value } if is_selection(target) => self.assign_bits(id, target, value),
            ExprKind::Update { op, target, value, through }
                if has_bits(target) || has_bits(value) || is_selection(target) =>
            {
                let through = design.types.scalar(through)?;
                let old = self.expr(target);
                let result = self.operate(id, op, (old, own), value, through);
                // Only a selected bit is updated in a type that has no room for the result.
                let result = if through.bits() == 1 { self.wrap(result, through) } else { result };
                let new = self.convert(id, result, through, own);
                self.store(id, target, new)
            }
            ExprKind::Step { target, up, postfix }
                if has_bits(id)
                    && (own.is_wide() || own.is_fixed() || !fills_holder(own) || is_selection(target)) =>
            {
                let new = self.stepped(id, target, up);
                let store = self.store(id, target, new);
                match postfix && self.design.is_value_used(id) {
                    true if own.is_fixed() && !steps_back(own) => self
                        .unported(id, "the old value of an `ap_fixed` that steps and may round or saturate"),
                    true => Expr::sequence([store, self.stepped(id, target, !up)]),
                    false => store,
                }
            }
            _ => return None,
        })
    }

    /// Whether `expr` reads a number that may come from outside, with anything in the bits beyond its width.
    pub(super) fn needs_wrapping_when_read(&self, expr: ExprId) -> bool {
        let design = self.design;
        let Some(scalar) = self.scalar_of(expr).filter(|&it| it.is_arbitrary() && !fills_holder(it)) else {
            return false;
        };
        let is_stored = match design[expr].kind {
            ExprKind::Var(var) => {
                matches!(design[var].scope, Scope::Parameter(owner) if design[owner].is_kernel)
            }
            ExprKind::Builtin { builtin, .. } => matches!(builtin, crate::sema::Builtin::Channel(_)),
            ExprKind::Index { base: pointer, .. } | ExprKind::Deref(pointer)
                if matches!(design[pointer].kind, ExprKind::Convert { is_cast: true, .. }) =>
            {
                return true;
            }
            ExprKind::Index { .. } | ExprKind::Deref(_) | ExprKind::Member { .. } => true,
            _ => false,
        };
        let mut parameters = design.kernels().flat_map(|(_, kernel)| &kernel.parameters);
        is_stored && parameters.any(|&var| contains(&design.types, design[var].ty, scalar, 0))
    }

    fn stepped(&mut self, id: ExprId, target: ExprId, up: bool) -> Expr {
        let (own, op) = (
            self.scalar_of(target).unwrap_or(Scalar::Int),
            if up { BinaryOp::Add } else { BinaryOp::Subtract },
        );
        let through = match own {
            Scalar::Fixed(format) => format.room_for_step(),
            _ => exact(own.bits().max(2) + 2, true),
        };
        let old = self.expr(target);
        if !own.is_wide() && !own.is_fixed() {
            return self.wrap(old.binary(op, 1), own);
        }
        let [old, one] = [(old, own), (1.into(), exact(2, true))]
            .map(|(value, from)| self.convert(id, value, from, through));
        let sum = self.combine(op, old, one, through);
        self.convert(id, sum, through, own)
    }

    fn converted(&mut self, id: ExprId, operand: ExprId, to: Scalar) -> Option<Expr> {
        let (design, from) = (self.design, self.scalar_of(operand)?);
        if self.is_operand(id) {
            self.hold_type(operand);
        }
        if let Some(value) = design
            .constant_integer(operand)
            .filter(|_| self.is_literal(operand) && to.is_plain() && to.is_arbitrary())
            && to.wrap(value) == value
            && (value >= 0 || (from.is_signed() && to.is_signed()))
        {
            let is_same = holder(to).promoted() == from.promoted() || !self.is_operand(id);
            return Some(if is_same { self.expr(operand) } else { integer_literal(value, to) });
        }
        if let Some(value) = self.fixed_constant(operand, to) {
            return Some(value);
        }
        if from.is_wide() && !from.is_fixed() && !to.is_wide() && !to.is_fixed() {
            let low = self.low_bits(operand);
            return Some(self.convert(id, low, Scalar::ULong, Scalar::integer(64, from.is_signed())))
                .map(|word| self.convert(id, word, Scalar::integer(64, from.is_signed()), to));
        }
        let (value, from) = self.literal_range(operand).unwrap_or_else(|| (self.expr(operand), from));
        // C widens by itself what it only stores or passes.
        let is_implied = from.is_plain()
            && to.is_plain()
            && !from.is_float()
            && fits(from, to)
            && !to.is_float()
            && to != Scalar::Bool;
        Some(if is_implied && !self.is_operand(id) { value } else { self.convert(id, value, from, to) })
    }

    /// Whether it names no macro and no variable, which the port would have to follow.
    pub(super) fn is_literal(&self, expr: ExprId) -> bool {
        let design = self.design;
        !design.unit.has_macro(design[expr].tokens)
            && design.subexprs(expr).all(|it| design.as_var(it).is_none())
    }

    /// Whether the C type of `expr` matters, and not only its value.
    pub(super) fn is_operand(&self, expr: ExprId) -> bool {
        let is_switched = || {
            self.design
                .stmt_of(expr)
                .is_some_and(|it| matches!(self.design[it].kind, StmtKind::Switch { .. }))
        };
        self.design.parent_expr(expr).map_or_else(is_switched, |outer| {
            !matches!(
                self.design[outer].kind,
                ExprKind::Assign { .. }
                    | ExprKind::Call { .. }
                    | ExprKind::Aggregate(_)
                    | ExprKind::Index { .. }
            )
        })
    }

    /// The lowest 64 bits of an integer, as a `ulong`. They need no more of its operands than that.
    pub(super) fn low_bits(&mut self, expr: ExprId) -> Expr {
        use BinaryOp::{Add, BitAnd, BitOr, BitXor, Multiply, Subtract};
        let is_integer = |this: &Self, expr: ExprId| this.design.types.is_integer(this.design[expr].ty);
        let own = self.scalar_of(expr).unwrap_or(Scalar::Int);
        crate::limits::deep(|| match self.design[expr].kind {
            _ if holder(own) == Scalar::ULong && !own.is_wide() => self.expr(expr),
            _ if !own.is_wide() => self.expr(expr).cast("ulong"),
            ExprKind::Convert { operand, .. } if is_integer(self, operand) => self.low_bits(operand),
            ExprKind::Binary(op @ (Add | Subtract | Multiply | BitAnd | BitOr | BitXor), a, b) => {
                self.low_bits(a).binary(op, self.low_bits(b))
            }
            ExprKind::Bits { base, high, low: Some(low) } => {
                let arguments = [base, high, low].map(|operand| self.expr(operand));
                self.wide_call(own, "_low_bits", arguments)
            }
            _ => self.expr(expr).member("word").index(0),
        })
    }

    pub(super) fn wide_call(
        &mut self,
        scalar: Scalar,
        suffix: &str,
        arguments: impl IntoIterator<Item = Expr>,
    ) -> Expr {
        Expr::call(self.wide_helper(scalar, suffix), arguments)
    }

    /// A wide number as a constant must spell it, if it is a literal.
    pub(super) fn wide_constant(&mut self, expr: ExprId) -> Option<Expr> {
        let design = self.design;
        let ExprKind::Convert { operand, .. } = design[expr].kind else { return None };
        let is_wide = self.scalar_of(expr).is_some_and(|it| it.is_wide() && !it.is_fixed());
        let is_literal = matches!(design[operand].kind, ExprKind::Integer(0..))
            && !self.copier.is_from_setting(design[operand].tokens.first);
        (is_wide && is_literal && self.scalar_of(operand)?.is_plain())
            .then(|| Expr::list([Expr::list([self.expr(operand)])]))
    }

    /// `value`, which is in the holder of `scalar` or any plain integer, brought into the range of `scalar`.
    pub(super) fn wrap(&mut self, value: Expr, scalar: Scalar) -> Expr {
        let bits = scalar.bits();
        match fills_holder(scalar) {
            true if scalar.is_wide() => value,
            true => value.cast(holder(scalar)),
            false if scalar.is_wide() => {
                self.wide_call(scalar, "_wrap", [value, i64::from(bits).into(), signedness(scalar)])
            }
            false if scalar.is_signed() => {
                let extended = Expr::call(self.helper("AP_SIGNED", &[]), [value, i64::from(bits).into()]);
                if holder(scalar) == Scalar::Long { extended } else { extended.cast(holder(scalar)) }
            }
            false => value.binary(BinaryOp::BitAnd, hexadecimal((1 << bits) - 1)).cast(holder(scalar)),
        }
    }

    /// An integer as one of another width. For a fixed-point number that is the integer which its bits make.
    pub(super) fn resize(&mut self, value: Expr, from: Scalar, to: Scalar) -> Expr {
        let value = match (from.is_wide(), to.is_wide()) {
            (false, false) if !fits(from, to) => return self.wrap(value, to),
            (false, false) if holder(from).promoted() == holder(to).promoted() => return value,
            (false, false) => return value.cast(holder(to)),
            (true, false) => return self.wrap(value.member("word").index(0), to),
            (false, true) => self.wide_call(to, "_of", [value, signedness(from)]),
            (true, true) if from.size() == to.size() => value,
            (true, true) => {
                let source = vec![("$V", self.wide_helper(from, ""))];
                Expr::call(self.wide_helper_with(to, "_from_$V", source), [value, signedness(from)])
            }
        };
        if fits(from, to) { value } else { self.wrap(value, to) }
    }

    /// Any number as any other, by AMD's rules. `at` is the expression that asks for it.
    pub(super) fn convert(&mut self, at: ExprId, value: Expr, from: Scalar, to: Scalar) -> Expr {
        match to {
            _ if from == to => value,
            Scalar::Bool if from.is_wide() && from.is_fixed() => {
                self.wide_call(from, "_count_ones", [value]).differs(0)
            }
            Scalar::Bool if from.is_wide() => value.member("word").index(0).differs(0),
            Scalar::Bool => value.differs(0),
            _ if from.is_fixed() || to.is_fixed() || (from.is_float() && !to.is_float()) => {
                self.convert_fixed(at, value, from, to)
            }
            _ if to.is_float() => {
                let word = Scalar::integer(64, from.is_signed());
                let value = if from.is_wide() { self.resize(value, from, word) } else { value };
                value.cast(self.scalar_name(to))
            }
            _ => self.resize(value, from, to),
        }
    }

    /// `left op right`, computed in the type `through`.
    fn operate(
        &mut self,
        at: ExprId,
        op: BinaryOp,
        (left, from): (Expr, Scalar),
        right: ExprId,
        through: Scalar,
    ) -> Expr {
        let other = self.scalar_of(right).unwrap_or(Scalar::Int);
        if let (BinaryOp::Multiply | BinaryOp::Divide, Scalar::Fixed(format)) = (op, through) {
            let right = self.expr(right);
            return self.fixed_product_or_quotient(op, (left, from), (right, other), format);
        }
        let left = self.convert(at, left, from, through);
        if op.is_shift() {
            let is_literal = matches!(self.design[right].kind, ExprKind::Integer(_))
                && self.design.unit[self.design[right].tokens.first].group.is_none();
            let count = self.expr(right);
            return match self.design.constant_integer(right).filter(|&count| is_literal && count >= 0) {
                Some(count) => {
                    self.shift_by(left, if op == BinaryOp::ShiftLeft { count } else { -count }, through)
                }
                None => self.shift(
                    left,
                    if op == BinaryOp::ShiftLeft { count } else { -count.cast("long") },
                    through,
                ),
            };
        }
        let right = self.expr(right);
        let right = self.convert(at, right, other, through);
        self.combine(op, left, right, through)
    }

    /// `a op b` for two numbers of type `scalar`, which holds the result too.
    pub(super) fn combine(&mut self, op: BinaryOp, a: Expr, b: Expr, scalar: Scalar) -> Expr {
        use BinaryOp::*;
        match op {
            _ if !scalar.is_wide() => a.binary(op, b),
            Add => self.wide_call(scalar, "_add", [a, b]),
            Subtract => self.wide_call(scalar, "_subtract", [a, b]),
            Multiply => self.wide_call(scalar, "_multiply", [a, b]),
            Divide | Remainder => {
                self.wide_call(scalar, "_divide", [a, b, signedness(scalar), Expr::name(op == Remainder)])
            }
            BitAnd | BitOr | BitXor => {
                let word = if op == BitAnd {
                    "and"
                } else if op == BitOr {
                    "or"
                } else {
                    "xor"
                };
                let values = vec![("$bitwise", word.into()), ("$OPERATOR", op.spelling().into())];
                Expr::call(self.wide_helper_with(scalar, "_$bitwise", values), [a, b])
            }
            _ => self.wide_call(scalar, "_compare", [a, b, signedness(scalar)]).binary(op, 0),
        }
    }

    /// To the left, or to the right if `count` is negative.
    pub(super) fn shift(&mut self, value: Expr, count: Expr, scalar: Scalar) -> Expr {
        let name =
            if scalar.is_wide() { self.wide_helper(scalar, "_shift") } else { self.helper("ap_shift", &[]) };
        self.wrap(Expr::call(name, [value, count, signedness(scalar)]), scalar)
    }

    pub(super) fn shift_by(&mut self, value: Expr, count: i64, scalar: Scalar) -> Expr {
        match count {
            0 => value,
            _ if scalar.is_wide() || count.unsigned_abs() >= scalar.bits().into() => {
                self.shift(value, count.into(), scalar)
            }
            ..0 => value.binary(BinaryOp::ShiftRight, -count),
            _ => {
                let unsigned = Scalar::integer(scalar.bits().max(32), false);
                let value = if holder(scalar) == unsigned { value } else { value.cast(unsigned) };
                self.wrap(value.binary(BinaryOp::ShiftLeft, count), scalar)
            }
        }
    }
}
