//! Takes one program through a rewrite, with each of its sets of defines.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use super::config::Setup;
use super::discover::{self, Candidate};
use super::suggest::Clues;
use super::{Job, Rewrite, Task};
use crate::check::{self, Reason, Verdict};
use crate::dialect::Input;
use crate::finding::Finding;
use crate::port::{INPUT_RULE, Outlines, Port, Status};
use crate::preprocess::Flags;
use crate::report::{Change, Entry, Skip, Skipped};
use crate::source::text::{lexemes, unicode_space};
use crate::source::{Diagnostic, Level, Sources, Span, paths};

/// A program after its rewrite, or a host source.
pub(super) struct Program {
    pub entry: Entry,
    /// None for a host source.
    pub candidate: Option<Candidate>,
    /// The absolute paths of the files that it was read from.
    pub files: Vec<PathBuf>,
    /// The result as one text, if the destination takes one.
    pub text: Option<Vec<u8>>,
}

impl Program {
    pub fn of_host(entry: Entry) -> Self {
        Self { files: vec![paths::absolute(&entry.path)], entry, candidate: None, text: None }
    }

    /// Whether its port is all new files, as one in another language is.
    pub fn keeps_original(&self) -> bool {
        self.entry.changes.iter().all(|change| change.original.is_none())
    }

    /// Whether it has a result that may be written.
    pub fn is_sound(&self) -> bool {
        self.entry.status != Status::Failed
    }
}

pub(super) struct Runner<'a> {
    pub job: &'a Job,
    rewrite: Rewrite<'a>,
    clues: Clues<'a>,
    is_bulk: bool,
}

impl<'a> Runner<'a> {
    pub fn new(job: &'a Job, rewrite: Rewrite<'a>) -> Self {
        Self { job, rewrite, clues: Clues::new(job), is_bulk: job.is_bulk() }
    }

    /// Rewrites and checks a program. The `agreed` changes take the place of its own for those files.
    pub fn run(&self, candidate: &Candidate, agreed: &[Change]) -> Result<Program, Skipped> {
        let path = &candidate.path;
        let without_result = |entry| {
            Ok(Program {
                entry,
                text: None,
                files: candidate.includes.clone(),
                candidate: Some(candidate.clone()),
            })
        };
        let input = match Input::open(path, candidate.settings.flags.clone()) {
            Ok(input) => input,
            Err(cause) => return without_result(Entry::failed(path, cause)),
        };
        let attempt = catch_unwind(AssertUnwindSafe(|| self.attempt(&input, candidate, agreed)));
        let crash = || {
            Diagnostic::error("hlsport crashed")
                .help("the fault is its own: please report it with this kernel")
        };
        match attempt.unwrap_or_else(|_| Err(crash())) {
            Ok(Some(done)) => Ok(done),
            Ok(None) => Err(Skipped::new(path, Skip::InTargetDialect)),
            Err(cause) if discover::is_template(&input.sources[input.main].bytes) => match self.is_bulk {
                true => Err(Skipped::new(path, Skip::Template)),
                false => {
                    let cause =
                        cause.help("if this is a template, port the OpenCL that is generated from it");
                    without_result(Entry::failed(input.path(), cause))
                }
            },
            Err(cause) => {
                let mut entry =
                    Entry { findings: self.clues.missing_includes(&input), ..Entry::new(input.path()) };
                let same = entry.findings.iter().position(|warning| warning.message == cause.message);
                let help = same.and_then(|at| entry.findings.remove(at).help).or(cause.help.clone());
                let cause = Diagnostic { help, ..cause };
                entry.fail(cause);
                without_result(entry)
            }
        }
    }

    /// None if the program is one of many and needs no port.
    fn attempt(
        &self,
        input: &Input,
        candidate: &Candidate,
        agreed: &[Change],
    ) -> Result<Option<Program>, Diagnostic> {
        let job = self.job;
        let setup = Setup::new(&candidate.path, &candidate.settings, &job.flags, job.launch.as_deref())?;
        let task = |(flags, _): &(Flags, _)| Task {
            input: Input { flags: flags.clone(), ..input.clone() },
            target: job.target.or(candidate.settings.target),
            literal: setup.literal,
            placement: setup.placement.clone(),
            launch: setup.launch_path.clone(),
            check: job
                .check
                .clone()
                .map(|check| check::Options { launch: setup.launch_path.clone(), ..check }),
            is_bulk: self.is_bulk,
        };
        let tasks: Vec<_> = setup.builds.iter().map(task).collect();
        let first = Task { check: tasks[0].check.clone().filter(|_| agreed.is_empty()), ..tasks[0].clone() };
        let (mut port, details) = (self.rewrite)(&first)?;
        if self.is_bulk && port.was_in_target_dialect {
            return Ok(None);
        }
        if !agreed.is_empty() {
            adopt(&mut port, agreed)?;
            port.verdict = self.verdict_under(&port, &tasks[0])?;
        }
        let mut verdicts = Vec::from_iter(port.verdict.take());
        for task in &tasks[1..] {
            verdicts.extend(self.verdict_under(&port, task)?);
        }
        port.verdict = under_each_set(&setup, verdicts);
        self.clues.advise(&mut port);
        port.findings.extend(unusual_spaces(&port.original.0.sources));

        let is_single = job.is_single_text();
        let text = is_single.then(|| port.single_text()).transpose()?;
        let changes = match is_single && !job.lists_changes {
            true => port.files.iter().map(Change::unlisted).collect(),
            false => port.files.iter().chain(&port.link_file()).map(Change::of).collect(),
        };
        let outlines = (job.draws_channels || job.host.is_some()).then(|| Outlines::of(&port)).flatten();
        // The original lists what a port of new files does not, and the port what only inactive branches include.
        let read =
            port.original.0.sources.iter().filter(|(_, file)| !file.built_in).map(|(_, file)| &file.path);
        let edited = port.files.iter().filter(|file| file.original.is_some()).map(|file| &file.path);
        let files: BTreeSet<_> = read.chain(edited).collect();
        let files = files.into_iter().map(|path| paths::absolute(path)).collect();
        let entry = Entry { changes, details, outlines, ..Entry::of_port(input.path(), port) };
        Ok(Some(Program { entry, text, files, candidate: Some(candidate.clone()) }))
    }

    /// The verdict on the text of `port` when both sides are built as `task` says.
    fn verdict_under(&self, port: &Port, task: &Task) -> Result<Option<Verdict>, Diagnostic> {
        let Some(options) = &task.check else { return Ok(None) };
        let mut again = port.clone();
        if let Some((ported, _)) = &mut again.program {
            ported.flags = task.input.flags.clone();
            again.check(&task.input.read(port.original.1)?, options)?;
            return Ok(again.verdict);
        }
        let (own, _) = (self.rewrite)(task)?;
        if own.files.iter().map(|file| &file.text).eq(port.files.iter().map(|file| &file.text)) {
            return Ok(own.verdict);
        }
        let reason =
            Reason::new("these defines call for another port").advice("port each set to a folder of its own");
        Ok(Some(Verdict::inconclusive(options.seed, vec![reason])))
    }
}

/// A warning for the first space beyond ASCII in the code of each file.
fn unusual_spaces(sources: &Sources) -> Vec<Finding> {
    let found = sources.iter().filter(|(_, file)| !file.built_in && !file.bytes.is_ascii()).filter_map(
        |(id, file)| {
            let mut starts =
                lexemes(&file.bytes).scan(0, |end, lexeme| Some(std::mem::replace(end, *end + lexeme.len())));
            let (at, space) = starts.find_map(|at| Some((at, unicode_space(&file.bytes[at..])?)))?;
            let message =
                format!("this is a non-ASCII space (U+{:04X}), which is read as a blank", u32::from(space));
            let place = sources.place(Span::new(id, at, at + space.len_utf8()));
            Some(
                Finding::new(INPUT_RULE, Level::Warning, place, message)
                    .help("not every compiler does so: type a plain space"),
            )
        },
    );
    found.collect()
}

/// Gives some files of `port` the text that several programs agreed on.
fn adopt(port: &mut Port, agreed: &[Change]) -> Result<(), Diagnostic> {
    let errors = |port: &Port| {
        port.program.as_ref().map(|(input, dialect)| input.read(*dialect).map(|read| read.program.errors))
    };
    let before = errors(port).transpose()?.unwrap_or_default();
    for change in agreed {
        let text = change.new_text().map_err(|cause| Diagnostic::error(cause.to_string()))?;
        let wanted = paths::absolute(&change.path);
        let Some(file) = port.files.iter_mut().find(|file| paths::absolute(&file.path) == wanted) else {
            continue;
        };
        if let Some((input, _)) = &mut port.program
            && let Ok(id) = input.sources.load(&file.path)
        {
            input.sources.replace(id, text.clone());
        }
        file.text = text;
    }
    let after = errors(port).transpose()?.unwrap_or_default();
    match after.into_iter().find(|error| before.iter().all(|known| known.message != error.message)) {
        Some(error) => {
            Err(error.help("another program's port of a shared file causes this; port the two apart"))
        }
        None => Ok(()),
    }
}

/// One verdict for all the builds of `setup`, given that on each.
pub(super) fn under_each_set(setup: &Setup, mut verdicts: Vec<Verdict>) -> Option<Verdict> {
    if setup.builds.len() == 1 {
        return verdicts.pop();
    }
    verdicts.into_iter().zip(&setup.builds).map(|(verdict, (_, set))| labelled(verdict, set)).reduce(combined)
}

fn labelled(mut verdict: Verdict, set: &[String]) -> Verdict {
    let flags = if set.is_empty() { "no more defines".into() } else { format!("-D{}", set.join(" -D")) };
    verdict
        .reasons
        .iter_mut()
        .for_each(|reason| reason.message = format!("with {flags}: {}", reason.message));
    verdict
}

/// What holds for both: the worse outcome and the lower coverage.
fn combined(mut all: Verdict, mut next: Verdict) -> Verdict {
    if next.outcome > all.outcome {
        std::mem::swap(&mut all, &mut next);
    }
    all.executed &= next.executed;
    all.coverage = all.coverage.min(next.coverage);
    all.runs += next.runs;
    all.reasons.append(&mut next.reasons);
    next.findings.retain(|finding| !all.findings.contains(finding));
    all.findings.append(&mut next.findings);
    all
}
