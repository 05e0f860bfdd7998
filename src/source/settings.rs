//! Reads TOML files, with errors that name their place.

use std::ops::Range;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;

use super::text::{invisible_character, unicode_space};
use super::{Diagnostic, FileId, Sources, Span};

/// Read first, since a later version may have keys that this one does not know.
#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<u32>>,
}

/// What may be wrong with a line of `text` that looks right.
fn unseen_cause(text: &[u8], line: Range<usize>) -> Option<String> {
    if text.contains(&b'\r') && !text.contains(&b'\n') {
        return Some("lines end in a bare CR here, and TOML needs LF or CRLF".into());
    }
    let line = &text[line];
    let space = (0..line.len()).find_map(|at| unicode_space(&line[at..]));
    let name = space.map(|space| format!("a non-ASCII space (U+{:04X})", u32::from(space)));
    let unseen = name.or_else(|| invisible_character(line)).map(|name| format!("this line holds {name}"));
    let advice = "between double quotes a backslash starts an escape: write `/`, or use single quotes";
    unseen.or_else(|| line.contains(&b'\\').then(|| advice.into()))
}

impl Sources {
    /// An error at some bytes of `file`.
    pub fn error(&self, file: FileId, at: Range<usize>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.place(Span::new(file, at.start, at.end)))
    }

    /// Reads `file` as TOML. If it states a `version`, that must be `known`. `kind` names such files.
    pub fn toml<T: DeserializeOwned>(&self, file: FileId, kind: &str, known: u32) -> Result<T, Diagnostic> {
        self.require_text(file)?;
        // Comments come in any encoding. One `?` for each stray byte keeps the offsets.
        let chunks = self[file].bytes.utf8_chunks();
        let text: String =
            chunks.map(|chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len())).collect();
        let refusal = |error: toml::de::Error| {
            let span = error.span().unwrap_or_default();
            let line = self[file].line_start(span.start as u32) as usize
                ..self[file].line_end(span.start as u32) as usize;
            let help = unseen_cause(&self[file].bytes, line);
            Diagnostic { help, ..self.error(file, span, error.message()) }
        };
        let Versioned { version } = toml::from_str(&text).map_err(refusal)?;
        if let Some(version) = version.filter(|version| *version.get_ref() != known) {
            let message = format!("this hlsport reads {kind} of version {known}, not {version}");
            return Err(self.error(file, version.span(), message));
        }
        toml::from_str(&text).map_err(refusal)
    }
}
