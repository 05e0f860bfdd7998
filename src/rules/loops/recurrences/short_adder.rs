//! A loop that waits for a `float` sum asks for the interval of the shortest adder.

use super::partial_sums::sums_of;
use super::{is_pipeline, is_unconditional_in};
use crate::dialect::Hint;
use crate::facts::Trace;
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
    let is_said = |(_, hint)| matches!(hint, Hint::Pipeline(_) | Hint::NoPipeline);
    let is_free = !design.hints(&design[stmt].annotations).any(is_said);
    (is_pipeline(design, stmt) && facts.is_pipelined(stmt) && is_free).then_some(())?;
    let (trace, sums) = (facts.trace(function), sums_of(design, stmt));
    let looped = &trace.loops[trace.loop_at(Trace::ROOT, stmt)?];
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
    (!sums.is_empty() && looped.factor == 1 && looped.carried.iter().all(fits)).then_some(())?;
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
