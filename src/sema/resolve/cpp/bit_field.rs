//! Bit-fields, laid out as g++ and clang do. Those that share bytes are ranges of one unsigned member.

use super::class::DataMember;
use crate::preprocess::{TokenId, Tokens};
use crate::sema::layout::MemberAlignment;
use crate::sema::resolve::Resolver;
use crate::sema::resolve::specifier::Qualified;
use crate::sema::*;

#[derive(Clone)]
pub(super) struct BitField {
    /// Empty for padding.
    name: String,
    ty: TypeId,
    /// The member that holds it, and its lowest bit there.
    member: usize,
    low: u64,
    width: u64,
}

impl Resolver {
    pub(super) fn bit_field_width(&mut self, width: crate::syntax::Node, ty: TypeId) -> u64 {
        let bits = self.required_integer(width, "the width of a bit-field").1.unwrap_or(1) as u64;
        let is_built_in = self.program.types.is_integer(ty) && !self.is_library_number(ty);
        if !is_built_in || bits > 8 * self.program.types.size(ty) {
            self.refuse(
                width.tokens(),
                "a bit-field that is wider than its type, or whose type is no plain integer",
            );
            return 0;
        }
        bits
    }

    /// Appends `field`, which is declared as a member and has `width` bits.
    pub(super) fn add_bit_field(
        &mut self,
        class: TypeId,
        record: &mut Record,
        field: Member,
        asked: MemberAlignment,
        width: u64,
    ) {
        let size_of = |this: &Self, ty| this.program.types.size(ty);
        let last = self.cpp.classes[&class].bit_fields.last();
        let open = last.filter(|last| last.member + 1 == record.members.len() && !record.is_union);
        let open = open.map(|last| (&record.members[last.member], last.low + last.width));
        let end = open
            .map_or(if record.is_union { 0 } else { 8 * record.size }, |(own, bits)| 8 * own.offset + bits);
        let (unit, is_tight) = (8 * size_of(self, field.ty).max(1), asked.is_packed || asked.limit.is_some());
        let starts_unit = width == 0 || (end % unit + width > unit && !is_tight);
        let start = if starts_unit { end.next_multiple_of(unit) } else { end };
        if open.is_none_or(|(own, _)| {
            start % 8 == 0 && start / 8 >= own.offset + size_of(self, own.ty) && width > 0
        }) {
            let name = format!("bits_{}", record.members.len());
            let ty = self.program.types.numeric(Scalar::Exact { bits: 8, signed: false }, 1);
            if width == 0 {
                return record.size = record.size.max(start / 8);
            }
            record.members.push(Member { name, ty, offset: start / 8, is_volatile: false });
            self.class_mut(class).fields.push(DataMember::of(Qualified::plain(ty)));
        }
        let member = record.members.len() - 1;
        let holder = &mut record.members[member];
        let low = start - 8 * holder.offset;
        if width > 0 {
            let bits = (low + width).next_power_of_two().clamp(8, Scalar::MOST_BITS.into()) as u16;
            holder.ty = self.program.types.numeric(Scalar::Exact { bits, signed: false }, 1);
            holder.is_volatile |= field.is_volatile;
        }
        record.has_volatile_member |= field.is_volatile;
        record.size = record.size.max((start + width).div_ceil(8));
        if !field.name.is_empty() && !asked.is_packed {
            record.alignment = record.alignment.max((unit / 8).min(asked.limit.unwrap_or(u64::MAX)));
        }
        self.class_mut(class).bit_fields.push(BitField {
            name: field.name,
            ty: field.ty,
            member,
            low,
            width,
        });
    }

    /// A holder has 1, 2, 4 or 8 bytes, or more words. It must not reach into what follows it.
    pub(super) fn has_room_for_bit_fields(&self, class: TypeId, record: &Record) -> bool {
        self.cpp.classes[&class].bit_fields.iter().all(|field| {
            let (holder, next) = (&record.members[field.member], record.members.get(field.member + 1));
            let size = self.program.types.size(holder.ty);
            (field.width == 0 || field.low + field.width <= 8 * size)
                && holder.offset + size
                    <= next.filter(|_| !record.is_union).map_or(record.size, |it| it.offset)
        })
    }

    /// Whether an object of this type has bit-fields, at any depth.
    pub(in crate::sema::resolve) fn holds_bit_fields(&self, ty: TypeId) -> bool {
        self.cpp.classes.get(&self.program.types.dimensions(ty).0).is_some_and(|class| class.holds_bit_fields)
    }

    /// None if `member` holds no bit-fields. Else whether one of them is called `name`.
    pub(in crate::sema::resolve) fn has_bit_field(
        &self,
        class: TypeId,
        member: usize,
        name: &str,
    ) -> Option<bool> {
        let fields = self.cpp.classes.get(&class)?.bit_fields.iter();
        fields.filter(|field| field.member == member).map(|field| field.name == name).max()
    }

    /// The bit-field `name` if the member `holder` has it, and else `holder` itself.
    pub(super) fn bit_field_in(&mut self, holder: ExprId, name: &str) -> ExprId {
        let ExprKind::Member { base, .. } = self.program[holder].kind else { return holder };
        let fields = self.cpp.classes.get(&self.ty(base)).into_iter().flat_map(|class| &class.bit_fields);
        let Some(field) = fields.into_iter().find(|field| field.name == name).cloned() else { return holder };
        let bits = self.bits_of(holder, &field);
        let read = self.field_value(bits, &field, self.program[holder].tokens);
        self.cpp.bit_field_reads.insert(read, (holder, field));
        read
    }

    fn bits_of(&mut self, holder: ExprId, field: &BitField) -> ExprId {
        let tokens = self.program[holder].tokens;
        if field.width == 8 * self.program.types.size(self.ty(holder)) {
            return holder;
        }
        let [high, low] = [field.low + field.width - 1, field.low]
            .map(|bit| self.push(ExprKind::Integer(bit as i64), Types::INT, tokens.last.into()));
        self.push(ExprKind::Bits { base: holder, high, low: Some(low) }, self.ty(holder), tokens)
    }

    /// What `field` gives when its bits are the lowest of `value`.
    fn field_value(&mut self, value: ExprId, field: &BitField, tokens: Tokens) -> ExprId {
        let declared = self.underlying_type(field.ty).unwrap_or(field.ty);
        let signed = self.program.types.scalar(declared).is_some_and(Scalar::is_signed);
        let own = self.convert_to_numeric(value, Scalar::Exact { bits: field.width as u16, signed }, 1);
        self.push(ExprKind::Convert { operand: own, is_cast: true }, field.ty, tokens)
    }

    /// As an operand, a bit-field is an `int` if all its values fit one.
    pub(super) fn promoted_bit_field(&mut self, value: ExprId) -> ExprId {
        let is_narrow = self.cpp.bit_field_reads.get(&value).is_some_and(|(_, field)| field.width < 32);
        let promotion = ExprKind::Convert { operand: value, is_cast: true };
        if is_narrow && self.ty(value) != Types::INT {
            self.implicit(promotion, Types::INT, value)
        } else {
            value
        }
    }

    /// An assignment or a step, if `target` is a bit-field. `gives_old` is for a postfix step.
    pub(super) fn assign_bit_field(
        &mut self,
        target: ExprId,
        (op, operator): (Option<BinaryOp>, TokenId),
        value: ExprId,
        gives_old: bool,
        tokens: Tokens,
    ) -> Option<ExprId> {
        let (holder, field) = self.cpp.bit_field_reads.get(&target)?.clone();
        let (Some(place), Some(again)) = (self.duplicate(holder), self.duplicate(holder)) else {
            if op.is_none() {
                let value = self.built_in_operand(value);
                let (new, place) = (self.convert(value, field.ty), self.bits_of(holder, &field));
                let assignment = self.library_assignment(None, place, new, tokens)?;
                return Some(self.convert(assignment, Types::VOID));
            }
            return Some(self.refuse(tokens, "a change to a bit-field whose object has side effects"));
        };
        let [old, value] = [target, value].map(|operand| self.built_in_operand(operand));
        let new = op.map_or(value, |op| self.cpp_operation(op, operator, old, value, tokens));
        let (new, place) = (self.convert(new, field.ty), self.bits_of(place, &field));
        let assignment = self.library_assignment(None, place, new, tokens)?;
        let mut result = self.bits_of(again, &field);
        if gives_old {
            let back = if op == Some(BinaryOp::Add) { -1 } else { 1 };
            let back = self.push(ExprKind::Integer(back), Types::INT, operator.into());
            result = self.cpp_operation(BinaryOp::Add, operator, result, back, tokens);
        }
        let result = self.field_value(result, &field, tokens);
        let whole = self.push(ExprKind::Comma(assignment, result), field.ty, tokens);
        self.cpp.bit_field_reads.insert(whole, (holder, field));
        Some(whole)
    }
}
