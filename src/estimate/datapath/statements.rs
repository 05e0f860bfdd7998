//! Branches, loops and calls.

use std::collections::BTreeMap;

use super::{Builder, Context, Part, RolledLoop, Value};
use crate::dialect::Hint;
use crate::estimate::Limit;
use crate::estimate::coalescers::Coalescer;
use crate::estimate::constants::SELECT_DELAY;
use crate::estimate::pipelining::Level;
use crate::facts::{LoopId, Poly};
use crate::limits::deep;
use crate::sema::{self, ExprId, FunctionId, LabelKind, StmtId, StmtKind};

/// Expressions to visit in the copies of one loop. The copies that are left are taken to be like those.
const MOST_WORK: usize = 100_000;
/// The same for copies that make no operation, as those of a shift do.
const MOST_IDLE_COPIES: u64 = 64;

/// Where a statement goes on, as far as constants decide that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Statement,
    Iteration,
    AfterLoop,
    Caller,
}

impl Builder<'_> {
    pub(super) fn stmt(&mut self, stmt: StmtId) -> Next {
        let design = self.synthesis.design;
        deep(|| {
            match design[stmt].kind {
                StmtKind::Empty | StmtKind::Goto(_) => {}
                StmtKind::Expr(expr) => _ = self.value(expr),
                StmtKind::Declaration(declaration) => {
                    for &var in &design[declaration].vars {
                        let value = design[var].init.and_then(|init| self.value(init));
                        self.declare(var, value);
                    }
                }
                StmtKind::Block(ref all) => return self.sequence(all),
                StmtKind::If { condition, then, otherwise } => {
                    let (test, arms) = (self.value(condition), [Some(then), otherwise]);
                    let arm = |own: &mut Self, at: usize| arms[at].map_or(Next::Statement, |it| own.stmt(it));
                    match self.decided(condition) {
                        Some(value) => return arm(self, usize::from(value == 0)),
                        None => self.branch(stmt, Some(condition), test, 2, &arm),
                    }
                }
                StmtKind::Switch { value, body } => return self.switch(stmt, value, body),
                StmtKind::Loop(parts) => return self.repeat(stmt, parts),
                StmtKind::Continue => return Next::Iteration,
                StmtKind::Break => return Next::AfterLoop,
                StmtKind::Return(result) => {
                    let value = result.and_then(|result| self.value(result));
                    self.returned = match self.predicate {
                        None if self.returned.is_none() => value,
                        _ => self.select(&[self.predicate, self.returned, value]),
                    };
                    return Next::Caller;
                }
            }
            Next::Statement
        })
    }

    fn sequence(&mut self, all: &[StmtId]) -> Next {
        all.iter()
            .map(|&stmt| self.stmt(stmt))
            .find(|&next| next != Next::Statement)
            .unwrap_or(Next::Statement)
    }

    pub(super) fn select(&mut self, operands: &[Value]) -> Value {
        self.operation(self.operators.logic(SELECT_DELAY), operands)
    }

    pub(super) fn decided(&self, expr: ExprId) -> Option<i64> {
        self.constant(self.trace.value(self.frame, expr)?)
    }

    fn switch(&mut self, stmt: StmtId, value: ExprId, body: StmtId) -> Next {
        let (design, chosen) = (self.synthesis.design, self.value(value));
        let all = if let StmtKind::Block(all) = &design[body].kind { &all[..] } else { &[body] };
        let entry =
            |wanted| all.iter().position(|&it| design[it].labels.iter().any(|label| label.kind == wanted));
        if let Some(case) = self.decided(value) {
            let start = entry(LabelKind::Case(case)).or(entry(LabelKind::Default)).unwrap_or(all.len());
            return Some(self.sequence(&all[start..]))
                .filter(|&it| it != Next::AfterLoop)
                .unwrap_or(Next::Statement);
        }
        let cases: Vec<_> = all.chunk_by(|_, &next| design[next].labels.is_empty()).collect();
        let exits = self.open.exits.len();
        self.branch(stmt, None, chosen, cases.len(), &|own, at| own.sequence(cases[at]));
        self.open.exits.truncate(exits);
        Next::Statement
    }

    /// Arms without loops all run, and a multiplexer picks their results.
    fn branch(
        &mut self,
        stmt: StmtId,
        condition: Option<ExprId>,
        test: Value,
        count: usize,
        arm: &dyn Fn(&mut Self, usize) -> Next,
    ) {
        let (has_stages, outer) = (self.holds_stages.contains(&(self.frame, stmt)), self.predicate);
        let predicate = self.operation(Default::default(), &[outer, test]).or_else(|| Some(self.source()));
        let (mut arms, mut results) = (Vec::new(), BTreeMap::<_, Vec<Value>>::new());
        let mut exclusive = self.start_arms();
        for at in 0..count {
            let start = self.replaced.len();
            if has_stages {
                arms.push(self.stages_of(|own| _ = arm(own, at)));
            } else {
                self.predicate = predicate;
                let is_data =
                    |it| self.trace.value(self.frame, it).is_some_and(|it: &Poly| it.variance().data);
                let is_data = condition.is_some_and(is_data);
                if arm(self, at) == Next::AfterLoop && is_data {
                    self.open.exits.extend(predicate);
                }
                self.predicate = outer;
                self.end_arm(&mut exclusive);
            }
            for (var, old) in self.replaced.split_off(start).into_iter().rev() {
                results.entry(var).or_default().push(self.variables.insert(var, old).flatten());
            }
        }
        self.join_arms(exclusive);
        for (var, mut values) in results {
            let old = self.variables[&var];
            let merged = match values[..] {
                // Nested conditions share one multiplexer, whose predicate holds the outer ones already.
                [Some(inner)] if self.kept_by.get(&inner) == Some(&old) => Some(inner),
                _ => {
                    values.extend([predicate, old]);
                    self.select(&values)
                }
            };
            self.kept_by.extend(merged.map(|multiplexer| (multiplexer, old)));
            self.set(var, merged);
        }
        if has_stages {
            let condition = condition.and_then(|it| self.trace.value(self.frame, it)).cloned();
            self.push(Part::Branch { condition, copies: self.copies.clone(), arms });
        }
    }

    fn repeat(&mut self, stmt: StmtId, parts: sema::Loop) -> Next {
        parts.init.into_iter().for_each(|init| _ = self.stmt(init));
        match self.trace.loop_at(self.frame, stmt) {
            None => _ = self.stmt(parts.body),
            Some(id) if self.synthesis.loops[id].is_unrolled => return self.unroll(id, parts),
            Some(id) => self.roll(id, parts),
        }
        Next::Statement
    }

    /// A counter follows from the number of its iteration, so its steps form no chain.
    fn iteration(&mut self, id: LoopId, parts: sema::Loop) -> Next {
        for counter in &self.trace.loops[id].counters {
            let value = match self.constant(&counter.value) {
                Some(_) => None,
                None if self.context.level == Some(Level::Loop(id)) => Some(self.source()),
                None => self.variables.get(&counter.var).copied().flatten().or_else(|| Some(self.source())),
            };
            self.set(counter.var, value);
        }
        let counters: Vec<_> =
            self.trace.loops[id].counters.iter().map(|it| (it.var, self.variables[&it.var])).collect();
        let test = parts.condition.and_then(|condition| self.value(condition));
        self.open.exits.extend(test.filter(|_| self.trace.loops[id].condition.variance().data));
        let next = self.stmt(parts.body);
        parts.step.into_iter().for_each(|step| _ = self.value(step));
        counters.into_iter().for_each(|(var, value)| self.set(var, value));
        next
    }

    fn unroll(&mut self, id: LoopId, parts: sema::Loop) -> Next {
        let trips = self.trace.trip_count(id, &|atom| self.fixed(atom)).unwrap_or(1);
        let exits = self.open.exits.len();
        let next = self.copy(trips, |own, at| {
            own.copies.push((id, at as i64));
            let next = own.iteration(id, parts);
            own.copies.pop();
            next
        });
        self.open.exits.truncate(exits);
        if next == Next::Caller { next } else { Next::Statement }
    }

    /// Makes `count` copies of some code, or enough of them to stand for all.
    fn copy(&mut self, count: u64, one: impl Fn(&mut Self, u64) -> Next) -> Next {
        let (work, node, stages, operators) =
            (self.work, self.graph.next(), self.stages.len(), self.operator_count);
        let (block, demands) = (self.open.first, self.open.demands.len());
        for at in 0..count {
            if self.work - work > MOST_WORK || (at == MOST_IDLE_COPIES && self.graph.next() == node) {
                let scale = count as f64 / at as f64;
                self.stages[stages..].iter_mut().for_each(|stage| stage.weight *= scale);
                self.operator_count += (self.operator_count - operators) * (scale - 1.0);
                let start = if self.open.first == block { demands } else { 0 };
                self.open.demands.iter_mut().skip(start).for_each(|(_, amount)| *amount *= scale);
                break;
            }
            self.work += 1;
            let next = one(self, at);
            if matches!(next, Next::AfterLoop | Next::Caller) {
                return next;
            }
        }
        Next::Statement
    }

    fn roll(&mut self, id: LoopId, parts: sema::Loop) {
        let (own, outer, hoisted) =
            (self.synthesis.loops[id], self.context, std::mem::take(&mut self.hoisted));
        let mut dependences = Vec::new();
        let body = self.stages_of(|builder| {
            builder.context = Context {
                level: Some(Level::Loop(id)),
                first: builder.graph.next(),
                is_pipelined: own.is_pipelined,
                first_instance: builder.memory.instances + 1,
            };
            let carried: Vec<_> =
                builder.trace.loops[id].carried.iter().map(|&var| (var, builder.source())).collect();
            carried.iter().for_each(|&(var, source)| builder.set(var, Some(source)));
            builder.copy(own.factor, |builder, lane| {
                // Outside a pipeline, each test for the end of the loop starts a new block.
                let is_tested = own.fixed_trips.is_none_or(|trips| trips % own.factor == lane);
                if lane > 0 && own.has_exit_checks && is_tested && !own.is_pipelined {
                    builder.end_block();
                }
                builder.lanes.push((id, lane as i64));
                builder.iteration(id, parts);
                builder.lanes.pop();
                Next::Statement
            });
            if builder.stages.is_empty() {
                dependences = builder.end_iteration(id, &carried);
            }
        });
        let first_instance = std::mem::replace(&mut self.context, outer).first_instance;
        let preheader = std::mem::replace(&mut self.hoisted, hoisted);
        let obstacle = || {
            self.serial_dependence(id, first_instance).or(self.waits_for_its_exit(id).then_some(Limit::Exit))
        };
        let serialised_by = self.synthesis.settings.is_intel().then(obstacle).flatten();
        let copies = self.copies.clone();
        self.push(Part::Loop(Box::new(RolledLoop {
            id,
            copies,
            body,
            preheader,
            dependences,
            serialised_by,
        })));
    }

    pub(super) fn call(&mut self, call: ExprId, function: FunctionId, arguments: &[Value]) -> Value {
        let callee = &self.synthesis.design[function];
        let Some((frame, body)) = self.trace.callee(self.frame, call).zip(callee.body) else {
            return self.select(arguments);
        };
        if let Some(unit) = Coalescer::at(self.synthesis.design, self.trace, frame) {
            self.end_block();
            self.push(Part::Coalescer(unit));
            return None;
        }
        let (start, caller) = (self.replaced.len(), std::mem::replace(&mut self.frame, frame));
        let earlier = self.returned.take();
        callee.parameters.iter().zip(arguments).for_each(|(&var, &value)| self.declare(var, value));
        if self.holds_stages.contains(&(frame, body)) && !self.is_flat() {
            let is_dataflow = self.synthesis.has_hint(&callee.annotations, |hint| *hint == Hint::Dataflow);
            let body = self.stages_of(|own| _ = own.stmt(body));
            self.frame = caller;
            self.push(Part::Call { body, is_dataflow });
        } else {
            self.stmt(body);
        }
        // Nothing outside sees the function's variables.
        self.replaced.truncate(start);
        self.frame = caller;
        std::mem::replace(&mut self.returned, earlier)
    }

    /// Whether the walk is in a loop that Vitis pipelines, where even a copy is unrolled.
    pub(super) fn is_flat(&self) -> bool {
        self.context.is_pipelined
            && self.context.level != Some(Level::Items)
            && !self.synthesis.settings.is_intel()
    }
}
