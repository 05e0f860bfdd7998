//! Whether an access to global memory bursts, how wide, and why not.
//!
//! Vitis starts from the access and its neighbours, and grows a run of addresses outwards, loop by loop,
//! until one of AMD's conditions fails. It keeps the burst that it has by then.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::constants::MEMORY_WORD;
use super::pipelining::Level;
use super::storage::{BundleId, Storage};
use super::{Obstacle, Synthesis};
use crate::facts::{Access, AccessId, Atom, LoopId, Operator, Poly, Route, Variance};
use crate::sema::{BinaryOp, Builtin, ExprKind, Intrinsic, Scalar, Type, WorkItemQuery};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Transfer {
    /// In the kernel's trace.
    pub access: AccessId,
    pub pattern: Pattern,
    /// Whether several words move for one request. On Intel, whether its unit coalesces them.
    pub bursts: bool,
    /// The bytes in each word that it moves.
    pub width: u64,
    /// Why it does not burst, or why its burst goes no further.
    pub obstacle: Option<Obstacle>,
    /// Whether it reads one place, and so happens once before its loop.
    pub is_hoisted: bool,
    /// Whether it is a transfer of an `hls::burst_maxi`.
    pub(super) is_requested_by_hand: bool,
    /// Whether it reads through the cache of its port.
    pub(super) is_cached: bool,
    /// How many bytes from the start of its buffer it can reach, if its index is narrow or masked.
    pub reach: Option<u64>,
    /// The outermost loop that one burst covers.
    pub(super) scope: Option<Level>,
    /// The bytes that it and its neighbours cover without a gap, in one iteration of a pipeline.
    pub span: u64,
}

/// How addresses move, from the best for memory to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Pattern {
    /// The same address every time.
    Fixed,
    Sequential,
    Strided,
    /// Computed, but not by even steps.
    Irregular,
    /// From a value that was loaded or received.
    Indirect,
}

/// Accesses that lie side by side under the same conditions, as the fields of a struct do.
struct Neighbours {
    /// Of the first byte.
    offset: Poly,
    bytes: u64,
    members: Vec<AccessId>,
}

/// The accesses of one loop to one bundle.
#[derive(Default)]
struct Traffic {
    /// The groups of neighbours that read, and those that write. Two of each are enough to tell.
    groups: [Vec<usize>; 2],
}

impl Synthesis<'_> {
    pub fn bundle_of(&self, access: &Access) -> Option<BundleId> {
        if let Storage::Bus(bundle) = *self.storage(access) { Some(bundle) } else { None }
    }

    pub fn infer_transfers(&self) -> BTreeMap<AccessId, Transfer> {
        let (trace, groups) = (self.trace, self.neighbours());
        let mut directions = FxHashMap::<_, [bool; 2]>::default();
        for access in groups.iter().map(|group| &trace.accesses[group.members[0]]) {
            for level in self.levels(access.region) {
                directions.entry((level, access.object)).or_default()[usize::from(access.writes)] = true;
            }
        }
        // The loops that a read moves out of, since it gives the same value in each iteration.
        let hoists = |access: &Access| {
            let is_plain =
                !access.writes && !access.is_volatile && !matches!(access.route, Route::Atomic | Route::Copy);
            let leaves = |&level: &Level| {
                let is_written = directions[&(level, access.object)][1];
                is_plain && !is_written && !access.offset.variance().meets(self.axis(level))
            };
            self.levels(access.region)
                .filter(|&it| !self.is_unrolled_early(it))
                .take_while(leaves)
                .collect::<Vec<_>>()
        };
        let mut traffic = FxHashMap::<_, Traffic>::default();
        for (at, access) in groups.iter().map(|group| &trace.accesses[group.members[0]]).enumerate() {
            let left = hoists(access);
            for level in self.levels(access.region).filter(|level| !left.contains(level)) {
                let own = traffic.entry((level, self.bundle_of(access))).or_default();
                let own = &mut own.groups[usize::from(access.writes)];
                own.extend((own.len() < 2).then_some(at));
            }
        }
        let mut transfers = BTreeMap::new();
        for (at, group) in groups.iter().enumerate() {
            let access = &trace.accesses[group.members[0]];
            let conflict = |level| {
                let rivals =
                    &traffic.get(&(level, self.bundle_of(access)))?.groups[usize::from(access.writes)];
                let is_shared = rivals.iter().any(|&other| other != at);
                let overlaps = directions[&(level, access.object)] == [true; 2];
                let is_region = matches!(level, Level::Loop(id) if self.loops[id].is_dataflow);
                (overlaps && !is_region)
                    .then_some(Obstacle::Overlap)
                    .or(is_shared.then_some(Obstacle::SharedBundle))
            };
            let transfer = self.transfer(group, &hoists(access), &conflict);
            transfers.extend(
                group.members.iter().map(|&access| (access, Transfer { access, ..transfer.clone() })),
            );
        }
        transfers
    }

    /// Whether its burst runs on from one iteration into the next.
    pub fn is_streamed(&self, id: AccessId) -> bool {
        self.transfers[&id].scope.is_some_and(|level| self.is_rolled(level))
    }

    fn is_unrolled_early(&self, level: Level) -> bool {
        matches!(level, Level::Loop(id) if self.loops[id].is_unrolled_early)
    }

    fn neighbours(&self) -> Vec<Neighbours> {
        let mut alike = BTreeMap::<_, Vec<(i64, AccessId)>>::new();
        for (id, access) in self.trace.accesses.iter().filter(|(_, it)| self.bundle_of(it).is_some()) {
            let base = access.offset.filtered(|atoms, _| !atoms.is_empty());
            let start = (&access.offset - &base).constant().unwrap_or(0);
            let alone = (access.is_volatile || access.route != Route::Plain).then_some(id);
            alike
                .entry((access.object, access.writes, access.region, base, alone))
                .or_default()
                .push((start, id));
        }
        let mut groups = Vec::<Neighbours>::new();
        for mut members in alike.into_values() {
            members.sort();
            let mut range = None::<(i64, i64)>;
            for (start, id) in members {
                let (access, end) =
                    (&self.trace.accesses[id], start.saturating_add(self.trace.accesses[id].size as i64));
                match (range.as_mut().filter(|(_, last)| start <= *last), groups.last_mut()) {
                    (Some((first, last)), Some(group)) => {
                        *last = end.max(*last);
                        group.bytes = last.abs_diff(*first);
                        group.members.push(id);
                    }
                    _ => {
                        range = Some((start, end));
                        groups.push(Neighbours {
                            offset: access.offset.clone(),
                            bytes: access.size,
                            members: vec![id],
                        });
                    }
                }
            }
        }
        groups
    }

    /// How far an offset moves from one iteration, or one work-item, to the next.
    fn stride(&self, offset: &Poly, level: Level) -> Option<Poly> {
        let Level::Loop(id) = level else {
            let is_even =
                offset.atoms().all(|atom| matches!(atom, Atom::Query(..)) || !atom.variance().work_item);
            let slope = |query| offset.slope(&Atom::Query(query, 0)).filter(|_| is_even);
            return Some(&slope(WorkItemQuery::GlobalId)? + &slope(WorkItemQuery::LocalId)?);
        };
        self.trace.stride(offset, id)
    }

    /// The bytes that `memcpy` or `async_work_group_copy` moves.
    pub fn copied_bytes(&self, access: &Access) -> Option<Poly> {
        let (builtin, arguments) = self.design.as_builtin(access.expr)?;
        let count = self.trace.value(access.frame, *arguments.get(2)?)?;
        Some(count * if matches!(builtin, Builtin::AsyncCopy { .. }) { access.size as i64 } else { 1 })
    }

    /// The bytes in a word of the port, before any widening.
    pub fn element_size(&self, access: &Access) -> u64 {
        let types = &self.design.types;
        let element = access.object.map(|var| self.design[var].ty).map(|ty| types.pointee(ty).unwrap_or(ty));
        let size = element.map_or(access.size, |ty| types.size(types.dimensions(ty).0));
        if access.route == Route::Copy { size } else { size.max(access.size) }.max(1)
    }

    fn transfer(
        &self,
        group: &Neighbours,
        hoists: &[Level],
        conflict: &dyn Fn(Level) -> Option<Obstacle>,
    ) -> Transfer {
        let access = &self.trace.accesses[group.members[0]];
        let (element, span) = (self.element_size(access), self.span(group, access));
        let mut transfer = Transfer {
            access: group.members[0],
            pattern: self.pattern(access, span),
            bursts: false,
            width: element,
            obstacle: None,
            is_hoisted: !hoists.is_empty(),
            is_requested_by_hand: false,
            is_cached: false,
            reach: self.reach(access),
            scope: None,
            span,
        };
        if self.settings.is_intel() {
            let obstacle = (access.route == Route::Atomic).then_some(Obstacle::Volatile);
            return Transfer {
                bursts: obstacle.is_none(),
                width: span.next_power_of_two(),
                obstacle,
                ..transfer
            };
        } else if self.is_requested_by_hand(access) {
            // One wait for memory serves all the loops that make no request themselves.
            let mut rolled = self.levels(access.region).filter(|&level| self.is_rolled(level));
            let is_served =
                |&it: &Level| matches!(it, Level::Loop(id) if !self.is_requested_in(transfer.access, id));
            let innermost = rolled.next();
            let scope =
                innermost.filter(is_served).and_then(|_| rolled.take_while(is_served).last()).or(innermost);
            return Transfer {
                pattern: Pattern::Sequential,
                bursts: true,
                scope,
                is_requested_by_hand: true,
                is_hoisted: false,
                ..transfer
            };
        } else if !access.writes
            && self.bundle_of(access).is_some_and(|id| self.memories.bundles[id].cache_line.is_some())
        {
            return Transfer { obstacle: Some(Obstacle::Cache), is_cached: true, ..transfer };
        } else if access.is_volatile || access.route == Route::Atomic {
            return Transfer { obstacle: Some(Obstacle::Volatile), span: access.size, ..transfer };
        }
        let is_region = |&level: &Level| matches!(level, Level::Loop(id) if self.loops[id].is_dataflow);
        if self.levels(access.region).filter(is_region).any(|it| conflict(it) == Some(Obstacle::SharedBundle))
        {
            return Transfer { obstacle: Some(Obstacle::SharedBundle), span: access.size, ..transfer };
        }
        let copied = self.copied_bytes(access).filter(|_| access.route == Route::Copy);
        let mut run = copied.unwrap_or_else(|| Poly::from(group.bytes as i64));
        // The run through the innermost loop, and what is left of the offset without the loops that it covers.
        let (mut row, mut start) = (None, group.offset.clone());
        for level in self.levels(access.region).filter(|level| !hoists.contains(level)) {
            match self.grown(access, &group.offset, &run, level, conflict) {
                Ok(longer) => (run, start) = (longer, start.without(self.axis(level))),
                Err(obstacle) => {
                    transfer.obstacle = Some(obstacle);
                    break;
                }
            }
            if !self.is_unrolled_early(level) {
                row.get_or_insert_with(|| run.clone());
                transfer.scope = Some(level);
            }
        }
        let widest = self.bundle_of(access).map_or(0, |id| self.memories.bundles[id].widest);
        let fits =
            |&bytes: &u64| self.divides(bytes, row.as_ref().unwrap_or(&run)) && self.divides(bytes, &start);
        let wider = std::iter::successors(Some(2 * element), |bytes| Some(2 * bytes));
        let wider = wider.take_while(|&bytes| bytes <= widest.min(self.settings.alignment)).take_while(fits);
        let is_struct = matches!(self.design.types[self.design[access.expr].ty], Type::Record(_));
        let width = wider.last().filter(|_| element.is_power_of_two()).unwrap_or(element);
        if span < self.settings.narrowest_port || (is_struct && !element.is_power_of_two()) {
            return Transfer { obstacle: Some(Obstacle::Width), scope: None, span: access.size, ..transfer };
        }
        transfer.bursts = run.constant().is_none_or(|bytes| bytes as u64 > element);
        transfer.span = run.constant().map_or(span, |bytes| span.min(bytes as u64));
        transfer.width = width;
        transfer.obstacle = transfer.obstacle.or((!transfer.bursts).then_some(Obstacle::NoLoop));
        transfer
    }

    fn reach(&self, access: &Access) -> Option<u64> {
        let design = self.design;
        let of_type =
            |scalar: Scalar| (!scalar.is_signed() && scalar.bits() <= 16).then(|| (1 << scalar.bits()) - 1);
        let greatest = |atom: &Atom| match Poly::from(atom.clone()).as_operation()? {
            (Operator::Binary(BinaryOp::BitAnd, _), [_, mask]) => u64::try_from(mask.constant()?).ok(),
            (&Operator::Narrow(scalar) | &Operator::Load(_, scalar), _) => of_type(scalar),
            _ => None,
        };
        let term = |(atoms, coefficient): (&[Atom], i64)| {
            atoms.iter().try_fold(u64::try_from(coefficient).ok()?, |all, it| all.checked_mul(greatest(it)?))
        };
        let by_type = || {
            let ExprKind::Index { base, index } = design[access.expr].kind else { return None };
            design.as_var(base).filter(|&it| Some(it) == access.object && !self.facts.is_changed(it))?;
            Some(of_type(design.types.scalar(design[design.written_expr(index)].ty)?)? * access.size)
        };
        let last = access.offset.terms().try_fold(0u64, |sum, it| sum.checked_add(term(it)?));
        last.or_else(by_type)?.checked_add(access.size)
    }

    /// Whether it is the `read` or the `write` of an `hls::burst_maxi`.
    fn is_requested_by_hand(&self, access: &Access) -> bool {
        let is_next =
            |it| matches!(self.design.as_builtin(it), Some((Builtin::Intrinsic(Intrinsic::Burst(_)), _)));
        self.design[access.expr].kind.operands().any(is_next)
    }

    /// Whether a loop holds the requests for a transfer of an `hls::burst_maxi`.
    pub fn is_requested_in(&self, access: AccessId, id: LoopId) -> bool {
        let (trace, own) = (self.trace, &self.trace.accesses[access]);
        let mut requests =
            trace.burst_requests.iter().filter(|it| (it.port, it.writes) == (own.object, own.writes));
        requests.any(|request| trace.loops_around(request.region).any(|outer| outer == id))
    }

    /// The bytes of a burst that covers `level` too, if it has covered `run` so far.
    fn grown(
        &self,
        access: &Access,
        offset: &Poly,
        run: &Poly,
        level: Level,
        conflict: &dyn Fn(Level) -> Option<Obstacle>,
    ) -> Result<Poly, Obstacle> {
        let (trace, is_early) = (self.trace, self.is_unrolled_early(level));
        let stride = self.stride(offset, level).ok_or(Obstacle::Irregular)?;
        if stride.is_zero() && is_early && !access.writes {
            return Ok(run.clone());
        } else if stride != *run {
            return Err(Obstacle::Stride);
        }
        // Constants decide a condition on the counters of unrolled loops.
        let is_decided = |guard: &Poly| {
            let mut atoms = guard.all_atoms().filter(|atom| !matches!(atom, Atom::Operation(_)));
            !guard.variance().data
                && atoms.all(|it| matches!(*it, Atom::Iteration(id, _) if self.loops[id].is_unrolled_early))
        };
        let is_inside = |region: &&crate::facts::Region| !matches!(level, Level::Loop(id) if region.guard.is_none() && region.within == Some(id));
        let mut guards =
            trace.regions_from(access.region).take_while(is_inside).filter_map(|it| it.guard.as_ref());
        if !guards.all(is_decided) {
            return Err(Obstacle::Conditional);
        }
        let trips = match level {
            Level::Items => match self.design.kernel_shape(self.kernel).required_group_size {
                Some([width, ..]) => Poly::from(width as i64),
                None => Atom::Query(WorkItemQuery::LocalSize, 0).into(),
            },
            Level::Loop(id) if self.loops[id].is_dataflow => return Err(Obstacle::Dataflow),
            Level::Loop(id) => {
                let (looped, own) = (&trace.loops[id], self.loops[id]);
                if own.has_exit_checks && own.fixed_trips.is_none() {
                    return Err(Obstacle::Conditional);
                }
                let trips = looped.trips.clone().or(own.fixed_trips.map(|trips| (trips as i64).into()));
                trips.filter(|_| !looped.has_exit).ok_or(Obstacle::UnknownCount)?
            }
        };
        conflict(level).filter(|_| !is_early).map_or(Ok(run * &trips), Err)
    }

    /// The bytes that the unrolled copies of a group cover side by side.
    fn span(&self, group: &Neighbours, access: &Access) -> u64 {
        let mut span = group.bytes;
        for id in self.trace.loops_around(access.region) {
            let own = self.loops[id];
            if self.trace.stride(&group.offset, id).and_then(|it| it.constant()).map(i64::unsigned_abs)
                == Some(span)
            {
                let copies = if own.is_unrolled { own.fixed_trips.unwrap_or(1) } else { own.factor };
                span = span.saturating_mul(copies.max(1)).min(MEMORY_WORD << 20);
            }
            if !own.is_unrolled {
                break;
            }
        }
        span.max(1)
    }

    /// From one work-item to the next, or else along the innermost rolled loop that moves it.
    fn pattern(&self, access: &Access, span: u64) -> Pattern {
        let variance = access.offset.variance();
        let along =
            |level| match self.stride(&access.offset, level).map(|it| it.constant().map(i64::unsigned_abs)) {
                None if variance.data => Pattern::Indirect,
                None => Pattern::Irregular,
                Some(Some(0)) => Pattern::Fixed,
                Some(Some(bytes)) if bytes <= span => Pattern::Sequential,
                Some(_) => Pattern::Strided,
            };
        let loops = self.trace.loops_around(access.region).map(Level::Loop).filter(|&it| self.is_rolled(it));
        let items =
            variance.meets(Variance { work_item: true, ..Variance::default() }).then_some(Level::Items);
        let moving = items.into_iter().chain(loops).map(along).find(|&pattern| pattern != Pattern::Fixed);
        match moving {
            _ if access.route == Route::Copy => Pattern::Sequential,
            None if variance.data => Pattern::Indirect,
            _ => moving.unwrap_or(Pattern::Fixed),
        }
    }
}
