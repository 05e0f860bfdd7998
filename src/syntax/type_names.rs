//! Decides which identifiers are types, and writes the text that the parser reads.
//!
//! Tree-sitter knows no typedefs, and would take `(a) && (b)` for a cast. This pass follows
//! declarations just far enough to know the type names in scope. Its output has one token on each
//! line, so a node's row is the index of its token.

use rustc_hash::FxHashMap;

use super::Keyword;
use crate::limits;
use crate::preprocess::{Symbol, TokenId, TokenKind, Unit, too_deep};
use crate::source::Diagnostic;

#[derive(Clone, Copy, Default, PartialEq)]
enum Bracket {
    #[default]
    Block,
    /// The members of a struct or union, which hide no names.
    Members,
    /// The parentheses in `int (*name)[4]`.
    Declarator,
    Parentheses,
    Attribute,
    Other,
}

/// The state of the declaration being read inside one pair of brackets.
#[derive(Clone, Copy, Default)]
struct Level {
    bracket: Bracket,
    has_type: bool,
    has_qualifier: bool,
    is_typedef: bool,
    expects_name: bool,
    expects_tag: bool,
    expects_members: bool,
    /// The length of `Marker::hidden` to go back to when the scope ends.
    scope_start: usize,
}

pub(super) struct Marker<'a> {
    unit: &'a Unit,
    is_built_in_type: fn(&str) -> bool,
    /// Declared names that matter: true for a type, false for a variable that hides one.
    names: FxHashMap<Symbol, bool>,
    hidden: Vec<(Symbol, Option<bool>)>,
    level: Level,
    outer: Vec<Level>,
    /// Where the scope of the parameters or loop variables just read began.
    pending_scope: Option<usize>,
    /// The token and the byte at which each item at file scope seems to start, but for the first.
    pub item_starts: Vec<(u32, usize)>,
}

impl<'a> Marker<'a> {
    pub(super) fn new(unit: &'a Unit, is_built_in_type: fn(&str) -> bool) -> Self {
        let (names, hidden, level, outer, item_starts) = Default::default();
        Self { unit, is_built_in_type, names, hidden, level, outer, pending_scope: None, item_starts }
    }

    /// Appends the parser's text for the tokens from `first` up to, but not including, `end`.
    pub(super) fn write(&mut self, first: u32, end: u32, text: &mut String) -> Result<(), Diagnostic> {
        let unit = self.unit;
        for at in first..end {
            let token = TokenId(at);
            let ahead = |step: u32| (at + step < end).then_some(TokenId(at + step));
            let is_in_body = self.outer.len() == 1 && self.level.bracket == Bracket::Block;
            text.push_str(match unit[token].kind {
                TokenKind::Identifier => self.word(token, [ahead(1), ahead(2), ahead(3)]),
                TokenKind::Number => "0",
                TokenKind::Character => "'",
                TokenKind::String => "\"",
                TokenKind::Punctuator if self.outer.len() > limits::NESTING => {
                    return Err(Diagnostic::error(too_deep()).at(unit.place(token)));
                }
                TokenKind::Punctuator if !unit.text(token).starts_with('#') => {
                    self.punctuator(token, ahead(1))
                }
                _ => {
                    let problem = match unit.text(token) {
                        "\"" | "'" => "this quote is never closed".into(),
                        stray => format!("stray `{}` in the program", stray.escape_debug()),
                    };
                    return Err(Diagnostic::error(problem).at(unit.place(token)));
                }
            });
            text.push('\n');
            if self.outer.is_empty() && (is_in_body || unit.text(token) == ";") && ahead(1).is_some() {
                self.item_starts.push((at + 1, text.len()));
            }
        }
        Ok(())
    }

    fn spelling(&self, token: Option<TokenId>) -> &'a str {
        token.map_or("", |token| self.unit.text(token))
    }

    fn is_type(&self, token: TokenId) -> bool {
        let declared = self.names.get(&self.unit[token].symbol).copied();
        declared.unwrap_or_else(|| (self.is_built_in_type)(self.unit.text(token)))
    }

    fn is_word(&self, token: Option<TokenId>) -> bool {
        token.is_some_and(|token| self.unit[token].kind == TokenKind::Identifier)
            && Keyword::of(self.spelling(token)) != Some(Keyword::Other)
    }

    fn word(&mut self, token: TokenId, ahead: [Option<TokenId>; 3]) -> &'a str {
        let spelling = self.unit.text(token);
        let previous = self.spelling(token.0.checked_sub(1).map(TokenId));
        if let Some(keyword) = Keyword::of(spelling) {
            let level = &mut self.level;
            match keyword {
                Keyword::Typedef => (level.is_typedef, level.has_qualifier) = (true, true),
                Keyword::Qualifier => level.has_qualifier = true,
                Keyword::PrimitiveType => (level.has_type, level.expects_name) = (true, true),
                Keyword::Tag => {
                    (level.has_type, level.expects_name, level.expects_tag) = (true, true, true);
                    level.expects_members = true;
                }
                Keyword::Attribute | Keyword::Other => {}
            }
            return spelling;
        }
        if matches!(previous, "." | "->" | "goto") || std::mem::take(&mut self.level.expects_tag) {
            return "x";
        }
        self.level.expects_members = false;
        if self.level.expects_name {
            self.declare(self.unit[token].symbol);
            return "x";
        }
        // These are keywords only where a type follows, so code without channels may use the names.
        if matches!(spelling, "channel" | "pipe") && self.is_word(ahead[0]) && !self.is_type(token) {
            self.level.has_qualifier = true;
            return if spelling == "pipe" { "@pipe" } else { "@channel" };
        }
        if !self.is_type(token) {
            if !self.must_be_type(previous, ahead) {
                return "x";
            }
            self.names.insert(self.unit[token].symbol, true);
        }
        (self.level.has_type, self.level.expects_name) = (true, true);
        "@"
    }

    /// Whether only a type can stand here. Its declaration may be in a header that is missing.
    fn must_be_type(&self, previous: &str, ahead: [Option<TokenId>; 3]) -> bool {
        let [next, second, third] = ahead.map(|token| self.spelling(token));
        let starts_statement = matches!(previous, "" | ";" | "{" | "}");
        let is_declaration = self.level.has_qualifier || self.outer.is_empty();
        match next {
            _ if self.level.has_type || self.level.bracket == Bracket::Attribute => false,
            "*" => is_declaration || second == ")" || (starts_statement && matches!(third, "=" | ";")),
            _ => self.is_word(ahead[0]) && Keyword::of(next) != Some(Keyword::PrimitiveType),
        }
    }

    fn declare(&mut self, name: Symbol) {
        self.level.expects_name = false;
        let hides_type = self.names.contains_key(&name) || (self.is_built_in_type)(&self.unit.symbols[name]);
        if self.level.bracket != Bracket::Members && (self.level.is_typedef || hides_type) {
            self.hidden.push((name, self.names.insert(name, self.level.is_typedef)));
        }
    }

    fn end_scope(&mut self, start: usize) {
        for (name, earlier) in self.hidden.drain(start.min(self.hidden.len())..).rev() {
            match earlier {
                Some(is_type) => self.names.insert(name, is_type),
                None => self.names.remove(&name),
            };
        }
    }

    fn end_declaration(&mut self) {
        self.level =
            Level { bracket: self.level.bracket, scope_start: self.level.scope_start, ..Level::default() };
    }

    fn punctuator(&mut self, token: TokenId, next: Option<TokenId>) -> &'a str {
        let spelling = self.unit.text(token);
        let previous = self.spelling(token.0.checked_sub(1).map(TokenId));
        match spelling {
            "(" if Keyword::of(previous) == Some(Keyword::Attribute)
                || (previous == "(" && self.level.bracket == Bracket::Attribute) =>
            {
                self.open(Bracket::Attribute)
            }
            "(" if self.level.expects_name && !next.is_some_and(|next| self.is_type(next)) => {
                let declaration = self.level;
                self.open(Bracket::Declarator);
                self.level = Level { bracket: Bracket::Declarator, ..declaration };
            }
            "(" => self.open(Bracket::Parentheses),
            "[" => self.open(Bracket::Other),
            "{" if self.level.expects_members => self.open(Bracket::Members),
            "{" if previous == "=" || self.level.bracket != Bracket::Block => self.open(Bracket::Other),
            "{" => {
                let scope = self.pending_scope.take();
                self.open(Bracket::Block);
                self.level.scope_start = scope.unwrap_or(self.level.scope_start);
            }
            ")" | "]" | "}" => self.close(),
            ";" => {
                if let Some(start) = self.pending_scope.take() {
                    self.end_scope(start);
                }
                self.end_declaration();
            }
            "," if self.level.bracket == Bracket::Parentheses => self.end_declaration(),
            "," => self.level.expects_name = self.level.has_type,
            "=" | ":" => self.level.expects_name = false,
            _ => {}
        }
        spelling
    }

    fn open(&mut self, bracket: Bracket) {
        let inner = Level { bracket, scope_start: self.hidden.len(), ..Level::default() };
        self.outer.push(std::mem::replace(&mut self.level, inner));
    }

    fn close(&mut self) {
        let Some(outer) = self.outer.pop() else { return };
        let inner = std::mem::replace(&mut self.level, outer);
        match inner.bracket {
            Bracket::Block => {
                self.end_scope(inner.scope_start);
                self.end_declaration();
            }
            Bracket::Members => (self.level.expects_tag, self.level.expects_members) = (false, false),
            Bracket::Declarator => self.level.expects_name = false,
            Bracket::Parentheses if self.hidden.len() > inner.scope_start => {
                self.pending_scope.get_or_insert(inner.scope_start);
            }
            _ => {}
        }
    }
}
