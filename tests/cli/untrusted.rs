//! Kernels, settings and names that come from somebody else's pull request.

use super::*;

const SECRET: &str = "hunter2";

/// Runs in `checkout`, and gives all that a reader of the pull request would see.
fn review(project: &Project, options: &str) -> (i32, String) {
    let reports = "--report ../r.md --report ../r.json --report ../r.html";
    let mut command = project.command(&format!("intel2xilinx . --message-format github {reports}{options}"));
    command.current_dir(project.path("checkout"));
    let run = finish(command, b"");
    let reports = ["r.md", "r.json", "r.html"].map(|name| std::fs::read_to_string(project.path(name)));
    (run.status, run.out + &run.err + &reports.map(Result::unwrap_or_default).concat())
}

fn checkout(files: &[(&str, &str)]) -> Project {
    let secret = format!("token = {SECRET} -DKEY={SECRET}\n");
    let project = Project::new(&[
        ("home/secret", &secret),
        ("checkout/.git/config", &secret),
        ("checkout/k.cl", KERNEL),
    ]);
    files.iter().for_each(|(name, text)| project.write(&format!("checkout/{name}"), text));
    project
}

#[test]
fn no_file_from_outside_the_checkout_is_shown() {
    for file in [
        ("k.cl", "#include \"../home/secret\"\n"),
        ("k.cl", "#define NAME \".git/config\"\n#include NAME\n"),
        ("hlsport.toml", "include = ['../home']\n"),
        ("hlsport.toml", "launch = '../home/secret'\n"),
        (
            "k.launch.toml",
            "buffers.a = { type = 'int', file = '../home/secret' }\nlaunch = [{ kernel = 'scale', args = ['a'] }]",
        ),
    ] {
        let (status, shown) = review(&checkout(&[file]), "");
        assert!(status == 2 && !shown.contains(SECRET), "{shown}");
        assert!(shown.contains("outside the checkout") || shown.contains("git's own file"), "{shown}");
    }
}

#[cfg(unix)]
#[test]
fn no_link_brings_one_in() {
    for (kernel, link, target, options) in [
        ("#include \"a.h\"\n", "a.h", "../home/secret", ""),
        ("#include <secret>\n", "inc", "../home", " -I inc"),
        (KERNEL, "hlsport.toml", "../home/secret", ""),
        (KERNEL, "k.launch.toml", "../home/secret", ""),
        (KERNEL, "out/k.cl", "../../home/secret", " -o out --fail-if-stale"),
        (KERNEL, "host.c", "../home/secret", " --host host.c"),
        ("kernel void k(global int *a) { a[0] = KEY; }", "Makefile", "../home/secret", ""),
    ] {
        let project = checkout(&[("k.cl", kernel), ("out/other", "")]);
        std::os::unix::fs::symlink(target, project.path("checkout").join(link)).unwrap();
        let (status, shown) = review(&project, options);
        assert!(status != 0 && !shown.contains(SECRET), "{shown}");
    }
}

#[test]
fn the_workflows_own_flags_widen_the_checkout() {
    let project = checkout(&[("k.cl", &user_of("sum.h"))]);
    project.write("sdk/sum.h", HEADER);
    assert_eq!(review(&project, " -I ../sdk").0, 0);
}

#[test]
fn patches_and_reports_hold_text_only() {
    let project = Project::new(&[("k.cl", &KERNEL.replace("unroll", "unroll // \x1b[31m\x07"))]);
    let run = project.run("intel2xilinx k.cl --target vitis-cpp --diff --report r.md --report r.html");
    assert!(run.out.contains("+++ b/k.cpp") && !run.bytes.contains(&0));
    assert!(["r.md", "r.html"].iter().all(|name| !project.read(name).contains(['\0', '\x1b', '\x07'])));
}

#[cfg(unix)]
#[test]
fn names_stay_text_in_makefiles_and_printed_commands() {
    for stem in ["a$(shell touch x)", "b;touch x;c", "it's `touch x` #1:%", "-e"] {
        let project = Project::new(&[(&format!("src/{stem}.cl"), KERNEL)]);
        project.port("src --target vitis-cpp -o out").exits(0);
        super::build::make(&project, &["-f", &format!("./{stem}.mk"), "PLATFORM=card", "FLOW=classic"])
            .exits(0);
        assert!(project.names("out").iter().any(|name| name.ends_with(".xclbin")));
        project.write("wrong.cl", KERNEL.replace("*= 3", "*= 5"));
        let mut check = project.command("check");
        check.args([&format!("src/{stem}.cl"), "wrong.cl"]);
        let said = finish(check, b"").exits(1).err;
        let replay = said.split("replay: hlsport").nth(1).unwrap().lines().next().unwrap();
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &format!("\"$0\"{replay}"), env!("CARGO_BIN_EXE_hlsport")])
            .current_dir(project.path(""));
        finish(shell, b"").exits(1);
        assert!(!project.path("out/x").exists() && !project.path("x").exists());
    }
    let project = Project::new(&[("a\n::error::b.cl", KERNEL)]);
    assert!(!project.port(".").exits(2).says("control character").err.contains("\n::error"));
}
