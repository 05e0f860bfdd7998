//! The command line.

mod analyze;
mod check;
mod common;
mod confine;
mod explain;
mod host;
mod init;
mod manual;
mod optimize;
pub mod output;
mod port;
mod portable;
mod productivity;
mod rewrite;
mod run;
mod sweep;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::interrupt;
use crate::report::Exit;
use crate::source::access;

#[derive(Parser)]
#[command(
    name = "hlsport",
    version,
    about,
    after_help = "\
Examples:
  hlsport intel2xilinx fir.cl               print the port and its verdict
  hlsport intel2xilinx device -o xilinx     port a folder into another
  hlsport xilinx2intel vadd.cl --diff       show what would change

Exit status:
  0  done, and equivalent or unchecked by request
  1  different, stale, or a construct was left unported
  2  bad usage or unreadable input
  3  written, but the check was inconclusive"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Use no file outside this folder, unless the command line names it [default: the checkout, on a pull request]
    #[arg(long, value_name = "DIR", global = true, help_heading = "Untrusted kernels")]
    confine: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Port Intel kernels to Xilinx, and check each port
    #[command(name = "intel2xilinx")]
    IntelToXilinx(port::ToXilinx),
    /// Port Xilinx kernels to Intel, and check each port
    #[command(name = "xilinx2intel")]
    XilinxToIntel(port::ToIntel),
    /// Draft an hlsport.toml from the flags that a tree's build scripts use
    Init(init::Arguments),
    /// Say what a rule does and why, with code before and after
    Explain(explain::Arguments),
    /// Estimate what loops, memories and channels will cost, before synthesis
    Analyze(analyze::Arguments),
    /// Reuse or pipeline loads and size channels, and check the result
    Optimize(optimize::Arguments),
    /// Write a checked variant for each combination of macros and factors, and compare their estimates
    Sweep(sweep::Arguments),
    /// Write plain OpenCL C for a CPU, a GPU or a soft GPU, and check it
    Portable(portable::Arguments),
    /// Weigh the throughput of designs against the effort that they took
    Productivity(productivity::Arguments),
    /// Compare two programs, such as an original and a port made by hand
    Check(check::Arguments),
    /// Write a C++ host program for a launch file
    Host(host::Arguments),
    /// Print a completion script for a shell
    Completions(manual::Completions),
    /// Print the manual page
    Man(manual::Man),
    /// Run kernels in the built-in interpreter
    Run(run::Arguments),
}

pub fn main() -> ExitCode {
    let matches = Cli::command().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    access::track();
    interrupt::enable();
    matches.subcommand().iter().for_each(|(_, options)| confine::apply(cli.confine.as_deref(), options));
    let outcome = match cli.command {
        Command::IntelToXilinx(arguments) => port::to_xilinx(&arguments),
        Command::XilinxToIntel(arguments) => port::to_intel(&arguments),
        Command::Init(arguments) => init::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Analyze(arguments) => analyze::run(&arguments),
        Command::Optimize(arguments) => optimize::run(&arguments),
        Command::Sweep(arguments) => sweep::run(&arguments),
        Command::Portable(arguments) => portable::run(&arguments),
        Command::Productivity(arguments) => productivity::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Host(arguments) => host::run(&arguments),
        Command::Completions(arguments) => manual::completions(&arguments, Cli::command()),
        Command::Man(arguments) => manual::man(&arguments, Cli::command()),
        Command::Run(arguments) => run::run(&arguments),
    };
    let status = outcome.unwrap_or_else(|error| {
        output::tell(&error);
        Exit::BadInput
    });
    ExitCode::from(match status {
        Exit::Done => 0,
        Exit::NeedsWork => 1,
        Exit::BadInput => 2,
        Exit::Inconclusive => 3,
    })
}
