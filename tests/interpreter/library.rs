//! The built-in library of HLS C++. The values of `ap_int` and `ap_fixed` are those of AMD's headers.

use super::*;

/// Each case runs twice: with `Z` a zero that is folded away, and with one that arrives as an argument.
fn check(cases: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for (body, expected) in cases {
        for zero in ["0", "zero"] {
            let source =
                format!("#define Z {zero}\n#define P printf\nextern \"C\" void k(int zero) {{ {body}; }}");
            let found = cpp_outcome(&source, "[[launch]]\nkernel = 'k'\nargs = [0]");
            let is_right =
                found == *expected || expected.strip_prefix("...").is_some_and(|part| found.contains(part));
            wrong.extend((!is_right).then(|| format!("{body}\n  gives {found}\n  and not {expected}")));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_built_in_integer_may_stand_on_the_left() {
    check(&[
        (
            r#"ap_fixed<16, 8> a = Z + 0.5, b = 1.5; P("%g %g", (1 / a).to_double(), ((short)300 * b).to_double())"#,
            "2 450",
        ),
        (r#"ap_uint<8> a = Z + 3; P("%d %d", (int)(1000 / a), (int)(-7 % a))"#, "-179 255"),
    ]);
}

#[test]
fn numbers_convert_as_amds_classes_do() {
    check(&[
        (
            r#"ap_int<8> a = Z + 0x80; switch (a) { case 0x80: P("cut"); break; default: P("whole"); }"#,
            "whole",
        ),
        (r#"ap_fixed<16, 8> a = Z + 1.5, b = 0; b.range() = a; P("%g", b.to_double())"#, "1.5"),
        (r#"ap_uint<8> a = Z + 200; ap_uint<4> b = 3; P("%d", (int)(a != 0 ? a(7, 0) : b))"#, "8"),
    ]);
}

#[test]
fn an_assignment_to_a_range_is_amds() {
    check(&[
        (r#"ap_uint<16> a, b = 0; a = b(3, 0) = ap_uint<32>(Z + 0x12345678); P("%d", (int)a)"#, "8"),
        (r#"ap_uint<16> w = Z + 0x5678; w(15, 8) |= ap_uint<8>(3); P("%x", (int)w)"#, "567b"),
        (r#"ap_uint<16> w = Z + 0x5678; w(15, 8) |= 1; P("%x", (int)w)"#, "5778"),
    ]);
}

#[test]
fn the_functions_of_hls_keep_the_type_of_their_argument() {
    check(&[
        (r#"ap_uint<16> v = Z + 24; P("%d %d", (int)hls::sqrt(v), (int)(hls::floor(v) / 5))"#, "5 4"),
        (r#"P("%d %u", (int)hls::abs(ap_int<8>(Z - 128)), hls::abs(4000000000u + Z))"#, "0 4000000000"),
        (
            r#"ap_fixed<16, 8> x = Z - 2.5; P("%g %g", hls::round(x).to_double(), hls::ceil(x).to_double())"#,
            "-3 -2",
        ),
        (
            r#"P("%g %d %d", hls::max(NAN, Z + 0.f), (int)sizeof(hls::exp(half(1))), (int)sizeof(exp(half(1))))"#,
            "0 2 4",
        ),
    ]);
}

#[test]
fn a_selection_has_only_the_operators_of_amds_proxies() {
    check(&[
        (r#"ap_fixed<16, 8> f = Z + 1.5, g = 2; P("%d", (int)(f.range() << 16 | g.range()))"#, "25166336"),
        (
            r#"ap_uint<8> h = Z + 1, l = 2; P("%u %d %d", (unsigned)~(h, l), (h, l) - 300 < 0, (int)(Z ? (h, l) : -1))"#,
            "4294967037 0 -1",
        ),
        (r#"ap_uint<8> h = Z + 0x80, l = 2; P("%d", (int)((h, l) & ap_int<8>(-1)))"#, "-32766"),
        (
            r#"ap_int<16> s = Z + 0xff; ap_uint<4> n = 8; P("%d %d %d", (int)(s[0] << n), (int)(s(7, 0) << n), -5 < s(7, 0))"#,
            "0 -256 0",
        ),
    ]);
}

#[test]
fn results_are_wide_enough() {
    check(&[
        (
            r#"ap_uint<8> a = Z + 200; ap_int<4> b = Z - 8; P("%d %d %d", (a + b).length(), (a * b).length(), (a / b).length())"#,
            "10 12 9",
        ),
        (
            r#"ap_uint<8> a = Z + 200; P("%d %d %d %d", (int)(a + a), (int)(a - 201), (int)(a << 1), (int)-a)"#,
            "400 -1 144 -200",
        ),
        (
            r#"ap_int<8> a = Z - 128; P("%d %d %d %d", (int)(a / -1), (int)(a % 7), (int)(a >> 40), (int)(a << -2))"#,
            "128 -2 -1 -32",
        ),
        (
            r#"ap_uint<64> a = Z - 1; ap_uint<128> b = a * a; P("%lx %lx", (ulong)(b >> 64), (ulong)(b / a))"#,
            "fffffffffffffffe ffffffffffffffff",
        ),
        (r#"ap_uint<3> i = Z + 7; i++; int n = 10; n += i - 2; i -= 3; P("%d %d", n, (int)i)"#, "8 5"),
        (r#"ap_int<8> m = Z - 1; P("%d %d", m < ap_uint<31>(1), m < ap_uint<32>(1))"#, "1 0"),
        (r#"ap_uint<100> a = ap_uint<100>(Z + 1) << 80; P("%d %d %d", a ? 1 : 0, !a, a != 0)"#, "0 0 1"),
        (
            r#"ap_uint<96> a = "0x10000000000000002"; ap_int<9> b("-17", 8); P("%d %d", (int)(a >> 63) + (int)a, (int)b)"#,
            "4 -15",
        ),
        (r#"ap_int<12> a = Z - 7.9f; P("%d %g", (int)a, a * 0.5)"#, "-7 -3.5"),
        (
            r#"ap_int<26> a = Z - 33554432; P("%d %d", (int)(a / ap_uint<26>(8388609)), (int)(a / ap_uint<31>(8388609)))"#,
            "-3 507",
        ),
        (r#"ap_uint<64> a = Z + 0x1234; a %= ap_int<8>(-3); P("%x", (int)a)"#, "34"),
        (
            r#"ap_uint<63> a = Z + 1000; P("%d %d", (int)(a / -7), (int)(ap_int<5>(-7) / ap_uint<63>(2)))"#,
            "0 -4",
        ),
        (
            r#"ap_fixed<4, 2> a = Z - 2, b = -0.25; P("%g %g", (a / b).to_double(), (a / (b + b)).to_double())"#,
            "-8 4",
        ),
        ("ap_uint<4097> a", "...`ap_uint` takes 1 to 4096 bits, not 4097"),
    ]);
}

#[test]
fn bits_can_be_selected_and_joined() {
    check(&[
        (
            r#"ap_uint<512> w; for (int i = Z; i < 16; i++) w(32 * i + 31, 32 * i) = i; P("%lx", (ulong)w.range(Z + 499, 444))"#,
            "f0000000e0",
        ),
        (
            r#"ap_uint<8> a = Z + 0xC5; P("%x %x %d%d", (int)a(Z, 3), (int)a(7, 4), (int)a[Z + 1], ~a[1])"#,
            "a c 01",
        ),
        (r#"ap_int<8> a = Z; a[7] = 2; a(Z + 1, 4) = 3; a(2, 0) |= ap_uint<3>(1); P("%d", (int)a)"#, "-103"),
        (
            r#"ap_uint<4> a = Z + 1, b = 2; ap_uint<16> c = (a, b(1, 0), a[0]); (a, b) = (b, a); P("%d %d %d", (int)c, (int)a, (int)b)"#,
            "13 2 1",
        ),
        (
            r#"ap_uint<70> a = Z + 7; P("%d%d%d%d %d", a.and_reduce(), a(2, 0).and_reduce(), a.xor_reduce(), a.nor_reduce(), a.countLeadingZeros())"#,
            "0110 67",
        ),
        (
            r#"ap_uint<6> a = Z + 3; a.reverse(); a.lrotate(1); a.set(2); a.invert(0); a.clear(5); P("%d %d", (int)a, a.test(2))"#,
            "4 1",
        ),
        (r#"ap_uint<8> a = Z + 0x35; auto low = a(3, 0); P("%d", (int)low)"#, "5"),
        (
            "ap_uint<8> a = 0; auto low = a(3, 0); low = 1",
            "...an `auto` selection of bits that changes later",
        ),
        ("ap_uint<8> a = 0; a[Z + 8] = 1", "...a bit beyond the width of its number is selected"),
    ]);
}

#[test]
fn fixed_point_rounds_and_saturates_as_asked() {
    let rounded = |mode| {
        format!(
            r#"double all[] = {{1.25, -1.25, 1.75, -1.3}}; for (double x : all) P("%g ", (double)ap_fixed<4, 3, {mode}>(x + Z))"#
        )
    };
    let limited = |mode| {
        format!(
            r#"int all[] = {{19, -19, -8}}; for (int x : all) P("%d ", (int)ap_fixed<4, 4, AP_TRN, {mode}>(x + Z))"#
        )
    };
    let cases = [
        (rounded("AP_RND"), "1.5 -1 2 -1.5 "),
        (rounded("AP_RND_ZERO"), "1 -1 1.5 -1.5 "),
        (rounded("AP_RND_MIN_INF"), "1 -1.5 1.5 -1.5 "),
        (rounded("AP_RND_INF"), "1.5 -1.5 2 -1.5 "),
        (rounded("AP_RND_CONV"), "1 -1 2 -1.5 "),
        (rounded("AP_TRN"), "1 -1.5 1.5 -1.5 "),
        (rounded("AP_TRN_ZERO"), "1 -1 1.5 -1 "),
        (limited("AP_SAT"), "7 -8 -8 "),
        (limited("AP_SAT_ZERO"), "0 0 -8 "),
        (limited("AP_SAT_SYM"), "7 -7 -7 "),
        (limited("AP_WRAP"), "3 -3 -8 "),
        (limited("AP_WRAP, 2"), "7 -7 -8 "),
        (limited("AP_WRAP_SM"), "-4 2 -8 "),
    ];
    check(&cases.each_ref().map(|(body, expected)| (body.as_str(), *expected)));
    check(&[
        (
            r#"ap_fixed<8, 4> a = Z - 2.75; ap_ufixed<6, 2> b = 1.5; P("%g %g %g %d", (double)(a * b), (double)(a / b), (double)(a + 1), (int)a)"#,
            "-4.125 -1.8125 -1.75 -2",
        ),
        (
            r#"ap_fixed<8, 4, AP_RND, AP_SAT> a = Z + 7; a++; a *= a; P("%g %x", a.to_double(), (int)a(7, 4))"#,
            "7.9375 7",
        ),
        (
            r#"ap_fixed<100, 50> a = Z + 1e10; a /= 3; P("%.4f %d", (double)a, a > 3333333333.0)"#,
            "3333333333.3333 1",
        ),
        (r#"P("%d %d", (int)ap_fixed<8, 1>(Z - 0.25), (int)ap_fixed<8, 0>(Z - 0.25))"#, "0 -1"),
        ("ap_fixed<8, 4> a = 1; a = a * 0.5", "...`*` does not apply to `ap_fixed<8, 4>` and `double`"),
        ("ap_fixed<8, 4> a = 1; a = hls::sqrt(a)", "...does not know the bits that AMD's `sqrt` gives"),
    ]);
}

#[test]
fn classes() {
    check(&[
        (
            r#"hls::vector<int, 4> a = Z + 2, b = {1, 2, 3, 4}; a = a * b + 1; P("%d %d %d", a[3], a.reduce_add(), a > b)"#,
            "9 24 1",
        ),
        (r#"P("%d %d", (int)alignof(hls::vector<short, 6>), (int)sizeof(ap_axiu<32, 0, 0, 0>))"#, "4 12"),
        (
            r#"ap_axiu<24, 2, 0, 0> beat; beat.keep_all(); beat.set_user(Z + 5); P("%d %d", (int)beat.keep, (int)beat.get_user())"#,
            "7 1",
        ),
        (
            r#"static ap_shift_reg<int, 3> taps; for (int i = 1; i < 6; i++) P("%d", taps.shift(i + Z)); P(" %d", taps.read(0))"#,
            "00012 5",
        ),
        (
            "static ap_shift_reg<int, 3> taps; taps.read(Z + 3)",
            "...k.cpp:4:65: a read beyond the depth of an `ap_shift_reg`",
        ),
        (r#"half h = Z + 2049.0f; P("%g %d", (double)(h + h), (int)sizeof(half))"#, "4096 2"),
    ]);
}

#[test]
fn the_c_library() {
    check(&[
        (
            r#"int a[4] = {1, 2, 3, 4}; memmove(a + 1, a, 8 + Z); memset(a, 1, 2); memcpy(a, a, Z); P("%d %d %d", a[0], a[1], a[2])"#,
            "257 1 2",
        ),
        (
            r#"P("%d %d %d %g", (int)sizeof(sqrt(2.f)), (int)sizeof(pow(2.f, 2)), (int)sizeof(std::sqrt(2)), hls::rsqrt(Z + 4.f))"#,
            "4 8 8 0.5",
        ),
        (
            r#"P("%d %g %d %ld", abs(Z - 3), std::abs(Z - 1.5f), std::max(Z, 2), lround(Z - 2.5))"#,
            "3 1.5 2 -3",
        ),
        ("assert(Z > 0)", "...failed assertion"),
    ]);
}

#[test]
fn a_burst_port_holds_to_its_protocol() {
    let launch =
        "[buffers]\nb = { type = 'int', len = 8, fill = 258 }\n[[launch]]\nkernel = 'k'\nargs = ['b']";
    for (body, expected) in [
        (
            "p.write_request(2, 2); p.write(7); p.write(0, 1); p.write_response(); p.read_request(1, 3); for (int i = 0; i < 3; i++) printf(\"%d \", p.read())",
            "258 7 256 ",
        ),
        ("p.read()", "reads with no request"),
        ("p.read_request(0, 2); p.read()", "requested elements that were not read"),
        ("p.write_request(0, 1); p.write(1)", "a write that had no `write_response`"),
        ("p.write_request(0, 2); p.write(1); p.write_response()", "a response with no finished write"),
        ("p.write_request(0, 2); p.read_request(1, 2)", "a read that overlaps a write"),
        ("p.read_request(0, 2); p.write_request(1, 2)", "a write that overlaps an unfinished read"),
        ("p.read_request(0, 0)", "requests no elements"),
    ] {
        let found =
            cpp_outcome(&format!("extern \"C\" void k(hls::burst_maxi<int> p) {{ {body}; }}"), launch);
        assert!(found.contains(expected), "{body}: {found}");
    }
}
