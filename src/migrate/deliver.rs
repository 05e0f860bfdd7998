//! Puts results at their destination, or compares them with what is there.

use std::collections::btree_map::Entry as Slot;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use rayon::prelude::*;

use super::discover::{Candidate, OUTPUT_MARK};
use super::program::Program;
use super::tuning::Tuned;
use super::{Destination, Job, in_place};
use crate::finding::Finding;
use crate::interrupt;
use crate::port::{self, input_finding};
use crate::report::{Change, Report, STALE_RULE};
use crate::source::{Diagnostic, Level, Place, Sources, Span, paths};
use crate::write::{self, Digest, Folder, Staged};

/// What only a check of a C++ port makes, after the stem of its name.
const TEST_BENCH: [&str; 2] = ["_tb.cpp", "_tb.dat"];

/// One file of one program at the destination.
struct Output {
    path: PathBuf,
    /// Of the new port, without any edits by hand.
    digest: Digest,
    /// The output folder that it is in. None for a source.
    folder: Option<PathBuf>,
    /// Whether it is there already.
    is_current: bool,
}

/// Writes the programs' files into a mirror or beside their sources.
pub(super) struct Delivery<'a> {
    job: &'a Job,
    /// The folder that a mirror copies.
    root: &'a Path,
    folders: BTreeMap<PathBuf, Folder>,
    /// The hash of each output, by its absolute path.
    claimed: BTreeMap<PathBuf, String>,
    staged: BTreeMap<PathBuf, Staged>,
}

impl<'a> Delivery<'a> {
    pub fn new(job: &'a Job, root: &'a Path) -> Self {
        Self { job, root, folders: BTreeMap::new(), claimed: BTreeMap::new(), staged: BTreeMap::new() }
    }

    fn writes(&self) -> bool {
        !self.job.only_compare && self.job.destination != Destination::Patch
    }

    /// Adds what concerns no one program to `report`. Returns the manifests that a patch must bring along.
    pub fn run(
        mut self,
        programs: &mut [Program],
        left_out: &[Candidate],
        report: &mut Report,
    ) -> Result<Vec<Change>, Diagnostic> {
        let job = self.job;
        match &job.destination {
            Destination::Text | Destination::Nowhere => return Ok(Vec::new()),
            Destination::File(path) => {
                for program in programs.iter_mut().filter(|program| program.is_sound()) {
                    deliver_text(job, path, program).unwrap_or_else(|cause| program.entry.fail(cause));
                }
                return Ok(Vec::new());
            }
            Destination::Folder(folder) => _ = self.folder(folder)?,
            Destination::InPlace | Destination::Patch => {}
        }
        let mut tuned = Vec::new();
        for program in programs.iter_mut() {
            tuned.push(self.merge(program).map_err(|cause| program.entry.fail(cause)).unwrap_or_default());
        }
        let (root, edited) = (self.root, programs.par_iter_mut().zip(&tuned));
        edited.filter(|(_, tuned)| !tuned.merged.is_empty()).for_each(|(program, tuned)| {
            tuned.judge(job, root, program).unwrap_or_else(|cause| program.entry.fail(cause));
        });
        // Every file is complete on disk before the first takes its name, and then all do.
        let _delay = interrupt::delay();
        let mut outputs = Vec::new();
        for (program, tuned) in programs.iter_mut().zip(&tuned) {
            let prepared = if program.is_sound() { self.prepare(program, tuned) } else { Ok(Vec::new()) };
            outputs.push(prepared.map_err(|cause| program.entry.fail(cause)).unwrap_or_default());
        }
        match &job.destination {
            Destination::Folder(folder) if !self.staged.is_empty() => mark_if_inside(job, folder, programs)?,
            Destination::Folder(_) => {}
            _ => in_place::hold_back(job, left_out, programs),
        }
        for (program, outputs) in programs.iter_mut().zip(&outputs).filter(|(program, _)| program.is_sound())
        {
            for output in outputs {
                match self.staged.remove(&paths::absolute(&output.path)).map(Staged::commit) {
                    Some(Ok(())) => program.entry.written.push(output.path.clone()),
                    Some(Err(cause)) => program.entry.fail(cause),
                    None => {}
                }
            }
        }
        self.staged.clear();
        self.record(programs, outputs);
        Ok(self.finish(report))
    }

    fn folder(&mut self, path: &Path) -> Result<&mut Folder, Diagnostic> {
        Ok(match self.folders.entry(paths::absolute(path)) {
            Slot::Occupied(known) => known.into_mut(),
            Slot::Vacant(slot) => slot.insert(Folder::open(path, self.job.command, self.job.force)?),
        })
    }

    /// Where a file goes, and its output folder. None if it stays as it is.
    fn place(&self, change: &Change) -> Option<(PathBuf, Option<PathBuf>)> {
        if let Destination::Folder(folder) = &self.job.destination {
            let name = paths::spelled(&change.path).strip_prefix(self.root).ok()?.to_owned();
            return Some((folder.join(name), Some(folder.clone())));
        }
        let folder = change.path.parent().filter(|_| change.original.is_none());
        change.is_changed().then(|| (change.path.clone(), folder.map(Path::to_owned)))
    }

    /// Merges the new files of one program with the edits that people made to its last port.
    fn merge(&mut self, program: &Program) -> Result<Tuned, Diagnostic> {
        let mut tuned = Tuned::default();
        let is_apart = match self.job.destination {
            Destination::Folder(_) => true,
            Destination::InPlace => program.keeps_original(),
            _ => false,
        };
        for change in program.entry.changes.iter().filter(|_| is_apart && program.is_sound()) {
            let Some((path, Some(folder))) = self.place(change) else { continue };
            let text = change.new_text().map_err(|cause| write::cannot_write(&path, cause))?;
            tuned.merged.extend(self.folder(&folder)?.merge(&path, &text)?.map(|it| (path.clone(), it)));
            tuned.texts.push((path, text));
        }
        Ok(if tuned.merged.is_empty() { Tuned::default() } else { tuned })
    }

    /// Stages the files of one program, if it may write them all.
    fn prepare(&mut self, program: &mut Program, tuned: &Tuned) -> Result<Vec<Output>, Diagnostic> {
        let (job, writes) = (self.job, self.writes());
        if job.destination == Destination::InPlace && writes {
            in_place::permit(job, program)?;
        }
        let (mut outputs, mut pending) = (Vec::new(), Vec::new());
        for change in &program.entry.changes {
            let Some((path, folder)) = self.place(change) else { continue };
            let mut text = change.new_text().map_err(|cause| write::cannot_write(&path, cause))?;
            let is_link_file = path.extension().is_some_and(|extension| extension == "cfg");
            let is_beside_source =
                !matches!(job.destination, Destination::Folder(_)) && !program.keeps_original();
            if let Some(folder) = folder.as_deref().filter(|_| is_link_file && is_beside_source) {
                let old = self.folder(folder)?.contents(&path)?.unwrap_or_default();
                text = in_place::with_earlier_settings(&text, &old);
            }
            let (key, digest) = (paths::absolute(&path), Digest::with_lines(&text));
            let merged = tuned.merged.get(&path);
            let text = merged.map_or(text, |merged| merged.text.clone());
            if *self.claimed.entry(key.clone()).or_insert_with(|| digest.sha256.clone()) != digest.sha256 {
                return Err(write::cannot_write(&path, "another program's port has a file of that name")
                    .help("rename one of the two programs"));
            }
            let owner = folder.as_deref().map(|folder| self.folder(folder)).transpose()?;
            let is_current = match owner {
                _ if job.only_compare => {
                    let present =
                        owner.map_or_else(|| Ok(change.old_text().ok()), |it| it.contents(&path))?;
                    let finding = stale(&path, present, &text);
                    let is_current = finding.is_none();
                    program.entry.is_stale |= !is_current;
                    program.entry.findings.extend(finding);
                    is_current
                }
                Some(folder) => !match merged {
                    Some(merged) => folder.may_write_merged(&path, merged)?,
                    None => folder.may_write(&path, &text)?,
                },
                None => false,
            };
            if writes && !is_current && !self.staged.contains_key(&key) {
                pending.push((
                    outputs.len(),
                    key,
                    text,
                    change.path.metadata().ok().map(|it| it.permissions()),
                ));
            }
            outputs.push(Output { path, digest, folder, is_current });
        }
        for (at, key, text, mode) in pending {
            let Output { path, folder, .. } = &outputs[at];
            let staged = match folder {
                Some(folder) => self.folder(folder)?.stage(path, &text, mode),
                None => write::source(path, &text),
            };
            self.staged.insert(key, staged?);
        }
        Ok(outputs)
    }

    /// Brings the manifests up to date. What a program with no port once had stays.
    fn record(&mut self, programs: &[Program], outputs: Vec<Vec<Output>>) {
        let input = |program: &Program| paths::absolute(&program.entry.path);
        let (sound, failed): (Vec<_>, Vec<_>) = programs.iter().partition(|program| program.is_sound());
        let (named, failed): (Vec<_>, Vec<_>) = match self.job.destination {
            Destination::Folder(_) if !sound.is_empty() => (
                self.job.named_paths().map(|path| paths::absolute(path)).collect(),
                failed.into_iter().map(input).collect(),
            ),
            // Once a source is replaced, its link settings can never be made again.
            _ => (
                sound.into_iter().filter(|program| program.keeps_original()).map(input).collect(),
                Vec::new(),
            ),
        };
        let is_among = |paths: &[PathBuf], input: &Path| paths.iter().any(|path| input.starts_with(path));
        // A run without `--host` says nothing of host code.
        let is_searched = |input: &Path| self.job.host.is_some() || !super::discover::is_host_source(input);
        let ported: BTreeSet<_> = programs.iter().map(input).collect();
        for folder in self.folders.values_mut() {
            folder.release(|input| {
                is_among(&named, input)
                    && !is_among(&failed, input)
                    && (ported.contains(input) || is_searched(input))
            });
        }
        for (program, outputs) in programs.iter().zip(outputs).filter(|(program, _)| program.is_sound()) {
            for (at, Output { path, digest, folder, is_current }) in outputs.into_iter().enumerate() {
                let Some(folder) = folder.and_then(|it| self.folders.get_mut(&paths::absolute(&it))) else {
                    continue;
                };
                // A run that does not check leaves the test bench of an unchanged port alone.
                if at == 0 && is_current && program.keeps_original() {
                    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
                    let bench = TEST_BENCH.map(|end| path.with_file_name(format!("{stem}{end}")));
                    bench.iter().for_each(|file| folder.keep(file, &input(program)));
                }
                folder.record(&path, digest, &input(program));
            }
        }
    }

    /// Removes what is no longer made, and saves the manifests.
    fn finish(self, report: &mut Report) -> Vec<Change> {
        let (writes, mut manifests) = (self.writes(), Vec::new());
        for mut folder in self.folders.into_values() {
            for path in folder.obsolete() {
                if self.job.only_compare {
                    report
                        .general
                        .push(stale_at(Place::top_of(&path), "this file is no longer part of the port"));
                } else if writes {
                    match folder.remove(&path) {
                        Ok(()) => report.removed.push(path),
                        Err(cause) => report.general.push(input_finding(&path, cause)),
                    }
                }
            }
            let (path, text) = folder.manifest();
            if writes {
                report.general.extend(folder.save().err().map(|cause| input_finding(&path, cause)));
            } else if let (Ok(original), Some(text)) = (folder.contents(&path), text) {
                manifests.push(Change::of(&port::File { original, ..port::File::new(path, text) }));
            }
        }
        manifests
    }
}

/// Puts a program, as one text, into the file that the user named.
fn deliver_text(job: &Job, path: &Path, program: &mut Program) -> Result<(), Diagnostic> {
    let (text, entry) = (program.text.as_deref().unwrap_or_default(), &mut program.entry);
    if job.only_compare {
        let finding = stale(path, write::named_contents(path)?, text);
        entry.is_stale = finding.is_some();
        entry.findings.extend(finding);
    } else if write::file(path, text)? {
        entry.written.push(path.to_owned());
    }
    Ok(())
}

/// The named paths, widened to the includes that a mirror cannot do without: those that change, and
/// those that are reached through `..` or by a host. Others are still found with the same `-I`.
pub(super) fn mirrored_folder(job: &Job, programs: &[Program]) -> PathBuf {
    let needed = programs.iter().filter(|program| program.is_sound()).flat_map(|program| {
        let include_dirs =
            program.candidate.iter().flat_map(|candidate| &candidate.settings.flags.include_dirs);
        let climbs = |path: &Path| path.components().any(|part| part == Component::ParentDir);
        program.entry.changes.iter().filter(move |change| {
            let mut from_dirs = include_dirs.clone().filter_map(|dir| change.path.strip_prefix(dir).ok());
            change.is_changed() || program.entry.is_host || (climbs(&change.path) && from_dirs.all(climbs))
        })
    });
    paths::common_folder(needed.map(|change| paths::folder_at(&change.path)).chain([job.root()]))
}

/// None if what is `present` at `path` is `text`, apart from its line ends.
fn stale(path: &Path, present: Option<Vec<u8>>, text: &[u8]) -> Option<Finding> {
    let Some(present) = present else {
        return Some(stale_at(Place::top_of(path), "this file of the port is missing"));
    };
    if write::hash(&present) == write::hash(text) {
        return None;
    }
    let at = present.iter().zip(text).take_while(|(old, new)| old == new).count();
    let mut sources = Sources::default();
    let file = sources.add(path, present);
    let start = sources[file].line_start(at as u32);
    let place = match sources.require_text(file) {
        Ok(()) => sources.place(Span { file, start, end: sources[file].line_end(start) }),
        Err(_) => Place::top_of(path),
    };
    Some(stale_at(place, "from here on, this is not what hlsport would write"))
}

fn stale_at(place: Place, message: &str) -> Finding {
    Finding::new(STALE_RULE, Level::Error, place, message)
        .help("run the same command without `--fail-if-stale`")
}

/// Keeps later searches out of an output folder that lies in a searched one.
fn mark_if_inside(job: &Job, folder: &Path, programs: &[Program]) -> Result<(), Diagnostic> {
    let (mark, inner) = (folder.join(OUTPUT_MARK), paths::absolute(folder));
    let holds_it =
        |path: &PathBuf| inner.parent().is_some_and(|above| above.starts_with(paths::absolute(path)));
    let holds_inputs =
        programs.iter().any(|program| paths::absolute(&program.entry.path).starts_with(&inner))
            || programs.iter().flat_map(|program| &program.files).any(|input| input.starts_with(&inner));
    if job.named_paths().any(holds_it) && !holds_inputs && mark.symlink_metadata().is_err() {
        write::file(&mark, b"hlsport wrote this folder, and leaves it out when it searches for kernels.\n")?;
    }
    Ok(())
}
