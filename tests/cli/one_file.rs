use super::*;

#[test]
fn the_port_goes_to_standard_output_and_the_verdict_comes_last() {
    let project = Project::new(&[("k.cl", KERNEL)]);
    let run = project.port("k.cl").exits(0);
    assert!(run.out.contains(PORTED));
    assert_eq!(run.err.lines().last(), Some("verdict: skipped"));
    assert_eq!(finish(project.command("intel2xilinx --no-check -"), KERNEL.as_bytes()).exits(0).out, run.out);
    assert_eq!(project.port("k.cl -o port.cl").exits(0).out, "");
    assert_eq!(project.read("port.cl"), run.out);
    assert_eq!(project.port("port.cl").exits(0).says("nothing to change").out, run.out);
}

#[test]
fn a_changed_include_is_written_in_place_and_others_stay() {
    let main = format!("#include \"size.h\"\n#include \"lib/outer.h\"\n{}", user_of("lib/sum.h"));
    let header = format!("\u{feff}#include \"near.h\"\n{}", HEADER.trim_end());
    let project = Project::new(&[
        ("k.cl", &main),
        ("size.h", "#define SIZE 4\n"),
        ("lib/outer.h", "#include \"sum.h\" // the sum\n"),
        ("lib/near.h", "#define NEAR 1\n"),
        ("lib/sum.h", &header),
    ]);
    let port = project.port("k.cl").exits(0).out;
    assert_eq!(
        port.lines().filter(|line| line.starts_with("#include")).collect::<Vec<_>>(),
        ["#include \"size.h\""]
    );
    assert!(port.contains("#define NEAR") && port.contains("// the sum") && !port.contains('\u{feff}'));
    // The header was to be read once, and a second `sum` would be an error.
    let text = hlsport::dialect::Input::from_text(project.path("port.cl"), port, Default::default());
    assert_eq!(text.read(hlsport::dialect::Dialect::Xilinx).unwrap().errors, []);
}

#[test]
fn link_settings_stand_in_a_comment_or_in_a_file() {
    let kernel =
        "__attribute__((num_compute_units(2))) kernel void k(global int *a) { a[get_global_id(0)] = 1; }";
    let project = Project::new(&[("k.cl", kernel)]);
    assert!(project.port("k.cl").exits(0).out.ends_with("// [connectivity]\n// nk=k:2\n"));
    project.port("k.cl -o out").exits(0);
    assert!(project.read("out/k.cfg").ends_with("[connectivity]\nnk=k:2\n"));

    project.write("k.cfg", "[clock]\n");
    project.port("k.cl --in-place").exits(2).says("k.cfg is not a file that hlsport wrote");
    assert_eq!([project.read("k.cl"), project.read("k.cfg")], [kernel, "[clock]\n"]);
}

#[test]
fn bad_input_names_its_place_and_leaves_nothing() {
    let project = Project::new(&[("bad.cl", BROKEN), ("old.cl", "kept")]);
    project.port("bad.cl -o old.cl").exits(2).says("bad.cl:2:15").says("syntax error");
    project.port("absent.cl -o out/").exits(2).says("cannot read absent.cl");
    project.port("bad.cl --report report.txt").exits(2).says(".sarif");
    project.port("- --in-place").exits(2).says("standard input");
    assert_eq!(project.names("."), ["bad.cl", "old.cl"]);
    assert_eq!(project.read("old.cl"), "kept");
}

#[test]
fn a_program_that_lacks_a_header_is_ported_and_inconclusive() {
    let project = Project::new(&[("k.cl", &format!("#include \"absent.h\"\n{KERNEL}"))]);
    let run = project.run("intel2xilinx k.cl").exits(3).says("k.cl:1:1").says("`absent.h`");
    assert!(run.out.contains(PORTED));
    assert!(run.err.lines().last().unwrap().starts_with("verdict: inconclusive"));
}

#[test]
fn output_never_replaces_an_input() {
    let project = Project::new(&[("k.cl", &user_of("sum.h")), ("sum.h", HEADER)]);
    let before = project.tree(".");
    for place in ["k.cl", "./k.cl", "sum.h", "."] {
        project.port(&format!("k.cl -o {place}")).exits(2).says("is an input");
    }
    assert_eq!(project.tree("."), before);
}

#[test]
fn colour_follows_the_environment() {
    let project = Project::new(&[("k.cl", KERNEL)]);
    let coloured = |variables: &[&str]| {
        let mut command = project.command("intel2xilinx --no-check k.cl --diff");
        command.envs(variables.iter().map(|name| (name, "1")));
        let run = finish(command, b"");
        [run.out.contains("\x1b[7m"), run.err.contains('\x1b')]
    };
    assert_eq!(coloured(&[]), [false; 2]);
    assert_eq!(coloured(&["CLICOLOR_FORCE"]), [true; 2]);
    assert_eq!(coloured(&["CLICOLOR_FORCE", "NO_COLOR"]), [false; 2]);
}

#[test]
fn a_closed_pipe_is_quiet() {
    let project = Project::new(&[("k.cl", KERNEL)]);
    for line in ["intel2xilinx --no-check k.cl", "completions bash", "man"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = project.command(line).stdout(writer).output().unwrap();
        assert!(
            output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error"),
            "{line}"
        );
    }
}

#[test]
fn help_comes_with_examples_completions_and_manual_pages() {
    let project = Project::new(&[]);
    for line in ["--help", "intel2xilinx --help", "xilinx2intel --help", "host --help"] {
        assert!(project.run(line).exits(0).out.contains("Examples:\n  hlsport "), "{line}");
    }
    assert!(project.run("completions zsh").exits(0).out.contains("--fail-if-stale"));
    project.run("man -o pages").exits(0);
    assert!(project.read("pages/hlsport-intel2xilinx.1").contains("in\\-place"));
}

#[test]
fn a_file_for_both_vendors_is_left_alone_unless_its_branches_differ() {
    let both = |xilinx_factor: u32| {
        format!(
            "kernel void k(global int *a) {{\n#ifdef __xilinx__\n    __attribute__((opencl_unroll_hint))\n    \
             for (int i = 0; i < 4; i++) a[i] *= {xilinx_factor};\n#else\n    #pragma unroll\n    \
             for (int i = 0; i < 4; i++) a[i] *= 3;\n#endif\n}}\n"
        )
    };
    let project = Project::new(&[("same.cl", &both(3)), ("drifted.cl", &both(4))]);
    assert_eq!(project.run("intel2xilinx same.cl").exits(0).out, both(3));
    assert_ne!(project.run("intel2xilinx drifted.cl").exits(0).out, both(4));
}

#[test]
fn a_cpp_port_is_new_files_or_one_text_and_spares_a_host_of_the_same_name() {
    let project = Project::new(&[("k.cl", KERNEL), ("k.cpp", "int main() {}\n")]);
    assert!(!project.port("k.cl --target vitis-cpp").exits(0).out.contains("#include \""));
    for _ in 0..2 {
        project.port("k.cl --target vitis-cpp -o out").exits(0);
    }
    assert!(project.path("out/k.cpp").exists() && !project.path("out/k.cl").exists());
    let before = project.tree(".");
    project
        .port("k.cl --target vitis-cpp --in-place")
        .exits(2)
        .says("k.cpp is not a file that hlsport wrote");
    assert_eq!(project.tree("."), before);
}

#[test]
fn a_port_that_is_different_goes_nowhere() {
    use hlsport::migrate::{self, Destination, Job};
    let project = Project::new(&[("k.cl", KERNEL)]);
    let wrong = |task: &migrate::Task| {
        let original = task.input.read(hlsport::dialect::Dialect::Intel)?;
        let mut port = hlsport::port::port_design(
            &original,
            &hlsport::port::Options::new(hlsport::dialect::Target::Vitis),
        )?;
        port.files[0].text = String::from_utf8_lossy(&port.files[0].text).replace("*= 3", "*= 4").into();
        let (program, _) = port.program.as_mut().unwrap();
        program.sources.replace(program.main, port.files[0].text.clone());
        port.check(&original, &Default::default())?;
        Ok((port, Default::default()))
    };
    let written = [
        Destination::File(project.path("port.cl")),
        Destination::Folder(project.path("out")),
        Destination::InPlace,
    ];
    for destination in written.into_iter().chain([Destination::Text, Destination::Patch]) {
        let job = Job { paths: vec![project.path("k.cl")], destination, ..Job::default() };
        let migration = migrate::run(&job, &wrong).unwrap();
        assert_eq!(migration.report.files[0].verdict_name(), "different");
        assert_eq!(migration.report.exit(), hlsport::report::Exit::NeedsWork);
        assert!(migration.text.is_none() && migration.patch(false).is_empty());
    }
    assert_eq!((project.names("."), project.read("k.cl")), (vec!["k.cl".into()], KERNEL.into()));
}
