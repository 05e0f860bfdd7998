//! A running maximum or minimum of `float`s is compared by its bits, which takes no core with a latency.

use super::{is_pipeline, loops_around};
use crate::edit::{Assumption, Code, Declaration, Expr, Function, layout, unused_name};
use crate::facts::Trace;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::{BinaryOp, ExprId, ExprKind, FunctionId, Scalar, StmtKind};

pub(super) const RULE: Rule = Rule {
    name: "compare-bits",
    explanation: "\
Compares `float`s as integers where each iteration waits for the outcome, for `--target vitis-cpp`.

Vitis compares floating-point numbers in a core with a register in it, which real reports list as `fcmp`. A search for the largest
value then takes two or three cycles for each element. The bits of two numbers lie in the same order as the numbers, or in the
opposite one if both are negative, so plain logic can tell, and `full-rate` asks for it in one cycle.
Zeros of either sign and NaNs compare as before.

```c
// Before
for (int i = 0; i < n; i++) if (in[i] > best) { best = in[i]; at = i; }

// After
for (int i = 0; i < n; i++) if (is_above(in[i], best, false)) { best = in[i]; at = i; }
```",
    apply: |rw| {
        for (kernel, _) in rw.design.kernels() {
            replace_in(rw, kernel);
        }
    },
};

fn replace_in(rw: &mut Rewriter, kernel: FunctionId) -> Option<()> {
    let design = rw.design;
    let tests =
        Vec::from_iter(design.exprs_of(kernel).filter(|&it| picks_carried_value(rw, it) == Some(true)));
    let at = rw.locate(design[*tests.first().filter(|_| rw.may_restructure(kernel))?].tokens.first);
    let (name, mut editor) = (rw.name(rw.locate(design[kernel].name_token), "is_above"), rw.editor());
    for test in tests {
        let ExprKind::Binary(op, a, b) = design[test].kind else { continue };
        let [a, b] = [a, b].map(|it| {
            editor.assume(Assumption::TypeOf(design.written_expr(it)));
            editor.expr(design, it)
        });
        let is_rising = matches!(op, BinaryOp::Greater | BinaryOp::GreaterEqual);
        let or_equal = matches!(op, BinaryOp::LessEqual | BinaryOp::GreaterEqual);
        let [high, low] = if is_rising { [a, b] } else { [b, a] };
        editor.replace(design[test].tokens, Expr::call(&name, [high, low, Expr::name(or_equal)]));
    }
    editor.add(layout::lines_above_definition(
        &design.unit,
        design[kernel].tokens,
        helper(rw, &name).then(Code::blank()),
    ));
    let message = "the next iteration waits for this comparison, so it is made on the bits";
    rw.restructure(kernel, Report::note(at, message), editor).then_some(())
}

/// Whether it compares a `float` that its pipeline carries, and decides whether that gets a new value.
fn picks_carried_value(rw: &Rewriter, test: ExprId) -> Option<bool> {
    let (design, facts) = (rw.design, rw.design.facts());
    let ExprKind::Binary(op, a, b) = design[test].kind else { return None };
    let is_order = op.is_comparison() && !matches!(op, BinaryOp::Equal | BinaryOp::NotEqual);
    (is_order && design.types.scalar(design[a].ty) == Some(Scalar::Float)).then_some(())?;
    let stmt = design.stmt_of(test).filter(|&it| !matches!(design[it].kind, StmtKind::Loop(_)))?;
    let pipeline = loops_around(design, test).find(|&it| facts.is_rolled(it))?;
    let trace = facts.trace(design[stmt].function);
    let carried = &trace.loops[trace.loop_at(Trace::ROOT, pipeline)?].carried;
    let mut compared = [a, b].into_iter().filter_map(|it| design.as_var(it));
    Some(
        is_pipeline(design, pipeline)
            && facts.effects_of(test).is_pure()
            && compared.any(|var| carried.contains(&var) && facts.effects(stmt).assigns.contains(&var)),
    )
}

fn helper(rw: &Rewriter, name: &str) -> Code {
    let [a, b, or_equal, x, y, is_number, is_same, is_higher] =
        ["a", "b", "or_equal", "a_bits", "b_bits", "is_number", "is_same", "is_higher"]
            .map(|it| Expr::name(unused_name(&rw.design.unit, it)));
    let magnitude = |bits: Expr| bits.binary(BinaryOp::BitAnd, Expr::name("0x7fffffff"));
    let is_no_nan =
        |bits: &Expr| magnitude(bits.clone()).binary(BinaryOp::LessEqual, Expr::name("0x7f800000"));
    let both = |op| x.clone().binary(op, &y);
    let is_zero = magnitude(both(BinaryOp::BitOr)).equals(0);
    // Plain gates, so that no case is a branch which the runs of a check may miss.
    let gate = |op, a: Expr, b: Expr| a.parenthesized().binary(op, b.parenthesized());
    let order = gate(BinaryOp::BitXor, both(BinaryOp::Greater), both(BinaryOp::BitAnd).lt(0));
    let cases = [
        is_same.clone().binary(BinaryOp::BitAnd, &or_equal),
        (!is_same.clone()).binary(BinaryOp::BitAnd, &is_higher),
    ];
    let [if_same, if_not] = cases;
    let body = Code::from(Declaration::new("const int", &x).init(Expr::call("as_int", [a.clone()])))
        .then(Declaration::new("const int", &y).init(Expr::call("as_int", [b.clone()])))
        .then(Declaration::new("const bool", &is_number).init(gate(
            BinaryOp::BitAnd,
            is_no_nan(&x),
            is_no_nan(&y),
        )))
        .then(Declaration::new("const bool", &is_same).init(gate(
            BinaryOp::BitOr,
            both(BinaryOp::Equal),
            is_zero,
        )))
        .then(Declaration::new("const bool", &is_higher).init(order))
        .then(Code::returns(is_number.binary(BinaryOp::BitAnd, gate(BinaryOp::BitOr, if_same, if_not))));
    let parameters =
        [("float", a), ("float", b), ("bool", or_equal)].map(|(ty, it)| Declaration::new(ty, it));
    Code::comment("Compares two numbers as `>` or `>=` does, in plain logic.")
        .then(Function::new("static inline bool", name, parameters).define(body))
}
