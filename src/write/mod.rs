//! The one writer. It decides what may be replaced, by who chose the name:
//!
//! - [`file`]: the user did, so whatever is there may go.
//! - [`source`]: it is a source of `--in-place`, the only kind of input that is ever replaced.
//! - [`Folder`]: hlsport did, so only what it wrote itself, and nobody changed since, may go. A port that
//!   a person has edited is merged with the new one.
//!
//! None of them changes a read-only file, or one that the same command has just written.

mod folder;
mod manifest;
mod merge;
mod staged;

use std::fmt::Display;
use std::fs::{self, Permissions};
use std::path::Path;

pub use folder::{Folder, Merged};
pub use manifest::{Digest, hash};
pub use merge::{Ancestor, conflicts};
pub use staged::Staged;

use crate::source::{Diagnostic, access};

pub fn cannot_write(path: &Path, cause: impl Display) -> Diagnostic {
    Diagnostic::error(format!("cannot write {}: {cause}", path.display()))
}

/// Writes a file that the user named, with the folders that lead to it. Tells whether that changed anything.
pub fn file(path: &Path, bytes: &[u8]) -> Result<bool, Diagnostic> {
    // A device or a pipe, such as /dev/stdout, cannot be replaced.
    if path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
        let written = access::permit(path).and_then(|()| fs::write(path, bytes));
        return written.map(|()| true).map_err(|cause| cannot_write(path, cause));
    }
    if named_contents(path)?.is_some_and(|present| present == bytes) {
        access::note_output(path);
        return Ok(false);
    }
    stage(path, bytes, None, false)?.commit().map(|()| true)
}

/// What a file that the user named for output holds now. Fails if it is an input.
pub fn named_contents(path: &Path) -> Result<Option<Vec<u8>>, Diagnostic> {
    refuse_input(path)?;
    contents(path)
}

/// Prepares to replace a source of `--in-place`. It keeps its mode, its owner and its hard links.
pub fn source(path: &Path, bytes: &[u8]) -> Result<Staged, Diagnostic> {
    stage(path, bytes, None, true)
}

fn stage(
    path: &Path,
    bytes: &[u8],
    mode: Option<Permissions>,
    keeps_links: bool,
) -> Result<Staged, Diagnostic> {
    if access::is_output(path) {
        return Err(cannot_write(path, "this command has just put another result there"));
    }
    refuse_read_only(path)?;
    let staged = access::permit(path).and_then(|()| Staged::new(path, bytes, mode, keeps_links));
    staged.map_err(|cause| cannot_write(path, cause))
}

fn contents(path: &Path) -> Result<Option<Vec<u8>>, Diagnostic> {
    access::permit(path).map_err(|cause| cannot_write(path, cause))?;
    match path.metadata() {
        Ok(found) if found.is_file() => fs::read(path).map(Some).map_err(|cause| cannot_write(path, cause)),
        Ok(found) if found.is_dir() => Err(cannot_write(path, "it is a directory")),
        Ok(_) => Err(cannot_write(path, "it is not a regular file")),
        Err(_) => Ok(None),
    }
}

fn refuse_input(path: &Path) -> Result<(), Diagnostic> {
    if !access::is_input(path) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("{} is an input, so it is not overwritten", path.display()))
        .help("name another place for the output"))
}

/// A rename would succeed whatever the file's mode says.
fn refuse_read_only(path: &Path) -> Result<(), Diagnostic> {
    match path.metadata() {
        Ok(found)
            if found.permissions().readonly() || fs::File::options().write(true).open(path).is_err() =>
        {
            Err(cannot_write(path, "it is read-only").help("make it writable, if it is meant to change"))
        }
        _ => Ok(()),
    }
}
