use super::*;

const NEEDY: &str = "\
#include \"types.h\"
#if LANES != 8
#error wrong lanes
#endif
kernel void k(global word *data) { data[0] = DEPTH; }
";

#[test]
fn settings_apply_by_path_however_the_file_was_saved() {
    let settings = "version = 1\ninclude = [\"inc\"]\ndefines = { LANES = 2, DEPTH = 3 }\nexclude = [\"old\"]\n\n\
                    [[kernels]]\npaths = [\"wide/*.cl\"]\ndefines = [\"LANES=8\"]\n";
    let project =
        Project::new(&[("wide/k.cl", NEEDY), ("old/k.cl", BROKEN), ("inc/types.h", "typedef int word;\n")]);
    let saved = [b"\xEF\xBB\xBF# caf\xE9\r\n", settings.replace('\n', "\r\n").as_bytes()].concat();
    for bytes in [settings.as_bytes(), &saved] {
        project.write("hlsport.toml", bytes);
        project.run("intel2xilinx .").exits(0).says("1 program:");
    }
    let mut from_below = project.command("intel2xilinx k.cl");
    from_below.current_dir(project.path("wide"));
    finish(from_below, b"").exits(0);
    project.run("intel2xilinx wide/k.cl -DLANES=4").exits(3).says("wrong lanes");
}

#[test]
fn each_set_of_defines_is_checked() {
    let kernel = format!("#if N > 8\n#error too wide\n#endif\n{KERNEL}");
    let project =
        Project::new(&[("k.cl", &kernel), ("hlsport.toml", "define-sets = [{ N = 2 }, { N = 8 }]\n")]);
    project.run("intel2xilinx k.cl").exits(0);
    project.write("hlsport.toml", "define-sets = [{ N = 2 }, { N = 16 }]\n");
    project.run("intel2xilinx k.cl").exits(3).says("with -DN=16");
}

#[test]
fn a_launch_file_beside_the_kernel_gives_its_defines() {
    let project = Project::new(&[("k.cl", NEEDY), ("types.h", "typedef int word;\n")]);
    project.write("k.launch.toml", "[defines]\nLANES = 8\nDEPTH = 1\n");
    project.run("intel2xilinx k.cl").exits(0);
}

#[test]
fn a_fault_in_the_settings_names_its_line() {
    let project = Project::new(&[("k.cl", KERNEL)]);
    for (settings, place, cause) in [
        ("\nincludes = []\n", "hlsport.toml:2:1", "unknown field `includes`"),
        ("version = 2\nnew = 1\n", "hlsport.toml:1:11", "version 1, not 2"),
        ("target = \"vivado\"\n", "hlsport.toml:1:10", "vitis-cpp"),
        ("include = [\"absent\"]\n", "hlsport.toml:1:12", "does not exist"),
        ("defines = 4\n", "hlsport.toml:1:11", "expected definitions"),
        ("\n[[kernels]]\ntarget = \"vitis\"\n", "hlsport.toml:2:1", "needs `paths`"),
    ] {
        project.write("hlsport.toml", settings);
        project.port("k.cl").exits(2).says(place).says(cause);
    }
}

#[test]
fn missing_flags_are_suggested_from_the_tree() {
    let project = Project::new(&[
        ("app/k.cl", "#include \"sub/types.h\"\n"),
        ("app/inc/sub/types.h", ""),
        ("another/sub/types.h", ""),
        (
            "app/deep.cl",
            "#ifdef BOARD\n#define WIDE 2\n#endif\nkernel void k(global int *a) { a[DEPTH] = WIDE; }\n",
        ),
        ("app/Makefile", "DEEP ?= 16\nall:\n\taoc deep.cl -DDEPTH=$(DEEP)\n"),
    ]);
    project.port("app/k.cl").says("pass `-I app/inc`");
    project.port("app/deep.cl").says("pass `-D DEPTH=16`, as app/Makefile does").says("pass `-D BOARD`");
}
