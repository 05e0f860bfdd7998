use super::loads;
use crate::finding::Fidelity::Approximate;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::{ExprKind, Space};
use crate::source::Edit;

pub(super) const RULE: Rule = Rule {
    name: "pipelined-loads",
    explanation: "\
Asks Intel's compiler for a pipelined load unit for each load from global memory.

The default unit gathers requests into bursts, and spends block RAM on that. A pipelined one needs little, and
is slower where addresses are consecutive. `hlsport optimize --pipelined-loads` applies this rule. It leaves
volatile loads, the load in `a[i] += x`, and loads that macros hide.

```c
// before
float x = in[i];

// after
float x = __pipelined_load(&in[i]);
```",
    apply,
};

fn apply(rw: &mut Rewriter) {
    let design = rw.design;
    let is_wanted = |&expr: &_| loads::is_load(design, expr) && design.space_of(expr) == Some(Space::Global);
    for load in design.functions.ids().flat_map(|function| design.exprs_of(function)).filter(is_wanted) {
        let Some(span) = loads::span(design, load) else {
            let report = Report::new(
                rw.locate(design[load].tokens),
                Approximate,
                "this load is inside a macro, so it was left",
            );
            rw.report(Report { fidelity: None, ..report });
            continue;
        };
        let star = design.unit[design[load].tokens.first].span;
        let opening = match design[load].kind {
            ExprKind::Deref(_)
                if star.before() == span.before() && design.unit.sources.text(star) == b"*" =>
            {
                Edit::replace(star, "__pipelined_load(")
            }
            _ => Edit::insert_before(span, "__pipelined_load(&"),
        };
        let report = Report::new(span, Approximate, "this load now goes through a pipelined unit");
        rw.change(report, vec![opening, Edit::insert_after(span, ")")]);
    }
}
