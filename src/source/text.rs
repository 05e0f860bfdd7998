//! Pieces of source text that have not been through the lexer.

use bstr::ByteSlice;

/// Splits source text into its strings, its comments, its line continuations and its other bytes.
pub fn lexemes(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let past =
            |end: &str, from: usize| text[from..].find(end).map_or(text.len(), |at| from + at + end.len());
        let length = match text {
            [] => return None,
            [b'"', ..] => past("\"", 1),
            [b'/', b'*', ..] => past("*/", 2),
            [b'/', b'/', ..] => text.find_byteset("\r\n").unwrap_or(text.len()),
            [b'\\', b'\r' | b'\n', ..] => 2,
            _ => 1,
        };
        text.split_off(..length)
    })
}

/// Source text without its comments and line breaks, so that it fits in a pragma or in a comment.
pub fn one_line(text: &[u8]) -> String {
    let mut line = Vec::with_capacity(text.len());
    for lexeme in lexemes(text) {
        if !matches!(lexeme, [b'/' | b'\\', _, ..]) && !lexeme[0].is_ascii_whitespace() {
            line.extend(lexeme);
        } else if !line.ends_with(b" ") {
            line.push(b' ');
        }
    }
    line.trim().to_str_lossy().into()
}

/// The names and numbers in a piece of text.
pub fn words(text: &[u8]) -> impl Iterator<Item = &str> {
    let words = text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    words.filter(|word| !word.is_empty()).filter_map(|word| word.to_str().ok())
}

/// What follows the `#` of each directive in `text`.
pub fn directives(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.lines().filter_map(|line| line.trim_ascii_start().strip_prefix(b"#"))
}

/// Whether the `rest` of a line holds at most one comment, which ends with it.
pub fn is_only_comment(rest: &[u8]) -> bool {
    let rest = rest.trim_ascii();
    let is_block = rest.starts_with(b"/*") && rest.find("*/") == Some(rest.len() - 2);
    rest.is_empty() || is_block || (rest.starts_with(b"//") && !rest.ends_with(b"\\"))
}

/// Whether these bytes are text, by git's rule.
pub fn is_text(bytes: &[u8]) -> bool {
    memchr::memchr(0, bytes).is_none()
}

/// The space beyond ASCII that `text` starts with, if it is one that clang takes for a blank.
pub fn unicode_space(text: &[u8]) -> Option<char> {
    bstr::decode_utf8(text).0.filter(|letter| letter.is_whitespace() && !letter.is_ascii())
}

/// The name of a character in `word` that an editor shows as a space or not at all, and compilers refuse.
pub fn invisible_character(word: &[u8]) -> Option<String> {
    word.char_indices().find_map(|(start, _, letter)| match (letter, &word[start..]) {
        ('\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{2060}' | '\u{FEFF}', _) => {
            Some(format!("a zero-width space or mark (U+{:04X})", u32::from(letter)))
        }
        (_, [0xA0, ..]) => Some("a no-break space (the byte 0xA0)".into()),
        (_, [0xA1, 0xA1, ..]) => Some("a full-width space (the bytes 0xA1 0xA1)".into()),
        _ => None,
    })
}

/// Whether it is one name or number.
pub fn is_word(text: impl AsRef<[u8]>) -> bool {
    let text = text.as_ref();
    !text.is_empty() && text.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Two digits for each byte.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
