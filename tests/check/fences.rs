//! A fence changes no run, and a port must keep it wherever its language can say it.

use super::*;
use Outcome::{Inconclusive, Proved};

const FENCE: &str = "mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_CHANNEL_MEM_FENCE);";
const INTEL: &str = "#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int ready;
kernel void publish(global int *restrict data, int n) {
    data[0] = n;
    mem_fence(CLK_GLOBAL_MEM_FENCE | CLK_CHANNEL_MEM_FENCE);
    write_channel_intel(ready, n);
}";
const XILINX: &str = "pipe int ready __attribute__((xcl_reqd_pipe_depth(16)));
kernel void publish(global int *restrict data, int n) {
    data[0] = n;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    write_pipe_block(ready, &n);
}";
const CPP: &str = "#include <hls_fence.h>
#include <hls_stream.h>
extern \"C\" void publish(int *data, int n, hls::stream<int> &ready) {
    data[0] = n;
    hls::fence(data, ready);
    ready.write(n);
}";

#[test]
fn a_lost_weakened_or_moved_fence_is_a_doubt() {
    assert_verdict(&check(INTEL, INTEL), Proved, "");
    assert_verdict(&check_edit(INTEL, FENCE, ""), Inconclusive, "lost this fence");
    assert_verdict(&check_edit(INTEL, " | CLK_CHANNEL_MEM_FENCE", ""), Inconclusive, "channel calls");
    assert_verdict(
        &check_edit(INTEL, FENCE, &format!("if (n < 0) {FENCE}")),
        Inconclusive,
        "lost this fence",
    );
    let moved = edited(&edited(INTEL, FENCE, ""), "data[0]", &format!("{FENCE} data[0]"));
    assert_verdict(&check(INTEL, &moved), Inconclusive, "lost this fence");
}

#[test]
fn a_port_keeps_only_what_its_language_can_say() {
    for (port, fence) in [(XILINX, "mem_fence(CLK_GLOBAL_MEM_FENCE);"), (CPP, "hls::fence(data, ready);")] {
        let verdict = check(INTEL, port);
        assert!(verdict.outcome <= Outcome::Tested, "{:?}", verdict.reasons);
        assert_verdict(&check(INTEL, &edited(port, fence, "")), Inconclusive, "global memory");
    }
    assert_verdict(&check(CPP, &edited(INTEL, FENCE, "")), Inconclusive, "lost this fence");
}
