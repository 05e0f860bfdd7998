//! Loops. A dry run through the body shows what one iteration does to each variable. From that come the
//! counters and the number of trips, and with those the body is walked in earnest.

use super::counters::{self, Recurrence};
use super::walk::{Construct, Value, Walk};
use super::{Counter, Jump, Loop, LoopId, Region, Step, any_step};
use crate::dialect::Unroll;
use crate::facts::{Atom, Poly, Variance};
use crate::sema::{self, BinaryOp, LoopForm, Scalar, StmtId, StmtKind, VarId};

/// What one pass through a loop found.
struct Pass {
    condition: Poly,
    test: Vec<Step>,
    body: Vec<Step>,
    construct: Construct,
}

/// The course of a loop in terms of the number of its iteration.
#[derive(Default)]
struct Solution {
    counters: Vec<Counter>,
    trips: Option<Poly>,
    assumes: Vec<Poly>,
    construct: Construct,
}

impl Walk<'_> {
    pub fn repeat(&mut self, stmt: StmtId, parts: sema::Loop) -> Poly {
        let design = self.design;
        let is_jump = |inner: StmtId| matches!(design[inner].kind, StmtKind::Break | StmtKind::Continue);
        if design.runs_once(stmt) && !design.stmts_in(parts.body).any(is_jump) {
            return self.stmt(parts.body);
        }
        parts.init.into_iter().for_each(|init| _ = self.stmt(init));
        let changed = self.changed_by(stmt, parts.body);
        let before: Vec<_> = changed.iter().map(|&var| self.get(var)).collect();
        let id = LoopId(if self.is_dry_run { u32::MAX } else { self.trace.loops.len() as u32 });
        let iteration = Atom::Iteration(id, self.depth);
        let mut solution = Solution::default();
        if self.is_spent() {
            solution.construct =
                Construct { exits: vec![self.region], is_bypassed: true, ..Construct::default() };
        } else {
            solution = self.solve(stmt, parts, &changed, &before, &iteration);
        }
        if !self.is_dry_run {
            self.note_loop(stmt, parts, &changed, &before, &solution);
        }
        let is_last = parts.form == LoopForm::Do;
        let trips = solution.trips.as_ref().filter(|_| solution.construct.exits.is_empty());
        let trips = trips.map(|trips| if is_last { trips.clone() } else { not_negative(trips) });
        for (&var, start) in changed.iter().zip(&before) {
            // The last test changes its variables once more.
            let is_tested =
                parts.condition.is_some_and(|it| self.facts.effects_of(it).assigns.contains(&var));
            let counter = solution.counters.iter().find(|it| it.var == var).filter(|_| is_last || !is_tested);
            let value = match counter.zip(trips.as_ref()) {
                Some((counter, trips)) => self.moved_to(var, start, counter.value.with(&iteration, trips)),
                None => self.anything(var),
            };
            self.set(var, value);
        }
        self.after(&solution.construct)
    }

    /// The value of a variable that was `start`, and has become `poly` without leaving its object.
    fn moved_to(&mut self, var: VarId, start: &Value, poly: Poly) -> Value {
        let (types, poly) = (&self.design.types, self.bounded(poly));
        let elements = types
            .pointee(self.design[var].ty)
            .and_then(|it| (&poly - &start.poly).divided_by(types.size(it) as i64));
        let subscripts = start.subscripts.clone().zip(elements).and_then(|(mut subscripts, elements)| {
            *subscripts.last_mut()? = subscripts.last()? + &elements;
            Some(subscripts)
        });
        Value { poly, object: start.object, subscripts }
    }

    /// Walks the test and the body once, in the order in which they run.
    fn pass(&mut self, stmt: StmtId, parts: sema::Loop, changed: &[VarId]) -> Pass {
        let construct = Construct { repeats: Some(stmt), changed: changed.to_vec(), ..Construct::default() };
        self.current().constructs.push(construct);
        let test = |walk: &mut Self| walk.steps_of(|walk| parts.condition.map(|test| walk.condition(test)));
        let early = (parts.form != LoopForm::Do).then(|| test(self));
        let ((), body) = self.steps_of(|walk| {
            walk.stmt(parts.body);
            let construct = walk.current().constructs.last_mut().expect("pushed above");
            for values in std::mem::take(&mut construct.continues) {
                for (&var, value) in changed.iter().zip(values) {
                    if walk.get(var) != value {
                        let either = walk.anything(var);
                        walk.set(var, either);
                    }
                }
            }
            parts.step.into_iter().for_each(|step| _ = walk.value(step));
        });
        let (condition, test) = early.unwrap_or_else(|| test(self));
        let construct = self.current().constructs.pop().unwrap_or_default();
        Pass { condition: condition.map_or(1.into(), |it| it.truth()), test, body, construct }
    }

    fn solve(
        &mut self,
        stmt: StmtId,
        parts: sema::Loop,
        changed: &[VarId],
        before: &[Value],
        iteration: &Atom,
    ) -> Solution {
        let (design, was_dry_run) = (self.design, std::mem::replace(&mut self.is_dry_run, true));
        self.depth += 1;
        let placeholders: Vec<_> = changed.iter().map(|_| self.unknown(iteration.variance())).collect();
        let (pass, after) = self.tentatively(|walk| {
            for ((&var, start), placeholder) in changed.iter().zip(before).zip(&placeholders) {
                walk.set(var, Value { poly: placeholder.clone(), object: start.object, subscripts: None });
            }
            walk.pass(stmt, parts, changed)
        });
        (self.depth, self.is_dry_run) = (self.depth - 1, was_dry_run);
        if self.current().is_unstructured {
            return Solution { construct: pass.construct, ..Solution::default() };
        }
        let recurrence = |((&var, start), placeholder): ((&VarId, &Value), &Poly)| {
            let next = after.get(&var).filter(|next| next.object == start.object)?.poly.clone();
            let scalar = design.types.scalar(design[var].ty).filter(|it| !it.is_float());
            let scalar = scalar.or(start.object.map(|_| Scalar::Long))?;
            Some(Recurrence {
                var,
                scalar,
                now: placeholder.as_atom()?.clone(),
                start: start.poly.clone(),
                next,
            })
        };
        let all: Vec<_> = changed.iter().zip(before).zip(&placeholders).filter_map(recurrence).collect();
        let (counters, passes, assumes) = counters::solve(&all, &pass.condition, iteration);
        let trips = passes.map(|it| if parts.form == LoopForm::Do { &not_negative(&it) + 1 } else { it });
        Solution { counters, trips: trips.map(|it| self.bounded(it)), assumes, construct: pass.construct }
    }

    fn note_loop(
        &mut self,
        stmt: StmtId,
        parts: sema::Loop,
        changed: &[VarId],
        before: &[Value],
        solution: &Solution,
    ) {
        let factor = match self.design.unroll(stmt) {
            Some(Unroll::By(factor)) => factor.value.map_or(1, |factor| factor.max(1) as u64),
            _ => 1,
        };
        let counter = |var: VarId| solution.counters.iter().find(|counter| counter.var == var);
        let (frame, outer, first_access) =
            (self.current().frame, self.region, self.trace.accesses.len() as u32);
        let id = self.trace.loops.push(Loop {
            stmt,
            frame,
            parent: self.innermost_loop(),
            depth: self.depth,
            region: outer,
            condition: 1.into(),
            is_tested_last: parts.form == LoopForm::Do,
            trips: solution.trips.clone(),
            has_exit: false,
            exits: Vec::new(),
            is_unrolled: self.facts.is_unrolled(stmt),
            factor,
            counters: solution.counters.clone(),
            carried: changed.iter().copied().filter(|&var| counter(var).is_none()).collect(),
            assumes: solution.assumes.clone(),
            accesses: first_access..first_access,
        });
        self.trace.loops_by_stmt.insert((frame, stmt), id);
        self.region = Some(self.trace.regions.push(Region { parent: outer, within: Some(id), guard: None }));
        self.depth += 1;
        let (Pass { condition, test, body, construct }, _) = self.tentatively(|walk| {
            for (&var, start) in changed.iter().zip(before) {
                let value = match counter(var) {
                    Some(counter) => walk.moved_to(var, start, counter.value.clone()),
                    None => walk.anything(var),
                };
                walk.set(var, value);
            }
            walk.pass(stmt, parts, changed)
        });
        (self.depth, self.region) = (self.depth - 1, outer);
        let looped = &mut self.trace.loops[id];
        looped.accesses.end = self.trace.accesses.len() as u32;
        (looped.condition, looped.has_exit, looped.exits) =
            (condition, !construct.exits.is_empty(), construct.exits);
        let matters =
            |step: &Step| !matches!(step, Step::Jump(Jump::Break | Jump::Continue, _) | Step::Branch { .. });
        if any_step(&test, &matters) || any_step(&body, &matters) {
            self.step(Step::Loop { id, test, body });
        }
    }

    /// What an object's contents change with: the loops around the walk that may write it.
    pub fn writers_of(&self, object: Option<VarId>) -> Variance {
        let loops =
            self.calls.iter().flat_map(|call| &call.constructs).filter_map(|construct| construct.repeats);
        let writing = loops.enumerate().filter(|&(_, stmt)| self.may_write(stmt, object));
        writing.fold(Variance::default(), |all, (depth, _)| all.with(Variance::of_loop(depth)))
    }

    pub fn may_write(&self, stmt: StmtId, object: Option<VarId>) -> bool {
        let (design, effects) = (self.design, self.facts.effects(stmt));
        // A helper's variable starts anew in each call, which the effects of its caller do not show.
        let is_renewed = |var: VarId| {
            let own = matches!(design[var].scope, sema::Scope::Block(it) | sema::Scope::Parameter(it) if it != design[stmt].function);
            let is_inside = |call: &&super::walk::Activation| call.function != design[stmt].function;
            let mut inner = self.calls.iter().rev().take_while(is_inside);
            own && inner.any(|call| design[call.function].tokens.contains(design[var].name_token))
        };
        object.is_none_or(|var| self.facts.may_write(effects, var) || is_renewed(var))
    }
}

fn not_negative(count: &Poly) -> Poly {
    Poly::choice(&Poly::binary(BinaryOp::Greater, Scalar::Long, count, &0.into()), count, &0.into())
}
