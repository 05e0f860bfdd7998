//! Integers of more than 64 bits, held against Rust's 128-bit ones.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// What `expression` gives for `a` and `b` of a type of `bits` bits, as constants or as values of a run.
fn evaluate(bits: u32, signed: bool, expression: &str, [a, b]: [u128; 2], zero: &str) -> u128 {
    let number =
        |value: u128| format!("(T)((U)({}UL + {zero}) << 64 | ({}UL + {zero}))", value >> 64, value as u64);
    let source = format!(
        "typedef unsigned __attribute__((__ap_int(128))) U; typedef {} __attribute__((__ap_int({bits}))) T;
        kernel void k(int zero) {{ T a = {}, b = {}; U r = {expression}; printf(\"%016lx%016lx\", (ulong)(r >> 64), (ulong)r); }}",
        if signed { "int" } else { "unsigned" },
        number(a),
        number(b)
    );
    u128::from_str_radix(&output(&source, "[[launch]]\nkernel = 'k'\nargs = [0]"), 16).unwrap()
}

fn operand() -> impl Strategy<Value = u128> {
    (any::<u128>(), 0..128u32, any::<bool>())
        .prop_map(|(bits, shift, inverts)| if inverts { !(bits >> shift) } else { bits >> shift })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn operators_agree_with_rust(bits in 65..128u32, signed: bool, folds: bool, a in operand(), b in operand()) {
        let unused = 128 - bits;
        let wrap = |value: i128| if signed { value << unused >> unused } else { ((value as u128) << unused >> unused) as i128 };
        let (x, y) = (wrap(a as i128), wrap(b as i128));
        prop_assume!(y != 0);
        let count = b as u32 & 127;
        for (expression, expected) in [
            ("a + b", x.wrapping_add(y)),
            ("a - b", x.wrapping_sub(y)),
            ("a * b", x.wrapping_mul(y)),
            ("a / b", x / y),
            ("a % b", x % y),
            ("~a ^ -b", !x ^ -y),
            ("a << (int)b", x << count),
            ("a >> (int)b", x >> count),
            ("(a < b) + 2 * (a >= b) + 4 * (a == a) + 8 * (a && b)", 1 + i128::from(x >= y) + 4 + 8 * i128::from(x != 0)),
            ("(a++, a -= b, a)", x.wrapping_add(1).wrapping_sub(y)),
            ("as_ulong((double)a)", (x as f64).to_bits().into()),
            ("as_uint((float)a)", (x as f32).to_bits().into()),
            ("(T)((double)a / 4)", (x as f64 / 4.0) as i128),
        ] {
            let found = evaluate(bits, signed, expression, [a, b], if folds { "0" } else { "zero" });
            prop_assert_eq!(found, wrap(expected) as u128, "{}", expression);
        }
    }
}

#[test]
fn the_widest_integers_multiply_and_divide() {
    let source = r#"typedef unsigned __attribute__((__ap_int(4096))) T;
        kernel void k() {
            T powers[2] = {1, 1};
            for (int i = 0; i < 2000; i++) powers[i % 2] *= 3 + 2 * (i % 2);
            T product = powers[0] * powers[1] + 7;
            printf("%d %d %d", product / powers[1] == powers[0], (int)(product % powers[0]), (int)(product >> 3900));
        }"#;
    // 15^1000 is 118.6 times 2^3900.
    assert_eq!(output(source, ONE_TASK), "1 7 118");
}
