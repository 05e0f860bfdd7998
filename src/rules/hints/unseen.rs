//! Text that a reading does not compile and a new hint must still fit with: branches that other flags
//! switch on, and the hints that `hlsport:` comments bring back.

use crate::dialect::words;
use crate::preprocess::{TokenId, Unit};
use crate::rules::engine::marks::Memo;
use crate::rules::engine::{Rewriter, vendor_branches};
use crate::source::Span;

pub(super) struct Unseen<'a> {
    unit: &'a Unit,
    /// In order.
    spans: Vec<Span>,
}

impl<'a> Unseen<'a> {
    pub fn new(rw: &Rewriter<'a>) -> Self {
        let unit = &rw.design.unit;
        let foreign: rustc_hash::FxHashSet<_> =
            vendor_branches::foreign(rw.design).map(|it| it.body).collect();
        let is_comment = |directive| words(unit.sources.text(directive)).eq(["if", "0"]);
        let skipped = unit.branches.iter().filter(|branch| !branch.taken && !is_comment(branch.directive));
        let mut spans: Vec<_> =
            skipped.map(|branch| branch.body).filter(|body| !foreign.contains(body)).collect();
        let is_restored = |memo: Memo| memo.dialect() == rw.target().dialect();
        spans.extend(
            rw.marks().iter().filter(|mark| mark.memo().is_some_and(is_restored)).map(|mark| mark.span),
        );
        spans.sort();
        Self { unit, spans }
    }

    pub fn words_in(&self, span: Span) -> impl Iterator<Item = &'a str> + '_ {
        let later = &self.spans[self.spans.partition_point(|other| *other < span.before())..];
        let inside = later.iter().take_while(move |other| span.contains(other.before()));
        inside.flat_map(|&other| words(self.unit.sources.text(other)))
    }

    /// Whether one of `names` stands between `anchor` and the code before it, which ends before `lead`.
    pub fn precedes(&self, lead: TokenId, anchor: Span, names: &[&str]) -> bool {
        let unit = self.unit;
        let previous = lead.0.checked_sub(1).map(TokenId).into_iter();
        let ends = previous.flat_map(|token| [unit[token].span, unit.use_site(token)]);
        let start =
            ends.filter(|end| end.file == anchor.file && end.end <= anchor.start).map(|end| end.end).max();
        let opening = || unit.macro_around(anchor.before()).map_or(0, |id| unit.macros[id].directive.start);
        !self.spans.is_empty()
            && (self.words_in(Span { start: start.unwrap_or_else(opening), ..anchor.before() }))
                .any(|word| names.contains(&word))
    }
}
