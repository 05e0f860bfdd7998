//! Finds the buffers whose reads, or whose writes, never meet a byte that the same launch has written.

use super::{buffers, kernels};
use crate::dialect::Design;
use crate::edit::Assumption;
use crate::facts::{AccessId, MacroNames, Route, Trace};
use crate::rules::engine::Rewriter;
use crate::sema::{ExprKind, FunctionId, StmtId, StmtKind, VarId};

/// Pairs of accesses beyond which no proof is tried.
const MOST_PAIRS: usize = 1024;

/// The accesses of a buffer that need not wait for its writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Independent {
    Reads,
    Writes,
    /// Its reads, within one iteration of so many loops. Each ends the body of the one before, and the first the kernel.
    ReadsInBatch(usize),
}

/// Later rewrites keep every dependence, so what is proved here still holds after them.
pub(super) fn record(rw: &mut Rewriter) {
    let design = rw.design;
    for kernel in kernels(rw) {
        let trace = design.facts().trace(kernel);
        for var in buffers(design, kernel) {
            let own = trace.accesses.values().filter(|it| it.object == Some(var));
            let writes: u64 = own.filter(|it| it.writes).map(|it| trace.copies(it.region)).sum();
            for (which, matters) in
                [(Independent::Reads, is_updated(trace, var)), (Independent::Writes, writes > 1)]
            {
                let holds = |trace: &Trace| {
                    let pairs = pairs(design, trace, var, which == Independent::Writes);
                    pairs.is_some_and(|all| {
                        all.into_iter().all(|it| trace.may_follow(design, it, 0, &[]).is_none())
                    })
                };
                if matters
                    && rw.independence(kernel, var, which).is_none()
                    && let Some(assumptions) = proof(design, kernel, var, &holds)
                {
                    rw.note_independent(kernel, var, which, assumptions);
                }
            }
        }
    }
}

pub(super) fn is_updated(trace: &Trace, buffer: VarId) -> bool {
    let has = |writes| trace.accesses.values().any(|it| it.object == Some(buffer) && it.writes == writes);
    has(false) && has(true)
}

/// Each write of `buffer` with each read, or else with each write. None if the trace may lack one.
pub(super) fn pairs(
    design: &Design,
    trace: &Trace,
    buffer: VarId,
    writes: bool,
) -> Option<Vec<[AccessId; 2]>> {
    let is_lost = trace.accesses.values().any(|it| it.object.is_none() && it.is_global(design));
    // The proofs pass over work-items that would race, and atomic functions do not.
    let is_atomic = trace.accesses.values().any(|it| it.object == Some(buffer) && it.route == Route::Atomic);
    // A loop that a `goto` makes is not in the trace.
    let mut code =
        trace.frames.values().filter_map(|it| design[it.function].body).flat_map(|it| design.stmts_in(it));
    let may_jump_back = code.any(|it| matches!(design[it].kind, StmtKind::Goto(_)));
    let [first, second] = [true, writes].map(|writes| {
        let own = trace.accesses.iter().filter(|(_, it)| it.object == Some(buffer) && it.writes == writes);
        Vec::from_iter(own.map(|(id, _)| id))
    });
    let is_sound = trace.is_complete
        && !is_lost
        && !is_atomic
        && !may_jump_back
        && first.len() * second.len() <= MOST_PAIRS;
    is_sound
        .then(|| first.iter().flat_map(|&write| second.iter().map(move |&other| [write, other])).collect())
}

/// What a statement about the addresses of `buffer` rests on, if it `holds`. The kernel's macros stay free if it
/// holds for any values of theirs.
pub(super) fn proof(
    design: &Design,
    kernel: FunctionId,
    buffer: VarId,
    holds: &dyn Fn(&Trace) -> bool,
) -> Option<Vec<Assumption>> {
    let facts = design.facts();
    holds(facts.trace(kernel)).then_some(())?;
    let names = MacroNames::within(design, design[kernel].tokens);
    let free = holds(facts.named_trace(kernel)).then_some(&names);
    Some(fixed_parts(design, kernel, buffer, free))
}

/// What the addresses of `buffer` rest on besides the macros that are `free`: the `#if`s of helpers, the
/// types of integers, and constants such as a `sizeof` or a macro that is defined inside the kernel.
pub(super) fn fixed_parts(
    design: &Design,
    kernel: FunctionId,
    buffer: VarId,
    free: Option<&MacroNames>,
) -> Vec<Assumption> {
    let (facts, body) = (design.facts(), design[kernel].body.into_iter());
    let helpers: Vec<_> = body.clone().flat_map(|body| design.callees(body)).collect();
    let own = facts.trace(kernel).accesses.values().filter(|it| it.object == Some(buffer)).map(|it| it.expr);
    let steers = |&stmt: &StmtId| {
        matches!(design[stmt].kind, StmtKind::Loop(_) | StmtKind::If { .. } | StmtKind::Switch { .. })
    };
    let in_helpers = helpers.iter().filter_map(|&it| design[it].body).flat_map(|it| design.stmts_in(it));
    let heads = body.flat_map(|body| design.stmts_in(body)).filter(steers).chain(in_helpers);
    let is_free = |expr| {
        let mut around = std::iter::successors(Some(expr), |&it| design.parent_expr(it));
        free.is_some_and(|names| around.any(|it| names.of(it, false).is_some()))
    };
    let sources = facts.sources(own.chain(heads.flat_map(|stmt| design.own_exprs(stmt))));
    let fixed = sources.into_iter().filter_map(|expr| match design[expr].kind {
        ExprKind::Var(var) => design
            .types
            .scalar(design[var].ty)
            .filter(|it| !it.is_float())
            .map(|_| Assumption::TypeOfVar(var)),
        ExprKind::Integer(_) if !is_free(expr) => Some(Assumption::Value(expr)),
        _ => None,
    });
    helpers.iter().map(|&it| Assumption::Choices(design[it].tokens)).chain(fixed).collect()
}
