//! Joins an instruction with the one that alone uses its result.

use super::{Code, Instruction, Op, Reg};

/// How far apart the two may be.
const WINDOW: usize = 48;

/// The operation for `outer(inner(a, b), c)`, or with `is_second` for `outer(c, inner(a, b))`.
fn fusion(inner: Op, outer: Op, is_second: bool) -> Option<Op> {
    use Op::*;
    Some(match (inner, outer) {
        (MulF32, SubF32) if is_second => MulSubFromF32,
        (MulF32, SubF32) => MulSubF32,
        (MulF32, AddF32) => MulAddF32,
        (MulF32, MulF32) => MulMulF32,
        (AddF32, AddF32) => AddAddF32,
        (AddF32, MulF32) => AddMulF32,
        (SubF32, MulF32) => SubMulF32,
        (MulF64, AddF64) => MulAddF64,
        (MulI32, AddI32) => MulAddI32,
        (MulU32, AddU32) => MulAddU32,
        (Mul64, Add64) => MulAdd64,
        (AddI32, AddI32) => AddAddI32,
        (Shl64, Xor) => ShlXor64,
        (ShrU64, Xor) => ShrXor64,
        (ShrU64, And) => ShrAnd64,
        (Equal, Equal) => EqualEqual,
        (MinSigned, MinSigned) => MinMinSigned,
        (MaxSigned, MaxSigned) => MaxMaxSigned,
        _ => return None,
    })
}

pub(super) fn run(code: &mut Code) {
    let counts = code.use_counts();
    let mut kept: Vec<Instruction> = Vec::with_capacity(code.instructions.len());
    for &(mut instruction) in &code.instructions {
        // The position in this straight run of the instruction whose result is used here alone.
        let producer = |kept: &[Instruction], register: Reg| {
            let recent = kept.iter().enumerate().rev().take(WINDOW);
            let mut straight = recent.take_while(|(_, earlier)| {
                earlier.op != Op::Label && !earlier.op.is_marker() && !earlier.op.is_jump()
            });
            (code.is_temporary(register) && counts[register.index()] == 1).then_some(())?;
            straight.find(|(_, earlier)| earlier.result() == Some(register)).map(|(at, _)| at)
        };
        let [a, b, _] = instruction.operands;
        if instruction.op == Op::Move
            && let Some(at) = producer(&kept, a)
            && !kept[at + 1..]
                .iter()
                .any(|later| later.d == instruction.d || later.operands.contains(&instruction.d))
        {
            kept[at].d = instruction.d;
            continue;
        }
        let latch = match instruction.op {
            Op::JumpIfLessSigned => Some((Op::StepWhileLess, a, b)),
            Op::JumpUnlessLessSigned => Some((Op::StepWhileAtMost, b, a)),
            _ => None,
        };
        if let (Some((op, counter, bound)), Some(step)) = (latch, kept.last())
            && (step.op, step.d, step.operands[0]) == (Op::AddI32, counter, counter)
            && counter != bound
        {
            instruction =
                Instruction { op, d: counter, operands: [step.operands[1], bound, Reg::ZERO], ..instruction };
            kept.pop();
        } else if instruction.op.is_pure() {
            let fused = [(a, b, false), (b, a, true)].into_iter().find_map(|(result, other, is_second)| {
                let at = producer(&kept, result)?;
                let [first, second, _] = kept[at].operands;
                let is_intact = !kept[at + 1..]
                    .iter()
                    .any(|later| later.result().is_some_and(|changed| changed == first || changed == second));
                Some((
                    at,
                    fusion(kept[at].op, instruction.op, is_second).filter(|_| is_intact)?,
                    [first, second, other],
                ))
            });
            if let Some((at, op, operands)) = fused {
                kept.remove(at);
                instruction = Instruction { op, operands, ..instruction };
            }
        }
        kept.push(instruction);
    }
    code.instructions = kept;
}
