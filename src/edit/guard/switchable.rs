//! The macros to which a `-D`, or another arm of an `#if`, gives another body.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::edit::Text;
use crate::preprocess::{Branch, Macro, MacroId, Unit};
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

/// Whether a word of a macro's body is more than a number, an operator, a built-in type or another macro.
fn is_code(unit: &Unit, word: &str) -> bool {
    let is_macro = || unit.symbols.find(word).is_some_and(|it| unit.defined.contains_key(&it));
    let is_name = word.starts_with(|first: char| first.is_alphabetic() || first == '_');
    is_name && !is_macro() && Type::built_in(word).is_none() && !matches!(word, "unsigned" | "signed")
}

/// Whether a macro is more than a number or a built-in type. An empty one is there to be given code.
pub(super) fn stands_for_code(unit: &Unit, id: MacroId) -> bool {
    let Macro { parameters, body, .. } = &*unit.macros[id];
    parameters.is_some() || body.is_empty() || body.iter().any(|it| is_code(unit, &unit.symbols[it.symbol]))
}

/// Whether a definition is read only if no `-D` has given the macro, as under `#ifndef`.
pub(super) fn is_default(unit: &Unit, text: &Text, id: MacroId) -> bool {
    let Macro { name, directive, .. } = *unit.macros[id];
    unit.branches.iter().filter(|arm| arm.body.contains(directive)).any(|arm| {
        let mut tests = unit
            .branches
            .iter()
            .filter(|it| it.conditional == arm.conditional)
            .flat_map(|it| text.position(it.directive)..text.position(it.directive.after()));
        tests.any(|at| text.word(at) == &unit.symbols[name])
    })
}

/// The macro calls in plain code that other flags may turn into other code, and not just another number or type.
pub fn switchable_calls(unit: &Unit, text: &Text) -> Vec<Span> {
    let is_code = |word: &str| is_code(unit, word);
    let mut gives_code = FxHashMap::<&str, bool>::default();
    for (_, name, body) in skipped_definitions(unit, text) {
        *gives_code.entry(name).or_default() |= body.is_empty() || body.map(|at| text.word(at)).any(is_code);
    }
    let is_switchable = |id: MacroId| {
        let definition = &unit.macros[id];
        let is_given = unit.sources[definition.directive.file].built_in && !unit.is_predefined(id);
        if stands_for_code(unit, id) && (is_given || is_default(unit, text, id)) {
            return true;
        }
        match gives_code.get(&unit.symbols[definition.name]) {
            // An empty default is there to be replaced with a `-D`.
            other if definition.body.is_empty() => {
                other.is_some() || unit.branches.iter().any(|it| it.body.contains(definition.directive))
            }
            Some(&other) => other || definition.body.iter().any(|it| is_code(&unit.symbols[it.symbol])),
            None => false,
        }
    };
    let mut known = FxHashMap::default();
    macro_calls(unit)
        .filter(|&(id, _)| *known.entry(id).or_insert_with(|| is_switchable(id)))
        .map(|(_, call)| call)
        .collect()
}
