//! The requests of `hls::burst_maxi` ports, held to the protocol that AMD's model enforces.
//!
//! That model runs the processes of a region one after another, so it never holds the requests of one against those
//! of another. Whether two processes may share a buffer shows in the results, under the extreme schedules.

use std::collections::VecDeque;
use std::ops::Range;

use super::FaultKind;
use crate::sema::BurstCall;

/// What is open on one port. Ranges count elements, and a stray read starts below zero.
#[derive(Default)]
pub(super) struct Bursts {
    /// Each with the next element to be read or written.
    reads: VecDeque<(Range<i64>, i64)>,
    writes: VecDeque<(Range<i64>, i64)>,
    /// The writes that are complete, and that have had no response yet.
    written: VecDeque<Range<i64>>,
}

fn misuse(what: &str) -> FaultKind {
    FaultKind::Violation(format!("`hls::burst_maxi` {what}"))
}

impl Bursts {
    /// Gives the element that a `read` or `write` accesses.
    pub fn call(&mut self, call: BurstCall, offset: u64, length: u64) -> Result<u64, FaultKind> {
        let offset = offset as i64;
        let wanted = offset..offset.saturating_add_unsigned(length);
        let overlaps = |other: &Range<i64>| other.start < wanted.end && wanted.start < other.end;
        let any_overlaps = |open: &VecDeque<(Range<i64>, i64)>| open.iter().any(|(range, _)| overlaps(range));
        match call {
            BurstCall::ReadRequest | BurstCall::WriteRequest if length == 0 => {
                Err(misuse("requests no elements"))
            }
            BurstCall::ReadRequest if any_overlaps(&self.writes) || self.written.iter().any(overlaps) => {
                Err(misuse("requests a read that overlaps a write with no response yet"))
            }
            BurstCall::WriteRequest if any_overlaps(&self.reads) => {
                Err(misuse("requests a write that overlaps an unfinished read"))
            }
            BurstCall::ReadRequest | BurstCall::WriteRequest => {
                if call == BurstCall::ReadRequest { &mut self.reads } else { &mut self.writes }
                    .push_back((wanted, offset));
                Ok(0)
            }
            BurstCall::Read => {
                Ok(advance(&mut self.reads).ok_or_else(|| misuse("reads with no request"))?.0 as u64)
            }
            BurstCall::Write => {
                let (element, finished) =
                    advance(&mut self.writes).ok_or_else(|| misuse("writes with no request"))?;
                self.written.extend(finished);
                Ok(element as u64)
            }
            BurstCall::WriteResponse => self
                .written
                .pop_front()
                .map(|_| 0)
                .ok_or_else(|| misuse("waits for a response with no finished write")),
        }
    }

    /// When the kernel ends, nothing may be open.
    pub fn close(&self) -> Result<(), FaultKind> {
        let open = [
            (self.reads.len(), "is left with requested elements that were not read"),
            (self.writes.len(), "is left with requested elements that were not written"),
            (self.written.len(), "is left with a write that had no `write_response`"),
        ];
        open.into_iter().find(|&(count, _)| count > 0).map_or(Ok(()), |(_, what)| Err(misuse(what)))
    }

    pub fn open_requests(&self) -> usize {
        self.reads.len() + self.writes.len() + self.written.len()
    }
}

/// The next element of the oldest request, and that request if the element is its last.
fn advance(open: &mut VecDeque<(Range<i64>, i64)>) -> Option<(i64, Option<Range<i64>>)> {
    let (range, next) = open.front_mut()?;
    let element = std::mem::replace(next, next.saturating_add(1));
    let is_last = *next >= range.end;
    Some((element, is_last.then(|| open.pop_front()).flatten().map(|(range, _)| range)))
}
