//! Lets an instruction write a variable itself, where its result is only moved there.

use super::{Code, Instruction, Op};

/// How far apart the two may be.
const WINDOW: usize = 48;

pub(super) fn run(code: &mut Code) {
    let counts = code.use_counts();
    let mut kept: Vec<Instruction> = Vec::with_capacity(code.instructions.len());
    for &instruction in &code.instructions {
        let (source, variable) = (instruction.operands[0], instruction.d);
        if instruction.op == Op::Move && code.is_temporary(source) && counts[source.index()] == 1 {
            let is_obstacle = |earlier: &Instruction| {
                earlier.op == Op::Label
                    || earlier.op.is_marker()
                    || earlier.op.is_jump()
                    || earlier.d == variable
                    || earlier.operands.contains(&variable)
            };
            let mut recent = kept.iter_mut().rev().take(WINDOW);
            let stop = recent.find(|earlier| earlier.result() == Some(source) || is_obstacle(earlier));
            if let Some(producer) = stop.filter(|stop| stop.result() == Some(source)) {
                producer.d = variable;
                continue;
            }
        }
        kept.push(instruction);
    }
    code.instructions = kept;
}
