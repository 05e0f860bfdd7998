//! Whether anybody could tell that a kernel reads early or writes late.

use std::collections::BTreeSet;

use super::groups::{Group, WORD};
use crate::dialect::graph::ChannelGraph;
use crate::dialect::{Design, Hint};
use crate::facts::{Poly, Route, Trace};
use crate::preprocess::Tokens;
use crate::rules::engine::Rewriter;
use crate::rules::memory::is_buffer;
use crate::sema::{Builtin, ExprId, ExprKind, Function, FunctionId, StmtId, VarId};

#[derive(Clone, Copy, Default)]
pub(super) struct Freedom {
    pub reads_early: bool,
    pub writes_late: bool,
}

impl Freedom {
    pub fn of(design: &Design, kernel: FunctionId) -> Self {
        let (facts, trace) = (design.facts(), design.facts().trace(kernel));
        let Some(effects) = design[kernel].body.map(|body| facts.effects(body)) else {
            return Self::default();
        };
        // The last burst of a kernel that never ends would never be closed.
        let is_endless =
            trace.loops.values().any(|it| !it.has_exit && it.condition.constant().is_some_and(|it| it != 0));
        let shared = || trace.accesses.values().filter(|it| it.is_global(design));
        let is_watched = shared().any(|it| it.is_volatile && it.route != Route::Atomic);
        // A module in RTL that is given no pointer cannot reach a buffer.
        let is_lent_memory = |call: ExprId| match design[call].kind {
            ExprKind::Call { function, .. } if design[function].body.is_none() => {
                design[call].kind.operands().any(|it| design.types.pointee(design[it].ty).is_some())
            }
            _ => false,
        };
        let is_opaque = effects.is_opaque
            && (trace.accesses.values().any(|it| it.object.is_none())
                || design.reachable_exprs(kernel).any(is_lent_memory));
        if is_opaque || is_endless || is_watched || !trace.is_complete {
            return Self::default();
        }
        // An atomic function may tell others that data is ready, and its result may say that theirs is.
        let atomics = || shared().filter(|it| it.route == Route::Atomic);
        let is_discarded = |call: ExprId| {
            design.as_statement(call).is_some()
                && matches!(design.as_builtin(call), Some((Builtin::Atomic(_), _)))
        };
        // Work-items run in turn, so only another kernel could be waiting for such a signal, or be waited for.
        let is_bounded = |id| trace.loops[id].trips.is_some() && !trace.loops[id].has_exit;
        let may_listen = |(other, function): (FunctionId, &Function)| {
            let effects = function.body.filter(|_| other != kernel).map(|body| facts.effects(body));
            effects.is_some_and(|it| it.atomic || it.volatile || it.is_opaque)
        };
        let signals = atomics().next().is_some()
            && (effects.fence
                || design.kernels().any(may_listen)
                || !atomics().all(|it| trace.loops_around(it.region).all(is_bounded)));
        let graph = effects.channel.then(|| ChannelGraph::of(design));
        let are_quiet = |upstream: bool| {
            let is_quiet = |other: FunctionId| {
                let Some(effects) = design[other].body.map(|body| facts.effects(body)) else { return false };
                let mut touched = effects.writes.iter().chain(effects.reads.iter().filter(|_| !upstream));
                other == kernel || !(effects.is_opaque || touched.any(|&var| is_buffer(design, var)))
            };
            graph.as_ref().is_none_or(|it| {
                joined(it, kernel, upstream).is_some_and(|all| all.into_iter().all(is_quiet))
            })
        };
        Self {
            reads_early: atomics().all(|it| is_discarded(it.expr)) && are_quiet(true),
            writes_late: !signals && are_quiet(false),
        }
    }
}

/// The kernels from which tokens can reach `kernel`, or else those that its tokens can reach.
/// None if a channel on the way leads out of the program.
fn joined(graph: &ChannelGraph, kernel: FunctionId, upstream: bool) -> Option<BTreeSet<FunctionId>> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![kernel]);
    while let Some(next) = pending.pop() {
        let own = graph.accesses.iter().filter(|it| it.instance.kernel == next && it.op.reads() == upstream);
        for element in own.flat_map(|access| &access.elements) {
            let others = if upstream { graph.writers(element) } else { graph.readers(element) };
            (!others.is_empty()).then_some(())?;
            pending.extend(others.into_iter().map(|it| it.kernel).filter(|&it| found.insert(it)));
        }
    }
    Some(found)
}

/// Whether the computation may make each group's accesses in one request, at the start or the end of its range.
///
/// Vitis does not order the overlapping requests of a pipeline. So a loop that both reads and writes must
/// claim that its iterations are independent, as it did on Intel, and each iteration must read first.
/// Where hlsport made that claim, it proved it for elements. It is kept only if it holds for their words too.
pub(super) fn keeps_order_in_place(
    rw: &Rewriter,
    trace: &Trace,
    (buffer, lane_size): (VarId, u64),
    loads: &[Group],
    stores: &[Group],
) -> bool {
    let (design, facts) = (rw.design, rw.design.facts());
    let level = |group: &Group| {
        let mut around = trace.loops_around(group.members[0].element.region);
        around.find(|&id| !trace.loops[id].is_unrolled).map(|id| trace.loops[id].stmt)
    };
    // Whether each iteration keeps to words of its own.
    let has_own_words = |load: &Group, store: &Group| {
        let bytes = |value: &Poly| value * lane_size as i64;
        let is_aligned = |value: &Poly| bytes(value).divided_by(WORD).is_some();
        let step = load.level.and_then(|id| trace.stride(&load.start, id)?.constant());
        let fits = |group: &Group| {
            let span = group.lanes.constant().zip(step).filter(|(lanes, step)| *lanes <= step.abs());
            span.is_some() && group.level == load.level && group.lowest == load.lowest
        };
        fits(load) && fits(store) && is_aligned(&load.lowest) && step.is_some_and(|it| is_aligned(&it.into()))
    };
    let claims = |stmt: StmtId, load: &Group, store: &Group| {
        design.hints(&design[stmt].annotations).any(|(id, hint)| {
            let Hint::Dependence(claim) = hint else { return false };
            claim.denies_all()
                && claim.variable.is_none_or(|name| name == design[buffer].name)
                && (!rw.is_generated(rw.locate(design[id].tokens)) || has_own_words(load, store))
        })
    };
    // Each copy updates an element of its own.
    let is_update = |load: &Group, store: &Group| {
        let last = &store.members[0].element;
        let is_before = |it: &super::groups::Member| it.element.access < last.access;
        load.members.iter().chain(&store.members).all(|it| it.element.index == last.index)
            && load.members.iter().all(is_before)
            && store.lanes.value(&|_| None) == Some(trace.copies(last.region) as i64)
    };
    let is_ordered = |load: &Group, store: &Group| {
        // A load that repeats an earlier one takes its value from the same token, even after the range.
        let members = load.members.iter().map(|it| design[it.element.stmt].tokens.last);
        let (read, written) = (load.tokens(design), store.tokens(design));
        let read = Tokens::new(read.first, members.fold(read.last, Ord::max));
        let is_apart = read.last < written.first || written.last < read.first;
        let is_single = |group: &Group| group.range.is_none();
        match level(load).filter(|&it| Some(it) == level(store)) {
            Some(shared) if !facts.holds_rolled_loop(shared) => {
                let mut around =
                    design.ancestors(load.members[0].element.stmt).take_while(|&it| it != shared);
                let repeats_both =
                    |it: StmtId| design.as_loop(it).is_some() && design[it].tokens.contains(written);
                let is_first = read.last < written.first && !around.any(repeats_both);
                claims(shared, load, store) && (is_first || is_update(load, store))
            }
            _ => is_apart || is_single(load) && is_single(store),
        }
    };
    let is_quiet = |group: &Group| group.stmts(design).iter().all(|&it| !facts.effects(it).synchronizes());
    loads.iter().chain(stores).all(is_quiet)
        && loads.iter().all(|load| stores.iter().all(|store| is_ordered(load, store)))
}
