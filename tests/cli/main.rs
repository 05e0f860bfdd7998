//! The porting commands, as a user runs them.

mod banks;
mod build;
mod host;
mod init;
mod installing;
mod one_file;
mod released;
mod reports;
mod settings;
mod switches;
mod trees;
mod tuning;
mod untrusted;
mod way_back;
mod writing;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A kernel with one hint to port. `N` is 4 unless it is defined.
const KERNEL: &str = "\
#ifndef N
#define N 4
#endif
kernel void scale(global int *data) {
    #pragma unroll
    for (int i = 0; i < N; i++) data[i] *= 3;
}
";
/// What the port of any kernel here holds, and no original.
const PORTED: &str = "opencl_unroll_hint";
const HEADER: &str = "\
#pragma once
int sum(global int *data) {
    int total = 0;
    #pragma unroll
    for (int i = 0; i < 4; i++) total += data[i];
    return total;
}
";
const BROKEN: &str = "kernel void broken(global int *data) {\n    data[0] = = 1;\n}\n";

/// A kernel that calls the function in [`HEADER`].
fn user_of(header: &str) -> String {
    format!("#include \"{header}\"\nkernel void add(global int *data) {{ data[0] = sum(data); }}\n")
}

/// A scratch folder to run in.
struct Project(tempfile::TempDir);

struct Run {
    status: i32,
    bytes: Vec<u8>,
    out: String,
    err: String,
}

impl Run {
    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}", self.err);
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(self.err.contains(text), "no `{text}` in:\n{}", self.err);
        self
    }
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    #[track_caller]
    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path(name)).unwrap()).into()
    }

    fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// Every file under `folder`, hidden ones too.
    fn tree(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let root = self.path(folder);
        let entries = ignore::WalkBuilder::new(&root).standard_filters(false).build().flatten();
        let name = |path: &Path| path.strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/");
        let files = entries.map(ignore::DirEntry::into_path).filter(|path| path.is_file());
        files.map(|path| (name(&path), std::fs::read(path).unwrap())).collect()
    }

    fn names(&self, folder: &str) -> Vec<String> {
        self.tree(folder).into_keys().collect()
    }

    /// Arguments are parted by spaces, and `~` stands for a space inside one.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hlsport"));
        command.args(line.split(' ').map(|word| word.replace('~', " "))).current_dir(self.0.path());
        command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR").env_remove("GITHUB_EVENT_NAME");
        command
    }

    fn run(&self, line: &str) -> Run {
        finish(self.command(line), b"")
    }

    fn port(&self, line: &str) -> Run {
        self.run(&format!("intel2xilinx --no-check {line}"))
    }
}

fn finish(mut command: Command, input: &[u8]) -> Run {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into());
    Run { status: output.status.code().unwrap(), bytes: output.stdout, out, err }
}
