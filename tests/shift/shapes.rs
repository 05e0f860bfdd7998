//! Each file in `shapes/` says in its first line what must become of it.

use super::*;

/// Enough to go through the longest of them twice.
const LENGTH: u64 = 1000;

fn shape(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/shift/shapes/{name}.cl", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A low limit keeps the arrays short and the runs quick.
fn to_xilinx(source: &str) -> Port {
    port_with(source, &Options { partition_limit: 100, ..Options::new(Target::Vitis) })
}

fn check(name: &str) {
    let source = shape(name);
    let expectation = source.lines().next().unwrap().trim_start_matches("// ");
    let ported = to_xilinx(&source);
    let findings = ported.of_rule("line-buffer");
    assert!(agrees_or_refuses(&source, &ported.text, &[], LENGTH), "{}", ported.text);
    if let Some(why) = expectation.strip_prefix("keeps its loop: ") {
        let [finding] = findings[..] else { panic!("{findings:#?}") };
        assert_eq!(finding.level, hlsport::source::Level::Warning);
        assert!(finding.message.contains("keeps its shift loop") && finding.message.contains("cycles"));
        assert!(finding.help.as_ref().unwrap().contains(why), "{finding:#?}");
        assert!(!ported.text.contains("xcl_array_partition"), "{}", ported.text);
        return;
    }
    let (wanted, is_exact) =
        expectation.strip_suffix(", restored exactly").map_or((expectation, false), |it| (it, true));
    let made: Vec<_> = findings.iter().filter(|it| it.message.contains("becomes a line buffer")).collect();
    match wanted.strip_suffix(" line buffers") {
        Some(count) => assert_eq!(made.len().to_string(), count, "{findings:#?}"),
        None => {
            assert!(made.len() == 1 && made[0].message.contains(&format!(" in {wanted}.")), "{findings:#?}")
        }
    }
    let back = restored(&source, &ported.text, LENGTH);
    if is_exact {
        assert_eq!(back, source);
    }
}

macro_rules! shapes {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name));
        }
    )*};
}

shapes! {
    stencil window_upwards struct_members words chained_rows row_at_run_time skewed skewed_upwards
    conditions shared_loops loaded_and_drained first_values run_time_index helper carved_up macros
    claim_on_all fed_in_the_loop some_members shared_macro all_taps smear escapes in_a_struct local_memory rows_in_one_loop
}

#[test]
fn macros_stay_alive_as_far_as_the_layout_holds() {
    let cases = [
        ("stencil", "W=201", true),
        ("stencil", "LANES=3", true),
        ("stencil", "LANES=8", false),
        ("stencil", "W=16", false),
        ("window_upwards", "W=141", true),
        ("words", "W=55", true),
        ("chained_rows", "W=60", true),
        ("skewed", "W=17", true),
        ("skewed", "W=5", false),
        ("helper", "W=170", true),
        ("fed_in_the_loop", "W=170", true),
        ("shared_loops", "W=140", false),
        ("macros", "TRACE", false),
    ];
    for (name, define, builds) in cases {
        let source = shape(name);
        let ported = to_xilinx(&source).text;
        assert_eq!(
            agrees_or_refuses(&source, &ported, &[define.into()], LENGTH),
            builds,
            "{define}\n{ported}"
        );
    }
}

#[test]
fn the_bounds_in_the_finding_are_those_that_the_estimate_counts() {
    for name in ["stencil", "window_upwards", "words", "skewed", "carved_up"] {
        let (source, ported) = (shape(name), to_xilinx(&shape(name)));
        let design = read(&ported.text, Dialect::Xilinx, &[]);
        let loops = ports::measure(&design);
        let lines: Vec<_> = loops.iter().flat_map(|it| &it.memories).collect();
        assert!(!lines.is_empty());
        assert!(lines.iter().all(|line| line.interval == 1), "{name}: {lines:?}");
        // Without a partition, as at its real length.
        let design = read(
            &source.replace("#pragma unroll", "__attribute__((opencl_unroll_hint))"),
            Dialect::Xilinx,
            &[],
        );
        let literal =
            ports::measure(&design).iter().flat_map(|it| &it.memories).map(|it| it.interval).max().unwrap();
        let stated: u64 =
            ported.of_rule("line-buffer")[0].message.rsplit(' ').next().unwrap().parse().unwrap();
        // A tap that the shift does not touch adds half a cycle.
        assert!((stated..=stated + 2).contains(&literal), "{name}: {literal}");
    }
}

#[test]
fn a_checked_port_fills_its_lines_twice_and_reports_both_bounds() {
    let options = hlsport::port::Options::new(Target::Vitis);
    let source = shape("first_values").replace("110", "1100").replace("109", "1099");
    let port = hlsport::port::port(&Input::from_text("k.cl", source, Flags::default()), &options).unwrap();
    let verdict = port.verdict.unwrap();
    assert_eq!(
        (verdict.outcome, &verdict.flushed[..]),
        (hlsport::check::Outcome::Proved, &["line".to_string()][..]),
        "{verdict:#?}"
    );
    let counted =
        port.findings.iter().find(|finding| finding.message.starts_with("by the estimate")).unwrap();
    assert!(counted.message.contains("at 1 as a line buffer, and at 1100 in a literal port"), "{counted:?}");
}

#[test]
fn a_changed_enumerator_stops_the_build() {
    let ported = to_xilinx(&shape("macros")).text;
    assert!(read(&ported.replace("LENGTH = 120", "LENGTH = 900"), Dialect::Xilinx, &[]).errors.is_empty());
    assert!(!read(&ported.replace("LENGTH = 120", "LENGTH = 20"), Dialect::Xilinx, &[]).errors.is_empty());
}

#[test]
fn a_claim_on_all_memories_leaves_out_the_delay_lines() {
    let ported = to_xilinx(&shape("claim_on_all")).text;
    assert_eq!(ported.matches("xcl_dependence(").count(), 2, "{ported}");
    assert!(ported.contains(r#"variable=out, type="inter", dependent="false""#), "{ported}");
    assert!(
        ported.contains(r#"variable=line_line_1, type="inter", distance=158, dependent="true""#),
        "{ported}"
    );
    assert!(port(&ported, Target::Intel).text.contains("#pragma ivdep\n"));
}

#[test]
fn a_run_time_index_gets_no_dependence_hint() {
    let ported = to_xilinx(&shape("run_time_index"));
    assert!(!ported.text.contains("xcl_dependence"), "{}", ported.text);
    assert_eq!(ported.of_rule("line-buffer")[0].level, hlsport::source::Level::Warning);
}

#[test]
fn line_ends_and_tabs_are_kept() {
    let dress = |text: &str| text.replace("    ", "\t").replace('\n', "\r\n");
    let source = shape("stencil");
    let ported = to_xilinx(&dress(&source)).text;
    assert_eq!(ported, dress(&to_xilinx(&source).text));
    assert_eq!(port(&ported, Target::Intel).text, dress(&source));
}

#[test]
fn an_edited_line_buffer_stays_one_on_the_way_back() {
    let ported = to_xilinx(&shape("stencil")).text.replace("t++;", "t++;\nout[0] = rows_head_1;");
    let back = port(&ported, Target::Intel);
    assert!(back.of_rule("line-buffer")[0].message.contains("has been edited"));
    let [before, after] = [(&ported, Dialect::Xilinx), (&back.text, Dialect::Intel)]
        .map(|(text, dialect)| results(&read(text, dialect, &[]), LENGTH));
    assert!(before == after);
}

#[test]
fn the_example_reads_well() {
    insta::assert_snapshot!(to_xilinx(&shape("stencil")).text);
}

/// A line buffer of `W` elements, with `head` above its kernel, `start` above its loop and `tap` in it.
fn with_tap(head: &str, start: &str, tap: &str) -> String {
    format!(
        "#ifndef W\n#define W 150\n#endif\n{head}
kernel void k(global const int *restrict in, global int *restrict out, int n) {{
    int line[W] = {{0}};\n{start}
    for (int t = 0; t < n; t++) {{
        #pragma unroll
        for (int i = W - 1; i > 0; i--) line[i] = line[i - 1];
        line[0] = in[t];
        out[t] = line[W - 1];\n{tap}
    }}
}}\n"
    )
}

#[test]
fn no_other_flag_moves_a_tap_unnoticed() {
    let either = |now: &str, other: &str| format!("#ifdef OTHER\n{other}\n#else\n{now}\n#endif");
    let tap = "out[t] += line[at];";
    let sources = [
        with_tap("", &either("const int at = 40;", "const int at = 90;"), tap),
        with_tap(&either("constant int at = 40;", "constant int at = 90;"), "", tap),
        with_tap("", "int at = 40;\n#ifdef OTHER\nat += 50;\n#endif", tap),
        with_tap("", "", "").replace(
            "line[i] = line[i - 1];",
            "{\n#ifdef OTHER\nif (i == 60) break;\n#endif\nline[i] = line[i - 1]; }",
        ),
        with_tap("", "int at = 90;\n#ifndef OTHER\nat = 40;\n#endif", tap),
        with_tap(&either("#define AT(x) (x + 10)", "#define AT(x) (x * 3)"), "int at = AT(30);", tap),
        with_tap(&either("#define MOVE(x)", "#define MOVE(x) x += 50"), "int at = 40; MOVE(at);", tap),
        with_tap(&either("#define PROBE(x)", "#define PROBE(x) out[t] += x"), "", "PROBE(line[70]);"),
        with_tap(&either("#define PROBE", "#define PROBE out[t] += line[70]"), "", "PROBE;"),
        with_tap(&either("enum { at = 40 };", "enum { at = 90 };"), "", tap),
        with_tap("", &either("#define at 40", "#define at 90"), tap),
        with_tap(&either("#define FAR 0", "#define FAR 1"), "int at = 40; if (FAR) at = 90;", tap),
        with_tap(
            &either("#define FAR 40", "#define FAR 90"),
            "const int taps[] = {3, FAR}, at = taps[1];",
            tap,
        ),
        with_tap(
            &format!("{}\nint far() {{ return FAR; }}", either("#define FAR 40", "#define FAR 90")),
            "int at = far();",
            tap,
        ),
        with_tap(
            &format!("int far() {{\n{}\n}}", either("return 40;", "return 90;")),
            "int at = far();",
            tap,
        ),
        with_tap("int far() {\n#ifdef OTHER\nreturn 90;\n#endif\nreturn 40;\n}", "int at = far();", tap),
        with_tap(&either("#define FAR 40", "#define FAR 90"), "int at = FAR;", tap)
            + "#undef FAR\n#undef W\n",
    ];
    for source in sources {
        let ported = to_xilinx(&source).text;
        assert!(
            ported.contains("line_line_1") && agrees_or_refuses(&source, &ported, &[], LENGTH),
            "{ported}"
        );
        agrees_or_refuses(&source, &ported, &["OTHER".into()], LENGTH);
        restored(&source, &ported, LENGTH);
    }
}

#[test]
fn taps_follow_variables_that_change_and_ignore_other_branches() {
    let taps = "int at = 10; for (int j = 0; j < 3; j++) { out[t] += line[at]; at += W / 4; }";
    let source =
        with_tap("", "", &format!("{taps}\n#ifdef OTHER\nfor (int i = 0; i < 2; i++) out[t] += i;\n#endif"));
    let ported = to_xilinx(&source).text;
    assert!(
        !ported.contains("LINE_GET") && agrees_or_refuses(&source, &ported, &["OTHER".into()], LENGTH),
        "{ported}"
    );
}

#[test]
fn a_volatile_access_is_never_moved_or_dropped() {
    let plain = with_tap("typedef struct { volatile int on; } Switch;", "Switch state = {1};", "");
    for source in [
        plain.replace("int line", "volatile int line"),
        plain.replace("line[i] = line[i - 1]", "if (state.on) line[i] = line[i - 1]"),
        plain.replace("int i = W", "volatile int i = W"),
    ] {
        assert!(!to_xilinx(&source).text.contains("line_line_1"), "{source}");
    }
}

#[test]
fn the_guard_of_the_first_release_is_taken_out_too() {
    let source = with_tap("", "", "");
    let ported = to_xilinx(&source).text;
    let guard = "#if W < 150\n#error \"hlsport: line-buffer LINE does not fit these macros: port it again\"\n#endif\n";
    let (start, end) = (ported.find("#if !").unwrap(), ported.find("kernel void").unwrap());
    let end = start + ported[start..end].find("#endif\n").unwrap() + 7;
    let old =
        ported.replace(&ported[start..end], "").replace("    int line[", &format!("{guard}    int line["));
    assert_eq!(restored(&source, &old, LENGTH), source);
}

#[test]
fn a_port_that_names_its_positions_in_a_phrase_comes_back() {
    let source = shape("carved_up");
    let ported = to_xilinx(&source).text;
    let record = regex::Regex::new(r" \*/\s*/\* hlsport: line-buffer \w+: position=").unwrap();
    assert!(record.is_match(&ported), "{ported}");
    let stored = record.replace_all(&ported, "; pointers come with ").replace(" position=", " ");
    assert_eq!(restored(&source, &stored, LENGTH), restored(&source, &ported, LENGTH));
}
