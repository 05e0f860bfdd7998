use std::ops::Range;

use crate::dialect::vocabulary;
use crate::edit::{Expr, Text};
use crate::finding::Fidelity::{Approximate, Exact};
use crate::rules::engine::marks::Memo;
use crate::rules::engine::vendor_branches::vendor_of_macro;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::source::Edit;
use crate::source::text::one_line;

pub(super) const RULE: Rule = Rule {
    name: "vendor-macros",
    explanation: "\
Makes the port compile the branches that the original compiled.

Each compiler defines macros of its own, so a test of one would change sides. A test for the source vendor
becomes a test for the target, and a test for the target becomes false. Intel's emulator does not define
`INTELFPGA_CL`, so a port to Intel tests `cl_intel_channels` too. `AOCL_BOARD_*` is left, with a warning.

A file that has working branches for both vendors needs none of this, and is left alone if the two agree.

```c
// Intel
#ifdef INTELFPGA_CL

// Xilinx
#ifdef __xilinx__ /* hlsport: on Intel: #ifdef INTELFPGA_CL */
```",
    apply,
};

fn apply(rw: &mut Rewriter) {
    let is_vendors = |name| vendor_of_macro(name).or(vocabulary::identifying_macro(name)).is_some();
    // The predefined ones are among the symbols whether or not the program names them.
    let text = rw.text();
    if !text.symbols.iter().any(is_vendors) {
        return;
    }
    let is_conditional = |&at: &usize| matches!(text.word(at + 1), "if" | "ifdef" | "ifndef" | "elif");
    let hashes = (0..text.tokens.len()).filter(|&at| text.tokens[at].starts_line && text.word(at) == "#");
    for directive in hashes.filter(is_conditional).filter_map(|at| text.directive_around(at)) {
        let span = text.span(directive.clone());
        if rw.marks().after(span).first().is_some_and(|mark| matches!(mark.memo(), Some(Memo::Instead(..)))) {
            continue;
        }
        let mut edits: Vec<_> = directive.clone().filter_map(|at| pin(rw, &text, &directive, at)).collect();
        if !edits.is_empty() {
            let condition = one_line(rw.design.unit.sources.text(span));
            edits.push(Edit::insert_after(span, format!(" {}", Memo::Instead(rw.source(), &condition))));
            let message =
                format!("`{condition}` was changed to choose the same branch on {}", rw.target().dialect());
            rw.change(Report::new(span, Exact, message), edits);
        }
        let board = directive.map(|at| text.word(at)).find(|name| name.starts_with("AOCL_BOARD_"));
        if let Some(board) = board.filter(|board| !rw.goes_to_intel() && !is_defined(rw, board)) {
            let message =
                format!("Intel defines `{board}` for that board alone, and the port is built without it");
            rw.report(
                Report::new(span, Approximate, message)
                    .warning()
                    .help(format!("pass `-D {board}` to both hlsport and v++ to keep that board's branch")),
            );
        }
    }
}

fn is_defined(rw: &Rewriter, name: &str) -> bool {
    rw.design.unit.macro_named(name).is_some()
}

/// The edit that gives the test of the macro at `at` its old outcome.
fn pin(rw: &Rewriter, text: &Text, directive: &Range<usize>, at: usize) -> Option<Edit> {
    let (unit, name) = (&rw.design.unit, text.word(at));
    let is_source = vendor_of_macro(name)? == rw.source();
    // One of the target's that the user defines is true on both sides.
    if !is_source && is_defined(rw, name) {
        return None;
    }
    let defined = |name| Expr::call("defined", [Expr::name(name)]);
    let test = match (is_source, rw.goes_to_intel()) {
        (false, _) => 0.into(),
        (true, false) => defined("__xilinx__"),
        (true, true) => defined("INTELFPGA_CL").or(defined("cl_intel_channels")),
    };
    let (operand, as_if) = (test.clone().operand().to_string(), |test: Expr| format!("if {test}"));
    let (tokens, new) = match (text.word_before(at, 2), text.word_before(at, 1)) {
        (_, "ifdef" | "ifndef") if is_source && !rw.goes_to_intel() => (at..at + 1, "__xilinx__".into()),
        (_, "ifdef") => (at - 1..at + 1, as_if(test.clone())),
        (_, "ifndef") => (at - 1..at + 1, as_if(if is_source { !test.clone() } else { 1.into() })),
        (_, "defined") => (at - 1..at + 1, operand),
        ("defined", "(") if text.word(at + 1) == ")" => (at - 2..at + 2, operand),
        _ if directive.len() == 3 || !is_source => (at..at + 1, operand),
        _ => {
            let definition = &unit.macros[unit.macro_named(name)?];
            (at..at + 1, unit.symbols[definition.body.first()?.symbol].into())
        }
    };
    let is_whole =
        tokens == (directive.start + 2..directive.end) && text.word(directive.start + 1).ends_with("if");
    Some(Edit::replace(text.span(tokens), if is_whole { test.to_string() } else { new }))
}
