//! Autorun kernels, which Xilinx does not have.

use std::collections::BTreeMap;

use super::compute_units::{self, ComputeIds};
use super::kernel_scope::needs_kernel_scope;
use super::restart::{RESTART, ROUND_BARRIER, Restart};
use crate::dialect::graph::{Instance, unit_kernel_name};
use crate::dialect::{Design, Hint, Target};
use crate::edit::guard::{self, branches_parting};
use crate::edit::{Code, Text, layout, line_of};
use crate::finding::Fidelity;
use crate::preprocess::Unit;
use crate::rules::engine::marks::{Marks, comment};
use crate::rules::engine::{Keep, Report, Rewriter, Rule, Unseen};
use crate::sema::*;
use crate::source::{Edit, Span};

pub(super) const RULE: Rule = Rule {
    name: "autorun",
    explanation: "\
Makes an autorun kernel an endless kernel that the host starts, one for each compute unit.

Intel starts an autorun kernel by itself, and again with fresh variables whenever it returns. On Xilinx the host
must enqueue it once, on a queue of its own or an out-of-order one, and never wait for it.

The body stays written once. Each compute unit is a kernel that calls it with its own number,
which the compiler folds. The way back restores the attribute and the single kernel.

```c
__attribute__((autorun, num_compute_units(2)))
kernel void stage() { ... get_compute_id(0) ... }
```

```c
kernel void stage_0() { while (1) stage_round(0); }
kernel void stage_1() { while (1) stage_round(1); }
static inline __attribute__((always_inline)) void stage_round(const size_t compute_id_0) { ... compute_id_0 ... }
```",
    apply: |rewriter| if rewriter.target() == Target::Intel { restore(rewriter) } else { make_endless(rewriter) },
};

const FLAG: &str = "HLSPORT_RESTART_";

fn make_endless(rewriter: &mut Rewriter) {
    let (design, unit) = (rewriter.design, &rewriter.design.unit);
    // Kernels that share the text of their attribute share a finding.
    let mut groups: BTreeMap<Span, Vec<_>> = BTreeMap::new();
    for (id, kernel) in design.kernels() {
        if let Some((annotation, _)) =
            design.hints(&kernel.annotations).find(|(_, hint)| *hint == Hint::Autorun)
        {
            let tokens = design[annotation].tokens;
            groups.entry(unit.spelled(tokens).unwrap_or_else(|| unit.locate(tokens))).or_default().push(id);
        }
    }
    let Some(text) = (!groups.is_empty()).then(|| rewriter.text()) else { return };
    let ids = ComputeIds::of(design, &text);
    let unseen = Unseen::new(rewriter);
    ids.pass_on(rewriter, &text);
    for (at, kernels) in groups {
        // The macro must be ported alike for the files that do use it.
        let is_unused = rewriter.made_up_for(unit.use_site(design[kernels[0]].name_token)).is_some();
        let report = match is_unused {
            true => Report::new(
                at,
                Fidelity::Dropped,
                "Xilinx has no autorun, and no kernel here uses this macro",
            ),
            false => host_report(design, at, &kernels),
        };
        for kernel in kernels {
            let body = design[design[kernel].body.expect("kernels have bodies")].tokens;
            if !rewriter.counts(at) && !rewriter.counts(unit.use_site(body.first)) {
                continue;
            }
            let (flag, definitions) = restart_flag(design, &text, at, kernel).unzip();
            let restart = Restart { flag, needs_barrier: !design.kernel_shape(kernel).is_single_work_item };
            let is_simple = Instance::all_of(design, kernel).len() == 1 && !ids.are_used_by(kernel);
            let in_place = match is_unused {
                true => Some(Vec::new()),
                false => is_simple.then(|| loop_in_place(design, &text, &unseen, kernel, &restart)).flatten(),
            };
            if in_place.is_some() && !is_unused {
                let at = unit.use_site(design[kernel].name_token);
                rewriter.guard(
                    at,
                    &compute_units::guard_subject(design, kernel),
                    &compute_units::counts(design, kernel),
                );
            }
            let edits = match in_place
                .map_or_else(|| compute_units::split(rewriter, &text, kernel, &restart, &ids), Ok)
            {
                Ok(edits) => edits,
                Err(refusal) => {
                    rewriter.report(refusal);
                    continue;
                }
            };
            if let Some(definitions) = definitions {
                rewriter.change(report.clone(), definitions);
            }
            rewriter.change(report.clone(), edits);
            for (annotation, hint) in design.hints(&design[kernel].annotations) {
                if matches!(hint, Hint::Autorun | Hint::ComputeUnits(_)) {
                    rewriter.replace_annotation(annotation, Vec::new(), Keep::Original, report.clone());
                }
            }
        }
    }
}

fn host_report(design: &Design, at: Span, kernels: &[FunctionId]) -> Report {
    let instances = kernels.iter().flat_map(|&kernel| Instance::all_of(design, kernel));
    let names: Vec<_> =
        instances.map(|instance| format!("`{}`", unit_kernel_name(design, instance))).collect();
    let names = match &names[..] {
        [first, second, _, _, _, .., last] => {
            format!("{} kernels: {first}, {second}, ..., {last}", names.len())
        }
        few => few.join(", "),
    };
    let size = design.kernel_shape(kernels[0]).required_group_size.filter(|&size| size != [1; 3]);
    let items = size.map_or("one work-item".into(), |[x, y, z]| format!("one work-group of {x} x {y} x {z}"));
    Report::new(at, Fidelity::Approximate, format!("Xilinx has no autorun, so the host must start {names}"))
        .warning()
        .help(format!("enqueue each once with {items}, on an out-of-order queue or one of its own, and never wait for it; \
             a pipeline that stalls for input holds back its last results, so ask Vitis HLS for a flushing one \
             (`config_compile -pipeline_style frp`)"))
}

/// For an attribute that only some builds have: a macro that is 1 in those and else 0, and its definitions.
fn restart_flag(
    design: &Design,
    text: &Text,
    attribute: Span,
    kernel: FunctionId,
) -> Option<(String, Vec<Edit>)> {
    let unit = &design.unit;
    let branches: Vec<_> =
        branches_parting(unit, text, attribute, unit.use_site(design[kernel].tokens.last)).collect();
    let (outermost, innermost) = (branches.first()?, branches.last()?);
    let owner = unit
        .macro_around(attribute)
        .map_or(&design[kernel].name[..], |id| &unit.symbols[unit.macros[id].name]);
    let flag = format!("{FLAG}{}", owner.to_ascii_uppercase());
    let last_arm = unit.branches.iter().rfind(|branch| branch.conditional == outermost.conditional)?;
    let end = text.span(text.directive_around(text.position(last_arm.body.after()))?);
    let edits = vec![
        layout::lines_after(unit, innermost.directive, Code::define(&flag, None, 1)),
        layout::lines_after(
            unit,
            end,
            Code::conditional(Code::directive("ifndef", &flag), Code::define(&flag, None, 0)),
        ),
    ];
    Some((flag, edits))
}

/// Puts the loop into the kernel's own body, unless it never ends as it is. None if a `return` is in the way.
fn loop_in_place(
    design: &Design,
    text: &Text,
    unseen: &Unseen,
    kernel: FunctionId,
    restart: &Restart,
) -> Option<Vec<Edit>> {
    let (unit, body) = (&design.unit, design[kernel].body?);
    let StmtKind::Block(stmts) = &design[body].kind else { return None };
    let span = unit.spelled(design[body].tokens)?;
    let skipped = unseen.words_among(design[body].tokens);
    let may_skip = |words: &[&str]| skipped.iter().any(|word| words.contains(&word.trim_start_matches('_')));
    if may_skip(&["return", "local", "constant"])
        || design.stmts_in(body).any(|it| matches!(design[it].kind, StmtKind::Return(_)))
    {
        return None;
    }
    if !may_skip(&["break", "goto"]) && stmts.last().is_some_and(|&last| is_endless(design, text, last, span))
    {
        return Some(Vec::new());
    }
    let vars = |stmt: &StmtId| {
        if let StmtKind::Declaration(it) = design[*stmt].kind { Some(&design[it].vars) } else { None }
    };
    let stays =
        |stmt| vars(stmt).is_some_and(|vars| vars.iter().any(|&var| needs_kernel_scope(&design[var])));
    let outside = &stmts[..stmts.iter().rposition(stays).map_or(0, |last| last + 1)];
    let is_same_each_round =
        |&var: &VarId| design[var].init.is_none() || design[var].is_static || design[var].constant.is_some();
    outside
        .iter()
        .all(|stmt| vars(stmt).is_some_and(|vars| vars.iter().all(is_same_each_round)))
        .then_some(())?;
    let start = match outside.last() {
        Some(&last) => unit.written_within(design[last].tokens, span)?,
        None => Span { end: span.start + 1, ..span },
    };
    let close = Span { start: span.end - 1, ..span };
    branches_parting(unit, text, start, close).next().is_none().then(|| wrap(unit, start, close, restart))
}

/// Whether it is a `while (1)` or its like that nothing leaves, in any build.
fn is_endless(design: &Design, text: &Text, stmt: StmtId, body: Span) -> bool {
    let (unit, Some(parts)) = (&design.unit, design.as_loop(stmt)) else { return false };
    let is_always_there = |span| branches_parting(unit, text, span, body.after()).next().is_none();
    let is_true = |test: ExprId| {
        let span = unit.locate(design[test].tokens);
        matches!(unit.sources.text(span), b"1" | b"true") && is_always_there(span)
    };
    let leaves =
        |inner: StmtId| design.ends_loop(inner, stmt) && !matches!(design[inner].kind, StmtKind::Return(_));
    is_always_there(unit.use_site(design[stmt].tokens.first))
        && parts.condition.is_none_or(is_true)
        && !design.stmts_in(stmt).any(leaves)
}

/// The starts of the lines between two places that take part in indentation.
fn indented_lines(unit: &Unit, after: Span, before: Span) -> impl Iterator<Item = Span> {
    let file = &unit.sources[after.file];
    let starts = std::iter::successors(Some(after.end), move |&at| Some(file.next_line_start(at))).skip(1);
    let starts =
        starts.take_while(move |&start| start < file.line_start(before.start)).filter(move |&start| {
            let is_continued = file.bytes[..start as usize].trim_ascii_end().ends_with(b"\\");
            start < file.line_end(start) && file.bytes[start as usize] != b'#' && !is_continued
        });
    starts.map(move |start| Span { start, end: start, ..after })
}

/// Loops over all between `start` and the brace `close`.
fn wrap(unit: &Unit, start: Span, close: Span, restart: &Restart) -> Vec<Edit> {
    let (opening, closing) = restart.parts();
    let opening = opening.followed_by(comment(RESTART));
    let has_own_lines = unit.macro_around(close).is_none() && layout::starts_line(unit, close);
    let Some(line_end) = layout::bare_line_end(unit, start).filter(|_| has_own_lines) else {
        return vec![
            Edit::insert_after(start, Code::blank().followed_by(opening).as_ref()),
            Edit::insert_before(close, closing.on_one_line().followed_by("").as_ref()),
        ];
    };
    let (step, fitted) = (layout::indent_step(unit, close), |code: Code| layout::fitted(unit, close, code));
    let mut edits = vec![Edit::replace(line_end, fitted(Code::blank().then(opening.indented())))];
    edits.extend(indented_lines(unit, start, close).map(|line| Edit::replace(line, step.clone())));
    edits.push(Edit::insert_before(close, fitted(closing.indented().then(Code::blank()))));
    edits
}

fn restore(rewriter: &mut Rewriter) {
    let (design, unit) = (rewriter.design, &rewriter.design.unit);
    let marks = rewriter.marks();
    let has_flag = || unit.symbols.iter().any(|word| word.starts_with(FLAG));
    if !marks.iter().any(|mark| mark.strip(RESTART).is_some()) && !has_flag() {
        return;
    }
    let text = rewriter.text();
    let mut ids = compute_units::restore_ids(design, &text);
    for (kernel, function) in design.kernels() {
        let Some(StmtKind::Block(stmts)) = function.body.map(|body| &design[body].kind) else { continue };
        let Some((stmt, parts)) = stmts.last().and_then(|&last| Some((last, design.as_loop(last)?))) else {
            continue;
        };
        let unwrapped = || {
            let guards = guard::find(unit, &text, &compute_units::guard_subject(design, kernel));
            let removals = guards.into_iter().map(|guard| layout::remove(unit, guard));
            Some(unwrap(design, &marks, kernel, stmt, parts)?.into_iter().chain(removals).collect())
        };
        let edits = compute_units::join(design, &marks, kernel).or_else(unwrapped);
        let Some(edits) = edits else { continue };
        let at = unit.spelled(design[stmt].tokens).unwrap_or_else(|| unit.locate(design[stmt].tokens));
        let report = Report::new(at, Fidelity::Exact, "this autorun kernel starts again by itself");
        rewriter.change(report.clone(), edits);
        rewriter.change(report, std::mem::take(&mut ids));
    }
    for span in flag_definitions(&text) {
        let report =
            Report::new(span, Fidelity::Exact, "the attribute alone says whether a kernel starts again");
        rewriter.change(report, vec![layout::remove(unit, span)]);
    }
}

fn flag_definitions(text: &Text) -> impl Iterator<Item = Span> {
    let named =
        (2..text.tokens.len()).filter(move |&at| text.word(at).starts_with(FLAG) && text.word(at - 2) == "#");
    named.filter_map(|at| match (text.word(at - 1), text.word(at + 1)) {
        ("define", "1") => Some(text.span(at - 2..at + 2)),
        ("ifndef", _) if text.word(at + 6) == "endif" => Some(text.span(at - 2..at + 7)),
        _ => None,
    })
}

/// Undoes [`wrap`].
fn unwrap(
    design: &Design,
    marks: &Marks,
    kernel: FunctionId,
    stmt: StmtId,
    parts: Loop,
) -> Option<Vec<Edit>> {
    let unit = &design.unit;
    let (whole, body) = (unit.spelled(design[stmt].tokens)?, unit.spelled(design[parts.body].tokens)?);
    let mark = marks.after(Span { end: body.start + 1, ..body }).iter().find(|mark| mark.text == RESTART)?;
    let StmtKind::Block(inside) = &design[parts.body].kind else { return None };
    let last = inside.last().and_then(|&last| unit.written_within(design[last].tokens, body));
    let barrier = last.filter(|&last| {
        line_of(unit, last) == ROUND_BARRIER && !design.kernel_shape(kernel).is_single_work_item
    });
    let (head, tail) =
        (whole.before().to(mark.span), barrier.unwrap_or(Span { start: body.end - 1, ..body }).to(whole));
    let mut edits = vec![layout::remove(unit, head), layout::remove(unit, tail)];
    if layout::starts_line(unit, head)
        && layout::starts_line(unit, tail)
        && unit.macro_around(whole).is_none()
    {
        let step = layout::indent_step(unit, whole);
        let has_step = |line: &Span| unit.sources[line.file].indentation(line.start).starts_with(&step);
        let lines = indented_lines(unit, head, tail).filter(has_step);
        edits.extend(lines.map(|line| Edit::delete(Span { end: line.start + step.len() as u32, ..line })));
    }
    Some(edits)
}
