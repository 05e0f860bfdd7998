//! Gathers the accesses of one iteration that lie side by side, so that they move as one token.

use std::cell::RefCell;
use std::sync::Arc;

use super::elements::Element;
use crate::dialect::Design;
use crate::edit::{Assumption, Expr};
use crate::facts::{Atom, LoopId, MacroName, Poly, Trace, Variance};
use crate::preprocess::Tokens;
use crate::rules::memory::{WIDEST_TOKEN, without_macros};
use crate::sema::*;

pub(super) const WORD: i64 = 64;

/// One access within its group.
#[derive(Clone)]
pub(super) struct Member {
    pub element: Element,
    /// In terms of the counters of the unrolled loops around it.
    pub lane: Poly,
    /// Which of the group's loads it belongs to.
    pub row: Option<Expr>,
    /// Whether an earlier member always reads the same element.
    pub is_repeat: bool,
}

#[derive(Clone)]
pub(super) struct Group {
    pub members: Vec<Member>,
    /// The first and the last of the statements, in one block, over which a token is in use.
    /// None where each access is a token by itself.
    pub range: Option<[StmtId; 2]>,
    /// Unrolled copies that lie far apart are loads of their own.
    pub rows: i64,
    pub lanes: Poly,
    /// Whether its addresses mostly fall.
    pub falls: bool,
    /// Whether the lane of an element is found at run time, from how far it lies past the token's first.
    pub is_packed: bool,
    /// As in the layout of its first member.
    pub level: Option<LoopId>,
    pub start: Poly,
    /// The index of its lane 0.
    pub lowest: Poly,
    /// For each member, the statement that holds all of its copies.
    holders: Vec<StmtId>,
}

/// Where an access lies in relation to its unrolled copies.
#[derive(Clone)]
struct Layout {
    element: Element,
    /// The rolled loop whose iterations make the tokens, or else an unrolled one that is no part of them.
    level: Option<LoopId>,
    /// The statement that holds all of its copies.
    outermost: StmtId,
    /// The index in the first copy, and how far below and above that the others reach.
    start: Poly,
    reach: [Poly; 2],
    /// How far this copy lies from the first.
    lane: Poly,
    /// The loops whose copies lie far apart, outermost first, each with its iteration and its trips.
    rows: Vec<(LoopId, Expr, i64)>,
    is_packed: bool,
}

pub(super) struct Grouping<'a> {
    pub design: &'a Design,
    pub trace: &'a Trace,
    /// The bytes of one lane.
    pub size: i64,
    pub assumptions: Vec<Assumption>,
    pub may_pack: bool,
}

fn number(value: &Poly) -> Option<i64> {
    value.value(&|_| None)
}

/// Whether the subscript of `place` is a variable that `looped` raises by at most one in each iteration.
fn is_counted_in(design: &Design, place: ExprId, looped: StmtId) -> bool {
    let ExprKind::Index { base, index } = design[place].kind else { return false };
    let (facts, index) = (design.facts(), design.written_expr(index));
    let is_step = |it: ExprId| match design[it].kind {
        ExprKind::Step { up, .. } => up,
        ExprKind::Update { op: BinaryOp::Add, value, .. } => design.constant_integer(value) == Some(1),
        _ => false,
    };
    let counter = design.as_var(design[index].kind.target().filter(|_| is_step(index)).unwrap_or(index));
    counter.filter(|_| design.as_var(base).is_some()).is_some_and(|var| {
        let is_inside = |it: &&ExprId| design[looped].tokens.contains(design[**it].tokens);
        let is_once = |it: ExprId| {
            let around =
                design.stmt_of(it).into_iter().flat_map(|it| [it].into_iter().chain(design.ancestors(it)));
            around.into_iter().find(|&it| design.as_loop(it).is_some()) == Some(looped)
        };
        let is_outer =
            !design[looped].tokens.contains(design[var].name_token) && design[var].scope != Scope::Program;
        let changes = Vec::from_iter(facts.assignments(var).iter().filter(is_inside));
        matches!(changes[..], [&only] if is_step(only) && is_once(only))
            && is_outer
            && design.types.size(design[var].ty) >= 4
            && !facts.is_addressed(var)
    })
}

impl Grouping<'_> {
    /// The present value of a polynomial in macros, which a guard then holds.
    fn fix(&mut self, value: &Poly) -> Option<i64> {
        number(value).inspect(|_| _ = without_macros(value, &mut self.assumptions))
    }

    /// The greater of two counts, in a way that stays right when the macros change.
    pub fn greater(&mut self, a: &Poly, b: &Poly) -> Poly {
        let gap = a - b;
        match (a.constant(), b.constant()) {
            (Some(1), None) => b.clone(),
            (None, Some(1)) => a.clone(),
            _ => if self.fix(&gap) >= Some(0) { a } else { b }.clone(),
        }
    }

    /// The number of an unrolled loop's iteration in terms of its counter, times the counter's step.
    /// Also gives that step, and the loop's trips.
    fn progress(&mut self, id: LoopId) -> Option<(Poly, i64, Poly)> {
        let (design, looped) = (self.design, &self.trace.loops[id]);
        let counter = design.facts().counted(looped.stmt)?.counter;
        let value = &looped.counters.iter().find(|it| it.var == counter)?.value;
        let start = value.with(&self.trace.iteration(id), &0.into());
        let trips = looped.trips.clone().filter(|it| number(it) > Some(0))?;
        let is_hidden = |&var: &VarId| var != counter && design[var].name == design[counter].name;
        (number(&start).is_some() && !design.facts().effects(looped.stmt).assigns.iter().any(is_hidden))
            .then_some(())?;
        let step = self.fix(&self.trace.stride(value, id)?).filter(|&it| it != 0)?;
        let name = MacroName { text: design[counter].name.clone(), value: 0, suits_preprocessor: false };
        Some((&Poly::from(Atom::Macro(Arc::new(name))) - &start, step, trips))
    }

    /// `most_rows` limits the loads of one access. With 0 its unrolled copies are left apart.
    fn layout(&mut self, element: &Element, most_rows: i64) -> Layout {
        let (trace, zero) = (self.trace, Poly::default);
        let mut layout = Layout {
            element: element.clone(),
            level: None,
            outermost: element.stmt,
            start: element.index.clone(),
            reach: [zero(), (element.width - 1).into()],
            lane: zero(),
            rows: Vec::new(),
            is_packed: false,
        };
        for id in trace.loops_around(element.region) {
            let is_taken = trace.loops[id].is_unrolled && most_rows > 0;
            if !is_taken || self.take_in(&mut layout, id, most_rows).is_none() {
                layout.level = Some(id);
                break;
            }
            layout.outermost = trace.loops[id].stmt;
        }
        layout
    }

    /// Adds the copies that the loop `id` makes to a layout, as lanes or else as rows.
    fn take_in(&mut self, layout: &mut Layout, id: LoopId, most_rows: i64) -> Option<()> {
        let (progress, step, trips) = self.progress(id)?;
        let (count, span) = (number(&trips)?, number(&(&layout.reach[1] - &layout.reach[0]))? + 1);
        // In a packed token the copy that runs first must be the lowest, so nothing may skip it within a row of lanes.
        let inner = Variance::of_loops_from(self.trace.loops[id].depth + 1);
        let mut inside = self.trace.loops_around(layout.element.region).take_while(|&it| it != id);
        let has_only_rows = inside.all(|it| layout.rows.iter().any(|row| row.0 == it));
        let starts_lowest = layout.reach[0].is_zero()
            && (span == 1 && has_only_rows
                || self.trace.guards(layout.element.region).all(|it| !it.variance().meets(inner)));
        let even = self.trace.stride(&layout.start, id);
        let stride = even.clone().filter(|stride| {
            let keeps_packing = !layout.is_packed || starts_lowest && number(stride) >= Some(0);
            keeps_packing
                && number(stride).and_then(i64::checked_abs).is_some_and(|it| {
                    let bytes = it.saturating_mul(count - 1).saturating_add(span).saturating_mul(self.size);
                    it % step == 0 && bytes <= WIDEST_TOKEN && (it - span) * self.size < WORD
                })
        });
        let room = WIDEST_TOKEN / self.size - span;
        let is_uneven = even.is_none() && starts_lowest && self.may_pack;
        if let Some(stride) = stride.and_then(|it| self.fix(&it)) {
            let side = usize::from(stride > 0);
            layout.reach[side] = &layout.reach[side] + &(&(&trips + -1) * stride);
            layout.lane = &layout.lane + &(&progress * (stride / step));
            layout.start = layout.start.with(&self.trace.iteration(id), &0.into());
        } else if let Some(rise) = is_uneven.then(|| self.rise(&layout.element, id, count, room)).flatten() {
            self.fix(&trips)?;
            (layout.reach[1], layout.is_packed) = (&layout.reach[1] + rise, true);
        } else {
            let rows = layout.rows.iter().fold(count, |all, row| all * row.2);
            (rows <= most_rows).then(|| self.fix(&trips))?;
            let iteration = Expr::from(&(&progress * step.signum()));
            layout.rows.insert(
                0,
                (id, if step.abs() == 1 { iteration } else { iteration / Expr::from(step.abs()) }, count),
            );
        }
        Some(())
    }

    /// How far an index can rise over the `count` copies of the loop `id`, if it never falls and that fits the `room`.
    /// Clamped indexes do so, and halved ones, and those that count the elements which pass a test.
    fn rise(&mut self, element: &Element, id: LoopId, count: i64, room: i64) -> Option<i64> {
        let (design, trace) = (self.design, self.trace);
        (element.is_simple && element.width == 1).then_some(())?;
        if is_counted_in(design, element.place, trace.loops[id].stmt) {
            return (count <= room).then_some(count);
        }
        design.facts().effects_of(element.place).is_pure().then_some(())?;
        let assumptions = RefCell::new(Vec::new());
        let fixed = |value: &Poly| without_macros(value, &mut assumptions.borrow_mut());
        let holds = |most| trace.rises_within(design, (&element.index, element.region), id, most, &fixed);
        let most = [count - 1, count, 2 * count].into_iter().find(|&most| most <= room && holds(most))?;
        self.assumptions.extend(assumptions.into_inner());
        Some(most)
    }

    /// One range for all `groups`, if they make their tokens in the same rolled loop.
    pub fn shared_range(&self, groups: &[Group]) -> Option<[StmtId; 2]> {
        let level = groups[0].level.filter(|&id| !self.trace.loops[id].is_unrolled)?;
        let holders = Vec::from_iter(groups.iter().flat_map(|it| &it.holders).copied());
        groups
            .iter()
            .all(|it| it.level == Some(level))
            .then(|| self.range(Some(level), &holders, holders.len()))?
    }

    /// The statements of one block that hold all `holders`, unless a jump leaves them before the last of `needed`.
    fn range(&self, level: Option<LoopId>, holders: &[StmtId], needed: usize) -> Option<[StmtId; 2]> {
        let design = self.design;
        let first = holders.iter().copied().min_by_key(|&it| design[it].tokens.first)?;
        let is_plain_block = |it: StmtId| {
            matches!(design[it].kind, StmtKind::Block(_))
                && design[it].kind.children().all(|child| design[child].labels.is_empty())
        };
        let holds_all =
            |it: StmtId| holders.iter().all(|&own| design[it].tokens.contains(design[own].tokens));
        let level = level.map(|id| self.trace.loops[id].stmt);
        let is_home = |&it: &StmtId| Some(it) == level || is_plain_block(it) && holds_all(it);
        let home = design.ancestors(first).find(is_home)?;
        let child =
            |own: StmtId| design.ancestors(own).chain([own]).find(|&it| design[it].parent == Some(home));
        let last =
            holders[..needed].iter().filter_map(|&it| child(it)).max_by_key(|&it| design[it].tokens.first)?;
        let range = [child(first)?, last];
        let tokens = Tokens::new(design[range[0]].tokens.first, design[last].tokens.last);
        let leaves = |it: StmtId| design.leaves(it, tokens);
        let inside = design[home].kind.children().filter(|&it| tokens.contains(design[it].tokens));
        (!inside.flat_map(|it| design.stmts_in(it)).any(leaves)).then_some(range)
    }

    /// Whether `earlier` has read the element of `later` whenever that runs.
    fn repeats(&self, earlier: &Layout, later: &Layout) -> bool {
        let (a, b) = (&earlier.element, &later.element);
        let mut around = std::iter::successors(Some(b.region), |it| Some(self.trace.regions[(*it)?].parent));
        a.index == b.index
            && a.width >= b.width
            && earlier.lane == later.lane
            && around.any(|it| it == a.region)
    }

    /// None if the accesses cannot share a token.
    fn group(&mut self, layouts: &[Layout], writes: bool) -> Option<Group> {
        let first = &layouts[0];
        let mut bounds = first.reach.clone();
        let mut shifts = Vec::new();
        for layout in layouts {
            let shift = Poly::from(self.fix(&(&layout.start - &first.start))?);
            for (side, bound) in bounds.iter_mut().enumerate() {
                let (own, sign) = (&shift + &layout.reach[side], if side == 0 { -1 } else { 1 });
                if self.fix(&(&own - bound))? * sign > 0 {
                    *bound = own;
                }
            }
            shifts.push(shift);
        }
        let lanes = &(&bounds[1] - &bounds[0]) + 1;
        (number(&lanes)? * self.size <= WIDEST_TOKEN).then_some(())?;
        let member = |(position, (layout, shift)): (usize, (&Layout, &Poly))| Member {
            element: layout.element.clone(),
            lane: &(&layout.lane + shift) - &bounds[0],
            row: (layout.rows.iter().cloned()).fold(None, |outer: Option<Expr>, (_, own, trips)| {
                Some(outer.map_or(own.clone(), |it| it * Expr::from(trips) + own))
            }),
            is_repeat: !writes && layouts[..position].iter().any(|earlier| self.repeats(earlier, layout)),
        };
        let members = Vec::from_iter(layouts.iter().zip(&shifts).enumerate().map(member));
        let is_alone = layouts.len() == 1
            && first.outermost == first.element.stmt
            && first.element.is_simple
            && first.element.width == 1;
        let needed = members.iter().rposition(|it| !it.is_repeat)? + 1;
        let holders = Vec::from_iter(layouts.iter().map(|it| it.outermost));
        let range = if is_alone { None } else { Some(self.range(first.level, &holders, needed)?) };
        let rolled = first.level.and_then(|id| number(&self.trace.stride(&first.start, id)?));
        let falls = rolled.map_or(number(&first.reach[0]) < Some(0), |stride| stride < 0);
        let (rows, is_packed) = (first.rows.iter().map(|it| it.2).product(), first.is_packed);
        Some(Group {
            members,
            range,
            rows,
            lanes,
            falls,
            is_packed,
            level: first.level,
            start: first.start.clone(),
            lowest: &first.start + &bounds[0],
            holders,
        })
    }

    /// Adds each access to the latest set that has a neighbour of it, has room for it, and that it `may_join`.
    fn sets(
        &self,
        layouts: &[Layout],
        most_rows: i64,
        may_join: impl Fn(&[Layout], &Layout) -> bool,
    ) -> Vec<Vec<Layout>> {
        // Each with its lowest and its highest lane, from the start of its first access.
        let mut sets: Vec<(Vec<Layout>, Option<[i64; 2]>)> = Vec::new();
        for layout in layouts {
            let reach = number(&layout.reach[0]).zip(number(&layout.reach[1]));
            let is_near = |other: &Layout| {
                let span = number(&(&other.reach[1] - &other.reach[0])).unwrap_or(0);
                let gap = number(&(&layout.start - &other.start)).and_then(i64::checked_abs);
                other.level == layout.level
                    && !(other.is_packed || layout.is_packed)
                    && other.rows.iter().map(|row| row.0).eq(layout.rows.iter().map(|row| row.0))
                    && gap.is_some_and(|gap| (gap - span).saturating_mul(self.size) <= WORD)
            };
            let joined = sets.iter_mut().rev().take_while(|_| most_rows > 0).find_map(|(set, bounds)| {
                let (shift, [low, high]) = (number(&(&layout.start - &set[0].start))?, (*bounds)?);
                let (low, high) =
                    (low.min(shift.checked_add(reach?.0)?), high.max(shift.checked_add(reach?.1)?));
                let has_room = high.saturating_sub(low) < WIDEST_TOKEN / self.size;
                (has_room && set.iter().rev().any(is_near) && may_join(set, layout)).then(|| {
                    set.push(layout.clone());
                    *bounds = Some([low, high]);
                })
            });
            if joined.is_none() {
                sets.push((vec![layout.clone()], reach.map(Into::into)));
            }
        }
        sets.into_iter().map(|(set, _)| set).collect()
    }

    /// The groups of a buffer's loads or stores, which come in the order of the trace. With `most_rows` at 0,
    /// each access stays by itself. None if one of them cannot become a token at all.
    pub fn groups(&mut self, elements: &[Element], writes: bool, most_rows: i64) -> Option<Vec<Group>> {
        let layouts = Vec::from_iter(elements.iter().map(|element| self.layout(element, most_rows)));
        let forms_group =
            |set: &[Layout]| Grouping { assumptions: Vec::new(), ..*self }.group(set, writes).is_some();
        // Only a jump keeps neighbours apart, so it is mostly enough to try each set once it is whole.
        let mut sets = self.sets(&layouts, most_rows, |_, _| true);
        if !sets.iter().all(|set| set.len() == 1 || forms_group(set)) {
            sets = self.sets(&layouts, most_rows, |set, next| {
                forms_group(&[set, std::slice::from_ref(next)].concat())
            });
        }
        let finish = |set: Vec<Layout>| {
            self.group(&set, writes).or_else(|| {
                let alone = self.layout(&set[0].element, 0);
                self.group(&[alone], writes)
            })
        };
        sets.into_iter().map(finish).collect()
    }
}

impl Group {
    /// The statements of its range.
    pub fn stmts(&self, design: &Design) -> Vec<StmtId> {
        let (home, tokens) = (self.range.and_then(|[first, _]| design[first].parent), self.tokens(design));
        let all = home.into_iter().flat_map(|home| design[home].kind.children());
        all.filter(|&it| tokens.contains(design[it].tokens)).collect()
    }

    /// The code over which it holds back its accesses, or has made them early.
    pub fn tokens(&self, design: &Design) -> Tokens {
        let [first, last] = self.range.unwrap_or([self.members[0].element.stmt; 2]);
        Tokens::new(design[first].tokens.first, design[last].tokens.last)
    }
}
