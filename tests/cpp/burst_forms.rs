//! The spellings of an access that a burst port serves: fields, casts, chosen pointers and built-in functions.

use hlsport::check::Outcome;

use super::bursts::{agrees_in_long_runs, has_finding, outcome, task};
use super::*;

#[track_caller]
fn streams(text: &str, buffers: &[&str]) -> Package {
    let package = restructured(text);
    for buffer in buffers {
        assert!(
            has_finding(&package, &format!("`{buffer}` moves in bursts")),
            "{buffer}: {}",
            source(&package)
        );
    }
    let verdict = outcome(text, &package);
    assert_eq!(verdict.outcome, Outcome::Tested, "{:?}\n{}", verdict.reasons, source(&package));
    package
}

#[test]
fn fields_of_several_sizes_move_as_lanes_of_the_smallest() {
    let text = "typedef struct { long key; int count; short kind; char tag[2]; double price; } record;
        kernel void k(global const record *restrict in, global record *restrict out, int n) {
            int kept = 0;
            for (int i = 0; i < n; i++) if (i % 3) { record own = in[i]; if (own.key & 1) out[kept++] = own; }
        }";
    assert!(source(&streams(text, &["in", "out"])).contains("joined<ulong>("));
}

#[test]
fn a_part_of_a_struct_or_a_vector_may_be_updated() {
    let text = "typedef struct { int4 place; int3 speed; long mass; short ids[2]; } body;
        kernel void k(global body *restrict all, global int4 *restrict sums, int n) {
            for (int i = 0; i < n; i++) {
                int3 speed = all[i].speed;
                all[i].place.zyx ^= speed;
                all[i].ids[1]++;
                all[i].mass >>= 3;
                sums[i].hi |= speed.xy;
            }
        }";
    streams(text, &["all", "sums"]);
}

#[test]
fn a_buffer_may_be_read_and_written_as_other_types() {
    let text = "kernel void k(global const uchar *restrict in, global uint *restrict out, int n) {
        for (int y = 0; y < 2; y++) {
            global const uchar *row = in + y * 400;
            global const uint *pixels = (global const uint *)row;
            for (int x = 1; x < n; x++)
                if (x % 5) ((global ushort *)out)[y * n + x] = pixels[x] ^ row[4 * x - 1] ^ *(global const ushort *)&in[2 * x];
        }
    }";
    streams(text, &["in", "out"]);
}

#[test]
fn a_pointer_is_not_written_out_where_its_value_would_differ() {
    for between in ["m += 2;", "int at = m; { int m = 3; b[0] = m + view[at]; }"] {
        let text = task(&format!(
            "m &= 7; global short *view = (global short *)(a + m); {between}
             for (int i = 1; i < n; i++) if (i % 3) b[i] = view[i];"
        ));
        let package = restructured(&text[..]);
        assert!(source(&package).contains("view[i]"), "{between}");
        assert_eq!(outcome(&text, &package).outcome, Outcome::Tested, "{between}");
    }
}

#[test]
fn two_buffers_may_take_turns() {
    let text = task(
        "for (int t = 0; t < (m & 3); t++) {
            global int *from = t & 1 ? b : a, *to = t & 1 ? a : b;
            for (int i = 1; i < n - 1; i++) to[i] ^= from[i - 1] & from[i + 1];
        }",
    );
    streams(&text, &["a", "b"]);
}

#[test]
fn halves_are_streamed() {
    let text = "kernel void k(global const half *restrict in, global half *restrict out, global half *restrict quads, int n) {
        for (int i = 0; i < n; i++) if (i % 3) {
            vstore_half(vload_half(i, in) * 1.1f, i, out);
            vstore_half4(vload_half4(i, in) * 0.3f, i, quads);
        }
    }";
    streams(text, &["in", "out", "quads"]);
}

/// `read_lanes` and `write_lanes` touch whole words, which neighbouring iterations share unless they are aligned.
#[test]
fn work_items_are_claimed_to_be_independent_only_if_their_words_are() {
    for (start, shares_a_request) in [("0", true), ("3", false)] {
        let text = format!(
            "__attribute__((reqd_work_group_size(512, 1, 1), num_simd_work_items(16))) {}",
            task(&format!(
                "local int sum; int i = get_local_id(0) + ({start});
                 if (get_local_id(0) == 0) sum = a[20];
                 barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
                 a[i] ^= sum;
                 barrier(CLK_GLOBAL_MEM_FENCE);
                 b[get_global_id(0)] = sum;
                 barrier(CLK_GLOBAL_MEM_FENCE);
                 if (get_local_id(0) == 0) for (int j = 1; j < 9; j++) b[j] += a[j] * sum;"
            ))
        );
        let package = restructured(&text[..]);
        assert_eq!(has_finding(&package, "`a` takes one request"), shares_a_request, "{}", source(&package));
    }
}

#[test]
fn two_pointers_may_be_swapped() {
    let text = task(
        "for (int t = 0; t < (m & 3); t++) {
            for (int i = 1; i < n - 1; i++) b[i] = a[i - 1] ^ a[i + 1];
            global int *spare = a; a = b; b = spare;
        }",
    );
    streams(&text, &["a", "b"]);
    let after = text.replace("b = spare;\n        }", "b = spare; } a[0] = 7;");
    assert_ne!(outcome(&after, &restructured(&after[..])).outcome, Outcome::Different);
    let skipping = text.replace("global int *spare", "if (t == 1) continue; global int *spare");
    assert!(!source(&restructured(skipping)).contains("is_swapped"));
}

#[test]
fn a_helper_may_return_early() {
    let helper = "int at(global const int *p, int i, int n) {
        if (i < 0) return -1;
        int last = n - 1;
        if (i > last) { if (n & 1) return 1; return 2; }
        if (i % 7) return p[i]; else return 0;
    }";
    let text = format!(
        "{helper}\n{}",
        task("for (int i = 0; i < n + 2; i++) b[i] = at(a, i - 1, n) ^ at(a, 2 * i - 3, n);")
    );
    assert!(source(&restructured(&text[..])).contains("goto"), "the inner return has a statement after it");
    assert!(!source(&streams(&text.replace("if (n & 1) return 1;", ""), &["a"])).contains("goto"));
}

#[test]
fn the_lanes_of_a_loop_may_hold_a_switch() {
    let text = task(
        "#pragma unroll 4\nfor (int i = 0; i < n; i++)
             switch (m & 3) { case 0: b[i] = a[i]; break; case 1: case 2: b[i] = ~a[i]; break; default: b[i] = 0; }",
    );
    assert!(source(&streams(&text, &["a", "b"])).contains("load_stream<int, 4>"));
}

#[test]
fn an_address_may_pass_through_several_buffers() {
    let text = "kernel void k(global const int *restrict starts, global const int *restrict columns, global const int *restrict x,
                              global int *restrict y, int n) {
        for (int row = 0; row < n; row++) {
            int sum = 0, first = starts[row] & 7, end = starts[row + 1] & 15;
            for (int at = first; at < end; at++) sum ^= x[columns[at] & 63];
            y[row] = sum;
        }
    }";
    streams(text, &["starts", "columns", "x"]);
}

#[test]
fn elements_that_decide_which_others_are_read_get_a_port_of_their_own() {
    let text = task(
        "for (int i = 1; i < n; i++) if (b[i] > b[i - 1] && b[i] > b[i + 1] && b[i + 40] > 9) a[i] = i;",
    );
    let package = streams(&text, &["a", "b", "b_again", "b_again_2"]);
    let arguments = &calls(&text, &package)[0].arguments;
    assert!(arguments[4..].iter().all(|it| it.1 == arguments[1].1) && arguments.len() == 6, "{arguments:?}");
    let mut options = Options::new(Target::VitisCpp);
    options.placement.platform = "u250".parse().ok();
    let original = Input::from_text("k.cl", &text[..], Flags::default()).read_detecting().unwrap();
    let lines = Vec::from_iter(port(&original, &options).unwrap().link.iter().map(ToString::to_string));
    let bank = |name: &str| lines.iter().find_map(|it| it.strip_prefix(&format!("sp=k_1.{name}:")));
    assert!(bank("b").is_some() && [bank("b_again"), bank("b_again_2")] == [bank("b"); 2], "{lines:?}");
    agrees_in_long_runs(&text, &package);
}

#[test]
fn an_element_that_is_written_decides_nothing_from_a_second_port() {
    let with = |store: &str| {
        task(&format!("for (int i = 0; i < n; i += 3) {{ if (a[i] & 1) continue; {store} = a[i + 1]; }}"))
    };
    let (apart, meeting) = (with("a[i + 2]"), with("a[i]"));
    agrees_in_long_runs(&apart, &streams(&apart, &["a", "a_again"]));
    assert!(!source(&restructured(meeting)).contains("a_again"));
    let search = task("for (int i = 0; i < n; i++) { if (a[i] == m) break; b[i] = a[i + 1]; }");
    assert!(!source(&restructured(search)).contains("a_again"));
}

#[test]
fn a_batch_may_load_its_start_before_it_streams() {
    let text = "kernel void k(global int *restrict a, global const int *restrict b, global int *restrict cursors, int n) {
        for (int y = 0; y < 4; y++) {
            int start = cursors[y]++ & 15;
            for (int x = y; x < n; x++) a[x] ^= b[start + x];
        }
    }";
    streams(text, &["a", "b"]);
}

#[test]
fn stores_pass_an_atomic_function_only_if_no_kernel_could_wait_for_it() {
    let text = task("for (int i = 0; i < n; i++) if (i % 3) { a[i] = i; atomic_inc(&b[i & 7]); }");
    streams(&text, &["a"]);
    let listener =
        "kernel void l(global int *flags, global int *p) { while (atomic_add(flags, 0) == 0) {} p[0]++; }";
    let fenced = text.replace("atomic_inc", "mem_fence(CLK_GLOBAL_MEM_FENCE); atomic_inc");
    for text in [format!("{text}{listener}"), fenced] {
        assert!(!has_finding(&restructured(text), "`a` moves in bursts"));
    }
}

#[test]
fn the_work_items_of_a_group_share_its_copies() {
    let body = "local int tile[40]; int own = get_local_id(1) * 4 + get_local_id(0), first = get_group_id(0) * 50 + get_group_id(1) * 999;
        event_t done = async_work_group_copy(tile, a + first + 1, 40, 0);
        wait_group_events(1, &done);
        tile[own] ^= tile[39 - own];
        barrier(CLK_LOCAL_MEM_FENCE);
        done = async_work_group_copy(b + first, tile, 21, 0);
        wait_group_events(1, &done);";
    streams(&format!("__attribute__((reqd_work_group_size(4, 4, 1))) {}", task(body)), &["a", "b"]);
}

#[test]
fn no_value_is_forwarded_past_a_store_through_a_chosen_pointer() {
    let with = |more: &str| task(&format!("for (int i = 1; i < n; i++) {{ a[i] ^= a[i - 1]; {more} }}"));
    assert!(source(&restructured(with(""))).contains("a_back_1"));
    let text = with("global int *either = (i + m) & 1 ? a : b; either[i] = i;");
    let package = restructured(&text[..]);
    assert!(!source(&package).contains("a_back_1"));
    assert_eq!(outcome(&text, &package).outcome, Outcome::Tested);
}

#[test]
fn a_request_in_place_is_not_reused_after_a_store() {
    let text = task(
        "for (int y = 1; y < 4; y++) {
            int sum = 0;
            #pragma unroll 4
            for (int x = 0; x < n; x++) sum ^= a[a[0] & 1 ? x : x];
            #pragma unroll 4
            for (int x = 0; x < n; x++) sum += a[y * m + x];
            int first = a[y];
            a[y] = first + sum;
            b[y] = a[y] + a[y + 1];
        }",
    );
    let mut options = Options::new(Target::VitisCpp);
    options.tuning.declined.extend(["buffer-registers", "batches"].map(|rule| ("k".into(), rule)));
    let original = Input::from_text("k.cl", &text[..], Flags::default()).read_detecting().unwrap();
    assert_ne!(outcome(&text, &port(&original, &options).unwrap()).outcome, Outcome::Different);
}

#[test]
fn a_pointer_is_not_written_out_where_its_words_mean_something_else() {
    for (value, between) in
        [("*held & 1", "at++;"), ("i & M", "\n#undef M\n#define M 2\n"), ("i & E", "enum { E = 2 };")]
    {
        let text = format!(
            "#define M 1\nenum {{ E = 1 }};
            kernel void k(global const int *restrict a, global const int *restrict b, global int *restrict out, int n) {{
                int at = 0, *held = &at;
                for (int i = 0; i < n; i++) {{ global const int *p = {value} ? a : b; {{ {between} out[i] = p[i]; }} }}
            }}"
        );
        let verdict = outcome(&text, &restructured(&text[..]));
        assert!(verdict.outcome < Outcome::Inconclusive, "{value}: {:?}", verdict.reasons);
    }
}

#[test]
fn an_index_is_not_computed_again_where_its_words_mean_something_else() {
    for (before, choice, between) in [
        ("#define R 1", "", "\n#undef R\n#define R 2\n"),
        ("enum { R = 1 };", "", "enum { R = 2 };"),
        ("enum { R = 1 };", "if (m > 3) left = x;", "enum { R = 2 };"),
        ("enum { R = 1 };", "if (m > 3) { enum { Q = 5 }; left = Q; }", ""),
    ] {
        let text = format!(
            "{before}\n__attribute__((reqd_work_group_size(16, 1, 1), num_simd_work_items(8))) {}",
            task(&format!(
                "local int row[16]; int x = get_local_id(0), left = max(x - R, 0); {choice}
                 row[x] = a[get_global_id(0)];
                 barrier(CLK_LOCAL_MEM_FENCE);
                 {between} b[get_global_id(0)] = row[left] ^ row[x] >> R;"
            ))
        );
        let verdict = outcome(&text, &restructured(&text[..]));
        assert!(verdict.outcome < Outcome::Inconclusive, "{text}: {:?}", verdict.reasons);
    }
}

#[test]
fn a_helper_stands_above_the_conditional_that_holds_the_kernels_attribute() {
    let text = "#if 1 + FAST\n__attribute__((max_global_work_dim(0)))\n#endif
        kernel void k(global const float *restrict in, global int *restrict out, int n) {
            float best = in[0]; int at = 0;
            for (int i = 0; i < n; i++) if (in[i] > best) { best = in[i]; at = i; }
            out[0] = at;
        }";
    let port = source(&restructured(text));
    assert!(port.find("is_above").unwrap() < port.find("#if 1 + FAST").unwrap(), "{port}");
}

#[test]
fn a_copy_of_three_lanes_moves_the_fourth_too() {
    let text = "kernel void k(global const int3 *restrict in, global int *restrict out) {
        local int3 tile[8];
        event_t done = async_work_group_copy(tile, in, 8, 0);
        wait_group_events(1, &done);
        out[get_global_id(0)] = tile[get_local_id(0) & 7].x;
    }";
    assert!(source(&restructured(text)).contains("async_work_group_copy"));
}
