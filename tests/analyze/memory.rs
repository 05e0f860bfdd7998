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

fn interval(text: &str) -> u64 {
    let loops = analysis(text, "")["loops"].as_array().unwrap().clone();
    loops.iter().filter_map(|it| it["estimated_ii"].as_u64()).max().unwrap()
}

#[test]
fn a_partition_on_a_helpers_parameter_divides_the_array_that_is_passed() {
    let text = "static void fill(int table[480], int value) {\nPRAGMA\nfor (int i = 0; i < 480; i += 12) {\n#pragma HLS pipeline\n\
                for (int lane = 0; lane < 12; lane++) table[i + lane] = value; } }\n\
                extern \"C\" void k(int *out, int n) { int all[480]; fill(all, n); *out = all[n]; }";
    let with = |kind: &str| {
        interval(&text.replace("PRAGMA", &format!("#pragma HLS array_partition variable=table {kind}")))
    };
    assert_eq!(["cyclic factor=2", "cyclic factor=12"].map(with), [3, 1]);
}

#[test]
fn lanes_meet_in_no_bank_of_a_complete_dimension_and_in_no_column() {
    let text = "extern \"C\" void k(float *out, int n) { static float grid[40][300];\n\
                #pragma HLS array_partition variable=grid complete dim=2\n#pragma HLS array_partition variable=grid cyclic factor=2 dim=1\n\
                for (int x = 0; x < 300; x += 10) {\n#pragma HLS pipeline\n\
                for (int y = 0; y < 2; y++) for (int lane = 0; lane < 10; lane++) grid[y][x + lane] *= 3; }\n*out = grid[n][n]; }";
    assert_eq!(interval(text), 1);
}

#[test]
fn the_arms_of_a_branch_share_a_port_and_do_not_wait_for_each_other() {
    let with = |body: &str| {
        interval(&format!(
            "struct total {{ float value; }};\nextern \"C\" void k(const int *a, float *b, hls::stream<int> &in) {{ total sum = {{0}};\n\
             for (int i = 0; i < N; i++) {{ int x = in.read(); {body} }}\n*b = sum.value; }}"
        ))
    };
    assert_eq!(
        ["if (x) b[x] = 1; else b[i] = 2;", "if (x) b[x] = 1; if (x < 9) b[i] = 2;"].map(with),
        [1, 2]
    );
    let one = with("if (x) sum.value += 1;");
    assert_eq!(with("if (x) sum.value += 1; else sum.value += i;"), one);
    assert!(with("if (x) sum.value += 1; if (x < 9) sum.value += i;") > one + 4);
}

#[test]
fn a_perfect_nest_in_cpp_is_flattened_before_anything_is_unrolled() {
    let forms = |before: &str| {
        let text = format!(
            "extern \"C\" void k(hls::stream<int> &in, hls::stream<int> &out) {{ int x = 0;\n\
             for (int i = 0; i < 100; i++) {{ {before} for (int j = 0; j < 8; j++) out.write(x + j); }} }}"
        );
        let loops = analysis(&text, "")["loops"].clone();
        [0, 1].map(|at| loops[at]["form"].as_str().unwrap().to_owned())
    };
    assert_eq!(["", "x = in.read();"].map(forms), [["flattened", "pipelined"], ["pipelined", "unrolled"]]);
}

#[test]
fn a_port_from_cpp_states_both_estimates() {
    let text =
        "extern \"C\" void k(const int *a, int *b, int n) { for (int i = 0; i < n; i++) b[i] = a[i]; }";
    let port = Folder::with(&[("k.cpp", text)]).done(&["xilinx2intel", "k.cpp", "--no-check", "-o", "out/"]);
    for side in ["original_cycles", "port_cycles"] {
        assert!(
            (1 << 20..1_050_000).contains(&port.entry()["estimate"][side].as_u64().unwrap()),
            "{}",
            port.err
        );
    }
}
