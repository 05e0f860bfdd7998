//! Ties the variables of a loop of the port to those of the original's loop.
//!
//! A relation is a guess, from names, first values and steps. It stands if it holds on entry and an
//! iteration keeps it. Otherwise it is ruled out, and the port runs again.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Pace;
use super::cells::{Carried, Cell, leave, step};
use super::follow::{Follower, Progress};
use super::line_buffers::Turn;
use super::line_layout::LineBuffer;
use super::summary::{Loop, MilestoneKind, Tracked};
use super::work_items::is_bookkeeping;
use crate::symbolic::Step;
use crate::symbolic::machine::{Exits, Home, Machine, Mark, Role, State};
use crate::symbolic::term::{Term, Terms};

/// The head of a loop of the port, and one of its cells.
type CellKey = (usize, (usize, u64));

/// How a cell of the port follows the original's cell at a position.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Relation {
    Equal(usize),
    /// It moves by this multiple of the other's moves.
    Affine(usize, Term),
    /// It moves by `step` each time that the other has moved by `width`.
    Tile {
        position: usize,
        step: u64,
        width: u64,
    },
    /// It moves with the other, and starts again each time that this has moved so far.
    Element(usize, u64),
    /// It has its first value whenever an iteration starts.
    Kept,
    /// It has the taps of a line buffer, which stands for the other.
    Taps(usize),
}

/// What the passes so far have found out about the port's loops.
#[derive(Default)]
pub struct Guesses {
    pub loops: FxHashMap<usize, Carried>,
    ruled_out: FxHashSet<(CellKey, Relation)>,
    /// What an iteration adds to a cell, if that is always the same.
    steps: FxHashMap<CellKey, Term>,
    /// Relations between namesakes that failed in this pass, perhaps only since another guess was wrong.
    suspects: Vec<(CellKey, Relation)>,
    pub has_changed: bool,
}

impl Guesses {
    /// Ends a pass, and tells whether all its guesses stood.
    pub fn settle(&mut self) -> bool {
        let (suspects, has_changed) =
            (std::mem::take(&mut self.suspects), std::mem::take(&mut self.has_changed));
        let is_settled = !has_changed && suspects.is_empty();
        self.ruled_out.extend(suspects.into_iter().filter(|_| !has_changed));
        is_settled
    }
}

/// A cell of the port in the iteration that runs.
struct Tied<'a> {
    cell: Cell<'a>,
    entry: Term,
    head: Term,
    relation: Option<Relation>,
    is_namesake: bool,
}

impl Tied<'_> {
    /// What the relation makes it, given that value of the original's cell.
    fn expected(&self, terms: &mut Terms, summary: &Loop, value: fn(&Tracked) -> Term) -> Option<Term> {
        let moved = |terms: &mut Terms, position: usize| {
            terms.subtract(value(&summary.cells[position]), summary.cells[position].entry)
        };
        let word = match self.relation? {
            Relation::Kept => return Some(self.entry),
            Relation::Taps(_) => return None,
            Relation::Equal(position) => value(&summary.cells[position]),
            Relation::Affine(position, factor) => {
                let moved = moved(terms, position);
                let moved = terms.multiply(moved, factor);
                terms.add(self.entry, moved)
            }
            Relation::Tile { position, step, width } => {
                let (moved, width) = (moved(terms, position), terms.constant(width));
                let tiles = terms.quotient(moved, width, false);
                terms.add_scaled(self.entry, tiles, step)
            }
            Relation::Element(position, width) => {
                let (moved, width) = (moved(terms, position), terms.constant(width));
                let rest = terms.remainder(moved, width, false);
                terms.add(self.entry, rest)
            }
        };
        Some(if terms.is_array(word) { word } else { self.cell.wrap(terms, word) })
    }
}

impl<'s> Follower<'s> {
    pub fn repeat_with_original(
        &mut self,
        machine: &mut Machine,
        head: usize,
        last: usize,
        entry: State,
    ) -> Step<Exits> {
        let mut met = Vec::new();
        if self.is_possible(machine.terms, entry.guard) {
            met = self.meet(
                machine,
                &entry,
                |kind| matches!(kind, MilestoneKind::Loop(_)),
                |_, _, _, _| Ok(()),
            )?;
        }
        let Some(&(_, milestone)) = met.first() else { return Ok(Exits::new()) };
        let MilestoneKind::Loop(summary) = &milestone.kind else {
            unreachable!("only a loop was looked for")
        };
        self.work_items.as_mut().map_or(Ok(()), |items| items.enter_loop(machine))?;
        let mut carried =
            self.guesses.loops.remove(&head).unwrap_or_else(|| Carried::of(machine, head, last));
        let mut state = entry.clone();
        let was_repeating = std::mem::replace(&mut machine.is_repeating, true);
        self.pass(machine, &mut state, entry.guard, milestone);
        let buffers = self.tie_line_buffers(machine, head, &entry, summary, milestone.facts);
        let mut cells = carried.cells(machine.routine, machine.launch, &entry);
        cells.retain(|cell| buffers.iter().all(|(buffer, _)| buffer.slots().all(|slot| slot != cell.slot)));
        let mut cells = self.tie(machine, head, &entry, cells, summary, milestone.facts);
        for it in &mut cells {
            let expected = it.expected(machine.terms, summary, |own| own.head);
            it.head = expected.unwrap_or_else(|| carried.generalise(machine.terms, &it.cell, it.entry));
            it.cell.write(machine, &mut state, it.head);
            self.work_items
                .iter_mut()
                .for_each(|items| items.note_head(machine, &it.cell, it.head, entry.guard));
        }
        let outer_turn =
            std::mem::replace(&mut self.delay_lines.turn, Turn::of(machine.routine.code[last].site));
        for &(buffer, position) in &buffers {
            self.delay_lines.generalise(machine, &mut state, buffer, summary.cells[position].head);
        }
        let (outer, mark) =
            (std::mem::replace(&mut self.progress, Progress::of(&summary.body)), machine.writes.len());
        let outcome = machine.iterate(self, head, last, state).and_then(|(mut back, mut exits)| {
            self.finish_block(machine);
            if let Some(back) = back.as_mut().filter(|_| self.pace == Pace::Masked && machine.is_for_group) {
                self.idle(machine, [head, last], back, summary.repeats, &mut exits)?;
            }
            Ok((back.filter(|back| back.guard != Term::ZERO), exits))
        });
        self.guesses.has_changed |= carried.learn(machine, mark, &entry);
        self.guesses.loops.insert(head, carried);
        let (back, mut exits) = outcome?;
        let repeats = back.as_ref().map_or(Term::ZERO, |back| back.guard);
        self.expect(machine, entry.guard, [summary.repeats, repeats], "a loop may end at another time");
        if let Some(back) = back {
            if summary.repeats != Term::ZERO {
                self.expect_memory(machine, &back, repeats, &summary.surroundings, false);
            }
            self.test_relations(machine, head, &back, &cells, summary);
            self.expect_turns(machine, &back);
            for (buffer, position) in buffers {
                let original = summary.cells[position].back;
                if !self.guesses.has_changed
                    && !self.stands_for(machine, &back, buffer, original, summary.body.facts)
                {
                    self.guesses.suspects.push(((head, (buffer.taps.slot, 0)), Relation::Taps(position)));
                }
            }
        }
        (self.progress, self.delay_lines.turn, machine.is_repeating) = (outer, outer_turn, was_repeating);
        self.work_items.iter_mut().for_each(|items| items.leave_loop(machine));
        exits.values_mut().for_each(|state| state.set(0, summary.epoch_after));
        Ok(leave(machine.terms, entry.guard, exits))
    }

    /// The line buffers that stand for a cell of the original on entry, each with the position of that.
    fn tie_line_buffers(
        &mut self,
        machine: &mut Machine,
        head: usize,
        entry: &State,
        summary: &Loop,
        facts: usize,
    ) -> Vec<(&'s LineBuffer, usize)> {
        let buffers = self.delay_lines.buffers;
        let tie = |buffer: &'s LineBuffer| {
            let is_register =
                |it: &Tracked| it.cell.slot == buffer.original && machine.terms.is_array(it.entry);
            let position = summary.cells.iter().position(is_register)?;
            let holds =
                !self.guesses.ruled_out.contains(&((head, (buffer.taps.slot, 0)), Relation::Taps(position)))
                    && buffer.slots().all(|slot| entry.get(slot).is_some())
                    && self.stands_for(machine, entry, buffer, summary.cells[position].entry, facts);
            holds.then_some((buffer, position))
        };
        buffers.iter().filter_map(tie).collect()
    }

    /// Guesses a relation for each cell that can have one. Each holds on entry.
    fn tie<'a>(
        &mut self,
        machine: &mut Machine,
        head: usize,
        entry: &State,
        cells: Vec<Cell<'a>>,
        summary: &Loop,
        facts: usize,
    ) -> Vec<Tied<'a>> {
        let (mut by_name, mut by_entry): (FxHashMap<_, Vec<_>>, FxHashMap<_, Vec<_>>) = Default::default();
        for (position, own) in summary.cells.iter().enumerate() {
            by_name.entry(own.cell.name).or_default().push(position);
            by_entry.entry(own.entry).or_default().push(position);
        }
        let (mut is_taken, mut all) = (vec![false; summary.cells.len()], Vec::new());
        for cell in cells {
            let first = cell.read(machine, entry);
            let mut tied = Tied { cell, entry: first, head: first, relation: None, is_namesake: false };
            let mut namesakes =
                by_name.get(&cell.name).filter(|_| cell.name.is_some()).cloned().unwrap_or_default();
            namesakes.sort_by_key(|&it| (summary.cells[it].entry != first, is_taken[it]));
            let is_tiled = tile_relation(machine, head, &cell, summary)
                .is_some_and(|it| !self.guesses.ruled_out.contains(&((head, cell.key()), it)));
            for position in namesakes.into_iter().take(2).filter(|_| !is_tiled) {
                let key = ((head, cell.key()), Relation::Equal(position));
                if self.guesses.ruled_out.contains(&key)
                    || machine.terms.is_array(summary.cells[position].entry) != machine.terms.is_array(first)
                {
                    continue;
                }
                tied.relation = Some(key.1);
                let wanted = tied.expected(machine.terms, summary, |own| own.entry).unwrap_or(first);
                tied.is_namesake = self.goals.are_equal(machine.terms, facts, entry.guard, wanted, first);
                if tied.is_namesake {
                    is_taken[position] = true;
                    break;
                }
                tied.relation = None;
            }
            all.push(tied);
        }
        for tied in all.iter_mut().filter(|tied| tied.relation.is_none()) {
            let key = (head, tied.cell.key());
            let mut alike = by_entry.get(&tied.entry).cloned().unwrap_or_default();
            alike.retain(|&it| {
                summary.cells[it].cell.scalar.map(|it| it.is_float())
                    == tied.cell.scalar.map(|it| it.is_float())
            });
            alike.sort_by_key(|&it| is_taken[it]);
            let own_step = self.guesses.steps.get(&key).copied();
            let affine = own_step.map(|it| affine_relations(machine.terms, it, summary)).unwrap_or_default();
            // What tells which work-items wait is at rest in a loop that all of them are in.
            let is_mask =
                self.work_items.is_some() && tied.cell.name.is_some_and(|(name, _)| is_bookkeeping(name));
            let mut candidates = is_mask
                .then_some(Relation::Kept)
                .into_iter()
                .chain(tile_relation(machine, head, &tied.cell, summary))
                .chain(alike.into_iter().take(3).map(Relation::Equal).chain(affine.into_iter().take(2)));
            let holds_at_first = |tied: &mut Tied, terms: &mut Terms, relation| {
                tied.relation = Some(relation);
                tied.expected(terms, summary, |own| own.entry) == Some(tied.entry)
            };
            tied.relation = candidates.find(|&it| {
                !self.guesses.ruled_out.contains(&(key, it)) && holds_at_first(tied, machine.terms, it)
            });
            if let Some(Relation::Equal(position)) = tied.relation {
                is_taken[position] = true;
            }
        }
        all
    }

    fn test_relations(
        &mut self,
        machine: &mut Machine,
        head: usize,
        back: &State,
        cells: &[Tied],
        summary: &Loop,
    ) {
        // While other guesses are still moving, a failure would say little and a success would not last.
        let (is_moving, mut failed) = (self.guesses.has_changed, Vec::new());
        for tied in cells {
            let (key, value) = ((head, tied.cell.key()), tied.cell.read(machine, back));
            let value = machine.twin(value);
            let (terms, guesses) = (&mut *machine.terms, &mut self.guesses);
            let (Some(relation), Some(expected)) =
                (tied.relation, tied.expected(terms, summary, |own| own.back))
            else {
                let carried = guesses.loops.get_mut(&head).expect("the loop has just run");
                guesses.has_changed |=
                    carried.revise(terms, &tied.cell, [tied.head, value], back.guard, false);
                let step =
                    step(terms, &tied.cell, tied.head, value).filter(|&it| terms.predates(it, summary.clock));
                guesses.has_changed |= step.is_some_and(|step| guesses.steps.insert(key, step).is_none());
                continue;
            };
            if expected != value
                && (is_moving
                    || !self.goals.are_equal(terms, summary.body.facts, back.guard, expected, value))
            {
                if tied.is_namesake {
                    guesses.suspects.push((key, relation))
                } else {
                    failed.push((value, key, relation))
                }
            }
        }
        // The oldest value is the one that rests least on the other guesses.
        if let Some((_, key, relation)) =
            failed.into_iter().min_by_key(|&(value, ..)| value).filter(|_| !is_moving)
        {
            self.guesses.ruled_out.insert((key, relation));
            self.guesses.has_changed = true;
        }
    }
}

/// How a counter of a flattened nest may follow the first of the original's that rises by one.
fn tile_relation(machine: &mut Machine, head: usize, cell: &Cell, summary: &Loop) -> Option<Relation> {
    let routine = machine.routine;
    let Mark::Tiles { tile, element, step: tile_step, width } = routine.marks[routine.loops[&head]] else {
        return None;
    };
    let rises = |it: &Tracked| step(machine.terms, &it.cell, it.head, it.back) == Some(Term::ONE);
    let position = summary.cells.iter().position(rises)?;
    let both = [
        (tile, Relation::Tile { position, step: tile_step, width }),
        (element, Relation::Element(position, width)),
    ];
    both.into_iter().find(|it| routine.homes[it.0.index()] == Home::Slot(cell.slot)).map(|it| it.1)
}

/// The counters of the original that a cell with this step can keep pace with.
fn affine_relations(terms: &mut Terms, own_step: Term, summary: &Loop) -> Vec<Relation> {
    let relation = |(position, counter): (usize, &Tracked)| {
        let its_step = step(terms, &counter.cell, counter.head, counter.back)?;
        if its_step == own_step {
            return Some(Relation::Affine(position, Term::ONE));
        }
        let its_step = terms.value(its_step).filter(|_| !terms.is_pointer(counter.head))? as i64;
        (its_step != i64::MIN && terms.content(own_step).is_multiple_of(its_step.unsigned_abs()))
            .then_some(())?;
        let factor = terms.divide_exactly(own_step, its_step.abs());
        Some(Relation::Affine(position, terms.scale(factor, its_step.signum() as u64)))
    };
    summary.cells.iter().enumerate().filter_map(relation).collect()
}
