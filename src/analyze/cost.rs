//! Rough cycle counts, by Boyi's formulas: iterations times the initiation interval, against memory transactions.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::global::Pattern;
use super::loops::{Form, Loop};
use super::observed::Counts;
use super::terms::{Atom, LoopId};
use super::trace::Trace;
use crate::arena::{Arena, Handle};
use crate::dialect::Design;
use crate::sema::WorkItemQuery;

/// What an argument, a trip count or a number of work-items is taken to be where nothing tells.
pub const NOMINAL_SIZE: u64 = 1024;
/// A sequential transaction moves this much in a cycle, and any other takes two cycles.
const BUS_BYTES: f64 = 64.0;
const RANDOM_CYCLES: f64 = 2.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Cycles {
    pub compute: f64,
    pub memory: f64,
}

impl std::iter::Sum for Cycles {
    fn sum<I: Iterator<Item = Cycles>>(all: I) -> Cycles {
        all.fold(Cycles::default(), |a, b| Cycles {
            compute: a.compute + b.compute,
            memory: a.memory + b.memory,
        })
    }
}

/// How often each part of a kernel runs.
pub struct Profile<'a> {
    trace: &'a Trace,
    items: f64,
    /// In all.
    iterations: Arena<LoopId, f64>,
}

impl<'a> Profile<'a> {
    /// As one work-item would run the kernel, with nominal sizes.
    pub fn assumed(trace: &'a Trace, items: u64) -> Self {
        use WorkItemQuery::*;
        let nominal = |atom: &Atom| match *atom {
            Atom::Argument(_) => Some(NOMINAL_SIZE as i64),
            Atom::Query(GlobalSize | LocalSize | GroupCount, _) => Some(1),
            Atom::Query(..) | Atom::Iteration(_) => Some(0),
            _ => None,
        };
        let mut iterations = Arena::<LoopId, f64>::default();
        for (id, looped) in trace.loops.iter() {
            let trips =
                trace.trips(id, &nominal).filter(|&trips| trips > 0 || trace.trips(id, &|_| None).is_some());
            let entries = looped.parent.map_or(items as f64, |outer| iterations[outer]);
            iterations.push(entries * trips.unwrap_or(NOMINAL_SIZE) as f64);
        }
        Self { trace, items: items as f64, iterations }
    }

    pub fn measured(trace: &'a Trace, counts: &Counts) -> Self {
        // The calls of one helper share its count.
        let mut calls = FxHashMap::<_, f64>::default();
        trace.loops.values().for_each(|looped| *calls.entry(looped.stmt).or_default() += 1.0);
        let count = |stmt| counts.iterations.get(&(*counts.kernels.get(&trace.kernel)?, stmt)).copied();
        let iterations =
            trace.loops.values().map(|it| count(it.stmt).unwrap_or(0) as f64 / calls[&it.stmt]).collect();
        Self { trace, items: counts.items.get(&trace.kernel).copied().unwrap_or(0) as f64, iterations }
    }

    /// `loops` describes the trace's loops, and `interval` gives the initiation interval of one.
    pub fn cycles(&self, design: &Design, loops: &[Loop], interval: impl Fn(LoopId, &Loop) -> u64) -> Cycles {
        let trace = self.trace;
        let rolled =
            trace.loops.ids().map(|id| (id, &loops[id.index()])).filter(|(_, it)| it.form != Form::Unrolled);
        let looping = rolled.map(|(id, looped)| {
            let interval = if looped.form == Form::Outer { 1 } else { interval(id, looped) };
            let around = std::iter::successors(Some(id), |&inner| trace.loops[inner].parent);
            // Copies of a loop that unrolling an outer one makes run side by side.
            self.iterations[id] / around.map(|id| trace.width(id).max(1) as f64).product::<f64>()
                * interval as f64
        });
        let transactions = trace.accesses.values().filter(|access| access.is_global(design)).map(|access| {
            let times = trace.loops_around(access.region).next().map_or(self.items, |id| self.iterations[id]);
            let patterns = trace.patterns(access);
            let is_even = patterns.contains(&Pattern::Sequential) || patterns == [Pattern::Fixed; 2];
            let words = access.size as f64 / BUS_BYTES;
            times * if is_even { words } else { RANDOM_CYCLES * words.ceil() }
        });
        Cycles { compute: self.items + looping.sum::<f64>(), memory: transactions.sum() }
    }
}
