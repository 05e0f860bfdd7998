//! Finds the structs and small arrays that are declared outside a loop, and that each iteration fills before it reads them.
//! A compiler takes these apart into values, so they carry nothing into the next iteration.

use std::collections::{BTreeMap, BTreeSet};

use crate::estimate::Synthesis;
use crate::estimate::storage::Storage;
use crate::facts::{Access, LoopId, RegionId, Trace};
use crate::limits::deep;
use crate::sema::VarId;

/// Accesses to one object beyond which it is not looked at.
const MOST_ACCESSES: usize = 64;

impl Synthesis<'_> {
    pub(super) fn temporaries(&self, id: LoopId) -> BTreeSet<VarId> {
        let (trace, mut objects) = (self.trace, BTreeMap::<VarId, Vec<&Access>>::new());
        for (_, access) in
            trace.accesses_in(id).filter(|(_, it)| matches!(self.storage(it), Storage::Registers))
        {
            access.object.into_iter().for_each(|object| objects.entry(object).or_default().push(access));
        }
        let is_temporary = |object: VarId, all: &[&Access]| {
            let size = self.design.types.size(self.design[object].ty);
            all.iter().enumerate().filter(|(_, it)| !it.writes).all(|(at, load)| {
                let stores = Vec::from_iter(all[..at].iter().copied().filter(|it| it.writes));
                let is_inside = |&it: &RegionId| trace.loops_around(Some(it)).any(|it| it == id);
                regions_from(trace, load.region).take_while(is_inside).any(|it| self.fills(&stores, it, size))
            })
        };
        objects.retain(|&object, all| all.len() <= MOST_ACCESSES && is_temporary(object, all));
        objects.into_keys().collect()
    }

    /// Whether `stores` write `size` bytes each time that `region` runs.
    fn fills(&self, stores: &[&Access], region: RegionId, size: u64) -> bool {
        let trace = self.trace;
        let (mut bytes, mut arms) = (BTreeMap::new(), BTreeSet::new());
        for store in stores.iter().filter(|it| regions_from(trace, it.region).any(|it| it == region)) {
            let way = Vec::from_iter(regions_from(trace, store.region).take_while(|&it| it != region));
            let lanes = |&inner: &RegionId| {
                let id = trace.regions[inner].within.filter(|_| trace.regions[inner].guard.is_none())?;
                let moves = store.offset.variance().meets(trace.iteration(id).variance());
                self.loops[id].fixed_trips.filter(|_| self.loops[id].is_unrolled && moves)
            };
            match way.iter().map(lanes).try_fold(store.size, |all, lanes| all.checked_mul(lanes?)) {
                Some(written) => _ = bytes.insert(&store.offset, written),
                None => arms.extend(way.last().copied()),
            }
        }
        let guard = |arm: RegionId| trace.regions[arm].guard.as_ref();
        let are_opposite = |a, b| guard(a).zip(guard(b)).is_some_and(|(a, b)| a.negated() == *b);
        let mut pairs = arms.iter().flat_map(|&a| arms.range(a..).map(move |&b| [a, b]));
        bytes.values().fold(0u64, |all, &own| all.saturating_add(own)) >= size
            || pairs.any(|both| {
                are_opposite(both[0], both[1]) && both.iter().all(|&it| deep(|| self.fills(stores, it, size)))
            })
    }
}

fn regions_from(trace: &Trace, region: Option<RegionId>) -> impl Iterator<Item = RegionId> {
    std::iter::successors(region, |&it| trace.regions[it].parent)
}
