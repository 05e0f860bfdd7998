//! Classes, unions and enums.

use super::name::{Meaning, Position};
use super::{Parsed, Parser};
use crate::preprocess::Symbol;
use crate::syntax::{Field, Kind};

impl Parser<'_> {
    /// The name after `struct` or `enum`, if there is one.
    fn tag(&mut self) -> Parsed<Option<Symbol>> {
        self.attributes()?;
        if !self.starts_name() {
            return Ok(None);
        }
        let name = self.field(Field::Name, |this| this.name(Position::Declaration))?;
        let is_declared =
            matches!(self.peek(), "{" | ":" | ";" | "final") || name.meaning == Meaning::Unknown;
        if let Some(last) = name.last.filter(|_| is_declared && name.owner.is_none() && !self.is_c) {
            self.names.declare(last, Meaning::Type);
        }
        Ok(name.last)
    }

    /// The bases are its [`Kind::TypeName`] children.
    pub(super) fn class(&mut self) -> Parsed {
        let mark = self.mark();
        self.bump();
        let name = self.tag()?;
        if self.peek() == "final" && matches!(self.ahead(1), "{" | ":") {
            self.bump();
        }
        let mut has_base = self.take(":");
        while has_base {
            while let word @ ("public" | "protected" | "private" | "virtual") = self.peek() {
                if word == "virtual" { self.leaf(Kind::Unsupported) } else { self.bump() }
            }
            self.type_name()?;
            has_base = self.take(",");
        }
        if self.peek() == "{" {
            self.scoped(|this| {
                this.names
                    .owners
                    .push(name.unwrap_or(this.unit[crate::preprocess::TokenId(mark.token)].symbol));
                this.names.in_function = false;
                // A method may use the members that are declared after it.
                if !this.skips_bodies {
                    let start = this.mark();
                    this.skips_bodies = true;
                    let first_pass = this.members();
                    this.skips_bodies = false;
                    first_pass?;
                    this.rewind(start);
                    this.names.forget_lookahead();
                }
                this.field(Field::Body, Self::members)
            })?;
        }
        self.done(mark, Kind::StructSpecifier)
    }

    fn members(&mut self) -> Parsed {
        let mark = self.mark();
        self.braced(|this| match this.take("public") || this.take("protected") || this.take("private") {
            true => this.expect(":"),
            false => this.item(),
        })?;
        self.done(mark, Kind::FieldList)
    }

    /// An underlying type is its [`Kind::Specifiers`] child.
    pub(super) fn enumeration(&mut self) -> Parsed {
        let mark = self.mark();
        self.bump();
        let is_scoped = self.take("class") || self.take("struct");
        let name = self.tag()?;
        if self.take(":") {
            self.specifiers(true)?;
        }
        if self.peek() == "{" {
            let (list, mut enumerators) = (self.mark(), Vec::new());
            self.list(["{", "}"], |this| {
                let mark = this.mark();
                enumerators.push(this.identifier()?);
                if this.take("=") {
                    this.field(Field::Value, Self::conditional)?;
                }
                this.done(mark, Kind::Enumerator)
            })?;
            self.field(Field::Body, |this| this.done(list, Kind::EnumeratorList))?;
            self.scoped(|this| {
                this.names.owners.extend(name);
                this.names.in_function = false;
                enumerators.iter().for_each(|&name| this.names.declare(name, Meaning::Value));
            });
            enumerators
                .iter()
                .filter(|_| !is_scoped)
                .for_each(|&name| self.names.declare(name, Meaning::Value));
        }
        self.done(mark, Kind::EnumSpecifier)
    }
}
