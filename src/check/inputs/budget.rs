//! How much work each part of a search may take. Work is counted in steps of the interpreter, which runs
//! some hundreds of millions a second, so a verdict does not depend on the machine.

const MILLION: u64 = 1_000_000;

/// One whole check: a few seconds. Most of it is for the few long runs that nothing shorter can replace.
pub(in crate::check) const CHECK_STEPS: u64 = 4_000 * MILLION;
/// A search that starts again to avoid races, which may be in vain.
pub(in crate::check) const RESTART_STEPS: u64 = 500 * MILLION;
/// A first try. It is enough for most kernels, and cheap if the input makes a loop endless.
pub(super) const FIRST_STEPS: u64 = 200_000;
/// The longest run that is reached from a short one at once. A leap that shows nothing costs only this.
pub(super) const LEAP_STEPS: u64 = 4 * MILLION;
/// Below this, a run that was cut short may get more steps even though smaller sizes would do too.
pub(super) const CHEAP_STEPS: u64 = 2 * MILLION;
/// A run this long that no input can shorten gets one more try, which ends the search if it fails.
pub(super) const FIXED_LENGTH_STEPS: u64 = 100 * MILLION;
/// All the runs of a sweep, and one of them.
pub(super) const SWEEP_STEPS: u64 = 100 * MILLION;
pub(super) const SWEEP_RUN_STEPS: u64 = 20 * MILLION;
/// Making the port's narrow values overflow: enough to count to the 2^24 of a `float` in a short loop.
pub(super) const OVERFLOW_STEPS: u64 = 2_000 * MILLION;
/// The same for one value whose overflow the verdict does not need.
pub(super) const GUESS_STEPS: u64 = 60 * MILLION;
/// The runs at the bounds that have changed: in a port with a few edits, and in one that is rewritten.
pub(super) const EDGE_STEPS: u64 = 400 * MILLION;
pub(super) const REWRITE_EDGE_STEPS: u64 = 20 * MILLION;
/// Shrinking only makes the report plainer, so it must not be felt.
pub(super) const SHRINK_STEPS: u64 = 15 * MILLION;
/// Looking for races and false claims: in changed code, and in proved code, where they are only warnings.
pub(super) const HAZARD_STEPS: u64 = 150 * MILLION;
pub(super) const PROVED_HAZARD_STEPS: u64 = 4 * MILLION;
/// Looking for overflows and bad subscripts in runs that reach nothing new: the nth gets one n²th of this.
pub(super) const LAPSE_STEPS: u64 = 4 * MILLION;
/// Testing a new claim on short runs that reach nothing new.
pub(super) const CLAIM_STEPS: u64 = 20 * MILLION;

/// Solving for the inputs of one network, in the solver's own unit. A whole check may take twice that.
pub(super) const SOLVER_WORK: u64 = 3 * MILLION;
/// A run on an input that was solved for.
pub(super) const SOLVED_STEPS: u64 = 8 * MILLION;
/// Iterations in which a 16-bit counter that counts every other one wraps, and bytes add up to over 24 bits.
pub(super) const STRETCHED_SIZE: i128 = 140_000;

/// Repairs of a recipe: the first ones and those of a network, which has counts to fit, get more.
pub(super) const REPAIRS: usize = 2;
pub(super) const NETWORK_REPAIRS: usize = 6;
/// Attempts before the long runs, which start from the best that these have found.
pub(super) const OPENING_ATTEMPTS: u64 = 60;

/// What a search still lacks, the most urgent first.
#[derive(Clone, Copy)]
pub(super) enum Need {
    /// Results, or half of the statements. Without them the check has not executed the design.
    Execution,
    /// A changed place. Without it there is no verdict.
    ChangedPlace,
    /// Any finished run, of a network that has no outputs.
    FirstRun,
    /// A few different inputs, which even a slow kernel gets.
    Variety,
    /// Nothing but the chance to find a difference: in a whole network, and in a kernel that runs alone.
    Confidence,
    ConfidenceAlone,
    /// In proved code, coverage for the report: below nine tenths, below all, and at all.
    MostCoverage,
    FullCoverage,
    Nothing,
}

impl Need {
    /// The work that it is worth, and the attempts in a row that may show nothing new.
    pub fn limits(self) -> (u64, u64) {
        match self {
            Need::Execution => (2_000 * MILLION, 1_000),
            Need::ChangedPlace => (1_000 * MILLION, 1_500),
            Need::FirstRun => (200 * MILLION, 60),
            Need::Variety => (600 * MILLION, 500),
            Need::Confidence => (150 * MILLION, 500),
            Need::ConfidenceAlone => (5 * MILLION, 20),
            Need::MostCoverage => (60 * MILLION, 300),
            Need::FullCoverage => (5 * MILLION, 40),
            Need::Nothing => (2 * MILLION, 2),
        }
    }
}

/// The attempts that make for variety.
pub(super) const FEW_ATTEMPTS: u64 = 6;
/// After so many attempts, length is not what is missing, and the work is capped.
pub(super) const MANY_ATTEMPTS: u64 = 300;
pub(super) const STEPS_AFTER_MANY: u64 = 400 * MILLION;
