//! NDRange kernels, as loops over work-items that are split at barriers.
//!
//! The statements that hold a barrier run once for the whole group, and so must go the same way for
//! all of its work-items. Each run of statements between them is a *region*, and gets a loop of its
//! own. Where a condition may differ between work-items, an earlier pass spells it with jumps. A
//! work-item that jumps out of a region waits at its target, and the regions on the way skip it.

pub(super) mod jumps;
pub(super) mod regions;
pub(super) mod variables;

pub(super) use variables::is_modified;

use crate::dialect::Design;
use crate::sema::{Builtin, ExprId, FunctionId};

fn is_barrier(design: &Design, expr: ExprId) -> bool {
    matches!(design.as_builtin(expr), Some((Builtin::Barrier, _)))
}

pub(super) fn reaches_barrier(design: &Design, function: FunctionId) -> bool {
    design.reachable_exprs(function).any(|expr| is_barrier(design, expr))
}
