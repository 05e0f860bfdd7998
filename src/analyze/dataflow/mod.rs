//! The channel graph as synchronous dataflow: rates, repetitions, a schedule and the least depths.

mod balance;
mod depths;
mod firings;
mod measure;
mod rates;
pub mod sdf;
mod sizing;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Workload;
use crate::dialect::Design;
use crate::dialect::graph::{ChannelGraph, Element, Instance};
use crate::finding::Finding;
use crate::preprocess::Tokens;
use crate::sema::{ChannelOp, VarId};
use crate::source::{Diagnostic, Level, Place};

pub const RULE: &str = "dataflow";

#[derive(Clone, Debug, Default, Serialize)]
pub struct Dataflow {
    #[serde(skip)]
    pub channels: Vec<Channel>,
    /// Whether the rates balance. None unless they are fixed.
    pub consistent: Option<bool>,
    /// Whether the kernels wait for each other whatever the depths.
    pub deadlocks: bool,
    /// The firings of each kernel in one period.
    pub repetitions: Vec<Firing>,
    /// One period, in order.
    pub schedule: Vec<Firing>,
    /// Where the rates are not fixed, and what the calls there do.
    #[serde(skip)]
    pub varies: Option<(Place, &'static str)>,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Firing {
    pub kernel: String,
    pub times: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Channel {
    pub name: String,
    #[serde(skip)]
    pub var: VarId,
    #[serde(flatten)]
    pub place: Place,
    pub writers: Vec<String>,
    pub readers: Vec<String>,
    /// Tokens in one firing if the rates are fixed, and in the whole run if they were measured.
    pub produced: Option<u64>,
    pub consumed: Option<u64>,
    pub initial_tokens: u64,
    pub declared_depth: Option<u64>,
    /// At least 1, and just that where the basis is unknown.
    pub min_depth: u64,
    pub basis: Basis,
    /// Whether a call on it does not block.
    pub is_polled: bool,
}

impl Channel {
    /// Its name without the indexes.
    pub fn variable(&self) -> &str {
        self.name.split('[').next().unwrap_or_default()
    }
}

/// What a channel's figures rest on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// The source fixes the rates.
    Fixed,
    /// They hold for one run.
    Measured,
    /// An end is missing, or outside the program.
    Open,
    Unknown,
}

/// The pieces of one analysis.
struct Network<'a> {
    design: &'a Design,
    result: Dataflow,
    /// The kernels that use channels.
    actors: Vec<Instance>,
    /// The writer and the reader of each channel, if it has just one of each.
    ends: Vec<Option<(usize, usize)>>,
}

impl Dataflow {
    /// Without a `workload`, nothing is run. Fails on a launch file that does not fit the design.
    pub fn of(design: &Design, workload: Option<&Workload>) -> Result<Dataflow, Diagnostic> {
        let mut network = Network::new(design);
        if network.result.channels.iter().any(|channel| channel.basis != Basis::Open) {
            let scenarios = network
                .behaviours()
                .and_then(|all| network.balance(&all, workload.is_some_and(Workload::is_given)));
            network.size(scenarios, workload)?;
        }
        Ok(network.result)
    }
}

fn instance_name(design: &Design, instance: Instance) -> String {
    let (name, [x, y, z]) = (&design[instance.kernel].name, instance.unit);
    let shape = design.kernel_shape(instance.kernel);
    match shape.compute_units {
        units if !shape.is_autorun || units == [1; 3] => name.clone(),
        [_, 1, 1] => format!("{name}[{x}]"),
        [_, _, 1] => format!("{name}[{x}][{y}]"),
        _ => format!("{name}[{x}][{y}][{z}]"),
    }
}

fn blocks(design: &Design, channel: VarId, op: ChannelOp) -> bool {
    op.blocks() || design.is_blocking(channel)
}

impl<'a> Network<'a> {
    fn new(design: &'a Design) -> Self {
        let graph = ChannelGraph::of(design);
        let mut actors: Vec<_> = graph.accesses.iter().map(|access| access.instance).collect();
        actors.dedup();
        let names: Vec<_> = actors.iter().map(|&actor| instance_name(design, actor)).collect();
        let numbers: FxHashMap<_, _> = actors.iter().copied().zip(0..).collect();
        let describe = |element: &Element| {
            let [writers, readers] = [graph.writers(element), graph.readers(element)]
                .map(|all| all.iter().map(|instance| numbers[instance]).collect::<Vec<usize>>());
            let mut calls = graph.reads(element).chain(graph.writes(element));
            let depth = design.declared_depth(element.channel).and_then(|depth| depth.value);
            let channel = Channel {
                name: element.name(design),
                var: element.channel,
                place: design.unit.place(design[element.channel].name_token),
                writers: writers.iter().map(|&actor| names[actor].clone()).collect(),
                readers: readers.iter().map(|&actor| names[actor].clone()).collect(),
                produced: None,
                consumed: None,
                initial_tokens: 0,
                declared_depth: depth.map(|depth| depth.max(0) as u64),
                min_depth: 1,
                basis: if writers.is_empty() || readers.is_empty() { Basis::Open } else { Basis::Unknown },
                is_polled: calls.any(|access| !blocks(design, element.channel, access.op)),
            };
            (channel, (writers.len() == 1 && readers.len() == 1).then(|| (writers[0], readers[0])))
        };
        let (channels, ends) = graph.elements().map(describe).unzip();
        Self { design, result: Dataflow { channels, ..Dataflow::default() }, actors, ends }
    }

    fn report(&mut self, level: Level, place: Place, message: String, help: &str) {
        let finding = Finding::new(RULE, level, place, message);
        self.result.findings.push(if help.is_empty() { finding } else { finding.help(help) });
    }

    fn place(&self, tokens: impl Into<Tokens>) -> Place {
        self.design.unit.place(tokens)
    }
}
