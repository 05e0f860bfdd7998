//! The spellings of an access that a burst port serves: fields, casts, chosen pointers and built-in functions.

use hlsport::check::Outcome;

use super::bursts::{has_finding, outcome, task};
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
