//! The channel graph as synchronous dataflow: rates, repetitions, a schedule and the least depths.

mod balance;
mod depths;
mod measure;
mod rates;
pub mod sdf;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Workload;
use crate::dialect::Design;
use crate::dialect::graph::{ChannelGraph, Element, Instance};
use crate::finding::Finding;
use crate::ir::{self, Probes};
use crate::preprocess::Tokens;
use crate::sema::{ChannelOp, VarId};
use crate::source::{Diagnostic, Level, Place};
use balance::Edge;
use depths::{Call, Script, Stuck};
use measure::Measurement;
use rates::{Actor, Behaviour, Firings, Varies};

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

    fn behaviours(&self) -> Result<Vec<Behaviour>, Varies> {
        let (design, channels) = (self.design, &self.result.channels);
        // The ends of a pipe that is an argument are different variables of one name.
        let mut first = FxHashMap::default();
        channels
            .iter()
            .enumerate()
            .for_each(|(at, channel)| _ = first.entry(&design[channel.var].name).or_insert(at));
        let resolve = |var: VarId, offset: u64, op: ChannelOp| {
            let (start, size) = (
                *first.get(&design[var].name)?,
                design.types.size(design.types.dimensions(design[var].ty).0),
            );
            let at = start.checked_add((offset / size) as usize)?;
            let is_joined = channels.get(at)?.var == channels[start].var && channels[at].basis != Basis::Open;
            is_joined.then(|| (at as u32, blocks(design, var, op)))
        };
        let all = self.actors.iter().map(|actor| Behaviour::of(Actor::new(design, actor, &resolve)));
        let all = all.collect::<Result<Vec<_>, _>>()?;
        let mut calls = all.iter().flat_map(|it| it.before.iter().chain(&it.firing).chain(&it.after));
        match calls.find(|call| self.ends[call.channel as usize].is_none()) {
            Some(call) => Err(Varies {
                site: ir::Site::Expr(call.site),
                cause: "share their channel with a third kernel",
            }),
            None => Ok(all),
        }
    }

    /// One for each channel. Those without two ends move no tokens.
    fn edges(&self, behaviours: &[Behaviour]) -> Vec<Edge> {
        let edge = |ends: &Option<_>| {
            let (writer, reader) = ends.unwrap_or((0, 0));
            Edge { writer, reader, produced: 0, consumed: 0, initial: 0 }
        };
        let mut edges: Vec<_> = self.ends.iter().map(edge).collect();
        for behaviour in behaviours {
            for call in &behaviour.before {
                edges[call.channel as usize].initial += if call.writes { 1 } else { -1 };
            }
            for call in &behaviour.firing {
                let edge = &mut edges[call.channel as usize];
                *(if call.writes { &mut edge.produced } else { &mut edge.consumed }) += 1;
            }
        }
        edges
    }

    /// Solves the balance equations, and gives the runs that the depths must allow.
    fn balance(&mut self, behaviours: &[Behaviour], has_launches: bool) -> Result<Vec<Vec<Script>>, Varies> {
        let solve = |all: &[Behaviour]| balance::repetitions(all.len(), &self.edges(all));
        let launches: Option<Vec<_>> = behaviours.iter().map(Behaviour::flattened).collect();
        let launches = launches.filter(|all| all.iter().any(|one| one.firings != Firings::Endless));
        let (by_loop, by_launch) = (solve(behaviours), launches.as_deref().and_then(|all| solve(all).ok()));
        let (shown, solution) = match (&launches, &by_launch) {
            (Some(all), Some(counts)) if by_loop.is_err() => (&all[..], Ok(counts.clone())),
            _ => (behaviours, by_loop),
        };
        let edges = self.edges(shown);
        // A channel that one kernel uses only outside its main loop has no rate there to balance.
        let outside = |at: usize| {
            let mut calls = shown.iter().flat_map(|it| it.before.iter().chain(&it.after));
            let lacks_rate =
                |call: &Call| [edges[at].consumed, edges[at].produced][usize::from(call.writes)] == 0;
            calls.find(|call| call.channel as usize == at && lacks_rate(call))
        };
        if let Some(call) = solution.as_ref().err().and_then(|&at| outside(at)).filter(|_| launches.is_none())
        {
            return Err(Varies::beside_loop(call));
        }
        for (channel, edge) in
            self.result.channels.iter_mut().zip(&edges).filter(|(it, _)| it.basis != Basis::Open)
        {
            (channel.produced, channel.consumed) = (Some(edge.produced), Some(edge.consumed));
            channel.initial_tokens = edge.initial.max(0) as u64;
        }
        self.result.consistent = Some(solution.is_ok());
        match &solution {
            Ok(counts) => self.schedule(shown, counts, &edges),
            Err(at) => self.report_imbalance(*at, edges[*at]),
        }
        let periodic = |all: &[Behaviour], counts: &[u64]| {
            all.iter().zip(counts).map(|(it, &count)| it.periodic(count)).collect()
        };
        let finite = |all: &[Behaviour], counts: &[u64]| {
            all.iter().zip(counts).map(|(it, &count)| it.finite(count)).collect::<Option<_>>()
        };
        Ok(match (launches, by_launch, solution) {
            // The launch file tells how often each kernel runs, but no number of launches opens a cycle.
            (Some(all), ..) if has_launches => {
                let once: Vec<Vec<_>> = finite(&all, &vec![1; all.len()]).into_iter().collect();
                if matches!(depths::least(&once, edges.len()), Err(Stuck::Cycle(..))) {
                    once
                } else {
                    Vec::new()
                }
            }
            (Some(all), Some(counts), _)
                if all
                    .iter()
                    .zip(&counts)
                    .any(|(it, &count)| it.firings != Firings::Endless && count > 1) =>
            {
                let launched = (0..all.len()).filter(|&at| all[at].firings != Firings::Endless);
                let each: Vec<_> = launched
                    .map(|at| format!("`{}` {}", instance_name(self.design, self.actors[at]), counts[at]))
                    .collect();
                let message = format!(
                    "one launch of each kernel does not balance the channels; these numbers of launches do: {}",
                    each.join(", ")
                );
                self.report(
                    Level::Warning,
                    self.place(self.design[self.actors[0].kernel].name_token),
                    message,
                    "",
                );
                vec![periodic(&all, &counts)]
            }
            (Some(all), ..) => finite(&all, &vec![1; all.len()]).into_iter().collect(),
            (None, _, Ok(counts)) => {
                // A kernel that ends must get rid of its last tokens, even if nobody takes them.
                let is_uneven =
                    |it: &Behaviour| !it.before.is_empty() || !it.after.is_empty() || it.extra() != 0;
                let has_end = !has_launches && behaviours.iter().any(is_uneven);
                let leads =
                    edges.iter().map(|edge| edge.initial).chain(behaviours.iter().map(Behaviour::extra));
                let rounds = leads.map(i64::unsigned_abs).max().unwrap_or(0) + 2;
                let firings = |(count, it): (&u64, &Behaviour)| {
                    count.saturating_mul(rounds).saturating_add_signed(it.extra())
                };
                let longer: Vec<_> = counts.iter().zip(behaviours).map(firings).collect();
                let (endless, ending) = (periodic(behaviours, &counts), finite(behaviours, &longer));
                let run = |scripts: &Vec<Script>| depths::least(std::slice::from_ref(scripts), edges.len());
                // Periods never reach what follows a loop. If a kernel waits for that, depths grow with the loop.
                let last =
                    behaviours.iter().find_map(|it| it.after.first()).filter(|_| run(&endless).is_err());
                match (last, ending) {
                    (Some(_), Some(ending)) if matches!(run(&ending), Err(Stuck::Cycle(..))) => vec![ending],
                    (Some(call), _) => return Err(Varies::beside_loop(call)),
                    (None, ending) => {
                        [endless].into_iter().chain(ending.filter(|it| has_end && run(it).is_ok())).collect()
                    }
                }
            }
            (None, _, Err(_)) => Vec::new(),
        })
    }

    fn schedule(&mut self, behaviours: &[Behaviour], counts: &[u64], edges: &[Edge]) {
        const MOST_FIRINGS: u64 = 100_000;
        let firing = |(actor, times): (usize, u64)| Firing {
            kernel: instance_name(self.design, self.actors[actor]),
            times,
        };
        self.result.repetitions = counts.iter().copied().enumerate().map(firing).collect();
        let eager: Vec<_> =
            behaviours.iter().map(|it| it.firing.first().is_some_and(|call| call.writes)).collect();
        if counts.iter().all(|&count| count <= MOST_FIRINGS) {
            self.result.schedule = balance::schedule(counts, edges, &eager).into_iter().map(firing).collect();
        }
    }

    fn report_imbalance(&mut self, at: usize, edge: Edge) {
        let channel = &self.result.channels[at];
        let message = format!(
            "the rates are inconsistent: `{}` gets {} token(s) from each firing of `{}` and gives {} to each of `{}`, \
             and no numbers of firings balance that and the other channels",
            channel.name, edge.produced, channel.writers[0], edge.consumed, channel.readers[0]
        );
        let help = "in a long run a channel fills up or runs dry, whatever its depth";
        self.report(Level::Warning, channel.place.clone(), message, help);
    }

    /// Finds the depths for the `scenarios` and, where those are not enough or a launch file is given, for a run.
    fn size(
        &mut self,
        scenarios: Result<Vec<Vec<Script>>, Varies>,
        workload: Option<&Workload>,
    ) -> Result<(), Diagnostic> {
        let (count, varies) = (self.ends.len(), scenarios.as_ref().err().copied());
        let mut scenarios = scenarios.unwrap_or_default();
        let mut depths = match (!scenarios.is_empty()).then(|| depths::least(&scenarios, count)) {
            Some(Err(stuck @ (Stuck::Cycle(..) | Stuck::Starved(_)))) => {
                self.report_stuck(stuck);
                return Ok(());
            }
            found => found.and_then(Result::ok),
        };
        if varies.is_some() {
            self.result =
                Dataflow { channels: std::mem::take(&mut self.result.channels), ..Dataflow::default() };
            self.result.channels.iter_mut().for_each(|it| (it.produced, it.consumed) = (None, None));
        }
        let is_fixed = depths.is_some() || (self.result.consistent == Some(true) && scenarios.is_empty());
        if depths.is_none() {
            scenarios.clear();
        }
        let workload = workload.filter(|workload| workload.is_given() || depths.is_none());
        let module = workload.and_then(|_| ir::lower(self.design, Probes::default()).ok());
        if let Some((workload, module)) = workload.zip(module.as_ref())
            && let Some(job) = workload.job(self.design, module, measure::SEARCH_STEPS)?
        {
            let joined =
                self.result.channels.iter().zip(0..).filter(|(channel, _)| channel.basis != Basis::Open);
            let numbers: FxHashMap<_, u32> = joined.map(|(channel, at)| (&channel.name, at)).collect();
            let numbers =
                module.channels.values().map(|channel| numbers.get(&channel.name).copied()).collect();
            match Measurement::take(self.design, module, job, numbers, count) {
                Ok(run) => depths = self.measured(run, scenarios).or(depths),
                Err(fault) => {
                    // A deadlock on made-up inputs may be their fault.
                    self.result.deadlocks = fault.level == Level::Error && workload.is_given();
                    let level = if self.result.deadlocks { Level::Error } else { Level::Warning };
                    let place =
                        fault.place.map_or_else(|| self.result.channels[0].place.clone(), |place| *place);
                    let message =
                        format!("a run with channels that never fill did not finish: {}", fault.message);
                    self.report(level, place, message, fault.help.as_deref().unwrap_or_default());
                }
            }
        }
        if let Some(Varies { site, cause }) = varies {
            let (level, outcome, help) = match (&depths, workload.is_some_and(Workload::is_given)) {
                (Some(_), true) => {
                    (Level::Note, "rates and depths were measured by running the launch file", "")
                }
                (Some(_), false) => (
                    Level::Note,
                    "rates and depths were measured by running on generated inputs",
                    "give a launch file with real sizes",
                ),
                (None, _) => (
                    Level::Warning,
                    "the rates are not fixed, and no run could measure them",
                    "give a launch file on which the kernels finish",
                ),
            };
            let place = self.place(site.tokens(self.design).first);
            self.report(level, place.clone(), format!("the channel calls here {cause}, so {outcome}"), help);
            self.result.varies = Some((place, cause));
        }
        for (at, depth) in depths.into_iter().flatten().enumerate() {
            let channel = &mut self.result.channels[at];
            if channel.basis != Basis::Open {
                (channel.min_depth, channel.basis) =
                    (depth, if is_fixed { Basis::Fixed } else { Basis::Measured });
            }
        }
        Ok(())
    }

    fn measured(&mut self, mut run: Measurement, mut scenarios: Vec<Vec<Script>>) -> Option<Vec<u64>> {
        let channels = self.result.channels.iter_mut().zip(&run.traffic);
        for (channel, &(sent, received)) in
            channels.filter(|(it, _)| it.produced.is_none() && it.basis != Basis::Open)
        {
            (channel.produced, channel.consumed) = (Some(sent), Some(received));
        }
        if self.result.channels.iter().any(|channel| channel.is_polled) || !run.has_single_ends() {
            return run.search();
        }
        scenarios.push(std::mem::take(&mut run.scripts));
        depths::least(&scenarios, self.ends.len()).ok()
    }

    fn report_stuck(&mut self, stuck: Stuck) {
        let name = |call: &Call| format!("`{}`", self.result.channels[call.channel as usize].name);
        let (call, message, help) = match &stuck {
            Stuck::Cycle(reads, is_fresh) => {
                let (names, how_many) = (
                    reads.iter().map(name).collect::<Vec<_>>().join(", "),
                    if *is_fresh { "no" } else { "too few" },
                );
                let message = format!(
                    "the cycle through {names} has {how_many} initial tokens, so its kernels deadlock at any depth"
                );
                (reads[0], message, "have one kernel of the cycle write before it first reads")
            }
            Stuck::Starved(read) => (
                *read,
                format!(
                    "this read of {} deadlocks at any depth: its writer ends with fewer tokens",
                    name(read)
                ),
                "",
            ),
            Stuck::TooLong => return,
        };
        self.result.deadlocks = true;
        self.result.schedule.clear();
        self.report(Level::Error, self.place(self.design[call.site].tokens), message, help);
    }
}
