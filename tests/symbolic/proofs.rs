//! What is proved, and the mistakes beside it that must not be.

use hlsport::Target;
use hlsport::check::{Basis, Outcome};

use super::{assert_proved_unless, edited, is_proved, ported, verdict};

const RELAY: &str = "#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int lanes[2] __attribute__((depth(32)));
channel int back;
kernel void deal(global const int *restrict in, int n) {
    for (int i = 0; i < n; i++) write_channel_intel(lanes[i & 1], in[i]);
}
__attribute__((max_global_work_dim(0), autorun)) kernel void join() {
    int first = read_channel_intel(lanes[0]);
    write_channel_intel(back, first - read_channel_intel(lanes[1]));
}
kernel void keep(global int *restrict out, int n) {
    for (int i = 0; i < n / 2; i++) out[i] = read_channel_intel(back);
}
";

#[test]
fn channels_become_pipes_and_an_autorun_kernel_a_loop() {
    let port = ported(RELAY, Target::Vitis);
    assert_proved_unless(
        RELAY,
        &port,
        &[("i & 1", "~i & 1"), ("depth(32)", "depth(16)"), ("while (1)", ""), ("first -", "first +")],
    );
    let verdict = verdict(RELAY, &port);
    assert_eq!(verdict.outcome, Outcome::Proved);
    assert!(verdict.evidence().starts_with("the two agree on all inputs, once the host has started `join`"));
}

#[test]
fn inner_channels_may_have_any_names_and_order() {
    let renamed = edited(RELAY, "back", "result")
        .replace("channel int result;\n", "")
        .replace("channel int lanes", "channel int result;\nchannel int lanes");
    assert_proved_unless(
        RELAY,
        &renamed.replace("lanes", "ways"),
        &[("ways[0]", "ways[1]"), (", autorun", "")],
    );
}

#[test]
fn calls_on_two_channels_keep_their_order() {
    let original = "#pragma OPENCL EXTENSION cl_intel_channels : enable
        channel int a, b;
        kernel void k(int x) { write_channel_intel(a, x + 1); write_channel_intel(b, x); }";
    let swapped = (
        "write_channel_intel(a, 1 + x); write_channel_intel(b, x);",
        "write_channel_intel(b, x); write_channel_intel(a, 1 + x);",
    );
    assert_proved_unless(
        original,
        &edited(original, "x + 1", "1 + x"),
        &[swapped, ("write_channel_intel(b", "write_channel_nb_intel(b")],
    );
}

#[test]
fn a_port_may_not_fault_race_or_hang_where_the_original_does_not() {
    let original =
        "kernel void k(global int *a, int d) { int i = get_global_id(0); if (d > 0) a[i] = 100 / d + a[i]; }";
    let port =
        "kernel void k(global int *a, int d) { int i = get_global_id(0); /**/ if (d > 0) a[i] += 100 / d; }";
    let mistakes = [
        "int q = 100 / d;",
        "int next = a[i + 1];",
        "a[i] = a[i];",
        "while (d == -77) {}",
        "int t[2]; t[d] = 0;",
    ];
    assert_proved_unless(original, port, &mistakes.map(|mistake| ("/**/", mistake)));
}

#[test]
fn buffers_may_overlap_unless_they_are_restrict() {
    let original = "kernel void k(global int *restrict a, global int *restrict b) { a[0] = 1; b[1] = b[0]; }";
    let port = "kernel void k(global int *restrict a, global int *restrict b) { b[1] = b[0]; a[0] = 1; }";
    assert!(is_proved(original, port));
    assert!(!is_proved(&edited(original, "restrict", ""), &edited(port, "restrict", "")));
}

#[test]
fn volatile_accesses_keep_their_order() {
    let original = "kernel void k(volatile global int *restrict data, volatile global int *restrict flag, int x) { *data = x * 2; *flag = 1; }";
    assert_proved_unless(
        original,
        &edited(original, "x * 2", "x + x"),
        &[("*data = x + x; *flag = 1;", "*flag = 1; *data = x + x;")],
    );
}

#[test]
fn what_the_original_does_later_excuses_nothing_before_a_wait() {
    let original = "#pragma OPENCL EXTENSION cl_intel_channels : enable
        channel int in;
        kernel void k(global int *out, int d) { int x = read_channel_intel(in); *out = x + 9 / d; }";
    let early = (
        "int x = read_channel_intel(in); *out = 9 / d + x;",
        "int q = 9 / d, x = read_channel_intel(in); *out = q + x;",
    );
    assert_proved_unless(original, &edited(original, "x + 9 / d", "9 / d + x"), &[early]);
}

#[test]
fn an_original_that_always_faults_proves_nothing() {
    let original = "kernel void k(global int *a) { int two[2]; two[2 + (a[0] & 1)] = 1; a[1] = 5; }";
    assert_eq!(verdict(original, &edited(original, "= 5", "= 6")).outcome, Outcome::Inconclusive);
}

const TILES: &str = "__attribute__((reqd_work_group_size(8, 4, 1)))
kernel void k(global const float4 *restrict in, global float4 *restrict out, int rounds) {
    local float4 tile[4][8];
    int x = get_local_id(0), y = get_local_id(1);
    int at = get_global_id(1) * get_global_size(0) + get_global_id(0);
    float4 own = in[at];
    for (int round = 0; round < rounds; round++) {
        tile[y][x] = own;
        barrier(CLK_LOCAL_MEM_FENCE);
        own += tile[3 - y][7 - x] * 0.5f;
        if (round == 5) break;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[at] = own;
}
";

#[test]
fn work_items_become_loops_in_cpp() {
    let mistakes = [
        ("local_id_1 < local_size_1", "local_id_1 < 3"),
        ("size_t group_id_0 = 0", "size_t group_id_0 = 1"),
        ("own[item] +=", "own[0] +="),
        ("7 - x", "x"),
        ("round == 5", "round == 6"),
    ];
    assert_proved_unless(TILES, &ported(TILES, Target::VitisCpp), &mistakes);
}

#[test]
fn the_verdict_names_what_is_proved_and_what_is_tested() {
    let original = "kernel void add(global int *a, int x, int y) { *a = x + y; }
        kernel void fill(global int *a, int n) { for (int i = 0; i < n; i++) a[i] = i; }";
    let port = edited(original, "x + y", "y + x")
        .replace("int i = 0; i < n; i++) a[i] = i", "int i = n; i > 0; i--) a[i - 1] = i - 1");
    let verdict = verdict(original, &port);
    assert_eq!(verdict.parts.iter().map(|part| part.basis).collect::<Vec<_>>(), [Basis::Proof, Basis::Runs]);
    let size = format!(
        "up to {} repeats of a statement; proved: `add`; only tested: `fill`",
        verdict.parts[1].repeats
    );
    assert!(verdict.parts[1].repeats >= 5_000 && verdict.evidence().ends_with(&size), "{verdict}");
}

#[test]
fn what_only_a_library_a_barrier_or_an_address_shows_is_not_proved_away() {
    let kernel = "void library(int *pair);
    constant int FIRST[2] = {1, 2}, SECOND[2] = {1, 2};
    kernel void k(global int *restrict out, global const int *restrict in) {
        int id = get_global_id(0), pair[2] = {in[id], 1};
        BODY
    }";
    let fence = "barrier(CLK_GLOBAL_MEM_FENCE);";
    for (old, new) in [
        ("library(pair);", "pair[1] = 2; library(pair);"),
        ("library(pair); out[id] = pair[1];", "library(pair); out[id] = 1;"),
        (fence, &format!("if (in[id] == 77) {fence} else {fence}")),
        ("constant int *row = in[id] == 77 ? SECOND : FIRST; out[id] = row == FIRST;", "out[id] = 1;"),
    ] {
        assert!(!is_proved(&edited(kernel, "BODY", old), &edited(kernel, "BODY", new)), "{new}");
    }
}

#[test]
fn a_port_may_not_add_an_overflow_that_a_compiler_builds_on() {
    let wrapping = "kernel void k(global int *out, int n) { out[0] = (int)((uint)n + 1u) > n; }";
    for signed in ["out[0] = n + 1 > n;", "int next = n + 1; out[0] = next > n;"] {
        let port = edited(wrapping, "out[0] = (int)((uint)n + 1u) > n;", signed);
        assert!(!is_proved(wrapping, &port) && is_proved(&port, wrapping));
        assert!(verdict(wrapping, &port).reasons[0].message.contains("only the port overflows"));
        assert!(is_proved(&port, &edited(&port, "n + 1", "1 + n")));
    }
}

#[test]
fn a_sum_that_a_condition_skips_does_not_overflow() {
    let wide = "kernel void k(global int *out, int n) { out[0] = n == INT_MAX ? 0 : ((long)n + 1) >> 1; }";
    let guarded = "kernel void k(global int *out, int n) { int t = 0; if (n != INT_MAX) t = (n + 1) >> 1; out[0] = t; }";
    assert!(verdict(wide, guarded).reasons.is_empty());
}

#[test]
fn no_kind_of_signed_overflow_may_be_added() {
    let kernel = |value: &str| {
        format!("kernel void k(global long *out, int a, int b, long c, long d) {{ *out = {value}; }}")
    };
    for (wrapping, signed) in [
        ("(int)((uint)a * b) / 3", "a * b / 3"),
        ("(int)-(uint)a < 0", "-a < 0"),
        ("(int)((uint)a + b)", "a + b"),
        ("max((int)((uint)a + 1), a)", "max(a + 1, a)"),
        ("(a << 2) > 0", "a * 4 > 0"),
        ("(long)((ulong)c + d) > c", "c + d > c"),
        ("(long)((ulong)c - d) < 0", "c - d < 0"),
        ("(long)-(ulong)c < 0", "-c < 0"),
        ("(long)((ulong)c * 6) / 3", "c * 6 / 3"),
        ("(long)((ulong)c * d) >> 9", "c * d >> 9"),
    ] {
        let (wrapping, port) = (kernel(wrapping), kernel(signed));
        assert!(!is_proved(&wrapping, &port) && is_proved(&port, &wrapping), "{signed}");
        assert!(is_proved(&port, &edited(&port, "*out =", "*out = 1; *out =")), "{signed}");
    }
    assert!(is_proved(&kernel("(long)((ulong)a * b) > c"), &kernel("(long)b * a > c")));
    assert!(is_proved(&kernel("c + d > 0"), &kernel("d + c > 0")));
}

#[test]
fn a_shift_may_overflow_only_in_opencl() {
    let original = "kernel void k(global int *out, int a) { *out = (short)a; }";
    assert!(is_proved(original, &edited(original, "(short)a", "a << 16 >> 16")));
    let port = "extern \"C\" void k(int *out, int a) { *out = (int)((unsigned)a << 16) >> 16; }";
    assert_proved_unless(original, port, &[("(unsigned)a", "a")]);
}

#[test]
fn a_subscript_may_not_reach_into_the_next_row() {
    let source = "kernel void k(global int *a, int n) {
        int rows[2][4];
        for (int i = 0; i < 8; i++) rows[i / 4][i % 4] = a[i];
        a[0] = rows[n >> 2 & 1][n & 3];
    }";
    let port = edited(source, "[n >> 2 & 1][n & 3]", "[0][n & 7]");
    assert!(!is_proved(source, &port));
    assert!(verdict(source, &port).reasons[0].message.contains("subscript beyond its array"));
}

#[test]
fn a_task_may_declare_local_memory_after_a_loop_and_keep_private_arrays_as_rows() {
    let original = "__attribute__((reqd_work_group_size(4, 1, 1)))
    kernel void k(global int *restrict a, int n) {
        int own[3] = {1, 2, 3}, id = get_local_id(0);
        for (int i = 0; i < n; i++) own[1] += a[i + 4];
        barrier(CLK_GLOBAL_MEM_FENCE);
        local int last;
        if (id == 3) last = own[n];
        barrier(CLK_LOCAL_MEM_FENCE);
        a[id] = last;
    }";
    assert_proved_unless(original, &ported(original, Target::VitisCpp), &[("[n]", "[n + 1]")]);
}

#[test]
fn a_loop_with_a_variable_bound_may_be_split_into_tiles() {
    let kernel = |body: &str| {
        format!(
            "kernel void k(global const int *restrict a, global int *restrict b, int n) {{ int sum = 0; {body} b[0] = sum; }}"
        )
    };
    let plain = kernel("for (int i = 0; i < n; i++) { sum += a[i]; b[i + 1] = sum; }");
    for tile in [2, 4, 16] {
        let tiled = kernel(&format!(
            "for (long first = 0; first < n; first += {tile})
                for (int lane = 0; lane < {tile}; lane++)
                    if (first + lane < n) {{ int i = first + lane; sum += a[i]; b[i + 1] = sum; }}"
        ));
        assert!(is_proved(&plain, &tiled), "{tile}: {:?}", verdict(&plain, &tiled).parts);
        // An `int` wraps in the last tile of the longest loop.
        for (old, new) in
            [("long first", "int first"), ("lane < n", "lane <= n"), ("first < n", "first + 1 < n")]
        {
            assert!(!is_proved(&plain, &edited(&tiled, old, new)), "{tile}: {new}");
        }
    }
}
