//! A port is right for every value of its macros, or a guard stops its build.
//!
//! Each fixture is ported once. Then each of its macros is changed in both programs, and they are checked.

use std::path::Path;
use std::process::{Command, Output};

use regex::Regex;

/// A change to a macro: the text to replace, and what replaces it.
type Change = (String, String);

/// Other values for each number and type that `text` defines, and a value for each name that it only tests.
fn changes(text: &str) -> Vec<Change> {
    let mut all = Vec::new();
    for found in Regex::new(r"(?m)^#define (\w+) (\w+)$").unwrap().captures_iter(text) {
        let values = match (found[2].parse::<u32>(), &found[2]) {
            (Ok(0), _) => vec!["1".into()],
            (Ok(number), _) => vec![(number * 2).to_string(), (number - 1).to_string()],
            (_, "int" | "short" | "bool") => vec!["float".into(), "uchar".into()],
            (_, "float") => vec!["int".into()],
            _ => vec![],
        };
        all.extend(
            values
                .iter()
                .map(|value| (format!("{}\n", &found[0]), format!("#define {} {value}\n", &found[1]))),
        );
    }
    for found in
        Regex::new(r"#(?:ifdef|ifndef|if|elif) (?:!?defined ?\(?)?([A-Z]\w+)").unwrap().captures_iter(text)
    {
        let change = (String::new(), format!("#define {} 1\n", &found[1]));
        if !text.contains(&format!("#define {} ", &found[1]))
            && !found[1].ends_with("_CL")
            && !all.contains(&change)
        {
            all.push(change);
        }
    }
    all
}

fn hlsport(folder: &Path, arguments: &[&str]) -> (Option<i32>, String) {
    let Output { status, stdout, stderr } =
        Command::new(env!("CARGO_BIN_EXE_hlsport")).current_dir(folder).args(arguments).output().unwrap();
    (status.code(), String::from_utf8_lossy(&[stdout, stderr].concat()).into())
}

/// Holds what `command` writes to `result` to the law, for each fixture in `folders`.
/// Gives the number of changes that the results followed, and of those that a guard stopped.
fn hold(folders: &[&str], command: &[&str], result: &str) -> (usize, usize) {
    let (mut followed, mut stopped, mut broken) = (0, 0, Vec::new());
    for (name, input) in folders.iter().flat_map(|folder| crate::fixtures::fixtures(folder)) {
        let (original, folder) = (crate::laws::text(&input), tempfile::tempdir().unwrap());
        let (changes, folder) = (changes(&original), folder.path());
        std::fs::write(folder.join("k.cl"), &original).unwrap();
        if changes.is_empty() || original.contains("#include \"") {
            continue;
        }
        let (status, log) = hlsport(folder, &[command, &["k.cl", "--no-check", "-o", result]].concat());
        assert_eq!(status, Some(0), "{name}: {log}");
        let port = std::fs::read_to_string(folder.join(result)).unwrap();
        for (old, new) in changes {
            std::fs::write(folder.join("k.cl"), original.replacen(&old, &new, 1)).unwrap();
            std::fs::write(folder.join(result), port.replacen(&old, &new, 1)).unwrap();
            let (status, log) = hlsport(folder, &["check", "k.cl", result]);
            let is_guarded = log.contains("#error") || log.contains("static_assert");
            let is_originals_fault = || hlsport(folder, &["check", "k.cl", "k.cl"]).0 != Some(0);
            match status {
                Some(0) => followed += 1,
                Some(2 | 3) if is_guarded => stopped += 1,
                Some(3) if !log.contains("compile") => {}
                Some(2 | 3) if is_originals_fault() => {}
                _ => broken.push(format!("{name} with {new}{log}")),
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
    (followed, stopped)
}

#[test]
fn ports_to_xilinx_follow_their_macros() {
    let (followed, stopped) = hold(&["intel", "macros"], &["intel2xilinx", "--target", "sdaccel"], "port.cl");
    assert!(followed > stopped && stopped > 0, "{followed} followed, {stopped} stopped");
}

#[test]
fn ports_to_intel_follow_their_macros() {
    assert!(hold(&["xilinx"], &["xilinx2intel"], "port.cl").0 > 0);
}

#[test]
fn cpp_ports_follow_their_macros() {
    assert!(hold(&["macros"], &["intel2xilinx", "--target", "vitis-cpp"], "port.cpp").0 > 0);
}

#[test]
fn optimized_kernels_follow_their_macros() {
    assert!(hold(&["macros"], &["optimize"], "better.cl").0 > 0);
}

/// Whether the port of `source` stops a build with `define`. It must build without.
fn is_stopped(source: &str, target: &str, define: &str) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let (folder, result) = (folder.path(), if target == "vitis-cpp" { "port.cpp" } else { "port.cl" });
    std::fs::write(folder.join("k.cl"), source).unwrap();
    let (status, log) = hlsport(folder, &["intel2xilinx", "k.cl", "--target", target, "-o", result]);
    assert_eq!(status, Some(0), "{log}");
    let (status, log) = hlsport(folder, &["check", "k.cl", result, "-D", define]);
    assert!(matches!(status, Some(0 | 2 | 3)), "{log}");
    status != Some(0) && (log.contains("hlsport fixed") || log.contains("compile"))
}

#[test]
fn vectors_of_one_size_are_told_apart() {
    let source =
        "#ifndef WORD\n#define WORD int4\n#endif\nkernel void k(global WORD *p) { p[0].lo = p[1].hi; }\n";
    for (other, stops) in [("float4", true), ("uint4", true), ("int3", true), ("int4", false)] {
        assert_eq!(is_stopped(source, "vitis-cpp", &format!("WORD={other}")), stops, "{other}");
    }
}

#[test]
fn other_code_for_a_default_stops_a_port_that_rests_on_it() {
    let kernel = "__attribute__((reqd_work_group_size(2, 1, 1))) kernel void k(global int *p) {
        int own = get_global_id(0); TRACE(own); barrier(CLK_GLOBAL_MEM_FENCE); p[get_global_id(0)] = own; }\n";
    for default in [
        "#ifndef TRACE\n#define TRACE(x)\n#endif\n",
        "#ifdef TRACE\n#else\n#define TRACE(x) (void)x\n#endif\n",
    ] {
        assert!(is_stopped(&format!("{default}{kernel}"), "vitis-cpp", "TRACE(x)=x++"));
    }
    let source = "#pragma OPENCL EXTENSION cl_intel_channels : enable\n#ifndef OUT\n#define OUT even\n#endif
        channel int even, odd;
        kernel void k(int n) { write_channel_intel(OUT, n); }\n";
    assert!(is_stopped(source, "vitis-cpp", "OUT=odd"));
}

#[test]
fn a_load_is_not_reused_across_a_default() {
    let folder = tempfile::tempdir().unwrap();
    let kernel = "kernel void k(global int *restrict p, global int *restrict q) {\n q[0] = p[0];\n NOTE(p[1]);\n q[1] = p[0];\n}\n";
    let definition = "#define NOTE(x) q[2] = x\n";
    for (macros, is_reused) in
        [(definition.into(), true), (format!("#ifndef NOTE\n{definition}#endif\n"), false)]
    {
        std::fs::write(folder.path().join("k.cl"), macros + kernel).unwrap();
        let (_, log) = hlsport(folder.path(), &["optimize", "k.cl", "--no-check"]);
        assert_eq!(log.contains("p_value"), is_reused, "{log}");
    }
}

/// A group whose work-items send in the loop `code`, and a kernel that shows the order.
fn senders(code: &str) -> String {
    format!(
        "#pragma OPENCL EXTENSION cl_intel_channels : enable\n#ifndef PASSES\n#define PASSES 3\n#endif\nchannel int c;
        __attribute__((reqd_work_group_size(2, 1, 1))) kernel void send() {{ int id = get_local_id(0), pass = 0;\n{code}\n}}
        kernel void take(global int *out) {{ for (int i = 0; i < 2 * 3; i++) out[i] = read_channel_intel(c); }}\n"
    )
}

#[test]
fn the_order_of_channel_calls_rests_on_no_macro() {
    let rolled = "for (int i = 0; i < PASSES; i++) write_channel_intel(c, 2 * i + id);";
    assert!(is_stopped(&senders(rolled), "vitis", "PASSES=(2+2*id)"));
    // Work-items take turns in a loop with a factor whatever its value, so these need no guard.
    assert!(!is_stopped(&senders(&format!("#pragma unroll 3\n{rolled}")), "vitis", "PASSES=4"));
    let unrolled = format!("#pragma unroll PASSES\n{}", rolled.replace("PASSES", "3"));
    assert!(!is_stopped(&senders(&unrolled), "vitis", "PASSES=1"));
}

#[test]
fn a_goto_that_repeats_a_channel_call_is_manual() {
    let folder = tempfile::tempdir().unwrap();
    let source = senders("again: write_channel_intel(c, 2 * pass + id); if (++pass < 3) goto again;");
    std::fs::write(folder.path().join("k.cl"), source).unwrap();
    let (status, log) = hlsport(folder.path(), &["intel2xilinx", "k.cl", "--no-check"]);
    assert!(status != Some(0) && log.contains("repeats a channel call"), "{log}");
}

#[test]
fn a_floating_type_is_told_from_others_of_its_size() {
    for (own, others) in [("float", ["int", "double"]), ("double", ["long", "float"])] {
        let folder = tempfile::tempdir().unwrap();
        let source = format!(
            "#ifndef REAL\n#define REAL {own}\n#endif\ntemplate <class T> T twice(T x) {{ return x + x; }}
            extern \"C\" void k(REAL *p) {{ p[0] = twice(p[1]); }}\n"
        );
        std::fs::write(folder.path().join("k.cpp"), source).unwrap();
        let (status, log) = hlsport(folder.path(), &["xilinx2intel", "k.cpp", "-o", "port.cl"]);
        assert_eq!(status, Some(0), "{log}");
        let port = std::fs::read_to_string(folder.path().join("port.cl")).unwrap();
        assert!(port.contains("hlsport_static_assert") && !port.contains("/ 2"), "{port}");
        for other in others {
            let (_, log) =
                hlsport(folder.path(), &["check", "port.cl", "port.cl", "-D", &format!("REAL={other}")]);
            assert!(log.contains("hlsport_static_assert"), "{other}: {log}");
        }
    }
}
