//! Finds all the pointers that must change their type together.

use std::collections::BTreeSet;

use crate::dialect::Design;
use crate::sema::{ExprId, ExprKind, Parent, Scalar, Scope, StmtKind, TypeId, VarId};

/// What the pointers of a family will point to: a number, or the vector that their memory holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Carrier {
    pub lane: Scalar,
    pub lanes: u8,
}

impl Carrier {
    pub fn size(self) -> u64 {
        u64::from(self.lane.size()) * u64::from(self.lanes.next_power_of_two())
    }

    pub fn name(self) -> String {
        if self.lanes == 1 { self.lane.to_string() } else { format!("{}{}", self.lane, self.lanes) }
    }
}

/// Pointers to one type that are made from each other, assigned to each other or compared.
pub(super) struct Family<'a> {
    design: &'a Design,
    pub viewed: TypeId,
    pub carrier: Carrier,
    pub vars: BTreeSet<VarId>,
    pub pointers: BTreeSet<ExprId>,
    /// Each `*p` and `p[i]`.
    pub accesses: BTreeSet<ExprId>,
    pending: Vec<ExprId>,
}

impl<'a> Family<'a> {
    pub fn new(design: &'a Design, viewed: TypeId, carrier: Carrier) -> Self {
        let (vars, pointers, accesses, pending) = Default::default();
        Self { design, viewed, carrier, vars, pointers, accesses, pending }
    }

    /// None if the pointer meets one whose type cannot change, or goes where it cannot be followed.
    pub fn join(&mut self, pointer: ExprId) -> Option<()> {
        self.pending.push(pointer);
        self.grow()
    }

    pub fn join_variable(&mut self, var: VarId) -> Option<()> {
        self.add_variable(var)?;
        self.grow()
    }

    fn grow(&mut self) -> Option<()> {
        while let Some(pointer) = self.pending.pop() {
            if self.pointers.insert(pointer) {
                self.add_sources(pointer)?;
                self.add_users(pointer)?;
            }
        }
        Some(())
    }

    fn is_view(&self, expr: ExprId) -> bool {
        self.design.types.pointee(self.design[expr].ty) == Some(self.viewed)
    }

    /// The variables of a declaration share their type, so all of them join.
    fn add_variable(&mut self, var: VarId) -> Option<()> {
        let (design, declaration) = (self.design, &self.design[self.design[var].declaration]);
        declaration.type_tokens.filter(|ty| design.unit.text(ty.last) != "}")?;
        for &var in declaration.vars.iter().filter(|&&var| self.vars.insert(var)) {
            let has_own_star =
                design[var].declarator.iter().any(|it| matches!(design.unit.text(it), "*" | "["));
            let can_change = match design[var].scope {
                Scope::Parameter(kernel) if design[kernel].is_kernel => self.carrier.lanes == 1,
                Scope::Parameter(helper) => design[helper].prototypes.is_empty(),
                scope => scope != Scope::Program,
            };
            (has_own_star && can_change && design.types.pointee(design[var].ty) == Some(self.viewed))
                .then_some(())?;
            self.pending.extend(design[var].init.into_iter().chain(design.facts().arguments(var)));
            self.pending.extend(design.facts().uses(var));
        }
        Some(())
    }

    fn add_sources(&mut self, pointer: ExprId) -> Option<()> {
        let (design, types) = (self.design, &self.design.types);
        match design[pointer].kind {
            ExprKind::Var(var) => self.add_variable(var)?,
            ExprKind::Convert { operand, .. } if self.is_view(operand) => self.pending.push(operand),
            ExprKind::Convert { operand, .. } => {
                let held =
                    types.pointee(design[operand].ty).and_then(|it| types.lanes(types.dimensions(it).0));
                let (lane, lanes) = held.unwrap_or((self.carrier.lane, 1));
                (lanes == self.carrier.lanes && (lanes == 1 || lane == self.carrier.lane)).then_some(())?;
            }
            ExprKind::Offset { pointer: from, .. }
            | ExprKind::Update { target: from, .. }
            | ExprKind::Step { target: from, .. } => self.pending.push(from),
            ExprKind::Assign { target: a, value: b }
            | ExprKind::Conditional { then: a, otherwise: b, .. } => self.pending.extend([a, b]),
            _ => return None,
        }
        Some(())
    }

    fn add_users(&mut self, pointer: ExprId) -> Option<()> {
        let design = self.design;
        let user = match design[pointer].parent {
            Parent::Expr(user) => user,
            Parent::None => return Some(()),
            Parent::Stmt(stmt) => {
                return match design[stmt].kind {
                    StmtKind::Declaration(_) => self.add_variable(design.receiver(pointer)?),
                    StmtKind::Return(_) => None,
                    _ => Some(()),
                };
            }
        };
        match design[user].kind {
            ExprKind::Deref(_) | ExprKind::Index { .. } => _ = self.accesses.insert(user),
            ExprKind::Call { .. } => self.add_variable(design.receiver(pointer)?)?,
            ExprKind::Binary(op, a, b) if op.is_comparison() => self.pending.extend([a, b]),
            _ if self.is_view(user) => self.pending.push(user),
            ExprKind::Convert { .. }
            | ExprKind::Binary(..)
            | ExprKind::Unary(..)
            | ExprKind::Conditional { .. } => {}
            _ => return None,
        }
        Some(())
    }
}
