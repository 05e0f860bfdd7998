//! How a host calls a ported kernel: its name, and the arguments that it has gained.

use std::sync::LazyLock;

use super::Design;
use crate::sema::{Builtin, FunctionId, WorkItemQuery};

/// What a kernel gains when its NDRange becomes loops. [`crate::port::Calls`] reads it back from a finished port.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    /// The `uint` arguments that follow its own, by name. A kernel that has any is started as one task.
    pub added: Vec<(String, WorkSize)>,
    /// The most work-items that a group may have, as C, if the host chooses the size and the port bounds it.
    pub group_limit: Option<String>,
}

/// The argument whose buffer an added pointer writes. In a port on disk, its name is the only record of that.
pub fn written_buffer(name: &str) -> Option<&str> {
    let (buffer, rest) = name.rsplit_once("_written")?;
    is_numbering(rest).then_some(buffer)
}

/// The argument whose buffer an added pointer gets too, to write it or to read it again.
pub fn repeated_buffer(name: &str) -> Option<&str> {
    let read = name.rsplit_once("_again").filter(|(_, rest)| is_numbering(rest));
    written_buffer(name).or(read.map(|(buffer, _)| buffer))
}

/// A name that the program had already gets underscores or a number after it.
fn is_numbering(rest: &str) -> bool {
    rest.trim_matches('_').bytes().all(|byte| byte.is_ascii_digit())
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

    /// What an added argument stands for. In a port on disk, its name is the only record of that.
    pub fn named(name: &str) -> Option<WorkSize> {
        // Estimates and checks ask very often.
        static STEMS: LazyLock<Vec<(WorkSize, String)>> = LazyLock::new(|| {
            let by_axis = (0..3)
                .flat_map(|axis| [WorkSize::Global(axis), WorkSize::Local(axis), WorkSize::Offset(axis)]);
            by_axis.chain([WorkSize::Dimensions]).map(|size| (size, size.stem())).collect()
        });
        STEMS
            .iter()
            .find(|(_, stem)| name.strip_prefix(stem).is_some_and(is_numbering))
            .map(|&(size, _)| size)
    }

    /// Those that a kernel needs: only for the dimensions that it asks about or declares.
    pub fn of(design: &Design, kernel: FunctionId) -> Vec<WorkSize> {
        let shape = design.kernel_shape(kernel);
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
