//! Boyi's three code patterns, and the execution model that they predict.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Subject;
use super::cost::Cycles;
use super::terms::{Atom, Sum};
use super::trace::{Access, Route, Trace};
use crate::launch::Enqueued;
use crate::sema::{BinaryOp, ExprId, VarId, WorkItemQuery};
use crate::source::Place;

/// Launches that are looked at. A longer program repeats itself.
const MOST_LAUNCHES: usize = 1000;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Patterns {
    pub atomic: bool,
    pub multi_pass: bool,
    pub kernel_to_kernel: bool,
    #[serde(skip)]
    pub evidence: Vec<Evidence>,
}

/// A line that shows a pattern.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evidence {
    /// The name of a field of [`Patterns`].
    pub pattern: &'static str,
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Model {
    #[serde(rename = "NDR")]
    NdRange,
    #[serde(rename = "SWI")]
    SingleWorkItem,
    #[serde(rename = "NDR+C")]
    NdRangeWithChannels,
    #[serde(rename = "SWI+C")]
    SingleWorkItemWithChannels,
}

/// One kernel's accesses to one buffer, in one direction.
#[derive(Clone)]
struct Side<'a> {
    launch: usize,
    trace: &'a Trace,
    accesses: Vec<&'a Access>,
}

/// A buffer that one launch reads as another left it.
struct Pair<'a> {
    buffer: &'a str,
    writer: Side<'a>,
    reader: Side<'a>,
    is_matched: bool,
}

impl Side<'_> {
    /// The addresses, each with the conditions and loops around it. None if one depends on data.
    fn signatures(&self) -> Option<BTreeSet<Vec<String>>> {
        let (trace, terms) = (self.trace, &self.trace.terms);
        let signature = |access: &&Access| {
            let around = trace.regions_from(access.region).map(|region| match &region.guard {
                Some((condition, holds)) => Some(format!("{holds} {}", terms.signature(condition)?)),
                None => terms.signature(&trace.loops[region.within?].condition),
            });
            around.chain([terms.signature(&access.offset), Some(access.size.to_string())]).collect()
        };
        self.accesses.iter().map(signature).collect()
    }

    /// Whether the buffer has a place for each work-group, and none for each work-item.
    fn is_per_group(&self) -> bool {
        let terms = &self.trace.terms;
        let is_query =
            |sum: &Sum, wanted| matches!(terms.as_atom(sum), Some(&Atom::Query(query, _)) if query == wanted);
        let is_group = |atom: &Atom| match atom {
            Atom::Operation(BinaryOp::Divide, _, id, size) => {
                let required = self.trace.shape.required_group_size.map(|size| size[0] as i64);
                is_query(id, WorkItemQuery::GlobalId)
                    && (is_query(size, WorkItemQuery::LocalSize)
                        || required.is_some_and(|it| size.constant() == Some(it)))
            }
            _ => matches!(atom, Atom::Query(WorkItemQuery::GroupId, _)),
        };
        self.accesses.iter().all(|access| {
            let rest = terms.without(&access.offset, is_group);
            let spans_group = terms
                .without(&access.offset, |atom| matches!(atom, Atom::Query(WorkItemQuery::LocalSize, _)));
            rest != access.offset && !terms.inputs(&rest).work_item && terms.inputs(&spans_group).work_item
        })
    }
}

impl Subject<'_> {
    pub(super) fn patterns(&self, traces: &[Trace], flow: &[Enqueued]) -> Patterns {
        let design = self.design;
        let line = |pattern, expr: ExprId, message| Evidence {
            pattern,
            place: design.unit.place(design[expr].tokens),
            message,
        };
        let atomics =
            traces.iter().flat_map(|trace| trace.accesses.values()).filter(|it| it.route == Route::Atomic);
        let atomics: BTreeSet<_> = atomics.map(|access| access.expr).collect();
        let called = |&call: &ExprId| format!("`{}` is called", design.unit.text(design[call].tokens.first));
        let mut evidence: Vec<_> = atomics.iter().map(|call| line("atomic", *call, called(call))).collect();

        let pairs = self.pairs(traces, flow);
        let mismatched: Vec<_> = pairs.iter().filter(|pair| !pair.is_matched).collect();
        let encloses = |outer: &Pair, inner: &Pair| {
            outer.writer.launch <= inner.writer.launch && inner.reader.launch <= outer.reader.launch
        };
        let streamed = pairs.iter().filter(|pair| !mismatched.iter().any(|other| encloses(pair, other)));
        // With one work-group, a buffer that has a place for each group is one value, and needs no pass of its own.
        let multi_pass = !mismatched.is_empty()
            && mismatched.iter().all(|pair| pair.writer.is_per_group() || pair.reader.is_per_group());
        let passes = mismatched
            .iter()
            .filter(|_| multi_pass)
            .map(|&pair| ("multi_pass", "with one work-group it is not needed", pair));
        let streams = streamed
            .map(|pair| ("kernel_to_kernel", "both use the same indexes under the same conditions", pair));
        for (pattern, why, Pair { buffer, writer, reader, .. }) in passes.chain(streams) {
            let [from, to] = [writer, reader].map(|side| &design[side.trace.kernel].name);
            let lines = [
                line(pattern, writer.accesses[0].expr, format!("`{from}` writes `{buffer}` for `{to}`")),
                line(pattern, reader.accesses[0].expr, format!("`{to}` reads `{buffer}`; {why}")),
            ];
            for line in lines {
                if !evidence.contains(&line) {
                    evidence.push(line);
                }
            }
        }
        let kernel_to_kernel = evidence.iter().any(|line| line.pattern == "kernel_to_kernel");
        Patterns { atomic: !atomics.is_empty(), multi_pass, kernel_to_kernel, evidence }
    }

    fn pairs<'a>(&self, traces: &'a [Trace], flow: &'a [Enqueued]) -> Vec<Pair<'a>> {
        let design = self.design;
        let (mut last_writer, mut pairs) = (BTreeMap::<&str, Side>::new(), Vec::new());
        for (launch, enqueued) in flow.iter().take(MOST_LAUNCHES).enumerate() {
            let Some(trace) = traces.iter().find(|trace| design[trace.kernel].name == enqueued.kernel) else {
                continue;
            };
            let is_argument = |var: &&VarId| design.types.channel_element(design[**var].ty).is_none();
            let parameters = design[trace.kernel].parameters.iter().filter(is_argument);
            let buffers: Vec<_> = parameters
                .zip(&enqueued.buffers)
                .filter_map(|(&var, buffer)| Some((var, buffer.as_deref()?)))
                .collect();
            let side = |var: VarId, writes: bool| {
                let accesses = trace
                    .accesses
                    .values()
                    .filter(|it| it.object == Some(var) && it.writes == writes && it.is_global(design));
                Some(Side { launch, trace, accesses: accesses.collect() })
                    .filter(|side| !side.accesses.is_empty())
            };
            for &(var, buffer) in &buffers {
                // A kernel that is launched again has nobody to talk to but itself.
                let writer = last_writer.get(buffer).filter(|writer| writer.trace.kernel != trace.kernel);
                if let Some((writer, reader)) = writer.cloned().zip(side(var, false)) {
                    let is_matched = writer.signatures().is_some_and(|own| Some(own) == reader.signatures());
                    pairs.push(Pair { buffer, writer, reader, is_matched });
                }
            }
            last_writer.extend(buffers.iter().filter_map(|&(var, buffer)| Some((buffer, side(var, true)?))));
        }
        pairs
    }
}

impl Patterns {
    /// The predicted model and the reason for it. `stalled` is a loop that cannot start an iteration in every cycle.
    pub(super) fn predict(&self, stalled: Option<&Place>, cycles: Cycles) -> (Model, String) {
        let cause = match (self.atomic, self.multi_pass) {
            (true, _) => "atomic operations suit one work-item",
            (_, true) => "several passes become one in one work-item",
            _ => "nothing calls for a single work-item",
        };
        let Cycles { compute, memory } = cycles;
        let (model, further) = match (self.atomic || self.multi_pass, self.kernel_to_kernel, stalled) {
            (false, false, _) => (Model::NdRange, "and no buffer could be a channel".into()),
            (false, true, _) => (Model::NdRangeWithChannels, "and a buffer could be a channel".into()),
            (true, true, _) => (Model::SingleWorkItemWithChannels, "and a buffer could be a channel".into()),
            (true, false, None) => (
                Model::SingleWorkItem,
                "and no loop's computing keeps it from an iteration in every cycle".into(),
            ),
            (true, false, Some(Place { line, .. })) if compute >= memory => (
                Model::SingleWorkItemWithChannels,
                format!(
                    "and the loop in line {line} stalls while computing outweighs memory, so split the work among kernels"
                ),
            ),
            (true, false, Some(_)) => (
                Model::SingleWorkItem,
                "and memory outweighs computing, so more kernels would not help".into(),
            ),
        };
        (model, format!("{cause}, {further}"))
    }
}
