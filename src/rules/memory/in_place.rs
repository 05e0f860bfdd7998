//! Finds the buffers that a kernel both reads and writes, and whose reads never depend on its writes.

use super::{buffers, kernels, without_macros};
use crate::dialect::Design;
use crate::edit::Assumption;
use crate::facts::{MacroNames, Poly, Trace};
use crate::rules::engine::Rewriter;
use crate::sema::{StmtKind, VarId};

/// Pairs of accesses beyond which no proof is tried.
const MOST_PAIRS: usize = 4096;

/// Later rewrites keep every dependence, so what is proved here still holds after them.
pub(super) fn record(rw: &mut Rewriter) {
    let design = rw.design;
    for kernel in kernels(rw) {
        let Some(body) = design[kernel].body else { continue };
        let (facts, names) = (design.facts(), MacroNames::within(design, design[kernel].tokens));
        let is_updated =
            |var: &VarId| facts.effects(body).reads.contains(var) && facts.effects(body).writes.contains(var);
        let updated = Vec::from_iter(buffers(design, kernel).filter(is_updated));
        if updated.is_empty() || may_jump_back(design, kernel) {
            continue;
        }
        let trace = facts.trace_with_macros(kernel, &names);
        for var in updated {
            if let Some(assumptions) = independence(design, &trace, var) {
                rw.note_independent(kernel, var, assumptions);
            }
        }
    }
}

/// A loop that a `goto` makes is not in the trace.
fn may_jump_back(design: &Design, kernel: crate::sema::FunctionId) -> bool {
    let body = design[kernel].body.into_iter();
    let all = body.flat_map(|body| design.callees(body)).chain([kernel]).filter_map(|it| design[it].body);
    all.flat_map(|body| design.stmts_in(body)).any(|it| matches!(design[it].kind, StmtKind::Goto(_)))
}

/// What the proof rests on, if there is one.
fn independence(design: &Design, trace: &Trace, buffer: VarId) -> Option<Vec<Assumption>> {
    let is_lost = trace.accesses.values().any(|it| it.object.is_none() && it.is_global(design));
    let own = trace.accesses.ids().filter(|&id| trace.accesses[id].object == Some(buffer));
    let (writes, reads): (Vec<_>, Vec<_>) = own.partition(|&id| trace.accesses[id].writes);
    (trace.is_complete && !is_lost && writes.len() * reads.len() <= MOST_PAIRS).then_some(())?;
    let assumptions = std::cell::RefCell::new(Vec::new());
    let fixed = |value: &Poly| without_macros(value, &mut assumptions.borrow_mut());
    let feeds =
        |write, read| trace.may_feed(write, read, &Poly::clone) && trace.may_feed(write, read, &fixed);
    let is_fed = writes.iter().any(|&write| reads.iter().any(|&read| feeds(write, read)));
    (!is_fed).then(|| assumptions.into_inner())
}
