//! The model's mechanisms, one at a time.

use hlsport::analyze::{Analysis, Workload, analyze};
use hlsport::dialect::{Dialect, Input};
use hlsport::estimate::{Basis, Form, Obstacle, Settings};
use hlsport::preprocess::Flags;

use crate::Folder;

const UNROLL: &str = "__attribute__((opencl_unroll_hint))";

pub fn built_by(vendor: Dialect, text: &str) -> Analysis {
    let design = Input::from_text("k.cl", text, Flags::default()).read(vendor).unwrap();
    assert!(design.errors.is_empty(), "{}\n{text}", design.errors[0]);
    analyze(&design, &Settings::new(vendor), &Workload::default(), None).unwrap()
}

pub fn kernel(body: &str) -> String {
    format!(
        "kernel void k(global float *restrict a, global float *restrict b, global int *restrict at, int n) {{\n{body}\n}}"
    )
}

pub fn on_vitis(body: &str) -> Analysis {
    built_by(Dialect::Xilinx, &kernel(body))
}

pub fn on_intel(body: &str) -> Analysis {
    built_by(Dialect::Intel, &kernel(body))
}

#[test]
fn each_of_amds_conditions_stops_a_burst() {
    for (body, expected) in [
        ("b[i] = a[i];", None),
        ("b[i] = a[2 * i] + a[2 * i + 1];", None),
        ("b[i] = a[2 * i];", Some(Obstacle::Stride)),
        ("b[i] = a[n - i];", Some(Obstacle::Stride)),
        ("b[i] = a[i / 4];", Some(Obstacle::Irregular)),
        ("if (i < 7) b[i] = a[i];", Some(Obstacle::Conditional)),
        ("a[i] += 1;", Some(Obstacle::Overlap)),
        ("b[i] = a[i] + at[i];", Some(Obstacle::SharedBundle)),
        ("if (a[i] < 0) break;", Some(Obstacle::UnknownCount)),
        ("b[i] = ((volatile global float *)a)[i];", Some(Obstacle::Volatile)),
    ] {
        let read = on_vitis(&format!("for (int i = 0; i < n; i++) {{ {body} }}")).accesses.remove(0);
        assert_eq!((read.bursts, read.obstacle), (expected.is_none(), expected), "{body}");
    }
}

#[test]
fn a_burst_is_as_wide_as_its_count_and_its_start_allow() {
    for (count, start, bits) in
        [("256", "0", 512), ("n", "0", 32), ("n / 8 * 8", "0", 256), ("210", "0", 64), ("256", "4", 128)]
    {
        let analysis = on_vitis(&format!("for (int i = 0; i < {count}; i++) b[i] = a[i + {start}];"));
        assert_eq!(analysis.accesses[0].width_bits, bits, "{count} from {start}");
    }
}

#[test]
fn a_bundle_moves_one_word_in_a_cycle() {
    let lanes = |guard: &str| {
        let body = format!(
            "for (int t = 0; t < n; t++) {UNROLL} for (int l = 0; l < 8; l++) {guard} b[8 * t + l] = a[8 * t + l];"
        );
        (on_vitis(&body).loops[0].estimated_ii, on_intel(&body).loops[0].estimated_ii)
    };
    assert_eq!(lanes(""), (Some(1), Some(1)));
    assert_eq!(lanes("if (8 * t + l < n)"), (Some(8), Some(1)));
}

#[test]
fn an_update_in_place_costs_a_round_trip_on_vitis_alone() {
    let body = "for (int i = 0; i < n; i++) b[i] = 3 * a[i] + b[i];";
    let looped = on_vitis(body).loops.remove(0);
    assert!((145..160).contains(&looped.estimated_ii.unwrap()), "{looped:?}");
    assert!(looped.limited_by.unwrap().contains("round trip"));
    assert_eq!(on_intel(body).loops[0].estimated_ii, Some(1));
}

#[test]
fn single_transfers_cost_time_at_an_interval_of_one() {
    let [plain, strided] =
        [1, 3].map(|step| on_vitis(&format!("for (int i = 0; i < 100000; i++) b[i] = a[{step} * i];")));
    assert_eq!([plain.loops[0].estimated_ii, strided.loops[0].estimated_ii], [Some(1); 2]);
    assert!((100_000..100_200).contains(&plain.estimated_cycles), "{}", plain.estimated_cycles);
    assert!(strided.estimated_cycles > 4 * plain.estimated_cycles);
    assert!(strided.costs[0].limited_by.as_ref().unwrap().contains("single transfers of a"));
}

#[test]
fn short_inner_loops_are_unrolled_and_perfect_nests_flattened() {
    let forms = |columns: u32, extra: &str| {
        let body = format!(
            "for (int y = 0; y < 100; y++) {{ for (int x = 0; x < {columns}; x++) b[y * {columns} + x] = x; {extra} }}"
        );
        on_vitis(&body).loops.iter().map(|it| it.form).collect::<Vec<_>>()
    };
    assert_eq!(forms(8, ""), [Form::Pipelined, Form::Unrolled]);
    assert_eq!(forms(100, ""), [Form::Flattened, Form::Pipelined]);
    assert_eq!(forms(100, "at[y] = y;"), [Form::Outer, Form::Pipelined]);
}

#[test]
fn partial_sums_in_a_shift_register_hide_the_adder() {
    let interval = |depth: u32| {
        let body = format!(
            "double s[{depth} + 1] = {{0}}; for (int i = 0; i < n; i++) {{ s[{depth}] = s[0] + a[i]; \
             {UNROLL} for (int j = 0; j < {depth}; j++) s[j] = s[j + 1]; }} b[0] = s[0];"
        );
        on_intel(&body).loops[0].estimated_ii.unwrap()
    };
    assert_eq!([1, 4, 16].map(interval), [12, 3, 1]);
}

#[test]
fn integer_sums_become_trees() {
    let body = format!(
        "int s = 0; for (int i = 0; i < n; i++) {UNROLL} for (int l = 0; l < 16; l++) s += at[16 * i + l]; at[-1] = s;"
    );
    assert_eq!(on_vitis(&body).loops[0].estimated_ii, Some(1));
}

#[test]
fn the_loops_of_a_dataflow_region_overlap() {
    let cycles = |hint: &str| {
        let body = format!(
            "{hint} for (int t = 0; t < 100; t++) {{ float tile[1000]; for (int i = 0; i < 1000; i++) tile[i] = a[1000 * t + i]; \
             for (int i = 0; i < 1000; i++) b[1000 * t + i] = tile[999 - i]; }}"
        );
        on_vitis(&body).estimated_cycles / 10_000
    };
    assert_eq!([cycles(""), cycles("__attribute__((xcl_dataflow))")], [20, 10]);
}

#[test]
fn work_items_overlap_on_intel_and_lanes_share_them() {
    let cycles = |attribute: &str| {
        let text = format!(
            "__attribute__((reqd_work_group_size(64, 1, 1))) {attribute} {}",
            kernel("float s = 0; for (int i = 0; i < 1000; i++) s = s * 3 + i; b[get_global_id(0)] = s;")
        );
        built_by(Dialect::Intel, &text).estimated_cycles / 10_000
    };
    assert_eq!([cycles(""), cycles("__attribute__((num_simd_work_items(4)))")], [102, 25]);
}

#[test]
fn trips_say_where_they_come_from() {
    let text = kernel(
        "for (int i = 0; i < 100; i++) for (int j = 0; j < i; j++) b[j] = 0;\n\
         for (int i = 0; i < n; i++) a[i] = 0;\nfor (int i = 0; i < at[0]; i++) b[i] = 1;",
    );
    let launch = "[buffers]\nx = { type = \"float\", len = 400 }\ny = { type = \"int\", len = 1, fill = 77 }\n\
                  [[launch]]\nkernel = \"k\"\nargs = [\"x\", \"x\", \"y\", 300]";
    let outcome = Folder::with(&[("k.cl", &text), ("k.launch.toml", launch)]).done(&["analyze", "k.cl"]);
    let found = |at: usize| {
        ["trips", "trips_basis"].map(|name| outcome.entry()["loops"][at][name].to_string()).join(" ")
    };
    assert_eq!(
        [0, 1, 2, 3].map(found),
        ["100 \"constant\"", "50 \"constant\"", "300 \"launch\"", "77 \"run\""]
    );
    assert_eq!(built_by(Dialect::Intel, &text).loops[2].trips_basis, Basis::Assumed);
}

#[test]
fn a_configuration_file_sets_the_clock_and_names_its_mistakes() {
    let text = kernel("float s = 0; for (int i = 0; i < n; i++) s += a[i] * SCALE; b[0] = s;");
    let run = |config: &str| {
        Folder::with(&[("k.cl", &text), ("hls.cfg", config)]).run(&[
            "analyze",
            "k.cl",
            "--hls-config",
            "hls.cfg",
        ])
    };
    let interval = |clock: &str| {
        let config = format!(
            "\u{feff}part=xcu200 # a card\r\n[hls]\r\nflow_target=vitis\r\nclock={clock}\r\nsyn.cflags=-O2 -D SCALE=2\r\n"
        );
        run(&config).entry()["loops"][0]["estimated_ii"].as_u64().unwrap()
    };
    assert_eq!(["10ns", "200MHz", "3.33"].map(interval), [2, 4, 6]);
    for (config, told) in [("clock=fast", "`clock` takes a period"), ("[hls]\nflow_target", "hls.cfg:2")] {
        let outcome = run(config);
        assert!(outcome.status == 2 && outcome.err.contains(told), "{}", outcome.err);
    }
}

#[test]
fn a_tuned_single_work_item_gets_no_prediction() {
    assert!(on_intel("for (int i = 0; i < n; i++) b[i] = a[i];").model.is_some());
    assert!(on_intel("#pragma unroll 4\nfor (int i = 0; i < n; i++) b[i] = a[i];").model.is_none());
}

#[test]
fn a_port_states_both_estimates_and_warns_when_it_is_slow() {
    for target in ["vitis", "vitis-cpp"] {
        let port = |body: &str| {
            let folder = Folder::with(&[("k.cl", &kernel(&format!("for (int i = 0; i < n; i++)\n{body}")))]);
            folder.done(&[
                "intel2xilinx",
                "k.cl",
                "--target",
                target,
                "--literal",
                "--no-check",
                "-o",
                "out/",
            ])
        };
        let (fast, slow) = (port("b[i] = a[i];"), port("b[i] += a[i];"));
        let cycles = |name: &str| fast.entry()["estimate"][name].as_u64().unwrap();
        assert!(
            (1 << 20..1_050_000).contains(&cycles("original_cycles"))
                && (1 << 20..1_050_000).contains(&cycles("port_cycles"))
        );
        assert!(
            fast.err.contains("builds with: Vitis") && !fast.err.contains("times the original"),
            "{}",
            fast.err
        );
        assert!(
            slow.err.contains("times the original's cycles") && slow.err.contains("round trip"),
            "{}",
            slow.err
        );
    }
}

#[test]
fn reports_draw_the_cycles_and_sarif_has_no_mere_notes() {
    let folder =
        Folder::with(&[("k.cl", &kernel("#pragma unroll 4\nfor (int i = 0; i < 4096; i++) b[i] = a[i];"))]);
    folder.done(&["analyze", "k.cl", "--report", "a.html"]);
    assert!(folder.read("a.html").contains("k, line 3</th><td><div style=\"width:100.0%\">"));
    let port = folder.done(&["intel2xilinx", "k.cl", "--no-check", "--report", "p.sarif"]);
    assert!(port.entry()["findings"].as_array().unwrap().iter().any(|it| it["fidelity"] == "exact"));
    assert!(!folder.read("p.sarif").contains("\"exact\""));
}

#[test]
fn cpp_pragmas_assertions_and_copies_are_understood() {
    let text = "#include <assert.h>\n#include <string.h>\n\
        extern \"C\" void k(const float *a, float *b, int n) {\n\
        #pragma HLS interface m_axi port=b bundle=other\n\
        float tile[4096]; memcpy(tile, b, sizeof tile); assert(n % 16 == 0);\n\
        for (int i = 0; i < n; i += 1) {\n#pragma HLS pipeline II=3\n#pragma HLS loop_tripcount max=500\n\
        b[i] = a[i] + tile[i & 4095]; } }";
    let outcome = Folder::with(&[("k.cpp", text)]).done(&["analyze", "k.cpp"]);
    let looped =
        ["estimated_ii", "trips", "trips_basis"].map(|name| outcome.entry()["loops"][0][name].to_string());
    assert_eq!(looped, ["3", "500", "\"hint\""]);
    let accesses = outcome.entry()["accesses"].as_array().unwrap();
    assert!(
        accesses.len() == 3 && accesses.iter().all(|it| it["bursts"] == true && it["width_bits"] == 512),
        "{accesses:?}"
    );
}

#[test]
fn nested_conditions_put_one_multiplexer_into_a_recurrence() {
    let body = "int x = 0; for (int i = 0; i < n; i++) { int v = at[i]; b[i] = x;\n\
                if (v & 1) if (v & 2) if (v & 4) if (v & 8) if (v & 16) x += v; }";
    assert_eq!(on_vitis(body).loops[0].estimated_ii, Some(1));
}

fn interval_of_first_loop(analysis: &Analysis) -> Option<u64> {
    analysis.loops[0].estimated_ii
}

#[test]
fn a_long_delay_line_is_no_recurrence() {
    let body = "float line[201];
        for (int i = 0; i < n; i++) {
            line[200] = 1 / (a[i] + 1);
            b[i] = line[0];
            #pragma unroll
            for (int step = 0; step < 200; step++) line[step] = line[step + 1];
        }";
    assert_eq!(interval_of_first_loop(&on_intel(body)), Some(1));
}

#[test]
fn a_struct_that_each_iteration_fills_carries_nothing() {
    let with_lanes = |lanes: u32| {
        on_intel(&format!(
            "struct {{ float lane[4]; }} row;
            for (int i = 0; i < n; i++) {{
                if (at[i]) {{
                    #pragma unroll
                    for (int j = 0; j < {lanes}; j++) row.lane[j] = a[4 * i + j];
                }} else {{
                    #pragma unroll
                    for (int j = 0; j < 4; j++) row.lane[j] = 0;
                }}
                row.lane[3] /= i;
                b[i] = row.lane[3];
            }}"
        ))
    };
    assert_eq!(interval_of_first_loop(&with_lanes(4)), Some(1));
    assert!(interval_of_first_loop(&with_lanes(3)) > Some(1));
}

#[test]
fn intel_overlaps_no_passes_whose_test_waits_for_an_inner_loop() {
    let with_test = |test: &str| {
        let body = format!(
            "float change = 1;
            int pass = 0;
            do {{
                for (int i = 0; i < n; i++) b[i] = pass;
                for (int i = 0; i < n; i++) change += a[i];
                pass++;
            }} while ({test});"
        );
        on_intel(&body).loops[0].form
    };
    assert_eq!([with_test("pass < n"), with_test("change > 0.5f")], [Form::Flattened, Form::Outer]);
}
