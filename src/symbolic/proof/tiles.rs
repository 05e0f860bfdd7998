//! Loops that the port has split into tiles. With the loop over a tile written out, one iteration of the port
//! does what several of the original do, so the original is summarised with as many at a time.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::reshape::counter;
use crate::symbolic::Step;
use crate::symbolic::machine::{Exits, Machine, Role, Routine, State};

const MOST_ITERATIONS: usize = 64;

/// A guess at how many iterations of each of the original's loops make one of the port's. Any number is sound.
pub fn sizes(routines: [&Routine; 2]) -> FxHashMap<usize, usize> {
    let [own, its] = routines.map(|routine| {
        let step = |(&head, &last)| (head, counter(routine, &(head..=last)).map(|(_, step)| step));
        Vec::from_iter(routine.loops.iter().map(step))
    });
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
