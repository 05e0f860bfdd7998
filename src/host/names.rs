//! Platform names, binary names, vendor headers, and the vendor's calls that have no counterpart.

use std::collections::BTreeSet;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::file::HostFile;
use crate::dialect::Dialect::{self, Intel, Xilinx};
use crate::finding::Fidelity::{Exact, Manual};
use crate::preprocess::TokenKind;
use crate::preprocess::includes::{Inclusion, inclusions};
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
const HELPERS: [(Dialect, &[&str], &[&str]); 2] = [
    (Intel, &["aocl_utils.h", "AOCL_Utils.h"], &["getBoardBinaryFile"]),
    (
        Xilinx,
        &["xcl2.hpp", "xcl.h"],
        &["get_xil_devices", "find_binary_file", "xcl_world_single", "xcl_import_binary"],
    ),
];

/// The vendors whose helper library is among the files to port, and so is ported like any other code.
pub(super) struct Helpers(Vec<Dialect>);

impl Helpers {
    pub fn among(paths: &[PathBuf]) -> Self {
        let is_here =
            |headers: &[&str]| paths.iter().any(|path| headers.iter().any(|header| path.ends_with(header)));
        Self(HELPERS.iter().filter(|(_, headers, _)| is_here(headers)).map(|(vendor, ..)| *vendor).collect())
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
pub(super) fn serves_both_vendors(file: &mut HostFile) -> bool {
    let first =
        |vendor| (0..file.tokens.len()).find(|&at| file.string(at).and_then(platform) == Some(vendor));
    let Some(at) = first(Intel).and(first(Xilinx)) else { return false };
    let message = "this file names both vendors' platforms, so it was left as it is";
    file.report(
        file.finding(at, Level::Warning, message).help("build it with its own switch for the other vendor"),
    );
    true
}

pub(super) fn port(file: &mut HostFile, vendor: Dialect, helpers: &Helpers) {
    let source = vendor.other();
    let library = HELPERS.iter().find(|(owner, ..)| *owner == source && !helpers.0.contains(&source));
    let (library_headers, library_calls) =
        library.map_or((&[][..], &[][..]), |&(_, headers, calls)| (headers, calls));
    port_headers(file, vendor, library_headers);
    let mut told = BTreeSet::new();
    for at in 0..file.tokens.len() {
        let name = file.string(at).unwrap_or(file.word(at)).to_owned();
        let is_string = file.tokens[at].kind == TokenKind::String;
        if file.is_edited(at) || file.word_before(at, 1) == "include" {
            continue;
        }
        if is_string
            && name.contains("_EMULAT")
            && extension(name.split('=').next().unwrap_or_default()) == Some(source)
        {
            let own = if vendor == Intel { "the emulation platform" } else { "`XCL_EMULATION_MODE`" };
            let message =
                format!("this variable means nothing to {vendor}'s run time, where {own} selects emulation");
            file.report(file.finding(at, Level::Warning, message));
        } else if is_string {
            port_platform(file, at, vendor);
            port_binary(file, at, vendor);
        } else if library_calls.contains(&&*name) && told.insert(name.clone()) {
            let message =
                format!("`{name}` looks for {source}'s platform or binary, in a library that was not ported");
            file.report(
                file.outcome(at, Manual, message).help("name the library's folder with `--host` too"),
            );
        } else if (extension(&name) == Some(source)
            || (source == Xilinx && name == "xrt" && file.word(at + 1) == "::"))
            && told.insert(name.clone())
        {
            let message = format!("`{name}` is {source}'s own, and was not ported");
            file.report(
                file.outcome(at, Manual, message)
                    .help("write this with standard OpenCL calls, here and below"),
            );
        }
    }
}

fn port_headers(file: &mut HostFile, vendor: Dialect, library_headers: &[&str]) {
    for (directive, inclusion) in inclusions(&file.sources, file.id) {
        let Inclusion::Named { name, .. } = inclusion else { continue };
        let name = name.rsplit(['/', '\\']).next().unwrap_or_default();
        let at = file.tokens.partition_point(|token| token.span.start < directive.start) + 2;
        if let Some(offset) = file
            .sources
            .text(directive)
            .rfind(name)
            .filter(|_| extension_headers(vendor.other()).contains(&name))
        {
            let (start, own) = (directive.start as usize + offset, extension_headers(vendor)[0]);
            let edit = Edit::replace(Span::new(file.id, start, start + name.len()), own);
            file.change(file.outcome(at, Exact, format!("`{name}` became `{own}`")), vec![edit]);
        } else if library_headers.contains(&name) {
            let message =
                format!("`{name}` comes with {}'s examples, and is not among the host files", vendor.other());
            let help = "it is plain OpenCL inside: copy it into the project, and name it with `--host` too";
            file.report(file.finding(at, Level::Warning, message).help(help));
        }
    }
}

fn port_platform(file: &mut HostFile, at: usize, vendor: Dialect) {
    let name = file.string(at).unwrap_or_default();
    let callee = file.callee(at).map_or("", |name| file.word(name));
    // Intel has platforms for processors too, so the bare name counts only where a platform is looked up.
    let is_looked_up =
        name.starts_with("Intel") && !name.contains(" Op") && callee.to_lowercase().contains("findplatform");
    if platform(name).or(is_looked_up.then_some(Intel)) != Some(vendor.other()) {
        return;
    }
    if matches!(callee, "strncmp" | "strncasecmp" | "memcmp") {
        let message =
            format!("this compares a fixed number of letters with {}'s platform name", vendor.other());
        return file
            .report(file.outcome(at, Manual, message).help("change the name and the length together"));
    }
    let own = match vendor {
        Xilinx => "Xilinx",
        Intel if is_vendor_name(file, at) => "Intel(R) Corporation",
        Intel => "Intel(R) FPGA SDK for OpenCL(TM)",
    };
    let edit = Edit::replace(file.tokens[at].span, format!("\"{own}\""));
    file.change(file.outcome(at, Exact, format!("the platform is now `{own}`")), vec![edit]);
}

/// Xilinx's platform and its vendor have one name, and Intel's have two.
fn is_vendor_name(file: &HostFile, at: usize) -> bool {
    let mut nearby = (at.saturating_sub(4)..at + 4).map(|near| file.word(near).to_lowercase());
    let is_compared_with_vendor =
        file.word_before(at, 2) != "define" && nearby.any(|word| word.contains("vendor"));
    file.mentions("CL_PLATFORM_VENDOR") && (is_compared_with_vendor || !file.mentions("CL_PLATFORM_NAME"))
}

fn port_binary(file: &mut HostFile, at: usize, vendor: Dialect) {
    let (span, own) = (file.tokens[at].span, binaries(vendor)[0]);
    let text = file.sources.text(span);
    if binary_names(text, vendor).next().is_some() {
        return;
    }
    let inside = |offset: usize| span.start as usize + offset;
    let edit = |name: std::ops::Range<usize>| {
        Edit::replace(Span::new(span.file, inside(name.start), inside(name.end)), own)
    };
    let edits: Vec<_> = binary_names(text, vendor.other()).map(edit).collect();
    if edits.is_empty() {
        return;
    }
    let mut finding = file.outcome(at, Exact, format!("the compiled program is now a `.{own}` file"));
    // Such a string is often appended to a name in a buffer of just the right size.
    if vendor == Xilinx
        && matches!(
            file.callee(at).map(|name| file.word(name)),
            Some("strcat" | "strcpy" | "sprintf" | "strncat" | "strncpy" | "snprintf")
        )
    {
        finding = crate::finding::Finding { level: Level::Warning, ..finding }
            .help("the name is two bytes longer: see that it still fits");
    }
    file.change(finding, edits);
}
