//! Hostile input is refused with its cause, and extreme but valid input works.

use std::process::Command;

/// The exit status and standard error of a checked port of `text`.
fn port(text: &[u8]) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cl"), text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_hlsport"));
    let output = command.current_dir(&folder).args(["intel2xilinx", "k.cl"]).output().unwrap();
    (output.status.code().expect("no signal ends it"), String::from_utf8_lossy(&output.stderr).into())
}

fn kernel(body: &str) -> String {
    format!("kernel void k(global int *out, int n) {{\n{body}\n}}\n")
}

#[track_caller]
fn ends(text: impl AsRef<[u8]>, status: i32, cause: &str) {
    let (actual, messages) = port(text.as_ref());
    assert!(
        actual == status && messages.contains(cause) && messages.contains("k.cl"),
        "{actual}: {messages}"
    );
}

#[test]
fn unreadable_input_is_refused() {
    ends("#include \"k.cl\"\n", 2, "includes nest deeper than the limit of 200");
    ends(kernel(&format!("*out = {}n{};", "(".repeat(50_000), ")".repeat(50_000))), 2, "limit of 1000");
    ends(b"\x7fELF\x02\x01\x01\x00\x00", 2, "not source text");
    ends("kernel void k(global int *out) {\n    for (int i = 0;", 2, "the file ends");
    ends("kernel void k() {}\n/* cut", 2, "never closed");
}

#[test]
fn macros_that_double_are_stopped() {
    let macros: String = (1..=50).map(|n| format!("#define A{n} A{0} A{0}\n", n - 1)).collect();
    ends(
        format!("#define A0 n + n + n + n + n + n + n + n +\n{macros}{}", kernel("*out = A50 1;")),
        2,
        "one macro call expands past the limit of 2 million tokens",
    );
    let calls = format!("{}n{}", "TWICE(".repeat(50), ")".repeat(50));
    ends(format!("#define TWICE(x) x + x\n{}", kernel(&format!("*out = {calls};"))), 2, "2 million tokens");
    // Each of these calls is within its own limit, and leaves nothing behind.
    let calls = "DROP(A15)\n".repeat(40);
    let text = format!("#define A0 n n n n n n n n\n{macros}#define DROP(x) EAT(x)\n#define EAT(x)\n{calls}");
    ends(text, 2, "the program expands past the limit of 16 million tokens");
}

#[test]
fn what_cannot_be_run_is_inconclusive() {
    ends(
        format!("int f(int n) {{ return n ? f(n - 1) : 0; }}\n{}", kernel("*out = f(n);")),
        3,
        "no recursion",
    );
    let calls: String = (1..60).map(|n| format!("void f{n}() {{ f{0}(); f{0}(); }}\n", n - 1)).collect();
    ends(format!("void f0() {{}}\n{calls}{}", kernel("f59();")), 3, "limit of 4000000 instructions");
}

#[test]
fn long_programs_are_ported_and_checked() {
    ends(kernel(&format!("*out = {};", vec!["n"; 20_000].join(" + "))), 0, "proved");
    let chain: String = (0..2_000).map(|case| format!("if (n == {case}) *out = {case};\nelse ")).collect();
    ends(kernel(&format!("{chain}*out = 7;")), 0, "proved");
}
