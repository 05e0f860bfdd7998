//! Finds the source files that define what a C or C++ file only declares.
//!
//! An HLS project lists its files in a script, which hlsport does not run. So it looks beside the file and its headers.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::language::language_by_name;
use crate::preprocess::{Symbols, lex_file};
use crate::sema::Program;
use crate::source::{FileId, Sources, paths};

/// The files that `program` still needs. A name that several define is left alone, unless one is named like its header.
pub(super) fn needed_by(program: &Program, include_dirs: &[PathBuf]) -> BTreeSet<PathBuf> {
    let unit = &program.unit;
    let functions = program.functions.values().filter(|it| it.body.is_none()).map(|it| it.name_token);
    let declared = functions.chain(program.cpp.variables_of_other_files.iter().copied());
    let mut searched = unit.sources.clone();
    let mut needed = BTreeSet::new();
    for token in declared.filter(|&token| unit.is_users(unit[token].span)) {
        let [header, main] = [unit[token].span.file, unit.main].map(|file| &unit.sources[file].path);
        let folders = [header, main].map(|path| path.parent().unwrap_or(Path::new("")));
        let candidates = folders.into_iter().chain(include_dirs.iter().map(|it| &**it)).flat_map(files_in);
        // A macro may give the name a prefix, in the other file too.
        let names =
            BTreeSet::from([unit.text(token).into(), unit.written_text(token).to_str_lossy().into_owned()]);
        let mut offering = |paths: Vec<PathBuf>| {
            let sources = (paths.into_iter())
                .filter(|path| language_by_name(path) == Some(program.language))
                .filter(|path| !paths::has_extension(path, &["hpp", "hh", "hxx"]));
            let mut files = BTreeSet::from_iter(sources.filter_map(|path| searched.load(&path).ok()));
            files.retain(|&it| {
                !unit.files.contains(&it) && names.iter().any(|name| offers(&searched, it, name))
            });
            files
        };
        let mut found = offering(candidates.collect());
        if found.is_empty() {
            found = offering(namesakes_nearby(header, main));
        }
        if found.len() > 1 {
            found.retain(|&file| searched[file].path.file_stem() == header.file_stem());
        }
        needed.extend(found.first().filter(|_| found.len() == 1).map(|&file| searched[file].path.clone()));
    }
    needed
}

/// Where headers have a folder of their own, the file of a header's name may be in one beside the kernel's, or below it.
fn namesakes_nearby(header: &Path, main: &Path) -> Vec<PathBuf> {
    let folder = |path: &Path| path.parent().unwrap_or(Path::new("")).to_owned();
    let is_source = |path: &PathBuf| paths::has_extension(path, &["c", "cc", "cpp", "cxx"]);
    if files_in(&folder(header)).iter().any(is_source) {
        return Vec::new();
    }
    let own = folder(main);
    let outer = if own.file_name().is_some() { folder(&own) } else { own.join("..") };
    let nearby = [files_in(&own), files_in(&outer), vec![outer]].concat();
    nearby.iter().flat_map(|it| files_in(it)).filter(|it| it.file_stem() == header.file_stem()).collect()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = paths::absolute(folder).read_dir().into_iter().flatten().flatten();
    entries.map(|entry| folder.join(entry.file_name())).collect()
}

/// Whether a file defines `name` for other files. A test bench, which has a `main`, offers nothing.
fn offers(sources: &Sources, file: FileId, name: &str) -> bool {
    if !sources[file].bytes.contains_str(name) {
        return false;
    }
    let mut symbols = Symbols::default();
    let tokens = lex_file(sources, file, &mut symbols).unwrap_or_default();
    let code = tokens.chunk_by(|_, next| !next.starts_line).filter(|line| &symbols[line[0].symbol] != "#");
    let words: Vec<&str> = code.flatten().map(|token| &symbols[token.symbol]).collect();
    defines(&words, name) && !defines(&words, "main")
}

/// The name is the last word before the parameters, the extents or the value.
fn declared<'a>(head: &[&'a str]) -> Option<&'a str> {
    head.split(|word| matches!(*word, "(" | "[")).next()?.last().copied()
}

/// Whether these words define a variable that other files can use, and give it no value.
fn is_variable(words: &[&str]) -> bool {
    words.len() > 1
        && !words.iter().any(|word| matches!(*word, "(" | "extern" | "static" | "typedef" | "using"))
}

fn defines(words: &[&str], name: &str) -> bool {
    let (mut start, mut at) = (0, 0);
    while let Some(&word) = words.get(at) {
        let head = &words[start..at];
        at += 1;
        match word {
            "{" if head.first() == Some(&"namespace") && head.len() > 1 || head == ["extern", "\"C\""] => {
                start = at
            }
            ";" if is_variable(head) && declared(head) == Some(name) => return true,
            ";" | "}" => start = at,
            "{" | "=" => {
                if declared(head) == Some(name) && !head.contains(&"static") {
                    return true;
                }
                let mut depth = i32::from(word == "{");
                let rest = words[at..].iter().position(|&inner| {
                    depth += i32::from(inner == "{") - i32::from(inner == "}");
                    depth <= 0 && matches!(inner, ";" | "}")
                });
                at = rest.map_or(words.len(), |length| at + length + 1);
                start = at;
            }
            "(" => {
                let mut depth = 1;
                let rest = words[at..].iter().position(|&inner| {
                    depth += i32::from(inner == "(") - i32::from(inner == ")");
                    depth == 0
                });
                at = rest.map_or(words.len(), |length| at + length + 1);
            }
            _ => {}
        }
    }
    false
}
