//! Follows one work-item through a task that loops over all of them.
//!
//! Such a loop must count through the IDs of one axis. It is run once, for the work-item that the original's
//! summary is about, and all that it leaves behind is unknown but for that work-item's elements of arrays.
//! The original's barriers must fall between these loops. The task then runs the original's work-items in an
//! order that OpenCL allows, and any such order gives the same results unless the original races.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::{Carried, Cell};
use super::follow::Follower;
use super::summary::{MilestoneKind, Summary};
use crate::limits::deep;
use crate::symbolic::machine::{Access, Effect, Exits, Home, Machine, Role, State, Storage};
use crate::symbolic::term::{Kind, Node, Term};
use crate::symbolic::{Pair, Step, stop};

/// A set of IDs that loops count through: one bit for the groups on each axis, and one for the work-items.
type Ids = u8;
const GROUPS: Ids = 0b111_000;
const ITEMS: Ids = 0b000_111;

const OTHER_LOOPS: &str = "its loops over work-items have a form that proofs do not know";

/// A loop over work-items or work-groups.
#[derive(Clone, Copy)]
pub struct Level {
    ids: Ids,
    counter: usize,
}

pub struct WorkItems {
    /// What the loops around the running code count through.
    open: Ids,
    /// What the loops over groups have counted through. They run once.
    finished: Ids,
    /// How many nests of loops over work-items have been met.
    nests: usize,
    /// Whether they all take the work-items in the order of their IDs.
    is_in_order: bool,
    /// How many of the original's loops are open that several work-items go through together.
    shared_loops: usize,
    /// The nest that uses channels. Only one may, and only once for a group, or their order could change.
    channel_nest: Option<usize>,
    /// Which of the original's accesses the port has made, and how many in a row from the first.
    is_made: Vec<bool>,
    made: usize,
    /// Terms that are the same for all work-items of a group where a guard holds, since the task has them once there.
    uniform: FxHashMap<Term, Term>,
}

/// The IDs that a counter's name suggests. `item` counts all work-items of a group.
fn named_ids(name: &str) -> Option<Ids> {
    let axis = |stem: &str| name.strip_prefix(stem)?.chars().next()?.to_digit(3);
    let by_axis = axis("local_id_").map(|axis| 1 << axis).or(axis("group_id_").map(|axis| 8 << axis));
    by_axis
        .or((name.trim_end_matches(|it: char| it == '_' || it.is_ascii_digit()) == "item").then_some(ITEMS))
}

/// Whether a name suggests a variable that tracks the work-items which wait.
pub fn is_bookkeeping(name: &str) -> bool {
    name.starts_with("waits_at") || name.starts_with("running")
}

/// Whether the port seems to have work-items that wait while others go on.
pub fn has_masks(pair: &Pair) -> bool {
    let mut names = pair.port.kernel.variables.iter().map(|&(var, _)| &pair.port.design[var].name);
    !pair.added.is_empty() && names.any(|name| is_bookkeeping(name))
}

/// Whether the port has no loop over groups, so that one loop must count through the whole range.
pub fn is_flat(pair: &Pair) -> bool {
    let mut names = pair.port.kernel.variables.iter().map(|&(var, _)| &pair.port.design[var].name);
    !pair.added.is_empty() && names.all(|name| named_ids(name).is_none_or(|ids| ids & GROUPS == 0))
}

/// The IDs that have more than one value.
fn needed(machine: &Machine) -> Ids {
    let varies = |size: Term| Ids::from(size != Term::ONE);
    (0..)
        .zip(&machine.launch.axes)
        .fold(0, |all, (axis, it)| all | varies(it.local_size) << axis | varies(it.group_count) << (3 + axis))
}

impl WorkItems {
    pub fn new(summary: &Summary) -> Self {
        let is_made = vec![false; summary.accesses.len()];
        Self {
            open: 0,
            finished: 0,
            nests: 0,
            is_in_order: true,
            shared_loops: 0,
            channel_nest: None,
            is_made,
            made: 0,
            uniform: FxHashMap::default(),
        }
    }

    fn has(&self, machine: &Machine, ids: Ids) -> bool {
        needed(machine) & ids & !self.open == 0
    }

    /// What the loop that ends at `last` seems to count through.
    pub fn level(&self, machine: &Machine, last: usize) -> Option<Level> {
        let Home::Slot(counter) = machine.routine.homes[machine.routine.code[last].operands[0].index()]
        else {
            return None;
        };
        let ids = named_ids(machine.routine.name(counter)?).filter(|ids| ids & self.open == 0)?;
        Some(Level { ids, counter })
    }

    pub fn admit(&mut self, machine: &Machine, effect: &Effect) -> Step {
        if matches!(effect, Effect::Channel(_))
            && (*self.channel_nest.get_or_insert(self.nests) != self.nests
                || self.shared_loops > 0
                || !self.is_in_order)
        {
            return stop("its work-items may use their channels in another order");
        }
        let is_in_place = match effect {
            Effect::End => self.open == 0 && needed(machine) & GROUPS & !self.finished == 0,
            Effect::Barrier | Effect::Yield => false,
            _ => self.has(machine, GROUPS | ITEMS),
        };
        if is_in_place { Ok(()) } else { stop(OTHER_LOOPS) }
    }

    /// One of the original's loops starts.
    pub fn enter_loop(&mut self, machine: &Machine) -> Step {
        self.shared_loops += usize::from(!self.has(machine, ITEMS));
        if self.has(machine, GROUPS) { Ok(()) } else { stop(OTHER_LOOPS) }
    }

    /// `namesakes` are the original's accesses to the same place.
    pub fn note_access(
        &mut self,
        machine: &Machine,
        summary: &Summary,
        access: Access,
        namesakes: impl Iterator<Item = usize>,
    ) -> Step {
        let is_private = access.slot > machine.launch.shared.len();
        if !is_private && !self.has(machine, if access.writes { GROUPS | ITEMS } else { GROUPS }) {
            return stop(OTHER_LOOPS);
        }
        let is_like = |&position: &usize| {
            !self.is_made[position] && summary.accesses[position].1.writes == access.writes
        };
        let own = namesakes.into_iter().find(is_like).or_else(|| {
            (self.made..self.is_made.len())
                .take(64)
                .filter(is_like)
                .find(|&it| summary.accesses[it].1.slot == access.slot)
        });
        own.into_iter().for_each(|position| self.is_made[position] = true);
        self.made += self.is_made[self.made..].iter().take_while(|&&is_made| is_made).count();
        Ok(())
    }

    /// A cell holds `value` at the head of one of the original's loops, which is entered where `guard` holds.
    pub fn note_head(&mut self, machine: &Machine, cell: &Cell, value: Term, guard: Term) {
        if machine.is_for_group && !machine.routine.slots[cell.slot].is_array {
            self.uniform.insert(value, guard);
        }
    }

    fn is_uniform(&self, machine: &mut Machine, term: Term, guard: Term) -> bool {
        let launch = machine.launch;
        let is_given = |term: Term| {
            let mut sizes = launch
                .axes
                .iter()
                .flat_map(|it| [it.local_size, it.group_id, it.group_count, it.global_size, it.offset]);
            // A buffer can change, and its array is then another.
            let is_buffer = launch.shared.iter().any(|memory| memory.initial == term);
            sizes.any(|it| it == term) || launch.arguments.contains(&term) && !is_buffer
        };
        let (mut seen, mut pending) = (FxHashSet::default(), vec![term]);
        while let Some(term) = pending.pop() {
            machine.terms.spend(1);
            let is_noted = self.uniform.get(&term).is_some_and(|&its| machine.terms.implies(guard, its));
            match machine.terms.node(term) {
                _ if !seen.insert(term) || is_noted || is_given(term) => {}
                Node { kind: Kind::Variable(_), .. } => return false,
                Node { operands, .. } => pending.extend(operands),
            }
        }
        true
    }

    /// Whether `truth` is the same for all work-items where `guard` holds for all. The guards of `barriers` are.
    fn holds_for_all_or_none(
        &self,
        machine: &mut Machine,
        truth: Term,
        guard: Term,
        barriers: &[Term],
    ) -> bool {
        let own = machine.terms.restrict(truth, guard);
        if machine.terms.is_exhausted() || self.is_uniform(machine, own, guard) {
            return !machine.terms.is_exhausted();
        }
        let splits = |&barrier: &Term| ![Term::ZERO, guard].contains(&machine.terms.and(guard, barrier));
        barriers.iter().position(splits).is_some_and(|first| {
            let cases =
                [machine.terms.and(guard, barriers[first]), machine.terms.unless(guard, barriers[first])];
            cases
                .into_iter()
                .all(|guard| self.holds_for_all_or_none(machine, truth, guard, &barriers[first + 1..]))
        })
    }

    /// What a register holds after `count` iterations, if each takes it from `head` to `next` in the same way.
    /// `guard` holds for all work-items.
    fn outcome(
        &self,
        machine: &mut Machine,
        [entry, head, next]: [Term; 3],
        count: Term,
        guard: Term,
        barriers: &[Term],
    ) -> Option<Term> {
        let Node { kind, operands: [condition, then, otherwise] } = machine.terms.node(next);
        let step = machine.terms.subtract(next, head);
        if self.is_uniform(machine, step, guard) {
            let all = machine.terms.multiply(step, count);
            Some(machine.terms.add(entry, all))
        } else if self.is_uniform(machine, next, guard) {
            Some(next)
        } else if kind == Kind::Choice && self.holds_for_all_or_none(machine, condition, guard, barriers) {
            let arms = [
                (machine.terms.and(guard, condition), then),
                (machine.terms.unless(guard, condition), otherwise),
            ];
            let [then, otherwise] = arms.map(|(guard, arm)| {
                deep(|| self.outcome(machine, [entry, head, arm], count, guard, barriers))
            });
            Some(machine.terms.choose(condition, then?, otherwise?))
        } else {
            None
        }
    }

    pub fn leave_loop(&mut self, machine: &Machine) {
        self.shared_loops -= usize::from(!self.has(machine, ITEMS));
    }
}

impl Follower<'_> {
    fn items(&mut self) -> &mut WorkItems {
        self.work_items.as_mut().expect("only a task over work-items has such loops")
    }

    /// The guards of the original's barriers in the block that runs.
    fn barriers(&self) -> Vec<Term> {
        let all = self.progress.block.milestones.iter().filter(|it| it.is_barrier());
        let mut guards: Vec<_> = all.map(|it| it.guard).collect();
        guards.dedup();
        guards
    }

    /// The work-item's own value of the counter, and how many values there are.
    fn count(&mut self, machine: &mut Machine, ids: &mut Ids) -> Step<[Term; 2]> {
        let (launch, axis) = (machine.launch, ids.trailing_zeros() as usize % 3);
        Ok(match *ids {
            ITEMS if is_flat(self.pair) => {
                *ids = GROUPS | ITEMS;
                // Its groups are not kept apart, so they must have no memory of their own.
                if needed(machine) & 0b110_110 != 0 || launch.shared.iter().any(|memory| !memory.is_result) {
                    return stop(OTHER_LOOPS);
                }
                [launch.axes[0].position, launch.axes[0].global_size]
            }
            ITEMS => [launch.item(machine.terms), launch.group_size(machine.terms)],
            ..8 => [launch.axes[axis].local_id, launch.axes[axis].local_size],
            _ => [launch.axes[axis].group_id, launch.axes[axis].group_count],
        })
    }

    pub fn repeat_for_items(
        &mut self,
        machine: &mut Machine,
        head: usize,
        last: usize,
        entry: State,
        level: Level,
    ) -> Step<Exits> {
        let (Level { mut ids, counter }, outer) = (level, self.items().open);
        let [id, count] = self.count(machine, &mut ids)?;
        let is_in_place = match ids & GROUPS {
            0 => self.items().has(machine, GROUPS),
            _ => outer & ITEMS == 0 && ids & self.items().finished == 0,
        };
        if !is_in_place || machine.read_slot(&entry, counter) != Term::ZERO {
            return stop(OTHER_LOOPS);
        }
        let items = self.items();
        items.is_in_order &= outer == 0 || ids < 1 << outer.trailing_zeros();
        items.open |= ids;
        let is_whole = items.has(machine, GROUPS | ITEMS) && items.open & ITEMS != 0;
        items.nests += usize::from(is_whole);
        let item = (is_whole && ids != GROUPS | ITEMS).then(|| machine.launch.item(machine.terms));
        let before = (machine.item, machine.is_for_group);
        (machine.item, machine.is_for_group) = (item, items.open & ITEMS == 0);

        let mut carried =
            self.guesses.loops.remove(&head).unwrap_or_else(|| Carried::of(machine, head, last));
        let mut state = entry.clone();
        forget(machine, &mut state, &carried, ids);
        machine.write_slot(&mut state, counter, id);
        let (start, mark) = (state.clone(), machine.writes.len());
        let outcome = machine.iterate(self, head, last, state);
        self.guesses.has_changed |= carried.learn(machine, mark, &entry);
        let barriers = self.barriers();
        let carried = self.guesses.loops.entry(head).or_insert(carried);
        let (back, mut exits) = outcome?;

        // It must go round until the count is reached, and end in no other way.
        let next = machine.terms.plus(id, 1);
        let has_more = machine.terms.less(next, count, false);
        let guards = [machine.terms.and(entry.guard, has_more), machine.terms.unless(entry.guard, has_more)];
        let is_counted = back.as_ref().map_or(Term::ZERO, |back| back.guard) == guards[0]
            && back.as_ref().is_none_or(|back| machine.read_slot(back, counter) == next);
        let Some(mut state) =
            exits.remove(&(last + 1)).filter(|it| is_counted && exits.is_empty() && it.guard == guards[1])
        else {
            return stop(OTHER_LOOPS);
        };
        if let Some(back) = back {
            state = machine.merge(back, &state);
        }
        let (items, end) = (self.work_items.as_mut().expect("it has such loops"), state.clone());
        forget(machine, &mut state, carried, ids);
        let slots = &machine.routine.slots;
        for &slot in carried
            .slots
            .iter()
            .filter(|&&slot| ids & GROUPS == 0 && slot != counter && !slots[slot].is_array)
        {
            if let [Some(first), Some(head), Some(next)] = [&entry, &start, &end].map(|state| state.get(slot))
                && let Some(value) =
                    items.outcome(machine, [first, head, next], count, entry.guard, &barriers)
            {
                state.set(slot, value);
            }
        }
        (items.open, items.finished, (machine.item, machine.is_for_group)) =
            (outer, items.finished | ids & GROUPS, before);
        Ok(Exits::from([(last + 1, state)]))
    }

    /// Runs a loop around loops over work-items. The port may enter it where the original does not.
    pub fn repeat_masked(
        &mut self,
        machine: &mut Machine,
        head: usize,
        last: usize,
        mut entry: State,
    ) -> Step<Exits> {
        let (mut exits, next) = (Exits::new(), self.progress.next(machine.terms, entry.guard));
        let entered =
            next.filter(|it| matches!(it.kind, MilestoneKind::Loop(_))).map_or(Term::ZERO, |it| it.guard);
        self.idle(machine, [head, last], &mut entry, entered, &mut exits)?;
        if entry.guard != Term::ZERO {
            let others = self.repeat_with_original(machine, head, last, entry)?;
            machine.add_exits(self, &mut exits, others);
        }
        Ok(exits)
    }

    /// Where `state` is at the head of a loop and the original does not go `round`, the port must leave
    /// within one iteration. `state` keeps the other inputs.
    pub fn idle(
        &mut self,
        machine: &mut Machine,
        [head, last]: [usize; 2],
        state: &mut State,
        round: Term,
        exits: &mut Exits,
    ) -> Step {
        let mut late = state.clone();
        (late.guard, state.guard) =
            (machine.terms.unless(state.guard, round), machine.terms.and(state.guard, round));
        if late.guard != Term::ZERO {
            // Outside the loops over work-items, a guard is taken to hold for all of them.
            let (barriers, whole) = (self.barriers(), machine.terms.or(late.guard, state.guard));
            if !self.items().holds_for_all_or_none(machine, round, whole, &barriers) {
                return stop("its work-items may leave a loop at different times");
            }
            let (back, others) = machine.iterate(self, head, last, late)?;
            let repeats = back.map_or(Term::ZERO, |back| back.guard);
            self.expect(machine, repeats, [Term::ZERO, Term::ONE], "a loop may end at another time");
            machine.add_exits(self, exits, others);
        }
        Ok(())
    }

    /// Between two loops over work-items, passes the barriers that the port has done all the work before.
    /// All work-items of a group reach a barrier or none does, so they all pass it at this place.
    pub fn pass_barriers(&mut self, machine: &mut Machine, state: &mut State) {
        let Some(items) =
            self.work_items.as_ref().filter(|it| it.has(machine, GROUPS) && it.open & ITEMS == 0)
        else {
            return;
        };
        let made = items.made;
        for (position, milestone) in
            self.progress.block.milestones.iter().enumerate().skip(self.progress.first)
        {
            let rest = self.progress.rests[position];
            let both = machine.terms.and(rest, state.guard);
            if both == Term::ZERO {
                continue;
            } else if milestone.accesses > made
                || !milestone.is_barrier()
                || !self.is_possible(machine.terms, both)
            {
                return;
            }
            self.expect_memory(machine, state, both, &milestone.before, false);
            self.pass(machine, state, both, milestone);
            self.progress.set_rest(position, machine.terms.unless(rest, both));
        }
    }
}

/// Other iterations may have changed whatever the loop writes, apart from what belongs to the work-item.
fn forget(machine: &mut Machine, state: &mut State, carried: &Carried, ids: Ids) {
    let per_item = machine.routine.objects.values().filter_map(|object| match object.storage {
        Storage::PerItem(slot) if ids & GROUPS == 0 => Some(slot),
        _ => None,
    });
    let kept: Vec<_> = per_item.collect();
    for &slot in carried.slots.range(machine.launch.shared.len() + 1..) {
        if state.get(slot).is_some() && !kept.contains(&slot) {
            let anything = machine.unknown(slot);
            machine.write_slot(state, slot, anything);
        }
    }
}
