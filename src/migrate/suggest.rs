//! Looks through the tree for the `-I` or `-D` that a program lacks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bstr::ByteSlice;

use super::{Job, discover, in_place};
use crate::dialect::{Design, Input};
use crate::finding::Finding;
use crate::port::{INPUT_RULE, Port, input_finding};
use crate::source::{Diagnostic, Level, access, paths};

/// The search gives up after this many files, and reads none that is larger than this.
const MOST_FILES: usize = 20_000;
const MOST_BYTES: u64 = 256 << 10;

/// What the tree says. It is searched when the first program needs it, and at most once.
pub(super) struct Clues<'a> {
    job: &'a Job,
    files: OnceLock<Vec<PathBuf>>,
    /// For each macro, the `-D` flags that build scripts give, each with its position in `files`.
    flags: OnceLock<BTreeMap<String, Vec<(usize, String)>>>,
}

impl<'a> Clues<'a> {
    pub fn new(job: &'a Job) -> Self {
        Self { job, files: OnceLock::new(), flags: OnceLock::new() }
    }

    /// Replaces general advice in the port's findings by the very flag to give.
    pub fn advise(&self, port: &mut Port) {
        if !port.findings.iter().any(|finding| finding.rule == INPUT_RULE) {
            return;
        }
        let Ok(design) = port.original.0.read(port.original.1) else { return };
        let kernel = paths::spelled(port.original.0.path());
        for finding in port.findings.iter_mut().filter(|finding| finding.rule == INPUT_RULE) {
            let is_named = |name: &&String| finding.message.contains(&format!("`{name}`"));
            let header = design.unit.missing_includes.iter().map(|missing| &missing.name).find(is_named);
            let advice = match (header, design.undeclared.iter().find(is_named)) {
                (Some(header), _) => self.for_header(&kernel, header),
                (_, Some(name)) => {
                    let ways: Vec<_> = self
                        .for_macro(&kernel, name)
                        .into_iter()
                        .chain(switch_that_defines(&design, name))
                        .collect();
                    (!ways.is_empty()).then(|| ways.join("; or "))
                }
                _ => None,
            };
            finding.help = advice.or(finding.help.take());
        }
    }

    /// Warnings of the headers that a program lacks, which may be why it does not parse.
    pub fn missing_includes(&self, input: &Input) -> Vec<Finding> {
        let mut sources = input.sources.clone();
        let missing = discover::load_includes(&mut sources, input.main, &input.flags);
        let warning = |(name, fault): (String, Diagnostic)| {
            let help = self.for_header(&paths::spelled(input.path()), &name).or(fault.help.clone());
            input_finding(input.path(), Diagnostic { level: Level::Warning, help, ..fault })
        };
        missing.into_iter().map(warning).collect()
    }

    /// The files of the repository, or else of the working folder or the named one.
    fn files(&self) -> &[PathBuf] {
        self.files.get_or_init(|| {
            let (named, here) = (self.job.root(), paths::spelled(Path::new("")));
            let around = Some(&*here).filter(|here| named.starts_with(here) && here.parent().is_some());
            let top = in_place::project_of(&named).or(around).unwrap_or(&named);
            let mut files: Vec<_> = discover::walk(top).flatten().take(MOST_FILES).collect();
            if files.len() == MOST_FILES && top != named {
                files.extend(discover::walk(&named).flatten().take(MOST_FILES));
            }
            files.retain(|file| access::permit(file).is_ok());
            files
        })
    }

    fn for_header(&self, kernel: &Path, name: &str) -> Option<String> {
        let name = paths::tidy(&paths::written(name));
        let found = nearest(kernel, self.files().iter().filter(|file| file.ends_with(&name)), |file| file)?;
        let folder = paths::typed(found.ancestors().nth(name.components().count())?);
        Some(format!("pass `-I {}`, which holds a file of that name", paths::shell_word(folder)))
    }

    fn for_macro(&self, kernel: &Path, name: &str) -> Option<String> {
        let files = self.files();
        let given = self.flags.get_or_init(|| index_flags(files)).get(name)?;
        let (file, flag) = nearest(kernel, given.iter(), |(file, _)| &files[*file])?;
        Some(format!("pass `-D {flag}`, as {} does", paths::typed(&files[*file]).display()))
    }
}

/// The first of those items whose file shares the longest way with `kernel`.
fn nearest<'a, T: Copy>(
    kernel: &Path,
    items: impl Iterator<Item = T>,
    file: impl Fn(T) -> &'a PathBuf,
) -> Option<T> {
    items.min_by_key(|&item| {
        std::cmp::Reverse(file(item).iter().zip(kernel).take_while(|(a, b)| a == b).count())
    })
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn index_flags(files: &[PathBuf]) -> BTreeMap<String, Vec<(usize, String)>> {
    let mut index: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let is_small =
        |file: &PathBuf| file.metadata().is_ok_and(|found| found.is_file() && found.len() <= MOST_BYTES);
    for (position, file) in files.iter().enumerate().filter(|(_, file)| is_small(file)) {
        let text = std::fs::read(file).unwrap_or_default();
        for at in text.find_iter("-D").filter(|&at| at == 0 || !is_name_byte(text[at - 1])) {
            let rest = text[at + 2..].trim_ascii_start();
            let (name, rest) = rest.split_at(rest.iter().take_while(|&&byte| is_name_byte(byte)).count());
            let name = name.to_str_lossy();
            let flag = match rest.strip_prefix(b"=") {
                Some(written) => format!("{name}={}", value_of(written, &text).as_deref().unwrap_or("VALUE")),
                None => name.to_string(),
            };
            index.entry(name.into_owned()).or_default().push((position, flag));
        }
    }
    // Of two that are equally near, one with a value is the better clue.
    index.values_mut().for_each(|flags| flags.sort_by_key(|(_, flag)| flag.ends_with("=VALUE")));
    index
}

/// The literal at the start of `written`, or the one that the `script` assigns to the variable there.
fn value_of(written: &[u8], script: &[u8]) -> Option<String> {
    let word = |text: &[u8]| {
        let length = text.iter().take_while(|&&byte| is_name_byte(byte) || b".-".contains(&byte)).count();
        (length > 0).then(|| text[..length].to_str_lossy().into_owned())
    };
    let Some(variable) = written.strip_prefix(b"$") else { return word(written) };
    let variable = word(variable.trim_start_with(|mark| "({".contains(mark)))?;
    script.lines().find_map(|line| {
        let rest = line.trim_ascii_start().strip_prefix(variable.as_bytes())?;
        word(rest.trim_start_with(|mark| " \t?:".contains(mark)).strip_prefix(b"=")?.trim_ascii_start())
    })
}

/// Advice for a name that the program defines itself, in a branch that another macro switches on.
fn switch_that_defines(design: &Design, name: &str) -> Option<String> {
    let sources = &design.unit.sources;
    let words = |span| sources.text(span).split(|&byte| !is_name_byte(byte)).filter(|word| !word.is_empty());
    let switches = design.unit.branches.iter().filter(|branch| !branch.taken).filter_map(|branch| {
        let mut pairs = words(branch.body).zip(words(branch.body).skip(1));
        pairs.find(|&pair| pair == (b"define", name.as_bytes()))?;
        match words(branch.directive).collect::<Vec<_>>()[..] {
            _ if sources.text(branch.directive).contains(&b'!') => None,
            [b"ifdef", switch] | [b"if" | b"elif", b"defined", switch, ..] | [b"if" | b"elif", switch] => {
                Some(format!("`-D {}`", switch.as_bstr())).filter(|_| !switch[0].is_ascii_digit())
            }
            _ => None,
        }
    });
    let switches: Vec<_> = switches.take(4).collect();
    (!switches.is_empty())
        .then(|| format!("pass {}, under which the program defines it", switches.join(" or ")))
}
