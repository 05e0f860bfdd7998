//! Runs the kernels of one side from their entry, with each loop written out a few times.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::ir::{ChannelId, Op};
use crate::sema::TypeId;
use crate::symbolic::machine::{Access, Effect, Event, Exits, Machine, Reply, Role, State};
use crate::symbolic::term::{Term, Terms};
use crate::symbolic::{Step, stop};

/// The bytes of a buffer that an input may use.
pub const BUFFER_BYTES: i64 = 1 << 20;
/// The iterations of a loop that no input can shorten.
const MOST_ITERATIONS: usize = 5_000;

/// An element that is sent where `guard` holds, and how many went before it.
#[derive(Clone, Copy)]
pub struct Token {
    pub guard: Term,
    pub position: Term,
    pub element: Term,
    pub ty: TypeId,
}

#[derive(Clone)]
pub struct Queue {
    pub tokens: Vec<Token>,
    pub sent: Term,
    received: Term,
}

impl Default for Queue {
    fn default() -> Self {
        Self { tokens: Vec::new(), sent: Term::ZERO, received: Term::ZERO }
    }
}

impl Queue {
    /// The element at a position, if there is any.
    pub fn element(&self, terms: &mut Terms, guard: Term, position: Term) -> Option<Term> {
        self.tokens.iter().fold(None, |others, token| {
            let is_here = terms.equal(token.position, position);
            let is_it = terms.and(is_here, token.guard);
            let is_it = if terms.and(is_it, guard) == Term::ZERO { return others } else { is_it };
            Some(others.map_or(token.element, |others| terms.choose(is_it, token.element, others)))
        })
    }
}

/// What one side has done so far. Its kernels run one after another, and its channels never fill.
#[derive(Default)]
pub struct Bounded {
    /// How often a loop may go round again where an input could have ended it.
    pub depth: usize,
    /// The arrays that come in through the channels that no kernel writes.
    pub feeds: FxHashMap<ChannelId, Term>,
    pub queues: FxHashMap<ChannelId, Queue>,
    /// Guards, each with a condition whose failure there is a fault.
    pub conditions: Vec<(Term, Term)>,
    /// The guards of each coverage counter.
    pub reached: BTreeMap<usize, Vec<Term>>,
    /// Whether a loop was cut short, so that more depth would add paths.
    pub is_cut: bool,
    /// Of the kernel that runs: its accesses with their guards, and each state in which it ends.
    pub accesses: Vec<(Term, Access)>,
    pub ends: Vec<State>,
}

impl Bounded {
    fn transfer(&mut self, machine: &mut Machine, state: &mut State, event: &Event) -> Term {
        let (terms, subject) = (&mut *machine.terms, machine.routine.subject);
        let (mut data, mut waits) = (terms.filled(Term::ZERO), Term::ZERO);
        for id in subject.channels(terms, event.arguments[0]) {
            let number = terms.constant(id.0.into());
            let is_it = terms.equal(event.arguments[0], number);
            let (mut guard, queue) = (terms.and(state.guard, is_it), self.queues.entry(id).or_default());
            let counter = if event.element.is_some() { &mut queue.sent } else { &mut queue.received };
            let (before, position) = (*counter, terms.given(guard, *counter));
            let after = terms.plus(position, 1);
            *counter = terms.choose(guard, after, before);
            if let Some((element, ty)) = event.element {
                queue.tokens.push(Token { guard, position, element, ty });
            } else if let Some(&feed) = self.feeds.get(&id) {
                let at = terms.scale(position, subject.module.channels[id].element_size);
                let element = terms.view(feed, at);
                data = terms.choose(is_it, element, data);
            } else {
                if let Some(element) = queue.element(terms, guard, position) {
                    data = terms.choose(is_it, element, data);
                }
                let is_there = terms.less(position, queue.sent, true);
                guard = terms.unless(guard, is_there);
                waits = terms.or(waits, guard);
            }
        }
        state.guard = terms.unless(state.guard, waits);
        data
    }
}

impl Role for Bounded {
    fn repeat(&mut self, machine: &mut Machine, head: usize, last: usize, mut state: State) -> Step<Exits> {
        let (mut all, mut choices): (BTreeMap<_, Vec<_>>, _) = (BTreeMap::new(), 0);
        for _ in 0..MOST_ITERATIONS {
            let guard = state.guard;
            let (back, exits) = machine.iterate(self, head, last, state)?;
            let is_endless = exits.is_empty() && !machine.routine.can_leave(head);
            exits.into_iter().for_each(|(to, state)| all.entry(to).or_default().push(state));
            let Some(back) = back else { break };
            choices += usize::from(back.guard != guard || is_endless);
            self.is_cut |= choices >= self.depth;
            if choices >= self.depth {
                break;
            }
            state = back;
        }
        Ok(all.into_iter().map(|(to, states)| (to, machine.merge_all(self, states))).collect())
    }

    fn event(&mut self, machine: &mut Machine, state: &mut State, event: Event) -> Step<Reply> {
        let data = match event.effect {
            // A call that does not wait is taken to succeed.
            Effect::Channel(Op::Send | Op::Receive | Op::TrySend | Op::TryReceive) => {
                let (data, status) =
                    (self.transfer(machine, state, &event), machine.terms.constant(Reply::STATUS));
                if event.effect == Effect::Channel(Op::Receive) {
                    data
                } else {
                    machine.terms.store(data, status, 4, Term::ONE)
                }
            }
            Effect::End | Effect::Fence(_) | Effect::Call(..) => {
                self.ends.extend((event.effect == Effect::End).then(|| state.clone()));
                machine.terms.filled(Term::ZERO)
            }
            _ => return stop("its results may rest on timing"),
        };
        Ok(Reply { data, may_spoil: true })
    }

    fn require(&mut self, _: &mut Machine, guard: Term, condition: Term) {
        self.conditions.extend((condition != Term::ONE && guard != Term::ZERO).then_some((guard, condition)));
    }

    fn access(&mut self, machine: &mut Machine, guard: Term, access: Access) -> Step {
        let is_inside = machine.terms.is_within(access.at, 0, BUFFER_BYTES);
        self.require(machine, guard, is_inside);
        self.accesses.push((guard, access));
        Ok(())
    }

    /// As in a run, it is the same byte on both sides, so that it shows no difference by itself.
    fn undefined(&mut self, machine: &mut Machine, _: Option<u32>) -> Term {
        machine.terms.filled(Term::ZERO)
    }

    fn count(&mut self, counter: usize, guard: Term) {
        self.reached.entry(counter).or_default().push(guard);
    }
}
