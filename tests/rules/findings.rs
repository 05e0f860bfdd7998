//! What a port must say, and must not, beyond its text.

use hlsport::port::{Options, Port, Status};
use hlsport::{Input, Level, Target};

use crate::laws::input;

fn unchecked(input: &Input, target: Target) -> (Port, String) {
    let port = hlsport::port(input, &Options { check: None, ..Options::new(target) }).unwrap();
    let text = String::from_utf8_lossy(&port.files[0].text).into();
    (port, text)
}

fn warns(port: &Port, words: &str) -> bool {
    port.findings.iter().any(|it| it.level == Level::Warning && it.message.contains(words))
}

#[test]
fn a_claim_leaves_out_a_shift_register_in_ram() {
    let kernel = |length: u32, clause: &str| {
        let text = format!(
            "kernel void echo(global const int *restrict in, global int *restrict out, int n) {{
                int past[{length}] = {{0}};
                #pragma ivdep {clause}
                for (int t = 0; t < n; t++) {{
                    #pragma unroll
                    for (int i = {length} - 1; i > 0; i--) past[i] = past[i - 1];
                    past[0] = in[t];
                    int all = 0;
                    #pragma unroll
                    for (int i = 0; i < {length}; i++) all ^= past[i];
                    out[t] = all;
                }}
            }}"
        );
        unchecked(&input(text), Target::Vitis).1
    };
    assert!(kernel(8, "").contains("xcl_dependence(type"));
    for clause in ["", "safelen(4)"] {
        let port = kernel(3000, clause);
        assert!(
            port.contains("xcl_dependence(variable=out") && port.matches("xcl_dependence").count() == 1,
            "{port}"
        );
    }
    assert!(!kernel(3000, "array(past)").contains("xcl_dependence"));
}

#[test]
fn code_that_no_flag_switches_on_is_no_finding() {
    let unfinished = "__attribute__((autorun)) kernel void old() { int x = ; }";
    let polling =
        "channel int c; kernel void old(global int *out) { bool ok; *out = read_channel_nb_intel(c, &ok); }";
    for (opening, status) in [
        ("#if 0", Status::Ported),
        ("#if 0 && X", Status::Ported),
        ("#if 1\n#else", Status::Ported),
        ("#if X", Status::Manual),
    ] {
        for old in [unfinished, polling] {
            let text = format!("kernel void k(global int *out) {{ *out = 1; }}\n{opening}\n{old}\n#endif\n");
            assert_eq!(unchecked(&input(&*text), Target::Vitis).0.status(), status, "{text}");
        }
    }
}

#[test]
fn a_function_with_no_body_is_named_for_every_target() {
    let text = "int crc(int); int spare(int); kernel void k(global int *out) { *out = crc(*out); }";
    for target in [Target::Vitis, Target::VitisCpp, Target::Intel] {
        let (port, _) = unchecked(&input(text), target);
        assert!(warns(&port, "`crc` has no body") && !warns(&port, "spare"), "{target:?}");
    }
}

#[test]
fn an_undefined_name_in_a_hint_needs_a_flag() {
    for (before, inside) in [
        ("", "#pragma unroll LANES"),
        ("", "#pragma ivdep safelen(2 * LANES)"),
        ("__attribute__((num_compute_units(LANES)))", ""),
    ] {
        let text = format!(
            "{before} kernel void k(global int *a) {{\n{inside}\nfor (int i = 0; i < 8; i++) a[i] = i; }}"
        );
        assert!(warns(&unchecked(&input(&*text), Target::Vitis).0, "`LANES` is not declared"), "{text}");
    }
}

#[test]
fn old_spellings_become_todays_on_intel() {
    let old = "#pragma OPENCL EXTENSION cl_altera_channels : enable\nchannel int c;\n\
        __attribute__((task)) kernel void a(int task) { write_channel_altera(c, task); }\n\
        __attribute__((max_work_group_size(64))) kernel void b(global int *o) { o[get_global_id(0)] = read_channel_altera(c); }\n";
    let new = old
        .replace("altera", "intel")
        .replace("((task))", "((max_global_work_dim(0)))")
        .replace("(64)", "(64, 1, 1)");
    assert_eq!(unchecked(&input(old), Target::Intel).1, new);
    let there = unchecked(&input(old), Target::Vitis).1;
    assert_eq!(unchecked(&input(there), Target::Intel).1, new);
}

#[test]
fn one_buffer_for_two_pointers_is_manual() {
    let folder = tempfile::tempdir().unwrap();
    let status = |qualifier: &str, second: &str| {
        let text = format!(
            "kernel void shift(global const int *{qualifier} from, global int *{qualifier} to) {{ for (int i = 1; i < 8; i++) to[i] = from[i - 1]; }}"
        );
        let launch = format!(
            "[buffers]\na = {{ type = \"int\", len = 8 }}\nb = {{ type = \"int\", len = 8 }}\n[[launch]]\nkernel = \"shift\"\nargs = [\"a\", \"{second}\"]\n"
        );
        std::fs::write(folder.path().join("k.launch.toml"), launch).unwrap();
        let (port, _) =
            unchecked(&Input::from_text(folder.path().join("k.cl"), text, Default::default()), Target::Vitis);
        (port.status(), port.findings.iter().any(|it| it.rule == "pointer-overlap"))
    };
    assert_eq!(
        [status("", "a"), status("", "b"), status("restrict", "b")],
        [(Status::Manual, true), (Status::Ported, true), (Status::Ported, false)]
    );
}

#[test]
fn a_named_launch_file_shows_an_overlap_without_a_check() {
    let folder = tempfile::tempdir().unwrap();
    let kernel = "kernel void k(global int *from, global int *to) { to[1] = from[0]; }";
    let launch =
        "[buffers]\na = { type = \"int\", len = 2 }\n[[launch]]\nkernel = \"k\"\nargs = [\"a\", \"a\"]\n";
    std::fs::write(folder.path().join("k.cl"), kernel).unwrap();
    std::fs::write(folder.path().join("twice.toml"), launch).unwrap();
    for result in ["port.cl", "port.cpp"] {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_hlsport"));
        command.args(["intel2xilinx", "k.cl", "--no-check", "--launch", "twice.toml", "-o", result]);
        let output = command.current_dir(folder.path()).output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && log.contains("gets `a` for both"), "{log}");
    }
}

fn is_manual(text: &str, target: Target, words: &str) -> bool {
    let (port, _) = unchecked(&input(text.to_owned()), target);
    port.findings.iter().any(|it| it.is_manual() && it.message.contains(words))
}

#[test]
fn a_kernel_that_intel_would_run_once_is_manual() {
    for (head, index, expected) in [
        ("", "0", true),
        ("", "get_global_id(0) % 2", false),
        ("__attribute__((reqd_work_group_size(1, 1, 1)))", "0", false),
    ] {
        let text =
            format!("{head} kernel void count(global int *total) {{ atomic_add(&total[{index}], 2); }}");
        assert_eq!(is_manual(&text, Target::Intel, "asks for no ID"), expected, "{text}");
    }
}

#[test]
fn a_line_number_that_moves_is_manual() {
    let text = "#define HERE __LINE__\nkernel void mark(global int *out) {\n    *out = HERE;\n}\n";
    assert!(is_manual(text, Target::Vitis, "`__LINE__` is 3 here"));
    assert!(is_manual(text, Target::VitisCpp, "`__LINE__`"));
    assert!(!is_manual(&text.replace("*out =", "out[get_global_id(0)] ="), Target::Vitis, "`__LINE__`"));
}

#[test]
fn a_layout_that_only_clang_heeds_is_manual_in_cpp() {
    for (head, expected) in [
        ("#pragma options align=packed\nstruct pair", true),
        ("struct __attribute__((packed)) pair;\nstruct pair", true),
        ("struct __attribute__((packed)) __attribute__((aligned(2))) pair", false),
    ] {
        let text = format!(
            "{head} {{ char a; int b; }};\nkernel void get(global struct pair *p) {{ p->b = p->a; }}\n"
        );
        assert_eq!(is_manual(&text, Target::VitisCpp, "g++"), expected, "{head}");
    }
}

#[test]
fn a_manual_port_whose_results_differ_is_handed_over() {
    let text = "kernel void mark(global int *out) {\n    *out = __LINE__;\n}\n";
    let port = hlsport::port(&input(text), &Options::new(Target::Vitis)).unwrap();
    assert_eq!(port.status(), Status::Manual);
    assert_eq!(port.verdict.unwrap().outcome, hlsport::check::Outcome::Inconclusive);
}
