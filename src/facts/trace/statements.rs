//! Blocks, branches, jumps and calls.

use super::walk::{Construct, Value, Walk};
use super::{Frame, Jump, Step, any_step};
use crate::facts::Poly;
use crate::limits::deep;
use crate::sema::{BinaryOp, ExprId, FunctionId, LabelKind, Scalar, StmtId, StmtKind};

impl Walk<'_> {
    /// Gives the condition under which the next statement is reached.
    pub fn stmt(&mut self, stmt: StmtId) -> Poly {
        let design = self.design;
        self.visited += 1;
        let goes_on = deep(|| {
            match design[stmt].kind {
                StmtKind::Empty => {}
                StmtKind::Expr(expr) => _ = self.value(expr),
                StmtKind::Declaration(declaration) => {
                    let is_named = self.names.is_some();
                    for &var in &design[declaration].vars {
                        let extents = design[var].extents.iter().flatten().take_while(|_| is_named);
                        extents.for_each(|&extent| _ = self.value(extent));
                        let value = design[var].init.map(|init| self.value(init));
                        if self.follows(var) {
                            let value = value.unwrap_or_else(|| self.computed(&[]));
                            self.set(var, value);
                        }
                    }
                }
                StmtKind::Block(ref all) => return self.sequence(all),
                StmtKind::If { condition, then, otherwise } => {
                    let test = self.condition(condition);
                    let arm = |walk: &mut Self, holds: bool| {
                        let goes_on = if holds { Some(then) } else { otherwise }.map(|arm| walk.stmt(arm));
                        (Value::default(), goes_on.unwrap_or(1.into()))
                    };
                    return self.branch(condition, &test, arm).1;
                }
                StmtKind::Switch { value, body } => return self.switch(value, body),
                StmtKind::Loop(parts) => return self.repeat(stmt, parts),
                StmtKind::Break => return self.jump(Jump::Break, stmt),
                StmtKind::Continue => return self.jump(Jump::Continue, stmt),
                StmtKind::Goto(_) => return self.jump(Jump::Goto, stmt),
                StmtKind::Return(result) => {
                    result.into_iter().for_each(|result| self.give_back(result));
                    return self.jump(Jump::Return, stmt);
                }
            }
            1.into()
        });
        if self.current().is_unstructured { 1.into() } else { goes_on }
    }

    fn sequence(&mut self, all: &[StmtId]) -> Poly {
        let (region, mut goes_on) = (self.region, Poly::from(1));
        for &stmt in all {
            let own = self.stmt(stmt);
            if own.constant() != Some(1) {
                goes_on = self.bounded(goes_on.and(&own));
                if self.is_dead(&own) {
                    break;
                }
                self.guard(own);
            }
        }
        self.region = region;
        goes_on
    }

    fn jump(&mut self, jump: Jump, stmt: StmtId) -> Poly {
        self.step(Step::Jump(jump, stmt));
        let (region, mut constructs) = (self.region, std::mem::take(&mut self.current().constructs));
        for construct in constructs.iter_mut().rev() {
            if jump == Jump::Continue && construct.repeats.is_some() {
                construct.continues.push(construct.changed.iter().map(|&var| self.get(var)).collect());
                break;
            }
            construct.exits.push(region);
            if jump == Jump::Break {
                break;
            }
            construct.is_bypassed = true;
        }
        self.current().constructs = constructs;
        0.into()
    }

    fn give_back(&mut self, result: ExprId) {
        let mut value = self.value(result);
        if let Some(earlier) = self.current().result.take() {
            // The guards of a later `return` say that no earlier one was taken.
            let (start, is_unstructured) = (self.current().region, self.current().is_unstructured);
            let own = self.trace.guards(self.region).count() - self.trace.guards(start).count();
            let guards: Vec<_> = self.trace.guards(self.region).take(own).cloned().collect();
            let is_reached = guards.iter().fold(Poly::from(1), |all, guard| self.bounded(all.and(guard)));
            let is_reached = if is_unstructured { self.unknown(self.ever_changing()) } else { is_reached };
            value = self.merged(&is_reached, &value, &earlier);
        }
        let repeats = self.current().constructs.iter().any(|it| it.repeats.is_some());
        if repeats {
            // Nothing tells which iteration returns.
            let mut variance = self.ever_changing().with(value.poly.variance());
            let inside = self.current().constructs.iter().filter(|it| it.repeats.is_some()).count();
            variance.loops &= !crate::facts::Variance::of_loops_from(self.depth - inside).loops;
            value = self.unknown(variance).into();
        }
        self.current().result = Some(value);
    }

    /// Walks the arms that `test` leaves possible, and merges what they give, what they set and whether they go on.
    pub fn branch(
        &mut self,
        at: ExprId,
        test: &Poly,
        arm: impl Fn(&mut Self, bool) -> (Value, Poly),
    ) -> (Value, Poly) {
        let test =
            if self.current().is_unstructured { self.unknown(self.ever_changing()) } else { test.clone() };
        let (holds, fails) = (test.truth(), test.negated());
        if self.is_dead(&holds) || self.is_dead(&fails) {
            return arm(self, fails.is_zero());
        }
        let [first, second] = [(true, &holds), (false, &fails)].map(|(is_first, guard)| {
            self.tentatively(|walk| {
                walk.steps_of(|walk| {
                    walk.guard(guard.clone());
                    arm(walk, is_first)
                })
            })
        });
        let (
            (((first, first_goes_on), then), set_first),
            (((second, second_goes_on), otherwise), set_second),
        ) = (first, second);
        let mut changed: Vec<_> = set_first.keys().chain(set_second.keys()).copied().collect();
        changed.sort();
        changed.dedup();
        for var in changed {
            let [one, other] =
                [&set_first, &set_second].map(|set| set.get(&var).cloned().unwrap_or_else(|| self.get(var)));
            let value = match (first_goes_on.is_zero(), second_goes_on.is_zero()) {
                (true, _) => other,
                (_, true) => one,
                _ => self.merged(&holds, &one, &other),
            };
            self.set(var, value);
        }
        if !then.is_empty() || !otherwise.is_empty() {
            self.step(Step::Branch { at, condition: test, then, otherwise });
        }
        let goes_on = match (first_goes_on.constant(), second_goes_on.constant()) {
            (Some(0), _) => fails.and(&second_goes_on),
            (_, Some(0)) => holds.and(&first_goes_on),
            _ => Poly::choice(&holds, &first_goes_on, &second_goes_on),
        };
        (self.merged(&holds, &first, &second), self.bounded(goes_on))
    }

    fn merged(&mut self, test: &Poly, then: &Value, otherwise: &Value) -> Value {
        let mut choice = |a: &Poly, b: &Poly| self.bounded(Poly::choice(test, a, b));
        let is_one_object = then.object == otherwise.object;
        let pair = then.subscripts.as_ref().zip(otherwise.subscripts.as_ref());
        let pair = pair.filter(|(a, b)| is_one_object && a.len() == b.len());
        Value {
            subscripts: pair.map(|(a, b)| a.iter().zip(b).map(|(a, b)| choice(a, b)).collect()),
            poly: choice(&then.poly, &otherwise.poly),
            object: then.object.filter(|_| is_one_object),
        }
    }

    fn switch(&mut self, at: ExprId, body: StmtId) -> Poly {
        let (design, chosen) = (self.design, self.value(at).poly);
        let stmts = if let StmtKind::Block(all) = &design[body].kind { &all[..] } else { &[body] };
        let cases = |stmt: StmtId| {
            design[stmt].labels.iter().filter_map(|label| match label.kind {
                LabelKind::Case(case) => Some(Some(case)),
                LabelKind::Default => Some(None),
                LabelKind::Named(_) => None,
            })
        };
        let scalar = design.types.scalar(design[at].ty).unwrap_or(Scalar::Long);
        let is = |case: i64| Poly::binary(BinaryOp::Equal, scalar, &chosen, &case.into());
        let numbers = stmts.iter().flat_map(|&stmt| cases(stmt)).flatten();
        let is_default = numbers.fold(Poly::from(1), |all, case| self.bounded(all.and(&is(case).negated())));
        let changed = self.changed_by(body, body);
        let before: Vec<_> = changed.iter().map(|&var| self.get(var)).collect();
        let (start, outer, mut entries) = (self.trace.steps.len(), self.region, Vec::new());
        self.current().constructs.push(Construct::default());
        let ((), steps) = self.steps_of(|walk| {
            // Under which condition the statement before runs on into the next case.
            let mut falls_in = Poly::from(i64::from(walk.current().is_unstructured));
            for group in stmts.chunk_by(|_, &next| cases(next).next().is_none()) {
                entries.extend(cases(group[0]).map(|case| (case, walk.trace.steps.len() - start)));
                for (&var, old) in changed.iter().zip(&before) {
                    let value = if falls_in.is_zero() { old.clone() } else { walk.anything(var) };
                    walk.set(var, value);
                }
                let entered = cases(group[0]).map(|case| case.map_or(is_default.clone(), is));
                falls_in = entered.fold(falls_in, |any, entered| walk.bounded(any.or(&entered)));
                if !walk.is_dead(&falls_in) {
                    walk.region = outer;
                    walk.guard(falls_in.clone());
                    falls_in = falls_in.and(&walk.sequence(group));
                }
            }
        });
        for &var in &changed {
            let value = self.anything(var);
            self.set(var, value);
        }
        if steps.iter().any(|step| !matches!(step, Step::Jump(Jump::Break, _))) {
            self.step(Step::Switch { at, value: chosen, entries, body: steps });
        }
        let construct = self.current().constructs.pop().unwrap_or_default();
        self.after(&construct)
    }

    /// The condition under which the statement after a loop or a `switch` is reached.
    pub fn after(&mut self, construct: &Construct) -> Poly {
        if construct.is_bypassed { self.unknown(self.ever_changing()) } else { 1.into() }
    }

    pub fn call(&mut self, call: ExprId, function: FunctionId, arguments: Vec<Value>) -> Value {
        let is_followed = !self.is_spent() && self.calls.iter().all(|open| open.function != function);
        self.trace.is_complete &= is_followed;
        let mut result = None;
        if is_followed && self.design[function].body.is_some() {
            let mut frame = self.current().frame;
            if !self.is_dry_run {
                let caller = (frame, call);
                frame = self.trace.frames.push(Frame { function, caller: Some(caller) });
                self.trace.callees.insert(caller, frame);
            }
            let ((returned, steps), _) =
                self.tentatively(|walk| walk.steps_of(|walk| walk.activate(function, frame, arguments)));
            if any_step(&steps, &|step| matches!(step, Step::Channel { .. } | Step::Barrier(_))) {
                self.step(Step::Call(steps));
            }
            result = returned;
        }
        result.unwrap_or_else(|| self.unknown(self.ever_changing()).into())
    }
}
