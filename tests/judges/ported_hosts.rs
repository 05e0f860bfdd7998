//! Hosts run against compiled C++ ports, on the model of XRT in `xrt/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use rayon::prelude::*;
use regex::Regex;

use crate::opencl::wait_for;
use crate::support::{corpus, interpret, launch_beside, read_buffers};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A folder that stands for an installation of XRT.
fn xrt() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("xrt");
        let script = format!(
            "mkdir -p lib && cp -r '{ROOT}/tests/judges/xrt/include' .
             c++ -std=c++17 -Wall -Werror -shared -fPIC -pthread '{ROOT}/tests/judges/xrt/runtime.cpp' -o lib/libOpenCL.so
             c++ -shared -x c++ /dev/null -o lib/libxrt_coreutil.so"
        );
        fs::create_dir_all(&folder).unwrap();
        let mut build = Command::new("sh");
        build.args(["-ec", &script]).current_dir(&folder);
        wait_for(build, &folder.join("log")).unwrap();
        folder
    })
}

/// A scratch folder, in which `hlsport`, `v++` and XRT are at hand.
struct Project(tempfile::TempDir);

impl Project {
    /// With a copy of what `folder` holds.
    fn of(folder: &Path) -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        project.run(&format!("cp -r '{}'/. .", Path::new(ROOT).join(folder).display()));
        project
    }

    /// Runs a script, which must succeed, and gives what it prints.
    #[track_caller]
    fn run(&self, script: &str) -> String {
        let hlsport = Path::new(env!("CARGO_BIN_EXE_hlsport")).parent().unwrap().display();
        let path = format!("{hlsport}:{ROOT}/tests/judges/xrt/bin:{}", std::env::var("PATH").unwrap());
        let (mut shell, log) = (Command::new("sh"), tempfile::NamedTempFile::new().unwrap());
        shell.args(["-ec", script]).current_dir(&self.0).env("PATH", path);
        shell.env("XILINX_XRT", xrt()).env("LD_LIBRARY_PATH", xrt().join("lib"));
        wait_for(shell, log.path()).unwrap_or_else(|cause| panic!("{script}\n{cause}"));
        fs::read_to_string(log).unwrap()
    }
}

#[test]
fn the_manuals_migration_works() {
    let page = fs::read_to_string(format!("{ROOT}/docs/migration.md")).unwrap();
    let blocks = Regex::new(r"(?s)```sh\n(.*?)```").unwrap();
    let script: String = blocks.captures_iter(&page).map(|block| block[1].to_owned()).collect();
    let printed =
        Project::of(Path::new("examples/migration")).run(&script.replace("cd examples/migration\n", ""));
    assert_eq!(printed.matches("0 of 240 samples are wrong").count(), 2, "{printed}");
    assert!(
        printed.contains("v++ --link --target hw ") && !printed.contains("copied at each launch"),
        "{printed}"
    );
}

/// The model must refuse the hosts that XRT refuses, or the other tests show nothing.
#[test]
fn a_host_fails_without_its_helpers() {
    let project = Project::of(Path::new("examples/migration"));
    project.run(
        "hlsport intel2xilinx device --host host --target vitis-cpp -DGROUP=16 -Iinclude --no-check -o out
         sed -i '/^#define clEnqueueWriteBuffer /d' out/host/hlsport_host.h",
    );
    let run = "make -sC out/device -f smooth.mk run PLATFORM=model";
    assert!(project.run(run).contains("is in another bank than its buffer, which is copied"));
    let printed =
        project.run(&format!("sed -i '/^#define clSetKernelArg /d' out/host/hlsport_host.h; {run} || true"));
    assert!(printed.contains("[XRT] signal of unbias is in another bank than its buffer"), "{printed}");
}

#[test]
fn the_cpp_bindings_on_one_bank_and_on_several() {
    let apart = "--bank reverse.from=DDR[1] --bank reverse.to=DDR[2] --bank index.grid=DDR[3] --bank fill_high.data=DDR[1]";
    for (banks, compiler) in [("", "clang++"), (apart, "g++")] {
        let printed = Project::of(Path::new("tests/judges/hosts")).run(&format!(
            "mkdir device; mv steps.cl device; set -f
             hlsport intel2xilinx device --host . --target vitis-cpp {banks} --no-check -o out
             make -sC out/device -f steps.mk run PLATFORM=model CXX={compiler} CXXFLAGS='-O0 -Wall -Wextra -Werror' \
                 ARGS='reverse index fill_low fill_high'"
        ));
        assert!(printed.ends_with("all is right\n"), "{printed}");
        assert_eq!(printed.contains("copied at each launch"), banks == apart, "{printed}");
    }
}

/// Holds a host for the launch file beside `source` against `hlsport run`. `make_host` leaves the port and its host in `out`.
fn assert_same_results(source: &Path, make_host: &str, environment: &str) {
    let (project, stem) =
        (Project::of(source.parent().unwrap()), source.file_stem().unwrap().to_string_lossy());
    let launch = launch_beside(source);
    project.run(&format!(
        "K={stem}\n{make_host}
         {environment} make -sC out -f $K.mk run CXXFLAGS='-Wall -Werror' ARGS=\"$K.xclbin $PWD/results\""
    ));
    let (found, expected) =
        (read_buffers(&project.0.path().join("results"), &launch), interpret(source, &launch).unwrap());
    for (name, array) in &expected {
        // The maths library's last bits are not the interpreter's.
        let floats =
            |bytes: &[u8]| Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it)));
        let is_near =
            |(a, b): (f32, f32)| a.to_bits() == b.to_bits() || (a - b).abs() <= 1e-4 * a.abs().max(1.0);
        let is_float = array.element == hlsport::sema::Scalar::Float && array.shape == found[name].shape;
        let is_close =
            is_float && floats(&array.bytes).into_iter().zip(floats(&found[name].bytes)).all(is_near);
        assert!(found[name] == *array || is_close, "{stem}: {name} differs");
    }
}

const PORT: &str = "hlsport intel2xilinx $K.cl --target vitis-cpp --platform u280 --no-check -o out";

fn in_corpus(name: &str) -> PathBuf {
    Path::new(ROOT).join(format!("corpus/{name}.cl"))
}

/// A host for Intel is written, and then ported as a person's would be.
fn assert_ported_host_works(source: &Path) {
    assert_same_results(
        source,
        &format!("hlsport host $K.cl --vendor intel -o main.cpp; {PORT} --host main.cpp"),
        "",
    );
}

#[test]
fn ported_hosts_for_channel_designs() {
    corpus()
        .par_iter()
        .filter(|it| it.to_string_lossy().contains("/streaming/"))
        .for_each(|it| assert_ported_host_works(it));
}

#[test]
fn ported_hosts_for_the_rest_of_the_corpus() {
    let is_other =
        |path: &&PathBuf| ["/rodinia/", "/sobel/"].iter().any(|it| path.to_string_lossy().contains(it));
    corpus().par_iter().filter(is_other).for_each(|it| assert_ported_host_works(it));
}

#[test]
fn written_hosts_on_both_apis() {
    let names = ["streaming/systolic", "rodinia/backprop", "rodinia/pathfinder", "xilinx/crc32"];
    for api in ["opencl", "xrt"] {
        let host = format!("{PORT}; hlsport host $K.cl --port out/$K.cpp --api {api} -o out/main.cpp");
        names
            .par_iter()
            .for_each(|name| assert_same_results(&in_corpus(name), &host, "HOST_SOURCES=main.cpp"));
    }
}

/// The model runs a port in OpenCL C through that port's own translation to C++.
#[test]
fn a_host_starts_former_autorun_kernels() {
    let host = format!(
        "hlsport host $K.cl --vendor intel -o main.cpp
         hlsport intel2xilinx $K.cl --host main.cpp --in-place --no-check; {PORT}"
    );
    for name in ["streaming/fir", "streaming/systolic"] {
        assert_same_results(&in_corpus(name), &host, "HOST_SOURCES=../main.cpp XRT_MODEL_HIDES_STREAMS=1");
    }
}
