//! Rewrites that shorten what one iteration of a pipeline must wait for from the last.

mod atomics;
mod comparisons;
mod counters;
mod counts;
pub(super) mod extremes;
pub(super) mod forwarding;
mod full_rate;
pub(crate) mod partial_sums;
pub(crate) mod short_adder;

use crate::dialect::{Design, Hint};
use crate::facts::{Access, LoopId, Route, Trace};
use crate::rules::engine::{Pass, Reads};
use crate::sema::{ExprId, StmtId, StmtKind, VarId};

/// They follow the rewrites of nests, which must still see each atomic function to know what work-items share.
pub const PASSES: &[Pass] = &[
    Pass::until_done(Reads::Active, &[&forwarding::RULE, &counters::RULE]),
    Pass::until_done(Reads::Active, &[&counts::RULE]),
    Pass::until_done(Reads::Active, &[&comparisons::RULE]),
    Pass::once(Reads::Active, &[&partial_sums::RULE]),
    Pass::once(Reads::Active, &[&short_adder::RULE]),
    Pass::once(Reads::Active, &[&full_rate::RULE]),
];

/// Whether it is a loop that stays a loop, and holds no other.
fn is_pipeline(design: &Design, stmt: StmtId) -> bool {
    design.facts().is_rolled(stmt) && !design.facts().holds_rolled_loop(stmt)
}

/// Whether a loop will be pipelined, with no hint that says how.
fn has_free_interval(design: &Design, stmt: StmtId) -> bool {
    let is_said = |(_, hint)| matches!(hint, Hint::Pipeline(_) | Hint::NoPipeline);
    design.facts().is_pipelined(stmt) && !design.hints(&design[stmt].annotations).any(is_said)
}

/// The loops around `expr` in its own function, innermost first.
fn loops_around(design: &Design, expr: ExprId) -> impl Iterator<Item = StmtId> + '_ {
    let stmt = design.stmt_of(expr).into_iter();
    stmt.flat_map(|it| design.ancestors(it)).filter(|&it| design.as_loop(it).is_some())
}

/// Whether `stmt` stands in the body of `looped`, in no loop or branch of its own.
fn is_unconditional_in(design: &Design, stmt: StmtId, looped: StmtId) -> bool {
    design.ancestors(stmt).find(|&it| !matches!(design[it].kind, StmtKind::Block(_))) == Some(looped)
}

/// The accesses of a loop to `object`, if its contents may stay in variables while the loop runs: nothing else in
/// the loop can reach it or publish it, and the loop is entered at its top and left at its end.
fn private_accesses(design: &Design, looped: StmtId, object: VarId) -> Option<(LoopId, Vec<&Access>)> {
    let (facts, function) = (design.facts(), design[looped].function);
    let (trace, effects) = (facts.trace(function), facts.effects(looped));
    let id = trace.loop_at(Trace::ROOT, looped).filter(|_| trace.is_complete)?;
    let is_jump = |it: StmtId| matches!(design[it].kind, StmtKind::Goto(_) | StmtKind::Return(_));
    let all = trace.accesses_in(id).map(|(_, access)| access);
    let is_open = effects.is_opaque
        || effects.fence
        || effects.barrier
        // The atomic functions are declared with volatile pointers, so many kernels declare their counters alike.
        || all.clone().any(|it| it.is_volatile && it.route != Route::Atomic)
        || effects.volatile && !all.clone().any(|it| it.is_volatile)
        || design.stmts_in(looped).any(|it| is_jump(it) || has_named_label(design, it))
        || !design[looped].labels.is_empty()
        || design[looped].tokens.contains(design[object].name_token)
        || all.clone().any(|it| it.object.is_none());
    // The first clause of a `for` lies outside the loop of the trace.
    let init = design.as_loop(looped)?.init.map(|it| facts.effects(it));
    let is_early = init.is_some_and(|it| it.reads.contains(&object) || facts.may_write(it, object));
    (!is_open && !is_early).then(|| (id, all.filter(|it| it.object == Some(object)).collect()))
}

/// Whether an expression can run just before its statement, with declarations that no `case` jumps past.
fn has_room_before(design: &Design, expr: ExprId) -> bool {
    let is_passed = |stmt: StmtId| {
        let siblings = design[stmt].parent.into_iter().flat_map(|it| design[it].kind.children());
        design.is_in_block(stmt) && siblings.skip_while(|&it| it != stmt).any(|it| design[it].is_case())
    };
    super::can_run_first(design, expr) && !design.stmt_of(expr).is_some_and(is_passed)
}

/// Whether a `goto` may lead to `stmt`.
fn has_named_label(design: &Design, stmt: StmtId) -> bool {
    let is_target = |it: StmtId| matches!(design[it].kind, StmtKind::Goto(_));
    !design[stmt].labels.is_empty()
        && design[design[stmt].function].body.is_some_and(|body| design.stmts_in(body).any(is_target))
}
