use hlsport::facts::{AccessId, Distance, LoopId, MacroNames, Route};

use crate::{kernel, read, trace, var};

#[test]
fn accesses_are_followed_through_calls_and_built_ins() {
    let design = read(
        "void put(global float *row, int at) { vstore4((float4)0, at, row + 1); }
         kernel void k(global float *a, global int *count) {
             for (int i = 0; i < 8; i++) { put(a + 100, i); atomic_inc(count + 2 * i); }
         }",
    );
    let trace = trace(&design);
    let all = trace.accesses.values().map(|it| {
        let stride = trace.stride(&it.offset, LoopId(0)).and_then(|stride| stride.constant());
        (
            design[it.object.unwrap()].name.as_str(),
            it.writes,
            it.route,
            it.offset.value(&|_| Some(0)),
            stride,
            it.size,
        )
    });
    let wanted = [
        ("a", true, Route::Plain, Some(404), Some(16), 16),
        ("count", false, Route::Atomic, Some(0), Some(8), 4),
        ("count", true, Route::Atomic, Some(0), Some(8), 4),
    ];
    assert_eq!(all.collect::<Vec<_>>(), wanted);
}

#[test]
fn jumps_guard_what_follows_them() {
    let design = read(
        "kernel void k(global int *a) {
             for (int i = 0; i < 8; i++) { if (i > 1) { if (i % 2) continue; } if (i == 6) return; a[i] = 0; }
         }",
    );
    let trace = trace(&design);
    let runs = |&i: &i64| trace.may_run(trace.accesses[AccessId(0)].region, &|_| Some(i));
    assert_eq!((0..8).filter(runs).collect::<Vec<_>>(), [0, 1, 2, 4]);
    assert!(trace.loops[LoopId(0)].has_exit);
}

#[test]
fn distances_are_told_only_where_they_are_sure() {
    let distances = |statement: &str| {
        let design = read(&format!(
            "kernel void k(global int *a, int w) {{ for (int i = 9; i < 99; i++) {statement} }}"
        ));
        let (trace, id) = (trace(&design), LoopId(0));
        let [load, store] = [0, 1].map(|at| &trace.accesses[AccessId(at)]);
        (trace.distance(id, store, load), trace.likely_distance(id, store, load))
    };
    use Distance::{Exactly, Never, Unknown};
    assert_eq!(distances("a[i] = a[i - 3];"), (Exactly(3), Exactly(3)));
    assert_eq!(distances("a[i] = a[i + 1];"), (Never, Never));
    assert_eq!(distances("a[i + 90] = a[i];"), (Never, Never));
    assert_eq!(distances("a[i] = a[i - w];"), (Unknown, Unknown));
    assert_eq!(distances("a[i * w] = a[(i - 2) * w];"), (Unknown, Exactly(2)));
    assert_eq!(
        distances("for (int j = 0; j < 4; j++) a[4 * i + j] = a[4 * i - 5 + j];"),
        (Exactly(1), Exactly(1))
    );
}

#[test]
fn macros_keep_their_names_and_wrapping_is_told() {
    let design = read(
        "#define W 40\n#define H (W / 2)
         kernel void k(global int *a, uint u) { const int last = W * H - 1; a[last + W] = 0; a[u + 1] = 0; }",
    );
    let names = MacroNames::within(&design, design[kernel(&design)].tokens);
    let named = design.facts().trace_with_macros(kernel(&design), &names);
    let index = &named.accesses[AccessId(0)].subscripts.as_ref().unwrap()[0];
    assert_eq!((index.to_string().as_str(), index.assumes_no_wrap()), ("H * W + W - 1", false));
    assert_eq!(trace(&design).accesses[AccessId(0)].offset.constant(), Some(4 * 839));
    assert!(named.accesses[AccessId(1)].offset.assumes_no_wrap());
}

#[test]
fn uniformity_follows_values_and_conditions() {
    let design = read(
        "kernel void k(global int *a, int n) {
             int own = get_local_id(0), picked = 0;
             if (own > 3) picked = 1;
             int group = get_group_id(0) * n, loaded = a[n], after = picked, indexed = a[own];
             for (int s = n; s > 0; s /= 2) { int half_step = s; barrier(CLK_LOCAL_MEM_FENCE); }
         }",
    );
    let is_uniform =
        |name| design.facts().is_uniform(kernel(&design), design[var(&design, name)].init.unwrap());
    assert_eq!(["group", "loaded", "half_step"].map(is_uniform), [true; 3]);
    assert_eq!(["own", "after", "indexed"].map(is_uniform), [false; 3]);
}

#[test]
fn a_swizzle_spans_the_lanes_that_it_picks() {
    let design = read(
        "kernel void k(global int8 *a) { a->odd.z = 1; a->s61 = 2; a->hi.even = 3; a->s7520.lo.y = 4; a->s23 = 5; }",
    );
    let spans = trace(&design).accesses.values().map(|it| (it.offset.constant().unwrap(), it.size));
    assert_eq!(spans.collect::<Vec<_>>(), [(20, 4), (4, 24), (16, 12), (20, 4), (8, 8)]);
}

#[test]
fn wide_integers_are_not_folded_in_a_word() {
    let design = read(
        "typedef unsigned __attribute__((__ap_int(256))) wide;
        kernel void k(global int *a) { wide one = 1; a[(int)(one << 200 >> 199)] = 1; a[(int)(one << 70 >> 69)] = 1; }",
    );
    assert!(trace(&design).accesses.values().all(|it| it.offset.constant().is_none_or(|it| it == 8)));
}
