//! The one way to the user's files. It notes what a command has read, so that nothing replaces it,
//! and keeps a pull request inside its checkout.
//!
//! Both are properties of the whole process, so only the command line switches them on.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::paths;

static INPUTS: OnceLock<Mutex<BTreeSet<PathBuf>>> = OnceLock::new();
static BOUNDARY: OnceLock<Boundary> = OnceLock::new();

/// Absolute paths, with links followed.
struct Boundary {
    checkout: PathBuf,
    /// Files and folders outside the checkout that the command line names.
    granted: Vec<PathBuf>,
}

/// From now on, [`is_input`] knows each file that is read.
pub fn track_inputs() {
    INPUTS.get_or_init(Mutex::default);
}

fn inputs() -> Option<MutexGuard<'static, BTreeSet<PathBuf>>> {
    INPUTS.get().map(|inputs| inputs.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Counts a file among the inputs, whether or not its contents are ever needed.
pub fn note_input(path: &Path) {
    let path = paths::absolute(path);
    inputs().map(|mut inputs| inputs.insert(path));
}

pub fn is_input(path: &Path) -> bool {
    let path = paths::absolute(path);
    inputs().is_some_and(|inputs| inputs.contains(&path))
}

/// From now on, only the files in `checkout` and at the `named` paths can be used.
pub fn confine<'a>(checkout: &Path, named: impl Iterator<Item = &'a Path>) {
    let checkout = paths::absolute(checkout);
    // A path that leads through the checkout grants nothing, since a pull request can make it a link.
    let is_outside = |path: &&Path| {
        !paths::spelled(path).ancestors().any(|above| paths::absolute(above).starts_with(&checkout))
    };
    let granted = named.filter(is_outside).map(paths::absolute).collect();
    BOUNDARY.get_or_init(|| Boundary { checkout, granted });
}

pub fn is_confined() -> bool {
    BOUNDARY.get().is_some()
}

/// Fails if the command is confined, and `path` leads elsewhere.
pub fn permit(path: &Path) -> io::Result<()> {
    let Some(Boundary { checkout, granted }) = BOUNDARY.get() else { return Ok(()) };
    let path = paths::absolute(path);
    let refusal = match path.strip_prefix(checkout) {
        // Git's own folder may hold the job's token.
        Ok(inside) if inside.iter().any(|part| part.eq_ignore_ascii_case(".git")) => "it is git's own file",
        Err(_) if !granted.iter().any(|named| path.starts_with(named)) => {
            "it lies outside the checkout, and outside the folders given with `-I`"
        }
        _ => return Ok(()),
    };
    Err(io::Error::new(io::ErrorKind::PermissionDenied, refusal))
}

/// Opens an input.
pub fn open(path: &Path) -> io::Result<File> {
    permit(path)?;
    File::open(path).inspect(|_| note_input(path))
}

/// Reads all of an input.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.read_to_end(&mut bytes).map(|_| bytes)
}
