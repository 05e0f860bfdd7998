//! Patterns of files, for `hlsport.toml` and `--exclude`.

use crate::source::paths;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use std::path::{Path, PathBuf};

/// Patterns as in `.gitignore`, from one folder.
pub(super) struct Patterns {
    folder: PathBuf,
    matcher: Gitignore,
}

impl Patterns {
    /// Fails with the position of a bad pattern, and the cause.
    pub fn new<'a>(folder: &Path, patterns: impl Iterator<Item = &'a str>) -> Result<Self, (usize, String)> {
        let mut builder = GitignoreBuilder::new("");
        for (position, pattern) in patterns.enumerate() {
            let pattern = &*with_slashes(pattern);
            let from_here = pattern.strip_prefix('.').filter(|rest| rest.starts_with('/'));
            builder
                .add_line(None, from_here.unwrap_or(pattern))
                .map_err(|cause| (position, cause.to_string()))?;
        }
        Ok(Self {
            folder: paths::spelled(folder),
            matcher: builder.build().map_err(|cause| (0, cause.to_string()))?,
        })
    }

    pub fn matches(&self, file: &Path) -> bool {
        let is_match = |inside: &Path| self.matcher.matched_path_or_any_parents(inside, false).is_ignore();
        paths::spelled(file).strip_prefix(&self.folder).is_ok_and(is_match)
    }

    /// Whether one `pattern`, which starts at `base`, matches any file under `folder`, hidden or not.
    pub fn is_used(pattern: &str, base: &Path, folder: &Path) -> bool {
        let Ok(alone) = Self::new(base, [pattern.trim_start_matches('!')].into_iter()) else { return false };
        let mut walker = ignore::WalkBuilder::new(paths::spelled(folder));
        walker.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
        walker.build().flatten().any(|entry| alone.matches(entry.path()))
    }
}

/// A backslash parts folders, as on Windows, unless it escapes a mark that `.gitignore` gives a meaning.
fn with_slashes(pattern: &str) -> String {
    let is_escape = |at: usize| pattern[at + 1..].starts_with(['[', ']', '#', '!', ' ']);
    let piece = |(at, letter): (usize, char)| match letter {
        '\\' if is_escape(at) => letter.to_string(),
        _ => paths::written(&letter.to_string()).display().to_string(),
    };
    pattern.char_indices().map(piece).collect()
}
