//! `hlsport optimize`.

use super::rewrite;
use crate::check;
use crate::report::Exit;
use crate::source::Diagnostic;
use crate::tune::{Steps, optimize};

#[derive(clap::Args)]
#[command(after_help = "\
With no step named, loads are reused.

Examples:
  hlsport optimize backprop.cl --reuse-loads --pipelined-loads --diff
  hlsport optimize fir.cl --size-channels --in-place")]
pub struct Arguments {
    /// Load each value from global memory once, where no store can come between
    #[arg(long)]
    reuse_loads: bool,
    /// Ask Intel's compiler for pipelined load units, which trade speed for block RAM
    #[arg(long)]
    pipelined_loads: bool,
    /// Give each channel the least depth that avoids deadlock
    #[arg(long)]
    size_channels: bool,
    #[command(flatten)]
    rewriting: rewrite::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Diagnostic> {
    let &Arguments { reuse_loads, pipelined_loads, size_channels, ref rewriting } = arguments;
    let steps = Steps {
        reuse_loads: reuse_loads || !(pipelined_loads || size_channels),
        pipelined_loads,
        size_channels,
    };
    rewriting.run("optimisation", &rewriting.job("optimize", None), &|task| {
        // Rates are measured on the launch file even where nothing is checked.
        let inputs = check::Options { launch: task.launch.clone(), ..rewriting.checking.options() };
        optimize(&task.input.read_detecting()?, steps, &inputs, task.check.is_some())
    })
}
