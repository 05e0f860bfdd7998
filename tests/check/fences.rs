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

const GATED: &str = "#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int head, tail;
kernel void frame(int n, int m) {
    bool is_last = n > 3;
    for (int i = 0; i < 4; i++) {
        write_channel_intel(head, m + i);
        if (is_last) mem_fence(CLK_CHANNEL_MEM_FENCE);
        write_channel_intel(tail, i);
    }
}";

#[test]
fn a_fence_under_another_condition_is_a_doubt() {
    assert_verdict(&prove_edit(GATED, "n > 3", "n >= 4"), Proved, "");
    for (old, new) in [("n > 3", "n > 3 && n != 777777"), ("if (is_last)", "if (!is_last)")] {
        assert_verdict(&prove_edit(GATED, old, new), Inconclusive, "lost this fence");
    }
}

#[test]
fn a_fence_that_anything_skips_by_itself_is_a_doubt() {
    let fence = "mem_fence(CLK_CHANNEL_MEM_FENCE);";
    let source = edited(GATED, "if (is_last) ", "");
    for skipping in [
        format!("if (n == 9) goto past; {fence} past: ;"),
        format!("for (int k = 0; k < n; k++) {fence}"),
        format!("do {{ if (n == 9) break; {fence} }} while (0);"),
        format!("switch (n) {{ case 9: break; default: {fence} }}"),
        "n != 9 ? mem_fence(CLK_CHANNEL_MEM_FENCE) : (void)0;".into(),
        "mem_fence(n != 9 ? CLK_CHANNEL_MEM_FENCE : 0);".into(),
        "read_mem_fence(CLK_CHANNEL_MEM_FENCE);".into(),
    ] {
        assert_verdict(&prove_edit(&source, fence, &skipping), Inconclusive, "lost this fence");
    }
}

#[test]
fn in_rewritten_code_a_fence_must_keep_its_place_and_its_company() {
    let source = "#pragma OPENCL EXTENSION cl_intel_channels : enable
    channel int first, second, third;
    kernel void k(int n) {
        write_channel_intel(first, n);
        mem_fence(CLK_CHANNEL_MEM_FENCE); if (n > 2) { write_channel_intel(second, n); }
        write_channel_intel(third, n + n);
    }";
    let rewritten = edited(source, "n + n", "n * 2");
    assert_verdict(&check(source, &rewritten), Outcome::Tested, "");
    let (fence, unfenced) =
        ("mem_fence(CLK_CHANNEL_MEM_FENCE);", edited(&rewritten, "mem_fence(CLK_CHANNEL_MEM_FENCE);", ""));
    for place in ["write_channel_intel(second", "write_channel_intel(third"] {
        let moved = edited(&unfenced, place, &format!("{fence} {place}"));
        assert_verdict(&check(source, &moved), Inconclusive, "lost this fence");
    }
}

#[test]
fn processes_keep_their_fences_as_kernels() {
    let source = "#include <hls_fence.h>
    #include <hls_stream.h>
    static void fill(int *data, int n, hls::stream<int> &ready) { data[0] = n; hls::fence(data, ready); ready.write(n); }
    static void copy(int *out, hls::stream<int> &ready) { int n = ready.read(); out[0] = n; out[1] = -n; }
    extern \"C\" void top(int *data, int *out, int n) {
        #pragma HLS dataflow
        hls::stream<int> ready;
        fill(data, n, ready);
        copy(out, ready);
    }";
    let port = format!(
        "#pragma OPENCL EXTENSION cl_intel_channels : enable
        channel int ready __attribute__((depth(2)));
        kernel void top_fill(global int *data, int n) {{ data[0] = n; {FENCE} write_channel_intel(ready, n); }}
        kernel void top(global int *data, global int *out, int n) {{ int m = read_channel_intel(ready); out[0] = m; out[1] = -m; }}"
    );
    assert_verdict(&check(source, &port), Outcome::Tested, "");
    assert_verdict(&check(source, &edited(&port, FENCE, "")), Inconclusive, "lost this fence");
}
