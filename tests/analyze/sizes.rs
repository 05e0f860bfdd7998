//! The input that an estimate is for, and the counts that follow from it.

use hlsport::dialect::Dialect;
use hlsport::estimate::Basis;

use crate::Folder;
use crate::estimates::{built_by, kernel, on_intel, on_vitis};

#[test]
fn nominal_sizes_give_a_million_iterations_where_the_kernel_allows() {
    for (body, size) in [
        ("for (int i = 0; i < n; i++) b[i] = a[i];", 1 << 20),
        ("for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) b[j] = i;", 1 << 10),
        ("for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) b[j] = i;", 1 << 11),
        ("#pragma unroll 8\nfor (int i = 0; i < n; i++) b[i] = a[i];", 1 << 23),
        ("b[get_global_id(0)] = n;", 1 << 20),
        ("b[get_global_id(1) * n + get_global_id(0)] = 1;", 1 << 10),
        ("b[get_global_id(0)] = get_local_id(1) + get_local_size(2);", 1 << 20),
        ("for (int i = 0; i < 50; i++) b[i] = n;", 1 << 10),
    ] {
        assert_eq!(on_intel(body).estimated_on, format!("sizes of {size}"), "{body}");
    }
}

#[test]
fn an_argument_that_would_leave_code_idle_is_small() {
    let text = "kernel void k(global int *restrict a, int first, int end, int halo) {\n\
                for (int i = first; i < end; i++) if (i >= halo && i < end - halo) a[i] = i; }";
    let analysis = built_by(Dialect::Intel, text);
    assert_eq!(analysis.estimated_on, "sizes of 1048576 with first = 16, halo = 16");
    assert_eq!(analysis.loops[0].trips, Some((1 << 20) - 16));
}

#[test]
fn a_loop_for_the_remainder_is_free_where_there_is_none() {
    let analysis = on_vitis(
        "for (int i = 0; i < n / 4 * 4; i++) b[i] = 1; for (int i = n / 4 * 4; i < n; i++) b[i] += 1;",
    );
    assert_eq!(analysis.loops.iter().map(|it| it.trips).collect::<Vec<_>>(), [Some(1 << 20), Some(0)]);
}

#[test]
fn a_condition_on_counters_weighs_the_code_under_it() {
    let cycles = |condition: &str| {
        let body = format!(
            "for (int i = 0; i < 4096; i++) {{ if ({condition}) continue; for (int j = 0; j < 1000; j++) b[j] = i; }}"
        );
        (on_intel(&body).estimated_cycles as f64 / 1.024e6).round()
    };
    assert_eq!(["n == 7", "at[i]", "i % 4 != 1", "i >= 2048"].map(cycles), [4.0, 4.0, 1.0, 2.0]);

    let rare = on_vitis("for (int i = 0; i < 100000; i++) if (i % 32 == 5) b[i] = 1;");
    assert!(rare.estimated_cycles < 101_000, "{}", rare.estimated_cycles);
}

#[test]
fn a_kernel_that_serves_channels_keeps_pace_with_the_one_that_counts() {
    let text = "#pragma OPENCL EXTENSION cl_intel_channels : enable\nchannel int raw, done;\n\
        kernel void read(global int *restrict a, int n) { for (int i = 0; i < 3 * n; i++) write_channel_intel(raw, a[i]); }\n\
        __attribute__((autorun, max_global_work_dim(0))) kernel void twice() { while (1) write_channel_intel(done, 2 * read_channel_intel(raw)); }\n\
        kernel void write(global int *restrict b, int n) { for (int i = 0; i < 3 * n; i++) b[i] = read_channel_intel(done); }";
    let served = built_by(Dialect::Intel, text).loops.remove(1);
    assert_eq!((served.trips, served.trips_basis), (Some(3 << 19), Basis::Stream));

    // C++ has taken the names `read` and `write`, and the port's kernels get the sizes all the same.
    let launch = "[buffers]\nx = { type = \"int\", len = 3000 }\ny = { type = \"int\", len = 3000 }\n\
        [[launch]]\nkernel = \"read\"\nargs = [\"x\", 1000]\n[[launch]]\nkernel = \"write\"\nargs = [\"y\", 1000]\nqueue = 1";
    let folder = Folder::with(&[("k.cl", text), ("k.launch.toml", launch)]);
    let port = folder.done(&["intel2xilinx", "k.cl", "--target", "vitis-cpp", "--literal", "-o", "out/"]);
    let cycles = port.entry()["estimate"]["port_cycles"].as_u64().unwrap();
    assert!((3000..3200).contains(&cycles), "{cycles}");
}

#[test]
fn a_port_says_when_its_figure_rests_on_idle_code() {
    let doubts = |condition: &str| {
        let text = kernel(&format!("for (int i = 0; i < n; i++) if ({condition}) b[i] = a[i];"));
        let port =
            Folder::with(&[("k.cl", &text)]).done(&["intel2xilinx", "k.cl", "--no-check", "-o", "out/"]);
        port.entry()["estimate"]["doubts"].to_string()
    };
    assert_eq!(["i > 2", "i > n"].map(doubts), ["null", "[\"some accesses never run at these sizes\"]"]);
}

#[test]
fn a_counter_that_steps_in_the_middle_of_another_ones_round_is_solved() {
    let body = "int x = 3, shift = 0;\nfor (int i = 0; i < 50; i++) { x = (x + 1) & 7; if (x == 5) shift += 4; }\n\
                for (int i = 0; i < shift; i++) b[i] = 0;";
    // `x` is 5 after 2, 10, ... and 50 iterations.
    assert_eq!(on_intel(body).loops[1].trips, Some(7 * 4));
    assert_eq!(on_intel(&body.replace("50", "49")).loops[1].trips, Some(6 * 4));
}

#[test]
fn of_two_arms_that_overlap_the_one_that_holds_up_the_next_pass_is_counted() {
    let cycles = |first_arm: &str| {
        on_intel(&format!(
            "for (int i = 0; i < n; i++) if (a[i] > 0) {{ {first_arm} }} else for (int j = 0; j < 40; j++) b[i * 40 + j] = j;"
        ))
        .estimated_cycles
    };
    // The first arm takes longer, but starts again in each cycle.
    let (deep, shallow) = (cycles("b[i] = a[(int)a[(int)a[(int)a[i]]]];"), cycles("b[i] = 1;"));
    assert!(deep.abs_diff(shallow) < shallow / 50, "{deep} and {shallow}");
}
