//! Compares a program with its port. Either may be OpenCL C or Vitis HLS C++.
//!
//! The check shares nothing with the rules. It compiles both sides, proves the kernels that it
//! can, finds the changed places of the others, and searches for inputs that reach them.

mod arguments;
mod blame;
mod campaign;
mod case;
mod changes;
mod claims;
mod dead;
mod dependences;
mod evidence;
mod expected;
mod explain;
mod fences;
mod hazards;
mod hints;
mod inputs;
mod intervals;
mod lapses;
mod launches;
mod layout;
mod libraries;
mod limits;
mod lowered;
mod memory;
mod narrowing;
mod networks;
mod obstacles;
mod pairing;
mod promises;
mod proof;
mod races;
mod run;
mod sample;
mod session;
mod side;
mod translate;
mod trial;
mod typical;
mod undefined;
mod unreachable;
mod unseen;
mod verdict;
mod volatile;
mod weaker;
mod weigh;
mod whole_tiles;

use std::path::PathBuf;

#[doc(hidden)]
pub use case::{Call, Case, Data, Results, Sink};
#[doc(hidden)]
pub use dependences::{Carried, Dependences, Direction};
#[doc(hidden)]
pub use expected::{Expected, Output};
pub use hints::Request;
#[doc(hidden)]
pub use layout::Layout;
#[doc(hidden)]
pub use proof::{proves, proves_within};
pub(crate) use sample::Sample;
pub use session::compare;
pub(crate) use session::compare_and_sample;
pub(crate) use side::{BEYOND_THE_READER, build_flags};
#[doc(hidden)]
pub use typical::typical_job;
pub use verdict::{Basis, Outcome, Part, Reason, Verdict};

/// The name under which a check's findings are reported.
pub const RULE: &str = "check";

#[derive(Clone, Debug)]
pub struct Options {
    /// A launch file, which adds to the generated inputs and guides them.
    pub launch: Option<PathBuf>,
    /// What generated inputs are made from.
    pub seed: u64,
    /// Multiplies the steps that the search may take.
    pub budget: u64,
    /// By how many units in the last place floating-point results may differ.
    pub ulp: u64,
    /// The port's name for each kernel or channel that has a new one.
    pub matches: Vec<(String, String)>,
    /// Whether arguments are paired by name, and not by position.
    pub matches_arguments: bool,
    /// Whether to compare what the two sides ask of the hardware. A port's own findings say that already.
    pub compares_hints: bool,
    /// Whether depths were sized for launches that take what they send. Generated inputs that leave more
    /// in a channel than the port can hold are then left out.
    pub is_sized: bool,
    /// Whether proofs and the solver are used. Without them only the same code is proved.
    pub is_symbolic: bool,
    /// The folder for the input that shows a difference.
    pub save_failure: Option<PathBuf>,
    /// Whether that may replace files which a person wrote or changed.
    pub force: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            launch: None,
            seed: 0,
            budget: 1,
            ulp: 0,
            matches: Vec::new(),
            matches_arguments: false,
            compares_hints: false,
            is_sized: false,
            is_symbolic: true,
            save_failure: None,
            force: false,
        }
    }
}
