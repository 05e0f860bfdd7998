//! Copies the user's text, with some of its tokens replaced.
//!
//! One template gives many functions, each with changes of its own, so the port is made of copies. A macro
//! call is copied as it is written unless a change falls inside it. Then it is written out.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::directives::Directives;
use super::text::{self, GONE, GONE_WITH_COMMENTS, from_bytes};
use crate::edit::portable_span;
use crate::preprocess::{MacroId, TokenId, TokenKind, Tokens, Unit};
use crate::sema::Program;
use crate::source::Span;
use crate::source::text::lexemes;

/// The macros of C's headers that OpenCL C has too, with the same types and values.
const SHARED_MACROS: &str = "CHAR_BIT CHAR_MAX CHAR_MIN SCHAR_MAX SCHAR_MIN UCHAR_MAX SHRT_MAX SHRT_MIN USHRT_MAX \
    INT_MAX INT_MIN UINT_MAX LONG_MAX LONG_MIN ULONG_MAX FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX DBL_MIN DBL_EPSILON \
    M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI M_2_SQRTPI M_SQRT2 M_SQRT1_2";

/// New text for runs of tokens, by the first of each. The runs do not overlap.
#[derive(Default)]
pub(super) struct Replacements(BTreeMap<TokenId, (TokenId, String)>);

impl Replacements {
    pub fn add(&mut self, tokens: impl Into<Tokens>, text: impl ToString) {
        let tokens = tokens.into();
        self.0.insert(tokens.first, (tokens.last, text.to_string()));
    }
}

pub(super) struct Copier<'a> {
    program: &'a Program,
    unit: &'a Unit,
    pub directives: Directives,
    /// The macros that mean something else in the port, or not the same everywhere in it.
    unportable: FxHashSet<MacroId>,
}

impl<'a> Copier<'a> {
    pub fn new(program: &'a Program, directives: Directives) -> Self {
        let unit = &program.unit;
        let mut bodies = FxHashMap::<_, FxHashSet<Vec<_>>>::default();
        for definition in unit.macros.values() {
            let body = definition.body.iter().map(|token| token.symbol).collect();
            bodies.entry(definition.name).or_default().insert(body);
        }
        let is_unportable = |&id: &MacroId| {
            let definition = &unit.macros[id];
            if unit.is_predefined(id)
                || program.cpp.own_header.is_some_and(|it| it.contains(definition.directive))
            {
                return !SHARED_MACROS.split(' ').any(|name| name == &unit.symbols[definition.name]);
            }
            directives.capturing.contains(&unit.symbols[definition.name])
                || bodies[&definition.name].len() > 1
                || !unit.defined.contains_key(&definition.name)
                || definition.body.iter().any(|token| &unit.symbols[token.symbol] == "_Pragma")
        };
        let unportable = unit.macros.ids().filter(is_unportable).collect();
        Self { program, unit, directives, unportable }
    }

    pub fn is_users(&self, token: TokenId) -> bool {
        !self.program.is_in_library(self.unit.use_site(token))
    }

    /// Whether `token` comes from a macro that a build can change, and that a guard can name.
    pub fn is_from_setting(&self, token: TokenId) -> bool {
        let unit = self.unit;
        let called = unit.groups_of(token).filter_map(|group| unit.groups[group].called);
        let settings = called.filter(|&id| unit.macros[id].parameters.is_none() && !unit.is_predefined(id));
        settings.last().is_some_and(|id| !self.unportable.contains(&id))
    }

    /// Whether `name` is a macro that the port has too, and that stands for a number.
    pub fn is_portable_number(&self, name: &str) -> bool {
        let unit = self.unit;
        let (mut pending, mut seen) = (vec![name], FxHashSet::default());
        while let Some(name) = pending.pop() {
            let Some(id) = unit.macro_named(name).filter(|id| !self.unportable.contains(id)) else {
                return false;
            };
            let inner = unit.macros[id].body.iter().filter(|token| token.kind == TokenKind::Identifier);
            pending.extend(
                inner.filter(|token| seen.insert(token.symbol)).map(|token| &unit.symbols[token.symbol]),
            );
        }
        true
    }

    /// The indentation of the line on which `token` stands.
    pub fn indentation(&self, token: TokenId) -> String {
        let site = self.unit.use_site(token);
        from_bytes(self.unit.sources[site.file].indentation(site.start))
    }

    pub fn starts_line(&self, token: TokenId) -> bool {
        let site = self.unit.use_site(token);
        (token.0 == 0 || self.unit.use_site(token.previous()) != site)
            && crate::edit::layout::starts_line(self.unit, site)
    }

    /// `kept` gains the tokens whose macros stay as they are written.
    pub fn copy(&self, tokens: Tokens, replacements: &Replacements, kept: &mut FxHashSet<TokenId>) -> String {
        let (mut copy, mut token) = (String::new(), tokens.first);
        while token <= tokens.last {
            if token > tokens.first {
                copy += &self.gap_before(token);
            }
            let next_change = replacements.0.range(token..).next();
            let room = next_change.map_or(tokens.last.next(), |(&first, _)| first.min(tokens.last.next()));
            let last = match (next_change, self.call_at(token, room)) {
                (Some((&first, (last, text))), _) if first == token => {
                    copy += &self.lost_comments(Tokens::new(first, *last), text);
                    copy += text;
                    *last
                }
                (_, Some((call, span))) => {
                    copy += &from_bytes(self.unit.sources.text(span));
                    kept.extend(call.iter());
                    call.last
                }
                _ => {
                    copy += &from_bytes(self.unit.text(token));
                    token
                }
            };
            token = last.next();
        }
        copy
    }

    /// The largest macro call that starts at `token`, ends before `limit` and can be copied as it is written.
    fn call_at(&self, token: TokenId, limit: TokenId) -> Option<(Tokens, Span)> {
        let unit = self.unit;
        let is_inside = |group, other: TokenId| unit.groups_of(other).any(|own| own == group);
        let opened =
            unit.groups_of(token).take_while(|&group| token.0 == 0 || !is_inside(group, token.previous()));
        let calls: Vec<_> = opened.filter(|&group| unit.groups[group].called.is_some()).collect();
        calls.into_iter().rev().find_map(|group| {
            let call = Some(unit.tokens_of(group, token)).filter(|call| call.last < limit)?;
            let around = unit.groups[group].parent;
            let is_portable = |token| {
                let inside = unit.groups_of(token).take_while(|&inner| Some(inner) != around);
                inside.filter_map(|inner| unit.groups[inner].called).all(|id| !self.unportable.contains(&id))
            };
            // A call in the body of another macro may pass on that one's parameters.
            let span = unit.groups[group].span;
            let name = &unit.symbols[unit.macros[unit.groups[group].called?].name];
            let stands_alone =
                portable_span(unit, call) == Some(span) || unit.sources.text(span) == name.as_bytes();
            (stands_alone && call.iter().all(is_portable)).then_some((call, span))
        })
    }

    /// The blanks and comments between `token` and the one before it.
    fn gap_before(&self, token: TokenId) -> String {
        let unit = self.unit;
        let (before, after) = (unit.use_site(token.previous()), unit.use_site(token));
        if before.file != after.file {
            return "\n".into();
        }
        let is_word = |token| unit[token].kind != TokenKind::Punctuator;
        if before.end <= after.start && self.is_users(token) {
            let gap = self.comments_in(before.after().to(after.before()));
            let would_join = gap.is_empty() && is_word(token) && is_word(token.previous());
            return if would_join { " ".into() } else { gap };
        }
        let is_adjacent = unit[token.previous()].span.after() == unit[token].span.before();
        let is_tight = matches!(unit.text(token.previous()), "(" | "[")
            || matches!(unit.text(token), ")" | "]" | "[" | "," | ";");
        if is_adjacent || is_tight { String::new() } else { " ".into() }
    }

    /// The blanks and comments of `span`, without those of directives and skipped arms.
    pub fn comments_in(&self, span: Span) -> String {
        let (mut comments, mut rest) = (String::new(), span);
        for (directive, _) in self.directives.fates.range(span.before()..span.after()) {
            comments += &text::without_code(self.unit.sources.text(rest.before().to(directive.before())));
            let ends_line = self.unit.sources.text(*directive).ends_with(b"\n");
            comments += &format!("{GONE}{}", if ends_line { "\n" } else { "" });
            rest.start = directive.end.min(span.end);
        }
        comments + &text::without_code(self.unit.sources.text(rest))
    }

    /// The comments among `tokens` that their `replacement` lacks.
    fn lost_comments(&self, tokens: Tokens, replacement: &str) -> String {
        let (first, last) = (self.unit.use_site(tokens.first), self.unit.use_site(tokens.last));
        if first.file != last.file || first.end > last.start || !self.is_users(tokens.first) {
            return String::new();
        }
        let inside = text::to_bytes(&self.comments_in(first.after().to(last.before())), "\n");
        let comments = lexemes(&inside).filter(|lexeme| text::is_comment(lexeme)).map(from_bytes);
        let lost =
            comments.filter(|comment| replacement != GONE_WITH_COMMENTS && !replacement.contains(comment));
        lost.map(|comment| match comment.strip_prefix("//") {
            Some(words) => format!("/* {} */ ", words.trim_ascii().replace("*/", "* /")),
            None => comment + " ",
        })
        .collect()
    }

    /// The lines of comments just above `token`. One that opens its file is about the file, and is none of them.
    pub fn comment_above(&self, token: TokenId) -> String {
        let site = self.unit.use_site(token);
        if !self.is_users(token) || !self.starts_line(token) {
            return String::new();
        }
        let file = &self.unit.sources[site.file];
        let previous = (token.0 > 0).then(|| self.unit.use_site(token.previous()));
        let start = previous.filter(|it| it.file == site.file && it.end <= site.start).map(|it| it.end);
        let from = start.unwrap_or(file.text_start() as u32);
        let above =
            self.comments_in(Span { start: from, end: file.line_start(site.start).max(from), ..site });
        let above = if start.is_some() { format!("{GONE}{above}") } else { above };
        match text::start_of_last_comments(&above) {
            0 => String::new(),
            at => above[at..].into(),
        }
    }

    /// The comment that follows `token` on its line, with the blanks before it.
    pub fn comment_beside(&self, token: TokenId) -> String {
        let site = self.unit.use_site(token);
        let end = self.unit.sources[site.file].line_end(site.end);
        let rest = self.unit.sources.text(Span { end, ..site.after() });
        let is_comment = self.is_users(token) && crate::source::text::is_only_comment(rest);
        if is_comment { from_bytes(rest.trim_ascii_end()) } else { String::new() }
    }
}
