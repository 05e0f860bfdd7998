//! Splits bytes into preprocessing tokens.

use super::token::{Symbols, Token, TokenKind};
use crate::source::text::unicode_space;
use crate::source::{Diagnostic, FileId, Sources, Span};

/// Every token of a file as written: directives, macro bodies and inactive branches too.
pub fn lex_file(sources: &Sources, file: FileId, symbols: &mut Symbols) -> Result<Vec<Token>, Diagnostic> {
    let source = &sources[file];
    sources.require_text(file)?;
    lex(&source.bytes, source.text_start(), file, symbols).map_err(|at| {
        Diagnostic::error("this comment is never closed").at(sources.place(Span::new(file, at, at + 1)))
    })
}

/// Fails with the offset of a comment that is never closed.
pub(super) fn lex(
    bytes: &[u8],
    start: usize,
    file: FileId,
    symbols: &mut Symbols,
) -> Result<Vec<Token>, usize> {
    let mut lexer = Lexer { bytes, at: start };
    let mut tokens = Vec::with_capacity(bytes.len() / 5);
    let mut starts_line = true;
    loop {
        let gap = lexer.at;
        starts_line |= lexer.skip_blanks()?;
        let start = lexer.at;
        if start == bytes.len() {
            return Ok(tokens);
        }
        let kind = lexer.token();
        let written = &bytes[start..lexer.at];
        let symbol = if written.contains(&b'\\') {
            symbols.intern(&unsplice(written))
        } else {
            symbols.intern(written)
        };
        tokens.push(Token {
            kind,
            symbol,
            span: Span::new(file, start, lexer.at),
            group: None,
            starts_line,
            follows_space: start > gap && (bytes[gap] != b'\\' || !unsplice(&bytes[gap..start]).is_empty()),
            synthetic: false,
            painted: false,
        });
        starts_line = false;
    }
}

/// The length of the backslash and line break at the start of `bytes`. Compilers allow blanks between.
fn splice_length(bytes: &[u8]) -> Option<usize> {
    let rest = bytes.strip_prefix(b"\\")?;
    let blanks = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    match rest[blanks..] {
        [b'\r', b'\n', ..] => Some(blanks + 3),
        [b'\r' | b'\n', ..] => Some(blanks + 2),
        _ => None,
    }
}

fn unsplice(written: &[u8]) -> Vec<u8> {
    let mut lexer = Lexer { bytes: written, at: 0 };
    std::iter::from_fn(|| lexer.take_if(|byte| byte != 0)).collect()
}

fn continues_identifier(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

struct Lexer<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Lexer<'_> {
    /// The next byte after any splices, or 0 at the end, and the offset after it.
    #[inline]
    fn peek(&self) -> (u8, usize) {
        let mut at = self.at;
        loop {
            match self.bytes.get(at) {
                None => return (0, at),
                Some(b'\\') => match splice_length(&self.bytes[at..]) {
                    Some(length) => at += length,
                    None => return (b'\\', at + 1),
                },
                Some(&byte) => return (byte, at + 1),
            }
        }
    }

    #[inline]
    fn take_if(&mut self, wanted: impl Fn(u8) -> bool) -> Option<u8> {
        let (byte, after) = self.peek();
        wanted(byte).then(|| {
            self.at = after;
            byte
        })
    }

    fn take(&mut self, wanted: u8) -> bool {
        self.take_if(|byte| byte == wanted).is_some()
    }

    /// Skips white space and comments, and tells whether a line ended among them.
    fn skip_blanks(&mut self) -> Result<bool, usize> {
        let mut line_ended = false;
        loop {
            let start = self.at;
            match self.bytes[start..] {
                // 0x1A is the end-of-file mark of DOS editors.
                [b' ' | b'\t' | 0x0B | 0x0C | 0x1A, ..] => self.at += 1,
                [b'\n' | b'\r', ..] => (self.at, line_ended) = (start + 1, true),
                [0x80..=0xFF, ..] => match unicode_space(&self.bytes[start..]) {
                    Some(space) => self.at += space.len_utf8(),
                    None => return Ok(line_ended),
                },
                [b'\\', ..] => match splice_length(&self.bytes[start..]) {
                    Some(length) => self.at += length,
                    None => return Ok(line_ended),
                },
                [b'/', ..] => {
                    self.at += 1;
                    if self.take(b'/') {
                        while self.take_if(|byte| !matches!(byte, 0 | b'\n' | b'\r')).is_some() {}
                    } else if self.take(b'*') {
                        self.skip_block_comment().ok_or(start)?;
                    } else {
                        self.at = start;
                        return Ok(line_ended);
                    }
                }
                _ => return Ok(line_ended),
            }
        }
    }

    fn skip_block_comment(&mut self) -> Option<()> {
        loop {
            self.at += memchr::memchr(b'*', &self.bytes[self.at..])? + 1;
            if self.take(b'/') {
                return Some(());
            }
        }
    }

    fn token(&mut self) -> TokenKind {
        let first = self.bytes[self.at];
        self.at += 1;
        match first {
            b'0'..=b'9' => self.number(),
            b'.' if self.peek().0.is_ascii_digit() => self.number(),
            b'"' => self.quoted(first, TokenKind::String),
            b'\'' => self.quoted(first, TokenKind::Character),
            _ if continues_identifier(first) => {
                let is_space =
                    |rest: &[u8]| matches!(rest, [0x80..=0xFF, ..]) && unicode_space(rest).is_some();
                while !is_space(&self.bytes[self.at..]) && self.take_if(continues_identifier).is_some() {}
                TokenKind::Identifier
            }
            _ => self.punctuator(first),
        }
    }

    /// The apostrophe of C++'s `1'000`.
    fn take_digit_separator(&mut self) {
        self.at +=
            usize::from(matches!(self.bytes[self.at..], [b'\'', digit, ..] if digit.is_ascii_hexdigit()));
    }

    fn number(&mut self) -> TokenKind {
        self.take_digit_separator();
        while let Some(byte) =
            self.take_if(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_'))
        {
            if matches!(byte, b'e' | b'E' | b'p' | b'P') {
                self.take_if(|sign| matches!(sign, b'+' | b'-'));
            }
            self.take_digit_separator();
        }
        TokenKind::Number
    }

    fn quoted(&mut self, quote: u8, kind: TokenKind) -> TokenKind {
        let after_quote = self.at;
        let in_line = |byte| !matches!(byte, 0 | b'\n' | b'\r');
        while let Some(byte) = self.take_if(in_line) {
            if byte == quote {
                return kind;
            }
            if byte == b'\\' {
                self.take_if(in_line);
            }
        }
        // A lone apostrophe is fine in `#error` text and in inactive branches.
        self.at = after_quote;
        TokenKind::Invalid
    }

    fn punctuator(&mut self, first: u8) -> TokenKind {
        match first {
            b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';' | b':' | b'?' | b'~' => {}
            b'*' | b'/' | b'%' | b'^' | b'!' | b'=' => _ = self.take(b'='),
            b'+' | b'&' | b'|' => _ = self.take(first) || self.take(b'='),
            b'-' => _ = self.take(first) || self.take(b'=') || self.take(b'>'),
            b'<' | b'>' => _ = (self.take(first), self.take(b'=')),
            b'#' => _ = self.take(first),
            b'.' if self.bytes[self.at..].starts_with(b"..") => self.at += 2,
            b'.' => {}
            _ => return TokenKind::Invalid,
        }
        TokenKind::Punctuator
    }
}
