//! The test bench that stays beside a checked port, for Vitis's C simulation. hlsport never runs it.

use super::Package;
use crate::check::{Layout, Output, Sample};
use crate::dialect::Design;
use crate::interp::Argument;
use crate::ir::ChannelId;
use crate::sema::{FunctionId, Scalar};

/// Marks the file as ours.
const HEADING: &[u8; 16] = b"hlsport case v1\n";
/// These stand in place of the number of a queue.
const BACKGROUND: u64 = 1 << 30;
const FREE_RUNNING: u64 = BACKGROUND + 1;

/// What an argument is, as `runtime/driver.h` numbers it.
#[derive(Clone, Copy)]
enum Kind {
    Buffer,
    Value,
    Stream,
}

impl Package {
    /// The source of a bench for this package, which was read as `port`.
    pub(crate) fn test_bench(&self, port: &Design) -> String {
        let names = || port.kernels().map(|(_, kernel)| &kernel.name);
        let renamed: String = names().map(|name| format!("#define {name} {name}_in_bench\n")).collect();
        // The libraries come before the new names, since they may use a kernel's name themselves.
        let is_library = |line: &&str| line.starts_with("#include <") && !line.contains("ap_utils");
        let libraries: String =
            self.header.lines().filter(is_library).flat_map(|line| [line, "\n"]).collect();
        // This follows the port, so it must not use a name that the port might define as a macro.
        let entry = |name| {
            format!(
                "        [](const hlsport_bench::Argument *hlsport_arguments) {{ \
                 hlsport_bench::call(ocl::port::{name}, hlsport_arguments); }},\n"
            )
        };
        format!(
            "// Written by hlsport: runs {stem}.cpp on a case, and compares with the original's results.\n\
             // Its one argument is the path of {stem}_tb.dat.\n{driver}\n{libraries}\
             // Vitis links the design as well, so this copy of it needs other names.\n\
             #define port port_in_bench\n{renamed}#include \"{stem}.cpp\"\n\n\
             int main(int hlsport_count, char **hlsport_paths) {{\n    \
             static const hlsport_bench::Kernel hlsport_kernels[] = {{\n{entries}    }};\n    \
             return hlsport_bench::run(hlsport_kernels, hlsport_count, hlsport_paths);\n}}\n",
            stem = self.stem,
            driver = include_str!("runtime/driver.h"),
            entries = names().map(entry).collect::<String>(),
        )
    }
}

#[derive(Default)]
struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, number: u64) -> &mut Self {
        self.0.extend(number.to_le_bytes());
        self
    }

    fn count(&mut self, count: usize) -> &mut Self {
        self.number(count as u64)
    }

    fn blob(&mut self, bytes: &[u8]) -> &mut Self {
        self.count(bytes.len()).0.extend(bytes);
        self
    }

    fn name(&mut self, name: &str) -> &mut Self {
        self.blob(&[name.as_bytes(), &[0]].concat())
    }
}

/// The input of `sample` and the original's results, in the form that the bench reads.
pub(crate) fn case_file(port: &Design, sample: &Sample) -> Vec<u8> {
    let (Sample { case, module, expected }, mut file) = (sample, Writer(HEADING.into()));
    file.count(case.buffers.len());
    case.buffers.iter().for_each(|data| _ = file.blob(&data.bytes));
    file.count(module.channels.len());
    for (id, channel) in module.channels.iter() {
        let feed = case.feeds.iter().find(|(fed, _)| *fed == id);
        file.name(&channel.name).blob(feed.map_or(&[], |(_, data)| &data.bytes));
    }
    let functions: Vec<FunctionId> = port.kernels().map(|(id, _)| id).collect();
    file.count(case.launches.len());
    for launch in &case.launches {
        let kernel = &module.kernels[launch.kernel];
        let queue = launch.queue.map_or(BACKGROUND, u64::from);
        let (parameters, mut given) = (&port[kernel.function].parameters, launch.arguments.iter());
        file.count(functions.partition_point(|&other| other < kernel.function))
            .number(if kernel.shape.is_autorun { FREE_RUNNING } else { queue })
            .count(parameters.len());
        for parameter in parameters {
            let stream = kernel.ports.iter().find(|(var, _)| var == parameter);
            let (kind, number, mut value) = match (stream, stream.is_none().then(|| given.next()).flatten()) {
                (Some(&(_, ChannelId(number))), _) => (Kind::Stream, number as usize, Vec::new()),
                (_, Some(&Argument::Buffer(index))) => (Kind::Buffer, index, Vec::new()),
                (_, Some(Argument::Value(bytes))) => (Kind::Value, 0, bytes.clone()),
                _ => unreachable!("the check has launched it, and C++ has no `local` arguments"),
            };
            if let Kind::Value = kind {
                value.resize(port.types.size(port[*parameter].ty) as usize, 0);
            }
            file.number(kind as u64).count(number).blob(&value);
        }
    }
    let buffers = case.buffers.iter().enumerate();
    let buffers = buffers.map(|(at, data)| (&data.name, Output::Buffer(at), at, &data.layout));
    let sinks = case.sinks.iter().enumerate().map(|(at, sink)| {
        let position = case.buffers.len() + sink.channel.0 as usize;
        (&module.channels[sink.channel].name, Output::Sink(at), position, &sink.layout)
    });
    file.count(case.buffers.len() + case.sinks.len());
    for (name, output, position, layout) in buffers.chain(sinks) {
        let bytes = expected.results.bytes(output);
        let rules =
            (0..bytes.len()).map(|byte| rule(layout, byte, |byte| expected.is_left_out(output, byte)));
        file.name(name).count(position).blob(&bytes).blob(&rules.collect::<Vec<_>>());
    }
    file.0
}

/// How the bench compares one byte: not at all (0), exactly (1), or as the start of a real number of this size.
fn rule(layout: &Layout, byte: usize, is_left_out: impl Fn(usize) -> bool) -> u8 {
    match layout.scalar_at(byte) {
        Some((start, scalar)) if (start..start + scalar.size() as usize).any(is_left_out) => 0,
        Some((start, scalar @ (Scalar::Float | Scalar::Double))) => {
            u8::from(start == byte) * scalar.size() as u8
        }
        Some(_) => 1,
        None => 0,
    }
}
