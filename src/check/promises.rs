//! Pragmas that promise the compiler something which no run tests. Dependence claims are in `claims`.

use std::collections::BTreeSet;

use super::Reason;
use super::pairing::Pairing;
use crate::dialect::hls::regions::Regions;
use crate::dialect::hls::{Interface, Mode, Pragma};
use crate::dialect::{Design, Hint};
use crate::preprocess::Tokens;
use crate::sema::{AnnotationId, Scope, StmtId, VarId};

/// Finds the places that make one kind of promise.
type Search = fn(&Design) -> Vec<Tokens>;

const SEARCHES: [(Search, &str); 4] = [
    (forced_fusions, "that these loops may be fused whatever they share"),
    (arrays_as_streams, "that this array is used once and in order"),
    (free_running_with_buffers, "that no host starts this kernel, although it has arguments"),
    (processes_sharing_buffers, "that this process need not wait for an earlier one that uses its buffer"),
];

pub(super) fn doubts(pairing: &Pairing) -> Vec<Reason> {
    let doubt = |(search, promise): (Search, &str)| {
        let [old, new] = pairing.sides().map(|side| BTreeSet::from_iter(search(side.design)));
        let &tokens = new.iter().nth(old.len())?;
        let reason = Reason::new(format!("only the port says {promise}, which no run tests"));
        let advice = "if it holds, say the same in the original and check again";
        Some(reason.at(pairing.port.design.unit.place(tokens)).advice(advice))
    };
    SEARCHES.into_iter().filter_map(doubt).collect()
}

fn annotations(design: &Design, is_wanted: impl Fn(AnnotationId) -> bool) -> Vec<Tokens> {
    design.annotations.ids().filter(|&id| is_wanted(id)).map(|id| design[id].tokens).collect()
}

fn forced_fusions(design: &Design) -> Vec<Tokens> {
    annotations(design, |id| {
        let has =
            |word: &str| design[id].tokens.iter().any(|it| design.unit.text(it).eq_ignore_ascii_case(word));
        has("loop_fuse") && has("independent") || has("loop_merge") && has("force")
    })
}

fn arrays_as_streams(design: &Design) -> Vec<Tokens> {
    let is_array = |var: &VarId| {
        let ty = design[*var].ty;
        !design.types.is_stream(ty) && (design.types.pointee(ty).is_some() || design.types.is_array(ty))
    };
    let streamed = |id: AnnotationId| match design.hls_pragma(id)? {
        Pragma::Stream { variable, .. } => Some(variable),
        Pragma::Interface(Interface { mode: Mode::Axis | Mode::Fifo, port, .. }) => port,
        _ => None,
    };
    let of_functions = design.functions.values().flat_map(|function| {
        let names = move |id: &&AnnotationId| {
            let mut arrays = function.parameters.iter().copied().filter(is_array);
            streamed(**id).is_some_and(|name| arrays.any(|var| design[var].name == name))
        };
        function.annotations.iter().filter(names)
    });
    let of_vars = design.vars.ids().filter(is_array).flat_map(|var| &design[var].annotations);
    of_functions.chain(of_vars.filter(|&&id| streamed(id).is_some())).map(|&id| design[id].tokens).collect()
}

fn free_running_with_buffers(design: &Design) -> Vec<Tokens> {
    let with_arguments = design
        .kernels()
        .filter(|(_, kernel)| kernel.parameters.iter().any(|&var| !design.types.is_stream(design[var].ty)));
    let hints = with_arguments.flat_map(|(_, kernel)| design.hints(&kernel.annotations));
    hints.filter(|(_, hint)| *hint == Hint::Autorun).map(|(id, _)| design[id].tokens).collect()
}

/// Buffers do not order processes. Two that use streams may wait for each other, which the runs test.
fn processes_sharing_buffers(design: &Design) -> Vec<Tokens> {
    let facts = design.facts();
    let buffers = |objects: &BTreeSet<VarId>| {
        let is_buffer = |&var: &VarId| {
            matches!(design[var].scope, Scope::Parameter(it) if design[it].is_kernel)
                && design.types.pointee(design[var].ty).is_some()
                && !design.types.is_stream(design[var].ty)
        };
        let named = facts.in_callers(objects.iter().copied().collect()).unwrap_or_default();
        BTreeSet::from_iter(named.into_iter().filter(is_buffer))
    };
    let mut blocks = Vec::from_iter(Regions::of(design).blocks);
    // In OpenCL C the hint stands on a kernel or a loop, and its processes run in order here.
    let is_marked = |all: &[AnnotationId]| design.hints(all).any(|(_, hint)| hint == Hint::Dataflow);
    blocks.extend(design.functions.values().filter(|it| is_marked(&it.annotations)).filter_map(|it| it.body));
    blocks.extend(design.loops().filter(|&(it, _)| is_marked(&design[it].annotations)).map(|it| it.1.body));
    let late = |block: StmtId| {
        let uses = |stmt: StmtId| (stmt, facts.effects(stmt));
        let all = design[block].kind.children().map(uses);
        let all = all.map(|(stmt, it)| (stmt, it.channel, buffers(&it.reads), buffers(&it.writes)));
        let all = Vec::from_iter(all.filter(|(.., reads, writes)| !reads.is_empty() || !writes.is_empty()));
        let found = all.iter().enumerate().find(|&(at, (_, has_streams, reads, writes))| {
            all[..at].iter().any(|(_, its_streams, its_reads, its_writes)| {
                let is_apart = its_writes.is_disjoint(reads) && its_writes.is_disjoint(writes);
                !(*has_streams && *its_streams || is_apart && its_reads.is_disjoint(writes))
            })
        });
        found.map(|(_, &(stmt, ..))| design[stmt].tokens)
    };
    blocks.into_iter().filter_map(late).collect()
}
