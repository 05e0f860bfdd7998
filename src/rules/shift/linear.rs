//! Indexes as sums of multiples of variables, and the ranges that loop counters run over.

use std::collections::BTreeMap;

use crate::limits::deep;
use crate::sema::{BinaryOp, CountedLoop, ExprId, ExprKind, Program, UnaryOp, VarId};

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

/// The values of a counter that moves by a constant step between constant bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Progression {
    pub first: i64,
    pub step: i64,
    pub count: i64,
}

impl Progression {
    /// Worked out without counting, since a shift loop may have a million iterations.
    pub fn of(program: &Program, counted: &CountedLoop) -> Option<Progression> {
        let first = program.constant_integer(counted.start)?;
        let step = match program[counted.step].kind {
            ExprKind::Step { up: true, .. } => 1,
            ExprKind::Step { up: false, .. } => -1,
            ExprKind::Update { op: BinaryOp::Add, value, .. } => program.constant_integer(value)?,
            ExprKind::Update { op: BinaryOp::Subtract, value, .. } => {
                program.constant_integer(value)?.checked_neg()?
            }
            ExprKind::Assign { target, value } => {
                Linear::of(program, value)?.plus(&Linear::of(program, target)?, -1)?.as_constant()?
            }
            _ => return None,
        };
        let ExprKind::Binary(op, left, right) = program[program.written_expr(counted.condition)].kind else {
            return None;
        };
        let mut excess = Linear::of(program, left)?.plus(&Linear::of(program, right)?, -1)?;
        let factor = excess.factors.remove(&counted.counter)?;
        let slope = factor.checked_mul(step).filter(|&slope| slope != 0 && op.is_comparison())?;
        let crossing = factor.checked_mul(first)?.checked_add(excess.as_constant()?)?.checked_div(-slope)?;
        // The program's own arithmetic has the last word, so a counter that wraps is refused.
        let scalar = program.types.scalar(program[counted.counter].ty)?;
        let holds = |iteration: i64| {
            let value = first.checked_add(iteration.checked_mul(step)?).filter(|&n| scalar.wrap(n) == n)?;
            let now = |expr| (program.as_var(expr) == Some(counted.counter)).then_some(value);
            Some(program.constant(counted.condition, &now)?.is_true())
        };
        let ends_at = |&count: &i64| holds(count) == Some(false) && holds(count - 1) == Some(true);
        let count =
            if holds(0)? { [crossing, crossing.checked_add(1)?].into_iter().find(ends_at)? } else { 0 };
        (count >= 0).then_some(Progression { first, step, count })
    }
}
