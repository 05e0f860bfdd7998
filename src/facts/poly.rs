//! Integers as polynomials in what only a run can tell, and in the user's macros.

use std::fmt;
use std::ops::{Add, Mul, Sub};
use std::sync::Arc;

use super::{Atom, Known, LoopId, MacroName, Operator, Variance};
use crate::edit::Expr;
use crate::sema::BinaryOp;

/// A product of atoms with its coefficient. Sums share their products, since most change only a few.
type Term = (Arc<[Atom]>, i64);

/// A sum of products of atoms. Two are equal if their terms are, whatever they assumed.
#[derive(Clone, Debug, Default)]
pub struct Poly {
    number: i64,
    /// In order, each with its atoms in order and a coefficient that is not zero.
    terms: Arc<[Term]>,
    assumes_no_wrap: bool,
}

impl PartialEq for Poly {
    fn eq(&self, other: &Poly) -> bool {
        self.number == other.number && self.terms == other.terms
    }
}

impl Eq for Poly {}

impl Ord for Poly {
    fn cmp(&self, other: &Poly) -> std::cmp::Ordering {
        (self.number, &self.terms).cmp(&(other.number, &other.terms))
    }
}

impl PartialOrd for Poly {
    fn partial_cmp(&self, other: &Poly) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl std::hash::Hash for Poly {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.number, &self.terms).hash(state)
    }
}

impl From<i64> for Poly {
    fn from(number: i64) -> Self {
        Self { number, ..Self::default() }
    }
}

impl From<Atom> for Poly {
    fn from(atom: Atom) -> Self {
        Self { terms: Arc::new([([atom].into(), 1)]), ..Self::default() }
    }
}

impl Poly {
    fn sum(terms: impl IntoIterator<Item = Term>, assumes_no_wrap: bool) -> Poly {
        let mut terms = Vec::from_iter(terms);
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        terms.dedup_by(|later, first| {
            let is_alike = later.0 == first.0;
            first.1 = first.1.wrapping_add(if is_alike { later.1 } else { 0 });
            is_alike
        });
        let number = terms.first().filter(|(atoms, _)| atoms.is_empty()).map_or(0, |&(_, number)| number);
        terms.retain(|(atoms, coefficient)| !atoms.is_empty() && *coefficient != 0);
        Poly { number, terms: terms.into(), assumes_no_wrap }
    }

    /// Each product with its coefficient, which is never zero. The product of no atoms comes last.
    pub fn terms(&self) -> impl Iterator<Item = (&[Atom], i64)> {
        let products = self.terms.iter().map(|(atoms, coefficient)| (&atoms[..], *coefficient));
        products.chain((self.number != 0).then_some((&[][..], self.number)))
    }

    /// The sum of the terms that are `wanted`.
    pub fn filtered(&self, wanted: impl Fn(&[Atom], i64) -> bool) -> Poly {
        let terms = self.terms().filter(|&(atoms, coefficient)| wanted(atoms, coefficient));
        Poly::sum(terms.map(|(atoms, coefficient)| (atoms.into(), coefficient)), self.assumes_no_wrap)
    }

    /// The terms that do not change along `axis`.
    pub fn without(&self, axis: Variance) -> Poly {
        self.filtered(|atoms, _| !atoms.iter().any(|atom| atom.variance().meets(axis)))
    }

    pub fn constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.number)
    }

    pub fn is_zero(&self) -> bool {
        self.constant() == Some(0)
    }

    /// The atoms of its terms, without those inside operations.
    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.terms.iter().flat_map(|(atoms, _)| &**atoms)
    }

    /// Its atoms, and those inside operations.
    pub fn all_atoms(&self) -> impl Iterator<Item = &Atom> {
        let mut pending: Vec<_> = self.atoms().collect();
        pending.reverse();
        std::iter::from_fn(move || {
            let atom = pending.pop()?;
            if let Atom::Operation(operation) = atom {
                pending.extend(operation.operands.iter().flat_map(Poly::atoms));
            }
            Some(atom)
        })
    }

    /// The macros that it rests on.
    pub fn macros(&self) -> impl Iterator<Item = &MacroName> {
        self.all_atoms().filter_map(|atom| if let Atom::Macro(name) = atom { Some(&**name) } else { None })
    }

    /// The loops whose iterations it holds, outermost first.
    pub fn loops(&self) -> Vec<LoopId> {
        let ids =
            self.all_atoms().filter_map(|it| if let Atom::Iteration(id, _) = *it { Some(id) } else { None });
        ids.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// The atom that it consists of, if it is no more than that.
    pub fn as_atom(&self) -> Option<&Atom> {
        let ([(atoms, 1)], 0) = (&self.terms[..], self.number) else { return None };
        if let [atom] = &atoms[..] { Some(atom) } else { None }
    }

    pub fn as_operation(&self) -> Option<(&Operator, &[Poly])> {
        let Atom::Operation(operation) = self.as_atom()? else { return None };
        Some((&operation.operator, &operation.operands))
    }

    /// The operator, and the left side less the right.
    pub fn as_comparison(&self) -> Option<(BinaryOp, Poly)> {
        let (&Operator::Binary(op, _), [a, b]) = self.as_operation()? else { return None };
        op.is_comparison().then(|| (op, a - b))
    }

    pub fn variance(&self) -> Variance {
        self.atoms().fold(Variance::default(), |all, atom| all.with(atom.variance()))
    }

    /// How many numbers and atoms it holds.
    pub fn size(&self) -> usize {
        let size = |atom: &Atom| if let Atom::Operation(operation) = atom { operation.size } else { 1 };
        self.terms().count() + self.atoms().map(size).sum::<usize>()
    }

    /// Whether it is right only if no unsigned arithmetic and no conversion wrapped on the way. That will do
    /// for an estimate. A rewrite must bound the values first. Signed overflow is undefined, and does not count.
    pub fn assumes_no_wrap(&self) -> bool {
        self.assumes_no_wrap
    }

    pub fn assuming_no_wrap(self, assumes: bool) -> Poly {
        Poly { assumes_no_wrap: self.assumes_no_wrap || assumes, ..self }
    }

    /// With the macros as they are now.
    pub fn value(&self, known: Known) -> Option<i64> {
        self.terms.iter().try_fold(self.number, |total, (atoms, coefficient)| {
            let times = |product: i64, atom: &Atom| Some(product.wrapping_mul(atom.value(known)?));
            Some(total.wrapping_add(atoms.iter().try_fold(*coefficient, times)?))
        })
    }

    /// With each atom for which `replace` has a value replaced by that, from the innermost outwards.
    pub fn rewritten(&self, replace: &mut dyn FnMut(&Atom) -> Option<Poly>) -> Poly {
        let mut sum = Poly::from(self.number).assuming_no_wrap(self.assumes_no_wrap);
        for (atoms, coefficient) in self.terms.iter() {
            let factors = atoms.iter().map(|atom| {
                let Atom::Operation(operation) = atom else {
                    return replace(atom).unwrap_or_else(|| atom.clone().into());
                };
                let operands = operation.operands.iter().map(|it| it.rewritten(replace)).collect();
                let new = Poly::operation(operation.operator.clone(), operands);
                new.as_atom()
                    .filter(|it| matches!(it, Atom::Operation(_)))
                    .and_then(&mut *replace)
                    .unwrap_or(new)
            });
            sum = &sum + &factors.fold(Poly::from(*coefficient), |product, factor| &product * &factor);
        }
        sum
    }

    pub fn with(&self, atom: &Atom, value: &Poly) -> Poly {
        self.rewritten(&mut |other| (other == atom).then(|| value.clone()))
    }

    /// How much it grows with each step of `atom`. None unless it grows evenly.
    pub fn slope(&self, atom: &Atom) -> Option<Poly> {
        let mut slope = Vec::new();
        for (atoms, coefficient) in self.terms.iter() {
            let others: Vec<_> = atoms.iter().filter(|&other| other != atom).cloned().collect();
            match atoms.len() - others.len() {
                0 => {}
                1 => slope.push((others.into(), *coefficient)),
                _ => return None,
            }
        }
        let count = |atoms: &mut dyn Iterator<Item = &Atom>| atoms.filter(|&other| other == atom).count();
        (count(&mut self.all_atoms()) == slope.len()).then(|| Poly::sum(slope, self.assumes_no_wrap))
    }

    /// The whole number that `unit` must be multiplied by to give this.
    pub fn quotient(&self, unit: &Poly) -> Option<i64> {
        let (atoms, coefficient) = unit.terms().next()?;
        let own = self.terms().find(|&(own, _)| own == atoms).map_or(0, |(_, own)| own);
        own.checked_div(coefficient).filter(|&times| unit * times == *self)
    }

    /// This divided by a number, if that divides every coefficient.
    pub fn divided_by(&self, divisor: i64) -> Option<Poly> {
        let divided = |(atoms, coefficient): (&[Atom], i64)| {
            (coefficient.checked_rem(divisor)? == 0).then(|| (atoms.into(), coefficient / divisor))
        };
        Some(Poly::sum(self.terms().map(divided).collect::<Option<Vec<_>>>()?, self.assumes_no_wrap))
    }
}

impl Add for &Poly {
    type Output = Poly;
    fn add(self, other: &Poly) -> Poly {
        let assumes_no_wrap = self.assumes_no_wrap || other.assumes_no_wrap;
        let terms = match (self.terms.is_empty(), other.terms.is_empty()) {
            (true, _) => other.terms.clone(),
            (_, true) => self.terms.clone(),
            _ => merged(&self.terms, &other.terms),
        };
        Poly { number: self.number.wrapping_add(other.number), terms, assumes_no_wrap }
    }
}

/// The sum of two lists of terms that are in order.
fn merged(left: &[Term], right: &[Term]) -> Arc<[Term]> {
    let (mut rest, few) = if left.len() < right.len() { (right, left) } else { (left, right) };
    let mut all = Vec::with_capacity(left.len() + right.len());
    for (atoms, coefficient) in few {
        let found = rest.binary_search_by(|it| it.0.cmp(atoms));
        let (Ok(at) | Err(at)) = found;
        let total = coefficient.wrapping_add(found.map_or(0, |at| rest[at].1));
        all.extend_from_slice(&rest[..at]);
        all.extend((total != 0).then(|| (atoms.clone(), total)));
        rest = &rest[at + usize::from(found.is_ok())..];
    }
    all.extend_from_slice(rest);
    all.into()
}

impl Mul for &Poly {
    type Output = Poly;
    fn mul(self, other: &Poly) -> Poly {
        let assumes_no_wrap = self.assumes_no_wrap || other.assumes_no_wrap;
        match (self.constant(), other.constant()) {
            (Some(a), Some(b)) => Poly::from(a.wrapping_mul(b)).assuming_no_wrap(assumes_no_wrap),
            (Some(1), _) => Poly { assumes_no_wrap, ..other.clone() },
            (None, Some(_)) => other * self,
            (Some(factor), None) => {
                let scaled = other.terms.iter().map(|(atoms, it)| (atoms.clone(), it.wrapping_mul(factor)));
                let terms = scaled.filter(|&(_, coefficient)| coefficient != 0).collect();
                Poly { number: other.number.wrapping_mul(factor), terms, assumes_no_wrap }
            }
            (None, None) => {
                let pairs = self.terms().flat_map(|left| other.terms().map(move |right| (left, right)));
                let products = pairs.map(|((left, a), (right, b))| {
                    let mut atoms = [left, right].concat();
                    atoms.sort();
                    (atoms.into(), a.wrapping_mul(b))
                });
                Poly::sum(products, assumes_no_wrap)
            }
        }
    }
}

impl Sub for &Poly {
    type Output = Poly;
    fn sub(self, other: &Poly) -> Poly {
        self.add(&other.mul(-1))
    }
}

impl Add<i64> for &Poly {
    type Output = Poly;
    fn add(self, other: i64) -> Poly {
        self + &Poly::from(other)
    }
}

impl Mul<i64> for &Poly {
    type Output = Poly;
    fn mul(self, other: i64) -> Poly {
        &Poly::from(other) * self
    }
}

/// As C, which means the same if it is made of macros and symbols.
impl From<&Poly> for Expr {
    fn from(poly: &Poly) -> Expr {
        let mut terms: Vec<_> = poly.terms().collect();
        terms.sort_by_key(|&(_, coefficient)| coefficient < 0);
        let sum = terms.into_iter().fold(None, |sum: Option<Expr>, (atoms, coefficient)| {
            let product =
                |number: i64| atoms.iter().fold(Expr::from(number), |all, atom| all * Expr::from(atom));
            Some(match sum {
                Some(sum) if coefficient < 0 => sum - product(coefficient.saturating_neg()),
                Some(sum) => sum + product(coefficient),
                None if coefficient == -1 => -product(1),
                None => product(coefficient),
            })
        });
        sum.unwrap_or(0.into())
    }
}

impl fmt::Display for Poly {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        Expr::from(self).fmt(out)
    }
}

/// The greatest common divisor.
pub fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
