//! How a host calls a C++ kernel: its name, and the arguments that give its work size.

use super::names::new_kernel_name;
use crate::dialect::graph::{Instance, unit_kernel_name};
use crate::dialect::{Design, KernelShape};
use crate::sema::{Builtin, FunctionId, WorkItemQuery};

/// The name of the C++ kernel that stands for one copy of a kernel.
pub fn instance_name(design: &Design, instance: Instance) -> String {
    let name = unit_kernel_name(design, instance);
    new_kernel_name(design, instance.kernel).filter(|_| name == design[instance.kernel].name).unwrap_or(name)
}

/// An argument through which the host gives the size of an NDRange.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkSize {
    Global(usize),
    Local(usize),
    Offset(usize),
    Dimensions,
}

impl WorkSize {
    pub fn stem(self) -> String {
        match self {
            WorkSize::Global(axis) => format!("global_size_{axis}"),
            WorkSize::Local(axis) => format!("local_size_{axis}"),
            WorkSize::Offset(axis) => format!("global_offset_{axis}"),
            WorkSize::Dimensions => "work_dim".into(),
        }
    }

    pub fn named(name: &str) -> Option<WorkSize> {
        let by_axis =
            (0..3).flat_map(|axis| [WorkSize::Global(axis), WorkSize::Local(axis), WorkSize::Offset(axis)]);
        by_axis.chain([WorkSize::Dimensions]).find(|size| size.stem() == name.trim_end_matches('_'))
    }

    /// Those that a kernel needs: only for the dimensions that it asks about or declares.
    pub fn of(design: &Design, kernel: FunctionId, shape: KernelShape) -> Vec<WorkSize> {
        if shape.is_single_work_item || shape.is_autorun {
            return Vec::new();
        }
        let declared = shape.required_group_size.and_then(|size| size.iter().rposition(|&items| items > 1));
        let allows_offset = design.allows_global_offset(kernel);
        let (mut last, mut has_offset, mut has_count) = (declared.unwrap_or(0), false, false);
        for expr in design.reachable_exprs(kernel) {
            let Some((Builtin::WorkItem(query), arguments)) = design.as_builtin(expr) else { continue };
            let axis = arguments.first().map_or(Some(0), |&axis| design.constant_integer(axis));
            last = last.max(axis.map_or(2, |axis| axis.clamp(0, 2) as usize));
            has_offset |=
                query == WorkItemQuery::GlobalOffset || query == WorkItemQuery::GlobalId && allows_offset;
            has_count |= query == WorkItemQuery::Dimensions;
        }
        let local = (0..=last).map(WorkSize::Local).filter(|_| shape.required_group_size.is_none());
        let offset = (0..=last).map(WorkSize::Offset).filter(|_| has_offset);
        (0..=last)
            .map(WorkSize::Global)
            .chain(local)
            .chain(offset)
            .chain(has_count.then_some(WorkSize::Dimensions))
            .collect()
    }
}
