//! The input that an analysis is for, and the run that counts what only a run can tell.

use rustc_hash::FxHashMap;

use crate::check;
use crate::dialect::Design;
use crate::estimate::{KernelSize, NOMINAL_SIZE, Sizes, is_in_coalescer};
use crate::interp::{self, Argument, Item, Job, Observer, Settings};
use crate::ir::op::LoopEvent;
use crate::ir::{self, KernelId, Module, Probes};
use crate::launch::LaunchFile;
use crate::sema::StmtId;
use crate::source::Diagnostic;

/// Instructions for finding a generated input, and for the run that counts trips. A run that is cut short
/// still tells the trips of the loops that it has left.
const SEARCH_STEPS: u64 = 8_000_000;
const COUNTING_STEPS: u64 = 20_000_000;

/// What to run, where only a run can tell.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    /// Without launches in it, inputs are generated.
    pub launch: Option<LaunchFile>,
    /// How to generate them.
    pub options: check::Options,
}

impl Workload {
    pub fn of(options: &check::Options) -> Result<Workload, Diagnostic> {
        let launch = options.launch.as_deref().map(LaunchFile::read).transpose()?;
        Ok(Workload { launch, options: options.clone() })
    }

    pub(super) fn given(&self) -> Option<&LaunchFile> {
        self.launch.as_ref().filter(|file| !file.launches.is_empty())
    }

    pub fn is_given(&self) -> bool {
        self.given().is_some()
    }

    /// The search for generated inputs may take `steps`.
    pub(super) fn job(
        &self,
        design: &Design,
        module: &Module,
        steps: u64,
    ) -> Result<Option<Job>, Diagnostic> {
        match self.given() {
            Some(file) => Ok(Some(file.job(design, module, self.options.seed, Settings::default())?.0)),
            None => Ok(check::typical_job(design, &self.options, steps.saturating_mul(self.options.budget))),
        }
    }

    /// The sizes of the launch file, or else nominal ones. The design is run only if a loop's trips depend on
    /// data. Fails on a launch file that does not fit it.
    pub fn sizes(&self, design: &Design) -> Result<Sizes, Diagnostic> {
        let traces = design.kernels().map(|(kernel, _)| design.facts().trace(kernel));
        let mut loops = traces
            .flat_map(|trace| trace.loops.values().filter(|it| !is_in_coalescer(design, trace, it.frame)));
        let needs_run =
            loops.any(|it| it.has_exit || it.trips.as_ref().is_none_or(|trips| trips.variance().data));
        let probes = Probes { loops: true, ..Probes::default() };
        let module = (needs_run || self.is_given()).then(|| ir::lower(design, probes).ok()).flatten();
        let job = module.as_ref().map(|module| self.job(design, module, SEARCH_STEPS)).transpose()?;
        let Some((module, mut job)) = module.zip(job.flatten()) else { return Ok(Sizes::nominal(design)) };
        let mut sizes =
            if self.is_given() { launched(design, &module, &job) } else { Sizes::nominal(design) };
        if needs_run {
            let mut counts = Counts::default();
            job.settings.steps = COUNTING_STEPS;
            let has_ended = interp::run(&module, job, &mut counts).fault.is_none();
            let whole = counts.0.into_iter().filter(|(_, count)| has_ended || count.exits > 0);
            let average = |((kernel, stmt), count): (_, Count)| {
                (
                    (module.kernels[kernel].function, stmt),
                    count.iterations as f64 / count.entries.max(1) as f64,
                )
            };
            sizes.measured = whole.map(average).collect();
        }
        Ok(sizes)
    }
}

fn launched(design: &Design, module: &Module, job: &Job) -> Sizes {
    let mut sizes = Sizes { is_given: true, ..Sizes::default() };
    for launch in &job.launches {
        let kernel = &module.kernels[launch.kernel];
        let integers = kernel.parameters.iter().zip(&launch.arguments).filter_map(|(parameter, argument)| {
            let Argument::Value(bytes) = argument else { return None };
            let scalar = design
                .types
                .scalar(design[parameter.var].ty)
                .filter(|it| !it.is_float() && it.bits() <= 64)?;
            let value = bytes.iter().rev().fold(0, |value, &byte| value << 8 | i64::from(byte));
            Some((parameter.name.clone(), scalar.wrap(value)))
        });
        let rest = KernelSize::uniform(design, kernel.function, NOMINAL_SIZE);
        let size =
            KernelSize { arguments: integers.collect(), global: launch.global, local: launch.local, ..rest };
        *sizes.launches.entry(size).or_default() += u64::from(!kernel.shape.is_autorun);
    }
    sizes.launches.retain(|_, times| *times > 0);
    sizes
}

#[derive(Default)]
struct Counts(FxHashMap<(KernelId, StmtId), Count>);

#[derive(Default)]
struct Count {
    entries: u64,
    iterations: u64,
    exits: u64,
}

impl Observer for Counts {
    fn loop_event(&mut self, item: &Item, stmt: StmtId, event: LoopEvent) {
        let count = self.0.entry((item.kernel, stmt)).or_default();
        match event {
            LoopEvent::Enter => count.entries += 1,
            LoopEvent::Iteration => count.iterations += 1,
            LoopEvent::Exit => count.exits += 1,
        }
    }
}
