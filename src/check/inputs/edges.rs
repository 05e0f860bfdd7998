//! Tries the inputs at which a changed bound is met exactly, since one that is off by one shows nowhere else.

use std::collections::BTreeSet;

use super::budget::{EDGE_STEPS, FIRST_STEPS, REWRITE_EDGE_STEPS};
use super::recipe::Recipe;
use super::search::{Search, Step};
use crate::interp::Comparison;
use crate::ir::Site;
use crate::sema::{ExprId, ExprKind};

/// The constants that are tried as sizes. Smaller ones come about by chance.
const CONSTANTS: std::ops::RangeInclusive<i64> = 17..=1 << 16;
const MOST_CONSTANTS: usize = 4;
/// A port that changes more statements than this is a rewrite, whose comparisons are mostly new.
const MOST_EDITS: usize = 16;
/// How often each changed comparison of an edit is aimed at.
const TRIES: usize = 8;

impl Search<'_, '_> {
    /// The comparisons in the changed statements of one side, each with its operands.
    fn changed_comparisons(&self, side: usize) -> Vec<[ExprId; 3]> {
        let design = self.sides[side].design;
        let stmts = self.goal.changed.iter().filter_map(|&(own, site)| match site {
            Site::Stmt(stmt) if own == side => Some(stmt),
            _ => None,
        });
        let exprs = stmts.flat_map(|it| design.own_exprs(it)).flat_map(|it| design.subexprs(it));
        let comparison = |expr: ExprId| match design[expr].kind {
            ExprKind::Binary(op, left, right) if op.is_comparison() => Some([expr, left, right]),
            _ => None,
        };
        exprs.filter_map(comparison).collect()
    }

    pub(super) fn meet_changed_bounds(&mut self) -> Step {
        let Some(best) = self.corpus.best() else { return Ok(()) };
        let comparisons = [0, 1].map(|side| self.changed_comparisons(side));
        let [own, its] = [0, 1].map(|side| {
            let design = self.sides[side].design;
            let operands = comparisons[side].iter().flat_map(|it| &it[1..]);
            let parts = operands.flat_map(|&it| design[it].kind.operands().chain([it]));
            parts
                .filter_map(|it| design.constant_integer(it))
                .filter(|it| CONSTANTS.contains(it))
                .collect::<BTreeSet<_>>()
        });
        let is_edit =
            self.goal.changed.iter().filter(|it| matches!(it.1, Site::Stmt(_))).count() <= MOST_EDITS;
        let (start, share) = (self.spent(), if is_edit { EDGE_STEPS } else { REWRITE_EDGE_STEPS });
        let end = (start + share * self.goal.effort).min(self.goal.allowance);
        // A loop that runs once meets its bound at once.
        let once = (is_edit && !comparisons[1].is_empty()).then_some(0);
        let sizes: Vec<_> = self.integers().into_iter().filter(|&it| self.is_size(it)).collect();
        for bound in once.into_iter().chain(own.symmetric_difference(&its).copied().take(MOST_CONSTANTS)) {
            for &size in &sizes {
                let steps =
                    best.steps * (bound as u64 + 2).div_ceil(best.recipe.size(size).max(1) as u64) * 2;
                if self.spent() + steps < end {
                    let mut recipe = Recipe { steps: steps.max(FIRST_STEPS), ..best.recipe.clone() };
                    self.space.resize(&mut recipe, size, i128::from(bound) + 1);
                    self.pursue(recipe, 0)?;
                }
            }
        }
        for &[expr, ..] in
            comparisons[0].iter().filter(|_| is_edit).cycle().take(comparisons[0].len() * TRIES)
        {
            let is_open = |it: &super::corpus::Target| {
                (it.side, it.seen.site) == (0, Site::Expr(expr))
                    && it.productive_outcomes != Comparison::ALL
                    && it.seen.distance.is_finite()
            };
            if let Some(position) =
                self.corpus.targets.iter().position(is_open).filter(|_| self.spent() < end)
            {
                self.aim_at_target(position)?;
            }
        }
        self.staged_work += self.spent() - start;
        Ok(())
    }
}
