//! In AMD's library a selection is a proxy with few operators of its own. This converts it as C++ then does.

use super::*;
use crate::sema::BinaryOp::{BitAnd, BitOr, BitXor};

/// The class of an operand in AMD's library.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    BuiltIn,
    Integer,
    Fixed,
    Bit,
    /// With the type of its base.
    Range(Scalar),
    RangeOfFixed,
    Concatenation,
}

impl Resolver {
    fn class_of(&self, expr: ExprId) -> Option<Class> {
        Some(match (&self.program[expr].kind, self.scalar_of(expr)?) {
            (ExprKind::Bits { low: None, .. }, _) => Class::Bit,
            (&ExprKind::Bits { base, .. }, _) => match self.scalar_of(base)? {
                Scalar::Fixed(_) => Class::RangeOfFixed,
                base => Class::Range(base),
            },
            _ if self.is_concatenation(expr) => Class::Concatenation,
            (_, Scalar::Fixed(_)) => Class::Fixed,
            (_, scalar) if scalar.is_arbitrary() => Class::Integer,
            _ => Class::BuiltIn,
        })
    }

    pub(super) fn is_selection(&self, expr: ExprId) -> bool {
        !matches!(self.class_of(expr), None | Some(Class::BuiltIn | Class::Integer | Class::Fixed))
    }

    /// The operand of `-` or `~`, or the value of a compound assignment, if it has no such operator.
    pub(super) fn as_word(&mut self, operand: ExprId) -> Option<ExprId> {
        matches!(self.class_of(operand)?, Class::RangeOfFixed | Class::Concatenation)
            .then(|| self.convert(operand, Types::ULONG))
    }

    /// The operands as `op` gets them. None if it takes them as they are.
    pub(super) fn without_proxies(&mut self, op: BinaryOp, operands: [ExprId; 2]) -> Option<[ExprId; 2]> {
        use Class::*;
        let (a, b) = (self.scalar_of(operands[0])?, self.scalar_of(operands[1])?);
        let exact =
            |bits: u32, like: Scalar| Some(Scalar::Exact { bits: bits as u16, signed: like.is_signed() });
        let (word, is_bitwise) = (Some(Scalar::ULong), matches!(op, BitAnd | BitOr | BitXor));
        let classes = [self.class_of(operands[0])?, self.class_of(operands[1])?];
        let types = match classes {
            _ if op.is_logical() || a.is_float() || b.is_float() => return None,
            [BuiltIn | Fixed, Range(_) | Concatenation] if op.is_comparison() => [None, word],
            _ if op.is_comparison() => return None,
            [Concatenation, BuiltIn | Integer | Bit | RangeOfFixed] if op.is_shift() => return None,
            [Concatenation, Concatenation] => return None,
            [Concatenation, Integer] if is_bitwise => [exact(a.bits().max(b.bits()), b); 2],
            [Integer, Concatenation] if is_bitwise => [exact(a.bits().max(b.bits()), a); 2],
            [Bit, Integer | Range(_)] if op.is_shift() => [exact(1, a), None],
            [Range(base), Integer] if op.is_shift() => [Some(base), None],
            [BuiltIn, Range(_)] if op.is_shift() => [exact(a.bits(), a), None],
            _ => classes.map(|class| word.filter(|_| matches!(class, RangeOfFixed | Concatenation))),
        };
        (types != [None; 2]).then(|| {
            [0, 1].map(|side| {
                types[side].map_or(operands[side], |to| self.convert_to_numeric(operands[side], to, 1))
            })
        })
    }

    /// `&=`, `|=` and `^=` take a range for all of its number, unless the value is a built-in integer.
    pub(super) fn without_bounds(
        &self,
        op: Option<BinaryOp>,
        target: ExprId,
        value: ExprId,
    ) -> Option<(ExprId, ExprId)> {
        let whole = |expr: ExprId| match (self.class_of(expr)?, &self.program[expr].kind) {
            (Class::Range(_), &ExprKind::Bits { base, .. }) => Some(base),
            _ => None,
        };
        matches!(op?, BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor).then_some(())?;
        whole(target).zip(whole(value).or((self.class_of(value)? == Class::Integer).then_some(value)))
    }

    /// Whether it is a range whose bounds change or call something.
    pub(super) fn has_active_bounds(&self, expr: ExprId) -> bool {
        let program = &self.program;
        let ExprKind::Bits { high, low: Some(low), .. } = program[expr].kind else { return false };
        [high, low].into_iter().flat_map(|it| program.subexprs(it)).any(|part| match &program[part].kind {
            ExprKind::Call { .. } | ExprKind::Builtin { builtin: Builtin::Channel(_), .. } => true,
            other => other.target().is_some(),
        })
    }

    /// In `?:`, a selection converts to the number in the other arm.
    pub(in crate::sema::resolve) fn type_beside_selection(&self, mut arms: [ExprId; 2]) -> Option<TypeId> {
        use Class::*;
        arms.sort_by_key(|&arm| self.is_selection(arm));
        matches!(
            [self.class_of(arms[0])?, self.class_of(arms[1])?],
            [BuiltIn | Integer | Fixed, Range(_) | RangeOfFixed | Concatenation] | [Fixed, Bit]
        )
        .then(|| self.ty(arms[0]))
    }

    /// A range of an `ap_fixed` takes the bits of another `ap_fixed`, where that of an `ap_int` takes its whole part.
    pub(super) fn for_range_of_fixed(
        &mut self,
        target: ExprId,
        value: ExprId,
        tokens: Tokens,
    ) -> Option<ExprId> {
        let ExprKind::Bits { base, low: Some(_), .. } = self.program[target].kind else { return None };
        let given = self
            .scalar_of(value)
            .filter(|it| it.is_fixed() && self.scalar_of(base).is_some_and(Scalar::is_fixed))?;
        let (high, low) = (self.int(i64::from(given.bits()) - 1, tokens), self.int(0, tokens));
        let bits = self.bits(value, high, Some(low), tokens);
        Some(self.cast_number(
            bits,
            Scalar::Exact { bits: given.bits() as u16, signed: given.is_signed() },
            tokens,
        ))
    }
}
