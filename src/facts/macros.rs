//! Finds how the user spells a constant, in text that means the same throughout some scope.

use rustc_hash::{FxHashMap, FxHashSet};

use super::MacroName;
use crate::preprocess::{TokenId, TokenKind, Tokens, Unit, literal::Number};
use crate::sema::{ExprId, ExprKind, Program, Type};
use crate::source::Span;
use crate::source::text::{one_line, words};

/// Orders places as the preprocessor meets them: by the offsets of the `#include`s that lead to each.
fn reading_order(unit: &Unit, span: Span) -> Vec<u32> {
    if unit.sources[span.file].built_in {
        return Vec::new();
    }
    let includer = |inner: &Span| {
        let include =
            unit.includes.iter().find(|include| include.file == inner.file && inner.file != unit.main);
        include.map(|include| include.directive)
    };
    let mut offsets: Vec<_> = std::iter::successors(Some(span), includer).map(|span| span.start).collect();
    offsets.reverse();
    offsets
}

/// The names that a `#define` among these tokens gives a meaning.
pub fn macros_defined_in(program: &Program, scope: Tokens) -> FxHashSet<&str> {
    let unit = &program.unit;
    let [start, end] = [scope.first, scope.last].map(|token| reading_order(unit, unit.use_site(token)));
    let inside =
        unit.macros.values().filter(|it| (&start..&end).contains(&&reading_order(unit, it.directive)));
    inside.map(|it| &unit.symbols[it.name]).collect()
}

pub struct MacroNames<'a> {
    program: &'a Program,
    /// Where the names must be valid.
    scope: Tokens,
    /// The macros that are defined before the scope and not again in it, with how often in all.
    steady: FxHashMap<&'a str, usize>,
}

impl<'a> MacroNames<'a> {
    pub fn within(program: &'a Program, scope: Tokens) -> Self {
        let unit = &program.unit;
        let [start, end] = [scope.first, scope.last].map(|token| reading_order(unit, unit.use_site(token)));
        let mut definitions: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for definition in unit.macros.values() {
            definitions
                .entry(&unit.symbols[definition.name])
                .or_default()
                .push(reading_order(unit, definition.directive));
        }
        definitions
            .retain(|_, places| places[0] < start && !places.iter().any(|it| (&start..&end).contains(&it)));
        Self {
            program,
            scope,
            steady: definitions.into_iter().map(|(name, all)| (name, all.len())).collect(),
        }
    }

    fn is_steady_macro(&self, word: &str, used_at: TokenId) -> bool {
        self.steady.get(word).is_some_and(|&definitions| definitions == 1 || self.scope.contains(used_at))
    }

    /// Whether `text` holds macros, and each means in all of the scope what it means at `used_at`.
    pub fn is_steady(&self, text: Span, used_at: TokenId) -> bool {
        let unit = &self.program.unit;
        let names = || words(unit.sources.text(text)).filter(|word| !word.starts_with(char::is_numeric));
        let has_parameter = || {
            let parameters = unit.macro_around(text).and_then(|id| unit.macros[id].parameters.as_deref());
            parameters
                .into_iter()
                .flatten()
                .any(|&parameter| names().any(|word| word == &unit.symbols[parameter]))
        };
        names().next().is_some()
            && names().all(|word| self.is_steady_macro(word, used_at))
            && !has_parameter()
    }

    /// Whether a type or an enumerator is declared where the start of the scope can see it.
    fn is_visible(&self, token: TokenId) -> bool {
        let (program, unit) = (self.program, &self.program.unit);
        let first = unit.code().find(|&other| unit[other].symbol == unit[token].symbol).unwrap_or(token);
        let is_elsewhere = program
            .functions
            .values()
            .any(|it| it.tokens.contains(first) && !it.tokens.contains(self.scope.first));
        Type::built_in(unit.text(token)).is_some()
            || matches!(unit.text(token), "sizeof" | "unsigned" | "signed")
            || (first < self.scope.first && !is_elsewhere)
    }

    /// The one name that stands for a constant expression, or with `as_text` any text of macros and numbers.
    pub fn of(&self, expr: ExprId, as_text: bool) -> Option<MacroName> {
        let (program, unit, node) = (self.program, &self.program.unit, &self.program[expr]);
        let is_word = |span: Span| crate::source::text::is_word(unit.sources.text(span));
        let (tokens, span) = (0..=u32::from(node.parentheses))
            .rev()
            .find_map(|pairs| {
                let tokens =
                    Tokens::new(TokenId(node.tokens.first.0 - pairs), TokenId(node.tokens.last.0 + pairs));
                let fits = |&span: &Span| (as_text || is_word(span)) && self.is_steady(span, tokens.first);
                Some((tokens, unit.spans(tokens).filter(fits).last()?))
            })
            .or_else(|| {
                let is_enumerator = matches!(node.kind, ExprKind::Integer(_))
                    && node.tokens.first == node.tokens.last
                    && unit[node.tokens.first].kind == TokenKind::Identifier;
                Some((node.tokens, unit.spelled(node.tokens).filter(|_| is_enumerator)?))
            })?;
        let value = program.constant_integer(expr)?;
        let identifiers: Vec<_> =
            tokens.iter().filter(|&token| unit[token].kind == TokenKind::Identifier).collect();
        let is_constant_in_c =
            |part: ExprId| !matches!(program[part].kind, ExprKind::Var(_) | ExprKind::Builtin { .. });
        if !program.subexprs(expr).all(is_constant_in_c) || !identifiers.iter().all(|&it| self.is_visible(it))
        {
            return None;
        }
        let is_float = |token| unit[token].kind == TokenKind::Number && !is_whole_number(unit, token);
        let text = one_line(unit.sources.text(span));
        let is_operand = tokens.first == tokens.last || tokens != node.tokens;
        Some(MacroName {
            text: if is_operand { text } else { format!("({text})") },
            value,
            suits_preprocessor: identifiers.is_empty() && !tokens.iter().any(is_float),
        })
    }
}

fn is_whole_number(unit: &Unit, token: TokenId) -> bool {
    unit[token].kind == TokenKind::Number
        && matches!(Number::parse(unit.text(token)), Some(Number::Integer { .. }))
}
