//! Decides which directives a port keeps.
//!
//! Macros stay, and so do the conditionals that only choose among macros. Any other conditional is
//! resolved, since its other arms hold C++ that was never read. Includes are written in place.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::names::capturing_macros;
use crate::edit::{Assumption, Text, guard};
use crate::preprocess::{Branch, Unit};
use crate::sema::Program;
use crate::source::{FileId, Span};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Kept,
    Dropped,
    /// The file's text takes its place.
    Included(FileId),
}

#[derive(Default)]
pub(super) struct Directives {
    /// Each directive or skipped arm that is not inside another.
    pub fates: BTreeMap<Span, Fate>,
    /// That each resolved conditional takes the same arm in every build.
    pub assumptions: Vec<Assumption>,
    /// The macros whose definitions are dropped.
    pub capturing: FxHashSet<String>,
}

impl Directives {
    /// If the program is one of hlsport's own ports, all of the header that came with it goes.
    pub fn of(program: &Program, text: &Text) -> Self {
        let (unit, own_header, capturing) =
            (&program.unit, program.cpp.own_header, capturing_macros(program));
        let mut arms = BTreeMap::<Span, Vec<Branch>>::new();
        for &branch in unit.branches.iter().filter(|arm| !unit.sources[arm.directive.file].built_in) {
            // A file that is included again has its conditionals again.
            let known = arms.entry(branch.conditional.before()).or_default();
            match known.iter_mut().find(|arm| arm.directive == branch.directive) {
                Some(arm) => arm.taken |= branch.taken,
                None => known.push(branch),
            }
        }
        let included: BTreeMap<_, _> =
            unit.includes.iter().map(|it| (it.directive.before(), it.file)).collect();
        let (mut directives, mut skipped, mut at) = (Self::default(), FxHashSet::default(), 0);
        let mut bodies = BTreeMap::new();
        let firsts = arms.values().map(|own| &own[0]).filter(|first| first.directive.file != unit.main);
        let guards = FxHashSet::from_iter(firsts.filter_map(|first| empty_macro_of(text, first)));
        if let Some(body) = own_header {
            let file = &unit.sources[body.file];
            let framed =
                Span { start: file.line_start(body.start - 1), end: file.line_end(body.end), ..body };
            directives.fates.insert(framed, Fate::Dropped);
        }
        while at < text.tokens.len() {
            let Some(line) = text.directive_around(at).filter(|_| {
                text.word(at) == "#" && !own_header.is_some_and(|it| it.contains(text.tokens[at].span))
            }) else {
                at += 1;
                continue;
            };
            let span = text.span(line.clone());
            let own = arms.get(&span.before()).map_or(&[][..], Vec::as_slice);
            if let Some(whole) = own.last().and_then(|last| choice_of_macros(unit, text, at, last))
                && !whole.clone().any(|word| capturing.contains(text.word(word)))
            {
                directives.fates.insert(text.span(whole.clone()), Fate::Kept);
                at = whole.end;
                continue;
            }
            if let Some(first) = own.first().filter(|first| !guard::defines_what_it_tests(text, first)) {
                // A test of a header's include guard only saves reading that header again.
                let skips_header = text.word(at + 1) == "ifndef" && guards.contains(text.word(at + 2));
                directives
                    .assumptions
                    .extend((!skips_header).then_some(Assumption::Choice(first.conditional)));
            } else if let Some(first) = own.first().filter(|first| is_include_guard(text, first)) {
                skipped.insert(text.position(first.body));
            }
            bodies.extend(own.iter().filter(|arm| !arm.taken).map(|arm| (arm.directive.before(), arm.body)));
            let fate = match (text.word(at + 1), included.get(&span.before())) {
                (_, Some(&file)) if !unit.sources[file].built_in => Fate::Included(file),
                ("define" | "undef", _)
                    if !skipped.contains(&at) && !capturing.contains(text.word(at + 2)) =>
                {
                    Fate::Kept
                }
                _ => Fate::Dropped,
            };
            at = line.end;
            let whole = bodies.remove(&span.before()).map_or(span, |body| {
                at = at.max(text.position(body.after()));
                span.to(body)
            });
            directives.fates.insert(whole, fate);
        }
        Self { capturing: capturing.into_iter().map(String::from).collect(), ..directives }
    }
}

/// Whether the macro that `first` tests and defines stands for nothing, and is named nowhere else.
fn is_include_guard(text: &Text, first: &Branch) -> bool {
    empty_macro_of(text, first).is_some_and(|name| text.positions(|word| word == name).count() == 2)
}

/// The macro that `first` tests, and then defines as nothing.
fn empty_macro_of<'t>(text: &'t Text, first: &Branch) -> Option<&'t str> {
    let define = text.position(first.body);
    let is_empty = guard::defines_what_it_tests(text, first) && text.directive_around(define)?.len() == 3;
    is_empty.then(|| text.word(define + 2))
}

/// The tokens of the conditional at `start`, if it holds only macros and means the same to Intel's compiler.
fn choice_of_macros(unit: &Unit, text: &Text, start: usize, last: &Branch) -> Option<std::ops::Range<usize>> {
    let end = text.directive_around(text.position(last.body.after()))?.end;
    let is_compilers = |word: &str| {
        word.starts_with("__") || unit.macro_named(word).is_some_and(|id| unit.is_predefined(id))
    };
    let mut at = start;
    while at < end {
        let line = text.directive_around(at)?;
        let is_portable = match text.word(at + 1) {
            "define" | "undef" | "error" | "else" | "endif" => true,
            "if" | "ifdef" | "ifndef" | "elif" => !line.clone().any(|word| is_compilers(text.word(word))),
            _ => false,
        };
        at = is_portable.then_some(line.end)?;
    }
    Some(start..end)
}
