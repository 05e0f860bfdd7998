//! Runs a group whose work-items give way to each other in loops, as Intel's do around channel calls.
//!
//! Of those that have given way, the ones that stand earliest in the code go on first, in the order of
//! their IDs. So a work-item that leaves a loop early waits there for the others.

use std::collections::{BTreeMap, VecDeque};

use super::instance::Instance;
use super::{Device, Pause};

/// The state of one round, which ends when all work-items are at a barrier or done.
#[derive(Default)]
pub(super) struct Interleaving {
    /// The turns of the work-items that have given way, by the instruction that they go on with.
    waiting: BTreeMap<usize, Vec<usize>>,
    /// The turns that come next, each with its instruction. None until all have had a first turn.
    released: Option<VecDeque<(usize, usize)>>,
    /// Whether any work-item has come to the end of the round.
    has_arrival: bool,
}

impl Interleaving {
    fn release(&mut self) -> Option<(usize, usize)> {
        let released = self.released.get_or_insert_default();
        if released.is_empty() {
            let (next, mut turns) = self.waiting.pop_first()?;
            turns.sort();
            released.extend(turns.into_iter().map(|turn| (turn, next)));
        }
        released.pop_front()
    }
}

impl Instance<'_> {
    pub(super) fn resume_interleaved(&mut self, device: &mut Device, fuel: &mut i64) -> Pause {
        loop {
            if let Err(pause) = self.take_turn(device, fuel) {
                return pause;
            }
        }
    }

    fn take_turn(&mut self, device: &mut Device, fuel: &mut i64) -> Result<(), Pause> {
        match self.execute(device, fuel) {
            Pause::Yield => self.interleaving.waiting.entry(self.next).or_default().push(self.turn),
            Pause::Done => self.arrive(None)?,
            Pause::Barrier(flags) => self.arrive(Some((self.next, flags)))?,
            other => return Err(other),
        }
        if self.interleaving.released.is_some() || self.is_last_turn() {
            if let Some((turn, next)) = self.interleaving.release() {
                self.turn = turn;
                self.begin_turn_at(next);
                return Ok(());
            }
            self.interleaving = Interleaving::default();
            self.turn = self.frame_count() - 1;
        }
        self.pass_turn(device)
    }

    fn arrive(&mut self, end: super::turns::RoundEnd) -> Result<(), Pause> {
        let is_first = !std::mem::replace(&mut self.interleaving.has_arrival, true);
        self.end_round(end, is_first)
    }
}
