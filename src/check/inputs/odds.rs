//! How often the search makes each choice, as one time in so many. The odds only decide how soon an input
//! is found. Choices between equals, and the shapes of random values, are made where they are used.

// Where to start from.
/// A near miss or a fresh recipe in place of an entry. Entries are mostly the better bet, unless they
/// give no results or reach too little.
pub(super) const OUTSIDE_CORPUS: u64 = 10;
pub(super) const OUTSIDE_POOR_CORPUS: u64 = 3;
/// A run of a slow port although the original shows nothing new, while code is still unreached.
pub(super) const SLOW_PORT_TOO: u64 = 16;

// What to change.
/// The loops around a condition and not its operands, which may take the wanted value only in a longer run.
pub(super) const LONGER_RUN: u64 = 5;
/// The conditions further out too, since the influences may miss the real cause.
pub(super) const OUTER_CONDITIONS: u64 = 3;
/// All counts at once. One alone is cheaper, but some sizes must grow together.
pub(super) const ALL_COUNTS: u64 = 3;
/// One field without its namesakes, which nearly always need the same value.
pub(super) const WITHOUT_NAMESAKES: u64 = 10;
/// The same contents as before, so that only the changed variable acts.
pub(super) const SAME_CONTENTS: u64 = 4;
/// Another fill of undefined memory and another schedule.
pub(super) const OTHER_SCHEDULE: u64 = 3;
/// Sharing buffers between kernels or ceasing to. Few designs need it, and in others it makes races.
pub(super) const OTHER_SHARING: u64 = 8;
/// Launching each kernel once again, after a repair has left some out or repeated them.
pub(super) const ALL_KERNELS: u64 = 4;
/// The program's constants among a buffer's elements, which tests for equality need.
pub(super) const SPECIAL_ELEMENTS: u64 = 6;
/// Any contents for a buffer that indexes are made of. They mostly fault.
pub(super) const WILD_INDEXES: u64 = 3;
/// A wider range of elements in place of some that equal the compared value, as a threshold needs.
pub(super) const WIDER_RANGE: u64 = 3;

// How to repair.
/// A global offset for a read before a buffer. Few hosts use one.
pub(super) const GLOBAL_OFFSET: u64 = 4;
/// A blind change for an index that is too large, since shrinking a divisor or a subtrahend makes it worse.
pub(super) const BLIND_INDEX: u64 = 4;
/// A blind change for a race, in place of another shape of the groups or other indexes.
pub(super) const BLIND_SEPARATION: u64 = 4;
/// Groups of twice a tile's extent, as where each half of a group has a tile of its own.
pub(super) const TWO_TILES: u64 = 4;
/// Rising elements for a buffer behind a bound that has wrapped around.
pub(super) const RISING_OFFSETS: u64 = 2;
/// Zero for a value that is shrunk by itself, as an offset may need.
pub(super) const SHRINK_TO_ZERO: u64 = 4;
/// More steps although sizes could shrink: those in buffers, which rarely decide the length, and others.
pub(super) const WAIT_FOR_DATA: u64 = 2;
pub(super) const WAIT_FOR_SIZES: u64 = 4;
/// Counts that are worked out from the rates. They are exact, but know nothing of the other needs of a kernel.
pub(super) const FITTED_RATES: u64 = 2;
/// Far too large a count for the partner of a waiting kernel. It takes a second repair to fit.
pub(super) const OVERSUPPLY: u64 = 3;
/// More launches of that partner in place of a larger count. A count is the commoner cause.
pub(super) const MORE_LAUNCHES: u64 = 4;
/// A guessed count in place of the one at which a waiting kernel stood, which is usually right.
pub(super) const GUESSED_COUNT: u64 = 5;
/// For a guessed count: any integer and not only a loop bound, and any variable at all.
pub(super) const ANY_INTEGER: u64 = 3;
pub(super) const ANY_VARIABLE: u64 = 8;
