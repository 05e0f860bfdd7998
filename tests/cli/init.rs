//! `hlsport init`.

use super::*;

const SIZED: &str = "\
#include \"shape.h\"
kernel void fill(global TYPE *data) { for (int i = 0; i < SIZE * DEPTH; i++) data[i] = i; }
";

/// The `defines` and `include` of the one table that is drafted beside `scripts`.
fn drafted(scripts: &[(&str, &str)]) -> (Project, String) {
    let project = Project::new(&[("device/k.cl", SIZED), ("common/shape.h", "#define DEPTH 2\n")]);
    scripts.iter().for_each(|(name, text)| project.write(name, text));
    project.run("init").exits(0);
    let settings: toml::Table = project.read("hlsport.toml").parse().unwrap();
    let table = &settings["kernels"][0];
    assert_eq!(table["paths"].to_string(), r#"["device/k.cl"]"#);
    let flags = format!("{} {}", table["defines"], table["include"]);
    (project, flags)
}

#[test]
fn each_kind_of_script_gives_the_flags_of_its_defaults() {
    let makefile = "\
include config.mk
SIZE ?= 8
FLAGS = -DSIZE=$(SIZE) -DHOST_ONLY \\
        -I common
ifeq ($(PRECISION),double)
  FLAGS += -DTYPE=double
else
  FLAGS += -DTYPE=float # the default
endif
host: ; $(CXX) -DSIZE=1 main.cpp
%.aocx: device/%.cl
\t$(AOC) $(FLAGS) $< -o $@
";
    let windows = format!("\u{feff}{}", makefile.replace('\n', "\r\n"));
    let shell =
        "N=${1:-8}\naoc -DSIZE=9 other.cl\n\"$SDK/bin/aoc\" -D SIZE=$N -DTYPE=float -I./common device/k.cl\n";
    let cmake = "set(N 8 CACHE STRING \"Size\")\nadd_custom_command(OUTPUT k.aocx\n  COMMAND aoc -DSIZE=${N}\n  \
                 -I${CMAKE_CURRENT_SOURCE_DIR}/common k.cl -DTYPE=float)\n";
    let notes = "Build it with `-DSIZE=8` and `-DTYPE=float`.\n";
    for script in [
        ("Makefile", makefile),
        ("Makefile", &windows),
        ("build.sh", shell),
        ("CMakeLists.txt", cmake),
        ("README", notes),
    ] {
        let (project, flags) = drafted(&[script, ("config.mk", "AOC := aoc\n")]);
        assert_eq!(flags, r#"["SIZE=8", "TYPE=float"] ["common"]"#, "{}", script.0);
        project.run("intel2xilinx device/k.cl").exits(0);
    }
}

#[test]
fn a_value_that_no_script_gives_is_named_and_not_guessed() {
    let script = "all:\n\taoc -DSIZE=$(shell touch ran) -DTYPE=int device/k.cl\n";
    let (project, flags) = drafted(&[("Makefile", script)]);
    assert_eq!(flags, r#"["TYPE=int"] ["common"]"#);
    assert!(project.read("hlsport.toml").contains("# To be completed: no script gives a value for `SIZE`"));
    assert!(!project.path("ran").exists());
}

#[test]
fn settings_that_exist_are_left_alone() {
    let project = Project::new(&[("k.cl", KERNEL), ("hlsport.toml", "# mine\n")]);
    project.run("init").exits(2).says("hlsport.toml exists already");
    assert_eq!(project.read("hlsport.toml"), "# mine\n");
}
