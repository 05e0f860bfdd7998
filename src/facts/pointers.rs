//! Where pointers may point.
//!
//! An object is a variable in memory, or a pointer parameter, which stands for what it points to.

use rustc_hash::FxHashSet;

use super::Facts;
use crate::sema::{self, ExprId, ExprKind, Scope, Space, Type, VarId};

/// What a search for objects has yet to look at.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Lead {
    Place(ExprId),
    Pointer(ExprId),
    Variable(VarId),
}

impl Facts<'_> {
    /// The objects that a place may lie in, as its own function names them. None if it could be anywhere.
    pub fn objects_holding(self, place: ExprId) -> Option<Vec<VarId>> {
        self.follow(Lead::Place(place))
    }

    /// The same for what a pointer points to.
    pub fn objects_behind(self, pointer: ExprId) -> Option<Vec<VarId>> {
        self.follow(Lead::Pointer(pointer))
    }

    /// The objects that a place may lie in, with the parameters of helpers traced to their callers.
    pub fn objects(self, place: ExprId) -> Option<Vec<VarId>> {
        self.in_callers(self.objects_holding(place)?)
    }

    pub fn in_callers(self, mut pending: Vec<VarId>) -> Option<Vec<VarId>> {
        let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some(object) = pending.pop() {
            match self.design[object].scope {
                _ if !seen.insert(object) => {}
                Scope::Parameter(function) if self.is_pointer(object) => {
                    if self.design[function].is_kernel || self.calls(function).is_empty() {
                        found.push(object);
                    }
                    for argument in self.arguments(object) {
                        pending.extend(self.objects_behind(argument)?);
                    }
                }
                _ => found.push(object),
            }
        }
        found.sort();
        Some(found)
    }

    pub(super) fn is_pointer(self, var: VarId) -> bool {
        self.design.types.pointee(self.design[var].ty).is_some()
    }

    /// The address space of an object.
    pub fn space(self, object: VarId) -> Space {
        match self.design.types[self.design[object].ty] {
            Type::Pointer { space, .. } => space,
            _ => self.design[object].space,
        }
    }

    /// Whether two objects may share a byte that is written.
    pub fn may_overlap(self, a: VarId, b: VarId) -> bool {
        let design = self.design;
        // A host may pass one buffer twice, but each local argument gets memory of its own.
        let is_buffer =
            |it: VarId| self.is_pointer(it) && !design[it].is_restrict && self.space(it) != Space::Local;
        let meet = || {
            let (own, other) = (self.in_callers(vec![a])?, self.in_callers(vec![b])?);
            let mut pairs = own.iter().flat_map(|&a| other.iter().map(move |&b| (a, b)));
            Some(pairs.any(|(a, b)| a == b || (is_buffer(a) && is_buffer(b))))
        };
        let is_promised =
            design[a].scope == design[b].scope && (design[a].is_restrict || design[b].is_restrict);
        a == b
            || ((self.is_pointer(a) || self.is_pointer(b))
                && self.space(a) == self.space(b)
                && !is_promised
                && meet().unwrap_or(true))
    }

    fn follow(self, start: Lead) -> Option<Vec<VarId>> {
        let design = self.design;
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![start], FxHashSet::default());
        let is_pointer = |expr: ExprId| design.types.pointee(design[expr].ty).is_some();
        while let Some(lead) = pending.pop() {
            use ExprKind::*;
            match lead {
                Lead::Place(place) => match design[place].kind {
                    Var(var) => found.push((!self.is_pointer(var)).then_some(var)?),
                    Index { base, .. }
                    | Member { base, .. }
                    | Swizzle { base, .. }
                    | Bits { base, .. }
                    | Deref(base) => {
                        pending.push(if is_pointer(base) { Lead::Pointer(base) } else { Lead::Place(base) })
                    }
                    Invalid(_) => return None,
                    Builtin {
                        builtin: sema::Builtin::Intrinsic(sema::Intrinsic::Concatenate),
                        ref arguments,
                    } => pending.extend(arguments.iter().copied().map(Lead::Place)),
                    // A temporary, which nothing else can reach.
                    _ => {}
                },
                Lead::Pointer(pointer) => match design[pointer].kind {
                    Decay(place) | AddressOf(place) => pending.push(Lead::Place(place)),
                    Convert { operand, .. } if design.constant_integer(operand) == Some(0) => {}
                    Convert { operand: inner, .. }
                    | Offset { pointer: inner, .. }
                    | Comma(_, inner)
                    | Assign { value: inner, .. }
                    | Update { target: inner, .. }
                    | Step { target: inner, .. } => pending.push(Lead::Pointer(inner)),
                    Conditional { then, otherwise, .. } => {
                        pending.extend([then, otherwise].map(Lead::Pointer))
                    }
                    Var(var) if matches!(start, Lead::Variable(_)) => pending.push(Lead::Variable(var)),
                    Var(var) => {
                        let work_out = || self.follow(Lead::Variable(var));
                        found.extend(self.cache.origins.get(design.vars.len(), var, work_out).as_ref()?);
                    }
                    Call { function, .. } => {
                        let body = design[function]
                            .body
                            .filter(|&body| !design.callees(body).contains(&function))?;
                        for stmt in design.stmts_in(body) {
                            let crate::sema::StmtKind::Return(Some(result)) = design[stmt].kind else {
                                continue;
                            };
                            for object in self.objects_behind(result)? {
                                match design[object].scope {
                                    Scope::Parameter(_) => {
                                        pending.push(Lead::Pointer(self.argument(pointer, object)?))
                                    }
                                    _ => found.push(object),
                                }
                            }
                        }
                    }
                    _ => return None,
                },
                Lead::Variable(var) if seen.insert(var) => {
                    (self.is_pointer(var) && !self.is_addressed(var)).then_some(())?;
                    found.extend(matches!(design[var].scope, Scope::Parameter(_)).then_some(var));
                    pending.extend(
                        design[var].init.iter().chain(self.assignments(var)).map(|&it| Lead::Pointer(it)),
                    );
                }
                Lead::Variable(_) => {}
            }
        }
        found.sort();
        found.dedup();
        Some(found)
    }
}
