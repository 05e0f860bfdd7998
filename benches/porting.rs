//! Times whole `hlsport` processes: checked ports to each language against the time that Intel's emulator
//! takes to build a small kernel, and ports with `--no-check` against `clang -fsyntax-only`.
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

use hlsport::launch::LaunchFile;
use opencl::Judge;
use timing::{cost, hlsport, median, median_of};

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

/// The median of five builds, in seconds.
fn small_build() -> f64 {
    let kernel = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/kernels/tuned/tiles.cl"));
    let build = |_| Judge::Emulator.timed(kernel, &LaunchFile::default()).unwrap().1.build;
    median_of((0..5).map(build).collect())
}
