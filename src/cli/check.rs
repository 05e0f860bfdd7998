//! `hlsport check`.

use std::path::PathBuf;

use super::common::{Checking, Common, Forcing};
use super::output::{self, Reporting};
use crate::check::{self, Request};
use crate::dialect::Input;
use crate::migrate::{self, Setup};
use crate::report::{Entry, Exit, Report, Table, terminal};
use crate::source::Diagnostic;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hlsport check intel/fir.cl xilinx/fir.cl
  hlsport check old.cl new.cl --ulp 4 --match fir=fir_top --save-failure failure")]
pub struct Arguments {
    /// The program that is taken to be right, in either vendor's OpenCL C or in Vitis HLS C++
    original: PathBuf,
    /// The program to compare with it, in any of these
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
    forcing: Forcing,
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
    let Arguments { common, checking, .. } = arguments;
    let (input, setup) = common.open(&arguments.original, checking.launch.as_deref())?;
    let (own, _) =
        Setup::of(&arguments.port, common.config.as_deref(), &common.flags(), setup.launch_path.as_deref())?;
    let options = check::Options {
        ulp: arguments.ulp,
        matches: arguments.matches.clone(),
        matches_arguments: arguments.match_arguments,
        save_failure: arguments.save_failure.clone(),
        force: arguments.forcing.force,
        ..arguments.checking.options()
    };
    let port = Input::open(&arguments.port, own.flags())?;
    let verdict = migrate::compare(&input, &port, &setup, &options)?;
    let mut entry = Entry::new(&arguments.port);
    entry.details.fields.insert("original".into(), arguments.original.to_string_lossy().into());
    entry.details.tables.extend((!verdict.requests.is_empty()).then(|| table(&verdict.requests)));
    Ok(entry.with_verdict(verdict))
}

fn table(requests: &[Request]) -> Table {
    let listed = |asked: &[String]| if asked.is_empty() { "nothing".into() } else { asked.join(", ") };
    let rows = requests
        .iter()
        .map(|request| [request.subject.clone(), listed(&request.original), listed(&request.port)]);
    Table::of("Asked of the hardware", ["for", "original", "port"], rows)
}
