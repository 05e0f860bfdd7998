//! The options and the course of every command that rewrites programs.

use std::path::{Path, PathBuf};

use super::Status;
use super::common::{Checking, Common};
use super::output::{self, Reporting};
use crate::dialect::Target;
use crate::migrate::{self, Destination, Job, Rewrite};
use crate::report::terminal;
use crate::source::Diagnostic;

#[derive(clap::Args, Clone, Debug)]
#[group(id = "rewriting")]
pub struct Arguments {
    /// Kernel files, folders of them, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub common: Common,
    /// Write to this file, or mirror the tree in this folder
    #[arg(short, long, value_name = "FILE|DIR", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// Replace the files themselves
    #[arg(long, conflicts_with = "output", help_heading = "Output")]
    pub in_place: bool,
    /// Print a patch that `git apply` takes
    #[arg(long, help_heading = "Output")]
    pub diff: bool,
    /// Do not check the result
    #[arg(long, help_heading = "Checking")]
    pub no_check: bool,
    #[command(flatten)]
    pub checking: Checking,
    #[command(flatten)]
    pub reporting: Reporting,
}

/// Whether `-o` names a folder: one that exists, or a name that ends in a slash or has no extension.
fn names_folder(path: &Path) -> bool {
    let has_slash = path.to_string_lossy().ends_with(std::path::is_separator);
    path.metadata().map_or(has_slash || path.extension().is_none(), |found| found.is_dir())
}

impl Arguments {
    fn destination(&self) -> Destination {
        match &self.output {
            Some(path) if names_folder(path) => Destination::Folder(path.clone()),
            Some(path) => Destination::File(path.clone()),
            None if self.in_place => Destination::InPlace,
            None if self.diff => Destination::Nowhere,
            None => Destination::Text,
        }
    }

    /// The work that these options ask for.
    pub fn job(&self, target: Option<Target>) -> Job {
        Job {
            paths: self.paths.clone(),
            flags: self.common.flags(),
            target,
            check: (!self.no_check).then(|| self.checking.options()),
            destination: self.destination(),
        }
    }

    /// Applies `rewrite` to each program, delivers the results, and reports under `title`.
    pub fn run(&self, title: &str, job: &Job, rewrite: Rewrite) -> Result<Status, Diagnostic> {
        let mut migration = migrate::run(job, rewrite)?;
        migration.report.title = title.into();
        if self.diff {
            output::print(&migration.patch())?;
        } else if let Some(text) = &migration.text {
            output::print(text)?;
        }
        let report = &migration.report;
        self.reporting.publish(report)?;
        for entry in &report.files {
            output::say(&entry.details.tables.iter().map(terminal::table).collect::<String>());
            output::say(&terminal::conclusion(entry, self.reporting.verbose));
        }
        Ok(report.exit())
    }
}
