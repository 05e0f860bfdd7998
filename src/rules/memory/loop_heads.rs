//! Moves the loads in the head of a `for` loop before it, where a stream or a prologue can serve them.

use super::{element_behind, is_buffer};
use crate::edit::{Assumption, Code, Declaration, Expr};
use crate::facts::Use;
use crate::rules::engine::{Report, Rewriter};
use crate::rules::loops::counting::mentions;
use crate::sema::*;

pub(super) fn hoist(rw: &mut Rewriter, kernel: FunctionId, stmt: StmtId) -> Option<()> {
    let (design, facts) = (rw.design, rw.design.facts());
    let CountedLoop { start, condition, .. } = facts.counted(stmt)?;
    let loaded = |used: ExprId| {
        let is_named = matches!(design[used].kind, ExprKind::Var(var) if is_buffer(design, var));
        is_named.then(|| element_behind(design, used)).flatten().filter(|&it| facts.use_of(it) == Use::Read)
    };
    // The start and the first test always run, before anything in the loop.
    let can_move = |&it: &ExprId| {
        let is_own = |var: VarId| design[stmt].tokens.contains(design[var].name_token);
        design.types.is_integer(design[it].ty)
            && facts.effects_of(it).is_pure()
            && facts.is_invariant(it, stmt)
            && !design.may_be_skipped(it)
            && !mentions(design, it).any(is_own)
    };
    let loads = [start, condition].into_iter().flat_map(|it| design.subexprs(it)).filter_map(loaded);
    let load = loads.map(|it| facts.smallest_part(it)).find(can_move)?;
    (design[stmt].labels.is_empty() && !facts.effects(stmt).synchronizes()).then_some(())?;

    let (mut editor, at) = (rw.editor(), rw.locate(design[load].tokens));
    let name = Expr::name(rw.name(
        at,
        if design[start].tokens.contains(design[load].tokens) { "loop_start" } else { "loop_end" },
    ));
    let ty = format!("const {}", design.types.name(design[load].ty));
    editor.insert_before(design, stmt, Code::from(Declaration::new(ty, &name).init(Expr::of(design, load))));
    editor.replace(design[load].tokens, name);
    editor.assume(Assumption::TypeOf(load));
    editor.assume(Assumption::Choices(design[stmt].tokens));
    rw.restructure(kernel, Report::note(at, "this load was moved before its loop"), editor).then_some(())
}
