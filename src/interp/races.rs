//! Finds data races: two accesses to one byte that nothing orders, of which one writes.
//!
//! Within a work-group a barrier orders the address spaces that its flags name. Work-groups are never
//! ordered. Launches are ordered by their queue and by the elements that pass through channels, which
//! carry vector clocks. Two atomics do not race, and nor do two writes of the same value.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Launch;
use super::observer::{Access, Item, Memory, MemoryId, Observer, Watch};
use crate::dialect::Design;
use crate::ir::{ChannelId, Module, Site};
use crate::sema::Space;
use crate::source::{Diagnostic, Level};

/// In bytes. A page has one shadow for each word, until something accesses a part of one.
const PAGE: usize = 64;
const WORD: usize = 4;

#[derive(Clone, Debug)]
pub struct Race {
    pub memory: Memory,
    pub offset: u64,
    /// The earlier and the later access, each with whether it writes.
    pub accesses: [(Item, Site, bool); 2],
}

impl Race {
    pub fn to_diagnostic(&self, level: Level, design: &Design, module: &Module) -> Diagnostic {
        let [earlier, later] = self.accesses.map(|(item, site, writes)| {
            (
                if writes { "written" } else { "read" },
                item.describe(module),
                design.unit.place(site.tokens(design)),
            )
        });
        let (name, space) =
            (self.memory.var.map_or("", |var| &design[var].name), self.memory.space.keyword());
        Diagnostic::new(
            level,
            format!(
                "data race: byte {} of {space} `{name}` is {} by kernel {}",
                self.offset, later.0, later.1
            ),
        )
        .at(later.2)
        .help(format!(
            "it was {} by kernel {} at {}, and nothing orders the two",
            earlier.0, earlier.1, earlier.2
        ))
    }
}

/// A work-item between two synchronisations.
#[derive(Clone, Copy, PartialEq)]
struct Actor {
    item: Item,
    /// The barriers that its group has passed, for local and for global memory.
    phases: [u32; 2],
    time: u32,
}

#[derive(Clone, Copy, PartialEq)]
struct Touch {
    actor: u32,
    site: Site,
    is_atomic: bool,
}

/// For reads and for writes: the last, and an earlier one that is not ordered before it.
#[derive(Clone, Copy, Default, PartialEq)]
struct Shadow {
    reads: [Option<Touch>; 2],
    writes: [Option<Touch>; 2],
    /// The last write that is not atomic. Atomics that follow it must not hide it from each other.
    plain_write: Option<Touch>,
    /// The last read before the value changed.
    stale_read: Option<Touch>,
}

/// For each launch, the time up to which its accesses come before those of the clock's owner.
type VectorClock = FxHashMap<usize, u32>;

#[derive(Clone, Default)]
struct Clock {
    /// The launch's own time is among these.
    known: VectorClock,
    phases: [u32; 2],
}

#[derive(Default)]
pub struct Races {
    /// One for each pair of places.
    pub found: Vec<Race>,
    /// Whether a read may meet writes that leave its value as it is, as when each work-item sets a shared variable
    /// to one value and then reads it.
    pub lets_same_values_pass: bool,
    places: FxHashSet<[Site; 2]>,
    queues: Vec<Option<u32>>,
    clocks: FxHashMap<usize, Clock>,
    /// What each queue's finished launches knew.
    finished: FxHashMap<u32, VectorClock>,
    in_flight: FxHashMap<ChannelId, VecDeque<VectorClock>>,
    actors: Vec<Actor>,
    /// Whether a clock has changed since the last access.
    has_ticked: bool,
    /// By object, the launch that owns it if it is local, and page.
    pages: FxHashMap<(MemoryId, usize, u64), Vec<Shadow>>,
}

impl Races {
    pub fn new(launches: &[Launch]) -> Self {
        Self { queues: launches.iter().map(|launch| launch.queue).collect(), ..Self::default() }
    }

    /// The memory that it keeps track of.
    pub fn bytes_followed(&self) -> usize {
        self.pages.len() * PAGE
    }

    fn queue(&self, item: &Item) -> Option<u32> {
        self.queues.get(item.instance).copied().flatten()
    }
}

impl Observer for Races {
    fn watches(&mut self, memory: &Memory) -> Watch {
        if matches!(memory.space, Space::Global | Space::Local) { Watch::Everything } else { Watch::Nothing }
    }

    fn launch_started(&mut self, item: &Item) {
        self.has_ticked = true;
        let mut known = self.queue(item).and_then(|queue| self.finished.remove(&queue)).unwrap_or_default();
        known.insert(item.instance, 1);
        self.clocks.insert(item.instance, Clock { known, phases: [0; 2] });
    }

    fn launch_finished(&mut self, item: &Item) {
        self.has_ticked = true;
        if let (Some(queue), Some(clock)) = (self.queue(item), self.clocks.remove(&item.instance)) {
            self.finished.insert(queue, clock.known);
        }
    }

    fn barrier(&mut self, item: &Item, flags: u64) {
        self.has_ticked = true;
        let phases = &mut self.clocks.entry(item.instance).or_default().phases;
        *phases = [phases[0] + (flags & 1) as u32, phases[1] + (flags >> 1 & 1) as u32];
    }

    fn sent(&mut self, item: &Item, _: Site, channel: ChannelId, _: &[u8]) {
        self.has_ticked = true;
        let known = &mut self.clocks.entry(item.instance).or_default().known;
        self.in_flight.entry(channel).or_default().push_back(known.clone());
        *known.entry(item.instance).or_default() += 1;
    }

    fn received(&mut self, item: &Item, _: Site, channel: ChannelId, _: &[u8]) {
        let known = &mut self.clocks.entry(item.instance).or_default().known;
        for (launch, time) in self.in_flight.entry(channel).or_default().pop_front().unwrap_or_default() {
            let own = known.entry(launch).or_default();
            *own = time.max(*own);
        }
    }

    fn access(&mut self, item: &Item, access: &Access) {
        if std::mem::take(&mut self.has_ticked) || self.actors.last().is_none_or(|last| last.item != *item) {
            let clock = self.clocks.entry(item.instance).or_default();
            let time = clock.known.get(&item.instance).copied().unwrap_or(0);
            let now = Actor { item: *item, phases: clock.phases, time };
            if self.actors.last() != Some(&now) {
                self.actors.push(now);
            }
        }
        let (now, clocks) = (self.actors[self.actors.len() - 1], &self.clocks);
        let (is_local, writes) = (access.memory.space == Space::Local, access.kind.writes());
        let touch = Touch {
            actor: self.actors.len() as u32 - 1,
            site: access.site,
            is_atomic: access.kind.is_atomic(),
        };
        let actors = &self.actors;
        let is_ordered = |earlier: &Touch| {
            let Actor { item: other, phases, time } = actors[earlier.actor as usize];
            match (other.instance == item.instance, other.group == item.group) {
                (false, _) => {
                    clocks[&item.instance].known.get(&other.instance).is_some_and(|&known| time <= known)
                }
                // Each group has local memory of its own.
                (true, false) => is_local,
                (true, true) => {
                    other.local == item.local
                        || phases[usize::from(!is_local)] < now.phases[usize::from(!is_local)]
                }
            }
        };
        let races = |earlier: &Touch| !(is_ordered(earlier) || (earlier.is_atomic && touch.is_atomic));
        let is_rewrite = writes && !touch.is_atomic && access.bytes == access.old;
        let mut offset = access.offset;
        let end = offset + access.bytes.len() as u64;
        while offset < end {
            let key = (access.memory.id, if is_local { item.instance } else { 0 }, offset / PAGE as u64);
            let page = match self.pages.get_mut(&key) {
                Some(page) => page,
                None => self.pages.entry(key).or_insert(vec![Shadow::default(); PAGE / WORD]),
            };
            if page.len() < PAGE && !(offset | end).is_multiple_of(WORD as u64) {
                *page = page.iter().flat_map(|&word| [word; WORD]).collect();
            }
            let unit = if page.len() < PAGE { WORD } else { 1 };
            let shadows =
                page[offset as usize % PAGE / unit..].iter_mut().take((end - offset) as usize / unit);
            let mut shadows = shadows.peekable();
            while let Some(shadow) = shadows.next() {
                let has_own_value =
                    !writes && shadow.writes[0].is_some_and(|last| !last.is_atomic && is_ordered(&last));
                let is_same_value = self.lets_same_values_pass && (is_rewrite || has_own_value);
                let racing_write = |it: Option<Touch>| {
                    it.filter(|it| (!(is_rewrite || is_same_value) || it.is_atomic) && races(it))
                };
                let racing_read = |it: Option<Touch>| it.filter(|it| writes && races(it));
                let reads = if is_same_value { [shadow.stale_read, None] } else { shadow.reads };
                let write = racing_write(shadow.writes[0])
                    .or_else(|| racing_write(shadow.writes[1]))
                    .or_else(|| racing_write(shadow.plain_write));
                if let Some(earlier) =
                    write.or_else(|| racing_read(reads[0])).or_else(|| racing_read(reads[1]))
                    && self.places.insert([earlier.site, touch.site])
                {
                    let accesses = [
                        (actors[earlier.actor as usize].item, earlier.site, write.is_some()),
                        (*item, touch.site, writes),
                    ];
                    self.found.push(Race { memory: access.memory, offset, accesses });
                }
                let before = shadows.peek().is_some().then_some(*shadow);
                if writes && !is_rewrite {
                    shadow.stale_read = shadow.reads[0];
                }
                if writes && !touch.is_atomic {
                    shadow.plain_write = Some(touch);
                }
                // Of the unordered accesses, keep the one that most later ones would race with.
                let danger =
                    |other: &Touch| (!other.is_atomic, actors[other.actor as usize].item.group != item.group);
                let own = if writes { &mut shadow.writes } else { &mut shadow.reads };
                let unordered =
                    match (own[0].filter(|it| !is_ordered(it)), own[1].filter(|it| !is_ordered(it))) {
                        (Some(last), Some(earlier)) if danger(&last) > danger(&earlier) => Some(last),
                        (last, earlier) => earlier.or(last),
                    };
                *own = [Some(touch), unordered];
                offset += unit as u64;
                // The bytes of one access mostly have the same past, and then the same comes of it.
                while let Some(next) = shadows.next_if(|next| Some(**next) == before) {
                    (*next, offset) = (*shadow, offset + unit as u64);
                }
            }
        }
    }
}
