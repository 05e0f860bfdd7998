//! Bit fields, bitwise operations, shifts, divisions and comparisons.

use super::{Kind, Node, Range, Term, Terms};
use crate::limits::deep;

impl Terms {
    /// The low `bits` of a word, extended.
    pub fn wrap(&mut self, term: Term, bits: u32, signed: bool) -> Term {
        self.field(term, 0, bits.min(64) as u8, signed)
    }

    /// `low + bits` is at most 64.
    pub fn field(&mut self, term: Term, low: u8, bits: u8, signed: bool) -> Term {
        let (own, target) = (self.range(term), Range::of_bits(bits.into(), signed));
        if low == 0 && target.contains(own) {
            return term;
        }
        if let Some(word) = self.value(term) {
            let top = word << (64 - low - bits);
            return self.constant(if signed {
                (top as i64 >> (64 - bits)) as u64
            } else {
                top >> (64 - bits)
            });
        }
        let kind = Kind::Field { low, bits, signed };
        self.remembered(kind, &[term], |terms, node| {
            deep(|| terms.simpler_field(term, low, bits, signed))
                .unwrap_or_else(|| terms.push(node, terms.range_of(node)))
        })
    }

    fn simpler_field(&mut self, term: Term, low: u8, bits: u8, signed: bool) -> Option<Term> {
        let Node { kind, operands: [a, b, c] } = self.node(term);
        match kind {
            Kind::Field { low: start, bits: own, .. } if low + bits <= own => {
                return Some(self.field(a, start + low, bits, signed));
            }
            Kind::Field { low: start, bits: own, signed: extends } if low < own && (signed || !extends) => {
                return Some(self.field(a, start + low, own - low, extends));
            }
            Kind::Choice => {
                let [b, c] = [b, c].map(|arm| self.field(arm, low, bits, signed));
                return Some(self.choose(a, b, c));
            }
            Kind::Load(size)
                if low.is_multiple_of(8)
                    && matches!(bits, 8 | 16 | 32)
                    && bits < size * 8
                    && low + bits <= size * 8 =>
            {
                let at = self.plus(b, u64::from(low / 8));
                let part = self.load(a, at, bits / 8);
                return Some(self.field(part, 0, bits, signed));
            }
            _ => {}
        }
        if (1..63).contains(&low) && self.content(term).is_multiple_of(1 << low) {
            let quotient = self.divide_exactly(term, 1 << low);
            return Some(self.field(quotient, 0, bits, signed));
        }
        let own = self.range(term);
        let is_shift = Range::of_bits(bits.into(), signed)
            .contains(Range { low: own.low >> low, high: own.high >> low });
        if is_shift {
            return (low + bits < 64 || !signed).then(|| self.field(term, low, 64 - low, true));
        }
        let reduced = self.modulo(term, low + bits);
        (reduced != term).then(|| self.field(reduced, low, bits, signed))
    }

    /// `kind` is `And`, `Or` or `Xor`.
    pub fn bitwise(&mut self, kind: Kind, a: Term, b: Term) -> Term {
        if self.is_truth(a) && self.is_truth(b) {
            return match kind {
                Kind::And => self.and(a, b),
                Kind::Or => self.or(a, b),
                _ => self.differ(a, b),
            };
        }
        // A constant comes second.
        let (a, b) =
            if (self.value(a).is_some(), a) < (self.value(b).is_some(), b) { (a, b) } else { (b, a) };
        let inner = self.node(a);
        match (kind, self.value(a), self.value(b)) {
            (Kind::And, Some(a), Some(b)) => self.constant(a & b),
            (Kind::Or, Some(a), Some(b)) => self.constant(a | b),
            (_, Some(a), Some(b)) => self.constant(a ^ b),
            (Kind::Xor, ..) if a == b => Term::ZERO,
            _ if a == b => a,
            (Kind::And, _, Some(0)) => b,
            (_, _, Some(0)) => a,
            (Kind::And, _, Some(mask)) if mask & mask.wrapping_add(1) == 0 => {
                self.wrap(a, mask.count_ones(), false)
            }
            (_, _, Some(_)) if inner.kind == kind && self.value(inner.operands[1]).is_some() => {
                let both = self.bitwise(kind, inner.operands[1], b);
                self.bitwise(kind, inner.operands[0], both)
            }
            _ => self.make(kind, &[a, b]),
        }
    }

    /// In these two, `count` is taken modulo 64.
    pub fn shift_left(&mut self, term: Term, count: Term) -> Term {
        let count = self.wrap(count, 6, false);
        match self.value(count) {
            Some(count) => self.scale(term, 1 << count),
            None if term == Term::ZERO => term,
            None => self.make(Kind::ShiftLeft, &[term, count]),
        }
    }

    pub fn shift_right(&mut self, term: Term, count: Term, signed: bool) -> Term {
        let count = self.wrap(count, 6, false);
        match self.value(count) {
            Some(count) => self.field(term, count as u8, 64 - count as u8, signed),
            None => self
                .make(Kind::ShiftRight { signed: signed || self.range(term).is_natural() }, &[term, count]),
        }
    }

    fn needs_sign(&self, a: Term, b: Term) -> bool {
        !self.range(a).union(self.range(b)).is_natural()
    }

    pub fn quotient(&mut self, a: Term, b: Term, signed: bool) -> Term {
        let signed = signed && self.needs_sign(a, b);
        match self.value(b) {
            Some(1) => a,
            Some(word) if word.is_power_of_two() && !signed => {
                self.field(a, word.ilog2() as u8, 64 - word.ilog2() as u8, false)
            }
            _ => self.make(Kind::Quotient { signed }, &[a, b]),
        }
    }

    pub fn remainder(&mut self, a: Term, b: Term, signed: bool) -> Term {
        let signed = signed && self.needs_sign(a, b);
        match self.value(b) {
            Some(1) => Term::ZERO,
            Some(word) if word.is_power_of_two() && !signed => self.wrap(a, word.ilog2(), false),
            _ if self.range(a).is_natural() && self.range(a).high < self.range(b).low => a,
            _ => self.make(Kind::Remainder { signed }, &[a, b]),
        }
    }

    /// Of two words.
    pub fn equal(&mut self, a: Term, b: Term) -> Term {
        let ([own, its], [(base, offset), (its_base, its_offset)]) =
            ([a, b].map(|it| self.range(it)), [a, b].map(|it| self.split(it)));
        if base == its_base {
            return if offset == its_offset { Term::ONE } else { Term::ZERO };
        } else if own.high < its.low || its.high < own.low {
            return Term::ZERO;
        } else if self.is_truth(a) && self.is_truth(b) {
            let differ = self.differ(a, b);
            return self.not(differ);
        } else if base == Term::ZERO {
            return self.equal(b, a);
        } else if its_base != Term::ZERO {
            return self.make(Kind::Equal, &[a.min(b), a.max(b)]);
        } else if offset != 0 {
            let rest = self.constant(its_offset.wrapping_sub(offset));
            return self.equal(base, rest);
        }
        let Node { kind, operands: [inner, rest, _] } = self.node(a);
        match kind {
            // A vector's mask is a negated truth.
            Kind::Scaled(u64::MAX) if rest == Term::ZERO => {
                let negated = self.constant(its_offset.wrapping_neg());
                self.equal(inner, negated)
            }
            _ => self.compare_with_constant(Kind::Equal, a, b, Self::equal),
        }
    }

    pub fn less(&mut self, a: Term, b: Term, signed: bool) -> Term {
        if !signed && self.needs_sign(a, b) {
            return match (self.value(a), self.value(b)) {
                (Some(a), Some(b)) => self.constant((a < b).into()),
                (Some(0), _) => self.truth(b),
                (_, Some(bound)) if bound as i64 >= 0 => self.is_within(a, 0, bound as i64 - 1),
                _ => self.make(Kind::Less { signed }, &[a, b]),
            };
        }
        let (own, its) = (self.range(a), self.range(b));
        if own.high < its.low {
            return Term::ONE;
        } else if own.low >= its.high || a == b {
            return Term::ZERO;
        }
        // A sum with a range has not wrapped.
        let [(base, offset), (its_base, its_offset)] = [a, b].map(|it| self.split(it));
        if base == its_base && own != Range::ALL && its != Range::ALL {
            return self.constant(((offset as i64) < its_offset as i64).into());
        }
        match (self.value(a), self.value(b)) {
            (Some(word), _) => {
                let above = self.constant(word.wrapping_add(1));
                let is_at_most = self.less(b, above, true);
                self.not(is_at_most)
            }
            (_, Some(bound)) => self.less_than_constant(a, bound as i64),
            _ => self.make(Kind::Less { signed: true }, &[a, b]),
        }
    }

    /// `bound` lies inside the range of `term`.
    fn less_than_constant(&mut self, term: Term, bound: i64) -> Term {
        let (range, (base, offset), content) =
            (self.range(term), self.split(term), self.content(term) as i64);
        // A sum with a range has not wrapped, so the rules for whole numbers hold.
        let (term, bound) = match (range != Range::ALL, offset, content) {
            (true, 1.., _) => (base, bound - offset as i64),
            (true, _, 2..) => (self.divide_exactly(term, content), (bound - 1).div_euclid(content) + 1),
            _ if bound - 1 == range.low => {
                let least = self.constant(range.low as u64);
                return self.equal(term, least);
            }
            _ => {
                let bound = self.constant(bound as u64);
                let less = |terms: &mut Self, a, b| terms.less(a, b, true);
                return self.compare_with_constant(Kind::Less { signed: true }, term, bound, less);
            }
        };
        let bound = self.constant(bound as u64);
        self.less(term, bound, true)
    }

    /// Compares each arm of a choice, if all are constants or their ranges settle it.
    fn compare_with_constant(
        &mut self,
        kind: Kind,
        term: Term,
        constant: Term,
        compare: fn(&mut Self, Term, Term) -> Term,
    ) -> Term {
        let (node, value) = (self.node(term), self.range(constant));
        let is_settled = |arm: Term| self.value(arm).is_some() || !self.range(arm).contains(value);
        if node.kind != Kind::Choice
            || !self.entry(term).is_enumerated && !node.operands[1..].iter().all(|&arm| is_settled(arm))
        {
            return self.make(kind, &[term, constant]);
        }
        self.remembered(kind, &[term, constant], |terms, _| {
            let [condition, then, otherwise] = terms.node(term).operands;
            let [then, otherwise] = [then, otherwise].map(|arm| deep(|| compare(terms, arm, constant)));
            terms.choose(condition, then, otherwise)
        })
    }

    /// Whether it lies between two signed numbers, or is one of them.
    pub fn is_within(&mut self, term: Term, low: i64, high: i64) -> Term {
        let [low, high] = [low, high].map(|bound| self.constant(bound as u64));
        let (is_below, is_above) = (self.less(term, low, true), self.less(high, term, true));
        let is_outside = self.or(is_below, is_above);
        self.not(is_outside)
    }

    /// Whether a word is not zero.
    pub fn truth(&mut self, term: Term) -> Term {
        let is_zero = self.equal(term, Term::ZERO);
        self.not(is_zero)
    }
}
