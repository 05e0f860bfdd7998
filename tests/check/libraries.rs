//! A function without a body may use all the memory that its pointers lead into.

use super::*;
use Outcome::{Different, Inconclusive, Proved, Tested};

const WINDOW: &str = "void filter(const int *taps, int *state);
kernel void k(global int *restrict out, int n) {
    int taps[3] = {n, 4, 5}, state[3] = {1, 2, 3};
    filter(taps, state);
    out[0] = n + state[2];
}";

#[test]
fn all_of_an_array_is_compared_and_written() {
    assert_verdict(&check_edit(WINDOW, "4, 5}", "4, 6}"), Different, "4, 6}");
    assert_verdict(&check_edit(WINDOW, "n + state[2]", "n + 3"), Different, "out[0]");
    assert_verdict(
        &check_edit(&edited(WINDOW, "(taps,", "(&taps[0],"), "4, 5}", "4, 6}"),
        Different,
        "4, 6}",
    );
    assert_verdict(&prove_edit(WINDOW, "n + state[2]", "state[2] + n"), Proved, "");
}

#[test]
fn a_port_may_spell_its_pointers_otherwise_and_pad_its_arrays() {
    assert_verdict(&prove_edit(WINDOW, "state[3] =", "state[4] ="), Tested, "");
    assert_verdict(
        &check_edit(WINDOW, "filter(taps, state)", "int *p = state; filter(taps, p + n - n)"),
        Tested,
        "",
    );
}

#[test]
fn a_pointer_into_a_buffer_or_an_array_takes_a_proof() {
    let source = "int total(global const int *from, const int *weights);
    kernel void k(global int *restrict data, int n) {
        int weights[4] = {1, 2, 3, 4};
        data[9] = n;
        data[0] = total(data + 1, weights + 2) + n;
    }";
    assert_verdict(&prove_edit(source, "data[9] = n", "data[9] = n + n - n"), Proved, "");
    assert_verdict(&prove_edit(source, "{1, 2,", "{7, 2,"), Inconclusive, "how much memory");
    let late = edited(&edited(source, "data[9] = n;", ""), "+ n;", "+ n; data[9] = n;");
    assert_verdict(&prove_edit(source, source, &late), Inconclusive, "how much memory");
}

#[test]
fn a_call_in_place_does_not_pass_for_one_with_two_arrays() {
    let source = edited(WINDOW, "state[3] = {1, 2, 3}", "state[3] = {n, 4, 5}");
    assert_verdict(&prove_edit(&source, "(taps, state);", "(state, state);"), Inconclusive, "overlap");
}
