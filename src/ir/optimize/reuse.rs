//! Computes a value once where all paths to its second computation have made the first.

use super::{Code, Instruction, Op, Reg};

/// How many recent results are remembered.
const REMEMBERED: usize = 48;

pub(super) fn run(code: &mut Code, merges_loads: bool) {
    let heads: Vec<_> = code.loops().into_iter().map(|(head, _)| head).collect();
    let mut names: Vec<_> = (0..code.roles.len() as u32).map(Reg).collect();
    // The positions of the instructions whose results still hold: here, and on all jumps to each label.
    let mut available: Option<Vec<usize>> = Some(Vec::new());
    let mut at_label: Vec<Option<Vec<usize>>> = vec![None; code.label_count()];
    let mut kept: Vec<Instruction> = Vec::with_capacity(code.instructions.len());
    for (at, &(mut instruction)) in code.instructions.iter().enumerate() {
        instruction.operands = instruction.operands.map(|operand| names[operand.index()]);
        instruction.d = names[instruction.d.index()];
        let op = instruction.op;
        if op == Op::Label {
            meet(&mut available, at_label[instruction.label()].take().as_ref());
            available = available.filter(|_| heads.binary_search(&at).is_err());
        }
        let known = available.get_or_insert_default();
        if op.is_marker() {
            known.clear();
        }
        let is_candidate = (op.is_pure() || (op.is_load() && merges_loads))
            && op != Op::Move
            && code.is_temporary(instruction.d);
        let same = |earlier: &&Instruction| Instruction { d: earlier.d, ..instruction }.same_as(earlier);
        if is_candidate {
            if let Some(earlier) = known.iter().map(|&earlier| &kept[earlier]).find(same) {
                names[instruction.d.index()] = earlier.d;
                continue;
            }
            known.drain(..known.len().saturating_sub(REMEMBERED));
            known.push(kept.len());
        } else {
            let keeps_memory = op.is_pure()
                || op.is_load()
                || op.is_jump()
                || matches!(op, Op::Label | Op::Count | Op::ProbeComparison | Op::CheckDivisor | Op::Require);
            known.retain(|&earlier| {
                let earlier = &kept[earlier];
                (keeps_memory || !earlier.op.is_load())
                    && instruction.result().is_none_or(|changed| !earlier.operands.contains(&changed))
            });
        }
        if op.is_jump() {
            meet(&mut at_label[instruction.label()], Some(known));
        }
        if op == Op::Jump {
            available = None;
        }
        kept.push(instruction);
    }
    code.instructions = kept;
}

/// None stands for no path at all.
fn meet(state: &mut Option<Vec<usize>>, other: Option<&Vec<usize>>) {
    match (state.as_mut(), other) {
        (Some(own), Some(other)) => own.retain(|position| other.binary_search(position).is_ok()),
        (None, _) => *state = other.cloned(),
        (_, None) => {}
    }
}
