//! How one file changes. Only the differing lines are kept, so a whole repository's changes fit in memory.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use similar::{Algorithm, ChangeTag};

use crate::port::File;

/// Unchanged lines kept around each change.
const CONTEXT: usize = 3;

#[derive(Clone, Debug)]
pub struct Change {
    pub path: PathBuf,
    /// A hash of the text that the hunks apply to. None for a new file.
    pub original: Option<u64>,
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// How many lines stand before it in the old text.
    pub old_start: usize,
    pub new_start: usize,
    /// Each with its line break.
    pub lines: Vec<(ChangeTag, Box<[u8]>)>,
}

impl Hunk {
    pub fn old_length(&self) -> usize {
        self.lines.iter().filter(|(tag, _)| *tag != ChangeTag::Insert).count()
    }

    pub fn new_lines(&self) -> impl Iterator<Item = &[u8]> {
        self.lines.iter().filter(|(tag, _)| *tag != ChangeTag::Delete).map(|(_, line)| &**line)
    }
}

/// Lines as git counts them: only `\n` ends one.
fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

fn fingerprint(text: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}

impl Change {
    pub fn of(file: &File) -> Self {
        let (old, new) = (lines(file.original.as_deref().unwrap_or_default()), lines(&file.text));
        let operations = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
        let hunks = similar::group_diff_ops(operations, CONTEXT).into_iter().map(|group| Hunk {
            old_start: group[0].old_range().start,
            new_start: group[0].new_range().start,
            lines: (group.iter().flat_map(|operation| operation.iter_changes(&old, &new)))
                .map(|line| (line.tag(), line.value().into()))
                .collect(),
        });
        Self {
            path: file.path.clone(),
            original: file.original.as_deref().map(fingerprint),
            hunks: hunks.collect(),
        }
    }

    pub fn is_changed(&self) -> bool {
        !self.hunks.is_empty()
    }

    /// The new text, made from the file on disk. Fails if that is no longer the text that was ported.
    pub fn new_text(&self) -> std::io::Result<Vec<u8>> {
        let original = self.original.map_or(Ok(Vec::new()), |_| std::fs::read(&self.path))?;
        if self.original.is_some_and(|expected| expected != fingerprint(&original)) {
            return Err(std::io::Error::other(format!(
                "{} changed while it was ported",
                self.path.display()
            )));
        }
        let old = lines(&original);
        let (mut new, mut copied) = (Vec::new(), 0);
        for hunk in &self.hunks {
            new.extend(&old[copied..hunk.old_start]);
            new.extend(hunk.new_lines());
            copied = hunk.old_start + hunk.old_length();
        }
        new.extend(&old[copied..]);
        Ok(new.concat())
    }
}
