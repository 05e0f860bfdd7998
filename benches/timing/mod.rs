//! Times whole processes.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

pub fn hlsport() -> Command {
    Command::new(env!("CARGO_BIN_EXE_hlsport"))
}

/// The benchmark's arguments, without the flag that cargo adds.
pub fn named_files() -> Vec<PathBuf> {
    std::env::args_os().skip(1).filter(|argument| argument != "--bench").map(PathBuf::from).collect()
}

pub fn kernels_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = ignore::Walk::new(folder).map(|entry| entry.unwrap().into_path()).collect();
    files.retain(|path| path.extension().is_some_and(|extension| extension == "cl"));
    files.sort();
    files
}

pub fn median_of(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// In seconds.
pub fn median(command: &mut Command, runs: usize) -> f64 {
    let once = |_| {
        let started = Instant::now();
        command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
        started.elapsed().as_secs_f64()
    };
    median_of((0..runs).map(once).collect())
}
