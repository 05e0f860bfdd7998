//! The order in which the work-items of a group make their channel calls.
//!
//! On Xilinx and in C++, each work-item runs up to the next barrier before the next one starts.
//! Intel does the same, except in a loop with channel calls: the whole group enters it together,
//! makes each pass in the order of its IDs before any work-item starts the next, and leaves it together.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Design;
use crate::sema::{Builtin, ExprId, ExprKind, FunctionId, StmtId};

#[doc(hidden)]
impl Design {
    /// The loops of `kernel` and its callees in which Intel interleaves the work-items, whatever the
    /// dialect of this design. A loop that is unrolled in full is none.
    pub fn interleaving_loops(&self, kernel: FunctionId) -> BTreeSet<StmtId> {
        let (shape, mut loops) = (self.kernel_shape(kernel), BTreeSet::new());
        if shape.is_single_work_item || shape.required_group_size == Some([1; 3]) {
            return loops;
        }
        let is_transfer = |expr: ExprId| matches!(self.as_builtin(expr), Some((Builtin::Channel(op), _)) if op.reads() || op.writes());
        let mut callees = FxHashMap::default();
        let transfers = self.reachable_exprs(kernel).filter(|&expr| match self[expr].kind {
            ExprKind::Call { function, .. } => {
                *callees.entry(function).or_insert_with(|| self.reachable_exprs(function).any(is_transfer))
            }
            _ => is_transfer(expr),
        });
        for stmt in transfers.filter_map(|expr| self.stmt_of(expr)) {
            let around = std::iter::once(stmt).chain(self.ancestors(stmt));
            loops.extend(around.filter(|&outer| self.as_loop(outer).is_some()));
        }
        if !loops.is_empty() {
            loops.retain(|&stmt| !self.facts().is_unrolled(stmt));
        }
        loops
    }
}
