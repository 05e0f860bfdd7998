//! What `sdf` and `bsp` pipes are lowered to, against the emulator.

use crate::corpus::port;
use crate::opencl::Judge;
use crate::support::{interpret, launch_beside};

const SOURCE: &str = "
kernel void source(global const int *in, __attribute__((sdf)) pipe int items) {
    for (int i = 0; i < 4; i++) write_pipe(items, &in[i]);
}

__attribute__((reqd_work_group_size(4, 1, 1)))
kernel void mirror(__attribute__((sdf)) pipe int items, __attribute__((bsp)) pipe int mail) {
    int item;
    read_pipe(items, &item);
    write_bsp_pipe(mail, item, 3 - get_local_id(0));
    barrier(CLK_BSP_MEM_FENCE);
}

__attribute__((reqd_work_group_size(4, 1, 1)))
kernel void sink(__attribute__((bsp)) pipe int mail, global int *out) {
    int letter;
    barrier(CLK_BSP_MEM_FENCE);
    read_bsp_pipe(mail, &letter);
    out[get_local_id(0)] = letter;
}
";

const LAUNCH: &str = r#"
launch = [
    { kernel = "source", args = ["in"] },
    { kernel = "mirror", args = [], global = [4], queue = 1 },
    { kernel = "sink", args = ["out"], global = [4], queue = 2 },
]

[buffers]
in = { type = "int", len = 4, random = [1, 1000] }
out = { type = "int", len = 4 }
"#;

#[test]
fn lowered_pipes_run_on_the_emulator() {
    let scratch = tempfile::tempdir().unwrap();
    let source = scratch.path().join("k.cl");
    std::fs::write(&source, SOURCE).unwrap();
    std::fs::write(source.with_extension("launch.toml"), LAUNCH).unwrap();
    let launch = launch_beside(&source);
    let lowered = port(&["xilinx2intel"], &source, &scratch.path().join("intel")).unwrap();
    let (ours, theirs) =
        (interpret(&source, &launch).unwrap(), Judge::Emulator.run(&lowered, &launch).unwrap());
    assert!(ours["out"].bytes.chunks(4).eq(ours["in"].bytes.chunks(4).rev()));
    assert_eq!(ours["out"].bytes, theirs["out"].bytes);
}
