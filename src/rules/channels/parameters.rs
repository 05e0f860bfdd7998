//! Helpers that use channels, and those that take one as a parameter.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::accessor::{self, INLINED, prefix};
use super::family::item_type;
use super::site::{Call, INTEL_OPS, channel_of, intel_name, op_named, op_of};
use super::{declared, is_declared};
use crate::dialect::graph::Element;
use crate::dialect::{Design, Dialect, Spelling, Target};
use crate::edit::guard::{skipped_words, unconditional_start};
use crate::edit::{
    Assumption, Code, Declaration, Expr, Function, Text, layout, line_of, local_name, portable_span, splice,
};
use crate::finding::Fidelity;
use crate::preprocess::Tokens;
use crate::rules::engine::marks::{Memo, comment};
use crate::rules::engine::{Owner, Report, Rewriter, Rule};
use crate::sema::*;
use crate::source::{Edit, Span};

pub(super) const INLINING: Rule = Rule {
    name: "channel-helper",
    explanation: "\
Marks a helper `always_inline` if its arguments may decide which channel it uses.

Intel inlines every function, so each kernel is left with the channels that its own constants choose.
Unless Xilinx does the same, every caller seems to use all of them, and a pipe joins only two kernels.

```c
void emit(int lane, float x) { write_channel_intel(lanes[lane], x); }
```",
    apply: inline_helpers,
};

pub(super) const RULE: Rule = Rule {
    name: "channel-parameter",
    explanation: "\
Passes a helper the number of a pipe, where it was passed a channel.

Xilinx's front end takes a pipe as an argument only for reading, and has none of an array's elements to pass.
So the channels get numbers, and a `switch` that the compiler folds picks the pipe.

```c
int next(channel int from) { return read_channel_intel(from); }
... next(left) ...
```

```c
int next(int /* hlsport: for channel int */ from) { return read_selected_int(from); }
... next(left_pipe_id) ...
```",
    apply: |rewriter| {
        if rewriter.target() == Target::Intel { restore(rewriter) } else { number_channels(rewriter) }
    },
};

const ID: &str = "_pipe_id";
const SELECTED: &str = "_selected_";
const BEGIN: &str = "begin channel parameters";
const END: &str = "end channel parameters";
const FOR: &str = "for";

/// `functions`, and all that call one of them, directly or not.
pub(super) fn functions_reaching(design: &Design, mut functions: Vec<FunctionId>) -> FxHashSet<FunctionId> {
    let (mut callers, mut found) = (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default());
    for caller in design.functions.ids().filter(|_| !functions.is_empty()) {
        for expr in design.exprs_of(caller) {
            if let ExprKind::Call { function, .. } = design[expr].kind {
                callers.entry(function).or_default().push(caller);
            }
        }
    }
    while let Some(function) = functions.pop() {
        found.insert(function);
        functions.extend(callers.remove(&function).unwrap_or_default());
    }
    found
}

fn channel_calls(design: &Design) -> impl Iterator<Item = (ExprId, ChannelOp)> {
    design
        .exprs
        .ids()
        .filter_map(|expr| Some((expr, op_of(design, expr).filter(|op| INTEL_OPS.contains(op))?)))
}

fn inline_helpers(rewriter: &mut Rewriter) {
    let design = rewriter.design;
    let users = channel_calls(design).filter_map(|(call, _)| Some(design[design.stmt_of(call)?].function));
    let users = functions_reaching(design, users.collect());
    let may_choose = |&var: &VarId| {
        design.types.is_integer(design[var].ty) || is_declared(design, &design[var], "channel")
    };
    for (id, function) in
        design.functions.iter().filter(|(id, function)| users.contains(id) && !function.is_kernel)
    {
        let is_decided = function
            .annotations
            .iter()
            .any(|&it| matches!(&design[it].name[..], "always_inline" | "noinline"));
        if !is_decided && function.parameters.iter().any(may_choose) {
            let message = format!(
                "`{}` is inlined, as on Intel, so each caller keeps only its own pipes",
                function.name
            );
            let report = Report::new(rewriter.locate(function.name_token), Fidelity::Exact, message);
            let attribute = vec![Spelling::Attribute("always_inline".into())];
            rewriter.annotate(Owner::Function(id), attribute, Some(Memo::Implied(Dialect::Intel)), report);
        }
    }
}

fn is_helper_parameter(design: &Design, var: &Var) -> bool {
    matches!(var.scope, Scope::Parameter(function) if !design[function].is_kernel)
        && is_declared(design, var, "channel")
}

fn number_channels(rewriter: &mut Rewriter) {
    let (design, unit) = (rewriter.design, &rewriter.design.unit);
    let mut by_item: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (id, var) in design.vars.iter().filter(|(_, var)| is_helper_parameter(design, var)) {
        if let Type::Channel(item) = design.types[var.ty] {
            by_item.entry(item).or_default().push(id);
        } else {
            let report = Report::new(
                rewriter.locate(var.name_token),
                Fidelity::Manual,
                "Xilinx has no arrays of pipes to pass",
            );
            rewriter.report(report.help("name the array in the helper, or pass one element"));
        }
    }
    let Some(text) = (!by_item.is_empty()).then(|| rewriter.text()) else { return };
    for (item, parameters) in by_item {
        let selection = Selection { design, text: &text, item, spelled: item_type(design, parameters[0]) };
        let report =
            |at| Report::new(at, Fidelity::Exact, "the channel is now passed as the number of its pipe");
        let mut changes: Vec<_> =
            parameters.iter().map(|&var| (design[var].name_token.into(), selection.retyped(var))).collect();
        let mut ops = Vec::new();
        for (call, op) in channel_calls(design) {
            let is_possible = op.blocks() || rewriter.target().has_non_blocking_calls();
            if is_possible && channel_of(design, call).is_some_and(|(var, _)| parameters.contains(&var)) {
                let name = portable_span(unit, design[call].tokens.first.into());
                changes.push((
                    design[call].tokens,
                    name.map(|name| vec![Edit::replace(name, selection.selector(op))]),
                ));
                ops.push(op);
            }
        }
        let mut passed = FxHashSet::default();
        for argument in design
            .exprs
            .values()
            .filter(|expr| matches!(expr.kind, ExprKind::Call { .. }))
            .flat_map(|call| call.kind.operands())
        {
            let (base, indexes) = design.subscripts(argument);
            let channel = design.as_var(base).filter(|&var| design[var].scope == Scope::Program);
            if let Some(channel) =
                channel.filter(|_| design.types[design[argument].ty] == Type::Channel(item))
            {
                passed.insert(channel);
                changes.push((design[argument].tokens, selection.numbered(channel, argument, &indexes)));
            }
        }
        for (tokens, edits) in changes {
            let at = rewriter.locate(tokens);
            match edits {
                Some(edits) => drop(rewriter.change(report(at), edits)),
                None => rewriter.report(
                    Report::new(at, Fidelity::Manual, "macros hide this channel parameter or its argument")
                        .help("write it out"),
                ),
            }
        }
        // One set of selectors serves all these parameters, so their types must stay equal.
        if parameters.iter().any(|&var| item_type(design, var) != selection.spelled) {
            let types = parameters.iter().filter_map(|&var| design[design[var].declaration].type_tokens);
            let at = rewriter.locate(design[parameters[parameters.len() - 1]].name_token);
            rewriter.guard(at, "the channel parameters", &Vec::from_iter(types.map(Assumption::Form)));
        }
        let edits = selection.support(parameters[0], passed, ops, rewriter.target());
        if rewriter.counts(rewriter.locate(design[parameters[0]].name_token)) {
            rewriter.change(report(rewriter.locate(design[parameters[0]].name_token)), edits);
        }
    }
}

/// The numbering of the channels with one type of item.
struct Selection<'a> {
    design: &'a Design,
    text: &'a Text,
    item: TypeId,
    spelled: String,
}

impl Selection<'_> {
    fn selector(&self, op: ChannelOp) -> String {
        let item = self.design.types.name(self.item).replace(' ', "_");
        format!("{}{SELECTED}{item}", prefix(op).trim_end_matches("_pipe_"))
    }

    fn retyped(&self, parameter: VarId) -> Option<Vec<Edit>> {
        let (unit, declaration) = (&self.design.unit, &self.design[self.design[parameter].declaration]);
        let span = unit.spelled(Tokens::new(declaration.channel_keyword?, declaration.type_tokens?.last))?;
        Some(vec![Edit::replace(
            span,
            format!("int {}", comment(format_args!("{FOR} {}", line_of(unit, span)))),
        )])
    }

    fn numbered(&self, channel: VarId, argument: ExprId, indexes: &[ExprId]) -> Option<Vec<Edit>> {
        let (design, unit) = (self.design, &self.design.unit);
        let span =
            portable_span(unit, design[argument].tokens).or_else(|| unit.spelled(design[argument].tokens))?;
        let (name, mut kept) = (format!("{}{ID}", design[channel].name), Vec::new());
        let index = |&index: &ExprId| {
            let written = unit.written_within(design[index].outer_tokens(), span);
            kept.extend(written);
            written.map_or_else(|| Expr::of(design, index), |_| Expr::kept())
        };
        let number =
            if indexes.is_empty() { Expr::name(name) } else { Expr::call(name, indexes.iter().map(index)) };
        Some(splice(unit, span, number, &kept))
    }

    /// The numbers and prototypes above the first helper, and the selectors below all channels.
    fn support(
        &self,
        parameter: VarId,
        passed: FxHashSet<VarId>,
        mut ops: Vec<ChannelOp>,
        target: Target,
    ) -> Vec<Edit> {
        let (design, unit) = (self.design, &self.design.unit);
        // A skipped branch may pass any channel that it names, and make any call.
        let skipped: FxHashSet<_> = skipped_words(unit, self.text).map(|(word, _)| word).collect();
        ops.extend(
            skipped
                .iter()
                .filter_map(|word| op_named(word))
                .filter(|op| op.blocks() || target.has_non_blocking_calls()),
        );
        let is_member = |(id, var): &(VarId, &Var)| {
            passed.contains(id)
                || skipped.contains(&var.name[..]) && design.types.channel_element(var.ty) == Some(self.item)
        };
        let (mut above, mut elements) = (Vec::new(), Vec::new());
        for (channel, var) in declared(design, "channel").filter(is_member) {
            above.push(number_macro(&var.name, elements.len(), &design.types.dimensions(var.ty).1));
            elements.extend(Element::all_of(design, channel).iter().map(|element| element.name(design)));
        }
        let mut below = Vec::new();
        for op in INTEL_OPS.into_iter().filter(|op| ops.contains(op)) {
            let (head, body) = self.selector_parts(op, &elements);
            above.push(head.prototype());
            below.push(head.define(body));
        }
        let [above, below] = [above, below].map(|lines| {
            let [begin, end] = [BEGIN, END].map(|it| Code::written(comment(it)));
            begin.then(Code::from_iter(lines)).then(end).then(Code::blank())
        });
        let Scope::Parameter(helper) = design[parameter].scope else { return Vec::new() };
        let starts = design[helper]
            .prototypes
            .iter()
            .map(|&it| design[it].tokens.first)
            .chain([design[helper].tokens.first]);
        let first = unit.use_site(starts.min().unwrap_or(design[helper].tokens.first));
        let main = &unit.sources[unit.main];
        let end = Span::new(unit.main, main.bytes.len(), main.bytes.len());
        let gap = if main.line_start(end.start) == end.start { "\n" } else { "\n\n" };
        vec![
            layout::lines_above(unit, unconditional_start(unit, self.text, first, end), above),
            Edit::replace(end, layout::fitted(unit, end, format!("{gap}{below}"))),
        ]
    }

    /// The head and the statements of the function that does `op` on the channel with a number.
    fn selector_parts(&self, op: ChannelOp, elements: &[String]) -> (Function, Code) {
        let used: Vec<_> = elements
            .iter()
            .map(|name| name.split('[').next().unwrap_or(name))
            .chain([&self.spelled[..]])
            .collect();
        let [id, value, ok] = ["id", "value", "ok"].map(|name| local_name(&self.design.unit, name, &used));
        let (argument, result) = match op {
            ChannelOp::Read => (None, Some((&self.spelled[..], &value))),
            ChannelOp::TryRead => (Some(&ok), Some((&self.spelled[..], &value))),
            ChannelOp::TryWrite => (Some(&value), Some(("bool", &ok))),
            _ => (Some(&value), None),
        };
        let case = |channel: &String| {
            let call = Expr::call(intel_name(op), [channel].into_iter().chain(argument).map(Expr::name));
            Code::from(result.map_or(call.clone(), |(_, name)| Expr::name(name).assign(call)))
        };
        let body = Code::from(result.map(|(ty, name)| Declaration::new(ty, name)))
            .then(Code::switch(Expr::name(&id), (0..).map(Expr::from).zip(elements.iter().map(case))))
            .then(result.map(|(_, name)| Code::returns(Expr::name(name))));
        (accessor::head(op, INLINED, &self.selector(op), [id].into_iter(), &self.spelled, &[value, ok]), body)
    }
}

fn number_macro(channel: &str, first: usize, extents: &[u64]) -> Code {
    let names: Vec<_> = (0..extents.len()).map(|axis| format!("i{axis}")).collect();
    let stride = |axis: usize| extents[axis + 1..].iter().product::<u64>() as i64;
    let terms = names.iter().enumerate().map(|(axis, name)| Expr::name(name).parenthesized() * stride(axis));
    let number = terms.fold(Expr::from(first as i64), |sum, term| sum + term);
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    Code::define(format_args!("{channel}{ID}"), (!names.is_empty()).then_some(&names), number.operand())
}

fn restore(rewriter: &mut Rewriter) {
    let unit = &rewriter.design.unit;
    let marks = rewriter.marks();
    let bounds: Vec<_> = marks.iter().filter(|mark| [BEGIN, END].contains(&&mark.text[..])).collect();
    let blocks = bounds.windows(2).filter(|pair| pair[0].text == BEGIN && pair[1].text == END);
    let blocks: Vec<_> = blocks.map(|pair| pair[0].span.to(pair[1].span)).collect();
    let Some(text) = (!blocks.is_empty()).then(|| rewriter.text()) else { return };
    let is_inside = |at: &usize| blocks.iter().any(|block| block.contains(text.tokens[*at].span));
    let named =
        (0..text.tokens.len()).filter(|&at| text.word(at).ends_with(ID) || text.word(at).contains(SELECTED));
    let (definitions, uses): (Vec<_>, Vec<_>) = named.partition(is_inside);
    let defined: FxHashSet<_> = definitions.into_iter().map(|at| text.word(at)).collect();
    let remove = |&block: &Span| match text.tokens.get(text.position(block.after())) {
        Some(next) if next.span.file == block.file => layout::remove_paragraph(unit, block),
        _ => layout::remove_with_gap_above(unit, block),
    };
    let mut edits: Vec<_> = blocks.iter().map(remove).collect();
    for at in uses.into_iter().filter(|&at| defined.contains(text.word(at))) {
        let (word, span) = (text.word(at), text.tokens[at].span);
        let is_named = |op: &ChannelOp| {
            word.starts_with(&format!("{}{SELECTED}", prefix(*op).trim_end_matches("_pipe_")))
        };
        match (word.strip_suffix(ID), Call::at(&text, at)) {
            (Some(channel), Some(call)) => {
                let indexes: Vec<_> = call.arguments.iter().map(|index| text.span(index.clone())).collect();
                let element = indexes.iter().fold(Expr::name(channel), |array, _| array.index(Expr::kept()));
                edits.extend(splice(unit, call.span(&text), element, &indexes));
            }
            (Some(channel), None) => edits.push(Edit::replace(span, channel)),
            (None, _) => edits
                .extend(INTEL_OPS.into_iter().find(is_named).map(|op| Edit::replace(span, intel_name(op)))),
        }
    }
    for mark in marks.iter() {
        let before = text.position(mark.span).saturating_sub(1);
        if let Some(declared) = mark.strip(FOR).filter(|_| text.word(before) == "int") {
            edits.push(Edit::replace(text.tokens[before].span.to(mark.span), declared));
        }
    }
    rewriter.change(Report::new(blocks[0], Fidelity::Exact, "helpers take channels again"), edits);
}
