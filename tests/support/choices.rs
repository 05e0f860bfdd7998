//! Lets a generator of programs draw its choices from proptest, so that a failing program shrinks.

#![allow(dead_code, reason = "each test binary uses its own part")]

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// A list of numbers to choose by. Shrinking moves each towards 0, which is the first or plainest choice.
pub struct Choices(std::vec::IntoIter<u16>);

impl Choices {
    pub fn below(&mut self, count: u64) -> u64 {
        (u64::from(self.0.next().unwrap_or(0)) * count) >> 16
    }

    pub fn between(&mut self, low: u64, high: u64) -> u64 {
        low + self.below(high - low + 1)
    }

    pub fn one_in(&mut self, count: u64) -> bool {
        self.below(count) == count - 1
    }

    pub fn pick<'a, T>(&mut self, all: &'a [T]) -> &'a T {
        &all[self.below(all.len() as u64) as usize]
    }

    pub fn shuffle<T>(&mut self, all: &mut [T]) {
        for at in 0..all.len() {
            all.swap(at, at + self.below((all.len() - at) as u64) as usize);
        }
    }
}

/// The programs that `generate` writes.
pub fn programs(generate: impl Fn(Choices) -> String) -> impl Strategy<Value = String> {
    prop::collection::vec(any::<u16>(), 400).prop_map(move |all| generate(Choices(all.into_iter())))
}

/// The same `cases` in every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
