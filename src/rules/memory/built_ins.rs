//! Writes `vloadN`, `vstoreN`, Intel's load-store built-ins and the copies of a work-group as subscripts, whose elements
//! then move together again.

use super::fields::lane_of;
use super::is_repeatable;
use crate::dialect::signature::WorkSize;
use crate::edit::{Assumption, Code, Declaration, Expr};
use crate::rules::engine::{Report, Rewriter};
use crate::rules::loops::can_run_first;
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
    let is_global = design.types.is_buffer(design[pointer].ty);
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
            let part = |lane| if lanes == 1 { name.clone() } else { lane_of(&name, lane as u8) };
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

/// Lets the work-items of a group share an `async_work_group_copy`, and wait for each other before they go on.
pub(super) fn share_copy(rw: &mut Rewriter, kernel: FunctionId, call: ExprId) -> Option<()> {
    let (design, mut editor) = (rw.design, rw.editor());
    let (Builtin::AsyncCopy { strided: false }, &[to, from, count, event]) = design.as_builtin(call)? else {
        return None;
    };
    let axes =
        WorkSize::of(design, kernel).into_iter().filter(|it| matches!(it, WorkSize::Global(_))).count();
    let (stmt, at) = (design.stmt_of(call)?, rw.locate(design[call].tokens));
    let element = |pointer| {
        design
            .types
            .pointee(design[design.written_expr(pointer)].ty)
            .or_else(|| design.types.pointee(design[pointer].ty))
    };
    (axes > 0
        && can_run_first(design, call)
        && element(to) == element(from)
        // The built-in copies the fourth lane of such a vector too.
        && element(to).and_then(|it| design.types.lanes(it)).is_none_or(|(_, lanes)| lanes != 3)
        && [to, from, count, event].into_iter().all(|it| is_repeatable(design, it)))
    .then_some(())?;

    let query = |name: &str, axis: usize| Expr::call(name, [Expr::from(axis as i64)]);
    let outwards = (0..axes - 1).rev();
    let own = outwards.fold(query("get_local_id", axes - 1), |outer, axis| {
        outer * query("get_local_size", axis) + query("get_local_id", axis)
    });
    let items = (0..axes).map(|axis| query("get_local_size", axis)).reduce(|all, size| all * size)?;
    let index = Expr::name(rw.name(at, "copied"));
    let [to, from, count, event] = [to, from, count, event].map(|it| editor.expr(design, it));
    let head = Code::for_head(
        Declaration::new("size_t", &index).init(own),
        index.clone().lt(count),
        index.clone().update(BinaryOp::Add, items),
    );
    let wait = Expr::call("barrier", [Expr::written("CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE")]);
    let copy = Code::braced(head, to.index(&index).assign(from.index(&index))).then(wait);
    if design.as_statement(call).is_some() {
        editor.replace_statement(design, stmt, copy);
    } else {
        editor.replace(design[call].tokens, event);
        editor.surround(design, stmt, copy, Code::default());
    }
    rw.restructure(kernel, Report::note(at, "the work-items share this copy"), editor).then_some(())
}
