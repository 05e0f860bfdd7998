//! Where new lines go, and how text is carried from one place to another.

use bstr::ByteSlice;

use crate::preprocess::{Branch, Tokens, Unit};
use crate::rules::engine::{Text, layout};
use crate::source::text::one_line;
use crate::source::{Edit, Span};

/// Rewrites a span from new text and from parts of the old, which other edits may change in turn.
pub(super) struct Splice {
    rest: Span,
    pending: String,
    edits: Vec<Edit>,
}

impl Splice {
    pub fn over(span: Span) -> Self {
        Self { rest: span, pending: String::new(), edits: Vec::new() }
    }

    pub fn write(mut self, text: impl AsRef<str>) -> Self {
        self.pending.push_str(text.as_ref());
        self
    }

    /// Parts must be kept in the order in which they stand.
    pub fn keep(mut self, part: Span) -> Self {
        let gap = Span { end: part.start, ..self.rest };
        if gap.start < gap.end || !self.pending.is_empty() {
            self.edits.push(Edit::replace(gap, std::mem::take(&mut self.pending)));
        }
        self.rest.start = part.end;
        self
    }

    pub fn finish(self) -> Vec<Edit> {
        let end = self.rest.after();
        self.keep(end).edits
    }
}

/// What `span` holds, on one line and without comments.
pub(super) fn text_of(unit: &Unit, span: Span) -> String {
    one_line(unit.sources.text(span))
}

/// The outermost text for `tokens` that means the same outside any macro.
pub(super) fn portable_span(unit: &Unit, tokens: Tokens) -> Option<Span> {
    let is_portable = |span: &Span| {
        let Some(definition) = unit.macro_around(*span).map(|id| &unit.macros[id]) else { return true };
        let parameters = definition.parameters.as_deref().unwrap_or_default();
        !definition.body.iter().any(|token| span.contains(token.span) && parameters.contains(&token.symbol))
    };
    unit.spans(tokens).filter(is_portable).last()
}

/// The user's spelling of `tokens`, to be copied elsewhere.
pub(super) fn portable_text(unit: &Unit, tokens: Tokens) -> String {
    portable_span(unit, tokens).map_or_else(|| unit.expanded_text(tokens), |span| text_of(unit, span))
}

/// `name`, which stands at `at`, with `suffix` joined to it. In a macro it may be a parameter.
pub(super) fn suffixed(unit: &Unit, at: Span, name: &str, suffix: &str) -> String {
    let joint = if unit.macro_around(at).is_some() && !suffix.is_empty() { "##" } else { "" };
    format!("{name}{joint}{suffix}")
}

/// The end of the line of `span`, if only comments and stray semicolons stand between the two.
pub(super) fn bare_line_end(unit: &Unit, text: &Text, span: Span) -> Option<Span> {
    let end = unit.sources[span.file].line_end(span.end);
    let rest = Span { end, ..span.after() };
    let following = text.position(rest)..text.position(rest.after());
    let bytes = unit.sources.text(rest);
    let is_bare =
        following.into_iter().all(|at| text.word(at) == ";") && bytes.rfind("/*") <= bytes.rfind("*/");
    is_bare.then(|| rest.after())
}

/// Puts `lines` below the line of `span`, or straight after `span` if code follows it there.
pub(super) fn insert_lines_after(unit: &Unit, text: &Text, span: Span, lines: &str) -> Edit {
    let (at, lines) = match bare_line_end(unit, text, span) {
        Some(end) => (end, format!("\n{lines}")),
        None => (span.after(), format!("\n{lines}\n")),
    };
    let mut lines = layout::fitted(unit, span, lines.as_bytes());
    lines.truncate(lines.trim_end_with(|letter| letter == ' ' || letter == '\t').len());
    Edit::replace(at, lines)
}

/// Puts `lines` above `span` and the comments that introduce it.
pub(super) fn insert_lines_above(unit: &Unit, span: Span, lines: &str) -> Edit {
    let file = &unit.sources[span.file];
    let mut at = span.before();
    while layout::starts_line(unit, at) && file.line_number(at.start) > 1 {
        let above = file.line_start(file.line_start(at.start) - 1);
        let line = unit.sources.text(Span { start: above, end: file.line_end(above), ..at }).trim();
        if !(line.starts_with(b"//") || line.starts_with(b"/*") && line.find("*/") == Some(line.len() - 2)) {
            break;
        }
        at.start = above + file.indentation(above).len() as u32;
        at.end = at.start;
    }
    layout::insert_lines_before(unit, at, lines.as_bytes())
}

/// Removes `span` with its lines, and with one empty line after them.
pub(super) fn remove_paragraph(unit: &Unit, span: Span) -> Edit {
    let (mut edit, file) = (layout::remove(unit, span), &unit.sources[span.file]);
    if file.line_start(edit.span.end) == edit.span.end && file.line_end(edit.span.end) == edit.span.end {
        edit.span.end = file.next_line_start(edit.span.end);
    }
    edit
}

/// Removes `span` with its lines, and with one empty line before them.
pub(super) fn remove_with_gap_above(unit: &Unit, span: Span) -> Edit {
    let (mut edit, file) = (layout::remove(unit, span), &unit.sources[span.file]);
    let above = file.line_start(edit.span.start.saturating_sub(1));
    if file.line_end(above) == above {
        edit.span.start = above;
    }
    edit
}

fn is_include_guard(text: &Text, branch: &Branch) -> bool {
    let body = text.position(branch.body);
    let tests = |at| text.word(at) == text.word(body + 2);
    let defines = text.word(body) == "#" && text.word(body + 1) == "define";
    defines && (text.position(branch.directive)..body).any(tests)
}

/// The branches that hold `inner` and not `user`, outermost first: `user` may be compiled without `inner`.
pub(super) fn branches_parting<'a>(
    unit: &'a Unit,
    text: &'a Text,
    inner: Span,
    user: Span,
) -> impl Iterator<Item = &'a Branch> {
    let parts = move |branch: &&Branch| branch.body.contains(inner) && !branch.body.contains(user);
    unit.branches.iter().filter(parts).filter(|branch| !is_include_guard(text, branch))
}

/// `first`, or else the `#if` above it, whichever is compiled whenever `user` is.
pub(super) fn unconditional_start(unit: &Unit, text: &Text, first: Span, user: Span) -> Span {
    branches_parting(unit, text, first, user).next().map_or(first, |branch| branch.conditional)
}

/// The words in the branches that this reading skips, and their places.
pub(super) fn skipped_words<'a>(unit: &'a Unit, text: &'a Text) -> impl Iterator<Item = (&'a str, Span)> {
    let skipped = unit.branches.iter().filter(|branch| !branch.taken);
    let tokens = skipped.flat_map(|branch| text.position(branch.body)..text.position(branch.body.after()));
    tokens.map(|at| (text.word(at), text.tokens[at].span))
}
