//! The lanes of a pipeline find their own maximum or minimum first, so that the next iteration waits for one comparison.

use super::{is_pipeline, is_unconditional_in, loops_around};
use crate::dialect::Design;
use crate::edit::{Assumption, Expr};
use crate::facts::Trace;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::rules::loops::counting::{greatest, least, mentions};
use crate::rules::loops::names::has_loose_directive;
use crate::sema::*;

pub const RULE: Rule = Rule {
    name: "lane-extremes",
    explanation: "\
Takes the maximum or minimum of the lanes first, and then compares it with the one so far, for `--target vitis-cpp`.

Each lane's comparison stands behind that of the last lane, and the next iteration waits for them all. Vitis balances only
sums and the like (UG1399, Optimizing Logic Expressions). Among themselves the lanes wait for no earlier iteration, so they are
pipelined. The values keep their order, so `fmax` and `fmin` choose the same zero.

```c
// Before
for (int lane = 0; lane < 16; lane++) peak = max(peak, in[first + lane]);

// After
int peak_of_lanes = INT_MIN;
for (int lane = 0; lane < 16; lane++) peak_of_lanes = max(peak_of_lanes, in[first + lane]);
peak = max(peak, peak_of_lanes);
```",
    apply: |rw| {
        for stmt in rw.design.stmts.ids() {
            gather(rw, stmt);
        }
    },
};

/// A statement that gives `held` the greater or the lesser of itself and `offered`.
struct Update {
    held: VarId,
    offered: ExprId,
    function: Math,
    /// Whether `held` is the second argument.
    is_swapped: bool,
    /// The assignment.
    change: ExprId,
}

impl Update {
    fn of(design: &Design, stmt: StmtId) -> Option<Update> {
        let (test, assigning) = match design[stmt].kind {
            StmtKind::If { condition, then, otherwise: None } => (Some(condition), design.unbraced(then)),
            _ => (None, stmt),
        };
        let StmtKind::Expr(change) = design[assigning].kind else { return None };
        let ExprKind::Assign { target, value } = design[change].kind else { return None };
        let held = design.as_var(target).filter(|&it| design.types.scalar(design[it].ty).is_some())?;
        let is_held = |it: ExprId| design.as_var(it) == Some(held);
        let is_same =
            |a: ExprId, b: ExprId| Expr::of(design, a).to_string() == Expr::of(design, b).to_string();
        // The comparison, and what is chosen if it holds and if not.
        let (test, chosen) = match (test, &design[design.written_expr(value)].kind) {
            (Some(test), _) => (test, [value, target]),
            (None, &ExprKind::Conditional { condition, then, otherwise }) => (condition, [then, otherwise]),
            (None, &ExprKind::Builtin { builtin: Builtin::Math(function), ref arguments }) => {
                let (Math::Fmax | Math::Fmin | Math::Max | Math::Min, &[a, b]) = (function, &arguments[..])
                else {
                    return None;
                };
                // For floating point, `max` and `min` leave NaNs open.
                let is_ordered =
                    matches!(function, Math::Fmax | Math::Fmin) != design.types.is_integer(design[held].ty);
                let offered = if is_held(a) { b } else { is_held(b).then_some(a)? };
                return is_ordered.then_some(Update {
                    held,
                    offered,
                    function,
                    is_swapped: !is_held(a),
                    change,
                });
            }
            _ => return None,
        };
        let ExprKind::Binary(op, a, b) = design[design.written_expr(test)].kind else { return None };
        let prefers_greater = match op {
            BinaryOp::Greater | BinaryOp::GreaterEqual => true,
            BinaryOp::Less | BinaryOp::LessEqual => false,
            _ => return None,
        };
        let chooses = |[first, second]: [ExprId; 2]| is_same(first, chosen[0]) && is_same(second, chosen[1]);
        let is_straight = chooses([a, b]);
        ((is_straight || chooses([b, a])) && design.types.is_integer(design[held].ty)).then_some(())?;
        let offered = if is_held(a) { b } else { is_held(b).then_some(a)? };
        let function = if prefers_greater == is_straight { Math::Max } else { Math::Min };
        Some(Update { held, offered, function, is_swapped: false, change })
    }

    /// The value that any other wins against.
    fn neutral(&self, design: &Design) -> Option<&'static str> {
        let [lowest, highest] = match design.types.scalar(design[self.held].ty)? {
            Scalar::Float | Scalar::Double => ["NAN"; 2],
            Scalar::Char => ["SCHAR_MIN", "SCHAR_MAX"],
            Scalar::UChar => ["0", "UCHAR_MAX"],
            Scalar::Short => ["SHRT_MIN", "SHRT_MAX"],
            Scalar::UShort => ["0", "USHRT_MAX"],
            Scalar::Int => ["INT_MIN", "INT_MAX"],
            Scalar::UInt => ["0", "UINT_MAX"],
            Scalar::Long => ["LONG_MIN", "LONG_MAX"],
            Scalar::ULong => ["0", "ULONG_MAX"],
            _ => return None,
        };
        let name = if self.function == Math::Max { lowest } else { highest };
        // A kernel may have given the name a value of its own.
        design.unit.macro_named(name).is_none_or(|id| design.unit.is_predefined(id)).then_some(name)
    }

    fn combine(&self, design: &Design, earlier: Expr, later: Expr) -> Expr {
        let [a, b] = if self.is_swapped { [later, earlier] } else { [earlier, later] };
        match self.function {
            Math::Max => greatest(design, a, b),
            Math::Min => least(design, a, b),
            other => Expr::call(other.name(), [a, b]),
        }
    }
}

fn gather(rw: &mut Rewriter, stmt: StmtId) -> Option<()> {
    let (design, facts, function) = (rw.design, rw.design.facts(), rw.design[stmt].function);
    let update = Update::of(design, stmt)?;
    let Update { held, offered, change, .. } = update;
    let pipeline = loops_around(design, change).find(|&it| facts.is_rolled(it))?;
    let lanes = loops_around(design, change).take_while(|&it| it != pipeline).last()?;
    let (own, written) = (design[stmt].tokens, design.written_expr(offered));
    let is_apart = |&used: &ExprId| {
        own.contains(design[used].tokens) || !design[lanes].tokens.contains(design[used].tokens)
    };
    let neutral = update.neutral(design)?;
    let qualifies = is_pipeline(design, pipeline)
        && design.types.scalar(design[written].ty) == design.types.scalar(design[held].ty)
        && (design.types.is_integer(design[held].ty) || always_runs(rw, stmt, lanes))
        && design[held].space == Space::Private
        && !(design[held].is_volatile || design[held].is_static || facts.is_addressed(held))
        && !design[pipeline].tokens.contains(design[held].name_token)
        && facts.uses(held).iter().all(is_apart)
        && !mentions(design, offered).any(|it| it == held)
        && facts.effects_of(offered).is_pure()
        && design.loop_started_by(stmt).is_none()
        && !design.jumps_out(lanes)
        && design.stmts_in(lanes).all(|it| design[it].labels.is_empty())
        && !has_loose_directive(design, lanes, [].into_iter())
        && rw.may_restructure(function);
    qualifies.then_some(())?;

    let (mut editor, at, name) = (rw.editor(), rw.locate(own), &design[held].name);
    let part = Expr::name(rw.name(at, &format!("{name}_of_lanes")));
    let uses = facts.uses(held).iter().map(|&it| design[it].tokens).filter(|&it| own.contains(it));
    for used in uses {
        editor.replace(used, &part);
    }
    let before = editor.declared_as(design, held, &part, true).init(Expr::name(neutral));
    let whole = Expr::name(name).assign(update.combine(design, Expr::name(name), part));
    editor.surround(design, lanes, before.into(), whole.into());
    let assumed = [Assumption::Form(own), Assumption::TypeOfVar(held), Assumption::TypeOf(written)];
    editor.assume_all(assumed);
    let message = format!("the lanes compare among themselves first, and only then with `{name}`");
    rw.restructure(function, Report::note(at, message), editor).then_some(())
}

/// Whether some lane runs `stmt`. Otherwise a NaN that the original keeps as it is would meet the neutral one.
fn always_runs(rw: &Rewriter, stmt: StmtId, lanes: StmtId) -> bool {
    let (design, trace) = (rw.design, rw.design.facts().trace(rw.design[stmt].function));
    let is_jump = |it: &StmtId| matches!(design[*it].kind, StmtKind::Break | StmtKind::Continue);
    is_unconditional_in(design, stmt, lanes)
        && trace.loop_at(Trace::ROOT, lanes).and_then(|id| trace.trip_count(id, &|_| None)) > Some(0)
        && design.stmts_in(lanes).filter(is_jump).all(|it| rw.is_generated(rw.locate(design[it].tokens)))
}
