//! Builds a routine's new code from copies of its old.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ir::{Instruction, Op, Reg};
use crate::symbolic::Step;
use crate::symbolic::machine::{Mark, Routine};
use crate::symbolic::term::Terms;

/// A position of the old code, in one of its copies.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label {
    pub copy: u8,
    pub at: usize,
}

impl Label {
    /// In the copy that holds all the code around the rewritten loops.
    pub fn outside(at: usize) -> Self {
        Label { copy: 0, at }
    }
}

pub struct Assembly {
    old: Vec<(Instruction, Mark)>,
    new: Vec<(Instruction, Mark, Option<Label>)>,
    positions: FxHashMap<Label, usize>,
}

impl Assembly {
    pub fn of(routine: &Routine) -> Self {
        let old = routine.code.iter().copied().zip(routine.marks.iter().copied()).collect();
        Self { old, new: Vec::new(), positions: FxHashMap::default() }
    }

    pub fn place(&mut self, label: Label) {
        self.positions.insert(label, self.new.len());
    }

    /// `lead` gives the label for the old target of each jump.
    pub fn copy(&mut self, code: Range<usize>, copy: u8, lead: impl Fn(usize) -> Label) {
        for at in code {
            let (instruction, mark) = self.old[at];
            self.place(Label { copy, at });
            self.new.push((instruction, mark, instruction.target(at).map(&lead)));
        }
    }

    /// The last so many instructions.
    pub fn mark(&mut self, count: usize, mark: Mark) {
        self.new.iter_mut().rev().take(count).filter(|it| it.1 != Mark::Trap).for_each(|it| it.1 = mark);
    }

    /// It is reported at the place of the old instruction `like`.
    fn add(&mut self, like: usize, op: Op, [d, a, b]: [Reg; 3], mark: Mark, target: Option<Label>) {
        let (operands, site) = ([a, b, Reg::ZERO], self.old[like].0.site);
        self.new.push((Instruction { op, d, operands, immediates: [0; 3], site }, mark, target));
    }

    pub fn assign(&mut self, like: usize, to: Reg, from: Reg) {
        self.add(like, Op::Move, [to, from, Reg::ZERO], Mark::Plain, None);
    }

    pub fn jump(&mut self, like: usize, to: Label) {
        self.add(like, Op::Jump, [Reg::ZERO; 3], Mark::Plain, Some(to));
    }

    pub fn trap(&mut self, like: usize) {
        self.add(like, Op::End, [Reg::ZERO; 3], Mark::Trap, None);
    }

    /// A trap that only the jump `op` passes.
    pub fn expect(&mut self, like: usize, op: Op, [a, b]: [Reg; 2]) {
        let next = Label { copy: u8::MAX, at: self.new.len() };
        self.add(like, op, [Reg::ZERO, a, b], Mark::Plain, Some(next));
        self.trap(like);
        self.place(next);
    }

    /// A trap where the old jump at `at` does not do as `is_taken` says.
    pub fn expect_jump(&mut self, at: usize, is_taken: bool) {
        let Instruction { op, operands: [a, b, _], .. } = self.old[at].0;
        match op.condition().and_then(|(comparison, jumps_if)| comparison.jump(jumps_if == is_taken)) {
            Some(op) => self.expect(at, op, [a, b]),
            None if is_taken => {}
            None => self.trap(at),
        }
    }

    pub fn finish<'a>(self, terms: &mut Terms, routine: &Routine<'a>) -> Step<Routine<'a>> {
        terms.spend(self.new.len() as u64);
        let resolved = self.new.iter().enumerate().map(|(at, &(mut instruction, mark, target))| {
            if let Some(label) = target {
                instruction.immediates[0] = self.positions[&label] as i32 - at as i32;
            }
            (instruction, mark)
        });
        let (code, marks) = resolved.unzip();
        routine.with_code(code, marks)
    }
}
