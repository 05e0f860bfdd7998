//! Xilinx's spelling of hints, and its headers.

use super::Design;
use super::hint::{Arguments, Dependence, Hint, Split, SplitKind, Unroll};
use super::spelling::{Spelling, call};
use crate::sema::AnnotationId;

impl Design {
    /// What an attribute means to Xilinx, whichever dialect the program is read in.
    pub fn xilinx_attribute(&self, annotation: AnnotationId) -> Option<Hint> {
        read_attribute(&Arguments { program: self, hint: &self[annotation] })
    }
}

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

pub(super) fn write(hint: &Hint) -> Option<Spelling> {
    let split = |name, Split { kind, dimension }: &Split| match kind {
        SplitKind::Complete => call(name, ["complete", &dimension.text]),
        SplitKind::Cyclic(factor) => call(name, ["cyclic", &factor.text, &dimension.text]),
        SplitKind::Block(factor) => call(name, ["block", &factor.text, &dimension.text]),
    };
    Some(match hint {
        Hint::Unroll(Unroll::Full) => Spelling::Attribute("opencl_unroll_hint".into()),
        Hint::Unroll(Unroll::Off) => call("opencl_unroll_hint", [1]),
        Hint::Unroll(Unroll::By(factor)) => call("opencl_unroll_hint", [factor]),
        Hint::Pipeline(interval) => call("xcl_pipeline_loop", interval),
        Hint::NoPipeline => call("xcl_pipeline_loop", [0]),
        Hint::Dependence(claim) => {
            let kind = if claim.within_iteration { "intra" } else { "inter" };
            let keys = [
                claim.variable.as_ref().map(|variable| format!("variable={variable}")),
                Some(format!("type={kind:?}")),
                claim.direction.as_ref().map(|direction| format!("direction={direction:?}")),
                claim.distance.as_ref().map(|distance| format!("distance={distance}")),
                Some(format!("dependent=\"{}\"", claim.exists)),
            ];
            call("xcl_dependence", keys.into_iter().flatten())
        }
        Hint::Flatten(is_on) => call("xcl_flatten_loop", (!is_on).then_some(1)),
        Hint::PipelineWorkItems(interval) => call("xcl_pipeline_workitems", interval),
        Hint::Dataflow => Spelling::Attribute("xcl_dataflow".into()),
        Hint::Partition(how) => split("xcl_array_partition", how),
        Hint::Reshape(how) => split("xcl_array_reshape", how),
        Hint::Depth(depth) => call("xcl_reqd_pipe_depth", [depth]),
        Hint::SingleWorkItem => call("reqd_work_group_size", [1; 3]),
        Hint::RequiredGroupSize(sizes) => call("reqd_work_group_size", sizes),
        Hint::MaxGroupSize(sizes) => call("xcl_max_work_group_size", sizes),
        Hint::ZeroGlobalOffset => Spelling::Attribute("xcl_zero_global_work_offset".into()),
        _ => return None,
    })
}

/// SDAccel kernels include `clc.h` for what OpenCL C has built in.
pub(super) fn header(name: &str) -> Option<String> {
    (name == "clc.h").then(String::new)
}
