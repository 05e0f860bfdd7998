//! Reads and writes in each iteration, and the bound that they set on the initiation interval.

use hlsport::estimate::{Estimate, LoopEstimate, Settings, Sizes};

use super::*;

/// The loops as Xilinx's compiler builds them, where it unrolls and partitions only what it is told to.
pub fn measure(design: &Design) -> Vec<LoopEstimate> {
    let settings = Settings {
        pipeline_threshold: 0,
        partitions_for_throughput: false,
        ..Settings::new(Dialect::Xilinx)
    };
    let kernels = Estimate::of(design, &settings, &Sizes::default()).kernels;
    kernels.iter().flat_map(|kernel| kernel.loops.values()).cloned().collect()
}

/// The reads, writes and bound of `name` in the last loop, which has the hint `hint`.
fn load(dialect: Dialect, declaration: &str, hint: &str, body: &str, name: &str) -> Option<[u64; 3]> {
    let source = format!(
        "kernel void k(global const int *in, global int *out, int n) {{
            {declaration};
            for (int t = 0; t < 64; t++) a[t / 8][t % 8] = t;
            {hint} for (int t = 0; t < 8; t++) {{ {body} }}
        }}"
    );
    let design = read(&source, dialect, &[]);
    let loops = measure(&design);
    let found = loops[1].memories.iter().find(|load| design[load.array].name == name)?;
    Some([found.reads, found.writes, found.interval])
}

const ROW: &str = "__attribute__((opencl_unroll_hint)) for (int x = 0; x < 8; x++) out[t * 8 + x] = a[t][x];";

#[test]
fn partitions_and_reshapes_share_the_load() {
    let cases = [
        ("", Some([8, 0, 4])),
        ("xcl_array_partition(cyclic, 2, 2)", Some([8, 0, 2])),
        ("xcl_array_partition(block, 4, 2)", Some([8, 0, 1])),
        ("xcl_array_partition(complete, 1)", Some([8, 0, 4])),
        ("xcl_array_reshape(cyclic, 2, 2)", Some([4, 0, 2])),
        ("xcl_array_reshape(complete, 2)", Some([1, 0, 1])),
        ("xcl_array_partition(complete, 0)", None),
    ];
    for (attribute, expected) in cases {
        let declaration = format!("int a[8][8] __attribute__(({attribute}))");
        assert_eq!(load(Dialect::Xilinx, &declaration, "", ROW, "a"), expected, "{attribute}");
    }
    assert_eq!(
        load(Dialect::Intel, "int a[8][8] __attribute__((numbanks(4)))", "", ROW, "a"),
        Some([8, 0, 1])
    );
}

#[test]
fn an_iteration_is_what_hardware_runs_at_once() {
    let of = |hint, body, name| load(Dialect::Xilinx, "int a[8][8]", hint, body, name);
    assert_eq!(of("", "out[t] = a[t][0] + a[t][0];", "a"), Some([1, 0, 1]));
    assert_eq!(of("", "a[t][0] = a[t][1]; a[t][0] += 2; out[t] = a[t][0] + a[t][2];", "a"), Some([2, 1, 2]));
    assert_eq!(of("__attribute__((opencl_unroll_hint(4)))", "a[t][0]++;", "a"), Some([4, 4, 4]));
    assert_eq!(of("", "for (int x = 0; x < 8; x++) out[x] = a[t][x];", "a"), None);
    assert_eq!(
        of("__attribute__((xcl_pipeline_loop))", "for (int x = 0; x < 8; x++) out[x] = a[t][x];", "a"),
        Some([8, 0, 1]),
        "a RAM with one writer is copied for a pipeline"
    );
}
