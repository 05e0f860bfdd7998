//! A port must take every launch that its original takes.

use hlsport::check::Outcome::*;

use super::*;

const SPREAD: &str = "__attribute__((max_work_group_size(64, 4, 1)))
kernel void k(global const int *in, global int *out, local int *tile, long first) {
    global int *to = out;
    tile[get_local_id(0)] = in[get_global_id(0)];
    to[get_global_id(0)] = tile[get_local_id(0)] ^ (first == 7);
}";

#[test]
fn fewer_launches_are_not_vouched_for() {
    for (old, new, told) in [
        ("64, 4", "32, 4", "limits the groups"),
        ("64, 4", "256, 1", "limits the groups"),
        ("max_work_group_size(64, 4, 1)", "reqd_work_group_size(64, 1, 1)", "requires groups"),
        ("kernel", "__attribute__((uses_global_work_offset(0))) kernel", "no global offset"),
        ("kernel", "__attribute__((max_global_work_dim(1))) kernel", "1 dimension"),
        ("local int", "local __attribute__((local_mem_size(1024))) int", "to 1024 bytes"),
        ("global const", "constant", "constant memory"),
        ("*out", "*restrict out", "must not pass its buffer twice"),
        ("*to", "*restrict to", "`to` is `restrict`"),
        ("long", "int", "takes only a `int`"),
    ] {
        let port = edited(SPREAD, old, new);
        assert_verdict(&check(SPREAD, &port), Inconclusive, told);
        if !new.starts_with("256") && !new.starts_with("int") {
            assert!(check(&port, SPREAD).outcome <= Tested, "more launches are no loss: {new}");
        }
    }
}

#[test]
fn a_restrict_that_promises_nothing_new_is_a_hint() {
    let source = edited(SPREAD, "*in", "*restrict in");
    assert_verdict(&check_edit(&source, "*out", "*restrict out"), Proved, "");
}

fn with_launch_file(original: &str, port: &str, text: &str) -> Verdict {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("k.launch.toml");
    std::fs::write(&path, text).unwrap();
    check_with(original, port, &Options { launch: Some(path), ..Options::default() })
}

const FOUR_ITEMS: &str =
    "[buffers]\ndata = { type = 'int', len = 8 }\n[[launch]]\nkernel = 'k'\nargs = ['data']\nglobal = [4]";

#[test]
fn a_launch_file_that_is_no_evidence_leaves_a_doubt() {
    let source = "kernel void k(global int *data) { data[get_global_id(0) * 9] += 2u; }";
    let verdict = with_launch_file(source, &edited(source, "+= 2u", "-= -2u"), FOUR_ITEMS);
    assert_verdict(&verdict, Inconclusive, "the original fails on the launch file");
}

#[test]
fn xilinx_runs_each_work_item_of_a_kernel_that_asks_for_no_id() {
    let xilinx = "kernel void k(global int *data) {
        __attribute__((xcl_pipeline_loop)) for (int i = 0; i < 2; i++) atomic_inc(data + i);
    }";
    let intel = edited(xilinx, "__attribute__((xcl_pipeline_loop))", "");
    assert_eq!(check(xilinx, &intel).outcome, Different);
    assert_eq!(with_launch_file(xilinx, &intel, FOUR_ITEMS).outcome, Different);
}

#[test]
fn a_task_in_cpp_takes_the_range_as_arguments() {
    let original =
        "kernel void k(global uint *data, local uint *spare) { data[get_global_id(0)] += get_local_id(0); }";
    let port = r#"extern "C" void k(unsigned *data, unsigned spare, unsigned global_size_0, unsigned local_size_0) {
        unsigned step = 0;
        for (unsigned id = 0; id < global_size_0; id++) data[id] += step++ % local_size_0;
    }"#;
    let read = |name, text: &str| Input::from_text(name, text, Flags::default()).read_detecting().unwrap();
    let check = |port: &str| {
        check::compare(&read("k.cl", original), &read("k.cpp", port), &Options::default()).unwrap()
    };
    assert_verdict(&check(port), Tested, "");
    assert_eq!(check(&edited(port, "% local_size_0", "")).outcome, Different);
    assert_eq!(check(&edited(port, "id < global", "id + 1 < global")).outcome, Different);
}
