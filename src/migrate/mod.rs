//! Rewrites the programs under some paths, and puts the results where the user asked.

pub mod paths;
pub mod write;

use std::path::{Path, PathBuf};

use crate::check;
use crate::dialect::{Input, Target};
use crate::port::{Port, Status};
use crate::preprocess::Flags;
use crate::report::{Change, Details, Entry, Report, patch};
use crate::source::Diagnostic;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// One complete text, handed back in [`Migration::text`].
    Text,
    /// One complete text, in this file.
    File(PathBuf),
    /// A mirror of the tree.
    Folder(PathBuf),
    InPlace,
    /// Only the report is wanted.
    Nowhere,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub paths: Vec<PathBuf>,
    pub flags: Flags,
    /// None leaves the choice to `hlsport.toml`.
    pub target: Option<Target>,
    /// None leaves the results unchecked.
    pub check: Option<check::Options>,
    pub destination: Destination,
}

/// One program, with the settings that apply to it.
#[derive(Clone, Debug)]
pub struct Task {
    pub input: Input,
    pub target: Option<Target>,
    pub check: Option<check::Options>,
}

/// What a command makes of one program: a port, or any other rewrite.
pub type Rewrite<'a> = &'a (dyn Fn(&Task) -> Result<(Port, Details), Diagnostic> + Sync);

#[derive(Debug)]
pub struct Migration {
    pub report: Report,
    /// The result, for [`Destination::Text`].
    pub text: Option<Vec<u8>>,
    /// The folder that a mirror copies.
    root: PathBuf,
}

pub fn run(job: &Job, rewrite: Rewrite) -> Result<Migration, Diagnostic> {
    let path = &job.paths[0];
    let (mut entry, mut text) =
        one(job, path, rewrite).unwrap_or_else(|cause| (Entry::failed(path, cause), None));
    let folders = entry.changes.iter().map(|change| paths::absolute(&change.path));
    let root = paths::common_folder(folders.filter_map(|path| path.parent().map(Path::to_owned)));
    if entry.status != Status::Failed {
        match store(&entry, &job.destination, &root, &mut text) {
            Ok(written) => entry.written = written,
            Err(cause) => entry.fail(cause),
        }
    }
    Ok(Migration {
        text: text.filter(|_| entry.status != Status::Failed),
        report: Report::new("", vec![entry]),
        root,
    })
}

fn one(job: &Job, path: &Path, rewrite: Rewrite) -> Result<(Entry, Option<Vec<u8>>), Diagnostic> {
    let task =
        Task { input: Input::open(path, job.flags.clone())?, target: job.target, check: job.check.clone() };
    let (port, details) = rewrite(&task)?;
    let is_single = matches!(job.destination, Destination::Text | Destination::File(_));
    let text = is_single.then(|| port.single_text()).transpose()?;
    let changes = port.files.iter().chain(&port.link_file()).map(Change::of).collect();
    Ok((Entry { changes, details, ..Entry::of_port(task.input.path(), port) }, text))
}

fn store(
    entry: &Entry,
    destination: &Destination,
    root: &Path,
    text: &mut Option<Vec<u8>>,
) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut batch = write::Batch::default();
    let mut stage = |path: &Path, text: std::io::Result<Vec<u8>>| {
        let is_input = |change: &Change| {
            change.original.is_some() && paths::absolute(&change.path) == paths::absolute(path)
        };
        if *destination != Destination::InPlace && entry.changes.iter().any(is_input) {
            return Err(Diagnostic::error(format!("{} is an input", path.display())).help("use `--in-place`"));
        }
        batch.stage(path, &text.map_err(|cause| write::cannot_write(path, &cause))?, None)
    };
    match destination {
        Destination::File(path) => stage(path, Ok(text.take().unwrap_or_default()))?,
        Destination::Folder(folder) => entry.changes.iter().try_for_each(|change| {
            stage(&folder.join(paths::relative(&change.path, root)), change.new_text())
        })?,
        Destination::InPlace => (entry.changes.iter().filter(|change| change.is_changed()))
            .try_for_each(|change| stage(&change.path, change.new_text()))?,
        Destination::Text | Destination::Nowhere => {}
    }
    batch.commit()
}

impl Migration {
    /// A patch that makes what [`Destination::InPlace`] makes.
    pub fn patch(&self) -> Vec<u8> {
        let here = paths::absolute(Path::new("."));
        let base = if self.root.starts_with(&here) { &here } else { &self.root };
        let mut out = Vec::new();
        let entries = self.report.files.iter().filter(|entry| entry.status != Status::Failed);
        for change in entries.flat_map(|entry| &entry.changes).filter(|change| change.is_changed()) {
            patch::write(change, &paths::relative(&change.path, base), &mut out);
        }
        out
    }
}
