//! Puts results at their destination, or compares them with what is there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;

use super::discover::{Candidate, OUTPUT_MARK};
use super::program::Program;
use super::write::{self, Staged};
use super::{Destination, Job};
use crate::finding::Finding;
use crate::port::input_finding;
use crate::report::{Change, STALE_RULE};
use crate::source::{Diagnostic, Level, Place, Sources, Span, paths};

/// One file of one program at the destination.
struct Output {
    path: PathBuf,
    /// Its position among the program's changes. None for the program as one text.
    change: Option<usize>,
}

/// Returns the folder that a mirror copies.
pub(super) fn deliver(
    job: &Job,
    candidates: &[Candidate],
    programs: &mut [Program],
) -> Result<PathBuf, Diagnostic> {
    let root = mirrored_folder(job, programs);
    if matches!(job.destination, Destination::Text | Destination::Nowhere) {
        return Ok(root);
    }
    let outputs: Vec<_> = programs.iter().map(|program| outputs(&job.destination, &root, program)).collect();
    let named = candidates.iter().map(|candidate| paths::absolute(&candidate.path));
    let inputs: BTreeSet<_> =
        named.chain(programs.iter().flat_map(|program| program.files.clone())).collect();
    let replaces_inputs = matches!(job.destination, Destination::InPlace | Destination::Patch);
    let writes = job.destination != Destination::Patch;

    // Every file is complete on disk before the first takes its name.
    let mut staged: BTreeMap<PathBuf, Staged> = BTreeMap::new();
    for (program, outputs) in programs.iter_mut().zip(&outputs).filter(|(program, _)| program.is_sound()) {
        let prepared = outputs.iter().try_for_each(|output| {
            let key = paths::absolute(&output.path);
            if !replaces_inputs && inputs.contains(&key) {
                return Err(Diagnostic::error(format!(
                    "{} is an input, so it is not overwritten",
                    output.path.display()
                ))
                .help("name another place with `-o`, or replace the inputs with `--in-place`"));
            }
            if staged.contains_key(&key) {
                return Ok(());
            }
            let Some((text, present)) = difference(program, output)? else { return Ok(()) };
            if job.only_compare {
                program.entry.findings.push(stale(&output.path, present, &text));
                program.entry.is_stale = true;
            } else if writes {
                let source = output.change.and_then(|at| program.entry.changes[at].path.metadata().ok());
                staged
                    .insert(key, Staged::new(&output.path, &text, source.map(|found| found.permissions()))?);
            }
            Ok(())
        });
        prepared.unwrap_or_else(|cause| program.entry.fail(cause));
    }
    if replaces_inputs {
        hold_back(programs);
    }
    if let Destination::Folder(folder) = &job.destination
        && !staged.is_empty()
    {
        mark_if_inside(job, folder, &inputs)?;
    }
    for (program, outputs) in programs.iter_mut().zip(outputs).filter(|(program, _)| program.is_sound()) {
        for output in outputs {
            match staged.remove(&paths::absolute(&output.path)).map(Staged::commit) {
                Some(Ok(())) => program.entry.written.push(output.path),
                Some(Err(cause)) => program.entry.fail(cause),
                None => {}
            }
        }
    }
    Ok(root)
}

/// The named paths, widened to the includes that a mirror cannot do without: those that change, and
/// those that are reached through `..`. Others are still found with the same `-I`.
fn mirrored_folder(job: &Job, programs: &[Program]) -> PathBuf {
    let needed = programs.iter().filter(|program| program.is_sound()).flat_map(|program| {
        let include_dirs =
            program.candidate.iter().flat_map(|candidate| &candidate.settings.flags.include_dirs);
        let climbs = |path: &Path| path.components().any(|part| part == Component::ParentDir);
        program.entry.changes.iter().filter(move |change| {
            let mut from_dirs = include_dirs.clone().filter_map(|dir| change.path.strip_prefix(dir).ok());
            change.is_changed() || (climbs(&change.path) && from_dirs.all(climbs))
        })
    });
    paths::common_folder(needed.map(|change| paths::folder_at(&change.path)).chain([job.root()]))
}

fn outputs(destination: &Destination, root: &Path, program: &Program) -> Vec<Output> {
    if let Destination::File(path) = destination {
        return vec![Output { path: path.clone(), change: None }];
    }
    let place = |change: &Change| match destination {
        Destination::Folder(folder) => {
            Some(folder.join(paths::spelled(&change.path).strip_prefix(root).ok()?))
        }
        _ => change.is_changed().then(|| change.path.clone()),
    };
    let changes = program.entry.changes.iter().enumerate();
    changes.filter_map(|(at, change)| Some(Output { path: place(change)?, change: Some(at) })).collect()
}

/// The text that belongs at `output`, and what is there instead.
type Difference = (Vec<u8>, Option<Vec<u8>>);

fn difference(program: &Program, output: &Output) -> Result<Option<Difference>, Diagnostic> {
    let change = output.change.map(|at| &program.entry.changes[at]);
    let text = change.map_or_else(|| Ok(program.text.clone().unwrap_or_default()), Change::new_text);
    let text = text.map_err(|cause| write::cannot_write(&output.path, &cause))?;
    let present = output.path.is_file().then(|| std::fs::read(&output.path)).transpose();
    let present = present.map_err(|cause| write::cannot_write(&output.path, &cause))?;
    if present.as_ref() == Some(&text) {
        return Ok(None);
    }
    // The user did not choose this name, and may well have a file of their own under it.
    let is_foreign = |present: &Vec<u8>| !present.lines().take(3).any(|line| line.contains_str("hlsport"));
    if change.is_some_and(|change| change.original.is_none()) && present.as_ref().is_some_and(is_foreign) {
        let message =
            format!("{} is not a file that hlsport wrote, so it is not overwritten", output.path.display());
        return Err(Diagnostic::error(message).help("rename it, or write to another folder with `-o DIR`"));
    }
    Ok(Some((text, present)))
}

fn stale(path: &Path, present: Option<Vec<u8>>, text: &[u8]) -> Finding {
    let (place, message) = match present {
        None => (Place::top_of(path), "this file of the port is missing"),
        Some(present) => {
            let at = present.iter().zip(text).take_while(|(old, new)| old == new).count();
            let mut sources = Sources::default();
            let file = sources.add(path, present);
            let start = sources[file].line_start(at as u32);
            let line = Span { file, start, end: sources[file].line_end(start) };
            (sources.place(line), "from here on, this is not what hlsport would write")
        }
    };
    Finding::new(STALE_RULE, Level::Error, place, message)
        .help("run the same command without `--fail-if-stale`")
}

/// Keeps a program that has no port whole, by holding back those that would change one of its files.
/// One that cannot even be read has nothing to lose, and holds back no other.
fn hold_back(programs: &mut [Program]) {
    let changed = |program: &Program| -> Vec<_> {
        let changes = program.entry.changes.iter().filter(|change| change.is_changed());
        changes.map(|change| (paths::absolute(&change.path), change.path.clone())).collect()
    };
    let is_unread = |program: &Program| program.entry.changes.is_empty();
    let mut pending: Vec<_> = (0..programs.len()).filter(|&at| !programs[at].is_sound()).collect();
    if pending.is_empty() {
        return;
    }
    let changes: Vec<_> = programs.iter().map(changed).collect();
    pending.sort_by_key(|&at| std::cmp::Reverse((is_unread(&programs[at]), at)));
    while let Some(failed) = pending.pop() {
        let (files, name) = (programs[failed].files.clone(), programs[failed].entry.path.clone());
        for other in 0..programs.len() {
            let shared = changes[other].iter().find(|(key, _)| files.contains(key));
            let Some((_, shared)) = shared.filter(|_| programs[other].is_sound()) else { continue };
            let shared = shared.display();
            if is_unread(&programs[failed]) {
                let warning =
                    Diagnostic::warning(format!("it includes {shared}, which other programs' ports change"));
                programs[failed].entry.findings.push(input_finding(&name, warning));
                break;
            }
            let message =
                format!("held back: it changes {shared}, which would leave {} half ported", name.display());
            programs[other]
                .entry
                .refuse(Diagnostic::error(message).help("fix that program, or `--exclude` it"));
            pending.push(other);
        }
    }
}

/// Keeps later searches out of an output folder that lies in a searched one.
fn mark_if_inside(job: &Job, folder: &Path, inputs: &BTreeSet<PathBuf>) -> Result<(), Diagnostic> {
    let (mark, inner) = (folder.join(OUTPUT_MARK), paths::absolute(folder));
    let holds_it =
        |path: &PathBuf| inner.parent().is_some_and(|above| above.starts_with(paths::absolute(path)));
    let holds_inputs = inputs.iter().any(|input| input.starts_with(&inner));
    if job.paths.iter().chain(job.host_paths()).any(holds_it) && !holds_inputs && !mark.exists() {
        write::file(&mark, b"hlsport wrote this folder, and leaves it out when it searches for kernels.\n")?;
    }
    Ok(())
}
