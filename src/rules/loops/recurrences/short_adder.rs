//! A loop that waits for a `float` sum asks for the interval of the shortest adder.

use super::partial_sums::sums_of;
use super::{has_free_interval, is_pipeline, is_unconditional_in};
use crate::dialect::Hint;
use crate::facts::{Access, Trace};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::rules::loops::counting::hint_line;
use crate::rules::loops::lifetimes;
use crate::sema::*;

pub const RULE: Rule = Rule {
    name: "short-adder",
    explanation: "\
Asks for an interval of 3 where each iteration adds to a `float` sum, for `--target vitis-cpp`.

Left to itself, Vitis takes an adder of 6 cycles on an Alveo card, and each iteration waits for it. Asked for less, it
takes one of 3 cycles in logic, which rounds alike: real reports for a U55C at 250 MHz show that adder and that interval.
An interval that is asked for comes before the clock (UG1448, II-Constrained and Timing-Constrained Scheduling Modes).
So if the loop misses timing, remove `II=3`.

```cpp
for (int i = 0; i < n; i++) {
    #pragma HLS pipeline II=3
    sum += in[i];
}
```",
    apply: |rw| {
        for (stmt, _) in rw.design.loops() {
            ask(rw, stmt);
        }
    },
};

const INTERVAL: i64 = 3;

fn ask(rw: &mut Rewriter, stmt: StmtId) -> Option<()> {
    let (design, facts, function) = (rw.design, rw.design.facts(), rw.design[stmt].function);
    (is_pipeline(design, stmt) && has_free_interval(design, stmt)).then_some(())?;
    let (trace, sums) = (facts.trace(function), sums_of(design, stmt));
    let id = trace.loop_at(Trace::ROOT, stmt)?;
    let looped = &trace.loops[id];
    // Vitis keeps an element in a register while the loop adds to it.
    let is_element = |it: &&Access| {
        it.writes
            && design.types.scalar(design[it.expr].ty).is_some_and(Scalar::is_float)
            && trace.stride(&it.offset, id).is_some_and(|stride| stride.is_zero())
            && it.object.is_some_and(|var| !design[stmt].tokens.contains(design[var].name_token))
            && trace.loops_around(it.region).next() == Some(id)
    };
    let elements = Vec::from_iter(trace.accesses_in(id).map(|(_, it)| it).filter(is_element));
    let is_added_to = |it: &&Access| {
        let is_sum = |&change: &ExprId| {
            let adds = |op, ty| {
                matches!(op, BinaryOp::Add | BinaryOp::Subtract)
                    && design.types.scalar(ty) == Some(Scalar::Float)
            };
            matches!(design[change].kind, ExprKind::Update { op, through, .. } if adds(op, through))
        };
        let is_only =
            elements.iter().filter(|other| (other.object, &other.offset) == (it.object, &it.offset)).count()
                == 1;
        let change = design.parent_expr(it.expr).filter(is_sum).and_then(|it| design.as_statement(it));
        is_only && change.is_some_and(|it| is_unconditional_in(design, it, stmt))
    };
    let is_one_addition = |var: VarId| {
        let own =
            facts.assignments(var).iter().filter(|&&it| design[stmt].tokens.contains(design[it].tokens));
        matches!(Vec::from_iter(own)[..], [&only] if design.as_statement(only).is_some_and(|it| is_unconditional_in(design, it, stmt)))
    };
    // Any longer recurrence would be made to fit at the cost of the clock.
    let fits = |&var: &VarId| match design.types.lanes(design[var].ty) {
        Some((scalar, _)) if sums.contains(&var) => scalar == Scalar::Float && is_one_addition(var),
        Some((scalar, _)) if scalar.is_float() => is_set_first(rw, stmt, var),
        _ => true,
    };
    let has_sum = !sums.is_empty() || !elements.is_empty();
    (has_sum && looped.factor == 1 && looped.carried.iter().all(fits) && elements.iter().all(is_added_to))
        .then_some(())?;
    rw.may_restructure(function).then_some(())?;

    let mut editor = rw.editor();
    editor.insert_before(design, stmt, hint_line(design, &Hint::Pipeline(Some(INTERVAL.into()))));
    let message =
        format!("this loop asks for an interval of {INTERVAL}, so that its sum gets the shortest adder");
    let report = Report::note(rw.locate(design[stmt].tokens.first), message);
    // A change in a macro would need another round.
    (editor.expansions().is_empty() && rw.restructure(function, report, editor)).then_some(())
}

/// Whether each iteration gives a variable a new value before it reads it, as a temporary that is declared outside gets.
fn is_set_first(rw: &Rewriter, stmt: StmtId, var: VarId) -> bool {
    let is_inside = |it: &lifetimes::Lifetime| rw.design[stmt].tokens.contains(it.tokens);
    lifetimes::of(rw.design, var).iter().any(is_inside)
}
