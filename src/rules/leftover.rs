//! The last word: no construct of the source vendor stays in a port unannounced.

use super::engine::{Rewritten, Rule, Switches, vendor_branches};
use crate::dialect::{Design, vocabulary};
use crate::edit::Text;
use crate::edit::guard::is_dead;
use crate::finding::{Fidelity, Finding};
use crate::source::{Level, Span};

pub(super) const RULE: Rule = Rule {
    name: "leftover",
    explanation: "\
Reports each construct of the source vendor that no rule ported.

Each vendor's compiler ignores the other's pragmas without a word, and only warns of its attributes.
So every token of the port is scanned, in all branches and macro bodies, and what is left is `manual`.
Code that no flag can switch on, as under `#if 0`, is ported where that is possible and is never a finding.",
    apply: |_| {},
};

pub(super) fn scan(port: &mut Rewritten, ported: &Design) {
    let source = ported.dialect.other();
    let text = Text::of_files(&port.input.sources, port.input.sources.iter().map(|(id, _)| id));
    let dead = ported.unit.branches.iter().filter(|branch| is_dead(&ported.unit, branch));
    let foreign: Vec<_> = vendor_branches::foreign(ported).chain(dead).map(|branch| branch.body).collect();
    let mut found = Vec::new();
    for (token, _) in
        vocabulary::constructs(&text.tokens, &text.symbols).filter(|&(_, vendor)| vendor == source)
    {
        let place = port.original_place(token.span);
        if foreign.iter().any(|body| body.contains(token.span)) || port.is_declined_at(&place) {
            continue;
        }
        if port.switches.is_off(RULE.name, &place) {
            found.push(Switches::finding(RULE.name, place));
        } else {
            let message =
                format!("{source}'s `{}` was not ported", text.symbols[token.symbol].trim_matches('"'));
            let finding = Finding::new(RULE.name, Level::Error, place, message);
            found.push(Finding { fidelity: Some(Fidelity::Manual), ..finding }.help(why(ported, token.span)));
        }
    }
    port.findings.extend(found);
}

fn why(ported: &Design, span: Span) -> &'static str {
    let unit = &ported.unit;
    if !unit.files.contains(&span.file)
        || unit.branches.iter().any(|branch| !branch.taken && branch.body.contains(span))
    {
        "it is in a branch that does not parse when switched on; port again with the flags that it is built with"
    } else if unit.macro_around(span).is_some() {
        "it is in a macro that is unused, or whose uses need different text; write it out where it is used"
    } else {
        "the target has no counterpart for it in this place"
    }
}
