//! Platform names, binary names, vendor headers, and the vendor's calls that have no counterpart.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use tree_sitter::Node;

use super::banks::{intel_bank, is_in_directive};
use super::file::{HostFile, ancestors, is_name};
use super::rewrite::Rewrite;
use crate::dialect::Dialect::{self, Intel, Xilinx};
use crate::finding::Fidelity::{Exact, Manual};
use crate::finding::Finding;
use crate::source::{Edit, Level, Span};

/// The vendor whose platform a string names, in whole or by its start.
fn platform(text: &str) -> Option<Dialect> {
    match text {
        "Xilinx" => Some(Xilinx),
        "Altera" | "Altera Corporation" | "Intel(R) FPGA" | "Intel FPGA" => Some(Intel),
        _ => [
            "Intel(R) FPGA SDK for OpenCL(TM)",
            "Intel(R) FPGA Emulation Platform for OpenCL(TM)",
            "Altera SDK for OpenCL",
        ]
        .iter()
        .any(|full| text.len() > "Intel(R) F".len() && full.starts_with(text))
        .then_some(Intel),
    }
}

/// The extensions of a vendor's compiled programs, the usual one first.
fn binaries(vendor: Dialect) -> &'static [&'static str] {
    if vendor == Intel { &["aocx"] } else { &["xclbin", "awsxclbin"] }
}

/// The headers of a vendor's OpenCL extensions, the current one first.
fn extension_headers(vendor: Dialect) -> &'static [&'static str] {
    if vendor == Intel { &["cl_ext_intelfpga.h", "cl_ext_altera.h"] } else { &["cl_ext_xilinx.h"] }
}

/// The vendor of a name from a run-time library, or of an environment variable that one reads.
fn extension(name: &str) -> Option<Dialect> {
    let has_vendor = |ends: &[&str]| {
        (name.starts_with("cl") || name.starts_with("CL_")) && ends.iter().any(|end| name.ends_with(end))
    };
    let is_shim_call = name.strip_prefix("xcl").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    let is_stream = has_vendor(&["Stream", "Streams"]) && name[2..].starts_with(char::is_uppercase)
        || name.starts_with("cl_stream");
    if has_vendor(&["_INTELFPGA", "_ALTERA", "IntelFPGA", "Altera"]) || name.starts_with("aocl_mmd_") {
        Some(Intel)
    } else if has_vendor(&["_XILINX"]) || name.starts_with("XCL_") || name == "cl_mem_ext_ptr_t" || is_stream
    {
        Some(Xilinx)
    } else {
        (is_shim_call && !name.starts_with("xclBin")).then_some(Xilinx)
    }
}

/// The helper libraries from each vendor's examples, and those of their calls that hold a vendor's names.
const LIBRARIES: [(Dialect, &[&str], &[&str]); 2] = [
    (Intel, &["aocl_utils.h", "AOCL_Utils.h"], &["getBoardBinaryFile"]),
    (
        Xilinx,
        &["xcl2.hpp", "xcl.h"],
        &["get_xil_devices", "find_binary_file", "xcl_world_single", "xcl_import_binary"],
    ),
];

/// The vendors whose helper library is among the files to port, and so is ported like any other code.
pub(super) struct Libraries(Vec<Dialect>);

impl Libraries {
    pub fn among(files: &[HostFile]) -> Self {
        let is_here = |headers: &[&str]| {
            files.iter().any(|file| headers.iter().any(|header| file.path().ends_with(header)))
        };
        Self(
            LIBRARIES.iter().filter(|(_, headers, _)| is_here(headers)).map(|(vendor, ..)| *vendor).collect(),
        )
    }
}

/// The positions in `text` of a vendor's extensions: after a dot, or alone.
fn binary_names(text: &[u8], vendor: Dialect) -> impl Iterator<Item = std::ops::Range<usize>> {
    let found =
        binaries(vendor).iter().flat_map(move |name| text.find_iter(name).map(|at| at..at + name.len()));
    found.filter(move |name| {
        let (before, after) = (&text[..name.start], &text[name.end..]);
        (before.ends_with(b".") && !after.first().is_some_and(u8::is_ascii_alphanumeric))
            || [before, after] == [b"\""; 2]
    })
}

/// Whether the file chooses between the vendors itself, in which case it is best left alone.
pub(super) fn serves_both_vendors(rewrite: &mut Rewrite) -> bool {
    let file = rewrite.file;
    let first = |vendor| file.strings().find(|&at| file.string(at).and_then(platform) == Some(vendor));
    let Some(at) = first(Intel).and(first(Xilinx)) else { return false };
    let message = "this file names both vendors' platforms, so those names were left as they are";
    rewrite.report(rewrite.warning(at, message).help("build it with its own switch for the other vendor"));
    true
}

pub(super) fn port(rewrite: &mut Rewrite, vendor: Dialect, libraries: &Libraries) {
    let (file, source) = (rewrite.file, vendor.other());
    let library = LIBRARIES.iter().find(|(owner, ..)| *owner == source && !libraries.0.contains(&source));
    let (library_headers, library_calls) =
        library.map_or((&[][..], &[][..]), |&(_, headers, calls)| (headers, calls));
    port_headers(rewrite, vendor, library_headers);
    for at in file.strings() {
        let variable = file.string(at).and_then(|text| text.split('=').next()).unwrap_or_default();
        if variable.contains("_EMULAT") && extension(variable) == Some(source) {
            let own = if vendor == Intel { "the emulation platform" } else { "`XCL_EMULATION_MODE`" };
            let message =
                format!("this variable means nothing to {vendor}'s run time, where {own} selects emulation");
            rewrite.report(rewrite.warning(at, message));
        } else if !rewrite.is_edited(at) {
            port_platform(rewrite, at, vendor);
            port_binary(rewrite, at, vendor);
        }
    }
    let mut told = BTreeSet::new();
    for at in file.nodes().filter(|&node| is_name(node)) {
        let name = file.text(at);
        let (message, help) = if library_calls.contains(&name) {
            let message =
                format!("`{name}` looks for {source}'s platform or binary, in a library that was not ported");
            (message, "name the library's folder with `--host` too")
        } else if extension(name) == Some(source)
            || (source == Xilinx && name == "xrt" && at.kind() == "namespace_identifier")
        {
            (
                format!("`{name}` is {source}'s own, and was not ported"),
                "write this with standard OpenCL calls, here and below",
            )
        } else {
            continue;
        };
        let is_own_flag = intel_bank(name).is_some() && is_in_directive(at);
        if !is_own_flag && !rewrite.is_edited(at) && told.insert(name) {
            rewrite.report(rewrite.outcome(at, Manual, message).help(help));
        }
    }
}

fn port_headers(rewrite: &mut Rewrite, vendor: Dialect, library_headers: &[&str]) {
    let file = rewrite.file;
    for include in file.includes() {
        let (name, at) = (include.file_name(), include.node);
        if extension_headers(vendor.other()).contains(&name) {
            let (end, own) = (at.end_byte() - 1, extension_headers(vendor)[0]);
            let edit = Edit::replace(Span::new(file.id, end - name.len(), end), own);
            rewrite.change(rewrite.outcome(at, Exact, format!("`{name}` became `{own}`")), vec![edit]);
        } else if library_headers.contains(&name) {
            let message =
                format!("`{name}` comes with {}'s examples, and is not among the host files", vendor.other());
            let help = "it is plain OpenCL inside: copy it into the project, and name it with `--host` too";
            rewrite.report(rewrite.warning(at, message).help(help));
        }
    }
}

fn port_platform(rewrite: &mut Rewrite, at: Node, vendor: Dialect) {
    let file = rewrite.file;
    let (name, callee) =
        (file.string(at).unwrap_or_default(), || file.call_around(at).map_or("", |call| call.name));
    // Intel has platforms for processors too, so the bare name counts only where a platform is looked up.
    let is_looked_up = name.starts_with("Intel")
        && !name.contains(" Op")
        && callee().to_lowercase().contains("findplatform");
    if platform(name).or(is_looked_up.then_some(Intel)) != Some(vendor.other()) {
        return;
    }
    if matches!(callee(), "strncmp" | "strncasecmp" | "memcmp") {
        let message =
            format!("this compares a fixed number of letters with {}'s platform name", vendor.other());
        return rewrite
            .report(rewrite.outcome(at, Manual, message).help("change the name and the length together"));
    }
    let own = match vendor {
        Xilinx => "Xilinx",
        Intel if is_vendor_name(file, at) => "Intel(R) Corporation",
        Intel => "Intel(R) FPGA SDK for OpenCL(TM)",
    };
    let edit = Edit::replace(file.span(at), format!("\"{own}\""));
    rewrite.change(rewrite.outcome(at, Exact, format!("the platform is now `{own}`")), vec![edit]);
}

/// Xilinx's platform and its vendor have one name, and Intel's have two.
fn is_vendor_name(file: &HostFile, string: Node) -> bool {
    let comparison = ancestors(string).find(|it| it.kind() != "argument_list");
    let is_compared_with_vendor =
        comparison.is_some_and(|it| file.text(it).to_lowercase().contains("vendor"));
    file.mentions("CL_PLATFORM_VENDOR") && (is_compared_with_vendor || !file.mentions("CL_PLATFORM_NAME"))
}

fn port_binary(rewrite: &mut Rewrite, at: Node, vendor: Dialect) {
    let (file, own) = (rewrite.file, binaries(vendor)[0]);
    let text = file.unit.sources.text(file.span(at));
    let edit = |name: std::ops::Range<usize>| {
        Edit::replace(Span::new(file.id, at.start_byte() + name.start, at.start_byte() + name.end), own)
    };
    let edits: Vec<_> = binary_names(text, vendor.other()).map(edit).collect();
    if edits.is_empty() || binary_names(text, vendor).next().is_some() {
        return;
    }
    let mut finding = rewrite.outcome(at, Exact, format!("the compiled program is now a `.{own}` file"));
    // Such a string is often appended to a name in a buffer of just the right size.
    let copiers = ["strcat", "strcpy", "sprintf", "strncat", "strncpy", "snprintf"];
    if vendor == Xilinx && file.call_around(at).is_some_and(|call| copiers.contains(&call.name)) {
        finding = Finding { level: Level::Warning, ..finding }
            .help("the name is two bytes longer: see that it still fits");
    }
    rewrite.change(finding, edits);
}
