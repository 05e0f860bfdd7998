//! Changes to preprocessed tokens, and the byte edits that make them.
//!
//! A change that lands in a macro's body or argument is made there if every use of that text needs it.
//! Otherwise the macro call is noted in [`Plan::expansions`], and is written out before the next try.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::preprocess::{TokenId, Tokens, Unit};
use crate::rules::engine::layout;
use crate::source::{Edit, FileId, Span};

/// The order of what happens at one position of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Role {
    /// Ends a wrapping. One that started later ends first.
    Close {
        from: std::cmp::Reverse<u32>,
        order: std::cmp::Reverse<usize>,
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
            Role::Lines { order } => (2, order as u32),
            Role::Replace => (3, 0),
        };
        (self.span, side, other_end, &self.text, self.repeat)
    }
}

pub(super) struct Plan<'a> {
    unit: &'a Unit,
    changes: Vec<Change>,
    /// Positions in `changes`, by the first token that they were made for.
    by_token: BTreeMap<TokenId, Vec<usize>>,
    expansions: BTreeSet<Span>,
    steps: std::cell::RefCell<FxHashMap<FileId, Vec<u8>>>,
}

/// An edit, and the place in plain code that asked for it.
pub(super) struct PlannedEdit {
    pub edit: Edit,
    pub sites: Vec<Span>,
}

impl<'a> Plan<'a> {
    pub fn new(unit: &'a Unit) -> Self {
        let (changes, by_token, expansions, steps) = Default::default();
        Self { unit, changes, by_token, expansions, steps }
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
            self.push(at, role, self.fitted(span, text), Some(tokens));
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
        self.push(span, Role::Replace, self.fitted(span, text.as_ref()), Some(tokens));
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
        self.push(edited, Role::Replace, self.fitted(span, text), None);
    }

    /// The place in plain code just before `token`.
    pub fn before(&mut self, token: TokenId) -> Span {
        let site = self.unit.use_site(token);
        if token.0 > 0 && self.unit[token].group.is_some() && self.unit.use_site(token.previous()) == site {
            self.expand(token);
        }
        site.before()
    }

    /// The place in plain code just after `token`.
    pub fn after(&mut self, token: TokenId) -> Span {
        let site = self.unit.use_site(token);
        let has_next = token.next().0 < self.unit.code_length;
        if has_next && self.unit[token].group.is_some() && self.unit.use_site(token.next()) == site {
            self.expand(token);
        }
        site.after()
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
            let depth = line.iter().take_while(|&&byte| byte == b'\t').count();
            let blanks =
                if line.is_empty() { vec![] } else { [indentation, &self.step(at).repeat(depth)].concat() };
            laid_out.extend([line_break, &blanks, &line[depth..]].concat());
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
    pub fn insert(&mut self, at: Span, text: &str) {
        self.push(at.after(), Role::Lines { order: self.changes.len() }, text.into(), None);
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

    fn fitted(&self, at: Span, text: &[u8]) -> Vec<u8> {
        if text.contains(&b'\n') { layout::fitted(self.unit, at, text) } else { text.into() }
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
        let inside = self.by_token.range(tokens.first..=tokens.last).flat_map(|(_, all)| all);
        let is_inside = |change: &&Change| {
            let is_here = change.span.file == span.file && change.span.start <= span.end;
            is_here
                && change.span.end >= span.start
                && change.origin.is_some_and(|origin| tokens.contains(origin))
        };
        let (mut text, mut copied) = (Vec::new(), span.start);
        for change in in_order(inside.map(|&at| &self.changes[at]).filter(is_inside)) {
            text.extend(unit.sources.text(Span {
                start: copied,
                end: change.span.start.max(copied),
                ..span
            }));
            text.extend(&change.text);
            copied = change.span.end.clamp(copied, span.end);
        }
        text.extend(unit.sources.text(Span { start: copied, ..span }));
        let indentation = unit.sources[span.file].indentation(span.start);
        bstr::join("\n", text.lines().map(|line| line.strip_prefix(indentation).unwrap_or(line)))
    }

    /// The indentation of the line on which `token` is used.
    pub fn indentation(&self, token: TokenId) -> &'a [u8] {
        let site = self.unit.use_site(token);
        self.unit.sources[site.file].indentation(site.start)
    }

    /// The macro calls that must be written out before the plan can be carried out.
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
        for change in in_order(self.changes.iter()) {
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
                sites[&change.key()].iter().for_each(|&site| add(span, Vec::new(), site));
            }
            // A change at the start of a line has dealt with that line's indentation.
            done = Span { end: span.end.max(span.start + 1), ..span };
            depth += i32::from(change.indent);
        }
        edits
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

/// The changes by position, each once, without those inside text that another replaces.
fn in_order<'c>(changes: impl Iterator<Item = &'c Change>) -> Vec<&'c Change> {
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
    all.retain(|change| {
        let wrapped = match change.role {
            Role::Replace => return outermost.contains(&change.span) && done.insert(change.span),
            Role::Close { from, .. } => Span { start: from.0, ..change.span },
            Role::Open { to, .. } => Span { end: to.0, ..change.span },
            Role::Lines { .. } => {
                return !outermost
                    .range(..change.span)
                    .next_back()
                    .is_some_and(|outer| outer.file == change.span.file && change.span.start < outer.end);
            }
        };
        let outer = outermost.range(..=Span { end: u32::MAX, ..wrapped }).next_back();
        !outer.is_some_and(|outer| outer.contains(wrapped) && *outer != wrapped)
    });
    all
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
