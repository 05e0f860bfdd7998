//! The command line.

mod common;
pub mod output;
mod port;
mod rewrite;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::report::Exit as Status;

#[derive(Parser)]
#[command(name = "hlsport", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Port Intel kernels to Xilinx, and check each port
    #[command(name = "intel2xilinx")]
    IntelToXilinx(port::ToXilinx),
    /// Port Xilinx kernels to Intel, and check each port
    #[command(name = "xilinx2intel")]
    XilinxToIntel(rewrite::Arguments),
}

pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::IntelToXilinx(arguments) => port::to_xilinx(&arguments),
        Command::XilinxToIntel(arguments) => port::to_intel(&arguments),
    };
    let status = outcome.unwrap_or_else(|error| {
        output::say(&format!("{}\n", error.render(None)));
        Status::BadInput
    });
    ExitCode::from(match status {
        Status::Done => 0,
        Status::NeedsWork => 1,
        Status::BadInput => 2,
        Status::Inconclusive => 3,
    })
}
