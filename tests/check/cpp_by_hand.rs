//! C++ that people write, as the port and as the original.

use super::*;
use Outcome::{Different, Inconclusive, Proved, Tested};

const PREFIX: &str = "kernel void prefix(global int *restrict sums, int n) {
    for (int i = 0; i < n; i++) sums[i + 2] ^= sums[i];
}";
const PREFIX_CPP: &str = "extern \"C\" void prefix(int *sums, int n) {
    for (int i = 0; i < n; i++) {
        #pragma HLS pipeline II=2
        sums[i + 2] ^= sums[i];
    }
}";

#[test]
fn the_same_program_is_proved_in_both_directions_and_under_a_new_name() {
    assert_verdict(&check(PREFIX, PREFIX_CPP), Proved, "");
    assert_verdict(&check(PREFIX_CPP, PREFIX), Proved, "");
    assert_verdict(&check(PREFIX, &edited(PREFIX_CPP, "prefix", "top")), Proved, "");
}

#[test]
fn a_stored_port_may_name_a_kernel_as_its_first_compute_unit() {
    let original = format!("__attribute__((num_compute_units(2))) {PREFIX} kernel void idle() {{}}");
    let port = format!("{} extern \"C\" void idle() {{}}", edited(PREFIX_CPP, "prefix", "prefix_0"));
    assert_verdict(&check(&original, &port), Proved, "");
}

#[test]
fn pragmas_with_a_meaning_are_tested() {
    let with = |pragma| check(PREFIX, &edited(PREFIX_CPP, "pipeline II=2", pragma));
    assert_verdict(&with("dependence variable=sums inter true distance=2"), Tested, "");
    assert_verdict(&with("dependence variable=sums inter true distance=3"), Different, "it is false");
    assert_verdict(&with("DEPENDENCE variable=sums type=inter dependent=false"), Different, "it is false");
    assert_verdict(&with("unroll factor=4 skip_exit_check"), Different, "sums");
    let outside = edited(PREFIX_CPP, "    for", "#pragma HLS dependence variable=sums inter false\n    for");
    assert_verdict(&check(PREFIX, &outside), Different, "it is false");
    let helper =
        "static void mix(int *at) {\n#pragma HLS dependence variable=at inter false\nat[2] ^= *at; }\n";
    let in_helper = helper.to_owned() + &edited(PREFIX_CPP, "sums[i + 2] ^= sums[i]", "mix(sums + i)");
    assert_verdict(&check(PREFIX, &in_helper), Inconclusive, "outside a loop");
}

#[test]
fn only_opencl_masks_the_count_of_a_shift() {
    let original = "kernel void k(global uint *p) { p[0] = p[1] << p[2]; }";
    let port = "extern \"C\" void k(unsigned *p) { p[0] = p[1] << (p[2] & 31); }";
    assert!(check(original, port).outcome <= Tested);
    assert_verdict(&check(original, &edited(port, " & 31", "")), Different, "p[0]");
}

#[test]
fn a_variable_that_kernels_share_is_not_shared_in_cpp() {
    let original =
        "global int kept; kernel void put(int x) { kept = x; } kernel void get(global int *p) { *p = kept; }";
    let port = "int kept; extern \"C\" { void put(int x) { kept = x; } void get(int *p) { *p = kept; } }";
    assert_verdict(&check(original, port), Different, "p[0]");
}

const NEGATE: &str =
    "kernel void negate(global const float *restrict in, global float *restrict out, int words) {
    for (int i = 0; i < 4 * words; i++) out[i] = -in[i];
}";
const STAGES: &str = "#include <ap_int.h>
#include <hls_stream.h>
typedef ap_uint<128> word;
static void fetch(const word *in, hls::stream<word> &link, int words) {
    for (int i = 0; i < words; i++) link << in[i];
}
static void flip(hls::stream<word> &link, word *out, int words) {
    for (int i = 0; i < words; i++) {
        word bits = link.read();
        for (int lane = 0; lane < 4; lane++) bits[32 * lane + 31] = !bits[32 * lane + 31];
        out[i] = bits;
    }
}
extern \"C\" void negate(const word *in, word *out, int words) {
    #pragma HLS dataflow
    hls::stream<word> link;
    fetch(in, link, words);
    flip(link, out, words);
}";

#[test]
fn wide_words_in_a_dataflow_region_view_the_same_bytes() {
    let original = edited(NEGATE, "int i = 0; i < 4 * words", "long i = 0; i < 4L * words");
    assert_verdict(&check(&original, STAGES), Tested, "");
    assert_verdict(&check(&original, &edited(STAGES, "lane < 4", "lane < 3")), Different, "out[3]");
    assert_verdict(&check(&original, &edited(STAGES, "#pragma HLS dataflow", "")), Different, "deadlock");
}

#[test]
fn the_processes_of_a_region_may_become_kernels() {
    let port = "#pragma OPENCL EXTENSION cl_intel_channels : enable
        channel uint4 link;
        kernel void negate_fetch(int words, global const uint4 *restrict in) {
            for (int i = 0; i < words; i++) write_channel_intel(link, in[i]);
        }
        kernel void negate(global const uint4 *restrict in, global uint4 *restrict out, int words) {
            for (int i = 0; i < words; i++) out[i] = read_channel_intel(link) ^ 0x80000000u;
        }";
    assert_verdict(&check(STAGES, port), Tested, "");
    assert_verdict(&check(STAGES, &edited(port, "in[i]", "in[0]")), Different, "out[1]");
}

#[test]
fn the_next_launch_waits_for_every_part_of_a_kernel() {
    let original = "extern \"C\" void grow(int *cell) { *cell = *cell * 3 + 1; }";
    let port = "#pragma OPENCL EXTENSION cl_intel_channels : enable
        channel int link __attribute__((depth(4)));
        kernel void grow(global int *cell) { write_channel_intel(link, *cell); }
        kernel void grow_store(global int *cell) { int old = read_channel_intel(link); *cell = old * 3 + 1; }";
    let folder = tempfile::tempdir().unwrap();
    let (path, launch) =
        (folder.path().join("grow.launch.toml"), "[[launch]]\nkernel = \"grow\"\nargs = [\"cell\"]\n");
    std::fs::write(&path, format!("[buffers]\ncell = {{ type = \"int\", len = 1 }}\n{launch}{launch}"))
        .unwrap();
    assert_verdict(
        &check_with(original, port, &Options { launch: Some(path), ..Options::default() }),
        Tested,
        "",
    );
}

#[test]
fn what_the_reader_refuses_is_told_with_its_place_and_the_way_out() {
    let verdict = check(PREFIX, &edited(PREFIX_CPP, "sums[i];", "*new int(sums[i]);"));
    assert_verdict(&verdict, Inconclusive, "make csim");
    assert_eq!(verdict.reasons[0].place.as_ref().unwrap().line, 4);
}

#[test]
fn stream_ports_of_one_name_are_told_apart_by_their_kernels() {
    let kernel = |name: &str, divisor: i32| {
        format!(
            "extern \"C\" void {name}(hls::stream<int> &in, hls::stream<int> &out, int n) {{
                for (int i = 0; i < n; i++) out.write(in.read() / {divisor});
            }}"
        )
    };
    let file = |kernels: [String; 2]| format!("#include <hls_stream.h>\n{}", kernels.join("\n"));
    let original = file([kernel("halve", 2), kernel("third", 3)]);
    let turned = check(&original, &file([kernel("third", 3), kernel("halve", 2)]));
    assert!(matches!(turned.outcome, Proved | Tested), "{turned}");
    assert_verdict(&check(&original, &file([kernel("third", 2), kernel("halve", 3)])), Different, "out");
}
