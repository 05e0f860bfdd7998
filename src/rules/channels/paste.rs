//! Joins the start of an accessor's name to a channel's name that macros make, once they have made it.

use crate::edit::{Code, Expr, Text, layout};
use crate::finding::Fidelity;
use crate::rules::engine::{Report, Rewriter};
use crate::source::Span;

pub(super) const MACRO: &str = "HLSPORT_JOIN";
/// `##` takes its operands as written, so it needs a macro of its own.
const INNER: &str = "HLSPORT_JOIN_NOW";

pub(super) fn joined(prefix: &str, channel: String) -> Expr {
    Expr::call(MACRO, [Expr::name(prefix), Expr::name(channel)])
}

/// Defines the macro above the channels, if a call uses it.
pub(super) fn define(rewriter: &mut Rewriter) {
    let (design, unit) = (rewriter.design, &rewriter.design.unit);
    if unit.symbols.find(MACRO).is_some()
        && unit.macro_named(MACRO).is_none()
        && let Some(top) = super::extension::top(design, &rewriter.text(), "channel")
    {
        let parameters = Some(&["start", "name"][..]);
        let outer = Code::define(MACRO, parameters, Expr::call(INNER, ["start", "name"].map(Expr::name)));
        let edit = layout::lines_above(unit, top, Code::define(INNER, parameters, "start##name").then(outer));
        rewriter.change(
            Report::new(top, Fidelity::Exact, "macros still choose which pipe a call uses"),
            vec![edit],
        );
    }
}

/// The prefix and the channel's tokens of a use at `at`, and the position of its closing parenthesis.
pub(super) fn parts(text: &Text, at: usize) -> Option<(&str, Span, usize)> {
    let is_use = text.word(at) == MACRO && text.word_before(at, 1) != "define" && text.word(at + 3) == ",";
    let close = text.partner(at + 1).filter(|&close| is_use && close > at + 4)?;
    Some((text.word(at + 2), text.span(at + 4..close), close))
}

/// Whether the way back removes the macro of this name.
pub(super) fn is_ours(name: &str) -> bool {
    [MACRO, INNER].contains(&name)
}
