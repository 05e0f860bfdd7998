//! Decides whether a difference is the port's fault, or may come from what OpenCL leaves open in the original.

use super::races::raced_name;
use super::run::Run;
use super::side::Side;
use super::trial::{Difference, Ruling, Symptom, Trial};
use super::{Case, Reason};
use crate::interp::Race;
use crate::ir::Site;
use crate::sema::{Builtin, ExprId, Math, VarId};
use crate::source::Place;

fn different(case: &Case, symptom: Symptom) -> Ruling {
    Ruling::Different(Box::new(Difference { case: case.clone(), symptom }))
}

fn calls<'a>(side: &Side<'a>, function: Math) -> impl Iterator<Item = ExprId> + use<'a> {
    let design = side.design;
    design
        .exprs
        .ids()
        .filter(move |&expr| design.as_builtin(expr).is_some_and(|(it, _)| it == Builtin::Math(function)))
}

/// What the probe for overflows has found at `site`.
fn deed_at(side: &Side, site: Site) -> &'static str {
    let is_at = |function| calls(side, function).any(|call| site == Site::Expr(call));
    if is_at(Math::Clamp) {
        "clamps to an empty range"
    } else if [Math::Fmin, Math::Fmax, Math::Min, Math::Max].into_iter().any(is_at) {
        "chooses between zeros of opposite sign"
    } else {
        "overflows a signed integer"
    }
}

impl Trial<'_> {
    /// Blames the port, unless OpenCL leaves the original undefined on this input. Compilers mostly wrap
    /// and many races are harmless, so the difference may be real all the same, and leaves a doubt.
    pub fn blame(&mut self, case: &Case, original: &Run, symptom: Symptom) -> Ruling {
        let side = self.pairing.original;
        let mut races = side.find_races(case, original).races;
        if !self.inherent_races.is_empty() {
            let shared = self.races_of_both(case, original, &races);
            races.retain(|race| !(self.is_inherent(race) && shared.contains(&race.memory.var)));
        }
        if self.doubt_race(case, &races) {
            return Ruling::Void;
        }
        let Some(site) = self.overflow(case, original) else {
            return self.excuse_fusing(&symptom).unwrap_or_else(|| different(case, symptom));
        };
        self.excusing_overflow = Some(site);
        self.doubt_undefined(case, deed_at(side, site), site, false);
        Ruling::Void
    }

    pub fn is_inherent(&self, race: &Race) -> bool {
        race.accesses.iter().any(|(_, site, _)| self.inherent_races.contains(site))
    }

    /// The variables among those with `races` in which the port races too, and with the same outcome: its
    /// work-items take the same turns.
    fn races_of_both(&self, case: &Case, original: &Run, races: &[Race]) -> Vec<Option<VarId>> {
        let Some(ported) = self.pairing.translate(case).filter(|_| case.settings.schedule == 0) else {
            return Vec::new();
        };
        let [own, its] = self.pairing.sides();
        let ported = ported.with_steps(original.steps * 8);
        let new = its.find_races(&ported, &its.run(&ported)).races;
        let is_shared = |old: &&Race| new.iter().any(|new| raced_name(its, new) == raced_name(own, old));
        races.iter().filter(is_shared).map(|race| race.memory.var).collect()
    }

    /// Tells whether the original has `races` on a case on which the port seems wrong, and leaves a doubt if so.
    pub fn doubt_race(&mut self, case: &Case, races: &[Race]) -> bool {
        let side = self.pairing.original;
        let Some(race) = races.iter().min_by_key(|race| side.may_avoid(race)) else { return false };
        self.doubt_undefined(case, "races", race.accesses[1].1, side.may_avoid(race));
        true
    }

    fn doubt_undefined(&mut self, case: &Case, deed: &str, site: Site, is_avoidable: bool) {
        let message = format!("the port differs on inputs on which the original {deed}, which is undefined");
        let reason = self.seen_with(case, message, self.pairing.original.place(site));
        self.doubt_unless_avoided(reason, is_avoidable);
    }

    /// A doubt that `case` has raised, with the advice to rule that input out.
    pub fn seen_with(&self, case: &Case, message: String, place: Place) -> Reason {
        let input = case.describe(self.pairing.original.design, &self.pairing.original.module);
        Reason::new(message).at(place).advice(format!(
            "seen with {input}; if that cannot occur, say so under `[arguments]` in a launch file"
        ))
    }

    pub fn doubt_unless_avoided(&mut self, reason: Reason, is_avoidable: bool) {
        if is_avoidable {
            self.provisional_doubt.get_or_insert(reason);
        } else {
            self.doubt(reason);
        }
    }

    /// A device may fuse `mad`, so a port that calls `fma` in its place may round otherwise.
    fn excuse_fusing(&mut self, symptom: &Symptom) -> Option<Ruling> {
        let [original, port] = self.pairing.sides();
        let count = |side, function| calls(side, function).count();
        let is_fused = count(port, Math::Mad) < count(original, Math::Mad)
            && count(port, Math::Fma) > count(original, Math::Fma);
        let call = calls(port, Math::Fma).next().filter(|_| is_fused && self.ulp == 0)?;
        matches!(symptom, Symptom::Mismatch(_)).then(|| {
            self.doubt(
                Reason::new(
                    "the results differ, and the port calls `fma` for a `mad`, which may round either way",
                )
                .at(port.place(Site::Expr(call)))
                .advice(
                    "allow for rounding with `hlsport check --ulp`, or call the same function on both sides",
                ),
            );
            Ruling::Void
        })
    }
}
