//! A C++ port that is built with other macros follows them, or stops the build.

use std::path::Path;

use hlsport::check::{self, Outcome, Reason};
use hlsport::dialect::Input;
use hlsport::preprocess::Flags;

use super::{port_of, restructured};

/// Ports `source` with its own macros, and checks that port against `source`, both built with `define`.
fn check_with_macro(source: &str, define: &str) -> (Outcome, Vec<Reason>) {
    let flags = Flags { defines: vec![define.into()], ..Flags::default() };
    let original = Input::from_text("k.cl", source, flags.clone()).read_detecting().unwrap();
    let mut port = port_of(source).input(Path::new(""));
    port.flags = flags;
    match port.read_detecting() {
        Ok(port) => {
            let verdict = check::compare(&original, &port, &check::Options::default()).unwrap();
            (verdict.outcome, verdict.reasons)
        }
        Err(fault) => (Outcome::Inconclusive, vec![Reason::new(fault.message)]),
    }
}

fn with_default(name: &str, value: &str, code: &str) -> String {
    format!("#ifndef {name}\n#define {name} {value}\n#endif\n{code}\n")
}

#[test]
fn a_port_follows_the_macros_that_it_can() {
    let cases = [
        (
            "SIDE",
            "2",
            "4",
            "#define SWAP(at) own = tile[(at) % SIDE]; barrier(CLK_LOCAL_MEM_FENCE); tile[id] = own + SIDE;
            __attribute__((reqd_work_group_size(SIDE, 1, 1))) kernel void k(global int *p) {
                local int tile[SIDE]; int id = get_local_id(0), own;
                tile[id] = p[get_global_id(0)]; barrier(CLK_LOCAL_MEM_FENCE);
                SWAP(id + 1)
                p[get_global_id(0)] = own + tile[id]; }",
        ),
        (
            "WORD",
            "char",
            "float",
            "kernel void k(global WORD *p) { WORD both[2] = {p[0] * p[1], -p[1]}; p[2] = both[0] + both[1]; }",
        ),
        ("BITS", "3", "35", "kernel void k(global uint *p) { p[0] = p[1] << BITS; }"),
    ];
    for (name, default, other, code) in cases {
        let (outcome, reasons) =
            check_with_macro(&with_default(name, default, code), &format!("{name}={other}"));
        assert!(outcome <= Outcome::Tested, "{name}: {reasons:?}");
    }
}

#[test]
fn a_guard_stops_a_port_that_cannot_follow_a_macro() {
    let channels = "#pragma OPENCL EXTENSION cl_intel_channels : enable\nchannel int c[2];";
    let cases = [
        ("WORD", "int", "long", "kernel void k(global WORD *p, int n) { p[0] = p[1] << n; }".to_owned()),
        ("WORD", "int4", "int8", "kernel void k(global WORD *p) { p[0].lo = p[1].hi; }".into()),
        ("AXIS", "0", "1", "kernel void k(global int *p) { p[get_global_id(AXIS)] = 1; }".into()),
        ("ROWS", "1", "2", "__attribute__((reqd_work_group_size(2, ROWS, 1))) kernel void k(global int *p) { atomic_add(p, get_local_id(0)); }".into()),
        ("SLOT", "1", "2", "kernel void k(global int *p) { int t[4] = {[SLOT] = 7}; p[0] = t[p[1] & 3]; }".into()),
        ("LANE", "0", "1", format!("{channels} kernel void k(int n) {{ write_channel_intel(c[LANE], n); }}")),
        ("SENDS", "0", "1", format!("{channels} kernel void k(global int *p) {{ if (SENDS) write_channel_intel(c[0], 1); *p = 1; }}")),
        ("LEAVES", "0", "1", "kernel void k(global int *p) {\n#if LEAVES\nif (p[get_global_id(0)] & 1) return;\n#endif\np[get_global_id(0)] = 0; }".into()),
        ("STEPS", "0", "1", "kernel void k(global int *p) {\n#if STEPS\np += 1;\n#endif\np[get_global_id(0)] = 0; }".into()),
        (
            "OWN", "0", "1",
            "#if OWN\n#define START p[get_global_id(0)]\n#else\n#define START 3\n#endif
            kernel void k(global int *p) { int start = START; barrier(CLK_GLOBAL_MEM_FENCE); p[get_global_id(0)] = start + 1; }".into(),
        ),
    ];
    for (name, default, other, code) in cases {
        let (_, reasons) = check_with_macro(&with_default(name, default, &code), &format!("{name}={other}"));
        assert!(format!("{reasons:?}").contains("hlsport fixed"), "{name}: {reasons:?}");
    }
}

#[test]
fn a_proof_that_rests_on_a_sizeof_is_guarded() {
    let text = "#ifndef WORDS\n#define WORDS 1\n#endif
        typedef struct { int words[WORDS]; } Record;
        kernel void k(global int *restrict a, int n) {
            for (int i = 8; i < n; i++) a[i] = a[i + 3 - (int)sizeof(Record) / 4] * 2;
        }";
    let package = restructured(text);
    assert!(String::from_utf8_lossy(&package.source).contains("a_written"), "reads and writes are split");
    // With four words each read needs the write before it.
    for (define, builds) in [("WORDS=1", true), ("WORDS=4", false)] {
        let mut input = package.input(Path::new(""));
        input.flags.defines.push(define.into());
        let read = input.read(hlsport::Dialect::Xilinx);
        assert_eq!(read.is_ok_and(|port| port.errors.is_empty()), builds, "{define}");
    }
}

/// Each arm of an `#if` holds a part of a function or of a loop, and the rest is common to all.
#[test]
fn a_conditional_may_divide_a_head_from_its_body() {
    let work = "local int tile[4]; int id = get_local_id(0), own = p[get_global_id(0)]; tile[id] = own;
        barrier(CLK_LOCAL_MEM_FENCE); p[get_global_id(0)] = own + tile[3 - id]; }";
    let heads = [
        "#ifdef OTHER\nkernel void k(global int *p, int n\n#else\nkernel void k(global int *restrict p\n#endif\n) {",
        "#ifdef OTHER\nkernel void k(global int *p) {\n#else\nkernel void k(global int *restrict p) {\n#endif\n",
    ];
    for head in heads {
        let source = format!("__attribute__((reqd_work_group_size(4, 1, 1)))\n{head}\n{work}\n");
        assert!(check_with_macro(&source, "UNUSED").0 <= Outcome::Tested, "{source}");
        let (_, reasons) = check_with_macro(&source, "OTHER");
        assert!(reasons[0].message.contains("port the original again"), "{reasons:?}");
    }
    let loops = [
        "for (int i = 0; i < 9; i++)\n#ifdef OTHER\np[i] = 1;\n#else\np[i] = 2;\n#endif\n",
        "#ifdef OTHER\nfor (int i = 0; i < 9; i++)\n#else\nfor (int i = 2; i < 7; i++)\n#endif\np[i] = 2;\n",
    ];
    for (nest, define) in loops.into_iter().flat_map(|nest| [(nest, "UNUSED"), (nest, "OTHER")]) {
        let source = format!("kernel void k(global int *p) {{\n{nest}}}\n");
        let (outcome, reasons) = check_with_macro(&source, define);
        assert!(outcome <= Outcome::Tested, "{source}{reasons:?}");
    }
}
