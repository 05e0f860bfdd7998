//! Tries recipes on one network, and keeps count of what they have shown.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::blueprint::Blueprint;
use super::recipe::Recipe;
use crate::check::run::Run;
use crate::check::side::{Line, Side};
use crate::check::trial::{Difference, Ruling, Trial};
use crate::check::{Case, Expected};
use crate::interp::{Comparison, Fault, FaultKind, Settings};
use crate::ir::{ChannelId, KernelId, Site};
use crate::random::Random;
use crate::sema::VarId;

/// What the compared runs of all networks add up to. Sides are numbered: the original, then the port.
#[derive(Default)]
pub(in crate::check) struct Evidence {
    /// By coverage counter.
    pub reached: [Vec<bool>; 2],
    pub runs: usize,
    pub runs_alone: usize,
    pub bytes_left_out: usize,
    /// The original's kernels that ran in a case with telling results.
    pub telling: FxHashSet<KernelId>,
    /// The shift registers that data passed through twice, with results after that.
    pub flushed: FxHashSet<(usize, VarId)>,
    /// The longest case that did that, with its steps.
    pub flushing_case: Option<(u64, Case)>,
    /// Where the original reads before a buffer, if no input was found on which it does not.
    pub stray_read: Option<Site>,
    /// The fewest and the most elements that a channel of the original carried in a run of its network.
    pub traffic: FxHashMap<ChannelId, (u64, u64)>,
    /// The bytes of the original's tables that the port changes, and that were read.
    pub changed_table_bytes: BTreeSet<(usize, u64)>,
}

impl Evidence {
    pub fn new(sides: &[&Side]) -> Self {
        let reached =
            [0, 1].map(|side| vec![false; sides.get(side).map_or(0, |side| side.module.counters.len())]);
        Self { reached, ..Self::default() }
    }

    /// Counts any compared run, of which `original` is the original's side.
    pub fn count(&mut self, case: &Case, original: &Run) {
        self.runs += 1;
        self.changed_table_bytes.extend(&original.changed_table_bytes);
        self.runs_alone += usize::from(case.alone);
        for (channel, traffic) in
            original.traffic.iter().filter(|(_, traffic)| traffic.sent > 0 && !case.alone)
        {
            let (fewest, most) = self.traffic.entry(channel).or_insert((u64::MAX, 0));
            (*fewest, *most) = (traffic.sent.min(*fewest), traffic.sent.max(*most));
        }
    }

    /// Adds what was reached in a case that both sides agree on.
    pub fn add(&mut self, case: &Case, runs: &[Run], expected: &Expected, is_telling: bool) {
        for (reached, run) in self.reached.iter_mut().zip(runs) {
            reached.iter_mut().zip(&run.counts).for_each(|(is_reached, &count)| *is_reached |= count > 0);
        }
        self.bytes_left_out += expected.bytes_left_out();
        self.telling.extend(case.launches.iter().filter(|_| is_telling).map(|launch| launch.kernel));
    }
}

#[derive(Clone, Default)]
pub(in crate::check) struct Goal {
    /// Whether the port's code differs here. If not, runs only have to show that it can be executed.
    pub is_changed: bool,
    /// For each side, the kernels that run.
    pub kernels: [Vec<KernelId>; 2],
    /// The places that must run: each with its side, and its counters.
    pub wanted: Vec<(usize, Site, Vec<usize>)>,
    /// Sizes worth trying, such as one that fills a channel or wraps a counter.
    pub sizes: Vec<u64>,
    /// The most work that may be spent, in steps.
    pub allowance: u64,
    /// Multiplies the work and the patience of each stage.
    pub effort: u64,
    /// What did well for another compute unit of the same kernel.
    pub recipes: Vec<Recipe>,
}

/// What a search leaves behind, besides evidence.
#[derive(Default)]
pub(in crate::check) struct Findings {
    pub difference: Option<Box<Difference>>,
    /// Whether all the kernels have once finished together.
    pub has_run_whole: bool,
    /// A typical way in which the original failed.
    pub failure: Option<Fault>,
    /// Without a port: the cases that showed something new, each with the counters that it reached,
    /// and whether its results are telling.
    pub cases: Vec<(Case, Vec<(usize, bool)>)>,
    /// Those that reached most.
    pub recipes: Vec<Recipe>,
}

/// A recipe that the original finishes.
pub(super) struct Entry {
    pub recipe: Recipe,
    pub steps: u64,
    /// How many counters it reached, and how many bytes it produced.
    pub reach: usize,
    pub produced: usize,
}

/// A comparison, and the entry that came nearest to turning it.
pub(super) struct Target {
    pub side: usize,
    pub seen: Comparison,
    pub entry: Rc<Entry>,
    /// The outcomes in any run, and above them those in telling runs.
    pub outcomes: u8,
    pub tries: u64,
}

pub(super) enum Attempt {
    /// With the run of each side that ran.
    Finished(Rc<Entry>, Vec<Run>),
    Failed(Box<Run>),
    Void,
}

/// A search ends at once when it finds a difference.
pub(super) type Step<T = ()> = Result<T, Box<(Recipe, Difference)>>;

pub(in crate::check) struct Search<'s, 'a> {
    pub(super) blueprint: &'s Blueprint<'a>,
    pub(super) sides: Vec<&'a Side<'a>>,
    pub(super) trial: Option<&'s mut Trial<'a>>,
    pub(super) evidence: &'s mut Evidence,
    pub(super) goal: Goal,
    pub(super) random: Random,
    pub(super) findings: Findings,
    pub(super) pool: Vec<Rc<Entry>>,
    /// Recipes that failed, but came further than any before.
    pub(super) near_misses: Vec<Recipe>,
    pub(super) targets: Vec<Target>,
    /// For each side, the counters of the network, and for each the first entry to reach it.
    pub(super) counters: Vec<Vec<usize>>,
    pub(super) first_to_reach: FxHashMap<(usize, usize), Rc<Entry>>,
    /// The shift registers whose passes are measured.
    pub(super) followed: Vec<(usize, Line)>,
    pub(super) is_flushing: bool,
    /// Spent on long runs and sweeps, which must not crowd out the search itself.
    pub(super) staged_work: u64,
    /// The first recipe that failed by a read just before a buffer, and the place.
    pub(super) stray_read: Option<(Recipe, Site)>,
    /// Attempts in all, and since the last one that reached something new.
    pub(super) attempts: u64,
    pub(super) stale: u64,
    pub(super) is_telling: bool,
    /// Of the original's live statements in this network.
    pub(super) coverage: f64,
    features: Vec<Vec<u8>>,
    explored: Vec<bool>,
    target_positions: FxHashMap<(usize, Site), usize>,
    first_work: u64,
    /// Spent on looking for races and false claims.
    deep_work: u64,
    /// The steps of the longest run in which false claims were looked for.
    deepest: u64,
}

/// What is new about a count: that there is one, in a telling run, and how large it is.
fn features(count: u64, is_telling: bool, by_size: bool) -> u8 {
    let sizes =
        [2, 4, 17, 257, 65_537].iter().take_while(|&&least| by_size && is_telling && count >= least).count();
    if count == 0 { 0 } else { 1 | u8::from(is_telling) << 1 | ((1 << sizes) - 1) << 2 }
}

impl<'s, 'a> Search<'s, 'a> {
    /// Without a trial, only the original runs.
    pub fn new(
        blueprint: &'s Blueprint<'a>,
        trial: Option<&'s mut Trial<'a>>,
        evidence: &'s mut Evidence,
        goal: Goal,
        seed: u64,
    ) -> Self {
        let sides: Vec<_> =
            std::iter::once(blueprint.side).chain(trial.as_ref().map(|trial| trial.pairing.port)).collect();
        // The port of an unchanged network has nothing of its own to reach.
        let guiding = sides.iter().zip(&goal.kernels).take(if goal.is_changed { 2 } else { 1 });
        let counters: Vec<Vec<_>> = guiding
            .map(|(side, kernels)| kernels.iter().flat_map(|&id| &side.facts[id].counters).copied().collect())
            .collect();
        let name = blueprint.kernels().next().map(|id| blueprint.side.unit_name(id)).unwrap_or_default();
        let mut search = Self {
            blueprint,
            first_work: sides.iter().map(|side| side.work.get()).sum(),
            sides,
            trial,
            evidence,
            goal,
            random: Random::named(seed, &name),
            findings: Findings::default(),
            pool: Vec::new(),
            near_misses: Vec::new(),
            targets: Vec::new(),
            features: counters.iter().map(|counters| vec![0; counters.len()]).collect(),
            explored: vec![false; counters[0].len()],
            counters,
            first_to_reach: FxHashMap::default(),
            followed: Vec::new(),
            is_flushing: false,
            staged_work: 0,
            stray_read: None,
            attempts: 0,
            stale: 0,
            is_telling: false,
            coverage: 0.0,
            target_positions: FxHashMap::default(),
            deep_work: 0,
            deepest: 0,
        };
        search.measure();
        search
    }

    pub(super) fn spent(&self) -> u64 {
        self.sides.iter().map(|side| side.work.get()).sum::<u64>() - self.first_work
    }

    fn measure(&mut self) {
        self.coverage =
            self.sides[0].coverage(self.blueprint.kernels(), |counter| self.evidence.reached[0][counter]);
        self.is_telling = self.blueprint.kernels().any(|kernel| self.evidence.telling.contains(&kernel));
        let reached = &self.evidence.reached;
        self.goal
            .wanted
            .retain(|(side, _, counters)| !counters.iter().any(|&counter| reached[*side][counter]));
    }

    fn followed_vars(&self, side: usize) -> Vec<VarId> {
        self.followed.iter().filter(|&&(own, _)| own == side).map(|(_, line)| line.var).collect()
    }

    pub(super) fn attempt(&mut self, recipe: &Recipe) -> Step<Attempt> {
        (self.attempts, self.stale) = (self.attempts + 1, self.stale + 1);
        let (original, mut case) = (self.sides[0], self.blueprint.case(recipe));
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
        let has_results = run.has_results();
        let mut runs = vec![run];
        let is_wanted = self.goal.is_changed || self.is_new(&runs, has_results);
        let followed = self.followed_vars(1);
        if let Some(trial) = self.trial.as_mut().filter(|_| is_wanted) {
            match trial.compare(&case, &runs[0], &followed) {
                Ruling::Same(port) if case.alone && port.channel_order != runs[0].channel_order => {
                    return Ok(Attempt::Void);
                }
                Ruling::Same(port) => runs.push(*port),
                Ruling::Void => return Ok(Attempt::Void),
                Ruling::Different(difference) => return Err(Box::new((recipe.clone(), *difference))),
            }
        }
        let Run { results, written, steps, counts, .. } = &runs[0];
        let produced = written.iter().flatten().filter(|&&is_written| is_written).count();
        let entry = Rc::new(Entry {
            recipe: recipe.clone(),
            steps: *steps,
            reach: self.counters[0].iter().filter(|&&counter| counts[counter] > 0).count(),
            produced: produced + results.sinks.iter().map(Vec::len).sum::<usize>(),
        });
        let flushed = runs.iter().enumerate().flat_map(|(side, run)| {
            run.passes
                .iter()
                .filter(|passes| passes.before_last_result >= 2.0)
                .map(move |passes| (side, passes.var))
        });
        let flushed: Vec<_> =
            flushed.filter(|line| self.is_flushing || !self.evidence.flushed.contains(line)).collect();
        if self.is_new(&runs, has_results) || !flushed.is_empty() {
            let mut expected = Expected::new(&runs[0]);
            if !expected.vary(original, &case, &[], 1) {
                return Ok(Attempt::Void);
            }
            let is_telling = expected.is_telling(&case, &runs[0].written);
            if self.is_new(&runs, is_telling) || is_telling && !flushed.is_empty() {
                self.look_deeper(&case, &runs)
                    .map_or(Ok(()), |found| Err(Box::new((recipe.clone(), found))))?;
                self.evidence.add(&case, &runs, &expected, is_telling);
                let is_longest =
                    self.evidence.flushing_case.as_ref().is_none_or(|&(steps, _)| entry.steps > steps);
                if is_telling && is_longest && !flushed.is_empty() {
                    self.evidence.flushing_case = Some((entry.steps, case.clone()));
                }
                self.evidence.flushed.extend(flushed.into_iter().filter(|_| is_telling));
                self.keep(&entry, &runs, is_telling);
                if self.trial.is_none() {
                    let reached = self.counters[0].iter().filter(|&&counter| runs[0].counts[counter] > 0);
                    let reached = reached.map(|&counter| (counter, is_telling)).collect();
                    self.findings.cases.push((case.with_steps(recipe.steps.max(entry.steps * 2)), reached));
                }
            }
        }
        // A dependence over a long distance shows only in a long run, which may reach nothing new.
        let has_new_claim = self.trial.as_ref().is_some_and(|trial| trial.has_new_claim);
        if has_new_claim && runs[0].steps > self.deepest + self.deepest / 2 {
            self.look_deeper(&case, &runs).map_or(Ok(()), |found| Err(Box::new((recipe.clone(), found))))?;
        }
        self.approach(&entry, &runs);
        if runs.len() > 1 {
            self.evidence.count(&case, &runs[0]);
        }
        let is_plausible = recipe.values.iter().all(|value| value.as_f64() >= 0.0);
        self.findings.has_run_whole |= is_plausible && !recipe.is_launched.contains(&false);
        Ok(Attempt::Finished(entry, runs))
    }

    fn failed(&mut self, recipe: &Recipe, run: Run) -> Attempt {
        if let Some(Fault { kind: FaultKind::OutOfBounds { writes: false, offset, .. }, site, .. }) =
            run.fault
            && (-Settings::STRAY_BYTES..0).contains(&offset)
        {
            self.stray_read.get_or_insert((recipe.clone(), site));
        }
        let mut has_come_further = false;
        for (is_explored, &counter) in self.explored.iter_mut().zip(&self.counters[0]) {
            let is_new = run.counts[counter] > 0 && !self.evidence.reached[0][counter];
            has_come_further |= is_new && !std::mem::replace(is_explored, true);
        }
        if has_come_further {
            self.near_misses.push(recipe.clone());
            self.findings.failure = run.fault.clone().or(self.findings.failure.take());
        }
        Attempt::Failed(Box::new(run))
    }

    fn is_new(&self, runs: &[Run], is_telling: bool) -> bool {
        let by_size = self.goal.is_changed;
        let has_new_count = |((counters, known), run): ((&Vec<usize>, &Vec<u8>), &Run)| {
            counters
                .iter()
                .zip(known)
                .any(|(&counter, known)| features(run.counts[counter], is_telling, by_size) & !known != 0)
        };
        let has_new_outcome = |(side, run): (usize, &Run)| {
            run.comparisons.iter().any(|seen| {
                let known =
                    self.target_positions.get(&(side, seen.site)).map_or(0, |&at| self.targets[at].outcomes);
                seen.outcomes << (3 * u8::from(is_telling)) & !known != 0
            })
        };
        self.pool.is_empty()
            || self.counters.iter().zip(&self.features).zip(runs).any(has_new_count)
            || by_size && runs.iter().enumerate().any(has_new_outcome)
    }

    fn keep(&mut self, entry: &Rc<Entry>, runs: &[Run], is_telling: bool) {
        for (side, (counters, run)) in self.counters.iter().zip(runs).enumerate() {
            for (&counter, known) in counters.iter().zip(&mut self.features[side]) {
                if *known == 0 && run.counts[counter] > 0 {
                    self.first_to_reach.insert((side, counter), entry.clone());
                }
                *known |= features(run.counts[counter], is_telling, self.goal.is_changed);
            }
            for &seen in &run.comparisons {
                let position = *self.target_positions.entry((side, seen.site)).or_insert_with(|| {
                    self.targets.push(Target { side, seen, entry: entry.clone(), outcomes: 0, tries: 0 });
                    self.targets.len() - 1
                });
                self.targets[position].outcomes |=
                    seen.outcomes | seen.outcomes << (3 * u8::from(is_telling));
            }
        }
        self.pool.push(entry.clone());
        self.stale = 0;
        self.measure();
    }

    fn approach(&mut self, entry: &Rc<Entry>, runs: &[Run]) {
        for (side, run) in runs.iter().enumerate() {
            for seen in &run.comparisons {
                let Some(&position) = self.target_positions.get(&(side, seen.site)) else { continue };
                let target = &mut self.targets[position];
                if seen.distance < target.seen.distance {
                    (target.seen, target.entry) = (*seen, entry.clone());
                }
            }
        }
    }

    /// Looks for races and false claims, with a share of the work.
    fn look_deeper(&mut self, case: &Case, runs: &[Run]) -> Option<Difference> {
        let (before, is_changed) = (self.spent(), self.goal.is_changed);
        let [original, port] = runs else { return None };
        let share = if is_changed { 150_000_000 } else { 4_000_000 } * self.goal.effort;
        let trial = self
            .trial
            .as_mut()
            .filter(|_| self.deep_work < share || is_changed && self.deep_work < before / 3)?;
        let race = is_changed.then(|| trial.find_race(case, [original, port])).flatten();
        let found = race.or_else(|| trial.find_false_claim(case, [original, port], is_changed));
        self.deepest = self.deepest.max(original.steps);
        self.deep_work += self.spent() - before;
        found
    }
}
