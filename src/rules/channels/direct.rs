//! Calls that need no accessor, written as a person would write them.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::accessor::pipe_call;
use super::family::item_type;
use super::operands::*;
use super::site::{CallSite, channel_of, intel_name};
use super::status;
use crate::dialect::Design;
use crate::dialect::graph::indexed_name;
use crate::edit::guard::{Guard, branches_parting, switchable_calls};
use crate::edit::{Assumption, Expr, Text, line_of, portable_text, splice};
use crate::limits::deep;
use crate::preprocess::TokenId;
use crate::sema::*;
use crate::source::{Edit, Span};

/// The pipe that one call uses.
struct Pipe {
    name: String,
    channel: VarId,
    element: TypeId,
    call: Span,
}

pub(super) struct Forms<'a> {
    design: &'a Design,
    text: &'a Text,
    switchable: FxHashSet<Span>,
}

impl<'a> Forms<'a> {
    pub fn new(design: &'a Design, text: &'a Text) -> Self {
        Self { design, text, switchable: switchable_calls(&design.unit, text).into_iter().collect() }
    }

    /// Whether other flags may put other code, and so another type, in the place of `expr`. No index can.
    fn may_switch(&self, expr: ExprId) -> bool {
        let design = self.design;
        let indexes = Vec::from_iter(design.subexprs(expr).filter_map(|part| match design[part].kind {
            ExprKind::Index { index, .. } => Some(design[index].outer_tokens()),
            _ => None,
        }));
        design[expr].outer_tokens().iter().any(|token| {
            self.switchable.contains(&design.unit.use_site(token))
                && !indexes.iter().any(|index| index.contains(token))
        })
    }

    /// None if the call needs an accessor.
    pub fn to_pipe(&self, site: &CallSite) -> Option<Vec<Edit>> {
        let call = site.plain_use(self.design, self.text)?;
        let pipe = self.pipe(site, call)?;
        if site.op.reads() { self.read(site, call, &pipe) } else { self.write(site, call, &pipe) }
    }

    fn pipe(&self, site: &CallSite, call: ExprId) -> Option<Pipe> {
        let (design, text) = (self.design, self.text);
        let (channel, _) = channel_of(design, call)?;
        let (stem, hidden) = closed_operand(design, text, site)?;
        let extents = design.types.dimensions(design[channel].ty).1;
        let written = |tokens: &Range<usize>| line_of(&design.unit, text.span(tokens.clone()));
        let indexes = hidden.into_iter().chain(site.operand.indexes.iter().map(written)).enumerate();
        let index =
            indexes.map(|(axis, at)| literal_index(&at, extents.get(axis))).collect::<Option<Vec<_>>>()?;
        // A macro for the channel's name stays, unless it adds parentheses, which Xilinx refuses.
        let operand = &design[design[call].kind.operands().next()?];
        let keeps_name = index.is_empty() && operand.parentheses == 0;
        let name = if keeps_name { written(&site.operand.base) } else { indexed_name(&stem, &index) };
        let element = design.types.channel_element(design[channel].ty).filter(|&ty| ty != Types::UNKNOWN)?;
        let call = site.call.span(text);
        (!self.has_rival(channel, call)).then_some(Pipe { name, channel, element, call })
    }

    /// Whether another `#if` branch may declare `var` for this call, perhaps with another type.
    fn has_rival(&self, var: VarId, call: Span) -> bool {
        let unit = &self.design.unit;
        let declared = unit.use_site(self.design[var].name_token);
        branches_parting(unit, self.text, declared, call).any(|branch| {
            unit.branches.iter().any(|other| other.conditional == branch.conditional && other != branch)
        })
    }

    /// Whether `var` is a variable that the pipe's call may point into.
    fn is_plain(&self, var: VarId, pipe: &Pipe, is_whole: bool) -> bool {
        let (design, unit) = (self.design, &self.design.unit);
        let declaration = &design[design[var].declaration];
        let before_attributes = declaration.specifiers.iter().take_while(|&token| unit.text(token) != "(");
        let is_register = before_attributes.into_iter().any(|token| unit.text(token) == "register");
        // These spellings make types that are distinct to a compiler, and equal in hlsport's model.
        let has_twin = match design.types.scalar(pipe.element) {
            Some(Scalar::Int | Scalar::UInt) => unit.symbols.find("enum").is_some(),
            Some(Scalar::Char) => unit.symbols.find("signed").is_some(),
            other => matches!(other, Some(Scalar::Long | Scalar::ULong)),
        };
        let spelling =
            |var: VarId| design[design[var].declaration].type_tokens.map(|it| unit.expanded_text(it));
        let is_same = !has_twin || is_whole && spelling(var) == spelling(pipe.channel);
        // With other macros the two types might differ, unless they are written alike.
        let types = [var, pipe.channel].map(|var| design[design[var].declaration].type_tokens);
        let [own, channels] = types.map(|tokens| tokens.map(|it| portable_text(unit, it)));
        let forms = Vec::from_iter(types.into_iter().flatten().map(Assumption::Form));
        let stays_same =
            is_whole && own == channels || Guard::all(design, self.text, pipe.call, "", &forms).is_empty();
        is_same && stays_same && !is_register && !design[var].is_volatile && !self.has_rival(var, pipe.call)
    }

    /// The address of `place`.
    fn address(&self, place: ExprId, within: Span, pipe: &Pipe) -> Option<Wrapped> {
        let (design, unit) = (self.design, &self.design.unit);
        let is_lane = match design[place].kind {
            ExprKind::Index { base, .. } => design.types.lanes(design[base].ty).is_some(),
            ref other => matches!(other, ExprKind::Swizzle { .. }),
        };
        let has_member =
            design.subexprs(place).any(|part| matches!(design[part].kind, ExprKind::Member { .. }));
        let fits = design[place].ty == pipe.element
            && pipe.element != Types::BOOL
            && !is_lane
            && !self.may_switch(place)
            && !design.is_volatile(place)
            && design.space_of(place)? != Space::Constant
            && self.is_plain(design.root_var(place)?, pipe, !has_member);
        let span = unit.written_within(design[place].outer_tokens(), within).filter(|_| fits)?;
        let pointer = match design[place].kind {
            ExprKind::Deref(pointer) => unit.written_within(design[pointer].outer_tokens(), span),
            _ => None,
        };
        Some(pointer.map_or((Expr::kept().address(), span), |pointer| (Expr::kept(), pointer)))
    }

    fn read(&self, site: &CallSite, call: ExprId, pipe: &Pipe) -> Option<Vec<Edit>> {
        let (design, unit) = (self.design, &self.design.unit);
        (design[call].parentheses == 0).then_some(())?;
        let flag = match design.as_builtin(call)?.1 {
            &[_, flag] => Some(self.flag(flag, pipe)?),
            _ => None,
        };
        let read_into = |pointer| {
            let call = pipe_call(site.op, Expr::name(&pipe.name), pointer);
            flag.map_or_else(|| call.clone(), |flag| flag.assign(call.clone().equals(0)))
        };
        let (stmt, mut edits) = match design[call].parent {
            Parent::Expr(assignment) => {
                let ExprKind::Assign { target, .. } = design[assignment].kind else { return None };
                let stmt = design.as_statement(assignment).filter(|_| design[assignment].parentheses == 0)?;
                let whole =
                    unit.written(design[assignment].tokens).filter(|whole| whole.end == pipe.call.end)?;
                let (pointer, place) = self.address(target, whole, pipe)?;
                (!design.facts().has_side_effects(target) && !unit.sources.text(whole).contains(&b'#'))
                    .then_some(())?;
                (stmt, splice(unit, whole, read_into(pointer), &[place]))
            }
            Parent::Stmt(stmt) => {
                let var = declared_last(design, stmt).filter(|&var| design[var].init == Some(call))?;
                let is_fit = !design[var].is_const
                    && pipe.element != Types::BOOL
                    && design[var].space == Space::Private;
                let [declarator, equals] = [2, 1].map(|back| TokenId(design[call].tokens.first.0 - back));
                let tail = unit.use_site(declarator).after().to(pipe.call);
                let is_written = unit[equals].group.is_none() && !unit.sources.text(tail).contains(&b'#');
                (is_fit && is_written && self.is_plain(var, pipe, true)).then_some(())?;
                (
                    stmt,
                    vec![Edit::replace(
                        tail,
                        format!("; {}", read_into(Expr::name(&design[var].name).address())),
                    )],
                )
            }
            Parent::None => return None,
        };
        if !site.op.blocks() {
            edits.push(status::mark_undefined(unit.use_site(design[stmt].tokens.last)));
        }
        Some(edits)
    }

    /// `ok`, for the argument `&ok` of a non-blocking read.
    fn flag(&self, pointer: ExprId, pipe: &Pipe) -> Option<Expr> {
        let design = self.design;
        let ExprKind::AddressOf(place) = design[pointer].kind else { return None };
        let span = design.unit.written_within(design[place].outer_tokens(), pipe.call)?;
        (!design.facts().has_side_effects(place)).then(|| Expr::name(line_of(&design.unit, span)))
    }

    fn write(&self, site: &CallSite, call: ExprId, pipe: &Pipe) -> Option<Vec<Edit>> {
        let (design, unit) = (self.design, &self.design.unit);
        let is_statement = design.as_statement(call).is_some();
        (is_statement || !site.op.blocks()).then_some(())?;
        let value = design.written_expr(design.as_builtin(call)?.1[1]);
        let (pointer, kept) = if let Some(address) = self.address(value, pipe.call, pipe) {
            address
        } else {
            // A compound literal converts a scalar as the channel did, and has an address.
            design.types.scalar(pipe.element)?;
            let is_bool = pipe.element == Types::BOOL;
            (!is_bool || is_truth(design, value) && !self.may_switch(value)).then_some(())?;
            let carrier = if is_bool { "uchar".into() } else { item_type(design, pipe.channel) };
            let value = unit.written_within(design[value].outer_tokens(), pipe.call)?;
            (Expr::list([Expr::kept()]).cast(carrier).address(), value)
        };
        let write = pipe_call(site.op, Expr::name(&pipe.name), pointer);
        let (whole, write) =
            if is_statement { (pipe.call, write) } else { status::compared(design, call, pipe.call, write) };
        Some(splice(unit, whole, write, &[kept]))
    }
}

/// Whether it can only be 0 or 1.
fn is_truth(design: &Design, expr: ExprId) -> bool {
    deep(|| match design[design.written_expr(expr)].kind {
        ExprKind::Binary(op, ..) => op.is_comparison() || op.is_logical(),
        ExprKind::Unary(UnaryOp::Not, _) => true,
        // A macro may be another number in another build.
        ExprKind::Integer(0 | 1) => design.unit[design[expr].tokens.first].group.is_none(),
        ExprKind::Conditional { then, otherwise, .. } => {
            is_truth(design, then) && is_truth(design, otherwise)
        }
        _ => design[design.written_expr(expr)].ty == Types::BOOL,
    })
}

/// A blocking pipe call as a channel's.
pub(super) fn to_channel(design: &Design, text: &Text, site: &CallSite) -> Result<Vec<Edit>, Refusal> {
    let (span, name) = (site.call.span(text), intel_name(site.op));
    let channel = text.span(site.call.arguments[0].clone());
    let is_operand = site.uses.iter().any(|&call| design.parent_expr(call).is_some());
    let (unit, is_used) = (&design.unit, site.uses.iter().any(|&call| design.is_value_used(call)));
    let ((item, kept), channel) = (sent(design, text, site)?, Expr::name(line_of(unit, channel)));
    if site.op.reads() && !is_used && !is_operand {
        let stmt = site.plain_use(design, text).and_then(|call| design.as_statement(call));
        return Ok(assigning(design, text, site, span, stmt, Expr::call(name, [channel])));
    }
    let transfer = if site.op.reads() {
        item.assign(Expr::call(name, [channel]))
    } else {
        Expr::call(name, [channel, item])
    };
    // SDAccel's blocking calls give 0.
    let whole = if is_used { Expr::sequence([transfer, 0.into()]) } else { transfer };
    Ok(splice(unit, span, whole.operand(), &[kept]))
}
