//! Explicit bursts, processes, caches and banks on Vitis.

use serde_json::Value;

use crate::Folder;

const HEADERS: &str = "#include <hls_burst_maxi.h>\n#include <hls_stream.h>\n#include <hls_vector.h>\n\
                       typedef hls::vector<int, 16> word;\nconst int N = 1 << 16;\n";

fn analysis(text: &str, link: &str) -> Value {
    let folder = Folder::with(&[("k.cpp", &format!("{HEADERS}{text}")), ("k.cfg", link)]);
    folder.done(&["analyze", "k.cpp"]).entry().clone()
}

/// The cycles for each of `N` iterations, to one decimal place.
fn pace(analysis: &Value) -> f64 {
    (analysis["estimated_cycles"].as_f64().unwrap() / 6553.6).round() / 10.0
}

fn cause(analysis: &Value) -> &str {
    analysis["costs"][0]["limited_by"].as_str().unwrap_or_default()
}

#[test]
fn explicit_reads_cost_what_their_length_and_their_slots_allow() {
    let read = |length: u32, slots: u32| {
        let text = format!(
            "extern \"C\" void k(hls::burst_maxi<word> a, hls::stream<word> &out) {{\n\
             #pragma HLS interface m_axi port=a num_read_outstanding={slots}\n\
             for (int i = 0; i < N; i++) {{\n#pragma HLS pipeline\n\
             if (i % {length} == 0) a.read_request(2 * i, {length});\nout.write(a.read()); }} }}"
        );
        analysis(&text, "")
    };
    assert_eq!(
        [(1, 16), (4, 4), (4, 32), (16, 16)].map(|(length, slots)| pace(&read(length, slots))),
        [4.9, 4.9, 1.1, 1.1]
    );
    assert_eq!(cause(&read(1, 16)), "short bursts of a");
}

/// AMD measured 8.9, 14.3 and 15.2 GB/s, which are 2.2, 1.3 and 1.3 cycles for a word.
#[test]
fn each_request_to_write_costs_the_bank_time() {
    let write = |length: u32| {
        let text = format!(
            "extern \"C\" void k(hls::burst_maxi<word> a, hls::stream<word> &in) {{\n\
             #pragma HLS interface m_axi port=a num_write_outstanding=32 max_write_burst_length=64\n\
             for (int i = 0; i < N; i++) {{\n#pragma HLS pipeline\n\
             if (i % {length} == 0) a.write_request(i, {length});\na.write(in.read());\n\
             if (i % {length} == {length} - 1) a.write_response(); }} }}"
        );
        pace(&analysis(&text, ""))
    };
    assert_eq!([4, 16, 32].map(write), [2.1, 1.4, 1.3]);
}

const PROCESSES: &str = "\
static void load(const word *from, hls::stream<word> &to) { for (int i = 0; i < N; i++) to.write(from[i]); }
static void add(hls::stream<word> &x, hls::stream<word> &y, hls::stream<int> &sums) {
    for (int i = 0; i < N; i++) { int sum = x.read()[0] + y.read()[1]; if (i % 2) sums.write(sum); }
    sums.write(-1);
}
static void drain(hls::stream<int> &sums, hls::stream<int> &out) {
    for (int sum = 0; sum >= 0;) {
#pragma HLS pipeline II=INTERVAL
        out.write(sum = sums.read());
    }
}
extern \"C\" void k(const word *a, const word *b, hls::stream<int> &out) {
#pragma HLS interface m_axi port=a bundle=first
#pragma HLS interface m_axi port=b bundle=second
#pragma HLS dataflow
    hls::stream<word> x, y;
    hls::stream<int> sums;
    load(a, x); load(b, y); add(x, y, sums); drain(sums, out);
}";
const TWO_BANKS: &str = "[connectivity]\nsp=k_1.a:DDR[0]\nsp=k_1.b:DDR[1]\n";

#[test]
fn a_region_runs_at_the_pace_of_its_slowest_process_with_counts_from_its_streams() {
    let slow = analysis(&PROCESSES.replace("INTERVAL", "6"), TWO_BANKS);
    let drain = slow["loops"].as_array().unwrap().last().unwrap();
    assert_eq!([&drain["trips"], &drain["trips_basis"]], [&Value::from(32_769), &"stream".into()]);
    assert_eq!((pace(&slow), cause(&slow)), (3.0, "its hint"));
}

#[test]
fn processes_share_a_bank_unless_the_link_settings_beside_the_file_spread_them() {
    let [shared, spread] = ["", TWO_BANKS].map(|link| analysis(&PROCESSES.replace("INTERVAL", "1"), link));
    assert_eq!([pace(&shared), pace(&spread)], [2.3, 1.1]);
    assert_eq!(cause(&shared), "the bandwidth of global memory");
}

#[test]
fn a_cache_helps_rising_addresses_and_stalls_for_scattered_ones() {
    let read = |index: &str| {
        let text = format!(
            "extern \"C\" void k(const int *a, hls::stream<int> &out) {{\n#pragma HLS cache port=a lines=4 depth=256\n\
             for (int i = 0; i < N; i++) out.write(i % 7 ? a[{index}] : 0); }}"
        );
        analysis(&text, "")
    };
    let (rising, scattered) = (read("i"), read("i * i % 99991"));
    assert_eq!((pace(&rising), &rising["accesses"][0]["obstacle"]), (1.3, &"cache".into()));
    assert!(pace(&scattered) > 60.0 && cause(&scattered).contains("misses in the cache of a"), "{scattered}");
}

#[test]
fn bind_op_sets_the_latency_of_the_operation_that_it_names() {
    let interval = |pragma: &str| {
        let text = format!(
            "extern \"C\" void k(const float *a, float *b) {{ float sum = 0;\n#pragma HLS bind_op {pragma}\n\
             for (int i = 0; i < N; i++) sum += a[i] * 3;\n*b = sum; }}"
        );
        analysis(&text, "")["loops"][0]["estimated_ii"].as_u64().unwrap()
    };
    let pragmas =
        ["variable=sum op=fadd latency=2", "variable=sum op=fmul latency=2", "variable=b op=fadd latency=2"];
    assert_eq!(pragmas.map(interval), [2, 6, 6]);
}
