//! Writes `vloadN` and `vstoreN` of a buffer as accesses to its elements, which then move together again.

use super::kernels;
use crate::edit::{Assumption, Code, Declaration, Expr};
use crate::rules::engine::{Report, Rewriter};
use crate::sema::*;

pub(super) fn apply(rw: &mut Rewriter) {
    for kernel in kernels(rw) {
        for call in rw.design.exprs_of(kernel) {
            write_out(rw, kernel, call);
        }
    }
}

/// Gives None for an expression that does not qualify.
fn write_out(rw: &mut Rewriter, kernel: FunctionId, call: ExprId) -> Option<()> {
    let (design, facts, mut editor) = (rw.design, rw.design.facts(), rw.editor());
    let (value, offset, pointer) = match design.as_builtin(call)? {
        (Builtin::VectorLoad { half: false, aligned: false }, &[offset, pointer]) => (None, offset, pointer),
        (Builtin::VectorStore { half: false, aligned: false, .. }, &[value, offset, pointer]) => {
            (Some(value), offset, pointer)
        }
        _ => return None,
    };
    let (ty, stmt, at) =
        (design[value.unwrap_or(call)].ty, design.stmt_of(call)?, rw.locate(design[call].tokens));
    let lanes = i64::from(design.types.lanes(ty)?.1);
    let is_argument = facts.objects_behind(pointer)?.iter().all(|it| design[kernel].parameters.contains(it));
    let is_global = matches!(
        design.types[design[pointer].ty],
        Type::Pointer { space: Space::Global | Space::Constant, .. }
    );
    // Both are evaluated once for each lane.
    let is_repeatable = |it: ExprId| {
        let effects = facts.effects_of(it);
        effects.is_pure() && effects.reads.iter().all(|&var| facts.space(var) == Space::Private)
    };
    (is_argument && is_global && !facts.is_volatile(call) && is_repeatable(offset) && is_repeatable(pointer))
        .then_some(())?;

    let (start, base) = (editor.expr(design, offset).cast("size_t") * lanes, editor.expr(design, pointer));
    let element = |lane: i64| base.clone().index(start.clone() + lane);
    match value {
        None => {
            let literal = Expr::call(format_args!("({})", design.types.name(ty)), (0..lanes).map(element));
            editor.replace(design[call].tokens, literal.parenthesized());
        }
        Some(value) => {
            matches!(design[stmt].kind, StmtKind::Expr(whole) if whole == call).then_some(())?;
            let name = Expr::name(rw.name(at, "stored"));
            let declared = Declaration::new(design.types.name(ty), &name).init(editor.expr(design, value));
            let stores =
                (0..lanes).map(|lane| element(lane).assign(name.clone().member(format_args!("s{lane:x}"))));
            editor.replace_statement(
                design,
                stmt,
                Code::block(Code::from(declared).then(stores.collect::<Code>())),
            );
        }
    }
    editor.assume(Assumption::Expansion(design[call].tokens.first.into()));
    editor.assume(Assumption::TypeOf(pointer));
    rw.restructure(kernel, Report::note(at, "this vector access was written out by elements"), editor)
        .then_some(())
}
