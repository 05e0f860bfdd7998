//! Moves computations that do not change in a loop to just before it.

use super::{Code, Op};

pub(super) fn run(code: &mut Code) {
    let mut loops = closed_loops(code).into_iter().peekable();
    // Where each register is written, in order. Instruction `n` is at `2n + 1`, so that what is
    // hoisted above it can be at `2n`.
    let mut writes = vec![Vec::new(); code.roles.len()];
    for (at, instruction) in code.instructions.iter().enumerate() {
        instruction.result().into_iter().for_each(|register| writes[register.index()].push(2 * at + 1));
    }
    let mut open: Vec<(usize, usize)> = Vec::new();
    let mut placed = Vec::with_capacity(code.instructions.len());
    for (at, &instruction) in code.instructions.iter().enumerate() {
        open.retain(|&(_, end)| at <= end);
        open.extend(loops.next_if(|&(head, _)| head == at));
        // A maths function costs too much to run when its branch is not taken.
        let is_movable =
            instruction.op.is_pure() && instruction.op != Op::Math && code.is_temporary(instruction.d);
        let is_steady = |&&(head, end): &&(usize, usize)| {
            instruction.operands.iter().all(|operand| {
                let writes = &writes[operand.index()];
                writes
                    .get(writes.partition_point(|&write| write <= 2 * head))
                    .is_none_or(|&write| write > 2 * end + 1)
            })
        };
        let outermost = open.iter().rev().take_while(|open| is_movable && is_steady(open)).last();
        let position = outermost.map_or(2 * at + 1, |&(head, _)| 2 * head);
        if is_movable {
            writes[instruction.d.index()] = vec![position];
        }
        placed.push((position, instruction));
    }
    placed.sort_by_key(|&(position, _)| position);
    code.instructions = placed.into_iter().map(|(_, instruction)| instruction).collect();
}

/// The loops that can only be entered by running into their heads.
fn closed_loops(code: &Code) -> Vec<(usize, usize)> {
    let mut sources = vec![(usize::MAX, 0); code.label_count()];
    for (at, jump) in code.instructions.iter().enumerate().filter(|(_, instruction)| instruction.op.is_jump())
    {
        let (first, last) = &mut sources[jump.label()];
        (*first, *last) = (at.min(*first), at);
    }
    let mut loops = code.loops();
    loops.retain(|&(head, end)| {
        let mut labels =
            code.instructions[head..end].iter().filter(|instruction| instruction.op == Op::Label);
        labels.all(|label| head <= sources[label.label()].0 && sources[label.label()].1 <= end)
    });
    loops
}
