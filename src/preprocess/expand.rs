//! Macro expansion.
//!
//! Input is a stack of frames above the open file. Expanding a macro pushes its substituted body
//! as a frame, and the macro stays disabled until that frame is used up. A name met while its macro
//! is disabled is painted, and is never expanded afterwards. An argument is expanded by itself,
//! behind a frame that cannot be read past, before it is substituted.

use rustc_hash::FxHashMap;

use super::origin::{Group, GroupId, common_ancestor, depth, span_under};
use super::token::{Token, TokenKind};
use super::{MacroId, Preprocessor, lexer};
use crate::limits::{self, deep};
use crate::source::{Diagnostic, Span};

pub(super) struct Frame {
    tokens: std::vec::IntoIter<Token>,
    kind: FrameKind,
}

#[derive(Clone, Copy, PartialEq)]
enum FrameKind {
    Expansion(MacroId),
    Isolated,
    Unread,
}

struct Argument {
    written: Vec<Token>,
    expanded: Option<Vec<Token>>,
}

impl Preprocessor<'_> {
    /// The next token, with directives obeyed but macros not expanded.
    pub(super) fn next_raw(&mut self) -> Result<Option<Token>, Diagnostic> {
        while let Some(frame) = self.frames.last_mut() {
            match (frame.tokens.next(), frame.kind) {
                (Some(token), _) => return Ok(Some(token)),
                (None, FrameKind::Isolated) => return Ok(None),
                (None, FrameKind::Expansion(id)) => self.disabled[id] = false,
                (None, FrameKind::Unread) => {}
            }
            self.frames.pop();
        }
        self.next_from_file()
    }

    pub(super) fn next_expanded(&mut self) -> Result<Option<Token>, Diagnostic> {
        while let Some(mut token) = self.next_raw()? {
            if token.kind != TokenKind::Identifier {
                return Ok(Some(token));
            }
            match self.expandable(&mut token) {
                Some(id) if self.expand(id, token)? => {}
                _ => return Ok(Some(self.built_in_macro(token))),
            }
        }
        Ok(None)
    }

    fn expandable(&self, token: &mut Token) -> Option<MacroId> {
        let id = *self.unit.defined.get(&token.symbol).filter(|_| !token.painted)?;
        if self.is_in_supplied_header() && self.unit.is_users(self.unit.macros[id].directive) {
            return None;
        }
        token.painted = self.disabled[id];
        (!token.painted).then_some(id)
    }

    fn built_in_macro(&mut self, token: Token) -> Token {
        if !self.text(&token).starts_with("__") {
            return token;
        }
        let site = span_under(&self.unit.groups, None, &token);
        let file = &self.unit.sources[site.file];
        let (kind, spelling) = match self.text(&token) {
            "__LINE__" => (TokenKind::Number, file.line_number(site.start).to_string()),
            "__FILE__" => (TokenKind::String, quote(&file.path.to_string_lossy())),
            // Fixed, so that runs can be repeated.
            "__DATE__" => (TokenKind::String, quote("Jan  1 1970")),
            "__TIME__" => (TokenKind::String, quote("00:00:00")),
            "__COUNTER__" => {
                self.counter += 1;
                (TokenKind::Number, (self.counter - 1).to_string())
            }
            _ => return token,
        };
        self.made_up(kind, &spelling, token)
    }

    pub(super) fn made_up(&mut self, kind: TokenKind, spelling: &str, at: Token) -> Token {
        Token {
            kind,
            symbol: self.unit.symbols.intern(spelling.as_bytes()),
            synthetic: true,
            painted: false,
            ..at
        }
    }

    /// Reads `tokens` and nothing after them.
    pub(super) fn isolated<R>(
        &mut self,
        tokens: Vec<Token>,
        read: impl FnOnce(&mut Self) -> Result<R, Diagnostic>,
    ) -> Result<R, Diagnostic> {
        let outer = self.frames.len();
        self.frames.push(Frame { tokens: tokens.into_iter(), kind: FrameKind::Isolated });
        let result = deep(|| read(self));
        for frame in self.frames.drain(outer..) {
            if let FrameKind::Expansion(id) = frame.kind {
                self.disabled[id] = false;
            }
        }
        result
    }

    pub(super) fn expand_all(&mut self, tokens: Vec<Token>) -> Result<Vec<Token>, Diagnostic> {
        self.isolated(tokens, |this| {
            let mut expanded = Vec::new();
            while let Some(token) = this.next_expanded()? {
                this.push_folding(&mut expanded, 0, token);
            }
            Ok(expanded)
        })
    }

    /// Expands the macro that `name` names. False if it takes arguments and none follow.
    fn expand(&mut self, id: MacroId, name: Token) -> Result<bool, Diagnostic> {
        let (mut arguments, mut last) = (Vec::new(), name);
        if self.unit.macros[id].parameters.is_some() {
            let next = self.next_raw()?;
            if next.is_none_or(|token| self.text(&token) != "(") {
                self.frames.push(Frame { tokens: Vec::from_iter(next).into_iter(), kind: FrameKind::Unread });
                return Ok(false);
            }
            (arguments, last) = self.arguments(id, &name)?;
        }
        let call = self.group(&name, &last, Some(id));
        let mut body = self.substitute(id, call, &mut arguments)?;
        if let Some(first) = body.first_mut() {
            first.follows_space = name.follows_space;
        }
        self.spend(body.len() + 1, &name)?;
        self.disabled[id] = true;
        self.frames.push(Frame { tokens: body.into_iter(), kind: FrameKind::Expansion(id) });
        Ok(true)
    }

    /// A new group for the text from `first` to `last`.
    pub(super) fn group(&mut self, first: &Token, last: &Token, called: Option<MacroId>) -> GroupId {
        let groups = &mut self.unit.groups;
        let parent = common_ancestor(groups, first.group, last.group);
        let (start, end) = (span_under(groups, parent, first), span_under(groups, parent, last));
        let span = if start.file == end.file && start.start <= end.end { start.to(end) } else { start };
        groups.push(Group { span, parent, called, depth: depth(groups, parent) + 1 })
    }

    /// The arguments of a call whose `(` has been read, and its `)`.
    fn arguments(&mut self, id: MacroId, name: &Token) -> Result<(Vec<Argument>, Token), Diagnostic> {
        let definition = &self.unit.macros[id];
        let (expected, variadic) = (definition.parameters.as_ref().map_or(0, Vec::len), definition.variadic);
        let (mut arguments, mut current, mut open) = (Vec::new(), Vec::new(), 0);
        let close = loop {
            let Some(mut token) = self.next_raw()? else {
                return Err(
                    self.error(name, format!("this call of macro `{}` is never closed", self.text(name)))
                );
            };
            self.expandable(&mut token);
            match self.text(&token) {
                ")" if open == 0 => break token,
                "," if open == 0 && !(variadic && arguments.len() + 1 == expected) => {
                    arguments.push(std::mem::take(&mut current));
                    continue;
                }
                "(" if open == limits::NESTING => return Err(self.error(&token, too_deep())),
                "(" => open += 1,
                ")" => open -= 1,
                _ => {}
            }
            current.push(token);
        };
        if expected > 0 || !current.is_empty() || !arguments.is_empty() {
            arguments.push(current);
        }
        if variadic && arguments.len() + 1 == expected {
            arguments.push(Vec::new());
        }
        if arguments.len() != expected {
            let (spelling, given) = (self.text(name), arguments.len());
            return Err(
                self.error(name, format!("macro `{spelling}` takes {expected} argument(s), not {given}"))
            );
        }
        self.spend(arguments.iter().map(Vec::len).sum(), name)?;
        Ok((arguments.into_iter().map(|written| Argument { written, expanded: None }).collect(), close))
    }

    fn substitute(
        &mut self,
        id: MacroId,
        call: GroupId,
        arguments: &mut [Argument],
    ) -> Result<Vec<Token>, Diagnostic> {
        let definition = self.unit.macros[id].clone();
        let (body, parameters) = (&definition.body, definition.parameters.as_deref().unwrap_or_default());
        let parameter =
            |at: usize| parameters.iter().position(|&name| Some(name) == body.get(at).map(|t| t.symbol));
        let mut output: Vec<Token> = Vec::with_capacity(body.len());
        // Whether a `##` has just been read, and whether its left operand had no tokens.
        let (mut pasting, mut left_is_empty) = (false, true);
        let mut at = 0;
        while at < body.len() {
            let token = Token { group: Some(call), starts_line: false, ..body[at] };
            let start = output.len();
            at += 1;
            match (self.text(&token), parameter(at - 1), parameter(at)) {
                ("##", ..) => {
                    pasting = true;
                    continue;
                }
                ("#", _, Some(index)) => {
                    let spelling = self.stringify(&arguments[index].written);
                    let whole = Token { span: token.span.to(body[at].span), ..token };
                    output.push(self.made_up(TokenKind::String, &spelling, whole));
                    at += 1;
                }
                (_, Some(index), _) => {
                    let argument = &mut arguments[index];
                    let is_operand = pasting || body.get(at).is_some_and(|next| self.text(next) == "##");
                    if !is_operand && argument.expanded.is_none() {
                        argument.expanded = Some(self.expand_all(argument.written.clone())?);
                    }
                    let tokens =
                        argument.expanded.as_ref().filter(|_| !is_operand).unwrap_or(&argument.written);
                    // GNU's `, ## __VA_ARGS__` drops the comma before no arguments, and pastes nothing.
                    let after_comma =
                        !left_is_empty && output.last().is_some_and(|last| self.text(last) == ",");
                    if pasting && after_comma && definition.variadic && index + 1 == parameters.len() {
                        pasting = false;
                        output.truncate(start - usize::from(tokens.is_empty()));
                    }
                    self.spend(tokens.len(), &token)?;
                    self.adopt(&token, tokens, &mut output);
                }
                _ => output.push(token),
            }
            let is_empty = output.len() <= start;
            if pasting && !left_is_empty && !is_empty {
                let right = output.remove(start);
                output[start - 1] = self.paste(output[start - 1], right, call)?;
            }
            left_is_empty = is_empty && (left_is_empty || !pasting);
            pasting = false;
        }
        Ok(output)
    }

    /// Appends an argument's tokens, moving their part of the expansion tree under this use of the parameter.
    fn adopt(&mut self, parameter: &Token, tokens: &[Token], output: &mut Vec<Token>) {
        let usage = self.group(parameter, parameter, None);
        let groups = &mut self.unit.groups;
        let mut moved = FxHashMap::default();
        for (index, token) in tokens.iter().enumerate() {
            let shared = common_ancestor(groups, token.group, Some(usage));
            let (mut chain, mut parent, mut next) = (Vec::new(), usage, token.group);
            while let Some(group) = next.filter(|_| next != shared) {
                if let Some(&copy) = moved.get(&group) {
                    parent = copy;
                    break;
                }
                chain.push(group);
                next = groups[group].parent;
            }
            for group in chain.into_iter().rev() {
                parent = groups.push(Group {
                    parent: Some(parent),
                    depth: groups[parent].depth + 1,
                    ..groups[group]
                });
                moved.insert(group, parent);
            }
            let follows_space = if index == 0 { parameter.follows_space } else { token.follows_space };
            output.push(Token { group: Some(parent), follows_space, ..*token });
        }
    }

    fn paste(&mut self, left: Token, right: Token, call: GroupId) -> Result<Token, Diagnostic> {
        let spelling = format!("{}{}", self.text(&left), self.text(&right));
        let [start, end] = [&left, &right].map(|token| span_under(&self.unit.groups, Some(call), token));
        let span = Span { end: end.end.max(start.end), ..start };
        self.spend(spelling.len(), &left)?;
        match lexer::lex(spelling.as_bytes(), 0, span.file, &mut self.unit.symbols).as_deref() {
            Ok([pasted]) => {
                Ok(self.made_up(pasted.kind, &spelling, Token { span, group: Some(call), ..left }))
            }
            _ => Err(self.error(&left, format!("`##` makes `{spelling}`, which is not one token"))),
        }
    }

    fn stringify(&mut self, tokens: &[Token]) -> String {
        let spelling = quote(&self.join(tokens));
        self.spent += spelling.len();
        spelling
    }

    /// The tokens' spellings, with one blank wherever there was white space.
    pub(super) fn join(&self, tokens: &[Token]) -> String {
        let mut text = String::new();
        for token in tokens {
            if token.follows_space && !text.is_empty() {
                text.push(' ');
            }
            text.push_str(self.text(token));
        }
        text
    }

    /// The tokens and the groups that have been handled.
    pub(super) fn work(&self) -> usize {
        self.spent + self.unit.groups.len()
    }

    /// Counts work against the limits on macro growth.
    pub(super) fn spend(&mut self, tokens: usize, at: &Token) -> Result<(), Diagnostic> {
        self.spent += tokens;
        let (subject, limit) = match self.work() {
            work if work > limits::TOKENS => ("the program", limits::TOKENS),
            work if work - self.work_before_call > limits::CALL_TOKENS => {
                ("one macro call", limits::CALL_TOKENS)
            }
            _ => return Ok(()),
        };
        Err(self
            .error(at, format!("{subject} expands past the limit of {} million tokens", limit / 1_000_000)))
    }
}

pub(crate) fn too_deep() -> String {
    format!("brackets nest deeper than the limit of {}", limits::NESTING)
}

fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
