//! Lets values that are never live together share a register, so that frames stay in the cache.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Code, Op, Parameter, Reg, RegisterKind, Role};

/// Renumbers the registers, and gives their first contents and kinds. `owners` has the process of each instruction.
pub(super) fn run(
    code: &mut Code,
    parameters: &mut [Parameter],
    owners: &[usize],
) -> Vec<(u64, RegisterKind)> {
    let mut last_use = vec![0; code.roles.len()];
    // Processes run at the same time, so only values that stay within one may share.
    let mut is_shared = vec![false; code.roles.len()];
    let mut last_owner = vec![None; code.roles.len()];
    for (at, instruction) in code.instructions.iter().enumerate() {
        for index in instruction.operands.iter().chain([&instruction.d]).map(|register| register.index()) {
            last_use[index] = at;
            is_shared[index] |=
                last_owner[index].replace(owners[at]).is_some_and(|owner| owner != owners[at]);
        }
    }
    let loops = code.loops();
    // A value that is live on entry to a loop is needed again in its next iteration.
    let end_of_life = |start: usize, mut end: usize| {
        for &(head, back) in &loops[loops.partition_point(|&(head, _)| head <= start)..] {
            if head > end {
                break;
            }
            end = end.max(back);
        }
        end
    };
    let is_scratch = scratch_registers(code);
    let mut contents = vec![(0, RegisterKind::Input); Reg::FIXED];
    contents[Reg::ZERO.index()].1 = RegisterKind::Constant;
    let mut assigned: Vec<_> =
        (0..code.roles.len()).map(|index| (index < Reg::FIXED).then_some(Reg(index as u32))).collect();
    let mut fresh = |word: u64, kind: RegisterKind| {
        contents.push((word, kind));
        Reg(contents.len() as u32 - 1)
    };
    for register in parameters.iter_mut().flat_map(|parameter| &mut parameter.registers) {
        *register = *assigned[register.index()].insert(fresh(0, RegisterKind::Input));
    }
    let mut pools =
        vec![[BinaryHeap::new(), BinaryHeap::new()]; owners.iter().max().map_or(0, |last| last + 1)];
    for (at, instruction) in code.instructions.iter_mut().enumerate() {
        for register in instruction.operands.iter_mut().chain([&mut instruction.d]) {
            let old = register.index();
            *register = *assigned[old].get_or_insert_with(|| {
                if let Role::Constant(word) = code.roles[old] {
                    return fresh(word, RegisterKind::Constant);
                }
                if is_shared[old] {
                    return fresh(0, RegisterKind::Lasting);
                }
                let kind = if is_scratch[old] { RegisterKind::Scratch } else { RegisterKind::Lasting };
                let busy = &mut pools[owners[at]][usize::from(is_scratch[old])];
                let is_free = busy.peek().is_some_and(|&Reverse((end, _))| end < at);
                let slot = is_free
                    .then(|| busy.pop())
                    .flatten()
                    .map_or_else(|| fresh(0, kind), |Reverse((_, slot))| slot);
                busy.push(Reverse((end_of_life(at, last_use[old]), slot)));
                slot
            });
        }
    }
    // Native code trusts these kinds with its bounds checks, so they rest on the code and not on the roles.
    for written in code.instructions.iter().filter_map(|instruction| instruction.result()) {
        let kind = &mut contents[written.index()].1;
        if *kind != RegisterKind::Scratch {
            *kind = RegisterKind::Lasting;
        }
    }
    contents
}

/// For each register, whether one straight run of code first writes it and has all its uses.
fn scratch_registers(code: &Code) -> Vec<bool> {
    // The run of each one's first mention, and whether it is still a candidate.
    let mut homes = vec![None; code.roles.len()];
    let mut run = 0;
    for instruction in &code.instructions {
        let op = instruction.op;
        let may_wait = op.uses_channel() || op.is_marker() || matches!(op, Op::Barrier | Op::Yield);
        run += usize::from(may_wait || op == Op::Label);
        let reads = instruction.uses().map(|register| (register, false));
        for (register, writes) in reads.chain(instruction.result().map(|register| (register, true))) {
            let (home, is_scratch) = homes[register.index()].get_or_insert((run, writes));
            *is_scratch &= *home == run;
        }
        run += usize::from(may_wait || op.is_jump());
    }
    homes.into_iter().map(|home| home.is_some_and(|(_, is_scratch)| is_scratch)).collect()
}
