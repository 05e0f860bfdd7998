//! The one way to the user's files. It notes what a command has read or written, so that nothing replaces it,
//! and keeps a pull request inside its checkout.
//!
//! Both are properties of the whole process, so only the command line switches them on.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock};

use super::paths;
use crate::threads::lock;

static USED: OnceLock<Mutex<Used>> = OnceLock::new();
static BOUNDARY: OnceLock<Boundary> = OnceLock::new();

/// Absolute paths, with links followed.
struct Boundary {
    checkout: PathBuf,
    /// Files and folders outside the checkout that the command line names.
    granted: Vec<PathBuf>,
}

/// The files that the command has used, by their absolute paths.
#[derive(Default)]
struct Used {
    inputs: BTreeSet<PathBuf>,
    outputs: BTreeSet<PathBuf>,
}

/// From now on, [`is_input`] and [`is_output`] know each file that is used.
pub fn track() {
    USED.get_or_init(Mutex::default);
}

fn used() -> Option<MutexGuard<'static, Used>> {
    USED.get().map(lock)
}

/// Counts a file among the inputs, whether or not its contents are ever needed.
pub fn note_input(path: &Path) {
    used().map(|mut used| used.inputs.insert(paths::absolute(path)));
}

pub fn is_input(path: &Path) -> bool {
    used().is_some_and(|used| used.inputs.contains(&paths::absolute(path)))
}

pub fn note_output(path: &Path) {
    used().map(|mut used| used.outputs.insert(paths::absolute(path)));
}

pub fn is_output(path: &Path) -> bool {
    used().is_some_and(|used| used.outputs.contains(&paths::absolute(path)))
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

/// Reads a file that may be an earlier output, and so must stay free to be written again.
pub fn peek(path: &Path) -> io::Result<Vec<u8>> {
    permit(path).and_then(|()| std::fs::read(path))
}
