//! Generated nests agree with their ports bit for bit, at empty, odd and unaligned sizes.

use std::cell::RefCell;
use std::collections::BTreeMap;

use hlsport::dialect::Target;
use hlsport::rules::Options;
use proptest::test_runner::TestRunner;

use crate::choices::{Choices, programs, seeded};
use crate::{Size, assert_agreement, read, rewritten, with_all_rewrites};

/// Writes the body of one work-item or iteration. It may use `id` and `m`, and changes `a`, `f` and `t`.
struct Body {
    choices: Choices,
    /// The counters in scope.
    counters: Vec<String>,
    names: usize,
    /// Whether all loops have a few fixed trips.
    is_short: bool,
}

impl Body {
    fn new(mut choices: Choices) -> Body {
        Body { is_short: choices.one_in(5), choices, counters: Vec::new(), names: 0 }
    }

    fn integer(&mut self) -> String {
        let counter = self.counters.last().cloned().unwrap_or("m".into());
        match self.choices.below(6) {
            0 => counter,
            1 => "id".into(),
            2 => format!("in[({counter} * 31 + id) & 1023]"),
            3 => "(a & 255)".into(),
            4 => format!("t[{counter} & 1]"),
            _ => format!("AT({counter})"),
        }
    }

    fn condition(&mut self) -> String {
        match self.choices.below(4) {
            0 => format!("{} % 3 == 1", self.integer()),
            1 => "m > 2".into(),
            2 => "id + 2 < n".into(),
            _ => format!("{} > 400", self.integer()),
        }
    }

    fn statements(&mut self, depth: u64, may_jump: bool) -> String {
        let count = self.choices.between(1, 3);
        Vec::from_iter((0..count).map(|_| self.statement(depth, may_jump))).join("\n")
    }

    fn statement(&mut self, depth: u64, may_jump: bool) -> String {
        self.names += 1;
        let name = format!("v{}", self.names);
        match self.choices.below(if depth == 0 { 6 } else { 11 }) {
            0 => format!("f = f * 0.5f + {}; // a sum", self.integer()),
            1 => format!("a = (a * 3 + {}) & 65535;", self.integer()),
            2 => format!("t[{} & 1] += 1;", self.integer()),
            3 => format!(
                "// A temporary.\nint {name} = {}, w{name};\nw{name} = {name} + 1;\nf += w{name};",
                self.integer()
            ),
            4 if may_jump => {
                format!("if ({}) {};", self.condition(), self.choices.pick(&["break", "continue"]))
            }
            4 | 5 => format!("x = {};\na ^= x & 7;", self.integer()),
            6 => format!("if ({}) {{\n{}\n}}", self.condition(), self.statements(depth - 1, may_jump)),
            7 => {
                let (condition, first) = (self.condition(), self.statements(depth - 1, may_jump));
                format!(
                    "if ({condition}) {{\n{first}\n}} else {{\n{}\n}}",
                    self.statements(depth - 1, may_jump)
                )
            }
            _ => self.repeat(depth, name),
        }
    }

    fn repeat(&mut self, depth: u64, name: String) -> String {
        let form = if self.is_short { 2 } else { self.choices.below(9) };
        let name = if form == 5 { format!("old{depth}") } else { name };
        let hint = *self.choices.pick(&["", "", "#pragma unroll 2\n", "#pragma unroll LANES\n"]);
        self.counters.push(name.clone());
        let body = self.statements(depth - 1, form < 7);
        self.counters.pop();
        match form {
            0 | 1 => format!("{hint}for (int {name} = 0; {name} < m; {name}++) {{\n{body}\n}}"),
            2 => format!("{hint}for (int {name} = 0; {name} < TAPS; ++{name}) {{\n{body}\n}}"),
            3 => format!("{hint}for (int {name} = id; {name} <= n + m; {name} += 23) {{\n{body}\n}}"),
            4 => format!("{hint}for (int {name} = in[id & 1023] % 4; {name} > 0; {name}--) {{\n{body}\n}}"),
            5 => format!("for ({name} = 1; {name} <= m; {name}++) {{\n{body}\n}}"),
            6 => format!("for (int {name} = 0; {name} < 35; {name}++) {{\n{body}\n}}"),
            7 => format!("int {name} = 0;\n{hint}while ({name} < m) {{\n{body}\n{name} += 2;\n}}"),
            _ => format!("int {name} = id & 3;\ndo {{\n{body}\n}} while (++{name} < m);"),
        }
    }

    /// The declarations, a loop among other statements, and the store to `out[place]`.
    fn whole(&mut self, place: &str) -> String {
        let (before, inner, after) =
            (self.statements(1, false), self.repeat(2, "j".into()), self.statements(1, false));
        format!(
            "int a = 1, x, t[2] = {{0, 3}};\nint old1, old2;\nfloat f = id;\n{before}\n{inner}\n{after}\nout[{place}] += f + a + t[1];"
        )
    }
}

const OPENING: &str = "#define TAPS 3\n#define LANES 3\n#define AT(i) in[((i) + id) & 1023]\n";
pub const HEAD: &str =
    "kernel void k(global const int *restrict in, global float *restrict out, int n, int m)";

fn ndrange(mut choices: Choices) -> String {
    let size = *choices.pick(&["", "__attribute__((reqd_work_group_size(8, 2, 1)))\n"]);
    let lanes =
        if size.is_empty() || choices.one_in(2) { "" } else { "__attribute__((num_simd_work_items(2)))\n" };
    let units = *choices.pick(&["", "", "__attribute__((num_compute_units(3)))\n"]);
    let id = *choices.pick(&[
        "int id = get_global_id(0);",
        "int id;\nid = get_group_id(0) * get_local_size(0) + get_local_id(0);",
        "const uint id = get_global_id(0);",
        "size_t id = get_global_id(0);",
    ]);
    let test = *choices.pick(&[
        "id < n",
        "id >= 1 && id <= n - 2 && row < m",
        "n - (int)id > 3 && id % 5 != 0",
        "(int)id - 3 < n && m == row + 1",
        "id - 2 < n",
        "1",
    ]);
    let (has_barrier, returns) = (choices.one_in(4), choices.one_in(2));
    let body = Body::new(choices).whole("row * 128 + get_global_id(0)");
    let work = if returns {
        format!("if (!({test})) return;\n{body}")
    } else {
        format!("if ({test}) {{\n{body}\n}}")
    };
    let shared = "local int tile[2][8];\ntile[get_local_id(1)][get_local_id(0)] = in[id];\nbarrier(CLK_LOCAL_MEM_FENCE);\n\
        out[2048 + row * 128 + id] = tile[1][7 - get_local_id(0)];\n";
    let shared = if has_barrier { shared } else { "" };
    format!("{OPENING}{size}{lanes}{units}{HEAD} {{\n{id}\nint row = get_global_id(1);\n{shared}{work}\n}}\n")
}

fn task(mut choices: Choices) -> String {
    let head = *choices.pick(&[
        "for (int id = 0; id < n; id++)",
        "int id;\nfor (id = 2; id <= n; id++)",
        "for (int id = 0; id < 40; ++id)",
        "#pragma unroll 2\nfor (int id = m; id < n; id++)",
    ]);
    // Some iterations depend on earlier ones, through memory or a variable.
    let (place, more) = *choices.pick(&[
        ("id + 9", ""),
        ("id + 9", ""),
        ("(id + 9) / 2", ""),
        ("id + 9", "total = total * 0.5f + f;"),
        ("id + 9", "out[8] = out[8] * 0.5f + f;"),
    ]);
    let test = *choices.pick(&[
        "",
        "",
        "if (id < m || id + 3 >= n) continue;\n",
        "total += 1;\n",
        "total = out[8];\n",
    ]);
    let is_single = choices.one_in(2);
    let mut body = Body::new(choices);
    let work = match is_single {
        true => format!(
            "int a = id, x, t[2] = {{0, 3}};\nfloat f = in[id + 9];\nfor (int j = {}; j {}; j++) {{\n{}\n}}\nout[{place}] += f + a;",
            body.choices.pick(&["0", "2"]),
            body.choices.pick(&["< m", "<= m", "< 37", "< TAPS"]),
            body.statements(0, false)
        ),
        false => body.whole(place),
    };
    format!(
        "{OPENING}{HEAD} {{\nfloat total = 0;\n{head} {{\n{test}{work}\n{more}\n}}\nout[4000] = total;\n}}\n"
    )
}

/// Gives how many of the programs each rule has rewritten. More cases are `HLSPORT_ROUNDS=2000`.
pub fn hold(generate: fn(Choices) -> String, sizes: &[Size]) -> BTreeMap<&'static str, u32> {
    let cases = std::env::var("HLSPORT_ROUNDS").map_or(60, |rounds| rounds.parse().unwrap());
    let counts = RefCell::new(BTreeMap::new());
    let config = proptest::test_runner::Config { max_shrink_iters: 60, ..seeded(cases) };
    let outcome = TestRunner::new(config).run(&programs(generate), |source| {
        // The small budget makes tiles that the sizes fill several times.
        let package = with_all_rewrites(&read(&source), if source.len() % 2 == 0 { 2048 } else { 1 << 20 });
        if assert_agreement(&source, &package, sizes) {
            package.rewrites.iter().for_each(|&(_, rule)| *counts.borrow_mut().entry(rule).or_default() += 1);
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    println!("{:?}", counts.borrow());
    counts.into_inner()
}

#[test]
fn work_items_keep_their_results() {
    let size = |n, m, width, height| Size { n, m, global: [width, height], local: [8, 2] };
    let counts = hold(
        ndrange,
        &[size(0, 0, 8, 2), size(-1, 3, 16, 2), size(1, 1, 8, 2), size(37, 5, 40, 6), size(101, 2, 104, 2)],
    );
    for rule in
        ["merge-groups", "compute-units", "loop-bounds", "unroll-short", "interleave", "independent-items"]
    {
        assert!(counts.get(rule) >= Some(&2), "{rule}: {counts:?}");
    }
}

#[test]
fn nests_of_a_task_keep_their_results() {
    let size = |n, m| Size { n, m, global: [1; 2], local: [1; 2] };
    let counts = hold(task, &[size(0, 0), size(5, 0), size(-3, 2), size(1, 1), size(37, 5), size(129, 2)]);
    for rule in ["loop-bounds", "unroll-short", "interleave", "flatten"] {
        assert!(counts.get(rule) >= Some(&2), "{rule}: {counts:?}");
    }
}

/// Sums of small whole numbers are exact in any order.
#[test]
fn partial_sums_add_each_term_once() {
    let sum = |mut choices: Choices| {
        let hint = *choices.pick(&["", "#pragma unroll 3\n"]);
        let body = *choices.pick(&[
            "sum += in[i];",
            "{ if (i % 3 == m) continue; sum = sum - in[i]; other += i; }",
            "{ if (i > 30) break;\n#pragma unroll\nfor (int j = 0; j < 2; j++) sum = in[i + j] + sum; }",
        ]);
        let ty = *choices.pick(&["float", "double"]);
        format!(
            "{HEAD} {{\n{ty} sum = m, other = 1;\n{hint}for (int i = 0; i < n; i++)\n{body}\nout[0] = sum;\nout[1] = other;\n}}\n"
        )
    };
    let sizes = [(0, 1), (1, 0), (7, 1), (37, 2)].map(|(n, m)| Size { n, m, global: [1; 2], local: [1; 2] });
    let outcome = TestRunner::new(seeded(12)).run(&programs(sum), |source| {
        let package =
            rewritten(&read(&source), Options { reorder_sums: true, ..Options::new(Target::VitisCpp) });
        assert!(package.rewrites.contains(&("k".into(), "partial-sums")), "{source}");
        assert!(assert_agreement(&source, &package, &sizes));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
