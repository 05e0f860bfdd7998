//! Tokens and their interned spellings.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::GroupId;
use crate::arena::{Arena, handle};
use crate::source::Span;

handle! {
    /// An interned spelling.
    Symbol
}
handle! {
    /// A token of a preprocessed [`Unit`](super::Unit).
    TokenId
}

impl TokenId {
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    pub fn previous(self) -> Self {
        Self(self.0 - 1)
    }
}

/// Consecutive tokens, with both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tokens {
    pub first: TokenId,
    pub last: TokenId,
}

impl Tokens {
    pub fn new(first: TokenId, last: TokenId) -> Self {
        Self { first, last }
    }

    /// From the start of `self` to the end of `other`.
    pub fn to(self, other: Tokens) -> Self {
        Self { last: other.last, ..self }
    }

    pub fn contains(self, inner: impl Into<Tokens>) -> bool {
        let inner = inner.into();
        self.first <= inner.first && inner.last <= self.last
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = TokenId> + Clone {
        (self.first.0..=self.last.0).map(TokenId)
    }
}

impl From<TokenId> for Tokens {
    fn from(token: TokenId) -> Self {
        Self::new(token, token)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// Keywords too.
    Identifier,
    Number,
    Character,
    String,
    Punctuator,
    /// A stray byte, or a quote that is never closed.
    Invalid,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub symbol: Symbol,
    /// Where it is spelled: in plain code, in a macro's body or in a macro's argument.
    pub span: Span,
    /// The innermost expansion that produced it.
    pub group: Option<GroupId>,
    pub starts_line: bool,
    pub follows_space: bool,
    /// Made by `#`, `##`, `_Pragma` or a built-in macro, so `span` does not hold its spelling.
    pub synthetic: bool,
    /// Met inside its own macro's expansion, and so never expanded again.
    pub(super) painted: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Symbols {
    spellings: Arena<Symbol, Arc<str>>,
    by_bytes: FxHashMap<Arc<[u8]>, Symbol>,
}

impl Symbols {
    pub fn intern(&mut self, bytes: &[u8]) -> Symbol {
        if let Some(&symbol) = self.by_bytes.get(bytes) {
            return symbol;
        }
        // Only literals hold bytes that are not UTF-8, and an octal escape means the same there.
        let escaped = || {
            let mut spelling = String::new();
            for chunk in bytes.utf8_chunks() {
                spelling.push_str(chunk.valid());
                spelling.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:03o}")));
            }
            (spelling.into(), bytes.into())
        };
        let shared = |spelling: Arc<str>| (spelling.clone(), spelling.into());
        let (spelling, key) = str::from_utf8(bytes).map_or_else(|_| escaped(), |text| shared(text.into()));
        let symbol = self.spellings.push(spelling);
        // Even a short file has this many, and growing the table costs more than filling it.
        self.by_bytes.reserve(if symbol.0 == 0 { 400 } else { 0 });
        self.by_bytes.insert(key, symbol);
        symbol
    }

    pub fn find(&self, spelling: &str) -> Option<Symbol> {
        self.by_bytes.get(spelling.as_bytes()).copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.spellings.values().map(|spelling| &**spelling)
    }
}

impl std::ops::Index<Symbol> for Symbols {
    type Output = str;
    fn index(&self, symbol: Symbol) -> &str {
        &self.spellings[symbol]
    }
}
