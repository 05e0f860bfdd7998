//! Adds up the stages of a kernel: in turn, overlapped in a pipeline, or together in a dataflow region.

mod loops;
mod memory;

use std::collections::BTreeMap;

use super::constants::*;
use super::counts::Counts;
use super::datapath::{Datapath, Part, Stage};
use super::pipelining::Level;
use super::storage::Storage;
use super::{Basis, Form, KernelEstimate, KernelSize, Limit, LoopEstimate, Sizes, Synthesis};
use crate::arena::Arena;
use crate::dialect::Hint;
use crate::facts::{LoopId, Poly, RegionId, iteration_among};
use crate::limits::deep;

/// What one pass through some code takes.
#[derive(Clone, Debug, Default)]
struct Cost<'a> {
    /// From its start to its end.
    total: f64,
    /// From its start to that of the next pass, where passes overlap.
    interval: f64,
    limit: Option<Limit>,
    /// What it moves through each bank of global memory.
    bytes: BTreeMap<&'a str, f64>,
}

impl<'a> Cost<'a> {
    fn add_bytes(&mut self, other: &Cost<'a>, times: f64) {
        other.bytes.iter().for_each(|(bank, bytes)| *self.bytes.entry(bank).or_default() += bytes * times);
    }

    /// A bank that is kept busy by single transfers is blamed on those.
    fn wait_for_bank(&mut self, cycles: Option<f64>) {
        let blamed = self.limit.clone().filter(|it| matches!(it, Limit::Requests(..)));
        self.slow_to(cycles.unwrap_or(0.0), blamed.or(Some(Limit::Bandwidth)));
    }

    fn slow_to(&mut self, interval: f64, limit: Option<Limit>) {
        if interval > self.interval {
            (self.interval, self.limit) = (interval, limit);
        }
    }
}

struct Counter<'a> {
    synthesis: &'a Synthesis<'a>,
    counts: &'a Counts<'a>,
    /// The work-items in a group, and those that pass through one copy of the kernel.
    group: f64,
    items: f64,
    /// The innermost loop around the code at hand that stays a loop.
    within: Option<LoopId>,
    /// The conditions of the branches around it, which are None where their arms are not weighed.
    conditions: Vec<Option<Poly>>,
    loops: &'a mut Arena<LoopId, LoopEstimate>,
    /// How often the code at hand runs, and whether those passes overlap.
    times: f64,
    overlaps: bool,
    /// The cycles that the loops met so far have been charged with.
    charged: f64,
}

pub fn count(synthesis: &Synthesis, datapath: &Datapath, sizes: &Sizes) -> KernelEstimate {
    let (design, kernel) = (synthesis.design, synthesis.kernel);
    let unreached = |(id, looped): (LoopId, &crate::facts::Loop)| {
        let own = synthesis.loops[id];
        let (cycles, own_cycles, interval, depth, limit, dependences, memories) = Default::default();
        let form = if own.is_unrolled { Form::Unrolled } else { Form::Rolled };
        let (trips, basis) =
            own.fixed_trips.map_or((0.0, Basis::Guess), |trips| (trips as f64, Basis::Constant));
        LoopEstimate {
            stmt: looped.stmt,
            form,
            trips,
            basis,
            interval,
            depth,
            cycles,
            own_cycles,
            limit,
            dependences,
            memories,
        }
    };
    let mut loops = synthesis.trace.loops.iter().map(unreached).collect();
    let (nominal, mut launches) = (
        KernelSize::uniform(design, kernel, NOMINAL_SIZE),
        Vec::from_iter(sizes.of_kernel(&design[kernel].name)),
    );
    launches.extend(launches.is_empty().then_some((&nominal, 1)));
    let (mut cycles, mut charged, mut limit) = (0.0, 0.0, None);
    for (launch, times) in launches {
        let mut counter = Counter {
            synthesis,
            counts: &Counts::new(design, kernel, sizes, launch),
            group: 1.0,
            items: 1.0,
            within: None,
            conditions: Vec::new(),
            loops: &mut loops,
            times: times as f64,
            overlaps: false,
            charged: 0.0,
        };
        let cost = counter.kernel(&datapath.body, launch);
        (cycles, charged, limit) =
            (cycles + cost.total * times as f64, charged + counter.charged, cost.limit);
    }
    let banks = synthesis.memories.objects.iter().filter_map(|(&object, storage)| match storage {
        Storage::Registers => Some((object?, 0)),
        Storage::Ram(ram) => Some((object?, ram.banks())),
        Storage::Wire | Storage::Bus(_) => None,
    });
    KernelEstimate {
        kernel,
        cycles: cycles.round() as u64,
        outside_loops: (
            (cycles - charged).round() as u64,
            limit.filter(|_| synthesis.is_ndrange || synthesis.is_dataflow()),
        ),
        loops,
        transfers: synthesis.transfers.values().cloned().collect(),
        banks: banks.collect(),
        operators: (datapath.operators * synthesis.copies() as f64) as u64,
    }
}

impl Synthesis<'_> {
    fn is_dataflow(&self) -> bool {
        self.has_hint(&self.design[self.kernel].annotations, |hint| *hint == Hint::Dataflow)
    }

    /// The SIMD lanes times the compute units.
    fn copies(&self) -> u64 {
        let function = &self.design[self.kernel];
        let lanes = self.design.hints(&function.annotations).find_map(|(_, hint)| match hint {
            Hint::Simd(lanes) => u64::try_from(lanes.value?).ok(),
            _ => None,
        });
        let linked = self.settings.units.get(&function.name).copied();
        let units = self.design.kernel_shape(self.kernel).compute_units;
        units.into_iter().chain(lanes).chain(linked).fold(1, u64::saturating_mul).max(1)
    }

    /// The cycles before the first word of the bursts that cover `level`, and after their last.
    fn burst_overhead(&self, covers: impl Fn(&super::Transfer) -> bool) -> f64 {
        let mut waits = [0; 2];
        for access in
            self.transfers.values().filter(|it| covers(it)).map(|it| &self.trace.accesses[it.access])
        {
            let latency = self.bundle_of(access).map_or(0, |id| self.memories.bundles[id].latency);
            let wait = &mut waits[usize::from(access.writes)];
            *wait = (latency + if access.writes { WRITE_RESPONSE } else { READ_REQUEST }).max(*wait);
        }
        f64::from(waits[0] + waits[1])
    }
}

impl<'a> Counter<'a> {
    fn kernel(&mut self, body: &[Stage], launch: &KernelSize) -> Cost<'a> {
        let synthesis = self.synthesis;
        if !synthesis.is_ndrange {
            return if synthesis.is_dataflow() { self.dataflow(body) } else { self.sequence(body) };
        }
        let [items, group] =
            [launch.global, launch.local].map(|sizes| sizes.iter().map(|&it| it as f64).product::<f64>());
        let (copies, is_intel) = (synthesis.copies() as f64, synthesis.settings.is_intel());
        let passes = (items / copies).max(1.0);
        (self.times, self.overlaps) = (self.times * passes, is_intel);
        (self.group, self.items) = (group, passes);
        let item = self.sequence(body);
        let mut cost = Cost { limit: item.limit.clone(), ..Cost::default() };
        cost.total = if is_intel { item.total + (passes - 1.0) * item.interval } else { passes * item.total };
        cost.add_bytes(&item, items);
        if let Some(cycles) = self.memory_cycles(&cost).filter(|&cycles| cycles > cost.total) {
            (cost.total, cost.limit) = (cycles, Some(Limit::Bandwidth));
        }
        cost
    }

    /// The share of its passes in which the code at hand meets the conditions around `region` that are its own:
    /// those that neither a branch nor unrolling has decided.
    fn share(&self, region: Option<RegionId>, copies: &[(LoopId, i64)]) -> f64 {
        let (synthesis, trace) = (self.synthesis, self.synthesis.trace);
        let own = trace.regions_from(region).take_while(|it| it.guard.is_some() || it.within != self.within);
        let (own, is_guarded) = own.fold((0, false), |(all, any), it| (all + 1, any || it.guard.is_some()));
        let open: Option<Vec<_>> = self.conditions.iter().map(Option::as_ref).collect();
        let Some(open) = open.filter(|_| is_guarded) else { return 1.0 };
        self.counts.share(region, copies, |point, position, guard| {
            let unrolled =
                point.iterations.iter().copied().filter(|&(id, _)| synthesis.loops[id].is_unrolled);
            let unrolled: Vec<_> = unrolled.collect();
            position >= own
                || open.contains(&guard)
                || guard.value(&|atom| iteration_among(&unrolled, atom)).is_some()
        })
    }

    fn stage(&mut self, stage: &Stage) -> Cost<'a> {
        let (trace, times) = (self.synthesis.trace, self.times);
        let weight = stage.weight
            * match &stage.part {
                Part::Loop(looped) => self.share(trace.loops[looped.id].region, &looped.copies),
                Part::Copy { accesses, copies } => self.share(trace.accesses[accesses[0]].region, copies),
                _ => 1.0,
            };
        self.times *= weight;
        let one = deep(|| match &stage.part {
            Part::Block(block) => self.block(block),
            Part::Loop(looped) => self.repeat(looped),
            Part::Call { body, is_dataflow: true } => self.dataflow(body),
            Part::Call { body, .. } => self.sequence(body),
            Part::Branch { condition, copies, arms } => self.branch(condition.as_ref(), copies, arms),
            Part::Copy { accesses, copies } => self.copy(accesses, copies),
            Part::Coalescer(unit) => self.coalescer(unit),
            Part::Barrier => Cost::default(),
        });
        self.times = times;
        let mut all = Cost { total: one.total * weight, interval: one.interval * weight, ..Cost::default() };
        all.add_bytes(&one, weight);
        Cost { limit: one.limit, ..all }
    }

    /// The condition picks the first of two arms. Where nothing tells how often, the slowest always runs.
    fn branch(
        &mut self,
        condition: Option<&Poly>,
        copies: &[(LoopId, i64)],
        arms: &[Vec<Stage>],
    ) -> Cost<'a> {
        let (times, mut cost) = (self.times, Cost::default());
        let region = self.within.and_then(|id| self.counts.body(id));
        let decided = condition.filter(|it| self.counts.can_decide(it));
        let share =
            decided.and_then(|it| self.counts.mean(region, copies, it, |value| f64::from(value != 0)));
        // Where passes overlap, the slowest arm is the one that holds up the next pass longest.
        let overlaps = self.overlaps;
        let pace = |it: &Cost| if overlaps { it.interval } else { it.total };
        for (at, arm) in arms.iter().enumerate() {
            let own = share.map(|share| if at == 0 { share } else { 1.0 - share });
            self.times = times * own.unwrap_or(1.0);
            self.conditions.push(condition.map(|it| if at == 0 { it.truth() } else { it.negated() }));
            let arm = self.sequence(arm);
            self.conditions.pop();
            match (arm, own) {
                (arm, Some(own)) => {
                    (cost.total, cost.interval) =
                        (cost.total + own * arm.total, cost.interval + own * arm.interval);
                    cost.add_bytes(&arm, own);
                }
                (arm, None) if (pace(&arm), arm.total) > (pace(&cost), cost.total) => cost = arm,
                _ => {}
            }
        }
        self.times = times;
        cost
    }

    /// Stages run one after another, but calls that share no memory run together.
    fn sequence(&mut self, stages: &[Stage]) -> Cost<'a> {
        let (synthesis, mut cost) = (self.synthesis, Cost::default());
        let is_intel = synthesis.settings.is_intel();
        // The calls since the last other stage, with their ends.
        let (mut calls, mut start) = (Vec::<(&Stage, f64)>::new(), 0.0);
        for (at, stage) in stages.iter().enumerate() {
            let mut own = self.stage(stage);
            if self.is_item_pipeline(stages, at) {
                let overhead = synthesis.burst_overhead(|it| {
                    it.scope == Some(Level::Items) && stage.touches.holds(synthesis, it)
                });
                own.total = own.interval + (own.total + overhead) / self.group;
            }
            cost.add_bytes(&own, 1.0);
            cost.slow_to(own.interval, own.limit);
            match &stage.part {
                Part::Call { .. } if !is_intel => {
                    let earlier =
                        calls.iter().filter(|(call, _)| call.touches.conflicts(&stage.touches, synthesis));
                    let end = earlier.map(|&(_, end)| end).fold(start, f64::max) + own.total + 1.0;
                    cost.total = cost.total.max(end);
                    calls.push((stage, end));
                }
                Part::Block(block) if block.is_trivial && !calls.is_empty() => {}
                _ => {
                    cost.total += own.total;
                    (calls, start) = (Vec::new(), cost.total);
                }
            }
        }
        cost
    }

    /// Whether a stage is all the code between two barriers, so that Xilinx pipelines the work-items through it.
    fn is_item_pipeline(&self, stages: &[Stage], at: usize) -> bool {
        let synthesis = self.synthesis;
        let is_boundary = |at: usize| match stages.get(at).map(|stage| &stage.part) {
            None => self.within.is_none_or(|id| synthesis.loops[id].has_barrier),
            Some(Part::Loop(looped)) => synthesis.loops[looped.id].has_barrier,
            Some(part) => matches!(part, Part::Barrier | Part::Copy { .. }),
        };
        synthesis.is_ndrange
            && !synthesis.settings.is_intel()
            && matches!(stages[at].part, Part::Block(_))
            && is_boundary(at.wrapping_sub(1))
            && is_boundary(at + 1)
    }

    /// A process starts once the arrays that it reads are written, and ends after those that it streams from.
    /// So the region runs at the pace of its slowest process, or of a bank that several share.
    fn dataflow(&mut self, stages: &[Stage]) -> Cost<'a> {
        let (mut cost, mut times) = (Cost::default(), Vec::<(f64, f64)>::new());
        let (before, mut busiest) = (self.charged, self.charged);
        // The cycles of the process that needs its bank longest, and what it is limited by.
        let mut hungriest = (0.0, None);
        for stage in stages {
            self.charged = before;
            let own = self.stage(stage);
            let (mut start, mut last_token) = (0.0f64, 0.0f64);
            for (earlier, &(begun, ended)) in stages.iter().zip(&times) {
                if earlier.touches.streams_to(&stage.touches, self.synthesis) {
                    (start, last_token) = (start.max(begun), last_token.max(ended));
                } else if !earlier.touches.writes.is_disjoint(&stage.touches.reads) {
                    start = start.max(ended);
                }
            }
            let is_coalescer = matches!(stage.part, Part::Coalescer(_));
            let end = (start + own.total)
                .max(last_token + if is_coalescer { own.total - own.interval } else { 1.0 });
            times.push((start, end));
            cost.total = cost.total.max(end);
            cost.add_bytes(&own, 1.0);
            let limit = own.limit.clone().filter(|_| is_coalescer);
            if let Some(cycles) = self.memory_cycles(&own).filter(|&cycles| cycles > hungriest.0) {
                hungriest = (cycles, limit.clone());
            }
            cost.slow_to(if is_coalescer { own.interval } else { own.total }, limit);
            busiest = busiest.max(self.charged);
        }
        if let Some(cycles) = self.memory_cycles(&cost) {
            let alone = hungriest.1.filter(|_| hungriest.0 > 0.9 * cycles);
            cost.slow_to(cycles, alone.or(Some(Limit::Bandwidth)));
            cost.total = cost.total.max(cycles);
        }
        // Where memory sets the pace, the loops only wait, and the cycles count as the region's own.
        self.charged = if cost.limit.is_some() { before } else { busiest };
        cost
    }
}
