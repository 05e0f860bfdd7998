//! Writes a launch file that reads back as the same buffers and launches.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::{Argument, Array, Buffer, Contents, Launch, LaunchFile, Number, VERSION};
use crate::source::Diagnostic;

/// Elements that are still easy to read in the launch file itself.
const INLINE_ELEMENTS: usize = 16;

impl LaunchFile {
    /// Writes the file at `path`, and beside it a `NAME.npy` for each buffer that needs one.
    pub fn save(&self, path: &Path) -> Result<(), Diagnostic> {
        let mut lines = vec![format!("version = {VERSION}")];
        lines.extend(self.stand_ins.map(|seed| format!("stand_ins = {seed}")));
        let mut section = |title: &str, entries: Vec<String>| {
            if !entries.is_empty() {
                lines.push(format!("\n{title}"));
                lines.extend(entries);
            }
        };
        // As for a compiler, the last definition of a name wins.
        let defines = self.defines.iter().map(|define| crate::preprocess::split_define(define));
        let defines: std::collections::BTreeMap<_, _> = defines.collect();
        section(
            "[defines]",
            defines.iter().map(|(name, text)| format!("{} = {}", key(name), quoted(text))).collect(),
        );

        let guides = self.guides.iter().map(|guide| {
            let name: Vec<_> = guide.kernel.iter().chain([&guide.argument]).map(|part| key(part)).collect();
            format!("{} = {}", name.join("."), list(&[guide.low, guide.high]))
        });
        section("[arguments]", guides.collect());

        let buffers = self.buffers.iter().map(|buffer| {
            let contents = save_contents(buffer, path)?;
            Ok(format!("{} = {{ type = \"{}\", {contents} }}", key(&buffer.name), buffer.element))
        });
        section("[buffers]", buffers.collect::<Result<_, _>>()?);

        let ends = self
            .ends
            .iter()
            .map(|end| format!("{} = {}", key(&end.channel), quoted(&self.buffers[end.buffer].name)));
        section("[channels]", ends.collect());

        for launch in &self.launches {
            section("[[launch]]", self.launch_entries(launch));
        }
        save(path, |file| writeln!(file, "{}", lines.join("\n")))
    }

    fn launch_entries(&self, launch: &Launch) -> Vec<String> {
        let arguments = launch.arguments.iter().map(|argument| match argument {
            Argument::Buffer(index) => quoted(&self.buffers[*index].name),
            Argument::Local(bytes) => format!("{{ local = {bytes} }}"),
            Argument::Value(value) => value.to_string(),
        });
        let mut entries = vec![
            format!("kernel = {}", quoted(&launch.kernel)),
            format!("args = {}", list(&arguments.collect::<Vec<_>>())),
            format!("global = {}", list(&launch.global)),
        ];
        entries.extend(launch.local.as_ref().map(|local| format!("local = {}", list(local))));
        entries.extend((launch.queue != 0).then(|| format!("queue = {}", launch.queue)));
        entries.extend((!launch.offset.is_empty()).then(|| format!("offset = {}", list(&launch.offset))));
        entries.extend(launch.is_background.then(|| "background = true".into()));
        entries
    }
}

/// The keys that describe a buffer's contents, once any file that they name is written.
fn save_contents(buffer: &Buffer, launch_path: &Path) -> Result<String, Diagnostic> {
    let width = buffer.element.size() as usize;
    let array = match &buffer.contents {
        Contents::Fill { len, value } => return Ok(format!("len = {len}, fill = {value}")),
        Contents::Random { len, low, high } => return Ok(format!("len = {len}, random = [{low}, {high}]")),
        Contents::File { .. } => buffer.array(0, u64::MAX)?,
        Contents::Bytes(bytes) => Array::flat(buffer.element, bytes.clone()),
    };
    if array.shape.len() == 1 && array.bytes.len() <= INLINE_ELEMENTS * width {
        let numbers = array.bytes.chunks(width).map(|one| Number::spelling(one, buffer.element));
        if let Some(numbers) = numbers.collect::<Option<Vec<_>>>() {
            return Ok(format!("values = {}", list(&numbers)));
        }
    }
    let name = format!("{}.npy", buffer.name);
    array.write(&launch_path.with_file_name(&name))?;
    Ok(format!("file = {}", quoted(&name)))
}

pub(super) fn list(items: &[impl Display]) -> String {
    format!("[{}]", items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn key(name: &str) -> String {
    if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        name.into()
    } else {
        quoted(name)
    }
}

/// Writes a file whole or not at all, and makes its folder.
pub(super) fn save(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<(), Diagnostic> {
    let attempt = || {
        let folder = path.parent().unwrap_or(path);
        std::fs::create_dir_all(folder)?;
        // Unlike a temporary file's own, these permissions follow the umask.
        let mut draft = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
        write(draft.as_file_mut())?;
        draft.persist(path)?;
        io::Result::Ok(())
    };
    attempt().map_err(|cause| Diagnostic::error(format!("cannot write {}: {cause}", path.display())))
}
