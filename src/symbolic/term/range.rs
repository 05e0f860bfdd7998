//! The values that a word can take, read as a signed number.

use super::{Kind, Node, Term, Terms};
use crate::sema::Scalar;

/// Both ends belong to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i64,
    pub high: i64,
}

impl Range {
    pub const ALL: Range = Range { low: i64::MIN, high: i64::MAX };
    pub const TRUTH: Range = Range { low: 0, high: 1 };

    pub fn of_bits(bits: u32, signed: bool) -> Range {
        match (bits, signed) {
            (64.., _) => Range::ALL,
            (_, true) => Range { low: -1 << (bits - 1), high: !(-1 << (bits - 1)) },
            (_, false) => Range { low: 0, high: !(-1 << bits) },
        }
    }

    /// Of the register that holds such a number.
    pub fn of_scalar(scalar: Scalar) -> Range {
        Range::of_bits(scalar.bits(), scalar.is_signed())
    }

    /// Everything, if the numbers do not fit in a word and so wrap.
    fn between(low: i128, high: i128) -> Range {
        match (low.try_into(), high.try_into()) {
            (Ok(low), Ok(high)) => Range { low, high },
            _ => Range::ALL,
        }
    }

    pub fn contains(self, other: Range) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn union(self, other: Range) -> Range {
        Range { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn is_natural(self) -> bool {
        self.low >= 0
    }

    /// The fewest bits that hold it, with a sign bit if it has negative numbers.
    pub fn bits(self) -> u32 {
        let magnitude = if self.is_natural() { self.high } else { self.high.max(!self.low) };
        64 - magnitude.leading_zeros() + u32::from(!self.is_natural())
    }

    /// These two give everything if a result can wrap, or if an operand may have.
    pub fn plus(self, other: Range) -> Range {
        Range::between(
            i128::from(self.low) + i128::from(other.low),
            i128::from(self.high) + i128::from(other.high),
        )
    }

    pub fn times(self, other: Range) -> Range {
        let [a, b] = [self, other].map(|range| [range.low, range.high].map(i128::from));
        let corners = [a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]];
        Range::between(
            corners.into_iter().fold(i128::MAX, i128::min),
            corners.into_iter().fold(i128::MIN, i128::max),
        )
    }

    fn only(word: u64) -> Range {
        Range { low: word as i64, high: word as i64 }
    }
}

impl Terms {
    pub(super) fn range_of(&self, node: Node) -> Range {
        if let Kind::Constant(word) = node.kind {
            return Range::only(word);
        }
        let [a, b, _] = node.operands.map(|operand| self.range(operand));
        let towards_zero = a.union(Range::only(0));
        match node.kind {
            Kind::Plus(word) => a.plus(Range::only(word)),
            Kind::Scaled(word) => a.times(Range::only(word)).plus(b),
            Kind::Product | Kind::Multiply => a.times(b),
            Kind::Field { low, bits, signed: true } if low + bits == 64 => {
                Range { low: a.low >> low, high: a.high >> low }
            }
            Kind::Field { bits, signed, .. } => Range::of_bits(bits.into(), signed),
            Kind::And if a.is_natural() || b.is_natural() => {
                let bound = |range: Range| if range.is_natural() { range.high } else { i64::MAX };
                Range { low: 0, high: bound(a).min(bound(b)) }
            }
            Kind::And | Kind::Or | Kind::Xor => Range::of_bits(a.union(b).bits(), !a.union(b).is_natural()),
            Kind::ShiftLeft if b.high < 63 => a.times(Range { low: 1, high: 1 << b.high }),
            Kind::ShiftRight { signed: true } => towards_zero,
            Kind::Quotient { signed: false } if a.is_natural() => {
                Range { low: 0, high: a.high / b.low.max(1) }
            }
            Kind::Quotient { signed: true } if b.low > 0 => {
                Range { low: towards_zero.low / b.low, high: towards_zero.high / b.low }
            }
            Kind::Quotient { signed: true } => a.times(Range { low: -1, high: 1 }),
            Kind::Remainder { signed } if b.is_natural() => {
                let most = (b.high - 1).max(0);
                let dividend =
                    if signed || a.is_natural() { towards_zero } else { Range { low: 0, high: most } };
                Range { low: dividend.low.max(-most), high: dividend.high.min(most) }
            }
            Kind::Remainder { signed } if signed || a.is_natural() => towards_zero,
            Kind::Equal | Kind::Less { .. } | Kind::Decision => Range::TRUTH,
            Kind::Choice => self.range_of_choice(node.operands),
            Kind::Load(size) => Range::of_bits(u32::from(size) * 8, false),
            _ => Range::ALL,
        }
    }

    /// A comparison narrows the arms that it chooses between, as in `min`.
    fn range_of_choice(&self, [condition, then, otherwise]: [Term; 3]) -> Range {
        let (own, its) = if matches!(self.kind(condition), Kind::Less { .. }) {
            (self.range_where([(condition, true)], then), self.range_where([(condition, false)], otherwise))
        } else {
            (self.range(then), self.range(otherwise))
        };
        own.union(its)
    }

    /// `term` without its wrapping, if `guard` shows that it fits.
    pub fn unwrapped(&self, guard: Term, term: Term) -> Term {
        let Node { kind: Kind::Field { low: 0, bits, signed }, operands: [whole, ..] } = self.node(term)
        else {
            return term;
        };
        if Range::of_bits(bits.into(), signed).contains(self.range_given(guard, whole)) {
            whole
        } else {
            term
        }
    }

    /// `x + k < n`, as all of `x + 1 < n` up to that, which follow from it. Any other truth stays as it is.
    pub fn with_lesser_sums(&mut self, truth: Term) -> Term {
        const MOST_SUMS: u64 = 256;
        let Node { kind: Kind::Less { signed: true }, operands: [sum, bound, _] } = self.node(truth) else {
            return truth;
        };
        let (base, added) = self.split(sum);
        // A sum with a range has not wrapped.
        let lesser = if added <= MOST_SUMS && self.range(sum) != Range::ALL { 1..added } else { 0..0 };
        lesser.fold(truth, |all, added| {
            let sum = self.plus(base, added);
            let is_less = self.less(sum, bound, true);
            self.and(all, is_less)
        })
    }

    /// The range of `term` where `guard` holds, as far as the comparisons in that plainly tell.
    pub fn range_given(&self, guard: Term, term: Term) -> Range {
        self.range_where(self.literals(guard), term)
    }

    fn range_where(&self, literals: impl IntoIterator<Item = (Term, bool)>, term: Term) -> Range {
        let (mut range, (base, offset)) = (self.range(term), self.split(term));
        if range == Range::ALL && offset != 0 {
            return range;
        }
        for (atom, holds) in literals {
            let Node { kind: Kind::Less { signed: true }, operands: [a, b, _] } = self.node(atom) else {
                continue;
            };
            // The lesser side is below the greater by at least `gap`.
            let (lesser, greater, gap) = if holds { (a, b, 1) } else { (b, a, 0) };
            let distance = |side: Term| {
                let (its_base, its_offset) = self.split(side);
                let is_exact = its_offset == 0 || self.range(side) != Range::ALL;
                (its_base == base && is_exact)
                    .then(|| i128::from(offset as i64) - i128::from(its_offset as i64))
            };
            let clamp = |bound: i128| bound.clamp(range.low.into(), range.high.into()) as i64;
            if let Some(distance) = distance(lesser) {
                range.high = clamp(i128::from(self.range(greater).high) - gap + distance);
            } else if let Some(distance) = distance(greater) {
                range.low = clamp(i128::from(self.range(lesser).low) + gap + distance);
            }
        }
        range
    }
}
