//! The files of a C++ port.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;

use super::header;
use super::names::{Respelled, respell};
use crate::dialect::link::Setting;
use crate::dialect::{Design, Dialect, Input};
use crate::finding::Finding;
use crate::preprocess::includes::Search;
use crate::preprocess::{Flags, inline_includes};
use crate::rules::Rewritten;
use crate::rules::engine::Rewrites;
use crate::sema::{Builtin, Scalar, Type};
use crate::source::Diagnostic;
use crate::source::own_header::{HEADER, NAMESPACE_COMMENT};
use crate::source::text::words;

/// A C++ port, not yet written anywhere.
#[derive(Clone, Debug)]
pub struct Package {
    /// What the names of its files begin with.
    pub stem: String,
    /// The kernels, with every file that they included written in place.
    pub source: Vec<u8>,
    pub header: String,
    /// For the `[connectivity]` section of the linker's configuration.
    pub link: Vec<Setting>,
    pub findings: Vec<Finding>,
    /// The rewrites for speed that it holds.
    pub rewrites: Rewrites,
    /// That of the original.
    folder: PathBuf,
    reading: OnceLock<Result<Arc<Design>, Diagnostic>>,
}

impl Package {
    pub(super) fn new(original: &Design, rewritten: Rewritten) -> Result<Package, Diagnostic> {
        let Rewritten { input, findings, mut link, rewrites, .. } = rewritten;
        let stem = input
            .path()
            .file_stem()
            .map_or("kernel".into(), |stem| stem.to_string_lossy().replace(['<', '>', '"'], ""));
        let search = Search { include_dirs: &input.flags.include_dirs, main: input.main };
        let text = inline_includes(&input.sources, search, &original.unit.includes, |_| true)?;
        let line_break = input.sources[input.main].line_break(0);

        // The flags become defaults, so that the file builds as it was checked.
        let (mut defaults, mut for_header) = (Vec::new(), String::new());
        for define in input.flags.defines.iter().rev() {
            let (name, value) = crate::preprocess::split_define(define);
            let bare = name.split('(').next().unwrap_or(name);
            let default = format!("#ifndef {bare}\n#define {name} {value}\n#endif\n");
            match bare {
                "LOCAL_ARGUMENT_BYTES" => for_header += &default,
                _ => defaults.extend(default.replace('\n', line_break).bytes()),
            }
        }
        let is_vendors_header = |line: &&[u8]| {
            line.trim_start().starts_with(b"#")
                && ["ihc_apint.h", "clc.h"].iter().any(|name| line.contains_str(name))
                && line.contains_str("include")
        };
        let code = text
            .strip_prefix(b"\xEF\xBB\xBF")
            .unwrap_or(&text)
            .lines_with_terminator()
            .filter(|line| !is_vendors_header(line));
        defaults.extend(code.flatten());
        let Respelled { text, mut used, mut undefine } = respell(defaults)?;
        keep_what_the_header_defines(original, &mut used);
        used.extend(text.split_str("ocl::").skip(1).filter_map(|rest| Some(words(rest).next()?.to_owned())));
        // The user's own `M_PI` replaces that of the header or of the C library.
        let unit = &original.unit;
        let own = unit.macros.values().filter(|definition| !unit.sources[definition.directive.file].built_in);
        undefine.extend(
            own.map(|definition| unit.symbols[definition.name].to_owned())
                .filter(|name| name.starts_with("M_")),
        );

        let undefine: String = undefine.iter().map(|name| format!("#undef {name}\n")).collect();
        let name = input.path().file_name().unwrap_or_default().to_string_lossy();
        let opening = format!(
            "// Ported from {name} to Vitis HLS C++ by hlsport.\n{for_header}#include \"{stem}_opencl.h\"\n{undefine}\n\
             {NAMESPACE_COMMENT}\n\
             namespace ocl {{ namespace port {{\n\n"
        );
        let closing =
            format!("{}\n}} }} // namespace ocl::port\n", if text.ends_with(b"\n") { "" } else { "\n" });
        let [opening, closing] = [opening, closing].map(|lines| lines.replace('\n', line_break));
        let mut source = [opening.as_bytes(), &text, closing.as_bytes()].concat();
        let mut header = header::render(&used, original.dialect);
        for setting in &link {
            if let Setting::Units { kernel, .. } = setting {
                header::yield_name(kernel, &mut header, &mut source);
            }
        }
        link.sort_by_key(|setting| !matches!(setting, Setting::Units { .. }));
        let (folder, reading) = (input.path().parent().unwrap_or(Path::new("")).into(), OnceLock::new());
        Ok(Package {
            folder,
            reading,
            stem,
            source,
            header: HEADER.around(&header),
            link,
            findings,
            rewrites,
        })
    }

    pub fn header_name(&self) -> String {
        format!("{}_opencl.h", self.stem)
    }

    pub fn link_lines(&self) -> Vec<String> {
        self.link.iter().map(Setting::to_string).collect()
    }

    /// The port as its compiler sees it, beside the original. It is read from its text, once.
    pub(crate) fn read(&self) -> Result<&Arc<Design>, Diagnostic> {
        let read = || self.input(&self.folder).read(Dialect::Xilinx).map(Arc::new);
        self.reading.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    /// The same, unless it leaves something for a person or cannot be read.
    pub(crate) fn read_if_whole(&self) -> Option<&Design> {
        (!self.findings.iter().any(Finding::is_manual)).then(|| self.read().ok())?.map(Arc::as_ref)
    }

    /// The port as a program in `folder`, with its header and its link settings. Nothing is written.
    pub fn input(&self, folder: &Path) -> Input {
        let path = folder.join(format!("{}.cpp", self.stem));
        let mut input = Input::from_text(&path, &self.source[..], Flags::default());
        input.sources.add(folder.join(self.header_name()), &self.header[..]);
        input.sources.add(path.with_extension("cfg"), self.link_lines().join("\n"));
        input
    }
}

/// Adds the built-ins whose names macros make, and drops the names that are the user's own.
fn keep_what_the_header_defines(original: &Design, used: &mut BTreeSet<String>) {
    let unit = &original.unit;
    let pasted = unit.code().filter(|&token| unit[token].synthetic).map(|token| unit.text(token).to_owned());
    used.extend(pasted);
    let called = original.exprs.ids().filter_map(|expr| match original.as_builtin(expr)? {
        (Builtin::WorkItem(_) | Builtin::Channel(_), _) => None,
        _ => Some(unit.text(original[expr].tokens.first).to_owned()),
    });
    let called: BTreeSet<_> = called.collect();
    used.extend(called.iter().cloned());
    for function in original.functions.values().filter(|function| !called.contains(&function.name)) {
        used.remove(&function.name);
    }
    // A macro that names a type may be given a related one.
    let bodies =
        unit.macros.values().filter(|it| !unit.sources[it.directive.file].built_in).map(|it| &it.body[..]);
    for ty in bodies
        .filter_map(|body| Type::built_in(&unit.symbols[body.last().filter(|_| body.len() == 1)?.symbol]))
    {
        used.extend(["uchar", "ushort", "uint", "ulong"].map(String::from));
        if let Type::Vector(scalar, lanes) = ty {
            used.extend([2, 4, 8, 16].map(|other| format!("{scalar}{other}")));
            used.extend(["int", "uint", "float", "double"].map(|other| format!("{other}{lanes}")));
        }
    }
    let is_exact = |ty| matches!(original.types.scalar(ty), Some(Scalar::Exact { .. }));
    let has_vendors_integers =
        unit.sources.iter().any(|(_, file)| file.path.to_string_lossy().contains("ihc_apint.h"));
    if !has_vendors_integers && !original.exprs.values().any(|expr| is_exact(expr.ty)) {
        used.retain(|name| !(name.ends_with("_t") && name.contains(|letter: char| letter.is_ascii_digit())));
    }
}
