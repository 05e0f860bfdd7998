//! Finds how often each kernel fires, so that its channels balance.

use super::balance::Edge;
use super::depths::{Call, Script, Stuck};
use super::rates::{Actor, Behaviour, Firings, Varies};
use super::{Basis, Firing, Network, balance, blocks, depths, instance_name};
use crate::ir::{self};
use crate::sema::{ChannelOp, VarId};
use crate::source::Level;
use rustc_hash::FxHashMap;

impl Network<'_> {
    pub(super) fn behaviours(&self) -> Result<Vec<Behaviour>, Varies> {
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
    pub(super) fn balance(
        &mut self,
        behaviours: &[Behaviour],
        has_launches: bool,
    ) -> Result<Vec<Vec<Script>>, Varies> {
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
}
