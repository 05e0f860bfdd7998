//! Inputs that the search has to work out: counts that fit, repeated launches, and long runs.

use super::*;

const CHANNELS: &str = "#pragma OPENCL EXTENSION cl_intel_channels : enable\n";

/// A wrong value in the named place is found, so the search has reached it with results.
#[track_caller]
fn assert_found(kernels: &str, old: &str, new: &str) {
    assert_verdict(&check_edit(&format!("{CHANNELS}{kernels}"), old, new), Outcome::Different, "");
}

#[test]
fn counts_are_fitted_to_rates_through_an_autorun_kernel() {
    let kernels = "
        channel int raw, mixed, gains;
        kernel void rows(global const int *restrict in, int height) {
            for (int i = 0; i < height * 17; i++) write_channel_intel(raw, in[i]);
        }
        kernel void gain(global const int *restrict in, int pairs) {
            for (int i = 0; i < pairs * 2; i++) write_channel_intel(gains, in[i]);
        }
        __attribute__((autorun)) __attribute__((max_global_work_dim(0)))
        kernel void mix() {
            while (1) {
                int sum = read_channel_intel(gains);
                for (int i = 0; i < 19; i++) sum += read_channel_intel(raw);
                for (int i = 0; i < 3; i++) write_channel_intel(mixed, sum + i);
            }
        }
        kernel void keep(global int *restrict out, int blocks) {
            for (int i = 0; i < blocks * 23; i++) out[i] = read_channel_intel(mixed);
        }";
    assert_found(kernels, "sum + i", "sum - i");
}

#[test]
fn a_partner_is_launched_as_often_as_it_is_needed() {
    for rounds in ["5", "4 + (state[1] & 1)"] {
        let kernels = format!(
            "channel int request, reply;
            kernel void iterate(global int *state) {{
                for (int left = {rounds}; left > 0; left--) {{
                    write_channel_intel(request, state[0]);
                    state[0] = read_channel_intel(reply);
                }}
            }}
            kernel void step(int by) {{ write_channel_intel(reply, read_channel_intel(request) + by); }}"
        );
        assert_found(&kernels, "+ by", "- by");
    }
}

#[test]
fn a_stream_that_ends_with_a_marker_is_ended() {
    let kernels = "
        channel int words __attribute__((depth(2)));
        kernel void send(global const int *restrict in, int n) {
            for (int i = 0; i < n; i++) write_channel_intel(words, in[i]);
        }
        kernel void add(global int *restrict out) {
            int sum = 0;
            for (int word; (word = read_channel_intel(words)) != 0x5ca1ab1e;) sum += word;
            *out = sum;
        }";
    assert_found(kernels, "sum += word", "sum -= word");
}

#[test]
fn the_last_group_of_a_large_grid_is_reached() {
    let kernel = "
        __attribute__((reqd_work_group_size(1, 1, 1)))
        kernel void corner(global uint *out) {
            uint x = get_group_id(0), y = get_group_id(1), hash = x;
            for (int i = 0; i < 3000; i++) hash = hash * 31 + y;
            if (x > 39 || y > 39) return;
            if (y < 39) out[y * 40 + x] = hash;
            else if (x < 39) out[y * 40 + x] = hash + 1;
            else out[y * 40 + x] = hash + 2;
        }";
    assert_found(kernel, "hash + 2", "hash + 3");
}

#[test]
fn a_kernel_that_works_in_large_batches_gets_one() {
    let kernel = "
        kernel void batches(global uint *restrict out, int jobs) {
            for (int batch = 0; batch < jobs / 1024; batch++) {
                uint hash = batch;
                for (int i = 0; i < 4000000; i++) hash = hash * 33 ^ i;
                out[batch] = hash;
            }
        }";
    assert_found(kernel, "= hash;", "= hash + 1;");
}

#[test]
fn a_polled_feed_may_run_out_before_another() {
    let source = r#"#pragma OPENCL EXTENSION cl_intel_channels : enable
    channel int urgent __attribute__((io("a")));
    channel int routine __attribute__((io("b")));
    kernel void k(global int *restrict out) {
        for (int i = 0; i < 4; i++) {
            bool is_urgent, is_routine;
            int value = read_channel_nb_intel(urgent, &is_urgent);
            if (!is_urgent) {
                value = read_channel_nb_intel(routine, &is_routine);
                if (is_routine) out[i] = value + 1;
            }
        }
    }"#;
    assert_verdict(&check_edit(source, "value + 1", "value + 2"), Outcome::Different, "out[");
}

#[test]
fn a_buffer_of_offsets_gets_rising_elements() {
    let source = "kernel void k(global const uint *restrict starts, global int *restrict sums) {
        for (int row = 0; row < 40; row++) {
            uint length = starts[row + 1] - starts[row], sum = 0;
            for (uint i = 0; i < length; i++) sum += i ^ row;
            if (length > 1) sums[row] = sum;
        }
    }";
    assert_verdict(&check_edit(source, "i ^ row", "i | row"), Outcome::Different, "sums[");
}
