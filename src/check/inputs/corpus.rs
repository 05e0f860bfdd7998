//! The recipes that are worth changing further. All this only steers the search, and is no evidence.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::recipe::Recipe;
use crate::check::run::Run;
use crate::interp::Comparison;
use crate::ir::Site;

/// A count is new when it first reaches each of these: more than once, a few times, and past 4, 8 and 16 bits.
const COUNT_CLASSES: [u64; 5] = [2, 4, 17, 257, 65_537];

/// A recipe that the original finishes.
pub(super) struct Entry {
    pub recipe: Recipe,
    pub steps: u64,
    /// How many counters it reached, and how many bytes it produced.
    pub reach: usize,
    pub produced: usize,
}

/// A comparison, and the entry that came nearest to giving it another outcome.
pub(super) struct Target {
    pub side: usize,
    pub seen: Comparison,
    pub entry: Rc<Entry>,
    /// Those in any kept run, and those in productive ones.
    pub outcomes: u8,
    pub productive_outcomes: u8,
    pub tries: u64,
}

#[derive(Default)]
pub(super) struct Corpus {
    pub entries: Vec<Rc<Entry>>,
    /// Recipes that failed, but came further than any before.
    pub near_misses: Vec<Recipe>,
    pub targets: Vec<Target>,
    /// For each side that steers, the counters of the network.
    pub counters: Vec<Vec<usize>>,
    first_to_reach: FxHashMap<(usize, usize), Rc<Entry>>,
    /// Whether a larger count or another outcome of a comparison is new too, and not only a statement.
    is_thorough: bool,
    /// For each of `counters`, the features that kept runs had.
    features: Vec<Vec<u8>>,
    /// For each of the original's, whether a near miss has reached it.
    missed: Vec<bool>,
    target_positions: FxHashMap<(usize, Site), usize>,
}

impl Corpus {
    pub fn new(counters: Vec<Vec<usize>>, is_thorough: bool) -> Self {
        let features = counters.iter().map(|counters| vec![0; counters.len()]).collect();
        Self { features, missed: vec![false; counters[0].len()], counters, is_thorough, ..Self::default() }
    }

    /// One bit each for: the counter was reached, in a productive run, and so many times.
    fn features(&self, count: u64, is_productive: bool) -> u8 {
        let is_in_class = |&&least: &&u64| self.is_thorough && is_productive && count >= least;
        let classes = COUNT_CLASSES.iter().take_while(is_in_class).count();
        if count == 0 { 0 } else { 1 | u8::from(is_productive) << 1 | ((1 << classes) - 1) << 2 }
    }

    pub fn is_new(&self, runs: &[Run], is_productive: bool) -> bool {
        let has_new_count = |((counters, known), run): ((&Vec<usize>, &Vec<u8>), &Run)| {
            let mut counters = counters.iter().zip(known);
            counters.any(|(&counter, known)| self.features(run.counts[counter], is_productive) & !known != 0)
        };
        let has_new_outcome = |(side, run): (usize, &Run)| {
            run.comparisons.iter().any(|seen| {
                let target = self.target_positions.get(&(side, seen.site)).map(|&at| &self.targets[at]);
                let known =
                    target.map_or(0, |it| if is_productive { it.productive_outcomes } else { it.outcomes });
                seen.outcomes & !known != 0
            })
        };
        self.entries.is_empty()
            || self.counters.iter().zip(&self.features).zip(runs).any(has_new_count)
            || self.is_thorough && runs.iter().enumerate().any(has_new_outcome)
    }

    pub fn entry(&self, recipe: &Recipe, original: &Run) -> Rc<Entry> {
        let written = original.written.iter().flatten().filter(|&&is_written| is_written).count();
        Rc::new(Entry {
            recipe: recipe.clone(),
            steps: original.steps,
            reach: self.reached_by(original).count(),
            produced: written + original.results.sinks.iter().map(Vec::len).sum::<usize>(),
        })
    }

    /// The network's counters that a run of the original reached.
    pub fn reached_by(&self, original: &Run) -> impl Iterator<Item = usize> {
        self.counters[0].iter().copied().filter(|&counter| original.counts[counter] > 0)
    }

    pub fn keep(&mut self, entry: &Rc<Entry>, runs: &[Run], is_productive: bool) {
        for (side, run) in runs.iter().enumerate().take(self.counters.len()) {
            for (position, &counter) in self.counters[side].iter().enumerate() {
                let features = self.features(run.counts[counter], is_productive);
                self.features[side][position] |= features;
                if features != 0 {
                    self.first_to_reach.entry((side, counter)).or_insert_with(|| entry.clone());
                }
            }
            for &seen in &run.comparisons {
                let position = *self.target_positions.entry((side, seen.site)).or_insert(self.targets.len());
                if position == self.targets.len() {
                    let entry = entry.clone();
                    self.targets.push(Target {
                        side,
                        seen,
                        entry,
                        outcomes: 0,
                        productive_outcomes: 0,
                        tries: 0,
                    });
                }
                self.targets[position].outcomes |= seen.outcomes;
                self.targets[position].productive_outcomes |= if is_productive { seen.outcomes } else { 0 };
            }
        }
        self.entries.push(entry.clone());
    }

    /// Keeps a failed recipe, and says so, if it reached a counter that no other has.
    pub fn keep_near_miss(&mut self, recipe: &Recipe, original: &Run, reached: &[bool]) -> bool {
        let mut has_come_further = false;
        for (is_missed, &counter) in self.missed.iter_mut().zip(&self.counters[0]) {
            let is_new = original.counts[counter] > 0 && !reached[counter];
            has_come_further |= is_new && !std::mem::replace(is_missed, true);
        }
        self.near_misses.extend(has_come_further.then(|| recipe.clone()));
        has_come_further
    }

    /// Makes `entry` that of each target whose operands it brought closer together.
    pub fn approach(&mut self, entry: &Rc<Entry>, runs: &[Run]) {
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

    pub fn first_to_reach(&self, side: usize, counters: &[usize]) -> Option<Rc<Entry>> {
        counters.iter().find_map(|&counter| self.first_to_reach.get(&(side, counter))).cloned()
    }

    /// The entry that reaches most, and of those a cheap one with results.
    pub fn best(&self) -> Option<Rc<Entry>> {
        self.entries
            .iter()
            .max_by_key(|entry| (entry.produced > 0, entry.reach, u64::MAX - entry.steps))
            .cloned()
    }

    /// The cheapest entry with results.
    pub fn shortest(&self) -> Option<Rc<Entry>> {
        self.entries.iter().filter(|entry| entry.produced > 0).min_by_key(|entry| entry.steps).cloned()
    }
}
