//! What the reader and writer processes of a restructured port cost, by the addresses that they are sent.

use crate::Folder;

/// The cycles for each of 65,536 iterations, to one decimal place, with the cause.
fn pace(body: &str) -> (f64, String) {
    let text = format!(
        "kernel void k(global const float *restrict a, global float *restrict b, int n) {{ int kept = 0;\n\
         for (int i = 0; i < 65536; i++) {{\n{body}\n}} }}"
    );
    let folder = Folder::with(&[("k.cl", &text)]);
    let port = folder.done(&["intel2xilinx", "k.cl", "--target", "vitis-cpp", "--no-check", "-o", "out/"]);
    assert!(folder.read("out/k.cpp").contains("_bursts("), "{body}");
    assert!(port.err.contains("builds with: Vitis 2021.2"), "{}", port.err);
    std::fs::write(folder.path("out/k.cfg"), "[connectivity]\nsp=k_1.a:DDR[0]\nsp=k_1.b:DDR[1]\n").unwrap();
    let analysis = folder.done(&["analyze", "out/k.cpp"]).entry().clone();
    let cause = analysis["costs"][0]["limited_by"].as_str().unwrap_or_default().to_owned();
    ((analysis["estimated_cycles"].as_f64().unwrap() / 6553.6).round() / 10.0, cause)
}

fn in_lanes(lanes: u32, statement: &str) -> String {
    format!("#pragma unroll\nfor (int l = 0; l < {lanes}; l++) if ((i + l) % 7 != 2) {statement}")
}

#[test]
fn rising_addresses_keep_the_pace_of_the_loop() {
    assert_eq!(pace("if (i % 7 != 2) b[i] = a[i + 3];").0, 1.0);
    assert_eq!(pace("if (a[i] > 0) b[kept++] = 1;").0, 1.0);
    assert_eq!(pace(&in_lanes(16, "b[16 * i + l] = a[16 * i + l + 5];")).0, 1.2);
}

#[test]
fn lanes_that_span_more_words_take_longer() {
    let (cycles, cause) = pace(&in_lanes(32, "b[32 * i + l] = a[32 * i + l];"));
    assert_eq!((cycles, &cause[..]), (2.4, "the bandwidth of the bank that holds b"));
}

#[test]
fn scattered_words_cost_a_request_each() {
    let (cycles, cause) = pace(&in_lanes(8, "b[64 * i + l] = a[8 * i + l];"));
    assert!((4.9..=5.0).contains(&cycles) && cause == "short bursts of b", "{cycles}: {cause}");
}

#[test]
fn a_start_that_changes_seldom_leaves_the_bursts_long_though_it_has_no_formula() {
    let stores = in_lanes(8, "b[kept + 8 * i + l] = a[8 * i + l];");
    let with = |condition: &str| pace(&format!("{stores}\nif ({condition}) kept ^= i << 6;")).0;
    assert_eq!(with("i % 512 == 0"), 1.0);
    assert!(with("i % 512 != 0") > 4.0);
}
