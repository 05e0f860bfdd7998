//! The three patterns, and the models that they predict.

use serde_json::{Value, json};

use crate::Folder;

const STAGES: &str = "
kernel void scale(global const int *in, global int *out) { int i = get_global_id(0); out[i] = 2 * in[i]; }
kernel void shift(global const int *from, global int *to) { size_t at = get_global_id(0); to[at] = from[at] + 1; }
kernel void smooth(global const int *in, global int *out) { int i = get_global_id(0); out[i] = in[i] + in[i ^ 1]; }
kernel void some(global const int *in, global int *out) { int i = get_global_id(0); if (i > 3) out[i] = in[i]; }
kernel void partial(global const int *in, global int *sums) {
    local int tile[8];
    tile[get_local_id(0)] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) sums[get_group_id(0)] = tile[0] + tile[1];
}
kernel void join(global const int *in, global int *out) { out[get_global_id(0)] += in[get_global_id(0)]; }
";

fn found(outcome: crate::Outcome) -> Value {
    let (patterns, model) = (&outcome.entry()["patterns"], &outcome.entry()["model"]);
    json!([patterns["atomic"], patterns["multi_pass"], patterns["kernel_to_kernel"], model])
}

/// Each launch is a kernel and its two buffers.
fn launched(launches: &[[&str; 3]]) -> Value {
    let buffers: String =
        ["a", "b", "c", "d"].map(|name| format!("{name} = {{ type = \"int\", len = 8 }}\n")).concat();
    let launch = |[kernel, from, to]: &[&str; 3]| {
        format!("[[launch]]\nkernel = {kernel:?}\nargs = [{from:?}, {to:?}]\nglobal = [8]\nlocal = [4]\n")
    };
    let file = format!("[buffers]\n{buffers}{}", launches.iter().map(launch).collect::<String>());
    found(Folder::with(&[("k.cl", STAGES), ("k.launch.toml", &file)]).done(&["analyze", "k.cl"]))
}

#[test]
fn the_flow_of_buffers_decides() {
    let (neither, streams) = (json!([false, false, false, "NDR"]), json!([false, false, true, "NDR+C"]));
    assert_eq!(launched(&[["scale", "a", "b"], ["shift", "b", "c"]]), streams);
    assert_eq!(launched(&[["scale", "a", "b"], ["shift", "a", "c"]]), neither);
    assert_eq!(launched(&[["shift", "b", "c"], ["scale", "a", "b"]]), neither);
    assert_eq!(launched(&[["scale", "a", "b"], ["smooth", "b", "c"]]), neither);
    assert_eq!(launched(&[["scale", "a", "b"], ["some", "b", "c"]]), neither);
    assert_eq!(launched(&[["partial", "a", "b"], ["smooth", "b", "c"]]), json!([false, true, false, "SWI"]));
    // A pair that does not match lies between the ends of one that does.
    assert_eq!(
        launched(&[["scale", "a", "b"], ["some", "a", "c"], ["smooth", "c", "a"], ["join", "b", "d"]]),
        neither
    );
}

#[test]
fn host_code_gives_the_flow() {
    let c = "#include \"support/setup.h\"\nint main() { int at = 0;\n\
        clSetKernelArg(cl.k[0], at++, sizeof(cl_mem), &in); clSetKernelArg(cl.k[0], at++, sizeof(cl_mem), (void *)&mid);\n\
        clSetKernelArg(cl.k[1], 0, sizeof(cl_mem), &mid); clSetKernelArg(cl.k[1], 1, sizeof(cl_mem), &out);\n\
        clEnqueueNDRangeKernel(q, cl.k[0], 1, 0, g, l, 0, 0, 0); clEnqueueTask(q, cl.k[1], 0, 0, 0); }";
    let setup = "#define SECOND \"shift\"\nvoid init() { k[0] = clCreateKernel(p, \"scale\", &e); k[1] = clCreateKernel(p, SECOND, &e); }";
    let cpp = "int main() { cl::Kernel one(p, \"scale\"); auto two = cl::Kernel(p, \"shift\", &e);\n\
        one.setArg(0, in); one.setArg(1, mid); two.setArg(0, mid); two.setArg(1, out);\n\
        q.enqueueNDRangeKernel(one, cl::NullRange, g); q.enqueueTask(two); }";
    let folder =
        Folder::with(&[("k.cl", STAGES), ("main.c", c), ("support/setup.h", setup), ("cpp/main.cpp", cpp)]);
    for host in ["main.c", "cpp"] {
        let outcome = folder.done(&["analyze", "k.cl", "--host", host]);
        let lines: Vec<_> = outcome.entry()["pattern_lines"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["line"].clone())
            .collect();
        assert_eq!(lines, [2, 3]);
        assert_eq!(found(outcome), json!([false, false, true, "NDR+C"]));
    }
    assert!(folder.done(&["analyze", "k.cl"]).err.contains("--host"));
    assert_eq!(folder.run(&["analyze", "k.cl", "--host", "absent.c"]).status, 2);
}

#[test]
fn a_stalled_loop_gains_channels_unless_memory_is_the_limit() {
    let model = |body: &str| {
        let text = format!(
            "kernel void k(global int *restrict in, local int *bins, int n) {{ for (int i = get_local_id(0); i < n; i++) {body} }}"
        );
        found(Folder::with(&[("k.cl", &text)]).done(&["analyze", "k.cl"]))
    };
    assert_eq!(model("atomic_inc(&bins[in[i] & 7]);"), json!([true, false, false, "SWI+C"]));
    assert_eq!(model("atomic_inc(&bins[in[in[i] & 7] & 7]);")[3], "SWI");
    assert_eq!(model("atomic_add(bins, in[i]);")[3], "SWI");
}
