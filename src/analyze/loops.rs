//! What each loop carries from one iteration to the next, and how soon the next can start.

use serde::Serialize;

use super::terms::{Inputs, LoopId};
use super::trace::{Access, AccessId, Source, Trace};
use super::{Subject, latency};
use crate::dialect::{Dialect, Hint};
use crate::sema::{Space, VarId};
use crate::source::Place;
use crate::source::text::one_line;

/// Loads and stores of one loop that are compared pair by pair, where no value flows between them.
const MOST_PAIRED: usize = 64;

#[derive(Clone, Debug, Serialize)]
pub struct Loop {
    pub kernel: String,
    #[serde(flatten)]
    pub place: Place,
    /// How many loops are around it.
    pub depth: usize,
    pub hints: Vec<String>,
    pub trips: Option<u64>,
    pub form: Form,
    pub dependences: Vec<Dependence>,
    /// The fewest cycles between the starts of two iterations. None for a loop that is unrolled.
    pub estimated_ii: Option<u64>,
    /// What sets it, if it is above 1.
    pub limited_by: Option<String>,
    /// The bound that two ports for each bank of an array set, as on Xilinx. None unless a run reached the loop.
    pub port_ii: Option<u64>,
    /// The first bound without the waits for global memory.
    #[serde(skip)]
    pub compute_ii: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    Unrolled,
    Pipelined,
    /// It holds a loop that is not unrolled.
    Outer,
    /// Nothing asks for a pipeline. In an NDRange kernel, work-items overlap instead.
    Rolled,
}

#[derive(Clone, Debug, Serialize)]
pub struct Dependence {
    pub variable: String,
    pub kind: Kind,
    /// In iterations. None if it could be any.
    pub distance: Option<u64>,
    /// From the read to the write that depends on it. 0 if none does.
    pub estimated_cycles: u64,
    pub is_global: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Variable,
    Memory,
    /// Between two pointers that may be one buffer.
    Alias,
}

impl Dependence {
    fn interval(&self, factor: u64) -> u64 {
        self.estimated_cycles.saturating_mul(factor).div_ceil(self.distance.unwrap_or(1)).max(1)
    }
}

impl std::fmt::Display for Dependence {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (self.kind, self.distance) {
            (Kind::Variable, _) => write!(out, "{}", self.variable),
            (Kind::Alias, _) => write!(out, "{} (may alias)", self.variable),
            (Kind::Memory, Some(distance)) => write!(out, "{} (distance {distance})", self.variable),
            (Kind::Memory, None) => write!(out, "{} (any distance)", self.variable),
        }
    }
}

impl Subject<'_> {
    pub(super) fn describe_loop(&self, trace: &Trace, id: LoopId) -> Loop {
        let (design, hardware, looped) = (self.design, self.hardware, &trace.loops[id]);
        let stmt = looped.stmt;
        let form = match () {
            _ if looped.is_unrolled => Form::Unrolled,
            _ if hardware.is_pipelined(stmt) => Form::Pipelined,
            _ if hardware.holds_rolled_loop(stmt) => Form::Outer,
            _ => Form::Rolled,
        };
        let dependences = self.dependences(trace, id);
        let asked = design.hints(&design[stmt].annotations).find_map(|(_, hint)| match hint {
            Hint::Pipeline(interval) => Some((interval?.value?.max(1) as u64, "its hint".into(), false)),
            _ => None,
        });
        let carried = dependences
            .iter()
            .map(|it| (it.interval(looped.factor), format!("dependence on {it}"), it.is_global));
        let loads = self.observed.ports.get(&stmt).map(|load| &load.memories);
        let busiest = |is_external| {
            loads?.iter().find(|it| it.is_external == is_external && !self.shifted.contains(&it.var))
        };
        // Intel copies a memory until it has enough ports. The bus to global memory is as wide for both vendors.
        let ports =
            busiest(false).filter(|_| design.dialect == Dialect::Xilinx).into_iter().chain(busiest(true));
        let ports =
            ports.map(|it| (it.interval, format!("ports of {}", design[it.var].name), it.is_external));
        let bounds: Vec<_> = carried
            .chain(ports)
            .chain(asked)
            .filter(|(bound, ..)| *bound > 1 && form != Form::Unrolled)
            .collect();
        let worst = bounds.iter().max_by_key(|(bound, ..)| *bound);
        Loop {
            kernel: design[trace.kernel].name.clone(),
            place: design.unit.place(design[stmt].tokens.first),
            depth: looped.depth,
            hints: design[stmt]
                .annotations
                .iter()
                .map(|&id| one_line(&design.unit.written_text(design[id].tokens)))
                .collect(),
            trips: trace.trips(id, &|_| None).filter(|_| !looped.has_exit),
            form,
            estimated_ii: (form != Form::Unrolled).then(|| worst.map_or(1, |(bound, ..)| *bound)),
            limited_by: worst.map(|(_, cause, _)| cause.clone()),
            compute_ii: bounds
                .iter()
                .filter(|(.., is_global)| !is_global)
                .map(|(bound, ..)| *bound)
                .max()
                .unwrap_or(1),
            port_ii: loads.map(|_| busiest(false).map_or(1, |it| it.interval.max(1))),
            dependences,
        }
    }

    /// The worst for each variable.
    fn dependences(&self, trace: &Trace, id: LoopId) -> Vec<Dependence> {
        let (design, looped) = (self.design, &trace.loops[id]);
        let mut all: Vec<_> = (looped.recurrences.iter())
            .map(|&(var, cycles)| Dependence {
                variable: design[var].name.clone(),
                kind: Kind::Variable,
                distance: Some(1),
                estimated_cycles: cycles.into(),
                is_global: cycles >= latency::GLOBAL_MEMORY
                    && trace.accesses_in(id).any(|(_, it)| it.space == Space::Global),
            })
            .collect();
        let is_carried = |(_, access): &(AccessId, &Access)| {
            access.object.is_none_or(|var| !looped.declared.contains(&var))
        };
        let loads: Vec<_> =
            trace.accesses_in(id).filter(|(_, it)| !it.writes).filter(is_carried).take(MOST_PAIRED).collect();
        for (position, (_, store)) in
            trace.accesses_in(id).filter(|(_, it)| it.writes).filter(is_carried).enumerate()
        {
            let flowing = store.delays.0.iter().filter_map(|&(source, cycles)| match source {
                Source::Load(load) if looped.accesses.contains(&load.0) => {
                    Some((&trace.accesses[load], Some(cycles)))
                }
                _ => None,
            });
            let others =
                loads.iter().filter(|(_, load)| position < MOST_PAIRED && load.object == store.object);
            let pairs = flowing.chain(others.map(|&(_, load)| (load, None)));
            all.extend(
                pairs.filter_map(|(load, cycles)| self.through_memory(trace, id, store, load, cycles)),
            );
        }
        all.sort_by_cached_key(|it| {
            (it.variable.clone(), std::cmp::Reverse(it.interval(1)), it.kind, it.distance)
        });
        all.dedup_by(|a, b| a.variable == b.variable);
        all
    }

    /// `cycles` lie between the load and the store, if the stored value comes from the loaded one.
    fn through_memory(
        &self,
        trace: &Trace,
        id: LoopId,
        store: &Access,
        load: &Access,
        cycles: Option<u32>,
    ) -> Option<Dependence> {
        let design = self.design;
        let (written, read) = store.object.zip(load.object).filter(|_| store.space == load.space)?;
        let is_shared = |var: VarId| !design[var].is_restrict && store.space == Space::Global;
        let (kind, mut distance) = match written == read {
            true => (Kind::Memory, distance(trace, id, store, load)?),
            false => (is_shared(written) && is_shared(read)).then_some((Kind::Alias, None))?,
        };
        // A claim in a hint overrules what the compiler would assume.
        for (_, hint) in design.hints(&design[trace.loops[id].stmt].annotations) {
            let Hint::Dependence(claim) = hint else { continue };
            let names = [written, read].map(|var| &design[var].name);
            let is_about_it = claim.variable.is_none_or(|name| names.contains(&&name));
            if is_about_it && !claim.within_iteration && claim.direction.is_none_or(|it| it == "RAW") {
                claim.exists.then_some(())?;
                distance = distance.max(claim.distance.and_then(|it| Some(it.value?.max(1) as u64)));
            }
        }
        // One place that every iteration updates is kept in a register, unless others may see it.
        let is_one_place =
            !trace.terms.inputs(&store.offset).meets(Inputs::of_loops_from(trace.loops[id].depth));
        let access = match store.space {
            Space::Global => latency::GLOBAL_MEMORY,
            _ if (is_one_place && store.offset == load.offset) || self.is_in_registers(written) => 0,
            _ => latency::BLOCK_RAM,
        };
        let variable = match kind {
            Kind::Alias => format!("{} and {}", design[written].name, design[read].name),
            _ => design[written].name.clone(),
        };
        let estimated_cycles = cycles.map_or(0, |cycles| u64::from(cycles) + 2 * u64::from(access));
        Some(Dependence {
            variable,
            kind,
            distance,
            estimated_cycles,
            is_global: store.space == Space::Global,
        })
    }
}

/// How many iterations after `store` the same bytes are loaded. None if never, and `Some(None)` if the
/// addresses do not tell.
fn distance(trace: &Trace, id: LoopId, store: &Access, load: &Access) -> Option<Option<u64>> {
    let (terms, depth) = (&trace.terms, trace.loops[id].depth);
    let (Some(stride), Some(other)) = (trace.stride(&store.offset, id), trace.stride(&load.offset, id))
    else {
        return Some(None);
    };
    let [written, read] = [store, load].map(|it| terms.rest(&it.offset, Inputs::of_loops_from(depth)));
    let (gap, reaches) = (written.plus(&read, -1), reach(trace, id, store).zip(reach(trace, id, load)));
    match (gap.constant(), stride.constant(), reaches) {
        _ if stride != other => Some(None),
        (Some(gap), Some(stride), Some((stored, loaded))) => {
            // The two overlap after `d` iterations if `low < d * stride < high`.
            let (gap, stride) = (i128::from(gap), i128::from(stride));
            let (low, high) = (gap + stored.start - loaded.end, gap + stored.end - loaded.start);
            let (low, high) = if stride < 0 { (-high, -low) } else { (low, high) };
            let first = low.checked_div_euclid(stride.abs()).map_or(1, |steps| (steps + 1).max(1));
            (low < first * stride.abs() && first * stride.abs() < high).then_some(Some(first as u64))
        }
        _ if stride.is_zero() => Some(gap.is_zero().then_some(1)),
        // Rows of a length that only a run can tell are taken not to overlap.
        _ => gap.quotient(&stride).map_or(Some(None), |rows| (rows > 0).then_some(Some(rows as u64))),
    }
}

/// The bytes that an access covers in one iteration of `id`, as the loops inside it run.
fn reach(trace: &Trace, id: LoopId, access: &Access) -> Option<std::ops::Range<i128>> {
    let mut inner = trace.loops_around(access.region).take_while(|&inner| inner != id);
    inner.try_fold(0..i128::from(access.size), |range, inner| {
        let stride = trace.stride(&access.offset, inner)?.constant()?;
        let trips = if stride == 0 { 1 } else { u32::try_from(trace.trips(inner, &|_| None)?).ok()? };
        let last = i128::from(stride) * i128::from(trips.saturating_sub(1));
        Some(range.start + last.min(0)..range.end + last.max(0))
    })
}
