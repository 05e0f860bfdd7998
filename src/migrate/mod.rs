//! Rewrites the programs under some paths, and puts the results where the user asked.
//!
//! Every program is rewritten before any file is written, so no result depends on the order of work.

mod compare;
mod config;
mod deliver;
mod discover;
mod hls_kernel;
mod in_place;
mod init;
mod patterns;
mod program;
mod scripts;
mod shared;
mod suggest;
mod tuning;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

use crate::dialect::{Input, Target};
use crate::finding::Finding;
use crate::port::{INPUT_RULE, Port, Status, input_finding};
use crate::preprocess::Flags;
use crate::report::{Change, Details, Report, STALE_RULE, Skip, Skipped, patch};
use crate::source::{Diagnostic, Level, Place, paths};
use crate::{check, host, port, rules};
pub use compare::compare;
pub use config::Setup;
use deliver::Delivery;
pub use discover::host_files;
use discover::{Candidate, Found};
pub use init::init;
use program::{Program, Runner, under_each_set};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Destination {
    /// One complete text, handed back in [`Migration::text`].
    Text,
    /// One complete text, in this file.
    File(PathBuf),
    /// A mirror of the tree.
    Folder(PathBuf),
    InPlace,
    /// A patch that makes what `InPlace` makes, handed back by [`Migration::patch`].
    Patch,
    /// Only the report is wanted.
    #[default]
    Nowhere,
}

#[derive(Clone, Debug, Default)]
pub struct Job {
    /// The command's name. It removes only such obsolete files as it wrote itself.
    pub command: &'static str,
    /// Whether a search of a folder takes HLS kernels in C and C++ too.
    pub finds_cpp: bool,
    /// Files, and folders to search for kernels.
    pub paths: Vec<PathBuf>,
    /// What the search leaves out, written as in `.gitignore`.
    pub exclude: Vec<String>,
    /// Settings to use in place of the nearest `hlsport.toml`.
    pub config: Option<PathBuf>,
    pub flags: Flags,
    /// None leaves the choice to `hlsport.toml`.
    pub target: Option<Target>,
    /// A launch file to use in place of each program's own.
    pub launch: Option<PathBuf>,
    /// None leaves the results unchecked.
    pub check: Option<check::Options>,
    /// Host sources to port along with the kernels.
    pub host: Option<host::Sources>,
    pub destination: Destination,
    /// Replace files that a person wrote or changed, too.
    pub force: bool,
    /// Compare the destination with the results, and write nothing.
    pub only_compare: bool,
    /// Work out the changes even where the destination takes one text.
    pub lists_changes: bool,
    /// Work out the channel graphs.
    pub draws_channels: bool,
    /// Show progress, if standard error is a terminal.
    pub shows_progress: bool,
}

impl Job {
    /// Whether it may cover more than one program.
    pub fn is_bulk(&self) -> bool {
        self.paths.len() != 1 || self.paths[0].is_dir()
    }

    fn is_single_text(&self) -> bool {
        matches!(self.destination, Destination::Text | Destination::File(_))
    }

    fn validate(&self) -> Result<(), Diagnostic> {
        let has_input = self.paths.iter().any(|path| path == Path::new("-"));
        let refusal = |message: &str, help: &str| Err(Diagnostic::error(message).help(help));
        if self.is_single_text() && (self.is_bulk() || self.host.is_some()) {
            refusal("several files do not go into one text", "use `-o DIR`, `--in-place` or `--diff`")
        } else if has_input
            && (self.is_bulk() || matches!(self.destination, Destination::Folder(_) | Destination::InPlace))
        {
            refusal(
                "standard input has no place in a tree",
                "port it alone, to standard output or with `-o FILE`",
            )
        } else {
            Ok(())
        }
    }

    fn host_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.host.iter().flat_map(|host| &host.paths)
    }

    fn named_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.paths.iter().chain(self.host_paths())
    }

    fn replaces_sources(&self) -> bool {
        matches!(self.destination, Destination::InPlace | Destination::Patch)
    }

    /// The deepest folder that holds everything that was named.
    pub fn root(&self) -> PathBuf {
        paths::common_folder(self.named_paths().map(|path| paths::folder_at(path)))
    }
}

/// One program, with the settings that apply to it.
#[derive(Clone, Debug)]
pub struct Task {
    pub input: Input,
    pub target: Option<Target>,
    /// Whether its settings ask for a port with no rewrite for speed.
    pub literal: bool,
    pub placement: port::Placement,
    /// The program's launch file, which `check` names too.
    pub launch: Option<PathBuf>,
    pub check: Option<check::Options>,
    /// Whether it is one of many, and so is skipped if it is in the target's dialect already.
    pub is_bulk: bool,
}

impl Task {
    /// Ports the program. The target in `defaults` counts if the task names none for that vendor.
    pub fn port(&self, defaults: &rules::Options) -> Result<Port, Diagnostic> {
        let vendor = defaults.target.dialect();
        let target = self.target.filter(|target| target.dialect() == vendor).unwrap_or(defaults.target);
        let original = port::read(&self.input, vendor.other())?;
        let is_skipped = self.is_bulk && original.dialect == vendor && target != Target::VitisCpp;
        let check = self.check.clone().filter(|_| !is_skipped);
        let is_stray = |bank: &&port::ChosenBank| original.kernels().all(|(_, it)| it.name != bank.kernel);
        if let Some(stray) = defaults.placement.banks.iter().find(is_stray).filter(|_| !self.is_bulk) {
            return Err(Diagnostic::error(format!(
                "`--bank`: this program has no kernel `{}`",
                stray.kernel
            )));
        }
        port::port_design(
            &original,
            &port::Options {
                rules: rules::Options {
                    target,
                    literal: self.literal || defaults.literal,
                    placement: self.placement.refined(&defaults.placement),
                    ..defaults.clone()
                },
                check,
                launch: self.launch.clone(),
            },
        )
    }
}

/// What a command makes of one program: a port, or any other rewrite.
pub type Rewrite<'a> = &'a (dyn Fn(&Task) -> Result<(Port, Details), Diagnostic> + Sync);

#[derive(Debug)]
pub struct Migration {
    pub report: Report,
    /// The result, for [`Destination::Text`].
    pub text: Option<Vec<u8>>,
    /// The folder that a mirror copies. It is wider than the paths named if includes lie outside them.
    pub root: PathBuf,
    /// What a patch does to the manifests of the files that it adds.
    manifests: Vec<Change>,
}

/// Fails only on faults of the job itself. Those of a program are in its entry of the report.
pub fn run(job: &Job, rewrite: Rewrite) -> Result<Migration, Diagnostic> {
    job.validate()?;
    let Found { candidates, mut skipped, mut left_out, warnings } = discover::kernels(job)?;
    let host_dirs =
        job.host.iter().flat_map(|_| &candidates).flat_map(|it| it.settings.flags.include_dirs.clone());
    let host = host::Host::read(&discover::host_files(job)?, &Vec::from_iter(BTreeSet::from_iter(host_dirs)));
    let from_host = host.placement();
    let placed =
        |task: &Task| rewrite(&Task { placement: task.placement.refined(&from_host), ..task.clone() });
    let runner = Runner::new(job, &placed);
    let mut programs = match &candidates[..] {
        [only] if !job.is_bulk() => runner.run(only, &[]).into_iter().collect(),
        _ => run_many(&runner, candidates.clone(), &mut skipped),
    };
    if programs.len() > 1 {
        shared::agree(&mut programs, &runner);
    }
    if let Some(sources) = &job.host {
        let kernels = host::Kernels {
            programs: programs.iter().map(|program| &program.entry).collect(),
            sources: programs.iter().flat_map(|program| program.files.clone()).collect(),
            are_replaced: job.replaces_sources(),
        };
        let entries = host.port(sources.vendor, &kernels);
        host::settle_findings(&entries, programs.iter_mut().map(|program| &mut program.entry));
        programs.extend(entries.into_iter().map(Program::of_host));
    }
    let mut report = Report::default();
    report.general.extend(warnings.into_iter().map(|warning| input_finding(&job.paths[0], warning)));
    report
        .general
        .extend(programs.iter().all(|it| it.entry.is_host).then(|| nothing_ported(job, &skipped)).flatten());
    let templates: BTreeSet<_> =
        skipped.iter().filter(|it| it.reason == Skip::Template).map(|it| &it.path).collect();
    left_out.extend(candidates.into_iter().filter(|candidate| templates.contains(&candidate.path)));
    let root = deliver::mirrored_folder(job, &programs);
    let manifests = Delivery::new(job, &root).run(&mut programs, &left_out, &mut report)?;
    let text = programs.first_mut().filter(|first| first.is_sound()).and_then(|first| first.text.take());
    skipped.sort_by(|a, b| a.path.cmp(&b.path));
    let files = programs.into_iter().map(|program| program.entry).collect();
    let text = text.filter(|_| job.destination == Destination::Text);
    Ok(Migration { report: Report { files, skipped, ..report }, text, root, manifests })
}

/// What to say of a run that skipped every file. Sources that were ported in place are meant to end so.
fn nothing_ported(job: &Job, skipped: &[Skipped]) -> Option<Finding> {
    if job.replaces_sources() && skipped.iter().any(|one| one.reason == Skip::InTargetDialect) {
        return None;
    }
    let (rule, level) =
        if job.only_compare { (STALE_RULE, Level::Error) } else { (INPUT_RULE, Level::Warning) };
    let message = "every file was skipped, so nothing was ported";
    let finding = Finding::new(rule, level, Place::top_of(&job.paths[0]), message);
    Some(finding.help("check the paths, and the direction of the port"))
}

/// Runs the programs first, and then those included files that no program turned out to cover.
fn run_many(runner: &Runner, mut pending: Vec<Candidate>, skipped: &mut Vec<Skipped>) -> Vec<Program> {
    pending.par_iter_mut().for_each(Candidate::find_includes);
    let progress = if runner.job.shows_progress {
        ProgressBar::new(pending.len() as u64)
    } else {
        ProgressBar::hidden()
    };
    progress.set_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}").expect("it is valid"));
    let mut programs = Vec::new();
    while !pending.is_empty() {
        let included: BTreeSet<_> = pending.iter().flat_map(|one| one.includes.iter().cloned()).collect();
        let (mut fragments, mut mains): (Vec<_>, Vec<_>) =
            pending.into_iter().partition(|one| included.contains(&paths::absolute(&one.path)));
        // Files that only include each other.
        if mains.is_empty() {
            mains.push(fragments.remove(0));
        }
        let run = |candidate: &Candidate| {
            progress.set_message(candidate.path.display().to_string());
            let result = runner.run(candidate, &[]);
            progress.inc(1);
            result
        };
        let results: Vec<_> = mains.par_iter().with_max_len(1).map(run).collect();
        let mut includers = std::collections::BTreeMap::new();
        for (candidate, result) in mains.iter().zip(results).rev() {
            let covered = result.as_ref().map_or(&candidate.includes, |program| &program.files);
            includers.extend(covered.iter().map(|file| (file.clone(), &candidate.path)));
            result.map(|program| programs.push(program)).unwrap_or_else(|passed| skipped.push(passed));
        }
        fragments.retain(|fragment| {
            let Some(&includer) = includers.get(&paths::absolute(&fragment.path)) else { return true };
            skipped.push(Skipped::new(&fragment.path, Skip::Included(includer.clone())));
            progress.inc(1);
            false
        });
        pending = fragments;
    }
    progress.finish_and_clear();
    programs.sort_by(|a, b| a.entry.path.cmp(&b.entry.path));
    programs
}

impl Migration {
    /// The changes as a patch, `coloured` by word if asked. Its names start at the working folder, or
    /// for a tree elsewhere at the top of its repository.
    pub fn patch(&self, coloured: bool) -> Vec<u8> {
        let (here, root) = (paths::absolute(Path::new(".")), paths::absolute(&self.root));
        let base = if root.starts_with(&here) { &here } else { paths::repository_of(&root).unwrap_or(&root) };
        let (mut out, mut seen) = (Vec::new(), BTreeSet::new());
        let entries = self.report.files.iter().filter(|entry| entry.status != Status::Failed);
        let changes = entries.flat_map(|entry| &entry.changes).chain(&self.manifests);
        for change in changes.filter(|change| change.is_shown()) {
            let name = paths::relative(&paths::absolute(&change.path), base);
            if seen.insert(name.clone()) {
                patch::write(change, &name, coloured, &mut out);
            }
        }
        out
    }
}
