//! What the work-items of a group share: the loops that they stride through, the neighbours that they read, and
//! the values that they all load alike.

use hlsport::check::Outcome;
use hlsport::dialect::Target;
use hlsport::port::{self, port_design};
use hlsport::rules::Options;

use crate::choices::Choices;
use crate::generated::hold;
use crate::{Size, assert_agreement, read, with_all_rewrites};

const HEAD: &str = "kernel void k(global const int *restrict in, global float *restrict out, int n, int m)";
const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";
const IDS: &str = "int x = get_local_id(0), y = get_local_id(1), own = y * get_local_size(0) + x;
int group = get_group_id(1) * get_num_groups(0) + get_group_id(0), size = get_local_size(0) * get_local_size(1);";

fn sizes() -> [Size; 5] {
    [(0, 0, 1), (-2, 1, 2), (1, 3, 1), (37, 5, 3), (61, 2, 5)].map(|(n, m, groups)| Size {
        n,
        m,
        global: [6 * groups, 2],
        local: [6, 2],
    })
}

fn attributes(choices: &mut Choices) -> &'static str {
    choices.pick::<&str>(&[
        "",
        "__attribute__((reqd_work_group_size(6, 2, 1)))\n",
        "__attribute__((reqd_work_group_size(6, 2, 1), num_simd_work_items(2)))\n",
    ])
}

/// A group fills a tile. Some of the loops only look shared out, and must stay as they are.
fn filled_tile(mut choices: Choices) -> String {
    let mut stride = || {
        let ty = *choices.pick(&["int", "int", "uint", "size_t"]);
        let start = *choices.pick(&["own", "own", "own + 3", "size + own", "own - 1", "x * 2 + y"]);
        let end = *choices.pick(&["i < 70", "i < max(n, 0)", "i <= m + 20", "i < 40 + (x & 1)"]);
        let step = *choices.pick(&["i += size", "i = i + size", "i += size", "i += 2 * size"]);
        let work = *choices.pick(&[
            "tile[i + 1] += in[group + i + 1];",
            "{ if (i % 3 == 1) continue; int twice = 2 * in[i + 1]; tile[i + 1] ^= twice; }",
            "atomic_add(&tile[in[i + 1] & 7], group + 1);",
            "tile[i + 1] += x;",
            "{ if (in[i + 1] < 200) break; tile[i + 1]++; }",
            "kept += in[i + 1];",
        ]);
        let [before, after] =
            [0; 2].map(|_| *choices.pick(&["", "", "out[2048 + group * 12 + own] += 1;\n", "kept ^= 5;\n"]));
        format!("{before}for ({ty} i = {start}; {end}; {step}) {work}\n{after}{BARRIER}")
    };
    let loops = [stride(), stride()].join("\n");
    format!(
        "{}{HEAD} {{\nlocal int tile[96];\n{IDS}\nint kept = 1;
for (int part = 0; part < 8; part++) tile[part * 12 + own] = 0;\n{BARRIER}\n{loops}
for (int part = 0; part < 8; part++) out[group * 96 + part * 12 + own] = tile[95 - part * 12 - own] + kept;\n}}\n",
        attributes(&mut choices)
    )
}

#[test]
fn joined_strides_keep_their_results() {
    let counts = hold(filled_tile, &sizes());
    assert!(counts.get("join-strides") >= Some(&5), "{counts:?}");
}

#[test]
fn a_loop_over_the_whole_range_is_joined_unless_the_range_is_empty() {
    let source = format!(
        "{HEAD} {{ for (int i = get_global_id(0); i < n; i += get_global_size(0)) out[i] = in[i] + m; }}"
    );
    let port = with_all_rewrites(&read(&source), Options::ON_CHIP_BUDGET);
    assert!(port.rewrites.iter().any(|it| it.1 == "join-strides"));
    assert!(String::from_utf8_lossy(&port.source).contains("if (global_size_0 > 0)"));
    let sizes =
        [(0, 4), (3, 8), (37, 5)].map(|(n, items)| Size { n, m: 1, global: [items, 1], local: [1; 2] });
    assert!(assert_agreement(&source, &port, &sizes));
}

/// Each work-item reads neighbours whose indexes are kept inside the tile in one of the usual ways.
fn clamped_neighbours(mut choices: Choices) -> String {
    let setup = *choices.pick(&[
        "int west = x - 1; west = west < low ? low : west;",
        "int west = x - 1; if (west < low) west = low;",
        "const int west = max(x - 1, low);",
        "uint west = x == 0 ? 5 : x - 1;",
        "int west = clamp(x + m - 2, low, 4);",
        "int west = low; for (int pass = 0; pass < 3; pass++) if (in[own + pass] & 1) west = (x + pass) % 6;",
        "int near = x, west = max(near - 1, 0); near = 5 - x;",
        "int west = min(x + 1, 5); west += west < 2;",
        "int west = x > 1 ? x : low; { int low = 3; if (x > 3) west = low; }",
    ]);
    let read = *choices.pick(&[
        "tile[y][west]",
        "tile[min(y + 1, 1)][west] - tile[y][x < 5 ? x + 1 : low]",
        "flat[y * 6 + west]",
        "flat[11 - west] + AT(west)",
    ]);
    format!(
        "#define AT(column) tile[0][column]\n{}{HEAD} {{\nlocal int tile[2][6], flat[12];\n{IDS}\nint low = m & 1;
tile[y][x] = in[group * 12 + own]; flat[own] = in[own + 5];\n{setup}\n{BARRIER}\nout[group * 12 + own] = {read};\n}}\n",
        attributes(&mut choices)
    )
}

#[test]
fn clamped_reads_keep_their_results() {
    let counts = hold(clamped_neighbours, &sizes());
    assert!(counts.get("clamped-indexes") >= Some(&15), "{counts:?}");
}

/// The loops around the barriers run as often as a buffer says, and a position starts afresh in each stretch.
fn loaded_counts(mut choices: Choices) -> String {
    let count =
        *choices.pick(&["in[group] % 4", "rounds", "(int)out[4000 + group] + 2", "in[group + m] & 3"]);
    let early = *choices.pick(&["", "", "if (group == 1) return;\n"]);
    let restore = *choices.pick(&["at = own;", "at = own;", "at = x;", "at -= n;", "if (m > 2) at = own;"]);
    format!(
        "{}{HEAD} {{\nlocal int tile[12];\n{IDS}\nint at = own, sum = 0;\n{early}int rounds = in[group + 1] % 3;
for (int round = 0; round < {count}; round++) {{\ntile[own] = sum + round;\n{BARRIER}
while (at < n) {{\nsum = (sum + tile[(at + 1200) % 12]) & 4095;\nat = at + 12;\n}}\n{restore}\n{BARRIER}\n}}
out[group * 12 + own] = sum + at;\n}}\n",
        attributes(&mut choices)
    )
}

#[test]
fn counts_that_a_group_loads_keep_their_results() {
    assert!(hold(loaded_counts, &sizes()).get("interleave") >= Some(&10));
}

#[test]
fn a_count_from_a_buffer_that_nothing_writes_needs_no_mask() {
    let has_masks = |buffer: &str| {
        let source = format!(
            "{HEAD} {{ local int tile[12]; {IDS} int at = own;
            for (int round = 0; round < {buffer}[group]; round++) {{
                for (; at < 12; at += size) tile[at] = round;
                at = own;
                {BARRIER} out[64 + own] += tile[11 - at]; {BARRIER}
            }} }}"
        );
        let port = with_all_rewrites(&read(&source), Options::ON_CHIP_BUDGET);
        ["waits_at", "at[item]"].map(|it| String::from_utf8_lossy(&port.source).contains(it))
    };
    assert_eq!(has_masks("in"), [false; 2]);
    assert!(has_masks("out")[0]);
}

/// Each row has a sum over as many terms as its number says.
fn triangle(mut choices: Choices) -> String {
    let rows = *choices.pick(&[
        "for (int row = 0; row < n; row++)",
        "for (int row = 2; row <= n; row = row + 1)",
        "for (int row = 0; row < 40; row += 1)",
    ]);
    let terms = *choices.pick(&[
        "int j = 0; j < row; j++",
        "int j = m; j <= row; j++",
        "int j = 1; j < row - m; j += 3",
        "uint j = 0; j < row + 2; j++",
        "int j = 0; j < 2 * row; j++",
        "int j = row; j < n; j++",
    ]);
    let exit = *choices.pick(&["", "", "if (in[j] < 30) break;\n"]);
    format!(
        "{HEAD} {{\n{rows} {{\nfloat sum = 1;\nfor ({terms}) {{\n{exit}sum = sum * 0.75f + in[row + j];\n}}\nout[row] = sum;\n}}\n}}\n"
    )
}

#[test]
fn triangular_nests_keep_their_results() {
    let sizes = sizes().map(|it| Size { global: [1; 2], local: [1; 2], ..it });
    assert!(hold(triangle, &sizes).get("interleave") >= Some(&30));
}

/// The check must be conclusive, and the port as fast as its original with no guessed count of its own.
fn assert_keeps_speed(source: &str, rule: &str) {
    let port = port_design(&read(source), &port::Options::new(Target::VitisCpp)).unwrap();
    assert!(port.findings.iter().any(|it| it.rule == rule), "{:#?}", port.findings);
    assert!(port.verdict.unwrap().outcome < Outcome::Inconclusive);
    let estimate = port.estimate.unwrap();
    assert!(estimate.ratio() <= 1.25 && estimate.doubts.is_empty(), "{estimate:?}");
}

#[test]
fn lanes_with_clamped_neighbours_keep_their_speed() {
    let source = "__attribute__((reqd_work_group_size(256, 1, 1), num_simd_work_items(16)))
    kernel void k(global const int *restrict in, global int *restrict out, uchar last) {
        local int row[256];
        int x = get_local_id(0), east = x + 1;
        if (east > last) east = last;
        row[x] = in[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = row[max(x - 1, last / 8)] ^ row[east];
    }";
    assert_keeps_speed(source, "clamped-indexes");
    // A choice between two `uchar`s is an `int`, which would not saturate.
    let narrow = source.replace("int *", "uchar *").replace("local int", "local uchar");
    assert_keeps_speed(
        &narrow.replace(
            "= row[max(x - 1, last / 8)] ^ row[east]",
            "= add_sat(row[max(x - 1, last / 8)], row[east])",
        ),
        "clamped-indexes",
    );
}

#[test]
fn a_task_that_fills_and_empties_a_block_gets_lanes() {
    let source = "kernel void k(global const int *restrict in, global int *restrict out, int blocks) {
        for (int block = 0; block < blocks; block++) {
            int held[512];
            for (int i = 0; i < 512; i++) held[i] = in[block * 512 + i];
            for (int i = 0; i < 512; i++) out[block * 512 + i] = held[511 - i];
        }
    }";
    assert_keeps_speed(source, "more-lanes");
}

#[test]
fn iterations_that_each_store_a_row_take_turns() {
    let interleaves = |pitch: u32| {
        let source = format!(
            "{HEAD} {{ for (int row = 0; row < n; row++) {{
                float sum = 0;
                for (int j = 0; j < 40; j++) {{ sum = sum * 0.5f + in[row + j]; out[row * {pitch} + j] = sum; }}
            }} }}"
        );
        let port = with_all_rewrites(&read(&source), Options::ON_CHIP_BUDGET);
        assert!(assert_agreement(&source, &port, &[Size { n: 37, m: 0, global: [1; 2], local: [1; 2] }]));
        port.rewrites.iter().any(|it| it.1 == "interleave")
    };
    assert!(interleaves(40) && !interleaves(39));
}

#[test]
fn a_triangular_sum_needs_no_flags() {
    let source = format!(
        "{HEAD} {{ for (int row = 0; row < n; row++) {{
            float sum = 0;
            for (int j = 0; j <= row; j++) sum += in[j * n + row];
            out[row] = sum;
        }} }}"
    );
    assert_keeps_speed(&source, "interleave");
}
