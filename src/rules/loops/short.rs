//! Short inner loops are unrolled, so that the loop around them is the pipeline.

use super::counting::hint_line;
use crate::dialect::{Design, Hint, Unroll};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::StmtId;

pub(super) const RULE: Rule = Rule {
    name: "unroll-short",
    explanation: "\
Unrolls short inner loops, so that the loop around them is pipelined, for `--target vitis-cpp`.

Intel overlaps the iterations of an outer loop, and Vitis fills and drains the inner pipeline for each. Left
to itself, Vitis unrolls loops of up to 64 trips for that reason (UG1399, Automatic Loop Pipelining). This rule
makes at most 32 copies of a body. A sum keeps its order, as a chain of adders.

```c
for (int x = 1; x < width - 1; x++) {
    float sum = 0;
    #pragma unroll          // added
    for (int tap = 0; tap < 3; tap++) sum += weight[tap] * row[x + tap - 1];
    out[x] = sum;
}
```",
    apply: |rw| {
        for (stmt, _) in rw.design.loops() {
            unroll_inside(rw, stmt);
        }
    },
};

const MOST_COPIES: u64 = 32;
/// The most operations that the copies of all bodies in one pipeline may add.
const MOST_OPERATIONS: u64 = 2048;

fn unroll_inside(rw: &mut Rewriter, outer: StmtId) -> Option<()> {
    let (design, function) = (rw.design, rw.design[outer].function);
    let inner = rolled_in(design, outer);
    (design.facts().is_rolled(outer) && !inner.is_empty()).then_some(())?;
    // A short loop with another around it is that one's business.
    let is_nested = design.ancestors(outer).any(|it| design.facts().is_rolled(it));
    (!is_nested || rw.is_parallel_loop(outer) || copies(design, outer).is_none()).then_some(())?;
    let operations = |&stmt: &StmtId| {
        let times = copies(design, stmt).filter(|_| !rw.is_parallel_loop(stmt))?;
        Some(times * design.exprs_in(stmt).count() as u64)
    };
    let added: u64 = inner.iter().map(operations).sum::<Option<_>>()?;
    (added <= MOST_OPERATIONS && rw.may_restructure(function)).then_some(())?;

    let mut editor = rw.editor();
    for stmt in design.stmts_in(outer).skip(1).filter(|&it| design.facts().is_rolled(it)) {
        design[stmt].annotations.iter().for_each(|&hint| _ = editor.remove_hint(design, hint));
        editor.insert_before(design, stmt, hint_line(design, &Hint::Unroll(Unroll::Full)));
    }
    let message = "this short loop was unrolled, so that the one around it is pipelined";
    let report = Report::note(rw.locate(design[inner[0]].tokens.first), message);
    rw.restructure(function, report, editor).then_some(())
}

/// The outermost rolled loops inside `stmt`.
fn rolled_in(design: &Design, stmt: StmtId) -> Vec<StmtId> {
    let (mut found, mut pending) = (Vec::new(), Vec::from_iter(design[stmt].kind.children()));
    while let Some(inner) = pending.pop() {
        if design.facts().is_rolled(inner) {
            found.push(inner)
        } else {
            pending.extend(design[inner].kind.children())
        }
    }
    found.sort();
    found
}

/// How many times as much hardware a nest takes once it is unrolled. None if it may not be.
fn copies(design: &Design, stmt: StmtId) -> Option<u64> {
    let facts = design.facts();
    let factor = match design.unroll(stmt) {
        None => 1,
        Some(Unroll::By(factor)) => u64::try_from(factor.value?).ok()?.max(1),
        Some(_) => return None,
    };
    let is_placed = design.hints(&design[stmt].annotations).any(|(_, it)| !matches!(it, Hint::Unroll(_)));
    let most = (MOST_COPIES * factor.min(1024)) as usize;
    let trips = facts.counted(stmt).filter(|_| !is_placed)?.values(design, most, &|_| None)?.len() as u64;
    let inside = rolled_in(design, stmt).into_iter().map(|it| crate::limits::deep(|| copies(design, it)));
    let all = trips.div_ceil(factor) * inside.collect::<Option<Vec<_>>>()?.into_iter().max().unwrap_or(1);
    (all <= MOST_COPIES && !facts.effects(stmt).is_ordered()).then_some(all)
}
