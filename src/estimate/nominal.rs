//! The sizes at which a design is estimated when no launch is given.
//!
//! All integer arguments, work sizes and unknown counts of a kernel are one power of two: the least at which
//! its busiest loop makes a million iterations. Kernels that channels join share it. An argument that would
//! leave code idle at that size, as a start or a halo does, gets a small value.

use std::collections::BTreeSet;

use super::coalescers::{Coalescer, is_in_coalescer};
use super::constants::{LARGEST_NOMINAL_SIZE, NOMINAL_ITERATIONS, NOMINAL_SIZE, SMALL_ARGUMENTS};
use super::counts::{Counts, is_joined};
use super::{KernelSize, Sizes};
use crate::dialect::Design;
use crate::dialect::signature::WorkSize;
use crate::facts::{Atom, RegionId, Trace};
use crate::sema::{FunctionId, VarId};

/// A small argument may cost other code no more than this factor of its work.
const TOLERATED_LOSS: f64 = 4.0;

impl Sizes {
    /// One launch of each kernel, with nominal sizes.
    pub fn nominal(design: &Design) -> Sizes {
        let (joined, single): (Vec<_>, Vec<_>) =
            design.kernels().map(|(kernel, _)| kernel).partition(|&kernel| is_joined(design, kernel));
        let groups = single.chunks(1).chain([&joined[..]]);
        let launches = groups.flat_map(|kernels| sized_together(design, kernels));
        Sizes { launches: launches.map(|launch| (launch, 1)).collect(), ..Sizes::default() }
    }

    /// Whether some access to global memory never runs, so that an estimate leaves its cost out.
    pub fn leave_accesses_idle(&self, design: &Design) -> bool {
        design.kernels().any(|(kernel, function)| {
            self.of_kernel(&function.name).next().is_some_and(|(launch, _)| {
                let counts = Counts::new(design, kernel, self, launch);
                access_regions(design, kernel).into_iter().any(|region| counts.is_idle(region))
            })
        })
    }
}

fn sized_together(design: &Design, kernels: &[FunctionId]) -> Vec<KernelSize> {
    let none = Sizes::default();
    let mut launches: Vec<_> =
        kernels.iter().map(|&it| KernelSize::uniform(design, it, NOMINAL_SIZE)).collect();
    let busiest = |launches: &[KernelSize], measure: &dyn Fn(FunctionId, &Counts) -> Option<f64>| {
        let each = kernels.iter().zip(launches);
        each.filter_map(|(&kernel, launch)| measure(kernel, &Counts::new(design, kernel, &none, launch)))
            .reduce(f64::max)
    };
    let resize = |launches: &mut [KernelSize], size: u64| {
        for (&kernel, launch) in kernels.iter().zip(&mut *launches) {
            let arguments = std::mem::take(&mut launch.arguments);
            *launch = KernelSize { arguments, ..KernelSize::uniform(design, kernel, size) };
        }
        // A channel that carries a few settings says nothing of the others.
        let counted = busiest(launches, &|_, counts| counts.busiest_channel());
        let tokens = counted.map(|it| it as u64).filter(|&it| it >= NOMINAL_SIZE).unwrap_or(size);
        launches.iter_mut().for_each(|launch| launch.tokens = tokens);
        let iterations = |kernel: FunctionId, counts: &Counts| {
            let bodies = loop_bodies(design.facts().trace(kernel));
            bodies.chain([None]).map(|region| counts.passes(region)).reduce(f64::max)
        };
        busiest(launches, &iterations).unwrap_or(0.0)
    };
    // Tells whether an argument has changed.
    let wake = |launches: &mut [KernelSize]| {
        let each = kernels.iter().zip(launches);
        each.fold(false, |any, (&kernel, launch)| wake_idle_code(design, kernel, launch) | any)
    };
    // Tells whether the least size was too small.
    let grow = |launches: &mut [KernelSize]| {
        let least = resize(launches, NOMINAL_SIZE);
        if least >= NOMINAL_ITERATIONS {
            return false;
        }
        let wanted = resize(launches, LARGEST_NOMINAL_SIZE).min(NOMINAL_ITERATIONS);
        let sizes: Vec<_> =
            (NOMINAL_SIZE.ilog2()..LARGEST_NOMINAL_SIZE.ilog2()).map(|bits| 1 << bits).collect();
        let doublings = sizes.partition_point(|&size| least < wanted && resize(launches, size) < wanted);
        resize(launches, NOMINAL_SIZE << doublings);
        doublings > 0
    };
    wake(&mut launches);
    // A halo may leave code idle only at the larger size, and the size depends on the small arguments.
    if grow(&mut launches) && wake(&mut launches) {
        grow(&mut launches);
    }
    launches
}

fn loop_bodies(trace: &Trace) -> impl Iterator<Item = Option<RegionId>> {
    let bodies = trace.regions.iter().filter(|(_, region)| region.guard.is_none());
    bodies.filter(|(_, it)| it.within.is_some_and(|id| !trace.loops[id].is_unrolled)).map(|(id, _)| Some(id))
}

fn access_regions(design: &Design, kernel: FunctionId) -> BTreeSet<Option<RegionId>> {
    let trace = design.facts().trace(kernel);
    let global = trace
        .accesses
        .values()
        .filter(|it| it.is_global(design) && !is_in_coalescer(design, trace, it.frame));
    let coalesced =
        Coalescer::all(design, trace).into_iter().flat_map(|unit| unit.events(design, trace)).flatten();
    global.map(|access| access.region).chain(coalesced.map(|event| event.region)).collect()
}

/// The arguments that decide how often `region` runs.
fn deciding_arguments(trace: &Trace, region: Option<RegionId>) -> impl Iterator<Item = VarId> {
    let conditions = trace.loops_around(region).map(|id| &trace.loops[id].condition);
    let atoms = trace.guards(region).chain(conditions).flat_map(|it| it.all_atoms());
    atoms.filter_map(|atom| if let Atom::Argument(var) = *atom { Some(var) } else { None })
}

/// Gives a small value to each argument that lets an idle loop or access run, and costs no other much work.
/// Tells whether there was one.
fn wake_idle_code(design: &Design, kernel: FunctionId, launch: &mut KernelSize) -> bool {
    let (trace, none) = (design.facts().trace(kernel), Sizes::default());
    let mut regions = access_regions(design, kernel);
    regions.extend(loop_bodies(trace));
    // For each region, how often it runs. None if it is idle.
    let work = |launch: &KernelSize| -> Vec<Option<f64>> {
        let counts = Counts::new(design, kernel, &none, launch);
        regions.iter().map(|&region| (!counts.is_idle(region)).then(|| counts.runs(region))).collect()
    };
    let (mut before, given) = (work(launch), launch.arguments.clone());
    let idle = regions.iter().zip(&before).filter(|(_, runs)| runs.is_none());
    let suspects: BTreeSet<_> = idle.flat_map(|(&region, _)| deciding_arguments(trace, region)).collect();
    let names = suspects.into_iter().map(|var| &design[var].name);
    for name in names.filter(|name| WorkSize::named(name).is_none()) {
        for value in SMALL_ARGUMENTS {
            let mut trial = launch.clone();
            trial.arguments.insert(name.clone(), value);
            let after = work(&trial);
            let keeps = |(old, new): (&Option<f64>, &Option<f64>)| *old <= new.map(|it| it * TOLERATED_LOSS);
            let wakes = after.iter().flatten().count() > before.iter().flatten().count();
            if wakes && before.iter().zip(&after).all(keeps) {
                (*launch, before) = (trial, after);
                break;
            }
        }
    }
    launch.arguments != given
}
