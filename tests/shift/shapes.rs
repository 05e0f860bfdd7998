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
fn a_checked_port_fills_its_lines_twice_and_reports_counted_bounds() {
    let options = hlsport::port::Options::new(Target::Vitis);
    let source = shape("first_values").replace("110", "1100").replace("109", "1099");
    let port = hlsport::port::port(&Input::from_text("k.cl", source, Flags::default()), &options).unwrap();
    let verdict = port.verdict.unwrap();
    assert_eq!(
        (verdict.outcome, &verdict.flushed[..]),
        (hlsport::check::Outcome::Tested, &["line".to_string()][..]),
        "{verdict:#?}"
    );
    let counted = port.findings.iter().find(|finding| finding.message.starts_with("counted")).unwrap();
    assert!(counted.message.contains("at 1 as a line buffer, and at 1099 in a literal port"), "{counted:?}");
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
