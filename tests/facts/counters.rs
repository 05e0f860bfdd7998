use hlsport::facts::{Atom, LoopId};
use proptest::prelude::*;

use crate::{read, trace};

/// The index of the last store in each iteration of the first loop, with `w` and `h` as given.
fn indexes(body: &str, [w, h]: [i64; 2]) -> Option<Vec<i64>> {
    let design = read(&format!("kernel void k(int w, int h, global int *a) {{ {body} }}"));
    let (trace, id) = (trace(&design), LoopId(0));
    let argument = |atom: &Atom| match *atom {
        Atom::Argument(var) => Some(if design[var].name == "w" { w } else { h }),
        _ => None,
    };
    let store = trace.accesses.values().rfind(|access| access.writes)?;
    let at = |iteration| {
        store
            .offset
            .value(&|atom| if *atom == trace.iteration(id) { Some(iteration) } else { argument(atom) })
    };
    (0..trace.trip_count(id, &argument)? as i64).map(|iteration| Some(at(iteration)? / 4)).collect()
}

#[test]
fn every_spelling_of_a_step_counts() {
    for body in [
        "for (int i = 0; i < w; i += 2) a[i] = 0;",
        "for (int i = 0; w > i; i = 2 + i) a[i] = 0;",
        "for (int i = 0; i <= w - 1; i++, ++i) a[i] = 0;",
        "int i = 0; while (i < w) { a[i] = 0; i -= -2; }",
        "int i = 0; do { a[i++] = 0; i++; } while (i < w);",
        "int n = 4; while (n--) { *a = 0; a += 2; }",
        "for (global int *p = a; p < a + w; p += 2) *p = 0;",
        "for (uchar i = 0; i != 8; i += 2) a[i] = 0;",
        "int n = 0; for (int i = 0; i < 4; i++) { int at = n; for (int j = 0; j < 2; j++) n++; a[at] = 0; }",
    ] {
        assert_eq!(indexes(body, [7, 0]), Some(vec![0, 2, 4, 6]), "{body}");
    }
    assert_eq!(indexes("for (int s = w; s > 0; s >>= 1) a[s] = 0;", [9, 0]), Some(vec![9, 4, 2, 1]));
    assert_eq!(indexes("for (uint i = 2; i < 3; i--) a[i] = 0;", [0, 0]), Some(vec![2, 1, 0]));
    assert_eq!(indexes("for (int i = w; i < 3; i++) a[i] = 0;", [9, 0]), Some(vec![]));
    let narrow_step = "short at = 0; for (int i = 0; i < 3; i++) { a[at] = 0; at += (uchar)(w / 2); }";
    assert_eq!(indexes(narrow_step, [520, 0]), Some(vec![0, 4, 8]));
    let ring = "uchar at = 254; for (int i = 0; i < 3; i++) a[at++] = 0;";
    assert_eq!(indexes(ring, [0, 0]), Some(vec![254, 255, 0]));
}

#[test]
fn what_does_not_count_is_not_taken_to() {
    for body in [
        "int n = 0; for (int i = 0; i < 4; i++) { a[n] = 0; if (a[9]) n++; }",
        "int n = 0; for (int i = 0; i < 4; i++) { a[n] = 0; if (a[9]) continue; n++; }",
        "int n = 0; int *p = &n; for (int i = 0; i < 4; i++) { *p += 1; a[n++] = 0; }",
        "int n = 0; for (int i = 0; i < 4; i++) { a[n] = 0; if (a[9]) goto next; n++; next: ; }",
        "int n = 0; for (int i = 0; i < 4; i++) { a[n] = 0; switch (a[9]) { case 1: n++; } }",
        "for (uint i = 3; i >= 0; i--) a[i] = 0;",
        "for (uchar i = 0; i < 300; i++) a[i] = 0;",
    ] {
        assert_eq!(indexes(body, [0, 0]), None, "{body}");
    }
}

const CARRIES: [&str; 6] = [
    "x++; if (x == w) { x = 0; y++; if (y == h) { y = 0; z++; } }",
    "if (++x >= w) { x = 0; y++; } if (y == h) { y = 0; z++; }",
    "x = (x + 1) % w; if (x == 0) { y = (y + 1) % h; if (!y) z++; }",
    "if (x < w - 1) x++; else { x = 0; if (y != h - 1) y++; else { y = 0; z += 1; } }",
    "z = x == w - 1 && y == h - 1 ? z + 1 : z; y = x == w - 1 ? (y == h - 1 ? 0 : y + 1) : y; x = x == w - 1 ? 0 : x + 1;",
    "x += 1; bool done = x == w; x = done ? 0 : x; y += done; if (y == h) { z++; y = 0; }",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_collapsed_nest_counts_as_the_nest_does(carry in 0..CARRIES.len(), w in 1i64..12, h in 1i64..9) {
        let body = format!(
            "int x = 0, y = 0, z = 0, n = 0;
             while (n != 150) {{ n++; a[10000 * z + 100 * y + x] = 0; {} }}",
            CARRIES[carry]
        );
        let wanted = (0..150).map(|n| 10000 * (n / w / h) + 100 * (n / w % h) + n % w).collect();
        prop_assert_eq!(indexes(&body, [w, h]), Some(wanted), "{}", CARRIES[carry]);
    }
}

#[test]
fn a_mask_and_a_count_down_are_digits() {
    let masked = "int x = 0, y = 0; for (int n = 0; n < 5; n++) { a[10 * y + x] = 0; x = (x + 2) & 3; if (x == 0) y++; }";
    assert_eq!(indexes(masked, [0, 0]), Some(vec![0, 2, 10, 12, 20]));
    let down =
        "int x = w, y = 0; for (int n = 0; n < 5; n++) { a[10 * y + x] = 0; if (--x == 0) { x = w; y++; } }";
    assert_eq!(indexes(down, [2, 0]), Some(vec![2, 1, 12, 11, 22]));
}
