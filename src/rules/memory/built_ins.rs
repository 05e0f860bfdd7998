//! Writes `vloadN`, `vstoreN` and Intel's load-store built-ins as subscripts, whose elements then move together again.

use super::is_repeatable;
use crate::edit::{Assumption, Code, Declaration, Expr};
use crate::rules::engine::{Report, Rewriter};
use crate::sema::*;

pub(super) fn write_out(rw: &mut Rewriter, kernel: FunctionId, call: ExprId) -> Option<()> {
    write_by_elements(rw, kernel, call).or_else(|| write_plainly(rw, kernel, call))
}

fn write_by_elements(rw: &mut Rewriter, kernel: FunctionId, call: ExprId) -> Option<()> {
    let (design, facts, mut editor) = (rw.design, rw.design.facts(), rw.editor());
    let (value, offset, pointer) = match design.as_builtin(call)? {
        (Builtin::VectorLoad { aligned: false, .. }, &[offset, pointer]) => (None, offset, pointer),
        (Builtin::VectorStore { aligned: false, rounding: None, .. }, &[value, offset, pointer]) => {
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
    (is_argument
        && is_global
        && !facts.is_volatile(call)
        && is_repeatable(design, offset)
        && is_repeatable(design, pointer))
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
            let part =
                |lane| if lanes == 1 { name.clone() } else { name.clone().member(format_args!("s{lane:x}")) };
            let stores = (0..lanes).map(|lane| element(lane).assign(part(lane)));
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

/// A built-in that asks for a coalescing unit asks for what a burst port does.
fn write_plainly(rw: &mut Rewriter, kernel: FunctionId, call: ExprId) -> Option<()> {
    let (design, mut editor) = (rw.design, rw.editor());
    let (builtin, arguments) = design.as_builtin(call)?;
    let (Builtin::Load(unit) | Builtin::Store(unit)) = builtin else { return None };
    let ExprKind::AddressOf(place) = design[design.written_expr(*arguments.first()?)].kind else {
        return None;
    };
    (unit != Lsu::Pipelined && !design.facts().is_volatile(call)).then_some(())?;
    let place = editor.expr(design, place);
    let access = match builtin {
        Builtin::Store(_) => {
            design.as_statement(call).map(|_| place.assign(editor.expr(design, arguments[1])))?
        }
        _ => place,
    };
    editor.replace(design[call].tokens, access);
    let report =
        Report::note(rw.locate(design[call].tokens), "this load-store built-in became a plain access");
    rw.restructure(kernel, report, editor).then_some(())
}
