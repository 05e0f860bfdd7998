//! Kernels with barriers: their lanes, their work-groups side by side, and what is claimed of their work-items.

use std::cell::RefCell;
use std::collections::BTreeMap;

use hlsport::check::Outcome;
use hlsport::dialect::Target;
use hlsport::port::{self, Port, port_design};
use hlsport::rules::Options;
use hlsport::rules::engine::Widths;
use proptest::test_runner::TestRunner;

use crate::choices::{Choices, programs, seeded};
use crate::{Size, assert_agreement, read, rewritten, with_all_rewrites};

const HEAD: &str = "kernel void k(global const int *restrict in, global float *restrict out, int n, int m)";
const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);";

/// Writes the stretches of a kernel, none of which races. `own` is the work-item's place in `tile`.
struct Stretches {
    choices: Choices,
    names: usize,
}

impl Stretches {
    fn value(&mut self) -> &'static str {
        self.choices.pick::<&str>(&[
            "own",
            "group",
            "step",
            "(a & 255)",
            "kept[own & 1]",
            "in[(group * 16 + own + step) & 1023]",
            "tile[(own * 5 + step) % size]",
            "tile[a % size]",
            "shared",
        ])
    }

    fn some(&mut self, depth: u64, may_jump: bool) -> String {
        let count = self.choices.between(1, 3);
        Vec::from_iter((0..count).map(|_| self.one(depth, may_jump))).join("\n")
    }

    fn one(&mut self, depth: u64, may_jump: bool) -> String {
        self.names += 1;
        let (name, value) = (format!("v{}", self.names), self.value());
        match self.choices.below(if depth == 0 { 9 } else { 13 }) {
            0 => format!("a = (a * 3 + {value}) & 65535; // a mix"),
            1 => format!("f = f * 0.5f + {value};\nkept[a & 1]++;"),
            2 => format!("int {name} = {value};\n{BARRIER}\ntile[own] = ({name} + a) & 1023;\n{BARRIER}"),
            3 => format!("{BARRIER}\nif (own < size / 2) tile[own] ^= tile[own + size / 2];\n{BARRIER}"),
            4 => format!("{BARRIER}\nif (own == 0) shared = a & 63;\n{BARRIER}"),
            5 => format!("step = (step * 2 + {}) & 15;", self.choices.pick(&["1", "m", "group", "own"])),
            6 => {
                let end = *self.choices.pick(&["3", "m", "own % 3"]);
                format!("for (int {name} = 0; {name} < {end}; {name}++) f += {value} + {name};")
            }
            7 if may_jump => {
                let test = *self.choices.pick(&["step == 3", "m > 2", "group % 3 == 1"]);
                let test = if test.contains("step") { "n % 2" } else { test };
                format!("if ({test}) {};", self.choices.pick(&["break", "continue"]))
            }
            7 => format!(
                "int {name} = place;\nint gap{name} = size + m;\nwhile ({name} < n * 9) {{\nf += in[{name}];\n{name} += gap{name};\n}}"
            ),
            8 => format!("out[2048 + place] += {value};"),
            9 => {
                let test = *self.choices.pick(&["m > 2", "group % 2"]);
                format!("if ({test}) {{\n{BARRIER}\n{}\n}}", self.some(depth - 1, may_jump))
            }
            _ => {
                let head = *self.choices.pick(&[
                    "for (int I = 0; I < m; I++)",
                    "#pragma unroll\nfor (int I = 4; I > 0; I >>= 1)",
                    "I_rounds: for (int I = 1; I < n; I *= 3)",
                    "for (int I = 0; I < group % 3; I++)",
                    "int I = m;\nfor (; I > 0; I /= 2)",
                ]);
                format!("{} {{\n{BARRIER}\n{}\n}}", head.replace('I', &name), self.some(depth - 1, true))
            }
        }
    }
}

fn with_barriers(mut choices: Choices) -> String {
    let attributes = *choices.pick(&[
        "",
        "__attribute__((reqd_work_group_size(6, 2, 1)))\n",
        "__attribute__((reqd_work_group_size(6, 2, 1), num_simd_work_items(2)))\n",
    ]);
    let work = Stretches { choices, names: 0 }.some(2, false);
    format!(
        "int index_of(int row, int width, int column) {{ return row * width + column; }}
{attributes}{HEAD} {{
local int tile[12], shared;
const int size = get_local_size(0) * get_local_size(1), own = get_local_id(1) * get_local_size(0) + get_local_id(0);
int group = get_group_id(1) * get_num_groups(0) + get_group_id(0), place = index_of(group, size, own);
int a = own, step = 1, kept[2] = {{0, 3}};
float f = 0;
tile[own] = in[place];
if (own == 0) shared = group;
{BARRIER}
{work}
{BARRIER}
if (place >= m) out[place] = f + a + step + kept[1] + tile[size - 1 - own];
}}
"
    )
}

#[test]
fn widened_kernels_keep_their_results() {
    let size = |n, m, width: u64, height: u64| Size { n, m, global: [6 * width, 2 * height], local: [6, 2] };
    let sizes = [size(0, 0, 1, 1), size(5, 3, 4, 1), size(10, 1, 5, 2), size(-1, 4, 11, 1)];
    let cases = std::env::var("HLSPORT_ROUNDS").map_or(60, |rounds| rounds.parse().unwrap());
    let counts = RefCell::new(BTreeMap::<_, u32>::new());
    let config = proptest::test_runner::Config { max_shrink_iters: 60, ..seeded(cases) };
    let outcome = TestRunner::new(config).run(&programs(with_barriers), |source| {
        let (mut options, number) = (Options::new(Target::VitisCpp), source.len() as u32);
        let widths = Widths { memory_lanes: number % 5, other_lanes: number % 2, groups: number % 3 };
        options.tuning.widths.insert("k".into(), widths);
        let package = rewritten(&read(&source), options);
        assert!(assert_agreement(&source, &package, &sizes));
        package.rewrites.iter().for_each(|&(_, rule)| *counts.borrow_mut().entry(rule).or_default() += 1);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    for rule in ["more-lanes", "side-by-side", "independent-items", "fuse-stretches"] {
        assert!(counts.borrow().get(rule) >= Some(&4), "{rule}: {counts:?}");
    }
}

fn ported(source: &str, rules: Options, is_checked: bool) -> Port {
    let defaults = port::Options::new(Target::VitisCpp);
    let options = port::Options { rules, check: defaults.check.clone().filter(|_| is_checked), ..defaults };
    port_design(&read(source), &options).unwrap()
}

fn says(port: &Port, rule: &str) -> bool {
    port.findings.iter().any(|it| it.rule == rule)
}

/// A group is too small to hide the depth of a pipeline, and its indexes meet in any bank.
const SHUFFLES: &str = "__attribute__((reqd_work_group_size(16, 1, 1)))
kernel void k(global const int *restrict in, global int *restrict out, local int *tile) {
    int id = get_local_id(0), own = in[get_global_id(0)];
    for (int round = 0; round < 9; round++) {
        tile[id] = own;
        barrier(CLK_LOCAL_MEM_FENCE);
        own ^= tile[own & 15] >> 1;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = own;
}";

#[test]
fn a_slow_kernel_is_widened_until_it_keeps_its_speed() {
    let port = ported(SHUFFLES, Options::new(Target::VitisCpp), true);
    assert!(says(&port, "side-by-side"), "{:#?}", port.findings);
    assert!(port.verdict.unwrap().outcome < Outcome::Inconclusive);
    assert!(port.estimate.unwrap().ratio() <= 1.25);
}

#[test]
fn widening_keeps_to_its_limits() {
    let defaults = || Options::new(Target::VitisCpp);
    let narrow = ported(SHUFFLES, Options { widen_limit: 1, ..defaults() }, false);
    assert!(!says(&narrow, "side-by-side") && !says(&narrow, "more-lanes"));
    assert!(narrow.estimate.unwrap().ratio() > 2.0);
    assert!(!says(&ported(SHUFFLES, Options { on_chip_budget: 1000, ..defaults() }, false), "side-by-side"));
    let counting = SHUFFLES.replace("out[get_global_id(0)] = own", "out[atomic_inc(out) + 1] = own");
    assert!(!says(&ported(&counting, defaults(), false), "side-by-side"));
}

#[test]
fn only_what_the_indexes_prove_is_claimed() {
    let claims = |size: &str, update: &str| {
        let source = format!(
            "{size} {HEAD} {{ local int tile[512]; int x = get_local_id(0), y = get_local_id(1);
            tile[y * 16 + x] = in[x]; {BARRIER} {update} {BARRIER} out[get_global_id(0)] = tile[x]; }}"
        );
        let mut options = Options::new(Target::VitisCpp);
        options.tuning.declined.insert(("k".into(), "race-free-items"));
        let port = rewritten(&read(&source), options);
        String::from_utf8_lossy(&port.source).matches("dependence variable=tile").count()
    };
    let (row, square) = (
        "__attribute__((reqd_work_group_size(16, 1, 1)))",
        "__attribute__((reqd_work_group_size(16, 4, 1)))",
    );
    let exchange = |gap: &str| format!("int at = 2 * x - (x & ({gap} - 1)); tile[at] += tile[at + {gap}];");
    assert!(claims(row, &exchange("4")) > 0);
    // These race for some arguments, or for some sizes of a group.
    assert_eq!(claims(row, &exchange("n")), 0);
    assert!(claims(row, "if (x < n) tile[x] += tile[x + n];") > 0);
    assert_eq!(claims(row, "if (x <= n) tile[x] += tile[x + n];"), 0);
    assert!(claims(row, "tile[n * (2 * x + 2) - 1] += tile[n * (2 * x + 1) - 1];") > 0);
    assert_eq!(claims(row, "tile[n * (2 * x + 2)] += tile[n * (2 * x + 1)];"), 0);
    let rows = "if (y % 2 == 0) tile[y * 16 + x] += tile[(y + 1) * 16 + (x ^ 1)];";
    assert_eq!((claims(square, rows), claims("", rows)), (2, 0));
}

/// A kernel whose second stretch is `update`, which no index proves to be free of races.
fn exchanging(update: &str) -> String {
    format!(
        "__attribute__((reqd_work_group_size(16, 1, 1)))
        kernel void k(global const float *restrict in, global float *restrict out, uint level) {{
        local float tile[64];
        int x = get_local_id(0), gap = 1 << (level & 3), at = 2 * x - (x & (gap - 1));
        for (int part = 0; part < 4; part++) tile[part * 16 + x] = in[get_global_id(0)] + part;
        {BARRIER} {update} {BARRIER}
        out[get_global_id(0)] = tile[2 * x] + tile[2 * x + 1]; }}"
    )
}

#[test]
fn the_absence_of_races_is_claimed_where_runs_can_test_it() {
    let claims = |update: &str| {
        let port = with_all_rewrites(&read(&exchanging(update)), Options::ON_CHIP_BUDGET);
        port.rewrites.iter().any(|it| it.1 == "race-free-items")
    };
    assert!(claims("tile[at] += tile[at + gap];"));
    for update in [
        "tile[x + 1] += tile[x];",
        "tile[gap] += x;",
        "tile[(int)in[x] & 63] += 1;",
        "out[at] += out[at + gap];",
    ] {
        assert!(!claims(update), "{update}");
    }
    let port = ported(&exchanging("tile[at] /= tile[at + gap];"), Options::new(Target::VitisCpp), true);
    assert!(says(&port, "race-free-items"), "{:#?}", port.findings);
    assert!(port.verdict.unwrap().outcome < Outcome::Inconclusive);
}

#[test]
fn a_claim_that_a_run_refutes_is_given_up_alone() {
    // Two work-items store the same value in each place.
    let update = "tile[x / 2 * gap % 32] = tile[32 + x / 2 * gap % 32] / 3 / 5;";
    let unchecked = ported(&exchanging(update), Options::new(Target::VitisCpp), false);
    let port = ported(&exchanging(update), Options::new(Target::VitisCpp), true);
    assert!(says(&unchecked, "race-free-items") && !says(&port, "race-free-items"), "{:#?}", port.findings);
    assert!(says(&port, "burst-streams") && port.verdict.unwrap().outcome < Outcome::Inconclusive);
}

#[test]
fn a_variable_that_the_whole_group_changes_alike_is_kept_once() {
    let source = format!(
        "{HEAD} {{
        local int tile[8];
        int id = get_local_id(0), gap = m, lag = 1;
        tile[id] = in[get_global_id(0)];
        for (; gap > 0; gap >>= 1) {{
            int other = (id + gap) & 7;
            {BARRIER}
            int seen = tile[other] + lag;
            lag += id;
            {BARRIER}
            tile[id] = seen + other;
        }}
        out[get_global_id(0)] = tile[id] + gap;
    }}"
    );
    let port = with_all_rewrites(&read(&source), Options::ON_CHIP_BUDGET);
    let text = String::from_utf8_lossy(&port.source);
    assert!(!text.contains("waits_at") && !text.contains("gap[") && text.contains("lag["), "{text}");
    let sizes = [0, 1, 5].map(|m| Size { n: 0, m, global: [16, 1], local: [8, 1] });
    assert!(assert_agreement(&source, &port, &sizes));
}

#[test]
fn moved_variables_keep_their_meaning() {
    let bodies = [
        "{ int x; x = in[id] + n; int n = m + id; tile[id] = x + n; BARRIER out[id] = tile[7 - id] + n; }",
        "tile[id] = ahead; int ahead = in[id]; BARRIER out[id] = tile[7 - id] + ahead;",
        "if (n <= 0) return; int last = *(table + n - 1); tile[id] = id; BARRIER out[id] = tile[7 - id] + last;",
        "for (int i = id; i < m; i += n) { if (i < 0 || i > 20) break; out[id] += in[i] + 1; }",
        "lasting = 3; int first = lasting; lasting = 4; for (int i = 0; i < m; i++) out[id] += first;",
    ];
    for body in bodies {
        let launched = if body.contains("lasting") { 1 } else { 8 };
        let source = format!(
            "enum {{ ahead = 5 }};\nconstant int table[] = {{7, 8, 9}};\nglobal int lasting;
            {HEAD} {{ local int tile[8]; int id = get_local_id(0); {} }}",
            body.replace("BARRIER", BARRIER)
        );
        let sizes =
            [(-1, 3), (2, 3)].map(|(n, m)| Size { n, m, global: [launched, 1], local: [launched, 1] });
        assert!(assert_agreement(&source, &with_all_rewrites(&read(&source), 1 << 20), &sizes));
    }
}

#[test]
fn only_a_barrier_that_orders_nothing_is_fused() {
    let fuses = |after: &str| {
        let source = format!(
            "{HEAD} {{ local int tile[8]; int id = get_local_id(0); tile[id] = in[id]; {BARRIER}
            int other = tile[7 - id]; {BARRIER} {after} }}"
        );
        let port = with_all_rewrites(&read(&source), Options::ON_CHIP_BUDGET);
        assert!(assert_agreement(&source, &port, &[Size { n: 0, m: 0, global: [8, 1], local: [8, 1] }]));
        port.rewrites.iter().any(|it| it.1 == "fuse-stretches")
    };
    assert!(fuses("out[id] = other + tile[id];") && !fuses("tile[id] = 1; out[id] = other;"));
}

#[test]
fn a_while_loop_that_strides_needs_no_flags() {
    let source = format!(
        "{HEAD} {{
        int at = get_global_id(0);
        float sum = 0;
        while (at < n) {{
            sum += in[at];
            at += m;
        }}
        out[get_global_id(0)] = sum;
    }}"
    );
    let port = with_all_rewrites(&read(&source), Options::ON_CHIP_BUDGET);
    assert!(String::from_utf8_lossy(&port.source).contains("at_advance"));
    let sizes = [0, 3, 37].map(|n| Size { n, m: 7, global: [8, 1], local: [8, 1] });
    assert!(assert_agreement(&source, &port, &sizes));
}

#[test]
fn no_rewrite_moves_a_part_of_a_conditional() {
    let source = format!(
        "{HEAD} {{\nint id = get_global_id(0);\n#ifdef ALL\nif (id < m) {{\n#else\nif (id < n) {{\n#endif\nout[id] = in[id];\n}}\n}}"
    );
    let port = with_all_rewrites(&read(&source), Options::ON_CHIP_BUDGET);
    assert!(assert_agreement(&source, &port, &[Size { n: 3, m: 7, global: [8, 1], local: [8, 1] }]));
}
