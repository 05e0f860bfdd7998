//! Channel and pipe built-ins whose names come through macros.

use std::collections::BTreeSet;

use super::macros::expansion;
use super::site::{Call, has_calls, is_parameter, op_named, op_of};
use crate::dialect::Target;
use crate::edit::{Assumption, Text, layout};
use crate::finding::Fidelity;
use crate::preprocess::{Macro, TokenId, Unit};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::ExprId;
use crate::source::{Edit, Span};

pub(super) const RULE: Rule = Rule {
    name: "channel-alias",
    explanation: "\
Writes a channel built-in's own name where a macro stands for it.

The call that replaces it has other arguments, so the macro could not be kept. If `#if` chooses between
different built-ins for one macro, a guard stops the other builds.

```c
#define put write_channel_intel
put(out, x);
```

```c
write_channel_intel(out, x);
```",
    apply: |rewriter| {
        if has_calls(&rewriter.design.unit) {
            let (design, text) = (rewriter.design, rewriter.text());
            design
                .exprs
                .ids()
                .filter(|&expr| op_of(design, expr).is_some())
                .for_each(|call| name_plainly(rewriter, &text, call));
        }
    },
};

/// Its own pass follows that of [`RULE`], since any branch may use an alias until then.
pub(super) const CLEARING: Rule = Rule { apply: remove_aliases, ..RULE };

fn name_plainly(rewriter: &mut Rewriter, text: &Text, call: ExprId) {
    let (design, unit) = (rewriter.design, &rewriter.design.unit);
    let (tokens, name) = (design[call].tokens, unit.text(design[call].tokens.first));
    let at = rewriter.locate(tokens);
    // A C++ kernel gets a port for each channel that it uses now, so a macro may not choose another.
    if rewriter.target() == Target::VitisCpp
        && let Some(operand) = design[call].kind.operands().next()
    {
        let channel = design[design.subscripts(operand).0].tokens.first;
        rewriter.guard(at, "the streams of its kernel", &definitions_within(unit, channel, tokens.last));
    }
    let whole = unit.spelled(tokens);
    let written = whole.and_then(|whole| {
        let span = unit.written_within(tokens.first, whole).unwrap_or(unit[tokens.first].span);
        let call = Call::at(text, text.position(span.after()).checked_sub(1)?)?;
        (whole.before() == span.before() && call.span(text).after() == whole.after()).then_some(span)
    });
    let Some(span) = written else {
        let ends = [tokens.first, tokens.last].into_iter().filter(|&end| unit[end].group.is_some());
        if rewriter.counts(at) {
            rewriter.write_out(&ends.map(|end| unit.use_site(end)).collect::<BTreeSet<_>>());
        }
        return;
    };
    if unit.sources.text(span) == name.as_bytes() {
        return;
    }
    let report = Report::new(at, Fidelity::Exact, format!("this call now names `{name}` itself"));
    let is_open = |around: &Macro| {
        (text.position(span)..text.position(span.after()))
            .any(|word| is_parameter(unit, around, text.word(word)))
    };
    if let Some(id) = unit.macro_around(span).filter(|&id| is_open(&unit.macros[id])) {
        // Each use of the macro around it chooses its own built-in.
        let own = unit.groups_of(tokens.last).map(|it| unit.groups[it]).find(|it| it.called == Some(id));
        let edit = own.and_then(|own| expansion(unit, text, &unit.macros[id], own.span));
        if edit
            .is_some_and(|edit| (rewriter.counts(at) || rewriter.counts(span)) && rewriter.make(vec![edit]))
        {
            rewriter.report(report);
        }
    } else if rewriter.change(report, vec![Edit::replace(span, name)]) && has_rival(text, span, name) {
        rewriter.guard(at, "a channel call", &definitions_within(unit, tokens.first, tokens.last));
    }
}

/// That the macros which give `token`, inside the call that ends at `close`, keep their definitions.
pub(super) fn definitions_within(unit: &Unit, token: TokenId, close: TokenId) -> Vec<Assumption> {
    let inner = unit.groups_of(token).take_while(|&group| !unit.groups_of(close).any(|it| it == group));
    inner.filter_map(|group| unit.groups[group].called).map(Assumption::Definition).collect()
}

/// Whether the alias at `span` may stand for another operation than `name` in some branch.
fn has_rival(text: &Text, span: Span, name: &str) -> bool {
    let alias = text.word(text.position(span));
    let mut definitions =
        text.positions(|word| word == alias).filter(|&at| text.word_before(at, 1) == "define");
    definitions.any(|at| op_named(text.word(at + 1)) != op_named(name))
}

/// Removes the macros that name a built-in and do not call it, since they have no uses left.
fn remove_aliases(rewriter: &mut Rewriter) {
    let unit = &rewriter.design.unit;
    let used: BTreeSet<_> = unit.groups.values().filter_map(|group| group.called).collect();
    for (id, alias) in unit.macros.iter().filter(|(_, it)| !unit.sources[it.directive.file].built_in) {
        let words = || alias.body.iter().map(|token| &unit.symbols[token.symbol]);
        let mut pairs = words().zip(words().skip(1).chain([""]));
        if !used.contains(&id) && pairs.any(|(word, next)| next != "(" && op_named(word).is_some()) {
            let message =
                format!("`{}` only renamed a built-in, whose calls are ported", &unit.symbols[alias.name]);
            let report = Report::new(alias.directive, Fidelity::Exact, message);
            rewriter.change(report, vec![layout::remove(unit, alias.directive)]);
        }
    }
}
