//! What running a piece of code may read, change or wait for, in the functions that it calls too.

use std::collections::BTreeSet;

use super::{Facts, Use};
use crate::sema::{
    Atomic, Builtin, ChannelOp, DeclarationId, ExprId, ExprKind, FunctionId, Intrinsic, Program, Scope,
    Space, StmtId, StmtKind, VarId,
};

#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// Objects, as the function that holds the code names them. A pointer parameter stands for what it points to.
    pub reads: BTreeSet<VarId>,
    pub writes: BTreeSet<VarId>,
    /// The variables that it declares, or assigns to by name. Here a pointer stands for itself.
    pub assigns: BTreeSet<VarId>,
    /// Whether it may read and write anything, through a pointer or a function that cannot be followed.
    pub is_opaque: bool,
    pub volatile: bool,
    pub atomic: bool,
    pub channel: bool,
    /// A barrier, or a copy that the whole group makes.
    pub barrier: bool,
    pub fence: bool,
    pub prints: bool,
}

impl Effects {
    /// Whether what others have written may become visible while it runs.
    pub fn synchronizes(&self) -> bool {
        self.is_opaque || self.volatile || self.atomic || self.channel || self.barrier || self.fence
    }

    /// Whether others can tell when it runs, so that nothing may be moved across it.
    pub fn is_ordered(&self) -> bool {
        self.synchronizes() || self.prints
    }

    /// Whether it does no more than give a value.
    pub fn is_pure(&self) -> bool {
        !self.is_ordered() && self.writes.is_empty() && self.assigns.is_empty()
    }

    /// Adds that the variables of a declaration get new values.
    pub fn declare(&mut self, program: &Program, declaration: DeclarationId) {
        let vars = &program[declaration].vars;
        self.assigns.extend(vars);
        self.writes.extend(vars.iter().filter(|&&var| program.types.pointee(program[var].ty).is_none()));
    }

    fn add(&mut self, objects: Option<Vec<VarId>>, reads: bool, writes: bool) {
        self.is_opaque |= objects.is_none();
        self.reads.extend(objects.iter().flatten().filter(|_| reads));
        self.writes.extend(objects.iter().flatten().filter(|_| writes));
    }
}

/// Whether a built-in reads, and whether it writes, through the pointer that is its argument at `position`.
pub(super) fn pointer_use(builtin: Builtin, position: usize) -> (bool, bool) {
    let (read, written) = ((true, false), (false, true));
    match builtin {
        Builtin::Prefetch | Builtin::WaitForCopies => (false, false),
        Builtin::VectorLoad { .. } | Builtin::Load(_) | Builtin::Printf | Builtin::Atomic(Atomic::Load) => {
            read
        }
        Builtin::VectorStore { .. } | Builtin::Store(_) | Builtin::Math(_) => written,
        Builtin::Atomic(Atomic::Store) | Builtin::Channel(ChannelOp::ReadPipe | ChannelOp::TryRead) => {
            written
        }
        Builtin::Channel(ChannelOp::TryReadPipe) => written,
        Builtin::Channel(ChannelOp::WritePipe | ChannelOp::TryWritePipe) => read,
        Builtin::Channel(_) | Builtin::FpgaRegister => (false, false),
        Builtin::AsyncCopy { .. } | Builtin::Intrinsic(Intrinsic::Copy { .. } | Intrinsic::Fill) => {
            (position > 0, position == 0)
        }
        Builtin::Intrinsic(Intrinsic::StoreBytes) => written,
        _ => (true, true),
    }
}

impl<'a> Facts<'a> {
    pub fn effects(self, stmt: StmtId) -> &'a Effects {
        let design = self.design;
        self.cache.effects.get(design.stmts.len(), stmt, || {
            let mut effects = self.effects_among(design.exprs_in(stmt));
            for inner in design.stmts_in(stmt) {
                let StmtKind::Declaration(declaration) = design[inner].kind else { continue };
                effects.declare(design, declaration);
            }
            effects
        })
    }

    pub fn effects_of(self, expr: ExprId) -> Effects {
        self.effects_among(self.design.subexprs(expr))
    }

    /// Whether `expr` could do more than give a value. Any call of a user's function counts, since
    /// other macros may give that another body.
    pub fn has_side_effects(self, expr: ExprId) -> bool {
        let is_call = |part: ExprId| matches!(self.design[part].kind, ExprKind::Call { .. });
        self.design.subexprs(expr).any(is_call) || !self.effects_of(expr).is_pure()
    }

    /// The effects of these operations themselves, without those of their operands.
    pub fn effects_among(self, exprs: impl IntoIterator<Item = ExprId>) -> Effects {
        let (design, mut effects) = (self.design, Effects::default());
        for expr in exprs {
            match design[expr].kind {
                ExprKind::Var(_) | ExprKind::Deref(_) | ExprKind::Index { .. }
                    if self.whole_of(expr).is_none() =>
                {
                    self.add_access(&mut effects, expr)
                }
                ExprKind::Call { function, .. } => self.add_call(&mut effects, expr, function),
                ExprKind::Builtin { builtin, ref arguments } => {
                    effects.atomic |= matches!(builtin, Builtin::Atomic(_));
                    effects.channel |= matches!(builtin, Builtin::Channel(_));
                    effects.barrier |= matches!(
                        builtin,
                        Builtin::Barrier | Builtin::AsyncCopy { .. } | Builtin::WaitForCopies
                    );
                    effects.volatile |= self.is_volatile(expr);
                    effects.fence |= builtin == Builtin::Fence;
                    effects.prints |= builtin == Builtin::Printf;
                    for (position, &pointer) in arguments.iter().enumerate() {
                        if design.types.pointee(design[pointer].ty).is_some() {
                            let (reads, writes) = pointer_use(builtin, position);
                            effects.add(self.objects_behind(pointer), reads, writes);
                        }
                    }
                }
                ExprKind::Invalid(_) => effects.is_opaque = true,
                ref other => {
                    for target in other.target().into_iter().flat_map(|it| design.joined_places(it)) {
                        let var = self.variable_holding(target);
                        effects.assigns.extend(var);
                        if !var.is_some_and(|var| self.is_pointer(var)) {
                            effects.add(self.objects_holding(target), false, true);
                        }
                    }
                }
            }
        }
        effects
    }

    /// Notes a read of `whole` or of a part of it. A write is the effect of its assignment.
    fn add_access(self, effects: &mut Effects, whole: ExprId) {
        let design = self.design;
        let reads = match self.use_of(whole) {
            Use::Read => true,
            Use::Assigned(by) => !matches!(design[by].kind, ExprKind::Assign { .. }),
            Use::Lent | Use::Escapes => return,
        };
        let is_pointer = design.as_var(whole).is_some_and(|var| self.is_pointer(var));
        effects.volatile |= self.is_volatile(self.smallest_part(whole));
        if !is_pointer && design.types.channel_element(design[whole].ty).is_none() {
            effects.add(self.objects_holding(whole), reads, false);
        }
    }

    fn add_call(self, effects: &mut Effects, call: ExprId, function: FunctionId) {
        let design = self.design;
        // Every cycle of calls holds one that comes before the end of the function that it calls.
        let is_recursive = |body: StmtId| {
            let work_out = || design.callees(body).contains(&function);
            design.stmt_of(call) <= Some(body)
                && *self.cache.is_recursive.get(design.functions.len(), function, work_out)
        };
        let Some(body) = design[function].body.filter(|&body| !is_recursive(body)) else {
            return effects.is_opaque = true;
        };
        let inside = self.effects(body);
        for &object in inside.reads.union(&inside.writes) {
            let objects = match design[object].scope {
                Scope::Parameter(_) if self.is_pointer(object) => {
                    self.argument(call, object).and_then(|pointer| self.objects_behind(pointer))
                }
                _ if design[object].is_static || design[object].scope == Scope::Program => Some(vec![object]),
                _ => continue,
            };
            effects.add(objects, inside.reads.contains(&object), inside.writes.contains(&object));
        }
        effects.is_opaque |= inside.is_opaque;
        effects.volatile |= inside.volatile;
        effects.atomic |= inside.atomic;
        effects.channel |= inside.channel;
        effects.barrier |= inside.barrier;
        effects.fence |= inside.fence;
        effects.prints |= inside.prints;
    }

    /// Whether an object may hold something else after code with these effects has run.
    pub fn may_write(self, effects: &Effects, object: VarId) -> bool {
        let is_reachable =
            self.is_pointer(object) || self.is_addressed(object) || self.design[object].is_static;
        let through_alias = || effects.writes.iter().any(|&other| self.may_overlap(object, other));
        match self.space(object) {
            _ if effects.writes.contains(&object) => true,
            Space::Constant => false,
            Space::Private => is_reachable && (effects.is_opaque || through_alias()),
            Space::Global | Space::Local => effects.synchronizes() || through_alias(),
        }
    }

    /// Whether a static variable of a C or C++ program can change. Only its own kernel could do that.
    pub fn is_state(self, var: VarId) -> bool {
        let mut all = self.design.kernels().filter_map(|(_, kernel)| Some(self.effects(kernel.body?)));
        self.design[var].space != Space::Constant
            && (self.is_assigned(var)
                || all.any(|it| it.writes.contains(&var) || it.is_opaque && self.is_addressed(var)))
    }

    /// Whether code with these effects may change the value of `expr`.
    pub fn may_change(self, effects: &Effects, expr: ExprId) -> bool {
        let (design, own) = (self.design, self.effects_of(expr));
        let is_moved =
            |var: VarId| effects.assigns.contains(&var) || (effects.is_opaque && self.is_addressed(var));
        !own.is_pure()
            || own.reads.iter().any(|&object| self.may_write(effects, object))
            || design
                .subexprs(expr)
                .filter_map(|it| design.as_var(it))
                .any(|it| self.is_pointer(it) && is_moved(it))
    }

    /// Whether `expr` has one value all the while that `stmt` runs, and can be evaluated before or after it too.
    pub fn is_invariant(self, expr: ExprId, stmt: StmtId) -> bool {
        !self.may_change(self.effects(stmt), expr)
    }
}
