//! What equal results do not rule out: races, false claims and lost hints.

use hlsport::check::Outcome::*;

use super::*;

const REVERSE: &str = "
kernel void reverse(global int *data) {
    local int tile[16];
    int at = get_local_id(0);
    tile[at] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = tile[get_local_size(0) - 1 - at];
}";

#[test]
fn work_groups_and_barriers_are_exercised() {
    assert_eq!(check_edit(REVERSE, "barrier(CLK_LOCAL_MEM_FENCE);", "").outcome, Different);
    assert_eq!(check_edit(REVERSE, "= data[get_global_id(0)]", "= data[at]").outcome, Different);
    assert_verdict(&check_edit(REVERSE, "CLK_LOCAL", "CLK_GLOBAL"), Different, "data race");
    let single = edited(REVERSE, "kernel", "__attribute__((reqd_work_group_size(1, 1, 1))) kernel");
    assert_verdict(&check(REVERSE, &single), Different, "requires the local size");
}

#[test]
fn a_kernel_with_ids_is_no_single_work_item() {
    let source = "kernel void k(global int *data) { data[get_global_id(0)] = 0; }";
    assert_eq!(
        check_edit(source, "kernel", "__attribute__((max_global_work_dim(0))) kernel").outcome,
        Different
    );
}

#[test]
fn the_order_of_atomics_is_left_out() {
    let source = "kernel void k(global int *count, global int *order) {
        order[get_global_id(0)] = atomic_inc(count);
    }";
    assert_verdict(&check_edit(source, "atomic_inc(count)", "atomic_sub(count, -1)"), Tested, "");
}

const RECURRENCE: &str = "
kernel void k(global int *data, int n) {
    // claim
    for (int i = 4; i < n; i++)
        data[i] = data[i - 4] + 1;
}";

#[test]
fn a_new_claim_is_tested() {
    assert_verdict(&check_edit(RECURRENCE, "// claim", "#pragma ivdep safelen(4)"), Tested, "");
    assert_verdict(
        &check_edit(RECURRENCE, "// claim", "#pragma ivdep safelen(5)"),
        Different,
        "4 iterations later",
    );
    let safe = edited(RECURRENCE, "// claim", "#pragma ivdep safelen(4)");
    let widened = r#"__attribute__((xcl_dependence(variable=data, type="inter", dependent="false")))"#;
    assert_verdict(
        &check_edit(&safe, "#pragma ivdep safelen(4)", widened),
        Different,
        "only the port makes this claim",
    );
}

#[test]
fn a_false_claim_of_the_original_is_a_warning() {
    let source = edited(RECURRENCE, "// claim", "#pragma ivdep");
    assert_verdict(&check(&source, &source), Proved, "the original's claim does not hold");
}

#[test]
fn a_lost_unroll_is_told() {
    let source = edited(RECURRENCE, "// claim", "#pragma unroll 4");
    let options = Options { compares_hints: true, ..Options::default() };
    let lost = edited(RECURRENCE, "// claim", "__attribute__((xcl_pipeline_loop))");
    assert_verdict(&check_with(&source, &lost, &options), Proved, "the original asks for unrolling by 4");
    let kept = edited(&lost, "xcl_pipeline_loop", "xcl_pipeline_loop, opencl_unroll_hint(4)");
    assert!(check_with(&source, &kept, &options).findings.is_empty());
}

#[test]
fn a_false_claim_on_one_input_excuses_nothing_on_another() {
    let source = "kernel void k(global uint *data, int back, int n) {
        #pragma ivdep safelen(24)
        for (int i = 0; i < n; i++) data[i + back] = data[i] ^ i;
    }";
    for wider in ["", "safelen(25)", "array(data) safelen(4000)"] {
        assert_verdict(
            &check_edit(source, "safelen(24)", wider),
            Different,
            "only the port makes this claim",
        );
    }
    assert_verdict(&check_edit(source, "24", "8"), Proved, "");
}

#[test]
fn only_intel_keeps_a_shift_register_out_of_a_claim() {
    let source = "kernel void k(global const uint *in, global uint *out, int n) {
        uint line[1500] = {0};
        #pragma ivdep
        for (int t = 0; t < n; t++) {
            for (int i = 0; i < 1499; i++) line[i] = line[i + 1];
            line[1499] = in[t];
            out[t] = line[0] + line[1498];
        }
    }";
    let claim = r#"__attribute__((xcl_dependence(type="inter", dependent="false")))"#;
    assert_verdict(&check_edit(source, "#pragma ivdep", claim), Different, "`line`");
}

#[test]
fn a_race_of_the_original_is_found_however_long_it_runs() {
    let original =
        "__attribute__((reqd_work_group_size(512, 1, 1))) kernel void k(global uint *restrict flag) {
        uint hash = get_local_id(0);
        for (int round = 0; round < 1500; round++) hash = (hash ^ hash >> 7) * 31 + round;
        flag[1] = hash;
        *flag = hash == 12345;
    }";
    assert_verdict(
        &check_edit(original, "== 12345", "== 12345 || get_local_id(0) > 0"),
        Inconclusive,
        "races",
    );
}
