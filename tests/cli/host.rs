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
    run.says("must run at the same time").says("main.cpp:1:9");
    let (_, run) = port_host("intel2xilinx", KERNEL, "void f() { clCreateKernelsInProgram(p, 1, &k, 0); }");
    run.exits(1).says("`clCreateKernelsInProgram` goes past `hlsport_host.h`");
}

const INCLUDE: &str = "#include \"hlsport_host.h\"\n";

#[test]
fn the_helpers_are_included_where_every_call_sees_them() {
    let go = "void go() { clCreateKernel(p, name, 0); }\n";
    // `@` marks the place.
    for host in [
        format!("@{go}"),
        format!(
            "#define _GNU_SOURCE\n#include <a.h> // first\n#include <CL/cl.h> // last\n@\n{go}#include <late.h>\n"
        ),
        format!("#ifdef __APPLE__\n#include <OpenCL/cl.h>\n#else\n#include <CL/cl.h>\n#endif\n@{go}"),
        format!("#ifndef GUARD\n#define GUARD\n#include <CL/cl.h>\n@{go}#endif\n"),
        format!("#include <a.h>\n@#ifdef A\n#include <b.h>\n{go}#else\n{go}#endif\n"),
        format!("#include <a.h>\n@int table[] = {{\n#include \"table.inc\"\n}};\n{go}"),
        "#include <CL/cl.h>\n@#define MAKE(name) \\\n  clCreateKernel(p, name, 0)\n".into(),
        "#define CL_HPP_TARGET_OPENCL_VERSION 120\n@#include <CL/cl2.hpp>\ncl::Kernel k(p, \"scale\");\n"
            .into(),
        "@#include \"sdk.hpp\"\n#include <vector>\ncl::Kernel k(p, \"scale\");\n".into(),
    ] {
        for (start, end) in [("", "\n"), ("\u{feff}", "\r\n")] {
            let saved = |mark| format!("{start}{}", host.replace('@', mark).replace('\n', end));
            assert_eq!(port_host("intel2xilinx", KERNEL, &saved("")).0, saved(INCLUDE));
        }
    }
}

const LAUNCHER: &str = "\
#include <CL/cl.h>
void go() {
    cl_kernel feed = clCreateKernel(program, \"feed\", 0);
    CHECK(clEnqueueTask(queues[0], feed, 0, 0, 0)); // clEnqueueTask
}
";

#[test]
fn a_second_run_changes_nothing_and_the_way_back_restores_the_host() {
    let project = Project::new(&[("k.cl", PIPELINE), ("host/main.c", LAUNCHER)]);
    let port = || project.port(". --host host --in-place").exits(0);
    port();
    let ported = LAUNCHER.replace("(clEnq", "(hlsportEnq").replace("void go", &format!("{INCLUDE}void go"));
    assert_eq!(project.read("host/main.c"), ported);
    let before = project.tree("host");
    port();
    assert_eq!(project.tree("host"), before);

    // The table keeps the programs that a later run finds ported already.
    project.write("other.cl", KERNEL);
    port();
    let header = project.read("host/hlsport_host.h");
    assert!(header.contains("HLSPORT_START_ROW(\"twice\", 1, 1, 1)") && header.contains("_ROW(\"scale\""));

    project.run("xilinx2intel k.cl --host host --in-place --no-check").exits(0);
    assert_eq!(project.read("host/main.c"), LAUNCHER);
}

#[test]
fn the_advice_to_change_the_host_is_taken_back() {
    let kernels = format!(
        "{PIPELINE}kernel void read(global int *a, local int *b) {{ a[get_global_id(0)] = b[0] = 1; }}"
    );
    let project = Project::new(&[("k.cl", &kernels), ("host.c", LAUNCHER)]);
    let advice = ["use the new name", "set them after", "pass its size", "enqueue each once"];
    for (host, expected) in [("", true), (" --host host.c", false)] {
        let run = |target| project.port(&format!("k.cl --target {target} --diff --verbose{host}")).err;
        let said = run("vitis-cpp") + &run("vitis");
        assert_eq!(advice.map(|it| said.contains(it)), [expected; 4], "{said}");
    }
}

#[test]
fn a_mirror_holds_what_the_host_is_built_from() {
    let main = "#include \"sizes.h\"\n#include \"../../common/load.h\"\n#include <util/check.h>\n\
                #ifdef METER\n#include \"../../common/meter.h\"\n#endif\nint main() { int *all = new int[N]; }\n";
    let project = Project::new(&[
        ("app/device/k.cl", &format!("#include \"sizes.h\"\n{KERNEL}")),
        ("app/include/sizes.h", "#define ROWS 2\n"),
        ("app/host/main.c", main),
        ("app/host/launch.c", LAUNCHER),
        ("app/host/lib/util/check.h", ""),
        ("common/load.h", "const char *path = \"k.aocx\";\n"),
        ("common/meter.h", "aocl_mmd_info_t info;\n"),
        ("common/unused.h", ""),
    ]);
    let run =
        project.port("app/device --host app/host --target vitis-cpp -Iapp/include -DN=8 -DOTHER -o out");
    run.exits(0).says("only some builds include this file");
    assert_eq!(project.names("out/common"), ["load.h", "meter.h"]);
    assert_eq!(project.names("out/app/host"), ["hlsport_host.h", "launch.c", "lib/util/check.h", "main.c"]);
    assert_eq!(project.names("out/app/include"), ["sizes.h"]);
    assert!(project.read("out/common/load.h").contains("k.xclbin"));
    let build = "HOST_SOURCES := ../host/main.c ../host/launch.c\nHOST_FLAGS := -DN=8 -I../host/lib -I../include\nCC = $(CXX)\n";
    assert_eq!(project.read("out/app/device/k_host.mk").split_once('\n').unwrap().1, build);
}

#[test]
fn a_host_with_the_name_of_the_port_is_not_lost() {
    let project = Project::new(&[("k.cl", KERNEL), ("k.cpp", LAUNCHER)]);
    project.port("k.cl --host k.cpp --target vitis-cpp -o out").exits(2).says("has a file of this name");
}

const SHIFT: &str = "kernel void shift(global int *from, global int *to, global int *restrict log) { *log = to[1] = from[0]; }";

#[test]
fn one_buffer_for_two_ports_is_refused_where_the_text_shows_it() {
    let status = |calls: &str| {
        let host = format!("void go() {{ cl::Kernel k(p, \"shift\"); {calls} }}");
        port_host("intel2xilinx", SHIFT, &host).1.status
    };
    assert_eq!(status("k.setArg(0, a); k.setArg(1, a); q.enqueueTask(k);"), 1);
    assert_eq!(
        status(
            "clSetKernelArg(k(), 0, 8, &a); clSetKernelArg(k(), 1, 8, (void *)&a); clEnqueueTask(q, k(), 0, 0, 0);"
        ),
        1
    );
    assert_eq!(status("k.setArg(0, a[now]); k.setArg(1, a[next]); q.enqueueTask(k);"), 0);
    assert_eq!(status("if (x) { k.setArg(0, a); } else { k.setArg(1, a); q.enqueueTask(k); }"), 0);
}

#[test]
fn arguments_that_may_get_one_buffer_share_a_bank() {
    let banks = |passing: &str| {
        let host = format!(
            "void step(cl_mem in, cl_mem &out) {{ clSetKernelArg(k, 0, 8, &in); clSetKernelArg(k, 1, 8, &out); }}\n\
             int main() {{ k = clCreateKernel(p, \"shift\", 0); cl_mem a = clCreateBuffer(c, CL_CHANNEL_4_INTELFPGA, n, 0, 0), b;\n\
             b = clCreateBuffer(c, 0, n, 0, 0); cl::Buffer log(c, CL_MEM_READ_WRITE | CL_CHANNEL_2_INTELFPGA, n);\n\
             clSetKernelArg(k, 2, 8, &log); {passing} }}"
        );
        let project = Project::new(&[("k.cl", SHIFT), ("host.cpp", &host)]);
        project.port("k.cl --host host.cpp --target vitis-cpp --platform u250 -o out").exits(0);
        let link = project.read("out/k.cfg");
        ["from", "to", "log"].map(|it| link.split_once(&format!(".{it}:DDR[")).unwrap().1[..1].to_owned())
    };
    for swapping in [
        "step(a, b); step(b, a);",
        "step(a, b); std::swap(a, b);",
        "cl_mem both[] = {a, b}; step(both[i], both[1 - i]);",
        "step(odd ? a : b, b);",
    ] {
        assert_eq!(banks(swapping), ["3", "3", "1"], "{swapping}");
    }
    let apart = banks("step(a, b);");
    assert!(apart[0] == "3" && apart[1] != "3", "{apart:?}");
}

#[test]
fn a_flag_behind_a_macro_counts_and_a_host_that_cannot_be_traced_keeps_one_bank() {
    let link = |passing: &str| {
        let host = format!(
            "#define FAR (CL_MEM_HETEROGENEOUS_INTELFPGA | CL_CHANNEL_3_INTELFPGA)\n\
             int main() {{ k = clCreateKernel(p, \"shift\", 0); log = clCreateBuffer(c, FAR, n, 0, 0); a = make(); b = make();\n\
             clSetKernelArg(k, 2, 8, &log); {passing} }}"
        );
        let project = Project::new(&[("k.cl", SHIFT), ("host.c", &host)]);
        project.port("k.cl --host host.c --target vitis-cpp --platform u250 -o out").exits(0);
        assert!(project.read("out/host.c").contains("#define FAR (0)"));
        let link = project.read("out/k.cfg");
        assert!(link.contains("log:DDR[2]"), "{link}");
        link.matches("sp=").count()
    };
    let counted =
        "int i = 0; clSetKernelArg(k, i, sizeof(cl_mem), &a); i++; clSetKernelArg(k, i, sizeof(cl_mem), &b);";
    assert_eq!(link(counted), 3);
    assert_eq!(link("for (int i = 0; i < 2; i++) clSetKernelArg(k, i, sizeof(cl_mem), &all[i]);"), 1);
    assert_eq!(
        link("clSetKernelArg(k, 0, sizeof(cl_mem), next(0)); clSetKernelArg(k, 1, sizeof(cl_mem), &b);"),
        1
    );
}

#[test]
fn each_port_is_built_with_its_own_host() {
    let main = format!("#include \"util.h\"\n{LAUNCHER}int main() {{}}\n");
    let project = Project::new(&[
        ("app/k-2d.cl", KERNEL),
        ("app/k-3d.cl", KERNEL),
        ("app/host-2d.c", &main),
        ("app/host-3d.c", &main),
        ("lib/util.c", "#include \"util.h\"\n"),
        ("lib/util.h", ""),
    ]);
    project.port("app --host app --host lib/util.c --target vitis-cpp -o out").exits(0);
    for name in ["2d", "3d"] {
        let build = project.read(&format!("out/app/k-{name}_host.mk"));
        assert!(
            build.ends_with(&format!(":= host-{name}.c ../lib/util.c\nHOST_FLAGS := -I../lib\n")),
            "{build}"
        );
    }
}

#[test]
fn a_generated_host_refuses_what_the_port_cannot_run() {
    let kernel = "kernel void k(global int *from, global int *to, local int *tile) { to[get_global_id(0)] = *tile = *from; }";
    let project = Project::new(&[("k.cl", kernel)]);
    let host = |arguments: &str, options: &str| {
        let buffers = "[buffers]\na = { type = \"int\", len = 8 }\nb = { type = \"int\", len = 8 }\n";
        project.write(
            "k.launch.toml",
            format!("{buffers}[[launch]]\nkernel = \"k\"\nglobal = [8]\nargs = [{arguments}]\n"),
        );
        project.run(&format!("host k.cl {options}"))
    };
    let native = host(r#""a", "b", { local = 4 }"#, "--target vitis-cpp --api xrt").exits(0).out;
    assert!(
        native.contains(
            r#"device.launch(0, "k", {buffer_a, buffer_b, value<uint32_t>(4), value<uint32_t>(8), "#
        )
    );
    host(r#""a", "a", { local = 4 }"#, "--target vitis-cpp").exits(2).says("for both `from` and `to`");
    host(r#""a", "b", { local = 20000 }"#, "--target vitis-cpp").exits(2).says("is at most 16384");
    host(r#""a", "b", { local = 20000 }"#, "--target vitis-cpp -DLOCAL_ARGUMENT_BYTES=(32*1024)").exits(0);
    host(r#""a", "b", { local = 4 }"#, "--target vitis --api xrt").exits(2).says("only kernels in C++");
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
