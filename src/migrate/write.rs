//! Writes files so that none is ever truncated: each is complete on disk before it takes its name.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::source::{Diagnostic, paths};

pub(super) fn cannot_write(path: &Path, cause: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot write {}: {cause}", path.display()))
}

/// Writes one file, with the folders that lead to it.
pub fn file(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    Staged::new(path, bytes, None)?.commit()
}

/// A file that is ready to take its name. Dropping it leaves the old one as it was.
pub(super) struct Staged {
    path: PathBuf,
    contents: Contents,
}

enum Contents {
    OnDisk(TempPath),
    /// For a device or a pipe, such as /dev/stdout, which cannot be replaced.
    InMemory(Vec<u8>),
}

impl Staged {
    /// Puts `bytes` on disk beside `path`. A file that is replaced keeps its mode; a new one gets `mode`.
    pub fn new(path: &Path, bytes: &[u8], mode: Option<Permissions>) -> Result<Self, Diagnostic> {
        let contents = match path.metadata() {
            Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Ok(found) if !found.is_file() => Ok(Contents::InMemory(bytes.into())),
            Ok(found) => beside(path, bytes, Some(found.permissions())),
            Err(_) => beside(path, bytes, mode),
        };
        Ok(Self { path: path.to_owned(), contents: contents.map_err(|cause| cannot_write(path, &cause))? })
    }

    /// Gives the file its name. A link is followed, and stays a link.
    pub fn commit(self) -> Result<(), Diagnostic> {
        let done = match self.contents {
            Contents::OnDisk(staged) => {
                staged.persist(paths::absolute(&self.path)).map_err(|failure| failure.error)
            }
            Contents::InMemory(bytes) => fs::write(&self.path, bytes),
        };
        done.map_err(|cause| cannot_write(&self.path, &cause))
    }
}

fn beside(path: &Path, bytes: &[u8], mode: Option<Permissions>) -> io::Result<Contents> {
    let path = paths::absolute(path);
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let created =
        tempfile::Builder::new().prefix(".hlsport-").make_in(folder, |name| fs::File::create_new(name));
    let (mut file, staged) = created?.into_parts();
    if let Some(mode) = mode {
        file.set_permissions(mode)?;
    }
    file.write_all(bytes)?;
    // Some file systems only tell of a full disk here, and the old text is about to be lost.
    if path.exists() {
        file.sync_data()?;
    }
    Ok(Contents::OnDisk(staged))
}
