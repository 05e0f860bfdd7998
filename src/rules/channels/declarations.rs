//! Declarations of channels, of arrays of them, and of pipes.

use rustc_hash::FxHashMap;

use super::accessor::{Accessor, Pipes, Requests};
use super::depth::{self, Depth};
use super::family::{Family, Remembered, item_type, separator};
use super::{declared, extension, is_declared, paste, status};
use crate::dialect::graph::{Element, indexed_name};
use crate::dialect::{Design, Spelling, Target};
use crate::edit::guard::{self, Guard, branches_parting};
use crate::edit::{Assumption, Code, Declaration, Text, layout, line_of, suffixed};
use crate::finding::Fidelity;
use crate::preprocess::{TokenId, Tokens};
use crate::rules::engine::marks::Marks;
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::{Scope, Types, VarId};
use crate::source::{Edit, Span};

pub(super) const RULE: Rule = Rule {
    name: "channel",
    explanation: "\
Declares a pipe for each channel, and a channel for each pipe.

A pipe's depth is a power of two from 16 to 32768, so a depth is rounded up; one that is a macro stays a macro.
`bool` travels as `uchar`. Xilinx has no arrays of pipes, so an array becomes one pipe for each element,
with a guard that stops the build if its size is changed. A comment keeps the rest for the way back.

```c
channel float lanes[N] __attribute__((depth(4)));
```

```c
pipe float lanes_0 __attribute__((xcl_reqd_pipe_depth(16))); /* hlsport: channel lanes[N], depth(4) */
pipe float lanes_1 __attribute__((xcl_reqd_pipe_depth(16)));
#if (N) != 2
#error ...
#endif
```",
    apply: |rewriter| {
        if rewriter.design.declarations.values().any(|declaration| declaration.channel_keyword.is_some()) {
            let text = rewriter.text();
            if rewriter.target() == Target::Intel { to_channels(rewriter, &text) } else { to_pipes(rewriter, &text) }
        }
    },
};

/// It has a pass of its own, since a name that macros join is only seen once they are defined.
pub(super) const JOINING: Rule = Rule { apply: paste::define, ..RULE };

/// An array with more elements is taken for a mistake.
const MOST_PIPES: u64 = 4096;

const PIECED: &str = "this declaration is pieced together by macros or `-D`, so no one text can be changed";

fn to_pipes(rewriter: &mut Rewriter, text: &Text) {
    let (design, unit) = (rewriter.design, &rewriter.design.unit);
    let (marks, requests) = (rewriter.marks(), Requests::of(unit, text));
    let top = extension::top(design, text, "channel");
    // They wait until each declarator on the line has its comment.
    let mut blocks = Vec::new();
    for (id, var) in declared(design, "channel") {
        let at = rewriter.locate(var.name_token);
        let extents = design.types.dimensions(var.ty).1;
        let count = extents.iter().fold(1u64, |count, &extent| count.saturating_mul(extent));
        let port = match count {
            0 => Err(("the size of this array is not known".into(), "pass the `-D` or `-I` that defines it")),
            1..=MOST_PIPES => {
                Port::of(design, &marks, id).ok_or((PIECED.into(), "write it out in one place"))
            }
            _ => Err((
                format!("this array would need {count} pipes"),
                "send wider items through fewer channels",
            )),
        };
        let port = match port {
            Ok(port) => port,
            Err((why, help)) => {
                rewriter.report(Report::new(at, Fidelity::Manual, why).help(help));
                continue;
            }
        };
        let report = port.report(design, at, count);
        if port.depth.as_ref().is_some_and(|depth| depth.literal().is_none()) {
            let definition = top.map(|top| layout::lines_above(unit, top, depth::macro_definition()));
            rewriter.change(report.clone(), definition.into_iter().collect());
        }
        // The declaration's own text may be a macro's, which other channels share.
        if rewriter.change(report.clone(), port.edits.clone()) {
            rewriter.change(report.clone(), port.comment(design).into_iter().collect());
            blocks.push((report, port.additions(design, text, &marks, &requests)));
        }
    }
    for (report, edits) in blocks {
        rewriter.change(report, edits);
    }
}

/// What becomes of one channel's declaration.
struct Port<'a> {
    channel: VarId,
    pipes: Pipes,
    depth: Option<Depth<'a>>,
    remembered: Remembered,
    mark: Option<Span>,
    edits: Vec<Edit>,
}

impl<'a> Port<'a> {
    fn of(design: &'a Design, marks: &Marks, channel: VarId) -> Option<Self> {
        let (unit, var) = (&design.unit, &design[channel]);
        let declaration = &design[var.declaration];
        let keyword = declaration.channel_keyword?;
        let (mut remembered, mark) =
            Remembered::of(design, marks, channel).map_or_else(Default::default, |(it, at)| (it, Some(at)));
        let mut edits = vec![Edit::replace(unit.spelled(keyword)?, "pipe")];
        let outer = || unit.spelled(Tokens::new(keyword, var.tokens.last));
        let (mut item, mut carrier) = (item_type(design, channel), item_type(design, channel));
        if design.types.channel_element(var.ty) == Some(Types::BOOL) {
            let mut span = unit.written_within(declaration.type_tokens?, outer()?)?;
            if unit.macro_around(span).is_some() {
                span = unit.spelled(declaration.type_tokens?)?;
            }
            (remembered.item, item, carrier) = (Some(line_of(unit, span)), "bool".into(), "uchar".into());
            edits.push(Edit::replace(span, "uchar"));
        }
        let extents = design.types.dimensions(var.ty).1;
        if !extents.is_empty() {
            let declarator = unit.spelled(var.declarator)?;
            let name =
                unit.written_within(var.name_token, declarator).unwrap_or_else(|| unit[var.name_token].span);
            remembered.extents = line_of(unit, name.after().to(declarator));
            let stem = if unit.macro_around(name).is_some() { line_of(unit, name) } else { var.name.clone() };
            edits.push(Edit::replace(declarator, suffixed(unit, name, &stem, &"_0".repeat(extents.len()))));
        }
        let depth = Depth::of(design, channel, "depth").ok()?;
        if let Some(depth) = &depth {
            remembered.depth = depth.literal().filter(|&depth| depth != Target::pipe_depth(depth)).map(Some);
            edits.push(depth.to_pipe());
        } else {
            remembered.depth = Some(None);
            let attribute = format!(" {}", Spelling::Attribute(depth::attribute(Target::pipe_depth(0))));
            edits.push(Edit::insert_after(unit.written_within(var.tokens, outer()?)?, attribute));
        }
        let shares_place =
            unit[declaration.tokens.last].group.is_some() && remembered != Remembered::default();
        if shares_place || !extents.is_empty() {
            remembered.name.get_or_insert_with(|| var.name.clone());
        }
        let pipes = Pipes { stem: var.name.clone(), extents, item, carrier };
        Some(Port { channel, pipes, depth, remembered, mark, edits })
    }

    fn report(&self, design: &Design, at: Span, count: u64) -> Report {
        let name = self.remembered.name.as_ref().unwrap_or(&design[self.channel].name);
        let wanted = self.depth.as_ref().map_or(Some(0), |depth| depth.value);
        let pipes = if self.pipes.extents.is_empty() { "a pipe".into() } else { format!("{count} pipes") };
        match wanted.map(|wanted| (wanted, Target::pipe_depth(wanted))) {
            Some((wanted, given)) if !Target::PIPE_DEPTHS.contains(&given) => {
                let message = format!(
                    "`{name}` holds {wanted} items, and a pipe at most {}",
                    Target::PIPE_DEPTHS.end()
                );
                Report::new(at, Fidelity::Manual, message)
                    .help("make it shallower, or use `--target vitis-cpp`")
            }
            Some((wanted, given)) if wanted != given => Report::new(
                at,
                Fidelity::Approximate,
                format!("`{name}` is now {pipes} of depth {given}, up from {wanted}"),
            ),
            _ => Report::new(at, Fidelity::Exact, format!("`{name}` is now {pipes}")),
        }
    }

    fn comment(&self, design: &Design) -> Option<Edit> {
        self.remembered.comment().map(|comment| match self.mark {
            Some(mark) => Edit::replace(mark, comment),
            None => Edit::insert_after(separator(design, self.channel), format!(" {comment}")),
        })
    }

    /// What goes below the declaration: the other elements, their guard and the accessors.
    fn additions(&self, design: &Design, text: &Text, marks: &Marks, requests: &Requests) -> Vec<Edit> {
        let (unit, var, pipes) = (&design.unit, &design[self.channel], &self.pipes);
        let mut edits = Vec::new();
        let attribute =
            self.depth.as_ref().map_or_else(|| depth::attribute(Target::pipe_depth(0)), |it| it.copy(design));
        let declare = |index: &Vec<u64>| {
            Declaration::new(format_args!("pipe {}", pipes.carrier), indexed_name(&pipes.stem, index))
                .attribute(&attribute)
        };
        let others: Code = Element::indexes(&pipes.extents)[1..].iter().map(declare).collect();
        let sizes: Vec<_> =
            var.extents.iter().flatten().map(|&size| Assumption::size(design, size)).collect();
        let item = design[var.declaration].type_tokens.filter(|_| pipes.item != pipes.carrier);
        let sizes = [sizes, Vec::from_iter(item.map(Assumption::Form))].concat();
        let guard =
            Guard::new(design, text, unit.use_site(var.name_token), &guard_subject(&pipes.stem), &sizes);
        let mut accessors = requests.accessors(pipes);
        accessors.sort_by_key(Accessor::chooses);
        let spaced =
            |it: &Accessor| Code::from(it.chooses().then(Code::blank)).then(it.definition(unit, pipes));
        let lines = others
            .then(guard.map(|it| it.code(unit, false)))
            .then(accessors.iter().map(spaced).collect::<Code>());
        let end = design[var.declaration].tokens.last;
        let site = unit.use_site(end);
        if !lines.is_empty() {
            let last = marks
                .after(site)
                .iter()
                .rfind(|mark| Remembered::is_in(mark))
                .map_or(site, |mark| site.to(mark.span));
            edits.push(layout::lines_after(unit, last, lines));
        }
        // A macro may go on to define the kernels that call them.
        let mut rest =
            (end.0..unit.code_length).map(TokenId).take_while(|&token| unit.use_site(token) == site);
        if !accessors.is_empty() && rest.any(|token| unit.text(token) == "{") {
            let prototypes: Code = accessors.iter().map(|it| it.head(unit, pipes).prototype()).collect();
            edits.push(layout::lines_before(unit, site, prototypes));
        }
        edits
    }
}

fn guard_subject(stem: &str) -> String {
    format!("the pipes for {stem}")
}

fn to_channels(rewriter: &mut Rewriter, text: &Text) {
    let (design, unit) = (rewriter.design, &rewriter.design.unit);
    let requests = Requests::of(unit, text);
    let mut places: FxHashMap<_, Vec<_>> = FxHashMap::default();
    (0..text.tokens.len()).for_each(|at| places.entry(text.word(at)).or_default().push(text.tokens[at].span));
    for family in Family::all(design, &rewriter.marks()) {
        let first = family.members[0].0;
        let at = rewriter.locate(design[first].name_token);
        let Some(edits) = restored(design, &family) else {
            rewriter.report(Report::new(at, Fidelity::Manual, PIECED).help("write it out in one place"));
            continue;
        };
        let name = family.remembered.name.as_ref().unwrap_or(&family.pipes.stem);
        let report = Report::new(at, Fidelity::Exact, format!("`{name}` is now a channel"));
        let mut own = cleared(design, text, &family);
        // Each element's name, wherever it is left, also with only the first of its indexes.
        let mut prefixes: Vec<_> =
            family.members.iter().flat_map(|(_, all)| (1..=all.len()).map(|axes| &all[..axes])).collect();
        prefixes.sort();
        prefixes.dedup();
        let removed: Vec<_> = own.iter().chain(&edits).map(|edit| edit.span).collect();
        for index in prefixes {
            let spans = places.get(&indexed_name(&family.pipes.stem, index)[..]).into_iter().flatten();
            let left = spans.filter(|&&span| !removed.iter().any(|removed| removed.contains(span)));
            own.extend(left.map(|&span| Edit::replace(span, subscripted(&family.pipes.stem, index))));
        }
        own.extend(pollers(design, &requests, &family));
        if rewriter.change(report.clone(), edits) {
            rewriter.change(report, own);
        }
    }
    let is_ours = |name: &str| name == depth::MACRO || paste::is_ours(name);
    for definition in unit.macros.values().filter(|it| is_ours(&unit.symbols[it.name])) {
        let report =
            Report::new(definition.directive, Fidelity::Exact, "channels have no need of this macro");
        rewriter.change(report, vec![layout::remove(unit, definition.directive)]);
    }
    for var in design.vars.values().filter(|var| is_declared(design, var, "pipe")) {
        if matches!(var.scope, Scope::Parameter(function) if !design[function].is_kernel) {
            let words = design[var.declaration].specifiers.iter();
            let edits = words.filter_map(|word| match unit.text(word).trim_start_matches('_') {
                "pipe" => Some(Edit::replace(unit.spelled(word)?, "channel")),
                "read_only" | "write_only" => Some(layout::remove(unit, unit.spelled(word)?)),
                _ => None,
            });
            let report = Report::new(
                rewriter.locate(var.name_token),
                Fidelity::Exact,
                "the parameter is now a channel",
            );
            rewriter.change(report, disjoint(edits.collect()));
        }
    }
}

/// Two removals may both take the blank between them.
fn disjoint(mut edits: Vec<Edit>) -> Vec<Edit> {
    edits.sort_by_key(|edit| edit.span);
    for next in 1..edits.len() {
        if edits[next - 1].span.file == edits[next].span.file {
            edits[next].span.start = edits[next].span.start.max(edits[next - 1].span.end);
        }
    }
    edits
}

fn subscripted(stem: &str, index: &[u64]) -> String {
    index.iter().fold(stem.into(), |name, at| format!("{name}[{at}]"))
}

/// The edits that make the declaration of a family's first pipe that of the channel.
fn restored(design: &Design, family: &Family) -> Option<Vec<Edit>> {
    let (unit, first, remembered) = (&design.unit, family.members[0].0, &family.remembered);
    let declaration = &design[design[first].declaration];
    let mut edits = vec![Edit::replace(unit.spelled(declaration.channel_keyword?)?, "channel")];
    if let Some(item) = &remembered.item {
        edits.push(Edit::replace(unit.spelled(declaration.type_tokens?)?, item.clone()));
    }
    if !family.pipes.extents.is_empty() {
        let span = unit[design[first].name_token].span;
        let written = line_of(unit, span);
        let stem = written.strip_suffix(&"_0".repeat(family.pipes.extents.len()))?.trim_end_matches('#');
        edits.push(Edit::replace(span, format!("{stem}{}", remembered.extents)));
    }
    edits.extend(
        Depth::of(design, first, depth::ATTRIBUTE)
            .ok()?
            .map(|depth| depth.to_channel(design, remembered.depth)),
    );
    Some(edits)
}

/// Removes all that a port added to a channel's declaration, except the channel's former name.
fn cleared(design: &Design, text: &Text, family: &Family) -> Vec<Edit> {
    let unit = &design.unit;
    let others =
        family.members[1..].iter().map(|&(var, _)| unit.locate(design[design[var].declaration].tokens));
    let guard = guard::find(unit, text, &guard_subject(&family.pipes.stem));
    let first = unit.use_site(design[family.members[0].0].name_token);
    // Another branch may declare an array of the same name.
    let is_beside = |a, b| branches_parting(unit, text, a, b).next().is_none();
    let guard = guard.into_iter().filter(|&guard| is_beside(guard, first) && is_beside(first, guard));
    let removals = others.chain(guard).map(|span| layout::remove(unit, span));
    let accessors = family.accessor_spans(design).into_iter().map(|span| {
        match unit.sources.text(span).contains(&b'\n') {
            true => layout::remove_with_gap_above(unit, span),
            false => layout::remove(unit, span),
        }
    });
    let name = family.remembered.name.clone().filter(|name| *name != family.pipes.stem);
    let mark = family.mark.map(|mark| match (Remembered { name, ..Remembered::default() }).comment() {
        Some(comment) => Edit::replace(mark, comment),
        None => layout::remove(unit, mark),
    });
    removals.chain(accessors).chain(mark).collect()
}

/// The functions that non-blocking reads of a family's pipes have asked for.
fn pollers(design: &Design, requests: &Requests, family: &Family) -> Option<Edit> {
    let mut definitions = Vec::new();
    for (var, index) in &family.members {
        let (pipe, channel) = (&design[*var].name, subscripted(&family.pipes.stem, index));
        for (space, prefix) in status::POLLERS.into_iter().filter(|(_, prefix)| requests.has(prefix, pipe)) {
            definitions.push(status::poller(
                &design.unit,
                &format!("{prefix}{pipe}"),
                space,
                &channel,
                &family.pipes.carrier,
            ));
        }
    }
    let end = design.unit.use_site(design[design[family.members[0].0].declaration].tokens.last);
    (!definitions.is_empty()).then(|| layout::lines_after(&design.unit, end, Code::from_iter(definitions)))
}
