//! How a host that was written for a program calls the kernels of its Xilinx port.
//!
//! This is read from the port's text, so it holds for a port that was tuned by hand too.

use crate::dialect::signature::{WorkSize, repeated_buffer};
use crate::dialect::{Design, Dialect, Input, Language};
use crate::edit::unused_name;
use crate::preprocess::{Flags, Unit};
use crate::rules::hints::overlap::ordered_pairs;
use crate::sema::{FunctionId, Space, Type, VarId};

/// The macros of a C++ port that size what OpenCL leaves to the host.
const GROUP_LIMIT: &str = "MAX_WORK_GROUP_SIZE";
const LOCAL_LIMIT: &str = "LOCAL_ARGUMENT_BYTES";

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Calls {
    /// One for each kernel that the host launches.
    pub kernels: Vec<Call>,
    /// The former autorun kernels, which the host must start, with the size of their one work-group.
    pub starts: Vec<(String, [u64; 3])>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Call {
    pub original: String,
    pub name: String,
    /// How many arguments the original has.
    pub original_arguments: usize,
    /// Whether one launch of one work-item runs the whole NDRange.
    pub is_task: bool,
    pub required_group_size: Option<[u64; 3]>,
    /// The most work-items in a group.
    pub group_limit: Option<u64>,
    /// The port's arguments, by name.
    pub arguments: Vec<(String, Passed)>,
}

/// What an argument of the port gets. Each position is that of an argument of the original.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passed {
    Value(usize),
    /// Two that are `apart` must not overlap if either is written.
    Buffer {
        position: usize,
        is_written: bool,
        is_apart: bool,
    },
    /// The size of a `__local` argument.
    LocalBytes {
        position: usize,
        limit: Option<u64>,
    },
    Size(WorkSize),
    /// Nothing: the linker joins it.
    Stream,
}

impl Calls {
    pub fn of(original: &Design, port: &Design) -> Calls {
        let mut spare: Vec<_> = port.kernels().map(|(id, _)| id).collect();
        let launched = original.kernels().filter(|&(id, _)| !original.kernel_shape(id).is_autorun);
        let kernels = launched.filter_map(|(id, kernel)| {
            // A name that the target reserves has got an ending or a number.
            let fresh = |stem: &str| unused_name(&original.unit, stem);
            let names = [kernel.name.clone(), fresh(&format!("{}_kernel", kernel.name)), fresh(&kernel.name)];
            let at = names.iter().find_map(|name| spare.iter().position(|&it| port[it].name == *name))?;
            Some(Call::of(original, id, port, spare.remove(at)))
        });
        let kernels = kernels.collect();
        spare.retain(|&id| !port.kernel_shape(id).is_autorun && port[id].parameters.is_empty());
        let start = |id: FunctionId| {
            (port[id].name.clone(), port.kernel_shape(id).required_group_size.unwrap_or([1; 3]))
        };
        Calls { kernels, starts: spare.into_iter().map(start).collect() }
    }
}

impl Call {
    fn of(original: &Design, kernel: FunctionId, port: &Design, its: FunctionId) -> Call {
        let (shape, is_task) = (original.kernel_shape(kernel), port.language != Language::OpenCl);
        let apart: Vec<_> =
            ordered_pairs(original, kernel).into_iter().flat_map(<[usize; 2]>::from).collect();
        let effects = original[kernel].body.map(|body| original.facts().effects(body));
        let passed = |position: usize, var: VarId| match original.types[original[var].ty] {
            _ if is_task && original.types.is_stream(original[var].ty) => Passed::Stream,
            Type::Pointer { space: Space::Local, .. } if is_task => {
                Passed::LocalBytes { position, limit: local_limit(original, var, &port.unit) }
            }
            Type::Pointer { space, .. } if space != Space::Local => Passed::Buffer {
                position,
                is_written: effects.as_ref().is_none_or(|it| it.is_opaque || it.writes.contains(&var)),
                is_apart: apart.contains(&position),
            },
            _ => Passed::Value(position),
        };
        let mut names = port[its].parameters.iter().map(|&var| &port[var].name).peekable();
        let mut arguments: Vec<(String, Passed)> = Vec::new();
        for (position, &var) in original[kernel].parameters.iter().enumerate() {
            // A pipe that joins two kernels is no argument any more.
            let name = names
                .next_if(|name| !original.types.is_stream(original[var].ty) || **name == original[var].name);
            arguments.extend(name.map(|name| (name.clone(), passed(position, var))));
        }
        for name in names {
            let sharing = || arguments.iter().find(|(own, _)| Some(&own[..]) == repeated_buffer(name));
            let passed =
                WorkSize::named(name).map(Passed::Size).or_else(|| sharing().map(|&(_, passed)| passed));
            arguments.push((name.clone(), passed.unwrap_or(Passed::Stream)));
        }
        let declared = shape.max_group_size.map(|size| size.iter().product());
        let by_macro = || {
            let name = unused_name(&original.unit, GROUP_LIMIT);
            let text = port.unit.sources.text(port.unit.locate(port[its].tokens));
            memchr::memmem::find(text, name.as_bytes()).and_then(|_| macro_value(&port.unit, &name))
        };
        Call {
            original: original[kernel].name.clone(),
            name: port[its].name.clone(),
            original_arguments: original[kernel].parameters.len(),
            is_task,
            required_group_size: shape.required_group_size,
            group_limit: declared.or_else(by_macro),
            arguments,
        }
    }
}

fn local_limit(original: &Design, var: VarId, port: &Unit) -> Option<u64> {
    let declared = original[var].annotations.iter().find(|&&id| original[id].name == "local_mem_size");
    match declared {
        Some(&id) => original.constant_integer(original[id].arguments.first()?.value?)?.try_into().ok(),
        None => macro_value(port, LOCAL_LIMIT),
    }
}

/// The number that a macro stands for at the end of `unit`.
fn macro_value(unit: &Unit, name: &str) -> Option<u64> {
    let definitions = unit.defined.values().map(|&id| unit.macros[id].directive);
    let mut text: Vec<u8> = definitions
        .filter(|&it| !unit.sources[it.file].built_in)
        .flat_map(|it| [unit.sources.text(it), b"\n"].concat())
        .collect();
    text.extend(format!("constant long hlsport_value = ({name});\n").bytes());
    let design = Input::from_text("value.cl", text, Flags::default()).read(Dialect::Xilinx).ok()?;
    design.constant_integer(design.exprs.ids().last()?)?.try_into().ok()
}
