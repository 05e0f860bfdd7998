//! On request, one floating-point sum becomes several that take turns.

use std::collections::BTreeSet;

use super::is_pipeline;
use crate::dialect::{Design, Hint, Split, Unroll};
use crate::edit::{Assumption, Code, Expr};
use crate::facts::Trace;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::rules::loops::counting::{hint_line, mentions};
use crate::sema::*;

pub const RULE: Rule = Rule {
    name: "partial-sums",
    explanation: "\
With `--reorder-sums`, splits a floating-point sum into parts that take turns, for `--target vitis-cpp`.

Intel's DSP blocks add to a `float` in each cycle. Vitis waits for its adder, which takes 4 to 7 cycles in real
reports, and does not reorder a sum (UG1399, Optimizing Logic Expressions). Parts hide that wait, but round
differently, so this is the one rewrite that changes results. Without the flag, the rule only names the sum.

The verdict is then `inconclusive`, until `hlsport check --ulp N` tests it. The port is written only if it
passes the check with its sums in their order.

```c
float sum_parts[8] = {0};
for (int i = 0; i < n; i++) {
    float sum_oldest = sum_parts[0] + sum;
    for (int part = 0; part < 7; part++) sum_parts[part] = sum_parts[part + 1];     // unrolled
    sum_parts[7] = sum_oldest;
    sum = 0;
    sum += in[i];
}
for (int part = 0; part < 8; part++) sum += sum_parts[part];
```",
    apply: |rw| {
        for (stmt, parts) in rw.design.loops() {
            split(rw, stmt, parts.body);
        }
    },
};

/// More than the cycles of any adder on an Alveo card.
const PARTS: i64 = 8;
const MOST_LANES: i64 = 16;

fn split(rw: &mut Rewriter, stmt: StmtId, body: StmtId) -> Option<()> {
    let (design, function) = (rw.design, rw.design[stmt].function);
    let leaves = |it: StmtId| matches!(design[it].kind, StmtKind::Goto(_) | StmtKind::Return(_));
    (is_pipeline(design, stmt) && design[stmt].labels.is_empty() && !design.stmts_in(stmt).any(leaves))
        .then_some(())?;
    let sums = sums_of(design, stmt);
    (!sums.is_empty() && rw.may_restructure(function)).then_some(())?;
    let at = rw.locate(design[stmt].tokens.first);
    let names = Vec::from_iter(sums.iter().map(|&var| &design[var].name[..])).join("` and `");
    if !rw.options.reorder_sums {
        let report = Report::note(at, format!("each iteration waits for the last one to add to `{names}`"));
        rw.report(report.help("`--reorder-sums` hides the wait, but changes how the sum is rounded"));
        return None;
    }

    let lanes = if let Some(Unroll::By(factor)) = design.unroll(stmt) { factor.value? } else { 1 };
    let (count, mut editor) = (PARTS * lanes.clamp(1, MOST_LANES), rw.editor());
    let unrolled = |end: i64, part: &Expr, work: Expr| {
        hint_line(design, &Hint::Unroll(Unroll::Full)).then(Code::counting(&part.to_string(), 0, end, work))
    };
    let registers = Hint::Partition(Split::registers()).write(design.dialect)?;
    let (mut before, mut turn, mut after) = <(Code, Code, Code)>::default();
    for &var in &sums {
        let sum = Expr::name(&design[var].name);
        let [parts, oldest] = ["parts", "oldest"].map(|it| Expr::name(rw.name(at, &format!("{sum}_{it}"))));
        let part = Expr::name(rw.name(at, "part"));
        let declared = editor.declared_as(design, var, parts.clone().index(count), true);
        let zero = Expr::list([0.into()]);
        before = before.then(declared.attribute(registers.inner()).init(zero));
        let next = parts.clone().index(part.clone() + 1);
        turn = turn
            .then(editor.declared_as(design, var, &oldest, true).init(parts.clone().index(0) + &sum))
            .then(unrolled(count - 1, &part, parts.clone().index(&part).assign(next)))
            .then(parts.clone().index(count - 1).assign(oldest))
            .then(sum.clone().assign(0));
        after = after.then(unrolled(count, &part, sum.update(BinaryOp::Add, parts.index(&part))));
    }
    let comment = Code::comment("The parts of a sum take turns, so that no iteration waits for the adder.");
    editor.insert_before(design, stmt, comment.then(before));
    match design[body].kind {
        StmtKind::Block(_) => editor.open_with(design, body, turn),
        _ => editor.insert_before(design, body, turn),
    }
    editor.insert_after(design, stmt, after);
    editor.assume(Assumption::Choices(design[stmt].tokens));
    let message = format!("`{names}` is now summed in {count} parts, which changes how it is rounded");
    // A change in a macro would need another round, which would split the sum again.
    (editor.expansions().is_empty() && rw.restructure(function, Report::note(at, message).warning(), editor))
        .then_some(())
}

/// The floating-point variables that a loop only adds to.
pub(super) fn sums_of(design: &Design, stmt: StmtId) -> BTreeSet<VarId> {
    let trace = design.facts().trace(design[stmt].function);
    let Some((id, parts)) = trace.loop_at(Trace::ROOT, stmt).zip(design.as_loop(stmt)) else {
        return BTreeSet::new();
    };
    trace.loops[id].carried.iter().copied().filter(|&var| is_sum(design, stmt, parts.body, var)).collect()
}

/// Whether the loop does nothing with a floating-point variable but add to it.
fn is_sum(design: &Design, stmt: StmtId, body: StmtId, var: VarId) -> bool {
    let facts = design.facts();
    let adds = |&change: &ExprId| {
        let is_own = |it: ExprId| design.as_var(it) == Some(var);
        let (target, term, uses) = match design[change].kind {
            ExprKind::Update { op: BinaryOp::Add | BinaryOp::Subtract, target, value, .. } => {
                (target, value, 1)
            }
            ExprKind::Assign { target, value } => match design[design.written_expr(value)].kind {
                ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, a, b) if is_own(a) => (target, b, 2),
                ExprKind::Binary(BinaryOp::Add, a, b) if is_own(b) => (target, a, 2),
                _ => return None,
            },
            _ => return None,
        };
        let is_statement = design.parent_expr(change).is_none()
            && design.stmt_of(change).is_some_and(|it| matches!(design[it].kind, StmtKind::Expr(_)));
        (is_statement && is_own(target) && !mentions(design, term).any(|it| it == var)).then_some(uses)
    };
    let changes =
        facts.assignments(var).iter().filter(|&&it| design[body].tokens.contains(design[it].tokens));
    let uses = facts.uses(var).iter().filter(|&&it| design[stmt].tokens.contains(design[it].tokens)).count();
    matches!(design.types.scalar(design[var].ty), Some(Scalar::Float | Scalar::Double))
        && design[var].space == Space::Private
        && !design[var].is_volatile
        && !facts.is_addressed(var)
        && !design[stmt].tokens.contains(design[var].name_token)
        && uses > 0
        && changes.map(adds).sum::<Option<usize>>() == Some(uses)
}
