//! References, which are pointers in the program, and what C++ knows about an expression beyond its type.

use crate::sema::resolve::Resolver;
use crate::sema::resolve::specifier::{Qualified, Reference};
use crate::sema::*;
use crate::syntax::{Kind, Node};

impl Resolver {
    pub(in crate::sema::resolve) fn pointer(&mut self, to: Qualified) -> TypeId {
        let Qualified { ty, is_const, is_volatile, .. } = to;
        self.program.types.intern(Type::Pointer { to: ty, space: Space::Private, is_const, is_volatile })
    }

    pub(super) fn qualified_pointee(&self, pointer: TypeId) -> Option<Qualified> {
        let Type::Pointer { to, is_const, is_volatile, .. } = self.program.types[pointer] else {
            return None;
        };
        Some(Qualified { is_const, is_volatile, ..Qualified::plain(to) })
    }

    /// The type of what holds a `ty`: a pointer for a reference.
    pub(in crate::sema::resolve) fn stored(&mut self, ty: Qualified) -> Qualified {
        match ty.reference {
            Some(_) => Qualified { is_restrict: ty.is_restrict, ..Qualified::plain(self.pointer(ty)) },
            None => ty,
        }
    }

    /// What a reference refers to, given the pointer that stands for it.
    pub(super) fn referent(&mut self, pointer: ExprId) -> ExprId {
        match self.program.types.pointee(self.ty(pointer)) {
            Some(to) => self.implicit(ExprKind::Deref(pointer), to, pointer),
            None => pointer,
        }
    }

    /// Its type in C++, where a comparison is a `bool`. In the program it is an `int`, as in OpenCL C.
    pub(in crate::sema::resolve) fn static_type(&self, expr: ExprId) -> TypeId {
        let is_truth = |expr| crate::limits::deep(|| self.static_type(expr)) == Types::BOOL;
        let is_bool = self.ty(expr) == Types::INT
            && self.program.language == Language::Cpp
            && match self.program[expr].kind {
                ExprKind::Binary(op, ..) => op.is_comparison() || op.is_logical(),
                ExprKind::Unary(op, _) => op == UnaryOp::Not,
                ExprKind::Comma(_, last) => is_truth(last),
                _ => false,
            };
        if is_bool { Types::BOOL } else { self.ty(expr) }
    }

    pub(in crate::sema::resolve) fn qualified_type_of(&self, expr: ExprId) -> Qualified {
        let (mut place, mut is_const) = (expr, false);
        loop {
            place = match self.program[place].kind {
                ExprKind::Index { base, .. } | ExprKind::Deref(base)
                    if self.program.types.pointee(self.ty(base)).is_some() =>
                {
                    is_const |= self.qualified_pointee(self.ty(base)).is_some_and(|to| to.is_const);
                    break;
                }
                ExprKind::Member { base, member } => {
                    let field =
                        self.cpp.classes.get(&self.ty(base)).and_then(|class| class.fields.get(member));
                    is_const |= field.is_some_and(|field| field.ty.is_const && field.ty.reference.is_none());
                    base
                }
                ExprKind::Index { base, .. } | ExprKind::Swizzle { base, .. } => base,
                ref other => {
                    is_const |= matches!(*other, ExprKind::String(_))
                        || matches!(*other, ExprKind::Var(var) if self.program[var].is_const);
                    break;
                }
            };
        }
        let is_volatile = self.program.is_qualified_volatile(expr);
        Qualified { is_const, is_volatile, ..Qualified::plain(self.static_type(expr)) }
    }

    pub(super) fn is_lvalue(&self, expr: ExprId) -> bool {
        let inner = |expr| crate::limits::deep(|| self.is_lvalue(expr));
        match self.program[expr].kind {
            ExprKind::Deref(pointer) => match self.program[pointer].kind {
                ExprKind::Call { function, .. } => {
                    let returns = self.cpp.bodies.get(&function).and_then(|body| body.returns);
                    !self.program.cpp.functions[&function].is_constructor
                        && returns.is_none_or(|returns| returns.reference != Some(Reference::Rvalue))
                }
                _ => true,
            },
            ExprKind::Var(_) | ExprKind::String(_) | ExprKind::Assign { .. } | ExprKind::Update { .. } => {
                true
            }
            ExprKind::Step { postfix, .. } => !postfix,
            ExprKind::Index { base, .. } => {
                self.program.types.pointee(self.ty(base)).is_some() || inner(base)
            }
            ExprKind::Member { base, .. } | ExprKind::Comma(_, base) => inner(base),
            ExprKind::Swizzle { base, ref lanes } => lanes.len() == 1 && inner(base),
            ExprKind::Conditional { then, otherwise, .. } => inner(then) && inner(otherwise),
            _ => false,
        }
    }

    pub(super) fn decltype(&mut self, node: Node) -> Qualified {
        let operand = node.child(0);
        if operand.kind() == Kind::TypeDescriptor {
            self.refuse(node.tokens(), "`decltype(auto)`");
            return Qualified::plain(Types::UNKNOWN);
        }
        let expr = self.expression(operand);
        let is_declared = super::is_name(operand)
            || operand.kind() == Kind::Member
            || self.text(node.tokens().first) != "decltype";
        let is_reference = match self.program[expr].kind {
            _ if !is_declared => self.is_lvalue(expr),
            ExprKind::Deref(_) => self.text(node.tokens().first) == "decltype",
            _ => false,
        };
        Qualified { reference: is_reference.then_some(Reference::Lvalue), ..self.qualified_type_of(expr) }
    }

    /// A pointer to the object that `expr` is, or to a temporary that holds its value.
    pub(in crate::sema::resolve) fn address(&mut self, expr: ExprId) -> ExprId {
        let to = self.qualified_type_of(expr);
        let ty = self.pointer(to);
        let is_lvalue = self.is_lvalue(expr);
        let kind = match self.program[expr].kind {
            ExprKind::Deref(pointer) if self.program[pointer].tokens == self.program[expr].tokens => {
                return pointer;
            }
            ExprKind::Comma(first, last) if is_lvalue => ExprKind::Comma(first, self.address(last)),
            ExprKind::Conditional { condition, then, otherwise } if is_lvalue => {
                let [then, otherwise] = [then, otherwise].map(|arm| self.address(arm));
                ExprKind::Conditional { condition, then, otherwise }
            }
            ExprKind::Assign { target, .. }
            | ExprKind::Update { target, .. }
            | ExprKind::Step { target, .. }
                if is_lvalue =>
            {
                match self.duplicate(target) {
                    Some(again) => ExprKind::Comma(expr, self.address(again)),
                    None => {
                        return self.refuse(
                            self.program[expr].tokens,
                            "a reference to an assignment whose target has side effects",
                        );
                    }
                }
            }
            _ if is_lvalue
                || matches!(self.type_of(expr), Type::Record(_) | Type::Array { .. })
                    && self.is_temporary(expr) =>
            {
                ExprKind::AddressOf(expr)
            }
            _ => {
                let value = self.convert(expr, to.ty);
                ExprKind::AddressOf(self.implicit(ExprKind::Aggregate(vec![(0, value)]), to.ty, value))
            }
        };
        self.implicit(kind, ty, expr)
    }

    /// Whether a value that is no lvalue is an object of its own already.
    fn is_temporary(&self, expr: ExprId) -> bool {
        match self.program[expr].kind {
            ExprKind::Member { base, .. } | ExprKind::Index { base, .. } => self.is_temporary(base),
            ExprKind::Aggregate(_) | ExprKind::Deref(_) | ExprKind::Call { .. } => true,
            _ => false,
        }
    }

    /// An lvalue in the form of a place: `(a = b)` and `c ? a : b` are none in the program.
    pub(super) fn as_place(&mut self, expr: ExprId) -> ExprId {
        if self.program.space_of(expr).is_some() || !self.is_lvalue(expr) {
            return expr;
        }
        let pointer = self.address(expr);
        self.referent(pointer)
    }

    /// A second evaluation of a place, if it has no side effects.
    pub(in crate::sema::resolve) fn duplicate(&mut self, expr: ExprId) -> Option<ExprId> {
        use ExprKind::*;
        let Expr { kind, ty, .. } = self.program[expr].clone();
        let mut copy = |inner| crate::limits::deep(|| self.duplicate(inner));
        let kind = match kind {
            Integer(_) | Var(_) => kind,
            Deref(inner) => Deref(copy(inner)?),
            Decay(inner) => Decay(copy(inner)?),
            Unary(op, inner) => Unary(op, copy(inner)?),
            Binary(op, left, right) => Binary(op, copy(left)?, copy(right)?),
            Convert { operand, is_cast } => Convert { operand: copy(operand)?, is_cast },
            Member { base, member } => Member { base: copy(base)?, member },
            Swizzle { base, lanes } => Swizzle { base: copy(base)?, lanes },
            Index { base, index } => Index { base: copy(base)?, index: copy(index)? },
            Offset { pointer, index, backwards } => {
                Offset { pointer: copy(pointer)?, index: copy(index)?, backwards }
            }
            _ => return None,
        };
        Some(self.implicit(kind, ty, expr))
    }

    /// The library's `std::min` and `std::max` give values, so a lasting reference would not follow their operand.
    pub(super) fn refuse_kept_extreme(&mut self, pointer: ExprId) {
        let program = &self.program;
        let ExprKind::AddressOf(temporary) = program[program.written_expr(pointer)].kind else { return };
        let only = match program[temporary].kind {
            ExprKind::Aggregate(ref parts) if parts.len() == 1 => parts[0].1,
            _ => temporary,
        };
        if let ExprKind::Call { function, .. } = program[only].kind
            && program.is_in_library(program.unit[program[function].name_token].span)
            && matches!(program.unit.text(program[function].name_token), "min" | "max")
        {
            self.refuse(program[only].tokens, "a reference to the result of `std::min` or `std::max`");
        }
    }

    /// The pointer with which a reference of type `to` refers to `value`.
    pub(in crate::sema::resolve) fn bind_reference(&mut self, value: ExprId, to: Qualified) -> ExprId {
        let object = match self.relation(self.static_type(value), to.ty) {
            _ if self.ty(value) == Types::UNKNOWN || to.ty == Types::UNKNOWN => return value,
            Some(_) => self.base_of(value, to.ty).unwrap_or(value),
            None => {
                let decayed = self.decay(value);
                let converted = self.convert(decayed, to.ty);
                if to.reference == Some(Reference::Lvalue) && !to.is_const && !self.is_lvalue(converted) {
                    let message = format!(
                        "a `{}&` cannot refer to a `{}`",
                        self.program.types.name(to.ty),
                        self.type_name(value)
                    );
                    return self.invalid(vec![converted], self.program[value].tokens, message);
                }
                converted
            }
        };
        let (pointer, wanted) = (self.address(object), self.pointer(to));
        if self.ty(pointer) == wanted {
            return pointer;
        }
        self.implicit(ExprKind::Convert { operand: pointer, is_cast: false }, wanted, pointer)
    }
}
