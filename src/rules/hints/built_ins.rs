use crate::dialect::{Dialect, Hint};
use crate::edit::{Text, layout};
use crate::finding::Fidelity::{Approximate, Exact};
use crate::rules::engine::marks::{Mark, Memo};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::{Builtin, FunctionId, Space, StmtKind};
use crate::source::Edit;
use crate::source::text::one_line;

pub(super) const RULE: Rule = Rule {
    name: "load-store",
    explanation: "\
Turns Intel's load-store built-ins into plain accesses, and `__fpga_reg(x)` into `x`.

Xilinx chooses its ports and registers by itself. The access is pipelined with its loop in a single-work-item
kernel. The body of an NDRange kernel that uses the built-ins goes into an `xcl_pipeline_workitems` block,
if it has no barrier and no rolled loop.

```c
// Intel
float x = __pipelined_load(&in[i]);

// Xilinx
float x = /* hlsport: only on Intel: __pipelined_load */(in[i]);
```",
    apply,
};

/// The same for plain OpenCL C, which has no pipelines to ask for.
pub(super) const PLAIN: Rule = Rule { apply: make_all_plain, ..RULE };

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Register,
    Load,
    /// Its second argument, the size of the cache, goes into the comment.
    CachedLoad,
    Store,
}

fn kind_of(name: &str) -> Option<Kind> {
    Some(match name {
        "__fpga_reg" | "__builtin_fpga_reg" => Kind::Register,
        "__pipelined_load" | "__prefetching_load" | "__burst_coalesced_load" => Kind::Load,
        "__burst_coalesced_cached_load" => Kind::CachedLoad,
        "__pipelined_store" | "__burst_coalesced_store" => Kind::Store,
        _ => return None,
    })
}

/// Works on the tokens as written, which reaches every branch and macro body at once.
fn apply(rw: &mut Rewriter) {
    if rw.goes_to_intel() {
        for mark in rw.marks().iter() {
            restore(rw, mark);
        }
    } else if rw.design.unit.symbols.iter().any(|name| kind_of(name).is_some()) {
        make_all_plain(rw);
        for (kernel, _) in rw.design.kernels() {
            pipeline_work_items(rw, kernel);
        }
    }
}

fn make_all_plain(rw: &mut Rewriter) {
    let text = rw.text();
    for at in 0..text.tokens.len() {
        make_plain(rw, &text, at);
    }
}

fn make_plain(rw: &mut Rewriter, text: &Text, at: usize) -> Option<()> {
    let (unit, name) = (&rw.design.unit, text.word(at));
    let kind = kind_of(name)?;
    let (mut edits, mut kept) = (Vec::new(), name.to_owned());
    if matches!(text.word_before(at, 1), "define" | "undef" | "ifdef" | "ifndef" | "defined") {
        return None;
    }
    if kind != Kind::Register {
        let close = text.partner(at + 1).filter(|&close| text.word(at + 1) == "(" && close > at + 2)?;
        let comma = text
            .find_outside_brackets(at + 2..close, ",")
            .filter(|&comma| comma > at + 2 && comma + 1 < close);
        let pointer = at + 2..if kind == Kind::Load { close } else { comma? };
        if text.word(pointer.start) == "&" && text.is_postfix(pointer.start + 1..pointer.end) {
            edits.push(Edit::delete(text.tokens[pointer.start].span));
        } else {
            let span = text.span(pointer.clone());
            edits.extend([Edit::insert_before(span, "*("), Edit::insert_after(span, ")")]);
        }
        if kind == Kind::Store {
            edits.push(Edit::replace(text.tokens[pointer.end].span, " ="));
        } else if kind == Kind::CachedLoad {
            kept = format!("{name}, {}", one_line(unit.sources.text(text.span(pointer.end + 1..close))));
            edits.push(Edit::delete(text.span(pointer.end..close)));
        }
    }
    let span = text.tokens[at].span;
    // After a `/`, the comment would open a line comment.
    let space = if unit.sources[span.file].bytes[..span.start as usize].ends_with(b"/") { " " } else { "" };
    edits.push(Edit::replace(span, format!("{space}{}", Memo::Only(Dialect::Intel, &kept))));
    let plain = if kind == Kind::Register { "its argument" } else { "a plain access" };
    rw.change(Report::new(span, Approximate, format!("`{name}` became {plain}")), edits).then_some(())
}

fn restore(rw: &mut Rewriter, mark: &Mark) -> Option<()> {
    let Memo::Only(Dialect::Intel, kept) = mark.memo()? else { return None };
    let (name, cache) = kept.split_once(',').unwrap_or((kept, ""));
    let (kind, text) = (kind_of(name)?, rw.text());
    let mut edits = vec![Edit::replace(mark.span, name)];
    if kind != Kind::Register {
        let open = text.position(mark.span);
        let close = text.partner(open).filter(|&close| text.word(open) == "(" && close > open + 1)?;
        let end = if kind == Kind::Store { text.find_outside_brackets(open + 2..close, "=")? } else { close };
        if text.word(open + 1) == "*" && text.partner(open + 2) == Some(end - 1) {
            edits.extend([text.span(open + 1..open + 3), text.tokens[end - 1].span].map(Edit::delete));
        } else if text.is_postfix(open + 1..end) {
            edits.push(Edit::insert_before(text.tokens[open + 1].span, "&"));
        } else {
            return None;
        }
        let after_place = text.tokens[end - 1].span.after();
        match kind {
            Kind::Store => edits.push(Edit::replace(after_place.to(text.tokens[end].span), ",")),
            Kind::CachedLoad => edits.push(Edit::insert_after(after_place, format!(",{cache}"))),
            _ => {}
        }
    }
    rw.change(Report::new(mark.span, Exact, format!("`{name}` was restored")), edits).then_some(())
}

fn pipeline_work_items(rw: &mut Rewriter, kernel: FunctionId) -> Option<()> {
    let (design, unit) = (rw.design, &rw.design.unit);
    let body = design[kernel].body?;
    let StmtKind::Block(all) = &design[body].kind else { return None };
    let built_ins: Vec<_> =
        design.reachable_exprs(kernel).filter_map(|expr| Some(design.as_builtin(expr)?.0)).collect();
    // Local and constant variables must be declared in the kernel's outermost block.
    let is_shared = |&stmt: &_| match design.stmts[stmt].kind {
        StmtKind::Declaration(it) => design[it].vars.iter().any(|&var| design[var].space != Space::Private),
        _ => false,
    };
    let wants = built_ins.iter().any(|it| matches!(it, Builtin::Load(_) | Builtin::Store(_)))
        && !built_ins.contains(&Builtin::Barrier)
        && !all.iter().any(is_shared)
        && !design.kernel_shape(kernel).is_single_work_item
        && !rw.design.facts().holds_rolled_loop(body);
    let whole = unit.spelled(design[body].tokens).filter(|_| wants)?;
    let [open, close] =
        [design[body].tokens.first, design[body].tokens.last].map(|it| unit.written_within(it, whole));
    let (attribute, memo) =
        (Hint::PipelineWorkItems(None).write(Dialect::Xilinx)?, Memo::Implied(Dialect::Intel));
    let (open, close) = (open?, close?);
    let edits = vec![
        Edit::insert_after(open, layout::fitted(unit, open, format!("\n\t{attribute} {memo} {{"))),
        Edit::insert_before(close, layout::fitted(unit, close, b"\t}\n")),
    ];
    let message = format!("the work-items of `{}` are pipelined, as they are on Intel", design[kernel].name);
    rw.change(Report::new(rw.locate(design[kernel].name_token), Approximate, message), edits).then_some(())
}
