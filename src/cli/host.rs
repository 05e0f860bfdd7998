//! `host`.

use std::path::PathBuf;

use super::common::Common;
use super::{Exit, output};
use crate::dialect::{Dialect, Target};
use crate::source::Diagnostic;
use crate::{host, port, write};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Vendor {
    Intel,
    Xilinx,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hlsport host fir.cl --launch fir.launch.toml --vendor intel -o host.cpp
  c++ -std=c++17 host.cpp -lOpenCL -o host && ./host fir.aocx out")]
pub struct Arguments {
    /// The kernels, in either dialect: for the other vendor, the host fits their port
    file: PathBuf,
    /// The buffers and launches [default: NAME.launch.toml beside NAME.cl]
    #[arg(long, value_name = "FILE")]
    launch: Option<PathBuf>,
    /// Whose run time to write for
    #[arg(long)]
    vendor: Vendor,
    /// Fill random buffers from this number
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write to this file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Diagnostic> {
    let (input, setup) = arguments.common.open(&arguments.file, arguments.launch.as_deref())?;
    let launches = setup.launch.filter(|file| !file.launches.is_empty()).ok_or_else(|| {
        Diagnostic::error("a host needs a launch file with at least one [[launch]]")
            .help("name one with `--launch FILE`")
    })?;
    let mut design = input.read_detecting()?;
    if let Some(error) = design.errors.first() {
        return Err(error.clone());
    }
    let (dialect, target) = match arguments.vendor {
        Vendor::Intel => (Dialect::Intel, Target::Intel),
        Vendor::Xilinx => (Dialect::Xilinx, Target::Sdaccel),
    };
    let ported = port::port_design(&design, &port::Options { check: None, ..port::Options::new(target) })?;
    if let Some((program, _)) = &ported.program {
        design = program.read(dialect)?;
    }
    let text = host::generate(&host::Request { design: &design, launches: &launches, seed: arguments.seed })?;
    let Some(path) = &arguments.output else { return output::print(text.as_bytes()).map(|()| Exit::Done) };
    write::file(path, text.as_bytes()).map(|_| Exit::Done)
}
