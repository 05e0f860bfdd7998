//! Times whole `hlsport` processes: a port with `--no-check` against `clang -fsyntax-only`, a checked port
//! against the time that Intel's emulator takes to build the original, and against the checked port to C++.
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
use timing::{hlsport, median, median_of};

/// The emulator is slow, so it builds one kernel in this many.
const EMULATOR_SAMPLE: usize = 8;

fn main() {
    host::serve_if_child();
    let ports: Vec<Vec<String>> = match timing::named_files().first() {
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
    let unchecked = ports.iter().map(|port| {
        let mut clang = Command::new("clang");
        clang
            .args(["-x", "cl", "-cl-std=CL1.2", "-fsyntax-only", "-w"])
            .args(port[1..].iter().filter(|word| !word.starts_with("--")));
        (median(hlsport().args(port).arg("--no-check"), 3), median(&mut clang, 3))
    });
    summarize("--no-check against clang -fsyntax-only", unchecked.collect());

    let from_intel = ports.iter().filter(|port| port[0] == "intel2xilinx");
    let in_both_languages = from_intel.clone().map(|port| {
        let rest = port.iter().filter(|word| !word.starts_with("--target"));
        (median(hlsport().args(port), 1), median(hlsport().args(rest).arg("--target=vitis-cpp"), 1))
    });
    summarize("checked port to OpenCL against the checked port to C++", in_both_languages.collect());

    let checked = from_intel.step_by(EMULATOR_SAMPLE).filter_map(|port| {
        let defines = port.iter().filter_map(|word| word.strip_prefix("-D")).map(String::from).collect();
        let (_, times) = Judge::Emulator
            .timed(Path::new(&port[1]), &LaunchFile { defines, ..LaunchFile::default() })
            .ok()?;
        Some((median(hlsport().args(port), 1), times.build))
    });
    summarize("checked port against the emulator's build", checked.collect());
}

fn summarize(title: &str, times: Vec<(f64, f64)>) {
    let over = |part: fn(&(f64, f64)) -> f64| median_of(times.iter().map(part).collect());
    println!(
        "{title}, {} files: median {:.2} ms against {:.1} ms; median ratio {:.1}",
        times.len(),
        over(|(ours, _)| ours * 1e3),
        over(|(_, peer)| peer * 1e3),
        over(|(ours, peer)| peer / ours),
    );
}
