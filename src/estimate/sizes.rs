//! The input that an estimate is for: arguments, numbers of work-items and measured trips.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::constants::{NOMINAL_GROUP, NOMINAL_SIZE};
use crate::dialect::Design;
use crate::dialect::signature::WorkSize;
use crate::facts::Atom;
use crate::sema::{FunctionId, StmtId, WorkItemQuery};

/// Where a trip count comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Basis {
    Constant,
    /// The arguments and work sizes of the launch file.
    Launch,
    /// `loop_tripcount`.
    Hint,
    /// A run of the launch file.
    Run,
    /// A run on a generated input.
    GeneratedRun,
    /// Nothing tells, so sizes are nominal.
    Assumed,
}

/// Launches go by names, so the sizes of an original serve its port too.
#[derive(Clone, Debug, Default)]
pub struct Sizes {
    /// Each with the number of times that it is made. A kernel that has none gets nominal sizes.
    pub launches: BTreeMap<KernelSize, u64>,
    /// Whether the user gave the launches, so that no other kernel is started.
    pub is_given: bool,
    /// Set where two programs are compared, of which only one may have `loop_tripcount`.
    pub ignores_hints: bool,
    /// The average trips of loops in a run of this very design, by kernel.
    pub measured: FxHashMap<(FunctionId, StmtId), f64>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct KernelSize {
    pub kernel: String,
    /// The integers, by name. Any other is nominal.
    pub arguments: BTreeMap<String, i64>,
    pub global: [u64; 3],
    pub local: [u64; 3],
}

impl Sizes {
    /// One launch of each kernel, with nominal sizes.
    pub fn nominal(design: &Design) -> Sizes {
        let launches = design.kernels().map(|(kernel, _)| (KernelSize::nominal(design, kernel), 1));
        Sizes { launches: launches.collect(), ..Sizes::default() }
    }

    pub(super) fn of_kernel<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (&'a KernelSize, u64)> {
        self.launches
            .iter()
            .filter(move |(launch, _)| launch.kernel == name)
            .map(|(launch, &times)| (launch, times))
    }

    pub(super) fn runs(&self, design: &Design, kernel: FunctionId) -> bool {
        !self.is_given
            || design.kernel_shape(kernel).is_autorun
            || self.of_kernel(&design[kernel].name).next().is_some()
    }
}

impl KernelSize {
    pub fn nominal(design: &Design, kernel: FunctionId) -> KernelSize {
        let (mut global, mut local) = ([1; 3], [1; 3]);
        let named = design[kernel].parameters.iter().filter_map(|&var| WorkSize::named(&design[var].name));
        for size in WorkSize::of(design, kernel).into_iter().chain(named) {
            if let WorkSize::Global(axis) = size {
                (global[axis], local[axis]) = (NOMINAL_SIZE, if axis == 0 { NOMINAL_GROUP } else { 1 });
            }
        }
        let local = design.kernel_shape(kernel).required_group_size.unwrap_or(local);
        let global = std::array::from_fn(|axis| global[axis].next_multiple_of(local[axis]));
        KernelSize { kernel: design[kernel].name.clone(), arguments: BTreeMap::new(), global, local }
    }

    /// The value of an argument or of a work size. A work-item's own numbers lie at `share` of their ranges.
    pub(super) fn value(&self, design: &Design, atom: &Atom, share: f64) -> Option<i64> {
        let within = |count: u64| (count as f64 * share) as u64;
        let value = match *atom {
            Atom::Argument(var) => {
                match (self.arguments.get(&design[var].name), WorkSize::named(&design[var].name)) {
                    (Some(&given), _) => return Some(given),
                    (_, Some(WorkSize::Global(axis))) => self.global[axis],
                    (_, Some(WorkSize::Local(axis))) => self.local[axis],
                    (_, Some(WorkSize::Offset(_))) => 0,
                    _ => NOMINAL_SIZE,
                }
            }
            Atom::Query(query, axis) => {
                let (global, local) = (self.global[usize::from(axis)], self.local[usize::from(axis)].max(1));
                match query {
                    WorkItemQuery::GlobalSize => global,
                    WorkItemQuery::LocalSize => local,
                    WorkItemQuery::GroupCount => global / local,
                    WorkItemQuery::GlobalId => within(global),
                    WorkItemQuery::LocalId => within(local),
                    WorkItemQuery::GroupId => within(global / local),
                    WorkItemQuery::Dimensions | WorkItemQuery::GlobalOffset | WorkItemQuery::ComputeId => 0,
                }
            }
            _ => return None,
        };
        Some(value as i64)
    }
}
