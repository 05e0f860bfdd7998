//! Parses C++ and C by recursive descent, into the same tree as OpenCL C's.
//!
//! Tree-sitter has to be told which names are types. In C++ that takes a parser already: whether `<`
//! opens template arguments depends on the scopes of classes, namespaces and templates. The resolver
//! looks each name up again, so a name that is taken for the wrong kind here ends in an error.
//! A syntax error in a function's body stays there, and counts only if a kernel reaches the function.

mod class;
mod declaration;
mod declarator;
mod expression;
mod name;
mod statement;

use name::Names;

use super::tree::Postorder;
use super::{Field, Kind, Tree};
use crate::limits;
use crate::preprocess::{TokenId, TokenKind, Tokens, Unit, nesting, too_deep};
use crate::source::Diagnostic;

/// The next token fits no rule.
struct Stuck;
type Parsed<T = ()> = Result<T, Stuck>;

/// Where a node begins, or a point to go back to.
#[derive(Clone, Copy)]
struct Mark {
    node: usize,
    token: u32,
    is_split: bool,
}

struct Parser<'a> {
    unit: &'a Unit,
    /// In C, the words that only C++ reserves are names.
    is_c: bool,
    at: u32,
    end: u32,
    /// Whether the first half of the `>>` at `at` has closed a template's arguments.
    is_split: bool,
    /// Whether a `>` closes a template's arguments here.
    in_angles: bool,
    /// Set during the first pass over a class, which only learns the names of its members.
    skips_bodies: bool,
    /// Whether the declarator just read had a `...`.
    saw_pack: bool,
    furthest_error: u32,
    nodes: Vec<Postorder>,
    names: Names,
}

/// The root's children are the declarations, and then a [`Kind::Pragma`] for each pragma.
pub fn parse(unit: &Unit, is_c: bool) -> Result<Tree, Diagnostic> {
    let mut depth = 0usize;
    for token in unit.code() {
        depth = depth.saturating_add_signed(nesting(unit.text(token)) as isize);
        if depth > limits::NESTING {
            return Err(Diagnostic::error(too_deep()).at(unit.place(token)));
        }
    }
    let mut parser = Parser {
        unit,
        is_c,
        at: 0,
        end: unit.code_length,
        is_split: false,
        in_angles: false,
        skips_bodies: false,
        saw_pack: false,
        furthest_error: 0,
        nodes: Vec::with_capacity(unit.code_length as usize),
        names: Names::default(),
    };
    let root = parser.mark();
    while parser.at < parser.end {
        parser.item().map_err(|Stuck| super::unexpected(unit, TokenId(parser.furthest_error)))?;
    }
    for pragma in &unit.pragmas {
        parser.pragma(pragma.tokens);
    }
    parser.finish(root, Kind::TranslationUnit);
    Ok(Tree::from_postorder(&parser.nodes))
}

impl<'a> Parser<'a> {
    fn ahead(&self, steps: u32) -> &'a str {
        if self.at + steps < self.end { self.unit.text(TokenId(self.at + steps)) } else { "" }
    }

    fn peek(&self) -> &'a str {
        if self.is_split { ">" } else { self.ahead(0) }
    }

    fn kind_ahead(&self, steps: u32) -> Option<TokenKind> {
        (self.at + steps < self.end).then(|| self.unit[TokenId(self.at + steps)].kind)
    }

    /// The next token, unless it is a word that this language does not reserve.
    fn keyword(&self) -> &'a str {
        if self.is_identifier(0) { "" } else { self.peek() }
    }

    fn bump(&mut self) {
        (self.at, self.is_split) = (self.at + 1, false);
    }

    fn take(&mut self, spelling: &str) -> bool {
        let is_next = self.keyword() == spelling;
        if is_next {
            self.bump();
        }
        is_next
    }

    fn stuck<T>(&mut self) -> Parsed<T> {
        self.furthest_error = self.furthest_error.max(self.at);
        Err(Stuck)
    }

    fn expect(&mut self, spelling: &str) -> Parsed {
        if self.take(spelling) { Ok(()) } else { self.stuck() }
    }

    fn mark(&self) -> Mark {
        Mark { node: self.nodes.len(), token: self.at, is_split: self.is_split }
    }

    fn rewind(&mut self, mark: Mark) {
        self.nodes.truncate(mark.node);
        (self.at, self.is_split) = (mark.token, mark.is_split);
    }

    /// Makes a node of all that was read since `mark`.
    fn finish(&mut self, mark: Mark, kind: Kind) {
        let last = (self.at + u32::from(self.is_split)).saturating_sub(1).max(mark.token);
        let tokens = Tokens::new(TokenId(mark.token), TokenId(last));
        self.nodes.push(Postorder { kind, field: None, tokens, first_descendant: mark.node as u32 });
    }

    /// Makes a node of the next token.
    fn leaf(&mut self, kind: Kind) {
        let mark = self.mark();
        self.bump();
        self.finish(mark, kind);
    }

    /// [`Self::finish`] as the last step of a rule.
    fn done(&mut self, mark: Mark, kind: Kind) -> Parsed {
        self.finish(mark, kind);
        Ok(())
    }

    /// [`Self::leaf`] as a whole rule.
    fn token(&mut self, kind: Kind) -> Parsed {
        self.leaf(kind);
        Ok(())
    }

    /// Reads one node as `field` of its parent.
    fn field<T>(&mut self, field: Field, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let before = self.nodes.len();
        let result = read(self)?;
        if let Some(node) = self.nodes[before..].last_mut() {
            node.field = Some(field);
        }
        Ok(result)
    }

    /// Reads something that may not be there after all.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Option<T> {
        let mark = self.mark();
        let result = read(self).ok();
        if result.is_none() {
            self.rewind(mark);
        }
        result
    }

    fn with_angles<T>(&mut self, in_angles: bool, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.in_angles, in_angles);
        let result = limits::deep(|| read(self));
        self.in_angles = outer;
        result
    }

    fn bracketed<T>(
        &mut self,
        [open, close]: [&str; 2],
        read: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        self.expect(open)?;
        let result = self.with_angles(false, read)?;
        self.expect(close).map(|()| result)
    }

    /// Items between commas, in brackets. Only braces allow a comma after the last.
    fn list(&mut self, brackets: [&str; 2], mut item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        self.bracketed(brackets, |this| {
            let mut has_more = this.peek() != brackets[1];
            while has_more {
                item(this)?;
                has_more = this.take(",") && this.peek() != "}";
            }
            Ok(())
        })
    }

    /// Moves past the bracket that matches the next token.
    fn skip_brackets(&mut self) -> Parsed {
        let mut depth = 0;
        loop {
            if self.peek().is_empty() {
                return self.stuck();
            }
            depth += nesting(self.peek());
            self.bump();
            if depth <= 0 {
                return Ok(());
            }
        }
    }

    /// Splits `HLS stream variable=s depth=N*2` or `unroll 4` into its options.
    fn pragma(&mut self, tokens: Tokens) {
        (self.at, self.end) = (tokens.first.0, tokens.last.0 + 1);
        let mark = self.mark();
        let has_keys = self.peek().eq_ignore_ascii_case("HLS");
        self.bump();
        while self.at < self.end {
            if self.take(",") || self.take(";") {
                continue;
            }
            let option = self.mark();
            let is_condition = self.peek() == "if";
            // `alias ports=a,b` takes a list. Anywhere else a comma only parts two options.
            let is_list = self.peek().eq_ignore_ascii_case("ports");
            let has_key = has_keys && (is_condition || self.ahead(1) == "=" && self.at + 2 < self.end);
            if has_key {
                self.leaf(Kind::FieldName);
                self.take("=");
            }
            let next_is_apart = self.kind_ahead(1).is_none_or(|kind| kind != TokenKind::Punctuator);
            let value = |this: &mut Self| match () {
                _ if is_condition => this.parenthesized(),
                _ if has_key && is_list => this.expression(),
                _ if has_keys && (!has_key || next_is_apart) && this.is_identifier(0) => {
                    this.identifier().map(drop)
                }
                _ => this.conditional(),
            };
            if self.attempt(|this| this.field(Field::Value, value)).is_none() && self.at < self.end {
                self.leaf(Kind::Unreadable);
            }
            self.finish(option, Kind::PragmaOption);
        }
        self.finish(mark, Kind::Pragma);
    }
}
