//! The names of pipes.

use rustc_hash::FxHashMap;

use super::declared;
use super::family::{Remembered, separator};
use super::site::is_parameter;
use crate::dialect::Target;
use crate::dialect::graph::PipeNames;
use crate::edit::{Text, layout};
use crate::finding::Fidelity;
use crate::preprocess::Unit;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::source::{Edit, Span};

pub(super) const RULE: Rule = Rule {
    name: "pipe-name",
    explanation: "\
Gives each pipe a name that Xilinx allows, and the channel its own name back.

A pipe's name must be in lower case. If that form, or the name of one of an array's elements, is taken already,
it gets `_pipe` added. The name changes in every branch and macro.

```c
channel int ToFilter;
```

```c
pipe int tofilter ...; /* hlsport: channel ToFilter */
```",
    apply: |rewriter| {
        if rewriter.design.channels().next().is_some() {
            if rewriter.target() == Target::Intel { restore(rewriter) } else { legalize(rewriter) }
        }
    },
};

fn legalize(rewriter: &mut Rewriter) {
    let design = rewriter.design;
    let names = PipeNames::of(design);
    let changed = declared(design, "channel")
        .filter_map(|(id, var)| Some((id, names.stem(id).filter(|&it| it != var.name)?)));
    let changed: Vec<_> = changed.collect();
    let Some(words) = (!changed.is_empty()).then(|| Words::of(rewriter)) else { return };
    for (id, stem) in changed {
        let (name, at) = (&design[id].name, rewriter.locate(design[id].name_token));
        let Some(edits) = words.rename(&design.unit, name, stem) else {
            let message = format!(
                "`{name}` is no name for a pipe, and it comes from `-D` or `##`, so it cannot be changed"
            );
            rewriter.report(Report::new(at, Fidelity::Manual, message).help(format!("call it `{stem}`")));
            continue;
        };
        let report =
            Report::new(at, Fidelity::Exact, format!("`{name}` is now `{stem}`, which a pipe may be called"));
        let comment =
            Remembered { name: Some(name.clone()), ..Remembered::default() }.comment().unwrap_or_default();
        let edit = Edit::insert_after(separator(design, id), format!(" {comment}"));
        // In an inactive reading, the comment is only missing if the declaration is new.
        if rewriter.change(report.clone(), edits) {
            rewriter.change(report, vec![edit]);
        }
    }
}

fn restore(rewriter: &mut Rewriter) {
    let (design, unit) = (rewriter.design, &rewriter.design.unit);
    let marks = rewriter.marks();
    let changed: Vec<_> = declared(design, "channel")
        .filter_map(|(id, var)| Some((var, Remembered::of(design, &marks, id)?)))
        .collect();
    let Some(words) = (!changed.is_empty()).then(|| Words::of(rewriter)) else { return };
    for (var, (remembered, mark)) in changed {
        let former = remembered.name.filter(|name| unit.symbols.find(name).is_none());
        let mut edits =
            former.as_ref().and_then(|name| words.rename(unit, &var.name, name)).unwrap_or_default();
        let message = match former.filter(|_| !edits.is_empty()) {
            Some(name) => format!("`{}` is `{name}` again", var.name),
            None => format!("`{}` keeps this name, since its former one is taken", var.name),
        };
        edits.push(layout::remove(unit, mark));
        rewriter.change(Report::new(rewriter.locate(var.name_token), Fidelity::Exact, message), edits);
    }
}

/// Where the channels' names stand. The new name is nowhere in the program, so changing every
/// word with the old spelling keeps the meaning, whatever each one names.
struct Words {
    text: std::rc::Rc<Text>,
    /// Each is one token, or a row of them with `##` between.
    places: FxHashMap<String, Vec<Span>>,
}

impl Words {
    fn of(rewriter: &Rewriter) -> Self {
        let (design, unit, text) = (rewriter.design, &rewriter.design.unit, rewriter.text());
        let mut places: FxHashMap<_, Vec<_>> =
            design.channels().map(|(_, var)| (var.name.clone(), Vec::new())).collect();
        for at in 0..text.tokens.len() {
            if let Some(places) = places.get_mut(text.word(at))
                && text.directive_around(at).is_none_or(|line| text.word(line.start + 1) != "include")
            {
                places.push(text.tokens[at].span);
            }
        }
        for token in unit.code().filter(|&it| unit[it].synthetic || unit.sources[unit[it].span.file].built_in)
        {
            if let Some(places) =
                places.get_mut(unit.text(token)).filter(|it| !it.contains(&unit[token].span))
            {
                places.push(unit[token].span);
            }
        }
        Self { text, places }
    }

    fn rename(&self, unit: &Unit, old: &str, new: &str) -> Option<Vec<Edit>> {
        let mut edits = Vec::new();
        for &span in self.places.get(old)? {
            if unit.sources[span.file].built_in {
                return None;
            } else if unit.sources.text(span) == old.as_bytes() {
                edits.push(Edit::replace(span, new));
            } else {
                edits.extend(self.rename_pasted(unit, span, old, new)?);
            }
        }
        Some(edits)
    }

    /// Changes the case of the parts that the macro itself supplies, if that is all that differs.
    fn rename_pasted(&self, unit: &Unit, span: Span, old: &str, new: &str) -> Option<Vec<Edit>> {
        let around = &unit.macros[unit.macro_around(span).filter(|_| old.eq_ignore_ascii_case(new))?];
        let (mut edits, mut made, mut searched) = (Vec::new(), old.to_owned(), 0);
        for at in self.text.position(span)..self.text.position(span.after()) {
            let part = self.text.word(at);
            if part != "##" && !is_parameter(unit, around, part) {
                let start = searched + old[searched..].find(part)?;
                searched = start + part.len();
                made.replace_range(start..searched, &new[start..searched]);
                edits.push(Edit::replace(self.text.tokens[at].span, &new[start..searched]));
            }
        }
        (made == new).then_some(edits)
    }
}
