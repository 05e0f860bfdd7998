//! Swaps two nested loops, so that the inner one runs along memory.

use super::independence::{pairs, proof};
use super::{each_statement, is_buffer};
use crate::dialect::Design;
use crate::edit::Assumption;
use crate::facts::{Between, Trace};
use crate::preprocess::Tokens;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::rules::loops::counting::{Counting, is_fixed_in, loop_around};
use crate::rules::loops::lifetimes;
use crate::sema::*;

pub const RULE: Rule = Rule {
    name: "interchange",
    explanation: "\
Swaps two nested loops whose inner one walks down columns, for `--target vitis-cpp`.

Intel spreads a buffer over four banks, so a word for each element costs it little. A buffer on Xilinx lies in one
bank, which a request to write occupies for about five cycles and one to read for about one. So the loop along which
the stores lie side by side becomes the inner one. The iterations must be work-items, or provably share no element
that one of them writes.

```c
for (int r = 0; r < rows; r++)
    for (int c = 0; c < cols; c++) out[c * rows + r] = in[r * cols + c];
```

```c
for (int c = 0; c < cols; c++)
    for (int r = 0; r < rows; r++) out[c * rows + r] = in[r * cols + c];
```",
    apply: |rw| each_statement(rw, swap),
};

/// How many scattered reads cost a bank as much as one scattered write.
const WRITE_COST: u32 = 5;
/// An access that moves by at most so many bytes in an iteration shares its word with the next.
const NEAR: u64 = 32;

fn swap(rw: &mut Rewriter, kernel: FunctionId, stmt: StmtId) -> Option<()> {
    let (design, facts) = (rw.design, rw.design.facts());
    (facts.is_rolled(stmt) && !facts.holds_rolled_loop(stmt)).then_some(())?;
    let (inner, outer) =
        (Counting::over_range(design, stmt)?, Counting::over_range(design, loop_around(design, stmt)?)?);
    let trace = facts.trace(kernel);
    let [Some(along), Some(across)] = [inner, outer].map(|it| trace.loop_at(Trace::ROOT, it.stmt)) else {
        return None;
    };
    let cost = |id| {
        let global = trace.accesses_in(along).map(|(_, it)| it).filter(|it| it.is_global(design));
        let jumping = global.filter(|it| {
            let stride = trace.stride(&it.offset, id).and_then(|it| it.constant());
            stride.is_none_or(|bytes| bytes.unsigned_abs() > NEAR.max(it.size))
        });
        jumping.map(|it| if it.writes { WRITE_COST } else { 1 }).sum::<u32>()
    };
    let head = |it: Counting| Tokens::new(design[it.stmt].tokens.first, design[it.body].lead.previous());
    let hides = head(outer).iter().any(|it| design.unit.text(it) == design[inner.counter].name);
    let effects = facts.effects(inner.body);
    (cost(across) < cost(along)
        && facts.is_rolled(outer.stmt)
        && [inner.start, inner.end].iter().all(|&it| is_fixed_in(design, it, outer.stmt))
        && !(hides || effects.is_ordered())
        && !design.stmts_in(inner.body).any(|it| design.ends_loop(it, stmt)))
    .then_some(())?;

    let mut editor = rw.editor();
    if !(rw.is_parallel_loop(inner.stmt) && rw.is_parallel_loop(outer.stmt)) {
        for &var in effects.assigns.union(&effects.writes) {
            if !(is_buffer(design, var) && design[kernel].parameters.contains(&var) && !facts.is_changed(var))
            {
                lifetimes::stays_within(design, var, design[inner.body].tokens).then_some(())?;
                continue;
            }
            let holds =
                |trace: &Trace| shares_nothing(design, trace, var, [outer.stmt, inner.stmt]).is_some();
            editor.assume_all(proof(design, kernel, var, &holds)?);
        }
    }
    let [inner_head, outer_head] = [inner, outer].map(|it| Counting::head(design, &mut editor, it.stmt));
    editor.replace(head(outer), inner_head);
    editor.replace(head(inner), outer_head);
    editor.assume(Assumption::Choices(design[outer.stmt].tokens));
    let message = "this loop and the one around it were swapped, so that the inner one runs along memory";
    rw.restructure(kernel, Report::note(rw.locate(design[stmt].tokens.first), message), editor).then_some(())
}

/// Some if no two iterations of the `nest` touch a byte of `buffer` that one of them writes.
fn shares_nothing(design: &Design, trace: &Trace, buffer: VarId, nest: [StmtId; 2]) -> Option<()> {
    let mut all = [pairs(design, trace, buffer, true)?, pairs(design, trace, buffer, false)?].concat();
    for stmt in nest {
        let id = trace.loop_at(Trace::ROOT, stmt)?;
        all.retain(|pair| pair.iter().all(|it| trace.loops[id].accesses.contains(&it.0)));
        for (&pair, sign) in all.iter().flat_map(|pair| [(pair, 1), (pair, -1)]) {
            let between = Between { depth: trace.loops[id].depth, moved: &[(id, sign)], assumed: &[] };
            trace.may_meet(design, pair, between).is_none().then_some(())?;
        }
    }
    Some(())
}
