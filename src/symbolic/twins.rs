//! Replaces each word that a port computes by an equal one of its original.
//!
//! The helpers of a port from C++ reach each value by another way than the interpreter does. With every step brought
//! back to the original's term, the solver sees one step at a time, and what is built on the results is the same again.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::solver::{Effort, Query};
use super::term::{Samples, Term, Terms};

const EFFORT: Effort =
    Effort { nodes: 80, multiplies: false, is_exact: false, pairs: 32, gates: 8_000, conflicts: 200 };

pub struct Twins {
    /// The first term that is not the original's.
    boundary: Term,
    samples: Samples,
    /// The original's words by their looks, in order. It is filled once the port has a word of its own.
    alike: Option<FxHashMap<u64, Vec<Term>>>,
    known: FxHashMap<Term, Term>,
    /// The last one found. The two sides mostly compute in the same order.
    latest: Term,
}

impl Twins {
    /// For all the terms that there are by now.
    pub fn new(terms: &Terms) -> Self {
        let (samples, alike, known) = Default::default();
        Self { boundary: terms.next(), samples, alike, known, latest: Term::ZERO }
    }

    /// A word that is equal to `term` on every input, or else `term`.
    pub fn of(&mut self, terms: &mut Terms, term: Term) -> Term {
        if term < self.boundary || !is_number(terms, term) {
            return term;
        } else if let Some(&known) = self.known.get(&term) {
            return known;
        }
        let twin = self.candidates(terms, term).into_iter().flatten().find(|&it| are_equal(terms, term, it));
        self.latest = twin.unwrap_or(self.latest);
        *self.known.entry(term).or_insert(twin.unwrap_or(term))
    }

    fn candidates(&mut self, terms: &Terms, term: Term) -> [Option<Term>; 2] {
        let alike = self.alike.get_or_insert_with(|| {
            let mut alike = FxHashMap::<_, Vec<_>>::default();
            for old in terms.before(self.boundary).filter(|&it| is_number(terms, it)) {
                alike.entry(looks(&mut self.samples, terms, old)).or_default().push(old);
            }
            alike
        });
        let all = alike.get(&looks(&mut self.samples, terms, term)).map_or(&[][..], Vec::as_slice);
        let (earlier, later) = all.split_at(all.partition_point(|&it| it <= self.latest));
        [later.first().copied(), earlier.last().copied()]
    }
}

fn is_number(terms: &Terms, term: Term) -> bool {
    !terms.is_array(term) && !terms.is_pointer(term) && terms.value(term).is_none()
}

/// Equal for equal words that are made of the same variables.
fn looks(samples: &mut Samples, terms: &Terms, term: Term) -> u64 {
    FxBuildHasher.hash_one((samples.of(terms, term), terms.variables_of(term)))
}

fn are_equal(terms: &mut Terms, a: Term, b: Term) -> bool {
    // What the two share mostly plays no part. If it does, a few of its steps are enough.
    [0, 8].into_iter().any(|shared| {
        let mut query = Query::new(terms, EFFORT);
        query.require_difference([a, b], shared);
        query.solve() == Some(false)
    })
}
