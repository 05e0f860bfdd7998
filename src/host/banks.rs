//! Flags that put a buffer in one memory bank.
//!
//! Intel's host chooses the bank with a flag. On Xilinx the linker wires each argument to a bank and
//! the run time follows it; older hosts also name the bank, in a `cl_mem_ext_ptr_t`.

use tree_sitter::Node;

use super::buffers::BufferSet;
use super::file::{HostFile, ancestors, descendants, is_name, parts};
use super::operands::assignment;
use super::rewrite::Rewrite;
use crate::edit::layout;
use crate::finding::{Fidelity, Finding};
use crate::source::{Edit, Level};

/// The bank, counted from 1. Zero leaves the choice to the run time, or to the kernel's `buffer_location`.
pub(super) fn intel_bank(name: &str) -> Option<u32> {
    let name = if name.starts_with("CL_MEM_HETEROGENEOUS_") { "CL_CHANNEL_AUTO_INTELFPGA" } else { name };
    let rest = name.strip_prefix("CL_CHANNEL_").or_else(|| name.strip_prefix("CL_MEM_BANK_"))?;
    let bank = rest.strip_suffix("_INTELFPGA").or_else(|| rest.strip_suffix("_ALTERA"))?;
    if bank == "AUTO" { Some(0) } else { bank.parse().ok() }
}

/// Whether a directive defines or tests the name, so that the host builds without the vendor's header too.
pub(super) fn is_in_directive(name: Node) -> bool {
    name.parent().is_some_and(|it| {
        it.kind() == "preproc_defined"
            || (it.kind().starts_with("preproc_") && it.child_by_field_name("name") == Some(name))
    })
}

pub(super) fn to_xilinx(rewrite: &mut Rewrite, sets: &[BufferSet]) {
    let file = rewrite.file;
    for flag in file.names(|name| intel_bank(name).is_some()).filter(|&it| !is_in_directive(it)) {
        let name = file.text(flag);
        let is_this = |&(path, at, _): &(_, usize, u32)| path == file.path() && at == flag.start_byte();
        let set = sets.iter().find(|set| set.flags.iter().any(is_this));
        let finding = match (intel_bank(name).and_then(|bank| bank.checked_sub(1)), set) {
            (None, _) => rewrite.outcome(
                flag,
                Fidelity::Exact,
                format!("`{name}` was removed: XRT follows the link settings"),
            ),
            (Some(bank), Some(set)) if set.flags[0].2 == bank => {
                let message =
                    format!("`{name}` became a link setting for the arguments that take this buffer");
                rewrite.outcome(flag, Fidelity::Approximate, message)
            }
            (Some(_), Some(_)) => {
                let message = format!(
                    "`{name}` was removed: this buffer shares its arguments, and so its bank, with another"
                );
                rewrite.outcome(flag, Fidelity::Dropped, message)
            }
            (Some(bank), None) => rewrite
                .outcome(
                    flag,
                    Fidelity::Dropped,
                    format!("`{name}` was removed: the text does not show which arguments take this buffer"),
                )
                .help(format!("pass `--bank 'KERNEL.ARGUMENT=DDR[{bank}]'` for each of them")),
        };
        let removal = without_operand(file, flag).filter(|_| rewrite.is_free_beside(flag));
        rewrite.change(finding, vec![removal.unwrap_or_else(|| Edit::replace(file.span(flag), "0"))]);
    }
}

impl Rewrite<'_> {
    /// Whether the operator beside an operand is still there.
    fn is_free_beside(&self, operand: Node) -> bool {
        operand
            .parent()
            .and_then(|it| it.child_by_field_name("operator"))
            .is_some_and(|it| !self.is_edited(it))
    }
}

/// Removes one operand of `|`, unless a comment or a directive would go with it.
fn without_operand(file: &HostFile, operand: Node) -> Option<Edit> {
    let either = operand.parent().filter(|it| it.kind() == "binary_expression" && it.child_count() == 3)?;
    let (left, right) = (file.span(either.child(0)?), file.span(either.child(2)?));
    let span = if left == file.span(operand) { left.to(right.before()) } else { left.after().to(right) };
    (either.child(1)?.kind() == "|").then(|| Edit::delete(span))
}

pub(super) fn to_intel(rewrite: &mut Rewrite) {
    let file = rewrite.file;
    for declaration in file.names(|name| name == "cl_mem_ext_ptr_t").filter_map(|name| name.parent()) {
        let mut edits = Vec::from_iter(remove_statement(file, declaration));
        let declarators = parts(declaration).into_iter().skip(1);
        let findings: Option<Vec<_>> =
            declarators.map(|it| port_variable(rewrite, declaration, it, &mut edits)).collect();
        findings.into_iter().flatten().for_each(|finding| rewrite.change(finding, edits.clone()));
    }
}

/// Ports a variable that only carries a bank and a pointer to one buffer.
fn port_variable(
    rewrite: &Rewrite,
    declaration: Node,
    declarator: Node,
    edits: &mut Vec<Edit>,
) -> Option<Finding> {
    let file = rewrite.file;
    let is_zero =
        |value: Node| matches!(&*file.text(value).replace(' ', ""), "0" | "NULL" | "nullptr" | "{}" | "{0}");
    let name =
        assignment(declarator).map_or(Some(declarator), |(name, value)| is_zero(value).then_some(name))?;
    let name = file.text(
        Some(name).filter(|&it| is_name(it) && declaration.kind() == "declaration" && !edits.is_empty())?,
    );
    let later = descendants(declaration.parent()?).filter(|it| it.start_byte() >= declaration.end_byte());
    let (mut bank, mut pointer, mut finding) = (None, None, None);
    for user in later.filter(|&it| is_name(it) && file.text(it) == name) {
        let user = user.parent().filter(|_| finding.is_none())?;
        if user.kind() == "pointer_expression" {
            let mut names = descendants(file.call_around(user)?.node);
            let flag = names.find(|&it| is_name(it) && file.text(it) == "CL_MEM_EXT_PTR_XILINX")?;
            let own = format!("CL_CHANNEL_{}_INTELFPGA", bank? + 1);
            edits.push(Edit::replace(file.span(flag), &*own));
            edits.push(Edit::replace(file.span(user), pointer.map_or("NULL", |it| file.text(it))));
            let changed =
                rewrite.outcome(flag, Fidelity::Approximate, format!("the bank of `{name}` became `{own}`"));
            finding = Some(
                Finding { level: Level::Warning, ..changed }.help("it needs `aoc -no-interleaving=default`"),
            );
            continue;
        }
        let (_, value) = assignment(user.parent()?).filter(|&(member, _)| member == user)?;
        match file.text(user.child_by_field_name("field")?) {
            "flags" if bank.is_none() => {
                bank = Some(file.text(value).strip_prefix("XCL_MEM_DDR_BANK")?.parse::<u32>().ok()?)
            }
            "obj" if pointer.is_none() => pointer = Some(value),
            "param" if is_zero(value) => {}
            _ => return None,
        }
        edits.push(remove_statement(
            file,
            ancestors(user).nth(1).filter(|it| it.kind() == "expression_statement")?,
        )?);
    }
    finding
}

/// Removes a statement that stands directly in a block.
fn remove_statement(file: &HostFile, statement: Node) -> Option<Edit> {
    (statement.parent()?.kind() == "compound_statement")
        .then(|| layout::remove(&file.unit, file.span(statement)))
}
