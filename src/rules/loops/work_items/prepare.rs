//! Brings an NDRange kernel into a shape that can be split. It stays an NDRange kernel.

use super::homes::Homes;
use super::regions::Regions;
use crate::edit::{Code, Editor, Expr};
use crate::preprocess::Tokens;
use crate::rules::engine::{Report, Rewriter};
use crate::sema::*;

/// Takes the first step that each kernel needs. The pass runs until none needs any.
pub fn apply(rw: &mut Rewriter) {
    let design = rw.design;
    for (kernel, function) in design.kernels().filter(|&(id, _)| !design.kernel_shape(id).is_single_work_item)
    {
        let (at, body) = (rw.locate(function.name_token), function.body.expect("kernels have bodies"));
        if !rw.counts(at) {
            continue;
        }
        let mut editor = rw.editor();
        copy_changed_arguments(rw, &mut editor, kernel);
        let regions = Regions::of(design, body).ok().filter(|_| editor.is_empty());
        let mut shared = Vec::from_iter(regions.iter().flat_map(|regions| regions.shared.iter().copied()));
        shared.retain(|&stmt| !matches!(design[stmt].kind, StmtKind::Block(_)));
        let mut branches: Vec<_> = shared.iter().flat_map(|&stmt| branches(design, stmt)).collect();
        branches.retain(|&branch| !matches!(design[branch].kind, StmtKind::Block(_)));
        branches.sort();
        branches.iter().for_each(|&branch| editor.add_braces(design, branch));
        for regions in regions.iter().filter(|_| branches.is_empty()) {
            for stmt in Homes::of(design, regions).divergent {
                spell_with_jumps(rw, &mut editor, stmt);
            }
        }
        if !editor.is_empty() {
            rw.commit(
                Report::note(
                    at,
                    format!("`{}` was reshaped for the loops over its work-items", function.name),
                ),
                editor,
            );
        }
    }
}

fn branches(design: &Program, stmt: StmtId) -> Vec<StmtId> {
    design.as_loop(stmt).map_or_else(|| design[stmt].kind.children().collect(), |parts| vec![parts.body])
}

/// Each work-item changes its own copy of an argument.
fn copy_changed_arguments(rw: &mut Rewriter, editor: &mut Editor, kernel: FunctionId) {
    let (design, body) = (rw.design, rw.design[kernel].body.expect("kernels have bodies"));
    let (mut outside, mut inside) = (Code::default(), Code::default());
    for &var in design[kernel].parameters.iter().filter(|&&var| design.facts().is_changed(var)) {
        let name = &design[var].name;
        let given = Expr::name(rw.name(rw.locate(design[var].name_token), &format!("{name}_given")));
        outside = outside.then(editor.declared_as(design, var, &given, false).init(Expr::name(name)));
        inside = inside.then(editor.declared_as(design, var, name, false).init(given));
    }
    if !outside.is_empty() {
        let (start, indentation) =
            (editor.gap_after(design[body].tokens.first), editor.inner_indentation(design, body));
        let closing = editor.open(start, &indentation, |rest| outside.then(Code::block(inside.then(rest))));
        let end = editor.gap_after(design[body].tokens.last.previous());
        editor.close(end, closing);
    }
}

/// Rewrites a statement so that its condition only guards a jump. Its branches are blocks already.
/// Statements around it must have had their turn.
fn spell_with_jumps(rw: &mut Rewriter, editor: &mut Editor, stmt: StmtId) {
    let (design, tokens) = (rw.design, rw.design[stmt].tokens);
    let mut label = |name: &str| rw.name(design.unit.locate(tokens.first), &format!("{name}_{}", stmt.0));
    match design[stmt].kind {
        StmtKind::If { condition, then, otherwise } => {
            let [skip, end] = ["otherwise", "end_if"].map(label);
            let jump = Code::goto(if otherwise.is_some() { &skip } else { &end });
            editor.wrap(design[condition].outer_tokens(), "!(", ")");
            editor.wrap(design[then].lead.previous(), "", format!(" {jump}"));
            editor.wrap(tokens, "", Code::blank().then(Code::label(&end)));
            if let Some(otherwise) = otherwise {
                editor.replace(design[otherwise].lead.previous(), format!("{} {skip}:", Code::goto(end)));
            }
        }
        StmtKind::Loop(parts) => {
            loop_with_jumps(design, editor, stmt, parts, &label("next_pass"));
            for &hint in &design[stmt].annotations {
                let report = super::drop_hint(
                    design,
                    editor,
                    hint,
                    "the work-items may leave this loop at different times",
                );
                rw.report(report);
            }
        }
        _ => {}
    }
}

fn loop_with_jumps(design: &Program, editor: &mut Editor, stmt: StmtId, parts: Loop, next: &str) {
    let (tokens, body) = (design[stmt].tokens, design[parts.body].tokens);
    let test = parts.condition.map(|it| Code::when_briefly(!editor.expr(design, it), Code::jump("break")));
    let (head, mut tail) = match parts.form {
        LoopForm::Do => (None, Code::from(test)),
        _ => (test, Code::from(parts.step.map(|step| editor.expr(design, step)))),
    };
    let is_own_continue = |inner: &StmtId| {
        matches!(design[*inner].kind, StmtKind::Continue)
            && design.ancestors(*inner).find(|&outer| design.as_loop(outer).is_some()) == Some(stmt)
    };
    let continues: Vec<_> = design.stmts_in(parts.body).filter(is_own_continue).collect();
    if !continues.is_empty() && !tail.is_empty() {
        tail = Code::label(next).then(tail);
        continues.into_iter().for_each(|inner| editor.replace(design[inner].tokens, Code::goto(next)));
    }
    // The header's names must not be hidden by those that the body declares, so the body stays a block.
    let init = parts.init.map(|init| (Code::written(editor.render(design[init].tokens)), &design[init].kind));
    let (opening, _, closing) = Code::around(|body| {
        let repeated = Code::while_loop(Expr::name("true"), Code::from(head).then(body).then(tail));
        match init {
            Some((init, StmtKind::Declaration(_))) => Code::block(init.then(repeated)),
            init => Code::from(init.map(|(init, _)| init)).then(repeated),
        }
    });
    editor.replace(Tokens::new(tokens.first, design[parts.body].lead.previous()), opening);
    let closing = Code::blank().then(closing);
    match parts.form {
        LoopForm::Do => editor.replace(Tokens::new(body.last.next(), tokens.last), closing),
        _ => editor.wrap(tokens, "", closing),
    }
}
