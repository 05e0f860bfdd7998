//! The last word: no construct of the source vendor stays in a port unannounced.

use super::engine::{Rewritten, Rule, Switches};
use crate::dialect::{Dialect, vocabulary};
use crate::finding::{Fidelity, Finding};
use crate::preprocess::{Symbols, lex_file};
use crate::source::Level;

pub(super) const RULE: Rule = Rule {
    name: "leftover",
    explanation: "\
Reports each construct of the source vendor that no rule ported.

Each vendor's compiler ignores the other's pragmas without a word, and only warns of its attributes.
So every token of the port is scanned, in all branches and macro bodies, and what is left is `manual`.",
    apply: |_| {},
};

pub(super) fn scan(port: &mut Rewritten, source: Dialect) {
    let mut symbols = Symbols::default();
    let mut found = Vec::new();
    for (id, _) in port.input.sources.iter().filter(|(_, file)| !file.built_in) {
        let tokens = lex_file(&port.input.sources, id, &mut symbols).unwrap_or_default();
        for (token, _) in vocabulary::constructs(&tokens, &symbols).filter(|&(_, vendor)| vendor == source) {
            let place = port.original_place(token.span);
            let same_line =
                |other: &Finding| other.place.path == place.path && other.place.line == place.line;
            // A rule that declined has said why already.
            let has_declined =
                |other: &Finding| other.is_manual() || port.switches.is_off(other.rule, &other.place);
            if port.findings.iter().any(|other| same_line(other) && has_declined(other)) {
                continue;
            }
            if port.switches.is_off(RULE.name, &place) {
                found.push(Switches::finding(RULE.name, place));
            } else {
                let message = format!("{source}'s `{}` was not ported", &symbols[token.symbol]);
                found.push(Finding {
                    fidelity: Some(Fidelity::Manual),
                    ..Finding::new(RULE.name, Level::Error, place, message)
                });
            }
        }
    }
    port.findings.extend(found);
}
