//! Writes an index that a work-item moves by a fixed step as a formula in its loop's counter.

use super::{is_buffer, kernels};
use crate::dialect::Design;
use crate::edit::{Assumption, Expr};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::rules::loops::counting::{Counting, greatest, index_type, is_harmless, mentions};
use crate::rules::loops::lifetimes;
use crate::sema::*;

pub const RULE: Rule = Rule {
    name: "running-indexes",
    explanation: "\
Computes an index from its loop's counter where a work-item moves it step by step, for `--target vitis-cpp`.

Work-items that take turns inside a loop would each keep such an index in an array, where nothing shows that those of
neighbours lie side by side. As a formula it needs no array, and the lanes of a load move together.

```c
int c = get_global_id(0);
for (int k = 0; k < planes; k++) { out[c] = in[c]; c += size; }
```

```c
for (int k = 0; k < planes; k++) { out[(c + k * size)] = in[(c + k * size)]; }
```",
    apply: |rw| {
        let design = rw.design;
        for kernel in kernels(rw).into_iter().filter(|&it| !design.kernel_shape(it).is_single_work_item) {
            let own = design[kernel].body.into_iter().flat_map(|body| &design.facts().effects(body).assigns);
            for &var in own {
                solve(rw, kernel, var);
            }
        }
    },
};

/// A statement `var += step;`, and the loop whose body holds it.
struct Move {
    stmt: StmtId,
    step: ExprId,
    looped: Option<Counting>,
}

fn solve(rw: &mut Rewriter, kernel: FunctionId, var: VarId) -> Option<()> {
    let (design, facts, ty) = (rw.design, rw.design.facts(), rw.design[var].ty);
    (facts.is_assigned(var) && index_type(design, ty).is_some() && !facts.is_addressed(var)).then_some(())?;
    let block = design[lifetimes::declaration(design, var)?].parent.filter(|_| design[var].init.is_some())?;
    let moves: Vec<_> =
        facts.assignments(var).iter().map(|&it| as_move(design, block, it)).collect::<Option<_>>()?;
    let text = |it: ExprId| design.unit.expanded_text(design[it].tokens);
    let is_unique = |var: VarId| {
        let own = design.vars.values().filter(|it| it.scope.function() == Some(kernel));
        own.filter(|it| it.name == design[var].name).count() <= 1
    };
    // It is spelled again wherever the index is used.
    let is_steady = |expr: ExprId| {
        let mut vars = mentions(design, expr);
        let is_outer = |var: VarId| {
            lifetimes::declaration(design, var).is_none_or(|it| design[it].parent == Some(block))
        };
        design[expr].ty == ty
            && is_harmless(design, expr)
            && vars.all(|it| !facts.is_changed(it) && is_unique(it) && is_outer(it))
    };
    let fits = |it: &Move| {
        text(it.step) == text(moves[0].step)
            && is_steady(it.step)
            && it
                .looped
                .is_none_or(|own| design[own.counter].ty == ty && is_steady(own.start) && is_steady(own.end))
    };
    let is_in_subscript = |&used: &ExprId| {
        let mut users = std::iter::successors(Some(used), |&it| design.parent_expr(it));
        users.any(|it| matches!(design[it].kind, ExprKind::Index { base, .. } if design.as_var(base).is_some_and(|it| is_buffer(design, it))))
    };
    let hides_counter = |it: &Move| {
        it.looped.is_some_and(|own| {
            facts.effects(own.body).assigns.iter().any(|&it| design[it].name == design[own.counter].name)
        })
    };
    (moves.iter().all(fits)
        && moves.iter().any(|it| it.looped.is_some())
        && !moves.iter().any(hides_counter)
        && facts.uses(var).iter().any(is_in_subscript)
        && matches!(design[block].kind, StmtKind::Block(_))
        && design.stmts_in(block).all(|it| design[it].labels.is_empty()))
    .then_some(())?;

    let mut editor = rw.editor();
    let is_moved = |used: ExprId| moves.iter().any(|it| design[it.stmt].tokens.contains(design[used].tokens));
    for &used in facts.uses(var).iter().filter(|&&it| !is_moved(it)) {
        if let Some(count) = moves_before(design, &moves, used) {
            let moved = Expr::name(&design[var].name) + count * converted(design, moves[0].step);
            editor.replace(design[used].tokens, moved.parenthesized());
        }
    }
    for own in &moves {
        editor.remove_statement(design, own.stmt);
        editor.assume(Assumption::Expansion(design[own.step].tokens));
        own.looped.iter().for_each(|it| editor.assume(Assumption::TypeOf(design.written_expr(it.start))));
    }
    editor.assume(Assumption::TypeOfVar(var));
    editor.assume(Assumption::Choices(design[block].tokens));
    let message = format!("`{}` is computed from its loop's counter", design[var].name);
    rw.restructure(kernel, Report::note(rw.locate(design[var].name_token), message), editor).then_some(())
}

/// None unless the assignment runs once in `block`, or once in each iteration of a loop there.
fn as_move(design: &Design, block: StmtId, assignment: ExprId) -> Option<Move> {
    let ExprKind::Update { op: BinaryOp::Add, value: step, .. } = design[assignment].kind else {
        return None;
    };
    let stmt = design.as_statement(assignment)?;
    let parent = design[stmt].parent?;
    if parent == block {
        return Some(Move { stmt, step, looped: None });
    }
    let looped = Counting::over_range(design, design[parent].parent?)?;
    let is_regular =
        looped.body == parent && design[looped.stmt].parent == Some(block) && !design.jumps_out(parent);
    (is_regular && matches!(design[parent].kind, StmtKind::Block(_))).then_some(Move {
        stmt,
        step,
        looped: Some(looped),
    })
}

/// `expr` with its implicit conversion written out, since the formula around it would convert it to something else.
fn converted(design: &Design, expr: ExprId) -> Expr {
    let (spelled, ty) = (Expr::of(design, expr), design[expr].ty);
    if design[design.written_expr(expr)].ty == ty { spelled } else { spelled.cast(design.types.name(ty)) }
}

/// How many moves have been made where `used` stands. None if there is none.
fn moves_before(design: &Design, moves: &[Move], used: ExprId) -> Option<Expr> {
    let (place, mut terms, mut more) = (design[used].tokens, Vec::new(), 0);
    for own in moves {
        let is_passed = design[own.stmt].tokens.last < place.first;
        match own.looped {
            Some(looped) if design[looped.stmt].tokens.contains(place) => {
                terms.push(Expr::name(&design[looped.counter].name) - converted(design, looped.start));
                more += i64::from(is_passed);
            }
            Some(looped) if is_passed => {
                let end = converted(design, looped.end) + i64::from(looped.is_inclusive);
                let (start, ty) =
                    (converted(design, looped.start), design.types.name(design[looped.counter].ty));
                terms.push(greatest(design, end.cast(&ty), start.clone().cast(&ty)) - start);
            }
            _ => more += i64::from(is_passed),
        }
    }
    terms.into_iter().chain((more > 0).then(|| more.into())).reduce(|sum, term| sum + term)
}
