//! A straight block: how long it takes, and how soon its ports let it start again.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::address::Address;
use super::memory::{Cell, CellKey, Contents, Instance};
use super::{Builder, Part, Stage, Touches};
use crate::arena::{Arena, Handle};
use crate::estimate::Limit;
use crate::estimate::constants::*;
use crate::estimate::graph::{NodeId, ResourceId, cycles};
use crate::estimate::storage::{BundleId, Storage};
use crate::facts::AccessId;
use crate::sema::VarId;

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub latency: u64,
    /// In a pipeline, with what sets it if it is above 1.
    pub interval: u64,
    pub limit: Option<Limit>,
    /// Of each access to global memory, if its conditions all hold.
    pub traffic: BTreeMap<AccessId, Traffic>,
    pub memories: Vec<MemoryLoad>,
    /// Whether it only computes with logic, as the code between two loops that can be flattened does.
    pub is_trivial: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub bytes: f64,
    pub requests: f64,
}

/// What one iteration asks of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryLoad {
    pub array: VarId,
    /// Words in all its banks together.
    pub reads: u64,
    pub writes: u64,
    /// The cycles that its busiest bank needs for them.
    pub interval: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Resource {
    /// Banks of one group are different ones. Those of different groups may be the same.
    Ram {
        instance: Instance,
        bank: (u64, u64),
        group: u64,
    },
    Bus {
        bundle: BundleId,
        writes: bool,
    },
    Fifo {
        var: VarId,
        index: Address,
        writes: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// Words that are read, or written.
    Port(ResourceId, bool),
    Requests(AccessId),
    Bytes(AccessId),
}

/// The block that the walk is adding to.
pub struct OpenBlock {
    pub first: NodeId,
    resources: Arena<ResourceId, Resource>,
    numbers: FxHashMap<Resource, ResourceId>,
    pub demands: Vec<(Need, f64)>,
    /// The words that have a port already.
    pub words: FxHashSet<(Instance, ResourceId, bool, Address)>,
    pub contents: FxHashMap<(Instance, u64), Contents>,
    /// The loads of what the block has not written, and the stores.
    pub loads: Vec<(AccessId, (Instance, u64), Address, NodeId)>,
    pub stores: Vec<(AccessId, NodeId)>,
    /// What each conditional store to a register replaced, so that an arm of a branch can be taken back.
    pub overwritten: Vec<(CellKey, Cell)>,
    /// Conditions on data that end the loop.
    pub exits: Vec<NodeId>,
    pub touches: Touches,
}

impl OpenBlock {
    pub fn new(first: NodeId) -> Self {
        let (resources, numbers, demands, words, contents, loads, stores, exits, touches) =
            Default::default();
        Self {
            first,
            overwritten: Vec::new(),

            resources,
            numbers,
            demands,
            words,
            contents,
            loads,
            stores,
            exits,
            touches,
        }
    }

    pub fn resource(&mut self, resource: Resource) -> ResourceId {
        *self.numbers.entry(resource).or_insert_with(|| self.resources.push(resource))
    }
}

impl Block {
    pub fn limit_to(&mut self, interval: u64, limit: impl FnOnce() -> Limit) {
        if interval > self.interval {
            (self.interval, self.limit) = (interval, Some(limit()));
        }
    }
}

impl Builder<'_> {
    pub(super) fn end_block(&mut self) {
        let block =
            (self.graph.next() > self.open.first || !self.open.demands.is_empty()).then(|| self.schedule());
        self.finish(block);
    }

    pub(super) fn finish(&mut self, block: Option<Block>) {
        let touches = std::mem::replace(&mut self.open, OpenBlock::new(self.graph.next())).touches;
        self.stages.extend(block.map(|block| Stage { part: Part::Block(block), weight: 1.0, touches }));
        self.sums.clear();
    }

    pub(super) fn schedule(&self) -> Block {
        let (synthesis, open) = (self.synthesis, &self.open);
        let mut needs = BTreeMap::<Need, f64>::new();
        open.demands.iter().for_each(|&(need, amount)| *needs.entry(need).or_default() += amount);
        let mut block = Block { interval: 1, ..Block::default() };
        // The reads and writes of each port.
        let mut words = vec![[0.0; 2]; open.resources.len()];
        for (need, amount) in needs {
            match need {
                Need::Port(port, writes) => words[port.index()][usize::from(writes)] = amount,
                Need::Bytes(id) => block.traffic.entry(id).or_default().bytes = amount,
                Need::Requests(id) => block.traffic.entry(id).or_default().requests = amount,
            }
        }
        let capacities = self.share_rams(&words, &mut block);
        for (port, &resource) in open.resources.iter() {
            let interval = words[port.index()].iter().sum::<f64>().round() as u64;
            match resource {
                Resource::Fifo { var, .. } => block.limit_to(interval, || Limit::Channel(var)),
                Resource::Bus { bundle, writes } => {
                    let mut single = block
                        .traffic
                        .keys()
                        .filter(|id| !synthesis.is_streamed(**id))
                        .map(|&id| (id, &self.trace.accesses[id]));
                    let single =
                        single.find(|(_, it)| it.writes == writes && synthesis.bundle_of(it) == Some(bundle));
                    let why = single.and_then(|(id, it)| it.object.zip(synthesis.transfers[&id].obstacle));
                    block.limit_to(interval, || {
                        Limit::Bundle(synthesis.memories.bundles[bundle].name.clone(), why)
                    });
                }
                Resource::Ram { .. } => {}
            }
        }
        let ends = self.graph.schedule(open.first, |port| capacities[port.index()]);
        block.latency = cycles(ends.iter().copied().max().unwrap_or(0)).max(block.interval);
        block.is_trivial =
            open.demands.is_empty() && (block.latency <= 2 || open.stores.is_empty() && block.latency <= 4);
        let exits =
            open.exits.iter().filter_map(|exit| ends.get(exit.index().checked_sub(open.first.index())?));
        if !synthesis.settings.is_intel() {
            block.limit_to(cycles(exits.copied().max().unwrap_or(0)), || Limit::Exit);
        }
        block
    }

    /// Bounds the interval by each array's busiest bank, and gives the accesses that each resource serves in a cycle.
    fn share_rams(&self, words: &[[f64; 2]], block: &mut Block) -> Vec<u32> {
        let (synthesis, is_intel) = (self.synthesis, self.synthesis.settings.is_intel());
        let mut capacities = vec![if is_intel { u32::MAX } else { 1 }; words.len()];
        let mut arrays = BTreeMap::<Instance, Vec<(ResourceId, u64)>>::new();
        for (port, resource) in self.open.resources.iter() {
            if let Resource::Ram { instance, group, .. } = *resource {
                arrays.entry(instance).or_default().push((port, group));
            }
        }
        for ((object, _), banks) in arrays {
            let (Some(array), Storage::Ram(ram)) = (object, &synthesis.memories.objects[&object]) else {
                continue;
            };
            let mut busiest = BTreeMap::<u64, [f64; 2]>::new();
            let mut total = [0.0; 2];
            for &(port, group) in &banks {
                let (own, most) = (words[port.index()], busiest.entry(group).or_default());
                *most = std::cmp::max_by(*most, own, |a, b| (a[0] + a[1]).total_cmp(&(b[0] + b[1])));
                total = [total[0] + own[0], total[1] + own[1]];
            }
            let [reads, writes] =
                [0, 1].map(|at| busiest.values().map(|it| it[at]).sum::<f64>().round() as u64);
            let is_replicated =
                ram.can_replicate && self.context.is_pipelined && reads <= REPLICATED_READ_PORTS.into();
            let interval = match () {
                _ if is_intel => writes.div_ceil(INTEL_WRITE_PORTS.into()),
                _ if is_replicated && writes <= 1 => 1,
                _ => (reads + writes).div_ceil(ram.ports.into()),
            };
            let ports = if interval <= 1 && self.context.is_pipelined { u32::MAX } else { ram.ports };
            banks.iter().for_each(|(port, _)| capacities[port.index()] = capacities[port.index()].max(ports));
            block.limit_to(interval, || Limit::Ports(array));
            let [reads, writes] = total.map(|words| words.round() as u64);
            block.memories.push(MemoryLoad { array, reads, writes, interval: interval.max(1) });
        }
        block.memories.sort_by_key(|load| std::cmp::Reverse(load.interval));
        capacities
    }
}
