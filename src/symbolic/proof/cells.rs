//! The values that a loop carries from one iteration to the next, and what is known of each at its head.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::ir::{Op, Reg};
use crate::sema::Scalar;
use crate::symbolic::machine::{Exits, Home, Launch, Leaf, Machine, Routine, State, leaves, targets};
use crate::symbolic::term::{Kind, Range, Term, Terms};

/// An object with more scalars is carried as one array.
const MOST_LEAVES: usize = 16;

/// A register, a scalar of a small object, or a whole object.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub slot: usize,
    leaf: Option<Leaf>,
    pub scalar: Option<Scalar>,
    /// Of its variable, with its offset in that.
    pub name: Option<(&'a str, u64)>,
}

impl Cell<'_> {
    /// One that only the proof keeps. It is never read or written.
    pub const UNSEEN: Self = Cell { slot: 0, leaf: None, scalar: Some(Scalar::Long), name: None };

    pub fn key(&self) -> (usize, u64) {
        (self.slot, self.leaf.map_or(0, |leaf| leaf.offset))
    }

    /// As a register would hold it.
    pub fn read(&self, machine: &mut Machine, state: &State) -> Term {
        let whole = machine.read_slot(state, self.slot);
        let Some(Leaf { offset, size, scalar, .. }) = self.leaf else { return whole };
        let at = machine.terms.constant(offset);
        let word = machine.terms.load(whole, at, size);
        let word = machine.terms.wrap(word, u32::from(size) * 8, scalar.is_some_and(Scalar::is_signed));
        machine.terms.given(state.guard, word)
    }

    /// The cells of an object must be written in order.
    pub fn write(&self, machine: &mut Machine, state: &mut State, mut value: Term) {
        if let Some(Leaf { offset, size, .. }) = self.leaf {
            let rest = if offset == 0 {
                machine.terms.filled(Term::ZERO)
            } else {
                machine.read_slot(state, self.slot)
            };
            let at = machine.terms.constant(offset);
            value = machine.terms.store(rest, at, size, value);
        }
        machine.write_slot(state, self.slot, value);
    }

    /// A word as this cell would hold it.
    pub fn wrap(&self, terms: &mut Terms, word: Term) -> Term {
        let bits = self.leaf.map(|leaf| u32::from(leaf.size) * 8).or(self.scalar.map(Scalar::bits));
        terms.wrap(word, bits.unwrap_or(64), self.scalar.is_some_and(Scalar::is_signed))
    }
}

/// A guess at what a cell can hold at the head of its loop.
#[derive(Clone, Default, PartialEq, Eq)]
enum Shape {
    /// Any value of its type. No iteration has been seen yet.
    #[default]
    New,
    /// From its first value up to this one, and down to this one.
    Rising(i64),
    Falling(i64),
    Typed,
    /// A pointer into one of the regions with these addresses.
    Pointer(BTreeSet<Term>),
    Any,
}

/// What earlier passes have found out about one loop.
pub struct Carried {
    /// The slots that it can change.
    pub slots: BTreeSet<usize>,
    /// Those of them that are set before they are read, although copies of the code have left a value there.
    dead: BTreeSet<usize>,
    shapes: FxHashMap<(usize, u64), Shape>,
}

impl Carried {
    /// Starts from the writes that the code shows plainly.
    pub fn of(machine: &Machine, head: usize, last: usize) -> Self {
        let (routine, mut slots) = (machine.routine, BTreeSet::new());
        let mut origins = FxHashMap::default();
        let origin = |origins: &FxHashMap<Reg, usize>, register: Reg| {
            let Home::Value(pointer) = routine.homes[register.index()] else { return None };
            match machine.terms.kind(machine.terms.split(pointer).0) {
                Kind::Address(region) => routine.objects.get(&region)?.slot(),
                _ => origins.get(&register).copied(),
            }
        };
        for instruction in &routine.code[head..=last] {
            let ([a, b, _], op) = (instruction.operands, instruction.op);
            if let Some(Home::Slot(slot)) = instruction.result().map(|it| routine.homes[it.index()]) {
                slots.insert(slot);
            }
            if op.uses_channel() || matches!(op, Op::Barrier | Op::Atomic) {
                slots.extend(1..=machine.launch.shared.len());
            }
            match op {
                Op::Offset => origins.extend(origin(&origins, a).map(|slot| (instruction.d, slot))),
                Op::Receive | Op::TryReceive => slots.extend(origin(&origins, b)),
                Op::Copy | Op::Shift | Op::Clear | Op::Undefine => slots.extend(origin(&origins, a)),
                _ if op.is_store() => slots.extend(origin(&origins, a)),
                _ => {}
            }
        }
        let homes = (0..).map(Reg).zip(&routine.homes).filter(|_| routine.is_reshaped);
        let dead = homes.filter_map(|(register, &home)| match home {
            Home::Slot(slot) if slots.contains(&slot) && !routine.is_live(register, head) => Some(slot),
            _ => None,
        });
        Self { dead: dead.collect(), slots, shapes: FxHashMap::default() }
    }

    /// Takes in the slots that were written since `mark`, and tells whether one that matters is new.
    pub fn learn(&mut self, machine: &mut Machine, mark: usize, entry: &State) -> bool {
        machine.terms.spend((machine.writes.len() - mark) as u64 / 4);
        let written = machine.writes[mark..].iter().filter(|&&slot| slot > 0);
        written.filter(|&&slot| self.slots.insert(slot) && entry.get(slot).is_some()).count() > 0
    }

    /// Those of private memory. What holds nothing on entry is not read before it is set.
    pub fn cells<'a>(&self, routine: &Routine<'a>, launch: &Launch, entry: &State) -> Vec<Cell<'a>> {
        let (types, mut cells) = (&routine.subject.design.types, Vec::new());
        for &slot in self
            .slots
            .range(launch.shared.len() + 1..)
            .filter(|it| entry.get(**it).is_some() && !self.dead.contains(it))
        {
            let (label, is_array) = (routine.slots[slot].label, routine.slots[slot].is_array);
            let name = |offset| routine.name(slot).map(|name| (name, offset));
            match label.filter(|_| is_array).and_then(|label| leaves(types, label.ty, MOST_LEAVES)) {
                Some(leaves) => cells.extend(leaves.into_iter().map(|leaf| Cell {
                    slot,
                    leaf: Some(leaf),
                    scalar: leaf.scalar,
                    name: name(leaf.offset),
                })),
                None => {
                    let scalar = label.filter(|_| !is_array).and_then(|label| Some(types.words(label.ty)?.0));
                    cells.push(Cell { slot, leaf: None, scalar, name: name(label.map_or(0, |it| it.offset)) })
                }
            }
        }
        cells
    }

    /// An unknown value for the head of the loop, of which `entry` is one case.
    pub fn generalise(&mut self, terms: &mut Terms, cell: &Cell, entry: Term) -> Term {
        if terms.is_array(entry) {
            return terms.array();
        }
        let (shape, first) = (self.shapes.entry(cell.key()).or_default(), terms.range(entry));
        let typed = cell.scalar.map_or(Range::ALL, Range::of_scalar);
        if terms.is_pointer(entry) && *shape == Shape::New {
            *shape = Shape::Pointer(BTreeSet::new());
        }
        shape.admit_pointer(terms, entry);
        let range = match shape {
            Shape::Rising(high) => Range { high: first.high.max(*high), ..first },
            Shape::Falling(low) => Range { low: first.low.min(*low), ..first },
            Shape::New | Shape::Typed if typed.contains(first) => typed,
            Shape::Pointer(starts) => {
                let start = starts.iter().copied().reduce(|others, start| {
                    let is_it = terms.variable(Range::TRUTH);
                    terms.choose(is_it, start, others)
                });
                let offset = terms.variable(Range::ALL);
                return terms.add(start.unwrap_or(Term::ZERO), offset);
            }
            _ => cell.leaf.map_or(Range::ALL, |it| {
                Range::of_bits(u32::from(it.size) * 8, it.scalar.is_some_and(Scalar::is_signed))
            }),
        };
        terms.variable(range)
    }

    /// Tells whether the loop must be run again, since `back` is no case of `head` or allows a better guess.
    pub fn revise(
        &mut self,
        terms: &mut Terms,
        cell: &Cell,
        [head, back]: [Term; 2],
        guard: Term,
        narrows: bool,
    ) -> bool {
        let Some(shape) = self.shapes.get_mut(&cell.key()).filter(|_| !terms.is_array(head)) else {
            return false;
        };
        if let Shape::Pointer(_) = shape {
            let before = shape.clone();
            shape.admit_pointer(terms, back);
            return *shape != before;
        }
        let (own, next) = (terms.range(head), terms.range_given(guard, back));
        if !own.contains(next) {
            *shape =
                if matches!(shape, Shape::Rising(_) | Shape::Falling(_)) { Shape::Typed } else { Shape::Any };
            return true;
        } else if *shape != Shape::New {
            return false;
        }
        let step = step(terms, cell, head, back).and_then(|step| terms.value(step)).filter(|_| narrows);
        *shape = match step.unwrap_or(0) as i64 {
            1.. if next.high < own.high => Shape::Rising(next.high),
            step @ ..=-1 if next.low >= own.low.saturating_sub(step) => Shape::Falling(next.low),
            _ => Shape::Typed,
        };
        *shape != Shape::Typed
    }
}

impl Shape {
    fn admit_pointer(&mut self, terms: &mut Terms, pointer: Term) {
        let Shape::Pointer(starts) = self else { return };
        match targets(terms, pointer).filter(|all| all.iter().all(|target| target.start != Term::ZERO)) {
            Some(all) => starts.extend(all.into_iter().map(|target| target.start)),
            None => *self = Shape::Any,
        }
    }
}

/// What an iteration adds to a word, apart from wrapping.
pub fn step(terms: &mut Terms, cell: &Cell, head: Term, back: Term) -> Option<Term> {
    (!terms.is_array(head) && cell.scalar.is_none_or(|scalar| !scalar.is_float())).then_some(())?;
    let node = terms.node(back);
    let sum = if matches!(node.kind, Kind::Field { low: 0, .. }) { node.operands[0] } else { back };
    Some(terms.subtract(sum, head)).filter(|&step| step != Term::ZERO)
}

/// Gives the states after a loop the guards that they have once the loop is known to have ended.
pub fn leave(terms: &mut Terms, entry: Term, mut exits: Exits) -> Exits {
    let ends = exits.values().fold(Term::ZERO, |all, state| terms.or(all, state.guard));
    let (mut left, count) = (entry, exits.len());
    for (position, state) in exits.values_mut().enumerate() {
        let is_it = if position + 1 == count { Term::ONE } else { terms.restrict(state.guard, ends) };
        (state.guard, left) = (terms.and(left, is_it), terms.unless(left, is_it));
    }
    exits
}
