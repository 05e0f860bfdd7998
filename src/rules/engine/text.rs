//! The tokens of a program as they are written: in every branch and macro body, and not expanded.

use std::ops::Range;

use crate::preprocess::{Symbols, Token, Unit, lex_file};
use crate::source::{FileId, Sources, Span};

/// Tokens are named by their position, and ordered as their spans are.
#[derive(Default)]
pub struct Text {
    pub tokens: Vec<Token>,
    pub symbols: Symbols,
}

impl Text {
    /// The user's files that `unit` has read.
    pub fn of(unit: &Unit) -> Text {
        Text::of_files(&unit.sources, unit.files.iter().copied())
    }

    pub fn of_files(sources: &Sources, files: impl Iterator<Item = FileId>) -> Text {
        let mut files: Vec<_> = files.filter(|&file| !sources[file].built_in).collect();
        files.sort();
        let mut text = Text::default();
        for file in files {
            text.tokens.extend(lex_file(sources, file, &mut text.symbols).unwrap_or_default());
        }
        text
    }

    /// Empty past the end.
    pub fn word(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| &self.symbols[token.symbol])
    }

    /// The word `steps` before `at`, or nothing.
    pub fn word_before(&self, at: usize, steps: usize) -> &str {
        at.checked_sub(steps).map_or("", |at| self.word(at))
    }

    /// `tokens` must not be empty.
    pub fn span(&self, tokens: Range<usize>) -> Span {
        self.tokens[tokens.start].span.to(self.tokens[tokens.end - 1].span)
    }

    /// The first token that starts at or after `span`.
    pub fn position(&self, span: Span) -> usize {
        self.tokens.partition_point(|token| token.span < span.before())
    }

    /// The bracket that matches the one at `at`, whether that opens or closes.
    pub fn partner(&self, at: usize) -> Option<usize> {
        let change = |at| match self.word(at) {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        };
        let mut depth = 0;
        let balances = |other: &usize| {
            depth += change(*other);
            depth == 0
        };
        let found = match change(at) {
            1 => (at..self.tokens.len()).find(balances),
            -1 => (0..=at).rev().find(balances),
            _ => None,
        };
        found.filter(|&other| self.tokens[other].span.file == self.tokens[at].span.file)
    }

    /// The first `wanted` among `tokens` that is in no brackets.
    pub fn find_outside_brackets(&self, tokens: Range<usize>, wanted: &str) -> Option<usize> {
        let after = |&at: &usize| Some(self.partner(at).map_or(at, |partner| partner.max(at)) + 1);
        let outer = std::iter::successors(Some(tokens.start), after);
        outer.take_while(|at| tokens.contains(at)).find(|&at| self.word(at) == wanted)
    }

    /// The tokens of the directive that holds the token at `at`, from its `#`.
    pub fn directive_around(&self, at: usize) -> Option<Range<usize>> {
        let start =
            (0..=at).rfind(|&at| self.tokens[at].starts_line).filter(|&start| self.word(start) == "#")?;
        let length = self.tokens[at + 1..].iter().take_while(|token| !token.starts_line).count();
        Some(start..at + 1 + length)
    }
}
