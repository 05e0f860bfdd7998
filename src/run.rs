//! Runs a program as a launch file describes.

use crate::dialect::{Design, Input};
pub use crate::interp::Settings;
use crate::interp::{self, Observer, Races};
use crate::ir::{self, Probes};
use crate::launch::{Array, LaunchFile};
use crate::source::{Diagnostic, Level};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Decides the random contents of buffers.
    pub seed: u64,
    pub check_races: bool,
    /// Whether to warn of a subscript beyond a member or a row.
    pub check_subscripts: bool,
    pub settings: Settings,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            seed: 0,
            check_races: false,
            check_subscripts: false,
            settings: Settings { warns_of_uninitialised: true, uses_all_cores: true, ..Settings::default() },
        }
    }
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Run {
    /// Each buffer with its name, as it was when the run ended.
    pub arrays: Vec<(String, Array)>,
    /// What `printf` wrote.
    pub printed: Vec<u8>,
    /// Warnings of undefined values, then errors for races and for the fault that ended the run.
    pub problems: Vec<Diagnostic>,
    pub steps: u64,
}

impl Run {
    /// The first fault or race.
    pub fn error(&self) -> Option<&Diagnostic> {
        self.problems.iter().find(|problem| problem.level == Level::Error)
    }

    pub fn array(&self, name: &str) -> Option<&Array> {
        self.arrays.iter().find(|(own, _)| own == name).map(|(_, array)| array)
    }
}

/// Fails if the program or the launch file is wrong. A fault is part of the [`Run`].
pub fn run(input: &Input, launch: &LaunchFile, options: &Options) -> Result<Run, Diagnostic> {
    let design = Input { flags: launch.flags(&input.flags), ..input.clone() }.read_detecting()?;
    run_design(&design, launch, options, &mut |_| {})
}

/// `design` must have been read with the launch file's definitions. `progress` hears of the steps run so far.
pub fn run_design(
    design: &Design,
    launch: &LaunchFile,
    options: &Options,
    progress: &mut dyn FnMut(u64),
) -> Result<Run, Diagnostic> {
    let design = design.runnable()?;
    let module = ir::lower(design, Probes { subscripts: options.check_subscripts, ..Probes::default() })?;
    let uses_all_cores = options.settings.uses_all_cores && !options.check_races;
    let (job, arrays) =
        launch.job(design, &module, options.seed, Settings { uses_all_cores, ..options.settings })?;
    let mut races = Races::new(&job.launches);
    let observer: &mut dyn Observer = if options.check_races { &mut races } else { &mut () };
    let mut outcome = interp::run_with_progress(&module, job, observer, progress);
    launch.collect_written(&module, &mut outcome);
    let warnings =
        outcome.warnings.iter().map(|warning| warning.to_diagnostic(Level::Warning, design, &module));
    let races = races.found.iter().map(|race| race.to_diagnostic(Level::Error, design, &module));
    let fault = outcome.fault.iter().map(|fault| fault.to_diagnostic(Level::Error, design, &module));
    Ok(Run {
        problems: warnings.chain(races).chain(fault).collect(),
        arrays: outcome.take_arrays(arrays),
        printed: outcome.printed.into_iter().flat_map(|(_, text)| text).collect(),
        steps: outcome.steps,
    })
}
