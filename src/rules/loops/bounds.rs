//! Tests on a loop's counter become the loop's bounds.

use std::collections::BTreeMap;

use super::counting::*;
use super::linear::Linear;
use crate::dialect::Design;
use crate::edit::{Assumption, Code, Declaration, Editor, Expr};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::*;

pub(super) const RULE: Rule = Rule {
    name: "loop-bounds",
    explanation: "\
Moves a test on the counter into the bounds of its loop, for `--target vitis-cpp`.

Vitis infers no burst under a condition, not even one on the counter (UG1448, burst failure 10), and an
iteration that does nothing still takes its cycle. The test must cover all the work of the body, as an `if`
or as an early `return` or `continue`. Each comparison in it that moves by one with a counter of the nest is
solved, and the others stay. An ID that is kept in an `int` is taken to fit it.

```c
// Before
for (size_t item = 0; item < global_size_0; item++) { int i = item; if (i < n) out[i] = in[i]; }

// After
const size_t item_end = max(min((long)n, (long)global_size_0), 0L);
for (size_t item = 0; item < item_end; item++) { int i = item; out[i] = in[i]; }
```",
    apply: |rw| {
        for (stmt, _) in rw.design.loops() {
            fold(rw, stmt);
        }
    },
};

/// A condition, and the value that it must have.
type Term = (ExprId, bool);

/// What the tests ask of one counter, as `long`s.
#[derive(Default)]
struct Limits {
    from: Vec<Expr>,
    below: Vec<Expr>,
    /// Whether they rest on a loop around their own, and so cannot be computed before the whole nest.
    is_inner: bool,
}

fn fold(rw: &mut Rewriter, stmt: StmtId) -> Option<()> {
    let (design, function) = (rw.design, rw.design[stmt].function);
    let (test, condition, then) = leading_test(design, stmt)?;
    rw.may_restructure(function).then_some(())?;
    let skips = matches!(design[design.unbraced(then)].kind, StmtKind::Continue);
    let is_narrow = |it: &Counting| design.types.size(design[it.end].ty) == 4 || rw.is_parallel_loop(it.stmt);
    let nest = std::iter::successors(Some(stmt), |&inner| loop_around(design, inner));
    let nest = nest.filter(|&it| design.facts().is_rolled(it)).map(|it| Counting::over_range(design, it));
    let nest: Vec<_> = nest.map_while(|level| level.filter(is_narrow)).collect();

    let whole = nest.last()?.stmt;
    let (mut limits, mut rest, mut assumed) = (BTreeMap::<usize, Limits>::new(), Vec::new(), Vec::new());
    for term in terms(design, (condition, !skips)) {
        let mut solved = |(at, level): (usize, &Counting)| {
            let is_fixed = |expr| is_fixed_in(design, expr, whole);
            let outside = (is_fixed(level.start) && is_fixed(level.end)).then_some(whole);
            let mut within = |scope| solve(design, term, level, scope, &mut assumed);
            let outside = outside.and_then(&mut within);
            Some((at, outside.or_else(|| Some(Limits { is_inner: true, ..within(level.stmt)? }))?))
        };
        match nest.iter().enumerate().find_map(&mut solved) {
            Some((at, Limits { from, below, is_inner })) => {
                let all = limits.entry(at).or_default();
                all.from.extend(from);
                all.below.extend(below);
                all.is_inner |= is_inner;
            }
            None => rest.push(if term.1 { Expr::of(design, term.0) } else { !Expr::of(design, term.0) }),
        }
    }
    (!limits.is_empty()).then_some(())?;

    let mut editor = rw.editor();
    for (at, limits) in limits {
        let place = if limits.is_inner { nest[at].stmt } else { whole };
        let lines = narrow(rw, &mut editor, &nest[at], limits);
        editor.insert_before(design, place, lines);
    }
    let siblings = Vec::from_iter(design.statements_of(nest[0].body));
    let declares = |all: &[StmtId]| Vec::from_iter(all.iter().flat_map(|&it| design.declared_by(it)));
    let is_taken = |var: &VarId| declares(&siblings).iter().any(|&it| design[it].name == design[*var].name);
    match (rest.is_empty(), skips) {
        (true, true) => editor.remove_statement(design, test),
        (true, false) if declares(&design.statements_of(then)).iter().any(is_taken) => {
            let block = editor.statement(design, then);
            editor.replace_statement(design, test, block)
        }
        (true, false) => {
            let work = editor.body(design, then);
            editor.replace_statement(design, test, work)
        }
        (false, true) => editor.replace(design[condition].tokens, !Expr::all(rest)),
        (false, false) => editor.replace(design[condition].tokens, Expr::all(rest)),
    }
    assumed.extend([Assumption::Choices(design[stmt].tokens), Assumption::Form(design[condition].tokens)]);
    editor.assume_all(assumed);
    let report =
        Report::note(rw.locate(design[test].tokens.first), "this test became the bounds of its loop");
    rw.restructure(function, report, editor).then_some(())
}

/// The `if` without which an iteration does nothing, with its condition and its branch.
fn leading_test(design: &Design, stmt: StmtId) -> Option<(StmtId, ExprId, StmtId)> {
    let (facts, body) =
        (design.facts(), design.as_loop(stmt).filter(|_| design.facts().is_rolled(stmt))?.body);
    let is_own =
        |&var: &VarId| design[body].tokens.contains(design[var].name_token) && !design[var].is_static;
    let is_idle = |&it: &StmtId| {
        let effects = facts.effects(it);
        let is_own_object = |var: &VarId| is_own(var) && design.types.pointee(design[*var].ty).is_none();
        matches!(design[it].kind, StmtKind::Declaration(_) | StmtKind::Expr(_) | StmtKind::Empty)
            && !effects.is_ordered()
            && effects.assigns.iter().all(is_own)
            && effects.writes.iter().all(is_own_object)
    };
    let all = design.statements_of(body);
    let (&test, after) = all[all.iter().position(|it| !is_idle(it))?..].split_first()?;
    let StmtKind::If { condition, then, otherwise: None } = design[test].kind else { return None };
    let skips = matches!(design[design.unbraced(then)].kind, StmtKind::Continue);
    let is_over = |&it: &StmtId| is_idle(&it) || matches!(design[it].kind, StmtKind::Continue);
    let is_pure = facts.effects_of(condition).is_pure();
    // Code after the branch could see the names that it declares, once its braces are gone.
    let is_last = after.iter().all(|it| is_over(it) && design.exprs_in(*it).next().is_none());
    let has_label = all.iter().any(|&it| !design[it].labels.is_empty());
    (is_pure && !has_label && (skips || is_last)).then_some((test, condition, then))
}

/// The terms that must all hold for `whole` to.
fn terms(design: &Design, whole: Term) -> Vec<Term> {
    let (mut found, mut pending) = (Vec::new(), vec![whole]);
    while let Some((expr, holds)) = pending.pop() {
        match design[design.written_expr(expr)].kind {
            ExprKind::Binary(BinaryOp::And, a, b) if holds => pending.extend([(b, holds), (a, holds)]),
            ExprKind::Binary(BinaryOp::Or, a, b) if !holds => pending.extend([(b, holds), (a, holds)]),
            ExprKind::Unary(UnaryOp::Not, operand) => pending.push((operand, !holds)),
            _ => found.push((expr, holds)),
        }
    }
    found
}

/// The values of one counter for which a comparison comes out as it must, in terms that hold in all of `scope`.
fn solve(
    design: &Design,
    (expr, holds): Term,
    level: &Counting,
    scope: StmtId,
    assumed: &mut Vec<Assumption>,
) -> Option<Limits> {
    let ExprKind::Binary(op, left, right) = design[design.written_expr(expr)].kind else { return None };
    let scalar = index_type(design, design[left].ty).filter(|_| op.is_comparison())?;
    let mut own = Vec::new();
    let [a, b] = [left, right].map(|side| Linear::of(design, side, scope, level.counter, &mut own));
    let (moving, fixed, limit, sign) = match (a?, b?) {
        (a, b) if a.slope.abs() == 1 && b.slope == 0 => (a, b, right, 1),
        (a, b) if a.slope == 0 && b.slope.abs() == 1 => (b, a, left, -1),
        _ => return None,
    };
    // Arithmetic on a limit of 64 bits could overflow, unless `as_long` caps it.
    (scalar != Scalar::Long || design.types.size(design[design.written_expr(limit)].ty) < 8).then_some(())?;
    let (limit, offset) = (as_long(design, limit, fixed.offset?), moving.long_offset(scalar)?);
    let meeting = if moving.slope == 1 { limit - offset } else { offset - limit };
    // Whether the test passes for counters before, at and after the one at which both sides are equal.
    let passes =
        [-1, 0, 1].map(|it| op.on_integers(Scalar::Long, it * moving.slope * sign, 0) == Some(holds.into()));
    let (from, below) = match passes {
        [true, false, false] => (None, Some(meeting)),
        [true, true, false] => (None, Some(plus(meeting, 1))),
        [false, true, true] => (Some(meeting), None),
        [false, false, true] => (Some(plus(meeting, 1)), None),
        [false, true, false] => (Some(meeting.clone()), Some(plus(meeting, 1))),
        _ => return None,
    };
    assumed.extend(own.into_iter().chain([Assumption::TypeOf(left), Assumption::TypeOf(right)]));
    Some(Limits { from: Vec::from_iter(from), below: Vec::from_iter(below), is_inner: false })
}

/// Gives a loop its new bounds, which lie within the old ones and so fit the counter. Gives their declarations.
fn narrow(
    rw: &mut Rewriter,
    editor: &mut Editor,
    level: &Counting,
    Limits { from, below, .. }: Limits,
) -> Code {
    let (design, counter) = (rw.design, &rw.design[level.counter].name);
    let (first, mut end, mut lines) = (level.first(design), level.past_last(design), Code::default());
    let mut define = |editor: &mut Editor, ending: &str, value: Expr| {
        let name =
            rw.name(design.unit.locate(design[level.stmt].tokens.first), &format!("{counter}_{ending}"));
        let declared = editor.declared_as(design, level.counter, &name, true);
        lines = std::mem::take(&mut lines).then(Declaration::new("const", declared).init(value));
        Expr::name(name)
    };
    if !below.is_empty() {
        let lowest = below.into_iter().fold(end, |end, limit| least(design, limit, end));
        let name = define(editor, "end", greatest(design, lowest, first.clone()));
        editor.replace(design[level.condition].tokens, Expr::name(counter).lt(&name));
        end = name.cast("long");
    }
    if !from.is_empty() {
        let highest = from.into_iter().fold(first, |first, limit| greatest(design, limit, first));
        // An end below the first value leaves the loop empty either way.
        let name = define(editor, "begin", least(design, highest, end));
        editor.replace(design[level.start].outer_tokens(), name);
    }
    lines
}
