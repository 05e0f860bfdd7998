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

/// A sum that is not negative, without its atoms.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Inequality {
    /// The number of each product, with its coefficient.
    terms: Vec<(usize, i64)>,
    constant: i64,
}

/// The products in `values` in order, and each value in terms of their positions.
pub(super) fn numbered<'a>(
    values: impl Iterator<Item = &'a Poly> + Clone,
) -> (Vec<&'a [Atom]>, Vec<Inequality>) {
    let mut products = Vec::from_iter(values.clone().flat_map(Poly::terms).map(|(atoms, _)| atoms));
    products.retain(|it| !it.is_empty());
    products.sort();
    products.dedup();
    let inequality = |value: &Poly| {
        let mut all = Inequality { terms: Vec::new(), constant: 0 };
        for (atoms, coefficient) in value.terms() {
            match products.binary_search(&atoms) {
                Ok(at) => all.terms.push((at, coefficient)),
                Err(_) => all.constant = coefficient,
            }
        }
        all
    };
    let inequalities = values.map(inequality).collect();
    (products, inequalities)
}

/// False if no integers satisfy all these.
pub(super) fn may_hold<'a>(inequalities: impl Iterator<Item = &'a Inequality> + Clone) -> bool {
    let mut variables = Vec::from_iter(inequalities.clone().flat_map(|it| &it.terms).map(|it| it.0));
    variables.sort_unstable();
    variables.dedup();
    !matches!(solve(inequalities, &variables, &vec![true; variables.len()]), Err(Stop::Contradiction))
}

/// Eliminates those of `variables` that are open. The rows have a column for each.
fn solve<'a>(
    inequalities: impl Iterator<Item = &'a Inequality>,
    variables: &[usize],
    is_open: &[bool],
) -> Result<Rows, Stop> {
    let mut rows = Rows::new();
    for Inequality { terms, constant } in inequalities {
        let mut row = vec![0; variables.len()];
        terms.iter().for_each(|&(variable, coefficient)| {
            row[variables.partition_point(|&it| it < variable)] = coefficient
        });
        insert(&mut rows, row, *constant)?;
    }
    loop {
        let uses = uses(&rows, variables.len());
        let open = (0..variables.len()).filter(|&at| is_open[at] && uses[at].rows != [0; 2]);
        // A variable that is bounded on one side only can always satisfy its rows.
        let (free, bounded): (Vec<_>, Vec<_>) = open.partition(|&at| uses[at].rows.contains(&0));
        if !free.is_empty() {
            rows.retain(|row, _| free.iter().all(|&at| row[at] == 0));
        } else if let Some(next) = bounded.into_iter().min_by_key(|&at| uses[at].effort()) {
            eliminate(&mut rows, next)?;
        } else {
            return Ok(rows);
        }
    }
}

/// None if no integers make all `values` at least zero. Otherwise some values that are then at least zero too, and
/// that hold only the products which are `kept`.
pub fn project(values: &[Poly], kept: &dyn Fn(&[Atom]) -> bool) -> Option<Vec<Poly>> {
    let (products, inequalities) = numbered(values.iter());
    let is_open = Vec::from_iter(products.iter().map(|it| !kept(it)));
    let as_sum = |(row, constant): (Vec<i64>, i64)| {
        let term = |(atoms, &coefficient): (&&[Atom], &i64)| {
            atoms.iter().fold(Poly::from(coefficient), |all, atom| &all * &Poly::from(atom.clone()))
        };
        products.iter().zip(&row).map(term).fold(Poly::from(constant), |sum, term| &sum + &term)
    };
    match solve(inequalities.iter(), &Vec::from_iter(0..products.len()), &is_open) {
        Ok(rows) => Some(rows.into_iter().map(as_sum).collect()),
        Err(Stop::TooLarge) => Some(Vec::new()),
        Err(Stop::Contradiction) => None,
    }
}

/// Divides a row by its common factor first. Rounding the constant down is what tells integers from fractions.
fn insert(rows: &mut Rows, mut row: Vec<i64>, constant: i64) -> Result<(), Stop> {
    let factor =
        row.iter().fold(0, |all, &it| if all == 1 || it == 0 { all } else { gcd(all, it.unsigned_abs()) });
    if factor == 0 {
        return if constant < 0 { Err(Stop::Contradiction) } else { Ok(()) };
    } else if rows.len() == MOST_ROWS || row.contains(&i64::MIN) {
        return Err(Stop::TooLarge);
    }
    if factor > 1 {
        row.iter_mut().for_each(|it| *it /= factor as i64);
    }
    let least = rows.entry(row).or_insert(i64::MAX);
    *least = constant.div_euclid(factor as i64).min(*least);
    Ok(())
}

/// How the rows bound one variable, from below and from above.
#[derive(Clone, Copy, Default)]
struct Uses {
    rows: [usize; 2],
    has_factor: [bool; 2],
}

impl Uses {
    /// A variable whose coefficients are 1 on one side goes first, since its elimination loses nothing.
    fn effort(self) -> (bool, usize) {
        (self.has_factor == [true; 2], self.rows[0] * self.rows[1])
    }
}

fn uses(rows: &Rows, variables: usize) -> Vec<Uses> {
    let mut all = vec![Uses::default(); variables];
    for row in rows.keys() {
        for (own, &coefficient) in all.iter_mut().zip(row).filter(|(_, it)| **it != 0) {
            let side = usize::from(coefficient < 0);
            own.rows[side] += 1;
            own.has_factor[side] |= coefficient.abs() > 1;
        }
    }
    all
}

fn eliminate(rows: &mut Rows, variable: usize) -> Result<(), Stop> {
    let own = rows.iter().filter(|(row, _)| row[variable] != 0);
    let bounds = Rows::from_iter(own.map(|(row, &constant)| (row.clone(), constant)));
    rows.retain(|row, _| row[variable] == 0);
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
                let mut row = Vec::with_capacity(lower.len());
                for pair in lower.iter().zip(upper) {
                    row.push(combined(pair).ok_or(Stop::TooLarge)?);
                }
                insert(rows, row, combined((lower_constant, upper_constant)).ok_or(Stop::TooLarge)?)?;
            }
        }
    }
    Ok(())
}
