//! Expressions that name a place: elements, members, lanes and what pointers point to.

use super::Resolver;
use crate::preprocess::Tokens;
use crate::sema::*;
use crate::syntax::{Kind, Node};

impl Resolver {
    pub(super) fn assignable(&mut self, node: Node) -> ExprId {
        let target = self.expression(node);
        self.checked_target(target)
    }

    pub(super) fn checked_target(&mut self, target: ExprId) -> ExprId {
        let is_const = self.program.as_var(target).is_some_and(|var| self.program[var].is_const);
        let problem = match (self.program.space_of(target), self.type_of(target)) {
            (_, Type::Unknown) => return target,
            (None, _) | (_, Type::Array { .. } | Type::Channel(_)) => "this cannot be assigned to",
            (Some(space), _) if is_const || space == Space::Constant => {
                "this is constant, and cannot be assigned to"
            }
            _ => return target,
        };
        self.invalid(vec![target], self.program[target].outer_tokens(), problem)
    }

    pub(super) fn address_of(&mut self, node: Node) -> ExprId {
        let mut place = self.expression(node.child(0));
        if node.child(0).kind() == Kind::CompoundLiteral && self.program.space_of(place).is_none() {
            // A scalar's or vector's literal is only an object where its address is taken.
            let whole = match self.program[place].kind {
                ExprKind::Convert { operand, .. } => operand,
                _ => place,
            };
            place = self.push(ExprKind::Aggregate(vec![(0, whole)]), self.ty(place), node.child(0).tokens());
        }
        self.address_of_place(place, node.tokens())
    }

    pub(super) fn address_of_place(&mut self, place: ExprId, tokens: Tokens) -> ExprId {
        let is_lanes =
            matches!(&self.program[place].kind, ExprKind::Swizzle { lanes, .. } if lanes.len() > 1);
        if (self.program.space_of(place).is_none() || is_lanes) && self.ty(place) != Types::UNKNOWN {
            return self.invalid(vec![place], tokens, "this has no address");
        }
        let ty = self.pointer_to(place, self.ty(place));
        self.push(ExprKind::AddressOf(place), ty, tokens)
    }

    pub(super) fn dereference_of(&mut self, pointer: ExprId, tokens: Tokens) -> ExprId {
        match self.program.types.pointee(self.ty(pointer)) {
            Some(to) => self.push(ExprKind::Deref(pointer), to, tokens),
            None => {
                self.invalid(vec![pointer], tokens, format!("a `{}` is no pointer", self.type_name(pointer)))
            }
        }
    }

    /// From the start of `base`, which lies before the node's own for a vector literal.
    fn postfix_tokens(&self, base: ExprId, node: Node) -> Tokens {
        self.program[base].outer_tokens().to(node.tokens())
    }

    pub(super) fn subscript(&mut self, node: Node) -> ExprId {
        let (base, index) = (self.expression(node.child(0)), self.expression(node.child(1)));
        self.subscript_of(base, index, self.postfix_tokens(base, node))
    }

    pub(super) fn subscript_of(&mut self, mut base: ExprId, mut index: ExprId, tokens: Tokens) -> ExprId {
        if self.program.types.is_integer(self.ty(base)) {
            std::mem::swap(&mut base, &mut index);
        }
        let is_index = self.program.types.is_integer(self.ty(index)) || self.ty(index) == Types::UNKNOWN;
        let ty = match self.type_of(base) {
            Type::Unknown => Types::UNKNOWN,
            Type::Array { element, .. } | Type::Pointer { to: element, .. } if is_index => element,
            Type::Vector(scalar, _) if is_index => self.program.types.numeric(scalar, 1),
            _ => {
                let message = format!(
                    "a `{}` cannot be indexed by a `{}`",
                    self.type_name(base),
                    self.type_name(index)
                );
                return self.invalid(vec![base, index], tokens, message);
            }
        };
        self.push(ExprKind::Index { base, index }, ty, tokens)
    }

    pub(super) fn member(&mut self, node: Node) -> ExprId {
        let mut base = self.expression(node.child(0));
        let tokens = self.postfix_tokens(base, node);
        if self.text(tokens.last.previous()) == "->" {
            let pointer = self.decay(base);
            let Some(to) = self.program.types.pointee(self.ty(pointer)) else {
                return self.invalid(
                    vec![pointer],
                    tokens,
                    format!("a `{}` is no pointer", self.type_name(pointer)),
                );
            };
            base = self.implicit(ExprKind::Deref(pointer), to, pointer);
        }
        self.member_of(base, tokens)
    }

    /// The last of the `tokens` names the member.
    pub(super) fn member_of(&mut self, base: ExprId, tokens: Tokens) -> ExprId {
        let name = self.text(tokens.last);
        if let Type::Vector(scalar, count) = self.type_of(base)
            && let Some(lanes) = swizzle(name, count)
        {
            let ty = self.program.types.numeric(scalar, lanes.len() as u8);
            return self.push(ExprKind::Swizzle { base, lanes }, ty, tokens);
        }
        let Some(path) = self.member_path(self.ty(base), name) else {
            return self.invalid(
                vec![base],
                tokens,
                format!("a `{}` has no member `{name}`", self.type_name(base)),
            );
        };
        path.into_iter()
            .fold(base, |base, (member, ty)| self.push(ExprKind::Member { base, member }, ty, tokens))
    }

    /// The members that lead to `name`, through anonymous structs and unions, each with its type.
    pub(super) fn member_path(&self, ty: TypeId, name: &str) -> Option<Vec<(usize, TypeId)>> {
        let Type::Record(record) = self.program.types[ty] else { return None };
        let members = &self.program.types.records[record].members;
        members.iter().enumerate().skip(self.members_before(ty, members, name)).find_map(|(index, member)| {
            let rest = match member.name.as_str() {
                "" => crate::limits::deep(|| self.member_path(member.ty, name))?,
                own => self.has_bit_field(ty, index, name).unwrap_or(own == name).then(Vec::new)?,
            };
            Some([vec![(index, member.ty)], rest].concat())
        })
    }

    /// How many of the first `members` of `ty` a search for `name` may pass over.
    fn members_before(&self, ty: TypeId, members: &[Member], name: &str) -> usize {
        const FEW: usize = 32;
        if members.len() <= FEW {
            return 0;
        }
        let is_plain = |&(index, member): &(usize, &Member)| {
            !member.name.is_empty() && self.has_bit_field(ty, index, name).is_none()
        };
        let mut known = self.member_positions.borrow_mut();
        let positions = known.entry(ty).or_insert_with(|| {
            let plain = Vec::from_iter(members.iter().enumerate().take_while(is_plain));
            plain.into_iter().rev().map(|(index, member)| (member.name.clone(), index)).collect()
        });
        positions.get(name).copied().unwrap_or(0)
    }
}

/// The lanes that `name` selects from a vector of `count`.
fn swizzle(name: &str, count: u8) -> Option<Vec<u8>> {
    let half = count.div_ceil(2);
    let letters = |alphabet: &str| {
        name.chars().map(|letter| Some(alphabet.find(letter)? as u8)).collect::<Option<Vec<_>>>()
    };
    let lanes = match (name, name.strip_prefix(['s', 'S'])) {
        ("lo", _) => return Some((0..half).collect()),
        ("hi", _) => return Some((half..2 * half).collect()),
        ("even", _) => return Some((0..half).map(|lane| 2 * lane).collect()),
        ("odd", _) => return Some((0..half).map(|lane| 2 * lane + 1).collect()),
        (_, Some(digits)) => {
            digits.chars().map(|digit| Some(digit.to_digit(16)? as u8)).collect::<Option<_>>()?
        }
        _ => letters("xyzw").or_else(|| letters("rgba"))?,
    };
    (matches!(lanes.len(), 1 | 2 | 3 | 4 | 8 | 16) && lanes.iter().all(|&lane| lane < count)).then_some(lanes)
}
