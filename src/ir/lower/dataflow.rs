//! Dataflow regions and tasks.
//!
//! A region is lowered as if its statements ran one after another, with a marker before each. The
//! interpreter runs the pieces between the markers as processes, which share one frame.

use super::*;
use crate::dialect::Unroll;
use crate::dialect::hls::{Inlining, Pragma};
use crate::sema::{AnnotationId, Builtin, ExprKind, Intrinsic, StmtKind};

/// Where the processes of a design start.
#[derive(Default)]
pub(super) struct Regions {
    /// The blocks whose statements run together.
    pub blocks: FxHashSet<StmtId>,
    /// The statements that are processes. Each copy of an unrolled loop's body has its own.
    pub processes: FxHashSet<StmtId>,
}

impl Regions {
    pub fn of(design: &Design) -> Regions {
        if design.language == Language::OpenCl {
            return Regions::default();
        }
        let has = |annotations: &[AnnotationId], wanted: Pragma| {
            design.hls_pragmas(annotations).any(|own| own == wanted)
        };
        let functions =
            design.functions.values().filter(|function| has(&function.annotations, Pragma::Dataflow));
        let marked = design.stmts.ids().filter(|&stmt| has(&design[stmt].annotations, Pragma::Dataflow));
        let with_tasks = design.exprs.ids().filter(|&expr| is_task(design, expr));
        let mut pending: Vec<_> = (functions.filter_map(|function| function.body))
            .chain(marked.map(|stmt| design.as_loop(stmt).map_or(stmt, |parts| parts.body)))
            .chain(with_tasks.filter_map(|task| design[design[design.stmt_of(task)?].function].body))
            .collect();
        let mut regions = Regions::default();
        while let Some(block) = pending.pop() {
            let StmtKind::Block(stmts) = &design[block].kind else { continue };
            let is_result = |stmt: &&StmtId| matches!(design[**stmt].kind, StmtKind::Return(_));
            let mut members =
                stmts[..stmts.len() - usize::from(stmts.last().filter(is_result).is_some())].to_vec();
            if members.iter().any(|&member| jumps_out(design, member)) || !regions.blocks.insert(block) {
                continue;
            }
            while let Some(member) = members.pop() {
                regions.processes.insert(member);
                match design[member].kind {
                    StmtKind::Block(ref inner) => members.extend(inner),
                    StmtKind::Loop(parts)
                        if design.unroll(member) == Some(Unroll::Full) && !jumps_out(design, parts.body) =>
                    {
                        members.push(parts.body)
                    }
                    // The statements of an inlined function become processes of its caller.
                    StmtKind::Expr(call) => {
                        if let ExprKind::Call { function, .. } = design[call].kind
                            && has(&design[function].annotations, Pragma::Inline(Inlining::On))
                        {
                            pending.extend(design[function].body);
                        }
                    }
                    _ => {}
                }
            }
        }
        regions
    }
}

pub(super) fn is_task(design: &Design, expr: ExprId) -> bool {
    matches!(design.as_builtin(expr), Some((Builtin::Intrinsic(Intrinsic::Task), _)))
}

/// Whether control can leave `root` other than at its end.
fn jumps_out(design: &Design, root: StmtId) -> bool {
    design.stmts_in(root).any(|stmt| {
        let mut inside = design.ancestors(stmt).take_while(|&outer| Some(outer) != design[root].parent);
        match design[stmt].kind {
            StmtKind::Return(_) | StmtKind::Goto(_) => true,
            StmtKind::Break => {
                !inside.any(|outer| matches!(design[outer].kind, StmtKind::Loop(_) | StmtKind::Switch { .. }))
            }
            StmtKind::Continue => !inside.any(|outer| design.as_loop(outer).is_some()),
            _ => false,
        }
    })
}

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
