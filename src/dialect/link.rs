//! The `[connectivity]` settings of Vitis's linker, `v++ --link --config FILE`.

use std::fmt::{self, Display};

use crate::preprocess::Unit;
use crate::source::Diagnostic;

/// The most characters that `KERNEL:UNIT` may have in a linked design.
pub const LONGEST_NAME: usize = 63;

/// One argument of one compute unit.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Port {
    pub unit: String,
    pub argument: String,
}

impl Port {
    /// On the unit of `kernel` with this number, counted from 1, under the name that the linker gives it.
    pub fn of(kernel: &str, number: u64, argument: impl Into<String>) -> Self {
        Self { unit: default_unit_name(kernel, number), argument: argument.into() }
    }

    fn read(text: &str) -> Option<Self> {
        let (unit, argument) = text.split_once('.')?;
        Some(Self { unit: unit.into(), argument: argument.into() })
    }
}

fn default_unit_name(kernel: &str, number: u64) -> String {
    format!("{kernel}_{number}")
}

/// One line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Setting {
    /// `nk`: the compute units of a kernel. With no `names`, they are numbered.
    Units { kernel: String, count: u64, names: Vec<String> },
    /// `stream_connect` or `sc`.
    Stream { from: Port, to: Port, depth: Option<u64> },
    /// `sp`: the memory that an argument points into, such as `HBM[3]` or `HBM[0:3]`.
    Memory { port: Port, bank: String },
}

impl Setting {
    pub fn units(kernel: impl Into<String>, count: u64) -> Self {
        Self::Units { kernel: kernel.into(), count, names: Vec::new() }
    }

    /// Reads `key=value`. Gives None for any other line, and for a setting that joins nothing, such as `slr`.
    /// The error is the form that the line should have.
    pub fn read(line: &str) -> Result<Option<Self>, &'static str> {
        let Some((key, value)) = line.split_once('=') else { return Ok(None) };
        let parts: Vec<_> = value.split(':').map(str::trim).collect();
        let key = key.trim();
        match key.strip_prefix("connectivity.").unwrap_or(key) {
            "nk" => Self::read_units(&parts).ok_or("nk=KERNEL:COUNT[:NAME,...]"),
            "stream_connect" | "sc" => {
                Self::read_stream(&parts).ok_or("stream_connect=UNIT.PORT:UNIT.PORT[:DEPTH]")
            }
            "sp" => Self::read_memory(&parts).ok_or("sp=UNIT.ARGUMENT:MEMORY"),
            _ => return Ok(None),
        }
        .map(Some)
    }

    fn read_units(parts: &[&str]) -> Option<Self> {
        let [kernel, rest @ ..] = parts else { return None };
        // Older releases put dots between the names, and newer ones let the count be left out.
        let names =
            |list: &str| list.split([',', '.']).map(|name| name.trim().to_owned()).collect::<Vec<_>>();
        let (count, names) = match *rest {
            [only] => {
                only.parse().map_or_else(|_| (names(only).len() as u64, names(only)), |it| (it, vec![]))
            }
            [count, list] => (count.parse().ok()?, names(list)),
            _ => return None,
        };
        let is_named = |name: &String| name.starts_with(|first: char| first.is_alphabetic() || first == '_');
        names.iter().all(is_named).then(|| Self::Units { kernel: (*kernel).into(), count, names })
    }

    fn read_stream(parts: &[&str]) -> Option<Self> {
        let (from, to, depth) = match *parts {
            [from, to] => (from, to, None),
            [from, to, depth] => (from, to, Some(depth.parse().ok()?)),
            _ => return None,
        };
        Some(Self::Stream { from: Port::read(from)?, to: Port::read(to)?, depth })
    }

    fn read_memory(parts: &[&str]) -> Option<Self> {
        let (port, bank) = parts.split_first().filter(|(_, bank)| !bank.is_empty())?;
        Some(Self::Memory { port: Port::read(port)?, bank: bank.join(":") })
    }
}

/// The settings in the text of a configuration file. The error names the line that cannot be read.
pub fn read(text: &str) -> Result<Vec<Setting>, String> {
    let (mut settings, mut is_connectivity) = (Vec::new(), true);
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let line = line.split('#').next().unwrap_or_default().trim();
        if line.starts_with('[') {
            is_connectivity = line == "[connectivity]";
        } else if is_connectivity {
            settings.extend(Setting::read(line).map_err(|form| format!("line {number}: expected `{form}`"))?);
        }
    }
    Ok(settings)
}

/// The text with all but the line comments from `// [connectivity]` on left blank.
fn in_comment(text: &str) -> String {
    let mut is_inside = false;
    let setting = |line| {
        let comment = str::trim(line).strip_prefix("//").map(str::trim);
        is_inside = comment.is_some_and(|comment| is_inside || comment == "[connectivity]");
        comment.filter(|_| is_inside).unwrap_or_default()
    };
    text.lines().map(setting).collect::<Vec<_>>().join("\n")
}

/// The settings in `NAME.cfg` beside a program `NAME.cpp`, or else those in a comment of the program.
pub fn beside(unit: &Unit) -> Result<Vec<Setting>, Diagnostic> {
    let (mut sources, main) = (unit.sources.clone(), &unit.sources[unit.main]);
    let mut path = main.path.with_extension("cfg");
    let settings = match sources.load(&path) {
        Ok(file) => read(&String::from_utf8_lossy(&sources[file].bytes)),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            path.clone_from(&main.path);
            read(&in_comment(&String::from_utf8_lossy(&main.bytes)))
        }
        Err(error) => Err(error.to_string()),
    };
    settings.map_err(|cause| {
        Diagnostic::error(format!("cannot read the link settings in `{}`: {cause}", path.display()))
    })
}

/// How many compute units a kernel has, and the names that are given to the first ones.
fn units_of<'a>(settings: &'a [Setting], wanted: &str) -> (u64, &'a [String]) {
    let units = settings.iter().find_map(|setting| match setting {
        Setting::Units { kernel, count, names } if kernel == wanted => Some((*count, &names[..])),
        _ => None,
    });
    units.unwrap_or((1, &[]))
}

pub fn unit_count(settings: &[Setting], kernel: &str) -> u64 {
    units_of(settings, kernel).0.max(1)
}

/// The name of the unit of `kernel` with this number, counted from 1.
pub fn unit_name(settings: &[Setting], kernel: &str, number: u64) -> String {
    units_of(settings, kernel)
        .1
        .get(number as usize - 1)
        .cloned()
        .unwrap_or_else(|| default_unit_name(kernel, number))
}

/// The kernel that the compute unit named `unit` runs, among `kernels`. One with no `nk` line has one unit.
pub fn kernel_of<'a>(settings: &[Setting], kernels: &[&'a str], unit: &str) -> Option<&'a str> {
    let naming = settings.iter().filter_map(|setting| match setting {
        Setting::Units { kernel, names, .. } if names.iter().any(|it| it == unit) => Some(&kernel[..]),
        _ => None,
    });
    let numbered = unit.rsplit_once('_').filter(|(name, number)| {
        let (count, names) = units_of(settings, name);
        number.parse::<u64>().is_ok_and(|it| it > names.len() as u64 && it <= count)
    });
    let candidates: Vec<_> = naming.chain(numbered.map(|(name, _)| name)).collect();
    kernels.iter().copied().find(|name| candidates.contains(name))
}

impl Display for Port {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}", self.unit, self.argument)
    }
}

impl Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Units { kernel, count, names } if names.is_empty() => write!(out, "nk={kernel}:{count}"),
            Self::Units { kernel, count, names } => write!(out, "nk={kernel}:{count}:{}", names.join(",")),
            Self::Stream { from, to, depth: None } => write!(out, "stream_connect={from}:{to}"),
            Self::Stream { from, to, depth: Some(depth) } => {
                write!(out, "stream_connect={from}:{to}:{depth}")
            }
            Self::Memory { port, bank } => write!(out, "sp={port}:{bank}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_read_as_people_write_them() {
        let text = "\u{feff}platform=u250\r\n[connectivity]\r\nnk = add:2:left.right # two\r\n#sc=a.b:c.d\r\n\
                    sc=left.out:store_1.in:64\r\nsp=right.data:HBM[0:3]\r\nslr=left:SLR0\r\n[hls]\r\nsp=x\r\n";
        let settings = read(text).unwrap();
        let lines: Vec<_> = settings.iter().map(Setting::to_string).collect();
        assert_eq!(
            lines,
            ["nk=add:2:left,right", "stream_connect=left.out:store_1.in:64", "sp=right.data:HBM[0:3]"]
        );
        assert_eq!(read(&lines.join("\n")).unwrap(), settings);
        let kernels =
            ["right", "store_1", "add_1", "store_2"].map(|it| kernel_of(&settings, &["add", "store"], it));
        assert_eq!(kernels, [Some("add"), Some("store"), None, None]);
        assert_eq!(
            read("\nsc=a.b").unwrap_err(),
            "line 2: expected `stream_connect=UNIT.PORT:UNIT.PORT[:DEPTH]`"
        );
    }
}
