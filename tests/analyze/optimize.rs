//! `hlsport optimize`.

use hlsport::rules::Tuning;
use hlsport::rules::optimize::tune;

use crate::{Folder, analysis, corpus, design};

fn tuned(text: &str, tuning: &Tuning) -> String {
    let input = tune(&design(text), tuning).unwrap().input;
    let text = String::from_utf8(input.sources[input.main].bytes.clone()).unwrap();
    design(&text);
    text
}

fn reused(text: &str) -> String {
    tuned(text, &Tuning { reuse_loads: true, ..Tuning::default() })
}

#[test]
fn backprop_loads_each_value_once_and_ports_there_and_back() {
    let (folder, source) = (Folder::with(&[]), corpus("rodinia/backprop.cl"));
    let launch = corpus("rodinia/backprop.launch.toml");
    let checked = |command: &[&str]| {
        let outcome = folder.done(&[command, &["--launch", &launch]].concat());
        assert!(matches!(outcome.entry()["verdict"].as_str(), Some("tested" | "proved")));
    };
    checked(&["optimize", &source, "--reuse-loads", "-o", "reused.cl"]);
    let loads = analysis(&folder.read("reused.cl"))
        .accesses
        .into_iter()
        .filter(|it| !it.is_store && it.kernel == "adjust_weights");
    let loads: Vec<_> = loads.map(|it| it.text).collect();
    assert_eq!(
        loads,
        ["errors[unit]", "inputs[input]", "changes[at]", "weights[at]", "changes[unit]", "weights[unit]"]
    );

    checked(&["optimize", "reused.cl", "--pipelined-loads", "-o", "pipelined.cl"]);
    assert!(folder.read("pipelined.cl").contains("float errors_value = __pipelined_load(&errors[unit]);"));
    checked(&["intel2xilinx", "pipelined.cl", "-o", "there.cl"]);
    checked(&["xilinx2intel", "there.cl", "-o", "back.cl"]);
    assert_eq!(folder.read("back.cl"), folder.read("pipelined.cl"));
}

#[test]
fn a_value_is_reused_only_while_nothing_can_change_it() {
    let head = "void poke(global int *p) { *p = 1; }\nint twice(int x) { x *= 2; return x; }\n\
        kernel void k(global int *a, global int *b, global int *restrict r, volatile global int *v, local int *l, int i, int n) {\nint x = 0, y = 0;\n";
    let is_reused = |body: &str| reused(&format!("{head}{body}\n}}")).contains("_value");
    for between in ["r[0] = 1;", "l[0] = 1;", "y = twice(n);", "for (int j = 0; j < n; j++) r[j] = j;"] {
        assert!(is_reused(&format!("x = a[i]; {between} y = a[i];")), "{between}");
    }
    for between in [
        "b[0] = 1;",
        "a[n] = 1;",
        "i++;",
        "a++;",
        "poke(b);",
        "barrier(CLK_GLOBAL_MEM_FENCE);",
        "atomic_inc(b);",
        "vstore2((int2)1, 0, b);",
        "if (n) b[0] = 1;",
        "int *p = &i; *p = 2;",
        "r = a; r[0] = 1;",
        "again:",
        "\n#ifdef OTHER\nb[0] = 1;\n#endif\n",
    ] {
        assert!(!is_reused(&format!("x = a[i]; {between} y = a[i];")), "{between}");
    }
    for body in [
        "x = v[i]; y = v[i];",
        "x = n ? a[i] : 0; y = n && a[i];",
        "if (n) x = a[i]; y = a[i];",
        "{ x = a[i]; } y = a[i];",
        "x = a[i]; for (int j = 0; j < n; j++) { y += a[i]; b[j] = y; }",
        "x = a[i]; { int i = 3; y = a[i]; }",
        "int j = n, z = a[j] + a[j];",
        "x = a[i++] + a[i++];",
        "x = (b[0] = 1, a[i] + a[i]);",
        "x = a[l[0]]; l[0] = 2; y = a[l[0]];",
    ] {
        assert!(!is_reused(body), "{body}");
    }
}

#[test]
fn no_value_is_reused_that_another_build_or_another_device_may_change() {
    let either = |now: &str, other: &str| format!("#if OTHER\n#define {other}\n#else\n#define {now}\n#endif");
    let is_reused = |head: &str, pointer: &str, body: &str| {
        let kernel =
            format!("kernel void k({pointer} a, global int *b, int i, int j) {{ int x, y;\n{body}\n}}");
        reused(&format!("{head}\n{kernel}")).contains("_value")
    };
    let (plain, flags) = ("global int *", "typedef struct { volatile int ready; int size; } Flags;");
    assert!(is_reused(&either("AT 1", "AT 2"), plain, "x = a[AT]; y = a[AT];"));
    assert!(is_reused(flags, "global Flags *", "x = a->size; y = a->size;"));
    for (head, pointer, body) in [
        (either("TOUCH(p)", "TOUCH(p) ++p"), plain, "x = a[i]; TOUCH(a[i]); y = a[i];"),
        (either("HOOK", "HOOK b[0] = 1"), plain, "x = a[i]; HOOK; y = a[i];"),
        ("#ifndef HOOK\n#define HOOK\n#endif".into(), plain, "x = a[i]; HOOK; y = a[i];"),
        (either("AT 0", "AT j"), plain, "x = a[AT]; j++; y = a[AT];"),
        (either("KIND", "KIND volatile"), "KIND global int *", "x = a[i]; y = a[i];"),
        (either("ONLY restrict", "ONLY"), "global int *ONLY", "x = a[i]; b[0] = 1; y = a[i];"),
        (
            "void note(global int *p) {\n#if OTHER\n*p = 1;\n#endif\n}".into(),
            plain,
            "x = a[i]; note(b); y = a[i];",
        ),
        (flags.into(), "global Flags *", "x = a->ready; y = a->ready;"),
        (flags.into(), "global Flags *", "x = a->size; while (!a->ready) {} y = a->size;"),
    ] {
        assert!(!is_reused(&head, pointer, body), "{head} {body}");
    }
}

#[test]
fn reuse_keeps_layout_and_spelling() {
    let before = "#define REAL float\r\nkernel void k(global REAL *restrict a, global int *restrict at, global REAL *restrict c, int n)\r\n{\r\n\
        \tfor (int i = 0; i < n; i++)\r\n\t\tc[i] = a[at[i]] * a[at[i]];\r\n}";
    let after = "\tfor (int i = 0; i < n; i++) {\r\n\t\tint at_value = at[i];\r\n\t\tREAL a_value = a[at_value];\r\n\t\tc[i] = a_value * a_value;\r\n\t}\r\n}";
    assert!(reused(before).ends_with(after), "{}", reused(before));
    assert_eq!(reused(&reused(before)), reused(before));
}

#[test]
fn only_plain_loads_are_pipelined() {
    let head = "typedef struct { int m; } S;\nkernel void k(global int *a, global S *s, global int4 *w, volatile global int *v, constant int *t) { ";
    let tuning = Tuning { pipelined_loads: true, ..Tuning::default() };
    let after =
        tuned(&format!("{head}a[0] += a[a[1]] + *a + s->m + w[0].x + v[0] + t[0]; w[1].y = 2; }}"), &tuning);
    let expected = "a[0] += P(&a[P(&a[1])]) + P(a) + P(&s->m) + P(&w[0]).x + v[0] + t[0]; w[1].y = 2; }"
        .replace('P', "__pipelined_load");
    assert_eq!(after.strip_prefix(head).unwrap(), expected);
    assert_eq!(tuned(&after, &tuning), after);
    let refused = Folder::with(&[]).run(&["optimize", &corpus("xilinx/matmul.cl"), "--pipelined-loads"]);
    assert!(refused.status == 2 && refused.err.contains("xilinx2intel"));
}

#[test]
fn a_channel_is_made_shallower_only_for_the_rates_that_it_was_sized_for() {
    let text = "#ifndef BATCH\n#define BATCH 4\n#endif\n#ifndef GAIN\n#define GAIN 2\n#endif
        channel int items __attribute__((depth(64))); channel int done;
        kernel void source() { for (int j = 0; j < BATCH; j++) write_channel_intel(items, GAIN * j); write_channel_intel(done, 1); }
        kernel void sink(global int *out) { read_channel_intel(done); for (int j = 0; j < BATCH; j++) out[j] = read_channel_intel(items); }\n";
    let sized =
        Folder::with(&[("k.cl", text)]).done(&["optimize", "k.cl", "--size-channels", "--no-check"]).out;
    assert!(sized.contains("depth(4)") && sized.contains("#if (BATCH) != 4 /*"), "{sized}");
}

#[test]
fn channels_grow_and_shrink_to_what_they_need() {
    let text = "#pragma OPENCL EXTENSION cl_intel_channels : enable\nchannel int items;\nchannel int sums __attribute__((depth(512)));\n\
        kernel void source(global const int *restrict in, int n) { for (int i = 0; i < n; i++) { int sum = 0;\n\
        for (int j = 0; j < 20; j++) { sum += in[j]; write_channel_intel(items, in[j]); } write_channel_intel(sums, sum); } }\n\
        kernel void sink(global int *restrict out, int n) { for (int i = 0; i < n; i++) { int sum = read_channel_intel(sums);\n\
        for (int j = 0; j < 20; j++) out[20 * i + j] = sum - read_channel_intel(items); } }\n";
    let folder = Folder::with(&[("k.cl", text)]);
    let sized = folder.done(&["optimize", "k.cl", "--size-channels"]);
    assert!(
        sized.out.contains("items __attribute__((depth(20)));\nchannel int sums __attribute__((depth(1)));"),
        "{}",
        sized.out
    );
    assert_eq!(sized.entry()["verdict"], "tested");
    // The check still catches a depth that is too small for a whole period.
    let options = hlsport::check::Options { is_sized: true, ..Default::default() };
    let [enough, short] =
        ["depth(20)", "depth(19)"].map(|depth| design(&sized.out.replace("depth(20)", depth)));
    assert_eq!(
        hlsport::check::compare(&enough, &short, &options).unwrap().outcome,
        hlsport::check::Outcome::Different
    );
    folder.done(&["intel2xilinx", "k.cl", "--no-check", "-o", "x.cl"]);
    let pipes = folder.done(&["optimize", "x.cl", "--size-channels", "--no-check"]).out;
    assert!(
        pipes.contains("items __attribute__((xcl_reqd_pipe_depth(32)))")
            && pipes.contains("sums __attribute__((xcl_reqd_pipe_depth(16)))"),
        "{pipes}"
    );
    // Other data could need what this run did not.
    assert_eq!(
        folder
            .done(&["optimize", &corpus("streaming/run_length.cl"), "--size-channels", "--no-check"])
            .entry()["status"],
        "unchanged"
    );
}
