//! Finds the kernels and host sources under the paths that the user named.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Job;
use super::config::{Configs, Settings};
use super::patterns::Patterns;
use crate::preprocess::Flags;
use crate::preprocess::includes::{Inclusion, Search, inclusions};
use crate::report::{Skip, Skipped};
use crate::source::{Diagnostic, FileId, Sources, access, paths};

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

/// Loads all that `main` includes in any branch, and returns the quoted names that are not found, with the errors.
pub(super) fn load_includes(sources: &mut Sources, main: FileId, flags: &Flags) -> Vec<(String, Diagnostic)> {
    let search = Search { include_dirs: &flags.include_dirs, main };
    let (mut missing, mut pending, mut seen) = (Vec::new(), vec![main], BTreeSet::from([main]));
    while let Some(file) = pending.pop() {
        for (directive, inclusion) in inclusions(sources, file) {
            let Inclusion::Named { name, is_quoted } = inclusion else { continue };
            match search.find(sources, &name, is_quoted.then_some(file)) {
                Ok(Some(included)) if seen.insert(included) => pending.push(included),
                Ok(None) if is_quoted => {
                    let error = search.not_found(sources, &name, Some(file)).at(sources.place(directive));
                    missing.push((name, error));
                }
                _ => {}
            }
        }
    }
    missing
}

pub(super) fn is_host_source(path: &Path) -> bool {
    paths::has_extension(path, &HOST_EXTENSIONS)
}

fn is_named_as_template(path: &Path) -> bool {
    paths::has_extension(path, &TEMPLATE_EXTENSIONS)
        && paths::has_extension(&path.with_extension(""), &["cl"])
}

/// Whether its name is that of a program, or of a template for one.
pub(super) fn may_be_program(path: &Path) -> bool {
    paths::has_extension(path, &["cl"]) || is_named_as_template(path)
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

/// The named files, and the `wanted` ones in the named folders, each once. Then those that are excluded.
fn search<'a>(
    job: &Job,
    named: impl Iterator<Item = &'a PathBuf>,
    configs: &mut Configs,
    mut wanted: impl FnMut(&Path) -> bool,
) -> Result<[Vec<PathBuf>; 2], Diagnostic> {
    let excluded_from = |folder: &Path| {
        Patterns::new(folder, job.exclude.iter().map(String::as_str))
            .map_err(|(_, cause)| Diagnostic::error(format!("--exclude: {cause}")))
    };
    let (mut found, mut left_out) = (Vec::new(), Vec::new());
    for path in named {
        if !path.is_dir() || access::permit(path).is_err() {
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
            if excluded.iter().any(|patterns| patterns.matches(&file))
                || configs.governing(&paths::folder_at(&file))?.is_some_and(|it| it.exclude.matches(&file))
            {
                left_out.push(file);
            } else if wanted(&file) {
                found.push(file);
            }
        }
    }
    // Such a name could forge lines of a Makefile, a patch or a log.
    if let Some(odd) = found.iter().find(|path| path.to_string_lossy().contains(char::is_control)) {
        return Err(Diagnostic::error(format!("the name {odd:?} holds a control character"))
            .help("rename the file, or `--exclude` it"));
    }
    let mut seen = BTreeSet::new();
    found.retain(|path| seen.insert(paths::absolute(path)));
    left_out.retain(|path| !seen.contains(&paths::absolute(path)));
    Ok([found, left_out])
}

/// What a search for kernels finds.
pub(super) struct Found {
    /// The files to try as programs.
    pub candidates: Vec<Candidate>,
    /// Those that are passed over on sight.
    pub skipped: Vec<Skipped>,
    /// The files that are excluded, and the templates.
    pub left_out: Vec<Candidate>,
    pub warnings: Vec<Diagnostic>,
}

pub(super) fn kernels(job: &Job) -> Result<Found, Diagnostic> {
    let mut configs = Configs::new(job.config.as_deref())?;
    let (mut skipped, mut templates) = (Vec::new(), Vec::new());
    let [files, excluded] = search(job, job.paths.iter(), &mut configs, |file| {
        let is_kernel = paths::has_extension(file, &["cl"])
            || (job.finds_cpp && file.is_file() && super::hls_kernel::holds_kernel(file));
        if is_kernel && file.is_symlink() {
            skipped.push(Skipped::new(file, Skip::Link));
        } else if is_named_as_template(file) {
            skipped.push(Skipped::new(file, Skip::Template));
            templates.push(file.to_owned());
        }
        is_kernel && file.is_file() && !file.is_symlink()
    })?;
    if files.is_empty() && skipped.is_empty() {
        let named: Vec<_> = job.paths.iter().map(|path| path.to_string_lossy()).collect();
        let others = if job.finds_cpp { ", and no kernel in C or C++" } else { "" };
        return Err(Diagnostic::error(format!("there is no .cl file in {}{others}", named.join(", ")))
            .help("hidden files, and those that .gitignore or `exclude` names, are left out"));
    }
    let candidate = |path, settings| Candidate { path, settings, includes: Vec::new() };
    let candidates =
        files.into_iter().map(|path| configs.settings(&path, &job.flags).map(|it| candidate(path, it)));
    let candidates = candidates.collect::<Result<_, _>>()?;
    let mut warnings = std::mem::take(&mut configs.warnings);
    warnings.extend(unused_exclusions(job));
    let left_out = excluded.into_iter().chain(templates).filter(|_| job.replaces_sources()).map(|path| {
        let settings = configs.settings(&path, &job.flags).unwrap_or_default();
        candidate(path, settings)
    });
    Ok(Found { candidates, skipped, left_out: left_out.collect(), warnings })
}

fn unused_exclusions(job: &Job) -> impl Iterator<Item = Diagnostic> {
    let is_used = |pattern: &str| {
        let mut folders = job.named_paths().filter(|path| path.is_dir());
        folders
            .any(|folder| [folder, Path::new("")].iter().any(|base| Patterns::is_used(pattern, base, folder)))
    };
    job.exclude.iter().filter(move |pattern| !is_used(pattern)).map(|pattern| {
        Diagnostic::warning(format!("`--exclude {pattern}` matches no file in the folders named"))
    })
}

/// The C and C++ sources that a job names.
pub fn host_files(job: &Job) -> Result<Vec<PathBuf>, Diagnostic> {
    let is_source = |file: &Path| is_host_source(file) && file.is_file() && !file.is_symlink();
    let [files, _] = search(job, job.host_paths(), &mut Configs::new(job.config.as_deref())?, is_source)?;
    if job.host.is_some() && files.is_empty() {
        return Err(Diagnostic::error("there is no C or C++ file where `--host` points"));
    }
    Ok(files)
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
