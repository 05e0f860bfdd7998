//! How often loops go round and branches are taken, for one launch.

use crate::dialect::hls::Pragma;
use crate::estimate::constants::NOMINAL_SIZE;
use crate::estimate::{Basis, KernelSize, Sizes, Synthesis};
use crate::facts::{Atom, Known, LoopId, Poly, iteration_among};

/// The points at which a count that changes with the loops around it is evaluated.
const POINTS: usize = 16;

pub struct Trips<'a> {
    synthesis: &'a Synthesis<'a>,
    sizes: &'a Sizes,
    launch: &'a KernelSize,
    is_given: bool,
    /// The loops around the code at hand, with their trips.
    pub open: Vec<(LoopId, f64)>,
    /// The work-items in a group, and those that pass through one copy of the kernel.
    pub group: f64,
    pub items: f64,
}

impl<'a> Trips<'a> {
    pub fn new(synthesis: &'a Synthesis, sizes: &'a Sizes, launch: &'a KernelSize, is_given: bool) -> Self {
        Self { synthesis, sizes, launch, is_given, open: Vec::new(), group: 1.0, items: 1.0 }
    }

    /// Whether the work-items of a group take their turns inside all the loops that are open.
    pub fn are_items_innermost(&self) -> bool {
        self.open.iter().all(|&(id, _)| self.synthesis.loops[id].has_barrier)
    }

    /// The mean of `value` over the loops around it and over the work-items. `about` tells whether it varies.
    fn mean(
        &self,
        about: &Poly,
        copies: &[(LoopId, i64)],
        value: impl Fn(Known) -> Option<f64>,
    ) -> Option<f64> {
        let variance = about.variance();
        let points =
            if variance.loops == 0 && !variance.work_item && !variance.work_group { 1 } else { POINTS };
        let at = |point: usize| {
            // Each loop runs through the same shares of its range, in an order of its own.
            let share =
                |depth: usize| ((point * (2 * depth + 1) + 3 * depth) % points) as f64 / points as f64;
            value(&|atom| match *atom {
                Atom::Iteration(id, depth) => iteration_among(copies, atom).or_else(|| {
                    let &(_, trips) = self.open.iter().find(|(open, _)| *open == id)?;
                    // An odd point is an odd iteration, so that tests of the parity are taken half the time.
                    let iteration = (trips * (share(depth) + 0.5 / points as f64)) as i64;
                    Some(if trips >= 2.0 * points as f64 {
                        iteration & !1 | point as i64 & 1
                    } else {
                        iteration
                    })
                }),
                _ => self.launch.value(
                    self.synthesis.design,
                    atom,
                    share(self.open.len()) + 0.5 / points as f64,
                ),
            })
        };
        Some((0..points).map(at).sum::<Option<f64>>()? / points as f64)
    }

    pub fn average(&self, value: &Poly, copies: &[(LoopId, i64)]) -> Option<f64> {
        self.mean(value, copies, |known| Some(value.value(known)? as f64))
    }

    /// How often a condition holds. None if it depends on data, or on an argument that is not known.
    pub fn share(&self, condition: &Poly, copies: &[(LoopId, i64)]) -> Option<f64> {
        (self.is_given || !needs_sizes(condition)).then_some(())?;
        self.mean(condition, copies, |known| Some(f64::from(condition.value(known)? != 0)))
    }

    pub fn of_loop(&self, id: LoopId, copies: &[(LoopId, i64)]) -> (f64, Basis) {
        let (design, trace) = (self.synthesis.design, self.synthesis.trace);
        let looped = &trace.loops[id];
        let about = looped.trips.as_ref().unwrap_or(&looped.condition);
        let computed = self.mean(about, copies, |known| Some(trace.trip_count(id, known)? as f64));
        let is_assumed = needs_sizes(about) && !self.is_given;
        let basis = if needs_sizes(about) { Basis::Launch } else { Basis::Constant };
        let measured = self.sizes.measured.get(&(self.synthesis.kernel, looped.stmt)).copied();
        let hinted = design.hls_pragmas(&design[looped.stmt].annotations).find_map(|pragma| match pragma {
            Pragma::TripCount { min, max, average } => Some(average.or(max).or(min)?.value? as f64),
            _ => None,
        });
        let hinted = hinted.or_else(|| {
            let hint = design[looped.stmt]
                .annotations
                .iter()
                .find(|&&it| design[it].name == "xcl_loop_tripcount")?;
            Some((0..3).rev().find_map(|at| design.amount(*hint, at))?.value? as f64)
        });
        match (computed, measured, hinted.filter(|_| !self.sizes.ignores_hints)) {
            (Some(trips), ..) if !is_assumed && !looped.has_exit => (trips, basis),
            (_, Some(trips), _) if self.sizes.is_given => (trips, Basis::Run),
            (_, _, Some(trips)) => (trips.max(0.0), Basis::Hint),
            (Some(trips), ..) if !is_assumed => (trips, basis),
            // Nominal arguments may make no sense together.
            (Some(trips), ..) if trips > 0.0 => (trips, Basis::Assumed),
            (_, Some(trips), _) if trips > 0.0 => (trips, Basis::GeneratedRun),
            _ => (NOMINAL_SIZE as f64, Basis::Assumed),
        }
    }
}

fn needs_sizes(value: &Poly) -> bool {
    value.all_atoms().any(|atom| matches!(atom, Atom::Argument(_) | Atom::Query(..)))
}
