//! Kernels in Xilinx's dialect.

use crate::{Run, product};

#[test]
fn matrix_product() {
    let run = Run::of("xilinx/matmul");
    run.gives_within("c", product(&run.floats("a"), &run.floats("b"), 13), 0.0);
}

#[test]
fn prefix_sum() {
    let run = Run::of("xilinx/prefix_sum");
    let values = run.integers("values");
    run.gives("totals", (0..256).map(|last| values[last / 32 * 32..=last].iter().sum()));
}

#[test]
fn transpose() {
    let run = Run::of("xilinx/transpose");
    let from = run.floats("from");
    run.gives_within("to", (0..260).map(|at| from[at % 13 * 20 + at / 13]), 0.0);
}

#[test]
fn crc32() {
    let crc = |packet: &[i64]| {
        let bits = packet.iter().flat_map(|byte| (0..8).map(move |bit| (byte >> bit & 1) as u32));
        let rest = bits.fold(!0u32, |rest, bit| rest << 1 ^ if rest >> 31 == bit { 0 } else { 0x04C1_1DB7 });
        i64::from(!rest.reverse_bits())
    };
    assert_eq!(crc(&b"123456789".map(i64::from)), 0xCBF4_3926);
    let run = Run::of("xilinx/crc32");
    run.gives("crcs", run.integers("data").chunks(25).map(crc));
}
