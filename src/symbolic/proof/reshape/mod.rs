//! Gives the side that has more loops the shape of the other, so that the two can run in step.
//!
//! Both rewrites of the bytecode keep its meaning. Where one rests on a condition, the new code tests that, and a
//! [`Mark::Trap`] stands where the test fails.

mod assembly;
mod flatten;
mod fuse;

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

pub use fuse::keeps_order;

use super::summary::summarise;
use crate::ir::{Function, Instruction, Reg};
use crate::symbolic::machine::{Launch, Mark, Routine};
use crate::symbolic::term::Terms;
use crate::symbolic::{OTHER_EVENTS, Step, Stop, TOO_LARGE, stop};

/// The instructions that a reshaped kernel may have. Flattening copies the code around a loop three times.
const MOST_INSTRUCTIONS: usize = 20_000;

/// A loop, from its head to its last jump back.
type Span = RangeInclusive<usize>;

/// Fuses loops, and then flattens nests, until the two have as many. Which ones is a guess.
pub fn alike<'a>(terms: &mut Terms, launch: &Launch, both: [Routine<'a>; 2]) -> Step<[Routine<'a>; 2]> {
    let [own, its] = both.each_ref().map(|routine| working_loops(routine).len());
    let [original, port] = both;
    let original = with_loops(terms, launch, original, its).map_err(Stop::without_site)?;
    Ok([original, with_loops(terms, launch, port, own)?])
}

fn with_loops<'a>(
    terms: &mut Terms,
    launch: &Launch,
    mut routine: Routine<'a>,
    most: usize,
) -> Step<Routine<'a>> {
    let surplus = |routine: &Routine| working_loops(routine).len().saturating_sub(most);
    let before = surplus(&routine);
    while surplus(&routine) > 0 {
        let Some(fused) = fuse::first_chain(&routine, surplus(&routine) + 1) else { break };
        routine = fused.finish(terms, &routine)?;
    }
    if surplus(&routine) < before {
        // This holds each fused loop to `keeps_order`, which needs the loop before it is flattened.
        summarise(terms, &routine, launch, &FxHashMap::default(), false)?;
        routine.marks.iter_mut().filter(|it| matches!(it, Mark::Part(..))).for_each(|it| *it = Mark::Plain);
    }
    while surplus(&routine) > 0 {
        let Some(flat) = flatten::first_nest(&routine) else { return stop(OTHER_EVENTS) };
        routine = flat.finish(terms, &routine)?;
        if routine.code.len() > MOST_INSTRUCTIONS {
            return stop(TOO_LARGE);
        }
    }
    Ok(routine)
}

/// All but those that only run where a flattened nest has empty rows.
fn working_loops(routine: &Routine) -> Vec<Span> {
    let working = routine.loops.iter().filter(|(_, last)| routine.marks[**last] != Mark::EmptyRows);
    working.map(|(&head, &last)| head..=last).collect()
}

/// The register that a loop's last test reads and that the loop moves by a constant, with the size of that step.
pub fn counter(routine: &Routine, span: &Span) -> Option<(Reg, u64)> {
    let tested = &routine.code[*span.end()].operands[..2];
    let is_step = |it: &&Instruction| {
        it.op.meaning().is_some_and(|it| matches!(it.function, Function::Add | Function::Sub))
            && tested.contains(&it.operands[0])
    };
    let step = routine.code[*span.start()..*span.end()].iter().rev().find(is_step)?;
    Some((step.operands[0], (routine.subject.kernel.constant(step.operands[1])? as i64).unsigned_abs()))
}
