//! Statements about the integers of a trace.
//!
//! A formula may say less than is true, never more. So if it has no case, what it describes cannot happen.

use std::collections::BTreeSet;

use super::cases::{Cases, Problem};
use super::inequalities::numbered;
use super::{Atom, Operator, Poly, RegionId, Trace, gcd};
use crate::dialect::Design;
use crate::dialect::signature::WorkSize;
use crate::sema::{BinaryOp, Scalar, WorkItemQuery};

/// Rows that are up to this far apart are looked at one by one.
const NEAR_ROWS: i64 = 2;
/// A dividend that is scaled or divided by more than this may be a fixed-point number, which is meant to wrap.
const SMALL_FACTOR: i64 = 64;
pub const LARGEST_INT: i64 = i32::MAX as i64;

#[derive(Clone, Debug)]
pub enum Formula {
    NotNegative(Poly),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

use Formula::{All, Any, NotNegative};

const UNKNOWN: Formula = All(Vec::new());

impl Formula {
    pub fn less(a: &Poly, b: &Poly) -> Formula {
        NotNegative(&(b - a) + -1)
    }

    pub fn between(least: impl Into<Poly>, value: &Poly, most: impl Into<Poly>) -> Formula {
        All(vec![NotNegative(value - &least.into()), NotNegative(&most.into() - value)])
    }

    fn negative(value: &Poly) -> Formula {
        Formula::less(value, &0.into())
    }

    /// That `condition` is not zero, or else that it is.
    fn testing(design: &Design, condition: &Poly, holds: bool) -> Formula {
        use BinaryOp::*;
        let Some((&Operator::Binary(op, scalar), [a, b])) = condition.as_operation() else {
            let zero = Poly::default();
            return match holds {
                true => Any(vec![Formula::negative(condition), Formula::less(&zero, condition)]),
                false if condition.assumes_no_wrap() => UNKNOWN,
                false => Formula::between(0, condition, 0),
            };
        };
        // The greater side may have wrapped from below zero, and the lesser from above its type.
        let at_most = |low: &Poly, high: &Poly, gap: i64| {
            let may_be_huge = high.assumes_no_wrap() && scalar != Scalar::Int || !scalar.is_signed();
            let mut cases = vec![NotNegative(&(high - low) + -gap)];
            cases.extend((may_be_huge && !is_natural(design, high)).then(|| Formula::negative(high)));
            let may_reach_sign = scalar.is_signed() && low.assumes_no_wrap() && scales_input(low);
            cases.extend(may_reach_sign.then(|| Formula::less(&LARGEST_INT.into(), low)));
            if stays_in_range(design, low, scalar) { Any(cases) } else { UNKNOWN }
        };
        match (op, holds) {
            (And, true) | (Or, false) => All([a, b].map(|it| Formula::testing(design, it, holds)).into()),
            (And, false) | (Or, true) => Any([a, b].map(|it| Formula::testing(design, it, holds)).into()),
            (Equal | NotEqual, _) if b.is_zero() && is_truth(a) => {
                Formula::testing(design, a, holds == (op == NotEqual))
            }
            (Less, true) | (GreaterEqual, false) => at_most(a, b, 1),
            (LessEqual, true) | (Greater, false) => at_most(a, b, 0),
            (Greater, true) | (LessEqual, false) => at_most(b, a, 1),
            (GreaterEqual, true) | (Less, false) => at_most(b, a, 0),
            (Equal, true) | (NotEqual, false) => All(vec![at_most(a, b, 0), at_most(b, a, 0)]),
            (Equal, false) | (NotEqual, true) => Any(vec![at_most(a, b, 1), at_most(b, a, 1)]),
            _ => UNKNOWN,
        }
    }

    /// What holds wherever `region` runs. `named` gives each value the atoms that it has in this execution.
    pub fn running(
        design: &Design,
        trace: &Trace,
        region: Option<RegionId>,
        named: &dyn Fn(&Poly) -> Poly,
    ) -> Formula {
        let mut all =
            Vec::from_iter(trace.guards(region).map(|it| Formula::testing(design, &named(it), true)));
        for id in trace.loops_around(region) {
            let looped = &trace.loops[id];
            let counts_up_to = matches!(looped.condition.as_comparison(), Some((BinaryOp::NotEqual, _)));
            all.extend(match looped.trips.as_ref().filter(|_| counts_up_to && looped.assumes.is_empty()) {
                _ if looped.is_tested_last => None,
                Some(trips) => Some(Formula::less(&named(&trace.iteration(id).into()), &named(trips))),
                None => Some(Formula::testing(design, &named(&looped.condition), true)),
            });
        }
        All(all)
    }

    /// The cases of each product in `value`, which inequalities alone do not see into: in `rows * width + rest`,
    /// the rows are few, or else they span more than a few widths.
    pub fn products_in(value: &Poly) -> Formula {
        let is_width = |atom: &&Atom| atom.variance() == Default::default();
        let products = || value.terms().filter(|(atoms, _)| atoms.len() > 1);
        let count = |atom: &&Atom| products().filter(|(atoms, _)| atoms.contains(atom)).count();
        let widths = products().flat_map(|(atoms, _)| atoms).filter(is_width);
        let Some((width, rows)) = widths.max_by_key(count).and_then(|it| Some((it, value.slope(it)?))) else {
            return UNKNOWN;
        };
        let (width, rest) = (Poly::from(width.clone()), value.with(width, &0.into()));
        let factor = rows.terms().fold(0, |all, (_, it)| gcd(all, it.unsigned_abs()));
        let Some(rows) = rows.divided_by(factor as i64) else { return UNKNOWN };
        let exactly = |count: i64| {
            let more = &rows + -count;
            All(vec![Formula::between(0, &more, 0), Formula::between(0, &(&more * &width), 0)])
        };
        let beyond = |sign: i64| {
            let more = &(&rows * sign) + (-NEAR_ROWS - 1);
            let with = |width: Poly| All(vec![NotNegative(&more * &width), NotNegative(width)]);
            All(vec![NotNegative(more.clone()), Any(vec![with(width.clone()), with(&width * -1)])])
        };
        let near = (1..=NEAR_ROWS).flat_map(|it| [it, -it]).chain([0]).map(exactly);
        let cases = Any(near.chain([1, -1].map(beyond)).collect());
        All(vec![cases, Formula::products_in(&rows), Formula::products_in(&rest)])
    }

    /// What is known of an atom by itself.
    fn defining(design: &Design, atom: &Atom) -> Formula {
        let own = Poly::from(atom.clone());
        let within = |scalar: Scalar| match (scalar.is_signed(), scalar.bits()) {
            (false, bits @ ..32) => Formula::between(0, &own, (1 << bits) - 1),
            (true, bits @ ..32) => Formula::between(-(1 << (bits - 1)), &own, (1 << (bits - 1)) - 1),
            (false, _) => NotNegative(own.clone()),
            (true, _) => UNKNOWN,
        };
        let operation = match atom {
            &Atom::Query(WorkItemQuery::LocalId, axis) => {
                return Formula::between(
                    0,
                    &own,
                    &Poly::from(Atom::Query(WorkItemQuery::LocalSize, axis % 3)) + -1,
                );
            }
            Atom::Iteration(..) | Atom::Query(..) => return NotNegative(own),
            &Atom::Argument(var) => return design.types.scalar(design[var].ty).map_or(UNKNOWN, within),
            Atom::Operation(operation) => operation,
            _ => return UNKNOWN,
        };
        let equals = |value: &Poly| Formula::between(0, &(&own - value), 0);
        let (op, scalar, a, b) = match (&operation.operator, &operation.operands[..]) {
            (Operator::Choice, [condition, then, otherwise]) => {
                let arm = |holds, value| All(vec![Formula::testing(design, condition, holds), equals(value)]);
                return Any(vec![arm(true, then), arm(false, otherwise)]);
            }
            (&Operator::Narrow(scalar) | &Operator::Load(_, scalar), _) => return within(scalar),
            (&Operator::Binary(op, scalar), [a, b]) => (op, scalar, a, b),
            _ => return UNKNOWN,
        };
        // Nothing is said of a dividend below zero, or of a divisor below one.
        let divided = |quotient: &Poly, divisor: &Poly, more: Formula| {
            let rest = Formula::between(0, &(a - &(quotient * divisor)), divisor + -1);
            let usual = All(vec![NotNegative(a.clone()), NotNegative(quotient.clone()), rest, more]);
            match stays_in_range(design, a, scalar) && stays_in_range(design, divisor, scalar) {
                true => {
                    let mut cases = vec![usual, Formula::negative(a), Formula::negative(&(divisor + -1))];
                    cases.extend(
                        may_be_fixed_point(a, divisor).then(|| Formula::less(&LARGEST_INT.into(), a)),
                    );
                    Any(cases)
                }
                false => UNKNOWN,
            }
        };
        match (op, b.constant()) {
            (BinaryOp::Divide, _) => divided(&own, b, UNKNOWN),
            (BinaryOp::ShiftRight, Some(count @ 0..31)) => divided(&own, &(1i64 << count).into(), UNKNOWN),
            (BinaryOp::Remainder, _) => {
                let quotient = Poly::binary(BinaryOp::Divide, scalar, a, b);
                divided(&quotient, b, equals(&(a - &(&quotient * b))))
            }
            // The low bits are right whatever has wrapped.
            (BinaryOp::BitAnd, Some(mask @ 0..0x8000_0000)) => {
                let high =
                    Poly::binary(BinaryOp::ShiftRight, Scalar::Long, a, &i64::from(mask.count_ones()).into());
                let is_low = (mask as u64 + 1).is_power_of_two();
                let exact = if is_low { equals(&(a - &(&high * (mask + 1)))) } else { UNKNOWN };
                All(vec![Formula::between(0, &own, mask), exact])
            }
            _ if is_truth(&own) => {
                let case = |holds| {
                    All(vec![Formula::testing(design, &own, holds), equals(&i64::from(holds).into())])
                };
                Any(vec![case(true), case(false)])
            }
            _ => UNKNOWN,
        }
    }

    fn atoms(&self, found: &mut Vec<Atom>) {
        match self {
            NotNegative(value) => found.extend(value.atoms().cloned()),
            All(parts) | Any(parts) => parts.iter().for_each(|it| it.atoms(found)),
        }
    }

    /// Adds the values that it says are not negative to `values`, and names each by its position there.
    fn cases<'a>(&'a self, values: &mut Vec<&'a Poly>) -> Cases {
        match self {
            NotNegative(value) => {
                values.push(value);
                Cases::Holds(values.len() - 1)
            }
            All(parts) => Cases::All(parts.iter().map(|it| it.cases(values)).collect()),
            Any(parts) => Cases::Any(parts.iter().map(|it| it.cases(values)).collect()),
        }
    }

    /// None if it cannot hold. Otherwise the values that are not negative in a case that may.
    pub fn possible_case(self, design: &Design) -> Option<Vec<Poly>> {
        let (mut pending, mut defined) = (Vec::new(), BTreeSet::new());
        self.atoms(&mut pending);
        let mut all = vec![self];
        while let Some(atom) = pending.pop() {
            if defined.insert(atom.clone()) {
                all.push(Formula::defining(design, &atom));
                all[all.len() - 1].atoms(&mut pending);
            }
        }
        let (whole, mut values) = (All(all), Vec::new());
        let cases = whole.cases(&mut values);
        let case = Problem { cases, inequalities: numbered(values.iter().copied()).1 }.possible_case()?;
        Some(case.into_iter().map(|position| values[position].clone()).collect())
    }
}

/// Whether `value` is a sum of products of counters, IDs and unsigned arguments.
fn is_natural(design: &Design, value: &Poly) -> bool {
    let is_unsigned = |atom: &Atom| match *atom {
        Atom::Argument(var) => design.types.scalar(design[var].ty).is_some_and(|it| !it.is_signed()),
        _ => matches!(atom, Atom::Iteration(..) | Atom::Query(..)),
    };
    value.terms().all(|(atoms, coefficient)| coefficient > 0 && atoms.iter().all(is_unsigned))
}

fn is_truth(value: &Poly) -> bool {
    matches!(value.as_operation(), Some((Operator::Binary(op, _), _)) if op.is_comparison() || op.is_logical())
}

/// Whether `value` cannot have wrapped from above the largest `scalar`. Counters, IDs and work sizes are taken to stay
/// short of that, and sums with a signed argument too. An unsigned argument or a loaded value may be anything.
fn stays_in_range(design: &Design, value: &Poly, scalar: Scalar) -> bool {
    let is_moderate = |atom: &Atom| match *atom {
        Atom::Argument(var) => design.types.scalar(design[var].ty).is_some_and(|own| {
            let is_alone =
                value.as_atom().is_some() && own.bits() <= scalar.bits() - u32::from(scalar.is_signed());
            is_alone || own.bits() < 32 || own == Scalar::Int || WorkSize::named(&design[var].name).is_some()
        }),
        Atom::Operation(ref operation) => {
            !matches!(operation.operator, Operator::Load(..) | Operator::Recurrence(_))
        }
        Atom::Unknown(..) | Atom::Symbol(_) => false,
        Atom::Iteration(..) | Atom::Query(..) | Atom::Macro(_) => true,
    };
    let is_small = |(_, coefficient): (&[Atom], i64)| coefficient < 1 << 16;
    !value.assumes_no_wrap() || value.terms().all(is_small) && value.all_atoms().all(is_moderate)
}

/// Whether `dividend` may be a phase or a bit field, and no index. Such a number must be shown not to wrap.
fn may_be_fixed_point(dividend: &Poly, divisor: &Poly) -> bool {
    let is_scaled = dividend.terms().any(|(atoms, coefficient)| {
        let is_coarse = divisor.constant().is_some_and(|it| it > SMALL_FACTOR);
        !atoms.is_empty() && (coefficient > SMALL_FACTOR || is_coarse && (coefficient > 1 || atoms.len() > 1))
    });
    dividend.assumes_no_wrap() && (is_scaled || scales_input(dividend))
}

/// Whether a term is a multiple of an argument or of some bits, as in `word << 8`.
fn scales_input(value: &Poly) -> bool {
    let is_input = |atom: &Atom| match atom {
        Atom::Argument(_) => true,
        Atom::Operation(operation) => !matches!(operation.operator, Operator::Binary(BinaryOp::Divide, _)),
        _ => false,
    };
    value
        .terms()
        .any(|(atoms, coefficient)| coefficient > 1 && !atoms.is_empty() && atoms.iter().all(is_input))
}
