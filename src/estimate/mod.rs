//! How many cycles a design will take, and why: one model for both languages and both vendors.
//!
//! It takes the steps of a synthesis tool. [`pipelining`] decides what becomes of each loop, [`storage`]
//! of each array and pointer, and [`transfers`] of each access to global memory. [`datapath`] unrolls the
//! code into blocks of operations and schedules each. [`counts`] says how often each runs for some
//! [`Sizes`], and [`cycles`] adds them up.
//! Nothing here runs the program. Addresses are taken not to wrap, so no answer is fit for a proof.

mod coalescers;
mod constants;
mod counts;
mod cycles;
mod datapath;
mod graph;
mod hls_config;
mod limit;
mod nominal;
mod obstacle;
mod operators;
mod pipelining;
mod settings;
mod sizes;
mod storage;
mod traffic;
mod transfers;

use std::cell::OnceCell;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

pub use coalescers::{coalescer_around, is_coalescer_stream, is_in_coalescer};
pub use constants::NOMINAL_SIZE;
pub use datapath::{Dependence, MemoryLoad};
pub use hls_config::HlsConfig;
pub use limit::{Carrier, Limit};
pub use obstacle::Obstacle;
pub use pipelining::Form;
pub use settings::{Flow, Settings};
pub use sizes::{Basis, KernelSize, Sizes};
pub(crate) use traffic::rough_traffic;
pub use transfers::{Pattern, Transfer};

use crate::arena::Arena;
use crate::dialect::Design;
use crate::facts::{AccessId, Atom, Facts, LoopId, Trace};
use crate::sema::{FunctionId, StmtId, VarId};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Estimate {
    /// Kernels that use channels run together, and all others one after another.
    pub cycles: u64,
    pub kernels: Vec<KernelEstimate>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelEstimate {
    pub kernel: FunctionId,
    /// Of all its launches.
    pub cycles: u64,
    /// The share that the work-items of an NDRange spend outside loops, and what limits them there.
    pub outside_loops: (u64, Option<Limit>),
    /// By the handles of the kernel's trace.
    pub loops: Arena<LoopId, LoopEstimate>,
    pub transfers: Vec<Transfer>,
    /// The RAMs that each array is divided into. 0 for registers.
    pub banks: FxHashMap<VarId, u64>,
    /// Operators that take whole cycles, and accesses to global memory, after unrolling.
    pub operators: u64,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoopEstimate {
    pub stmt: StmtId,
    pub form: Form,
    /// The average each time that it is entered, and where that figure comes from.
    pub trips: f64,
    pub basis: Basis,
    /// The cycles from the start of one iteration to the next, as a synthesis report gives them.
    /// None for a loop that is unrolled or holds loops.
    pub interval: Option<u64>,
    /// The cycles from the start of an iteration to its end.
    pub depth: Option<u64>,
    /// In the whole run, with the loops inside it and without them. These count the waits for memory.
    pub cycles: u64,
    pub own_cycles: u64,
    pub limit: Option<Limit>,
    pub dependences: Vec<Dependence>,
    /// The busiest first.
    pub memories: Vec<MemoryLoad>,
}

/// The place where the most cycles go.
#[derive(Clone, Copy, Debug)]
pub struct Bottleneck<'a> {
    pub kernel: FunctionId,
    /// None for the code outside loops.
    pub looped: Option<&'a LoopEstimate>,
    pub cycles: u64,
    pub limit: Option<&'a Limit>,
}

impl Estimate {
    pub fn of(design: &Design, settings: &Settings, sizes: &Sizes) -> Estimate {
        let (mut in_turn, mut together) = (0u64, 0);
        let estimate = |(kernel, _)| {
            let estimate = KernelEstimate::of(design, kernel, settings, sizes);
            if sizes.runs(design, kernel) {
                match counts::is_joined(design, kernel) {
                    true => together = estimate.cycles.max(together),
                    false => in_turn = in_turn.saturating_add(estimate.cycles),
                }
            }
            estimate
        };
        let kernels = design.kernels().map(estimate).collect();
        Estimate { cycles: in_turn.saturating_add(together), kernels }
    }

    /// Every place where cycles go, the costliest first.
    pub fn bottlenecks(&self) -> Vec<Bottleneck<'_>> {
        let mut all = Vec::new();
        for KernelEstimate { kernel, loops, outside_loops: (cycles, limit), .. } in &self.kernels {
            let outside =
                Bottleneck { kernel: *kernel, looped: None, cycles: *cycles, limit: limit.as_ref() };
            all.push(outside);
            for it in loops.values() {
                all.push(Bottleneck {
                    looped: Some(it),
                    cycles: it.own_cycles,
                    limit: it.limit.as_ref(),
                    ..outside
                });
            }
        }
        all.retain(|place| place.cycles > 0);
        all.sort_by_key(|place| std::cmp::Reverse(place.cycles));
        all
    }
}

impl KernelEstimate {
    pub fn of(design: &Design, kernel: FunctionId, settings: &Settings, sizes: &Sizes) -> KernelEstimate {
        Synthesis::new(design, kernel, settings, is_ndrange(design, kernel)).estimate(sizes)
    }

    /// As if an NDRange kernel were one work-item, whose loops have no other work-items to fill them with.
    pub fn as_single_work_item(design: &Design, kernel: FunctionId, settings: &Settings) -> KernelEstimate {
        Synthesis::new(design, kernel, settings, false).estimate(&Sizes::default())
    }
}

/// For each access of a kernel to global memory: whether it bursts, how wide, and why not.
pub fn transfers(design: &Design, kernel: FunctionId, settings: &Settings) -> Vec<Transfer> {
    Synthesis::new(design, kernel, settings, is_ndrange(design, kernel)).transfers.into_values().collect()
}

/// For each innermost loop of a task in either dialect: the interval that its variables alone would ask for on Vitis.
pub fn register_intervals(design: &Design, kernel: FunctionId) -> BTreeMap<LoopId, u64> {
    let settings = Settings::new(crate::dialect::Dialect::Xilinx);
    datapath::build(&Synthesis::new(design, kernel, &settings, false), true).register_intervals
}

fn is_ndrange(design: &Design, kernel: FunctionId) -> bool {
    !design.kernel_shape(kernel).is_single_work_item
}

/// What a compiler decides about one kernel before it schedules it.
struct Synthesis<'a> {
    design: &'a Design,
    facts: Facts<'a>,
    kernel: FunctionId,
    trace: &'a Trace,
    settings: &'a Settings,
    is_ndrange: bool,
    /// What assertions say to be multiples of a number.
    multiples: OnceCell<Vec<(Atom, i64)>>,
    loops: Arena<LoopId, pipelining::Treatment>,
    memories: storage::Memories,
    transfers: BTreeMap<AccessId, Transfer>,
}

impl<'a> Synthesis<'a> {
    fn new(design: &'a Design, kernel: FunctionId, settings: &'a Settings, is_ndrange: bool) -> Self {
        let facts = design.facts();
        let (trace, (multiples, loops, memories, transfers)) = (facts.trace(kernel), Default::default());
        let mut all = Self {
            design,
            facts,
            kernel,
            trace,
            settings,
            is_ndrange,
            multiples,
            loops,
            memories,
            transfers,
        };
        all.loops = all.treat_loops();
        all.memories = all.place_memories();
        all.transfers = all.infer_transfers();
        all
    }

    fn estimate(&self, sizes: &Sizes) -> KernelEstimate {
        cycles::count(self, &datapath::build(self, false), sizes)
    }
}
