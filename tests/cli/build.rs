//! The Makefile of a C++ port, run against a stand-in for Vitis.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::{Project, Run, finish};

const KERNELS: &str = "#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int link;
kernel void give(global const int *restrict from, int n) { for (int i = 0; i < n; i++) write_channel_intel(link, from[i]); }
kernel void take(global int *restrict to, int n) { for (int i = 0; i < n; i++) to[i] = read_channel_intel(link); }
";
const U250: &str = "xilinx_u250_gen3x16_xdma_4_1_202210_1";

/// Runs make in `out`, with the stand-ins first on the path.
pub fn make(project: &Project, arguments: &[&str]) -> Run {
    for tool in ["tools/v++", "tools/emconfigutil"] {
        project.write(tool, include_str!("mock_vitis"));
        std::fs::set_permissions(project.path(tool), PermissionsExt::from_mode(0o755)).unwrap();
    }
    project.write("out/calls", "");
    let path = format!("{}:{}", project.path("tools").display(), std::env::var("PATH").unwrap());
    let mut make = Command::new("make");
    make.args(arguments).current_dir(project.path("out")).env("PATH", path);
    make.env_remove("PLATFORM").env_remove("TARGET");
    finish(make, b"")
}

fn ported(options: &str) -> Project {
    let project = Project::new(&[("k.cl", KERNELS)]);
    project.port(&format!("k.cl --target vitis-cpp {options}")).exits(0);
    project
}

/// The first option of each call that `make` with these arguments causes.
fn steps(project: &Project, arguments: &str) -> Vec<String> {
    make(project, &Vec::from_iter(["-f", "k.mk"].into_iter().chain(arguments.split(' ')))).exits(0);
    project.read("out/calls").lines().map(|line| line.split(' ').nth(1).unwrap().into()).collect()
}

#[test]
fn each_target_and_platform_is_built_once_in_a_folder_of_its_own() {
    let project = ported("--platform u250 -o out");
    assert_eq!(steps(&project, "FLOW=hls hls"), ["--compile", "--compile"]);
    assert!(project.read("out/calls").contains("--mode hls"));
    assert_eq!(steps(&project, "FLOW=hls"), ["--link"]);
    assert_eq!(
        steps(&project, "FLOW=classic TARGET=hw_emu"),
        ["--compile", "--compile", "--link", "--platform"]
    );
    assert_eq!(steps(&project, "PLATFORM=/cards/xilinx_vck190.xpfm")[2..], ["--link", "--package"]);
    assert!(steps(&project, "all").is_empty());
    assert!(steps(&project, "TARGET=hw_emu clean").is_empty());
    let built = project.names("out/build/k").into_iter().filter(|name| name.ends_with(".xclbin"));
    assert_eq!(Vec::from_iter(built), [format!("hw.{U250}/k.xclbin"), "hw.xilinx_vck190/k.xclbin".into()]);
}

#[test]
fn a_changed_configuration_builds_its_own_kernel_again() {
    let project = ported("--platform u250 -o out");
    steps(&project, "FLOW=hls");
    assert_eq!(steps(&project, "FLOW=hls --what-if=k.take.cfg"), ["--compile", "--link"]);
    assert_eq!(steps(&project, "FLOW=hls --what-if=k.cfg"), ["--link"]);
}

#[test]
fn what_is_missing_is_named() {
    let project = ported("-o out");
    make(&project, &["-f", "k.mk"]).exits(2).says("set PLATFORM");
    make(&project, &["-f", "k.mk", "host"]).exits(2).says("HOST_SOURCES");
    let project = ported("--bank give.from=DDR[2] -o out");
    for card in ["u55c", "u280"] {
        make(&project, &["-f", "k.mk", &format!("PLATFORM=xilinx_{card}_gen3")]).exits(2).says("--platform");
        assert_eq!(project.read("out/calls"), "");
    }
    assert_eq!(steps(&project, "PLATFORM=xilinx_u200_gen3").len(), 3);
}

#[test]
fn a_host_in_c_and_cpp_runs_beside_the_binary() {
    let project = ported("--platform u250 -o out");
    project.write(
        "out/k_host.mk",
        "HOST_SOURCES := ../host/main.c ../host/mode.cpp\nHOST_FLAGS := -I../host/inc\n",
    );
    project.write("host/inc/mode.h", "#include <stdio.h>\n#include <stdlib.h>\n");
    project.write(
        "host/mode.cpp",
        "#include <mode.h>\nextern \"C\" char *mode() { return getenv(\"XCL_EMULATION_MODE\"); }\n",
    );
    let main = "#include <mode.h>\nchar *mode(void);\nint main(int new, char **words) {
        printf(\"%s in %s\\n\", words[new - 1], mode());
        return !fopen(\"k.xclbin\", \"r\") || !fopen(\"emconfig.json\", \"r\");\n}\n";
    project.write("host/main.c", main);
    let run = make(&project, &["-f", "k.mk", "run", "TARGET=hw_emu", "HOST_LIBS=", "ARGS=started"]).exits(0);
    assert!(run.out.contains("started in hw_emu"), "{}", run.out);
}

#[test]
fn analyze_reads_the_configuration_of_a_kernel() {
    let project = ported("--platform u280 -o out");
    let run = project.run("analyze out/k.cpp --hls-config out/k.take.cfg").exits(0);
    let said = run.out + &run.err;
    assert!(said.contains("xilinx_u280") && said.contains("kernel flow"), "{said}");
    assert!(said.contains("take") && !said.contains("give"), "{said}");
}

#[test]
fn a_configuration_file_is_read_with_any_line_ends_and_no_key_is_lost_to_its_case() {
    let project = Project::new(&[("k.cl", crate::KERNEL), ("mac.cfg", "[hls]\rflow_target=vitis\r")]);
    project.port("k.cl -o k.cc").exits(0);
    assert!(project.read("k.cc").contains("extern \"C\""));
    project.port("k.cl -o k.cpp").exits(0);
    assert!(project.run("analyze k.cpp --hls-config mac.cfg").exits(0).out.contains("kernel flow"));
    project.write("capitals.cfg", "[hls]\nFlow_Target=vitis\n");
    project.run("analyze k.cpp --hls-config capitals.cfg").exits(2).says("has capitals");
}
