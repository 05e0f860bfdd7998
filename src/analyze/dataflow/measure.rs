//! Rates and depths from a run, for designs whose channel calls depend on data.

use std::collections::BTreeMap;

use super::depths::{self, Call, Script};
use crate::arena::Handle;
use crate::dialect::Design;
use crate::interp::{self, FaultKind, Item, Job, Observer, Outcome};
use crate::ir::{ChannelId, Module, Site};
use crate::sema::ExprId;
use crate::source::{Diagnostic, Level};

/// Instructions for one run, and for all the runs of a search.
const STEPS: u64 = 300_000_000;
/// Instructions for finding inputs, where there is no launch file.
pub const SEARCH_STEPS: u64 = 100_000_000;
const MOST_CALLS: usize = 8_000_000;

/// What a run with channels that never fill did.
pub struct Measurement<'a> {
    module: &'a Module,
    job: Job,
    /// The design's number for each of the module's channels. None where an end is missing.
    numbers: Vec<Option<u32>>,
    /// One for each queue, and for each kernel that runs in the background.
    pub scripts: Vec<Script>,
    /// The tokens sent and received, by the design's numbers.
    pub traffic: Vec<(u64, u64)>,
}

struct Recorder<'a> {
    numbers: &'a [Option<u32>],
    /// By launch.
    calls: BTreeMap<usize, Vec<Call>>,
    room: usize,
}

impl Recorder<'_> {
    fn record(&mut self, item: &Item, site: Site, channel: ChannelId, writes: bool) {
        if let Some(channel) = self.numbers[channel.index()].filter(|_| self.room > 0) {
            let site = if let Site::Expr(call) = site { call } else { ExprId(0) };
            self.calls.entry(item.instance).or_default().push(Call { channel, writes, site });
            self.room -= 1;
        }
    }
}

impl Observer for Recorder<'_> {
    fn sent(&mut self, item: &Item, site: Site, channel: ChannelId, _: &[u8]) {
        self.record(item, site, channel, true);
    }

    fn received(&mut self, item: &Item, site: Site, channel: ChannelId, _: &[u8]) {
        self.record(item, site, channel, false);
    }

    /// The world outside always has a token.
    fn supply(&mut self, channel: ChannelId, element: &mut [u8]) -> bool {
        element.fill(0);
        self.numbers[channel.index()].is_none()
    }
}

impl<'a> Measurement<'a> {
    /// Fails with the fault that ended the run: an error for a deadlock, and else a warning.
    pub fn take(
        design: &Design,
        module: &'a Module,
        mut job: Job,
        numbers: Vec<Option<u32>>,
        channels: usize,
    ) -> Result<Self, Diagnostic> {
        job.settings.steps = job.settings.steps.min(STEPS);
        let mut all = Self { module, job, numbers, scripts: Vec::new(), traffic: vec![(0, 0); channels] };
        let mut recorder = Recorder { numbers: &all.numbers, calls: BTreeMap::new(), room: MOST_CALLS };
        let outcome = all.run(&vec![u64::MAX; channels], &mut recorder);
        if let Some(fault) = outcome.fault {
            let level =
                if matches!(fault.kind, FaultKind::Deadlock(_)) { Level::Error } else { Level::Warning };
            return Err(fault.to_diagnostic(level, design, module));
        } else if recorder.room == 0 {
            return Err(Diagnostic::warning(format!("the run makes more than {MOST_CALLS} channel calls")));
        }
        let mut scripts = BTreeMap::<_, Script>::new();
        for (instance, calls) in recorder.calls {
            let queue = all.job.launches.get(instance).and_then(|launch| launch.queue);
            let script = scripts.entry(queue.ok_or(instance)).or_default();
            script.goal += if queue.is_some() { calls.len() } else { 0 };
            script.calls.extend(calls);
        }
        all.scripts = scripts.into_values().collect();
        for (number, traffic) in all.numbers.iter().zip(outcome.channels.values()) {
            number.iter().for_each(|&number| all.traffic[number as usize] = (traffic.sent, traffic.received));
        }
        Ok(all)
    }

    fn run(&self, depths: &[u64], recorder: &mut Recorder) -> Outcome {
        let depth =
            |id: ChannelId| (id, self.numbers[id.index()].map_or(u64::MAX, |number| depths[number as usize]));
        let job = Job { capacities: self.module.channels.ids().map(depth).collect(), ..self.job.clone() };
        interp::run(self.module, job, recorder)
    }

    /// Whether each end of each channel is in one script, so that the scripts stand for every schedule.
    pub fn has_single_ends(&self) -> bool {
        let mut owners = vec![[None; 2]; self.traffic.len()];
        self.scripts.iter().enumerate().all(|(actor, script)| {
            let mut owner =
                |call: &Call| *owners[call.channel as usize][usize::from(call.writes)].get_or_insert(actor);
            script.calls.iter().all(|call| owner(call) == actor)
        })
    }

    /// The least depths for the interpreter's own schedule, where the order of calls depends on timing.
    /// None if the search takes too long.
    pub fn search(&self) -> Option<Vec<u64>> {
        let (mut depths, mut steps) = (vec![1u64; self.traffic.len()], 0);
        let mut attempt = |depths: &[u64]| {
            let mut recorder = Recorder { numbers: &self.numbers, calls: BTreeMap::new(), room: 0 };
            let outcome = (steps < STEPS).then(|| self.run(depths, &mut recorder))?;
            steps += outcome.steps + 100_000;
            Some(outcome.fault)
        };
        while let Some(fault) = attempt(&depths)? {
            let FaultKind::Deadlock(waiters) = fault.kind else { return None };
            let full = waiters.iter().filter(|waiter| waiter.writes);
            let full: Vec<_> = full.filter_map(|waiter| self.numbers[waiter.channel.index()]).collect();
            full.first()?;
            full.into_iter()
                .for_each(|number| depths[number as usize] = depths[number as usize].saturating_mul(2));
        }
        for channel in 0..depths.len() {
            depths::lower(&mut depths, channel, |depths| {
                attempt(depths).is_some_and(|fault| fault.is_none())
            });
        }
        Some(depths)
    }
}
