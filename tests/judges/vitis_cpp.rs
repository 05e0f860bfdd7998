//! C++ ports under g++ and clang++, held through their test benches against the interpreter's results.
//!
//! The check has an unedited header built in. This is what shows that the header's text means the same.

use std::path::{Path, PathBuf};
use std::process::Command;

use hlsport::check::{self, Outcome};
use hlsport::dialect::{Design, Input, Target};
use hlsport::launch::LaunchFile;
use hlsport::port;
use hlsport::preprocess::Flags;
use hlsport::sema::Math;
use rayon::prelude::*;

use crate::support::corpus;

fn kernel(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/cpp/kernels/{name}.cl"))
}

fn read(path: &Path, flags: Flags) -> Design {
    Input::open(path, flags).unwrap().read_detecting().unwrap()
}

/// Writes the port of `design` to `folder`, with a test bench from a check with these options.
fn write_port(design: &Design, options: check::Options, folder: &Path) -> String {
    let options = port::Options { check: Some(options), ..port::Options::new(Target::VitisCpp) };
    let port = port::port_design(design, &options).unwrap();
    let (verdict, path) = (port.verdict.unwrap(), &port.files[0].path);
    assert!(verdict.outcome <= Outcome::Tested, "{}: {:?}", path.display(), verdict.reasons);
    for file in &port.files {
        std::fs::write(folder.join(file.path.file_name().unwrap()), &file.text).unwrap();
    }
    path.file_stem().unwrap().to_string_lossy().into()
}

/// Builds the test bench as `make csim` does. Results must be exact, unless they come from the maths library.
fn build(compiler: &str, folder: &Path, stem: &str) {
    let header = std::fs::read_to_string(folder.join(format!("{stem}_opencl.h"))).unwrap();
    let is_exact = !header.contains("std::pow") && !header.contains("OCL_INEXACT");
    let built = Command::new(compiler)
        .args(["-std=c++14", "-O1", "-fwrapv", "-ffp-contract=off", "-fno-strict-aliasing", "-pthread", "-w"])
        .args(is_exact.then_some("-DHLSPORT_TOLERANCE=0"))
        .args(["-I", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/judges"), "-o", compiler])
        .arg(format!("{stem}_tb.cpp"))
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(built.status.success(), "{compiler}, {stem}: {}", String::from_utf8_lossy(&built.stderr));
}

/// What the bench that `compiler` built prints.
fn run(compiler: &str, folder: &Path, stem: &str) -> String {
    let mut command = Command::new("timeout");
    command.arg("300").arg(folder.join(compiler)).arg(folder.join(format!("{stem}_tb.dat")));
    let output = command.output().unwrap();
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into()
}

/// Holds the compiled port against the interpreter, on the case that each of `seeds` checks keeps.
fn assert_agrees(design: &Design, launch: Option<PathBuf>, seeds: u64) {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..seeds {
        let options = check::Options { seed, launch: launch.clone(), ..Default::default() };
        let stem = write_port(design, options, folder.path());
        for compiler in ["g++", "clang++"] {
            if seed == 0 {
                build(compiler, folder.path(), &stem);
            }
            let printed = run(compiler, folder.path(), &stem);
            assert!(printed.ends_with("PASSED\n"), "{compiler}, {stem}, seed {seed}: {printed}");
        }
    }
}

#[test]
fn each_construct_keeps_its_results() {
    for name in [
        "language", "barriers", "streams", "pipes", "order", "memory", "ranges", "arrays", "views", "words",
        "bursts",
    ] {
        assert_agrees(&read(&kernel(name), Flags::default()), None, 2);
    }
}

#[test]
fn the_corpus_gives_the_same_results_when_compiled() {
    corpus().par_iter().for_each(|path| {
        let launch = LaunchFile::path_beside(path);
        let flags = LaunchFile::read(launch.as_ref().unwrap()).unwrap().flags(&Flags::default());
        assert_agrees(&read(path, flags), launch, 1);
    });
}

#[test]
fn the_bench_fails_a_broken_port() {
    let (folder, design) = (tempfile::tempdir().unwrap(), read(&kernel("streams"), Flags::default()));
    let stem = write_port(&design, check::Options::default(), folder.path());
    let path = folder.path().join("streams.cpp");
    let broken = std::fs::read_to_string(&path).unwrap().replace("int sum = 0;", "int sum = 1;");
    std::fs::write(path, broken).unwrap();
    build("g++", folder.path(), &stem);
    assert!(run("g++", folder.path(), &stem).ends_with("of out differs from the original's\nFAILED\n"));
}

/// Built as for synthesis, where an assertion guards nothing.
#[test]
fn a_kernel_that_gets_too_large_a_size_does_nothing() {
    let text = "kernel void k(global int *p, local int *shared) {
        int own = p[get_local_id(0)]; shared[get_local_id(0)] = own; barrier(1); p[get_local_id(0)] = own + shared[0]; }";
    let flags = Flags { defines: vec!["LOCAL_ARGUMENT_BYTES=8192".into()], ..Flags::default() };
    let options = port::Options { check: None, ..port::Options::new(Target::VitisCpp) };
    let port = port::port(
        &Input::from_text("k.cl", text, flags),
        &port::Options { rules: port::RuleOptions { literal: true, ..options.rules.clone() }, ..options },
    );
    let folder = tempfile::tempdir().unwrap();
    port.unwrap()
        .files
        .iter()
        .for_each(|file| std::fs::write(folder.path().join(&file.path), &file.text).unwrap());
    let main = "#include \"k.cpp\"
        int after(unsigned bytes, unsigned items) { static int p[2048]; p[0] = 1; ocl::port::k(p, bytes, items, items); return p[0]; }
        int main() { return after(8192, 1024) != 2 || after(8193, 4) != 1 || after(8192, 1025) != 1; }";
    std::fs::write(folder.path().join("main.cpp"), main).unwrap();
    let mut build = Command::new("sh");
    build.args(["-c", "g++ -std=c++14 -w -D__SYNTHESIS__ -DNDEBUG main.cpp && ./a.out"]).current_dir(&folder);
    assert!(build.status().unwrap().success());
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
        assert_agrees(&program(&parameters, &body), None, 4);
    }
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
