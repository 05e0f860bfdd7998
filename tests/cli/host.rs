use super::*;

pub const PIPELINE: &str = "\
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int raw __attribute__((depth(16)));
channel int doubled __attribute__((depth(16)));
kernel void feed(global const int *restrict in, int count) {
    for (int i = 0; i < count; i++) write_channel_intel(raw, in[i]);
}
__attribute__((max_global_work_dim(0))) __attribute__((autorun))
kernel void twice() {
    while (1) write_channel_intel(doubled, 2 * read_channel_intel(raw));
}
kernel void drain(global int *restrict out, int count) {
    for (int i = 0; i < count; i++) out[i] = read_channel_intel(doubled);
}
";

const LAUNCHES: &str = r#"
[buffers]
in = { type = "int", len = 8, random = [-5, 5] }
out = { type = "int", len = 8 }
[[launch]]
kernel = "feed"
args = ["in", 8]
[[launch]]
kernel = "drain"
args = ["out", 8]
queue = 1
"#;

fn port_host(command: &str, kernel: &str, host: &str) -> (String, Run) {
    let project = Project::new(&[("k.cl", kernel), ("host/main.cpp", host)]);
    let run = project.run(&format!("{command} k.cl --host host --in-place --no-check"));
    (project.read("host/main.cpp"), run)
}

#[test]
fn an_intel_host_is_ported() {
    let (ported, run) = port_host(
        "intel2xilinx",
        KERNEL,
        r#"#include <CL/cl_ext_intelfpga.h>
// Loads scale.aocx.
auto platform = findPlatform("Intel(R) FPGA");
auto cpu = "Intel(R) OpenCL";
load("bin/scale.aocx");
clCreateBuffer(context, CL_MEM_READ_ONLY | CL_CHANNEL_2_INTELFPGA, size, 0, 0);
clCreateBuffer(context, CL_MEM_BANK_1_ALTERA | CL_MEM_READ_ONLY, size, 0, 0);
"#,
    );
    let expected = r#"#include <CL/cl_ext_xilinx.h>
// Loads scale.aocx.
auto platform = findPlatform("Xilinx");
auto cpu = "Intel(R) OpenCL";
load("bin/scale.xclbin");
clCreateBuffer(context, CL_MEM_READ_ONLY, size, 0, 0);
clCreateBuffer(context, CL_MEM_READ_ONLY, size, 0, 0);
"#;
    assert_eq!(ported, expected);
    run.exits(0).says("DDR[1]").says("DDR[0]");
}

#[test]
fn a_xilinx_host_is_ported() {
    let (ported, run) = port_host(
        "xilinx2intel",
        "kernel void k() {}",
        r#"int main() {
    if (name == "Xilinx") load("k.xclbin");
    cl_mem_ext_ptr_t bank;
    bank.flags = XCL_MEM_DDR_BANK1;
    bank.obj = data.data();
    bank.param = 0;
    cl::Buffer buffer(context, CL_MEM_USE_HOST_PTR | CL_MEM_EXT_PTR_XILINX, size, &bank);
}
"#,
    );
    let expected = r#"int main() {
    if (name == "Intel(R) FPGA SDK for OpenCL(TM)") load("k.aocx");
    cl::Buffer buffer(context, CL_MEM_USE_HOST_PTR | CL_CHANNEL_2_INTELFPGA, size, data.data());
}
"#;
    assert_eq!(ported, expected);
    run.exits(0);
}

#[test]
fn a_vendor_name_and_a_platform_name_are_told_apart() {
    let host = "get(CL_PLATFORM_VENDOR, vendor); get(CL_PLATFORM_NAME, name);\n\
                strcmp(vendor, \"Xilinx\");\nstrcmp(name, \"Xilinx\");\nclCreateStream(device);\n";
    let (ported, run) = port_host("xilinx2intel", "kernel void k() {}", host);
    assert!(
        ported.contains("(vendor, \"Intel(R) Corporation\")")
            && ported.contains("(name, \"Intel(R) FPGA SDK")
    );
    run.exits(1).says("`clCreateStream` is Xilinx's own");
}

#[test]
fn what_cannot_be_ported_is_left_and_pointed_at() {
    let host =
        "void f() {\n    clGetProfileDataDeviceIntelFPGA(device);\n    strncmp(name, \"Altera\", 6);\n}\n";
    let (ported, run) = port_host("intel2xilinx", KERNEL, host);
    assert_eq!(ported, host);
    run.exits(1).says("host/main.cpp:2:5").says("host/main.cpp:3:19");
}

#[test]
fn launches_that_must_change_are_pointed_at() {
    let host = "queue = clCreateCommandQueue(context, device, 0, 0);\n\
                a = clCreateKernel(program, \"feed\", 0);\nb = clCreateKernel(program, \"drain\", 0);\n";
    let (_, run) = port_host("intel2xilinx", PIPELINE, host);
    run.says("former autorun kernels: `twice`")
        .says("main.cpp:2:29")
        .says("must run at the same time")
        .says("main.cpp:1:9");
}

#[test]
fn a_generated_host_makes_the_launches_and_starts_former_autorun_kernels() {
    let project = Project::new(&[("k.cl", PIPELINE), ("k.launch.toml", LAUNCHES)]);
    let [intel, xilinx] =
        ["intel", "xilinx"].map(|vendor| project.run(&format!("host k.cl --vendor {vendor}")).exits(0).out);
    assert!(intel.contains(r#"device.launch(1, "drain", {1}, {1}, {buffer_out, value<int32_t>(8)});"#));
    assert!(!intel.contains("device.start(") && xilinx.contains("device.start(\"twice\");"));
    project.write("k.launch.toml", LAUNCHES.replace("[\"in\", 8]", "[\"in\"]"));
    project.run("host k.cl --vendor intel").exits(2).says("k.launch.toml:7").says("takes 2");
}
