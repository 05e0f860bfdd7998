//! Searches the cases of a formula for one that can hold.
//!
//! A problem is only numbers, so the same one comes up in each draft of a port, and its answer is remembered.

use std::sync::{LazyLock, Mutex};

use rustc_hash::FxHashMap;

use super::inequalities::{Inequality, may_hold};
use crate::threads::lock;

/// The systems of inequalities after which a search is given up.
const MOST_SYSTEMS: usize = 600;
/// The answers beyond which all are forgotten.
const MOST_REMEMBERED: usize = 2_048;

#[derive(PartialEq, Eq, Hash)]
pub(super) enum Cases {
    /// The inequality at this position.
    Holds(usize),
    All(Vec<Cases>),
    Any(Vec<Cases>),
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Problem {
    pub cases: Cases,
    pub inequalities: Vec<Inequality>,
}

/// The positions of the inequalities in one case.
type Case = Vec<usize>;

impl Cases {
    /// Adds its inequalities to `facts`, and its open cases to `choices`.
    fn take_apart<'a>(&'a self, facts: &mut Case, choices: &mut Vec<&'a [Cases]>) {
        match self {
            Cases::Holds(position) => facts.push(*position),
            Cases::Any(cases) if cases.len() != 1 => choices.push(cases),
            Cases::All(parts) | Cases::Any(parts) => {
                parts.iter().for_each(|it| it.take_apart(facts, choices))
            }
        }
    }
}

impl Problem {
    /// None if no case can hold. One without inequalities says that the search was given up.
    pub fn possible_case(self) -> Option<Case> {
        static KNOWN: LazyLock<Mutex<FxHashMap<Problem, Option<Case>>>> = LazyLock::new(Mutex::default);
        if let Some(answer) = lock(&KNOWN).get(&self) {
            return answer.clone();
        }
        let (mut facts, mut choices) = (Vec::new(), Vec::new());
        self.cases.take_apart(&mut facts, &mut choices);
        self.may_hold(&facts).then_some(())?;
        let (answer, mut known) = (self.search(facts, choices, &mut { MOST_SYSTEMS }), lock(&KNOWN));
        if known.len() == MOST_REMEMBERED {
            known.clear();
        }
        known.insert(self, answer.clone());
        answer
    }

    fn may_hold(&self, facts: &[usize]) -> bool {
        may_hold(facts.iter().map(|&position| &self.inequalities[position]))
    }

    /// `facts` may hold together. Takes up the choice that has the fewest cases left.
    fn search<'a>(&self, facts: Case, mut choices: Vec<&'a [Cases]>, budget: &mut usize) -> Option<Case> {
        // A choice with a case that is known to hold asks for nothing more.
        let is_known = |case: &Cases| matches!(case, Cases::All(parts) if parts.is_empty());
        choices.retain(|cases| !cases.iter().any(is_known));
        let mut best = None::<(usize, Vec<(Case, Vec<&'a [Cases]>)>)>;
        for (position, cases) in choices.iter().enumerate() {
            let Some(left) = budget.checked_sub(cases.len()) else { return Some(Vec::new()) };
            *budget = left;
            let open = cases.iter().filter_map(|case| {
                let (mut facts, mut inner) = (facts.clone(), Vec::new());
                case.take_apart(&mut facts, &mut inner);
                self.may_hold(&facts).then_some((facts, inner))
            });
            let open = Vec::from_iter(open);
            let is_forced = open.len() <= 1;
            if best.as_ref().is_none_or(|(_, other)| open.len() < other.len()) {
                best = Some((position, open));
            }
            if is_forced {
                break;
            }
        }
        let Some((position, open)) = best else { return Some(facts) };
        choices.remove(position);
        open.into_iter()
            .find_map(|(facts, inner)| self.search(facts, [inner, choices.clone()].concat(), budget))
    }
}
