//! The decisions that the rules, the check and the analyses share.

use hlsport::dialect::{Design, Dialect, Target, banks_for, partition_for_banks};
use hlsport::rules::{self, Options};
use hlsport::sema::VarId;

use crate::laws;

fn kernel(body: &str, dialect: Dialect) -> Design {
    let helpers = "int at(int *p, int i) { return p[i]; }\nvoid spin(int n) { while (n--); }";
    laws::input(format!("{helpers}\nkernel void k(global int *g, int n) {{\n{body}\n}}"))
        .read(dialect)
        .unwrap()
}

fn array(design: &Design) -> VarId {
    design.vars.ids().find(|&var| design[var].name == "a").unwrap()
}

#[test]
fn arrays_are_registers_when_every_index_is_constant_after_unrolling() {
    for (body, expected) in [
        ("int a[4]; a[0] = n; g[0] = a[0];", true),
        ("int a[4]; a[n] = 1;", false),
        ("int a[2000]; a[0] = 1;", false),
        ("local int a[4]; a[0] = 1;", false),
        ("int a[4]; for (int i = 0; i < 4; i++) a[i] = 1;", false),
        ("int a[4];\n#pragma unroll\nfor (int i = 0; i < 4; i++) { int j = 3 - i; a[j] = 1; }", true),
        ("int a[4];\n#pragma unroll\nfor (int i = 0; i < n; i++) a[i] = 1;", false),
        ("int a[4];\n#pragma unroll 2\nfor (int i = 0; i < 4; i++) a[i] = 1;", false),
        ("int a[4];\n#pragma unroll 4\nfor (int i = 0; i < 4; i++) a[i] = 1;", true),
        (
            "int a[4], i;\n#pragma unroll\nfor (i = 0; i < 4; i++) a[i] = 1;\nfor (i = 0; i < n; i++) a[i]++;",
            false,
        ),
        ("int a[4] = {0}; g[0] = at(a, 2);", true),
        ("int a[4] = {0}; g[0] = at(a, n);", false),
        ("int a[4]; int *p = a; p[n] = 1;", false),
        ("int a[4]; int *p = &a[1]; p[n] = 1;", false),
    ] {
        let design = kernel(body, Dialect::Intel);
        assert_eq!(design.facts().is_register(array(&design)), expected, "{body}");
    }
}

#[test]
fn only_loops_without_a_rolled_loop_inside_are_pipelined() {
    for (inside, expected) in [
        ("g[i] = 0;", true),
        ("do { g[i] = 0; } while (0);", true),
        ("for (int j = 0; j < 4; j++) g[j] = 0;", false),
        (
            "\n#pragma unroll\nfor (int j = 0; j < 4; j++)\n#pragma unroll\nfor (int m = j; m < 4; m++) g[m] = 0;",
            true,
        ),
        ("\n#pragma unroll\nfor (int j = 0; j < i; j++) g[j] = 0;", false),
        ("spin(n);", false),
        ("g[get_global_id(0)] = 0;", false),
    ] {
        let design = kernel(&format!("for (int i = 0; i < n; i++) {{ {inside} }}"), Dialect::Intel);
        let (outer, _) = design.loops().last().unwrap();
        assert_eq!(design.facts().is_pipelined(outer), expected, "{inside}");
    }
}

#[test]
fn banks_as_partitions() {
    for (shape, banks, expected) in [
        ("[64]", "numbanks(4), bankwidth(4)", Some(("cyclic, 4, 1", true))),
        ("[64]", "numbanks(2), bankwidth(16)", Some(("cyclic, 8, 1", false))),
        ("[8][6]", "numbanks(4)", Some(("cyclic, 4, 2", false))),
        ("[8][4]", "numbanks(8)", Some(("complete, 2", false))),
        ("[2][4]", "numbanks(8)", Some(("complete, 0", true))),
        ("[64]", "numbanks(1), bankwidth(4)", None),
        ("[4][16]", "bank_bits(5, 4)", Some(("complete, 1", true))),
        ("[4][16]", "bank_bits(3)", Some(("block, 2, 2", true))),
        ("[4][16]", "bank_bits(4)", Some(("cyclic, 2, 1", true))),
        ("[4][16]", "bank_bits(3), bankwidth(8)", Some(("cyclic, 2, 1", false))),
        ("[4][16]", "bank_bits(2, 1)", None),
    ] {
        let design = kernel(&format!("local int a{shape} __attribute__(({banks}));"), Dialect::Intel);
        let found = partition_for_banks(&design, array(&design)).map(|banking| {
            (
                hlsport::dialect::Hint::Partition(banking.hints)
                    .write(Dialect::Xilinx)
                    .unwrap()
                    .inner()
                    .to_owned(),
                banking.is_exact,
            )
        });
        let expected = expected.map(|(split, is_exact)| (format!("xcl_array_partition({split})"), is_exact));
        assert_eq!(found, expected, "{shape} {banks}");
    }
}

#[test]
fn partitions_as_banks() {
    for (shape, split, expected) in [
        ("[64]", "partition(cyclic, 4, 1)", "numbanks(4) bankwidth(4)"),
        ("[64]", "partition(cyclic, 3, 1)", ""),
        ("[64]", "partition(block, 4, 1)", "bank_bits(5, 4) bankwidth(4)"),
        ("[60]", "partition(block, 4, 1)", ""),
        ("[3][16]", "partition(complete, 1)", "bank_bits(5, 4) bankwidth(4)"),
        ("[4][10]", "partition(complete, 1)", ""),
        ("[6]", "partition(complete, 0)", "numbanks(8) bankwidth(4)"),
        ("[64]", "reshape(cyclic, 4, 1)", "bankwidth(16)"),
    ] {
        let design =
            kernel(&format!("local int a{shape} __attribute__((xcl_array_{split}));"), Dialect::Xilinx);
        let hints = banks_for(&design, array(&design)).map(|banking| banking.hints).unwrap_or_default();
        let found: Vec<_> =
            hints.iter().map(|hint| hint.write(Dialect::Intel).unwrap().inner().to_owned()).collect();
        assert_eq!(found.join(" "), expected, "{shape} {split}");
    }
}

#[test]
fn an_interval_is_required_only_on_request() {
    let design = kernel(
        "__attribute__((xcl_pipeline_loop(2)))\nfor (int i = 0; i < n; i++) g[i] = 0;",
        Dialect::Xilinx,
    );
    for require_ii in [false, true] {
        let port = rules::rewrite(&design, &Options { require_ii, ..Options::new(Target::Intel) }).unwrap();
        assert_eq!(laws::text(&port.input).contains("\n#pragma ii 2\n"), require_ii);
    }
}

#[test]
fn branches_for_both_vendors_must_be_complete() {
    let pipeline = "__attribute__((xcl_pipeline_loop))";
    for (hints, expected) in [
        (format!("#ifdef __xilinx__\n{pipeline}\n#else\n#pragma ii 1\n#endif"), true),
        (format!("#ifdef INTELFPGA_CL\n#pragma ii 1\n#else\n{pipeline}\n#endif"), true),
        (format!("#ifdef __xilinx__\n{pipeline}\n#endif\n#pragma ivdep"), false),
        ("#ifdef INTELFPGA_CL\n#pragma ii 1\n#endif".into(), false),
    ] {
        let design = kernel(&format!("{hints}\nfor (int i = 0; i < n; i++) g[i] = 0;"), Dialect::Intel);
        assert_eq!(rules::reading_for_both_vendors(&design, Target::Vitis).is_some(), expected, "{hints}");
    }
}
