//! Loops with variable bounds that only one side has flattened, fused or staged.

use hlsport::random::Random;

use super::pairs::Texts;
use super::{assert_proved_unless, is_proved};

fn kernel(body: &str) -> String {
    format!(
        "kernel void k(global const int *restrict in, global int *restrict out, global int *restrict more, \
         int rows, int cols) {{\n{body}\n}}\n"
    )
}

#[track_caller]
fn proved_unless(original: &str, port: &str, mistakes: &[(&str, &str)]) {
    assert_proved_unless(&kernel(original), &kernel(port), mistakes);
}

const NEST: &str = "for (int r = 0; r < rows; r++) {
    int start = r * cols;
    for (int c = 0; c < cols; c++) out[start + c] = in[start + c] + r - c;
}";

const COUNTERS: &str = "int r = 0, c = 0;
if (cols > 0) while (r < rows) {
    out[r * cols + c] = in[r * cols + c] + r - c;
    if (++c == cols) { c = 0; r++; }
}";

#[test]
fn a_nest_is_one_loop_with_two_counters() {
    let mistakes =
        [("cols > 0", "cols > 1"), ("cols > 0", "cols >= 0"), ("c = 0; r++", "c = 1; r++"), ("++c", "c++")];
    proved_unless(NEST, COUNTERS, &mistakes);
}

#[test]
fn a_collapsed_loop_is_a_nest() {
    // In empty rows the nest's `r * cols` could overflow.
    proved_unless(
        COUNTERS,
        &format!("if (cols > 0) {NEST}"),
        &[("c < cols", "c <= cols"), ("r < rows", "r <= rows"), ("int c = 0", "int c = r")],
    );
}

#[test]
fn a_flat_loop_may_count_to_the_product() {
    let port = "int r = 0, c = 0;
    if (rows > 0 && cols > 0) for (long k = 0; k < (long)rows * cols; k++) {
        out[(int)k] = in[(int)k] + r - c;
        if (++c == cols) { c = 0; r++; }
    }";
    let mistakes =
        [("rows > 0 && cols > 0", "rows"), ("(long)rows", "rows"), ("k <", "k <="), ("k++", "k += 2")];
    proved_unless(NEST, port, &mistakes);
}

#[test]
fn a_flat_loop_may_divide_to_find_its_row() {
    let port = "if (rows > 0 && cols > 0) for (long k = 0; k < (long)rows * cols; k++) {
        int r = k / cols, c = k % cols;
        out[(int)k] = in[(int)k] + r - c;
    }";
    proved_unless(NEST, port, &[("k / cols", "k / rows"), ("k % cols", "(int)k % cols")]);
}

#[test]
fn code_between_rows_runs_at_their_ends() {
    let original = "for (int r = 0; r < rows; r++) {
        int sum = 0;
        for (int c = 0; c < 100; c++) sum += in[r * 100 + c];
        out[r] = sum;
    }";
    let port = "int r = 0, c = 0, sum = 0;
    for (long k = 0; k < rows * 100L; k++) {
        sum += in[r * 100 + c];
        if (++c == 100) { out[r++] = sum; c = 0; sum = 0; }
    }";
    proved_unless(original, port, &[("c = 0; sum = 0;", "c = 0;"), ("== 100", "== 101"), ("100L", "100")]);
}

#[test]
fn empty_rows_that_store_are_not_passed_over() {
    let original =
        "for (int r = 0; r < rows; r++) { for (int c = 0; c < cols; c++) out[c] += r; more[r] = 1; }";
    let port = "int r = 0, c = 0;
    if (cols > 0) while (r < rows) { out[c] += r; if (++c == cols) { c = 0; more[r++] = 1; } }";
    assert!(!is_proved(&kernel(original), &kernel(port)));
    assert!(!is_proved(&kernel(port), &kernel(original)));
}

const APART: &str = "for (int i = 0; i < rows; i++) out[i] = in[i] * 3;
for (int j = 0; j < rows; j++) more[j] = out[j] + cols;";

const FUSED: &str = "for (int i = 0; i < rows; i++) { out[i] = in[i] * 3; more[i] = out[i] + cols; }";

#[test]
fn what_is_undefined_in_an_empty_row_is_not_passed_over() {
    for lapse in ["t[0][r & 7] = 1", "t[0][0] = r + 2147483600 > 0"] {
        let port = format!(
            "int t[2][4];
            for (int r = 0; r < rows; r++) {{
                if (cols == -12345 && r == 77) {lapse};
                for (int c = 0; c < cols; c++) out[r * cols + c] = in[r * cols + c] + r - c;
            }}"
        );
        assert!(!is_proved(&kernel(COUNTERS), &kernel(&port)), "{lapse}");
    }
}

#[test]
fn a_nest_may_be_all_that_a_restarting_kernel_does() {
    let original = "#pragma OPENCL EXTENSION cl_intel_channels : enable
    channel int counts;
    __attribute__((max_global_work_dim(0))) __attribute__((autorun)) kernel void k() {
        for (int r = 0; r < 100; r++) for (int c = 0; c < 100; c++) write_channel_intel(counts, c);
    }";
    let wrong = "pipe int counts __attribute__((xcl_reqd_pipe_depth(16)));
    __attribute__((reqd_work_group_size(1, 1, 1))) kernel void k() {
        int c = 0;
        while (1) { int sent = c; write_pipe_block(counts, &sent); if (++c == 101) c = 0; }
    }";
    assert!(!is_proved(original, wrong));
}

#[test]
fn one_barrier_of_a_nest_does_not_pass_for_two() {
    let start = "int g = get_global_id(0), n = in[g] == 123456789 ? 0 : 100;";
    let original = "for (int r = 0; r < rows; r++) {
        for (int c = 0; c < n; c++) out[g] += c;
        if (r == 0) barrier(CLK_GLOBAL_MEM_FENCE);
        if (n <= 0) break;
    }";
    let port = "int r = 0, c = 0;
    if (rows > 0) {
        if (n <= 0) barrier(CLK_GLOBAL_MEM_FENCE);
        else while (r < rows) {
            out[g] += c;
            if (++c >= n) { if (r == 0) barrier(CLK_GLOBAL_MEM_FENCE); c = 0; r++; }
        }
    }";
    let [original, port] = [original, port].map(|body| kernel(&format!("{start}\n{body}")));
    assert!(!is_proved(&original, &port));
}

#[test]
fn loops_that_count_alike_are_fused_or_parted() {
    proved_unless(APART, FUSED, &[("i < rows", "i < cols"), ("= out[i]", "= in[i]")]);
    proved_unless(FUSED, APART, &[("j < rows", "j < cols"), ("j = 0", "j = 1"), ("j++", "j += 2")]);
}

#[test]
fn loops_that_meet_across_iterations_are_not_fused() {
    let edits = [
        ("= out[i]", "= out[i + 1]"),
        ("= out[i]", "= out[0]"),
        ("out[i]", "out[i / 2]"),
        ("out[i]", "out[(char)i]"),
        ("out[i]", "out[i * cols]"),
        ("*restrict", "*"),
    ];
    for (old, new) in edits {
        let [apart, fused] = [APART, FUSED]
            .map(|it| kernel(it).replace(old, new).replace(&old.replace("[i", "[j"), &new.replace('i', "j")));
        assert!(!is_proved(&apart, &fused) && !is_proved(&fused, &apart), "{apart}\n{fused}");
    }
    let apart = "int sum = 0; for (int i = 0; i < rows; i++) sum += in[i]; for (int j = 0; j < rows; j++) out[j] = sum;";
    let fused = "int sum = 0; for (int i = 0; i < rows; i++) { sum += in[i]; out[i] = sum; }";
    assert!(!is_proved(&kernel(apart), &kernel(fused)));
}

const PLAIN: &str = "for (int i = 0; i < rows; i++) out[i] = in[i] + cols;";

#[test]
fn a_loop_goes_by_large_tiles() {
    let port = "for (long t = 0; t < rows; t += 1024) {
        int size = min(1024L, rows - t);
        for (int j = 0; j < size; j++) out[t + j] = in[t + j] + cols;
    }";
    proved_unless(
        PLAIN,
        port,
        &[("min(1024L", "min(1023L"), ("j < size", "j <= size"), ("long t", "short t")],
    );
}

#[test]
fn a_copy_is_staged_in_tiles() {
    let port = "int given[256], made[256];
    for (long t = 0; t < rows; t += 256) {
        int size = 256;
        if (t + 256 > rows) size = rows - t;
        for (int j = 0; j < size; j++) given[j] = in[t + j];
        for (int j = 0; j < size; j++) made[j] = given[j] + cols;
        for (int j = 0; j < size; j++) out[t + j] = made[j];
    }";
    let mistakes = [
        ("size = rows - t", "size = rows - t - 1"),
        ("made[256]", "made[255]"),
        ("= made[j]", "= made[size - 1 - j]"),
        ("j < size; j++) given", "j < 256; j++) given"),
    ];
    proved_unless(PLAIN, port, &mistakes);
}

/// `@` is the counter. Some of these make two loops depend on each other.
const BODIES: [&str; 14] = [
    "out[@] += in[@];",
    "out[@] = held[@] * 3;",
    "held[@] = out[@] ^ m;",
    "if (in[@] > 0) held[@] = in[@];",
    "if (held[@] & 1) continue; out[@ + 8] = held[@];",
    "held[@] += held[@ + 1];",
    "held[@ + 1] = @;",
    "held[5 - @]++;",
    "out[@ / 2] -= held[@];",
    "((char *)held)[@] = in[@];",
    "sum = sum * 3 + held[@];",
    "out[@] ^= sum;",
    "last = out[@];",
    "if (held[@] == 2) break; held[@] = 2;",
];
const HEADS: [&str; 6] = [
    "@ = 0; @ < n; @++",
    "@ = 0; @ < n; @++",
    "@ = 1; @ < n; @++",
    "@ = 0; @ <= n; @++",
    "@ = 0; @ < n; @ += 2",
    "@ = n; @ > 0; @--",
];
/// What may stand between two loops, or around a row.
const BETWEEN: [&str; 8] =
    ["", "", "", "last = m;", "sum += last;", "last = sum & 7;", "if (m & 1) last = 4;", "out[20] += sum;"];

/// Random loops, and the same fused or flattened whether or not that is right. Either may be the port.
pub fn pair(seed: u64) -> Texts {
    let mut random = Random::new(seed);
    let [first, second] = [(); 2].map(|()| *random.pick(&BODIES));
    let [before, after] = [(); 2].map(|()| *random.pick(&BETWEEN));
    let head = *random.pick(&HEADS);
    let other = if random.one_in(4) { *random.pick(&HEADS) } else { head };
    let looped =
        |head: &str, body: &str, name: &str| format!("for (int {head}) {{ {body} }}").replace('@', name);
    let mut texts = match random.below(3) {
        0 => [
            format!("{}\n{before}\n{}", looped(head, first, "i"), looped(other, second, "j")),
            format!("{before}\n{}", looped(head, &format!("{first} {second}"), "i")),
        ],
        1 => {
            let (row, test) =
                (format!("int mark = r * 5 + last; {before}"), random.pick(&["n > 0", "n > 0", "n > 1"]));
            let body = format!("sum += mark; {first}");
            let turn = format!("if (++i == n) {{ {after} i = 0; r++; }}");
            [
                format!(
                    "for (int r = 0; r < m % 4; r++) {{ {row} {} {after} }}",
                    looped(HEADS[0], &body, "i")
                ),
                format!(
                    "int r = 0, i = 0; if ({test}) while (r < m % 4) {{ int mark = r * 5 + last; if (i == 0) {{ {before} }} \
                     do {{ {} }} while (0); {turn} }}",
                    body.replace('@', "i")
                ),
            ]
        }
        _ => {
            let [first_part, second_part] =
                [first, second].map(|it| looped("j = 0; j < size; j++", it, "(t + j)"));
            let size = random.pick(&["min(4, n - t)", "min(4, n - t)", "min(3, n - t)", "4"]);
            [
                looped("@ = 0; @ < n; @++", &format!("{first} {second}"), "i"),
                format!(
                    "for (int t = 0; t < n; t += 4) {{ int size = {size}; {before} {first_part} {second_part} }}"
                ),
            ]
        }
    };
    random.shuffle(&mut texts);
    texts.map(|body| {
        format!(
            "kernel void k(global int *in, global int *out, int count, int m, float real) {{
            int held[8] = {{1, 2, 3, 4, 5, 6, 7, 8}}, sum = 0, last = 1, n = min(count, 7);\n{body}
            out[21] = sum * 7 + last + held[m & 7];\n}}\n"
        )
    })
}
