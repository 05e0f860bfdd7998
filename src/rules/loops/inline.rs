use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::names::{declared_type_names, has_loose_directive, other_names};
use crate::dialect::Design;
use crate::edit::{Code, Editor, Expr};
use crate::preprocess::Tokens;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::*;

pub(super) const RULE: Rule = Rule {
    name: "inline",
    explanation: "\
Writes a function out where a kernel calls it, if it has a barrier or is a kernel itself.

The loops over work-items must end at each barrier, which they can only do in the kernel's own body. A kernel
gains ports and arguments that its callers do not have. Other helpers stay as they are.

```c
// Before
total += exchange(tile, value);

// After
int exchange_result;
{ /* exchange() */
    ...
    barrier(CLK_LOCAL_MEM_FENCE);
    exchange_result = tile[other];
}
total += exchange_result;
```",
    apply,
};

fn apply(rw: &mut Rewriter) {
    let design = rw.design;
    for (kernel, _) in design.kernels() {
        let is_ndrange = !design.kernel_shape(kernel).is_single_work_item;
        let must = |it: FunctionId| design[it].is_kernel || is_ndrange && super::reaches_barrier(design, it);
        for (report, editor) in calls_in(rw, kernel, &must) {
            rw.commit(report, editor);
        }
    }
}

pub(super) const LOOPS: Rule = Rule {
    name: "inline-loops",
    explanation: "\
Writes out a helper that holds a loop, where a loop of the kernel calls it, for `--target vitis-cpp`.

Intel inlines every function, and overlaps the calls. Vitis fills and drains the helper's pipeline for each. Once its loop
stands in the kernel, `interleave`, `flatten` and `unroll-short` can join it with the loop around it. The rule takes helpers
that work-items call, and those whose loop is the only one in the loop that calls them. A helper must return at its end.

```c
// Before
for (int x = 0; x < n; x++) out[x] = column_sum(in, x);

// After
for (int x = 0; x < n; x++) {
    float column_sum_result;
    { /* column_sum() */
        float sum = 0;
        for (int y = 0; y < ROWS; y++) sum += in[y * WIDTH + x];
        column_sum_result = sum;
    }
    out[x] = column_sum_result;
}
```",
    apply: |rw| {
        for (kernel, _) in rw.design.kernels() {
            let wanted = helpers_with_loops(rw, kernel);
            if !wanted.is_empty() && rw.may_restructure(kernel) {
                for (report, editor) in calls_in(rw, kernel, &|it| wanted.contains(&it)) {
                    rw.restructure(kernel, report, editor);
                }
            }
        }
    },
};

/// Writing out more calls than this costs the reader more than it is likely to save.
const MOST_CALLS: usize = 4;

fn helpers_with_loops(rw: &Rewriter, kernel: FunctionId) -> FxHashSet<FunctionId> {
    let (design, facts) = (rw.design, rw.design.facts());
    let rolled_in =
        |root| design.code_from(root).flat_map(|it| design.stmts_in(it)).filter(|&it| facts.is_rolled(it));
    let helper = |call: ExprId| {
        let ExprKind::Call { function, .. } = design[call].kind else { return None };
        let body = design[function].body.filter(|&it| facts.holds_rolled_loop(it))?;
        let around =
            Vec::from_iter(design.ancestors(design.stmt_of(call)?).filter(|&it| facts.is_rolled(it)));
        let pays =
            around.iter().any(|&it| rw.is_parallel_loop(it)) || rolled_in(*around.first()?).count() == 2;
        let leaves_early = |it: StmtId| {
            let is_last =
                design[it].tokens.last.next() == design[body].tokens.last && design[it].parent == Some(body);
            matches!(design[it].kind, StmtKind::Return(_) | StmtKind::Goto(_)) && !is_last
        };
        let has_static = |it| design.declared_by(it).any(|var| design[var].is_static);
        let is_plain = !design.stmts_in(body).any(|it| leaves_early(it) || has_static(it));
        (pays && is_plain && facts.calls(function).len() <= MOST_CALLS).then_some(function)
    };
    design.exprs_of(kernel).filter_map(helper).collect()
}

/// The changes that write out the `wanted` functions in a kernel. It takes one call in each statement.
/// Those that it brings in get their turn in the next round.
pub(in crate::rules) fn calls_in<'a>(
    rw: &mut Rewriter<'a>,
    kernel: FunctionId,
    wanted: &dyn Fn(FunctionId) -> bool,
) -> Vec<(Report, Editor<'a>)> {
    let (design, mut innermost, mut changes) = (rw.design, BTreeMap::new(), Vec::new());
    for call in design.exprs_of(kernel) {
        if let ExprKind::Call { function, .. } = design[call].kind
            && let Some(body) = design[function].body
            && wanted(function)
            && !design.callees(body).contains(&function)
        {
            let first =
                innermost.entry(design.stmt_of(call).expect("it is in the body")).or_insert((call, function));
            *first = (call, function).min(*first);
        }
    }
    for (stmt, (call, function)) in innermost {
        let at = rw.locate(design[call].tokens);
        if rw.counts(at)
            && super::can_run_first(design, call)
            && keeps_its_names(design, kernel, call, function)
        {
            let message = format!("`{}` was written out here", design[function].name);
            changes.push((Report::note(at, message), inline(rw, stmt, call, function)));
        }
    }
    changes
}

/// Whether each name in `function` means the same at the `call`, where the kernel's names and later macros are in scope.
fn keeps_its_names(design: &Design, kernel: FunctionId, call: ExprId, function: FunctionId) -> bool {
    let (unit, tokens) = (&design.unit, design[function].tokens);
    let Some((own_body, body)) = design[kernel].body.zip(design[function].body) else { return false };
    let is_own = |var: &&Var| var.scope.function() == Some(kernel);
    let mut own: FxHashSet<_> = design.vars.values().filter(is_own).map(|var| &var.name[..]).collect();
    own.extend(design.stmts_in(own_body).flat_map(|it| declared_type_names(design, it)));
    let globals = design.exprs_of(function).filter_map(|expr| design.as_var(expr));
    let globals = globals.filter(|&var| design[var].scope == Scope::Program).map(|var| &design[var].name[..]);
    let is_parameter = |word: &&str| design[function].parameters.iter().any(|&it| design[it].name == *word);
    let head = tokens.iter().take_while(|&it| it < design[body].tokens.first).map(|it| unit.text(it));
    let mut free = globals.chain(other_names(design, body)).chain(head.filter(|it| !is_parameter(it)));

    let at = design[call].tokens.first;
    let gap = if tokens.last < at { Tokens::new(tokens.last, at) } else { Tokens::new(at, tokens.first) };
    let redefined = crate::facts::macros_defined_in(design, gap);
    let called = tokens.iter().flat_map(|it| unit.groups_of(it)).filter_map(|it| unit.groups[it].called);
    let mut words =
        called.map(|it| &unit.symbols[unit.macros[it].name]).chain(tokens.iter().map(|it| unit.text(it)));
    !free.any(|it| own.contains(it)) && !words.any(|it| redefined.contains(it))
}

fn inline<'a>(rw: &mut Rewriter<'a>, stmt: StmtId, call: ExprId, id: FunctionId) -> Editor<'a> {
    let (design, facts, mut editor) = (rw.design, rw.design.facts(), rw.editor());
    let (function, site) = (&design[id], rw.locate(design[call].tokens));
    let is_whole = matches!(design[stmt].kind, StmtKind::Expr(whole) if whole == call);
    let result = (!is_whole).then(|| Expr::name(rw.name(site, &format!("{}_result", function.name))));

    let passes_itself = |&(var, argument): &(VarId, ExprId)| {
        let is_namesake = |other: VarId| design[other].name == design[var].name && !facts.is_changed(other);
        matches!(design[argument].kind, ExprKind::Var(other) if is_namesake(other)) && !facts.is_changed(var)
    };
    let mut pairs: Vec<_> = function.parameters.iter().copied().zip(design[call].kind.operands()).collect();
    pairs.retain(|pair| !passes_itself(pair));
    let (mut temporaries, mut parameters) = (Code::default(), Code::default());
    for &(var, argument) in &pairs {
        let mut value = editor.expr(design, argument);
        let is_hidden = |token| pairs.iter().any(|&(other, _)| design[other].name == design.unit.text(token));
        if design[argument].tokens.iter().any(is_hidden) {
            let temporary = Expr::name(rw.name(site, &design[var].name));
            temporaries = temporaries.then(editor.declared_as(design, var, &temporary, false).init(value));
            value = temporary;
        }
        parameters = parameters.then(editor.declared_as(design, var, &design[var].name, false).init(value));
    }
    let inside = temporaries.then(parameters).then(body(rw, &mut editor, call, id, result.as_ref()));
    let block = Code::written(format!("{{ /* {}() */", function.name))
        .then(inside.indented())
        .then(Code::written("}"));
    match result {
        None => editor.replace_statement(design, stmt, block),
        Some(result) => {
            let declared = editor.result_of(design, id, &result);
            editor.replace(design[call].tokens, result);
            editor.surround(design, stmt, Code::from(declared).then(block), Code::default());
        }
    }
    editor
}

/// A copy of the function's body with labels of its own, in which `return` sets `result`.
/// What follows `if (c) return;` becomes its `else`, and any other early `return` jumps to the end.
fn body(rw: &mut Rewriter, editor: &mut Editor, call: ExprId, id: FunctionId, result: Option<&Expr>) -> Code {
    let (design, mut copy) = (rw.design, rw.editor());
    let (body, site) = (design[id].body.expect("it is defined"), rw.locate(design[call].tokens));
    let (mut end, guards) =
        (None, if super::reaches_barrier(design, id) { Vec::new() } else { guard_clauses(design, body) });
    for inner in design.stmts_in(body) {
        let tokens = design[inner].tokens;
        for label in design[inner].labels.iter().filter(|label| matches!(label.kind, LabelKind::Named(_))) {
            copy.replace(label.tokens.first, rw.name(site, design.unit.text(label.tokens.first)));
        }
        match &design[inner].kind {
            StmtKind::Goto(name) => copy.replace(tokens.first.next(), rw.name(site, name)),
            &StmtKind::Return(value) => {
                let value = value.map(|value| copy.expr(design, value));
                let kept = value
                    .map(|value| result.map_or(value.clone().cast("void"), |it| it.clone().assign(value)));
                let is_last = ends_function(design, inner, &guards);
                let done = || rw.name(site, &format!("{}_done", design[id].name));
                let jump = (!is_last).then(|| Code::goto(end.get_or_insert_with(done)));
                copy.replace(tokens, Code::from(kept).then(jump).into_statement().on_one_line());
            }
            _ if design[inner].labels.is_empty() => continue,
            _ => {}
        }
        // A macro stays as it is for the function's other callers, so its call is written out.
        editor.expand(design[inner].lead);
    }
    for &guard in &guards {
        copy.wrap(design[guard].tokens, "", " else {");
        copy.wrap(design[body].tokens.last, "} ", "");
        editor.expand(design[guard].tokens.last);
    }
    editor.before(design[body].tokens.first);
    editor.after(design[body].tokens.last);
    Code::written(copy.verbatim(design[body].tokens)).then(end.map(Code::label))
}

/// The statements of the form `if (c) return;` that stand directly in a function's `body`, before its last.
fn guard_clauses(design: &Design, body: StmtId) -> Vec<StmtId> {
    let (mut stmts, is_whole) =
        (design.statements_of(body), !has_loose_directive(design, body, design[body].kind.children()));
    let returns = |arm| {
        design.statements_of(arm).last().is_some_and(|&it| matches!(design[it].kind, StmtKind::Return(_)))
    };
    stmts.pop();
    stmts.retain(|&it| {
        is_whole && matches!(design[it].kind, StmtKind::If { then, otherwise: None, .. } if returns(then))
    });
    stmts
}

/// Whether nothing runs after `stmt` in its function, once the `guards` have their `else`.
fn ends_function(design: &Design, mut stmt: StmtId, guards: &[StmtId]) -> bool {
    while let Some(parent) = design[stmt].parent.filter(|_| !guards.contains(&stmt)) {
        match &design[parent].kind {
            StmtKind::Block(stmts) if stmts.last() == Some(&stmt) => stmt = parent,
            StmtKind::If { .. } => stmt = parent,
            _ => return false,
        }
    }
    true
}
