//! Divides the body into regions, and gives each value its home.

use std::collections::{BTreeMap, BTreeSet};

use super::Nest;
use super::values::{Value, Values};
use crate::dialect::Design;
use crate::edit::{Assumption, Expr};
use crate::preprocess::Tokens;
use crate::rules::loops::counting::*;
use crate::rules::loops::lifetimes::Lifetime;
use crate::rules::loops::linear::Linear;
use crate::rules::loops::{copies, reaches_global_memory};
use crate::sema::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    /// One region has all its uses.
    Region,
    /// The spine has it once for all slots.
    Spine,
    /// Each region that needs it computes it again.
    Recomputed,
    /// An array has an element for each slot.
    Slots,
}

/// What decides whether a slot runs a region.
#[derive(Clone, Copy)]
pub enum Test {
    /// A condition that is computed again, with the value that it must have.
    Condition(ExprId, bool),
    /// The same for the flag that records the outcome of a branch or loop.
    Flag(StmtId, bool),
}

/// What a slot does in a region.
#[derive(Clone, Copy)]
pub enum Action {
    Run(StmtId),
    /// The step of a loop.
    Advance(ExprId),
    /// Declares the flag of a statement, and sets it to a condition or else to true.
    Enter(StmtId, Option<ExprId>),
    /// Tests a loop's condition again, if it has one for each slot, and notes whether the slot goes on.
    Repeat(StmtId, Option<ExprId>),
}

pub struct Region {
    pub mask: Vec<Test>,
    pub actions: Vec<Action>,
}

pub enum Node {
    /// A position in [`Layout::regions`].
    Region(usize),
    /// An assignment to values of the spine, or a jump that all slots take.
    Once(StmtId),
    /// A block, or an arm of a branch that masks its slots.
    Block(StmtId, Vec<Node>),
    Branch(StmtId, Vec<Node>, Option<Vec<Node>>),
    Loop(StmtId, Vec<Node>),
}

/// A loop whose start or end rises with the slot, and which is otherwise the same for all.
pub struct Strided {
    pub counting: Counting,
    pub counter: Value,
    pub rising: Rising,
}

/// The bound that is an `offset`, of type `long`, plus the counter of the innermost level.
pub enum Rising {
    Start {
        offset: Expr,
    },
    /// As in a triangular nest.
    End {
        offset: Expr,
        start: Expr,
    },
}

#[derive(Default)]
pub struct Layout {
    pub nodes: Vec<Node>,
    pub regions: Vec<Region>,
    pub homes: Vec<Home>,
    pub strided: BTreeMap<StmtId, Strided>,
    /// The branches and loops that have a flag for each slot.
    pub flagged: BTreeSet<StmtId>,
    pub assumed: Vec<Assumption>,
    /// The statements that regions hold.
    region_of: BTreeMap<StmtId, usize>,
}

impl Action {
    pub fn tokens(self, design: &Design) -> Option<Tokens> {
        match self {
            Action::Run(stmt) => Some(design[stmt].tokens),
            Action::Advance(expr) => Some(design[expr].tokens),
            Action::Enter(_, condition) | Action::Repeat(_, condition) => Some(design[condition?].tokens),
        }
    }
}

impl Layout {
    pub fn of(design: &Design, nest: &Nest, values: &Values) -> Option<Layout> {
        let layout = Layout { homes: vec![Home::Slots; values.all.len()], ..Layout::default() };
        let mut divider = Divider { design, nest, values, layout, last_regions: BTreeMap::new() };
        divider.find_strided_loops();
        divider.place_on_spine();
        divider.find_recomputed();
        let level = nest.innermost();
        divider.layout.nodes = divider.body(level.stmt, level.body, Vec::new(), Vec::new());
        divider.place_in_regions();
        // A long initialiser is copied in a loop, which would be one more to interleave.
        let mut homes = values.all.iter().zip(&divider.layout.homes);
        homes
            .all(|(it, &home)| home != Home::Slots || it.value.is_none() || copies::is_short(design, it.var))
            .then_some(())?;
        design.stmts_in(level.body).all(|it| divider.keeps_its_meaning(it)).then_some(divider.layout)
    }

    /// Whether the text of a statement goes into a region as a whole.
    pub fn is_copied(&self, stmt: StmtId) -> bool {
        self.region_of.contains_key(&stmt)
    }

    /// Whether one region holds all of `exprs` and runs once for a tile, so that they keep their order.
    pub fn keeps_order(&self, design: &Design, nest: &Nest, exprs: impl Iterator<Item = ExprId>) -> bool {
        let region = |expr: ExprId| {
            let stmt = design.stmt_of(expr)?;
            let is_repeated =
                design.ancestors(stmt).any(|it| nest.spine.contains(&it) && design.as_loop(it).is_some());
            design
                .ancestors(stmt)
                .chain([stmt])
                .find_map(|it| self.region_of.get(&it))
                .filter(|_| !is_repeated)
        };
        exprs.map(region).collect::<Option<BTreeSet<_>>>().is_some_and(|regions| regions.len() <= 1)
    }

    pub fn bytes_for_each_slot(&self, design: &Design, values: &Values) -> u64 {
        let kept = values.all.iter().zip(&self.homes).filter(|&(_, &home)| home == Home::Slots);
        kept.map(|(it, _)| design.types.size(design[it.var].ty))
            .fold(self.flagged.len() as u64, u64::saturating_add)
    }
}

/// Whether work-groups that are side by side run a statement one after another.
pub fn takes_turns(design: &Design, stmt: StmtId) -> bool {
    design.facts().is_rolled(stmt)
        || design.facts().holds_rolled_loop(stmt)
        || reaches_global_memory(design, stmt)
}

struct Divider<'a> {
    design: &'a Design,
    nest: &'a Nest,
    values: &'a Values,
    layout: Layout,
    /// For each loop, the region after which a slot has nothing more to do in a pass.
    last_regions: BTreeMap<StmtId, usize>,
}

impl Divider<'_> {
    fn find_strided_loops(&mut self) {
        let (design, nest, values, level) = (self.design, self.nest, self.values, self.nest.innermost());
        for &stmt in &values.divergent {
            let mut assumed = Vec::new();
            let mut strided = || {
                let counting = Counting::of(design, stmt)?;
                let is_steady =
                    |it| values.is_uniform(design, nest, it) && design.facts().is_invariant(it, stmt);
                // With any other step the original does not end once a slot has entered, unless by a `break`.
                let rises = |step| {
                    design.constant_integer(step).is_some_and(|it| it > 0)
                        || !values.is_masked(design, nest, stmt) && nest.breaks(design, stmt).next().is_none()
                };
                counting.step.is_none_or(|it| is_steady(it) && rises(it)).then_some(())?;
                let mut linear =
                    |expr| Linear::of(design, expr, nest.levels[0].stmt, level.counter, &mut assumed);
                let start = linear(counting.start)?;
                let is_natural =
                    start.is_natural || design.types.scalar(design[counting.end].ty)?.is_signed();
                let scalar = design.types.scalar(design[design.written_expr(counting.start)].ty)?;
                let is_exact =
                    start.is_natural || design.types.scalar(design[counting.counter].ty) == Some(scalar);
                let offset = start.long_offset(scalar).filter(|_| is_natural && is_exact)?;
                let rising = match start.slope {
                    1 if is_steady(counting.end) => Rising::Start { offset },
                    0 if design.facts().is_invariant(counting.end, stmt) => {
                        let end = linear(counting.end).filter(|it| it.slope == 1)?;
                        let scalar = design.types.scalar(design[counting.end].ty)?;
                        Rising::End { offset: end.long_offset(scalar)?, start: offset }
                    }
                    _ => return None,
                };
                let init = design.as_loop(stmt)?.init?;
                Some(Strided {
                    counting,
                    counter: values.all.iter().position(|it| it.start == init)?,
                    rising,
                })
            };
            if let Some(strided) = strided() {
                self.layout.strided.insert(stmt, strided);
                self.layout.assumed.extend(assumed);
            }
        }
    }

    /// The spine keeps the uniform values that are no cheap integers, those that its heads need, and what these rest on.
    fn place_on_spine(&mut self) {
        let (design, values) = (self.design, self.values);
        let head = |stmt: StmtId| {
            let init = design.as_loop(stmt).and_then(|parts| parts.init).map(|init| design[init].tokens);
            design.own_exprs(stmt).map(|expr| design[expr].tokens).chain(init)
        };
        let heads = self.nest.spine.difference(&values.divergent).flat_map(|&stmt| head(stmt));
        let strided = self.layout.strided.values().flat_map(|it| {
            it.counting
                .step
                .into_iter()
                .chain(matches!(it.rising, Rising::Start { .. }).then_some(it.counting.end))
        });
        let named = heads.chain(strided.map(|expr| design[expr].tokens)).flat_map(|it| values.named_in(it));
        let is_dear = |it: &Lifetime| !it.changes.is_empty() || !design.types.is_integer(design[it.var].ty);
        let dear = values.uniform.iter().copied().filter(|&it| is_dear(&values.all[it]));
        let mut pending = Vec::from_iter(named.chain(dear));
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut self.layout.homes[value], Home::Spine) == Home::Spine {
                continue;
            }
            for stmt in values.setters(design, value) {
                let computed = match design[stmt].kind {
                    StmtKind::Declaration(_) => Vec::from_iter(values.all[value].value),
                    _ => design.own_exprs(stmt).collect(),
                };
                pending.extend(computed.into_iter().flat_map(|expr| values.named_in(design[expr].tokens)));
            }
        }
    }

    fn find_recomputed(&mut self) {
        let design = self.design;
        for (value, lifetime) in self.values.all.iter().enumerate() {
            let ty = design[lifetime.var].ty;
            let is_cheap = design.types.is_integer(ty) || design.types.pointee(ty).is_some();
            let is_free =
                self.layout.homes[value] != Home::Spine && self.nest.is_on_spine(design, lifetime.start);
            // It is declared at the top of a region, where it would hide the variable's other values.
            let block = design[design[lifetime.start].parent.unwrap_or(lifetime.start)].tokens;
            let is_beside = |it: &&Lifetime| it.var == lifetime.var && block.contains(it.tokens);
            let is_only = self.values.all.iter().filter(is_beside).count() == 1;
            let definition = lifetime.definition(design).filter(|_| is_cheap && is_free && is_only);
            if definition.is_some_and(|it| self.can_recompute(it, lifetime.tokens))
                || self.layout.strided.values().any(|it| it.counter == value)
            {
                self.layout.homes[value] = Home::Recomputed;
            }
        }
    }

    /// Whether `expr` gives the same value anywhere in `scope`, in any region.
    fn can_recompute(&self, expr: ExprId, scope: Tokens) -> bool {
        let (design, values) = (self.design, self.values);
        let is_unchanged =
            |value: Value| values.all[value].changes.iter().all(|&it| !scope.contains(design[it].tokens));
        let effects = design.facts().effects(self.nest.levels[0].stmt);
        let is_shared = |var: VarId| {
            let is_lasting = design[var].scope == Scope::Program || design[var].is_static;
            let may_change = effects.assigns.contains(&var) || design.facts().may_write(effects, var);
            values.carried.contains(&var) || is_lasting && may_change
        };
        is_harmless(design, expr)
            && !mentions(design, expr).any(is_shared)
            && values.named_in(design[expr].tokens).all(|value| match self.layout.homes[value] {
                Home::Spine => is_unchanged(value),
                home => home == Home::Recomputed,
            })
    }

    /// `tail` is what each slot does at the end of a pass of the loop `owner`.
    fn body(&mut self, owner: StmtId, body: StmtId, mask: Vec<Test>, tail: Vec<Action>) -> Vec<Node> {
        let has_tail = !tail.is_empty();
        let nodes = self.sequence(body, mask, tail);
        if let (Some(&Node::Region(last)), false) = (nodes.last(), has_tail) {
            self.last_regions.insert(owner, last);
        }
        nodes
    }

    fn sequence(&mut self, block: StmtId, mut mask: Vec<Test>, tail: Vec<Action>) -> Vec<Node> {
        let (design, values) = (self.design, self.values);
        let (mut nodes, mut open) = (Vec::new(), Vec::new());
        for stmt in design.statements_of(block) {
            let is_on_spine = |value| self.layout.homes[value] == Home::Spine;
            match design[stmt].kind {
                StmtKind::If { condition, .. } if values.skips.contains(&stmt) => {
                    let test =
                        self.test(stmt, condition, design[stmt].tokens.to(design[block].tokens), &mut open);
                    self.close(&mut open, &mask, &mut nodes);
                    mask.push(test(false));
                }
                _ if self.nest.spine.contains(&stmt) => {
                    crate::limits::deep(|| self.part_of_spine(stmt, &mask, &mut open, &mut nodes))
                }
                StmtKind::Expr(expr)
                    if values
                        .named_in(design[expr].tokens)
                        .any(|it| is_on_spine(it) && values.setters(design, it).contains(&stmt)) =>
                {
                    self.close(&mut open, &mask, &mut nodes);
                    nodes.push(Node::Once(stmt));
                }
                // A nest with a region to itself can be flattened with the loop over the slots.
                _ if self.nest.copies.is_some() && takes_turns(design, stmt) => {
                    self.close(&mut open, &mask, &mut nodes);
                    self.close(&mut vec![Action::Run(stmt)], &mask, &mut nodes);
                }
                _ => open.push(Action::Run(stmt)),
            }
        }
        open.extend(tail);
        self.close(&mut open, &mask, &mut nodes);
        nodes
    }

    fn part_of_spine(&mut self, stmt: StmtId, mask: &[Test], open: &mut Vec<Action>, nodes: &mut Vec<Node>) {
        let (design, is_divergent) = (self.design, self.values.divergent.contains(&stmt));
        let within = |more: &[Test]| [mask, more].concat();
        match design[stmt].kind {
            StmtKind::If { condition, then, otherwise } if is_divergent => {
                let test = self.test(stmt, condition, design[stmt].tokens, open);
                self.close(open, mask, nodes);
                for (arm, holds) in [(then, true)].into_iter().chain(otherwise.map(|it| (it, false))) {
                    nodes.push(Node::Block(arm, self.sequence(arm, within(&[test(holds)]), Vec::new())));
                }
            }
            StmtKind::If { then, otherwise, .. } => {
                self.close(open, mask, nodes);
                let mut arm = |arm| self.sequence(arm, within(&[]), Vec::new());
                nodes.push(Node::Branch(stmt, arm(then), otherwise.map(arm)));
            }
            StmtKind::Loop(parts) => {
                let in_range =
                    self.layout.strided.get(&stmt).map(|it| Test::Condition(it.counting.condition, true));
                let (mut more, mut tail) = (Vec::from_iter(in_range), Vec::new());
                let is_own = is_divergent && in_range.is_none();
                if is_own || self.nest.breaks(design, stmt).next().is_some() {
                    let condition = parts.condition.filter(|_| is_own);
                    open.extend(parts.init.filter(|_| is_own).map(Action::Run));
                    open.push(Action::Enter(stmt, condition.filter(|_| parts.form != LoopForm::Do)));
                    tail.extend(parts.step.filter(|_| is_own).map(Action::Advance));
                    tail.push(Action::Repeat(stmt, condition));
                    more.push(Test::Flag(stmt, true));
                    self.layout.flagged.insert(stmt);
                }
                self.close(open, mask, nodes);
                nodes.push(Node::Loop(stmt, self.body(stmt, parts.body, within(&more), tail)));
            }
            StmtKind::Break | StmtKind::Continue => {
                self.close(open, mask, nodes);
                nodes.push(Node::Once(stmt));
            }
            _ => {
                self.close(open, mask, nodes);
                nodes.push(Node::Block(stmt, self.sequence(stmt, within(&[]), Vec::new())));
            }
        }
    }

    /// The tests for the two outcomes of a branch that decides what runs in `scope`.
    fn test(
        &mut self,
        stmt: StmtId,
        condition: ExprId,
        scope: Tokens,
        open: &mut Vec<Action>,
    ) -> impl Fn(bool) -> Test + use<> {
        let is_recomputed = self.can_recompute(condition, scope);
        if !is_recomputed {
            open.push(Action::Enter(stmt, Some(condition)));
            self.layout.flagged.insert(stmt);
        }
        move |holds| if is_recomputed { Test::Condition(condition, holds) } else { Test::Flag(stmt, holds) }
    }

    fn close(&mut self, open: &mut Vec<Action>, mask: &[Test], nodes: &mut Vec<Node>) {
        if !open.is_empty() {
            let (at, actions) = (self.layout.regions.len(), std::mem::take(open));
            let stmts =
                actions.iter().filter_map(|it| if let Action::Run(stmt) = *it { Some(stmt) } else { None });
            self.layout.region_of.extend(stmts.map(|stmt| (stmt, at)));
            self.layout.regions.push(Region { mask: mask.into(), actions });
            nodes.push(Node::Region(at));
        }
    }

    fn place_in_regions(&mut self) {
        let (design, values) = (self.design, self.values);
        let mut regions = vec![BTreeSet::new(); values.all.len()];
        for (at, region) in self.layout.regions.iter().enumerate() {
            let named =
                region.actions.iter().filter_map(|it| it.tokens(design)).flat_map(|it| values.named_in(it));
            named.for_each(|value| _ = regions[value].insert(at));
        }
        for ((home, regions), lifetime) in self.layout.homes.iter_mut().zip(regions).zip(&values.all) {
            if *home == Home::Slots && regions.len() <= 1 && !design.facts().escapes(lifetime.var) {
                *home = Home::Region;
            }
        }
    }

    /// A `continue` now goes on to the next slot, which is right if the slot has nothing left to do in that pass.
    fn keeps_its_meaning(&self, stmt: StmtId) -> bool {
        let design = self.design;
        let is_split = |it: &StmtId| self.nest.spine.contains(it) || *it == self.nest.innermost().stmt;
        let is_continue = matches!(design[stmt].kind, StmtKind::Continue) && !self.nest.spine.contains(&stmt);
        let Some(target) = is_continue.then(|| design.jump_target(stmt)).flatten().filter(is_split) else {
            return true;
        };
        design.ancestors(stmt).chain([stmt]).any(|it| {
            let region = self.layout.region_of.get(&it);
            self.values.skips.contains(&it) || region.is_some() && region == self.last_regions.get(&target)
        })
    }
}
