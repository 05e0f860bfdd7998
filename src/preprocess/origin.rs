//! Carries preprocessed tokens back to the bytes that a person wrote.
//!
//! Expansions form a tree over the output. A macro call is a group that holds its body's tokens,
//! and each use of a parameter is a group inside it that holds the argument's tokens. A group's
//! span is the text that it stands for in its parent. Tokens can be edited as one piece exactly
//! when they are a run of whole children of one group, or of the file.

use super::{MacroId, Token, TokenId, Tokens, Unit};
use crate::arena::{Arena, handle};
use crate::source::{Place, Span};

handle! {
    /// A node of the expansion tree.
    GroupId
}

#[derive(Clone, Copy, Debug)]
pub struct Group {
    /// The macro call, or the parameter's name in the macro's body.
    pub span: Span,
    pub parent: Option<GroupId>,
    /// The macro called. A use of a parameter has none.
    pub called: Option<MacroId>,
    pub(super) depth: u32,
}

pub(super) type Groups = Arena<GroupId, Group>;

pub(super) fn depth(groups: &Groups, group: Option<GroupId>) -> u32 {
    group.map_or(0, |group| groups[group].depth)
}

pub(super) fn common_ancestor(
    groups: &Groups,
    mut a: Option<GroupId>,
    mut b: Option<GroupId>,
) -> Option<GroupId> {
    while a != b {
        let deeper = if depth(groups, a) >= depth(groups, b) { &mut a } else { &mut b };
        *deeper = groups[(*deeper)?].parent;
    }
    a
}

/// The child of `ancestor` that holds `token`, unless that is the token itself.
fn child_holding(groups: &Groups, ancestor: Option<GroupId>, token: &Token) -> Option<GroupId> {
    let chain = std::iter::successors(token.group, |&group| groups[group].parent);
    chain.take_while(|&group| Some(group) != ancestor).last()
}

/// The text that stands for `token` among the children of `ancestor`.
pub(super) fn span_under(groups: &Groups, ancestor: Option<GroupId>, token: &Token) -> Span {
    child_holding(groups, ancestor, token).map_or(token.span, |child| groups[child].span)
}

impl Unit {
    /// The groups around a token, innermost first.
    pub fn groups_of(&self, token: TokenId) -> impl Iterator<Item = GroupId> + '_ {
        std::iter::successors(self[token].group, |&group| self.groups[group].parent)
    }

    /// Whether the token beside `token` lies outside `group`. Code and pragmas are separate runs.
    fn is_edge(&self, group: GroupId, token: TokenId, neighbour: Option<u32>) -> bool {
        let in_code = |token: u32| token < self.code_length;
        let neighbour =
            neighbour.filter(|&at| (at as usize) < self.tokens.len() && in_code(at) == in_code(token.0));
        !neighbour.is_some_and(|at| self.groups_of(TokenId(at)).any(|other| other == group))
    }

    fn opens(&self, group: GroupId, token: TokenId) -> bool {
        self.is_edge(group, token, token.0.checked_sub(1))
    }

    fn closes(&self, group: GroupId, token: TokenId) -> bool {
        self.is_edge(group, token, Some(token.0 + 1))
    }

    /// Whether a macro gave any of these tokens.
    pub fn has_macro(&self, tokens: Tokens) -> bool {
        tokens.iter().any(|token| self[token].group.is_some())
    }

    /// All the tokens of `group`, which holds `token`.
    pub fn tokens_of(&self, group: GroupId, token: TokenId) -> Tokens {
        let (mut first, mut last) = (token, token);
        while !self.opens(group, first) {
            first = first.previous();
        }
        while !self.closes(group, last) {
            last = last.next();
        }
        Tokens { first, last }
    }

    /// The value of `tokens`, if `#if` and the compiler both work it out, and in `int`.
    pub fn integer_value(&self, tokens: Tokens) -> Option<i64> {
        let tokens: Vec<_> = tokens.iter().map(|token| self[token]).collect();
        let has_name = tokens.iter().any(|token| token.kind == super::TokenKind::Identifier);
        super::condition::int_value(&tokens, &self.symbols).filter(|_| !has_name)
    }

    /// The macro of this name that is in force at the end.
    pub fn macro_named(&self, name: &str) -> Option<MacroId> {
        self.defined.get(&self.symbols.find(name)?).copied()
    }

    /// Whether the compiler or one of its headers defines the macro. One from `-D` is the user's.
    pub fn is_predefined(&self, id: MacroId) -> bool {
        let file = &self.sources[self.macros[id].directive.file];
        file.built_in && file.path.as_os_str() != "<command line>"
    }

    /// The numbers in the code that `__LINE__` gave.
    pub fn line_numbers(&self) -> impl Iterator<Item = TokenId> + '_ {
        self.code().filter(|&token| {
            let token = &self[token];
            token.synthetic
                && token.kind == super::TokenKind::Number
                && self.sources.text(token.span) == b"__LINE__"
        })
    }

    /// Every text that expands to exactly these tokens, from the innermost spelling outwards.
    pub fn spans(&self, tokens: impl Into<Tokens>) -> impl Iterator<Item = Span> + '_ {
        let Tokens { first, last } = tokens.into();
        let ancestor = common_ancestor(&self.groups, self[first].group, self[last].group);
        let [head, tail] = [first, last].map(|token| child_holding(&self.groups, ancestor, &self[token]));
        let whole = head.is_none_or(|group| self.opens(group, first))
            && tail.is_none_or(|group| self.closes(group, last));
        let [start, end] = [first, last].map(|token| span_under(&self.groups, ancestor, &self[token]));
        let made_up = (head.is_none() && self[first].synthetic) || (tail.is_none() && self[last].synthetic);
        let in_order = start.file == end.file && (first == last || start.end <= end.start);
        let enclosing = std::iter::successors(ancestor, |&group| self.groups[group].parent)
            .take_while(move |&group| self.opens(group, first) && self.closes(group, last))
            .map(|group| self.groups[group].span);
        (whole && in_order && !made_up)
            .then_some(start.to(end))
            .into_iter()
            .chain(enclosing)
            .filter(|span| !self.sources[span.file].built_in)
    }

    /// The outermost text for these tokens: `LANES`, not the `16` that it expands to.
    /// Copy this to keep the user's spelling.
    pub fn written(&self, tokens: impl Into<Tokens>) -> Option<Span> {
        self.spans(tokens).last()
    }

    /// The text of `tokens`, if it stands in plain code and not inside a macro's body or argument.
    pub fn plain(&self, tokens: Tokens) -> Option<Span> {
        let (first, last) = (self.use_site(tokens.first), self.use_site(tokens.last));
        self.written(tokens).filter(|span| span.before() == first.before() && span.after() == last.after())
    }

    /// The innermost text for these tokens, in a macro's body if that is where they are spelled.
    /// Edit this to change a construct.
    pub fn spelled(&self, tokens: impl Into<Tokens>) -> Option<Span> {
        self.spans(tokens).next()
    }

    /// The text for `inner` as it stands inside `outer`, a span of some enclosing construct.
    pub fn written_within(&self, inner: impl Into<Tokens>, outer: Span) -> Option<Span> {
        self.spans(inner).filter(|&span| outer.contains(span)).last()
    }

    /// The tokens as the user wrote them or, where no text stands for exactly them, as they expand.
    pub fn written_text(&self, tokens: impl Into<Tokens>) -> Vec<u8> {
        let tokens = tokens.into();
        self.written(tokens)
            .map_or_else(|| self.expanded_text(tokens).into(), |span| self.sources.text(span).into())
    }

    pub fn expanded_text(&self, tokens: impl Into<Tokens>) -> String {
        let tokens = tokens.into();
        let mut text = String::new();
        for token in tokens.iter() {
            let adjacent = || self[token.previous()].span.after() == self[token].span.before();
            let bracketed =
                || text.ends_with(['(', '[']) || matches!(self.text(token), ")" | "]" | "," | ";");
            if token != tokens.first && !adjacent() && (self[token].follows_space || !bracketed()) {
                text.push(' ');
            }
            text.push_str(self.text(token));
        }
        text
    }

    /// The macro call in plain code that produced `token`, or else the token itself.
    pub fn use_site(&self, token: TokenId) -> Span {
        span_under(&self.groups, None, &self[token])
    }

    /// Where to point a reader for these tokens: always in plain code, never in a macro's body.
    pub fn locate(&self, tokens: impl Into<Tokens>) -> Span {
        let tokens = tokens.into();
        let (start, end) = (self.use_site(tokens.first), self.use_site(tokens.last));
        let site = if start.file == end.file && start.start <= end.end { start.to(end) } else { start };
        self.written_within(tokens, site).unwrap_or(site)
    }

    pub fn place(&self, tokens: impl Into<Tokens>) -> Place {
        self.sources.place(self.locate(tokens))
    }

    /// The macro whose definition holds `span`.
    pub fn macro_around(&self, span: Span) -> Option<MacroId> {
        let (_, &id) = self.definitions.range(..=Span { end: u32::MAX, ..span }).next_back()?;
        self.macros[id].directive.contains(span).then_some(id)
    }
}
