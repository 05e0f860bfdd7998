//! Hints as text.

use std::fmt::Display;

use crate::preprocess::{Pragma, Unit};
use crate::sema::{Annotation, Syntax};
use crate::source::Span;
use crate::source::text::{one_line, words};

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

/// The attribute `name(arguments)`, or `name` alone if there are none.
pub(super) fn call(name: &str, arguments: impl IntoIterator<Item = impl Display>) -> Spelling {
    let arguments: Vec<_> = arguments.into_iter().map(|argument| argument.to_string()).collect();
    Spelling::Attribute(if arguments.is_empty() {
        name.into()
    } else {
        format!("{name}({})", arguments.join(", "))
    })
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
