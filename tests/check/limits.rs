//! Neither a limit of the check nor an undefined input makes a difference.

use hlsport::check::Outcome::*;

use super::*;

#[test]
fn a_port_may_go_on_where_the_original_leaves_early() {
    for test in ["data[i] > 3", "i * 3u == 12"] {
        let source = format!(
            "kernel void k(global const uint *data, global int *first, int n) {{
                int at = -1;
                for (int i = 0; i < n; i++) {{ if ({test}) {{ at = i; break; }} }}
                *first = at;
            }}"
        );
        let port = edited(&edited(&source, " break;", ""), test, &format!("({test}) & (at < 0)"));
        for seed in 0..3 {
            assert_verdict(&check_with(&source, &port, &Options { seed, ..Options::default() }), Tested, "");
        }
    }
}

#[test]
fn a_long_run_that_no_input_accounts_for_is_a_doubt() {
    let source = "kernel void k(global uint *data, uint n) {
        uint sum = 0;
        for (uint i = 0; i < n; i++) sum ^= i;
        *data = sum;
    }";
    assert_verdict(&check_edit(source, "i < n", "i < (n ? n : -1u)"), Inconclusive, "still running");
    // No `uint` is above the bound that `n = 0` gives.
    assert_verdict(&check_edit(source, "i < n", "i <= n - 1"), Different, "still runs after");
    assert_verdict(&check_edit(source, "uint i", "uchar i"), Different, "still runs after");
}

#[test]
fn a_difference_on_undefined_inputs_alone_is_a_doubt() {
    let source = "kernel void k(global int *a, global long *sum) { *sum = a[0] + a[1]; }";
    assert_verdict(&check_edit(source, "= a[0]", "= (long)a[0]"), Inconclusive, "overflows a signed integer");
    let wrapping = source.replace("global int", "global uint");
    assert_eq!(check_edit(&wrapping, "= a[0]", "= (long)a[0]").outcome, Different);
    let narrow = "kernel void k(global uint *a) { a[2] = mul24(a[0], a[1]); }";
    assert_verdict(&check_edit(narrow, "mul24(a[0], a[1])", "a[0] * a[1]"), Tested, "");
}

#[test]
fn a_macro_that_only_the_build_defines_is_named() {
    let source =
        "__attribute__((num_compute_units(UNITS))) kernel void k(global int *out) { out[0] = SCALE; }";
    assert_verdict(&check(source, source), Outcome::Inconclusive, "`-D SCALE=VALUE -D UNITS=VALUE`");
}
