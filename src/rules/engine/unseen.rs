//! Text that a reading does not compile and a new hint must still fit with: branches that other flags
//! switch on, and the hints that `hlsport:` comments bring back.

use rustc_hash::{FxHashMap, FxHashSet};

use super::marks::Memo;
use super::{Rewriter, vendor_branches};
use crate::edit::guard::is_dead;
use crate::preprocess::{TokenId, Tokens, Unit};
use crate::source::Span;
use crate::source::text::words;

pub struct Unseen<'a> {
    unit: &'a Unit,
    /// In order.
    spans: Vec<Span>,
    /// The same spans, under the macros that they define or stand in.
    in_macros: FxHashMap<&'a str, Vec<Span>>,
}

impl<'a> Unseen<'a> {
    pub fn new(rw: &Rewriter<'a>) -> Self {
        let unit = &rw.design.unit;
        let foreign: FxHashSet<_> = vendor_branches::foreign(rw.design).map(|it| it.body).collect();
        let skipped = unit.branches.iter().filter(|branch| !branch.taken && !is_dead(unit, branch));
        let mut spans: Vec<_> =
            skipped.map(|branch| branch.body).filter(|body| !foreign.contains(body)).collect();
        let mut in_macros = FxHashMap::<_, Vec<_>>::default();
        for &body in &spans {
            let text = rw.text();
            let definitions =
                (text.position(body)..text.position(body.after())).filter(|&at| text.word(at) == "define");
            for line in definitions.filter_map(|at| text.directive_around(at)).map(|line| text.span(line)) {
                in_macros.entry(words(unit.sources.text(line)).nth(1).unwrap_or("")).or_default().push(line);
            }
        }
        let is_restored = |memo: Memo| memo.dialect() == rw.target().dialect();
        for mark in rw.marks().iter().filter(|mark| mark.memo().is_some_and(is_restored)) {
            spans.push(mark.span);
            if let Some(id) = unit.macro_around(mark.gap.before()) {
                in_macros.entry(&unit.symbols[unit.macros[id].name]).or_default().push(mark.span);
            }
        }
        spans.sort();
        spans.dedup_by(|inner, outer| outer.contains(*inner));
        Self { unit, spans, in_macros }
    }

    fn texts_in(&self, span: Span) -> impl Iterator<Item = &'a [u8]> + '_ {
        let later = &self.spans[self.spans.partition_point(|other| *other < span.before())..];
        let inside = later.iter().take_while(move |other| span.contains(other.before()));
        inside.map(|&other| self.unit.sources.text(other))
    }

    pub fn words_in(&self, span: Span) -> impl Iterator<Item = &'a str> + '_ {
        self.texts_in(span).flat_map(words)
    }

    /// The words that other flags could bring among `tokens`: in branches there, or through macros used there.
    pub fn words_among(&self, tokens: Tokens) -> Vec<&'a str> {
        let (unit, span) = (self.unit, self.unit.locate(tokens));
        let mut found: Vec<_> = self.words_in(span).collect();
        if self.in_macros.is_empty() {
            return found;
        }
        let (mut pending, mut seen) = (Vec::from_iter(words(unit.sources.text(span))), FxHashSet::default());
        while let Some(name) = pending.pop() {
            if seen.insert(name) {
                let others = self
                    .in_macros
                    .get(name)
                    .into_iter()
                    .flatten()
                    .flat_map(|&it| words(unit.sources.text(it)));
                let own = unit.macro_named(name).into_iter().flat_map(|id| &unit.macros[id].body);
                let others: Vec<_> = others.collect();
                found.extend(&others);
                pending.extend(others.into_iter().chain(own.map(|token| &unit.symbols[token.symbol])));
            }
        }
        found
    }

    /// Whether one of `names` stands between `anchor` and the code before it, which ends before `lead`.
    pub fn precedes(&self, lead: TokenId, anchor: Span, names: &[&str]) -> bool {
        if self.spans.is_empty() {
            return false;
        }
        let unit = self.unit;
        let previous = lead.0.checked_sub(1).map(TokenId).into_iter();
        let ends = previous.flat_map(|token| [unit[token].span, unit.use_site(token)]);
        let start =
            ends.filter(|end| end.file == anchor.file && end.end <= anchor.start).map(|end| end.end).max();
        let opening = || unit.macro_around(anchor.before()).map_or(0, |id| unit.macros[id].directive.start);
        let gap = Span { start: start.unwrap_or_else(opening), ..anchor.before() };
        let macros =
            words(tail(unit.sources.text(gap))).filter_map(|name| self.in_macros.get(name)).flatten();
        let through_macros = macros.flat_map(|&span| words(unit.sources.text(span)));
        self.texts_in(gap).map(tail).flat_map(words).chain(through_macros).any(|word| names.contains(&word))
    }
}

/// What follows the last `;` or brace. The hints before that belong to other statements.
fn tail(text: &[u8]) -> &[u8] {
    text.rsplit(|byte| b";{}".contains(byte)).next().unwrap_or(text)
}
