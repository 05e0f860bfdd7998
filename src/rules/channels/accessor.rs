//! Small functions that give a pipe the interface of a channel: values in and out, and indexes.

use std::collections::BTreeSet;

use super::place::skipped_words;
use super::site::INTEL_OPS;
use crate::dialect::graph::{Element, indexed_name};
use crate::preprocess::Unit;
use crate::rules::engine::Text;
use crate::sema::ChannelOp;

/// The compiler must see the caller's constants, or else every caller seems to use every pipe.
pub(super) const INLINED: &str = "static inline __attribute__((always_inline))";

pub(super) fn prefix(op: ChannelOp) -> &'static str {
    match (op.reads(), op.blocks()) {
        (true, true) => "read_pipe_",
        (false, true) => "write_pipe_",
        (true, false) => "try_read_pipe_",
        (false, false) => "try_write_pipe_",
    }
}

/// The pipes that stand for one channel or one array of channels.
pub(super) struct Pipes {
    pub stem: String,
    pub extents: Vec<u64>,
    /// The type of the channel's items, as source text.
    pub item: String,
    /// The type of the pipe's items, which differs for `bool`.
    pub carrier: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Accessor {
    pub op: ChannelOp,
    /// For each axis, the index that is part of its name. The others are its parameters.
    pub fixed: Vec<Option<u64>>,
}

impl Accessor {
    /// As `read_pipe_grid_2` for `grid[2][i]`, and `read_pipe_grid_any_2` for `grid[i][2]`.
    pub fn name(&self, stem: &str) -> String {
        let named = self.fixed.iter().rposition(Option::is_some).map_or(0, |axis| axis + 1);
        let parts =
            self.fixed[..named].iter().map(|index| index.map_or("_any".into(), |at| format!("_{at}")));
        format!("{}{stem}{}", prefix(self.op), parts.collect::<String>())
    }

    pub fn named(name: &str, pipes: &Pipes) -> Option<Accessor> {
        let (op, rest) = INTEL_OPS.into_iter().find_map(|op| Some((op, name.strip_prefix(prefix(op))?)))?;
        let mut parts = rest.strip_prefix(&pipes.stem)?.split('_').skip(1);
        let index = |&extent: &u64| parts.next().and_then(|part| part.parse().ok()).filter(|&at| at < extent);
        let accessor = Accessor { op, fixed: pipes.extents.iter().map(index).collect() };
        (accessor.name(&pipes.stem) == name).then_some(accessor)
    }

    /// Whether it chooses among pipes, and so takes several lines.
    pub fn chooses(&self) -> bool {
        self.fixed.contains(&None)
    }

    /// Without the body.
    pub fn head(&self, unit: &Unit, pipes: &Pipes) -> String {
        let ([value, ok], item) = (["value", "ok"].map(|name| pipes.local(unit, name)), &pipes.item);
        let (returns, last) = match (self.op.reads(), self.op.blocks()) {
            (true, true) => (&item[..], None),
            (true, false) => (&item[..], Some(format!("bool *{ok}"))),
            (false, blocks) => (if blocks { "void" } else { "bool" }, Some(format!("{item} {value}"))),
        };
        let indexes = self.open_axes(unit, pipes).into_iter().map(|(_, name)| format!("int {name}"));
        let parameters = indexes.chain(last).reduce(|list, next| format!("{list}, {next}"));
        let specifiers = if self.chooses() { INLINED } else { "static inline" };
        format!(
            "{specifiers} {returns} {}({})",
            self.name(&pipes.stem),
            parameters.as_deref().unwrap_or("void")
        )
    }

    /// Lines end in `\n`, and each level of indentation is a tab.
    pub fn definition(&self, unit: &Unit, pipes: &Pipes) -> String {
        let [value, ok, carried] = ["value", "ok", "carried"].map(|name| pipes.local(unit, name));
        let is_widened = !self.op.reads() && pipes.item != pipes.carrier;
        let cell = if is_widened { &carried } else { &value };
        let access = |index: &[u64]| {
            let pipe = indexed_name(&pipes.stem, index);
            match (self.op.reads(), self.op.blocks()) {
                (true, true) => format!("read_pipe_block({pipe}, &{cell}); "),
                (false, true) => format!("write_pipe_block({pipe}, &{cell}); "),
                (true, false) => format!("*{ok} = read_pipe({pipe}, &{cell}) == 0; "),
                (false, false) if self.chooses() => format!("{ok} = write_pipe({pipe}, &{cell}) == 0; "),
                (false, false) => format!("return write_pipe({pipe}, &{cell}) == 0; "),
            }
        };
        let mut lines = Vec::new();
        if is_widened {
            lines.push(format!("{} {carried} = {value};", pipes.carrier));
        } else if self.op.reads() {
            lines.push(format!("{} {value};", pipes.carrier));
        }
        let returns_status = self.op == ChannelOp::TryWrite;
        let axes = self.open_axes(unit, pipes);
        let row_major = |flat: String, (axis, name): &(usize, String)| match flat.contains(' ') {
            true => format!("({flat}) * {} + {name}", pipes.extents[*axis]),
            false => format!("{flat} * {} + {name}", pipes.extents[*axis]),
        };
        let fits = |index: &Vec<u64>| {
            self.fixed.iter().zip(index).all(|(fixed, at)| fixed.is_none_or(|it| it == *at))
        };
        let mut accesses =
            Element::indexes(&pipes.extents).into_iter().filter(fits).map(|index| access(&index));
        if let Some(((_, first), rest)) = axes.split_first() {
            lines.extend(returns_status.then(|| format!("bool {ok} = false;")));
            lines.push(format!("switch ({}) {{", rest.iter().fold(first.clone(), row_major)));
            lines.extend(accesses.enumerate().map(|(case, access)| format!("case {case}: {access}break;")));
            lines.push("}".into());
            lines.extend(returns_status.then(|| format!("return {ok};")));
        } else {
            lines.extend(accesses.next());
        }
        lines.extend(self.op.reads().then(|| format!("return {value};")));
        let (head, lines) =
            (self.head(unit, pipes), lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>());
        match self.chooses() {
            true => format!("{head} {{\n\t{}\n}}", lines.join("\n\t")),
            false => format!("{head} {{ {} }}", lines.join(" ")),
        }
    }

    /// The axes that are parameters, with their names.
    fn open_axes(&self, unit: &Unit, pipes: &Pipes) -> Vec<(usize, String)> {
        let open = (0..self.fixed.len()).filter(|&axis| self.fixed[axis].is_none());
        let names = ["i", "j", "k"].map(String::from).into_iter().chain((4..).map(|nth| format!("i{nth}")));
        open.zip(names).map(|(axis, name)| (axis, pipes.local(unit, &name))).collect()
    }
}

impl Pipes {
    fn local(&self, unit: &Unit, wanted: &str) -> String {
        local_name(unit, wanted, &[&self.stem, &self.item])
    }
}

/// A name for a variable of a new function, which no macro has and which hides none of `used`.
pub(super) fn local_name(unit: &Unit, wanted: &str, used: &[&str]) -> String {
    let is_macro =
        |name: &str| unit.symbols.find(name).is_some_and(|symbol| unit.defined.contains_key(&symbol));
    let mut name = wanted.to_owned();
    while is_macro(&name) || used.contains(&&name[..]) {
        name.push('1');
    }
    name
}

/// The functions that the ported calls ask for, in any branch.
pub(super) struct Requests<'a> {
    words: BTreeSet<&'a str>,
    /// The starts of names that macros finish. What they become in a skipped branch is not seen.
    pasted: Vec<&'a str>,
    skipped: BTreeSet<&'a str>,
}

impl<'a> Requests<'a> {
    pub fn of(unit: &'a Unit, text: &'a Text) -> Self {
        let is_request = |word: &&str| word.contains("_pipe_");
        let pasted = (0..text.tokens.len()).filter(|&at| text.word(at + 1) == "##").map(|at| text.word(at));
        Self {
            words: unit.symbols.iter().filter(is_request).collect(),
            pasted: pasted.filter(is_request).collect(),
            skipped: skipped_words(unit, text).map(|(word, _)| word).collect(),
        }
    }

    pub fn has(&self, prefix: &str, pipe: &str) -> bool {
        let name = format!("{prefix}{pipe}");
        let may_become =
            |start: &&str| name.starts_with(start) && (*start != prefix || self.skipped.contains(pipe));
        self.words.contains(&name[..]) || !self.skipped.is_empty() && self.pasted.iter().any(may_become)
    }

    pub fn accessors(&self, pipes: &Pipes) -> Vec<Accessor> {
        let mut all = Vec::new();
        for op in INTEL_OPS {
            let start = format!("{}{}", prefix(op), pipes.stem);
            let longer = self.words.range(&start[..]..).take_while(|word| word.starts_with(&start));
            let longer = longer.filter(|word| word.len() > start.len()).map(|word| &word[..]);
            let whole = self.has(prefix(op), &pipes.stem).then_some(&start[..]);
            all.extend(whole.into_iter().chain(longer).filter_map(|name| Accessor::named(name, pipes)));
        }
        all
    }
}
