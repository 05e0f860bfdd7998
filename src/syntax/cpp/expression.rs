//! Expressions and initialisers.

use super::name::{Meaning, Position};
use super::{Mark, Parsed, Parser};
use crate::limits::deep;
use crate::preprocess::{TokenKind, precedence};
use crate::syntax::{Field, Kind};

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed {
        let mark = self.mark();
        self.assignment()?;
        while self.take(",") {
            self.assignment()?;
            self.finish(mark, Kind::Comma);
        }
        Ok(())
    }

    pub(super) fn assignment(&mut self) -> Parsed {
        let mark = self.mark();
        self.conditional()?;
        if matches!(self.peek(), "=" | "*=" | "/=" | "%=" | "+=" | "-=" | "<<=" | ">>=" | "&=" | "^=" | "|=")
        {
            self.bump();
            deep(|| self.initializer())?;
            self.finish(mark, Kind::Assignment);
        }
        Ok(())
    }

    pub(super) fn conditional(&mut self) -> Parsed {
        let mark = self.mark();
        self.binary(1)?;
        if self.take("?") {
            self.with_angles(false, Self::expression)?;
            self.expect(":")?;
            deep(|| self.assignment())?;
            self.finish(mark, Kind::Conditional);
        }
        Ok(())
    }

    fn binary(&mut self, loosest: u8) -> Parsed {
        let mark = self.mark();
        self.prefix()?;
        while let Some(own) = precedence(self.peek()).filter(|&own| own >= loosest) {
            if self.in_angles && matches!(self.peek(), ">" | ">>") {
                break;
            }
            self.bump();
            self.binary(own + 1)?;
            self.finish(mark, Kind::Binary);
        }
        Ok(())
    }

    fn parenthesized_type(&mut self) -> bool {
        let as_type =
            |this: &mut Self| if this.starts_type() { this.type_descriptor() } else { Err(super::Stuck) };
        self.peek() == "(" && self.attempt(|this| this.bracketed(["(", ")"], as_type)).is_some()
    }

    /// `(name)x` can only be a cast, even if nothing declares the name.
    fn is_cast_to_unknown(&mut self) -> bool {
        let is_operand = self.kind_ahead(3).is_some_and(|kind| kind != TokenKind::Punctuator);
        let has_shape = self.ahead(2) == ")" && is_operand || self.ahead(2) == "*" && self.ahead(3) == ")";
        self.peek() == "(" && self.is_identifier(1) && has_shape && self.end == self.unit.code_length
    }

    fn prefix(&mut self) -> Parsed {
        let mark = self.mark();
        let kind = match self.keyword() {
            "!" | "~" | "-" | "+" | "*" | "&" | "++" | "--" => {
                self.bump();
                deep(|| self.prefix())?;
                Kind::Prefix
            }
            "sizeof" | "alignof" | "_Alignof" | "__alignof__" => {
                self.bump();
                if self.take("...") {
                    self.bracketed(["(", ")"], Self::identifier)?;
                    Kind::PackSize
                } else {
                    if !self.parenthesized_type() {
                        deep(|| self.field(Field::Value, Self::prefix))?;
                    }
                    Kind::Sizeof
                }
            }
            "new" | "delete" | "throw" | "typeid" | "dynamic_cast" | "noexcept" => {
                while !matches!(self.peek(), ";" | "," | ")" | "}") {
                    self.skip_brackets()?;
                }
                Kind::Unsupported
            }
            "(" if self.is_cast_to_unknown() => {
                self.bracketed(["(", ")"], Self::type_descriptor)?;
                deep(|| self.prefix())?;
                Kind::Cast
            }
            "(" if self.parenthesized_type() => {
                if self.peek() == "{" {
                    self.initializer()?;
                    self.finish(mark, Kind::CompoundLiteral);
                    return self.postfix(mark);
                }
                deep(|| self.prefix())?;
                Kind::Cast
            }
            _ => {
                self.primary()?;
                return self.postfix(mark);
            }
        };
        self.done(mark, kind)
    }

    fn postfix(&mut self, mark: Mark) -> Parsed {
        loop {
            let kind = match self.peek() {
                "(" => self.arguments().map(|()| Kind::Call)?,
                "[" => self.bracketed(["[", "]"], Self::expression).map(|()| Kind::Subscript)?,
                "." | "->" => {
                    self.bump();
                    self.name(Position::Member).map(|_| Kind::Member)?
                }
                "++" | "--" => {
                    self.bump();
                    Kind::Postfix
                }
                _ => return Ok(()),
            };
            self.finish(mark, kind);
        }
    }

    pub(super) fn parenthesized(&mut self) -> Parsed {
        let mark = self.mark();
        if self.ahead(1) == "{" {
            self.skip_brackets()?;
            self.finish(mark, Kind::Unsupported);
        } else {
            self.bracketed(["(", ")"], Self::expression)?;
        }
        self.done(mark, Kind::Parenthesized)
    }

    fn primary(&mut self) -> Parsed {
        let mark = self.mark();
        let kind = match (self.kind_ahead(0), self.keyword()) {
            (Some(TokenKind::Number), _) => return self.token(Kind::Number),
            (Some(TokenKind::Character), _) => return self.token(Kind::Character),
            (_, "this" | "nullptr") => return self.token(Kind::Identifier),
            (_, "(") => return self.parenthesized(),
            (Some(TokenKind::String), _) => {
                while self.kind_ahead(0) == Some(TokenKind::String) {
                    self.bump();
                }
                Kind::String
            }
            (_, "[") => self.scoped(Self::lambda).map(|()| Kind::Lambda)?,
            (_, "static_cast" | "reinterpret_cast" | "const_cast") => {
                self.bump();
                self.angled(Self::type_descriptor)?;
                self.bracketed(["(", ")"], Self::expression).map(|()| Kind::Cast)?
            }
            _ if self.next_specifier() == Some(Kind::PrimitiveType) => {
                self.leaf(Kind::PrimitiveType);
                self.construction(mark)?
            }
            (_, "typename") => {
                self.type_name()?;
                self.construction(mark)?
            }
            _ => {
                let is_type = self.name(Position::Expression)?.meaning == Meaning::Type;
                if !is_type || !matches!(self.peek(), "(" | "{") {
                    return Ok(());
                }
                self.finish(mark, Kind::TypeName);
                self.construction(mark)?
            }
        };
        self.done(mark, kind)
    }

    /// It has the children of a function's definition. The captures stand for the specifiers, and their `]` for the name.
    fn lambda(&mut self) -> Parsed {
        let mark = self.mark();
        self.list(["[", "]"], Self::capture)?;
        self.finish(mark, Kind::Captures);
        self.names.in_function = true;
        let name = Mark { token: self.at - 1, ..self.mark() };
        self.field(Field::Declarator, |this| {
            this.field(Field::Declarator, |this| this.done(name, Kind::Identifier))?;
            if this.peek() == "(" {
                this.parameters()?;
            }
            this.done(name, Kind::FunctionDeclarator)
        })?;
        self.with_angles(false, |this| this.field(Field::Body, Self::statement))
    }

    /// A default and `this` add no node.
    fn capture(&mut self) -> Parsed {
        let mark = self.mark();
        if self.take("=") || self.take("this") || (self.take("&") && !self.is_identifier(0)) {
            return Ok(());
        }
        let name = self.identifier()?;
        if self.take("=") {
            self.field(Field::Value, Self::assignment)?;
            self.names.declare_local(name, Meaning::Value);
        }
        self.done(mark, Kind::Capture)
    }

    /// The rest of `T(a, b)` or `T{a, b}`, whose type has been read since `mark`.
    fn construction(&mut self, mark: Mark) -> Parsed<Kind> {
        self.finish(mark, Kind::Specifiers);
        self.finish(mark, Kind::TypeDescriptor);
        if self.peek() == "{" { self.initializer() } else { self.arguments() }.map(|()| Kind::Construction)
    }

    /// Takes the `...` after what was read since `mark`, if there is one.
    pub(super) fn expansion(&mut self, mark: Mark) {
        if self.take("...") {
            self.finish(mark, Kind::Expansion);
        }
    }

    pub(super) fn arguments(&mut self) -> Parsed {
        let mark = self.mark();
        self.list(["(", ")"], Self::element)?;
        self.done(mark, Kind::Arguments)
    }

    /// An expression or a braced list.
    pub(super) fn initializer(&mut self) -> Parsed {
        if self.peek() != "{" {
            return self.assignment();
        }
        let mark = self.mark();
        self.list(["{", "}"], |this| {
            if matches!(this.peek(), "." | "[") { this.designated() } else { this.element() }
        })?;
        self.done(mark, Kind::InitializerList)
    }

    fn element(&mut self) -> Parsed {
        let mark = self.mark();
        self.initializer().map(|()| self.expansion(mark))
    }

    fn designated(&mut self) -> Parsed {
        let mark = self.mark();
        while !self.take("=") {
            let designator = self.mark();
            let kind = if self.take(".") {
                self.identifier().map(|_| Kind::FieldDesignator)?
            } else {
                self.bracketed(["[", "]"], Self::conditional).map(|()| Kind::IndexDesignator)?
            };
            self.finish(designator, kind);
        }
        self.field(Field::Value, Self::initializer)?;
        self.done(mark, Kind::InitializerPair)
    }
}
