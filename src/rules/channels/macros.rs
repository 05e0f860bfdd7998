//! Macros that are handed an element of an array of channels.

use super::calls::{element_argument, has_hidden_indexes};
use super::site::{self, Call, INTEL_OPS, op_of};
use crate::edit::{Assumption, Text, line_of};
use crate::finding::Fidelity;
use crate::preprocess::{Macro, Unit};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::source::{Edit, Edits, Span};

pub(super) const RULE: Rule = Rule {
    name: "channel-macro",
    explanation: "\
Writes out a use of a macro whose channel argument has no name as a pipe.

A macro that takes a channel is ported once, by pasting the name to that of an accessor. That cannot work for an
element with a computed index, or for an argument that is a macro itself. Only those uses are expanded, by one level.

```c
#define SEND(c, v) write_channel_intel(c, v)
SEND(lanes[i], x);
```

```c
#define SEND(c, v) write_pipe_##c(v)
write_pipe_lanes(i, x);
```",
    apply: expand_uses,
};

fn expand_uses(rewriter: &mut Rewriter) {
    let (design, unit) = (rewriter.design, &rewriter.design.unit);
    let is_in_macro = |call| op_of(design, call).is_some() && unit[design[call].tokens.last].group.is_some();
    if !design.exprs.ids().any(is_in_macro) {
        return;
    }
    let text = rewriter.text();
    // A use inside another one waits for the next pass.
    let mut made = Edits::default();
    for site in site::sites(rewriter, &text, |op| INTEL_OPS.contains(&op)) {
        let Some(id) = unit.macro_around(site.call.span(&text)).filter(|_| site.operand.is_open(unit, &text))
        else {
            continue;
        };
        let can_paste = site.operand.pasted_to(unit, &text, "").is_some();
        let has_no_name = |&&call: &&_| match can_paste {
            true => element_argument(design, &site, call).is_err(),
            false => has_hidden_indexes(design, &site, call),
        };
        for &call in site.uses.iter().filter(has_no_name) {
            let mut groups = unit.groups_of(design[call].tokens.last).map(|group| unit.groups[group]);
            let Some(span) = groups.find(|group| group.called == Some(id)).map(|group| group.span) else {
                continue;
            };
            let Some(edit) = expansion(unit, &text, &unit.macros[id], span) else { continue };
            if made.add(vec![edit.clone()]).is_ok() {
                let name = &unit.symbols[unit.macros[id].name];
                let message =
                    format!("this use of `{name}` is written out, since its channel has no name as a pipe");
                if rewriter.change(Report::new(span, Fidelity::Exact, message), vec![edit]) {
                    let at = rewriter.locate(design[call].tokens);
                    rewriter.guard(at, "a macro that was written out", &[Assumption::Definition(id)]);
                }
            }
        }
    }
}

/// The body of `definition` with the arguments of its use at `span`.
pub(super) fn expansion(unit: &Unit, text: &Text, definition: &Macro, span: Span) -> Option<Edit> {
    let call = Call::at(text, text.position(span)).filter(|call| call.span(text) == span)?;
    let parameters = definition.parameters.as_ref()?;
    let argument = |index: usize| {
        let last = if definition.variadic && index + 1 == parameters.len() {
            call.arguments.len().checked_sub(1)?
        } else {
            index
        };
        Some(line_of(unit, text.span(call.arguments.get(index)?.start..call.arguments[last].end)))
    };
    let (mut expanded, mut previous) = (String::new(), "##");
    for token in &definition.body {
        let word = &unit.symbols[token.symbol];
        if token.follows_space && word != "##" && !matches!(previous, "##" | "#") {
            expanded.push(' ');
        }
        match parameters.iter().position(|&parameter| parameter == token.symbol) {
            Some(index) if previous == "#" => expanded += &format!("{:?}", argument(index)?),
            Some(index) => {
                let argument = argument(index)?;
                // `-x` with `-1` for `x` must not become `--1`.
                let may_join = |letter: Option<char>| letter.is_some_and(|it| "+-&|*/<>=".contains(it));
                let gap = if may_join(expanded.chars().last()) && may_join(argument.chars().next()) {
                    " "
                } else {
                    ""
                };
                expanded += &format!("{gap}{argument}");
            }
            None if matches!(word, "#" | "##") => {}
            None => expanded += word,
        }
        previous = word;
    }
    Some(Edit::replace(span, expanded))
}
