//! The command line.

mod common;
mod port;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::dialect::Dialect;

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
    IntelToXilinx(port::Arguments),
    /// Port Xilinx kernels to Intel, and check each port
    #[command(name = "xilinx2intel")]
    XilinxToIntel(port::Arguments),
}

/// The exit status, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Done,
    Inconclusive,
    /// A difference was found, or a construct was left unported.
    NeedsWork,
    BadInput,
}

pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::IntelToXilinx(arguments) => port::run(Dialect::Intel, arguments),
        Command::XilinxToIntel(arguments) => port::run(Dialect::Xilinx, arguments),
    };
    let status = outcome.unwrap_or_else(|error| {
        anstream::eprintln!("{}", error.render(None));
        Status::BadInput
    });
    ExitCode::from(match status {
        Status::Done => 0,
        Status::NeedsWork => 1,
        Status::BadInput => 2,
        Status::Inconclusive => 3,
    })
}
