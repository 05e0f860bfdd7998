//! What the compared runs have shown. A verdict rests on this alone, and on nothing that steers the search.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::run::Run;
use super::side::Side;
use super::{Case, Expected};
use crate::ir::{ChannelId, KernelId, Site};
use crate::sema::VarId;

/// Sides are numbered: the original, then the port. A run is productive if it gave a result that a wrong
/// port could get wrong.
#[derive(Clone, Default)]
pub(super) struct Evidence {
    /// By coverage counter.
    pub reached: [Vec<bool>; 2],
    /// For each of the original's, the most times that it was reached in one compared run.
    pub most_counts: Vec<u64>,
    pub runs: usize,
    pub runs_alone: usize,
    /// Spent on solving for inputs, in all networks.
    pub solver_work: u64,
    pub bytes_left_out: usize,
    /// The original's kernels that took part in a productive run.
    pub productive: FxHashSet<KernelId>,
    /// Those that were launched more than once in a run.
    pub relaunched: FxHashSet<KernelId>,
    /// The shift registers that data passed through twice, with results after that.
    pub flushed: FxHashSet<(usize, VarId)>,
    /// The positions of the port's narrow values that were out of range in a compared run.
    pub overflowed: FxHashSet<usize>,
    /// The productive case that would serve a test bench best, with its rank.
    pub sample: Option<((bool, u64), Case)>,
    /// Where the original reads before a buffer, if no input was found on which it does not.
    pub stray_read: Option<Site>,
    /// The fewest and the most elements that a channel of the original carried in a run of its network.
    pub traffic: FxHashMap<ChannelId, (u64, u64)>,
    /// The bytes of the original's tables that the port changes, and that were read.
    pub changed_table_bytes: BTreeSet<(usize, u64)>,
}

impl Evidence {
    pub fn new(sides: &[&Side]) -> Self {
        let reached =
            [0, 1].map(|side| vec![false; sides.get(side).map_or(0, |side| side.module.counters.len())]);
        Self { reached, ..Self::default() }
    }

    /// Whether any of these counters of a side was reached.
    pub fn has_reached(&self, side: usize, counters: &[usize]) -> bool {
        counters.iter().any(|&counter| self.reached[side][counter])
    }

    /// Counts any compared run, of which `original` is the original's side.
    pub fn count(&mut self, case: &Case, original: &Run) {
        self.runs += 1;
        self.most_counts.resize(original.counts.len(), 0);
        self.most_counts.iter_mut().zip(&original.counts).for_each(|(most, &count)| *most = count.max(*most));
        self.changed_table_bytes.extend(&original.changed_table_bytes);
        self.runs_alone += usize::from(case.alone);
        for (channel, traffic) in
            original.traffic.iter().filter(|(_, traffic)| traffic.sent > 0 && !case.alone)
        {
            let (fewest, most) = self.traffic.entry(channel).or_insert((u64::MAX, 0));
            (*fewest, *most) = (traffic.sent.min(*fewest), traffic.sent.max(*most));
        }
    }

    /// Adds what was reached in a case that both sides agree on.
    pub fn add(&mut self, case: &Case, runs: &[Run], expected: &Expected, is_productive: bool) {
        for (reached, run) in self.reached.iter_mut().zip(runs) {
            reached.iter_mut().zip(&run.counts).for_each(|(is_reached, &count)| *is_reached |= count > 0);
        }
        self.bytes_left_out += expected.bytes_left_out();
        if !is_productive {
            return;
        }
        self.productive.extend(case.launches.iter().map(|launch| launch.kernel));
        if let Some(rank) = super::sample::rank(case, &runs[0])
            && self.sample.as_ref().is_none_or(|(best, _)| rank > *best)
        {
            self.sample = Some((rank, case.clone()));
        }
        self.flushed.extend(flushed_lines(runs));
    }
}

/// The followed shift registers that data passed through twice before the last result, each with its side.
pub(super) fn flushed_lines(runs: &[Run]) -> impl Iterator<Item = (usize, VarId)> {
    runs.iter().enumerate().flat_map(|(side, run)| {
        run.passes
            .iter()
            .filter(|passes| passes.before_last_result >= 2.0)
            .map(move |passes| (side, passes.var))
    })
}
