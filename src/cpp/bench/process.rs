//! The child processes: the system's C++ compiler, and the program that it makes.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crate::check::Reason;
use crate::interrupt::{self, Cleanup};
use crate::ir::builtins::{float_from_word, float_function, float_to_word};
use crate::sema::{Builtin, Math, Scalar};

/// What makes C++ compute as the interpreter does. A shift that OpenCL would have masked stops the run.
const FLAGS: &str = "-std=c++14 -O0 -w -fwrapv -ffp-contract=off -fno-strict-aliasing -fsigned-char \
    -fno-builtin-printf -fsanitize=shift-exponent -fsanitize-undefined-trap-on-error -ftemplate-depth=8192";
const COMPILE_TIME: Duration = Duration::from_secs(600);

pub(super) fn io_failure(cause: io::Error) -> Reason {
    Reason::new(format!("the test bench could not be set up: {cause}"))
}

/// A folder that an interrupt removes too.
pub(super) fn temporary_folder() -> io::Result<(tempfile::TempDir, Cleanup)> {
    let _delay = interrupt::delay();
    let folder = tempfile::Builder::new().prefix("hlsport").tempdir()?;
    let path = folder.path().to_owned();
    Ok((folder, interrupt::cleanup(move || _ = std::fs::remove_dir_all(path))))
}

/// Starts a process that an interrupt ends, with all that it has started in turn.
fn start(command: &mut Command) -> io::Result<(Child, Cleanup)> {
    let _delay = interrupt::delay();
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let child = command.spawn()?;
    let kill = format!("kill -9 -{}", child.id());
    Ok((child, interrupt::cleanup(move || _ = Command::new("sh").args(["-c", &kill]).output())))
}

pub(super) fn compile(arguments: &[PathBuf], output: &Path) -> Result<(), Reason> {
    if crate::source::access::is_confined() {
        return Err(Reason::new("a C++ port runs as native code, which a confined command does not allow")
            .advice("check it outside the pull request"));
    }
    let named = std::env::var("CXX").ok().filter(|name| !name.trim().is_empty()).unwrap_or("c++".into());
    let (mut words, log) = (named.split_whitespace(), output.with_extension("log"));
    let mut command = Command::new(words.next().expect("it is not blank"));
    command
        .args(words)
        .args(FLAGS.split_whitespace())
        .args(arguments)
        .arg("-o")
        .arg(output)
        .env("TMPDIR", output.parent().unwrap_or(output))
        .env("LC_ALL", "C")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(File::create(&log).map_err(io_failure)?);
    let (mut compiler, _cleanup) = start(&mut command).map_err(|cause| {
        Reason::new(format!(
            "the C++ compiler `{named}` could not be started, so the port was not run: {cause}"
        ))
        .advice("install g++ or clang++, or name a compiler in `CXX`")
    })?;
    let deadline = Instant::now() + COMPILE_TIME;
    let status = loop {
        match compiler.try_wait().map_err(io_failure)? {
            Some(status) => break status,
            None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(5)),
            None => {
                compiler.kill().and_then(|()| compiler.wait()).map_err(io_failure)?;
                return Err(Reason::new(format!(
                    "`{named}` did not finish in {} seconds",
                    COMPILE_TIME.as_secs()
                )));
            }
        }
    };
    if status.success() {
        return Ok(());
    }
    let log = String::from_utf8_lossy(&std::fs::read(log).map_err(io_failure)?).into_owned();
    let first =
        log.lines().find(|line| line.contains("error") || line.contains("undefined")).unwrap_or(log.trim());
    Err(Reason::new(format!("`{named}` does not build the port, so it was not run: {first}")))
}

/// Runs the bench in `folder` on the file `case` there, and answers its questions.
/// It limits its own time and memory. Gives what it wrote to standard error too.
pub(super) fn run(folder: &Path, seconds: u64) -> io::Result<(ExitStatus, String)> {
    let log = folder.join("errors");
    let (mut bench, _cleanup) = start(
        Command::new(folder.join("bench"))
            .args(["case", "results"])
            .current_dir(folder)
            .env("HLSPORT_SECONDS", seconds.to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(&log)?),
    )?;
    let (mut questions, mut answers) = bench.stdout.take().zip(bench.stdin.take()).expect("both are piped");
    let mut question = [0; 48];
    while questions.read_exact(&mut question).is_ok()
        && answers.write_all(&answer(&question).to_ne_bytes()).is_ok()
    {}
    drop(answers);
    let (status, mut errors) = (bench.wait()?, Vec::new());
    File::open(log)?.take(2000).read_to_end(&mut errors)?;
    Ok((status, String::from_utf8_lossy(&errors).trim().into()))
}

/// The interpreter's result for an inexact function if the port's own is near it, and else the port's.
fn answer(question: &[u8; 48]) -> f64 {
    let (name, numbers) = question.split_at(16);
    let [bits, own, x, y] = std::array::from_fn(|at| f64::from_ne_bytes(numbers.as_chunks().0[at]));
    let Some((Builtin::Math(function), _)) =
        Builtin::named(String::from_utf8_lossy(name).trim_end_matches('\0'))
    else {
        return own;
    };
    let (scalar, epsilon, smallest) = match bits as u32 {
        16 => (Scalar::Half, 2f64.powi(-14), 2f64.powi(-14)),
        32 => (Scalar::Float, f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        _ => (Scalar::Double, f64::EPSILON, f64::MIN_POSITIVE),
    };
    let second =
        if matches!(function, Math::Pown | Math::Rootn) { y as i64 as u64 } else { float_to_word(scalar, y) };
    let reference = float_from_word(
        scalar,
        float_function(function, scalar, false, [float_to_word(scalar, x), second, 0]),
    );
    // OpenCL allows 16 units in the last place for the hardest of them, and sets no bound for `lgamma`.
    let scale = reference.abs().max(if function == Math::Lgamma { 1.0 } else { smallest });
    if (own - reference).abs() <= 64.0 * epsilon * scale { reference } else { own }
}
