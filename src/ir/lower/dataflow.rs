//! Dataflow regions and tasks.
//!
//! A region is lowered as if its statements ran one after another, with a marker before each. The
//! interpreter runs the pieces between the markers as processes, which share one frame.

use super::*;

impl Lowering<'_, '_> {
    /// Lowers the statements of a region.
    pub(super) fn region(&mut self, stmts: &[StmtId]) {
        let (members, after) =
            stmts.split_at(stmts.partition_point(|stmt| self.shared.regions.processes.contains(stmt)));
        let (start, site) = (self.code.instructions.len(), self.code.site);
        self.code.effect(Op::Fork, &[]);
        let outer = std::mem::replace(&mut self.starts_processes, true);
        members.iter().for_each(|&member| self.statement(member));
        self.starts_processes = outer;
        self.code.site = site;
        self.end_process(Op::Join);
        // With no stream among them, processes have nothing to gain from running together.
        if !self.code.instructions[start..].iter().any(|instruction| instruction.op.uses_channel()) {
            let mut code = self.code.instructions.split_off(start);
            code.retain(|instruction| !matches!(instruction.op, Op::Fork | Op::NextProcess | Op::Join));
            self.code.instructions.append(&mut code);
            self.counter = None;
        }
        after.iter().for_each(|&stmt| self.statement(stmt));
    }

    /// Emits a marker. What follows can be reached even if the process before it never ends.
    pub(super) fn end_process(&mut self, marker: Op) {
        let label = self.code.label();
        self.code.place_for_later_jumps(label);
        self.code.effect(marker, &[]);
        self.process += 1;
    }

    /// Starts a process that makes `call` again and again, and that nobody waits for.
    pub(super) fn task(&mut self, call: ExprId) {
        if !self.code.is_reachable() {
            return;
        }
        if self.design.stmt_of(call).is_none_or(|stmt| !self.shared.regions.processes.contains(&stmt)) {
            self.fail(
                "a task must start directly in its function, or in a loop there that is unrolled in full",
            );
        }
        self.code.effect(Op::Spawn, &[]);
        let head = self.code.label();
        self.code.place_for_later_jumps(head);
        self.process += 1;
        self.value(call);
        self.code.jump(head);
        self.end_process(Op::Join);
    }

    /// Makes sure that a variable's object is not that of a process which may run at the same time.
    pub(super) fn claim_object(&mut self, var: VarId) {
        if self.declared_in.insert(var, self.process).is_some_and(|earlier| earlier != self.process) {
            self.object_of.remove(&var);
        }
    }
}
