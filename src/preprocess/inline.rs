//! Writes included files in place of their `#include` lines, and leaves all other text as it is.

use bstr::ByteSlice;

use super::Include;
use super::includes::{Inclusion, Search, inclusions};
use crate::arena::Handle;
use crate::limits;
use crate::source::{Diagnostic, FileId, Sources, Span};

#[derive(Default)]
struct Directives {
    /// Each with whether it would no longer be found if the directive moved to the main file.
    includes: Vec<(Include, bool)>,
    once: Option<Span>,
}

struct Inliner {
    sources: Sources,
    directives: Vec<Directives>,
    is_inlined: Vec<bool>,
}

/// The text of `search.main` with the `wanted` files in it, and any others that they need there.
/// `computed` tells what `#include MACRO` named when these sources were preprocessed.
pub fn inline_includes(
    sources: &Sources,
    search: Search,
    computed: &[Include],
    wanted: impl Fn(FileId) -> bool,
) -> Result<Vec<u8>, Diagnostic> {
    let mut all = sources.clone();
    let mut directives: Vec<_> =
        sources.iter().map(|(id, _)| directives_of(&mut all, id, search, computed)).collect();
    directives.resize_with(all.iter().count(), Directives::default);
    let is_wanted =
        |(id, file): (_, &crate::source::SourceFile)| id != search.main && !file.built_in && wanted(id);
    let mut is_inlined: Vec<_> = sources.iter().map(is_wanted).collect();
    is_inlined.resize(directives.len(), false);
    // A file that includes an inlined one changes too, and one that moves takes its neighbours along.
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for (outer, found) in directives.iter().enumerate().filter(|&(at, _)| at != search.main.index()) {
            for &(include, needs_its_folder) in &found.includes {
                let inner = include.file.index();
                if is_inlined[inner] != is_inlined[outer] && (is_inlined[inner] || needs_its_folder) {
                    (is_inlined[outer], is_inlined[inner], has_grown) = (true, true, true);
                }
            }
        }
    }
    let mut text = Vec::new();
    Inliner { sources: all, directives, is_inlined }.write(&mut vec![search.main], &mut text)?;
    Ok(text)
}

fn directives_of(sources: &mut Sources, id: FileId, search: Search, computed: &[Include]) -> Directives {
    let mut found = Directives::default();
    for (directive, inclusion) in inclusions(sources, id) {
        match inclusion {
            Inclusion::Once => found.once = Some(directive),
            Inclusion::Named { name, is_quoted } => {
                let [file, from_main] = [id, search.main]
                    .map(|from| search.find(sources, &name, is_quoted.then_some(from)).ok().flatten());
                found
                    .includes
                    .extend(file.map(|file| (Include { directive, file }, from_main != Some(file))));
            }
            Inclusion::Computed => {
                let is_this =
                    |include: &&Include| include.directive == directive && !sources[include.file].built_in;
                found.includes.extend(computed.iter().find(is_this).map(|&include| (include, true)));
            }
        }
    }
    found
}

impl Inliner {
    /// Writes the last of the `open` files, each of which includes the next.
    fn write(&self, open: &mut Vec<FileId>, text: &mut Vec<u8>) -> Result<(), Diagnostic> {
        let id = open[open.len() - 1];
        let (file, directives) = (&self.sources[id], &self.directives[id.index()]);
        if text.len() as u64 > limits::FILE_BYTES {
            let limit = limits::FILE_BYTES >> 20;
            return Err(Diagnostic::error(format!(
                "with its includes in place, the text is over {limit} MB"
            )));
        }
        let line_break = file.line_break(0);
        // `#pragma once` would now speak of the main file, so a guard takes its place.
        let once = directives.once.filter(|_| open.len() > 1);
        if once.is_some() {
            let guard = format!("HLSPORT_INCLUDED_{}", id.index());
            text.extend(format!("#ifndef {guard}{line_break}#define {guard}{line_break}").bytes());
        }
        let inlined = directives.includes.iter().filter(|(include, _)| self.is_inlined[include.file.index()]);
        let mut cuts: Vec<_> = inlined.map(|(include, _)| (include.directive, Some(include.file))).collect();
        cuts.extend(once.map(|directive| (directive, None)));
        cuts.sort();
        let mut copied = if open.len() > 1 { file.text_start() } else { 0 };
        for (directive, included) in cuts {
            text.extend(&file.bytes[copied..directive.start as usize]);
            copied = directive.end as usize;
            // A file that includes itself again has a guard, which would skip it.
            if let Some(included) = included.filter(|included| !open.contains(included)) {
                open.push(included);
                limits::deep(|| self.write(open, text))?;
                open.pop();
            }
            if file.bytes[copied..file.line_end(directive.end) as usize].trim().is_empty() {
                copied = file.next_line_start(directive.end) as usize;
            }
        }
        text.extend(&file.bytes[copied..]);
        if open.len() > 1 && !matches!(text.last(), None | Some(b'\n' | b'\r')) {
            text.extend(line_break.bytes());
        }
        if once.is_some() {
            text.extend(format!("#endif{line_break}").bytes());
        }
        Ok(())
    }
}
