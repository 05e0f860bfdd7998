//! Classes as structs with the same layout.

use super::text::STEP;
use super::types::{Written, declared_name};
use super::{Subject, Translator, names};
use crate::sema::{ExprKind, Member, Record, RecordId, Space, Type, Types};
use crate::syntax::{Kind, Node};

/// Whether C puts the members where they are, and gives the struct its size, with no attribute but `aligned`.
fn is_laid_out_as_in_c(types: &Types, record: &Record) -> bool {
    let mut end = 0u64;
    let is_in_place = record.members.iter().all(|member| {
        let alignment = types.alignment(member.ty);
        let offset = if record.is_union { 0 } else { end.next_multiple_of(alignment) };
        end = end.max(offset + types.size(member.ty));
        member.offset == offset && alignment <= record.alignment
    });
    is_in_place && end.next_multiple_of(record.alignment.max(1)) == record.size
}

impl<'a> Translator<'a> {
    /// The name that the struct would like to have.
    pub(super) fn record_name(&self, record: RecordId) -> String {
        names::identifier(self.design.types.records[record].name.as_deref().unwrap_or_default())
    }

    pub(super) fn record(&mut self, record: RecordId) -> String {
        let source = self.design.cpp.classes.get(&record).copied();
        let name = |this: &mut Self| this.names.keep(&this.record_name(record));
        self.define(Subject::Record(record), source, name, |this, name| this.write_record(record, name)).name
    }

    pub(super) fn member_name(&self, record: RecordId, index: usize) -> String {
        match &self.design.types.records[record].members[index].name[..] {
            name if name.is_empty() || name.starts_with("__base") => {
                crate::edit::unused_name(&self.design.unit, &format!("base_{index}"))
            }
            name => self.names.inner(name),
        }
    }

    /// Whether a member is an empty base, which shares its byte with another.
    pub(super) fn takes_no_room(&self, record: RecordId, index: usize) -> bool {
        let (types, members) = (&self.design.types, &self.design.types.records[record].members);
        let shares_byte = |(at, other): (usize, &Member)| at > index && other.offset == members[index].offset;
        members[index].name.starts_with("__base")
            && !types.records[record].is_union
            && members.iter().enumerate().any(shares_byte)
    }

    /// C++ has no address spaces, so a member points into global memory if any use of it does.
    pub(super) fn member_space(&self, record: RecordId, index: usize) -> Space {
        let (design, types) = (self.design, &self.design.types);
        if types.pointee(types.dimensions(types.records[record].members[index].ty).0).is_none() {
            return Space::Private;
        }
        let is_global = design.exprs.values().any(|expr| {
            matches!(expr.kind, ExprKind::Member { base, member } if member == index && types[design[base].ty] == Type::Record(record))
                && matches!(types[expr.ty], Type::Pointer { space: Space::Global, .. })
        });
        if is_global { Space::Global } else { Space::Private }
    }

    fn write_record(&mut self, id: RecordId, name: &str) -> String {
        let (design, types) = (self.design, &self.design.types);
        let record = &types.records[id];
        let class = design.cpp.classes.get(&id).and_then(|tokens| self.declared.classes.get(tokens)).copied();
        let fields = class.and_then(|class| class.child_of_kind(Kind::FieldList));
        // Methods have definitions of their own.
        for method in fields.iter().flat_map(|it| it.children()).filter(|it| it.kind() != Kind::Declaration) {
            self.excuse(method.tokens());
        }
        let is_packed = !is_laid_out_as_in_c(types, record);
        if let Some(fields) = fields.filter(|_| is_packed) {
            self.hold(fields.tokens());
        }
        let (mut lines, mut end) = (String::new(), 0);
        let padding = |from: u64, to: u64| match to.checked_sub(from) {
            Some(length @ 1..) if is_packed => format!("{STEP}char padding_{from}[{length}];\n"),
            _ => String::new(),
        };
        for (index, member) in record.members.iter().enumerate() {
            if self.design.types.is_stream(member.ty)
                || (member.offset < end && !record.is_union && !self.takes_no_room(id, index))
            {
                let at = design.cpp.classes.get(&id).map_or(crate::preprocess::TokenId(0), |it| it.first);
                self.refuse(at, "a class that refers to a stream, or whose members overlap,");
            }
            if self.takes_no_room(id, index) {
                continue;
            }
            lines += &padding(end, member.offset);
            lines += &self.write_member(id, index, fields);
            end = if record.is_union { 0 } else { member.offset + types.size(member.ty) };
        }
        lines += &padding(end, record.size);
        let natural = record.members.iter().map(|member| types.alignment(member.ty)).max().unwrap_or(1);
        let attribute = match (is_packed, record.alignment) {
            (true, ..=1) if record.members.is_empty() => String::new(),
            (true, alignment) => format!(" __attribute__((packed, aligned({alignment})))"),
            (false, alignment) if alignment > natural => format!(" __attribute__((aligned({alignment})))"),
            _ => String::new(),
        };
        let comment = class.map(|class| self.comment_of_item(class.tokens())).unwrap_or_default();
        let keyword = if record.is_union { "union" } else { "struct" };
        format!("{comment}typedef {keyword}{attribute} {{\n{lines}}} {name};")
    }

    fn write_member(&mut self, id: RecordId, index: usize, fields: Option<Node<'a>>) -> String {
        let member = &self.design.types.records[id].members[index];
        let is_its = |item: &Node| {
            declared_name(*item).is_some_and(|it| self.design.unit.text(it.tokens().first) == member.name)
        };
        let mut declarations = fields.iter().flat_map(|fields| fields.children_of_kind(Kind::Declaration));
        let found = declarations.find_map(|node| Some((node, node.children().skip(1).find(is_its)?)));
        let mut written = Written { is_volatile: member.is_volatile, ..Written::default() };
        let (mut above, mut beside) = (String::new(), String::new());
        if let Some((node, item)) = found {
            (written.specifiers, written.extents) =
                (Some(node.child(0).tokens()), self.spelled_extents(item));
            if node.child(1).id() == item.id() {
                above = self.copier.comment_above(node.tokens().first);
                beside = self.copier.comment_beside(node.tokens().last);
            }
        }
        let declaration =
            self.declare(member.ty, &self.member_name(id, index), self.member_space(id, index), &written);
        format!("{above}{STEP}{declaration};{beside}\n")
    }

    /// The comment above the declaration outside functions that starts with `tokens`, or else above them.
    pub(super) fn comment_of_item(&self, tokens: crate::preprocess::Tokens) -> String {
        let (items, unit) = (&self.declared.items, &self.design.unit);
        let item =
            items.get(items.partition_point(|item| item.tokens().last < tokens.first)).map(|it| it.tokens());
        let is_head = |item: &crate::preprocess::Tokens| {
            item.first <= tokens.first
                && item.iter().take_while(|&it| it < tokens.first).all(|it| unit.text(it) != "{")
        };
        let first = item.filter(is_head).unwrap_or(tokens).first;
        let has_linkage = first.0 > 1 && unit.text(first.previous()) == "\"C\"";
        self.copier.comment_above(if has_linkage { first.previous().previous() } else { first })
    }
}

impl Translator<'_> {
    pub(super) fn has_padding_members(&self, record: RecordId) -> bool {
        !is_laid_out_as_in_c(&self.design.types, &self.design.types.records[record])
    }
}
