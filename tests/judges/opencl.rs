//! Builds and runs a kernel file on a real OpenCL implementation.
//!
//! A judge may crash or spin for ever, so each use is a child process with a time limit: this test
//! binary again, running the ignored test `host` on a job in a scratch folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use hlsport::dialect::Input;
use hlsport::launch::{Argument, LaunchFile, Value};
use hlsport::preprocess::Flags;

use crate::host::{JOB_FOLDER, LAUNCH, SOURCE, TIMES};
use crate::support::{Buffers, read_buffers};

const TIME_LIMIT: Duration = Duration::from_secs(240);

/// What `aoc` has and the emulator lacks.
const EMULATOR_PRELUDE: &str = "\
#define INTELFPGA_CL 191
#define ALTERA_CL 191
#define __pipelined_load(p) (*(p))
#define __prefetching_load(p) (*(p))
#define __burst_coalesced_load(p) (*(p))
#define __burst_coalesced_cached_load(p, bytes) (*(p))
#define __pipelined_store(p, value) ((void)(*(p) = (value)))
#define __burst_coalesced_store(p, value) ((void)(*(p) = (value)))
";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judge {
    Pocl,
    /// Intel's FPGA emulator.
    Emulator,
    #[allow(dead_code, reason = "only the benchmarks use it")]
    Oclgrind,
}

/// In seconds.
#[derive(serde::Deserialize)]
#[allow(dead_code, reason = "only the benchmarks read them")]
pub struct Times {
    pub build: f64,
    pub run: f64,
}

impl Judge {
    /// Gives every buffer after the launches, or the judge's complaint. With no launches it only builds.
    /// Random buffers have seed 0, and floating-point contraction is off.
    pub fn run(self, source: &Path, launch: &LaunchFile) -> Result<Buffers, String> {
        self.timed(source, launch).map(|(buffers, _)| buffers)
    }

    pub fn timed(self, source: &Path, launch: &LaunchFile) -> Result<(Buffers, Times), String> {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path();
        let prelude = if self == Judge::Emulator { EMULATOR_PRELUDE } else { "" };
        let defines =
            launch.defines.iter().map(|define| format!("#define {}\n", define.replacen('=', " ", 1)));
        let text = format!(
            "#pragma OPENCL FP_CONTRACT OFF\n{prelude}{}#include \"{}\"\n",
            defines.collect::<String>(),
            source.canonicalize().unwrap().display()
        );
        fs::write(folder.join(SOURCE), text).unwrap();
        with_values_as_bytes(source, launch).save(&folder.join(LAUNCH)).unwrap();

        // A blocked kernel spins on the emulator, so two designs with channels would starve each other.
        static SPINNING: Mutex<()> = Mutex::new(());
        let _turn = launch.launches.iter().any(|one| one.queue != 0).then(|| SPINNING.lock());
        wait_for(self.command(folder), &folder.join("log"))?;
        Ok((
            read_buffers(folder, launch),
            serde_json::from_slice(&fs::read(folder.join(TIMES)).unwrap()).unwrap(),
        ))
    }

    fn command(self, folder: &Path) -> Command {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--ignored", "--exact", "--nocapture", "host::host"]).env(JOB_FOLDER, folder);
        self.on_this_driver(command, folder)
    }

    /// Makes this judge the only OpenCL platform that `command` sees. `folder` is for scratch files.
    pub fn on_this_driver(self, mut command: Command, folder: &Path) -> Command {
        let driver = match self {
            Judge::Pocl => {
                command.env("POCL_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("pocl"));
                PathBuf::from("libpocl.so.2")
            }
            Judge::Oclgrind => PathBuf::from("/usr/lib/oclgrind/liboclgrind-rt-icd.so"),
            Judge::Emulator => {
                let environment = std::env::var_os("HLSPORT_EMULATOR").expect(
                    "HLSPORT_EMULATOR should name the folder where .ci/install-judges put the emulator",
                );
                let libraries = Path::new(&environment).join("lib");
                // Every kernel that runs at once needs a thread.
                command.env("LD_LIBRARY_PATH", &libraries).env("OCL_TBB_NUM_WORKERS", "16");
                // On a processor that it does not know, it would pick a target too old for its own `dot`.
                command.env("CL_CONFIG_CPU_TARGET_ARCH", "core-avx2");
                libraries.join("libintelocl_emu.so")
            }
        };
        let vendors = folder.join("vendors");
        fs::create_dir(&vendors).unwrap();
        fs::write(vendors.join("judge.icd"), driver.as_os_str().as_encoded_bytes()).unwrap();
        command.env("OCL_ICD_VENDORS", vendors);
        command
    }
}

/// The host knows no types, so it gets each by-value argument as bytes.
fn with_values_as_bytes(source: &Path, launch: &LaunchFile) -> LaunchFile {
    let mut launch = launch.clone();
    let design = std::cell::LazyCell::new({
        let flags = launch.flags(&Flags::default());
        || Input::open(source, flags).unwrap().read_detecting().unwrap()
    });
    for one in &mut launch.launches {
        for (index, argument) in one.arguments.iter_mut().enumerate() {
            if let Argument::Value(value) = argument {
                let kernel = design.functions.values().find(|function| function.name == one.kernel).unwrap();
                *value =
                    Value::Bytes(value.encode(&design.types, design[kernel.parameters[index]].ty).unwrap());
            }
        }
    }
    launch
}

pub fn wait_for(mut command: Command, log: &Path) -> Result<(), String> {
    let output = File::create(log).unwrap();
    let mut child = command.stdout(output.try_clone().unwrap()).stderr(output).spawn().unwrap();
    let started = Instant::now();
    let ending = loop {
        match child.try_wait().unwrap() {
            Some(status) if status.success() => return Ok(()),
            Some(status) => break status.to_string(),
            None if started.elapsed() < TIME_LIMIT => std::thread::sleep(Duration::from_millis(20)),
            None => {
                child.kill().unwrap();
                child.wait().unwrap();
                break format!("still running after {TIME_LIMIT:?}");
            }
        }
    };
    Err(format!("{ending}\n{}", String::from_utf8_lossy(&fs::read(log).unwrap())))
}
