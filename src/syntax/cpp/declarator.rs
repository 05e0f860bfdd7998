//! Specifiers, declarators, parameters and attributes.

use super::name::{Meaning, Name, Position};
use super::{Parsed, Parser};
use crate::preprocess::TokenKind;
use crate::syntax::{Field, Kind};

fn specifier_kind(keyword: &str) -> Option<Kind> {
    Some(match keyword {
        "typedef" | "extern" | "static" | "register" | "inline" | "__inline" | "__inline__" | "constexpr"
        | "explicit" | "friend" | "mutable" | "virtual" | "thread_local" | "__thread" => Kind::StorageClass,
        "const" | "__const" | "volatile" | "__volatile" | "__volatile__" | "restrict" | "__restrict"
        | "__restrict__" => Kind::Qualifier,
        "void" | "char" | "short" | "int" | "long" | "float" | "double" | "signed" | "unsigned" | "bool"
        | "_Bool" | "auto" | "__int128" => Kind::PrimitiveType,
        "struct" | "class" | "union" => Kind::StructSpecifier,
        "enum" => Kind::EnumSpecifier,
        "typename" => Kind::TypeName,
        _ => return None,
    })
}

#[derive(Clone, Copy, Default)]
pub(super) struct Declarator {
    pub name: Option<Name>,
    pub is_function: bool,
}

impl Parser<'_> {
    pub(super) fn next_specifier(&self) -> Option<Kind> {
        specifier_kind(self.keyword())
    }

    pub(super) fn starts_type(&mut self) -> bool {
        self.next_specifier().is_some() || self.next_name().is_some_and(|name| name.meaning == Meaning::Type)
    }

    /// Whether a name that nothing declares is followed by what looks like a declarator.
    pub(super) fn starts_unknown_type(&mut self) -> bool {
        let Some(name) = self.next_name() else { return false };
        let after = name.end - self.at;
        let is_pointer = matches!(self.ahead(after), "*" | "&" | "&&")
            && (!self.names.in_function
                || self.is_identifier(after + 1) && matches!(self.ahead(after + 2), "=" | ";"));
        self.is_identifier(after)
            || name.meaning == Meaning::Unknown && (is_pointer || !self.names.in_function)
    }

    pub(super) fn starts_attribute(&self) -> bool {
        matches!(self.keyword(), "__attribute__" | "__attribute" | "alignas")
            || self.peek() == "[" && self.ahead(1) == "["
    }

    /// Standard attributes in double brackets change no meaning, and are left out.
    pub(super) fn attributes(&mut self) -> Parsed {
        while self.starts_attribute() {
            let mark = self.mark();
            match self.peek() {
                "[" => {
                    self.skip_brackets()?;
                    continue;
                }
                "alignas" => self.attribute()?,
                _ => {
                    self.bump();
                    self.bracketed(["(", ")"], |this| this.list(["(", ")"], Self::attribute))?;
                }
            }
            self.finish(mark, Kind::AttributeSpecifier);
        }
        Ok(())
    }

    fn attribute(&mut self) -> Parsed {
        let mark = self.mark();
        if self.kind_ahead(0) != Some(TokenKind::Identifier) {
            return self.stuck();
        }
        self.leaf(Kind::Identifier);
        if self.peek() == "(" {
            self.list(["(", ")"], |this| {
                if this.starts_type() { this.type_descriptor() } else { this.assignment() }
            })?;
        }
        self.done(mark, Kind::Attribute)
    }

    /// Tells whether they hold `typedef`. Only constructors and their kin can do without a type.
    pub(super) fn specifiers(&mut self, needs_type: bool) -> Parsed<bool> {
        let (mark, mut has_type, mut is_typedef) = (self.mark(), false, false);
        loop {
            self.attributes()?;
            is_typedef |= self.peek() == "typedef";
            let kind = self.next_specifier();
            match kind {
                Some(Kind::StructSpecifier) => self.class()?,
                Some(Kind::EnumSpecifier) => self.enumeration()?,
                Some(Kind::TypeName) => self.type_name()?,
                Some(kind) => self.leaf(kind),
                None if has_type => break,
                None if !needs_type && self.starts_special_member() => {
                    self.finish(mark, Kind::Specifiers);
                    return Ok(false);
                }
                None => self.type_name()?,
            }
            has_type |= !matches!(kind, Some(Kind::StorageClass | Kind::Qualifier));
        }
        self.finish(mark, Kind::Specifiers);
        Ok(is_typedef)
    }

    /// Whether a constructor, a destructor or a conversion function is named next.
    fn starts_special_member(&mut self) -> bool {
        let is_decltype = matches!(self.peek(), "decltype" | "__typeof__");
        self.peek() == "~"
            || !is_decltype
                && self.next_name().is_some_and(|name| {
                    let class = name.owner.or(self.names.owners.last().copied());
                    let after = name.end - self.at;
                    name.last.is_none()
                        || name.last == class
                            && self.ahead(after) == "("
                            && !matches!(self.ahead(after + 1), "*" | "&")
                })
    }

    pub(super) fn type_name(&mut self) -> Parsed {
        let mark = self.mark();
        self.take("typename");
        self.name(Position::Declaration)?;
        self.done(mark, Kind::TypeName)
    }

    pub(super) fn type_descriptor(&mut self) -> Parsed {
        let mark = self.mark();
        self.specifiers(true)?;
        self.field(Field::Declarator, |this| this.declarator(false))?;
        self.done(mark, Kind::TypeDescriptor)
    }

    /// As in `Class::*`.
    fn starts_member_pointer(&self, steps: u32) -> bool {
        self.is_identifier(steps) && self.is_scope_operator(steps + 1) && self.ahead(steps + 3) == "*"
    }

    /// Adds no node if there is no declarator.
    pub(super) fn declarator(&mut self, may_have_name: bool) -> Parsed<Declarator> {
        let mark = self.mark();
        if self.starts_member_pointer(0) {
            (0..4).for_each(|_| self.bump());
            let inner =
                crate::limits::deep(|| self.field(Field::Declarator, |this| this.declarator(may_have_name)))?;
            self.finish(mark, Kind::MemberPointerDeclarator);
            return Ok(inner);
        }
        if let sign @ ("*" | "&" | "&&") = self.peek() {
            self.bump();
            loop {
                self.attributes()?;
                if self.next_specifier() != Some(Kind::Qualifier) {
                    break;
                }
                self.leaf(Kind::Qualifier);
            }
            let inner =
                crate::limits::deep(|| self.field(Field::Declarator, |this| this.declarator(may_have_name)))?;
            self.finish(mark, if sign == "*" { Kind::PointerDeclarator } else { Kind::ReferenceDeclarator });
            return Ok(inner);
        }
        let mut result = Declarator::default();
        let is_pack = may_have_name && self.take("...");
        let mark = self.mark();
        let is_name_in_parentheses =
            may_have_name && self.is_identifier(1) && self.ahead(2) == ")" && self.ahead(3) == "(";
        if self.peek() == "("
            && (matches!(self.ahead(1), "*" | "&") || self.starts_member_pointer(1) || is_name_in_parentheses)
        {
            let inner =
                |this: &mut Self| this.field(Field::Declarator, |this| this.declarator(may_have_name));
            result = self.bracketed(["(", ")"], inner)?;
            self.finish(mark, Kind::ParenthesizedDeclarator);
        } else if may_have_name && (self.starts_name() || self.peek() == "~") {
            let name = self.name(Position::Declaration)?;
            self.names.owners.extend(name.owner);
            result.name = Some(name);
        }
        loop {
            let inner = self.nodes.len().checked_sub(1).filter(|&inner| inner >= mark.node);
            let kind = match self.peek() {
                "[" if self.ahead(1) != "[" => {
                    self.bracketed(["[", "]"], |this| {
                        while this
                            .next_specifier()
                            .is_some_and(|kind| matches!(kind, Kind::Qualifier | Kind::StorageClass))
                        {
                            this.bump();
                        }
                        if this.peek() == "]" { Ok(()) } else { this.field(Field::Size, Self::assignment) }
                    })?;
                    Kind::ArrayDeclarator
                }
                "(" if inner.is_some() && self.attempt(Self::parameters).is_some() => {
                    result.is_function = true;
                    Kind::FunctionDeclarator
                }
                _ => break,
            };
            if let Some(inner) = inner {
                self.nodes[inner].field = Some(Field::Declarator);
            }
            self.finish(mark, kind);
        }
        self.saw_pack |= is_pack;
        Ok(result)
    }

    /// The list in parentheses, with the qualifiers and the result type after it.
    pub(super) fn parameters(&mut self) -> Parsed {
        self.list(["(", ")"], |this| {
            if this.peek() == "..." {
                return this.token(Kind::VariadicParameter);
            }
            if !this.starts_attribute() && !this.starts_type() && !this.starts_unknown_type() {
                return this.stuck();
            }
            this.parameter()
        })?;
        loop {
            match self.keyword() {
                "const" | "volatile" | "&" | "&&" => self.leaf(Kind::Qualifier),
                "mutable" | "constexpr" => self.leaf(Kind::StorageClass),
                "noexcept" | "throw" => {
                    self.bump();
                    if self.peek() == "(" {
                        self.skip_brackets()?;
                    }
                }
                "->" => {
                    self.bump();
                    self.type_descriptor()?;
                }
                "" if matches!(self.peek(), "override" | "final") => self.bump(),
                _ => return Ok(()),
            }
        }
    }

    /// A pack has a [`Kind::VariadicParameter`] among its children.
    pub(super) fn parameter(&mut self) -> Parsed {
        let mark = self.mark();
        self.specifiers(true)?;
        self.saw_pack = false;
        let declared = self.field(Field::Declarator, |this| this.declarator(true))?;
        if std::mem::take(&mut self.saw_pack) {
            self.finish(self.mark(), Kind::VariadicParameter);
        }
        if let Some(name) = declared.name.and_then(|name| name.last) {
            self.names.declare_local(name, Meaning::Value);
        }
        self.attributes()?;
        if self.take("=") {
            self.field(Field::Value, Self::initializer)?;
        }
        self.done(mark, Kind::Parameter)
    }
}
