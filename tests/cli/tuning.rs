//! Porting again keeps what a person changed in the port.

use hlsport::write::{Ancestor, conflicts};
use proptest::prelude::*;

use super::*;

const TWO_LOOPS: &str = "\
kernel void scale(global int *restrict data, global int *restrict sums) {
    #pragma unroll
    for (int i = 0; i < 4; i++) data[i] *= 3;
    int total = 0;
    int last = data[3];
    for (int i = 0; i < 4; i++) total += data[i];
    sums[0] = total;
    sums[1] = last + 7;
}
";
/// Each command, and the port that it writes.
const TARGETS: [(&str, &str); 2] =
    [("intel2xilinx src -o out", "out/k.cl"), ("intel2xilinx src -o out --target vitis-cpp", "out/k.cpp")];

impl Project {
    #[track_caller]
    fn edit(&self, name: &str, old: &str, new: &str) {
        assert!(self.read(name).contains(old), "no `{old}` in {name}");
        self.write(name, self.read(name).replace(old, new));
    }
}

fn ported(line: &str) -> Project {
    let project = Project::new(&[("src/k.cl", TWO_LOOPS)]);
    project.run(line).exits(0);
    project
}

#[test]
fn edits_survive_each_change_of_the_original() {
    for (line, port) in TARGETS {
        let project = ported(line);
        project.edit(port, "total = 0;", "total = 0; // tuned");
        project.run(&format!("{line} --fail-if-stale")).exits(0);
        for (old, new) in [("+ 7", "+ 8"), ("+ 8", "+ 9")] {
            project.edit("src/k.cl", old, new);
            project.run(&format!("{line} --fail-if-stale")).exits(1);
            project.run(line).exits(0);
            assert!(project.read(port).contains("// tuned") && project.read(port).contains(new));
            project.run(&format!("{line} --fail-if-stale")).exits(0);
        }
        project.run(&format!("{line} --force")).exits(0);
        assert!(!project.read(port).contains("// tuned"));
    }
}

#[test]
fn a_merge_that_differs_is_not_written_and_is_not_current() {
    for (line, port) in TARGETS {
        let project = ported(line);
        project.edit(port, "total = 0;", "total = 1;");
        project.run(&format!("{line} --fail-if-stale")).exits(1).says("with the edits by hand");
        project.edit("src/k.cl", "+ 7", "+ 8");
        let before = project.tree("out");
        project.run(line).exits(1).says("with the edits by hand");
        assert!(project.tree("out") == before);
    }
}

#[test]
fn a_conflict_shows_both_sides_until_a_person_settles_it() {
    for (line, port) in TARGETS {
        let project = ported(line);
        project.edit(port, "last + 7", "7 + last");
        project.edit("src/k.cl", "+ 7", "+ 8");
        project.run(line).exits(1).says("change the same lines");
        let both = "<<<<<<< edited by hand\n    sums[1] = 7 + last;\n=======\n    sums[1] = last + 8;\n>>>>>>> ported again\n";
        project.run(&format!("{line} --no-check")).exits(2).says("a conflict of the last merge");
        project.edit(port, both, "    sums[1] = 8 + last;\n");
        project.run(line).exits(0);
        assert!(project.read(port).contains("8 + last"));
    }
}

#[test]
fn an_edited_header_is_checked_with_each_program_that_includes_it() {
    let project = Project::new(&[("src/lib/sum.h", HEADER), ("src/a.cl", &user_of("sum.h"))]);
    let line = "intel2xilinx src -I src/lib -o out";
    project.run(line).exits(0);
    project.edit("out/lib/sum.h", "total += data[i]", "total = data[i] + total");
    project.run(line).exits(0);
    project.edit("out/lib/sum.h", "] + total", "] - total");
    project.run(line).exits(1).says("with the edits by hand");
}

#[test]
fn a_merge_keeps_the_line_ends_of_the_edited_file() {
    let merged = Ancestor::of(b"a\nb\nc\n").merge(b"A\r\nb\r\nc", b"a\nb\nc\nd\n");
    assert_eq!(merged, b"A\r\nb\r\nc\r\nd\r\n");
}

fn text() -> impl Strategy<Value = String> {
    prop::collection::vec(0..9u8, 0..12).prop_map(|lines| lines.iter().map(|it| format!("{it}\n")).collect())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_merge_loses_no_new_line(base in text(), edited in text(), new in text()) {
        let merge = |ours: &str, theirs: &str| Ancestor::of(base.as_bytes()).merge(ours.as_bytes(), theirs.as_bytes());
        prop_assert_eq!(merge(&edited, &base), edited.as_bytes());
        prop_assert_eq!(merge(&base, &new), new.as_bytes());
        prop_assert_eq!(conflicts(&merge(&new, &new)).count(), 0);
        let merged = String::from_utf8(merge(&edited, &new)).unwrap();
        for line in edited.lines().chain(new.lines()).filter(|&line| !base.contains(line)) {
            prop_assert!(merged.contains(line));
        }
    }
}
