//! Reads and writes.

use rustc_hash::FxHashMap;

use super::accessor::{Accessor, prefix};
use super::family::Family;
use super::operands::{Refusal, UNCLEAR, closed_operand, literal_index};
use super::site::{self, Call, CallSite, INTEL_OPS, channel_of, intel_name};
use super::{declared, direct, paste, status};
use crate::dialect::graph::indexed_name;
use crate::dialect::{Design, Target};
use crate::edit::{Expr, Text, line_of, splice};
use crate::finding::Fidelity;
use crate::preprocess::Tokens;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::{ChannelOp, ExprId, Scope, VarId};
use crate::source::{Edit, Span};

pub(super) const RULE: Rule = Rule {
    name: "channel-call",
    explanation: "\
Turns reads and writes of channels into those of pipes, and back.

A channel call passes a value and may stand in any expression. A pipe call is a statement that takes the
address of a variable of exactly the pipe's type. Where there is such a variable, the call is written directly.
Elsewhere it calls a small accessor next to the pipe, so a read under `&&` or `?:` still happens only when it did.

```c
x = read_channel_intel(in);
write_channel_intel(out, x + 1);
sum += ready ? read_channel_intel(lanes[i]) : 0;
```

```c
read_pipe_block(in, &x);
write_pipe_block(out, &(int){x + 1});
sum += ready ? read_pipe_lanes(i) : 0;
```

A non-blocking call gives true on success on Intel and 0 on Xilinx, so its status is converted at the call.
Vitis has no such calls: they need `--target sdaccel` or `--target vitis-cpp`.",
    apply: |rewriter| {
        if site::has_calls(&rewriter.design.unit) {
            let text = rewriter.text();
            if rewriter.target() == Target::Intel { to_channels(rewriter, &text) } else { to_pipes(rewriter, &text) }
        }
    },
};

fn to_pipes(rewriter: &mut Rewriter, text: &Text) {
    let design = rewriter.design;
    let by_name: FxHashMap<_, _> = declared(design, "channel").map(|(id, var)| (&var.name[..], id)).collect();
    let forms = direct::Forms::new(design, text);
    for site in site::sites(rewriter, text, |op| INTEL_OPS.contains(&op)) {
        let at = site.call.span(text);
        let ported = match refusal(rewriter, &site) {
            Some(why) => Err(why),
            None => forms.to_pipe(&site).map_or_else(|| through_accessor(design, text, &site, &by_name), Ok),
        };
        let message = match (site.op.blocks(), site.op.reads()) {
            (true, true) => "the channel read is now a pipe read",
            (true, false) => "the channel write is now a pipe write",
            (false, _) => "the non-blocking call is now a pipe's, which gives 0 on success",
        };
        match ported {
            Ok(edits) => {
                if rewriter.change(Report::new(at, Fidelity::Exact, message), edits) {
                    site.uses.iter().for_each(|&call| guard_element(rewriter, &site, call));
                }
            }
            Err((why, help)) => rewriter.report(Report::new(at, Fidelity::Manual, why).help(help)),
        }
    }
}

/// Where a macro names an element of an array, the port names it itself, so the macro must stay as it is.
fn guard_element(rewriter: &mut Rewriter, site: &CallSite, call: ExprId) {
    let (design, unit) = (rewriter.design, &rewriter.design.unit);
    let Some(operand) = design[call].kind.operands().next() else { return };
    let (name, tokens) = (design[design.subscripts(operand).0].tokens.first, design[call].tokens);
    if has_hidden_indexes(design, site, call) || !site.operand.indexes.is_empty() {
        let macros = super::aliases::definitions_within(unit, name, tokens.last);
        rewriter.guard(rewriter.locate(tokens), "the pipe of a call", &macros);
    }
}

/// Whether the channel of a use has indexes that the call's own text does not show.
pub(super) fn has_hidden_indexes(design: &Design, site: &CallSite, call: ExprId) -> bool {
    channel_of(design, call).is_some_and(|(_, indexes)| indexes.len() > site.operand.indexes.len())
}

fn refusal(rewriter: &Rewriter, site: &CallSite) -> Option<Refusal> {
    let design = rewriter.design;
    let is_unknown =
        |&call: &ExprId| channel_of(design, call).is_none_or(|(var, _)| design[var].scope != Scope::Program);
    if !site.op.blocks() && !rewriter.target().has_non_blocking_calls() {
        Some((
            "Vitis has no non-blocking pipe calls in OpenCL C",
            "`--target sdaccel` and `--target vitis-cpp` take them",
        ))
    } else if site.call.arguments.len() != 1 + usize::from(site.op != ChannelOp::Read) {
        Some(("this call has the wrong number of arguments", "mend it, and port again"))
    } else if !rewriter.is_inactive_reading() && site.uses.iter().any(is_unknown) {
        Some((
            "this is not a channel that the program declares",
            "if a header or a macro declares it, pass `-I` or `-D`",
        ))
    } else {
        None
    }
}

enum Index {
    /// It stays where it is written.
    Written(Span),
    /// It comes out of a macro that names the element.
    Copied(String),
}

fn through_accessor(
    design: &Design,
    text: &Text,
    site: &CallSite,
    by_name: &FxHashMap<&str, VarId>,
) -> Result<Vec<Edit>, Refusal> {
    let unit = &design.unit;
    let mut indexes: Vec<_> =
        site.operand.indexes.iter().map(|at| Index::Written(text.span(at.clone()))).collect();
    let mut edits = Vec::new();
    let (is_open, base) = (site.operand.is_open(unit, text), site.operand.base.clone());
    let is_made = match is_open {
        true => site.operand.pasted_to(unit, text, "").is_none(),
        false => base.len() > 1 || unit.macro_named(text.word(base.start)).is_some(),
    };
    let is_whole = |&call: &ExprId| {
        let has_parentheses = |it: ExprId| design[design.subscripts(it).0].parentheses > 0;
        !has_hidden_indexes(design, site, call) && !design[call].kind.operands().take(1).any(has_parentheses)
    };
    let name = if is_made
        && (is_open || indexes.is_empty() && !site.uses.is_empty())
        && site.uses.iter().all(is_whole)
    {
        paste::joined(prefix(site.op), line_of(unit, text.span(base))).to_string()
    } else if is_open {
        for &call in &site.uses {
            edits.extend(element_argument(design, site, call)?);
        }
        site.operand.pasted_to(unit, text, prefix(site.op)).ok_or(UNCLEAR)?
    } else {
        let (stem, hidden) = closed_operand(design, text, site).ok_or(UNCLEAR)?;
        indexes.splice(0..0, hidden.into_iter().map(Index::Copied));
        let extents =
            by_name.get(&stem[..]).map(|&var| design.types.dimensions(design[var].ty).1).unwrap_or_default();
        let literal = |(axis, index): (usize, &Index)| match index {
            Index::Written(span) => literal_index(&line_of(unit, *span), extents.get(axis)),
            Index::Copied(text) => literal_index(text, extents.get(axis)),
        };
        let accessor = Accessor { op: site.op, fixed: indexes.iter().enumerate().map(literal).collect() };
        let mut fixed = accessor.fixed.iter();
        indexes.retain(|_| fixed.next() == Some(&None));
        accessor.name(&stem)
    };
    if site.call.arguments.len() > 1 {
        indexes.push(Index::Written(site.call.rest(unit, text, 1)));
    }
    let mut kept = Vec::new();
    let arguments = indexes.into_iter().map(|argument| match argument {
        Index::Written(span) => {
            kept.push(span);
            Expr::kept()
        }
        Index::Copied(text) => Expr::name(text),
    });
    let call = Expr::call(name, arguments);
    edits.sort_by_key(|edit| edit.span);
    edits.dedup();
    edits.extend(splice(unit, site.call.span(text), call, &kept));
    Ok(edits)
}

/// Where a macro is given `lanes[2]`, the edit that gives it `lanes_2` to paste.
pub(super) fn element_argument(
    design: &Design,
    site: &CallSite,
    call: ExprId,
) -> Result<Option<Edit>, Refusal> {
    let unit = &design.unit;
    let Some((var, indexes)) = channel_of(design, call) else { return Ok(None) };
    let operand =
        design[call].kind.operands().next().filter(|_| design[var].scope == Scope::Program).ok_or(UNCLEAR)?;
    let name = design[design.subscripts(operand).0].tokens.first;
    // `##` takes an argument as it is written, so a macro in it would stay unexpanded.
    let own = |group| unit.groups_of(design[call].tokens.last).any(|other| other == group);
    let mut groups = unit.groups_of(name).take_while(|&group| !own(group));
    if !unit[name].synthetic && groups.any(|group| unit.groups[group].called.is_some()) {
        return Err(UNCLEAR);
    }
    let hidden = &indexes[..indexes.len().saturating_sub(site.operand.indexes.len())];
    let Some(&last) = hidden.last() else { return Ok(None) };
    let extents = design.types.dimensions(design[var].ty).1;
    let span = unit.spelled(Tokens::new(name, design[last].outer_tokens().last.next())).ok_or(UNCLEAR)?;
    let literal = |(axis, &index): (usize, &ExprId)| {
        literal_index(&line_of(unit, unit.written_within(design[index].tokens, span)?), extents.get(axis))
    };
    let index = hidden.iter().enumerate().map(literal).collect::<Option<Vec<_>>>().ok_or(UNCLEAR)?;
    Ok(Some(Edit::replace(span, indexed_name(&design[var].name, &index))))
}

fn to_channels(rewriter: &mut Rewriter, text: &Text) {
    let design = rewriter.design;
    let families = Family::all(design, &rewriter.marks());
    let mut generated: Vec<_> = families.iter().flat_map(|family| family.accessor_spans(design)).collect();
    generated.sort();
    let is_generated = |span: Span| {
        let before = &generated[..generated.partition_point(|other| other.before() <= span)];
        before.last().is_some_and(|other| other.contains(span))
    };
    let accessors = families.iter().flat_map(|family| {
        family.accessors.iter().map(move |(id, accessor)| (&design[*id].name[..], (family, accessor)))
    });
    let accessors: FxHashMap<_, _> = accessors.collect();
    for at in (0..text.tokens.len()).filter(|&at| !accessors.is_empty() && text.word(at).contains("_pipe_")) {
        // Another branch may define an accessor of the same name.
        let is_head = || {
            (0..=at).rfind(|&it| text.tokens[it].starts_line).is_some_and(|start| {
                text.word(start + 1) == "inline" && (start..at).all(|it| text.word(it) != "{")
            })
        };
        let Some(call) = Call::at(text, at).filter(|call| !is_generated(call.span(text)) && !is_head())
        else {
            continue;
        };
        let mut place = call.span(text);
        let edits = match accessors.get(text.word(at)) {
            Some((family, accessor)) if call.name.len() == 1 => {
                // No reading may have the branch of the call and that of the pipe together.
                if !rewriter.counts(place) {
                    place = rewriter.locate(design[family.members[0].0].name_token);
                }
                from_accessor(design, text, &call, accessor.op, &family.pipes.stem, &accessor.fixed)
            }
            _ => from_pasted_accessor(design, text, &call),
        };
        if let Some(edits) = edits {
            rewriter.change(Report::new(place, Fidelity::Exact, "the channel call is restored"), edits);
        }
    }
    for at in text.positions(|word| word == paste::MACRO) {
        if let Some(edits) = from_joined_accessor(design, text, at) {
            rewriter.change(
                Report::new(text.tokens[at].span, Fidelity::Exact, "the channel call is restored"),
                edits,
            );
        }
    }
    let marks = rewriter.marks();
    for site in site::sites(rewriter, text, |op| !INTEL_OPS.contains(&op)) {
        let is_argument = |&call: &ExprId| {
            let scope = channel_of(design, call).map(|(var, _)| design[var].scope);
            matches!(scope, Some(Scope::Parameter(function)) if design[function].is_kernel)
        };
        // Intel has standard OpenCL's pipes, which are arguments of kernels.
        if is_generated(site.call.span(text)) || site.uses.iter().any(is_argument) {
            continue;
        }
        let ported = match site.op {
            ChannelOp::PacketCount | ChannelOp::Capacity => Err((
                "a channel cannot tell how full or how deep it is",
                "count its items, or use a non-blocking call",
            )),
            _ if site.call.arguments.len() != 2 => {
                Err(("a channel has no reservations", "use the call with two arguments"))
            }
            op if op.blocks() => direct::to_channel(design, text, &site),
            _ => status::to_channel(design, text, &marks, &site),
        };
        let at = site.call.span(text);
        match ported {
            Ok(edits) => drop(
                rewriter.change(Report::new(at, Fidelity::Exact, "the pipe call is now a channel's"), edits),
            ),
            Err((why, help)) => rewriter.report(Report::new(at, Fidelity::Manual, why).help(help)),
        }
    }
}

fn from_joined_accessor(design: &Design, text: &Text, at: usize) -> Option<Vec<Edit>> {
    let (start, channel, close) = paste::parts(text, at)?;
    let call = Call { name: at..close + 1, ..Call::at(text, close)? };
    let op = INTEL_OPS.into_iter().find(|&op| prefix(op) == start)?;
    let axes = call.arguments.len().checked_sub(usize::from(op != ChannelOp::Read))?;
    from_accessor(design, text, &call, op, &line_of(&design.unit, channel), &vec![None; axes])
}

fn from_pasted_accessor(design: &Design, text: &Text, call: &Call) -> Option<Vec<Edit>> {
    let name: String =
        Some(call.name.clone()).filter(|name| name.len() > 1)?.map(|at| text.word(at)).collect();
    let (op, operand) = INTEL_OPS.into_iter().find_map(|op| Some((op, name.strip_prefix(prefix(op))?)))?;
    let axes = call.arguments.len().checked_sub(usize::from(op != ChannelOp::Read))?;
    from_accessor(design, text, call, op, operand.trim_start_matches('#'), &vec![None; axes])
}

fn from_accessor(
    design: &Design,
    text: &Text,
    call: &Call,
    op: ChannelOp,
    channel: &str,
    fixed: &[Option<u64>],
) -> Option<Vec<Edit>> {
    let axes = fixed.iter().filter(|index| index.is_none()).count();
    let mut kept: Vec<_> = call.arguments.get(..axes)?.iter().map(|index| text.span(index.clone())).collect();
    let subscript = |array: Expr, index: &Option<u64>| array.index(index.map_or_else(Expr::kept, Expr::name));
    let mut arguments = vec![fixed.iter().fold(Expr::name(channel), subscript)];
    if op != ChannelOp::Read {
        call.arguments.get(axes)?;
        kept.push(call.rest(&design.unit, text, axes));
        arguments.push(Expr::kept());
    }
    Some(splice(&design.unit, call.span(text), Expr::call(intel_name(op), arguments), &kept))
}
