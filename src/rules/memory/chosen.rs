//! Makes each access name its buffer where an index cannot stand for its pointer, since that is cast or chosen.

use super::fields::{store_by, write_out_update};
use super::{element_behind, is_buffer, is_repeatable};
use crate::edit::{Assumption, Code, Expr};
use crate::facts::Use;
use crate::preprocess::Tokens;
use crate::rules::engine::{Report, Rewriter};
use crate::sema::*;

/// Puts the value of a pointer that `stmt` declares in the place of each use, if it is the same there.
pub(super) fn write_out_pointer(rw: &mut Rewriter, kernel: FunctionId, stmt: StmtId) -> Option<()> {
    let (design, facts, mut editor) = (rw.design, rw.design.facts(), rw.editor());
    let StmtKind::Declaration(declaration) = design[stmt].kind else { return None };
    let vars = &design[declaration].vars;
    let block = design[stmt].parent.filter(|_| design.is_in_block(stmt) && design[stmt].labels.is_empty())?;
    let scope = Tokens::new(design[stmt].tokens.first, design[block].tokens.last);
    let is_the_same = |named: VarId| {
        let hides =
            |it: VarId| design[it].name == design[named].name && scope.contains(design[it].name_token);
        !facts.is_addressed(named)
            && design[named].scope != Scope::Program
            && !facts.assignments(named).iter().any(|&it| scope.contains(design[it].tokens))
            && !design.stmts_in(block).flat_map(|it| design.declared_by(it)).any(hides)
    };
    let value = |&var: &VarId| {
        let init = design[var].init.filter(|_| is_buffer(design, var) && !facts.is_changed(var))?;
        let is_plain = |&used: &ExprId| element_behind(design, used).is_some_and(|it| !facts.is_volatile(it));
        (design.types.pointee(design[design.written_expr(init)].ty) == design.types.pointee(design[var].ty)
            && is_repeatable(design, init)
            && design.subexprs(init).filter_map(|it| design.as_var(it)).all(is_the_same)
            && facts.uses(var).iter().all(is_plain))
        .then_some((var, init))
    };
    let values = vars.iter().map(value).collect::<Option<Vec<_>>>()?;
    let name = &design[values.first()?.0].name;
    (!facts.effects(block).volatile).then_some(())?;
    for &(var, init) in &values {
        let value = editor.expr(design, init).parenthesized();
        facts.uses(var).iter().for_each(|&used| editor.replace(design[used].tokens, value.clone()));
        editor.assume(Assumption::TypeOfVar(var));
    }
    editor.remove_statement(design, stmt);
    editor.assume(Assumption::Choices(design[block].tokens));
    let report =
        Report::note(rw.locate(design[stmt].tokens), format!("`{name}` was written out where it is used"));
    rw.restructure(kernel, report, editor).then_some(())
}

/// Turns `(c ? a : b)[i]` into an access to each buffer.
pub(super) fn access_each(rw: &mut Rewriter, kernel: FunctionId, choice: ExprId) -> Option<()> {
    let (design, facts, mut editor) = (rw.design, rw.design.facts(), rw.editor());
    let ExprKind::Conditional { condition, then, otherwise } = design[choice].kind else { return None };
    matches!(design.types[design[choice].ty], Type::Pointer { space: Space::Global | Space::Constant, .. })
        .then_some(())?;
    let place = facts.smallest_part(element_behind(design, choice)?);
    (facts.effects_of(place).is_pure() && !facts.is_volatile(place)).then_some(())?;
    let access = |arm: ExprId| {
        let mut copy = rw.editor();
        copy.replace(
            design[choice].outer_tokens(),
            if design.as_var(arm).is_some() {
                Expr::of(design, arm)
            } else {
                Expr::of(design, arm).parenthesized()
            },
        );
        Some(copy.expr(design, place)).filter(|_| copy.expansions().is_empty())
    };
    let (first, second) = (access(then)?, access(otherwise)?);
    let test = editor.expr(design, condition);
    match facts.use_of(place) {
        Use::Read => editor.replace(design[place].tokens, Expr::choose(test, first, second).parenthesized()),
        Use::Assigned(_) if write_out_update(rw, kernel, place).is_some() => return Some(()),
        Use::Assigned(_) => store_by(rw, &mut editor, place, |stored| {
            Some(Code::when_else(test, first.assign(&stored), second.assign(&stored)))
        })?,
        _ => return None,
    }
    let report = Report::note(rw.locate(design[place].tokens), "this access was written out for each buffer");
    rw.restructure(kernel, report, editor).then_some(())
}
