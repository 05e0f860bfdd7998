//! The commands in the README and the manual work, and their links lead somewhere.

use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let manual = std::fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    manual
        .chain([Path::new(ROOT).join("README.md")])
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
}

/// Commands that name no file of the corpus are about the reader's own files.
#[test]
fn commands_on_the_corpus_succeed() {
    let command = Regex::new(r"(?m)^(?:hlsport|cargo run --release --) ([^#>\n]*corpus/[^#>\n]*)").unwrap();
    let scratch = tempfile::tempdir().unwrap();
    for entry in ignore::Walk::new(Path::new(ROOT).join("corpus")).map(Result::unwrap) {
        let copy = scratch.path().join(entry.path().strip_prefix(ROOT).unwrap());
        if entry.path().is_dir() {
            std::fs::create_dir(copy).unwrap()
        } else {
            _ = std::fs::copy(entry.path(), copy).unwrap()
        }
    }
    let mut count = 0;
    for (path, text) in pages() {
        for line in command.captures_iter(&text) {
            let mut hlsport = Command::new(env!("CARGO_BIN_EXE_hlsport"));
            let output = hlsport.current_dir(&scratch).args(line[1].split_whitespace()).output().unwrap();
            assert!(
                output.status.success(),
                "{}: {}\n{}",
                path.display(),
                &line[0],
                String::from_utf8_lossy(&output.stderr)
            );
            count += 1;
        }
    }
    assert!(count >= 10, "only {count} commands were found");
}

#[test]
fn links_lead_to_files() {
    let link = Regex::new(r"\]\(([\w./-]+\.\w+)[#)]").unwrap();
    for (path, text) in pages() {
        for target in link.captures_iter(&text) {
            assert!(path.with_file_name(&target[1]).exists(), "{} links to {}", path.display(), &target[1]);
        }
    }
}
