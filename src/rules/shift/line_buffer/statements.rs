//! What may be moved out of a loop, and what that leaves empty.

use crate::dialect::Design;
use crate::sema::{ExprId, StmtId, StmtKind};

/// Whether every iteration of the loops in `top` runs to its end, and nothing depends on their
/// counters afterwards. An assignment can then leave them, or their bounds can change.
pub fn is_separable(design: &Design, top: StmtId) -> bool {
    design.stmts_in(top).all(|stmt| {
        let is_entered = stmt != top && design[stmt].is_case();
        !is_entered
            && match design[stmt].kind {
                StmtKind::Loop(_) => design.runs_once(stmt) || only_counts(design, stmt),
                StmtKind::Switch { .. } | StmtKind::Break | StmtKind::Continue => false,
                StmtKind::Goto(_) | StmtKind::Return(_) => false,
                _ => true,
            }
    })
}

/// Whether the header of a loop does nothing but count, and only loops that count with it read its counter.
fn only_counts(design: &Design, stmt: StmtId) -> bool {
    let facts = design.facts();
    let (Some(counted), Some(parts)) = (facts.counted(stmt), design.as_loop(stmt)) else { return false };
    let header = parts.init.into_iter().chain([stmt]).flat_map(|it| design.own_exprs(it));
    let effects = facts.effects_among(header.flat_map(|it| design.subexprs(it)));
    let is_counting = |&used: &ExprId| {
        let Some(stmt) = design.stmt_of(used) else { return true };
        let mut around =
            std::iter::once(stmt).chain(design.ancestors(stmt)).filter_map(|it| facts.counted(it));
        around
            .any(|it| it.counter == counted.counter && !design[it.start].tokens.contains(design[used].tokens))
    };
    !effects.is_ordered()
        && effects.writes.union(&effects.assigns).all(|&var| var == counted.counter)
        && facts.uses(counted.counter).iter().all(is_counting)
}

/// The largest statements around `leaving` that hold nothing else that does anything.
/// The statements `anchors` get new code after them, so whatever is around them stays.
pub fn emptied(design: &Design, leaving: &[StmtId], anchors: &[StmtId]) -> Vec<StmtId> {
    let is_spent = |&outer: &StmtId| {
        design[outer].parent.is_some()
            && !anchors.iter().any(|&it| it != outer && design[outer].tokens.contains(design[it].tokens))
            && design.stmts_in(outer).all(|inner| leaving.contains(&inner) || is_scaffolding(design, inner))
    };
    let largest = |&stmt: &StmtId| design.ancestors(stmt).take_while(is_spent).last().unwrap_or(stmt);
    let mut all: Vec<_> = leaving.iter().map(largest).collect();
    all.sort();
    all.dedup();
    all
}

/// Whether the statement itself only serves those around it or in it.
pub fn is_scaffolding(design: &Design, stmt: StmtId) -> bool {
    let is_init = design.loop_started_by(stmt).is_some();
    match design[stmt].kind {
        StmtKind::Block(_) | StmtKind::Empty | StmtKind::Loop(_) => true,
        StmtKind::If { .. } | StmtKind::Declaration(_) => {
            !design.own_exprs(stmt).any(|it| design.facts().has_side_effects(it))
        }
        _ => is_init,
    }
}
