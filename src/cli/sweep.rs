//! `hlsport sweep`.

use std::path::PathBuf;

use super::common::{Checking, Common, Forcing, target_among};
use super::output::{self, Reporting};
use crate::check;
use crate::dialect::Target;
use crate::report::{Exit, terminal};
use crate::source::Diagnostic;
use crate::tune::sweep::{Axis, AxisKind, Sweep};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("axes").args(["vary", "unroll", "partition"]).multiple(true).required(true))]
#[command(after_help = "\
VALUES is a list of numbers and ranges, as in 1,2,4 or 2..8 or 16..64+16 or 1..1024x2.
A factor may also be `full`.

Examples:
  hlsport sweep hotspot.cl --vary LANES=1..16x2 -o variants
  hlsport sweep matmul.cl --unroll 31=1,4,full --partition tile=1..16x2 --target vitis -o variants")]
pub struct Arguments {
    /// The kernels, in either dialect
    file: PathBuf,
    /// Try these values of a macro (may be repeated)
    #[arg(long, value_name = "MACRO=VALUES", value_parser = |text: &str| Axis::parse(AxisKind::Macro, text))]
    vary: Vec<Axis>,
    /// Try these unroll factors on the loop in this line, or with this label (may be repeated)
    #[arg(long, value_name = "LOOP=VALUES", value_parser = |text: &str| Axis::parse(AxisKind::Unroll, text))]
    unroll: Vec<Axis>,
    /// Try these cyclic partition factors on an array (may be repeated)
    #[arg(long, value_name = "ARRAY=VALUES", value_parser = |text: &str| Axis::parse(AxisKind::Partition, text))]
    partition: Vec<Axis>,
    /// Port each variant for this tool [default: keep the file's dialect]
    #[arg(long, value_parser = target_among(&[Target::Intel, Target::Vitis, Target::Sdaccel, Target::VitisCpp]))]
    target: Option<Target>,
    /// Write the variants, the table and the plot into this folder [default: only print the table]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    forcing: Forcing,
    #[command(flatten)]
    common: Common,
    /// Do not check the variants
    #[arg(long, help_heading = "Checking")]
    no_check: bool,
    #[command(flatten)]
    checking: Checking,
    #[command(flatten)]
    reporting: Reporting,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Diagnostic> {
    let (input, setup) = arguments.common.open(&arguments.file, arguments.checking.launch.as_deref())?;
    let inputs = check::Options { launch: setup.launch_path.clone(), ..arguments.checking.options() };
    let sweep = Sweep {
        input,
        axes: [&arguments.vary[..], &arguments.unroll, &arguments.partition].concat(),
        target: arguments.target,
        rules: setup.rules(arguments.target.unwrap_or(crate::dialect::Target::Vitis)),
        inputs,
        is_checked: !arguments.no_check,
    };
    let report = sweep.run(arguments.output.as_deref(), arguments.forcing.force)?;
    output::print_styled(&terminal::tables(&report.tables))?;
    arguments.reporting.publish(&report)?;
    output::say(&match &arguments.output {
        Some(folder) => format!("wrote the variants, sweep.csv and sweep.svg into {}\n", folder.display()),
        None => "nothing was written: add `-o DIR`\n".into(),
    });
    Ok(report.exit())
}
