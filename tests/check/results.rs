//! One kernel at a time: proofs, values, undefined bytes and thin evidence.

use hlsport::check::Outcome::*;

use super::*;

const SCALE: &str = "
kernel void scale(global const int *in, global int *out, int n) {
    for (int i = 0; i < n; i++)
        out[i] = in[i] * 2;
}";

#[test]
fn hints_and_names_do_not_stand_in_the_way_of_a_proof() {
    let verdict = check(SCALE, &edited(SCALE, "for (", "#pragma unroll 4\nfor (").replace("out", "result"));
    assert_verdict(&verdict, Proved, "");
    assert!(verdict.executed && verdict.coverage == 1.0 && verdict.runs > 0, "{verdict}");
}

#[test]
fn an_equivalent_rewrite_is_tested_and_the_seed_decides_the_runs() {
    let verdict = check_edit(SCALE, "in[i] * 2", "in[i] + in[i]");
    assert_verdict(&verdict, Tested, "");
    assert_eq!(verdict.runs, check_edit(SCALE, "in[i] * 2", "in[i] + in[i]").runs);
}

#[test]
fn a_difference_is_shrunk_and_placed() {
    let verdict = check_edit(SCALE, "* 2", "* (i == 3 ? 3 : 2)");
    assert_verdict(&verdict, Different, "`out[3]` is ");
    assert_verdict(&verdict, Different, "`scale(in, out, n = 4)`");
    assert_verdict(&verdict, Different, "original.cl:4:");
    assert_eq!(verdict.reasons[0].place.as_ref().unwrap().to_string(), "port.cl:4:9");
}

#[test]
fn rare_and_subtle_faults_are_found() {
    for (old, new) in [
        ("i < n", "i <= n"),
        ("* 2", "* 2 + (n == 777)"),
        ("* 2", "* 2 + (in[i] == 123456789)"),
        ("in[i]", "(short)in[i]"),
        ("out[i]", "out[(uchar)i]"),
        ("out[i] = in[i] * 2", "if (in[i] != 0) out[i] = in[i] * 2"),
    ] {
        assert_eq!(check_edit(SCALE, old, new).outcome, Different, "{new}");
    }
}

#[test]
fn a_changed_table_or_type_is_no_proof() {
    let source = "typedef uchar word; constant int table[4] = {1, 2, 3, 4};
        kernel void k(global word *data) { data[0] = table[data[1] & 3] + (data[2] >> 1); }";
    assert_verdict(&check_edit(source, "3, 4}", "3, 5}"), Different, "`data[0]`");
    assert_verdict(&check_edit(source, "typedef uchar", "typedef char"), Different, "`data[0]`");
}

#[test]
fn a_changed_place_that_never_runs_is_inconclusive() {
    let source = "kernel void k(global uint *data) {
        uint mixed = data[0] * 2654435761u;
        data[1] = mixed;
        if (((mixed ^ mixed >> 15) * 2246822519u ^ data[3] * 3266489917u) == 0xDEADBEEF)
            data[2] = 1;
    }";
    let verdict = check_edit(source, "data[2] = 1", "data[2] = 2");
    assert_verdict(&verdict, Inconclusive, "no compared run reached this changed place");
    assert_eq!(verdict.reasons[0].place.as_ref().unwrap().line, 5);
}

#[test]
fn code_that_constants_make_dead_is_exempt_but_inactive_edits_are_listed() {
    let source = "kernel void k(global int *data) {
        for (int i = 0; i < 4; i++) data[i] = i > 9 ? 7 : i;
        if (sizeof(int) == 2) data[0] = 1;
    #ifdef DEBUG
        data[9] = 3;
    #endif
    }";
    let port = source.replace("? 7", "? 8").replace("= 1;", "= 2;").replace("= 3;", "= 4;");
    assert_verdict(&check(source, &port), Tested, "edited but is not compiled");
}

#[test]
fn an_original_that_always_fails_is_no_evidence() {
    let source = "kernel void k(global int *data) { int few[2]; few[2 + (data[0] & 1)] = 1; data[1] = 5; }";
    let verdict = check_edit(source, "= 5", "= 6");
    assert_verdict(&verdict, Inconclusive, "out-of-bounds write");
    assert!(!verdict.executed && !check(source, source).executed);
}

#[test]
fn undefined_results_are_left_out_but_a_lost_initialisation_shows() {
    let source = "kernel void k(global float *data) { float sum = 0, loose; sum += data[0]; data[1] = sum; data[2] = loose; }";
    let verdict = check_edit(source, "loose;", "loose = 1;");
    assert_verdict(&verdict, Tested, "");
    assert!(verdict.bytes_left_out >= 4, "{verdict}");
    assert_verdict(&check_edit(source, "sum = 0", "sum"), Different, "`data[1]`");

    let only_undefined = "kernel void k(global int *data) { int loose; data[0] = loose; }";
    assert_eq!(check_edit(only_undefined, "= loose", "= 7").outcome, Inconclusive);
}

#[test]
fn a_discarded_read_before_a_buffer_is_allowed_as_a_last_resort() {
    let source = "kernel void k(global int *in, global int *out) {
        for (int i = 0; i < 4; i++) { int left = in[i - 1]; out[i] = i > 0 ? left : 0; }
    }";
    assert_verdict(&check_edit(source, "i > 0", "i != 0"), Tested, "before the start of a buffer");
    assert_verdict(&check_edit(source, "i > 0", "i >= 0"), Different, "`out[0]`");
}

#[test]
fn a_port_that_faults_or_never_ends_is_different() {
    assert_verdict(&check_edit(SCALE, "in[i] * 2", "in[i] * 2 + 0 * (1 / i)"), Different, "division by zero");
    assert_verdict(&check_edit(SCALE, "* 2;", "* 2;\nwhile (n == 2) {}"), Different, "still runs after");
}

#[test]
fn printed_text_and_library_calls_are_compared() {
    let source = r#"int mac(int a, int b);
        kernel void k(global int *data) { mac(data[0], 1); data[2] = mac(data[1], 2); printf("%d\n", data[3]); }"#;
    assert_verdict(&check_edit(source, "data[2] =", "data[2] = 0 * data[4] +"), Tested, "");
    assert_verdict(&check_edit(source, "[0], 1)", "[0], 3)"), Different, "where the port calls `mac(");
    assert_verdict(&check_edit(source, "%d", "%d "), Different, "the original prints");
}

#[test]
fn a_tolerance_admits_rounding_and_nothing_else() {
    let source = "kernel void k(global float *x) { x[3] = fabs(x[0]) * x[1] * x[2]; }";
    let rounded = edited(source, "x[1] * x[2]", "(x[1] * x[2])");
    assert_verdict(&check(source, &rounded), Different, "ulp apart");
    let tolerant = Options { ulp: 4, ..Options::default() };
    let verdict = check_with(source, &rounded, &tolerant);
    assert!(verdict.to_string().starts_with("tested (results agree within 4 ulp"), "{verdict}");
    assert_eq!(check_with(source, &edited(&rounded, "fabs", ""), &tolerant).outcome, Different);
}

#[test]
fn new_names_and_orders_are_matched_only_on_request() {
    let swapped =
        edited(SCALE, "global const int *in, global int *out", "global int *out, global const int *in");
    assert_verdict(&check(SCALE, &swapped), Different, "--match-arguments");
    let renamed = edited(&swapped, "scale", "twice");
    assert_verdict(&check(SCALE, &renamed), Inconclusive, "--match scale=twice");
    let options = Options {
        matches: vec![("scale".into(), "twice".into())],
        matches_arguments: true,
        ..Options::default()
    };
    assert_verdict(&check_with(SCALE, &renamed, &options), Tested, "");
    let both = format!("{SCALE} kernel void other(global int *data) {{ data[0] = 1; }}");
    assert_verdict(&check(&both, SCALE), Different, "no kernel `other`");
}

#[test]
fn a_run_is_long_enough_for_the_longest_shift_register() {
    let source = "kernel void delay(global const int *in, global int *out, int n) {
        int line[1001] = {0};
        for (int i = 0; i < n; i++) {
            for (int at = 0; at < 1000; at++) line[at] = line[at + 1];
            line[1000] = in[i];
            out[i] = line[0];
        }
    }";
    let ring = "kernel void delay(global const int *in, global int *out, int n) {
        int ring[1000] = {0};
        for (int i = 0; i < n; i++) { out[i] = ring[i % 1000]; ring[i % 1000] = in[i]; }
    }";
    let verdict = check(source, ring);
    assert_verdict(&verdict, Tested, "");
    assert_eq!(verdict.flushed, ["line"]);
    // Wrong only from the second pass on.
    assert_verdict(&check(source, &edited(ring, "] = in[i]", "] += in[i]")), Different, "`out[2000]`");
}

#[test]
fn a_place_that_a_pointer_a_label_or_a_bound_brings_to_life_must_run() {
    let kernel = |body: &str| {
        format!(
            "kernel void k(global int *o, uint n) {{
                uint h = n * 2654435761u;
                int rare = (h ^ h >> 15) * 2246822519u == 3773100533u;
                o[9] = n;
                {body}
            }}"
        )
    };
    for (body, old, new) in [
        (
            "int i, *p = &i; for (i = 0; i < 4; i++) { if (i == 0) *p = rare * 9; if (i == 9) o[5] = 1; }",
            "= 1;",
            "= 2;",
        ),
        (
            "for (int i = 0; i < 4; i++) switch (rare) { case 0: if (i > 9) { case 1: o[5] = 1; } }",
            "= 1;",
            "= 2;",
        ),
        (
            "_Pragma(\"unroll\") for (int i = 0; i < 4; i++) { if (i == 4 && rare) o[1] = 7; }",
            "i < 4",
            "i < 5",
        ),
        ("for (int i = 0; i < 5; i++) { if (i == 4) { if (rare) o[1] = 7; } }", "i < 5", "i < 4"),
    ] {
        assert_verdict(
            &check_edit(&kernel(body), old, new),
            Outcome::Inconclusive,
            "no compared run reached",
        );
    }
}

/// A kernel that stores one expression over `x`.
fn storing(element: &str, value: &str) -> String {
    format!("kernel void k(global {element} *restrict x, global {element} *restrict y) {{ *y = {value}; }}")
}

#[test]
fn comparisons_meet_a_nan() {
    for (original, port) in [("x[0] > x[1]", "!(x[0] <= x[1])"), ("fmax(x[0], 2.0f)", "x[0] < 2 ? 2 : x[0]")]
    {
        assert_verdict(&check(&storing("float", original), &storing("float", port)), Different, "");
    }
}

#[test]
fn a_result_that_opencl_leaves_open_is_no_difference() {
    let verdict = |element, original, port| check(&storing(element, original), &storing(element, port));
    let clamp = "clamp(x[2], x[0], x[1])";
    assert_verdict(&verdict("int", clamp, "max(x[0], min(x[1], x[2]))"), Inconclusive, "an empty range");
    assert_verdict(&verdict("int", clamp, "max(x[0], x[2])"), Different, "");
    let fused = verdict("float", "mad(x[2], x[0], x[1])", "fma(x[2], x[0], x[1])");
    assert_verdict(&fused, Inconclusive, "may round either way");
    let zeros = verdict("float", "fmin(0 * x[0], 0 * x[1])", "fmin(0 * x[1], 0 * x[0])");
    assert_ne!(zeros.outcome, Different, "{zeros}");
}

#[test]
fn pointers_without_restrict_may_share_a_buffer() {
    let original = "kernel void k(global int *from, global int *to) { to[0] = 7; to[1] = from[0]; }";
    let port = edited(original, "to[0] = 7; to[1] = from[0];", "to[1] = from[0]; to[0] = 7;");
    assert_verdict(&check(original, &port), Different, "");
    let [original, port] = [original, &port].map(|text| text.replace("int *", "int *restrict "));
    assert_verdict(&check(&original, &port), Tested, "");
}

#[test]
fn a_counter_of_launches_that_became_a_byte_wraps() {
    let original = "#pragma OPENCL EXTENSION cl_intel_channels : enable
        channel int ask, ticket;
        __attribute__((max_global_work_dim(0))) __attribute__((autorun)) kernel void issue() {
            uint next = 0;
            while (1) write_channel_intel(ticket, read_channel_intel(ask) + next++);
        }
        kernel void draw(global int *out) { write_channel_intel(ask, 5); *out = read_channel_intel(ticket); }";
    assert_verdict(&check_edit(original, "uint next", "uchar next"), Different, "");
}

/// A general helper, of which its caller's constants choose only some cases.
const ALIGNED_COPY: &str = "void copy(global int *to, global const int *from, int start, int count) {
    int skew = start & 3, words = (start + count + 3) / 4 - start / 4;
    if (words == 1) { to[0] = 10; return; }
    for (int i = 0; i < count; i++) {
        if (skew == 0) to[start + i] = from[i];
        else to[start + i] = 20;
    }
}
kernel void k(global int *restrict to, global const int *restrict from, int n) {
    for (int tile = 0; tile < 5; tile++) { int start = tile * 8; copy(to, from, start, 8); }
}";

#[test]
fn code_that_constant_arguments_make_dead_is_exempt() {
    for old in ["= 10", "= 20"] {
        let port = edited(&edited(ALIGNED_COPY, old, "= 30"), "from[i]", "from[i] ^ 0");
        assert_verdict(&check(ALIGNED_COPY, &edited(&port, "tile * 8", "tile * 4 + tile * 4")), Tested, "");
    }
}

#[test]
fn code_that_a_rare_input_reaches_through_a_call_is_not_exempt() {
    const RARE: &str = "(from[0] * 40503u ^ from[1] * 9973u) + from[2] * 31337u == 0x12345677u";
    for change in [
        "if (RARE) start++;",
        "RARE && ++start;",
        "start += RARE ? 1 : 0;",
        "int *p = &start; if (RARE) *p = 1;",
        "for (int i = 0; i < 2; i++) { if (i == 1) copy(to, from, start, 8); if (RARE) { start = 1; continue; } start = 0; }",
        "for (int i = 0; i < 2; i++) if (RARE) { start = 1; break; }",
        "switch ((int)(RARE)) { case 1: start = 1; }",
        "int old = start; start = 1; if (RARE) goto on; start = old; on:;",
    ] {
        let original =
            edited(ALIGNED_COPY, "tile * 8;", &format!("tile * 8; {}", change.replace("RARE", RARE)));
        let outcome = check_edit(&original, "= 20", "= 30").outcome;
        assert!(matches!(outcome, Inconclusive | Different), "{change}: {outcome:?}");
    }
}

#[test]
fn a_copy_of_a_row_before_a_buffer_keeps_the_rows_inside_it() {
    let source = "#include <string.h>
    extern \"C\" void k(const int *in, int *out) {
        int rows[3 * 256];
        memcpy(rows, in - 256, sizeof rows);
        for (int i = 0; i < 256; i++) out[i] = rows[256 + i] + rows[512 + i];
    }";
    assert_verdict(&check_edit(source, "i < 256", "i != 256"), Tested, "before the start of a buffer");
    assert_verdict(&check_edit(source, "rows[256 + i]", "rows[257 + i]"), Different, "`out[");
}
