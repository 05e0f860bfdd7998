//! `intel2xilinx` and `xilinx2intel`.

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::{Status, rewrite};
use crate::dialect::Target;
use crate::report::Details;
use crate::source::Diagnostic;
use crate::{port, rules};

#[derive(clap::Args)]
pub struct ToXilinx {
    /// The tool to write for [default: vitis]
    #[arg(long, value_parser = xilinx_target())]
    target: Option<Target>,
    /// What a shift register becomes on Xilinx
    #[arg(long, value_enum, default_value_t, value_name = "STYLE")]
    shift_register: rules::shift::Style,
    /// The most elements that a port partitions completely by its own choice
    #[arg(long, default_value_t = Target::PARTITION_LIMIT, value_name = "N")]
    partition_limit: u64,
    #[command(flatten)]
    rewriting: rewrite::Arguments,
}

fn xilinx_target() -> impl TypedValueParser<Value = Target> {
    const TARGETS: [Target; 3] = [Target::Vitis, Target::Sdaccel, Target::VitisCpp];
    PossibleValuesParser::new(TARGETS.map(Target::name))
        .try_map(|name| TARGETS.into_iter().find(|target| target.name() == name).ok_or("no such target"))
}

pub fn to_xilinx(arguments: &ToXilinx) -> Result<Status, Diagnostic> {
    let &ToXilinx { target, shift_register, partition_limit, .. } = arguments;
    let rules = rules::Options { shift_register, partition_limit, ..rules::Options::new(Target::Vitis) };
    run("Intel to Xilinx", &arguments.rewriting, target, &rules)
}

pub fn to_intel(arguments: &rewrite::Arguments) -> Result<Status, Diagnostic> {
    run("Xilinx to Intel", arguments, Some(Target::Intel), &rules::Options::new(Target::Intel))
}

/// The target in `defaults` counts where neither `chosen` nor `hlsport.toml` names one.
fn run(
    title: &str,
    arguments: &rewrite::Arguments,
    chosen: Option<Target>,
    defaults: &rules::Options,
) -> Result<Status, Diagnostic> {
    arguments.run(title, &arguments.job(chosen), &|task| {
        let rules = rules::Options { target: task.target.unwrap_or(defaults.target), ..defaults.clone() };
        Ok((
            port::port(&task.input, &port::Options { rules, check: task.check.clone() })?,
            Details::default(),
        ))
    })
}
