//! The files of one program, and byte ranges in them.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::{Diagnostic, Place, access};
use crate::arena::{Arena, handle};
use crate::limits;

handle! {
    /// A file in [`Sources`]. It stays valid when the sources are edited or preprocessed again.
    FileId
}

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FileId, start: usize, end: usize) -> Self {
        Self { file, start: start as u32, end: end as u32 }
    }

    /// From the start of `self` to the end of `last`.
    pub fn to(self, last: Span) -> Self {
        Self { end: last.end, ..self }
    }

    /// The empty span at the start.
    pub fn before(self) -> Self {
        Self { end: self.start, ..self }
    }

    /// The empty span at the end.
    pub fn after(self) -> Self {
        Self { start: self.end, ..self }
    }

    pub fn contains(self, inner: Span) -> bool {
        self.file == inner.file && self.start <= inner.start && inner.end <= self.end
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Debug)]
pub struct SourceFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// Text that hlsport supplies itself, such as `-D` definitions. It is never edited.
    pub built_in: bool,
    /// What tells two paths to one file apart from two files.
    identity: PathBuf,
    line_starts: OnceLock<Vec<u32>>,
    indent_step: OnceLock<Vec<u8>>,
}

impl SourceFile {
    /// The same file with other contents.
    pub(super) fn with_bytes(&self, bytes: Vec<u8>) -> Self {
        let (path, identity) = (self.path.clone(), self.identity.clone());
        Self {
            path,
            bytes,
            built_in: self.built_in,
            identity,
            line_starts: OnceLock::new(),
            indent_step: OnceLock::new(),
        }
    }

    /// Where the text begins, after any byte order mark.
    pub fn text_start(&self) -> usize {
        if self.bytes.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 }
    }

    /// What its first indented block adds to the indentation, or else four spaces.
    pub fn indent_step(&self) -> &[u8] {
        self.indent_step.get_or_init(|| {
            let opens_block = memchr::memchr_iter(b'{', &self.bytes).map(|brace| brace as u32);
            let mut steps = opens_block.filter_map(|brace| {
                let step =
                    self.indentation(self.next_line_start(brace)).strip_prefix(self.indentation(brace))?;
                (!step.is_empty()).then_some(step)
            });
            // A brace that ends a wrapped list of parameters is followed by a deeper line than its level.
            let step = steps.find(|step| step.len() <= 8).unwrap_or(b"    ");
            if step.starts_with(b"\t") { b"\t".to_vec() } else { step.to_vec() }
        })
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let ends = memchr::memchr2_iter(b'\n', b'\r', &self.bytes)
                .filter(|&at| !self.bytes[at..].starts_with(b"\r\n"))
                .map(|at| at as u32 + 1);
            std::iter::once(self.text_start() as u32).chain(ends).collect()
        })
    }

    /// The line that holds `offset`, counted from 1.
    pub fn line_number(&self, offset: u32) -> u32 {
        self.line_starts().partition_point(|&start| start <= offset).max(1) as u32
    }

    /// The offset of the first byte of the line that holds `offset`.
    pub fn line_start(&self, offset: u32) -> u32 {
        self.line_starts()[self.line_number(offset) as usize - 1]
    }

    /// The offset of the line break that follows `offset`, or of the end of the file.
    pub fn line_end(&self, offset: u32) -> u32 {
        let rest = &self.bytes[offset as usize..];
        offset + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()) as u32
    }

    /// The offset of the line after the one that holds `offset`, or of the end of the file.
    pub fn next_line_start(&self, offset: u32) -> u32 {
        let next = self.line_starts().get(self.line_number(offset) as usize);
        next.copied().unwrap_or(self.bytes.len() as u32)
    }

    /// The blanks that open the line that holds `offset`.
    pub fn indentation(&self, offset: u32) -> &[u8] {
        let line = &self.bytes[self.line_start(offset) as usize..];
        &line[..line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()]
    }

    /// The line break in use at `offset`.
    pub fn line_break(&self, offset: u32) -> &'static str {
        let (before, after) = self.bytes.split_at(self.line_end(offset) as usize);
        let previous = || memchr::memrchr2(b'\n', b'\r', before).map_or(before, |at| &before[..=at]);
        match after {
            [b'\r', b'\n', ..] => "\r\n",
            [b'\r', ..] => "\r",
            [] if previous().ends_with(b"\r\n") => "\r\n",
            [] if previous().ends_with(b"\r") => "\r",
            _ => "\n",
        }
    }
}

/// The files read so far. Cloning is cheap, and a file that is here is never read from disk again,
/// so edited sources stand in for the files that they came from.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Arena<FileId, Arc<SourceFile>>,
}

impl Sources {
    /// Reads a file, unless it is here already.
    pub fn load(&mut self, path: &Path) -> io::Result<FileId> {
        if let Some(known) = self.find(|file| file.path == path) {
            return Ok(known);
        }
        let identity = path.canonicalize()?;
        if let Some(known) = self.find(|file| file.identity == identity) {
            return Ok(known);
        }
        let bytes = read_limited(access::open(path)?)?;
        Ok(self.push(path.to_owned(), identity, bytes, false))
    }

    /// Reads the file that the user named, and starts a program with it.
    pub fn open(path: &Path) -> Result<(Sources, FileId), Diagnostic> {
        let mut sources = Sources::default();
        let loaded = if path == Path::new("-") {
            // The shell may have opened a file for it.
            access::note_input(Path::new("/dev/stdin"));
            read_limited(io::stdin().lock()).map(|bytes| sources.add("<stdin>", bytes))
        } else {
            sources.load(path)
        };
        let main =
            loaded.map_err(|cause| Diagnostic::error(format!("cannot read {}: {cause}", path.display())))?;
        Ok((sources, main))
    }

    /// Adds text that stands for the file at `path`, whether or not that exists.
    pub fn add(&mut self, path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) -> FileId {
        let path = path.into();
        let identity = path.canonicalize().unwrap_or_else(|_| path.clone());
        self.push(path, identity, bytes.into(), false)
    }

    /// Adds text that hlsport supplies itself.
    pub fn add_built_in(&mut self, name: &str, bytes: Vec<u8>) -> FileId {
        self.find(|file| file.built_in && file.path == Path::new(name) && file.bytes == bytes)
            .unwrap_or_else(|| self.push(name.into(), name.into(), bytes, true))
    }

    fn push(&mut self, path: PathBuf, identity: PathBuf, bytes: Vec<u8>, built_in: bool) -> FileId {
        self.files.push(Arc::new(SourceFile {
            path,
            bytes,
            built_in,
            identity,
            line_starts: OnceLock::new(),
            indent_step: OnceLock::new(),
        }))
    }

    fn find(&self, wanted: impl Fn(&SourceFile) -> bool) -> Option<FileId> {
        self.iter().find(|(_, file)| wanted(file)).map(|(id, _)| id)
    }

    /// Gives a file new contents.
    pub fn replace(&mut self, file: FileId, bytes: Vec<u8>) {
        self.files[file] = Arc::new(self.files[file].with_bytes(bytes));
    }

    pub fn iter(&self) -> impl Iterator<Item = (FileId, &SourceFile)> {
        self.files.iter().map(|(id, file)| (id, &**file))
    }

    /// Takes in the files that `later`, which began as a clone of these sources, has read since.
    pub fn extend_from(&mut self, later: &Sources) {
        for file in later.files.values().skip(self.files.len()) {
            self.files.push(file.clone());
        }
    }

    /// Fails on binary data and on UTF-16, which both hold zero bytes.
    pub fn require_text(&self, file: FileId) -> Result<(), Diagnostic> {
        if super::text::is_text(&self[file].bytes) {
            return Ok(());
        }
        Err(Diagnostic::error("this is not source text: it holds a zero byte")
            .at(Place::top_of(&self[file].path))
            .help("if the file is UTF-16, save it as UTF-8"))
    }

    pub fn text(&self, span: Span) -> &[u8] {
        &self[span.file].bytes[span.range()]
    }

    pub fn place(&self, span: Span) -> Place {
        let file = &self[span.file];
        let start = span.start.max(file.text_start() as u32);
        let line = file.line_start(start) as usize..file.line_end(start) as usize;
        let end = (span.end as usize).clamp(start as usize, line.end);
        let bytes = &file.bytes;
        Place::new(
            file.path.clone(),
            file.line_number(start),
            [&bytes[line.start..start as usize], &bytes[start as usize..end], &bytes[end..line.end]],
        )
    }
}

impl std::ops::Index<FileId> for Sources {
    type Output = SourceFile;
    fn index(&self, file: FileId) -> &SourceFile {
        &self.files[file]
    }
}

fn read_limited(input: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(16 << 10);
    input.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limits::FILE_BYTES {
        return Err(io::Error::other(format!("it is over the limit of {} MB", limits::FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_end_in_any_of_the_three_ways() {
        let mut sources = Sources::default();
        let id = sources.add("k.cl", &b"\xEF\xBB\xBFa\r\n\tb\rc\nd"[..]);
        let file = &sources[id];
        assert_eq!([3, 7, 9, 11].map(|at| file.line_number(at)), [1, 2, 3, 4]);
        assert_eq!([3, 7, 9, 11].map(|at| file.line_break(at)), ["\r\n", "\r", "\n", "\n"]);
        assert_eq!(file.indentation(7), b"\t");
        assert_eq!(sources.place(Span::new(id, 3, 4)).column, 1);
    }
}
