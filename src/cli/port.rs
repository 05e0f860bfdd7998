//! `intel2xilinx` and `xilinx2intel`.

use std::io::Write;
use std::path::PathBuf;

use super::Status;
use super::common::Common;
use crate::dialect::{Dialect, Input, Target};
use crate::rules;
use crate::source::Diagnostic;

#[derive(clap::Args)]
pub struct Arguments {
    path: PathBuf,
    #[arg(long, default_value = "vitis", value_parser = ["vitis", "sdaccel"])]
    target: String,
    /// Print a patch instead of the port
    #[arg(long)]
    diff: bool,
    #[arg(long, required = true)]
    no_check: bool,
    /// What a shift register becomes on Xilinx
    #[arg(long, value_enum, default_value_t, value_name = "STYLE")]
    shift_register: rules::shift::Style,
    /// The most elements that a port partitions completely by its own choice
    #[arg(long, default_value_t = Target::PARTITION_LIMIT, value_name = "N")]
    partition_limit: u64,
    #[command(flatten)]
    common: Common,
}

pub fn run(source: Dialect, arguments: Arguments) -> Result<Status, Diagnostic> {
    let target = match (source, arguments.target.as_str()) {
        (Dialect::Xilinx, _) => Target::Intel,
        (_, "sdaccel") => Target::Sdaccel,
        _ => Target::Vitis,
    };
    let original = Input::open(&arguments.path, arguments.common.flags())?.read(source)?;
    let Arguments { shift_register, partition_limit, .. } = arguments;
    let port = rules::rewrite(&original, &rules::Options { target, shift_register, partition_limit })?;
    let mut text = Vec::new();
    if arguments.diff {
        for (id, file) in port.original.iter() {
            let [before, after] =
                [&file.bytes, &port.input.sources[id].bytes].map(|bytes| String::from_utf8_lossy(bytes));
            let name = file.path.to_string_lossy();
            text.extend(
                similar::TextDiff::from_lines(&*before, &*after)
                    .unified_diff()
                    .header(&name, &name)
                    .to_string()
                    .bytes(),
            );
        }
    } else {
        text.clone_from(&port.input.sources[port.input.main].bytes);
    }
    std::io::stdout()
        .write_all(&text)
        .map_err(|cause| Diagnostic::error(format!("cannot write the port: {cause}")))?;
    for finding in &port.findings {
        anstream::eprintln!("{}", finding.to_diagnostic().render(Some(finding.rule)));
    }
    Ok(if port.findings.iter().any(|finding| finding.is_manual()) { Status::NeedsWork } else { Status::Done })
}
