//! How the action and the pre-commit hooks come by a binary. `cargo`, `gh` and `python3` are stand-ins.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;

use super::*;

/// A copy of the scripts, and tools that log their calls. `cargo install` leaves a program under its `--root`.
fn machine() -> Project {
    let project = Project::new(&[
        ("clone/Cargo.toml", ""),
        ("clone/build.rs", ""),
        ("clone/src/lib.rs", ""),
        ("clone/grammars/g", ""),
    ]);
    let scripts = project.tree(concat!(env!("CARGO_MANIFEST_DIR"), "/action"));
    scripts.into_iter().for_each(|(name, text)| project.write(&format!("clone/action/{name}"), text));
    tool(
        &project,
        "cargo",
        "for root; do :; done; mkdir -p \"$root/bin\"; cp tools/gh \"$root/bin/hlsport\"",
    );
    ["gh", "python3"].into_iter().for_each(|name| tool(&project, name, ""));
    project
}

fn tool(project: &Project, name: &str, body: &str) {
    let path = format!("tools/{name}");
    project.write(&path, format!("#!/bin/sh\necho \"$(basename \"$0\") $1\" >>calls\n{body}\n"));
    std::fs::set_permissions(project.path(&path), PermissionsExt::from_mode(0o755)).unwrap();
}

/// The tools that the script called, and the outputs that it set.
fn step(project: &Project, script: &str, revision: &str) -> [String; 2] {
    ["calls", "outputs"].into_iter().for_each(|name| project.write(name, ""));
    let mut step = Command::new("bash");
    step.args([&format!("clone/action/{script}"), "intel2xilinx"]).current_dir(project.path(""));
    step.env("PATH", format!("{}:/usr/bin:/bin", project.path("tools").display()));
    step.envs(
        [("GITHUB_OUTPUT", "outputs"), ("GITHUB_PATH", "path"), ("GITHUB_ACTION_PATH", "clone")]
            .map(|(name, file)| (name, project.path(file))),
    );
    step.envs([("RUNNER_TEMP", "."), ("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64")]);
    step.envs([("ACTION_REF", revision), ("ACTION_REPOSITORY", "owner/hlsport")]);
    finish(step, b"").exits(0);
    ["calls", "outputs"].map(|name| project.read(name))
}

#[test]
fn the_action_builds_only_if_there_is_no_binary_and_no_release() {
    let project = machine();
    assert_eq!(step(&project, "find", "v1.0.0"), ["gh release\npython3 -m\n", ""]);
    let [calls, key] = step(&project, "find", "main");
    assert!(calls.is_empty() && key.starts_with("key=hlsport-Linux-X64-"));
    tool(&project, "gh", "exit 1");
    assert_eq!(step(&project, "find", "v1.0.0")[1], key);
    project.write("clone/src/lib.rs", "// changed");
    assert_ne!(step(&project, "find", "main")[1], key);
    tool(&project, "hlsport", "");
    assert_eq!(step(&project, "find", "v1.0.0"), ["", ""]);
}

#[test]
fn a_hook_builds_once_and_never_if_there_is_a_binary() {
    let project = machine();
    assert_eq!(step(&project, "hook", "")[0], "cargo install\nhlsport intel2xilinx\n");
    assert_eq!(step(&project, "hook", "")[0], "hlsport intel2xilinx\n");
    let project = machine();
    tool(&project, "hlsport", "");
    assert_eq!(step(&project, "hook", "")[0], "hlsport intel2xilinx\n");
}
