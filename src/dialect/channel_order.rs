//! The order in which the work-items of a group make their channel calls.
//!
//! On Xilinx and in C++, each work-item runs up to the next barrier before the next one starts.
//! Intel does the same, except in a loop with channel calls: the whole group enters it together,
//! makes each pass in the order of its IDs before any work-item starts the next, and leaves it together.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Design, Unroll};
use crate::sema::{Builtin, ExprId, ExprKind, FunctionId, LabelKind, StmtId, StmtKind};

#[doc(hidden)]
impl Design {
    /// The loops of `kernel` and its callees in which Intel interleaves the work-items, whatever the
    /// dialect of this design. A loop that is unrolled in full is none. One with a factor is, as on
    /// Intel's emulator, even if the factor covers all its trips.
    pub fn interleaving_loops(&self, kernel: FunctionId) -> BTreeSet<StmtId> {
        let is_kept =
            |stmt| matches!(self.unroll(stmt), Some(Unroll::By(_))) || !self.facts().is_unrolled(stmt);
        let transfers = self.transfers_of_a_group(kernel).into_iter().filter_map(|expr| self.stmt_of(expr));
        let around = transfers.flat_map(|stmt| std::iter::once(stmt).chain(self.ancestors(stmt)));
        around.filter(|&outer| self.as_loop(outer).is_some() && is_kept(outer)).collect()
    }

    /// Each `goto` that jumps back over a channel call and over no barrier, and so makes such a loop.
    pub fn interleaving_jumps(&self, kernel: FunctionId) -> BTreeSet<StmtId> {
        let transfers = self.transfers_of_a_group(kernel);
        let stmts = transfers.iter().filter_map(|&expr| self.stmt_of(expr));
        let bodies: BTreeSet<_> = stmts.filter_map(|stmt| self[self[stmt].function].body).collect();
        let repeats_transfer = |body: StmtId, jump: StmtId| {
            let StmtKind::Goto(name) = &self[jump].kind else { return false };
            let mut labels = self.stmts_in(body).flat_map(|stmt| &self[stmt].labels);
            let label = labels.find(|it| matches!(&it.kind, LabelKind::Named(own) if own == name));
            let is_repeated = |expr: ExprId| {
                label.is_some_and(|it| {
                    (it.tokens.first..self[jump].tokens.first).contains(&self[expr].tokens.first)
                })
            };
            transfers.iter().any(|&expr| is_repeated(expr))
                && !self.exprs_in(body).any(|expr| self.is_barrier(expr) && is_repeated(expr))
        };
        let all = bodies.into_iter().flat_map(|body| self.stmts_in(body).map(move |stmt| (body, stmt)));
        all.filter(|&(body, stmt)| repeats_transfer(body, stmt)).map(|(_, jump)| jump).collect()
    }

    /// The channel calls of a kernel whose groups may have several work-items, and the calls that lead to them.
    fn transfers_of_a_group(&self, kernel: FunctionId) -> Vec<ExprId> {
        let shape = self.kernel_shape(kernel);
        if shape.is_single_work_item || shape.required_group_size == Some([1; 3]) {
            return Vec::new();
        }
        let is_transfer = |expr: ExprId| matches!(self.as_builtin(expr), Some((Builtin::Channel(op), _)) if op.reads() || op.writes());
        let mut callees = FxHashMap::default();
        let transfers = self.reachable_exprs(kernel).filter(|&expr| match self[expr].kind {
            ExprKind::Call { function, .. } => {
                *callees.entry(function).or_insert_with(|| self.reachable_exprs(function).any(is_transfer))
            }
            _ => is_transfer(expr),
        });
        transfers.collect()
    }
}
