//! Channels and pipes at run time.

use std::collections::VecDeque;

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

pub(super) struct Queue {
    pub bytes: VecDeque<u8>,
    /// What the world outside sends, and how many bytes of it have been taken.
    pub feed: Option<(Buffer, usize)>,
    pub fill: u64,
    pub capacity: u64,
    pub traffic: Traffic,
}

impl Queue {
    pub fn new(capacity: u64) -> Self {
        // A channel without a depth hands over one element at a time.
        Self {
            bytes: VecDeque::new(),
            feed: None,
            fill: 0,
            capacity: capacity.max(1),
            traffic: Traffic::default(),
        }
    }

    pub fn is_full(&self) -> bool {
        self.fill >= self.capacity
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
        if self.channels[channel].fill == self.channels[channel].traffic.peak {
            self.reserve(element.len() as u64)?;
            self.channels[channel].traffic.peak += 1;
        }
        let queue = &mut self.channels[channel];
        queue.bytes.extend(element);
        queue.fill += 1;
        queue.traffic.sent += 1;
        self.transfers += 1;
        self.observer.sent(item, site, channel, element);
        Ok(())
    }

    /// Whether a read would succeed now.
    pub(super) fn has_element(&mut self, channel: ChannelId) -> bool {
        let (queue, size) = (&mut self.channels[channel], self.module.channels[channel].element_size);
        let is_fed = queue.feed.as_ref().is_some_and(|(feed, taken)| *taken as u64 + size <= feed.limit());
        if queue.fill == 0 && !is_fed {
            let mut element = vec![0; size as usize];
            if self.observer.supply(channel, &mut element) {
                queue.bytes.extend(element);
                queue.fill = 1;
            }
        }
        is_fed || queue.fill > 0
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
        if queue.fill > 0 {
            std::io::Read::read_exact(&mut queue.bytes, element).expect("it holds whole elements");
            queue.fill -= 1;
        } else if !queue.take_fed(element) && !self.observer.supply(channel, element) {
            return false;
        }
        queue.traffic.received += 1;
        self.transfers += 1;
        self.observer.received(item, site, channel, element);
        true
    }
}
