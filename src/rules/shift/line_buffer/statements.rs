//! What may be moved out of a loop, and what that leaves empty.

use super::family::Usage;
use crate::dialect::Design;
use crate::sema::{ExprId, ExprKind, LabelKind, Space, StmtId, StmtKind};

/// Whether every iteration of the loops in `top` runs to its end, and nothing depends on their
/// counters afterwards. An assignment can then leave them, or their bounds can change.
pub fn is_separable(usage: &Usage, top: StmtId) -> bool {
    let design = usage.design;
    design.stmts_in(top).all(|stmt| {
        let is_entered =
            stmt != top && design[stmt].labels.iter().any(|it| !matches!(it.kind, LabelKind::Named(_)));
        !is_entered
            && match design[stmt].kind {
                StmtKind::Loop(_) => design.runs_once(stmt) || only_counts(usage, stmt),
                StmtKind::Switch { .. } | StmtKind::Break | StmtKind::Continue => false,
                StmtKind::Goto(_) | StmtKind::Return(_) => false,
                _ => true,
            }
    })
}

fn only_counts(usage: &Usage, stmt: StmtId) -> bool {
    let design = usage.design;
    let (Some(counted), Some(parts)) = (usage.hardware.counted(stmt), design.as_loop(stmt)) else {
        return false;
    };
    let changes = |expr: &ExprId| {
        design[*expr].kind.target().is_some_and(|it| design.as_var(it) != Some(counted.counter))
    };
    let mut header = parts
        .init
        .into_iter()
        .chain([stmt])
        .flat_map(|it| design.own_exprs(it))
        .flat_map(|it| design.subexprs(it));
    let is_counting = |used: ExprId| {
        let around =
            design.stmt_of(used).into_iter().flat_map(|it| std::iter::once(it).chain(design.ancestors(it)));
        around.filter_map(|it| usage.hardware.counted(it)).any(|other| {
            other.counter == counted.counter && !design[other.start].tokens.contains(design[used].tokens)
        })
    };
    !header.any(|expr| changes(&expr) || matches!(design[expr].kind, ExprKind::Call { .. }))
        && usage.uses(counted.counter).all(is_counting)
}

/// Whether `expr` has one value all the while that `top` runs, and can be evaluated after it too.
pub fn is_unchanged_by(usage: &Usage, expr: ExprId, top: StmtId) -> bool {
    let design = usage.design;
    let is_opaque = |inner: ExprId| match &design[inner].kind {
        ExprKind::Call { .. } => true,
        ExprKind::Builtin { builtin, .. } => builtin.has_side_effects(),
        other => other.target().is_some_and(|place| {
            design.root_var(place).is_none_or(|var| design.types.pointee(design[var].ty).is_some())
        }),
    };
    let changed: Vec<_> =
        design.exprs_in(top).filter_map(|it| design.root_var(design[it].kind.target()?)).collect();
    let may_change_memory = design.exprs_in(top).any(is_opaque);
    !design.has_side_effects(expr)
        && design.subexprs(expr).filter_map(|part| design.as_var(part)).all(|var| {
            let declared = &design[var];
            let is_exposed = design.types.lanes(declared.ty).is_none() || usage.is_aliased(var);
            let is_fixed = declared.space == Space::Constant
                || declared.is_const && design.types.pointee(declared.ty).is_none();
            !(changed.contains(&var)
                || declared.is_volatile
                || design[top].tokens.contains(declared.name_token))
                && (is_fixed || !(is_exposed && may_change_memory))
        })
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
    let is_init =
        design[stmt].parent.and_then(|it| design.as_loop(it)).is_some_and(|parts| parts.init == Some(stmt));
    match design[stmt].kind {
        StmtKind::Block(_) | StmtKind::Empty | StmtKind::Loop(_) => true,
        StmtKind::If { .. } | StmtKind::Declaration(_) => {
            !design.own_exprs(stmt).any(|it| design.has_side_effects(it))
        }
        _ => is_init,
    }
}
