//! Declaration specifiers, and the structs, unions and enums that they define.

use super::{Binding, Resolver};
use crate::limits::deep;
use crate::preprocess::{TokenId, Tokens};
use crate::sema::layout::{MemberAlignment, enum_type};
use crate::sema::{AnnotationId, Member, Record, Scalar, Space, Type, TypeId, Types};
use crate::syntax::{Field, Kind, Node};

/// The alignment of a bare `aligned`, as in clang.
const DEFAULT_ALIGNMENT: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reference {
    Lvalue,
    Rvalue,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Qualified {
    pub ty: TypeId,
    /// The type and the qualifiers of a reference are those of what it refers to.
    pub reference: Option<Reference>,
    pub space: Option<Space>,
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    /// From an `aligned` attribute on a typedef.
    pub alignment: Option<u64>,
}

impl Qualified {
    pub(super) fn plain(ty: TypeId) -> Self {
        Self {
            ty,
            reference: None,
            space: None,
            is_const: false,
            is_volatile: false,
            is_restrict: false,
            alignment: None,
        }
    }

    pub(super) fn qualify(&mut self, keyword: &str) {
        let spaces = [Space::Private, Space::Global, Space::Local, Space::Constant];
        match keyword.trim_matches('_') {
            "const" => self.is_const = true,
            "volatile" => self.is_volatile = true,
            "restrict" => self.is_restrict = true,
            word => self.space = spaces.into_iter().find(|space| space.keyword() == word).or(self.space),
        }
    }
}

impl Default for Qualified {
    fn default() -> Self {
        Self::plain(Types::INT)
    }
}

#[derive(Default)]
pub(super) struct Specifiers {
    pub base: Qualified,
    pub is_typedef: bool,
    pub is_static: bool,
    pub is_kernel: bool,
    pub channel_keyword: Option<TokenId>,
    pub type_tokens: Option<Tokens>,
    pub attributes: Vec<AnnotationId>,
    /// Those of `attributes` that do not belong to a struct or enum that is defined here.
    pub of_declarators: Vec<AnnotationId>,
}

impl Resolver {
    /// `attributes` are those that stood before the specifiers.
    pub(super) fn specifiers(&mut self, node: Node, attributes: Vec<AnnotationId>) -> Specifiers {
        let mut result = Specifiers { attributes, ..Specifiers::default() };
        let (mut primitives, mut qualifiers, mut of_type) = (Vec::new(), Vec::new(), Vec::new());
        let mut children = node.children().peekable();
        while let Some(child) = children.next() {
            let token = child.tokens().first;
            match child.kind() {
                Kind::AttributeSpecifier => result.attributes.extend(self.attributes(child)),
                Kind::Qualifier => qualifiers.push(token),
                Kind::StorageClass => match self.text(token) {
                    "typedef" => result.is_typedef = true,
                    "static" | "thread_local" | "__thread" => result.is_static = true,
                    "kernel" | "__kernel" => result.is_kernel = true,
                    "channel" | "pipe" => result.channel_keyword = Some(token),
                    _ => {}
                },
                kind => {
                    result.type_tokens =
                        Some(result.type_tokens.unwrap_or(child.tokens()).to(child.tokens()));
                    match kind {
                        Kind::PrimitiveType => primitives.push(token),
                        Kind::TypeName if self.is_cpp() => result.base = self.type_named(child.child(0)),
                        Kind::TypeName => result.base = self.named_type(token),
                        _ => {
                            // Attributes straight after the closing brace belong to the struct or enum.
                            let mut own = self.attributes_in(child);
                            let follows = |next: &Node| next.kind() == Kind::AttributeSpecifier;
                            while let Some(next) = children.next_if(follows) {
                                own.extend(self.attributes(next));
                            }
                            result.base.ty = match kind {
                                _ if self.is_cpp() => self.tagged_type(child),
                                Kind::EnumSpecifier => self.enumeration(child, &own),
                                _ => deep(|| self.record(child, &own)),
                            };
                            if child.field(Field::Body).is_some() {
                                of_type.clone_from(&own);
                            }
                            result.attributes.extend(own);
                        }
                    }
                }
            }
        }
        result.of_declarators =
            result.attributes.iter().copied().filter(|id| !of_type.contains(id)).collect();
        if !primitives.is_empty() {
            result.base.ty = self.primitive_type(&primitives);
        }
        qualifiers.into_iter().for_each(|token| result.base.qualify(self.text(token)));
        result.base = self.with_type_attributes(result.base, &result.attributes);
        if result.channel_keyword.is_some() {
            result.base.ty = self.program.types.intern(Type::Channel(result.base.ty));
        }
        result
    }

    /// `long long` is 64 bits wide, as FPGA kernels expect.
    fn primitive_type(&mut self, words: &[TokenId]) -> TypeId {
        let has = |word| words.iter().any(|&token| self.text(token) == word);
        let bits = [("char", 8), ("short", 16), ("long", 64)].into_iter().find(|&(word, _)| has(word));
        let scalar = match bits {
            _ if has("void") => return Types::VOID,
            _ if has("bool") || has("_Bool") => Scalar::Bool,
            _ if self.is_cpp() && (has("__int128") || has("long") && has("double")) => {
                self.refuse(words[0], "`long double` and `__int128`");
                return Types::UNKNOWN;
            }
            _ if has("float") => Scalar::Float,
            _ if has("double") => Scalar::Double,
            _ => Scalar::integer(bits.map_or(32, |(_, bits)| bits), !has("unsigned")),
        };
        let ty = self.program.types.numeric(scalar, 1);
        self.spelled_twin(words, ty)
    }

    fn named_type(&mut self, name: TokenId) -> Qualified {
        if let Some(Binding::Typedef(ty)) = self.names.get(self.program.unit[name].symbol) {
            return ty;
        }
        let ty = Type::built_in(self.text(name)).unwrap_or_else(|| {
            self.undeclared(name, "the type");
            Type::Unknown
        });
        Qualified::plain(self.program.types.intern(ty))
    }

    /// Applies the attributes that change a type.
    pub(super) fn with_type_attributes(
        &mut self,
        mut ty: Qualified,
        attributes: &[AnnotationId],
    ) -> Qualified {
        let changes_type = |&&id: &&AnnotationId| {
            matches!(self.program[id].name.as_str(), "vector_size" | "mode" | "cleanup")
        };
        if let Some(&id) = attributes.iter().find(changes_type).filter(|_| self.is_cpp()) {
            self.refuse(self.program[id].tokens, &format!("the attribute `{}`", self.program[id].name));
        }
        let Some(scalar) = self.program.types.scalar(ty.ty) else { return ty };
        let argument = |name| self.find_attribute(attributes, name).flatten();
        if let Some(bits) = argument("__ap_int").or(argument("bitwidth")) {
            let most = Scalar::MOST_BITS.into();
            if !(1..=most).contains(&bits) {
                let at = self.program[attributes[0]].tokens;
                self.error(at, format!("integers of {bits} bits are not supported: the widest has {most}"));
            }
            let exact = Scalar::Exact { bits: bits.clamp(1, most) as u16, signed: scalar.is_signed() };
            let is_promoted = self.is_cpp() && exact.bits() == bits as u32 && (bits <= 32 || bits == 64);
            ty.ty =
                if is_promoted { self.promoted_integer(exact) } else { self.program.types.numeric(exact, 1) };
            if self.is_cpp() && !is_promoted {
                self.refuse(
                    self.program[attributes[0]].tokens,
                    "an integer of C with more than 32 bits but for 64",
                );
            }
        } else if let Some(lanes @ (2 | 3 | 4 | 8 | 16)) =
            argument("ext_vector_type").filter(|_| scalar.is_plain())
        {
            ty.ty = self.program.types.numeric(scalar, lanes as u8);
        }
        ty
    }

    /// The largest that an `aligned` among `attributes` asks for.
    pub(super) fn requested_alignment(&self, attributes: &[AnnotationId]) -> Option<u64> {
        let requested = attributes.iter().filter_map(|&one| self.find_attribute(&[one], "aligned"));
        requested.map(|bytes| bytes.unwrap_or(DEFAULT_ALIGNMENT).clamp(1, 1 << 28)).max()
    }

    fn record(&mut self, node: Node, attributes: &[AnnotationId]) -> TypeId {
        let keyword = self.text(node.tokens().first).to_owned();
        let (tag, body) = (node.field(Field::Name).map(|name| name.tokens().first), node.field(Field::Body));
        let symbol = tag.map(|tag| self.program.unit[tag].symbol);
        let known = symbol
            .and_then(|tag| if body.is_some() { self.tags.get_innermost(tag) } else { self.tags.get(tag) });
        let ty = known.unwrap_or_else(|| {
            let name = tag.map(|tag| format!("{keyword} {}", self.text(tag)));
            let record = self.program.types.records.push(Record {
                name,
                is_union: keyword == "union",
                ..Record::default()
            });
            self.program.types.intern(Type::Record(record))
        });
        if let Some(symbol) = symbol.filter(|_| known.is_none()) {
            self.tags.declare(symbol, ty);
        }
        match (self.program.types[ty], body) {
            (Type::Record(id), Some(body)) if !self.program.types.records[id].is_complete => {
                let members = self.members(body);
                let attributes =
                    &[&self.early_attributes.remove(&ty).unwrap_or_default()[..], attributes].concat();
                let packed = self.find_attribute(attributes, "packed").is_some();
                let (mut record, limit) =
                    (self.program.types.records[id].clone(), self.packing.at(body.tokens().first));
                for (member, asked) in members {
                    let asked = MemberAlignment { is_packed: asked.is_packed || packed, limit, ..asked };
                    record.add(&self.program.types, member, asked);
                }
                record.complete(self.requested_alignment(attributes));
                self.program.types.records[id] = record;
            }
            (_, Some(_)) => self.error(node.tokens().first, format!("this {keyword} is defined twice")),
            (_, None) => {
                let leads = |&&id: &&AnnotationId| Some(self.program[id].tokens.first) < tag;
                self.early_attributes.entry(ty).or_default().extend(attributes.iter().filter(leads));
            }
        }
        ty
    }

    /// A member that has no offset yet.
    pub(super) fn unplaced_member(
        &self,
        name: String,
        ty: Qualified,
        attributes: &[AnnotationId],
    ) -> (Member, MemberAlignment) {
        let asked = MemberAlignment {
            of_typedef: ty.alignment,
            requested: self.requested_alignment(attributes),
            is_packed: self.find_attribute(attributes, "packed").is_some(),
            limit: None,
        };
        (Member { name, ty: ty.ty, offset: 0, is_volatile: ty.is_volatile }, asked)
    }

    fn members(&mut self, body: Node) -> Vec<(Member, MemberAlignment)> {
        let mut members = Vec::new();
        for mut item in body.children() {
            let mut attributes = Vec::new();
            while let (Kind::AttributedItem, Some(inner)) = (item.kind(), item.children().nth(1)) {
                attributes.extend(self.attributes(item.child(0)));
                item = inner;
            }
            if item.kind() != Kind::Declaration {
                self.error(item.tokens(), "a struct can hold only data members");
                continue;
            }
            let specifiers = self.specifiers(item.child(0), attributes);
            let before = members.len();
            for member in item.children_of_kind(Kind::InitDeclarator) {
                if member.field(Field::Width).is_some() {
                    self.error(member.tokens(), "OpenCL C has no bit-fields");
                }
                let declared = self.declarator(Some(member.child(0)), specifiers.base);
                let own = [specifiers.of_declarators.clone(), self.attributes_in(member)].concat();
                let mut ty = self.with_type_attributes(declared.ty, &own);
                if !self.is_complete(ty.ty) {
                    self.error(member.tokens(), "this member's type is not defined yet");
                    ty.ty = Types::UNKNOWN;
                }
                let name = declared.name.map(|name| self.text(name).into()).unwrap_or_default();
                members.push(self.unplaced_member(name, ty, &own));
            }
            let ty = specifiers.base.ty;
            if members.len() == before
                && matches!(self.program.types[ty], Type::Record(_))
                && self.is_complete(ty)
            {
                members.push(self.unplaced_member(String::new(), specifiers.base, &[]));
            }
        }
        members
    }

    pub(super) fn is_complete(&self, ty: TypeId) -> bool {
        let types = &self.program.types;
        match types[types.dimensions(ty).0] {
            Type::Record(record) => types.records[record].is_complete,
            other => other != Type::Void,
        }
    }

    fn enumeration(&mut self, node: Node, attributes: &[AnnotationId]) -> TypeId {
        let tag = node.field(Field::Name).map(|name| self.program.unit[name.tokens().first].symbol);
        let Some(body) = node.field(Field::Body) else {
            return tag.and_then(|tag| self.tags.get(tag)).unwrap_or(Types::UINT);
        };
        let (mut next, mut least, mut most) = (0i64, 0, 0);
        for enumerator in body.children() {
            if let Some(value) = enumerator.field(Field::Value) {
                next = self.required_integer(value, "an enumerator's value").1.unwrap_or(next);
            }
            self.names
                .declare(self.program.unit[enumerator.tokens().first].symbol, Binding::Enumerator(next));
            (least, most) = (next.min(least), next.max(most));
            next = next.wrapping_add(1);
        }
        let scalar = enum_type(least, most, self.find_attribute(attributes, "packed").is_some());
        let ty = self.program.types.numeric(scalar, 1);
        if let Some(tag) = tag {
            self.tags.declare(tag, ty);
        }
        ty
    }
}
