//! The edits and findings that are made in one host source.

use tree_sitter::Node;

use super::file::HostFile;
use crate::finding::{Fidelity, Finding};
use crate::port::{File, Status};
use crate::report::{Change, Entry};
use crate::source::{Edit, Edits, Level};

/// The name under which findings in host code are reported.
const RULE: &str = "host";

pub(super) struct Rewrite<'a> {
    pub file: &'a HostFile,
    edits: Edits,
    findings: Vec<Finding>,
}

impl<'a> Rewrite<'a> {
    pub fn new(file: &'a HostFile) -> Self {
        Self { file, edits: Edits::default(), findings: Vec::new() }
    }

    /// Whether an edit has already dealt with the node.
    pub fn is_edited(&self, node: Node) -> bool {
        self.edits.conflict(&Edit::replace(self.file.span(node), "?")).is_some()
    }

    /// Makes all of `edits` and reports them, or else reports that a person must.
    pub fn change(&mut self, finding: Finding, edits: Vec<Edit>) {
        let clash = || Finding { fidelity: Some(Fidelity::Manual), level: Level::Error, ..finding.clone() };
        self.findings.push(self.edits.add(edits).map_or_else(|_| clash(), |()| finding.clone()));
    }

    pub fn report(&mut self, finding: Finding) {
        if !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
    }

    pub fn warning(&self, at: Node, message: impl Into<String>) -> Finding {
        Finding::new(RULE, Level::Warning, self.file.unit.sources.place(self.file.span(at)), message)
    }

    /// A finding about what became of the construct at a node.
    pub fn outcome(&self, at: Node, fidelity: Fidelity, message: impl Into<String>) -> Finding {
        let level = match fidelity {
            Fidelity::Exact | Fidelity::Approximate => Level::Note,
            Fidelity::Dropped => Level::Warning,
            Fidelity::Manual => Level::Error,
        };
        Finding { fidelity: Some(fidelity), level, ..self.warning(at, message) }
    }

    /// Makes what is left to a person a warning, for a file that not every build reads.
    pub fn excuse(&mut self) {
        for finding in self.findings.iter_mut().filter(|finding| finding.is_manual()) {
            (finding.fidelity, finding.level) = (None, Level::Warning);
            finding.message += "; only some builds include this file";
        }
    }

    pub fn into_entry(mut self) -> Entry {
        let source = self.file.source();
        let text = self.edits.apply(&self.file.unit.sources)[self.file.id].bytes.clone();
        let file = File { path: source.path.clone(), original: Some(source.bytes.clone()), text };
        self.findings.sort_by_key(|finding| (finding.place.line, finding.place.column));
        let status = Status::of(&self.findings, file.is_changed());
        Entry { status, findings: self.findings, changes: vec![Change::of(&file)], ..Entry::new(file.path) }
    }
}
