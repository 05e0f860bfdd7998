//! The explicit bursts of C++ ports, on AMD's own model of `hls::burst_maxi`.
//!
//! The model stops at an empty request, at a transfer without one, and at requests that overlap. A header around
//! it logs each call, and all figures here come from that log.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

const ELEMENTS: u64 = 20_003;
const WORD: u64 = 64;

/// The number of calls of one method on one port, and their bytes.
#[derive(Clone, Copy, Debug, Default)]
struct Calls {
    count: u64,
    bytes: u64,
}

/// Ports a kernel, builds its test bench on AMD's headers, and gives what that logs for each method, over all ports.
fn logged_calls(kernel: &Path, headers: &str) -> BTreeMap<String, Calls> {
    let (folder, stem) = (tempfile::tempdir().unwrap(), kernel.file_stem().unwrap().to_str().unwrap());
    let mut port = Command::new(env!("CARGO_BIN_EXE_hlsport"));
    port.arg("intel2xilinx").arg(kernel).args(["--target", "vitis-cpp", "-o", "./"]);
    let mut build = Command::new("g++");
    build.args(["-std=c++14", "-fwrapv", "-ffp-contract=off", "-pthread", "-w", "-o", "bench"]);
    build.args(["-I", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/judges/logging"), "-I", headers]);
    build.arg(format!("{stem}_tb.cpp"));
    let mut bench = Command::new("timeout");
    bench.args(["300", "./bench", &format!("{stem}_tb.dat")]);
    let [.., log] = [port, build, bench].map(|mut command| {
        let output = command.current_dir(&folder).output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let complaints: Vec<_> = said.lines().filter(|line| !line.starts_with("burst ")).collect();
        assert!(output.status.success(), "{command:?}: {}", complaints.join("\n"));
        said
    });
    assert!(log.lines().any(|line| line == "PASSED"), "{stem}");

    let (mut by_port, mut all) = (BTreeMap::<_, Calls>::new(), BTreeMap::<String, Calls>::new());
    for line in log.lines() {
        let ["burst", method, port, bytes] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
        for calls in [by_port.entry((port, method)).or_default(), all.entry(method.into()).or_default()] {
            *calls = Calls { count: calls.count + 1, bytes: calls.bytes + bytes.parse::<u64>().unwrap() };
        }
    }
    // The bench ends without destructors, in which the model would look for open requests.
    for &(port, _) in by_port.keys() {
        let of = |method| by_port.get(&(port, method)).copied().unwrap_or_default();
        assert_eq!(of("read_request").bytes, of("read").bytes, "{stem}");
        assert_eq!(of("write_request").bytes, of("write").bytes, "{stem}");
        assert_eq!(of("write_request").count, of("write_response").count, "{stem}");
    }
    all
}

fn amd_headers() -> String {
    std::env::var("HLSPORT_AMD_HEADERS").expect("HLSPORT_AMD_HEADERS names their folder")
}

#[test]
#[ignore = "it needs AMD's simulation headers"]
fn regular_kernels_move_each_byte_once_and_in_long_bursts() {
    let lanes =
        "for (int i = 0; i < n; i += 16) {\n#pragma unroll\nfor (int l = 0; l < 16; l++) if (i + l < n)";
    // Each with the buffers that it reads.
    for (body, read) in [
        (format!("{lanes} b[i + l + 1] = a[i + l + 3]; }}"), 1),
        (format!("{lanes} b[i + l] += 2 * a[i + l]; }}"), 2),
        ("int i = get_global_id(0); if (i >= n || i % 7 == 2) return; b[i] = a[i] * a[i];".into(), 1),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let (kernel, items) = (folder.path().join("k.cl"), if body.contains("_id") { 20_032 } else { 1 });
        let text = format!(
            "kernel void k(global const float *restrict a, global float *restrict b, int n) {{\n{body}\n}}"
        );
        let buffer = format!("{{ type = \"float\", len = {}, random = [0, 9] }}", ELEMENTS + 3);
        let launch = format!(
            "[buffers]\na = {buffer}\nb = {buffer}\n[[launch]]\nkernel = \"k\"\nargs = [\"a\", \"b\", {ELEMENTS}]\nglobal = [{items}]\nlocal = [{}]",
            items.min(64)
        );
        std::fs::write(&kernel, text).unwrap();
        std::fs::write(kernel.with_extension("launch.toml"), launch).unwrap();
        let calls = logged_calls(&kernel, &amd_headers());
        let [reads, writes] =
            ["read_request", "write_request"].map(|it| calls.get(it).copied().unwrap_or_default());
        println!("{reads:?} and {writes:?} for {}", body.replace('\n', " "));
        // The bench keeps one of the check's cases, which may be larger than the launch file's.
        assert!(writes.bytes >= ELEMENTS * 4, "{body}");
        assert!(reads.bytes.abs_diff(read * writes.bytes) <= 4 * WORD, "{body}");
        assert!([reads, writes].iter().all(|it| it.bytes >= 8 * WORD * it.count), "{body}");
    }
}

#[test]
#[ignore = "it needs AMD's simulation headers"]
fn the_ports_of_rodinia_run_cleanly() {
    for name in ["pathfinder", "hotspot", "srad"] {
        let kernel = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("corpus/rodinia/{name}.cl"));
        let calls = logged_calls(&kernel, &amd_headers());
        println!("{name}: {calls:?}");
        assert!(calls.contains_key("read") && calls.contains_key("write"), "{name} has no explicit bursts");
    }
}
