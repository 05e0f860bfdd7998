//! The text of a line buffer: its macros, its variables, and the statements that serve its delay lines.
//! Lines are joined by `\n` and indented by tabs, for `layout::fitted`.

use super::evaluate::Interval;
use super::formula::Formula;
use super::gaps::{Gap, LEAST_DEPTH};
use super::naming::Naming;
use super::nest::{Nest, Rows, Work};
use super::plan::Plan;
use super::text::text_of;
use crate::dialect::Design;
use crate::rules::engine::marks;
use crate::sema::{Type, VarId};
use crate::source::text::one_line;

/// The word that starts the comments of this rule.
pub const VERB: &str = "line-buffer";

pub struct Code<'a> {
    pub design: &'a Design,
    pub plan: &'a Plan,
    pub naming: &'a Naming,
}

fn block(header: String, body: Vec<String>) -> Vec<String> {
    let body = body.into_iter().map(|line| format!("\t{line}"));
    std::iter::once(format!("{header} {{")).chain(body).chain(["}".into()]).collect()
}

fn unrolled(header: String, body: Vec<String>) -> Vec<String> {
    [vec!["#pragma unroll".into()], block(header, body)].concat()
}

fn counting(counter: &str, from: &Formula, to: impl std::fmt::Display, body: Vec<String>) -> Vec<String> {
    unrolled(format!("for (int {counter} = {from}; {counter} < {to}; {counter}++)"), body)
}

fn subscripts(indexes: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    indexes.into_iter().map(|index| format!("[{index}]")).collect()
}

/// A sum in a macro's body, with a line for each term if there are several.
fn continued(first: String, terms: Vec<String>) -> String {
    let separator = if terms.len() > 1 { " \\\n\t" } else { " " };
    terms.into_iter().fold(first, |sum, term| sum + separator + &term)
}

impl Code<'_> {
    fn stride(&self) -> &Formula {
        &self.plan.layout.axis.stride
    }

    fn has_lanes(&self) -> bool {
        *self.stride() != 1.into()
    }

    /// `text` and the stride around `operator`, or `text` alone for a stride of 1.
    fn by_stride(&self, text: String, operator: &str) -> String {
        if self.has_lanes() { format!("{text} {operator} {}", self.stride().operand()) } else { text }
    }

    /// The call of a macro whose value depends on the row in a skewed array.
    fn of_row(&self, name: &str, number: usize, rows: &[String]) -> String {
        let name = self.naming.of_macro(format_args!("{name}_{number}"));
        if self.plan.layout.is_skewed() { format!("{name}({})", rows[0]) } else { name }
    }

    fn gap(&self, number: usize, rows: &[String]) -> String {
        self.of_row("GAP", number, rows)
    }

    fn depth(&self, number: usize, rows: &[String]) -> String {
        self.of_row("DEPTH", number, rows)
    }

    fn cut(&self, number: usize, rows: &[String]) -> String {
        self.by_stride(self.depth(number, rows), "*")
    }

    /// What goes before a position, up to the closing parenthesis, to find it among the registers.
    pub fn tap_opening(&self, rows: &[String]) -> String {
        let row = if self.plan.layout.is_skewed() { format!("{}, ", rows[0]) } else { String::new() };
        format!("{}({row}", self.naming.of_macro("TAP"))
    }

    fn element(&self, var: VarId, rows: &[String], index: &str) -> String {
        let (before, after) = rows.split_at(self.plan.dimension);
        format!("{}{}[{index}]{}", self.design[var].name, subscripts(before), subscripts(after))
    }

    /// The subscripts of a variable that follows the shifts.
    fn state(&self, array: VarId, role: impl std::fmt::Display, rows: &[String]) -> String {
        self.naming.of_variable(self.design, array, role)
            + &subscripts(rows.iter().filter(|_| self.plan.is_per_row()))
    }

    /// Lines of one depth go round together, and share the head of the first.
    fn head_number(&self, gap: &Gap) -> usize {
        let length = |gap: &Gap| &gap.interval.to - &gap.interval.from;
        self.plan.layout.lines().find(|(_, other)| length(other) == length(gap)).expect("it is among them").0
    }

    fn heads(&self) -> impl Iterator<Item = usize> {
        self.plan
            .layout
            .lines()
            .filter(|&(number, gap)| self.head_number(gap) == number)
            .map(|(number, _)| number)
    }

    fn columns(&self) -> Formula {
        &self.plan.rows() * self.stride()
    }

    /// One element in a delay line. Rows and lanes lie side by side in each word.
    fn cell(&self, array: VarId, number: usize, word: &str, rows: &[String], lane: &str) -> String {
        let operand = |text: &str| {
            if text.contains(|it: char| !it.is_alphanumeric() && it != '_') {
                format!("({text})")
            } else {
                text.into()
            }
        };
        let mut column: Option<String> = None;
        let lanes = self.has_lanes().then_some((lane, self.stride()));
        for (index, extent) in rows.iter().map(String::as_str).zip(self.plan.other_extents()).chain(lanes) {
            column = Some(match column {
                Some(outer) => format!("{} * {} + {}", operand(&outer), extent.operand(), operand(index)),
                None => index.into(),
            });
        }
        let column = column.filter(|_| self.columns() != 1.into());
        format!("{}[{word}]{}", self.line(array, number), subscripts(column))
    }

    pub fn line(&self, array: VarId, number: usize) -> String {
        self.naming.of_variable(self.design, array, format_args!("line_{number}"))
    }

    fn type_name(&self, array: VarId) -> String {
        let design = self.design;
        let tokens = design[design[array].declaration].type_tokens;
        let written = tokens.map(|tokens| one_line(&text_of(design, tokens)));
        let is_plain = |text: &String| text.chars().all(|it| it.is_alphanumeric() || "_ ".contains(it));
        let is_qualified =
            |text: &String| text.split(' ').any(|word| matches!(word.trim_matches('_'), "local" | "private"));
        written
            .filter(|text| is_plain(text) && !is_qualified(text))
            .unwrap_or_else(|| design.types.name(self.plan.element))
    }

    pub fn macros(&self) -> String {
        let (layout, naming) = (&self.plan.layout, self.naming);
        let row = ["row".to_string()];
        let added: std::collections::BTreeSet<_> =
            naming.positions.iter().map(|(_, name)| format!(" {name}")).collect();
        let added: String = added.into_iter().collect();
        let added = if added.is_empty() { added } else { format!("; pointers come with{added}") };
        let mut lines = vec![marks::comment(format_args!(
            "{VERB} {}: the taps stay in registers, and each gap between them is a delay line{added}",
            naming.prefix
        ))];
        for (number, gap) in (1..).zip(&layout.gaps) {
            let Interval { from, to } = &gap.interval;
            let words = match (to - from, self.stride()) {
                (length, stride) if length.factors().chain(stride.factors()).next().is_none() => {
                    Formula::from(length.value() / stride.value()).operand()
                }
                (length, _) if self.has_lanes() => format!("({})", self.by_stride(length.operand(), "/")),
                (length, _) => length.operand(),
            };
            let least = from + &(self.stride() * if gap.is_delayed { LEAST_DEPTH } else { 1 });
            let words = if layout.is_skewed() { format!("({to} >= {least} ? {words} : 0)") } else { words };
            lines.push(format!("#define {} {}", self.gap(number, &row), from.operand()));
            lines.push(format!("#define {} {words}", self.depth(number, &row)));
        }
        let numbers = 1..=layout.gaps.len();
        let kept = naming.of_macro("KEPT");
        let losses = match layout.is_skewed() {
            true => vec![format!("- {}", layout.skewed_loss().operand())],
            false => numbers.clone().map(|number| format!("- {}", self.cut(number, &row))).collect(),
        };
        lines.push(format!("#define {kept}(length) ({})", continued("(length)".into(), losses)));
        // Rows that lose more than others have their spare registers where the data leaves.
        let (start, sign, comparison) = match layout.is_skewed() && layout.axis.descends {
            true => (format!("{kept}(at)"), '+', "<"),
            false => ("(at)".into(), '-', ">="),
        };
        let terms = numbers
            .map(|it| format!("{sign} ((at) {comparison} {}) * {}", self.gap(it, &row), self.cut(it, &row)));
        lines.push(format!("#define {}at) ({})", self.tap_opening(&row), continued(start, terms.collect())));
        if !naming.positions.is_empty() {
            lines.push(format!("#define {} 0", naming.of_macro("START")));
        }
        lines.join("\n")
    }

    /// The macro through which code reaches any element: to read it, or with `changes` to assign to it.
    pub fn roaming_macro(&self, changes: bool) -> String {
        let (plan, array) = (self.plan, self.plan.family.arrays[0]);
        let mut parameters: Vec<_> = (1..plan.extents.len()).map(|number| format!("row_{number}")).collect();
        let rows = parameters.clone();
        parameters.insert(plan.dimension, "at".into());
        let mut arms = Vec::new();
        for (number, gap) in plan.layout.lines() {
            let (start, depth) = (self.gap(number, &rows), self.depth(number, &rows));
            let offset = format!("((at) - {start})");
            let word = self.by_stride(offset.clone(), "/");
            let word = if plan.layout.axis.descends { word } else { format!("{depth} - 1 - {word}") };
            let head = self.state(array, format_args!("head_{}", self.head_number(gap)), &rows);
            let operands: Vec<_> = rows.iter().map(|row| format!("({row})")).collect();
            let cell = self.cell(
                array,
                number,
                &format!("({head} + {word}) % {depth}"),
                &operands,
                &self.by_stride(offset, "%"),
            );
            let is_inside = format!("(at) >= {start} && (at) < {start} + {}", self.cut(number, &rows));
            arms.extend(match changes {
                true => [format!("if ({is_inside})"), format!("\t{cell} change; else")],
                false => [is_inside, format!("\t? {cell} :")],
            });
        }
        let register = self.element(array, &rows, &format!("{}at)", self.tap_opening(&rows)));
        let parameters = parameters.join(", ");
        if changes {
            arms.push(format!("{register} change"));
            return continued(
                format!("#define {}({parameters}, change)", self.naming.of_macro("UPDATE")),
                arms,
            );
        }
        arms.push(format!("{register}))"));
        // `?:` would widen a narrow integer.
        let cast = self
            .design
            .types
            .scalar(plan.element)
            .map_or(String::new(), |_| format!("({})", self.type_name(array)));
        continued(format!("#define {}({parameters}) ({cast}(", self.naming.of_macro("GET")), arms)
    }

    pub fn refusal(&self, why: &str) -> String {
        format!("#error \"hlsport: {VERB} {} {why}\"", self.naming.prefix)
    }

    /// Stops a build with macros that the layout does not hold for.
    pub fn guard(&self) -> Vec<String> {
        let (early, late): (Vec<_>, Vec<_>) =
            self.plan.assumptions.breaches().into_iter().partition(|it| it.suits_preprocessor);
        let any = |breaches: Vec<super::formula::Breach>| {
            let mut lines: Vec<String> = Vec::new();
            for breach in breaches {
                match lines.last_mut() {
                    Some(line) if line.len() + breach.condition.len() < 84 => {
                        *line += &format!(" || {}", breach.condition)
                    }
                    _ => lines.push(breach.condition),
                }
            }
            lines.join(" \\\n\t|| ")
        };
        let mut lines = Vec::new();
        if !early.is_empty() {
            let why = "does not fit these macros: port the Intel kernel again with them";
            lines.extend([format!("#if {}", any(early)), self.refusal(why), "#endif".into()]);
        }
        if !late.is_empty() {
            lines.push(format!("typedef char {}[{} ? -1 : 1];", self.naming.of_macro("FITS"), any(late)));
        }
        lines
    }

    pub fn declarations(&self, array: VarId) -> Vec<String> {
        let (design, plan, ty) = (self.design, self.plan, self.type_name(array));
        let is_initialised = design[array].init.is_some();
        let zero = match design.types[plan.element] {
            Type::Scalar(_) => "0".into(),
            Type::Vector(..) => format!("({ty})0"),
            _ => "{0}".to_string(),
        };
        let zeros = |zero: &str| if zero.starts_with('{') { zero.into() } else { format!("{{{zero}}}") };
        let mut lines = Vec::new();
        for (number, gap) in plan.layout.lines() {
            let depth = match plan.layout.is_skewed() {
                true if self.has_lanes() => self.by_stride(plan.layout.axis.widest(gap).operand(), "/"),
                true => plan.layout.axis.widest(gap).to_string(),
                false => self.depth(number, &[]),
            };
            let banks = match self.columns() {
                columns if columns == 1.into() => String::new(),
                columns => {
                    format!("[{columns}] __attribute__((numbanks({columns})))")
                }
            };
            let init = if is_initialised && plan.is_roamed() {
                format!(" = {}", zeros(&zero))
            } else {
                String::new()
            };
            lines.push(format!("{ty} {}[{depth}]{banks}{init};", self.line(array, number)));
        }
        if lines.is_empty() {
            return lines;
        }
        let extents: Vec<_> = plan.other_extents().map(Formula::to_string).collect();
        let declarator = |role: &str, value: Option<&str>| match (self.state(array, role, &extents), value) {
            (name, value) if plan.is_per_row() => {
                format!(
                    "{name} __attribute__((register)){}",
                    value.map_or(String::new(), |it| format!(" = {}", zeros(it)))
                )
            }
            (name, Some(value)) => format!("{name} = {value}"),
            (name, None) => name,
        };
        let mut counters: Vec<_> =
            self.heads().map(|number| declarator(&format!("head_{number}"), Some("0"))).collect();
        let mut values = vec![self.naming.of_variable(design, array, "oldest")];
        if plan.fills_lazily(design, array) {
            counters.push(declarator("age", Some("0")));
            values.push(declarator("initial", is_initialised.then_some(&zero)));
        }
        for (ty, declarators) in [("int", counters), (&ty, values)] {
            let each = if plan.is_per_row() { 1 } else { declarators.len() };
            lines.extend(declarators.chunks(each).map(|some| format!("{ty} {};", some.join(", "))));
        }
        lines
    }

    /// The index of each dimension other than the shifted one, inside [`Self::over_rows`].
    fn row_indexes(&self, nest: &Nest) -> Vec<String> {
        let index = |(rows, counter): (&Rows, &String)| {
            if let Rows::One(index) = rows { index } else { counter }.clone()
        };
        nest.rows.iter().zip(&self.naming.rows).map(index).collect()
    }

    fn over_rows(&self, nest: &Nest, body: Vec<String>) -> Vec<String> {
        let levels: Vec<_> = nest.rows.iter().zip(&self.naming.rows).zip(self.plan.other_extents()).collect();
        levels.into_iter().rev().fold(body, |body, ((rows, counter), extent)| match rows {
            Rows::All => counting(counter, &0.into(), extent, body),
            Rows::Between(Interval { from, to }) => counting(counter, from, to, body),
            Rows::One(_) => body,
        })
    }

    /// `body` under the conditions that stood inside the loops of `nest`.
    pub fn conditional(&self, nest: &Nest, body: Vec<String>) -> Vec<String> {
        let text =
            |condition: crate::sema::ExprId| one_line(&text_of(self.design, self.design[condition].tokens));
        nest.conditions.iter().fold(body, |body, &condition| block(format!("if ({})", text(condition)), body))
    }

    /// The position of the word that has just crossed a gap.
    fn exit(&self, number: usize, rows: &[String]) -> String {
        match self.plan.layout.axis.descends {
            true => format!("{} - {}", self.gap(number, rows), self.stride().operand()),
            false => format!("{} + {}", self.gap(number, rows), self.cut(number, rows)),
        }
    }

    /// What follows a shift: each word that crossed a gap changes places with the oldest word of its line.
    pub fn after_shift(&self, nest: &Nest) -> Vec<String> {
        let (plan, array, lane) = (self.plan, nest.array, &self.naming.lane);
        let rows = &self.row_indexes(nest);
        let is_lazy = plan.fills_lazily(self.design, array);
        let (oldest, age) =
            (self.naming.of_variable(self.design, array, "oldest"), self.state(array, "age", rows));
        let head = |number| self.state(array, format_args!("head_{number}"), rows);
        let mut swaps = Vec::new();
        for (number, gap) in plan.layout.lines() {
            let (cell, depth) = (
                self.cell(array, number, &head(self.head_number(gap)), rows, lane),
                self.depth(number, rows),
            );
            let lanes = if self.has_lanes() { format!(" + {lane}") } else { String::new() };
            let register = self.element(
                array,
                rows,
                &format!("{}{}{lanes})", self.tap_opening(rows), self.exit(number, rows)),
            );
            let early = if is_lazy {
                format!("{age} < {depth} ? {} : ", self.state(array, "initial", rows))
            } else {
                String::new()
            };
            let swap = vec![
                format!("{oldest} = {early}{cell};"),
                format!("{cell} = {register};"),
                format!("{register} = {oldest};"),
            ];
            swaps.extend(if plan.layout.is_skewed() {
                block(format!("if ({depth} > 0)"), swap)
            } else {
                swap
            });
        }
        if swaps.is_empty() {
            return swaps;
        } else if self.has_lanes() {
            swaps = counting(lane, &0.into(), self.stride(), swaps);
        }
        let advance =
            |number| format!("{0} = {0} + 1 < {1} ? {0} + 1 : 0;", head(number), self.depth(number, rows));
        let mut steps: Vec<_> = self.heads().map(advance).collect();
        if is_lazy {
            let depths: Vec<_> = self.heads().map(|number| self.depth(number, rows)).collect();
            steps.push(format!("if ({age} < {}) {age}++;", depths.join(" + ")));
        }
        let served = match plan.is_per_row() {
            true => self.over_rows(nest, [swaps, steps].concat()),
            false => [self.over_rows(nest, swaps), steps].concat(),
        };
        let remark =
            format_args!("{VERB} {}: what has crossed a gap waits in its delay line", self.naming.prefix);
        [vec![marks::comment(remark)], self.conditional(nest, served)].concat()
    }

    /// What follows a fill: the delay lines stand for that value until it has been shifted out.
    pub fn after_fill(&self, nest: &Nest) -> Vec<String> {
        let Some((first, _)) = self.plan.layout.lines().next() else { return Vec::new() };
        let is_per_row = self.plan.is_per_row();
        let rows = if is_per_row { self.row_indexes(nest) } else { vec!["0".into(); nest.rows.len()] };
        // A helper function may have gone on to write the taps.
        let index = match nest.context.calls.is_empty() {
            true => nest.targets.from.to_string(),
            false => format!("{}{})", self.tap_opening(&rows), self.exit(first, &rows)),
        };
        let state = |role| self.state(nest.array, role, &rows);
        let body = vec![
            format!("{} = {};", state("initial"), self.element(nest.array, &rows, &index)),
            format!("{} = 0;", state("age")),
        ];
        self.conditional(nest, if is_per_row { self.over_rows(nest, body) } else { body })
    }

    /// The plain loop that does the work of `nest` on the registers.
    pub fn rewritten(&self, nest: &Nest) -> Option<Vec<String>> {
        let (rows, index) = (self.row_indexes(nest), &self.naming.index);
        let (from, to) =
            (&nest.targets.from, format!("{}({})", self.naming.of_macro("KEPT"), nest.targets.to));
        let assign = |value: String| vec![format!("{} = {value};", self.element(nest.var, &rows, index))];
        let neighbour = |sign| {
            assign(self.element(nest.var, &rows, &format!("{index} {sign} {}", self.stride().operand())))
        };
        let along = match nest.work {
            _ if nest.is_fed => return None,
            Work::Fill(value) => counting(
                index,
                from,
                to,
                assign(one_line(&text_of(self.design, self.design[value?].outer_tokens()))),
            ),
            Work::Shift(_) if self.plan.layout.axis.descends => counting(index, from, to, neighbour('+')),
            Work::Shift(_) => unrolled(
                format!("for (int {index} = {to} - 1; {index} >= {from}; {index}--)"),
                neighbour('-'),
            ),
        };
        Some(self.conditional(nest, self.over_rows(nest, along)))
    }
}
