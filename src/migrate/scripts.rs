//! Reads the flags in makefiles, shell scripts and CMake lists. Nothing in a script is ever run.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::source::text::is_word;
use crate::source::{access, paths};

/// No larger file is taken for a script.
const MOST_BYTES: usize = 256 << 10;
/// The text that all the expansions in one script may go through.
const EXPANDED_BYTES: usize = 16 * MOST_BYTES;
/// How deep variables and `include` lines are followed.
const DEEPEST: usize = 8;
/// Stands for what only running the script would tell.
const UNKNOWN: char = '\0';
const COMPILERS: [&str; 3] = ["aoc", "xocc", "v++"];

/// One `-D` flag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Define {
    pub name: String,
    /// As `-D` takes it. None if the script leaves the value to its caller.
    pub flag: Option<String>,
}

/// What one line passes to a compiler.
#[derive(Debug, Default)]
pub(super) struct Command {
    pub defines: Vec<Define>,
    pub include_dirs: Vec<PathBuf>,
    /// The names of the source files on it, without their folders.
    pub kernels: Vec<String>,
    /// Whether it runs a vendor's compiler for kernels.
    pub builds_kernels: bool,
}

/// The lines of the file at `path` that hold flags, with variables at their defaults.
pub(super) fn commands(path: &Path) -> Vec<Command> {
    let folder = paths::folder_at(path);
    let here = folder.to_string_lossy().into_owned();
    let own_folder = ["PWD", "CURDIR", "CMAKE_CURRENT_SOURCE_DIR", "CMAKE_CURRENT_LIST_DIR"];
    let variables = own_folder.map(|name| (name.to_owned(), here.clone())).into();
    let (includes_left, bytes_left) = (DEEPEST * DEEPEST, Cell::new(EXPANDED_BYTES));
    let mut script = Script { folder, variables, lines: Vec::new(), includes_left, bytes_left };
    script.read(path);
    let commands = script.lines.iter().map(|line| script.command(line));
    commands.filter(|it| !it.defines.is_empty() || !it.include_dirs.is_empty()).collect()
}

struct Script {
    folder: PathBuf,
    variables: BTreeMap<String, String>,
    /// Those of all branches, each with whether it assigns a variable. A branch that the defaults leave out
    /// assigns nothing, but its commands count: the one for the FPGA is often behind a switch.
    lines: Vec<(String, bool)>,
    includes_left: usize,
    bytes_left: Cell<usize>,
}

/// The state of one conditional of `make`.
#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    Waiting,
    Over,
}

impl Script {
    fn read(&mut self, path: &Path) {
        let is_small = path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MOST_BYTES as u64);
        let Some(bytes) = is_small.then(|| access::read(path).ok()).flatten() else { return };
        let text = bytes.to_str_lossy().replace('\r', "").replace("\\\n", " ");
        let (mut branches, mut open) = (Vec::new(), String::new());
        for line in text.trim_start_matches('\u{feff}').lines() {
            open += line.split('#').next().unwrap_or_default();
            open.push(' ');
            // A call in CMake goes on until its bracket closes.
            let is_cmake = path.extension().is_some_and(|it| it == "txt" || it == "cmake");
            if !is_cmake || open.matches('(').count() <= open.matches(')').count() {
                self.take(std::mem::take(&mut open).trim(), &mut branches);
            }
        }
    }

    fn take(&mut self, line: &str, branches: &mut Vec<Branch>) {
        let (word, rest) = first_word(line);
        let state = |holds| if holds { Branch::Taken } else { Branch::Waiting };
        let is_live = branches.iter().all(|&branch| branch == Branch::Taken);
        match (word, self.condition(line)) {
            (_, Some(holds)) => branches.push(state(holds)),
            ("endif", _) => _ = branches.pop(),
            ("else", _) => branches.last_mut().into_iter().for_each(|branch| {
                *branch = match branch {
                    Branch::Waiting => state(self.condition(rest).unwrap_or(true)),
                    _ => Branch::Over,
                }
            }),
            ("include" | "-include" | "source" | ".", _) if is_live && self.includes_left > 0 => {
                self.includes_left -= 1;
                self.read(&self.folder.join(self.expand(rest, 0).trim_matches(['"', '('])));
            }
            _ => {
                let assignment = assignment(line);
                self.lines.push((line.into(), assignment.is_some()));
                assignment.into_iter().filter(|_| is_live).for_each(|it| self.assign(it));
            }
        }
    }

    /// None if `line` opens no conditional.
    fn condition(&self, line: &str) -> Option<bool> {
        let (word, rest) = first_word(line);
        let is_set = || self.variables.get(rest).is_some_and(|value| !value.is_empty());
        let is_equal = || {
            let text = self.expand(rest, 0).replace(UNKNOWN, "");
            let pair = text.split_once(',').or_else(|| text.split_once(' '));
            let bare = |side: &str| side.trim_matches(['(', ')', '"', '\'', ' ']).to_owned();
            pair.is_some_and(|(left, right)| bare(left) == bare(right))
        };
        match word {
            "ifdef" | "ifndef" => Some(is_set() == (word == "ifdef")),
            "ifeq" | "ifneq" => Some(is_equal() == (word == "ifeq")),
            _ => None,
        }
    }

    fn assign(&mut self, (name, operator, value): (&str, char, &str)) {
        let mentions_itself = value.split(|mark| !is_name_part(mark)).any(|word| word == name);
        let value = if operator == ':' || mentions_itself { self.expand(value, 0) } else { value.into() };
        match (operator, self.variables.get_mut(name)) {
            ('?', Some(_)) => {}
            ('+', Some(old)) => *old += &format!(" {value}"),
            _ => _ = self.variables.insert(name.into(), value),
        }
    }

    fn expand(&self, mut text: &str, depth: usize) -> String {
        let mut expanded = String::new();
        self.bytes_left.set(self.bytes_left.get().saturating_sub(text.len()));
        while let Some((before, after)) = text.split_once('$') {
            let (reference, rest) = reference(after);
            let (name, default) =
                reference.split_once(":-").map_or((reference, None), |it| (it.0, Some(it.1)));
            let value = self.variables.get(name).map(String::as_str).or(default);
            let value = value.filter(|_| depth < DEEPEST && self.bytes_left.get() > 0);
            expanded += before;
            expanded += &value.map_or(UNKNOWN.into(), |value| self.expand(value, depth + 1));
            text = rest;
        }
        expanded + text
    }

    fn command(&self, (line, is_assignment): &(String, bool)) -> Command {
        let (line, mut command) = (self.expand(line, 0), Command::default());
        let mut words = line.split(|mark: char| mark.is_whitespace() || "\"'`;".contains(mark));
        while let Some(word) = words.next() {
            let word = word.split_once("=-").map_or(word, |(name, _)| &word[name.len() + 1..]);
            // A call in CMake, or a script's own syntax, leaves brackets around its words.
            let word = word.split_once("(-").map_or(word, |(call, _)| &word[call.len() + 1..]);
            let word = if word.contains('(') { word } else { word.trim_end_matches([')', ',']) };
            let mut operand =
                |flags: [&str; 2]| match flags.iter().find_map(|flag| word.strip_prefix(flag))? {
                    "" => words.find(|word| !word.is_empty()),
                    joined => Some(joined),
                };
            if let Some(written) = operand(["-D", "--define"]) {
                let name = written.split('=').next().unwrap_or_default();
                let is_known = !written.contains([UNKNOWN, '%', '<', '\\']) && !written.ends_with('=');
                let define = Define { name: name.into(), flag: is_known.then(|| written.into()) };
                command.defines.extend(is_word(name).then_some(define));
            } else if let Some(written) = operand(["-I", "--include"]) {
                let folder = paths::tidy(&self.folder.join(paths::written(written)));
                command
                    .include_dirs
                    .extend((folder.is_dir() && access::permit(&folder).is_ok()).then_some(folder));
            } else {
                let name = word.rsplit(['/', '\\', '@', '=']).next().unwrap_or_default();
                command.builds_kernels |= !is_assignment && COMPILERS.contains(&name);
                let is_source = [".cl", ".cpp", ".c"].iter().any(|end| name.ends_with(end));
                command.kernels.extend((is_source && !name.contains(UNKNOWN)).then(|| name.into()));
            }
        }
        command
    }
}

fn is_name_part(mark: char) -> bool {
    mark.is_ascii_alphanumeric() || mark == '_'
}

fn first_word(line: &str) -> (&str, &str) {
    let (word, rest) = line.split_at(line.find([' ', '\t', '(']).unwrap_or(line.len()));
    (word, rest.trim())
}

/// The variable that `line` assigns, the mark before its `=` or else a blank, and the value.
fn assignment(line: &str) -> Option<(&str, char, &str)> {
    let (name, operator, value) = match first_word(line) {
        ("export" | "override" | "local", rest) => return assignment(rest),
        ("set" | "SET", rest) if rest.starts_with('(') => {
            let (name, value) = first_word(rest[1..].trim_end_matches(')'));
            (name, ' ', value.split(" CACHE ").next()?)
        }
        _ => {
            let (left, value) = line.split_once('=')?;
            let name = left.trim_end_matches([':', '?', '+']);
            (name.trim_end(), left[name.len()..].chars().next().unwrap_or(' '), value)
        }
    };
    is_word(name).then(|| (name, operator, value.trim().trim_matches('"')))
}

/// Splits the text after a `$` into what it refers to, and the rest.
fn reference(text: &str) -> (&str, &str) {
    if !text.starts_with(['(', '{']) {
        let single = text.chars().next().map_or(0, char::len_utf8);
        return text.split_at(text.find(|mark| !is_name_part(mark)).unwrap_or(text.len()).max(single));
    }
    let mut depth = 0;
    let closes = |mark| {
        depth += i32::from(matches!(mark, '(' | '{')) - i32::from(matches!(mark, ')' | '}'));
        depth == 0
    };
    text.find(closes).map_or((text, ""), |end| (&text[1..end], &text[end + 1..]))
}
