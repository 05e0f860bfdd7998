//! Messages for people, in the manner of rustc: the place, the line, the cause and what to do.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

use annotate_snippets::{AnnotationKind, Group, Renderer, Snippet};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Level {
    Note,
    Warning,
    Error,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Level::Note => "note",
            Level::Warning => "warning",
            Level::Error => "error",
        }
    }
}

/// A position with its line of text, so that it can be shown without the sources at hand.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Place {
    #[serde(serialize_with = "serialize_path")]
    pub path: PathBuf,
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
    #[serde(skip)]
    pub line_text: String,
    #[serde(skip)]
    pub highlight: Range<usize>,
}

fn serialize_path<S: serde::Serializer>(path: &std::path::Path, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&path.to_string_lossy())
}

impl Place {
    /// The place of something that concerns a whole file.
    pub fn top_of(path: &std::path::Path) -> Self {
        Self::new(path.to_owned(), 1, [b""; 3])
    }

    /// `parts` are the line's bytes before, in and after the highlight.
    pub(super) fn new(path: PathBuf, line: u32, parts: [&[u8]; 3]) -> Self {
        // Generated code can be one enormous line, and a place should stay small.
        const SHOWN: usize = 400;
        let [before, inside, after] = parts;
        let hidden = before.len().saturating_sub(SHOWN);
        let before = String::from_utf8_lossy(&before[hidden..]);
        let [inside, after] =
            [inside, after].map(|part| String::from_utf8_lossy(&part[..part.len().min(SHOWN)]));
        Self {
            path,
            line,
            column: (hidden + before.chars().count()) as u32 + 1,
            highlight: before.len()..before.len() + inside.len(),
            line_text: format!("{before}{inside}{after}"),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}:{}", self.path.display(), self.line, self.column)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    pub level: Level,
    pub message: String,
    pub place: Option<Box<Place>>,
    /// What the user can do about it.
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(level: Level, message: impl Into<String>) -> Self {
        Self { level, message: message.into(), place: None, help: None }
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Level::Error, message)
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Level::Warning, message)
    }

    pub fn at(self, place: Place) -> Self {
        Self { place: Some(Box::new(place)), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Text with ANSI colours, for a stream that strips them where they do not belong.
    /// `code` follows the level in brackets.
    pub fn render(&self, code: Option<&str>) -> String {
        let level = match self.level {
            Level::Note => annotate_snippets::Level::NOTE,
            Level::Warning => annotate_snippets::Level::WARNING,
            Level::Error => annotate_snippets::Level::ERROR,
        };
        let mut title = level.primary_title(&self.message);
        if let Some(code) = code {
            title = title.id(code);
        }
        let mut group = Group::with_title(title);
        if let Some(place) = &self.place {
            group = group.element(
                Snippet::source(&place.line_text)
                    .path(place.path.to_string_lossy())
                    .line_start(place.line as usize)
                    .annotation(AnnotationKind::Primary.span(place.highlight.clone())),
            );
        }
        if let Some(help) = &self.help {
            group = group.element(annotate_snippets::Level::HELP.message(help));
        }
        Renderer::styled().render(&[group])
    }
}

/// One line: the place, then the message.
impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(out, "{place}: ")?;
        }
        out.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}
