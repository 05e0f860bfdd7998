//! The ports from Vitis HLS C and C++, on Intel's emulator.

use std::path::Path;
use std::process::Command;

use hlsport::launch::LaunchFile;

use crate::opencl::Judge;
use crate::support::interpret;

/// The samples that run too, each with its buffers and arguments.
const LAUNCHES: [(&str, &str); 2] = [
    (
        "narrow_storage",
        "in = { type = 'int', len = 7, random = [-900, 900] }\nout = { type = 'long', len = 6 }
         [[launch]]\nkernel = 'filter'\nargs = ['in', 'out']",
    ),
    (
        "bit_fields",
        "packets = { type = 'int', len = 12, random = [0, 99999999] }
         [[launch]]\nkernel = 'forward'\nargs = ['packets', 6]",
    ),
];

fn judge(source: &Path) -> Result<(), String> {
    let scratch = tempfile::tempdir().unwrap();
    let mut hlsport = Command::new(env!("CARGO_BIN_EXE_hlsport"));
    let port = hlsport.arg("xilinx2intel").arg(source).arg("--no-check").output().unwrap();
    if !port.status.success() {
        return Err(String::from_utf8_lossy(&port.stderr).into_owned());
    }
    // A port must build as it is, without the macro that the other judges lend the emulator.
    let path = scratch.path().join("k.cl");
    std::fs::write(&path, [b"#undef INTELFPGA_CL\n", &port.stdout[..]].concat()).unwrap();
    let own = LAUNCHES.iter().find(|(stem, _)| source.file_stem().unwrap() == *stem);
    let text = own.map(|(_, text)| format!("[buffers]\n{text}")).unwrap_or_default();
    let launch = LaunchFile::parse(Path::new("k.launch.toml"), text).unwrap();
    let theirs = Judge::Emulator.run(&path, &launch)?;
    match own.is_none()
        || interpret(source, &launch)?.iter().all(|(name, ours)| ours.bytes == theirs[name].bytes)
    {
        true => Ok(()),
        false => Err("the emulator's results are not those of the original".into()),
    }
}

#[test]
fn each_kind_of_kernel_builds_on_the_emulator() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/from_cpp/kernels");
    let sources: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let complaints: Vec<_> =
        sources.iter().filter_map(|it| Some(format!("{}: {}", it.display(), judge(it).err()?))).collect();
    println!("{} of {} ports build", sources.len() - complaints.len(), sources.len());
    assert!(!sources.is_empty() && complaints.is_empty(), "{}", complaints.join("\n"));
}
