//! Each rule of each target, broken once.

use hlsport::dialect::{Target, validate};
use hlsport::source::Level::{self, Error, Warning};

use crate::laws;

/// `code` holds what stands before the kernel, an `@`, and its body. `LOOP` is a plain loop.
fn assert_breaks(target: Target, cases: &[(&str, Level, &str)]) {
    for &(code, level, expected) in cases {
        let (head, body) = code.split_once('@').unwrap();
        let body = body.replace("LOOP", "for (int i = 0; i < n; i++) g[i] = 0;");
        let text = format!("{head}\nkernel void k(global int *g, int n) {{\n{body}\n}}")
            .replace("[[", "__attribute__((")
            .replace("]]", "))");
        let found = validate(&laws::input(text).read(target.dialect()).unwrap(), target);
        assert!(
            matches!(&found[..], [only] if only.level == level && only.message.contains(expected)),
            "{code}: {found:?}"
        );
    }
}

#[test]
fn intel() {
    assert_breaks(
        Target::Intel,
        &[
            ("@#pragma unroll\nint x;", Error, "before a loop"),
            ("@#pragma unroll -1\nLOOP", Error, "not negative"),
            ("@#pragma unroll\nrows: LOOP", Error, "labelled"),
            ("@rows: [[opencl_unroll_hint]] LOOP", Error, "labelled"),
            ("@[[opencl_unroll_hint]]\n#pragma ivdep\nLOOP", Error, "cannot follow"),
            ("@#pragma unroll\n#pragma unroll 2\nLOOP", Error, "second"),
            ("@#pragma disable_loop_pipelining\n#pragma ivdep\nLOOP", Error, "cannot stand with"),
            ("@#pragma ii 0\nLOOP", Error, "positive"),
            ("@#pragma ivdep array(nothing)\nLOOP", Error, "names no array"),
            ("@int a[8] [[register, numbanks(2)]];", Error, "with banks"),
            ("@int a[8] [[numbanks(3)]];", Error, "power of two"),
            ("@int a[8] [[bank_bits(0, 2)]];", Error, "consecutive"),
            ("@int channel = 0;", Error, "keyword"),
            ("global int counter;@", Error, "program scope"),
            ("[[max_work_group_size(64)]]@", Error, "three sizes"),
            ("[[max_global_work_dim(0), reqd_work_group_size(2, 1, 1)]]@", Error, "above one"),
            ("[[max_global_work_dim(0)]]@g[get_global_id(0)] = 0;", Warning, "asks for its ID"),
            ("[[num_simd_work_items(4), reqd_work_group_size(6, 1, 1)]]@", Error, "divide"),
        ],
    );
}

#[test]
fn xilinx() {
    assert_breaks(
        Target::Vitis,
        &[
            ("@[[opencl_unroll_hint]] int x;", Error, "before a loop"),
            ("@#pragma unroll 0\nLOOP", Error, "positive"),
            ("@#pragma unroll 2\n[[xcl_pipeline_loop]] LOOP", Error, "must follow"),
            ("@[[xcl_pipeline_loop]] while (n--) LOOP", Warning, "cannot pipeline"),
            ("@[[xcl_dependence(variable=g)]] while (n--);", Warning, "ignores"),
            ("@[[xcl_dependence(variable=g)]] rows: LOOP", Warning, "ignores"),
            ("@[[xcl_dependence(variable=\"g\")]] LOOP", Warning, "quoted"),
            ("@[[xcl_dependence(distance=(8), dependent=\"true\")]] LOOP", Error, "one number"),
            ("@[[xcl_flatten_loop]] do {} while (n--);", Warning, "`do`"),
            ("@[[xcl_pipeline_workitems]] LOOP", Error, "block"),
            ("@[[xcl_dataflow]] while (n--);", Error, "`for`"),
            ("[[xcl_dataflow]]@", Error, "(1, 1, 1)"),
            ("@int a[8] [[xcl_array_partition(cyclic, 2)]];", Error, "a factor and a dimension"),
            ("@int a[8] [[xcl_array_partition(cyclic, 0, 1)]];", Error, "positive"),
            ("@int a[8] [[xcl_array_partition(complete, 2)]];", Error, "does not have"),
            ("@int a [[xcl_array_partition(complete, 0)]];", Warning, "no array"),
            ("@int a[1025] [[xcl_array_partition(complete, 0)]];", Warning, "1025 pieces"),
            (
                "@int a[2][2] [[xcl_array_partition(complete, 1), xcl_array_reshape(complete, 2)]];",
                Warning,
                "only one",
            ),
            ("[[reqd_work_group_size(128, 64, 1)]]@", Error, "above 4096"),
            ("[[xcl_zero_global_work_offset]] void f(void) {}@", Error, "kernels only"),
            ("kernel void input(void) {}@", Warning, "Verilog"),
        ],
    );
}
