//! Puts the definitions of a port in order, among the user's directives and comments.
//!
//! A definition stands where its original stood. One that is needed sooner moves up, unless it would
//! pass a macro on its way: then what needs it moves down.

use rustc_hash::FxHashSet;

use super::copy::Copier;
use super::directives::Fate;
use super::text::{self, GONE, GONE_WITH_COMMENTS};
use crate::preprocess::{TokenId, Tokens, Unit};
use crate::source::own_header::HELPERS;
use crate::source::{FileId, Span};
use crate::syntax::{Kind, Node};

/// A type, variable, channel or function of the port.
#[derive(Default)]
pub(super) struct Definition {
    pub text: String,
    /// A token of the original. None for what comes from a library.
    pub origin: Option<TokenId>,
    /// The definitions that must come before it.
    pub needs: Vec<usize>,
}

/// The declarations outside functions and classes, from all namespaces and `extern "C"` blocks.
pub(super) fn items(root: Node) -> Vec<Node> {
    let (mut items, mut pending) = (Vec::new(), vec![root]);
    while let Some(node) = pending.pop() {
        match node.kind() {
            Kind::TranslationUnit | Kind::Namespace | Kind::Linkage => pending.extend(node.children()),
            Kind::Pragma | Kind::Identifier => {}
            _ => items.push(node),
        }
    }
    items.sort_by_key(|item| item.tokens());
    items
}

enum Part {
    Text(String),
    Macros(String),
    /// A position in `Layout::items`.
    Item(usize),
}

pub(super) struct Layout<'a> {
    unit: &'a Unit,
    copier: &'a Copier<'a>,
    items: Vec<Tokens>,
    parts: Vec<Part>,
    files: FxHashSet<FileId>,
}

impl<'a> Layout<'a> {
    pub fn new(unit: &'a Unit, copier: &'a Copier<'a>, root: Node) -> Self {
        let items = items(root).into_iter().map(Node::tokens).filter(|it| copier.is_users(it.last)).collect();
        let mut layout = Self { unit, copier, items, parts: Vec::new(), files: FxHashSet::default() };
        layout.read(unit.main);
        for &file in &unit.joined {
            layout.parts.push(Part::Text("\n".into()));
            layout.read(file);
        }
        layout
    }

    fn read(&mut self, file: FileId) {
        let (unit, copier) = (self.unit, self.copier);
        if !self.files.insert(file) {
            return self.parts.push(Part::Text(GONE.into()));
        }
        let whole = Span::new(file, unit.sources[file].text_start(), unit.sources[file].bytes.len());
        let span_of = |item: &Tokens| {
            let (first, last) = (unit.use_site(item.first), unit.use_site(item.last));
            if first.file == last.file && first.start <= last.start { first.to(last) } else { last }
        };
        let items = self.items.iter().map(span_of).enumerate().filter(|(_, span)| span.file == file);
        let fates = copier.directives.fates.range(whole.before()..=whole.after());
        let mut events: Vec<_> = items.map(|(index, span)| (span, Ok(index))).collect();
        events.extend(fates.map(|(&span, &fate)| (span, Err(fate))));
        events.sort_by_key(|(span, _)| span.start);
        let (mut done, mut open) = (whole.start, None);
        for (span, event) in events {
            // The directives inside an item come before it.
            let is_inside = span.start < done && event.is_err();
            if !is_inside {
                self.parts.extend(open.take());
                let gap = Span { start: done, end: span.start.max(done), file };
                self.parts.push(Part::Text(copier.comments_in(gap)));
                done = done.max(span.end);
            }
            let written = text::from_bytes(unit.sources.text(span));
            match event {
                Ok(index) => open = Some(Part::Item(index)),
                Err(Fate::Kept) => self.parts.push(Part::Macros(written + if is_inside { "\n" } else { "" })),
                Err(Fate::Included(file)) => crate::limits::deep(|| self.read(file)),
                Err(Fate::Dropped) if is_inside => {}
                Err(Fate::Dropped) => self
                    .parts
                    .push(Part::Text([GONE, if written.ends_with('\n') { "\n" } else { "" }].concat())),
            }
        }
        self.parts.extend(open);
        let rest = copier.comments_in(Span { start: done, ..whole });
        self.parts.push(Part::Text(format!("{}\n", rest.strip_suffix('\n').unwrap_or(&rest))));
    }

    /// `prologue` goes after the comment that opens the file. The definitions come after those that they need.
    pub fn text(&self, definitions: &[Definition], prologue: &str) -> String {
        let (mut macros_before, mut count) = (vec![usize::MAX; self.items.len()], 0);
        for part in &self.parts {
            match *part {
                Part::Macros(_) => count += 1,
                Part::Item(index) => macros_before[index] = count,
                Part::Text(_) => {}
            }
        }
        let (mut at_item, mut from_library) = (vec![Vec::new(); self.items.len()], Vec::new());
        // For each definition, how many macros must come before it. None if it needs nothing of the user's.
        let mut earliest: Vec<Option<usize>> = Vec::new();
        for (index, definition) in definitions.iter().enumerate() {
            let item = definition.origin.and_then(|token| {
                let at = self.items.partition_point(|item| item.last < token);
                self.items.get(at).is_some_and(|item| item.contains(token)).then_some(at)
            });
            let (own, needed) =
                (item.map(|at| macros_before[at]), definition.needs.iter().map(|&it| earliest[it]));
            earliest.push(needed.max().flatten().max(own));
            match item {
                Some(at) if earliest[index] == own => at_item[at].push(index),
                None if earliest[index].is_none() => from_library.push(index),
                _ => {}
            }
        }
        let mut output =
            Output { definitions, text: String::new(), is_written: vec![false; definitions.len()] };
        for (position, part) in self.parts.iter().enumerate() {
            match part {
                Part::Text(text) if position == 0 => {
                    // Only a comment that stands apart from what follows it can stay above the prologue.
                    let end =
                        text.len() - text.trim_ascii_start().len() + opening_comment(text.trim_ascii_start());
                    output.text += &text[..end];
                    output.paragraph(prologue);
                    let start = output.text.len();
                    from_library.iter().for_each(|&index| output.write(index));
                    let helpers = text::tidy(&output.text.split_off(start));
                    if !helpers.trim_ascii().is_empty() {
                        output.paragraph(
                            HELPERS.around(&format!("{}\n", helpers.trim_matches('\n'))).trim_ascii_end(),
                        );
                    }
                    output.text += &format!(
                        "{}{GONE}\n{}",
                        if output.text.is_empty() || output.text.ends_with("\n\n") { "" } else { "\n" },
                        &text[end..]
                    );
                }
                Part::Text(text) | Part::Macros(text) => output.text += text,
                &Part::Item(index) => {
                    let unwritten: Vec<_> =
                        at_item[index].iter().filter(|&&it| !output.is_written[it]).collect();
                    output.text += GONE_WITH_COMMENTS;
                    if !unwritten.is_empty() {
                        output.text += "\n";
                        let start = output.text.len();
                        unwritten.into_iter().for_each(|&it| output.write(it));
                        let own = output.text.split_off(start);
                        output.text += own.trim_matches('\n');
                    }
                }
            }
        }
        (0..definitions.len()).for_each(|index| output.write(index));
        format!("{}\n", text::tidy(&output.text).trim_matches('\n'))
    }
}

/// The length of the lines of comments with which `text` starts.
fn opening_comment(text: &str) -> usize {
    let mut length = 0;
    loop {
        let rest = text[length..].trim_start_matches([' ', '\t']);
        let end = match rest.get(..2) {
            Some("//") => Some(0),
            Some("/*") => rest.find("*/"),
            _ => None,
        };
        match end.and_then(|end| Some(end + rest[end..].find('\n')?)) {
            Some(end) => length = text.len() - rest.len() + end + 1,
            None => return length,
        }
    }
}

struct Output<'a> {
    definitions: &'a [Definition],
    text: String,
    is_written: Vec<bool>,
}

impl Output<'_> {
    fn write(&mut self, index: usize) {
        if !std::mem::replace(&mut self.is_written[index], true) {
            let definition = &self.definitions[index];
            definition.needs.iter().for_each(|&needed| crate::limits::deep(|| self.write(needed)));
            self.paragraph(&definition.text);
        }
    }

    /// Blank lines go around text of several lines.
    fn paragraph(&mut self, text: &str) {
        let is_long = text.contains('\n');
        if is_long && !self.text.ends_with("\n\n") {
            self.text += "\n";
        }
        if !text.is_empty() {
            self.text += &format!("{text}\n{}", if is_long { "\n" } else { "" });
        }
    }
}
