//! A loop whose iterations the work-items share out by striding becomes one loop over all of them.

use std::collections::BTreeSet;

use super::counting::*;
use super::linear::assume_natural;
use super::names::{declares_type, has_loose_directive};
use super::{copies, lifetimes};
use crate::dialect::{Design, Hint};
use crate::edit::{Assumption, Code, Expr};
use crate::facts::{Poly, Trace};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::*;

pub(super) const RULE: Rule = Rule {
    name: "join-strides",
    explanation: "\
Runs a loop once for all work-items, where each of them strides through a share of it, for `--target vitis-cpp`.

That is how a group fills a tile that is larger than itself. One work-item after another, the pipeline would fill and drain
for a few iterations each, and no address would follow the last (UG1399, Preconditions and Limitations of Burst Transfer).
The loop must start at consecutive places, step by the number of work-items, and use nothing else that tells them apart.

```c
// Before
for (size_t local_id_0 = 0; local_id_0 < local_size_0; local_id_0++)
    for (int i = local_id_0; i < count; i += local_size_0) tile[i] = in[start + i];

// After
const size_t local_id_0 = 0;
for (int i = local_id_0; i < count; i++) tile[i] = in[start + i];
```",
    apply: |rw| {
        for (stmt, _) in rw.design.loops() {
            join(rw, stmt);
        }
    },
};

fn join(rw: &mut Rewriter, stmt: StmtId) -> Option<()> {
    let (design, facts, function) = (rw.design, rw.design.facts(), rw.design[stmt].function);
    let block = design[stmt].parent.filter(|&it| matches!(design[it].kind, StmtKind::Block(_)))?;
    let items = std::iter::successors(design[block].parent, |&it| loop_around(design, it));
    let items = items.take_while(|&it| rw.is_parallel_loop(it)).map(|it| Counting::over_range(design, it));
    // Innermost first.
    let items = items.collect::<Option<Vec<_>>>()?;
    let (whole, own) = (items.last()?.stmt, Counting::of(design, stmt)?);
    let step = own.step.filter(|_| facts.is_rolled(stmt) && rw.may_restructure(function))?;

    // The loop moves before all the other work of the work-items, or after it.
    let siblings = design.statements_of(block);
    let at = siblings.iter().position(|&it| it == stmt)?;
    let is_idle = |&it: &StmtId| match design[it].kind {
        StmtKind::Declaration(_) => {
            design.declared_by(it).all(|var| design[var].init.is_none_or(|it| is_harmless(design, it)))
        }
        ref kind => matches!(kind, StmtKind::Empty),
    };
    let (is_first, is_last) = (siblings[..at].iter().all(is_idle), siblings[at + 1..].iter().all(is_idle));
    let needed = definitions(design, stmt, whole)?;
    let (effects, tokens) = (facts.effects(stmt), design[stmt].tokens);
    let is_variable = |&&var: &&VarId| design[var].space == Space::Private;
    let is_fenced =
        effects.is_opaque || effects.channel || effects.prints || effects.fence || effects.volatile;
    let qualifies = (is_first || is_last && !siblings[..at].iter().any(|&it| design.jumps_out(it)))
        && !is_fenced
        && !siblings[..at].iter().any(|&it| declares_type(design, it))
        && effects
            .assigns
            .iter()
            .filter(is_variable)
            .all(|&var| lifetimes::stays_within(design, var, tokens))
        && !design
            .stmts_in(block)
            .any(|it| design.ends_loop(it, stmt) || design.ends_loop(it, items[0].stmt))
        && design.stmts_in(stmt).all(|it| design[it].labels.is_empty())
        && design.hints(&design[stmt].annotations).all(|(_, it)| matches!(it, Hint::Unroll(_)))
        && !has_loose_directive(design, whole, siblings.iter().copied())
        && is_shared_out(design, &own, step, &items, &needed) == Some(true);
    qualifies.then_some(())?;

    let mut editor = rw.editor();
    // A start that wraps for the first work-item would not lead to the starts of the others.
    let is_int = |expr: ExprId| design.types.scalar(design[expr].ty) == Some(Scalar::Int);
    let mut assumed = vec![Assumption::Choices(design[whole].tokens), Assumption::TypeOfVar(own.counter)];
    (is_int(own.start) && is_int(own.end) || assume_natural(design, own.start, &mut assumed)).then_some(())?;
    assumed.extend([Assumption::Form(tokens), Assumption::TypeOf(own.end)]);
    editor.assume_all(assumed);

    let mut copy = rw.editor();
    let change = design.as_loop(stmt)?.step?;
    copy.replace(design[change].tokens, Expr::name(&design[own.counter].name).increment());
    let mut code =
        Code::comment("One loop does the shares of all work-items, from where the first one starts.");
    for &var in &needed {
        code = code.then(match items.iter().any(|it| it.counter == var) {
            true => Code::from(copy.declared_as(design, var, &design[var].name, false).init(0)),
            false if lifetimes::stays_within(design, var, tokens) => {
                copy.declared_as(design, var, &design[var].name, true).into()
            }
            false => copies::alone(design, &mut copy, var),
        });
    }
    // The lanes of the work-items now go to this loop.
    let lanes = design.unroll(items[0].stmt).filter(|_| design.unroll(stmt).is_none());
    let looped = copy.statement(design, stmt);
    let looped = Code::from(lanes.map(|it| hint_line(design, &Hint::Unroll(it)))).then(looped);
    let code = code.then(copy.with_comments_of(design, stmt, looped));
    // A group is never empty, but a whole range may be.
    let may_be_empty = items.iter().filter(|it| !design[it.counter].name.starts_with("local_id_"));
    let tests = Vec::from_iter(may_be_empty.map(|it| Expr::of(design, it.end).gt(0)));
    let code = if tests.is_empty() { Code::block(code) } else { Code::when(Expr::all(tests), code) };
    // The copy is only right if the head stands in plain code.
    editor.expand(design[change].tokens.first);
    match (is_first, is_last) {
        (true, true) => editor.replace_statement(design, whole, code),
        (true, false) => editor.insert_before(design, whole, code),
        _ => editor.insert_after(design, whole, code),
    }
    if !(is_first && is_last) {
        editor.remove_statement(design, stmt);
    }
    let message = "the work-items share this loop out, so one loop now does all of it";
    rw.restructure(function, Report::note(rw.locate(tokens.first), message), editor).then_some(())
}

/// The variables of the loops `whole` that `stmt` needs from outside itself, in the order of their declarations.
/// None if one of them cannot be computed again from the others.
fn definitions(design: &Design, stmt: StmtId, whole: StmtId) -> Option<BTreeSet<VarId>> {
    let (facts, tokens) = (design.facts(), design[stmt].tokens);
    let is_counter =
        |var| design.ancestors(stmt).any(|it| facts.counted(it).is_some_and(|it| it.counter == var));
    let mut pending = Vec::from_iter(design.exprs_in(stmt).filter_map(|it| design.as_var(it)));
    let mut found = BTreeSet::new();
    while let Some(var) = pending.pop() {
        let name = design[var].name_token;
        if tokens.contains(name) {
            continue;
        } else if !design[whole].tokens.contains(name) {
            let is_steady =
                !facts.effects(whole).assigns.contains(&var) || design.types.is_array(design[var].ty);
            (is_steady
                || design[var].space != Space::Private
                || lifetimes::stays_within(design, var, tokens))
            .then_some(())?;
        } else if found.insert(var) && !is_counter(var) && !lifetimes::stays_within(design, var, tokens) {
            let init = design[var].init.filter(|&it| !facts.is_changed(var) && is_harmless(design, it))?;
            pending.extend(mentions(design, init));
        }
    }
    Some(found)
}

/// Whether the work-items take the iterations in turn, and it makes no difference which of them takes one.
fn is_shared_out(
    design: &Design,
    own: &Counting,
    step: ExprId,
    items: &[Counting],
    needed: &BTreeSet<VarId>,
) -> Option<bool> {
    let mut of_items = BTreeSet::from_iter(items.iter().map(|it| it.counter));
    for &var in needed {
        let differs =
            design[var].init.is_some_and(|it| mentions(design, it).any(|it| of_items.contains(&it)));
        of_items.extend(differs.then_some(var));
    }
    let mut used = design.exprs_in(own.body).chain(design.subexprs(own.end));
    (!used.any(|it| design.as_var(it).is_some_and(|var| of_items.contains(&var)))).then_some(())?;

    let trace = design.facts().named_trace(design[own.stmt].function);
    let (start, mut count) = (trace.value(Trace::ROOT, own.start)?, Poly::from(1));
    for level in items {
        let id = trace.loop_at(Trace::ROOT, level.stmt)?;
        let is_whole = design.constant_integer(level.start) == Some(0) && !level.is_inclusive;
        (is_whole && (&trace.stride(start, id)? - &count).is_zero()).then_some(())?;
        count = &count * trace.value(Trace::ROOT, level.end)?;
    }
    let whole = design.facts().effects(items.last()?.stmt);
    let is_steady = [own.end, step].iter().all(|&it| {
        design.facts().is_invariant(it, own.stmt)
            && design.facts().effects_of(it).reads.iter().all(|&var| {
                design[var].space == Space::Private && design.types.pointee(design[var].ty).is_none()
                    || !design.facts().may_write(whole, var)
            })
    });
    Some(is_steady && (trace.value(Trace::ROOT, step)? - &count).is_zero())
}
