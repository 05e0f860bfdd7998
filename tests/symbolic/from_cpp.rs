//! Ports from C++, whose helpers reach each value by another way than the interpreter.

use hlsport::Target;

use super::{assert_proved_unless, ported};

const TYPES: &str = "#include <ap_fixed.h>
#include <string.h>
typedef ap_uint<8> Byte; typedef ap_uint<32> Word; typedef ap_uint<128> Pair; typedef ap_uint<512> Line;
typedef ap_fixed<16, 6> Plain; typedef ap_fixed<32, 16> Long; typedef ap_fixed<16, 6, AP_RND_CONV, AP_SAT> Rounded;
int table[4] = {3, 1, 4, 1};";

/// The port of a loop around `body` is proved, and is not with any one of the `mistakes`.
#[track_caller]
fn assert_proved([from, to]: [&str; 2], body: &str, mistakes: &[(&str, &str)]) {
    let original = format!(
        "{TYPES}\nextern \"C\" void k(const {from} *a, {to} *o, int n) {{\nfor (int i = 0; i < n; i++) {{\n{body}\n}}\n}}\n"
    );
    assert_proved_unless(&original, &ported(&original, Target::Intel), mistakes);
}

#[test]
fn ranges_and_shifts() {
    assert_proved(["Word", "Byte"], "o[i] = a[i](15, 8);", &[(">> 8", ">> 9")]);
    assert_proved(["Word", "Byte"], "o[i] = a[i](n + 7, n);", &[("n + 7", "n + 6")]);
    assert_proved(["Word", "Byte"], "o[i] = a[i](n, 7);", &[("n, 7", "7, n")]);
    assert_proved(["Word", "Word"], "o[i] = a[i] >> n;", &[("-(long)n", "(long)n")]);
    assert_proved(["Word", "int"], "o[i] = a[i].countLeadingZeros() + (1 << n);", &[("- 64", "- 63")]);
}

#[test]
fn wide_words_are_packed_and_unpacked() {
    let each = "for (int j = 0; j < 16; j++)";
    assert_proved(
        ["Line", "Word"],
        &format!("{each} o[16 * i + j] = a[i](32 * j + 31, 32 * j);"),
        &[("+ 31", "+ 30")],
    );
    assert_proved(
        ["Word", "Line"],
        &format!("Line x; {each} x(32 * j + 31, 32 * j) = a[16 * i + j]; o[i] = x;"),
        &[("+ 31", "+ 30"), ("j < 16", "j < 15")],
    );
    assert_proved(["Pair", "Pair"], "o[i] = a[i] - a[i + 1];", &[("a[i + 1]", "a[i]")]);
}

#[test]
fn fixed_point_numbers_round_and_saturate() {
    assert_proved(["Plain", "Plain"], "o[i] += a[i] * a[i + 1];", &[(">> 10", ">> 11")]);
    assert_proved(["Long", "Long"], "o[i] = a[i] * a[i + 1] - a[i] * a[i];", &[("a[i + 1]", "a[i]")]);
    assert_proved(
        ["Rounded", "Rounded"],
        "o[i] = a[i] * a[i + 1];",
        &[("32767l", "32766l"), ("-32768l", "-32767l")],
    );
    assert_proved(["float", "Rounded"], "o[i] = a[i];", &[("a[i], 12)", "a[i], 11)")]);
    assert_proved(["Plain", "float"], "o[i] = a[i];", &[("-10", "-9")]);
}

#[test]
fn copies_tables_and_renamed_variables() {
    let copy = "int local[64]; memcpy(local, a, n * sizeof(int)); o[i] = local[3] + table[n & 3];";
    assert_proved(["int", "int"], copy, &[("n * sizeof", "i * sizeof"), ("3, 1, 4", "3, 1, 5")]);
    let clear = "int counts[64]; memset(counts, 0, sizeof(counts)); counts[n] = 1; o[i] = counts[3];";
    assert_proved(["int", "int"], clear, &[("256", "8")]);
}

#[test]
fn two_tables_with_the_same_contents_are_two_objects() {
    let original = "static const int t[2] = {4, 5};
        extern \"C\" void k(int *o, unsigned key) { const int *p = t + (key & 1); *o = *p + (p != t + 1); }";
    let port = "constant int t[2] = {4, 5}, t_2[2] = {4, 5};
        kernel void k(global int *restrict o, unsigned key) { constant int *p = t + (key & 1); *o = *p + (p != t + 1); }";
    assert_proved_unless(original, port, &[("p = t +", "p = t_2 +")]);
}

#[test]
fn a_narrow_static_starts_each_launch_within_its_width() {
    for (ty, last) in [("ap_uint<4>", 9), ("ap_int<5>", -3)] {
        let original = format!(
            "#include <ap_int.h>\nextern \"C\" void k(int steps, {ty} *o) {{
            static {ty} count; if (steps) {{ if (count == {last}) count = 0; else count++; }} *o = count; }}"
        );
        assert_proved_unless(&original, &ported(&original, Target::Intel), &[("count + 1", "count + 2")]);
    }
}
