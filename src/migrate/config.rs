//! `hlsport.toml`: the flags, target and launch file of each kernel in a tree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::Deserialize;
use toml::Spanned;

use super::patterns::Patterns;
use crate::dialect::Target;
use crate::dialect::placement::Placement;
use crate::launch::LaunchFile;
use crate::preprocess::Flags;
use crate::source::{Diagnostic, FileId, Level, Sources, access, paths};

pub(super) const FILE_NAME: &str = "hlsport.toml";
/// The version of the format that this release reads.
pub(super) const VERSION: u32 = 1;

/// The top of the file, or one `[[kernels]]` table.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    version: Option<Spanned<u32>>,
    exclude: Option<Spanned<Vec<Spanned<String>>>>,
    kernels: Option<Spanned<Vec<Spanned<Written>>>>,
    paths: Option<Spanned<Vec<Spanned<String>>>>,
    target: Option<Spanned<String>>,
    literal: Option<bool>,
    platform: Option<Spanned<String>>,
    banks: BTreeMap<Spanned<String>, Banks>,
    defines: Defines,
    define_sets: Option<Vec<Defines>>,
    include: Vec<Spanned<String>>,
    launch: Option<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected definitions, such as { N = 4, TYPE = \"float\" } or [\"N=4\", \"FAST\"]"
)]
enum Defines {
    List(Vec<String>),
    Table(BTreeMap<String, Definition>),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Definition {
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(String),
}

/// What follows a key of `banks`. TOML makes a table of `kernel.argument` unless it is quoted.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected banks, such as { blur.image = \"DDR[1]\" }")]
enum Banks {
    OfArgument(String),
    OfKernel(BTreeMap<String, String>),
}

impl Default for Defines {
    fn default() -> Self {
        Defines::List(Vec::new())
    }
}

impl Defines {
    fn flags(&self) -> Vec<String> {
        let flag = |(name, value): (_, &Definition)| match value {
            Definition::Bool(value) => format!("{name}={}", u8::from(*value)),
            Definition::Integer(value) => format!("{name}={value}"),
            Definition::Float(value) => format!("{name}={value:?}"),
            Definition::Text(value) => format!("{name}={value}"),
        };
        match self {
            Defines::List(flags) => flags.clone(),
            Defines::Table(table) => table.iter().map(flag).collect(),
        }
    }
}

/// What the file says about one kernel.
#[derive(Clone, Debug, Default)]
pub(super) struct Settings {
    pub flags: Flags,
    /// Each is added to the flags in turn. The port is made with the first, and checked with all.
    pub define_sets: Option<Vec<Vec<String>>>,
    pub target: Option<Target>,
    pub literal: Option<bool>,
    pub placement: Placement,
    pub launch: Option<PathBuf>,
}

impl Settings {
    /// Adds what a later table says, which wins where the two disagree.
    fn refined(mut self, later: &Settings) -> Self {
        self.flags.defines.extend_from_slice(&later.flags.defines);
        self.flags.include_dirs.splice(..0, later.flags.include_dirs.iter().cloned());
        Self {
            flags: self.flags,
            define_sets: later.define_sets.clone().or(self.define_sets),
            target: later.target.or(self.target),
            literal: later.literal.or(self.literal),
            placement: self.placement.refined(&later.placement),
            launch: later.launch.clone().or(self.launch),
        }
    }
}

/// How one program is built and launched. The command line overrides `hlsport.toml`, and that the launch file.
pub struct Setup {
    /// The flags with each set of defines, and that set. There is at least one.
    pub builds: Vec<(Flags, Vec<String>)>,
    pub launch_path: Option<PathBuf>,
    pub launch: Option<LaunchFile>,
    /// Whether a port is to have no rewrite for speed.
    pub literal: bool,
    pub placement: Placement,
}

impl Setup {
    /// `flags` and `launch` are what the command line says.
    pub(super) fn new(
        kernel: &Path,
        settings: &Settings,
        flags: &Flags,
        launch: Option<&Path>,
    ) -> Result<Self, Diagnostic> {
        let named = launch.or(settings.launch.as_deref()).map(Path::to_owned);
        let launch_path = named.or_else(|| LaunchFile::path_beside(kernel));
        let launch = launch_path.as_deref().map(LaunchFile::read).transpose()?;
        let launched = launch.as_ref().map_or(&[][..], |launch| &launch.defines);
        let build = |set: Vec<String>| {
            let defines = [launched, &settings.flags.defines, &set, &flags.defines].concat();
            (Flags { defines, ..settings.flags.clone() }, set)
        };
        let sets = settings.define_sets.clone().filter(|sets| !sets.is_empty());
        let builds = sets.unwrap_or(vec![Vec::new()]).into_iter().map(build).collect();
        let (literal, placement) = (settings.literal.unwrap_or_default(), settings.placement.clone());
        Ok(Self { builds, launch_path, launch, literal, placement })
    }

    /// For a command that takes one program, and not a tree. Gives the warnings about the settings too.
    pub fn of(
        kernel: &Path,
        config: Option<&Path>,
        flags: &Flags,
        launch: Option<&Path>,
    ) -> Result<(Self, Vec<Diagnostic>), Diagnostic> {
        let mut configs = Configs::new(config)?;
        let setup = Self::new(kernel, &configs.settings(kernel, flags)?, flags, launch)?;
        Ok((setup, configs.warnings))
    }

    /// How to write a port for `target`, where the command line says nothing.
    pub fn rules(&self, target: Target) -> crate::rules::Options {
        let placement = self.placement.clone();
        crate::rules::Options { literal: self.literal, placement, ..crate::rules::Options::new(target) }
    }

    /// The flags with the first set of defines.
    pub fn flags(&self) -> Flags {
        self.builds[0].0.clone()
    }
}

pub(super) struct Config {
    pub exclude: Patterns,
    everywhere: Settings,
    tables: Vec<(Patterns, Settings)>,
}

impl Config {
    /// Adds to `warnings` the patterns that match nothing.
    fn read(path: &Path, warnings: &mut Vec<Diagnostic>) -> Result<Config, Diagnostic> {
        let (sources, file) = Sources::open(path)?;
        let top: Written = sources.toml(file, "settings", VERSION)?;
        let reader = Reader { sources, file, folder: path.parent().unwrap_or(Path::new("")) };
        if let Some(misplaced) = &top.paths {
            return Err(reader.error(misplaced.span(), "`paths` belongs in a [[kernels]] table"));
        }
        let tables = top.kernels.iter().flat_map(Spanned::get_ref).map(|table| reader.table(table));
        let config = Config {
            exclude: reader.patterns(top.exclude.as_ref().map_or(&[], |patterns| patterns.get_ref()))?,
            everywhere: reader.settings(&top)?,
            tables: tables.collect::<Result<_, _>>()?,
        };
        let tables = top.kernels.iter().flat_map(Spanned::get_ref).flat_map(|table| &table.get_ref().paths);
        for pattern in top.exclude.iter().chain(tables).flat_map(Spanned::get_ref) {
            if !Patterns::is_used(pattern.get_ref(), reader.folder, reader.folder) {
                let unused = reader.error(pattern.span(), format!("the pattern `{pattern}` matches no file"));
                let help = "patterns start at this file's folder, and upper and lower case count";
                warnings.push(Diagnostic { level: Level::Warning, ..unused.help(help) });
            }
        }
        Ok(config)
    }

    fn settings(&self, kernel: &Path) -> Settings {
        let matching = self.tables.iter().filter(|(patterns, _)| patterns.matches(kernel));
        matching.fold(self.everywhere.clone(), |all, (_, table)| all.refined(table))
    }
}

struct Reader<'a> {
    sources: Sources,
    file: FileId,
    folder: &'a Path,
}

impl Reader<'_> {
    fn error(&self, at: std::ops::Range<usize>, message: impl Into<String>) -> Diagnostic {
        self.sources.error(self.file, at, message)
    }

    fn patterns(&self, written: &[Spanned<String>]) -> Result<Patterns, Diagnostic> {
        Patterns::new(self.folder, written.iter().map(|pattern| pattern.get_ref().as_str()))
            .map_err(|(position, cause)| self.error(written[position].span(), cause))
    }

    fn table(&self, table: &Spanned<Written>) -> Result<(Patterns, Settings), Diagnostic> {
        let Written { version, exclude, kernels, paths, .. } = table.get_ref();
        let misplaced = [
            version.as_ref().map(Spanned::span),
            exclude.as_ref().map(Spanned::span),
            kernels.as_ref().map(Spanned::span),
        ];
        if let Some(span) = misplaced.into_iter().flatten().next() {
            return Err(self.error(span, "this key belongs at the top, before the first [[kernels]] table"));
        }
        let paths = paths.as_ref().ok_or_else(|| self.error(table.span(), "this table needs `paths`"))?;
        Ok((self.patterns(paths.get_ref())?, self.settings(table.get_ref())?))
    }

    fn placement(&self, written: &Written) -> Result<Placement, Diagnostic> {
        let platform =
            |name: &Spanned<String>| name.get_ref().parse().map_err(|it| self.error(name.span(), it));
        let mut banks = Vec::new();
        for (key, value) in &written.banks {
            let lines = match value {
                Banks::OfArgument(bank) => vec![format!("{key}={bank}")],
                Banks::OfKernel(all) => {
                    all.iter().map(|(name, bank)| format!("{key}.{name}={bank}")).collect()
                }
            };
            for line in lines {
                banks.push(line.parse().map_err(|cause| self.error(key.span(), cause))?);
            }
        }
        Ok(Placement {
            platform: written.platform.as_ref().map(platform).transpose()?,
            banks,
            ..Placement::default()
        })
    }

    fn settings(&self, written: &Written) -> Result<Settings, Diagnostic> {
        let existing = |path: &Spanned<String>| {
            let found = self.folder.join(paths::written(path.get_ref()));
            let refusal = |cause: String| self.error(path.span(), format!("{}{cause}", found.display()));
            access::permit(&found).map_err(|cause| refusal(format!(": {cause}")))?;
            match paths::ignoring_case(&found) {
                _ if found.exists() => Ok(found),
                Some(near) => Err(refusal(format!(" does not exist: {} differs in case", near.display()))),
                None => Err(refusal(" does not exist".into())),
            }
        };
        let target = |name: &Spanned<String>| {
            Target::XILINX.into_iter().find(|target| target.name() == name.get_ref()).ok_or_else(|| {
                let names = Target::XILINX.map(Target::name).join(", ");
                self.error(name.span(), format!("`{name}` is not a target"))
                    .help(format!("use one of {names}"))
            })
        };
        let include_dirs = written.include.iter().map(existing).collect::<Result<_, _>>()?;
        Ok(Settings {
            flags: Flags { defines: written.defines.flags(), include_dirs, ..Flags::default() },
            define_sets: written.define_sets.as_ref().map(|sets| sets.iter().map(Defines::flags).collect()),
            target: written.target.as_ref().map(target).transpose()?,
            literal: written.literal,
            placement: self.placement(written)?,
            launch: written.launch.as_ref().map(existing).transpose()?,
        })
    }
}

/// Finds the settings that govern each folder, and reads each file once.
pub(super) struct Configs {
    named: Option<Rc<Config>>,
    by_folder: BTreeMap<PathBuf, Option<Rc<Config>>>,
    pub warnings: Vec<Diagnostic>,
}

impl Configs {
    pub fn new(named: Option<&Path>) -> Result<Self, Diagnostic> {
        let mut warnings = Vec::new();
        let named = named.map(|path| Config::read(path, &mut warnings)).transpose()?.map(Rc::new);
        Ok(Self { named, by_folder: BTreeMap::new(), warnings })
    }

    /// What applies to `kernel`, with all but the defines of the command line's `flags`.
    pub fn settings(&mut self, kernel: &Path, flags: &Flags) -> Result<Settings, Diagnostic> {
        let config = self.governing(&paths::folder_at(kernel))?;
        let mut settings = config.map(|config| config.settings(kernel)).unwrap_or_default();
        let include_dirs = [&flags.include_dirs[..], &settings.flags.include_dirs].concat();
        settings.flags = Flags { defines: settings.flags.defines, include_dirs, ..flags.clone() };
        Ok(settings)
    }

    /// The nearest file in or above this absolute folder, up to the top of its repository.
    pub fn governing(&mut self, folder: &Path) -> Result<Option<Rc<Config>>, Diagnostic> {
        if let Some(known) = self.named.clone().map(Some).or_else(|| self.by_folder.get(folder).cloned()) {
            return Ok(known);
        }
        let file = folder.join(FILE_NAME);
        let config = match folder.parent() {
            _ if access::permit(folder).is_err() => None,
            _ if file.is_file() => Some(Rc::new(Config::read(&paths::typed(&file), &mut self.warnings)?)),
            Some(above) if !folder.join(".git").exists() => self.governing(above)?,
            _ => None,
        };
        self.by_folder.insert(folder.to_owned(), config.clone());
        Ok(config)
    }
}
