//! An output folder: the files in it have names that hlsport chose, and a manifest says which are its own.

use std::cell::OnceCell;
use std::fs::Permissions;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::manifest::{self, Digest, Manifest, hash};
use super::{Staged, cannot_write, conflicts, contents, refuse_input, refuse_read_only, stage};
use crate::interrupt;
use crate::source::{Diagnostic, Sources, Span, access, paths};

/// A file with edits by hand, after its merge with a new version.
pub struct Merged {
    pub text: Vec<u8>,
    /// The hash of the edited file.
    edited: String,
}

/// Where one command puts files under names of its own choice.
pub struct Folder {
    /// As the user wrote it.
    path: PathBuf,
    absolute: PathBuf,
    command: &'static str,
    /// Whether a file that a person wrote or changed may be replaced.
    force: bool,
    manifest: Manifest,
    /// Those of the folders above, which an earlier run may have had for its output.
    outer: OnceCell<Vec<Manifest>>,
}

impl Folder {
    /// Writes nothing yet.
    pub fn open(path: &Path, command: &'static str, force: bool) -> Result<Self, Diagnostic> {
        let absolute = paths::absolute(path);
        let manifest = Manifest::read(&absolute)
            .or_else(|cause| force.then(|| Manifest::empty(&absolute)).ok_or(cause))?;
        Ok(Self { path: path.to_owned(), absolute, command, force, manifest, outer: OnceCell::new() })
    }

    /// Makes `files`, named from this folder, all that it holds for `input`. If one is refused, none is written.
    pub fn fill(&mut self, input: &Path, files: &[(PathBuf, Vec<u8>)]) -> Result<(), Diagnostic> {
        let (_delay, input) = (interrupt::delay(), paths::absolute(input));
        let mut changed = Vec::new();
        for (name, bytes) in files {
            let path = self.path.join(name);
            changed.extend(self.may_write(&path, bytes)?.then_some((path, bytes)));
        }
        // The hash of a large array takes as long as writing it.
        let mut digests = Vec::new();
        let staged: Result<Vec<_>, _> = rayon::in_place_scope(|scope| {
            scope.spawn(|_| digests = files.par_iter().map(|(_, bytes)| Digest::of(bytes)).collect());
            changed.iter().map(|(path, bytes)| self.stage(path, bytes, None)).collect()
        });
        staged?.into_iter().try_for_each(Staged::commit)?;
        self.release(|known| known == input);
        files
            .iter()
            .zip(digests)
            .for_each(|((name, _), digest)| self.record(&self.path.join(name), digest, &input));
        let removals: Vec<_> = self.obsolete().iter().map(|path| self.remove(path)).collect();
        self.save()?;
        removals.into_iter().collect()
    }

    /// What is at `path` now. Fails if that is an input, or is reached through a link that leaves the folder.
    pub fn contents(&self, path: &Path) -> Result<Option<Vec<u8>>, Diagnostic> {
        refuse_input(path)?;
        if !self.holds(path) {
            return Err(cannot_write(
                path,
                format!("a link leads it out of {}", paths::typed(&self.absolute).display()),
            )
            .help("remove the link, or write to another folder"));
        }
        contents(path)
    }

    fn holds(&self, path: &Path) -> bool {
        paths::absolute(path).starts_with(&self.absolute) && (path.exists() || !path.is_symlink())
    }

    /// Whether `bytes` are yet to be written at `path`. Fails if they may not be.
    pub fn may_write(&self, path: &Path, bytes: &[u8]) -> Result<bool, Diagnostic> {
        let Some(present) = self.contents(path)? else { return Ok(true) };
        if present == bytes {
            return Ok(false);
        }
        let present = hash(&present);
        let differs = present != hash(bytes);
        if differs {
            self.require_own(path, &present, "overwritten")?;
        }
        Ok(differs)
    }

    /// None unless a person has edited the file at `path`, and it can be merged with the `new` text.
    pub fn merge(&self, path: &Path, new: &[u8]) -> Result<Option<Merged>, Diagnostic> {
        let Some(present) = self.contents(path)?.filter(|_| !self.force) else { return Ok(None) };
        let (edited, mut written) = (hash(&present), self.digests(path));
        // Manifests that disagree do not tell which text was edited.
        written.dedup_by(|a, b| a.sha256 == b.sha256);
        let [Digest { sha256, lines: Some(ancestor) }] = &written[..] else { return Ok(None) };
        if edited == *sha256 || edited == hash(new) {
            return Ok(None);
        }
        let mut sources = Sources::default();
        let file = sources.add(path, &present[..]);
        sources.require_text(file)?;
        if let Some(at) = conflicts(&present).next() {
            return Err(Diagnostic::error("a conflict of the last merge is still here")
                .at(sources.place(Span::new(file, at, at)))
                .help("keep what is right of its two sides, and delete the three marker lines"));
        }
        Ok(Some(Merged { text: ancestor.merge(&present, new), edited }))
    }

    /// As [`Folder::may_write`], for the result of [`Folder::merge`].
    pub fn may_write_merged(&self, path: &Path, merged: &Merged) -> Result<bool, Diagnostic> {
        if self.contents(path)?.is_none_or(|present| hash(&present) != merged.edited) {
            return Err(cannot_write(path, "it changed while it was merged"));
        }
        Ok(hash(&merged.text) != merged.edited)
    }

    /// For a file that [`Folder::may_write`] allows. A new one gets `mode`.
    pub fn stage(&self, path: &Path, bytes: &[u8], mode: Option<Permissions>) -> Result<Staged, Diagnostic> {
        stage(path, bytes, mode, false)
    }

    /// What hlsport made for `path`, by each manifest that lists it.
    fn digests(&self, path: &Path) -> Vec<Digest> {
        let file = paths::absolute(path);
        let read = |folder: &Path| Manifest::read(folder).ok();
        let outer = self.outer.get_or_init(|| self.absolute.ancestors().skip(1).filter_map(read).collect());
        let inner = file.ancestors().skip(1).take_while(|&folder| folder != self.absolute);
        let inner: Vec<_> = inner.filter_map(read).collect();
        let manifests = inner.iter().chain([&self.manifest]).chain(outer);
        manifests.filter_map(|manifest| manifest.digest_of(&file).cloned()).collect()
    }

    fn require_own(&self, path: &Path, present: &str, action: &str) -> Result<(), Diagnostic> {
        refuse_read_only(path)?;
        let (written, shown) = (self.digests(path), path.display());
        let cause = match written.is_empty() {
            _ if self.force || written.iter().any(|digest| digest.sha256 == present) => return Ok(()),
            true => {
                format!("{shown} is not a file that hlsport wrote, as far as {} tells", manifest::FILE_NAME)
            }
            false => format!("{shown} was changed after hlsport wrote it"),
        };
        Err(Diagnostic::error(format!("{cause}, so it is not {action}"))
            .help("move it away, or write to another folder; with `--force` its text is lost"))
    }

    /// Declares that the inputs which `is_covered` picks now make only what is recorded from here on.
    pub fn release(&mut self, is_covered: impl Fn(&Path) -> bool) {
        self.manifest.release(self.command, is_covered);
    }

    /// Notes that the file at `path` is made from the absolute `input`.
    pub fn record(&mut self, path: &Path, digest: Digest, input: &Path) {
        self.manifest.record(&paths::absolute(path), digest, self.command, input);
    }

    /// Notes that the file at `path`, if hlsport wrote one, still belongs to `input` as it is.
    pub fn keep(&mut self, path: &Path, input: &Path) {
        if let Some(digest) = self.manifest.digest_of(&paths::absolute(path)) {
            self.record(path, digest.clone(), input);
        }
    }

    /// The files that this command wrote and no longer makes. One that it now reads is the user's.
    pub fn obsolete(&mut self) -> Vec<PathBuf> {
        let mut found = Vec::new();
        for name in self.manifest.obsolete(self.command) {
            let path = self.path.join(&name);
            // The name may be anything, since a person can edit the manifest.
            let is_plain = paths::absolute(&path) == self.absolute.join(&name) && self.holds(&path);
            match is_plain && path.is_file() && !access::is_input(&path) {
                true => found.push(path),
                false => self.manifest.forget(&name),
            }
        }
        found
    }

    /// Removes one of the [`Folder::obsolete`] files, and the folders that this leaves empty.
    pub fn remove(&mut self, path: &Path) -> Result<(), Diagnostic> {
        let present = contents(path)?.unwrap_or_default();
        self.require_own(path, &hash(&present), "removed, though it is no longer made")?;
        let file = paths::absolute(path);
        std::fs::remove_file(&file)
            .map_err(|cause| Diagnostic::error(format!("cannot remove {}: {cause}", path.display())))?;
        self.manifest.forget(&path.strip_prefix(&self.path).unwrap_or(path).to_string_lossy());
        let mut folders = file.ancestors().skip(1).take_while(|&folder| folder != self.absolute);
        _ = folders.try_for_each(std::fs::remove_dir);
        Ok(())
    }

    /// Where the manifest belongs, and its text if it lists any file.
    pub fn manifest(&self) -> (PathBuf, Option<String>) {
        (self.path.join(manifest::FILE_NAME), self.manifest.text())
    }

    /// Writes the manifest.
    pub fn save(&self) -> Result<(), Diagnostic> {
        let (path, text) = self.manifest();
        match (self.contents(&path)?, text) {
            (Some(present), Some(text)) if hash(&present) == hash(text.as_bytes()) => Ok(()),
            (_, Some(text)) => Staged::new(&path, text.as_bytes(), None, false)
                .map_err(|cause| cannot_write(&path, cause))?
                .commit(),
            (Some(_), None) => std::fs::remove_file(&path).map_err(|cause| cannot_write(&path, cause)),
            (None, None) => Ok(()),
        }
    }
}
