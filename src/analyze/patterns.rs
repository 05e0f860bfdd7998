//! Boyi's three code patterns, and the execution model that they predict.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::dialect::{Design, Dialect, Language};
use crate::estimate::{Form, KernelEstimate, Pattern, Settings};
use crate::facts::{Access, Atom, Operator, Poly, Route, Trace};
use crate::launch::Enqueued;
use crate::sema::{BinaryOp, ExprId, FunctionId, VarId, WorkItemQuery};
use crate::source::Place;

/// Launches that are looked at. A longer program repeats itself.
const MOST_LAUNCHES: usize = 1000;
/// For Boyi, a sequential access moves this much in a cycle, and any other takes two cycles.
const BUS_BYTES: f64 = 64.0;
const SCATTERED_CYCLES: f64 = 2.0;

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
    kernel: FunctionId,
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

/// A value as another kernel would have it too: all arguments are alike, and loops go by their depth.
/// None if it depends on data.
fn signature(value: &Poly) -> Option<Poly> {
    let is_known = !value.variance().data && !value.all_atoms().any(|atom| matches!(atom, Atom::Unknown(..)));
    let common = |atom: &Atom| match *atom {
        Atom::Argument(_) => Some(Atom::Symbol("argument").into()),
        Atom::Iteration(_, depth) => Some(Atom::Iteration(crate::facts::LoopId(0), depth).into()),
        _ => None,
    };
    is_known.then(|| value.rewritten(&mut |atom| common(atom)))
}

impl Side<'_> {
    /// The addresses, each with the conditions and loops around it. None if one depends on data.
    fn signatures(&self) -> Option<BTreeSet<Vec<Poly>>> {
        let trace = self.trace;
        let of_access = |access: &&Access| {
            let loops = trace.loops_around(access.region).map(|id| &trace.loops[id].condition);
            let size = Poly::from(access.size as i64);
            trace.guards(access.region).chain(loops).chain([&access.offset, &size]).map(signature).collect()
        };
        self.accesses.iter().map(of_access).collect()
    }

    /// Whether the buffer has a place for each work-group, and none for each work-item.
    fn is_per_group(&self, design: &Design) -> bool {
        let is_query =
            |it: &Poly, wanted| matches!(it.as_atom(), Some(&Atom::Query(query, _)) if query == wanted);
        let required = design.kernel_shape(self.kernel).required_group_size.map(|size| size[0] as i64);
        let is_group = |atom: &Atom| match Poly::from(atom.clone()).as_operation() {
            Some((Operator::Binary(BinaryOp::Divide, _), [id, size])) => {
                is_query(id, WorkItemQuery::GlobalId)
                    && (is_query(size, WorkItemQuery::LocalSize)
                        || required.is_some_and(|it| size.constant() == Some(it)))
            }
            _ => matches!(atom, Atom::Query(WorkItemQuery::GroupId, _)),
        };
        let varies = |it: &Poly| it.variance().work_item || it.variance().work_group;
        self.accesses.iter().all(|Access { offset, .. }| {
            let rest = offset.filtered(|atoms, _| !atoms.iter().any(is_group));
            let is_size = |atom: &Atom| matches!(atom, Atom::Query(WorkItemQuery::LocalSize, _));
            rest != *offset
                && !varies(&rest)
                && varies(&offset.filtered(|atoms, _| !atoms.iter().any(is_size)))
        })
    }
}

impl Patterns {
    pub(super) fn of(design: &Design, flow: &[Enqueued]) -> Patterns {
        let line = |pattern, expr: ExprId, message| Evidence {
            pattern,
            place: design.unit.place(design[expr].tokens),
            message,
        };
        let atomics = design
            .kernels()
            .flat_map(|(kernel, _)| design.facts().trace(kernel).accesses.values())
            .filter(|it| it.route == Route::Atomic);
        let atomics: BTreeSet<_> = atomics.map(|access| access.expr).collect();
        let called = |&call: &ExprId| format!("`{}` is called", design.unit.text(design[call].tokens.first));
        let mut evidence: Vec<_> = atomics.iter().map(|call| line("atomic", *call, called(call))).collect();

        let pairs = Self::pairs(design, flow);
        let mismatched: Vec<_> = pairs.iter().filter(|pair| !pair.is_matched).collect();
        let encloses = |outer: &Pair, inner: &Pair| {
            outer.writer.launch <= inner.writer.launch && inner.reader.launch <= outer.reader.launch
        };
        let streamed = pairs.iter().filter(|pair| !mismatched.iter().any(|other| encloses(pair, other)));
        // With one work-group, a buffer that has a place for each group is one value, and needs no pass of its own.
        let multi_pass = !mismatched.is_empty()
            && mismatched
                .iter()
                .all(|pair| pair.writer.is_per_group(design) || pair.reader.is_per_group(design));
        let passes = mismatched
            .iter()
            .filter(|_| multi_pass)
            .map(|&pair| ("multi_pass", "with one work-group it is not needed", pair));
        let streams = streamed
            .map(|pair| ("kernel_to_kernel", "both use the same indexes under the same conditions", pair));
        for (pattern, why, Pair { buffer, writer, reader, .. }) in passes.chain(streams) {
            let [from, to] = [writer, reader].map(|side| &design[side.kernel].name);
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

    fn pairs<'a>(design: &'a Design, flow: &'a [Enqueued]) -> Vec<Pair<'a>> {
        let (mut last_writer, mut pairs) = (BTreeMap::<&str, Side>::new(), Vec::new());
        for (launch, enqueued) in flow.iter().take(MOST_LAUNCHES).enumerate() {
            let Some((kernel, _)) = design.kernels().find(|(_, it)| it.name == enqueued.kernel) else {
                continue;
            };
            let trace = design.facts().trace(kernel);
            let is_argument = |var: &&VarId| design.types.channel_element(design[**var].ty).is_none();
            let parameters = design[kernel].parameters.iter().filter(is_argument);
            let buffers: Vec<_> = parameters
                .zip(&enqueued.buffers)
                .filter_map(|(&var, buffer)| Some((var, buffer.as_deref()?)))
                .collect();
            let side = |var: VarId, writes: bool| {
                let accesses = trace
                    .accesses
                    .values()
                    .filter(|it| it.object == Some(var) && it.writes == writes && it.is_global(design));
                Some(Side { launch, kernel, trace, accesses: accesses.collect() })
                    .filter(|side| !side.accesses.is_empty())
            };
            for &(var, buffer) in &buffers {
                // A kernel that is launched again has nobody to talk to but itself.
                let writer = last_writer.get(buffer).filter(|writer| writer.kernel != kernel);
                if let Some((writer, reader)) = writer.cloned().zip(side(var, false)) {
                    let is_matched = writer.signatures().is_some_and(|own| Some(own) == reader.signatures());
                    pairs.push(Pair { buffer, writer, reader, is_matched });
                }
            }
            last_writer.extend(buffers.iter().filter_map(|&(var, buffer)| Some((buffer, side(var, true)?))));
        }
        pairs
    }

    /// The predicted model and the reason for it. There is no choice left to predict for tuned single work-items.
    pub(super) fn predict(&self, design: &Design) -> (Option<Model>, String) {
        let is_tuned = design.language != Language::OpenCl
            || design.channels().next().is_some()
            || design.loops().any(|(stmt, _)| design.hints(&design[stmt].annotations).next().is_some());
        if is_tuned && design.kernels().all(|(kernel, _)| design.kernel_shape(kernel).is_single_work_item) {
            return (None, "the kernels are tuned single work-items already".into());
        }
        let cause = match (self.atomic, self.multi_pass) {
            (true, _) => "atomic operations suit one work-item",
            (_, true) => "several passes become one in one work-item",
            _ => "nothing calls for a single work-item",
        };
        let stalled = (self.atomic || self.multi_pass).then(|| stalled_loop(design)).flatten();
        let (model, further) = match (self.atomic || self.multi_pass, self.kernel_to_kernel, stalled) {
            (false, false, _) => (Model::NdRange, "and no buffer could be a channel".into()),
            (false, true, _) => (Model::NdRangeWithChannels, "and a buffer could be a channel".into()),
            (true, true, _) => (Model::SingleWorkItemWithChannels, "and a buffer could be a channel".into()),
            (true, false, None) => (
                Model::SingleWorkItem,
                "and no loop's computing keeps it from an iteration in every cycle".into(),
            ),
            (true, false, Some((line, true))) => (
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
        (Some(model), format!("{cause}, {further}"))
    }
}

/// The line of a loop that one work-item on Intel could not start an iteration of in every cycle, and
/// whether computing takes as long as memory, by Boyi's formulas.
fn stalled_loop(design: &Design) -> Option<(u32, bool)> {
    let (mut stalled, mut compute, mut memory) = (None, 0.0, 0.0);
    for (kernel, _) in design.kernels() {
        let estimate = KernelEstimate::as_single_work_item(design, kernel, &Settings::new(Dialect::Intel));
        let trace = design.facts().trace(kernel);
        let times = |region| trace.loops_around(region).map(|id| estimate.loops[id].trips).product::<f64>();
        for (id, looped) in estimate.loops.iter().filter(|(_, it)| it.form != Form::Unrolled) {
            // One work-item would have no loops around barriers, and waits for global memory count as memory.
            let is_waiting = design.facts().effects(looped.stmt).barrier
                || looped.dependences.iter().any(|it| it.is_global);
            let interval = looped.interval.filter(|_| !is_waiting).unwrap_or(1);
            compute += times(trace.loops[id].region) * looped.trips * interval as f64;
            stalled =
                stalled.or((interval > 1).then(|| design.unit.place(design[looped.stmt].tokens.first).line));
        }
        for transfer in &estimate.transfers {
            let access = &trace.accesses[transfer.access];
            let words = access.size as f64 / BUS_BYTES;
            let cycles =
                if transfer.pattern <= Pattern::Sequential { words } else { SCATTERED_CYCLES * words.ceil() };
            memory += times(access.region) * cycles;
        }
    }
    Some((stalled?, compute >= memory))
}
