//! How variables are used, which decides whether they can live in registers.

use rustc_hash::FxHashSet;

use crate::limits::deep;
use crate::sema::*;

#[derive(Default)]
pub(super) struct Usage {
    /// Scalars and vectors that need an address, or that may be read before they are set.
    /// Undefined values are memory's business alone.
    pub needs_memory: FxHashSet<VarId>,
    pub is_assigned: FxHashSet<VarId>,
    /// Statements that can be entered by a jump to a label inside them.
    pub holds_label: FxHashSet<StmtId>,
}

/// The variable of which `place` is the whole or some lanes.
fn variable(program: &Program, mut place: ExprId) -> Option<VarId> {
    loop {
        match program[place].kind {
            ExprKind::Var(var) => return Some(var),
            ExprKind::Swizzle { base, .. } | ExprKind::Bits { base, .. } => place = base,
            ExprKind::Index { base, .. } if matches!(program.types[program[base].ty], Type::Vector(..)) => {
                place = base
            }
            _ => return None,
        }
    }
}

impl Usage {
    pub fn of(program: &Program) -> Usage {
        let mut usage = Usage { holds_label: program.entered_by_jumps(), ..Usage::default() };
        for (id, expr) in program.exprs.iter() {
            match expr.kind {
                ExprKind::AddressOf(place) => usage.needs_memory.extend(variable(program, place)),
                ExprKind::Index { .. } => usage.needs_memory.extend(variable(program, id)),
                // It may be the target of an assignment.
                ExprKind::Builtin { builtin: Builtin::Intrinsic(Intrinsic::Concatenate), ref arguments } => {
                    usage.is_assigned.extend(arguments.iter().filter_map(|&part| variable(program, part)))
                }
                ref other => {
                    usage.is_assigned.extend(other.target().and_then(|target| variable(program, target)))
                }
            }
        }
        for function in program.functions.values() {
            let mut flow = Flow { program, usage: &mut usage, unset: Vec::new(), targets: Vec::new() };
            function.body.into_iter().for_each(|body| flow.statement(body));
        }
        usage
    }
}

/// The variables that may be unset, in order, each with a mask of such lanes. Where code is dead there are none.
type Unset = Vec<(VarId, u16)>;

/// Each branch copies them, so beyond this many the oldest is taken to be read while unset.
const MOST_UNSET: usize = 128;

/// A loop or switch being walked.
#[derive(Default)]
struct Target {
    at_break: Unset,
    at_continue: Unset,
    /// For a switch, the state in which its cases are entered.
    at_switch: Option<Unset>,
}

struct Flow<'a> {
    program: &'a Program,
    usage: &'a mut Usage,
    unset: Unset,
    targets: Vec<Target>,
}

fn merge(into: &mut Unset, from: &Unset) {
    for &(var, lanes) in from {
        match into.binary_search_by_key(&var, |&(known, _)| known) {
            Ok(position) => into[position].1 |= lanes,
            Err(position) => into.insert(position, (var, lanes)),
        }
    }
}

impl Flow<'_> {
    fn statement(&mut self, stmt: StmtId) {
        let program = self.program;
        if let Some(entry) = self.targets.iter().rev().find_map(|target| target.at_switch.as_ref())
            && !program[stmt].labels.is_empty()
        {
            merge(&mut self.unset, entry);
        }
        deep(|| match program[stmt].kind {
            StmtKind::Declaration(declaration) => {
                program[declaration].vars.iter().for_each(|&var| self.declare(stmt, var))
            }
            StmtKind::If { condition, then, otherwise } => {
                self.expr(condition);
                self.either(
                    |flow| flow.statement(then),
                    |flow| otherwise.into_iter().for_each(|stmt| flow.statement(stmt)),
                );
            }
            StmtKind::Switch { value, body } => {
                self.expr(value);
                let has_default = program.stmts_in(body).any(|inner| {
                    let own = || {
                        program
                            .ancestors(inner)
                            .find(|&outer| matches!(program[outer].kind, StmtKind::Switch { .. }))
                    };
                    program[inner].labels.iter().any(|label| label.kind == LabelKind::Default)
                        && own() == Some(stmt)
                });
                let at_break = if has_default { Vec::new() } else { self.unset.clone() };
                self.targets.push(Target {
                    at_break,
                    at_switch: Some(self.unset.clone()),
                    ..Target::default()
                });
                self.statement(body);
                self.leave();
            }
            StmtKind::Loop(parts) => self.repeat(parts),
            StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) => {
                program.own_exprs(stmt).for_each(|value| self.expr(value));
                let state = std::mem::take(&mut self.unset);
                let mut targets = self.targets.iter_mut().rev();
                let into = match program[stmt].kind {
                    StmtKind::Break => targets.next().map(|target| &mut target.at_break),
                    StmtKind::Continue => targets
                        .find(|target| target.at_switch.is_none())
                        .map(|target| &mut target.at_continue),
                    _ => None,
                };
                into.into_iter().for_each(|into| merge(into, &state));
            }
            ref other => {
                program.own_exprs(stmt).for_each(|value| self.expr(value));
                other.children().for_each(|child| self.statement(child));
            }
        })
    }

    fn declare(&mut self, stmt: StmtId, var: VarId) {
        let lanes = self.program.types.lanes(self.program[var].ty).map_or(1, |(_, lanes)| lanes);
        let init = self.program[var].init;
        // A case or a `goto` may jump over the declaration, or over the assignments after it.
        if self.program[stmt].parent.is_some_and(|block| self.usage.holds_label.contains(&block)) {
            self.usage.needs_memory.insert(var);
        }
        if !matches!(self.program.types[self.program[var].ty], Type::Array { .. } | Type::Record(_)) {
            merge(&mut self.unset, &vec![(var, u16::MAX >> (16 - lanes))]);
        }
        if let Some(init) = init {
            self.expr(init);
            self.unset.retain(|&(other, _)| other != var);
        }
        let surplus = self.unset.len().saturating_sub(MOST_UNSET);
        self.usage.needs_memory.extend(self.unset.drain(..surplus).map(|(oldest, _)| oldest));
    }

    /// One pass is enough, since an iteration only sets more of what was declared outside it.
    fn repeat(&mut self, parts: Loop) {
        parts.init.into_iter().for_each(|init| self.statement(init));
        self.targets.push(Target::default());
        if parts.form != LoopForm::Do {
            self.test(parts.condition);
        }
        self.statement(parts.body);
        let target = self.targets.last_mut().expect("pushed above");
        merge(&mut self.unset, &target.at_continue);
        parts.step.into_iter().for_each(|step| self.expr(step));
        self.test(parts.condition);
        self.unset.clear();
        self.leave();
    }

    fn test(&mut self, condition: Option<ExprId>) {
        let Some(condition) = condition
            .filter(|&condition| self.program.constant_integer(condition).is_none_or(|value| value == 0))
        else {
            return;
        };
        self.expr(condition);
        merge(&mut self.targets.last_mut().expect("inside a loop").at_break, &self.unset);
    }

    fn leave(&mut self) {
        let target = self.targets.pop().expect("inside a loop or switch");
        merge(&mut self.unset, &target.at_break);
    }

    fn either(&mut self, first: impl FnOnce(&mut Self), second: impl FnOnce(&mut Self)) {
        let before = self.unset.clone();
        first(self);
        let after_first = std::mem::replace(&mut self.unset, before);
        second(self);
        merge(&mut self.unset, &after_first);
    }

    /// The variable and lanes that `expr` names directly.
    fn lanes(&self, expr: ExprId) -> Option<(VarId, u16)> {
        match &self.program[expr].kind {
            ExprKind::Var(var) => Some((*var, u16::MAX)),
            ExprKind::Swizzle { base, lanes } => {
                Some((self.program.as_var(*base)?, lanes.iter().fold(0, |mask, lane| mask | 1 << lane)))
            }
            _ => None,
        }
    }

    fn expr(&mut self, expr: ExprId) {
        if self.unset.is_empty() {
            return;
        }
        if let Some((var, lanes)) = self.lanes(expr) {
            if self.unset.iter().any(|&(unset, mask)| unset == var && mask & lanes != 0) {
                self.usage.needs_memory.insert(var);
            }
            return;
        }
        deep(|| match self.program[expr].kind {
            ExprKind::Assign { target, value } => {
                self.expr(value);
                let Some((var, lanes)) = self.lanes(target) else { return self.expr(target) };
                self.unset.retain_mut(|(unset, mask)| {
                    *mask &= if *unset == var { !lanes } else { u16::MAX };
                    *mask != 0
                });
            }
            ExprKind::Binary(op, left, right) if op.is_logical() => {
                self.expr(left);
                self.either(|flow| flow.expr(right), |_| {});
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                self.expr(condition);
                self.either(|flow| flow.expr(then), |flow| flow.expr(otherwise));
            }
            ref other => other.operands().for_each(|operand| self.expr(operand)),
        })
    }
}
