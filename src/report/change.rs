//! How one file changes. Only the differing lines are kept, so a whole repository's changes fit in memory.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::PathBuf;

use similar::{Algorithm, ChangeTag};

use crate::port::File;
use crate::source::text::is_text;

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

/// Lines that stay, or lines that give way to others.
pub struct Run<'a> {
    pub is_equal: bool,
    pub old: Vec<&'a [u8]>,
    pub new: Vec<&'a [u8]>,
}

impl Hunk {
    pub fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        self.lines.chunk_by(|a, b| (a.0 == ChangeTag::Equal) == (b.0 == ChangeTag::Equal)).map(|run| {
            let without =
                |other| run.iter().filter(|(tag, _)| *tag != other).map(|(_, line)| &**line).collect();
            Run {
                is_equal: run[0].0 == ChangeTag::Equal,
                old: without(ChangeTag::Insert),
                new: without(ChangeTag::Delete),
            }
        })
    }
}

/// A line in pieces, each with whether it is among the words that changed.
pub type MarkedLine<'a> = Vec<(bool, &'a [u8])>;

impl<'a> Run<'a> {
    /// The old lines and the new ones, with the words marked that the other side lacks.
    pub fn marked(&self) -> [Vec<MarkedLine<'a>>; 2] {
        // Marks say nothing where nearly all is new, and comparing long runs takes long.
        const MOST_WORDS: usize = 2_000;
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | 0x80..);
        let split = |line: &&'a [u8]| line.chunk_by(move |a, b| is_word(a) && is_word(b));
        let sides = [&self.old, &self.new];
        let [old, new] = sides.map(|lines| lines.iter().flat_map(split).collect::<Vec<_>>());
        let mut changed = [vec![false; old.len()], vec![false; new.len()]];
        if !self.is_equal && [&old, &new].iter().all(|words| (1..MOST_WORDS).contains(&words.len())) {
            for operation in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
                let differs = operation.tag() != similar::DiffTag::Equal;
                changed[0][operation.old_range()].fill(differs);
                changed[1][operation.new_range()].fill(differs);
            }
        }
        [0, 1].map(|side| {
            let mut marks = changed[side].iter().copied();
            let mark = |line: &&'a [u8]| {
                let (mut pieces, mut end): (MarkedLine, _) = (Vec::new(), 0);
                for (word, is_changed) in split(line).zip(&mut marks) {
                    let joined = pieces.pop_if(|last| last.0 == is_changed).map_or(0, |last| last.1.len());
                    pieces.push((is_changed, &line[end - joined..end + word.len()]));
                    end += word.len();
                }
                pieces
            };
            sides[side].iter().map(mark).collect()
        })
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

    /// Names a file whose changes nothing will show or apply.
    pub fn unlisted(file: &File) -> Self {
        Self {
            path: file.path.clone(),
            original: file.original.as_deref().map(fingerprint),
            hunks: Vec::new(),
        }
    }

    pub fn is_changed(&self) -> bool {
        !self.hunks.is_empty()
    }

    /// Whether patches and reports show it: it changes, and is text.
    pub fn is_shown(&self) -> bool {
        self.is_changed() && self.hunks.iter().flat_map(|hunk| &hunk.lines).all(|(_, line)| is_text(line))
    }

    /// The new text, made from the file on disk.
    pub fn new_text(&self) -> io::Result<Vec<u8>> {
        Ok(replaced(&self.old_text()?, &self.replacements()))
    }

    /// The file on disk. Fails if that is no longer the text that was ported.
    pub fn old_text(&self) -> io::Result<Vec<u8>> {
        let text = self.original.map_or(Ok(Vec::new()), |_| std::fs::read(&self.path))?;
        if self.original.is_some_and(|expected| expected != fingerprint(&text)) {
            return Err(io::Error::other(format!("{} changed while it was ported", self.path.display())));
        }
        Ok(text)
    }

    fn replacements(&self) -> Vec<Replacement> {
        let mut found = Vec::new();
        for hunk in &self.hunks {
            let mut start = hunk.old_start;
            for run in hunk.runs() {
                let end = start + run.old.len();
                if !run.is_equal {
                    found.push(Replacement { start, end, text: run.new.concat() });
                }
                start = end;
            }
        }
        found
    }

    /// Both changes of one file together. None if they change the same lines in different ways.
    pub fn merged(&self, other: &Change) -> Option<Change> {
        if self.hunks == other.hunks {
            return Some(self.clone());
        }
        let mut both = [self.replacements(), other.replacements()].concat();
        both.sort();
        both.dedup();
        let clashes = |pair: &[Replacement]| pair[0].end > pair[1].start || pair[0].start == pair[1].start;
        if self.original != other.original || both.windows(2).any(clashes) {
            return None;
        }
        let old = self.old_text().ok()?;
        Some(Change::of(&File { path: self.path.clone(), text: replaced(&old, &both), original: Some(old) }))
    }
}

/// New text for the old lines from `start` up to `end`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Replacement {
    start: usize,
    end: usize,
    text: Vec<u8>,
}

fn replaced(original: &[u8], replacements: &[Replacement]) -> Vec<u8> {
    let old = lines(original);
    let (mut new, mut copied) = (Vec::new(), 0);
    for replacement in replacements {
        new.extend(&old[copied..replacement.start]);
        new.push(&replacement.text[..]);
        copied = replacement.end;
    }
    new.extend(&old[copied..]);
    new.concat()
}
