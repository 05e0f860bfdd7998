//! Xilinx's spelling of hints, and its headers.

use super::hint::{Arguments, Dependence, Hint, Split, SplitKind};

/// None where the arguments make no sense, or the hint has no form of its own in the model.
pub(super) fn read_attribute(arguments: &Arguments) -> Option<Hint> {
    Some(match arguments.hint.name.as_str() {
        "xcl_pipeline_loop" => match arguments.amount(0) {
            Some(interval) if interval.value == Some(0) => Hint::NoPipeline,
            interval => Hint::Pipeline(interval),
        },
        "xcl_dependence" => Hint::Dependence(dependence(arguments)),
        // Its argument says whether flattening is off.
        "xcl_flatten_loop" => Hint::Flatten(arguments.amount(0).is_none_or(|off| off.value == Some(0))),
        "xcl_pipeline_workitems" => Hint::PipelineWorkItems(arguments.amount(0)),
        "xcl_dataflow" => Hint::Dataflow,
        "xcl_array_partition" => Hint::Partition(split(arguments)?),
        "xcl_array_reshape" => Hint::Reshape(split(arguments)?),
        "xcl_reqd_pipe_depth" => Hint::Depth(arguments.amount(0)?),
        "xcl_max_work_group_size" => Hint::MaxGroupSize(arguments.amounts()),
        "xcl_zero_global_work_offset" => Hint::ZeroGlobalOffset,
        _ => return None,
    })
}

fn dependence(arguments: &Arguments) -> Dependence {
    let word = |key| arguments.word(arguments.position(key)?);
    Dependence {
        within_iteration: word("type").is_some_and(|kind| kind.eq_ignore_ascii_case("intra")),
        direction: word("direction").map(|direction| direction.to_ascii_uppercase()),
        exists: word("dependent").is_some_and(|truth| truth.eq_ignore_ascii_case("true")),
        distance: arguments.position("distance").and_then(|index| arguments.amount(index)),
        ..arguments.dependence_on("variable")
    }
}

/// Older tools let the later arguments be left out.
fn split(arguments: &Arguments) -> Option<Split> {
    let (kind, dimension) = match arguments.word(0).as_deref().unwrap_or("complete") {
        "complete" => (SplitKind::Complete, arguments.amount(1)),
        "cyclic" => (SplitKind::Cyclic(arguments.amount(1)?), arguments.amount(2)),
        "block" => (SplitKind::Block(arguments.amount(1)?), arguments.amount(2)),
        _ => return None,
    };
    Some(Split { kind, dimension: dimension.unwrap_or(1.into()) })
}

/// SDAccel kernels include `clc.h` for what OpenCL C has built in.
pub(super) fn header(name: &str) -> Option<String> {
    (name == "clc.h").then(String::new)
}
