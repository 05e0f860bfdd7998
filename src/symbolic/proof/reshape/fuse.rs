//! Makes one loop of several that follow each other and count alike. A copy that is staged in an array then ends
//! in the iteration in which it starts.

use std::collections::BTreeSet;
use std::ops::Range;

use super::assembly::{Assembly, Label};
use super::{Span, counter, working_loops};
use crate::ir::{Instruction, Op, Reg};
use crate::symbolic::machine::{Home, Mark, Routine, Touch};
use crate::symbolic::proof::cells::step;
use crate::symbolic::proof::summary::Loop;
use crate::symbolic::term::{Kind, Node, Term, Terms};

/// The copy of what comes into the fused loop, or just before it.
const FUSED: u8 = 1;
/// The largest step of a counter, and of an address with it. Below that, an address cannot wrap round unnoticed.
const MOST_STRIDE: u64 = 1 << 16;

/// A loop, with the code between it and the one before.
struct Link {
    gap: Range<usize>,
    span: Span,
    counter: Reg,
}

/// Fuses the first loops that can be, and `most` of them at most.
pub fn first_chain(routine: &Routine, most: usize) -> Option<Assembly> {
    let loops = working_loops(routine);
    (0..loops.len()).find_map(|first| {
        let mut chain: Vec<Link> = Vec::new();
        for span in loops[first..].iter().take(most) {
            let gap = chain.last().map_or(*span.start(), |it| it.span.end() + 1)..*span.start();
            let link = counter(routine, span).map(|(counter, _)| Link { gap, span: span.clone(), counter });
            let Some(link) = link.filter(|it| it.is_plain(routine) && it.keeps_apart(routine, &chain)) else {
                break;
            };
            chain.push(link);
        }
        (chain.len() > 1).then(|| fuse(routine, &chain))
    })
}

impl Link {
    /// Whether the gap only computes, and the loop holds no other and ends by its last test alone.
    fn is_plain(&self, routine: &Routine) -> bool {
        let (code, last) = (&routine.code, *self.span.end());
        let stays = |at: usize| code[at].target(at).is_none_or(|to| to > at && to <= last);
        let computes = |at: usize| code[at].op.is_pure() || code[at].target(at).is_some_and(|to| to > at);
        self.gap.clone().all(computes)
            && (self.gap.end..last).all(stays)
            && code[last].op.condition().is_some()
            && routine.marks[self.span.clone()].iter().all(|&it| it == Mark::Plain)
    }

    /// Whether it and its gap share no register that either sets with the `earlier` loops.
    fn keeps_apart(&self, routine: &Routine, earlier: &[Link]) -> bool {
        let registers = |code: &[Instruction]| -> [BTreeSet<Reg>; 2] {
            let written = code.iter().filter_map(Instruction::result);
            [code.iter().flat_map(Instruction::uses).chain(written.clone()).collect(), written.collect()]
        };
        let [used, written] = registers(&routine.code[self.gap.start..=*self.span.end()]);
        earlier.iter().all(|other| {
            let [its_used, its_written] = registers(&routine.code[other.span.clone()]);
            used.is_disjoint(&its_written) && written.is_disjoint(&its_used)
        })
    }
}

fn fuse(routine: &Routine, chain: &[Link]) -> Assembly {
    let (first, later) = (&chain[0], &chain[1..]);
    let (head, last, end) = (*first.span.start(), *first.span.end(), chain[chain.len() - 1].span.end() + 1);
    let fused = |at| Label { copy: FUSED, at };
    // These two stand for no old position.
    let [start, go_on] = [end, end + 1].map(fused);
    let mut code = Assembly::of(routine);
    let expect_in_step = |code: &mut Assembly| {
        later.iter().for_each(|it| code.expect(*it.span.end(), Op::JumpIfEqual, [it.counter, first.counter]));
    };
    code.copy(0..head, 0, Label::outside);
    code.place(Label::outside(head));
    for Link { gap, .. } in later {
        let in_gap = |at| Label { copy: FUSED + 1, at };
        for at in gap.clone() {
            code.place(in_gap(at));
            match routine.code[at].target(at) {
                Some(to) if to > gap.end => code.expect_jump(at, false),
                _ => code.copy(at..at + 1, FUSED + 1, in_gap),
            }
        }
        code.place(in_gap(gap.end));
    }
    expect_in_step(&mut code);

    code.place(start);
    // This changes no value, but shows that the bodies get the same one.
    later.iter().for_each(|it| code.assign(head, it.counter, first.counter));
    for (part, Link { span, .. }) in chain.iter().enumerate() {
        code.copy(*span.start()..*span.end(), FUSED, fused);
        code.mark(span.end() - span.start(), Mark::Part(part, first.counter));
        code.place(fused(*span.end()));
    }
    code.copy(last..last + 1, FUSED + 2, |_| go_on);
    later.iter().for_each(|it| code.expect_jump(*it.span.end(), false));
    code.jump(last, Label::outside(end));
    code.place(go_on);
    later.iter().for_each(|it| code.expect_jump(*it.span.end(), true));
    expect_in_step(&mut code);
    // The same test again, so that the loop still shows its counter.
    code.copy(last..last + 1, FUSED + 2, |_| start);
    code.trap(last);

    // Where the first loop does not run at all, no other may.
    for Link { gap, .. } in later {
        code.copy(gap.clone(), 0, Label::outside);
        code.place(Label::outside(gap.end));
        code.trap(gap.end);
    }
    code.copy(end..routine.code.len(), 0, Label::outside);
    code
}

/// Whether the bodies of a fused loop may take turns: none waits or is seen by others, and two meet in memory only
/// within one iteration. `touches` are those of the iteration in `summary`.
pub fn keeps_order(
    terms: &mut Terms,
    routine: &Routine,
    counter: Reg,
    summary: &Loop,
    touches: &[Touch],
) -> bool {
    let is_counter = |slot| routine.homes[counter.index()] == Home::Slot(slot);
    let Some(counter) = summary.cells.iter().find(|it| is_counter(it.cell.slot)) else { return false };
    let is_small = |word: u64| (word as i64).unsigned_abs() <= MOST_STRIDE;
    let moves = step(terms, &counter.cell, counter.head, counter.back).and_then(|it| terms.value(it));
    // A loop that the counter alone ends never meets a value of it twice.
    let atoms = terms.atoms(summary.repeats);
    let is_counted = atoms.into_iter().filter(|&it| !terms.predates(it, summary.clock)).all(|atom| {
        let operands = terms.node(atom).operands;
        matches!(terms.kind(atom), Kind::Less { .. } | Kind::Equal)
            && operands
                .iter()
                .all(|&it| [counter.head, counter.back].contains(&it) || terms.predates(it, summary.clock))
    });
    let is_apart = |terms: &mut Terms, a: &Touch, b: &Touch| {
        let ((base, offset), (its_base, its_offset)) = (terms.split(a.at), terms.split(b.at));
        let reach =
            (offset.wrapping_sub(its_offset) as i64).unsigned_abs().saturating_add(a.length.max(b.length));
        let stride = stride(terms, base, counter.head, summary.clock).filter(|&it| is_small(it));
        base == its_base && stride.is_some_and(|it| reach <= (it as i64).unsigned_abs())
    };
    terms.spend((touches.len() * touches.len()) as u64 / 16);
    summary.body.milestones.is_empty()
        && moves.is_some_and(is_small)
        && is_counted
        && touches.iter().all(|a| {
            let mut others =
                touches.iter().filter(|b| a.part < b.part && a.slot == b.slot && (a.writes || b.writes));
            others.all(|b| is_apart(terms, a, b))
        })
}

/// The `c` of an address `c * index + rest`, where `rest` predates `clock` and no two values of `counter` give one `index`.
fn stride(terms: &mut Terms, address: Term, counter: Term, clock: u32) -> Option<u64> {
    let mut moving = terms.polynomial(address).into_iter().filter(|it| !terms.predates(it.0, clock));
    let ((index, stride), None) = (moving.next()?, moving.next()) else { return None };
    let sum = match terms.node(index) {
        Node { kind: Kind::Field { low: 0, bits, .. }, operands }
            if terms.range(counter).bits() <= bits.into() =>
        {
            operands[0]
        }
        _ => index,
    };
    let rest = terms.subtract(sum, counter);
    terms.predates(rest, clock).then_some(stride)
}
