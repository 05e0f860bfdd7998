//! Reads a buffer through a second argument where some of its elements decide which others are read.

use std::collections::BTreeSet;

use super::independence::{is_updated, pairs, proof};
use super::{are_lanes, buffers, deciding, element_behind, kernels};
use crate::dialect::Design;
use crate::dialect::signature::repeated_buffer;
use crate::edit::{Assumption, unused_name};
use crate::facts::{Access, Trace};
use crate::finding::Fidelity;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::*;

pub const RULE: Rule = Rule {
    name: "second-reader",
    explanation: "\
Streams a buffer whose own elements decide which others are read, for `--target vitis-cpp`.

The addresses of a stream may rest on another stream, but not on their own: a dataflow region has no way back. And to fetch
an element whatever its condition could read past the buffer. So the loads that decide get a port of their own, through a
new argument `NAME_again`, for which the host passes the same buffer. A buffer gets two of these at most. If it is also
written, no store may meet those loads.

```c
if (in[i] > in[i - 1] && in[i] > in[i + 1]) peaks[count++] = i;
```

```c
if (in_again[i] > in_again[i - 1] && in_again[i] > in[i + 1]) peaks[count++] = i;
```",
    apply: |rw| {
        for kernel in kernels(rw) {
            // One at a time, since each adds to the list of parameters.
            buffers(rw.design, kernel).find_map(|buffer| split(rw, kernel, buffer));
        }
    },
};

const MOST_ADDED: usize = 2;
/// A buffer with more uses than this is left alone.
const MOST_USES: usize = 64;

struct Load<'a> {
    /// The buffer's name in it.
    used: ExprId,
    element: ExprId,
    access: &'a Access,
}

/// The positions of the loads that rest on no other, and on which one in a loop rests.
/// None if a load rests on itself, as in a search.
fn deciders(design: &Design, trace: &Trace, loads: &[Load], is_lane: bool) -> Option<BTreeSet<usize>> {
    // An element that is always read already needs no load of its own.
    let original = |own: &Load| {
        let index = |it: &Load| match design[it.element].kind {
            ExprKind::Index { base, index } if is_lane && base == it.used => trace.value(Trace::ROOT, index),
            _ => None,
        };
        let is_same = |it: &Load| {
            (&it.access.offset, it.access.size) == (&own.access.offset, own.access.size)
                || index(it).is_some() && index(it) == index(own)
        };
        let around =
            || std::iter::successors(Some(own.access.region), |it| Some(trace.regions[(*it)?].parent));
        loads.iter().position(|it| is_same(it) && around().any(|region| region == it.access.region))
    };
    let originals = loads.iter().map(original).collect::<Option<Vec<_>>>()?;
    let rests_on = |own: &Load| {
        let sources = design.facts().sources(conditions_and_subscripts(design, own));
        BTreeSet::from_iter(
            (0..loads.len()).filter(|&it| sources.contains(&loads[it].used)).map(|it| originals[it]),
        )
    };
    let needs = Vec::from_iter(originals.iter().map(|&it| rests_on(&loads[it])));
    (0..loads.len()).all(|it| !needs[it].contains(&originals[it])).then_some(())?;
    let is_in_loop =
        |it: usize| trace.loops_around(loads[it].access.region).any(|id| !trace.loops[id].is_unrolled);
    let decides =
        |own: usize| (0..loads.len()).any(|it| is_in_loop(it) && needs[it].contains(&originals[own]));
    Some((0..loads.len()).filter(|&it| needs[it].is_empty() && decides(it)).collect())
}

/// What decides whether a load runs, and where it reads.
fn conditions_and_subscripts(design: &Design, load: &Load) -> Vec<ExprId> {
    let (place, mut all) = (design.facts().smallest_part(load.element), Vec::new());
    let mut inner = load.used;
    while let Some(user) = design.parent_expr(inner) {
        match design[place].tokens.contains(design[user].tokens) {
            true => all.extend(design[user].kind.operands().filter(|&it| it != inner)),
            false => all.extend(deciding(design, user).filter(|&it| it != inner)),
        }
        inner = user;
    }
    let Some(stmt) = design.stmt_of(place) else { return all };
    let body = design.ancestors(stmt).last().unwrap_or(stmt);
    let skips = |&jump: &StmtId| {
        let target = design.jump_target(jump).unwrap_or(body);
        let is_earlier = design[jump].tokens.last < design[place].tokens.first;
        let shares_a_loop = || {
            design
                .ancestors(jump)
                .any(|it| design.as_loop(it).is_some() && design[it].tokens.contains(design[place].tokens))
        };
        design[target].tokens.contains(design[place].tokens)
            && match design[jump].kind {
                StmtKind::Continue => is_earlier,
                StmtKind::Break | StmtKind::Return(_) => is_earlier || shares_a_loop(),
                _ => false,
            }
    };
    let around = design.stmts_in(body).filter(skips).chain([stmt]).flat_map(|it| design.ancestors(it));
    let starts = |it: StmtId| design.as_loop(it).and_then(|it| it.init).into_iter().chain([it]);
    all.extend(around.flat_map(starts).flat_map(|it| design.own_exprs(it)));
    all
}

fn split(rw: &mut Rewriter, kernel: FunctionId, buffer: VarId) -> Option<()> {
    let (design, facts, name) = (rw.design, rw.design.facts(), &rw.design[buffer].name);
    let (trace, uses) = (facts.trace(kernel), facts.uses(buffer));
    let added = buffers(design, kernel).filter(|&it| repeated_buffer(&design[it].name) == Some(name));
    let rests_on_data = |it: &Access| {
        it.object == Some(buffer) && trace.guards(it.region).chain([&it.offset]).any(|it| it.variance().data)
    };
    ((2..=MOST_USES).contains(&uses.len())
        && added.count() < MOST_ADDED
        && facts.calls(kernel).is_empty()
        && (trace.accesses.values().any(rests_on_data)
            || trace.loops.values().any(|it| it.condition.variance().data))
        && rw.may_restructure_as(&super::RULE, kernel))
    .then_some(())?;
    let elements = uses.iter().map(|&it| element_behind(design, it)).collect::<Option<Vec<_>>>()?;
    let mut loads = Vec::new();
    for (&used, &element) in uses.iter().zip(&elements) {
        let own = trace.accesses_at(Trace::ROOT, facts.smallest_part(element));
        (!own.is_empty() && !facts.is_volatile(element)).then_some(())?;
        loads.extend(own.iter().filter(|&&id| !trace.accesses[id].writes).map(|&id| (id, used, element)));
    }
    loads.sort();
    let load = |(id, used, element)| Load { used, element, access: &trace.accesses[id] };
    let loads = Vec::from_iter(loads.into_iter().map(load));
    let moved =
        deciders(design, trace, &loads, are_lanes(design, buffer, &elements)).filter(|it| !it.is_empty())?;

    // Several processes read each of them, and some may do so after the computation has passed.
    let is_moved = |it: &Access| moved.iter().any(|&own| loads[own].access.expr == it.expr);
    let never_meet = |trace: &Trace| {
        let meet = |[store, load]: [_; 2]| {
            [[store, load], [load, store]]
                .into_iter()
                .any(|it| trace.may_follow(design, it, 0, &[]).is_some())
        };
        let all = pairs(design, trace, buffer, false);
        all.is_some_and(|all| !all.into_iter().any(|it| is_moved(&trace.accesses[it[1]]) && meet(it)))
    };
    let assumptions =
        if is_updated(trace, buffer) { proof(design, kernel, buffer, &never_meet)? } else { Vec::new() };

    let (mut editor, again) = (rw.editor(), unused_name(&design.unit, &format!("{name}_again")));
    let parameter = editor.declared_as(design, buffer, &again, false).to_string();
    editor.add_parameters(design, kernel, &[parameter]);
    moved.iter().for_each(|&it| editor.replace(design[loads[it].used].tokens, &again));
    editor.assume_all(assumptions.into_iter().chain([Assumption::Choices(design[kernel].tokens)]));
    let message = format!(
        "the elements of `{name}` that decide which others are read come through the new argument `{again}`"
    );
    let report = Report::new(rw.locate(design[buffer].name_token), Fidelity::Approximate, message);
    rw.restructure(
        kernel,
        report.warning().help("pass the same buffer for both, as a host that `--host` ports does"),
        editor,
    )
    .then_some(())
}
