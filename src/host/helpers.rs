//! Connects a host source to the header of launch helpers, and takes that back.

use std::path::Path;

use tree_sitter::Node;

use super::file::{HostFile, ancestors};
use super::rewrite::Rewrite;
use super::sources::BINDINGS;
use crate::edit::layout;
use crate::finding::Fidelity::{Exact, Manual};
use crate::report::Entry;
use crate::source::{Edit, Level, Span, paths};

pub(super) const NAME: &str = "hlsport_host.h";

/// The launches are renamed where they stand, since their meaning changes. Macros redirect the other calls.
const LAUNCHES: [[&str; 2]; 2] =
    [["clEnqueueNDRangeKernel", "hlsportEnqueueNDRangeKernel"], ["clEnqueueTask", "hlsportEnqueueTask"]];

/// Calls that would go past the helpers.
const UNSUPPORTED: [&str; 5] = [
    "clCreateKernelsInProgram",
    "createKernels",
    "clCloneKernel",
    "clSetKernelArgSVMPointer",
    "clCreateBufferWithProperties",
];

/// How the rules' advice begins where it asks of the host what the helpers do.
const ADVICE_FOR_HOSTS: [&str; 7] = [
    "use the new name in the host",
    "the host must ask for the kernel by its new name",
    "set them after the others",
    "pass its size in bytes",
    "enqueue each once",
    "the host must no longer create or set these pipes",
    "these pipes are no longer arguments",
];

/// Takes back the advice to change a host that now has the helpers, since to follow it would break that host.
pub fn settle_findings<'a>(hosts: &[Entry], programs: impl Iterator<Item = &'a mut Entry>) {
    let has_helpers = hosts.iter().flat_map(|host| &host.changes).any(|change| change.path.ends_with(NAME));
    let in_table =
        programs.filter(|it| has_helpers && it.outlines.as_ref().is_some_and(|it| it.calls.is_some()));
    for finding in in_table.flat_map(|program| &mut program.findings) {
        let Some(help) = finding.help.take_if(|help| ADVICE_FOR_HOSTS.iter().any(|it| help.starts_with(it)))
        else {
            continue;
        };
        finding.message += &format!("; `{NAME}` sees to that");
        // What follows a semicolon is about the kernel.
        finding.help = help.split_once("; ").map(|(_, rest)| rest.into());
        finding.level = if finding.help.is_some() { finding.level } else { Level::Note };
    }
}

pub(super) fn is_launch(name: &str) -> bool {
    LAUNCHES.as_flattened().contains(&name)
}

fn is_redirected(name: &str) -> bool {
    let rests = || {
        include_str!("helpers/redirects.h")
            .lines()
            .filter_map(|line| line.strip_prefix("#define ")?.strip_prefix(name))
    };
    is_launch(name) || (name.starts_with("cl") && rests().any(|rest| rest.starts_with([' ', '('])))
}

impl HostFile {
    /// Where it creates or launches a kernel, in either API.
    pub(super) fn first_kernel_call(&self) -> Option<Node<'_>> {
        let is_kernel_call = |name: &str| {
            is_launch(name)
                || name.starts_with("clCreateKernel")
                || matches!(name, "Kernel" | "enqueueTask" | "enqueueNDRangeKernel")
        };
        self.names(is_kernel_call).next().filter(|_| !self.is_opencls_own())
    }

    pub(super) fn bindings(&self) -> impl Iterator<Item = Node<'_>> {
        self.includes().filter(|it| BINDINGS.contains(&it.file_name())).map(|it| it.node)
    }
}

/// Where a file must include the header. Any edit is an insertion there.
pub(super) enum Entrance<'a> {
    /// Before each of these lines, which include the C++ bindings.
    Before(Vec<Node<'a>>),
    /// Between the file's includes and these calls of the C API.
    Ahead(Vec<Node<'a>>),
}

/// None if the file needs no helpers. `has_bindings` tells whether a header of the project includes those for it.
pub(super) fn entrance(file: &HostFile, has_bindings: bool) -> Option<Entrance<'_>> {
    let (bindings, calls): (Vec<_>, Vec<_>) =
        (file.bindings().collect(), file.names(is_redirected).collect());
    let is_cpp_api = || file.names(|name| name == "cl").any(|name| name.kind() == "namespace_identifier");
    if !bindings.is_empty() {
        Some(Entrance::Before(bindings))
    } else if !has_bindings && is_cpp_api() {
        // Any header that is not at hand may hold the bindings.
        file.includes().next().map(|first| Entrance::Before(vec![first.node]))
    } else {
        (!calls.is_empty()).then_some(Entrance::Ahead(calls))
    }
}

/// Includes `header`, which is an absolute path, and renames the launches.
pub(super) fn connect(rewrite: &mut Rewrite, entrance: &Entrance, header: &Path) {
    let file = rewrite.file;
    let name = paths::relative(header, &paths::folder_at(file.path()));
    let line = format!("#include \"{}\"", paths::with_slashes(&name));
    let (Entrance::Before(nodes) | Entrance::Ahead(nodes)) = entrance;
    let mut edits = match entrance {
        _ if file.includes().any(|it| it.file_name() == NAME) => Vec::new(),
        Entrance::Before(names) => {
            names.iter().map(|&it| layout::lines_before(&file.unit, line_of(file, it), &line)).collect()
        }
        Entrance::Ahead(calls) => vec![match last_directive_ahead(file, calls) {
            Some(directive) => layout::lines_after(&file.unit, line_of(file, directive), &line),
            None => {
                let top = file.source().text_start();
                Edit::replace(Span::new(file.id, top, top), line + file.source().line_break(0))
            }
        }],
    };
    edits.extend(renamed_launches(file, |[old, new]| (old, new)));
    if !edits.is_empty() {
        let message =
            format!("kernels and buffers now go through `{NAME}`, which fits each launch to the port");
        rewrite.change(rewrite.outcome(nodes[0], Exact, message), edits);
    }
}

pub(super) fn refuse_unsupported(rewrite: &mut Rewrite) {
    let file = rewrite.file;
    for at in file.names(|name| UNSUPPORTED.contains(&name)) {
        let message =
            format!("`{}` goes past `{NAME}`, so its launches are not fitted to the port", file.text(at));
        rewrite.report(
            rewrite
                .outcome(at, Manual, message)
                .help("use `clCreateKernel`, `clCreateBuffer` and `clSetKernelArg`"),
        );
    }
}

/// Undoes [`connect`]. That is right only if the kernels get their own signatures back.
pub(super) fn disconnect(rewrite: &mut Rewrite, are_signatures_restored: bool) {
    let file = rewrite.file;
    let includes: Vec<_> = file.includes().filter(|it| it.file_name() == NAME).map(|it| it.node).collect();
    let Some(&first) = includes.first() else { return };
    if !are_signatures_restored {
        let message = format!(
            "`{NAME}` fits this host to kernels in Vitis HLS C++, whose port keeps their names and arguments"
        );
        return rewrite.report(
            rewrite.outcome(first, Manual, message).help("use the original host and kernels on Intel"),
        );
    }
    let removals = includes.iter().map(|&it| layout::remove(&file.unit, line_of(file, it)));
    let edits = removals.chain(renamed_launches(file, |[old, new]| (new, old))).collect();
    rewrite.change(rewrite.outcome(first, Exact, format!("Intel's run time needs no `{NAME}`")), edits);
}

fn renamed_launches(
    file: &HostFile,
    direction: fn([&'static str; 2]) -> (&'static str, &'static str),
) -> Vec<Edit> {
    let rename = |(from, to): (&'static str, &'static str)| {
        file.names(move |name| name == from).map(move |it| Edit::replace(file.span(it), to))
    };
    LAUNCHES.into_iter().map(direction).flat_map(rename).collect()
}

/// From the start of the text on a node's line to the end of the node.
fn line_of(file: &HostFile, node: Node) -> Span {
    let (source, span) = (file.source(), file.span(node));
    let start = source.line_start(span.start).max(source.text_start() as u32);
    Span { start: start + source.indentation(span.start).len() as u32, ..span }
}

/// The end of the last `#include` that all of `calls` follow, or of the `#endif` that closes its branch.
/// Directives are counted one by one, since a branch that splits a statement has no node.
fn last_directive_ahead<'a>(file: &'a HostFile, calls: &[Node]) -> Option<Node<'a>> {
    let starts = || calls.iter().map(Node::start_byte);
    let (first, last) = (starts().min()?, starts().max()?);
    // For each conditional that is open, the last place so far, and whether its branches include anything.
    let mut levels = vec![(None, false)];
    let mut shallowest = usize::MAX;
    let mut leaves: Vec<_> =
        file.nodes().filter(|it| it.child_count() == 0 && file.text(*it).starts_with('#')).collect();
    leaves.retain(|it| {
        it.start_byte() < last && (it.kind().starts_with('#') || it.kind() == "preproc_directive")
    });
    let mut at_first = None;
    for leaf in leaves {
        if leaf.start_byte() > first && at_first.is_none() {
            at_first = Some(levels.clone());
        }
        let word = file.text(leaf)[1..].trim_start();
        let is_among_declarations = || {
            let holders =
                ["compound_statement", "initializer_list", "field_declaration_list", "namespace_definition"];
            !ancestors(leaf).any(|it| holders.contains(&it.kind()))
        };
        if word.starts_with("if") {
            levels.push((None, false));
        } else if word == "include" && is_among_declarations() {
            *levels.last_mut()? = (leaf.next_sibling(), true);
        } else if (word == "endif" || word.starts_with("el")) && levels.len() > 1 {
            let (_, has_includes) = levels.pop()?;
            shallowest = if at_first.is_some() { shallowest.min(levels.len()) } else { shallowest };
            if word != "endif" {
                levels.push((None, has_includes));
            } else if has_includes {
                *levels.last_mut()? = (Some(leaf), true);
            }
        }
    }
    at_first.unwrap_or(levels).into_iter().take(shallowest).rev().find_map(|(place, _)| place)
}
