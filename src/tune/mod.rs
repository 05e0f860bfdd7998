//! The checked rewrites that stay within one dialect, or leave both: `optimize`, `portable` and `sweep`.

pub mod sweep;

use std::collections::BTreeMap;

use crate::analyze::dataflow::{Basis, sdf};
use crate::analyze::{self, Workload};
use crate::check;
use crate::dialect::pipe_models;
use crate::dialect::{Design, Dialect, Target};
use crate::finding::Finding;
use crate::port::Port;
use crate::report::Details;
use crate::rules::Tuning;
use crate::rules::optimize;
use crate::sema::VarId;
use crate::source::{Diagnostic, Level};

#[derive(Clone, Copy, Debug, Default)]
pub struct Steps {
    pub reuse_loads: bool,
    pub pipelined_loads: bool,
    pub size_channels: bool,
}

/// `inputs` are those to measure rates on, and to check on if the result `is_checked`.
pub fn optimize(
    design: &Design,
    steps: Steps,
    inputs: &check::Options,
    is_checked: bool,
) -> Result<(Port, Details), Diagnostic> {
    let Steps { reuse_loads, pipelined_loads, size_channels } = steps;
    if pipelined_loads && design.dialect != Dialect::Intel {
        return Err(Diagnostic::error(format!(
            "{} is in Xilinx's dialect, which has no pipelined load units",
            design.input().path().display()
        ))
        .help("port it with `xilinx2intel` first, or leave out `--pipelined-loads`"));
    }
    let (depths, mut findings) =
        if size_channels { depths(design, &Workload::of(inputs)?)? } else { Default::default() };
    let declared = |var| design.declared_depth(var).and_then(|depth| depth.value).unwrap_or(0).max(1) as u64;
    let too_shallow = depths
        .iter()
        .copied()
        .find(|&(var, depth)| depth > declared(var) && !pipe_models::is_extended(design, var));
    // An original that deadlocks has no results. Those that it is meant to have are the same at any depth that runs.
    let roomy = depths
        .iter()
        .map(|&(var, depth)| (var, depth.max(*Target::PIPE_DEPTHS.end())))
        .filter(|&(var, _)| !pipe_models::is_extended(design, var));
    let roomy = Tuning { depths: roomy.collect(), ..Tuning::default() };
    let tuning = Tuning {
        reuse_loads,
        pipelined_loads,
        pipe_sizes: size_channels.then(|| sdf::sizes(design)),
        depths,
        ..Tuning::default()
    };
    let mut port = Port::from_rewritten(design, optimize::tune(design, &tuning)?, design.dialect);
    let inputs = &check::Options { is_sized: size_channels, ..inputs.clone() };
    if let Some((shallow, _)) = too_shallow.filter(|_| is_checked) {
        port.check(&optimize::tune(design, &roomy)?.input.read(design.dialect)?, inputs)?;
        let message = "the original deadlocks at its own depths, so the check gave it deep channels";
        findings.push(Finding::new(
            analyze::dataflow::RULE,
            Level::Warning,
            design.unit.place(design[shallow].name_token),
            message,
        ));
    } else if is_checked {
        port.check(design, inputs)?;
    }
    port.findings.append(&mut findings);
    Ok((port, Details::default()))
}

type Depths = Vec<(VarId, u64)>;

/// The depth for each channel that has a safe one, and what there is to say about them.
fn depths(design: &Design, workload: &Workload) -> Result<(Depths, Vec<Finding>), Diagnostic> {
    let dataflow = analyze::dataflow::Dataflow::of(design.runnable()?, Some(workload))?;
    let mut by_name = BTreeMap::new();
    for channel in &dataflow.channels {
        let declared = channel.declared_depth.unwrap_or(0).max(1);
        let depth = match channel.basis {
            Basis::Fixed => channel.min_depth,
            // Other data may need more, and the results of a call that does not block depend on the depth.
            Basis::Measured if !channel.is_polled => channel.min_depth.max(declared),
            Basis::Open
                if channel.writers.is_empty()
                    && channel.readers.is_empty()
                    && channel.name != channel.variable() =>
            {
                1
            }
            _ => declared,
        };
        by_name
            .entry(channel.variable())
            .and_modify(|most: &mut u64| *most = depth.max(*most))
            .or_insert(depth);
    }
    let channels = design.vars.iter().filter(|(_, var)| design.types.channel_element(var.ty).is_some());
    let is_declared = |var: &crate::sema::Var| !matches!(var.scope, crate::sema::Scope::Parameter(function) if !design[function].is_kernel);
    let depths = channels
        .filter(|(_, var)| is_declared(var))
        .filter_map(|(id, var)| Some((id, *by_name.get(&*var.name)?)))
        .collect();
    // No depth cures these, so a person must.
    let manual = |finding: Finding| Finding {
        fidelity: (finding.level == Level::Error).then_some(crate::finding::Fidelity::Manual),
        ..finding
    };
    Ok((depths, dataflow.findings.iter().cloned().map(manual).collect()))
}

/// Plain OpenCL C, checked if `check` says how. A design that needs channels is refused.
pub fn portable(design: &Design, check: Option<&check::Options>) -> Result<Port, Diagnostic> {
    let mut port = match optimize::portable(design)? {
        // It asks for no vendor's macro any more, and Intel's reading is the one that adds no hints of its own.
        Ok(plain) => Port::from_rewritten(design, plain, Dialect::Intel),
        Err(refusal) => {
            return Ok(Port { findings: vec![refusal], is_refused: true, ..Port::unchanged(design) });
        }
    };
    check.into_iter().try_for_each(|options| port.check(design, options))?;
    Ok(port)
}
