//! The rewrite rules, one file for each idiom with both directions together, and the engine that runs them.

pub mod channels;
pub mod engine;
pub mod hints;
mod leftover;
pub mod shift;

pub use engine::{Options, Rewritten};
use engine::{Pass, Rule};

use crate::dialect::{Design, Target};
use crate::source::Diagnostic;

/// Passes that change the program's structure come first, and keep to the source dialect.
/// What they write is then translated like the user's own code.
const TO_XILINX: &[&[Pass]] = &[shift::TO_XILINX, channels::TO_XILINX, hints::TO_XILINX];

/// The same backwards: hints are translated, and then structure is restored in Intel's dialect.
const TO_INTEL: &[&[Pass]] = &[hints::TO_INTEL, channels::TO_INTEL, shift::TO_INTEL];

/// Every rule, once.
pub fn all() -> Vec<&'static Rule> {
    let registered = TO_XILINX.iter().chain(TO_INTEL).copied().flatten().flat_map(|pass| pass.rules).copied();
    let mut rules: Vec<_> = registered.chain([&leftover::RULE]).collect();
    rules.sort_by_key(|rule| rule.name);
    rules.dedup_by_key(|rule| rule.name);
    rules
}

/// Ports `original` to the OpenCL C of `options.target`.
pub fn rewrite(original: &Design, options: &Options) -> Result<Rewritten, Diagnostic> {
    let passes = if options.target == Target::Intel { TO_INTEL } else { TO_XILINX };
    let mut rewritten = engine::run(original, &passes.concat(), options)?;
    leftover::scan(&mut rewritten, options.target.dialect().other());
    Ok(rewritten)
}
