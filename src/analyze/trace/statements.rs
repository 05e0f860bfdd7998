//! Blocks, branches and calls.

use super::*;
use crate::limits::deep;
use crate::sema::{BinaryOp, LabelKind, Scalar, StmtKind};

/// Statements and expressions to visit in one kernel, after which no more calls are followed.
const MOST_VISITS: usize = 1_000_000;

impl Walk<'_> {
    pub(super) fn stmt(&mut self, stmt: StmtId) {
        let design = self.design;
        self.visited += 1;
        deep(|| match design[stmt].kind {
            StmtKind::Empty => {}
            StmtKind::Expr(expr) => _ = self.value(expr),
            StmtKind::Declaration(declaration) => {
                design[declaration].vars.iter().for_each(|&var| self.declare(var))
            }
            StmtKind::Block(ref all) => {
                let region = self.region;
                all.iter().for_each(|&inner| self.stmt(inner));
                self.region = region;
            }
            StmtKind::If { condition, then, otherwise } => {
                let test = self.value(condition);
                let walk = |walk: &mut Self, holds: bool| {
                    (if holds { Some(then) } else { otherwise }).into_iter().for_each(|arm| walk.stmt(arm));
                    Value::default()
                };
                self.branch(condition, &test, walk);
                // What follows `if (...) return;` in its block has the opposite guard.
                if otherwise.is_none() && self.ends_in_jump(then) && test.sum.constant().is_none() {
                    self.enter(self.innermost_loop(), Some((test.sum, false)));
                }
            }
            StmtKind::Switch { value, body } => self.switch(value, body),
            StmtKind::Loop(parts) => self.repeat(stmt, parts),
            StmtKind::Break => self.trace.steps.push(Step::Jump(Jump::Break, stmt)),
            StmtKind::Continue => self.trace.steps.push(Step::Jump(Jump::Continue, stmt)),
            StmtKind::Goto(_) => self.trace.steps.push(Step::Jump(Jump::Goto, stmt)),
            StmtKind::Return(result) => {
                if let Some(result) = result {
                    let mut value = self.value(result);
                    if let Some(earlier) = self.calls.last_mut().and_then(|(_, earlier)| earlier.take()) {
                        value = Value { object: value.object, ..self.computed(&[earlier, value], 0) };
                    }
                    self.calls.last_mut().expect("the kernel is the first call").1 = Some(value);
                }
                self.trace.steps.push(Step::Jump(Jump::Return, stmt));
            }
        })
    }

    fn ends_in_jump(&self, stmt: StmtId) -> bool {
        let last = match &self.design[stmt].kind {
            StmtKind::Block(all) => all.last().copied().unwrap_or(stmt),
            _ => stmt,
        };
        matches!(self.design[last].kind, StmtKind::Return(_) | StmtKind::Break | StmtKind::Continue)
    }

    fn declare(&mut self, var: VarId) {
        let value = self.design[var].init.map(|init| self.value(init));
        if self.follows(var) {
            let value = value.unwrap_or_else(|| self.computed(&[], 0));
            self.values.insert(var, value.into());
        } else {
            let around: Vec<_> = self.trace.loops_around(self.region).collect();
            around.into_iter().for_each(|id| self.trace.loops[id].declared.push(var));
        }
    }

    /// Walks the arms that `test` leaves possible, and merges what they give and set.
    pub(super) fn branch(
        &mut self,
        at: ExprId,
        test: &Value,
        arm: impl Fn(&mut Self, bool) -> Value,
    ) -> Value {
        if let Some(known) = test.sum.constant() {
            return arm(self, known != 0);
        }
        let guarded = |walk: &mut Self, holds| {
            walk.steps_of(|walk| {
                walk.enter(walk.innermost_loop(), Some((test.sum.clone(), holds)));
                arm(walk, holds)
            })
        };
        let before = self.values.clone();
        let (first, then) = guarded(self, true);
        let after_first = std::mem::replace(&mut self.values, before);
        let (second, otherwise) = guarded(self, false);
        for (var, one) in after_first {
            if let Some(other) = self.values.get(&var).filter(|other| !Rc::ptr_eq(other, &one)).cloned() {
                let merged = self.merged(test, &one, &other);
                self.values.insert(var, merged.into());
            }
        }
        if !then.is_empty() || !otherwise.is_empty() {
            self.trace.steps.push(Step::Branch { at, condition: test.sum.clone(), then, otherwise });
        }
        self.merged(test, &first, &second)
    }

    fn merged(&mut self, test: &Value, then: &Value, otherwise: &Value) -> Value {
        Value {
            sum: self.trace.terms.choice(&test.sum, &then.sum, &otherwise.sum),
            object: then.object.filter(|_| then.object == otherwise.object),
            delays: Delays::join([&test.delays, &then.delays, &otherwise.delays], 0),
        }
    }

    fn switch(&mut self, at: ExprId, body: StmtId) {
        let (design, chosen) = (self.design, self.value(at));
        let (start, outer, before) = (self.trace.steps.len(), self.region, self.values.clone());
        let (mut entries, mut last_set) = (Vec::new(), before.clone());
        let ((), body) = self.steps_of(|walk| {
            let mut falls_through = false;
            for stmt in design[body].kind.children() {
                let cases = design[stmt].labels.iter().filter_map(|label| match label.kind {
                    LabelKind::Case(case) => Some(Some(case)),
                    LabelKind::Default => Some(None),
                    LabelKind::Named(_) => None,
                });
                let cases: Vec<_> = cases.collect();
                if !cases.is_empty() {
                    entries.extend(cases.iter().map(|&case| (case, walk.trace.steps.len() - start)));
                    let guard = match cases[..] {
                        [Some(case)] if !falls_through => walk.trace.terms.operation(
                            BinaryOp::Equal,
                            Scalar::Long,
                            &chosen.sum,
                            &case.into(),
                        ),
                        _ => walk.computed(std::slice::from_ref(&chosen), 0).sum,
                    };
                    walk.region = outer;
                    walk.enter(walk.innermost_loop(), Some((guard, true)));
                    walk.gather(&before, &mut last_set);
                }
                walk.stmt(stmt);
                falls_through = !walk.ends_in_jump(stmt);
            }
        });
        self.gather(&before, &mut last_set);
        for (var, old) in before {
            if !Rc::ptr_eq(&old, &last_set[&var]) {
                let parts = [chosen.clone(), (*old).clone(), (*last_set[&var]).clone()];
                let value = Value { object: old.object, ..self.computed(&parts, 0) };
                self.values.insert(var, value.into());
            }
        }
        if body.iter().any(|step| !matches!(step, Step::Jump(Jump::Break, _))) {
            self.trace.steps.push(Step::Switch { at, value: chosen.sum, entries, body });
        }
    }

    /// Moves what a case has set into `last_set`, so that the next case starts from `before`.
    fn gather(&mut self, before: &FxHashMap<VarId, Rc<Value>>, last_set: &mut FxHashMap<VarId, Rc<Value>>) {
        for (&var, old) in before {
            last_set.extend(
                self.values
                    .insert(var, old.clone())
                    .filter(|new| !Rc::ptr_eq(new, old))
                    .map(|new| (var, new)),
            );
        }
    }

    pub(super) fn call(&mut self, function: FunctionId, arguments: Vec<Value>) -> Value {
        let callee = &self.design[function];
        let Some(body) = callee.body else { return self.computed(&arguments, 0) };
        if self.visited > MOST_VISITS || self.calls.iter().any(|(open, _)| *open == function) {
            self.trace.is_complete = false;
            return self.computed(&arguments, 0);
        }
        self.values.extend(callee.parameters.iter().copied().zip(arguments.into_iter().map(Rc::new)));
        self.calls.push((function, None));
        let ((), steps) = self.steps_of(|walk| walk.stmt(body));
        if any_step(&steps, &|step| matches!(step, Step::Channel { .. } | Step::Barrier(_))) {
            self.trace.steps.push(Step::Call(steps));
        }
        let result = self.calls.pop().and_then(|(_, result)| result);
        result.unwrap_or_else(|| self.computed(&[], 0))
    }
}

/// Whether one of `steps`, or a step inside one, is `wanted`.
pub fn any_step(steps: &[Step], wanted: &dyn Fn(&Step) -> bool) -> bool {
    steps.iter().any(|step| {
        wanted(step)
            || deep(|| match step {
                Step::Loop { test: a, body: b, .. } | Step::Branch { then: a, otherwise: b, .. } => {
                    any_step(a, wanted) || any_step(b, wanted)
                }
                Step::Switch { body, .. } | Step::Call(body) => any_step(body, wanted),
                _ => false,
            })
    })
}
