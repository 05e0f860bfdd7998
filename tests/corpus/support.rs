//! Runs kernels through the `hlsport` command. The judges' suite shares this file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use hlsport::launch::{Array, LaunchFile};

pub type Buffers = BTreeMap<String, Array>;

/// Every kernel file in the corpus.
pub fn corpus() -> Vec<PathBuf> {
    let walk = ignore::Walk::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus"));
    let mut files: Vec<_> = walk.map(|entry| entry.unwrap().into_path()).collect();
    files.retain(|path| path.extension().is_some_and(|extension| extension == "cl"));
    files.sort();
    files
}

pub fn launch_beside(source: &Path) -> LaunchFile {
    LaunchFile::find(None, source).unwrap().expect("each kernel file has a launch file")
}

/// Every buffer after `hlsport run` with seed 0, or what that printed if it failed.
pub fn interpret(source: &Path, launch: &LaunchFile) -> Result<Buffers, String> {
    let scratch = tempfile::tempdir().unwrap();
    let (launch_path, results) = (scratch.path().join("job.launch.toml"), scratch.path().join("results"));
    launch.save(&launch_path).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_hlsport"));
    command
        .arg("run")
        .arg(source)
        .args(["--seed", "0", "--launch"])
        .arg(launch_path)
        .arg("--out")
        .arg(&results);
    let output = command.output().unwrap();
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    Ok(read_buffers(&results, launch))
}

pub fn read_buffers(folder: &Path, launch: &LaunchFile) -> Buffers {
    let read = |name: &str| Array::read(&folder.join(format!("{name}.npy")), u64::MAX).unwrap();
    launch.buffers.iter().map(|buffer| (buffer.name.clone(), read(&buffer.name))).collect()
}
