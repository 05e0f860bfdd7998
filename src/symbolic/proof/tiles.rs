//! Loops that the port has split into tiles. With the loop over a tile written out, one iteration of the port
//! does what several of the original do, so the original is summarised with as many at a time.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::ir::Function;
use crate::symbolic::Step;
use crate::symbolic::machine::{Exits, Machine, Role, Routine, State};

const MOST_ITERATIONS: usize = 64;

/// By how much each loop moves the counter that it tests, in the order of their heads.
fn steps(routine: &Routine) -> Vec<(usize, Option<u64>)> {
    let step = |head: usize, last: usize| {
        let tested = &routine.code[last].operands[..2];
        let mut sums = routine.code[head..last].iter().rev().filter(|it| {
            it.op.meaning().is_some_and(|it| matches!(it.function, Function::Add | Function::Sub))
                && tested.contains(&it.operands[0])
        });
        routine.subject.kernel.constant(sums.next()?.operands[1]).map(|word| (word as i64).unsigned_abs())
    };
    routine.loops.iter().map(|(&head, &last)| (head, step(head, last))).collect()
}

/// A guess at how many iterations of each of the original's loops make one of the port's. Any number is sound.
pub fn sizes(routines: [&Routine; 2]) -> FxHashMap<usize, usize> {
    let [own, its] = routines.map(steps);
    let pairs = own.iter().zip(&its).filter(|_| own.len() == its.len());
    let sizes = pairs.filter_map(|(&(head, own), &(_, its))| Some((head, its?.checked_div(own?)? as usize)));
    sizes.filter(|(_, size)| (2..=MOST_ITERATIONS).contains(size)).collect()
}

/// As [`Machine::iterate`], for so many iterations in a row.
pub fn iterate(
    machine: &mut Machine,
    role: &mut dyn Role,
    [head, last]: [usize; 2],
    state: State,
    iterations: usize,
) -> Step<(Option<State>, Exits)> {
    let (mut next, mut all) = (Some(state), BTreeMap::<_, Vec<_>>::new());
    for _ in 0..iterations {
        let Some(state) = next else { break };
        let (back, exits) = machine.iterate(role, head, last, state)?;
        exits.into_iter().for_each(|(to, state)| all.entry(to).or_default().push(state));
        next = back;
    }
    Ok((next, all.into_iter().map(|(to, states)| (to, machine.merge_all(role, states))).collect()))
}
