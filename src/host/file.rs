//! One host source as tokens, and the edits and findings made in it.

use std::path::Path;

use crate::edit::Text;
use crate::finding::{Fidelity, Finding};
use crate::port::{File, Status};
use crate::preprocess::TokenKind;
use crate::report::{Change, Entry};
use crate::source::{Diagnostic, Edit, Edits, FileId, Level, Sources};

/// The name under which findings in host code are reported.
const RULE: &str = "host";

pub(super) struct HostFile {
    pub sources: Sources,
    pub id: FileId,
    text: Text,
    edits: Edits,
    findings: Vec<Finding>,
}

impl std::ops::Deref for HostFile {
    type Target = Text;
    fn deref(&self) -> &Text {
        &self.text
    }
}

impl HostFile {
    pub fn open(path: &Path) -> Result<Self, Diagnostic> {
        let (sources, id) = Sources::open(path)?;
        let mut text = Text::default();
        text.read(&sources, id)?;
        Ok(Self { sources, id, text, edits: Edits::default(), findings: Vec::new() })
    }

    /// What stands between the quotes, if the token is a string.
    pub fn string(&self, at: usize) -> Option<&str> {
        let text = self.word(at);
        (self.tokens[at].kind == TokenKind::String).then(|| &text[1..text.len() - 1])
    }

    pub fn mentions(&self, spelling: &str) -> bool {
        self.symbols.find(spelling).is_some()
    }

    /// The name of the innermost call around a token, within its statement.
    pub fn callee(&self, inner: usize) -> Option<usize> {
        let mut names = self
            .enclosing(inner)
            .take_while(|&open| self.word(open) != "{")
            .filter_map(|open| open.checked_sub(1));
        names.find(|&name| self.tokens[name].kind == TokenKind::Identifier && self.word(name + 1) == "(")
    }

    /// Whether an edit has already dealt with the token.
    pub fn is_edited(&self, at: usize) -> bool {
        self.edits.conflict(&Edit::replace(self.tokens[at].span, "?")).is_some()
    }

    /// Makes all of `edits` and reports them, or else reports that a person must.
    pub fn change(&mut self, finding: Finding, edits: Vec<Edit>) {
        let clash = || Finding { fidelity: Some(Fidelity::Manual), level: Level::Error, ..finding.clone() };
        self.findings.push(self.edits.add(edits).map_or_else(|_| clash(), |()| finding.clone()));
    }

    pub fn report(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    pub fn finding(&self, at: usize, level: Level, message: impl Into<String>) -> Finding {
        Finding::new(RULE, level, self.sources.place(self.tokens[at].span), message)
    }

    /// A finding about what became of the construct at a token.
    pub fn outcome(&self, at: usize, fidelity: Fidelity, message: impl Into<String>) -> Finding {
        let level = match fidelity {
            Fidelity::Exact | Fidelity::Approximate => Level::Note,
            Fidelity::Dropped => Level::Warning,
            Fidelity::Manual => Level::Error,
        };
        Finding { fidelity: Some(fidelity), ..self.finding(at, level, message) }
    }

    pub fn into_entry(mut self) -> Entry {
        let source = &self.sources[self.id];
        let text = self.edits.apply(&self.sources)[self.id].bytes.clone();
        let file = File { path: source.path.clone(), original: Some(source.bytes.clone()), text };
        self.findings.sort_by_key(|finding| (finding.place.line, finding.place.column));
        let status = Status::of(&self.findings, file.is_changed());
        Entry { status, findings: self.findings, changes: vec![Change::of(&file)], ..Entry::new(file.path) }
    }
}
