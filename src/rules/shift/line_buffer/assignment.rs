//! The statement at the heart of a loop that shifts or fills.

use super::family::{Access, Family};
use super::positions::{Context, Interval, Position, Positions};
use crate::dialect::Design;
use crate::facts::Poly;
use crate::sema::{BinaryOp, Builtin, ExprId, ExprKind, StmtId, StmtKind, VarId};

/// `target = value;`, where the value is an element of the array or has nothing to do with it.
pub struct Assignment<'a> {
    pub target: &'a Access,
    pub value: ExprId,
    pub source: Option<&'a Access>,
    /// The `c` of `a[i] = c ? a[i + 1] : a[i]`.
    pub enable: Option<ExprId>,
    pub edge: Option<Edge>,
}

/// A test of the counter that spares the end of the array, as in `a[i] = i > 0 ? a[i - 1] : x`.
#[derive(Clone, Copy)]
pub struct Edge {
    pub test: ExprId,
    moves_if: bool,
    /// What the end gets instead.
    feed: Option<ExprId>,
    /// The `if`, or else the assignment.
    pub outermost: StmtId,
    /// The other arm of the `if`.
    feeding: Option<StmtId>,
}

fn as_assignment(design: &Design, stmt: StmtId) -> Option<(ExprId, ExprId)> {
    let StmtKind::Expr(whole) = design[stmt].kind else { return None };
    if let ExprKind::Assign { target, value } = design[whole].kind { Some((target, value)) } else { None }
}

impl<'a> Assignment<'a> {
    pub fn to(design: &Design, family: &'a Family, target: &'a Access, dimension: usize) -> Option<Self> {
        let stmt = target.stmt;
        let (_, value) = as_assignment(design, stmt).filter(|&(place, _)| place == target.place)?;
        let inside = |stmt: StmtId| family.accesses_in(design, stmt);
        let copied = |expr: ExprId| {
            let expr = match design.as_builtin(expr) {
                Some((Builtin::FpgaRegister, &[inner])) => inner,
                _ => design.written_expr(expr),
            };
            inside(stmt).iter().find(|access| access.place == expr)
        };
        let text = |expr: ExprId| design.unit.expanded_text(design[expr].tokens);
        let plain = Self { target, value, source: copied(value), enable: None, edge: None };
        let choice = design.written_expr(value);
        // Mixed arms could round an element on its way through.
        let keeps_value = |ty| {
            ty == design[target.place].ty
                || (design.types.is_integer(ty) && design.types.is_integer(design[target.place].ty))
        };
        match (inside(stmt).len(), &design[choice].kind) {
            (1, _) => Some(plain),
            (2, _) if plain.source.is_some() => {
                Some(Self { edge: Self::edge_around(design, target, dimension, &inside), ..plain })
            }
            (count, &ExprKind::Conditional { condition, then, otherwise })
                if keeps_value(design[choice].ty) =>
            {
                let (source, moves_if, other) = match (count, copied(then), copied(otherwise)) {
                    (3, Some(source), Some(held)) if text(held.place) == text(target.place) => {
                        let is_scalar = design.types.scalar(design[condition].ty).is_some();
                        return is_scalar.then_some(Self {
                            source: Some(source),
                            enable: Some(condition),
                            ..plain
                        });
                    }
                    (2, Some(source), None) => (source, true, otherwise),
                    (2, None, Some(source)) => (source, false, then),
                    _ => return None,
                };
                let edge =
                    Edge { test: condition, moves_if, feed: Some(other), outermost: stmt, feeding: None };
                Some(Self { source: Some(source), edge: Some(edge), ..plain })
            }
            _ => None,
        }
    }

    /// With the statement that feeds the end of the array in its place.
    pub fn stmts(&self) -> impl Iterator<Item = StmtId> + use<> {
        std::iter::once(self.target.stmt).chain(self.edge.and_then(|edge| edge.feeding))
    }

    /// An `if` around the assignment alone that tests a variable of the subscript that is shifted.
    fn edge_around(
        design: &Design,
        target: &Access,
        dimension: usize,
        inside: &dyn Fn(StmtId) -> &'a [Access],
    ) -> Option<Edge> {
        let outermost = design.ancestors(target.stmt).find(|&it| design.unbraced(it) != target.stmt)?;
        let StmtKind::If { condition: test, then, otherwise } = design[outermost].kind else { return None };
        let ExprKind::Binary(_, tested, _) = design[design.written_expr(test)].kind else { return None };
        let counter = design.as_var(tested)?;
        design
            .subexprs(target.indexes[dimension])
            .any(|it| design.as_var(it) == Some(counter))
            .then_some(())?;
        let moves_if = design.unbraced(then) == target.stmt;
        let Some(feeding) = if moves_if { otherwise } else { Some(then) }.map(|it| design.unbraced(it))
        else {
            return Some(Edge { test, moves_if, feed: None, outermost, feeding: None });
        };
        let (place, feed) = as_assignment(design, feeding).filter(|_| inside(feeding).len() == 1)?;
        let text = |expr: ExprId| design.unit.expanded_text(design[expr].tokens);
        (text(place) == text(target.place)).then_some(Edge {
            test,
            moves_if,
            feed: Some(feed),
            outermost,
            feeding: Some(feeding),
        })
    }
}

impl Edge {
    /// Narrows the positions `all`, which `index` takes in the loop `stmt`, to those that are moved.
    /// With them comes the bound in the test, if it is at the upper end of the array.
    pub fn narrow(
        &self,
        positions: &mut Positions,
        stmt: StmtId,
        index: &Poly,
        all: &Interval,
        context: Context,
    ) -> Option<(Interval, Option<ExprId>)> {
        use BinaryOp::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
        let (design, counter) = (positions.design, positions.design.facts().counted(stmt)?.counter);
        let ExprKind::Binary(op, tested, bound) = design[design.written_expr(self.test)].kind else {
            return None;
        };
        let varies = |var: VarId| var == counter || design[stmt].tokens.contains(design[var].name_token);
        let mut fed =
            self.feed.into_iter().flat_map(|feed| design.subexprs(feed)).filter_map(|it| design.as_var(it));
        (design.as_var(tested) == Some(counter) && !fed.any(varies)).then_some(())?;
        let at = &(index - &positions.value(context, tested)?) + &positions.value(context, bound)?;
        at.is_closed().then_some(())?;
        let conditions = &mut positions.conditions;
        let (from, to) = match (op, self.moves_if) {
            (Less, true) | (GreaterEqual, false) => (None, Some(at)),
            (LessEqual, true) | (Greater, false) => (None, Some(&at + 1)),
            (Greater, true) | (LessEqual, false) => (Some(&at + 1), None),
            (GreaterEqual, true) | (Less, false) => (Some(at), None),
            (NotEqual, true) | (Equal, false) if conditions.equal(&at, &all.from) => (Some(&at + 1), None),
            (NotEqual, true) | (Equal, false) if conditions.equal(&(&at + 1), &all.to) => (None, Some(at)),
            _ => return None,
        };
        let bound = to.is_some().then_some(bound);
        let moved = Interval { from: from.unwrap_or(all.from.clone()), to: to.unwrap_or(all.to.clone()) };
        conditions.at_most(&all.from, &moved.from);
        conditions.at_most(&moved.to, &all.to);
        (all.from.now() <= moved.from.now() && moved.to.now() <= all.to.now()).then_some((moved, bound))
    }
}
