//! The hints of loops, as `#pragma HLS` inside them.

use super::Translation;
use super::pragmas::{Outcomes, add_once};
use crate::cpp::explanations::PRAGMAS;
use crate::dialect::hls::{PipelineStyle, Pragma};
use crate::dialect::{Dependence, Dialect, Hint, Unroll};
use crate::finding::Fidelity::{self, Approximate, Dropped, Exact};
use crate::sema::*;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

impl Translation<'_, '_> {
    pub(super) fn loop_hints(&mut self, outcomes: &mut Outcomes) {
        let design = self.design;
        let was_ndrange = |kernel: &&Function| {
            !self.rw.signature(design.unit.locate(kernel.name_token), &kernel.name).added.is_empty()
        };
        let bodies =
            design.kernels().map(|(_, kernel)| kernel).filter(was_ndrange).filter_map(|kernel| kernel.body);
        let per_item: FxHashSet<_> =
            bodies.flat_map(|body| design.callees(body).into_iter().chain([design[body].function])).collect();
        let mut of_loops = BTreeMap::<StmtId, Vec<Pragma>>::new();
        for (stmt, _) in design.loops() {
            for (id, hint) in design.hints(&design[stmt].annotations) {
                let (fidelity, placed) = self.loop_hint(stmt, id, hint);
                placed
                    .iter()
                    .for_each(|(inner, pragma)| add_once(of_loops.entry(*inner).or_default(), pragma));
                outcomes.insert(id, (fidelity, placed.into_iter().map(|(_, pragma)| pragma).collect()));
            }
            let own = of_loops.entry(stmt).or_default();
            let is_said = own.iter().any(|it| matches!(it, Pragma::Pipeline { .. } | Pragma::PipelineOff));
            // In an NDRange kernel it is the work-items that Intel pipelines. Vitis does the same where it
            // can unroll the loops inside, unless they are pipelined themselves.
            let is_inside_items =
                || per_item.contains(&design[stmt].function) && !self.is_new(design[stmt].tokens.first);
            if design.facts().is_pipelined(stmt)
                && !is_said
                && !(is_inside_items() && design.facts().has_fixed_trips(stmt))
            {
                own.insert(0, Pragma::pipeline(None));
                let message = "Intel pipelines this loop by default, so it gets `#pragma HLS pipeline`";
                if !self.is_new(design[stmt].tokens.first) {
                    self.report(&PRAGMAS, design[stmt].tokens.first, Approximate, message);
                }
            }
        }
        for (stmt, mut pragmas) in of_loops {
            // A pipeline that stalls on an empty stream would hold back results that others wait for.
            let has_streams =
                design[design[stmt].function].body.is_some_and(|it| design.facts().effects(it).channel);
            for pragma in pragmas.iter_mut().filter(|_| has_streams) {
                if let Pragma::Pipeline { style, .. } = pragma {
                    *style = Some(PipelineStyle::Flushable);
                }
            }
            pragmas.extend(self.would_widen_claim(stmt, &pragmas).then_some(Pragma::Flatten(false)));
            self.open_with_pragmas(design.as_loop(stmt).expect("these are loops").body, &pragmas);
        }
    }

    /// The pragmas for one hint, each with the loop that it goes into.
    fn loop_hint(&mut self, stmt: StmtId, id: AnnotationId, hint: Hint) -> (Fidelity, Vec<(StmtId, Pragma)>) {
        let (design, facts) = (self.design, self.design.facts());
        let unroll = |factor| Pragma::Unroll { factor, skip_exit_check: false };
        let (fidelity, pragma) = match hint {
            Hint::Unroll(Unroll::Full) if !facts.has_fixed_trips(stmt) => (Approximate, unroll(Unroll::Full)),
            Hint::Unroll(Unroll::By(factor)) => (Exact, unroll(Unroll::By(self.spell(id, factor, "loop")))),
            Hint::Unroll(factor) => (Exact, unroll(factor)),
            Hint::Pipeline(interval) if facts.is_pipelined(stmt) || design.dialect == Dialect::Xilinx => {
                // On Intel the interval is a requirement, and here it is a target.
                let fidelity = if design.dialect == Dialect::Intel { Approximate } else { Exact };
                (fidelity, Pragma::pipeline(interval.map(|interval| self.spell(id, interval, "loop"))))
            }
            Hint::NoPipeline => (Exact, Pragma::PipelineOff),
            Hint::Flatten(is_on) => (Exact, Pragma::Flatten(is_on)),
            Hint::Dependence(claim) => {
                return (
                    Approximate,
                    self.dependence(stmt, id, claim).into_iter().map(|it| (stmt, it)).collect(),
                );
            }
            Hint::Coalesce(levels) => {
                let levels =
                    levels.and_then(|it| it.value).map_or(usize::MAX, |levels| levels.max(0) as usize);
                let nest = std::iter::successors(Some(stmt), |&outer| self.only_loop_in(outer)).take(levels);
                return (Approximate, nest.skip(1).map(|inner| (inner, Pragma::Flatten(true))).collect());
            }
            _ if design[id].name == "xcl_loop_tripcount" => {
                let [min, max, average] =
                    [0, 1, 2].map(|at| Some(self.spell(id, design.amount(id, at)?, "loop")));
                (Exact, Pragma::TripCount { min, max, average })
            }
            _ if design.is_serial_hint(id) => (Approximate, Pragma::PipelineOff),
            _ => match self.block_hint(id) {
                Some(outcome) => outcome,
                None => return (Dropped, Vec::new()),
            },
        };
        (fidelity, vec![(stmt, pragma)])
    }

    /// Vitis merges a loop with the one around it unasked, and a claim then covers the iterations of both.
    fn would_widen_claim(&self, stmt: StmtId, pragmas: &[Pragma]) -> bool {
        let design = self.design;

        let claims = |it: StmtId| {
            design
                .hints(&design[it].annotations)
                .filter_map(|(_, hint)| match hint {
                    Hint::Dependence(claim) => Some(Dependence { expr: None, ..claim }),
                    _ => None,
                })
                .collect::<Vec<_>>()
        };
        let covers = |outer: StmtId| {
            let is_total = |it: &Dependence| it.variable.is_none() && it.denies_all();
            let theirs = claims(outer);
            theirs.iter().any(is_total) || claims(stmt).iter().all(|it| theirs.contains(it))
        };
        let merged = |&inner: &StmtId| {
            design
                .ancestors(inner)
                .find(|&it| design.facts().is_rolled(it))
                .filter(|&it| self.only_loop_in(it) == Some(inner))
        };
        pragmas.iter().any(|it| matches!(it, Pragma::Dependence(claim) if !claim.within_iteration))
            && !pragmas.iter().any(|it| matches!(it, Pragma::Flatten(_)))
            && !std::iter::successors(merged(&stmt), merged).all(covers)
    }

    /// The one rolled loop directly inside `outer`.
    fn only_loop_in(&self, outer: StmtId) -> Option<StmtId> {
        let (design, body) = (self.design, self.design.as_loop(outer)?.body);
        let inner = design[body].kind.children().filter(|_| design.as_loop(body).is_none()).chain([body]);
        let mut rolled = inner.filter(|&it| design.facts().is_rolled(it));
        rolled.next().filter(|_| rolled.next().is_none())
    }

    /// One pragma for each array that the claim covers.
    fn dependence(&mut self, stmt: StmtId, id: AnnotationId, claim: Dependence) -> Vec<Pragma> {
        let design = self.design;
        if claim.exists
            && claim.distance.as_ref().and_then(|it| it.value).is_some_and(|distance| distance <= 1)
        {
            return Vec::new();
        }
        let claimed =
            || design.facts().claimed_arrays(stmt).into_iter().map(|var| design[var].name.clone()).collect();
        // On Intel a claim about registers has no effect. Here the array may be in RAM.
        let named = claim.expr.and_then(|it| design.root_var(it));
        if design.dialect == Dialect::Intel && named.is_some_and(|var| design.facts().is_in_registers(var)) {
            return Vec::new();
        }
        let mut names: Vec<_> = claim.variable.clone().map_or_else(claimed, |name| vec![name]);
        if let Some(ports) = self.burst_ports.get(&design[stmt].function) {
            names.retain(|name| ports.streamed().all(|buffer| design[buffer.var].name != *name));
        }
        let distance = claim.distance.clone().map(|distance| self.spell(id, distance, "loop"));
        let about = |name| Dependence { variable: Some(name), distance: distance.clone(), ..claim.clone() };
        names.into_iter().map(about).map(Pragma::Dependence).collect()
    }
}
