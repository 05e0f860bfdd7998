//! Loops that count: `for (i = a; i < b; i += c)` and its kin.

use super::{Assumptions, ExprId, ExprKind, LoopForm, Program, StmtId, StmtKind, VarId};

/// A `for` loop whose integer counter changes only in its step.
#[derive(Clone, Copy, Debug)]
pub struct CountedLoop {
    pub counter: VarId,
    pub start: ExprId,
    pub condition: ExprId,
    /// The assignment, `++` or `--` that moves the counter.
    pub step: ExprId,
    pub body: StmtId,
}

impl Program {
    pub fn counted_loop(&self, stmt: StmtId) -> Option<CountedLoop> {
        let parts = self.as_loop(stmt).filter(|parts| parts.form == LoopForm::For)?;
        let (init, condition) = (parts.init?, parts.condition?);
        let tested = |var| self.subexprs(condition).any(|expr| self.as_var(expr) == Some(var));
        let (step, counter) = self.comma_parts(parts.step?).into_iter().find_map(|step| {
            Some((step, self.as_var(self[step].kind.target()?).filter(|&var| tested(var))?))
        })?;
        let start = match self[init].kind {
            StmtKind::Declaration(declaration) if self[declaration].vars.contains(&counter) => {
                self[counter].init?
            }
            StmtKind::Expr(all) => {
                self.comma_parts(all).into_iter().rev().find_map(|part| match self[part].kind {
                    ExprKind::Assign { target, value } if self.as_var(target) == Some(counter) => Some(value),
                    _ => None,
                })?
            }
            _ => return None,
        };
        let mut inside =
            self.exprs_in(parts.body).chain(self.subexprs(condition)).chain(self.subexprs(parts.step?));
        let disturbed = inside.any(|expr| {
            let place = if let ExprKind::AddressOf(place) = self[expr].kind {
                Some(place)
            } else {
                self[expr].kind.target()
            };
            expr != step && place.is_some_and(|place| self.as_var(place) == Some(counter))
        });
        let counted = CountedLoop { counter, start, condition, step, body: parts.body };
        (self.types.is_integer(self[counter].ty) && !disturbed).then_some(counted)
    }

    /// Whether it is the `do { ... } while (0)` of a macro, and no loop at all.
    pub fn runs_once(&self, stmt: StmtId) -> bool {
        let parts = self.as_loop(stmt).filter(|parts| parts.form == LoopForm::Do);
        parts.and_then(|parts| self.constant_integer(parts.condition?)) == Some(0)
    }

    fn comma_parts(&self, root: ExprId) -> Vec<ExprId> {
        let (mut parts, mut pending) = (Vec::new(), vec![root]);
        while let Some(expr) = pending.pop() {
            match self[expr].kind {
                ExprKind::Comma(first, second) => pending.extend([second, first]),
                _ => parts.push(expr),
            }
        }
        parts
    }
}

impl CountedLoop {
    /// The counter's value in each iteration, if they are constant and at most `most`.
    /// A `break` may end the loop sooner.
    pub fn values(&self, program: &Program, most: usize, assume: Assumptions) -> Option<Vec<i64>> {
        let (mut values, mut current) = (Vec::new(), program.integer_assuming(self.start, assume)?);
        loop {
            let now =
                |expr| if program.as_var(expr) == Some(self.counter) { Some(current) } else { assume(expr) };
            if !program.constant(self.condition, &now)?.is_true() {
                return Some(values);
            }
            if values.len() == most {
                return None;
            }
            values.push(current);
            current = program.assigned_integer(self.step, &now)?;
        }
    }
}
