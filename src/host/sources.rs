//! The files of a host: those that were named, and the project's headers that they include.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::file::{HostFile, Include};
use crate::source::{Diagnostic, access, paths};

/// The headers of the OpenCL C++ bindings.
pub(super) const BINDINGS: [&str; 3] = ["cl.hpp", "cl2.hpp", "opencl.hpp"];

/// Host sources, read in every `#if` branch. The headers of the system and of vendors need not be at hand.
pub struct Host {
    /// The named ones first.
    pub(super) files: Vec<HostFile>,
    pub(super) named: usize,
    /// For each file, those that it includes.
    pub(super) includes: Vec<Vec<Included>>,
    pub(super) unreadable: Vec<(PathBuf, Diagnostic)>,
}

pub(super) struct Included {
    pub file: usize,
    /// The `-I` folder that it is found by.
    pub folder: Option<PathBuf>,
    is_conditional: bool,
}

impl Host {
    pub fn read(sources: &[PathBuf], include_dirs: &[PathBuf]) -> Host {
        let mut host = Host { files: Vec::new(), named: 0, includes: Vec::new(), unreadable: Vec::new() };
        let mut positions = BTreeMap::new();
        let mut open = |host: &mut Host, path: &Path| {
            *positions.entry(paths::absolute(path)).or_insert_with(|| {
                let path = Some(path).filter(|path| !is_generated(path))?;
                let file = HostFile::open(path).map_err(|cause| host.unreadable.push((path.into(), cause)));
                host.files.push(file.ok()?);
                Some(host.files.len() - 1)
            })
        };
        sources.iter().for_each(|path| _ = open(&mut host, path));
        host.named = host.files.len();
        while let Some(file) = host.files.get(host.includes.len()) {
            let found: Vec<_> = file
                .includes()
                .filter_map(|it| Some((find(file.path(), &it, include_dirs, sources)?, it.is_conditional())))
                .collect();
            let opened = found.into_iter().filter_map(|((path, folder), is_conditional)| {
                Some(Included { file: open(&mut host, &path)?, folder, is_conditional })
            });
            let opened = opened.collect();
            host.includes.push(opened);
        }
        host
    }

    /// Fails if a file could not be read.
    pub fn require_all(self) -> Result<Host, Diagnostic> {
        self.unreadable.first().map(|(_, cause)| cause.clone()).map_or(Ok(self), Err)
    }

    /// These files, and all that they include.
    pub(super) fn with_includes(&self, files: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        self.reached(files, |_| true)
    }

    /// The files that every build reads.
    pub(super) fn always_read(&self) -> BTreeSet<usize> {
        self.reached(0..self.named, |included| !included.is_conditional)
    }

    fn reached(
        &self,
        files: impl IntoIterator<Item = usize>,
        follows: fn(&&Included) -> bool,
    ) -> BTreeSet<usize> {
        let (mut all, mut pending) = (BTreeSet::new(), Vec::from_iter(files));
        while let Some(file) = pending.pop() {
            if all.insert(file) {
                pending.extend(self.includes[file].iter().filter(follows).map(|included| included.file));
            }
        }
        all
    }
}

impl HostFile {
    /// Whether it is a copy of one of OpenCL's own headers.
    pub(super) fn is_opencls_own(&self) -> bool {
        self.path().parent().is_some_and(|folder| folder.ends_with("CL"))
            || BINDINGS.iter().any(|name| self.path().ends_with(name))
    }
}

/// Whether an earlier run wrote it: a C++ port, a test bench, or the launch helpers.
fn is_generated(path: &Path) -> bool {
    let text = path.is_file().then(|| access::peek(path).ok()).flatten().unwrap_or_default();
    text.lines()
        .next()
        .is_some_and(|first| first.contains_str("by hlsport") && !first.contains_str("a host for"))
}

/// Looks beside the including file, in the `-I` folders, and then for the nearest of the `named` files that fits.
fn find(
    from: &Path,
    include: &Include,
    include_dirs: &[PathBuf],
    named: &[PathBuf],
) -> Option<(PathBuf, Option<PathBuf>)> {
    let name = Some(paths::written(include.path)).filter(|name| name.is_relative())?;
    let folder = from.parent().unwrap_or(Path::new(""));
    let beside = Some((folder.join(&name), None)).filter(|(path, _)| include.is_quoted && path.is_file());
    // The folders are those of all kernels, and may be a vendor's too.
    let (own, here) = (paths::folder_at(from), paths::spelled(Path::new("")));
    let in_project = include_dirs
        .iter()
        .filter(|dir| paths::spelled(dir).starts_with(paths::repository_of(&own).unwrap_or(&here)));
    let flagged =
        in_project.map(|dir| (dir.join(&name), Some(dir.clone()))).filter(|(path, _)| path.is_file());
    let direct = beside.or_else(|| flagged.rev().max_by_key(|(path, _)| nearness(path, from)));
    // A bare name in angle brackets is the system's, even if the project has a `time.h` too.
    let may_be_own = include.is_quoted || name.iter().count() > 1;
    let fitting = named.iter().filter(|path| may_be_own && path.ends_with(&name));
    let among_named = || {
        let path = fitting.max_by_key(|path| nearness(path, from))?;
        Some((path.clone(), path.ancestors().nth(name.iter().count()).map(Path::to_owned)))
    };
    // A source that was named alone often has its header beside it.
    let beside_its_source = || {
        let sources = named.iter().filter(|path| include.is_quoted && path.file_stem() == name.file_stem());
        let mut folders = sources.filter_map(|path| path.parent());
        folders
            .find(|folder| folder.join(&name).is_file())
            .map(|folder| (folder.join(&name), Some(folder.to_owned())))
    };
    direct.or_else(among_named).or_else(beside_its_source)
}

/// How many folders two paths share.
pub(super) fn nearness(a: &Path, b: &Path) -> usize {
    paths::common_folder([a, b].map(paths::folder_at)).iter().count()
}
