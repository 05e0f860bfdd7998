//! The C and C++ front end: the values of its programs, the choice of kernels, and what it refuses.

mod ports;

use std::path::{Path, PathBuf};
use std::process::Command;

use hlsport::dialect::Language;
use hlsport::launch::LaunchFile;
use hlsport::{Design, Flags, Input};

const LINES: usize = 256;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hls_cpp")
}

fn ints(bytes: &[u8]) -> Vec<i32> {
    bytes.chunks(4).map(|word| i32::from_le_bytes(word.try_into().unwrap())).collect()
}

/// What the kernel `k` leaves in the buffer `out`, which is its last argument.
fn output(input: &Input, arguments: &str) -> Vec<i32> {
    let launch = format!(
        "[buffers]\nout = {{ type = \"int\", len = {LINES} }}\n[[launch]]\nkernel = \"k\"\nargs = [{arguments}\"out\"]\n"
    );
    let launch = LaunchFile::parse(Path::new("k.launch.toml"), launch).unwrap();
    let run = hlsport::run(input, &launch, &Default::default()).unwrap_or_else(|error| panic!("{error}"));
    assert!(run.problems.is_empty(), "{}", run.problems[0]);
    ints(&run.array("out").unwrap().bytes)
}

/// The same, as the system's compiler has it.
fn native_output(path: &Path) -> Vec<i32> {
    let scratch = tempfile::tempdir().unwrap();
    let (main, program) = (scratch.path().join(path.file_name().unwrap()), scratch.path().join("program"));
    let text = format!(
        "#include <stdio.h>\n#include {path:?}\nint main() {{ static int out[{LINES}]; k(out); fwrite(out, 4, {LINES}, stdout); }}\n"
    );
    std::fs::write(&main, text).unwrap();
    let [compiler, standard] =
        if path.extension().unwrap() == "c" { ["cc", "-std=c11"] } else { ["c++", "-std=c++14"] };
    assert!(
        Command::new(compiler)
            .args([standard, "-w", "-o"])
            .args([&program, &main])
            .status()
            .unwrap()
            .success()
    );
    ints(&Command::new(program).output().unwrap().stdout)
}

fn interpreted_output(path: &Path) -> Vec<i32> {
    output(&Input::open(path, Flags::default()).unwrap(), "")
}

/// Each line that states a value must have run and be right.
fn holds_for(judge: &str, output: fn(&Path) -> Vec<i32>, name: &str) {
    let path = folder().join(name);
    let (text, results) = (std::fs::read_to_string(&path).unwrap(), output(&path));
    let lines = text.lines().zip(&results[1..]);
    let wrong: Vec<_> = lines.filter(|&(line, &result)| line.contains("IS(") && result != 1).collect();
    assert!(wrong.is_empty(), "{judge} disagrees with {name}: {wrong:#?}");
}

fn holds(name: &str) {
    holds_for("the compiler", native_output, name);
    holds_for("hlsport", interpreted_output, name);
}

#[test]
fn namespaces_references_and_statics() {
    holds("basics.cpp");
}

#[test]
fn names_mean_what_they_would_in_the_order_of_the_text() {
    holds("on_demand.cpp");
}

#[test]
fn the_declarations_of_one_file_meet_the_definitions_of_another() {
    let shared = "struct Table { static int first, second; };
    extern \"C\" int plain;
    template <int N> int pick() { return 1; }
    template <> int pick<2>();
    int own();";
    let kernel = "#include \"shared.h\"
    namespace sizes { const int least = 3; }
    const int size = sizes::least;
    extern \"C\" void k(int *out) {
        out[0] = Table::first, out[1] = Table::second, out[2] = plain, out[3] = pick<2>(), out[4] = own(), out[5] = size;
    }";
    let other = "#include \"shared.h\"
    int Table::first = 4;
    int Table::second;
    extern \"C\" { int plain = 5; }
    template <> int pick<2>() { return 2; }
    namespace sizes { const int most = 7; }
    namespace { const int size = sizes::most; }
    int own() { return size; }";
    let scratch = tempfile::tempdir().unwrap();
    for (name, text) in [("shared.h", shared), ("k.cpp", kernel), ("shared.cpp", other)] {
        std::fs::write(scratch.path().join(name), text).unwrap();
    }
    let input = Input::open(&scratch.path().join("k.cpp"), Flags::default()).unwrap();
    assert_eq!(output(&input, "")[..6], [4, 0, 5, 2, 7, 3]);
}

#[test]
fn an_initialiser_that_no_kernel_names_may_not_change_what_one_reads() {
    let filler = "int squares[4]; struct Filler { Filler() { squares[3] = 9; } }; static Filler filler;";
    let errors =
        |body| read(&format!("{filler}\nextern \"C\" void k(int *out) {{ {body} }}"), &[]).errors.clone();
    assert!(errors("*out = squares[3];")[0].message.contains("which may change `squares`"));
    assert!(errors("*out = 9;").is_empty());
    for unseen in [
        "int n; int set(int &x) { return x = 7; } int done = set(n);",
        "int n; struct Numbered { int own = n++; } first;",
        "int n; int done = [] { return n = 7; }();",
        "struct Other { int n; }; int n; struct Setter { Setter() { n = 7; } } setter;",
    ] {
        let design = read(&format!("{unseen}\nextern \"C\" void k(int *out) {{ *out = n; }}"), &[]);
        assert!(design.errors[0].message.contains("which may change `n`"), "{unseen}");
    }
    let harmless = "int n; int twice(int n) { return 2 * n; } const int unused = twice(4); struct Copy { int own = n; } copy;
    struct Idle { int n; Idle() : n(0) {} } idle;
    extern \"C\" void k(int *out) { *out = n++; }";
    assert!(read(harmless, &[]).errors.is_empty());
}

#[test]
fn a_source_file_sees_only_the_overloads_of_its_own_headers() {
    let kernel = "#include <math.h>\nint other(); extern \"C\" void k(int *out) { out[0] = sizeof(sqrt(2.f)), out[1] = other(); }";
    let scratch = tempfile::tempdir().unwrap();
    for (name, text) in
        [("k.cpp", kernel), ("other.cpp", "#include <cmath>\nint other() { return sizeof(sqrt(2.f)); }")]
    {
        std::fs::write(scratch.path().join(name), text).unwrap();
    }
    let input = Input::open(&scratch.path().join("k.cpp"), Flags::default()).unwrap();
    assert_eq!(output(&input, "")[..2], [4, 8]);
}

#[test]
fn a_using_directive_does_not_reach_the_headers_of_another_source_file() {
    let kernel = "#include <cmath>\nusing namespace std; int other(); extern \"C\" void k(int *out) { *out = other(); }";
    let scratch = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("k.cpp", kernel),
        ("width.h", "inline int width() { return sizeof(sqrt(2.f)); }"),
        ("other.cpp", "#include <cmath>\n#include \"width.h\"\nint other() { return width(); }"),
    ] {
        std::fs::write(scratch.path().join(name), text).unwrap();
    }
    assert_eq!(interpreted_output(&scratch.path().join("k.cpp"))[0], 8);
}

#[test]
fn temporaries_specialisations_and_the_macros_of_the_machine() {
    holds("corners.cpp");
}

#[test]
fn only_some_headers_define_the_byte_orders() {
    let defines = |header: &str| {
        let text = format!(
            "#include <{header}>\nextern \"C\" void k(int *out) {{\n#ifdef BIG_ENDIAN\n*out = 1;\n#endif\n}}"
        );
        output(&Input::from_text("k.cpp", text, Flags::default()), "")[0]
    };
    assert_eq!(["stdint.h", "string.h", "stdlib.h", "iostream"].map(defines), [0, 0, 1, 1]);
}

#[test]
fn the_global_abs_is_cs_beside_amds() {
    let text = "#include <hls_math.h>\nusing namespace hls;
        extern \"C\" void k(int *out) { ap_int<12> x = -7; out[0] = ::abs(x) << 10, out[1] = abs(x) << 10; }";
    assert_eq!(output(&Input::from_text("k.cpp", text, Flags::default()), "")[..2], [7168, -1024]);
}

#[test]
fn an_error_inside_a_built_in_header_is_placed_at_the_users_call() {
    let text = "#include <hls_math.h>\n\nextern \"C\" void k(ap_fixed<8, 4> *x) { *x = hls::sqrt(*x); }";
    let error = &read(text, &[]).errors[0];
    assert!(error.message.contains("in this format") && error.place.as_ref().unwrap().line == 3, "{error}");
}

#[test]
fn the_memories_of_the_video_library() {
    holds_for("hlsport", interpreted_output, "video.cpp");
}

#[test]
fn overloads() {
    holds("overloads.cpp");
}

#[test]
fn classes() {
    holds("classes.cpp");
}

#[test]
fn templates() {
    holds("templates.cpp");
}

#[test]
fn lambdas() {
    holds("lambdas.cpp");
}

#[test]
fn bit_fields() {
    holds("bit_fields.cpp");
}

#[test]
fn standard_library() {
    holds("standard.cpp");
}

#[test]
fn a_users_macro_leaves_the_supplied_headers_alone() {
    let text =
        "#define a 15\n#include <algorithm>\nextern \"C\" void k(int *out) { *out = std::min(a, 20); }";
    assert_eq!(output(&Input::from_text("k.cpp", text, Flags::default()), "")[0], 15);
}

#[test]
fn a_class_can_refer_to_a_stream() {
    let text = "#include <hls_stream.h>
        struct Port { hls::stream<int> &stream; void put(int x) const { stream << x; } };
        extern \"C\" void k(int *out) {
            hls::stream<int> first, second, *both[2] = {&first, &second};
            Port{second}.put(7);
            *out = both[1]->read();
        }";
    assert_eq!(output(&Input::from_text("k.cpp", text, Flags::default()), "")[0], 7);
}

#[test]
fn c_is_not_cpp() {
    holds("plain.c");
}

fn read(text: &str, tops: &[&str]) -> Design {
    let flags = Flags { tops: tops.iter().map(|&top| top.into()).collect(), ..Flags::default() };
    Input::from_text("k.cpp", text, flags).read_detecting().unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn tells_the_language_by_name_and_text() {
    let language = |name: &str, text: &str| Input::from_text(name, text, Flags::default()).language();
    assert_eq!(language("k.cl", "void k() {}"), Language::OpenCl);
    assert_eq!(language("k.c", "void k() {}"), Language::C);
    assert_eq!(language("k.c", "__kernel void k() {}"), Language::OpenCl);
    assert_eq!(language("k.cpp", "// Was a __kernel.\nvoid k(int kernel) {}"), Language::Cpp);
    assert_eq!(language("-", "extern \"C\" void k() {}"), Language::Cpp);
    assert_eq!(language("-", "kernel void k() {\n#pragma HLS pipeline\n}"), Language::OpenCl);
}

#[test]
fn chooses_kernels() {
    let kernels = |text: &str, tops: &[&str]| {
        read(text, tops).kernels().map(|(_, kernel)| kernel.name.clone()).collect::<Vec<_>>()
    };
    let linked = "extern \"C\" { void part() {} void a() { part(); } void b(); } void b() {} void c() {} int main() { a(); }";
    assert_eq!(kernels(linked, &[]), ["a", "b"]);
    assert_eq!(kernels(linked, &["part", "c"]), ["part", "c"]);
    assert_eq!(kernels("void a() {} void b(int *p) {\n#pragma hls INTERFACE m_axi port=p\n}", &[]), ["b"]);
    assert_eq!(kernels("static void unused() {} void a() {} void b() { a(); }", &[]), ["b"]);
    assert!(read(linked, &["d"]).errors[0].message.contains("`--top d` names no function"));
}

#[test]
fn a_returned_value_is_a_result() {
    let text = "extern \"C\" int k(int x) { if (x) return x + 1; return 0; }";
    assert_eq!(output(&Input::from_text("k.cpp", text, Flags::default()), "41, ")[0], 42);
}

#[test]
fn refuses_by_name_only_what_a_kernel_reaches() {
    let cases = [
        ("void f() { auto g = [](auto x) { return x; }; }", "lambdas with `auto`"),
        ("void f() { int x = 1; [&] { x++; { int x; } }(); }", "both captures and declares"),
        ("void f() { int *p = new int; }", "`new`"),
        ("void f() { try { } catch (...) { } }", "`try`"),
        ("struct S { virtual void g() {} }; void f() { S s; }", "virtual functions"),
        ("struct S { int *p; ~S() { *p = 0; } }; void f() { S s; }", "destructors"),
        ("struct S { int a : 3; }; void f() { S s = {1}; }", "values for bit-fields"),
        ("struct S { int a : 24; char b; }; void f() { S s; }", "odd number of bytes"),
        ("void g() {} void f() { void (*p)() = g; }", "function pointers"),
        ("struct S { int a; }; void g(int (S::*p)) {} void f() { g(0); }", "pointers to members"),
        ("int i; void f() { union { int i; float x; }; i = 1; }", "anonymous union"),
        ("void f() { long double x = 1; }", "`long double`"),
        ("void g(int, ...) {} void f() { g(1, 2); }", "variable number of arguments"),
        ("void g(long) {} void g(long long) {} void f() { g(1); }", "cannot tell which overload"),
        ("typedef int V __attribute__((vector_size(16))); void f() { V v; }", "`vector_size`"),
        ("#include <algorithm>\nvoid f() { int a = 1; const int &b = std::max(a, 2); }", "`std::max`"),
        ("void f() { int a[2] = {1, a[0] + 1}; }", "reads the object which it initialises"),
        (
            "struct A { A() {} int a; char b; }; struct B : A { char c; }; void f() { sizeof(B); }",
            "padding at the end",
        ),
        (
            "struct A { template <int N> struct B {}; }; template <> struct A::B<1> {}; void f() { A::B<1> b; }",
            "nested class",
        ),
        ("#include <hls_math.h>\nvoid f() { hls::log2(24); }", "gives for an integer"),
        (
            "struct A { A() {} int a; char b; }; struct B : A { char c; }; void f() { B b; *(char *)&b = 1; }",
            "padding at the end",
        ),
        ("#include <ap_int.h>\nvoid f() { ap_uint<16> x = 1, y = 2; y = (x(15, 8) |= y); }", "`void`"),
        (
            "#include <ap_int.h>\nvoid f() { ap_uint<16> x = 1; int n = 8; x(n++, 0) |= x; }",
            "bounds may have side effects",
        ),
        ("#include <hls_math.h>\nvoid f() { hls::sqrt(24); }", "gives for an integer"),
        (
            "#include <hls_math.h>\nusing ::hls::exp; void f() { exp(ap_uint<16>(2)); }",
            "gives for an integer",
        ),
        (
            "#include <ap_int.h>\nstruct A { ap_uint<32> a; char b; }; struct B : A { char c; }; void f() { sizeof(B); }",
            "padding at the end",
        ),
        ("#include <ap_int.h>\nvoid f() { ap_uint<16> x(\"0b11\", 16); }", "whole numbers in a string"),
        (
            "#include <ap_int.h>\ntemplate <class T> void g(T x) { x = 1; } void f() { ap_uint<8> x; g(x(3, 0)); }",
            "takes by value",
        ),
        ("extern int n; void f() { n++; }", "defined in another file"),
        ("void f() { std::vector<int> v; }", "`std::vector<int>` is not declared"),
        ("void f() { int x = (1 + ; ) }", "syntax error"),
        ("template <int N> struct S { static_assert(N > 1, \"small\"); }; void f() { S<1> s; }", "small"),
        ("template <int N> struct S { S<N + 1> inner; }; void f() { S<0> s; }", "without end"),
    ];
    for (text, cause) in cases {
        let unreached = read(&format!("{text}\nextern \"C\" void k() {{}}"), &[]);
        assert!(unreached.errors.is_empty(), "{text}: {}", unreached.errors[0]);
        let reached = read(&format!("{text}\nextern \"C\" void k() {{ f(); }}"), &[]);
        let error = reached.errors.first().unwrap_or_else(|| panic!("{text} was read"));
        assert!(
            error.message.contains(cause)
                && error.place.as_ref().unwrap().line as usize == text.lines().count(),
            "{text}: {error}"
        );
    }
}

#[test]
fn refuses_the_streams_and_locks_that_it_cannot_follow() {
    let lock =
        "hls::stream_of_blocks<int[2]> s[2]; for (int i = 0; i < 2; i++) { hls::write_lock<int[2]> b(s[i]);";
    for (body, cause) in [
        ("Pair all[2]; all[*out].first << 1;".into(), "the streams of an object"),
        ("Pair one, *moving = &one; moving->first << 1;".into(), "the streams of an object"),
        (format!("{lock} if (*out) continue; }}"), "may end early"),
        (format!("{lock} i++; }}"), "may end early"),
    ] {
        let text = format!(
            "#include <hls_streamofblocks.h>\nstruct Pair {{ hls::stream<int> first; }}; void k(int *out) {{ {body} }}"
        );
        assert!(read(&text, &[]).errors.first().is_some_and(|it| it.message.contains(cause)), "{body}");
    }
}

#[test]
fn an_ap_int_converts_to_the_built_in_type_that_amds_class_names() {
    let text = "#include <ap_int.h>
        int of(char) { return 1; } int of(signed char) { return 2; } int of(int) { return 3; }
        int of(long) { return 4; } int of(long long) { return 5; }
        extern \"C\" void k(int *out) {
            out[0] = of(ap_int<7>(1)), out[1] = of(ap_int<20>(1)), out[2] = of(ap_int<40>(1));
            out[3] = of(ap_int<7>(1).to_int64());
        }";
    assert_eq!(output(&Input::from_text("k.cpp", text, Flags::default()), "")[..4], [2, 4, 5, 5]);
}
