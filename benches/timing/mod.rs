//! Times whole processes.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

/// The build that `HLSPORT` names, or else this one.
pub fn hlsport() -> Command {
    Command::new(std::env::var_os("HLSPORT").unwrap_or(env!("CARGO_BIN_EXE_hlsport").into()))
}

/// The benchmark's arguments, without the flag that cargo adds.
pub fn arguments() -> Vec<String> {
    std::env::args().skip(1).filter(|argument| argument != "--bench").collect()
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

/// The time that passes, in seconds.
pub fn median(command: &mut Command, runs: usize) -> f64 {
    median_of((0..runs).map(|_| cost(command, LONGEST).elapsed).collect())
}

/// What one process took. Times are in seconds.
pub struct Cost {
    pub elapsed: f64,
    pub processor: f64,
    pub megabytes: f64,
    /// None if a signal has ended it, as happens at its limit.
    pub status: Option<i32>,
}

/// The usual limit on the processor time of one process.
pub const LONGEST: u64 = 20;

pub fn cost(command: &mut Command, most_seconds: u64) -> Cost {
    let limit = libc::rlimit { rlim_cur: most_seconds, rlim_max: most_seconds };
    // SAFETY: `setrlimit` may be called between `fork` and `exec`.
    unsafe { command.pre_exec(move || Ok(_ = libc::setrlimit(libc::RLIMIT_CPU, &limit))) };
    let started = Instant::now();
    #[expect(clippy::zombie_processes, reason = "`wait4` waits for it, and also tells what it has used")]
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    // SAFETY: zeros are a valid `rusage`, and both pointers are to live values.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
    assert!(unsafe { libc::wait4(child.id() as i32, &mut status, 0, &mut usage) } > 0);
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Cost {
        elapsed: started.elapsed().as_secs_f64(),
        processor: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        megabytes: usage.ru_maxrss as f64 / 1024.0,
        status: libc::WIFEXITED(status).then(|| libc::WEXITSTATUS(status)),
    }
}
