//! Which programs may have their sources replaced.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::discover::{self, Candidate};
use super::program::Program;
use super::{Job, config};
use crate::check::Outcome;
use crate::report::Change;
use crate::source::{Diagnostic, access, paths};

/// The sources that a program's port changes.
fn replaced(program: &Program) -> impl Iterator<Item = &Change> {
    program.entry.changes.iter().filter(|change| change.is_changed() && change.original.is_some())
}

/// The top of the repository that holds an absolute folder, or else the folder of its `hlsport.toml`.
pub(super) fn project_of(folder: &Path) -> Option<&Path> {
    let configured = || folder.ancestors().find(|above| above.join(config::FILE_NAME).is_file());
    paths::repository_of(folder).or_else(configured)
}

/// Fails if the program's port is too uncertain to replace its original, or reaches beyond the project.
pub(super) fn permit(job: &Job, program: &Program) -> Result<(), Diagnostic> {
    for change in replaced(program) {
        let (file, shown) = (paths::absolute(&change.path), change.path.display());
        let covers = |named: &PathBuf| {
            let folder = paths::absolute(&paths::folder_at(named));
            let project = project_of(&folder);
            file == paths::absolute(named)
                || file.starts_with(&folder)
                || (project.is_some() && project == project_of(&file))
        };
        if !job.named_paths().any(covers) {
            return Err(Diagnostic::error(format!(
                "{shown} lies outside the project, so it is not rewritten"
            ))
            .help("write the port elsewhere with `-o DIR`, or name that file's folder among the paths"));
        }
        if program.entry.outcome() == Some(Outcome::Inconclusive) && !job.force {
            return Err(Diagnostic::error(format!("the check is inconclusive, so {shown} is not replaced"))
                .help("settle the check, write the port elsewhere with `-o DIR`, or pass `--force`"));
        }
    }
    Ok(())
}

/// The link settings `new`, with those of `old` that they say nothing about. The sources that
/// an earlier run made those from are gone.
pub(super) fn with_earlier_settings(new: &[u8], old: &[u8]) -> Vec<u8> {
    let subject = |line: &[u8]| line.split_once_str(":").map(|(subject, _)| subject.to_vec());
    let replaced: Vec<_> = new.lines().filter_map(subject).collect();
    let kept = old.lines().filter(|line| subject(line).is_some_and(|it| !replaced.contains(&it)));
    kept.fold(new.to_vec(), |text, line| [&text, line, b"\n"].concat())
}

/// A program that gets no port, and so needs its files as they are.
struct Bystander {
    path: PathBuf,
    /// Absolute.
    files: Vec<PathBuf>,
    /// The text of one that was never compiled, whose includes may not all be known.
    text: Vec<u8>,
}

impl Bystander {
    fn unparsed(mut candidate: Candidate) -> Self {
        let mut text = Vec::new();
        if discover::may_be_program(&candidate.path) && candidate.path.is_file() {
            candidate.find_includes();
            // Without its zero bytes, UTF-16 shows its names.
            text = access::read(&candidate.path).unwrap_or_default().replace([0], []);
            // A define may name the header for an `#include`.
            text.extend(candidate.settings.flags.defines.concat().bytes());
        }
        candidate.includes.push(paths::absolute(&candidate.path));
        Self { path: candidate.path, files: candidate.includes, text }
    }

    fn of(program: &Program) -> Self {
        Self { path: program.entry.path.clone(), files: program.files.clone(), text: Vec::new() }
    }

    fn needs(&self, file: &Path) -> bool {
        let name = file.file_name().unwrap_or_default();
        let is_named = || {
            let ends = [b"\"", b">"].map(|end| [name.as_encoded_bytes(), end].concat());
            let starts = ends.iter().flat_map(|end| self.text.find_iter(end));
            starts.filter(|&at| at > 0).any(|at| b"\"</\\".contains(&self.text[at - 1]))
        };
        match self.files.iter().any(|known| known.file_name() == Some(name)) {
            true => self.files.iter().any(|known| known == file),
            false => is_named(),
        }
    }
}

/// Keeps each program that gets no port whole, by holding back those that would change one of its files.
/// `--force` gives up on those that are `left_out` or cannot be parsed.
pub(super) fn hold_back(job: &Job, left_out: &[Candidate], programs: &mut [Program]) {
    let changes: Vec<Vec<_>> = (programs.iter())
        .map(|program| replaced(program).map(|it| (paths::absolute(&it.path), it.path.clone())).collect())
        .collect();
    let (unparsed, unported): (Vec<_>, Vec<_>) =
        programs.iter().filter(|program| !program.is_sound()).partition(|it| it.entry.changes.is_empty());
    let unparsed = unparsed.into_iter().filter_map(|program| program.candidate.as_ref());
    let mut pending: Vec<_> = unported.into_iter().map(Bystander::of).collect();
    if !job.force && changes.iter().any(|changes| !changes.is_empty()) {
        pending.extend(unparsed.chain(left_out).cloned().map(Bystander::unparsed));
    }
    pending.reverse();
    while let Some(bystander) = pending.pop() {
        for (program, changes) in programs.iter_mut().zip(&changes).filter(|(program, _)| program.is_sound())
        {
            let Some((_, shared)) = changes.iter().find(|(file, _)| bystander.needs(file)) else { continue };
            let (shared, name) = (shared.display(), bystander.path.display());
            let message = format!(
                "held back: it changes {shared}, which {name} needs as it is, since that gets no port"
            );
            let help = "port that program too, or write to another folder with `-o DIR`; \
                        `--force` disregards programs that are excluded or do not parse";
            program.entry.refuse(Diagnostic::error(message).help(help));
            pending.push(Bystander::of(program));
        }
    }
}
