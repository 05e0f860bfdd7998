//! A `while` loop in which a work-item strides through a buffer becomes a `for` loop, whose count can be told.

use crate::edit::{Assumption, Code};
use crate::preprocess::Tokens;
use crate::rules::engine::{Report, Rewriter};
use crate::rules::loops::counting::{increase, is_harmless, mentions};
use crate::rules::loops::lifetimes;
use crate::sema::*;

pub fn apply(rw: &mut Rewriter) {
    for (stmt, parts) in rw.design.loops().filter(|(_, it)| it.form == LoopForm::While) {
        gather_head(rw, stmt, parts);
    }
}

/// Takes the counter's declaration from before the loop, and its step from the end of the body.
fn gather_head(rw: &mut Rewriter, stmt: StmtId, parts: Loop) -> Option<()> {
    let (design, facts, function) = (rw.design, rw.design.facts(), rw.design[stmt].function);
    (design.ancestors(stmt).any(|it| rw.is_parallel_loop(it)) && rw.may_restructure(function))
        .then_some(())?;
    let last = *design.statements_of(parts.body).last().filter(|&&it| it != parts.body)?;
    let StmtKind::Expr(step) = design[last].kind else { return None };
    let (counter, _) = increase(design, step).filter(|&(it, _)| facts.assignments(it) == [step])?;
    let (declaration, start) = (lifetimes::declaration(design, counter)?, design[counter].init?);
    let (own, between) = (design[stmt].tokens, design[declaration].tokens.to(design[stmt].tokens));
    let declared = design.stmts_in(design[stmt].parent?).flat_map(|it| design.declared_by(it));
    let later = Vec::from_iter(declared.filter(|&it| between.contains(design[it].name_token)));
    // The start is computed later than it was, and the step outside the body's braces.
    let keeps_meaning =
        |var: VarId| !facts.is_changed(var) && later.iter().all(|&it| design[it].name != design[var].name);
    let goes_on =
        |it: StmtId| matches!(design[it].kind, StmtKind::Continue) && design.jump_target(it) == Some(stmt);
    (design[declaration].parent == design[stmt].parent
        && design.declared_by(declaration).count() == 1
        && !(design[counter].is_static || facts.is_addressed(counter))
        && facts.uses(counter).iter().all(|&used| own.contains(design[used].tokens))
        && is_harmless(design, start)
        && mentions(design, start).all(|var| keeps_meaning(var) || is_counter_around(rw, stmt, var))
        && mentions(design, step).all(|var| !own.contains(design[var].name_token))
        && design[last].labels.is_empty()
        && !design.stmts_in(stmt).any(goes_on))
    .then_some(())?;

    let mut editor = rw.editor();
    let init =
        editor.declared_as(design, counter, &design[counter].name, false).init(editor.expr(design, start));
    let head = Code::for_head(init, editor.expr(design, parts.condition?), editor.expr(design, step));
    editor.replace(Tokens::new(own.first, design[parts.body].lead.previous()), head);
    [declaration, last].into_iter().for_each(|it| editor.remove_statement(design, it));
    editor.assume(Assumption::Choices(between));
    let report =
        Report::note(rw.locate(own.first), "this loop became a `for` loop, so that its count can be told");
    rw.restructure(function, report, editor).then_some(())
}

fn is_counter_around(rw: &Rewriter, stmt: StmtId, var: VarId) -> bool {
    let is_its = |outer: StmtId| rw.design.facts().counted(outer).is_some_and(|it| it.counter == var);
    rw.is_generated(rw.locate(rw.design[var].name_token)) && rw.design.ancestors(stmt).any(is_its)
}
