//! A port that differs only where the original is undefined is judged on the launches that suit the original.

use hlsport::check::Outcome::*;

use super::*;

/// Rows overlap unless `pitch` is at least the width of the range.
const ROWS: &str = "
__attribute__((reqd_work_group_size(32, 2, 1)))
kernel void brighten(global int *image, int pitch, int first) {
    int at = first + get_global_id(1) * pitch + get_global_id(0);
    image[at] += 3;
}";

/// Every work-item of a group reads before any writes.
fn staged_rows() -> String {
    edited(
        ROWS,
        "image[at] += 3;",
        "int old = image[at]; barrier(CLK_GLOBAL_MEM_FENCE); image[at] = old + 3;",
    )
}

#[test]
fn a_pitch_is_fitted_to_the_range() {
    assert_verdict(&check(ROWS, &staged_rows()), Tested, "");
}

#[test]
fn a_fault_in_later_groups_is_found_among_the_races() {
    for axis in 0..2 {
        let wrong = edited(&staged_rows(), "old + 3", &format!("old + 3 + (get_group_id({axis}) == 1)"));
        assert_verdict(&check(ROWS, &wrong), Different, "image[");
    }
}

#[test]
fn groups_that_all_do_the_same_are_launched_once() {
    let one_row = |source: &str| edited(source, "get_global_id(1)", "get_local_id(1)");
    assert_verdict(&check(&one_row(ROWS), &one_row(&staged_rows())), Tested, "");
}

#[test]
fn indexes_from_a_buffer_are_spread_out() {
    let gathered = |source: &str| {
        let source = edited(source, "int pitch, int first", "global const int *places");
        let source = edited(
            &source,
            "first + get_global_id(1) * pitch + get_global_id(0)",
            "places[get_global_id(0)]",
        );
        edited(&source, "32, 2", "16, 1")
    };
    assert_verdict(&check(&gathered(ROWS), &gathered(&staged_rows())), Tested, "");
}

#[test]
fn a_kernel_that_counts_on_lockstep_stays_in_doubt() {
    // There is no race if `width` is 1, but then only one work-item adds.
    let source = "__attribute__((reqd_work_group_size(32, 1, 1)))
    kernel void total(global const int *restrict in, global int *restrict out, int width) {
        local int sum;
        int own = get_local_id(0), value = in[get_global_id(0)];
        if (own == 0) sum = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < width) sum += value;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own == 0) out[get_group_id(0)] = sum;
    }";
    assert_verdict(&check_edit(source, "own < width", "own < min(width, 1)"), Inconclusive, "races");
}

#[test]
fn a_race_beside_volatile_or_atomic_accesses_stays_in_doubt() {
    for (old, new) in
        [("global int", "volatile global int"), ("int at =", "mem_fence(CLK_GLOBAL_MEM_FENCE); int at =")]
    {
        assert_verdict(
            &check(&edited(ROWS, old, new), &edited(&staged_rows(), old, new)),
            Inconclusive,
            "races",
        );
    }
}

#[test]
fn a_race_is_found_in_large_buffers() {
    let far = |source: &str| edited(source, "first + get_global_id(1) * pitch", "400000");
    assert_verdict(&check(&far(ROWS), &far(&staged_rows())), Inconclusive, "races");
}

#[test]
fn a_read_beyond_an_array_may_reach_the_next_row_of_the_port() {
    let source = "kernel void k(global const int *restrict in, global int *restrict out, uint last) {
        int held[4];
        for (int i = 0; i < 4; i++) held[i] = in[i];
        out[0] = held[last % 8] == in[4];
        out[1] = held[0];
    }";
    let port =
        edited(source, "int held[4];", "int rows[2][4]; for (int i = 0; i < 4; i++) rows[1][i] = in[4 + i];")
            .replace("held", "rows[0]");
    assert_verdict(&check(source, &port), Tested, "");
    assert_verdict(&check(source, &edited(&port, "last % 8", "last % 8 ^ 1")), Different, "out[0]");
    // The read excuses no other difference on the same inputs.
    let wrong = edited(&port, "out[1] = ", "out[1] = last % 8 > 3 ? 0 : ");
    assert_verdict(&check(source, &wrong), Different, "out[1]");
}

#[test]
fn a_read_beyond_one_array_excuses_none_beyond_a_row_of_another() {
    let source = "kernel void k(global const uchar *restrict in, global uchar *restrict out) {
        uchar tile[4][4], line[4], sum = 0;
        for (int i = 0; i < 16; i++) line[i % 4] = tile[i / 4][i % 4] = in[i];
        for (int x = 0; x < 4; x++) { uchar next = line[x + 1]; sum += x < 3 ? next : 0; }
        out[12] = sum;
        for (int i = 0; i < 12; i++) out[i] = i % 4 < 3 && tile[i / 4][i % 4 + 1] == 7;
    }";
    assert_verdict(&check(source, &edited(source, "i % 4 < 3 && ", "")), Inconclusive, "subscript beyond");
}

#[test]
fn work_items_may_all_set_a_variable_to_one_value() {
    let shared = |source: &str, value: &str| {
        edited(source, "int at = first", &format!("local int start; start = {value}; int at = start"))
    };
    assert_verdict(&check(&shared(ROWS, "first"), &shared(&staged_rows(), "first")), Tested, "");
    let own = "first + (get_local_id(0) == 40 - get_local_size(0))";
    assert_verdict(&check(&shared(ROWS, own), &shared(&staged_rows(), own)), Inconclusive, "races");
}

#[test]
fn a_race_of_the_original_does_not_hide_a_lost_barrier() {
    let source = "__attribute__((reqd_work_group_size(8, 1, 1)))
    kernel void k(global int *restrict out) {
        local int unused;
        unused = get_local_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = unused >= 0;
    }";
    assert_verdict(&check_edit(source, "barrier(CLK_LOCAL_MEM_FENCE);", ""), Inconclusive, "fewer barriers");
}

/// The barriers name only local memory, and order accesses to `shared`.
const HANDED_ON: &str = "__attribute__((reqd_work_group_size(8, 1, 1)))
kernel void k(global int *restrict shared, global int *restrict out) {
    int group = get_group_id(0);
    if (get_local_id(0) == 0) shared[group] += 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = shared[group] * 3;
}";

#[test]
fn a_barrier_that_names_other_memory_excuses_no_difference() {
    assert_verdict(&check_edit(HANDED_ON, "* 3", "* 5"), Different, "out[0]");
    assert_verdict(&check_edit(HANDED_ON, "barrier(CLK_LOCAL_MEM_FENCE);", ""), Different, "race");
}

#[test]
fn a_race_that_both_sides_always_have_hides_no_other_difference() {
    let source = "__attribute__((reqd_work_group_size(8, 1, 1)))
    kernel void k(global const int *restrict in, global int *restrict out) {
        local int seen;
        seen = get_local_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = (in[get_global_id(0)] & 15) * 3 + (seen >= 0);
    }";
    assert_verdict(&check_edit(source, "* 3", "* 5"), Different, "races here on every launch");
}

#[test]
fn small_launches_do_not_excuse_a_difference_on_a_large_one() {
    let source = "kernel void k(global const int *restrict in, global const ushort *restrict places,
                                global int *restrict out) {
        int item = get_global_id(0);
        out[places[item]] = in[item];
    }";
    let verdict = check_edit(source, "in[item]", "in[item % 4096]");
    assert!(matches!(verdict.outcome, Different | Inconclusive), "{verdict}");
}
