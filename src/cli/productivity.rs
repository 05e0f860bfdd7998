//! `hlsport productivity`.

use std::path::PathBuf;

use serde_json::json;

use super::output::{self, Reporting};
use crate::analyze::productivity::{Pair, Study};
use crate::report::{Entry, Exit, Report, Table, terminal};
use crate::source::Diagnostic;

#[derive(clap::Args)]
#[command(after_help = "\
The file has two or more of these, with either `sloc` or `sources`:
  [[design]]
  name = \"OpenCL\"
  throughput = 24.2
  hours = 50
  sources = [\"sobel.cl\", \"host\"]")]
pub struct Arguments {
    /// The designs to compare
    #[arg(value_name = "FILE.toml")]
    file: PathBuf,
    /// The weight of lines of code against hours, from 0 to 1 (may be repeated) [default: 1, 0 and 0.5]
    #[arg(long, value_name = "WEIGHT", value_delimiter = ',', value_parser = weight)]
    alpha: Vec<f64>,
    #[command(flatten)]
    reporting: Reporting,
}

fn weight(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|alpha| (0.0..=1.0).contains(alpha)).ok_or("it must be a number from 0 to 1")
}

pub fn run(arguments: &Arguments) -> Result<Exit, Diagnostic> {
    let mut study = Study::read(&arguments.file)?;
    if !arguments.alpha.is_empty() {
        study.alphas = arguments.alpha.clone();
    }
    let pairs = study.pairs();
    let rows = study
        .designs
        .iter()
        .map(|it| [it.name.clone(), it.throughput.to_string(), it.hours.to_string(), it.sloc.to_string()]);
    let designs = Table::of("Designs", ["design", "throughput", "hours", "lines"], rows);
    let row = |Pair { from, to, alpha, pi, explanation }: &Pair| {
        let pi = pi.map_or("-".into(), |pi| format!("{pi:.3}"));
        [from.clone(), to.clone(), alpha.to_string(), pi, explanation.clone()]
    };
    let title = "Π: the share of throughput lost over the share of effort saved";
    let metric = Table::of(title, ["from", "to", "α", "Π", "meaning"], pairs.iter().map(row));
    let mut report = Report {
        tables: vec![designs, metric],
        ..Report::new("productivity", vec![Entry::new(&arguments.file)])
    };
    report.fields.extend([("designs".into(), json!(study.designs)), ("pairs".into(), json!(pairs))]);
    output::print_styled(&terminal::tables(&report.tables))?;
    arguments.reporting.publish(&report).map(|()| Exit::Done)
}
