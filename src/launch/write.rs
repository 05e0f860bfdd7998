//! Writes a launch file that reads back as the same buffers and launches.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Table, Value, value};

use super::{Argument, Buffer, Contents, Launch, LaunchFile, Number, VERSION};
use crate::preprocess::split_define;
use crate::source::Diagnostic;
use crate::write::{self, Folder};

/// Elements that are still easy to read in the launch file itself.
const INLINE_ELEMENTS: usize = 16;

/// The name and contents of each file.
type Files = Vec<(PathBuf, Vec<u8>)>;

impl LaunchFile {
    /// Writes the file at `path`, and beside it a `NAME.npy` for each buffer that needs one.
    /// Fails rather than replace an array that it did not write.
    pub fn save(&self, path: &Path) -> Result<(), Diagnostic> {
        let (text, arrays) = self.text_and_arrays("")?;
        Folder::open(path.parent().unwrap_or(path), "save", false)?.fill(path, &arrays)?;
        write::file(path, text.as_bytes()).map(drop)
    }

    /// The file's text, and the arrays that belong beside it. Their names start with `prefix`.
    pub(crate) fn text_and_arrays(&self, prefix: &str) -> Result<(String, Files), Diagnostic> {
        let (mut document, mut arrays) = (DocumentMut::new(), Vec::new());
        document["version"] = value(i64::from(VERSION));
        if let Some(seed) = self.stand_ins {
            document["stand_ins"] = value(whole(seed));
        }
        // As for a compiler, the last definition of a name wins.
        let defines: BTreeMap<_, _> = self.defines.iter().map(|define| split_define(define)).collect();
        let guides = self.guides.iter().map(|guide| {
            let name: Vec<_> = guide.kernel.iter().chain([&guide.argument]).map(String::as_str).collect();
            (name.join("."), list([guide.low, guide.high].map(number)))
        });
        let mut buffers = Table::new();
        for buffer in &self.buffers {
            buffers[&buffer.name] = value(describe(buffer, prefix, &mut arrays)?);
        }
        let ends = self.ends.iter().map(|end| (&end.channel, &self.buffers[end.buffer].name));
        let tables = [
            ("defines", Table::from_iter(defines)),
            ("arguments", Table::from_iter(guides)),
            ("buffers", buffers),
            ("channels", Table::from_iter(ends)),
        ];
        document.extend(tables.into_iter().filter(|(_, table)| !table.is_empty()));
        let launches = ArrayOfTables::from_iter(self.launches.iter().map(|launch| self.launch_table(launch)));
        document["launch"] = Item::ArrayOfTables(launches);
        Ok((document.to_string(), arrays))
    }

    fn launch_table(&self, launch: &Launch) -> Table {
        let arguments = launch.arguments.iter().map(|argument| match argument {
            Argument::Buffer(index) => Value::from(&self.buffers[*index].name),
            Argument::Local(bytes) => InlineTable::from_iter([("local", whole(*bytes))]).into(),
            Argument::Value(value) => by_value(value),
        });
        let sizes = |sizes: &Vec<u64>| list(sizes.iter().copied().map(whole));
        let entries = [
            ("kernel", Some(Value::from(&launch.kernel))),
            ("args", Some(list(arguments))),
            ("global", Some(sizes(&launch.global))),
            ("local", launch.local.as_ref().map(sizes)),
            ("queue", (launch.queue != 0).then(|| i64::from(launch.queue).into())),
            ("offset", (!launch.offset.is_empty()).then(|| sizes(&launch.offset))),
            ("background", launch.is_background.then(|| true.into())),
        ];
        entries.into_iter().filter_map(|(key, entry)| Some((key, entry?))).collect()
    }
}

/// A buffer's entry. Contents that do not fit in it are added to `arrays`.
fn describe(buffer: &Buffer, prefix: &str, arrays: &mut Files) -> Result<InlineTable, Diagnostic> {
    let entry = |contents: Vec<(&str, Value)>| {
        Ok([("type", buffer.element.to_string().into())].into_iter().chain(contents).collect())
    };
    let array = match buffer.contents {
        Contents::Fill { len, value } => return entry(vec![("len", whole(len)), ("fill", number(value))]),
        Contents::Random { len, low, high } => {
            return entry(vec![("len", whole(len)), ("random", list([low, high].map(number)))]);
        }
        Contents::File { .. } | Contents::Bytes(_) => buffer.array(0, u64::MAX)?,
    };
    if array.shape.len() == 1 && array.numbers().len() <= INLINE_ELEMENTS {
        let elements = array.bytes.chunks(buffer.element.size() as usize);
        if let Some(numbers) =
            elements.map(|one| Number::spelling(one, buffer.element)).collect::<Option<Vec<_>>>()
        {
            return entry(vec![("values", list(numbers.into_iter().map(number)))]);
        }
    }
    let name = format!("{prefix}{}.npy", buffer.name);
    arrays.push((name.clone().into(), array.into_npy()));
    entry(vec![("file", name.into())])
}

fn list(items: impl IntoIterator<Item = Value>) -> Value {
    Value::Array(items.into_iter().collect())
}

fn whole(value: u64) -> Value {
    number(Number::Integer(value.into()))
}

fn number(number: Number) -> Value {
    match number {
        Number::Float(value) => if value.is_nan() { f64::NAN.abs() } else { value }.into(),
        Number::Integer(value) => i64::try_from(value).map(Value::from).unwrap_or_else(|_| {
            // The library's integers have no room for a large `ulong`, so its last digit goes in as text.
            let mut tens = Value::from((value / 10) as i64);
            tens.decor_mut().set_suffix((value % 10).to_string());
            tens
        }),
    }
}

pub(super) fn by_value(value: &super::Value) -> Value {
    match value {
        super::Value::Number(own) => number(*own),
        super::Value::List(items) => list(items.iter().map(by_value)),
        super::Value::Bytes(bytes) => {
            InlineTable::from_iter([("bytes", crate::source::text::hex(bytes))]).into()
        }
    }
}
