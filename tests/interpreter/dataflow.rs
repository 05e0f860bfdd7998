//! The HLS pragmas that have a meaning, tasks, and kernels that link settings join.

use super::*;

const STAGES: &str = r#"typedef hls::stream<int> S;
static void count(S &out, int n) { for (int i = 0; i < n; i++) out << i; }
static void add(S &in, S &out, int step, int n) { int held[2]; for (int i = 0; i < n; i++) { held[i % 2] = in.read() + step; out.write(held[i % 2]); } }
static void show(S &in, int n) { for (int i = 0; i < n; i++) printf("%d ", in.read()); }
static void twice(S &first, S &second, int n) { count(first, n); count(second, n); }
"#;

fn outcome(body: &str) -> String {
    cpp_outcome(
        &format!("{STAGES}extern \"C\" void k(int n) {{\n{body}\n}}"),
        "[[launch]]\nkernel = 'k'\nargs = [5]",
    )
}

#[test]
fn processes_run_together_under_any_schedule() {
    let source = format!(
        "{STAGES}extern \"C\" void k(int n) {{ for (int round = 0; round < 2; round++) {{\n#pragma HLS dataflow
            S links[4]; count(links[0], n);
            for (int i = 0; i < 3; i++) {{\n#pragma HLS unroll\n add(links[i], links[i + 1], 10 * i + round, n); }}
            show(links[3], n); }} }}"
    );
    for schedule in 0..6 {
        let mut options = Options::default();
        options.settings.schedule = schedule;
        let run = try_run_cpp(&source, "[[launch]]\nkernel = 'k'\nargs = [4]", &options).unwrap();
        assert_eq!(String::from_utf8_lossy(&run.printed), "30 31 32 33 33 34 35 36 ", "{:?}", problems(&run));
    }
}

#[test]
fn an_array_is_declared_before_a_process_fills_it() {
    let source = format!(
        "{STAGES}static void fill(S &in, int *to, int n) {{ for (int i = 0; i < n; i++) to[i] = in.read(); }}
        extern \"C\" void k(int n) {{\n#pragma HLS dataflow
            int held[4] = {{9, 9, 9, 9}};
            S link; count(link, n); fill(link, held, n);
            printf(\"%d %d %d\", held[0], held[1], held[3]); }}"
    );
    for schedule in 0..24 {
        let mut options = Options::default();
        options.settings.schedule = schedule;
        let run = try_run_cpp(&source, "[[launch]]\nkernel = 'k'\nargs = [3]", &options).unwrap();
        assert_eq!(String::from_utf8_lossy(&run.printed), "0 1 9", "schedule {schedule}");
    }
}

#[test]
fn streams_fill_up() {
    let crossed = "twice(a, b, n); for (int i = 0; i < n; i++) printf(\"%d\", b.read() + a.read());";
    let found = outcome(&format!("#pragma HLS dataflow\nS a, b; {crossed}"));
    assert!(
        found.contains("waits to write `a` at k.cpp:3:64; it holds 2 of 2")
            && found.contains("waits to read `b`"),
        "{found}"
    );
    assert_eq!(
        outcome(&format!("#pragma HLS dataflow\nS a, b;\n#pragma HLS STREAM variable=a depth=5\n{crossed}")),
        "02468"
    );
    assert_eq!(
        outcome(&format!("#pragma HLS dataflow\nhls::stream<int, 5> a(\"a\"); S b; {crossed}")),
        "02468"
    );
    assert!(outcome("S a; count(a, n); show(a, n);").contains("deadlock"));
}

#[test]
fn arrays_and_scalars_pass_when_their_process_is_done() {
    let body = "#pragma HLS dataflow
        S a; int table[5], total = 0; struct { int *to; } view = {table};
        count(a, n);
        for (int i = 0; i < n; i++) view.to[i] = a.read();
        for (int i = 0; i < n; i++) total += table[i];
        printf(\"%d\", total);";
    assert_eq!(outcome(body), "10");
}

#[test]
fn a_process_that_polls_lets_the_others_run() {
    let body = "#pragma HLS dataflow
        S a, b;
        for (int i = 0, x; i < n;) if (!b.empty() && b.read_nb(x)) printf(\"%d\", x), i++;
        count(a, n);
        for (int i = 0; i < n; i++) { int x = a.read(); while (b.full()); b.write_nb(x); }";
    assert_eq!(outcome(body), "01234");
}

#[test]
fn tasks_run_until_they_wait() {
    let body = "hls_thread_local S a, b, c;
        count(a, n);
        hls_thread_local hls::task first(add, a, b, 1, 1), second(add, b, c, 10, 1);
        show(c, n);";
    assert_eq!(outcome(body), "11 12 13 14 15 ");
}

#[test]
fn skip_exit_check_runs_whole_groups() {
    let body = |flag| {
        format!("for (int i = 0; i < n; i++) {{\n#pragma HLS unroll factor=4 {flag}\nprintf(\"%d\", i); }}")
    };
    assert_eq!(outcome(&body("")), "01234");
    assert_eq!(outcome(&body("skip_exit_check")), "01234567");
}

#[test]
fn each_kernel_keeps_its_own_statics_between_launches() {
    let source = r#"static int next() { static int calls = 10; return calls++; }
        extern "C" void a() { printf("a%d ", next()); }
        extern "C" void b() { printf("b%d ", next()); }"#;
    let launch =
        ["a", "a", "b"].map(|kernel| format!("[[launch]]\nkernel = '{kernel}'\nargs = []\n")).concat();
    assert_eq!(cpp_outcome(source, &launch), "a10 a11 b10 ");
}

#[test]
fn link_settings_join_kernels_and_free_running_ones_start_by_themselves() {
    let source = format!(
        "#include <hls_stream.h>\n{STAGES}extern \"C\" void from(S &out) {{ count(out, 4); }}
        extern \"C\" void stage(S &in, S &out) {{\n#pragma HLS interface ap_ctrl_none port=return
            static int seen; if (!in.empty()) out << in.read() + 10 * ++seen; }}
        extern \"C\" void to(S &in) {{ show(in, 4); }}"
    );
    let mut input = Input::from_text("k.cpp", source, Flags::default());
    let settings = "[connectivity]\nnk=stage:2:left,right\nsc=from_1.out:left.in\nsc=left.out:right.in:8\nsc=right.out:to_1.in";
    input.sources.add("k.cfg", settings);
    let launch = "[[launch]]\nkernel = 'from'\nargs = []\n[[launch]]\nkernel = 'to'\nargs = []\nqueue = 1";
    let launch = LaunchFile::parse(Path::new("k.launch.toml"), launch).unwrap();
    let run = hlsport::run::run(&input, &launch, &Options::default()).unwrap();
    assert_eq!(String::from_utf8_lossy(&run.printed), "20 41 62 83 ", "{:?}", problems(&run));
}
