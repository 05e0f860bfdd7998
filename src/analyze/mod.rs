//! What a design will cost before it is synthesised: its estimate, its patterns and its dataflow.

pub mod dataflow;
pub mod line_bounds;
mod patterns;
mod prediction;
pub mod productivity;
mod rows;
mod source_lines;
mod workload;

use serde::Serialize;

use crate::dialect::Design;
use crate::estimate::{Estimate, Form, Settings, is_coalescer_stream};
use crate::finding::Finding;
use crate::launch::Enqueued;
use crate::sema::FunctionId;
use crate::source::{Diagnostic, Level};
use dataflow::{Channel, Dataflow};
pub use patterns::{Evidence, Model, Patterns};
pub use rows::{Array, Cost, Dependence, GlobalAccess, Kind, Loop, Storage};
pub use workload::Workload;

const RULE: &str = "analyze";

/// Its serialised fields become fields of the file's entry in a JSON report.
#[derive(Clone, Debug, Serialize)]
pub struct Analysis {
    pub estimated_cycles: u64,
    /// The part and the clock.
    pub estimated_for: String,
    /// The input, in a few words.
    pub estimated_on: String,
    /// The costliest first.
    pub costs: Vec<Cost>,
    pub loops: Vec<Loop>,
    pub arrays: Vec<Array>,
    pub accesses: Vec<GlobalAccess>,
    /// After unrolling.
    pub global_loads: u64,
    pub global_stores: u64,
    pub patterns: Patterns,
    pub pattern_lines: Vec<Evidence>,
    /// None for a design that has made its choice.
    pub model: Option<Model>,
    pub model_reason: String,
    pub channels: Vec<Channel>,
    pub dataflow: Dataflow,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

/// The figures by which a sweep compares variants. Less is better in each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Figures {
    pub cycles: u64,
    /// Arithmetic operators and accesses to global memory, after unrolling.
    pub operators: u64,
    pub memory_banks: u64,
    pub register_bytes: u64,
    /// The largest interval of a pipeline.
    pub ii: u64,
}

/// `flow` is the host's launches, if its source is at hand. Else they are those of the launch file.
pub fn analyze(
    original: &Design,
    settings: &Settings,
    workload: &Workload,
    flow: Option<&[Enqueued]>,
) -> Result<Analysis, Diagnostic> {
    let design = original.runnable()?;
    let sizes = workload.sizes(design)?;
    let estimate = Estimate::of(design, settings, &sizes);
    // The streams of the header's processes are sized by hlsport, and are not the user's to tune.
    let traces = || design.kernels().map(|(kernel, _)| design.facts().trace(kernel));
    let is_own = |stream| !traces().any(|trace| is_coalescer_stream(design, trace, stream));
    let mut calls = traces().flat_map(|trace| &trace.channel_calls).peekable();
    let has_only_those = calls.peek().is_some() && !calls.any(|call| call.channel.is_none_or(is_own));
    let mut dataflow =
        if has_only_those { Dataflow::default() } else { Dataflow::of(design, Some(workload))? };
    dataflow::sdf::review(original, &mut dataflow);
    dataflow.channels.retain(|channel| is_own(channel.var));
    let mut findings = std::mem::take(&mut dataflow.findings);

    let launched = workload.given().map(Enqueued::all_of);
    let flow = flow.or(launched.as_deref()).unwrap_or_default();
    let mut patterns = Patterns::of(design, flow);
    let (model, model_reason) = patterns.predict(design);
    let kernels: Vec<_> = design.kernels().map(|(kernel, _)| kernel).collect();
    let warning = |kernel: FunctionId, message| {
        Finding::new(RULE, Level::Warning, design.unit.place(design[kernel].name_token), message)
    };
    let is_launched = |&kernel: &FunctionId| flow.iter().any(|launch| launch.kernel == design[kernel].name);
    if model.is_some()
        && kernels.len() > 1
        && dataflow.channels.is_empty()
        && !kernels.iter().any(is_launched)
    {
        let message = "no launch of these kernels is known, so the multi-pass and kernel-to-kernel patterns were not looked for";
        findings.push(
            warning(kernels[0], message).help("name the host code with `--host FILE`, or give a launch file"),
        );
    }
    let partial = kernels.iter().filter(|&&kernel| !design.facts().trace(kernel).is_complete);
    findings.extend(
        partial.map(|&it| warning(it, "some calls were left out: they recurse, or are too many to inline")),
    );

    let accesses: Vec<_> =
        estimate.kernels.iter().flat_map(|kernel| rows::accesses(design, kernel)).collect();
    let count = |is_store| {
        accesses
            .iter()
            .filter(|it| it.is_store == is_store)
            .fold(0u64, |sum, it| sum.saturating_add(it.copies))
    };
    Ok(Analysis {
        estimated_cycles: estimate.cycles,
        estimated_for: settings.to_string(),
        estimated_on: sizes.to_string(),
        costs: Cost::all_of(design, &estimate),
        loops: estimate.kernels.iter().flat_map(|kernel| rows::loops(design, kernel)).collect(),
        arrays: rows::arrays(design, &estimate, false),
        global_loads: count(false),
        global_stores: count(true),
        accesses,
        pattern_lines: std::mem::take(&mut patterns.evidence),
        patterns,
        model,
        model_reason,
        channels: std::mem::take(&mut dataflow.channels),
        dataflow,
        findings,
    })
}

impl Figures {
    pub fn of(design: &Design, estimate: &Estimate) -> Figures {
        let pipelines =
            estimate.kernels.iter().flat_map(|it| it.loops.values()).filter(|it| it.form == Form::Pipelined);
        let mut figures = Figures {
            cycles: estimate.cycles,
            operators: estimate.kernels.iter().map(|kernel| kernel.operators).fold(0, u64::saturating_add),
            ii: pipelines.filter_map(|it| it.interval).fold(1, u64::max),
            ..Figures::default()
        };
        for Array { banks, bytes, .. } in rows::arrays(design, estimate, true) {
            figures.memory_banks = figures.memory_banks.saturating_add(banks);
            figures.register_bytes =
                figures.register_bytes.saturating_add(if banks == 0 { bytes } else { 0 });
        }
        figures
    }
}
