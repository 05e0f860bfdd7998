//! Finds the kernels and host sources under the paths that the user named.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Job;
use super::config::{Configs, Patterns, Settings};
use crate::preprocess::Flags;
use crate::preprocess::includes::{Inclusion, Search, inclusions};
use crate::report::{Skip, Skipped};
use crate::source::{Diagnostic, FileId, Sources, Span, paths};

/// A file of this name marks a folder that hlsport wrote inside a tree. No search enters it.
pub(super) const OUTPUT_MARK: &str = ".hlsport-output";

const HOST_EXTENSIONS: [&str; 8] = ["c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx"];
const TEMPLATE_EXTENSIONS: [&str; 8] = ["in", "j2", "jinja", "jinja2", "mako", "template", "tmpl", "tpl"];

/// A file that may be a program.
#[derive(Clone, Debug)]
pub(super) struct Candidate {
    pub path: PathBuf,
    /// Those of `hlsport.toml`, with the command line's include folders.
    pub settings: Settings,
    /// The absolute paths of all that it includes, in any branch. Empty until `find_includes`.
    pub includes: Vec<PathBuf>,
}

impl Candidate {
    pub fn find_includes(&mut self) {
        let Ok((mut sources, main)) = Sources::open(&self.path) else { return };
        load_includes(&mut sources, main, &self.settings.flags);
        self.includes = sources.iter().skip(1).map(|(_, file)| paths::absolute(&file.path)).collect();
    }
}

/// Loads all that `main` includes in any branch, and returns the quoted names that are not found.
pub(super) fn load_includes(sources: &mut Sources, main: FileId, flags: &Flags) -> Vec<(Span, String)> {
    let search = Search { include_dirs: &flags.include_dirs, main };
    let (mut missing, mut pending, mut seen) = (Vec::new(), vec![main], BTreeSet::from([main]));
    while let Some(file) = pending.pop() {
        for (directive, inclusion) in inclusions(sources, file) {
            let Inclusion::Named { name, is_quoted } = inclusion else { continue };
            match search.find(sources, &name, is_quoted.then_some(file)) {
                Ok(Some(included)) if seen.insert(included) => pending.push(included),
                Ok(None) if is_quoted => missing.push((directive, name)),
                _ => {}
            }
        }
    }
    missing
}

fn has_extension(path: &Path, wanted: &[&str]) -> bool {
    path.extension().is_some_and(|own| wanted.iter().any(|one| own.eq_ignore_ascii_case(one)))
}

/// The files under `folder` that git would track, in order of name.
pub(super) fn walk(folder: &Path) -> impl Iterator<Item = Result<PathBuf, ignore::Error>> + use<> {
    let mut walker = ignore::WalkBuilder::new(folder);
    // What one person's git ignores everywhere would make results differ from machine to machine.
    walker.require_git(false).git_global(false).sort_by_file_name(Ord::cmp);
    walker.parents(paths::repository_of(&paths::spelled(folder)).is_some());
    walker.filter_entry(|entry| !(is_folder(entry) && entry.path().join(OUTPUT_MARK).exists()));
    let files = walker.build().filter(|entry| !entry.as_ref().is_ok_and(is_folder));
    files.map(|entry| entry.map(|entry| entry.path().strip_prefix(".").unwrap_or(entry.path()).to_owned()))
}

fn is_folder(entry: &ignore::DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir()) || entry.depth() == 0
}

/// The named files, and the `wanted` ones in the named folders, each once.
fn search<'a>(
    job: &Job,
    named: impl Iterator<Item = &'a PathBuf>,
    configs: &mut Configs,
    mut wanted: impl FnMut(&Path) -> bool,
) -> Result<Vec<PathBuf>, Diagnostic> {
    let excluded_from = |folder: &Path| {
        Patterns::new(folder, job.exclude.iter().map(String::as_str))
            .map_err(|(_, cause)| Diagnostic::error(format!("--exclude: {cause}")))
    };
    let mut found = Vec::new();
    for path in named {
        if !path.is_dir() {
            found.push(path.clone());
            continue;
        }
        let excluded = [excluded_from(path)?, excluded_from(Path::new(""))?];
        for file in walk(path) {
            let file = match file {
                Ok(file) => file,
                // It gets an entry that tells why it cannot be read.
                Err(ignore::Error::WithPath { path, .. }) => {
                    found.push(path);
                    continue;
                }
                Err(cause) => {
                    return Err(Diagnostic::error(format!("cannot search {}: {cause}", path.display())));
                }
            };
            if !excluded.iter().any(|patterns| patterns.matches(&file))
                && !configs
                    .governing(&paths::folder_at(&file))?
                    .is_some_and(|config| config.exclude.matches(&file))
                && wanted(&file)
            {
                found.push(file);
            }
        }
    }
    let mut seen = BTreeSet::new();
    found.retain(|path| seen.insert(paths::absolute(path)));
    Ok(found)
}

/// The files to try as programs, and those that are passed over on sight.
pub(super) fn kernels(job: &Job) -> Result<(Vec<Candidate>, Vec<Skipped>), Diagnostic> {
    let mut configs = Configs::new(job.config.as_deref())?;
    let mut skipped = Vec::new();
    let files = search(job, job.paths.iter(), &mut configs, |file| {
        let is_kernel = has_extension(file, &["cl"]);
        if is_kernel && file.is_symlink() {
            skipped.push(Skipped::new(file, Skip::Link));
        } else if has_extension(file, &TEMPLATE_EXTENSIONS)
            && has_extension(&file.with_extension(""), &["cl"])
        {
            skipped.push(Skipped::new(file, Skip::Template));
        }
        is_kernel && file.is_file() && !file.is_symlink()
    })?;
    if files.is_empty() && skipped.is_empty() {
        let named: Vec<_> = job.paths.iter().map(|path| path.to_string_lossy()).collect();
        return Err(Diagnostic::error(format!("there is no .cl file in {}", named.join(", ")))
            .help("hidden files, and those that .gitignore or `exclude` names, are left out"));
    }
    let candidate = |path: PathBuf| {
        let config = configs.governing(&paths::folder_at(&path))?;
        let mut settings = config.map(|config| config.settings(&path)).unwrap_or_default();
        settings.flags.include_dirs.splice(..0, job.flags.include_dirs.iter().cloned());
        Ok(Candidate { path, settings, includes: Vec::new() })
    };
    Ok((files.into_iter().map(candidate).collect::<Result<_, Diagnostic>>()?, skipped))
}

/// The C and C++ sources that a job names.
pub fn host_files(job: &Job) -> Result<Vec<PathBuf>, Diagnostic> {
    let is_source =
        |file: &Path| has_extension(file, &HOST_EXTENSIONS) && file.is_file() && !file.is_symlink();
    search(job, job.host_paths(), &mut Configs::new(job.config.as_deref())?, is_source)
}

/// Whether text that does not parse has the marks of Jinja, Mako or CMake.
pub(super) fn is_template(text: &[u8]) -> bool {
    let holds_name = |open: &str, close: &str| {
        text.find_iter(open).any(|at| {
            let rest = text[at + open.len()..].trim_ascii_start();
            let length = rest
                .iter()
                .take_while(|&&byte| byte.is_ascii_alphanumeric() || b"_.|".contains(&byte))
                .count();
            length > 0
                && !rest[0].is_ascii_digit()
                && rest[length..].trim_ascii_start().starts_with(close.as_bytes())
        })
    };
    ["{% ", "{%-", "<%", "${", "\n% "].iter().any(|mark| text.contains_str(mark))
        || holds_name("{{", "}}")
        || holds_name("@", "@")
}
