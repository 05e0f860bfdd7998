//! An estimate in the user's terms: a row for each loop, array and access, and the places that cost most.

use serde::Serialize;

use crate::dialect::{Design, Dialect};
use crate::estimate::{
    Basis, Bottleneck, Carrier, Estimate, Form, KernelEstimate, Obstacle, Pattern, Transfer,
    coalescer_around, is_in_coalescer,
};
use crate::facts::Route;
use crate::sema::{AnnotationId, Lsu, Scope, Space, VarId};
use crate::source::Place;
use crate::source::text::one_line;

/// For a loop that nothing holds up.
const MORE_LANES: &str = "it has no stall: to go faster, unroll it and move wider words";

#[derive(Clone, Debug, Serialize)]
pub struct Loop {
    pub kernel: String,
    #[serde(flatten)]
    pub place: Place,
    /// How many loops are around it.
    pub depth: usize,
    pub hints: Vec<String>,
    /// None if the loop is never reached.
    pub trips: Option<u64>,
    pub trips_basis: Basis,
    pub form: Form,
    pub dependences: Vec<Dependence>,
    pub estimated_ii: Option<u64>,
    pub estimated_depth: Option<u64>,
    /// In the whole run, with the loops inside it and without them.
    pub estimated_cycles: u64,
    pub own_cycles: u64,
    pub limited_by: Option<String>,
    /// The bound that the ports of its busiest array set.
    pub port_ii: Option<u64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Dependence {
    pub variable: String,
    pub kind: Kind,
    /// In iterations. None if it could be any.
    pub distance: Option<u64>,
    pub is_global: bool,
    #[serde(skip)]
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Variable,
    Memory,
    /// Between two pointers that may be one buffer.
    Alias,
}

#[derive(Clone, Debug, Serialize)]
pub struct GlobalAccess {
    pub kernel: String,
    #[serde(flatten)]
    pub place: Place,
    pub text: String,
    pub buffer: Option<String>,
    pub is_store: bool,
    /// After unrolling.
    pub copies: u64,
    /// Of one copy.
    pub bytes: u64,
    pub pattern: Pattern,
    pub estimated_unit: &'static str,
    pub bursts: bool,
    pub width_bits: u64,
    /// Why it does not burst.
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Array {
    pub name: String,
    #[serde(flatten)]
    pub place: Place,
    #[serde(rename = "type")]
    pub ty: String,
    pub space: &'static str,
    pub bytes: u64,
    pub hints: Vec<String>,
    pub estimated_storage: Storage,
    /// The memories that it is divided into. 0 for registers.
    pub banks: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Storage {
    ShiftRegister,
    Registers,
    Ram,
    Rom,
}

/// A loop without the loops inside it, or the rest of a kernel.
#[derive(Clone, Debug, Serialize)]
pub struct Cost {
    pub kernel: String,
    #[serde(flatten)]
    pub place: Place,
    pub is_loop: bool,
    pub estimated_cycles: u64,
    pub limited_by: Option<String>,
    pub advice: Option<&'static str>,
}

impl Cost {
    /// The costliest first.
    pub fn all_of(design: &Design, estimate: &Estimate) -> Vec<Cost> {
        let describe = |Bottleneck { kernel, looped, cycles, limit }| Cost {
            kernel: design[kernel].name.clone(),
            place: design
                .unit
                .place(looped.map_or(design[kernel].name_token, |it| design[it.stmt].tokens.first)),
            is_loop: looped.is_some(),
            estimated_cycles: cycles,
            limited_by: limit.map(|limit| limit.describe(design)),
            advice: limit
                .map(|limit| limit.advice())
                .or(looped.filter(|it| it.interval == Some(1)).map(|_| MORE_LANES)),
        };
        estimate.bottlenecks().into_iter().map(describe).collect()
    }
}

impl std::fmt::Display for Cost {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let cause = self.limited_by.as_deref().unwrap_or("its number of iterations");
        let file = self.place.path.file_name().unwrap_or_default().to_string_lossy();
        write!(out, "{} at {file}:{}: {cause}", self.kernel, self.place.line)
    }
}

fn written(design: &Design, annotations: &[AnnotationId]) -> Vec<String> {
    annotations.iter().map(|&id| one_line(&design.unit.written_text(design[id].tokens))).collect()
}

pub(super) fn loops(design: &Design, estimate: &KernelEstimate) -> Vec<Loop> {
    let trace = design.facts().trace(estimate.kernel);
    let dependence = |own: &crate::estimate::Dependence| {
        let name = |var: VarId| design[var].name.clone();
        let (variable, kind, distance) = match own.carrier {
            Carrier::Variable(var) => (name(var), Kind::Variable, Some(1)),
            Carrier::Memory(var, distance) => (name(var), Kind::Memory, distance),
            Carrier::Alias(a, b) => (format!("{} and {}", name(a), name(b)), Kind::Alias, None),
        };
        Dependence { variable, kind, distance, is_global: own.is_global, text: own.carrier.describe(design) }
    };
    let is_own = |stmt| {
        !design.runs_once(stmt)
            && !design.unit.sources[design.unit.use_site(design[stmt].tokens.first).file].built_in
    };
    let listed = estimate
        .loops
        .iter()
        .filter(|&(id, own)| is_own(own.stmt) && !is_in_coalescer(design, trace, trace.loops[id].frame))
        .map(|(id, own)| Loop {
            kernel: design[estimate.kernel].name.clone(),
            place: design.unit.place(design[own.stmt].tokens.first),
            depth: trace.loops[id].depth,
            hints: written(design, &design[own.stmt].annotations),
            trips: (own.trips > 0.0 || own.basis != Basis::Guess).then_some(own.trips.round() as u64),
            trips_basis: own.basis,
            form: own.form,
            dependences: own.dependences.iter().map(dependence).collect(),
            estimated_ii: own.interval,
            estimated_depth: own.depth,
            estimated_cycles: own.cycles,
            own_cycles: own.own_cycles,
            limited_by: own.limit.as_ref().map(|limit| limit.describe(design)),
            port_ii: own.memories.first().map(|load| load.interval),
        });
    listed.collect()
}

pub(super) fn accesses(design: &Design, estimate: &KernelEstimate) -> Vec<GlobalAccess> {
    let trace = design.facts().trace(estimate.kernel);
    let describe = |transfer: &Transfer| {
        let access = &trace.accesses[transfer.access];
        let is_in_loop =
            trace.loops_around(access.region).any(|id| estimate.loops[id].form != Form::Unrolled);
        let streams = transfer.pattern == Pattern::Sequential && trace.guards(access.region).next().is_none();
        let process = coalescer_around(design, trace, access.frame);
        let tokens = design[process.unwrap_or(access.expr)].tokens;
        let unit = match (design.dialect, access.route) {
            _ if process.is_some() => "AXI bursts, joined at run time",
            (_, Route::Atomic) => "atomic",
            (Dialect::Xilinx, _) if transfer.bursts => "AXI burst",
            (Dialect::Xilinx, _) => "AXI, single transfers",
            (_, Route::Unit(Lsu::Pipelined)) => "pipelined",
            (_, Route::Unit(Lsu::Prefetching)) => "prefetching",
            (_, Route::Unit(Lsu::BurstCoalescedCached)) => "burst-coalesced, cached",
            (_, Route::Unit(Lsu::BurstCoalesced) | Route::Copy) => "burst-coalesced",
            _ if access.space == Space::Constant => "constant cache",
            _ if access.writes || access.is_volatile => "burst-coalesced",
            _ if streams && is_in_loop && design.kernel_shape(estimate.kernel).is_single_work_item => {
                "prefetching"
            }
            _ if transfer.pattern >= Pattern::Irregular => "burst-coalesced, cached",
            _ => "burst-coalesced",
        };
        GlobalAccess {
            kernel: design[estimate.kernel].name.clone(),
            place: design.unit.place(tokens),
            text: one_line(&design.unit.written_text(tokens)),
            buffer: access.object.map(|var| design[var].name.clone()),
            is_store: access.writes,
            copies: trace.copies(access.region),
            bytes: access.size,
            pattern: transfer.pattern,
            estimated_unit: unit,
            bursts: transfer.bursts,
            width_bits: transfer.width.saturating_mul(8),
            obstacle: transfer.obstacle.filter(|_| !transfer.bursts),
        }
    };
    estimate.transfers.iter().map(describe).filter(|it| it.copies > 0).collect()
}

pub(super) fn arrays(design: &Design, estimate: &Estimate, with_library: bool) -> Vec<Array> {
    let all: std::collections::BTreeMap<_, _> =
        estimate.kernels.iter().flat_map(|kernel| &kernel.banks).collect();
    let is_array = |&(&id, _): &(&VarId, &u64)| {
        design.types.is_array(design[id].ty)
            && !matches!(design[id].scope, Scope::Parameter(_))
            && (with_library || !design.is_in_library(design.unit[design[id].name_token].span))
    };
    let describe = |(&id, &banks): (&VarId, &u64)| {
        let var = &design[id];
        let storage = match banks {
            0 if design.facts().shift_registers().iter().any(|it| it.array == id) => Storage::ShiftRegister,
            _ if var.space == Space::Constant || var.is_const => Storage::Rom,
            0 => Storage::Registers,
            _ => Storage::Ram,
        };
        Array {
            name: var.name.clone(),
            place: design.unit.place(var.name_token),
            ty: design.types.name(var.ty),
            space: var.space.keyword(),
            bytes: design.types.size(var.ty),
            hints: written(design, &var.annotations),
            estimated_storage: storage,
            banks,
        }
    };
    all.into_iter().filter(is_array).map(describe).collect()
}
