//! Finds the least hardware with which the port of a kernel keeps up with its original.
//!
//! Each step doubles one of a kernel's [`Widths`]: the one that saves most for the operators that it adds.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{Choice, Demand, Weighing};
use crate::cpp::{Draft, Package};
use crate::estimate::{KernelEstimate, Settings};
use crate::rules::engine::{Rewrites, Widths};
use crate::rules::loops::{CLAIMS, CLAMPED_INDEXES, PROMISED_CLAIMS, overlaps_loops};
use crate::rules::{Options, memory};
use crate::sema::FunctionId;

/// A port that needs no more than this many times the original's cycles has kept its speed.
const GOAL: f64 = 1.25;
/// A step that falls short of the goal must leave no more than this share of the cycles.
const MOST_LEFT: f64 = 0.9;
/// The same for all the steps of a kernel together.
const MOST_LEFT_IN_ALL: f64 = 2.0 / 3.0;
/// No kernel is widened beyond this many operators. With two or three DSP blocks each, they fill a U250.
const MOST_OPERATORS: u64 = 4096;

/// The share of its cycles that a kernel which is fast enough is asked to save for one that is not.
const MOST_MADE_UP: f64 = 0.5;

/// By the names of the original's kernels.
type Searches<'a> = BTreeMap<&'a str, Search>;

/// A kernel on its way to its goal.
#[derive(Clone)]
struct Search {
    goal: u64,
    has_groups: bool,
    widths: Widths,
    demand: Demand,
    /// Which of [`STEPS`] it tries next. It is over when none is left.
    reach: usize,
}

/// What a step adds to the widths. The longer steps are tried where no short one helps.
const STEPS: [&[[u32; 3]]; 2] = [&[[1, 0, 0], [0, 1, 0], [0, 0, 1]], &[[1, 1, 0], [2, 2, 0]]];

impl<'a> Weighing<'a> {
    /// `options` with widths for the kernels that are slow in `narrow`, if that makes any of them faster.
    pub(super) fn widened(&self, options: &Options, narrow: &Choice) -> Option<Options> {
        let (start, given) = (self.searches(options, &narrow.package)?, &options.tuning.declined);
        // Bursts, claims and plain indexes that made no difference may do so now. If that is not enough, any rule may.
        let mut weighed = narrow.tuning.declined.clone();
        weighed.retain(|it| {
            given.contains(it)
                || ![memory::RULE.name, CLAIMS.name, PROMISED_CLAIMS.name, CLAMPED_INDEXES.name]
                    .contains(&it.1)
        });
        let (mut best, mut chosen) = (start.clone(), options.clone());
        for declined in [&weighed].into_iter().chain((weighed != *given).then_some(given)) {
            let mut searches = start.clone();
            searches.retain(|kernel, it| best[kernel].demand.cycles > it.goal);
            let mut trial = options.clone();
            trial.tuning.declined.clone_from(declined);
            self.search(&mut searches, &trial);
            searches.retain(|kernel, it| {
                let most = it.goal.max((start[kernel].demand.cycles as f64 * MOST_LEFT_IN_ALL) as u64);
                it.demand.cycles <= most && it.demand.cycles < best[kernel].demand.cycles
            });
            for (kernel, search) in searches {
                self.adopt(&mut chosen, kernel, search.widths, declined);
                best.insert(kernel, search);
            }
        }
        let mut trial = chosen.clone();
        for (kernel, search) in best.iter().filter(|(it, _)| !chosen.tuning.widths.contains_key(**it)) {
            self.adopt(&mut trial, kernel, search.widths, &weighed);
        }
        for (kernel, search) in self.make_up(&best, &narrow.package, &trial).unwrap_or_default() {
            self.adopt(&mut chosen, kernel, search.widths, &trial.tuning.declined);
        }
        (!chosen.tuning.widths.is_empty()).then_some(chosen)
    }

    /// Gives a kernel its widths, and declines for it what was `declined` where they were found.
    fn adopt(&self, options: &mut Options, kernel: &str, widths: Widths, declined: &Rewrites) {
        let is_own = |it: &(String, _)| self.owner(&it.0) == kernel;
        options.tuning.declined.retain(|it| !is_own(it));
        options.tuning.declined.extend(declined.iter().filter(|it| is_own(it)).cloned());
        options.tuning.widths.insert(kernel.into(), widths);
    }

    /// Where kernels run in turn and one stays slow, the wider forms of the others that win its loss back, if any do.
    fn make_up(&self, best: &Searches<'a>, narrow: &Package, options: &Options) -> Option<Searches<'a>> {
        let original = self.original;
        let mut able = best.clone();
        able.retain(|_, it| it.demand.cycles <= it.goal);
        (!able.is_empty() && able.len() < original.kernels().count() && original.channels().next().is_none())
            .then_some(())?;
        let (demand_of, mut loss) = (self.demands_in(narrow)?, 0.0);
        for (id, kernel) in original.kernels() {
            let (cycles, goal) = match best.get(&kernel.name[..]) {
                Some(search) => (search.demand.cycles, search.goal),
                None => (demand_of(&kernel.name).cycles, self.goal(id)?),
            };
            loss += cycles as f64 - goal as f64;
        }
        let cycles = |all: &Searches| all.values().map(|it| it.demand.cycles as f64).sum::<f64>();
        let before = cycles(&able);
        (loss > 0.0 && loss <= before * MOST_MADE_UP).then_some(())?;
        // The slowest first, since one kernel may be enough.
        let mut order = Vec::from_iter(able.iter().map(|(&kernel, it)| (it.demand.cycles, kernel)));
        order.sort_by_key(|&it| std::cmp::Reverse(it));
        for (own, kernel) in order {
            let left = loss - (before - cycles(&able));
            if left > 0.0 {
                let goal = (own as f64 - left).max(own as f64 * (1.0 - MOST_MADE_UP)) as u64;
                let mut one = Searches::from([(kernel, Search { goal, reach: 0, ..able[kernel].clone() })]);
                self.search(&mut one, options);
                able.extend(one);
            }
        }
        (before - cycles(&able) >= loss).then_some(())?;
        able.retain(|kernel, it| it.widths != best[kernel].widths);
        Some(able)
    }

    /// Takes steps for all kernels at once, until each has reached its goal or no step helps.
    fn search(&self, searches: &mut Searches<'a>, options: &Options) {
        while let Some(reach) = searches.values().map(|it| it.reach).min().filter(|&it| it < STEPS.len()) {
            let try_step = |&[memory_lanes, other_lanes, groups]: &[u32; 3]| {
                let wider = |it: Widths| Widths {
                    memory_lanes: it.memory_lanes + memory_lanes,
                    other_lanes: it.other_lanes + other_lanes,
                    groups: it.groups + groups,
                };
                let open =
                    searches.iter().filter(|(_, it)| it.reach == reach && (it.has_groups || groups == 0));
                let wider = open.map(|(&kernel, it)| (kernel.to_owned(), wider(it.widths)));
                let mut trial = options.clone();
                trial.tuning.widths = wider.filter(|(_, it)| it.factor() <= options.widen_limit).collect();
                let draft = (!trial.tuning.widths.is_empty()).then(|| self.porter.draft(&trial).ok())??;
                Some((self.widened_demands(&trial, &draft), draft, trial.tuning.widths))
            };
            let tried: Vec<_> = STEPS[reach].par_iter().filter_map(try_step).collect();
            let mut candidates = BTreeMap::<&str, Vec<_>>::new();
            for (demands, draft, widths) in tried {
                self.porter.keep(draft);
                for (kernel, demand) in demands {
                    candidates.entry(kernel).or_default().push((widths[kernel], demand));
                }
            }
            for (kernel, search) in searches.iter_mut().filter(|(_, it)| it.reach == reach) {
                search.advance(candidates.remove(kernel).unwrap_or_default());
            }
        }
    }

    /// One for each kernel that could be widened.
    fn searches(&self, options: &Options, narrow: &Package) -> Option<Searches<'a>> {
        let original = self.original;
        let has_groups = |id| !original.kernel_shape(id).is_single_work_item;
        let all = Vec::from_iter(
            original.kernels().filter(|&(id, _)| has_groups(id) || overlaps_loops(original, id)),
        );
        (!all.is_empty() && !options.literal && options.widen_limit > 1).then_some(())?;
        let demand_of = self.demands_in(narrow)?;
        let search = |(id, kernel): (_, &'a crate::sema::Function)| {
            let (goal, demand) = (self.goal(id)?, demand_of(&kernel.name));
            let search =
                Search { goal, has_groups: has_groups(id), widths: Widths::default(), demand, reach: 0 };
            Some((&kernel.name[..], search))
        };
        all.into_iter().map(search).collect()
    }

    /// The most cycles with which the port of a kernel has kept its speed.
    fn goal(&self, kernel: FunctionId) -> Option<u64> {
        let (runnable, settings) = (self.original.runnable().ok()?, Settings::new(self.original.dialect));
        Some((KernelEstimate::of(runnable, kernel, &settings, self.sizes()?).cycles as f64 * GOAL) as u64)
    }

    /// What each kernel that has widths in `options` takes with them, if it stays within the budgets.
    fn widened_demands(&self, options: &Options, draft: &Draft) -> Vec<(&'a str, Demand)> {
        let Some(demand_of) = self.demands_in(&draft.package) else { return Vec::new() };
        let demand = |name: &String| {
            let (kernel, demand) = (self.owner(name), demand_of(name));
            let is_small = |limit: u64| demand.on_chip_bytes <= limit.saturating_add(options.on_chip_budget);
            let fits = is_small(0) || is_small(self.literal(kernel)?.on_chip_bytes);
            (fits && demand.operators <= MOST_OPERATORS).then_some((kernel, demand))
        };
        options.tuning.widths.keys().filter_map(demand).collect()
    }
}

impl Search {
    fn advance(&mut self, candidates: Vec<(Widths, Demand)>) {
        let most = self.goal.max((self.demand.cycles as f64 * MOST_LEFT) as u64);
        // Cycles below the goal are worth nothing.
        let price = |it: &Demand| {
            let cost = it.cycles.max(self.goal) as f64 * (it.operators as f64 + 1.0).powf(0.25);
            (it.cycles > self.goal, cost as u64, it.on_chip_bytes)
        };
        let best = candidates.into_iter().filter(|(_, it)| it.cycles <= most).min_by_key(|(_, it)| price(it));
        (self.widths, self.demand) = best.unwrap_or((self.widths, self.demand));
        self.reach = match best {
            Some(_) if self.demand.cycles <= self.goal => STEPS.len(),
            Some(_) => 0,
            None => self.reach + 1,
        };
    }
}
