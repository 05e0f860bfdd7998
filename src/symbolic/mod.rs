//! Runs kernels on unknown inputs: to prove that two agree on all of them, or to solve for one on which
//! they do not.
//!
//! A [`machine`] turns bytecode into [`term`]s. Where two terms differ, the [`solver`] decides.

mod machine;
mod meaning;
mod proof;
mod search;
mod solver;
mod term;
mod twins;

pub use proof::{Pace, has_masks, prove};
pub use search::{Limits, Piece, Solution, Unrolled};

use crate::arena::Arena;
use crate::dialect::Design;
use crate::dialect::signature::WorkSize;
use crate::ir::{ChannelId, FenceFlags, Kernel, Module, Site};
use crate::sema::{StmtId, VarId};

/// One of the two kernels. Its module is lowered with [`crate::ir::Probes::for_proof`].
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub design: &'a Design,
    pub module: &'a Module,
    pub kernel: &'a Kernel,
}

/// A kernel and its port, and how a host's launch of the one becomes a launch of the other.
pub struct Pair<'a> {
    pub original: Subject<'a>,
    pub port: Subject<'a>,
    /// For each parameter of the port, the position of the original's.
    pub order: &'a [usize],
    /// What the port's further parameters stand for, if it runs a whole NDRange as one task.
    pub added: &'a [WorkSize],
    /// The port's channel for one of the original's.
    pub channels: &'a Arena<ChannelId, Option<ChannelId>>,
    /// What the port must keep of the original's fences.
    pub fences: FenceFlags,
    /// Whether the port makes claims about dependences, so that it must also use its private arrays as the
    /// original does.
    pub has_claims: bool,
    /// The claims that the port adds, which the proof must show.
    pub distances: Vec<DistanceClaim>,
    /// For each parameter of the original, the most bytes that a host may give it if it is `local`.
    pub local_bytes: Vec<Option<u64>>,
}

/// That two iterations of a loop which touch the same element of an array are at least so far apart.
#[derive(Clone, Copy)]
pub struct DistanceClaim {
    pub stmt: StmtId,
    pub array: VarId,
    pub least: u64,
}

/// Why symbolic execution went no further.
#[derive(Clone, Copy, Debug)]
pub struct Stop {
    pub cause: &'static str,
    /// A place in the port, if it was the port that ran.
    pub site: Option<Site>,
}

impl Stop {
    /// For one that the original caused.
    fn without_site(self) -> Self {
        Self { site: None, ..self }
    }
}

type Step<T = ()> = Result<T, Stop>;

fn stop<T>(cause: &'static str) -> Step<T> {
    Err(Stop { cause, site: None })
}

pub const NEW_CLAIM: &str = "it makes a new claim about dependences";
pub const HAS_PROCESSES: &str = "it has dataflow processes";
pub const OTHER_EVENTS: &str = "its loops, channel calls or barriers are not the original's";
const TOO_LARGE: &str = "it is too large";
