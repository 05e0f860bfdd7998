//! Hints as text.

use std::fmt::Display;

use bstr::ByteSlice;

use super::{Dialect, Hint, intel, xilinx};
use crate::preprocess::{Pragma, Unit};
use crate::sema::{Annotation, Syntax};
use crate::source::Span;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// What follows `#pragma`.
    Pragma(String),
    /// What stands inside `__attribute__((...))`.
    Attribute(String),
}

impl Spelling {
    /// Without the `#pragma` or `__attribute__`.
    pub fn inner(&self) -> &str {
        let (Spelling::Pragma(text) | Spelling::Attribute(text)) = self;
        text
    }
}

impl Display for Spelling {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Spelling::Pragma(text) => write!(out, "#pragma {text}"),
            Spelling::Attribute(text) => write!(out, "__attribute__(({text}))"),
        }
    }
}

impl Hint {
    /// None if the dialect cannot say it.
    pub fn write(&self, dialect: Dialect) -> Option<Spelling> {
        match dialect {
            Dialect::Intel => intel::write(self),
            Dialect::Xilinx => xilinx::write(self),
        }
    }
}

/// The attribute `name(arguments)`, or `name` alone if there are none.
pub(super) fn call(name: &str, arguments: impl IntoIterator<Item = impl Display>) -> Spelling {
    let arguments: Vec<_> = arguments.into_iter().map(|argument| argument.to_string()).collect();
    Spelling::Attribute(if arguments.is_empty() {
        name.into()
    } else {
        format!("{name}({})", arguments.join(", "))
    })
}

/// Splits source text into its strings, its comments, its line continuations and its other bytes.
pub fn lexemes(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let past =
            |end: &str, from: usize| text[from..].find(end).map_or(text.len(), |at| from + at + end.len());
        let length = match text {
            [] => return None,
            [b'"', ..] => past("\"", 1),
            [b'/', b'*', ..] => past("*/", 2),
            [b'/', b'/', ..] => text.find_byteset("\r\n").unwrap_or(text.len()),
            [b'\\', b'\r' | b'\n', ..] => 2,
            _ => 1,
        };
        text.split_off(..length)
    })
}

/// Source text without its comments and line breaks, so that it fits in a pragma or in a comment.
pub fn one_line(text: &[u8]) -> String {
    let mut line = Vec::with_capacity(text.len());
    for lexeme in lexemes(text) {
        if !matches!(lexeme, [b'/' | b'\\', _, ..]) && !lexeme[0].is_ascii_whitespace() {
            line.extend(lexeme);
        } else if !line.ends_with(b" ") {
            line.push(b' ');
        }
    }
    line.trim().to_str_lossy().into()
}

/// The names and numbers in a piece of text.
pub fn words(text: &[u8]) -> impl Iterator<Item = &str> {
    let words = text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    words.filter(|word| !word.is_empty()).filter_map(|word| word.to_str().ok())
}

/// The text that spells a pragma. For one that `_Pragma(#x)` made, that is the call which names it.
pub fn pragma_site(unit: &Unit, pragma: &Pragma) -> Span {
    let name = unit.text(pragma.tokens.first);
    let is_named = |call: &Span| words(unit.sources.text(*call)).nth(1) == Some(name);
    let calls = unit.groups_of(pragma.tokens.first).map(|group| unit.groups[group].span);
    let is_stringified = pragma.string.is_some_and(|string| string.synthetic);
    calls.take_while(|_| is_stringified).find(is_named).unwrap_or(pragma.span)
}

/// The `n` of `PRAGMA(unroll n)`, which stringifying hides from the origins of tokens.
pub(super) fn stringified_argument(unit: &Unit, hint: &Annotation) -> Option<String> {
    let (Syntax::Pragma(index), [argument]) = (hint.syntax, &hint.arguments[..]) else { return None };
    let site =
        Some(pragma_site(unit, &unit.pragmas[index])).filter(|&site| site != unit.pragmas[index].span)?;
    let call = one_line(unit.sources.text(site));
    let rest = call.split_once('(')?.1.strip_suffix(')')?.trim().strip_prefix(&hint.name)?.trim();
    match &argument.key {
        Some(key) => Some(rest.strip_prefix(key)?.trim().strip_prefix('(')?.strip_suffix(')')?.into()),
        None => (!rest.starts_with('(') || rest.ends_with(')')).then(|| rest.into()),
    }
}
