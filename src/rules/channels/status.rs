//! The status of non-blocking calls: true on success on Intel, and 0 on Xilinx.

use super::accessor::local_name;
use super::operands::{Refusal, UNCLEAR, assigning, closed_operand, sent, types_of};
use super::place::{Splice, text_of};
use super::site::{Site, as_statement, channel_of, intel_name, written_parent};
use crate::dialect::Design;
use crate::preprocess::Unit;
use crate::rules::engine::marks::{Marks, comment};
use crate::rules::engine::{Text, layout};
use crate::sema::*;
use crate::source::{Edit, Span};

/// Says of a read that its target may be overwritten when it fails, as it was on Intel.
const UNDEFINED: &str = "undefined on failure";

pub(super) fn mark_undefined(semicolon: Span) -> Edit {
    Edit::insert_after(semicolon, format!(" {}", comment(UNDEFINED)))
}

/// The text to replace for a write whose status is used, and how the new call opens and closes.
pub(super) fn compared(design: &Design, call: ExprId, span: Span) -> (Span, &'static str, &'static str) {
    let negation = written_parent(design, call).filter(|&parent| {
        matches!(design[parent].kind, ExprKind::Unary(UnaryOp::Not, _)) && design[call].parentheses == 0
    });
    let negated = negation.and_then(|it| Some((it, design.unit.written(design[it].tokens)?)));
    let (subject, span) = negated.filter(|(_, whole)| whole.contains(span)).unwrap_or((call, span));
    let binds_loosely = |parent: ExprId| match design[parent].kind {
        ExprKind::Binary(op, ..) => op.is_logical(),
        ref other => matches!(other, ExprKind::Assign { .. } | ExprKind::Conditional { .. }),
    };
    let is_free =
        design[subject].parentheses > 0 || written_parent(design, subject).is_none_or(binds_loosely);
    match (is_free, subject == call) {
        (true, true) => (span, "write_pipe(", ") == 0"),
        (true, false) => (span, "write_pipe(", ") != 0"),
        (false, true) => (span, "(write_pipe(", ") == 0)"),
        (false, false) => (span, "(write_pipe(", ") != 0)"),
    }
}

/// The test of a call's status against zero, its text, and whether it holds on success.
fn tested(design: &Design, call: ExprId, span: Span) -> Option<(ExprId, Span, bool)> {
    let test = written_parent(design, call)?;
    let is_zero = |operand: ExprId| {
        let written = design.unit.written(design[operand].tokens);
        written.is_some_and(|zero| design.unit.sources.text(zero) == b"0")
    };
    let on_success = match design[test].kind {
        ExprKind::Unary(UnaryOp::Not, _) => true,
        ExprKind::Binary(BinaryOp::Equal, a, b) if is_zero(a) || is_zero(b) => true,
        ExprKind::Binary(BinaryOp::NotEqual, a, b) if is_zero(a) || is_zero(b) => false,
        _ => return None,
    };
    Some((test, design.unit.written(design[test].tokens).filter(|whole| whole.contains(span))?, on_success))
}

/// A non-blocking pipe call as a channel's.
pub(super) fn to_channel(
    design: &Design,
    text: &Text,
    marks: &Marks,
    site: &Site,
) -> Result<Vec<Edit>, Refusal> {
    let span = site.call.span(text);
    let call = format!(
        "{}({}, ",
        intel_name(site.op),
        text_of(&design.unit, text.span(site.call.arguments[0].clone()))
    );
    let plain = site.plain_use(design, text);
    let test = plain.and_then(|call| tested(design, call, span));
    if site.op.reads() {
        let restored = test.and_then(|test| restored_read(design, text, marks, site, test, &call));
        return restored.map_or_else(|| polled(design, text, site), Ok);
    }
    let (whole, open, close) = match test {
        Some((_, whole, on_success)) => (whole, if on_success { "" } else { "!" }, ")"),
        None if plain.is_some_and(|call| as_statement(design, call).is_some()) => (span, "", ")"),
        None => (span, "(", ") ? 0 : -1)"),
    };
    let (before, value, after) = sent(design, text, site)?;
    Ok(Splice::over(whole)
        .write(open)
        .write(call)
        .write(before)
        .keep(value)
        .write(after)
        .write(close)
        .finish())
}

/// `x = read_channel_nb_intel(c, &ok);`, where a comment says that the port came from that.
fn restored_read(
    design: &Design,
    text: &Text,
    marks: &Marks,
    site: &Site,
    (test, _, on_success): (ExprId, Span, bool),
    call: &str,
) -> Option<Vec<Edit>> {
    let unit = &design.unit;
    let assignment = written_parent(design, test).filter(|_| on_success)?;
    let ExprKind::Assign { target: flag, .. } = design[assignment].kind else { return None };
    let stmt = as_statement(design, assignment)?;
    let mark =
        marks.after(unit.use_site(design[stmt].tokens.last)).iter().find(|mark| mark.text == UNDEFINED)?;
    let whole = unit.written(design[assignment].tokens)?;
    let flag = text_of(unit, unit.written_within(design[flag].outer_tokens(), whole)?);
    let mut edits =
        assigning(design, text, site, whole, Some(stmt)).write(format!("{call}&{flag})")).finish();
    edits.push(layout::remove(unit, mark.span));
    Some(edits)
}

/// The address spaces that a read can store to, and how the name of the function for each starts.
pub(super) const POLLERS: [(Space, &str); 3] = [
    (Space::Private, "poll_pipe_"),
    (Space::Global, "poll_global_pipe_"),
    (Space::Local, "poll_local_pipe_"),
];

/// A failed `read_pipe` leaves its target alone, so it becomes a call of a function that does the same.
fn polled(design: &Design, text: &Text, site: &Site) -> Result<Vec<Edit>, Refusal> {
    let mut spaces = Vec::new();
    for &call in &site.uses {
        if channel_of(design, call).is_some_and(|(pipe, _)| design[pipe].scope != Scope::Program) {
            return Err((
                "this non-blocking read has its pipe from a parameter",
                "name the pipe in the call",
            ));
        }
        types_of(design, call)?;
        if let Some(Type::Pointer { space, .. }) =
            design[call].kind.operands().nth(1).map(|it| design.types[design[it].ty])
        {
            spaces.push(space);
        }
    }
    spaces.dedup();
    let space = if spaces.len() > 1 { None } else { Some(spaces.pop().unwrap_or_default()) };
    let mixed = ("this read stores to more than one address space", "give each its own call");
    let (_, prefix) = POLLERS.into_iter().find(|&(known, _)| Some(known) == space).ok_or(mixed)?;
    let name = match site.operand.is_open(&design.unit, text) {
        true => site.operand.pasted_to(&design.unit, text, prefix),
        false => closed_operand(design, text, site).map(|(pipe, _)| format!("{prefix}{pipe}")),
    };
    let splice = Splice::over(site.call.span(text)).write(name.ok_or(UNCLEAR)?).write("(");
    Ok(splice.keep(site.call.rest(&design.unit, text, 1)).write(")").finish())
}

/// The function `name`, which reads `channel` as `read_pipe` would.
pub(super) fn poller(unit: &Unit, name: &str, space: Space, channel: &str, item: &str) -> String {
    let [into, ok, value] = ["into", "ok", "value"].map(|name| local_name(unit, name, &[channel, item]));
    let space = if space == Space::Private { String::new() } else { format!("{} ", space.keyword()) };
    format!(
        "\nstatic inline int {name}({space}{item} *{into}) {{\n\tbool {ok};\n\
         \t{item} {value} = read_channel_nb_intel({channel}, &{ok});\n\
         \tif ({ok}) *{into} = {value};\n\treturn {ok} ? 0 : -1;\n}}"
    )
}
