//! Sums and products, as polynomials modulo 2^64.

use super::{ALIGNMENT, Kind, Term, Terms};

/// A product is multiplied out only up to so many monomials, and so many factors in one.
const MOST_MONOMIALS: usize = 24;
const MOST_FACTORS: usize = 6;

/// Monomials with their coefficients. The constant is the coefficient of [`Term::ONE`].
pub type Polynomial = Vec<(Term, u64)>;

impl Terms {
    /// A term as the sum of another and a constant.
    pub fn split(&self, term: Term) -> (Term, u64) {
        let node = self.node(term);
        match node.kind {
            Kind::Constant(word) => (Term::ZERO, word),
            Kind::Plus(word) => (node.operands[0], word),
            _ => (term, 0),
        }
    }

    pub fn polynomial(&self, term: Term) -> Polynomial {
        let (mut rest, constant) = self.split(term);
        let mut all: Polynomial = (constant != 0).then_some((Term::ONE, constant)).into_iter().collect();
        while rest != Term::ZERO {
            let node = self.node(rest);
            let (monomial, coefficient, next) = match node.kind {
                Kind::Scaled(coefficient) => (node.operands[0], coefficient, node.operands[1]),
                _ => (rest, 1, Term::ZERO),
            };
            all.push((monomial, coefficient));
            rest = next;
        }
        all
    }

    /// The monomials may repeat, and stand in any order.
    pub fn sum(&mut self, mut polynomial: Polynomial) -> Term {
        polynomial.sort_unstable();
        let (mut rest, mut constant) = (Term::ZERO, 0u64);
        for like in polynomial.chunk_by(|a, b| a.0 == b.0) {
            let coefficient = like.iter().fold(0u64, |sum, &(_, own)| sum.wrapping_add(own));
            match (self.value(like[0].0), coefficient) {
                (Some(word), _) => constant = constant.wrapping_add(word.wrapping_mul(coefficient)),
                (_, 0) => {}
                (_, 1) if rest == Term::ZERO => rest = like[0].0,
                _ => rest = self.make(Kind::Scaled(coefficient), &[like[0].0, rest]),
            }
        }
        self.plus(rest, constant)
    }

    pub fn plus(&mut self, term: Term, word: u64) -> Term {
        let (base, own) = self.split(term);
        match own.wrapping_add(word) {
            0 => base,
            total if base == Term::ZERO => self.constant(total),
            total => self.make(Kind::Plus(total), &[base]),
        }
    }

    /// `a + b * factor`.
    pub fn add_scaled(&mut self, a: Term, b: Term, factor: u64) -> Term {
        if let Some(word) = self.value(b) {
            return self.plus(a, word.wrapping_mul(factor));
        }
        let mut all = self.polynomial(b);
        all.iter_mut().for_each(|(_, coefficient)| *coefficient = coefficient.wrapping_mul(factor));
        all.extend(self.polynomial(a));
        self.sum(all)
    }

    pub fn add(&mut self, a: Term, b: Term) -> Term {
        self.add_scaled(a, b, 1)
    }

    pub fn subtract(&mut self, a: Term, b: Term) -> Term {
        self.add_scaled(a, b, u64::MAX)
    }

    pub fn scale(&mut self, term: Term, factor: u64) -> Term {
        self.add_scaled(Term::ZERO, term, factor)
    }

    fn factors(&self, mut monomial: Term) -> Vec<Term> {
        let mut all = Vec::new();
        while self.kind(monomial) == Kind::Product {
            all.push(self.node(monomial).operands[1]);
            monomial = self.node(monomial).operands[0];
        }
        all.extend((monomial != Term::ONE).then_some(monomial));
        all
    }

    pub fn multiply(&mut self, a: Term, b: Term) -> Term {
        match (self.value(a), self.value(b)) {
            (Some(word), _) => return self.scale(b, word),
            (_, Some(word)) => return self.scale(a, word),
            _ => {}
        }
        let [left, right] = [a, b].map(|term| self.polynomial(term));
        let degree = |all: &Polynomial| all.iter().map(|&(it, _)| self.factors(it).len()).max().unwrap_or(0);
        if left.len() * right.len() > MOST_MONOMIALS || degree(&left) + degree(&right) > MOST_FACTORS {
            return self.make(Kind::Multiply, &[a.min(b), a.max(b)]);
        }
        let mut all = Vec::new();
        for &(first, own) in &left {
            for &(second, its) in &right {
                let mut factors = [self.factors(first), self.factors(second)].concat();
                factors.sort_unstable();
                let product = factors.into_iter().reduce(|rest, it| self.make(Kind::Product, &[rest, it]));
                all.push((product.unwrap_or(Term::ONE), own.wrapping_mul(its)));
            }
        }
        self.sum(all)
    }

    /// A simpler polynomial with the same low `bits`: it leaves out the wrapping of its parts.
    pub(super) fn modulo(&mut self, term: Term, bits: u8) -> Term {
        let mut all = Polynomial::new();
        for (monomial, coefficient) in self.polynomial(term) {
            let factors = self.factors(monomial);
            let unwrapped = |&factor: &Term| match self.kind(factor) {
                Kind::Field { low: 0, bits: own, .. } if own >= bits => self.node(factor).operands[0],
                _ => factor,
            };
            let plain: Vec<_> = factors.iter().map(unwrapped).collect();
            if plain == factors {
                all.push((monomial, coefficient));
                continue;
            }
            let product = plain.into_iter().fold(Term::ONE, |product, it| self.multiply(product, it));
            all.extend(
                self.polynomial(product).into_iter().map(|(it, own)| (it, own.wrapping_mul(coefficient))),
            );
        }
        let (merged, unused) = (self.sum(all), 64 - bits);
        let mut all = self.polynomial(merged);
        all.iter_mut().for_each(|(_, it)| *it = ((*it << unused) as i64 >> unused) as u64);
        self.sum(all)
    }

    /// The greatest common divisor of the coefficients, read as signed numbers. It is 0 for 0.
    pub fn content(&self, term: Term) -> u64 {
        let divisor = |mut a: u64, mut b: u64| {
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a
        };
        self.polynomial(term).into_iter().map(|(_, it)| (it as i64).unsigned_abs()).fold(0, divisor)
    }

    /// Divides each coefficient by a positive number that divides them all.
    pub fn divide_exactly(&mut self, term: Term, divisor: i64) -> Term {
        let mut all = self.polynomial(term);
        all.iter_mut().for_each(|(_, it)| *it = (*it as i64 / divisor) as u64);
        self.sum(all)
    }

    /// Whether it is plainly a multiple of `size`, which is a small power of two.
    pub fn is_multiple(&self, term: Term, size: u64) -> bool {
        self.polynomial(term).into_iter().all(|(monomial, coefficient)| {
            coefficient % size == 0 || matches!(self.kind(monomial), Kind::Address(_)) && size <= ALIGNMENT
        })
    }
}
