//! Declarations: namespaces, templates, aliases, variables and functions.

use super::name::{Meaning, Position};
use super::{Mark, Parsed, Parser};
use crate::preprocess::{Symbol, TokenKind};
use crate::syntax::{Field, Kind};

impl Parser<'_> {
    /// A declaration in a namespace, a class or a block.
    pub(super) fn item(&mut self) -> Parsed {
        let mark = self.mark();
        if !self.names.in_function {
            self.furthest_error = self.at;
        }
        match (self.keyword(), self.ahead(1)) {
            (";", _) => self.expect(";"),
            ("namespace", _) | ("inline", "namespace") => self.namespace(),
            ("extern", _) if self.kind_ahead(1) == Some(TokenKind::String) => {
                self.at += 2;
                if self.peek() == "{" { self.items() } else { self.item() }?;
                self.done(mark, Kind::Linkage)
            }
            ("template", "<") => self.scoped(Self::template),
            // An explicit instantiation adds nothing that a use would not.
            ("template", _) | ("extern", "template") => self.skip_statement(),
            ("using", _) => self.using(Meaning::Type),
            ("static_assert" | "_Static_assert", _) => {
                self.bump();
                self.list(["(", ")"], Self::assignment)?;
                self.expect(";")?;
                self.done(mark, Kind::StaticAssert)
            }
            _ => self.declaration(false),
        }
    }

    fn items(&mut self) -> Parsed {
        self.braced(Self::item)
    }

    /// Any number of what `one` reads, in braces.
    pub(super) fn braced(&mut self, one: impl Fn(&mut Self) -> Parsed) -> Parsed {
        self.bracketed(["{", "}"], |this| {
            while this.peek() != "}" {
                one(this)?;
            }
            Ok(())
        })
    }

    pub(super) fn skip_statement(&mut self) -> Parsed {
        while !self.take(";") {
            self.skip_brackets()?;
        }
        Ok(())
    }

    /// `namespace a::b` has both names as children, before its declarations.
    fn namespace(&mut self) -> Parsed {
        let mark = self.mark();
        self.take("inline");
        self.bump();
        if self.ahead(1) == "=" {
            self.identifier()?;
            self.bump();
            self.name(Position::Declaration)?;
            self.expect(";")?;
            return self.done(mark, Kind::NamespaceAlias);
        }
        self.scoped(|this| {
            while this.is_identifier(0) {
                let name = this.identifier()?;
                this.names.owners.push(name);
                this.at += if this.is_scope_operator(0) { 2 } else { 0 };
            }
            this.items()
        })?;
        self.done(mark, Kind::Namespace)
    }

    fn using(&mut self, alias: Meaning) -> Parsed {
        let mark = self.mark();
        self.bump();
        let kind = if self.take("namespace") {
            self.name(Position::Declaration)?;
            Kind::UsingDirective
        } else if self.ahead(1) == "=" {
            let name = self.identifier()?;
            self.bump();
            self.type_descriptor()?;
            self.names.declare(name, alias);
            Kind::Alias
        } else {
            let is_type = self.take("typename");
            let name = self.name(Position::Declaration)?;
            if let Some(last) = name.last.filter(|_| is_type) {
                self.names.declare(last, Meaning::Type);
            }
            Kind::UsingDeclaration
        };
        self.expect(";")?;
        self.done(mark, kind)
    }

    fn template(&mut self) -> Parsed {
        let mark = self.mark();
        self.bump();
        self.template_parameters()?;
        match self.keyword() {
            "template" => self.template()?,
            "using" => self.using(Meaning::TypeTemplate)?,
            keyword => {
                if matches!(keyword, "struct" | "class" | "union") {
                    self.declare_class_template();
                }
                self.declaration(true)?;
            }
        }
        self.done(mark, Kind::Template)
    }

    fn declare_class_template(&mut self) {
        let mark = self.mark();
        self.bump();
        if let Ok(name) = self.attributes().and_then(|()| self.identifier())
            && matches!(self.peek(), "{" | ":" | ";" | "final")
        {
            self.names.declare(name, Meaning::TypeTemplate);
        }
        self.rewind(mark);
    }

    fn template_parameters(&mut self) -> Parsed {
        let mark = self.mark();
        self.angled(|this| {
            let mark = this.mark();
            let is_template = this.take("template");
            if is_template {
                this.scoped(Self::template_parameters)?;
            }
            let after_name = 1 + u32::from(this.is_identifier(1));
            let is_type = matches!(this.peek(), "class" | "typename")
                && matches!(this.ahead(after_name), "," | ">" | "=" | "...");
            if !is_type {
                return this.parameter();
            }
            this.bump();
            if this.peek() == "..." {
                this.leaf(Kind::VariadicParameter);
            }
            if this.is_identifier(0) {
                let name = this.field(Field::Declarator, Self::identifier)?;
                this.names
                    .declare_local(name, if is_template { Meaning::TypeTemplate } else { Meaning::Type });
            }
            if this.take("=") {
                this.field(Field::Value, Self::type_descriptor)?;
            }
            this.done(mark, Kind::TypeParameter)
        })?;
        self.done(mark, Kind::TemplateParameters)
    }

    /// A [`Kind::Declaration`] or a [`Kind::FunctionDefinition`].
    pub(super) fn declaration(&mut self, is_template: bool) -> Parsed {
        let mark = self.mark();
        let meaning = match (self.specifiers(self.names.in_function)?, is_template) {
            (true, _) => Meaning::Type,
            (false, true) => Meaning::ValueTemplate,
            (false, false) => Meaning::Value,
        };
        let mut has_more = self.peek() != ";";
        while has_more {
            let (name, is_definition) = self.scoped(|this| this.init_declarator(mark, meaning))?;
            if let Some(name) = name.filter(|_| self.names.in_function) {
                self.names.declare(name, meaning);
            }
            if is_definition {
                return Ok(());
            }
            has_more = self.take(",");
        }
        self.expect(";")?;
        self.done(mark, Kind::Declaration)
    }

    /// Gives the name, and whether a function's body has ended the `declaration`.
    /// An initialiser after `=` is its value, and one in brackets alone is its initialiser.
    fn init_declarator(&mut self, declaration: Mark, meaning: Meaning) -> Parsed<(Option<Symbol>, bool)> {
        let mark = self.mark();
        let declared = self.field(Field::Declarator, |this| this.declarator(true))?;
        if declared.name.is_none() && self.peek() != ":" {
            return self.stuck();
        }
        let class = self.names.owners.last().copied();
        let name = declared
            .name
            .filter(|name| name.owner.is_none() && name.last != class)
            .and_then(|name| name.last);
        if let Some(name) = name {
            self.names.declare(name, meaning);
        }
        self.attributes()?;
        if declared.is_function && matches!(self.peek(), "{" | ":") {
            self.names.in_function = true;
            if self.take(":") {
                self.member_initializers()?;
            }
            self.field(Field::Body, Self::body)?;
            self.finish(declaration, Kind::FunctionDefinition);
            return Ok((name, true));
        }
        if self.take(":") {
            self.field(Field::Width, Self::conditional)?;
        }
        match self.peek() {
            "=" if declared.is_function && matches!(self.ahead(1), "default" | "delete") => self.at += 2,
            "=" => {
                self.bump();
                self.field(Field::Value, Self::initializer)?;
            }
            "(" => self.field(Field::Initializer, Self::arguments)?,
            "{" => self.field(Field::Initializer, Self::initializer)?,
            _ => {}
        }
        self.finish(mark, Kind::InitDeclarator);
        Ok((name, false))
    }

    fn member_initializers(&mut self) -> Parsed {
        loop {
            let mark = self.mark();
            self.name(Position::Declaration)?;
            if self.peek() == "{" { self.initializer() } else { self.arguments() }?;
            self.finish(mark, Kind::MemberInitializer);
            if !self.take(",") {
                return Ok(());
            }
        }
    }

    /// A block, or else a [`Kind::Unreadable`] whose child is the token that fits no rule.
    fn body(&mut self) -> Parsed {
        let mark = self.mark();
        if self.peek() != "{" {
            return self.stuck();
        }
        if !self.skips_bodies && self.attempt(Self::statement).is_some() {
            return Ok(());
        }
        self.at = self.furthest_error;
        self.leaf(Kind::Unreadable);
        self.at = mark.token;
        if self.skip_brackets().is_err() {
            // The braces do not match, and the first error says more about that than the end of the file.
            self.furthest_error = self.nodes[mark.node].tokens.first.0;
            return Err(super::Stuck);
        }
        self.done(mark, Kind::Unreadable)
    }
}
