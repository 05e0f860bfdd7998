//! The loops over work-items get more lanes, to make up for running in turn.

use super::counting::{Counting, hint_line, loop_around};
use super::reaches_global_memory;
use crate::dialect::{Design, Hint, Unroll};
use crate::edit::Editor;
use crate::edit::statements::hint_span;
use crate::facts::Trace;
use crate::finding::Fidelity::Approximate;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::{FunctionId, StmtId};

pub(crate) const RULE: Rule = Rule {
    name: "more-lanes",
    explanation: "\
Gives the loops over work-items more lanes than the original has, for `--target vitis-cpp`.

On Intel the stretches between a kernel's barriers are all busy at once, each with another work-group. In a port
they are loops that run in turn, so two of them take twice the time. Unrolling wins that back, and costs area.
The loops that reach global memory get one factor and the others another, since a loop that only fills a tile is
cheap to widen. Loops in which one work-item copies a whole tile get lanes too, as do those of a task
in which Intel overlaps several loops inside another.
Each is doubled until the estimate is within 1.25 of the original's, up to `--widen-limit`.
Arrays get the partitions that the lanes need. A finding gives the factors.

```cpp
for (size_t local_id_0 = 0; local_id_0 < local_size_0; local_id_0++) {
    #pragma HLS pipeline
    #pragma HLS unroll factor=4     // added
    tile[local_id_0] = in[start + local_id_0];
}
```",
    apply: |rw| {
        for (kernel, _) in rw.design.kernels() {
            widen(rw, kernel);
        }
    },
};

/// No loop gets a lane for each of more work-items than this.
const LONGEST_ROW: usize = 1024;

fn widen(rw: &mut Rewriter, kernel: FunctionId) -> Option<()> {
    let (design, name) = (rw.design, &rw.design[kernel].name);
    let widths = *rw.options.tuning.widths.get(name).filter(|_| rw.may_restructure(kernel))?;
    let (mut editor, mut used) = (rw.editor(), [1; 2]);
    for stmt in design.stmts_in(design[kernel].body?).filter(|&it| design.facts().is_rolled(it)) {
        let kind = usize::from(!reaches_global_memory(design, stmt));
        let times = 1 << [widths.memory_lanes, widths.other_lanes][kind];
        let is_pipeline = (rw.is_parallel_loop(stmt) || carries_nothing(design, stmt))
            && !design.facts().holds_rolled_loop(stmt);
        if times > 1 && is_pipeline && !design.facts().effects(stmt).is_ordered() {
            unroll(rw, &mut editor, stmt, times);
            used[kind] = times;
        }
    }
    let kinds = used.into_iter().zip(["reach global memory", "stay on the chip"]).filter(|&(it, _)| it > 1);
    let parts =
        Vec::from_iter(kinds.map(|(times, kind)| format!("{times} times the lanes in loops that {kind}")));
    (!parts.is_empty()).then_some(())?;
    let message = format!("to keep the original's speed, `{name}` has {}", parts.join(", and "));
    let report = Report::new(rw.locate(design[kernel].name_token), Approximate, message);
    rw.restructure(kernel, report.warning().help(AREA), editor).then_some(())
}

pub(super) const AREA: &str = "that costs area; `--widen-limit` sets the largest factor, and 1 allows none";

/// Whether a task has loops that Intel overlaps, since one loop holds several, and one of them could get lanes.
pub(crate) fn overlaps_loops(design: &Design, kernel: FunctionId) -> bool {
    let facts = design.facts();
    let has_loops = |&stmt: &StmtId| facts.is_rolled(stmt) || facts.holds_rolled_loop(stmt);
    let is_free =
        |it: StmtId| facts.is_rolled(it) && !facts.holds_rolled_loop(it) && carries_nothing(design, it);
    let mut loops = design.loops().filter(|&(it, _)| design[it].function == kernel && facts.is_rolled(it));
    loops.any(|(_, parts)| {
        design.statements_of(parts.body).into_iter().filter(has_loops).count() > 1
            && design.stmts_in(parts.body).any(is_free)
    })
}

/// Whether it is a counted loop that hands no variable from one iteration to the next, as one that copies a tile.
fn carries_nothing(design: &Design, stmt: StmtId) -> bool {
    let trace = design.facts().trace(design[stmt].function);
    let looped = trace.loop_at(Trace::ROOT, stmt).map(|id| &trace.loops[id]);
    Counting::over_range(design, stmt).is_some()
        && design.hints(&design[stmt].annotations).all(|(_, it)| matches!(it, Hint::Unroll(Unroll::By(_))))
        && looped.is_some_and(|it| it.carried.is_empty() && !it.has_exit)
}

/// Multiplies the lanes of a loop. Those that its row has no work-items for go to the loop around it.
fn unroll(rw: &Rewriter, editor: &mut Editor, stmt: StmtId, times: i64) {
    let design = rw.design;
    let present = design.hints(&design[stmt].annotations).find_map(|(id, hint)| match hint {
        Hint::Unroll(Unroll::By(lanes)) => Some((id, lanes)),
        _ => None,
    });
    let lanes = present.as_ref().map_or(times.into(), |(_, lanes)| lanes.times(&times.into()));
    let row = design.facts().counted(stmt).and_then(|it| it.values(design, LONGEST_ROW, &|_| None));
    let row = row.map(|all| all.len() as i64).filter(|&it| it > 0);
    let rows = lanes.value.zip(row).map_or(0, |(lanes, row)| lanes / row);
    let line = hint_line(design, &Hint::Unroll(if rows > 0 { Unroll::Full } else { Unroll::By(lanes) }));
    match present {
        Some((hint, _)) => editor.replace_span(hint_span(design, hint), line),
        None => editor.insert_before(design, stmt, line),
    }
    if let Some(outer) = loop_around(design, stmt).filter(|&it| rows > 1 && rw.is_parallel_loop(it)) {
        unroll(rw, editor, outer, rows);
    }
}
