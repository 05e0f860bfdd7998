//! Runs bytecode on terms. Both arms of a branch run, and their states are merged where they meet.
//!
//! What a loop, an event or a fault means is up to the [`Role`] in which the kernel runs.

mod binding;
mod effects;
mod launch;
mod layout;
mod memory;
mod overflow;
mod routine;
mod state;

use std::collections::BTreeMap;

pub use effects::{Effect, Event, Reply};
pub use launch::Launch;
pub use layout::{Leaf, leaves};
pub use memory::{Access, SHORT_COPY, Touch, targets};
pub use overflow::Lapse;
pub use routine::{Home, Mark, Routine, Storage, region_at};
pub use state::State;

use super::term::{Range, Term, Terms};
use super::twins::Twins;
use super::{OTHER_EVENTS, Step, Stop, TOO_LARGE, stop};
use crate::ir::{Instruction, Op, Reg, Site};

/// The states in which some code is left, by the position that each goes on at.
pub type Exits = BTreeMap<usize, State>;

pub trait Role {
    /// Runs the loop from `head` to `last`.
    fn repeat(&mut self, machine: &mut Machine, head: usize, last: usize, state: State) -> Step<Exits>;

    fn event(&mut self, machine: &mut Machine, state: &mut State, event: Event) -> Step<Reply>;

    /// The kernel faults where `guard` holds and `condition` does not.
    fn require(&mut self, machine: &mut Machine, guard: Term, condition: Term);

    /// The kernel is undefined where `guard` holds and `value` is not in `range`, although it runs on.
    fn expect_within(&mut self, _: &mut Machine, _guard: Term, _value: Term, _: Range, _: Lapse) {}

    /// The proof fails unless no input satisfies `guard`.
    fn rule_out(&mut self, _: &mut Machine, _guard: Term) -> Step {
        stop(OTHER_EVENTS)
    }

    fn access(&mut self, machine: &mut Machine, guard: Term, access: Access) -> Step;

    /// What a variable holds when it is declared without a value. A temporary has no region here.
    fn undefined(&mut self, machine: &mut Machine, region: Option<u32>) -> Term;

    /// Is told of each branch and each loop, before it is taken.
    fn pause(&mut self, _: &mut Machine, _: &mut State) {}

    /// Is told of each coverage counter that is reached.
    fn count(&mut self, _counter: usize, _guard: Term) {}

    /// Whether `condition` is known to hold where `guard` does.
    fn knows(&mut self, _: &mut Terms, _guard: Term, _condition: Term) -> bool {
        false
    }

    /// False if it is known that no input satisfies `guard`.
    fn is_possible(&mut self, _: &mut Terms, _guard: Term) -> bool {
        true
    }
}

pub struct Machine<'a> {
    pub terms: &'a mut Terms,
    pub routine: &'a Routine<'a>,
    pub launch: &'a Launch,
    /// Whether the overflow of an `int` is a fault. Otherwise it wraps.
    pub faults_on_overflow: bool,
    /// Whether tests of `i + k < n` take the one form in which a tile and its single iterations agree.
    pub is_tiled: bool,
    /// For a port whose words are to be replaced by those of its original.
    pub twins: Option<&'a mut Twins>,
    /// The shared memory that has been used by now.
    pub is_used: Vec<bool>,
    /// Whether a loop is running, so that any of it may have been used in an earlier iteration.
    pub is_repeating: bool,
    /// The work-item whose elements of per-item arrays are at hand.
    pub item: Option<Term>,
    /// False inside any loop over work-items.
    pub is_for_group: bool,
    /// Each slot that has been set, in order.
    pub writes: Vec<usize>,
    /// All memory that the bodies of fused loops have touched.
    pub touches: Vec<Touch>,
    /// Of the instruction that runs.
    pub site: Site,
    mark: Mark,
    homes: Vec<Home>,
}

impl<'a> Machine<'a> {
    pub fn new(terms: &'a mut Terms, routine: &'a Routine<'a>, launch: &'a Launch) -> Self {
        let (site, homes) = (routine.code[0].site, routine.homes.clone());
        let is_used = vec![false; launch.shared.len() + 1];
        Self {
            terms,
            routine,
            launch,
            faults_on_overflow: false,
            is_tiled: false,
            twins: None,
            is_used,
            is_repeating: false,
            item: None,
            is_for_group: true,
            writes: Vec::new(),
            touches: Vec::new(),
            site,
            mark: Mark::Plain,
            homes,
        }
    }

    pub fn run_kernel(&mut self, role: &mut dyn Role) -> Step {
        let mut state = self.routine.start(self.launch);
        for &region in &self.routine.locals {
            self.undefine(role, &mut state, region)?;
        }
        let outcome = self.run(role, 0..self.routine.code.len(), false, state);
        outcome.map(|_| ()).map_err(|stop| Stop { site: stop.site.or(Some(self.site)), ..stop })
    }

    /// Runs one iteration. Gives the state in which the next one starts, and those in which the loop ends.
    pub fn iterate(
        &mut self,
        role: &mut dyn Role,
        head: usize,
        last: usize,
        state: State,
    ) -> Step<(Option<State>, Exits)> {
        let mut exits = crate::limits::deep(|| self.run(role, head..last + 1, true, state))?;
        Ok((exits.remove(&head), exits))
    }

    fn run(
        &mut self,
        role: &mut dyn Role,
        code: std::ops::Range<usize>,
        is_body: bool,
        state: State,
    ) -> Step<Exits> {
        let mut pending = BTreeMap::from([(code.start, vec![state])]);
        let mut exits: BTreeMap<_, Vec<_>> = BTreeMap::new();
        while let Some((mut at, states)) = pending.pop_first() {
            let mut state = self.merge_all(role, states);
            let meeting = pending.first_key_value().map_or(code.end, |(&next, _)| next);
            let successors = loop {
                let instruction = &self.routine.code[at];
                (self.site, self.mark) = (instruction.site, self.routine.marks[at]);
                self.terms.spend(1);
                if self.terms.is_exhausted() {
                    return stop(TOO_LARGE);
                } else if let Some(&last) =
                    self.routine.loops.get(&at).filter(|_| !is_body || at != code.start)
                {
                    role.pause(self, &mut state);
                    break role.repeat(self, at, last, state)?.into_iter().collect();
                } else if self.mark == Mark::Trap {
                    role.rule_out(self, state.guard)?;
                    break Vec::new();
                } else if let Some(target) = instruction.target(at) {
                    role.pause(self, &mut state);
                    break self.branch(role, instruction, state, [target, at + 1])?;
                }
                self.execute(role, &mut state, at)?;
                at += 1;
                if instruction.op == Op::End {
                    break Vec::new();
                } else if at == meeting {
                    break vec![(at, state)];
                }
            };
            for (to, state) in successors.into_iter().filter(|(_, state)| state.guard != Term::ZERO) {
                let is_inside = to > code.start && to < code.end;
                if is_inside { &mut pending } else { &mut exits }.entry(to).or_default().push(state);
            }
        }
        Ok(exits.into_iter().map(|(to, states)| (to, self.merge_all(role, states))).collect())
    }

    pub fn add_exits(&mut self, role: &mut dyn Role, exits: &mut Exits, others: Exits) {
        for (to, state) in others {
            let both = exits.remove(&to).into_iter().chain([state]).collect();
            exits.insert(to, self.merge_all(role, both));
        }
    }

    /// A path that no input takes adds its guard, so that the guards come out as they went in, and no values.
    pub fn merge_all(&mut self, role: &mut dyn Role, mut states: Vec<State>) -> State {
        let guard = states.iter().fold(Term::ZERO, |all, state| self.terms.or(all, state.guard));
        if states.len() > 1 {
            let first = states[0].clone();
            states.retain(|state| role.is_possible(self.terms, state.guard));
            states.extend(states.is_empty().then_some(first));
        }
        let merged = states.into_iter().rev().reduce(|later, earlier| self.merge(earlier, &later));
        let mut merged = merged.expect("a place is only pending with a state");
        merged.guard = guard;
        merged
    }

    fn branch(
        &mut self,
        role: &mut dyn Role,
        jump: &Instruction,
        state: State,
        [target, next]: [usize; 2],
    ) -> Step<Vec<(usize, State)>> {
        let Some((comparison, jumps_if)) = jump.op.condition() else { return Ok(vec![(target, state)]) };
        let holds = self.compute(&state, jump, comparison)?;
        let mut holds = self.twin(holds);
        if self.is_tiled {
            holds = if role.knows(self.terms, state.guard, holds) {
                Term::ONE
            } else {
                self.terms.with_lesser_sums(holds)
            };
        }
        let (mut yes, mut no) = (state.clone(), state);
        (yes.guard, no.guard) = (self.terms.and(yes.guard, holds), self.terms.unless(no.guard, holds));
        Ok(if jumps_if { vec![(target, yes), (next, no)] } else { vec![(target, no), (next, yes)] })
    }

    /// Pointers are told from numbers by their values, so one that is used as a number may be a number.
    fn compute(&mut self, state: &State, instruction: &Instruction, op: Op) -> Step<Term> {
        let operands = instruction.operands.map(|register| self.register(state, register));
        let is_plain = match (op, operands.map(|it| self.terms.is_pointer(it))) {
            (_, [false, false, false]) | (Op::Move | Op::Select, _) | (Op::Offset, [_, false, false]) => true,
            (Op::Sub64 | Op::Equal | Op::LessUnsigned, [true, true, _]) => true,
            (Op::Equal | Op::LessUnsigned, _) => operands[..2].contains(&Term::ZERO),
            _ => false,
        };
        if is_plain {
            let result = self.terms.compute(instruction, op, operands);
            Ok(if self.is_tiled { self.terms.unwrapped(state.guard, result) } else { result })
        } else {
            stop("it uses a pointer as a number")
        }
    }

    fn register(&mut self, state: &State, register: Reg) -> Term {
        let word = match self.homes[register.index()] {
            Home::Value(value) => self.terms.given(state.guard, value),
            Home::Slot(slot) => self.read_slot(state, slot),
        };
        self.twin(word)
    }

    pub fn twin(&mut self, word: Term) -> Term {
        self.twins.as_mut().map_or(word, |twins| twins.of(self.terms, word))
    }

    fn set_register(&mut self, state: &mut State, register: Reg, value: Term) {
        match &mut self.homes[register.index()] {
            Home::Value(own) => *own = value,
            &mut Home::Slot(slot) => self.write_slot(state, slot, value),
        }
    }

    pub fn read_slot(&mut self, state: &State, slot: usize) -> Term {
        match state.get(slot) {
            Some(value) => self.terms.given(state.guard, value),
            None => self.unknown(slot),
        }
    }

    pub fn write_slot(&mut self, state: &mut State, slot: usize, value: Term) {
        self.writes.push(slot);
        state.set(slot, value);
    }

    /// Anything that the slot could hold.
    pub fn unknown(&mut self, slot: usize) -> Term {
        if self.routine.slots[slot].is_array { self.terms.array() } else { self.terms.variable(Range::ALL) }
    }

    /// The epoch, and then all shared memory.
    pub fn surroundings(&mut self, state: &State) -> Vec<Term> {
        (0..=self.launch.shared.len()).map(|slot| self.read_slot(state, slot)).collect()
    }
}
