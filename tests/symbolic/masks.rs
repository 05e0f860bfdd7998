//! Barriers under conditions that each work-item works out by itself, so that a task keeps a mask of those that wait.

use hlsport::Target;
use hlsport::random::Random;

use super::pairs::{Texts, with_mistake};
use super::{assert_proved_unless, is_proved, ported, verdict};

const MISTAKES: [(&str, &str); 12] = [
    ("running--;", ""),
    ("running--", "running -= 2"),
    ("running--", "running = 0"),
    ("running++;", ""),
    ("running != 0", "running > 1"),
    ("running != 0", "running == 4"),
    ("= 1;", "= 2;"),
    ("= 2;", "= 1;"),
    ("== 1", "!= 0"),
    ("== 2", "!= 0"),
    ("!waits_at[item]", "true"),
    ("if (!(", "if (item == 0 && !("),
];

/// `$s` is more of the same. Where there is a barrier, all work-items agree on the condition, though none says so.
const STATEMENTS: [&str; 8] = [
    "for (int left$d = count; left$d > 0; left$d--) {\n$s\n}",
    "if (count & 1) {\n$s\n}",
    "if (count > 1) {\n$s\n} else {\nx += 5;\n}",
    "for (int round$d = 0; round$d < n; round$d++) {\nif (round$d == count) break;\n$s\n}",
    "while (tile[0] % 4 != 0) {\nbarrier(CLK_LOCAL_MEM_FENCE);\nif (id == 0) tile[0]++;\nbarrier(CLK_LOCAL_MEM_FENCE);\n}",
    "$s\n$s",
    "if (x & 1) out[get_global_id(0)] += x;\n$s",
    // The conditions differ, and no barrier is reached.
    "if (id < m % 4) {\nfor (int none$d = count; none$d > 9; none$d--) {\n$s\n}\nx ^= 8;\n}",
];
const EXCHANGE: &str =
    "barrier(CLK_LOCAL_MEM_FENCE);\ntile[id] = x;\nbarrier(CLK_LOCAL_MEM_FENCE);\nx += tile[3 - id] * 3;";

fn kernel(body: &str) -> String {
    format!(
        "__attribute__((reqd_work_group_size(4, 1, 1), uses_global_work_offset(0)))
kernel void k(global int *restrict in, global int *restrict out, int n, int m, float real) {{
local int tile[4];
int id = get_local_id(0), x = in[get_global_id(0)], count = in[id / 4 + 12] & 3;
tile[id] = x;
barrier(CLK_LOCAL_MEM_FENCE);
{body}
out[get_global_id(0)] ^= x;
}}\n"
    )
}

fn statement(random: &mut Random, depth: u32) -> String {
    let form = STATEMENTS[random.below(STATEMENTS.len() as u64) as usize];
    let inner = if depth == 0 { EXCHANGE.into() } else { statement(random, depth - 1) };
    form.replace("$d", &depth.to_string()).replace("$s", &inner)
}

/// A random kernel and its port. An odd seed puts a mistake into that.
pub fn pair(seed: u64) -> Texts {
    let mut random = Random::new(seed);
    let depth = random.below(3) as u32;
    let original = kernel(&statement(&mut random, depth));
    let port = ported(&original, Target::VitisCpp);
    let is_about_masks = |line: &str| line.contains("running") || line.contains("waits_at");
    [original, if seed % 2 == 1 { with_mistake(&mut random, port, &MISTAKES, is_about_masks) } else { port }]
}

#[test]
fn a_loop_with_barriers_may_have_a_bound_of_each_work_item() {
    let original =
        kernel(&format!("if (count != 2) {{\n{EXCHANGE}\nwhile (count-- > 0) {{\n{EXCHANGE}\n}}\n}}"));
    let mistakes =
        [("running--;", ""), ("running != 0", "running > 4"), ("!= 2)", "!= 3)"), ("> 0)", "> 1)")];
    assert_proved_unless(&original, &ported(&original, Target::VitisCpp), &mistakes);
}

#[test]
fn work_items_that_disagree_do_not_stand_for_each_other() {
    let original = kernel("while (x & 1) {\nx = x / 2;\nif (n == 77) barrier(CLK_LOCAL_MEM_FENCE);\n}");
    let port = ported(&original, Target::VitisCpp);
    assert!(
        port.contains("running != 0") && !is_proved(&original, &port.replace("running != 0", "running == 4"))
    );
}

#[test]
fn each_form_is_proved() {
    for form in &STATEMENTS[..7] {
        let original = kernel(&form.replace("$d", "").replace("$s", EXCHANGE));
        let port = ported(&original, Target::VitisCpp);
        assert!(is_proved(&original, &port), "{:?}\n{original}", verdict(&original, &port).parts);
    }
}

#[test]
fn a_value_that_all_share_under_a_condition_is_their_own_elsewhere() {
    let original = "__attribute__((reqd_work_group_size(4, 1, 1), uses_global_work_offset(0)))
    kernel void k(global int *restrict data, int n, int m) {
        int x = data[get_global_id(0)];
        if (n == 77) {
            if (x & 1) barrier(CLK_LOCAL_MEM_FENCE);
            for (int i = 0; i < m; i++) barrier(CLK_LOCAL_MEM_FENCE);
        }
        data[get_global_id(0)] = x & 1 ? 3 : 5;
    }";
    let port = r#"extern "C" void k(int *__restrict data, int n, int m, unsigned global_size_0) {
        for (unsigned long group_id_0 = 0; group_id_0 < global_size_0 / 4; group_id_0++) {
            int x[4];
            $items x[local_id_0] = data[group_id_0 * 4 + local_id_0];
            if (n == 77) {
                unsigned long running = 0;
                $items { if (x[local_id_0] & 1) running = 3; else running = 5; }
                for (int i = 0; i < m; i++) { running++; running--; }
            }
            unsigned long last = 0;
            $items { if (x[local_id_0] & 1) last = 3; else last = 5; }
            $items data[group_id_0 * 4 + local_id_0] = (x[local_id_0] & 1 ? 3 : 5);
        }
    }"#;
    let port = port.replace("$items", "for (unsigned long local_id_0 = 0; local_id_0 < 4; local_id_0++)");
    assert_proved_unless(original, &port, &[("(x[local_id_0] & 1 ? 3 : 5)", "last")]);
}
