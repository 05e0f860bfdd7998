//! Counts lines of source code.

use bstr::ByteSlice;
use std::path::Path;

/// The lines that hold more than blanks and comments, in a file or in the files of a folder.
pub(super) fn count_lines(path: &Path) -> std::io::Result<u64> {
    let mut count = 0;
    for entry in ignore::Walk::new(path) {
        let entry = entry.map_err(|cause| {
            cause.io_error().map_or_else(|| std::io::Error::other(cause.to_string()), |it| it.kind().into())
        })?;
        if entry.path().is_file() {
            let kind = entry.path().extension().unwrap_or(entry.file_name()).to_ascii_lowercase();
            let comment = match kind.to_str() {
                Some("vhd" | "vhdl") => "--",
                Some("py" | "tcl" | "sh" | "mk" | "cmake" | "makefile" | "gnumakefile") => "#",
                _ => "//",
            };
            let text = crate::source::access::read(entry.path())?;
            if text.starts_with(b"\xFF\xFE") || text.starts_with(b"\xFE\xFF") {
                return Err(std::io::Error::other(format!(
                    "{} is UTF-16: save it as UTF-8",
                    entry.path().display()
                )));
            }
            count += source_lines(&text, comment);
        }
    }
    Ok(count)
}

/// `comment` starts a comment that ends with its line.
fn source_lines(text: &[u8], comment: &str) -> u64 {
    let mut is_in_block = false;
    let mut has_code = |mut rest: &[u8]| {
        let (mut found, mut is_in_string) = (false, false);
        while let Some(&byte) = rest.first() {
            let length = match rest {
                [b'*', b'/', ..] if is_in_block => {
                    is_in_block = false;
                    2
                }
                _ if is_in_block => 1,
                [b'/', b'*', ..] if !is_in_string && comment != "#" => {
                    is_in_block = true;
                    2
                }
                _ if !is_in_string && rest.starts_with(comment.as_bytes()) => break,
                [b'\\', _, ..] if is_in_string => 2,
                [b'\'', b'"', b'\'', ..] if !is_in_string => 3,
                _ => {
                    is_in_string ^= byte == b'"';
                    found |= !byte.is_ascii_whitespace();
                    1
                }
            };
            rest = &rest[length..];
        }
        found
    };
    text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text).lines().filter(|line| has_code(line)).count() as u64
}
