//! Names with their qualifiers and template arguments, and what kind of thing each one names.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Parsed, Parser};
use crate::preprocess::{Symbol, TokenId, TokenKind};
use crate::syntax::Kind;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Type,
    TypeTemplate,
    Value,
    ValueTemplate,
    Unknown,
}

/// What a name that has been read says about itself.
#[derive(Clone, Copy)]
pub(super) struct Name {
    pub meaning: Meaning,
    /// None for an operator or a destructor.
    pub last: Option<Symbol>,
    /// The `A` of `A::b`.
    pub owner: Option<Symbol>,
    /// The token after it.
    pub end: u32,
}

#[derive(Default)]
pub(super) struct Names {
    /// Those of blocks and of template parameters.
    locals: FxHashMap<Symbol, Meaning>,
    hidden: Vec<(Symbol, Option<Meaning>)>,
    pub in_function: bool,
    /// The namespaces and classes around this place.
    pub owners: Vec<Symbol>,
    members: FxHashMap<(Option<Symbol>, Symbol), Meaning>,
    /// The latest member of any owner with each name, which stands in for `using`, bases and aliases.
    latest: FxHashMap<Symbol, Meaning>,
    /// The results of looking ahead, without which nested templates would take exponential time.
    seen: FxHashMap<u32, Option<Name>>,
    comparisons: FxHashSet<u32>,
}

impl Names {
    pub(super) fn declare(&mut self, name: Symbol, meaning: Meaning) {
        if self.in_function {
            return self.declare_local(name, meaning);
        }
        let known = self.members.entry((self.owners.last().copied(), name)).or_insert(meaning);
        // A plain overload or a specialisation leaves the name a template's.
        if !matches!(*known, Meaning::TypeTemplate | Meaning::ValueTemplate) {
            *known = meaning;
        }
        self.latest.insert(name, *known);
    }

    pub(super) fn declare_local(&mut self, name: Symbol, meaning: Meaning) {
        self.hidden.push((name, self.locals.insert(name, meaning)));
    }

    fn find(&self, name: Symbol, owner: Option<Option<Symbol>>) -> Meaning {
        let member = |owner| self.members.get(&(owner, name));
        let found = match owner {
            Some(owner) => member(owner),
            None => (self.locals.get(&name))
                .or_else(|| self.owners.iter().rev().find_map(|&owner| member(Some(owner))))
                .or_else(|| member(None)),
        };
        found.or_else(|| self.latest.get(&name)).copied().unwrap_or(Meaning::Unknown)
    }

    pub(super) fn forget_lookahead(&mut self) {
        (self.seen, self.comparisons) = Default::default();
    }
}

/// Where a name stands, which decides whether a `<` after it opens template arguments.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Position {
    Expression,
    /// After `.` or `->`.
    Member,
    /// No comparison can stand here.
    Declaration,
}

fn is_reserved(word: &str, is_c: bool) -> bool {
    match word {
        "auto" | "break" | "case" | "char" | "const" | "continue" | "default" | "do" | "double" | "else"
        | "enum" | "extern" | "float" | "for" | "goto" | "if" | "inline" | "int" | "long" | "register"
        | "return" | "short" | "signed" | "sizeof" | "static" | "struct" | "switch" | "typedef" | "union"
        | "unsigned" | "void" | "volatile" | "while" | "_Bool" | "__int128" | "__attribute__"
        | "__attribute" | "__restrict" | "__restrict__" | "__inline" | "__inline__" | "__const"
        | "__volatile" | "__volatile__" | "_Alignof" | "__alignof__" | "_Static_assert" | "__typeof__"
        | "asm" | "__asm__" | "__thread" => true,
        "restrict" => is_c,
        "alignas" | "alignof" | "bool" | "catch" | "class" | "const_cast" | "constexpr" | "decltype"
        | "delete" | "dynamic_cast" | "explicit" | "friend" | "mutable" | "namespace" | "new"
        | "noexcept" | "nullptr" | "operator" | "private" | "protected" | "public" | "reinterpret_cast"
        | "static_assert" | "static_cast" | "template" | "this" | "thread_local" | "throw" | "try"
        | "typeid" | "typename" | "using" | "virtual" => !is_c,
        _ => false,
    }
}

impl Parser<'_> {
    /// Runs `read` in a scope of its own.
    pub(super) fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let (start, owners, in_function) =
            (self.names.hidden.len(), self.names.owners.len(), self.names.in_function);
        let result = crate::limits::deep(|| read(self));
        let names = &mut self.names;
        for (name, earlier) in names.hidden.drain(start..).rev() {
            match earlier {
                Some(meaning) => names.locals.insert(name, meaning),
                None => names.locals.remove(&name),
            };
        }
        names.owners.truncate(owners);
        names.in_function = in_function;
        result
    }

    pub(super) fn is_identifier(&self, steps: u32) -> bool {
        self.kind_ahead(steps) == Some(TokenKind::Identifier) && !is_reserved(self.ahead(steps), self.is_c)
    }

    /// The lexer is C's, to which `::` is two colons.
    pub(super) fn is_scope_operator(&self, steps: u32) -> bool {
        self.ahead(steps) == ":"
            && self.ahead(steps + 1) == ":"
            && !self.unit[TokenId(self.at + steps + 1)].follows_space
    }

    pub(super) fn starts_name(&self) -> bool {
        self.is_identifier(0)
            || self.is_scope_operator(0)
            || matches!(self.peek(), "operator" | "decltype" | "__typeof__")
    }

    pub(super) fn identifier(&mut self) -> Parsed<Symbol> {
        if !self.is_identifier(0) {
            return self.stuck();
        }
        self.leaf(Kind::Identifier);
        Ok(self.unit[TokenId(self.at - 1)].symbol)
    }

    /// The name that comes next, without moving past it.
    pub(super) fn next_name(&mut self) -> Option<Name> {
        if !self.starts_name() {
            return None;
        }
        if let Some(&seen) = self.names.seen.get(&self.at) {
            return seen;
        }
        let mark = self.mark();
        let name = self.name(Position::Expression).ok();
        self.rewind(mark);
        if name.is_none_or(|name| name.end > self.at + 1) {
            self.names.seen.insert(self.at, name);
        }
        name
    }

    /// One segment, or a [`Kind::QualifiedName`] of them.
    pub(super) fn name(&mut self, position: Position) -> Parsed<Name> {
        let mark = self.mark();
        let mut owner = self.is_scope_operator(0).then_some(None);
        loop {
            if owner.is_some() {
                self.at += 2;
            }
            let (meaning, last) = self.segment(position, owner)?;
            if self.is_split || !self.is_scope_operator(0) || self.ahead(2) == "*" {
                if owner.is_some() {
                    self.finish(mark, Kind::QualifiedName);
                }
                return Ok(Name { meaning, last, owner: owner.flatten(), end: self.at });
            }
            owner = Some(last);
        }
    }

    fn segment(
        &mut self,
        position: Position,
        owner: Option<Option<Symbol>>,
    ) -> Parsed<(Meaning, Option<Symbol>)> {
        let is_said_template = self.take("template");
        let mark = self.mark();
        let (meaning, last) = match self.keyword() {
            "decltype" | "__typeof__" => {
                self.bump();
                self.bracketed(["(", ")"], |this| match this.peek() {
                    "auto" => this.type_descriptor(),
                    _ => this.expression(),
                })?;
                self.finish(mark, Kind::Decltype);
                return Ok((Meaning::Type, None));
            }
            "~" => {
                self.bump();
                self.identifier()?;
                self.finish(mark, Kind::DestructorName);
                return Ok((Meaning::Value, None));
            }
            "operator" => {
                self.operator_name()?;
                (Meaning::Value, None)
            }
            _ => {
                let symbol = self.identifier()?;
                let owner = if position == Position::Member { Some(None) } else { owner };
                (self.names.find(symbol, owner), Some(symbol))
            }
        };
        let is_template = is_said_template
            || matches!(meaning, Meaning::TypeTemplate | Meaning::ValueTemplate)
            || position == Position::Declaration
            || meaning == Meaning::Unknown && position != Position::Member;
        if is_template && self.peek() == "<" && !self.is_c && !self.names.comparisons.contains(&self.at) {
            let must_be_call = position == Position::Member && !is_said_template;
            let arguments = |this: &mut Self| {
                this.template_arguments()?;
                if must_be_call && this.peek() != "(" { this.stuck() } else { Ok(()) }
            };
            match self.attempt(arguments) {
                Some(()) => self.finish(mark, Kind::TemplateId),
                None => _ = self.names.comparisons.insert(self.at),
            }
        }
        Ok((if meaning == Meaning::TypeTemplate { Meaning::Type } else { meaning }, last))
    }

    /// A conversion function's has the type as its child.
    fn operator_name(&mut self) -> Parsed {
        let mark = self.mark();
        self.bump();
        if matches!(self.peek(), "new" | "delete") || self.kind_ahead(0) == Some(TokenKind::String) {
            self.bump();
            _ = self.take("[") && self.take("]") || self.identifier().is_ok();
        } else if self.kind_ahead(0) == Some(TokenKind::Identifier) {
            let descriptor = self.mark();
            self.specifiers(true)?;
            if matches!(self.peek(), "*" | "&") {
                let kind =
                    if self.peek() == "*" { Kind::PointerDeclarator } else { Kind::ReferenceDeclarator };
                self.field(crate::syntax::Field::Declarator, |this| this.token(kind))?;
            }
            self.finish(descriptor, Kind::TypeDescriptor);
        } else {
            self.at += if matches!(self.peek(), "(" | "[") { 2 } else { 1 };
        }
        self.done(mark, Kind::OperatorName)
    }

    fn template_arguments(&mut self) -> Parsed {
        self.angled(|this| {
            let mark = this.mark();
            let ends = |this: &Self| matches!(this.peek(), "," | ">" | ">>" | "...");
            let as_type = |this: &mut Self| {
                this.type_descriptor()?;
                if ends(this) { Ok(()) } else { this.stuck() }
            };
            if !this.starts_type() || this.attempt(as_type).is_none() {
                this.conditional()?;
            }
            this.expansion(mark);
            Ok(())
        })
    }

    /// Items between commas, in angle brackets.
    pub(super) fn angled(&mut self, mut item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        self.expect("<")?;
        self.with_angles(true, |this| {
            let mut has_more = !matches!(this.peek(), ">" | ">>");
            while has_more {
                item(this)?;
                has_more = this.take(",");
            }
            Ok(())
        })?;
        if self.peek() == ">>" {
            self.is_split = true;
            return Ok(());
        }
        self.expect(">")
    }
}
