//! Finds the elements that each channel call of a kernel's trace reaches in each instance.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Access, Element, Instance, grid};
use crate::dialect::Design;
use crate::facts::{Atom, ChannelCall, LoopId, MOST_COUNTED, Trace, iteration_among};
use crate::sema::{Builtin, Scope, WorkItemQuery};

/// Iterations to go through for one call in one instance, before its counters count as unknown.
const MOST_STEPS: usize = 200_000;

pub(super) fn accesses(design: &Design) -> Vec<Access> {
    let (facts, mut all, mut arguments) = (design.facts(), Vec::<Access>::new(), FxHashMap::default());
    let is_channel_call = |expr| matches!(design.as_builtin(expr), Some((Builtin::Channel(_), _)));
    let kernels =
        design.kernels().map(|(id, _)| id).filter(|&id| design.reachable_exprs(id).any(is_channel_call));
    for (kernel, trace) in crate::threads::map(kernels, design.is_large(), |id| (id, facts.trace(id))) {
        for instance in Instance::all_of(design, kernel) {
            let mut positions = FxHashMap::default();
            let mut note = |call, op, mut channel, index: &[Option<i64>]| {
                if matches!(design.vars[channel].scope, Scope::Parameter(_)) {
                    channel = *arguments.entry(&design[channel].name).or_insert(channel);
                }
                let position = *positions.entry(call).or_insert_with(|| {
                    all.push(Access { instance, call, op, elements: Vec::new(), is_exact: true });
                    all.len() - 1
                });
                let extents = design.types.dimensions(design[channel].ty).1;
                let axis = |(at, extent): (&Option<i64>, u64)| match at.map(u64::try_from) {
                    None => 0..extent,
                    Some(Ok(at)) if at < extent => at..at + 1,
                    Some(_) => 0..0,
                };
                let axes: Vec<_> = index.iter().zip(extents).map(axis).collect();
                all[position].is_exact &= index.iter().all(Option::is_some);
                all[position]
                    .elements
                    .extend(grid(&axes).into_iter().map(|index| Element { channel, index }));
            };
            for call in &trace.channel_calls {
                let Some(channel) = call.channel else { continue };
                let mut search = Search {
                    design,
                    trace,
                    instance,
                    call,
                    iterations: Vec::new(),
                    steps: 0,
                    found: BTreeSet::new(),
                };
                let (mut loops, deciding) = (
                    Vec::from_iter(trace.loops_around(call.region)),
                    trace.loops_behind(call.subscripts.iter().chain(trace.guards(call.region))),
                );
                loops.reverse();
                search.through(&loops, &deciding);
                search.found.iter().for_each(|index| note(call.call, call.op, channel, index));
            }
            // What the trace has left out may reach any element.
            for call in design.reachable_exprs(kernel).take_while(|_| !trace.is_complete) {
                let Some((Builtin::Channel(op), &[channel, ..])) = design.as_builtin(call) else { continue };
                if let Some(var) = design.root_var(channel).filter(|&it| design[it].scope == Scope::Program) {
                    note(call, op, var, &vec![None; design.subscripts(channel).1.len()]);
                }
            }
        }
    }
    for access in &mut all {
        access.elements.sort();
        access.elements.dedup();
    }
    all
}

struct Search<'a> {
    design: &'a Design,
    trace: &'a Trace,
    instance: Instance,
    call: &'a ChannelCall,
    iterations: Vec<(LoopId, i64)>,
    steps: usize,
    /// The subscripts of the call, as far as they are known.
    found: BTreeSet<Vec<Option<i64>>>,
}

impl Search<'_> {
    fn known(&self, atom: &Atom) -> Option<i64> {
        match *atom {
            Atom::Query(WorkItemQuery::ComputeId, axis) => Some(self.instance.unit[usize::from(axis)] as i64),
            _ => iteration_among(&self.iterations, atom),
        }
    }

    /// Goes through those of the `loops` around the call that are `deciding` its subscripts or guards, from the outermost in.
    fn through(&mut self, loops: &[LoopId], deciding: &[LoopId]) {
        let (trace, known) = (self.trace, |atom: &Atom| self.known(atom));
        let Some((&id, inner)) = loops.split_first() else {
            if trace.may_run(self.call.region, &known) {
                let index = self.call.subscripts.iter().map(|index| index.value(&known)).collect();
                self.found.insert(index);
            }
            return;
        };
        let is_listed = |&trips: &u64| {
            trips == 0 || (deciding.contains(&id) && trips <= MOST_COUNTED as u64 && self.steps < MOST_STEPS)
        };
        // The test of a loop runs once more than its body.
        let test = self.design.as_loop(trace.loops[id].stmt).and_then(|parts| parts.condition);
        let mut calls = trace.calls_to(self.call.frame).chain([self.call.call]);
        let is_in_test = !trace.loops[id].is_tested_last
            && test.is_some_and(|test| {
                calls.any(|call| self.design[test].tokens.contains(self.design[call].tokens))
            });
        let Some(trips) =
            trace.trip_count(id, &known).map(|trips| trips + u64::from(is_in_test)).filter(is_listed)
        else {
            return crate::limits::deep(|| self.through(inner, deciding));
        };
        for iteration in 0..trips as i64 {
            self.steps += 1;
            self.iterations.push((id, iteration));
            crate::limits::deep(|| self.through(inner, deciding));
            let is_left = trace.is_left(id, &|atom| self.known(atom));
            self.iterations.pop();
            let is_settled =
                !self.found.is_empty() && self.call.subscripts.iter().all(|it| it.variance().loops == 0);
            if is_left || is_settled {
                break;
            }
        }
    }
}
