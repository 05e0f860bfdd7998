//! Loops, arrays and accesses to global memory.

use hlsport::analyze::{Kind, Storage};
use hlsport::estimate::{Form, Pattern};

use crate::{Folder, analysis, corpus};

fn task(body: &str) -> String {
    format!(
        "kernel void k(global float *restrict a, global int *restrict b, global float *restrict c, int n) {{\n{body}\n}}"
    )
}

/// The bound on the first loop, and the distances of its dependences.
fn first_loop(body: &str) -> (Option<u64>, Vec<Option<u64>>) {
    let looped = analysis(&task(body)).loops.remove(0);
    (looped.estimated_ii, looped.dependences.iter().map(|it| it.distance).collect())
}

#[test]
fn loads_are_counted_after_unrolling_and_inlining() {
    let loads = |body: &str| {
        analysis(&format!("float get(global float *p, int i) {{ return p[i]; }}\n{}", task(body)))
            .global_loads
    };
    assert_eq!(loads("for (int i = 0; i < n; i++) c[i] = a[i];"), 1);
    assert_eq!(loads("for (int i = 0; i < n; i++) c[i] += a[i];"), 2);
    assert_eq!(loads("#pragma unroll 4\nfor (int i = 0; i < n; i++) c[i] = a[i];"), 4);
    assert_eq!(loads("#pragma unroll\nfor (int i = 0; i < 8; i++) c[i] = get(a, i) + get(a, i + 1);"), 16);
    assert_eq!(loads("#pragma unroll\nfor (int i = 0; i < 8; i++) if (i < 3) c[i] = a[i];"), 3);
    assert_eq!(
        loads(
            "#pragma unroll\nfor (int i = 0; i < 4; i++)\n#pragma unroll\nfor (int j = 0; j < i; j++) c[i] = a[j];"
        ),
        6
    );
    assert_eq!(loads("#pragma unroll\nfor (int i = 16; i > 0; i /= 2) c[i] = __pipelined_load(a + i);"), 5);
    assert_eq!(loads("if (0) c[0] = a[0]; global float *p = &a[1]; c[1] = vload4(0, p).x;"), 1);
}

#[test]
fn addresses_have_their_patterns() {
    let pattern = |index: &str| {
        analysis(&task(&format!("for (int i = 0; i < n; i++) c[i] = a[{index}];")))
            .accesses
            .into_iter()
            .find(|it| it.buffer.as_deref() == Some("a"))
            .unwrap()
    };
    for (index, expected) in [
        ("n", Pattern::Fixed),
        ("n - i", Pattern::Sequential),
        ("4 * i", Pattern::Strided),
        ("n * i", Pattern::Strided),
        ("i * i", Pattern::Irregular),
        ("b[i]", Pattern::Indirect),
    ] {
        assert_eq!(pattern(index).pattern, expected, "{index}");
    }
    assert_eq!(pattern("i").estimated_unit, "prefetching");
    let across =
        analysis(&task("c[get_global_id(1) * n + get_global_id(0)] = a[get_global_id(0) * n];")).accesses;
    assert_eq!([across[0].pattern, across[1].pattern], [Pattern::Strided, Pattern::Sequential]);
    let wide = analysis(&task(
        "struct { int at; } s = {n}; for (int i = 0; i < n; i++)\n#pragma unroll\nfor (int j = 0; j < 4; j++) c[s.at + 4 * i + j] = 0;",
    ));
    assert_eq!(wide.accesses[0].pattern, Pattern::Sequential);
}

#[test]
fn recurrences_bound_the_interval() {
    assert_eq!(first_loop("for (int i = 0; i < n; i++) c[i] = a[i] / 3;"), (Some(1), vec![]));
    assert_eq!(
        first_loop("int s = 0; for (int i = 0; i < n; i++) s += b[i]; b[0] = s;"),
        (Some(1), vec![Some(1)])
    );
    assert_eq!(first_loop("float s = 0; for (int i = 0; i < n; i++) s += a[i]; c[0] = s;").0, Some(1));
    assert_eq!(first_loop("float s = 1; for (int i = 0; i < n; i++) s *= a[i]; c[0] = s;").0, Some(4));
    assert_eq!(
        first_loop("float s = 0;\n#pragma unroll 2\nfor (int i = 0; i < n; i++) s *= a[i]; c[0] = s;").0,
        Some(9)
    );
    // Summing in a variable of the iteration's own takes the chain out of the recurrence.
    let inner = |into: &str| {
        format!(
            "float s = 0; for (int i = 0; i < n; i++) {{ float t = 0;\n#pragma unroll\nfor (int j = 0; j < 8; j++) {into} += a[j]; s += t; }} c[0] = s;"
        )
    };
    assert_eq!([first_loop(&inner("s")).0, first_loop(&inner("t")).0], [Some(40), Some(1)]);
}

#[test]
fn dependences_through_memory_have_their_distances() {
    assert_eq!(first_loop("for (int i = 4; i < n; i++) b[i] = b[i - 4] + 1;"), (Some(51), vec![Some(4)]));
    assert_eq!(first_loop("for (int i = 0; i < n; i++) b[i] = b[i + 4] + b[i];"), (Some(1), vec![]));
    assert_eq!(first_loop("for (int i = n; i > 0; i--) b[i] = b[i + 2];").1, [Some(2)]);
    assert_eq!(first_loop("for (int i = 1; i < n; i++) b[2 * i] = b[2 * i - 1];").1, []);
    let histogram =
        "int bins[256];\n@\nfor (int i = 0; i < n; i++) bins[b[i] & 255]++; b[0] = bins[n & 255];";
    assert_eq!(first_loop(&histogram.replace('@', "")), (Some(2), vec![None]));
    assert_eq!(first_loop(&histogram.replace('@', "#pragma ivdep array(bins)")), (Some(1), vec![]));
    assert_eq!(first_loop(&histogram.replace('@', "#pragma ivdep safelen(2)")), (Some(1), vec![Some(2)]));
    let aliased = analysis(
        "kernel void k(global int *a, global int *b, int n) { for (int i = 0; i < n; i++) a[i] = b[i]; }",
    );
    assert_eq!(aliased.loops[0].dependences[0].kind, Kind::Alias);
}

#[test]
fn arrays_and_loops_are_described() {
    let found = analysis(&std::fs::read_to_string(corpus("streaming/fir.cl")).unwrap());
    let storage: Vec<_> = found.arrays.iter().map(|it| (&*it.name, it.estimated_storage)).collect();
    assert_eq!(storage, [("COEFFICIENTS", Storage::Rom), ("history", Storage::ShiftRegister)]);
    let shift = found.loops.iter().find(|it| it.form == Form::Unrolled).unwrap();
    assert_eq!((shift.trips, &shift.hints[..]), (Some(10), &["unroll".to_owned()][..]));
}

#[test]
fn ports_bound_a_loop_on_xilinx() {
    let text = |hint: &str| {
        task(&format!(
            "float t[99] {hint}; for (int i = 0; i < 8; i++) t[i] = a[i];\n__attribute__((xcl_pipeline_loop))\n\
         for (int i = 0; i < 4; i++) {{ float s = 0; for (int j = 0; j < 40; j++) s += t[i + j]; c[i] = s; }}"
        ))
    };
    let launch = "[buffers]\nx = { type = \"float\", len = 8 }\n[[launch]]\nkernel = \"k\"\nargs = [\"x\", \"x\", \"x\", 1]";
    for (hint, interval) in [("", 20), ("__attribute__((xcl_array_partition(cyclic, 2, 1)))", 10)] {
        let outcome =
            Folder::with(&[("k.cl", &text(hint)), ("k.launch.toml", launch)]).done(&["analyze", "k.cl"]);
        let looped = &outcome.entry()["loops"][1];
        assert_eq!(
            (&looped["estimated_ii"], &looped["limited_by"]),
            (&interval.into(), &"ports of t".into())
        );
    }
}

#[test]
fn every_format_has_the_tables() {
    let folder = Folder::with(&[]);
    let reports = ["r.md", "r.html", "r.sarif"];
    let outcome = folder.done(&[
        "analyze",
        &corpus("streaming/fir.cl"),
        "--report",
        reports[0],
        "--report",
        reports[1],
        "--report",
        reports[2],
    ]);
    for text in reports.map(|name| folder.read(name)).into_iter().chain([outcome.out.clone()]) {
        assert!(text.contains("are estimates") && text.contains("least depth"), "{text}");
    }
    assert_eq!(outcome.entry()["global_loads"], 1);
    assert_eq!(outcome.entry()["channels"][0]["min_depth"], 1);
}

#[test]
fn broken_and_deep_programs_are_analysed() {
    let sum = vec!["a[n]"; 5000].join(" + ");
    let chain: String = (0..300).map(|at| format!("if (n == {at}) s += a[{at}]; else ")).collect();
    let broken = "#include \"absent.h\"\nint f(int x) { return f(x); }\nkernel void k(global T *p) { for (int i = 0; i < N; i++) p[i].x = g(f(i)); }";
    let folder = Folder::with(&[
        ("deep.cl", &task(&format!("float s = {sum}; {chain}; c[0] = s;"))),
        ("broken.cl", broken),
    ]);
    assert_eq!(folder.done(&["analyze", "deep.cl"]).entry()["global_loads"], 5300);
    let outcome = folder.done(&["analyze", "broken.cl"]);
    assert!(outcome.err.contains("absent.h") && outcome.out.contains("Loops"), "{}", outcome.err);
}
