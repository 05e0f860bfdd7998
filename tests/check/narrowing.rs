//! A value that the port holds in fewer bits must fit, or overflow in a run.

use super::*;
use Outcome::{Different, Inconclusive, Tested};

const TALLY: &str =
    "kernel void k(global const uchar *restrict pixels, global int *restrict out, int rows, int columns) {
    int bright = 0, total = 0;
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++) {
            int pixel = pixels[row * columns + column];
            if (pixel > 3) bright++;
            total += pixel;
        }
    out[0] = bright, out[1] = total;
}";

#[test]
fn counters_and_sums_are_run_until_they_overflow() {
    for (old, new) in [
        ("int row =", "short row ="),
        ("int column =", "ushort column ="),
        ("int bright = 0,", "ushort bright = 0; int"),
        ("int bright = 0, total", "int bright = 0; float total"),
    ] {
        assert_eq!(check_edit(TALLY, old, new).outcome, Different, "{new}");
    }
}

#[test]
fn a_new_name_does_not_hide_a_narrow_counter() {
    let renamed = edited(TALLY, "int bright = 0,", "short bright = 0; int").replace("bright", "count");
    assert_verdict(&check(TALLY, &renamed), Different, "out[0]");
}

#[test]
fn a_value_is_narrow_however_it_is_cut() {
    let source = format!("int same(int x) {{ return x; }}\n{TALLY}")
        .replace("out[0] = bright,", "out[2] = (ushort)rows; out[0] = same(bright);");
    for (old, new) in [
        ("int same", "ushort same"),
        ("out[0] = same(bright)", "ushort result = bright; out[0] = result"),
        ("same(bright)", "convert_ushort(bright)"),
        ("same(bright)", "(ushort)bright"),
        ("same(bright)", "bright & 0xFFFF"),
        ("same(bright)", "(ushort)(bright >> 32)"),
    ] {
        assert_verdict(&check_edit(&source, old, new), Different, "out[0]");
    }
}

#[test]
fn a_value_that_fits_is_no_doubt() {
    assert_verdict(&check_edit(TALLY, "int pixel =", "short pixel = 1 + (-1) +"), Tested, "");
    let source = "kernel void k(global const uint *restrict in, global int *restrict out, int n) {
        for (int i = 0; i < n; i++) {
            int ones = 0;
            for (int bit = 0; bit < 32; bit++) ones += in[i] >> bit & 1;
            out[i] = ones;
        }
    }";
    assert_verdict(
        &check(source, &edited(&edited(source, "int ones", "uchar ones"), "int bit", "char bit")),
        Tested,
        "",
    );
}

#[test]
fn a_counter_fits_if_the_array_that_it_walks_does() {
    let source = "kernel void k(global int *restrict data, int n) {
        int held[1024];
        for (int i = 0; i < n; i++) held[i] = data[i];
        for (int j = 0; j < n; j++) data[n - 1 - j] = held[j];
    }";
    assert_verdict(
        &check(source, &edited(&edited(source, "int i", "short i"), "int j", "short j")),
        Tested,
        "",
    );
    assert_verdict(&check_edit(source, "int j", "uchar j"), Different, "");
}

#[test]
fn an_overflow_that_no_run_can_reach_is_a_doubt() {
    let source = "kernel void k(global long *restrict out, long n) {
        long steps = 0;
        for (long i = 0; i < n; i++) steps++;
        out[0] = steps;
    }";
    assert_verdict(&check_edit(source, "long steps", "int steps"), Inconclusive, "`steps` in fewer bits");
    let masked = "kernel void k(global uint *restrict a) { a[0] = a[a[1] & 0x7FFFFFFF]; }";
    assert_verdict(&check_edit(masked, "0x7FFFFFFF", "0x7FFFFFF"), Inconclusive, "this value in fewer bits");
    let gather = "kernel void k(global int *restrict a, int n) { a[0] = a[n * 4096 + 1]; }";
    let cut = check_edit(gather, "n * 4096", "((int)((uint)(n * 4096) << 2) >> 2)");
    assert_verdict(&cut, Inconclusive, "this value in fewer bits");
}

#[test]
fn a_changed_bound_is_met_exactly() {
    let source = "kernel void k(global const int *restrict in, global int *restrict out, uint n) {
        int kept[777], sum = 0;
        for (uint i = 0; i < n; i++) kept[i] = in[i];
        for (uint i = 0; i < 777; i++) sum += i < n ? kept[i] : 0;
        out[0] = sum;
    }";
    assert_verdict(&check_edit(source, "i < 777", "i < 776"), Different, "n = 777");
}
