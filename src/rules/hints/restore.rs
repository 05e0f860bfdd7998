use crate::dialect::{Spelling, vocabulary};
use crate::edit::layout;
use crate::finding::Fidelity;
use crate::rules::engine::marks::{Mark, Memo};
use crate::rules::engine::{PRAGMA_MACRO, Piece, Report, Rewriter, Rule};
use crate::source::Span;
use crate::source::text::words;

pub(super) const RULE: Rule = Rule {
    name: "restore",
    explanation: "\
Brings back what an earlier port kept in `hlsport:` comments.

What the target cannot say stays in a comment at its place, and the opposite command writes it again.
Delete a comment to have the hint beside it translated afresh, as you should after retuning that hint.

```c
// Xilinx
__attribute__((xcl_pipeline_loop(2))) /* hlsport: on Intel: #pragma ii 2 */
/* hlsport: only on Intel: #pragma speculated_iterations 0 */
for (int i = 0; i < n; i++)

// Intel
#pragma ii 2
#pragma speculated_iterations 0
for (int i = 0; i < n; i++)
```",
    apply,
};

fn apply(rw: &mut Rewriter) {
    let (marks, dialect) = (rw.marks(), rw.target().dialect());
    let mut skipped: Vec<_> =
        rw.design.unit.branches.iter().filter(|it| !it.taken).map(|it| it.body).collect();
    skipped.sort();
    for mark in marks.iter() {
        let Some(memo) = mark.memo().filter(|memo| memo.dialect() == dialect) else { continue };
        let span =
            mark.subject.filter(|_| !matches!(memo, Memo::Only(..))).map_or(mark.span, |it| it.to(mark.span));
        // The reading that switches a branch on lays out its comments together with its hints.
        let around = skipped[..skipped.partition_point(|body| body.before() <= span.before())].last();
        if around.is_some_and(|body| body.contains(span)) {
            continue;
        }
        match memo {
            Memo::Only(_, text)
                if words(text.as_bytes()).next().and_then(vocabulary::identifier).is_some() => {}
            Memo::Only(_, text) if needs_loop(text) && !may_precede_loop(rw, mark) => {
                rw.report(Report::new(
                    span,
                    Fidelity::Dropped,
                    format!("`{text}` stays a comment: no loop follows it"),
                ));
            }
            Memo::Instead(..) | Memo::Implied(_) if mark.subject.is_none() => {
                let message = "this comment was left: the hint that it speaks of no longer stands before it";
                rw.report(Report::new(span, Fidelity::Dropped, message).warning().help("delete the comment"));
            }
            Memo::Only(_, text) | Memo::Instead(_, text) => {
                let report = Report::new(span, Fidelity::Exact, format!("`{text}` was restored"));
                rw.replace_with_pieces(span, vec![piece(text)], report);
            }
            Memo::Implied(_) => remove_implied(rw, mark, span),
        }
    }
    remove_pragma_macro(rw);
}

/// Whether a compiler would refuse the hint `text` before anything but a loop.
fn needs_loop(text: &str) -> bool {
    match words(text.as_bytes()).collect::<Vec<_>>()[..] {
        ["pragma", name, ..] => vocabulary::is_pragma_for_loops(name),
        [name, ..] => name == "opencl_unroll_hint",
        [] => false,
    }
}

fn may_precede_loop(rw: &Rewriter, mark: &Mark) -> bool {
    let (unit, text) = (&rw.design.unit, rw.text());
    let next = text.position(mark.span);
    let is_macro = |name| unit.macros.values().any(|definition| definition.name == name);
    matches!(text.word(next), "for" | "while" | "do" | "#" | "_Pragma" | "__attribute__" | "__attribute")
        || text.word(next + 1) == ":"
        || unit.macro_around(mark.gap.before()).is_some()
        || unit.symbols.find(text.word(next)).is_some_and(is_macro)
}

fn piece(text: &str) -> Piece {
    let is_attribute = |name: &str| name == "opencl_unroll_hint" || vocabulary::attribute(name).is_some();
    let is_list = !text.starts_with('#')
        && !text.ends_with(':')
        && words(text.as_bytes()).next().is_some_and(is_attribute);
    Piece(if is_list { Spelling::Attribute(text.into()).to_string() } else { text.into() })
}

/// A guard goes with all its lines, and a block that was added for its attribute with its braces.
fn remove_implied(rw: &mut Rewriter, mark: &Mark, mut span: Span) {
    let text = rw.text();
    let report = Report::new(span, Fidelity::Exact, format!("this is implied on {}", rw.target().dialect()));
    let (first, next) = (text.position(span), text.position(mark.span));
    if (text.word(first), text.word(first + 1)) == ("#", "if") {
        let Some(endif) = (next..text.tokens.len()).find(|&at| text.word(at) == "endif") else { return };
        span = span.to(text.tokens[endif].span);
    } else if text.word(first + 3) == "xcl_pipeline_workitems"
        && let Some(close) = text.partner(next).filter(|_| text.word(next) == "{")
    {
        span = span.to(text.tokens[next].span);
        rw.replace_with_pieces(text.tokens[close].span, vec![], report.clone());
    }
    rw.replace_with_pieces(span, vec![], report);
}

/// Xilinx has no pragmas to make with the macro that a port to Intel defined.
fn remove_pragma_macro(rw: &mut Rewriter) {
    let unit = &rw.design.unit;
    let Some(name) = unit.symbols.find(PRAGMA_MACRO).filter(|_| !rw.goes_to_intel()) else { return };
    for definition in unit.macros.values().filter(|definition| definition.name == name) {
        let report = Report::new(
            definition.directive,
            Fidelity::Exact,
            format!("`{PRAGMA_MACRO}` is no longer needed"),
        );
        rw.change(report, vec![layout::remove(unit, definition.directive)]);
    }
}
