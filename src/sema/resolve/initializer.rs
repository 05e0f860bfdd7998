//! Initialisers, with designators and elided braces, flattened to values at byte offsets.

use super::Resolver;
use crate::limits::deep;
use crate::sema::*;
use crate::syntax::{Field, Kind, Node};

/// A position in an array, struct or union that is being filled.
#[derive(Clone, Copy)]
struct Cursor {
    ty: TypeId,
    offset: u64,
    index: u64,
}

impl Resolver {
    /// The result's type is `ty`, completed if that is an array without a size.
    pub(super) fn initializer(&mut self, node: Node, ty: TypeId) -> ExprId {
        let is_list = node.kind() == Kind::InitializerList;
        let mut parts = Vec::new();
        let length = match self.program.types[ty] {
            Type::Array { .. } | Type::Record(_) if is_list => deep(|| self.fill(node, ty, 0, &mut parts)),
            Type::Array { .. } => {
                let value = self.expression(node);
                let Some(length) = self.fill_with_string(value, ty, 0, &mut parts) else {
                    return self.invalid(vec![value], node.tokens(), "an array's initialiser needs braces");
                };
                length
            }
            Type::Unknown if is_list => {
                let values =
                    node.children().map(|item| deep(|| self.initializer(item_value(item), ty))).collect();
                return self.push(ExprKind::Invalid(values), ty, node.tokens());
            }
            Type::Vector(..) if is_list => return self.braced_vector(node, ty),
            _ if is_list => match node.children().next() {
                Some(only) => return deep(|| self.initializer(item_value(only), ty)),
                None => 0,
            },
            _ => return self.converted(node, ty),
        };
        let ty = match self.program.types[ty] {
            Type::Array { element, length: None } => {
                self.program.types.intern(Type::Array { element, length: Some(length) })
            }
            _ => ty,
        };
        self.push(ExprKind::Aggregate(parts), ty, node.tokens())
    }

    /// Lanes that are left out are zero, as clang has them.
    fn braced_vector(&mut self, node: Node, ty: TypeId) -> ExprId {
        let mut parts: Vec<_> = node.children().map(|item| self.value(item_value(item))).collect();
        let lanes = |ty| self.program.types.lanes(ty).map_or(0, |(_, lanes)| usize::from(lanes));
        for _ in parts.iter().map(|&part| lanes(self.ty(part))).sum()..lanes(ty) {
            parts.push(self.push(ExprKind::Integer(0), Types::INT, node.tokens().last.into()));
        }
        self.vector(parts, ty, node.tokens())
    }

    /// If `value` is a string and `ty` an array of characters, fills it and gives the string's size.
    fn fill_with_string(
        &mut self,
        value: ExprId,
        ty: TypeId,
        offset: u64,
        parts: &mut Vec<(u64, ExprId)>,
    ) -> Option<u64> {
        let ExprKind::String(bytes) = self.program[value].kind.clone() else { return None };
        let Type::Array { element, length } = self.program.types[ty] else { return None };
        let scalar = self.program.types.scalar(element).filter(|scalar| scalar.bits() == 8)?;
        for (at, &byte) in (0..length.unwrap_or(u64::MAX)).zip(&bytes) {
            let character = ExprKind::Integer(scalar.wrap(byte.into()));
            parts.push((offset + at, self.push(character, element, self.program[value].tokens)));
        }
        Some(bytes.len() as u64 + 1)
    }

    /// The type and offset of the element or member that `cursor` is at, unless it is past the end.
    fn slot(&self, cursor: Cursor) -> Option<(TypeId, u64)> {
        let types = &self.program.types;
        match types[cursor.ty] {
            Type::Array { element, length } if length.is_none_or(|length| cursor.index < length) => Some((
                element,
                cursor.offset.saturating_add(cursor.index.saturating_mul(types.size(element))),
            )),
            Type::Record(record) => {
                let member = types.records[record].members.get(usize::try_from(cursor.index).ok()?)?;
                Some((member.ty, cursor.offset.saturating_add(member.offset)))
            }
            _ => None,
        }
    }

    /// Moves past the slot just filled, leaving each aggregate that is now full.
    fn advance(&self, path: &mut Vec<Cursor>) {
        while let Some(cursor) = path.last_mut() {
            let is_union = matches!(self.program.types[cursor.ty], Type::Record(id) if self.program.types.records[id].is_union);
            cursor.index = if is_union { u64::MAX } else { cursor.index.saturating_add(1) };
            if self.slot(*cursor).is_some() || path.len() == 1 {
                return;
            }
            path.pop();
        }
    }

    /// Fills an aggregate from a braced list, and gives the number of elements that it reached.
    fn fill(&mut self, list: Node, ty: TypeId, offset: u64, parts: &mut Vec<(u64, ExprId)>) -> u64 {
        let (mut path, mut length) = (vec![Cursor { ty, offset, index: 0 }], 0);
        let has_values =
            || list.tokens().iter().any(|token| !matches!(self.text(token), "{" | "}" | "," | "0"));
        if self.holds_bit_fields(ty) && has_values() {
            self.refuse(list.tokens(), "a list of values for bit-fields");
            return 1;
        }
        for item in list.children() {
            if item.kind() == Kind::InitializerPair && self.designate(item, &mut path).is_none() {
                self.error(item.tokens(), "this designator names nothing in the object");
                break;
            }
            if item.kind() == Kind::Expansion {
                for value in self.expanded(item, Self::expression) {
                    length = length.max(path[0].index.saturating_add(1));
                    self.place_value(value, &mut path, parts);
                    self.advance(&mut path);
                }
                continue;
            }
            // Compilers only warn about values beyond the end.
            let Some(slot) = self.slot(path[path.len() - 1]) else { continue };
            length = length.max(path[0].index.saturating_add(1));
            let value = item_value(item);
            let is_aggregate = matches!(self.program.types[slot.0], Type::Array { .. } | Type::Record(_));
            match value.kind() {
                Kind::InitializerList
                    if self.is_cpp() && !matches!(self.program.types[slot.0], Type::Array { .. }) =>
                {
                    parts.extend(deep(|| self.slot_list(value, slot.0, slot.1)));
                }
                Kind::InitializerList if is_aggregate => _ = deep(|| self.fill(value, slot.0, slot.1, parts)),
                Kind::InitializerList => parts.push((slot.1, self.initializer(value, slot.0))),
                _ => {
                    let value = self.expression(value);
                    if let Some(size) = self.fill_with_string(value, ty, offset, parts) {
                        return size;
                    }
                    self.place_value(value, &mut path, parts);
                }
            }
            self.advance(&mut path);
        }
        length
    }

    /// Descends to the first slot that takes `value`, as C does where braces are left out.
    fn place_value(&mut self, value: ExprId, path: &mut Vec<Cursor>, parts: &mut Vec<(u64, ExprId)>) {
        while let Some((ty, offset)) = self.slot(path[path.len() - 1]) {
            if self.fill_with_string(value, ty, offset, parts).is_some() {
                return;
            }
            let Cursor { ty: outer, index, .. } = path[path.len() - 1];
            if self.is_cpp()
                && let Some(value) =
                    self.slot_value(value, ty, self.is_reference_member(outer, index as usize))
            {
                return parts.push((offset, value));
            }
            match self.program.types[ty] {
                Type::Array { .. } => path.push(Cursor { ty, offset, index: 0 }),
                Type::Record(_) if self.ty(value) != ty => path.push(Cursor { ty, offset, index: 0 }),
                _ => {
                    let value = self.decay(value);
                    return parts.push((offset, self.convert(value, ty)));
                }
            }
        }
    }

    fn designate(&mut self, pair: Node, path: &mut Vec<Cursor>) -> Option<()> {
        path.truncate(1);
        let mut is_first = true;
        for designator in pair
            .children()
            .filter(|child| matches!(child.kind(), Kind::FieldDesignator | Kind::IndexDesignator))
        {
            let ty = if is_first { path[0].ty } else { self.slot(*path.last()?)?.0 };
            let indexes = match designator.kind() {
                Kind::IndexDesignator => {
                    vec![self.required_integer(designator.child(0), "an index").1? as u64]
                }
                _ => self
                    .member_path(ty, self.text(designator.tokens().last))?
                    .iter()
                    .map(|step| step.0 as u64)
                    .collect(),
            };
            for index in indexes {
                if !std::mem::take(&mut is_first) {
                    let (ty, offset) = self.slot(*path.last()?)?;
                    path.push(Cursor { ty, offset, index });
                }
                path.last_mut()?.index = index;
            }
        }
        self.slot(*path.last()?).map(|_| ())
    }
}

fn item_value(item: Node) -> Node {
    item.field(Field::Value).filter(|_| item.kind() == Kind::InitializerPair).unwrap_or(item)
}
