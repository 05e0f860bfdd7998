//! Which accesses are volatile, wherever the qualifier was written.

use super::{Builtin, ExprId, ExprKind, Program, Type, TypeId, Types};

impl Types {
    /// Whether a value of this type has a volatile member, at any depth.
    pub fn has_volatile_member(&self, ty: TypeId) -> bool {
        matches!(self[self.dimensions(ty).0], Type::Record(record) if self.records[record].has_volatile_member)
    }

    /// Whether a volatile member or a pointer to volatile memory can be reached from this type's
    /// own members, elements and pointees.
    pub fn leads_to_volatile(&self, mut ty: TypeId) -> bool {
        while let Type::Pointer { to, is_volatile, .. } = self[self.dimensions(ty).0] {
            if is_volatile {
                return true;
            }
            ty = to;
        }
        self.has_volatile_member(ty)
    }
}

impl Program {
    /// Whether `expr` is a place that is volatile in whole or in part, or a built-in that accesses
    /// such a place through a pointer.
    pub fn is_volatile(&self, expr: ExprId) -> bool {
        let is_lent = |&argument: &ExprId| match self.types[self[argument].ty] {
            Type::Pointer { to, is_volatile, .. } => is_volatile || self.types.has_volatile_member(to),
            _ => false,
        };
        match &self[expr].kind {
            ExprKind::Builtin { builtin: Builtin::FpgaRegister, .. } => false,
            ExprKind::Builtin { arguments, .. } => arguments.iter().any(is_lent),
            _ if self.types.has_volatile_member(self[expr].ty) => self.space_of(expr).is_some(),
            _ => self.is_qualified_volatile(expr),
        }
    }

    /// Whether evaluating `root` reads or writes volatile memory. Taking an address does neither.
    pub fn has_volatile_access(&self, root: ExprId) -> bool {
        self.subexprs(root).any(|expr| self.is_volatile_access(expr, root))
    }

    /// Whether `expr`, a part of `root`, is volatile and is more than a step towards another place.
    fn is_volatile_access(&self, expr: ExprId, root: ExprId) -> bool {
        use ExprKind::*;
        let is_pointer = self.types.pointee(self[expr].ty).is_some();
        let is_step = |outer: ExprId| match self[outer].kind {
            AddressOf(_) | Decay(_) | Member { .. } | Swizzle { .. } => true,
            Index { base, .. } => base == expr && !is_pointer,
            _ => false,
        };
        (expr == root || !self.parent_expr(expr).is_some_and(is_step)) && self.is_volatile(expr)
    }

    /// Whether the type of a place is qualified `volatile`.
    pub(super) fn is_qualified_volatile(&self, mut place: ExprId) -> bool {
        use ExprKind::*;
        loop {
            let base = match self[place].kind {
                Var(var) => return self[var].is_itself_volatile,
                Index { base, .. }
                | Member { base, .. }
                | Swizzle { base, .. }
                | Bits { base, .. }
                | Deref(base) => base,
                _ => return false,
            };
            match (self.types[self[base].ty], &self[place].kind) {
                (Type::Pointer { is_volatile, .. }, _) => return is_volatile,
                (Type::Record(record), &Member { member, .. })
                    if self.types.records[record].members[member].is_volatile =>
                {
                    return true;
                }
                _ => place = base,
            }
        }
    }
}
