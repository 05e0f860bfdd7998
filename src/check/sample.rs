//! One of the compared cases, kept whole so that a test bench can run the port on it.

use super::pairing::Pairing;
use super::run::Run;
use super::{Case, Expected};
use crate::ir::Module;

/// A case with more bytes is too large to keep in a repository.
const MOST_BYTES: usize = 1 << 20;
/// A longer run costs too much to make again.
const MOST_STEPS: u64 = 1_000_000;

pub(crate) struct Sample {
    /// For the port: plain bytes, with each buffer at its final size.
    pub case: Case,
    /// The port's, which the case's numbers of kernels and channels refer to.
    pub module: Module,
    /// What the original gives.
    pub expected: Expected,
}

/// How well a case that the original has finished as `run` would serve: the longest that is not too large.
/// None if a compiled port could not run it.
pub(super) fn rank(case: &Case, run: &Run) -> Option<(bool, u64)> {
    let is_plain = !case.alone && !case.settings.allows_stray_reads && run.results.calls.is_empty();
    let bytes: usize = run.results.buffers.iter().map(Vec::len).sum();
    let is_small = bytes < MOST_BYTES && run.steps < MOST_STEPS;
    let rank = if is_small { run.steps } else { u64::MAX - run.steps - bytes as u64 };
    (is_plain && run.is_settled).then_some((is_small, rank))
}

/// The port's form of `case` as plain bytes, and what the original makes of it.
pub(super) fn fixed(pairing: &Pairing, case: &Case) -> Option<(Case, Expected)> {
    let original = pairing.original;
    let first = original.run(case);
    // The port may read further than the original.
    let port = pairing.port.run(&pairing.translate(case)?.with_steps(first.steps * 64 + MOST_STEPS));
    let case = first.fix(case, &original.module, &port.results.buffers);
    let run = Some(original.run(&case)).filter(|run| run.fault.is_none())?;
    let mut expected = Expected::new(&run);
    expected.vary(original, &case, &[], if run.steps < MOST_STEPS { 4 } else { 1 }).then_some(())?;
    Some((pairing.translate(&case)?, expected))
}
