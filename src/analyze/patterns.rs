//! Boyi's three code patterns, and the execution model that they predict.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::dialect::Design;
use crate::facts::{Access, Atom, Operator, Poly, Route, Trace};
use crate::launch::Enqueued;
use crate::sema::{BinaryOp, ExprId, FunctionId, VarId, WorkItemQuery};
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
}
