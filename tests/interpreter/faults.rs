//! Faults, warnings, races and budgets.

use hlsport::interp::Settings;

use super::*;

const GROUPS: &str = "[buffers]\ndata = { type = 'int', len = 8 }\n[[launch]]\nkernel = 'k'\nargs = ['data']\nglobal = [8]\nlocal = [4]";

fn in_groups(body: &str, options: &Options) -> Vec<String> {
    let source = format!(
        "kernel void k(global int *data) {{ int i = get_global_id(0), l = get_local_id(0); local int tile[4];\n{body} }}"
    );
    problems(&try_run(&source, GROUPS, options).unwrap())
}

#[test]
fn faults_name_kernel_item_and_line() {
    for (body, expected) in [
        (
            "data[i + 1] = 1;",
            "k.cl:2:1: out-of-bounds write of 4 bytes at byte 32 of global `data`, which has 32, in kernel `k`, work-item (7, 0, 0)",
        ),
        (
            "l = data[i - 1];",
            "k.cl:2:5: out-of-bounds read of 4 bytes at byte -4 of global `data`, which has 32, in kernel `k`, work-item (0, 0, 0)",
        ),
        ("data[i] = 6 / (i - 2);", "k.cl:2:11: integer division by zero, in kernel `k`, work-item (2, 0, 0)"),
        (
            "*(global int *)0 = 1;",
            "k.cl:2:1: access through a null or invalid pointer, in kernel `k`, work-item (0, 0, 0)",
        ),
        (
            "if (l < 2) barrier(1);",
            "k.cl:2:12: barrier divergence, in kernel `k`, work-item (0, 0, 0) | all of a group must reach the same barrier, but work-item (2, 0, 0) has finished without it",
        ),
    ] {
        assert_eq!(in_groups(body, &Options::default()), [expected]);
    }
}

#[test]
fn a_group_must_agree_on_its_copies() {
    for (body, divergence) in [
        ("event_t e = async_work_group_copy(tile, data + i - l, 4, 0); wait_group_events(1, &e);", None),
        (
            "event_t e = async_work_group_copy(tile, data + l, 4, 0); wait_group_events(1, &e);",
            Some("other arguments"),
        ),
        ("if (l < 3) async_work_group_copy(tile, data, 4, 0);", Some("has finished without it")),
        (
            "event_t e = async_work_group_copy(tile, data, 4, 0); wait_group_events(l & 1, &e);",
            Some("other arguments"),
        ),
    ] {
        let found = in_groups(body, &Options::default());
        assert_eq!(found.len(), divergence.iter().count(), "{body}: {found:?}");
        assert!(divergence.is_none_or(|cause| found[0].ends_with(cause)), "{body}: {found:?}");
    }
}

#[test]
fn subscripts_beyond_a_row_are_warnings_on_request() {
    let body = "int grid[3][4] = {0}, *end = &grid[0][4];\ndata[i] = grid[1][l] + grid[1][l + 1] + end[0];";
    assert!(in_groups(body, &Options::default()).is_empty());
    assert_eq!(
        in_groups(body, &Options { check_subscripts: true, ..Options::default() }),
        ["k.cl:3:24: index 4 into an array of 4, in kernel `k`, work-item (3, 0, 0)"]
    );
}

#[test]
fn undefined_reads_are_warnings() {
    let warnings = in_groups(
        "int x, y; if (l) x = 1; y = 2; tile[l] = 0; barrier(1);\ndata[i] = x + y + tile[l + 1];",
        &Options::default(),
    );
    assert_eq!(warnings.len(), 2, "{warnings:?}");
    assert!(warnings[0].starts_with("k.cl:3:11: read of uninitialised `x`"), "{warnings:?}");
    assert!(
        warnings[1].starts_with("k.cl:3:19: out-of-bounds read of 4 bytes at byte 16 of local `tile`"),
        "{warnings:?}"
    );
}

#[test]
fn undefined_values_follow_the_setting() {
    let options =
        Options { settings: Settings { undefined: 0x11, ..Settings::default() }, ..Options::default() };
    let source = r#"kernel void k() { for (int i = 0; i < 2; i++) { short x, a[2]; if (!i) x = a[1] = 5; printf("%x %x %x,", x, a[1], a[2]); } }"#;
    assert_eq!(try_run(source, ONE_TASK, &options).unwrap().printed, b"5 5 1111,1111 1111 1111,");
}

#[test]
fn races_are_found_and_ordered_accesses_are_not() {
    let options = Options { check_races: true, ..Options::default() };
    for (body, races) in [
        ("tile[l] = i; barrier(CLK_LOCAL_MEM_FENCE); data[i] = tile[3 - l];", false),
        ("tile[l] = i; barrier(CLK_GLOBAL_MEM_FENCE); data[i] = tile[3 - l];", true),
        ("data[i] = 1; barrier(CLK_GLOBAL_MEM_FENCE); l = data[i ^ 1];", false),
        ("data[i] = 1; barrier(CLK_GLOBAL_MEM_FENCE); l = data[i ^ 4];", true),
        ("atomic_inc(data);", false),
        ("atomic_inc(data); if (i == 7) l = *data;", true),
        ("if (i == 0) *data = 9; atomic_inc(data);", true),
        ("if (l == 0) tile[0] = 9; barrier(CLK_LOCAL_MEM_FENCE); atomic_inc(tile);", false),
        ("data[0] = 7;", false),
        ("data[0] = i;", true),
    ] {
        let found = in_groups(body, &options);
        assert_eq!(found.iter().any(|problem| problem.contains("data race")), races, "{body}: {found:?}");
    }
}

#[test]
fn budgets_say_how_to_raise_them() {
    let options =
        Options { settings: Settings { steps: 100_000, ..Settings::default() }, ..Options::default() };
    let endless = problems(&try_run("kernel void k() { for (;;); }", ONE_TASK, &options).unwrap());
    assert!(
        endless[0].contains("still running after 100000 steps") && endless[0].contains("--max-steps"),
        "{endless:?}"
    );
    let huge = problems(&run("kernel void k() { char a[64L << 30]; a[1] = 1; }", ONE_TASK));
    assert!(huge[0].contains("--max-memory"), "{huge:?}");
}

#[test]
fn a_wrong_launch_names_its_line() {
    let error = try_run("kernel void k(int n) {}", ONE_TASK, &Options::default()).unwrap_err();
    assert_eq!(error.to_string(), "k.launch.toml:3:8: `k` takes 1 argument(s), not 0");
}

#[test]
fn endless_printing_ends_at_its_budget() {
    let mut options = Options::default();
    options.settings.memory = 32 << 20;
    let run = try_run(r#"kernel void k() { for (;;) printf("again"); }"#, ONE_TASK, &options).unwrap();
    assert!(
        problems(&run)[0].contains("the printed text is over its budget of 1 MB"),
        "{:?}",
        problems(&run)
    );
    assert!(run.printed.len() < 1 << 20);
}
