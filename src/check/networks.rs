//! Divides the kernels of a program into the sets that must run together.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::side::Side;
use crate::arena::Handle;
use crate::ir::KernelId;
use crate::sema::{Space, VarId};

/// The sets of kernels that channels or global variables join.
pub(super) fn networks(side: &Side) -> Vec<Vec<KernelId>> {
    networks_joining(side, [])
}

/// The same, with each of these pairs in one set.
pub(super) fn networks_joining(
    side: &Side,
    pairs: impl IntoIterator<Item = [KernelId; 2]>,
) -> Vec<Vec<KernelId>> {
    let (design, module) = (side.design, &side.module);
    let mut sets = UnionFind::new(module.kernels.len());
    let (mut by_channel, mut by_variable) = (FxHashMap::default(), FxHashMap::default());
    let has_globals = side.has_static_variables();
    pairs.into_iter().for_each(|[first, second]| _ = sets.union(first.index(), second.index()));
    for (id, kernel) in module.kernels.iter() {
        for &channel in kernel.reads.iter().chain(&kernel.writes) {
            sets.union(*by_channel.entry(channel).or_insert(id.index()), id.index());
        }
        let named = has_globals
            .then(|| design.reachable_exprs(kernel.function).filter_map(|expr| design.as_var(expr)));
        let is_global = |&var: &VarId| {
            design[var].is_static
                && design[var].space != Space::Constant
                && design.types.channel_element(design[var].ty).is_none()
        };
        for var in named.into_iter().flatten().filter(is_global) {
            sets.union(*by_variable.entry(var).or_insert(id.index()), id.index());
        }
    }
    let mut networks: BTreeMap<_, Vec<_>> = BTreeMap::new();
    module.kernels.ids().for_each(|id| networks.entry(sets.find(id.index())).or_default().push(id));
    networks.into_values().collect()
}
