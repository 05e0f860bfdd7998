//! Changes that equal results and full statement coverage do not settle.

use hlsport::check::Outcome::*;

use super::channels::FILTER;
use super::*;

#[test]
fn a_moved_label_changes_the_jumps_to_it() {
    let source = "kernel void k(global uint *data) {
        uint v = data[0];
        if ((v * v * 31 ^ v >> 3) == 864195123) goto out;
        v += 1;
        out: v += 2;
        data[0] = v;
    }";
    let verdict = check_edit(source, "out: v += 2;", "v += 2; out:");
    assert_verdict(&verdict, Inconclusive, "no compared run reached");
    assert_verdict(&check_edit(source, "v += 1", "v -= -1"), Tested, "");
}

#[test]
fn a_changed_entry_of_a_table_must_be_read() {
    let source = "constant int table[50000] = {[0] = 1, [31007] = 7};
        kernel void k(global uint *data) { data[0] = table[data[0] * 77 % 50000] & 7; }";
    assert_verdict(&check_edit(source, "= 7}", "= 6}"), Inconclusive, "element 31007 of `table`");
    assert_verdict(&check_edit(source, "= 1,", "= 9,"), Tested, "");
}

#[test]
fn a_false_claim_is_found_at_a_long_distance() {
    let source = "kernel void k(global int *data, int n) {
        // claim
        for (int i = 700; i < n; i++) data[i] = data[i - 700] + 1;
    }";
    assert_verdict(&check_edit(source, "// claim", "#pragma ivdep"), Different, "700 iterations later");
}

#[test]
fn a_new_approximation_is_not_vouched_for() {
    let source = "kernel void k(global float *data) { data[0] = sin(data[0]) + native_sin(data[1]); }";
    assert_verdict(&check_edit(source, "= sin", "= native_sin"), Inconclusive, "`native_sin`");
    assert_verdict(&check_edit(source, "native_sin", "sin"), Proved, "");
}

#[test]
fn open_channels_keep_their_interfaces_and_their_waiting() {
    assert_verdict(&check_edit(FILTER, r#""out""#, r#""spare""#), Inconclusive, "the interface `spare`");
    let verdict = check_edit(FILTER, "write_channel_intel", "write_channel_nb_intel");
    assert_verdict(&verdict, Inconclusive, "does not wait for `levels`");
}

#[test]
fn what_the_host_or_the_compiler_must_do_otherwise_is_told() {
    let options = Options { compares_hints: true, ..Options::default() };
    let check = |source: &str, old, new| check_with(source, &edited(source, old, new), &options);
    let source = "__attribute__((max_work_group_size(64))) kernel void k(global int *data, int value) {
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        data[get_global_id(0)] = as_int(value);
    }";
    assert_verdict(&check(source, "64", "2"), Proved, "limits the groups of `k` to 2");
    assert_verdict(&check(source, "mem_fence(CLK_GLOBAL_MEM_FENCE);", ""), Proved, "asks for a fence");
    assert_verdict(&check(source, "int value", "float value"), Tested, "must now pass a `float`");
    let source = FILTER
        .replace("short gain", "")
        .replace("gain", "3")
        .replace("kernel", "__attribute__((autorun)) kernel");
    let verdict = check(&source, "__attribute__((autorun))", "");
    assert_verdict(&verdict, Tested, "the host must start it");
}
