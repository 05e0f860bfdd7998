//! What happened to each file, and the formats in which it is told.

pub mod change;
mod json;
pub mod patch;
pub mod terminal;

use std::path::{Path, PathBuf};

pub use change::Change;
use serde::Serialize;

use crate::check::{Outcome, Verdict};
use crate::finding::{Fidelity, Finding};
use crate::port::{self, Port, Status};
use crate::source::{Diagnostic, Level};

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
    /// Tables about the whole run.
    pub tables: Vec<Table>,
}

/// A titled table of plain text.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Table {
    pub title: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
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
}

/// One program.
#[derive(Clone, Debug)]
pub struct Entry {
    pub path: PathBuf,
    pub status: Status,
    /// None if no check ran.
    pub verdict: Option<Verdict>,
    pub findings: Vec<Finding>,
    /// One for each file of the port, changed or not.
    pub changes: Vec<Change>,
    pub link: Vec<String>,
    /// The files that were written for it.
    pub written: Vec<PathBuf>,
    pub details: Details,
    /// Whether a file could not be read or written.
    pub has_bad_input: bool,
}

impl Entry {
    /// An entry for a file that is looked at, and not changed.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            status: Status::Unchanged,
            verdict: None,
            findings: Vec::new(),
            changes: Vec::new(),
            link: Vec::new(),
            written: Vec::new(),
            details: Details::default(),
            has_bad_input: false,
        }
    }

    pub fn failed(path: &Path, cause: Diagnostic) -> Self {
        let mut entry = Self::new(path);
        entry.fail(cause);
        entry
    }

    /// An entry without the port's changes, which take time to work out.
    pub fn of_port(path: &Path, port: Port) -> Self {
        let entry =
            Self { status: port.status(), findings: port.findings, link: port.link, ..Self::new(path) };
        port.verdict.into_iter().fold(entry, Self::with_verdict)
    }

    /// Takes in the verdict, and moves its findings among the entry's own.
    pub fn with_verdict(mut self, mut verdict: Verdict) -> Self {
        self.findings.append(&mut verdict.findings);
        Self { verdict: Some(verdict), ..self }
    }

    /// Records that a file could not be read or written.
    pub fn fail(&mut self, cause: Diagnostic) {
        self.findings.push(port::input_finding(&self.path, cause));
        (self.status, self.has_bad_input) = (Status::Failed, true);
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.verdict.as_ref().map(|verdict| verdict.outcome)
    }

    pub fn verdict_name(&self) -> &'static str {
        self.outcome().map_or("skipped", Outcome::name)
    }

    pub fn status_name(&self) -> &'static str {
        match self.status {
            Status::Ported => "ported",
            Status::Unchanged => "unchanged",
            Status::Manual => "manual",
            Status::Failed => "failed",
        }
    }

    pub fn exit(&self) -> Exit {
        match (self.status, self.outcome()) {
            _ if self.has_bad_input => Exit::BadInput,
            (Status::Manual | Status::Failed, _) | (_, Some(Outcome::Different)) => Exit::NeedsWork,
            (_, Some(Outcome::Inconclusive)) => Exit::Inconclusive,
            _ => Exit::Done,
        }
    }

    /// The verdict's reasons, as findings.
    pub fn reasons(&self) -> impl Iterator<Item = Finding> {
        let level = match self.outcome() {
            Some(Outcome::Different) => Level::Error,
            Some(Outcome::Inconclusive) => Level::Warning,
            _ => Level::Note,
        };
        self.verdict.iter().flat_map(|verdict| &verdict.reasons).map(move |reason| {
            let place = reason.place.clone().unwrap_or_else(|| crate::source::Place::top_of(&self.path));
            Finding { help: reason.advice.clone(), ..Finding::new("check", level, place, &reason.message) }
        })
    }

    /// What became of the hints, as in `5 exact, 1 dropped`.
    pub fn fidelities(&self) -> String {
        let count = |wanted| self.findings.iter().filter(|finding| finding.fidelity == Some(wanted)).count();
        tally(&[
            (count(Fidelity::Exact), "exact"),
            (count(Fidelity::Approximate), "approximate"),
            (count(Fidelity::Dropped), "dropped"),
            (count(Fidelity::Manual), "manual"),
        ])
    }
}

/// The counts that are not zero, each with its name.
fn tally(counts: &[(usize, &str)]) -> String {
    let shown = counts.iter().filter(|(count, _)| *count > 0).map(|(count, name)| format!("{count} {name}"));
    shown.collect::<Vec<_>>().join(", ")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
}

impl Format {
    /// The format that a file's extension stands for.
    pub fn of(path: &Path) -> Option<Format> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "json" => Some(Format::Json),
            _ => None,
        }
    }
}

impl Report {
    pub fn new(title: impl Into<String>, files: Vec<Entry>) -> Self {
        Self { title: title.into(), files, ..Self::default() }
    }

    pub fn exit(&self) -> Exit {
        self.files.iter().map(Entry::exit).max().unwrap_or(Exit::Done)
    }

    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Json => json::render(self),
        }
    }
}
