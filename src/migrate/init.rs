//! Drafts an `hlsport.toml` from the flags that a tree's build scripts use.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Table, value};

use super::discover::{self, Candidate};
use super::scripts::{self, Command};
use super::suggest::{Clues, nearest};
use super::{Job, config};
use crate::dialect::Input;
use crate::preprocess::Flags;
use crate::source::text::words;
use crate::source::{Diagnostic, paths};
use crate::write;

const HEADING: &str = "\
# How hlsport reads the kernels in this folder. Drafted from its build scripts, with their defaults.
# For channels, or for Vitis 2023.2 and later, add: target = \"vitis-cpp\"
";
/// A header that is found may name more, and so may the code that a macro switches on.
const ROUNDS: usize = 6;

/// What [`init`] has done.
pub struct Drafted {
    pub path: PathBuf,
    pub kernels: usize,
    /// The kernels that still do not compile, each with what it lacks.
    pub lacking: Vec<(PathBuf, String)>,
}

/// The flags of one kernel.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    defines: Vec<String>,
    include_dirs: Vec<PathBuf>,
    /// The scripts that gave them.
    scripts: BTreeSet<PathBuf>,
    lacking: Option<String>,
}

/// Writes the settings file of `folder`, which must have none.
pub fn init(folder: &Path) -> Result<Drafted, Diagnostic> {
    let path = paths::tidy(&folder.join(config::FILE_NAME));
    if !folder.is_dir() {
        return Err(Diagnostic::error(format!("{} is not a folder", folder.display())));
    }
    if path.symlink_metadata().is_ok() {
        return Err(Diagnostic::error(format!("{} exists already", path.display()))
            .help("move it away to draft a new one"));
    }
    let job = Job { paths: vec![folder.to_owned()], finds_cpp: true, ..Job::default() };
    let (clues, mut candidates) = (Clues::new(&job), discover::kernels(&job)?.candidates);
    let builds: Vec<_> = (clues.files().iter().filter(|file| is_script(file)))
        .flat_map(|script| scripts::commands(script).into_iter().map(move |command| (script, command)))
        .filter(|(_, command)| command.builds_kernels)
        .collect();
    let found: Vec<_> = candidates.par_iter_mut().map(|kernel| flags_of(kernel, &builds, &clues)).collect();
    let included: BTreeSet<_> = candidates.iter().flat_map(|kernel| &kernel.includes).collect();
    let mut groups: BTreeMap<Found, Vec<&Path>> = BTreeMap::new();
    for (kernel, found) in candidates.iter().zip(found) {
        if !included.contains(&paths::absolute(&kernel.path)) {
            groups.entry(found).or_default().push(&kernel.path);
        }
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, kernels)| kernels[0]);
    write::file(&path, text(&paths::spelled(folder), &groups).as_bytes())?;
    let lacking = groups.iter().flat_map(|(found, kernels)| {
        kernels.iter().filter_map(|&kernel| Some((kernel.to_owned(), found.lacking.clone()?)))
    });
    Ok(Drafted { path, kernels: groups.iter().map(|group| group.1.len()).sum(), lacking: lacking.collect() })
}

fn is_script(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.contains("makefile")
        || name == "cmakelists.txt"
        || [".mk", ".cmake", ".sh", ".bash", ".bat"].iter().any(|end| name.ends_with(end))
}

/// The flags of the command that builds `kernel`, and then those that the tree suggests for what it lacks.
fn flags_of(kernel: &mut Candidate, builds: &[(&PathBuf, Command)], clues: &Clues) -> Found {
    let (path, mut found) = (paths::spelled(&kernel.path), Found::default());
    let is_named = |command: &Command| command.kernels.iter().any(|name| path.ends_with(name));
    let is_below = |(script, command): &&(&PathBuf, Command)| {
        command.kernels.is_empty() && path.starts_with(paths::folder_at(script))
    };
    let naming = builds.iter().filter(|(_, command)| is_named(command));
    let build = nearest(&path, naming.chain(builds.iter().filter(is_below)), |&(script, _)| script);
    if let Some((script, command)) = build {
        found.defines = command.defines.iter().filter_map(|define| define.flag.clone()).collect();
        found.include_dirs = command.include_dirs.clone();
        found.scripts.insert(script.to_path_buf());
    }
    for _ in 0..ROUNDS {
        kernel.settings.flags = Flags {
            defines: found.defines.clone(),
            include_dirs: found.include_dirs.clone(),
            ..Flags::default()
        };
        if !found.complete(kernel, clues) {
            break;
        }
    }
    kernel.find_includes();
    found.drop_unused(kernel);
    found
}

impl Found {
    /// Adds what the tree suggests for the headers and macros that `kernel` lacks. Tells whether it added any.
    fn complete(&mut self, kernel: &Candidate, clues: &Clues) -> bool {
        let (path, flags) = (paths::spelled(&kernel.path), &kernel.settings.flags);
        let Ok(input) = Input::open(&kernel.path, flags.clone()) else { return false };
        for (header, _) in discover::load_includes(&mut input.sources.clone(), input.main, flags) {
            let folder = clues.folder_with(&path, &header).filter(|it| !self.include_dirs.contains(it));
            self.include_dirs.extend(folder);
        }
        if self.include_dirs != flags.include_dirs {
            return true;
        }
        let design = input.read_detecting();
        let undeclared: Vec<_> = design.iter().flat_map(|design| &design.undeclared).collect();
        for (script, flag) in undeclared.iter().filter_map(|name| clues.define(&path, name)) {
            if let Some(flag) = flag.filter(|&flag| !self.defines.iter().any(|known| known == flag)) {
                self.defines.push(flag.into());
                self.scripts.insert(script.to_owned());
            }
        }
        self.lacking = match &design {
            Ok(_) if !undeclared.is_empty() => {
                let names: Vec<_> = undeclared.iter().take(4).map(|name| format!("`{name}`")).collect();
                Some(format!("no script gives a value for {}", names.join(", ")))
            }
            Ok(design) => {
                design.runnable().unwrap_or(design).errors.first().map(|error| error.message.clone())
            }
            Err(error) => Some(error.message.clone()),
        };
        self.defines != flags.defines
    }

    /// Scripts pass the same flags to the host's compiler and to every kernel's.
    fn drop_unused(&mut self, kernel: &Candidate) {
        let files = kernel.includes.iter().chain([&kernel.path]);
        let texts: Vec<_> = files.filter_map(|file| std::fs::read(file).ok()).collect();
        let values = self.defines.iter().filter_map(|flag| flag.split_once('=')).map(|it| it.1.as_bytes());
        let used: BTreeSet<_> =
            texts.iter().map(Vec::as_slice).chain(values).flat_map(words).map(str::to_owned).collect();
        self.defines.retain(|flag| flag.split('=').next().is_some_and(|name| used.contains(name)));
        // The last flag for a name counts, and the sort keeps it last.
        self.defines.sort_by_key(|flag| flag.split('=').next().map(str::to_owned));
        self.include_dirs.retain(|folder| {
            let folder = paths::absolute(folder);
            kernel.includes.iter().any(|file| file.starts_with(&folder))
        });
        if self.defines.is_empty() && self.include_dirs.is_empty() {
            self.scripts.clear();
        }
    }
}

fn text(folder: &Path, groups: &[(Found, Vec<&Path>)]) -> String {
    let name = |path: &Path| {
        let name = paths::with_slashes(&paths::relative(&paths::spelled(path), folder));
        if name.is_empty() { ".".into() } else { name }
    };
    let mut tables = ArrayOfTables::new();
    for (found, kernels) in groups.iter().filter(|(found, _)| *found != Found::default()) {
        let mut table = Table::new();
        table["paths"] = value(Array::from_iter(kernels.iter().map(|kernel| pattern(&name(kernel)))));
        let include_dirs = found.include_dirs.iter().map(|folder| name(folder)).collect();
        for (key, items) in [("defines", found.defines.clone()), ("include", include_dirs)] {
            if !items.is_empty() {
                table[key] = value(Array::from_iter(items));
            }
        }
        let origins = found.scripts.iter().map(|script| format!("From {}", name(script)));
        let remarks = origins.chain(found.lacking.iter().map(|lack| format!("To be completed: {lack}")));
        let remarks: String =
            remarks.map(|line| format!("# {}\n", line.replace(char::is_control, " "))).collect();
        table.decor_mut().set_prefix(format!("\n{remarks}"));
        tables.push(table);
    }
    let mut document = DocumentMut::new();
    document["version"] = value(i64::from(config::VERSION));
    document["kernels"] = tables.into();
    format!("{HEADING}{document}")
}

/// The pattern that matches this one file.
fn pattern(name: &str) -> String {
    let escaped = name.replace('[', "\\[").replace(']', "\\]");
    if name.contains('/') && !name.starts_with(['#', '!']) { escaped } else { format!("./{escaped}") }
}
