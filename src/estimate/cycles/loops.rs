//! The cycles of a loop that stays a loop, and whether the pipeline inside it runs on through it.

use super::{Cost, Counter};
use crate::dialect::Hint;
use crate::estimate::datapath::{Part, RolledLoop, Stage};
use crate::estimate::pipelining::Level;
use crate::estimate::{Form, Limit, LoopEstimate};
use crate::facts::LoopId;
use crate::limits::deep;

impl<'a> Counter<'a> {
    fn form(&self, looped: &RolledLoop) -> Form {
        let (synthesis, own) = (self.synthesis, self.synthesis.loops[looped.id]);
        match looped.body.iter().filter(|stage| !matches!(stage.part, Part::Block(_))).count() {
            0 if own.is_pipelined => Form::Pipelined,
            0 => Form::Rolled,
            _ if own.is_dataflow => Form::Dataflow,
            _ if synthesis.settings.is_intel() && own.is_pipelined && looped.serialised_by.is_none() => {
                Form::Flattened
            }
            1 if !synthesis.settings.is_intel() && self.can_flatten(looped) => Form::Flattened,
            _ => Form::Outer,
        }
    }

    /// Vitis flattens a perfect nest around a pipeline, if the inner loop's trips do not change.
    fn can_flatten(&self, outer: &RolledLoop) -> bool {
        let (synthesis, trace) = (self.synthesis, self.synthesis.trace);
        let is_off = |id: LoopId| {
            synthesis.has_hint(&synthesis.design[trace.loops[id].stmt].annotations, |it| {
                *it == Hint::Flatten(false)
            })
        };
        let is_plain =
            |id: LoopId| !trace.loops[id].has_exit && !trace.loops[id].is_tested_last && !is_off(id);
        let fits = |stage: &Stage| match &stage.part {
            Part::Block(block) => block.is_trivial,
            Part::Loop(inner) => {
                let (own, axis) = (Level::Loop(inner.id), synthesis.axis(Level::Loop(outer.id)));
                trace.loops[inner.id].trips.as_ref().is_some_and(|trips| !trips.variance().meets(axis))
                    && is_plain(inner.id)
                    && synthesis.transfers.values().all(|it| {
                        it.scope != Some(own)
                            || it.is_requested_by_hand && synthesis.is_requested_in(it.access, inner.id)
                    })
                    && matches!(deep(|| self.form(inner)), Form::Pipelined | Form::Flattened)
            }
            _ => false,
        };
        is_plain(outer.id)
            && synthesis.loops[outer.id].is_pipeline_asked != Some(false)
            && outer.body.iter().all(fits)
    }

    pub(super) fn repeat(&mut self, looped: &RolledLoop) -> Cost<'a> {
        let (synthesis, id, form) = (self.synthesis, looped.id, self.form(looped));
        let (trips, basis) = self.counts.trips(id, &looped.copies);
        let own = synthesis.loops[id];
        let passes = if own.factor > 1 { (trips / own.factor as f64).ceil() } else { trips };
        let (times, overlaps, charged) = (self.times, self.overlaps, self.charged);
        let is_overlapped = !matches!(form, Form::Outer | Form::Rolled);
        (self.times, self.overlaps) = (times * passes, is_overlapped && form != Form::Dataflow);
        let outer = self.within.replace(id);
        let mut body =
            if form == Form::Dataflow { self.dataflow(&looped.body) } else { self.sequence(&looped.body) };
        self.within = outer;
        (self.times, self.overlaps) = (times, overlaps);

        let starts_with_block = matches!(looped.body.first(), Some(Stage { part: Part::Block(_), .. }));
        body.total = (body.total + f64::from(!starts_with_block)).max(1.0);
        body.interval = body.interval.max(1.0);
        if synthesis.is_ndrange && synthesis.settings.is_intel() {
            // Only other work-items fill the pipeline of an NDRange loop, and there may be too few.
            body.slow_to(body.total / self.items, Some(Limit::NotPipelined));
        }
        if !is_overlapped {
            body.interval = body.total;
            body.limit = looped.serialised_by.clone().or(Some(Limit::NotPipelined));
        }
        body.wait_for_bank(self.memory_cycles(&body));
        let overhead = synthesis.burst_overhead(|it| it.scope == Some(Level::Loop(id)));
        let fill =
            (body.total - body.interval).max(0.0) * passes.min(1.0) + overhead + looped.preheader + 1.0;
        let mut cost = Cost {
            total: fill + passes * body.interval,
            interval: passes * body.interval,
            ..Cost::default()
        };
        cost.add_bytes(&body, passes);
        if !is_overlapped {
            cost.interval = cost.total;
        }

        let cycles = times * if overlaps { cost.interval } else { cost.total };
        let inner = self.charged - charged;
        self.charged = charged + cycles;
        let block =
            if let [Stage { part: Part::Block(block), .. }] = &looped.body[..] { Some(block) } else { None };
        let is_refilled = form == Form::Pipelined && !overlaps && times > 1.0 && fill > cost.interval;
        let record = &mut self.loops[id];
        *record = LoopEstimate {
            form,
            trips,
            basis,
            interval: match form {
                Form::Pipelined => Some(block.map_or(1, |block| block.interval)),
                Form::Rolled => Some(body.total as u64),
                _ => None,
            },
            depth: Some((body.total + if form == Form::Pipelined { overhead } else { 0.0 }).round() as u64),
            cycles: record.cycles.saturating_add(cycles.round() as u64),
            own_cycles: record.own_cycles.saturating_add((cycles - inner).round() as u64),
            limit: if is_refilled { Some(Limit::Refill) } else { body.limit.filter(|_| body.interval > 1.0) },
            dependences: looped.dependences.clone(),
            memories: block.map(|block| block.memories.clone()).unwrap_or_default(),
            stmt: record.stmt,
        };
        cost
    }
}
