//! `hlsport sweep`.

use crate::Folder;

const WINDOW: &str = "\
#define TAPS 4
kernel void k(global const int *restrict in, global int *restrict out) {
    int window[128];
    for (int i = 0; i < 128; i++)
        window[i] = in[i] & 255;
    for (int i = 0; i < 8; i++) {
        int sum = OFFSET;
        #pragma unroll
        for (int j = 0; j < TAPS; j++)
            sum += window[i + j] * (i + 3);
        out[i] = sum;
    }
}
";

#[test]
fn variants_are_checked_written_and_ranked() {
    let folder = Folder::with(&[("k.cl", WINDOW)]);
    let axes = ["--vary", "TAPS=64", "--vary", "OFFSET=1", "--partition", "window=1..8x2"];
    let outcome = folder.done(&[&["sweep", "k.cl", "--target", "vitis", "-o", "out"], &axes[..]].concat());
    let column = |pointer: &str| {
        outcome.report["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it.pointer(pointer).unwrap().clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(column("/estimate/ii"), [32, 16, 1, 1]);
    assert_eq!(column("/worth_synthesising"), [true, true, true, false]);
    assert!(column("/verdict").iter().all(|verdict| verdict == "proved"));

    let variant = "out/TAPS-64_OFFSET-1_partition_window-4";
    let text = folder.read(&format!("{variant}/k.cl"));
    assert!(
        text.starts_with("#define OFFSET 1\n#define TAPS 64\n")
            && text.contains("xcl_array_partition(cyclic, 4, 1)"),
        "{text}"
    );
    assert!(folder.read(&format!("{variant}/Makefile")).contains("KERNELS := k\n"));
    assert_eq!(folder.read("out/sweep.csv").lines().count(), 5);
    assert_eq!(folder.read("out/sweep.svg").matches("<circle").count(), 4);
}

#[test]
fn unrolling_trades_operators_for_cycles() {
    let folder = Folder::with(&[("k.cl", WINDOW)]);
    let outcome =
        folder.done(&["sweep", "k.cl", "-DOFFSET=0", "--unroll", "4=1,4", "--no-check", "-o", "out"]);
    let [rolled, wide] = [0, 1].map(|at| {
        ["cycles", "operators"].map(|name| outcome.report["files"][at]["estimate"][name].as_u64().unwrap())
    });
    assert!(wide[0] < rolled[0] && wide[1] > rolled[1], "{rolled:?} {wide:?}");
    assert!(folder.read("out/unroll_4-4/k.cl").contains("    #pragma unroll 4\n    for (int i = 0; i < 128"));
    assert!(folder.read("out/unroll_4-4/Makefile").contains("\taoc "));
}

#[test]
fn mistakes_are_named_and_nothing_is_overwritten() {
    let folder = Folder::with(&[("k.cl", WINDOW), ("mine/sweep.csv", "")]);
    for (arguments, told) in [
        (&["--vary", "TAP=1"][..], "never names the macro `TAP`"),
        (&["--unroll", "5=2"], "it has these: 4, 6, 9"),
        (&["--partition", "windows=2"], "no array `windows`"),
        (&["--partition", "window=3"], "powers of two"),
        (&["--unroll", "4=8..2"], "no range"),
        (&["--unroll", "4=2", "-o", "mine"], "not a file that hlsport wrote"),
    ] {
        let outcome = folder.run(&[&["sweep", "k.cl", "-DOFFSET=0"], arguments].concat());
        assert!(outcome.status == 2 && outcome.err.contains(told), "{}", outcome.err);
    }
}

#[test]
fn variants_can_be_ported_to_cpp() {
    let folder = Folder::with(&[("k.cl", WINDOW)]);
    let options = ["--vary", "TAPS=4,64", "--target", "vitis-cpp", "--no-check", "-o", "out"];
    let outcome = folder.done(&[&["sweep", "k.cl", "-DOFFSET=7"], &options[..]].concat());
    let [few, many] = [0, 1].map(|at| outcome.report["files"][at]["estimate"]["cycles"].as_u64().unwrap());
    assert!(few < many, "{few} {many}");
    let text = folder.read("out/TAPS-64/k.cpp");
    assert!(text.contains("#define OFFSET 7") && text.contains("#define TAPS 64"), "{text}");
    assert!(folder.path("out/TAPS-64/k.mk").exists());
}

#[test]
fn all_variants_get_the_same_nominal_sizes() {
    let text = "#define LANES 1\nkernel void k(global int *restrict out, int n) {\n#pragma unroll LANES\nfor (int i = 0; i < n; i++) out[i] = i; }";
    let outcome = Folder::with(&[("k.cl", text)]).done(&[
        "sweep",
        "k.cl",
        "--vary",
        "LANES=1,4",
        "--no-check",
        "-o",
        "out",
    ]);
    let cycles = |at: usize| outcome.report["files"][at]["estimate"]["cycles"].as_u64().unwrap() >> 16;
    assert_eq!([0, 1].map(cycles), [16, 4]);
}
