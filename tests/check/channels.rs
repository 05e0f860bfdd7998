//! Kernels that run together.

use hlsport::check::Outcome::*;

use super::*;

const POLLING: &str = "#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int jobs __attribute__((depth(16)));
kernel void send(global const int *in, int n) {
    for (int i = 0; i < n; i++) write_channel_intel(jobs, in[i]);
}
kernel void take(global int *out, int n) {
    for (int i = 0; i < n; i++) {
        bool valid = false;
        int job;
        while (!valid) job = read_channel_nb_intel(jobs, &valid);
        out[i] = job;
    }
}";

const POLLING_PORT: &str = "pipe int jobs __attribute__((xcl_reqd_pipe_depth(16)));
kernel void send(global const int *in, int n) {
    for (int i = 0; i < n; i++) { int job = in[i]; write_pipe_block(jobs, &job); }
}
kernel void take(global int *out, int n) {
    for (int i = 0; i < n; i++) {
        bool valid = false;
        int job;
        while (!valid) valid = read_pipe(jobs, &job) == 0;
        out[i] = job;
    }
}";

/// Success is `true` on Intel and 0 on Xilinx. OCLADock's port kept Intel's reading of the status.
#[test]
fn the_status_of_a_non_blocking_call_must_be_converted() {
    assert_verdict(&check(POLLING, POLLING_PORT), Tested, "");
    assert_eq!(check(POLLING, &edited(POLLING_PORT, " == 0", "")).outcome, Different);
}

const BATCH: &str = "#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int values __attribute__((depth(8)));
channel int done;
kernel void send(global const int *in) {
    for (int i = 0; i < 8; i++) write_channel_intel(values, in[i]);
    write_channel_intel(done, 1);
}
kernel void take(global int *out) {
    read_channel_intel(done);
    for (int i = 0; i < 8; i++) out[i] = read_channel_intel(values);
}";

#[test]
fn depths_matter_one_way() {
    assert_verdict(&check_edit(BATCH, "depth(8)", "depth(16)"), Proved, "");
    assert_verdict(&check_edit(BATCH, "depth(8)", "depth(4)"), Different, "waits to write `values`");
    assert_verdict(&check_edit(POLLING, "depth(16)", "depth(2)"), Tested, "");
    let tight = edited(BATCH, "depth(8)", "depth(5)");
    assert_verdict(&check(&tight, BATCH), Proved, "unless the depth of `values` is rounded up from 5");
}

#[test]
fn an_element_left_in_a_channel_is_a_difference() {
    let roomy = edited(BATCH, "depth(8)", "depth(16)");
    assert_verdict(&check_edit(&roomy, "i < 8", "i <= 8"), Different, "leaves 1 element(s) in `values`");
}

const WORDS: &str = "#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int raw, cooked;
kernel void send(global const int *in, int rows, int columns) {
    for (int i = 0; i < rows * columns; i++) write_channel_intel(raw, in[i]);
}
__attribute__((max_global_work_dim(0))) __attribute__((autorun))
kernel void cook() { int sum = 0; sum += read_channel_intel(raw); write_channel_intel(cooked, sum); }
kernel void take(global int *out, int bytes) {
    for (int i = 0; i < bytes / 4; i++) out[i] = read_channel_intel(cooked);
}";

#[test]
fn counts_are_fitted_and_autorun_kernels_restart_afresh() {
    let launched = edited(WORDS, "__attribute__((autorun))", "");
    let looped = |old, new| edited(&edited(&launched, old, new), "cooked, sum); }", "cooked, sum); } }");
    assert_verdict(&check(WORDS, &looped("int sum = 0;", "while (1) { int sum = 0;")), Tested, "");
    assert_verdict(&check(WORDS, &looped("int sum = 0;", "int sum = 0; while (1) {")), Different, "`out[1]`");
    assert_verdict(&check(WORDS, &launched), Different, "deadlock");
}

#[test]
fn an_original_that_always_deadlocks_is_no_evidence() {
    let stuck = edited(BATCH, "i < 8; i++) out", "i < 9; i++) out");
    let verdict = check_edit(&stuck, "in[i]", "in[i] + 0 * in[0]");
    assert_verdict(&verdict, Inconclusive, "deadlock");
    assert!(!verdict.executed);
}

pub const FILTER: &str = r#"#pragma OPENCL EXTENSION cl_intel_channels : enable
channel short samples __attribute__((io("in")));
channel short levels __attribute__((io("out")));
kernel void level(short gain) {
    while (1) write_channel_intel(levels, read_channel_intel(samples) * gain);
}"#;

#[test]
fn the_traffic_of_open_channels_is_compared() {
    assert_verdict(
        &check_edit(FILTER, "read_channel_intel(samples) * gain", "gain * read_channel_intel(samples)"),
        Tested,
        "",
    );
    assert_verdict(&check_edit(FILTER, "* gain", "+ gain"), Different, "element 0 written to `levels`");
    assert_verdict(
        &check_edit(FILTER, "while (1)", "for (int i = 0; i < 20; i++)"),
        Different,
        "elements to `levels`",
    );
}

#[test]
fn timing_in_a_buffer_that_the_originals_kernels_share_is_no_difference() {
    let original = "#pragma OPENCL EXTENSION cl_intel_channels : enable
        channel int c;
        kernel void take(global int *data, int n) {
            for (int i = n - 1; i >= 0; i--) write_channel_intel(c, data[i]);
        }
        kernel void spread(global int *data, int n, int gap) {
            for (int i = n + gap - 1, left = 0; i >= 0; i--)
                if (left == 0) { data[i] = 0; left = n; } else { data[i] = read_channel_intel(c); left--; }
        }";
    let port = crate::edited(original, "channel int c;", "channel int c __attribute__((depth(16)));");
    let port = crate::edited(
        &port,
        "write_channel_intel(c, data[i]);",
        "{ int x[1] = { data[i] }; write_channel_intel(c, x[0]); }",
    );
    for seed in 0..6 {
        let options = hlsport::check::Options { seed, ..Default::default() };
        assert_verdict(&crate::check_with(original, &port, &options), Outcome::Tested, "");
    }
}
