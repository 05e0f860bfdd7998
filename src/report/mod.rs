//! What happened to each file, and the formats in which it is told.

mod analysis;
pub mod change;
mod github;
mod html;
mod json;
mod markdown;
pub mod patch;
mod sarif;
mod summary;
pub mod terminal;

use std::path::{Path, PathBuf};

pub use change::Change;
pub use github::annotations;
use serde::Serialize;

use crate::check::{Outcome, Verdict};
use crate::finding::Finding;
use crate::port::{self, Outlines, Port, Status};
use crate::source::{Diagnostic, Level};

/// The name under which an out-of-date port is reported.
pub const STALE_RULE: &str = "stale";

/// The exit status, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Done,
    Inconclusive,
    /// A difference was found, or a construct was left unported.
    NeedsWork,
    BadInput,
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The command, in a few words.
    pub title: String,
    pub files: Vec<Entry>,
    pub skipped: Vec<Skipped>,
    /// Findings that belong to no one program.
    pub general: Vec<Finding>,
    /// Files of an earlier run that are no longer made, and were removed.
    pub removed: Vec<PathBuf>,
    /// Tables about the whole run.
    pub tables: Vec<Table>,
    /// More fields at the top of the JSON report.
    pub fields: serde_json::Map<String, serde_json::Value>,
}

/// A file that is not ported as a program of its own.
#[derive(Clone, Debug)]
pub struct Skipped {
    pub path: PathBuf,
    pub reason: Skip,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skip {
    Template,
    InTargetDialect,
    Link,
    /// It goes with this program, which includes it.
    Included(PathBuf),
}

impl Skipped {
    pub fn new(path: &Path, reason: Skip) -> Self {
        Self { path: path.to_owned(), reason }
    }
}

impl std::fmt::Display for Skip {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Skip::Template => out.write_str("a template, not OpenCL yet"),
            Skip::InTargetDialect => out.write_str("already in the target's dialect"),
            Skip::Link => out.write_str("a symbolic link"),
            Skip::Included(program) => write!(out, "part of {}", program.display()),
        }
    }
}

/// A titled table of plain text.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Table {
    pub title: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn of<const N: usize>(
        title: impl Into<String>,
        columns: [&str; N],
        rows: impl Iterator<Item = [String; N]>,
    ) -> Table {
        Table { rows: rows.map(Vec::from).collect(), ..Table::new(title, &columns) }
    }

    pub fn new(title: impl Into<String>, columns: &[&str]) -> Self {
        Self {
            title: title.into(),
            columns: columns.iter().map(|&name| name.into()).collect(),
            rows: Vec::new(),
        }
    }
}

/// What a command adds to an entry.
#[derive(Clone, Debug, Default)]
pub struct Details {
    /// More fields of the JSON entry.
    pub fields: serde_json::Map<String, serde_json::Value>,
    pub tables: Vec<Table>,
    /// For the picture of where the cycles go.
    pub bars: Vec<Bar>,
}

/// A loop, or the rest of a kernel.
#[derive(Clone, Debug)]
pub struct Bar {
    pub label: String,
    /// How many bars it lies inside.
    pub depth: usize,
    /// With the bars inside it, and without them.
    pub cycles: u64,
    pub own_cycles: u64,
    pub remark: String,
}

/// One program.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub path: PathBuf,
    pub status: Status,
    /// None if no check ran.
    pub verdict: Option<Verdict>,
    pub findings: Vec<Finding>,
    /// One for each file of the port, changed or not.
    pub changes: Vec<Change>,
    pub link: Vec<String>,
    pub estimate: Option<port::Estimates>,
    /// The tools that take the port.
    pub tools: Option<&'static str>,
    /// The files that were written for it.
    pub written: Vec<PathBuf>,
    pub details: Details,
    /// Whether a file could not be read or written.
    pub has_bad_input: bool,
    /// Whether the port at the destination is not this one.
    pub is_stale: bool,
    pub is_host: bool,
    /// Its kernels and channels, if they were asked for.
    pub outlines: Option<Outlines>,
}

impl Entry {
    /// An entry for a file that is looked at, and not changed.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    pub fn failed(path: &Path, cause: Diagnostic) -> Self {
        let mut entry = Self::new(path);
        entry.fail(cause);
        entry
    }

    /// An entry without the port's changes, which take time to work out.
    pub fn of_port(path: &Path, port: Port) -> Self {
        let entry = Self {
            status: port.status(),
            findings: port.findings,
            link: port.link,
            estimate: port.estimate,
            tools: port.tools,
            ..Self::new(path)
        };
        port.verdict.into_iter().fold(entry, Self::with_verdict)
    }

    /// Takes in the verdict, and moves its findings among the entry's own.
    pub fn with_verdict(mut self, mut verdict: Verdict) -> Self {
        self.findings.append(&mut verdict.findings);
        Self { verdict: Some(verdict), ..self }
    }

    /// Records that a file could not be read or written.
    pub fn fail(&mut self, cause: Diagnostic) {
        self.refuse(cause);
        self.has_bad_input = true;
    }

    /// Records why its result may not be written.
    pub fn refuse(&mut self, cause: Diagnostic) {
        self.findings.push(port::input_finding(&self.path, cause));
        self.status = Status::Failed;
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.verdict.as_ref().map(|verdict| verdict.outcome)
    }

    pub fn verdict_name(&self) -> &'static str {
        self.outcome().map_or("skipped", Outcome::name)
    }

    /// The coverage in percent, or nothing if no run was compared.
    pub fn coverage_text(&self) -> String {
        let measured = self.verdict.as_ref().filter(|verdict| verdict.runs > 0);
        measured.map(|verdict| format!("{:.0}%", (verdict.coverage * 100.0).floor())).unwrap_or_default()
    }

    pub fn exit(&self) -> Exit {
        match (self.status, self.outcome()) {
            _ if self.has_bad_input => Exit::BadInput,
            _ if self.is_stale => Exit::NeedsWork,
            (Status::Manual | Status::Failed, _) | (_, Some(Outcome::Different)) => Exit::NeedsWork,
            (_, Some(Outcome::Inconclusive)) => Exit::Inconclusive,
            _ => Exit::Done,
        }
    }

    /// Its findings, and then the verdict's reasons in the same form.
    pub fn all_findings(&self) -> impl Iterator<Item = Finding> {
        let level = match self.outcome() {
            Some(Outcome::Different) => Level::Error,
            Some(Outcome::Inconclusive) => Level::Warning,
            _ => Level::Note,
        };
        let reasons = self.verdict.iter().flat_map(|verdict| &verdict.reasons).map(move |reason| {
            let place = reason.place.clone().unwrap_or_else(|| crate::source::Place::top_of(&self.path));
            Finding {
                help: reason.advice.clone(),
                ..Finding::new(crate::check::RULE, level, place, &reason.message)
            }
        });
        self.findings.iter().cloned().chain(reasons)
    }
}

/// A finding's message, with its help on a second line.
fn with_help(finding: &Finding) -> String {
    finding.help.iter().fold(finding.message.clone(), |message, help| format!("{message}\nhelp: {help}"))
}

/// A message in pieces, each with whether it stood between backticks.
fn quoted_pieces(message: &str) -> impl Iterator<Item = (bool, &str)> {
    // A backtick without a partner stays in the text.
    let count = message.matches('`').count() / 2 * 2 + 1;
    message
        .splitn(count, '`')
        .enumerate()
        .map(|(at, piece)| (at % 2 == 1, piece))
        .filter(|(_, piece)| !piece.is_empty())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Markdown,
    Sarif,
    Html,
}

impl Format {
    /// The format that a file's extension stands for.
    pub fn of(path: &Path) -> Option<Format> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "json" => Some(Format::Json),
            "md" => Some(Format::Markdown),
            "sarif" => Some(Format::Sarif),
            "html" | "htm" => Some(Format::Html),
            _ => None,
        }
    }
}

impl Report {
    pub fn new(title: impl Into<String>, files: Vec<Entry>) -> Self {
        Self { title: title.into(), files, ..Self::default() }
    }

    pub fn exit(&self) -> Exit {
        let errors = self.general.iter().filter(|finding| finding.level == Level::Error);
        let general =
            errors.map(|error| if error.rule == STALE_RULE { Exit::NeedsWork } else { Exit::BadInput });
        self.files.iter().map(Entry::exit).chain(general).max().unwrap_or(Exit::Done)
    }

    pub fn render(&self, format: Format) -> String {
        let text = match format {
            Format::Json => json::render(self),
            Format::Markdown => markdown::render(self),
            Format::Sarif => sarif::render(self),
            Format::Html => html::render(self),
        };
        // A source may hold any byte, in a comment for one.
        text.replace(|letter: char| letter.is_control() && !"\t\r\n".contains(letter), "\u{FFFD}")
    }
}
