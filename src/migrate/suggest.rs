//! Looks through the tree for the `-I` or `-D` that a program lacks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::scripts::{self, Define};
use super::{Job, discover, in_place};
use crate::dialect::{Design, Input};
use crate::finding::Finding;
use crate::port::{INPUT_RULE, Port, input_finding};
use crate::source::{Diagnostic, Level, access, paths};

/// The search gives up after this many files.
const MOST_FILES: usize = 20_000;

/// For each macro, the `-D` flags that scripts give, each with its script's position among the files.
type Defines = BTreeMap<String, Vec<(usize, Option<String>)>>;

/// What the tree says. It is searched when the first program needs it, and at most once.
pub(super) struct Clues<'a> {
    job: &'a Job,
    files: OnceLock<Vec<PathBuf>>,
    flags: OnceLock<Defines>,
}

impl<'a> Clues<'a> {
    pub fn new(job: &'a Job) -> Self {
        Self { job, files: OnceLock::new(), flags: OnceLock::new() }
    }

    /// Replaces general advice in the port's findings by the very flag to give.
    pub fn advise(&self, port: &mut Port) {
        if !port.findings.iter().any(|finding| finding.rule == INPUT_RULE) {
            return;
        }
        let Ok(design) = port.original.0.read(port.original.1) else { return };
        let kernel = paths::spelled(port.original.0.path());
        for finding in port.findings.iter_mut().filter(|finding| finding.rule == INPUT_RULE) {
            let is_named = |name: &&String| finding.message.contains(&format!("`{name}`"));
            let header = design.unit.missing_includes.iter().map(|missing| &missing.name).find(is_named);
            let advice = match (header, design.undeclared.iter().find(is_named)) {
                (Some(header), _) => self.for_header(&kernel, header),
                (_, Some(name)) => {
                    let ways: Vec<_> = self
                        .for_macro(&kernel, name)
                        .into_iter()
                        .chain(switch_that_defines(&design, name))
                        .collect();
                    (!ways.is_empty()).then(|| ways.join("; or "))
                }
                _ => None,
            };
            finding.help = advice.or(finding.help.take());
        }
    }

    /// Warnings of the headers that a program lacks, which may be why it does not parse.
    pub fn missing_includes(&self, input: &Input) -> Vec<Finding> {
        let mut sources = input.sources.clone();
        let mut missing = discover::load_includes(&mut sources, input.main, &input.flags);
        missing.retain(|(name, _)| crate::sema::library_header(name).is_none());
        let warning = |(name, fault): (String, Diagnostic)| {
            let help = self.for_header(&paths::spelled(input.path()), &name).or(fault.help.clone());
            input_finding(input.path(), Diagnostic { level: Level::Warning, help, ..fault })
        };
        missing.into_iter().map(warning).collect()
    }

    /// The files of the repository, or else of the working folder or the named one.
    pub fn files(&self) -> &[PathBuf] {
        self.files.get_or_init(|| {
            let (named, here) = (self.job.root(), paths::spelled(Path::new("")));
            let around = Some(&*here).filter(|here| named.starts_with(here) && here.parent().is_some());
            let top = in_place::project_of(&named).or(around).unwrap_or(&named);
            let mut files: Vec<_> = discover::walk(top).flatten().take(MOST_FILES).collect();
            if files.len() == MOST_FILES && top != named {
                files.extend(discover::walk(&named).flatten().take(MOST_FILES));
            }
            files.retain(|file| access::permit(file).is_ok());
            files
        })
    }

    /// The include folder, nearest to `kernel`, in which the header `name` is found.
    pub fn folder_with(&self, kernel: &Path, name: &str) -> Option<PathBuf> {
        let name = paths::tidy(&paths::written(name));
        let found = nearest(kernel, self.files().iter().filter(|file| file.ends_with(&name)), |file| file)?;
        found.ancestors().nth(name.components().count()).map(Path::to_owned)
    }

    /// The file nearest to `kernel` that passes the macro `name`, and its flag if the value is known.
    pub fn define(&self, kernel: &Path, name: &str) -> Option<(&Path, Option<&str>)> {
        let files = self.files();
        let given = self.flags.get_or_init(|| index_flags(files)).get(name)?;
        let (file, flag) = nearest(kernel, given.iter(), |(file, _)| &files[*file])?;
        Some((&files[*file], flag.as_deref()))
    }

    fn for_header(&self, kernel: &Path, name: &str) -> Option<String> {
        let folder = paths::shell_word(paths::typed(&self.folder_with(kernel, name)?));
        Some(format!("pass `-I {folder}`, which holds a file of that name"))
    }

    fn for_macro(&self, kernel: &Path, name: &str) -> Option<String> {
        let (file, flag) = self.define(kernel, name)?;
        let flag = flag.map_or_else(|| format!("{name}=VALUE"), str::to_owned);
        Some(format!("pass `-D {flag}`, as {} does", paths::typed(file).display()))
    }
}

/// The first of those items whose file shares the longest way with `kernel`.
pub(super) fn nearest<'a, T: Copy>(
    kernel: &Path,
    items: impl Iterator<Item = T>,
    file: impl Fn(T) -> &'a PathBuf,
) -> Option<T> {
    items.min_by_key(|&item| {
        std::cmp::Reverse(file(item).iter().zip(kernel).take_while(|(a, b)| a == b).count())
    })
}

fn index_flags(files: &[PathBuf]) -> Defines {
    let mut index = Defines::new();
    for (position, file) in files.iter().enumerate() {
        for Define { name, flag } in scripts::commands(file).into_iter().flat_map(|it| it.defines) {
            index.entry(name).or_default().push((position, flag));
        }
    }
    // Of two that are equally near, one with a value is the better clue.
    index.values_mut().for_each(|flags| flags.sort_by_key(|(_, flag)| flag.is_none()));
    index
}

/// Advice for a name that the program defines itself, in a branch that another macro switches on.
fn switch_that_defines(design: &Design, name: &str) -> Option<String> {
    let sources = &design.unit.sources;
    let words = |span| crate::source::text::words(sources.text(span));
    let switches = design.unit.branches.iter().filter(|branch| !branch.taken).filter_map(|branch| {
        let mut pairs = words(branch.body).zip(words(branch.body).skip(1));
        pairs.find(|&pair| pair == ("define", name))?;
        match words(branch.directive).collect::<Vec<_>>()[..] {
            _ if sources.text(branch.directive).contains(&b'!') => None,
            ["ifdef", switch] | ["if" | "elif", "defined", switch, ..] | ["if" | "elif", switch] => {
                Some(format!("`-D {switch}`")).filter(|_| !switch.starts_with(|it: char| it.is_ascii_digit()))
            }
            _ => None,
        }
    });
    let switches: Vec<_> = switches.take(4).collect();
    (!switches.is_empty())
        .then(|| format!("pass {}, under which the program defines it", switches.join(" or ")))
}
