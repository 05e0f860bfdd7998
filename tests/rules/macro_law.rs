//! A port is right for every value of its macros, or a guard stops its build.
//!
//! Each fixture is ported once. Then each of its macros is changed in both programs, and they are checked.

use std::path::Path;
use std::process::{Command, Output};

use regex::Regex;

/// A change to a macro: the text to replace, and what replaces it.
type Change = (String, String);

/// Other values for each number and type that `text` defines, and a value for each name that it only tests.
fn changes(text: &str) -> Vec<Change> {
    let mut all = Vec::new();
    for found in Regex::new(r"(?m)^#define (\w+) (\w+)$").unwrap().captures_iter(text) {
        let values = match (found[2].parse::<u32>(), &found[2]) {
            (Ok(0), _) => vec!["1".into()],
            (Ok(number), _) => vec![(number * 2).to_string(), (number - 1).to_string()],
            (_, "int" | "short" | "bool") => vec!["float".into(), "uchar".into()],
            (_, "float") => vec!["int".into()],
            _ => vec![],
        };
        all.extend(
            values
                .iter()
                .map(|value| (format!("{}\n", &found[0]), format!("#define {} {value}\n", &found[1]))),
        );
    }
    for found in
        Regex::new(r"#(?:ifdef|ifndef|if|elif) (?:!?defined ?\(?)?([A-Z]\w+)").unwrap().captures_iter(text)
    {
        let change = (String::new(), format!("#define {} 1\n", &found[1]));
        if !text.contains(&format!("#define {} ", &found[1]))
            && !found[1].ends_with("_CL")
            && !all.contains(&change)
        {
            all.push(change);
        }
    }
    all
}

fn hlsport(folder: &Path, arguments: &[&str]) -> (Option<i32>, String) {
    let Output { status, stdout, stderr } =
        Command::new(env!("CARGO_BIN_EXE_hlsport")).current_dir(folder).args(arguments).output().unwrap();
    (status.code(), String::from_utf8_lossy(&[stdout, stderr].concat()).into())
}

/// Holds what `command` writes to `result` to the law, for each fixture in `folders`.
/// Gives the number of changes that the results followed, and of those that a guard stopped.
fn hold(folders: &[&str], command: &[&str], result: &str) -> (usize, usize) {
    let (mut followed, mut stopped, mut broken) = (0, 0, Vec::new());
    for (name, input) in folders.iter().flat_map(|folder| crate::fixtures::fixtures(folder)) {
        let (original, folder) = (crate::laws::text(&input), tempfile::tempdir().unwrap());
        let (changes, folder) = (changes(&original), folder.path());
        std::fs::write(folder.join("k.cl"), &original).unwrap();
        if changes.is_empty() || original.contains("#include \"") {
            continue;
        }
        let (status, log) = hlsport(folder, &[command, &["k.cl", "--no-check", "-o", result]].concat());
        assert_eq!(status, Some(0), "{name}: {log}");
        let port = std::fs::read_to_string(folder.join(result)).unwrap();
        for (old, new) in changes {
            std::fs::write(folder.join("k.cl"), original.replacen(&old, &new, 1)).unwrap();
            std::fs::write(folder.join(result), port.replacen(&old, &new, 1)).unwrap();
            let (status, log) = hlsport(folder, &["check", "k.cl", result]);
            let is_guarded = log.contains("#error") || log.contains("static_assert");
            let is_originals_fault = || hlsport(folder, &["check", "k.cl", "k.cl"]).0 != Some(0);
            match status {
                Some(0) => followed += 1,
                Some(2 | 3) if is_guarded => stopped += 1,
                Some(3) if !log.contains("compile") => {}
                Some(2 | 3) if is_originals_fault() => {}
                _ => broken.push(format!("{name} with {new}{log}")),
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
    (followed, stopped)
}

#[test]
fn ports_to_xilinx_follow_their_macros() {
    let (followed, stopped) = hold(&["intel", "macros"], &["intel2xilinx", "--target", "sdaccel"], "port.cl");
    assert!(followed > stopped && stopped > 0, "{followed} followed, {stopped} stopped");
}

#[test]
fn ports_to_intel_follow_their_macros() {
    assert!(hold(&["xilinx"], &["xilinx2intel"], "port.cl").0 > 0);
}

#[test]
fn cpp_ports_follow_their_macros() {
    assert!(hold(&["macros"], &["intel2xilinx", "--target", "vitis-cpp"], "port.cpp").0 > 0);
}

#[test]
fn optimized_kernels_follow_their_macros() {
    assert!(hold(&["macros"], &["optimize"], "better.cl").0 > 0);
}
