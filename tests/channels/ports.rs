//! Ports that are run, and what is said of those that cannot be made.

use hlsport::dialect::{Dialect, Target, validate};
use hlsport::source::Level;

use crate::laws::{finished_port, hold, input, port, results};

macro_rules! fixture {
    ($name:literal) => {
        include_str!(concat!("../rules/fixtures/", $name, ".cl"))
    };
}

#[test]
fn arrays_and_parameters_come_back_byte_for_byte() {
    for original in [fixture!("intel/channel_arrays"), fixture!("intel/channel_parameters")] {
        assert_eq!(hold(original, &[&[]]), original);
    }
}

#[test]
fn autorun_kernels_and_polling_keep_their_results() {
    hold(fixture!("intel/autorun"), &[&[]]);
    hold(fixture!("intel/channel_non_blocking"), &[&[]]);
}

#[test]
fn macros_and_inactive_branches_work_in_every_build() {
    hold(fixture!("intel/channel_macros"), &[&[], &["TRACE"]]);
    let rivals = "#define DECLARE(name, T) channel T name __attribute__((depth(8)))
DECLARE(Alpha, int); DECLARE(beta, bool);
#ifdef WIDE
channel long width __attribute__((depth(64)));
DECLARE(Extra, int);
#else
channel short width;
#endif
kernel void from(global int *in) {
    short small = in[0];
    write_channel_intel(width, small);
    write_channel_intel(beta, in[1]);
    write_channel_intel(Alpha,
#ifdef WIDE
        1
#else
        2
#endif
    );
#ifdef WIDE
    write_channel_intel(Extra, 7);
#endif
}
kernel void to(global int *out) {
#ifdef WIDE
    float sum;
    out[3] = read_channel_intel(Extra) + 1;
#else
    int sum;
#endif
    sum = read_channel_intel(Alpha);
    out[0] = sum;
    out[1] = read_channel_intel(width);
    out[2] = read_channel_intel(beta);
}
";
    hold(rivals, &[&[], &["WIDE"]]);
}

#[test]
fn a_kernel_restarts_only_in_the_builds_where_it_is_autorun() {
    let original = fixture!("intel/optional_autorun").replace(
        "int value) { write_channel_intel(hops[0], value)",
        "global int *in) { write_channel_intel(hops[0], *in)",
    );
    assert_eq!(hold(&original, &[&[], &["FREE_RUNNING"]]), original);
    let there = finished_port(&original, Target::Vitis);
    let restarts = |defines| {
        let design = input(&there, defines).read(Dialect::Xilinx).unwrap();
        design.loops().map(|(_, parts)| design.constant_integer(parts.condition.unwrap())).collect::<Vec<_>>()
    };
    assert_eq!((restarts(&[]), restarts(&["FREE_RUNNING"])), (vec![Some(0); 2], vec![Some(1); 2]));
}

#[test]
fn a_grid_of_compute_units_shares_one_body_and_keeps_its_local_memory() {
    let grid = "#pragma OPENCL EXTENSION cl_intel_channels : enable
#define SIDE 2
#define ROW get_compute_id(0)
channel int across[SIDE][SIDE + 1];
int twice(local int *cell) { return 2 * cell[1]; }

__attribute__((max_global_work_dim(0)))
__attribute__((autorun, num_compute_units(SIDE, SIDE)))
kernel void cell() {
    local int held[2];
    held[1] = read_channel_intel(across[ROW][get_compute_id(1)]);
    write_channel_intel(across[ROW][get_compute_id(1) + 1], twice(held) + ROW);
}
kernel void feed(global int *in) { for (int n = 0; n < 2; n++) { write_channel_intel(across[0][0], in[n]); write_channel_intel(across[1][0], n); } }
kernel void drain(global int *out) { for (int n = 0; n < 2; n++) out[n] = read_channel_intel(across[0][2]) - read_channel_intel(across[1][2]); }
";
    assert_eq!(hold(grid, &[&[]]), grid);
    let (there, findings) = port(grid, Target::Vitis);
    assert_eq!(there.matches("twice(held)").count(), 1);
    assert!(findings.iter().any(|it| it.level == Level::Warning
        && it.message.ends_with("`cell_0_0`, `cell_0_1`, `cell_1_0`, `cell_1_1`")));
}

#[test]
fn line_ends_are_kept() {
    let original = fixture!("intel/autorun");
    let there = finished_port(&original.replace('\n', "\r\n"), Target::Vitis);
    assert_eq!(there, finished_port(original, Target::Vitis).replace('\n', "\r\n"));
}

#[test]
fn a_changed_size_stops_the_build_and_a_changed_depth_is_rounded() {
    let original = "#ifndef N\n#define N 2\n#endif\n#ifndef D\n#define D 3\n#endif\nchannel int c[N] __attribute__((depth(D)));\n";
    let there = finished_port(original, Target::Vitis);
    let read = |defines| input(&there, defines).read(Dialect::Xilinx).unwrap();
    assert!(read(&["N=3"]).errors[0].message.contains("fixed N at 2"));
    for (defines, depth) in [(&[][..], 16), (&["D=1000"], 1024), (&["D=32768"], 32768), (&["D=32769"], -1)] {
        let design = read(defines);
        let depths: Vec<_> =
            design.channels().map(|(id, _)| design.declared_depth(id).unwrap().value).collect();
        assert_eq!(depths, [Some(depth); 2]);
    }
}

#[test]
fn a_depth_or_an_accessor_that_was_edited_is_not_undone() {
    let original = "channel int c __attribute__((depth(2)));
kernel void from(global int *in) { write_channel_intel(c, in[0]); }
kernel void to(global int *out) { out[0] = 1 + read_channel_intel(c); }\n";
    let edited = finished_port(original, Target::Vitis)
        .replace("depth(16)", "depth(64)")
        .replace("return value;", "return -value;");
    let back = finished_port(&edited, Target::Intel);
    assert!(back.contains("depth(64)"), "{back}");
    assert_eq!(results(&back, &[]), results(&edited, &[]));
    assert_ne!(results(&back, &[]), results(original, &[]));
}

#[test]
fn a_failed_pipe_read_leaves_its_target_alone_on_intel() {
    let original = fixture!("xilinx/pipes");
    assert_eq!(results(&finished_port(original, Target::Intel), &[]), results(original, &[]));
}

#[test]
fn vitis_refuses_each_non_blocking_call_and_xrt_is_named_once() {
    let original = fixture!("intel/channel_non_blocking");
    let (_, findings) = port(original, Target::Vitis);
    let refused = findings.iter().filter(|it| it.is_manual());
    assert!(refused.clone().all(|it| {
        it.help.as_ref().is_some_and(|help| help.contains("sdaccel") && help.contains("vitis-cpp"))
    }));
    let lines = original.lines().zip(1..).filter(|(line, _)| line.contains("_nb_")).map(|(_, number)| number);
    assert_eq!(refused.map(|it| it.place.line).collect::<Vec<_>>(), lines.collect::<Vec<_>>());
    assert_eq!(findings.iter().filter(|it| it.message.contains("XRT 2.9")).count(), 1);
}

#[test]
fn the_targets_rules_for_pipes_are_checked() {
    let deep = "__attribute__((xcl_reqd_pipe_depth(16)))";
    let cases = [
        (format!("pipe int Upper {deep};"), "lower case"),
        (format!("pipe int row[2] {deep};"), "array"),
        (format!("pipe bool flag {deep};"), "`bool`"),
        ("pipe int p;".into(), "needs `xcl_reqd_pipe_depth`"),
        ("pipe int p __attribute__((xcl_reqd_pipe_depth(24)));".into(), "power of two"),
        ("pipe int p __attribute__((xcl_reqd_pipe_depth(8)));".into(), "power of two"),
        ("kernel void k(read_only pipe int p) {}".into(), "program scope"),
        (
            format!("pipe int p {deep}; kernel void k() {{ int x; read_pipe(p, &x); }}"),
            "does not exist on Vitis",
        ),
        (
            format!("pipe int p {deep}; kernel void k() {{ float x; read_pipe_block(p, &x); }}"),
            "exactly the pipe's type",
        ),
        (format!("pipe int p {deep}; kernel void k() {{ int x; read_pipe_block((p), &x); }}"), "bare name"),
        (
            format!(
                "pipe int p {deep}; kernel void k() {{ int x; read_pipe_block(p, &x); write_pipe_block(p, &x); }}"
            ),
            "two kernels",
        ),
    ];
    for (text, cause) in cases {
        let found = validate(&crate::read(&text, Dialect::Xilinx), Target::Vitis);
        assert!(matches!(&found[..], [only] if only.message.contains(cause)), "{text}: {found:?}");
    }
}

#[test]
fn pipes_that_are_arguments_move_to_program_scope() {
    let original = fixture!("intel/pipe_arguments");
    let there = finished_port(original, Target::Sdaccel);
    let squares = "kernel void k(global int *in, global int *out) {
        for (int i = 0; i < 16; i++) out[i] = in[i] * in[i];
    }";
    assert_eq!(results(&there, &[]), results(squares, &[]));
    assert_eq!(results(&finished_port(&there, Target::Intel), &[]), results(squares, &[]));

    let hidden = original.replace("int x;", "int x;\n#ifdef SKIP\nread_pipe(Items, &x);\n#endif");
    let (_, findings) = port(&hidden, Target::Sdaccel);
    assert!(findings.iter().any(|it| it.is_manual() && it.message.contains("`Items` is an argument")));
}

#[test]
fn the_comment_with_link_settings_does_not_come_back() {
    let kernel = "kernel void k(global int *a) { a[get_global_id(0)] = 1; }\n";
    let ported = format!("{kernel}\n// {}\n// nk=k:2\n", hlsport::rules::hints::LINK_HEADING.join("\n// "));
    let ported =
        ported.replace("kernel void", "/* hlsport: only on Intel: num_compute_units(2) */ kernel void");
    assert_eq!(
        finished_port(&ported, Target::Intel),
        format!("__attribute__((num_compute_units(2))) {kernel}")
    );
    assert!(finished_port(&(ported + "// slr=k_1:SLR0\n"), Target::Intel).contains("nk=k:2"));
}
