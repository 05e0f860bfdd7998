//! One host source as tokens, and the edits and findings made in it.

use std::ops::Range;
use std::path::Path;

use crate::finding::{Fidelity, Finding};
use crate::port::{File, Status};
use crate::preprocess::{Symbols, Token, TokenKind, lex_file};
use crate::report::{Change, Entry};
use crate::source::{Diagnostic, Edit, Edits, FileId, Level, Sources, Span};

/// The name under which findings in host code are reported.
const RULE: &str = "host";

pub(super) struct HostFile {
    pub sources: Sources,
    pub id: FileId,
    pub tokens: Vec<Token>,
    symbols: Symbols,
    edits: Edits,
    findings: Vec<Finding>,
}

impl HostFile {
    pub fn open(path: &Path) -> Result<Self, Diagnostic> {
        let (sources, id) = Sources::open(path)?;
        let mut symbols = Symbols::default();
        let tokens = lex_file(&sources, id, &mut symbols)?;
        Ok(Self { sources, id, tokens, symbols, edits: Edits::default(), findings: Vec::new() })
    }

    /// The token's spelling, or nothing beyond either end of the file.
    pub fn text(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| &self.symbols[token.symbol])
    }

    /// The spelling of the token this many steps before `at`.
    pub fn before(&self, at: usize, steps: usize) -> &str {
        self.text(at.wrapping_sub(steps))
    }

    /// What stands between the quotes, if the token is a string.
    pub fn string(&self, at: usize) -> Option<&str> {
        let text = self.text(at);
        (self.tokens[at].kind == TokenKind::String).then(|| &text[1..text.len() - 1])
    }

    pub fn positions(&self, wanted: impl Fn(&str) -> bool) -> Vec<usize> {
        (0..self.tokens.len()).filter(|&at| wanted(self.text(at))).collect()
    }

    pub fn mentions(&self, spelling: &str) -> bool {
        self.symbols.find(spelling).is_some()
    }

    /// From the first of some tokens to the last.
    pub fn span(&self, tokens: Range<usize>) -> Span {
        self.tokens[tokens.start].span.to(self.tokens[tokens.end - 1].span)
    }

    /// The `(` of the innermost call around a token, within its statement.
    pub fn opening(&self, inner: usize) -> Option<usize> {
        let mut depth = 0;
        (0..inner).rev().take_while(|&at| self.text(at) != ";").find(|&at| {
            depth += i32::from(self.text(at) == ")") - i32::from(self.text(at) == "(");
            depth < 0 && {
                depth = 0;
                at > 0 && self.tokens[at - 1].kind == TokenKind::Identifier
            }
        })
    }

    /// The arguments after the `(` at `open`.
    pub fn arguments(&self, open: usize) -> Vec<Range<usize>> {
        let (mut found, mut start, mut depth) = (Vec::new(), open + 1, 0);
        for at in open + 1..self.tokens.len() {
            match self.text(at) {
                "(" | "[" | "{" => depth += 1,
                "," | ")" if depth == 0 => found.push(std::mem::replace(&mut start, at + 1)..at),
                ")" | "]" | "}" => depth -= 1,
                _ => {}
            }
            if self.text(at) == ";" || (self.text(at) == ")" && start == at + 1) {
                break;
            }
        }
        found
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
