//! Flags that put a buffer in one memory bank.
//!
//! Intel's host chooses the bank with a flag. On Xilinx the linker wires each argument to a bank and
//! the run time follows it; older hosts also name the bank, in a `cl_mem_ext_ptr_t`.

use std::ops::Range;

use super::file::HostFile;
use crate::dialect::Dialect;
use crate::finding::{Fidelity, Finding};
use crate::source::{Edit, Level, Span};

pub(super) fn port(file: &mut HostFile, vendor: Dialect) {
    let is_bank = |name: &str| {
        if vendor == Dialect::Xilinx { intel_bank(name).is_some() } else { name == "cl_mem_ext_ptr_t" }
    };
    for at in file.positions(is_bank).collect::<Vec<_>>() {
        if vendor == Dialect::Xilinx { drop_flag(file, at) } else { _ = to_flags(file, at) }
    }
}

/// The bank, counted from 1. Zero leaves the choice to the run time.
fn intel_bank(name: &str) -> Option<u32> {
    let rest = name.strip_prefix("CL_CHANNEL_").or_else(|| name.strip_prefix("CL_MEM_BANK_"))?;
    let bank = rest.strip_suffix("_INTELFPGA").or_else(|| rest.strip_suffix("_ALTERA"))?;
    if bank == "AUTO" { Some(0) } else { bank.parse().ok() }
}

fn drop_flag(file: &mut HostFile, at: usize) {
    // A host that defines the flag for itself builds as it is.
    if matches!(file.word_before(at, 1), "define" | "ifdef" | "ifndef" | "undef" | "defined")
        || file.word_before(at, 2) == "defined"
    {
        return;
    }
    let (name, span) = (file.word(at), file.tokens[at].span);
    let is_adjacent = |first: usize| {
        let gap = Span { start: file.tokens[first].span.end, ..file.tokens[first + 1].span.before() };
        file.sources.text(gap).trim_ascii().is_empty()
    };
    let edit = if file.word_before(at, 1) == "|" && at > 1 && is_adjacent(at - 2) && is_adjacent(at - 1) {
        Edit::delete(file.tokens[at - 2].span.after().to(span))
    } else if file.word(at + 1) == "|" && at + 2 < file.tokens.len() && is_adjacent(at) && is_adjacent(at + 1)
    {
        Edit::delete(span.to(file.tokens[at + 2].span.before()))
    } else {
        Edit::replace(span, "0")
    };
    let finding = match intel_bank(name).and_then(|bank| bank.checked_sub(1)) {
        None => file.outcome(at, Fidelity::Exact, format!("`{name}` is the default, and was removed")),
        Some(bank) => file
            .outcome(at, Fidelity::Dropped, format!("`{name}` was removed: on Xilinx the linker chooses a buffer's bank"))
            .help(format!("link with `--connectivity.sp KERNEL_1.ARGUMENT:DDR[{bank}]` for each argument that takes this buffer")),
    };
    file.change(finding, vec![edit]);
}

/// Ports the variables of one declaration, if each only carries a bank and a pointer to one buffer.
fn to_flags(file: &mut HostFile, type_name: usize) -> Option<()> {
    let end = (type_name..file.tokens.len()).find(|&at| file.word(at) == ";")?;
    let scope_end = file.partner(file.enclosing(end).next()?)?;
    let declarators: Vec<_> = (type_name + 1..end).map(|at| file.word(at)).collect();
    let mut edits = vec![remove_statement(file, type_name..end + 1)?];
    let mut findings = Vec::new();
    for declarator in declarators.split(|&text| text == ",") {
        let ([name] | [name, "=", "{", "}"] | [name, "=", "{", "0", "}"]) = declarator else { return None };
        findings.push(port_variable(file, name, end..scope_end, &mut edits)?);
    }
    for finding in findings {
        file.change(finding, edits.clone());
    }
    Some(())
}

fn port_variable(file: &HostFile, name: &str, scope: Range<usize>, edits: &mut Vec<Edit>) -> Option<Finding> {
    let (mut bank, mut pointer, mut finding) = (None, None, None);
    for at in scope.clone().filter(|&at| file.word(at) == name) {
        if file.word_before(at, 1) == "&" && finding.is_none() {
            let arguments = file.arguments(file.callee(at)? + 1)?;
            let flag =
                arguments.into_iter().flatten().find(|&at| file.word(at) == "CL_MEM_EXT_PTR_XILINX")?;
            let own = format!("CL_CHANNEL_{}_INTELFPGA", bank? + 1);
            edits.push(Edit::replace(file.tokens[flag].span, &*own));
            edits.push(Edit::replace(
                file.span(at - 1..at + 1),
                pointer.map_or(&b"NULL"[..], |span| file.sources.text(span)),
            ));
            let changed =
                file.outcome(flag, Fidelity::Approximate, format!("the bank of `{name}` became `{own}`"));
            finding = Some(
                Finding { level: Level::Warning, ..changed }.help("it needs `aoc -no-interleaving=default`"),
            );
            continue;
        }
        let end = (at..scope.end).find(|&at| file.word(at) == ";")?;
        let value = Some(at + 4..end).filter(|value| !value.is_empty() && finding.is_none())?;
        match [1, 2, 3].map(|step| file.word(at + step)) {
            [".", "flags", "="] if value.len() == 1 && bank.is_none() => {
                bank = Some(file.word(value.start).strip_prefix("XCL_MEM_DDR_BANK")?.parse::<u32>().ok()?);
            }
            [".", "obj", "="] if pointer.is_none() => pointer = Some(file.span(value)),
            [".", "param", "="]
                if value.len() == 1 && matches!(file.word(value.start), "0" | "NULL" | "nullptr") => {}
            _ => return None,
        }
        edits.push(remove_statement(file, at..end + 1)?);
    }
    finding
}

/// Removes a statement of a block, with its line if it is alone there.
fn remove_statement(file: &HostFile, tokens: Range<usize>) -> Option<Edit> {
    if !matches!(file.word_before(tokens.start, 1), ";" | "{" | "}") {
        return None;
    }
    let (span, source) = (file.span(tokens), &file.sources[file.id]);
    let lines = Span { start: source.line_start(span.start), end: source.next_line_start(span.end), ..span };
    Some(Edit::delete(if file.sources.text(lines).trim_ascii() == file.sources.text(span) {
        lines
    } else {
        span
    }))
}
