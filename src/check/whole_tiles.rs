//! Finds the guards for a last, partial tile in loops whose tiles are all whole.
//!
//! In `for (first = 0; first < n; first += 4) for (lane = 0; lane < 4; lane++)`, the test `first + lane < n` always
//! holds if `n` is a multiple of 4. The step must be a power of two, since only such a factor outlasts wrapping.

use crate::dialect::Design;
use crate::sema::{BinaryOp, Builtin, CountedLoop, ExprId, ExprKind, Math, Space, StmtKind, VarId};

/// How far values are followed through variables and operators.
const DEPTH: u32 = 12;

fn is_plain_integer(design: &Design, expr: ExprId) -> bool {
    design.types.scalar(design[expr].ty).is_some_and(|it| it.is_plain() && !it.is_float() && it.bits() > 1)
}

/// Whether only its own function can change it, and only by naming it.
fn is_own(design: &Design, id: VarId) -> bool {
    let var = &design[id];
    var.space == Space::Private && !(var.is_static || var.is_volatile || design.facts().is_addressed(id))
}

/// Whether a jump can land in the function of `expr`, and so pass over an initial value or a loop's test.
fn has_jumps(design: &Design, expr: ExprId) -> bool {
    let body = design.stmt_of(expr).and_then(|stmt| design[design[stmt].function].body);
    body.is_none_or(|body| {
        design.stmts_in(body).any(|it| matches!(design[it].kind, StmtKind::Goto(_) | StmtKind::Switch { .. }))
    })
}

/// The loop that `expr` is the counter of and stands in the body of, with its constant step.
fn rising_loop(design: &Design, expr: ExprId) -> Option<(CountedLoop, i64)> {
    let var = design
        .as_var(expr)
        .filter(|&it| is_own(design, it) && is_plain_integer(design, design.written_expr(expr)))?;
    let mut around = design.ancestors(design.stmt_of(expr)?).filter_map(|it| design.facts().counted(it));
    let counted =
        around.find(|it| it.counter == var && design[it.body].tokens.contains(design[expr].tokens.first))?;
    let step = match design[counted.step].kind {
        ExprKind::Step { up: true, .. } => 1,
        ExprKind::Update { op: BinaryOp::Add, value, .. } if is_plain_integer(design, value) => {
            design.constant_integer(value)?
        }
        _ => return None,
    };
    (step > 0).then_some((counted, step))
}

/// How many low bits of `expr` are always 0.
fn low_zeros(design: &Design, expr: ExprId, depth: u32) -> u32 {
    let of = |part| low_zeros(design, part, depth - 1);
    match design[expr].kind {
        _ if depth == 0 || !is_plain_integer(design, expr) => 0,
        _ if let Some(value) = design.constant_integer(expr) => value.trailing_zeros(),
        ExprKind::Convert { operand, .. } => of(operand),
        ExprKind::Binary(BinaryOp::Multiply, a, b) => (of(a) + of(b)).min(64),
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, a, b) => of(a).min(of(b)),
        ExprKind::Builtin { builtin: Builtin::Math(Math::Min | Math::Max), ref arguments } => {
            arguments.iter().map(|&it| of(it)).min().unwrap_or(0)
        }
        ExprKind::Var(var) if is_own(design, var) && !design.facts().is_assigned(var) => {
            design[var].init.map_or(0, of)
        }
        _ => rising_loop(design, expr)
            .map_or(0, |(counted, step)| of(counted.start).min(step.trailing_zeros())),
    }
}

/// Whether the two are the same computation on variables that never change.
fn are_same(design: &Design, a: ExprId, b: ExprId) -> bool {
    design[a].ty == design[b].ty
        && match (&design[a].kind, &design[b].kind) {
            (&ExprKind::Var(own), &ExprKind::Var(its)) => {
                own == its && is_own(design, own) && !design.facts().is_assigned(own)
            }
            (&ExprKind::Convert { operand: a, .. }, &ExprKind::Convert { operand: b, .. }) => {
                are_same(design, a, b)
            }
            (&ExprKind::Binary(own, a, c), &ExprKind::Binary(its, b, d)) => {
                own == its && are_same(design, a, b) && are_same(design, c, d)
            }
            _ => {
                is_plain_integer(design, a)
                    && design.constant_integer(a).is_some_and(|it| design.constant_integer(b) == Some(it))
            }
        }
}

/// The bound of a loop whose test is `counter < bound`.
fn bound(design: &Design, counted: CountedLoop) -> Option<ExprId> {
    let ExprKind::Binary(BinaryOp::Less, counter, bound) = design[counted.condition].kind else {
        return None;
    };
    (design.as_var(counter) == Some(counted.counter) && is_plain_integer(design, bound)).then_some(bound)
}

/// Whether `test` is such a guard, and holds each time.
pub(super) fn always_holds(design: &Design, test: ExprId) -> bool {
    let holds = || {
        let ExprKind::Binary(BinaryOp::Less, sum, end) = design[design.written_expr(test)].kind else {
            return None;
        };
        let ExprKind::Binary(BinaryOp::Add, first, lane) = design[design.written_expr(sum)].kind else {
            return None;
        };
        let ((tiles, size), (lanes, 1)) = (rising_loop(design, first)?, rising_loop(design, lane)?) else {
            return None;
        };
        let within = |expr, most| design.constant_integer(expr).is_some_and(|it| (0..=most).contains(&it));
        let is_lane = within(lanes.start, size) && within(bound(design, lanes)?, size.min(i8::MAX.into()));
        let is_whole = |it| low_zeros(design, it, DEPTH) >= size.trailing_zeros();
        let is_tiled = size.count_ones() == 1 && is_whole(tiles.start) && is_whole(end);
        // The sum has the counter's type, in which adding a lane carries nothing.
        let is_exact = design[design.written_expr(sum)].ty == design[design.written_expr(first)].ty;
        Some(is_lane && is_tiled && is_exact && are_same(design, bound(design, tiles)?, end))
    };
    holds() == Some(true) && !has_jumps(design, test)
}
