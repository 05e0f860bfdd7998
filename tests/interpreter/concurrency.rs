//! Work-groups, channels, pipes and autorun kernels.

use hlsport::interp::Settings;

use super::*;

const TWO_QUEUES: &str =
    "[[launch]]\nkernel = 'from'\nargs = []\n[[launch]]\nkernel = 'to'\nargs = []\nqueue = 1";

#[test]
fn autorun_units_restart_under_any_schedule() {
    let source = r#"
        channel int link[4] __attribute__((depth(2)));
        kernel void from() { for (int i = 0; i < 4; i++) write_channel_intel(link[0], i); }
        __attribute__((autorun, max_global_work_dim(0), num_compute_units(3)))
        kernel void stage() { int id = get_compute_id(0); write_channel_intel(link[id + 1], 10 * read_channel_intel(link[id]) + id); }
        kernel void to() { for (int i = 0; i < 4; i++) printf("%d ", read_channel_intel(link[3])); }"#;
    for schedule in 0..8 {
        let options =
            Options { settings: Settings { schedule, ..Settings::default() }, ..Options::default() };
        assert_eq!(try_run(source, TWO_QUEUES, &options).unwrap().printed, b"12 1012 2012 3012 ");
    }
}

#[test]
fn non_blocking_calls_report_in_each_vendors_way() {
    let intel = r#"channel char c __attribute__((depth(1)));
        kernel void k() { bool ok; for (int i = 0; i < 2; i++) printf("%d", write_channel_nb_intel(c, 7));
            for (int i = 0; i < 2; i++) { read_channel_nb_intel(c, &ok); printf("%d", ok); } }"#;
    assert_eq!(output(intel, ONE_TASK), "1010");
    let xilinx = r#"pipe int p __attribute__((xcl_reqd_pipe_depth(16)));
        kernel void k() { int n = 0, x = 5; while (write_pipe(p, &n) == 0) n++; while (read_pipe(p, &x) == 0); printf("%d %d", n, x); }"#;
    assert_eq!(output(xilinx, ONE_TASK), "16 15");
}

#[test]
fn a_deadlock_says_who_waits_on_what() {
    let source = "channel int a __attribute__((depth(3))), b;
kernel void from() { for (int i = 0; i < 4; i++) write_channel_intel(a, i); write_channel_intel(b, 0); }
kernel void to() { bool ok = false; while (!ok) read_channel_nb_intel(b, &ok); read_channel_intel(a); }";
    let expected = "k.cl:2:50: deadlock, in kernel `from` | kernel `from` waits to write `a` at k.cl:2:50; it holds 3 of 3\n\
        kernel `to` keeps trying to read `b` at k.cl:3:49; it holds 0 of 1";
    assert_eq!(problems(&run(source, TWO_QUEUES)), [expected]);
}

#[test]
fn a_channel_orders_the_accesses_of_two_kernels() {
    let launch = "[buffers]\nd = { type = 'int', len = 1 }\n".to_owned() + &TWO_QUEUES.replace("[]", "['d']");
    for (producer, races) in
        [("*d = 1; write_channel_intel(c, 0);", 0), ("write_channel_intel(c, 0); *d = 1;", 1)]
    {
        let source = format!(
            "channel int c; kernel void from(global int *d) {{ {producer} }} kernel void to(global int *d) {{ read_channel_intel(c); *d = 2; }}"
        );
        let run = try_run(&source, &launch, &Options { check_races: true, ..Options::default() }).unwrap();
        assert_eq!(run.problems.len(), races, "{producer}");
    }
}

#[test]
fn groups_share_local_memory() {
    let source = r#"kernel void k(global int *data, local int *tile) {
        int l = get_local_id(0) + 2 * get_local_id(1), group = get_group_id(1);
        event_t copied = async_work_group_copy(tile, data + 4 * group, 4, 0);
        wait_group_events(1, &copied);
        for (int step = 2; step > 0; step /= 2) { if (l < step) tile[l] += tile[l + step] + group; barrier(CLK_LOCAL_MEM_FENCE); }
        if (l == 3) printf("%d ", tile[0]); }"#;
    let launch = "[buffers]\ndata = { type = 'int', len = 8, fill = 5 }\n[[launch]]\nkernel = 'k'\nargs = ['data', { local = 16 }]\nglobal = [2, 4]\nlocal = [2, 2]";
    assert_eq!(output(source, launch), "20 23 ");
}

/// The orders are those of Intel's emulator, for two groups of two work-items. Only the first group's is given.
#[test]
fn channel_calls_in_loops_take_each_vendors_order() {
    let launch = "[[launch]]\nkernel = 'from'\nargs = [2]\nglobal = [4]\nlocal = [2]\n\
        [[launch]]\nkernel = 'to'\nargs = []";
    let intel = r#"channel int c __attribute__((depth(64)));
        void put(int x) { write_channel_intel(c, x + get_global_id(0)); }
        kernel void to() { for (bool ok = true; ok;) { int x = read_channel_nb_intel(c, &ok); if (ok) printf("%d ", x); } }"#;
    let xilinx = r#"pipe int c __attribute__((xcl_reqd_pipe_depth(64)));
        void put(int x) { x += get_global_id(0); write_pipe_block(c, &x); }
        kernel void to() { int x; while (read_pipe(c, &x) == 0) printf("%d ", x); }"#;
    for (channels, body, first_group) in [
        (intel, "put(0); put(10);", &[0, 10, 1, 11][..]),
        (
            intel,
            "for (int i = 0; i < n; i++) { put(i * 20); put(i * 20 + 10); }",
            &[0, 10, 1, 11, 20, 30, 21, 31],
        ),
        (intel, "for (int i = 0; i < 2; i++) put(i * 10);", &[0, 1, 10, 11]),
        (intel, "\n#pragma unroll\nfor (int i = 0; i < 2; i++) put(i * 10);", &[0, 10, 1, 11]),
        (
            intel,
            "put(90); for (int i = 0; i < n; i++) put(i * 10); put(80);",
            &[90, 91, 0, 1, 10, 11, 80, 81],
        ),
        (intel, "for (int i = 0; i <= get_local_id(0); i++) put(i * 10); put(80);", &[0, 1, 11, 80, 81]),
        (
            intel,
            "while (n--) { put(50); for (int j = 0; j < 2; j++) put(j * 10); n = 0; }",
            &[50, 51, 0, 1, 10, 11],
        ),
        (intel, "while (n--) { put(n * 10); barrier(CLK_LOCAL_MEM_FENCE); }", &[10, 11, 0, 1]),
        (xilinx, "for (int i = 0; i < n; i++) put(i * 10);", &[0, 10, 1, 11]),
    ] {
        let both_groups = [0, 2].into_iter().flat_map(|start| first_group.iter().map(move |x| x + start));
        let expected: String = both_groups.map(|x| format!("{x} ")).collect();
        assert_eq!(
            output(&format!("{channels} kernel void from(int n) {{ {body} }}"), launch),
            expected,
            "{body}"
        );
    }
}

#[test]
fn a_pointer_keeps_its_buffer_through_a_channel() {
    let source = r#"channel ulong addresses;
        kernel void from(global int *first, global int *second) {
            int own[3] = {1, 2, 3};
            write_channel_intel(addresses, (ulong)(second + own[first[0]]));
        }
        kernel void to(global int *other) { printf("%d", *(global int *)read_channel_intel(addresses) + *other); }"#;
    let launch = "[buffers]\na = { type = 'int', len = 1 }\nb = { type = 'int', len = 2, fill = 40 }\n\
        c = { type = 'int', len = 1, fill = 2 }\n"
        .to_owned()
        + &TWO_QUEUES.replacen("[]", "['a', 'b']", 1).replace("[]", "['c']");
    assert_eq!(output(source, &launch), "42");
}
