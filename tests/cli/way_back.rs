//! `xilinx2intel` on Vitis HLS C and C++.

use std::path::{Path, PathBuf};

use hlsport::dialect::{Dialect, Input};
use hlsport::preprocess::Flags;

use crate::{Project, Run};

/// Each file of a folder in `from_cpp`, with its text.
fn samples(folder: &str) -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/from_cpp").join(folder);
    let mut paths: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let sample = |path: PathBuf| {
        (path.file_name().unwrap().to_str().unwrap().into(), std::fs::read_to_string(path).unwrap())
    };
    paths.into_iter().map(sample).collect()
}

fn port(text: &str, flags: &str) -> Run {
    Project::new(&[("k.cpp", text)]).run(format!("xilinx2intel k.cpp {flags}").trim_end())
}

/// A kernel opens with what its port `has` and `lacks`, and what hlsport `warns` of.
#[test]
fn each_kind_of_kernel_gives_the_same_results() {
    for (name, text) in samples("kernels") {
        let (expected, code) =
            text.split_at(text.lines().take_while(|it| it.starts_with("// ")).map(|it| it.len() + 1).sum());
        let project = Project::new(&[(&name, code)]);
        let run = project.run(&format!("xilinx2intel {name} --report report.json"));
        assert_eq!(run.status, 0, "{name}: {}", run.err);
        assert_eq!(project.json("report.json")["files"][0]["executed"], true, "{name}");
        for (verb, wanted) in expected.lines().map(|line| line[3..].split_once(": ").unwrap()) {
            let is_found = if verb == "warns" { &run.err } else { &run.out }.contains(wanted);
            assert_eq!(is_found, verb != "lacks", "{name} {verb} `{wanted}`:\n{}{}", run.out, run.err);
        }
    }
}

#[test]
fn what_cannot_be_ported_is_named_with_its_place() {
    for (name, text) in samples("manual") {
        let (line, construct) =
            text.lines().next().unwrap().strip_prefix("// line ").unwrap().split_once(": ").unwrap();
        let run = Project::new(&[(&name, &text)]).run(&format!("xilinx2intel {name}")).exits(1);
        run.says(construct).says(&format!("{name}:{line}:")).says("1 manual");
    }
}

/// A macro of each kind: one that the port follows, and four that it must guard.
const WITH_MACROS: &str = "\
#include <ap_int.h>
#ifndef COUNT
#define COUNT 4
#endif
#ifndef BITS
#define BITS 5
#endif
#ifndef STEP
#define STEP 2
#endif
#ifndef ROOM
#define ROOM 2
#endif
const int step = STEP;
template <int N> int times(int x) { return (x & 255) * N; }
extern \"C\" void k(int *data) {
    for (int i = 0; i < COUNT; i++) data[i] = times<step>(ap_uint<BITS>(data[i]));
    int spare[ROOM];
    data[1] = sizeof spare;
#ifdef MARKED
    data[0] = static_cast<int>(1.5);
#endif
}
";

#[test]
fn a_port_follows_a_macro_or_stops_the_build() {
    let project = Project::new(&[("k.cpp", WITH_MACROS)]);
    project.run("xilinx2intel k.cpp --no-check -o k.cl").exits(0);
    project.run("check k.cpp k.cl -DCOUNT=7").exits(0);
    for define in ["BITS=6", "STEP=3", "ROOM=3", "MARKED"] {
        let run = project.run(&format!("check k.cpp k.cl -D{define}")).says("port the original again");
        assert_ne!(run.status, 0);
    }
}

#[test]
fn a_header_is_written_in_place_without_its_host_code() {
    let header = "\
#ifndef SHARED_H
#define SHARED_H
#define SIZE 3 // elements
// One record.
struct Entry { int key; };
#ifndef __SYNTHESIS__
#include <vector>
std::vector<Entry> read_entries();
#endif
// For the test bench.
inline int expected(int key) { return key; }
#endif
";
    let kernel = "#include \"shared.h\"\nextern \"C\" void k(Entry *all) { all[SIZE].key ^= 1; }\n";
    let run = Project::new(&[("shared.h", header), ("k.cpp", kernel)]).run("xilinx2intel k.cpp").exits(0);
    assert!(
        run.out.contains("#define SIZE 3 // elements\n") && run.out.contains("// One record.\n"),
        "{}",
        run.out
    );
    assert!(
        ["vector", "expected", "test bench", "SHARED_H", "#include"].iter().all(|it| !run.out.contains(it)),
        "{}",
        run.out
    );
}

#[test]
fn what_a_file_only_declares_comes_from_the_files_beside_it() {
    let header = "extern const int gains[2];\nint scale(int x);\n";
    let kernel = "#include \"lib/scale.h\"\n#define BIAS 1\nextern \"C\" void k(int *a) { a[0] = scale(a[0]) ^ BIAS; }\n";
    let scale = "\
#include \"scale.h\"
int scale(int x) { return (x & 255) * gains[x & 1]; }
extern \"C\" void other(int *a) { a[0] = 0; }
";
    let project = Project::new(&[
        ("k.cpp", kernel),
        ("lib/scale.h", header),
        ("lib/scale.cpp", scale),
        ("lib/scale_old.cpp", "int scale(int x) { return 4; }\n"),
        ("lib/gains.cpp", "#include \"scale.h\"\nconst int gains[2] = {3, 5};\n"),
        ("lib/bench.cpp", "const int gains[2] = {0, 0};\nint main() { return 0; }\n"),
    ]);
    let run = project.run("xilinx2intel k.cpp").exits(0).says("taken from `lib/scale.cpp`, `lib/gains.cpp`");
    assert!(run.out.contains("{3, 5}") && !run.out.contains("other"), "{}", run.out);

    std::fs::rename(project.path("lib/scale.cpp"), project.path("lib/scale_new.cpp")).unwrap();
    project.run("xilinx2intel k.cpp").exits(1).says("not just one source file");
}

#[test]
fn two_files_do_not_share_a_macro() {
    let kernel = "#define STEP 7\nint far(int);\nextern \"C\" void k(int *a) { a[0] = far(STEP); }\n";
    let far = "#ifndef STEP\n#define STEP 2\n#endif\nint far(int x) { return x + STEP; }\n";
    let project = Project::new(&[
        ("k.cpp", kernel),
        ("far.cpp", far),
        ("nine.cl", "kernel void k(global int *restrict a) { a[0] = 9; }\n"),
    ]);
    project.run("check k.cpp nine.cl").exits(0);
}

#[test]
fn a_name_that_two_files_define_for_themselves_is_refused() {
    const BOTH: &str = "#pragma once\nstatic int x;\nstatic inline int next() { return x++; }\n";
    let port = |[own, its]: [&str; 2], value: &str| {
        let kernel =
            format!("int far();\n{own}\nextern \"C\" void k(int *a) {{ a[0] = {value} + far(); }}\n");
        let far = format!("{its}\nint far() {{ return {value}; }}\n");
        Project::new(&[("k.cpp", &kernel), ("far.cpp", &far), ("both.h", BOTH)]).run("xilinx2intel k.cpp")
    };
    for (definitions, value) in [
        (["static int x;"; 2], "x++"),
        (["#include \"both.h\""; 2], "x++"),
        (["#include \"both.h\""; 2], "next()"),
        (["#include \"both.h\"", "#define x 1\n#include \"both.h\""], "1"),
        (["const int x = 1;", "const int x = 2;"], "x"),
        (["typedef int x;", "typedef char x;"], "sizeof(x)"),
        (["struct x { int a; };", "struct x { char a; };"], "sizeof(x)"),
        (["enum { x = 1 };", "enum { x = 2 };"], "x"),
        (["int x(int) { return 1; }", "static int x(float) { return 2; }"], "x(1)"),
    ] {
        port(definitions, value).exits(2).says("two source files").says("`x`");
    }
    port(["typedef short x;"; 2], "sizeof(x)").exits(0);
    port(["static int x;"; 2], "1").exits(0);
    port(["extern int x;", "int x;"], "(x ^= 1)").exits(0);
    let run = port(["int x(double) { return 15; }", "int x(int) { return 27; }"], "x(1.5)").exits(0);
    assert!(run.out.contains("15") && run.out.contains("27"), "{}", run.out);
}

#[test]
fn an_include_guard_may_be_tested_outside_its_header() {
    let include = "#ifndef TYPES_H\n#include \"types.h\"\n#endif\n";
    let kernel = format!("{include}{include}extern \"C\" void k(word *a) {{ a[0] = 1; }}\n");
    let header = "#ifndef TYPES_H\n#define TYPES_H\ntypedef int word;\n#endif\n";
    Project::new(&[("types.h", header), ("k.cpp", &kernel)]).run("xilinx2intel k.cpp").exits(0);
}

#[test]
fn a_library_that_is_not_read_matters_only_where_it_is_used() {
    let includes = "#include <hls_fft.h>\n#include \"/opt/Xilinx/Vivado/2019.1/include/gmp.h\"\n";
    port(&format!("{includes}void k(ap_int<8> *a) {{ *a = 1; }}\n"), "").exits(0);
    port(&format!("{includes}struct Own : hls::ip_fft::params_t {{}};\nvoid k(Own *a) {{}}\n"), "")
        .exits(2)
        .says("`ip_fft` is not declared");
}

#[test]
fn a_function_that_a_macro_renames_is_found_in_its_source_file() {
    let project = Project::new(&[
        ("twice.h", "#define twice library_twice\nint twice(int x);\n"),
        ("library.cpp", "#include \"twice.h\"\nint twice(int x) { return 2 * x; }\n"),
        ("k.cpp", "#include \"twice.h\"\nextern \"C\" void k(int *out) { *out = twice(*out); }\n"),
    ]);
    project.run("xilinx2intel k.cpp").exits(0).says("taken from `library.cpp`");
}

#[test]
fn a_header_in_a_folder_of_its_own_leads_to_the_source_file_of_its_name() {
    let kernel = "#include \"../../include/gain.h\"\nextern \"C\" void k(int *a) { *a = gain(*a); }\n";
    let files = [
        ("include/gain.h", "int gain(int x);\n"),
        ("src/tops/k.cpp", kernel),
        ("src/core/gain.cpp", "int gain(int x) { return x ^ 77; }\n"),
    ];
    let run = Project::new(&files).run("xilinx2intel src/tops/k.cpp").exits(0);
    assert!(run.says("src/core/gain.cpp").out.contains("x ^ 77"));
    let own = [&files[..], &[("src/tops/own.cpp", "int gain(int x) { return x ^ 78; }\n")]].concat();
    assert!(Project::new(&own).run("xilinx2intel src/tops/k.cpp").exits(0).out.contains("x ^ 78"));
}

#[test]
fn a_long_copy_is_proved() {
    let tile = "\
#include <string.h>
extern \"C\" void k(float *data, int at) {
    float tile[500];
    memcpy(tile, data + at, sizeof tile);
    memcpy(data, tile + 1, 400 * sizeof(float));
}
";
    let project = Project::new(&[("k.cpp", tile)]);
    project.run("xilinx2intel k.cpp -o k.cl").exits(0).says("verdict: proved");
    project.write("short.cl", project.read("k.cl").replace("400", "399"));
    project.run("check k.cpp short.cl").exits(1);
}

#[test]
fn state_that_is_kept_between_launches_is_proved() {
    let timer = "\
extern \"C\" void k(int *out, unsigned step) {
    static unsigned count = 5, seen[2];
    if (count == 1000000007) seen[step & 1] = step;
    out[0] = seen[0] ^ seen[1] ^ count++;
}
";
    let mistakes = [
        ("count = 5", "count = 6"),
        ("depth(2)", "depth(1)"),
        ("write_channel_intel(count_kept, count)", "write_channel_intel(count_kept, count & 0x3fffffff)"),
        ("if (is_read) count", "if (!is_read) count"),
        ("index_0 < 2", "index_0 < 1"),
        ("index_0++", "index_0++, out[1] += step == 77777777"),
        ("depth(2)", "depth(2), io(\"pins\")"),
        ("out[0] =", "if (count == 77777) return;\n    out[0] ="),
    ];
    assert_proved_but_for(timer, &mistakes);
}

#[test]
fn a_read_one_value_ahead_is_proved() {
    let merge = "\
#include <hls_stream.h>
void k(hls::stream<int> &urgent, hls::stream<int> &routine, hls::stream<int> &out) {
    static int served;
    if (!urgent.empty()) out.write(urgent.read());
    else if (!routine.empty()) out.write(routine.read() + (++served == 1000000007));
}
";
    let mistakes = [
        ("urgent_ahead = {0}", "urgent_ahead = {7, 1}"),
        ("ahead->is_held = false", "ahead->is_held = ahead->value_2 == 1000000007"),
        (
            "if (!urgent_is_empty",
            "if (served == 1000000007) urgent_ahead.is_held = false;\n    if (!urgent_is_empty",
        ),
        (
            "if (!urgent_is_empty(&urgent_ahead",
            "urgent_lookahead other = {0};\n    if (!urgent_is_empty(&other",
        ),
    ];
    let forgets = ("if (is_read) urgent_ahead = value_2;", "");
    assert_proved_but_for(merge, &[&mistakes[..], &[forgets]].concat());
    let free = merge.replace("    static", "#pragma HLS interface ap_ctrl_none port=return\n    static");
    let restarts = ("if (!urgent_is_empty", "if (served == 1000000007) break;\n    if (!urgent_is_empty");
    assert_proved_but_for(&free, &[&mistakes[..], &[restarts]].concat());
}

/// The port is proved, and none with one of these replacements.
fn assert_proved_but_for(kernel: &str, mistakes: &[(&str, &str)]) {
    let project = Project::new(&[("k.cpp", kernel)]);
    project.run("xilinx2intel k.cpp -o k.cl").exits(0).says("verdict: proved");
    let port = project.read("k.cl");
    let read = |name: &str, text: &str, dialect| {
        Input::from_text(name, text, Flags::default()).read(dialect).unwrap()
    };
    let original = read("k.cpp", kernel, Dialect::Xilinx);
    let is_proved = |text: &str| hlsport::check::proves(&original, &read("k.cl", text, Dialect::Intel));
    assert!(is_proved(&port));
    for (right, wrong) in mistakes {
        assert!(port.contains(right), "{right}: {port}");
        assert!(!is_proved(&port.replace(right, wrong)), "{wrong}");
    }
}

#[test]
fn line_ends_and_the_bytes_of_comments_stay() {
    let project = Project::new(&[]);
    project
        .write("k.cpp", b"\xef\xbb\xbfextern \"C\" void k(int &x) {\r\n    x ^= 1; // \xb1\xe4\xa0\r\n}\r\n");
    let run = project.run("xilinx2intel k.cpp").exits(0);
    assert!(run.bytes.ends_with(b"{\r\n    *x ^= 1; // \xb1\xe4\xa0\r\n}\r\n"), "{}", run.out);
}

#[test]
fn a_kernel_with_a_reserved_name_is_renamed_for_the_host() {
    port("extern \"C\" void dot(int *kernel) { kernel[0] ^= 1; }", "")
        .exits(0)
        .says("must ask for the kernel `dot_2`");
}

#[test]
fn a_file_with_no_kernel_or_with_an_error_has_no_port() {
    port("int main() { return 0; }", "").exits(2).says("holds no kernel");
    port("extern \"C\" void k(int *a) { a[0] = missing; }", "").exits(2).says("missing");
}

#[test]
fn a_search_finds_kernels_and_passes_over_hosts_and_test_benches() {
    let project = Project::new(&[
        ("src/plain.cpp", "extern \"C\" void plain(int *a) { a[0] = 1; }\n"),
        ("src/hinted.c", "void hinted(int a[2]) {\n#pragma HLS pipeline\n    a[0] = 1;\n}\n"),
        ("src/host.cpp", "#include <xrt/xrt_kernel.h>\nextern \"C\" void start() { xrt::device card(0); }\n"),
        ("src/check.cpp", "#include <hls_stream.h>\nint main() { hls::stream<int> s; return 0; }\n"),
        ("src/model_tb.cpp", "#include <ap_int.h>\nint model(ap_int<3> x) { return x; }\n"),
        ("src/util.c", "int twice(int x) { return 2 * x; }\n"),
    ]);
    project.run("xilinx2intel src -o out --no-check").exits(0);
    assert_eq!(project.names("out"), [".hlsport.manifest", "hinted.cl", "plain.cl"]);
    project.run("intel2xilinx src -o other").exits(2).says("no .cl file");
}

#[test]
fn a_port_never_replaces_a_file_that_a_person_wrote() {
    let project = Project::new(&[("k.cpp", "extern \"C\" void k(int *a) { a[0] = 1; }\n"), ("k.cl", "mine")]);
    assert_ne!(project.run("xilinx2intel k.cpp --in-place").status, 0);
    assert_eq!(project.read("k.cl"), "mine");
}

#[test]
fn a_port_to_cpp_comes_back() {
    let original = "\
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel float2 pairs __attribute__((depth(4)));
kernel void produce(global const float *restrict in, int n) {
    for (int i = 0; i < n; i++) write_channel_intel(pairs, (float2)(in[i], 1.0f));
}
kernel void consume(global float *restrict out, int n) {
    for (int i = 0; i < n; i++) {
        float2 pair = read_channel_intel(pairs) * 2.0f;
        out[i] = max(pair.x, pair.y);
    }
}
";
    let project = Project::new(&[("k.cl", original)]);
    project.run("intel2xilinx k.cl --target vitis-cpp --no-check -o there").exits(0);
    project.run("xilinx2intel there/k.cpp -o back.cl").exits(0);
    project.run("check k.cl back.cl").exits(0);
}

#[test]
fn a_port_with_bursts_or_an_array_of_channels_comes_back() {
    let with_bursts = "\
kernel void add(global const int *restrict x, global int *restrict y, int n) {
    #pragma unroll 2
    for (int i = 0; i < n; i++) y[i] ^= x[i];
}
";
    let with_channels = "\
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int lanes[2];
kernel void deal(int first) {
    #pragma unroll
    for (int i = 0; i < 2; i++) write_channel_intel(lanes[i], first ^ i);
}
kernel void gather(global int *restrict out) {
    #pragma unroll
    for (int i = 0; i < 2; i++) out[i] = read_channel_intel(lanes[i]);
}
";
    for (original, there, back) in [
        (with_bursts, "read_bursts(", "global int *y_written"),
        (with_channels, "lanes_1", "channel int lanes_1"),
    ] {
        let project = Project::new(&[("k.cl", original)]);
        project.run("intel2xilinx k.cl --target vitis-cpp --no-check -o there").exits(0);
        assert!(project.read("there/k.cpp").contains(there), "{}", project.read("there/k.cpp"));
        let run = project.run("xilinx2intel there/k.cpp").exits(0);
        assert!(run.out.contains(back), "{}", run.out);
    }
}

#[test]
fn batches_that_follow_each_other_in_one_buffer_do_not_become_kernels_that_run_together() {
    let rows = "kernel void down(global int *restrict y, int rows, int cols) {
        for (int r = 1; r < rows; r++) for (int c = 0; c < cols; c++) y[r * cols + c] += y[(r - 1) * cols + c];
    }";
    let project = Project::new(&[("k.cl", rows)]);
    project.run("intel2xilinx k.cl --target vitis-cpp --no-check -o there").exits(0);
    assert!(project.read("there/k.cpp").contains("y_written"));
    project.run("xilinx2intel there/k.cpp --no-check").exits(1).says("passes between two dataflow processes");
}
