use super::*;

const XILINX: &str = "kernel void k(global int *a) { __attribute__((xcl_pipeline_loop)) for (int i = 0; i < 9; i++) a[i] = 0; }\n";

fn repository() -> Project {
    let project = Project::new(&[
        ("src/.gitignore", "build/\n"),
        ("src/build/ignored.cl", KERNEL),
        ("src/old/excluded.cl", KERNEL),
        ("src/common/sum.h", HEADER),
        ("src/a/one.cl", &user_of("../common/sum.h")),
        ("src/b/two.cl", &user_of("../common/sum.h")),
        ("src/b/whole.cl", "kernel void whole(global int *data) {\n#include \"part.cl\"\n}\n"),
        ("src/b/part.cl", "#pragma unroll\nfor (int i = 0; i < 4; i++) data[i] = i;\n"),
        ("src/template.cl", "kernel void {{ name }}(global int *data) {}\n"),
        ("src/xilinx.cl", XILINX),
        (
            "src/units.cl",
            "__attribute__((num_compute_units(2))) kernel void k(global int *a) { a[get_global_id(0)] = 1; }",
        ),
    ]);
    let saved =
        [b"\xEF\xBB\xBF// \xD6\xD0\xCE\xC4\r\n", KERNEL.trim_end().replace('\n', "\r\n").as_bytes()].concat();
    project.write("src/mes données/Über.CL", saved);
    project
}

#[test]
fn a_folder_is_mirrored_and_the_counts_agree() {
    let project = repository();
    let before = project.tree("src");
    (project.port("src --exclude old/ -o out --report report.json").exits(0))
        .says("5 programs: 5 ported")
        .says("written  8 files")
        .says("a template, not OpenCL yet: src/template.cl")
        .says("already in the target's dialect: src/xilinx.cl")
        .says("part of src/b/whole.cl: src/b/part.cl");
    let written = [
        writing::MANIFEST,
        "a/one.cl",
        "b/part.cl",
        "b/two.cl",
        "b/whole.cl",
        "common/sum.h",
        "mes données/Über.CL",
        "units.cfg",
        "units.cl",
    ];
    assert_eq!(project.names("out"), written);
    assert_eq!(project.read("out/common/sum.h").matches(PORTED).count(), 1);
    assert!(project.tree("out")[written[6]].starts_with(b"\xEF\xBB\xBF// \xD6\xD0\xCE\xC4\r\n"));
    assert_eq!(project.json("report.json")["skipped"].as_array().unwrap().len(), 3);
    assert_eq!(project.tree("src"), before);
}

#[test]
fn the_patch_makes_the_tree_that_in_place_makes_and_a_second_run_changes_nothing() {
    let (patched, in_place) = (repository(), repository());
    let patch = patched.port("src --diff").exits(0).bytes;
    in_place.port("src --in-place").exits(0);
    let ported = in_place.tree(".");
    assert_ne!(patched.tree("."), ported);
    if Command::new("git").arg("--version").output().is_ok() {
        let mut git = Command::new("git");
        git.args(["-c", "core.autocrlf=false", "apply"]).current_dir(patched.path(""));
        finish(git, &patch).exits(0);
        assert_eq!(patched.tree("."), ported);
    }
    assert!(!in_place.port("src --in-place").exits(0).err.contains("written"));
    assert_eq!(in_place.tree("."), ported);
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    let project = repository();
    let results = [1, 4].map(|jobs| {
        let run = project
            .run(&format!("intel2xilinx src --diff -j {jobs} --report report.json --report report.html"));
        (run.bytes, run.err, project.read("report.json"), project.read("report.html"))
    });
    assert!(results[0] == results[1]);
}

#[test]
fn a_bad_program_is_left_whole_and_stops_no_other() {
    let bad = format!("#include \"own.cl\"\n{BROKEN}");
    let project = Project::new(&[("bad.cl", &bad), ("own.cl", HEADER), ("good.cl", KERNEL)]);
    project.write("binary.cl", b"\x7fELF\0\0");
    project.port(". --in-place").exits(2).says("1 ported, 2 failed");
    assert_eq!([project.read("bad.cl"), project.read("own.cl")], [&bad, HEADER]);
    assert!(project.read("good.cl").contains(PORTED));
}

#[test]
fn a_shared_header_stays_if_one_of_its_users_cannot_be_written() {
    let replicated = user_of("sum.h").replace("kernel", "__attribute__((num_compute_units(2))) kernel");
    let project = Project::new(&[
        ("a.cl", &replicated.replace("data[0]", "data[get_global_id(0)]")),
        ("a.cfg", "[clock]\n"),
        ("b.cl", &user_of("sum.h")),
        ("sum.h", HEADER),
        ("c.cl", KERNEL),
    ]);
    let mut expected = project.tree(".");
    project.port(". --in-place").exits(2).says("held back");
    assert!(project.read("c.cl").contains(PORTED));
    expected.insert("c.cl".into(), project.read("c.cl").into());
    assert_eq!(project.tree("."), expected);
}

#[test]
fn a_shared_header_gets_what_each_of_its_users_needs() {
    let rolled = |name: &str| {
        format!("void {name}(global int *a, int n) {{\n    for (int i = 0; i < n; i++) a[i] += i;\n}}\n")
    };
    let header = [rolled("first"), rolled("second")].concat();
    let user = |name: &str| {
        format!("#include \"loops.h\"\nkernel void k(global int *a, int n) {{ {name}(a, n); }}\n")
    };
    let project = Project::new(&[
        ("src/loops.h", &header),
        ("src/a.cl", &user("first")),
        ("src/b.cl", &user("second")),
    ]);
    assert_eq!(project.port("src/a.cl").out.matches("xcl_pipeline_loop").count(), 1);
    project.run("intel2xilinx src -o out").exits(0).says("2 ported");
    assert_eq!(project.read("out/loops.h").matches("xcl_pipeline_loop").count(), 2);
}

#[test]
fn a_mirror_grows_to_hold_a_changed_header() {
    let project = repository();
    project.port("src/a -o out").exits(0).says("out mirrors src");
    assert_eq!(project.names("out"), [writing::MANIFEST, "a/one.cl", "common/sum.h"]);
}

#[test]
fn a_mirror_inside_the_tree_is_not_ported_again_and_replaces_no_source() {
    let project = Project::new(&[("k.cl", KERNEL), ("own/k.cl", KERNEL)]);
    for _ in 0..2 {
        project.port(". -o out").exits(0).says("2 programs");
    }
    assert_eq!(project.names("out"), [".hlsport-output", writing::MANIFEST, "k.cl", "own/k.cl"]);
    project.run("xilinx2intel --no-check out").exits(0).says("2 programs");
    project.port(". -o own").exits(2).says("own/k.cl is an input");
    project.port(". -o own").exits(2).says("own/k.cl is an input");
    assert_eq!(project.read("own/k.cl"), KERNEL);
}

#[test]
fn a_stale_port_fails_and_nothing_is_written() {
    let project = Project::new(&[("src/k.cl", KERNEL)]);
    project.port("src -o out --fail-if-stale").exits(1).says("missing");
    assert!(!project.path("out").exists());
    project.port("src -o out").exits(0);
    project.port("src -o out --fail-if-stale").exits(0).says("up to date");
    project.write("src/k.cl", KERNEL.replace("N 4", "N 8"));
    let before = project.tree(".");
    project.port("src -o out --fail-if-stale").exits(1).says("out/k.cl:2:1");
    project.port("src --in-place --fail-if-stale").exits(1);
    project.port("src --fail-if-stale").exits(2);
    assert_eq!(project.tree("."), before);
}

#[cfg(unix)]
#[test]
fn in_place_keeps_modes_and_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let project = Project::new(&[("real.cl", KERNEL)]);
    std::fs::set_permissions(project.path("real.cl"), PermissionsExt::from_mode(0o750)).unwrap();
    symlink("real.cl", project.path("link.cl")).unwrap();
    project.port("link.cl --in-place").exits(0);
    assert!(project.path("link.cl").is_symlink() && project.read("real.cl").contains(PORTED));
    assert_eq!(project.path("real.cl").metadata().unwrap().permissions().mode() & 0o777, 0o750);
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_half_way_leaves_the_program_as_it_was() {
    let long_header = format!("{HEADER}{}", "// padding\n".repeat(1000));
    let project = Project::new(&[("k.cl", &user_of("sum.h")), ("sum.h", &long_header)]);
    let before = project.tree(".");
    let mut shell = Command::new("sh");
    shell.args(["-c", "trap '' XFSZ; ulimit -f 2; exec \"$0\" intel2xilinx --no-check . --in-place"]);
    shell.arg(env!("CARGO_BIN_EXE_hlsport")).current_dir(project.path(""));
    finish(shell, b"").exits(2).says("cannot write sum.h");
    assert_eq!(project.tree("."), before);
}

#[cfg(unix)]
#[test]
fn the_action_fails_on_a_stale_port_and_may_pass_an_inconclusive_one() {
    let project = Project::new(&[("my kernels/k.cl", &format!("#include \"absent.h\"\n{KERNEL}"))]);
    let action = |allows_inconclusive: &str| {
        let folder = Path::new(env!("CARGO_BIN_EXE_hlsport")).parent().unwrap().display();
        let mut step = Command::new("bash");
        step.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/action/run")).current_dir(project.path("")).envs([
            ("PATH", &*format!("{folder}:{}", std::env::var("PATH").unwrap())),
            ("RUNNER_TEMP", "."),
            ("GITHUB_OUTPUT", "outputs"),
            ("GITHUB_STEP_SUMMARY", "summary"),
            ("INPUT_COMMAND", "intel2xilinx"),
            ("INPUT_PATHS", "my kernels\n"),
            ("INPUT_OUTPUT", "port"),
            ("INPUT_ARGUMENTS", "-DN=2"),
            ("INPUT_ALLOW_INCONCLUSIVE", allows_inconclusive),
        ]);
        finish(step, b"")
    };
    assert!(action("true").exits(1).out.starts_with("::error file=port/k.cl,"));
    assert!(
        project.read("outputs").starts_with("status=1\nreports=")
            && project.read("summary").contains("**stale**")
    );
    project.port("my~kernels -o port").exits(0);
    action("false").exits(3);
    action("true").exits(0);
}
