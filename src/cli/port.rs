//! `intel2xilinx` and `xilinx2intel`.

use std::path::PathBuf;

use super::common::target_among;
use super::{Exit, rewrite};
use crate::dialect::Target;
use crate::dialect::{Language, language_by_name};
use crate::migrate::Job;
use crate::port::{ChosenBank, Placement, Platform};
use crate::report::Details;
use crate::source::Diagnostic;
use crate::{host, rules};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hlsport intel2xilinx fir.cl                     print the port and its verdict
  hlsport intel2xilinx fir.cl -D TAPS=16 --diff   show what would change
  hlsport intel2xilinx device -o xilinx           port a folder into another
  hlsport intel2xilinx . --host host --in-place --report port.html
  hlsport intel2xilinx device -o xilinx --fail-if-stale")]
pub struct ToXilinx {
    /// The tool to write for [default: vitis]
    #[arg(long, value_parser = target_among(&Target::XILINX))]
    target: Option<Target>,
    /// The card to build for, such as u280, or a platform's full name. Ports are spread over its banks
    #[arg(long, value_name = "NAME")]
    platform: Option<Platform>,
    /// The bank of memory for one argument, as in 'blur.image=DDR[1]' (may be repeated)
    #[arg(long, value_name = "KERNEL.ARGUMENT=BANK")]
    bank: Vec<ChosenBank>,
    /// What a shift register becomes on Xilinx
    #[arg(long, value_enum, default_value_t, value_name = "STYLE")]
    shift_register: rules::ShiftStyle,
    /// The most elements that a port partitions completely by its own choice
    #[arg(long, default_value_t = Target::PARTITION_LIMIT, value_name = "N")]
    partition_limit: u64,
    /// Keep the shape of the original in a port to C++: restructure nothing for speed
    #[arg(long)]
    literal: bool,
    /// Let a port to C++ split a floating-point sum into parts, which is faster and rounds differently
    #[arg(long, conflicts_with = "literal")]
    reorder_sums: bool,
    /// The most bytes of arrays and FIFOs that restructuring may add to a kernel
    #[arg(long, default_value_t = rules::Options::ON_CHIP_BUDGET, value_name = "BYTES")]
    on_chip_budget: u64,
    /// The largest factor by which restructuring may multiply a kernel's lanes to keep its speed
    #[arg(long, default_value_t = rules::Options::WIDEN_LIMIT, value_name = "TIMES")]
    widen_limit: u64,
    #[command(flatten)]
    porting: Porting,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hlsport xilinx2intel vadd.cl                    print the port and its verdict
  hlsport xilinx2intel vadd.cpp -o vadd.cl        port a kernel in Vitis HLS C or C++
  hlsport xilinx2intel src --host src --diff      show what would change, host code included")]
pub struct ToIntel {
    /// Make a target for an initiation interval a requirement, which can fail the build
    #[arg(long)]
    require_ii: bool,
    #[command(flatten)]
    porting: Porting,
}

#[derive(clap::Args)]
struct Porting {
    /// Port the C and C++ host code in this file or folder too (may be repeated)
    #[arg(long, value_name = "PATH")]
    host: Vec<PathBuf>,
    #[command(flatten)]
    rewriting: rewrite::Arguments,
}

pub fn to_xilinx(arguments: &ToXilinx) -> Result<Exit, Diagnostic> {
    let &ToXilinx { target, shift_register, partition_limit, literal, reorder_sums, on_chip_budget, .. } =
        arguments;
    let placement = Placement {
        platform: arguments.platform.clone(),
        banks: arguments.bank.clone(),
        ..Placement::default()
    };
    let is_cpp = |path: &PathBuf| !path.is_dir() && language_by_name(path) == Some(Language::Cpp);
    let implied = arguments.porting.rewriting.output.as_ref().is_some_and(is_cpp).then_some(Target::VitisCpp);
    arguments.porting.run(
        "intel2xilinx",
        target.or(implied),
        &rules::Options {
            shift_register,
            partition_limit,
            literal,
            reorder_sums,
            on_chip_budget,
            widen_limit: arguments.widen_limit,
            placement,
            ..rules::Options::new(Target::Vitis)
        },
    )
}

pub fn to_intel(arguments: &ToIntel) -> Result<Exit, Diagnostic> {
    let defaults = rules::Options { require_ii: arguments.require_ii, ..rules::Options::new(Target::Intel) };
    arguments.porting.run("xilinx2intel", Some(Target::Intel), &defaults)
}

impl Porting {
    /// The target in `defaults` counts where neither `chosen` nor `hlsport.toml` names one.
    fn run(
        &self,
        command: &'static str,
        chosen: Option<Target>,
        defaults: &rules::Options,
    ) -> Result<Exit, Diagnostic> {
        let vendor = defaults.target.dialect();
        let host = (!self.host.is_empty()).then(|| host::Sources { paths: self.host.clone(), vendor });
        let job =
            Job { host, finds_cpp: defaults.target == Target::Intel, ..self.rewriting.job(command, chosen) };
        self.rewriting.run(&format!("{} to {vendor}", vendor.other()), &job, &|task| {
            Ok((task.port(defaults)?, Details::default()))
        })
    }
}
