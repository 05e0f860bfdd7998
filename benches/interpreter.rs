//! Times the whole `hlsport run` process against Oclgrind, or for a design with channels against
//! Intel's emulator, and checks that the results are the same. The peers' build times are left out.
//!
//! `cargo bench --bench interpreter [-- FILE.cl...]` takes any kernels with launch files beside them.

#![allow(dead_code, reason = "it uses only part of the judges' harness")]

#[path = "../tests/judges/host.rs"]
mod host;
#[path = "../tests/judges/opencl.rs"]
mod opencl;
#[path = "../tests/corpus/support.rs"]
mod support;
mod timing;

use std::path::{Path, PathBuf};

use opencl::Judge;

fn main() {
    host::serve_if_child();
    let mut files = timing::named_files();
    if files.is_empty() {
        files = timing::kernels_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/kernels"));
    }
    println!("{:<24} {:<9} {:>9} {:>11} {:>8}  results", "kernel", "peer", "peer (s)", "ours (ms)", "ratio");
    let ratios: Vec<_> = files.iter().filter_map(compare).collect();
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!("geometric mean against Oclgrind: {mean:.0}");
}

/// Prints one row, and gives the ratio if the peer was Oclgrind.
fn compare(source: &PathBuf) -> Option<f64> {
    let launch = support::launch_beside(source);
    let has_channels = launch.launches.iter().any(|one| one.queue != 0);
    let judge = if has_channels { Judge::Emulator } else { Judge::Oclgrind };
    let (expected, times) = judge.timed(source, &launch).unwrap_or_else(|error| panic!("{error}"));
    let results = tempfile::tempdir().unwrap();
    let ours = timing::median(timing::hlsport().arg("run").arg(source).arg("--out").arg(results.path()), 5);
    let agreement =
        if support::read_buffers(results.path(), &launch) == expected { "equal" } else { "not bit for bit" };
    let (name, ratio) = (source.file_stem()?.to_string_lossy(), times.run / ours);
    println!(
        "{name:<24} {:<9} {:>9.2} {:>11.1} {ratio:>8.0}  {agreement}",
        format!("{judge:?}"),
        times.run,
        ours * 1e3
    );
    (!has_channels).then_some(ratio)
}
