//! Reads a launch file, and refuses whatever is wrong with it that can be seen without the kernels.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use toml::Spanned;

use super::{Argument, Buffer, ChannelEnd, Contents, Guide, Launch, LaunchFile, Number, VERSION, Value};
use crate::sema::Scalar;
use crate::source::{Diagnostic, FileId, Place, Sources, Span, access, paths};

type Table<T> = BTreeMap<Spanned<String>, T>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenFile {
    #[serde(rename = "version")]
    _version: u32,
    defines: Table<Item>,
    arguments: Table<Item>,
    buffers: Table<WrittenBuffer>,
    channels: Table<Spanned<String>>,
    stand_ins: Option<u64>,
    launch: Vec<WrittenLaunch>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a buffer, such as { type = \"int\", len = 64 }")]
struct WrittenBuffer {
    #[serde(rename = "type")]
    element: Spanned<String>,
    len: Option<u64>,
    fill: Option<Spanned<Item>>,
    random: Option<Spanned<Item>>,
    values: Option<Vec<Spanned<Item>>>,
    file: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[launch]] table")]
struct WrittenLaunch {
    kernel: Spanned<String>,
    args: Option<Spanned<Vec<Spanned<Item>>>>,
    global: Option<Spanned<Vec<u64>>>,
    local: Option<Spanned<Vec<u64>>>,
    #[serde(default)]
    queue: u32,
    offset: Option<Spanned<Vec<u64>>>,
    #[serde(default)]
    background: bool,
}

/// Any TOML value. The library's own has no room for a large `ulong`.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, a string, a list or a table")]
enum Item {
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Text(String),
    List(Vec<Item>),
    Table(BTreeMap<String, Item>),
}

impl Item {
    fn number(&self) -> Result<Number, String> {
        match *self {
            Item::Bool(value) => Ok(Number::Integer(value.into())),
            Item::Signed(value) => Ok(Number::Integer(value.into())),
            Item::Unsigned(value) => Ok(Number::Integer(value.into())),
            Item::Float(value) => Ok(Number::Float(value)),
            _ => Err("expected a number".into()),
        }
    }

    fn range(&self) -> Result<[Number; 2], String> {
        let [low, high] = match self {
            Item::List(ends) if ends.len() == 2 => [ends[0].number()?, ends[1].number()?],
            _ => return Err("expected a range, such as [0, 9]".into()),
        };
        match (low, high) {
            _ if !low.as_f64().is_finite() || !high.as_f64().is_finite() => {
                Err("a range must be finite".into())
            }
            (Number::Integer(first), Number::Integer(last)) if first <= last => Ok([low, high]),
            (Number::Float(_), _) | (_, Number::Float(_)) if low.as_f64() <= high.as_f64() => Ok([low, high]),
            _ => Err(format!("the range is empty, since {low} is above {high}")),
        }
    }

    /// The value of a table whose only key is `key`.
    fn only(&self, key: &str) -> Option<&Item> {
        let Item::Table(table) = self else { return None };
        table.get(key).filter(|_| table.len() == 1)
    }

    fn value(&self) -> Result<Value, String> {
        match (self, self.only("bytes")) {
            (Item::List(items), _) => items.iter().map(Item::value).collect::<Result<_, _>>().map(Value::List),
            (_, Some(Item::Text(digits))) => {
                hexadecimal(digits).map(Value::Bytes).ok_or("`bytes` takes pairs of hexadecimal digits".into())
            }
            _ => self.number().map(Value::Number).map_err(|_| {
                "expected a buffer's name, a number, a list of numbers, { local = BYTES } or { bytes = \"HEX\" }"
                    .into()
            }),
        }
    }
}

fn hexadecimal(text: &str) -> Option<Vec<u8>> {
    let digits = text.chars().filter(|&digit| digit != ' ').map(|digit| digit.to_digit(16));
    let digits: Vec<u32> = digits.collect::<Option<_>>()?;
    digits.chunks(2).map(|pair| Some((pair[0] << 4 | pair.get(1)?) as u8)).collect()
}

impl LaunchFile {
    pub fn read(path: &Path) -> Result<LaunchFile, Diagnostic> {
        let (sources, file) = Sources::open(path)?;
        Reader { sources, file }.read()
    }

    /// Reads text that stands for the file at `path`.
    pub fn parse(path: &Path, text: impl Into<Vec<u8>>) -> Result<LaunchFile, Diagnostic> {
        let mut sources = Sources::default();
        let file = sources.add(path, text);
        Reader { sources, file }.read()
    }
}

struct Reader {
    sources: Sources,
    file: FileId,
}

impl Reader {
    fn place(&self, span: Range<usize>) -> Place {
        self.sources.place(Span::new(self.file, span.start, span.end))
    }

    fn error<T>(&self, at: &Spanned<T>, message: impl Into<String>) -> Diagnostic {
        self.sources.error(self.file, at.span(), message)
    }

    /// Puts the item's place on what `convert` has against it.
    fn convert<T>(
        &self,
        item: &Spanned<Item>,
        convert: impl FnOnce(&Item) -> Result<T, String>,
    ) -> Result<T, Diagnostic> {
        convert(item.get_ref()).map_err(|cause| self.error(item, cause))
    }

    fn read(&self) -> Result<LaunchFile, Diagnostic> {
        let written: WrittenFile = self.sources.toml(self.file, "launch files", VERSION)?;

        let mut file = LaunchFile { stand_ins: written.stand_ins, ..LaunchFile::default() };
        for (name, item) in in_written_order(&written.defines) {
            let text = match item {
                Item::Text(text) => Ok(text.clone()),
                _ => item.number().map(|number| number.to_string()),
            };
            let text = text.map_err(|_| self.error(name, "a definition is a number or a string"))?;
            file.defines.push(format!("{name}={text}"));
        }
        for (name, item) in in_written_order(&written.arguments) {
            file.guides.extend(self.guides(name, item).map_err(|cause| self.error(name, cause))?);
        }
        for (name, buffer) in in_written_order(&written.buffers) {
            file.buffers.push(self.buffer(name, buffer)?);
        }
        let indexes: FxHashMap<_, _> =
            file.buffers.iter().enumerate().map(|(index, buffer)| (&buffer.name[..], index)).collect();
        for (channel, name) in in_written_order(&written.channels) {
            let missing = || self.error(name, format!("there is no buffer `{name}` under [buffers]"));
            let buffer = *indexes.get(&name.get_ref()[..]).ok_or_else(missing)?;
            let place = Some(self.place(channel.span()));
            file.ends.push(ChannelEnd { channel: channel.get_ref().clone(), buffer, place });
        }
        file.launches =
            written.launch.iter().map(|one| self.launch(one, &indexes)).collect::<Result<_, _>>()?;
        Ok(file)
    }

    fn guides(&self, name: &Spanned<String>, item: &Item) -> Result<Vec<Guide>, String> {
        let guide = |kernel: Option<&str>, argument: &str, item: &Item| {
            let [low, high] = item.number().map(|value| [value; 2]).or_else(|_| item.range())?;
            let place = Some(self.place(name.span()));
            Ok(Guide { kernel: kernel.map(Into::into), argument: argument.into(), low, high, place })
        };
        let name = name.get_ref();
        match (item, name.split_once('.')) {
            (Item::Table(table), _) => table.iter().map(|(key, item)| guide(Some(name), key, item)).collect(),
            (_, Some((kernel, argument))) => Ok(vec![guide(Some(kernel), argument, item)?]),
            (_, None) => Ok(vec![guide(None, name, item)?]),
        }
    }

    fn buffer(&self, name: &Spanned<String>, written: &WrittenBuffer) -> Result<Buffer, Diagnostic> {
        // The name becomes that of an output file.
        let is_allowed = |letter: char| letter.is_alphanumeric() || "_-.".contains(letter);
        if name.get_ref().is_empty() || !name.get_ref().chars().all(is_allowed) {
            return Err(self.error(name, "a buffer's name is made of letters, digits, `_`, `-` and `.`"));
        }
        let element = Scalar::named(written.element.get_ref()).ok_or_else(|| {
            self.error(&written.element, format!("`{}` is not a scalar type", written.element)).help(
                "use bool, char, uchar, short, ushort, int, uint, long, ulong, half, float or double; \
                 a pointer to vectors or structs views the same bytes",
            )
        })?;
        let fitting = |number: Number| number.bits(element).map(|_| number);
        let len = || written.len.ok_or_else(|| self.error(name, format!("buffer `{name}` needs a `len`")));
        let contents = match (&written.fill, &written.random, &written.values, &written.file) {
            (None, None, None, None) => Contents::Fill { len: len()?, value: Number::Integer(0) },
            (Some(fill), None, None, None) => {
                Contents::Fill { len: len()?, value: self.convert(fill, |item| fitting(item.number()?))? }
            }
            (None, Some(range), None, None) => {
                let [low, high] = self.convert(range, Item::range)?;
                self.convert(range, |_| fitting(low).and(fitting(high)))?;
                Contents::Random { len: len()?, low, high }
            }
            (None, None, Some(values), None) => {
                if let Some(len) = written.len.filter(|&len| len != values.len() as u64) {
                    return Err(
                        self.error(name, format!("`len` is {len}, but `values` has {}", values.len()))
                    );
                }
                let bytes = values.iter().map(|one| self.convert(one, |item| item.number()?.bytes(element)));
                Contents::Bytes(bytes.collect::<Result<Vec<_>, _>>()?.concat())
            }
            (None, None, None, Some(file)) => {
                let folder = self.sources[self.file].path.parent().unwrap_or(Path::new(""));
                let path = folder.join(paths::written(file));
                access::note_input(&path);
                Contents::File { path, len: written.len }
            }
            _ => return Err(self.error(name, "give only one of `fill`, `random`, `values` and `file`")),
        };
        Ok(Buffer { name: name.get_ref().clone(), element, contents, place: Some(self.place(name.span())) })
    }

    fn launch(
        &self,
        written: &WrittenLaunch,
        buffers: &FxHashMap<&str, usize>,
    ) -> Result<Launch, Diagnostic> {
        let argument = |item: &Item| match (item, item.only("local")) {
            (Item::Text(name), _) => match buffers.get(&name[..]) {
                Some(&index) => Ok(Argument::Buffer(index)),
                None => Err(format!("there is no buffer `{name}` under [buffers]")),
            },
            (_, Some(&Item::Signed(bytes @ 1..))) => Ok(Argument::Local(bytes as u64)),
            (_, Some(_)) => Err("`local` takes a number of bytes above 0".into()),
            (_, None) => item.value().map(Argument::Value),
        };
        let items = written.args.iter().flat_map(Spanned::get_ref);
        let arguments = items.map(|item| self.convert(item, argument)).collect::<Result<_, _>>()?;

        for sizes in written.global.iter().chain(&written.local) {
            let items = sizes.get_ref().iter().try_fold(1u64, |items, &size| items.checked_mul(size));
            match items {
                None => return Err(self.error(sizes, "the number of work-items does not fit in 64 bits")),
                Some(1..) if (1..=3).contains(&sizes.get_ref().len()) => {}
                Some(_) => return Err(self.error(sizes, "expected one to three sizes, each above 0")),
            }
        }
        let global = written.global.as_ref().map_or(vec![1], |sizes| sizes.get_ref().clone());
        if let Some(local) = &written.local {
            let sizes = local.get_ref();
            if sizes.len() != global.len() || global.iter().zip(sizes).any(|(all, group)| all % group != 0) {
                let message = format!("the local size {sizes:?} does not divide the global size {global:?}");
                return Err(self.error(local, message));
            }
        }
        if let Some(offset) = written.offset.as_ref().filter(|offset| offset.get_ref().len() != global.len())
        {
            return Err(self.error(offset, "expected as many numbers as `global` has"));
        }
        Ok(Launch {
            offset: written.offset.as_ref().map_or(Vec::new(), |offset| offset.get_ref().clone()),
            is_background: written.background,
            kernel: written.kernel.get_ref().clone(),
            arguments,
            global,
            local: written.local.as_ref().map(|sizes| sizes.get_ref().clone()),
            queue: written.queue,
            kernel_place: Some(self.place(written.kernel.span())),
            arguments_place: Some(
                self.place(written.args.as_ref().map_or(written.kernel.span(), Spanned::span)),
            ),
        })
    }
}

fn in_written_order<T>(table: &Table<T>) -> Vec<(&Spanned<String>, &T)> {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(name, _)| name.span().start);
    entries
}
