//! Reads and writes in each iteration, and the bound that they set on the initiation interval.

use hlsport::analyze::ports::{LoopLoad, Ports};
use hlsport::ir::{self, Probes};

use super::*;

pub fn measure(design: &Design, length: u64) -> Vec<LoopLoad> {
    let module = ir::lower(design, Probes { loops: true, ..Probes::default() }).unwrap();
    let (job, _) = launch(length).job(design, &module, 0, Default::default()).unwrap();
    let mut ports = Ports::new(design);
    assert!(hlsport::interp::run(&module, job, &mut ports).fault.is_none());
    ports.finish()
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
    let loops = measure(&design, 512);
    let found = loops[1].memories.iter().find(|load| design[load.var].name == name)?;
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
        Some([8, 0, 4])
    );
    assert_eq!(of("__attribute__((opencl_unroll_hint(4)))", ROW, "out"), Some([0, 32, 2]));
}
