//! What a design will cost before it is synthesised: loops, arrays, memory accesses, patterns and dataflow.
//!
//! [`trace`] walks each kernel once, and the other analyses read that walk.

mod cost;
pub mod dataflow;
mod global;
mod latency;
pub mod line_bounds;
mod loops;
mod observed;
mod patterns;
pub mod ports;
pub mod productivity;
mod storage;
mod terms;
mod trace;

use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::arena::Handle;
use crate::check;
use crate::dialect::{Design, Dialect, Hardware, Hint};
use crate::finding::Finding;
use crate::interp::{Job, Settings};
use crate::ir::Module;
use crate::launch::{Enqueued, LaunchFile};
use crate::rules::optimize::pipes;
use crate::rules::shift::shift_registers;
use crate::sema::VarId;
use crate::source::{Diagnostic, Level};
pub use cost::NOMINAL_SIZE;
use cost::{Cycles, Profile};
use dataflow::{Channel, Dataflow};
pub use global::{GlobalAccess, Pattern};
pub use loops::{Dependence, Form, Kind, Loop};
use observed::Observed;
pub use patterns::{Evidence, Model, Patterns};
pub use storage::{Array, Storage};
use trace::Trace;

const RULE: &str = "analyze";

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

    fn given(&self) -> Option<&LaunchFile> {
        self.launch.as_ref().filter(|file| !file.launches.is_empty())
    }

    fn is_given(&self) -> bool {
        self.given().is_some()
    }

    /// The search for generated inputs may take `steps`.
    fn job(&self, design: &Design, module: &Module, steps: u64) -> Result<Option<Job>, Diagnostic> {
        match self.given() {
            Some(file) => Ok(Some(file.job(design, module, self.options.seed, Settings::default())?.0)),
            None => Ok(check::typical_job(design, &self.options, steps.saturating_mul(self.options.budget))),
        }
    }
}

/// Its serialised fields become fields of the file's entry in a JSON report.
#[derive(Clone, Debug, Serialize)]
pub struct Analysis {
    pub loops: Vec<Loop>,
    pub arrays: Vec<Array>,
    pub accesses: Vec<GlobalAccess>,
    /// After unrolling.
    pub global_loads: u64,
    pub global_stores: u64,
    pub patterns: Patterns,
    pub pattern_lines: Vec<Evidence>,
    pub model: Model,
    pub model_reason: String,
    /// As single work-items, with nominal sizes.
    pub estimated_cycles: Cycles,
    pub channels: Vec<Channel>,
    pub dataflow: Dataflow,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

/// The figures by which a sweep compares variants. Less is better in each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Estimate {
    pub cycles: u64,
    /// Arithmetic operators and accesses to global memory, after unrolling.
    pub operators: u64,
    pub memory_banks: u64,
    pub register_bytes: u64,
    /// The largest bound on an innermost loop.
    pub ii: u64,
}

/// A design, with what the analyses share.
struct Subject<'a> {
    design: &'a Design,
    hardware: &'a Hardware<'a>,
    /// The shift registers that the compiler builds as such.
    shifted: FxHashSet<VarId>,
    observed: Observed,
}

impl<'a> Subject<'a> {
    fn new(design: &'a Design, hardware: &'a Hardware<'a>, observed: Observed) -> Self {
        // Xilinx infers none, so there it takes a complete partition.
        let is_built = |array| {
            let is_divided = design
                .hints(&design.vars[array].annotations)
                .any(|(_, hint)| matches!(hint, Hint::Banks(_) | Hint::Memory(_)));
            (design.dialect == Dialect::Intel && !is_divided) || hardware.is_register(array)
        };
        let unrolled = shift_registers(design).into_iter().filter(|register| register.is_unrolled());
        Self {
            design,
            hardware,
            observed,
            shifted: unrolled.map(|register| register.array).filter(|&array| is_built(array)).collect(),
        }
    }

    fn loops(&self, trace: &Trace) -> Vec<Loop> {
        trace.loops.ids().map(|id| self.describe_loop(trace, id)).collect()
    }
}

/// The channel graph alone. Without a `workload`, nothing is run.
pub fn channels(design: &Design, workload: Option<&Workload>) -> Result<Dataflow, Diagnostic> {
    Dataflow::of(design, &Trace::all_of(design, &Hardware::of(design)), workload)
}

/// `flow` is the host's launches, if its source is at hand. Else they are those of the launch file.
pub fn analyze(
    original: &Design,
    workload: &Workload,
    flow: Option<&[Enqueued]>,
) -> Result<Analysis, Diagnostic> {
    let lowered = pipes::runnable(original)?;
    let design = lowered.as_ref().unwrap_or(original);
    let hardware = Hardware::of(design);
    let observed = Observed::of(design, workload, observed::GLIMPSE)?;
    let (subject, traces) = (Subject::new(design, &hardware, observed), Trace::all_of(design, &hardware));
    let mut dataflow = Dataflow::of(design, &traces, Some(workload))?;
    dataflow::sdf::review(original, &mut dataflow);
    let mut findings = std::mem::take(&mut dataflow.findings);

    let launched = workload.given().map(Enqueued::all_of);
    let flow = flow.or(launched.as_deref());
    let mut patterns = subject.patterns(&traces, flow.unwrap_or_default());
    let at_kernel = |trace: &Trace, level, message| {
        Finding::new(RULE, level, design.unit.place(design[trace.kernel].name_token), message)
    };
    let launches =
        |trace: &Trace| flow.into_iter().flatten().any(|launch| launch.kernel == design[trace.kernel].name);
    if traces.len() > 1 && dataflow.channels.is_empty() && !traces.iter().any(launches) {
        let message = "no launch of these kernels is known, so the multi-pass and kernel-to-kernel patterns were not looked for";
        findings.push(
            at_kernel(&traces[0], Level::Warning, message)
                .help("name the host code with `--host FILE`, or give a launch file"),
        );
    }
    let partial = traces.iter().filter(|trace| !trace.is_complete);
    findings.extend(partial.map(|trace| {
        at_kernel(trace, Level::Warning, "some calls were left out: they recurse, or are too many to inline")
    }));

    let loops: Vec<_> = traces.iter().map(|trace| subject.loops(trace)).collect();
    // One work-item would have no loops around barriers, since those only share out the work.
    let interval =
        |trace: &Trace, id, looped: &Loop| if trace.loops[id].has_barrier { 1 } else { looped.compute_ii };
    let each = traces.iter().zip(&loops);
    let cycles = each
        .clone()
        .map(|(trace, loops)| {
            Profile::assumed(trace, 1).cycles(design, loops, |id, it| interval(trace, id, it))
        })
        .sum();
    let mut all =
        each.flat_map(|(trace, loops)| trace.loops.ids().map(move |id| (trace, id, &loops[id.index()])));
    let stalled =
        all.find(|&(trace, id, looped)| looped.form != Form::Outer && interval(trace, id, looped) > 1);
    let (model, model_reason) = patterns.predict(stalled.map(|(.., looped)| &looped.place), cycles);

    let accesses: Vec<_> = traces.iter().flat_map(|trace| subject.global_accesses(trace)).collect();
    let count = |is_store| {
        accesses
            .iter()
            .filter(|it| it.is_store == is_store)
            .fold(0u64, |sum, it| sum.saturating_add(it.copies))
    };
    let listed = traces.iter().zip(loops).flat_map(|(trace, loops)| trace.loops.values().zip(loops));
    Ok(Analysis {
        loops: listed
            .filter(|(looped, _)| !design.runs_once(looped.stmt))
            .map(|(_, described)| described)
            .collect(),
        arrays: subject.arrays(),
        global_loads: count(false),
        global_stores: count(true),
        accesses,
        pattern_lines: std::mem::take(&mut patterns.evidence),
        patterns,
        model,
        model_reason,
        estimated_cycles: cycles,
        channels: std::mem::take(&mut dataflow.channels),
        dataflow,
        findings,
    })
}

/// Iterations are counted in a run of the launch file. Without one, sizes are nominal.
pub fn estimate(design: &Design, workload: &Workload) -> Result<Estimate, Diagnostic> {
    let hardware = Hardware::of(design);
    let steps = if workload.is_given() { observed::WHOLE_RUN } else { observed::GLIMPSE };
    let subject = Subject::new(design, &hardware, Observed::of(design, workload, steps)?);
    let counts = subject.observed.counts.as_ref().filter(|_| workload.is_given());
    let (mut estimate, are_concurrent) =
        (Estimate { ii: 1, ..Estimate::default() }, design.channels().next().is_some());
    // Where Xilinx's ports would run short, Intel pays with copies of the memory or with stalls.
    let interval = |looped: &Loop| looped.estimated_ii.max(looped.port_ii).unwrap_or(1);
    for trace in &Trace::all_of(design, &hardware) {
        let items = if trace.shape.is_single_work_item { 1 } else { NOMINAL_SIZE };
        let profile =
            counts.map_or_else(|| Profile::assumed(trace, items), |counts| Profile::measured(trace, counts));
        let lanes = design.hints(&design[trace.kernel].annotations).find_map(|(_, hint)| match hint {
            Hint::Simd(lanes) => Some(lanes.value?.max(1) as u64),
            _ => None,
        });
        let copies = trace.shape.compute_units.into_iter().fold(lanes.unwrap_or(1), u64::saturating_mul);
        let loops = subject.loops(trace);
        let Cycles { compute, memory } = profile.cycles(design, &loops, |_, looped| interval(looped));
        let cycles = (compute / if trace.shape.is_single_work_item { 1.0 } else { copies as f64 })
            .max(memory)
            .ceil() as u64;
        estimate.cycles =
            if are_concurrent { estimate.cycles.max(cycles) } else { estimate.cycles.saturating_add(cycles) };
        let units = trace
            .accesses
            .values()
            .filter(|access| access.is_global(design))
            .map(|access| (access.region, 1));
        for (region, lanes) in trace.operators.iter().copied().chain(units) {
            let count = trace.copies(region).saturating_mul(lanes.into()).saturating_mul(copies);
            estimate.operators = estimate.operators.saturating_add(count);
        }
        let innermost = loops.iter().filter(|looped| looped.form != Form::Outer).map(interval);
        estimate.ii = innermost.fold(estimate.ii, u64::max);
    }
    for array in subject.arrays() {
        estimate.memory_banks = estimate.memory_banks.saturating_add(array.banks);
        estimate.register_bytes =
            estimate.register_bytes.saturating_add(if array.banks == 0 { array.bytes } else { 0 });
    }
    Ok(estimate)
}
