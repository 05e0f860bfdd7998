//! Which rewrites a port keeps, and what it says of the others.

use hlsport::check::Outcome;
use hlsport::dialect::Target;
use hlsport::port::{Options, Port, RuleOptions, port_design};

use hlsport::source::Level;

use crate::read;

const COLUMN_SUMS: &str =
    "kernel void k(global const float *restrict in, global float *restrict out, int n, int m) {
    for (int x = 0; x < n; x++) {
        float sum = 0; // of one column
        for (int y = 0; y < m; y++) sum += in[y * n + x];
        out[x] = sum;
    }
}
";

fn unchecked(source: &str, rules: RuleOptions) -> Port {
    port_design(&read(source), &Options { rules, check: None, launch: None }).unwrap()
}

fn defaults() -> RuleOptions {
    RuleOptions::new(Target::VitisCpp)
}

fn text(port: &Port) -> String {
    String::from_utf8_lossy(&port.files[0].text).into()
}

fn says(port: &Port, rule: &str, words: &str) -> bool {
    port.findings.iter().any(|it| it.rule == rule && it.message.contains(words))
}

#[test]
fn a_rewrite_that_pays_is_the_default_and_is_checked() {
    let port = port_design(&read(COLUMN_SUMS), &Options::new(Target::VitisCpp)).unwrap();
    assert!(
        says(&port, "interleave", "take turns") && text(&port).contains("// of one column"),
        "{}",
        text(&port)
    );
    assert!(port.verdict.unwrap().outcome < Outcome::Inconclusive);
    let literal = unchecked(COLUMN_SUMS, RuleOptions { literal: true, ..defaults() });
    assert!(text(&literal).contains("float sum = 0;") && !says(&literal, "restructure", ""));
    assert!(port.estimate.unwrap().port_cycles * 3 < literal.estimate.unwrap().port_cycles);
}

#[test]
fn each_kernel_keeps_only_what_pays() {
    let even = "kernel void even(global int *restrict out, int n) {
        for (int i = 0; i < n; i++) if (i > 0) out[0] += i;
    }\n";
    let port = unchecked(&format!("{even}{COLUMN_SUMS}"), defaults());
    assert!(says(&port, "restructure", "`loop-bounds` was not applied to `even`"), "{:#?}", port.findings);
    assert!(text(&port).contains("if (i > 0)") && says(&port, "interleave", ""), "{}", text(&port));
}

#[test]
fn tiles_shrink_to_the_budget() {
    let with_budget =
        |on_chip_budget| text(&unchecked(COLUMN_SUMS, RuleOptions { on_chip_budget, ..defaults() }));
    assert!(with_budget(1 << 20).contains("sum[1024]") && with_budget(4096).contains("sum[512]"));
    assert!(with_budget(0).contains("float sum = 0;"));
}

#[test]
fn a_comment_switches_a_rewrite_off() {
    let source = COLUMN_SUMS.replace("y++)", "y++) /* hlsport: skip interleave */");
    assert!(!text(&unchecked(&source, defaults())).contains("slot"));
}

/// The check cannot reach the changed loop, but the literal port is the same program.
#[test]
fn a_port_that_cannot_be_checked_stays_literal() {
    let source = "kernel void k(global const float *restrict in, global float *restrict out, int n, int m, ulong key) {
        ulong mixed = key;
        for (int round = 0; round < 40; round++) mixed = (mixed >> 29) * mixed + key + round;
        out[0] = in[0];
        if (mixed != 0x123456789abcdef) return;
        for (int x = 0; x < n; x++) {
            float sum = 0;
            for (int y = 0; y < m; y++) sum += in[y * n + x];
            out[x] = sum;
        }
    }";
    let port = port_design(&read(source), &Options::new(Target::VitisCpp)).unwrap();
    assert!(port.verdict.as_ref().unwrap().outcome < Outcome::Inconclusive);
    assert!(
        says(&port, "restructure", "stays literal, since") && !text(&port).contains("slot"),
        "{:#?}",
        port.findings
    );
}

#[test]
fn lanes_get_their_banks_on_both_targets() {
    let source = "#define LANES 8
    kernel void k(global const int *restrict in, global int *restrict out, int n, int m) {
        int row[512], rows[4 * 96], few[64];
        #pragma unroll LANES
        for (int i = 0; i < 512; i++) row[i] = in[i];
        for (int i = 0; i < 96; i++) {
            #pragma unroll
            for (int r = 0; r < 4; r++) rows[r * 96 + i] = row[i] + r;
            few[i & 63] = i;
        }
        for (int i = 0; i < n; i++) out[i] = rows[in[i] % 384] + few[i & 63];
    }";
    let cpp = text(&unchecked(source, RuleOptions { literal: true, ..defaults() }));
    assert!(cpp.contains("variable=row cyclic factor=LANES dim=1"), "{cpp}");
    assert!(cpp.contains("variable=rows block factor=4 dim=1") && !cpp.contains("variable=few"), "{cpp}");
    let opencl = text(&unchecked(source, RuleOptions::new(Target::Vitis)));
    assert!(opencl.contains("row[512] __attribute__((xcl_array_partition(cyclic, LANES, 1)))"), "{opencl}");
}

#[test]
fn a_local_argument_keeps_its_banks() {
    let source =
        "kernel void k(global int *out, local int *tile __attribute__((numbanks(4), bankwidth(4)))) {
        tile[get_local_id(0)] = out[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = tile[0];
    }";
    let port = unchecked(source, defaults());
    assert!(text(&port).contains("array_partition variable=tile cyclic factor=4 dim=1"), "{}", text(&port));
    assert!(!says(&port, "cpp-pragma", "dropped"), "{:#?}", port.findings);
}

const DOT: &str = "kernel void k(global const float *restrict in, global float *restrict out, int n, int m) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += in[i];
    out[0] = sum;
}";

#[test]
fn a_lone_sum_keeps_its_order_and_names_the_flag() {
    let port = unchecked(DOT, defaults());
    let finding = port.findings.iter().find(|it| it.rule == "partial-sums").unwrap();
    assert!(finding.level == Level::Warning && finding.help.as_ref().unwrap().contains("--reorder-sums"));
    assert!(!text(&port).contains("parts"));
}

#[test]
fn reordered_sums_are_faster_and_never_called_equal() {
    let rules = RuleOptions { reorder_sums: true, ..defaults() };
    let port = port_design(&read(DOT), &Options { rules, ..Options::new(Target::VitisCpp) }).unwrap();
    assert!(text(&port).contains("sum_parts[8]"), "{:#?}", port.findings);
    let (verdict, estimate) = (port.verdict.unwrap(), port.estimate.unwrap());
    assert!(verdict.outcome == Outcome::Inconclusive && verdict.reasons[0].message.contains("reordered"));
    assert!(estimate.port_cycles * 4 < estimate.original_cycles * 5, "{estimate}");
}

/// Each work-item reads what its neighbour writes, so the claim that they share nothing is false.
#[test]
fn a_false_claim_is_not_made() {
    let source = "__attribute__((reqd_work_group_size(64, 1, 1)))
    kernel void k(global int *restrict out, int step) {
        local int tile[65];
        int id = get_local_id(0);
        tile[id] = tile[id + 1] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        tile[id + (step & 1)] = tile[id] % 7 % 5;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = tile[id];
    }";
    let port = port_design(&read(source), &Options::new(Target::VitisCpp)).unwrap();
    assert!(port.verdict.as_ref().unwrap().outcome < Outcome::Inconclusive, "{:?}", port.verdict);
    // With an odd `step` the original races. No proof allows the claim, so only one with a warning is left.
    for port in [port, unchecked(source, defaults())] {
        assert!(says(&port, "race-free-items", "unless they race") && !says(&port, "independent-items", ""));
        // The first loop plainly stores to one element from two work-items.
        assert_eq!(text(&port).matches("HLS dependence").count(), 1, "{}", text(&port));
    }
}

#[test]
fn a_kernel_is_weighed_under_its_own_name() {
    let other = "kernel void read_k(global int *restrict out) { out[0] = 1; }\n";
    let port = unchecked(&format!("{other}{}", COLUMN_SUMS.replace("void k(", "void read(")), defaults());
    assert!(
        text(&port).contains("read_kernel(") && says(&port, "interleave", "take turns"),
        "{}",
        text(&port)
    );
}

#[test]
fn inactive_branches_are_ported_with_the_rewrites_that_pay() {
    let other = "#ifdef MORE\nkernel void more(global int *out) { out[0] = (int2)(1, 2).y; }\n#endif\n";
    let port = unchecked(&format!("{other}{COLUMN_SUMS}"), defaults());
    assert!(
        says(&port, "interleave", "take turns") && !text(&port).contains("global int"),
        "{}",
        text(&port)
    );
}

#[test]
fn a_port_with_an_atomic_function_is_estimated_as_one_call() {
    let source = "kernel void k(global int *restrict count) {
        local int seen;
        atomic_add(&seen, get_global_id(0));
        if (get_global_id(0) == 0) count[0] = 1;
    }";
    let estimate = unchecked(source, defaults()).estimate.unwrap();
    assert!(estimate.ratio() < 200.0, "{estimate}");
}
