//! Enums, each of which is an integer type with a handle of its own.

use super::lookup::ScopeId;
use crate::preprocess::Symbol;
use crate::sema::resolve::{Binding, Resolver};
use crate::sema::*;
use crate::syntax::{Field, Kind, Node};

pub(super) struct Enum {
    pub scope: ScopeId,
    pub is_scoped: bool,
    /// What `std::underlying_type` gives.
    pub underlying: Scalar,
}

impl Resolver {
    /// None unless `ty` is an enum.
    pub(in crate::sema::resolve) fn underlying_type(&mut self, ty: TypeId) -> Option<TypeId> {
        Some(self.program.types.numeric(self.cpp.enums.get(&ty)?.underlying, 1))
    }

    /// An enum without a fixed type is an `int` if its values fit, which is what it is promoted to.
    pub(super) fn define_enum(&mut self, node: Node) -> TypeId {
        let is_scoped = matches!(self.text(node.tokens().first.next()), "class" | "struct");
        let fixed =
            node.child_of_kind(Kind::Specifiers).map(|fixed| self.specifiers(fixed, Vec::new()).base.ty);
        let (mut next, mut values, mut own, mut is_huge) = (0i64, Vec::new(), Scalar::Int, false);
        let holding = |values: &[(Symbol, i64)]| {
            let holds = |scalar: &Scalar| values.iter().all(|&(_, value)| scalar.wrap(value) == value);
            [Scalar::Int, Scalar::UInt].into_iter().find(holds).unwrap_or(Scalar::Long)
        };
        self.in_inner_scope(|this| {
            for enumerator in node.field(Field::Body).into_iter().flat_map(Node::children) {
                if let Some(value) = enumerator.field(Field::Value) {
                    let (expr, value) = this.required_integer(value, "an enumerator's value");
                    let written =
                        this.program.types.scalar(this.ty(expr)).filter(|it| it.is_plain() && !it.is_float());
                    (next, own) = (value.unwrap_or(next), written.map_or(Scalar::Int, Scalar::promoted));
                }
                let key = this.key(enumerator.child(0));
                is_huge |= own == Scalar::ULong && next < 0;
                // Until the closing brace, C++ gives it the type of its value.
                let keeps_type =
                    this.program.language == Language::Cpp && !is_scoped && own.wrap(next) == next;
                let scalar = if keeps_type { own } else { holding(&[(key, next)]) };
                let ty = fixed.unwrap_or_else(|| this.program.types.numeric(scalar, 1));
                this.bind_throughout(key, Binding::Constant(next, ty));
                values.push((key, next));
                next = next.wrapping_add(1);
            }
        });
        let attributes = [self.attributes_in(node), self.attributes_after(node)].concat();
        let [least, most] =
            [i64::min, i64::max].map(|pick| values.iter().map(|&(_, value)| value).fold(0, pick));
        let packed = self.find_attribute(&attributes, "packed").map(|_| layout::enum_type(least, most, true));
        let scalar = fixed
            .and_then(|fixed| self.program.types.scalar(fixed))
            .or(is_huge.then_some(Scalar::ULong))
            .or(packed)
            .unwrap_or(holding(&values));
        // In C the enumerators are `int`s, and the type is unsigned unless one of them is negative.
        let is_c_int = self.program.language == Language::C && holding(&values) == Scalar::Int;
        let scalar = if is_c_int && scalar == Scalar::Int && least >= 0 { Scalar::UInt } else { scalar };
        let (ty, scope) = (self.program.types.distinct(Type::Scalar(scalar)), self.new_scope(self.cpp.scope));
        for (key, value) in values {
            self.within(scope, |this| {
                this.bind_throughout(
                    key,
                    Binding::Constant(scalar.wrap(value), if is_c_int { Types::INT } else { ty }),
                )
            });
        }
        let underlying = if fixed.is_some() || is_scoped || is_huge {
            scalar
        } else {
            layout::enum_type(least, most, packed.is_some())
        };
        self.cpp.enums.insert(ty, Enum { scope, is_scoped, underlying });
        ty
    }
}
