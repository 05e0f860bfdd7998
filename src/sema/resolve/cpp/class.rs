//! Classes, unions and enums.

use super::declare::{Context, Outside, function_declarator, items, lone_class};
use super::lookup::{Entity, ScopeId, Wanted};
use super::{Actual, declared_name};
use crate::preprocess::{Symbol, TokenId, Tokens};
use crate::sema::layout::MemberAlignment;
use crate::sema::resolve::specifier::Qualified;
use crate::sema::resolve::{Binding, Resolver};
use crate::sema::*;
use crate::syntax::{Field, Kind, Node, NodeId};

#[derive(Default)]
pub(super) struct Class {
    pub scope: ScopeId,
    /// One for each of the record's members. The bases come first.
    pub fields: Vec<DataMember>,
    pub bases: usize,
    /// The template that it is an instance of, and the arguments.
    pub template: Option<(ScopeId, Symbol, Vec<Actual>)>,
    /// Whether it has a constructor that is not defaulted, which makes it no aggregate.
    pub has_constructor: bool,
    pub copy_constructor: Copying,
    pub copy_assignment: Copying,
    pub is_closure: bool,
    pub bit_fields: Vec<super::bit_field::BitField>,
    /// Its own, or those of a member.
    pub holds_bit_fields: bool,
    /// See [`Resolver::streams_in`]. They are no members of its record.
    pub streams: Vec<(String, TypeId)>,
    pub is_empty: bool,
    /// Whether compilers put the members of a derived class into the padding at its end.
    lends_padding: bool,
    /// Whether they do that somewhere in it. hlsport does not, so its bytes must not matter.
    has_other_layout: bool,
    pub outside: rustc_hash::FxHashMap<Symbol, Vec<Outside>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Copying {
    #[default]
    Bytes,
    /// A member or a base has a function for it, and the class itself has none.
    Inherited,
    Written,
}

#[derive(Clone, Copy)]
pub(super) struct DataMember {
    pub ty: Qualified,
    pub default: Option<NodeId>,
    /// That of a bit-field that has no place yet.
    width: Option<u64>,
}

impl DataMember {
    pub fn of(ty: Qualified) -> Self {
        Self { ty, default: None, width: None }
    }
}

type Unplaced = (Member, MemberAlignment, DataMember);

impl Class {
    pub fn base_types(&self) -> impl Iterator<Item = TypeId> {
        self.fields.iter().take(self.bases).map(|base| base.ty.ty)
    }
}

impl Resolver {
    /// The type that `struct ...` or `enum ...` stands for in a declaration.
    pub(in crate::sema::resolve) fn tagged_type(&mut self, node: Node) -> TypeId {
        let Some(name) = node.field(Field::Name).filter(|_| node.field(Field::Body).is_none()) else {
            return self.defined_type(node, self.cpp.scope).unwrap_or(Types::UNKNOWN);
        };
        match self.find_name(name, Wanted::Tag) {
            Some(found) if !found.is_empty() => self.as_type(&found, name).ty,
            _ => self.type_named(name).ty,
        }
    }

    pub(super) fn defined_type(&mut self, node: Node, scope: ScopeId) -> Option<TypeId> {
        let key = (node.id(), scope);
        if let Some(&known) = self.cpp.tags.get(&key) {
            return Some(known);
        }
        let ty = self.on_demand(scope, node.tokens(), |this| {
            if node.kind() == Kind::EnumSpecifier {
                return this.define_enum(node);
            }
            let name =
                node.field(Field::Name).map(|name| this.qualified(scope, &this.spelled(name.tokens())));
            if let Some(own) =
                name.as_deref().and_then(|name| this.own_header_type(node, name.strip_prefix("ocl::")?, &[]))
            {
                return own;
            }
            let ty = this.new_class(node, name);
            this.cpp.tags.insert(key, ty);
            this.define_class(ty, node);
            ty
        });
        match ty {
            Some(ty) => self.cpp.tags.insert(key, ty),
            None => self.cpp.tags.remove(&key),
        };
        ty
    }

    pub(super) fn new_class(&mut self, node: Node, name: Option<String>) -> TypeId {
        let is_union = self.text(node.tokens().first) == "union";
        let record = self.program.types.records.push(Record { name, is_union, ..Record::default() });
        let (ty, scope) = (self.program.types.intern(Type::Record(record)), self.new_scope(self.cpp.scope));
        self.cpp.scopes[scope].class = Some(ty);
        self.cpp.classes.insert(ty, Class { scope, ..Class::default() });
        self.program.cpp.classes.insert(record, node.tokens());
        ty
    }

    pub(super) fn class_mut(&mut self, ty: TypeId) -> &mut Class {
        self.cpp.classes.get_mut(&ty).expect("every record is a class")
    }

    pub(super) fn record_of(&self, ty: TypeId) -> Option<&Record> {
        if let Type::Record(record) = self.program.types[ty] {
            Some(&self.program.types.records[record])
        } else {
            None
        }
    }

    pub(super) fn define_class(&mut self, ty: TypeId, node: Node) {
        let (Some(body), Type::Record(id)) = (node.field(Field::Body), self.program.types[ty]) else {
            return;
        };
        if let Some(word) = node.child_of_kind(Kind::Unsupported) {
            self.refuse(word.tokens(), "virtual bases");
        }
        let (scope, mut members) = (self.cpp.classes[&ty].scope, Vec::new());
        for name in node.children_of_kind(Kind::TypeName) {
            let base = self.type_named(name.child(0));
            match self.cpp.classes.get(&base.ty).filter(|_| self.is_complete(base.ty)) {
                Some(&Class { scope: inner, .. }) => {
                    let dependent = self.names_template_parameter(name).then_some(inner);
                    self.cpp.scopes[scope].dependent_bases.extend(dependent);
                    self.cpp.scopes[scope].opened.push((TokenId(0), inner));
                }
                None if base.ty == Types::UNKNOWN => continue,
                None => _ = self.refuse(name.tokens(), "a base that is a library type or is not defined"),
            }
            let (member, asked) = self.unplaced_member(format!("__base{}", members.len()), base, &[]);
            members.push((member, asked, DataMember::of(base)));
        }
        self.class_mut(ty).bases = members.len();
        let own_name = node.field(Field::Name).map(|name| self.key(name));
        let assertions = self.cpp.assertions.len();
        self.within(scope, |this| {
            own_name
                .into_iter()
                .for_each(|key| this.bind_throughout(key, Binding::Typedef(Qualified::plain(ty))));
            for item in body.children() {
                this.note_special_member(ty, item, own_name);
                if !this.data_members(item, &mut members) {
                    this.declare_item(item, Context::default());
                }
            }
        });
        // Attributes straight after the closing brace belong to the class too.
        let mut attributes = self.attributes_in(node);
        attributes.extend(self.attributes_after(node));
        let is_packed = self.find_attribute(&attributes, "packed").is_some();
        let (mut record, limit) =
            (self.program.types.records[id].clone(), self.packing.at(body.tokens().first));
        let mut spare_from = None;
        for (index, (member, asked, field)) in members.into_iter().enumerate() {
            let asked = MemberAlignment { is_packed: asked.is_packed || is_packed, limit, ..asked };
            self.class_mut(ty).holds_bit_fields |= field.width.is_some() || self.holds_bit_fields(member.ty);
            if let Some(width) = field.width {
                self.add_bit_field(ty, &mut record, member, asked, width);
                continue;
            }
            if self.program.types.channel_element(member.ty).is_some() {
                self.class_mut(ty).streams.push((member.name, member.ty));
                continue;
            }
            let streams = self.streams_in(member.ty).into_iter();
            self.class_mut(ty)
                .streams
                .extend(streams.map(|(path, ty)| (format!("{}.{path}", member.name), ty)));
            let inner = self.cpp.classes.get(&self.program.types.dimensions(member.ty).0);
            let inherited =
                inner.map(|inner| [inner.copy_constructor, inner.copy_assignment]).unwrap_or_default();
            let is_base = index < self.cpp.classes[&ty].bases;
            let has_other_layout = inner.is_some_and(|it| it.has_other_layout)
                || spare_from.is_some_and(|end: u64| {
                    end.next_multiple_of(self.program.types.alignment(member.ty)) < record.size
                });
            let lends_padding = is_base && inner.is_some_and(|base| base.lends_padding);
            let spare = lends_padding.then(|| self.padding_at_end(member.ty));
            if is_base && inner.is_some_and(|base| base.is_empty) {
                record.members.push(member);
            } else {
                record.add(&self.program.types, member, asked);
            }
            spare_from = spare.map(|spare| record.size.saturating_sub(spare));
            let class = self.class_mut(ty);
            class.has_other_layout |= has_other_layout;
            for (own, inherited) in
                [&mut class.copy_constructor, &mut class.copy_assignment].into_iter().zip(inherited)
            {
                if *own == Copying::Bytes && inherited != Copying::Bytes {
                    *own = Copying::Inherited;
                }
            }
            class.fields.push(field);
        }
        let hides_data = self.text(node.tokens().first) == "class"
            && self.text(body.tokens().first.next()) != "public"
            || body.tokens().iter().any(|it| matches!(self.text(it), "private" | "protected"));
        let is_no_plain_data = |member: TypeId| {
            let element = self.program.types.dimensions(member).0;
            self.cpp.classes.get(&element).is_some_and(|it| it.lends_padding)
                || self.program.types.scalar(element).is_some_and(Scalar::is_arbitrary)
        };
        let own = &self.cpp.classes[&ty];
        let lends_padding = hides_data
            || own.bases > 0
            || own.copy_assignment != Copying::Bytes
            || self.has_defaults(ty)
            || record.members.iter().any(|it| is_no_plain_data(it.ty));
        let class = self.class_mut(ty);
        (class.is_empty, class.lends_padding) = (record.size == 0, lends_padding && record.size > 0);
        record.size = record.size.max(1);
        record.complete(self.requested_alignment(&attributes));
        if !self.has_room_for_bit_fields(ty, &record) {
            self.refuse(
                node.tokens().first,
                "bit-fields that take an odd number of bytes, with no padding after them",
            );
        }
        self.program.types.records[id] = record;
        let tree = self.tree();
        for (assertion, scope) in self.cpp.assertions.split_off(assertions) {
            if !self.within(scope, |this| this.assertion_holds(tree.node(assertion))) {
                self.assertion_failed(tree.node(assertion));
            }
        }
    }

    fn padding_at_end(&self, class: TypeId) -> u64 {
        let types = &self.program.types;
        let ends = self
            .record_of(class)
            .into_iter()
            .flat_map(|it| &it.members)
            .map(|it| it.offset + types.size(it.ty));
        types.size(class).saturating_sub(ends.max().unwrap_or(0))
    }

    /// For a type whose bytes the program or its host looks at.
    pub(in crate::sema::resolve) fn require_known_layout(&mut self, ty: TypeId, tokens: Tokens) {
        if self.cpp.classes.get(&self.program.types.dimensions(ty).0).is_some_and(|it| it.has_other_layout) {
            self.refuse(
                tokens,
                "the bytes of a class whose members may lie in the padding at the end of its base",
            );
        }
    }

    pub(super) fn attributes_after(&mut self, node: Node) -> Vec<AnnotationId> {
        let tree = self.tree();
        let following = std::iter::successors(tree.after(node), |&attribute| tree.after(attribute));
        let mut next = node.tokens().last.next();
        let adjacent = following.take_while(|attribute| {
            let starts = std::mem::replace(&mut next, attribute.tokens().last.next());
            attribute.kind() == Kind::AttributeSpecifier && attribute.tokens().first == starts
        });
        adjacent.flat_map(|attribute| self.attributes(attribute)).collect()
    }

    /// Notes constructors and assignments, and refuses the members that act without being called.
    fn note_special_member(&mut self, ty: TypeId, item: Node, own_name: Option<Symbol>) {
        let declaration =
            if item.kind() == Kind::Template { item.children().last().unwrap_or(item) } else { item };
        if item.kind() == Kind::UsingDeclaration {
            let keys: Vec<_> = item.child(0).children().map(|segment| self.key(segment)).collect();
            if matches!(keys[..], [.., base, member] if base == member) {
                self.refuse(item.tokens(), "inherited constructors");
            }
        }
        for item in items(declaration).filter(|&item| function_declarator(item).is_some()) {
            let Some(name) = declared_name(item.field(Field::Declarator)) else { continue };
            if self.has_keyword(declaration.child(0), "virtual") {
                self.refuse(name.tokens(), "virtual functions");
            }
            let does_nothing = item.field(Field::Body).is_some_and(|body| body.children().next().is_none());
            if matches!(self.text(item.tokens().last), "default" | "delete") {
                continue;
            }
            let parameters: Vec<_> = function_declarator(item)
                .into_iter()
                .flat_map(|node| node.children_of_kind(Kind::Parameter))
                .collect();
            let takes_own = |this: &mut Self, parameter: Node| {
                let is_pointer = parameter
                    .field(Field::Declarator)
                    .is_some_and(|node| node.kind() == Kind::PointerDeclarator);
                let named = parameter.child(0).child_of_kind(Kind::TypeName);
                !is_pointer
                    && named.is_some_and(|named| {
                        this.trial(|this| this.type_named(named.child(0)).ty) == Some(ty)
                    })
            };
            let is_constructor = Some(self.key(name)) == own_name;
            let is_special = is_constructor || self.spelled(name.tokens()) == "operator=";
            let copies = is_special && matches!(parameters[..], [only] if takes_own(self, only));
            let class = self.class_mut(ty);
            class.has_constructor |= is_constructor;
            if copies {
                *(if is_constructor { &mut class.copy_constructor } else { &mut class.copy_assignment }) =
                    Copying::Written;
            }
            if name.kind() == Kind::DestructorName && !does_nothing {
                self.refuse(name.tokens(), "destructors that do something");
            }
        }
    }

    /// Adds the data members that `node` declares. False if it declares something else.
    fn data_members(&mut self, node: Node, members: &mut Vec<Unplaced>) -> bool {
        let is_unnamed = lone_class(node).is_some_and(|class| class.field(Field::Name).is_none());
        let is_data = node.kind() == Kind::Declaration
            && !["static", "typedef", "friend"].iter().any(|word| self.has_keyword(node.child(0), word))
            && (is_unnamed || items(node).any(|item| function_declarator(item).is_none()));
        if !is_data {
            return false;
        }
        self.declare_tags(node.child(0));
        let specifiers = self.specifiers(node.child(0), Vec::new());
        if let Some(inner) = self.cpp.classes.get(&specifiers.base.ty).filter(|_| is_unnamed) {
            let entries = &self.cpp.scopes[inner.scope].entries;
            let is_field = |key: &Symbol| matches!(entries[key][..], [(_, Entity::Field)]);
            for key in entries.keys().copied().filter(is_field).collect::<Vec<_>>() {
                self.enter(key, TokenId(0), Entity::Field);
            }
            let (member, asked) = self.unplaced_member(String::new(), specifiers.base, &[]);
            members.push((member, asked, DataMember::of(specifiers.base)));
        }
        for item in items(node) {
            let declared = self.declarator(item.field(Field::Declarator), specifiers.base);
            let own = [specifiers.of_declarators.clone(), self.attributes_in(item)].concat();
            let ty = self.with_type_attributes(declared.ty, &own);
            let mut stored = self.stored(ty);
            if !self.is_complete(stored.ty) {
                self.error(item.tokens(), "this member's type is not defined yet");
                stored.ty = Types::UNKNOWN;
            }
            let width = item.field(Field::Width).map(|width| self.bit_field_width(width, stored.ty));
            declared
                .name
                .into_iter()
                .for_each(|name| self.enter(self.program.unit[name].symbol, name, Entity::Field));
            let name = declared.name.map(|name| self.text(name).into()).unwrap_or_default();
            let (member, asked) = self.unplaced_member(name, stored, &own);
            let default = item.field(Field::Value).or(item.field(Field::Initializer)).map(Node::id);
            if let Some(width) = item.field(Field::Width).filter(|_| default.is_some()) {
                self.refuse(width.tokens(), "a bit-field with a default value");
            }
            members.push((member, asked, DataMember { ty, default, width }));
        }
        true
    }
}
