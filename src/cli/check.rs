//! `hlsport check`.

use std::path::PathBuf;

use super::common::{Checking, Common};
use super::output::{self, Reporting};
use crate::check::{self, Request};
use crate::dialect::{Design, Dialect, Input};
use crate::launch::LaunchFile;
use crate::report::{Entry, Exit, Report, Table, terminal};
use crate::rules::optimize::pipes::runnable;
use crate::source::Diagnostic;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hlsport check intel/fir.cl xilinx/fir.cl
  hlsport check old.cl new.cl --ulp 4 --match fir=fir_top --save-failure failure")]
pub struct Arguments {
    /// The program that is taken to be right, in either vendor's dialect
    original: PathBuf,
    /// The program to compare with it: OpenCL C, or Vitis HLS C++ in a .cpp file
    port: PathBuf,
    /// Let floating-point results differ by this many units in the last place
    #[arg(long, value_name = "N", default_value_t = 0)]
    ulp: u64,
    /// Give the port's name for a kernel or channel (may be repeated)
    #[arg(long = "match", value_name = "OLD=NEW", value_parser = pair)]
    matches: Vec<(String, String)>,
    /// Pair the arguments of kernels by name, and not by position
    #[arg(long)]
    match_arguments: bool,
    /// Write the input that shows a difference to this folder, for `hlsport run`
    #[arg(long, value_name = "DIR")]
    save_failure: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    checking: Checking,
    #[command(flatten)]
    reporting: Reporting,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (old, new) = text.split_once('=').ok_or("expected OLD=NEW")?;
    Ok((old.into(), new.into()))
}

pub fn run(arguments: &Arguments) -> Result<Exit, Diagnostic> {
    let blamed = if arguments.original.is_file() { &arguments.port } else { &arguments.original };
    let entry = compare(arguments).unwrap_or_else(|cause| Entry::failed(blamed, cause));
    let report = Report::new("check", vec![entry]);
    let published = arguments.reporting.publish(&report);
    let entry = &report.files[0];
    if arguments.reporting.verbose {
        output::say(&terminal::tables(&entry.details.tables));
    }
    if !entry.has_bad_input {
        output::print_styled(&terminal::verdict(entry))?;
    }
    published.map(|()| report.exit())
}

fn compare(arguments: &Arguments) -> Result<Entry, Diagnostic> {
    let launch = arguments.checking.launch.clone().or_else(|| LaunchFile::path_beside(&arguments.original));
    let file = launch.as_deref().map(LaunchFile::read).transpose()?.unwrap_or_default();
    let flags = file.flags(&arguments.common.flags());
    let original = Input::open(&arguments.original, flags.clone())?.read_detecting()?;
    let options = check::Options {
        launch,
        ulp: arguments.ulp,
        matches: arguments.matches.clone(),
        matches_arguments: arguments.match_arguments,
        compares_hints: true,
        save_failure: arguments.save_failure.clone(),
        ..arguments.checking.options()
    };
    let is_cpp = arguments.port.extension().is_some_and(|it| it == "cpp" || it == "cc" || it == "cxx");
    let verdict = if is_cpp {
        crate::cpp::check_file(runnable(&original)?.as_ref().unwrap_or(&original), &arguments.port, &options)?
    } else {
        let port = read_port(&Input::open(&arguments.port, flags)?, original.dialect)?;
        crate::port::compare(&original, &port, &options)?
    };
    let mut entry = Entry::new(&arguments.port);
    entry.details.fields.insert("original".into(), arguments.original.to_string_lossy().into());
    entry.details.tables.extend((!verdict.requests.is_empty()).then(|| table(&verdict.requests)));
    Ok(entry.with_verdict(verdict))
}

/// A port is for the other vendor, unless it holds something that only the original's vendor knows.
fn read_port(input: &Input, original: Dialect) -> Result<Design, Diagnostic> {
    let fits = |design: &Design| design.errors.is_empty() && design.count_constructs(original) == 0;
    input.read(original.other()).ok().filter(fits).map_or_else(|| input.read_detecting(), Ok)
}

fn table(requests: &[Request]) -> Table {
    let listed = |asked: &[String]| if asked.is_empty() { "nothing".into() } else { asked.join(", ") };
    let rows = requests
        .iter()
        .map(|request| vec![request.subject.clone(), listed(&request.original), listed(&request.port)]);
    Table { rows: rows.collect(), ..Table::new("Asked of the hardware", &["for", "original", "port"]) }
}
