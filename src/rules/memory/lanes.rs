//! Splits a loop that is unrolled by a factor into a rolled loop and one over its lanes.

use super::{WIDEST_TOKEN, is_buffer};
use crate::dialect::{Design, Hint, Unroll};
use crate::edit::{Assumption, Code, Declaration, Expr};
use crate::facts::Trace;
use crate::preprocess::Tokens;
use crate::rules::engine::{Report, Rewriter};
use crate::sema::*;

pub(super) fn split(rw: &mut Rewriter, kernel: FunctionId, stmt: StmtId) -> Option<()> {
    let (design, facts) = (rw.design, rw.design.facts());
    let hints = || design.hints(&design[stmt].annotations);
    let (hint, factor) = hints().find_map(|(id, hint)| match hint {
        Hint::Unroll(Unroll::By(factor)) => Some((id, factor)).filter(|(_, it)| it.value > Some(1)),
        _ => None,
    })?;
    let (counted, parts) = (facts.counted(stmt)?, design.as_loop(stmt)?);
    let CountedLoop { counter, start, condition, step, body } = counted;
    let effects = facts.effects(body);
    let ExprKind::Binary(op, tested, bound) = design[condition].kind else { return None };
    let (rises, stride) = stride(design, step)?;
    // A counter that rises by one from a constant meets its bound from below, or else runs beyond 2^31.
    let meets_bound =
        op == BinaryOp::NotEqual && rises && stride.is_none() && starts_naturally(design, start);
    let op = if meets_bound { BinaryOp::Less } else { op };
    let is_bounded = match op {
        BinaryOp::Less | BinaryOp::LessEqual => rises,
        BinaryOp::Greater | BinaryOp::GreaterEqual => !rises,
        _ => false,
    };
    let is_entered = |inner: StmtId| {
        let mut around = design.ancestors(inner).take_while(|&it| it != stmt);
        let has_own_switch = around.any(|it| matches!(design[it].kind, StmtKind::Switch { .. }));
        design[inner].labels.iter().any(|it| matches!(it.kind, LabelKind::Named(_)) || !has_own_switch)
    };
    let leaves = |inner: StmtId| design.ends_loop(inner, stmt) || is_entered(inner);
    // A claim's distance counts the iterations of the loop as it stands.
    let has_distance = hints().any(|(_, it)| matches!(it, Hint::Dependence(it) if it.distance.is_some()));
    (is_bounded
        && design.as_var(tested) == Some(counter)
        && parts.step == Some(step)
        && effects.reads.iter().chain(&effects.writes).any(|&var| is_buffer(design, var))
        && !(facts.is_unrolled(stmt) || facts.holds_rolled_loop(stmt) || has_distance)
        && [bound].into_iter().chain(stride).all(|it| facts.is_invariant(it, stmt))
        && !design.stmts_in(body).any(leaves)
        && (counts_as_long(design, &counted, bound, rises)
            || op == BinaryOp::Less
                && !meets_bound
                && stride.is_none()
                && stays_in_narrow_type(design, &counted, bound))
        && is_only_a_counter(design, stmt, counter))
    .then_some(())?;

    let (mut editor, at, name) = (rw.editor(), rw.locate(design[stmt].tokens.first), &design[counter].name);
    let [first, lane] = ["first", "lane"].map(|part| Expr::name(rw.name(at, &format!("{name}_{part}"))));
    let fewer = most_lanes(design, kernel, stmt).filter(|&most| factor.value > Some(most));
    let (factor, bound) =
        (fewer.map_or(Expr::written(factor.operand()), Expr::from), editor.expr(design, bound));
    let stride = stride.map(|it| editor.expr(design, it));
    let scaled = |count: &Expr| stride.clone().map_or(count.clone(), |stride| count.clone() * stride);
    let moves = if rises { BinaryOp::Add } else { BinaryOp::Subtract };
    // A `long` cannot overflow in the lanes past the end.
    let init = Declaration::new("long", &first).init(editor.expr(design, start));
    let head =
        Code::for_head(init, first.clone().binary(op, &bound), first.clone().update(moves, scaled(&factor)));
    let value = first.binary(moves, scaled(&lane));
    let inside = Code::when_briefly(!value.clone().binary(op, bound), Code::jump("break"))
        .then(editor.declared_as(design, counter, name, true).init(value))
        .then(editor.body(design, body));
    let lanes = Code::pragma("unroll").then(Code::counting(&lane.to_string(), 0, factor, inside));
    editor.remove_hint(design, hint);
    editor.replace(Tokens::new(design[stmt].tokens.first, design[body].lead.previous()), head);
    editor.replace_statement(design, body, Code::block(lanes));
    editor.assume(Assumption::Choices(design[stmt].tokens));
    editor.assume(Assumption::TypeOfVar(counter));
    let lanes = fewer
        .map_or("lanes".into(), |most| format!("{most} lanes, which need more than a bank gives already"));
    let report = Report::note(at, format!("the unrolled copies of this loop became a loop over {lanes}"));
    rw.restructure(kernel, report, editor).then_some(())
}

/// The iterations of a loop whose neighbouring elements fill a token, in the buffer where they lie farthest apart.
fn most_lanes(design: &Design, kernel: FunctionId, stmt: StmtId) -> Option<i64> {
    let trace = design.facts().trace(kernel);
    let id = trace.loop_at(Trace::ROOT, stmt)?;
    let global = trace.accesses_in(id).map(|(_, it)| it).filter(|it| it.is_global(design));
    let strides = global.filter_map(|it| trace.stride(&it.offset, id)?.constant()?.checked_abs());
    Some(WIDEST_TOKEN / strides.filter(|it| (1..=64).contains(it)).max()?)
}

/// Whether the step adds, and how much if that is not 1.
fn stride(design: &Design, step: ExprId) -> Option<(bool, Option<ExprId>)> {
    match design[step].kind {
        ExprKind::Step { up, .. } => Some((up, None)),
        ExprKind::Update { op: op @ (BinaryOp::Add | BinaryOp::Subtract), value, .. } => {
            design.constant_integer(value).filter(|&it| it > 0).map(|_| (op == BinaryOp::Add, Some(value)))
        }
        _ => None,
    }
}

fn starts_naturally(design: &Design, start: ExprId) -> bool {
    design.constant_integer(design.written_expr(start)).is_some_and(|it| (0..1 << 31).contains(&it))
}

/// Whether a `long` in the counter's place starts at the same value and passes the same tests.
fn counts_as_long(design: &Design, counted: &CountedLoop, bound: ExprId, rises: bool) -> bool {
    let scalar = |ty| design.types.scalar(ty).filter(|it| !it.is_float() && it.bits() >= 32 && !it.is_wide());
    let (own, is_natural) = (design[counted.counter].ty, starts_naturally(design, counted.start));
    // The new head has the bound as it is written, without its conversion to the counter's sign.
    let keeps_bound =
        design[design.written_expr(bound)].ty == design[bound].ty || starts_naturally(design, bound);
    scalar(own).zip(scalar(design[bound].ty)).is_some_and(|(counter, compared)| {
        (is_natural || design[design.written_expr(counted.start)].ty == own)
            && if rises {
                is_natural || compared.is_signed() || counter == Scalar::UInt && keeps_bound
            } else {
                compared.is_signed() && counter.is_signed()
            }
    })
}

/// Whether a `char` or a `short` that rises by one reaches its bound before it wraps.
fn stays_in_narrow_type(design: &Design, counted: &CountedLoop, bound: ExprId) -> bool {
    let own = design[counted.counter].ty;
    design
        .types
        .scalar(own)
        .filter(|it| it.is_plain() && !it.is_float() && (8..32).contains(&it.bits()))
        .is_some_and(|scalar| {
            let fits = |expr| {
                let written = design.written_expr(expr);
                design[written].ty == own
                    || design.constant_integer(written).is_some_and(|it| scalar.wrap(it) == it)
            };
            fits(counted.start) && fits(bound) && design.types.scalar(design[bound].ty) == Some(Scalar::Int)
        })
}

/// Whether the loop's header sets nothing else, and nothing reads the value that it leaves in `counter`.
fn is_only_a_counter(design: &Design, stmt: StmtId, counter: VarId) -> bool {
    let facts = design.facts();
    let is_counting = |used: ExprId| {
        let mut around = design.stmt_of(used).into_iter().flat_map(|it| design.ancestors(it).chain([it]));
        around.any(|it| {
            let is_own = |own: CountedLoop| {
                own.counter == counter && !design[own.start].tokens.contains(design[used].tokens)
            };
            facts.counted(it).is_some_and(is_own)
        })
    };
    let Some(Loop { init: Some(init), body, .. }) = design.as_loop(stmt) else { return false };
    let is_namesake = |&var: &VarId| design[var].name == design[counter].name;
    facts.effects(init).assigns.iter().eq([&counter])
        && facts.uses(counter).iter().all(|&used| is_counting(used))
        && !facts.effects(body).assigns.iter().any(is_namesake)
}
