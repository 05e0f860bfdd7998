//! `hlsport portable`. The judges' suite runs its results on PoCL.

use crate::{Folder, corpus};

#[test]
fn nothing_of_a_vendor_is_left() {
    let text = "\
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int unused __attribute__((depth(4)));
#ifdef INTELFPGA_CL
#define STEP 2
#elif defined(__xilinx__)
#define STEP 3
#endif
__attribute__((max_global_work_dim(0)))
kernel void k(global int *restrict a, int n) {
    int __attribute__((register)) last[2] = {0};
    #pragma unroll 2
    #pragma ivdep
    for (int i = 0; i < n; i++)
        a[i] = last[i & 1] = __fpga_reg(STEP) * __pipelined_load(&a[i]);
}
";
    let expected = "\
#if 1
#define STEP 2
#elif 0
#define STEP 3
#endif
kernel void k(global int *restrict a, int n) {
    int last[2] = {0};
    for (int i = 0; i < n; i++)
        a[i] = last[i & 1] = (STEP) * (a[i]);
}
";
    let folder = Folder::with(&[("k.cl", text), ("plain.cl", expected)]);
    let outcome = folder.done(&["portable", "k.cl"]);
    assert_eq!(outcome.out, expected);
    assert!(matches!(outcome.entry()["verdict"].as_str(), Some("proved" | "tested")));
    assert_eq!(folder.done(&["portable", "plain.cl"]).entry()["status"], "unchanged");
    assert!(!folder.done(&["portable", &corpus("xilinx/matmul.cl")]).out.contains("xcl_"));
}

#[test]
fn channels_are_refused_with_the_reason() {
    let folder = Folder::with(&[]);
    let outcome = folder.run(&["portable", &corpus("streaming/fir.cl"), "-o", "plain.cl"]);
    assert!(
        outcome.status == 1 && outcome.err.contains("needs the channel `RAW_SAMPLES`"),
        "{}",
        outcome.err
    );
    assert!(!folder.path("plain.cl").exists());
}
