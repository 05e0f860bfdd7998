//! Holds the ranges that a launch file gives for arguments against the kernels.

use crate::dialect::Design;
use crate::launch::{LaunchFile, error_at};
use crate::source::Diagnostic;

/// Refuses a guide that names no argument, or whose values do not fit.
pub(in crate::check) fn check_guides(design: &Design, file: &LaunchFile) -> Result<(), Diagnostic> {
    for guide in &file.guides {
        let kernels = design
            .kernels()
            .filter(|(_, kernel)| guide.kernel.as_ref().is_none_or(|name| *name == kernel.name));
        let parameters = kernels.flat_map(|(_, kernel)| &kernel.parameters).map(|&var| &design[var]);
        let named: Vec<_> = parameters.filter(|var| var.name == guide.argument).collect();
        if named.is_empty() {
            let owner = guide
                .kernel
                .as_ref()
                .map_or("no kernel has an".into(), |name| format!("no kernel `{name}` has an"));
            return Err(error_at(&guide.place, format!("{owner} argument `{}`", guide.argument)));
        }
        for var in named {
            let Some((scalar, _)) = design.types.words(design.types.pointee(var.ty).unwrap_or(var.ty)) else {
                continue;
            };
            let refusal = |cause| error_at(&guide.place, format!("argument `{}`: {cause}", var.name));
            guide.low.bits(scalar).and(guide.high.bits(scalar)).map_err(refusal)?;
        }
    }
    Ok(())
}
