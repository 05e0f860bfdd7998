//! The macros to which another arm of an `#if` gives another body.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::edit::Text;
use crate::preprocess::{Branch, MacroId, Unit};
use crate::sema::Type;
use crate::source::Span;

/// Each `#define` in a skipped branch: the branch, the macro's name, and the positions of what follows the name.
pub fn skipped_definitions<'a>(
    unit: &'a Unit,
    text: &'a Text,
) -> impl Iterator<Item = (&'a Branch, &'a str, Range<usize>)> {
    unit.branches.iter().filter(|branch| !branch.taken).flat_map(move |branch| {
        let inside = text.position(branch.body)..text.position(branch.body.after());
        let defines = inside.filter(|&at| text.word(at) == "define" && text.word_before(at, 1) == "#");
        defines
            .filter_map(move |at| Some((branch, text.word(at + 1), at + 2..text.directive_around(at)?.end)))
    })
}

/// Each call of a macro, with the call in plain code that it is part of.
pub fn macro_calls(unit: &Unit) -> impl Iterator<Item = (MacroId, Span)> {
    unit.groups.values().filter_map(|group| {
        let outermost =
            std::iter::successors(Some(group), |inner| Some(&unit.groups[inner.parent?])).last()?;
        Some((group.called?, outermost.span))
    })
}

/// The macro calls in plain code that other flags may turn into other code, and not just another number or type.
pub fn switchable_calls(unit: &Unit, text: &Text) -> Vec<Span> {
    let is_code = |word: &str| {
        let is_macro = || unit.symbols.find(word).is_some_and(|it| unit.defined.contains_key(&it));
        let is_name = word.starts_with(|first: char| first.is_alphabetic() || first == '_');
        is_name && !is_macro() && Type::built_in(word).is_none() && !matches!(word, "unsigned" | "signed")
    };
    let mut gives_code = FxHashMap::<&str, bool>::default();
    for (_, name, body) in skipped_definitions(unit, text) {
        *gives_code.entry(name).or_default() |= body.is_empty() || body.map(|at| text.word(at)).any(is_code);
    }
    let is_switchable = |&(id, _): &(MacroId, Span)| {
        let definition = &unit.macros[id];
        match gives_code.get(&unit.symbols[definition.name]) {
            // An empty default is there to be replaced with a `-D`.
            other if definition.body.is_empty() => {
                other.is_some() || unit.branches.iter().any(|it| it.body.contains(definition.directive))
            }
            Some(&other) => other || definition.body.iter().any(|it| is_code(&unit.symbols[it.symbol])),
            None => false,
        }
    };
    macro_calls(unit).filter(is_switchable).map(|(_, call)| call).collect()
}
