//! Looks for what equal results do not rule out: a race or a false claim that only the port has.

use super::races::{Barriers, raced_name};
use super::run::Run;
use super::trial::{Difference, Symptom, Trial};
use super::{Case, Reason};
use crate::interp::{MemoryId, Race};

/// The longest run that is searched for races although the two sides agree.
const RACE_STEPS: u64 = 8_000_000;
/// The longest run in which the original's own claims are tested, which can only give a warning.
const CLAIM_STEPS: u64 = 2_000_000;

impl Trial<'_> {
    /// Looks for a race or a false claim, if that is what `symptom` is.
    pub fn find_like(&mut self, symptom: &Symptom, case: &Case, runs: [&Run; 2]) -> Option<Difference> {
        match symptom {
            Symptom::Race(_) => self.find_race(case, runs),
            Symptom::FalseClaim(_) => self.find_false_claim(case, runs, true),
            Symptom::Mismatch(_) | Symptom::Fault(_) | Symptom::Leftover(..) => None,
        }
    }

    /// Looks for what equal results do not rule out. `runs` are the two sides' runs of `case`.
    pub fn find_hazard(&mut self, case: &Case, runs: [&Run; 2], is_changed: bool) -> Option<Difference> {
        if is_changed {
            self.doubt_lapses(case, runs);
        }
        let race = is_changed.then(|| self.find_race(case, runs)).flatten();
        race.or_else(|| self.find_false_claim(case, runs, is_changed))
            .or_else(|| is_changed.then(|| self.find_memory_hazard(case, runs))?)
    }

    fn find_race(&mut self, case: &Case, runs: [&Run; 2]) -> Option<Difference> {
        let ported =
            self.pairing.translate(case).filter(|_| runs.iter().all(|run| run.steps <= RACE_STEPS))?;
        let (original, port) = (self.pairing.original, self.pairing.port);
        let mut hidden = None;
        // A race that only the flags of a barrier make must not hide one with no barrier at all.
        for ordering in [Barriers::AsFlagged, Barriers::OrderAll] {
            let new = port.find_all_races(&ported, runs[1], ordering);
            let Some(first) = new.races.first() else { break };
            let old = original.find_all_races(case, runs[0], ordering);
            let is_inherited = |new: &Race| {
                let is_renamed =
                    || original.design.vars.values().all(|var| Some(&var.name) != raced_name(port, new));
                old.races.iter().any(|old| match new.memory.id {
                    MemoryId::Buffer(_) => old.memory.id == new.memory.id,
                    _ => {
                        old.memory.space == new.memory.space
                            && (raced_name(original, old) == raced_name(port, new) || is_renamed())
                    }
                })
            };
            if let Some(race) = new.races.iter().find(|race| !is_inherited(race)) {
                return Some(Difference { case: case.clone(), symptom: Symptom::Race(race.clone()) });
            } else if new.barriers >= old.barriers {
                break;
            }
            let may_avoid =
                ordering == Barriers::OrderAll && old.races.iter().all(|race| original.may_avoid(race));
            hidden = Some((first.accesses[1].1, may_avoid));
        }
        // The original's race would hide one that a lost barrier adds in the same memory.
        let (site, is_avoidable) = hidden?;
        let reason = Reason::new("the port passes fewer barriers than the original, and both race here")
            .at(port.place(site))
            .advice("keep the barriers, or remove the race from the original first");
        self.doubt_unless_avoided(reason, is_avoidable);
        None
    }

    /// A false claim of the original is a warning. One that only the port makes is a difference,
    /// which is looked for if the port `is_changed`.
    fn find_false_claim(&mut self, case: &Case, runs: [&Run; 2], is_changed: bool) -> Option<Difference> {
        let ported = self.pairing.translate(case)?.with_steps(runs[1].steps * 2);
        let new = if is_changed { self.claims[1].violations(&ported, &runs[1].counts) } else { Vec::new() };
        let is_cheap = runs[0].steps <= CLAIM_STEPS;
        let old = if is_cheap || !new.is_empty() {
            self.claims[0].violations(case, &runs[0].counts)
        } else {
            Vec::new()
        };
        for violation in old.iter().filter(|_| !case.alone) {
            let input = case.describe(self.pairing.original.design, &self.pairing.original.module);
            self.warn(
                violation.place.clone(),
                format!("the original's claim does not hold for every input: {}", violation.message),
                format!("seen with {input}; the hardware is wrong for such an input, on both vendors"),
            );
        }
        let (excused, false_claims): (Vec<_>, Vec<_>) =
            new.into_iter().partition(|new| old.iter().any(|old| old.shares_memory(new)));
        // The original is wrong on this input too, but on another it may be right and the port wrong.
        if let Some(wider) = excused.into_iter().find(|new| old.iter().all(|old| old.least < new.least)) {
            let message =
                "the port claims a longer distance than the original, in a loop that has dependences";
            self.doubt(Reason::new(message).at(wider.place).advice("claim the same distance on both sides"));
        }
        // Work-items are independent only if they do not race.
        let violation = false_claims.into_iter().next()?;
        let races = self.pairing.original.find_races(case, runs[0]).races;
        (!self.doubt_race(case, &races)).then_some(())?;
        Some(Difference { case: case.clone(), symptom: Symptom::FalseClaim(violation) })
    }
}
