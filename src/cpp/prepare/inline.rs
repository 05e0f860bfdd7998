//! Writes a function out where a kernel calls it, if it has a barrier or is a kernel itself.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::cpp::names::unused;
use crate::cpp::plan::Plan;
use crate::cpp::translate::declared_as;
use crate::cpp::work_items::{is_modified, reaches_barrier};
use crate::dialect::{Design, Hardware};
use crate::sema::*;

/// Takes one call in each statement. Those that it brings in get their turn in the next round.
pub(super) fn calls_that_wait(design: &Design, hardware: &Hardware, plan: &mut Plan) {
    let is_wanted = |function: FunctionId| design[function].is_kernel || reaches_barrier(design, function);
    let is_recursive = |function: FunctionId| {
        design[function].body.is_none_or(|body| design.callees(body).contains(&function))
    };
    let called: FxHashSet<_> = design
        .exprs
        .values()
        .filter_map(
            |expr| if let ExprKind::Call { function, .. } = expr.kind { Some(function) } else { None },
        )
        .collect();
    let wanted: FxHashSet<_> =
        called.into_iter().filter(|&function| is_wanted(function) && !is_recursive(function)).collect();
    for (kernel, _) in design.kernels().filter(|_| !wanted.is_empty()) {
        let is_ndrange = !design.kernel_shape(kernel).is_single_work_item;
        let mut innermost = BTreeMap::new();
        for call in design.exprs_of(kernel) {
            if let ExprKind::Call { function, .. } = design[call].kind
                && wanted.contains(&function)
                && (is_ndrange || design[function].is_kernel)
            {
                let first = innermost
                    .entry(design.stmt_of(call).expect("it is in the body"))
                    .or_insert((call, function));
                *first = (call, function).min(*first);
            }
        }
        for (stmt, (call, function)) in innermost {
            if can_move_out(design, stmt, call) && !hides_a_global(design, kernel, function) {
                inline(design, hardware, plan, stmt, call, function);
            }
        }
    }
}

/// Whether the call can run just before its statement.
fn can_move_out(design: &Design, stmt: StmtId, call: ExprId) -> bool {
    let mut users = std::iter::successors(design.parent_expr(call), |&inner| design.parent_expr(inner));
    let is_ordered = |user: ExprId| match design[user].kind {
        ExprKind::Binary(op, ..) => op.is_logical(),
        ref kind => matches!(kind, ExprKind::Conditional { .. } | ExprKind::Comma(..)),
    };
    let is_header = design[stmt]
        .parent
        .and_then(|outer| design.as_loop(outer))
        .is_some_and(|parts| parts.init == Some(stmt));
    let is_first = match design[stmt].kind {
        StmtKind::Declaration(id) => design[design[id].vars[0]].tokens.contains(design[call].tokens),
        ref kind => !matches!(kind, StmtKind::Loop(_)),
    };
    is_first && !is_header && !users.any(is_ordered)
}

fn hides_a_global(design: &Design, kernel: FunctionId, function: FunctionId) -> bool {
    let own: FxHashSet<_> = design
        .vars
        .values()
        .filter(|var| var.scope == Scope::Block(kernel) || var.scope == Scope::Parameter(kernel))
        .map(|var| &var.name)
        .collect();
    design
        .exprs_of(function)
        .filter_map(|expr| design.as_var(expr))
        .any(|var| design[var].scope == Scope::Program && own.contains(&design[var].name))
}

fn inline(design: &Design, hardware: &Hardware, plan: &mut Plan, stmt: StmtId, call: ExprId, id: FunctionId) {
    let (function, body) = (&design[id], design[id].body.expect("only defined functions are written out"));
    let fresh = |name: &str| unused(design, &format!("{name}_{}", call.0));
    let is_whole = matches!(design[stmt].kind, StmtKind::Expr(whole) if whole == call);
    let (result, done) =
        (fresh(&format!("{}_result", function.name)), fresh(&format!("{}_done", function.name)));

    let mut copy = Plan::new(&design.unit);
    let mut has_jump = false;
    for inner in design.stmts_in(body) {
        let tokens = design[inner].tokens;
        for label in design[inner].labels.iter().filter(|label| matches!(label.kind, LabelKind::Named(_))) {
            copy.replace(label.tokens.first, fresh(design.unit.text(label.tokens.first)));
        }
        match &design[inner].kind {
            StmtKind::Goto(name) => copy.replace(tokens.first.next(), fresh(name)),
            &StmtKind::Return(value) => {
                let value = value.map(|value| copy.render(design[value].outer_tokens()));
                let kept = value.map(|value| {
                    if is_whole { format!("(void)({value});") } else { format!("{result} = {value};") }
                });
                let is_last =
                    design[inner].parent == Some(body) && tokens.last.next() == design[body].tokens.last;
                has_jump |= !is_last;
                let text = if is_last {
                    kept.unwrap_or(";".into())
                } else {
                    format!("{{ {}goto {done}; }}", kept.map_or(String::new(), |kept| kept + " "))
                };
                copy.replace(tokens, text);
            }
            _ => {}
        }
        // The macro itself stays as it is, for the function's other callers.
        if !design[inner].labels.is_empty()
            || matches!(design[inner].kind, StmtKind::Goto(_) | StmtKind::Return(_))
        {
            plan.expand(design[inner].lead);
        }
    }
    plan.before(design[body].tokens.first);
    plan.after(design[body].tokens.last);

    let passes_itself = |&(var, argument): &(VarId, ExprId)| {
        matches!(design[argument].kind, ExprKind::Var(other) if design[other].name == design[var].name && !is_modified(design, hardware, other))
            && !is_modified(design, hardware, var)
    };
    let pairs: Vec<_> = function
        .parameters
        .iter()
        .copied()
        .zip(design[call].kind.operands())
        .filter(|pair| !passes_itself(pair))
        .collect();
    let (mut temporaries, mut parameters) = (String::new(), String::new());
    for &(var, argument) in &pairs {
        let mut value = plan.render(design[argument].outer_tokens());
        let is_hidden = |token| pairs.iter().any(|&(other, _)| design[other].name == design.unit.text(token));
        if design[argument].tokens.iter().any(is_hidden) {
            let temporary = fresh(&design[var].name);
            temporaries += &format!("{} = {value};\n", declared_as(plan, design, var, &temporary, false));
            value = temporary;
        }
        parameters += &format!("{} = {value};\n", declared_as(plan, design, var, &design[var].name, false));
    }
    let end = if has_jump { format!("\n{done}:;") } else { String::new() };
    let inside =
        [temporaries.as_bytes(), parameters.as_bytes(), &copy.verbatim(design[body].tokens), end.as_bytes()]
            .concat();
    let block = [
        format!("{{ /* {}() */\n\t", function.name).as_bytes(),
        &bstr::ByteSlice::replace(&inside[..], "\n", "\n\t"),
        b"\n}",
    ]
    .concat();
    let tokens = design[stmt].tokens;
    // New lines cannot go into a macro's body.
    plan.expand(tokens);
    if is_whole {
        return plan.replace(tokens, block);
    }
    let is_in_block = design.is_in_block(stmt);
    let (open, close) = if is_in_block { ("", "") } else { ("{\n", "\n}") };
    let declaration = format!("{open}{} {result};\n", design.types.name(function.returns));
    plan.wrap(tokens, [declaration.as_bytes(), &block, b"\n"].concat(), close);
    plan.replace(design[call].tokens, result);
}
