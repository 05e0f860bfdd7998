//! What shows only on a later launch, or only in the order of work-items.

use hlsport::check::Outcome::*;

use super::*;

#[test]
fn a_variable_that_outlives_its_launch_is_seen() {
    let source = "/* outside */ kernel void k(global uint *data, int n) {
        uint sum = 0;
        for (int i = 0; i < n; i++) data[i] = sum += data[i];
    }";
    let outside = |inside| {
        edited(&edited(source, "/* outside */", "global uint sum = 0;"), "    uint sum = 0;", inside)
    };
    assert_eq!(check(source, &outside("")).outcome, Different);
    assert_verdict(&check(source, &outside("sum = 0;")), Tested, "");
    assert_eq!(check_edit(source, "uint sum", "static global uint sum").outcome, Different);
}

#[test]
fn a_value_that_is_kept_from_the_first_launch_is_seen() {
    let source = "global uint kept = 0; global int launches = 0;
        kernel void k(global uint *data) { if (launches++ >= 0) kept = data[0]; data[1] = kept; }";
    assert_eq!(check_edit(source, ">= 0", "== 0").outcome, Different);
    assert_eq!(check_edit(source, ">= 0", "< 4").outcome, Different);
}

#[test]
fn kernels_that_share_a_variable_only_in_the_port_run_together() {
    let source = "global uint a = 1; global uint b = 1;
        kernel void first(global uint *data) { *data = a++; }
        kernel void second(global uint *data) { *data = b++; }";
    assert_eq!(check_edit(source, "b++", "a++").outcome, Different);
}

const RELAY: &str = "channel uint in, out;
kernel void send(global const uint *data) { for (int i = 0; i < 3; i++) write_channel_intel(in, data[i]); }
__attribute__((autorun, max_global_work_dim(0)))
kernel void relay() { uint all = 0; for (int i = 0; i < 3; i++) write_channel_intel(out, all ^= read_channel_intel(in)); }
kernel void take(global uint *data) { for (int i = 0; i < 3; i++) data[i] = read_channel_intel(out); }";

#[test]
fn an_autorun_kernel_must_start_again_afresh() {
    let once = edited(RELAY, "autorun, ", "");
    assert_verdict(&check(RELAY, &once), Different, "deadlock");
    assert_eq!(check(RELAY, &edited(&once, "all = 0;", "all = 0; while (1)")).outcome, Different);
    let restarting = edited(&edited(&once, "{ uint all", "{ while (1) { uint all"), "(in));", "(in)); }");
    assert_verdict(&check(RELAY, &restarting), Tested, "");
}

#[test]
fn a_port_must_keep_intels_order_of_channel_calls() {
    let intel = "channel int c;
        __attribute__((reqd_work_group_size(2, 1, 1)))
        kernel void k(int n) { for (int i = 0; i < n; i++) { int x = 2 * i + get_local_id(0); write_channel_intel(c, x); } }";
    let xilinx = edited(intel, "channel int c", "pipe int c __attribute__((xcl_reqd_pipe_depth(16)))");
    let port = |call| edited(&xilinx, "write_channel_intel(c, x)", call);
    assert_eq!(check(intel, &port("write_pipe_block(c, &x)")).outcome, Different);
    assert_verdict(&check(intel, &port("write_pipe_block(c, &x); barrier(CLK_LOCAL_MEM_FENCE)")), Tested, "");
}

#[test]
fn a_shift_register_is_flushed_however_its_loop_is_spelled() {
    let source = |shift: &str, length: u32| {
        format!(
            "#define N {length}
            kernel void k(global const uint *in, global uint *out, int n) {{
                uint line[N] = {{0}};
                for (int t = 0; t < n; t++) {{ {shift} line[N - 1] = in[t]; out[t] = line[0]; }}
            }}"
        )
    };
    let port = |length| {
        edited(&source("for (int j = 1; j < N; j++) line[j - 1] = line[j];", length), "in[t]", "~~in[t]")
    };
    let verdict =
        check(&source("for (int i = 0; N - 1 != i; i = 1 + i) line[i] = line[i + 1];", 9000), &port(9000));
    assert_verdict(&verdict, Tested, "");
    assert_eq!(verdict.flushed, ["line"]);
    // The interpreter runs this one element by element, which is too slow for a long register.
    let slow = |length| source("int i = 0; while (i < N - 1) { line[i] = line[i + 1]; i++; }", length);
    let never = edited(
        &edited(&slow(9000), "while (i < N - 1) { line[i] = line[i + 1]; i++; }", ""),
        "= line[0]",
        "= 0",
    );
    assert_verdict(&check(&slow(9000), &never), Inconclusive, "through `line` twice");
    assert_verdict(&check(&slow(200), &port(200)), Tested, "");
}

#[test]
fn a_long_shift_register_is_flushed_although_its_port_is_proved() {
    let source = "kernel void k(global const int *restrict in, global int *restrict out, int n) {
        int line[8193] = {0};
        for (int t = 0; t < n; t++) {
            #pragma unroll
            for (int i = 0; i < 8192; i++) line[i] = line[i + 1];
            line[8192] = in[t];
            out[t] = line[8192] ^ line[0];
        }
    }";
    let options = hlsport::port::Options::new(hlsport::Target::Vitis);
    let verdict = hlsport::port(&Input::from_text("k.cl", source, Flags::default()), &options)
        .unwrap()
        .verdict
        .unwrap();
    assert_eq!((verdict.outcome, &verdict.flushed[..]), (Outcome::Proved, &["line".to_string()][..]));
}
