//! hlsport's own C++ ports, as they are made and then edited.

use std::process::Command;

use hlsport::{Target, port};

use super::*;
use Outcome::{Different, Inconclusive, Proved, Tested};

const STREAMS: &str = include_str!("../cpp/kernels/streams.cl");
const REVERSE: &str = "kernel void reverse(global int *restrict data, local int *tile) {
    int own = data[get_global_id(0)];
    tile[get_local_id(0)] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)] - own;
}";

fn port_of(source: &str, is_checked: bool) -> port::Port {
    let rules = port::RuleOptions { literal: true, ..port::RuleOptions::new(Target::VitisCpp) };
    let options = port::Options { rules, check: is_checked.then(Options::default), launch: None };
    port::port(&Input::from_text("k.cl", source, Flags::default()), &options).unwrap()
}

/// With its header written in place, and its link settings in a comment.
fn single_text(source: &str) -> String {
    String::from_utf8(port_of(source, false).single_text().unwrap()).unwrap()
}

#[track_caller]
fn check_edited_port(source: &str, old: &str, new: &str) -> Verdict {
    check(source, &edited(&single_text(source), old, new))
}

#[test]
fn a_port_that_lowers_to_the_same_program_is_proved_and_gets_a_test_bench() {
    let source = "kernel void k(global float4 *restrict p, int n) {
        #pragma unroll 2
        for (int i = 0; i < n; i++) p[i] = sqrt(p[i].wzyx) * 2.0f; }";
    let port = port_of(source, true);
    assert_verdict(port.verdict.as_ref().unwrap(), Proved, "");
    let names: Vec<_> = port.files.iter().map(|file| file.path.to_str().unwrap()).collect();
    assert_eq!(names, ["k.cpp", "k_opencl.h", "k.mk", "k.k.cfg", "k_tb.cpp", "k_tb.dat"]);
}

#[test]
fn compute_units_arrays_of_channels_and_new_names_pair() {
    assert_verdict(&check(STREAMS, &single_text(STREAMS)), Tested, "");
}

#[test]
fn edits_by_hand_get_the_verdict_that_they_deserve() {
    let sum = "sum += in[i];";
    let edits = [
        (sum, "const int next = in[i];\nsum = next + sum;", Tested, ""),
        (sum, "sum -= in[i];", Different, "out"),
        ("int sum = 0;", "int sum;", Different, "out"),
        ("int sum = 0;", "static int sum = 0;", Different, "out"),
        ("total.write(sum);", "", Different, "total"),
        ("out[n] = total.read();", "out[n] = total.read(); out[-1] = 0;", Different, "only the port fails"),
        ("stream_connect=source_1.total", "#", Different, "deadlock"),
        ("stage_unit(1, lane_1, lane_2)", "stage_unit(1, lane_2, lane_1)", Different, "only the port fails"),
        (
            sum,
            "sum += in[i];\nif (unsigned(sum) * sum == 1234567) sum++;",
            Inconclusive,
            "no compared run reached",
        ),
        ("int sum = 0;", "int sum = 0; throw 1;", Inconclusive, "make csim"),
    ];
    for (old, new, outcome, told) in edits {
        assert_verdict(&check_edited_port(STREAMS, old, new), outcome, told);
    }
}

#[test]
fn code_that_no_run_reaches_counts_only_if_it_has_changed() {
    let source = "constant int STEP = 3; enum { LOW = 1 };
        uint rare(uint x, int by) { x <<= by; return (x >> by) + STEP * LOW + 'a'; }
        uint usual(uint x) { return x + 1; }
        kernel void k(global uint *restrict p, constant uint *restrict c) {
            uint x = usual(p[get_global_id(0)]);
            if (x * x == 2) x += rare(c[3], c[0]);
            p[get_global_id(0)] = x; }";
    assert_verdict(&check(source, &single_text(source)), Tested, "");
    for (old, new) in [("c[3]", "c[2]"), ("<<= (by & 31)", "<<= by"), (">> (by & 31)", ">> (by & 15)")] {
        assert_verdict(&check_edited_port(source, old, new), Inconclusive, "no compared run reached");
    }
}

#[test]
fn integers_beyond_64_bits_keep_all_their_bits() {
    let source = "typedef int __attribute__((__ap_int(100))) wide;
        kernel void k(global long *restrict p, global double *restrict real) {
            wide x = (wide)p[0] << 64, y = p[1];
            x += y * y - 1;
            wide high = x >> 64 << 64;
            if (high) p[2] = x >> p[5];
            p[3] = high && (bool)high ? x / 7 >> 40 : !high;
            p[4] = x < y;
            *real = high; }";
    let verdict = check(source, &single_text(source));
    assert!(verdict.outcome <= Tested, "{:?}", verdict.reasons);
}

#[test]
fn a_range_becomes_sizes_and_a_lower_limit_on_groups_is_a_doubt() {
    assert_verdict(&check(REVERSE, &single_text(REVERSE)), Tested, "");
    assert_verdict(&check_edited_port(REVERSE, "- 1 -", "- 0 -"), Different, "data");
    let limited = check_edited_port(REVERSE, "MAX_WORK_GROUP_SIZE 1024", "MAX_WORK_GROUP_SIZE 4");
    assert_verdict(&limited, Inconclusive, "fails this assertion");
}

#[test]
fn a_loop_that_all_work_items_leave_together_leaves_no_place_unreached() {
    let source = "kernel void k(global int *restrict p, global const int *restrict rounds) {
        int left = rounds[get_local_id(0) & 0] & 3, own = get_global_id(0);
        while (left > 0) { p[own] += left--; barrier(CLK_GLOBAL_MEM_FENCE); } }";
    let port = single_text(source);
    assert!(port.contains("waits_at"), "{port}");
    assert_verdict(&check(source, &port), Tested, "");
}

#[test]
fn an_edit_of_the_header_is_tested() {
    let source = "kernel void k(global float *p) { p[0] = exp(p[1]); }";
    assert_verdict(&check_edited_port(source, "std::exp(x)", "std::exp2(x)"), Different, "p[0]");
}

#[test]
fn a_function_without_a_body_gets_the_same_stand_in_for_each_work_item() {
    let source = "int mix_bits(int x);
        kernel void k(global int *restrict p) {
            int first = mix_bits(p[get_global_id(0)]);
            barrier(CLK_GLOBAL_MEM_FENCE);
            p[get_global_id(0)] = first - mix_bits(get_global_id(0)); }";
    assert_verdict(&check(source, &single_text(source)), Tested, "");
    assert_verdict(&check_edited_port(source, "mix_bits(global_id_0)", "mix_bits(0)"), Different, "");
}

#[test]
fn an_undefined_result_of_the_original_hides_no_mismatch() {
    let source = "kernel void k(global int *out, global int *spare, int n) {
        int last; for (int i = 0; i < n; i++) out[i] += i; if (n <= 16) last = n; *spare = last; }";
    assert_verdict(&check_edited_port(source, "+= i", "+= i & 15"), Different, "out[16]");
}

#[test]
fn volatile_elements_offsets_and_addresses_across_barriers_are_kept() {
    let source = "#pragma OPENCL EXTENSION cl_intel_channels : enable
        channel double c;
        kernel void send(global volatile double *in) { write_channel_intel(c, in[1]); }
        kernel void left(global const int *in, global int *out) { out[get_global_id(0)] = in[get_global_id(0) - 1]; }
        kernel void step_up(global int *restrict data) {
            global int *own = &data[2 * get_global_id(0) + (data[2 * get_global_id(0)] & 1)];
            barrier(CLK_GLOBAL_MEM_FENCE);
            *own += 1; }";
    assert_verdict(&check(source, &single_text(source)), Tested, "");
}

#[test]
fn a_confined_command_checks_with_no_compiler() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cl"), STREAMS).unwrap();
    let commands = [
        &["intel2xilinx", "k.cl", "--target", "vitis-cpp", "-o", "out/"][..],
        &["check", "k.cl", "out/k.cpp"],
        &["check", "out/k.cpp", "out/k.cpp"],
    ];
    for arguments in commands {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hlsport"));
        command.current_dir(&folder).env("PATH", "").args(arguments).args(["--confine", "."]);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn a_loop_that_no_input_leaves_without_work_items_is_no_unreached_place() {
    let source = "kernel void k(global int *restrict data, local int *tile) {
        int id = get_local_id(0);
        if (get_local_size(0) == 1) return;
        tile[id] = data[id];
        for (int step = get_local_size(0) / 2; step > 0; step >>= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (id < step) tile[id] += tile[id + step];
        }
        if (id == 0) data[0] = tile[0];
    }";
    assert_verdict(&check(source, &single_text(source)), Tested, "");
}

#[test]
fn a_task_must_add_the_global_offset() {
    let source = "kernel void k(global int *restrict p) { p[get_global_id(0)] += 1; }";
    assert_verdict(&check_edited_port(source, "global_offset_0 + ", ""), Different, "p[");
}
