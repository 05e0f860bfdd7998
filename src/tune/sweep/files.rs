//! What a sweep writes: a folder for each variant, the table and the plot.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Variant, plot};
use crate::dialect::{Design, Target};
use crate::port::Port;
use crate::preprocess::includes::Search;
use crate::preprocess::inline_includes;
use crate::report::Table;
use crate::source::Diagnostic;
use crate::write::Folder;

/// One source that needs no flag and no other file, its makefile, and any link settings.
pub(super) fn of_variant(
    port: &Port,
    design: &Design,
    target: Target,
) -> Result<Vec<(String, Vec<u8>)>, Diagnostic> {
    let unit = &design.unit;
    let (main, search) =
        (&unit.sources[unit.main], Search { include_dirs: &design.flags.include_dirs, main: unit.main });
    let text = inline_includes(&unit.sources, search, &unit.includes, |file| !unit.sources[file].built_in)?;
    // Of two flags for one macro, the later counts.
    let defines: BTreeMap<_, _> =
        design.flags.defines.iter().map(|define| crate::preprocess::split_define(define)).collect();
    let defines: String =
        defines.iter().map(|(name, value)| format!("#define {name} {value}{}", main.line_break(0))).collect();
    let (mark, code) = text.split_at(main.text_start());

    let stem = main.path.file_stem().unwrap_or_default().to_string_lossy();
    let stem = crate::source::paths::plain_name(&stem);
    let link = port.link_file().map(|file| (format!("{stem}.cfg"), file.text));
    let rules = match target {
        Target::Intel => format!(
            "# Written by hlsport. Build with: make [BOARD=NAME]\n{stem}.aocx: {stem}.cl\n\taoc $(BOARD:%=-board=%) -o $@ $<\n"
        ),
        _ => {
            let kernels: Vec<_> = design.kernels().map(|(_, kernel)| &*kernel.name).collect();
            let (tool, kernels) = (if target == Target::Sdaccel { "xocc" } else { "v++" }, kernels.join(" "));
            let settings = match target {
                Target::Sdaccel => port
                    .link
                    .iter()
                    .filter_map(|line| line.split_once('='))
                    .map(|(key, value)| format!(" --{key} {value}"))
                    .collect(),
                _ => link.iter().map(|(name, _)| format!(" --config {name}")).collect::<String>(),
            };
            format!(
                "# Written by hlsport. Build with: make PLATFORM=NAME [TARGET=hw_emu]\nTARGET ?= hw\nKERNELS := {kernels}\n\
                 TOOL = {tool} --target $(TARGET) --platform $(or $(PLATFORM),$(error set PLATFORM to a platform))\n\n\
                 {stem}.xclbin: $(KERNELS:%={stem}.%.xo)\n\t$(TOOL) --link{settings} --output $@ $^\n\n\
                 {stem}.%.xo: {stem}.cl\n\t$(TOOL) --compile --kernel $* --output $@ $<\n"
            )
        }
    };
    let files = [
        (format!("{stem}.cl"), [mark, defines.as_bytes(), code].concat()),
        ("Makefile".into(), rules.into()),
    ];
    Ok(files.into_iter().chain(link).collect())
}

pub(super) fn write(
    folder: &Path,
    force: bool,
    input: &Path,
    variants: &mut [Variant],
    table: &Table,
) -> Result<(), Diagnostic> {
    // No cell holds a comma or a quote.
    let figure =
        |name: &String| ["II", "cycles", "operators", "memory banks", "register bytes"].contains(&&**name);
    let heading = table
        .columns
        .iter()
        .map(|name| if figure(name) { format!("estimated {name}") } else { name.clone() });
    let mut csv = format!("variant,{}\n", heading.collect::<Vec<_>>().join(","));
    csv.extend(
        variants
            .iter()
            .zip(&table.rows)
            .map(|(variant, row)| format!("{},{}\n", variant.name, row.join(","))),
    );
    let plot = plot::render(variants, &table.columns[..variants[0].values.len()].join(", "));
    let mut files = vec![("sweep.csv".into(), csv.into_bytes()), ("sweep.svg".into(), plot.into_bytes())];
    for variant in variants {
        for (name, bytes) in variant.built.iter().flat_map(|built| &built.files) {
            let name = Path::new(&variant.name).join(name);
            variant.entry.written.push(folder.join(&name));
            files.push((name, bytes.clone()));
        }
    }
    Folder::open(folder, "sweep", force)?.fill(input, &files)
}
