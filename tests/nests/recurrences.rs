//! The rewrites that shorten a recurrence keep results, and reach the interval that they are for.

use hlsport::dialect::Target;
use hlsport::port::{Options, Port, port_design};

use crate::choices::Choices;
use crate::generated::{HEAD, hold};
use crate::{Size, read, with_all_rewrites};

fn sizes() -> [Size; 6] {
    [(0, 0), (1, 1), (2, 0), (-3, 2), (37, 5), (129, 2)].map(|(n, m)| Size {
        n,
        m,
        global: [1; 2],
        local: [1; 2],
    })
}

fn assert_made(generate: fn(Choices) -> String, rule: &str) {
    let counts = hold(generate, &sizes());
    assert!(counts.get(rule) >= Some(&10), "{rule}: {counts:?}");
}

fn has_rewrite(source: &str, rule: &str) -> bool {
    with_all_rewrites(&read(source), 1 << 20).rewrites.iter().any(|it| it.1 == rule)
}

fn checked(source: &str) -> Port {
    let port = port_design(&read(source), &Options::new(Target::VitisCpp)).unwrap();
    assert!(
        port.verdict.as_ref().unwrap().outcome < hlsport::check::Outcome::Inconclusive,
        "{:#?}",
        port.verdict
    );
    port
}

/// The port's cycles for each of the 2^20 iterations at nominal sizes.
fn interval(source: &str) -> u64 {
    (checked(source).estimate.unwrap().port_cycles as f64 / f64::from(1 << 20)).round() as u64
}

/// Few bins, so that neighbouring iterations often meet.
fn histogram(mut choices: Choices) -> String {
    let ty = *choices.pick(&["int", "uint", "uchar", "long"]);
    let index =
        *choices.pick(&["in[i] & 3", "in[i] % 3 + 40", "BIN(i)", "(in[i] + row) & 1", "(uchar)in[i] % 5"]);
    let mut updates = vec![
        format!("bins[{index}]++;"),
        format!("bins[{index}] += in[i + 1];"),
        format!("bins[{index}] = (bins[{index}] * 3 + i) % 1001;"),
        format!("out[64 + i] = --bins[{index}];"),
        format!("int place = bins[{index}]++;\nout[64 + i] += place;"),
        "CELL(i) ^= i;".to_owned(),
        format!("if (bins[i & 3] & 1) bins[{index}] = bins[2] + i; else out[64 + i] = 1;"),
        format!("if (bins[1] > i % 7) bins[{index}] = i & 15;\nout[64 + i] = bins[in[i + 1] & 3];"),
        format!("bins[bins[{index}] & 3] = i & 127;"),
        format!("bins[{index}]++;\nout[64 + i] = bins[1];"),
        format!("bins[{index}] = bins[i & 3] + 1;"),
    ];
    if ty.ends_with("int") {
        updates.extend([
            format!("atomic_inc(&bins[{index}]);"),
            format!("atomic_max(bins + ({index}), in[i] - 500);"),
            format!("if (atomic_add(&bins[{index}], i) & 1) out[64 + i] = 1;"),
        ]);
    }
    let update = choices.pick(&updates).clone();
    let step = match choices.below(5) {
        0 => format!("if (in[i] % 3) {{\n{update}\n}}"),
        1 => format!("if (i == m) continue;\n{update}"),
        2 => format!("{update}\nif (in[i] > 990) break;"),
        3 => format!("{update}\nif (in[i] > 995) return;"),
        _ => update,
    };
    let hint = *choices.pick(&["", "", "#pragma unroll 2\n"]);
    let between = *choices.pick(&["", "", "out[300 + row] = bins[0];", "bins[2] += row;"]);
    format!(
        "#define BIN(at) (in[at] & 2)\n#define CELL(at) bins[in[at] & 1]\n{HEAD} {{
        local {ty} bins[64];
        for (int i = 0; i < 64; i++) bins[i] = i;
        for (int row = 0; row <= m; row++) {{\n{hint}for (int i = row; i < n; i++) {{\n{step}\n}}\n{between}\n}}
        for (int i = 0; i < 64; i++) out[i] = bins[i];\n}}"
    )
}

#[test]
fn forwarded_updates_keep_their_results() {
    assert_made(histogram, "forward-updates");
}

#[test]
fn a_histogram_takes_a_cycle_for_each_element() {
    let source = "kernel void k(global const uchar *restrict in, global uint *restrict out, int n) {
        uint bins[256];
        for (int i = 0; i < 256; i++) bins[i] = 0;
        for (int i = 0; i < n; i++) bins[in[i]]++;
        for (int i = 0; i < 256; i++) out[i] = bins[i];
    }";
    assert_eq!(interval(source), 1);
}

#[test]
fn a_store_that_a_read_decides_waits_less() {
    let source = "kernel void k(global const uchar *restrict in, global uint *restrict out, int n) {
        uint best[256];
        for (int i = 0; i < 256; i++) best[i] = 0;
        for (int i = 0; i < n; i++) {
            uchar bin = in[i];
            if (best[bin] < (i ^ 77)) best[bin] = i ^ 77;
        }
        for (int i = 0; i < 256; i++) out[i] = best[i];
    }";
    assert_eq!(interval(source), 1);
}

fn counter(mut choices: Choices) -> String {
    let cell = *choices.pick(&["in", "&in[5]", "in + SLOT"]);
    let mut statement = || match choices.below(7) {
        0 => format!("if (i % 3 == row) out[atomic_inc({cell}) & 1023] += i;"),
        1 => format!("atomic_add({cell}, i & 7);"),
        2 => format!("{{ int was = atomic_sub({cell}, 2); out[1024 + i] = was; }}"),
        3 => format!("if (atomic_max({cell}, i * 9) > 600) out[2048 + i] = row;"),
        4 => format!("out[1500 + i] = i & 1 ? atomic_xor({cell}, i) : 0;"),
        5 => format!("if (i > 20) atomic_xchg({cell}, (uchar)(i * 31));"),
        _ => format!("atomic_min({cell}, 900 - i);"),
    };
    let body = statement() + "\n" + &statement();
    let between = *choices.pick(&["", "", "out[3000 + row] = in[5];"]);
    format!(
        "#define SLOT 2\nkernel void k(global int *restrict in, global float *restrict out, int n, int m) {{
        for (int row = 0; row < m; row++) {{\nfor (int i = 0; i < n; i++) {{\n{body}\n}}\n{between}\n}}
        out[4000] = in[0] + in[2] * 2 + in[5] * 3;\n}}"
    )
}

#[test]
fn counters_in_variables_keep_their_results() {
    assert_made(counter, "atomic-counters");
}

#[test]
fn a_counter_that_others_may_need_stays_in_memory() {
    let kernel = |name: &str, flag: &str, body: &str| {
        format!("kernel void {name}({flag} global int *count, global int *out, int n) {{ {body} }}\n")
    };
    let counting = "for (int i = 0; i < n; i++) out[i] = atomic_inc(count);";
    assert!(has_rewrite(&kernel("k", "", counting), "atomic-counters"));
    for source in [
        kernel("k", "volatile", counting) + &kernel("other", "volatile", "while (*count < n) out[0]++;"),
        kernel("k", "", counting) + &kernel("other", "", "atomic_dec(count);"),
        kernel("k", "", "while (atomic_add(count, 0) < n) out[0]++;"),
        kernel(
            "k",
            "",
            "for (int i = 0; i < n; i++) { atomic_inc(count); mem_fence(CLK_GLOBAL_MEM_FENCE); }",
        ),
        "channel int done;\n".to_owned()
            + &kernel("k", "", "for (int i = 0; i < n; i++) write_channel_intel(done, atomic_inc(count));")
            + &kernel("other", "", "for (int i = 0; i < n; i++) out[i] = read_channel_intel(done);"),
    ] {
        assert!(!has_rewrite(&source, "atomic-counters"), "{source}");
    }
}

fn count(mut choices: Choices) -> String {
    let ty = *choices.pick(&["int", "uchar", "ulong"]);
    let test =
        *choices.pick(&["in[at] > 500", "in[at] & 6", "at > m && in[at] % 2", "!(in[at] * 0.5f < 99)"]);
    let change = *choices.pick(&["count++;", "{ --count; }", "{ count++; out[at + 1] = count; }"]);
    let body = match choices.one_in(2) {
        true => format!("#pragma unroll 3\nfor (int at = 0; at < n; at++) if ({test}) {change}"),
        false => format!(
            "for (int i = 0; i < n; i++)\n#pragma unroll\nfor (int at = 2 * i; at < 2 * i + 2; at++) if ({test}) {change}"
        ),
    };
    format!("{HEAD} {{\n{ty} count = 7;\n{body}\nout[0] = count & 0xffff;\n}}")
}

#[test]
fn added_conditions_keep_their_results() {
    assert_made(count, "add-conditions");
}

#[test]
fn a_lone_sum_asks_for_the_short_adder_only_if_nothing_else_recurs() {
    let with = |body: &str| {
        format!(
            "{HEAD} {{ float sum = 0, gain = 1; for (int i = 0; i < n; i++) {{ {body} }} out[0] = sum + gain; }}"
        )
    };
    assert_eq!(interval(&with("sum += in[i];")), 3);
    for body in ["sum += in[i]; gain *= 0.5f;", "if (in[i]) sum += i;", "sum += in[i]; sum += i;"] {
        assert!(!has_rewrite(&with(body), "short-adder"), "{body}");
    }
}

#[test]
fn a_sum_in_an_element_asks_for_the_short_adder_too() {
    let with = |body: &str| format!("{HEAD} {{ for (int i = 0; i < n; i++) {{ {body} }} }}");
    let port = |body: &str| String::from_utf8(with_all_rewrites(&read(&with(body)), 1 << 20).source).unwrap();
    assert!(port("out[in[0] & 7] += in[i];").contains("II=3"));
    assert!(!port("out[in[0] & 7] *= in[i];").contains("II=3"));
}

#[test]
fn only_logic_that_nearly_fits_a_cycle_asks_for_the_full_rate() {
    let with = |steps: usize| {
        let step = "left = max(left - m, in[i]) ^ i;".repeat(steps);
        format!("{HEAD} {{ int left = 0; for (int i = 0; i < n; i++) {{ {step} out[i] = left; }} }}")
    };
    assert_eq!([0, 1, 4].map(|steps| has_rewrite(&with(steps), "full-rate")), [false, true, false]);
    assert_eq!(interval(&with(1)), 1);
}

/// Each iteration searches a row of its own, in the kernel or in a helper.
fn search(mut choices: Choices) -> String {
    let inner = *choices.pick(&[
        "for (int j = 0; j < m + 3; j++) if (in[i + j] < 300) { found = j; break; }",
        "int j = 0; while (j < 40 && in[i + j] > 200) j++; found = j;",
        "for (int j = 0; j <= m; j++) { found += in[j + i]; if (found > 1500) break; }",
    ]);
    let work = format!("int found = -1;\n{inner}");
    match choices.one_in(2) {
        true => format!("{HEAD} {{ for (int i = 0; i < n; i++) {{ {work}\nout[i] = found; }} }}"),
        false => format!(
            "int find(global const int *in, int i, int m) {{ {work}\nreturn found; }}
            {HEAD} {{ for (int row = 0; row < n; row++) out[row] = 1 + find(in, row, m); }}"
        ),
    }
}

#[test]
fn searches_take_turns() {
    let counts = hold(search, &sizes());
    assert!(counts["interleave"] >= 30 && counts["inline-loops"] >= 10, "{counts:?}");
}

/// Rows of a window, of steps or of lanes, with code before and after them.
fn rows(mut choices: Choices) -> String {
    let inner = *choices.pick(&[
        "for (int j = 0; j < m; j++) for (int k = 1; k <= TAPS; k++) sum = (sum * 3 + in[i + j * 7 + k]) & 4095;",
        "for (int j = 1; j < 40; j++) { for (uint k = 0; k < m; k++) { sum ^= in[j + k] + i; } }",
        "for (int j = 0; j < m * 9; j += TAPS) sum = (sum * 3 + in[i + j]) & 4095;",
        "for (int j = m; j <= 200; j += 5) sum += in[i + j];",
        "for (int j = 0; j < m; j++) for (int k = 0; k < j; k++) sum += in[i + k];",
        "\n#pragma unroll 4\nfor (int j = 0; j < m * 3; j++) sum += in[i * 4 + j];",
    ]);
    let before = *choices.pick(&["int sum = in[i];", "int sum; sum = total + i;"]);
    let after = *choices.pick(&["out[i] = sum;", "total = (total + sum) & 255; out[i] = total;"]);
    format!(
        "#define TAPS 35\n{HEAD} {{ int total = 0; for (int i = 0; i < n; i++) {{ {before}\n{inner}\n{after} }} }}"
    )
}

#[test]
fn flattened_windows_and_steps_keep_their_results() {
    assert_made(rows, "flatten");
}

#[test]
fn rows_of_lanes_share_one_pipeline() {
    let source = format!(
        "{HEAD} {{ for (int i = 0; i < n; i++) {{
            int sum = i;
            #pragma unroll 4
            for (int j = 0; j < m; j++) sum += (int)(in[i * m + j] / (j + 1.5f));
            out[i] = sum;
        }} }}"
    );
    let port = checked(&source);
    assert!(port.findings.iter().any(|it| it.rule == "flatten"), "{:#?}", port.findings);
    let package =
        hlsport::cpp::port(&read(&source), &hlsport::rules::Options::new(Target::VitisCpp)).unwrap();
    assert!(crate::assert_agreement(
        &source,
        &package,
        &[(0, 3), (3, 0), (5, 16), (7, 37)].map(|(n, m)| Size { n, m, ..sizes()[0] })
    ));
}

/// A search among numbers of both signs, with both zeros, infinities and NaNs.
fn extreme(mut choices: Choices) -> String {
    let op = *choices.pick(&["<", "<=", ">", ">="]);
    let test = if choices.one_in(2) { format!("x {op} best") } else { format!("best {op} x") };
    let update = match choices.below(2) {
        0 => format!("if ({test}) {{ best = x; at = i; }}"),
        _ => format!("best = {test} ? x : best;"),
    };
    let restart = *choices.pick(&["", "if (i % 3 == m) best = values[in[i + 1] % 12];"]);
    format!(
        "constant float values[] = {{0.0f, -0.0f, 1, -1, 1.5f, -1.5f, 1e-42f, -1e-42f, INFINITY, -INFINITY, NAN, -NAN}};
{HEAD} {{\nfloat best = values[m];\nint at = -1;\nfor (int i = 0; i < n; i++) {{
float x = values[in[i] % 12];\n{update}\nout[2 * i] = at;\nout[2 * i + 1] = isnan(best) ? 7 : as_int(best) >> 8;\n{restart}\n}}\n}}\n"
    )
}

#[test]
fn comparisons_of_bits_keep_their_results() {
    assert_made(extreme, "compare-bits");
}

#[test]
fn a_search_for_the_largest_float_takes_a_cycle_for_each() {
    let source = "kernel void k(global const float *restrict in, global int *restrict out, int n) {
        float best = 0;
        int at = 0;
        for (int i = 0; i < n; i++) if (in[i] > best) { best = in[i]; at = i; }
        *out = at;
    }";
    assert_eq!(interval(source), 1);
}

/// Lanes look for the largest or the least value, in each of the usual spellings.
fn lanes_with_extreme(mut choices: Choices) -> String {
    let ty = *choices.pick(&["int", "uint", "uchar", "short", "long", "float"]);
    let update = match ty {
        "float" => {
            *choices.pick(&["best = fmax(best, x);", "best = fmin(x, best);", "if (x > best) best = x;"])
        }
        _ => *choices.pick(&[
            "best = max(best, x);",
            "best = min(x, best);",
            "if (x > best) best = x;",
            "if (best >= x) { best = x; }",
            "best = best < x ? best : x;",
            "best = GREATER(best, x);",
            "if (x & 1) best = max(best, x);",
            "if (x > best) best = x + 1;",
            "best = max(best, x);\nout[200 + lane] = best;",
        ]),
    };
    let value = if ty == "float" {
        "in[i + lane] % 5 ? in[i + lane] % 3 * -0.0f : NAN"
    } else {
        "in[i + lane] - 500"
    };
    let exit = *choices.pick(&["", "", "if (i + lane >= n) break;\n"]);
    format!(
        "#define GREATER(a, b) ((a) > (b) ? (a) : (b))\n{HEAD} {{\n{ty} best = m;\nfor (int i = 0; i < n; i += 4) {{
#pragma unroll\nfor (int lane = 0; lane < 4; lane++) {{\n{exit}const {ty} x = {value};\n{update}\n}}\nout[i] = best;\n}}\nout[199] = 1;\n}}\n"
    )
}

#[test]
fn extremes_of_lanes_keep_their_results() {
    assert_made(lanes_with_extreme, "lane-extremes");
}

#[test]
fn lanes_find_an_extreme_in_one_cycle() {
    for (ty, update) in [("int", "if (in[i] > best) best = in[i];"), ("float", "best = fmin(best, in[i]);")] {
        let source = format!(
            "kernel void k(global const {ty} *restrict in, global {ty} *restrict out, int n) {{
                {ty} best = 0;
                #pragma unroll 8
                for (int i = 0; i < n; i++) {update}
                *out = best;
            }}"
        );
        assert_eq!(interval(&source), 1, "{source}");
    }
}

#[test]
fn a_counter_may_be_declared_volatile_for_its_atomic_functions() {
    let source = "kernel void k(global const int *restrict in, volatile global int *restrict count, int n) {
        for (int i = 0; i < n; i++) if (in[i] & 1) atomic_inc(count);
    }";
    assert_eq!(interval(source), 1);
    assert!(!has_rewrite(&source.replace("in[i] & 1", "in[i] & count[1]"), "atomic-counters"));
}

#[test]
fn no_case_jumps_past_a_forwarded_value() {
    let source = |update: &str| {
        format!(
            "{HEAD} {{ int bins[128] = {{0}};
            for (int i = 0; i < n; i++) switch (in[i] & 1) {{ case 0: out[9] = i; {update} break; case 1: out[8] = i; }}
            out[0] = bins[1]; }}"
        )
    };
    assert!(!has_rewrite(&source("bins[in[i + 1] & 127]++;"), "forward-updates"));
    assert!(has_rewrite(&source("{ bins[in[i + 1] & 127]++; }"), "forward-updates"));
}
