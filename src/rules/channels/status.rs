//! The status of non-blocking calls: true on success on Intel, and 0 on Xilinx.

use super::operands::{Refusal, UNCLEAR, assigning, closed_operand, sent, types_of};
use super::site::{CallSite, channel_of, intel_name, written_parent};
use crate::dialect::Design;
use crate::edit::{Code, Declaration, Expr, Function, Text, layout, line_of, local_name, splice};
use crate::preprocess::Unit;
use crate::rules::engine::marks::{Marks, comment};
use crate::sema::*;
use crate::source::{Edit, Span};

/// Says of a read that its target may be overwritten when it fails, as it was on Intel.
const UNDEFINED: &str = "undefined on failure";

pub(super) fn mark_undefined(semicolon: Span) -> Edit {
    Edit::insert_after(semicolon, format!(" {}", comment(UNDEFINED)))
}

/// The text to replace for a write whose status is used, and the test of `write` that goes there.
pub(super) fn compared(design: &Design, call: ExprId, span: Span, write: Expr) -> (Span, Expr) {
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
    let test = if subject == call { write.equals(0) } else { write.differs(0) };
    (span, if is_free { test } else { test.parenthesized() })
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
    site: &CallSite,
) -> Result<Vec<Edit>, Refusal> {
    let span = site.call.span(text);
    let channel = Expr::name(line_of(&design.unit, text.span(site.call.arguments[0].clone())));
    let plain = site.plain_use(design, text);
    let test = plain.and_then(|call| tested(design, call, span));
    if site.op.reads() {
        let restored = test.and_then(|test| restored_read(design, text, marks, site, test, channel));
        return restored.map_or_else(|| polled(design, text, site), Ok);
    }
    let (item, kept) = sent(design, text, site)?;
    let call = Expr::call(intel_name(site.op), [channel, item]);
    let (whole, status) = match test {
        Some((_, whole, on_success)) => (whole, if on_success { call } else { !call }),
        None if plain.is_some_and(|call| design.as_statement(call).is_some()) => (span, call),
        None => (span, as_pipe_status(call).parenthesized()),
    };
    Ok(splice(&design.unit, whole, status, &[kept]))
}

fn as_pipe_status(success: Expr) -> Expr {
    Expr::choose(success, 0.into(), (-1).into())
}

/// `x = read_channel_nb_intel(c, &ok);`, where a comment says that the port came from that.
fn restored_read(
    design: &Design,
    text: &Text,
    marks: &Marks,
    site: &CallSite,
    (test, _, on_success): (ExprId, Span, bool),
    channel: Expr,
) -> Option<Vec<Edit>> {
    let unit = &design.unit;
    let assignment = written_parent(design, test).filter(|_| on_success)?;
    let ExprKind::Assign { target: flag, .. } = design[assignment].kind else { return None };
    let stmt = design.as_statement(assignment)?;
    let mark =
        marks.after(unit.use_site(design[stmt].tokens.last)).iter().find(|mark| mark.text == UNDEFINED)?;
    let whole = unit.written(design[assignment].tokens)?;
    let flag = line_of(unit, unit.written_within(design[flag].outer_tokens(), whole)?);
    let read = Expr::call(intel_name(site.op), [channel, Expr::name(flag).address()]);
    let mut edits = assigning(design, text, site, whole, Some(stmt), read);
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
fn polled(design: &Design, text: &Text, site: &CallSite) -> Result<Vec<Edit>, Refusal> {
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
    let (call, pointer) =
        (Expr::call(name.ok_or(UNCLEAR)?, [Expr::kept()]), site.call.rest(&design.unit, text, 1));
    Ok(splice(&design.unit, site.call.span(text), call, &[pointer]))
}

/// The function `name`, which reads `channel` as `read_pipe` would.
pub(super) fn poller(unit: &Unit, name: &str, space: Space, channel: &str, item: &str) -> Code {
    let [into, ok, value] =
        ["into", "ok", "value"].map(|name| Expr::name(local_name(unit, name, &[channel, item])));
    let space = if space == Space::Private { String::new() } else { format!("{} ", space.keyword()) };
    let read = Expr::call(intel_name(ChannelOp::TryRead), [Expr::name(channel), ok.clone().address()]);
    let parameter = Declaration::new(format_args!("{space}{item} *"), &into);
    let body = Code::from(Declaration::new("bool", &ok))
        .then(Declaration::new(item, &value).init(read))
        .then(Code::when_briefly(ok.clone(), into.deref().assign(value)))
        .then(Code::returns(as_pipe_status(ok)));
    Code::blank().then(Function::new("static inline int", name, [parameter]).define(body))
}
