//! The options that every command takes.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::output;
use crate::check;
use crate::dialect::{Input, Target};
use crate::migrate::Setup;
use crate::preprocess::Flags;
use crate::source::Diagnostic;

#[derive(clap::Args, Clone, Debug)]
pub struct Common {
    /// Define a macro, as a C compiler does
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub defines: Vec<String>,
    /// Look for included files in this folder
    #[arg(short = 'I', value_name = "DIR")]
    pub include_dirs: Vec<PathBuf>,
    /// Take this function of an HLS C or C++ file as a kernel [default: the extern "C" functions that nothing calls]
    #[arg(long = "top", value_name = "NAME")]
    pub tops: Vec<String>,
    /// Take settings from this file [default: the nearest hlsport.toml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

impl Common {
    pub fn flags(&self) -> Flags {
        Flags {
            defines: self.defines.clone(),
            include_dirs: self.include_dirs.clone(),
            tops: self.tops.clone(),
        }
    }

    /// Reads one program, with what `hlsport.toml` and its launch file say about it.
    pub fn open(&self, file: &Path, launch: Option<&Path>) -> Result<(Input, Setup), Diagnostic> {
        let (setup, warnings) = Setup::of(file, self.config.as_deref(), &self.flags(), launch)?;
        warnings.iter().for_each(output::tell);
        Ok((Input::open(file, setup.flags())?, setup))
    }
}

/// Reads the name of one of these targets.
pub fn target_among(choices: &'static [Target]) -> impl TypedValueParser<Value = Target> {
    PossibleValuesParser::new(choices.iter().map(|target| target.name()))
        .try_map(|name| choices.iter().copied().find(|target| target.name() == name).ok_or("no such target"))
}

/// The option of every command that chooses the names of files.
#[derive(clap::Args, Clone, Copy, Debug)]
pub struct Forcing {
    /// Replace files that a person wrote or changed, too
    #[arg(long, help_heading = "Output")]
    pub force: bool,
}

/// The options of every command that checks.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Checking")]
pub struct Checking {
    /// Add the inputs in this launch file to the generated ones [default: NAME.launch.toml beside NAME.cl]
    #[arg(long, value_name = "FILE")]
    pub launch: Option<PathBuf>,
    /// Make generated inputs from this number
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Let the search for inputs take this many times its usual steps
    #[arg(long, value_name = "TIMES", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=100_000))]
    pub budget: u64,
}

impl Checking {
    pub fn options(&self) -> check::Options {
        check::Options {
            launch: self.launch.clone(),
            seed: self.seed,
            budget: self.budget,
            ..Default::default()
        }
    }
}
