//! `hlsport run`.

use std::path::PathBuf;

use indicatif::{HumanCount, ProgressBar};

use super::common::{Common, Forcing};
use super::output;
use crate::interp::Settings;
use crate::report::Exit;
use crate::run::{Options, run_design};
use crate::source::Diagnostic;
use crate::write::Folder;

/// Steps before a run counts as long, which is about a third of a second.
const QUIET_STEPS: u64 = 400_000_000;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  hlsport run pathfinder.cl --launch pathfinder.launch.toml --out results")]
pub struct Arguments {
    /// The program, in either vendor's dialect
    file: PathBuf,
    /// The buffers and launches [default: NAME.launch.toml beside NAME.cl]
    #[arg(long, value_name = "FILE")]
    launch: Option<PathBuf>,
    /// Write each buffer as DIR/NAME.npy
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    forcing: Forcing,
    /// Make the random contents of buffers from this number
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Shuffle work-items and kernels by this number; 0 is their natural order
    #[arg(long, value_name = "N", default_value_t = 0)]
    schedule: u64,
    /// Interpret the instructions one by one, and compile none; only the speed changes
    #[arg(long)]
    one_by_one: bool,
    /// Fill undefined memory with this byte
    #[arg(long, value_name = "BYTE", default_value_t = 0)]
    undefined: u8,
    /// Report data races
    #[arg(long)]
    check_races: bool,
    /// Warn of a subscript beyond a struct's member or an array's row, even within the whole variable
    #[arg(long)]
    check_subscripts: bool,
    /// Let a read up to 64 KB before a buffer give an undefined value, and not a fault
    #[arg(long)]
    allow_stray_reads: bool,
    /// Stop after about this many instructions
    #[arg(long, value_name = "N", default_value_t = Settings::default().steps)]
    max_steps: u64,
    /// Allow this much for the buffers, and as much again for the kernels' own memory
    #[arg(long, value_name = "MB", default_value_t = (Settings::default().memory >> 20) as u32)]
    max_memory: u32,
    #[command(flatten)]
    common: Common,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Diagnostic> {
    let (input, setup) = arguments.common.open(&arguments.file, arguments.launch.as_deref())?;
    let (launch, launch_path) = setup.launch.zip(setup.launch_path).ok_or_else(|| {
        Diagnostic::error(format!("there is no launch file for {}", arguments.file.display()))
            .help("name one with `--launch FILE`, or put NAME.launch.toml beside NAME.cl")
    })?;
    let design = input.read_detecting()?;
    let settings = Settings {
        schedule: arguments.schedule,
        undefined: arguments.undefined,
        warns_of_uninitialised: true,
        allows_stray_reads: arguments.allow_stray_reads,
        warm_up: (!arguments.one_by_one).then_some(Settings::WARM_UP),
        uses_all_cores: true,
        steps: arguments.max_steps,
        memory: u64::from(arguments.max_memory) << 20,
    };
    let Arguments { seed, check_races, check_subscripts, .. } = *arguments;
    let options = Options { seed, check_races, check_subscripts, settings };
    let mut spinner = None;
    let result = run_design(&design, &launch, &options, &mut |steps| {
        if steps > QUIET_STEPS {
            let spinner = spinner.get_or_insert_with(ProgressBar::new_spinner);
            spinner.set_message(format!("{} million steps", HumanCount(steps / 1_000_000)));
            spinner.tick();
        }
    });
    spinner.iter().for_each(ProgressBar::finish_and_clear);
    let result = result?;
    output::print(&result.printed)?;
    result.problems.iter().for_each(output::tell);
    let exit = if result.error().is_some() { Exit::NeedsWork } else { Exit::Done };
    // After a fault the buffers are written too, since they show how far the kernel came.
    if let Some(folder) = &arguments.out {
        let files =
            result.arrays.into_iter().map(|(name, array)| (format!("{name}.npy").into(), array.into_npy()));
        Folder::open(folder, "run", arguments.forcing.force)?
            .fill(&launch_path, &files.collect::<Vec<_>>())?;
    }
    Ok(exit)
}
