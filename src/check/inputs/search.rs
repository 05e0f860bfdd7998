//! Runs recipes on one network, compares the two sides, and records what that shows.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::budget::{CLAIM_STEPS, FIRST_STEPS, HAZARD_STEPS, LAPSE_STEPS, PROVED_HAZARD_STEPS};
use super::corpus::{Corpus, Entry};
use super::pattern::Kind;
use super::recipe::Recipe;
use super::separate::Pitches;
use super::space::InputSpace;
use crate::check::evidence::{Evidence, flushed_lines};
use crate::check::narrowing::Narrowing;
use crate::check::races::{RaceReport, Spreads};
use crate::check::run::Run;
use crate::check::side::{Line, Side};
use crate::check::trial::{Difference, Ruling, Trial};
use crate::check::{Case, Expected, Reason};
use crate::interp::{Fault, FaultKind, Race, Settings};
use crate::ir::{KernelId, Site};
use crate::random::Random;
use crate::sema::VarId;

#[derive(Clone, Default)]
pub(in crate::check) struct Goal {
    /// Whether the port's code differs here. If not, runs only have to show that it can be executed.
    pub is_changed: bool,
    /// For each side, the kernels that run.
    pub kernels: [Vec<KernelId>; 2],
    /// The places that must run: each with its side, and its counters.
    pub wanted: Vec<(usize, Site, Vec<usize>)>,
    /// Whether the solver is to be asked for inputs.
    pub may_solve: bool,
    /// The changed places, reached or not, each with its side.
    pub changed: Vec<(usize, Site)>,
    /// The narrow values of these kernels that have yet to overflow, each with its position among all.
    pub narrowings: Vec<(usize, Narrowing)>,
    /// Sizes worth trying, such as one that fills a channel.
    pub sizes: Vec<u64>,
    /// The distances that the original claims for dependences, if the port claims more.
    pub distances: Vec<u64>,
    /// The most work that may be spent, in steps.
    pub allowance: u64,
    /// Multiplies the work and the patience of each stage.
    pub effort: u64,
    /// What did well for another compute unit of the same kernel.
    pub recipes: Vec<Recipe>,
    /// A recipe on which the two sides have differed beside a race. A race then counts as a failure of the original.
    pub misfitting: Option<Recipe>,
}

/// What a search leaves behind, besides evidence.
#[derive(Default)]
pub(in crate::check) struct SearchReport {
    pub difference: Option<Box<Difference>>,
    /// A recipe on which the two sides differ but which makes the original race, with the doubt that it leaves.
    pub misfit: Option<(Recipe, Reason)>,
    /// Whether the search was to avoid such inputs, and has not found enough others.
    pub has_misfits: bool,
    /// The accesses to local memory that have raced whenever several work-items made them.
    pub inherent_races: FxHashSet<Site>,
    /// Whether all the kernels have once finished together.
    pub has_run_whole: bool,
    /// A typical way in which the original failed.
    pub failure: Option<Fault>,
    /// Without a port: the cases that showed something new, each with the number of counters that it reached.
    pub cases: Vec<(Case, usize)>,
    /// Those that reached most.
    pub recipes: Vec<Recipe>,
}

pub(super) enum Attempt {
    /// With the run of each side that ran.
    Finished(Rc<Entry>, Vec<Run>),
    Failed(Box<Run>),
    Raced(Box<Race>),
    Void,
}

/// What ends a search at once.
pub(super) enum Stop {
    Different(Recipe, Box<Difference>),
    /// See [`SearchReport::misfit`].
    Misfit(Recipe, Reason),
}

pub(super) type Step<T = ()> = Result<T, Box<Stop>>;

pub(in crate::check) struct Search<'s, 'a> {
    pub(super) space: &'s InputSpace<'a>,
    pub(super) sides: Vec<&'a Side<'a>>,
    pub(super) trial: Option<&'s mut Trial<'a>>,
    pub(super) evidence: &'s mut Evidence,
    pub(super) goal: Goal,
    pub(super) random: Random,
    pub(super) report: SearchReport,
    pub(super) corpus: Corpus,
    pub(super) pitches: Pitches,
    pub(super) spreads: Spreads,
    /// The shift registers whose passes are measured.
    pub(super) followed: Vec<(usize, Line)>,
    pub(super) is_flushing: bool,
    /// Whether the port is to run only where the original shows something new.
    pub(super) is_scouting: bool,
    /// Whether the inputs at hand are made to refute a claim.
    pub(super) is_refuting: bool,
    /// Spent on long runs and sweeps, which must not crowd out the search itself.
    pub(super) staged_work: u64,
    /// The first recipe that failed by a read just before a buffer, and the place.
    pub(super) stray_read: Option<(Recipe, Site)>,
    /// Attempts in all, and since the last one that reached something new.
    pub(super) attempts: u64,
    pub(super) stale: u64,
    pub(super) is_productive: bool,
    /// The most work-items of a compared run that showed something new, on data that is not all alike.
    pub(super) most_items: u64,
    /// The inputs that showed a difference only with an overflow of the original.
    pub(super) tamings: usize,
    /// Of the original's live statements in this network.
    pub(super) coverage: f64,
    first_work: u64,
    /// Spent on looking for races and false claims.
    hazard_work: u64,
    /// The steps of the longest run in which false claims were looked for.
    longest_for_claims: u64,
}

impl<'s, 'a> Search<'s, 'a> {
    /// Without a trial, only the original runs.
    pub fn new(
        space: &'s InputSpace<'a>,
        trial: Option<&'s mut Trial<'a>>,
        evidence: &'s mut Evidence,
        goal: Goal,
        seed: u64,
    ) -> Self {
        let sides: Vec<_> =
            std::iter::once(space.side).chain(trial.as_ref().map(|trial| trial.pairing.port)).collect();
        // The port of an unchanged network has nothing of its own to reach.
        let guiding = sides.iter().zip(&goal.kernels).take(if goal.is_changed { 2 } else { 1 });
        let counters: Vec<Vec<_>> = guiding
            .map(|(side, kernels)| {
                kernels.iter().flat_map(|&id| &side.traits[id].counters).copied().collect()
            })
            .collect();
        let corpus = Corpus::new(counters, goal.is_changed);
        let name = space.kernels().next().map(|id| space.side.unit_name(id)).unwrap_or_default();
        let mut search = Self {
            space,
            first_work: sides.iter().map(|side| side.work.get()).sum(),
            sides,
            trial,
            evidence,
            goal,
            random: Random::named(seed, &name),
            report: SearchReport::default(),
            corpus,
            pitches: Pitches::default(),
            spreads: Spreads::default(),
            followed: Vec::new(),
            is_flushing: false,
            is_scouting: false,
            is_refuting: false,
            staged_work: 0,
            stray_read: None,
            attempts: 0,
            stale: 0,
            tamings: 0,
            is_productive: false,
            most_items: 0,
            coverage: 0.0,
            hazard_work: 0,
            longest_for_claims: 0,
        };
        search.measure();
        search
    }

    pub(super) fn spent(&self) -> u64 {
        self.sides.iter().map(|side| side.work.get()).sum::<u64>() - self.first_work
    }

    fn measure(&mut self) {
        self.coverage =
            self.sides[0].coverage(self.space.kernels(), |counter| self.evidence.reached[0][counter]);
        self.is_productive = self.space.kernels().any(|kernel| self.evidence.productive.contains(&kernel));
        self.goal.wanted.retain(|(side, _, counters)| !self.evidence.has_reached(*side, counters));
    }

    fn followed_vars(&self, side: usize) -> Vec<VarId> {
        self.followed.iter().filter(|&&(own, _)| own == side).map(|(_, line)| line.var).collect()
    }

    pub(super) fn attempt(&mut self, recipe: &Recipe) -> Step<Attempt> {
        let attempt = self.attempt_once(recipe)?;
        if let Some(site) = self.take_overflow() {
            self.tame(recipe, site)?;
        }
        Ok(attempt)
    }

    pub(super) fn attempt_once(&mut self, recipe: &Recipe) -> Step<Attempt> {
        self.trial.iter_mut().for_each(|trial| trial.keep_provisional_doubt());
        let attempt = self.run_and_compare(recipe)?;
        match self
            .trial
            .as_mut()
            .and_then(|trial| trial.provisional_doubt.take_if(|_| self.goal.misfitting.is_none()))
        {
            Some(doubt) => Err(Box::new(Stop::Misfit(recipe.clone(), doubt))),
            None => Ok(attempt),
        }
    }

    fn run_and_compare(&mut self, recipe: &Recipe) -> Step<Attempt> {
        (self.attempts, self.stale) = (self.attempts + 1, self.stale + 1);
        let (original, mut case) = (self.sides[0], self.space.case(recipe));
        let followed = self.followed_vars(0);
        let mut run = original.run_following(&case, &followed);
        if let Some(deeper) =
            self.trial.as_mut().and_then(|trial| trial.run_deeper(&mut case, &run, &followed))
        {
            run = deeper;
        }
        let is_in_flight = !run.is_settled && case.launches.iter().all(|launch| launch.queue.is_none());
        if run.fault.is_some() || is_in_flight {
            return Ok(self.failed(recipe, run));
        }
        // A host repeats a launch to make the counts fit, and not to leave tokens behind.
        if recipe.launches.iter().any(|&times| times > 1) && self.space.leaves_tokens(&run) {
            return Ok(Attempt::Void);
        }
        let (has_results, mut runs) = (run.has_results(), vec![run]);
        if self.is_scouting && !self.corpus.is_new(&runs, has_results) {
            let entry = self.corpus.entry(recipe, &runs[0]);
            self.corpus.approach(&entry, &runs);
            return Ok(Attempt::Finished(entry, runs));
        }
        let avoids_races = self.goal.misfitting.is_some();
        let mut accesses =
            if avoids_races { original.find_races(&case, &runs[0]) } else { RaceReport::default() };
        let is_inherent = |race: &Race| self.trial.as_ref().is_some_and(|trial| trial.is_inherent(race));
        accesses.races.retain(|race| original.may_avoid(race) && !is_inherent(race));
        if !accesses.races.is_empty() {
            self.spreads.add_racing(&accesses);
            // One that no input avoids must not keep the others from being repaired.
            let race = self.random.pick(&accesses.races);
            return Ok(Attempt::Raced(Box::new(race.clone())));
        }
        let is_wanted =
            self.goal.is_changed || recipe.earlier.is_some() || self.corpus.is_new(&runs, has_results);
        let followed = self.followed_vars(1);
        if let Some(trial) = self.trial.as_mut().filter(|_| is_wanted) {
            match trial.compare(&case, &runs[0], &followed) {
                Ruling::Same(port) if case.alone && port.channel_order != runs[0].channel_order => {
                    return Ok(Attempt::Void);
                }
                Ruling::Same(port) => runs.push(*port),
                Ruling::Void => return Ok(Attempt::Void),
                Ruling::Different(difference) => {
                    return Err(Box::new(Stop::Different(recipe.clone(), difference)));
                }
            }
        }
        let entry = self.corpus.entry(recipe, &runs[0]);
        let flushes =
            flushed_lines(&runs).any(|line| self.is_flushing || !self.evidence.flushed.contains(&line));
        let shows_more = flushes || has_results && runs.len() > 1 && self.spreads.is_widened_by(&accesses);
        if self.corpus.is_new(&runs, has_results) || shows_more {
            let mut expected = Expected::new(&runs[0]);
            if !expected.vary(original, &case, &[], 1) {
                return Ok(Attempt::Void);
            }
            let is_productive = expected.is_productive(&case, &runs[0].written);
            if self.corpus.is_new(&runs, is_productive) || is_productive && shows_more {
                self.find_hazards(recipe, &case, &runs)?;
                self.evidence.add(&case, &runs, &expected, is_productive);
                if is_productive && runs.len() > 1 {
                    self.spreads.add_race_free(&accesses);
                    if recipe.patterns.iter().all(|pattern| pattern.kind != Kind::Constant) {
                        self.most_items = self.most_items.max(case.most_items());
                    }
                }
                self.corpus.keep(&entry, &runs, is_productive);
                self.stale = 0;
                self.measure();
                if self.trial.is_none() {
                    let reached = self.corpus.reached_by(&runs[0]).count();
                    self.report.cases.push((case.with_steps(recipe.steps.max(entry.steps * 2)), reached));
                }
            }
        }
        // A dependence may need certain arguments or a long run, and neither need reach anything new.
        let is_cheap = runs[0].steps <= FIRST_STEPS && self.hazard_work < CLAIM_STEPS;
        let is_longer = runs[0].steps > self.longest_for_claims + self.longest_for_claims / 2;
        let has_new_claim =
            self.goal.is_changed && self.trial.as_ref().is_some_and(|trial| trial.has_new_claim);
        if has_new_claim && (is_cheap || is_longer || self.is_refuting) {
            self.find_hazards(recipe, &case, &runs)?;
        }
        // Nor need a subscript that is out of range.
        if let (Some(trial), [own, its], true) = (self.trial.as_mut(), &runs[..], self.goal.is_changed)
            && its.steps * self.attempts.pow(2) <= LAPSE_STEPS
        {
            trial.doubt_lapses(&case, [own, its]);
        }
        self.corpus.approach(&entry, &runs);
        if runs.len() > 1 {
            self.evidence.count(&case, &runs[0]);
            self.evidence.relaunched.extend(self.space.kernels().filter(|_| recipe.earlier.is_some()));
        }
        let is_plausible = recipe.values.iter().all(|value| value.as_f64() >= 0.0);
        self.report.has_run_whole |= is_plausible && !recipe.launches.contains(&0);
        Ok(Attempt::Finished(entry, runs))
    }

    fn failed(&mut self, recipe: &Recipe, run: Run) -> Attempt {
        if let Some(Fault { kind: FaultKind::OutOfBounds { writes: false, offset, .. }, site, .. }) =
            run.fault
            && (-Settings::STRAY_BYTES..0).contains(&offset)
        {
            self.stray_read.get_or_insert((recipe.clone(), site));
        }
        if self.corpus.keep_near_miss(recipe, &run, &self.evidence.reached[0]) {
            self.report.failure = run.fault.clone().or(self.report.failure.take());
        }
        Attempt::Failed(Box::new(run))
    }

    /// Looks for races and false claims, with a share of the work.
    fn find_hazards(&mut self, recipe: &Recipe, case: &Case, runs: &[Run]) -> Step {
        let (before, is_changed) = (self.spent(), self.goal.is_changed);
        let share = if is_changed { HAZARD_STEPS } else { PROVED_HAZARD_STEPS } * self.goal.effort;
        let has_budget = self.hazard_work < share || is_changed && self.hazard_work < before / 3;
        let (Some(trial), [original, port], true) = (self.trial.as_mut(), runs, has_budget) else {
            return Ok(());
        };
        let found = trial.find_hazard(case, [original, port], is_changed);
        self.longest_for_claims = self.longest_for_claims.max(original.steps);
        self.hazard_work += self.spent() - before;
        found.map_or(Ok(()), |found| Err(Box::new(Stop::Different(recipe.clone(), Box::new(found)))))
    }
}
