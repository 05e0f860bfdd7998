//! Statements.

use super::name::Meaning;
use super::{Parsed, Parser};
use crate::syntax::{Field, Kind};

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Parsed {
        let mark = self.mark();
        self.furthest_error = self.at;
        let kind = match self.keyword() {
            "{" => self.scoped(Self::block)?,
            "if" | "switch" | "while" | "do" | "for" => self.scoped(Self::control)?,
            "case" | "default" => {
                if !self.take("default") {
                    self.bump();
                    self.field(Field::Value, Self::conditional)?;
                }
                self.labeled(Kind::CaseStatement)?
            }
            "" if self.ahead(1) == ":" && !self.is_scope_operator(1) => {
                self.leaf(Kind::Label);
                self.labeled(Kind::LabeledStatement)?
            }
            "try" => {
                self.bump();
                self.skip_brackets()?;
                while self.take("catch") {
                    self.skip_brackets()?;
                    self.skip_brackets()?;
                }
                Kind::Unsupported
            }
            "asm" | "__asm__" => self.skip_statement().map(|()| Kind::Unsupported)?,
            "using" | "namespace" | "static_assert" | "_Static_assert" => return self.item(),
            "[" if self.starts_attribute() => {
                self.attributes()?;
                return self.statement();
            }
            "__attribute__" | "__attribute" => {
                self.bump();
                self.skip_brackets()?;
                let is_declaration = self.starts_declaration();
                self.rewind(mark);
                if is_declaration {
                    return self.declaration(false);
                }
                self.attributes()?;
                self.field(Field::Body, Self::statement)?;
                Kind::AttributedStatement
            }
            _ if self.starts_declaration() => return self.declaration(false),
            _ => self.simple_statement()?,
        };
        self.done(mark, kind)
    }

    fn block(&mut self) -> Parsed<Kind> {
        self.braced(Self::statement).map(|()| Kind::Block)
    }

    fn labeled(&mut self, kind: Kind) -> Parsed<Kind> {
        self.expect(":")?;
        crate::limits::deep(|| self.field(Field::Body, Self::statement)).map(|()| kind)
    }

    fn starts_declaration(&mut self) -> bool {
        if self.next_specifier().is_some() || self.starts_attribute() {
            return true;
        }
        match self.next_name() {
            Some(name) if name.meaning == Meaning::Type => {
                let after = name.end - self.at;
                match self.ahead(after) {
                    "(" => matches!(self.ahead(after + 1), "*" | "&"),
                    next => next != "{",
                }
            }
            _ => self.starts_unknown_type(),
        }
    }

    fn simple_statement(&mut self) -> Parsed<Kind> {
        let kind = match self.peek() {
            "break" => Kind::Break,
            "continue" => Kind::Continue,
            "goto" => Kind::Goto,
            "return" => Kind::Return,
            _ => Kind::ExpressionStatement,
        };
        if kind != Kind::ExpressionStatement {
            self.bump();
        }
        match (kind, self.peek()) {
            (Kind::Goto, _) => _ = self.identifier()?,
            (Kind::Break | Kind::Continue, _) | (_, ";") => {}
            (_, "{") => self.initializer()?,
            _ => self.expression()?,
        }
        self.expect(";").map(|()| kind)
    }

    fn control(&mut self) -> Parsed<Kind> {
        let keyword = self.peek();
        self.bump();
        let body = |this: &mut Self| this.scoped(|this| this.field(Field::Body, Self::statement));
        match keyword {
            "for" => {
                let kind = self.bracketed(["(", ")"], Self::loop_head)?;
                body(self).map(|()| kind)
            }
            "do" => {
                body(self)?;
                self.expect("while")?;
                self.field(Field::Condition, Self::parenthesized)?;
                self.expect(";").map(|()| Kind::Do)
            }
            _ => {
                self.take("constexpr");
                self.field(Field::Condition, Self::condition)?;
                body(self)?;
                let mark = self.mark();
                if keyword == "if" && self.take("else") {
                    body(self)?;
                    self.field(Field::Alternative, |this| this.done(mark, Kind::Else))?;
                }
                Ok(match keyword {
                    "if" => Kind::If,
                    "switch" => Kind::Switch,
                    _ => Kind::While,
                })
            }
        }
    }

    fn condition(&mut self) -> Parsed {
        let mark = self.mark();
        if self.attempt(Self::parenthesized).is_some() {
            return Ok(());
        }
        self.expect("(")?;
        if !self.starts_declaration() {
            return self.stuck();
        }
        self.rewind(mark);
        self.skip_brackets()?;
        self.finish(mark, Kind::Unsupported);
        self.done(mark, Kind::Parenthesized)
    }

    /// A range `for` has its variable as a [`Kind::Parameter`], and then the range.
    fn loop_head(&mut self) -> Parsed<Kind> {
        if self.starts_declaration() {
            let range = |this: &mut Self| {
                this.parameter()?;
                this.expect(":")
            };
            if self.attempt(range).is_some() {
                return self.initializer().map(|()| Kind::RangeFor);
            }
            self.field(Field::Initializer, |this| this.declaration(false))?;
        } else if !self.take(";") {
            self.field(Field::Initializer, Self::expression)?;
            self.expect(";")?;
        }
        if self.peek() != ";" {
            self.field(Field::Condition, Self::expression)?;
        }
        self.expect(";")?;
        if self.peek() != ")" {
            self.field(Field::Update, Self::expression)?;
        }
        Ok(Kind::For)
    }
}
