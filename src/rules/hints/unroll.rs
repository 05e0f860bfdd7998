use crate::dialect::{Amount, Hint, Unroll};
use crate::edit::Expr;
use crate::finding::Fidelity::{Approximate, Exact};
use crate::rules::engine::{Keep, Owner, Report, Rewriter, Rule, Unseen};
use crate::sema::{AnnotationId, StmtId, Syntax};

pub(super) const RULE: Rule = Rule {
    name: "unroll",
    explanation: "\
Translates unrolling, in all its spellings.

On Xilinx `#pragma unroll` only allows unrolling, and `opencl_unroll_hint` asks for it. A factor keeps its
spelling. A factor of 0 means no unrolling on Intel and full unrolling on Xilinx, so it is never copied.

Xilinx unrolls every loop inside a pipelined one and Intel does not, so a port to Intel spells those out.

```c
// Intel
#pragma unroll LANES
for (int i = 0; i < n; i++)

// Xilinx
__attribute__((opencl_unroll_hint(LANES)))
for (int i = 0; i < n; i++)
```",
    apply,
};

const SPELLINGS: &[&str] = &["unroll", "nounroll", "opencl_unroll_hint"];

fn apply(rw: &mut Rewriter) {
    let (design, unseen) = (rw.design, Unseen::new(rw));
    for (stmt, _) in design.loops() {
        let annotations = &design[stmt].annotations;
        let is_in_target_spelling =
            |id: &AnnotationId| matches!(design[*id].syntax, Syntax::Pragma(_)) == rw.goes_to_intel();
        let spelled = annotations.iter().filter(|&&id| rw.has_annotation(&[id], SPELLINGS));
        let (native, foreign): (Vec<_>, Vec<_>) = spelled.copied().partition(is_in_target_spelling);
        for (position, (id, hint)) in rw.open_hints(&[&native[..], &foreign].concat()).into_iter().enumerate()
        {
            let Hint::Unroll(unroll) = hint else { continue };
            let has_zero = design.amount(id, 0).is_some_and(|factor| factor.value == Some(0));
            if native.contains(&id) && (rw.goes_to_intel() || !has_zero) {
                continue;
            }
            if !native.contains(&id) && (position > 0 || !native.is_empty()) {
                rw.drop_hint(id, rw.dropped(id, "a loop takes one hint for unrolling"));
            } else {
                translate(rw, stmt, id, unroll);
            }
        }
        if rw.goes_to_intel() && native.is_empty() && foreign.is_empty() {
            spell_out(rw, stmt, &unseen);
        }
    }
}

fn translate(rw: &mut Rewriter, stmt: StmtId, id: AnnotationId, unroll: Unroll) {
    let design = rw.design;
    let hidden_zero = design.amount(id, 0).filter(|factor| factor.value == Some(0) && !factor.is_literal());
    let (unroll, keep, outcome) = match (unroll, hidden_zero) {
        (Unroll::Off, Some(factor)) if !rw.goes_to_intel() => {
            let factor = Expr::name(factor.operand());
            let text = Expr::choose(factor.clone(), factor, 1.into()).to_string();
            (
                Unroll::By(Amount { value: Some(1), text }),
                Keep::Original,
                (Exact, ", since 0 would unroll it fully"),
            )
        }
        (unroll, Some(_)) => (unroll, Keep::Original, (Approximate, ", since 0 would not unroll it")),
        (Unroll::By(factor), _) if rw.goes_to_intel() && opens_with_operand(rw, id) => {
            (Unroll::By(Amount { text: factor.operand(), ..factor }), Keep::Nothing, (Exact, ""))
        }
        (Unroll::Full, _) if !rw.design.facts().has_fixed_trips(stmt) => {
            let remark = "; it takes effect only if the compiler finds the trip count constant";
            (Unroll::Full, Keep::Nothing, (Approximate, remark))
        }
        (unroll, _) => (unroll, Keep::Nothing, (Exact, "")),
    };
    rw.translate_on_loop(stmt, id, Hint::Unroll(unroll), keep, outcome);
}

/// Whether the factor expands to the like of `(U) * 2`, of which Intel's pragma would read only the `U`.
fn opens_with_operand(rw: &Rewriter, id: AnnotationId) -> bool {
    let (design, factor) = (rw.design, &rw.design[id].arguments[0]);
    design.unit.text(factor.tokens.first) == "("
        && factor.value.is_none_or(|value| design[value].parentheses == 0)
}

/// The unrolling that Xilinx does unasked.
fn spell_out(rw: &mut Rewriter, stmt: StmtId, unseen: &Unseen) {
    const SHORT_LOOP: usize = 64;
    let (design, facts) = (rw.design, rw.design.facts());
    let at = rw.locate(design[stmt].tokens.first);
    if facts.is_unrolled(stmt) && !rw.design.runs_once(stmt) {
        let anchor = rw.anchor(Owner::Stmt(stmt));
        if anchor.is_some_and(|anchor| !unseen.precedes(design[stmt].lead, anchor, SPELLINGS)) {
            let message = "this loop got `#pragma unroll`: Xilinx unrolls it, since it is inside a pipeline";
            let hints = rw.spell(&[Hint::Unroll(Unroll::Full)]);
            rw.annotate(Owner::Stmt(stmt), hints, None, Report::new(at, Exact, message));
        }
    } else if !rw.has_annotation(&design[stmt].annotations, &["xcl_pipeline_loop"])
        && !facts.holds_rolled_loop(stmt)
        && let Some(values) = facts.counted(stmt).and_then(|it| it.values(design, SHORT_LOOP, &|_| None))
    {
        let message =
            format!("Vitis may unroll this loop of {} iterations unasked, and Intel may not", values.len());
        rw.report(
            Report::new(at, Approximate, message).help("add `#pragma unroll` if the design counts on it"),
        );
    }
}
