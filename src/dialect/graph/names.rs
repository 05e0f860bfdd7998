//! What channels and compute units are called on Xilinx.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Element, Instance};
use crate::dialect::Design;
use crate::preprocess::{Symbols, lex_file};
use crate::sema::{Builtin, Type, VarId};

/// Words that a name in lower case could turn into, besides built-in types and functions.
const RESERVED: &str = "auto break case channel const constant continue default do else enum extern false \
    for generic global goto if inline kernel local pipe private read_only read_write register restrict \
    return signed sizeof static struct switch true typedef union unsigned void volatile while write_only";

/// The pipe for each channel of a program: its name in lower case, then `_INDEX` for each axis of
/// an array. A name that would clash with any word of the program, or whose
/// accessors would, gets `_pipe`, `_pipe2` and so on.
#[derive(Clone, Debug, Default)]
pub struct PipeNames {
    stems: FxHashMap<VarId, String>,
}

impl PipeNames {
    pub fn of(design: &Design) -> Self {
        let mut names = Self::default();
        if design.channels().next().is_none() {
            return names;
        }
        let words = words_of(design);
        let functions: FxHashSet<_> = design.functions.values().map(|function| &function.name[..]).collect();
        let mut given = FxHashSet::default();
        for (channel, var) in design.channels() {
            let elements = Element::all_of(design, channel);
            let wanted = Self::legal(&var.name);
            let is_free = |name: String| {
                let is_known = words.find(&name).is_some()
                    || RESERVED.split(' ').any(|word| word == name)
                    || Type::built_in(&name).is_some()
                    || Builtin::named(&name).is_some();
                let has_accessor = ["read", "write", "try_read", "try_write"].iter().any(|verb| {
                    let accessor = format!("{verb}_pipe_{name}");
                    functions.contains(&accessor[..]) || Builtin::named(&accessor).is_some()
                });
                !has_accessor && (name == var.name || !(is_known || given.contains(&name)))
            };
            let stem = [wanted.clone(), format!("{wanted}_pipe")]
                .into_iter()
                .chain((2..).map(|number| format!("{wanted}_pipe{number}")))
                .find(|stem| {
                    is_free(stem.clone())
                        && elements.iter().all(|element| is_free(indexed_name(stem, &element.index)))
                })
                .expect("the numbers never end");
            given.extend(elements.iter().map(|element| indexed_name(&stem, &element.index)));
            given.insert(stem.clone());
            names.stems.insert(channel, stem);
        }
        names
    }

    /// The nearest name that Xilinx allows for a pipe: lower case, with single underscores inside only.
    pub fn legal(name: &str) -> String {
        let parts =
            name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|part| !part.is_empty());
        let name = parts.collect::<Vec<_>>().join("_").to_ascii_lowercase();
        if name.starts_with(|letter: char| letter.is_ascii_lowercase()) { name } else { format!("p{name}") }
    }

    /// The name without indexes. None for anything but a channel at program scope.
    pub fn stem(&self, channel: VarId) -> Option<&str> {
        self.stems.get(&channel).map(String::as_str)
    }

    pub fn pipe(&self, element: &Element) -> Option<String> {
        Some(indexed_name(self.stem(element.channel)?, &element.index))
    }
}

/// `stem_1_2`, for the index `[1, 2]`.
pub fn indexed_name(stem: &str, index: &[u64]) -> String {
    index.iter().fold(stem.into(), |name, at| format!("{name}_{at}"))
}

/// Every token that is written in any branch, or made by a macro.
fn words_of(design: &Design) -> Symbols {
    let mut words = design.unit.symbols.clone();
    for (file, _) in design.unit.sources.iter().filter(|(file, _)| !design.unit.files.contains(file)) {
        // A file that does not lex is never compiled.
        let _ = lex_file(&design.unit.sources, file, &mut words);
    }
    words
}

/// The kernel that stands for one copy of an autorun kernel: `pe_2_0`, or `pe` if it is the only one.
pub fn unit_kernel_name(design: &Design, instance: Instance) -> String {
    let counts = design.kernel_shape(instance.kernel).compute_units;
    let axes = counts.iter().rposition(|&count| count > 1).map_or(0, |axis| axis + 1);
    let mut name = indexed_name(&design[instance.kernel].name, &instance.unit[..axes]);
    while axes > 0 && design.unit.symbols.find(&name).is_some() {
        name.push_str("_cu");
    }
    name
}

/// The kernel of `original` that a port calls `name`. A port adds a number to tell copies apart, and a number or
/// `_kernel` where the target has taken a name.
pub fn original_kernel(original: &Design, name: &str) -> Option<crate::sema::FunctionId> {
    let is_ending = |rest: &str| {
        rest.is_empty()
            || rest.starts_with("_kernel")
            || rest.trim_start_matches('_').starts_with(char::is_numeric)
    };
    let fitting = original.kernels().filter(|(_, it)| name.strip_prefix(&it.name).is_some_and(is_ending));
    fitting.max_by_key(|(_, it)| it.name.len()).map(|(kernel, _)| kernel)
}
