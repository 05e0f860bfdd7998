//! What becomes of each loop: copies of its body, a pipeline, or one iteration after another.

use serde::Serialize;

use super::Synthesis;
use super::constants::INTEL_UNROLL_TRIPS;
use crate::arena::{Arena, Handle};
use crate::dialect::hls::Pragma;
use crate::dialect::{Dialect, Hint, Language, Unroll};
use crate::facts::{Atom, FrameId, LoopId, Operator, Poly, RegionId, Variance};
use crate::sema::{AnnotationId, BinaryOp, Builtin, Intrinsic, StmtId, StmtKind, WorkItemQuery};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Form {
    Unrolled,
    Pipelined,
    /// It holds a loop that is not unrolled, and its iterations run one after another.
    Outer,
    /// It holds such a loop, whose pipeline runs on from one of its iterations into the next.
    Flattened,
    /// The loops and calls in it run together.
    Dataflow,
    /// It holds no such loop, and is not pipelined.
    Rolled,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Treatment {
    /// Its trips, if the compiler knows them.
    pub fixed_trips: Option<u64>,
    pub is_unrolled: bool,
    /// Whether it is unrolled before bursts are inferred. A pipeline unrolls its loops afterwards.
    pub is_unrolled_early: bool,
    /// The factor of a partial unroll, and whether the loop may end between two of those copies.
    pub factor: u64,
    pub has_exit_checks: bool,
    pub is_pipelined: bool,
    /// The interval that a hint asks for.
    pub target: Option<u64>,
    pub is_dataflow: bool,
    pub has_barrier: bool,
    /// Whether a hint asks for a pipeline, or for none.
    pub is_pipeline_asked: Option<bool>,
}

/// Something that repeats: a loop, or the work-items of a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level {
    Loop(LoopId),
    Items,
}

impl Synthesis<'_> {
    pub fn has_hint(&self, annotations: &[AnnotationId], wanted: impl Fn(&Hint) -> bool) -> bool {
        self.design.hints(annotations).any(|(_, hint)| wanted(&hint))
    }

    /// `stmt` and the statements around it, through the calls that lead to it, innermost first.
    pub fn enclosing(&self, frame: FrameId, stmt: StmtId) -> impl Iterator<Item = (FrameId, StmtId)> {
        std::iter::successors(Some((frame, stmt)), |&(frame, stmt)| match self.design[stmt].parent {
            Some(parent) => Some((frame, parent)),
            None => {
                let (outer, call) = self.trace.frames[frame].caller?;
                Some((outer, self.design.stmt_of(call)?))
            }
        })
    }

    /// What repeats `region`, innermost first. Work-items take turns between barriers.
    pub fn levels(&self, region: Option<RegionId>) -> impl Iterator<Item = Level> {
        let loops = self.trace.loops_around(region).take_while(|&id| !self.loops[id].has_barrier);
        loops.map(Level::Loop).chain(self.is_ndrange.then_some(Level::Items))
    }

    pub fn is_rolled(&self, level: Level) -> bool {
        !matches!(level, Level::Loop(id) if self.loops[id].is_unrolled)
    }

    pub fn axis(&self, level: Level) -> Variance {
        match level {
            Level::Loop(id) => Variance::of_loop(self.trace.loops[id].depth),
            Level::Items => Variance { work_item: true, work_group: true, ..Variance::default() },
        }
    }

    pub fn treat_loops(&self) -> Arena<LoopId, Treatment> {
        let mut loops = Arena::<LoopId, Treatment>::default();
        for id in self.trace.loops.ids() {
            loops.push(self.as_hinted(id, &loops));
        }
        if !self.settings.is_intel() && self.settings.pipeline_threshold > 0 {
            self.pipeline_unasked(&mut loops);
        }
        loops
    }

    /// `outer` has the loops before it.
    fn as_hinted(&self, id: LoopId, outer: &Arena<LoopId, Treatment>) -> Treatment {
        let (design, looped, is_intel) = (self.design, &self.trace.loops[id], self.settings.is_intel());
        let annotations = &design[looped.stmt].annotations;
        let unrolled =
            |atom: &Atom| matches!(*atom, Atom::Iteration(it, _) if it != id && outer[it].is_unrolled);
        let is_unit = |atom: &Atom| matches!(atom, Atom::Query(WorkItemQuery::ComputeId, _));
        let fixed_trips = self.trace.trip_count(id, &|atom| (unrolled(atom) || is_unit(atom)).then_some(0));
        let mut own = Treatment { fixed_trips, factor: looped.factor, ..Treatment::default() };
        for (_, hint) in design.hints(annotations) {
            match hint {
                Hint::Pipeline(interval) => {
                    own.is_pipeline_asked = Some(true);
                    own.target = interval.and_then(|it| u64::try_from(it.value?).ok());
                }
                Hint::NoPipeline => own.is_pipeline_asked = Some(false),
                Hint::Dataflow => own.is_dataflow = !is_intel,
                _ => {}
            }
        }
        let unroll = design.unroll(looped.stmt);
        let is_simple = || {
            let is_innermost =
                self.trace.loops.values().nth(id.index() + 1).is_none_or(|next| next.parent != Some(id));
            let is_on_chip = self.trace.accesses_in(id).all(|(_, access)| !access.is_global(design));
            design.hints(annotations).next().is_none()
                && is_innermost
                && is_on_chip
                && !self.facts.effects(looped.stmt).is_ordered()
        };
        own.is_unrolled_early = fixed_trips.is_some_and(|trips| {
            let is_short = trips <= own.factor
                || if is_intel {
                    trips <= INTEL_UNROLL_TRIPS && is_simple()
                } else {
                    trips < self.settings.unroll_threshold
                };
            // An inner loop whose bounds follow an unrolled counter is short only in the first copy.
            let is_even = looped.trips.as_ref().is_none_or(|it| it.variance().loops == 0);
            unroll == Some(Unroll::Full) || (is_short && is_even)
        });
        let is_in_pipeline = || {
            let pipelines = |it: &Hint| matches!(it, Hint::Pipeline(_) | Hint::PipelineWorkItems(_));
            self.enclosing(looped.frame, looped.stmt).skip(1).any(|(frame, stmt)| {
                let is_gone = self.trace.loop_at(frame, stmt).is_some_and(|it| outer[it].is_unrolled_early);
                let is_body = design[stmt].parent.is_none();
                (!is_gone && self.has_hint(&design[stmt].annotations, pipelines))
                    || (is_body && self.has_hint(&design[design[stmt].function].annotations, pipelines))
            })
        };
        own.is_unrolled = own.is_unrolled_early || (!is_intel && fixed_trips.is_some() && is_in_pipeline());
        own.is_pipelined = !own.is_unrolled && own.is_pipeline_asked.unwrap_or(is_intel);
        own.has_barrier = self.is_ndrange && self.facts.effects(looped.stmt).barrier;

        let is_multiple = match fixed_trips {
            Some(trips) => trips % own.factor == 0,
            None => looped.trips.as_ref().is_some_and(|trips| self.divides(own.factor, trips)),
        };
        let skips_checks = |it| matches!(it, Pragma::Unroll { skip_exit_check: true, .. });
        own.has_exit_checks =
            own.factor > 1 && !is_multiple && !is_intel && !design.hls_pragmas(annotations).any(skips_checks);
        // Xilinx's OpenCL compiler writes no such checks, and leaves the loop as it is.
        let is_opencl = design.dialect == Dialect::Xilinx && design.language == Language::OpenCl;
        if own.is_unrolled || (own.has_exit_checks && is_opencl && fixed_trips.is_none()) {
            (own.factor, own.has_exit_checks) = (1, false);
        }
        own
    }

    /// Vitis pipelines the innermost loop that makes more trips than the threshold, counting those of the
    /// loops inside it, which it unrolls.
    fn pipeline_unasked(&self, loops: &mut Arena<LoopId, Treatment>) {
        // For each loop, the iterations inside one of its own. None if a loop there cannot be unrolled.
        let mut inside = vec![Some(0u64); loops.len()];
        let mut is_small = vec![false; loops.len()];
        for id in loops.ids().rev() {
            let own = loops[id];
            let is_free = own.is_pipeline_asked.is_none() && !own.is_dataflow && !own.has_barrier;
            let total = match (inside[id.index()], own.fixed_trips) {
                (Some(inner), Some(trips)) if own.is_unrolled => Some(inner.saturating_mul(trips)),
                (Some(inner), Some(trips)) if is_free => Some(inner.max(1).saturating_mul(trips)),
                _ => None,
            };
            let total = total.filter(|&total| total <= self.settings.pipeline_threshold);
            is_small[id.index()] = total.is_some();
            // A perfect nest is flattened first, so its innermost loop is pipelined however short it is.
            let total = total.filter(|_| own.is_unrolled || !self.is_whole_body(id, loops));
            if let Some(parent) = self.trace.loops[id].parent {
                inside[parent.index()] = inside[parent.index()].zip(total).map(|(all, own)| all.max(own));
            }
        }
        let mut is_covered = vec![false; loops.len()];
        for id in loops.ids() {
            let is_in_pipeline = match self.trace.loops[id].parent.filter(|&it| !loops[it].has_barrier) {
                Some(parent) => is_covered[parent.index()],
                None => self.is_ndrange && is_small[id.index()],
            };
            let own = &mut loops[id];
            let is_free = own.is_pipeline_asked.is_none() && !own.is_dataflow && !own.has_barrier;
            if is_in_pipeline {
                (own.is_unrolled, own.factor, own.has_exit_checks) = (true, 1, false);
            } else if is_free && !own.is_unrolled && inside[id.index()].is_some() {
                own.is_pipelined = true;
            }
            is_covered[id.index()] = is_in_pipeline || (is_free && own.is_pipelined);
        }
    }

    /// Whether a loop is all that the loop around it holds, and that one may be flattened. The reports
    /// that show this are all of C++.
    fn is_whole_body(&self, id: LoopId, loops: &Arena<LoopId, Treatment>) -> bool {
        let (design, looped) = (self.design, &self.trace.loops[id]);
        let Some(parent) =
            looped.parent.filter(|&it| !loops[it].is_unrolled && loops[it].is_pipeline_asked.is_none())
        else {
            return false;
        };
        let mut between = design.ancestors(looped.stmt).take_while(|&it| it != self.trace.loops[parent].stmt);
        design.language != Language::OpenCl
            && between.all(|it| matches!(&design[it].kind, StmtKind::Block(all) if all.len() == 1))
            && looped.frame == self.trace.loops[parent].frame
    }

    /// Whether the compiler can tell that `count` is a multiple of `factor`.
    pub fn divides(&self, factor: u64, count: &Poly) -> bool {
        let multiples = self.multiples.get_or_init(|| self.asserted_multiples());
        let scaled = multiples
            .iter()
            .fold(count.clone(), |count, (atom, of)| count.with(atom, &(&Poly::from(atom.clone()) * *of)));
        scaled.divided_by(factor as i64).is_some()
    }

    /// The `n` and the 16 of each `assert(n % 16 == 0)`.
    fn asserted_multiples(&self) -> Vec<(Atom, i64)> {
        let design = self.design;
        let calls = self
            .trace
            .frames
            .iter()
            .flat_map(|(id, it)| design.exprs_of(it.function).map(move |expr| (id, expr)));
        let asserted = calls.filter_map(|(frame, call)| match design.as_builtin(call)? {
            (Builtin::Intrinsic(Intrinsic::Assert), &[condition, ..]) => self.trace.value(frame, condition),
            _ => None,
        });
        let multiple = |condition: &Poly| {
            let (BinaryOp::Equal, rest) = condition.as_comparison()? else { return None };
            let (Operator::Binary(BinaryOp::Remainder, _), [count, of]) = rest.as_operation()? else {
                return None;
            };
            Some((count.as_atom()?.clone(), of.constant()?))
        };
        let mut multiples: Vec<_> = asserted.filter_map(multiple).collect();
        multiples.sort_by(|a, b| b.cmp(a));
        multiples.dedup_by(|later, first| later.0 == first.0);
        multiples
    }
}
