//! Loops that lowering writes out or replaces do what the loop does.

use crate::{ONE_TASK, output};

fn printed(body: &str) -> String {
    output(&format!("kernel void k() {{\n{body}\n}}"), ONE_TASK)
}

#[test]
fn a_counter_keeps_its_value_after_the_loop() {
    for hint in ["", "_Pragma(\"unroll\")"] {
        let body = format!(
            "int i, sum = 0, stop = get_global_id(0) + 3;
             {hint} for (i = 0; i < 6; i++) {{ if (i == 1) continue; if (i == stop) break; sum += i; }}
             printf(\"%d %d,\", i, sum);
             {hint} for (i = 9; i > 2; i -= 3) sum += i;
             printf(\"%d %d,\", i, sum);
             {hint} for (i = 5; i < 5; i++) sum = 0;
             {hint} for (uchar c = 250; c != 2; c++) sum++;
             printf(\"%d %d\", i, sum);"
        );
        assert_eq!(printed(&body), "3 2,0 20,5 28");
    }
}

#[test]
fn a_nest_that_is_too_large_goes_on_as_a_loop() {
    let body = "long sum = 0;
        _Pragma(\"unroll\") for (int i = 0; i < 300; i++)
        _Pragma(\"unroll\") for (int j = i; j < 300; j++) sum += i * j;
        printf(\"%ld\", sum);";
    let sum: i64 = (0..300).flat_map(|i| (i..300).map(move |j| i * j)).sum();
    assert_eq!(printed(body), sum.to_string());
}

#[test]
fn a_float_constant_is_not_taken_for_its_bits() {
    let body = "int a[9] = {0, 1, 2, 3, 4, 5, 6, 7, 8}; float end = 1e-44f;
        for (int i = 0; i < (int)end; i++) a[i] = a[i + 1];
        printf(\"%d\", a[0]);";
    assert_eq!(printed(body), "0");
}

#[test]
fn clearing_touches_only_its_elements() {
    let body = "float a[100]; int i;
        for (i = 0; i < 100; i++) a[i] = 1;
        for (i = 2; i < 50; i++) a[i + 1] = 0;
        printf(\"%d %g %g %g %g,\", i, a[2], a[3], a[50], a[51]);
        for (i = 0; i < 100; i += 2) a[i] = 0;
        for (i = 60; i < 100; i++) a[i] = -0.0f;
        printf(\"%g %g %g\", a[0], a[1], a[60]);";
    assert_eq!(printed(body), "50 1 0 0 1,0 1 -0");
}
