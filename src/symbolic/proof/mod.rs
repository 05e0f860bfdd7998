//! Proves that a port does what its original does, on every input on which that is defined.
//!
//! The original runs first and leaves a [`summary`]: its events and its loops, in order, with each loop run
//! once from an unknown state. The port then [`follow`]s that. Each of its events must be the original's
//! next, with the same arguments and the same shared memory, and gets the same answer. Each of its loops
//! must be the original's next, with its variables tied to the original's by [`relations`] that are
//! guessed and then shown to last. So the two make the same events for ever or end alike, whatever the
//! other kernels and work-items do.

mod cells;
mod counters;
mod follow;
mod goals;
mod idle;
mod line_buffers;
mod line_layout;
mod relations;
mod reshape;
mod summary;
mod tiles;
mod work_items;

use rustc_hash::FxHashMap;
pub use work_items::has_masks;

use super::machine::{Launch, Machine, Routine};
use super::term::Terms;
use super::twins::Twins;
use super::{NEW_CLAIM, Pair, Step, Stop, Subject, TOO_LARGE, stop};
use crate::sema::Builtin;

/// How often a kernel is run before its guesses must have settled.
const MOST_PASSES: usize = 12;
/// `CLK_CHANNEL_MEM_FENCE`.
const CHANNEL_FENCE: i64 = 4;

pub struct Proof {
    /// The static variables that it takes for the same, as positions in the two modules.
    pub statics: Vec<[usize; 2]>,
}

/// A guess at how the iterations of the port's loops go with those of the original's. Any guess is sound.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    InStep,
    /// One stands for several: see [`tiles`].
    Tiled,
    /// A loop with barriers may take one more, in which all work-items find that they have left it.
    Masked,
    /// They run in step once those of one side are fused or flattened: see [`reshape`].
    Reshaped,
}

/// Takes its work from `allowance`.
pub fn prove(pair: &Pair, pace: Pace, allowance: &mut u64) -> Step<Proof> {
    let mut terms = Terms::new(*allowance);
    let outcome = attempt(&mut terms, pair, pace);
    *allowance = terms.allowance();
    if terms.is_exhausted() { stop(TOO_LARGE) } else { outcome }
}

fn attempt(terms: &mut Terms, pair: &Pair, pace: Pace) -> Step<Proof> {
    let (is_tiled, is_reshaped) = (pace == Pace::Tiled, pace == Pace::Reshaped);
    let mut launch = Launch::any(terms, pair, work_items::is_flat(pair));
    let both = Routine::of(terms, &mut launch, pair)?;
    (launch.orders_accesses, launch.reports_private_accesses) =
        (orders_accesses(pair.original), pair.has_claims);
    let [original, port] = if is_reshaped { reshape::alike(terms, &launch, both)? } else { both };
    let buffers = if pair.added.is_empty() && !is_reshaped {
        line_layout::line_buffers(terms, [&original, &port])
    } else {
        Vec::new()
    };
    for claim in &pair.distances {
        let mut lines = buffers.iter().flat_map(|buffer| &buffer.lines);
        match lines.find(|line| line.is_about(&port, claim) && line.depth >= claim.least) {
            Some(line) => launch.watched.push(line.array.region),
            None => return stop(NEW_CLAIM),
        }
    }
    let tiles = if is_tiled { tiles::sizes([&original, &port]) } else { FxHashMap::default() };
    if is_tiled && tiles.is_empty() {
        return stop("none of its loops goes by tiles");
    }
    let summary =
        summary::summarise(terms, &original, &launch, &tiles, is_reshaped).map_err(Stop::without_site)?;
    let mut guesses = relations::Guesses::default();
    let mut twins = pair.original.design.is_cpp().then(|| Twins::new(terms));
    for _ in 0..MOST_PASSES {
        let mut machine = Machine::new(terms, &port, &launch);
        (machine.is_tiled, machine.twins) = (is_tiled, twins.as_mut());
        let mut follower = follow::Follower::new(pair, pace, &summary, &buffers, guesses);
        let outcome = machine.run_kernel(&mut follower).map(|()| follower.finish_block(&mut machine));
        let goals = follower.goals;
        guesses = follower.guesses;
        if guesses.settle() {
            outcome?;
            goals.discharge(terms)?;
            let partner = |&(region, own): &(u32, usize)| {
                port.statics.iter().find(|its| its.0 == region).map(|&(_, its)| [own, its])
            };
            return Ok(Proof { statics: original.statics.iter().filter_map(partner).collect() });
        }
    }
    stop("no relation between the variables of two loops was found")
}

/// Whether the kernel shows that others watch its memory while it runs.
fn orders_accesses(Subject { design, kernel, .. }: Subject) -> bool {
    design.reachable_exprs(kernel.function).any(|expr| match design.as_builtin(expr) {
        Some((Builtin::Fence, flags)) => design.constant_integer(flags[0]) != Some(CHANNEL_FENCE),
        _ => design.is_volatile(expr),
    })
}
