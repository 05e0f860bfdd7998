//! Keeps what people changed in a port: merges their edits with the new port, and checks the result.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::program::Program;
use super::{Destination, Job, Setup, compare};
use crate::check::{self, Outcome, Reason, Verdict};
use crate::dialect::Input;
use crate::finding::{Fidelity, Finding};
use crate::port::Status;
use crate::preprocess::Flags;
use crate::source::{Diagnostic, Level, Place, Sources, Span, paths};
use crate::write::{self, Merged};

const RULE: &str = "merge";

/// The files of one port as they will be at the destination, if a person has edited some.
#[derive(Default)]
pub(super) struct Tuned {
    /// The file to compile comes first.
    pub texts: Vec<(PathBuf, Vec<u8>)>,
    pub merged: BTreeMap<PathBuf, Merged>,
}

impl Tuned {
    /// Gives `program` the findings and the verdict of the merged text. `root` is what a mirror copies.
    pub fn judge(&self, job: &Job, root: &Path, program: &mut Program) -> Result<(), Diagnostic> {
        let entry = &mut program.entry;
        let conflicts: Vec<_> = self.merged.iter().flat_map(|(path, it)| conflicts(path, &it.text)).collect();
        entry.findings.extend(self.merged.keys().map(|path| {
            Finding::new(RULE, Level::Note, Place::top_of(path), "this file keeps its edits by hand")
        }));
        // It was made for the text without the edits.
        entry.estimate = None;
        if !conflicts.is_empty() {
            let reason = Reason::new("the merge has conflicts, so the port was not run");
            entry.verdict = entry.verdict.as_ref().map(|old| Verdict::inconclusive(old.seed, vec![reason]));
            entry.status = Status::Manual;
            entry.findings.extend(conflicts);
            return Ok(());
        }
        let (Some(options), Some(candidate)) = (&job.check, &program.candidate) else { return Ok(()) };
        let setup = Setup::new(&candidate.path, &candidate.settings, &job.flags, job.launch.as_deref())?;
        let original = Input::open(&candidate.path, setup.flags())?;
        let port = self.input(mirrored(job, root, setup.flags()));
        let mut verdict = compare(&original, &port, &setup, options)?;
        if verdict.outcome == Outcome::Different {
            let message = "with the edits by hand, the new port differs from the original";
            let help =
                "mend the edits; `--force` gives them up, and a port to another folder shows the new text";
            let finding = Finding::new(RULE, Level::Error, Place::top_of(&self.texts[0].0), message);
            entry.findings.push(finding.help(help));
            entry.status = Status::Failed;
        }
        entry.findings.retain(|finding| finding.rule != check::RULE);
        entry.findings.append(&mut verdict.findings);
        entry.verdict = Some(verdict);
        Ok(())
    }

    fn input(&self, flags: Flags) -> Input {
        let text =
            |(path, new): &(PathBuf, Vec<u8>)| self.merged.get(path).map_or(new, |it| &it.text).clone();
        let mut input = Input::from_text(&self.texts[0].0, text(&self.texts[0]), flags);
        self.texts[1..].iter().for_each(|file| _ = input.sources.add(&file.0, text(file)));
        input
    }
}

/// `flags`, with the copies that a mirror has of their include folders.
fn mirrored(job: &Job, root: &Path, flags: Flags) -> Flags {
    let Destination::Folder(mirror) = &job.destination else { return flags };
    let copy = |folder: &PathBuf| Some(mirror.join(paths::spelled(folder).strip_prefix(root).ok()?));
    Flags { include_dirs: flags.include_dirs.iter().filter_map(copy).collect(), ..flags }
}

fn conflicts(path: &Path, text: &[u8]) -> Vec<Finding> {
    let mut sources = Sources::default();
    let file = sources.add(path, text);
    let finding = |at| {
        let place = sources.place(Span::new(file, at, sources[file].line_end(at as u32) as usize));
        let message = "an edit by hand and the new port change the same lines, or neighbouring ones";
        let finding = Finding::new(RULE, Level::Error, place, message)
            .help("both stand between the markers: keep what is right, and run the same command again");
        Finding { fidelity: Some(Fidelity::Manual), ..finding }
    };
    write::conflicts(text).map(finding).collect()
}
