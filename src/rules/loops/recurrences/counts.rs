//! A count under a condition becomes a sum, which Vitis adds up in a tree.

use super::{is_pipeline, loops_around};
use crate::dialect::Unroll;
use crate::edit::{Assumption, Expr};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::rules::loops::names::has_loose_directive;
use crate::sema::*;

pub(super) const RULE: Rule = Rule {
    name: "add-conditions",
    explanation: "\
Adds a condition to a count, where the lanes of an unrolled loop each raised it under one, for `--target vitis-cpp`.

Each lane's `if` puts an adder and a multiplexer behind those of the last lane, and the next iteration waits for all of
them. Vitis makes a tree of a plain sum of integers (UG1399, Optimizing Logic Expressions), so only one adder is waited for.

```c
// Before
#pragma unroll 8
for (int i = 0; i < n; i++) if (in[i] > limit) count++;

// After
#pragma unroll 8
for (int i = 0; i < n; i++) count += in[i] > limit ? 1 : 0;
```",
    apply: |rw| {
        for stmt in rw.design.stmts.ids() {
            add(rw, stmt);
        }
    },
};

fn add(rw: &mut Rewriter, stmt: StmtId) -> Option<()> {
    let (design, facts, function) = (rw.design, rw.design.facts(), rw.design[stmt].function);
    let StmtKind::If { condition, then, otherwise: None } = design[stmt].kind else { return None };
    let StmtKind::Expr(change) = design[design.unbraced(then)].kind else { return None };
    let (target, op) = match design[change].kind {
        ExprKind::Step { target, up, .. } => (target, if up { BinaryOp::Add } else { BinaryOp::Subtract }),
        _ => return None,
    };
    let count = design.as_var(target)?;
    let pipeline = loops_around(design, change).find(|&it| facts.is_rolled(it))?;
    let has_lanes = loops_around(design, change).next() != Some(pipeline)
        || matches!(design.unroll(pipeline), Some(Unroll::By(it)) if it.value > Some(1));
    let is_inside = |it: &&ExprId| design[pipeline].tokens.contains(design[**it].tokens);
    let scalar = design.types.scalar(design[count].ty);
    let qualifies = has_lanes
        && is_pipeline(design, pipeline)
        && design.types.is_integer(design[count].ty)
        && scalar != Some(Scalar::Bool)
        && design.types.scalar(design[design.written_expr(condition)].ty).is_some_and(|it| !it.is_float())
        && design[count].space == Space::Private
        && !design[count].is_volatile
        && !facts.is_addressed(count)
        && !design[pipeline].tokens.contains(design[count].name_token)
        && facts.uses(count).iter().filter(is_inside).count() == 1
        && design.stmts_in(stmt).all(|it| design[it].labels.is_empty())
        && !has_loose_directive(design, stmt, [].into_iter())
        && rw.may_restructure(function);
    qualifies.then_some(())?;

    let mut editor = rw.editor();
    let term = Expr::choose(editor.expr(design, condition), 1.into(), 0.into());
    let sum = editor.expr(design, target).update(op, term);
    editor.replace_statement(design, stmt, sum);
    editor.assume(Assumption::Form(design[change].tokens));
    editor.assume(Assumption::TypeOfVar(count));
    let message =
        format!("the condition is added to `{}`, so that its lanes form a tree", design[count].name);
    rw.restructure(function, Report::note(rw.locate(design[stmt].tokens.first), message), editor)
        .then_some(())
}
