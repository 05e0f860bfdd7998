//! Finds the buffers whose reads, or whose writes, never meet a byte that the same launch has written.

use super::{buffers, kernels, without_macros};
use crate::dialect::Design;
use crate::edit::Assumption;
use crate::facts::{MacroNames, Poly, Trace};
use crate::rules::engine::Rewriter;
use crate::sema::{ExprKind, FunctionId, StmtId, StmtKind, VarId};

/// Pairs of accesses beyond which no proof is tried.
const MOST_PAIRS: usize = 4096;

/// The accesses of a buffer that need not wait for its writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Independent {
    Reads,
    Writes,
}

/// Later rewrites keep every dependence, so what is proved here still holds after them.
pub(super) fn record(rw: &mut Rewriter) {
    let (design, facts) = (rw.design, rw.design.facts());
    for kernel in kernels(rw).into_iter().filter(|&it| !may_jump_back(design, it)) {
        let (plain, named) = (facts.trace(kernel), std::cell::OnceCell::new());
        for var in buffers(design, kernel) {
            let own = plain.accesses.values().filter(|it| it.object == Some(var));
            let writes: u64 = own.clone().filter(|it| it.writes).map(|it| plain.copies(it.region)).sum();
            let is_updated = writes > 0 && own.clone().any(|it| !it.writes);
            for (which, matters) in [(Independent::Reads, is_updated), (Independent::Writes, writes > 1)] {
                let names = || MacroNames::within(design, design[kernel].tokens);
                let work_out = || facts.trace_with_macros(kernel, &names());
                if matters
                    && rw.independence(kernel, var, which).is_none()
                    && let Some(assumptions) = independence(design, named.get_or_init(work_out), var, which)
                {
                    rw.note_independent(
                        kernel,
                        var,
                        which,
                        [assumptions, unnamed(design, kernel, var, &names())].concat(),
                    );
                }
            }
        }
    }
}

/// A loop that a `goto` makes is not in the trace.
fn may_jump_back(design: &Design, kernel: FunctionId) -> bool {
    let body = design[kernel].body.into_iter();
    let all = body.flat_map(|body| design.callees(body)).chain([kernel]).filter_map(|it| design[it].body);
    all.flat_map(|body| design.stmts_in(body)).any(|it| matches!(design[it].kind, StmtKind::Goto(_)))
}

/// What the addresses of `buffer` rest on besides the macros that a trace names: the `#if`s of helpers, the
/// types of integers, and constants such as a `sizeof` or a macro that is defined inside the kernel.
fn unnamed(design: &Design, kernel: FunctionId, buffer: VarId, names: &MacroNames) -> Vec<Assumption> {
    let (facts, body) = (design.facts(), design[kernel].body.into_iter());
    let helpers: Vec<_> = body.clone().flat_map(|body| design.callees(body)).collect();
    let own = facts.trace(kernel).accesses.values().filter(|it| it.object == Some(buffer)).map(|it| it.expr);
    let steers = |&stmt: &StmtId| {
        matches!(design[stmt].kind, StmtKind::Loop(_) | StmtKind::If { .. } | StmtKind::Switch { .. })
    };
    let in_helpers = helpers.iter().filter_map(|&it| design[it].body).flat_map(|it| design.stmts_in(it));
    let heads = body.flat_map(|body| design.stmts_in(body)).filter(steers).chain(in_helpers);
    let is_named = |expr| {
        std::iter::successors(Some(expr), |&it| design.parent_expr(it))
            .any(|it| names.of(it, false).is_some())
    };
    let sources = facts.sources(own.chain(heads.flat_map(|stmt| design.own_exprs(stmt))));
    let fixed = sources.into_iter().filter_map(|expr| match design[expr].kind {
        ExprKind::Var(var) => design
            .types
            .scalar(design[var].ty)
            .filter(|it| !it.is_float())
            .map(|_| Assumption::TypeOfVar(var)),
        ExprKind::Integer(_) if !is_named(expr) => Some(Assumption::Value(expr)),
        _ => None,
    });
    helpers.iter().map(|&it| Assumption::Choices(design[it].tokens)).chain(fixed).collect()
}

/// What the proof rests on, if there is one.
fn independence(
    design: &Design,
    trace: &Trace,
    buffer: VarId,
    which: Independent,
) -> Option<Vec<Assumption>> {
    let is_lost = trace.accesses.values().any(|it| it.object.is_none() && it.is_global(design));
    let own = trace.accesses.ids().filter(|&id| trace.accesses[id].object == Some(buffer));
    let (writes, reads): (Vec<_>, Vec<_>) = own.partition(|&id| trace.accesses[id].writes);
    let reads = if which == Independent::Reads { reads } else { writes.clone() };
    (trace.is_complete && !is_lost && writes.len() * reads.len() <= MOST_PAIRS).then_some(())?;
    let assumptions = std::cell::RefCell::new(Vec::new());
    let fixed = |value: &Poly| without_macros(value, &mut assumptions.borrow_mut());
    let feeds =
        |write, read| trace.may_feed(write, read, &Poly::clone) && trace.may_feed(write, read, &fixed);
    let is_fed = writes.iter().any(|&write| reads.iter().any(|&read| feeds(write, read)));
    (!is_fed).then(|| assumptions.into_inner())
}
