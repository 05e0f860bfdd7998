//! Times the whole `hlsport run` process against Oclgrind and Intel's emulator, and compares the
//! results. The peers' build times are left out.
//!
//! `cargo bench --bench interpreter [-- PATH...]` takes kernels with launch files beside them, or folders
//! of them. Without a path it takes those that hlsport was not tuned to.

#![allow(dead_code, reason = "it uses only part of the judges' harness")]

#[path = "../tests/judges/host.rs"]
mod host;
#[path = "../tests/judges/opencl.rs"]
mod opencl;
#[path = "../tests/corpus/support.rs"]
mod support;
mod timing;

use std::path::Path;

use opencl::Judge;

/// Each kernel should run so many times as fast as on Oclgrind, or else half as fast as on the emulator.
const LEAST_RATIO: f64 = 50.0;

fn main() {
    host::serve_if_child();
    let mut paths = timing::arguments();
    if paths.is_empty() {
        paths.push(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/kernels/untuned").into());
    }
    println!(
        "kernel                   ours (ms)  Oclgrind (s)   ratio  emulator (ms)   ratio  bar     results"
    );
    let files = paths.iter().flat_map(|path| timing::kernels_in(Path::new(path)));
    let ratios: Vec<_> = files.filter_map(|file| compare(&file)).collect();
    let [oclgrind, emulator] = [0, 1]
        .map(|peer| (ratios.iter().map(|both| both[peer].ln()).sum::<f64>() / ratios.len() as f64).exp());
    println!(
        "geometric means: {oclgrind:.0} times as fast as Oclgrind, {emulator:.2} times as fast as the emulator"
    );
}

/// Prints one row, and gives the ratios to Oclgrind and to the emulator. Oclgrind has no channels.
fn compare(source: &Path) -> Option<[f64; 2]> {
    let launch = support::launch_beside(source);
    let timed = |judge: Judge| judge.timed(source, &launch).unwrap_or_else(|error| panic!("{error}"));
    let has_channels = launch.launches.iter().any(|one| one.queue != 0);
    let (oclgrind, emulator) = ((!has_channels).then(|| timed(Judge::Oclgrind)), timed(Judge::Emulator));
    let scratch = tempfile::tempdir().unwrap();
    let ours = timing::median(timing::hlsport().arg("run").arg(source).arg("--out").arg(scratch.path()), 5);
    let results = support::read_buffers(scratch.path(), &launch);
    let peers = [("Oclgrind", oclgrind.as_ref()), ("emulator", Some(&emulator))];
    let equal = peers.iter().filter(|(_, run)| run.is_some_and(|(buffers, _)| *buffers == results));
    let equal: Vec<_> = equal.map(|&(name, _)| name).collect();
    let times = peers.map(|(_, run)| run.map_or(f64::NAN, |(_, times)| times.run));
    let ratios = times.map(|time| time / ours);
    println!(
        "{:<24} {:>9.1} {:>13.2} {:>7.0} {:>14.1} {:>7.2}  {:<6}  {}",
        source.file_stem()?.to_string_lossy(),
        ours * 1e3,
        times[0],
        ratios[0],
        times[1] * 1e3,
        ratios[1],
        if ratios[0] >= LEAST_RATIO || ratios[1] >= 0.5 { "met" } else { "missed" },
        if equal.is_empty() { "not bit for bit".into() } else { format!("equal to {}", equal.join(", ")) },
    );
    (!has_channels).then_some(ratios)
}
