use hlsport::dialect::Dialect;
use hlsport::dialect::graph::{ChannelGraph, Instance, PipeNames, unit_kernel_name};

use crate::read;

/// `writers > element > readers` for each element.
fn edges(text: &str) -> Vec<String> {
    let design = read(text, Dialect::Intel);
    let graph = ChannelGraph::of(&design);
    let names = |all: Vec<Instance>| {
        all.into_iter().map(|one| unit_kernel_name(&design, one)).collect::<Vec<_>>().join(",")
    };
    let edge = |at| format!("{}>{}>{}", names(graph.writers(at)), at.name(&design), names(graph.readers(at)));
    graph.elements().map(edge).collect()
}

#[test]
fn compute_ids_pick_elements_and_kill_branches() {
    let chain = "channel int c[3], out;
        kernel void feed() { write_channel_intel(c[0], 1); }
        __attribute__((autorun, max_global_work_dim(0), num_compute_units(3))) kernel void pe() {
            int id; id = get_compute_id(0);
            int v = read_channel_intel(c[id]);
            if (v > 0 && id == 2) write_channel_intel(out, v);
            if (id == 2) return;
            write_channel_intel(c[id + 1], v);
        }";
    assert_eq!(edges(chain), ["feed>c[0]>pe_0", "pe_0>c[1]>pe_1", "pe_1>c[2]>pe_2", "pe_2>out>"]);
}

#[test]
fn loops_parameters_and_switches_are_followed() {
    let lanes = "channel int c[2][2], a, b;
        void put(int row) { for (int i = row; i < 2; i++) write_channel_intel(c[row][i], 0); }
        int get(channel int from) { return read_channel_intel(from); }
        void pick(int n) { switch (n) { case 0: get(a); break; case 1: get(b); break; } }
        kernel void top() { put(0); pick(1); }
        kernel void bottom(int n) { put(1); get(c[1][n]); }";
    let wanted =
        ["top>c[0][0]>", "top>c[0][1]>", ">c[1][0]>bottom", "bottom>c[1][1]>bottom", ">a>", ">b>top"];
    assert_eq!(edges(lanes), wanted);
}

#[test]
fn a_call_in_a_test_is_reached_and_one_after_a_break_is_not() {
    let text = "channel int c[4], first;
        kernel void k() {
            while ((read_channel_intel(first), 0)) {}
            int at = 0;
            while (at < 4) { write_channel_intel(c[at], 0); if (at == 1) break; at++; }
        }";
    assert_eq!(edges(text), ["k>c[0]>", "k>c[1]>", ">c[2]>", ">c[3]>", ">first>k"]);
}

#[test]
fn a_variable_that_changes_is_not_taken_for_its_first_value() {
    let turns = "channel int c[2];
        kernel void k() { int turn = 0; while (1) { write_channel_intel(c[turn], 0); turn ^= 1; } }";
    assert_eq!(edges(turns), ["k>c[0]>", "k>c[1]>"]);
}

#[test]
fn pipe_names_are_legal_and_unique() {
    let design = read(
        "channel int chA, cha, c[2], C_1, Float, _x__y, Min; int chb(); channel int chB;",
        Dialect::Intel,
    );
    let names = PipeNames::of(&design);
    let all: Vec<_> =
        ChannelGraph::of(&design).elements().filter_map(|element| names.pipe(element)).collect();
    assert_eq!(
        all,
        ["cha_pipe", "cha", "c_0", "c_1", "c_1_pipe", "float_pipe", "x_y", "min_pipe", "chb_pipe"]
    );
}
