//! A port as one text, with each include that had to change written in place of its `#include`.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Port;
use crate::arena::Handle;
use crate::limits;
use crate::preprocess::{Symbols, lex_file};
use crate::source::{Diagnostic, FileId, Sources, Span};

/// The directives of one file that matter here, in every branch.
#[derive(Default)]
struct Directives {
    includes: Vec<Include>,
    once: Option<Span>,
}

struct Include {
    directive: Span,
    file: FileId,
    /// Whether it would no longer be found if the directive moved to the main file.
    needs_its_folder: bool,
}

struct Inliner {
    sources: Sources,
    directives: Vec<Directives>,
    is_inlined: Vec<bool>,
}

impl Port {
    /// The complete port: changed includes are written in place, and link settings stand in a comment.
    pub fn single_text(&self) -> Result<Vec<u8>, Diagnostic> {
        let mut sources = Sources::default();
        let main = sources.add(&self.files[0].path, &self.files[0].text[..]);
        let line_break = sources[main].line_break(0);
        let mut text = Vec::new();
        if self.files[1..].iter().any(super::File::is_changed) {
            for file in &self.files[1..] {
                sources.add(&file.path, &file.text[..]);
            }
            Inliner::new(self, sources).write(&mut vec![main], &mut text)?;
        } else {
            text.clone_from(&self.files[0].text);
        }
        if !self.link.is_empty() {
            end_line(&mut text, line_break);
            let heading = ["", "// Link settings for `v++ --link --config FILE`:", "// [connectivity]"];
            for line in
                heading.map(String::from).into_iter().chain(self.link.iter().map(|line| format!("// {line}")))
            {
                text.extend([&line, line_break].concat().bytes());
            }
        }
        Ok(text)
    }
}

fn end_line(text: &mut Vec<u8>, line_break: &str) {
    if !matches!(text.last(), None | Some(b'\n' | b'\r')) {
        text.extend(line_break.bytes());
    }
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

impl Inliner {
    fn new(port: &Port, sources: Sources) -> Self {
        let directives = find_directives(port, &sources);
        let mut is_inlined: Vec<_> = port.files.iter().map(super::File::is_changed).collect();
        is_inlined[0] = false;
        // A file that includes an inlined one changes too, and one that moves takes its neighbours along.
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (outer, found) in directives.iter().enumerate().skip(1) {
                for include in &found.includes {
                    let inner = include.file.index();
                    if is_inlined[inner] != is_inlined[outer]
                        && (is_inlined[inner] || include.needs_its_folder)
                    {
                        (is_inlined[outer], is_inlined[inner], has_grown) = (true, true, true);
                    }
                }
            }
        }
        Self { sources, directives, is_inlined }
    }

    /// Writes the last of the `open` files, each of which includes the next.
    fn write(&self, open: &mut Vec<FileId>, text: &mut Vec<u8>) -> Result<(), Diagnostic> {
        let id = open[open.len() - 1];
        let (file, directives) = (&self.sources[id], &self.directives[id.index()]);
        if text.len() as u64 > limits::FILE_BYTES {
            let problem = format!("with its includes, the port is over {} MB", limits::FILE_BYTES >> 20);
            return Err(Diagnostic::error(problem).help("write it to a folder with `-o DIR`"));
        }
        let line_break = file.line_break(0);
        // `#pragma once` would now speak of the main file, so a guard takes its place.
        let once = directives.once.filter(|_| open.len() > 1);
        if once.is_some() {
            let guard = format!("HLSPORT_INCLUDED_{}", id.index());
            text.extend(format!("#ifndef {guard}{line_break}#define {guard}{line_break}").bytes());
        }
        let inlined = directives.includes.iter().filter(|include| self.is_inlined[include.file.index()]);
        let mut cuts: Vec<_> = inlined.map(|include| (include.directive, Some(include.file))).collect();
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
        if open.len() > 1 {
            end_line(text, line_break);
        }
        if once.is_some() {
            text.extend(format!("#endif{line_break}").bytes());
        }
        Ok(())
    }
}

fn find_directives(port: &Port, sources: &Sources) -> Vec<Directives> {
    let identities: Vec<_> = port.files.iter().map(|file| identity(&file.path)).collect();
    let find = |path: &Path| {
        let wanted = identity(path);
        identities.iter().position(|known| *known == wanted).map(FileId::from_index)
    };
    let folder = |id: FileId| sources[id].path.parent().unwrap_or(Path::new(""));
    let include_dirs = port.program.iter().flat_map(|(input, _)| &input.flags.include_dirs).map(|dir| &**dir);
    let search: Vec<_> = include_dirs.chain([folder(FileId(0))]).collect();
    // Only the preprocessor can tell what `#include MACRO` names.
    let computed = std::cell::LazyCell::new(|| {
        port.program.as_ref().and_then(|(input, dialect)| input.read(*dialect).ok())
    });
    let mut symbols = Symbols::default();
    let of_file = |(id, _)| {
        let tokens = lex_file(sources, id, &mut symbols).unwrap_or_default();
        let mut found = Directives::default();
        for line in tokens.chunk_by(|_, next| !next.starts_line).filter(|line| line.len() > 2) {
            let directive = line[0].span.to(line[line.len() - 1].span);
            let operand = sources.text(line[2].span.to(directive)).to_str_lossy().replace('\\', "/");
            match [0, 1, 2].map(|at| &symbols[line[at].symbol]) {
                ["#", "pragma", "once"] => found.once = Some(directive),
                ["#", "include", _] if operand.starts_with(['"', '<']) => {
                    let name = operand[1..].split(['"', '>']).next().unwrap_or_default();
                    let first_in = |folders: &[&Path]| folders.iter().find_map(|dir| find(&dir.join(name)));
                    let is_quoted = operand.starts_with('"');
                    let seen_from =
                        |id| first_in(&[folder(id)]).filter(|_| is_quoted).or_else(|| first_in(&search));
                    found.includes.extend(seen_from(id).map(|file| Include {
                        directive,
                        file,
                        needs_its_folder: seen_from(FileId(0)) != Some(file),
                    }));
                }
                ["#", "include", _] => found.includes.extend(computed.as_ref().and_then(|design| {
                    let of = |file: FileId| find(&design.unit.sources[file].path);
                    let is_this = |other: Span| other.start == directive.start && of(other.file) == Some(id);
                    let include = design.unit.includes.iter().find(|include| is_this(include.directive))?;
                    Some(Include { directive, file: of(include.file)?, needs_its_folder: true })
                })),
                _ => {}
            }
        }
        found
    };
    sources.iter().map(of_file).collect()
}
