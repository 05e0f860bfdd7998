//! The interpreter, through the library's `run`.

mod concurrency;
mod dataflow;
mod faults;
mod language;
mod layout;
mod library;
mod native;
mod parts;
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

/// Runs a C++ program that includes the usual headers. They take up its first line.
fn try_run_cpp(source: &str, launch: &str, options: &Options) -> Result<Run, Diagnostic> {
    let headers = ["ap_axi_sdata", "ap_shift_reg", "hls_burst_maxi", "hls_math", "hls_task", "hls_vector"];
    let mut input = Input::from_text("k.cpp", format!("#include \"all.h\"\n{source}"), Flags::default());
    input.sources.add("all.h", headers.map(|name| format!("#include <{name}.h>\n")).concat());
    hlsport::run::run(&input, &LaunchFile::parse(Path::new("k.launch.toml"), launch)?, options)
}

/// What a C++ program prints, and then its problems or the reason why it cannot run.
fn cpp_outcome(source: &str, launch: &str) -> String {
    match try_run_cpp(source, launch, &Options::default()) {
        Ok(run) => String::from_utf8_lossy(&run.printed).into_owned() + &problems(&run).join("\n"),
        Err(error) => error.to_string(),
    }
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
