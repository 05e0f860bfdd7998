//! What expressions and statements mean.

use super::*;

/// Each case runs twice: with `Z` a zero that is folded away, and with one that arrives as an argument.
fn check(prelude: &str, cases: &[(&str, &str)]) {
    for (body, expected) in cases {
        for zero in ["0", "zero"] {
            let source = format!(
                "#define Z {zero}\n#define P printf\n{prelude}\nkernel void k(int zero) {{ {body}; }}"
            );
            assert_eq!(output(&source, "[[launch]]\nkernel = 'k'\nargs = [0]"), *expected, "{source}");
        }
    }
}

#[test]
fn integers_wrap_and_promote() {
    check(
        "#include <ihc_apint.h>",
        &[
            (
                r#"P("%d %u %ld", INT_MAX + (Z + 1), Z - 1u, (long)(Z - 1u))"#,
                "-2147483648 4294967295 4294967295",
            ),
            (r#"uchar c = Z + 200; c += 100; char d = Z + 127; d++; P("%d %d %d", c, d, ~c)"#, "44 -128 -45"),
            (r#"P("%d %d %d %d", (Z - 7) / 2, (Z - 7) % 2, (Z - 7) >> 1, (Z + 1) << 33)"#, "-3 -1 -4 2"),
            (r#"P("%d %d %d", Z - 1 < 1u, Z - 1 < 1L, Z - 1L < 1UL)"#, "0 1 0"),
            (r#"bool b = Z + 256; bool h = Z + 0.5f; b++; P("%d %d %d", b, h, !(-0.0f * (Z + 1)))"#, "1 1 1"),
            (r#"int5_t a = Z + 15; uint3_t b = Z + 7; a += a; b++; P("%d %d", (int)a, (int)b)"#, "-2 0"),
            (r#"int10_t a = Z + 100; int20_t wide = a * a; P("%d", (int)wide)"#, "-240"),
            (r#"P("%lu %d", (Z + ULONG_MAX) / 16, (INT_MIN + Z) / -1)"#, "1152921504606846975 -2147483648"),
        ],
    );
}

#[test]
fn floats_round_each_step() {
    check(
        "",
        &[
            (r#"float x = 1 + 0x1p-12f + Z; P("%a %a", x * x - 1, fma(x, x, -1))"#, "0x1p-11 0x1.0008p-11"),
            (r#"half h = Z + 2048; h += 1; P("%g %g", (float)h, (float)(half)(Z + 0.1))"#, "2048 0.0999756"),
            (
                r#"P("%d %d %d", convert_int_rte(Z + 2.5f), convert_uchar_sat(Z + 300.0f), convert_int_sat(NAN + Z))"#,
                "2 255 0",
            ),
            (
                r#"P("%.0f %.0f", convert_float_rtp(16777217 + Z), convert_float_rtz(-16777219 + Z))"#,
                "16777218 -16777218",
            ),
            (r#"float n = NAN + Z; P("%d %d %d %g", n < 1, !(n >= 1), n != n, fmin(n, 2))"#, "0 1 1 2"),
            (
                r#"float whole; int e; P("%g %g", fract(Z - 1.25f, &whole), frexp(Z + 12.0f, &e)); P(" %g %d", whole, e)"#,
                "0.75 0.75 -2 4",
            ),
        ],
    );
}

#[test]
fn vectors() {
    check(
        "typedef float4 quad;",
        &[
            (r#"int4 v = (int4)(Z, 1, (int2)(2, 3)); v.xy = v.yx; v.hi += v.s10; P("%v4hld", v)"#, "1,0,2,4"),
            (r#"P("%g %g", (quad)(Z, 1, 2, 3).z, ((quad)(Z + 5) / 2).w)"#, "2 2.5"),
            (
                r#"char2 c = (char2)(Z + 100, -1); P("%v2hhd %v2hhd %v2hhd", c + c, c > (char)0, c << 9)"#,
                "-56,-2 -1,0 -56,-2",
            ),
            (
                r#"int2 m = (int2)(Z - 1, 1); P("%v2hld %v2hld", m ? (int2)(1) : (int2)(2), select((int2)(1), (int2)(2), m))"#,
                "1,2 2,1",
            ),
            (r#"P("%v4hhx %x", as_uchar4(0x01020304 + Z), as_uint(Z + 1.0f))"#, "4,3,2,1 3f800000"),
            (
                r#"int a[7] = {Z, 1, 2, 3, 4, 5}; vstore2(vload3(1, a).zx, 0, a); P("%d %d %d", a[0], a[1], (int)sizeof(int3))"#,
                "5 3 16",
            ),
            (
                r#"P("%v2hld %g", shuffle((int4)(5, 6, 7, Z), (uint2)(6 + Z, 0)), length((float2)(3 + Z, 4)))"#,
                "7,5 5",
            ),
        ],
    );
}

#[test]
fn aggregates_and_pointers() {
    let prelude = "
        typedef struct { char tag; int2 at; short rest[3]; } item;
        struct __attribute__((packed)) tight { char a; int b; };
        constant int table[][2] = {{1, 2}, [2] = {5}};
        constant char *constant names[] = {\"no\", \"yes\"};
        enum { LOW = -1, MIDDLE, HIGH = 7 };
        item moved(item by_value) { by_value.at += 1; return by_value; }
        int old_style(a, p) int *p; int a; { return a + *p; }";
    check(
        prelude,
        &[
            (r#"P("%d %d %d", (int)sizeof(item), (int)sizeof(struct tight), (int)sizeof table)"#, "24 5 24"),
            (
                r#"item a = {.rest = {7, Z}, .at = (int2)(1, 2)}, b = moved(moved(a)); P("%d %d %d %d", a.at.x, b.at.y, b.rest[0], b.tag)"#,
                "1 4 7 0",
            ),
            (r#"P("%d %d %s %d", table[Z + 2][0], table[1][Z], names[Z + 1], MIDDLE + HIGH)"#, "5 0 yes 7"),
            (r#"union { uint u; uchar b[4]; } x = {0x0A0B0C0D + Z}; x.b[0]++; P("%x", x.u)"#, "a0b0c0e"),
            (
                r#"int a[2][3] = {1, 2, 3, 4}, *p = &a[0][Z] - 1, (*row)[3] = a; p += 3; P("%d %d %ld", *p++, row[1][0], &a[1][1] - a[0])"#,
                "3 4 4",
            ),
            (r#"int x = Z + 1, item = 4; P("%d", old_style(x, &x) + (item) * 2)"#, "10"),
        ],
    );
}

#[test]
fn control_flow() {
    check(
        "int first_above(int limit) { for (int i = 0;; i++) if (i * i > limit) return i; }",
        &[
            (
                r#"for (int i = Z; i < 9; i++) switch (i) { case 0: P("a"); case 1: P("b"); break; case 2: case 4: case 6: case 7: continue; default: P("c"); }"#,
                "abbccc",
            ),
            (r#"int i = Z; again: if (++i < 3) goto again; do P("%d", i); while (i-- > 2)"#, "32"),
            (
                r#"int n = Z; int a = n && P("x"), b = !n || P("y"), c = n++ ? 5 : n; P("%d %d %d", a, b, c)"#,
                "0 1 1",
            ),
            (r#"P("%d %d", first_above(Z + 10), first_above(first_above(Z + 90)))"#, "4 4"),
            (
                r#"int n = Z + 5; switch (n % 2) { case 0: do { P("e"); case 1: P("o"); } while ((n -= 2) > 0); }"#,
                "oeoeo",
            ),
            (
                r#"int a = Z + 1, b = 2; for (int i = 0; i < 3; i++) { int old = a; a = b; b += old; } P("%d %d", a, b)"#,
                "5 8",
            ),
        ],
    );
}

#[test]
fn printf_formats() {
    check(
        "",
        &[(
            r#"P("[%5d|%-4x|%+.2e|%08.3f|%#o|%c|%.2s|%G|%%]", Z - 12, 255, 1234.5, -1.5f, 8, 'A', "abc", 1e-5)"#,
            "[  -12|ff  |+1.23e+03|-001.500|010|A|ab|1E-05|%]",
        )],
    );
}

#[test]
fn maths_holds_at_the_edges_of_its_domains() {
    check(
        "",
        &[
            (r#"P("%d %g", isnan(acosh(Z - 20000.0f)), acosh(Z + 1.0f))"#, "1 0"),
            (r#"P("%d %g", rootn(Z + 0x1p-1050, 7) == 0x1p-150, rootn(Z - 27.0, -3))"#, "1 -0.333333"),
        ],
    );
}

#[test]
fn deep_programs_run() {
    let sum = vec!["zero + 1"; 10_000].join(" + ");
    let chain: String = (0..2_000).map(|n| format!("if (zero == {}) P(\"{n}\"); else ", 1_999 - n)).collect();
    check("", &[(&format!("P(\"%d\", {sum})"), "10000"), (&chain, "1999")]);
}

#[test]
fn what_cannot_run_is_named_with_its_line() {
    for (source, expected) in [
        (
            "int f(int n) {\n return n ? f(n - 1) : 0; }\nkernel void k(int n) { f(n); }",
            "k.cl:2:13: `f` calls itself, and OpenCL C has no recursion",
        ),
        (
            "kernel void k(\nread_only image2d_t picture) {}",
            "k.cl:2:11: `image2d_t` is not supported: hlsport has no images, and nor has Vitis",
        ),
        ("kernel void k() {\n int a[N]; }", "k.cl:2:8: the name `N` is not declared"),
        ("kernel void k() {\n int a = 1\n int b; }", "k.cl:3:2: syntax error: unexpected `int`"),
        ("kernel void k() {\n float4 v = sqrt(1, 2); }", "k.cl:2:13: there is no `sqrt(int, int)`"),
    ] {
        assert_eq!(try_run(source, ONE_TASK, &Options::default()).unwrap_err().to_string(), expected);
    }
}

/// The values are those of Intel's emulator.
#[test]
fn true_is_all_ones_in_a_vector_only_by_cast_or_assignment() {
    check(
        "",
        &[
            (
                r#"bool t = !Z; int4 a = (int4)t, b = t; float4 f = (float4)t; P("%d %d %g", a.x, b.y, f.z)"#,
                "-1 -1 -1",
            ),
            (
                r#"bool t = !Z; int4 a = (int4)(t), b = (int4)(0) + t, c = 0; c += t; P("%d %d %d", a.x, b.y, c.z)"#,
                "1 1 1",
            ),
        ],
    );
}

#[test]
fn mul24_takes_the_low_bits() {
    check(
        "",
        &[(
            r#"P("%d %d %d", mul24(Z - 7, 3), mul24(Z + 16777217, 3), mad24(Z + 8388609, 3, 1))"#,
            "-21 3 -25165820",
        )],
    );
}

#[test]
fn a_far_designator_needs_no_table() {
    check(
        "",
        &[(
            r#"char x[] = {7, [3000000] = 1 + Z, [2] = 5}; P("%d%d%d%d", x[0], x[1], x[2], x[3000000])"#,
            "7051",
        )],
    );
}
