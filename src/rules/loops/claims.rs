//! Tells Vitis of the arrays in which no work-item of a loop touches what another stores.

use super::counting::{hint_line, loop_around};
use super::disjoint::iterations_share_nothing;
use crate::dialect::{Dependence, Design, Hint};
use crate::edit::Code;
use crate::facts::{Access, AccessId, Distance, LoopId, Trace};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::{Space, StmtId, VarId};

pub(crate) const RULE: Rule = Rule {
    name: "independent-items",
    explanation: "\
Says that the work-items in a loop do not depend on each other, for `--target vitis-cpp`.

OpenCL leaves the result open if one work-item reads what another writes with no barrier between them, so
Intel overlaps them. In a C++ loop Vitis must assume that they do, and waits for each store: a real report
gave `y[i] = a * x[i] + y[i]` an interval of 153. The claim is made for each array that the loop both reads and
writes, if its indexes prove it. The check tests the claim on its runs.

```cpp
for (size_t local_id_0 = 0; local_id_0 < local_size_0; local_id_0++) {
    #pragma HLS dependence variable=partial inter false
    if (local_id_0 < half) partial[local_id_0] += partial[local_id_0 + half];
}
```",
    apply: |rw| {
        for (stmt, _) in rw.design.loops() {
            claim(rw, stmt, Ground::Proof);
        }
    },
};

pub(crate) const PROMISED: Rule = Rule {
    name: "race-free-items",
    explanation: "\
Says on OpenCL's word that the work-items in a loop do not depend on each other, for `--target vitis-cpp`.

Where `independent-items` finds no proof, the claim is still true of every launch in which the original has no race. Intel
overlaps the work-items on the same ground. It is made only for arrays on the chip, and only if IDs, counters and arguments
alone decide their indexes, so that the runs of the check can test it.

```cpp
for (size_t local_id_0 = 0; local_id_0 < local_size_0; local_id_0++) {
    #pragma HLS dependence variable=keys inter false
    int at = 2 * local_id_0 - (local_id_0 & (gap - 1));    // no race if `gap` is a power of two
    order(&keys[at], &keys[at + gap]);
}
```",
    apply: |rw| {
        for (stmt, _) in rw.design.loops() {
            claim(rw, stmt, Ground::Promise);
        }
    },
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ground {
    Proof,
    /// That the original has no race.
    Promise,
}

fn claim(rw: &mut Rewriter, stmt: StmtId, ground: Ground) -> Option<()> {
    let (design, facts, function) = (rw.design, rw.design.facts(), rw.design[stmt].function);
    let is_pipeline = rw.is_parallel_loop(stmt) && !facts.is_unrolled(stmt) && !facts.holds_rolled_loop(stmt);
    (is_pipeline && !facts.effects(stmt).synchronizes() && rw.may_restructure(function)).then_some(())?;
    let trace = facts.trace(function);
    let is_said = |var: VarId| {
        let mut hints = design.hints(&design[stmt].annotations);
        hints.any(
            |(_, it)| matches!(it, Hint::Dependence(it) if it.variable.as_ref() == Some(&design[var].name)),
        )
    };
    let mut arrays = facts.claimed_arrays(stmt);
    arrays.retain(|&var| !is_said(var) && seems_dependent(design, stmt, var) == Some(true));

    // Vitis flattens the loops of a group's dimensions only if the claim holds for them all.
    let (mut editor, mut names) = (rw.editor(), Vec::new());
    let nest = std::iter::successors(Some(stmt), |&inner| loop_around(design, inner));
    for level in nest.take_while(|&it| rw.is_parallel_loop(it)) {
        arrays.retain(|&var| {
            accesses(design, level, var).is_some_and(|(id, all)| match ground {
                Ground::Proof => iterations_share_nothing(design, trace, id, &all),
                Ground::Promise => is_open_to_test(trace, id, &all),
            })
        });
        let own = Vec::from_iter(arrays.iter().map(|&var| design[var].name.clone()));
        let about = |name: &String| Dependence { variable: Some(name.clone()), ..Dependence::default() };
        let lines: Code = own.iter().map(|name| hint_line(design, &Hint::Dependence(about(name)))).collect();
        if !own.is_empty() {
            editor.insert_before(design, level, lines);
        }
        names = if level == stmt { own } else { names };
    }
    (!names.is_empty()).then_some(())?;
    let (at, names) = (rw.locate(design[stmt].tokens.first), names.join("` and `"));
    let report = match ground {
        Ground::Proof => {
            Report::note(at, format!("work-items share nothing in `{names}` here, so they may overlap"))
        }
        Ground::Promise => {
            Report::note(at, format!("work-items overlap here, which is right unless they race on `{names}`"))
                .warning()
                .help("if they rely on running in order, add `// hlsport: skip race-free-items`")
        }
    };
    rw.restructure(function, report, editor).then_some(())
}

/// Whether runs with various arguments show if these accesses race, and nothing says already that they do.
fn is_open_to_test(trace: &Trace, id: LoopId, all: &[AccessId]) -> bool {
    let accesses = || all.iter().map(|&it| &trace.accesses[it]);
    let is_own = |it: &Access| {
        let variance = it.offset.variance();
        it.space == Space::Local
            && !variance.data
            && (!it.writes || variance.meets(trace.iteration(id).variance()))
    };
    let meets = |store: &Access| {
        accesses().any(|it| !it.writes && matches!(trace.distance(id, store, it), Distance::Exactly(_)))
    };
    accesses().all(is_own) && !accesses().filter(|it| it.writes).any(meets)
}

/// A loop in the trace, and its accesses to the object that it knows as `array`.
fn accesses(design: &Design, stmt: StmtId, array: VarId) -> Option<(LoopId, Vec<AccessId>)> {
    let (facts, trace) = (design.facts(), design.facts().trace(design[stmt].function));
    let id = trace.loop_at(Trace::ROOT, stmt).filter(|_| trace.is_complete)?;
    let named = facts.uses(array).iter().find(|&&used| design[stmt].tokens.contains(design[used].tokens))?;
    let (object, all) = (trace.object(Trace::ROOT, *named).unwrap_or(array), trace.accesses_in(id));
    let own = Vec::from_iter(all.clone().filter(|(_, it)| it.object == Some(object)).map(|(id, _)| id));
    (!own.is_empty() && all.clone().all(|(_, it)| it.object.is_some())).then_some((id, own))
}

/// Whether Vitis would see a dependence through an array.
fn seems_dependent(design: &Design, stmt: StmtId, array: VarId) -> Option<bool> {
    let (trace, (id, all)) = (design.facts().trace(design[stmt].function), accesses(design, stmt, array)?);
    let (stores, loads): (Vec<_>, Vec<_>) =
        all.iter().map(|&it| &trace.accesses[it]).partition(|it| it.writes);
    let mut pairs = stores.iter().flat_map(|store| loads.iter().map(move |load| (store, load)));
    // Vitis orders the transfers on a bus by whole words.
    Some(pairs.any(|(store, load)| {
        store.space == Space::Global || trace.distance(id, store, load) != Distance::Never
    }))
}
