//! Writes out the macro calls that cannot be changed in the macro's own text.

use std::collections::{BTreeMap, BTreeSet};

use super::Editor;
use crate::edit::Assumption;
use crate::edit::statements::pragma_span;
use crate::preprocess::{GroupId, TokenId, Tokens, Unit};
use crate::source::Span;

impl Editor<'_> {
    /// Replaces each of `calls` by what it expands to. Macros without parameters keep their names in that.
    pub fn write_out(&mut self, calls: &BTreeSet<Span>) {
        let unit = self.unit;
        let mut expansions = BTreeMap::<Span, Tokens>::new();
        for token in unit.code().filter(|&it| unit[it].group.is_some() && calls.contains(&unit.use_site(it)))
        {
            let tokens = expansions.entry(unit.use_site(token)).or_insert(token.into());
            // A file that is included twice has the call twice.
            if tokens.last.next() == token {
                tokens.last = token;
            }
        }
        for (call, tokens) in expansions {
            let pieces = pieces(unit, tokens);
            let spelled_out = pieces.iter().filter(|piece| piece.kept.is_none());
            let groups: BTreeSet<_> =
                spelled_out.flat_map(|piece| unit.groups_of(piece.tokens.first)).collect();
            self.assumptions.extend(groups.into_iter().filter_map(|group| {
                let called = unit.groups[group].called?;
                Some(match unit.macros[called].parameters {
                    Some(_) => Assumption::Definition(called),
                    None => Assumption::Expansion(tokens),
                })
            }));
            self.replace_span(call, laid_out(unit, call, &pieces));
        }
    }
}

/// One token, or all the tokens of a macro that keeps its name.
struct Piece {
    tokens: Tokens,
    kept: Option<GroupId>,
}

impl Piece {
    fn word<'a>(&self, unit: &'a Unit) -> &'a str {
        let called = self.kept.and_then(|group| unit.groups[group].called);
        called.map_or(unit.text(self.tokens.first), |called| &unit.symbols[unit.macros[called].name])
    }
}

fn pieces(unit: &Unit, tokens: Tokens) -> Vec<Piece> {
    let is_kept = |&group: &GroupId| {
        let definition = unit.groups[group].called.map(|called| &unit.macros[called]);
        unit.groups[group].parent.is_some() && definition.is_some_and(|it| it.parameters.is_none())
    };
    let mut pieces: Vec<Piece> = Vec::new();
    for token in tokens.iter() {
        // A pragma that such a macro gives would be written twice.
        let kept =
            unit.groups_of(token).filter(is_kept).last().filter(|&group| !gives_pragma(unit, group, token));
        match pieces.last_mut() {
            Some(last) if kept.is_some() && last.kept == kept => last.tokens.last = token,
            _ => pieces.push(Piece { tokens: token.into(), kept }),
        }
    }
    pieces
}

/// Whether a pragma comes from the expansion `group`, which holds `token`.
fn gives_pragma(unit: &Unit, group: GroupId, token: TokenId) -> bool {
    let tokens = unit.tokens_of(group, token);
    let near = unit.pragmas_before(tokens.first).start..unit.pragmas_before(tokens.last.next()).end;
    unit.pragmas[near].iter().any(|pragma| unit.groups_of(pragma.tokens.first).any(|it| it == group))
}

/// One statement on each line.
fn laid_out(unit: &Unit, call: Span, pieces: &[Piece]) -> String {
    let pragmas = |token: TokenId| {
        let own = unit.pragmas_before(token).filter(move |&index| call.contains(pragma_span(unit, index)));
        own.map(|index| format!("_Pragma({:?})", pragma_text(unit, unit.pragmas[index].tokens)))
    };
    let (mut lines, mut start, mut depth, mut parentheses) = (Vec::new(), 0, 0usize, 0usize);
    for (at, piece) in pieces.iter().enumerate() {
        lines.extend(pragmas(piece.tokens.first).map(|pragma| "\t".repeat(depth) + &pragma));
        let (word, next) = (piece.word(unit), pieces.get(at + 1).map_or("", |next| next.word(unit)));
        parentheses = (parentheses + usize::from(word == "(")).saturating_sub(usize::from(word == ")"));
        let ends_line = parentheses == 0
            && (matches!(word, ";" | "{") || (word == "}" && !matches!(next, ";" | "," | "else" | "while")));
        if ends_line || next.is_empty() || pragmas(piece.tokens.last.next()).next().is_some() {
            depth = depth.saturating_sub(usize::from(pieces[start].word(unit) == "}"));
            lines.push("\t".repeat(depth) + &spelled(unit, &pieces[start..=at]));
            depth += usize::from(word == "{");
            start = at + 1;
        }
    }
    lines.extend(pieces.last().into_iter().flat_map(|last| pragmas(last.tokens.last.next())));
    lines.join("\n")
}

/// The words of a pragma, with the macros that its own string names.
fn pragma_text(unit: &Unit, tokens: Tokens) -> String {
    spelled(unit, &pieces(unit, tokens))
}

fn spelled(unit: &Unit, pieces: &[Piece]) -> String {
    let mut text = String::new();
    for run in pieces.chunk_by(|first, second| first.kept.is_none() && second.kept.is_none()) {
        let words = match run[0].kept {
            Some(_) => run[0].word(unit).to_owned(),
            None => unit.expanded_text(run[0].tokens.to(run[run.len() - 1].tokens)),
        };
        let is_joined =
            text.is_empty() || text.ends_with(['(', '[']) || words.starts_with([')', ']', ',', ';']);
        text.extend([if is_joined { "" } else { " " }, &words]);
    }
    text
}
