//! Rules that tune a kernel within its dialect, and those that take it to plain OpenCL C.

mod depths;
mod factors;
mod loads;
mod pipelined;
pub mod pipes;
mod portable;
mod rates;
mod reuse;

pub use portable::portable;

use super::engine::{self, Options, Pass, Reads, Rewritten, Rule, Tuning};
use crate::dialect::{Design, Dialect, Target};
use crate::source::Diagnostic;

/// Those that no port runs.
pub const RULES: &[&Rule] = &[&reuse::RULE, &pipelined::RULE, &depths::RULE, &factors::RULE, &portable::RULE];

fn pass(rules: &'static [&'static Rule]) -> Pass {
    Pass::once(Reads::Source, rules)
}

/// The target that keeps a design in its own dialect.
pub fn own_target(design: &Design) -> Target {
    if design.dialect == Dialect::Intel { Target::Intel } else { Target::Vitis }
}

pub fn tune(design: &Design, tuning: &Tuning) -> Result<Rewritten, Diagnostic> {
    // The handles in `tuning` hold only until the text changes.
    let mut passes = vec![pass(&[&depths::RULE, &factors::RULE])];
    passes.extend(
        (design.dialect == Dialect::Intel && tuning.pipe_sizes.is_some()).then_some(pipes::TO_XILINX[0]),
    );
    passes.extend(tuning.reuse_loads.then_some(Pass::until_done(Reads::Source, &[&reuse::RULE])));
    passes.extend(tuning.pipelined_loads.then(|| pass(&[&pipelined::RULE])));
    engine::run(design, &passes, &Options { tuning: tuning.clone(), ..Options::new(own_target(design)) })
}
