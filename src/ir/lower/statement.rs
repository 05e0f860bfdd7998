//! Statements.

use std::ops::Range;

use super::call::Activation;
use super::op::LoopEvent;
use super::*;
use crate::dialect::Hint;
use crate::limits::deep;
use crate::sema::{ExprKind, LabelKind, Loop, LoopForm, StmtKind};

/// A loop or switch that is being lowered.
pub(super) struct Breakable {
    stmt: StmtId,
    exit: Label,
    /// Where `continue` goes. A switch has none.
    next: Option<Label>,
    cases: FxHashMap<StmtId, Label>,
}

impl Lowering<'_, '_> {
    fn activation(&mut self) -> &mut Activation {
        self.calls.last_mut().expect("statements stand in functions")
    }

    pub(super) fn statement(&mut self, stmt: StmtId) {
        let design = self.design;
        self.code.site = Site::Stmt(stmt);
        let is_process = self.starts_processes && self.shared.regions.processes.contains(&stmt);
        if is_process {
            self.end_process(Op::NextProcess);
        }
        if self.shared.usage.holds_label.contains(&stmt) {
            self.labels(stmt);
        } else if !self.code.is_reachable() || self.shared.kept.transfers.contains(&stmt) {
            return;
        }
        // Statements count too, since calls of empty functions multiply without any instructions.
        self.statements += 1;
        if self.code.instructions.len().max(self.statements) > MOST_INSTRUCTIONS {
            self.fail(format!(
                "with its calls inlined, this kernel is over the limit of {MOST_INSTRUCTIONS} instructions"
            ));
        }
        if self.error.is_some() {
            return;
        }
        self.cover(Site::Stmt(stmt));
        let holds_processes =
            is_process && matches!(design[stmt].kind, StmtKind::Block(_) | StmtKind::Loop(_));
        let outer = std::mem::replace(&mut self.starts_processes, holds_processes);
        deep(|| match design[stmt].kind {
            StmtKind::Block(ref stmts) if self.shared.regions.blocks.contains(&stmt) => self.region(stmts),
            StmtKind::Empty => {}
            StmtKind::Expr(expr) => _ = self.value(expr),
            StmtKind::Declaration(declaration) => {
                design[declaration].vars.iter().for_each(|&var| self.declare(var))
            }
            StmtKind::Block(ref stmts) => stmts.iter().for_each(|&inner| self.statement(inner)),
            StmtKind::If { condition, then, otherwise } => self.choice(condition, then, otherwise),
            StmtKind::Switch { value, body } => self.switch(stmt, value, body),
            StmtKind::Loop(parts) if self.shared.kept.restarts.contains(&stmt) => self.statement(parts.body),
            StmtKind::Loop(parts) => self.repeat(stmt, parts),
            StmtKind::Break | StmtKind::Continue => {
                let is_break = matches!(design[stmt].kind, StmtKind::Break);
                let mut open = self.activation().open.iter().rev();
                match open.find_map(|outer| if is_break { Some(outer.exit) } else { outer.next }) {
                    Some(label) => self.code.jump(label),
                    None => self.fail("this is not inside a loop"),
                }
            }
            StmtKind::Goto(ref name) => {
                let is_wanted = |stmt: StmtId| {
                    design[stmt].labels.iter().any(|label| label.kind == LabelKind::Named(name.clone()))
                };
                if !design[design[stmt].function]
                    .body
                    .is_some_and(|body| design.stmts_in(body).any(is_wanted))
                {
                    self.fail(format!("there is no label `{name}`"));
                }
                let label = self.named_label(name);
                self.code.jump(label);
            }
            StmtKind::Return(value) => self.leave_function(value),
        });
        self.starts_processes = outer;
    }

    fn named_label(&mut self, name: &str) -> Label {
        let fresh = self.code.label();
        *self.activation().labels.entry(name.into()).or_insert(fresh)
    }

    fn labels(&mut self, stmt: StmtId) {
        if let Some(&case) = self.activation().open.iter().rev().find_map(|outer| outer.cases.get(&stmt)) {
            self.code.place(case);
        }
        for label in &self.design[stmt].labels {
            if let LabelKind::Named(name) = &label.kind {
                let label = self.named_label(name);
                self.code.place_for_later_jumps(label);
            }
        }
    }

    fn leave_function(&mut self, value: Option<ExprId>) {
        if let Some(expr) = value {
            let value = self.value(expr);
            self.give_result(value);
        }
        let open = self.activation().open.iter().rev();
        for stmt in open.filter(|outer| outer.next.is_some()).map(|outer| outer.stmt).collect::<Vec<_>>() {
            self.probe_loop(stmt, LoopEvent::Exit);
        }
        let exit = self.activation().exit;
        self.code.jump(exit);
    }

    fn choice(&mut self, condition: ExprId, then: StmtId, otherwise: Option<StmtId>) {
        if self.conditional_assignment(condition, then, otherwise).is_some() {
            return;
        }
        let (second, end) = (self.code.label(), self.code.label());
        self.branch(condition, false, second);
        self.statement(then);
        if let Some(otherwise) = otherwise {
            self.code.jump(end);
            self.code.place(second);
            self.statement(otherwise);
        }
        self.code.place(if otherwise.is_some() { end } else { second });
    }

    /// `if (c) x = a; [else x = b;]` as a select.
    fn conditional_assignment(
        &mut self,
        condition: ExprId,
        then: StmtId,
        otherwise: Option<StmtId>,
    ) -> Option<()> {
        let design = self.design;
        let assignment = |stmt: StmtId| {
            let StmtKind::Expr(expr) = design[design.unbraced(stmt)].kind else { return None };
            let ExprKind::Assign { target, value } = design[expr].kind else { return None };
            let is_plain = self.is_cheap(target)
                && self.is_cheap(value)
                && !self.shared.usage.holds_label.contains(&stmt);
            is_plain.then_some((target, value))
        };
        let (target, first) = assignment(then)?;
        let (other, second) = otherwise.map_or(Some((target, target)), assignment)?;
        (design.as_var(target)? == design.as_var(other)?).then_some(())?;
        let operands = [self.test(condition), self.scalar(first), self.scalar(second)];
        let (chosen, place) = (self.code.compute(Op::Select, &operands), self.place(target));
        self.write(&place, chosen.into(), design[target].ty);
        Some(())
    }

    fn switch(&mut self, stmt: StmtId, value: ExprId, body: StmtId) {
        let design = self.design;
        let (word, scalar, exit) = (self.scalar(value), self.element(value), self.code.label());
        let (mut cases, mut values, mut default) = (FxHashMap::default(), Vec::new(), exit);
        let mut pending = vec![body];
        while let Some(inner) = pending.pop() {
            for label in &design[inner].labels {
                let mut target = || *cases.entry(inner).or_insert_with(|| self.code.label());
                match label.kind {
                    LabelKind::Case(case) => values.push((scalar.wrap(case), target())),
                    LabelKind::Default => default = target(),
                    LabelKind::Named(_) => {}
                }
            }
            if !matches!(design[inner].kind, StmtKind::Switch { .. }) {
                pending.extend(design[inner].kind.children());
            }
        }
        values.sort_by_key(|&(case, _)| case);
        self.dispatch(word, scalar, &values, 0..values.len(), default);
        self.activation().open.push(Breakable { stmt, exit, next: None, cases });
        self.statement(body);
        self.activation().open.pop();
        self.code.place(exit);
    }

    /// A binary search among the sorted cases in `range`.
    fn dispatch(
        &mut self,
        word: Reg,
        scalar: Scalar,
        cases: &[(i64, Label)],
        range: Range<usize>,
        default: Label,
    ) {
        if range.len() > 4 {
            let (middle, upper) = (range.start + range.len() / 2, self.code.label());
            let is_low = self.code.with_constant(Op::LessSigned, word, cases[middle].0 as u64);
            self.code.jump_if(is_low, false, upper);
            self.dispatch(word, scalar, cases, range.start..middle, default);
            self.code.place(upper);
            return self.dispatch(word, scalar, cases, middle..range.end, default);
        }
        // The nearest case on either side is among these, so the others would tell a check nothing.
        for &(case, _) in &cases[range.start.saturating_sub(1)..cases.len().min(range.end + 1)] {
            let case = self.code.constant(case as u64);
            self.probe_comparison(scalar, word, case);
        }
        for &(case, label) in &cases[range] {
            let is_equal = self.code.with_constant(Op::Equal, word, case as u64);
            self.code.jump_if(is_equal, true, label);
        }
        self.code.jump(default);
    }

    /// The test stands before the loop and again at its end, so an iteration takes one jump.
    fn repeat(&mut self, stmt: StmtId, parts: Loop) {
        if self.shift_loop(stmt).or_else(|| self.clearing_loop(stmt)).is_some() {
            return;
        }
        parts.init.into_iter().for_each(|init| self.statement(init));
        let [head, exit] = [(); 2].map(|()| self.code.label());
        self.interleave(stmt);
        self.probe_loop(stmt, LoopEvent::Enter);
        if !self.unroll(stmt, parts, exit) {
            self.starts_processes = false;
            let untested = self.passes_per_test(stmt).map(|factor| (factor, self.new_variable(Reg::ZERO)));
            if let Some(condition) = parts.condition.filter(|_| parts.form != LoopForm::Do) {
                self.branch(condition, false, exit);
            }
            if self.code.is_reachable() || self.shared.usage.holds_label.contains(&parts.body) {
                self.code.place_for_later_jumps(head);
                self.probe_loop(stmt, LoopEvent::Iteration);
                self.iteration(stmt, parts, exit);
                if let Some(step) = parts.step.filter(|_| self.code.is_reachable()) {
                    self.value(step);
                }
                if let Some((factor, passes)) = untested {
                    let more = self.code.with_constant(Op::Add64, passes, 1);
                    let in_group = self.code.with_constant(Op::RemUnsigned, more, factor);
                    self.code.assign(&[passes], &[in_group]);
                    self.code.jump_if(passes, true, head);
                }
                match parts.condition.filter(|_| self.code.is_reachable()) {
                    Some(condition) => self.branch(condition, true, head),
                    None => self.code.jump(head),
                }
            }
        }
        self.code.place(exit);
        self.probe_loop(stmt, LoopEvent::Exit);
        self.interleave(stmt);
    }

    /// Keeps the work-items together, if this loop orders their channel calls.
    fn interleave(&mut self, stmt: StmtId) {
        if self.interleaving_loops.contains(&stmt) {
            self.code.effect(Op::Yield, &[]);
        }
    }

    /// A loop's body, up to its step.
    pub(super) fn iteration(&mut self, stmt: StmtId, parts: Loop, exit: Label) {
        let next = self.code.label();
        self.activation().open.push(Breakable { stmt, exit, next: Some(next), cases: FxHashMap::default() });
        self.statement(parts.body);
        self.activation().open.pop();
        self.code.place(next);
        self.code.site = Site::Stmt(stmt);
        self.interleave(stmt);
        parts.step.into_iter().for_each(|step| self.cover(Site::Expr(step)));
    }

    pub(super) fn probe_loop(&mut self, stmt: StmtId, event: LoopEvent) {
        let (design, probes) = (self.design, self.shared.probes);
        let has_claim =
            || design.hints(&design[stmt].annotations).any(|it| matches!(it.1, Hint::Dependence(_)));
        if probes.loops && (!probes.only_claims || has_claim()) {
            self.code.site = Site::Stmt(stmt);
            self.code.emit(Op::ProbeLoop, Reg::ZERO, &[], [event as i32, 0, 0]);
        }
    }
}
