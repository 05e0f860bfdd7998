//! An output folder: the files in it have names that hlsport chose, and a manifest says which are its own.

use std::cell::OnceCell;
use std::fs::Permissions;
use std::path::{Path, PathBuf};

use super::manifest::{self, Manifest, hash};
use super::{Staged, cannot_write, contents, refuse_input, refuse_read_only, stage};
use crate::interrupt;
use crate::source::{Diagnostic, access, paths};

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
        let staged = changed.iter().map(|(path, bytes)| self.stage(path, bytes, None));
        staged.collect::<Result<Vec<_>, _>>()?.into_iter().try_for_each(Staged::commit)?;
        self.release(|known| known == input);
        files.iter().for_each(|(name, bytes)| self.record(&self.path.join(name), hash(bytes), &input));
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
        let Some(present) = self.contents(path)?.map(|present| hash(&present)) else { return Ok(true) };
        let differs = present != hash(bytes);
        if differs {
            self.require_own(path, &present, "overwritten")?;
        }
        Ok(differs)
    }

    /// For a file that [`Folder::may_write`] allows. A new one gets `mode`.
    pub fn stage(&self, path: &Path, bytes: &[u8], mode: Option<Permissions>) -> Result<Staged, Diagnostic> {
        stage(path, bytes, mode, false)
    }

    fn require_own(&self, path: &Path, present: &str, action: &str) -> Result<(), Diagnostic> {
        refuse_read_only(path)?;
        let (file, shown) = (paths::absolute(path), path.display());
        let read = |folder: &Path| Manifest::read(folder).ok();
        let outer = self.outer.get_or_init(|| self.absolute.ancestors().skip(1).filter_map(read).collect());
        let inner = file.ancestors().skip(1).take_while(|&folder| folder != self.absolute);
        let inner: Vec<_> = inner.filter_map(read).collect();
        let manifests = inner.iter().chain([&self.manifest]).chain(outer);
        let written: Vec<_> = manifests.filter_map(|manifest| manifest.hash_of(&file)).collect();
        let cause = match written.is_empty() {
            _ if self.force || written.contains(&present) => return Ok(()),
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

    /// Notes that the file at `path` is made from the absolute `input`, and has this [`hash`].
    pub fn record(&mut self, path: &Path, hash: String, input: &Path) {
        self.manifest.record(&paths::absolute(path), hash, self.command, input);
    }

    /// Notes that the file at `path`, if hlsport wrote one, still belongs to `input` as it is.
    pub fn keep(&mut self, path: &Path, input: &Path) {
        if let Some(hash) = self.manifest.hash_of(&paths::absolute(path)) {
            self.record(path, hash.to_owned(), input);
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
