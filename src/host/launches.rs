//! Points at the launches that a person must change.

use tree_sitter::Node;

use super::file::Call;
use super::flow::Flow;
use super::operands::receiver;
use super::rewrite::Rewrite;
use crate::dialect::Dialect;
use crate::finding::Finding;
use crate::port::{Outline, Outlines};

pub(super) fn report(rewrite: &mut Rewrite, vendor: Dialect, programs: &[&Outlines]) {
    let file = rewrite.file;
    if !file.mentions("clCreateKernel") && !file.mentions("Kernel") {
        return;
    }
    let strings: Vec<_> = file.strings().filter_map(|at| Some((at, file.string(at)?))).collect();
    for &Outlines { original, port, .. } in programs {
        let named: Vec<_> =
            strings.iter().copied().filter(|(_, name)| original.kernel(name).is_some()).collect();
        // Kernels' names repeat across a repository, so a host belongs to a program only if it names most.
        let launched = original.kernels.iter().filter(|kernel| !kernel.is_autorun);
        let unnamed = launched.clone().filter(|kernel| named.iter().all(|(_, name)| *name != kernel.name));
        if named.is_empty() || unnamed.count() * 2 > launched.count() {
            continue;
        }
        // On Xilinx the launch helpers follow such changes.
        let intels = port.as_ref().filter(|_| vendor == Dialect::Intel);
        let changed =
            named.iter().filter_map(|&(at, name)| changed_kernel(rewrite, at, name, original, intels?));
        let findings: Vec<_> = changed.chain(queues(rewrite, vendor, intels.unwrap_or(original))).collect();
        findings.into_iter().for_each(|finding| rewrite.report(finding));
    }
}

/// Refuses the launches that plainly pass one buffer for two ports. `flow` is that of the file with its headers.
pub(super) fn refuse_overlaps(rewrite: &mut Rewrite, flow: impl FnOnce() -> Flow, programs: &[&Outlines]) {
    let file = rewrite.file;
    let Some(first) = file.names(|name| name.starts_with("clSetKernelArg") || name == "setArg").next() else {
        return;
    };
    let (launches, place) = (flow().launches, file.unit.sources.place(file.span(first)));
    let overlaps = programs.iter().flat_map(|it| it.original.overlaps(&launches, |_| place.clone()));
    overlaps.for_each(|finding| rewrite.report(finding));
}

fn changed_kernel(
    rewrite: &Rewrite,
    at: Node,
    name: &str,
    original: &Outline,
    port: &Outline,
) -> Option<Finding> {
    let before = original.kernel(name)?;
    match port.kernel(name).filter(|after| !after.is_autorun) {
        None if before.is_autorun => None,
        None => Some(rewrite.warning(at, format!("`{name}` now starts by itself")).help("remove its launch")),
        Some(after) if after.parameters != before.parameters => {
            let (old, new) = (before.parameters.join(", "), after.parameters.join(", "));
            let message = format!("`{name}` now takes `({new})`, where it took `({old})`");
            Some(rewrite.warning(at, message).help("set its arguments by the new positions"))
        }
        Some(_) => None,
    }
}

/// Kernels that are joined by channels must run together, which one in-order queue does not let them.
fn queues(rewrite: &Rewrite, vendor: Dialect, outline: &Outline) -> Option<Finding> {
    let file = rewrite.file;
    let joined = outline
        .kernels
        .iter()
        .enumerate()
        .filter(|&(at, kernel)| !kernel.is_autorun && outline.is_linked(at));
    let names: Vec<_> = joined.map(|(_, kernel)| format!("`{}`", kernel.name)).collect();
    let is_queue = |call: &Call| call.name.starts_with("clCreateCommandQueue") || call.name == "CommandQueue";
    let made: Vec<_> = file.calls().filter(is_queue).collect();
    let out_of_order = file.names(|name| name == "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE").next();
    // A queue that goes into an array, or into no variable, may be made many times.
    let is_single = |call: &Call| receiver(file, call).is_some_and(|name| !name.contains('['));
    let (at, cause) = match (vendor, out_of_order) {
        (Dialect::Intel, Some(at)) => (at, "Intel's run time takes the kernels of one queue in order"),
        (_, None) if made.len() < names.len() && made.iter().all(is_single) => {
            (made.first()?.node, "this file makes fewer queues")
        }
        _ => return None,
    };
    let message = format!("{} must run at the same time, but {cause}", names.join(", "));
    (names.len() > 1).then(|| rewrite.warning(at, message).help("give each a command queue of its own"))
}
