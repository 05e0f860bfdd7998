//! The order in which the work-items of a group make the channel calls of a loop.

use std::collections::BTreeSet;

use super::restart::ROUND_BARRIER;
use super::site::{channel_of, op_of};
use crate::dialect::{Design, Target};
use crate::edit::guard::{self, Guard, branches_parting};
use crate::edit::{Assumption, Code, Text, layout};
use crate::finding::Fidelity;
use crate::rules::engine::marks::Record;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::{BinaryOp, ExprId, ExprKind, FunctionId, StmtId, StmtKind, UnaryOp};
use crate::source::Span;

pub(in crate::rules) const RULE: Rule = Rule {
    name: "channel-order",
    explanation: "\
Keeps Intel's order of the channel calls in a loop of an NDRange kernel, with a barrier.

On Intel all work-items of a group make one pass of such a loop before any makes the next. On Xilinx each
work-item runs up to the next barrier. If the work-items may take different paths, no barrier is allowed, so the
loop is `manual`. It only gets a warning if it has a barrier, stands under a test such as `if (id == 0)`, or
lets the work-item pick the channel. Going to Intel, such a loop is `manual` unless barriers part its passes.

```c
// Intel
for (int row = 0; row < rows; row++)
    write_channel_intel(out, tile[row][get_local_id(0)]);

// Xilinx
for (int row = 0; row < rows; row++) {
    barrier(CLK_LOCAL_MEM_FENCE); /* hlsport: channel-order */
    write_pipe_block(out, &tile[row][get_local_id(0)]);
}
```",
    apply: |rewriter| {
        let design = rewriter.design;
        for (kernel, _) in design.kernels().filter(|_| super::site::has_calls(&design.unit)) {
            refuse_jumps(rewriter, kernel);
            guard_group_size(rewriter, kernel);
            if rewriter.target() == Target::Intel { refuse_unordered(rewriter, kernel) } else { keep(rewriter, kernel) }
        }
        if rewriter.target() == Target::Intel {
            remove_barriers(rewriter);
        }
    },
};

const GUARD_SUBJECT: &str = "the order of its channel calls";

fn refuse_jumps(rewriter: &mut Rewriter, kernel: FunctionId) {
    for jump in rewriter.design.interleaving_jumps(kernel) {
        let message =
            "this `goto` repeats a channel call, and only Intel lets the work-items take turns in each pass";
        let report = Report::new(rewriter.locate(rewriter.design[jump].tokens), Fidelity::Manual, message);
        rewriter.report(report.help("write the loop with `for` or `while`"));
    }
}

/// A group of one work-item has only one order.
fn guard_group_size(rewriter: &mut Rewriter, kernel: FunctionId) {
    let design = rewriter.design;
    let has_calls = || design.reachable_exprs(kernel).any(|expr| op_of(design, expr).is_some());
    if design.kernel_shape(kernel).required_group_size == Some([1; 3]) && has_calls() {
        let sizes =
            design[kernel].annotations.iter().filter(|&&it| design[it].name == "reqd_work_group_size");
        let sizes = sizes.flat_map(|&it| &design[it].arguments).filter_map(|size| size.value);
        let at = rewriter.locate(design[kernel].name_token);
        rewriter.guard(at, GUARD_SUBJECT, &Vec::from_iter(sizes.map(Assumption::Value)));
    }
}

fn keep(rewriter: &mut Rewriter, kernel: FunctionId) {
    let (design, facts) = (rewriter.design, rewriter.design.facts());
    let calls = || design.reachable_exprs(kernel).filter(|&expr| op_of(design, expr).is_some());
    let text = rewriter.text();
    let barrier = || Code::written(ROUND_BARRIER).followed_by(Record::new(RULE.name));
    for stmt in design.interleaving_loops(kernel) {
        let (at, Some(parts)) = (rewriter.locate(design[stmt].tokens.first), design.as_loop(stmt)) else {
            continue;
        };
        let controls = controls(design, stmt);
        if !controls.iter().all(|&control| facts.is_uniform(kernel, control)) {
            let message = "the work-items may take different paths to or through this loop, so its channel calls keep no order";
            let help = "let every work-item make the same passes or, if the order does not matter, switch this rule off here";
            // A loop that has a barrier already makes its passes together.
            let report = if facts.effects(stmt).barrier || may_have_one_user(design, kernel, stmt) {
                Report::new(at, Fidelity::Approximate, message).warning()
            } else {
                Report::new(at, Fidelity::Manual, message)
            };
            rewriter.report(report.help(help));
            continue;
        }
        // A barrier that other flags take away does not count.
        let waits = |other: StmtId| {
            matches!(design[other].kind, StmtKind::Expr(it) if design.is_barrier(it)
                && Guard::all(design, &text, at, "", &presence(design, &text, it, at)).is_empty())
        };
        let body: Vec<_> = match &design[parts.body].kind {
            StmtKind::Block(all) if !all.is_empty() => all.clone(),
            _ => vec![parts.body],
        };
        let skips = design.stmts_in(stmt).any(|inner| matches!(design[inner].kind, StmtKind::Continue));
        let ends_pass = !skips && waits(body[body.len() - 1]);
        let around = design[stmt].parent.into_iter().flat_map(|parent| design[parent].kind.children());
        let (before, after): (Vec<_>, Vec<_>) = around.filter(|&it| it != stmt).partition(|&it| it < stmt);
        // Calls outside the loop must not mix with its first or its last pass.
        let has_others = calls().any(|call| !design[stmt].tokens.contains(design[call].tokens));
        let is_parted = |next: Option<&StmtId>| {
            !has_others || design.is_in_block(stmt) && next.is_some_and(|&it| waits(it))
        };
        let needs = [
            !ends_pass && !waits(body[0]),
            ends_pass && !is_parted(before.last()),
            !ends_pass && !is_parted(after.first()),
        ];
        let ([at_top, on_entry, on_exit], mut editor) = (needs, rewriter.editor());
        at_top.then(|| editor.insert_before(design, body[0], barrier()));
        on_entry.then(|| editor.insert_before(design, stmt, barrier()));
        on_exit.then(|| editor.insert_after(design, stmt, barrier()));
        if needs.contains(&true) && rewriter.counts(at) {
            controls.iter().for_each(|&control| editor.assume(Assumption::Uniform(design[control].tokens)));
            let message = "this loop got a barrier, so that its channel calls happen in Intel's order";
            rewriter.commit(Report::new(at, Fidelity::Exact, message), editor);
        }
    }
}

/// What it takes for `call` to be compiled whenever `user` is.
fn presence(design: &Design, text: &Text, call: ExprId, user: Span) -> Vec<Assumption> {
    let (unit, name) = (&design.unit, design[call].tokens.first);
    let branches = branches_parting(unit, text, unit.use_site(name), user);
    let macros = unit.groups_of(name).filter_map(|group| unit.groups[group].called);
    branches.map(|it| Assumption::Choice(it.conditional)).chain(macros.map(Assumption::Definition)).collect()
}

/// Whether the loop looks as if no two work-items share a channel in it: an `if` around it singles one
/// of them out, or the work-item picks the channel of each call.
fn may_have_one_user(design: &Design, kernel: FunctionId, stmt: StmtId) -> bool {
    let varies = |expr| !design.facts().is_uniform(kernel, expr);
    let singles_out = |condition| {
        let mut pending = vec![condition];
        while let Some(test) = pending.pop() {
            match design[design.written_expr(test)].kind {
                ExprKind::Binary(BinaryOp::And, left, right) => pending.extend([left, right]),
                ExprKind::Binary(BinaryOp::Equal, ..) | ExprKind::Unary(UnaryOp::Not, _) if varies(test) => {
                    return true;
                }
                _ => {}
            }
        }
        false
    };
    let is_singled_out = design.ancestors(stmt).any(|outer| {
        matches!(design[outer].kind, StmtKind::If { condition, then, .. }
            if design[then].tokens.contains(design[stmt].tokens) && singles_out(condition))
    });
    let mut calls = calls_in(design, stmt);
    is_singled_out
        || calls
            .all(|call| channel_of(design, call).is_some_and(|(_, indexes)| indexes.into_iter().any(varies)))
}

/// The conditions that decide whether a work-item reaches the loop `stmt`, and how many passes it makes.
fn controls(design: &Design, stmt: StmtId) -> Vec<ExprId> {
    let condition = |outer: StmtId| match design[outer].kind {
        StmtKind::If { condition, .. } | StmtKind::Switch { value: condition, .. } => Some(condition),
        _ => design.as_loop(outer)?.condition,
    };
    let (mut found, mut pending, mut seen) = (Vec::new(), vec![stmt], rustc_hash::FxHashSet::default());
    while let Some(reached) = pending.pop() {
        let (function, around) = (design[reached].function, Vec::from_iter(design.ancestors(reached)));
        let outermost = around.iter().rev().find(|&&it| design.as_loop(it).is_some()).unwrap_or(&reached);
        let leaves = |&jump: &StmtId| {
            let is_break = matches!(design[jump].kind, StmtKind::Break);
            match design[jump].kind {
                StmtKind::Return(_) => design[jump].tokens.first < design[*outermost].tokens.last,
                StmtKind::Goto(_) => true,
                // The barrier starts the pass, so the loop's own `continue` does not pass it by.
                _ => {
                    design.jump_target(jump).is_some_and(|it| around.contains(&it) || is_break && it == stmt)
                }
            }
        };
        let jumps = design[function].body.into_iter().flat_map(|body| design.stmts_in(body)).filter(leaves);
        let deciding = jumps.flat_map(|jump| design.ancestors(jump)).chain(around.iter().copied());
        found.extend(deciding.chain(design.as_loop(reached).map(|_| reached)).filter_map(condition));
        for &call in design.facts().calls(function) {
            let whole = std::iter::successors(Some(call), |&inner| design.parent_expr(inner)).last();
            found.extend(whole.filter(|_| design.may_be_skipped(call)));
            pending.extend(design.stmt_of(call).filter(|&caller| seen.insert(caller)));
        }
    }
    found
}

fn refuse_unordered(rewriter: &mut Rewriter, kernel: FunctionId) {
    let design = rewriter.design;
    for stmt in design.interleaving_loops(kernel) {
        if !design.facts().effects(stmt).barrier || mixes_passes(design, stmt) {
            let message = "Intel lets the work-items take turns in each pass of this loop, which changes the order of its pipe calls";
            let help = "if the order does not matter, put a barrier at the start of the loop's body and one after the loop; else unroll it, or loop over the items in one work-item";
            let report = Report::new(rewriter.locate(design[stmt].tokens.first), Fidelity::Manual, message);
            rewriter.report(report.help(help));
        } else {
            guard_barriers(rewriter, stmt);
        }
    }
}

/// The channel calls in `stmt` and in the functions that it calls.
fn calls_in(design: &Design, stmt: StmtId) -> impl Iterator<Item = ExprId> {
    design.code_from(stmt).flat_map(|it| design.exprs_in(it)).filter(|&it| op_of(design, it).is_some())
}

/// Whether one channel is used on both sides of the start or the end of a pass, with no barrier in between.
fn mixes_passes(design: &Design, stmt: StmtId) -> bool {
    let Some(parts) = design.as_loop(stmt) else { return false };
    let waits = |it: StmtId| {
        let may_skip = matches!(design[it].kind, StmtKind::If { .. } | StmtKind::Switch { .. });
        !may_skip && design.facts().effects(it).barrier
    };
    let up_to_barrier = |stmts: &mut dyn Iterator<Item = StmtId>| {
        let calls = stmts.take_while(|&it| !waits(it)).flat_map(|it| calls_in(design, it));
        BTreeSet::from_iter(calls.filter_map(|call| Some(channel_of(design, call)?.0)))
    };
    let inside = |outer: StmtId| design.statements_of(outer);
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for outer in std::iter::once(stmt).chain(design.ancestors(stmt)).filter(|&it| design.is_in_block(it)) {
        let siblings = design[outer].parent.map(inside).unwrap_or_default();
        before.extend(siblings.iter().copied().rev().skip_while(|&it| it != outer).skip(1));
        after.extend(siblings.iter().copied().skip_while(|&it| it != outer).skip(1));
    }
    let body = inside(parts.body);
    let (head, tail) = (up_to_barrier(&mut body.iter().copied()), up_to_barrier(&mut body.into_iter().rev()));
    let (before, after) = (up_to_barrier(&mut before.into_iter()), up_to_barrier(&mut after.into_iter()));
    !(before.is_disjoint(&head) && head.is_disjoint(&tail) && tail.is_disjoint(&after))
}

/// Keeps other flags from taking the barriers out of the loop `stmt`, or out of the functions that it calls.
fn guard_barriers(rewriter: &mut Rewriter, stmt: StmtId) {
    let (design, text) = (rewriter.design, rewriter.text());
    for code in design.code_from(stmt) {
        let at = design.unit.use_site(design[code].tokens.first);
        let waits = |&expr: &ExprId| match design[expr].kind {
            ExprKind::Call { function, .. } => {
                design[function].body.is_some_and(|it| design.facts().effects(it).barrier)
            }
            _ => design.is_barrier(expr),
        };
        let needs = design.exprs_in(code).filter(waits).map(|call| presence(design, &text, call, at));
        rewriter.guard(at, GUARD_SUBJECT, &Vec::from_iter(needs.flatten()));
    }
}

/// The guards of a port to Xilinx go too, since this port has its own.
fn remove_barriers(rewriter: &mut Rewriter) {
    let unit = &rewriter.design.unit;
    for guard in guard::find(unit, &rewriter.text(), GUARD_SUBJECT) {
        let report = Report::new(guard, Fidelity::Exact, "the guard of the port to Xilinx is removed");
        rewriter.change(report, vec![layout::remove(unit, guard)]);
    }
    for mark in rewriter.marks().iter().filter(|mark| mark.record(RULE.name).is_some()) {
        let text = rewriter.text();
        let next = text.position(mark.span);
        if text.word_before(next, 5) == "barrier" && text.word_before(next, 1) == ";" {
            let report = Report::new(mark.span, Fidelity::Exact, "Intel keeps this order without a barrier");
            rewriter.change(report, vec![layout::remove(unit, text.tokens[next - 5].span.to(mark.span))]);
        }
    }
}
