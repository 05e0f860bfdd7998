//! Carries the user's text into new code: by copying it, or by writing around it where it stands.

use crate::preprocess::{Tokens, Unit};
use crate::source::text::one_line;
use crate::source::{Edit, Span};

/// Rewrites a span from new text and from parts of the old, which other edits may change in turn.
pub struct Splice {
    rest: Span,
    pending: Vec<u8>,
    edits: Vec<Edit>,
}

impl Splice {
    pub fn over(span: Span) -> Self {
        Self { rest: span, pending: Vec::new(), edits: Vec::new() }
    }

    pub fn write(mut self, text: impl AsRef<[u8]>) -> Self {
        self.pending.extend(text.as_ref());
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
pub fn line_of(unit: &Unit, span: Span) -> String {
    one_line(unit.sources.text(span))
}

/// The outermost text for `tokens` that means the same outside any macro.
pub fn portable_span(unit: &Unit, tokens: Tokens) -> Option<Span> {
    let is_portable = |span: &Span| {
        let Some(definition) = unit.macro_around(*span).map(|id| &unit.macros[id]) else { return true };
        let parameters = definition.parameters.as_deref().unwrap_or_default();
        !definition.body.iter().any(|token| span.contains(token.span) && parameters.contains(&token.symbol))
    };
    unit.spans(tokens).filter(is_portable).last()
}

/// The user's spelling of `tokens`, to be copied elsewhere.
pub fn portable_text(unit: &Unit, tokens: Tokens) -> String {
    portable_span(unit, tokens).map_or_else(|| unit.expanded_text(tokens), |span| line_of(unit, span))
}

/// `name`, which stands at `at`, with `suffix` joined to it. In a macro it may be a parameter.
pub fn suffixed(unit: &Unit, at: Span, name: &str, suffix: &str) -> String {
    let joint = if unit.macro_around(at).is_some() && !suffix.is_empty() { "##" } else { "" };
    format!("{name}{joint}{suffix}")
}
