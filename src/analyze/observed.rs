//! One run, for what the source does not tell: how often loops go round, and how busy memory ports are.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Workload;
use super::ports::{LoopLoad, Ports};
use crate::dialect::Design;
use crate::interp::{self, Access, Item, Memory, Observer, Watch};
use crate::ir::op::LoopEvent;
use crate::ir::{self, KernelId, Probes, Site};
use crate::sema::{FunctionId, StmtId};
use crate::source::Diagnostic;

/// Instructions for a run that need not end, since a few iterations show a loop's ports, and for one that should.
pub const GLIMPSE: u64 = 2_000_000;
pub const WHOLE_RUN: u64 = 500_000_000;

#[derive(Debug, Default)]
pub struct Observed {
    pub ports: FxHashMap<StmtId, LoopLoad>,
    /// None unless the run came to its end.
    pub counts: Option<Counts>,
}

#[derive(Debug, Default)]
pub struct Counts {
    pub iterations: FxHashMap<(KernelId, StmtId), u64>,
    /// The work-items of all launches of each kernel.
    pub items: FxHashMap<FunctionId, u64>,
    /// One compute unit of each.
    pub kernels: FxHashMap<FunctionId, KernelId>,
}

impl Observed {
    /// Empty for a design that cannot be run. Fails on a launch file that does not fit it.
    pub fn of(design: &Design, workload: &Workload, steps: u64) -> Result<Observed, Diagnostic> {
        let Ok(module) = ir::lower(design, Probes { loops: true, ..Probes::default() }) else {
            return Ok(Observed::default());
        };
        let Some(mut job) = workload.job(design, &module, 4 * GLIMPSE)? else {
            return Ok(Observed::default());
        };
        job.settings.steps = steps;
        let mut both = Both { ports: Ports::new(design), counts: Counts::default() };
        both.counts.kernels.extend(module.kernels.iter().map(|(id, kernel)| (kernel.function, id)));
        for launch in &job.launches {
            *both.counts.items.entry(module.kernels[launch.kernel].function).or_default() +=
                launch.global.iter().product::<u64>();
        }
        let has_ended = interp::run(&module, job, &mut both).fault.is_none();
        let ports = both.ports.finish().into_iter().map(|load| (load.stmt, load)).collect();
        Ok(Observed { ports, counts: has_ended.then_some(both.counts) })
    }
}

struct Both<'a> {
    ports: Ports<'a>,
    counts: Counts,
}

impl Observer for Both<'_> {
    fn watches(&mut self, memory: &Memory) -> Watch {
        self.ports.watches(memory)
    }

    fn access(&mut self, item: &Item, access: &Access) {
        self.ports.access(item, access);
    }

    fn shift(&mut self, item: &Item, site: Site, memory: &Memory, from: Range<u64>, to: u64, element: u64) {
        self.ports.shift(item, site, memory, from, to, element);
    }

    fn loop_event(&mut self, item: &Item, stmt: StmtId, event: LoopEvent) {
        *self.counts.iterations.entry((item.kernel, stmt)).or_default() +=
            u64::from(event == LoopEvent::Iteration);
        self.ports.loop_event(item, stmt, event);
    }
}
