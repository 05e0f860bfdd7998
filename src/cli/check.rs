//! `hlsport check`.

use std::path::PathBuf;

use super::common::{Checking, Common, Forcing};
use super::output::{self, Reporting};
use crate::check::{self, Outcome, Request};
use crate::dialect::{Design, Dialect, Input, Language};
use crate::migrate::{Setup, under_each_set};
use crate::preprocess::Flags;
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
        launch: setup.launch_path.clone(),
        ulp: arguments.ulp,
        matches: arguments.matches.clone(),
        matches_arguments: arguments.match_arguments,
        compares_hints: true,
        save_failure: arguments.save_failure.clone(),
        force: arguments.forcing.force,
        ..arguments.checking.options()
    };
    let mut verdicts = Vec::new();
    for (flags, _) in &setup.builds {
        let original = Input { flags: flags.clone(), ..input.clone() }.read_detecting()?;
        let port = Input::open(&arguments.port, port_flags(flags, &own.flags()))?;
        let verdict = crate::port::compare(&original, &read_port(&port, original.dialect)?, &options)?;
        let is_settled = verdict.outcome == Outcome::Different;
        verdicts.push(verdict);
        if is_settled {
            break;
        }
    }
    let verdict = under_each_set(&setup, verdicts).expect("there is at least one build");
    let mut entry = Entry::new(&arguments.port);
    entry.details.fields.insert("original".into(), arguments.original.to_string_lossy().into());
    entry.details.tables.extend((!verdict.requests.is_empty()).then(|| table(&verdict.requests)));
    Ok(entry.with_verdict(verdict))
}

/// The `original`'s flags, with the include folders that the port has for its `own` in front.
fn port_flags(original: &Flags, own: &Flags) -> Flags {
    let others = original.include_dirs.iter().filter(|folder| !own.include_dirs.contains(folder));
    Flags { include_dirs: own.include_dirs.iter().chain(others).cloned().collect(), ..original.clone() }
}

/// A port is for the other vendor, unless it holds something that only the original's vendor knows.
fn read_port(input: &Input, original: Dialect) -> Result<Design, Diagnostic> {
    if input.language() != Language::OpenCl {
        let way_out = |fault: Diagnostic| Diagnostic {
            help: fault.help.or(Some(check::BEYOND_THE_READER.into())),
            ..fault
        };
        return input.read(Dialect::Xilinx).map_err(way_out);
    }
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
