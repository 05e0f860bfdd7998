//! Writes a C++ host program that does what a launch file says.

use std::fmt::Write;
use std::path::Path;

use super::table;
use crate::dialect::signature::WorkSize;
use crate::dialect::{Design, Dialect};
use crate::interp;
use crate::ir::{self, Module, ParameterKind, Probes};
use crate::launch::{Argument, Array, Buffer, Contents, Enqueued, LaunchFile, Number, error_at};
use crate::port::{Calls, Outline, Passed};
use crate::sema::Scalar;
use crate::source::{Diagnostic, Place};

/// The largest buffer whose contents are read to make the program.
const MOST_BYTES: u64 = 4 << 30;

/// The library through which a host reaches the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Api {
    #[default]
    #[value(name = "opencl")]
    OpenCl,
    /// XRT's native C++ API
    Xrt,
}

pub struct Request<'a> {
    /// The kernels that `launches` is written for. Without `port`, they are the ones that the host runs.
    pub design: &'a Design,
    /// Their port in Vitis HLS C++, to run in their place. The native API needs one.
    pub port: Option<&'a Design>,
    pub api: Api,
    pub launches: &'a LaunchFile,
    /// What random buffers are made from.
    pub seed: u64,
}

/// A complete program that needs only the library of its API. It writes each buffer as `hlsport run` does.
pub fn generate(&Request { design, port, api, launches, seed }: &Request) -> Result<String, Diagnostic> {
    let is_unusual =
        |launch: &&crate::launch::Launch| launch.is_background || launch.offset.iter().any(|&id| id != 0);
    let unusual = launches.launches.iter().filter(is_unusual).map(|launch| &launch.kernel_place);
    if let Some(place) = unusual.chain(launches.ends.iter().map(|end| &end.place)).next() {
        return Err(error_at(
            place,
            "`background`, `offset` and `[channels]` are for `hlsport run` and checks alone",
        ));
    }
    if api == Api::Xrt && port.is_none() {
        return Err(
            Diagnostic::error("XRT's native API starts only kernels in C++").help("add `--target vitis-cpp`")
        );
    }
    let (outline, calls) = (Outline::of(design), port.map(|port| Calls::of(design, port)));
    let top = |_: &_| Place::top_of(&design.unit.sources[design.unit.main].path);
    if let Some(overlap) = port.and(outline.overlaps(&Enqueued::all_of(launches), top).pop()) {
        return Err(Diagnostic { help: overlap.help, ..Diagnostic::error(overlap.message) });
    }
    let mut out =
        opening(design, port.unwrap_or(design).dialect, api, calls.as_ref().map(|it| (&outline, it)));
    let names = variable_names(&launches.buffers);
    for (at, (buffer, name)) in launches.buffers.iter().zip(&names).enumerate() {
        let is_used = launches.launches.iter().any(|launch| launch.arguments.contains(&Argument::Buffer(at)));
        let binding = if is_used { format!("const Buffer &{name} = ") } else { String::new() };
        _ = writeln!(out, "    {binding}{};", create_buffer(buffer, seed)?);
    }
    out.push('\n');
    for (at, kernel) in outline.kernels.iter().enumerate().filter(|(_, kernel)| !kernel.is_autorun) {
        let is_launched = launches.launches.iter().any(|launch| launch.kernel == kernel.name);
        if design.dialect == Dialect::Xilinx
            && kernel.parameters.is_empty()
            && outline.is_linked(at)
            && !is_launched
        {
            let call = calls
                .iter()
                .flat_map(|it| &it.kernels)
                .find(|it| api == Api::Xrt && it.original == kernel.name);
            _ = writeln!(out, "    device.start(\"{}\");", call.map_or(&kernel.name, |it| &it.name));
        }
    }
    let module = ir::lower(design, Probes::default())?;
    for launch in &launches.launches {
        let bound = launches.bind(launch, design, &module)?;
        let arguments = arguments(&bound, design, &module, &names);
        let refusal = |cause| {
            error_at(&launch.kernel_place, format!("the port cannot run `{}`: {cause}", launch.kernel))
        };
        let task = calls
            .as_ref()
            .map(|calls| as_task(calls, &launch.kernel, &bound, &arguments))
            .transpose()
            .map_err(refusal)?;
        let sizes =
            |sizes: [u64; 3]| sizes.map(|size| size.to_string())[..bound.dimensions as usize].join(", ");
        let launched = task.filter(|_| api == Api::Xrt).unwrap_or_else(|| {
            format!(
                "\"{}\", {{{}}}, {{{}}}, {{{}}}",
                launch.kernel,
                sizes(bound.global),
                sizes(bound.local),
                Vec::from_iter(arguments.iter().map(|(text, _)| &text[..])).join(", ")
            )
        });
        _ = writeln!(out, "    device.launch({}, {launched});", launch.queue);
    }
    Ok(out
        + "\n    device.run();\n    save(device.buffers, argc > 2 ? argv[2] : \"out\");\n    \
           // A run time that shuts down in order would wait for kernels that never end.\n    \
           std::fflush(nullptr);\n    std::_Exit(0);\n}\n")
}

/// The program up to the line of `main` that opens the device.
fn opening(design: &Design, vendor: Dialect, api: Api, ported: Option<(&Outline, &Calls)>) -> String {
    let (platform, binary) =
        if vendor == Dialect::Intel { ("Intel(R) FPGA", "aocx") } else { ("Xilinx", "xclbin") };
    let source = &design.unit.sources[design.unit.main].path;
    let stem = source.file_stem().unwrap_or_default().to_string_lossy().replace(char::is_control, " ");
    let (libraries, choice, device, opened) = match api {
        Api::OpenCl => {
            let helpers = ported
                .map(|(outline, calls)| table::header(&table::rows(&stem, outline, calls), false) + "\n");
            let version =
                "#define CL_TARGET_OPENCL_VERSION 120\n#define CL_USE_DEPRECATED_OPENCL_1_2_APIS\n\n";
            let device = [version, &helpers.unwrap_or_default(), include_str!("program/opencl.h")].concat();
            let options = string(build_options(design).as_bytes());
            (
                "-lOpenCL -pthread",
                "PLATFORM",
                device,
                format!("argc > 3 ? argv[3] : \"{platform}\", argv[1], {options}"),
            )
        }
        Api::Xrt => (
            "-I$XILINX_XRT/include -L$XILINX_XRT/lib -lxrt_coreutil -pthread",
            "DEVICE",
            include_str!("program/xrt.h").into(),
            "argc > 3 ? std::atoi(argv[3]) : 0, argv[1]".into(),
        ),
    };
    format!(
        "// Written by hlsport: a host for {stem} on {vendor}'s run time.\n//\n\
         //   c++ -std=c++17 host.cpp {libraries} -o host\n\
         //   ./host {stem}.{binary} [FOLDER [{choice}]]\n//\n\
         // It makes the launches in `main`, at the end, and writes each buffer as FOLDER/NAME.npy.\n\n\
         {}\n{device}\n\
         int main(int argc, char **argv) {{\n    \
         if (argc < 2 || argc > 4) fail(std::string(\"usage: \") + argv[0] + \" PROGRAM.{binary} [FOLDER [{choice}]]\");\n    \
         Device device({opened});\n\n",
        include_str!("program/data.h"),
    )
}

fn build_options(design: &Design) -> String {
    let defines = design.flags.defines.iter().map(|define| ("-D", define.clone()));
    let folders = design.flags.include_dirs.iter().map(|dir| ("-I", dir.display().to_string()));
    let option = |(flag, text): (_, String)| {
        if text.contains(' ') { format!("{flag} \"{text}\"") } else { format!("{flag} {text}") }
    };
    defines.chain(folders).map(option).collect::<Vec<_>>().join(" ")
}

/// A C++ string literal.
pub(super) fn string(bytes: &[u8]) -> String {
    let letter = |&byte: &u8| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(letter).collect::<String>())
}

fn hex(bytes: &[u8]) -> String {
    let line = |bytes: &[u8]| format!("\"{}\"", crate::source::text::hex(bytes));
    let lines: Vec<_> = bytes.chunks(48).map(line).collect();
    if lines.is_empty() { "Bytes()".into() } else { format!("hex({})", lines.join("\n        ")) }
}

fn variable_names(buffers: &[Buffer]) -> Vec<String> {
    let name = |(at, buffer): (_, &Buffer)| {
        if crate::source::text::is_word(&buffer.name) {
            format!("buffer_{}", buffer.name)
        } else {
            format!("buffer{at}")
        }
    };
    buffers.iter().enumerate().map(name).collect()
}

/// An expression for the bytes of one scalar, as a literal where C++ has one.
fn scalar(bytes: &[u8], element: Scalar) -> String {
    match Number::from_bytes(bytes, element) {
        Number::Float(value) if element == Scalar::Float && value.is_finite() => {
            format!("value({:?}f)", value as f32)
        }
        Number::Float(value) if element == Scalar::Double && value.is_finite() => format!("value({value:?})"),
        Number::Integer(value) if value.abs() <= i64::MAX.into() => {
            let kind = if element.is_signed() { "int" } else { "uint" };
            format!("value<{kind}{}_t>({value})", bytes.len() * 8)
        }
        _ => hex(bytes),
    }
}

fn create_buffer(buffer: &Buffer, seed: u64) -> Result<String, Diagnostic> {
    let (element, name) = (buffer.element, string(buffer.name.as_bytes()));
    let at_buffer = |cause| error_at(&buffer.place, cause);
    let (shape, contents) = match buffer.contents {
        Contents::Fill { len, value } => (
            vec![len],
            format!("filled({len}, {})", scalar(&value.bytes(element).map_err(at_buffer)?, element)),
        ),
        Contents::Random { len, low, high } if matches!(element, Scalar::Float | Scalar::Double) => {
            let (low, high) = (low.as_f64(), high.as_f64());
            (vec![len], format!("Random({seed}u, {name}).floats<{element}>({len}, {low:?}, {high:?})"))
        }
        Contents::Random { len, low, high } if !element.is_float() => {
            let [low, high] = [low, high].map(|end| match end {
                Number::Integer(..0) => format!("-{}ull", end.to_string().trim_start_matches('-')),
                _ => format!("{end}u"),
            });
            (vec![len], format!("Random({seed}u, {name}).integers({len}, {}, {low}, {high})", element.size()))
        }
        _ => {
            let Array { shape, bytes, .. } = buffer.array(seed, MOST_BYTES)?;
            let is_stored_plainly =
                |path: &Path| std::fs::read(path).is_ok_and(|file| file.ends_with(&bytes));
            let contents = match &buffer.contents {
                Contents::File { path, .. } if is_stored_plainly(path) => {
                    format!("npy_data({}, {})", string(path.as_os_str().as_encoded_bytes()), bytes.len())
                }
                _ => hex(&bytes),
            };
            (shape, contents)
        }
    };
    let shape: String = shape.iter().map(|extent| format!("{extent},")).collect();
    Ok(format!("device.buffer({name}, \"{}\", \"({shape})\", {contents})", Array::type_code(element)))
}

/// An expression for each parameter of the launched kernel, with the bytes of local memory that it asks for.
fn arguments(
    launch: &interp::Launch,
    design: &Design,
    module: &Module,
    buffers: &[String],
) -> Vec<(String, u64)> {
    let kernel = &module.kernels[launch.kernel];
    let argument = |&var: &_| {
        let given =
            kernel.parameters.iter().zip(&launch.arguments).find(|(parameter, _)| parameter.var == var);
        let text = match given.map(|(parameter, argument)| (parameter.kind, argument)) {
            None => "Unset{}".into(),
            Some((_, &interp::Argument::Buffer(at))) => buffers[at].clone(),
            Some((_, &interp::Argument::Local(bytes))) => return (format!("Local{{{bytes}}}"), bytes),
            Some((ParameterKind::Number(element, 1), interp::Argument::Value(bytes))) => {
                scalar(bytes, element)
            }
            Some((_, interp::Argument::Value(bytes))) => hex(bytes),
        };
        (text, 0)
    };
    design[kernel.function].parameters.iter().map(argument).collect()
}

/// The name and the arguments with which the port runs a launch, or why it cannot.
fn as_task(
    calls: &Calls,
    kernel: &str,
    launch: &interp::Launch,
    own: &[(String, u64)],
) -> Result<String, String> {
    let call = calls.kernels.iter().find(|call| call.original == kernel).ok_or("it has no such kernel")?;
    let has_size =
        |axis| call.arguments.iter().any(|&(_, passed)| passed == Passed::Size(WorkSize::Global(axis)));
    if let Some(axis) = (0..3).find(|&axis| launch.global[axis] > 1 && !has_size(axis)) {
        return Err(format!("it has several work-items along axis {axis}, which it never asks about"));
    }
    if let Some(limit) = call.group_limit.filter(|&limit| launch.local.iter().product::<u64>() > limit) {
        return Err(format!("its work-groups hold at most {limit} work-items"));
    }
    let number = |number: u64| {
        u32::try_from(number)
            .map(|it| format!("value<uint32_t>({it})"))
            .map_err(|_| format!("{number} needs more than 32 bits"))
    };
    let argument = |(name, passed): &(String, Passed)| match *passed {
        Passed::Value(position) | Passed::Buffer { position, .. } => Ok(own[position].0.clone()),
        Passed::LocalBytes { position, limit } => {
            let bytes = own[position].1;
            limit
                .filter(|&it| bytes > it)
                .map_or_else(|| number(bytes), |it| Err(format!("`{name}` is at most {it}")))
        }
        Passed::Size(WorkSize::Global(axis)) => number(launch.global[axis]),
        Passed::Size(WorkSize::Local(axis)) => number(launch.local[axis]),
        Passed::Size(WorkSize::Offset(axis)) => number(launch.offset[axis]),
        Passed::Size(WorkSize::Dimensions) => number(launch.dimensions.into()),
        Passed::Stream => Ok("Unset{}".into()),
    };
    let arguments = call.arguments.iter().map(argument).collect::<Result<Vec<_>, _>>()?;
    Ok(format!("\"{}\", {{{}}}", call.name, arguments.join(", ")))
}
