//! Holds the estimates against results of real synthesis. docs/estimates.md describes the folders.
//!
//! ```sh
//! cargo run --release --example accuracy -- cycles FOLDER
//! ```

mod cycles;
mod logs;
mod reports;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Parser;

#[derive(Parser)]
struct Arguments {
    kind: Kind,
    folder: PathBuf,
    /// Take only the programs or reports whose names hold one of these words
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// List each design, and each loop and access that the model gets wrong
    #[arg(long)]
    each: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// Designs with their cycle counts or run times
    Cycles,
    /// Vitis HLS reports with their sources
    Reports,
    /// OpenCL kernels with the logs of both vendors' compilers
    Logs,
}

type Row = BTreeMap<String, String>;

impl Arguments {
    fn takes(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|word| name.contains(word))
    }

    /// The rows of a table of tab-separated values, by the names in its first line.
    fn table(&self, name: &str) -> Vec<Row> {
        let text = text(&self.folder.join(name));
        let mut lines = text.lines().map(|line| line.split('\t').map(String::from));
        let names: Vec<_> = lines.next().unwrap_or_else(|| panic!("{name} is missing or empty")).collect();
        lines.map(|cells| names.iter().cloned().zip(cells).collect()).collect()
    }
}

/// Empty for a file that is not there.
fn text(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into()
}

/// The files of a folder, in order.
fn files(folder: &Path) -> Vec<PathBuf> {
    let mut all: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    all.sort();
    all
}

/// What stands in `text` between `before` and the next `after`.
fn between<'a>(text: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(text.split_once(before)?.1.split_once(after)?.0)
}

fn share(answers: impl IntoIterator<Item = bool>) -> String {
    let (right, all) = answers.into_iter().fold((0, 0), |(right, all), it| (right + u32::from(it), all + 1));
    format!("{right} of {all} ({:.1}%)", 100.0 * f64::from(right) / f64::from(all.max(1)))
}

fn main() {
    let arguments = Arguments::parse();
    match arguments.kind {
        Kind::Cycles => cycles::measure(&arguments),
        Kind::Reports => reports::measure(&arguments),
        Kind::Logs => logs::measure(&arguments),
    }
}
