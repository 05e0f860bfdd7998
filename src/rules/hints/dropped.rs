use crate::dialect::{Hint, Spelling, vocabulary};
use crate::finding::Fidelity;
use crate::rules::engine::{Keep, Report, Rewriter, Rule};
use crate::sema::AnnotationId;

pub(super) const RULE: Rule = Rule {
    name: "dropped",
    explanation: "\
Turns into comments the hints that have no counterpart, or that stand where they mean nothing.

None of them changes what a kernel computes. They include Intel's `num_simd_work_items`, `max_concurrency`,
`loop_fuse`, pumps and ports, and Xilinx's `xcl_dataflow`, `xcl_pipeline_workitems`, `xcl_loop_tripcount` and
`#pragma HLS`, which Vitis ignores in OpenCL C. Where the loss may cost throughput, the finding is a warning.

```c
// Intel
__attribute__((num_simd_work_items(4)))

// Xilinx
/* hlsport: only on Intel: num_simd_work_items(4) */
```",
    apply,
};

pub(super) const NO_COUNTERPART: &str = "the target has no such hint";

/// Constructs that are more than hints. If no rule ported one, it stays and is reported as `manual`.
const MEANINGFUL: &[&str] = &[
    "autorun",
    "depth",
    "io",
    "blocking",
    "intel_host_accessible",
    "__ap_int",
    "bitwidth",
    "xcl_reqd_pipe_depth",
    "xcl_single_workitem",
];

fn apply(rw: &mut Rewriter) {
    let design = rw.design;
    let on_loops: rustc_hash::FxHashSet<_> =
        design.loops().flat_map(|(stmt, _)| &design[stmt].annotations).collect();
    // The units of an autorun kernel are distinct kernels, and no hint.
    let autorun = design.kernels().filter(|(_, kernel)| rw.has_annotation(&kernel.annotations, &["autorun"]));
    let on_autorun: rustc_hash::FxHashSet<_> = autorun.flat_map(|(_, kernel)| &kernel.annotations).collect();
    for (id, annotation) in design.annotations.iter() {
        let name = annotation.name.as_str();
        let is_stray = vocabulary::is_for_loops(annotation) && !on_loops.contains(&id);
        let is_source = design.vendor_of(id) == Some(rw.source());
        if rw.is_taken(id)
            || MEANINGFUL.contains(&name)
            || (name == "num_compute_units" && on_autorun.contains(&id))
        {
            continue;
        }
        if is_stray && (is_source || matches!(design.hint(id), Some(Hint::Unroll(_))) || name == "unroll") {
            rw.drop_hint(id, rw.dropped(id, "no loop follows it").warning());
        } else if is_source && rw.is_generated(rw.place_of(id)) {
            rw.replace_annotation(id, vec![], Keep::Nothing, None);
        } else if is_source {
            rw.drop_hint(id, report(rw, id));
        } else if name == "clang" && !rw.goes_to_intel() {
            float_freedom(rw, id);
        }
    }
}

fn report(rw: &Rewriter, id: AnnotationId) -> Report {
    let is_above_one = rw.design.amount(id, 0).is_some_and(|amount| amount.value != Some(1));
    let because = |reason| rw.dropped(id, reason);
    match rw.design[id].name.as_str() {
        "num_simd_work_items" | "num_vector_lanes" if is_above_one => {
            because("Xilinx does not vectorise work-items")
                .warning()
                .help("use vector types, or let each work-item do several elements in an unrolled loop")
        }
        "num_simd_work_items" | "num_vector_lanes" | "num_compute_units" => {
            because("one is Xilinx's default")
        }
        "scheduler_target_fmax_mhz" => because(NO_COUNTERPART).help("pass `--kernel_frequency` to v++"),
        "xcl_dataflow" => because("on Intel the stages run one after another")
            .warning()
            .help("to overlap them, make each a kernel and join them by channels"),
        "xcl_pipeline_workitems" => {
            Report { fidelity: Some(Fidelity::Approximate), ..because("Intel does so by default") }
        }
        "xcl_loop_tripcount" => because("it serves only Xilinx's reports"),
        "xcl_flatten_loop" if rw.design.hint(id) == Some(Hint::Flatten(false)) => {
            because("Intel merges no loops unasked")
        }
        "HLS" => Report { fidelity: Some(Fidelity::Exact), ..because("Vitis ignores it in OpenCL C too") },
        "register" => because("Xilinx partitions only variables that are arrays"),
        "numbanks" | "bankwidth" | "bank_bits" => because("no partition divides the memory in this way"),
        "xcl_array_partition" | "xcl_array_reshape" => {
            because("Intel's banks cannot divide it in this way").warning().help("they need powers of two")
        }
        _ => because(NO_COUNTERPART),
    }
}

/// Of `#pragma clang fp`, AMD's front end knows only `contract`.
fn float_freedom(rw: &mut Rewriter, id: AnnotationId) {
    let text = rw.design.unit.expanded_text(rw.design[id].tokens).replace(' ', "");
    let Some(options) = text.strip_prefix("clangfp") else { return };
    let (known, unknown): (Vec<_>, Vec<_>) =
        options.split_inclusive(')').partition(|it| it.starts_with("contract"));
    if !unknown.is_empty() {
        let rest =
            known.iter().map(|option| Spelling::Pragma(format!("clang fp {option}"))).take(1).collect();
        let message =
            format!("`{}` was dropped, so Xilinx keeps the order of the operations", unknown.concat());
        rw.replace_annotation(
            id,
            rest,
            Keep::Original,
            Report::new(rw.place_of(id), Fidelity::Dropped, message).warning(),
        );
    }
}
