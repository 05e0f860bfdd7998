//! Tells which kernels are proved to do what their originals do.

use rustc_hash::FxHashMap;

use super::changes::Changes;
use super::lowered::Lowered;
use super::pairing::{Pairing, Partner};
use super::side::Side;
use super::trial::Trial;
use super::{Basis, Options, Part, Reason, fences};
use crate::arena::Arena;
use crate::dialect::Design;
use crate::ir::{Approximation, Kernel, KernelId, Probes};
use crate::sema::{FunctionId, Space};
use crate::source::Diagnostic;
use crate::symbolic::{self, HAS_PROCESSES, NEW_CLAIM, OTHER_EVENTS, Pace, Pair, Stop};

/// The work that the proofs of one check may take, in nodes of terms. A million take under a tenth of a second.
const CHECK_WORK: u64 = 24_000_000;
/// That of one kernel, and what each of its instructions adds.
const KERNEL_WORK: u64 = 1_000_000;
const INSTRUCTION_WORK: u64 = 300;
/// A loop that goes by tiles gets so many times as much, since the solver is asked about each iteration in one.
const TILED_EFFORT: u64 = 4;
/// The same for an original in C++, where it is asked about each step of arithmetic.
const CPP_EFFORT: u64 = 6;

#[derive(Clone, Debug)]
pub(super) enum Standing {
    /// The two lower to the same code.
    Same,
    /// A proof has shown that they agree.
    Proved,
    /// With what kept it from a proof.
    Open(Box<Reason>),
}

impl Standing {
    pub fn is_proved(&self) -> bool {
        !matches!(self, Standing::Open(_))
    }

    fn open(cause: &str) -> Self {
        Standing::Open(Box::new(Reason::new(cause)))
    }
}

struct Prover<'a> {
    pairing: &'a Pairing<'a>,
    probes: Probes,
    effort: u64,
    work_left: u64,
    /// The static variables that the proofs so far take for the same, as positions in the two modules.
    statics: Vec<[usize; 2]>,
    failures: FxHashMap<FunctionId, Standing>,
    /// The two programs as the alternatives have needed them.
    lowerings: Vec<(Probes, Option<Lowered<'a>>)>,
}

impl Prover<'_> {
    fn attempt(pair: &Pair, pace: Pace, effort: u64, work_left: &mut u64) -> Result<Vec<[usize; 2]>, Stop> {
        let size = (pair.original.kernel.code.len() + pair.port.kernel.code.len()) as u64;
        let effort = if matches!(pace, Pace::Tiled | Pace::Reshaped) {
            effort.saturating_mul(TILED_EFFORT)
        } else {
            effort
        };
        let effort = effort.saturating_mul(if pair.original.design.is_cpp() { CPP_EFFORT } else { 1 });
        let given = (KERNEL_WORK + INSTRUCTION_WORK * size).saturating_mul(effort).min(*work_left);
        let mut left = given;
        let outcome = symbolic::prove(pair, pace, &mut left);
        *work_left -= given - left;
        outcome.map(|proof| proof.statics)
    }

    /// The other ways in which to lower and match a pair, in the order in which they are tried once `cause` has stopped the first.
    fn alternatives(&self, pair: &Pair, cause: &str) -> Vec<(Probes, Pace)> {
        let unrolled = Probes { keeps_loops: false, ..self.probes };
        if !pair.added.is_empty() {
            let (tests_at_head, keeps_size_loops) = (symbolic::has_masks(pair), true);
            let pace = if tests_at_head { Pace::Masked } else { Pace::InStep };
            let masked = tests_at_head.then_some(Probes { tests_at_head, keeps_size_loops, ..self.probes });
            // A task copies the first values of a work-item's array in a loop of its own.
            let may_unroll = cause == OTHER_EVENTS && !pair.has_claims && pair.distances.is_empty();
            let unrolled = may_unroll.then_some(Probes { tests_at_head, keeps_size_loops, ..unrolled });
            masked.into_iter().chain(unrolled).map(|probes| (probes, pace)).collect()
        } else if pair.has_claims {
            Vec::new()
        } else if !pair.distances.is_empty() {
            // The lanes of a line buffer are only seen written out.
            vec![(unrolled, Pace::InStep)]
        } else if loop_count(pair.original.kernel) != loop_count(pair.port.kernel) {
            // A loop that only one side has may have constant bounds.
            vec![(unrolled, Pace::InStep), (unrolled, Pace::Tiled), (unrolled, Pace::Reshaped)]
        } else {
            Vec::new()
        }
    }

    fn prove(&mut self, id: KernelId, pair: &Pair) -> Standing {
        // Compute units are much alike, so the failure of one is not paid for again.
        if let Some(standing) = self.failures.get(&pair.original.kernel.function) {
            return standing.clone();
        }
        let mut outcome = Self::attempt(pair, Pace::InStep, self.effort, &mut self.work_left);
        for (probes, pace) in
            outcome.as_ref().err().map(|it| self.alternatives(pair, it.cause)).unwrap_or_default()
        {
            let Err(first) = outcome else { break };
            let position = self.lowerings.iter().position(|it| it.0 == probes).unwrap_or_else(|| {
                self.lowerings.push((probes, Lowered::of(self.pairing, probes).ok()));
                self.lowerings.len() - 1
            });
            let Some(other) = self.lowerings[position].1.as_ref().and_then(|it| it.pair(id)) else {
                continue;
            };
            let other = Pair { has_claims: pair.has_claims, distances: pair.distances.clone(), ..other };
            outcome = Self::attempt(&other, pace, self.effort, &mut self.work_left).map_err(|stop| {
                if first.cause == NEW_CLAIM || matches!(pace, Pace::Masked | Pace::Reshaped) {
                    stop
                } else {
                    first
                }
            });
        }
        match outcome {
            Ok(statics) => {
                self.statics.extend(statics);
                Standing::Proved
            }
            Err(Stop { cause, site }) => {
                let place = site.map(|site| self.pairing.port.place(site));
                let standing = Standing::Open(Box::new(Reason { place, ..Reason::new(cause) }));
                self.failures.entry(pair.original.kernel.function).or_insert(standing).clone()
            }
        }
    }

    /// Kernels that share a variable must share its counterpart, and no others may.
    fn pairs_statics_one_to_one(&self) -> bool {
        [0, 1].into_iter().all(|from| {
            let mut images = FxHashMap::default();
            self.statics
                .iter()
                .all(|pair| *images.entry(pair[from]).or_insert(pair[1 - from]) == pair[1 - from])
        })
    }
}

/// For each kernel of the original.
pub(super) fn standings(
    trial: &Trial,
    changes: &Changes,
    options: &Options,
) -> Result<Arena<KernelId, Standing>, Diagnostic> {
    standings_within(trial, changes, options, CHECK_WORK.saturating_mul(options.budget))
}

fn standings_within(
    trial: &Trial,
    changes: &Changes,
    options: &Options,
    work_left: u64,
) -> Result<Arena<KernelId, Standing>, Diagnostic> {
    let (pairing, design, [old, new]) = (trial.pairing, trial.pairing.port.design, &trial.claims);
    // Lowering such a port for nothing would take longer than most proofs.
    if !pairing.kernels.is_empty() && pairing.kernels.ids().all(|id| pairing.has_new_processes(id)) {
        return Ok(pairing.kernels.ids().map(|_| Standing::open(HAS_PROCESSES)).collect());
    }
    let wider = new.wider_than(old, &changes.loops);
    let kernels_of: Vec<_> =
        new.all.iter().map(|claim| pairing.port.kernels_with_loops([claim.stmt].into_iter())).collect();
    // Whether a kernel keeps claims of the original, and those that it adds. None if no proof can show these.
    let claims_of = |kernel: KernelId| {
        let own = new.all.iter().zip(&kernels_of).filter(|(_, kernels)| kernels.contains(&kernel));
        let (added, kept): (Vec<_>, Vec<_>) =
            own.map(|(claim, _)| claim).partition(|&claim| wider.iter().any(|&it| std::ptr::eq(it, claim)));
        let distances: Option<Vec<_>> = added.into_iter().map(|claim| new.as_distance(claim)).collect();
        Some((!kept.is_empty(), distances?))
    };
    // C++ has exact functions in place of most approximate ones.
    let approximations =
        !pairing.port.is_cpp() || design.exprs.ids().any(|expr| Approximation::of(design, expr).is_some());
    let probes = Probes {
        approximations,
        subscripts: true,
        keeps_loops: true,
        fences: fences::flags_to_keep(pairing, true),
        ..Probes::default()
    };
    let lowered = Lowered::of(pairing, probes)?;
    let (merges_channels, has_same_statics) = (lowered.merges_channels(), lowered.has_same_statics());
    let mut prover = Prover {
        pairing,
        probes,
        effort: options.budget,
        work_left,
        statics: Vec::new(),
        failures: FxHashMap::default(),
        lowerings: Vec::new(),
    };
    let standing = |(id, partner): (KernelId, &Option<Partner>)| {
        if pairing.has_new_processes(id) {
            return Standing::open(HAS_PROCESSES);
        }
        let (Some(partner), Some(pair)) = (partner, lowered.pair(id)) else {
            return Standing::open("it has no counterpart with the same arguments");
        };
        match (lowered.obstacle(&pair), claims_of(partner.kernel)) {
            (Some(cause), _) => Standing::open(cause),
            _ if merges_channels => Standing::open("two channels have become one"),
            (_, None) => Standing::open(NEW_CLAIM),
            (_, Some((_, added))) if added.is_empty() && has_same_statics && lowered.is_same(&pair) => {
                Standing::Same
            }
            _ if !options.is_symbolic => Standing::open("no proof was tried"),
            (_, Some((has_claims, distances))) => prover.prove(id, &Pair { has_claims, distances, ..pair }),
        }
    };
    let all: Arena<KernelId, _> = pairing.kernels.iter().map(standing).collect();
    if all.values().any(|it| matches!(it, Standing::Same)) {
        let variables =
            lowered.modules[0].statics.iter().enumerate().filter(|(_, it)| it.space != Space::Constant);
        prover.statics.extend(variables.map(|(index, _)| [index; 2]));
    }
    let doubt = (!prover.pairs_statics_one_to_one()).then_some("the kernels share other variables");
    let doubted = |it: &Standing| {
        doubt.filter(|_| matches!(it, Standing::Proved)).map_or_else(|| it.clone(), Standing::open)
    };
    Ok(all.values().map(doubted).collect())
}

/// Whether proofs cover every kernel. Nothing is run, and the changes that no run shows are not looked for.
pub fn proves(original: &Design, port: &Design) -> bool {
    proves_within(original, port, CHECK_WORK)
}

/// The same, with at most so much work.
pub fn proves_within(original: &Design, port: &Design, work: u64) -> bool {
    let (Ok(first), Ok(second)) = (Side::new(original), Side::new(port)) else { return false };
    let pairing = Pairing::of(&first, &second, &Options::default());
    let all = standings_within(
        &Trial::new(&pairing, 0),
        &Changes::between([original, port]),
        &Options::default(),
        work,
    );
    pairing.extras.is_empty() && all.is_ok_and(|all| all.values().all(Standing::is_proved))
}

/// One for each kernel, which stands for all its compute units. `counts` are the most of each coverage counter.
pub(super) fn parts(pairing: &Pairing, standings: &Arena<KernelId, Standing>, counts: &[u64]) -> Vec<Part> {
    let (original, mut parts) = (pairing.original, Vec::<Part>::new());
    for (id, standing) in standings.iter() {
        let kernel = &original.module.kernels[id];
        let its =
            pairing.kernels[id].as_ref().map(|partner| pairing.port.module.kernels[partner.kernel].shape);
        let must_be_started = kernel.shape.is_autorun && its.is_some_and(|it| !it.is_autorun);
        let (basis, obstacle) = match standing {
            Standing::Same => (Basis::SameCode, None),
            Standing::Proved if must_be_started => (Basis::ProofOnceStarted, None),
            Standing::Proved => (Basis::Proof, None),
            Standing::Open(reason) => (Basis::Runs, Some(Reason::clone(reason))),
        };
        let repeats = original.traits[id].counters.iter().filter_map(|&it| counts.get(it).copied()).max();
        let part = Part { kernel: kernel.name.clone(), basis, repeats: repeats.unwrap_or(0), obstacle };
        match parts.last_mut().filter(|last| last.kernel == part.kernel) {
            Some(last) if last.basis < part.basis => *last = part,
            Some(_) => {}
            None => parts.push(part),
        }
    }
    parts
}

fn loop_count(kernel: &Kernel) -> usize {
    kernel.code.iter().enumerate().filter(|(at, jump)| jump.target(*at).is_some_and(|to| to <= *at)).count()
}
