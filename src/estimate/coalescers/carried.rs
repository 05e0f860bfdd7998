//! How the variables move that a loop carries and that `facts` has no formula for.

use crate::dialect::Design;
use crate::facts::{Atom, Loop, Poly, Trace};
use crate::sema::{BinaryOp, ExprId, ExprKind, StmtKind};

/// Each variable stands here as its unknown value at the start of an iteration.
#[derive(Default)]
pub struct Carried<'a> {
    /// Those that only ever rise by one, as an output counter does.
    pub rising: Vec<&'a Atom>,
    /// The others, each with the condition under which an iteration changes it.
    pub changing: Vec<(&'a Atom, Poly)>,
    /// The unknown values that are loaded or returned in a type of few bits, with those.
    pub narrow: Vec<(&'a Atom, u32)>,
}

impl<'a> Carried<'a> {
    pub fn of(design: &Design, trace: &'a Trace) -> Self {
        let (facts, mut all) = (design.facts(), Self::default());
        let is_step = |&it: &ExprId| match design[it].kind {
            ExprKind::Step { up, .. } => up,
            ExprKind::Update { op: BinaryOp::Add, value, .. } => design.constant_integer(value) == Some(1),
            _ => false,
        };
        for looped in trace.loops.values() {
            let is_inside = |it: &ExprId| design[looped.stmt].tokens.contains(design[*it].tokens.first);
            for &var in &looped.carried {
                let changes: Vec<_> = facts.assignments(var).iter().copied().filter(is_inside).collect();
                let steps = changes.iter().copied().filter(is_step);
                let mentions = facts.uses(var).iter().copied().filter(is_inside).chain(steps);
                let values = mentions.filter_map(|it| trace.value(looped.frame, it)).flat_map(Poly::atoms);
                let unknowns = values.filter(|atom| matches!(atom, Atom::Unknown(..)));
                let conditions = changes.iter().map(|&it| condition_of(design, trace, looped, it));
                let condition = conditions.fold(Poly::from(0), |any, it| any.or(&it));
                if changes.iter().all(is_step) {
                    all.rising.extend(unknowns);
                } else {
                    all.changing.extend(unknowns.map(|atom| (atom, condition.clone())));
                }
            }
        }
        let calls = trace.frames.values().filter_map(|it| it.caller);
        for (frame, expr) in calls.chain(trace.accesses.values().map(|it| (it.frame, it.expr))) {
            let bits = design.types.scalar(design[expr].ty).map(|it| it.bits()).filter(|&it| it <= 16);
            all.narrow.extend(trace.value(frame, expr).and_then(Poly::as_atom).zip(bits));
        }
        all
    }
}

/// What the `if`s between a loop and an expression in it ask for.
fn condition_of(design: &Design, trace: &Trace, looped: &Loop, expr: ExprId) -> Poly {
    let around = design.stmt_of(expr).into_iter().flat_map(|stmt| design.ancestors(stmt));
    let tests = around.take_while(|&it| it != looped.stmt).filter_map(|stmt| {
        let StmtKind::If { condition, then, otherwise } = design[stmt].kind else { return None };
        let (test, token) = (trace.value(looped.frame, condition)?, design[expr].tokens.first);
        let is_in_else = otherwise.is_some_and(|arm| design[arm].tokens.contains(token));
        design[then].tokens.contains(token).then(|| test.truth()).or(is_in_else.then(|| test.negated()))
    });
    tests.fold(Poly::from(1), |all, test| all.and(&test))
}
