//! Searches runs for races, and tells a race that a bad launch causes from one that is part of the kernel.
//!
//! Generated pitches and grids often make work-items overlap, as no host would. A kernel that counts on lockstep
//! also has launches without a race, but only those in which hardly any work-item makes the access. So a race is
//! put down to the launch only if its accesses were as widely spread in runs without any.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Case;
use super::run::Run;
use super::side::Side;
use crate::interp::{self, Access, Item, Memory, MemoryId, Observer, Race, Races, Watch};
use crate::ir::{ChannelId, Site};
use crate::sema::Space;

/// What following one access costs in steps, and what it costs to keep track of one more byte.
const ACCESS_STEPS: u64 = 30;
const BYTE_STEPS: u64 = 8;
/// The written memory that is followed. Each word of it takes about 100 bytes.
const MOST_BYTES: usize = 2 << 20;
/// A reduction in lockstep has no race with up to two work-items at work.
const ENOUGH_ITEMS: usize = 4;

/// What a barrier is taken to order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Barriers {
    /// The address spaces that its flags name, which is all that OpenCL promises.
    AsFlagged,
    /// All memory, as on a device. Many kernels name only local memory and count on that.
    OrderAll,
}

/// Who made the accesses at one place in a run.
#[derive(Clone, Copy, Default)]
struct Spread {
    /// Different local IDs, up to [`ENOUGH_ITEMS`].
    items: usize,
    /// For each axis along which the kernel tells its groups apart, whether several did.
    has_groups: [bool; 3],
}

impl Spread {
    fn covers(self, other: Self) -> bool {
        self.items >= other.items && (0..3).all(|axis| self.has_groups[axis] || !other.has_groups[axis])
    }

    fn include(&mut self, other: Self) {
        self.items = self.items.max(other.items);
        (0..3).for_each(|axis| self.has_groups[axis] |= other.has_groups[axis]);
    }
}

/// The first work-items that made the accesses at one place.
struct Accessors {
    first: Item,
    locals: Vec<u32>,
    has_groups: [bool; 3],
}

/// What one run showed.
#[derive(Default)]
pub(super) struct RaceReport {
    pub races: Vec<Race>,
    /// Those that the groups passed, in all.
    pub barriers: u64,
    spreads: FxHashMap<Site, Spread>,
}

pub(super) fn raced_name<'a>(side: &Side<'a>, race: &Race) -> Option<&'a String> {
    race.memory.var.map(|var| &side.design[var].name)
}

struct Watcher<'a> {
    side: &'a Side<'a>,
    case: &'a Case,
    run: &'a Run,
    races: Races,
    accessors: FxHashMap<Site, Accessors>,
    accesses: u64,
    barriers: u64,
    ordering: Barriers,
}

impl Side<'_> {
    /// Repeats a case that this side has finished as `run`, and finds the races that could change a value.
    pub fn find_races(&self, case: &Case, run: &Run) -> RaceReport {
        let mut races = Races::new(&case.launches);
        races.lets_same_values_pass = true;
        self.watch(case, run, races, Barriers::OrderAll)
    }

    /// The same, with those that would if the data were less even.
    pub fn find_all_races(&self, case: &Case, run: &Run, ordering: Barriers) -> RaceReport {
        self.watch(case, run, Races::new(&case.launches), ordering)
    }

    fn watch(&self, case: &Case, run: &Run, races: Races, ordering: Barriers) -> RaceReport {
        // The search for races does not know that a queue waits for the companions of its launches.
        let is_followed = |&[leader, _]: &[usize; 2]| {
            case.launches[leader + 1..].iter().any(|later| later.queue == case.launches[leader].queue)
        };
        if !case.is_concurrent() || case.companions.iter().any(is_followed) {
            return RaceReport::default();
        }
        let accessors = FxHashMap::default();
        let mut watcher =
            Watcher { side: self, case, run, races, accessors, accesses: 0, barriers: 0, ordering };
        let steps = interp::run(&self.module, case.with_steps(run.steps * 2).job(), &mut watcher).steps;
        self.spend(
            steps + watcher.accesses * ACCESS_STEPS + watcher.races.bytes_followed() as u64 * BYTE_STEPS,
        );
        let spread = |(site, all): (Site, Accessors)| {
            (site, Spread { items: all.locals.len(), has_groups: all.has_groups })
        };
        RaceReport {
            races: watcher.races.found,
            barriers: watcher.barriers,
            spreads: watcher.accessors.into_iter().map(spread).collect(),
        }
    }

    /// Whether another launch might not have this race. Kernels that run together, and those that have means of
    /// their own to order their accesses, may well share memory on purpose.
    pub fn may_avoid(&self, race: &Race) -> bool {
        let [(first, ..), (second, ..)] = race.accesses;
        first.instance == second.instance && !self.traits[first.kernel].orders_accesses
    }
}

impl Observer for Watcher<'_> {
    fn watches(&mut self, memory: &Memory) -> Watch {
        match memory.id {
            MemoryId::Buffer(index) if self.run.written.get(index).is_some_and(Vec::is_empty) => {
                Watch::Nothing
            }
            _ => self.races.watches(memory),
        }
    }

    fn access(&mut self, item: &Item, access: &Access) {
        if self.races.bytes_followed() > MOST_BYTES {
            return;
        }
        self.accesses += 1;
        self.races.access(item, access);
        let Some(launch) = self.case.launches.get(item.instance) else { return };
        let new = || Accessors { first: *item, locals: Vec::new(), has_groups: [false; 3] };
        let all = self.accessors.entry(access.site).or_insert_with(new);
        if all.locals.len() < ENOUGH_ITEMS && !all.locals.contains(&item.local) {
            all.locals.push(item.local);
        }
        if all.first.instance == item.instance && all.first.group != item.group {
            for axis in (0..3).filter(|&axis| self.side.traits[item.kernel].tells_groups_apart[axis]) {
                let group = |item: &Item| (item.global_id[axis] - launch.offset[axis]) / launch.local[axis];
                all.has_groups[axis] |= group(item) != group(&all.first);
            }
        }
    }

    fn launch_started(&mut self, item: &Item) {
        self.races.launch_started(item);
    }

    fn launch_finished(&mut self, item: &Item) {
        self.races.launch_finished(item);
    }

    fn barrier(&mut self, item: &Item, flags: u64) {
        self.barriers += 1;
        self.races.barrier(item, if self.ordering == Barriers::OrderAll { u64::MAX } else { flags });
    }

    fn sent(&mut self, item: &Item, site: Site, channel: ChannelId, element: &[u8]) {
        self.races.sent(item, site, channel, element);
    }

    fn received(&mut self, item: &Item, site: Site, channel: ChannelId, element: &[u8]) {
        self.races.received(item, site, channel, element);
    }
}

/// How widely the original's accesses were spread where they raced, and in compared runs without a race.
#[derive(Default)]
pub(super) struct Spreads {
    racing: FxHashMap<Site, Spread>,
    race_free: FxHashMap<Site, Spread>,
    /// In any run in which the access itself did not race.
    calm: FxHashMap<Site, Spread>,
    /// The racing accesses to local memory.
    local: FxHashSet<Site>,
}

impl Spreads {
    pub fn add_racing(&mut self, report: &RaceReport) {
        let sites = |race: &Race| race.accesses.map(|(_, site, _)| site);
        let racing = FxHashSet::from_iter(report.races.iter().flat_map(sites));
        racing.iter().for_each(|&site| _ = self.racing.entry(site).or_default());
        for (site, &spread) in &report.spreads {
            if racing.contains(site) { &mut self.racing } else { &mut self.calm }
                .entry(*site)
                .or_default()
                .include(spread);
        }
        self.local
            .extend(report.races.iter().filter(|race| race.memory.space == Space::Local).flat_map(sites));
    }

    pub fn add_race_free(&mut self, report: &RaceReport) {
        for (&site, &spread) in &report.spreads {
            self.race_free.entry(site).or_default().include(spread);
            self.calm.entry(site).or_default().include(spread);
        }
    }

    /// The accesses to local memory that were never made by as many work-items without racing. A global one is
    /// always put down to the launch, since a pitch that would avoid its race may just not have been found.
    pub fn inherent_races(&self) -> FxHashSet<Site> {
        let is_inherent =
            |site: &Site| self.calm.get(site).is_none_or(|it| it.items < self.racing[site].items);
        self.local.iter().copied().filter(is_inherent).collect()
    }

    /// Whether a run without a race would add anything.
    pub fn is_widened_by(&self, report: &RaceReport) -> bool {
        !self.are_matched(&report.spreads)
    }

    /// Whether every race that was seen can be put down to its launch.
    pub fn explain_races(&self) -> bool {
        self.are_matched(&self.racing)
    }

    fn are_matched(&self, spreads: &FxHashMap<Site, Spread>) -> bool {
        spreads.iter().all(|(site, &spread)| self.race_free.get(site).is_some_and(|it| it.covers(spread)))
    }
}
