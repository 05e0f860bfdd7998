//! Rules for channels, pipes and autorun kernels. docs/channels.md shows what they write.
//!
//! Calls are ported one pass before declarations. A call may name an accessor that does not exist
//! yet, and the declaration then gets the accessors that any branch or macro has asked for.

mod accessor;
mod aliases;
mod autorun;
mod calls;
mod compute_units;
mod declarations;
mod depth;
mod direct;
mod ends;
mod extension;
mod family;
mod fences;
mod kernel_scope;
mod macros;
mod names;
mod operands;
mod order;
mod parameters;
mod paste;
mod restart;
mod site;
mod status;

pub(super) use order::RULE as ORDER;

use super::engine::{Pass, Reads};
use crate::dialect::Design;
use crate::sema::{Var, VarId};

/// A branch without any of these words declares no channel.
const DECLARING: &[&str] = &["channel", "pipe", "include", "cl_intel_channels", "cl_altera_channels"];

/// Leaves calls that name their built-ins themselves. It keeps to the source dialect.
pub(crate) const PLAIN_CALLS: &[Pass] =
    &[Pass::until_done(Reads::Source, &[&aliases::RULE]), Pass::once(Reads::Source, &[&aliases::CLEARING])];

/// For a program in Intel's dialect, which it stays in.
pub(crate) const KEEP_ORDER: &[Pass] = &[Pass::until_done(Reads::Source, &[&order::RULE])];

/// It needs Xilinx's hints, to know which loops are unrolled.
pub(super) const ORDER_TO_INTEL: &[Pass] = &[Pass::once(Reads::Source, &[&order::RULE])];

pub(super) const TO_XILINX: &[Pass] = &[
    Pass::once(Reads::Source, &[&ends::RULE, &macros::RULE]),
    // A macro may hand the element on to another one.
    Pass::until_done(Reads::Source, &[&macros::RULE]),
    Pass::once(Reads::Source, &[&autorun::RULE]),
    Pass::once(Reads::Source, &[&names::RULE]),
    Pass::once(Reads::Source, &[&parameters::RULE]),
    Pass::once(Reads::Source, &[&calls::RULE, &fences::RULE, &parameters::INLINING]),
    Pass::once(Reads::SourceWith(DECLARING), &[&declarations::JOINING]),
    Pass::once(Reads::SourceWith(DECLARING), &[&declarations::RULE, &extension::RULE]),
];

pub(super) const TO_INTEL: &[Pass] = &[
    Pass::once(Reads::Target, &[&calls::RULE, &fences::RULE]),
    Pass::once(Reads::TargetWith(DECLARING), &[&extension::RULE, &declarations::RULE]),
    Pass::once(Reads::TargetWith(DECLARING), &[&parameters::RULE]),
    Pass::once(Reads::TargetWith(DECLARING), &[&names::RULE]),
    Pass::once(Reads::Target, &[&autorun::RULE]),
];

/// Whether `var` is declared with `keyword`, which is `channel` or `pipe`.
fn is_declared(design: &Design, var: &Var, keyword: &str) -> bool {
    design[var.declaration].channel_keyword.is_some_and(|token| design.unit.text(token) == keyword)
}

/// What the program declares with `keyword` at its top level.
fn declared<'a>(design: &'a Design, keyword: &'a str) -> impl Iterator<Item = (VarId, &'a Var)> {
    design.channels().filter(move |(_, var)| is_declared(design, var, keyword))
}
