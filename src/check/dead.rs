//! Finds code that constants make dead in a way that compiling does not show: under a condition on
//! the counters of loops with constant bounds, or in the case of a `switch` for a channel that
//! no caller names.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::whole_tiles;
use crate::dialect::Design;
use crate::dialect::graph::ChannelGraph;
use crate::ir::Site;
use crate::sema::{BinaryOp, Builtin, ExprId, ExprKind, StmtId, StmtKind, UnaryOp, VarId};

/// Combinations of counter values that are tried for one place.
const MOST_COMBINATIONS: usize = 1 << 12;

type Counter = (VarId, Rc<[i64]>);

pub(super) struct DeadCode<'a> {
    design: &'a Design,
    counters: RefCell<FxHashMap<StmtId, Option<Counter>>>,
    /// The channel calls that some kernel can reach.
    live_calls: OnceCell<FxHashSet<ExprId>>,
    entered: OnceCell<FxHashSet<StmtId>>,
}

impl<'a> DeadCode<'a> {
    pub fn of(design: &'a Design) -> Self {
        Self { design, counters: RefCell::default(), live_calls: OnceCell::new(), entered: OnceCell::new() }
    }

    pub fn contains(&self, site: Site) -> bool {
        let stmt = match site {
            Site::Stmt(stmt) => Some(stmt),
            Site::Expr(expr) => self.design.stmt_of(expr),
        };
        stmt.is_some_and(|stmt| {
            self.is_unused_case(stmt) || self.is_for_partial_tile(stmt) || self.is_never_chosen(site, stmt)
        })
    }

    /// Whether it runs only in a last tile that is not whole, and there is none.
    fn is_for_partial_tile(&self, stmt: StmtId) -> bool {
        let design = self.design;
        let inner = std::iter::once(stmt).chain(design.ancestors(stmt));
        inner.zip(design.ancestors(stmt)).any(|(inner, outer)| match design[outer].kind {
            StmtKind::If { condition, then, .. } => match design[design.written_expr(condition)].kind {
                ExprKind::Unary(UnaryOp::Not, test) => {
                    inner == then && whole_tiles::always_holds(design, test)
                }
                _ => inner != then && whole_tiles::always_holds(design, condition),
            },
            _ => false,
        })
    }

    fn is_unused_case(&self, stmt: StmtId) -> bool {
        let design = self.design;
        let Some(block) = design[stmt].parent else { return false };
        let is_switch = |outer: StmtId| matches!(design[outer].kind, StmtKind::Switch { .. });
        let (StmtKind::Block(all), true) = (&design[block].kind, design[block].parent.is_some_and(is_switch))
        else {
            return false;
        };
        let mut up_to_here = all[..all.partition_point(|&other| other <= stmt)].iter().rev();
        let Some(&first) = up_to_here.find(|&&other| !design[other].labels.is_empty()) else {
            return false;
        };
        let live = || ChannelGraph::of(design).accesses.iter().map(|access| access.call).collect();
        let mut inside = design.own_exprs(first).flat_map(|root| design.subexprs(root));
        inside.any(|expr| {
            matches!(design.as_builtin(expr), Some((Builtin::Channel(_), _)))
                && self.guards(Site::Expr(expr), None).is_empty()
                && !self.live_calls.get_or_init(live).contains(&expr)
        })
    }

    /// The conditions above a site within its function, each with the truth that leads to the site.
    /// Those of statements are left out unless its own statement is given.
    fn guards(&self, site: Site, stmt: Option<StmtId>) -> Vec<(ExprId, bool)> {
        let design = self.design;
        let expr = if let Site::Expr(expr) = site { Some(expr) } else { None };
        let in_expressions =
            std::iter::successors(expr, |&inner| design.parent_expr(inner)).filter_map(|inner| match design
                [design.parent_expr(inner)?]
            .kind
            {
                ExprKind::Conditional { condition, then, .. } if inner != condition => {
                    Some((condition, inner == then))
                }
                ExprKind::Binary(op, left, _) if op.is_logical() && inner != left => {
                    Some((left, op == BinaryOp::And))
                }
                _ => None,
            });
        let in_statements = std::iter::successors(stmt, |&inner| design[inner].parent).filter_map(|inner| {
            let StmtKind::If { condition, then, .. } = design[design[inner].parent?].kind else {
                return None;
            };
            (!self.is_entered(inner)).then_some((condition, inner == then))
        });
        in_expressions.chain(in_statements).take(32).collect()
    }

    /// Whether a `goto` or a `switch` from outside may jump into `root`.
    fn is_entered(&self, root: StmtId) -> bool {
        self.entered.get_or_init(|| self.design.entered_by_jumps()).contains(&root)
    }

    fn counter(&self, stmt: StmtId) -> Option<Counter> {
        let design = self.design;
        design.as_loop(stmt)?;
        let find = || {
            let counted = design.counted_loop(stmt)?;
            let takes_address = |expr: ExprId| matches!(design[expr].kind, ExprKind::AddressOf(place) if design.as_var(place) == Some(counted.counter));
            (!self.is_entered(counted.body) && !design.exprs_of(design[stmt].function).any(takes_address))
                .then_some((counted.counter, counted.values(design, MOST_COMBINATIONS, &|_| None)?.into()))
        };
        self.counters.borrow_mut().entry(stmt).or_insert_with(find).clone()
    }

    fn is_never_chosen(&self, site: Site, stmt: StmtId) -> bool {
        let (design, guards) = (self.design, self.guards(site, Some(stmt)));
        let named: FxHashSet<_> = guards
            .iter()
            .flat_map(|&(guard, _)| design.subexprs(guard))
            .filter_map(|expr| design.as_var(expr))
            .collect();
        if named.is_empty() {
            return false;
        }
        let in_body = |outer: &StmtId| {
            design
                .as_loop(*outer)
                .is_some_and(|parts| design[parts.body].tokens.contains(design[stmt].tokens))
        };
        let loops =
            design.ancestors(stmt).filter(in_body).filter_map(|outer| Some((outer, self.counter(outer)?)));
        let loops: Vec<_> = loops.filter(|(_, (var, _))| named.contains(var)).collect();
        let combinations =
            loops.iter().fold(1usize, |all, (_, (_, values))| all.saturating_mul(values.len()));
        let excludes = |combination: usize| {
            // A counter has these values only inside its loop.
            let value_of = |expr: ExprId| {
                let (var, mut rest) = (design.as_var(expr)?, combination);
                loops.iter().find_map(|(outer, (counter, values))| {
                    let value = values[rest % values.len()];
                    rest /= values.len();
                    (*counter == var && design[*outer].tokens.contains(design[expr].tokens)).then_some(value)
                })
            };
            let fails = |&(guard, truth): &(ExprId, bool)| {
                design.constant(guard, &value_of).is_some_and(|it| it.is_true() != truth)
            };
            guards.iter().any(fails)
        };
        !loops.is_empty() && combinations <= MOST_COMBINATIONS && (0..combinations).all(excludes)
    }
}
