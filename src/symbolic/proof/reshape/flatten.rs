//! Makes one loop of a loop and the only one inside it. The code between two rows runs at the end of a row's last iteration.

use std::collections::BTreeSet;

use super::assembly::{Assembly, Label};
use super::{Span, counter, working_loops};
use crate::ir::{Instruction, Op};
use crate::symbolic::machine::{Mark, Routine};

// The copies of the outer loop's body.
/// On the way into the first row.
const FIRST: u8 = 1;
/// The inner loop, and what follows it.
const FLAT: u8 = 2;
/// On the way into a later row.
const NEXT: u8 = 3;
/// For a nest whose rows are empty.
const EMPTY: u8 = 4;
/// What each iteration works out again.
const AGAIN: u8 = 5;

pub fn first_nest(routine: &Routine) -> Option<Assembly> {
    let loops = working_loops(routine);
    // Work-items must all wait at one barrier, and its copies would pass for several.
    let has_barrier =
        |span: &Span| routine.code[span.clone()].iter().any(|it| matches!(it.op, Op::Barrier | Op::Yield));
    loops.iter().filter(|outer| !has_barrier(outer)).find_map(|outer| {
        let mut inside = loops.iter().filter(|it| *it != outer && outer.contains(it.start()));
        let (inner, None) = (inside.next()?, inside.next()) else { return None };
        Some(flatten(routine, outer, inner))
    })
}

fn flatten(routine: &Routine, outer: &Span, inner: &Span) -> Assembly {
    let (head, last, end) = (*outer.start(), *outer.end(), *outer.end() + 1);
    let (inner_head, after_inner) = (*inner.start(), *inner.end() + 1);
    let start_of = |copy| Label { copy, at: head };
    // These two stand for no old position.
    let [go_on, trap] = [FLAT, NEXT].map(|copy| Label { copy, at: end });
    let lead = |copy: u8, again: Label| {
        move |at: usize| match at {
            _ if at == head => again,
            _ if (head..end).contains(&at) => Label { copy, at },
            _ => Label::outside(at),
        }
    };
    // The outer body, with a jump in place of the inner loop.
    let body = |code: &mut Assembly, copy: u8, row: Option<Label>, again: Label| {
        code.copy(head..inner_head, copy, lead(copy, again));
        code.place(Label { copy, at: inner_head });
        match row {
            Some(row) => code.jump(inner_head, row),
            None => code.trap(inner_head),
        }
        code.copy(after_inner..end, copy, lead(copy, again));
        code.mark(usize::from(copy == EMPTY), Mark::EmptyRows);
        code.jump(last, Label::outside(end));
    };
    let mut code = Assembly::of(routine);
    code.copy(0..head, 0, Label::outside);
    code.place(Label::outside(head));
    body(&mut code, FIRST, Some(start_of(FLAT)), start_of(EMPTY));

    code.place(start_of(FLAT));
    repeat_prelude(&mut code, routine, head, inner);
    let in_flat = lead(FLAT, start_of(NEXT));
    code.copy(inner_head..end, FLAT, |at| if at == inner_head { go_on } else { in_flat(at) });
    code.jump(last, Label::outside(end));
    body(&mut code, NEXT, Some(go_on), trap);
    code.place(trap);
    code.trap(last);
    code.place(go_on);
    code.jump(*inner.end(), start_of(FLAT));
    code.mark(1, tiles(routine, outer, inner).unwrap_or(Mark::Plain));

    body(&mut code, EMPTY, None, start_of(EMPTY));
    code.copy(end..routine.code.len(), 0, Label::outside);
    // The loop of a kernel that restarts is its last code, and is never left.
    code.place(Label::outside(routine.code.len()));
    code.trap(last);
    code
}

/// A guess at how the two counters follow from the number of the iteration.
fn tiles(routine: &Routine, outer: &Span, inner: &Span) -> Option<Mark> {
    let ((tile, step), (element, _)) = (counter(routine, outer)?, counter(routine, inner)?);
    let bound = || routine.subject.kernel.constant(routine.code[*inner.end()].operands[1]);
    let width = if step > 1 { step } else { bound().filter(|&it| it > 1)? };
    Some(Mark::Tiles { tile, element, step, width })
}

/// Works out again what the code before the inner loop has made of values that a row does not change, as in
/// `start = row * width`. The flat loop then need not carry it.
fn repeat_prelude(code: &mut Assembly, routine: &Routine, head: usize, inner: &Span) {
    let (prelude, end) = (head..*inner.start(), *inner.start());
    let mut changed = BTreeSet::from_iter(routine.code[inner.clone()].iter().filter_map(Instruction::result));
    let results = routine.code[prelude.clone()].iter().filter_map(Instruction::result);
    changed.extend(results.filter(|&it| routine.is_live(it, head)));
    let is_steady = |it: &Instruction, changed: &BTreeSet<_>| it.uses().all(|it| !changed.contains(&it));
    while let Some(result) = routine.code[prelude.clone()].iter().find_map(|it| {
        it.result().filter(|result| !(changed.contains(result) || it.op.is_pure() && is_steady(it, &changed)))
    }) {
        changed.insert(result);
    }
    // On the way into this row, no jump out was taken and no trap was met.
    let branch = |at: usize| {
        let passes_trap = |to: usize| to == at + 2 && routine.marks[at + 1] == Mark::Trap;
        routine.code[at].target(at).filter(|&to| to > head && to <= end && !passes_trap(to))
    };
    if prelude
        .clone()
        .any(|at| branch(at).is_some_and(|to| to <= at || !is_steady(&routine.code[at], &changed)))
    {
        return;
    }
    for at in prelude {
        code.place(Label { copy: AGAIN, at });
        if branch(at).is_some() || routine.code[at].result().is_some_and(|it| !changed.contains(&it)) {
            code.copy(at..at + 1, AGAIN, |at| Label { copy: AGAIN, at });
        }
    }
    code.place(Label { copy: AGAIN, at: end });
}
