//! `analyze`, `optimize`, `sweep`, `portable` and `productivity`, and the `sdf` and `bsp` pipes.

mod coalescers;
mod dataflow;
mod estimates;
mod kernels;
mod memory;
mod optimize;
mod patterns;
mod pipes;
mod portable;
mod productivity;
mod sizes;
mod sweep;

use std::path::{Path, PathBuf};
use std::process::Command;

use hlsport::analyze::{Analysis, Workload, analyze};
use hlsport::dialect::{Design, Input};
use hlsport::estimate::Settings;
use hlsport::preprocess::Flags;
use serde_json::Value;

fn design(text: &str) -> Design {
    let design = Input::from_text("k.cl", text, Flags::default()).read_detecting().unwrap();
    assert!(design.errors.is_empty(), "{}\n{text}", design.errors[0]);
    design
}

fn analysis(text: &str) -> Analysis {
    let design = design(text);
    analyze(&design, &Settings::new(design.dialect), &Workload::default(), None).unwrap()
}

fn corpus(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(name).to_str().unwrap().into()
}

/// A scratch folder to run the command in.
struct Folder(tempfile::TempDir);

struct Outcome {
    status: i32,
    out: String,
    err: String,
    /// The JSON report, if one was written.
    report: Value,
}

impl Outcome {
    fn entry(&self) -> &Value {
        &self.report["files"][0]
    }
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn run(&self, arguments: &[&str]) -> Outcome {
        _ = std::fs::remove_file(self.path("report.json"));
        let report = if arguments[0] == "run" { &[][..] } else { &["--report", "report.json"] };
        let mut command = Command::new(env!("CARGO_BIN_EXE_hlsport"));
        let output = command.current_dir(self.0.path()).args(arguments).args(report).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let report = std::fs::read(self.path("report.json"))
            .map_or(Value::Null, |it| serde_json::from_slice(&it).unwrap());
        Outcome { status: output.status.code().unwrap(), out, err, report }
    }

    /// Runs a command that must succeed.
    fn done(&self, arguments: &[&str]) -> Outcome {
        let outcome = self.run(arguments);
        assert_eq!(outcome.status, 0, "{arguments:?}\n{}\n{}", outcome.out, outcome.err);
        outcome
    }

    /// The integers in a buffer after running `source` on `k.launch.toml`.
    fn results(&self, source: &str, buffer: &str) -> Vec<i64> {
        self.done(&["run", source, "--launch", "k.launch.toml", "--out", "results"]);
        let array =
            hlsport::launch::Array::read(&self.path(&format!("results/{buffer}.npy")), u64::MAX).unwrap();
        array.numbers().map(|number| number.as_f64() as i64).collect()
    }
}
