//! Runs the original, and records all that its port must match.

use rustc_hash::FxHashMap;

use super::cells::{Carried, Cell, leave};
use super::{MOST_PASSES, counters, idle, reshape};
use crate::symbolic::machine::{
    Access, Effect, Event, Exits, Lapse, Launch, Machine, Reply, Role, Routine, State,
};
use crate::symbolic::term::{Kind, Node, Range, Term, Terms};
use crate::symbolic::{Step, stop};

/// A condition that holds wherever its guard does, or else the original is undefined.
#[derive(Clone, Copy)]
pub struct Fact {
    pub guard: Term,
    pub condition: Term,
}

/// An event or a loop. Between two of them a work-item neither waits nor is seen by others.
pub struct Milestone<'a> {
    pub guard: Term,
    /// The epoch and shared memory: as it finds them, and as it leaves them or starts an iteration with.
    pub before: Vec<Term>,
    pub after: Vec<Term>,
    /// How many facts and accesses come before it.
    pub facts: usize,
    pub accesses: usize,
    pub kind: MilestoneKind<'a>,
}

impl Milestone<'_> {
    pub fn is_barrier(&self) -> bool {
        matches!(&self.kind, MilestoneKind::Event(event, _) if event.effect == Effect::Barrier)
    }
}

pub enum MilestoneKind<'a> {
    Event(Event, Reply),
    Loop(Box<Loop<'a>>),
}

/// A cell of a loop, with its values on entry, at the head, and when the loop goes round again.
pub struct Tracked<'a> {
    pub cell: Cell<'a>,
    pub entry: Term,
    pub head: Term,
    pub back: Term,
}

/// Any one iteration of a loop.
pub struct Loop<'a> {
    pub cells: Vec<Tracked<'a>>,
    pub body: Block<'a>,
    /// Whether another iteration follows, and the epoch and shared memory that it then starts with.
    pub repeats: Term,
    pub surroundings: Vec<Term>,
    pub epoch_after: Term,
    /// A term that predates this is the same in all iterations.
    pub clock: u32,
}

/// A kernel or the body of a loop.
#[derive(Default)]
pub struct Block<'a> {
    pub milestones: Vec<Milestone<'a>>,
    /// The contents of the variables that it declares without a value, by region and in order.
    pub undefined: FxHashMap<Option<u32>, Vec<Term>>,
    /// How many facts come before its end.
    pub facts: usize,
}

#[derive(Default)]
pub struct Summary<'a> {
    pub kernel: Block<'a>,
    pub facts: Vec<Fact>,
    /// Each with its guard.
    pub accesses: Vec<(Term, Access)>,
    /// For a signed sum or a subscript, the guards under which it is undefined outside a range.
    pub ranges: FxHashMap<Term, Vec<(Term, Range)>>,
    /// The positions of each fact's condition and of each access in those lists.
    pub facts_by_condition: FxHashMap<Term, Vec<usize>>,
    pub accesses_by_place: FxHashMap<Access, Vec<usize>>,
}

struct Leader<'a, 'l> {
    /// Its `kernel` is the block that is running.
    summary: Summary<'a>,
    routine: &'a Routine<'a>,
    loops: &'l mut FxHashMap<usize, Carried>,
    tiles: &'l FxHashMap<usize, usize>,
    looks_for_nests: bool,
    epochs: u64,
    is_settled: bool,
}

/// `tiles` tells, by the head of a loop, how many of its iterations are taken for one.
pub fn summarise<'a>(
    terms: &mut Terms,
    routine: &'a Routine<'a>,
    launch: &Launch,
    tiles: &FxHashMap<usize, usize>,
    looks_for_nests: bool,
) -> Step<Summary<'a>> {
    let mut loops = FxHashMap::default();
    for _ in 0..MOST_PASSES {
        let facts = launch.facts.iter().map(|&condition| Fact { guard: Term::ONE, condition }).collect();
        let summary = Summary { facts, ..Summary::default() };
        let mut leader = Leader {
            summary,
            routine,
            loops: &mut loops,
            tiles,
            looks_for_nests,
            epochs: 0,
            is_settled: true,
        };
        let mut machine = Machine::new(terms, routine, launch);
        machine.is_tiled = !tiles.is_empty();
        let outcome = machine.run_kernel(&mut leader);
        if leader.is_settled || terms.is_exhausted() {
            return outcome.map(|()| leader.summary.indexed());
        }
    }
    stop("the ranges of its variables were not found")
}

impl Summary<'_> {
    fn indexed(mut self) -> Self {
        self.kernel.facts = self.facts.len();
        for (position, fact) in self.facts.iter().enumerate() {
            self.facts_by_condition.entry(fact.condition).or_default().push(position);
        }
        for (position, &(_, access)) in self.accesses.iter().enumerate() {
            self.accesses_by_place.entry(Access { writes: false, ..access }).or_default().push(position);
        }
        self
    }
}

impl<'a> Leader<'a, '_> {
    fn next_epoch(&mut self, terms: &mut Terms) -> Term {
        self.epochs += 1;
        terms.constant(self.epochs)
    }

    /// Starts a new epoch, in which the shared memory in these slots holds anything.
    fn milestone(
        &mut self,
        machine: &mut Machine,
        state: &mut State,
        slots: Vec<usize>,
    ) -> impl FnOnce(MilestoneKind<'a>) -> Milestone<'a> + use<'a> {
        let (guard, before) = (state.guard, machine.surroundings(state));
        state.set(0, self.next_epoch(machine.terms));
        for slot in slots {
            let anything = machine.terms.array();
            machine.write_slot(state, slot, anything);
        }
        let (after, facts, accesses) =
            (machine.surroundings(state), self.summary.facts.len(), self.summary.accesses.len());
        move |kind| Milestone { guard, before, after, facts, accesses, kind }
    }
}

/// The loop's own test, as it holds at the head of each iteration.
fn bound(terms: &mut Terms, entered: Term, summary: &Loop) -> Option<Term> {
    terms
        .literals(summary.repeats)
        .into_iter()
        .find_map(|literal| bound_from(terms, entered, summary, literal))
}

fn bound_from(terms: &mut Terms, entered: Term, summary: &Loop, (test, holds): (Term, bool)) -> Option<Term> {
    let Node { kind: Kind::Less { signed }, operands } = terms.node(test) else { return None };
    let side = (0..2).find(|&side| terms.predates(operands[1 - side], summary.clock))?;
    let counter = summary.cells.iter().find(|it| it.back == operands[side])?;
    let [at_entry, at_head] = [counter.entry, counter.head].map(|value| {
        let [a, b] = if side == 0 { [value, operands[1]] } else { [operands[0], value] };
        let is_less = terms.less(a, b, signed);
        if holds { is_less } else { terms.not(is_less) }
    });
    terms.implies(entered, at_entry).then_some(at_head)
}

impl Role for Leader<'_, '_> {
    fn repeat(&mut self, machine: &mut Machine, head: usize, last: usize, entry: State) -> Step<Exits> {
        if let Some(exits) = idle::pass(machine, head, last, &entry, false) {
            return Ok(exits);
        }
        let laws = self.summary.facts.len();
        self.summary
            .facts
            .extend(self.looks_for_nests.then_some(Fact { guard: Term::ONE, condition: Term::ONE }));
        let mut carried = self.loops.remove(&head).unwrap_or_else(|| Carried::of(machine, head, last));
        let (mut state, clock) = (entry.clone(), machine.terms.clock());
        let shared = carried.slots.range(..=machine.launch.shared.len()).copied().collect();
        let milestone = self.milestone(machine, &mut state, shared);
        let mut cells = Vec::new();
        for cell in carried.cells(self.routine, machine.launch, &entry) {
            let first = cell.read(machine, &entry);
            let any = carried.generalise(machine.terms, &cell, first);
            cell.write(machine, &mut state, any);
            cells.push(Tracked { cell, entry: first, head: any, back: any });
        }
        let (outer, mark) = (std::mem::take(&mut self.summary.kernel), machine.writes.len());
        let invariant = self.summary.facts.len();
        self.require(machine, entry.guard, Term::ZERO);
        let tile = self.tiles.get(&head).copied().unwrap_or(1);
        let outcome = super::tiles::iterate(machine, self, [head, last], state, tile);
        self.is_settled &= !carried.learn(machine, mark, &entry);
        let carried = self.loops.entry(head).or_insert(carried);
        let (back, mut exits) = outcome?;
        let (mut repeats, mut surroundings) = (Term::ZERO, Vec::new());
        if let Some(back) = back {
            (repeats, surroundings) = (back.guard, machine.surroundings(&back));
            for it in &mut cells {
                it.back = it.cell.read(machine, &back);
                self.is_settled &=
                    !carried.revise(machine.terms, &it.cell, [it.head, it.back], repeats, true);
            }
        }
        let body =
            Block { facts: self.summary.facts.len(), ..std::mem::replace(&mut self.summary.kernel, outer) };
        let epoch_after = self.next_epoch(machine.terms);
        let mut summary = Loop { cells, body, repeats, surroundings, epoch_after, clock };
        self.summary.facts[invariant].condition = if self.looks_for_nests && self.is_settled {
            let [always, at_head] = counters::facts(machine.terms, entry.guard, &mut summary);
            self.summary.facts[laws].condition = always;
            at_head
        } else {
            bound(machine.terms, entry.guard, &summary).unwrap_or(Term::ONE)
        };
        let touches = std::mem::take(&mut machine.touches);
        if let Some(counter) = self.routine.fused_counter(head)
            && !reshape::keeps_order(machine.terms, self.routine, counter, &summary, &touches)
        {
            return stop("the loops that only one side has fused may depend on each other");
        }
        self.summary.kernel.milestones.push(milestone(MilestoneKind::Loop(Box::new(summary))));
        let has_ended = machine.terms.not(repeats);
        self.require(machine, entry.guard, has_ended);
        exits.values_mut().for_each(|state| state.set(0, epoch_after));
        Ok(leave(machine.terms, entry.guard, exits))
    }

    fn event(&mut self, machine: &mut Machine, state: &mut State, event: Event) -> Step<Reply> {
        let changed = if machine.launch.orders_accesses { 0 } else { machine.launch.shared.len() };
        let milestone = self.milestone(machine, state, (1..=changed).collect());
        let reply = Reply { data: machine.terms.array(), may_spoil: event.may_spoil };
        self.summary.kernel.milestones.push(milestone(MilestoneKind::Event(event, reply)));
        Ok(reply)
    }

    fn require(&mut self, _: &mut Machine, guard: Term, condition: Term) {
        self.summary.facts.extend((condition != Term::ONE).then_some(Fact { guard, condition }));
    }

    fn expect_within(&mut self, _: &mut Machine, guard: Term, value: Term, range: Range, _: Lapse) {
        self.summary.ranges.entry(value).or_default().push((guard, range));
    }

    fn access(&mut self, _: &mut Machine, guard: Term, access: Access) -> Step {
        self.summary.accesses.push((guard, access));
        Ok(())
    }

    fn undefined(&mut self, machine: &mut Machine, region: Option<u32>) -> Term {
        let contents = machine.terms.array();
        self.summary.kernel.undefined.entry(region).or_default().push(contents);
        contents
    }
}
