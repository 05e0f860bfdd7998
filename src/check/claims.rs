//! Tests what `ivdep` and `xcl_dependence` claim. No emulator does, and a false claim gives wrong hardware.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::side::Side;
use super::{Carried, Case, Dependences, Direction};
use crate::dialect::{Dependence, Dialect, Hint};
use crate::interp::{self, Memory, MemoryId};
use crate::ir::{self, Module, Probes, Site};
use crate::sema::{AnnotationId, ExprId, ExprKind, Space, StmtId, Type, VarId};
use crate::source::Place;
use crate::symbolic::DistanceClaim;

/// What following one access costs, in steps.
const EVENT_STEPS: u64 = 100;

pub(super) struct Claim {
    pub stmt: StmtId,
    annotation: AnnotationId,
    dependence: Dependence,
}

impl Claim {
    /// The least distance in iterations that it allows.
    pub fn least(&self) -> u64 {
        let distance = self.dependence.distance.as_ref().and_then(|distance| distance.value);
        if self.dependence.exists { distance.unwrap_or(0).max(0) as u64 } else { u64::MAX }
    }

    /// Whether it claims all that `other` does.
    fn implies(&self, other: &Claim) -> bool {
        let (own, its) = (&self.dependence, &other.dependence);
        own.within_iteration == its.within_iteration
            && (own.variable.is_none() || own.variable == its.variable)
            && (own.direction.is_none() || own.direction == its.direction)
            && self.least() >= other.least()
    }
}

/// A dependence that a claim denies.
#[derive(Clone, Debug)]
pub(super) struct Violation {
    pub carried: Carried,
    /// The array or buffer.
    pub name: String,
    /// Of the claim.
    pub place: Place,
    /// The least distance that the claim allows.
    pub least: u64,
    pub message: String,
}

impl Violation {
    /// Whether the two sides speak of the same memory.
    pub fn shares_memory(&self, other: &Violation) -> bool {
        match [self, other].map(|violation| violation.carried.memory.id) {
            [MemoryId::Buffer(own), MemoryId::Buffer(its)] => own == its,
            _ => self.name == other.name,
        }
    }
}

pub(super) struct Claims<'a> {
    side: &'a Side<'a>,
    pub all: Vec<Claim>,
    /// The variables that claims can be about.
    memories: OnceCell<FxHashSet<VarId>>,
    /// The module with loop probes.
    probed: OnceCell<Option<Module>>,
}

impl<'a> Claims<'a> {
    pub fn of(side: &'a Side<'a>) -> Self {
        let design = side.design;
        let of_loop = |(stmt, _): (StmtId, _)| {
            design.hints(&design[stmt].annotations).filter_map(move |(annotation, hint)| match hint {
                Hint::Dependence(dependence) => Some(Claim { stmt, annotation, dependence }),
                _ => None,
            })
        };
        let all = design.loops().flat_map(of_loop).filter(|claim| claim.least() > 1).collect();
        Self { side, all, memories: OnceCell::new(), probed: OnceCell::new() }
    }

    /// The port's claims that cover more than those of `original` on the same loop. `loops` pairs the loops.
    pub fn wider_than(&self, original: &Claims, loops: &FxHashMap<StmtId, StmtId>) -> Vec<&Claim> {
        let is_wider = |claim: &&Claim| {
            let before = original.all.iter().filter(|own| Some(&own.stmt) == loops.get(&claim.stmt));
            let is_same_argument =
                |own: &Claim| original.argument(own).is_none_or(|it| Some(it) == self.argument(claim));
            let implying: Vec<_> = before.filter(|own| own.implies(claim) && is_same_argument(own)).collect();
            let covered: FxHashSet<_> = implying.iter().flat_map(|own| original.arrays(own)).collect();
            implying.is_empty() || self.arrays(claim).any(|array| !covered.contains(array))
        };
        self.all.iter().filter(is_wider).collect()
    }

    /// The claim as a proof takes it, if it is only about the distance of the accesses to one array.
    pub fn as_distance(&self, claim: &Claim) -> Option<DistanceClaim> {
        let (design, array) = (self.side.design, self.root(claim)?);
        let is_array = matches!(design.types[design[array].ty], Type::Array { .. });
        (is_array && claim.dependence.exists && !claim.dependence.within_iteration).then(|| DistanceClaim {
            stmt: claim.stmt,
            array,
            least: claim.least(),
        })
    }

    /// The position of the kernel argument that a claim names.
    fn argument(&self, claim: &Claim) -> Option<usize> {
        let function = &self.side.design[self.side.design[claim.stmt].function];
        let root = self.root(claim).filter(|_| function.is_kernel)?;
        function.parameters.iter().position(|&parameter| parameter == root)
    }

    /// The names of the arrays in its loop that a claim is about.
    fn arrays(&self, claim: &Claim) -> impl Iterator<Item = &'a str> {
        let design = self.side.design;
        let is_covered = move |&var: &VarId| {
            matches!(design.types[design[var].ty], Type::Array { .. })
                && self.memories().contains(&var)
                && (claim.dependence.variable.is_none() || self.is_named(claim, var))
        };
        let named = design.exprs_in(claim.stmt).filter_map(|expr| design.as_var(expr));
        named.filter(is_covered).map(|var| &design[var].name[..])
    }

    fn is_named(&self, claim: &Claim, var: VarId) -> bool {
        let is_spelled = || Some(&self.side.design[var].name) == claim.dependence.variable.as_ref();
        self.root(claim).map_or_else(is_spelled, |root| root == var)
    }

    fn memories(&self) -> &FxHashSet<VarId> {
        self.memories.get_or_init(|| self.find_memories())
    }

    /// Claims do not touch what a compiler keeps in registers. Only Intel's does that for any shift register.
    fn find_memories(&self) -> FxHashSet<VarId> {
        let (design, facts) = (self.side.design, self.side.design.facts());
        let objects = self.side.module.kernels.values().flat_map(|kernel| &kernel.objects);
        let shifted: FxHashSet<_> =
            objects.filter(|object| object.is_shifted).filter_map(|object| object.var).collect();
        let is_memory = |&var: &VarId| match design.types[design[var].ty] {
            Type::Pointer { space, .. } => space != Space::Private,
            Type::Array { .. } => {
                !(facts.is_register(var) || design.dialect == Dialect::Intel && shifted.contains(&var))
            }
            Type::Record(_) => self.all.iter().any(|claim| self.root(claim) == Some(var)),
            _ => false,
        };
        design.vars.ids().filter(is_memory).collect()
    }

    fn root(&self, claim: &Claim) -> Option<VarId> {
        self.side.design.root_var(claim.dependence.expr?)
    }

    /// Whether a claim is about the memory of this dependence.
    fn names(&self, claim: &Claim, carried: &Carried) -> bool {
        let design = self.side.design;
        if claim.dependence.variable.is_none() {
            return true;
        }
        let is_named = |var: VarId| self.is_named(claim, var);
        let member = claim.dependence.expr.and_then(|expr| match design[design.written_expr(expr)].kind {
            ExprKind::Member { member, .. } => Some(member),
            _ => None,
        });
        let goes_through = |site: &Site| {
            let Site::Expr(access) = *site else { return false };
            let place = design[access].kind.target().unwrap_or(access);
            let is_member = |expr: ExprId| matches!(design[expr].kind, ExprKind::Member { member: own, .. } if Some(own) == member);
            design.root_var(place).is_some_and(is_named)
                && (member.is_none() || design.subexprs(place).any(is_member))
        };
        (member.is_none() && carried.memory.var.is_some_and(is_named))
            || carried.sites.iter().all(goes_through)
    }

    /// The claims of the loops in `loops` that a run of `case` refutes, one for each claim and memory.
    pub fn violations(&self, case: &Case, counts: &[u64]) -> Vec<Violation> {
        let (side, design) = (self.side, self.side.design);
        let has_run = |claim: &&Claim| {
            side.counters
                .get(&Site::Stmt(claim.stmt))
                .is_some_and(|counters| counters.iter().any(|&at| counts[at] > 0))
        };
        let claims: Vec<_> = self.all.iter().filter(has_run).collect();
        if claims.is_empty() {
            return Vec::new();
        }
        let probes = Probes { loops: true, only_claims: true, wild_conversions: true, ..Probes::default() };
        let lower = || ir::lower(design, probes).ok();
        let Some(module) = self.probed.get_or_init(lower) else { return Vec::new() };
        let memories = self.memories();
        // A claim about a pointer is about whatever that points to, which is none of a library's own arrays.
        let is_in_library = |var: VarId| design.is_in_library(design.unit[design[var].name_token].span);
        let may_point_to = |root: VarId, var: VarId| {
            design.types.pointee(design[root].ty).is_some() && (is_in_library(root) || !is_in_library(var))
        };
        let is_about = |claim: &&Claim, var: VarId| {
            self.root(claim).is_none_or(|root| root == var || may_point_to(root, var))
        };
        let is_wanted = |memory: &Memory| {
            memory
                .var
                .is_some_and(|var| memories.contains(&var) && claims.iter().any(|claim| is_about(claim, var)))
        };
        let mut observer = Dependences::new(design, claims.iter().map(|claim| claim.stmt), is_wanted);
        observer.lists_within_iterations = claims.iter().any(|claim| claim.dependence.within_iteration);
        let outcome = interp::run(module, case.job(), &mut observer);
        side.spend(outcome.steps + observer.events() * EVENT_STEPS);
        let mut found: Vec<Violation> = Vec::new();
        for claim in &claims {
            let dependence = &claim.dependence;
            let is_denied = |carried: &&Carried| {
                carried.stmt == claim.stmt
                    && (carried.distance == 0) == dependence.within_iteration
                    && carried.distance < claim.least()
                    && dependence
                        .direction
                        .as_ref()
                        .is_none_or(|only| only.eq_ignore_ascii_case(carried.direction.name()))
                    && self.names(claim, carried)
            };
            for carried in observer.found().into_iter().filter(is_denied) {
                let violation = self.violation(claim, carried);
                if !found
                    .iter()
                    .any(|known| known.place == violation.place && known.shares_memory(&violation))
                {
                    found.push(violation);
                }
            }
        }
        found
    }

    fn violation(&self, claim: &Claim, carried: &Carried) -> Violation {
        let design = self.side.design;
        let name = carried.memory.var.map_or(String::new(), |var| design[var].name.clone());
        let [earlier, later] = carried.sites.map(|site| self.side.place(site).line);
        let (first, second) = match carried.direction {
            Direction::ReadAfterWrite => ("written", "read"),
            Direction::WriteAfterRead => ("read", "overwritten"),
            Direction::WriteAfterWrite => ("written", "overwritten"),
        };
        let when = match carried.distance {
            0 => "in the same iteration".into(),
            1 => "in the next iteration".into(),
            distance => format!("{distance} iterations later"),
        };
        let message = format!(
            "an element of `{name}` that is {first} on line {earlier} is {second} on line {later} {when}"
        );
        Violation {
            carried: *carried,
            name,
            place: design.unit.place(design[claim.annotation].tokens),
            least: claim.least(),
            message,
        }
    }
}
