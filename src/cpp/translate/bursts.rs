//! Which accesses to global memory can burst.

use super::Translation;
use crate::cpp::explanations::PORTS;
use crate::limits::deep;
use crate::rules::engine::Report;
use crate::sema::*;

impl Translation<'_, '_> {
    /// The index at which a use of a pointer reads or writes, or None inside if it is `*p`.
    fn access(&self, used: ExprId) -> Option<Option<ExprId>> {
        let design = self.design;
        let user = design.parent_expr(used)?;
        let is_accessed = |expr: ExprId| match design.parent_expr(expr).map(|outer| &design[outer].kind) {
            Some(ExprKind::Builtin { builtin, .. }) => {
                matches!(builtin, Builtin::Load(_) | Builtin::Store(_))
            }
            kind => matches!(kind, Some(ExprKind::Deref(_))),
        };
        match design[user].kind {
            ExprKind::Index { index, .. } => {
                let address = design
                    .parent_expr(user)
                    .filter(|&outer| matches!(design[outer].kind, ExprKind::AddressOf(_)));
                address.is_none_or(is_accessed).then_some(Some(index))
            }
            ExprKind::Offset { index, backwards: false, .. } if is_accessed(user) => Some(Some(index)),
            _ => is_accessed(used).then_some(None),
        }
    }

    pub(super) fn report_burst(&mut self, var: VarId, used: ExprId) {
        let design = self.design;
        let Some(stmt) = design.stmt_of(used) else { return };
        let name = &design[var].name;
        let message = match self.burst_obstacle(var, used, stmt) {
            None => format!("this access to `{name}` can burst"),
            Some(obstacle) => format!("this access to `{name}` is not known to burst: {obstacle}"),
        };
        self.reports.push((&PORTS, Report::note(design.unit.locate(design[used].tokens), message)));
    }

    fn burst_obstacle(&self, var: VarId, used: ExprId, stmt: StmtId) -> Option<String> {
        let design = self.design;
        let Some(index) = self.access(used) else {
            return Some("the pointer is handed on, and hlsport does not follow it".into());
        };
        let is_rolled =
            |outer: &StmtId| design.as_loop(*outer).is_some() && !design.facts().is_unrolled(*outer);
        let inside: Vec<_> = design.ancestors(stmt).take_while(|outer| !is_rolled(outer)).collect();
        let mut users = std::iter::successors(Some(used), |&inner| design.parent_expr(inner));
        let is_guarded = inside
            .iter()
            .any(|&outer| matches!(design[outer].kind, StmtKind::If { .. } | StmtKind::Switch { .. }))
            || users.any(|user| matches!(design[user].kind, ExprKind::Conditional { .. }));
        if design[var].is_volatile {
            return Some("the pointer is `volatile`".into());
        } else if is_guarded {
            return Some("it is conditional; test the bounds once, outside the loop".into());
        }
        let (counter, step) =
            match design.ancestors(stmt).find(is_rolled).map(|outer| design.counted_loop(outer)) {
                Some(Some(counted)) => (
                    counted.counter,
                    match design[counted.step].kind {
                        ExprKind::Step { up, .. } => Some(if up { 1 } else { -1 }),
                        ExprKind::Update { op: BinaryOp::Add, value, .. } => design.constant_integer(value),
                        _ => None,
                    },
                ),
                Some(None) => return Some("its loop is not a counted `for`".into()),
                None => return Some("it is not in a loop".into()),
            };
        // Unrolled loops inside may fill the gap from one iteration to the next.
        let unrolled = inside.iter().filter_map(|&outer| design.counted_loop(outer));
        let adjacent = unrolled.filter(|inner| {
            index.and_then(|index| self.slope(index, inner.counter, 0)).is_some_and(|slope| slope != 0)
        });
        let width: i64 = adjacent
            .filter_map(|inner| inner.values(design, 1 << 10, &|_| None))
            .map(|all| all.len() as i64)
            .product();
        match index
            .map_or(Some(0), |index| self.slope(index, counter, 0))
            .zip(step)
            .and_then(|(slope, step)| slope.checked_mul(step))
        {
            Some(stride) if stride == width => None,
            Some(0) => Some("its address is the same in each iteration".into()),
            Some(stride) => Some(format!("its address moves by {stride} elements in each iteration")),
            None => Some("its address does not rise by a fixed step".into()),
        }
    }

    /// How much an index grows when the counter grows by one.
    fn slope(&self, expr: ExprId, counter: VarId, definitions: u32) -> Option<i64> {
        let design = self.design;
        let of = |operand| deep(|| self.slope(operand, counter, definitions));
        match (&design[expr].kind, counter) {
            (&ExprKind::Var(var), own) if var == own => Some(1),
            (&ExprKind::Var(var), _) => {
                let assigns = |&used: &ExprId| {
                    design.parent_expr(used).filter(|&user| design[user].kind.target() == Some(used))
                };
                let mut assignments = design.facts().uses(var).iter().filter_map(assigns).peekable();
                let is_outside = |user: ExprId| {
                    !design
                        .facts()
                        .uses(counter)
                        .first()
                        .zip(design.facts().uses(counter).last())
                        .is_some_and(|(&first, &last)| (first..=last).contains(&user))
                        || design.stmt_of(user).is_some_and(|stmt| design.counted_loop(stmt).is_some())
                };
                match design[var].init {
                    Some(init) if assignments.peek().is_none() => {
                        (definitions < 8).then(|| self.slope(init, counter, definitions + 1))?
                    }
                    _ => assignments.all(is_outside).then_some(0),
                }
            }
            (&ExprKind::Convert { operand, .. }, _) => of(operand),
            (&ExprKind::Binary(BinaryOp::Add, a, b), _) => of(a)?.checked_add(of(b)?),
            (&ExprKind::Binary(BinaryOp::Subtract, a, b), _) => of(a)?.checked_sub(of(b)?),
            (&ExprKind::Binary(BinaryOp::Multiply, a, b), _) => match (of(a)?, of(b)?) {
                (0, 0) => Some(0),
                (slope, 0) => slope.checked_mul(design.constant_integer(b)?),
                (0, slope) => slope.checked_mul(design.constant_integer(a)?),
                _ => None,
            },
            (other, _) => other.operands().all(|operand| of(operand) == Some(0)).then_some(0),
        }
    }
}
