//! A graph of operations, and the two things that a scheduler finds out about it: how many cycles it
//! takes, and how soon it can start again.

use std::ops::Range;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

use crate::arena::{Arena, Handle, handle};

handle! {
    /// An operation. Its inputs have smaller handles.
    NodeId
}
handle! {
    /// Something that serves a few operations in each cycle: the ports of a RAM, a bus or a FIFO.
    ResourceId
}

/// Time is counted in hundredths of a cycle, so that short operations can chain.
pub const CYCLE: i64 = 100;
/// Rounds after which times that still grow are taken to grow for ever.
const MOST_ROUNDS: usize = 40;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    /// The part of its first cycle that it needs.
    pub before: i64,
    /// The clock edges that it crosses.
    pub latency: u32,
    /// The part of its last cycle that has gone when the result is there.
    pub after: i64,
}

impl Timing {
    fn start(self, ready: i64) -> i64 {
        if ready % CYCLE + self.before > CYCLE { (ready / CYCLE + 1) * CYCLE } else { ready }
    }

    fn end(self, start: i64) -> i64 {
        match self.latency {
            0 => start + self.before,
            edges => (start / CYCLE + i64::from(edges)) * CYCLE + self.after,
        }
    }
}

#[derive(Debug)]
struct Node {
    timing: Timing,
    inputs: Range<usize>,
    resource: Option<ResourceId>,
}

/// Says that `to` cannot start before `from` has ended, `distance` iterations earlier.
#[derive(Clone, Copy, Debug)]
pub struct BackEdge {
    pub from: NodeId,
    pub to: NodeId,
    pub distance: u64,
    /// The time by which the two may overlap.
    pub overlap: i64,
}

#[derive(Debug, Default)]
pub struct Graph {
    nodes: Arena<NodeId, Node>,
    inputs: Vec<NodeId>,
}

impl Graph {
    /// The handle that the next operation will get.
    pub fn next(&self) -> NodeId {
        NodeId::from_index(self.nodes.len())
    }

    pub fn add(
        &mut self,
        timing: Timing,
        inputs: impl IntoIterator<Item = NodeId>,
        resource: Option<ResourceId>,
    ) -> NodeId {
        let start = self.inputs.len();
        self.inputs.extend(inputs);
        self.nodes.push(Node { timing, inputs: start..self.inputs.len(), resource })
    }

    pub fn timing(&self, node: NodeId) -> Timing {
        self.nodes[node].timing
    }

    /// The inputs of `node` from `first` on, as positions after `first`. Earlier ones are ready.
    fn inputs_since(&self, first: NodeId, node: usize) -> impl Iterator<Item = usize> {
        let inputs = self.nodes[NodeId::from_index(first.index() + node)].inputs.clone();
        self.inputs[inputs].iter().filter_map(move |input| input.index().checked_sub(first.index()))
    }

    /// When each operation from `first` on ends, if each starts as soon as its inputs and its resource allow.
    pub fn schedule(&self, first: NodeId, capacity: impl Fn(ResourceId) -> u32) -> Vec<i64> {
        let mut ends: Vec<i64> = Vec::with_capacity(self.nodes.len() - first.index());
        // For each cycle of each resource: its users, and a later cycle to try once it is full.
        let mut taken = FxHashMap::<(ResourceId, i64), (u32, i64)>::default();
        for node in self.nodes.values().skip(first.index()) {
            let ready = self.inputs_since(first, ends.len()).map(|input| ends[input]).max().unwrap_or(0);
            let mut start = node.timing.start(ready);
            if let Some(resource) = node.resource {
                let (wanted, most) = (start / CYCLE, capacity(resource));
                let mut cycle = wanted;
                while let Some(&(_, later)) =
                    taken.get(&(resource, cycle)).filter(|(users, _)| *users >= most)
                {
                    cycle = later;
                }
                taken.entry((resource, cycle)).or_insert((0, cycle + 1)).0 += 1;
                if cycle > wanted {
                    taken.entry((resource, wanted)).and_modify(|(_, later)| *later = cycle);
                    start = cycle * CYCLE;
                }
            }
            ends.push(node.timing.end(start));
        }
        ends
    }

    /// The least interval above `least` that the cycles through `edges` ask for, with the position of an
    /// edge that asks for it. None if `least` will do.
    pub fn recurrence(&self, first: NodeId, edges: &[BackEdge], least: u64) -> Option<(u64, usize)> {
        let (between, closing) = self.cycles_among(first, edges);
        let edges = &Vec::from_iter(closing.iter().map(|&at| edges[at]));
        let mut culprit = self.violated(first, &between, edges, least)?;
        let (mut fails, mut works) = (least, None);
        while works != Some(fails + 1) {
            let interval = works.map_or(2 * fails, |works| (fails + works) / 2);
            match self.violated(first, &between, edges, interval) {
                Some(edge) => (fails, culprit) = (interval, edge),
                None => works = Some(interval),
            }
        }
        Some((fails + 1, closing[culprit]))
    }

    /// The operations that lie on a cycle, and the positions of the edges that do. Along a shift register times
    /// grow for as many rounds as it has steps, although nothing comes back.
    fn cycles_among(&self, first: NodeId, edges: &[BackEdge]) -> (Vec<usize>, Vec<usize>) {
        let between = self.between(first, edges);
        let position = |node: usize| between.binary_search(&node).ok().map(|at| at as u32);
        let ends = |edge: &BackEdge| {
            position(edge.from.index() - first.index()).zip(position(edge.to.index() - first.index()))
        };
        let forward = between.iter().zip(0..).flat_map(|(&node, at)| {
            self.inputs_since(first, node).filter_map(move |input| Some((position(input)?, at)))
        });
        let graph = DiGraph::<(), ()>::from_edges(forward.chain(edges.iter().filter_map(ends)));
        let mut cycle_of = vec![None; between.len()];
        for (number, nodes) in kosaraju_scc(&graph).iter().enumerate().filter(|(_, it)| it.len() > 1) {
            nodes.iter().for_each(|node| cycle_of[node.index()] = Some(number));
        }
        let closes = |(from, to): (u32, u32)| {
            cycle_of[from as usize].is_some_and(|it| cycle_of[to as usize] == Some(it))
        };
        let closing = (0..edges.len()).filter(|&at| ends(&edges[at]).is_some_and(closes)).collect();
        (
            between.iter().zip(&cycle_of).filter(|(_, it)| it.is_some()).map(|(&node, _)| node).collect(),
            closing,
        )
    }

    /// The positions of the edges that may close a cycle.
    pub fn carrying(&self, first: NodeId, edges: &[BackEdge]) -> impl Iterator<Item = usize> {
        let between = self.between(first, edges);
        let is_between = move |node: NodeId| between.binary_search(&(node.index() - first.index())).is_ok();
        (0..edges.len()).filter(move |&at| is_between(edges[at].from) && is_between(edges[at].to))
    }

    /// The operations that lie on a path from the end of one back edge to the start of another.
    fn between(&self, first: NodeId, edges: &[BackEdge]) -> Vec<usize> {
        let count = self.nodes.len() - first.index();
        let (mut follows, mut leads) = (vec![false; count], vec![false; count]);
        for edge in edges {
            follows[edge.to.index() - first.index()] = true;
            leads[edge.from.index() - first.index()] = true;
        }
        for node in 0..count {
            follows[node] |= self.inputs_since(first, node).any(|input| follows[input]);
        }
        for node in (0..count).rev() {
            if leads[node] {
                self.inputs_since(first, node).for_each(|input| leads[input] = true);
            }
        }
        (0..count).filter(|&node| follows[node] && leads[node]).collect()
    }

    /// Bellman and Ford's test: with too short an interval, times grow around some cycle without end.
    fn violated(&self, first: NodeId, between: &[usize], edges: &[BackEdge], interval: u64) -> Option<usize> {
        let count = between.last().map_or(0, |last| last + 1);
        let (mut earliest, mut ends, mut worst) = (vec![0; count], vec![0; count], None);
        for _ in 0..MOST_ROUNDS {
            for &node in between {
                let timing = self.timing(NodeId::from_index(first.index() + node));
                let ready =
                    self.inputs_since(first, node).map(|input| ends[input]).fold(earliest[node], i64::max);
                ends[node] = timing.end(timing.start(ready));
            }
            worst = None;
            for (at, edge) in edges.iter().enumerate() {
                let [from, to] = [edge.from, edge.to].map(|node| node.index() - first.index());
                let (Some(end), Some(earliest)) = (ends.get(from), earliest.get_mut(to)) else { continue };
                let lead = interval.saturating_mul(edge.distance).min(u32::MAX.into()) as i64 * CYCLE;
                let arrival = end - edge.overlap - lead;
                if arrival > *earliest {
                    worst = worst.max(Some((arrival - *earliest, at)));
                    *earliest = arrival;
                }
            }
            worst?;
        }
        worst.map(|(_, at)| at)
    }
}

/// The whole cycles that `time` reaches into.
pub fn cycles(time: i64) -> u64 {
    (time.max(0) as u64).div_ceil(CYCLE as u64)
}
