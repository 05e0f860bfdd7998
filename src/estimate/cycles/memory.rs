//! The time that global memory takes, beyond what a schedule shows: requests wait for slots, and banks have a bandwidth.

use std::collections::BTreeMap;

use super::{Cost, Counter};
use crate::estimate::coalescers::{Coalescer, Demand, demand_in_place};
use crate::estimate::constants::*;
use crate::estimate::datapath::{Block, Traffic};
use crate::estimate::storage::{BundleId, Storage};
use crate::estimate::{Flow, Limit};
use crate::facts::{AccessId, LoopId};

/// Bursts of fewer words than this count as short.
const SHORT_BURST: f64 = 8.0;

impl<'a> Counter<'a> {
    /// The cycles that the busiest bank needs. None where the memory is not known.
    pub(super) fn memory_cycles(&self, cost: &Cost) -> Option<f64> {
        let settings = self.synthesis.settings;
        let busiest = cost.bytes.values().copied().fold(0.0, f64::max);
        match settings.flow {
            _ if settings.is_intel() => Some(busiest / (INTEL_BANKS * MEMORY_WORD) as f64),
            Flow::Kernel => Some(busiest / (BANK_BANDWIDTH * settings.period)),
            Flow::Ip => None,
        }
    }

    /// Charges a bank with bytes, and with the time that it loses between writes. Gives the cycles for which the
    /// requests wait for their port's slots.
    fn charge(
        &self,
        cost: &mut Cost<'a>,
        (bundle, writes): (BundleId, bool),
        bytes: f64,
        requests: f64,
    ) -> f64 {
        let (bundle, settings) = (&self.synthesis.memories.bundles[bundle], self.synthesis.settings);
        let lost =
            if writes && !settings.is_intel() { requests * WRITE_REQUEST_TIME * BANK_BANDWIDTH } else { 0.0 };
        *cost.bytes.entry(&bundle.bank).or_default() += bytes + lost;
        match settings.flow {
            Flow::Kernel => requests * ROUND_TRIP / f64::from(bundle.outstanding[usize::from(writes)]),
            Flow::Ip => 0.0,
        }
    }

    /// The words that an `hls::burst_maxi` is asked for at a time, on average.
    fn requested_length(&self, id: AccessId) -> Option<f64> {
        let (trace, counts) = (self.synthesis.trace, self.counts);
        let own = &trace.accesses[id];
        let (mut requests, mut words) = (0.0, Some(0.0));
        for request in
            trace.burst_requests.iter().filter(|it| (it.port, it.writes) == (own.object, own.writes))
        {
            let (runs, length) = (
                counts.runs(request.region),
                counts.mean(request.region, &[], &request.length, |it| it as f64),
            );
            // A request that the sample never meets still tells its length.
            requests += runs.max(f64::MIN_POSITIVE);
            words = words.zip(length).map(|(words, length)| words + runs.max(f64::MIN_POSITIVE) * length);
        }
        let moved = || {
            let alike =
                trace.accesses.values().filter(|it| (it.object, it.writes) == (own.object, own.writes));
            alike.map(|it| counts.runs(it.region)).sum()
        };
        (requests > 0.0).then(|| (words.unwrap_or_else(moved) / requests).max(1.0))
    }

    /// The traffic of a transfer on an `hls::burst_maxi`, whose copies in a block can make `most`.
    fn requested(&self, id: AccessId, most: Traffic) -> Traffic {
        let (design, trace) = (self.synthesis.design, self.synthesis.trace);
        let access = &trace.accesses[id];
        let words = most.bytes / access.size as f64;
        if let Some(demand) = demand_in_place(design, trace, access, self.counts).filter(|it| it.tokens > 0.0)
        {
            let spanned = trace.loops_around(access.region).next().map_or(1, |id| trace.width(id).max(1));
            let scale = words / spanned as f64 / demand.tokens;
            return Traffic {
                bytes: demand.words * scale * access.size as f64,
                requests: demand.jumps * scale,
            };
        }
        Traffic {
            requests: self.requested_length(id).map_or(0.0, |length| words / length).max(most.requests),
            ..most
        }
    }

    pub(super) fn block(&self, block: &Block) -> Cost<'a> {
        let synthesis = self.synthesis;
        let (total, interval) = (block.latency as f64, block.interval as f64);
        let mut cost = Cost { total, interval, limit: block.limit.clone(), ..Cost::default() };
        // For each direction of each bundle: the cycles of waiting, and the access that waits longest.
        let (mut shares, mut waits) = (BTreeMap::new(), BTreeMap::<_, (f64, f64, AccessId)>::new());
        for (&id, traffic) in &block.traffic {
            let (access, transfer) = (&synthesis.trace.accesses[id], &synthesis.transfers[&id]);
            let Some(bundle) = synthesis.bundle_of(access) else { continue };
            let share = *shares.entry(access.region).or_insert_with(|| self.share(access.region, &[]));
            let Traffic { bytes, requests } =
                if transfer.is_requested_by_hand { self.requested(id, *traffic) } else { *traffic };
            // A request takes a whole word of the bank, however little it asks for.
            let bytes = bytes.max(requests * MEMORY_WORD as f64);
            let wait = self.charge(&mut cost, (bundle, access.writes), bytes * share, requests * share);
            // A cache stops the pipeline until its line has come.
            let wait = if transfer.is_cached { interval + requests * share * ROUND_TRIP } else { wait };
            let (cycles, longest, slowest) = waits.entry((bundle, access.writes)).or_insert((0.0, 0.0, id));
            *cycles += wait;
            if wait > *longest {
                (*longest, *slowest) = (wait, id);
            }
        }
        for (cycles, _, id) in waits.into_values().filter(|_| synthesis.settings.flow == Flow::Kernel) {
            let (transfer, object) = (&synthesis.transfers[&id], synthesis.trace.accesses[id].object);
            let obstacle = transfer.obstacle.filter(|_| !transfer.bursts);
            let limit =
                |var| if transfer.is_cached { Limit::Misses(var) } else { Limit::Requests(var, obstacle) };
            cost.slow_to(cycles, object.map(limit));
        }
        cost
    }

    /// Its streams run side by side, and share one word a cycle on the port.
    pub(super) fn coalescer(&self, unit: &Coalescer) -> Cost<'a> {
        let (synthesis, mut cost) = (self.synthesis, Cost::default());
        let access = &synthesis.trace.accesses[unit.access];
        let Some((bundle, buffer)) = synthesis.bundle_of(access).zip(access.object) else { return cost };
        let calls = self.counts.runs(self.within.and_then(|id| self.counts.body(id))).max(1.0);
        let (mut all, mut tokens) = (Demand::default(), 0.0f64);
        for stream in unit.demands(synthesis.design, synthesis.trace, self.counts) {
            all.add(stream, 1.0 / calls);
            tokens = tokens.max(stream.tokens / calls);
            cost.slow_to(stream.cycles / calls, None);
        }
        let port = &synthesis.memories.bundles[bundle];
        let requests = all.jumps.max(all.words / f64::from(port.burst_length[usize::from(access.writes)]));
        let wait = self.charge(&mut cost, (bundle, access.writes), all.words * MEMORY_WORD as f64, requests);
        cost.interval = cost.interval.max(all.words).max(wait);
        let pace = self.memory_cycles(&cost).unwrap_or(0.0).max(cost.interval);
        cost.limit = match () {
            _ if pace <= tokens => None,
            _ if all.words < SHORT_BURST * requests => Some(Limit::Requests(buffer, None)),
            _ => Some(Limit::Words(buffer)),
        };
        let latency = COALESCER_DELAY + f64::from(port.latency + READ_REQUEST);
        Cost { total: cost.interval + latency, ..cost }
    }

    pub(super) fn copy(&self, accesses: &[AccessId], copies: &[(LoopId, i64)]) -> Cost<'a> {
        let (synthesis, mut cost) = (self.synthesis, Cost::default());
        let (settings, first) = (synthesis.settings, &synthesis.trace.accesses[accesses[0]]);
        let bytes = synthesis
            .copied_bytes(first)
            .and_then(|bytes| self.counts.mean(first.region, copies, &bytes, |it| it as f64));
        let bytes = bytes.unwrap_or((NOMINAL_SIZE * first.size) as f64).max(0.0);
        // The whole group makes one copy.
        let (share, mut words) = (1.0 / self.group, 0.0f64);
        for access in accesses.iter().map(|&id| (id, &synthesis.trace.accesses[id])) {
            let width = match synthesis.storage(access.1) {
                _ if settings.is_intel() => MEMORY_WORD,
                Storage::Bus(_) => synthesis.transfers[&access.0].width,
                Storage::Ram(ram) => {
                    ram.element_size * ram.dimensions.last().map_or(1, |it| it.pieces) * u64::from(ram.ports)
                }
                Storage::Registers | Storage::Wire => MEMORY_WORD,
            };
            let is_alone = accesses.iter().all(|id| !synthesis.transfers.contains_key(id));
            words = words.max(bytes / if is_alone { synthesis.element_size(access.1) } else { width } as f64);
            if let Some(bundle) = synthesis.bundle_of(access.1) {
                let length = synthesis.memories.bundles[bundle].burst_length[usize::from(access.1.writes)];
                let requests = bytes / (width * u64::from(length)) as f64;
                self.charge(&mut cost, (bundle, access.1.writes), bytes * share, requests * share);
            }
        }
        let is_pipelined = settings.is_intel() || settings.pipeline_threshold > 0;
        let is_switched = |id: &AccessId| {
            let access = &synthesis.trace.accesses[*id];
            access.writes
                && matches!(synthesis.storage(access), Storage::Ram(ram) if ram.banks() >= SLOW_SWITCH_BANKS)
        };
        let alone =
            COPY_CYCLES.min(1.0 + accesses.len() as f64) + f64::from(accesses.iter().any(is_switched));
        let cycles = words * if is_pipelined { 1.0 } else { alone };
        let overhead = synthesis.burst_overhead(|it| accesses.contains(&it.access));
        Cost { total: (cycles + overhead + 2.0) * share, interval: cycles * share, ..cost }
    }
}
