//! Turns the changes that an editor has gathered into byte edits.

use std::borrow::Cow;
use std::collections::BTreeSet;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Change, Editor, PlannedEdit, Role};
use crate::preprocess::{Tokens, Unit};
use crate::source::{Edit, FileId, Span};

impl Editor<'_> {
    /// The macro calls that must be written out before the changes can be carried out.
    pub fn expansions(&self) -> BTreeSet<Span> {
        let unit = self.unit;
        let mut uses = FxHashMap::<_, FxHashSet<Tokens>>::default();
        for change in &self.changes {
            if let Some(origin) = change.origin.filter(|origin| unit[origin.first].group.is_some()) {
                uses.entry(change.key()).or_default().insert(origin);
            }
        }
        let mut expansions = self.expansions.clone();
        let copies = if uses.is_empty() { FxHashMap::default() } else { copies_of_text(unit) };
        for ((span, side, other_end, ..), origins) in uses {
            let start = if side == 0 { other_end } else { span.start };
            // A removal may begin with blanks.
            let blanks =
                unit.sources[span.file].bytes[start as usize..].find_not_byteset(" \t\r\n").unwrap_or(0);
            if copies.get(&(span.file, start + blanks as u32)).is_some_and(|&count| count > origins.len()) {
                expansions.extend(origins.iter().map(|origin| unit.use_site(origin.first)));
            }
        }
        expansions
    }

    /// The edits, none of which touches another.
    pub fn edits(&self) -> Vec<PlannedEdit> {
        let unit = self.unit;
        let skipped = unit.branches.iter().filter(|branch| !branch.taken);
        let skipped: BTreeSet<Span> = skipped.map(|branch| branch.body).collect();
        let mut edits: Vec<PlannedEdit> = Vec::new();
        let mut add = |span: Span, text: Vec<u8>, site: Span| match edits.last_mut() {
            Some(last) if last.edit.span == span => {
                last.edit.text.extend(text);
                last.sites.push(site);
            }
            _ => edits.push(PlannedEdit { edit: Edit::replace(span, text), sites: vec![site] }),
        };
        let mut sites = FxHashMap::<_, Vec<Span>>::default();
        for change in &self.changes {
            sites
                .entry(change.key())
                .or_default()
                .extend(change.origin.map(|origin| unit.use_site(origin.first)));
        }
        let (mut depth, mut done, mut replaced_to) = (0i32, Span::new(FileId(0), 0, 0), 0);
        for change in in_order(unit, self.changes.iter()) {
            let (mut span, file) = (change.span, &unit.sources[change.span.file]);
            // Two removals may both want the blank between them.
            span.start =
                if span.file == done.file { span.start.max(replaced_to).min(span.end) } else { span.start };
            replaced_to = span.end;
            depth = if span.file == done.file { depth } else { 0 };
            let extra = if depth > 0 { self.step(span).repeat(depth as usize) } else { Vec::new() };
            let mut line =
                if depth > 0 { file.next_line_start(done.end.saturating_sub(1)) } else { u32::MAX };
            while line <= span.start && (line as usize) < file.bytes.len() {
                let (at, next) = (Span { start: line, end: line, ..span }, file.next_line_start(line));
                let text = &file.bytes[line as usize..next as usize];
                let is_skipped = skipped.range(..=at).next_back().is_some_and(|body| body.contains(at));
                let is_continued = file.bytes[..line as usize].trim_end().ends_with(b"\\");
                if !(text.trim().is_empty() || text[0] == b'#' || is_skipped || is_continued) {
                    add(at, extra.clone(), at);
                }
                line = next;
            }
            let mut text = Vec::new();
            for (index, line) in change.text.lines_with_terminator().enumerate() {
                text.extend(extra.iter().filter(|_| {
                    index > 0 && !line.trim_end_with(|end| end == '\n' || end == '\r').is_empty()
                }));
                text.extend(line);
            }
            if !text.is_empty() || span.start < span.end {
                add(span, text, span);
                sites.get(&change.key()).into_iter().flatten().for_each(|&site| add(span, Vec::new(), site));
            }
            // A change at the start of a line has dealt with that line's indentation.
            done = Span { end: span.end.max(span.start + 1), ..span };
            depth += i32::from(change.indent);
        }
        edits
    }
}

/// The changes by position, each once, without those inside text that another replaces.
pub(super) fn in_order<'c>(unit: &Unit, changes: impl Iterator<Item = &'c Change>) -> Vec<Cow<'c, Change>> {
    let mut seen = FxHashSet::default();
    let mut all: Vec<_> = changes.collect();
    // Of two replacements of the same text, the later one has the last word.
    all.reverse();
    all.retain(|change| seen.insert(change.key()));
    all.sort_by_key(|change| {
        (change.span.file, change.span.start, change.role, std::cmp::Reverse(change.span.end))
    });
    let replaced: Vec<Span> =
        all.iter().filter(|change| change.role == Role::Replace).map(|change| change.span).collect();
    let mut outermost = BTreeSet::new();
    for span in replaced {
        if !outermost.last().is_some_and(|last: &Span| last.contains(span)) {
            outermost.insert(span);
        }
    }
    let mut done = FxHashSet::default();
    let mut moved = Vec::new();
    all.retain(|change| {
        let wrapped = match change.role {
            Role::Replace => return outermost.contains(&change.span) && done.insert(change.span),
            Role::Close { from, .. } => Span { start: from.0, ..change.span },
            Role::Open { to, .. } => Span { end: to.0, ..change.span },
            Role::Lines { .. } | Role::Trailer { .. } => {
                let outer = outermost.range(..change.span).next_back();
                let outer = outer.filter(|it| it.file == change.span.file && change.span.start < it.end);
                moved.extend(outer.and_then(|&outer| above_removal(unit, change, outer)));
                return outer.is_none();
            }
        };
        let outer = outermost.range(..=Span { end: u32::MAX, ..wrapped }).next_back();
        !outer.is_some_and(|outer| outer.contains(wrapped) && *outer != wrapped)
    });
    let mut all: Vec<_> =
        all.into_iter().map(Cow::Borrowed).chain(moved.into_iter().map(Cow::Owned)).collect();
    // The sort is stable, so what was moved follows all that was put at its new place.
    all.sort_by_key(|change| (change.span.file, change.span.start, change.role == Role::Replace));
    all
}

/// A removed line takes the break before it. Lines that were to stand above it go before that break.
fn above_removal(unit: &Unit, change: &Change, removed: Span) -> Option<Change> {
    let line_break = unit.sources.text(Span { end: change.span.start, ..removed });
    let lines = change.text.strip_suffix(line_break).filter(|_| line_break.lines().eq([b""]))?;
    Some(Change { span: removed.before(), text: [line_break, lines].concat(), ..change.clone() })
}

/// How often the text that starts at each place is expanded.
fn copies_of_text(unit: &Unit) -> FxHashMap<(FileId, u32), usize> {
    let (mut copies, mut seen) = (FxHashMap::default(), FxHashSet::default());
    for token in unit.code().filter(|&token| unit[token].group.is_some()) {
        let groups = unit.groups_of(token).take_while(|&group| seen.insert(group));
        let own = Some(unit[token].span).filter(|_| !unit[token].synthetic);
        for span in groups.map(|group| unit.groups[group].span).chain(own) {
            *copies.entry((span.file, span.start)).or_default() += 1;
        }
    }
    copies
}
