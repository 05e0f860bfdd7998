//! What one iteration hands to a later one, and the interval that this asks for.

use std::collections::BTreeMap;

use super::Builder;
use crate::dialect::{Hint, Language};
use crate::estimate::constants::{Core, MEMORY_WORD};
use crate::estimate::graph::{BackEdge, CYCLE, NodeId};
use crate::estimate::pipelining::Level;
use crate::estimate::{Carrier, Limit};
use crate::facts::{Access, AccessId, Distance, LoopId};
use crate::sema::{StmtKind, VarId};

/// Pairs of a store and a load that are compared in one loop.
const MOST_PAIRS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Dependence {
    pub carrier: Carrier,
    /// Whether it passes through global memory.
    pub is_global: bool,
}

impl Dependence {
    fn limit(self) -> Limit {
        match self.carrier {
            Carrier::Memory(buffer, _) if self.is_global => Limit::RoundTrip(buffer),
            carrier => Limit::Dependence(carrier),
        }
    }
}

impl Builder<'_> {
    /// Ends a block that is a whole iteration. `carried` has each variable as the iteration finds it.
    pub(super) fn end_iteration(&mut self, id: LoopId, carried: &[(VarId, NodeId)]) -> Vec<Dependence> {
        let (synthesis, own, first) = (self.synthesis, self.synthesis.loops[id], self.open.first);
        let mut block = self.schedule();
        let mut edges = self.through_registers(id, carried);
        edges.extend(self.through_memory(id));
        let temporaries = synthesis.temporaries(id);
        edges.retain(|(edge, cause)| {
            let is_fresh = matches!(cause.carrier, Carrier::Variable(var) | Carrier::Memory(var, _) if temporaries.contains(&var));
            edge.from >= first && edge.from != edge.to && !is_fresh
        });
        let (edges, causes): (Vec<_>, Vec<Dependence>) = edges.into_iter().unzip();
        if let Some(intervals) = &mut self.register_intervals {
            let own = edges.iter().zip(&causes).filter(|(_, it)| matches!(it.carrier, Carrier::Variable(_)));
            let own = Vec::from_iter(own.map(|(&edge, _)| edge));
            intervals.insert(id, self.graph.recurrence(first, &own, 1).map_or(1, |(interval, _)| interval));
        }
        // Intel fills the pipeline of an NDRange loop with other work-items.
        let overlaps = own.is_pipelined && !(synthesis.is_ndrange && synthesis.settings.is_intel());
        if let Some((interval, at)) =
            overlaps.then(|| self.graph.recurrence(first, &edges, block.interval)).flatten()
        {
            block.limit_to(interval, || causes[at].limit());
        }
        block.limit_to(own.target.unwrap_or(1), || Limit::Hint);
        let mut dependences: Vec<_> = self.graph.carrying(first, &edges).map(|at| causes[at]).collect();
        dependences.sort();
        dependences.dedup();
        self.finish(Some(block));
        dependences
    }

    fn through_registers(&mut self, id: LoopId, carried: &[(VarId, NodeId)]) -> Vec<(BackEdge, Dependence)> {
        let mut ends: Vec<_> =
            carried.iter().map(|&(var, source)| (var, self.variables[&var], source)).collect();
        for (_, key, address, source) in self.open.loads.clone() {
            let ((object, instance), _) = key;
            let is_fixed = self.habit(object).is_some_and(|habit| !habit.moves);
            let last = self.open.contents[&key].cells.get(&address).filter(|cell| cell.is_stored && is_fixed);
            let last = last.filter(|_| instance < self.context.first_instance);
            ends.extend(object.zip(last).map(|(var, cell)| (var, cell.value, source)));
        }
        let edge = |(var, last, to): (VarId, Option<NodeId>, NodeId)| {
            let (from, timing) = (last?, self.graph.timing(last?));
            // A core's result can go straight back to its input. Where a hint asks for an interval, Vitis takes a
            // shorter adder, or gives up a register and misses its clock. Intel's DSP blocks accumulate in one cycle.
            let is_accumulator = self.sums.get(&from).is_some_and(|sum| sum.is_accumulator);
            let cycles_saved = match (self.synthesis.settings.is_intel(), self.synthesis.loops[id].target) {
                (true, _) if is_accumulator => timing.latency,
                (true, _) | (_, None) => 0,
                _ if is_accumulator => {
                    timing.latency.saturating_sub(self.operators.core(Core::ShortFloatAdd).latency)
                }
                _ => (!(1..=2).contains(&timing.latency)).into(),
            };
            let edge =
                BackEdge { from, to, distance: 1, overlap: timing.after + CYCLE * i64::from(cycles_saved) };
            Some((edge, Dependence { carrier: Carrier::Variable(var), is_global: false }))
        };
        ends.into_iter().filter_map(edge).collect()
    }

    fn through_memory(&mut self, id: LoopId) -> Vec<(BackEdge, Dependence)> {
        // The first copy of each load, and the first and the last of each store.
        let (mut loads, mut stores) =
            (BTreeMap::<AccessId, NodeId>::new(), BTreeMap::<AccessId, [NodeId; 2]>::new());
        self.open.loads.iter().for_each(|&(access, .., node)| _ = loads.entry(access).or_insert(node));
        self.open
            .stores
            .iter()
            .for_each(|&(access, node)| stores.entry(access).or_insert([node; 2])[1] = node);
        let (trace, factor, mut edges) = (self.trace, self.synthesis.loops[id].factor, Vec::new());
        stores.retain(|&store, _| self.habit(trace.accesses[store].object).is_some_and(|habit| habit.moves));
        let pairs = stores.iter().flat_map(|store| loads.iter().map(move |load| (store, load)));
        let pairs = pairs.filter(|((store, _), (load, _))| {
            self.may_meet(&trace.accesses[**store], &trace.accesses[**load])
        });
        for ((&store, nodes), (&load, &to)) in pairs.take(MOST_PAIRS) {
            let first_instance = self.context.first_instance;
            let Some((dependence, distance)) = self.dependence(id, store, load, first_instance) else {
                continue;
            };
            let distance = (distance / factor).max(1);
            edges.extend(nodes.map(|from| (BackEdge { from, to, distance, overlap: 0 }, dependence)));
        }
        edges
    }

    /// Vitis takes the pointers of a C++ kernel for different buffers.
    fn may_meet(&self, store: &Access, load: &Access) -> bool {
        let (design, facts) = (self.synthesis.design, self.synthesis.facts);
        let is_opencl =
            design.language == Language::OpenCl && store.is_global(design) && load.is_global(design);
        store.object.zip(load.object).is_some_and(|(a, b)| a == b || (is_opencl && facts.may_overlap(a, b)))
    }

    /// The dependence that the compiler must assume, with the least distance that it may have.
    fn dependence(
        &self,
        id: LoopId,
        store: AccessId,
        load: AccessId,
        first_instance: u32,
    ) -> Option<(Dependence, u64)> {
        let (synthesis, design, trace) = (self.synthesis, self.synthesis.design, self.trace);
        let (store, load) = (&trace.accesses[store], &trace.accesses[load]);
        let (written, read) =
            store.object.zip(load.object).filter(|_| self.instance(store.object).1 < first_instance)?;
        let is_global = synthesis.bundle_of(store).is_some();
        // Vitis orders the transfers on a bus by words, and the next iteration may be in the same one.
        let is_same_word = || {
            let stride = trace.stride(&store.offset, id).and_then(|stride| stride.constant());
            is_global
                && !synthesis.settings.is_intel()
                && stride.is_some_and(|it| it.unsigned_abs() < MEMORY_WORD)
        };
        let mut distance = match (written == read).then(|| trace.likely_distance(id, store, load)) {
            Some(_) if is_same_word() => Some(1),
            Some(Distance::Never) => return None,
            Some(Distance::Exactly(distance)) => Some(distance),
            Some(Distance::Unknown) | None => None,
        };
        for (_, hint) in design.hints(&design[trace.loops[id].stmt].annotations) {
            let Hint::Dependence(claim) = hint else { continue };
            // A helper knows the array by the name of its own parameter.
            let names = [Some(written), Some(read), design.root_var(store.expr), design.root_var(load.expr)];
            let is_about_it =
                claim.variable.is_none_or(|name| names.iter().flatten().any(|&it| design[it].name == name));
            if is_about_it && !claim.within_iteration && claim.direction.is_none_or(|it| it == "RAW") {
                claim.exists.then_some(())?;
                distance = distance.max(claim.distance.and_then(|it| Some(it.value?.max(1) as u64)));
            }
        }
        let carrier =
            if written == read { Carrier::Memory(written, distance) } else { Carrier::Alias(written, read) };
        Some((Dependence { carrier, is_global }, distance.unwrap_or(1)))
    }

    /// Whether the test of a loop reads what the last of the loops inside it gives, so that nothing can start sooner.
    pub(super) fn waits_for_its_exit(&self, id: LoopId) -> bool {
        let (design, facts, looped) = (self.synthesis.design, self.synthesis.facts, &self.trace.loops[id]);
        let Some(parts) = design.as_loop(looped.stmt).filter(|_| !self.synthesis.is_ndrange) else {
            return false;
        };
        let last = design
            .statements_of(parts.body)
            .into_iter()
            .rfind(|&it| self.holds_stages.contains(&(looped.frame, it)));
        let tested =
            parts.condition.into_iter().flat_map(|it| design.subexprs(it)).filter_map(|it| design.as_var(it));
        let mut tested = tested.filter(|var| looped.carried.contains(var));
        last.filter(|&it| design.as_loop(it).is_some() || matches!(design[it].kind, StmtKind::Expr(_)))
            .is_some_and(|last| tested.any(|var| facts.effects(last).assigns.contains(&var)))
    }

    /// A dependence through memory that makes Intel run the iterations of an outer loop one after another.
    pub(super) fn serial_dependence(&self, id: LoopId, first_instance: u32) -> Option<Limit> {
        let (synthesis, trace) = (self.synthesis, self.trace);
        let is_inside = |access: &Access| {
            trace
                .loops_around(access.region)
                .take_while(|&it| it != id)
                .any(|it| synthesis.is_rolled(Level::Loop(it)))
        };
        let temporaries = std::cell::LazyCell::new(|| synthesis.temporaries(id));
        let is_kept = |access: &Access| !access.object.is_some_and(|it| temporaries.contains(&it));
        let stores = trace
            .accesses_in(id)
            .filter(|(_, it)| it.writes && is_inside(it) && !synthesis.is_ndrange && is_kept(it));
        let pairs = stores.flat_map(|store| {
            trace.accesses_in(id).filter(|(_, it)| !it.writes).map(move |load| (store, load))
        });
        // Rows that the loops inside run along are taken to be different, in Intel's favour.
        let is_near = |dependence: &Dependence| matches!(dependence.carrier, Carrier::Memory(_, Some(1)));
        let mut pairs = pairs.take(MOST_PAIRS).filter(|((_, store), (_, load))| self.may_meet(store, load));
        pairs.find_map(|((store, _), (load, _))| {
            let (dependence, _) = self.dependence(id, store, load, first_instance)?;
            is_near(&dependence).then_some(Limit::Dependence(dependence.carrier))
        })
    }
}
