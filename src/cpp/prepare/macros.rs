//! Writes out the macro calls that cannot be ported in the macro's own text.

use std::collections::{BTreeMap, BTreeSet};

use crate::cpp::plan::Plan;
use crate::dialect::Design;
use crate::preprocess::{Pragma, TokenId, Tokens, Unit};
use crate::source::Span;

pub(super) fn expand<'a>(design: &'a Design, calls: &BTreeSet<Span>) -> Plan<'a> {
    let (unit, mut plan) = (&design.unit, Plan::new(&design.unit));
    let mut expansions = BTreeMap::<Span, Tokens>::new();
    for token in
        unit.code().filter(|&token| unit[token].group.is_some() && calls.contains(&unit.use_site(token)))
    {
        let tokens = expansions.entry(unit.use_site(token)).or_insert(token.into());
        // A file that is included twice has the call twice.
        if tokens.last.next() == token {
            tokens.last = token;
        }
    }
    for (call, tokens) in expansions {
        plan.replace_span(call, laid_out(unit, call, tokens));
    }
    plan
}

fn is_from(unit: &Unit, call: Span, pragma: &Pragma) -> bool {
    let groups = std::iter::successors(pragma.string.and_then(|string| string.group), |&group| {
        unit.groups[group].parent
    });
    call.contains(groups.last().map_or(pragma.span, |outermost| unit.groups[outermost].span))
}

/// One statement on each line.
fn laid_out(unit: &Unit, call: Span, tokens: Tokens) -> String {
    let pragmas = |token: TokenId| {
        unit.pragmas[unit.pragmas_before(token)].iter().filter(|pragma| is_from(unit, call, pragma))
    };
    let (mut lines, mut start, mut depth, mut parentheses) = (Vec::new(), tokens.first, 0usize, 0usize);
    for token in tokens.iter() {
        lines.extend(
            pragmas(token).map(|pragma| {
                format!("{}_Pragma({:?})", "\t".repeat(depth), unit.expanded_text(pragma.tokens))
            }),
        );
        let word = unit.text(token);
        parentheses = (parentheses + usize::from(word == "(")).saturating_sub(usize::from(word == ")"));
        let next = if token == tokens.last { "" } else { unit.text(token.next()) };
        let ends_line = parentheses == 0
            && (matches!(word, ";" | "{") || (word == "}" && !matches!(next, ";" | "," | "else" | "while")));
        if ends_line || next.is_empty() || pragmas(token.next()).next().is_some() {
            depth = depth.saturating_sub(usize::from(unit.text(start) == "}"));
            lines.push("\t".repeat(depth) + &unit.expanded_text(Tokens::new(start, token)));
            depth += usize::from(word == "{");
            start = token.next();
        }
    }
    lines.extend(
        pragmas(tokens.last.next()).map(|pragma| format!("_Pragma({:?})", unit.expanded_text(pragma.tokens))),
    );
    lines.join("\n")
}
