//! Points at the launches that must change because the kernels did.

use super::file::HostFile;
use crate::dialect::Dialect;
use crate::finding::Finding;
use crate::port::{Outline, Outlines};
use crate::source::Level;

pub(super) fn findings(file: &HostFile, vendor: Dialect, programs: &[&Outlines]) -> Vec<Finding> {
    if !file.mentions("clCreateKernel") && !file.mentions("Kernel") {
        return Vec::new();
    }
    let strings: Vec<_> = (0..file.tokens.len()).filter_map(|at| Some((at, file.string(at)?))).collect();
    let mut findings: Vec<Finding> = Vec::new();
    for &Outlines { original, port } in programs {
        let named: Vec<_> =
            strings.iter().copied().filter(|(_, name)| original.kernel(name).is_some()).collect();
        // Kernels' names repeat across a repository, so a host belongs to a program only if it names most.
        let launched = original.kernels.iter().filter(|kernel| !kernel.is_autorun);
        let unnamed = launched.clone().filter(|kernel| named.iter().all(|(_, name)| *name != kernel.name));
        let Some(&(first, _)) = named.first().filter(|_| unnamed.count() * 2 <= launched.count()) else {
            continue;
        };
        let changed = port.iter().flat_map(|port| {
            let each =
                named.iter().filter_map(move |&(at, name)| changed_kernel(file, at, name, original, port));
            each.chain(kernels_to_start(file, first, original, port))
        });
        for finding in changed.chain(queues(file, vendor, port.as_ref().unwrap_or(original))) {
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
    }
    findings
}

fn changed_kernel(
    file: &HostFile,
    at: usize,
    name: &str,
    original: &Outline,
    port: &Outline,
) -> Option<Finding> {
    let before = original.kernel(name)?;
    match port.kernel(name).filter(|after| !after.is_autorun) {
        None if before.is_autorun => None,
        None => Some(
            file.finding(at, Level::Warning, format!("`{name}` now starts by itself"))
                .help("remove its launch"),
        ),
        Some(after) if after.parameters != before.parameters => {
            let (old, new) = (before.parameters.join(", "), after.parameters.join(", "));
            let message = format!("`{name}` now takes `({new})`, where it took `({old})`");
            Some(file.finding(at, Level::Warning, message).help("set its arguments by the new positions"))
        }
        Some(_) => None,
    }
}

fn kernels_to_start(file: &HostFile, at: usize, original: &Outline, port: &Outline) -> Option<Finding> {
    let was_launched = |name| original.kernel(name).is_some_and(|kernel| !kernel.is_autorun);
    let new = port.kernels.iter().filter(|kernel| !kernel.is_autorun && !was_launched(&kernel.name));
    let names: Vec<_> = new.map(|kernel| format!("`{}`", kernel.name)).collect();
    let message = format!("the host must now start the former autorun kernels: {}", names.join(", "));
    let help = "before the first launch, enqueue each as a task on a queue of its own, flush it, and never wait for it";
    (!names.is_empty()).then(|| file.finding(at, Level::Warning, message).help(help))
}

/// Kernels that are joined by channels must run together, which one in-order queue does not let them.
fn queues(file: &HostFile, vendor: Dialect, port: &Outline) -> Option<Finding> {
    let joined =
        port.kernels.iter().enumerate().filter(|&(at, kernel)| !kernel.is_autorun && port.is_linked(at));
    let names: Vec<_> = joined.map(|(_, kernel)| format!("`{}`", kernel.name)).collect();
    let made: Vec<_> =
        file.positions(|name| name.starts_with("clCreateCommandQueue") || name == "CommandQueue").collect();
    let out_of_order = file.positions(|name| name == "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE").next();
    let fills_array = |&at: &usize| [2, 4].iter().any(|&steps| file.word_before(at, steps) == "]");
    let (at, cause) = match (vendor, out_of_order) {
        (Dialect::Intel, Some(at)) => (at, "Intel's run time takes the kernels of one queue in order"),
        (_, None) if made.len() < names.len() && !made.iter().any(fills_array) => {
            (*made.first()?, "this file makes fewer queues")
        }
        _ => return None,
    };
    let message = format!("{} must run at the same time, but {cause}", names.join(", "));
    (names.len() > 1)
        .then(|| file.finding(at, Level::Warning, message).help("give each a command queue of its own"))
}
