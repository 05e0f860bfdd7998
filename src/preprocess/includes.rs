//! Finds included files, and the `#include` lines of a file as written, in every branch.

use std::io::ErrorKind::{IsADirectory, NotADirectory, NotFound};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Symbols, lex_file};
use crate::source::{FileId, Sources, Span};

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
        // Projects made on Windows write backslashes.
        let name = name.replace('\\', "/");
        let folder = |file: FileId| sources[file].path.parent().unwrap_or(Path::new(""));
        // Both vendors' drivers search the kernel's own folder last.
        let folders = (beside.map(folder).into_iter())
            .chain(self.include_dirs.iter().map(|dir| &**dir))
            .chain([folder(self.main)]);
        for path in folders.map(|folder| folder.join(&name)).collect::<Vec<_>>() {
            match sources.load(&path) {
                Err(cause) if matches!(cause.kind(), NotFound | IsADirectory | NotADirectory) => {}
                result => return result.map(Some),
            }
        }
        Ok(None)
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
