//! Small functions that give a pipe the interface of a channel: values in and out, and indexes.

use std::collections::BTreeSet;

use super::paste;
use super::site::INTEL_OPS;
use crate::dialect::graph::{Element, indexed_name};
use crate::edit::guard::skipped_words;
use crate::edit::{Code, Declaration, Expr, Function, Text, local_name};
use crate::preprocess::Unit;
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

    pub fn head(&self, unit: &Unit, pipes: &Pipes) -> Function {
        let indexes = self.open_axes(unit, pipes).into_iter().map(|(_, name)| name);
        let specifiers = if self.chooses() { INLINED } else { "static inline" };
        let locals = ["value", "ok"].map(|name| pipes.local(unit, name));
        head(self.op, specifiers, &self.name(&pipes.stem), indexes, &pipes.item, &locals)
    }

    pub fn definition(&self, unit: &Unit, pipes: &Pipes) -> Code {
        let [value, ok, carried] = ["value", "ok", "carried"].map(|name| Expr::name(pipes.local(unit, name)));
        let is_widened = !self.op.reads() && pipes.item != pipes.carrier;
        let cell = if is_widened { &carried } else { &value };
        let access = |index: Vec<u64>| -> Code {
            let call =
                pipe_call(self.op, Expr::name(indexed_name(&pipes.stem, &index)), cell.clone().address());
            match self.op {
                ChannelOp::TryRead => ok.clone().deref().assign(call.equals(0)).into(),
                ChannelOp::TryWrite if self.chooses() => ok.clone().assign(call.equals(0)).into(),
                ChannelOp::TryWrite => Code::returns(call.equals(0)),
                _ => call.into(),
            }
        };
        let fits = |index: &Vec<u64>| {
            self.fixed.iter().zip(index).all(|(fixed, at)| fixed.is_none_or(|it| it == *at))
        };
        let accesses = Element::indexes(&pipes.extents).into_iter().filter(fits).map(access);
        let declared = Declaration::new(&pipes.carrier, cell);
        let start = Code::from(if is_widened {
            Some(declared.init(&value))
        } else {
            self.op.reads().then_some(declared)
        });
        let end = self.op.reads().then(|| Code::returns(value.clone()));
        if !self.chooses() {
            return self
                .head(unit, pipes)
                .define(start.then(accesses.collect::<Code>()).then(end))
                .on_one_line();
        }
        let row_major = |flat: Option<Expr>, (axis, name): (usize, String)| {
            Some(flat.map_or(0.into(), |flat| flat * pipes.extents[axis] as i64) + Expr::name(name))
        };
        let number = self.open_axes(unit, pipes).into_iter().fold(None, row_major).unwrap_or(0.into());
        let returns_status = self.op == ChannelOp::TryWrite;
        let body = start
            .then(returns_status.then(|| Declaration::new("bool", &ok).init(Expr::name("false"))))
            .then(Code::switch(number, (0..).map(Expr::from).zip(accesses)))
            .then(returns_status.then(|| Code::returns(ok.clone())));
        self.head(unit, pipes).define(body.then(end))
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

/// The head of a function that is called as Intel's built-in for `op` is, with numbers for the channel.
pub(super) fn head(
    op: ChannelOp,
    specifiers: &str,
    name: &str,
    numbers: impl Iterator<Item = String>,
    item: &str,
    [value, ok]: &[String; 2],
) -> Function {
    let (returns, last) = match (op.reads(), op.blocks()) {
        (true, true) => (item, None),
        (true, false) => (item, Some(Declaration::new("bool *", ok))),
        (false, blocks) => (if blocks { "void" } else { "bool" }, Some(Declaration::new(item, value))),
    };
    let numbers = numbers.map(|name| Declaration::new("int", name));
    Function::new(format_args!("{specifiers} {returns}"), name, numbers.chain(last))
}

/// Xilinx's built-in for an operation of either vendor. One that does not block gives 0 on success.
pub(super) fn pipe_call(op: ChannelOp, pipe: Expr, pointer: Expr) -> Expr {
    let name = match (op.reads(), op.blocks()) {
        (true, true) => "read_pipe_block",
        (false, true) => "write_pipe_block",
        (true, false) => "read_pipe",
        (false, false) => "write_pipe",
    };
    Expr::call(name, [pipe, pointer])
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
        let is_pasted = |&at: &usize| text.word(at + 1) == "##" || text.word_before(at, 2) == paste::MACRO;
        let pasted = (0..text.tokens.len()).filter(is_pasted).map(|at| text.word(at));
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
