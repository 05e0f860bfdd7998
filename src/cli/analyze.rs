//! `hlsport analyze`.

use std::path::PathBuf;

use super::common::{Checking, Common};
use super::output::{self, Reporting};
use crate::analyze::{Workload, analyze};
use crate::dialect::{Dialect, link};
use crate::estimate::{HlsConfig, Settings};
use crate::host;
use crate::migrate::{self, Destination, Job};
use crate::port::Port;
use crate::report::{Exit, terminal};
use crate::source::{Diagnostic, Level};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hlsport analyze fir.cl                          loops, arrays, memory accesses and channels
  hlsport analyze top.cpp --hls-config hls.cfg    as Vitis HLS would build it with these settings
  hlsport analyze scan.cl --host host/main.cpp    with the buffers that the host passes between kernels
  hlsport analyze device --report analysis.html")]
pub struct Arguments {
    /// Kernel files in either dialect, folders of them, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Take the flow of buffers from the C or C++ in this file or folder [default: from the launch file]
    #[arg(long, value_name = "PATH")]
    host: Vec<PathBuf>,
    /// Take the part, the clock, the top and other settings from this Vitis HLS configuration file
    /// [default: the kernel flow on a U250 at 300 MHz]
    #[arg(long, value_name = "FILE")]
    hls_config: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    checking: Checking,
    #[command(flatten)]
    reporting: Reporting,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Diagnostic> {
    let config = arguments.hls_config.as_deref().map(HlsConfig::read).transpose()?;
    let mut flags = arguments.common.flags();
    if let Some(HlsConfig { flags: own, .. }) = config.clone() {
        flags.defines.splice(..0, own.defines);
        flags.include_dirs.extend(own.include_dirs);
        flags.tops = if flags.tops.is_empty() { own.tops } else { flags.tops };
    }
    let job = Job {
        paths: arguments.paths.clone(),
        config: arguments.common.config.clone(),
        launch: arguments.checking.launch.clone(),
        flags,
        check: Some(arguments.checking.options()),
        destination: Destination::Nowhere,
        draws_channels: arguments.reporting.draws_channels(),
        shows_progress: true,
        ..Job::default()
    };
    let sources = host::Sources { paths: arguments.host.clone(), vendor: Dialect::Intel };
    let files =
        migrate::host_files(&Job { host: (!arguments.host.is_empty()).then_some(sources), ..job.clone() })?;
    let host = host::Host::read(&files, &job.flags.include_dirs).require_all()?;
    let flow = (!files.is_empty()).then(|| host.launches());
    let mut report = migrate::run(&job, &|task| {
        let design =
            if config.is_some() { task.input.read(Dialect::Xilinx) } else { task.input.read_detecting() }?;
        let settings =
            config.as_ref().map_or_else(|| Settings::new(design.dialect), |it| it.settings.clone());
        let settings = settings.linked(&design, &link::beside(&design.unit)?);
        let workload = Workload::of(&task.check.clone().unwrap_or_default())?;
        let mut analysis = analyze(&design, &settings, &workload, flow.as_deref())?;
        let mut port = Port::unchanged(&design);
        port.findings.append(&mut analysis.findings);
        Ok((port, analysis.details(task.input.path())))
    })?
    .report;
    report.title = "analysis".into();
    for entry in report.files.iter().filter(|entry| !entry.has_bad_input) {
        let heading = if job.is_bulk() { format!("{}\n\n", entry.path.display()) } else { String::new() };
        output::print_styled(&(heading + &terminal::tables(&entry.details.tables)))?;
    }
    // An analysis has few notes, and they say what its figures rest on.
    Reporting { verbose: arguments.reporting.verbose || !job.is_bulk(), ..arguments.reporting.clone() }
        .publish(&report)?;
    let has_error =
        report.files.iter().flat_map(|entry| &entry.findings).any(|finding| finding.level == Level::Error);
    Ok(report.exit().max(if has_error { Exit::NeedsWork } else { Exit::Done }))
}
