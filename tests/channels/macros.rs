//! Built-ins and channels whose names come through macros.

use hlsport::dialect::Target;

use crate::laws::{finished_port, hold, input, results};

/// A design in which `send` writes `x`, and `receive` is an item.
fn design(macros: &str, send: &str, receive: &str) -> String {
    format!(
        "#pragma OPENCL EXTENSION cl_intel_channels : enable\n{macros}\nchannel int c0, c1;\n\
         kernel void source(global int *in) {{ for (int i = 0; i < 4; i++) {{ int x = in[i]; {send}; }} }}\n\
         kernel void sink(global int *out) {{ for (int i = 0; i < 4; i++) out[i] = 1 + {receive}; }}\n"
    )
}

const JOIN: &str = "#define JOIN_NOW(a, b) a##b\n#define JOIN(a, b) JOIN_NOW(a, b)\n";

#[test]
fn a_built_in_may_come_through_any_macro() {
    for (macros, send, receive) in [
        ("#define put write_channel_intel\n#define give put", "give(c0, x)", "read_channel_intel(c0)"),
        ("#define APPLY(f, c) f(c)", "write_channel_intel(c0, x)", "APPLY(read_channel_intel, c0)"),
        ("#define OP(verb) verb##_channel_intel", "OP(write)(c0, x)", "OP(read)(c0)"),
        ("#define FROM (c0)", "write_channel_intel(c0, x)", "read_channel_intel FROM"),
        (
            "#define MAKER intel\n#define GET(c) JOIN(read_channel_, MAKER)(c)",
            "write_channel_intel(c0, x)",
            "GET(c0)",
        ),
    ] {
        hold(&design(&format!("{JOIN}{macros}"), send, receive), &[&[]]);
    }
}

#[test]
fn a_channel_that_macros_name_stays_theirs_to_choose() {
    let macros = format!(
        "{JOIN}#ifndef N\n#define N 0\n#endif\n#define IN JOIN(c, N)\n#define SEND(n, v) write_channel_intel(JOIN(c, n), v)"
    );
    let original = design(&macros, "SEND(N, x)", "read_channel_intel(IN)");
    assert_eq!(hold(&original, &[&[]]), original);
    let choosing = design(
        "#ifdef OTHER\n#define IN c1\n#else\n#define IN c0\n#endif",
        "write_channel_intel(IN, x)",
        "read_channel_intel(IN)",
    );
    hold(&choosing, &[&[], &["OTHER"]]);
}

#[test]
fn an_alias_that_may_be_another_built_in_is_guarded() {
    let alias =
        |other| format!("#ifdef OTHER\n#define put {other}\n#else\n#define put write_channel_intel\n#endif");
    let port = |other| {
        finished_port(&design(&alias(other), "put(c0, x)", "read_channel_intel(c0)"), Target::Sdaccel)
    };
    let stopped = input(&port("write_channel_nb_intel"), &["OTHER"]).read_detecting().unwrap();
    assert!(stopped.errors[0].message.contains("hlsport fixed defined(OTHER)"), "{}", stopped.errors[0]);
    assert_eq!(
        results(&port("write_channel_altera"), &["OTHER"]),
        results(&port("write_channel_altera"), &[])
    );
}

#[test]
fn an_item_that_a_macro_picks_is_converted_in_every_build() {
    let record = "struct { int whole; float real; } both = {x, x + 0.5f}; short narrow = x;";
    for (default, item, other) in [("whole", "both.PICK", "PICK=real"), ("x", "PICK", "PICK=narrow")] {
        let macros = format!("#ifndef PICK\n#define PICK {default}\n#endif");
        let send = format!("{record} write_channel_intel(c0, {item})");
        hold(&design(&macros, &send, "read_channel_intel(c0)"), &[&[], &[other]]);
    }
    let macros = "#ifndef SET\n#define SET 1\n#endif\nchannel bool flag;";
    hold(&design(macros, "write_channel_intel(flag, SET)", "read_channel_intel(flag)"), &[&[], &["SET=256"]]);
}

#[test]
fn a_volatile_place_is_accessed_as_one() {
    let port = finished_port(
        &design("", "write_channel_intel(c0, *(volatile global int *)in)", "read_channel_intel(c0)"),
        Target::Vitis,
    );
    assert!(port.contains("&(int){*(volatile global int *)in}"), "{port}");
}

#[test]
fn loops_of_a_group_keep_intels_order() {
    let original = include_str!("../rules/fixtures/intel/channel_order.cl");
    let verdict = |text: &str, target| {
        let port = hlsport::port(&input(text, &[]), &hlsport::port::Options::new(target)).unwrap();
        (port.status(), port.verdict.unwrap().outcome, port.findings)
    };
    assert_eq!(verdict(original, Target::Vitis).1, hlsport::check::Outcome::Tested);
    let port = finished_port(original, Target::Vitis);
    assert_eq!(finished_port(&port, Target::Intel), original);
    let unordered = port.replace("barrier(CLK_LOCAL_MEM_FENCE);", "");
    assert!(
        verdict(&unordered, Target::Intel).2.iter().any(|it| it.is_manual() && it.rule == "channel-order")
    );
    for divergent in [original.replace("row < 4", "row < column"), original.replace("continue", "return")] {
        let (port, findings) = crate::laws::port(&divergent, Target::Vitis);
        assert!(
            !port.contains("barrier")
                && findings.iter().any(|it| it.is_manual() && it.message.contains("keep no order")),
            "{port}"
        );
    }
}
