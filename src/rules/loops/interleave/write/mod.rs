//! Writes the spine of an interleaved nest, with a loop over the slots around each region.

mod regions;

use std::collections::{BTreeMap, BTreeSet};

use super::Nest;
use super::layout::{Action, Home, Layout, Node, Rising, Strided, takes_turns};
use super::values::{Value, Values};
use crate::dialect::{Amount, Dependence, Design, Dialect, Hint, Unroll};
use crate::edit::{Code, Declaration, Editor, Expr, unused_name};
use crate::rules::engine::Rewriter;
use crate::rules::loops::copies;
use crate::rules::loops::counting::*;
use crate::sema::*;
use crate::source::text::words;

/// The cycles that a loop over a tile should last, which is long beside the depth of a pipeline.
const TILE_CYCLES: u64 = 1024;
/// A smaller tile would not hide the latency of a divider.
const FEWEST_SLOTS: u64 = 32;
const MOST_SLOTS: u64 = 16384;
/// The counter of a loop whose tiles are work-groups that run side by side.
pub const FIRST_GROUP: &str = "first_group";

/// The iterations of loops that start at 0 and have constant ends, if one tile can hold them all.
pub fn fixed_slots(design: &Design, levels: &[Counting]) -> Option<u64> {
    let trips = |level: &Counting| {
        (design.constant_integer(level.start) == Some(0) && !level.is_inclusive).then_some(())?;
        u64::try_from(design.constant_integer(level.end)?).ok()
    };
    let slots = levels.iter().try_fold(1u64, |all, level| all.checked_mul(trips(level)?))?;
    (1..=MOST_SLOTS).contains(&slots).then_some(slots)
}

struct Writer<'w, 'a> {
    design: &'a Design,
    editor: Editor<'a>,
    nest: &'w Nest,
    values: &'w Values,
    layout: &'w Layout,
    /// The index of the running slot, and the extent of the arrays.
    slot: Expr,
    capacity: Expr,
    /// The first iteration of the tile and the number of its slots, unless it holds all iterations.
    tile: Option<[Expr; 2]>,
    /// The names of the arrays of values and of flags.
    arrays: BTreeMap<Value, String>,
    flags: BTreeMap<StmtId, String>,
    /// The recomputed values whose comments have been written.
    commented: BTreeSet<Value>,
}

/// What the loops of the spine around a region ask of it.
#[derive(Clone)]
struct Context {
    lanes: Amount,
    is_repeated: bool,
}

/// `room` is the most slots that the budget allows.
pub fn write<'a>(
    rw: &mut Rewriter<'a>,
    nest: &Nest,
    values: &Values,
    layout: &Layout,
    room: u64,
) -> Option<Editor<'a>> {
    let (design, level) = (rw.design, nest.innermost());
    let name = |wanted: &str| Expr::name(unused_name(&design.unit, wanted));
    let lanes = factor(design, level.stmt).unwrap_or(1.into());
    let is_whole =
        nest.copies.is_none() && fixed_slots(design, &nest.levels).is_some_and(|slots| slots <= room);
    let widest = nest.spine.iter().filter_map(|&it| factor(design, it)?.value).max().unwrap_or(1);
    let width = u64::try_from(lanes.value?.checked_mul(widest)?).ok()?.clamp(1, MOST_SLOTS);
    let last = design.constant_integer(level.end).and_then(|end| u64::try_from(end).ok());
    let useful = last.map_or(MOST_SLOTS, |it| it.max(FEWEST_SLOTS).next_multiple_of(width));
    let slots = (TILE_CYCLES * width).min(MOST_SLOTS).min(useful).min(room) / width * width;
    let slots = nest.copies.or((is_whole || slots >= FEWEST_SLOTS).then_some(slots))?;
    let [tile, count, slot] = match (nest.copies, nest.is_parallel) {
        (Some(_), _) => [FIRST_GROUP, "groups", "copy"],
        (None, is_parallel) => ["tile", "slots", if is_parallel { "slot" } else { "turn" }],
    };
    let extent = |all: Expr, level: &Counting| all * Expr::of(design, level.end);
    let capacity = if is_whole { nest.levels.iter().fold(1.into(), extent) } else { (slots as i64).into() };
    let is_counter = is_whole && nest.levels.len() == 1;
    let slot = if is_counter { Expr::name(&design[level.counter].name) } else { name(slot) };
    if !is_whole && nest.is_parallel {
        rw.note_parallel_counter(slot.to_string());
    }

    let mut fresh =
        |stmt: StmtId, wanted: &str| rw.name(design.unit.locate(design[stmt].tokens.first), wanted);
    let kept = values.all.iter().enumerate().filter(|&(value, _)| layout.homes[value] == Home::Slots);
    let arrays = kept.map(|(value, it)| {
        let own = &design[it.var].name;
        (
            value,
            if it.is_declared && design.is_in_block(it.start) {
                own.clone()
            } else {
                fresh(it.start, &format!("{own}_of"))
            },
        )
    });
    let arrays = arrays.collect();
    let flag = |&stmt: &StmtId| {
        (stmt, fresh(stmt, if design.as_loop(stmt).is_some() { "looping" } else { "taken" }))
    };
    let flags = layout.flagged.iter().map(flag).collect();
    let tile = (!is_whole).then(|| [tile, count].map(name));
    let (editor, commented) = (rw.editor(), BTreeSet::new());
    let mut writer =
        Writer { design, editor, nest, values, layout, slot, capacity, tile, arrays, flags, commented };
    writer.change_statements();
    let code = writer.whole(Context { lanes, is_repeated: false });
    writer.editor.replace_statement(design, nest.levels[0].stmt, code);
    layout.assumed.iter().for_each(|it| writer.editor.assume(it.clone()));
    Some(writer.editor)
}

/// The factor of a partial unroll.
fn factor(design: &Design, stmt: StmtId) -> Option<Amount> {
    if let Unroll::By(factor) = design.unroll(stmt)? {
        Some(factor).filter(|it| it.value > Some(1))
    } else {
        None
    }
}

impl Writer<'_, '_> {
    fn name(&self, wanted: impl AsRef<str>) -> Expr {
        Expr::name(unused_name(&self.design.unit, wanted.as_ref()))
    }

    fn flag(&self, stmt: StmtId) -> Expr {
        Expr::name(&self.flags[&stmt]).index(&self.slot)
    }

    /// The variable that counts the slots that are left in a loop. Vitis adds lanes to it in a tree.
    fn left(&self, stmt: StmtId) -> Expr {
        self.name(format!("still_{}", self.flags[&stmt]))
    }

    /// How far a strided loop has come from its start.
    fn advance(&self, strided: &Strided) -> Expr {
        self.name(format!("{}_advance", self.design[strided.counting.counter].name))
    }

    /// Makes the changes inside the user's statements, before these are copied.
    fn change_statements(&mut self) {
        let design = self.design;
        for (&value, name) in &self.arrays {
            for used in self.values.all[value].uses(design) {
                copies::index(design, &mut self.editor, used, name, &self.slot);
            }
        }
        for (&looped, jump) in self
            .layout
            .flagged
            .iter()
            .flat_map(|it| self.nest.breaks(design, *it).map(move |jump| (it, jump)))
        {
            let leave =
                Code::from(self.flag(looped).assign(Expr::name("false"))).then(Code::jump("continue"));
            self.editor.replace(design[jump].tokens, leave.into_statement().on_one_line());
        }
        for &stmt in &self.nest.spine {
            if design.unit.plain(design[stmt].tokens).is_none() {
                self.editor.expand(design[stmt].tokens);
            }
        }
    }

    fn whole(&mut self, context: Context) -> Code {
        let (design, level) = (self.design, *self.nest.innermost());
        let inside =
            self.nodes(&self.layout.nodes, &context).then(self.editor.closing_comments(design, level.body));
        let name = &design[level.counter].name;
        let Some([tile, slots]) = self.tile.clone() else {
            let comment =
                Code::comment(format_args!("Each step runs for every {name} before the next step."));
            return Code::block(comment.then(inside));
        };
        let (end, size) = (level.past_last(design), Expr::name(format_args!("{}L", self.capacity)));
        let count = Declaration::new("const int", slots).init(least(design, end.clone() - &tile, size));
        let start = Declaration::new("long", &tile).init(level.first(design));
        let comment =
            Code::comment(format_args!("Each step runs for a whole tile of {name} before the next step."));
        let step = tile.clone().update(BinaryOp::Add, &self.capacity);
        comment.then(Code::for_loop(start, tile.lt(end), step, Code::from(count).then(inside)))
    }

    fn nodes(&mut self, nodes: &[Node], context: &Context) -> Code {
        nodes.iter().map(|node| crate::limits::deep(|| self.node(node, context))).collect()
    }

    fn block(&mut self, block: StmtId, nodes: &[Node], context: &Context) -> Code {
        self.nodes(nodes, context).then(self.editor.closing_comments(self.design, block))
    }

    fn node(&mut self, node: &Node, context: &Context) -> Code {
        let design = self.design;
        let (stmt, code) = match *node {
            Node::Region(at) => {
                let [before, work] = self.region(at);
                return before.then((!work.is_empty()).then(|| self.each_slot(at, context, work)));
            }
            Node::Once(stmt) => (stmt, self.editor.statement(design, stmt)),
            Node::Block(block, ref nodes) => {
                let inside = self.block(block, nodes, context);
                let declares =
                    design.statements_of(block).iter().any(|&it| design.declared_by(it).next().is_some());
                let whole = design[block].parent.filter(|&it| !matches!(design[it].kind, StmtKind::Block(_)));
                let is_alone = whole.is_some_and(|it| {
                    design.statements_of(self.nest.innermost().body) == [it]
                        && design[it].kind.children().count() == 1
                });
                let is_first_arm =
                    |&it: &StmtId| matches!(design[it].kind, StmtKind::If { then, .. } if then == block);
                let code = if declares && !is_alone { Code::block(inside) } else { inside };
                (design[block].parent.filter(is_first_arm).unwrap_or(block), code)
            }
            Node::Branch(stmt, ref first, ref second) => {
                let StmtKind::If { condition, then, otherwise } = design[stmt].kind else {
                    unreachable!("it is a branch")
                };
                let (condition, first) =
                    (self.editor.expr(design, condition), self.block(then, first, context));
                let code = match otherwise.zip(second.as_ref()) {
                    Some((arm, nodes)) => Code::when_else(condition, first, self.block(arm, nodes, context)),
                    None => Code::when(condition, first),
                };
                (stmt, code)
            }
            Node::Loop(stmt, ref nodes) => (stmt, self.repeat(stmt, nodes, context)),
        };
        // The comments of a statement without braces around it are written with that statement.
        if design.is_in_block(stmt) || matches!(node, Node::Once(_)) {
            self.editor.with_comments_of(design, stmt, code)
        } else {
            code
        }
    }

    fn repeat(&mut self, stmt: StmtId, nodes: &[Node], context: &Context) -> Code {
        let (design, factor) = (self.design, factor(self.design, stmt));
        let body = design.as_loop(stmt).expect("it is a loop").body;
        if self.nest.copies.is_some() {
            let labels = design[stmt].labels.iter().map(|it| Code::written(self.editor.render(it.tokens)));
            let labels: Code = labels.collect();
            let hints = design.hints(&design[stmt].annotations).map(|(_, hint)| hint_line(design, &hint));
            let head = Counting::head(design, &mut self.editor, stmt);
            return labels
                .then(hints.collect::<Code>())
                .then(Code::braced(head, self.block(body, nodes, context)));
        }
        let context = Context { is_repeated: true, ..context.clone() };
        if let Some(code) = factor.as_ref().and_then(|factor| self.in_lanes(stmt, nodes, factor, &context)) {
            return code;
        }
        // Copies of this loop's body would run one after another, so more slots run side by side.
        let lanes = factor.map_or(context.lanes.clone(), |factor| context.lanes.times(&factor));
        let mut inside = self.block(body, nodes, &Context { lanes, ..context });
        if self.flags.contains_key(&stmt) {
            let start = Code::from(Declaration::new("int", self.left(stmt)).init(0));
            inside =
                start.then(inside).then(Code::when_briefly(self.left(stmt).equals(0), Code::jump("break")));
        }
        match self.layout.strided.get(&stmt) {
            Some(strided @ Strided { counting, rising, .. }) => {
                let (advance, tile) =
                    (self.advance(strided), self.tile.as_ref().map_or(0.into(), |[tile, _]| tile.clone()));
                // The first slot starts first, and the last one ends last.
                let (position, end) = match rising {
                    Rising::Start { offset } => (
                        advance.clone() + tile + offset,
                        as_long(design, counting.end, Expr::of(design, counting.end)),
                    ),
                    Rising::End { offset, start } => {
                        let past_last = match self.tile.clone() {
                            Some([tile, slots]) => tile + slots,
                            None => self.nest.innermost().past_last(design),
                        };
                        (advance.clone() + start, plus(past_last, -1) + offset)
                    }
                };
                let is_inside = position.lt(plus(end, counting.is_inclusive.into()));
                let step = advance
                    .clone()
                    .update(BinaryOp::Add, counting.step.map_or(1.into(), |it| Expr::of(design, it)));
                Code::for_loop(Declaration::new("long", advance).init(0), is_inside, step, inside)
            }
            None if self.values.divergent.contains(&stmt) => Code::while_loop(Expr::name("true"), inside),
            None => Code::braced(Counting::head(design, &mut self.editor, stmt), inside),
        }
    }

    /// A partly unrolled innermost loop keeps its copies side by side in each slot, as on Intel.
    fn in_lanes(&mut self, stmt: StmtId, nodes: &[Node], factor: &Amount, context: &Context) -> Option<Code> {
        let (design, &[Node::Region(at)]) = (self.design, nodes) else { return None };
        let is_uniform = !self.values.divergent.contains(&stmt) && !self.flags.contains_key(&stmt);
        let own = Counting::over_range(design, stmt).filter(|_| is_uniform)?;
        let mut homes = self.values.all.iter().zip(&self.layout.homes);
        homes
            .all(|(it, home)| {
                !design[own.body].tokens.contains(it.tokens)
                    || matches!(home, Home::Region | Home::Recomputed)
            })
            .then_some(())?;

        let (name, factor) = (&design[own.counter].name, Expr::written(factor.operand()));
        let [first, lane] = ["first", "lane"].map(|ending| self.name(format!("{name}_{ending}")));
        let counter = self.editor.declared_as(design, own.counter, name, true).init(first.clone() + &lane);
        let (start, end) = (own.first(design), own.past_last(design));
        let span = Expr::of(design, own.end) + i64::from(own.is_inclusive) - Expr::of(design, own.start);
        let is_even = design.constant_integer(own.start).and(design.constant_integer(own.end));
        let is_even = is_even.map(|_| (span % &factor).equals(0));
        let is_inside = Expr::any(is_even.into_iter().chain([(first.clone() + &lane).lt(&end)]));
        let [_, work] = self.region(at);
        let work = Code::when(
            is_inside,
            Code::from(counter).then(work).then(self.editor.closing_comments(design, own.body)),
        );
        let lanes = hint_line(design, &Hint::Unroll(Unroll::Full)).then(Code::counting(
            &lane.to_string(),
            0,
            &factor,
            work,
        ));
        let step = first.clone().update(BinaryOp::Add, factor);
        Some(Code::for_loop(
            Declaration::new("long", &first).init(start),
            first.lt(end),
            step,
            self.each_slot(at, context, lanes),
        ))
    }

    fn each_slot(&mut self, region: usize, context: &Context, work: Code) -> Code {
        let (design, level, actions) =
            (self.design, *self.nest.innermost(), &self.layout.regions[region].actions);
        let holds_loop = |it: &Action| matches!(*it, Action::Run(stmt) if design.facts().is_rolled(stmt) || design.facts().holds_rolled_loop(stmt));
        let is_asked = design.dialect == Dialect::Xilinx && !actions.iter().any(holds_loop);
        let unroll = (context.lanes.text != "1").then(|| Hint::Unroll(Unroll::By(context.lanes.clone())));
        let mut hints = Vec::from_iter(is_asked.then_some(Hint::Pipeline(None)).into_iter().chain(unroll));
        let lines = |hints: &[Hint]| Code::from_iter(hints.iter().map(|hint| hint_line(design, hint)));
        let Some([tile, slots]) = self.tile.clone() else {
            let position = |all: Expr, it: &Counting| {
                all * Expr::of(design, it.end) + Expr::name(&design[it.counter].name)
            };
            let first = Expr::name(&design[self.nest.levels[0].counter].name);
            let slot = Declaration::new("const int", &self.slot)
                .init(self.nest.levels[1..].iter().fold(first, position));
            let work =
                Code::from((self.nest.levels.len() > 1 && self.is_named(&self.slot, &work)).then_some(slot))
                    .then(work);
            let mut around = |inside, it: &Counting| {
                Code::braced(Counting::head(design, &mut self.editor, it.stmt), inside)
            };
            let innermost = lines(&hints).then(around(work, &level));
            return self.nest.levels.iter().rev().skip(1).fold(innermost, around);
        };
        let name = &design[level.counter].name;
        let counter = self.editor.declared_as(design, level.counter, name, true).init(tile + &self.slot);
        let work = Code::from(self.is_named(&Expr::name(name), &work).then_some(counter)).then(work);
        let slot = self.slot.to_string();
        if self.nest.copies.is_some() {
            return match actions
                .iter()
                .any(|it| matches!(*it, Action::Run(stmt) if takes_turns(design, stmt)))
            {
                true => Code::counting(&slot, 0, slots, work),
                false => {
                    let work = Code::when(self.slot.clone().lt(slots), work);
                    lines(&[Hint::Unroll(Unroll::Full)]).then(Code::counting(&slot, 0, &self.capacity, work))
                }
            };
        }
        // The last tile may have one slot. These claims keep Vitis from flattening, which would have to allow for that.
        let arrays = self.arrays.values().chain(self.flags.values()).filter(|_| context.is_repeated);
        let claim = |name: &String| {
            Hint::Dependence(Dependence { variable: Some(name.clone()), ..Dependence::default() })
        };
        let changed = BTreeSet::from_iter(self.changed_arrays(region));
        hints
            .extend(BTreeSet::from_iter(arrays.filter(|name| changed.contains(name))).into_iter().map(claim));
        lines(&hints).then(Code::counting(&slot, 0, slots, work))
    }

    /// Whether `code` or a macro holds a name.
    fn is_named(&self, name: &Expr, code: &Code) -> bool {
        let unit = &self.design.unit;
        let mut texts = unit.macros.values().map(|it| unit.sources.text(it.directive)).chain([code.as_ref()]);
        texts.any(|text| words(text).any(|word| word.as_bytes() == name.as_ref()))
    }

    /// The arrays whose elements a region updates.
    fn changed_arrays(&self, region: usize) -> Vec<&String> {
        let (design, actions) = (self.design, &self.layout.regions[region].actions);
        let holds = |&change: &ExprId| {
            actions.iter().filter_map(|it| it.tokens(design)).any(|it| it.contains(design[change].tokens))
        };
        let values =
            self.arrays.iter().filter(|&(&value, _)| self.values.all[value].changes.iter().any(holds));
        let flags = actions
            .iter()
            .filter_map(|it| if let Action::Repeat(stmt, _) = it { self.flags.get(stmt) } else { None });
        values.map(|(_, name)| name).chain(flags).collect()
    }
}
