//! Changes that equal results and full statement coverage do not settle.

use hlsport::check::Outcome::*;

use super::channels::FILTER;
use super::*;

#[test]
fn a_moved_label_changes_the_jumps_to_it() {
    let source = "kernel void k(global uint *data) {
        uint v = data[0];
        if ((v * v * 31 ^ v >> 3) == 864195123) goto out;
        v += 1;
        out: v += 2;
        data[0] = v;
    }";
    let verdict = check_edit(source, "out: v += 2;", "v += 2; out:");
    assert_verdict(&verdict, Inconclusive, "no compared run reached");
    assert_verdict(&check_edit(source, "v += 1", "v -= -1"), Tested, "");
}

#[test]
fn a_changed_entry_of_a_table_must_be_read() {
    let source = "constant int table[50000] = {[0] = 1, [31007] = 7};
        kernel void k(global uint *data) { data[0] = table[data[0] * 77 % 50000] & 7; }";
    assert_verdict(&check_edit(source, "= 7}", "= 6}"), Inconclusive, "element 31007 of `table`");
    assert_verdict(&check_edit(source, "= 1,", "= 9,"), Tested, "");
}

#[test]
fn a_false_claim_is_found_at_a_long_distance() {
    let source = "kernel void k(global int *data, int n) {
        // claim
        for (int i = 700; i < n; i++) data[i] = data[i - 700] + 1;
    }";
    assert_verdict(&check_edit(source, "// claim", "#pragma ivdep"), Different, "700 iterations later");
}

#[test]
fn a_new_approximation_is_not_vouched_for() {
    let source = "kernel void k(global float *data) { data[0] = sin(data[0]) + native_sin(data[1]); }";
    assert_verdict(&check_edit(source, "= sin", "= native_sin"), Inconclusive, "`native_sin`");
    assert_verdict(&check_edit(source, "native_sin", "sin"), Tested, "");
}

#[test]
fn approximations_are_compared_call_by_call() {
    let source = |first: &str, second: &str| {
        format!(
            "kernel void k(global float *a, global int *b) {{ float x = a[0]; int n = b[0]; {first}; {second}; }}"
        )
    };
    for (target, exact, approximate) in [
        ("a", "log(x)", "native_log(x)"),
        ("a", "x / 3", "half_divide(x, 3.0f)"),
        ("a", "native_sqrt(x)", "half_sqrt(x)"),
        ("a", "length((float2)(x, 1))", "fast_length((float2)(x, 1))"),
        ("a", "x * x + x", "mad(x, x, x)"),
        ("b", "(n & 255) * 3", "mul24(n & 255, 3)"),
        ("b", "(n & 255) * 3 + 1", "mad24(n & 255, 3, 1)"),
    ] {
        let program =
            |first, second| source(&format!("{target}[1] = {first}"), &format!("{target}[2] = {second}"));
        let original = program(exact, approximate);
        for port in [program(approximate, exact), program(approximate, approximate)] {
            assert_verdict(&check(&original, &port), Inconclusive, "just where the original does");
        }
        let rewritten =
            source(&format!("{target}[1 + 1] = {approximate}"), &format!("{target}[1] = {exact}"));
        assert_verdict(&check(&original, &rewritten), Tested, "");
    }
    let product = source("b[1] = n * 3u", "b[2] = (short)n * 5");
    assert_eq!(check_edit(&product, "n * 3u", "mul24((uint)n, 3u)").outcome, Different);
    let shorts = "kernel void k(global short *a, global int *b) { *b = *a * 5; }";
    assert_verdict(&check_edit(shorts, "*a * 5", "mul24(*a, 5)"), Tested, "");
    let loose = "{\n#pragma clang fp reassoc(on)\n";
    assert_verdict(&check_edit(shorts, "{", loose), Inconclusive, "reorder floating-point");
}

#[test]
fn a_lost_volatile_is_not_vouched_for() {
    let source = "typedef volatile int shared; typedef struct { volatile int head; int tail; } ring;
        int peek(global volatile int *p) { return *p; }
        kernel void k(global shared *flag, global ring *r, global int *data, global volatile int *beat) {
            data[0] = *flag + r->head + r->tail + peek(data + 1) + *(global volatile int *)(data + 2);
            data[3] = beat[1] & beat[1];
            for (int i = 4; i < 9; i++) data[i] = beat[0];
        }";
    for (old, new) in [
        ("typedef volatile", "typedef"),
        ("volatile int head; int tail", "int head; volatile int tail"),
        ("global volatile int *p", "global int *p"),
        ("(global volatile int *)", "(global int *)"),
        ("global volatile int *beat", "global int *beat"),
        ("beat[1] & beat[1]", "beat[1]"),
        (
            "for (int i = 4; i < 9; i++) data[i] = beat[0]",
            "int b = beat[0]; for (int i = 4; i < 9; i++) data[i] = b",
        ),
    ] {
        assert_verdict(&check_edit(source, old, new), Inconclusive, "lost a `volatile` access");
    }
    assert_verdict(&check_edit(source, "int tail", "volatile int tail"), Proved, "");
    assert_verdict(
        &check_edit(source, "data[3] = beat[1] & beat[1]", "int b = beat[1]; data[3] = beat[1] & b"),
        Outcome::Tested,
        "",
    );
}

#[test]
fn a_program_with_no_kernel_is_not_vouched_for() {
    for source in ["", "int twice(int x) { return 2 * x; }", "#ifdef CARD\nkernel void k() {}\n#endif"] {
        assert_verdict(&check(source, source), Inconclusive, "no kernel");
    }
}

#[test]
fn open_channels_keep_their_interfaces_and_their_waiting() {
    assert_verdict(&check_edit(FILTER, r#""out""#, r#""spare""#), Inconclusive, "the interface `spare`");
    let verdict = check_edit(FILTER, "write_channel_intel", "write_channel_nb_intel");
    assert_verdict(&verdict, Inconclusive, "does not wait for `levels`");
}

#[test]
fn what_the_host_or_the_compiler_must_do_otherwise_is_told() {
    let options = Options { compares_hints: true, ..Options::default() };
    let check = |source: &str, old, new| check_with(source, &edited(source, old, new), &options);
    let source = "__attribute__((max_work_group_size(64))) kernel void k(global int *data, int value) {
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        data[get_global_id(0)] = as_int(value);
    }";
    assert_verdict(&check(source, "mem_fence(CLK_GLOBAL_MEM_FENCE);", ""), Inconclusive, "asks for a fence");
    assert_verdict(&check(source, "int value", "float value"), Tested, "must now pass a `float`");
    let source = FILTER
        .replace("short gain", "")
        .replace("gain", "3")
        .replace("kernel", "__attribute__((autorun)) kernel");
    let verdict = check(&source, "__attribute__((autorun))", "");
    assert_verdict(&verdict, Tested, "the host must start it");
}

#[test]
fn a_weaker_operation_is_not_vouched_for() {
    let source =
        |body| format!("kernel void k(global float *restrict f, global int *restrict n) {{\n{body};\n}}");
    for (original, port, told) in [
        ("f[0] = fmin(f[1], f[2])", "f[0] = min(f[1], f[2])", "`min`"),
        ("f[0] = max(f[1], 2.0f) + fmax(f[2], 1.0f)", "f[0] = max(f[1], 2.0f) + max(f[2], 1.0f)", "`max`"),
        ("n[0] = min(max(n[1], n[2]), n[3])", "n[0] = clamp(n[1], n[2], n[3])", "`clamp`"),
        ("#pragma OPENCL FP_CONTRACT OFF\nf[0] += f[1] * f[2]", "f[0] += f[1] * f[2]", "fuse"),
        ("float own = f[1] * f[2]; f[0] += own", "f[0] += f[1] * f[2]", "fuse"),
        ("n[get_group_id(0)] = get_global_offset(0) * 0 + 1", "n[get_group_id(0)] = 1", "offset"),
        ("n[get_group_id(0)] = 1; atomic_or(n + 99, 0)", "n[get_group_id(0)] = 1", "atomic"),
        ("atomic_add(n, 3)", "n[0] += 3", "atomic"),
        ("n[0] = vload2(0, n + 1).y", "n[0] = (*(global int2 *)(n + 1)).y", "aligned"),
        ("n[get_group_id(0)] = get_work_dim() > 0", "n[get_group_id(0)] = 1", "dimensions"),
    ] {
        assert_verdict(&check(&source(original), &source(port)), Inconclusive, told);
    }
    assert_verdict(&check(&source("f[0] = max(f[1], f[2])"), &source("f[0] = fmax(f[1], f[2])")), Proved, "");
}

#[test]
fn a_changed_volatile_access_is_not_vouched_for() {
    let source = "kernel void k(global volatile int *port, global int *data) {
        port[2] = 5; port[3] = 6; port[2] = 0;
        data[0] = port[4] & 0;
        data[1] = *(global volatile int *)(data + 2) - data[3];
    }";
    for (old, new) in [
        ("port[2] = 5; port[3] = 6;", "port[3] = 6; port[2] = 5;"),
        ("= 5", "= 7"),
        ("port[4]", "port[1]"),
        ("*(global volatile int *)(data + 2) - data[3]", "data[2] - *(global volatile int *)(data + 3)"),
    ] {
        assert_verdict(&check_edit(source, old, new), Inconclusive, "`volatile` access");
    }
    assert!(check_edit(source, "port[3]", "*(port + 1 * 3)").outcome <= Tested);
}

#[test]
fn a_need_that_no_run_shows_is_not_vouched_for() {
    let kernel = "__attribute__((reqd_work_group_size(1, 1, 1)))
    kernel void k(global float *restrict out, global const float *restrict in, int at) {
        local float copy[2];
        event_t done = async_work_group_copy(copy, in, 2, 0);
        wait_group_events(1, &done);
        out[0] = fmax(copy[0], 1.0f) + max(copy[1], 1.0f);
        out[1] = in[at & 6];
    }";
    for (old, new, told) in [
        ("wait_group_events(1, &done);", "", "no longer waits"),
        ("fmax(copy[0], 1.0f) + max(", "max(copy[0], 1.0f) + fmax(", "only the port calls `max`"),
        ("in[at & 6]", "((global const float2 *)(in + (at & 6)))->x", "aligned"),
    ] {
        assert_verdict(&check_edit(kernel, old, new), Outcome::Inconclusive, told);
    }
}

const COPY_BACK: &str = "kernel void k(global int *restrict to, global const int *restrict from, int n) {
    for (int i = 0; i < n; i++) to[i] = from[i];
    for (int i = 0; i < n; i++) to[n + i] = to[n - 1 - i];
}";

#[test]
fn code_that_only_the_port_leaves_open_is_not_vouched_for() {
    let opencl = |helper: &str, body: &str| {
        format!(
            "{helper} kernel void k(global int *restrict to, global const int *restrict from, int n) {{ {body} }}"
        )
    };
    let cpp = |helper: &str, body: &str| {
        format!("{helper} extern \"C\" void k(int *to, const int *from, int n) {{ {body} }}")
    };
    let original = opencl("", "int at = 0, x = from[at++], y = from[at++]; *to = x - y;");
    let next = "int next(const int *from, int &at) { return from[at++]; }";
    for (port, told) in [
        (opencl("", "int at = 0; *to = from[at++] - from[at++];"), "order of two operands"),
        (cpp(next, "int at = 0; *to = next(from, at) - next(from, at);"), "order of two operands"),
        (
            opencl("int *gap(int a, int b) { int it = a - b; return &it; }", "*to = *gap(from[0], from[1]);"),
            "has ended",
        ),
        (opencl("", "int *gap; { int it = from[0] - from[1]; gap = &it; } *to = *gap;"), "has ended"),
        (cpp("int put(int *to, int it) { *to = it; }", "put(to, from[0] - from[1]);"), "without a `return`"),
    ] {
        assert_verdict(&check(&original, &port), Inconclusive, told);
    }
    let ordered = cpp(next, "int at = 0, x = next(from, at); *to = x - next(from, at);");
    assert_ne!(check(&original, &ordered).outcome, Inconclusive);
}

#[test]
fn a_promise_that_no_run_tests_is_not_vouched_for() {
    let port = |pragma: &str| {
        format!(
            "static void first(int *to, const int *from, int n) {{ for (int i = 0; i < n; i++) to[i] = from[i]; }}
            static void second(int *to, int n) {{ for (int i = 0; i < n; i++) to[n + i] = to[n - 1 - i]; }}
            extern \"C\" void k(int *to, const int *from, int n) {{\n#pragma HLS {pragma}\nfirst(to, from, n); second(to, n); }}"
        )
    };
    for (pragma, told) in [
        ("loop_merge force", "fused"),
        ("interface axis port=to", "once and in order"),
        ("interface ap_ctrl_none port=return", "no host starts"),
        ("dataflow", "need not wait"),
    ] {
        assert_verdict(&check(COPY_BACK, &port(pragma)), Inconclusive, told);
    }
    assert_ne!(check(COPY_BACK, &port("loop_merge")).outcome, Inconclusive);
    let fused = edited(&edited(COPY_BACK, "    for", "#pragma loop_fuse independent\n{ for"), "\n}", "} }");
    assert_verdict(&check(COPY_BACK, &fused), Inconclusive, "fused");
}

#[test]
fn a_weaker_operation_is_found_beside_others_of_its_kind_and_against_cpp() {
    let limits = "kernel void k(global int *to, int x, int low, int high) {
        int above = x > low ? x : low; to[0] = above < high ? above : high; to[1] = clamp(x, 0, low & 15); }";
    let port = edited(limits, "above < high ? above : high", "clamp(x, low, high)");
    assert_verdict(&check(limits, &port), Inconclusive, "`clamp`");
    let cpp = edited(limits, "kernel void k(global", "extern \"C\" void k(");
    assert_verdict(
        &check(&edited(&cpp, "clamp(x, 0, low & 15)", "x < 0 ? 0 : x > (low & 15) ? low & 15 : x"), &port),
        Inconclusive,
        "`clamp`",
    );

    let copies = "kernel void k(global int *data) { local int a[2], b[2];
        event_t first = async_work_group_copy(a, data, 2, 0), second = async_work_group_copy(b, data + 2, 2, 0);
        wait_group_events(1, &first); wait_group_events(1, &second); data[4] = a[0] + b[0]; }";
    assert_verdict(&check_edit(copies, "wait_group_events(1, &second);", ""), Inconclusive, "waits for all");

    let (pragma, sum) = (
        "\n#pragma OPENCL FP_CONTRACT OFF\n",
        "kernel void k(global float *to, float x) { *to = x * x + x; }",
    );
    assert_verdict(&check(&[pragma, sum].concat(), &[sum, pragma].concat()), Inconclusive, "fuse");
}
