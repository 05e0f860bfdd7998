//! The order of a group's channel calls, where it rests on macros or cannot be kept.

use hlsport::dialect::Target;

use crate::laws::{finished_port, input, port};

fn group(head: &str, size: &str, code: &str) -> String {
    format!(
        "{head}\n__attribute__((reqd_work_group_size({size}, 1, 1)))\n\
         kernel void send() {{\n    int id = get_local_id(0);\n    {code}\n}}\n"
    )
}

const CHANNELS: &str = "#pragma OPENCL EXTENSION cl_intel_channels : enable\nchannel int c, lanes[2];";

#[test]
fn flags_that_would_change_the_order_stop_a_port_to_intel() {
    let head = "pipe int p __attribute__((xcl_reqd_pipe_depth(32)));
#ifndef SIZE\n#define SIZE 1\n#endif
#ifndef WAIT\n#define WAIT barrier(CLK_LOCAL_MEM_FENCE)\n#endif
void meet() {\n#ifndef FAST\n    barrier(CLK_LOCAL_MEM_FENCE);\n#endif\n}";
    for (size, end, flag) in [
        ("SIZE", "", "SIZE=2"),
        ("2", "WAIT;", "WAIT="),
        ("2", "meet();", "FAST"),
        ("2", "\n#ifndef FAST\nbarrier(CLK_LOCAL_MEM_FENCE);\n#endif\n", "FAST"),
    ] {
        let code = format!("for (int i = 0; i < 3; i++) {{ write_pipe_block(p, &id); {end} }}");
        let port = finished_port(&group(head, size, &code), Target::Intel);
        let errors = |flags| input(&port, flags).read_detecting().unwrap().errors.clone();
        assert!(errors(&[]).is_empty(), "{port}");
        assert!(errors(&[flag]).iter().any(|it| it.message.contains("hlsport fixed")), "{flag}\n{port}");
    }
}

#[test]
fn a_barrier_that_a_flag_takes_away_is_not_relied_on() {
    for (opening, added) in [("#ifndef FAST", true), ("#if 1", false)] {
        let code = format!(
            "for (int i = 0; i < 3; i++) {{\nwrite_channel_intel(c, id);\n{opening}\nbarrier(CLK_LOCAL_MEM_FENCE);\n#endif\n}}"
        );
        let port = finished_port(&group(CHANNELS, "2", &code), Target::Vitis);
        assert_eq!(port.contains("hlsport: channel-order"), added, "{port}");
    }
}

#[test]
fn work_items_that_share_a_channel_on_different_paths_are_manual() {
    for (code, is_manual) in [
        ("for (int i = id; i < 6; i += 2) write_channel_intel(c, i);", true),
        ("if (id > 2) return; for (int i = 0; i < 3; i++) write_channel_intel(c, id);", true),
        ("if (id == 0) {} else for (int i = 0; i < 3; i++) write_channel_intel(c, id);", true),
        ("if (id == 0) for (int i = 0; i < 3; i++) write_channel_intel(c, i);", false),
        (
            "for (int i = id; i < 8; i += 4) { write_channel_intel(c, i); barrier(CLK_LOCAL_MEM_FENCE); }",
            false,
        ),
        ("for (int i = id; i < 6; i++) write_channel_intel(lanes[id], i);", false),
        ("// hlsport: off channel-order\nfor (int i = id; i < 6; i += 2) write_channel_intel(c, i);", false),
    ] {
        let (_, findings) = port(&group(CHANNELS, "4", code), Target::Vitis);
        assert_eq!(findings.iter().any(|it| it.is_manual()), is_manual, "{code}");
    }
}

#[test]
fn guards_do_not_pile_up_on_a_round_trip() {
    let head = format!("{CHANNELS}\n#ifndef SIZE\n#define SIZE 1\n#endif");
    let original = group(&head, "SIZE", "for (int i = 0; i < 3; i++) write_channel_intel(c, id);");
    let back = finished_port(&finished_port(&original, Target::Vitis), Target::Intel);
    assert_eq!(back.matches("#error").count(), 1, "{back}");
}

#[test]
fn going_to_intel_a_barrier_must_part_the_passes() {
    let head = "pipe int p __attribute__((xcl_reqd_pipe_depth(32)));
#define SEND write_pipe_block(p, &id);\n#define WAIT barrier(CLK_LOCAL_MEM_FENCE);
#define LOOP for (int i = 0; i < 3; i++)";
    for (code, is_manual) in [
        ("LOOP { SEND WAIT SEND }", true),
        ("SEND LOOP { SEND WAIT }", true),
        ("{ LOOP { WAIT SEND } } SEND", true),
        ("LOOP { SEND if (i == 1) WAIT }", true),
        ("SEND WAIT LOOP { SEND WAIT } SEND", false),
        ("SEND LOOP { id++; WAIT SEND } WAIT SEND", false),
    ] {
        let (_, findings) = port(&group(head, "2", code), Target::Intel);
        assert_eq!(findings.iter().any(|it| it.is_manual()), is_manual, "{code}");
    }
}
