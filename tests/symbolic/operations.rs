//! Holds the terms and the circuit of each integer operation against the interpreter's constant folder.

use super::is_proved;

const OPERATIONS: [&str; 20] = [
    "a + b",
    "a - b",
    "a * b",
    "a / b",
    "a % b",
    "a & b",
    "a | b",
    "a ^ b",
    "a << b",
    "a >> b",
    "a < b",
    "a <= b",
    "a == b",
    "a / 8",
    "a % 8",
    "a / 7 + (a >> 5)",
    "min(a, b)",
    "max(a, b)",
    "(short)a * (uchar)b",
    "a * 12 - 5 < 100",
];

/// On 64 bits a proof knows only that these are functions.
const NARROW_OPERATIONS: [&str; 8] = [
    "add_sat(a, b)",
    "sub_sat(a, b)",
    "hadd(a, b)",
    "rhadd(a, b)",
    "mul_hi(a, b)",
    "abs_diff(a, b)",
    "abs(a)",
    "convert_uchar_sat(a)",
];

/// The original computes on unknown operands that a branch pins down, and the port on constants.
fn assert_agrees(ty: &str, operation: &str, [a, b]: [i64; 2]) {
    let kernel = |operands: &str, added: u8| {
        format!(
            "kernel void k(global long *out, {ty} x, {ty} y) {{
                if (x == ({ty}){a}L && y == ({ty}){b}L) {{ const {ty} {operands}; *out = (long)({operation}) + {added}; }}
            }}"
        )
    };
    let (original, constants) = (kernel("a = x, b = y", 0), format!("a = {a}L, b = {b}L"));
    assert!(is_proved(&original, &kernel(&constants, 0)), "{ty}: {operation} of {a} and {b}");
    assert!(!is_proved(&original, &kernel(&constants, 1)), "{ty}: {operation} of {a} and {b}, plus one");
}

#[test]
fn the_solver_computes_what_the_interpreter_does() {
    let operands = [[-0x8000_0000, -1], [0x7FFF_FFFF_FFFF_FF83, 35], [-77, 5], [1234567, -300]];
    for (number, ty) in ["int", "uint", "long", "ulong", "char"].into_iter().enumerate() {
        let narrow = NARROW_OPERATIONS.into_iter().filter(|_| !ty.contains("long"));
        for (position, operation) in OPERATIONS.into_iter().chain(narrow).enumerate() {
            assert_agrees(ty, operation, operands[(number + position) % operands.len()]);
        }
    }
}
