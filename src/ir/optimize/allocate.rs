//! Lets values that are never live together share a register, so that frames stay in the cache.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Code, Parameter, Reg, Role};

/// Renumbers the registers, and gives their first contents. `owners` has the process of each instruction.
pub(super) fn run(code: &mut Code, parameters: &mut [Parameter], owners: &[usize]) -> Vec<u64> {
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
    let mut contents = vec![0; Reg::FIXED];
    let mut assigned: Vec<_> =
        (0..code.roles.len()).map(|index| (index < Reg::FIXED).then_some(Reg(index as u32))).collect();
    let mut fresh = |word: u64| {
        contents.push(word);
        Reg(contents.len() as u32 - 1)
    };
    for register in parameters.iter_mut().flat_map(|parameter| &mut parameter.registers) {
        *register = *assigned[register.index()].insert(fresh(0));
    }
    let mut pools = vec![BinaryHeap::new(); owners.iter().max().map_or(0, |last| last + 1)];
    for (at, instruction) in code.instructions.iter_mut().enumerate() {
        for register in instruction.operands.iter_mut().chain([&mut instruction.d]) {
            let old = register.index();
            *register = *assigned[old].get_or_insert_with(|| {
                if let Role::Constant(word) = code.roles[old] {
                    return fresh(word);
                }
                if is_shared[old] {
                    return fresh(0);
                }
                let busy = &mut pools[owners[at]];
                let is_free = busy.peek().is_some_and(|&Reverse((end, _))| end < at);
                let slot =
                    is_free.then(|| busy.pop()).flatten().map_or_else(|| fresh(0), |Reverse((_, slot))| slot);
                busy.push(Reverse((end_of_life(at, last_use[old]), slot)));
                slot
            });
        }
    }
    contents
}
