//! Which buffers get burst ports, and which must not.

use std::path::Path;

use hlsport::Dialect;
use hlsport::check::Outcome;

use super::*;

pub fn has_finding(package: &Package, text: &str) -> bool {
    package.findings.iter().any(|it| it.message.contains(text))
}

fn is_streamed(text: &str, buffer: &str) -> bool {
    has_finding(&restructured(text), &format!("`{buffer}` moves in bursts"))
}

/// Whether `a` is streamed without batches.
fn is_one_region(text: &str) -> bool {
    let package = restructured(text);
    has_finding(&package, "`a` moves in bursts") && !has_finding(&package, "may need an earlier write")
}

pub fn task(body: &str) -> String {
    format!("kernel void k(global int *restrict a, global int *restrict b, int n, int m) {{\n{body}\n}}\n")
}

pub fn outcome(text: &str, package: &Package) -> hlsport::check::Verdict {
    let original = Input::from_text("k.cl", text, Flags::default()).read(Dialect::Intel).unwrap();
    let port = package.input(Path::new("")).read(Dialect::Xilinx).unwrap();
    hlsport::compare(&original, &port, &Default::default()).unwrap()
}

#[test]
fn the_examples_read_as_recorded_and_pass_the_check() {
    let (text, package) = (kernel("bursts"), restructured(kernel("bursts")));
    insta::assert_snapshot!("bursts", source(&package));
    let arguments = &super::calls(&text, &package)[1].arguments;
    assert_eq!(arguments.last(), Some(&("y_written".into(), arguments[1].1)));
    let verdict = outcome(&text, &package);
    assert_eq!(verdict.outcome, Outcome::Tested, "{:?}", verdict.reasons);
}

#[test]
fn a_loop_that_bursts_already_is_left_alone() {
    let package = restructured(task("for (int i = 0; i < n; i++) b[i] = a[i];"));
    assert!(!source(&package).contains("burst_port"));
}

#[test]
fn an_update_in_place_is_split_only_if_no_read_depends_on_a_write() {
    let rows = "for (int y = 0; y < n; y++) for (int x = 0; x < m; x++)";
    for independent in [
        "for (int i = 0; i < n; i++) a[i] += 1;",
        "for (int i = 1; i < n; i++) a[i] += a[i - 1];",
        "for (int i = 0; i < b[0]; i++) a[i] += 1;",
        "for (int i = 0; i < n; i++) a[i] = a[i + 1];",
        "for (int i = n; i > 0; i--) a[i] = a[i - 1];",
        "for (int i = 0; i < n; i++) a[i + n] = a[i];",
        "for (int i = 0; i < n; i++) a[2 * i] = a[2 * i + 1];",
        &format!("{rows} a[y * m + x] *= 2;"),
        "int i = get_global_id(0); if (i < n) a[i] += b[i];",
        "for (int y = 0; y < n; y++) for (int x = y; x < n; x++) a[y * n + x] *= 2;",
        "for (int y = 1; y <= n; y++) for (int x = 0; x <= m; x++) a[x * (n + 1) + y] += 1;",
        "for (int z = 0; z < 9; z++) for (int y = 0; y < n; y++) for (int x = 0; x < m; x++) a[(z * n + y) * m + x]++;",
        "for (int i = 0; i < n * m; i++) if (i % 4 == 0) a[i] = a[i / 4 * 4 + 1];",
    ] {
        assert!(is_one_region(&task(independent)), "{independent}");
    }
    for dependent in [
        "for (int i = 9; i < n; i++) a[i] += a[i - 9];",
        "for (int i = 1; i < n; i++) if (b[i]) a[i] += a[i - 1];",
        "for (int i = n; i > 0; i--) a[i] = a[i + 1];",
        "for (int i = 0; i < n; i++) a[i + m] = a[i];",
        "for (int i = 0; i < n; i++) { a[i] = i; b[i] = a[i] + a[i + 1]; }",
        "for (int i = 0; i < n; i++) { int d = (uint)b[0] + i; if (d < 100) a[0] = i; else b[i + 1] = a[0]; }",
        "for (int i = 0; i < n; i++) a[i / 2] += 1;",
        "for (int i = 0; i < n; i++) a[i * m] += 1;",
        "for (int i = 0; i < n; i++) a[b[i]] += 1;",
        "for (int i = 0; i < n; i++) a[(uchar)i] += 1;",
        &format!("{rows} a[x] += y;"),
        &format!("{rows} a[y * n + x] *= 2;"),
        &format!("#pragma ivdep\n{rows} a[(y + 1) * m + x] = a[y * m + x];"),
        "int i = get_local_id(0); a[i] = i; barrier(CLK_GLOBAL_MEM_FENCE); if (n) b[i] = a[i + 1];",
        "int i = 0; again: for (int j = 0; j < n; j++) a[j] += 1; if (++i < m) goto again;",
    ] {
        assert!(!is_one_region(&task(dependent)), "{dependent}");
    }
}

#[test]
fn nothing_moves_past_what_another_kernel_could_observe() {
    let reading = "for (int i = 0; i < n; i++) if (i % 3) b[0] += a[i];";
    let with = |producer: &str, first: &str| {
        let consumer = task(&format!("for (int pass = 0; pass < 2; pass++) {{ {first} {reading} }}"));
        format!(
            "#pragma OPENCL EXTENSION cl_intel_channels : enable\nchannel int ready;\n{producer}\n{consumer}"
        )
    };
    let (waits, signals) = ("b[1] = read_channel_intel(ready);", "write_channel_intel(ready, 1);");
    assert!(is_streamed(&with(&format!("kernel void p(global int *p) {{ if (*p) {signals} }}"), waits), "a"));
    assert!(!is_streamed(
        &with(&format!("kernel void p(global int *p) {{ *p = 1; {signals} }}"), waits),
        "a"
    ));
    assert!(!is_streamed(&with("", waits), "a"));
    assert!(!is_streamed(&with("", "while (atomic_add(b + 1, 0) == 0) {}"), "a"));
    assert!(!is_streamed(&with("", "while (*(volatile global int *)b == 0) {}"), "a"));

    let writing = task(&format!("for (int i = 0; i < n; i++) if (i % 3) a[i] = i;\n{signals}"));
    let consumer =
        |what: &str| format!("channel int ready;\n{writing}kernel void c(global int *p) {{ {what}; }}");
    assert!(is_streamed(&consumer("read_channel_intel(ready)"), "a"));
    assert!(!is_streamed(&consumer("p[0] = p[read_channel_intel(ready)]"), "a"));
}

#[test]
fn a_gather_gets_more_requests_and_a_warning() {
    let package = restructured(task("int sum = 0; for (int i = 0; i < n; i++) sum += a[b[i]]; b[0] = sum;"));
    assert!(has_finding(&package, "`a` is not streamed, since what it reads depends on data"));
    assert!(has_finding(&package, "`a` moves one element at a time"));
    assert!(
        source(&package).lines().any(|it| it.contains("port=a ") && it.contains("num_read_outstanding=128"))
    );
}

#[test]
fn lanes_that_cannot_be_read_ahead_share_a_request() {
    let text = task(
        "int t = 0;\nfor (int y = 1; y < n; y++) {\nt += 3;\n#pragma ivdep\n#pragma unroll 8\n\
         for (int x = 0; x < m; x++) { int above = a[(y - 1) * m + x]; b[x] = above; }\n\
         #pragma unroll 8\nfor (int x = 0; x < m; x++) a[y * m + x] = x + t;\n}",
    );
    let package = restructured(&text[..]);
    assert!(has_finding(&package, "`a` takes one request for all lanes"));
    assert_eq!(outcome(&text, &package).outcome, Outcome::Tested);
    // Without a claim, a later iteration may read what this one writes.
    let unclaimed = task("#pragma unroll 8\nfor (int i = 0; i < n; i++) a[i + 20] = a[i];");
    assert!(!source(&restructured(unclaimed)).contains("burst_port"));
}

#[test]
fn lanes_follow_their_macro() {
    let text = format!(
        "#ifndef W\n#define W 4\n#endif\n{}",
        task("#pragma unroll W\nfor (int i = 0; i < n; i++) if (i > m) b[i] = a[i] + a[i + 1];")
    );
    let (mut package, other) = (restructured(&text[..]), text.replace("W 4", "W 7"));
    package.source = source(&package).replace("define W 4", "define W 7").into();
    assert!(source(&package).contains("load_stream<int, W + 1>"));
    assert_eq!(outcome(&other, &package).outcome, Outcome::Tested);
}

#[test]
fn addresses_may_rest_on_another_stream() {
    let text = task(
        "int sum = 0;\nfor (int i = 0; i < n; i++) if (b[i] > m) sum += a[i] + a[i + n];\nprintf(\"%d\", sum);",
    );
    let package = restructured(&text[..]);
    assert!(has_finding(&package, "`a` moves in bursts") && source(&package).contains("b_in[3];"));
    assert_eq!(outcome(&text, &package).outcome, Outcome::Tested);
}

#[test]
fn stores_get_streams_of_their_own_only_if_they_never_meet() {
    let port = |second: &str| {
        source(&restructured(task(&format!("for (int i = 0; i < n; i++) {{ a[i] = 1; {second} = 2; }}"))))
    };
    assert!(port("a[n + i]").contains("a_out[2];"));
    assert!(port("a[m + i]").contains("a_out[1];"));
}

#[test]
fn fields_of_several_types_move_as_their_bits() {
    let text = "typedef struct { int id; float x, y; } item;
        kernel void k(global const item *restrict in, global item *restrict out, int n) {
            for (int i = 1; i < n; i++) if (i % 3) { out[i].x = in[i].y + in[i].id; out[i].id = i * 0.5f; }
        }";
    let package = restructured(text);
    assert!(has_finding(&package, "`in` moves in bursts") && has_finding(&package, "`out` moves in bursts"));
    assert_eq!(outcome(text, &package).outcome, Outcome::Tested);
}

fn edited(mut package: Package, from: &str, to: &str) -> Package {
    assert!(source(&package).contains(from), "{}", source(&package));
    package.source = source(&package).replace(from, to).into();
    package
}

#[test]
fn a_read_beyond_the_originals_words_fails_our_ports_and_warns_in_others() {
    let text = task("for (int i = 0; i < n; i++) if (i % 3) b[i] = a[i];");
    let (ours, literal) = (restructured(&text[..]), port_of(&text[..]));
    let ours = edited(ours, "request_element(a, i);", "request_element(a, i); request_element(a, i + 300);");
    let verdict = outcome(&text, &edited(ours, "next_element(a));", "next_element(a)), next_element(a);"));
    assert_eq!(verdict.outcome, Outcome::Inconclusive);
    assert!(
        verdict.reasons.iter().any(|it| it.message.contains("the original touches none")),
        "{:?}",
        verdict.reasons
    );

    let verdict = outcome(&text, &edited(literal, "= a[i];", "= a[i] + (a[i + 300] > 0x7fffffff - i * 0);"));
    assert_eq!(verdict.outcome, Outcome::Tested);
    assert!(verdict.findings.iter().any(|it| it.message.contains("the original touches none")));
}

#[test]
fn a_write_that_may_land_early_is_found_under_an_extreme_schedule() {
    let text = "kernel void k(global int *a) { for (int i = 0; i < 8; i++) a[i] = a[i + 1] + 1; }";
    let port = |body: &str| {
        format!(
            "#include <hls_stream.h>
            static void load(int *a, hls::stream<int> &s) {{ for (int i = 0; i < 8; i++) s.write(a[i + 1]); }}
            static void store(int *a, hls::stream<int> &s) {{ for (int i = 0; i < 8; i++) {{ {body} }} }}
            extern \"C\" void k(int *a, int *a_written) {{
                #pragma HLS dataflow
                hls::stream<int, 16> s;
                load(a, s);
                store(a_written, s);
            }}"
        )
    };
    let check = |port: String| {
        let original = Input::from_text("k.cl", text, Flags::default()).read(Dialect::Intel).unwrap();
        let port = Input::from_text("k.cpp", port, Flags::default()).read(Dialect::Xilinx).unwrap();
        hlsport::compare(&original, &port, &Default::default()).unwrap().outcome
    };
    assert_eq!(check(port("a[i] = s.read() + 1;")), Outcome::Tested);
    // This clears an element that the reader may not have read yet.
    assert_eq!(check(port("if (i < 7) a[i + 1] = 0; a[i] = s.read() + 1;")), Outcome::Different);
}

#[test]
fn a_read_just_before_a_buffer_is_let_pass_as_in_the_original() {
    let text = task(
        "for (int i = 0; i <= (n & 63); i++) { int left = a[i - 1], own = a[i]; b[i] = i ? left + own : 0; }",
    );
    let package = restructured(&text[..]);
    assert!(has_finding(&package, "`a` moves in bursts"));
    assert_eq!(outcome(&text, &package).outcome, Outcome::Tested);
}

#[test]
fn the_taps_of_a_plain_stencil_share_one_long_burst() {
    assert!(is_streamed(&task("for (int i = 1; i < n; i++) b[i] = a[i - 1] + a[i] + a[i + 1];"), "a"));
}

#[test]
fn an_index_that_wraps_is_not_taken_for_one_that_rises() {
    for index in ["(i << 16) >> 16", "i + ~0u"] {
        let text = task(&format!("for (uint i = 1; i < n; i++) if (b[i]) a[i] = a[{index}] + 1;"));
        assert!(!String::from_utf8_lossy(&restructured(&text[..]).source).contains("a_written"), "{index}");
    }
}

#[test]
fn a_split_update_is_guarded_against_all_that_its_proof_rests_on() {
    let text = "#ifndef INDEX\n#define INDEX uint\n#endif
        int next(int i) {\n#ifdef BACK\nreturn i - 1;\n#else\nreturn i + 1;\n#endif\n}
        kernel void k(global int *restrict a, int n) {\n#ifndef AHEAD\n#define AHEAD 1\n#endif
            for (int i = 8; i < n; i++) { INDEX own = i; a[own] = a[next(i) + AHEAD] + 1; }
        }";
    let package = restructured(text);
    assert!(String::from_utf8_lossy(&package.source).contains("a_written"));
    for (define, builds) in [("OTHER", true), ("BACK", false), ("AHEAD=-3", false), ("INDEX=uchar", false)] {
        let mut input = package.input(Path::new(""));
        input.flags.defines.push(define.into());
        let read = input.read(Dialect::Xilinx);
        assert_eq!(read.is_ok_and(|port| port.errors.is_empty()), builds, "{define}");
    }
}

/// What the buffer `a` holds after a launch that is longer than any FIFO, under one schedule.
fn long_run(program: &Input, added: &str, schedule: u64) -> Vec<f64> {
    let launch = format!(
        "buffers.a = {{ type = \"int\", len = 4000, random = [0, 99] }}\n\
         buffers.b = {{ type = \"int\", len = 4000, random = [0, 99] }}\n\
         launch = [{{ kernel = \"k\", args = [\"a\", \"b\", 3000, 5{added}] }}]"
    );
    let launch = hlsport::launch::LaunchFile::parse(Path::new("k.launch.toml"), launch).unwrap();
    let mut options = hlsport::run::Options::default();
    options.settings.schedule = schedule;
    let arrays =
        hlsport::run(program, &launch, &options).unwrap_or_else(|it| panic!("{}", it.message)).arrays;
    arrays[0].1.numbers().map(|number| number.as_f64()).collect()
}

pub fn agrees_in_long_runs(text: &str, package: &Package) {
    let expected = long_run(&Input::from_text("k.cl", text, Flags::default()), "", 0);
    let arguments = super::calls(text, package).remove(0).arguments;
    let added: String = arguments[4..].iter().map(|(name, _)| format!(", \"{}\"", &name[..1])).collect();
    for schedule in [0, 1, 1 << 32, (1 << 32) + 1] {
        assert!(long_run(&package.input(Path::new("")), &added, schedule) == expected, "{schedule}: {text}");
    }
}

#[test]
fn an_update_may_write_a_word_that_its_other_port_is_reading() {
    let text = task("for (int i = 1; i < n; i++) a[i] += a[0];");
    let package = restructured(&text[..]);
    assert!(source(&package).contains("a_written"));
    agrees_in_long_runs(&text, &package);
}

#[test]
fn the_computation_gets_no_stream_of_indexes_that_it_never_reads() {
    let text = "kernel void k(global int *restrict a, global const int *restrict b, int n, int m,
                  global const int *restrict c) {
        for (int i = 0; i < n; i++) if (i % 3) a[i] = c[b[i] + i];
    }";
    let package = restructured(text);
    assert!(source(&package).contains("k_compute(a_out[0], n, m, c_in[0]);"), "{}", source(&package));
    let (original, port) = (Input::from_text("k.cl", text, Flags::default()), package.input(Path::new("")));
    assert!(long_run(&port, ", \"b\"", 0) == long_run(&original, ", \"b\"", 0));
}

#[test]
fn a_helper_may_name_its_pointer_like_the_buffer() {
    let text = format!(
        "void row(global int *a, int n) {{ for (int i = 0; i < n; i++) if (i % 3) a[i] = i; }}\n{}",
        task("for (int y = 0; y < 2; y++) row(a + y * m, n);")
    );
    let package = restructured(&text[..]);
    assert!(has_finding(&package, "`a` moves in bursts"));
    agrees_in_long_runs(&text, &package);
}

#[test]
fn an_index_that_stands_for_a_pointer_stays_signed() {
    let text = task(
        "global int *end = a + 8; for (size_t i = 0; i < 8; i++) a[9 + i] = (end - i) - (a + 8) < -3 ? *(end - i) : 1;",
    );
    agrees_in_long_runs(&text, &restructured(&text[..]));
}

#[test]
fn a_prologue_passes_no_assignment_to_a_variable_of_the_program() {
    let body = "g = n & 15; int first = b[g]; for (int i = 0; i < n; i++) if (i % 3) a[i] = b[first + i];";
    let text = format!("global int g;\n{}", task(body));
    agrees_in_long_runs(&text, &restructured(&text[..]));
}

#[test]
fn a_test_at_run_time_asks_for_no_more_than_the_proof_needs() {
    for (body, test) in [
        (
            "for (int y = 0; y < 9; y++) for (int x = 0; x < n; x++) a[y * m + x] *= 2;",
            "(long)m >= (long)n ?",
        ),
        ("for (int i = 0; i < n; i++) a[i + m] = a[i];", "(long)m >= (long)n ?"),
        ("for (int i = 0; i < n; i++) a[i * m] += 1;", "(long)m >= 1 ?"),
    ] {
        let port = source(&restructured(task(body)));
        assert!(port.contains(&format!("_batch = {test}")), "{port}");
    }
}

#[test]
fn a_batch_takes_no_variable_from_the_one_before() {
    let rows = "for (int y = 1; y < 4; y++) for (int x = 0; x < n / 4; x++) { a[y * (n / 4) + x] += a[(y - 1) * (n / 4) + x] + t; NEXT }";
    for (next, is_batched) in [("", true), ("t++;", false)] {
        let text = task(&format!("int t = m; {}", rows.replace("NEXT", next)));
        let package = restructured(&text[..]);
        assert_eq!(source(&package).contains("One batch. "), is_batched, "{}", source(&package));
        agrees_in_long_runs(&text, &package);
    }
}

#[test]
fn an_element_in_a_register_is_touched_only_where_the_original_touches_it() {
    for body in [
        "for (int i = 0; i < n; i++) a[m] += b[i];",
        "for (int i = 0; i < n; i++) if (b[i] > a[m]) a[m] = b[i];",
        "a[m] = 1; for (int i = 0; i < n; i++) if (b[i] & 1) a[m]++;",
    ] {
        let (text, package) = (task(body), restructured(task(body)));
        assert!(has_finding(&package, "stays in a register"), "{body}");
        assert_eq!(outcome(&text, &package).outcome, Outcome::Tested, "{body}");
    }
    for body in [
        "for (int i = 0; i < n; i++) if (b[i] & 1) a[m]++;",
        "for (int i = 0; i < n; i++) { a[m] += b[i]; a[0]++; }",
        "for (int i = 0; i < n; i++) { a[m] += b[i]; m ^= 1; }",
        "for (int i = 0; i < n; i++) { a[m] += b[i]; mem_fence(CLK_GLOBAL_MEM_FENCE); }",
        "for (int i = 0; i < n; i++) { a[m] += b[i]; if (b[i] == 3) return; }",
        "global int *p = a + 1; for (int i = 0; i < n; i++) { a[m] += b[i]; *p = 1; }",
    ] {
        assert!(!has_finding(&restructured(task(body)), "stays in a register"), "{body}");
    }
}

#[test]
fn an_index_that_a_work_item_moves_becomes_a_formula() {
    let text = task(
        "int at = get_global_id(0), size = get_global_size(0); b[at] = a[at]; at += size;
         for (int k = 1; k < (n & 7); k++) { b[at] = a[at] + k; at += size; b[at] = k; }
         b[at] = 7;",
    );
    let package = restructured(&text[..]);
    assert!(has_finding(&package, "`at` is computed from its loop's counter"));
    assert_eq!(outcome(&text, &package).outcome, Outcome::Tested);
}

#[test]
fn structs_and_load_store_built_ins_are_streamed_by_their_parts() {
    let text = "typedef struct { int x, y, z; } point;
        kernel void k(global const point *restrict in, global point *restrict out, global int *restrict steps, int n) {
            for (int i = 0; i < n; i++) if (i % 3) { point p = in[i]; p.y += __burst_coalesced_load(&steps[i]); out[i] = p; }
        }";
    let package = restructured(text);
    assert!(
        ["in", "out", "steps"].iter().all(|it| has_finding(&package, &format!("`{it}` moves in bursts")))
    );
    assert_eq!(outcome(text, &package).outcome, Outcome::Tested);
}

#[test]
fn a_small_table_or_a_scan_that_cannot_be_read_ahead_gets_a_cache() {
    let with =
        |index: &str| task(&format!("int state = m; for (int i = 0; i < n; i++) a[i] = state = b[{index}];"));
    let (text, package) = (with("(state + i) & 255"), restructured(with("(state + i) & 255")));
    assert!(source(&package).contains("#pragma HLS cache port=b lines=16 depth=16"), "{}", source(&package));
    assert_eq!(outcome(&text, &package).outcome, Outcome::Proved);
    let scan = task("int i = 0; while (b[i] != m) i++; a[0] = i;");
    assert!(source(&restructured(scan)).contains("#pragma HLS cache port=b lines=8 depth=16"));
    assert!(!source(&restructured(with("state + i"))).contains("HLS cache"));
}

#[test]
fn a_bound_is_loaded_before_its_loop_unless_the_loop_may_change_it() {
    let text = task("for (int i = 0; i < b[0] * 30 + 1; i++) if (i % 3) a[i] += m;");
    let package = restructured(&text[..]);
    assert!(source(&package).contains("i < loop_end * 30") && has_finding(&package, "`a` moves in bursts"));
    agrees_in_long_runs(&text, &package);
    assert!(
        !source(&restructured(task("for (int i = 0; i < a[0]; i++) a[i % m] -= 1;"))).contains("loop_end")
    );
}

#[test]
fn a_store_is_sent_although_a_hint_follows_it() {
    let text = "kernel void k(global int *restrict a, global int *restrict b, int n) {
        for (int i = 0; i < n; i++) {
            a[i] += i;
            #pragma unroll
            for (int j = 0; j < 2; j++) b[2 * i + j] += j;
        }
    }";
    let package = restructured(text);
    assert!(source(&package).contains("a_written.write("), "{}", source(&package));
    assert_eq!(outcome(text, &package).outcome, Outcome::Tested);
}

#[test]
fn a_variable_that_an_outer_loop_carries_outlives_its_batches() {
    let text = task(
        "int bias = 0;
         for (int t = 0; t < m; t++) {
             bias += 2;
             for (int y = t + 1; y < m; y++) for (int x = y; x < m; x++) a[y * m + x] += a[(y - 1) * m + x] + bias;
         }",
    );
    let package = restructured(&text[..]);
    assert!(source(&package).contains("One batch. "), "{}", source(&package));
    agrees_in_long_runs(&text, &package);
}

#[test]
fn the_formula_for_an_index_keeps_its_sign() {
    let text = task(
        "int at = get_global_id(0) - 1, sum = 0; uint first = m & 1;
         for (int k = first; k < (n & 7); k++) { if (at >= 0) sum ^= a[at]; at += 9; }
         b[get_global_id(0)] = sum;",
    );
    let package = restructured(&text[..]);
    assert!(source(&package).contains("- (int)first"), "{}", source(&package));
    assert_eq!(outcome(&text, &package).outcome, Outcome::Tested);
}

#[test]
fn counters_that_work_groups_share_are_not_read_ahead() {
    let text = task(
        "local int seen[16]; int own = get_local_id(0);
         seen[own] = b[get_global_id(0)]; atomic_add(&a[0], seen[own] & 1);
         barrier(CLK_LOCAL_MEM_FENCE);
         atomic_add(&a[1], seen[15 - own] & 2);",
    );
    let text = format!("__attribute__((reqd_work_group_size(16, 1, 1))) {text}");
    assert_eq!(outcome(&text, &restructured(&text[..])).outcome, Outcome::Tested);
}

#[test]
fn an_address_process_finds_the_lane_of_a_packed_index() {
    let text = "kernel void k(global int *restrict a, global const int *restrict b, int n, int m, global const int *restrict c) {
        for (int i = 0; i < n; i++) {
            int sum = 0;
            #pragma unroll
            for (int j = 0; j < 4; j++) { int at = i * 4 + j; if (at < m) { at = at / 2; sum ^= c[b[at] & 255] + j; } }
            a[i] = sum;
        }
    }";
    assert_eq!(outcome(text, &restructured(text)).outcome, Outcome::Tested);
}

#[test]
fn lanes_are_not_packed_on_conditions_that_only_seem_to_exclude_each_other() {
    let text = task(
        "for (int i = 0; i < n; i++) { int sum = 0;\n#pragma unroll\nfor (int y = 0; y < 4; y++)\n#pragma unroll\n\
         for (int x = 0; x < 4; x++) if (x == y) sum ^= b[(i + y) & 0xffff];\na[i] = sum; }",
    );
    assert!(!source(&restructured(text)).contains("want_next"));
}

#[test]
fn a_local_argument_keeps_the_size_of_a_pointer() {
    let text = "kernel void k(global int *a, local int *t) { t[0] = sizeof(t); a[0] = t[0]; }";
    assert_ne!(outcome(text, &port_of(text)).outcome, Outcome::Different);
}

#[test]
fn a_table_that_may_be_written_through_another_pointer_gets_no_cache() {
    let text = task(
        "int state = m; global int *to = a;
         for (int i = 0; i < n; i++) { state = b[(state + i) & 255]; if (i & 1) to = b; to[i & 255] = state; }",
    );
    assert!(!source(&restructured(text)).contains("HLS cache"));
}

#[test]
fn lanes_count_as_their_counter_did() {
    let has_lanes = |head: &str| {
        let text = task(&format!("ushort most = n;\n#pragma unroll 8\nfor ({head}; i++) b[i] = a[i] + 1;"));
        let package = restructured(&text[..]);
        assert_ne!(outcome(&text, &package).outcome, Outcome::Different, "{head}");
        has_finding(&package, "became a loop over")
    };
    assert!(
        ["int i = 0; i != n", "ushort i = 0; i < most", "uint i = (uint)m; i < (uint)n"].map(has_lanes)
            == [true; 3]
    );
    assert!(
        [
            "ulong i = (ulong)m; i < most",
            "uint i = (uint)m; i < n",
            "uchar i = 0; i < most",
            "ushort i = 5; i != most"
        ]
        .map(has_lanes)
            == [false; 4]
    );
}

#[test]
fn a_long_launch_file_is_compared_to_its_end() {
    let text = task("#pragma unroll 8\nfor (int i = 0; i < n; i++) b[i] = a[(uchar)(i + 3)] + a[(ushort)i];");
    let launch = "buffers.a = { type = \"int\", len = 100000, random = [0, 99] }
        buffers.b = { type = \"int\", len = 100000 }
        launch = [{ kernel = \"k\", args = [\"a\", \"b\", 100000, 0] }]";
    let mut options = hlsport::check::Options::default();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, launch).unwrap();
    options.launch = Some(file.path().into());
    let original = Input::from_text("k.cl", &text[..], Flags::default()).read(Dialect::Intel).unwrap();
    let port = restructured(&text[..]).input(Path::new("")).read(Dialect::Xilinx).unwrap();
    assert_eq!(hlsport::compare(&original, &port, &options).unwrap().outcome, Outcome::Tested);
}

#[test]
fn a_field_that_is_set_under_a_condition_keeps_no_other_in_memory() {
    let text = "typedef struct { float x; int is_alive; } Particle;
    kernel void k(global Particle *restrict a, int n) {
        for (int i = 0; i < n; i++) { a[i].x -= 1; if (a[i].x < 0) a[i].is_alive = 0; }
    }";
    assert!(is_one_region(text));
    assert_eq!(outcome(text, &restructured(text)).outcome, Outcome::Tested);
}
