//! What is known of the counters of a loop that walks a nest: their bounds, and the number of the iteration.

use super::cells::{Cell, step};
use super::goals::is_valid;
use super::summary::{Loop, Tracked};
use crate::symbolic::term::{Kind, Node, Range, Term, Terms};

/// That a cell is on one side of a limit.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Bound {
    cell: usize,
    limit: Term,
    signed: bool,
    /// Whether the limit is on the right of the `<`, and whether that holds.
    is_right: bool,
    holds: bool,
}

impl Bound {
    fn of(self, terms: &mut Terms, summary: &Loop, value: fn(&Tracked) -> Term) -> Term {
        let own = value(&summary.cells[self.cell]);
        let [a, b] = if self.is_right { [own, self.limit] } else { [self.limit, own] };
        let is_less = terms.less(a, b, self.signed);
        if self.holds { is_less } else { terms.not(is_less) }
    }
}

/// What holds whether or not the loop is `entered`, and what holds at its head. It may gain a cell that counts its iterations.
pub fn facts(terms: &mut Terms, entered: Term, summary: &mut Loop) -> [Term; 2] {
    let bounds = lasting(terms, entered, summary);
    let at_head = all(terms, &bounds, summary);
    let upper = Vec::from_iter(bounds.iter().filter(|it| it.is_right && it.holds && it.signed));
    let mut pairs = upper.iter().flat_map(|&&row| upper.iter().map(move |&&column| [row, column]));
    let Some(pair) = pairs.find(|&pair| walks_rows(terms, summary, &bounds, pair)) else {
        return [Term::ONE, at_head];
    };
    let [always, numbered] = number(terms, summary, pair);
    [always, terms.and(at_head, numbered)]
}

fn all(terms: &mut Terms, bounds: &[Bound], summary: &Loop) -> Term {
    bounds.iter().fold(Term::ONE, |all, it| {
        let own = it.of(terms, summary, |cell| cell.head);
        terms.and(all, own)
    })
}

/// Those of the guesses that hold on entry, and that an iteration keeps.
fn lasting(terms: &mut Terms, entered: Term, summary: &Loop) -> Vec<Bound> {
    let mut bounds = guesses(terms, summary);
    bounds.retain(|it| {
        let own = it.of(terms, summary, |cell| cell.entry);
        is_valid(terms, entered, own)
    });
    loop {
        let (at_head, count) = (all(terms, &bounds, summary), bounds.len());
        let goes_on = terms.and(at_head, summary.repeats);
        bounds.retain(|it| {
            let own = it.of(terms, summary, |cell| cell.back);
            is_valid(terms, goes_on, own)
        });
        if bounds.len() == count {
            return bounds;
        }
    }
}

/// A cell that the loop compares with a limit may stay between that and its first value.
fn guesses(terms: &mut Terms, summary: &Loop) -> Vec<Bound> {
    let mut atoms = terms.atoms(summary.repeats);
    for cell in &summary.cells {
        if let Node { kind: Kind::Choice, operands: [condition, ..] } = terms.node(cell.back) {
            atoms.extend(terms.atoms(condition));
        }
    }
    let mut bounds = Vec::new();
    for Node { kind, operands: [a, b, _] } in Vec::from_iter(atoms.into_iter().map(|it| terms.node(it))) {
        let signed = kind != Kind::Less { signed: false };
        let sides = [(a, b), (b, a)].into_iter().filter(|_| matches!(kind, Kind::Less { .. } | Kind::Equal));
        for (tested, limit) in sides {
            for (cell, own) in summary.cells.iter().enumerate() {
                let moves =
                    step(terms, &own.cell, own.head, tested).is_some_and(|it| terms.value(it).is_some());
                if !terms.predates(limit, summary.clock) || !moves && ![own.head, own.back].contains(&tested)
                {
                    continue;
                }
                // A comparison with a constant has lost the step that it was made after.
                let beyond = terms.value(limit).map(|_| terms.plus(limit, 1));
                for limit in [limit, own.entry].into_iter().chain(beyond) {
                    for (is_right, holds) in [(true, true), (true, false), (false, true), (false, false)] {
                        let bound = Bound { cell, limit, signed, is_right, holds };
                        bounds.extend((!bounds.contains(&bound)).then_some(bound));
                    }
                }
            }
        }
    }
    bounds
}

/// Whether `column` counts from its first value to its limit, and then starts again while `row` goes up by one.
/// Neither is then below its first value.
fn walks_rows(terms: &mut Terms, summary: &Loop, bounds: &[Bound], [row, column]: [Bound; 2]) -> bool {
    let (down, along) = (&summary.cells[row.cell], &summary.cells[column.cell]);
    let is_narrow = |terms: &Terms, it: Bound| {
        let values = [it.limit, summary.cells[it.cell].entry, summary.cells[it.cell].head];
        values.iter().all(|&it| Range::of_bits(34, true).contains(terms.range(it)))
    };
    if row.cell == column.cell || !is_narrow(terms, row) || !is_narrow(terms, column) {
        return false;
    }
    let [next_row, next_column] = [down, along].map(|it| terms.plus(it.head, 1));
    let stays = terms.less(next_column, column.limit, true);
    let (mut claim, mut is_inside) = (Term::ONE, Term::ONE);
    for (cell, then, otherwise) in [(down, down.head, next_row), (along, next_column, along.entry)] {
        let expected = terms.choose(stays, then, otherwise);
        let (moves_so, is_early) =
            (terms.equal(cell.back, expected), terms.less(cell.head, cell.entry, true));
        (claim, is_inside) = (terms.and(claim, moves_so), terms.unless(is_inside, is_early));
    }
    let at_head = all(terms, bounds, summary);
    let goes_on = terms.and(at_head, summary.repeats);
    is_valid(terms, at_head, is_inside) && is_valid(terms, goes_on, claim)
}

/// Adds the cell `row * width + column`, which rises by one, and gives the laws of such a number. A solver cannot
/// find them, since they are about a product.
fn number(terms: &mut Terms, summary: &mut Loop, pair: [Bound; 2]) -> [Term; 2] {
    let [row, column] =
        pair.map(|it| terms.subtract(summary.cells[it.cell].head, summary.cells[it.cell].entry));
    let [height, width] = pair.map(|it| terms.subtract(it.limit, summary.cells[it.cell].entry));
    let (passed, total) = (terms.multiply(row, width), terms.multiply(height, width));
    let head = terms.add(passed, column);
    let back = terms.plus(head, 1);
    summary.cells.push(Tracked { cell: Cell::UNSEEN, entry: Term::ZERO, head, back });

    let (mut is_filled, mut is_empty, mut has_more) = (Term::ONE, Term::ZERO, Term::ZERO);
    for (done, extent) in [(row, height), (column, width)] {
        let (next, is_zero) = (terms.plus(done, 1), terms.equal(extent, Term::ZERO));
        let [is_positive, is_not_last] = [Term::ZERO, next].map(|it| terms.less(it, extent, true));
        (is_filled, is_empty) = (terms.and(is_filled, is_positive), terms.or(is_empty, is_zero));
        has_more = terms.or(has_more, is_not_last);
    }
    let is_zero = terms.equal(total, Term::ZERO);
    let [mut never, mut never_at_head] = [terms.unless(is_empty, is_zero), Term::ZERO];
    let most: i128 = [height, width].map(|it| i128::from(terms.range(it).high.max(0))).into_iter().product();
    for (signed, _) in
        [(true, i128::from(i64::MAX)), (false, u64::MAX.into())].into_iter().filter(|it| most <= it.1)
    {
        let [is_positive, is_below] = [Term::ZERO, back].map(|it| terms.less(it, total, signed));
        let (lacks, differs) = (terms.unless(is_filled, is_positive), terms.differ(is_below, has_more));
        (never, never_at_head) = (terms.or(never, lacks), terms.or(never_at_head, differs));
        for (part, counter) in
            [(terms.quotient(head, width, signed), row), (terms.remainder(head, width, signed), column)]
        {
            // Such a term means something only in this loop, or after it.
            let is_own = matches!(terms.kind(part), Kind::Quotient { .. } | Kind::Remainder { .. });
            if is_own
                && terms.node(part).operands[..2] == [head, width]
                && !terms.predates(part, summary.clock)
            {
                terms.define(part, counter);
            }
        }
    }
    [never, never_at_head].map(|it| terms.not(it))
}
