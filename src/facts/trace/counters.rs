//! Finds the value of a variable in any iteration from what one iteration does to it.
//!
//! A counter grows by a fixed step, and may start again after a fixed number of steps. It steps in every
//! iteration, or else whenever another counter starts again, as the digits of a collapsed nest do, or reaches
//! some other value.

use super::{Counter, MOST_COUNTED};
use crate::facts::{Atom, Operator, Poly};
use crate::sema::{BinaryOp, Scalar, VarId};

/// What an iteration does to a variable.
pub(super) struct Recurrence {
    pub var: VarId,
    pub scalar: Scalar,
    /// Stands for its value at the start of the iteration.
    pub now: Atom,
    pub start: Poly,
    pub next: Poly,
}

/// A counter that goes from `first` to `last`, again and again.
#[derive(Clone)]
struct Digit {
    now: Atom,
    first: Poly,
    last: Poly,
    step: i64,
    period: Poly,
    /// The remainder or the mask that takes it round, if it is no test that does.
    modulo: Option<Atom>,
    /// How many steps it has taken, and how often it has started again.
    steps: Poly,
    rounds: Poly,
    /// The steps from `first` to its start.
    phase: i64,
}

struct Solver<'a> {
    iteration: &'a Atom,
    digits: Vec<Digit>,
}

/// Gives the counters, how often `condition` holds before it fails, and what both take to be positive.
pub(super) fn solve(
    all: &[Recurrence],
    condition: &Poly,
    iteration: &Atom,
) -> (Vec<Counter>, Option<Poly>, Vec<Poly>) {
    // A narrow counter that the loop tests is taken to stay in its range, unless constants show that it does not.
    let attempt = |trusts_tested: bool| {
        let mut solver = Solver { iteration, digits: Vec::new() };
        let mut solved: Vec<(&Atom, Counter)> = Vec::new();
        let mut pending: Vec<_> = all.iter().collect();
        loop {
            let count = pending.len();
            pending.retain(|own| {
                let is_trusted = trusts_tested && condition.all_atoms().any(|atom| *atom == own.now);
                let counter = solver.counter(own, is_trusted);
                counter.map(|counter| solved.push((&own.now, counter))).is_none()
            });
            if pending.len() == count {
                break;
            }
        }
        let value = |atom: &Atom| solved.iter().find(|(now, _)| *now == atom).map(|(_, it)| it.value.clone());
        let passes = solver.passes(&condition.rewritten(&mut |atom| value(atom)));
        let mut assumes: Vec<_> = solver.digits.into_iter().map(|digit| digit.period).collect();
        let passes = passes.map(|(passes, step)| {
            assumes.push(step);
            passes
        });
        assumes.retain(|it| it.constant().is_none());
        (solved.into_iter().map(|(_, counter)| counter).collect::<Vec<_>>(), passes, assumes)
    };
    let (counters, passes, assumes) = attempt(true);
    let is_trusted =
        |own: &&Recurrence| own.scalar.bits() < 32 && condition.all_atoms().any(|it| *it == own.now);
    let stays_in_range = |own: &Recurrence| {
        let Some(counter) = counters.iter().find(|counter| counter.var == own.var) else { return true };
        let end = passes.as_ref().map(|passes| counter.value.with(iteration, passes).value(&|_| None));
        end.is_some_and(|end| end.is_none_or(|end| own.scalar.wrap(end) == end))
    };
    if all.iter().filter(is_trusted).all(stays_in_range) {
        (counters, passes, assumes)
    } else {
        attempt(false)
    }
}

impl Solver<'_> {
    fn is_invariant(&self, poly: &Poly) -> bool {
        !poly.variance().meets(self.iteration.variance())
    }

    fn counter(&mut self, own: &Recurrence, is_trusted: bool) -> Option<Counter> {
        let is_narrow = own.scalar.bits() < 32;
        let next = match is_narrow {
            true => own.next.rewritten(&mut |atom| widened(atom, own)),
            false => own.next.clone(),
        };
        let Some((mut value, digit)) = self.course(own, &next, &self.iteration.clone().into()) else {
            let next = own.next.with(&own.now, &Atom::PREVIOUS.into());
            let operands = vec![self.iteration.clone().into(), own.start.clone(), next];
            let value = self
                .is_invariant(&operands[2])
                .then(|| Poly::operation(Operator::Recurrence(own.scalar), operands))?;
            return Some(Counter { var: own.var, value, period: None });
        };
        let fits = |end: &Poly| end.value(&|_| None).is_none_or(|end| own.scalar.wrap(end) == end);
        if is_narrow
            && !digit
                .as_ref()
                .map_or(is_trusted, |digit| fits(&digit.last) && fits(&(&digit.last + digit.step)))
        {
            value = digit.is_none().then(|| Poly::operation(Operator::Narrow(own.scalar), vec![value]))?;
        } else {
            value = value.assuming_no_wrap(is_narrow || own.next.assumes_no_wrap());
        }
        let period = digit.as_ref().map(|digit| digit.period.clone());
        self.digits.extend(digit);
        Some(Counter { var: own.var, value, period })
    }

    /// The value of a variable that has become `next` as often as `steps` says.
    fn course(&self, own: &Recurrence, next: &Poly, steps: &Poly) -> Option<(Poly, Option<Digit>)> {
        let now = Poly::from(own.now.clone());
        let step = next - &now;
        if self.is_invariant(&step) {
            return Some((&own.start + &(&step * steps), None));
        } else if let Some((value, digit)) = self.digit(own, next, steps) {
            return Some((value, Some(digit)));
        }
        let lower_digits = self.digits.iter().filter(|lower| lower.steps == *steps);
        let at_the_end = lower_digits.clone().find_map(|lower| {
            let carried = Some(next.with(&lower.now, &lower.last)).filter(|carried| carried != next)?;
            let (value, digit) = self.course(own, &carried, &lower.rounds)?;
            let all = self.digits.iter().chain(&digit);
            let otherwise = all.fold(lower.before_last(next), |it, digit| digit.up_to(&it, &digit.last));
            (otherwise == now).then_some((value, digit))
        });
        at_the_end.or_else(|| {
            let (carried, times) =
                lower_digits.clone().find_map(|lower| lower.only_change(next, &own.now, self.iteration))?;
            let step = &carried - &now;
            self.is_invariant(&step).then(|| (&own.start + &(&step * &times), None))
        })
    }

    /// Recognises `x + 1 == n ? 0 : x + 1`, `(x + 1) % n`, `(x + 1) & 7` and their kin.
    fn digit(&self, own: &Recurrence, next: &Poly, steps: &Poly) -> Option<(Poly, Digit)> {
        let now = Poly::from(own.now.clone());
        let step_to = |moved: &Poly| {
            (moved - &now).constant().filter(|&step| step != 0 && step.unsigned_abs() < 1 << 31)
        };
        let (step, lasts, modulo) = match next.as_operation()? {
            (Operator::Choice, [test, a, b]) => {
                let (step, (_, gap)) = (step_to(a).or(step_to(b))?, test.as_comparison()?);
                let sign = gap.slope(&own.now)?.constant().filter(|sign| sign.unsigned_abs() == 1)?;
                let root = &gap.with(&own.now, &0.into()) * -sign;
                (step, [0, 1, -1].map(|distance| &root + distance).to_vec(), None)
            }
            (&Operator::Binary(op @ (BinaryOp::Remainder | BinaryOp::BitAnd), _), [moved, limit]) => {
                let step = step_to(moved).filter(|&step| step > 0)?;
                let is_mask =
                    limit.constant().is_some_and(|mask| mask > 0 && (mask as u64 + 1).is_power_of_two());
                (op == BinaryOp::Remainder || is_mask).then_some(())?;
                (step, vec![limit + (i64::from(op == BinaryOp::BitAnd) - step)], next.as_atom().cloned())
            }
            _ => return None,
        };
        lasts.into_iter().find_map(|last| {
            let first = next.with(&own.now, &last);
            let period = &(&last - &first).divided_by(step)? + 1;
            let phase = (&own.start - &first).divided_by(step)?.constant()?;
            let is_inside = period.constant().map_or(phase == 0, |period| (0..period).contains(&phase));
            (is_inside && self.is_invariant(&first) && self.is_invariant(&last)).then_some(())?;
            let [place, rounds] = [BinaryOp::Remainder, BinaryOp::Divide]
                .map(|op| Poly::binary(op, Scalar::Long, &(steps + phase), &period));
            let (value, now) = (&first + &(&place * step), own.now.clone());
            let digit = Digit {
                now,
                first,
                last,
                step,
                period,
                modulo: modulo.clone(),
                steps: steps.clone(),
                rounds,
                phase,
            };
            (step_to(&digit.before_last(next)) == Some(step)).then_some((value, digit))
        })
    }

    /// How often a condition holds before it fails, and the step by which its two sides approach each other.
    fn passes(&self, condition: &Poly) -> Option<(Poly, Poly)> {
        use BinaryOp::{Greater, GreaterEqual, Less, LessEqual, NotEqual};
        if condition.is_zero() {
            return Some((0.into(), 1.into()));
        }
        let (op, gap) = condition.as_comparison()?;
        let (slope, gap) = (gap.slope(self.iteration)?, gap.with(self.iteration, &0.into()));
        let rises = slope.terms().next()?.1 > 0;
        let sign = if rises { 1 } else { -1 };
        let (distance, step) = (&gap * -sign, &slope * sign);
        (self.is_invariant(&distance) && self.is_invariant(&step)).then_some(())?;
        let passes = match (op, rises) {
            (NotEqual, _) => distance.divided_by(step.constant()?)?,
            (Less | LessEqual, true) | (Greater | GreaterEqual, false) => {
                let distance = &distance + i64::from(matches!(op, LessEqual | GreaterEqual));
                let exact = step.constant().and_then(|step| distance.divided_by(step));
                exact.unwrap_or_else(|| {
                    Poly::binary(BinaryOp::Divide, Scalar::Long, &(&(&distance + &step) + -1), &step)
                })
            }
            _ => return None,
        };
        // A counter that wraps never meets its limit.
        let holds =
            |count: i64| condition.value(&|atom| (atom == self.iteration).then_some(count)).map(|it| it != 0);
        let is_wrong =
            |count: i64| holds(count.max(0)) == Some(true) || (count > 0 && holds(0) == Some(false));
        let assumes_no_wrap = op == NotEqual || condition.assumes_no_wrap();
        (!passes.value(&|_| None).is_some_and(is_wrong))
            .then(|| (passes.assuming_no_wrap(assumes_no_wrap), step))
    }
}

impl Digit {
    /// If `next` differs from `now` at just one value of this counter: what it is there, and how often that has been.
    fn only_change(&self, next: &Poly, now: &Atom, iteration: &Atom) -> Option<(Poly, Poly)> {
        let period = self.period.constant().filter(|&period| period <= MOST_COUNTED)?;
        let mut changing = next
            .all_atoms()
            .filter(|it| matches!(it, Atom::Unknown(..)) && it.variance().meets(iteration.variance()));
        (changing.all(|atom| atom == now || *atom == self.now) && next.all_atoms().any(|it| *it == self.now))
            .then_some(())?;
        let each = (0..period).map(|place| (place, next.with(&self.now, &(&self.first + place * self.step))));
        let mut changes = each.filter(|(_, value)| value.as_atom() != Some(now));
        let (place, carried) = changes.next().filter(|_| changes.next().is_none())?;
        let late = period - 1 - (place - self.phase).rem_euclid(period);
        Some((carried, Poly::binary(BinaryOp::Divide, Scalar::Long, &(&self.steps + late), &self.period)))
    }

    /// `poly` in a step that does not take this counter round.
    fn before_last(&self, poly: &Poly) -> Poly {
        let moved = &Poly::from(self.now.clone()) + self.step;
        let poly = self.modulo.as_ref().map_or_else(|| poly.clone(), |modulo| poly.with(modulo, &moved));
        self.up_to(&poly, &(&self.last + -self.step))
    }

    /// `poly` with the comparisons decided that come out alike from the first value up to `last`.
    fn up_to(&self, poly: &Poly, last: &Poly) -> Poly {
        poly.rewritten(&mut |atom| {
            let (op, gap) = Poly::from(atom.clone()).as_comparison()?;
            let rises =
                gap.slope(&self.now)?.constant().filter(|&slope| slope != 0)?.signum() == self.step.signum();
            let [at_first, at_last] = [&self.first, last].map(|end| gap.with(&self.now, end).constant());
            let (least, greatest) = if rises { (at_first, at_last) } else { (at_last, at_first) };
            let signs = least.map_or(-1, |it| it.clamp(-1, 1))..=greatest.map_or(1, |it| it.clamp(-1, 1));
            let mut results = signs.map(|sign| op.on_integers(Scalar::Long, sign, 0));
            let result = results.next()?;
            results.all(|other| other == result).then(|| result.map(Poly::from))?
        })
    }
}

/// The operand of a conversion that takes a counter back to its own narrow type after a step.
fn widened(atom: &Atom, own: &Recurrence) -> Option<Poly> {
    let Atom::Operation(operation) = atom else { return None };
    let is_step = operation.operator == Operator::Narrow(own.scalar)
        && operation.operands[0].all_atoms().any(|it| *it == own.now);
    is_step.then(|| operation.operands[0].clone())
}
