//! NDRange kernels, as loops over work-items that are split at barriers.
//!
//! The statements that hold a barrier are *shared*: they run once for the whole group, and so must go the
//! same way for all of its work-items. Each run of statements between them is a *region*, and gets a loop
//! of its own. Where a condition may differ between work-items, `prepare` spells it with jumps. A
//! work-item that jumps out of a region waits at its target, and the regions on the way skip it.

mod assumptions;
pub(super) mod compute_units;
pub(super) mod fusion;
mod homes;
mod jumps;
mod prepare;
mod queries;
mod range;
mod regions;
mod split;
mod storage;

use rustc_hash::FxHashSet;

use crate::dialect::signature::{Signature, WorkSize};
use crate::dialect::{Amount, Design, Hint};
use crate::edit::{Assumption, Code, Editor, Expr, Text, layout, unused_name};
use crate::finding::Fidelity::{Approximate, Dropped, Manual};
use crate::rules::engine::{Report, Rewriter, Rule};
use crate::sema::{AnnotationId, FunctionId, StmtId};
use crate::source::Span;
use homes::{Home, Homes};
use queries::{Quantity, Queries};
use range::{Range, hint_arguments};
use regions::{Refusal, Regions};
use split::Splitter;

pub(super) const RULE: Rule = Rule {
    name: "cpp-work-items",
    explanation: "\
Turns an NDRange kernel into loops over work-groups and work-items, for `--target vitis-cpp`.

The loop over work-items ends at each barrier and starts again after it. A private variable that is
needed on both sides is computed again if it can be, and else gets an element for each work-item,
unless all work-items change it alike.
The host passes the work size as trailing arguments.

```c
// Before
int own = in[get_global_id(0)];
barrier(CLK_LOCAL_MEM_FENCE);
tile[get_local_id(0)] = own;

// After, for each work-group
int own[group_size];
for (size_t local_id_0 = 0; local_id_0 < local_size_0; local_id_0++) { ... own[item] = in[global_id_0]; }
for (size_t local_id_0 = 0; local_id_0 < local_size_0; local_id_0++) { ... tile[local_id_0] = own[item]; }
```",
    apply,
};

pub(super) const PREPARATION: Rule = Rule { apply: prepare::apply, ..RULE };

pub(super) const MERGE_GROUPS: Rule = Rule {
    name: "merge-groups",
    explanation: "\
Runs one loop in each dimension over all work-items, for `--target vitis-cpp`.

A kernel with no barrier and no local memory, which asks only for global IDs, cannot tell its groups apart.
Without the loops over groups its pipeline fills once for a row and not for each group, and its bursts are as
long as the row (UG1399, Preconditions and Limitations of Burst Transfer). The arguments stay the same.

```c
// Before
for (group_id_1...) for (group_id_0...) for (local_id_1...) for (local_id_0...)

// After
for (size_t item_1 = 0; item_1 < global_size_1; item_1++)
    for (size_t item_0 = 0; item_0 < global_size_0; item_0++)
```",
    // The loops are written by `cpp-work-items`.
    apply: |_| {},
};

/// Bounds the groups that keep variables across a barrier and declare no size.
const LIMIT_MACRO: &str = "MAX_WORK_GROUP_SIZE";
const DEFAULT_LIMIT: u64 = 1024;

/// The changes to all functions, which are made together since they may share macros.
struct Lowering<'a> {
    design: &'a Design,
    editor: Editor<'a>,
    queries: Queries<'a>,
    reports: Vec<Report>,
    signatures: Vec<(Span, FunctionId, Signature)>,
    /// The names of the counters over work-items.
    counters: Vec<String>,
    /// The kernels whose groups were merged.
    merged: Vec<FunctionId>,
    /// The barriers at which no loop ends.
    fused: Vec<StmtId>,
}

fn apply(rw: &mut Rewriter) {
    let design = rw.design;
    let has_groups = design.kernels().any(|(id, kernel)| {
        !design.kernel_shape(id).is_single_work_item
            && kernel.body.is_some_and(|body| Regions::of(design, body).is_ok())
    });
    let (reports, signatures, mut guards) = <(_, _, Vec<_>)>::default();
    let mut lowering = Lowering {
        design,
        editor: rw.editor(),
        queries: Queries::of(design, has_groups),
        reports,
        signatures,
        counters: Vec::new(),
        merged: Vec::new(),
        fused: Vec::new(),
    };
    let bodies = design.kernels().filter_map(|(_, kernel)| kernel.body);
    let called: FxHashSet<_> = bodies.flat_map(|body| design.callees(body)).collect();
    for (id, function) in design.functions.iter() {
        let at = rw.locate(function.name_token);
        if function.body.is_none() || !rw.counts(at) {
            continue;
        }
        if function.is_kernel {
            let allowed = [&MERGE_GROUPS, &fusion::RULE].map(|rule| rw.may_restructure_as(rule, id));
            if let Err((tokens, why)) = lowering.kernel(id, &rw.text(), allowed) {
                rw.report(Report::new(rw.locate(tokens), Manual, why));
            }
        } else if !called.contains(&id) && super::reaches_barrier(design, id) {
            let comment =
                format!("/* {}() has a barrier, so it is written out where it was called. */", function.name);
            lowering.editor.replace(function.tokens, comment);
            function
                .prototypes
                .iter()
                .for_each(|&prototype| lowering.editor.remove(design[prototype].tokens));
        } else {
            lowering.queries.add_parameters(&mut lowering.editor, id);
            lowering.queries.replace(&mut lowering.editor, id, &[]);
        }
        guards.push((at, lowering.editor.take_assumptions()));
    }
    let Lowering { editor, reports, signatures, counters, merged, fused, .. } = lowering;
    let mut reports = reports.into_iter();
    let first = reports
        .next()
        .or_else(|| Some(Report::note(guards.first()?.0, "work-item functions became variables")));
    if editor.is_empty() || first.is_some_and(|first| rw.commit(first, editor)) {
        reports.for_each(|report| rw.report(report));
        guards.into_iter().for_each(|(at, all)| rw.guard(at, "the loops over work-items", &all));
        signatures
            .into_iter()
            .for_each(|(at, id, signature)| rw.record_signature(at, &design[id].name, signature));
        counters.into_iter().for_each(|name| rw.note_parallel_counter(name));
        for kernel in merged {
            let message =
                format!("`{}` cannot tell its work-groups apart, so they were merged", design[kernel].name);
            rw.report_as(&MERGE_GROUPS, Report::note(rw.locate(design[kernel].name_token), message));
            rw.note_restructured_as(&MERGE_GROUPS, kernel);
        }
        for barrier in fused {
            let message = "the two sides of this barrier share no array, so one loop runs both";
            rw.report_as(&fusion::RULE, Report::note(rw.locate(design[barrier].tokens), message));
            rw.note_restructured_as(&fusion::RULE, design[barrier].function);
        }
    }
}

impl Lowering<'_> {
    fn kernel(
        &mut self,
        kernel: FunctionId,
        text: &Text,
        [may_merge, may_fuse]: [bool; 2],
    ) -> Result<(), Refusal> {
        let (design, function) = (self.design, &self.design[kernel]);
        let (body, at) =
            (function.body.expect("kernels have bodies"), design.unit.locate(function.name_token));
        let is_task = design.kernel_shape(kernel).is_single_work_item;
        let mut regions = (!is_task).then(|| Regions::of(design, body)).transpose()?;
        self.fused.extend(regions.iter_mut().filter(|_| may_fuse).flat_map(|it| fusion::fuse(design, it)));
        let mut asked = self.queries.of_function(kernel).clone();
        let is_split = regions.as_ref().is_some_and(|regions| regions.is_split);
        let range = Range::of(design, kernel, &asked, is_split, may_merge);
        self.counters.extend((0..range.axes).map(|axis| range.counter(axis).name(design)));
        self.merged.extend(range.is_merged.then_some(kernel));
        self.editor.assume_all(assumptions::on_branches(design, text, kernel, regions.as_ref()));
        // A larger size in another dimension would need a loop there.
        range.required.iter().skip(range.axes).for_each(|&size| self.editor.assume(Assumption::Value(size)));
        self.queries.replace(&mut self.editor, kernel, &range.given);
        let Some(regions) = &regions else {
            self.editor.open_with(design, body, range.sizes(&asked));
            return Ok(());
        };
        let homes = &Homes::of(design, regions);
        let jumps = jumps::find(design, regions);
        let keeps_items =
            jumps.iter().any(|jump| jump.skips.is_some()) || homes.of.values().any(|&it| it == Home::PerItem);
        asked.extend(keeps_items.then_some(Quantity::GroupSize));
        self.editor.open_with(design, body, range.sizes(&asked));

        let limit = (keeps_items && range.required.is_empty()).then(|| self.group_limit(kernel));
        let added =
            WorkSize::of(design, kernel).into_iter().map(|size| (Quantity::from(size).name(design), size));
        let signature =
            Signature { added: added.collect(), group_limit: limit.as_ref().map(Expr::to_string) };
        self.declare_as_task(kernel, &signature);
        self.signatures.push((at, kernel, signature));
        let lanes = self.lanes(kernel);
        for &hint in regions.shared.iter().flat_map(|&stmt| &design[stmt].annotations) {
            let why = match design.hint(hint) {
                Some(Hint::Dependence(_)) => "it would now cover the other work-items too",
                Some(Hint::Pipeline(_)) => "it would unroll the loops over work-items inside",
                _ => continue,
            };
            self.reports.push(drop_hint(design, &mut self.editor, hint, why));
        }
        let (editor, queries, range) = (&mut self.editor, &self.queries, &range);
        let capacity = limit.unwrap_or(Quantity::GroupSize.variable(design));
        Splitter { design, editor, regions, homes, queries, range, capacity, lanes, jumps }.kernel();
        Ok(())
    }

    /// The most work-items that a group can have, for a kernel that requires no size.
    fn group_limit(&mut self, kernel: FunctionId) -> Expr {
        let design = self.design;
        if let Some((_, sizes)) = hint_arguments(design, kernel, |hint| matches!(hint, Hint::MaxGroupSize(_)))
        {
            return sizes.into_iter().fold(1.into(), |product: Expr, size| product * Expr::of(design, size));
        }
        let name = unused_name(&design.unit, LIMIT_MACRO);
        let default =
            Code::conditional(Code::directive("ifndef", &name), Code::define(&name, None, DEFAULT_LIMIT));
        let comment =
            Code::comment("The next kernel keeps variables across a barrier, and declares no group size.");
        self.editor.add(layout::lines_above_definition(
            &design.unit,
            design[kernel].tokens,
            comment.then(default).then(Code::blank()),
        ));
        Expr::name(name)
    }

    /// Adds the arguments that give the work size, and says that the kernel has one work-item.
    fn declare_as_task(&mut self, kernel: FunctionId, signature: &Signature) {
        let (design, function) = (self.design, &self.design[kernel]);
        let names: Vec<_> = signature.added.iter().map(|(name, _)| &name[..]).collect();
        self.editor.add_parameters(
            design,
            kernel,
            &Vec::from_iter(names.iter().map(|name| format!("uint {name}"))),
        );
        let one =
            Hint::RequiredGroupSize(vec![1.into(); 3]).write(design.dialect).expect("both vendors have it");
        let required =
            design.hints(&function.annotations).filter(|(_, it)| matches!(it, Hint::RequiredGroupSize(_)));
        let required: Vec<_> = required.map(|(id, _)| design[id].tokens).collect();
        required.iter().for_each(|&tokens| self.editor.replace(tokens, one.inner()));
        if required.is_empty() {
            self.editor.wrap(function.tokens, format!("{one}\n"), "");
        }
        let (at, name) = (design.unit.locate(function.name_token), &function.name);
        self.reports.push(match names[..] {
            [] => Report::new(at, Approximate, format!("`{name}` now loops over its work-items")),
            _ => {
                let names = names.join(", ");
                let message = format!("`{name}` now loops over its work-items, and takes the work size in new arguments: {names}");
                let help = "set them after the others, any offset to 0 if the host gave none, and start the kernel as one task";
                Report::new(at, Approximate, message).warning().help(help)
            }
        });
    }

    /// Takes `num_simd_work_items` over from the kernel.
    fn lanes(&mut self, kernel: FunctionId) -> Option<Amount> {
        let design = self.design;
        let (id, arguments) = hint_arguments(design, kernel, |hint| matches!(hint, Hint::Simd(_)))?;
        self.editor.replace(design[id].tokens, Hint::Simd(1.into()).write(design.dialect)?.inner());
        let message = format!("`{}` became unrolling of the loops over work-items", design[id].name);
        self.reports.push(Report::new(design.unit.locate(design[id].tokens), Approximate, message));
        let &lanes = arguments.first()?;
        Some(Amount { value: design.constant_integer(lanes), text: Expr::of(design, lanes).to_string() })
    }
}

fn drop_hint(design: &Design, editor: &mut Editor, hint: AnnotationId, why: &str) -> Report {
    Report::new(
        editor.remove_hint(design, hint),
        Dropped,
        format!("`{}` was dropped: {why}", design[hint].name),
    )
}
