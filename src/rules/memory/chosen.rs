//! Makes each access name its buffer where an index cannot stand for its pointer, since that is cast or chosen.

use super::fields::{store_by, write_out_update};
use super::{each_expression, each_statement, element_behind, is_buffer, is_repeatable};
use crate::dialect::Design;
use crate::edit::{Assumption, Code, Declaration, Expr};
use crate::facts::Use;
use crate::preprocess::Tokens;
use crate::rules::engine::{Report, Rewriter};
use crate::rules::loops::counting::mentions;
use crate::rules::loops::names::keeps_its_words;
use crate::sema::*;

pub(super) fn name_buffers(rw: &mut Rewriter) {
    each_statement(rw, write_out_pointer);
    each_expression(rw, access_each);
}

/// Lets a flag choose between two pointers that a `for` loop swaps at the end of each iteration.
pub(super) fn replace_swap(rw: &mut Rewriter, kernel: FunctionId, stmt: StmtId) -> Option<()> {
    let (design, facts, mut editor) = (rw.design, rw.design.facts(), rw.editor());
    let looped = design.as_loop(stmt).filter(|_| design[stmt].parent == design[kernel].body)?;
    let (step, stmts) = (looped.step?, design.statements_of(looped.body));
    let swap: &[StmtId; 3] = stmts.last_chunk()?;
    // The pointer that a statement sets, and the one that it is set to.
    let copy = |it: StmtId| match design[it].kind {
        StmtKind::Declaration(id) if design[id].vars.len() == 1 => {
            Some((design[id].vars[0], design.as_var(design[design[id].vars[0]].init?)?))
        }
        StmtKind::Expr(root) => match design[root].kind {
            ExprKind::Assign { target, value } => design.as_var(target).zip(design.as_var(value)),
            _ => None,
        },
        _ => None,
    };
    let [(spare, first), second_copy, third_copy] = [copy(swap[0])?, copy(swap[1])?, copy(swap[2])?];
    let (second, tokens) = (second_copy.1, design[swap[0]].tokens.to(design[swap[2]].tokens));
    let is_outside = |it: &&ExprId| !tokens.contains(design[**it].tokens);
    let is_only_swapped = |var: VarId| {
        let namesakes = design
            .vars
            .values()
            .filter(|it| it.scope.function() == Some(kernel) && it.name == design[var].name);
        is_buffer(design, var)
            && design[var].ty == design[first].ty
            && design[var].name_token < design[stmt].tokens.first
            && !facts.is_addressed(var)
            && facts.assignments(var).iter().find(is_outside).is_none()
            && namesakes.count() == 1
    };
    let skips = |it: StmtId| {
        matches!(design[it].kind, StmtKind::Goto(_))
            || matches!(design[it].kind, StmtKind::Continue) && design.jump_target(it) == Some(stmt)
    };
    ([second_copy, third_copy] == [(first, second), (second, spare)]
        && ![first, second].contains(&spare)
        && [first, second].into_iter().all(is_only_swapped)
        && facts.uses(spare).iter().find(is_outside).is_none()
        && !design.stmts_in(design[stmt].parent?).any(skips))
    .then_some(())?;

    let at = rw.locate(design[swap[0]].tokens);
    let flag = Expr::name(rw.name(at, "is_swapped"));
    for (own, other) in [(first, second), (second, first)] {
        let choice =
            Expr::choose(flag.clone(), Expr::name(&design[other].name), Expr::name(&design[own].name));
        let later = facts
            .uses(own)
            .iter()
            .filter(is_outside)
            .filter(|&&it| design[it].tokens.first > design[stmt].tokens.first);
        later.for_each(|&used| editor.replace(design[used].tokens, choice.clone().parenthesized()));
    }
    swap.iter().for_each(|&it| editor.remove_statement(design, it));
    editor.insert_before(design, stmt, Code::from(Declaration::new("bool", &flag).init(Expr::name("false"))));
    editor.wrap(design[step].outer_tokens(), format!("{}, ", flag.clone().assign(!flag)), "");
    editor.assume(Assumption::Choices(design[kernel].tokens));
    rw.restructure(kernel, Report::note(at, "this swap of two pointers became a flag"), editor).then_some(())
}

/// A pointer as it must be written before a subscript.
fn subscriptable(design: &Design, pointer: ExprId) -> Expr {
    let spelled = Expr::of(design, pointer);
    if design.as_var(pointer).is_some() { spelled } else { spelled.parenthesized() }
}

/// Puts the value of a pointer that `stmt` declares in the place of each use, if it is the same there.
fn write_out_pointer(rw: &mut Rewriter, kernel: FunctionId, stmt: StmtId) -> Option<()> {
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
            && mentions(design, init).chain(facts.effects_of(init).reads).all(is_the_same)
            && keeps_its_words(design, init, scope)
            && facts.uses(var).iter().all(is_plain))
        .then_some((var, init))
    };
    let values = vars.iter().map(value).collect::<Option<Vec<_>>>()?;
    let name = &design[values.first()?.0].name;
    (!facts.effects(block).volatile).then_some(())?;
    for &(var, init) in &values {
        let value = subscriptable(design, init);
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
fn access_each(rw: &mut Rewriter, kernel: FunctionId, choice: ExprId) -> Option<()> {
    let (design, facts, mut editor) = (rw.design, rw.design.facts(), rw.editor());
    let ExprKind::Conditional { condition, then, otherwise } = design[choice].kind else { return None };
    design.types.is_buffer(design[choice].ty).then_some(())?;
    let place = facts.smallest_part(element_behind(design, choice)?);
    (facts.effects_of(place).is_pure() && !facts.is_volatile(place)).then_some(())?;
    let access = |arm: ExprId| {
        let mut copy = rw.editor();
        copy.replace(design[choice].outer_tokens(), subscriptable(design, arm));
        Some(copy.expr(design, place)).filter(|_| copy.expansions().is_empty())
    };
    let (first, second) = (access(then)?, access(otherwise)?);
    let test = editor.expr(design, condition);
    match facts.use_of(place) {
        Use::Read => editor.replace_by_choice(design, place, Expr::choose(test, first, second)),
        Use::Assigned(_) if write_out_update(rw, kernel, place).is_some() => return Some(()),
        Use::Assigned(_) => store_by(rw, &mut editor, place, |stored| {
            Some(Code::when_else(test, first.assign(&stored), second.assign(&stored)))
        })?,
        _ => return None,
    }
    let report = Report::note(rw.locate(design[place].tokens), "this access was written out for each buffer");
    rw.restructure(kernel, report, editor).then_some(())
}
