//! Reads TOML files, with errors that name their place.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;

use super::{Diagnostic, FileId, Sources, Span};

/// Read first, since a later version may have keys that this one does not know.
#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<u32>>,
}

impl Sources {
    /// Reads `file` as TOML. If it states a `version`, that must be `known`. `kind` names such files.
    pub fn toml<T: DeserializeOwned>(&self, file: FileId, kind: &str, known: u32) -> Result<T, Diagnostic> {
        self.require_text(file)?;
        // Comments come in any encoding. One `?` for each stray byte keeps the offsets.
        let chunks = self[file].bytes.utf8_chunks();
        let text: String =
            chunks.map(|chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len())).collect();
        let place = |span: std::ops::Range<usize>| self.place(Span::new(file, span.start, span.end));
        let refusal = |error: toml::de::Error| {
            Diagnostic::error(error.message()).at(place(error.span().unwrap_or_default()))
        };
        let Versioned { version } = toml::from_str(&text).map_err(refusal)?;
        if let Some(version) = version.filter(|version| *version.get_ref() != known) {
            let message = format!("this hlsport reads {kind} of version {known}, not {version}");
            return Err(Diagnostic::error(message).at(place(version.span())));
        }
        toml::from_str(&text).map_err(refusal)
    }
}
