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

#[test]
fn every_command_reads_the_settings() {
    let launch = "defines.LANES = 1\nbuffers.a = { type = 'int', len = 1 }\nlaunch = [{ kernel = 'k', args = ['a'] }]\n";
    let settings = "include = ['deep\\inc']\nlaunch = 'deep\\small.toml'\n\
                    [[kernels]]\npaths = ['src\\*.cl']\ndefines = { LANES = 8 }\ndefine-sets = [{ DEPTH = 3 }, { DEPTH = 4 }]\n";
    let project = Project::new(&[
        ("src/k.cl", NEEDY),
        ("three.cl", "kernel void k(global int *data) { data[0] = 3; }\n"),
        ("deep/inc/types.h", "typedef int word;\n"),
        ("deep/small.toml", launch),
    ]);
    for (name, option) in [("other.toml", " --config other.toml"), ("hlsport.toml", "")] {
        project.write(name, settings);
        for line in [
            "intel2xilinx src/k.cl",
            "check src/k.cl src/k.cl",
            "run src/k.cl --out out",
            "analyze src/k.cl",
            "optimize src/k.cl",
            "portable src/k.cl",
            "sweep src/k.cl --vary DEPTH=1,2",
            "host src/k.cl --vendor intel",
        ] {
            assert!(!project.run(&format!("{line}{option}")).exits(0).err.contains("warning"), "{line}");
        }
        assert!(project.tree("out")["a.npy"].ends_with(&[3, 0, 0, 0]));
        project.run(&format!("check src/k.cl three.cl{option}")).exits(1).says("with -DDEPTH=4");
    }
}

#[test]
fn a_pattern_that_matches_nothing_is_reported() {
    let settings = "exclude = ['old/', 'oldd/']\n[[kernels]]\npaths = ['k.cl', 'K.cl']\n";
    let project = Project::new(&[("k.cl", KERNEL), ("old/k.cl", BROKEN), ("hlsport.toml", settings)]);
    for line in ["intel2xilinx . --no-check", "check k.cl k.cl"] {
        let run = project.run(line).exits(0).says("`oldd/` matches no file").says("hlsport.toml:3:18");
        assert_eq!(run.err.matches("matches no file").count(), 2);
    }
    let run =
        project.port(". --exclude old --exclude nothing").exits(0).says("`--exclude nothing` matches no");
    assert!(!run.err.contains("--exclude old"));
}

#[test]
fn a_name_in_the_wrong_case_is_named_as_the_cause() {
    let project = Project::new(&[("k.cl", &user_of("Inc\\Sum.h")), ("inc/sum.h", HEADER)]);
    // Some file systems ignore case.
    if !project.path("INC").exists() {
        project.run("intel2xilinx k.cl").exits(3).says("inc/sum.h differs from it in case");
        project.write("hlsport.toml", "include = ['INC']");
        project.port("k.cl").exits(2).says("inc differs in case");
    }
}

#[test]
fn a_space_beyond_ascii_is_named() {
    let project = Project::new(&[]);
    let with = |space: &[u8]| {
        project.write("k.cl", bstr::ByteSlice::replace(KERNEL.as_bytes(), "void ", [b"void", space].concat()))
    };
    for (space, name) in [("\u{A0}", "U+00A0"), ("\u{3000}", "U+3000")] {
        with(space.as_bytes());
        assert!(project.run("intel2xilinx k.cl").exits(0).says(name).says("k.cl:4:12").out.contains(PORTED));
    }
    for (space, name) in
        [("\u{200B} ".as_bytes(), "U+200B"), (b"\xA0", "no-break space"), (b"\xA1\xA1", "full-width")]
    {
        with(space);
        project.port("k.cl").exits(2).says(name).says("k.cl:4:8");
    }
    project.write("k.cl", format!("// \u{200B}\u{3000}\n#if 0\n\u{200B}\n#endif\n{KERNEL}"));
    // The kernel updates a buffer in place, so its port is slow.
    assert!(!project.port("k.cl").exits(0).err.replace("warning[estimate]", "").contains("warning"));
}

#[test]
fn utf_16_is_named_wherever_it_is_read() {
    let texts = [
        ("k.cl", &*user_of("sum.h")),
        ("sum.h", HEADER),
        ("hlsport.toml", "version = 1"),
        ("k.launch.toml", "version = 1"),
        ("host.c", "int main() {}"),
    ];
    for (name, text) in texts {
        let project = Project::new(&texts);
        project.write(
            name,
            [0xFEFF].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        );
        project.port("k.cl --host host.c --diff").exits(2).says("UTF-16").says(name);
    }
}

#[test]
fn what_cannot_be_seen_in_a_line_of_toml_is_named() {
    let project = Project::new(&[("src/top.cl", &user_of("sum.h")), ("src/base/sum.h", HEADER)]);
    for (settings, cause) in [
        ("version\u{A0}= 1\n", "U+00A0"),
        ("version = 1\rexclude = []\r", "bare CR"),
        ("include = [\"src\\inc\"]\n", "use single quotes"),
    ] {
        project.write("hlsport.toml", settings);
        project.port("src").exits(2).says(cause);
    }
    project.write("hlsport.toml", "[[kernels]]\npaths = [\"src\\top.cl\"]\ninclude = [\"src\\base\"]\n");
    project.run("intel2xilinx src").exits(0);
}
