//! The interpreter, through the library's `run`.

mod batches;
mod concurrency;
mod faults;
mod language;
mod layout;
mod pragmas;
mod shifts;
mod unrolling;
mod wide;

use std::path::Path;

use hlsport::dialect::Input;
use hlsport::launch::LaunchFile;
use hlsport::preprocess::Flags;
use hlsport::run::{Options, Run};
use hlsport::source::Diagnostic;

const ONE_TASK: &str = "[[launch]]\nkernel = 'k'\nargs = []";

fn try_run(source: &str, launch: &str, options: &Options) -> Result<Run, Diagnostic> {
    let launch = LaunchFile::parse(Path::new("k.launch.toml"), launch)?;
    hlsport::run::run(&Input::from_text("k.cl", source, Flags::default()), &launch, options)
}

fn run(source: &str, launch: &str) -> Run {
    try_run(source, launch, &Options::default()).unwrap_or_else(|error| panic!("{error}\n{source}"))
}

/// What a program prints. It must have no problems.
fn output(source: &str, launch: &str) -> String {
    let run = run(source, launch);
    assert!(run.problems.is_empty(), "{}\n{source}", run.problems[0]);
    String::from_utf8(run.printed).unwrap()
}

/// Each problem on one line, with its advice.
fn problems(run: &Run) -> Vec<String> {
    let line = |problem: &Diagnostic| {
        problem.help.iter().fold(problem.to_string(), |line, help| format!("{line} | {help}"))
    };
    run.problems.iter().map(line).collect()
}
