//! The rewrite rules, one file for each idiom with both directions together, and the engine that runs them.

pub mod channels;
pub mod engine;
pub mod hints;
mod leftover;
pub mod loops;
pub mod memory;
pub mod optimize;
pub(crate) mod partitions;
pub mod shift;
pub mod target_rules;

use engine::marks::{Mark, Marks};
pub use engine::{Options, Rewritten, ShiftStyle, Tuning};
use engine::{Pass, Rule};

use crate::dialect::{Design, Target, validate, vocabulary};
use crate::edit::Text;
use crate::source::{Diagnostic, Level};

/// Passes that change the program's structure come first, and keep to the source dialect.
/// What they write is then translated like the user's own code.
const TO_XILINX: &[&[Pass]] = &[
    hints::FOR_XILINX_FRONT_END,
    optimize::pipes::TO_XILINX,
    optimize::pipes::arguments::TO_XILINX,
    channels::PLAIN_CALLS,
    channels::KEEP_ORDER,
    shift::TO_XILINX,
    channels::TO_XILINX,
    hints::TO_XILINX,
];

/// The same backwards: hints are translated, and then structure is restored in Intel's dialect.
const TO_INTEL: &[&[Pass]] = &[
    hints::FOR_INTEL_FRONT_END,
    channels::PLAIN_CALLS,
    channels::ORDER_TO_INTEL,
    hints::TO_INTEL,
    optimize::pipes::TO_INTEL,
    channels::TO_INTEL,
    shift::TO_INTEL,
    hints::RESPELL,
];

/// Every rule, once.
pub fn all() -> Vec<&'static Rule> {
    let registered = TO_XILINX
        .iter()
        .chain(TO_INTEL)
        .chain(&[
            loops::TO_TASKS,
            loops::FOR_SPEED,
            loops::recurrences::PASSES,
            memory::BEFORE_TASKS,
            memory::PREPARATION,
        ])
        .copied()
        .flatten()
        .flat_map(|pass| pass.rules)
        .copied();
    let mut rules: Vec<_> = registered
        .chain([&leftover::RULE, &target_rules::RULE, &engine::RESTRUCTURE])
        .chain(optimize::RULES.iter().copied())
        .collect();
    rules.sort_by_key(|rule| rule.name);
    rules.dedup_by_key(|rule| rule.name);
    rules
}

/// Ports `original` to the OpenCL C of `options.target`.
pub fn rewrite(original: &Design, options: &Options) -> Result<Rewritten, Diagnostic> {
    let passes = if options.target == Target::Intel { TO_INTEL } else { TO_XILINX };
    let rest = if options.target == Target::Intel { hints::RESPELL } else { &[] };
    let passes = if is_port_already(original) { rest.to_vec() } else { passes.concat() };
    let mut rewritten = engine::run(original, &passes, options)?;
    let ported = engine::reread(&mut rewritten, options.target.dialect())?;
    leftover::scan(&mut rewritten, &ported);
    target_rules::scan(&mut rewritten, original, &ported, options.target);
    rewritten.tidy_findings();
    Ok(rewritten)
}

/// Whether the finding is about `manual` code that may compile for the target, and behave otherwise there.
pub(crate) fn may_change_results(finding: &crate::finding::Finding) -> bool {
    finding.is_manual() && [channels::ORDER.name, target_rules::RULE.name].contains(&finding.rule)
}

/// A program for Intel with its old spellings made new. None if it has none.
pub fn respelled(original: &Design) -> Result<Option<Rewritten>, Diagnostic> {
    let rewritten = engine::run(original, hints::RESPELL, &Options::new(Target::Intel))?;
    Ok(rewritten.is_changed().then_some(rewritten))
}

/// Whether it holds nothing of the dialect that it is read in, in any branch, and is written for the other.
/// Read so, a port compiles other branches than it does on its target, and rules would be misled.
fn is_port_already(design: &Design) -> bool {
    let text = Text::of(&design.unit);
    let mut has_targets_construct = false;
    for (token, vendor) in vocabulary::constructs(&text.tokens, &text.symbols) {
        if vendor == design.dialect {
            return false;
        }
        has_targets_construct |= !vocabulary::is_shared_pragma(&text.symbols[token.symbol]);
    }
    let is_from_here = |mark: &Mark| mark.memo().is_some_and(|memo| memo.dialect() == design.dialect);
    Marks::of(&design.unit).iter().any(is_from_here)
        || (has_targets_construct && !engine::vendor_branches::has_other_vendors_arm(design))
}

/// `original` as `target` reads it, if it has branches for both vendors and the target's are complete: they
/// compile, hold nothing of the source vendor and keep the target's rules. If the two readings then agree
/// in a check, there is nothing to port.
pub fn reading_for_both_vendors(original: &Design, target: Target) -> Option<Design> {
    if !engine::vendor_branches::has_other_vendors_arm(original) {
        return None;
    }
    let other = original.input().read(target.dialect()).ok()?;
    let is_shared =
        |&id: &_| target != Target::Intel && vocabulary::is_shared_pragma(&other.annotations[id].name);
    let is_complete = other.errors.len() <= original.errors.len()
        && other.count_constructs(original.dialect) == other.annotations.ids().filter(is_shared).count()
        && validate(&other, target).iter().all(|violation| violation.level != Level::Error);
    is_complete.then_some(other)
}
