//! Whether some inequalities have a solution in integers, by Fourier-Motzkin elimination.
//!
//! Each product of atoms counts as a variable of its own. The answer "none" is a proof, and any other means little.

use std::collections::BTreeMap;

use super::{Atom, Poly, gcd};

/// The rows beyond which an elimination is given up.
const MOST_ROWS: usize = 256;

/// Sums that are not negative, as their coefficients, each with the least constant that was found for it.
type Rows = BTreeMap<Vec<i64>, i64>;

enum Stop {
    Contradiction,
    TooLarge,
}

/// None if no integers make all `values` at least zero. Otherwise some values that are then at least zero too, and
/// that hold only the products which are `kept`.
pub fn project(values: &[Poly], kept: &dyn Fn(&[Atom]) -> bool) -> Option<Vec<Poly>> {
    let mut products = Vec::from_iter(values.iter().flat_map(Poly::terms).map(|(atoms, _)| atoms));
    products.retain(|it| !it.is_empty());
    products.sort();
    products.dedup();
    let solve = || {
        let mut rows = Rows::new();
        for value in values {
            let (mut row, mut constant) = (vec![0; products.len()], 0);
            for (atoms, coefficient) in value.terms() {
                *products.binary_search(&atoms).map_or(&mut constant, |at| &mut row[at]) = coefficient;
            }
            insert(&mut rows, row, constant)?;
        }
        let mut open = Vec::from_iter((0..products.len()).filter(|&at| !kept(products[at])));
        while let Some(next) = (0..open.len()).min_by_key(|&at| effort(&rows, open[at])) {
            rows = eliminate(rows, open.swap_remove(next))?;
        }
        Ok(rows)
    };
    let as_sum = |(row, constant): (Vec<i64>, i64)| {
        let term = |(atoms, &coefficient): (&&[Atom], &i64)| {
            atoms.iter().fold(Poly::from(coefficient), |all, atom| &all * &Poly::from(atom.clone()))
        };
        products.iter().zip(&row).map(term).fold(Poly::from(constant), |sum, term| &sum + &term)
    };
    match solve() {
        Ok(rows) => Some(rows.into_iter().map(as_sum).collect()),
        Err(Stop::TooLarge) => Some(Vec::new()),
        Err(Stop::Contradiction) => None,
    }
}

/// Divides a row by its common factor first. Rounding the constant down is what tells integers from fractions.
fn insert(rows: &mut Rows, mut row: Vec<i64>, constant: i64) -> Result<(), Stop> {
    let factor = row.iter().fold(0, |all, it| gcd(all, it.unsigned_abs()));
    if factor == 0 {
        return if constant < 0 { Err(Stop::Contradiction) } else { Ok(()) };
    } else if rows.len() == MOST_ROWS || row.contains(&i64::MIN) {
        return Err(Stop::TooLarge);
    }
    row.iter_mut().for_each(|it| *it /= factor as i64);
    let least = rows.entry(row).or_insert(i64::MAX);
    *least = constant.div_euclid(factor as i64).min(*least);
    Ok(())
}

/// A variable whose coefficients are 1 on one side goes first, since its elimination loses nothing.
fn effort(rows: &Rows, variable: usize) -> (bool, usize) {
    let side = |sign: i64| rows.keys().map(move |row| row[variable] * sign).filter(|&it| it > 0);
    (side(1).any(|it| it > 1) && side(-1).any(|it| it > 1), side(1).count() * side(-1).count())
}

fn eliminate(rows: Rows, variable: usize) -> Result<Rows, Stop> {
    let (bounds, mut others): (Rows, Rows) = rows.into_iter().partition(|(row, _)| row[variable] != 0);
    let opposite = |row: &[i64]| Vec::from_iter(row.iter().map(|it| -it));
    let is_equation = |(row, constant): &(&Vec<i64>, &i64)| {
        row[variable] == 1
            && bounds.get(&opposite(row)).is_some_and(|it| it.checked_add(**constant) == Some(0))
    };
    // An equation is substituted, which needs no other pairs.
    let equation = bounds.iter().find(is_equation).map(|(row, _)| (row, opposite(row)));
    for (lower, lower_constant) in bounds.iter().filter(|(row, _)| row[variable] > 0) {
        for (upper, upper_constant) in bounds.iter().filter(|(row, _)| row[variable] < 0) {
            if equation.as_ref().is_none_or(|(row, opposite)| *row == lower || opposite == upper) {
                let combined = |(a, b): (&i64, &i64)| {
                    a.checked_mul(-upper[variable])?.checked_add(b.checked_mul(lower[variable])?)
                };
                let row = lower.iter().zip(upper).map(combined).collect::<Option<_>>();
                let (row, constant) =
                    row.zip(combined((lower_constant, upper_constant))).ok_or(Stop::TooLarge)?;
                insert(&mut others, row, constant)?;
            }
        }
    }
    Ok(others)
}
