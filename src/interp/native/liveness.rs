//! Finds where in a piece the value of a register or a cell may still be read, so that no other is stored.

use rustc_hash::FxHashMap;

use super::cells::accessed;
use super::translate::Translator;
use crate::ir::{Instruction, Op, Reg, RegisterKind};

/// A set of the registers that are followed. Any beyond its bits count as live everywhere.
type Set = u128;

#[derive(Default)]
pub(super) struct Liveness {
    /// The set that has just one register.
    bits: FxHashMap<Reg, Set>,
    start: usize,
    /// Before each instruction of the piece.
    live: Vec<Set>,
}

impl Liveness {
    pub fn is_live(&self, register: Reg, at: usize) -> bool {
        self.bits.get(&register).is_none_or(|bit| self.before(at) & bit != 0)
    }

    fn before(&self, at: usize) -> Set {
        self.live.get(at.wrapping_sub(self.start)).copied().unwrap_or(Set::MAX)
    }

    fn set_of(&self, registers: &[Reg]) -> Set {
        registers.iter().filter_map(|register| self.bits.get(register)).fold(0, |set, bit| set | bit)
    }
}

impl Translator<'_> {
    pub fn find_liveness(&self) -> Liveness {
        let (code, piece) = (&self.kernel.code, self.piece.clone());
        let operands: Vec<_> = code[piece.clone()].iter().map(|it| self.reads_and_writes(it)).collect();
        let mut liveness = Liveness { start: piece.start, live: vec![0; piece.len()], ..Liveness::default() };
        // Processes share a frame, and may take over from each other anywhere.
        let followed = operands.iter().filter(|_| self.kernel.processes.len() == 1);
        for &register in followed.flat_map(|[_, writes]| writes) {
            if let (Some(bit), false) =
                (Set::checked_shl(1, liveness.bits.len() as u32), self.is_scratch(register))
            {
                liveness.bits.entry(register).or_insert(bit);
            }
        }
        let sets: Vec<_> =
            operands.iter().map(|both| both.each_ref().map(|it| liveness.set_of(it))).collect();
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (at, &[reads, writes]) in piece.clone().zip(&sets).rev() {
                let target = code[at].target(at).map_or(0, |target| liveness.before(target));
                let after = match code[at].op {
                    // The next work-item may get this frame.
                    Op::End => liveness.before(0),
                    Op::Jump => target,
                    _ => target | liveness.before(at + 1),
                };
                // While a work-item waits, the scheduler may look at its whole frame.
                let live = if code[at].op.uses_channel() { Set::MAX } else { reads | after & !writes };
                has_changed |= std::mem::replace(&mut liveness.live[at - piece.start], live) != live;
            }
        }
        liveness
    }

    pub fn is_scratch(&self, register: Reg) -> bool {
        self.kernel.register_kinds.get(register.index()) == Some(&RegisterKind::Scratch)
    }

    /// What it may read, and what it surely writes.
    fn reads_and_writes(&self, instruction: &Instruction) -> [Vec<Reg>; 2] {
        let (mut reads, mut writes) =
            (Vec::from_iter(instruction.uses()), Vec::from_iter(instruction.result()));
        let Some(cells) = self.whole_cells(instruction) else {
            reads.extend(
                accessed(instruction).iter().filter_map(|&it| self.cells_of_object(it)).flatten().map(Reg),
            );
            return [reads, writes];
        };
        for (index, cells) in cells.into_iter().enumerate() {
            if index == 0 && !instruction.op.is_load() { &mut writes } else { &mut reads }
                .extend(cells.map(Reg));
        }
        [reads, writes]
    }
}
