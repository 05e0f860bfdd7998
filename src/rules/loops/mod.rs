//! Changes of structure, from OpenCL C to OpenCL C in the same dialect.
//!
//! Each leaves a whole program, which the next rule reads and the interpreter can run.

mod bounds;
mod claims;
mod clamped;
mod copies;
pub(super) mod counting;
mod disjoint;
mod evaluation_order;
mod flatten;
pub(super) mod inline;
mod interleave;
mod lanes;
pub(crate) mod lifetimes;
mod linear;
pub(super) mod names;
pub mod recurrences;
mod short;
mod strides;
mod work_items;

use super::engine::{Pass, Reads, Rule};
use crate::dialect::Design;
use crate::sema::{ExprId, ExprKind, FunctionId, StmtId, StmtKind};

/// Leaves kernels that run as one work-item and call no other kernel, as C++ needs them.
pub const TO_TASKS: &[Pass] = &[
    Pass::until_done(Reads::Source, &[&evaluation_order::RULE]),
    Pass::until_done(Reads::Source, &[&inline::RULE]),
    for_speed(&[&work_items::compute_units::RULE]),
    for_speed(&[&clamped::RULE]),
    Pass::until_done(Reads::Source, &[&work_items::PREPARATION]),
    Pass::until_done(
        Reads::Source,
        &[&work_items::RULE, &work_items::MERGE_GROUPS, &work_items::fusion::RULE],
    ),
];

/// The rewrites for speed that work on the loops of tasks.
pub const FOR_SPEED: &[Pass] = &[
    for_speed(&[&inline::LOOPS]),
    for_speed(&[&bounds::RULE]),
    for_speed(&[&short::RULE]),
    for_speed(&[&Rule { apply: interleave::while_loops::apply, ..interleave::RULE }]),
    for_speed(&[&strides::RULE]),
    for_speed(&[&interleave::RULE]),
    // The branches that were around the inner loops are now tests at their top.
    for_speed(&[&bounds::RULE]),
    for_speed(&[&flatten::RULE]),
    for_speed(&[&claims::RULE]),
    for_speed(&[&claims::PROMISED]),
    Pass::once(Reads::Active, &[&lanes::RULE]),
    for_speed(&[&interleave::groups::RULE]),
];

/// Once a partial unroll has become a loop over lanes, these apply to it too.
pub const AFTER_LANES: &[Pass] = &[for_speed(&[&recurrences::extremes::RULE]), for_speed(&[&flatten::RULE])];

pub(crate) use claims::{PROMISED as PROMISED_CLAIMS, RULE as CLAIMS};
pub(crate) use clamped::RULE as CLAMPED_INDEXES;

/// The first rule that reads `Tuning::widths`.
pub(crate) use lanes::RULE as MORE_LANES;
pub(crate) use lanes::overlaps_loops;

/// The rewrites that change the order of work-items.
pub(crate) const REORDERING: &[&Rule] = &[
    &interleave::RULE,
    &interleave::groups::RULE,
    &strides::RULE,
    &work_items::MERGE_GROUPS,
    &super::memory::INTERCHANGE,
];

/// The rewrites that add a branch for a rare case, which the runs of a check may never take.
pub(crate) const BRANCHING: &[&Rule] = &[&flatten::RULE, &recurrences::forwarding::RULE, &clamped::RULE];

/// A rewrite for speed leaves inactive branches as they are.
const fn for_speed(rules: &'static [&'static Rule]) -> Pass {
    Pass::until_done(Reads::Active, rules)
}

fn reaches_global_memory(design: &Design, stmt: StmtId) -> bool {
    let effects = design.facts().effects(stmt);
    effects.reads.union(&effects.writes).any(|&var| super::memory::is_buffer(design, var))
}

fn reaches_barrier(design: &Design, function: FunctionId) -> bool {
    design[function].body.is_some_and(|body| design.facts().effects(body).barrier)
        && design.reachable_exprs(function).any(|expr| design.is_barrier(expr))
}

/// Whether an expression can run just before its statement, which evaluates it exactly once.
pub(super) fn can_run_first(design: &Design, expr: ExprId) -> bool {
    let Some(stmt) = design.stmt_of(expr) else { return false };
    let mut users = std::iter::successors(design.parent_expr(expr), |&inner| design.parent_expr(inner));
    let is_ordered = |user: ExprId| match design[user].kind {
        ExprKind::Binary(op, ..) => op.is_logical(),
        ref kind => matches!(kind, ExprKind::Conditional { .. } | ExprKind::Comma(..)),
    };
    let is_first = match design[stmt].kind {
        StmtKind::Declaration(id) => design[design[id].vars[0]].tokens.contains(design[expr].tokens),
        ref kind => !matches!(kind, StmtKind::Loop(_)),
    };
    let outer = design[stmt].parent.and_then(|outer| design.as_loop(outer));
    // A jump to the statement's label would pass what is put before it.
    is_first
        && design[stmt].labels.is_empty()
        && outer.is_none_or(|it| it.init != Some(stmt))
        && !users.any(is_ordered)
}
