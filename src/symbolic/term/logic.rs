//! Truths as reduced, ordered decision diagrams, and the choices that they make.
//!
//! Any word that can only be 0 or 1 is a truth. One that is no decision is an atom.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::{Kind, Node, Range, Term, Terms};
use crate::limits::deep;

impl Terms {
    /// The newest atom that a truth tests. A constant stands for itself.
    fn top(&self, truth: Term) -> Term {
        let node = self.node(truth);
        if node.kind == Kind::Decision { node.operands[0] } else { truth }
    }

    /// What is left of a truth where `atom` holds, and where it does not. No atom in it is newer.
    fn cofactors(&self, truth: Term, atom: Term) -> [Term; 2] {
        match self.node(truth) {
            Node { kind: Kind::Decision, operands: [top, then, otherwise] } if top == atom => {
                [then, otherwise]
            }
            _ if truth == atom => [Term::ONE, Term::ZERO],
            _ => [truth; 2],
        }
    }

    fn decide(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        match (condition, then, otherwise) {
            (Term::ONE, ..) => return then,
            (Term::ZERO, ..) => return otherwise,
            (_, Term::ONE, Term::ZERO) => return condition,
            _ if then == otherwise || self.is_exhausted() => return then,
            _ => {}
        }
        self.remembered(Kind::Decision, &[condition, then, otherwise], |terms, node| {
            let atom = node.operands.into_iter().fold(Term::ZERO, |top, it| top.max(terms.top(it)));
            let [a, b, c] = node.operands.map(|it| terms.cofactors(it, atom));
            let [then, otherwise] = [0, 1].map(|arm| deep(|| terms.decide(a[arm], b[arm], c[arm])));
            match (then, otherwise) {
                _ if then == otherwise => then,
                (Term::ONE, Term::ZERO) => atom,
                _ => terms.make_within(Kind::Decision, &[atom, then, otherwise], Range::TRUTH),
            }
        })
    }

    pub fn not(&mut self, truth: Term) -> Term {
        self.decide(truth, Term::ZERO, Term::ONE)
    }

    pub fn and(&mut self, a: Term, b: Term) -> Term {
        if a == b { a } else { self.decide(a.min(b), a.max(b), Term::ZERO) }
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        if a == b { a } else { self.decide(a.min(b), Term::ONE, a.max(b)) }
    }

    /// `a` and not `b`.
    pub fn unless(&mut self, a: Term, b: Term) -> Term {
        if a == b { Term::ZERO } else { self.decide(b, Term::ZERO, a) }
    }

    pub fn differ(&mut self, a: Term, b: Term) -> Term {
        let opposite = self.not(b);
        self.decide(a, opposite, b)
    }

    /// Whether `a` implies `b` whatever their atoms mean.
    pub fn implies(&mut self, a: Term, b: Term) -> bool {
        self.unless(a, b) == Term::ZERO
    }

    /// A truth that agrees with `truth` wherever `care` holds, and that is mostly smaller.
    pub fn restrict(&mut self, truth: Term, care: Term) -> Term {
        if truth <= Term::ONE || care <= Term::ONE || self.is_exhausted() {
            return truth;
        } else if truth == care {
            return Term::ONE;
        } else if let Some(&known) = self.restrictions.get(&[truth, care]) {
            return known;
        }
        self.spend(1);
        let atom = self.top(truth).max(self.top(care));
        let ([then, otherwise], cares) = (self.cofactors(truth, atom), self.cofactors(care, atom));
        let result = deep(|| match cares {
            [Term::ZERO, care] => self.restrict(otherwise, care),
            [care, Term::ZERO] => self.restrict(then, care),
            [first, second] if then == otherwise => {
                let either = self.or(first, second);
                self.restrict(truth, either)
            }
            [first, second] => {
                let (then, otherwise) = (self.restrict(then, first), self.restrict(otherwise, second));
                self.decide(atom, then, otherwise)
            }
        });
        self.restrictions.insert([truth, care], result);
        result
    }

    /// The newest atoms that have only one value where `truth` holds, each with that value.
    pub fn literals(&self, mut truth: Term) -> Vec<(Term, bool)> {
        let mut all = Vec::new();
        while truth > Term::ONE {
            let atom = self.top(truth);
            let (holds, rest) = match self.cofactors(truth, atom) {
                [rest, Term::ZERO] => (true, rest),
                [Term::ZERO, rest] => (false, rest),
                _ => break,
            };
            all.push((atom, holds));
            truth = rest;
        }
        all
    }

    /// The atoms that a truth tests, oldest first.
    pub fn atoms(&mut self, truth: Term) -> BTreeSet<Term> {
        let (mut atoms, mut seen, mut pending) = (BTreeSet::new(), FxHashSet::default(), vec![truth]);
        while let Some(truth) = pending.pop() {
            if truth > Term::ONE && seen.insert(truth) {
                atoms.insert(self.top(truth));
                pending.extend(self.cofactors(truth, self.top(truth)));
            }
        }
        self.spend(seen.len() as u64);
        atoms
    }

    /// Whether it holds when none of its atoms does.
    fn holds_by_default(&self, mut truth: Term) -> bool {
        while truth > Term::ONE {
            truth = self.cofactors(truth, self.top(truth))[1];
        }
        truth == Term::ONE
    }

    /// `term` without the choices at its top that `guard` has already made.
    pub fn given(&mut self, guard: Term, mut term: Term) -> Term {
        while guard != Term::ONE
            && let Node { kind: Kind::Choice, operands: [condition, then, otherwise] } = self.node(term)
        {
            term = match self.and(guard, condition) {
                Term::ZERO => otherwise,
                both if both == guard => then,
                _ => break,
            };
        }
        term
    }

    /// `condition ? then : otherwise`, of truths, words or arrays.
    pub fn choose(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        if condition == Term::ONE || then == otherwise {
            return then;
        } else if condition == Term::ZERO {
            return otherwise;
        } else if self.is_truth(then) && self.is_truth(otherwise) {
            return self.decide(condition, then, otherwise);
        }
        let opposite = self.not(condition);
        let arms =
            [(condition, then), (opposite, otherwise)].map(|(guard, arm)| (guard, self.given(guard, arm)));
        if [arms[0].1, arms[1].1] != [then, otherwise] {
            return self.choose(condition, arms[0].1, arms[1].1);
        }
        // Two choices between the same two values are one.
        for [(guard, arm), (_, other)] in [arms, [arms[1], arms[0]]] {
            if let Node { kind: Kind::Choice, operands: [inner, first, second] } = self.node(arm)
                && (first == other || second == other)
            {
                let (both, rare) = match second == other {
                    true => (self.and(guard, inner), first),
                    false => (self.unless(guard, inner), second),
                };
                return deep(|| self.choose(both, rare, other));
            }
        }
        match self.holds_by_default(condition) {
            true => self.make(Kind::Choice, &[opposite, otherwise, then]),
            false => self.make(Kind::Choice, &[condition, then, otherwise]),
        }
    }
}
