//! Intel's spelling of hints, and its headers.

use super::hint::{Amount, Arguments, Dependence, Hint, Split, Unroll};
use super::spelling::{Spelling, call};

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
        "register" => Hint::Partition(Split::registers()),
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

pub(super) fn write(hint: &Hint) -> Option<Spelling> {
    // A pragma's argument ends at its first closing parenthesis, so `(U)*2` would mean U.
    let pragma = |name: &str, amount: Option<&Amount>| {
        Spelling::Pragma(match amount {
            None => name.into(),
            Some(amount) if amount.is_word() => format!("{name} {amount}"),
            Some(amount) => format!("{name} {}", amount.operand()),
        })
    };
    Some(match hint {
        Hint::Unroll(Unroll::Full) => pragma("unroll", None),
        Hint::Unroll(Unroll::Off) => pragma("unroll 1", None),
        Hint::Unroll(Unroll::By(factor)) => pragma("unroll", Some(factor)),
        Hint::Pipeline(Some(interval)) => pragma("ii", Some(interval)),
        Hint::NoPipeline => pragma("disable_loop_pipelining", None),
        Hint::Coalesce(levels) => pragma("loop_coalesce", levels.as_ref()),
        Hint::Dependence(claim) => Spelling::Pragma(ivdep(claim)?),
        Hint::Partition(split) if *split == Split::registers() => Spelling::Attribute("register".into()),
        Hint::Memory(kind) => call("memory", kind.iter().map(|kind| format!("{kind:?}"))),
        Hint::Banks(count) => call("numbanks", [count]),
        Hint::BankWidth(bytes) => call("bankwidth", [bytes]),
        Hint::BankBits(bits) => call("bank_bits", bits),
        Hint::BufferLocation(name) => call("buffer_location", [format!("{name:?}")]),
        Hint::Depth(depth) => call("depth", [depth]),
        Hint::Io(name) => call("io", [format!("{name:?}")]),
        Hint::Blocking => Spelling::Attribute("blocking".into()),
        Hint::SingleWorkItem => call("max_global_work_dim", [0]),
        Hint::RequiredGroupSize(sizes) => call("reqd_work_group_size", sizes),
        Hint::MaxGroupSize(sizes) => {
            call("max_work_group_size", sizes.iter().cloned().chain([1.into(), 1.into()]).take(3))
        }
        Hint::ZeroGlobalOffset => call("uses_global_work_offset", [0]),
        Hint::Autorun => Spelling::Attribute("autorun".into()),
        Hint::ComputeUnits(counts) => call("num_compute_units", counts),
        Hint::Simd(lanes) => call("num_simd_work_items", [lanes]),
        _ => return None,
    })
}

/// None where any `ivdep` would claim more than `claim` does.
fn ivdep(claim: &Dependence) -> Option<String> {
    let says_nothing = claim.exists && claim.distance.is_none();
    if claim.within_iteration || claim.direction.is_some() || says_nothing {
        return None;
    }
    let array = claim.variable.iter().map(|variable| format!(" array({variable})"));
    let safelen = claim.distance.iter().map(|distance| format!(" safelen({distance})"));
    Some(std::iter::once("ivdep".into()).chain(array).chain(safelen).collect())
}

pub(super) fn header(name: &str) -> Option<String> {
    let typedefs = (1..=64).map(|bits| {
        let attribute = format!("__attribute__((__ap_int({bits})))");
        format!("typedef int {attribute} int{bits}_t; typedef unsigned {attribute} uint{bits}_t;\n")
    });
    (name == "ihc_apint.h").then(|| std::iter::once("#pragma once\n".into()).chain(typedefs).collect())
}
