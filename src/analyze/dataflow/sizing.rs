//! Finds the depth that each channel needs, and says why a network is stuck.

use super::super::Workload;
use super::depths::{Call, Script, Stuck};
use super::measure::Measurement;
use super::rates::Varies;
use super::{Basis, Network};
use super::{Dataflow, depths, measure};
use crate::ir::{self, Probes};
use crate::source::{Diagnostic, Level};
use rustc_hash::FxHashMap;

impl Network<'_> {
    /// Finds the depths for the `scenarios` and, where those are not enough or a launch file is given, for a run.
    pub(super) fn size(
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
