//! Writes other accesses to a buffer as subscripts: `vloadN` and `vstoreN`, Intel's load-store built-ins, and copies of
//! structs that do not divide a word. Their parts then move together again.

use super::{is_buffer, kernels};
use crate::dialect::Design;
use crate::edit::{Assumption, Code, Declaration, Expr};
use crate::facts::Use;
use crate::rules::engine::{Report, Rewriter};
use crate::sema::*;

pub(super) fn apply(rw: &mut Rewriter) {
    for kernel in kernels(rw) {
        for call in rw.design.exprs_of(kernel) {
            write_out(rw, kernel, call)
                .or_else(|| write_plainly(rw, kernel, call))
                .or_else(|| write_by_fields(rw, kernel, call));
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

/// Whether it may be evaluated once for each part of an access.
fn is_repeatable(design: &Design, expr: ExprId) -> bool {
    let effects = design.facts().effects_of(expr);
    effects.is_pure() && effects.reads.iter().all(|&var| design.facts().space(var) == Space::Private)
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

fn write_by_fields(rw: &mut Rewriter, kernel: FunctionId, element: ExprId) -> Option<()> {
    let (design, facts, mut editor) = (rw.design, rw.design.facts(), rw.editor());
    let (ExprKind::Index { base, index }, Type::Record(record)) =
        (&design[element].kind, design.types[design[element].ty])
    else {
        return None;
    };
    let (record, at) = (&design.types.records[record], rw.locate(design[element].tokens));
    let (ty, fields) = (record.name.as_ref()?, &record.members);
    let fills_a_lane = |it: &Member| {
        design.types.scalar(it.ty).is_some_and(|it| u64::from(it.size()) * fields.len() as u64 == record.size)
    };
    (!64u64.is_multiple_of(record.size)
        && fields.iter().all(fills_a_lane)
        && design.as_var(*base).is_some_and(|it| is_buffer(design, it))
        && facts.smallest_part(element) == element
        && is_repeatable(design, *index)
        && !(record.is_union || record.has_volatile_member || facts.is_volatile(element)))
    .then_some(())?;
    let whole = editor.expr(design, element);
    let parts = |whole: Expr| fields.iter().map(move |it| whole.clone().member(&it.name));
    match facts.use_of(element) {
        Use::Read => {
            editor.replace(design[element].tokens, Expr::list(parts(whole)).cast(ty).parenthesized())
        }
        Use::Assigned(assignment) => {
            let ExprKind::Assign { value, .. } = design[assignment].kind else { return None };
            let (stmt, name) = (design.as_statement(assignment)?, Expr::name(rw.name(at, "stored")));
            let declared = Declaration::new(ty, &name).init(editor.expr(design, value));
            let stores = parts(whole).zip(parts(name)).map(|(place, value)| place.assign(value));
            editor.replace_statement(
                design,
                stmt,
                Code::block(Code::from(declared).then(stores.collect::<Code>())),
            );
        }
        _ => return None,
    }
    editor.assume(Assumption::TypeOf(element));
    rw.restructure(kernel, Report::note(at, "this copy of a struct was written out by fields"), editor)
        .then_some(())
}
