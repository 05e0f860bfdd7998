//! Intel's spelling of hints, and its headers.

use super::hint::{Arguments, Dependence, Hint, Split, SplitKind, Unroll};

/// None where the arguments make no sense, or the hint has no form of its own in the model.
pub(super) fn read_pragma(arguments: &Arguments) -> Option<Hint> {
    Some(match arguments.hint.name.as_str() {
        "unroll" => arguments.unroll(Unroll::Off),
        "nounroll" => Hint::Unroll(Unroll::Off),
        "ii" => Hint::Pipeline(Some(arguments.amount(0)?)),
        "disable_loop_pipelining" => Hint::NoPipeline,
        "loop_coalesce" => Hint::Coalesce(arguments.amount(0)),
        "ivdep" => {
            let is_known = |key: Option<&str>| matches!(key, Some("array" | "safelen"));
            arguments.hint.arguments.iter().all(|argument| is_known(argument.key.as_deref())).then_some(())?;
            let distance = arguments.position("safelen").and_then(|index| arguments.amount(index));
            Hint::Dependence(Dependence {
                exists: distance.is_some(),
                distance,
                ..arguments.dependence_on("array")
            })
        }
        _ => return None,
    })
}

pub(super) fn read_attribute(arguments: &Arguments) -> Option<Hint> {
    Some(match arguments.hint.name.as_str() {
        "task" => Hint::SingleWorkItem,
        "max_global_work_dim" if arguments.amount(0)?.value == Some(0) => Hint::SingleWorkItem,
        "uses_global_work_offset" if arguments.amount(0)?.value == Some(0) => Hint::ZeroGlobalOffset,
        "max_work_group_size" => Hint::MaxGroupSize(arguments.amounts()),
        "autorun" => Hint::Autorun,
        "num_compute_units" => Hint::ComputeUnits(arguments.amounts()),
        "num_simd_work_items" | "num_vector_lanes" => Hint::Simd(arguments.amount(0)?),
        "register" => Hint::Partition(Split { kind: SplitKind::Complete, dimension: 0.into() }),
        "memory" => Hint::Memory(arguments.word(0)),
        "numbanks" => Hint::Banks(arguments.amount(0)?),
        "bankwidth" => Hint::BankWidth(arguments.amount(0)?),
        "bank_bits" => Hint::BankBits(arguments.amounts()),
        "buffer_location" => Hint::BufferLocation(arguments.word(0)?),
        "depth" => Hint::Depth(arguments.amount(0)?),
        "io" => Hint::Io(arguments.word(0)?),
        "blocking" => Hint::Blocking,
        _ => return None,
    })
}

pub(super) fn header(name: &str) -> Option<String> {
    let typedefs = (1..=64).map(|bits| {
        let attribute = format!("__attribute__((__ap_int({bits})))");
        format!("typedef int {attribute} int{bits}_t; typedef unsigned {attribute} uint{bits}_t;\n")
    });
    (name == "ihc_apint.h").then(|| std::iter::once("#pragma once\n".into()).chain(typedefs).collect())
}
