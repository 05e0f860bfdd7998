//! The header of launch helpers, with its table of the ported kernels.

use std::fmt::Write;

use super::generate::string;
use crate::dialect::signature::WorkSize;
use crate::port::{Call, Calls, Outline, Passed};

const PROGRAM_ROW: &str = "    HLSPORT_PROGRAM_ROW(";

/// The header with these rows.
pub(super) fn header(rows: &str, has_several_banks: bool) -> String {
    let parts = [
        include_str!("helpers/table.h"),
        include_str!("helpers/buffers.h"),
        include_str!("helpers/kernels.h"),
        include_str!("helpers/launches.h"),
        include_str!("helpers/redirects.h"),
    ];
    parts
        .join("\n")
        .replace("@SEVERAL_BANKS@", if has_several_banks { "1" } else { "0" })
        .replace("@ROWS@", rows)
}

/// What an `earlier` header was given as `has_several_banks`.
pub(super) fn has_several_banks(earlier: &str) -> bool {
    earlier.contains("#define HLSPORT_SEVERAL_BANKS 1")
}

/// The rows of one program, which the header calls `label`.
pub(super) fn rows(label: &str, original: &Outline, calls: &Calls) -> String {
    let mut rows = format!("{PROGRAM_ROW}{})\n", string(label.as_bytes()));
    for (name, [x, y, z]) in &calls.starts {
        _ = writeln!(rows, "    HLSPORT_START_ROW(\"{name}\", {x}, {y}, {z})");
    }
    for call in &calls.kernels {
        let Call { original: old, name, original_arguments, .. } = call;
        let position = original.kernels.iter().position(|kernel| kernel.name == *old);
        let flags =
            flags([(call.is_task, "TASK"), (position.is_some_and(|at| original.is_linked(at)), "LINKED")]);
        let (limit, [x, y, z]) = (call.group_limit.unwrap_or(0), call.required_group_size.unwrap_or([0; 3]));
        _ = writeln!(
            rows,
            "    HLSPORT_KERNEL_ROW(\"{old}\", \"{name}\", {original_arguments}, {flags}, {limit}, {x}, {y}, {z})"
        );
        rows.extend(call.arguments.iter().map(|(name, passed)| argument_row(name, *passed)));
    }
    rows
}

/// The rows of an `earlier` header for the programs of which `new` says nothing.
pub(super) fn other_programs(earlier: &str, new: &str) -> String {
    let rows = earlier
        .lines()
        .skip_while(|line| !line.starts_with(PROGRAM_ROW))
        .take_while(|line| line.contains("_ROW("));
    let mut is_kept = false;
    let kept = rows.filter(|line| {
        is_kept = if line.starts_with(PROGRAM_ROW) { !new.contains(line) } else { is_kept };
        is_kept
    });
    kept.flat_map(|line| [line, "\n"]).collect()
}

fn argument_row(name: &str, passed: Passed) -> String {
    let (kind, index) = match passed {
        Passed::Value(position) => ("VALUE", position),
        Passed::Buffer { position, .. } => ("BUFFER", position),
        Passed::LocalBytes { position, .. } => ("LOCAL_BYTES", position),
        Passed::Size(WorkSize::Global(axis)) => ("GLOBAL_SIZE", axis),
        Passed::Size(WorkSize::Local(axis)) => ("LOCAL_SIZE", axis),
        Passed::Size(WorkSize::Offset(axis)) => ("OFFSET", axis),
        Passed::Size(WorkSize::Dimensions) => ("DIMENSIONS", 0),
        Passed::Stream => ("STREAM", 0),
    };
    let (flags, limit) = match passed {
        Passed::Buffer { is_written, is_apart, .. } => {
            (flags([(is_written, "WRITTEN"), (is_apart, "APART")]), 0)
        }
        Passed::LocalBytes { limit, .. } => ("0".into(), limit.unwrap_or(0)),
        _ => ("0".into(), 0),
    };
    format!("        HLSPORT_ARGUMENT_ROW(\"{name}\", {kind}, {index}, {flags}, {limit})\n")
}

fn flags(all: [(bool, &str); 2]) -> String {
    let set: Vec<_> =
        all.iter().filter(|(is_set, _)| *is_set).map(|(_, name)| format!("HLSPORT_{name}")).collect();
    if set.is_empty() { "0".into() } else { set.join(" | ") }
}
