use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::edit::{Code, Text, layout, unused_name};
use crate::finding::Fidelity::Exact;
use crate::preprocess::Unit;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::source::Edit;

pub(super) const RULE: Rule = Rule {
    name: "variadic-macro",
    explanation: "\
Gives a variadic macro a fixed number of parameters, since Xilinx's OpenCL compiler refuses `...`.

If its calls have different numbers of arguments, it is defined once for each number. This reaches every branch.

```c
// Intel
#define LOG(...) printf(__VA_ARGS__)
LOG(\"start\"); LOG(\"%d\", n);

// Xilinx
#define LOG(arg1) printf(arg1)
#define LOG_2(arg1, arg2) printf(arg1, arg2)
LOG(\"start\"); LOG_2(\"%d\", n);
```",
    apply,
};

/// A `#define` with `...`, as positions of tokens.
struct Definition {
    line: Range<usize>,
    /// The parameters before the variadic one.
    fixed: Vec<Range<usize>>,
    /// `__VA_ARGS__`, or the name before the dots.
    rest: String,
    body: Range<usize>,
}

impl Definition {
    fn ending_at(text: &Text, dots: usize) -> Option<Definition> {
        let line = text.directive_around(dots).filter(|line| text.word(line.start + 1) == "define")?;
        let open = line.start + 3;
        (text.partner(open) == Some(dots + 1) && !text.tokens[open].follows_space).then_some(())?;
        let mut fixed = text.arguments(open)?;
        let last = fixed.pop()?;
        let rest = if last.len() > 1 { text.word(last.start) } else { "__VA_ARGS__" };
        Some(Definition { body: dots + 2..line.end, line, fixed, rest: rest.into() })
    }

    /// The definition of `name` for calls with this many arguments.
    fn with_arguments(&self, unit: &Unit, text: &Text, name: &str, count: usize) -> Code {
        let added =
            Vec::from_iter((self.fixed.len()..count).map(|at| unused_name(unit, &format!("arg{}", at + 1))));
        let is_rest = |at: usize| self.body.contains(&at) && text.word(at) == self.rest;
        let mut body = String::new();
        for at in self.body.clone() {
            let word = match text.word(at) {
                // GNU's `, ## __VA_ARGS__` loses its comma where there are no more arguments.
                "," if added.is_empty() && text.word(at + 1) == "##" && is_rest(at + 2) => continue,
                "##" if is_rest(at + 1) && (added.is_empty() || text.word_before(at, 1) == ",") => continue,
                "##" if added.is_empty() && is_rest(at - 1) => continue,
                "#" if is_rest(at + 1) => continue,
                _ if is_rest(at) && text.word_before(at, 1) == "#" && added.is_empty() => "\"\"".into(),
                _ if is_rest(at) && text.word_before(at, 1) == "#" => format!("#{}", added.join(" \", \" #")),
                _ if is_rest(at) => added.join(", "),
                word => word.into(),
            };
            let is_apart =
                text.tokens[at].follows_space || is_rest(at) && text.word_before(at, 1).starts_with('#');
            body += if is_apart && !body.is_empty() && !word.is_empty() { " " } else { "" };
            body += &word;
        }
        let fixed = self.fixed.iter().map(|it| text.word(it.start));
        Code::define(name, Some(&Vec::from_iter(fixed.chain(added.iter().map(String::as_str)))), body)
    }
}

fn apply(rw: &mut Rewriter) {
    if rw.design.unit.symbols.find("...").is_none() {
        return;
    }
    let (text, mut by_name) = (rw.text(), BTreeMap::<_, Vec<_>>::new());
    for definition in
        text.positions(|word| word == "...").filter_map(|dots| Definition::ending_at(&text, dots))
    {
        by_name.entry(text.word(definition.line.start + 2)).or_default().push(definition);
    }
    let rests = BTreeSet::from_iter(by_name.values().flatten().map(|it| &it.rest[..]));
    for (name, definitions) in &by_name {
        fix_arity(rw, &text, name, definitions, &rests);
    }
}

/// None if its calls cannot be counted, now or ever. The rules of the target report what is left.
fn fix_arity(
    rw: &mut Rewriter,
    text: &Text,
    name: &str,
    definitions: &[Definition],
    rests: &BTreeSet<&str>,
) -> Option<()> {
    let (unit, least) = (&rw.design.unit, definitions.iter().map(|it| it.fixed.len()).max()?);
    let (mut calls, mut defined) = (BTreeMap::<usize, Vec<usize>>::new(), 0);
    for at in text.positions(|word| word == name) {
        match text.word_before(at, 1) {
            "define" => defined += 1,
            "undef" | "ifdef" | "ifndef" | "defined" => {}
            "(" if text.word_before(at, 2) == "defined" => {}
            _ => {
                let close = text.partner(at + 1).filter(|_| text.word(at + 1) == "(")?;
                // A macro that hands its own arguments on gets its turn first.
                let is_in_variadic =
                    text.directive_around(at).is_some_and(|mut line| line.any(|it| text.word(it) == "..."));
                (!is_in_variadic || (at..close).all(|it| !rests.contains(text.word(it)))).then_some(())?;
                let count = text.arguments(at + 1)?.len() + usize::from(text.word_before(close, 1) == ",");
                calls.entry(count.max(least)).or_default().push(at);
            }
        }
    }
    // Another definition of the name would not be there for the calls that are renamed.
    (calls.len() < 2 || defined == definitions.len()).then_some(())?;
    let first = calls.keys().next().copied().unwrap_or(least + 1);
    calls.entry(first).or_default();
    let name_for = |count: usize| {
        if count == first { name.into() } else { unused_name(unit, &format!("{name}_{count}")) }
    };
    let renamed = calls.iter().skip(1).flat_map(|(&count, all)| all.iter().map(move |&at| (at, count)));
    let mut edits =
        Vec::from_iter(renamed.map(|(at, count)| Edit::replace(text.tokens[at].span, name_for(count))));
    for definition in definitions {
        let code: Code = calls
            .keys()
            .map(|&count| definition.with_arguments(unit, text, &name_for(count), count))
            .collect();
        let span = text.span(definition.line.clone());
        edits.push(Edit::replace(span, layout::fitted(unit, span, code)));
    }
    let at = text.tokens[definitions[0].line.start + 2].span;
    // Where two macros change one line, the second waits for the next round.
    (!rw.is_switched_off(at) && rw.make(edits)).then_some(())?;
    rw.report(Report::new(at, Exact, format!("`{name}` got a fixed number of parameters, as Xilinx needs")));
    Some(())
}
