//! An imperfect nest becomes a perfect one, which Vitis flattens.

use super::counting::*;
use super::names::{declares_type, has_loose_directive, hides_another};
use super::{copies, lifetimes};
use crate::dialect::{Design, Hint};
use crate::edit::{Assumption, Code, Editor, Expr};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::*;

pub(super) const RULE: Rule = Rule {
    name: "flatten",
    explanation: "\
Moves the code around an inner loop into its first and last iterations, for `--target vitis-cpp`.

Intel overlaps the rows of any nest. Vitis runs a pipeline on from one row into the next only if all the code is
in the innermost loop, and that loop's count is the same in each row (UG1399, pragma HLS loop_flatten; its logs
say 200-960 of any other). Where that count may be zero, a second loop runs the rest alone. The inner loop may have
a constant step or lanes, and may be a perfect nest itself. A loop with a dependence hint stays as it is, since the
claim would spread to the rows.

```c
// Before
for (int row = 0; row < rows; row++) {
    int sum = 0;
    for (int k = 0; k < 48; k++) sum += in[row * 48 + k];
    out[row] = sum;
}

// After
int sum;
for (int row = 0; row < rows; row++)
    for (int k = 0; k < 48; k++) {
        if (k == 0) sum = 0;
        sum += in[row * 48 + k];
        if (k + 1 == 48) out[row] = sum;
    }
```",
    apply: |rw| {
        for (stmt, parts) in rw.design.loops() {
            flatten(rw, stmt, parts);
        }
    },
};

/// The statements before the inner loop, sorted by what becomes of them.
#[derive(Default)]
struct Opening {
    /// Declared before the nest, since their values last for a row.
    hoisted: Code,
    /// Computed again in each iteration, so that addresses stay sums of counters.
    repeated: Code,
    first: Code,
}

fn flatten(rw: &mut Rewriter, outer: StmtId, parts: Loop) -> Option<()> {
    let (design, facts, function) = (rw.design, rw.design.facts(), rw.design[outer].function);
    let all = design.statements_of(parts.body);
    let at = all.iter().position(|&it| design.facts().is_rolled(it))?;
    let (before, after, levels) = (&all[..at], &all[at + 1..], perfect_nest(design, all[at], outer)?);
    let inner = *levels.last()?;
    let is_level = |stmt: StmtId| levels.iter().any(|it| it.stmt == stmt);
    let is_counter = |var: VarId| levels.iter().any(|it| it.counter == var);
    let around = || before.iter().chain(after).copied();
    let is_straight = |it: StmtId| !design.facts().is_rolled(it) && !facts.holds_rolled_loop(it);
    let stays_inside = |it: StmtId| match design[it].kind {
        StmtKind::Goto(_) | StmtKind::Return(_) => false,
        StmtKind::Break | StmtKind::Continue => {
            !design.jump_target(it).is_some_and(|target| target == outer || is_level(target))
        }
        _ => true,
    };
    let is_hint_free = |stmt: StmtId| {
        design
            .hints(&design[stmt].annotations)
            .all(|(_, it)| matches!(it, Hint::Coalesce(_) | Hint::Pipeline(_)))
    };
    let inside = design.statements_of(inner.body);
    let declared = all
        .iter()
        .chain(&inside)
        .flat_map(|&it| design.declared_by(it))
        .chain(levels.iter().map(|it| it.counter));
    let is_plain = |var: VarId| !design[var].is_static && design[var].space != Space::Constant;
    let is_automatic = |&it: &StmtId| !declares_type(design, it) && design.declared_by(it).all(is_plain);
    let qualifies = design.facts().is_rolled(outer)
        && facts.counted(outer).is_some()
        && around().all(is_straight)
        && around().flat_map(|it| design.exprs_in(it)).all(|it| !design.as_var(it).is_some_and(is_counter))
        && around().any(|it| does_work(design, outer, it))
        && levels.iter().all(|it| is_hint_free(it.stmt))
        && std::iter::successors(Some(outer), |&it| loop_around(design, it)).all(is_hint_free)
        && design.unroll(outer).is_none()
        && before.iter().all(is_automatic)
        && design.stmts_in(outer).all(stays_inside)
        && !hides_another(design, outer, declared)
        && !has_loose_directive(design, outer, around().chain([inner.body]))
        && rw.may_restructure(function);
    qualifies.then_some(())?;

    let mut editor = rw.editor();
    let Opening { hoisted, repeated, first } = opening(design, &mut editor, outer, before);
    let last = copied(design, &mut editor, after).then(editor.closing_comments(design, parts.body));
    let counter = |it: &Counting| Expr::name(&design[it.counter].name);
    let is_first = Expr::all(levels.iter().map(|it| counter(it).equals(it.first(design))));
    let is_last = Expr::all(levels.iter().map(|it| match it.step {
        None => (counter(it) + 1).equals(it.past_last(design)),
        Some(step) => (counter(it).cast("long") + Expr::of(design, step)).ge(it.past_last(design)),
    }));
    let only_if = |test: Expr, code: &Code| (!code.is_empty()).then(|| Code::when(test, code.clone()));
    let work = repeated
        .clone()
        .then(only_if(is_first, &first))
        .then(editor.body(design, inner.body))
        .then(only_if(is_last, &last));
    let hints = |editor: &mut Editor, stmt: StmtId| {
        let own = design[stmt].annotations.iter().filter_map(|&id| design.hint(id));
        let head = Counting::head(design, editor, stmt);
        (own.map(|hint| hint_line(design, &hint)).collect::<Code>(), head)
    };
    let (outer_hints, outer_head) = hints(&mut editor, outer);
    let row = levels.iter().rev().fold(work, |work, level| {
        let (own_hints, head) = hints(&mut editor, level.stmt);
        editor.with_comments_of(design, level.stmt, own_hints.then(Code::braced(head, work)))
    });
    let nest = outer_hints.then(Code::braced(&outer_head, row));
    let mut doubts = Vec::new();
    for level in &levels {
        let [start, end] = [level.start, level.end].map(|it| Expr::of(design, it));
        let has_macro = |it: &ExprId| design.unit.has_macro(design[*it].tokens);
        let rises = level.step.filter(has_macro).map(|it| Assumption::HoldsInC(Expr::of(design, it).gt(0)));
        editor.assume_all(rises);
        match facts.trip_count(level.stmt) {
            Some(0) => return None,
            Some(_) if [level.start, level.end].iter().all(|&it| mentions(design, it).next().is_none()) => {
                editor.assume(Assumption::Value(level.start));
                if [level.start, level.end].iter().any(has_macro) {
                    editor.assume(Assumption::HoldsInC(end.ge(start + i64::from(!level.is_inclusive))));
                }
            }
            _ => doubts.push(level.first(design).lt(level.past_last(design))),
        }
    }
    let nest = match doubts.is_empty() {
        true => nest,
        false => Code::when_else(
            Expr::all(doubts),
            nest,
            Code::braced(outer_head, repeated.then(first).then(last)),
        ),
    };
    let comment =
        Code::comment("All the work is in the inner loop, so that one pipeline runs through the rows.");
    editor.replace_statement(design, outer, Code::block(comment.then(hoisted).then(nest)));
    editor.assume(Assumption::Choices(design[outer].tokens));
    let message =
        "the code around this loop was moved into it, so that its pipeline runs on into the next row";
    let report = Report::note(rw.locate(design[inner.stmt].tokens.first), message);
    rw.restructure(function, report, editor).then_some(())
}

/// `stmt` and the loops inside it, outermost first, if each is all that the last one holds and counts alike in each
/// iteration of `outer`.
fn perfect_nest(design: &Design, stmt: StmtId, outer: StmtId) -> Option<Vec<Counting>> {
    let inside = |&it: &StmtId| {
        let body = design.as_loop(it)?.body;
        design.facts().holds_rolled_loop(it).then(|| design.unbraced(body))
    };
    let is_constant =
        |it: ExprId| design.constant_integer(it) > Some(0) && mentions(design, it).next().is_none();
    let level = |stmt: StmtId| {
        let own = Counting::of(design, stmt)
            .filter(|it| design.facts().is_rolled(stmt) && it.compares_values(design))?;
        let is_even = [own.start, own.end].iter().all(|&it| is_fixed_in(design, it, outer));
        (is_even && own.step.is_none_or(is_constant)).then_some(own)
    };
    std::iter::successors(Some(stmt), inside).map(level).collect()
}

fn copied(design: &Design, editor: &mut Editor, stmts: &[StmtId]) -> Code {
    let copy = |&stmt: &StmtId| {
        let code = editor.statement(design, stmt);
        editor.with_comments_of(design, stmt, code)
    };
    stmts.iter().map(copy).collect()
}

/// Whether a variable has one value for a row, which can be computed in any iteration of that row.
fn is_repeatable(design: &Design, outer: StmtId, var: VarId) -> bool {
    let (facts, body) = (design.facts(), design.as_loop(outer).expect("it is a loop").body);
    let is_steady = |other: VarId| match design[body].tokens.contains(design[other].name_token) {
        true => other != var && crate::limits::deep(|| is_repeatable(design, outer, other)),
        false => !facts.effects(body).assigns.contains(&other) && !facts.is_addressed(other),
    };
    let is_cheap = design.types.is_integer(design[var].ty) || design.types.pointee(design[var].ty).is_some();
    let init = design[var].init.filter(|_| is_cheap && !facts.is_changed(var));
    init.is_some_and(|init| is_harmless(design, init) && mentions(design, init).all(is_steady))
}

/// Vitis moves plain arithmetic on counters out of the way by itself.
fn does_work(design: &Design, outer: StmtId, stmt: StmtId) -> bool {
    let is_idle = |var: VarId| design[var].init.is_none() || is_repeatable(design, outer, var);
    match design[stmt].kind {
        StmtKind::Declaration(_) => !design.declared_by(stmt).all(is_idle),
        ref kind => !matches!(kind, StmtKind::Empty),
    }
}

fn opening(design: &Design, editor: &mut Editor, outer: StmtId, before: &[StmtId]) -> Opening {
    let Opening { mut hoisted, mut repeated, mut first } = Opening::default();
    for &stmt in before {
        let vars = Vec::from_iter(design.declared_by(stmt));
        if vars.is_empty() {
            first = first.then(copied(design, editor, &[stmt]));
        } else if vars.iter().all(|&var| is_repeatable(design, outer, var)) {
            repeated = repeated.then(copied(design, editor, &[stmt]));
        } else {
            let mut starts = Code::default();
            for var in vars {
                if is_repeatable(design, outer, var) {
                    repeated = repeated.then(copies::alone(design, editor, var));
                    continue;
                }
                let (name, is_unset) =
                    (&design[var].name, lifetimes::of(design, var).iter().all(|it| !it.is_declared));
                let hints = design[var].annotations.iter().map(|&hint| editor.render(design[hint].tokens));
                let hints = Vec::from_iter(hints);
                let declared = editor.declared_as(design, var, name, true);
                hoisted = hoisted.then(hints.into_iter().fold(declared, |it, hint| it.attribute(hint)));
                let init = design[var].init.filter(|_| !is_unset);
                starts =
                    starts.then(init.map(|it| copies::initialize(design, editor, var, it, Expr::name(name))));
            }
            first = first.then(editor.with_comments_of(design, stmt, starts));
        }
    }
    Opening { hoisted, repeated, first }
}
