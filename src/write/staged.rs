//! Writes files so that none is ever truncated: each is complete on disk before it takes its name.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::cannot_write;
use crate::interrupt::{self, Delay};
use crate::source::{Diagnostic, access, paths};

/// A file that is ready to take its name. Dropping it leaves the old one as it was.
pub struct Staged {
    path: PathBuf,
    draft: TempPath,
    /// Whether the old file is rewritten, since a new one would lose its owner or its other names.
    reuses_old_file: bool,
    _delay: Delay,
}

impl Staged {
    /// Puts `bytes` on disk beside `path`. A file that is replaced keeps its mode and owner, and its hard
    /// links if it `keeps_links`. A new one gets `mode`, but is never read-only.
    pub(super) fn new(
        path: &Path,
        bytes: &[u8],
        mode: Option<Permissions>,
        keeps_links: bool,
    ) -> io::Result<Self> {
        let (_delay, target) = (interrupt::delay(), paths::absolute(path));
        let folder = target.parent().unwrap_or(&target);
        fs::create_dir_all(folder)?;
        // Unlike a temporary file's own, these permissions follow the umask.
        let created =
            tempfile::Builder::new().prefix(".hlsport-").make_in(folder, |name| File::create_new(name));
        let (mut file, draft) = created?.into_parts();
        let old = target.metadata().ok();
        let reuses_old_file = old.as_ref().is_some_and(|old| !can_stand_in(&file, old, keeps_links));
        if let Some(mode) = old.as_ref().map(Metadata::permissions).or(mode.filter(|mode| !mode.readonly())) {
            file.set_permissions(mode)?;
        }
        file.write_all(bytes)?;
        // Some file systems only tell of a full disk here, and the old text is about to be lost.
        if old.is_some() {
            file.sync_data()?;
        }
        Ok(Self { path: path.to_owned(), draft, reuses_old_file, _delay })
    }

    /// Gives the file its name. A link is followed, and stays a link.
    pub fn commit(self) -> Result<(), Diagnostic> {
        let target = paths::absolute(&self.path);
        let done = match self.reuses_old_file {
            true => fs::read(&self.draft).and_then(|bytes| rewrite(&target, &bytes)),
            false => self.draft.persist(&target).map_err(|failure| failure.error),
        };
        done.map(|()| access::note_output(&target)).map_err(|cause| cannot_write(&self.path, cause))
    }
}

/// Gives `draft` the owner of the `old` file, and tells whether a rename would then lose nothing.
#[cfg(unix)]
fn can_stand_in(draft: &File, old: &Metadata, keeps_links: bool) -> bool {
    use std::os::unix::fs::{MetadataExt, fchown};
    let has_owner = fchown(draft, Some(old.uid()), Some(old.gid())).is_ok();
    !keeps_links || (has_owner && old.nlink() == 1)
}

#[cfg(not(unix))]
fn can_stand_in(_: &File, _: &Metadata, keeps_links: bool) -> bool {
    !keeps_links
}

/// Writes over a file. The old bytes keep their room until the new ones are in, and go back on failure.
fn rewrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let put = |bytes: &[u8]| {
        let mut file = File::options().write(true).open(path)?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_data()
    };
    let old = fs::read(path)?;
    put(bytes).inspect_err(|_| _ = put(&old))
}
