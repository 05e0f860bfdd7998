//! The new code of a line buffer: its macros, its variables, and the statements that serve its delay lines.

use std::fmt::Display;

use super::gaps::{Gap, LEAST_DEPTH};
use super::naming::Naming;
use super::nest::{Nest, Rows, Work};
use super::plan::LineBuffer;
use super::positions::Interval;
use crate::dialect::Design;
use crate::edit::{Code, Declaration, Expr};
use crate::facts::Poly;
use crate::rules::engine::marks;
use crate::sema::{Type, VarId};

/// The word that starts the comments of this rule.
pub const VERB: &str = "line-buffer";
/// What `Rewriter::commit` makes its guards for, in this rule.
pub const GUARD_SUBJECT: &str = "the line-buffer rewrite";
/// The key that names each integer which was added beside a pointer.
pub const POSITION: &str = "position";

pub struct Writer<'a> {
    pub design: &'a Design,
    pub buffer: &'a LineBuffer,
    pub naming: &'a Naming,
    /// The type of the elements.
    pub ty: &'a str,
}

fn unrolled(loop_code: Code) -> Code {
    Code::pragma("unroll").then(loop_code)
}

fn indexed<'e>(array: Expr, indexes: impl IntoIterator<Item = &'e Expr>) -> Expr {
    indexes.into_iter().fold(array, Expr::index)
}

/// A sum in a macro's body, with a line for each term if there are several.
fn sum(first: Expr, sign: char, terms: Vec<Expr>) -> Expr {
    let separator = if terms.len() > 1 { '\n' } else { ' ' };
    let terms: String = terms.iter().map(|term| format!("{separator}{sign} {term}")).collect();
    Expr::written(format_args!("{first}{terms}")).parenthesized()
}

impl Writer<'_> {
    fn stride(&self) -> Expr {
        (&self.buffer.layout.axis.stride).into()
    }

    fn has_lanes(&self) -> bool {
        self.buffer.layout.axis.stride != 1.into()
    }

    /// The row, for the macros that depend on it in a skewed array.
    fn skew<'e>(&self, rows: &'e [Expr]) -> Option<&'e Expr> {
        rows.first().filter(|_| self.buffer.layout.is_skewed())
    }

    fn of_gap(&self, role: &str, number: usize, rows: &[Expr]) -> Expr {
        let name = self.naming.of_macro(format_args!("{role}_{number}"));
        self.skew(rows).map_or(Expr::name(&name), |row| Expr::call(&name, [row.clone()]))
    }

    /// The first position of a gap.
    fn gap(&self, number: usize, rows: &[Expr]) -> Expr {
        self.of_gap("GAP", number, rows)
    }

    fn depth(&self, number: usize, rows: &[Expr]) -> Expr {
        self.of_gap("DEPTH", number, rows)
    }

    /// How many elements are cut out at a gap.
    fn cut(&self, number: usize, rows: &[Expr]) -> Expr {
        self.depth(number, rows) * self.stride()
    }

    fn tap(&self, rows: &[Expr], position: Expr) -> Expr {
        Expr::call(self.naming.of_macro("TAP"), self.skew(rows).cloned().into_iter().chain([position]))
    }

    fn element(&self, var: VarId, rows: &[Expr], index: &Expr) -> Expr {
        let (before, after) = rows.split_at(self.buffer.dimension);
        indexed(Expr::name(&self.design[var].name), before.iter().chain([index]).chain(after))
    }

    /// A variable that follows the shifts.
    fn state(&self, array: VarId, role: impl Display, rows: &[Expr]) -> Expr {
        let name = Expr::name(self.naming.of_variable(self.design, array, role));
        indexed(name, rows.iter().filter(|_| self.buffer.is_per_row()))
    }

    /// Lines of one depth go round together, and share the head of the first.
    fn head_number(&self, gap: &Gap) -> usize {
        let mut lines = self.buffer.layout.lines();
        lines.find(|(_, other)| other.interval.length() == gap.interval.length()).expect("it is among them").0
    }

    fn heads(&self) -> impl Iterator<Item = usize> {
        self.buffer.layout.lines().filter(|&(number, gap)| self.head_number(gap) == number).map(|it| it.0)
    }

    fn head(&self, array: VarId, number: usize, rows: &[Expr]) -> Expr {
        self.state(array, format_args!("head_{number}"), rows)
    }

    /// How many elements a word of a delay line has, if more than one. Rows and lanes lie side by side in it.
    fn columns(&self) -> Option<Poly> {
        Some(&self.buffer.rows() * &self.buffer.layout.axis.stride).filter(|columns| *columns != 1.into())
    }

    /// One element in a delay line.
    fn cell(&self, array: VarId, number: usize, word: Expr, rows: &[Expr], lane: Expr) -> Expr {
        let lanes = self.has_lanes().then(|| (lane, self.stride()));
        let levels = rows.iter().cloned().zip(self.buffer.other_extents().map(Expr::from)).chain(lanes);
        let column = levels.fold(None, |outer: Option<Expr>, (index, extent)| {
            Some(outer.map_or(index.clone(), |outer| outer * extent + index))
        });
        indexed(
            Expr::name(self.naming.of_line(self.design, array, number)).index(word),
            &self.columns().and(column),
        )
    }

    fn remark(&self, text: impl Display) -> Code {
        Code::written(marks::comment(format_args!("{VERB} {}: {text}", self.naming.prefix)))
    }

    pub fn macros(&self) -> Code {
        let (layout, naming, row) = (&self.buffer.layout, self.naming, &[Expr::name("row")]);
        let mut added: Vec<_> = naming.positions.iter().map(|(_, name)| &name[..]).collect();
        added.sort();
        added.dedup();
        let mut code = self.remark("the taps stay in registers, and each gap between them is a delay line");
        if !added.is_empty() {
            let record = marks::Record::new(&format!("{VERB} {}:", naming.prefix));
            let record = added.into_iter().fold(record, |record, name| record.with(POSITION, name));
            code = code.then(Code::written(record.to_string()));
        }
        for (number, gap) in (1..).zip(&layout.gaps) {
            let (Interval { from, to }, length, stride) =
                (&gap.interval, gap.interval.length(), &layout.axis.stride);
            let words = match length.constant().zip(stride.constant()) {
                Some((length, stride)) => Expr::from(length / stride),
                None => Expr::from(&length) / stride,
            };
            let is_cut =
                Expr::from(to).ge(&(from + &(stride * if gap.is_delayed { LEAST_DEPTH } else { 1 })));
            let words =
                if layout.is_skewed() { Expr::choose(is_cut, words.operand(), 0.into()) } else { words };
            code = code.then(Code::define(self.gap(number, row), None, Expr::from(from).operand()));
            code = code.then(Code::define(self.depth(number, row), None, words.operand()));
        }
        let (numbers, kept, at) = (1..=layout.gaps.len(), naming.of_macro("KEPT"), Expr::name("at"));
        let losses = match layout.is_skewed() {
            true => vec![Expr::from(&layout.skewed_loss()).operand()],
            false => numbers.clone().map(|number| self.cut(number, row)).collect(),
        };
        code = code.then(Code::define(
            &kept,
            Some(&["length"]),
            sum(Expr::name("length").parenthesized(), '-', losses),
        ));
        // Rows that lose more than others have their spare registers where the data leaves.
        let from_the_top = layout.is_skewed() && layout.axis.descends;
        let passed = numbers.map(|number| {
            let (at, gap) = (at.clone().parenthesized(), self.gap(number, row));
            let is_passed = if from_the_top { at.lt(gap) } else { at.ge(gap) };
            is_passed * self.depth(number, row) * self.stride()
        });
        let position = match from_the_top {
            true => sum(Expr::call(&kept, [at.clone()]), '+', passed.collect()),
            false => sum(at.clone().parenthesized(), '-', passed.collect()),
        };
        let start = (!naming.positions.is_empty()).then(|| Code::define(naming.of_macro("START"), None, 0));
        code.then(Code::define(self.tap(row, at), None, position)).then(start)
    }

    /// The macro through which code reaches any element: to read it, or with `changes` to assign to it.
    pub fn run_time_macro(&self, changes: bool) -> Code {
        let (buffer, array, at) = (self.buffer, self.buffer.family.arrays[0], Expr::name("at"));
        let rows: Vec<_> = (1..buffer.extents.len()).map(|it| Expr::name(format_args!("row_{it}"))).collect();
        let mut parameters = rows.clone();
        parameters.insert(buffer.dimension, at.clone());
        parameters.extend(changes.then(|| Expr::name("change")));
        let (register, at) = (self.element(array, &rows, &self.tap(&rows, at.clone())), at.parenthesized());
        let arms = buffer.layout.lines().map(|(number, gap)| {
            let (start, depth) = (self.gap(number, &rows), self.depth(number, &rows));
            let offset = (at.clone() - &start).operand();
            let word = offset.clone() / self.stride();
            let head = self.head(array, self.head_number(gap), &rows);
            let word = if buffer.layout.axis.descends { head + word } else { head + &depth - 1 - word };
            let operands: Vec<_> = rows.iter().cloned().map(Expr::parenthesized).collect();
            let cell = self.cell(array, number, word % depth, &operands, offset % self.stride());
            let is_inside = at.clone().ge(&start).and(at.clone().lt(start + self.cut(number, &rows)));
            match changes {
                true => format!("\nif ({is_inside})\n\t{cell} change; else"),
                false => format!("\n{is_inside}\n\t? {cell} :"),
            }
        });
        let arms: String = arms.collect();
        if changes {
            return Code::define(
                Expr::call(self.naming.of_macro("UPDATE"), parameters),
                None,
                format_args!("{arms}\n{register} change"),
            );
        }
        // `?:` would widen a narrow integer.
        let value = Expr::written(format_args!("{arms}\n{register}")).parenthesized();
        let value =
            if self.design.types.scalar(buffer.element).is_some() { value.cast(self.ty) } else { value };
        Code::define(Expr::call(self.naming.of_macro("GET"), parameters), None, value.parenthesized())
    }

    pub fn declarations(&self, array: VarId) -> Code {
        let (design, buffer, layout) = (self.design, self.buffer, &self.buffer.layout);
        let Some(first_head) = self.heads().next() else { return Code::default() };
        let is_initialised = design[array].init.is_some();
        let (zero, zeros) = match design.types[buffer.element] {
            Type::Scalar(_) => (Expr::from(0), Expr::list([0.into()])),
            Type::Vector(..) => (Expr::from(0).cast(self.ty), Expr::list([Expr::from(0).cast(self.ty)])),
            _ => (Expr::list([0.into()]), Expr::list([0.into()])),
        };
        let lines = layout.lines().map(|(number, gap)| {
            let depth = if layout.is_skewed() {
                Expr::from(&layout.axis.widest(gap)) / self.stride()
            } else {
                self.depth(number, &[])
            };
            let mut line =
                Declaration::new(self.ty, self.naming.of_line(self.design, array, number)).array(depth);
            if let Some(columns) = self.columns() {
                line = line.array(&columns).attribute(Expr::call("numbanks", [Expr::from(&columns)]));
            }
            if is_initialised && buffer.is_indexed_at_run_time() { line.init(&zeros) } else { line }
        });
        let name = |role: &str| self.naming.of_variable(design, array, role);
        let (is_lazy, head) = (buffer.fills_lazily(design, array), |number| name(&format!("head_{number}")));
        let counters = self.heads().skip(1).map(head).chain(is_lazy.then(|| name("age")));
        let oldest = Declaration::new(self.ty, name("oldest"));
        let state: Code = if buffer.is_per_row() {
            let registers = |ty, name| {
                buffer
                    .other_extents()
                    .fold(Declaration::new(ty, name), Declaration::array)
                    .attribute("register")
            };
            let counters = [head(first_head)]
                .into_iter()
                .chain(counters)
                .map(|it| registers("int", it).init(Expr::list([0.into()])));
            let initial = is_lazy.then(|| registers(self.ty, name("initial")));
            counters
                .chain([oldest])
                .chain(initial.map(|it| if is_initialised { it.init(&zeros) } else { it }))
                .collect()
        } else {
            let counters = counters
                .fold(Declaration::new("int", head(first_head)).init(0), |all, it| all.and(it).init(0));
            let values = if is_lazy { oldest.and(name("initial")) } else { oldest };
            [counters, if is_lazy && is_initialised { values.init(zero) } else { values }]
                .into_iter()
                .collect()
        };
        lines.collect::<Code>().then(state)
    }

    /// The index of each dimension other than the shifted one, inside [`Self::over_rows`].
    fn row_indexes(&self, nest: &Nest) -> Vec<Expr> {
        let index = |(rows, counter): (&Rows, _)| {
            if let Rows::One(index, _) = rows { index.clone() } else { Expr::name(counter) }
        };
        nest.rows.iter().zip(&self.naming.rows).map(index).collect()
    }

    fn over_rows(&self, nest: &Nest, body: Code) -> Code {
        let levels: Vec<_> =
            nest.rows.iter().zip(&self.naming.rows).zip(self.buffer.other_extents()).collect();
        levels.into_iter().rev().fold(body, |body, ((rows, counter), extent)| match rows {
            Rows::All => unrolled(Code::counting(counter, 0, extent, body)),
            Rows::Between(Interval { from, to }) => unrolled(Code::counting(counter, from, to, body)),
            Rows::One(..) => body,
        })
    }

    /// `body` under the conditions that stood inside the loops of `nest`.
    fn conditional(&self, nest: &Nest, body: Code) -> Code {
        nest.conditions
            .iter()
            .fold(body, |body, &condition| Code::when(Expr::of(self.design, condition), body))
    }

    /// The position of the word that has just crossed a gap.
    fn exit(&self, number: usize, rows: &[Expr]) -> Expr {
        let gap = self.gap(number, rows);
        if self.buffer.layout.axis.descends { gap - self.stride() } else { gap + self.cut(number, rows) }
    }

    /// What follows a shift: each word that crossed a gap changes places with the oldest word of its line.
    pub fn after_shift(&self, nest: &Nest) -> Code {
        let (buffer, array, rows) = (self.buffer, nest.array, &self.row_indexes(nest));
        let lane = if self.has_lanes() { Expr::name(&self.naming.lane) } else { 0.into() };
        let oldest = Expr::name(self.naming.of_variable(self.design, array, "oldest"));
        let age = buffer.fills_lazily(self.design, array).then(|| self.state(array, "age", rows));
        let swaps = buffer.layout.lines().map(|(number, gap)| {
            let (depth, head) = (self.depth(number, rows), self.head(array, self.head_number(gap), rows));
            let cell = self.cell(array, number, head, rows, lane.clone());
            let register = self.element(array, rows, &self.tap(rows, self.exit(number, rows) + &lane));
            let due = age.clone().map_or(cell.clone(), |age| {
                Expr::choose(age.lt(&depth), self.state(array, "initial", rows), cell.clone())
            });
            let swap = Code::from_iter([
                oldest.clone().assign(due),
                cell.assign(&register),
                register.assign(&oldest),
            ]);
            if buffer.layout.is_skewed() { Code::when(depth.gt(0), swap) } else { swap }
        });
        let mut swaps: Code = swaps.collect();
        let Some(longest) = self.heads().map(|number| self.depth(number, rows)).reduce(|a, b| a + b) else {
            return swaps;
        };
        if self.has_lanes() {
            swaps = unrolled(Code::counting(&self.naming.lane, 0, self.stride(), swaps));
        }
        let advances = self.heads().map(|number| {
            let (head, next) = (self.head(array, number, rows), self.head(array, number, rows) + 1);
            head.assign(Expr::choose(next.clone().lt(self.depth(number, rows)), next, 0.into()))
        });
        let steps = Code::from_iter(advances)
            .then(age.map(|age| Code::when_briefly(age.clone().lt(longest), age.increment())));
        let served = if buffer.is_per_row() {
            self.over_rows(nest, swaps.then(steps))
        } else {
            self.over_rows(nest, swaps).then(steps)
        };
        self.remark("what has crossed a gap waits in its delay line").then(self.conditional(nest, served))
    }

    /// What follows a fill: the delay lines stand for that value until it has been shifted out.
    pub fn after_fill(&self, nest: &Nest) -> Code {
        let Some((first, _)) = self.buffer.layout.lines().next() else { return Code::default() };
        let is_per_row = self.buffer.is_per_row();
        let rows = &if is_per_row { self.row_indexes(nest) } else { vec![0.into(); nest.rows.len()] };
        // A helper function may have gone on to write the taps.
        let index = if nest.calls.is_empty() {
            (&nest.targets.from).into()
        } else {
            self.tap(rows, self.exit(first, rows))
        };
        let state = |role| self.state(nest.array, role, rows);
        let body = Code::from_iter([
            state("initial").assign(self.element(nest.array, rows, &index)),
            state("age").assign(0),
        ]);
        self.conditional(nest, if is_per_row { self.over_rows(nest, body) } else { body })
    }

    /// The plain loop that does the work of `nest` on the registers.
    pub fn rewritten(&self, nest: &Nest) -> Option<Code> {
        let (rows, counter, index) =
            (&self.row_indexes(nest), &self.naming.index, Expr::name(&self.naming.index));
        let (from, to) =
            (&nest.targets.from, Expr::call(self.naming.of_macro("KEPT"), [(&nest.targets.to).into()]));
        let (target, at) = (self.element(nest.var, rows, &index), |at| self.element(nest.var, rows, &at));
        let along = match nest.work {
            _ if !nest.edge_tests.is_empty() => return None,
            Work::Fill(value) => {
                Code::counting(counter, from, to, target.assign(Expr::of(self.design, value?)))
            }
            Work::Shift(_) if self.buffer.layout.axis.descends => {
                Code::counting(counter, from, to, target.assign(at(index + self.stride())))
            }
            Work::Shift(_) => {
                let (start, step) =
                    (Declaration::new("int", counter).init(to - 1), index.clone().decrement());
                Code::for_loop(start, index.clone().ge(from), step, target.assign(at(index - self.stride())))
            }
        };
        Some(self.conditional(nest, self.over_rows(nest, unrolled(along))))
    }
}
