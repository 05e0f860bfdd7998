//! Which buffers the host hands to which kernels, in the order in which its source launches them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::file::HostFile;
use crate::launch::Enqueued;
use crate::preprocess::TokenKind;
use crate::source::{Diagnostic, paths};

/// More arguments than any kernel takes.
const MOST_ARGUMENTS: usize = 1024;

/// Reads the calls of the C API and of the C++ bindings in `sources`, and in the headers beside them.
pub fn read(sources: &[PathBuf]) -> Result<Vec<Enqueued>, Diagnostic> {
    let (mut files, mut seen) = (Vec::new(), BTreeSet::new());
    let mut pending: Vec<_> = sources.iter().rev().cloned().collect();
    while let Some(path) = pending.pop() {
        if seen.insert(paths::absolute(&path)) {
            let file = HostFile::open(&path)?;
            let included = file.positions(|word| word == "include").filter(|&at| at + 1 < file.tokens.len());
            let beside = included
                .filter_map(|at| Some(path.parent().unwrap_or(Path::new("")).join(file.string(at + 1)?)));
            pending.extend(beside.filter(|header| header.is_file()));
            files.push(file);
        }
    }
    let mut host = Host::default();
    files.iter().for_each(|file| host.learn_strings(file));
    // A kernel is often made in a header or a function that comes later. Where a handle is used again, the order counts.
    files.iter().for_each(|file| (0..file.tokens.len()).for_each(|at| _ = host.create(file, at)));
    for file in &files {
        (0..file.tokens.len()).for_each(|at| _ = host.create(file, at).or_else(|| host.call(file, at)));
    }
    Ok(host.launches)
}

#[derive(Default)]
struct Host {
    /// The names that stand for a string or a whole number.
    strings: BTreeMap<String, String>,
    numbers: BTreeMap<String, usize>,
    /// By handle: the kernel's name, and the arguments set so far.
    kernels: BTreeMap<String, String>,
    arguments: BTreeMap<String, Vec<Option<String>>>,
    launches: Vec<Enqueued>,
}

/// What `tokens` end in: `kernels[0]` for `ocl.kernels[0]`, and `d_in` for `(void *)&d_in`.
fn last_name(file: &HostFile, tokens: Range<usize>) -> Option<String> {
    let end = tokens.clone().rfind(|&at| !matches!(file.word(at), "(" | ")"))? + 1;
    let before_subscript = |&at: &usize| file.partner(at).filter(|_| file.word(at) == "]")?.checked_sub(1);
    let start =
        std::iter::successors(Some(end - 1), before_subscript).last().filter(|&at| at >= tokens.start)?;
    (file.tokens[start].kind == TokenKind::Identifier).then(|| (start..end).map(|at| file.word(at)).collect())
}

impl Host {
    fn learn_strings(&mut self, file: &HostFile) {
        for at in 1..file.tokens.len() {
            let name = match (file.word_before(at, 2), file.word_before(at, 1)) {
                ("define", name) => Some(name),
                ("]", "=") => Some(file.word_before(at, 4)),
                (name, "=") => Some(name),
                _ => None,
            };
            self.strings.extend(name.zip(file.string(at)).map(|(name, text)| (name.into(), text.into())));
        }
    }

    /// `k = clCreateKernel(program, "name", ...)`, `k = cl::Kernel(program, "name")` or `cl::Kernel k(program, "name")`.
    fn create(&mut self, file: &HostFile, at: usize) -> Option<()> {
        let (handle, open) = match (file.word(at), file.word(at + 1)) {
            ("clCreateKernel" | "Kernel", "(") => {
                let equals = (at.saturating_sub(4)..at).rfind(|&before| file.word(before) == "=")?;
                (last_name(file, 0..equals)?, at + 1)
            }
            ("Kernel", name) if file.word(at + 2) == "(" => (name.into(), at + 2),
            _ => return None,
        };
        let mut named = file.arguments(open)?.get(1)?.clone();
        let name =
            named.find_map(|at| file.string(at).or(self.strings.get(file.word(at)).map(String::as_str)))?;
        self.kernels.insert(handle, name.into());
        Some(())
    }

    fn call(&mut self, file: &HostFile, at: usize) -> Option<()> {
        if let ("=", Ok(number), ";") = (file.word(at + 1), file.word(at + 2).parse(), file.word(at + 3)) {
            self.numbers.insert(file.word(at).into(), number);
        }
        let name = |tokens: Range<usize>| last_name(file, tokens);
        let arguments = || file.arguments(at + 1).filter(|_| file.word(at + 1) == "(");
        let (handle, position, value) = match file.word(at) {
            "clSetKernelArg" | "clSetKernelArgSVMPointer" => {
                let all = arguments()?;
                (name(all.first()?.clone())?, all.get(1)?.clone(), all.last()?.clone())
            }
            "setArg" => {
                let all = arguments()?;
                (name(0..at.checked_sub(1)?)?, all.first()?.clone(), all.last()?.clone())
            }
            launch
            @ ("clEnqueueNDRangeKernel" | "clEnqueueTask" | "enqueueNDRangeKernel" | "enqueueTask") => {
                let handle = name(arguments()?.get(usize::from(launch.starts_with("cl")))?.clone())?;
                let buffers = self.arguments.get(&handle).cloned().unwrap_or_default();
                self.launches.push(Enqueued { kernel: self.kernels.get(&handle)?.clone(), buffers });
                return Some(());
            }
            _ => return None,
        };
        let position = match position.map(|at| file.word(at)).collect::<Vec<_>>()[..] {
            [counter, "++"] => {
                self.numbers.get_mut(counter).map(|next| std::mem::replace(next, next.saturating_add(1)))
            }
            [word] => word.trim_end_matches(['u', 'U']).parse().ok().or(self.numbers.get(word).copied()),
            _ => None,
        };
        let (position, set) =
            (position.filter(|&it| it < MOST_ARGUMENTS)?, self.arguments.entry(handle).or_default());
        set.resize(set.len().max(position + 1), None);
        set[position] = name(value);
        Some(())
    }
}
