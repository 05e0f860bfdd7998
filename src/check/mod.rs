//! Compares a program with its port.

mod verdict;

use std::path::PathBuf;

pub use verdict::{Outcome, Reason, Verdict};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A launch file to use in place of generated inputs.
    pub launch: Option<PathBuf>,
    /// What generated inputs are made from.
    pub seed: u64,
}
