//! `hlsport check`.

use std::collections::BTreeMap;
use std::process::Command;

use tempfile::TempDir;

use super::{channels, edited};

const COPY: &str = "kernel void copy(global const int *in, global int *out, int n) {
    for (int i = 0; i < n; i++) out[i] = in[i];
}";

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    folder
}

/// The exit status, and all that it prints.
fn hlsport(folder: &TempDir, words: &str) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hlsport"));
    let output = command.args(words.split_whitespace()).current_dir(folder).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stderr, output.stdout].concat()).unwrap())
}

/// The commands that the check prints must finish on the original, and fail or give other arrays on the port.
pub fn assert_replays(name: &str, original: &str, port: &str) {
    let folder = folder(&[("a.cl", original), ("b.cl", port)]);
    let (status, text) = hlsport(&folder, "check a.cl b.cl --save-failure saved");
    assert_eq!(status, 1, "{name}: {text}");
    let replays = text.lines().filter_map(|line| line.split_once("replay: hlsport "));
    let statuses: Vec<_> = replays.map(|(_, words)| hlsport(&folder, words).0).collect();
    let arrays = |side| {
        let files = std::fs::read_dir(folder.path().join("saved").join(side)).unwrap().map(Result::unwrap);
        files.map(|file| (file.file_name(), std::fs::read(file.path()).unwrap())).collect::<BTreeMap<_, _>>()
    };
    assert!(
        statuses == [0, 1] || statuses == [0, 0] && arrays("original") != arrays("port"),
        "{name}: {statuses:?} {text}"
    );
}

#[test]
fn open_channels_and_library_calls_replay() {
    assert_replays("channels", channels::FILTER, &edited(channels::FILTER, "* gain", "+ gain"));
    let library = "float mac(float a); kernel void k(global float *x) { x[1] = mac(x[0]); }";
    assert_replays("library", library, &edited(library, "= mac", "= -mac"));
}

#[test]
fn exit_statuses_and_the_report() {
    let (renamed, wrong) = (edited(COPY, "copy", "other"), edited(COPY, "i = 0", "i = 1"));
    let folder = folder(&[
        ("a.cl", COPY),
        ("renamed.cl", &renamed),
        ("wrong.cl", &wrong),
        ("bad.cl", "kernel void {"),
    ]);
    for (words, status, told) in [
        ("a.cl", 0, "verdict: proved"),
        ("renamed.cl --match copy=other --report r.json", 0, "verdict: proved"),
        ("wrong.cl", 1, "replay: hlsport check a.cl wrong.cl --seed 0 --save-failure"),
        ("missing.cl", 2, "missing.cl"),
        ("bad.cl", 2, "bad.cl:1"),
        ("a.cl --match nothing=copy", 2, "no kernel or channel `nothing`"),
        ("renamed.cl", 3, "verdict: inconclusive"),
    ] {
        let (found, text) = hlsport(&folder, &format!("check a.cl {words}"));
        assert!(found == status && text.contains(told), "{words}: {found} {text}");
    }
    let report: serde_json::Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("r.json")).unwrap()).unwrap();
    let entry = &report["files"][0];
    assert!(entry["verdict"] == "proved" && entry["executed"] == true && entry["coverage"] == 1.0, "{entry}");
}

#[test]
fn a_launch_file_guides_the_inputs_and_adds_its_own() {
    let port = edited(COPY, "i < n", "i < n / 4 * 4");
    let launched = "[arguments]\nn = 8\n[buffers]\nx = { type = 'int', len = 9, fill = 1 }\ny = { type = 'int', len = 9 }
        [[launch]]\nkernel = 'copy'\nargs = ['x', 'y', 9]";
    let folder = folder(&[
        ("a.cl", COPY),
        ("b.cl", &port),
        ("guide.toml", "[arguments]\nn = 8"),
        ("launched.toml", launched),
        ("typo.toml", "[arguments]\nm = 8"),
    ]);
    for (words, status, told) in [
        ("", 1, "n = 1"),
        ("--launch guide.toml", 0, "verdict: tested"),
        ("--launch launched.toml", 1, "`y[8]` is 1 in the original and 0 in the port"),
        ("--launch typo.toml", 2, "no kernel has an argument `m`"),
    ] {
        let (found, text) = hlsport(&folder, &format!("check a.cl b.cl {words}"));
        assert!(found == status && text.contains(told), "{words}: {found} {text}");
    }
}
