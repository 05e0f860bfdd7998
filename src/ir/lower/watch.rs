//! Probes that tell how near a value has come to the ends of a range.

use super::*;
use crate::sema::{BinaryOp, Builtin, ExprKind, Math, Program, UnaryOp};

/// Each watch has two comparisons at its expression: of the value with each end, as a `double`.
#[derive(Clone, Copy, Debug)]
pub struct Watch {
    /// For the target of `+=`, `++` and their kin, the value is the result before it is cut to fit.
    pub expr: ExprId,
    pub ends: [f64; 2],
}

/// Whether the value of `expr` goes straight into an operation that a compiler simplifies by assuming that signed
/// arithmetic does not overflow, as it makes `n + 1 > n` true. It may pass through one variable on the way.
pub fn shows_overflow(design: &Design, expr: ExprId) -> bool {
    let (facts, last) = (design.facts(), last_sum(design, expr));
    let assigned =
        design.parent_expr(last).and_then(|outer| facts.variable_holding(design[outer].kind.target()?));
    let holder = assigned.or_else(|| design.receiver(last));
    let uses = holder.into_iter().flat_map(|var| facts.uses(var).iter().take(MOST_USES));
    uses.map(|&it| last_sum(design, facts.smallest_part(it)))
        .chain([last])
        .any(|it| is_scrutinised(design, it))
}

/// Bounds the work on a variable that is assigned and used very often.
const MOST_USES: usize = 64;

/// The outermost sum, product or choice of the same type that `expr` is a part of.
fn last_sum(program: &Program, expr: ExprId) -> ExprId {
    let outer = |&inner: &ExprId| {
        program.parent_expr(inner).filter(|&outer| {
            use {BinaryOp::*, ExprKind::*};
            program[outer].ty == program[inner].ty
                && matches!(
                    program[outer].kind,
                    Binary(Add | Subtract | Multiply, ..)
                        | Unary(UnaryOp::Negate, _)
                        | Conditional { .. }
                        | Convert { .. }
                )
        })
    };
    std::iter::successors(Some(expr), outer).last().unwrap_or(expr)
}

fn is_scrutinised(program: &Program, expr: ExprId) -> bool {
    use BinaryOp::*;
    let bits =
        |expr: ExprId| program.types.scalar(program[expr].ty).filter(|it| !it.is_float()).map(Scalar::bits);
    program.parent_expr(expr).is_some_and(|outer| match program[outer].kind {
        ExprKind::Binary(op, ..) => op.is_comparison() || matches!(op, Divide | Remainder | ShiftRight),
        // A compiler may work out a sum in the wider type that it goes into.
        ExprKind::Convert { .. } => bits(outer) > bits(expr),
        _ => matches!(
            program.as_builtin(outer),
            Some((Builtin::Math(Math::Abs | Math::Min | Math::Max | Math::Clamp), _))
        ),
    })
}

impl Lowering<'_, '_> {
    pub(super) fn watch(&mut self, expr: ExprId, words: &[Reg], scalar: Scalar) {
        let position = self.shared.watches.iter().position(|it| it.expr == expr);
        let Some(position) = position.filter(|_| scalar.is_plain()) else { return };
        for &word in words {
            let value = self.convert(word, scalar, Scalar::Double);
            for (comparison, end) in (2 * position as i32..).zip(self.shared.watches[position].ends) {
                let end = self.number(end, Scalar::Double);
                self.code.emit(Op::ProbeComparison, Reg::ZERO, &[value, end], [comparison, 0, 0]);
            }
        }
    }

    /// Watches `a op b`, which goes into `target`.
    pub(super) fn watch_update(&mut self, target: ExprId, op: BinaryOp, operands: [(Reg, Scalar); 2]) {
        if self.shared.watches.iter().any(|it| it.expr == target) && operands.iter().all(|it| it.1.is_plain())
        {
            let wide = if operands.iter().any(|it| it.1.is_float()) { Scalar::Double } else { Scalar::Long };
            let [a, b] = operands.map(|(word, scalar)| self.convert(word, scalar, wide));
            let result = self.arithmetic(op, wide, a, b);
            self.watch(target, &[result], wide);
        }
    }
}
