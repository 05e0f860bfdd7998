//! What C++ adds to braced lists: constructors, and the defaults of the members that a list leaves out.

use super::Operand;
use crate::preprocess::Tokens;
use crate::sema::resolve::Resolver;
use crate::sema::resolve::specifier::Qualified;
use crate::sema::*;
use crate::syntax::{Kind, Node};

/// The elements of one array whose constructors a list runs one by one.
const MOST_CONSTRUCTED: u64 = 1 << 16;

impl Resolver {
    /// `T{...}`.
    pub(super) fn list_value(&mut self, list: Node, ty: TypeId, target: Option<ExprId>) -> Option<ExprId> {
        let tokens = list.tokens();
        let is_aggregate =
            matches!(self.program.types[ty], Type::Array { .. } | Type::Record(_) | Type::Unknown);
        if !is_aggregate || self.has_constructor(ty) {
            let operands = self.operands(list);
            return self.construct(Qualified::plain(ty), &operands, target, tokens);
        }
        let mut elements = list.children();
        match (elements.next(), elements.next()) {
            (None, _) if target.is_some() && self.is_made_by_constructors(ty) => {
                return self.default_value(ty, target, tokens);
            }
            (None, _) => return Some(self.zero_value(ty, tokens)),
            (Some(only), None)
                if !matches!(only.kind(), Kind::InitializerList | Kind::InitializerPair)
                    && self.record_of(ty).is_some() =>
            {
                let value = self
                    .trial(|this| this.expression(only))
                    .filter(|&value| self.relation(self.ty(value), ty).is_some());
                if let Some(value) = value {
                    return Some(self.pass(Operand::Value(value), Qualified::plain(ty)));
                }
            }
            _ => {}
        }
        let value = self.initializer(list, ty);
        let (ty, ExprKind::Aggregate(parts)) = (self.ty(value), &self.program[value].kind) else {
            return Some(value);
        };
        let mut parts = parts.clone();
        let given = parts.len();
        let mut starts: Vec<_> = parts.iter().map(|&(offset, part)| (offset, self.ty(part))).collect();
        starts.sort();
        self.add_defaults(ty, 0, &starts, &mut parts, tokens);
        Some(if parts.len() == given { value } else { self.push(ExprKind::Aggregate(parts), ty, tokens) })
    }

    /// Whether the elements of an array are not zeroed before their constructor runs.
    fn is_made_by_constructors(&mut self, array: TypeId) -> bool {
        let class = self.program.types.dimensions(array).0;
        self.has_constructor(class) && self.constructors(class).into_iter().all(|it| !self.is_defaulted(it))
    }

    /// The parts that an inner list gives to the slot at `offset`.
    pub(in crate::sema::resolve) fn slot_list(
        &mut self,
        list: Node,
        ty: TypeId,
        offset: u64,
    ) -> Vec<(u64, ExprId)> {
        let Some(value) = self.list_value(list, ty, None) else { return Vec::new() };
        match &self.program[value].kind {
            // A table of structs stays flat, and so constant.
            ExprKind::Aggregate(parts) if !self.has_defaults(ty) => {
                parts.iter().map(|&(at, part)| (offset + at, part)).collect()
            }
            _ => vec![(offset, value)],
        }
    }

    /// Whether some part of a `ty` has a default other than zero.
    pub(super) fn has_defaults(&self, ty: TypeId) -> bool {
        self.cpp.classes.get(&self.program.types.dimensions(ty).0).is_some_and(|class| {
            class.has_constructor
                || class.fields.iter().any(|field| {
                    field.default.is_some() || field.ty.reference.is_none() && self.has_defaults(field.ty.ty)
                })
        })
    }

    /// `given` holds the offset and type of each value in the list, in order.
    fn add_defaults(
        &mut self,
        ty: TypeId,
        offset: u64,
        given: &[(u64, TypeId)],
        parts: &mut Vec<(u64, ExprId)>,
        tokens: Tokens,
    ) {
        let inside = |this: &Self, offset: u64, ty| {
            let end = offset.saturating_add(this.program.types.size(ty));
            &given[given.partition_point(|&(at, _)| at < offset)..given.partition_point(|&(at, _)| at < end)]
        };
        let given = inside(self, offset, ty);
        if !self.has_defaults(ty) || given.contains(&(offset, ty)) {
            return;
        }
        match self.program.types[ty] {
            _ if given.is_empty() => parts.push((offset, self.zero_value(ty, tokens))),
            Type::Array { length: Some(MOST_CONSTRUCTED..), .. } => {
                _ = self.refuse(tokens, "a list for so many objects with constructors")
            }
            Type::Array { element, length } => {
                for index in 0..length.unwrap_or(0) {
                    self.add_defaults(
                        element,
                        offset + index * self.program.types.size(element),
                        given,
                        parts,
                        tokens,
                    );
                }
            }
            _ => {
                let (tree, class) = (self.tree(), &self.cpp.classes[&ty]);
                let (scope, record) = (class.scope, self.record_of(ty).cloned().unwrap_or_default());
                for (field, member) in
                    class.fields.clone().into_iter().zip(record.members).filter(|_| !record.is_union)
                {
                    let offset = offset + member.offset;
                    match field.default.filter(|_| inside(self, offset, member.ty).is_empty()) {
                        Some(default) => {
                            let value = self.within(scope, |this| {
                                this.initial_value(field.ty, Some(tree.node(default)), None, tokens)
                            });
                            parts.extend(value.map(|value| (offset, value)));
                        }
                        None => self.add_defaults(member.ty, offset, given, parts, tokens),
                    }
                }
            }
        }
    }

    /// What a slot of an aggregate gets from `value`. None if the value is for the slot's own first part.
    pub(in crate::sema::resolve) fn slot_value(
        &mut self,
        value: ExprId,
        ty: TypeId,
        is_reference: bool,
    ) -> Option<ExprId> {
        if let Some(to) = self.qualified_pointee(ty).filter(|_| is_reference) {
            return Some(self.bind_reference(value, to));
        }
        let is_whole = match self.program.types[ty] {
            Type::Array { .. } => false,
            Type::Record(_) => self.has_constructor(ty) || self.conversion_rank(value, ty, true).is_some(),
            _ => true,
        };
        is_whole.then(|| self.pass(Operand::Value(value), Qualified::plain(ty)))
    }
}
