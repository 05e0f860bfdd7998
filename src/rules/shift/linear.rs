//! Indexes as sums of multiples of variables.

use std::collections::BTreeMap;

use crate::limits::deep;
use crate::sema::{BinaryOp, ExprId, ExprKind, Program, UnaryOp, VarId};

/// `constant + factor * variable + ...`, with no factor of zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Linear {
    pub constant: i64,
    pub factors: BTreeMap<VarId, i64>,
}

impl Linear {
    pub fn of(program: &Program, expr: ExprId) -> Option<Linear> {
        deep(|| Self::read(program, expr))
    }

    fn read(program: &Program, expr: ExprId) -> Option<Linear> {
        let of = |operand| Self::of(program, operand);
        let constant = |constant| Linear { constant, ..Linear::default() };
        let folded = || program.constant_integer(expr).map(constant);
        match program[expr].kind {
            ExprKind::Var(var) if program[var].constant.is_none() => {
                Some(Linear { factors: [(var, 1)].into(), ..Linear::default() })
            }
            ExprKind::Convert { operand, .. } if program.types.is_integer(program[operand].ty) => {
                // A narrowing conversion may wrap.
                let keeps_value = program.types.size(program[expr].ty) >= 4;
                folded().or_else(|| of(operand).filter(|_| keeps_value))
            }
            ExprKind::Unary(UnaryOp::Negate, operand) => Linear::default().plus(&of(operand)?, -1),
            ExprKind::Binary(BinaryOp::Add, a, b) => of(a)?.plus(&of(b)?, 1),
            ExprKind::Binary(BinaryOp::Subtract, a, b) => of(a)?.plus(&of(b)?, -1),
            ExprKind::Binary(BinaryOp::Multiply, a, b) => {
                let (a, b) = (of(a)?, of(b)?);
                let (factor, other) =
                    a.as_constant().map(|n| (n, &b)).or(b.as_constant().map(|n| (n, &a)))?;
                Linear::default().plus(other, factor)
            }
            _ => folded(),
        }
    }

    /// `self + times * other`
    pub fn plus(mut self, other: &Linear, times: i64) -> Option<Linear> {
        for (&var, factor) in &other.factors {
            let total = self.factors.entry(var).or_default();
            *total = total.checked_add(factor.checked_mul(times)?)?;
        }
        self.factors.retain(|_, factor| *factor != 0);
        self.constant = self.constant.checked_add(other.constant.checked_mul(times)?)?;
        Some(self)
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.factors.is_empty().then_some(self.constant)
    }
}
