//! Mistakes that only a few values show.

use hlsport::check::Outcome;

use super::{edited, verdict};

#[track_caller]
fn assert_found(original: &str, old: &str, new: &str) {
    let verdict = verdict(original, &edited(original, old, new));
    assert_eq!(verdict.outcome, Outcome::Different, "{verdict}");
}

fn each(ty: &str, result: &str) -> String {
    format!(
        "kernel void k(global const {ty} *restrict a, global const {ty} *restrict b, global {ty} *restrict out, int n) {{
            for (int i = 0; i < n; i++) out[i] = {result};
        }}"
    )
}

#[test]
fn the_lowest_fixed_point_number_is_squared() {
    assert_found(&each("short", "convert_short_sat(a[i] * b[i] >> 15)"), "convert_short_sat", "(short)");
}

#[test]
fn adding_a_half_does_not_round() {
    assert_found(&each("float", "round(fabs(a[i]))"), "round(", "floor(0.5f + ");
}

#[test]
fn floats_are_solved_for_through_products_sums_and_conversions() {
    assert_found(
        &each("float", "a[i] * 3.0f + (float)(int)b[i] == 1000.25f && b[i] > 17.0f"),
        "> 17.0f",
        "> 18.0f",
    );
}

#[test]
fn a_sentinel_is_too_small() {
    let least = "kernel void k(global const uint *restrict a, global uint *restrict out, int n) {
        uint least = 0xFFFFFFFF;
        for (int i = 0; i < n; i++) least = min(least, a[i] * 2654435761u);
        if (n > 0) *out = least;
    }";
    assert_found(least, "0xFFFFFFFF", "0xFFFFFFF0");
}

#[test]
fn a_sum_outgrows_a_float() {
    let sum = "kernel void k(global const uchar *restrict a, global int *restrict out, int n) {
        int sum = 0;
        for (int i = 0; i < n; i++) sum += a[i];
        *out = sum;
    }";
    assert_found(sum, "int sum", "float sum");
}

#[test]
fn a_count_of_rare_elements_outgrows_16_bits() {
    let count = "kernel void k(global const int *restrict a, global int *restrict out, int n) {
        uint count = 0;
        for (int i = 0; i < n; i++) if ((a[i] ^ 0x1234) % 1000 == 77) count++;
        *out = count;
    }";
    assert_found(count, "uint count", "ushort count");
}

#[test]
fn a_value_is_solved_for_through_a_channel() {
    let original = "#pragma OPENCL EXTENSION cl_intel_channels : enable
        channel uint link;
        kernel void take(global uint *out, int n) { for (int i = 0; i < n; i++) out[i] = read_channel_intel(link) == 0xC0FFEE; }
        kernel void give(global const uint *in, int n) { for (int i = 0; i < n; i++) write_channel_intel(link, in[i] * 40503 ^ 0x5555); }";
    assert_found(original, "0x5555", "0x5554");
}

#[test]
fn a_changed_place_is_reached() {
    let original = "kernel void k(global uint *a, int n) {
        if ((a[0] * 40503 ^ a[0] >> 7 & 3) == 0xC0FFEE) for (int i = 1; i <= 100; i++) a[i] = i;
    }";
    let verdict = verdict(original, &edited(original, "int i = 1; i <= 100; i++", "int i = 100; i > 0; i--"));
    assert_eq!(verdict.outcome, Outcome::Tested, "{:?}", verdict.reasons);
}
