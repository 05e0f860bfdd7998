//! Times whole `hlsport` processes: checked ports to each language against the time that Intel's emulator
//! takes to build a small kernel, and ports with `--no-check` against `clang -fsyntax-only`. The checked ones are
//! timed through the library too.
//!
//! `cargo bench --bench porting [-- LIST]` takes the corpus, or a file with the arguments of one port
//! on each line, parted by tabs: the command, the kernel, and any joined `-D`, `-I` or `--target=`.

#![allow(dead_code, reason = "it uses only part of the judges' harness")]

#[path = "../tests/judges/host.rs"]
mod host;
#[path = "../tests/judges/opencl.rs"]
mod opencl;
#[path = "../tests/corpus/support.rs"]
mod support;
mod timing;

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use hlsport::launch::LaunchFile;
use hlsport::{Flags, Input, Target};
use opencl::Judge;
use timing::{Cost, cost, hlsport, median, median_of};

/// A port is stopped after so many seconds, which leaves the medians as they are.
const PATIENCE: u64 = 2;

fn main() {
    host::serve_if_child();
    let ports: Vec<Vec<String>> = match timing::arguments().first() {
        Some(list) => std::fs::read_to_string(list)
            .unwrap()
            .lines()
            .map(|line| line.split('\t').map(String::from).collect())
            .collect(),
        None => support::corpus()
            .iter()
            .map(|path| vec!["intel2xilinx".into(), path.display().to_string()])
            .collect(),
    };
    let build = small_build();
    println!("the emulator builds a small kernel in {:.0} ms", build * 1e3);
    let to_cpp = ports.iter().filter(|port| port[0] == "intel2xilinx").map(|port| {
        let rest = port.iter().filter(|word| !word.starts_with("--target")).cloned();
        rest.chain(["--target=vitis-cpp".into()]).collect()
    });
    for (language, ports) in [("OpenCL", ports.clone()), ("C++", to_cpp.collect())] {
        let costs: Vec<_> = ports.iter().map(|port| cost(hlsport().args(port), PATIENCE)).collect();
        let stopped = costs.iter().filter(|cost| cost.status.is_none()).count();
        let time = median_of(costs.iter().map(|cost| cost.elapsed).collect());
        println!(
            "checked port to {language}, {} files: median {:.0} ms, {:.2} of that build; {stopped} took over {PATIENCE} s",
            ports.len(),
            time * 1e3,
            time / build,
        );
        // A call cannot be stopped, so a port that was counts as it did.
        let call =
            |(port, cost): (&Vec<_>, &Cost)| cost.status.map_or(cost.elapsed, |_| time_in_library(port));
        let time = median_of(ports.iter().zip(&costs).map(call).collect());
        println!(
            "the same through the library: median {:.0} ms, {:.2} of that build",
            time * 1e3,
            time / build
        );
    }
    let unchecked = ports.iter().map(|port| {
        let mut clang = Command::new("clang");
        clang
            .args(["-x", "cl", "-cl-std=CL1.2", "-fsyntax-only", "-w"])
            .args(port[1..].iter().filter(|word| !word.starts_with("--")));
        (median(hlsport().args(port).arg("--no-check"), 3), median(&mut clang, 3))
    });
    let (times, ratios): (Vec<_>, Vec<_>) = unchecked.map(|(ours, clang)| (ours, clang / ours)).unzip();
    println!(
        "port to OpenCL with --no-check: median {:.1} ms, {:.1} times as fast as clang -fsyntax-only",
        median_of(times) * 1e3,
        median_of(ratios),
    );
}

/// The seconds that [`hlsport::port`] takes for what these arguments ask of the command line.
fn time_in_library(arguments: &[String]) -> f64 {
    let values = |flag: &'static str| arguments.iter().filter_map(move |word| word.strip_prefix(flag));
    let mut flags = Flags::default();
    flags.defines.extend(values("-D").map(Into::into));
    flags.include_dirs.extend(values("-I").map(Into::into));
    let target = match values("--target=").next() {
        _ if arguments[0] == "xilinx2intel" => Target::Intel,
        Some("vitis-cpp") => Target::VitisCpp,
        Some("sdaccel") => Target::Sdaccel,
        _ => Target::Vitis,
    };
    let started = Instant::now();
    let input = Input::open(Path::new(&arguments[1]), flags).unwrap();
    _ = hlsport::port(&input, &hlsport::port::Options::new(target));
    started.elapsed().as_secs_f64()
}

/// The median of five builds, in seconds.
fn small_build() -> f64 {
    let kernel = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/kernels/tuned/tiles.cl"));
    let build = |_| Judge::Emulator.timed(kernel, &LaunchFile::default()).unwrap().1.build;
    median_of((0..5).map(build).collect())
}
