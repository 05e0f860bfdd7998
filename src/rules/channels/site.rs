//! Channel and pipe calls as they are written. One in a macro's body stands for all its uses, or for none.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::dialect::Design;
use crate::edit::Text;
use crate::finding::Fidelity;
use crate::preprocess::{Macro, Unit};
use crate::rules::engine::{Report, Rewriter};
use crate::sema::{Builtin, ChannelOp, ExprId, ExprKind, VarId};
use crate::source::Span;

/// `NAME(ARGUMENT, ...)`, in positions of a [`Text`].
pub(super) struct Call {
    /// More than one token if it is pasted together.
    pub name: Range<usize>,
    pub arguments: Vec<Range<usize>>,
    pub close: usize,
}

impl Call {
    pub fn at(text: &Text, start: usize) -> Option<Call> {
        let mut open = start + 1;
        while text.word(open) == "##" {
            open += 2;
        }
        let arguments =
            text.arguments(open).filter(|all| text.word(open) == "(" && !all.iter().any(Range::is_empty))?;
        Some(Call { name: start..open, arguments, close: text.partner(open)? })
    }

    pub fn span(&self, text: &Text) -> Span {
        text.span(self.name.start..self.close + 1)
    }

    /// From the argument at `index` to the closing parenthesis, with any comments and directives.
    pub fn rest(&self, unit: &Unit, text: &Text, index: usize) -> Span {
        let opener = text.tokens[self.arguments[index].start - 1].span;
        let span = opener.after().to(text.tokens[self.close].span.before());
        let blanks = unit.sources.text(span).iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        Span { start: span.start + blanks as u32, ..span }
    }
}

/// `BASE[INDEX]...`, without parentheses around it or its base.
pub(super) struct Operand {
    pub base: Range<usize>,
    pub indexes: Vec<Range<usize>>,
}

impl Operand {
    pub fn of(text: &Text, mut base: Range<usize>) -> Operand {
        let mut indexes = Vec::new();
        loop {
            let last = base.end - 1;
            match (text.word(last), text.partner(last).filter(|&open| open + 1 < last)) {
                ("]", Some(open)) if open > base.start => {
                    indexes.insert(0, open + 1..last);
                    base.end = open;
                }
                (")", Some(open)) if open == base.start => base = open + 1..last,
                _ => return Operand { base, indexes },
            }
        }
    }

    /// Whether each use of the macro around it decides which channel it is.
    pub fn is_open(&self, unit: &Unit, text: &Text) -> bool {
        let around = unit.macro_around(text.span(self.base.clone())).map(|id| &unit.macros[id]);
        around.is_some_and(|around| self.base.clone().any(|at| is_parameter(unit, around, text.word(at))))
    }

    /// `prefix` pasted to an open operand. None if that is more than a name.
    pub fn pasted_to(&self, unit: &Unit, text: &Text, prefix: &str) -> Option<String> {
        let words: Vec<_> = self.base.clone().map(|at| text.word(at)).collect();
        let around = &unit.macros[unit.macro_around(text.span(self.base.clone()))?];
        let joint = if is_parameter(unit, around, words[0]) { "##" } else { "" };
        let is_name = words.iter().skip(1).step_by(2).all(|&word| word == "##");
        is_name.then(|| format!("{prefix}{joint}{}", words.concat()))
    }
}

pub(super) fn is_parameter(unit: &Unit, definition: &Macro, word: &str) -> bool {
    definition.parameters.iter().flatten().any(|&parameter| &unit.symbols[parameter] == word)
}

pub(super) struct CallSite {
    pub op: ChannelOp,
    pub call: Call,
    pub operand: Operand,
    /// What it expands to in this reading.
    pub uses: Vec<ExprId>,
}

impl CallSite {
    /// Its one use, if it is written in plain code and is free of errors and directives.
    pub fn plain_use(&self, design: &Design, text: &Text) -> Option<ExprId> {
        let &[only] = &self.uses[..] else { return None };
        let is_plain = design.unit[design[only].tokens.last].group.is_none()
            && (self.call.name.start..self.call.close).all(|at| text.word(at) != "#");
        (is_plain && design.as_builtin(only).is_some()).then_some(only)
    }
}

pub(super) fn op_named(name: &str) -> Option<ChannelOp> {
    if let (Builtin::Channel(op), _) = Builtin::named(name)? { Some(op) } else { None }
}

pub(super) const INTEL_OPS: [ChannelOp; 4] =
    [ChannelOp::Read, ChannelOp::Write, ChannelOp::TryRead, ChannelOp::TryWrite];

/// Intel's built-in for an operation of either vendor.
pub(super) fn intel_name(op: ChannelOp) -> &'static str {
    match (op.reads(), op.blocks()) {
        (true, true) => "read_channel_intel",
        (false, true) => "write_channel_intel",
        (true, false) => "read_channel_nb_intel",
        (false, false) => "write_channel_nb_intel",
    }
}

/// The operation of a call of a channel or pipe built-in, even if the call has an error.
pub(super) fn op_of(design: &Design, call: ExprId) -> Option<ChannelOp> {
    let first = design[call].tokens.first;
    match &design[call].kind {
        ExprKind::Builtin { builtin: Builtin::Channel(op), arguments } if !arguments.is_empty() => Some(*op),
        ExprKind::Invalid(operands) if design[*operands.first()?].tokens.first > first => {
            op_named(design.unit.text(first))
        }
        _ => None,
    }
}

/// The channel that a call names, and its indexes.
pub(super) fn channel_of(design: &Design, call: ExprId) -> Option<(VarId, Vec<ExprId>)> {
    let (base, indexes) = design.subscripts(design.written_expr(design[call].kind.operands().next()?));
    let var = design.as_var(base).filter(|&var| design.types.channel_element(design[var].ty).is_some())?;
    Some((var, indexes))
}

/// The expression that has `expr` as an operand in the text, past any implicit conversions.
pub(super) fn written_parent(design: &Design, expr: ExprId) -> Option<ExprId> {
    let mut around = std::iter::successors(design.parent_expr(expr), |&inner| design.parent_expr(inner));
    around.find(|&parent| design.written_expr(parent) == parent)
}

/// Whether any file names a channel or pipe built-in. It spares most programs all other work.
pub(super) fn has_calls(unit: &Unit) -> bool {
    unit.symbols
        .iter()
        .any(|word| (word.contains("_channel") || word.contains("_pipe")) && op_named(word).is_some())
}

/// The calls whose operation is `wanted`. Those that no one text stands for are reported.
pub(super) fn sites(rewriter: &mut Rewriter, text: &Text, wanted: fn(ChannelOp) -> bool) -> Vec<CallSite> {
    let (design, unit) = (rewriter.design, &rewriter.design.unit);
    let site_at = |start, op| {
        let call = Call::at(text, start)?;
        let operand = Operand::of(text, call.arguments.first()?.clone());
        Some(CallSite { op, call, operand, uses: Vec::new() })
    };
    let mut sites = BTreeMap::new();
    for token in unit.macros.values().flat_map(|definition| &definition.body) {
        let op = op_named(&unit.symbols[token.symbol]).filter(|&op| wanted(op));
        if let Some(op) = op.filter(|_| !unit.sources[token.span.file].built_in) {
            sites.extend(site_at(text.position(token.span), op).map(|site| (site.call.name.start, site)));
        }
    }
    for expr in design.exprs.ids() {
        let Some(op) = op_of(design, expr).filter(|&op| wanted(op)) else { continue };
        let span = unit.spelled(design[expr].tokens);
        match span
            .and_then(|span| site_at(text.position(span), op).filter(|site| site.call.span(text) == span))
        {
            Some(site) => sites.entry(site.call.name.start).or_insert(site).uses.push(expr),
            None => {
                let message =
                    "this call is pieced together by macros or `#if`, so no one text can be changed";
                let report = Report::new(rewriter.locate(design[expr].tokens), Fidelity::Manual, message);
                rewriter.report(report.help("write it out in one place"));
            }
        }
    }
    sites.into_values().collect()
}
