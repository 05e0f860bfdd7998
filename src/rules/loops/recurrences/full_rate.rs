//! A loop whose logic is a little too long for one cycle asks for an interval of 1, as it has on Intel.

use super::{has_free_interval, is_pipeline};
use crate::dialect::Hint;
use crate::estimate::register_intervals;
use crate::facts::Loop;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::rules::loops::counting::hint_line;
use crate::sema::{ExprId, ExprKind, FunctionId, StmtId, VarId};

pub(super) const RULE: Rule = Rule {
    name: "full-rate",
    explanation: "\
Asks for an interval of 1 where a recurrence on integers would take two cycles, for `--target vitis-cpp`.

Intel's compiler lowers its clock before it gives up an interval of 1. Vitis keeps the clock and halves the rate, unless
the interval is asked for. AMD calls its timing estimates conservative, and says that asking often gives the best throughput
(UG1448, II-Constrained and Timing-Constrained Scheduling Modes).

The clock of the whole design may then fall, so the time falls by less than the estimated cycles do. The rule only takes
logic that fits two cycles, for which half the clock would break even.

```cpp
for (int x = 1; x < width; x++) {
    #pragma HLS pipeline II=1
    left = max(max(left - penalty, top[x] - penalty), diagonal[x]);
    out[x] = left;
}
```",
    apply: |rw| {
        for (kernel, _) in rw.design.kernels() {
            ask(rw, kernel);
        }
    },
};

fn ask(rw: &mut Rewriter, kernel: FunctionId) -> Option<()> {
    let (design, facts) = (rw.design, rw.design.facts());
    rw.may_restructure(kernel).then_some(())?;
    let trace = facts.trace(kernel);
    let is_float =
        |ty| design.types.lanes(design.types.dimensions(ty).0).is_some_and(|(it, _)| it.is_float());
    let carries_integers = |id, looped: &Loop| {
        let stored = trace.accesses_in(id).filter(|(_, it)| it.writes).filter_map(|(_, it)| it.object);
        let held = stored.filter(|&it| facts.is_in_registers(it)).chain(looped.carried.iter().copied());
        let held =
            Vec::from_iter(held.filter(|&it| !design[looped.stmt].tokens.contains(design[it].name_token)));
        !held.is_empty()
            && held.iter().all(|&it| !is_float(design[it].ty) || is_only_moved(rw, looped.stmt, it))
    };
    let candidates = trace.loops.iter().filter(|&(id, it)| {
        design[it.stmt].function == kernel
            && is_pipeline(design, it.stmt)
            && has_free_interval(design, it.stmt)
            && carries_integers(id, it)
    });
    let candidates = Vec::from_iter(candidates);
    let intervals = (!candidates.is_empty()).then(|| register_intervals(design, kernel))?;
    for (_, looped) in candidates.into_iter().filter(|(id, _)| intervals.get(id) == Some(&2)) {
        let mut editor = rw.editor();
        editor.insert_before(design, looped.stmt, hint_line(design, &Hint::Pipeline(Some(1.into()))));
        let message =
            "this loop asks for an interval of 1, as on Intel, although its logic may then lower the clock";
        let report = Report::note(rw.locate(design[looped.stmt].tokens.first), message).warning();
        // A change in a macro would need another round.
        if editor.expansions().is_empty() {
            rw.restructure(
                kernel,
                report.help("`// hlsport: skip full-rate` keeps the clock, at half the rate"),
                editor,
            );
        }
    }
    Some(())
}

/// Whether a loop only copies a variable, and compares it in the helper of `compare-bits`.
fn is_only_moved(rw: &Rewriter, looped: StmtId, var: VarId) -> bool {
    let design = rw.design;
    let is_move = |user: ExprId| match design[user].kind {
        ExprKind::Call { function, .. } => rw.is_generated(rw.locate(design[function].name_token)),
        ref kind => matches!(kind, ExprKind::Assign { .. } | ExprKind::Conditional { .. }),
    };
    let mut uses =
        design.facts().uses(var).iter().filter(|&&it| design[looped].tokens.contains(design[it].tokens));
    uses.all(|&it| design.parent_expr(it).is_some_and(is_move))
}
