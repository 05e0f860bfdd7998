//! The record, in an output folder, of the files that hlsport wrote there.
//!
//! It holds no time, no version of hlsport and no absolute path, and has one sorted line for each file,
//! so it can be committed with a mirror. Its hashes are always those of what hlsport made, without any
//! edit by hand, so they describe the common ancestor of an edited port and a new one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::Deserialize;
use sha2::{Digest as _, Sha256};
use toml_edit::{Array, DocumentMut, InlineTable, table, value};

use super::Ancestor;
use crate::source::text::is_text;
use crate::source::{Diagnostic, Sources, access, paths};

pub const FILE_NAME: &str = ".hlsport.manifest";
const VERSION: u32 = 1;
const HEADING: &str = "# The files that hlsport wrote here. Commit this with them.\n";

/// The hash of some contents. It ignores what git may do to the line ends of text.
pub fn hash(bytes: &[u8]) -> String {
    let digest =
        if is_text(bytes) { Sha256::digest(bytes.replace("\r\n", "\n")) } else { Sha256::digest(bytes) };
    crate::source::text::hex(&digest)
}

/// What is remembered of a file's contents.
#[derive(Clone, Default, Deserialize)]
pub struct Digest {
    pub sha256: String,
    /// None for a file that is never merged.
    pub lines: Option<Ancestor>,
}

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self { sha256: hash(bytes), lines: None }
    }

    /// For a file that people may edit.
    pub fn with_lines(bytes: &[u8]) -> Self {
        Self { lines: is_text(bytes).then(|| Ancestor::of(bytes)), ..Self::of(bytes) }
    }
}

#[derive(Default, Deserialize)]
struct Record {
    #[serde(flatten)]
    digest: Digest,
    /// The command that wrote the file.
    by: String,
    /// The inputs that it is made from. With none left, it is obsolete.
    from: BTreeSet<String>,
}

#[derive(Default, Deserialize)]
struct Written {
    #[serde(default)]
    files: BTreeMap<String, Record>,
}

pub struct Manifest {
    /// Absolute. Every name starts here.
    folder: PathBuf,
    files: BTreeMap<String, Record>,
}

impl Manifest {
    pub fn empty(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), files: BTreeMap::new() }
    }

    /// Reads that of an absolute folder, which need not have one.
    pub fn read(folder: &Path) -> Result<Self, Diagnostic> {
        let path = folder.join(FILE_NAME);
        if !path.is_file() || path.is_symlink() || access::permit(&path).is_err() {
            return Ok(Self::empty(folder));
        }
        let path = paths::typed(&path);
        let bytes = std::fs::read(&path)
            .map_err(|cause| Diagnostic::error(format!("cannot read {}: {cause}", path.display())))?;
        let mut sources = Sources::default();
        let file = sources.add(path, bytes);
        let Written { files } = sources.toml(file, "manifests", VERSION).map_err(|cause| {
            cause.help("mend or delete this file; files that are up to date are then recorded again")
        })?;
        Ok(Self { files, ..Self::empty(folder) })
    }

    fn name(&self, path: &Path) -> String {
        paths::with_slashes(&paths::relative(path, &self.folder))
    }

    /// What hlsport made for the file at an absolute path.
    pub fn digest_of(&self, path: &Path) -> Option<&Digest> {
        self.files.get(&self.name(path)).map(|record| &record.digest)
    }

    /// Notes that `command` has made the file at `path` from `input`. Both paths are absolute.
    pub fn record(&mut self, path: &Path, digest: Digest, command: &str, input: &Path) {
        let (name, input) = (self.name(path), self.name(input));
        let old = self.files.remove(&name).filter(|old| old.by == command);
        let mut from = old.unwrap_or_default().from;
        from.retain(|other| self.folder.join(other).exists());
        from.insert(input);
        self.files.insert(name, Record { digest, by: command.into(), from });
    }

    /// Notes that nothing which `command` wrote is still made from the inputs that `is_covered` picks.
    pub fn release(&mut self, command: &str, is_covered: impl Fn(&Path) -> bool) {
        for record in self.files.values_mut().filter(|record| record.by == command) {
            record.from.retain(|input| !is_covered(&paths::tidy(&self.folder.join(input))));
        }
    }

    /// The names of the files that `command` wrote, and that are made from nothing now.
    pub fn obsolete(&self, command: &str) -> Vec<String> {
        let obsolete = self.files.iter().filter(|(_, record)| record.by == command && record.from.is_empty());
        obsolete.map(|(name, _)| name.clone()).collect()
    }

    pub fn forget(&mut self, name: &str) {
        self.files.remove(name);
    }

    /// None if it lists no file.
    pub fn text(&self) -> Option<String> {
        let mut document = DocumentMut::new();
        document["version"] = value(i64::from(VERSION));
        document["files"] = table();
        for (name, Record { digest, by, from }) in &self.files {
            let mut record = InlineTable::from_iter([("sha256", &digest.sha256), ("by", by)]);
            record.insert("from", Array::from_iter(from).into());
            record.extend(digest.lines.iter().map(|lines| ("lines", lines.digits())));
            document["files"][name] = value(record);
        }
        (!self.files.is_empty()).then(|| format!("{HEADING}{document}"))
    }
}
