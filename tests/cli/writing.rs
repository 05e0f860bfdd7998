//! What each command may replace or remove.

use super::*;

pub const MANIFEST: &str = ".hlsport.manifest";
const UNITS: &str =
    "__attribute__((num_compute_units(2)))\nkernel void k(global int *a) { a[get_global_id(0)] = 1; }\n";
const LAUNCH: &str = "[buffers]\ndata = { type = \"int\", len = 32, random = [1, 9] }\n\n\
                      [[launch]]\nkernel = \"scale\"\nargs = [\"data\"]\n";

fn project() -> Project {
    let wrong = KERNEL.replace("*= 3", "*= 5");
    Project::new(&[("src/k.cl", KERNEL), ("src/k.launch.toml", LAUNCH), ("wrong.cl", &wrong)])
}

/// Each command that chooses names in `out`, its usual status, and one of its files.
const CHOOSERS: [(&str, i32, &str); 8] = [
    ("intel2xilinx src --no-check -o out", 0, "out/k.cl"),
    ("intel2xilinx src/k.cl --no-check --target vitis-cpp -o out", 0, "out/k.mk"),
    ("optimize src --no-check -o out", 0, "out/k.cl"),
    ("portable src --no-check -o out", 0, "out/k.cl"),
    ("run src/k.cl --out out", 0, "out/data.npy"),
    ("check src/k.cl wrong.cl --save-failure out", 1, "out/failure.launch.toml"),
    ("sweep src/k.cl --vary N=2,4 --no-check -o out", 0, "out/N-2/Makefile"),
    ("man -o out", 0, "out/hlsport.1"),
];

#[test]
fn no_command_replaces_what_a_person_wrote_or_changed_unless_forced() {
    for (line, status, file) in CHOOSERS {
        let project = project();
        // An edited port is merged instead.
        let is_port = ["intel2xilinx", "optimize", "portable"].iter().any(|name| line.starts_with(name));
        let causes = ["is not a file that hlsport wrote", "was changed after hlsport wrote it"];
        for cause in &causes[..if is_port { 1 } else { 2 }] {
            project.write(file, "mine");
            let before = project.tree(".");
            project.run(line).exits(2).says(&format!("{file} {cause}"));
            assert!(project.tree(".") == before, "{line}");
            project.run(&format!("{line} --force")).exits(status);
            assert_ne!(project.read(file), "mine");
            project.run(line).exits(status);
        }
    }
}

#[cfg(unix)]
#[test]
fn not_even_force_follows_a_link_out_or_changes_a_read_only_file() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    for (line, _, file) in CHOOSERS {
        let (project, line) = (project(), format!("{line} --force"));
        project.write(file, "mine");
        std::fs::set_permissions(project.path(file), PermissionsExt::from_mode(0o444)).unwrap();
        project.run(&line).exits(2).says("read-only");
        std::fs::rename(project.path(file), project.path("elsewhere")).unwrap();
        std::fs::set_permissions(project.path("elsewhere"), PermissionsExt::from_mode(0o644)).unwrap();
        symlink(project.path("elsewhere"), project.path(file)).unwrap();
        project.run(&line).exits(2).says("a link leads it out of out");
        assert_eq!(project.read("elsewhere"), "mine");
    }
    let project = Project::new(&[("src/deep/k.cl", KERNEL), ("out/x", ""), ("elsewhere/x", "")]);
    symlink("../elsewhere", project.path("out/deep")).unwrap();
    project.port("src -o out").exits(2).says("a link leads it out");
    assert_eq!(project.names("elsewhere"), ["x"]);
}

#[test]
fn a_named_file_is_replaced_unless_the_command_uses_it() {
    let project = project();
    project.write("hlsport.toml", "");
    project.write("src/k.cl", format!("#include \"notes.md\"\n{KERNEL}"));
    project.write("src/notes.md", "");
    let before = project.tree(".");
    for line in [
        "intel2xilinx src/k.cl --no-check -o src/k.launch.toml",
        "portable src/k.cl --no-check -o hlsport.toml --force",
        "analyze src/k.cl --report src/notes.md",
        "host src/k.cl --vendor intel -o src/k.launch.toml",
    ] {
        project.run(line).exits(2).says("is an input");
    }
    assert_eq!(project.tree("."), before);
    project.port("src/k.cl -o wrong.cl").exits(0);
    project.port("src/k.cl -o both.md --report both.md").exits(2).says("another result");
    assert_eq!(project.read("both.md"), project.read("wrong.cl"));
}

#[test]
fn run_keeps_an_array_that_it_reads_even_if_it_wrote_it() {
    let project = project();
    project.run("run src/k.cl --out src").exits(0);
    project.write("src/k.launch.toml", LAUNCH.replace("len = 32, random = [1, 9]", "file = '.\\data.npy'"));
    let before = project.tree("src");
    project.run("run src/k.cl --out src --force").exits(2).says("data.npy is an input");
    project.write(
        "src/k.launch.toml",
        project.read("src/k.launch.toml").replace("data =", "x =").replace("\"data\"", "\"x\""),
    );
    project.run("run src/k.cl --out src").exits(0);
    assert_eq!(project.tree("src")["data.npy"], before["data.npy"]);
}

#[test]
fn a_committed_mirror_stays_ours_when_git_converts_it_or_it_moves() {
    let project = Project::new(&[("old/src/deep/k.cl", UNITS)]);
    project.port("old/src -o old/out").exits(0);
    std::fs::rename(project.path("old"), project.path("new")).unwrap();
    for name in project.names("new").iter().map(|name| format!("new/{name}")) {
        project.write(&name, project.read(&name).replace('\n', "\r\n"));
    }
    project.port("new/src -o new/out --fail-if-stale").exits(0);
    for (count, line) in [(3, "new/src/deep -o new/out/deep"), (4, "new/src -o new/out")] {
        project.write("new/src/deep/k.cl", UNITS.replace("(2)", &format!("({count})")));
        project.port(line).exits(0);
        assert!(project.read("new/out/deep/k.cfg").contains(&format!("nk=k:{count}")));
    }
}

#[test]
fn a_mirror_with_no_manifest_is_taken_over_while_it_is_current() {
    let project = project();
    project.port("src -o out").exits(0);
    std::fs::remove_file(project.path("out").join(MANIFEST)).unwrap();
    project.port("src -o out --fail-if-stale").exits(0);
    project.port("src -o out").exits(0);
    project.write("src/k.cl", KERNEL.replace("N 4", "N 8"));
    project.port("src -o out").exits(0);
    assert!(project.read("out/k.cl").contains("N 8"));
}

#[test]
fn what_is_no_longer_made_is_stale_and_then_removed() {
    let files = [("src/k.cl", UNITS), ("src/gone/g.cl", KERNEL), ("src/bad.cl", KERNEL), ("out/mine.cl", "")];
    let project = Project::new(&files);
    project.port("src -o out").exits(0);
    project.write("src/k.cl", KERNEL);
    project.port("src/k.cl -o out").exits(0).says("removed out/k.cfg");
    std::fs::remove_dir_all(project.path("src/gone")).unwrap();
    project.port("src -o out --fail-if-stale").exits(1).says("out/gone/g.cl: this file is no longer part");
    project.write("src/bad.cl", BROKEN);
    project.port("src -o out --report r.json").exits(2);
    assert_eq!(project.json("r.json")["removed"], serde_json::json!(["out/gone/g.cl"]));
    assert_eq!(project.names("out"), [MANIFEST, "bad.cl", "k.cl", "mine.cl"]);
    assert!(!project.path("out/gone").exists());
}

#[test]
fn an_obsolete_file_stays_if_it_was_edited_or_is_not_this_commands() {
    let project = project();
    project.run("run src/k.cl --out out").exits(0);
    project.write("src/units.cl", UNITS);
    project.port("src -o out").exits(0);
    project.write("out/units.cfg", "mine");
    project.write("src/units.cl", KERNEL);
    project.port("src -o out").exits(2).says("out/units.cfg was changed");
    project.port("src -o out --force").exits(0);
    assert_eq!(project.names("out"), [MANIFEST, "data.npy", "k.cl", "units.cl"]);
    project.run("sweep src/k.cl --vary N=2,4 --no-check -o variants").exits(0);
    project.run("sweep src/k.cl --vary N=4 --no-check -o variants").exits(0);
    assert!(project.path("variants/N-4").exists() && !project.path("variants/N-2").exists());
}

#[test]
fn a_manifest_cannot_remove_a_file_outside_its_folder() {
    let project = project();
    project.port("src -o out").exits(0);
    project.write("copy.cl", project.read("out/k.cl"));
    project.write(
        &format!("out/{MANIFEST}"),
        project.read(&format!("out/{MANIFEST}")).replace("\"k.cl\"", "\"../copy.cl\""),
    );
    project.port("src -o out --force").exits(0);
    assert!(project.path("copy.cl").exists());
}

#[test]
fn two_programs_do_not_share_one_name() {
    let project = Project::new(&[("a.cl", UNITS), ("a.ocl", &UNITS.replace("(2)", "(3)"))]);
    project.port("a.cl a.ocl -o out").exits(1).says("another port of a.cfg");
    assert!(project.read("out/a.cfg").contains("nk=k:2"));
}

#[test]
fn a_run_that_ported_nothing_is_not_up_to_date() {
    let project = Project::new(&[("src/k.cl", UNITS)]);
    project.port("src -o out").exits(0);
    let run = project.run("xilinx2intel src -o out --fail-if-stale").exits(1).says("nothing was ported");
    assert!(!run.err.contains("up to date"));
    project.run("xilinx2intel src -o out").says("nothing was ported");
    assert!(project.path("out/k.cl").exists());
}

#[test]
fn in_place_keeps_the_link_settings_of_a_source_that_is_gone() {
    let project = Project::new(&[("k.cl", UNITS)]);
    project.port(". --in-place").exits(0);
    project.write("k.cl", project.read("k.cl") + KERNEL);
    project.port("k.cl --in-place").exits(0);
    assert!(project.read("k.cfg").contains("nk=k:2"));
}

#[test]
fn in_place_stays_inside_the_project() {
    let project =
        Project::new(&[("app/src/k.cl", &user_of("sum.h")), ("app/.git/HEAD", ""), ("sdk/sum.h", HEADER)]);
    let before = project.tree(".");
    project.port("app -I sdk --in-place --force").exits(2).says("sdk/sum.h lies outside the project");
    assert_eq!(project.tree("."), before);
    project.write("app/inc/sum.h", HEADER);
    project.port("app/src -I app/inc --in-place").exits(0);
    assert!(project.read("app/inc/sum.h").contains(PORTED));
}

#[test]
fn in_place_leaves_the_headers_of_programs_that_get_no_port() {
    let unclosed = format!("{}/* ", user_of("sum.h"));
    let utf16: String = user_of("sum.h").chars().flat_map(|letter| [letter, '\0']).collect();
    for (name, text, options) in [
        ("other.cl", &user_of("sum.h"), " --exclude other.cl"),
        ("other.txt", &String::new(), " --exclude sum.h"),
        ("other.cl", &(user_of("sum.h") + BROKEN), ""),
        ("other.cl", &unclosed, ""),
        ("other.cl", &utf16, ""),
        ("other.cl.j2", &user_of("sum.h"), ""),
    ] {
        let project = Project::new(&[("k.cl", &user_of("sum.h")), ("sum.h", HEADER), (name, text)]);
        project.port(&format!(". --in-place{options}")).says("held back");
        assert_eq!(project.read("sum.h"), HEADER);
        project.port(&format!(". --in-place --force{options}"));
        assert!(project.read("sum.h").contains(PORTED));
    }
}

#[test]
fn in_place_keeps_an_original_whose_port_is_inconclusive() {
    let kernel = format!("#include \"absent.h\"\n{KERNEL}");
    let project = Project::new(&[("k.cl", &kernel)]);
    project.run("intel2xilinx k.cl --in-place").exits(2).says("inconclusive, so k.cl is not replaced");
    assert_eq!(project.read("k.cl"), kernel);
    assert!(project.run("intel2xilinx k.cl --diff").exits(3).out.contains(PORTED));
    project.run("intel2xilinx k.cl --in-place --force").exits(3);
    assert!(project.read("k.cl").contains(PORTED));
}

#[cfg(unix)]
#[test]
fn in_place_keeps_owners_and_hard_links_and_read_only_programs() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let files =
        [("a.cl", KERNEL), ("b.cl", KERNEL), ("c.cl", &(user_of("sum.h") + KERNEL)), ("sum.h", HEADER)];
    let project = Project::new(&files);
    std::fs::hard_link(project.path("a.cl"), project.path("twin")).unwrap();
    // Only root can give a file away.
    _ = chown(project.path("b.cl"), Some(1234), Some(1234));
    let owner = || project.path("b.cl").metadata().map(|found| (found.uid(), found.gid())).unwrap();
    let before = owner();
    std::fs::set_permissions(project.path("sum.h"), PermissionsExt::from_mode(0o444)).unwrap();
    project.port(". --in-place").exits(2).says("sum.h: it is read-only");
    assert!(project.read("twin").contains(PORTED) && project.read("b.cl").contains(PORTED));
    assert_eq!((owner(), &*project.read("c.cl")), (before, files[2].1));
    assert_eq!(project.names("."), ["a.cl", "b.cl", "c.cl", "sum.h", "twin"]);
}

#[cfg(unix)]
#[test]
fn an_interrupt_leaves_no_temporary_file_and_no_half_ported_program() {
    let project = Project::new(&[]);
    for number in 0..100 {
        project.write(&format!("k{number}.cl"), user_of(&format!("h{number}.h")) + KERNEL);
        project.write(&format!("h{number}.h"), HEADER);
    }
    let mut child =
        project.command("intel2xilinx . --no-check --in-place").stderr(Stdio::null()).spawn().unwrap();
    let is_writing = || project.path("").read_dir().unwrap().count() > 200;
    while !is_writing() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    if child.try_wait().unwrap().is_none() {
        Command::new("sh").args(["-c", &format!("kill {}", child.id())]).status().unwrap();
    }
    child.wait().unwrap();
    assert_eq!(project.names(".").len(), 200);
    assert!(project.names(".").iter().all(|name| project.read(name).contains(PORTED)));
}

#[test]
fn in_place_adds_to_the_link_settings_of_an_earlier_run() {
    let project = Project::new(&[("k.cl", UNITS)]);
    project.port(". --in-place").exits(0);
    project.write("k.cl", project.read("k.cl") + &UNITS.replace("void k", "void later"));
    project.port(". --in-place").exits(0);
    let settings = project.read("k.cfg");
    assert!(settings.contains("nk=k:2\n") && settings.contains("nk=later:2\n"), "{settings}");
}

#[test]
fn in_place_leaves_a_header_that_an_excluded_program_names_in_a_define() {
    let config = "exclude = [\"old.cl\"]\n[[kernels]]\npaths = [\"old.cl\"]\ndefines = ['SUM=\"sum.h\"']\n";
    let old = user_of("sum.h").replace("\"sum.h\"", "SUM");
    let project = Project::new(&[
        ("hlsport.toml", config),
        ("k.cl", &user_of("sum.h")),
        ("old.cl", &old),
        ("sum.h", HEADER),
    ]);
    project.port(". --in-place").says("held back");
    assert_eq!(project.read("sum.h"), HEADER);
}
