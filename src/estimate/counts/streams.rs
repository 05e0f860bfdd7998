//! Trip counts that travel through streams: every token that is written is read once.

use super::{Count, Counts};
use crate::dialect::Design;
use crate::estimate::{Basis, is_coalescer_stream};
use crate::facts::{ChannelCall, LoopId};
use crate::sema::{FunctionId, Scope, VarId};

/// The stream of a call, if it lies between two processes of one kernel.
fn inner_stream(design: &Design, call: &ChannelCall) -> Option<VarId> {
    call.channel.filter(|&var| matches!(design[var].scope, Scope::Block(_)))
}

/// Whether a kernel has channels to others, and so runs together with them.
pub fn is_joined(design: &Design, kernel: FunctionId) -> bool {
    // The trace lacks the calls in a loop that is unrolled to nothing.
    let is_stream = |&var: &VarId| {
        let ty = design.types.pointee(design[var].ty).unwrap_or(design[var].ty);
        design.types.channel_element(design.types.dimensions(ty).0).is_some()
    };
    design[kernel].parameters.iter().any(is_stream)
        || design.facts().trace(kernel).channel_calls.iter().any(|call| inner_stream(design, call).is_none())
}

impl<'a> Counts<'a> {
    fn transfers(&self) -> impl Iterator<Item = &'a ChannelCall> + Clone + use<'a> {
        self.trace.channel_calls.iter().filter(|call| call.op.reads() || call.op.writes())
    }

    /// The loops around a call whose trips are not known yet.
    fn open_around(&self, call: &ChannelCall) -> Vec<LoopId> {
        self.trace.loops_around(call.region).filter(|&id| self.is_open(id)).collect()
    }

    /// Solves each stream at which all calls are counted but for one loop, until there is none left. What a
    /// loop reads counts before what it writes.
    pub(super) fn balance_streams(&mut self) {
        let solve = |own: &Self, reads: bool| {
            own.transfers().filter(|call| call.op.reads() == reads).find_map(|call| {
                let [id] = own.open_around(call)[..] else { return None };
                Some((id, own.balanced(id, inner_stream(own.design, call)?, reads)?))
            })
        };
        while let Some((id, trips)) = solve(self, true).or_else(|| solve(self, false)) {
            self.set(id, Count::Settled(trips, Basis::Stream));
        }
    }

    /// The trips with which a loop reads, or writes, what is left of the tokens of a stream.
    fn balanced(&self, id: LoopId, stream: VarId, reads: bool) -> Option<f64> {
        let (mut left, mut in_one_trip) = (0.0, 0.0);
        (!is_coalescer_stream(self.design, self.trace, stream)).then_some(())?;
        for call in self.transfers().filter(|call| call.channel == Some(stream)) {
            let (is_own_end, open) = (call.op.reads() == reads, self.open_around(call));
            match open[..] {
                [] => left += self.runs(call.region) * if is_own_end { -1.0 } else { 1.0 },
                [only] if only == id && is_own_end => in_one_trip += self.runs(call.region),
                _ => return None,
            }
        }
        Some(if in_one_trip > 0.0 { left.max(0.0) / in_one_trip } else { 0.0 })
    }

    /// The trips of a loop that serves channels to other kernels, each of which is taken to carry as many
    /// tokens as the busiest that is counted. In a nest of such loops, the innermost does all the work.
    pub(super) fn served(&self, id: LoopId) -> Option<f64> {
        let outer = self.transfers().filter(|call| inner_stream(self.design, call).is_none());
        let own: Vec<_> = outer.filter(|call| self.open_around(call).contains(&id)).collect();
        if own.iter().any(|call| self.open_around(call).len() > 1) {
            return Some(1.0);
        }
        let in_one_trip = own.iter().map(|call| self.passes(call.region)).reduce(f64::max)?;
        Some((self.launch.tokens as f64 / in_one_trip.max(1.0)).max(1.0))
    }

    /// The tokens of the busiest call on a channel to another kernel, among those whose loops are computed.
    pub fn busiest_channel(&self) -> Option<f64> {
        let is_counted = |call: &&ChannelCall| {
            inner_stream(self.design, call).is_none()
                && self
                    .trace
                    .loops_around(call.region)
                    .all(|id| matches!(self.counts[id], Count::Computed(_)))
        };
        self.transfers().filter(is_counted).map(|call| self.passes(call.region)).reduce(f64::max)
    }
}
