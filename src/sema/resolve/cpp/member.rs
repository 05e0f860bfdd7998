//! The members of objects, through bases, references and anonymous unions.

use super::bare_name;
use super::lookup::ScopeId;
use crate::preprocess::Tokens;
use crate::sema::resolve::Resolver;
use crate::sema::*;
use crate::syntax::Node;

impl Resolver {
    /// The members that lead from a class to one of its bases, each with its type.
    pub(super) fn base_path(&self, derived: TypeId, base: TypeId) -> Option<Vec<(usize, TypeId)>> {
        let class = self.cpp.classes.get(&derived)?;
        if derived == base {
            return Some(Vec::new());
        }
        class
            .base_types()
            .enumerate()
            .find_map(|(index, own)| Some([vec![(index, own)], self.base_path(own, base)?].concat()))
    }

    /// The part of `object` that is a `base`.
    pub(super) fn base_of(&mut self, object: ExprId, base: TypeId) -> Option<ExprId> {
        let path = self.base_path(self.ty(object), base)?;
        Some(
            path.into_iter().fold(object, |base, (member, ty)| {
                self.implicit(ExprKind::Member { base, member }, ty, base)
            }),
        )
    }

    /// The data member `name`, which the class of `scope` declares.
    pub(super) fn data_member(
        &mut self,
        object: ExprId,
        scope: ScopeId,
        name: Node,
        tokens: Tokens,
    ) -> ExprId {
        let (class, name) =
            (self.cpp.scopes[scope].class.unwrap_or(Types::UNKNOWN), self.spelled(bare_name(name).tokens()));
        if self.streams_in(class).iter().any(|stream| stream.0 == name)
            && let Some(object) = self.base_of(object, class)
        {
            return self.member_stream(object, &name, tokens);
        }
        let (Some(mut place), Some(path)) = (self.base_of(object, class), self.member_path(class, &name))
        else {
            return self.invalid(vec![object], tokens, format!("`{name}` cannot be used here"));
        };
        for (member, ty) in path {
            let is_reference = self.is_reference_member(self.ty(place), member);
            place = self.push(ExprKind::Member { base: place, member }, ty, tokens);
            if is_reference {
                place = self.referent(place);
            }
        }
        self.bit_field_in(place, &name)
    }

    pub(in crate::sema::resolve) fn is_reference_member(&self, class: TypeId, member: usize) -> bool {
        let field = self.cpp.classes.get(&class).and_then(|class| class.fields.get(member));
        field.is_some_and(|field| field.ty.reference.is_some())
    }
}
