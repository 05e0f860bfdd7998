//! The rules of Vitis HLS and its linker: each is shown to fail, and ports are shown to keep them all.

use hlsport::check::Outcome;
use hlsport::dialect::{Dialect, Input, Target, validate};
use hlsport::port::{Options, Port, Status};
use hlsport::preprocess::Flags;

use super::kernel;

const STREAMS: &str = "#include <hls_stream.h>\n#include <assert.h>\ntypedef hls::stream<int> ints;\n";

fn violations(code: &str, link: &str) -> Vec<String> {
    let mut input = Input::from_text(
        "k.cpp",
        format!("{STREAMS}{}\n", code.replace("; #", ";\n#").replace(" $", "\n")),
        Flags::default(),
    );
    input.sources.add("k.cfg", link);
    let design = input.read(Dialect::Xilinx).unwrap();
    assert!(design.errors.is_empty(), "{code}: {:?}", design.errors);
    validate(&design, Target::VitisCpp)
        .into_iter()
        .map(|it| format!("{:?}: {}", it.level, it.message))
        .collect()
}

/// In `code`, ` $` stands for a line break.
#[track_caller]
fn assert_breaks(code: &str, link: &str, level: &str, words: &str) {
    let found = violations(code, link);
    assert!(
        matches!(&found[..], [only] if only.starts_with(level) && only.contains(words)),
        "{code}: {found:?}"
    );
}

fn ported(text: &str, is_checked: bool) -> Port {
    let options = Options::new(Target::VitisCpp);
    let options = Options { check: options.check.clone().filter(|_| is_checked), ..options };
    hlsport::port(&Input::from_text("k.cl", text, Flags::default()), &options).unwrap()
}

fn text_of(port: &Port, file: usize) -> String {
    String::from_utf8_lossy(&port.files[file].text).into()
}

#[test]
fn each_rule_of_synthesis_can_fail() {
    for (before, parameters, body, level, words) in [
        (
            "#define II 2 $",
            "int *p",
            "for (int i = 0; i < 9; i++) { $#pragma HLS pipeline II=II $p[i] = i; }",
            "Error",
            "`II`",
        ),
        (
            "struct end { ints &port; };",
            "ints &s",
            "end e = {s}; e.port.write(1);",
            "Error",
            "stores a reference",
        ),
        ("struct duo { int a, b; };", "int *p", "((duo *)p)->b = 1;", "Error", "casts a pointer"),
        (
            "struct duo { int a, b; }; void set(void *to) { ((duo *)to)->b = 1; }",
            "int *p",
            "set(p);",
            "Error",
            "casts",
        ),
        ("", "ints &s", "s.write(s.read());", "Error", "both reads and writes"),
        ("struct row { int v[129]; };", "hls::stream<row> &s", "s.read();", "Error", "4128 bits"),
        ("union mix { int i; float f; };", "hls::stream<mix> &s", "s.read();", "Error", "a union"),
        (
            "struct box { int v; int get() { return v; } };",
            "hls::stream<box> &s",
            "s.read().get();",
            "Warning",
            "member functions",
        ),
        ("union mix { int i; float f; };", "mix *p", "p->i = 1;", "Error", "a union"),
        ("", "void *p", "*(int *)p = 1;", "Error", "`void`"),
        ("struct row { int v[33]; };", "row *p", "p->v[0] = 1;", "Error", "1056 bits"),
        ("struct cell { int *next; };", "cell *p", "p->next = 0;", "Error", "to a pointer"),
        ("", "int *k", "*k = 1;", "Error", "name of its kernel"),
        (
            "namespace other { template <class T> T k(T x) { return x; } }",
            "int *p",
            "*p = 1;",
            "Error",
            "another function",
        ),
        ("", "int *p, int n", "assert(n < 8); p[n] = 1;", "Warning", "as a promise"),
        ("", "", " $#pragma HLS interface ap_ctrl_none port=return $", "Error", "no port at all"),
        (
            "",
            "int *a, int *b",
            " $#pragma HLS interface m_axi port=a $#pragma HLS interface m_axi port=b $#pragma HLS alias ports=a,b distance=0 $*a = *b;",
            "Error",
            "a bundle each",
        ),
    ] {
        assert_breaks(&format!("{before}extern \"C\" void k({parameters}) {{ {body} }}"), "", level, words);
    }
}

#[test]
fn each_rule_of_dataflow_regions_can_fail() {
    let region = |bundle: &str, body: &str| {
        format!(
            "static void give(const int *from, int n, ints &to) {{ to.write(from[n]); }}
            static void take(ints &from, int *to) {{ *to = from.read(); }}
            extern \"C\" void k(const int *a, const int *b, int *c, int *d, int n) {{
            #pragma HLS interface m_axi port=a bundle=one
            #pragma HLS interface m_axi port=b bundle={bundle}
            #pragma HLS interface m_axi port=c bundle=one
            #pragma HLS interface m_axi port=d bundle=two
            #pragma HLS dataflow
            ints s[2]; {body} }}"
        )
    };
    let canonical = "give(a, n, s[0]); give(b, 1, s[1]); take(s[0], c); take(s[1], d);";
    assert_eq!(violations(&region("two", canonical), ""), [""; 0]);
    assert_breaks(&region("one", canonical), "", "Error", "read the bundle `one`");
    for (old, new, level, words) in [
        ("1, s[1]", "1, s[0]", "Error", "write `s`"),
        ("take(s[1], d)", "take(s[0], d)", "Error", "read `s`"),
        ("take(s[1], d)", "take(s[1], c)", "Error", "write the bundle `one`"),
        ("take(s[1], d)", "if (n) take(s[1], d)", "Warning", "a condition"),
        ("take(s[1], d)", "*d = s[1].read()", "Warning", "no call"),
        ("a, n,", "a, n + 1,", "Warning", "computed"),
        ("give(a", "static int kept; give(a", "Warning", "static"),
    ] {
        assert_breaks(&region("two", &canonical.replace(old, new)), "", level, words);
    }
}

#[test]
fn each_rule_of_the_linker_can_fail() {
    let code = "extern \"C\" void give(int *a, int *b, ints &s) {
        #pragma HLS interface m_axi port=a
        #pragma HLS interface m_axi port=b
        s.write(*a + *b); }
        extern \"C\" void take(ints &s) { s.read(); }";
    assert_eq!(violations(code, "nk=give:15\nsc=give_1.s:take_1.s:64\nsp=give_1.a:DDR[1]"), [""; 0]);
    for (link, words) in [
        ("sc=give_1.s:take_1.s:48", "48 places"),
        ("sc=give_1.s:take_1.s:65536", "65536 places"),
        ("sp=give_1.a:DDR[0]\nsp=give_1.b:DDR[1]", "different banks"),
        ("nk=give:16", "16 ports"),
        (&format!("nk=give:1:{}", "u".repeat(59)), "no room"),
    ] {
        assert_breaks(code, link, "Error", words);
    }
}

#[test]
fn ports_keep_every_rule() {
    for name in
        ["arrays", "barriers", "language", "memory", "order", "pipes", "ranges", "streams", "views", "words"]
    {
        let findings = ported(&kernel(name), false).findings;
        let broken = Vec::from_iter(findings.iter().filter(|it| it.is_manual() || it.rule == "target-rules"));
        // That one takes the address of a struct for that of its first member.
        let is_expected = matches!(&broken[..], [only] if name == "language" && !only.is_manual());
        assert!(broken.is_empty() || is_expected, "{name}: {broken:#?}");
    }
}

#[test]
fn arrays_words_and_views_give_the_same_results_there_and_back() {
    for (name, outcome) in
        [("arrays", Outcome::Proved), ("views", Outcome::Tested), ("words", Outcome::Tested)]
    {
        // Burst ports write with byte masks, which do not go back to Intel.
        let mut options = Options::new(Target::VitisCpp);
        options.rules.literal = true;
        let port =
            hlsport::port(&Input::from_text("k.cl", kernel(name), Flags::default()), &options).unwrap();
        let verdict = port.verdict.as_ref().unwrap();
        assert_eq!(verdict.outcome, outcome, "{name}: {verdict}");
        let mut input = Input::from_text("k.cpp", port.single_text().unwrap(), Flags::default());
        input.sources.add("k_opencl.h", &port.files[1].text[..]);
        let back = hlsport::port(&input, &Options { check: None, ..Options::new(Target::Intel) }).unwrap();
        assert_eq!(back.status(), Status::Ported, "{name}: {:?}", back.findings);
    }
}

#[test]
fn a_stream_of_vectors_costs_no_proof() {
    let port = ported(
        "#pragma OPENCL EXTENSION cl_intel_channels : enable
        channel float4 quads;
        kernel void give(float4 x) { write_channel_intel(quads, x); }
        kernel void take(global float4 *restrict to) { *to = read_channel_intel(quads); }",
        true,
    );
    assert!(text_of(&port, 0).contains("hls::stream<ocl::stream_word<float4>> &quads"));
    assert_eq!(port.verdict.unwrap().outcome, Outcome::Proved);
}

#[test]
fn what_breaks_a_rule_is_manual_at_its_place_in_the_original() {
    let port = ported(
        "typedef struct { int x, y; } point;
        kernel void k(global int *restrict p) {
            point own[2] = {{1, 2}, {3, 4}};
            p[0] = ((int *)own)[p[1] & 3];
        }",
        true,
    );
    let manual =
        Vec::from_iter(port.findings.iter().filter(|it| it.is_manual()).map(|it| (it.rule, it.place.line)));
    assert_eq!(manual, [("target-rules", 4)]);
    assert!(port.verdict.unwrap().outcome <= Outcome::Tested);
}

#[test]
fn kernels_keep_their_names_where_the_header_or_an_argument_has_them() {
    let port = ported(
        "#pragma OPENCL EXTENSION cl_intel_channels : enable
        kernel void convert(global int4 *restrict convert, float4 x) { *convert = convert_int4_sat(x); }
        kernel void choose(global int4 *restrict p) { *p = p[1] ? p[2] : p[3]; }
        kernel void lane(global float *restrict p, float4 x) { *p = length(x); }
        __attribute__((max_global_work_dim(0), autorun)) kernel void idle() {}",
        true,
    );
    assert_eq!(port.status(), Status::Ported, "{:?}", port.findings);
    assert_eq!(port.link, ["nk=convert:1", "nk=choose:1", "nk=lane:1"]);
    assert!(port.verdict.unwrap().outcome <= Outcome::Tested);
}

#[test]
fn the_macros_that_choose_the_ports_of_an_array_are_guarded() {
    let port = ported(
        "#pragma OPENCL EXTENSION cl_intel_channels : enable
        #define USED 2
        #define LAST 3
        channel int lanes[5];
        void put(channel int to) { write_channel_intel(to, 1); }
        kernel void give() {
            for (int i = 0; i < USED; i++) write_channel_intel(lanes[i], i);
            put(lanes[LAST]);
        }",
        false,
    );
    let text = text_of(&port, 0);
    let is_guarded = |name| text.lines().any(|line| line.contains("#error") && line.contains(name));
    assert!(is_guarded("USED") && is_guarded("LAST"), "{text}");
}
