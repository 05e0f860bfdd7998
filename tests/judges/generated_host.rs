//! The program that `hlsport host` writes gives `hlsport run`'s results on a real run time.

use std::path::{Path, PathBuf};
use std::process::Command;

use hlsport::launch::{Array, LaunchFile};
use hlsport::sema::Scalar;

use crate::opencl::{Judge, wait_for};
use crate::support::{interpret, launch_beside, read_buffers};

fn assert_same_results(judge: Judge, platform: &str, source: &Path, launch: &LaunchFile) {
    let scratch = tempfile::tempdir().unwrap();
    let at = |name: &str| scratch.path().join(name);
    let mut write = Command::new(env!("CARGO_BIN_EXE_hlsport"));
    write.arg("host").arg(source).args(["--vendor", "intel", "-o"]).arg(at("host.cpp"));
    let mut compile = Command::new("c++");
    compile
        .args(["-std=c++17", "-Wall", "-Werror"])
        .arg(at("host.cpp"))
        .args(["-lOpenCL", "-o"])
        .arg(at("host"));
    let strict = format!("#pragma OPENCL FP_CONTRACT OFF\n#include \"{}\"\n", source.display());
    std::fs::write(at("strict.cl"), strict).unwrap();
    let mut run = Command::new(at("host"));
    run.args([at("strict.cl"), at("results"), platform.into()]);
    for command in [write, compile, judge.on_this_driver(run, scratch.path())] {
        wait_for(command, &at("log")).unwrap();
    }
    assert!(
        read_buffers(&at("results"), launch) == interpret(source, launch).unwrap(),
        "{}",
        source.display()
    );
}

#[test]
fn channel_designs_on_the_emulator() {
    for name in ["fir", "systolic", "run_length"] {
        let source = PathBuf::from(format!("{}/corpus/streaming/{name}.cl", env!("CARGO_MANIFEST_DIR")));
        assert_same_results(Judge::Emulator, "Intel(R) FPGA", &source, &launch_beside(&source));
    }
}

#[test]
fn every_kind_of_buffer_and_argument_on_pocl() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("k.cl");
    let kernel = "typedef struct { char c; float f; } pair;
        kernel void k(global float *out, local int *tile, pair p, int2 v, long wide, float scale) {
            tile[get_local_id(0)] = get_global_id(0) * GAIN;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] += tile[3 - get_local_id(0)] + p.c + p.f + v.y + (wide >> 32) + scale;
        }";
    let launches = r#"
        defines = { GAIN = 3 }
        [buffers]
        out = { type = "float", len = 8, fill = 0.1 }
        small = { type = "char", len = 50, random = [-128, 127] }
        "all-of.them" = { type = "ulong", len = 50, random = [0, 18446744073709551615] }
        single = { type = "float", len = 50, random = [-1.5, 1e10] }
        double = { type = "double", len = 50, random = [0, 1] }
        half = { type = "half", len = 50, random = [0, 1] }
        listed = { type = "short", values = [1, -2, 3] }
        stored = { type = "uchar", file = "stored.npy" }
        [[launch]]
        kernel = "k"
        args = ["out", { local = 16 }, [7, 0.25], [1, 2], -8589934592, 1e-3]
        global = [8]
        local = [4]"#;
    std::fs::write(&source, kernel).unwrap();
    std::fs::write(source.with_extension("launch.toml"), launches).unwrap();
    let stored =
        Array { element: Scalar::named("uchar").unwrap(), shape: vec![2, 3], bytes: vec![1, 2, 3, 4, 5, 6] };
    stored.write(&folder.path().join("stored.npy")).unwrap();
    assert_same_results(Judge::Pocl, "Portable", &source, &launch_beside(&source));
}
