//! The options and the course of every command that rewrites programs.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::Exit;
use super::common::{Checking, Common, Forcing};
use super::output::{self, Reporting};
use crate::dialect::Target;
use crate::migrate::{self, Destination, Job, Migration, Rewrite};
use crate::port;
use crate::report::{Entry, terminal};
use crate::source::{Diagnostic, Level, paths};

#[derive(clap::Args, Clone, Debug)]
#[group(id = "rewriting")]
#[command(group = clap::ArgGroup::new("destination").args(["output", "in_place"]))]
pub struct Arguments {
    /// Kernel files, folders of them, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub common: Common,
    /// Leave these files out of folders, written as in .gitignore (may be repeated)
    #[arg(long, value_name = "PATTERN")]
    pub exclude: Vec<String>,
    /// Work on this many programs at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Write one text to this file, or mirror the tree in this folder
    #[arg(short, long, value_name = "FILE|DIR", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// Replace the files themselves
    #[arg(long, help_heading = "Output")]
    pub in_place: bool,
    /// Print a patch that `git apply` takes
    #[arg(long, help_heading = "Output")]
    pub diff: bool,
    /// Write nothing, and fail if -o or --in-place would change a file
    #[arg(long, requires = "destination", help_heading = "Output")]
    pub fail_if_stale: bool,
    #[command(flatten)]
    pub forcing: Forcing,
    /// Do not check the result
    #[arg(long, help_heading = "Checking")]
    pub no_check: bool,
    #[command(flatten)]
    pub checking: Checking,
    #[command(flatten)]
    pub reporting: Reporting,
}

/// Whether `-o` names a folder. Where neither the disk nor a final slash tells, the extension does.
fn names_folder(path: &Path, is_bulk: bool) -> bool {
    let has_slash = path.to_string_lossy().ends_with(std::path::is_separator);
    let is_file_name = path.extension().is_some_and(|own| !is_bulk || own.eq_ignore_ascii_case("cl"));
    path.metadata().map_or(has_slash || !is_file_name, |found| found.is_dir())
}

impl Arguments {
    /// The work that these options ask for.
    pub fn job(&self, command: &'static str, target: Option<Target>) -> Job {
        let job = Job {
            paths: self.paths.clone(),
            exclude: self.exclude.clone(),
            command,
            config: self.common.config.clone(),
            launch: self.checking.launch.clone(),
            force: self.forcing.force,
            flags: self.common.flags(),
            target,
            check: (!self.no_check).then(|| self.checking.options()),
            only_compare: self.fail_if_stale,
            lists_changes: self.diff || !self.reporting.reports.is_empty(),
            draws_channels: self.reporting.draws_channels(),
            shows_progress: true,
            ..Job::default()
        };
        let destination = match &self.output {
            Some(path) if names_folder(path, job.is_bulk()) => Destination::Folder(path.clone()),
            Some(path) => Destination::File(path.clone()),
            None if self.in_place => Destination::InPlace,
            None if self.diff => Destination::Patch,
            None if job.is_bulk() => Destination::Nowhere,
            None => Destination::Text,
        };
        Job { destination, ..job }
    }

    /// Applies `rewrite` to each program, delivers the results, and reports under `title`.
    pub fn run(&self, title: &str, job: &Job, rewrite: Rewrite) -> Result<Exit, Diagnostic> {
        if let Some(jobs) = self.jobs {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.get()).build_global();
            pool.map_err(|cause| Diagnostic::error(format!("cannot start {jobs} threads: {cause}")))?;
        }
        let mut migration = migrate::run(job, rewrite)?;
        migration.report.title = title.into();
        if self.diff {
            output::print(&migration.patch(output::is_coloured()))?;
        } else if let Some(text) = &migration.text {
            output::print(text)?;
        }
        let (report, verbose) = (&migration.report, self.reporting.verbose);
        let published =
            self.reporting.publish_beside(report, self.diff || job.destination == Destination::Text);
        let remark = remark(job, &migration);
        report.removed.iter().for_each(|path| output::say(&format!("removed {}\n", path.display())));
        match &report.files[..] {
            [entry] if !job.is_bulk() => {
                output::say(&terminal::tables(&entry.details.tables));
                remark.iter().for_each(|remark| output::say(&terminal::note(remark)));
                output::say(&terminal::conclusion(entry, verbose));
            }
            _ => output::say(&terminal::overview(report, verbose, remark.as_deref())),
        }
        published.map(|()| report.exit())
    }
}

/// What a summary should say about where the results are.
fn remark(job: &Job, migration: &Migration) -> Option<String> {
    let report = &migration.report;
    let is_fresh = |entry: &Entry| !entry.is_stale && entry.status != port::Status::Failed;
    match &job.destination {
        _ if job.only_compare => {
            let has_error = report.general.iter().any(|finding| finding.level == Level::Error);
            let remark =
                if report.files.is_empty() { "nothing is left to port" } else { "the port is up to date" };
            (!has_error && report.files.iter().all(is_fresh)).then(|| remark.into())
        }
        Destination::Nowhere => Some("nothing was written: add `-o DIR`, `--in-place` or `--diff`".into()),
        Destination::Folder(folder) if migration.root != job.root() => {
            let root = paths::typed(&migration.root);
            Some(format!(
                "{} mirrors {}, since included files lie outside the paths named",
                folder.display(),
                root.display()
            ))
        }
        _ => None,
    }
}
