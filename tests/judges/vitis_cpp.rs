//! C++ ports, compiled by the system's compiler (or the one that `CXX` names) and run against the interpreter.

use std::path::{Path, PathBuf};
use std::process::Command;

use hlsport::check::{self, Outcome, Verdict};
use hlsport::cpp;
use hlsport::dialect::{Design, Input, Target};
use hlsport::launch::LaunchFile;
use hlsport::preprocess::Flags;
use hlsport::rules::Options;
use hlsport::sema::Math;

use crate::support::corpus;

fn kernel(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/cpp/kernels/{name}.cl"))
}

fn read(path: &Path, flags: Flags) -> Design {
    Input::open(path, flags).unwrap().read_detecting().unwrap()
}

fn assert_tested(design: &Design, options: &check::Options) {
    let package = cpp::port(design, &Options::new(Target::VitisCpp)).unwrap();
    let verdict = cpp::check_package(design, &package, options).unwrap().verdict;
    assert_eq!(verdict.outcome, Outcome::Tested, "{}: {:?}", package.stem, verdict.reasons);
}

#[test]
fn each_construct_keeps_its_results() {
    for name in ["language", "barriers", "streams", "pipes", "order", "memory", "ranges"] {
        assert_tested(&read(&kernel(name), Flags::default()), &check::Options::default());
    }
}

#[test]
fn the_corpus_is_tested() {
    for path in corpus() {
        let launch = LaunchFile::path_beside(&path);
        let flags = LaunchFile::read(launch.as_ref().unwrap()).unwrap().flags(&Flags::default());
        assert_tested(&read(&path, flags), &check::Options { launch, ..Default::default() });
    }
}

/// Calls each built-in with each list of arguments that OpenCL has for it.
#[test]
fn built_ins_agree_with_the_interpreter() {
    let lists = ["a", "a, b", "a, b, c", "a, &out", "a, &whole", "a, b, &whole", "a, n"];
    let conversions = ["uchar", "int", "ulong"].map(|to| format!("convert_{to}N_sat_rte")).into_iter();
    let conversions: Vec<_> =
        conversions.chain(["convert_floatN_rtz".into(), "convert_floatN_rtp".into()]).collect();
    for (scalar, lanes) in
        [("float", ""), ("double", ""), ("float", "4"), ("char", "4"), ("uint", ""), ("long", "")]
    {
        let ty = format!("{scalar}{lanes}");
        let program = |parameters: &str, body: &str| {
            let text = format!(
                "kernel void k(global {ty} *in, global int{lanes} *ints{parameters}) {{ for (int i = 0; i < 40; i++) {{
                 {ty} a = in[3 * i], b = in[3 * i + 1], c = in[3 * i + 2], out = 0; int{lanes} n = ints[i] % 9, whole = 0;
                 {body} }} }}"
            );
            Input::from_text(format!("{ty}.cl"), text, Flags::default()).read_detecting().unwrap()
        };
        let names = Math::ALL
            .iter()
            .map(|math| math.name().to_owned())
            .chain(conversions.iter().map(|name| name.replace('N', lanes)));
        let (mut parameters, mut body) = (String::new(), String::new());
        for name in names {
            let takes_int = matches!(&*name, "ldexp" | "pown" | "rootn" | "select" | "shuffle");
            let wrong_output = if matches!(&*name, "fract" | "modf" | "sincos") { "&whole" } else { "&out" };
            let fits = |list: &&&str| !list.contains(wrong_output) && (takes_int || !list.ends_with('n'));
            let calls = lists.iter().filter(fits).map(|list| format!("{name}({list})"));
            let mut tried = calls.map(|call| (program("", &format!("{call};")), call));
            let Some((design, call)) = tried.find(|(design, _)| design.errors.is_empty()) else { continue };
            let (_, result) = design.exprs.iter().rfind(|&(id, _)| design.as_builtin(id).is_some()).unwrap();
            parameters += &format!(", global {} *of_{name}", design.types.name(result.ty));
            body += &format!("of_{name}[i] = {call};\n");
            if let Some((_, second)) = call.trim_end_matches(')').split_once('&') {
                let second_type = if second == "out" { ty.clone() } else { format!("int{lanes}") };
                parameters += &format!(", global {second_type} *second_of_{name}");
                body += &format!("second_of_{name}[i] = {second};\n");
            }
        }
        assert_tested(&program(&parameters, &body), &check::Options::default());
    }
}

/// Writes the port of `name`, makes one replacement in the file that ends in `suffix`, and checks it.
fn check_edited(name: &str, suffix: &str, old: &str, new: &str) -> Verdict {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_hlsport"));
    command
        .args(["intel2xilinx", "--target", "vitis-cpp", "--no-check", "-o"])
        .arg(folder.path())
        .arg(kernel(name));
    assert!(command.output().unwrap().status.success());
    let edited = folder.path().join(format!("{name}{suffix}"));
    let text = std::fs::read_to_string(&edited).unwrap();
    assert!(text.contains(old), "{old}");
    std::fs::write(edited, text.replacen(old, new, 1)).unwrap();
    let port = folder.path().join(format!("{name}.cpp"));
    cpp::check_file(&read(&kernel(name), Flags::default()), &port, &check::Options::default()).unwrap()
}

#[test]
fn edits_by_hand_get_the_verdict_that_they_deserve() {
    use Outcome::*;
    let edits = [
        ("streams", ".cpp", "sum += in[i];", "const int next = in[i];\nsum = next + sum;", Tested, ""),
        ("streams", ".cpp", "sum += in[i];", "sum -= in[i];", Different, "out"),
        ("streams", ".cpp", "int sum = 0;", "int sum;", Different, "out"),
        ("streams", ".cpp", "total.write(sum);", "", Different, "waits for `total`"),
        (
            "streams",
            ".cpp",
            "out[n] = total.read();",
            "out[n] = total.read(); out[-1] = 0;",
            Different,
            "outside a buffer",
        ),
        ("streams", ".cfg", "stream_connect=source_1.total", "#", Different, "deadlocks"),
        (
            "streams",
            ".cpp",
            "sum += in[i];",
            "sum += in[i];\nif (sum == 1234567) sum++;",
            Inconclusive,
            "no compared run reached",
        ),
        (
            "streams",
            ".cpp",
            "sum += in[i];",
            "sum += sum == 1234567 ? 7 : in[i];",
            Inconclusive,
            "no compared run reached",
        ),
        (
            "streams",
            ".cpp",
            "bool has_one;",
            "#pragma HLS dependence variable=out inter false\nbool has_one;",
            Inconclusive,
            "claim",
        ),
        ("streams", ".cpp", "int sum = 0;", "int sum = 0", Inconclusive, "does not build"),
        ("language", ".cpp", "(class_ >> (33 & 31))", "(class_ >> (n | 33))", Different, "shift"),
        ("language", ".cpp", "{2, 3, 0, 0, 11}", "{2, 3, 0, 0, 11, 13}", Inconclusive, "`primes`"),
        ("language", "_opencl.h", "std::exp(x)", "std::exp2(x)", Different, "wide"),
        ("barriers", ".cpp", "if (waits_at[item] == 2)", "if (false)", Different, "values"),
    ];
    for (name, suffix, old, new, outcome, cause) in edits {
        let verdict = check_edited(name, suffix, old, new);
        let reasons = format!("{:?}", verdict.reasons);
        assert!(
            verdict.outcome == outcome && reasons.contains(cause),
            "{new}: {:?} {reasons}",
            verdict.outcome
        );
    }
}

#[test]
fn without_a_compiler_the_verdict_is_inconclusive() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hlsport"));
    command
        .args(["intel2xilinx", "--target", "vitis-cpp"])
        .arg(kernel("streams"))
        .env("CXX", "no-such-compiler");
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stdout).contains("extern \"C\" void source("));
}

/// Ports `source`, makes one replacement in the port, and checks that.
fn check_replacing(source: &str, old: &str, new: &str) -> Outcome {
    let design = Input::from_text("k.cl", source, Flags::default()).read_detecting().unwrap();
    let mut package = cpp::port(&design, &Options::new(Target::VitisCpp)).unwrap();
    let text = String::from_utf8(package.source.clone()).unwrap();
    assert!(text.contains(old), "{text}");
    package.source = text.replacen(old, new, 1).into();
    cpp::check_package(&design, &package, &check::Options::default()).unwrap().verdict.outcome
}

#[test]
fn undefined_behaviour_of_the_original_hides_no_mismatch() {
    let unset = "kernel void k(global int *out, global int *spare, int n) {
        int last; for (int i = 0; i < n; i++) out[i] += i; if (n <= 16) last = n; *spare = last; }";
    assert_eq!(check_replacing(unset, "+= i", "+= i & 15"), Outcome::Inconclusive);
    let stray = "kernel void k(global int *out, int n) {
        int w[16] = {1, 2}; for (int i = 0; i < n; i++) { int t = w[i & 31]; out[i] = i < 16 ? t : 0; } }";
    assert_eq!(check_replacing(stray, ": 0", ": 1"), Outcome::Inconclusive);
}

#[test]
fn a_volatile_element_can_be_sent_and_a_stencil_gets_its_offset() {
    let source = "#pragma OPENCL EXTENSION cl_intel_channels : enable
        channel double c;
        kernel void send(global volatile double *in) { write_channel_intel(c, in[1]); }
        kernel void left(global const int *in, global int *out) { out[get_global_id(0)] = in[get_global_id(0) - 1]; }";
    assert_eq!(check_replacing(source, "global_offset_0", "global_offset_0"), Outcome::Tested);
}

#[test]
fn make_takes_a_name_with_a_space() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(kernel("streams"), folder.path().join("two words.cl")).unwrap();
    let mut port = Command::new(env!("CARGO_BIN_EXE_hlsport"));
    port.args(["intel2xilinx", "two words.cl", "--target", "vitis-cpp", "--no-check", "-o", "out"]);
    let mut make = Command::new("make");
    make.args(["--dry-run", "-C", "out", "-f", "two words.mk", "PLATFORM=card"]);
    for mut command in [port, make] {
        let output = command.current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn an_address_in_a_restrict_buffer_lives_across_a_barrier() {
    let source = "kernel void k(global int *restrict data) {
        global int *own = &data[2 * get_global_id(0) + (data[2 * get_global_id(0)] & 1)];
        barrier(CLK_GLOBAL_MEM_FENCE);
        *own += 1; }";
    assert_eq!(check_replacing(source, "own[item]", "own[item]"), Outcome::Tested);
}

#[test]
fn a_broken_port_is_different_although_the_original_always_discards_an_undefined_value() {
    let source = "kernel void k(global int *out, int n) {
        int w[4]; w[0] = 1; int unused = w[1 + (n & 1)];
        for (int i = 0; i < n; i++) out[i] += i > n ? unused : w[0] + 2; }";
    assert_eq!(check_replacing(source, "+ 2", "+ 3"), Outcome::Different);
}

/// Ports `source` with its own macros, and checks that port against `source` with `define`.
fn check_with_macro(source: &str, define: &str) -> Verdict {
    let read = |defines| {
        Input::from_text("k.cl", source, Flags { defines, ..Flags::default() }).read_detecting().unwrap()
    };
    let package = cpp::port(&read(Vec::new()), &Options::new(Target::VitisCpp)).unwrap();
    cpp::check_package(&read(vec![define.into()]), &package, &check::Options::default()).unwrap().verdict
}

fn with_default(name: &str, value: &str, code: &str) -> String {
    format!("#ifndef {name}\n#define {name} {value}\n#endif\n{code}\n")
}

#[test]
fn a_port_follows_the_macros_that_it_can() {
    let cases = [
        (
            "SIDE",
            "2",
            "4",
            "#define SWAP(at) own = tile[(at) % SIDE]; barrier(CLK_LOCAL_MEM_FENCE); tile[id] = own + SIDE;
            __attribute__((reqd_work_group_size(SIDE, 1, 1))) kernel void k(global int *p) {
                local int tile[SIDE]; int id = get_local_id(0), own;
                tile[id] = p[get_global_id(0)]; barrier(CLK_LOCAL_MEM_FENCE);
                SWAP(id + 1)
                p[get_global_id(0)] = own + tile[id]; }",
        ),
        (
            "WORD",
            "char",
            "float",
            "kernel void k(global WORD *p) { WORD both[2] = {p[0] * p[1], -p[1]}; p[2] = both[0] + both[1]; }",
        ),
        ("BITS", "3", "35", "kernel void k(global uint *p) { p[0] = p[1] << BITS; }"),
    ];
    for (name, default, other, code) in cases {
        let verdict = check_with_macro(&with_default(name, default, code), &format!("{name}={other}"));
        assert_eq!(verdict.outcome, Outcome::Tested, "{name}: {:?}", verdict.reasons);
    }
}

#[test]
fn a_guard_stops_a_port_that_cannot_follow_a_macro() {
    let channels = "#pragma OPENCL EXTENSION cl_intel_channels : enable\nchannel int c[2];";
    let cases = [
        ("WORD", "int", "long", "kernel void k(global WORD *p, int n) { p[0] = p[1] << n; }".to_owned()),
        ("WORD", "int4", "int8", "kernel void k(global WORD *p) { p[0].lo = p[1].hi; }".into()),
        ("AXIS", "0", "1", "kernel void k(global int *p) { p[get_global_id(AXIS)] = 1; }".into()),
        ("ROWS", "1", "2", "__attribute__((reqd_work_group_size(2, ROWS, 1))) kernel void k(global int *p) { atomic_add(p, get_local_id(0)); }".into()),
        ("SLOT", "1", "2", "kernel void k(global int *p) { int t[4] = {[SLOT] = 7}; p[0] = t[p[1] & 3]; }".into()),
        ("LANE", "0", "1", format!("{channels} kernel void k(int n) {{ write_channel_intel(c[LANE], n); }}")),
        ("SENDS", "0", "1", format!("{channels} kernel void k(global int *p) {{ if (SENDS) write_channel_intel(c[0], 1); *p = 1; }}")),
        ("LEAVES", "0", "1", "kernel void k(global int *p) {\n#if LEAVES\nif (p[get_global_id(0)] & 1) return;\n#endif\np[get_global_id(0)] = 0; }".into()),
        ("STEPS", "0", "1", "kernel void k(global int *p) {\n#if STEPS\np += 1;\n#endif\np[get_global_id(0)] = 0; }".into()),
        (
            "OWN", "0", "1",
            "#if OWN\n#define START p[get_global_id(0)]\n#else\n#define START 3\n#endif
            kernel void k(global int *p) { int start = START; barrier(CLK_GLOBAL_MEM_FENCE); p[get_global_id(0)] = start + 1; }".into(),
        ),
    ];
    for (name, default, other, code) in cases {
        let verdict = check_with_macro(&with_default(name, default, &code), &format!("{name}={other}"));
        assert!(format!("{:?}", verdict.reasons).contains("hlsport fixed"), "{name}: {:?}", verdict.reasons);
    }
}
