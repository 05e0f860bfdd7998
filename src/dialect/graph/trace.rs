//! Walks each instance with what is constant in it, and notes the channel calls that it can reach.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Access, Element, Instance, grid};
use crate::dialect::Design;
use crate::limits::deep;
use crate::sema::*;

/// A longer loop's counter counts as unknown.
const MOST_ITERATIONS: usize = 4096;
/// Statements to walk for one instance before all counters and parameters count as unknown.
const MOST_STEPS: usize = 1_000_000;

pub(super) fn accesses(design: &Design) -> Vec<Access> {
    let facts = Facts::of(design);
    let kernels = design.kernels().filter(|(_, kernel)| facts.is_relevant(kernel.body));
    let mut all = Vec::new();
    let mut arguments = FxHashMap::default();
    for (kernel, function) in kernels {
        let pipes = function.parameters.iter().filter(|&&var| is_channel(design, var));
        let pipes: FxHashMap<_, _> = pipes
            .map(|&var| (var, Value::Channel(*arguments.entry(&design[var].name).or_insert(var), Vec::new())))
            .collect();
        for instance in Instance::all_of(design, kernel) {
            let mut walk = Walk {
                design,
                facts: &facts,
                instance,
                known: pipes.clone(),
                entered: FxHashSet::default(),
                steps: 0,
                found: Vec::new(),
                positions: FxHashMap::default(),
            };
            walk.stmt(function.body.expect("kernels have bodies"));
            let finish = |(access, elements): (Access, BTreeSet<_>)| Access {
                elements: elements.into_iter().collect(),
                ..access
            };
            all.extend(walk.found.into_iter().map(finish));
        }
    }
    all
}

fn is_channel(program: &Program, var: VarId) -> bool {
    program.types.channel_element(program[var].ty).is_some()
}

/// What holds for every instance.
#[derive(Default)]
struct Facts {
    /// The expressions and statements that hold a channel call, or a call that leads to one.
    exprs: FxHashSet<ExprId>,
    stmts: FxHashSet<StmtId>,
    /// How often each variable is set. Taking its address counts twice.
    writes: FxHashMap<VarId, u32>,
    /// The variables whose values decide an index.
    steering: FxHashSet<VarId>,
}

impl Facts {
    fn of(program: &Program) -> Self {
        let mut facts = Self::default();
        let is_call = |&expr: &ExprId| matches!(program.as_builtin(expr), Some((Builtin::Channel(_), _)));
        let calls: Vec<_> = program.exprs.ids().filter(is_call).collect();
        if calls.is_empty() {
            return facts;
        }
        let mut callers: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut sources: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (var, declared) in program.vars.iter() {
            sources.entry(var).or_default().extend(declared.init);
            let is_set = declared.init.is_some() || matches!(declared.scope, Scope::Parameter(_));
            facts.writes.insert(var, u32::from(is_set) + 2 * u32::from(declared.is_volatile));
        }
        for (id, expr) in program.exprs.iter() {
            let (place, weight) = match expr.kind {
                ExprKind::Call { function, ref arguments } => {
                    callers.entry(function).or_default().push(id);
                    for (&parameter, &argument) in program[function].parameters.iter().zip(arguments) {
                        sources.entry(parameter).or_default().push(argument);
                    }
                    continue;
                }
                ExprKind::Assign { target, .. } => (Some(target), 1),
                ExprKind::AddressOf(place) => (Some(place), 2),
                ref other => (other.target(), 2),
            };
            if let Some(var) = place.and_then(|place| program.as_var(place)) {
                *facts.writes.entry(var).or_default() += weight;
                sources.entry(var).or_default().push(id);
            }
        }
        facts.mark_paths(program, calls.clone(), callers);
        let mut deciding: Vec<_> =
            calls.iter().filter_map(|&call| program[call].kind.operands().next()).collect();
        for &stmt in &facts.stmts {
            if let StmtKind::Switch { value, .. } = program[stmt].kind {
                deciding.push(value);
            } else if let Some(counted) = program.counted_loop(stmt) {
                sources.entry(counted.counter).or_default().push(counted.condition);
            }
        }
        while let Some(root) = deciding.pop() {
            for var in program.subexprs(root).filter_map(|expr| program.as_var(expr)) {
                facts.steering.insert(var);
                deciding.extend(sources.remove(&var).unwrap_or_default());
            }
        }
        facts
    }

    /// Marks everything around the `pending` calls, and around the calls of the functions they are in.
    fn mark_paths(
        &mut self,
        program: &Program,
        mut pending: Vec<ExprId>,
        mut callers: FxHashMap<FunctionId, Vec<ExprId>>,
    ) {
        while let Some(expr) = pending.pop() {
            match (self.exprs.insert(expr), program[expr].parent) {
                (true, Parent::Expr(parent)) => pending.push(parent),
                (true, Parent::Stmt(stmt)) => {
                    let mut around = std::iter::once(stmt).chain(program.ancestors(stmt));
                    if around.all(|outer| self.stmts.insert(outer)) {
                        pending.extend(callers.remove(&program[stmt].function).unwrap_or_default());
                    }
                }
                _ => {}
            }
        }
    }

    fn is_relevant(&self, body: Option<StmtId>) -> bool {
        body.is_some_and(|body| self.stmts.contains(&body))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Value {
    Integer(i64),
    /// A channel, with the indexes that are known.
    Channel(VarId, Vec<Option<i64>>),
}

/// The ways in which a statement can end, as bits. With none, it returns.
type Exits = u8;
const NEXT: Exits = 1;
const BREAK: Exits = 2;
const CONTINUE: Exits = 4;

struct Walk<'a> {
    design: &'a Design,
    facts: &'a Facts,
    instance: Instance,
    known: FxHashMap<VarId, Value>,
    /// The calls walked so far, by their arguments.
    entered: FxHashSet<(FunctionId, Vec<Option<Value>>)>,
    steps: usize,
    found: Vec<(Access, BTreeSet<Element>)>,
    positions: FxHashMap<ExprId, usize>,
}

impl Walk<'_> {
    fn assumed(&self, expr: ExprId) -> Option<i64> {
        if let Some((Builtin::WorkItem(WorkItemQuery::ComputeId), &[axis])) = self.design.as_builtin(expr) {
            return self.instance.unit.get(usize::try_from(self.integer(axis)?).ok()?).map(|&id| id as i64);
        }
        match self.known.get(&self.design.as_var(expr)?)? {
            Value::Integer(value) => Some(*value),
            Value::Channel(..) => None,
        }
    }

    fn integer(&self, expr: ExprId) -> Option<i64> {
        self.design.integer_assuming(expr, &|inner| self.assumed(inner))
    }

    /// Also where only one side of a `&&` or `||` is known.
    fn truth(&self, expr: ExprId) -> Option<bool> {
        deep(|| match self.design[self.design.written_expr(expr)].kind {
            ExprKind::Binary(op, a, b) if op.is_logical() => {
                let decisive = op == BinaryOp::Or;
                match (self.truth(a), self.truth(b)) {
                    (a, b) if a == Some(decisive) || b == Some(decisive) => Some(decisive),
                    (a, b) => a.and(b),
                }
            }
            ExprKind::Unary(UnaryOp::Not, operand) => self.truth(operand).map(|holds| !holds),
            _ => self.integer(expr).map(|value| value != 0),
        })
    }

    fn value(&self, expr: ExprId) -> Option<Value> {
        let (base, indexes) = self.design.subscripts(self.design.written_expr(expr));
        let Some(var) = self.design.as_var(base).filter(|&var| is_channel(self.design, var)) else {
            return self.integer(expr).filter(|_| self.steps < MOST_STEPS).map(Value::Integer);
        };
        if self.design[var].scope != Scope::Program {
            return self.known.get(&var).cloned();
        }
        Some(Value::Channel(var, indexes.into_iter().map(|index| self.integer(index)).collect()))
    }

    /// Gives `var` its value, if that is the only one it ever has.
    fn set_once(&mut self, var: VarId, value: Option<Value>) {
        match value.filter(|_| self.facts.writes.get(&var) == Some(&1)) {
            Some(value) => self.known.insert(var, value),
            None => self.known.remove(&var),
        };
    }

    fn stmt(&mut self, stmt: StmtId) -> Exits {
        self.steps += 1;
        let design = self.design;
        let is_relevant = self.facts.stmts.contains(&stmt);
        deep(|| match design[stmt].kind {
            StmtKind::Block(ref all) => self.sequence(all),
            StmtKind::If { condition, then, otherwise } => {
                self.expr(condition);
                let holds = self.truth(condition);
                let mut exits = if holds == Some(false) { 0 } else { self.sequence(&[then]) };
                if holds != Some(true) {
                    exits |= self.sequence(otherwise.as_slice());
                }
                exits
            }
            StmtKind::Switch { value, body } if is_relevant => {
                self.expr(value);
                self.switch(value, body);
                NEXT | CONTINUE
            }
            StmtKind::Switch { .. } => NEXT | CONTINUE,
            StmtKind::Loop(parts) if is_relevant => {
                self.repeat(stmt, parts);
                NEXT
            }
            StmtKind::Loop(_) | StmtKind::Empty => NEXT,
            StmtKind::Break => BREAK,
            StmtKind::Continue => CONTINUE,
            StmtKind::Goto(_) => NEXT | BREAK | CONTINUE,
            StmtKind::Expr(_) | StmtKind::Declaration(_) | StmtKind::Return(_) => {
                design.own_exprs(stmt).for_each(|expr| self.expr(expr));
                if matches!(design[stmt].kind, StmtKind::Return(_)) { 0 } else { NEXT }
            }
        })
    }

    /// Walks statements in order. What they set is known until their end, or until a label.
    fn sequence(&mut self, all: &[StmtId]) -> Exits {
        let design = self.design;
        let (mut exits, mut assigned) = (NEXT, Vec::new());
        for &stmt in all {
            if !design[stmt].labels.is_empty() {
                exits |= NEXT;
                assigned.drain(..).for_each(|var| self.set_once(var, None));
            }
            if exits & NEXT == 0 {
                continue;
            }
            exits = exits & !NEXT | self.stmt(stmt);
            match design[stmt].kind {
                StmtKind::Declaration(declaration) => {
                    for &var in &design[declaration].vars {
                        self.set_once(var, design[var].init.and_then(|init| self.value(init)));
                    }
                }
                StmtKind::Expr(expr) => {
                    if let ExprKind::Assign { target, value } = design[expr].kind
                        && let Some(var) = design.as_var(target).filter(|var| self.facts.writes[var] == 1)
                    {
                        self.set_once(var, self.value(value));
                        assigned.push(var);
                    }
                }
                _ => {}
            }
        }
        assigned.into_iter().for_each(|var| self.set_once(var, None));
        exits
    }

    fn switch(&mut self, value: ExprId, body: StmtId) {
        let design = self.design;
        let (Some(chosen), StmtKind::Block(cases)) = (self.integer(value), &design[body].kind) else {
            self.stmt(body);
            return;
        };
        let with_label = |wanted: LabelKind| {
            cases.iter().position(|&case| design[case].labels.iter().any(|label| label.kind == wanted))
        };
        let start = with_label(LabelKind::Case(chosen)).or_else(|| with_label(LabelKind::Default));
        for &case in &cases[start.unwrap_or(cases.len())..] {
            if self.stmt(case) & NEXT == 0 {
                break;
            }
        }
    }

    fn repeat(&mut self, stmt: StmtId, parts: Loop) {
        self.sequence(parts.init.as_slice());
        let counted = self.design.counted_loop(stmt).filter(|_| self.steps < MOST_STEPS);
        let counts = counted.and_then(|counted| {
            // Of a counter that decides no index, it only matters whether the body runs at all.
            let most = if self.facts.steering.contains(&counted.counter) { MOST_ITERATIONS } else { 0 };
            Some((counted.counter, counted.values(self.design, most, &|expr| self.assumed(expr))?))
        });
        let Some((counter, values)) = counts else {
            parts.condition.into_iter().chain(parts.step).for_each(|expr| self.expr(expr));
            if parts.form == LoopForm::Do || parts.condition.and_then(|test| self.truth(test)) != Some(false)
            {
                self.sequence(&[parts.body]);
            }
            return;
        };
        for value in values {
            self.known.insert(counter, Value::Integer(value));
            let exits = self.sequence(&[parts.body]);
            parts.step.into_iter().for_each(|step| self.expr(step));
            if exits & (NEXT | CONTINUE) == 0 {
                break;
            }
        }
        self.known.remove(&counter);
    }

    fn expr(&mut self, expr: ExprId) {
        if !self.facts.exprs.contains(&expr) {
            return;
        }
        let kind = &self.design[expr].kind;
        let skipped = match *kind {
            ExprKind::Conditional { condition, then, otherwise } => {
                self.truth(condition).map(|holds| if holds { otherwise } else { then })
            }
            ExprKind::Binary(op, a, b) if op.is_logical() => {
                (self.truth(a) == Some(op == BinaryOp::Or)).then_some(b)
            }
            _ => None,
        };
        deep(|| kind.operands().filter(|&inner| Some(inner) != skipped).for_each(|inner| self.expr(inner)));
        match *kind {
            ExprKind::Builtin { builtin: Builtin::Channel(op), ref arguments } => {
                if let Some(Value::Channel(channel, index)) =
                    arguments.first().and_then(|&first| self.value(first))
                {
                    self.note(expr, op, channel, &index);
                }
            }
            ExprKind::Call { function, ref arguments } => self.call(function, arguments),
            _ => {}
        }
    }

    fn call(&mut self, function: FunctionId, arguments: &[ExprId]) {
        let callee = &self.design[function];
        let values: Vec<_> = arguments.iter().map(|&argument| self.value(argument)).collect();
        if self.facts.is_relevant(callee.body) && self.entered.insert((function, values.clone())) {
            callee.parameters.iter().zip(values).for_each(|(&var, value)| self.set_once(var, value));
            self.sequence(callee.body.as_slice());
        }
    }

    fn note(&mut self, call: ExprId, op: ChannelOp, channel: VarId, index: &[Option<i64>]) {
        let extents = self.design.types.dimensions(self.design[channel].ty).1;
        let axis = |(at, extent): (&Option<i64>, u64)| match at.map(u64::try_from) {
            None => 0..extent,
            Some(Ok(at)) if at < extent => at..at + 1,
            Some(_) => 0..0,
        };
        let axes: Vec<_> = index.iter().zip(extents).map(axis).collect();
        let position = *self.positions.entry(call).or_insert_with(|| {
            let access = Access { instance: self.instance, call, op, elements: Vec::new(), is_exact: true };
            self.found.push((access, BTreeSet::new()));
            self.found.len() - 1
        });
        let (access, elements) = &mut self.found[position];
        access.is_exact &= index.iter().all(Option::is_some);
        elements.extend(grid(&axes).into_iter().map(|index| Element { channel, index }));
    }
}
