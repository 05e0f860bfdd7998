//! The operands of a call: the channel that it names, and the item that it moves.

use std::ops::Range;

use super::site::{CallSite, channel_of};
use crate::dialect::Design;
use crate::edit::{Expr, Text, line_of, portable_text, splice};
use crate::sema::*;
use crate::source::{Edit, Span};

/// The cause, and what to do about it.
pub(super) type Refusal = (&'static str, &'static str);

pub(super) const UNCLEAR: Refusal = (
    "macros hide which channel or pipe this call uses",
    "name it in the call, or pass its name as a macro argument",
);

/// The value of an index that is written as a number, if the axis has it.
pub(super) fn literal_index(text: &str, extent: Option<&u64>) -> Option<u64> {
    text.parse().ok().filter(|at: &u64| at.to_string() == text && Some(at) < extent)
}

/// The channel that all uses of a site name, and the indexes that macros in its operand add.
pub(super) fn closed_operand(design: &Design, text: &Text, site: &CallSite) -> Option<(String, Vec<String>)> {
    let unit = &design.unit;
    let mut named = site.uses.iter().filter_map(|&call| channel_of(design, call)).map(|(var, indexes)| {
        let hidden = &indexes[..indexes.len().saturating_sub(site.operand.indexes.len())];
        let spelling = |&index: &ExprId| {
            let tokens = design[index].outer_tokens();
            let span = unit.written_within(tokens, site.call.span(text));
            span.map_or_else(|| portable_text(unit, tokens), |span| line_of(unit, span))
        };
        (design[var].name.clone(), hidden.iter().map(spelling).collect::<Vec<_>>())
    });
    if let Some(first) = named.next() {
        return named.all(|other| other == first).then_some(first);
    }
    let word = Some(text.word(site.operand.base.start)).filter(|_| site.operand.base.len() == 1)?;
    match unit.macro_named(word).map(|id| &unit.macros[id].body[..]) {
        None => Some((word.into(), Vec::new())),
        Some([only]) => Some((unit.symbols[only.symbol].into(), Vec::new())),
        Some(_) => None,
    }
}

/// The last variable of a declaration that stands in a block.
pub(super) fn declared_last(design: &Design, stmt: StmtId) -> Option<VarId> {
    let StmtKind::Declaration(declaration) = design[stmt].kind else { return None };
    let is_in_block = design.is_in_block(stmt);
    design[declaration].vars.last().copied().filter(|_| is_in_block)
}

/// New code around one part of the old, which is kept at this span.
pub(super) type Wrapped = (Expr, Span);

/// What a pipe call's pointer points to.
pub(super) fn pointee(text: &Text, pointer: Range<usize>) -> Wrapped {
    let (operand, last) = (pointer.start + 1..pointer.end, pointer.end - 1);
    let is_address = text.word(pointer.start) == "&" && !operand.is_empty();
    let literal = text.partner(last).filter(|&open| {
        text.word(last) == "}" && open + 1 < last && text.partner(open - 1) == Some(operand.start)
    });
    match literal.filter(|&open| is_address && text.find_outside_brackets(open + 1..last, ",").is_none()) {
        Some(open) => (Expr::kept(), text.span(open + 1..last)),
        None if is_address && text.is_postfix(operand.clone()) => (Expr::kept(), text.span(operand)),
        None if pointer.len() == 1 && text.directive_around(pointer.start).is_none() => {
            (Expr::kept().deref(), text.span(pointer))
        }
        None => (Expr::kept().parenthesized().deref(), text.span(pointer)),
    }
}

/// The value that a pipe write sends. Of `&(T){...}`, only a scalar's braces can go.
pub(super) fn sent(design: &Design, text: &Text, site: &CallSite) -> Result<Wrapped, Refusal> {
    let pointer = site.call.arguments[1].clone();
    let mut parts = pointee(text, pointer.clone());
    for &call in site.uses.iter().filter(|&&call| design.as_builtin(call).is_some()) {
        let (element, given) = types_of(design, call)?;
        if text.word(pointer.end - 1) == "}" && design.types.scalar(element.unwrap_or(given)).is_none() {
            parts = (Expr::kept(), text.span(pointer.start + 1..pointer.end));
        }
    }
    Ok(parts)
}

/// The types of a pipe's items and of what its call points to, which must have the same meaning.
pub(super) fn types_of(design: &Design, call: ExprId) -> Result<(Option<TypeId>, TypeId), Refusal> {
    let types = &design.types;
    let mut operands = design[call].kind.operands().map(|operand| design[operand].ty);
    let element = operands.next().and_then(|pipe| types.channel_element(pipe));
    let given = operands.next().and_then(|pointer| types.pointee(pointer)).unwrap_or(Types::UNKNOWN);
    let agrees = |element| {
        [element, given].contains(&Types::UNKNOWN)
            || element == given
            || types.is_integer(element) && types.is_integer(given)
    };
    let refusal = ("this call points to another type than the pipe's", "pass a variable of the pipe's type");
    element.is_none_or(agrees).then_some((element, given)).ok_or(refusal)
}

/// Makes `whole` assign `value` to what the read points to. `T x; READ(&x)` on one line becomes `T x = value`.
pub(super) fn assigning(
    design: &Design,
    text: &Text,
    site: &CallSite,
    whole: Span,
    stmt: Option<StmtId>,
    value: Expr,
) -> Vec<Edit> {
    let (target, place) = pointee(text, site.call.arguments[1].clone());
    let unit = &design.unit;
    let joined = stmt.and_then(|stmt| {
        let StmtKind::Block(siblings) = &design[design[stmt].parent?].kind else { return None };
        let previous = siblings[siblings.binary_search(&stmt).ok()?.checked_sub(1)?];
        let var = &design[declared_last(design, previous)?];
        let semicolon = unit[design[previous].tokens.last];
        let is_next =
            unit.sources.text(semicolon.span.to(whole.before())) == b"; " && semicolon.group.is_none();
        (is_next && var.init.is_none() && target == Expr::kept() && var.name == line_of(unit, place))
            .then_some(semicolon.span)
    });
    match joined {
        Some(semicolon) => vec![Edit::replace(semicolon.to(whole), format!(" = {value}"))],
        None => splice(unit, whole, target.assign(value), &[place]),
    }
}
