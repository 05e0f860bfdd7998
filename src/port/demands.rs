//! What a port asks of the code around it: bodies for the functions that it calls, and buffers that do not overlap.

use std::collections::BTreeMap;
use std::path::Path;

use super::{HostBuffer, INPUT_RULE, Kernel, Outline};
use crate::dialect::{Design, Target};
use crate::finding::{Fidelity, Finding};
use crate::launch::{Enqueued, LaunchFile};
use crate::rules::hints::overlap;
use crate::source::{Diagnostic, Level, Place};

/// A warning for each function that is called and has no body, as one from an RTL library.
pub(super) fn missing_bodies(design: &Design, target: Target) -> Vec<Finding> {
    let help = match target {
        Target::Intel => "define it in OpenCL C, or give `aoc` its library with `-l`",
        Target::VitisCpp => {
            "define it in the C++ file, as from its C model, or add its RTL as a Vitis HLS blackbox"
        }
        _ => {
            "Xilinx links no RTL library to OpenCL C: `#include` its C model, or use `--target vitis-cpp` and a blackbox"
        }
    };
    let missing = design.functions.iter().filter(|&(id, function)| {
        let is_users = !design.unit.sources[design.unit.use_site(function.name_token).file].built_in;
        function.body.is_none() && is_users && !design.facts().calls(id).is_empty()
    });
    let finding = |name, place| {
        Finding::new(
            INPUT_RULE,
            Level::Warning,
            place,
            format!("`{name}` has no body, so the port needs one"),
        )
        .help(help)
    };
    missing.map(|(_, function)| finding(&function.name, design.unit.place(function.name_token))).collect()
}

/// The overlaps in the `named` launch file, or else in the one beside the program.
pub(super) fn launched_overlaps(design: &Design, named: Option<&Path>) -> Result<Vec<Finding>, Diagnostic> {
    let Some(file) = LaunchFile::find(named, &design.unit.sources[design.unit.main].path)? else {
        return Ok(Vec::new());
    };
    let place = |kernel: &Kernel| {
        let (_, function) =
            design.kernels().find(|(_, it)| it.name == kernel.name).expect("the outline is this design's");
        design.unit.place(function.name_token)
    };
    Ok(Outline::of(design).overlaps(&Enqueued::all_of(&file), place))
}

/// The arguments that each buffer of that launch file is given to. [`launched_overlaps`] reports a bad file.
pub(super) fn launched_buffers(design: &Design, named: Option<&Path>) -> Vec<HostBuffer> {
    let file = LaunchFile::find(named, &design.unit.sources[design.unit.main].path).ok().flatten();
    let mut buffers = BTreeMap::<String, HostBuffer>::new();
    for launch in file.iter().flat_map(Enqueued::all_of) {
        for (at, name) in launch.buffers.into_iter().enumerate().filter_map(|(at, name)| Some((at, name?))) {
            buffers.entry(name).or_default().arguments.push((launch.kernel.clone(), at));
        }
    }
    buffers.into_values().collect()
}

impl Outline {
    /// A `manual` finding for each kernel that one of `launches` gives one buffer twice, where order matters.
    pub fn overlaps(&self, launches: &[Enqueued], place: impl Fn(&Kernel) -> Place) -> Vec<Finding> {
        let finding = |kernel: &Kernel| {
            let mut own = launches.iter().filter(|launch| launch.kernel == kernel.name);
            let (buffer, [first, second]) = own.find_map(|launch| {
                let buffer = |at: usize| {
                    launch.buffers.get(at)?.as_ref().filter(|it| !matches!(&it[..], "NULL" | "nullptr"))
                };
                let &(a, b) = kernel
                    .ordered_pairs
                    .iter()
                    .find(|&&(a, b)| buffer(a).is_some() && buffer(a) == buffer(b))?;
                Some((buffer(a)?, [a, b].map(|at| &kernel.parameters[at])))
            })?;
            let message = format!(
                "`{}` gets `{buffer}` for both `{first}` and `{second}`, and Vitis does not keep the order of their accesses",
                kernel.name
            );
            let finding = Finding::new(overlap::RULE.name, Level::Error, place(kernel), message);
            Some(
                Finding { fidelity: Some(Fidelity::Manual), ..finding }
                    .help("use one pointer for both, or pass a copy"),
            )
        };
        self.kernels.iter().filter_map(finding).collect()
    }
}
