//! The `vitis-cpp` target, as far as it can be tested without a C++ compiler. The rest is in tests/judges.

mod burst_forms;
mod bursts;
mod generated_bursts;
mod generated_nests;
mod macros;
mod meaning;
mod steps;
mod vitis_rules;

use std::path::Path;

use hlsport::cpp::{Package, port};
use hlsport::dialect::{Input, Target};
use hlsport::preprocess::Flags;
use hlsport::rules::Options;

fn ported(input: Input) -> Package {
    port(&input.read_detecting().unwrap(), &Options { literal: true, ..Options::new(Target::VitisCpp) })
        .unwrap()
}

/// With every rewrite for speed that applies, whether or not it pays.
fn restructured(text: impl Into<Vec<u8>>) -> Package {
    let original = Input::from_text("k.cl", text, Flags::default()).read_detecting().unwrap();
    port(&original, &Options::new(Target::VitisCpp)).unwrap()
}

fn port_of(text: impl Into<Vec<u8>>) -> Package {
    ported(Input::from_text("k.cl", text, Flags::default()))
}

/// How a host calls each kernel of `package`, which is a port of `text`.
fn calls(text: &str, package: &Package) -> Vec<hlsport::port::Call> {
    let original = Input::from_text("k.cl", text, Flags::default()).read_detecting().unwrap();
    let port = package.input(Path::new("")).read(hlsport::dialect::Dialect::Xilinx).unwrap();
    hlsport::port::Calls::of(&original, &port).kernels
}

fn source(package: &Package) -> String {
    String::from_utf8_lossy(&package.source).into()
}

fn kernel(name: &str) -> String {
    std::fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/cpp/kernels/{name}.cl")),
    )
    .unwrap()
}

#[test]
fn ports_read_as_recorded() {
    for name in ["language", "barriers", "streams", "pipes"] {
        let package = port_of(kernel(name));
        let findings =
            package.findings.iter().map(|it| format!("{}: {}: {}\n", it.place.line, it.rule, it.message));
        let text = format!(
            "{}\n{}\n\n{}",
            source(&package),
            package.link_lines().join("\n"),
            findings.collect::<String>()
        );
        insta::assert_snapshot!(name, text);
    }
}

#[test]
fn a_file_as_windows_saves_it_gives_the_same_port() {
    for name in ["barriers", "streams"] {
        let saved = format!("\u{feff}{}", kernel(name).trim_end().replace('\n', "\r\n"));
        assert_eq!(source(&port_of(saved)), source(&port_of(kernel(name))).replace('\n', "\r\n"));
    }
}

#[test]
fn comments_keep_their_bytes() {
    let package =
        port_of(&b"kernel void k(global int *p) {\n  p[get_global_id(0)] = 1; // \xb5\xc4\n}\n"[..]);
    assert!(package.source.windows(5).any(|bytes| bytes == b"// \xb5\xc4"));
}

#[test]
fn the_header_holds_only_what_is_used() {
    let plain = port_of("kernel void k(global int *p) { int max = p[1]; p[0] = max; }").header;
    assert!(!plain.contains("template") && !plain.contains("#include"), "{plain}");
    let header = port_of("kernel void k(global float4 *p) { p[0] = native_sin(p[1]); }").header;
    assert!(header.contains("OCL_INEXACT(sin,") && header.contains("float4;"));
    assert!(!header.contains("cos") && !header.contains("float2") && !header.contains("stream"));
}

#[test]
fn flags_become_defaults_and_host_branches_stay_off() {
    let text = "#ifdef __cplusplus\nhost only\n#endif\n#ifdef INTELFPGA_CL\nkernel void k(global int *p) { *p = N; }\n#endif\n";
    let package =
        ported(Input::from_text("k.cl", text, Flags { defines: vec!["N=4".into()], ..Flags::default() }));
    assert!(source(&package).contains("#ifndef N\n#define N 4\n#endif\n#ifdef OPENCL__cplusplus\n"));
    assert!(package.header.contains("#define INTELFPGA_CL") && !package.header.contains("cplusplus"));
}

#[test]
fn a_branch_that_could_move_a_barrier_fails_the_build() {
    let text =
        "kernel void k(global int *p) {\n  p[get_global_id(0)] = 1;\n#ifdef WAIT\n  barrier(1);\n#endif\n}\n";
    let port = source(&port_of(text));
    assert!(
        port.split_once("#if defined(WAIT)").unwrap().1.lines().nth(1).unwrap().starts_with("#error"),
        "{port}"
    );
}

#[test]
fn what_cannot_be_split_is_manual() {
    let text = "kernel void k(global int *p) {\n  switch (p[0]) { case 1: barrier(1); }\n  p[get_global_id(0)] = 1;\n}";
    let findings = port_of(text).findings;
    let manual: Vec<_> =
        findings.iter().filter(|it| it.is_manual()).map(|it| (it.rule, it.place.line)).collect();
    assert_eq!(manual, [("cpp-work-items", 2)]);
}

#[test]
fn bursts_are_reported_with_what_stops_them() {
    let text = "kernel void k(global int *a, global int *b, global int *c, global int *late, int n) {
        for (int i = 0; i < n; i++) {
            int sum = a[n + i] + b[2 * i];
            if (sum > 0) c[i] = sum;
        }
        for (int i = 0; i < n; i += 2) {
            #pragma unroll
            for (int j = 0; j < 2; j++) late[i + j] = 0;
        }
    }";
    let package = port_of(text);
    let said = |words: &str| package.findings.iter().any(|it| it.message.contains(words));
    assert!(said("`a` can burst") && said("`late` can burst"));
    assert!(
        said("`b` does not burst: its address does not rise one element at a time")
            && said("`c` does not burst: it is conditional")
    );
    for (port, bundle) in [("a", 0), ("b", 1), ("c", 2), ("late", 0)] {
        assert!(source(&package).contains(&format!("port={port} offset=slave bundle=gmem{bundle}")));
    }
}

#[test]
fn a_program_with_errors_is_ported_as_far_as_possible() {
    let text = "#include \"missing.h\"\nchannel token c[N];\nkernel void k(global word *p) {\n  real x = f(p[get_global_id(0)].y << N);\n  \
                barrier(1);\n  #pragma unroll N\n  for (int i = 0; i < N; i++) write_channel_intel(c[i], x);\n}\n";
    assert!(source(&port_of(text)).contains("#pragma HLS unroll factor=N"));
}
