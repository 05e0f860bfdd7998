//! What is left to show once the port has run, and the showing of it.

use rustc_hash::FxHashMap;

use super::summary::Summary;
use crate::ir::Site;
use crate::limits::deep;
use crate::symbolic::machine::Access;
use crate::symbolic::solver::{Effort, Query};
use crate::symbolic::term::{Kind, Node, Range, Term, Terms};
use crate::symbolic::{Step, Stop};

/// Most goals need only the top of their terms, so the solver is shown more only if that was not enough.
const EFFORTS: [Effort; 3] = [
    Effort { nodes: 24, multiplies: false, is_exact: false, pairs: 32, gates: 20_000, conflicts: 200 },
    Effort { nodes: 160, multiplies: false, is_exact: false, pairs: 200, gates: 40_000, conflicts: 2_000 },
    Effort { nodes: 600, multiplies: true, is_exact: false, pairs: 200, gates: 40_000, conflicts: 2_000 },
];
/// The latest facts that a query is given, and the accesses of the original that it may choose among.
const MOST_FACTS: usize = 12;
const MOST_ACCESSES: usize = 16;
/// The parts of one goal that the solver may fail on.
const MOST_FAILURES: usize = 4;

pub enum Claim {
    Equal(Term, Term),
    /// The original touches the same bytes in the same epoch, so the access neither faults nor races.
    Allowed(Access),
}

pub struct Goal {
    pub guard: Term,
    pub claim: Claim,
    /// How many of the original's facts hold by then.
    pub facts: usize,
    pub site: Site,
    /// What it means if the claim is not shown.
    pub cause: &'static str,
}

pub struct Goals<'s> {
    summary: &'s Summary<'s>,
    open: Vec<Goal>,
    /// For a guard and two terms, whether they were shown equal, and with how many facts.
    known: FxHashMap<[Term; 3], (bool, usize)>,
    facts: usize,
    failures: usize,
    /// Multiplies the conflicts that the solver may have.
    pub patience: u64,
}

impl<'s> Goals<'s> {
    pub fn new(summary: &'s Summary<'s>) -> Self {
        Self { summary, open: Vec::new(), known: FxHashMap::default(), facts: 0, failures: 0, patience: 1 }
    }

    pub fn defer(&mut self, goal: Goal) {
        if goal.guard != Term::ZERO && !matches!(goal.claim, Claim::Equal(a, b) if a == b) {
            self.open.push(goal);
        }
    }

    pub fn discharge(mut self, terms: &mut Terms) -> Step {
        for Goal { guard, claim, facts, site, cause } in std::mem::take(&mut self.open) {
            let (a, b) = match claim {
                Claim::Equal(a, b) => (a, b),
                Claim::Allowed(access) => (self.is_allowed(terms, guard, access), Term::ONE),
            };
            if !self.are_equal(terms, facts, guard, a, b) {
                return Err(Stop { cause, site: Some(site) });
            }
        }
        Ok(())
    }

    fn is_allowed(&self, terms: &mut Terms, guard: Term, access: Access) -> Term {
        let mut candidates = Vec::new();
        for &(its_guard, its) in &self.summary.accesses {
            if (its.slot, its.size) == (access.slot, access.size) && its.writes >= access.writes {
                let (is_now, both) = (terms.equal(its.epoch, access.epoch), terms.and(guard, its_guard));
                let is_here = terms.equal(its.at, access.at);
                if ![is_now, both, is_here].contains(&Term::ZERO) {
                    candidates.push([is_here, is_now, its_guard]);
                }
            }
        }
        candidates.sort_by_key(|parts| parts[0] != Term::ONE);
        candidates.into_iter().take(MOST_ACCESSES).fold(Term::ZERO, |any, parts| {
            let all = parts.into_iter().fold(Term::ONE, |all, part| terms.and(all, part));
            terms.or(any, all)
        })
    }

    /// Whether two words or arrays are shown to be equal where `guard` and the first `facts` hold.
    pub fn are_equal(&mut self, terms: &mut Terms, facts: usize, guard: Term, a: Term, b: Term) -> bool {
        (self.facts, self.failures) = (facts, 0);
        let stated = self.summary.facts_by_condition.get(&a).filter(|_| b == Term::ONE).into_iter().flatten();
        let stated = stated
            .filter(|&&it| it < facts)
            .fold(Term::ZERO, |all, &it| terms.or(all, self.summary.facts[it].guard));
        let guard = terms.unless(guard, stated);
        let (a, b) = (terms.given(guard, a), terms.given(guard, b));
        a == b
            || guard == Term::ZERO
            || self.have_equal_parts(terms, guard, a, b)
            || self.solve(terms, guard, a, b)
    }

    pub fn is_impossible(&mut self, terms: &mut Terms, facts: usize, guard: Term) -> bool {
        self.are_equal(terms, facts, Term::ONE, guard, Term::ZERO)
    }

    fn same(&mut self, terms: &mut Terms, guard: Term, a: Term, b: Term) -> bool {
        let (a, b) = (terms.given(guard, a), terms.given(guard, b));
        match self.known.get(&[guard, a, b]) {
            _ if a == b || guard == Term::ZERO => return true,
            Some(&(true, facts)) if facts <= self.facts => return true,
            Some(&(false, facts)) if facts >= self.facts => return false,
            _ if self.failures >= MOST_FAILURES || terms.is_exhausted() => return false,
            _ => {}
        }
        let is_same = deep(|| self.have_equal_parts(terms, guard, a, b))
            || self.failures < MOST_FAILURES && self.solve(terms, guard, a, b);
        self.failures += usize::from(!is_same);
        self.known.insert([guard, a, b], (is_same, self.facts));
        is_same
    }

    /// Finds the small parts in which two large terms differ, so that the solver is asked only about those.
    fn have_equal_parts(&mut self, terms: &mut Terms, guard: Term, a: Term, b: Term) -> bool {
        let (Node { kind, operands: own }, Node { kind: its_kind, operands: mut its }) =
            (terms.node(a), terms.node(b));
        terms.spend(1);
        if terms.is_truth(a) && terms.is_truth(b) && [kind, its_kind].contains(&Kind::Decision) {
            return self.have_equal_atoms(terms, guard, a, b);
        } else if matches!(kind, Kind::Plus(_) | Kind::Scaled(_)) {
            let difference = terms.subtract(a, b);
            return matches!(terms.polynomial(difference)[..], [(x, own), (y, its)]
                if own == its.wrapping_neg() && x != Term::ONE && self.same(terms, guard, x, y));
        }
        let commutes = match kind {
            Kind::Apply(op, _) => crate::symbolic::meaning::commutes(op),
            _ => matches!(
                kind,
                Kind::Product | Kind::Multiply | Kind::And | Kind::Or | Kind::Xor | Kind::Equal
            ),
        };
        if commutes
            && terms.likeness(own[0], its[1]) + terms.likeness(own[1], its[0])
                > terms.likeness(own[0], its[0]) + terms.likeness(own[1], its[1])
        {
            its.swap(0, 1);
        }
        if kind == its_kind && (0..3).all(|at| self.same(terms, guard, own[at], its[at])) {
            return true;
        }
        let ([condition, then, otherwise], other) = match (kind, its_kind) {
            (Kind::Choice, _) => (own, b),
            (_, Kind::Choice) => (its, a),
            _ => return false,
        };
        let cases = [(terms.and(guard, condition), then), (terms.unless(guard, condition), otherwise)];
        cases.into_iter().all(|(guard, arm)| self.same(terms, guard, arm, other))
    }

    /// Whether two truths are the same once the atoms that only one has are paired off.
    fn have_equal_atoms(&mut self, terms: &mut Terms, guard: Term, a: Term, b: Term) -> bool {
        let differ = terms.differ(a, b);
        let mut differ = terms.and(guard, differ);
        let [own, its] = [a, b].map(|truth| terms.atoms(truth));
        let [own, its] = [(&own, &its), (&its, &own)]
            .map(|(all, others)| all.iter().filter(move |it| !others.contains(it)));
        for (&own, &its) in own.zip(its) {
            if differ != Term::ZERO && terms.kind(own) == terms.kind(its) && self.same(terms, guard, own, its)
            {
                let disagree = terms.differ(own, its);
                differ = terms.unless(differ, disagree);
            }
        }
        differ == Term::ZERO
    }

    fn solve(&mut self, terms: &mut Terms, guard: Term, mut a: Term, mut b: Term) -> bool {
        if terms.is_array(a) != terms.is_array(b) {
            return false;
        } else if terms.is_array(a) {
            let anywhere = terms.variable(Range::ALL);
            [a, b] = [a, b].map(|array| terms.load(array, anywhere, 1));
        }
        let is_equal = terms.equal(a, b);
        let fails = terms.unless(guard, is_equal);
        let subject = if is_equal == Term::ZERO { guard } else { is_equal };
        let latest = self.summary.facts[..self.facts].iter().rev();
        let is_related = |fact: &&super::summary::Fact| {
            terms.may_be_related(
                if fact.condition == Term::ZERO { fact.guard } else { fact.condition },
                subject,
            )
        };
        let facts: Vec<_> = latest.filter(is_related).take(MOST_FACTS).collect();
        terms.spend(self.facts as u64 / 16);
        for effort in EFFORTS.into_iter().filter(|_| fails != Term::ZERO) {
            let mut query =
                Query::new(terms, Effort { conflicts: effort.conflicts * self.patience, ..effort });
            query.require(&[(is_equal, false)]);
            query.require(&[(guard, true)]);
            facts.iter().for_each(|fact| query.require(&[(fact.condition, true), (fact.guard, false)]));
            match query.solve() {
                Some(false) => return true,
                Some(true) if query.is_whole => return false,
                _ => {}
            }
        }
        fails == Term::ZERO
    }
}

/// Whether `claim` is shown to hold wherever `guard` does, with no facts.
pub fn is_valid(terms: &mut Terms, guard: Term, claim: Term) -> bool {
    Goals::new(&Summary::default()).are_equal(terms, 0, guard, claim, Term::ONE)
}
