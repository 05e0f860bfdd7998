//! Channels and pipes at run time.

use super::effects::BYTES_PER_STEP;
use super::{Buffer, Device, FaultKind, Growth, Item};
use crate::ir::{ChannelId, Site};

/// What passed through a channel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub sent: u64,
    /// Elements that an observer supplied are among these.
    pub received: u64,
    /// The most elements that it held at once.
    pub peak: u64,
}

/// The steps beyond the first that an element costs on its way into a channel or out of one.
pub(super) fn transfer_steps(size: u64) -> i64 {
    8 + (size / BYTES_PER_STEP) as i64
}

/// A ring that doubles when it is full. Native code moves elements through it too.
#[derive(Default)]
pub(super) struct Queue {
    ring: Vec<u8>,
    /// That of `ring`, and its number of slots less one.
    pub address: usize,
    pub mask: u64,
    /// The elements that have entered and left the ring. Each count, masked, is the next slot.
    pub pushed: u64,
    pub popped: u64,
    /// The fill up to which elements need only be copied: 0 if an observer must hear of them.
    pub plain_limit: u64,
    pub peak: u64,
    pub capacity: u64,
    /// What the world outside sends, and how many bytes of it have been taken.
    pub feed: Option<(Buffer, usize)>,
    /// Elements from outside: those that have passed the ring by, and those that were put into it.
    bypassed: u64,
    supplied: u64,
}

impl Queue {
    pub fn new(capacity: u64) -> Self {
        // A channel without a depth hands over one element at a time.
        Self { capacity: capacity.max(1), ..Self::default() }
    }

    #[inline]
    pub fn fill(&self) -> u64 {
        self.pushed - self.popped
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.fill() >= self.capacity
    }

    pub fn traffic(&self) -> Traffic {
        Traffic { sent: self.pushed - self.supplied, received: self.popped + self.bypassed, peak: self.peak }
    }

    /// Its elements of `size` bytes, the oldest first.
    pub fn contents(&self, size: usize) -> Vec<u8> {
        let (wrapped, oldest) = self.ring.split_at((self.popped & self.mask) as usize * size);
        let mut bytes = [oldest, wrapped].concat();
        bytes.truncate(self.fill() as usize * size);
        bytes
    }

    #[inline]
    fn slot(&mut self, count: u64, size: usize) -> &mut [u8] {
        &mut self.ring[(count & self.mask) as usize * size..][..size]
    }

    /// The bytes by which the ring must grow to take another element.
    fn missing_bytes(&self, size: usize) -> usize {
        if self.fill() as usize * size == self.ring.len() { self.ring.len().max(size) } else { 0 }
    }

    fn push(&mut self, element: &[u8], is_observed: bool) {
        let missing = self.missing_bytes(element.len());
        if missing > 0 {
            // With two copies of a full ring, each count still leads to its element.
            self.ring.extend_from_within(..);
            self.ring.resize(self.ring.len().max(missing), 0);
            let slots = (self.ring.len() / element.len()) as u64;
            (self.address, self.mask) = (self.ring.as_mut_ptr().expose_provenance(), slots - 1);
            self.plain_limit = if is_observed { 0 } else { slots.min(self.capacity) };
        }
        self.slot(self.pushed, element.len()).copy_from_slice(element);
        self.pushed += 1;
    }

    /// False if the feed has ended, or there is none.
    fn take_fed(&mut self, element: &mut [u8]) -> bool {
        let Some((feed, taken)) = &mut self.feed else { return false };
        let (limit, Buffer { bytes, growth, .. }) = (feed.limit(), feed);
        let (end, old) = (*taken + element.len(), bytes.len());
        if end as u64 > limit {
            return false;
        }
        if let Some(growth) = growth.as_ref().filter(|_| end > old) {
            bytes.resize(end.max(old * 3 / 2).next_multiple_of(Growth::STEP as usize), 0);
            (growth.fill)(old, &mut bytes[old..]);
        }
        element.copy_from_slice(&bytes[*taken..end]);
        *taken = end;
        true
    }
}

impl Device<'_> {
    /// The channel must have room.
    pub(super) fn send(
        &mut self,
        item: &Item,
        site: Site,
        channel: ChannelId,
        element: &[u8],
    ) -> Result<(), FaultKind> {
        self.reserve(self.channels[channel].missing_bytes(element.len()) as u64)?;
        let queue = &mut self.channels[channel];
        queue.push(element, self.watches_channels);
        queue.peak = queue.peak.max(queue.fill());
        self.transfers += 1;
        self.observer.sent(item, site, channel, element);
        Ok(())
    }

    /// Whether a blocking call is sure to fail now.
    #[inline]
    pub(super) fn is_blocked(&self, channel: ChannelId, writes: bool) -> bool {
        let queue = &self.channels[channel];
        let is_inside = || queue.feed.is_none() && self.module.channels[channel].is_internal;
        if writes { queue.is_full() } else { queue.fill() == 0 && is_inside() }
    }

    /// Whether a read would succeed now.
    pub(super) fn has_element(&mut self, channel: ChannelId) -> bool {
        let (queue, size) = (&mut self.channels[channel], self.module.channels[channel].element_size);
        let is_fed = queue.feed.as_ref().is_some_and(|(feed, taken)| *taken as u64 + size <= feed.limit());
        if queue.fill() == 0 && !is_fed && self.watches_channels {
            let mut element = vec![0; size as usize];
            if self.observer.supply(channel, &mut element) {
                queue.push(&element, self.watches_channels);
                queue.supplied += 1;
            }
        }
        is_fed || queue.fill() > 0
    }

    /// False if there is nothing to take.
    pub(super) fn receive(
        &mut self,
        item: &Item,
        site: Site,
        channel: ChannelId,
        element: &mut [u8],
    ) -> bool {
        let queue = &mut self.channels[channel];
        if queue.fill() > 0 {
            element.copy_from_slice(queue.slot(queue.popped, element.len()));
            queue.popped += 1;
        } else if queue.take_fed(element) || self.watches_channels && self.observer.supply(channel, element) {
            queue.bypassed += 1;
        } else {
            return false;
        }
        self.transfers += 1;
        self.observer.received(item, site, channel, element);
        true
    }
}
