//! The rule that docs/adding-a-rule.md shows is compiled and run here.

mod unswitch;

use hlsport::rules::engine::{self, Pass, Reads};
use hlsport::{Dialect, Target, check};

use crate::laws;

#[test]
fn the_page_shows_this_rule() {
    assert!(include_str!("../../../docs/adding-a-rule.md").contains(include_str!("unswitch.rs")));
}

#[test]
fn the_rule_restructures_loops_and_guards_them() {
    let original = laws::input(
        "#define N 8
#define EACH(i) for (int i = 0; i < N; i++) if (mode > 1) a[i] = 0; else a[i]++;
kernel void k(global int *restrict a, int mode) {
    #pragma unroll 2
    for (int i = 0; i < N; i++) {
        if (mode) {
            a[i] *= 2; // Doubled.
#ifdef ONCE
            mode = 0;
#endif
        } else a[i] -= i;
    }
    EACH(j)
    for (int i = 0; i < N; i++) if (mode) mode--; else a[i]--;
}
",
    )
    .read(Dialect::Intel)
    .unwrap();
    let passes = [Pass::until_done(Reads::Source, &[&unswitch::RULE])];
    let result = engine::run(&original, &passes, &hlsport::rules::Options::new(Target::Intel)).unwrap();
    insta::assert_snapshot!(laws::text(&result.input));
    let verdict =
        hlsport::compare(&original, &result.input.read(Dialect::Intel).unwrap(), &Default::default());
    assert_eq!(verdict.unwrap().outcome, check::Outcome::Proved);
}

#[test]
fn a_trip_count_is_given_only_where_it_is_certain() {
    let design = laws::input(
        "kernel void k(global int *a, int n) {
            for (int i = 1; i < 8; i += 2) a[i] = 0;
            for (int i = 0; i < 8; i++) switch (a[i]) { case 0: break; case 1: continue; }
            for (int i = 0; i < n; i++) a[i] = 0;
            for (int i = 0; i < 8; i++) if (a[i]) break;
            for (uchar i = 250; i < 260; i++) a[i] = 0;
        }",
    );
    let design = design.read(Dialect::Intel).unwrap();
    let counts: Vec<_> = design.loops().map(|(stmt, _)| design.facts().trip_count(stmt)).collect();
    assert_eq!(counts, [Some(4), Some(8), None, None, None]);
}
