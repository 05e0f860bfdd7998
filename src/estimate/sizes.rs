//! The input that an estimate is for: arguments, numbers of work-items and measured trips.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::constants::NOMINAL_GROUP;
use crate::dialect::Design;
use crate::dialect::graph::original_kernel;
use crate::dialect::signature::WorkSize;
use crate::facts::Atom;
use crate::sema::{Builtin, FunctionId, StmtId, WorkItemQuery};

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
    /// The tokens in a stream that the loop reads or writes.
    Stream,
    /// Nominal arguments and work sizes.
    Assumed,
    /// Nothing tells, so the count is the nominal size.
    Guess,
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
    /// The integers, by name.
    pub arguments: BTreeMap<String, i64>,
    pub global: [u64; 3],
    pub local: [u64; 3],
    /// What stands for any other argument, and for a trip count that nothing tells.
    pub nominal: u64,
    /// What a channel to another kernel is taken to carry, where nothing tells.
    pub tokens: u64,
}

impl Sizes {
    /// The same launches under the names that `port` has for the kernels and arguments of `original`.
    pub fn for_port(&self, original: &Design, port: &Design) -> Sizes {
        let mut launches = BTreeMap::new();
        for (_, ported) in port.kernels() {
            let Some(source) = original_kernel(original, &ported.name).map(|it| &original[it]) else {
                continue;
            };
            for (launch, times) in self.of_kernel(&source.name) {
                let mut own = KernelSize { kernel: ported.name.clone(), ..launch.clone() };
                for (&old, &new) in source.parameters.iter().zip(&ported.parameters) {
                    if let Some(&value) = launch.arguments.get(&original[old].name) {
                        own.arguments.entry(port[new].name.clone()).or_insert(value);
                    }
                }
                launches.insert(own, times);
            }
        }
        Sizes { launches, ..self.clone() }
    }

    /// The same nominal sizes for a variant of the design, whose groups may have another size.
    pub fn for_variant(&self, variant: &Design) -> Sizes {
        let launches = variant.kernels().filter_map(|(kernel, function)| {
            let (base, times) = self.of_kernel(&function.name).next()?;
            let KernelSize { global, local, .. } = KernelSize::uniform(variant, kernel, base.nominal);
            Some((KernelSize { global, local, ..base.clone() }, times))
        });
        Sizes { launches: launches.collect(), ..self.clone() }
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

/// Completes "on ...".
impl std::fmt::Display for Sizes {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let nominal = self.launches.keys().map(|launch| launch.nominal);
        match nominal.clone().min().zip(nominal.max()) {
            _ if self.is_given => return out.write_str("the launch file"),
            Some((least, most)) if least < most => write!(out, "sizes of {least} to {most}")?,
            size => write!(out, "sizes of {}", size.map_or(super::NOMINAL_SIZE, |(size, _)| size))?,
        }
        let small: BTreeSet<_> = self.launches.keys().flat_map(|launch| &launch.arguments).collect();
        let mut joints = std::iter::once(" with").chain(std::iter::repeat(","));
        small
            .iter()
            .zip(&mut joints)
            .try_for_each(|((name, value), joint)| write!(out, "{joint} {name} = {value}"))
    }
}

impl KernelSize {
    /// With `size` for every argument, and for the work-items along each axis that the kernel uses.
    pub fn uniform(design: &Design, kernel: FunctionId, size: u64) -> KernelSize {
        let (shape, mut global, mut local) = (design.kernel_shape(kernel), [1; 3], [1; 3]);
        let group = shape.max_group_size.map_or(NOMINAL_GROUP, |most| most[0].clamp(1, NOMINAL_GROUP));
        let named = design[kernel].parameters.iter().filter_map(|&var| WorkSize::named(&design[var].name));
        // More groups along a further axis would all do the same, unless the kernel can tell them apart.
        let is_used = |size: &WorkSize| match *size {
            WorkSize::Global(axis @ 1..) => asks_beyond_group(design, kernel, axis),
            _ => true,
        };
        for asked in WorkSize::of(design, kernel).into_iter().filter(is_used).chain(named) {
            if let WorkSize::Global(axis) = asked {
                (global[axis], local[axis]) = (size, if axis == 0 { group } else { 1 });
            }
        }
        let local = shape.required_group_size.unwrap_or(local);
        let global = std::array::from_fn(|axis| global[axis].next_multiple_of(local[axis].max(1)));
        let (kernel, arguments) = (design[kernel].name.clone(), BTreeMap::new());
        KernelSize { kernel, arguments, global, local, nominal: size, tokens: size }
    }

    /// The value of an argument or of a work size, for the work-item with the global ID `item`.
    pub(super) fn value(&self, design: &Design, atom: &Atom, item: [u64; 3]) -> Option<i64> {
        let value = match *atom {
            Atom::Argument(var) => match self.arguments.get(&design[var].name) {
                Some(&given) => return Some(given),
                None => match WorkSize::named(&design[var].name) {
                    Some(WorkSize::Global(axis)) => self.global[axis],
                    Some(WorkSize::Local(axis)) => self.local[axis],
                    Some(WorkSize::Offset(_)) => 0,
                    Some(WorkSize::Dimensions) | None => {
                        // A narrow argument cannot hold the nominal size.
                        let bits = design.types.scalar(design[var].ty).map_or(u64::BITS, |it| it.bits());
                        self.nominal.min(1 << (bits.clamp(2, u64::BITS) - 2))
                    }
                },
            },
            Atom::Query(query, axis) => {
                let [global, local, id] = [self.global, self.local, item].map(|it| it[usize::from(axis)]);
                match query {
                    WorkItemQuery::GlobalSize => global,
                    WorkItemQuery::LocalSize => local.max(1),
                    WorkItemQuery::GroupCount => global / local.max(1),
                    WorkItemQuery::GlobalId => id,
                    WorkItemQuery::LocalId => id % local.max(1),
                    WorkItemQuery::GroupId => id / local.max(1),
                    WorkItemQuery::Dimensions | WorkItemQuery::GlobalOffset | WorkItemQuery::ComputeId => 0,
                }
            }
            _ => return None,
        };
        Some(value as i64)
    }
}

/// Whether a kernel asks more about an axis than its place in its own group.
fn asks_beyond_group(design: &Design, kernel: FunctionId, axis: usize) -> bool {
    design.reachable_exprs(kernel).any(|expr| match design.as_builtin(expr) {
        Some((Builtin::WorkItem(WorkItemQuery::LocalId | WorkItemQuery::LocalSize), _)) => false,
        Some((Builtin::WorkItem(_), &[asked])) => {
            design.constant_integer(asked).is_none_or(|it| it == axis as i64)
        }
        _ => false,
    })
}
