//! Loops: their counters, and the variables that one iteration hands to the next.

use std::collections::BTreeMap;

use super::*;
use crate::dialect::Unroll;
use crate::limits::deep;
use crate::sema::{self, BinaryOp, Builtin, LoopForm, Scalar, StmtKind};

/// The most values of a counter that does not move evenly.
const MOST_LISTED: usize = 64;

impl Walk<'_> {
    pub(super) fn repeat(&mut self, stmt: StmtId, parts: sema::Loop) {
        parts.init.into_iter().for_each(|init| self.stmt(init));
        let (design, parent) = (self.design, self.innermost_loop());
        let depth = parent.map_or(0, |outer| self.trace.loops[outer].depth + 1);
        let factor = match design.unroll(stmt) {
            Some(Unroll::By(factor)) => factor.value.map_or(1, |factor| factor.max(1) as u64),
            _ => 1,
        };
        let first_access = self.trace.accesses.len() as u32;
        let id = self.trace.loops.push(Loop {
            stmt,
            parent,
            depth,
            condition: 1.into(),
            is_tested_last: parts.form == LoopForm::Do,
            has_exit: false,
            has_barrier: false,
            is_unrolled: self.hardware.is_unrolled(stmt),
            factor,
            recurrences: Vec::new(),
            declared: Vec::new(),
            stored: self.stored(stmt),
            accesses: first_access..first_access,
        });
        let (outer, changes) = (self.region, self.changes(parts));
        let before: Vec<_> = changes.keys().map(|var| self.values[var].clone()).collect();
        self.enter(Some(id), None);
        let listed = self.start_iteration(id, parts, &changes);

        let test = |walk: &mut Self| walk.steps_of(|walk| parts.condition.map(|test| walk.value(test).sum));
        let early = (parts.form != LoopForm::Do).then(|| test(self));
        let ((), body) = self.steps_of(|walk| {
            walk.stmt(parts.body);
            parts.step.into_iter().for_each(|step| _ = walk.value(step));
        });
        let (condition, test) = early.unwrap_or_else(|| test(self));
        self.region = outer;

        let looped = &mut self.trace.loops[id];
        looped.condition = listed.or(condition).unwrap_or(1.into());
        looped.accesses.end = self.trace.accesses.len() as u32;
        looped.has_barrier = any_step(&body, &|step| matches!(step, Step::Barrier(_)));
        looped.has_exit = leaves(&body, true);
        changes.keys().zip(before).for_each(|(&var, before)| self.finish(id, var, &before));
        let matters =
            |step: &Step| !matches!(step, Step::Jump(Jump::Break | Jump::Continue, _) | Step::Branch { .. });
        if any_step(&test, &matters) || any_step(&body, &matters) {
            self.trace.steps.push(Step::Loop { id, test, body });
        }
    }

    /// The assignments in a loop, by the variable from outside that they change.
    fn changes(&self, parts: sema::Loop) -> BTreeMap<VarId, Vec<ExprId>> {
        let design = self.design;
        let head = parts.condition.into_iter().chain(parts.step).flat_map(|root| design.subexprs(root));
        let mut changes = BTreeMap::<_, Vec<_>>::new();
        for expr in head.chain(design.exprs_in(parts.body)) {
            let var = design[expr].kind.target().and_then(|target| self.variable_behind(target));
            let is_outer = |var: &VarId| !design[parts.body].tokens.contains(design[*var].name_token);
            if let Some(var) = var.filter(is_outer).filter(|var| self.values.contains_key(var)) {
                changes.entry(var).or_default().push(expr);
            }
        }
        changes
    }

    fn stored(&self, stmt: StmtId) -> Option<Vec<VarId>> {
        let design = self.design;
        let mut places = Vec::new();
        for expr in design.exprs_in(stmt) {
            match &design[expr].kind {
                // Other work-items store too.
                ExprKind::Builtin { builtin: Builtin::Barrier, .. } => return None,
                ExprKind::Call { .. } if !self.trace.shape.is_single_work_item => return None,
                ExprKind::Builtin { arguments, .. } | ExprKind::Call { arguments, .. } => {
                    places.extend(
                        arguments.iter().filter(|&&it| design.types.pointee(design[it].ty).is_some()),
                    );
                }
                other => places.extend(other.target().filter(|&it| self.variable_behind(it).is_none())),
            }
        }
        let object = |place| {
            let var = design.root_var(place)?;
            let is_outer = !design[stmt].tokens.contains(design[var].name_token);
            if self.follows(var) { self.values.get(&var).filter(|_| is_outer)?.object } else { Some(var) }
        };
        places.into_iter().map(object).collect()
    }

    /// What a load from `object` on the chip changes with, besides its address.
    pub(super) fn stores_to(&self, object: Option<VarId>) -> Inputs {
        let changes = |looped: &&Loop| {
            let known = object.zip(looped.stored.as_ref());
            known.is_none_or(|(var, stored)| stored.contains(&var) || looped.declared.contains(&var))
        };
        let loops = self.trace.loops_around(self.region).map(|id| &self.trace.loops[id]).filter(changes);
        loops.fold(Inputs { loops: 0, ..self.ever_changing() }, |all, looped| {
            all.with(Inputs::of_loop(looped.depth))
        })
    }

    /// Gives each variable that changes its value at the start of an iteration. For a counter whose
    /// values had to be listed, returns the loop's condition.
    fn start_iteration(
        &mut self,
        id: LoopId,
        parts: sema::Loop,
        changes: &BTreeMap<VarId, Vec<ExprId>>,
    ) -> Option<Sum> {
        let (design, own) = (self.design, Inputs::of_loop(self.trace.loops[id].depth));
        let iteration = self.trace.terms.leaf(Atom::Iteration(id), own);
        let mut condition = None;
        for (&var, assignments) in changes {
            let mut value = (*self.values[&var]).clone();
            let step = match assignments[..] {
                [only] if self.runs_every_time(only, parts) => self.step(only, parts.body, changes),
                _ => None,
            };
            let listed = || {
                let counted =
                    design.counted_loop(self.trace.loops[id].stmt).filter(|it| it.counter == var)?;
                counted.values(design, MOST_LISTED, &|_| None)
            };
            if let Some(step) = step {
                value.sum = self.trace.terms.bounded(value.sum.plus(&step.times(&iteration), 1));
            } else if let Some(values) = listed() {
                let count = (values.len() as i64).into();
                condition =
                    Some(self.trace.terms.operation(BinaryOp::Less, Scalar::Long, &iteration, &count));
                value.sum = self.trace.terms.leaf(Atom::Listed(id, values), own);
            } else {
                value.sum = self.trace.terms.unknown(self.ever_changing());
                value.delays = Delays::join([&value.delays, &Delays(vec![(Source::Carried(id, var), 0)])], 0);
            }
            self.values.insert(var, value.into());
        }
        condition
    }

    fn runs_every_time(&self, assignment: ExprId, parts: sema::Loop) -> bool {
        let design = self.design;
        let Some(stmt) = design.stmt_of(assignment) else { return false };
        let is_in_head = !design[parts.body].tokens.contains(design[assignment].tokens);
        let is_on_top = || {
            (stmt == parts.body || design[stmt].parent == Some(parts.body))
                && design.as_loop(stmt).is_none()
                && matches!(design[parts.body].kind, StmtKind::Block(_) | StmtKind::Expr(_))
                && !design.stmts_in(parts.body).any(|inner| matches!(design[inner].kind, StmtKind::Continue))
        };
        !design.may_be_skipped(assignment) && (is_in_head || is_on_top())
    }

    /// What an assignment adds to an integer or a pointer, if that is the same each time.
    fn step(
        &mut self,
        assignment: ExprId,
        body: StmtId,
        changes: &BTreeMap<VarId, Vec<ExprId>>,
    ) -> Option<Sum> {
        let design = self.design;
        let var = design.as_var(design[assignment].kind.target()?)?;
        let unit = match design.types.pointee(design[var].ty) {
            Some(element) => design.types.size(element) as i64,
            None => design.types.is_integer(design[var].ty).then_some(1)?,
        };
        let (op, amount) = match design[assignment].kind {
            ExprKind::Step { up, .. } => return Some(if up { unit } else { -unit }.into()),
            ExprKind::Update { op, value, .. } => (op, value),
            ExprKind::Assign { value, .. } => match design[design.written_expr(value)].kind {
                ExprKind::Binary(op, own, amount) if design.as_var(own) == Some(var) => (op, amount),
                _ => return None,
            },
            _ => return None,
        };
        let sign = [(BinaryOp::Add, 1), (BinaryOp::Subtract, -1)].into_iter().find(|&(it, _)| it == op)?.1;
        let is_steady = design.subexprs(amount).all(|expr| match design[expr].kind {
            ExprKind::Var(var) => {
                design[var].constant.is_some()
                    || (self.values.contains_key(&var)
                        && !changes.contains_key(&var)
                        && !design[body].tokens.contains(design[var].name_token))
            }
            ExprKind::Builtin { builtin, .. } => matches!(builtin, Builtin::WorkItem(_)),
            ExprKind::Integer(_) | ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Convert { .. } => {
                true
            }
            _ => false,
        });
        is_steady.then(|| self.value(amount).sum.times(&(sign * unit).into()))
    }

    /// Notes a variable's recurrence, and gives it its value after the loop.
    fn finish(&mut self, id: LoopId, var: VarId, before: &Value) {
        let last = self.values[&var].clone();
        let cycles = last.delays.since(Source::Carried(id, var));
        self.trace.loops[id].recurrences.extend(cycles.map(|cycles| (var, cycles)));
        // The copies of an unrolled body form a chain.
        let chain = u64::from(cycles.unwrap_or(0)).saturating_mul(self.trace.width(id).saturating_sub(1));
        let mut delays = Delays::join([&last.delays, &before.delays], chain.try_into().unwrap_or(u32::MAX));
        delays.0.retain(|(source, _)| !matches!(source, Source::Carried(own, _) if *own == id));
        let data = self.trace.terms.inputs(&last.sum).data;
        let sum = self.trace.terms.unknown(Inputs { data, ..self.ever_changing() });
        self.values.insert(var, Value { sum, object: last.object, delays }.into());
    }
}

/// Whether a jump among `steps` leaves the loop that they are in. `breaks` tells whether a `break` would.
fn leaves(steps: &[Step], breaks: bool) -> bool {
    steps.iter().any(|step| {
        deep(|| match step {
            Step::Jump(jump, _) => {
                matches!(jump, Jump::Return | Jump::Goto) || (breaks && *jump == Jump::Break)
            }
            Step::Branch { then, otherwise, .. } => leaves(then, breaks) || leaves(otherwise, breaks),
            Step::Loop { body, .. } | Step::Switch { body, .. } => leaves(body, false),
            _ => false,
        })
    })
}
