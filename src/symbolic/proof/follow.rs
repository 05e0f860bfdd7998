//! Runs the port against the summary of its original.

use rustc_hash::FxHashMap;

use super::goals::{Claim, Goal, Goals};
use super::line_buffers::DelayLines;
use super::line_layout::LineBuffer;
use super::relations::Guesses;
use super::summary::{Block, Milestone, MilestoneKind, Summary};
use super::work_items::WorkItems;
use super::{Pace, idle};
use crate::ir::ChannelId;
use crate::symbolic::machine::{Access, Effect, Event, Exits, Lapse, Machine, Mark, Reply, Role, State};
use crate::symbolic::term::{Range, Term, Terms};
use crate::symbolic::{OTHER_EVENTS, Pair, Step, stop};

/// How many of the latest impossible paths a path is held against.
const RECENT: usize = 4;
/// Where a tile ends is a question about several sums, which takes the solver longer.
const RESHAPED_PATIENCE: u64 = 4;

/// How far the port has come in one block of the original.
pub struct Progress<'s> {
    pub block: &'s Block<'s>,
    /// For each milestone, the inputs on which the port has yet to pass it.
    pub rests: Vec<Term>,
    /// All milestones before this one are passed.
    pub first: usize,
    /// How many undefined values of each region have been taken.
    taken: FxHashMap<Option<u32>, usize>,
}

impl<'s> Progress<'s> {
    pub fn of(block: &'s Block<'s>) -> Self {
        let rests = block.milestones.iter().map(|milestone| milestone.guard).collect();
        Self { block, rests, first: 0, taken: FxHashMap::default() }
    }

    pub fn set_rest(&mut self, position: usize, rest: Term) {
        self.rests[position] = rest;
        self.first += self.rests[self.first..].iter().take_while(|&&rest| rest == Term::ZERO).count();
    }

    /// The first milestone that is yet to be passed on some input on which `guard` holds.
    pub fn next(&self, terms: &mut Terms, guard: Term) -> Option<&'s Milestone<'s>> {
        let mut left = self.block.milestones.iter().zip(&self.rests).skip(self.first);
        left.find(|(_, rest)| terms.and(**rest, guard) != Term::ZERO).map(|(milestone, _)| milestone)
    }

    /// The facts that hold by now. The original may wait for ever at its next milestone, so none after that do.
    pub fn facts(&self) -> usize {
        self.block.milestones.get(self.first).map_or(self.block.facts, |next| next.facts)
    }
}

pub struct Follower<'s> {
    pub pair: &'s Pair<'s>,
    pub pace: Pace,
    pub summary: &'s Summary<'s>,
    pub guesses: Guesses,
    pub goals: Goals<'s>,
    pub progress: Progress<'s>,
    /// None unless the port is a task that loops over the original's work-items.
    pub work_items: Option<WorkItems>,
    pub delay_lines: DelayLines<'s>,
    /// Guards that no input satisfies.
    impossible: Vec<Term>,
}

impl<'s> Follower<'s> {
    pub fn new(
        pair: &'s Pair<'s>,
        pace: Pace,
        summary: &'s Summary<'s>,
        buffers: &'s [LineBuffer],
        guesses: Guesses,
    ) -> Self {
        let (mut goals, progress) = (Goals::new(summary), Progress::of(&summary.kernel));
        goals.patience = if pace == Pace::Reshaped { RESHAPED_PATIENCE } else { 1 };
        let work_items = (!pair.added.is_empty()).then(|| WorkItems::new(summary));
        let delay_lines = DelayLines::new(buffers);
        Self {
            pair,
            pace,
            summary,
            guesses,
            goals,
            progress,
            work_items,
            delay_lines,
            impossible: Vec::new(),
        }
    }

    /// The original must have nothing left to do in the block.
    pub fn finish_block(&mut self, machine: &mut Machine) {
        for position in self.progress.first..self.progress.rests.len() {
            self.expect(machine, self.progress.rests[position], [Term::ZERO, Term::ONE], OTHER_EVENTS);
            self.progress.set_rest(position, Term::ZERO);
        }
    }

    pub fn expect(&mut self, machine: &Machine, guard: Term, [a, b]: [Term; 2], cause: &'static str) {
        let (claim, facts) = (Claim::Equal(a, b), self.progress.facts());
        self.goals.defer(Goal { guard, claim, facts, site: machine.site, cause });
    }

    /// Shared memory must be as the original has it. Local memory does not count at the end.
    pub fn expect_memory(
        &mut self,
        machine: &mut Machine,
        state: &State,
        guard: Term,
        wanted: &[Term],
        is_end: bool,
    ) {
        for (slot, memory) in (1..).zip(&machine.launch.shared) {
            if memory.is_result || !is_end {
                let own = machine.read_slot(state, slot);
                self.expect(machine, guard, [wanted[slot], own], "it may leave other values in memory");
            }
        }
    }

    /// Takes on the epoch and the shared memory that follow a milestone, where `guard` holds.
    pub fn pass(&mut self, machine: &mut Machine, state: &mut State, guard: Term, milestone: &Milestone) {
        let condition = machine.terms.restrict(guard, state.guard);
        for (slot, &after) in milestone.after.iter().enumerate() {
            let old = machine.read_slot(state, slot);
            state.set(slot, machine.terms.choose(condition, after, old));
        }
    }

    fn is_impossible(&mut self, terms: &mut Terms, guard: Term) -> bool {
        let is_impossible =
            guard != Term::ZERO && self.goals.is_impossible(terms, self.progress.facts(), guard);
        self.impossible.extend(is_impossible.then_some(guard));
        is_impossible || guard == Term::ZERO
    }

    /// Finds the original's next milestone on each input that leads to `state`, and lets `compare` see it.
    /// Only an event may be several of the other side's, as when a `switch` picks one channel of an array.
    pub fn meet(
        &mut self,
        machine: &mut Machine,
        state: &State,
        is_like: impl Fn(&MilestoneKind) -> bool,
        mut compare: impl FnMut(&mut Self, &mut Machine, Term, &'s Milestone<'s>) -> Step,
    ) -> Step<Vec<(Term, &'s Milestone<'s>)>> {
        let (mut left, mut met) = (state.guard, Vec::new());
        for (position, milestone) in
            self.progress.block.milestones.iter().enumerate().skip(self.progress.first)
        {
            let rest = self.progress.rests[position];
            let mut both = machine.terms.and(rest, left);
            if both == Term::ZERO || !is_like(&milestone.kind) && self.is_impossible(machine.terms, both) {
                continue;
            } else if !is_like(&milestone.kind) {
                return stop(OTHER_EVENTS);
            }
            // All work-items must meet at one barrier, so two of the port's cannot share the original's.
            let is_part = matches!(&milestone.kind, MilestoneKind::Event(event, _) if event.effect != Effect::Barrier)
                && (both == left || both == rest);
            let mut rests = [rest, left].map(|guard| machine.terms.unless(guard, both));
            if is_part {
                rests =
                    rests.map(|rest| if self.is_impossible(machine.terms, rest) { Term::ZERO } else { rest });
            } else {
                self.expect(machine, Term::ONE, [rest, left], "it may take another path than the original");
                (both, rests) = (left, [Term::ZERO; 2]);
            }
            let is_end =
                matches!(&milestone.kind, MilestoneKind::Event(event, _) if event.effect == Effect::End);
            self.expect_memory(machine, state, both, &milestone.before, is_end);
            compare(self, machine, both, milestone)?;
            self.progress.set_rest(position, rests[0]);
            met.push((both, milestone));
            left = rests[1];
            if left == Term::ZERO {
                return Ok(met);
            }
        }
        if self.is_impossible(machine.terms, left) { Ok(met) } else { stop(OTHER_EVENTS) }
    }

    fn compare_events(&mut self, machine: &mut Machine, guard: Term, [own, its]: [&Event; 2]) -> Step {
        let [mut wanted, mut given] = [own, its].map(|event| event.arguments.clone());
        if let Effect::Channel(_) = own.effect {
            if let (Some((own, ty)), Some((its, _))) = (own.element, its.element) {
                let original = self.pair.original;
                wanted.extend(original.scalars(machine.terms, ty, own)?);
                given.extend(original.scalars(machine.terms, ty, its)?);
            }
            wanted[0] = self.ported_channel(machine.terms, wanted[0]);
        }
        if wanted.len() != given.len() {
            return stop(OTHER_EVENTS);
        }
        for (wanted, given) in wanted.into_iter().zip(given) {
            self.expect(machine, guard, [wanted, given], "it may pass on other values");
        }
        Ok(())
    }

    /// The port's number for the original's channel `number`.
    fn ported_channel(&self, terms: &mut Terms, number: Term) -> Term {
        let partner = |id: ChannelId| self.pair.channels[id].map_or(u64::MAX, |its| its.0.into());
        let channels = self.pair.original.channels(terms, number);
        let mut distances = channels.iter().map(|&id| partner(id).wrapping_sub(id.0.into()));
        match distances.next().filter(|&first| distances.all(|other| other == first)) {
            Some(distance) => terms.plus(number, distance),
            None => channels.into_iter().fold(terms.constant(u64::MAX), |others, id| {
                let [own, its] = [id.0.into(), partner(id)].map(|number| terms.constant(number));
                let is_it = terms.equal(number, own);
                terms.choose(is_it, its, others)
            }),
        }
    }
}

impl Role for Follower<'_> {
    fn repeat(&mut self, machine: &mut Machine, head: usize, last: usize, state: State) -> Step<Exits> {
        if machine.routine.marks[last] == Mark::EmptyRows && self.is_impossible(machine.terms, state.guard) {
            return Ok(Exits::new());
        } else if let Some(exits) = idle::pass(machine, head, last, &state, true) {
            return Ok(exits);
        }
        match self.work_items.as_ref().and_then(|items| items.level(machine, last)) {
            Some(level) => self.repeat_for_items(machine, head, last, state, level),
            None if self.pace == Pace::Masked && machine.is_for_group => {
                self.repeat_masked(machine, head, last, state)
            }
            None => self.repeat_with_original(machine, head, last, state),
        }
    }

    fn event(&mut self, machine: &mut Machine, state: &mut State, event: Event) -> Step<Reply> {
        let mut met = Vec::new();
        let is_like = |kind: &MilestoneKind| match (kind, &event.effect) {
            (MilestoneKind::Event(Event { effect: Effect::Fence(own), .. }, _), Effect::Fence(its)) => {
                its.contains(*own)
            }
            (MilestoneKind::Event(own, _), its) => own.effect == *its,
            (MilestoneKind::Loop(_), _) => false,
        };
        // A fence that the original lacks does no harm.
        let is_extra = matches!(event.effect, Effect::Fence(_))
            && !self.progress.next(machine.terms, state.guard).is_some_and(|next| is_like(&next.kind));
        if !is_extra && self.is_possible(machine.terms, state.guard) {
            self.work_items.as_mut().map_or(Ok(()), |items| items.admit(machine, &event.effect))?;
            met = self.meet(machine, state, is_like, |this, machine, guard, milestone| {
                match &milestone.kind {
                    MilestoneKind::Event(own, _) => this.compare_events(machine, guard, [own, &event]),
                    MilestoneKind::Loop(_) => Ok(()),
                }
            })?;
        }
        let mut answer: Option<Reply> = None;
        for (guard, milestone) in met.into_iter().rev() {
            let MilestoneKind::Event(_, mut reply) = milestone.kind else { continue };
            self.pass(machine, state, answer.map_or(state.guard, |_| guard), milestone);
            if let Some(other) = answer {
                let condition = machine.terms.restrict(guard, state.guard);
                reply.data = machine.terms.choose(condition, reply.data, other.data);
                reply.may_spoil &= other.may_spoil;
            }
            answer = Some(reply);
        }
        Ok(answer.unwrap_or_else(|| Reply { data: machine.terms.array(), may_spoil: false }))
    }

    fn require(&mut self, machine: &mut Machine, guard: Term, condition: Term) {
        self.expect(machine, guard, [condition, Term::ONE], "it may fault where the original does not");
        self.impossible.extend((condition == Term::ZERO).then_some(guard));
    }

    fn rule_out(&mut self, machine: &mut Machine, guard: Term) -> Step {
        self.expect(machine, guard, [Term::ZERO, Term::ONE], OTHER_EVENTS);
        self.impossible.push(guard);
        Ok(())
    }

    /// The original is not taken to be in range, since many are not. It only excuses the port where it is not.
    fn expect_within(
        &mut self,
        machine: &mut Machine,
        mut guard: Term,
        value: Term,
        range: Range,
        lapse: Lapse,
    ) {
        for &(its_guard, its) in self.summary.ranges.get(&value).into_iter().flatten() {
            guard = if range.contains(its) { machine.terms.unless(guard, its_guard) } else { guard };
        }
        let Some(cause) = machine.harm_of(lapse).filter(|_| guard != Term::ZERO) else { return };
        let fits = machine.terms.is_within(value, range.low, range.high);
        self.expect(machine, guard, [fits, Term::ONE], cause);
    }

    fn access(&mut self, machine: &mut Machine, mut guard: Term, access: Access) -> Step {
        if let Some(&region) = machine.launch.watched.iter().find(|&&it| Access::slot_of(it) == access.slot)
            && let Some((_, Some(line))) = self.delay_lines.owner(region)
        {
            return self.delay_lines.note_access(machine, &self.pair.distances, line, guard, access);
        }
        let namesakes = self.summary.accesses_by_place.get(&Access { writes: false, ..access });
        let namesakes = namesakes
            .into_iter()
            .flatten()
            .filter(|&&it| self.summary.accesses[it].1.writes >= access.writes);
        if let Some(items) = &mut self.work_items {
            items.note_access(machine, self.summary, access, namesakes.clone().copied())?;
        }
        for &position in namesakes {
            guard = machine.terms.unless(guard, self.summary.accesses[position].0);
        }
        let (claim, facts) = (Claim::Allowed(access), self.progress.facts());
        let cause = "it may touch memory that the original does not";
        self.goals.defer(Goal { guard, claim, facts, site: machine.site, cause });
        Ok(())
    }

    /// The original's undefined values can be anything, so each may be taken to be one of the port's.
    fn undefined(&mut self, machine: &mut Machine, region: Option<u32>) -> Term {
        let taken = self.progress.taken.entry(region).or_default();
        *taken += 1;
        let owner = region.and_then(|region| self.delay_lines.owner(region));
        let region = owner.map(|(buffer, _)| buffer.taps.region).or(region);
        let own = self.progress.block.undefined.get(&region).and_then(|all| all.get(*taken - 1));
        match (own, owner) {
            (None, _) => machine.terms.array(),
            (Some(&own), None) => own,
            (Some(&own), Some((buffer, None))) => buffer.taps_of(machine.terms, own),
            (Some(&own), Some((buffer, Some(line)))) => {
                self.delay_lines.undefined_line(machine.terms, buffer, line, own)
            }
        }
    }

    fn pause(&mut self, machine: &mut Machine, state: &mut State) {
        self.pass_barriers(machine, state);
    }

    fn knows(&mut self, terms: &mut Terms, guard: Term, condition: Term) -> bool {
        let mut stated = self.summary.facts_by_condition.get(&condition).into_iter().flatten();
        stated.any(|&it| it < self.progress.facts() && terms.implies(guard, self.summary.facts[it].guard))
    }

    fn is_possible(&mut self, terms: &mut Terms, guard: Term) -> bool {
        !self.impossible.iter().rev().take(RECENT).any(|&known| terms.implies(guard, known))
    }
}
