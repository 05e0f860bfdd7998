//! Writes a C++ host program that does what a launch file says.

use std::fmt::Write;
use std::path::Path;

use crate::dialect::{Design, Dialect};
use crate::interp;
use crate::ir::{self, Module, ParameterKind, Probes};
use crate::launch::{Argument, Array, Buffer, Contents, LaunchFile, Number, error_at};
use crate::port::Outline;
use crate::sema::Scalar;
use crate::source::Diagnostic;

/// The largest buffer whose contents are read to make the program.
const MOST_BYTES: u64 = 4 << 30;

pub struct Request<'a> {
    /// The kernels, in the dialect of the vendor that the host is for.
    pub design: &'a Design,
    pub launches: &'a LaunchFile,
    /// What random buffers are made from.
    pub seed: u64,
}

/// A complete program that needs only the OpenCL library. It writes each buffer as `hlsport run` does.
pub fn generate(&Request { design, launches, seed }: &Request) -> Result<String, Diagnostic> {
    let is_unusual =
        |launch: &&crate::launch::Launch| launch.is_background || launch.offset.iter().any(|&id| id != 0);
    let unusual = launches.launches.iter().filter(is_unusual).map(|launch| &launch.kernel_place);
    if let Some(place) = unusual.chain(launches.ends.iter().map(|end| &end.place)).next() {
        return Err(error_at(
            place,
            "`background`, `offset` and `[channels]` are for `hlsport run` and checks alone",
        ));
    }
    let (platform, binary) =
        if design.dialect == Dialect::Intel { ("Intel(R) FPGA", "aocx") } else { ("Xilinx", "xclbin") };
    let source = &design.unit.sources[design.unit.main].path;
    let stem = source.file_stem().unwrap_or_default().to_string_lossy().replace(char::is_control, " ");
    let mut out = format!(
        "// Written by hlsport: a host for {stem} on {}'s run time.\n//\n\
         //   c++ -std=c++17 host.cpp -lOpenCL -o host\n\
         //   ./host {stem}.{binary} [FOLDER [PLATFORM]]\n//\n\
         // It makes the launches in `main`, at the end, and writes each buffer as FOLDER/NAME.npy.\n\n{}\n",
        design.dialect,
        include_str!("runtime.cpp"),
    );
    _ = writeln!(
        out,
        "int main(int argc, char **argv) {{\n    \
         if (argc < 2 || argc > 4) fail(std::string(\"usage: \") + argv[0] + \" PROGRAM.{binary} [FOLDER [PLATFORM]]\");\n    \
         Device device(argc > 3 ? argv[3] : \"{platform}\", argv[1], {});\n",
        string(build_options(design).as_bytes()),
    );
    let names = variable_names(&launches.buffers);
    for (at, (buffer, name)) in launches.buffers.iter().zip(&names).enumerate() {
        let is_used = launches.launches.iter().any(|launch| launch.arguments.contains(&Argument::Buffer(at)));
        let binding = if is_used { format!("const Buffer &{name} = ") } else { String::new() };
        _ = writeln!(out, "    {binding}{};", create_buffer(buffer, seed)?);
    }
    out.push('\n');
    let outline = Outline::of(design);
    for (at, kernel) in outline.kernels.iter().enumerate() {
        let is_launched = launches.launches.iter().any(|launch| launch.kernel == kernel.name);
        if design.dialect == Dialect::Xilinx
            && kernel.parameters.is_empty()
            && outline.is_linked(at)
            && !is_launched
        {
            _ = writeln!(out, "    device.start(\"{}\");", kernel.name);
        }
    }
    let module = ir::lower(design, Probes::default())?;
    for launch in &launches.launches {
        _ = writeln!(out, "    {};", enqueue(&launches.bind(launch, design, &module)?, &module, &names));
    }
    Ok(out
        + "\n    device.run();\n    device.save(argc > 2 ? argv[2] : \"out\");\n    \
           // A run time that shuts down in order would wait for kernels that never end.\n    \
           std::fflush(nullptr);\n    std::_Exit(0);\n}\n")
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
fn string(bytes: &[u8]) -> String {
    let letter = |&byte: &u8| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(letter).collect::<String>())
}

fn hex(bytes: &[u8]) -> String {
    let line =
        |bytes: &[u8]| format!("\"{}\"", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
    let lines: Vec<_> = bytes.chunks(48).map(line).collect();
    if lines.is_empty() { "Bytes()".into() } else { format!("hex({})", lines.join("\n        ")) }
}

fn variable_names(buffers: &[Buffer]) -> Vec<String> {
    let is_plain = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let name = |(at, buffer): (_, &Buffer)| {
        if is_plain(&buffer.name) { format!("buffer_{}", buffer.name) } else { format!("buffer{at}") }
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

fn enqueue(launch: &interp::Launch, module: &Module, buffers: &[String]) -> String {
    let kernel = &module.kernels[launch.kernel];
    let sizes = |sizes: [u64; 3]| sizes.map(|size| size.to_string())[..launch.dimensions as usize].join(", ");
    let arguments = kernel.parameters.iter().zip(&launch.arguments).map(|pair| match (pair.0.kind, pair.1) {
        (_, &interp::Argument::Buffer(at)) => buffers[at].clone(),
        (_, interp::Argument::Local(bytes)) => format!("Local{{{bytes}}}"),
        (ParameterKind::Number(element, 1), interp::Argument::Value(bytes)) => scalar(bytes, element),
        (_, interp::Argument::Value(bytes)) => hex(bytes),
    });
    let (queue, global, local) = (launch.queue.unwrap_or(0), sizes(launch.global), sizes(launch.local));
    let arguments = arguments.collect::<Vec<_>>().join(", ");
    format!("device.launch({queue}, \"{}\", {{{global}}}, {{{local}}}, {{{arguments}}})", kernel.name)
}
