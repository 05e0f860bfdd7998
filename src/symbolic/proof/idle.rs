//! Passes over a loop that only counts, as the outer one of a nest does if its rows are empty.

use super::cells::{Carried, leave};
use crate::symbolic::machine::{Access, Event, Exits, Lapse, Machine, Mark, Reply, Role, State};
use crate::symbolic::term::{Kind, Node, Range, Term};
use crate::symbolic::{OTHER_EVENTS, Step, stop};

/// Takes no event, access to shared memory or fault.
struct Idler {
    may_fault: bool,
    /// What is undefined in the original binds no port.
    is_port: bool,
}

/// Where the loop leads, with any values in what it changes. None unless it is for empty rows, idles and ends.
pub fn pass(machine: &mut Machine, head: usize, last: usize, entry: &State, is_port: bool) -> Option<Exits> {
    (machine.routine.marks[last] == Mark::EmptyRows).then_some(())?;
    let (mut carried, mut state, clock) =
        (Carried::of(machine, head, last), entry.clone(), machine.terms.clock());
    let private =
        carried.slots.range(machine.launch.shared.len() + 1..).filter(|&&it| entry.get(it).is_some());
    let heads = Vec::from_iter(private.map(|&slot| (slot, machine.unknown(slot))));
    heads.iter().for_each(|&(slot, any)| machine.write_slot(&mut state, slot, any));
    let (mut idler, mark) = (Idler { may_fault: false, is_port }, machine.writes.len());
    let (back, exits) = machine.iterate(&mut idler, head, last, state).ok()?;
    let ends =
        back.is_none_or(|back| heads.iter().any(|&(slot, any)| counts_up(machine, &back, slot, any, clock)));
    (ends && !idler.may_fault && !carried.learn(machine, mark, entry))
        .then(|| leave(machine.terms, entry.guard, exits))
}

/// Whether the loop goes round only while `slot`, which rises by one from `head`, is below a bound that it can reach.
fn counts_up(machine: &mut Machine, back: &State, slot: usize, head: Term, clock: u32) -> bool {
    let next = machine.read_slot(back, slot);
    let terms = &mut *machine.terms;
    if terms.is_array(head) {
        return false;
    }
    let (more, range) = (terms.plus(head, 1), terms.range(next));
    let rises = [(32, true), (32, false), (64, true)]
        .into_iter()
        .any(|(bits, signed)| terms.wrap(more, bits, signed) == next);
    rises
        && terms.literals(back.guard).into_iter().any(|(atom, holds)| {
            let Node { kind: Kind::Less { signed }, operands: [low, bound, _] } = terms.node(atom) else {
                return false;
            };
            let is_reached = range == Range::ALL || signed && terms.range(bound).high <= range.high;
            holds && low == next && terms.predates(bound, clock) && is_reached
        })
}

impl Role for Idler {
    fn repeat(&mut self, machine: &mut Machine, head: usize, last: usize, state: State) -> Step<Exits> {
        pass(machine, head, last, &state, self.is_port).map_or(stop(OTHER_EVENTS), Ok)
    }

    fn event(&mut self, _: &mut Machine, _: &mut State, _: Event) -> Step<Reply> {
        stop(OTHER_EVENTS)
    }

    fn require(&mut self, _: &mut Machine, guard: Term, condition: Term) {
        self.may_fault |= guard != Term::ZERO && condition != Term::ONE;
    }

    fn expect_within(&mut self, machine: &mut Machine, guard: Term, value: Term, range: Range, lapse: Lapse) {
        if self.is_port && machine.harm_of(lapse).is_some() {
            let fits = machine.terms.is_within(value, range.low, range.high);
            self.require(machine, guard, fits);
        }
    }

    fn access(&mut self, _: &mut Machine, _: Term, _: Access) -> Step {
        stop(OTHER_EVENTS)
    }

    fn undefined(&mut self, machine: &mut Machine, _: Option<u32>) -> Term {
        machine.terms.array()
    }
}
