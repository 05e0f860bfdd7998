use std::collections::BTreeMap;

use crate::dialect::{Amount, Hint, Unroll};
use crate::finding::Fidelity::{Approximate, Dropped};
use crate::rules::engine::{Keep, Owner, Report, Rewriter, Rule, Unseen};
use crate::sema::{AnnotationId, StmtId};
use crate::source::Span;

pub(super) const RULE: Rule = Rule {
    name: "pipeline",
    explanation: "\
Asks Xilinx for the pipelining that Intel does by default, and translates `ii` and its absence.

Intel pipelines every loop of a single-work-item kernel. Xilinx unrolls all that is inside a pipelined loop,
so only a loop with no rolled loop inside it, or in a function that it calls, gets `xcl_pipeline_loop`.

`#pragma ii` is a requirement, and Xilinx's interval is a target. A port to Intel therefore writes `ii`
only with `--require-ii`, since it fails the build where it cannot be met. `disable_loop_pipelining` is
`xcl_pipeline_loop(0)`, which AMD's front end reads as it does `pipeline off`. So is `max_concurrency 1`.

```c
// Intel
for (int row = 0; row < rows; row++)
    for (int col = 0; col < cols; col++)

// Xilinx
for (int row = 0; row < rows; row++)
    __attribute__((xcl_pipeline_loop))
    for (int col = 0; col < cols; col++)
```",
    apply: |rw| if rw.goes_to_intel() { to_intel(rw) } else { to_xilinx(rw) },
};

const DECISIVE: &[&str] = &["ii", "disable_loop_pipelining", "xcl_pipeline_loop"];

/// Whether the hint allows one iteration at a time.
fn is_serial(rw: &Rewriter, hint: AnnotationId) -> bool {
    rw.design[hint].name == "max_concurrency" && rw.design.amount(hint, 0).is_some_and(|it| it.text == "1")
}

fn to_xilinx(rw: &mut Rewriter) {
    let (design, facts) = (rw.design, rw.design.facts());
    // The loops that one place in a macro's body gives rise to must all want the hint.
    let mut loops_at = BTreeMap::<Span, Vec<StmtId>>::new();
    for (stmt, _) in design.loops() {
        let annotations = &design[stmt].annotations;
        let has_xilinx_hint = rw.has_annotation(annotations, &["xcl_pipeline_loop"]);
        for (id, hint) in rw.open_hints(annotations) {
            match hint {
                Hint::Pipeline(_) | Hint::NoPipeline if has_xilinx_hint => {
                    rw.drop_hint(id, rw.dropped(id, "the loop has a hint for Xilinx already"));
                }
                Hint::NoPipeline => rw.translate(id, hint, Keep::Nothing, Approximate, ""),
                Hint::Pipeline(_) if facts.is_pipelined(stmt) => {
                    rw.translate(
                        id,
                        hint,
                        Keep::Original,
                        Approximate,
                        ", which is a target and no requirement",
                    );
                }
                Hint::Pipeline(_) => {
                    let report =
                        rw.dropped(id, "Xilinx pipelines only a rolled loop with no rolled loop inside");
                    rw.drop_hint(
                        id,
                        report.warning().help("unroll the inner loops, or merge the nest into one loop"),
                    );
                }
                _ if is_serial(rw, id)
                    && !facts.is_unrolled(stmt)
                    && !rw.has_annotation(annotations, DECISIVE) =>
                {
                    rw.translate(id, Hint::NoPipeline, Keep::Original, Approximate, "");
                }
                _ => {}
            }
        }
        if let Some(anchor) = rw.anchor(Owner::Stmt(stmt)) {
            loops_at.entry(anchor).or_default().push(stmt);
        }
    }
    let unseen = Unseen::new(rw);
    for (anchor, loops) in loops_at {
        let wants = |&stmt: &StmtId| {
            !rw.has_annotation(&design[stmt].annotations, DECISIVE) && facts.is_pipelined(stmt)
        };
        if !loops.iter().all(wants) || unseen.precedes(design[loops[0]].lead, anchor, DECISIVE) {
            continue;
        }
        let at = rw.locate(design[loops[0]].tokens.first);
        if may_hold_rolled_loop(&unseen, anchor) {
            let message = "this loop got no hint to pipeline it: other flags put a rolled loop inside";
            rw.report(
                Report::new(at, Dropped, message).help("Vitis pipelines long innermost loops by itself"),
            );
        } else {
            let report = Report::new(
                at,
                Approximate,
                "this loop got `xcl_pipeline_loop`: Intel pipelines it by default",
            );
            rw.annotate(Owner::Stmt(loops[0]), rw.spell(&[Hint::Pipeline(None)]), None, report);
        }
    }
}

/// Whether a branch inside the loop at `anchor` has a loop that nothing unrolls.
fn may_hold_rolled_loop(unseen: &Unseen, anchor: Span) -> bool {
    let count = |names: &[&str]| unseen.words_in(anchor).filter(|word| names.contains(word)).count();
    count(&["for", "while"]) > count(&["unroll", "opencl_unroll_hint"])
}

fn to_intel(rw: &mut Rewriter) {
    let (design, unseen) = (rw.design, Unseen::new(rw));
    for (stmt, _) in design.loops() {
        let has_intel_hint = rw.has_annotation(&design[stmt].annotations, &["ii", "disable_loop_pipelining"]);
        for (id, hint) in rw.open_hints(&design[stmt].annotations) {
            match hint {
                Hint::Pipeline(_) | Hint::NoPipeline if has_intel_hint => {
                    rw.drop_hint(id, rw.dropped(id, "the loop has a hint for Intel already"));
                }
                Hint::NoPipeline => {
                    let is_named = design.amount(id, 0).is_some_and(|zero| !zero.is_literal());
                    let keep = if is_named { Keep::Original } else { Keep::Nothing };
                    rw.translate_on_loop(stmt, id, hint, keep, (Approximate, ""));
                }
                Hint::Pipeline(interval) => leave_to_intel(rw, stmt, id, interval, &unseen),
                _ => {}
            }
        }
    }
}

fn leave_to_intel(
    rw: &mut Rewriter,
    stmt: StmtId,
    id: AnnotationId,
    interval: Option<Amount>,
    unseen: &Unseen,
) {
    let facts = rw.design.facts();
    if !facts.runs_as_single_work_item(rw.design[stmt].function) {
        let reason = "Intel overlaps the work-items of an NDRange kernel, and does not pipeline its loops";
        return rw.drop_hint(id, rw.dropped(id, reason));
    }
    match interval {
        Some(interval) if rw.options.require_ii && interval.value.is_none_or(|value| value > 0) => {
            let outcome = (Approximate, ", which fails the build if it cannot be met");
            rw.translate_on_loop(stmt, id, Hint::Pipeline(Some(interval)), Keep::Nothing, outcome);
        }
        Some(interval) if interval.text != "1" => {
            let report = rw.dropped(id, "Intel pipelines the loop at the lowest interval that it can");
            rw.drop_hint(id, report.help(format!("`--require-ii` writes `#pragma ii {interval}`")));
        }
        _ => {
            // The way back finds an innermost loop by itself.
            let is_found = facts.is_pipelined(stmt)
                && rw.design.unroll(stmt) != Some(Unroll::Full)
                && rw.anchor(Owner::Stmt(stmt)).is_some_and(|anchor| !may_hold_rolled_loop(unseen, anchor));
            let keep = if is_found { Keep::Nothing } else { Keep::Original };
            let message = format!("`{}` is what Intel does by default", rw.annotation_text(id));
            rw.replace_annotation(id, vec![], keep, Report::new(rw.place_of(id), Approximate, message));
        }
    }
}
