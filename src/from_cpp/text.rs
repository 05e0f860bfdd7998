//! The text of a port while it is put together: its comments, and the marks that removed code leaves.
//!
//! Each character stands for one byte of the source, so that comments in any encoding come through.

use crate::edit::Code;
use crate::source::text::lexemes;

/// Stands for removed code. A line that holds nothing else goes.
pub(super) const GONE: &str = "\u{100}";
/// The same, and the comments above it and beside it go too.
pub(super) const GONE_WITH_COMMENTS: &str = "\u{101}";

pub(super) const STEP: &str = "    ";

pub(super) fn from_bytes(bytes: impl AsRef<[u8]>) -> String {
    let bytes = bytes.as_ref();
    let character = |(at, &byte): (usize, &u8)| match byte {
        b'\r' if bytes.get(at + 1) == Some(&b'\n') => None,
        b'\r' => Some('\n'),
        _ => Some(char::from(byte)),
    };
    bytes.iter().enumerate().filter_map(character).collect()
}

/// New code, indented as the port's own is.
pub(super) fn of_code(code: Code) -> String {
    code.to_string().replace('\t', STEP)
}

pub(super) fn to_bytes(text: &str, line_break: &str) -> Vec<u8> {
    text.replace('\n', line_break).chars().map(|character| u8::try_from(character).unwrap_or(b'?')).collect()
}

pub(super) fn is_comment(lexeme: &[u8]) -> bool {
    lexeme.starts_with(b"//") || lexeme.starts_with(b"/*")
}

/// The comments and blanks of `source`, with a mark for all else.
pub(super) fn without_code(source: &[u8]) -> String {
    let mut kept = Vec::new();
    let mut parts = Vec::new();
    for lexeme in lexemes(source) {
        if is_comment(lexeme) || lexeme[0].is_ascii_whitespace() {
            kept.extend(lexeme);
        } else if !kept.is_empty() || parts.is_empty() {
            parts.push(from_bytes(std::mem::take(&mut kept)));
        }
    }
    parts.push(from_bytes(kept));
    parts.join(GONE)
}

/// Where the comments begin that fill the last lines of `text`, which ends with a line break.
pub(super) fn start_of_last_comments(text: &str) -> usize {
    let line_start = |end: usize| text[..end].rfind('\n').map_or(0, |at| at + 1);
    let mut start = text.len();
    while start > 0 {
        let above = line_start(start - 1);
        let line = text[above..start].trim_ascii();
        let opening = line.ends_with("*/").then(|| text[..start].rfind("/*")).flatten();
        start = match opening {
            _ if line.starts_with("//") => above,
            Some(at) if text[line_start(at)..at].trim_ascii().is_empty() => line_start(at),
            _ => break,
        };
    }
    start
}

/// Whether it is a comment of the kind that follows the brace at the end of a namespace or of `extern "C"`.
fn names_closed_scope(line: &str) -> bool {
    let words = line.strip_prefix("//").unwrap_or_default().split_whitespace();
    let mut words = words.skip_while(|word| matches!(*word, "end" | "End" | "of"));
    matches!(words.next(), Some("namespace" | "extern")) && words.count() <= 1
}

/// Removes the marks, with the lines and comments that go with them.
pub(super) fn tidy(text: &str) -> String {
    let mut tidied = String::new();
    let mut follows_removal = false;
    for line in text.split_inclusive('\n') {
        let bare = line.replace(GONE, "").replace(GONE_WITH_COMMENTS, "");
        let (is_marked, rest) = (bare.len() < line.len(), bare.trim_ascii());
        if line.contains(GONE_WITH_COMMENTS) && crate::source::text::is_only_comment(rest.as_bytes()) {
            tidied.truncate(start_of_last_comments(&tidied));
            follows_removal = true;
        } else if is_marked && (rest.is_empty() || names_closed_scope(rest)) {
            follows_removal = true;
        } else if rest.is_empty() && follows_removal && (tidied.ends_with("\n\n") || tidied.ends_with("{\n"))
        {
        } else {
            if follows_removal && rest == "}" && tidied.ends_with("\n\n") {
                tidied.pop();
            }
            follows_removal = false;
            tidied += if is_marked { bare.trim_ascii_end() } else { &bare };
            tidied += if is_marked && line.ends_with('\n') { "\n" } else { "" };
        }
    }
    tidied
}

/// A block of `lines`, for a place where the line is indented by `indentation`.
pub(super) fn block(lines: impl IntoIterator<Item = String>, indentation: &str) -> String {
    let lines = lines.into_iter().filter(|line| !line.is_empty());
    let inside: String = lines.map(|line| format!("{indentation}{STEP}{line}\n")).collect();
    format!("{{\n{inside}{indentation}}}")
}

/// The `statements` on one line, each with its semicolon.
pub(super) fn terminated(statements: &[String]) -> String {
    Vec::from_iter(statements.iter().map(|statement| format!("{statement};"))).join(" ")
}

/// Closes the holes that removed items leave in a list, except where that would join a comment with code.
pub(super) fn close_up(list: &str) -> String {
    let mut closed = String::new();
    let mut parts = list.split(GONE);
    closed.extend(parts.next());
    for part in parts {
        let (kept, rest) = (closed.trim_ascii_end().len(), part.trim_ascii_start());
        let follows_comment = closed[..kept].rsplit('\n').next().is_some_and(|line| line.contains("//"));
        if rest.starts_with(')') && !follows_comment {
            closed.truncate(kept);
        }
        closed += if rest.starts_with('/') && !closed.ends_with(char::is_whitespace) { part } else { rest };
    }
    closed
}

/// Code without its blanks, its last commas, and all parentheses but those that open a call.
pub(super) fn bare(code: &str) -> String {
    let (mut bare, mut follows_name) = (String::new(), false);
    for character in code.chars().filter(|character| !character.is_ascii_whitespace()) {
        if character != ')' && (character != '(' || follows_name) {
            bare.push(character);
        }
        follows_name = (character.is_alphanumeric() || character == '_') && !bare.ends_with("return");
    }
    bare.replace(",}", "}")
}
