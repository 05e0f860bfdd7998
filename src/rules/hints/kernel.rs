use crate::dialect::{Dialect, Hint, Target};
use crate::finding::Fidelity::{Approximate, Dropped, Exact};
use crate::rules::engine::marks::Memo;
use crate::rules::engine::{Keep, Owner, Report, Rewriter, Rule, Unseen};
use crate::sema::{Builtin, FunctionId};

pub(super) const SINGLE_WORK_ITEM: Rule = Rule {
    name: "single-work-item",
    explanation: "\
Marks the kernels that run as one work-item.

Intel infers this for a kernel that asks for no ID, or is told by `max_global_work_dim(0)` or `task`. Xilinx
infers nothing and needs `reqd_work_group_size(1, 1, 1)`. Going to Intel, that attribute stays, and
`max_global_work_dim(0)` joins it only if the kernel asks nothing about its range: with `get_global_id` it is
still an NDRange kernel.

```c
// Intel
__attribute__((max_global_work_dim(0)))
kernel void sum(global const int *in, global int *out, int n)

// Xilinx
__attribute__((reqd_work_group_size(1, 1, 1))) /* hlsport: on Intel: max_global_work_dim(0) */
kernel void sum(global const int *in, global int *out, int n)
```",
    apply: |rw| {
        let unseen = Unseen::new(rw);
        for (kernel, _) in rw.design.kernels() {
            if rw.goes_to_intel() { to_intel(rw, kernel, &unseen) } else { to_xilinx(rw, kernel, &unseen) }
        }
    },
};

pub(super) const WORK_GROUP: Rule = Rule {
    name: "work-group",
    explanation: "\
Translates the limits on a kernel's work-groups and its promise of a zero offset.

Intel's `max_work_group_size` needs all three sizes. Xilinx takes a required size above 4,096 work-items only
together with `xcl_max_work_group_size`. A kernel that has a barrier and no size is limited to 128 work-items
by Intel's Pro edition, which a port to Intel warns of.

```c
// Intel
__attribute__((max_work_group_size(256, 1, 1), uses_global_work_offset(0)))

// Xilinx
__attribute__((xcl_max_work_group_size(256, 1, 1), xcl_zero_global_work_offset))
```",
    apply: work_groups,
};

const MARKERS: &[&str] = &["task", "max_global_work_dim"];

fn asks_about_range(rw: &Rewriter, kernel: FunctionId) -> bool {
    let design = rw.design;
    design
        .reachable_exprs(kernel)
        .any(|expr| matches!(design.as_builtin(expr), Some((Builtin::WorkItem(_), _))))
}

/// Whether other flags could make it an NDRange kernel, or put one of `attributes` on it.
fn depends_on_flags(rw: &Rewriter, kernel: FunctionId, unseen: &Unseen, attributes: &[&str]) -> bool {
    let design = rw.design;
    let callees = design[kernel].body.map(|body| design.callees(body)).unwrap_or_default();
    let bodies = callees.into_iter().chain([kernel]).filter_map(|function| design[function].body);
    let mut words = bodies.flat_map(|body| unseen.words_among(design[body].tokens));
    words.any(|word| matches!(word, "get_global_id" | "get_local_id" | "get_group_id" | "barrier"))
        || unseen.precedes(design[kernel].tokens.first, rw.locate(design[kernel].name_token), attributes)
}

fn to_xilinx(rw: &mut Rewriter, kernel: FunctionId, unseen: &Unseen) {
    let (function, shape) = (&rw.design[kernel], rw.design.kernel_shape(kernel));
    let mut is_sized = shape.required_group_size.is_some();
    for (id, hint) in rw.open_hints(&function.annotations) {
        if hint != Hint::SingleWorkItem {
            continue;
        }
        rw.hold_arguments(id);
        if !is_sized {
            rw.translate(id, hint, Keep::Original, Exact, "");
        } else {
            let is_told_back = shape.required_group_size == Some([1; 3])
                && rw.design[id].name == "max_global_work_dim"
                && !asks_about_range(rw, kernel);
            let message = format!("`{}` is said by the kernel's required size", rw.annotation_text(id));
            let keep = if is_told_back { Keep::Nothing } else { Keep::Original };
            rw.replace_annotation(id, vec![], keep, Report::new(rw.place_of(id), Exact, message));
        }
        is_sized = true;
    }
    if is_sized || !shape.is_single_work_item {
        return;
    }
    let (at, name) = (rw.locate(function.name_token), &function.name);
    let message = format!("`{name}` got `reqd_work_group_size(1, 1, 1)`: Intel runs it as one work-item");
    let (hints, memo) = (rw.spell(&[Hint::SingleWorkItem]), Memo::Implied(Dialect::Intel));
    if depends_on_flags(rw, kernel, unseen, &["reqd_work_group_size"])
        || !rw.annotate(Owner::Function(kernel), hints, Some(memo), Report::new(at, Exact, message))
    {
        let message =
            format!("`{name}` is one work-item with these flags only, so it was not marked as such");
        rw.report(
            Report::new(at, Dropped, message)
                .help("add `reqd_work_group_size(1, 1, 1)` under the same condition"),
        );
    }
}

fn to_intel(rw: &mut Rewriter, kernel: FunctionId, unseen: &Unseen) {
    let function = &rw.design[kernel];
    let hints = rw.open_hints(&function.annotations);
    let Some(&(size, _)) = hints.iter().find(|(_, hint)| matches!(hint, Hint::RequiredGroupSize(_))) else {
        return;
    };
    // A size from a macro may be larger in another build.
    let is_one = |axis| rw.design.amount(size, axis).is_some_and(|amount| amount.text == "1");
    if (0..3).all(is_one)
        && rw.can_move(size, Some(rw.locate(function.name_token)))
        && !rw.has_annotation(&function.annotations, MARKERS)
        && !asks_about_range(rw, kernel)
        && !depends_on_flags(rw, kernel, unseen, MARKERS)
    {
        let message = format!("`{}` got `max_global_work_dim(0)`: it is one work-item", function.name);
        let report = Report::new(rw.place_of(size), Exact, message);
        rw.annotate(Owner::Function(kernel), rw.spell(&[Hint::SingleWorkItem]), None, report);
    }
}

fn work_groups(rw: &mut Rewriter) {
    let design = rw.design;
    for (kernel, function) in design.kernels() {
        let shape = design.kernel_shape(kernel);
        for (id, hint) in rw.open_hints(&function.annotations) {
            match hint {
                Hint::MaxGroupSize(_) => rw.translate(id, hint, Keep::Nothing, Approximate, ""),
                Hint::ZeroGlobalOffset => {
                    rw.hold_arguments(id);
                    rw.translate(id, hint, Keep::Nothing, Exact, "");
                }
                Hint::RequiredGroupSize(sizes) if !rw.goes_to_intel() && shape.max_group_size.is_none() => {
                    let count = shape.required_group_size.into_iter().flatten().fold(1, u64::saturating_mul);
                    if count > Target::GROUP_LIMIT
                        && !rw.has_annotation(&function.annotations, &["xcl_max_work_group_size"])
                    {
                        let message =
                            format!("a group of {count} work-items needs `xcl_max_work_group_size` too");
                        let (report, memo) =
                            (Report::new(rw.place_of(id), Exact, message), Memo::Implied(Dialect::Intel));
                        rw.annotate(
                            Owner::Function(kernel),
                            rw.spell(&[Hint::MaxGroupSize(sizes)]),
                            Some(memo),
                            report,
                        );
                    }
                }
                _ => {}
            }
        }
        if rw.goes_to_intel()
            && shape.required_group_size.or(shape.max_group_size).is_none()
            && design.reachable_exprs(kernel).any(|expr| design.is_barrier(expr))
        {
            let message = format!(
                "`{}` has a barrier and no size, so Intel limits its groups to 128 work-items",
                function.name
            );
            let report = Report::new(rw.locate(function.name_token), Approximate, message);
            rw.report(
                report.warning().help("add `max_work_group_size(X, Y, Z)` if the host starts larger ones"),
            );
        }
    }
}
