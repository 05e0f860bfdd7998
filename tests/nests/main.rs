//! The rewrites of loops for speed, and the frame that decides which of them a port keeps.

#[path = "../support/choices.rs"]
mod choices;
mod frame;
mod generated;
mod groups;
mod recurrences;
mod shares;

use std::path::Path;

use hlsport::cpp::Package;
use hlsport::dialect::signature::WorkSize;
use hlsport::dialect::{Design, Dialect, Input, Target};
use hlsport::launch::LaunchFile;
use hlsport::port::{Calls, Passed};
use hlsport::preprocess::Flags;
use hlsport::rules::Options;

fn read(source: &str) -> Design {
    let design = Input::from_text("k.cl", source, Flags::default()).read(Dialect::Intel);
    design.unwrap_or_else(|error| panic!("{error}\n{source}"))
}

/// One launch of `k(in, out, n, m)`.
#[derive(Clone, Copy, Debug)]
struct Size {
    n: i64,
    m: i64,
    global: [u64; 2],
    local: [u64; 2],
}

/// What the kernel writes, given `more` arguments. It may not fault.
fn results(design: &Design, Size { n, m, global, local }: Size, more: &str) -> Vec<u8> {
    let text = || String::from_utf8_lossy(&design.unit.sources[design.unit.main].bytes);
    let launch = format!(
        "[buffers]
        in = {{ type = 'int', len = 1024, random = [0, 999] }}
        out = {{ type = 'float', len = 4096 }}
        [[launch]]
        kernel = 'k'
        args = ['in', 'out', {n}, {m}{more}]
        global = {global:?}
        local = {local:?}"
    );
    let launch = LaunchFile::parse(Path::new("k.launch.toml"), launch).unwrap();
    let run = hlsport::run::run_design(design, &launch, &Default::default(), &mut |_| {});
    let run = run.unwrap_or_else(|error| panic!("{error}\n{}", text()));
    assert!(run.error().is_none(), "{}\n{}", run.error().unwrap(), text());
    run.array("out").unwrap().bytes.clone()
}

/// The port with every rewrite of loops that applies, whether or not it pays.
fn with_all_rewrites(original: &Design, on_chip_budget: u64) -> Package {
    rewritten(original, Options { on_chip_budget, ..Options::new(Target::VitisCpp) })
}

fn rewritten(original: &Design, mut options: Options) -> Package {
    options.tuning.declined.extend(original.kernels().map(|(_, it)| (it.name.clone(), "burst-streams")));
    hlsport::cpp::port(original, &options).unwrap()
}

/// Runs both programs at each size. Tells whether any results were written.
fn assert_agreement(source: &str, package: &Package, sizes: &[Size]) -> bool {
    let (original, text) = (read(source), String::from_utf8_lossy(&package.source));
    let port = package.input(Path::new("")).read(Dialect::Xilinx);
    let port = port.unwrap_or_else(|error| panic!("{error}\n{source}\n{text}"));
    assert!(port.errors.is_empty(), "{}\n{source}\n{text}", port.errors[0]);
    let (call, mut has_results) = (&Calls::of(&original, &port).kernels[0], false);
    for &size in sizes {
        let added = call.arguments[call.original_arguments..].iter().map(|&(_, passed)| match passed {
            Passed::Size(WorkSize::Global(axis)) => format!(", {}", size.global[axis]),
            Passed::Size(WorkSize::Local(axis)) => format!(", {}", size.local[axis]),
            _ => ", 0".into(),
        });
        let expected = results(&original, size, "");
        let got = results(&port, Size { global: [1; 2], local: [1; 2], ..size }, &String::from_iter(added));
        assert!(got == expected, "differs at {size:?}\n{source}\n{text}");
        has_results |= expected.iter().any(|&byte| byte != 0);
    }
    has_results
}

#[test]
fn rewritten_nests_read_as_recorded() {
    let original = read(include_str!("../cpp/kernels/nests.cl"));
    let port = with_all_rewrites(&original, Options::ON_CHIP_BUDGET);
    let text = String::from_utf8_lossy(&port.source);
    let lines = Vec::from_iter(text.lines().filter(|line| !line.contains("#pragma HLS interface")));
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn a_jump_that_the_whole_group_takes_needs_no_mask() {
    let source = "kernel void k(global const int *in, global float *out, int n, int m) {
        local int tile[8];
        int own = in[get_global_id(0)];
        for (int round = 0; round < n; round++) {
            tile[get_local_id(0)] = own;
            barrier(CLK_LOCAL_MEM_FENCE);
            own = (own + tile[7 - get_local_id(0)] + round) & 1023;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (round == m) break;
            if (round % 2) { continue; }
            own++;
        }
        out[get_global_id(0)] = own;
    }";
    let port = with_all_rewrites(&read(source), Options::ON_CHIP_BUDGET);
    assert!(!String::from_utf8_lossy(&port.source).contains("waits_at"));
    let sizes = [(0, 0), (5, 3), (4, 9)].map(|(n, m)| Size { n, m, global: [16, 1], local: [8, 1] });
    assert!(assert_agreement(source, &port, &sizes));
}

#[test]
fn a_counter_that_is_used_again_after_its_loop_prevents_flattening() {
    let source = "kernel void k(global const int *in, global float *out, int n, int m) {
        int j;
        for (int row = 0; row < n; row++) {
            int sum = 0;
            for (j = 0; j < m; j++) sum += in[row + j];
            #pragma unroll
            for (j = 0; j < 2; j++) out[2 * row + j] = sum + j;
        }
    }";
    let port = with_all_rewrites(&read(source), Options::ON_CHIP_BUDGET);
    assert!(assert_agreement(source, &port, &[Size { n: 3, m: 7, global: [1; 2], local: [1; 2] }]));
}

#[test]
fn a_claim_on_the_rows_prevents_flattening() {
    let source = "kernel void k(global const int *in, global int *restrict out, int n) {
        #pragma ivdep array(out)
        for (int row = 0; row < n; row++) {
            int first = in[row];
            for (int j = 0; j < 48; j++) out[row] = out[row] * 3 + first;
        }
    }";
    let flattens = |text: &str| with_all_rewrites(&read(text), 0).rewrites.iter().any(|it| it.1 == "flatten");
    assert!(!flattens(source) && flattens(&source.replace("#pragma ivdep array(out)", "")));
}

#[test]
fn bounds_that_rest_on_the_sign_of_a_macro_guard_it() {
    let source = "#define SHIFT 2
    kernel void k(global int *out, uint n) {
        for (uint i = 0; i < n; i++) if (i + SHIFT < 16u) out[i] = 1;
    }";
    let mut port = with_all_rewrites(&read(source), 0);
    assert!(port.rewrites.iter().any(|it| it.1 == "loop-bounds"));
    let text = String::from_utf8(port.source.clone()).unwrap();
    for (value, builds) in [("SHIFT 5", true), ("SHIFT -1", false)] {
        port.source = text.replace("SHIFT 2", value).into();
        let design = port.input(Path::new("")).read(Dialect::Xilinx);
        assert_eq!(design.is_ok_and(|it| it.errors.is_empty()), builds, "{text}");
    }
}

/// Code that is moved or copied must not meet another meaning of one of its names.
#[test]
fn moved_code_keeps_the_meaning_of_its_names() {
    const HEAD: &str =
        "kernel void k(global const int *restrict in, global float *restrict out, int n, int m)";
    let calls = "for (int i = 0; i < n; i++) if (i & 1) out[i] = fetch(in, i)";
    let fetch = |value: &str| format!("int fetch(global const int *from, int at) {{ {value} }}");
    for source in [
        format!("#define GAIN 5\n{}\n#undef GAIN\n#define GAIN 7\n{HEAD} {{ {calls} + GAIN; }}", fetch("return from[at] * GAIN;")),
        format!("enum {{ gain = 5 }};\n{}\n{HEAD} {{ int gain = m; {calls} + gain; }}", fetch("return from[at] * gain;")),
        format!("enum {{ gain = 5 }};\n{}\n{HEAD} {{ enum {{ gain }}; {calls} + gain; }}", fetch("return from[at] * gain;")),
        format!("typedef int word;\n{}\n{HEAD} {{ typedef char word; {calls} + (word)i; }}", fetch("word all = from[at]; return all;")),
        format!(
            "enum {{ x = 5 }};\n{HEAD} {{
                for (int y = 0; y < n; y++) {{ int sum = 0; for (int x = 0; x < 40; x++) sum += in[y + x]; out[y] = sum * x; }}
            }}"
        ),
    ] {
        let port = hlsport::cpp::port(&read(&source), &Options::new(Target::VitisCpp)).unwrap();
        assert!(assert_agreement(&source, &port, &[Size { n: 9, m: 2, global: [1; 2], local: [1; 2] }]));
    }
}

#[test]
fn a_test_on_a_value_that_wraps_is_no_bound() {
    let source = "kernel void k(global const int *restrict in, global float *restrict out, int n, uint m) {
        for (int i = 0; i < n; i++) { int stamp = m + i; if (stamp < 7) out[i] = 1; }
    }";
    let port = with_all_rewrites(&read(source), Options::ON_CHIP_BUDGET);
    assert!(assert_agreement(
        source,
        &port,
        &[Size { n: 30, m: i32::MAX as i64 - 9, global: [1; 2], local: [1; 2] }]
    ));
}

#[test]
fn the_bounds_of_a_flattened_loop_keep_their_values() {
    for head in ["size_t j = (size_t)m - 4; j < m; j++", "int j = 0; j <= 077; j++"] {
        let source = format!(
            "kernel void k(global const int *restrict in, global float *restrict out, int n, int m) {{
                for (int row = 0; row < n; row++) {{ int sum = 1; for ({head}) sum += in[row + j]; out[row] = sum; }}
            }}"
        );
        let port = with_all_rewrites(&read(&source), Options::ON_CHIP_BUDGET);
        assert!(port.rewrites.iter().any(|it| it.1 == "flatten"));
        let sizes = [2, 9].map(|m| Size { n: 3, m, global: [1; 2], local: [1; 2] });
        assert!(assert_agreement(&source, &port, &sizes));
    }
}

#[test]
fn a_range_that_may_lie_beyond_a_long_is_not_tiled() {
    let source = "kernel void k(global const int *in, global float *out, int n, int m) {
        ulong first = 5000000000000000000ul + n;
        for (ulong row = first; row < first + n; row++) {
            float sum = 0;
            for (int j = 0; j < m; j++) sum += in[(row - first) * m + j];
            out[row - first] = sum;
        }
    }";
    let port = with_all_rewrites(&read(source), Options::ON_CHIP_BUDGET);
    assert!(assert_agreement(source, &port, &[Size { n: 3, m: 7, global: [1; 2], local: [1; 2] }]));
}
