//! `host`.

use std::path::PathBuf;

use super::common::{Common, target_among};
use super::{Exit, output};
use crate::dialect::{Dialect, Input, Language, Target};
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
  c++ -std=c++17 host.cpp -lOpenCL -o host && ./host fir.aocx out
  hlsport host fir.cl --port vitis/fir.cpp --api xrt -o vitis/fir_host.cpp")]
pub struct Arguments {
    /// The kernels, in either dialect: for the other vendor, the host fits their port
    file: PathBuf,
    /// The buffers and launches [default: NAME.launch.toml beside NAME.cl]
    #[arg(long, value_name = "FILE")]
    launch: Option<PathBuf>,
    /// Whose run time to write for
    #[arg(long, required_unless_present_any = ["target", "port"])]
    vendor: Option<Vendor>,
    /// Write for the port to this Xilinx tool
    #[arg(long, value_parser = target_among(&Target::XILINX))]
    target: Option<Target>,
    /// Write for this port in Vitis HLS C++, as it stands
    #[arg(long, value_name = "FILE")]
    port: Option<PathBuf>,
    /// The library that the host calls
    #[arg(long, value_enum, default_value_t)]
    api: host::Api,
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
    let launches = setup.launch.clone().filter(|file| !file.launches.is_empty()).ok_or_else(|| {
        Diagnostic::error("a host needs a launch file with at least one [[launch]]")
            .help("name one with `--launch FILE`")
    })?;
    let mut design = input.read_detecting()?;
    if let Some(error) = design.errors.first() {
        return Err(error.clone());
    }
    let target = match (arguments.vendor, arguments.target) {
        (Some(Vendor::Intel), None) if arguments.port.is_none() && arguments.api == host::Api::OpenCl => {
            Target::Intel
        }
        (Some(Vendor::Intel), _) => {
            return Err(Diagnostic::error("`--target`, `--port` and `--api xrt` are for Xilinx"));
        }
        (_, Some(target)) => target,
        (_, None) if arguments.api == host::Api::Xrt => Target::VitisCpp,
        (_, None) => Target::Sdaccel,
    };
    let mut cpp = match &arguments.port {
        Some(path) => Some(Input::open(path, input.flags.clone())?.read(Dialect::Xilinx)?),
        None if design.language != Language::OpenCl && target != Target::Intel => {
            Some(input.read(Dialect::Xilinx)?)
        }
        None => None,
    };
    if cpp.is_none() {
        let ported = port::port_design(
            &design,
            &port::Options { rules: setup.rules(target), check: None, launch: setup.launch_path },
        )?;
        let read = ported.read().map_err(|_| {
            Diagnostic::error("the port of these kernels cannot be read").help("port them first, to see why")
        })?;
        if target == Target::VitisCpp { cpp = Some(read) } else { design = read }
    }
    if cpp.as_ref().is_some_and(|port| port.language == Language::OpenCl) {
        return Err(Diagnostic::error("`--port` takes Vitis HLS C++")
            .help("name a port in OpenCL C in place of its original"));
    }
    if let Some(error) = cpp.as_ref().and_then(|port| port.errors.first()) {
        return Err(error.clone());
    }
    let &Arguments { api, seed, .. } = arguments;
    let text = host::generate(&host::Request {
        design: &design,
        port: cpp.as_ref(),
        api,
        launches: &launches,
        seed,
    })?;
    let Some(path) = &arguments.output else { return output::print(text.as_bytes()).map(|()| Exit::Done) };
    write::file(path, text.as_bytes()).map(|_| Exit::Done)
}
