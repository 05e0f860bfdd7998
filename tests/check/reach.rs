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

#[test]
fn a_guard_for_a_partial_tile_need_not_run_where_all_tiles_are_whole() {
    let kernel = |body: &str| {
        format!("kernel void k(global int *restrict a, int rows) {{ const long n = rows * 8L; {body} }}")
    };
    let original = kernel("for (long i = 0; i < n; i++) a[i] += 1;");
    let tiled = kernel(
        "for (long first = 0; first < n; first += 4)
            for (int lane = 0; lane < 4; lane++) {
                if (!(first + lane < n)) break;
                a[first + lane] += 1;
            }",
    );
    assert_verdict(&check(&original, &tiled), Outcome::Tested, "");
    // Each of these can leave early, though only on inputs that no run has.
    for (old, new) in [
        ("lane < n)", "lane < n - (rows == 123456789 * a[0] + 77777))"),
        ("!(first", "!((first >> 40 << 50) + first"),
    ] {
        assert!(check(&original, &edited(&tiled, old, new)).outcome >= Outcome::Inconclusive);
    }
    let ragged = |source: &str| {
        edited(
            source,
            "rows * 8L",
            "rows * 8L + (rows * 2654435761u == 987654321u && a[0] * 40503u == 1234567u)",
        )
    };
    assert!(check(&ragged(&original), &ragged(&tiled)).outcome >= Outcome::Inconclusive);
}

#[test]
fn a_difference_is_looked_for_below_the_values_that_overflow() {
    let nearest = "kernel void k(global const int *restrict in, global int *restrict out) {
        int least = INT_MAX, best = 0;
        for (int i = 0; i < 2; i++) {
            int distance = in[2 * i] * in[2 * i] + in[2 * i + 1] * in[2 * i + 1];
            if (distance < least) least = distance, best = i;
        }
        out[0] = in[best] ^ least;
    }";
    assert_verdict(&check_edit(nearest, "INT_MAX", "134217727"), Outcome::Different, "out[0]");
    let seeded = "kernel void k(global int *restrict seed, global int *restrict out) {
        seed[0] = (1103515245 * seed[0] + 12345) % 2147483647;
        out[0] = out[1] / 3;
    }";
    assert_verdict(&check_edit(seeded, "/ 3", "/ 2"), Outcome::Different, "out[0]");
}

#[test]
fn opposite_zeros_tell_a_strict_comparison_from_the_other() {
    let source = "kernel void k(global const float *restrict in, global float *restrict out) {
        float most = 0;
        for (int i = 0; i < 40; i++) if (in[i] > most) most = in[i];
        out[0] = most;
    }";
    assert_verdict(&check_edit(source, "> most", ">= most"), Outcome::Different, "out[0]");
}

#[test]
fn a_few_runs_in_which_a_loop_ends_at_once_say_nothing_of_what_it_carries() {
    let source = "kernel void k(global uchar *restrict out, float step) {
        for (int i = 0; i < 3000000; i++) {
            float x = 0, y = 0;
            int turns = 0;
            while (x < 4 && turns < 50) {
                x += (i + 9) * (9 + step * step) * (step != 0.03125f) + y;
                y = 2 * y + 0.01f;
                turns++;
            }
            out[i & 1023] = turns;
        }
    }";
    let verdict = check_edit(source, "2 * y", "3 * y");
    assert!(matches!(verdict.outcome, Outcome::Different | Outcome::Inconclusive), "{verdict}");
}
