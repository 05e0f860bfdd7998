//! Carries the user's text into new code: by copying it, or by writing around it where it stands.

use bstr::ByteSlice;

use super::{Expr, layout};
use crate::preprocess::{Tokens, Unit};
use crate::source::text::one_line;
use crate::source::{Edit, Span};

/// Stands in new code for a part of the old. No source text holds it.
const KEPT: &str = "\0";

impl Expr {
    /// Old text that stays where it is when [`splice`] writes this. It counts as needing no parentheses.
    pub fn kept() -> Self {
        Self::name(KEPT)
    }
}

/// Rewrites `whole` as `code`, in which each [`Expr::kept`] stands for the next span of `kept`.
/// Those lie in order within `whole`, and other edits may change them in turn.
pub fn splice(unit: &Unit, whole: Span, code: impl AsRef<[u8]>, kept: &[Span]) -> Vec<Edit> {
    let starts = [whole.before()].into_iter().chain(kept.iter().map(|part| part.after()));
    let ends = kept.iter().map(|part| part.before()).chain([whole.after()]);
    let gaps = starts.zip(ends).zip(code.as_ref().split_str(KEPT)).map(|((start, end), text)| {
        Edit::replace(start.to(end), if layout::ends_line(unit, end) { text.trim_ascii_end() } else { text })
    });
    gaps.filter(|edit| edit.span.start < edit.span.end || !edit.text.is_empty()).collect()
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
