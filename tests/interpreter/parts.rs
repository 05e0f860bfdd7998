//! A long launch gives the same outcome on all cores as on one.

use hlsport::run::{Options, Run, Settings};

use super::{problems, try_run};

/// Each work-item of 64 groups has `x` after some thousand steps, and then does `ending`.
fn run_in_both_ways(ending: &str, steps: u64) -> [Run; 2] {
    let source = format!(
        "kernel void k(global int *in, global int *out) {{
            int id = get_global_id(1) * 256 + get_global_id(0), x = in[id];
            for (int i = 0; i < 1000; i++) x = (x * 5 + i) & 0xFFFF;
            {ending}
        }}"
    );
    let launch = "buffers.in = { type = 'int', len = 2048, random = [0, 999] }
        buffers.out = { type = 'int', len = 2048, fill = 7 }
        [[launch]]
        kernel = 'k'
        args = ['in', 'out']
        global = [256, 8]
        local = [16, 2]";
    let [alone, shared] = [false, true].map(|uses_all_cores| {
        let settings = Settings { uses_all_cores, steps, ..Options::default().settings };
        try_run(&source, launch, &Options { settings, ..Options::default() }).unwrap()
    });
    assert_eq!(problems(&shared), problems(&alone), "{ending}");
    [alone, shared]
}

/// Tells whether any part was taken, which shows in the steps: a part takes no turns, and each turn costs a few.
fn agree_on(ending: &str) -> bool {
    let [alone, shared] = run_in_both_ways(ending, Settings::default().steps);
    assert!(shared.arrays == alone.arrays, "{ending}");
    assert!(shared.steps.abs_diff(alone.steps) < alone.steps / 1000, "{ending}");
    shared.steps + 100 < alone.steps
}

#[test]
fn independent_groups_run_side_by_side() {
    for ending in [
        "out[id] = x;",
        "out[id] += x; in[id] = x;",
        "out[id % 100] = x;",
        "out[0] = id > 1500 ? 7 : x;",
        "((global char *)out)[id * 37 % 8192] = x;",
        "local int tile[32]; int at = get_local_id(1) * 16 + get_local_id(0); tile[at] = x;
         barrier(CLK_LOCAL_MEM_FENCE); out[id] = tile[31 - at];",
        "int unset[2]; unset[x & 1] = x; out[id] = id == 2000 ? unset[~x & 1] : x;",
    ] {
        assert!(agree_on(ending), "{ending}");
    }
}

#[test]
fn a_group_sees_what_earlier_ones_wrote() {
    for ending in [
        "out[id] = x + out[id / 2];",
        "out[0] += x;",
        "out[id] = id == 2047 ? out[900] : x;",
        "out[id] = x; if (id == 900) in[2000] = 5;",
        "out[id] = x; if (id == 2000) in[900] = 5;",
        "atomic_add(out + (x & 7), x);",
    ] {
        agree_on(ending);
    }
}

#[test]
fn a_fault_leaves_what_came_before_it() {
    agree_on("out[id == 1300 ? -1 : id] = x;");
    agree_on("out[id] = x / (id % 700 - 699);");
    let [_, shared] = run_in_both_ways("while (id == 1300) out[0] = x;", 30_000_000);
    assert!(shared.error().is_some());
}
