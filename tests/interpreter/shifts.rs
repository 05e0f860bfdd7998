//! A shift loop runs as a move of memory, and must give what the loop itself gives.

use hlsport::random::Random;

use super::*;

/// With `Z` an argument, the bounds are not constant, and the loop runs element by element.
fn both_ways(declaration: &str, shift: &str, rounds: i64) -> [Run; 2] {
    ["0", "zero"].map(|zero| {
        let source = format!(
            "#define Z {zero}
            kernel void k(int zero) {{
                {declaration};
                int *flat = (int *)a, count = sizeof a / sizeof(int), i = -1;
                for (int n = 0; n < count; n++) flat[n] = n;
                for (int round = 0; round < {rounds}; round++) {{ {shift}; flat[0] += round; flat[count - 1] ^= round; }}
                uint hash = i;
                for (int n = 0; n < count; n++) hash = hash * 31 + flat[n];
                printf(\"%u\", hash);
            }}"
        );
        run(&source, "[[launch]]\nkernel = 'k'\nargs = [0]")
    })
}

#[test]
fn any_copying_loop_keeps_its_meaning() {
    let mut random = Random::new(1);
    for _ in 0..150 {
        let (length, width, step) = (random.between(12, 400), random.between(1, 3), random.between(1, 2));
        let [to, from, margin] = [3, 3, 4].map(|most| random.between(0, most));
        let head = match random.below(5) {
            0 => format!("for (i = Z + {margin}; i < {}; i += {step})", length - 4),
            1 => format!("for (i = Z + {margin}; {} > i; i = {step} + i)", length - 4),
            2 => format!("for (i = Z + {margin}; i != {}; i = i + 1)", length - 4),
            3 => format!("for (i = Z + {}; {margin} <= i; i = i - {step})", length - 5),
            _ => format!("for (i = Z + {}; i >= {margin}; i -= {step})", length - 5),
        };
        let (declaration, body) = match random.below(4) {
            0 => (format!("int a[{length}]"), format!("a[i + {to}] = a[i + {from}]")),
            1 => (
                format!("int a[{length}]"),
                format!("{{ a[i + {to}] = a[i + {from}]; a[i + {to} + 1] = a[i + {from} + 1]; }}"),
            ),
            2 => (
                format!("int a[{length}][{width}]"),
                format!("for (int j = 0; j < {width}; j++) a[i + {to}][j] = a[i + {from}][j]"),
            ),
            _ => (
                format!("int a[{width}][{length}]"),
                format!("for (int j = 0; j < {width}; j++) a[j][i + {to}] = a[j][i + {from}]"),
            ),
        };
        let [moved, looped] = both_ways(&declaration, &format!("{head} {body}"), random.between(1, 500));
        assert!(moved.problems.is_empty() && !moved.printed.is_empty());
        assert_eq!(moved.printed, looped.printed, "{declaration}; {head} {body}");
    }
}

#[test]
fn a_long_shift_costs_few_steps() {
    let [moved, looped] =
        both_ways("int a[2000]", "for (int j = 0; j < Z + 1996; j++) a[j] = a[j + 4]", 1000);
    assert_eq!(moved.printed, looped.printed);
    assert!(moved.steps * 100 < looped.steps, "{} against {}", moved.steps, looped.steps);
}

#[test]
fn the_rows_of_a_large_array_are_shifted_one_by_one() {
    let source = r#"kernel void k() {
        int rows[40][20];
        for (int i = 0; i < 40; i++) for (int j = 0; j < 20; j++) rows[i][j] = i * 100 + j;
        for (int i = 39; i >= 1; i--) for (int j = 0; j < 19; j++) rows[i][j] = rows[i][j + 1];
        printf("%d %d %d %d", rows[0][0], rows[1][0], rows[39][18], rows[39][19]);
    }"#;
    assert_eq!(output(source, ONE_TASK), "0 101 3919 3919");
}
