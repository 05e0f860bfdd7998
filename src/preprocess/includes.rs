//! Finds included files, and the `#include` lines of a file as written, in every branch.

use std::io::ErrorKind::{IsADirectory, NotADirectory, NotFound};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Symbols, lex_file};
use crate::source::{Diagnostic, FileId, Sources, Span, access, paths};

/// Where a compiler looks for included files.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub include_dirs: &'a [PathBuf],
    pub main: FileId,
}

impl Search<'_> {
    /// Loads the file called `name`. A name in quotes is first looked for `beside` the file that holds it.
    pub fn find(
        self,
        sources: &mut Sources,
        name: &str,
        beside: Option<FileId>,
    ) -> std::io::Result<Option<FileId>> {
        for path in self.candidates(sources, name, beside) {
            match sources.load(&path) {
                Err(cause) if matches!(cause.kind(), NotFound | IsADirectory | NotADirectory) => {}
                result => return result.map(Some),
            }
        }
        Ok(None)
    }

    /// The error for a name that [`Search::find`] does not find.
    pub fn not_found(self, sources: &Sources, name: &str, beside: Option<FileId>) -> Diagnostic {
        let message = format!("cannot find the included file `{name}`");
        let is_usable = |path: &PathBuf| path.is_file() && access::permit(path).is_ok();
        let candidates = self.candidates(sources, name, beside);
        match candidates.iter().filter_map(|path| paths::ignoring_case(path)).find(is_usable) {
            Some(near) => Diagnostic::error(format!("{message}: {} differs from it in case", near.display()))
                .help("write the name with the file's own upper and lower case"),
            None => Diagnostic::error(message).help("name the folder that holds it with `-I DIR`"),
        }
    }

    fn candidates(self, sources: &Sources, name: &str, beside: Option<FileId>) -> Vec<PathBuf> {
        let folder = |file: FileId| sources[file].path.parent().unwrap_or(Path::new(""));
        // Both vendors' drivers search the kernel's own folder last.
        let folders = (beside.map(folder).into_iter())
            .chain(self.include_dirs.iter().map(|dir| &**dir))
            .chain([folder(self.main)]);
        folders.map(|folder| folder.join(paths::written(name))).collect()
    }
}

/// The name in `"name"` or `<name>`, and whether it is quoted.
pub(super) fn header_name(operand: &str) -> Option<(&str, bool)> {
    let quoted = operand.starts_with('"');
    let (name, _) = operand.strip_prefix(['"', '<'])?.split_once(if quoted { '"' } else { '>' })?;
    Some((name, quoted))
}

/// A directive that decides which files are read.
pub enum Inclusion {
    Named {
        name: String,
        is_quoted: bool,
    },
    /// `#include MACRO`.
    Computed,
    /// `#pragma once`.
    Once,
}

/// Those directives of one file, whether or not a compiler would reach them.
pub fn inclusions(sources: &Sources, file: FileId) -> Vec<(Span, Inclusion)> {
    let bytes = &sources[file].bytes;
    if !bytes.contains_str("include") && !bytes.contains_str("once") {
        return Vec::new();
    }
    let mut symbols = Symbols::default();
    let tokens = lex_file(sources, file, &mut symbols).unwrap_or_default();
    let lines = tokens.chunk_by(|_, next| !next.starts_line).filter(|line| line.len() > 2);
    let found = lines.filter_map(|line| {
        let directive = line[0].span.to(line[line.len() - 1].span);
        let inclusion = match [0, 1, 2].map(|at| &symbols[line[at].symbol]) {
            ["#", "pragma", "once"] => Inclusion::Once,
            ["#", "include", _] => {
                match header_name(&sources.text(line[2].span.to(directive)).to_str_lossy()) {
                    Some((name, is_quoted)) => Inclusion::Named { name: name.into(), is_quoted },
                    None => Inclusion::Computed,
                }
            }
            _ => return None,
        };
        Some((directive, inclusion))
    });
    found.collect()
}
