//! What a port says of itself besides its verdict: its estimated cycles, and the tools that take it.

use std::sync::Arc;

use serde::Serialize;

use super::{Options, Port, Status};
use crate::analyze::{Cost, Workload};
use crate::dialect::{Design, Target, link};
use crate::estimate::{Basis, Carrier, Estimate, Limit, Settings, Sizes};
use crate::finding::Finding;
use crate::rules::loops::recurrences::partial_sums;
use crate::sema::{Builtin, ChannelOp};
use crate::source::{Level, Place};

const RULE: &str = "estimate";
/// A port that needs more than this many times the original's cycles gets a warning.
const TOLERATED_SLOWDOWN: f64 = 2.0;

/// The cycles of the original and of its port on one input, each with its own vendor's compiler.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Estimates {
    pub original_cycles: u64,
    pub port_cycles: u64,
    /// In a few words.
    pub input: String,
    /// Where most of the port's cycles go and why, with the line in the port.
    pub bottleneck: String,
    /// Why the two figures may not be for the same work.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<&'static str>,
}

impl Estimates {
    /// How many times the original's cycles the port needs.
    pub fn ratio(&self) -> f64 {
        self.port_cycles as f64 / self.original_cycles.max(1) as f64
    }
}

impl std::fmt::Display for Estimates {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Estimates { original_cycles, port_cycles, input, doubts, .. } = self;
        write!(out, "{original_cycles} cycles for the original and {port_cycles} for the port, on {input}")?;
        if doubts.is_empty() { Ok(()) } else { write!(out, "; but {}", doubts.join(", and ")) }
    }
}

impl Port {
    /// The estimate of the port, which was read as `design`, with its link settings. See [`Sizes::for_port`].
    pub(crate) fn estimate_on(&self, design: &Design, workload: &Workload, sizes: Sizes) -> Estimate {
        let linked = link::read(&self.link.join("\n")).unwrap_or_default();
        let measured = if sizes.measured.is_empty() { None } else { workload.sizes(design).ok() };
        let sizes = Sizes { measured: measured.unwrap_or_default().measured, ..sizes };
        Estimate::of(design, &Settings::new(design.dialect).linked(design, &linked), &sizes)
    }

    /// Nothing is estimated for a program that does not compile.
    pub(super) fn describe(&mut self, original: &Design, options: &Options) {
        let reading = self.reading.take();
        if self.status() == Status::Failed {
            return;
        }
        let uses_channels = original.channels().next().is_some();
        self.tools = Some(tools(options.rules.target, uses_channels));
        let port = reading.map_or_else(|| self.read().map(Arc::new), Ok);
        let (Ok(original), Ok(port)) = (original.runnable(), port) else { return };
        if !original.errors.is_empty() || !port.errors.is_empty() || original.kernels().next().is_none() {
            return;
        }
        if port.kernels().any(|(kernel, _)| !port.facts().trace(kernel).burst_requests.is_empty()) {
            self.tools = Some("Vitis 2021.2 and later, since it has explicit bursts");
        }
        let mut pragmas = port.kernels().flat_map(|(_, kernel)| port.hls_pragmas(&kernel.annotations));
        if pragmas.any(|it| it.other_option("cache", "port").is_some()) {
            self.tools = Some("Vitis 2023.2 and later, since a port has a cache");
        }
        let workload = options.check.as_ref().and_then(|check| Workload::of(check).ok()).unwrap_or_default();
        let given = workload.is_given().then(|| workload.sizes(original).ok()).flatten();
        let sizes = Sizes { ignores_hints: true, ..given.unwrap_or_else(|| Sizes::nominal(original)) };
        // The settings beside OpenCL C are those of an earlier port.
        let is_cpp = original.language != crate::dialect::Language::OpenCl;
        let linked = is_cpp.then(|| link::beside(&original.unit).ok()).flatten().unwrap_or_default();
        let before =
            Estimate::of(original, &Settings::new(original.dialect).linked(original, &linked), &sizes);
        let after = self.estimate_on(&port, &workload, sizes.for_port(original, &port));
        let guesses = |estimate: &Estimate| {
            let mut loops = estimate.kernels.iter().flat_map(|kernel| kernel.loops.values());
            loops.any(|it| it.basis == Basis::Guess && it.cycles > 0)
        };
        let is_guessed = guesses(&after) && !guesses(&before);
        // The static variables of a kernel that restarts need a loop around its body in OpenCL C.
        let restarts = |(id, _)| {
            original.kernel_shape(id).is_autorun
                && original.reachable_exprs(id).any(|it| {
                    original.as_var(it).is_some_and(|var| original[var].is_static && !original[var].is_const)
                        || matches!(original.as_builtin(it), Some((Builtin::Channel(ChannelOp::IsEmpty), _)))
                })
        };
        let counts_restarts = is_cpp && original.kernels().any(restarts);
        let doubts = [
            (
                counts_restarts,
                "a kernel that restarts is counted once in the original, and many times in the port",
            ),
            (is_guessed, "the port has trip counts that are guessed"),
            (
                !sizes.is_given && sizes.leave_accesses_idle(original),
                "some accesses never run at these sizes",
            ),
        ];
        let costliest = Cost::all_of(&port, &after).into_iter().next();
        let estimates = Estimates {
            original_cycles: before.cycles,
            port_cycles: after.cycles,
            input: sizes.to_string(),
            bottleneck: costliest.as_ref().map(Cost::to_string).unwrap_or_default(),
            doubts: doubts.into_iter().filter_map(|(holds, doubt)| holds.then_some(doubt)).collect(),
        };
        // Of the sums that could be reordered, the one that sets the pace is worth a warning.
        let sum = after.bottlenecks().first().and_then(|it| match it.limit? {
            Limit::Dependence(Carrier::Variable(var)) => Some(&port[*var].name),
            _ => None,
        });
        for note in self.findings.iter_mut().filter(|it| it.rule == partial_sums::RULE.name) {
            if sum.is_some_and(|sum| note.message.contains(&format!("`{sum}`"))) {
                note.level = Level::Warning;
            }
        }
        if let Some(cost) = costliest.filter(|_| !counts_restarts && estimates.ratio() > TOLERATED_SLOWDOWN) {
            self.findings.push(slowdown(original, &cost, Some(estimates.ratio()).filter(|_| !is_guessed)));
        }
        self.estimate = Some(estimates);
    }
}

/// `cost` is placed in the port, and the finding at the same line of the original if there is one. `times` is None
/// where it rests on a guess.
fn slowdown(original: &Design, cost: &Cost, times: Option<f64>) -> Finding {
    let kernel = original.kernels().find(|(_, kernel)| kernel.name == cost.kernel).map(|(kernel, _)| kernel);
    let loops = kernel.into_iter().flat_map(|kernel| original.facts().trace(kernel).loops.values());
    let mut same = loops.map(|it| original.unit.place(original[it.stmt].tokens.first));
    let place = same.find(|place| cost.is_loop && place.line_text.trim() == cost.place.line_text.trim());
    let place = place.or_else(|| Some(original.unit.place(original[kernel?].name_token)));
    let message = format!(
        "{}. Most go {} `{}`{}",
        match times {
            Some(times) => format!("the port needs an estimated {times:.1} times the original's cycles"),
            None =>
                "the port may need far more cycles than the original, which a launch file would tell".into(),
        },
        if cost.is_loop { "to a loop of" } else { "to the code outside the loops of" },
        cost.kernel,
        cost.limited_by.as_ref().map(|cause| format!(", which is limited by {cause}")).unwrap_or_default()
    );
    let top = || Place::top_of(&original.unit.sources[original.unit.main].path);
    let advice = cost.advice.map(|advice| format!("{advice}; ")).unwrap_or_default();
    Finding::new(RULE, Level::Warning, place.unwrap_or_else(top), message)
        .help(format!("{advice}`hlsport analyze` on the port shows each loop"))
}

/// As far as the vendors' documents and examples tell.
fn tools(target: Target, uses_channels: bool) -> &'static str {
    match (target, uses_channels) {
        (Target::Intel, _) => "the Intel FPGA SDK for OpenCL",
        (Target::Sdaccel, _) => "SDAccel",
        (Target::Vitis, true) => "Vitis 2020.1 and 2020.2 with XRT 2.8 or earlier, since it has pipes",
        (Target::Vitis, false) => "Vitis 2020.1 to 2023.1; AMD's later examples have no OpenCL C kernels",
        (Target::VitisCpp, _) => "Vitis 2020.2 and later",
    }
}
