//! Tells Vitis what OpenCL promises: between two barriers, no work-item reads what another writes.

use super::counting::{hint_line, loop_around};
use crate::dialect::{Dependence, Design, Hint};
use crate::facts::{Distance, Trace};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::{Space, StmtId, VarId};

pub(crate) const RULE: Rule = Rule {
    name: "independent-items",
    explanation: "\
Says that the work-items in a loop do not depend on each other, for `--target vitis-cpp`.

OpenCL leaves the result open if one work-item reads what another writes with no barrier between them, so
Intel overlaps them. In a C++ loop Vitis must assume that they do, and waits for each store: a real report
gave `y[i] = a * x[i] + y[i]` an interval of 153. The claim is made for each array that the loop both reads and
writes, unless it holds an atomic function or a fence, or several work-items may store to one place. The check
tests the claim on its runs.

```cpp
for (size_t local_id_0 = 0; local_id_0 < local_size_0; local_id_0++) {
    #pragma HLS dependence variable=partial inter false
    if (local_id_0 < half) partial[local_id_0] += partial[local_id_0 + half];
}
```",
    apply: |rw| {
        for (stmt, _) in rw.design.loops() {
            claim(rw, stmt);
        }
    },
};

fn claim(rw: &mut Rewriter, stmt: StmtId) -> Option<()> {
    let (design, facts, function) = (rw.design, rw.design.facts(), rw.design[stmt].function);
    let is_pipeline = rw.is_parallel_loop(stmt) && !facts.is_unrolled(stmt) && !facts.holds_rolled_loop(stmt);
    (is_pipeline && !facts.effects(stmt).synchronizes() && rw.may_restructure(function)).then_some(())?;
    let is_said = |var: VarId| {
        let mut hints = design.hints(&design[stmt].annotations);
        hints.any(
            |(_, it)| matches!(it, Hint::Dependence(it) if it.variable.as_ref() == Some(&design[var].name)),
        )
    };
    let mut arrays = facts.claimed_arrays(stmt);
    arrays.retain(|&var| !is_said(var) && needs_claim(design, stmt, var) == Some(true));
    let names = Vec::from_iter(arrays.iter().map(|&var| design[var].name.clone()));
    (!names.is_empty()).then_some(())?;

    // Vitis flattens the loops of a group's dimensions only if the claim holds for them all.
    let mut editor = rw.editor();
    let nest = std::iter::successors(Some(stmt), |&inner| loop_around(design, inner));
    for level in nest.take_while(|&it| rw.is_parallel_loop(it)) {
        let about = |name: &String| Dependence { variable: Some(name.clone()), ..Dependence::default() };
        let lines = names.iter().map(|name| hint_line(design, &Hint::Dependence(about(name))));
        editor.insert_before(design, level, lines.collect::<crate::edit::Code>());
    }
    let message =
        format!("work-items share nothing in `{}` here, so they may overlap", names.join("` and `"));
    let report = Report::note(rw.locate(design[stmt].tokens.first), message);
    rw.restructure(function, report, editor).then_some(())
}

/// Whether Vitis would see a dependence through an array that the work-items do not race for.
fn needs_claim(design: &Design, stmt: StmtId, array: VarId) -> Option<bool> {
    let facts = design.facts();
    let trace = facts.trace(design[stmt].function);
    let id = trace.loop_at(Trace::ROOT, stmt)?;
    let named = facts.uses(array).iter().find(|&&used| design[stmt].tokens.contains(design[used].tokens))?;
    let object = trace.object(Trace::ROOT, *named).unwrap_or(array);
    let own = trace.accesses_in(id).map(|(_, it)| it).filter(|it| it.object == Some(object));
    let (stores, loads): (Vec<_>, Vec<_>) = own.partition(|it| it.writes);
    let axis = trace.iteration(id).variance();
    // Work-items that scatter to places which data picks often race, in ways that do no harm.
    let is_own_place = |it: &crate::facts::Access| {
        it.offset.variance().meets(axis) && !(it.space == Space::Global && it.offset.variance().data)
    };
    let mut pairs = stores.iter().flat_map(|store| loads.iter().map(move |load| (store, load)));
    // Vitis orders the transfers on a bus by whole words.
    let is_seen = pairs.any(|(store, load)| {
        store.space == Space::Global || trace.distance(id, store, load) != Distance::Never
    });
    Some(is_seen && stores.iter().all(|it| is_own_place(it)))
}
