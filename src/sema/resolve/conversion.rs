//! Implicit conversions and casts.

use super::Resolver;
use super::specifier::Qualified;
use crate::preprocess::Tokens;
use crate::sema::{ExprId, ExprKind, Scalar, Type, TypeId, Types};

impl Resolver {
    /// An expression that nobody wrote, with the tokens of its operand.
    pub(super) fn implicit(&mut self, kind: ExprKind, ty: TypeId, operand: ExprId) -> ExprId {
        let id = self.push(kind, ty, self.program[operand].tokens);
        self.program.exprs[id].parentheses = self.program[operand].parentheses;
        id
    }

    pub(super) fn decay(&mut self, expr: ExprId) -> ExprId {
        let Type::Array { element, .. } = self.type_of(expr) else { return expr };
        let ty = self.pointer_to(expr, element);
        self.implicit(ExprKind::Decay(expr), ty, expr)
    }

    /// The type of a pointer to a `to` that lives where `place` does.
    pub(super) fn pointer_to(&mut self, place: ExprId, to: TypeId) -> TypeId {
        if self.is_cpp() {
            return self.pointer(Qualified { ty: to, ..self.qualified_type_of(place) });
        }
        let space = self.program.space_of(place).unwrap_or_default();
        let is_volatile = self.program.is_qualified_volatile(place);
        self.program.types.intern(Type::Pointer { to, space, is_const: false, is_volatile })
    }

    /// Whether it can be tested against zero.
    pub(super) fn is_testable(&self, expr: ExprId) -> bool {
        matches!(self.type_of(expr), Type::Scalar(_) | Type::Pointer { .. })
    }

    /// The conversion that assignment makes.
    pub(super) fn convert(&mut self, value: ExprId, to: TypeId) -> ExprId {
        let from = self.ty(value);
        if from == to || from == Types::UNKNOWN || to == Types::UNKNOWN || self.are_twins(from, to) {
            return value;
        }
        if self.is_cpp()
            && let Some(converted) = self.convert_class(value, to, false)
        {
            return converted;
        }
        if let Some(number) = self.library_construct(to, &[value], self.program[value].tokens) {
            return number;
        }
        if !self.is_convertible(value, to) {
            let message = format!(
                "a `{}` does not convert to `{}`",
                self.type_name(value),
                self.program.types.name(to)
            );
            return self.invalid(vec![value], self.program[value].tokens, message);
        }
        self.implicit(ExprKind::Convert { operand: value, is_cast: false }, to, value)
    }

    pub(super) fn convert_to_numeric(&mut self, value: ExprId, scalar: Scalar, lanes: u8) -> ExprId {
        let ty = self.program.types.numeric(scalar, lanes);
        self.convert(value, ty)
    }

    pub(super) fn explicit_conversion(&mut self, operand: ExprId, to: TypeId, tokens: Tokens) -> ExprId {
        if let Some(number) = self.library_construct(to, &[operand], tokens) {
            return number;
        }
        let is_known = self.ty(operand) != Types::UNKNOWN && to != Types::UNKNOWN;
        if is_known && self.ty(operand) != to && !self.is_convertible(operand, to) {
            let message = format!(
                "a `{}` cannot be cast to `{}`",
                self.type_name(operand),
                self.program.types.name(to)
            );
            return self.invalid(vec![operand], tokens, message);
        }
        self.push(ExprKind::Convert { operand, is_cast: true }, to, tokens)
    }

    /// Follows the vendors' older compilers, which only warn when integers and pointers mix.
    fn is_convertible(&self, value: ExprId, to: TypeId) -> bool {
        match (self.type_of(value), self.program.types[to]) {
            (_, Type::Void) | (Type::Scalar(_), Type::Scalar(_) | Type::Vector(..)) => true,
            (Type::Pointer { .. }, Type::Pointer { .. }) => true,
            (Type::Pointer { .. }, Type::Scalar(scalar))
            | (Type::Scalar(scalar), Type::Pointer { .. } | Type::Event) => !scalar.is_float(),
            (Type::Pointer { .. }, Type::Event) => true,
            _ => false,
        }
    }

    /// The type to which the usual arithmetic conversions bring two numbers.
    pub(super) fn common_type(&mut self, left: ExprId, right: ExprId) -> Option<(Scalar, u8)> {
        let types = &self.program.types;
        match (types.lanes(self.ty(left))?, types.lanes(self.ty(right))?) {
            ((a, 1), (b, 1)) => Some((a.common(b), 1)),
            (vector, (scalar, 1)) | ((scalar, 1), vector) => {
                (vector.0.is_float() || !scalar.is_float()).then_some(vector)
            }
            (a, b) => (a == b).then_some(a),
        }
    }

    /// The type of a comparison of values of this type.
    pub(super) fn truth_type(&mut self, (scalar, lanes): (Scalar, u8)) -> TypeId {
        if lanes == 1 {
            Types::INT
        } else {
            self.program.types.numeric(Scalar::integer(scalar.bits(), true), lanes)
        }
    }
}
