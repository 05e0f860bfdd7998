//! Makes a kernel's code shorter, since every instruction costs one dispatch, and then lays it out.

mod allocate;
mod coalesce;
mod hoist;
mod processes;
mod reuse;

use super::code::{Code, Role};
use super::{Instruction, Op, Parameter, Probes, Process, Reg, RegisterKind};

/// Gives the final code, the first contents and the kinds of its registers, and its processes.
pub(super) fn finish(
    mut code: Code,
    parameters: &mut [Parameter],
    probes: Probes,
) -> (Vec<Instruction>, Vec<(u64, RegisterKind)>, Vec<Process>) {
    remove_unused(&mut code);
    if !probes.for_proof {
        reuse::run(&mut code, !probes.loops);
        hoist::run(&mut code);
        coalesce::run(&mut code);
        remove_unused(&mut code);
    }
    let (processes, owners) = processes::find(&code.instructions);
    let order = if processes.len() > 1 { processes::order(&code, &processes) } else { Vec::new() };
    let registers = match probes.for_proof {
        true => code.roles.iter().map(|&role| unallocated(role)).collect(),
        false => allocate::run(&mut code, parameters, &owners),
    };
    let code = resolve_jumps(code);
    let (mut processes, _) = processes::find(&code);
    processes.iter_mut().zip(order).for_each(|(process, after)| process.after = after);
    (code, registers, processes)
}

fn unallocated(role: Role) -> (u64, RegisterKind) {
    match role {
        Role::Constant(word) => (word, RegisterKind::Constant),
        Role::Input => (0, RegisterKind::Input),
        Role::Temporary | Role::Variable => (0, RegisterKind::Lasting),
    }
}

impl Instruction {
    /// The number of a label, or of the one that a jump goes to.
    fn label(&self) -> usize {
        self.immediates[0] as usize
    }
}

impl Code {
    fn is_temporary(&self, register: Reg) -> bool {
        self.roles[register.index()] == Role::Temporary
    }

    fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.roles.len()];
        self.instructions
            .iter()
            .flat_map(Instruction::uses)
            .for_each(|register| counts[register.index()] += 1);
        counts
    }

    fn label_positions(&self) -> Vec<usize> {
        let mut positions = vec![0; self.label_count()];
        for (at, label) in
            self.instructions.iter().enumerate().filter(|(_, instruction)| instruction.op == Op::Label)
        {
            positions[label.label()] = at;
        }
        positions
    }

    /// Each loop's label and its last jump back to that, in order of the labels.
    fn loops(&self) -> Vec<(usize, usize)> {
        let positions = self.label_positions();
        let jumps = self.instructions.iter().enumerate().filter(|(_, instruction)| instruction.op.is_jump());
        let backwards = jumps.map(|(at, jump)| (positions[jump.label()], at)).filter(|(head, at)| head < at);
        backwards.collect::<std::collections::BTreeMap<_, _>>().into_iter().collect()
    }
}

/// Drops results that nothing reads and labels that nothing jumps to. Loads stay, since they may fault.
fn remove_unused(code: &mut Code) {
    let mut counts = code.use_counts();
    let mut is_targeted = vec![false; code.label_count()];
    code.instructions
        .iter()
        .filter(|jump| jump.op.is_jump())
        .for_each(|jump| is_targeted[jump.label()] = true);
    code.instructions.reverse();
    code.instructions.retain(|instruction| {
        let is_unused = instruction.op.is_pure() && counts[instruction.d.index()] == 0;
        if is_unused {
            instruction.uses().for_each(|register| counts[register.index()] -= 1);
        }
        !is_unused && (instruction.op != Op::Label || is_targeted[instruction.label()])
    });
    code.instructions.reverse();
}

/// Replaces labels by distances.
fn resolve_jumps(code: Code) -> Vec<Instruction> {
    let mut positions = vec![0; code.label_count()];
    let mut instructions = Vec::with_capacity(code.instructions.len() + 1);
    for instruction in code.instructions {
        match instruction.op {
            Op::Label => positions[instruction.label()] = instructions.len(),
            _ => instructions.push(instruction),
        }
    }
    // The interpreter relies on never running past the end.
    if instructions.last().is_none_or(|last| last.op != Op::End) {
        instructions.push(Instruction {
            op: Op::End,
            d: Reg::ZERO,
            operands: [Reg::ZERO; 3],
            immediates: [0; 3],
            site: code.site,
        });
    }
    for (at, jump) in instructions.iter_mut().enumerate().filter(|(_, instruction)| instruction.op.is_jump())
    {
        jump.immediates[0] = positions[jump.label()] as i32 - at as i32;
    }
    instructions
}
