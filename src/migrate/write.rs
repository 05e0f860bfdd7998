//! Writes files so that none is ever truncated: each is complete on disk before it takes its name.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::paths;
use crate::source::Diagnostic;

pub fn cannot_write(path: &Path, cause: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot write {}: {cause}", path.display()))
}

/// Writes one file, with the folders that lead to it.
pub fn file(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    // A device or a pipe, such as /dev/stdout, cannot be replaced.
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return fs::write(path, bytes).map_err(|cause| cannot_write(path, &cause));
    }
    let mut batch = Batch::default();
    batch.stage(path, bytes, None)?;
    batch.commit().map(drop)
}

/// Files that are written together. Dropping it before [`Batch::commit`] leaves them all as they were.
#[derive(Default)]
pub struct Batch {
    staged: Vec<(TempPath, PathBuf)>,
}

impl Batch {
    /// Puts `bytes` on disk beside `path`. A file that is replaced keeps its mode; a new one gets `mode`.
    pub fn stage(&mut self, path: &Path, bytes: &[u8], mode: Option<Permissions>) -> Result<(), Diagnostic> {
        let staged =
            stage(&paths::absolute(path), bytes, mode).map_err(|cause| cannot_write(path, &cause))?;
        self.staged.push((staged, path.to_owned()));
        Ok(())
    }

    /// Gives each file its name, and returns the names. A link is followed, and stays a link.
    pub fn commit(self) -> Result<Vec<PathBuf>, Diagnostic> {
        let rename = |(staged, path): (TempPath, PathBuf)| match staged.persist(paths::absolute(&path)) {
            Ok(()) => Ok(path),
            Err(failure) => Err(cannot_write(&path, &failure.error)),
        };
        self.staged.into_iter().map(rename).collect()
    }
}

fn stage(path: &Path, bytes: &[u8], mode: Option<Permissions>) -> io::Result<TempPath> {
    let replaced = path.metadata().ok();
    if replaced.as_ref().is_some_and(|found| !found.is_file()) {
        return Err(io::Error::other("it is not a plain file"));
    }
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let (mut file, staged) = tempfile::Builder::new()
        .prefix(".hlsport-")
        .make_in(folder, |name| fs::File::create_new(name))?
        .into_parts();
    if let Some(mode) = replaced.as_ref().map(fs::Metadata::permissions).or(mode) {
        file.set_permissions(mode)?;
    }
    file.write_all(bytes)?;
    // Some file systems only tell of a full disk here, and the old text is about to be lost.
    if replaced.is_some() {
        file.sync_data()?;
    }
    Ok(staged)
}
