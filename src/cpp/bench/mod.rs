//! Compiles a C++ port with a test bench, and runs it on the cases that the interpreter chose.

mod case_file;
mod changes;
mod process;
mod source;
mod verdict;

pub use verdict::{Checked, check_file, check_package};

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::check::Reason;
use crate::dialect::Design;
use changes::Changes;
use process::{compile, io_failure};
use source::{Connection, Kernel, Preprocessed};

const DRIVER: &str = include_str!("../runtime/driver.h");

/// A port, compiled and ready to run.
struct Bench<'a> {
    original: &'a Design,
    /// Removed, with the program in it, when the bench is dropped.
    folder: TempDir,
    _cleanup: crate::interrupt::Cleanup,
    source: Preprocessed,
    kernels: Vec<Kernel>,
    connections: Vec<Connection>,
    changes: Changes,
    /// The port's name for each kernel that the user has renamed.
    matches: &'a [(String, String)],
}

impl<'a> Bench<'a> {
    /// `link` is the text that holds the port's link settings.
    fn build(
        original: &'a Design,
        port: &Path,
        link: &[u8],
        matches: &'a [(String, String)],
    ) -> Result<Self, Reason> {
        let (folder, _cleanup) = process::temporary_folder().map_err(io_failure)?;
        let write =
            |name: &str, text: &[u8]| std::fs::write(folder.path().join(name), text).map_err(io_failure);
        let defines = original.flags.defines.iter().map(|define| {
            let (name, value) = crate::preprocess::split_define(define);
            format!("#undef {}\n#define {name} {value}\n", name.split('(').next().unwrap_or(name))
        });
        let port = std::path::absolute(port).map_err(io_failure)?;
        let whole = format!(
            "{}{DRIVER}{}#include \"{}\"\n",
            include_str!("../runtime/scheduler.h"),
            defines.collect::<String>(),
            port.display()
        );
        write("hls_stream.h", include_bytes!("../runtime/hls_stream.h"))?;
        write("bench.cpp", whole.as_bytes())?;

        let beside = original.unit.sources[original.unit.main].path.parent().map(Path::to_owned);
        // The folder of a kernel may hold a header that is named like one of the system's.
        let folders =
            [folder.path().to_owned()].into_iter().chain(original.flags.include_dirs.iter().cloned());
        let searched = folders.map(|it| ["-I".into(), it]).chain(beside.map(|it| ["-iquote".into(), it]));
        let mut arguments: Vec<PathBuf> =
            searched.filter(|[_, it]| !it.as_os_str().is_empty()).flatten().collect();
        arguments.extend(["-E".into(), folder.path().join("bench.cpp")]);
        compile(&arguments, &folder.path().join("plain.ii"))?;
        let source = Preprocessed::new(
            std::fs::read(folder.path().join("plain.ii")).map_err(io_failure)?,
            folder.path(),
        );
        let (kernels, changes) = (source.kernels(), Changes::between(original, &source));
        write("probed.ii", &[changes.instrument(&source.text), main_function(&kernels).into()].concat())?;
        compile(&[folder.path().join("probed.ii")], &folder.path().join("bench"))?;
        Ok(Bench {
            original,
            folder,
            _cleanup,
            source,
            kernels,
            connections: source::connections(link),
            changes,
            matches,
        })
    }

    /// The test bench to leave beside the port `stem`, for Vitis's own streams.
    fn standalone(&self, stem: &str) -> String {
        let renamed: String =
            self.kernels.iter().map(|kernel| format!("#define {0} {0}_in_bench\n", kernel.name)).collect();
        format!(
            "// Written by hlsport: runs {stem}.cpp on a case, and compares with the original's results.\n\
             // Its one argument is the path of {stem}_tb.dat.\n{}{DRIVER}\n\
             // Vitis links the design as well, so this copy of it needs other names.\n\
             #define port port_in_bench\n{renamed}#include \"{stem}.cpp\"\n{}",
            include_str!("../runtime/threads.h"),
            main_function(&self.kernels)
        )
    }
}

/// It follows the port, so it must not use a name that the port might define as a macro.
fn main_function(kernels: &[Kernel]) -> String {
    let entry = |kernel: &Kernel| {
        let call = format!("hlsport_bench::call({}, hlsport_arguments);", kernel.path);
        format!(
            "        {{\"{}\", [](const hlsport_bench::Argument *hlsport_arguments) {{ {call} }}}},\n",
            kernel.name
        )
    };
    format!(
        "\nint main(int hlsport_count, char **hlsport_paths) {{\n    static const hlsport_bench::Kernel hlsport_kernels[] = {{\n{}        {{}}\n    }};\n    \
         return hlsport_bench::run(hlsport_kernels, hlsport_count, hlsport_paths);\n}}\n",
        kernels.iter().map(entry).collect::<String>()
    )
}
