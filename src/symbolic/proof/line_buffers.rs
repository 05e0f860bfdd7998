//! Holds a line buffer of the port against a shift register of the original.
//!
//! At the head of a loop, the taps are the original's elements outside the gaps. The value that is `t` shifts
//! from leaving a gap is in row `(head + t) % depth` of its delay line, or is the initial one while
//! `age + t < depth`. An iteration keeps that if it leaves the line and the gap alone. It also does if it
//! writes only the row at the head, moves the head and the age on by one, and if the gap moves up by one
//! word and takes in that row.

use rustc_hash::FxHashMap;

use super::follow::Follower;
use super::line_layout::{DelayLine, Lane, LineBuffer};
use crate::ir::Site;
use crate::symbolic::machine::{Access, Machine, Routine, SHORT_COPY, State};
use crate::symbolic::term::{Kind, Node, Range, Term, Terms};
use crate::symbolic::{DistanceClaim, NEW_CLAIM, Step, stop};

const AGES: Range = Range { low: 0, high: i32::MAX as i64 };

/// What the variables of one delay line hold at some time, and the original's shift register.
#[derive(Clone)]
struct Snapshot {
    slot: usize,
    rows: Term,
    head: Term,
    age: Option<Term>,
    /// For each lane.
    initial: Vec<Term>,
    original: Term,
}

/// The delay lines that the running loop has tied to the original.
#[derive(Default)]
pub struct Turn {
    site: Option<Site>,
    /// By a line's slot: its head when the iteration starts, and the inputs on which it has been used since.
    lines: FxHashMap<usize, [Term; 2]>,
}

#[derive(Default)]
pub struct DelayLines<'s> {
    pub buffers: &'s [LineBuffer],
    /// The times at which the relation is known to hold, by the unknown array that the rows were made from.
    origins: FxHashMap<Term, Snapshot>,
    pub turn: Turn,
}

impl<'s> DelayLines<'s> {
    pub fn new(buffers: &'s [LineBuffer]) -> Self {
        Self { buffers, ..Self::default() }
    }

    /// The buffer that a region belongs to, and its line unless the region is that of the taps.
    pub fn owner(&self, region: u32) -> Option<(&'s LineBuffer, Option<&'s DelayLine>)> {
        self.buffers.iter().find_map(|buffer| {
            let line = buffer.lines.iter().find(|line| line.array.region == region);
            (line.is_some() || buffer.taps.region == region).then_some((buffer, line))
        })
    }

    /// What a line holds when it is declared. The gaps of the undefined `original` can be taken to hold the same.
    pub fn undefined_line(
        &mut self,
        terms: &mut Terms,
        buffer: &LineBuffer,
        line: &DelayLine,
        original: Term,
    ) -> Term {
        let rows = terms.array();
        if buffer.age.is_none() {
            let (slot, initial) = (line.array.slot, Vec::new());
            self.origins
                .insert(rows, Snapshot { slot, rows, head: Term::ZERO, age: None, initial, original });
        }
        rows
    }

    /// Gives the buffer's variables any values that stand for `original`.
    pub fn generalise(
        &mut self,
        machine: &mut Machine,
        state: &mut State,
        buffer: &LineBuffer,
        original: Term,
    ) {
        let taps = buffer.taps_of(machine.terms, original);
        machine.write_slot(state, buffer.taps.slot, taps);
        if let Some(slot) = buffer.age {
            let age = machine.terms.variable(AGES);
            machine.write_slot(state, slot, age);
        }
        for line in &buffer.lines {
            let head = machine.terms.variable(Range { low: 0, high: line.depth as i64 - 1 });
            machine.write_slot(state, line.head, head);
        }
        for line in &buffer.lines {
            let mut now = buffer.snapshot(machine, state, line, original);
            let terms = &mut *machine.terms;
            let (anything, depth) = (terms.array(), terms.constant(line.depth));
            let is_filling = now.age.map_or(Term::ZERO, |age| terms.less(age, depth, true));
            now.rows = anything;
            for (number, lane) in line.lanes.iter().enumerate() {
                let (at, size) = (line.position(terms, now.head, lane), lane.leaf.size);
                let (unused, oldest) =
                    (terms.load(anything, at, size), buffer.waiting(terms, original, lane, Term::ZERO));
                let value = terms.choose(is_filling, unused, oldest);
                now.rows = terms.store(now.rows, at, size, value);
                // While the line fills, the original's oldest value is the initial one.
                for signed in [false, true].into_iter().filter(|_| now.age.is_some()) {
                    let [initial, oldest] =
                        [now.initial[number], oldest].map(|it| terms.wrap(it, u32::from(size) * 8, signed));
                    let either = terms.choose(is_filling, initial, oldest);
                    terms.replace(either, oldest);
                }
            }
            machine.write_slot(state, line.array.slot, now.rows);
            self.turn.lines.insert(line.array.slot, [now.head, Term::ZERO]);
            self.origins.insert(anything, now);
        }
    }

    /// Notes an access to a line that has claims. They hold if it is to the row at the head, in their own loop.
    pub fn note_access(
        &mut self,
        machine: &mut Machine,
        claims: &[DistanceClaim],
        line: &DelayLine,
        guard: Term,
        access: Access,
    ) -> Step {
        let mut own = claims.iter().filter(|claim| line.is_about(machine.routine, claim));
        let is_in_loop = own.all(|claim| self.turn.site == Some(Site::Stmt(claim.stmt)));
        match self.turn.lines.get_mut(&line.array.slot) {
            Some([head, is_used])
                if is_in_loop && line.is_in_row(machine.terms, *head, access.at, access.size) =>
            {
                *is_used = machine.terms.or(*is_used, guard);
                Ok(())
            }
            _ => stop(NEW_CLAIM),
        }
    }
}

impl Turn {
    /// `site` is that of the loop's jump back.
    pub fn of(site: Site) -> Self {
        Self { site: Some(site), ..Self::default() }
    }
}

impl DelayLine {
    pub fn is_about(&self, port: &Routine, claim: &DistanceClaim) -> bool {
        port.slots[self.array.slot].label.is_some_and(|label| label.var == claim.array)
    }

    fn position(&self, terms: &mut Terms, row: Term, lane: &Lane) -> Term {
        let start = terms.scale(row, self.row_size);
        terms.plus(start, lane.offset)
    }

    fn is_in_row(&self, terms: &mut Terms, row: Term, at: Term, size: u64) -> bool {
        let offset = terms.add_scaled(at, row, self.row_size.wrapping_neg());
        terms.value(offset).is_some_and(|offset| offset.saturating_add(size) <= self.row_size)
    }

    fn row_after(&self, terms: &mut Terms, row: Term) -> Term {
        let (next, depth) = (terms.plus(row, 1), terms.constant(self.depth));
        let is_inside = terms.less(next, depth, true);
        terms.choose(is_inside, next, Term::ZERO)
    }
}

impl LineBuffer {
    /// The slots that the relation speaks of, apart from the initial value's.
    pub fn slots(&self) -> impl Iterator<Item = usize> {
        let lines = self.lines.iter().flat_map(|line| [line.array.slot, line.head]);
        lines.chain([self.taps.slot]).chain(self.age)
    }

    /// The original's array without its gaps.
    pub fn taps_of(&self, terms: &mut Terms, original: Term) -> Term {
        let empty = terms.filled(Term::ZERO);
        self.pieces.iter().filter(|piece| piece.length > 0).fold(empty, |taps, piece| {
            let [start, from] = [piece.start, piece.original].map(|at| terms.constant(at));
            let source = terms.view(original, from);
            terms.splice(taps, start, piece.length, source)
        })
    }

    /// Terms that stand for all numbers below `count`. A short shift is made of stores, which need known positions.
    fn all_below(&self, terms: &mut Terms, count: u64) -> Vec<Term> {
        match count * self.step.unsigned_abs() <= SHORT_COPY {
            true => (0..count).map(|number| terms.constant(number)).collect(),
            false => vec![terms.variable(Range { low: 0, high: count as i64 - 1 })],
        }
    }

    /// The value of the original that leaves its gap after so many more `shifts`.
    fn waiting(&self, terms: &mut Terms, original: Term, lane: &Lane, shifts: Term) -> Term {
        let oldest = terms.constant(lane.oldest);
        let at = terms.add_scaled(oldest, shifts, self.step as u64);
        terms.load_throughout(original, at, lane.leaf.size)
    }

    fn snapshot(&self, machine: &mut Machine, state: &State, line: &DelayLine, original: Term) -> Snapshot {
        let [rows, head] = [line.array.slot, line.head].map(|slot| machine.read_slot(state, slot));
        let (age, slots) = (self.age.map(|slot| machine.read_slot(state, slot)), &machine.routine.slots);
        let initial = |lane: &Lane| {
            let holds = |&&slot: &&usize| slots[slot].label.is_some_and(|it| it.offset <= lane.leaf.offset);
            let Some(&slot) = self.initial.iter().rfind(holds) else { return Term::ZERO };
            let (value, at) = (machine.read_slot(state, slot), machine.terms.constant(lane.leaf.offset));
            match slots[slot].is_array {
                true => machine.terms.load(value, at, lane.leaf.size),
                false => machine.terms.wrap(value, u32::from(lane.leaf.size) * 8, false),
            }
        };
        let initial = line.lanes.iter().filter(|_| age.is_some()).map(initial).collect();
        Snapshot { slot: line.array.slot, rows, head, age, initial, original }
    }
}

impl Follower<'_> {
    /// Whether the buffer is shown to stand for `original` in `state`, given the first `facts`.
    pub fn stands_for(
        &mut self,
        machine: &mut Machine,
        state: &State,
        buffer: &LineBuffer,
        original: Term,
        facts: usize,
    ) -> bool {
        let (taps, wanted) =
            (machine.read_slot(state, buffer.taps.slot), buffer.taps_of(machine.terms, original));
        let has_taps = (0..buffer.taps.size).step_by(buffer.grain.into()).all(|at| {
            let at = machine.terms.constant(at);
            let [wanted, own] = [wanted, taps].map(|array| machine.terms.load(array, at, buffer.grain));
            self.goals.are_equal(machine.terms, facts, state.guard, wanted, own)
        });
        has_taps
            && buffer.lines.iter().all(|line| {
                let now = buffer.snapshot(machine, state, line, original);
                self.holds_gaps(machine.terms, (buffer, line), now, state.guard, facts)
            })
    }

    fn holds_gaps(
        &mut self,
        terms: &mut Terms,
        (buffer, line): (&LineBuffer, &DelayLine),
        mut now: Snapshot,
        guard: Term,
        facts: usize,
    ) -> bool {
        now.rows = terms.given(guard, now.rows);
        let pairs = match terms.node(now.rows) {
            _ if guard == Term::ZERO || terms.is_exhausted() => return guard == Term::ZERO,
            _ if now.age.is_some_and(|age| terms.given(guard, age) == Term::ZERO) => {
                unfilled(terms, buffer, line, &now)
            }
            Node { kind: Kind::Choice, operands: [condition, then, otherwise] } => {
                let cases =
                    [(terms.and(guard, condition), then), (terms.unless(guard, condition), otherwise)];
                return cases.into_iter().all(|(guard, rows)| {
                    let now = Snapshot { rows, ..now.clone() };
                    crate::limits::deep(|| self.holds_gaps(terms, (buffer, line), now, guard, facts))
                });
            }
            _ => match self.origin(terms, line, now.rows) {
                Some(before) => followed(terms, buffer, line, [before, &now]),
                None if now.age.is_none() => filled(terms, buffer, line, &now),
                None => return false,
            },
        };
        pairs.into_iter().all(|[a, b]| self.goals.are_equal(terms, facts, guard, a, b))
    }

    /// A time at which the relation held, if `rows` have been written only at the head since.
    fn origin(&self, terms: &mut Terms, line: &DelayLine, mut rows: Term) -> Option<&Snapshot> {
        let mut written = Vec::new();
        while let Node { kind: Kind::Store(size), operands: [earlier, at, _] } = terms.node(rows) {
            written.push((at, size));
            rows = earlier;
        }
        let before = self.delay_lines.origins.get(&rows).filter(|it| it.slot == line.array.slot)?;
        written
            .into_iter()
            .all(|(at, size)| line.is_in_row(terms, before.head, at, size.into()))
            .then_some(before)
    }

    /// A line with claims must move its head in just the iterations that use it. A row is then used once in
    /// as many iterations as there are rows, or less often.
    pub fn expect_turns(&mut self, machine: &mut Machine, back: &State) {
        let lines = self.delay_lines.buffers.iter().flat_map(|buffer| &buffer.lines);
        for line in lines.filter(|line| machine.launch.watched.contains(&line.array.region)) {
            if let Some(&[head, is_used]) = self.delay_lines.turn.lines.get(&line.array.slot) {
                let (next, own) = (line.row_after(machine.terms, head), machine.read_slot(back, line.head));
                let guards =
                    [machine.terms.and(back.guard, is_used), machine.terms.unless(back.guard, is_used)];
                // A loop around the one with the claims uses no line itself, and may move the head as it likes.
                for (guard, wanted) in guards.into_iter().zip([next, head]).filter(|_| is_used != Term::ZERO)
                {
                    self.expect(machine, guard, [wanted, own], NEW_CLAIM);
                }
            }
        }
    }
}

/// The relation holds if each of these pairs is equal. This is for a line of age 0.
fn unfilled(terms: &mut Terms, buffer: &LineBuffer, line: &DelayLine, now: &Snapshot) -> Vec<[Term; 2]> {
    let mut pairs = vec![[terms.is_within(now.head, 0, line.depth as i64 - 1), Term::ONE]];
    for shifts in buffer.all_below(terms, line.depth) {
        let lanes = line.lanes.iter().zip(&now.initial);
        pairs.extend(
            lanes.map(|(lane, &initial)| [buffer.waiting(terms, now.original, lane, shifts), initial]),
        );
    }
    pairs
}

/// The same for a line without an age, whose rows have been set.
fn filled(terms: &mut Terms, buffer: &LineBuffer, line: &DelayLine, now: &Snapshot) -> Vec<[Term; 2]> {
    let mut pairs = vec![[now.head, Term::ZERO]];
    for row in buffer.all_below(terms, line.depth) {
        pairs.extend(line.lanes.iter().map(|lane| {
            let at = line.position(terms, row, lane);
            [
                buffer.waiting(terms, now.original, lane, row),
                terms.load_throughout(now.rows, at, lane.leaf.size),
            ]
        }));
    }
    pairs
}

/// The same for a line that has taken one step or none since a time at which the relation held.
fn followed(
    terms: &mut Terms,
    buffer: &LineBuffer,
    line: &DelayLine,
    [before, now]: [&Snapshot; 2],
) -> Vec<[Term; 2]> {
    let steps = u64::from(now.rows != before.rows);
    let head = if steps == 1 { line.row_after(terms, before.head) } else { before.head };
    let mut pairs = vec![[head, now.head]];
    pairs.extend(before.initial.iter().zip(&now.initial).map(|(&earlier, &own)| [earlier, own]));
    if let Some((earlier, age)) = before.age.zip(now.age) {
        // All ages from the depth on mean the same.
        let (wanted, depth) = (terms.plus(earlier, steps), terms.constant(line.depth));
        pairs.push([wanted, age].map(|age| terms.extreme(true, age, depth, true)));
        pairs.push([terms.is_within(age, AGES.low, AGES.high), Term::ONE]);
    }
    for shifts in buffer.all_below(terms, line.depth - steps) {
        let times = [(before, terms.plus(shifts, steps)), (now, shifts)];
        let lanes = line.lanes.iter();
        pairs.extend(
            lanes.map(|lane| times.map(|(time, shifts)| buffer.waiting(terms, time.original, lane, shifts))),
        );
    }
    for lane in line.lanes.iter().filter(|_| steps == 1) {
        let (at, last) = (line.position(terms, before.head, lane), terms.constant(line.depth - 1));
        pairs.push([
            buffer.waiting(terms, now.original, lane, last),
            terms.load(now.rows, at, lane.leaf.size),
        ]);
    }
    pairs
}
