use super::pass;
use crate::dialect::graph::ChannelGraph;
use crate::dialect::pipe_models;
use crate::dialect::{Design, Dialect, Target, vocabulary};
use crate::edit::{Text, layout};
use crate::finding::{Fidelity, Finding};
use crate::rules::engine::vendor_branches::vendor_of_macro;
use crate::rules::engine::{self, Keep, Options, Report, Rewriter, Rewritten, Rule};
use crate::rules::{hints, leftover};
use crate::source::{Diagnostic, Edit, Level};

pub(super) const RULE: Rule = Rule {
    name: "portable",
    explanation: "\
Leaves plain OpenCL C, for a CPU, a GPU or a soft GPU.

`hlsport portable` applies this rule. Each hint for an FPGA goes, unrolling too, and Intel's load-store built-ins become
plain accesses. A test of a vendor's macro becomes its outcome, so the same branches are compiled. A design with
channels, pipes or autorun kernels is refused: OpenCL does not promise to run two kernels at once.

```c
// before
#pragma ivdep
for (int i = 0; i < n; i++) out[i] = __pipelined_load(&in[i]);

// after
for (int i = 0; i < n; i++) out[i] = (in[i]);
```",
    apply,
};

/// Plain OpenCL C for `design`, or else why there is none.
pub fn portable(design: &Design) -> Result<Result<Rewritten, Finding>, Diagnostic> {
    if let Some(refusal) = refusal(design) {
        return Ok(Err(refusal));
    }
    // A port to the other vendor has to be rid of the same built-ins and headers.
    let target = if design.dialect == Dialect::Intel { Target::Vitis } else { Target::Intel };
    let mut rewritten = engine::run(
        design,
        &[pass(hints::VENDOR_CODE), pass(&[&RULE]), pass(&[&COMMENTS])],
        &Options::new(target),
    )?;
    rewritten.findings.retain(|finding| finding.rule == RULE.name || finding.is_manual());
    for dialect in [Dialect::Intel, Dialect::Xilinx] {
        let plain = engine::reread(&mut rewritten, dialect)?;
        leftover::scan(&mut rewritten, &plain);
    }
    rewritten.tidy_findings();
    Ok(Ok(rewritten))
}

fn refusal(design: &Design) -> Option<Finding> {
    let graph = ChannelGraph::of(design);
    let used = graph.accesses.iter().find_map(|access| Some(access.elements.first()?.channel));
    let autorun = || design.kernels().find(|&(id, _)| design.kernel_shape(id).is_autorun);
    let (token, message) = match used
        .or_else(|| design.vars.ids().find(|&var| pipe_models::is_extended(design, var)))
    {
        Some(var) => {
            let why = "its kernels must run at the same time, which plain OpenCL does not promise";
            (design[var].name_token, format!("this design needs the channel `{}`: {why}", design[var].name))
        }
        None => autorun().map(|(_, it)| {
            (
                it.name_token,
                format!("`{}` is an autorun kernel, and plain OpenCL starts none by itself", it.name),
            )
        })?,
    };
    let finding = Finding::new(RULE.name, Level::Error, design.unit.place(token), message);
    Some(Finding {
        fidelity: Some(Fidelity::Manual),
        ..finding.help("pass the data through a buffer, or merge the kernels")
    })
}

fn apply(rw: &mut Rewriter) {
    let (design, unit) = (rw.design, &rw.design.unit);
    let unused: std::collections::BTreeSet<_> = design.channels().map(|(_, var)| var.declaration).collect();
    for id in design.annotations.ids() {
        let is_on_channel =
            unused.iter().any(|&declaration| design[declaration].tokens.contains(design[id].tokens));
        if !is_on_channel && (design.vendor_of(id).is_some() || design[id].name == "opencl_unroll_hint") {
            let report = Report::new(
                rw.locate(design[id].tokens),
                Fidelity::Dropped,
                format!("`{}` was removed", rw.annotation_text(id)),
            );
            // One that hlsport wrote itself, a pass ago, is no news.
            let report = Some(report).filter(|report| !rw.is_generated(report.at));
            rw.replace_annotation(id, Vec::new(), Keep::Nothing, report);
        }
    }
    if rw.is_inactive_reading() {
        return;
    }
    for span in unused.into_iter().filter_map(|declaration| unit.written(design[declaration].tokens)) {
        rw.change(
            Report::new(span, Fidelity::Dropped, "this channel is never used, and was removed"),
            vec![layout::remove(unit, span)],
        );
    }
    let called = design.kernels().flat_map(|(_, kernel)| kernel.body).flat_map(|body| design.callees(body));
    for function in called.map(|id| &design[id]).filter(|function| function.body.is_none()) {
        let message = format!("`{}` has no body, and only an FPGA can take it from a library", function.name);
        rw.report(
            Report::new(rw.locate(function.name_token), Fidelity::Manual, message)
                .help("write it in OpenCL C"),
        );
    }
    let text = rw.text();
    for at in 0..text.tokens.len() {
        if let Some(edit) = settle(rw, &text, at) {
            let message = format!("`{}` means nothing outside its vendor's compiler", text.word(at));
            rw.change(Report::new(text.tokens[at].span, Fidelity::Exact, message), vec![edit]);
        }
    }
}

/// The edit that puts its value in the place of the vendor's macro at `at`.
fn settle(rw: &Rewriter, text: &Text, at: usize) -> Option<Edit> {
    let (unit, name) = (&rw.design.unit, text.word(at));
    vendor_of_macro(name)
        .or(vocabulary::identifier(name))
        .filter(|_| !name.starts_with("__") || vendor_of_macro(name).is_some())?;
    let definition =
        unit.symbols.find(name).and_then(|symbol| unit.defined.get(&symbol)).map(|&id| &unit.macros[id]);
    let (directive, truth) = (text.directive_around(at), u8::from(definition.is_some()));
    let (tokens, new) = match (text.word_before(at, 2), text.word_before(at, 1)) {
        ("OPENCL", "EXTENSION") | (_, "OPENCL_EXTENSION") => {
            return Some(layout::remove(unit, text.span(directive?)));
        }
        _ if name == "CLK_CHANNEL_MEM_FENCE" => (at..at + 1, "0".into()),
        _ if vendor_of_macro(name).is_none() => return None,
        (_, "define" | "undef") => return None,
        (_, "ifdef") => (at - 1..at + 1, format!("if {truth}")),
        (_, "ifndef") => (at - 1..at + 1, format!("if {}", 1 - truth)),
        (_, "defined") => (at - 1..at + 1, truth.to_string()),
        ("defined", "(") if text.word(at + 1) == ")" => (at - 2..at + 2, truth.to_string()),
        _ => (
            at..at + 1,
            definition.and_then(|it| it.body.first()).map_or("0", |token| &unit.symbols[token.symbol]).into(),
        ),
    };
    Some(Edit::replace(text.span(tokens), new))
}

/// There is no way back from plain OpenCL, so the comments that keep one go.
const COMMENTS: Rule = Rule {
    name: "portable-comments",
    explanation: "",
    apply: |rw| {
        for mark in rw.marks().iter().filter(|mark| mark.memo().is_some()) {
            let is_inline = !layout::ends_line(&rw.design.unit, mark.span);
            let edit =
                if is_inline { Edit::delete(mark.span) } else { layout::remove(&rw.design.unit, mark.span) };
            rw.change(
                Report::new(mark.span, Fidelity::Exact, "this comment is no longer needed"),
                vec![edit],
            );
        }
    },
};
