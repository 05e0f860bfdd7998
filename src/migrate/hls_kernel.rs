//! Tells the C and C++ files that hold HLS kernels from hosts, test benches and libraries.

use std::path::Path;

use crate::preprocess::{Symbols, lex_file};
use crate::source::Sources;

const EXTENSIONS: [&str; 4] = ["c", "cc", "cpp", "cxx"];

/// What only code for a processor names: the vendors' run times, and the operating system.
const OF_HOSTS: [&str; 16] = [
    "xrt",
    "xcl",
    "cl_context",
    "cl_mem",
    "cl_int",
    "clEnqueueTask",
    "xrtDeviceOpen",
    "XCL_STREAM",
    "fopen",
    "ifstream",
    "ofstream",
    "fprintf",
    "malloc",
    "pthread_create",
    "unistd",
    "chrono",
];

/// A pragma for HLS settles it. Else the file must use AMD's types or `extern "C"`, and nothing that a host would.
pub(super) fn holds_kernel(path: &Path) -> bool {
    let is_source = crate::source::paths::has_extension(path, &EXTENSIONS);
    let Some((sources, file)) = is_source.then(|| Sources::open(path).ok()).flatten() else { return false };
    let mut symbols = Symbols::default();
    let tokens = lex_file(&sources, file, &mut symbols).unwrap_or_default();
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut is_for_processor =
        stem.split(['_', '-', '.']).any(|word| matches!(word, "tb" | "testbench" | "host"));
    let (mut has_hardware, mut has_body) = (false, false);
    for pair in tokens.windows(2) {
        match (&symbols[pair[0].symbol], &symbols[pair[1].symbol]) {
            ("pragma", word) if word.eq_ignore_ascii_case("HLS") => return true,
            ("main", "(") | ("cl", ":" | "::") | ("ifdef", "__cplusplus") => is_for_processor = true,
            ("extern", "\"C\"")
            | ("hls", ":" | "::")
            | ("ap_int" | "ap_uint" | "ap_fixed" | "ap_ufixed", "<") => has_hardware = true,
            (")", "{") => has_body = true,
            (word, _) => is_for_processor |= OF_HOSTS.contains(&word),
        }
    }
    has_hardware && has_body && !is_for_processor
}
