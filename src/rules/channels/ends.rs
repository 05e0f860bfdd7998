//! What is at the ends of each channel, and what the user must know about pipes.

use super::{declared, is_declared};
use crate::dialect::Design;
use crate::dialect::graph::{Access, ChannelGraph, Clash, Element};
use crate::finding::Fidelity;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::{Scope, Var, VarId};
use crate::source::Span;

pub(super) const RULE: Rule = Rule {
    name: "channel-ends",
    explanation: "\
Reports channels that no pipe can stand for, and pipes that may not link or load.

A pipe joins one writing kernel to another kernel that reads it. A channel that one kernel both reads and writes,
or that leads to a pin (`io`) or to the host, is `manual`. One with only one end in the program gets a warning.

XRT 2.9 and later refuse to load a design with pipes, so each port that has some says so once.
`--target vitis-cpp` writes streams, which they load.",
    apply: |rewriter| {
        report_outside_ends(rewriter);
        let Some((_, first)) = declared(rewriter.design, "channel").next() else { return };
        if !rewriter.has_reported(XRT) {
            let help = "use XRT 2.8 or older, or `--target vitis-cpp`, which writes streams";
            rewriter.report(warning(rewriter.locate(first.name_token), XRT.into()).help(help));
        }
        if !rewriter.is_inactive_reading() {
            report_ends(rewriter);
        }
    },
};

const XRT: &str = "XRT 2.9 and later refuse to load a design that has pipes";

fn warning(at: Span, message: String) -> Report {
    Report { fidelity: None, ..Report::new(at, Fidelity::Exact, message).warning() }
}

fn has_attribute(design: &Design, var: &Var, name: &str) -> bool {
    var.annotations.iter().any(|&annotation| design[annotation].name == name)
}

fn report_outside_ends(rewriter: &mut Rewriter) {
    let design = rewriter.design;
    for var in design.vars.values().filter(|var| design[var.declaration].channel_keyword.is_some()) {
        let is_argument = matches!(var.scope, Scope::Parameter(function) if design[function].is_kernel);
        let (why, help) = if has_attribute(design, var, "io") {
            (
                "leads to a pin of the board, which no pipe can",
                "join the kernel to the pin with an AXI stream in C++",
            )
        } else if has_attribute(design, var, "intel_host_accessible") {
            ("leads to the host, which no pipe can on Xilinx", "pass the data in a global buffer")
        } else if is_argument && is_declared(design, var, "pipe") {
            (
                "is an argument, and Xilinx only has pipes at program scope",
                "port the file that has both of its kernels, or declare it as a channel",
            )
        } else {
            continue;
        };
        let report =
            Report::new(rewriter.locate(var.name_token), Fidelity::Manual, format!("`{}` {why}", var.name));
        rewriter.report(report.help(help));
    }
}

fn report_ends(rewriter: &mut Rewriter) {
    let design = rewriter.design;
    let graph = ChannelGraph::of(design);
    for (channel, var) in declared(design, "channel").filter(|(_, var)| !has_attribute(design, var, "io")) {
        let elements = Element::all_of(design, channel);
        let clash = elements
            .iter()
            .find_map(|element| graph.clash(design, element))
            .map(|clash| clash_report(design, clash));
        for report in clash.into_iter().chain(loose_end(design, &graph, channel, &elements)) {
            rewriter.report(report);
        }
        let ends = elements.iter().flat_map(|element| graph.reads(element).chain(graph.writes(element)));
        let is_copied = |access: &&Access| {
            let shape = design.kernel_shape(access.instance.kernel);
            !shape.is_autorun && shape.compute_units != [1; 3]
        };
        let mut kernels: Vec<_> = ends.collect();
        kernels.dedup_by_key(|access| access.instance.kernel);
        if let Some(access) = kernels.into_iter().find(is_copied) {
            let kernel = &design[access.instance.kernel].name;
            let message =
                format!("`{kernel}` has several compute units, and only one can be joined to `{}`", var.name);
            rewriter.report(
                warning(rewriter.locate(design[access.call].tokens), message).help("link one compute unit"),
            );
        }
    }
}

fn clash_report(design: &Design, clash: Clash) -> Report {
    let (at, message) = (design.unit.locate(design[clash.call].tokens), clash.message);
    if !clash.is_certain {
        return warning(at, format!("{message}, for all that hlsport can tell of the indexes"))
            .help("a pipe joins exactly two kernels, so make the indexes constant");
    }
    Report::new(at, Fidelity::Manual, format!("{message}, and a pipe joins exactly two kernels")).help(
        match clash.is_one_kernel {
            true => "keep the items in an array, or use `--target vitis-cpp`",
            false => "give each kernel a channel of its own",
        },
    )
}

fn loose_end(design: &Design, graph: &ChannelGraph, channel: VarId, elements: &[Element]) -> Option<Report> {
    let mut loose = elements.iter().filter(|element| graph.is_one_ended(element));
    let first = loose.next()?;
    let missing = if graph.reads(first).next().is_some() { "writes" } else { "reads" };
    let others = match loose.count() {
        0 => String::new(),
        more => format!(" (and {more} more of the array have one end)"),
    };
    let message = format!("no kernel here {missing} `{}`{others}", first.name(design));
    let help = "port the file that includes the kernels at both ends, since a pipe cannot join two programs";
    Some(warning(design.unit.locate(design[channel].name_token), message).help(help))
}
