//! Changes to preprocessed tokens, and the byte edits that make them.
//!
//! A change that lands in a macro's body or argument is made there if every use of that text needs it.
//! Otherwise the macro call is noted in [`Editor::expansions`], and is written out before the next try.

mod blocks;
mod declarations;
mod resolve;
mod statements;
mod write_out;

pub use declarations::prototype_parameters;

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::{Assumption, layout};
use crate::preprocess::{TokenId, Tokens, Unit};
use crate::sema::StmtId;
use crate::source::{Edit, FileId, Span};

/// The order of what happens at one position of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Role {
    /// Ends a wrapping. One that started later ends first.
    Close {
        from: std::cmp::Reverse<u32>,
        order: std::cmp::Reverse<usize>,
    },
    /// Follows a statement. What follows an inner one comes first.
    Trailer {
        depth: std::cmp::Reverse<usize>,
        order: usize,
    },
    Lines {
        order: usize,
    },
    Open {
        to: std::cmp::Reverse<u32>,
        order: usize,
    },
    Replace,
}

#[derive(Clone, Debug)]
struct Change {
    span: Span,
    role: Role,
    text: Vec<u8>,
    /// Levels of indentation that it adds to all later lines.
    indent: i8,
    /// What it was made for, unless it is at a place in plain code.
    origin: Option<Tokens>,
    /// How many equal changes were made for the same tokens before it, as by two casts that end alike.
    repeat: usize,
}

impl Change {
    /// What the uses of one macro have in common.
    fn key(&self) -> (Span, u8, u32, &[u8], usize) {
        let (side, other_end) = match self.role {
            Role::Close { from, .. } => (0, from.0),
            Role::Open { to, .. } => (1, to.0),
            Role::Lines { order } | Role::Trailer { order, .. } => (2, order as u32),
            Role::Replace => (3, 0),
        };
        (self.span, side, other_end, &self.text, self.repeat)
    }
}

/// Gathers changes to one program. They may lie within one another.
pub struct Editor<'a> {
    unit: &'a Unit,
    changes: Vec<Change>,
    /// Positions in `changes`, by the first token that they were made for.
    by_token: BTreeMap<TokenId, Vec<usize>>,
    expansions: BTreeSet<Span>,
    assumptions: Vec<Assumption>,
    /// The statements that have been given braces.
    braced: BTreeSet<StmtId>,
    steps: std::cell::RefCell<FxHashMap<FileId, Vec<u8>>>,
}

/// An edit, and the place in plain code that asked for it.
pub struct PlannedEdit {
    pub edit: Edit,
    pub sites: Vec<Span>,
}

impl<'a> Editor<'a> {
    pub fn new(unit: &'a Unit) -> Self {
        let (changes, by_token, expansions, assumptions, braced, steps) = Default::default();
        Self { unit, changes, by_token, expansions, assumptions, braced, steps }
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.expansions.is_empty()
    }

    fn push(&mut self, span: Span, role: Role, text: Vec<u8>, origin: Option<Tokens>) {
        let mut change = Change { span, role, text, indent: 0, origin, repeat: 0 };
        if let Some(tokens) = origin {
            let siblings = self.by_token.entry(tokens.first).or_default();
            let is_alike =
                |other: &&Change| other.origin == origin && other.span == span && other.text == change.text;
            change.repeat = siblings.iter().map(|&at| &self.changes[at]).filter(is_alike).count();
            siblings.push(self.changes.len());
        }
        self.changes.push(change);
    }

    pub fn has_change_in(&self, tokens: Tokens) -> bool {
        self.by_token.range(tokens.first..=tokens.last).next().is_some()
    }

    /// Records what the changes rest on.
    pub fn assume(&mut self, assumption: Assumption) {
        self.assumptions.push(assumption);
    }

    pub fn assume_all(&mut self, assumptions: impl IntoIterator<Item = Assumption>) {
        self.assumptions.extend(assumptions);
    }

    pub fn assumptions(&self) -> &[Assumption] {
        &self.assumptions
    }

    /// Hands over what has been assumed so far, to a caller that places the guards itself.
    pub fn take_assumptions(&mut self) -> Vec<Assumption> {
        std::mem::take(&mut self.assumptions)
    }

    /// Takes in an edit that is laid out already.
    pub fn add(&mut self, Edit { span, text }: Edit) {
        let role =
            if span.start == span.end { Role::Lines { order: self.changes.len() } } else { Role::Replace };
        self.push(span, role, text, None);
    }

    /// Asks for the macro calls at both ends of `tokens` to be written out.
    pub fn expand(&mut self, tokens: impl Into<Tokens>) {
        let (unit, Tokens { first, last }) = (self.unit, tokens.into());
        let in_macros = [first, last].into_iter().filter(|&token| unit[token].group.is_some());
        self.expansions.extend(in_macros.map(|token| unit.use_site(token)));
    }

    /// Puts text on both sides of `tokens`. Of two wrappings of the same tokens, the first is outermost.
    pub fn wrap(&mut self, tokens: impl Into<Tokens>, before: impl AsRef<[u8]>, after: impl AsRef<[u8]>) {
        use std::cmp::Reverse;
        let (tokens, order) = (tokens.into(), self.changes.len());
        let Some(span) = self.unit.written(tokens) else { return self.expand(tokens) };
        let sides = [
            (span.before(), Role::Open { to: Reverse(span.end), order }, before.as_ref()),
            (span.after(), Role::Close { from: Reverse(span.start), order: Reverse(order) }, after.as_ref()),
        ];
        for (at, role, text) in sides.into_iter().filter(|(.., text)| !text.is_empty()) {
            self.push(at, role, layout::fitted(self.unit, span, text), Some(tokens));
        }
    }

    /// Replaces `tokens` where they are spelled, and with them any changes inside.
    pub fn replace(&mut self, tokens: impl Into<Tokens>, text: impl AsRef<[u8]>) {
        let tokens = tokens.into();
        let Some(span) = self.unit.spelled(tokens) else { return self.expand(tokens) };
        let is_after_blank = self.unit.sources[span.file].bytes[..span.start as usize].ends_with(b" ");
        let joins =
            text.as_ref().starts_with(b",") && is_after_blank && !layout::starts_line(self.unit, span);
        let span = Span { start: span.start - u32::from(joins), ..span };
        self.push(span, Role::Replace, layout::fitted(self.unit, span, text), Some(tokens));
    }

    /// Removes `tokens` with the blanks after them, or with their line if they are alone on it.
    pub fn remove(&mut self, tokens: impl Into<Tokens>) {
        let tokens = tokens.into();
        let Some(span) = self.unit.spelled(tokens) else { return self.expand(tokens) };
        self.push(removal(self.unit, span), Role::Replace, Vec::new(), Some(tokens));
    }

    /// Replaces text that is the same for every use, such as a pragma.
    pub fn replace_span(&mut self, span: Span, text: impl AsRef<[u8]>) {
        let text = text.as_ref();
        let edited = if text.is_empty() { removal(self.unit, span) } else { span };
        self.push(edited, Role::Replace, layout::fitted(self.unit, span, text), None);
    }

    /// Whether `token` is in plain code, or is the last that its macro call gives.
    pub fn ends_use(&self, token: TokenId) -> bool {
        let unit = self.unit;
        let has_next = token.next().0 < unit.code_length;
        !(has_next && unit[token].group.is_some() && unit.use_site(token.next()) == unit.use_site(token))
    }

    /// The place in plain code just before `token`.
    pub fn before(&mut self, token: TokenId) -> Span {
        if token.0 > 0 && !self.ends_use(token.previous()) {
            self.expand(token);
        }
        self.unit.use_site(token).before()
    }

    /// The place in plain code just after `token`.
    pub fn after(&mut self, token: TokenId) -> Span {
        if !self.ends_use(token) {
            self.expand(token);
        }
        self.unit.use_site(token).after()
    }

    /// The end of the line of `at` if only a comment follows it, and else `at` itself.
    pub fn past_comment(&self, at: Span) -> Span {
        let end = self.unit.sources[at.file].line_end(at.end);
        let is_comment =
            crate::source::text::is_only_comment(self.unit.sources.text(Span { end, ..at.after() }));
        if is_comment { Span { start: end, end, ..at } } else { at.after() }
    }

    /// Puts lines after the place `at` in plain code, each indented by `indentation`.
    pub fn lines(&mut self, at: Span, indentation: &[u8], text: impl AsRef<[u8]>) {
        let line_break = self.unit.sources[at.file].line_break(at.start).as_bytes();
        let mut laid_out = Vec::new();
        for line in text.as_ref().lines() {
            laid_out.extend([line_break, &layout::indented(line, indentation, &self.step(at))].concat());
        }
        let is_open = |line: &[u8]| line.trim_start().starts_with(b"#") || line.contains_str("//");
        if text.as_ref().lines().next_back().is_some_and(is_open)
            && self.unit.sources[at.file].line_end(at.end) > at.end
        {
            laid_out.extend([line_break, indentation].concat());
        }
        if !laid_out.is_empty() {
            self.push(at.after(), Role::Lines { order: self.changes.len() }, laid_out, None);
        }
    }

    /// Puts `text` at the place `at` in plain code, on the same line.
    pub fn insert(&mut self, at: Span, text: impl AsRef<[u8]>) {
        self.add(Edit::insert_after(at, text.as_ref()));
    }

    /// Moves any code that follows `at` on its line to a line of its own.
    pub fn break_line(&mut self, at: Span, indentation: &[u8]) {
        let file = &self.unit.sources[at.file];
        if file.line_end(at.end) > at.end && self.past_comment(at) == at.after() {
            let has_blank = file.bytes[at.end as usize] == b' ' && indentation.ends_with(b" ");
            let text = [file.line_break(at.end).as_bytes(), &indentation[usize::from(has_blank)..]].concat();
            self.push(at.after(), Role::Lines { order: self.changes.len() }, text, None);
        }
    }

    /// Indents the lines after `at` by one more level, or by one less.
    pub fn indent(&mut self, at: Span, indent: i8) {
        let role = Role::Lines { order: self.changes.len() };
        self.changes.push(Change {
            span: at.after(),
            role,
            text: Vec::new(),
            indent,
            origin: None,
            repeat: 0,
        });
    }

    pub fn step(&self, at: Span) -> Vec<u8> {
        self.steps.borrow_mut().entry(at.file).or_insert_with(|| layout::indent_step(self.unit, at)).clone()
    }

    /// The text of `tokens`, for use elsewhere in plain code, with the changes made so far inside it.
    /// It is on one line and without comments, unless it holds directives.
    pub fn render(&mut self, tokens: impl Into<Tokens>) -> String {
        let text = self.verbatim(tokens);
        let has_directive = text.lines().any(|line| line.trim_start().starts_with(b"#"));
        if has_directive { text.to_str_lossy().into() } else { crate::source::text::one_line(&text) }
    }

    /// The same with its comments and lines, less the indentation of the first.
    pub fn verbatim(&mut self, tokens: impl Into<Tokens>) -> Vec<u8> {
        let (unit, tokens) = (self.unit, tokens.into());
        let span = self.before(tokens.first).to(self.after(tokens.last));
        if unit.use_site(tokens.last).file != span.file || span.end < span.start {
            return unit.expanded_text(tokens).into();
        }
        self.changed_text(span, tokens)
    }

    /// The text of `span` with the changes that were made for any of `tokens`.
    fn changed_text(&self, span: Span, tokens: Tokens) -> Vec<u8> {
        let unit = self.unit;
        let inside = self.by_token.range(tokens.first..=tokens.last).flat_map(|(_, all)| all);
        let is_inside = |change: &&Change| {
            let is_here = change.span.file == span.file && change.span.start <= span.end;
            is_here
                && change.span.end >= span.start
                && change.origin.is_some_and(|origin| tokens.contains(origin))
        };
        let (mut text, mut copied) = (Vec::new(), span.start);
        for change in resolve::in_order(unit, inside.map(|&at| &self.changes[at]).filter(is_inside)) {
            text.extend(unit.sources.text(Span {
                start: copied,
                end: change.span.start.max(copied),
                ..span
            }));
            text.extend(&change.text);
            copied = change.span.end.clamp(copied, span.end);
        }
        text.extend(unit.sources.text(Span { start: copied, ..span }));
        let indentation = unit.sources[span.file].indentation(unit.use_site(tokens.first).start);
        bstr::join("\n", text.lines().map(|line| line.strip_prefix(indentation).unwrap_or(line)))
    }

    /// The indentation of the line on which `token` is used.
    pub fn indentation(&self, token: TokenId) -> &'a [u8] {
        let site = self.unit.use_site(token);
        self.unit.sources[site.file].indentation(site.start)
    }
}

/// A whole line goes with the break before it, which leaves its end free as a place for new lines.
fn removal(unit: &Unit, span: Span) -> Span {
    let file = &unit.sources[span.file];
    let blanks = file.bytes[span.end as usize..].iter().take_while(|byte| matches!(byte, b' ' | b'\t'));
    let wider = Span { end: span.end + blanks.count() as u32, ..span };
    let line = file.line_start(span.start);
    match (layout::starts_line(unit, span), layout::ends_line(unit, span)) {
        (true, true) if line as usize > file.text_start() && unit.macro_around(span).is_none() => {
            Span { start: file.line_end(file.line_start(line - 1)), ..wider }
        }
        (false, _)
            if wider == span
                && file.bytes[span.start as usize - 1] == b' '
                && file.bytes[span.end as usize..].starts_with(b";") =>
        {
            Span { start: span.start - 1, ..span }
        }
        _ => wider,
    }
}
