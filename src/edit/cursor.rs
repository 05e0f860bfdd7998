//! The tokens of a program as they are written: in every branch and macro body, and not expanded.

use std::ops::Range;

use crate::preprocess::{Symbols, Token, TokenKind, Unit, lex_file, nesting};
use crate::source::{Diagnostic, FileId, Sources, Span};

/// Tokens are named by their position, and ordered as their spans are.
#[derive(Default)]
pub struct Text {
    pub tokens: Vec<Token>,
    pub symbols: Symbols,
    /// For a bracket, the one that matches it.
    partners: Vec<Option<u32>>,
    /// For each token, the innermost bracket that is open before it.
    enclosing: Vec<Option<u32>>,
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
            // A file that does not lex is never compiled.
            let _ = text.read(sources, file);
        }
        text
    }

    /// Appends the tokens of a file.
    pub fn read(&mut self, sources: &Sources, file: FileId) -> Result<(), Diagnostic> {
        let mut open = Vec::new();
        for token in lex_file(sources, file, &mut self.symbols)? {
            let (at, change) = (self.tokens.len() as u32, nesting(&self.symbols[token.symbol]));
            let partner = if change < 0 { open.pop() } else { None };
            if let Some(partner) = partner {
                self.partners[partner as usize] = Some(at);
            }
            self.tokens.push(token);
            self.partners.push(partner);
            self.enclosing.push(open.last().copied());
            open.extend((change > 0).then_some(at));
        }
        Ok(())
    }

    /// The positions of the words that are `wanted`.
    pub fn positions(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = usize> {
        (0..self.tokens.len()).filter(move |&at| wanted(self.word(at)))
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
        Some((*self.partners.get(at)?)? as usize)
    }

    /// The opening brackets around the token at `at`, innermost first.
    pub fn enclosing(&self, at: usize) -> impl Iterator<Item = usize> {
        let outer = |&at: &usize| Some((*self.enclosing.get(at)?)? as usize);
        std::iter::successors(outer(&at), outer)
    }

    /// What stands between the commas in the brackets that start at `open`. None if they never close.
    pub fn arguments(&self, open: usize) -> Option<Vec<Range<usize>>> {
        let close = self.partner(open).filter(|&close| close > open)?;
        let (mut arguments, mut next) = (Vec::new(), open + 1);
        while next < close {
            let end = self.find_outside_brackets(next..close, ",").unwrap_or(close);
            arguments.push(next..end);
            next = end + 1;
        }
        Some(arguments)
    }

    /// Those of `tokens` that are in no brackets, with each opening bracket but not its partner.
    fn outermost(&self, tokens: Range<usize>) -> impl Iterator<Item = usize> {
        let after = |&at: &usize| Some(self.partner(at).map_or(at, |partner| partner.max(at)) + 1);
        std::iter::successors(Some(tokens.start), after).take_while(move |at| tokens.contains(at))
    }

    /// The first `wanted` among `tokens` that is in no brackets.
    pub fn find_outside_brackets(&self, tokens: Range<usize>, wanted: &str) -> Option<usize> {
        self.outermost(tokens).find(|&at| self.word(at) == wanted)
    }

    /// Whether the tokens are one operand with only indexes, members and calls after it, so that a
    /// prefix operator takes them all.
    pub fn is_postfix(&self, tokens: Range<usize>) -> bool {
        let is_cast = self.word(tokens.start) == "(" && self.partner(tokens.start) != Some(tokens.end - 1);
        let belongs = |at: usize| {
            self.tokens[at].kind != TokenKind::Punctuator
                || matches!(self.word(at), "(" | "[" | "." | "->" | "##")
        };
        !is_cast && !tokens.is_empty() && self.outermost(tokens).all(belongs)
    }

    /// The tokens of the directive that holds the token at `at`, from its `#`.
    pub fn directive_around(&self, at: usize) -> Option<Range<usize>> {
        let start =
            (0..=at).rfind(|&at| self.tokens[at].starts_line).filter(|&start| self.word(start) == "#")?;
        let length = self.tokens[at + 1..].iter().take_while(|token| !token.starts_line).count();
        Some(start..at + 1 + length)
    }
}
